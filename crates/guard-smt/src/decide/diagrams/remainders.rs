//! Seeing that `x - c * (x / c)` is a remainder, as compilers write one, so that a digit is known to be a digit.

use dashu_base::BitTest;
use dashu_int::UBig;

use crate::{Op, Terms};

impl Terms {
    fn highest(&self, id: u32) -> Option<UBig> {
        UBig::try_from(self.range_at(id).high.clone()?).ok()
    }

    fn unsigned_constant(&self, id: u32) -> Option<UBig> {
        Some(self.value_at(id)?.as_bits()?.unsigned().clone())
    }

    /// A node with the same unsigned value as `id`, and as few changes of width as can be.
    fn same_number(&self, mut id: u32) -> u32 {
        loop {
            match (self.node(id).op, self.node(id).args.as_slice()) {
                (Op::ZeroExtend(_), &[inner]) => id = inner,
                (Op::Extract(high, 0), &[inner])
                    if self.highest(inner).is_some_and(|it| it.bit_len() <= high as usize + 1) =>
                {
                    id = inner;
                }
                _ => return id,
            }
        }
    }

    /// A node and a factor whose product has the same low `width` bits as `id`.
    fn low_multiple(&self, mut id: u32, width: u32) -> (u32, UBig) {
        let mut factor = UBig::ONE;
        loop {
            match (self.node(id).op, self.node(id).args.as_slice()) {
                _ if self.width_at(id) < width => return (self.same_number(id), factor),
                (Op::ZeroExtend(_), &[inner]) if self.width_at(inner) >= width => id = inner,
                (Op::Extract(_, 0), &[inner]) => id = inner,
                (Op::BvMul, &[inner, constant]) if self.is_const(constant) => {
                    factor *= self.unsigned_constant(constant).unwrap_or_default();
                    id = inner;
                }
                _ => return (self.same_number(id), factor),
            }
        }
    }

    /// The divisor, if node `id` is such a remainder.
    pub(super) fn divisor_of_remainder(&self, id: u32) -> Option<UBig> {
        let [whole, multiple] = self.parts(id, Op::BvSub)?;
        let width = self.width_at(id);
        let (quotient, divisor) = self.low_multiple(multiple, width);
        let [dividend, by] = self.parts(quotient, Op::BvUdiv)?;
        let is_same = self.low_multiple(dividend, width) == self.low_multiple(whole, width);
        (is_same && self.unsigned_constant(by)? == divisor && (1..=width as usize).contains(&divisor.bit_len()))
            .then_some(divisor)
    }
}
