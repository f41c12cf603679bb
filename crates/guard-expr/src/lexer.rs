//! Python's tokens, for one expression. Line breaks are plain white space.

use std::ops::Range;

use guard_smt::IBig;

use crate::ExprKind;

/// A message and the bytes that it is about.
pub(crate) type Fault = (String, Range<usize>);

/// Longest first, so that `**` is not read as `*`.
const SYMBOLS: [&str; 31] = [
    "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+", "-", "*", "/", "%", "&", "|", "^", "~", "<", ">",
    "(", ")", "[", "]", "{", "}", ",", ":", ".", "=",
];
/// CPython refuses longer decimal literals too.
const LONGEST_NUMBER: usize = 4300;

#[derive(Clone, Debug)]
pub(crate) struct Token<'a> {
    /// The source text. It is empty at the end.
    pub text: &'a str,
    pub start: usize,
    pub literal: Option<ExprKind>,
}

pub(crate) fn tokens(text: &str) -> Result<Vec<Token<'_>>, Fault> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut tokens, mut rest) = (Vec::with_capacity(16), text);
    loop {
        rest = rest.trim_start();
        let start = text.len() - rest.len();
        let Some(first) = rest.chars().next() else { break };
        let word = &rest[..rest.find(|c| !is_word(c)).unwrap_or(rest.len())];
        let is_number = rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit());
        let (length, literal) = if first == '#' {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
            continue;
        } else if is_number {
            let (length, number) = number(rest);
            (length, Some(number.ok_or(("this is not a number".to_owned(), start..start + length))?))
        } else if word.len() <= 2 && rest[word.len()..].starts_with(['"', '\'']) && is_prefix(word) {
            let (length, literal) =
                string(word, &rest[word.len()..]).map_err(|why| (why.to_owned(), start..text.len()))?;
            (word.len() + length, Some(literal))
        } else if !word.is_empty() {
            (word.len(), None)
        } else {
            let symbol = SYMBOLS.iter().find(|&symbol| rest.starts_with(symbol));
            (symbol.ok_or_else(|| (format!("{first:?} is not an operator"), start..start + 1))?.len(), None)
        };
        tokens.push(Token { text: &rest[..length], start, literal });
        rest = &rest[length..];
    }
    tokens.push(Token { text: "", start: text.len(), literal: None });
    Ok(tokens)
}

fn is_prefix(word: &str) -> bool {
    word.chars().all(|c| "rbufRBUF".contains(c)) && !word.eq_ignore_ascii_case("uf")
}

fn number(text: &str) -> (usize, Option<ExprKind>) {
    let radix = match text.get(..2).map(str::to_ascii_lowercase).as_deref() {
        Some("0x") => 16,
        Some("0o") => 8,
        Some("0b") => 2,
        _ => 10,
    };
    let bytes = text.as_bytes();
    let continues = |at: usize| {
        let is_exponent_sign = matches!(bytes[at], b'+' | b'-') && matches!(bytes[at - 1], b'e' | b'E');
        bytes[at].is_ascii_alphanumeric()
            || bytes[at] == b'_'
            || (radix == 10 && (bytes[at] == b'.' || is_exponent_sign))
    };
    let length = (1..bytes.len()).find(|&at| !continues(at)).unwrap_or(bytes.len());
    let digits = text[if radix == 10 { 0 } else { 2 }..length].replace('_', "");
    let literal = if digits.len() > LONGEST_NUMBER {
        None
    } else if radix == 10 && digits.contains(['.', 'e', 'E']) {
        digits.parse::<f64>().is_ok().then_some(ExprKind::Float(digits))
    } else {
        // Python refuses `010`, which C reads as eight.
        let is_ambiguous = |value: &IBig| radix == 10 && digits.starts_with('0') && !value.is_zero();
        IBig::from_str_radix(&digits, radix).ok().filter(|value| !is_ambiguous(value)).map(ExprKind::Int)
    };
    (length, literal)
}

/// The length and value of the literal that `text` starts with.
fn string(prefix: &str, text: &str) -> Result<(usize, ExprKind), &'static str> {
    let has = |letter: char| prefix.contains([letter, letter.to_ascii_uppercase()]);
    if has('f') {
        return Err("a condition cannot hold an f-string");
    }
    let quote = ["\"\"\"", "'''"].into_iter().find(|triple| text.starts_with(triple)).unwrap_or(&text[..1]);
    let (mut value, mut rest) = (String::new(), text[quote.len()..].chars());
    while !rest.as_str().starts_with(quote) {
        match rest.next().ok_or("this string does not end")? {
            '\\' if has('r') => value.extend(['\\'].into_iter().chain(rest.next())),
            '\\' => escape(&mut rest, has('b'), &mut value).ok_or("this string has an escape that cannot be read")?,
            c if has('b') && !c.is_ascii() => return Err("bytes can hold only ASCII characters and escapes"),
            c => value.push(c),
        }
    }
    let length = text.len() - rest.as_str().len() + quote.len();
    Ok((
        length,
        if has('b') { ExprKind::Bytes(value.chars().map(|c| c as u8).collect()) } else { ExprKind::Str(value) },
    ))
}

fn escape(rest: &mut std::str::Chars<'_>, is_bytes: bool, value: &mut String) -> Option<()> {
    let text = rest.as_str();
    let (digits, radix) = match rest.next()? {
        'x' => (1..3, 16),
        'u' if !is_bytes => (1..5, 16),
        'U' if !is_bytes => (1..9, 16),
        'N' if !is_bytes => return None,
        '0'..='7' => (0..text.bytes().take(3).take_while(|digit| (b'0'..=b'7').contains(digit)).count(), 8),
        '\n' => return Some(()),
        letter => {
            let simple =
                "abfnrtv\\'\"".chars().zip("\x07\x08\x0c\n\r\t\x0b\\'\"".chars()).find(|pair| pair.0 == letter);
            match simple {
                Some((_, meant)) => value.push(meant),
                None => value.extend(['\\', letter]),
            }
            return Some(());
        }
    };
    let spelled = text.get(digits.clone()).filter(|spelled| !spelled.starts_with('+'))?;
    value.push(char::from_u32(u32::from_str_radix(spelled, radix).ok()?)?);
    *rest = text[digits.end..].chars();
    Some(())
}
