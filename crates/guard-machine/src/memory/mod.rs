//! Memory: which space an address belongs to, and what a load or a store does there.
//!
//! A function has two spaces. Its stack frame is addressed by offset from the entry stack pointer, and all other memory
//! by address. [`frame`] says when an address may be taken to lie outside the frame. A replay has one flat
//! space, and so has a process, whose accesses are in [`linux`](crate::linux).

mod bounds;
mod cells;
mod frame;
mod given;
mod loaded;
mod making;
mod null;
mod origin;
mod plausible;
mod red_zone;
mod space;
mod thread;
mod wild;

use guard_smt::{Decision, Effort, Op, Term};

pub(crate) use bounds::{Bounds, FRAME_SLACK};
pub(crate) use cells::Cells;
pub(crate) use frame::{Accesses, STACK_ALIGNMENT};
pub(crate) use given::Given;
pub(crate) use making::{Making, Makings, reached};
pub(crate) use origin::{Origin, is_within};
pub(crate) use space::{Space, last_address, split};

use crate::run::Run;
use crate::state::State;
use crate::{Stop, Surroundings, Word};

/// Offsets this far below the entry stack pointer are kept in the frame's space.
pub(crate) const DEEPEST_FRAME: i64 = 8 << 20;
/// A load from constant data at an unknown address is tabulated if it has at most this many possible addresses.
pub(crate) const LARGEST_TABLE: usize = 8192;

/// Where an address lies.
enum Place {
    Frame(Word),
    Elsewhere,
    /// In the frame at this offset, if the flag is set.
    Either(Word, Word),
}

impl Run<'_> {
    fn place(&mut self, state: &State, address: Word, size: u8) -> Place {
        if state.frame.array.is_none() || address.known().is_some() {
            return Place::Elsewhere;
        }
        let origin = self.origin(address);
        if !origin.stack {
            if origin.can_follow_stack() {
                self.demand_apart(state, address, size);
            }
            return Place::Elsewhere;
        }
        let offset = self.alu.sub(address, self.entry_stack);
        let above_floor = self.alu.offset(offset, DEEPEST_FRAME);
        let inside = self.alu.ult(above_floor, address.like(DEEPEST_FRAME + self.frame_top() + 1 - i64::from(size)));
        let outside = self.alu.not(inside);
        let place = match (inside.known(), offset.known()) {
            (Some(1), Some(_)) => {
                let depth = self.alu.sub(offset.like(0), offset).known().filter(|&depth| depth <= DEEPEST_FRAME as u64);
                self.frame_depth = self.frame_depth.max(depth.unwrap_or(0));
                Place::Frame(offset)
            }
            (_, Some(above)) if (self.frame_top() as u64..1 << 30).contains(&above) => Place::Elsewhere,
            _ if self.is_ruled_out(state, outside) => {
                self.frame_depth = self.frame_depth.max(FRAME_SLACK as u64);
                Place::Frame(offset)
            }
            (Some(_), _) if size == 1 => Place::Elsewhere,
            _ => Place::Either(inside, offset),
        };
        self.has_left_frame |= !matches!(place, Place::Frame(_));
        place
    }

    #[inline]
    pub(crate) fn load(&mut self, state: &mut State, address: Word, size: u8) -> Result<Word, Stop> {
        let address = state.resolve(address);
        if let Some(pointer) = self.thread_pointer_at(state, address, size) {
            return Ok(pointer);
        }
        let Some(known) = address.known() else { return self.load_unknown(state, address, size) };
        self.check_access(state, address, size, false)?;
        self.note_constant_load(known, size);
        let is_constant = |at: u64| self.image.constant(at).is_some();
        if state.memory.array.is_some() && (is_constant(known) || is_constant(known.wrapping_add(u64::from(size) - 1)))
        {
            return Ok(self.read_bytes(state, address, size));
        }
        let address = self.shared_address(state, address, size);
        Ok(self.read_space(state, address, size))
    }

    pub(crate) fn load_canary(&mut self, state: &mut State, address: Word) -> Result<Word, Stop> {
        let bounds = self.bounds.take();
        if bounds.is_some() {
            self.ledger.take_for_granted(Surroundings::Canary);
        }
        let touches = self.footprint.as_ref().map_or(0, |footprint| footprint.touches.len());
        let canary = self.load(state, address, (self.layout.bits / 8) as u8);
        if let Some(footprint) = &mut self.footprint {
            footprint.touches.truncate(touches);
        }
        self.bounds = bounds;
        canary
    }

    fn load_unknown(&mut self, state: &mut State, address: Word, size: u8) -> Result<Word, Stop> {
        let is_flat = state.memory.array.is_none();
        let may_be_constant = self.is_from_constants(address) || (!is_flat && self.is_unanchored(address));
        let is_table = may_be_constant && !self.is_from_stack(address);
        let candidates =
            if is_table && !self.can_stray(state, address) { self.values(state, address, LARGEST_TABLE) } else { None };
        let is_constant = |at: &u64| (0..size).all(|byte| self.image.constant(at.wrapping_add(byte.into())).is_some());
        let table: Vec<u64> = candidates.iter().flatten().copied().filter(is_constant).collect();
        let is_complete = !table.is_empty() && candidates.is_some_and(|all| all.len() == table.len());
        if is_flat && !is_complete {
            return Err(Stop::Split(address));
        }
        if !is_flat {
            self.check_access(state, address, size, false)?;
        }
        table.iter().for_each(|&at| self.note_constant_load(at, size));
        if is_complete {
            let entry = self.look_up(state, address, &table, size);
            return Ok(self.read_from_file(&table, entry));
        }
        // Two artifacts share their memory, but each has its own constants there.
        let is_own = is_table && self.footprint.is_some();
        let other = if is_own {
            self.undefined(8 * u32::from(size))
        } else {
            let address = self.shared_address(state, address, size);
            self.read(state, address, size)
        };
        Ok(table.into_iter().fold(other, |other, at| {
            let place = Word::new(address.width(), at);
            let entry = self.read_bytes(state, place, size);
            let entry = self.read_from_file(&[at], entry);
            let is_here = self.alu.eq(address, place);
            self.alu.ite(is_here, entry, other)
        }))
    }

    /// The constant at `address`, which is one of those in `table`. They are in order, and there is at least one.
    fn look_up(&mut self, state: &mut State, address: Word, table: &[u64], size: u8) -> Word {
        // Equations fold better than inequalities, but a long table needs a shallow term.
        let (lower, upper) = table.split_at(if table.len() > 32 { table.len() / 2 } else { table.len() - 1 });
        let middle = Word::new(address.width(), upper[0]);
        if lower.is_empty() {
            return self.read_bytes(state, middle, size);
        }
        let is_lower = if upper.len() > 1 { self.alu.ult(address, middle) } else { self.alu.ne(address, middle) };
        let [lower, upper] = [lower, upper].map(|part| self.look_up(state, address, part, size));
        self.alu.ite(is_lower, lower, upper)
    }

    /// Whether `address` is seen to go far past the image, so that its values are too many to list.
    fn can_stray(&mut self, state: &State, address: Word) -> bool {
        // A choice between addresses has few values, however far apart they are.
        if address.written().is_some_and(|term| self.alu.terms.op(term) == Op::Ite) {
            return false;
        }
        let end = self.image.segments.iter().map(|segment| segment.range.end).max().unwrap_or(0);
        let is_far = self.alu.ult(Word::new(address.width(), end.saturating_add(1 << 20)), address);
        let is_far = self.alu.term(is_far);
        matches!(self.decide(state, &[is_far], Effort::Cheap), Decision::Possible(_))
    }

    /// Reads memory as a condition does: nothing is checked, and nothing can go wrong.
    pub(crate) fn read(&mut self, state: &mut State, address: Word, size: u8) -> Word {
        match self.place(state, address, size) {
            Place::Frame(offset) => state.frame.load(&mut self.alu, offset, size, &mut |_| 0),
            _ if size > 1 && address.known().is_some() => self.read_bytes(state, address, size),
            Place::Elsewhere => match address.known().and_then(|at| self.image.constant(at)) {
                Some(byte) => Word::new(8, byte),
                None => self.read_space(state, address, size),
            },
            Place::Either(..) if size > 1 => self.read_bytes(state, address, size),
            Place::Either(inside, offset) => {
                let framed = state.frame.load(&mut self.alu, offset, 1, &mut |_| 0);
                let other = self.read_space(state, address, 1);
                self.alu.ite(inside, framed, other)
            }
        }
    }

    fn read_bytes(&mut self, state: &mut State, address: Word, size: u8) -> Word {
        let mut bytes = [address; 8];
        for (at, byte) in (0..).zip(&mut bytes[..size.into()]) {
            let address = self.alu.offset(address, at);
            *byte = self.read(state, address, 1);
        }
        self.alu.lanes(size.into(), |_, at| bytes[at as usize])
    }

    #[inline]
    fn read_space(&mut self, state: &mut State, address: Word, size: u8) -> Word {
        self.uses_memory = true;
        let Self { alu, image, initial, .. } = self;
        let word = state.memory.load(alu, address, size, &mut |at| initial.byte(image, at));
        self.given.loaded.map_or(word, |first| self.with_loaded_data(first, address, word))
    }

    #[inline]
    pub(crate) fn store(&mut self, state: &mut State, address: Word, word: Word) -> Result<(), Stop> {
        let address = state.resolve(address);
        let size = (word.width() / 8) as u8;
        if state.memory.array.is_none() && address.known().is_none() {
            return Err(Stop::Split(address));
        }
        self.check_access(state, address, size, true)?;
        let address = self.shared_address(state, address, size);
        self.write(state, address, word);
        Ok(())
    }

    #[inline]
    pub(crate) fn write(&mut self, state: &mut State, address: Word, word: Word) {
        let place = self.place(state, address, (word.width() / 8) as u8);
        if state.frame.array.is_some() && self.is_from_stack(word) {
            let is_slot = matches!(place, Place::Frame(offset) if offset.known().is_some());
            self.has_leaked_frame |= !is_slot;
        }
        if state.frame.array.is_some() {
            if let Place::Frame(offset) | Place::Either(_, offset) = place {
                self.note_own_store(state, true, offset, word);
            }
            if !matches!(place, Place::Frame(_)) {
                self.note_own_store(state, false, address, word);
            }
        }
        self.uses_memory |= !matches!(place, Place::Frame(_));
        if !matches!(place, Place::Frame(offset) if offset.known().is_some()) {
            self.note_escape(word);
        }
        match place {
            Place::Frame(offset) => state.frame.store(&mut self.alu, offset, word),
            Place::Elsewhere => state.memory.store(&mut self.alu, address, word),
            Place::Either(..) if word.width() > 8 => {
                for at in 0..word.width() / 8 {
                    let address = self.alu.offset(address, at.into());
                    let byte = self.alu.field(word, 8 * at, 8);
                    self.write(state, address, byte);
                }
            }
            Place::Either(inside, offset) => {
                let framed = state.frame.load(&mut self.alu, offset, 1, &mut |_| 0);
                let other = self.read_space(state, address, 1);
                let framed = self.alu.ite(inside, word, framed);
                let other = self.alu.ite(inside, other, word);
                state.frame.store(&mut self.alu, offset, framed);
                state.memory.store(&mut self.alu, address, other);
            }
        }
    }

    /// A new array of bytes, about which nothing is known.
    pub(crate) fn fresh_space(&mut self, label: &str) -> (Space, Term) {
        let sort = self.alu.terms.array_sort(guard_smt::Sort::Bits(self.layout.bits), guard_smt::Sort::Bits(8));
        let array = self.alu.terms.var(label, sort);
        (Space::over(array), array)
    }
}
