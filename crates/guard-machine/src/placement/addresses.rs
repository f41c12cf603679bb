//! Following a function's own addresses through each instruction, so that a proof does not rest on their bits.
//!
//! A word that an instruction reads is given the drift of its section, if it is an address in the image. What it writes
//! is such an address again, or else has a variable in place of each bit that another placement could change.

use std::collections::BTreeMap;
use std::ops::Range;

use guard_smt::{Op, Term};
use rustc_hash::FxHashMap;

use super::NEAR;
use crate::drift::{Base, Drift, Drifts, PAGE_BITS};
use crate::run::Run;
use crate::{Image, Word};

/// An image that is not moved up lies where this many bits hold an address.
const LOW_BITS: u32 = 32;
/// A term is looked into this deep for the address that it is an offset from.
const DEEPEST: u32 = 64;

#[derive(Debug, Default)]
pub(crate) struct Addresses {
    /// Whether they are followed at all.
    pub(super) is_on: bool,
    /// Whether they are just now, since an instruction is running and no model of a library's function.
    is_running: bool,
    /// The drift of each term that has been looked at, and whether that was in the spec's second artifact.
    drifts: FxHashMap<(Term, bool), Drift>,
    /// Each section of which an address has been seen, by whether it is in the second artifact and by its start.
    seen: BTreeMap<(bool, u64), Seen>,
    /// Where an address has been stored, and the last one that was.
    pub(super) places: Vec<(Word, Word)>,
    /// A return address that this instruction has read, and has not just passed on.
    pub(super) held: Option<Word>,
    /// Whether a return address has been stored.
    pub(super) has_saved_return: bool,
}

#[derive(Debug)]
struct Seen {
    drift: Drift,
    is_writable: bool,
}

impl Image {
    /// The parts that a linker and a loader place one by one. An awkward one is just as aligned as it asks to be.
    fn bases(&self) -> Vec<Base> {
        let ranges = || self.segments.iter().map(|segment| segment.range.clone());
        let base = |range: Range<u64>, alignment: u32| Base::new(range.start..range.end + 1, alignment);
        if self.launch.is_some() {
            let whole = ranges().reduce(|all, one| all.start.min(one.start)..all.end.max(one.end));
            return whole.map(|whole| base(whole, PAGE_BITS)).into_iter().collect();
        }
        if self.alignments.is_empty() {
            return ranges().map(|range| base(range.clone(), range.start.trailing_zeros().min(PAGE_BITS))).collect();
        }
        self.alignments.iter().map(|(range, alignment)| base(range.clone(), alignment.max(&1).ilog2())).collect()
    }
}

impl Run<'_> {
    /// Begins to follow the addresses of the image.
    pub(crate) fn follow_addresses(&mut self) {
        self.alu.drifts = Drifts::of_function(self.layout.bits);
        self.addresses = Addresses { is_on: true, ..Addresses::default() };
    }

    /// Says whether an instruction is about to run, or has finished.
    #[inline]
    pub(crate) fn note_running(&mut self, is_running: bool) {
        self.addresses.is_running = is_running && self.addresses.is_on;
    }

    /// The drift of the section that holds `value` or is nearest to it.
    fn drift_of_number(&mut self, value: u64) -> Drift {
        let image = self.image;
        let distance =
            |range: &Range<u64>| value.abs_diff(value.clamp(range.start, range.end.max(range.start + 1) - 1));
        let segment = image.segments.iter().min_by_key(|segment| distance(&segment.range));
        let Some(segment) = segment.filter(|segment| !image.has_own_address && distance(&segment.range) <= NEAR) else {
            return Drift::NONE;
        };
        let base = image.bases().into_iter().min_by_key(|base| distance(&(base.extent.start..base.extent.end - 1)));
        let Some(base) = base else { return Drift::NONE };
        let key = (self.is_second, base.extent.start);
        let drift = self.alu.drifts.add_base(base);
        self.addresses.seen.insert(key, Seen { drift, is_writable: segment.is_writable });
        drift
    }

    /// The drift of a pointer into the image whose term does not show its section. Its value says which that is.
    fn drift_by_value(&mut self, pointer: Word) -> Drift {
        let origin = self.origin(pointer);
        let own = self.addresses.seen.range((self.is_second, 0)..=(self.is_second, u64::MAX));
        let possible = own.filter(|(_, seen)| if seen.is_writable { origin.writable } else { origin.read_only });
        let sections: Vec<_> = possible.map(|(key, seen)| (key.1, seen.drift)).collect();
        let Some((&(_, lowest), higher)) = sections.split_first() else {
            return self.drift_of_number(self.image.start);
        };
        higher.iter().fold(lowest, |below, &(start, drift)| {
            let is_below = self.alu.ult(pointer, Word::new(pointer.width(), start));
            let is_below = self.alu.term(is_below);
            self.alu.either(is_below, below, drift)
        })
    }

    fn drift_of_term(&mut self, term: Term, depth: u32) -> Drift {
        if let Some(value) = self.alu.terms.as_u64(term) {
            return self.drift_of_number(value);
        }
        if let Some(&known) = self.addresses.drifts.get(&(term, self.is_second)) {
            return known;
        }
        let origin = self.term_origin(term);
        let args = self.alu.terms.args(term);
        let op = self.alu.terms.op(term);
        let mut of = |at: usize| self.drift_of_term(args[at], depth - 1);
        let drift = match op {
            Op::BvAdd | Op::BvAnd | Op::BvOr if depth > 0 => of(0).or(of(1)),
            Op::Ite if depth > 0 => {
                let [yes, no] = [1, 2].map(of);
                self.alu.either(args[0], yes, no)
            }
            Op::BvSub if depth > 0 && of(1) != Drift::NONE => Drift::NONE,
            Op::BvSub | Op::ZeroExtend(_) | Op::SignExtend(_) | Op::Extract(_, 0) if depth > 0 => of(0),
            // No other operation keeps an address whole, but a variable or memory may hold one.
            Op::Var(_) | Op::Select | Op::Concat | Op::BvAdd | Op::BvSub | Op::Ite
                if origin.is_in_image() && self.alu.terms.width(term) >= LOW_BITS =>
            {
                self.drift_by_value(self.alu.word(term))
            }
            _ => Drift::NONE,
        };
        self.addresses.drifts.insert((term, self.is_second), drift);
        drift
    }

    #[inline]
    pub(super) fn is_following(&self) -> bool {
        self.addresses.is_running
    }

    /// `word`, as an instruction reads it.
    #[inline]
    pub(crate) fn taken_in(&mut self, word: Word) -> Word {
        if self.is_following() { word.drifting(self.drift_of(word)) } else { word }
    }

    pub(super) fn drift_of(&mut self, word: Word) -> Drift {
        match (word.known(), word.written()) {
            _ if word.width() != self.layout.bits => word.drift(),
            (Some(value), _) => self.drift_of_number(value),
            (None, Some(term)) => self.drift_of_term(term, DEEPEST),
            (None, None) => word.drift(),
        }
    }

    /// `word`, as an instruction leaves it.
    #[inline]
    pub(crate) fn given_out(&mut self, word: Word) -> Word {
        if !self.is_following() {
            return word;
        }
        let bits = self.image_address_bits();
        // An address less a multiple that was computed from it is a remainder.
        let is_address = self.alu.drifts.is_address(word.drift(), bits) && !self.origin(word.here()).placed;
        if is_address { word.here() } else { self.alu.anywhere(word) }
    }

    /// How many bits hold an address in the image.
    pub(super) fn image_address_bits(&self) -> u32 {
        if self.image.shift == 0 { LOW_BITS } else { self.layout.bits }
    }
}
