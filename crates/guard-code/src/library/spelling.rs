//! How Python writes and reads constants.

use std::fmt::Write;

use guard_smt::{IBig, RBig, UBig};

use super::characters::{decimal_value, is_space, settled};

/// The shortest digits that give `value` back, and the power of ten of the first.
fn digits(value: f64) -> Option<(String, i32)> {
    let written = format!("{:e}", value.abs());
    let (mantissa, exponent) = written.split_once('e')?;
    Some((mantissa.replace('.', ""), exponent.parse().ok()?))
}

/// The decimal that a finite float is written as.
pub fn decimal(value: f64) -> Option<RBig> {
    let (digits, exponent) = digits(value)?;
    let (whole, shift) =
        (digits.parse::<IBig>().ok()? * if value < 0.0 { -1 } else { 1 }, exponent + 1 - digits.len() as i32);
    let scale = UBig::from(10u8).pow(shift.unsigned_abs() as usize);
    Some(if shift < 0 { RBig::from_parts(whole, scale) } else { (whole * scale).into() })
}

/// `repr(value)`.
pub fn float_repr(value: f64) -> String {
    match digits(value) {
        None => value.to_string().to_lowercase(),
        Some((_, -4..16)) => {
            if value.fract() == 0.0 {
                format!("{value:.1}")
            } else {
                value.to_string()
            }
        }
        Some((_, exponent)) => format!("{}e{exponent:+03}", format!("{value:e}").split('e').next().unwrap_or_default()),
    }
}

/// A literal for the string. It is `repr` if every character is ASCII.
pub fn text_repr(codes: &[u32]) -> String {
    literal(codes, false)
}

/// `repr` of the string, if it is known which of its characters Python prints as they are.
pub fn exact_repr(codes: &[u32]) -> Option<String> {
    codes.iter().all(|&code| settled(code).is_some() && code != 0x3a2).then(|| literal(codes, true))
}

fn literal(codes: &[u32], prints_beyond_ascii: bool) -> String {
    let has = |quote: char| codes.contains(&quote.into());
    let quote = if has('\'') && !has('"') { '"' } else { '\'' };
    let mut literal = String::from(quote);
    for &code in codes {
        let _ = match char::from_u32(code) {
            Some(c) if c == quote || c == '\\' => write!(literal, "\\{c}"),
            Some(c @ ('\n' | '\r' | '\t')) => write!(literal, "{}", c.escape_default()),
            Some(c @ ' '..='~') => literal.write_char(c),
            Some(c) if prints_beyond_ascii && code > 0xa0 && code != 0xad && !is_space(code) => literal.write_char(c),
            _ if code < 0x100 => write!(literal, "\\x{code:02x}"),
            _ if code < 0x1_0000 => write!(literal, "\\u{code:04x}"),
            _ => write!(literal, "\\U{code:08x}"),
        };
    }
    literal.push(quote);
    literal
}

/// A numeral in ASCII, without its spaces and underscores. The inner `None` is for one that Python refuses.
fn numeral(codes: &[u32], is_digit: fn(&char) -> bool) -> Option<Option<String>> {
    let plain = |&code: &u32| match decimal_value(code) {
        Some(value) => char::from_digit(value, 10),
        None if is_space(code) && !(28..32).contains(&code) => Some(' '),
        None => settled(code),
    };
    let text: String = codes.iter().map(plain).collect::<Option<_>>()?;
    let chars: Vec<char> = text.trim_matches(' ').chars().collect();
    let is_between_digits = |at: usize| at > 0 && is_digit(&chars[at - 1]) && chars.get(at + 1).is_some_and(is_digit);
    let is_valid = (0..chars.len()).all(|at| chars[at] != '_' || is_between_digits(at));
    Some(is_valid.then(|| chars.iter().filter(|&&c| c != '_').collect()))
}

/// `int(text, base)`, if that is known. The inner `None` is for `ValueError`.
pub fn read_integer(codes: &[u32], base: u32) -> Option<Option<IBig>> {
    let Some(text) = numeral(codes, char::is_ascii_alphanumeric)? else { return Some(None) };
    let digits = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let has_prefix =
        base != 10 && digits.get(..2).is_some_and(|start| ["0x", "0o", "0b"].contains(&&*start.to_lowercase()));
    let is_valid = !digits.is_empty() && digits.chars().all(|c| c.is_digit(base));
    (!has_prefix && digits.len() <= 4_300).then(|| IBig::from_str_radix(&text, base).ok().filter(|_| is_valid))
}

/// `float(text)`, if that is known. The inner `None` is for `ValueError`.
pub fn read_float(codes: &[u32]) -> Option<Option<f64>> {
    Some(numeral(codes, char::is_ascii_digit)?.and_then(|text| text.parse().ok()))
}

/// `digits` with `separator` between each three that come before any point.
pub fn grouped(digits: &str, separator: char) -> String {
    let whole = digits.find(|c: char| !c.is_ascii_digit()).unwrap_or(digits.len());
    let mut text = String::new();
    for (at, c) in digits.chars().enumerate() {
        text.extend((at > 0 && at < whole && (whole - at) % 3 == 0).then_some(separator));
        text.push(c);
    }
    text
}
