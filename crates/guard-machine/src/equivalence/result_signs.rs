//! Signs that a register other than the first holds a result. They are guesses, and can only make a verdict `unknown`.
//!
//! No compiler writes a value that nothing reads, unless it is a result. But an optimiser also computes with a result,
//! and leaves an argument where it is wanted, which gives the very bytes of a function that returns less. So between
//! compiled functions every result register is in doubt, unless one of them plainly has no use for it.

use super::Comparer;
use super::footprint::Write;
use crate::elf::Returns;

/// What the last write to a register was for, from the least like a result to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Purpose {
    Untouched,
    /// The code computed with the value.
    Scratch,
    /// Only stores read it, or only other paths and turns do, or only what came with it was read, such as the flags.
    Finished,
    /// Nothing read it, but a division cannot help leaving it there.
    Remainder,
    /// Nothing read it.
    Result,
}

impl Comparer<'_, '_> {
    fn purposes(&self, register: usize) -> [Purpose; 2] {
        let layout = self.run.layout;
        [0, 1].map(|side| {
            let footprint = self.footprint(side);
            let purpose = |Write { instruction: writer, is_read: is_used, .. }| {
                let mut flags = (0..layout.registers.len()).filter(|&at| layout.registers[at].width == 0);
                let is_read = |register: usize| footprint.readers.contains_key(&(register, writer));
                let is_by_product = register == layout.result && is_read(layout.second_result);
                let is_division =
                    footprint.result_writers.contains(&writer) && footprint.second_result_readers.contains(&writer);
                if let Some(readers) = footprint.readers.get(&(register, writer)) {
                    if !is_used || readers.is_subset(&footprint.storers) { Purpose::Finished } else { Purpose::Scratch }
                } else if is_by_product || flags.any(is_read) {
                    Purpose::Finished
                } else if register != layout.result && is_division {
                    Purpose::Remainder
                } else {
                    Purpose::Result
                }
            };
            self.ends[side].writers.of(register).map(purpose).max().unwrap_or(Purpose::Untouched)
        })
    }

    /// Whether either side leaves a value in `register` that nothing reads.
    pub(super) fn is_result(&self, register: usize) -> bool {
        self.purposes(register).contains(&Purpose::Result)
    }

    /// Whether `side` is unoptimised, and loads nothing into `register` for its caller.
    fn has_no_use_for(&self, side: usize, register: usize) -> bool {
        let result = self.run.layout.result;
        // The two halves of a result may both be computed with, as by `return x++`.
        let ends_with_word = self.ends[side].writers.of(result).all(|write| !write.is_read);
        self.footprint(side).spills.look_unoptimised(&self.footprint(1 - side).spills)
            && (self.purposes(register)[side] == Purpose::Untouched || ends_with_word)
    }

    /// Whether `register` may be half of a pair in text or bytes: it is the second of the integer ones, or both write it.
    fn may_be_half_of_pair(&self, register: usize) -> bool {
        register == self.run.layout.second_result || !self.purposes(register).contains(&Purpose::Untouched)
    }

    /// Whether `register` may hold part of a result, given what each side's DWARF has `declared`.
    pub(super) fn is_in_doubt(&self, register: usize, declared: [Option<Returns>; 2]) -> bool {
        let is_compiled = self.images.both.iter().any(|image| !image.is_bare() || image.names_compiler)
            || self.may_be_half_of_pair(register);
        let is_spare = |side: usize| declared[side] == Some(Returns::Word) || self.has_no_use_for(side, register);
        declared.contains(&Some(Returns::Parts))
            || self.is_result(register)
            || self.purposes(register).iter().all(|&purpose| purpose >= Purpose::Finished)
            || (is_compiled && !is_spare(0) && !is_spare(1))
    }
}
