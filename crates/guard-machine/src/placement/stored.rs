//! A function's own addresses in memory. One that is read whole is an address again, and a part of one may be anything.

use std::collections::BTreeSet;

use guard_smt::Op;

use crate::drift::Drift;
use crate::run::Run;
use crate::state::State;
use crate::{Image, Word};

impl Image {
    /// Whether the `size` bytes at `at` are only a part of an address of `whole` bytes that the file itself holds.
    fn is_part_of_address(&self, at: u64, size: u64, whole: u64) -> bool {
        let is_address = |at: u64, size: u64| self.segment(self.word(at, size)).is_some();
        let mut words = [at, at.wrapping_add(size - 1)].into_iter().map(|byte| byte - byte % whole);
        !self.has_own_address && !is_address(at, size) && words.any(|start| is_address(start, whole))
    }
}

impl Run<'_> {
    /// Whether `word`, of any width, has all of an address in the image.
    fn holds_address(&mut self, word: Word) -> bool {
        (self.image_address_bits()..=self.layout.bits).contains(&word.width()) && {
            let whole = self.alu.zext(word, self.layout.bits);
            self.drift_of(whole) != Drift::NONE
        }
    }

    /// An instruction stores `word` at `address`.
    pub(crate) fn note_stored_address(&mut self, address: Word, word: Word) {
        if self.is_following() && self.holds_address(word) {
            self.addresses.places.retain(|(place, stored)| (*place, stored.width()) != (address, word.width()));
            self.addresses.places.push((address, word));
        }
    }

    /// `word`, which has been read from one of `places` in the file's own data.
    pub(crate) fn read_from_file(&mut self, places: &[u64], word: Word) -> Word {
        let [size, whole] = [word.width(), self.layout.bits].map(|bits| u64::from(bits / 8));
        let is_part = places.iter().any(|&at| self.image.is_part_of_address(at, size, whole));
        self.accesses.depends_on_placement |= is_part;
        if is_part && self.addresses.is_on { self.alu.fresh("a part of an address", word.width()) } else { word }
    }

    /// `word`, which has been read at an index into the loaded variables, written so that it shows an address there.
    fn among_loaded(&mut self, word: Word) -> Word {
        let (image, size) = (self.image, u64::from(self.layout.bits / 8));
        let places = image.segments.iter().filter(|segment| segment.is_writable).flat_map(|segment| {
            let start = segment.range.start;
            (start.next_multiple_of(size)..start + segment.bytes.len() as u64).step_by(size as usize)
        });
        let held = places.map(|at| image.word(at, size)).filter(|&value| image.segment(value).is_some());
        let mut shown = word;
        for address in held.collect::<BTreeSet<_>>() {
            let address = Word::new(word.width(), address);
            self.note_handled(address);
            if self.addresses.is_on {
                let is_this = self.alu.eq(word, address);
                shown = self.alu.ite(is_this, address, shown);
            }
        }
        shown
    }

    /// `word`, which has been read from `address`, with anything in the place of a part of an address.
    pub(super) fn without_parts(&mut self, state: &mut State, address: Word, mut word: Word) -> Word {
        if let Some(at) = address.known().filter(|_| word.known().is_some()) {
            word = self.read_from_file(&[at], word);
        }
        let is_indexed = self.given.loaded.is_some() && !self.image.has_own_address && address.known().is_none();
        if is_indexed && word.width() == self.layout.bits && self.origin(address).writable {
            word = self.among_loaded(word);
        }
        for (place, stored) in self.addresses.places.clone() {
            let offset = self.alu.sub(address, place);
            // Two artifacts are compared on pointers that only their caller can make meet.
            let may_meet = self.is_from_stack(address) == self.is_from_stack(place)
                && (offset.known().is_some() || self.footprint.is_none() || self.are_related(address, place));
            if may_meet {
                word = self.beside_stored(state, (place, stored), offset, word);
            }
        }
        word
    }

    /// `word`, which has been read at `offset` from a `place` where the address `stored` was put.
    fn beside_stored(&mut self, state: &mut State, (place, stored): (Word, Word), offset: Word, word: Word) -> Word {
        let [size, stored_size] = [word, stored].map(|word| i64::from(word.width() / 8));
        let last_byte = self.alu.offset(offset, size - 1);
        let overlaps = self.alu.ult(last_byte, offset.like(stored_size + size - 1));
        if overlaps.known() == Some(0) {
            return word;
        }
        let is_whole = if size == stored_size { self.alu.is_zero(offset) } else { Word::flag(false) };
        let mut word = word;
        // Bytes that another store may have hit no longer show that they are an address.
        if size == stored_size && self.footprint.is_none() && self.is_pieced(word) {
            let is_same = self.alu.eq(word, stored);
            let is_kept = self.alu.and(is_whole, is_same);
            word = self.alu.ite(is_kept, stored, word);
        }
        if is_whole.known() == Some(1) {
            return word;
        }
        let present = self.read(state, place, stored_size as u8);
        let is_there = match self.holds_address(present) {
            false if self.is_pieced(present) => self.alu.eq(present, stored),
            holds => Word::flag(holds),
        };
        let is_part = self.alu.not(is_whole);
        let is_part = [overlaps, is_there].into_iter().fold(is_part, |all, one| self.alu.and(all, one));
        let anything = self.alu.fresh("a part of an address", word.width());
        self.alu.ite(is_part, anything, word)
    }

    fn is_pieced(&self, word: Word) -> bool {
        word.written().is_some_and(|term| self.alu.terms.op(term) == Op::Concat)
    }

    /// `word`, which an instruction has loaded from `address`.
    pub(crate) fn loaded(&mut self, state: &mut State, address: Word, word: Word) -> Word {
        // What the code stored itself was noted then, but for a return address.
        if address.known().is_some() && word.known().is_some() {
            self.note_handled(word);
        }
        self.note_return_load(state, address, word);
        let word = self.without_parts(state, address, word);
        self.taken_in(word)
    }
}
