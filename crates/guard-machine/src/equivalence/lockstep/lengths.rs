//! Counts for which there is no array: a loop would have to sweep more bytes than there are addresses.
//!
//! A compiler turns an index into a pointer, and a count into the address of the end. For such a count that wraps.

use guard_smt::Term;

use super::Product;
use super::turns::{Parts, Recurrence, bind};
use crate::{Surroundings, Word};

/// Neither CPU has more bits in an address.
const ADDRESS_BITS: u32 = 57;
/// With a longer stride, a sweep could step over memory that is not mapped.
const LONGEST_STRIDE: u64 = 4096;

impl Product<'_, '_> {
    /// Leaves out the inputs on which both artifacts begin a loop over the caller's memory, and one of them could only
    /// go on until it has swept every address, because an argument is that large.
    pub(super) fn assume_arrays_fit(&mut self, loops: &[Vec<Recurrence>; 2]) {
        let begun = loops.each_ref().map(|loops| {
            let each: Vec<Term> = loops.iter().map(|lp| self.begins(lp)).collect();
            self.terms().any(each)
        });
        for (side, lp) in (0..2).flat_map(|side| loops[side].iter().map(move |lp| (side, lp))) {
            let mut conditions = self.run.alu.terms.variables(&[lp.entered]).into_iter();
            if !conditions.all(|var| self.is_input(var)) {
                continue;
            }
            let are_begun = self.terms().and(lp.entered, begun[1 - side]);
            if let Some(is_huge) = self.sweeping_count(lp, are_begun) {
                let is_excluded = self.terms().and(are_begun, is_huge);
                let is_admitted = self.terms().not(is_excluded);
                self.run.ledger.assume(is_admitted);
                self.run.ledger.take_for_granted(Surroundings::ArraysFit);
            }
        }
    }

    fn is_input(&self, var: Term) -> bool {
        self.run.given.frame.is_some_and(|frame| var.is_older_than(frame))
    }

    /// When the first turn of `lp` accesses memory, as far as the inputs tell.
    fn begins(&mut self, lp: &Recurrence) -> Term {
        let mut made: Vec<Term> =
            lp.touches.iter().map(|touch| self.run.alu.terms.and(lp.entered, touch.is_made)).collect();
        made.rewrite(self.terms(), &bind(&lp.variables, &lp.first));
        made.retain(|&is_made| self.run.alu.terms.variables(&[is_made]).into_iter().all(|var| self.is_input(var)));
        self.terms().any(made)
    }

    /// That an argument is so large that `lp` sweeps every address, if that is shown and can be where `known` holds.
    fn sweeping_count(&mut self, lp: &Recurrence, known: Term) -> Option<Term> {
        let bits = self.run.layout.bits;
        let count = lp.variables[0];
        let (touch, stride) = lp.touches.iter().find_map(|touch| {
            let stride = lp.stride(&mut self.run.alu.terms, touch.address)?.unsigned_abs();
            (2..=LONGEST_STRIDE).contains(&stride).then_some((touch, stride))
        })?;
        let turns = Word::new(bits, (1u64 << bits.min(ADDRESS_BITS)).div_ceil(stride));
        let alu = &mut self.run.alu;
        // A loop may take a turn for every few elements.
        let huge = alu.mul(turns, turns.like(if bits > ADDRESS_BITS { 8 } else { 1 }));
        let is_early = alu.ult(alu.word(count), Word::new(bits, turns.known()? - 1));
        let is_early = alu.term(is_early);
        let goes_on = alu.terms.and(lp.repeats, touch.is_made);
        let stops = alu.terms.not(goes_on);
        let tested = alu.terms.variables(&[lp.repeats]);
        let arguments = self.run.layout.arguments.iter().map(|&register| self.start.registers[register]);
        for argument in
            arguments.filter(|word| word.written().is_some_and(|var| tested.contains(&var))).collect::<Vec<_>>()
        {
            let alu = &mut self.run.alu;
            for is_small in [alu.ult(argument, huge), alu.slt(argument, huge)] {
                let is_small = self.run.alu.term(is_small);
                let is_huge = self.terms().not(is_small);
                if !self.decide(&[known], is_huge).is_impossible()
                    && self
                        .rules_out(&[known, is_huge, lp.invariant, is_early], stops, "a huge count sweeps all memory")
                        .is_some()
                {
                    return Some(is_huge);
                }
            }
        }
        None
    }
}
