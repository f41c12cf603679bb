//! Rules for bit-vectors. A left shift by a constant becomes a product, and a mask or a right shift an extraction.

use dashu_base::{BitTest, PowerOfTwo};
use dashu_int::{IBig, UBig};

use super::arithmetic::ordered;
use crate::range::power;
use crate::{Op, Sort, Term, Terms, Value};

impl Terms {
    pub(super) fn fold_vector(&mut self, op: Op, args: &[u32]) -> Option<u32> {
        match (op, args) {
            (Op::BvAdd, &[a, b]) => self.fold_sum(op, a, b).or_else(|| self.fold_multiples(a, b)),
            (Op::BvSub, &[a, b]) => self.fold_difference(op, a, b).or_else(|| self.fold_signed_quotient(a, b)),
            (Op::BvMul, &[a, b]) => self.fold_product(op, a, b),
            (Op::BvUdiv | Op::BvUrem, &[a, b]) => {
                let divisor = self.unsigned_at(b).filter(|divisor| divisor.is_power_of_two())?;
                let (bits, width) = (divisor.trailing_zeros()? as u32, self.width_at(a));
                Some(if op == Op::BvUdiv { self.field(a, bits, width - bits) } else { self.field(a, 0, bits) })
            }
            (Op::BvSdiv, &[a, b]) => (self.is_number(b, 1) && self.width_at(a) > 1).then_some(a),
            (Op::BvAnd | Op::BvOr | Op::BvXor, &[a, b]) => self.fold_bitwise(op, a, b),
            (Op::BvNot, &[a]) => self.parts(a, Op::BvNot).map(|[inner]| inner),
            (Op::BvShl | Op::BvLshr | Op::BvAshr, &[a, count]) => self.fold_shift(op, a, count),
            (Op::BvUlt, &[a, b]) => self.fold_unsigned_less(a, b),
            (Op::BvSlt, &[a, b]) => ordered(a == b, &self.signed_range(a), &self.signed_range(b))
                .or_else(|| self.compare_narrower(op, a, b)),
            (Op::Concat, &[high, low]) => self.fold_concat(high, low),
            (Op::Extract(high, low), &[a]) => self.fold_extract(a, high, low),
            (Op::ZeroExtend(extra) | Op::SignExtend(extra), &[a]) => self.fold_extension(op, a, extra),
            _ => None,
        }
    }

    fn unsigned_at(&self, id: u32) -> Option<UBig> {
        Some(self.value_at(id)?.as_bits()?.unsigned().clone())
    }

    /// `count` bits of `a` from bit `low`, extended with zeros to the width of `a`.
    fn field(&mut self, a: u32, low: u32, count: u32) -> u32 {
        if count == 0 {
            return self.zero_like(Term::at(a)).id;
        }
        let part = self.extract(Term::at(a), low + count - 1, low);
        self.resize_unsigned(part, self.width_at(a)).id
    }

    /// `j * x + k * x`.
    fn fold_multiples(&mut self, a: u32, b: u32) -> Option<u32> {
        let split = |id: u32| {
            let product = self.parts(id, Op::BvMul).and_then(|[base, factor]| Some((base, self.whole_at(factor)?)));
            product.unwrap_or((id, IBig::ONE))
        };
        let ((base, j), (other, k)) = (split(a), split(b));
        (base == other).then(|| {
            let factor = self.whole(self.node(a).sort, j + k);
            self.make(Op::BvMul, [base, factor])
        })
    }

    fn fold_bitwise(&mut self, op: Op, a: u32, b: u32) -> Option<u32> {
        if a == b {
            return Some(if op == Op::BvXor { self.zero_like(Term::at(a)).id } else { a });
        }
        for (whole, other) in [(a, b), (b, a)] {
            if let Some([x, y]) = self.parts(whole, op).filter(|inner: &[u32; 2]| inner.contains(&other)) {
                return Some(if op == Op::BvXor { x ^ y ^ other } else { whole });
            }
        }
        // A mask that a condition chooses, as in branchless code.
        for (choice, other) in [(a, b), (b, a)] {
            let is_plain = |id: u32| {
                self.value_at(id)
                    .and_then(Value::as_bits)
                    .is_some_and(|bits| bits.is_ones() || bits.unsigned().is_zero())
            };
            if let Some([condition, yes, no]) = self.parts(choice, Op::Ite)
                && (is_plain(yes) || is_plain(no))
                && self.node(other).op != Op::Ite
            {
                let (yes, no) = (self.make(op, [yes, other]), self.make(op, [no, other]));
                return Some(self.make(Op::Ite, [condition, yes, no]));
            }
        }
        let mask = self.value_at(b)?.as_bits()?.clone();
        match (op, mask.unsigned().is_zero(), mask.is_ones()) {
            (Op::BvAnd, true, _) | (Op::BvOr, _, true) => return Some(b),
            (Op::BvAnd, _, true) | (_, true, _) => return Some(a),
            (Op::BvXor, _, true) => return Some(self.make(Op::BvNot, [a])),
            _ => {}
        }
        if let Some([inner, earlier]) = self.parts(a, op).filter(|inner: &[u32; 2]| self.is_const(inner[1])) {
            let mask = self.make(op, [earlier, b]);
            return Some(self.make(op, [inner, mask]));
        }
        let ones = mask.unsigned().count_ones();
        (op == Op::BvAnd && mask.unsigned().bit_len() == ones).then(|| self.field(a, 0, ones as u32))
    }

    fn fold_shift(&mut self, op: Op, a: u32, count: u32) -> Option<u32> {
        if self.is_number(a, 0) {
            return Some(a);
        }
        let width = self.width_at(a);
        let count = u32::try_from(self.unsigned_at(count)?).unwrap_or(width).min(width);
        Some(match op {
            Op::BvShl => {
                let factor = self.whole(Sort::Bits(width), power(count));
                self.make(Op::BvMul, [a, factor])
            }
            Op::BvLshr => self.field(a, count, width - count),
            _ => {
                let top = self.extract(Term::at(a), width - 1, count.min(width - 1));
                self.resize_signed(top, width).id
            }
        })
    }

    fn fold_unsigned_less(&mut self, a: u32, b: u32) -> Option<u32> {
        if let Some(known) = ordered(a == b, self.range_at(a), self.range_at(b)) {
            return Some(known);
        }
        if self.is_number(a, 0) {
            let zero = self.make(Op::Eq, [a, b]);
            return Some(self.make(Op::Not, [zero]));
        }
        if self.is_number(b, 1) {
            return Some(self.is_zero(Term::at(a)).id);
        }
        self.compare_narrower(Op::BvUlt, a, b).or_else(|| self.fold_divisibility(a, b))
    }

    /// The extension that makes both `a` and `b`, of which one may be a constant, and what it makes them from.
    fn narrower(&mut self, a: u32, b: u32) -> Option<(Op, [u32; 2])> {
        let extended = if self.is_const(a) { b } else { a };
        let extension @ (Op::ZeroExtend(_) | Op::SignExtend(_)) = self.node(extended).op else { return None };
        let top = self.width_at(self.node(extended).args[0]) - 1;
        let mut narrow = |id: u32| {
            if !self.is_const(id) {
                return self.parts(id, extension).map(|[inner]| inner);
            }
            let inner = self.make(Op::Extract(top, 0), [id]);
            (self.make(extension, [inner]) == id).then_some(inner)
        };
        Some((extension, [narrow(a)?, narrow(b)?]))
    }

    /// Extending both sides by the same rule keeps their order.
    fn compare_narrower(&mut self, less: Op, a: u32, b: u32) -> Option<u32> {
        let (extension, pair) = self.narrower(a, b)?;
        Some(self.make(if let Op::ZeroExtend(_) = extension { Op::BvUlt } else { less }, pair))
    }

    pub(super) fn choose_narrower(&mut self, condition: u32, yes: u32, no: u32) -> Option<u32> {
        let (extension, [yes, no]) = self.narrower(yes, no)?;
        let chosen = self.make(Op::Ite, [condition, yes, no]);
        Some(self.make(extension, [chosen]))
    }

    fn fold_concat(&mut self, high: u32, low: u32) -> Option<u32> {
        if self.is_number(high, 0) {
            return Some(self.make(Op::ZeroExtend(self.width_at(high)), [low]));
        }
        // Neighbouring parts of one word. The lower part may itself have been simplified.
        let (Op::Extract(top, bottom), &[word]) = (self.node(high).op, self.node(high).args.as_slice()) else {
            return None;
        };
        let start = bottom.checked_sub(self.width_at(low))?;
        (self.make(Op::Extract(bottom - 1, start), [word]) == low).then(|| self.extract(Term::at(word), top, start).id)
    }

    fn fold_extract(&mut self, a: u32, high: u32, low: u32) -> Option<u32> {
        let (op, args) = (self.node(a).op, self.node(a).args.clone());
        let part = |terms: &mut Self, of: u32, high: u32, low: u32| terms.extract(Term::at(of), high, low);
        let count = high - low + 1;
        Some(match (op, args.as_slice()) {
            _ if count == self.width_at(a) => a,
            (Op::Extract(_, base), &[inner]) => part(self, inner, high + base, low + base).id,
            (Op::Concat, &[upper, lower]) => match self.width_at(lower) {
                split if high < split => part(self, lower, high, low).id,
                split if low >= split => part(self, upper, high - split, low - split).id,
                _ => return None,
            },
            (Op::ZeroExtend(_), &[inner]) if low < self.width_at(inner) => {
                let kept = part(self, inner, high.min(self.width_at(inner) - 1), low);
                self.resize_unsigned(kept, count).id
            }
            (Op::SignExtend(_), &[inner]) => {
                let top = self.width_at(inner) - 1;
                let kept = part(self, inner, high.min(top), low.min(top));
                self.resize_signed(kept, count).id
            }
            (Op::BvMul, _)
                if low > 0
                    && let Some(quotient) = self.fold_unsigned_quotient(a, high, low) =>
            {
                quotient
            }
            (Op::BvMul, &[inner, factor]) if low > 0 => {
                let factor = self.unsigned_at(factor).filter(|factor| factor.is_power_of_two())?;
                let shift = factor.trailing_zeros()? as u32;
                let low = low.checked_sub(shift)?;
                part(self, inner, high - shift, low).id
            }
            // The low bits of a result need only the low bits of its operands. That pays when one is a widened value.
            (Op::BvAdd | Op::BvSub | Op::BvMul | Op::BvAnd | Op::BvOr | Op::BvXor, &[x, y]) if low == 0 => {
                let is_widened = |id: u32| {
                    matches!(self.node(id).op, Op::ZeroExtend(_) | Op::SignExtend(_))
                        && self.width_at(self.node(id).args[0]) == count
                };
                if !(is_widened(x) || is_widened(y)) {
                    return None;
                }
                let (x, y) = (part(self, x, high, 0).id, part(self, y, high, 0).id);
                self.make(op, [x, y])
            }
            _ => return None,
        })
    }

    fn fold_extension(&mut self, op: Op, a: u32, extra: u32) -> Option<u32> {
        let inner = self.node(a).args.first().copied();
        match (op, self.node(a).op) {
            (_, Op::ZeroExtend(more)) => Some(self.make(Op::ZeroExtend(extra + more), [inner?])),
            (Op::SignExtend(_), Op::SignExtend(more)) => Some(self.make(Op::SignExtend(extra + more), [inner?])),
            (Op::SignExtend(_), _) if self.signed_range(a).is_non_negative() => {
                Some(self.make(Op::ZeroExtend(extra), [a]))
            }
            // The sign of a word, spread over every bit.
            (Op::SignExtend(_), Op::Extract(high, low)) if high == low && high + 1 == self.width_at(inner?) => {
                let (zero, sort) = (self.zero_like(Term::at(inner?)).id, Sort::Bits(extra + 1));
                let parts = [
                    self.make(Op::BvSlt, [inner?, zero]),
                    self.whole(sort, IBig::NEG_ONE),
                    self.whole(sort, IBig::ZERO),
                ];
                Some(self.make(Op::Ite, parts))
            }
            // Cutting off bits that were zero, and putting them back.
            (Op::ZeroExtend(_), Op::Extract(high, 0)) => inner.filter(|&word| {
                self.width_at(word) == high + 1 + extra
                    && self.range_at(word).high.as_ref().is_some_and(|most| *most < power(high + 1))
            }),
            _ => None,
        }
    }
}
