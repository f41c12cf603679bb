//! Counterexamples that can happen: their data and their stack lie where an operating system can map memory.

use guard_smt::{Effort, Question, Term, Terms};

use super::{last_address, split};
use crate::Word;
use crate::elf::PAGE;
use crate::run::Run;
use crate::state::State;

/// A counterexample's data is put at least this far from both ends of a program's addresses, if it can be.
const MARGIN: u64 = 1 << 16;
/// The bits of a program's address on an ordinary 64-bit system, and the most that either CPU has.
const USUAL_BITS: u32 = 47;
const MOST_BITS: u32 = 57;
/// No more pointers than this are steered.
const MOST_POINTERS: usize = 96;

#[derive(Clone, Debug, Default)]
pub(super) struct Followed {
    /// An access by each pointer: the pointer, when it is followed, and the address.
    accesses: Vec<(Term, Term, Word)>,
    /// Whether a replay has used memory that cannot exist.
    has_used_nowhere: bool,
}

/// Whether some system could have memory at the `size` bytes from `first`.
fn can_be_mapped(first: u64, size: u64, bits: u32) -> bool {
    let unused = u64::BITS - MOST_BITS;
    let is_canonical = (first << unused).cast_signed() >> unused == first.cast_signed();
    is_canonical && first >= PAGE && first.saturating_add(size - 1) <= last_address(bits) - PAGE
}

impl Run<'_> {
    /// The code accesses `address` where `is_made` holds, and not by way of the stack pointer.
    pub(super) fn note_followed(&mut self, is_made: Term, address: Word) {
        let (Some(pointer), _) = split(&mut self.alu, address) else { return };
        let accesses = &mut self.accesses.followed.accesses;
        let is_full = accesses.len() == MOST_POINTERS;
        match accesses.iter_mut().find(|access| access.0 == pointer) {
            Some(access) => access.1 = self.alu.terms.or(access.1, is_made),
            None if is_full => {}
            None => accesses.push((pointer, is_made, address)),
        }
    }

    /// A replay accesses the `size` bytes at `first`. One that the spec forbids is a breach wherever it lies.
    pub(super) fn note_replayed_access(&mut self, state: &State, first: u64, size: u8, is_write: bool) {
        if can_be_mapped(first, size.into(), self.layout.bits) || self.image.segment(first).is_some() {
            return;
        }
        let address = Word::new(self.layout.bits, first);
        let is_breach = self.bounds.is_some() && self.is_allowed(state, address, size, is_write) != Terms::TRUE;
        self.accesses.followed.has_used_nowhere |= !is_breach;
    }

    /// Whether the input of this replay can happen. Firmware may have memory anywhere.
    pub(crate) fn is_plausible(&self) -> bool {
        !self.accesses.followed.has_used_nowhere || self.image.may_be_firmware()
    }

    /// For the stack and each pointer, when it is used, and that it leads to where programs have memory.
    fn usual_places(&mut self) -> Vec<[Term; 2]> {
        let stack = self.uses_frame().then_some((Terms::TRUE, self.entry_stack));
        let pointers = self.accesses.followed.accesses.iter().map(|access| (access.1, access.2));
        let highest = last_address(self.layout.bits.min(USUAL_BITS)) - MARGIN;
        let alu = &mut self.alu;
        let place = |(is_made, address): (Term, Word)| {
            let above_margin = alu.offset(address, -MARGIN.cast_signed());
            let is_usual = alu.ult(above_margin, Word::new(address.width(), highest - MARGIN));
            [is_made, alu.term(is_usual)]
        };
        stack.into_iter().chain(pointers).map(place).collect()
    }

    fn are_all_usual(&mut self, places: Vec<[Term; 2]>) -> Term {
        let each: Vec<Term> =
            places.into_iter().map(|[is_made, is_usual]| self.alu.terms.implies(is_made, is_usual)).collect();
        self.alu.terms.all(each)
    }

    pub(super) fn prefer_plausible(&mut self) {
        let places = self.usual_places();
        let are_usual = self.are_all_usual(places);
        self.ledger.prefer(are_usual);
    }

    /// Narrows the question to plausible inputs, unless `requires` itself asks for others, and says whether it did.
    pub(crate) fn assume_plausible(&mut self) -> bool {
        let places = self.usual_places();
        let is_ruled_out = |&[_, is_usual]: &[Term; 2]| {
            Question::new(&self.ledger.facts(&[is_usual]))
                .decide(&self.alu.terms, Effort::Cheap, self.cx)
                .is_impossible()
        };
        if places.iter().any(is_ruled_out) {
            return false;
        }
        let are_usual = self.are_all_usual(places);
        self.ledger.assume(are_usual);
        true
    }
}
