//! Division by a constant, as compilers write it: a product with a scaled reciprocal, of which the top is kept.
//!
//! Let `m * d = 2^s + e`, with `e` not negative. Then `x * m / 2^s` exceeds `x / d` by `x * e / (d * 2^s)`. If `x * e` is
//! below `2^s`, that is less than `1 / d`, so both round down alike. For a negative `x` it rounds down to one less than
//! the quotient towards zero.

use dashu_int::IBig;

use crate::range::power;
use crate::{Op, Term, Terms};

/// The `d` for which `factor / 2^shift` is near enough to `1 / d` for numbers up to `most`.
fn divisor(factor: &IBig, shift: u32, most: &IBig) -> Option<IBig> {
    let divisor = (*factor > IBig::ONE).then(|| (power(shift) + factor - IBig::ONE) / factor)?;
    let excess = &divisor * factor - power(shift);
    (divisor > IBig::from(2) && divisor <= *most && excess > IBig::ZERO && excess * most < power(shift))
        .then_some(divisor)
}

impl Terms {
    /// The operand of `id` if it is such an extension, or else `id`.
    fn unextended(&self, id: u32, is_signed: bool) -> u32 {
        match (self.node(id).op, is_signed) {
            (Op::SignExtend(_), true) | (Op::ZeroExtend(_), false) => self.node(id).args[0],
            _ => id,
        }
    }

    /// If `id` is the bits of a word from some place to its top: the word and that place.
    fn top_of(&self, id: u32) -> Option<(u32, u32)> {
        let Op::Extract(high, low) = self.node(id).op else { return None };
        let word = self.node(id).args[0];
        (high + 1 == self.width_at(word)).then_some((word, low))
    }

    fn divided(&mut self, op: Op, x: u32, divisor: IBig) -> Term {
        let divisor = self.whole(self.node(x).sort, divisor);
        Term::at(self.make(op, [x, divisor]))
    }

    /// Bits `high` to `low` of `product`, as an unsigned quotient.
    pub(super) fn fold_unsigned_quotient(&mut self, product: u32, high: u32, low: u32) -> Option<u32> {
        let [wide, factor] = self.parts(product, Op::BvMul)?;
        let factor = self.whole_at(factor)?;
        let most = self.range_at(wide).high.clone().filter(|most| most * &factor < power(self.width_at(product)))?;
        let divisor = divisor(&factor, low, &most)?;
        let quotient = self.divided(Op::BvUdiv, self.unextended(wide, false), divisor);
        Some(self.resize_unsigned(quotient, high + 1 - low).id)
    }

    /// If `id`, read as signed, is `x * factor / 2^shift` rounded down for a signed `x`: those three.
    fn signed_product(&self, id: u32) -> Option<(u32, IBig, u32)> {
        let (product, shift) = self.top_of(id)?;
        let [wide, factor] = self.parts(product, Op::BvMul)?;
        let x = self.unextended(wide, true);
        let factor = self.value_at(factor)?.as_bits()?.signed();
        let room = power(self.width_at(product) - self.width_at(x));
        (-&room < factor && factor < room).then_some((x, factor, shift))
    }

    /// The same, where the factor did not fit in a word, and so `x` is added to the top half of the product.
    fn signed_product_and_operand(&self, id: u32) -> Option<(u32, IBig, u32)> {
        let (sum, more) = self.top_of(id)?;
        let [a, b] = self.parts(sum, Op::BvAdd)?;
        [(a, b), (b, a)].into_iter().find_map(|(half, operand)| {
            let (x, factor, shift) = self.signed_product(half)?;
            let fits = factor < IBig::ZERO && -&factor < power(shift);
            (x == operand && fits).then(|| (x, factor + power(shift), shift + more))
        })
    }

    /// `top - sign`, as a signed quotient.
    pub(super) fn fold_signed_quotient(&mut self, top: u32, sign: u32) -> Option<u32> {
        let width = self.width_at(top);
        let top = self.unextended(top, true);
        let (x, factor, shift) = self.signed_product(top).or_else(|| self.signed_product_and_operand(top))?;
        let last = self.whole(self.node(x).sort, (width - 1).into());
        if self.width_at(x) != width || self.make(Op::BvAshr, [x, last]) != sign {
            return None;
        }
        // At the least number, `x * e` may reach `2^s`.
        let divisor = divisor(&factor, shift, &(power(width - 1) - IBig::ONE))?;
        let excess = &divisor * factor - power(shift);
        (excess * power(width - 1) <= power(shift)).then(|| self.divided(Op::BvSdiv, x, divisor).id)
    }
}

#[cfg(test)]
mod tests {
    use crate::{Bits, Model, Op, Sort, Terms, Value};

    /// Every factor near each reciprocal, on every byte.
    #[test]
    fn a_product_becomes_a_quotient_only_if_it_is_one() {
        let mut folded = [0; 3];
        let mut terms = Terms::default();
        let x = terms.var("x", Sort::Bits(8));
        for (divisor, shift, error) in (3..40).flat_map(|d| (8..14).flat_map(move |s| (0..3).map(move |e| (d, s, e)))) {
            let factor: i32 = (1 << shift) / divisor + error;
            let [unsigned, signed] =
                [Op::ZeroExtend(8), Op::SignExtend(8)].map(|extension| terms.apply(extension, &[x]));
            let [plain, rounded, half] =
                [(unsigned, factor, shift), (signed, factor, shift), (signed, factor - 256, 8)].map(
                    |(wide, factor, shift)| {
                        let factor = terms.bits(16, factor as u16);
                        let product = terms.bv_mul(wide, factor);
                        terms.extract(product, 15, shift)
                    },
                );
            let sum = terms.bv_add(half, x);
            let added = terms.extract(sum, 7, shift - 8);
            let seven = terms.bits(8, 7u8);
            let sign = terms.apply(Op::BvAshr, &[x, seven]);
            let [rounded, added] = [rounded, added].map(|top| {
                let top = terms.resize_signed(top, 8);
                terms.bv_sub(top, sign)
            });
            let quotients = [plain, rounded, added];
            for (count, quotient) in folded.iter_mut().zip(quotients) {
                *count += i32::from(
                    terms
                        .parts_of(&[quotient])
                        .into_iter()
                        .any(|part| matches!(terms.op(part), Op::BvUdiv | Op::BvSdiv)),
                );
            }
            for byte in 0..=u8::MAX {
                let mut model = Model::default();
                model.set(&terms, x, Value::Bits(Bits::new(8, byte)));
                let number = byte.cast_signed();
                let half = ((i32::from(number) * (factor - 256)) as i16 >> 8) as i8;
                let expected = [
                    ((i32::from(byte) * factor) as u16 >> shift) as u8,
                    (((i32::from(number) * factor) as i16 >> shift) as i8).wrapping_sub(number >> 7).cast_unsigned(),
                    (half.wrapping_add(number) >> (shift - 8)).wrapping_sub(number >> 7).cast_unsigned(),
                ];
                let values = quotients.map(|quotient| model.eval(&terms, quotient).unwrap().as_u64().unwrap() as u8);
                assert_eq!(values, expected, "{byte} * {factor} >> {shift}");
            }
        }
        assert!(folded.iter().all(|&count| count > 10), "{folded:?}");
    }
}
