//! The loads and stores of a process, whose memory is flat: each byte has a known address.

use std::ops::Range;

use guard_core::Reason;
use guard_smt::Op;

use super::heap::leaves_its_block;
use super::launch::STACK_SIZE;
use super::mappings::{Backing, Region};
use super::merges::Place;
use crate::memory::last_address;
use crate::run::Run;
use crate::state::State;
use crate::{Stop, Trap, Word};

/// Linux lets the arguments and the environment take a quarter of the stack.
const MOST_LAUNCH_DATA: u64 = STACK_SIZE / 4;

/// What an access is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    Scalar,
    /// The load of a vector, with which string functions read on past the end.
    Vector,
    Store,
}

impl State {
    pub(super) fn is_constant(&self, address: u64) -> bool {
        self.kernel().mappings.region(address).is_some_and(|region| region.access == Some(false))
    }
}

impl Run<'_> {
    /// The `size` bytes at `address`. Nothing is checked.
    #[inline]
    pub(super) fn peek(&mut self, state: &State, address: u64, size: u8) -> Word {
        state.memory.cells.whole(&self.alu, address, size).unwrap_or_else(|| self.peek_bytes(state, address, size))
    }

    fn peek_bytes(&mut self, state: &State, address: u64, size: u8) -> Word {
        let mappings = &state.kernel().mappings;
        let first = mappings.region(address);
        let is_blank = state.memory.cells.is_untouched(&(address..address + u64::from(size)));
        let mut bytes = [Word::new(8, 0u8); 8];
        for (at, byte) in (address..).zip(&mut bytes[..size.into()]) {
            let stored = if is_blank { None } else { state.memory.cells.byte(&mut self.alu, at) };
            let region = first.filter(|region| region.range.contains(&at)).or_else(|| mappings.region(at));
            *byte = stored.or_else(|| Some(self.unwritten(state, region?, at))).unwrap_or(*byte);
        }
        self.alu.lanes(size.into(), |_, at| bytes[at as usize])
    }

    #[inline]
    fn unwritten(&mut self, state: &State, region: &Region, address: u64) -> Word {
        let kernel = state.kernel();
        let generation = match &region.backing {
            Backing::Image => {
                return Word::new(8, self.image.segment(address).map_or(0, |segment| segment.byte(address)));
            }
            Backing::File(file, start) => {
                return Word::new(8, file.bytes.get(address.wrapping_sub(*start) as usize).copied().unwrap_or(0));
            }
            Backing::Zeros => None,
            Backing::Stack => Some(kernel.start_up.entered.len() as u32).filter(|&count| count > 0 && !self.is_replay),
            Backing::Arena => kernel.heap.leftover(address),
        };
        generation.map_or(Word::new(8, 0u8), |generation| self.leftover(address, generation))
    }

    fn leftover(&mut self, address: u64, generation: u32) -> Word {
        *self.world.leftovers.entry((address, generation)).or_insert_with(|| self.alu.fresh("a byte that was left", 8))
    }

    #[inline]
    pub(super) fn poke(&mut self, state: &mut State, address: u64, word: Word) {
        state.memory.cells.store(address, word, last_address(self.layout.bits));
    }

    /// Whether the process may access `range`, and if so whether that leaves the blocks of the heap.
    #[inline]
    pub(super) fn check(&mut self, state: &mut State, range: &Range<u64>, reach: Reach) -> Result<bool, Stop> {
        let kernel = state.kernel();
        let is_write = reach == Reach::Store;
        let region = kernel.mappings.region(range.start).filter(|region| match range.end <= region.range.end {
            true => region.allows(is_write),
            false => kernel.mappings.allows(range.start, range.end - range.start, is_write),
        });
        let region = region.ok_or(Stop::Fault(if is_write { Trap::NotWritable } else { Trap::NotMapped }))?;
        match &region.backing {
            Backing::Stack if range.start - region.range.start < MOST_LAUNCH_DATA => {
                return Err(
                    Reason::bound("the stack nearly fills its 8 MiB, of which a launch takes a varying part").into()
                );
            }
            Backing::Stack if range.end <= kernel.start_up.vectors.argv.start => return Ok(false),
            Backing::Arena if kernel.heap.is_in_allocator() || kernel.heap.holds(range) => return Ok(false),
            Backing::Arena if is_write => return Err(leaves_its_block("writes outside the blocks of the heap")),
            Backing::Arena if kernel.heap.is_close(range, reach == Reach::Vector) => return Ok(true),
            Backing::Arena => return Err(leaves_its_block("reads outside the blocks of the heap")),
            Backing::File(file, start) if range.end.wrapping_sub(*start) > file.mapped_size() => {
                return Err(Reason::unsupported("an access lies past the end of a mapped file").into());
            }
            Backing::Image | Backing::Stack | Backing::Zeros | Backing::File(..) => {}
        }
        if !is_write {
            if let Some(why) = self.image.gaps.within(range.start, range.end - range.start) {
                return Err(Reason::from(why).into());
            }
            self.check_launch_read(state, range)?;
        }
        Ok(false)
    }

    #[inline]
    pub(super) fn load_known(&mut self, state: &mut State, address: u64, size: u8, reach: Reach) -> Result<Word, Stop> {
        if !self.check(state, &(address..address.saturating_add(size.into())), reach)? {
            return Ok(self.peek(state, address, size));
        }
        let heap = &state.kernel().heap;
        let byte = |at: u64| match heap.holds(&(at..at + 1)) {
            true => self.peek(state, at, 1),
            false => self.leftover(at, heap.between()),
        };
        let bytes: Vec<Word> = (address..address + u64::from(size)).map(byte).collect();
        Ok(self.alu.lanes(size.into(), |_, at| bytes[at as usize]))
    }

    #[inline]
    pub(super) fn store_known(&mut self, state: &mut State, address: u64, word: Word) -> Result<(), Stop> {
        self.check(state, &(address..address.saturating_add((word.width() / 8).into())), Reach::Store)?;
        self.poke(state, address, word);
        Ok(())
    }

    #[inline]
    pub(crate) fn load_flat(&mut self, state: &mut State, address: Word, size: u8, reach: Reach) -> Result<Word, Stop> {
        let address = self.locate(state, address)?;
        let word = match state.resolve(address).known() {
            Some(known) => self.load_known(state, known, size, reach)?,
            None => self.load_among(state, address, size, reach)?,
        };
        Ok(if word.here().known().is_some() { word } else { self.settled(state, word) })
    }

    #[inline]
    pub(crate) fn store_flat(&mut self, state: &mut State, address: Word, word: Word) -> Result<(), Stop> {
        let address = self.locate(state, address)?;
        match state.resolve(address).known() {
            Some(known) => self.store_known(state, known, word),
            None => self.store_among(state, address, word),
        }
    }

    /// Whether two words are the same bytes, which were copied in different pieces.
    pub(super) fn are_regrouped(&mut self, this: Word, that: Word) -> bool {
        let is_joined = |word: Word| word.written().is_some_and(|term| self.alu.terms.op(term) == Op::Concat);
        is_joined(this)
            && is_joined(that)
            && (0..this.width()).step_by(8).all(|low| {
                let [this, that] = [this, that].map(|word| self.alu.field(word, low, 8));
                this == that
            })
    }

    /// Makes the memory of `state` its own where `is_first` holds, and that of `other` elsewhere.
    pub(crate) fn merge_flat(&mut self, state: &mut State, other: &State, is_first: Word) {
        for (address, size) in state.memory.cells.differences(&other.memory.cells) {
            let this = self.peek(state, address, size);
            let that = self.peek(other, address, size);
            if !this.is_identical(that) && !self.are_regrouped(this, that) {
                let merged = self.alu.ite(is_first, this, that);
                self.poke(state, address, merged);
                self.note_merged(state.pc, Place::Memory(address, size), merged);
            }
        }
    }
}
