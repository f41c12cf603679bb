//! Simplification while building. Every rule replaces a term by an equal one.

mod arithmetic;
mod canonical;
mod divisibility;
mod logic;
mod reciprocal;
mod vectors;

use dashu_int::IBig;
use smallvec::SmallVec;

use crate::semantics::compute;
use crate::term::Args;
use crate::{Op, Sort, Term, Terms, Value};

pub(crate) const FALSE: u32 = Terms::FALSE.id;
pub(crate) const TRUE: u32 = Terms::TRUE.id;
/// Rules that call the fold again stop at this depth, so that no term can overflow the stack.
const DEEPEST: u32 = 40;

impl Terms {
    /// The simplest node known to equal `op` on `args`.
    pub(crate) fn fold(&mut self, op: Op, mut args: Args) -> u32 {
        self.watchdog.charge();
        if let Some(value) = self.computed(op, &args) {
            return self.constant(value).id;
        }
        if is_commutative(op) && (self.is_const(args[0]), args[0]) > (self.is_const(args[1]), args[1]) {
            args.swap(0, 1);
        }
        if self.depth < DEEPEST {
            self.depth += 1;
            let simpler = self.rewrite(op, &args);
            self.depth -= 1;
            if let Some(simpler) = simpler {
                return simpler;
            }
        }
        let id = self.intern(op, args);
        match self.range_at(id).ends() {
            Some((low, high)) if low == high => self.whole(self.node(id).sort, low.clone()),
            _ => id,
        }
    }

    fn computed(&self, op: Op, args: &[u32]) -> Option<Value> {
        let values: SmallVec<[&Value; 3]> = args.iter().map(|&arg| self.value_at(arg)).collect::<Option<_>>()?;
        compute(op, &values)
    }

    fn rewrite(&mut self, op: Op, args: &[u32]) -> Option<u32> {
        let simpler = match op {
            Op::Not | Op::And | Op::Or | Op::Ite | Op::Eq | Op::ForAll | Op::ForAllIn => self.fold_logic(op, args),
            Op::Select | Op::Store => self.fold_array(op, args),
            Op::StrConcat | Op::StrLen => self.fold_string(op, args),
            _ => self.fold_arithmetic(op, args).or_else(|| self.fold_vector(op, args)),
        };
        simpler.or_else(|| self.lift_choice(op, args))
    }

    /// Computes on both sides of a choice between two constants.
    fn lift_choice(&mut self, op: Op, args: &[u32]) -> Option<u32> {
        if matches!(op, Op::Ite | Op::Apply(_) | Op::Builtin(..) | Op::ToRe) {
            return None;
        }
        let at = args.iter().position(|&arg| !self.is_const(arg))?;
        let [condition, yes, no] = self.parts(args[at], Op::Ite)?;
        let with = |branch: u32| {
            let mut args = Args::from_slice(args);
            args[at] = branch;
            self.computed(op, &args)
        };
        let (yes, no) = (with(yes)?, with(no)?);
        let (yes, no) = (self.constant(yes).id, self.constant(no).id);
        Some(self.make(Op::Ite, [condition, yes, no]))
    }

    fn fold_array(&mut self, op: Op, args: &[u32]) -> Option<u32> {
        let (mut array, index) = (args[0], args[1]);
        if op == Op::Store {
            let [inner, earlier, _] = self.parts(array, Op::Store)?;
            return (earlier == index).then(|| self.make(Op::Store, [inner, index, args[2]]));
        }
        while let Some([inner, stored_at, element]) = self.parts(array, Op::Store) {
            match self.sameness(index, stored_at) {
                Some(true) => return Some(element),
                Some(false) => array = inner,
                None => break,
            }
        }
        (array != args[0]).then(|| self.intern(Op::Select, Args::from_slice(&[array, index])))
    }

    fn fold_string(&mut self, op: Op, args: &[u32]) -> Option<u32> {
        let is_empty = |id: u32| self.value_at(id).and_then(Value::as_str).is_some_and(<[u32]>::is_empty);
        match (op, args) {
            (Op::StrConcat, &[a, b]) if is_empty(a) => Some(b),
            (Op::StrConcat, &[a, b]) if is_empty(b) => Some(a),
            _ => None,
        }
    }

    /// Whether two terms are equal, if that is plain without building anything.
    pub(crate) fn sameness(&self, a: u32, b: u32) -> Option<bool> {
        let (range_a, range_b) = (self.range_at(a), self.range_at(b));
        if a == b {
            Some(true)
        } else if (self.is_const(a) && self.is_const(b)) || range_a.is_below(range_b) || range_b.is_below(range_a) {
            Some(false)
        } else {
            let ((base_a, offset_a), (base_b, offset_b)) = (self.base_and_offset(a), self.base_and_offset(b));
            (base_a == base_b).then(|| offset_a == offset_b)
        }
    }

    /// An integer or bit-vector node as another node plus a constant.
    pub(crate) fn base_and_offset(&self, id: u32) -> (u32, IBig) {
        let sum = self.parts(id, Op::BvAdd).or_else(|| self.parts(id, Op::Add));
        sum.and_then(|[base, offset]| Some((base, self.whole_at(offset)?))).unwrap_or((id, IBig::ZERO))
    }

    /// A term as another plus a constant. The base of a bit-vector constant is zero.
    pub fn split_offset(&mut self, term: Term) -> (Term, IBig) {
        match self.whole_at(term.id) {
            Some(offset) => (self.zero_like(term), offset),
            None => {
                let (base, offset) = self.base_and_offset(term.id);
                (Term::at(base), offset)
            }
        }
    }

    pub(crate) fn make<const N: usize>(&mut self, op: Op, args: [u32; N]) -> u32 {
        self.fold(op, Args::from_slice(&args))
    }

    /// The operands of `id`, if its operator is `op`.
    pub(crate) fn parts<const N: usize>(&self, id: u32, op: Op) -> Option<[u32; N]> {
        let node = self.node(id);
        if node.op == op { node.args.as_slice().try_into().ok() } else { None }
    }

    pub(crate) fn is_const(&self, id: u32) -> bool {
        matches!(self.node(id).op, Op::Const(_))
    }

    pub(crate) fn whole_at(&self, id: u32) -> Option<IBig> {
        self.value_at(id)?.whole()
    }

    pub(crate) fn whole(&mut self, sort: Sort, value: IBig) -> u32 {
        self.constant(Value::of_whole(sort, value)).id
    }

    pub(crate) fn width_at(&self, id: u32) -> u32 {
        self.width(Term::at(id))
    }
}

/// Such operands are put in a fixed order, with a constant last.
fn is_commutative(op: Op) -> bool {
    use Op::*;
    matches!(op, And | Or | Eq | Add | Mul | BvAdd | BvMul | BvAnd | BvOr | BvXor | FpAdd | FpMul | FpEq)
}
