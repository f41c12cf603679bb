//! What each operator computes. The fold and the evaluator both come here.

use std::cmp::Ordering;

use dashu_base::{BitTest, DivEuclid, RemEuclid};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use crate::{Bits, Op, Rounding, Value};

/// The last code point in a solver's alphabet.
pub(crate) const LAST_CODE_POINT: u32 = 0x2FFFF;
/// Products and strings past this size are left to the solver, so that repeated squaring cannot exhaust memory.
const LARGEST: usize = 1 << 18;

/// The result of `op` on `args`, unless SMT-LIB leaves it unspecified or it is too large to compute.
pub(crate) fn compute(op: Op, args: &[&Value]) -> Option<Value> {
    use Value::{Bool, Float, Int, Real, Str};
    Some(match (op, args) {
        (Op::Eq, [a, b]) => Bool(a == b),
        (Op::Not, [Bool(a)]) => Bool(!a),
        (Op::And, [Bool(a), Bool(b)]) => Bool(a & b),
        (Op::Or, [Bool(a), Bool(b)]) => Bool(a | b),
        (Op::Ite, [Bool(condition), yes, no]) => (*if *condition { yes } else { no }).clone(),
        (Op::ToReal, [Int(a)]) => Value::real(a.clone()),
        (Op::Floor, [Real(a)]) => Int(a.floor()),
        (Op::Wrap(width), [Int(a)]) => Value::Bits(Bits::wrapping(width, a)),
        (Op::FpFromReal, [Real(a)]) => Value::float(a.to_f64().value()),
        (Op::FromCode, [Int(a)]) => Str(u32::try_from(a).into_iter().filter(|&c| c <= LAST_CODE_POINT).collect()),
        (Op::StrFromInt, [Int(a)]) => Value::text(&if *a < IBig::ZERO { String::new() } else { a.to_string() }),
        (_, [Int(a), Int(b)]) => integers(op, a, b)?,
        (_, [Real(a), Real(b)]) => reals(op, a, b)?,
        (_, [Value::Bits(a)]) => one_vector(op, a)?,
        (_, [Value::Bits(a), Value::Bits(b)]) => two_vectors(op, a, b)?,
        (_, [Float(a)]) => one_float(op, f64::from_bits(*a))?,
        (_, [Float(a), Float(b)]) => two_floats(op, f64::from_bits(*a), f64::from_bits(*b))?,
        (_, [Str(text), rest @ ..]) => strings(op, text, rest)?,
        _ => return None,
    })
}

fn integers(op: Op, a: &IBig, b: &IBig) -> Option<Value> {
    Some(match op {
        Op::Add => Value::Int(a + b),
        Op::Sub => Value::Int(a - b),
        Op::Mul if a.bit_len() + b.bit_len() <= LARGEST => Value::Int(a * b),
        Op::IntDiv if b.is_zero() => Value::Int(IBig::ZERO),
        Op::Mod if b.is_zero() => Value::Int(a.clone()),
        Op::IntDiv => Value::Int(a.div_euclid(b)),
        Op::Mod => Value::Int(a.rem_euclid(b).into()),
        Op::Lt => Value::Bool(a < b),
        Op::Le => Value::Bool(a <= b),
        _ => return None,
    })
}

fn reals(op: Op, a: &RBig, b: &RBig) -> Option<Value> {
    let size = |x: &RBig| x.numerator().bit_len() + x.denominator().bit_len();
    Some(match op {
        Op::Lt => Value::Bool(a < b),
        Op::Le => Value::Bool(a <= b),
        _ if size(a) + size(b) > LARGEST => return None,
        Op::Add => Value::real(a + b),
        Op::Sub => Value::real(a - b),
        Op::Mul => Value::real(a * b),
        Op::Div if b.is_zero() => Value::real(0),
        Op::Div => Value::real(a / b),
        _ => return None,
    })
}

fn one_vector(op: Op, a: &Bits) -> Option<Value> {
    let (width, value) = (a.width(), a.unsigned());
    Some(match op {
        Op::BvNot => Value::Bits(Bits::new(width, value ^ UBig::ones(width as usize))),
        Op::Extract(high, low) => Value::Bits(Bits::new(high - low + 1, value >> low as usize)),
        Op::ZeroExtend(extra) => Value::Bits(Bits::new(width + extra, value.clone())),
        Op::SignExtend(extra) => Value::Bits(Bits::wrapping(width + extra, &a.signed())),
        Op::Unsigned => Value::Int(value.clone().into()),
        Op::Signed => Value::Int(a.signed()),
        Op::FpFromSigned => Value::float(a.signed().to_f64().value()),
        _ => return None,
    })
}

fn two_vectors(op: Op, a: &Bits, b: &Bits) -> Option<Value> {
    let (width, x, y) = (a.width(), a.unsigned(), b.unsigned());
    let count = || usize::try_from(y).unwrap_or(usize::MAX).min(width as usize);
    Some(Value::Bits(match op {
        Op::BvUlt => return Some(Value::Bool(x < y)),
        Op::BvSlt => return Some(Value::Bool((b.is_negative(), x) < (a.is_negative(), y))),
        Op::BvAdd => Bits::new(width, x + y),
        Op::BvSub => Bits::wrapping(width, &(x.as_ibig() - y.as_ibig())),
        Op::BvMul => Bits::new(width, x * y),
        Op::BvUdiv if y.is_zero() => Bits::wrapping(width, &IBig::NEG_ONE),
        Op::BvSdiv if y.is_zero() => Bits::wrapping(width, &if a.is_negative() { 1 } else { -1 }.into()),
        Op::BvUrem | Op::BvSrem if y.is_zero() => a.clone(),
        Op::BvUdiv => Bits::new(width, x / y),
        Op::BvUrem => Bits::new(width, x % y),
        Op::BvSdiv => Bits::wrapping(width, &(a.signed() / b.signed())),
        Op::BvSrem => Bits::wrapping(width, &(a.signed() % b.signed())),
        Op::BvAnd => Bits::new(width, x & y),
        Op::BvOr => Bits::new(width, x | y),
        Op::BvXor => Bits::new(width, x ^ y),
        Op::BvShl => Bits::new(width, x << count()),
        Op::BvLshr => Bits::new(width, x >> count()),
        Op::BvAshr => Bits::wrapping(width, &(a.signed() >> count())),
        Op::Concat => Bits::new(width + b.width(), (x << b.width() as usize) | y),
        _ => return None,
    }))
}

fn one_float(op: Op, a: f64) -> Option<Value> {
    Some(match op {
        Op::FpNeg => Value::float(-a),
        Op::FpAbs => Value::float(a.abs()),
        Op::FpSqrt => Value::float(a.sqrt()),
        Op::FpRound(Rounding::Even) => Value::float(a.round_ties_even()),
        Op::FpRound(Rounding::Down) => Value::float(a.floor()),
        Op::FpRound(Rounding::Up) => Value::float(a.ceil()),
        Op::FpRound(Rounding::Zero) => Value::float(a.trunc()),
        Op::FpIsNan => Value::Bool(a.is_nan()),
        Op::FpIsInfinite => Value::Bool(a.is_infinite()),
        Op::FpIsNegative => Value::Bool(!a.is_nan() && a.is_sign_negative()),
        Op::FpToReal => Value::real(RBig::try_from(a).ok()?),
        Op::FpToSigned(width) => {
            let whole = RBig::try_from(a).ok()?.trunc();
            Value::Bits(Some(Bits::wrapping(width, &whole)).filter(|bits| bits.signed() == whole)?)
        }
        _ => return None,
    })
}

fn two_floats(op: Op, a: f64, b: f64) -> Option<Value> {
    Some(match op {
        Op::FpAdd => Value::float(a + b),
        Op::FpSub => Value::float(a - b),
        Op::FpMul => Value::float(a * b),
        Op::FpDiv => Value::float(a / b),
        Op::FpLt => Value::Bool(a < b),
        Op::FpLe => Value::Bool(a <= b),
        Op::FpEq => Value::Bool(a.partial_cmp(&b) == Some(Ordering::Equal)),
        _ => return None,
    })
}

fn strings(op: Op, text: &[u32], rest: &[&Value]) -> Option<Value> {
    use Value::{Bool, Int, Str};
    let find = |part: &[u32], from: usize| (from..=text.len()).find(|&at| text[at..].starts_with(part));
    let or_minus_one = |found: Option<IBig>| Int(found.unwrap_or(IBig::NEG_ONE));
    Some(match (op, rest) {
        (Op::StrLen, []) => Int(text.len().into()),
        (Op::ToCode, []) => or_minus_one((text.len() == 1).then(|| text[0].into())),
        (Op::StrToInt, []) => {
            let digits: Option<String> = text.iter().map(|&c| char::from_u32(c).filter(char::is_ascii_digit)).collect();
            or_minus_one(digits.and_then(|digits| digits.parse().ok()))
        }
        (Op::StrConcat, [Str(more)]) if text.len() + more.len() <= LARGEST => Str([text, more].concat().into()),
        (Op::Contains, [Str(part)]) => Bool(find(part, 0).is_some()),
        (Op::PrefixOf, [Str(whole)]) => Bool(whole.starts_with(text)),
        (Op::SuffixOf, [Str(whole)]) => Bool(whole.ends_with(text)),
        (Op::StrLt, [Str(other)]) => Bool(text < &other[..]),
        (Op::Substr, [Int(start), Int(count)]) => {
            let tail = usize::try_from(start).ok().and_then(|start| text.get(start..)).unwrap_or_default();
            let count = usize::try_from(count.clone().clamp(IBig::ZERO, tail.len().into())).ok()?;
            Str(tail[..count].into())
        }
        (Op::IndexOf, [Str(part), Int(start)]) => {
            or_minus_one(usize::try_from(start).ok().and_then(|start| find(part, start)).map(IBig::from))
        }
        (Op::Replace, [Str(old), Str(new)]) if text.len() + new.len() <= LARGEST => match find(old, 0) {
            Some(at) => Str([&text[..at], new, &text[at + old.len()..]].concat().into()),
            None => Str(text.into()),
        },
        _ => return None,
    })
}
