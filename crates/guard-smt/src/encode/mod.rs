//! Questions that mix integers and bit-vectors, restated in one of the two. Solvers are slow on the mixture, quick on
//! bitwise logic as bit-vectors, and quick on division and wide products as integers.

mod integers;
mod widened;

use dashu_base::PowerOfTwo;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::{Function, Op, Sort, Term, Terms, Value};

/// A way to state a question.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// As it is.
    Plain,
    /// Bounded integers become bit-vectors that are wide enough never to wrap.
    Widened,
    /// Bit-vectors become integers. A bitwise operation on two unknowns keeps only some of its laws, which loses no
    /// solution but may add some.
    Integers,
}

impl Encoding {
    /// The encodings worth trying on the nodes `cone`, the most promising first.
    pub fn candidates(terms: &Terms, cone: &[u32]) -> SmallVec<[Self; 2]> {
        let nodes = || cone.iter().map(|&id| terms.node(id));
        let is_mixed = nodes().any(|node| matches!(node.op, Op::Signed | Op::Unsigned | Op::Wrap(_)));
        if !nodes().any(|node| matches!(node.sort, Sort::Bits(_))) || nodes().any(|node| node.sort == Sort::Float) {
            return smallvec![Self::Plain];
        }
        let is_shift = |id: &u32| {
            let magnitude = terms.whole_at(*id).map(|value| value.into_parts().1);
            magnitude.is_some_and(|value| value.is_power_of_two() || value < 16u8.into())
        };
        let is_arithmetic = nodes().any(|node| match node.op {
            Op::BvUdiv | Op::BvUrem | Op::BvSdiv | Op::BvSrem => true,
            Op::IntDiv | Op::Mod => terms.whole_at(node.args[1]).is_none_or(|by| !by.into_parts().1.is_power_of_two()),
            Op::BvMul | Op::Mul => node.args.iter().any(|&arg| terms.is_const(arg) && !is_shift(&arg)),
            _ => false,
        });
        let is_wide =
            nodes().any(|node| matches!((node.op, node.sort), (Op::BvAdd | Op::BvSub | Op::BvMul, Sort::Bits(160..))));
        let is_bitwise = nodes()
            .any(|node| matches!(node.op, Op::BvAnd | Op::BvOr | Op::BvXor | Op::BvShl | Op::BvLshr | Op::BvAshr));
        let bits = if is_mixed { Self::Widened } else { Self::Plain };
        // Comparing sums, as pointer arithmetic does, is slow bit by bit.
        let count = |is_one: fn(Op) -> bool| nodes().filter(|node| is_one(node.op)).count();
        let is_additive = count(|op| matches!(op, Op::BvAdd | Op::BvSub))
            > 1 + count(|op| matches!(op, Op::Extract(..) | Op::Concat));
        if is_wide || ((is_arithmetic || is_additive) && !is_bitwise) {
            smallvec![Self::Integers, bits]
        } else {
            smallvec![bits, Self::Integers]
        }
    }

    /// Restates the nodes `cone`, children first, in a new arena. It fails on what the encoding cannot hold.
    pub fn apply(self, terms: &Terms, cone: &[u32], certifying: bool) -> Option<Encoded> {
        let mut encoded = Encoded {
            terms: Terms::with(certifying, terms.watchdog.clone()),
            images: FxHashMap::default(),
            functions: FxHashMap::default(),
            lemmas: Vec::new(),
            is_exact: true,
        };
        match self {
            Self::Plain => return None,
            Self::Widened => widened::encode(terms, cone, &mut encoded)?,
            Self::Integers => integers::encode(terms, cone, &mut encoded)?,
        }
        Some(encoded)
    }
}

/// A restated question.
pub(crate) struct Encoded {
    pub terms: Terms,
    /// What each old node became. It has the same value, but a bit-vector may be its unsigned integer.
    images: FxHashMap<u32, Term>,
    functions: FxHashMap<u32, Function>,
    /// What must be asserted beside the question.
    lemmas: Vec<Term>,
    /// Whether every solution is also one of the original.
    pub is_exact: bool,
}

impl Encoded {
    pub fn image(&self, id: u32) -> Term {
        self.images[&id]
    }

    /// The images of `assertions`, and the lemmas that go with them.
    pub fn assertions(&self, assertions: &[u32]) -> impl Iterator<Item = Term> {
        self.lemmas.iter().copied().chain(assertions.iter().map(|&id| self.image(id)))
    }

    /// The node `id` on the images of its operands, with scalar sorts converted by `convert`.
    fn copy(&mut self, old: &Terms, id: u32, convert: fn(Sort) -> Sort) -> Option<Term> {
        let node = old.node(id);
        let sort = match old.array_parts(node.sort) {
            Some((_, Sort::Array(_))) => return None,
            Some((index, element)) => self.terms.array_sort(convert(index), convert(element)),
            None => convert(node.sort),
        };
        let args: SmallVec<[Term; 4]> = node.args.iter().map(|&arg| self.image(arg)).collect();
        Some(match node.op {
            Op::Const(_) => {
                let value = old.value_at(id)?;
                self.terms.constant(value.whole().map_or_else(|| value.clone(), |whole| Value::of_whole(sort, whole)))
            }
            Op::Var(symbol) => {
                let label = old.symbols[symbol as usize].label.clone();
                match sort {
                    Sort::Int => self.terms.int_var_in(label, old.range_at(id).clone()),
                    _ => self.terms.var(label, sort),
                }
            }
            Op::Bound(_) => self.terms.bound(sort),
            Op::Apply(symbol) => {
                let declared = &old.symbols[symbol as usize];
                if declared.params.iter().any(|param| matches!(param, Sort::Array(_))) {
                    return None;
                }
                let params: Vec<Sort> = declared.params.iter().map(|&param| convert(param)).collect();
                let declare = || self.terms.function(declared.label.clone(), &params, sort);
                let function = *self.functions.entry(symbol).or_insert_with(declare);
                self.terms.call(function, &args)
            }
            Op::Builtin(name, _) => self.terms.builtin(name, &args, sort),
            op => self.terms.apply(op, &args),
        })
    }
}
