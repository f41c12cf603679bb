//! The syntax of POSIX shell and Bash, and a one-pass parser for it.

mod braces;
mod commands;
mod compound;
mod cursor;
mod dialects;
mod dollar;
mod words;

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use guard_core::{Budget, Reason};

use cursor::Parser;
pub(crate) use dialects::{Differences, of_shebang};
pub(crate) use dollar::{Escapes, unescape};

use crate::Dialect;

/// A stretch of the artifact, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct At {
    pub start: u32,
    pub end: u32,
}

impl At {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Why a text has no syntax tree.
#[derive(Debug)]
pub(crate) enum Fault {
    /// A shell would refuse it too.
    Syntax(String, At),
    /// It is past a limit, or uses syntax that is not modelled.
    Refused(Box<Reason>, At),
}

/// A whole script, as Bash parses it.
pub(crate) struct Program {
    pub list: List,
    pub dialect: Dialect,
    pub differences: Differences,
    /// The opening of the Markdown fence that was taken off it.
    pub fence: Option<At>,
}

impl Program {
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }
}

/// Parses the part `range` of `source`, for `shell` or else for the one that its shebang names.
pub(crate) fn parse(
    source: &str,
    range: Range<usize>,
    shell: Option<Dialect>,
    budget: &Budget,
) -> Result<Program, Fault> {
    let start = range.start as u32;
    let dialect = shell.map_or_else(|| of_shebang(&source[range.clone()]), Ok);
    let dialect = dialect.map_err(|reason| Fault::Refused(reason.into(), At { start, end: start }))?;
    let program = whole(Parser::new(&source[..range.end], range.start, None, budget), dialect)?;
    Ok(Program { fence: (start > 0).then_some(At { start: 0, end: start }), ..program })
}

/// Parses text that the command at `site` runs. Every node gets that place.
pub(crate) fn parse_nested(
    text: &str,
    site: At,
    dialect: Dialect,
    depth: usize,
    budget: &Budget,
) -> Result<Program, Fault> {
    let mut parser = Parser::new(text, 0, Some(site), budget);
    parser.depth = depth;
    whole(parser, dialect)
}

fn whole(mut parser: Parser, dialect: Dialect) -> Result<Program, Fault> {
    match parser.program() {
        Ok(list) => Ok(Program { list, dialect, differences: parser.differences, fence: None }),
        Err(Fault::Syntax(message, at)) if dialect.shells().contains(&Dialect::Zsh) => {
            let reason = Reason::unsupported(format!("this is a syntax error, or syntax that only zsh has: {message}"));
            Err(Fault::Refused(reason.into(), at))
        }
        Err(fault) => Err(fault),
    }
}

/// Whether `text` can name a variable.
pub(crate) fn is_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

/// The length of the variable name that `text` starts with.
pub(crate) fn name_length(text: &str) -> usize {
    let is_part =
        |&(at, byte): &(usize, u8)| byte == b'_' || byte.is_ascii_alphabetic() || at > 0 && byte.is_ascii_digit();
    text.bytes().enumerate().take_while(is_part).count()
}

pub(crate) type List = Vec<Chain>;

/// Pipelines joined by `&&` and `||`.
#[derive(Debug)]
pub(crate) struct Chain {
    pub first: Pipeline,
    /// Each with whether it runs after a success.
    pub rest: Vec<(bool, Pipeline)>,
    pub in_background: bool,
    pub starts_line: bool,
}

#[derive(Debug)]
pub(crate) struct Pipeline {
    pub is_negated: bool,
    pub commands: Vec<Command>,
}

#[derive(Debug)]
pub(crate) struct Command {
    pub form: Form,
    pub redirects: Vec<Redirect>,
    pub at: At,
}

#[derive(Debug)]
pub(crate) enum Form {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    Group(List),
    Subshell(List),
    If {
        arms: Vec<(List, List)>,
        otherwise: List,
    },
    /// A loop that runs while its condition's success equals `on_success`.
    While {
        condition: List,
        on_success: bool,
        body: List,
    },
    For {
        name: String,
        words: Vec<Word>,
        body: List,
    },
    Count {
        start: Word,
        condition: Word,
        step: Word,
        body: List,
    },
    Case {
        subject: Word,
        arms: Vec<Arm>,
    },
    Test(Test),
    Arithmetic(Word),
    Function {
        name: String,
        body: Rc<Command>,
    },
}

#[derive(Debug)]
pub(crate) struct Arm {
    pub patterns: Vec<Word>,
    pub body: List,
    pub end: ArmEnd,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ArmEnd {
    /// `;;`
    Stop,
    /// `;&`
    FallThrough,
    /// `;;&`
    KeepMatching,
}

/// The inside of `[[ ]]`.
#[derive(Debug)]
pub(crate) enum Test {
    Not(Box<Test>),
    All(Vec<Test>),
    Any(Vec<Test>),
    Unary(String, Word),
    Binary(Word, String, Word),
}

#[derive(Debug)]
pub(crate) struct Assignment {
    pub name: String,
    pub index: Option<Word>,
    pub appends: bool,
    /// A scalar, or one [`Part::Array`].
    pub value: Word,
}

#[derive(Debug)]
pub(crate) struct Redirect {
    /// It overwrites a file even under `noclobber`.
    pub is_forced: bool,
    pub descriptor: Option<u32>,
    pub target: Target,
    pub at: At,
}

impl Redirect {
    /// Whether it is the descriptor `number` that it redirects.
    pub fn takes(&self, number: u32) -> bool {
        let writes =
            matches!(self.target, Target::Write(_) | Target::Append(_) | Target::Duplicate { writes: true, .. });
        self.descriptor.unwrap_or(writes.into()) == number
    }
}

#[derive(Debug)]
pub(crate) enum Target {
    Read(Word),
    Write(Word),
    Append(Word),
    ReadWrite(Word),
    /// `>&` if it writes, else `<&`.
    Duplicate {
        word: Word,
        writes: bool,
    },
    HereString(Word),
    /// Filled in when the parser reaches the end of the line.
    HereDocument(Rc<OnceCell<Word>>),
}

#[derive(Debug, Default)]
pub(crate) struct Word {
    pub parts: Vec<Part>,
    pub at: At,
}

impl Word {
    /// The text of a word with no quotes or expansions.
    pub fn bare(&self) -> Option<&str> {
        match &self.parts[..] {
            [Part::Bare(text)] => Some(text),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub(crate) enum Part {
    Bare(String),
    Quoted(String),
    DoubleQuoted(Vec<Part>),
    Parameter(Box<Parameter>),
    Substitution(List),
    /// `>(...)` if the command writes to it, else `<(...)`.
    Process {
        body: List,
        is_written: bool,
    },
    Arithmetic(Word),
    Array(Vec<Word>),
}

#[derive(Debug)]
pub(crate) struct Parameter {
    pub name: String,
    pub index: Option<Word>,
    pub is_indirect: bool,
    pub operation: Operation,
}

#[derive(Debug)]
pub(crate) enum Operation {
    Value,
    Length,
    /// `-`, `=`, `?` or `+`, with whether a colon makes an empty value count as unset.
    Fallback {
        sign: u8,
        or_empty: bool,
        word: Word,
    },
    Trim {
        from_end: bool,
        longest: bool,
        pattern: Word,
    },
    /// `mode` is `/` for every match, `#` or `%` for an anchored one, and 0 for the first.
    Replace {
        mode: u8,
        pattern: Word,
        with: Word,
    },
    Slice {
        offset: Word,
        length: Option<Word>,
    },
    Case {
        upper: bool,
        all: bool,
    },
    /// Any other, as it was written.
    Unmodelled(Word),
}
