//! The syntax of the patterns of `re`.

use std::ops::RangeInclusive;

use super::letters::{Category, Letters};
use super::{Anchor, Node, Pattern};

const IGNORE_CASE: i64 = 2;
const MULTILINE: i64 = 8;
const DOT_ALL: i64 = 16;
const UNICODE: i64 = 32;
const VERBOSE: i64 = 64;
const ASCII: i64 = 256;
/// Each flag's letter, its names and its bit.
const FLAGS: [(char, &str, i64); 6] = [
    ('i', "I IGNORECASE", IGNORE_CASE),
    ('m', "M MULTILINE", MULTILINE),
    ('s', "S DOTALL", DOT_ALL),
    ('x', "X VERBOSE", VERBOSE),
    ('u', "U UNICODE", UNICODE),
    ('a', "A ASCII", ASCII),
];
/// A pattern whose groups are nested deeper, or that has a larger count, is not modelled.
const DEEPEST: usize = 50;
const LARGEST_COUNT: usize = 1 << 20;
/// It stands for an escaped text in a pattern that has no such character of its own.
const ESCAPED: char = '\u{e000}';

/// Why a pattern is not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatternError {
    /// Python raises `re.error`.
    Invalid,
    /// Python may take it.
    Unmodelled,
}

type Parsed<T> = Result<T, PatternError>;

pub fn flag(name: &str) -> Option<i64> {
    FLAGS.iter().find(|flag| crate::syntax::lists(flag.1, name)).map(|flag| flag.2)
}

fn bits(letters: &str) -> Option<i64> {
    letters.chars().try_fold(0, |all, letter| Some(all | FLAGS.iter().find(|flag| flag.0 == letter)?.2))
}

struct Parser<'t> {
    rest: &'t str,
    flags: i64,
    names: Vec<Option<String>>,
    /// The groups that have ended, to which alone a pattern may refer.
    closed: Vec<usize>,
    /// The number of escaped texts that are still to come.
    escaped: usize,
}

impl<'t> Parser<'t> {
    fn eat(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Parsed<char> {
        let letter = self.rest.chars().next().ok_or(PatternError::Invalid)?;
        self.rest = &self.rest[letter.len_utf8()..];
        Ok(letter)
    }

    fn until(&mut self, end: char) -> Parsed<&'t str> {
        let (found, rest) = self.rest.split_once(end).ok_or(PatternError::Unmodelled)?;
        self.rest = rest;
        Ok(found)
    }

    fn has(&self, flag: i64) -> bool {
        self.flags & flag != 0
    }

    fn letters(&self, ranges: Vec<(u32, u32)>, categories: Vec<(Category, bool)>, is_negated: bool) -> Letters {
        let mut letters = Letters { ranges, categories, is_negated, is_ascii: self.has(ASCII), has_other_cases: false };
        if self.has(IGNORE_CASE) {
            letters.ignore_case();
        }
        letters
    }

    fn category(&mut self) -> Option<(Category, bool)> {
        let name = self.rest.strip_prefix('\\')?.chars().next()?;
        let category = match name.to_ascii_lowercase() {
            'd' => Category::Digit,
            's' => Category::Space,
            'w' => Category::Word,
            _ => return None,
        };
        self.rest = &self.rest[2..];
        Some((category, name.is_ascii_lowercase()))
    }

    fn letter(&mut self) -> Parsed<u32> {
        if !self.eat("\\") {
            return self.next().map(u32::from);
        }
        let digits = match self.next()? {
            'x' => 2,
            'u' => 4,
            'U' => 8,
            '0' if !self.rest.starts_with(|next: char| next.is_ascii_digit()) => return Ok(0),
            name if let Some(at) = "abtnvfr".find(name) => return Ok(7 + at as u32),
            'N' | 'z' | '0'..='9' => return Err(PatternError::Unmodelled),
            other if other.is_ascii_alphabetic() => return Err(PatternError::Invalid),
            other => return Ok(other.into()),
        };
        let (code, rest) = self.rest.split_at_checked(digits).ok_or(PatternError::Unmodelled)?;
        self.rest = rest;
        let value = u32::from_str_radix(code, 16).ok();
        value.filter(|&value| !code.starts_with('+') && value <= char::MAX.into()).ok_or(PatternError::Unmodelled)
    }

    /// What follows `[`.
    fn set(&mut self) -> Parsed<Letters> {
        let is_negated = self.eat("^");
        let (mut ranges, mut categories) = (Vec::new(), Vec::new());
        let is_range = |rest: &str| rest.starts_with('-') && !rest.starts_with("-]");
        loop {
            match self.category() {
                Some(_) if is_range(self.rest) => return Err(PatternError::Invalid),
                Some(category) => categories.push(category),
                None => {
                    let low = self.letter()?;
                    let high = if is_range(self.rest) && self.eat("-") { self.letter()? } else { low };
                    ranges.push((low <= high).then_some((low, high)).ok_or(PatternError::Invalid)?);
                }
            }
            if self.eat("]") {
                return Ok(self.letters(ranges, categories, is_negated));
            }
        }
    }

    /// The inside of a group, and its `)`.
    fn inner(&mut self, depth: usize) -> Parsed<Node> {
        let body = self.options(depth + 1)?;
        if self.eat(")") { Ok(body) } else { Err(PatternError::Invalid) }
    }

    /// What follows `(`.
    fn group(&mut self, depth: usize) -> Parsed<Node> {
        if let Some(look) = ["?=", "?!", "?<=", "?<!"].into_iter().find(|start| self.eat(start)) {
            let body = Box::new(self.inner(depth)?);
            let back = match body.widths() {
                _ if !look.contains('<') => None,
                (least, Some(most)) if least == most && most <= LARGEST_COUNT => Some(most),
                _ => return Err(PatternError::Unmodelled),
            };
            return Ok(Node::Look { body, back, is_wanted: look.ends_with('=') });
        } else if self.eat("?P=") {
            let name = self.until(')')?;
            let at = self.names.iter().position(|it| it.as_deref() == Some(name));
            return self.again(at.ok_or(PatternError::Unmodelled)? + 1);
        }
        let name = if self.eat("?P<") { Some(self.until('>')?.to_owned()) } else { None };
        if let Some(name) = &name {
            let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_plain || self.names.iter().flatten().any(|known| known == name) {
                return Err(PatternError::Unmodelled);
            }
        } else if self.eat("?") {
            let added = bits(self.until(':')?).filter(|added| added & (ASCII | UNICODE) == 0);
            let outer = self.flags;
            self.flags |= added.ok_or(PatternError::Unmodelled)?;
            let body = self.inner(depth);
            self.flags = outer;
            return body;
        }
        self.names.push(name);
        let (number, body) = (self.names.len(), self.inner(depth)?);
        self.closed.push(number);
        Ok(Node::Group(number, body.into()))
    }

    fn again(&self, number: usize) -> Parsed<Node> {
        self.closed
            .contains(&number)
            .then_some(Node::Again(number, self.has(IGNORE_CASE)))
            .ok_or(PatternError::Unmodelled)
    }

    fn atom(&mut self, depth: usize) -> Parsed<Node> {
        if let Some(category) = self.category() {
            return Ok(Node::Letter(self.letters(Vec::new(), vec![category], false)));
        }
        let has_lines = self.has(MULTILINE);
        let words = self.letters(Vec::new(), vec![(Category::Word, true)], false);
        Ok(match self.rest.as_bytes() {
            [b'\\', digit @ b'1'..=b'9', rest @ ..] if !rest.first().is_some_and(u8::is_ascii_digit) => {
                self.rest = &self.rest[2..];
                self.again(usize::from(digit - b'0'))?
            }
            _ if self.escaped > 0 && self.rest.starts_with(ESCAPED) => {
                self.escaped -= 1;
                self.next().map(|_| Node::Escaped)?
            }
            _ if self.counts()?.is_some() => return Err(PatternError::Invalid),
            _ if self.eat("^") => Node::Anchor(if has_lines { Anchor::LineStart } else { Anchor::Start }),
            _ if self.eat("$") => Node::Anchor(if has_lines { Anchor::LineEnd } else { Anchor::End }),
            _ if self.eat("\\A") => Node::Anchor(Anchor::Start),
            _ if self.eat("\\Z") => Node::Anchor(Anchor::VeryEnd),
            _ if self.eat("\\b") => Node::Boundary(true, words),
            _ if self.eat("\\B") => Node::Boundary(false, words),
            _ if self.eat("(") => self.group(depth)?,
            _ if self.eat("[") => Node::Letter(self.set()?),
            _ if self.eat(".") => {
                let left_out = if self.has(DOT_ALL) { Vec::new() } else { vec![(10, 10)] };
                Node::Letter(self.letters(left_out, Vec::new(), true))
            }
            _ => self.letter().map(|letter| Node::Letter(self.letters(vec![(letter, letter)], Vec::new(), false)))?,
        })
    }

    fn counts(&mut self) -> Parsed<Option<RangeInclusive<usize>>> {
        let signs = [("*", 0..=usize::MAX), ("+", 1..=usize::MAX), ("?", 0..=1)];
        if let Some((_, counts)) = signs.into_iter().find(|sign| self.eat(sign.0)) {
            return Ok(Some(counts));
        }
        let Some(opened) = self.rest.strip_prefix('{') else { return Ok(None) };
        let after = opened.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
        let inside = &opened[..opened.len() - after.len()];
        if inside.is_empty() || !after.starts_with('}') || inside.matches(',').count() > 1 {
            return Ok(None);
        }
        let (low, high) = inside.split_once(',').unwrap_or((inside, inside));
        let read = |text: &str, usual: usize| match text {
            "" => Ok(usual),
            _ => text.parse().ok().filter(|&count| count <= LARGEST_COUNT).ok_or(PatternError::Unmodelled),
        };
        self.rest = &after[1..];
        Ok(Some(read(low, 0)?..=read(high, usize::MAX)?))
    }

    fn skip_blanks(&mut self) -> Parsed<()> {
        while self.has(VERBOSE) {
            self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\r', '\x0b', '\x0c']);
            if !self.eat("#") {
                break;
            }
            let (comment, rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
            // A backslash takes the end of the line with it.
            if comment.ends_with('\\') {
                return Err(PatternError::Unmodelled);
            }
            self.rest = rest;
        }
        Ok(())
    }

    fn options(&mut self, depth: usize) -> Parsed<Node> {
        let (mut options, mut option) = (Vec::new(), Vec::new());
        loop {
            self.skip_blanks()?;
            if self.rest.is_empty() || self.rest.starts_with(')') {
                options.push(option);
                return Ok(Node::Any(options));
            } else if self.eat("|") {
                options.push(std::mem::take(&mut option));
                continue;
            } else if depth > DEEPEST {
                return Err(PatternError::Unmodelled);
            }
            let node = self.atom(depth)?;
            self.skip_blanks()?;
            option.push(match self.counts()? {
                None => node,
                Some(_) if matches!(node, Node::Escaped) => return Err(PatternError::Unmodelled),
                Some(counts) if counts.is_empty() || matches!(node, Node::Anchor(_) | Node::Boundary(..)) => {
                    return Err(PatternError::Invalid);
                }
                Some(_) if self.rest.starts_with('+') => return Err(PatternError::Unmodelled),
                Some(counts) => Node::Repeat { body: node.into(), counts, is_greedy: !self.eat("?") },
            });
        }
    }
}

impl Pattern {
    pub fn parse(source: &str, flags: i64) -> Result<Self, PatternError> {
        Self::parse_with(source, flags, 0)
    }

    /// The pattern that has a text from `re.escape` for each piece that is `None`.
    pub(super) fn parse_pieces(pieces: &[Option<String>], flags: i64) -> Result<Self, PatternError> {
        let source: String = pieces.iter().map(|piece| piece.clone().unwrap_or(ESCAPED.into())).collect();
        let escaped = pieces.iter().filter(|piece| piece.is_none()).count();
        if escaped == 0 {
            return Self::parse(&source, flags);
        }
        // Such a text could go on with a count or a number before it.
        let is_open =
            |before: &str| before.ends_with(|c: char| c.is_ascii_digit()) || before.rfind('{') > before.rfind('}');
        let places: Vec<usize> = source.match_indices(ESCAPED).map(|found| found.0).collect();
        let is_plain = places.len() == escaped && !places.iter().any(|&at| is_open(&source[..at]));
        Self::parse_with(&source, flags, escaped).ok().filter(|_| is_plain).ok_or(PatternError::Unmodelled)
    }

    fn parse_with(source: &str, mut flags: i64, escaped: usize) -> Result<Self, PatternError> {
        let mut rest = source;
        if let Some((letters, after)) = source.strip_prefix("(?").and_then(|rest| rest.split_once(')'))
            && let Some(more) = bits(letters).filter(|_| !letters.is_empty())
        {
            (flags, rest) = (flags | more, after);
        }
        if Some(flags) != bits("imsxua").map(|all| flags & all) || flags & (ASCII | UNICODE) == ASCII | UNICODE {
            return Err(PatternError::Unmodelled);
        }
        let mut parser = Parser { rest, flags, names: Vec::new(), closed: Vec::new(), escaped };
        let root = parser.options(0)?;
        if parser.rest.is_empty() && parser.escaped == 0 {
            Ok(Self { root, names: parser.names })
        } else {
            Err(PatternError::Invalid)
        }
    }
}
