//! Splits plain text, Markdown and LaTeX into tokens.

use std::ops::Range;

use super::commands::{self, Command};
use super::{Tok, Token, cues, numbers, units};
use crate::kernel::expr::{Op, Rel};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Prose,
    Math,
    /// Inside `\text{}`, where even one letter is a word.
    Words,
}

/// `<<3*4=12>>`.
struct Annotation {
    inside: Range<usize>,
    /// The number after it, if no equals sign ties that to a calculation in the text.
    result: Range<usize>,
}

struct Lexer<'a> {
    /// The source, up to the end of what is being read.
    text: &'a str,
    at: usize,
    mode: Mode,
    spaced: bool,
    /// For each open brace that makes no token, the mode to go back to.
    braces: Vec<Option<Mode>>,
    matrices: usize,
    is_table_row: bool,
    /// Where the `$` that closes the current formula is.
    closing_dollar: Option<usize>,
    tokens: Vec<Token>,
    /// The calculator annotations of the current line.
    annotations: Vec<Annotation>,
}

/// The tokens of `range` in `source`, which starts in `mode`. Each `<<annotation>>` moves to the end of its line.
pub(crate) fn lex(source: &str, range: Range<usize>, mode: Mode) -> Vec<Token> {
    let mut lexer = Lexer {
        text: &source[..range.end],
        at: range.start,
        mode,
        spaced: true,
        braces: Vec::new(),
        matrices: 0,
        is_table_row: false,
        closing_dollar: None,
        tokens: Vec::with_capacity(range.len() / 3 + 4),
        annotations: Vec::new(),
    };
    if source[..lexer.at].trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|last| last == '\n') {
        lexer.skip_markers();
    }
    while let Some(c) = lexer.rest().chars().next() {
        lexer.next(c);
    }
    lexer.flush_annotations();
    lexer.tokens
}

fn starts_number(text: &str) -> bool {
    text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit())
}

/// The length of the rest of a tokeniser's own mark, such as `<|im_end|>`, after its `<`.
fn special_token(after: &str) -> Option<usize> {
    let name = after.strip_prefix(['|', '｜'])?;
    let rest = name.trim_start_matches(|c: char| c.is_ascii_alphabetic() || matches!(c, '_' | '▁'));
    let beyond = rest.strip_prefix(['|', '｜'])?.strip_prefix('>')?;
    (name.len() - rest.len() > 2).then_some(after.len() - beyond.len())
}

fn letters(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_alphabetic).count()
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn last(&self) -> Tok {
        self.tokens.last().map_or(Tok::Line, |token| token.kind)
    }

    fn push(&mut self, kind: Tok, length: usize) {
        let (start, end) = (self.at as u32, (self.at + length) as u32);
        self.tokens.push(Token { kind, start, end, in_math: self.mode != Mode::Prose, spaced: self.spaced });
        (self.at, self.spaced) = (self.at + length, false);
    }

    fn skip(&mut self, length: usize) {
        (self.at, self.spaced) = (self.at + length, true);
    }

    fn edge(&mut self, mode: Mode, length: usize) {
        self.push(Tok::Edge, length);
        self.mode = mode;
    }

    fn follows(&self, word: &str) -> bool {
        self.tokens.last().is_some_and(|token| self.text[token.range()].eq_ignore_ascii_case(word))
    }

    fn follows_sign(&self) -> bool {
        matches!(self.last(), Tok::Rel(_) | Tok::Plus | Tok::Minus)
    }

    fn follows_operand(&self) -> bool {
        matches!(self.last(), Tok::Num | Tok::Letter | Tok::Close(_) | Tok::Raised | Tok::Postfix(_) | Tok::Constant(_))
    }

    fn next(&mut self, c: char) {
        let rest = self.rest();
        let after = &rest[c.len_utf8()..];
        match c {
            ' ' => self.skip(1),
            'a' | 'p' | 'A' | 'P' if after.get(..3).is_some_and(|rest| rest.eq_ignore_ascii_case(".m.")) => {
                self.push(Tok::Word(cues::CARRIES), 4)
            }
            'a'..='z' | 'A'..='Z' => self.word(),
            '0' if after.starts_with(['x', 'b']) && starts_number(&after[1..]) => {
                self.push(Tok::Unknown, rest.bytes().take_while(u8::is_ascii_alphanumeric).count());
            }
            '0'..='9' | '.' if starts_number(rest) => self.number(),
            '\n' if self.mode == Mode::Prose || after.trim_start_matches([' ', '\t', '\r']).starts_with('\n') => {
                self.flush_annotations();
                self.mode = Mode::Prose;
                self.push(Tok::Line, 1);
                self.skip_markers();
            }
            '\n' if self.matrices == 0 => self.push(Tok::Line, 1),
            '\\' => self.command(),
            '$' => self.dollar(),
            '{' => {
                self.braces.push(None);
                self.push(Tok::Open(b'{'), 1);
            }
            '}' => match self.braces.pop().flatten() {
                Some(mode) => (self.mode, self.at) = (mode, self.at + 1),
                None => self.push(Tok::Close(b'{'), 1),
            },
            '|' if self.is_table_row && self.mode == Mode::Prose => self.push(Tok::Colon, 1),
            '%' if self.follows_operand()
                && starts_number(after.strip_prefix(if self.spaced { " " } else { "" }).unwrap_or("")) =>
            {
                self.push(Tok::Mod, 1)
            }
            '/' if after.starts_with('/') && self.follows_operand() => self.push(Tok::FloorDivide, 2),
            '&' if after.starts_with("lt;") => self.push(Tok::Rel(Rel::Lt), 4),
            '&' if after.starts_with("gt;") => self.push(Tok::Rel(Rel::Gt), 4),
            '&' if self.matrices > 0 => self.push(Tok::Cell, 1),
            '~' if self.mode == Mode::Prose && after.starts_with('~') => {
                self.push(Tok::Word(cues::RETRACTS | cues::BREAKS), 2)
            }
            '~' if self.mode == Mode::Prose
                && self.last() != Tok::Line
                && starts_number(after.trim_start_matches([' ', '$'])) =>
            {
                if self.last() == Tok::Rel(Rel::Eq) {
                    self.tokens.pop();
                }
                self.push(Tok::Rel(Rel::Approx), 1);
            }
            '&' | '~' | '`' | '\u{feff}' | '\u{200b}' => self.skip(c.len_utf8()),
            '*' if after.starts_with('*') => {
                let operand = after[1..].strip_prefix(if self.spaced { " " } else { "" });
                let is_operand = |c: char| c.is_ascii_alphanumeric() || matches!(c, '(' | '-');
                let is_power = self.follows_operand() && operand.is_some_and(|rest| rest.starts_with(is_operand));
                if is_power { self.push(Tok::Caret, 2) } else { self.skip(2) }
            }
            '<' if after.starts_with('<') => {
                let inner = &after[1..];
                match inner.find(['>', '<', '\n']).filter(|&end| inner[end..].starts_with(">>")) {
                    Some(end) => self.annotation(end),
                    None => self.push(Tok::Unknown, 2),
                }
            }
            '<' if let Some(length) = special_token(after) => self.push(Tok::Stop, 1 + length),
            '<' if after.starts_with("=>") => self.push(Tok::Implies, 3),
            '<' if ["think>", "/think>", "answer>", "/answer>", "br>", "/s>", "eos>", "end_of_turn>"]
                .iter()
                .any(|tag| after.starts_with(tag)) =>
            {
                self.push(Tok::Stop, after.find('>').unwrap_or(0) + 2);
            }
            '<' if after.starts_with('=') => self.push(Tok::Rel(Rel::Le), 2),
            '>' if after.starts_with('=') => self.push(Tok::Rel(Rel::Ge), 2),
            '!' if after.starts_with('=') && self.spaced => self.push(Tok::Rel(Rel::Ne), 2),
            '=' if after.starts_with("== ") && self.follows_operand() => self.push(Tok::Rel(Rel::Eq), 3),
            '=' if after.starts_with("==") => self.push(Tok::Stop, rest.bytes().take_while(|&b| b == b'=').count()),
            '=' if after.starts_with('=') => self.push(Tok::Rel(Rel::Eq), 2),
            '=' | '-' if after.starts_with('>') => self.push(Tok::Implies, 2),
            '+' if after.starts_with("/-") => self.push(Tok::Sign(Op::PlusMinus), 3),
            '.' if after.starts_with("..") => self.push(Tok::Dots, 3),
            '.' if self.follows_abbreviation(after) => self.skip(1),
            // The point of `0.\overline{3}` ends no sentence.
            '.' if self.last() == Tok::Num && (after.starts_with("\\overline") || after.starts_with("\\bar")) => {
                self.at += 1
            }
            '-' if self.mode != Mode::Math && !self.spaced && self.is_hyphen(after) => self.skip(1),
            '!' if !self.follows_operand() && starts_number(after) => self.push(Tok::Unknown, 1),
            '!' => {
                let next = after.trim_start_matches(' ');
                let goes_on = next.starts_with(|c| "=+-*/×·÷)(≈!<>≤≥≠".contains(c))
                    || ["is ", "equals ", "ends ", "has "].iter().any(|verb| next.starts_with(verb));
                let is_factorial = self.follows_operand() && (self.mode == Mode::Math || goes_on);
                self.push(if is_factorial { Tok::Postfix(Op::Factorial) } else { Tok::Stop }, 1);
            }
            ':' if after.starts_with('=') => self.push(Tok::Rel(Rel::Eq), 2),
            ':' => {
                let is_tight =
                    self.last() == Tok::Num && starts_number(if self.spaced { after.trim_start() } else { after });
                self.push(if is_tight || self.mode == Mode::Math { Tok::Ratio } else { Tok::Colon }, 1);
            }
            '\'' | '’' if matches!(self.last(), Tok::Word(_)) => self.skip(c.len_utf8()),
            '¢' => self.push(Tok::Word(0), 2),
            '…' if after.starts_with('…') && self.last() == Tok::Num => self.push(Tok::Word(cues::CARRIES), 6),
            '一'..='鿿' if let Some((kind, length)) = super::chinese::word(rest, self.follows_operand()) => {
                self.push(kind, length)
            }
            '⁻' | '⁰' | '¹' | '²' | '³' | '⁴'..='⁹' => {
                let end = after.find(|c| numbers::raised_digit(c).is_none()).unwrap_or(after.len());
                self.push(Tok::Raised, c.len_utf8() + end);
            }
            '₀'..='₉' => {
                self.push(Tok::Under, 0);
                self.push(Tok::Num, rest.find(|c| !('₀'..='₉').contains(&c)).unwrap_or(rest.len()));
            }
            _ if c.is_whitespace() => self.skip(c.len_utf8()),
            _ => self.push(commands::symbol(c), c.len_utf8()),
        }
    }

    fn is_hyphen(&self, after: &str) -> bool {
        letters(after) > if matches!(self.last(), Tok::Word(_)) { 1 } else { 2 }
            && commands::function(&after.as_bytes()[..letters(after)]).is_none()
            && matches!(self.last(), Tok::Num | Tok::Word(_) | Tok::Letter)
    }

    /// As in `3 ft. + 2 ft. = 5 ft`.
    fn follows_abbreviation(&self, after: &str) -> bool {
        let is_short =
            self.tokens.last().is_some_and(|token| matches!(token.kind, Tok::Word(_)) && token.range().len() < 4);
        is_short && after.trim_start_matches(' ').starts_with(['=', '+', '*', '/', '×'])
    }

    /// Passes over the bullets, item numbers and heading marks that start a line.
    fn skip_markers(&mut self) {
        self.is_table_row = self.rest().starts_with("| ")
            && self.rest().lines().next().is_some_and(|line| line.trim_end().ends_with(" |"));
        while self.mode == Mode::Prose {
            let line = self.rest().trim_start_matches([' ', '\t']);
            let label = line.strip_prefix('(').unwrap_or(line);
            let count = label.bytes().take_while(u8::is_ascii_digit).count().max(letters(label).min(1));
            let rest = match line.strip_prefix(['-', '*', '•', '>', '+']) {
                Some(rest) => Some(rest),
                None if line.starts_with('#') => Some(line.trim_start_matches('#')),
                None => label[count..].strip_prefix(['.', ')']).filter(|_| (1..=2).contains(&count)),
            };
            let is_item = |rest: &&str| {
                rest.starts_with([' ', '\t'])
                    && !rest.trim_start().starts_with(['=', '+', '/', '×', '^', '÷'])
                    && !(line.starts_with('(') && rest.trim_start().starts_with(['-', '*', '(']))
            };
            let Some(rest) = rest.filter(is_item) else { return };
            self.skip(self.rest().len() - rest.len());
            if line.starts_with('(') || (letters(label) == 1 && count == 1) {
                self.push(Tok::Word(cues::SETS_UP | cues::SHIFTS | cues::BREAKS | cues::CHOOSES), 0);
            }
        }
    }

    fn annotation(&mut self, length: usize) {
        let inside = self.at + 2..self.at + 2 + length;
        self.at = inside.end + 2;
        let is_tied = self.tokens.iter().rev().take(3).any(|token| matches!(token.kind, Tok::Rel(_)));
        let digits = if is_tied || !starts_number(self.rest()) { 0 } else { numbers::length(self.rest(), true) };
        let is_whole = !self.rest()[digits..].starts_with(['%', '/', ':', '-', '+', '*']);
        self.annotations.push(Annotation { inside, result: self.at..self.at + if is_whole { digits } else { 0 } });
    }

    fn flush_annotations(&mut self) {
        for Annotation { inside, result } in std::mem::take(&mut self.annotations) {
            self.push(Tok::Colon, 0);
            let is_repeated = self.text[inside.clone()].rsplit('=').next() == Some(&self.text[result.clone()]);
            self.tokens.extend(lex(self.text, inside, Mode::Math));
            if !is_repeated && !result.is_empty() {
                let (start, end) = (result.start as u32, result.end as u32);
                let number = Token { kind: Tok::Num, start, end, in_math: true, spaced: false };
                self.tokens.extend([Token { kind: Tok::Rel(Rel::Eq), end: start, ..number }, number]);
            }
        }
    }

    fn number(&mut self) {
        let rest = self.rest();
        let mut length = numbers::length(rest, true);
        let is_pair = matches!(self.last(), Tok::Open(b'(' | b'[' | b's') | Tok::Comma)
            && [")", "]", "\\}", "\\right"].iter().any(|close| rest[length..].starts_with(close))
            && !rest[..length].contains(",0");
        // In `35,70,105` the commas part a list.
        let is_listed = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
        let follows_item =
            self.text[..self.at].strip_suffix(',').is_some_and(|lead| lead.ends_with(|c: char| c.is_ascii_digit()));
        if is_pair
            || follows_item
            || rest[length..].strip_prefix(',').is_some_and(is_listed) && !rest[..length].contains(",0")
        {
            length = numbers::length(rest, false);
        }
        let suffix = &rest[length..length + letters(&rest[length..])];
        match suffix {
            "st" | "nd" | "rd" | "th" if self.mode == Mode::Prose => self.push(Tok::Word(0), length + 2),
            _ => self.push(Tok::Num, length),
        }
    }

    fn dollar(&mut self) {
        let after = &self.rest()[1..];
        if self.closing_dollar == Some(self.at) {
            return self.edge(Mode::Prose, 1);
        }
        if after.starts_with('$') {
            return self.edge(if self.mode == Mode::Prose { Mode::Math } else { Mode::Prose }, 2);
        }
        let is_suffix = !self.spaced && self.last() == Tok::Num && !after.starts_with('^');
        let mut marks = after.match_indices(['$', '\n']).filter(|(at, _)| !after[..*at].ends_with('\\'));
        let close =
            marks.next().filter(|mark| mark.1 == "$" && self.mode == Mode::Prose && !is_suffix).map(|mark| mark.0);
        let is_formula = |&end: &usize| {
            let (inner, beyond) = (&after[..end], &after[end + 1..]);
            let is_amount = |text: &str| starts_number(text.trim_start_matches(['-', '('])) || text.starts_with("<<");
            let has_word = || inner.split(|c: char| !c.is_ascii_alphabetic()).any(|word| word.len() > 3);
            let is_lopsided = inner.ends_with(' ') != inner.starts_with(' ');
            let is_money = is_amount(inner.trim_start())
                && (starts_number(beyond) || beyond.starts_with("<<") || is_lopsided || has_word());
            inner.contains(['\\', '^']) && !starts_number(beyond) || !is_money
        };
        match close.filter(is_formula) {
            Some(end) => {
                self.closing_dollar = Some(self.at + 1 + end);
                self.edge(Mode::Math, 1);
            }
            None => self.push(Tok::Currency, 1),
        }
    }

    fn word(&mut self) {
        let rest = self.rest();
        let mut length = letters(rest);
        if self.mode != Mode::Math && length > 1 && rest[length..].starts_with('\'') {
            length += 1 + letters(&rest[length + 1..]);
        }
        let (word, after) = rest.split_at(length);
        let mut buffer = [0; 16];
        let lower = cues::lowered(word, &mut buffer);
        let next = after.trim_start_matches(' ');
        let phrase = |tail: &str, kind| {
            next.strip_prefix(tail)
                .filter(|beyond| letters(beyond) == 0)
                .map(|_| (rest.len() - next.len() + tail.len(), kind))
        };
        let is_valued = self.follows_operand();
        let has_operand = || starts_number(next) || next.starts_with(['$', '(', '\\']) || letters(next) == 1;
        let spelled = match lower {
            b"and" => Some((length, Tok::And)),
            b"or" => Some((length, Tok::Or)),
            b"plus" if has_operand() => Some((length, Tok::Plus)),
            b"negative" if starts_number(next) && !is_valued => Some((length, Tok::Minus)),
            b"minus" if has_operand() => Some((length, Tok::Minus)),
            b"times" if starts_number(next) || (has_operand() && is_valued && !next.starts_with("a ")) => {
                Some((length, Tok::Times))
            }
            b"divided" => phrase("by", Tok::Divide),
            b"multiplied" => phrase("by", Tok::Times),
            b"equals" => Some((length, Tok::Is(0))),
            b"is" => phrase("equal to", Tok::Is(0)).or(Some((length, Tok::Is(0)))),
            b"gives" | b"yields" | b"makes" => {
                phrase("us", Tok::Is(cues::DERIVES)).or(Some((length, Tok::Is(cues::DERIVES))))
            }
            b"simplifies" | b"reduces" | b"evaluates" | b"expands" | b"comes" => phrase("to", Tok::Becomes),
            b"factors" => phrase("as", Tok::Becomes).or(phrase("into", Tok::Becomes)),
            b"results" => phrase("in", Tok::Is(0)),
            b"error" | b"mistake" if self.text[..self.at].ends_with(" no ") => Some((length, Tok::Word(0))),
            b"to" if is_valued => phrase("the power of", Tok::Caret),
            b"raised" if is_valued => phrase("to the power of", Tok::Caret),
            b"derivative" => phrase("of", Tok::Slope),
            b"of" => Some((length, Tok::Of)),
            b"base" if starts_number(next.trim_start_matches(['-', '$'])) && self.follows("in") => {
                Some((length, Tok::Word(cues::REDEFINES)))
            }
            b"carry" if is_valued && starts_number(next) => Some((length, Tok::Word(cues::REDEFINES))),
            b"xor" => Some((length, Tok::Word(cues::of(lower)))),
            b"percent" if is_valued => Some((length, Tok::Postfix(Op::Percent))),
            b"degrees" if is_valued => Some((length, Tok::Postfix(Op::Degrees))),
            b"mod" | b"modulo" if has_operand() || next.starts_with('}') => Some((length, Tok::Mod)),
            b"choose" if is_valued => Some((length, Tok::Infix(Op::Binomial))),
            b"c" | b"f" if self.last() == Tok::Postfix(Op::Degrees) && word != "c" && word != "f" => {
                Some((1, Tok::Word(0)))
            }
            b"pi" => Some((length, Tok::Constant(Op::Pi))),
            b"x" if self.is_times_sign(after) => Some((1, Tok::Times)),
            _ if length > 1 && length < 10 && self.may_call(lower, after) => {
                commands::function(lower).map(|kind| (length, kind))
            }
            _ => None,
        };
        if let Some((length, kind)) = spelled {
            return self.push(kind, length);
        }
        let is_glued = (!self.spaced && (is_valued || self.last().is_operator()) && self.last() != Tok::Slash)
            || after.starts_with('^');
        let is_product = match self.mode {
            Mode::Words => false,
            Mode::Prose if self.last() == Tok::Open(b'{') && after.starts_with('}') => length < 4,
            Mode::Prose if length == 1 => {
                !(matches!(word, "a" | "A" | "I")
                    && after.starts_with(' ')
                    && (letters(next) > 1 || starts_number(next) || next.starts_with(['$', '\\']))
                    && !next.starts_with("is ")
                    && !self.last().is_operator()
                    && (!is_valued || self.spaced))
            }
            Mode::Prose => {
                length < 4
                    && (is_glued
                        || (length == 2
                            && !is_valued
                            && (next.starts_with(['+', '='])
                                || (self.follows_sign() && letters(next) == 0 && cues::of(lower) == 0))))
                    && units::named(lower).is_none()
                    && !matches!(lower, b"am" | b"pm" | b"mph" | b"in" | b"gb" | b"mb")
            }
            Mode::Math => length < 4 && !(length > 1 && self.spaced && is_valued && units::named(lower).is_some()),
        };
        match is_product {
            _ if length > 1
                && length < 5
                && !is_valued
                && self.mode != Mode::Words
                && word.bytes().all(|b| b.is_ascii_uppercase()) =>
            {
                self.push(Tok::Name, length)
            }
            true => (0..length).for_each(|_| self.push(Tok::Letter, 1)),
            false => self.push(Tok::Word(cues::of(lower)), length),
        }
    }

    /// Whether a word that names a function is used as one, and not as "min" is for minutes.
    fn may_call(&self, word: &[u8], after: &str) -> bool {
        after.trim_start_matches('}').starts_with(|c| matches!(c, '(' | '_' | '^' | '\\' | '₀'..='₉'))
            || matches!(word, b"sin" | b"cos" | b"tan" | b"ln" | b"sqrt" | b"log")
                && (starts_number(after.trim_start())
                    || letters(after.trim_start()) == 1
                    || after.trim_start().starts_with(|c| ('α'..='ω').contains(&c)))
    }

    fn is_times_sign(&self, after: &str) -> bool {
        let next = after.trim_start_matches(' ');
        let has_left = match self.last() {
            Tok::Num | Tok::Close(_) | Tok::Postfix(_) | Tok::Raised | Tok::Currency => true,
            Tok::Word(cues) => cues & cues::BREAKS == 0,
            _ => false,
        };
        let is_apart = self.spaced && after.starts_with(' ') && self.mode != Mode::Math;
        let is_word = letters(next) > 3
            && matches!(self.last(), Tok::Word(cues) if cues & !(cues::MEASURES | cues::GENERALISES | cues::PROPERTY | cues::OF_NUMBERS) == 0)
            && self.tokens.iter().rev().take(8).any(|t| t.kind == Tok::Rel(Rel::Eq));
        has_left
            && (starts_number(next)
                || next.strip_prefix('$').is_some_and(starts_number)
                || (is_apart && (next.starts_with(['(', '£', '€']) || is_word)))
    }

    fn command(&mut self) {
        let after = &self.rest()[1..];
        let name = &after[..letters(after).max(after.chars().next().map_or(0, char::len_utf8))];
        let (length, tail) = (1 + name.len(), after[name.len()..].trim_start_matches(' '));
        let argument = || {
            let inner = tail.strip_prefix('{')?;
            let end = inner.bytes().take(64).position(|byte| byte == b'}')?;
            Some((&inner[..end], after.len() - tail.len() + end + 3))
        };
        match (name, commands::command(name)) {
            ("(" | "[", _) => self.edge(Mode::Math, 2),
            (")" | "]", _) => self.edge(Mode::Prose, 2),
            ("left" | "right", _) if tail.starts_with('.') => self.skip(after.len() - tail.len() + 2),
            ("left" | "right", _) => self.at += length,
            ("\\", _)
                if let Some(end) = ["pt]", "mm]", "ex]", "em]"]
                    .iter()
                    .find_map(|unit| tail.get(..tail.floor_char_boundary(8))?.find(unit))
                    .filter(|_| tail.starts_with('[')) =>
            {
                self.push(Tok::Row, after.len() - tail.len() + end + 4);
            }
            ("not", _) if tail.starts_with('=') => self.push(Tok::Rel(Rel::Ne), after.len() - tail.len() + 2),
            ("not", _) if tail.starts_with("\\equiv") => self.push(Tok::Rel(Rel::Ne), after.len() - tail.len() + 7),
            ("angle" | "triangle", _) => {
                let count = tail.bytes().take_while(u8::is_ascii_alphanumeric).count();
                self.push(Tok::Name, 1 + after.len() - tail.len() + count);
            }
            ("vec", _) if letters(tail) == 1 => self.push(Tok::Name, after.len() - tail.len() + 2),
            ("vec", _) if let Some((_, end)) = argument().filter(|it| it.0.len() == 1) => self.push(Tok::Name, end),
            ("Omega", _) if self.last() == Tok::Num => self.push(Tok::Word(0), length),
            ("mathbf" | "boldsymbol" | "bm" | "vec" | "overrightarrow", _)
                if tail.starts_with('{') && letters(&tail[1..]) > 0 =>
            {
                self.push(Tok::Unknown, length);
            }
            // An upright `e` or `i` is the constant, an upright `C_4^2` counts, and none of them is a unit.
            ("mathrm" | "text", _)
                if let Some((letter, end)) = argument().filter(|(letter, end)| {
                    matches!(letter.trim_start_matches('~'), "e" | "i")
                        || matches!(*letter, "A" | "C") && self.rest()[*end..].starts_with('_')
                }) =>
            {
                self.at += end - 1 - letter.len().min(1);
                self.push(Tok::Letter, 1);
                self.at += 1;
            }
            (_, Command::Token(kind)) => self.push(kind, length),
            (_, style @ (Command::Text | Command::Style)) if tail.starts_with('{') => {
                self.braces.push(Some(self.mode));
                self.mode = if matches!(style, Command::Text) { Mode::Words } else { Mode::Math };
                self.skip(after.len() - tail.len() + 2);
            }
            (_, Command::Silent) => self.skip(argument().map_or(length, |argument| argument.1)),
            (_, Command::Environment) => match argument() {
                Some((kind, length)) => self.environment(name == "begin", kind.trim_end_matches('*'), length),
                None => self.push(Tok::Unknown, length),
            },
            _ => self.skip(length),
        }
    }

    /// The length of the `{c|c}` that follows the next `length` bytes.
    fn columns(&self, length: usize) -> Option<usize> {
        Some(self.rest()[length..].strip_prefix('{')?.bytes().take(64).position(|byte| byte == b'}')? + 2)
    }

    fn environment(&mut self, is_begin: bool, kind: &str, length: usize) {
        match kind {
            "align" | "equation" | "gather" | "eqnarray" | "multline" => {
                self.edge(if is_begin { Mode::Math } else { Mode::Prose }, length);
            }
            "array" if is_begin && matches!(self.last(), Tok::Open(b'(' | b'[') | Tok::Bar) => {
                let mark = if self.last() == Tok::Bar { b'd' } else { b'm' };
                self.matrices += 1;
                self.skip(length + self.columns(length).unwrap_or(0));
                let end = self.at as u32;
                self.tokens
                    .last_mut()
                    .into_iter()
                    .for_each(|bracket| (bracket.kind, bracket.end) = (Tok::Open(mark), end));
            }
            "array"
                if !is_begin
                    && let Some(close) = self.rest()[length..]
                        .trim_start()
                        .strip_prefix("\\right")
                        .filter(|rest| rest.starts_with([')', ']', '|'])) =>
            {
                self.matrices = self.matrices.saturating_sub(1);
                self.push(
                    Tok::Close(if close.starts_with('|') { b'd' } else { b'm' }),
                    self.rest().len() - close.len() + 1,
                );
            }
            "aligned" | "gathered" | "split" | "cases" => self.push(Tok::Edge, length),
            _ => {
                let mark = match kind {
                    "pmatrix" | "bmatrix" | "matrix" => b'm',
                    "vmatrix" => b'd',
                    _ => b'?',
                };
                self.matrices = if is_begin { self.matrices + 1 } else { self.matrices.saturating_sub(1) };
                let columns = self.columns(length).filter(|_| is_begin && matches!(kind, "array" | "tabular"));
                self.push(if is_begin { Tok::Open(mark) } else { Tok::Close(mark) }, length + columns.unwrap_or(0));
            }
        }
    }
}
