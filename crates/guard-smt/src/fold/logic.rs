//! Rules for connectives, choices and equality.

use dashu_int::IBig;
use smallvec::SmallVec;

use super::{FALSE, TRUE};
use crate::{Op, Sort, Terms};

impl Terms {
    pub(super) fn fold_logic(&mut self, op: Op, args: &[u32]) -> Option<u32> {
        match (op, args) {
            (Op::Not, &[a]) => self.parts(a, Op::Not).map(|[inner]| inner),
            (Op::And, &[a, b]) => self.fold_connective(op, a, b),
            (Op::Or, &[a, b]) => self.fold_connective(op, a, b).or_else(|| self.fold_alternatives(a, b)),
            (Op::Ite, &[condition, yes, no]) => self.fold_choice(condition, yes, no),
            (Op::Eq, &[a, b]) => self.fold_equality(a, b),
            (Op::ForAll, &[bound, body]) => (!self.free_in(body).contains(&bound)).then_some(body),
            (Op::ForAllIn, &[_, start, end, body]) => {
                (body == TRUE || start == end || self.range_at(end).is_at_most(self.range_at(start))).then_some(TRUE)
            }
            _ => None,
        }
    }

    fn are_opposite(&self, a: u32, b: u32) -> bool {
        self.parts(a, Op::Not) == Some([b]) || self.parts(b, Op::Not) == Some([a])
    }

    fn fold_connective(&mut self, op: Op, a: u32, b: u32) -> Option<u32> {
        let (unit, absorbing, dual) = if op == Op::And { (TRUE, FALSE, Op::Or) } else { (FALSE, TRUE, Op::And) };
        if b == unit || a == b {
            return Some(a);
        }
        if b == absorbing || self.are_opposite(a, b) {
            return Some(absorbing);
        }
        for (whole, other) in [(a, b), (b, a)] {
            if let Some(inner) = self.parts::<2>(whole, op) {
                if inner.contains(&other) {
                    return Some(whole);
                }
                if inner.iter().any(|&part| self.are_opposite(part, other)) {
                    return Some(absorbing);
                }
            }
            if self.parts::<2>(whole, dual).is_some_and(|inner| inner.contains(&other)) {
                return Some(other);
            }
        }
        // Two paths that parted on one condition and have met again.
        let ([p, q], [r, s]) = (self.parts(a, dual)?, self.parts(b, dual)?);
        [(p, q, r, s), (p, q, s, r), (q, p, r, s), (q, p, s, r)]
            .into_iter()
            .find(|&(shared, this, twin, that)| shared == twin && self.are_opposite(this, that))
            .map(|(shared, ..)| shared)
    }

    fn fold_alternatives(&mut self, a: u32, b: u32) -> Option<u32> {
        for (less, equal) in [(a, b), (b, a)] {
            if let (op @ (Op::Lt | Op::BvUlt | Op::BvSlt), &[x, y]) =
                (self.node(less).op, self.node(less).args.as_slice())
                && self.node(equal).op == Op::Eq
                && self.make(Op::Eq, [x, y]) == equal
            {
                let greater = self.make(op, [y, x]);
                return Some(self.make(Op::Not, [greater]));
            }
        }
        // Several paths that have all met again.
        let (mut atoms, mut fuel) = (SmallVec::new(), 24);
        let (a, b) = (self.truth_table(a, &mut atoms, &mut fuel)?, self.truth_table(b, &mut atoms, &mut fuel)?);
        (a | b == u64::MAX).then_some(TRUE)
    }

    /// The truth of `id` under each of the 64 assignments to at most six `atoms`.
    fn truth_table(&self, id: u32, atoms: &mut SmallVec<[u32; 6]>, fuel: &mut u32) -> Option<u64> {
        *fuel = fuel.checked_sub(1)?;
        Some(match (self.node(id).op, self.node(id).args.as_slice()) {
            (Op::Not, &[a]) => !self.truth_table(a, atoms, fuel)?,
            (Op::And, &[a, b]) => self.truth_table(a, atoms, fuel)? & self.truth_table(b, atoms, fuel)?,
            (Op::Or, &[a, b]) => self.truth_table(a, atoms, fuel)? | self.truth_table(b, atoms, fuel)?,
            _ => {
                let at = atoms.iter().position(|&atom| atom == id).unwrap_or(atoms.len());
                let column = (at < 6).then(|| u64::MAX / ((1 << (1 << at)) + 1))?;
                atoms.extend((at == atoms.len()).then_some(id));
                column
            }
        })
    }

    fn fold_choice(&mut self, condition: u32, yes: u32, no: u32) -> Option<u32> {
        if condition == TRUE || yes == no {
            return Some(yes);
        }
        if condition == FALSE {
            return Some(no);
        }
        if let Some([inner]) = self.parts(condition, Op::Not) {
            return Some(self.make(Op::Ite, [inner, no, yes]));
        }
        if let Some([_, taken, _]) = self.parts(yes, Op::Ite).filter(|inner: &[u32; 3]| inner[0] == condition) {
            return Some(self.make(Op::Ite, [condition, taken, no]));
        }
        if let Some([_, _, taken]) = self.parts(no, Op::Ite).filter(|inner: &[u32; 3]| inner[0] == condition) {
            return Some(self.make(Op::Ite, [condition, yes, taken]));
        }
        let (op, negate, other) = match (yes, no) {
            (TRUE, _) => (Op::Or, false, no),
            (FALSE, _) => (Op::And, true, no),
            (_, TRUE) => (Op::Or, true, yes),
            (_, FALSE) => (Op::And, false, yes),
            _ => return self.choose_narrower(condition, yes, no),
        };
        let condition = if negate { self.make(Op::Not, [condition]) } else { condition };
        Some(self.make(op, [condition, other]))
    }

    fn fold_equality(&mut self, a: u32, b: u32) -> Option<u32> {
        if let Some(same) = self.sameness(a, b) {
            return Some(self.bool(same).id);
        }
        if self.node(a).sort == Sort::Bool {
            return match b {
                TRUE => Some(a),
                FALSE => Some(self.make(Op::Not, [a])),
                _ => self.are_opposite(a, b).then_some(FALSE),
            };
        }
        if self.is_const(b) {
            return self.fold_equals_constant(a, b);
        }
        let op = self.node(a).op;
        if matches!(op, Op::Signed | Op::Unsigned | Op::ZeroExtend(_) | Op::SignExtend(_) | Op::ToReal) {
            let ([x], [y]) = (self.parts(a, op)?, self.parts(b, op)?);
            return (self.node(x).sort == self.node(y).sort).then(|| self.make(Op::Eq, [x, y]));
        }
        None
    }

    /// `a == constant`, where the constant is known to lie in the range of `a`.
    fn fold_equals_constant(&mut self, a: u32, constant: u32) -> Option<u32> {
        if let Some([condition, yes, no]) = self.parts(a, Op::Ite)
            && (self.is_const(yes) || self.is_const(no))
        {
            let (yes, no) = (self.make(Op::Eq, [yes, constant]), self.make(Op::Eq, [no, constant]));
            return Some(self.make(Op::Ite, [condition, yes, no]));
        }
        let value = self.whole_at(constant)?;
        let node = self.node(a);
        let (inner, value) = match (node.op, node.args.as_slice()) {
            (Op::Signed | Op::Unsigned | Op::ZeroExtend(_), &[inner]) => (inner, value),
            (Op::SignExtend(_), &[inner]) => {
                let signed = self.value_at(constant)?.as_bits()?.signed();
                if !self.signed_range(inner).contains(&signed) {
                    return Some(FALSE);
                }
                (inner, signed)
            }
            (Op::BvNot, &[inner]) => (inner, !value),
            (Op::Add | Op::BvAdd, &[inner, offset]) => (inner, value - self.whole_at(offset)?),
            (Op::Sub | Op::BvSub | Op::BvXor, &[x, y]) if value == IBig::ZERO => {
                return Some(self.make(Op::Eq, [x, y]));
            }
            (Op::BvXor, &[inner, mask]) => (inner, value ^ self.whole_at(mask)?),
            _ => return None,
        };
        let value = self.whole(self.node(inner).sort, value);
        Some(self.make(Op::Eq, [inner, value]))
    }
}
