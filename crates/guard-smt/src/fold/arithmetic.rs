//! Rules for integers and reals, and for their conversion to and from bit-vectors.

use dashu_base::{DivEuclid, PowerOfTwo};
use dashu_int::{IBig, UBig};

use super::{FALSE, TRUE};
use crate::{Op, Range, Sort, Term, Terms, Value};

impl Terms {
    pub(super) fn fold_arithmetic(&mut self, op: Op, args: &[u32]) -> Option<u32> {
        match (op, args) {
            (Op::Add, &[a, b]) => self.fold_sum(Op::Add, a, b),
            (Op::Sub, &[a, b]) => self.fold_difference(Op::Sub, a, b),
            (Op::Mul, &[a, b]) => self.fold_product(Op::Mul, a, b),
            (Op::Div | Op::IntDiv, &[a, b]) if self.is_number(b, 1) => Some(a),
            (Op::IntDiv | Op::Mod, &[a, b]) => self.fold_division(op, a, b),
            (Op::Le, &[a, b]) => {
                let above = self.make(Op::Lt, [b, a]);
                Some(self.make(Op::Not, [above]))
            }
            (Op::Lt, &[a, b]) => self.fold_less(a, b),
            (Op::Floor, &[a]) => self.parts(a, Op::ToReal).map(|[whole]| whole),
            (Op::Unsigned | Op::Signed, &[a]) => self.fold_reading(op, a),
            (Op::Wrap(width), &[a]) => self.fold_wrap(a, width),
            _ => None,
        }
    }

    pub(super) fn is_number(&self, id: u32, number: u8) -> bool {
        match self.value_at(id) {
            Some(Value::Int(value)) => *value == number.into(),
            Some(Value::Bits(bits)) => *bits.unsigned() == number.into(),
            Some(Value::Real(value)) => **value == number.into(),
            _ => false,
        }
    }

    /// `add` is the addition of the operands' sort. Constants move outward, and meet.
    pub(super) fn fold_sum(&mut self, add: Op, a: u32, b: u32) -> Option<u32> {
        let sub = if add == Op::Add { Op::Sub } else { Op::BvSub };
        if self.is_number(b, 0) {
            return Some(a);
        }
        for (this, other) in [(a, b), (b, a)] {
            if let Some([base, offset]) = self.parts(this, add).filter(|sum: &[u32; 2]| self.is_const(sum[1])) {
                let (base, offset) = if self.is_const(other) {
                    (base, self.make(add, [offset, other]))
                } else {
                    (self.make(add, [base, other]), offset)
                };
                return Some(self.make(add, [base, offset]));
            }
            if let Some([from, _]) = self.parts(this, sub).filter(|difference: &[u32; 2]| difference[1] == other) {
                return Some(from);
            }
        }
        (add == Op::BvAdd && a == b).then(|| {
            let two = self.whole(self.node(a).sort, 2.into());
            self.make(Op::BvMul, [a, two])
        })
    }

    pub(super) fn fold_difference(&mut self, sub: Op, a: u32, b: u32) -> Option<u32> {
        let add = if sub == Op::Sub { Op::Add } else { Op::BvAdd };
        let zero = self.zero_like(Term::at(a)).id;
        if a == b {
            return Some(zero);
        }
        if self.is_const(b) && !self.is_const(a) {
            let negated = self.make(sub, [zero, b]);
            return Some(self.make(add, [a, negated]));
        }
        if let Some([x, y]) = self.parts(a, add) {
            if x == b || y == b {
                return Some(if x == b { y } else { x });
            }
            if self.is_const(y) {
                let rest = self.make(sub, [x, b]);
                return Some(self.make(add, [rest, y]));
            }
        }
        if let Some([x, y]) = self.parts(b, add).filter(|sum: &[u32; 2]| self.is_const(sum[1])) {
            let rest = self.make(sub, [a, x]);
            return Some(self.make(sub, [rest, y]));
        }
        self.parts(b, sub).filter(|difference: &[u32; 2]| difference[0] == a).map(|[_, rest]| rest)
    }

    pub(super) fn fold_product(&mut self, mul: Op, a: u32, b: u32) -> Option<u32> {
        if self.is_number(b, 0) {
            return Some(b);
        }
        if self.is_number(b, 1) {
            return Some(a);
        }
        let [base, factor] =
            self.parts(a, mul).filter(|inner: &[u32; 2]| self.is_const(inner[1]) && self.is_const(b))?;
        let factor = self.make(mul, [factor, b]);
        Some(self.make(mul, [base, factor]))
    }

    fn fold_division(&mut self, op: Op, a: u32, b: u32) -> Option<u32> {
        let divisor = self.whole_at(b).filter(|divisor| *divisor > IBig::ZERO)?;
        if let Some((low, high)) = self.range_at(a).ends()
            && low.div_euclid(&divisor) == high.div_euclid(&divisor)
            && op == Op::Mod
        {
            let whole_turns = self.whole(Sort::Int, low.div_euclid(&divisor) * divisor);
            return Some(self.make(Op::Sub, [a, whole_turns]));
        }
        // A power of two picks bits out of a machine word.
        let size = UBig::try_from(divisor).ok().filter(|size| size.is_power_of_two())?;
        let (bits, reading) = (size.trailing_zeros()? as u32, self.node(a).op);
        let [word] = self.parts(a, Op::Unsigned).or_else(|| self.parts(a, Op::Signed))?;
        let width = self.width_at(word);
        let (high, low, reading) = match op {
            _ if bits == 0 || bits >= width => return None,
            Op::Mod => (bits - 1, 0, Op::Unsigned),
            _ => (width - 1, bits, reading),
        };
        let part = self.make(Op::Extract(high, low), [word]);
        Some(self.make(reading, [part]))
    }

    fn fold_less(&mut self, a: u32, b: u32) -> Option<u32> {
        if let Some(known) = ordered(a == b, self.range_at(a), self.range_at(b)) {
            return Some(known);
        }
        let ((base_a, offset_a), (base_b, offset_b)) = (self.base_and_offset(a), self.base_and_offset(b));
        if base_a == base_b {
            return Some(self.bool(offset_a < offset_b).id);
        }
        [(Op::Signed, Op::BvSlt), (Op::Unsigned, Op::BvUlt)].into_iter().find_map(|(reading, less)| {
            let [word] = self.parts(a, reading).or_else(|| self.parts(b, reading))?;
            let (x, y) = (self.as_word(a, reading, word)?, self.as_word(b, reading, word)?);
            Some(self.make(less, [x, y]))
        })
    }

    /// The bit-vector of the same width as `like` that gives the integer `id` under `reading`, if one is at hand.
    fn as_word(&mut self, id: u32, reading: Op, like: u32) -> Option<u32> {
        let sort = self.node(like).sort;
        if let Some([word]) = self.parts(id, reading) {
            return (self.node(word).sort == sort).then_some(word);
        }
        let value = self.whole_at(id)?;
        let word = self.whole(sort, value);
        (self.make(reading, [word]) == id).then_some(word)
    }

    fn fold_reading(&mut self, reading: Op, word: u32) -> Option<u32> {
        let node = self.node(word);
        match (node.op, reading, node.args.first().copied()) {
            (Op::ZeroExtend(_), _, Some(inner)) => Some(self.make(Op::Unsigned, [inner])),
            (Op::SignExtend(_), Op::Signed, Some(inner)) => Some(self.make(Op::Signed, [inner])),
            (Op::Wrap(width), _, Some(inner)) => {
                let least = if reading == Op::Signed { -(IBig::ONE << (width as usize - 1)) } else { IBig::ZERO };
                let range = self.range_at(inner);
                (range.wrapped(width, &least) == *range).then_some(inner)
            }
            (_, Op::Signed, _) if self.signed_range(word).is_non_negative() => Some(self.make(Op::Unsigned, [word])),
            _ => None,
        }
    }

    /// Wrapping commutes with sums and products, so arithmetic on machine words goes back to bit-vectors.
    fn fold_wrap(&mut self, a: u32, width: u32) -> Option<u32> {
        let node = self.node(a);
        let op = match (node.op, node.args.as_slice()) {
            (Op::Unsigned, &[word]) => return Some(self.resize_unsigned(Term::at(word), width).id),
            (Op::Signed, &[word]) => return Some(self.resize_signed(Term::at(word), width).id),
            _ if !self.is_word_arithmetic(a, &mut 32) => return None,
            (Op::Add, _) => Op::BvAdd,
            (Op::Sub, _) => Op::BvSub,
            (Op::Mul, _) => Op::BvMul,
            _ => return None,
        };
        let operands = [node.args[0], node.args[1]].map(|operand| self.make(Op::Wrap(width), [operand]));
        Some(self.make(op, operands))
    }

    /// Whether `id` is at most `fuel` sums and products of constants and machine words.
    fn is_word_arithmetic(&self, id: u32, fuel: &mut u32) -> bool {
        let node = self.node(id);
        match node.op {
            Op::Const(_) | Op::Unsigned | Op::Signed => true,
            Op::Add | Op::Sub | Op::Mul if *fuel > 0 => {
                *fuel -= 1;
                node.args.iter().all(|&arg| self.is_word_arithmetic(arg, fuel))
            }
            _ => false,
        }
    }
}

/// Whether a value in `a` is below a value in `b`, if the ranges settle that.
pub(super) fn ordered(same: bool, a: &Range, b: &Range) -> Option<u32> {
    if same || b.is_at_most(a) { Some(FALSE) } else { a.is_below(b).then_some(TRUE) }
}
