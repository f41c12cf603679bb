//! What one artifact's runs do, besides leaving a state, that a comparison needs to know.

use std::collections::BTreeSet;
use std::ops::Range;

use guard_smt::Term;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::touches::Touch;
use super::{Recurrence, Spills};
use crate::memory::{is_within, last_address, split};
use crate::run::{Breach, Run, Site};
use crate::state::State;
use crate::{Image, Layout, Segment, Word};

/// A number that is nearer to zero than this is not an address, whatever it was computed from.
pub(super) const SMALL: u64 = 1 << 16;
/// The bits of a pointer above these are free for a tag.
const ADDRESS_BITS: u32 = 48;
/// Every address in an image of the usual size fits in this many bytes.
pub(super) const NARROWEST_ADDRESS: u8 = 4;

/// A write that may have been the last to its register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Write {
    register: usize,
    pub instruction: u64,
    /// Whether the path has read the register since.
    pub is_read: bool,
}

/// The last writes of a path, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Writers(SmallVec<[Write; 1]>);

impl Writers {
    pub(super) fn of(&self, register: usize) -> impl Iterator<Item = Write> {
        self.0.iter().copied().filter(move |write| write.register == register)
    }

    /// Adds those of another path.
    pub fn merge(&mut self, other: &Self) {
        if self != other {
            self.0.extend_from_slice(&other.0);
            self.0.sort_unstable();
            self.0.dedup();
        }
    }
}

/// A way in which a run does not return.
#[derive(Clone, Debug)]
pub(super) struct Ending {
    pub happens: Term,
    pub how: Breach,
    pub site: Site,
    /// The record of the calls of undefined functions until then, if one is kept.
    pub calls: Option<Word>,
}

/// A store of one of the image's addresses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct AddressStore {
    pub is_made: Term,
    pub place: Word,
    pub value: Word,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Footprint {
    /// Whether a run that does not return is compared with the other artifact's. If not, it breaks the spec.
    compares_endings: bool,
    /// Whether the spec itself asks that every run ends.
    demands_termination: bool,
    /// Whether the spec asks nothing that a call of an undefined function could break unseen.
    pub allows_events: bool,
    pub(super) endings: Vec<Ending>,
    /// Those outside `loops`.
    pub touches: Vec<Touch>,
    /// The outermost loops that got an invariant.
    pub loops: Vec<Recurrence>,
    pub(super) address_stores: Vec<AddressStore>,
    /// The first and the last address of each stretch of writable data that may be accessed.
    pub(super) globals: BTreeSet<(u64, u64)>,
    /// Known values outside the image that were computed from an address in it, such as a tagged pointer.
    disguised: FxHashSet<u64>,
    /// Such values and such addresses that the current instruction has read, if it has accessed no memory since.
    read_addresses: SmallVec<[u64; 2]>,
    /// The addresses that are read or stored in pieces, which do not show what they are. Zero stands for any.
    pub(super) taken_apart: BTreeSet<u64>,
    /// The reads of the thread pointer and the global pointer, each as a register and an instruction.
    pub(super) base_reads: BTreeSet<(usize, u64)>,
    /// For each write that some path reads, as a register and an instruction, the instructions that read it.
    pub(super) readers: FxHashMap<(usize, u64), FxHashSet<u64>>,
    /// The instructions that store.
    pub(super) storers: FxHashSet<u64>,
    /// The instructions that read the second result register.
    pub(super) second_result_readers: FxHashSet<u64>,
    /// The instructions that write only the low bits of a register, and the number of those.
    pub narrow_writers: FxHashMap<u64, u32>,
    /// The instructions that write the result register.
    pub(super) result_writers: FxHashSet<u64>,
    pub spills: Spills,
}

impl Footprint {
    pub fn new(compares_endings: bool, demands_termination: bool) -> Self {
        Self { compares_endings, demands_termination, ..Self::default() }
    }

    pub fn compares(&self, ending: &Breach) -> bool {
        self.compares_endings && !(self.demands_termination && matches!(ending, Breach::Endless))
    }

    pub fn note_ending(&mut self, happens: Term, how: Breach, site: Site, calls: Option<Word>) {
        self.endings.push(Ending { happens, how, site, calls });
    }

    /// When each of the runs that do not return, so far, ends.
    pub fn endings(&self) -> impl ExactSizeIterator<Item = Term> {
        self.endings.iter().map(|ending| ending.happens)
    }

    pub fn uses_variables(&self) -> bool {
        !self.globals.is_empty() || !self.base_reads.is_empty()
    }

    pub fn has_stored_addresses(&self) -> bool {
        !self.address_stores.is_empty()
    }

    pub fn is_disguised(&self, image: &Image, value: u64) -> bool {
        // A linker can add a tag too.
        let untagged = value & last_address(ADDRESS_BITS);
        let is_biased = |segment: &Segment| is_within(value, segment, Image::FARTHEST_BIAS);
        self.disguised.contains(&value)
            || image.folded.contains(&value)
            || (image.has_own_address && image.segments.iter().any(is_biased) && image.segment_near(value).is_none())
            || (untagged != value && image.segment_near(untagged).is_some())
    }

    /// A function of another file may use any of the variables.
    pub fn note_callee(&mut self) {
        self.globals.insert((0, u64::MAX));
    }

    pub fn begin_instruction(&mut self) {
        self.read_addresses.clear();
    }

    /// The canary is the C library's, and no variable of the artifact.
    pub fn note_canary(&mut self, state: &State) {
        self.base_reads.retain(|read| read.1 != state.pc);
    }

    pub fn note_read(&mut self, image: &Image, layout: &Layout, state: &mut State, register: usize) {
        if [layout.thread, layout.global].contains(&Some(register)) {
            self.base_reads.insert((register, state.pc));
        }
        for write in state.writers.0.iter_mut().filter(|write| write.register == register) {
            write.is_read = true;
            self.readers.entry((register, write.instruction)).or_default().insert(state.pc);
        }
        self.spills.note_read(register, state.registers[register]);
        if register == layout.second_result {
            self.second_result_readers.insert(state.pc);
        }
        if let Some(value @ SMALL..) = state.registers[register].known()
            && (self.is_disguised(image, value) || image.segment_near(value).is_some())
        {
            self.read_addresses.push(value);
        }
    }

    /// `word` was computed from an address in `image`.
    pub fn disguise(&mut self, image: &Image, word: Word) {
        if let Some(value) = word.known()
            && word.known_signed().is_some_and(|value| value.unsigned_abs() >= SMALL)
            && image.segment_near(value).is_none()
        {
            self.disguised.insert(value);
        }
    }

    pub fn note_write(&mut self, image: &Image, layout: &Layout, state: &mut State, register: usize) {
        let word = state.registers[register];
        if !self.read_addresses.is_empty() {
            self.disguise(image, word);
        }
        if register == layout.result {
            self.result_writers.insert(state.pc);
        }
        let is_result = [layout.result, layout.second_result].contains(&register)
            || layout.float_results.iter().any(|parts| parts.contains(&register));
        if is_result || word.width() == 0 {
            let writers = &mut state.writers.0;
            writers.retain(|write| write.register != register);
            writers.insert(
                writers.partition_point(|write| write.register < register),
                Write { register, instruction: state.pc, is_read: false },
            );
        }
    }
}

impl Run<'_> {
    /// The code reads `size` bytes at `address`.
    pub(crate) fn note_load(&mut self, address: Word, size: u8) {
        self.note_access(address, size);
        if size >= NARROWEST_ADDRESS {
            return;
        }
        let (base, offset) = split(&mut self.alu, address);
        let Some(footprint) = &mut self.footprint else { return };
        for store in &footprint.address_stores {
            let (other_base, start) = split(&mut self.alu, store.place);
            if base == other_base && offset.wrapping_sub(start) < NARROWEST_ADDRESS.into() {
                footprint.taken_apart.insert(store.value.known().unwrap_or(0));
            }
        }
    }

    /// The code may read the `size` bytes at `address`. If they are constants, they may cut through an address.
    #[inline]
    pub(crate) fn note_constant_load(&mut self, address: u64, size: u8) {
        let Some(footprint) = &mut self.footprint else { return };
        if !self.image.is_read_only(address) {
            return;
        }
        let narrowest = u64::from(NARROWEST_ADDRESS);
        for start in address.saturating_sub(narrowest - 1)..address.saturating_add(size.into()) {
            // Four bytes of text often look like an address in a file that is linked at a low one.
            let may_be_narrow = start.is_multiple_of(narrowest) && !self.image.has_own_address;
            let width = if may_be_narrow { narrowest } else { u64::from(self.layout.bits / 8) };
            let spans_an_end = |object: &Range<u64>| start < object.end && object.end - start < width;
            let whole = self.image.word(start, width);
            if (start != address || size < NARROWEST_ADDRESS)
                && self.image.segment_near(whole).is_some()
                && !self.image.objects.iter().any(spans_an_end)
            {
                footprint.taken_apart.insert(whole);
            }
        }
    }

    /// If the current instruction made `word` from an address, its constant part is what is left of that.
    pub(crate) fn note_folded(&mut self, word: Word) {
        let Some(footprint) = &mut self.footprint else { return };
        if footprint.read_addresses.is_empty() || word.width() != self.layout.bits {
            return;
        }
        let (Some(_), offset) = split(&mut self.alu, word) else { return };
        footprint.disguise(self.image, Word::new(word.width(), offset));
    }

    fn note_access(&mut self, address: Word, size: u8) {
        self.note_folded(address);
        let offset = split(&mut self.alu, address).1;
        let is_global = self.origin(address).writable
            || self.is_unanchored(address)
            || self.image.segment(offset).is_some_and(|at| at.is_writable);
        let range = address.written().and_then(|term| self.alu.terms.range(term).ends());
        let range = range.and_then(|(low, high)| u64::try_from(low).ok().zip(u64::try_from(high).ok()));
        let (first, last) = address.known().map(|at| (at, at)).or(range).unwrap_or((0, u64::MAX));
        let Some(footprint) = &mut self.footprint else { return };
        footprint.read_addresses.clear();
        if is_global && Some(first) != self.image.canary {
            footprint.globals.insert((first, last.saturating_add(u64::from(size) - 1)));
        }
    }

    fn note_narrow_store(&mut self, value: Word) {
        let Some(footprint) = &mut self.footprint else { return };
        let is_its_end = |address: &u64| Word::new(value.width(), *address) == value;
        footprint.taken_apart.extend(footprint.read_addresses.iter().copied().filter(is_its_end));
    }

    /// The instruction before `next` stores `value` at `place`.
    pub(crate) fn note_store(&mut self, state: &State, place: Word, value: Word, next: u64) {
        let size = (value.width() / 8) as u8;
        if let Some(footprint) = &mut self.footprint {
            footprint.storers.insert(state.pc);
        }
        self.note_spill(state, place, value);
        if size < NARROWEST_ADDRESS {
            self.note_narrow_store(value);
            return self.note_access(place, size);
        }
        self.note_access(place, size);
        let is_return_address = value
            .known()
            .is_some_and(|value| value == next || state.calls.iter().any(|frame| frame.returns_to == value))
            && (self.is_replay || self.is_from_stack(place));
        let origin = self.origin(value);
        if is_return_address || !(origin.is_in_image() || origin.reloaded) {
            return;
        }
        let store = AddressStore { is_made: self.paths.condition(state.path), place, value };
        let offset = split(&mut self.alu, value).1;
        let Some(footprint) = &mut self.footprint else { return };
        if !footprint.address_stores.contains(&store) {
            footprint.address_stores.push(store);
        }
        // An access through the stored address may no longer show where that came from.
        if origin.writable {
            let is_plain = self.image.segment(offset).is_some_and(|segment| segment.is_writable);
            footprint.globals.insert(if is_plain { (offset, offset) } else { (0, u64::MAX) });
        }
    }
}
