//! Parsing a module, within limits of size and nesting.

use guard_core::{Error, Span, text};
use rustpython_ruff_python_ast::token::TokenKind;
use rustpython_ruff_python_parser::{Mode, lexer};
use rustpython_ruff_text_size::Ranged;

use super::{At, Expr, Name, Origin, Stmt, StmtKind, Usage};

/// A longer source is refused.
const LARGEST: usize = 16 << 20;
/// A source whose brackets, blocks and operators nest deeper is refused.
const DEEPEST: usize = 1_000;
/// The stack that the parser may need for one level.
const LEVEL_BYTES: usize = if cfg!(debug_assertions) { 16 << 10 } else { 3 << 10 };

/// The state of turning the parser's tree into ours.
pub(super) struct Lowering<'a> {
    pub source: &'a str,
    pub origin: Origin,
    /// Where the parsed text starts in `source`.
    offset: u32,
    /// What the function or top-level statement under way does with names.
    pub usage: Usage,
    pub nonlocals: Vec<Name>,
    /// The place of a `yield` in the function under way.
    pub yields: Option<At>,
    pub in_function: bool,
    pub in_loop: bool,
    /// The first thing that CPython's compiler would refuse.
    fault: Option<(&'static str, At)>,
}

impl Lowering<'_> {
    pub fn at(&self, node: &impl Ranged) -> At {
        let range = node.range();
        At { origin: self.origin, start: self.offset + range.start().to_u32(), end: self.offset + range.end().to_u32() }
    }

    pub fn refuse_unless(&mut self, is_valid: bool, message: &'static str, at: At) {
        if !is_valid {
            self.fault.get_or_insert((message, at));
        }
    }
}

/// The top-level statements of `source`, each with what it does with names.
pub fn parse_module(source: &str, origin: Origin) -> Result<Vec<(Stmt, Usage)>, Error> {
    let error = |message: String, at: At| {
        let span = Span::new(source, at.start as usize..at.end as usize);
        Error::new(message).at(if origin == Origin::Reference { span.in_field("equivalent_to") } else { span })
    };
    if source.len() > LARGEST {
        return Err(Error::new(format!("the source is larger than {} MiB", LARGEST >> 20)));
    }
    let code = text::unfenced(source);
    let (offset, code) = (code.start as u32, &source[code]);
    let depth = if code.len() <= 400 { code.len() } else { nesting(code) };
    if depth > DEEPEST {
        return Err(Error::new(format!("the source nests more than {DEEPEST} levels deep")));
    }
    let (usage, nonlocals) = Default::default();
    let mut lowering = Lowering {
        source,
        origin,
        offset,
        usage,
        nonlocals,
        yields: None,
        in_function: false,
        in_loop: false,
        fault: None,
    };
    let stack = (depth + 16) * LEVEL_BYTES;
    stacker::maybe_grow(stack, 2 * stack, || {
        let parsed = rustpython_ruff_python_parser::parse_module(code)
            .map_err(|fault| error(format!("syntax error: {}", fault.error), lowering.at(&fault.location)))?;
        let lower = |stmt| (lowering.stmt(stmt), std::mem::take(&mut lowering.usage));
        let statements = parsed.suite().iter().map(lower).collect();
        lowering.fault.map_or(Ok(statements), |(message, at)| Err(error(format!("syntax error: {message}"), at)))
    })
}

/// The annotation that `text` spells, and the names in it.
pub fn parse_annotation(text: &str, origin: Origin) -> Option<(Expr, Vec<Name>)> {
    match parse_module(&format!("({text})"), origin).ok()?.pop()? {
        (Stmt { kind: StmtKind::Expr(expr), .. }, usage) => Some((expr, usage.mentioned)),
        _ => None,
    }
}

/// An upper bound on the depth of the tree, found without recursion.
fn nesting(code: &str) -> usize {
    use TokenKind::*;
    let mut tokens = lexer::lex(code, Mode::Module);
    // For each open bracket, the depth at which it starts and the depth to which a comma in it returns.
    let (mut open, mut floor, mut blocks, mut depth, mut deepest) = (Vec::new(), 0, 0usize, 0, 0);
    while deepest <= DEEPEST {
        match tokens.next_token() {
            EndOfFile => break,
            Indent => blocks += 1,
            Dedent => blocks = blocks.saturating_sub(1),
            Newline => (floor, depth) = (0, 0),
            Comma | Semi => depth = floor,
            Lpar | Lsqb | Lbrace => {
                depth += 1;
                open.push((depth, std::mem::replace(&mut floor, depth)));
            }
            Rpar | Rsqb | Rbrace => (depth, floor) = open.pop().unwrap_or((depth, floor)),
            // The commas among their parameters or operands do not end them.
            Lambda | Yield => (floor, depth) = (depth + 1, depth + 1),
            Name | Int | Float | String | Comment | NonLogicalNewline | FStringMiddle | And | Or => {}
            _ => depth += 1,
        }
        deepest = deepest.max(blocks + depth);
    }
    deepest
}
