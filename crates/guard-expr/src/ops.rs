//! Python's operators on exact integers, over terms.

use guard_smt::dashu_base::BitTest;
use guard_smt::{IBig, Op, Term, Terms};

use crate::BinaryOp;

/// Powers and shifts that could have more bits than this are not modelled.
const MOST_BITS: usize = 1 << 16;
/// An unknown is raised to a constant power of at most this.
const HIGHEST_POWER: usize = 64;
/// A count or an exponent that is not constant is modelled if it is at most this.
const MOST_CASES: usize = 256;

/// The result of an operation, and where it is not to be believed.
#[derive(Clone, Copy, Debug)]
pub struct Checked {
    /// The result, if neither condition below holds.
    pub value: Term,
    /// When Python raises: `ZeroDivisionError` for a division or a power, `ValueError` for a shift.
    pub raises: Term,
    /// When the result is not an integer that is modelled here, as for a huge or a negative exponent.
    pub unmodelled: Term,
}

impl Checked {
    fn total(value: Term) -> Self {
        Self { value, raises: Terms::FALSE, unmodelled: Terms::FALSE }
    }
}

/// `a op b` on integers. True division gives no integer, so all of it is unmodelled here.
///
/// ```
/// use guard_expr::{BinaryOp, ops};
/// use guard_smt::Terms;
///
/// let mut terms = Terms::default();
/// let (a, b) = (terms.int(7), terms.int(-2));
/// let quotient = ops::integer(&mut terms, BinaryOp::FloorDiv, a, b);
/// assert_eq!(quotient.value, terms.int(-4));
/// assert_eq!(quotient.raises, Terms::FALSE);
/// ```
pub fn integer(terms: &mut Terms, op: BinaryOp, a: Term, b: Term) -> Checked {
    match op {
        BinaryOp::Add => Checked::total(terms.add(a, b)),
        BinaryOp::Sub => Checked::total(terms.sub(a, b)),
        BinaryOp::Mul => Checked::total(terms.mul(a, b)),
        BinaryOp::Div => Checked { value: a, raises: terms.is_zero(b), unmodelled: Terms::TRUE },
        BinaryOp::FloorDiv | BinaryOp::Mod => {
            Checked { value: floored(terms, op, a, b), raises: terms.is_zero(b), unmodelled: Terms::FALSE }
        }
        BinaryOp::Pow => power(terms, a, b),
        BinaryOp::Shl | BinaryOp::Shr => {
            let (zero, by) = (terms.int(0), if op == BinaryOp::Shl { Op::Mul } else { Op::IntDiv });
            let (value, unmodelled) = by_cases(terms, b, |terms, count| {
                let factor = (count <= MOST_BITS).then(|| terms.int(IBig::ONE << count))?;
                Some(terms.apply(by, &[a, factor]))
            });
            Checked { value, raises: terms.lt(b, zero), unmodelled }
        }
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => bitwise(terms, op, a, b),
    }
}

/// `~a`.
pub fn invert(terms: &mut Terms, a: Term) -> Term {
    let minus_one = terms.int(-1);
    terms.sub(minus_one, a)
}

/// Python rounds down, and Euclidean division agrees with it for a positive divisor.
fn floored(terms: &mut Terms, op: BinaryOp, a: Term, b: Term) -> Term {
    let euclid = if op == BinaryOp::Mod { Op::Mod } else { Op::IntDiv };
    let upward = terms.apply(euclid, &[a, b]);
    if terms.range(b).is_non_negative() {
        return upward;
    }
    let (zero, minus_a, minus_b) = (terms.int(0), terms.neg(a), terms.neg(b));
    let mirrored = terms.apply(euclid, &[minus_a, minus_b]);
    let downward = if op == BinaryOp::Mod { terms.neg(mirrored) } else { mirrored };
    let negative = terms.lt(b, zero);
    terms.ite(negative, downward, upward)
}

/// `result(n)` for the value `n` of `count`, which is taken not to be negative, and when that is not modelled.
fn by_cases(terms: &mut Terms, count: Term, result: impl Fn(&mut Terms, usize) -> Option<Term>) -> (Term, Term) {
    let range = terms.range(count).clone();
    let end = |end: &Option<IBig>| usize::try_from(end.clone()?.max(IBig::ZERO)).ok();
    let first = end(&range.low).unwrap_or(0);
    let last = end(&range.high).unwrap_or(usize::MAX).min(first.saturating_add(MOST_CASES));
    let Some(mut value) = result(terms, first) else { return (count, Terms::TRUE) };
    let mut covered = first;
    while let Some(next) = (covered < last).then(|| result(terms, covered + 1)).flatten() {
        covered += 1;
        let number = terms.int(covered);
        let is_this = terms.eq(count, number);
        value = terms.ite(is_this, next, value);
    }
    if end(&range.high) == Some(covered) {
        return (value, Terms::FALSE);
    }
    let covered = terms.int(covered);
    (value, terms.lt(covered, count))
}

fn power(terms: &mut Terms, base: Term, exponent: Term) -> Checked {
    let (value, too_large) = by_cases(terms, exponent, |terms, exponent| match terms.as_int(base).cloned() {
        Some(base) => (base.bit_len().saturating_mul(exponent) <= MOST_BITS).then(|| terms.int(base.pow(exponent))),
        None if exponent == 0 => Some(terms.int(1)),
        None => (exponent <= HIGHEST_POWER).then(|| (1..exponent).fold(base, |product, _| terms.mul(product, base))),
    });
    if terms.range(exponent).is_non_negative() {
        return Checked { value, raises: Terms::FALSE, unmodelled: too_large };
    }
    let zero = terms.int(0);
    let (negative, of_zero) = (terms.lt(exponent, zero), terms.is_zero(base));
    Checked { value, raises: terms.and(negative, of_zero), unmodelled: terms.or(negative, too_large) }
}

fn bitwise(terms: &mut Terms, op: BinaryOp, a: Term, b: Term) -> Checked {
    let widths = [a, b].map(|operand| terms.range(operand).signed_width());
    let mask = [(a, b), (b, a)].into_iter().find_map(|(value, mask)| Some((value, terms.as_int(mask)?.clone())));
    let is_low_ones = |mask: &IBig| *mask >= IBig::ZERO && (mask & (mask + IBig::ONE)).is_zero();
    match (widths, mask) {
        (_, Some((value, mask))) if widths.contains(&None) || (op == BinaryOp::And && is_low_ones(&mask)) => {
            let common = masked(terms, value, &mask);
            let sum = terms.add(a, b);
            let either = terms.sub(sum, common);
            Checked::total(match op {
                BinaryOp::And => common,
                BinaryOp::Or => either,
                _ => terms.sub(either, common),
            })
        }
        ([Some(first), Some(second)], _) => Checked::total(on_vectors(terms, op, a, b, first.max(second))),
        _ => {
            // Unbounded operands are modelled where they fit a machine word, signed or unsigned.
            let (width, value) = (65, on_vectors(terms, op, a, b, 65));
            let (least, limit) = (terms.int(-(IBig::ONE << (width - 1))), terms.int(IBig::ONE << (width - 1)));
            let outside = [terms.lt(a, least), terms.le(limit, a), terms.lt(b, least), terms.le(limit, b)];
            Checked { value, raises: Terms::FALSE, unmodelled: terms.any(outside) }
        }
    }
}

fn on_vectors(terms: &mut Terms, op: BinaryOp, a: Term, b: Term, width: u32) -> Term {
    let (a, b) = (terms.wrap(a, width), terms.wrap(b, width));
    let bits = match op {
        BinaryOp::And => terms.bv_and(a, b),
        BinaryOp::Or => terms.bv_or(a, b),
        _ => terms.bv_xor(a, b),
    };
    terms.signed(bits)
}

fn masked(terms: &mut Terms, value: Term, mask: &IBig) -> Term {
    if *mask < IBig::ZERO {
        let cleared = terms.int_mask(value, &!mask);
        return terms.sub(value, cleared);
    }
    terms.int_mask(value, mask)
}
