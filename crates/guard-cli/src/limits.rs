//! The sizes past which a command is refused as `unknown`.

use guard_core::Reason;

use crate::hints;
/// The bytes in a command, in one value, and in what its braces expand to.
pub(crate) const TEXT: usize = 1 << 20;
/// The bytes in a program for `sed`, `awk`, a database or another interpreter, and in an arithmetic expression.
pub(crate) const PROGRAM: usize = 1 << 16;
/// The words in one command, list or array.
pub(crate) const WORDS: usize = 10_000;
/// How many links a script may make.
pub(crate) const LINKS: usize = 256;
/// How deep commands, substitutions, wrappers and function calls may nest.
pub(crate) const DEPTH: usize = 48;
/// The bytes in a path. A longer one is not known.
pub(crate) const PATH: usize = 4096;
/// How many variables a script may set, and how many functions it may define.
pub(crate) const VARIABLES: usize = 1024;
/// How many ways of running are followed apart. The others are merged into one that is less precise.
pub(crate) const STATES: usize = 24;
/// How many variables those may hold between them.
pub(crate) const VALUES: usize = 1536;
/// How many commands are interpreted, counting each way of running and each round of a loop.
pub(crate) const STEPS: usize = 1_000_000;

pub(crate) fn too_many_words() -> Reason {
    Reason::bound(format!("one command has more than {WORDS} words"))
}

pub(crate) fn too_long_program() -> Reason {
    Reason::bound(format!("a program or an expression in the command is longer than {} KiB", PROGRAM >> 10))
}

pub(crate) fn too_deep() -> Reason {
    Reason::bound(format!("the command nests more than {DEPTH} levels deep")).hint(hints::SPLIT)
}
