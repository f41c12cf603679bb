//! What an instruction sees as it runs.

use std::ops::{Deref, DerefMut};

use guard_core::{AssumptionKind, Reason};

use crate::run::{Breach, Run};
use crate::state::State;
use crate::{Alu, Word};

/// Why an instruction did not finish.
#[derive(Clone, Debug)]
pub enum Stop {
    /// It needs this word to be known, and is run again for each value that the word can have.
    Split(Word),
    /// The CPU or the kernel ends the program, for this cause.
    Fault(&'static str),
    /// It is not modelled.
    Cut(Box<Reason>),
}

impl From<Reason> for Stop {
    fn from(reason: Reason) -> Self {
        Self::Cut(Box::new(reason))
    }
}

/// The registers and the memory of one path. It dereferences to the [`Alu`].
pub struct Cpu<'a, 'r> {
    pub(crate) run: &'a mut Run<'r>,
    pub(crate) state: &'a mut State,
    /// The address of the next instruction.
    pub next: u64,
}

impl Cpu<'_, '_> {
    /// The address of this instruction.
    #[inline]
    pub fn pc(&self) -> u64 {
        self.state.pc
    }

    /// A register, by its index in the layout.
    #[inline]
    pub fn get(&mut self, register: usize) -> Word {
        self.run.registers_read |= (1 << register) & !self.run.registers_written;
        self.state.registers[register]
    }

    /// Changes a register.
    #[inline]
    pub fn set(&mut self, register: usize, word: Word) {
        debug_assert_eq!(word.width(), self.run.layout.registers[register].width);
        self.run.registers_written |= 1 << register;
        self.state.registers[register] = word;
    }

    /// Reads `width` bits, at most 64, in little-endian order.
    #[inline]
    pub fn load(&mut self, address: Word, width: u32) -> Result<Word, Stop> {
        self.run.load(self.state, address, (width / 8) as u8)
    }

    /// Writes a word of at most 64 bits, in little-endian order.
    #[inline]
    pub fn store(&mut self, address: Word, word: Word) -> Result<(), Stop> {
        self.run.store(self.state, address, word)
    }

    /// The value of `word`, after parting the path by that value if it is not known.
    pub fn known(&self, word: Word) -> Result<u64, Stop> {
        self.state.resolve(word).known().ok_or(Stop::Split(word))
    }

    /// The program faults if `flag` is set. The instruction goes on for the case that it is not.
    #[inline]
    pub fn fault_if(&mut self, flag: Word, cause: &'static str) -> Result<(), Stop> {
        match flag.known() {
            Some(1) => return Err(Stop::Fault(cause)),
            Some(_) if flag.written().is_none() => return Ok(()),
            _ => {}
        }
        let faults = self.term(flag);
        self.run.breach_if(self.state, faults, Breach::Fault(cause));
        let survives = self.terms.not(faults);
        self.run.assume(self.state, survives);
        Ok(())
    }

    /// A value that the manual leaves undefined, and that may be anything. A replay takes zero.
    #[inline]
    pub fn undefined(&mut self, width: u32) -> Word {
        if self.run.is_replay { Word::new(width, 0u8) } else { self.run.undefined(width) }
    }

    /// Whether the code runs as a whole process, on the CPU that the layout describes.
    pub fn is_process(&self) -> bool {
        self.state.kernel.is_some()
    }

    /// Lists an assumption in the report.
    pub fn assuming(&mut self, message: &'static str) {
        self.run.note(AssumptionKind::Environment, message);
    }
}

impl Deref for Cpu<'_, '_> {
    type Target = Alu;

    #[inline]
    fn deref(&self) -> &Alu {
        &self.run.alu
    }
}

impl DerefMut for Cpu<'_, '_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Alu {
        &mut self.run.alu
    }
}
