//! The state of one path.

use std::rc::Rc;

use guard_smt::{Model, Path, Term};

use crate::equivalence::Writers;
use crate::explore::Cycle;
use crate::linux::Kernel;
use crate::memory::Space;
use crate::{Alu, Stop, Word};

/// A call that has not returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Frame {
    pub function: u64,
    /// The call instruction.
    pub site: u64,
    pub returns_to: u64,
    /// Whether it has come to a function that a static C library chose for the CPU.
    pub is_dispatched: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    pub pc: u64,
    pub registers: Vec<Word>,
    pub memory: Space,
    pub frame: Space,
    pub calls: Vec<Frame>,
    pub path: Path,
    /// In a process, the path at its last call or at its last merge with a state of another origin.
    pub origin: Path,
    /// Whether a process has read since it last waited in `main`.
    pub has_read: bool,
    /// Values that led here when that was last asked, where the next search starts.
    pub example: Rc<Model>,
    /// The turns of loops and recursions that depended on something unknown, and the path at the last of them.
    pub turns: (u32, Path),
    /// States with different marks are not merged: they were parted in order to make some value known.
    pub mark: u64,
    /// The values that the path fixes for words that the current instruction needs to know.
    pub pins: Vec<(Word, u64)>,
    pub kernel: Option<Rc<Kernel>>,
    pub cycle: Cycle,
    pub writers: Writers,
}

impl State {
    pub fn new(pc: u64, registers: Vec<Word>) -> Self {
        Self { pc, registers, ..Self::default() }
    }

    /// Whether it has begun its instruction already, and was parted in order to run that again.
    pub fn is_resuming(&self) -> bool {
        !self.pins.is_empty()
    }

    /// The terms in its registers and its memories.
    pub fn terms(&mut self, alu: &mut Alu, bits: u32) -> Vec<Term> {
        let spaces = [&mut self.memory, &mut self.frame].map(|space| space.joined(alu, bits));
        self.registers.iter().map(|word| word.written()).chain(spaces).flatten().collect()
    }

    /// The value of `word`, or else the stop that parts the path by it.
    #[inline]
    pub fn known(&self, word: Word) -> Result<u64, Stop> {
        self.resolve(word).known().ok_or(Stop::Split(word))
    }

    #[inline]
    pub fn resolve(&self, word: Word) -> Word {
        self.pins.iter().find(|pin| pin.0 == word).map_or(word, |pin| Word::new(word.width(), pin.1))
    }
}
