//! Other ways to read one answer, which the spelling of the other calls for.

use super::spelling::Written;
use crate::read::{Mode, Tok, Token, is_among};

/// The symbols that are a unit where they follow a number and a space.
const SYMBOLS: [&str; 16] = ["m", "g", "s", "h", "L", "N", "J", "W", "V", "A", "K", "Hz", "Pa", "kJ", "kW", "mol"];

/// `this` in another reading, if `other` suggests one.
type Respelling = fn(this: &Written, other: &Written, problem: Option<&str>) -> Option<Written>;

const RESPELLINGS: [Respelling; 7] = [decimal_comma, listed, unit_symbol, digits, imaginary, index, logarithm];

/// The pairs to try for `given` and `wanted`. Where one is absent, it stays as it is.
pub(super) fn of(given: &Written, wanted: &Written, problem: Option<&str>) -> Vec<[Option<Written>; 2]> {
    if given.tokens.len() == 1 && wanted.tokens.len() == 1 && !given.text.contains(',') && !wanted.text.contains(',') {
        return Vec::new();
    }
    let each = RESPELLINGS.iter().map(|read| [read(given, wanted, problem), read(wanted, given, problem)]);
    each.filter(|pair| pair.iter().any(Option::is_some)).collect()
}

/// `this` with `new` in place of each token that `is_old` picks, if it picks any.
fn replaced(this: &Written, is_old: impl Fn(&Token) -> bool, new: &str) -> Option<Written> {
    let (mut text, mut start) = (String::new(), 1);
    for token in this.tokens.iter().filter(|token| is_old(token)) {
        text.extend([this.text.get(start..token.start as usize)?, new]);
        start = token.end as usize;
    }
    (start > 1).then(|| Written::new(&(text + &this.text[start..]), Mode::Math))
}

fn has(written: &Written, piece: &str) -> bool {
    written.tokens.iter().any(|token| written.piece(token) == piece)
}

/// `2,74` has a decimal comma if the other is a decimal.
fn decimal_comma(this: &Written, other: &Written, _: Option<&str>) -> Option<Written> {
    other.is_decimal().then(|| this.with_decimal_point())?
}

/// `105,140` is two numbers if the other lists several.
fn listed(this: &Written, other: &Written, _: Option<&str>) -> Option<Written> {
    let is_list = |it: &Written| [", ", " or ", " and "].iter().any(|link| it.text.contains(link));
    (is_list(other) && !is_list(this) && this.text.contains(',') && !this.text.contains(['{', '!']))
        .then(|| Written::new(&this.text[1..].replace(',', " , "), Mode::Math))
}

/// `5 m` is five metres, unless the question has a letter `m` of its own.
fn unit_symbol(this: &Written, _: &Written, problem: Option<&str>) -> Option<Written> {
    let text = &this.text[1..];
    // A polynomial is written `25m^2`, and an area `25m²`.
    let area = text.strip_suffix("m²").map(|number| (number, "m^2"));
    let (number, unit) = area.or_else(|| text.split_once(' '))?;
    let symbol = unit
        .split(['/', '^'])
        .next()
        .filter(|it| SYMBOLS.contains(it) || it.len() > 2 && it.bytes().all(|byte| byte.is_ascii_lowercase()))?;
    let is_variable = |problem: &str| {
        let mut places = problem.match_indices(symbol).map(|(at, _)| (&problem[..at], &problem[at + symbol.len()..]));
        places.any(|(before, after)| {
            let is_alone = !before.ends_with(char::is_alphabetic) && !after.starts_with(char::is_alphabetic);
            let is_unit = before.strip_suffix(' ').is_some_and(|it| it.ends_with(|c: char| c.is_ascii_digit()));
            is_alone && !is_unit && !before.ends_with(['/', '\''])
        })
    };
    (number.replace(',', "").parse::<f64>().is_ok() && !problem.is_some_and(is_variable))
        .then(|| Written::new(&format!("{number} \\text{{ {unit}}}"), Mode::Math))
}

/// `1011_2` has the digits `1011`, where the other names no base.
fn digits(this: &Written, other: &Written, _: Option<&str>) -> Option<Written> {
    let ([number, under, ..], [only]) = (&this.tokens[..], &other.tokens[..]) else { return None };
    let is_base = |token: &Token| matches!(token.kind, Tok::Num | Tok::Open(b'{') | Tok::Close(b'{'));
    (under.kind == Tok::Under && only.kind == Tok::Num && this.tokens[2..].iter().all(is_base))
        .then(|| Written::new(this.piece(number), Mode::Math))
}

/// Python's `j` and SymPy's `I` are `i`, if the other has that and neither of them.
fn imaginary(this: &Written, other: &Written, _: Option<&str>) -> Option<Written> {
    (has(other, "i") && !has(this, "i") && !has(other, "j") && !has(other, "I")).then_some(())?;
    replaced(this, |token| matches!(this.piece(token), "j" | "I"), " i")
}

/// In a family of angles, `n` may be called `k`.
fn index(this: &Written, other: &Written, _: Option<&str>) -> Option<Written> {
    (has(this, "\\pi") && has(other, "k") && !has(this, "k") && !has(other, "n")).then_some(())?;
    this.tokens.iter().any(|token| matches!(token.kind, Tok::Plus | Tok::Minus | Tok::Sign(_))).then_some(())?;
    replaced(this, |token| this.piece(token) == "n", " k")
}

/// `log` is the natural logarithm, as SymPy prints it, if the other has `ln` alone.
fn logarithm(this: &Written, other: &Written, _: Option<&str>) -> Option<Written> {
    let is_log = |it: &Written, token: &Token| is_among("log \\log", it.piece(token));
    let has_ln = |it: &Written| has(it, "\\ln") || has(it, "ln");
    (has_ln(other) && !has_ln(this) && !has(this, "_") && !other.tokens.iter().any(|it| is_log(other, it)))
        .then_some(())?;
    replaced(this, |token| is_log(this, token), "\\ln ")
}
