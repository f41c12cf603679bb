//! Terms as linear forms, in one case of the search.
//!
//! A bit-vector's form is congruent to it modulo 2^width. A float's form is its rank among the floats, unless it is NaN.

use dashu_base::{Sign, UnsignedAbs};
use dashu_int::IBig;

use super::form::Form;
use super::system::Relation;
use super::{Case, Search, Split, fields};
use crate::range::power;
use crate::{Op, Range, Sort, Value};

impl Search<'_> {
    /// The comparison `id` as a form and its relation to zero, if it compares numbers.
    pub(super) fn comparison(&mut self, case: &mut Case, id: u32) -> Result<Option<(Form, Relation)>, Split> {
        let node = self.terms.node(id);
        let relation = match node.op {
            Op::Eq | Op::FpEq => Relation::Zero,
            Op::Lt | Op::BvUlt | Op::BvSlt | Op::FpLt => Relation::Positive,
            Op::Le | Op::FpLe => Relation::NotNegative,
            _ => return Ok(None),
        };
        let (a, b, signed) = (node.args[0], node.args[1], node.op != Op::BvUlt);
        if matches!(self.terms.node(a).sort, Sort::Bits(_) | Sort::Float) {
            self.fuel += std::mem::take(&mut self.reserve);
        }
        let difference = match (self.terms.node(a).sort, node.op) {
            (Sort::Bits(width), Op::Eq) => {
                let difference = self.form(case, a, signed)?.minus(&self.form(case, b, signed)?);
                let (difference, limit) = (reduced(difference, width), power(width));
                let bounds = case.system.bounds(&difference);
                let is_within_one_turn = bounds.meet(&Range::new(1 - &limit, &limit - 1)) == bounds;
                if is_within_one_turn { difference } else { case.system.remainder(difference, &limit) }
            }
            (Sort::Bits(_), _) => self.reading(case, a, signed)?.negated().plus(&self.reading(case, b, signed)?),
            (Sort::Real, _) => {
                let ((a, over_a), (b, over_b)) = (self.fraction(case, a)?, self.fraction(case, b)?);
                b.scaled(&over_a).minus(&a.scaled(&over_b))
            }
            (Sort::Int, _) | (Sort::Float, Op::FpEq | Op::FpLt | Op::FpLe) => {
                self.form(case, a, true)?.negated().plus(&self.form(case, b, true)?)
            }
            _ => return Ok(None),
        };
        Ok(Some((difference, relation)))
    }

    /// The value of the bit-vector `id`.
    fn reading(&mut self, case: &mut Case, id: u32, signed: bool) -> Result<Form, Split> {
        let width = self.terms.width_at(id);
        let offset = if signed { power(width - 1) } else { IBig::ZERO };
        let form = reduced(self.form(case, id, signed)?, width).shifted(offset.clone());
        Ok(case.system.remainder(form, &power(width)).shifted(-offset))
    }

    /// `signed` says how a bit-vector that is not linear will most likely be read.
    fn form(&mut self, case: &mut Case, id: u32, signed: bool) -> Result<Form, Split> {
        match self.terms.value_at(id) {
            Some(Value::Int(value)) => return Ok(Form::constant(value.clone())),
            Some(Value::Bits(bits)) => return Ok(Form::constant(bits.signed())),
            Some(Value::Float(bits)) => return Ok(Form::constant(rank(f64::from_bits(*bits)))),
            _ => {}
        }
        if let Some(known) = case.forms.get(&id) {
            return Ok(known.clone());
        }
        let form = match self.deeper(|search| search.linear(case, id, signed))? {
            Some(form) => form,
            None => case.system.integer(match self.terms.node(id).sort {
                Sort::Float => Range::new(rank(f64::NEG_INFINITY), rank(f64::INFINITY)),
                Sort::Bits(width) if signed && self.terms.range_at(id).signed_width() > Some(width) => {
                    self.terms.signed_range(id)
                }
                _ => self.terms.range_at(id).clone(),
            }),
        };
        case.forms.insert(id, form.clone());
        Ok(form)
    }

    fn linear(&mut self, case: &mut Case, id: u32, signed: bool) -> Result<Option<Form>, Split> {
        let node = self.terms.node(id);
        Ok(Some(match (node.op, node.args.as_slice()) {
            (Op::Ite, _) => {
                let taken = self.chosen(case, id)?;
                self.form(case, taken, signed)?
            }
            (Op::Add | Op::BvAdd, &[a, b]) => self.form(case, a, signed)?.plus(&self.form(case, b, signed)?),
            (Op::Sub | Op::BvSub, &[a, b]) => self.form(case, a, signed)?.minus(&self.form(case, b, signed)?),
            (Op::Mul | Op::BvMul, &[a, b]) => {
                let (x, y) = (self.form(case, a, signed)?, self.form(case, b, signed)?);
                match (case.system.fixed(&x), case.system.fixed(&y)) {
                    (_, Some(factor)) => x.scaled(&factor),
                    (Some(factor), _) => y.scaled(&factor),
                    _ if node.op == Op::BvMul && self.terms.width_at(id) > 512 => return Ok(None),
                    _ => {
                        let range = case.system.bounds(&x).times(&case.system.bounds(&y));
                        case.system.integer(if a == b { range.meet(&Range::at_least(0)) } else { range })
                    }
                }
            }
            (Op::IntDiv | Op::Mod, &[a, b]) => {
                let (a, b) = (self.form(case, a, true)?, self.form(case, b, true)?);
                return Ok(divide(case, a, b, node.op == Op::Mod));
            }
            (Op::BvUdiv | Op::BvUrem, &[a, b]) => {
                let (a, b) = (self.reading(case, a, false)?, self.reading(case, b, false)?);
                return Ok(divide(case, a, b, node.op == Op::BvUrem));
            }
            (Op::Unsigned | Op::ZeroExtend(_), &[a]) => self.reading(case, a, false)?,
            (Op::Signed | Op::SignExtend(_), &[a]) => self.reading(case, a, true)?,
            (Op::Wrap(_), &[a]) => self.form(case, a, signed)?,
            (Op::Var(_), _) if let Some(ends) = self.cuts.get(&id) => fields::sum(&mut case.system, ends),
            (Op::Extract(_, low), &[a]) => {
                let whole = self.form(case, a, signed)?;
                case.system.quotient(&whole, &power(low))
            }
            (Op::Concat, &[high, low]) => {
                let upper = self.form(case, high, signed)?.scaled(&power(self.terms.width_at(low)));
                upper.plus(&self.reading(case, low, false)?)
            }
            (Op::BvNot, &[a]) => self.form(case, a, signed)?.negated().shifted(-1),
            (Op::BvAnd | Op::BvOr | Op::BvXor, &[a, b]) => return self.bitwise(case, node.op, [a, b], signed),
            (Op::FpNeg, &[a]) => self.form(case, a, signed)?.negated(),
            (Op::FpAbs, _) => case.system.integer(Range::new(0, rank(f64::INFINITY))),
            _ => return Ok(None),
        }))
    }

    /// A bitwise operation is linear when one operand is a known mask with one run of ones.
    fn bitwise(&mut self, case: &mut Case, op: Op, pair: [u32; 2], signed: bool) -> Result<Option<Form>, Split> {
        for (value, mask) in [(pair[0], pair[1]), (pair[1], pair[0])] {
            if !(self.terms.node(mask).op == Op::Ite || self.terms.is_const(mask)) {
                continue;
            }
            let mask = self.reading(case, mask, true)?;
            let Some(mask) = case.system.fixed(&mask) else { continue };
            let value = self.form(case, value, signed)?;
            // The ones of the mask are bits `low` up to `high`, or up to the top.
            let common = match mask.trailing_zeros().map(|low| (low, &mask >> low)) {
                None => Form::default(),
                Some((low, run)) if (&run & (&run + IBig::ONE)).is_zero() => {
                    let upper = case.system.quotient(&value, &power(low as u32));
                    let field =
                        if run.sign() == Sign::Negative { upper } else { case.system.remainder(upper, &(run + 1)) };
                    field.scaled(&power(low as u32))
                }
                Some(_) => return Ok(None),
            };
            return Ok(Some(match op {
                Op::BvAnd => common,
                Op::BvOr => value.shifted(mask).minus(&common),
                _ => value.shifted(mask).plus_multiple(&common, &(-2).into()),
            }));
        }
        Ok(None)
    }

    /// The real `id` as a form over a positive denominator.
    fn fraction(&mut self, case: &mut Case, id: u32) -> Result<(Form, IBig), Split> {
        let node = self.terms.node(id);
        if let Some(value) = self.terms.value_at(id).and_then(Value::as_real) {
            return Ok((Form::constant(value.numerator().clone()), value.denominator().clone().into()));
        }
        let linear = self.deeper(|search| match (node.op, node.args.as_slice()) {
            (Op::ToReal, &[a]) => Ok(Some((search.form(case, a, true)?, IBig::ONE))),
            (Op::Ite, _) => {
                let taken = search.chosen(case, id)?;
                search.fraction(case, taken).map(Some)
            }
            (Op::Add | Op::Sub | Op::Mul | Op::Div, &[a, b]) => {
                let ((a, over_a), (b, over_b)) = (search.fraction(case, a)?, search.fraction(case, b)?);
                Ok(match (node.op, a.as_constant(), b.as_constant()) {
                    (Op::Add, ..) => Some((a.scaled(&over_b).plus_multiple(&b, &over_a), over_a * over_b)),
                    (Op::Sub, ..) => Some((a.scaled(&over_b).plus_multiple(&b, &-&over_a), over_a * over_b)),
                    (Op::Mul, _, Some(factor)) => Some((a.scaled(factor), over_a * over_b)),
                    (Op::Mul, Some(factor), _) => Some((b.scaled(factor), over_a * over_b)),
                    (Op::Div, _, Some(divisor)) if !divisor.is_zero() => {
                        Some((a.scaled(&(over_b * divisor.sign())), over_a * divisor.unsigned_abs()))
                    }
                    _ => None,
                })
            }
            _ => Ok(None),
        })?;
        Ok(linear.unwrap_or_else(|| (case.forms.entry(id).or_insert_with(|| case.system.real()).clone(), IBig::ONE)))
    }
}

/// The Euclidean quotient or remainder, if the divisor is known to be positive.
fn divide(case: &mut Case, dividend: Form, divisor: Form, is_remainder: bool) -> Option<Form> {
    let system = &mut case.system;
    let (above, below) = (system.bounds(&dividend), system.bounds(&divisor));
    if !Range::exactly(IBig::ZERO).is_below(&below) {
        return None;
    }
    Some(match (system.fixed(&divisor), is_remainder) {
        (Some(divisor), true) => system.remainder(dividend, &divisor),
        (Some(divisor), false) => system.quotient(&dividend, &divisor),
        (None, _) => {
            let result = system.integer(if is_remainder { above.modulo(&below) } else { above.over(&below) });
            if is_remainder {
                system.add(divisor.minus(&result), Relation::Positive);
            }
            if above.is_non_negative() {
                system.add(dividend.minus(&result), Relation::NotNegative);
            }
            result
        }
    })
}

/// `form` without the multiples of 2^width in it, which do not change a bit-vector.
fn reduced(mut form: Form, width: u32) -> Form {
    form.parts.retain(|part| part.1.trailing_zeros() < Some(width as usize));
    form
}

/// The place of a float in the order of all floats. Both zeros have rank 0.
fn rank(value: f64) -> i64 {
    let size = value.abs().to_bits().cast_signed();
    if value < 0.0 { -size } else { size }
}
