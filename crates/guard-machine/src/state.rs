//! The state of one path, and the conditions that lead to it.

use std::rc::Rc;

use guard_smt::{Model, Term, Terms};

use crate::Word;
use crate::linux::Kernel;
use crate::memory::Space;

/// A call that has not returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Frame {
    pub function: u64,
    /// The call instruction.
    pub site: u64,
    pub returns_to: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct State {
    pub pc: u64,
    pub registers: Vec<Word>,
    pub memory: Space,
    pub frame: Space,
    pub calls: Vec<Frame>,
    pub path: Path,
    /// Values that led here when that was last asked, where the next search starts.
    pub example: Rc<Model>,
    /// The turns of loops and recursions that depended on something unknown, and the path at the last of them.
    pub turns: (u32, Path),
    /// States with different marks are not merged: they were parted in order to make some value known.
    pub mark: u64,
    /// The values that the path fixes for words that the current instruction needs to know.
    pub pins: Vec<(Word, u64)>,
    pub kernel: Option<Rc<Kernel>>,
}

impl State {
    pub fn new(pc: u64, registers: Vec<Word>) -> Self {
        let (memory, frame, calls, path, example, turns, mark, pins, kernel) = Default::default();
        Self { pc, registers, memory, frame, calls, path, example, turns, mark, pins, kernel }
    }

    /// Whether it has begun its instruction already, and was parted in order to run that again.
    pub fn is_resuming(&self) -> bool {
        !self.pins.is_empty()
    }

    #[inline]
    pub fn resolve(&self, word: Word) -> Word {
        self.pins.iter().find(|pin| pin.0 == word).map_or(word, |pin| Word::new(word.width(), pin.1))
    }
}

/// A list of conditions in [`Paths`]. The default is the empty one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Path(usize);

#[derive(Clone, Copy, Debug)]
struct Link {
    before: Path,
    last: Term,
    all: Term,
}

/// The tree of path conditions. Each node comes after its parent.
#[derive(Clone, Debug)]
pub(crate) struct Paths(Vec<Link>);

impl Default for Paths {
    fn default() -> Self {
        Self(vec![Link { before: Path(0), last: Terms::TRUE, all: Terms::TRUE }])
    }
}

impl Paths {
    pub fn condition(&self, path: Path) -> Term {
        self.0[path.0].all
    }

    pub fn extend(&mut self, terms: &mut Terms, path: Path, condition: Term) -> Path {
        if condition == Terms::TRUE {
            return path;
        }
        self.0.push(Link { before: path, last: condition, all: terms.and(self.condition(path), condition) });
        Path(self.0.len() - 1)
    }

    /// The conditions that `path` adds to its ancestor `since`, oldest first.
    pub fn since(&self, mut path: Path, since: Path) -> Vec<Term> {
        let mut conditions = Vec::new();
        while path.0 > since.0 {
            conditions.push(self.0[path.0].last);
            path = self.0[path.0].before;
        }
        conditions.reverse();
        conditions
    }

    /// The path that is either of two that exclude each other, and the condition that tells the first from the second.
    pub fn join(&mut self, terms: &mut Terms, first: Path, second: Path) -> (Path, Term) {
        let (mut a, mut b) = (first, second);
        while a != b {
            if a.0 > b.0 { a = self.0[a.0].before } else { b = self.0[b.0].before }
        }
        let [first, second] = [first, second].map(|path| terms.all(self.since(path, a)));
        let either = terms.or(first, second);
        (self.extend(terms, a, either), first)
    }
}
