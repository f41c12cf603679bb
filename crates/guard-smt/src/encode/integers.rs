//! Bit-vectors as the integers that they spell unsigned.

use dashu_base::BitTest;
use dashu_int::IBig;
use rustc_hash::FxHashMap;

use super::Encoded;
use crate::range::power;
use crate::{Function, Op, Range, Sort, Term, Terms};

pub(super) fn encode(old: &Terms, cone: &[u32], new: &mut Encoded) -> Option<()> {
    let mut encoder = Encoder { new, abstractions: FxHashMap::default() };
    for &id in cone {
        let image = encoder.node(old, id)?;
        encoder.new.images.insert(id, image);
    }
    Some(())
}

struct Encoder<'a> {
    new: &'a mut Encoded,
    /// The function that stands for each operator and width that has no arithmetic form.
    abstractions: FxHashMap<(Op, u32), Function>,
}

impl Encoder<'_> {
    fn node(&mut self, old: &Terms, id: u32) -> Option<Term> {
        let node = old.node(id);
        let width = old.width_at(id);
        let inner = node.args.first().map_or(0, |&arg| old.width_at(arg));
        let args: Vec<Term> = node.args.iter().map(|&arg| self.new.image(arg)).collect();
        let terms = &mut self.new.terms;
        Some(match (node.op, args.as_slice()) {
            (Op::Builtin(..) | Op::FpFromSigned | Op::FpToSigned(_), _) => return None,
            (Op::Bound(_), _) if width > 0 => return None,
            (Op::Eq, _) if matches!(old.node(node.args[0]).sort, Sort::Array(_)) => return None,
            (Op::Unsigned | Op::ZeroExtend(_), &[a]) => a,
            (Op::Signed, &[a]) => signed(terms, a, inner),
            (Op::Wrap(_), &[a]) => wrap(terms, a, width),
            (Op::BvUlt, &[a, b]) => terms.lt(a, b),
            (Op::BvSlt, &[a, b]) => {
                let (a, b) = (signed(terms, a, inner), signed(terms, b, inner));
                terms.lt(a, b)
            }
            (Op::SignExtend(_), &[a]) => {
                let value = signed(terms, a, inner);
                wrap(terms, value, width)
            }
            (Op::Extract(high, low), &[a]) => field(terms, a, low, high + 1 - low),
            (Op::Concat, &[high, low]) => {
                let moved = times(terms, high, power(width - inner));
                terms.add(moved, low)
            }
            (Op::BvNot, &[a]) => {
                let ones = terms.int(power(width) - 1);
                terms.sub(ones, a)
            }
            (Op::BvAdd | Op::BvSub | Op::BvMul, &[a, b]) => {
                // A constant with its top bit set is nearer to zero as a negative number.
                let b = if terms.as_int(b).is_some() { signed(terms, b, width).simplified() } else { b };
                let op = [(Op::BvAdd, Op::Add), (Op::BvSub, Op::Sub)].into_iter().find(|pair| pair.0 == node.op);
                let exact = terms.apply(op.map_or(Op::Mul, |pair| pair.1), &[a, b]);
                wrap(terms, exact, width)
            }
            (Op::BvUdiv, &[a, b]) => unsigned_quotient(terms, a, b, width),
            (Op::BvUrem, &[a, b]) => terms.modulo(a, b),
            (Op::BvSdiv | Op::BvSrem, &[a, b]) => signed_division(terms, node.op, a, b, width),
            (Op::BvAnd | Op::BvOr | Op::BvXor, &[a, b]) => {
                let common =
                    if are_disjoint(old, node.args[0], node.args[1]) { None } else { Some(self.and(a, b, width)) };
                let terms = &mut self.new.terms;
                let sum = terms.add(a, b);
                match (node.op, common) {
                    (Op::BvAnd, common) => common.unwrap_or_else(|| terms.int(0)),
                    (_, None) => sum,
                    (op, Some(common)) => {
                        let counted_twice = times(terms, common, if op == Op::BvOr { 1 } else { 2 }.into());
                        terms.sub(sum, counted_twice)
                    }
                }
            }
            (Op::BvShl | Op::BvLshr | Op::BvAshr, &[a, count]) => match terms.as_int(count) {
                Some(count) => shift(terms, node.op, a, u32::try_from(count).unwrap_or(width).min(width), width),
                None => self.abstraction(node.op, a, count, width),
            },
            (op, _) => {
                let copy = self.new.copy(old, id, |sort| if let Sort::Bits(_) = sort { Sort::Int } else { sort })?;
                match op {
                    Op::Select | Op::Apply(_) if width > 0 => self.bounded(copy, width),
                    _ => copy,
                }
            }
        })
    }

    /// An unconstrained integer that stands for `width` bits.
    fn bounded(&mut self, value: Term, width: u32) -> Term {
        let terms = &mut self.new.terms;
        let modulus = terms.int(power(width));
        terms.modulo(value, modulus)
    }

    fn abstraction(&mut self, op: Op, a: Term, b: Term, width: u32) -> Term {
        let terms = &mut self.new.terms;
        let declare = || terms.function(format!("{op:?} on {width} bits"), &[Sort::Int; 2], Sort::Int);
        let function = *self.abstractions.entry((op, width)).or_insert_with(declare);
        let result = terms.call(function, &[a, b]);
        self.new.is_exact = false;
        self.bounded(result, width)
    }

    fn and(&mut self, a: Term, b: Term, width: u32) -> Term {
        let terms = &mut self.new.terms;
        for (value, mask) in [(a, b), (b, a)] {
            if let Some(mask) = terms.as_int(mask).cloned() {
                return terms.int_mask(value, &mask);
            }
        }
        if [a, b].iter().all(|&flag| terms.range(flag).is_at_most(&Range::new(1, 1))) {
            return terms.min(a, b);
        }
        let common = self.abstraction(Op::BvAnd, a, b, width);
        let terms = &mut self.new.terms;
        if !terms.node(common.written).open {
            let (sum, modulus) = (terms.add(a, b), terms.int(power(width)));
            let (either, same, whole) = (terms.sub(sum, common), terms.eq(a, b), terms.eq(common, a));
            let laws =
                [terms.le(common, a), terms.le(common, b), terms.lt(either, modulus), terms.implies(same, whole)];
            self.new.lemmas.extend(laws);
        }
        common
    }
}

/// Whether one node is a multiple of a power of two that the other stays below.
fn are_disjoint(old: &Terms, a: u32, b: u32) -> bool {
    let is_above = |upper: u32, lower: u32| {
        let zeros = old.parts(upper, Op::BvMul).and_then(|[_, factor]| old.whole_at(factor)?.trailing_zeros());
        zeros.zip(old.range_at(lower).high.as_ref()).is_some_and(|(zeros, most)| most.bit_len() <= zeros)
    };
    is_above(a, b) || is_above(b, a)
}

fn times(terms: &mut Terms, a: Term, factor: IBig) -> Term {
    let factor = terms.int(factor);
    terms.mul(a, factor)
}

fn wrap(terms: &mut Terms, a: Term, width: u32) -> Term {
    let (size, range) = (power(width), terms.range_at(a.written).clone());
    let within = |low: IBig, high: IBig| range.meet(&Range::new(low, high - 1)) == range;
    let (zero, modulus) = (terms.int(0), terms.int(size.clone()));
    if within(IBig::ZERO, size.clone()) {
        a
    } else if within(IBig::ZERO, &size * 2) {
        let (fits, lowered) = (terms.lt(a, modulus), terms.sub(a, modulus));
        terms.ite(fits, a, lowered)
    } else if within(-&size, size) {
        let (negative, raised) = (terms.lt(a, zero), terms.add(a, modulus));
        terms.ite(negative, raised, a)
    } else {
        terms.modulo(a, modulus)
    }
}

fn signed(terms: &mut Terms, a: Term, width: u32) -> Term {
    let (half, modulus) = (terms.int(power(width - 1)), terms.int(power(width)));
    let (positive, lowered) = (terms.lt(a, half), terms.sub(a, modulus));
    terms.ite(positive, a, lowered)
}

/// `count` bits of `a` from bit `low`.
fn field(terms: &mut Terms, a: Term, low: u32, count: u32) -> Term {
    let divisor = terms.int(power(low));
    let (moved, modulus) = (if low == 0 { a } else { terms.int_div(a, divisor) }, terms.int(power(count)));
    terms.modulo(moved, modulus)
}

impl Terms {
    /// The bitwise and of any integer with a constant that is not negative: the sum of its fields under each run of ones.
    pub fn int_mask(&mut self, value: Term, mask: &IBig) -> Term {
        let (mut sum, mut rest) = (None, mask.clone().max(IBig::ZERO));
        while let Some(low) = rest.trailing_zeros() {
            let count = (&rest >> low).trailing_ones().unwrap_or_default();
            let part = field(self, value, low as u32, count as u32);
            let placed = if low == 0 { part } else { times(self, part, power(low as u32)) };
            sum = Some(sum.map_or(placed, |sum| self.add(sum, placed)));
            rest = (rest >> (low + count)) << (low + count);
        }
        sum.unwrap_or_else(|| self.int(0))
    }
}

fn shift(terms: &mut Terms, op: Op, a: Term, count: u32, width: u32) -> Term {
    let (factor, value) = (terms.int(power(count)), if op == Op::BvAshr { signed(terms, a, width) } else { a });
    let exact = terms.apply(if op == Op::BvShl { Op::Mul } else { Op::IntDiv }, &[value, factor]);
    wrap(terms, exact, width)
}

fn unsigned_quotient(terms: &mut Terms, a: Term, b: Term, width: u32) -> Term {
    let quotient = terms.int_div(a, b);
    if !terms.range_at(b.written).contains(&IBig::ZERO) {
        return quotient;
    }
    let (by_zero, ones) = (terms.is_zero(b), terms.int(power(width) - 1));
    terms.ite(by_zero, ones, quotient)
}

/// SMT-LIB divides the magnitudes, then restores the sign.
fn signed_division(terms: &mut Terms, op: Op, a: Term, b: Term, width: u32) -> Term {
    let (a, b, zero) = (signed(terms, a, width), signed(terms, b, width), terms.int(0));
    let (a_negative, b_negative) = (terms.lt(a, zero), terms.lt(b, zero));
    let (a, b) = (terms.abs(a), terms.abs(b));
    let (magnitude, negative) = match op {
        Op::BvSdiv => (unsigned_quotient(terms, a, b, width), terms.ne(a_negative, b_negative)),
        _ => (terms.modulo(a, b), a_negative),
    };
    let negated = terms.neg(magnitude);
    let exact = terms.ite(negative, negated, magnitude);
    wrap(terms, exact, width)
}
