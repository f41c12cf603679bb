//! Bounded integers as two's complement bit-vectors that are wide enough never to wrap.

use dashu_base::PowerOfTwo;
use rustc_hash::FxHashMap;

use super::Encoded;
use crate::{Bits, Op, Range, Sort, Term, Terms, Value};

/// Integers that would need more bits than this stay integers.
const WIDEST: u32 = 1100;

/// An integer as a signed bit-vector, and the values that it takes.
#[derive(Clone)]
struct Word {
    bits: Term,
    range: Range,
}

pub(super) fn encode(old: &Terms, cone: &[u32], new: &mut Encoded) -> Option<()> {
    let mut counters: FxHashMap<u32, Range> = FxHashMap::default();
    for &id in cone {
        if let Some([bound, start, end, _]) = old.parts(id, Op::ForAllIn) {
            let range = old.range_at(start).join(old.range_at(end));
            counters.entry(bound).and_modify(|known| *known = known.join(&range)).or_insert(range);
        } else if let Some([bound, _]) = old.parts(id, Op::ForAll) {
            counters.insert(bound, Range::ALL);
        }
    }
    let mut words: FxHashMap<u32, Word> = FxHashMap::default();
    for &id in cone {
        let node = old.node(id);
        let operands: Vec<&Word> = node.args.iter().filter_map(|arg| words.get(arg)).collect();
        let image = match (node.op, operands.as_slice()) {
            _ if node.sort == Sort::Int => match word(old, id, &operands, counters.get(&id), new) {
                Some(word) => new.terms.signed(words.entry(id).or_insert(word).bits),
                None => new.copy(old, id, |sort| sort)?,
            },
            (Op::Eq | Op::Lt | Op::Le, [a, b]) => compare(&mut new.terms, node.op, a.bits, b.bits),
            (Op::Wrap(width), [a]) => fit(&mut new.terms, a.bits, width),
            (Op::ForAllIn, _) if words.contains_key(&node.args[0]) => {
                let [bound, start, end] = [0, 1, 2].map(|at| new.image(node.args[at]));
                let (from, below) = match operands.as_slice() {
                    [bound, start, end] => (
                        compare(&mut new.terms, Op::Le, start.bits, bound.bits),
                        compare(&mut new.terms, Op::Lt, bound.bits, end.bits),
                    ),
                    _ => (new.terms.le(start, bound), new.terms.lt(bound, end)),
                };
                let inside = new.terms.and(from, below);
                let body = new.terms.implies(inside, new.image(node.args[3]));
                new.terms.for_all(operands[0].bits, body)
            }
            _ => new.copy(old, id, |sort| sort)?,
        };
        new.images.insert(id, image);
    }
    Some(())
}

/// `bits` at `width`. A constant stays a constant in a certificate too.
fn fit(terms: &mut Terms, bits: Term, width: u32) -> Term {
    let fitted = terms.resize_signed(bits, width);
    if terms.is_const(bits.written) { fitted.simplified() } else { fitted }
}

fn compare(terms: &mut Terms, op: Op, a: Term, b: Term) -> Term {
    let width = terms.width(a).max(terms.width(b));
    let (a, b) = (fit(terms, a, width), fit(terms, b, width));
    match op {
        Op::Eq => terms.eq(a, b),
        Op::Lt => terms.bv_slt(a, b),
        _ => terms.bv_sle(a, b),
    }
}

/// The integer node `id` as a word, if it is bounded and its integer operands are words.
fn word(old: &Terms, id: u32, operands: &[&Word], counter: Option<&Range>, new: &mut Encoded) -> Option<Word> {
    let node = old.node(id);
    let range = match (node.op, operands) {
        (Op::Const(_) | Op::Var(_) | Op::Signed | Op::Unsigned, _) => old.range_at(id).clone(),
        (Op::Bound(_), _) => counter?.clone(),
        (Op::Add, [a, b]) => a.range.plus(&b.range),
        (Op::Sub, [a, b]) => a.range.minus(&b.range),
        (Op::Mul, [a, b]) => a.range.times(&b.range),
        (Op::IntDiv, [a, b]) => a.range.over(&b.range),
        (Op::Mod, [a, b]) => a.range.modulo(&b.range),
        (Op::Ite, [a, b]) => a.range.join(&b.range),
        _ => return None,
    };
    let width = range.signed_width().filter(|&width| width <= WIDEST)?;
    let first = node.args.first().map(|&arg| new.image(arg));
    let terms = &mut new.terms;
    let bits = match (node.op, operands) {
        (Op::Const(_), _) => terms.constant(Value::Bits(Bits::wrapping(width, old.value_at(id)?.as_int()?))),
        (Op::Bound(_), _) => terms.bound(Sort::Bits(width)),
        (Op::Var(symbol), _) => {
            let var = terms.var(old.symbols[symbol as usize].label.clone(), Sort::Bits(width));
            let (low, high) = range.ends()?;
            let [low, high] = [low, high].map(|end| terms.constant(Value::Bits(Bits::wrapping(width, end))));
            new.lemmas.extend([terms.bv_sle(low, var), terms.bv_sle(var, high)]);
            var
        }
        (Op::Signed, _) => fit(terms, first?, width),
        (Op::Unsigned, _) => terms.resize_unsigned(first?, width),
        (Op::IntDiv | Op::Mod, [a, b]) => {
            let (quotient, remainder) = divide(terms, a, b);
            fit(terms, if node.op == Op::Mod { remainder } else { quotient }, width)
        }
        (op, [a, b]) => {
            let (a, b) = (fit(terms, a.bits, width), fit(terms, b.bits, width));
            match op {
                Op::Add => terms.bv_add(a, b),
                Op::Sub => terms.bv_sub(a, b),
                Op::Mul => terms.bv_mul(a, b),
                _ => terms.ite(first?, a, b),
            }
        }
        _ => return None,
    };
    Some(Word { bits, range })
}

/// The Euclidean quotient and remainder.
fn divide(terms: &mut Terms, dividend: &Word, divisor: &Word) -> (Term, Term) {
    let width = terms.width(dividend.bits).max(terms.width(divisor.bits)) + 1;
    let (a, b) = (fit(terms, dividend.bits, width), fit(terms, divisor.bits, width));
    let (zero, one) = (terms.bits(width, 0u8), terms.bits(width, 1u8));
    let power = terms.value(b).and_then(Value::as_bits).filter(|b| !b.is_negative() && b.unsigned().is_power_of_two());
    if let Some(shift) = power.and_then(|power| power.unsigned().trailing_zeros()) {
        let (shift, mask) = (terms.bits(width, shift), terms.bv_sub(b, one));
        return (terms.bv_ashr(a, shift), terms.bv_and(a, mask));
    }
    let (quotient, remainder) = if dividend.range.is_non_negative() && divisor.range.is_non_negative() {
        (terms.bv_udiv(a, b), terms.bv_urem(a, b))
    } else {
        let (quotient, remainder) = (terms.bv_sdiv(a, b), terms.bv_srem(a, b));
        let (overshot, downward) = (terms.bv_slt(remainder, zero), terms.bv_slt(b, zero));
        let mut corrected = |value: Term, by: Term, when_downward: Op, otherwise: Op| {
            let (this, that) = (terms.apply(when_downward, &[value, by]), terms.apply(otherwise, &[value, by]));
            let moved = terms.ite(downward, this, that);
            terms.ite(overshot, moved, value)
        };
        (corrected(quotient, one, Op::BvAdd, Op::BvSub), corrected(remainder, b, Op::BvSub, Op::BvAdd))
    };
    let by_zero = terms.eq(b, zero);
    (terms.ite(by_zero, zero, quotient), remainder)
}
