//! Constants. Only digits, and letters within quotes, pass from a script to Lean.

use guard_base::sexp::Sexp;

use super::{Sort, Term};
use crate::Unproved;

/// The most digits in a number.
const LONGEST: usize = 20_000;
/// The last character of SMT-LIB.
const LAST: u32 = 0x2ffff;

fn digits(text: &str, radix: u32) -> Result<&str, Unproved> {
    let is_number = (1..=LONGEST).contains(&text.len()) && text.chars().all(|char| char.is_digit(radix));
    is_number.then_some(text).ok_or_else(|| Unproved::unsupported(format_args!("the number `{text}`")))
}

/// A width, a position or a count in an indexed name.
pub fn index(number: &Sexp<'_>) -> Result<u32, Unproved> {
    let parsed = digits(number.atom().unwrap_or_default(), 10)?.parse();
    parsed.map_err(|_| Unproved::unsupported(format_args!("the index `{number}`")))
}

/// `(_ bvVALUE WIDTH)`. Both languages take the value modulo the size.
pub fn bits(value: &str, width: u32) -> Result<Term, Unproved> {
    Ok(Term::new(format!("({}#{width})", digits(value, 10)?), Sort::bits(width)?))
}

pub fn constant(atom: &str) -> Result<Term, Unproved> {
    for (prefix, letter, radix) in [("#x", 'x', 16u32), ("#b", 'b', 2)] {
        if let Some(value) = atom.strip_prefix(prefix) {
            let width = digits(value, radix)?.len() as u32 * radix.ilog2();
            return Ok(Term::new(format!("(0{letter}{value}#{width})"), Sort::bits(width)?));
        }
    }
    Ok(match (atom, atom.split_once('.')) {
        ("true", _) => Term::new("true", Sort::Bool),
        ("false", _) => Term::new("false", Sort::Bool),
        ("re.none", _) => Term::new("Re.none", Sort::Language),
        ("re.all", _) => Term::new("Re.all", Sort::Language),
        ("re.allchar", _) => Term::new(format!("(Re.range 0 {LAST})"), Sort::Language),
        _ if atom.starts_with('"') => Term::new(text(&letters(atom)?), Sort::Text),
        _ if !atom.starts_with(|first: char| first.is_ascii_digit()) => {
            return Err(Unproved::unsupported(format_args!("the name `{atom}`")));
        }
        (_, None) => Term::new(format!("({} : Int)", digits(atom, 10)?), Sort::Int),
        (_, Some((whole, "0"))) => Term::new(format!("({} : R)", digits(whole, 10)?), Sort::Real),
        (_, Some((whole, part))) => {
            let zeros = "0".repeat(digits(part, 10)?.len());
            Term::new(format!("(({}{part} : R) / (1{zeros} : R))", digits(whole, 10)?), Sort::Real)
        }
    })
}

/// The characters of a string literal. The only escape is `\u{…}`, and any other backslash is refused.
pub fn letters(literal: &str) -> Result<Vec<u32>, Unproved> {
    let unsupported = || Unproved::unsupported(format_args!("the string {literal}"));
    let quoted = literal.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).ok_or_else(unsupported)?;
    let unquoted = quoted.replace("\"\"", "\"");
    let mut rest = unquoted.as_str();
    let mut letters = Vec::new();
    while let Some(first) = rest.chars().next() {
        if let Some((code, after)) = rest.strip_prefix("\\u{").and_then(|escape| escape.split_once('}')) {
            let letter = u32::from_str_radix(digits(code, 16)?, 16).ok();
            letters.push(letter.filter(|&letter| letter <= LAST && code.len() <= 5).ok_or_else(unsupported)?);
            rest = after;
        } else if matches!(first, ' '..='~') && first != '\\' {
            letters.push(first.into());
            rest = &rest[1..];
        } else {
            return Err(unsupported());
        }
    }
    Ok(letters)
}

/// A Lean string has no surrogates, and no escape beyond U+FFFF, so a text with either is a list of numbers.
fn text(letters: &[u32]) -> String {
    let escaped = |&letter: &u32| match char::from_u32(letter)? {
        plain @ ('a'..='z' | 'A'..='Z' | '0'..='9' | '/' | '.' | '_') => Some(plain.to_string()),
        ..='\u{ffff}' => Some(format!("\\u{letter:04x}")),
        _ => None,
    };
    match letters.iter().map(escaped).collect::<Option<String>>() {
        Some(string) => format!("(Text.of \"{string}\")"),
        None => format!("(Text.ofCodes {letters:?})"),
    }
}
