//! What an instruction sees as it runs.

use std::fmt;
use std::ops::{Deref, DerefMut};

use guard_core::Reason;

use crate::linux::Reach;
use crate::run::{Breach, Run};
use crate::state::State;
use crate::{Alu, CpuLevel, Surroundings, Word};

/// Why the CPU or the kernel ends a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Trap {
    Divide,
    IllegalInstruction,
    PrivilegedInstruction,
    Breakpoint,
    MisalignedVector,
    MisalignedAtomic,
    NotWritable,
    NotMapped,
    NotCode,
    WildAddress,
    Abort,
}

impl fmt::Display for Trap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Divide => "a divide error",
            Self::IllegalInstruction => "an illegal instruction",
            Self::PrivilegedInstruction => "a privileged instruction",
            Self::Breakpoint => "a breakpoint trap",
            Self::MisalignedVector => "a vector operand that is not aligned to its size",
            Self::MisalignedAtomic => "a misaligned atomic access",
            Self::NotWritable => "a write to memory that is not writable",
            Self::NotMapped => "a read of memory that is not mapped",
            Self::NotCode => "a jump to memory that is not code",
            Self::WildAddress => "an address that the input chooses",
            Self::Abort => "the process aborts",
        })
    }
}

/// Why an instruction did not finish.
#[derive(Clone, Debug)]
pub enum Stop {
    /// It needs this word to be known, and is run again for each value that the word can have.
    Split(Word),
    /// The CPU or the kernel ends the program.
    Fault(Trap),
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

    /// `address`, which this instruction has computed from its own, and so is the artifact's wherever it lies.
    #[inline]
    pub fn own_address(&mut self, address: Word) -> Word {
        if let Some(footprint) = &mut self.run.footprint {
            footprint.disguise(self.run.image, address);
        }
        if self.is_process() { self.code_address(address) } else { self.run.taken_in(address) }
    }

    /// `number`, which is part of this instruction, and which a linker may have made an address.
    #[inline]
    pub fn immediate(&mut self, number: Word) -> Word {
        self.run.note_handled(number);
        self.run.taken_in(number)
    }

    /// `address`, which is at a fixed distance from this instruction, as a return address is.
    #[inline]
    pub fn code_address(&self, address: Word) -> Word {
        if self.is_process() { address.drifting(self.run.alu.drifts.at(self.state.pc)) } else { address }
    }

    /// `address`, after parting the path of a process by its value if that is not known.
    ///
    /// # Errors
    /// [`Stop::Split`], which does the parting.
    pub fn known_address(&mut self, address: Word) -> Result<Word, Stop> {
        let value = Word::new(address.width(), self.known(address.here())?);
        let value = value.drifting(address.drift());
        Ok(if self.is_process() { self.run.settled_drift(self.state, value) } else { value })
    }

    /// A register, by its index in the layout.
    #[inline]
    pub fn get(&mut self, register: usize) -> Word {
        self.run.registers_read.insert_unless_in(register, &self.run.registers_written);
        if let Some(footprint) = &mut self.run.footprint {
            footprint.note_read(self.run.image, self.run.layout, self.state, register);
        }
        self.run.note_register_read(register, self.state.registers[register]);
        self.run.taken_in(self.state.registers[register])
    }

    /// Whether the layout has this register, and a process has [grown](Self::grow) to it.
    #[inline]
    pub fn has(&self, register: usize) -> bool {
        register < self.run.layout.registers.len().min(self.state.registers.len())
    }

    /// Gives a process the first `count` registers of the layout. Each costs time, so it has only those that it has
    /// needed so far. The others are still zero.
    pub fn grow(&mut self, count: usize) {
        let more = self.run.layout.registers.iter().take(count).skip(self.state.registers.len());
        self.state.registers.extend(more.map(|register| Word::new(register.width, 0u8)));
    }

    /// Changes a register.
    #[inline]
    pub fn set(&mut self, register: usize, word: Word) {
        debug_assert_eq!(word.width(), self.run.layout.registers[register].width);
        self.run.registers_written.insert(register);
        let word = self.run.given_out(word);
        self.state.registers[register] = word;
        self.run.note_value(register, word);
        if let Some(footprint) = &mut self.run.footprint {
            footprint.note_write(self.run.image, self.run.layout, self.state, register);
            self.run.note_folded(word);
            if register == self.run.layout.frame {
                self.run.note_frame_pointer(self.state, word);
            }
        }
    }

    /// Says that this instruction keeps all but the low `width` bits of the register that it writes.
    #[inline]
    pub fn writes_only(&mut self, width: u32) {
        if let Some(footprint) = &mut self.run.footprint {
            footprint.narrow_writers.insert(self.state.pc, width);
        }
    }

    /// Reads `width` bits, at most 64, in little-endian order.
    ///
    /// # Errors
    /// If the address must be known first, is not mapped, or holds what is not modelled.
    #[inline]
    pub fn load(&mut self, address: Word, width: u32) -> Result<Word, Stop> {
        self.load_as(address, width, Reach::Scalar)
    }

    #[inline]
    fn load_as(&mut self, address: Word, width: u32, reach: Reach) -> Result<Word, Stop> {
        let size = (width / 8) as u8;
        if self.is_process() {
            return self.run.load_flat(self.state, address, size, reach);
        }
        let address = self.run.given_out(address);
        let address = self.run.choose_space(self.state, address)?;
        if self.run.footprint.is_some() {
            self.run.note_load(address, size);
        }
        let word = self.run.load(self.state, address, size)?;
        Ok(self.run.loaded(self.state, address, word))
    }

    /// Reads a lane of a vector as [`load`](Self::load) does, if `flag` is set. If it is not, nothing is touched, and this gives `other`.
    ///
    /// # Errors
    /// As for `load`, where the flag is set.
    pub fn load_if(&mut self, flag: Word, address: Word, other: Word) -> Result<Word, Stop> {
        let selector = self.count(flag, 1);
        if self.state.resolve(selector).known().is_none() {
            // All that the read files is for the path on which it happens.
            let mut side = self.state.clone();
            let happens = self.term(flag);
            self.run.assume(&mut side, happens);
            let loaded =
                Cpu { run: self.run, state: &mut side, next: self.next }.load_as(address, other.width(), Reach::Vector);
            if let Ok(loaded) = loaded {
                return Ok(self.ite(flag, loaded, other));
            }
        }
        if self.known(selector)? == 1 { self.load_as(address, other.width(), Reach::Vector) } else { Ok(other) }
    }

    /// Reads the stack protector's canary, which every function may, whatever `readable` says.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn load_canary(&mut self, address: Word) -> Result<Word, Stop> {
        if self.is_process() {
            return self.load(address, self.run.layout.bits);
        }
        let address = self.run.given_out(address);
        if let Some(footprint) = &mut self.run.footprint {
            footprint.note_canary(self.state);
        }
        self.run.load_canary(self.state, address)
    }

    /// Writes a word of at most 64 bits, in little-endian order.
    ///
    /// # Errors
    /// If the address must be known first, or may not be written.
    #[inline]
    pub fn store(&mut self, address: Word, word: Word) -> Result<(), Stop> {
        if self.is_process() {
            return self.run.store_flat(self.state, address, word);
        }
        let address = self.run.given_out(address);
        let address = self.run.choose_space(self.state, address)?;
        let word = self.run.given_out(word);
        let link = self.run.layout.link.map(|link| self.state.registers[link]);
        if word.known() == Some(self.next) || Some(word) == link {
            self.run.note_saved_return(word);
        } else {
            self.run.note_handled(word);
        }
        self.run.note_stored_address(address, word);
        if self.run.footprint.is_some() {
            self.run.note_store(self.state, address, word, self.next);
        }
        self.run.store(self.state, address, word)
    }

    /// The value of `word`, after parting the path by that value if it is not known.
    ///
    /// # Errors
    /// [`Stop::Split`], which does the parting.
    pub fn known(&self, word: Word) -> Result<u64, Stop> {
        self.state.known(word)
    }

    /// `word`, which is about to become a float. A process is parted by its value if it has few, since known floats are
    /// far cheaper than unknown ones.
    ///
    /// # Errors
    /// [`Stop::Split`], which does the parting.
    pub fn known_if_few(&mut self, word: Word) -> Result<Word, Stop> {
        if self.is_process() { self.run.known_if_few(self.state, word) } else { Ok(word) }
    }

    /// The program faults if `flag` is set. The instruction goes on for the case that it is not.
    ///
    /// # Errors
    /// [`Stop::Fault`] if it is known to be set.
    #[inline]
    pub fn fault_if(&mut self, flag: Word, cause: Trap) -> Result<(), Stop> {
        match flag.known() {
            Some(1) => return Err(Stop::Fault(cause)),
            Some(_) if flag.written().is_none() => return Ok(()),
            _ => {}
        }
        let faults = self.term(flag);
        self.run.breach_if(self.state, faults, Breach::Fault(cause));
        let survives = self.terms.not(faults);
        self.run.survive(self.state, survives);
        Ok(())
    }

    /// A value that the manual leaves undefined, and that may be anything. A replay takes zero.
    #[inline]
    pub fn undefined(&mut self, width: u32) -> Word {
        if self.run.is_replay { Word::new(width, 0u8) } else { self.run.undefined(width) }
    }

    /// A value from outside, such as the time, which may be another when it is next asked for.
    pub fn outside_value(&mut self, width: u32) -> Word {
        self.run.outside_reads += 1;
        self.undefined(width)
    }

    pub(crate) fn is_library_start_up(&self) -> bool {
        self.run.is_library_start_up(self.state)
    }

    /// The level of a process's CPU.
    pub fn level(&self) -> Option<CpuLevel> {
        self.state.kernel.as_ref().map(|kernel| kernel.cpu)
    }

    /// That level, if this is the C library's start-up, which alone may ask what the CPU is.
    pub fn ask_level(&mut self) -> Option<CpuLevel> {
        self.run.world.seen.asks_cpu = true;
        self.level().filter(|_| self.is_library_start_up())
    }

    /// This instruction needs a CPU of `level`. Unless a process is known to have that, `fact` is assumed.
    ///
    /// # Errors
    /// If the spec names a lower level.
    pub fn needs_level(&mut self, level: CpuLevel, fact: Surroundings) -> Result<(), Stop> {
        match self.level() {
            Some(own) if own >= level => {}
            Some(_) if self.run.world.rules.fixes_cpu && fact == Surroundings::VectorExtensions => {
                return Err(Reason::unsupported("the program has an instruction that the spec's `cpu` may lack").into());
            }
            _ => self.assuming(fact),
        }
        Ok(())
    }

    /// Whether this is the dynamic loader of a process.
    pub fn is_loader(&self) -> bool {
        self.is_process() && self.run.is_in_interpreter(self.state.pc)
    }

    /// Whether the code runs as a whole process, on the CPU that the layout describes.
    pub fn is_process(&self) -> bool {
        self.state.kernel.is_some()
    }

    /// Lists an assumption in the report.
    pub fn assuming(&mut self, fact: Surroundings) {
        self.run.ledger.take_for_granted(fact);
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
