//! The S-expressions of SMT-LIB: solver replies, and the scripts in a certificate.

use std::fmt;

use crate::Error;

/// Lists nested deeper than this are refused.
const DEEPEST: usize = 200;

/// An atom or a list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sexp<'a> {
    /// A symbol, a number or a string literal, as written.
    Atom(&'a str),
    /// A list in parentheses.
    List(Vec<Sexp<'a>>),
}

impl<'a> Sexp<'a> {
    /// The text, if it is an atom.
    pub fn atom(&self) -> Option<&'a str> {
        if let Self::Atom(text) = self { Some(text) } else { None }
    }

    /// The items, if it is a list.
    pub fn list(&self) -> Option<&[Self]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }
}

impl fmt::Display for Sexp<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Atom(text) => f.write_str(text),
            Self::List(items) => {
                f.write_str("(")?;
                for (at, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", if at == 0 { "" } else { " " })?;
                }
                f.write_str(")")
            }
        }
    }
}

/// Parses every expression in `text`.
///
/// It refuses what two solvers might divide into tokens differently: quoted symbols and control characters.
///
/// ```
/// use guard_base::sexp::{Sexp, parse};
///
/// assert_eq!(parse("(a \")\") ; b").unwrap(), [Sexp::List(vec![Sexp::Atom("a"), Sexp::Atom("\")\"")])]);
/// assert!(parse("(a |b|)").is_err());
/// ```
///
/// # Errors
/// `Artifact` if the text is malformed, and `Limit` if it nests too deeply.
pub fn parse(text: &str) -> Result<Vec<Sexp<'_>>, Error> {
    if text.contains(|c: char| c.is_control() && c != '\n') {
        return Err(Error::artifact("the SMT-LIB text holds a control character"));
    }
    let is_symbol = |c: char| c.is_ascii_alphanumeric() || "~!@$%^&*_-+=<>.?/#:".contains(c);
    let (mut open, mut items, mut rest) = (Vec::new(), Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let mut length = 1;
        match first {
            ' ' | '\n' => {}
            ';' => length = rest.find('\n').unwrap_or(rest.len()),
            '(' if open.len() == DEEPEST => return Err(Error::limit("the SMT-LIB text is nested too deeply")),
            '(' => open.push(std::mem::take(&mut items)),
            ')' => {
                let outer = open.pop().ok_or_else(|| Error::artifact("the SMT-LIB text has an unmatched `)`"))?;
                let list = Sexp::List(std::mem::replace(&mut items, outer));
                items.push(list);
            }
            _ => {
                length = match first {
                    '"' => string_length(rest).ok_or_else(|| Error::artifact("an SMT-LIB string does not end"))?,
                    _ if is_symbol(first) => rest.find(|c| !is_symbol(c)).unwrap_or(rest.len()),
                    _ => return Err(Error::artifact(format!("the SMT-LIB text holds {first:?} outside a string"))),
                };
                items.push(Sexp::Atom(&rest[..length]));
            }
        }
        rest = &rest[length..];
    }
    if open.is_empty() { Ok(items) } else { Err(Error::artifact("the SMT-LIB text has an unmatched `(`")) }
}

fn string_length(text: &str) -> Option<usize> {
    let mut end = 0;
    while text[end..].starts_with('"') {
        end += 2 + text[end + 1..].find('"')?;
    }
    Some(end)
}
