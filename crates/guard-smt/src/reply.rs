//! Reading the values that a solver prints.

use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;
use guard_base::sexp::{Sexp, parse};

use crate::{Bits, Sort, Value};

/// The values in a reply to `get-value`, given the sorts that were asked for. One that is not a literal is `None`.
pub(crate) fn values(reply: &str, sorts: impl Iterator<Item = Sort>) -> Option<Vec<Option<Value>>> {
    let parsed = parse(reply).ok()?;
    let pairs = parsed.first().map_or(Some(&[][..]), Sexp::list)?;
    let mut pairs = pairs.iter();
    sorts.map(|sort| Some(value(pairs.next()?.list()?.get(1)?, sort))).collect()
}

/// The value of `sort` that `literal` spells.
pub(crate) fn value(literal: &Sexp<'_>, sort: Sort) -> Option<Value> {
    Some(match sort {
        Sort::Bool => Value::Bool(literal.atom()?.parse().ok()?),
        Sort::Int => Value::Int(Some(number(literal)?).filter(RBig::is_int)?.floor()),
        Sort::Real => Value::real(number(literal)?),
        Sort::Bits(width) => Value::Bits(Bits::new(width, bits(literal)?)),
        Sort::Float => Value::float(float(literal.list()?)?),
        Sort::Str => Value::Str(unescape(literal.atom()?.strip_prefix('"')?.strip_suffix('"')?).into()),
        Sort::Regex | Sort::Array(_) => return None,
    })
}

fn number(literal: &Sexp<'_>) -> Option<RBig> {
    match literal {
        Sexp::Atom(text) => {
            let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
            let digits: IBig = [whole, fraction].concat().parse().ok()?;
            Some(RBig::from_parts(digits, UBig::from(10u8).pow(fraction.len())))
        }
        Sexp::List(items) => match items.as_slice() {
            [Sexp::Atom("-"), size] => Some(-number(size)?),
            [Sexp::Atom("/"), above, below] => Some(number(above)? / number(below).filter(|below| !below.is_zero())?),
            _ => None,
        },
    }
}

fn bits(literal: &Sexp<'_>) -> Option<UBig> {
    match literal.atom()?.split_at_checked(2)? {
        ("#x", digits) => UBig::from_str_radix(digits, 16).ok(),
        ("#b", digits) => UBig::from_str_radix(digits, 2).ok(),
        _ => None,
    }
}

fn float(items: &[Sexp<'_>]) -> Option<f64> {
    let field = |literal| u64::try_from(bits(literal)?).ok();
    Some(match items {
        [Sexp::Atom("fp"), sign, exponent, fraction] => {
            f64::from_bits(field(sign)? << 63 | field(exponent)? << 52 | field(fraction)?)
        }
        [Sexp::Atom("_"), Sexp::Atom(special), ..] => match *special {
            "NaN" => f64::NAN,
            "+oo" => f64::INFINITY,
            "-oo" => f64::NEG_INFINITY,
            "+zero" => 0.0,
            "-zero" => -0.0,
            _ => return None,
        },
        _ => return None,
    })
}

fn unescape(mut text: &str) -> Vec<u32> {
    let mut codes = Vec::new();
    while let Some(first) = text.chars().next() {
        let escape = text.strip_prefix("\\u{").and_then(|rest| rest.split_once('}'));
        let (code, rest) = match escape.and_then(|(digits, rest)| Some((u32::from_str_radix(digits, 16).ok()?, rest))) {
            Some(escaped) => escaped,
            None => (first.into(), text.strip_prefix("\"\"").unwrap_or(&text[first.len_utf8()..])),
        };
        codes.push(code);
        text = rest;
    }
    codes
}
