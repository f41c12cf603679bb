//! What a caller can rely on, when the spec does not say what to observe.
//!
//! Without DWARF, machine code does not say which registers hold its result. No compiler writes a value that nothing
//! reads, unless it is a result, so that tells a result from a scratch value. A value that is only stored, or that is
//! the last of a loop's, may be a result as well. Where that does not settle the matter, a difference is `unknown`.

use guard_core::Reason;

use super::Comparer;
use super::footprint::Write;
use crate::Surroundings;
use crate::elf::Returns;

/// A floating-point result has at least this many bits. Those above may be left over from anything.
const NARROWEST_FLOAT: u32 = 32;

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

    fn is_result(&self, register: usize) -> bool {
        self.purposes(register).contains(&Purpose::Result)
    }

    /// Whether `register` may hold part of a result: one side evidently leaves that there, or neither computes with it.
    fn is_in_doubt(&self, register: usize) -> bool {
        self.is_result(register) || self.purposes(register).iter().all(|&purpose| purpose >= Purpose::Finished)
    }

    /// The bits that surely belong to an integer result. Compilers leave anything above a `char` or a `short`.
    fn result_width(&self) -> u32 {
        let layout = self.run.layout;
        let widths = (0..2).flat_map(|side| {
            let writes = self.ends[side].writers.of(layout.result);
            writes.filter_map(move |write| self.footprint(side).narrow_writers.get(&write.instruction).copied())
        });
        if self.run.image.is_bare() { layout.bits } else { widths.min().unwrap_or(layout.bits) }
    }

    /// What each side's DWARF says that its function at `entries` returns.
    fn declared_results(&self, entries: [u64; 2]) -> [Option<Returns>; 2] {
        [0, 1].map(|side| {
            let image = self.images.both[side];
            let names: Vec<&str> = image.names_at(entries[side]).collect();
            image.debug.returns(&names, &self.run.cx.budget)
        })
    }

    pub(super) fn compare_as_a_caller_would(&mut self, entries: [u64; 2]) {
        let declared = self.declared_results(entries);
        let returns_word = declared == [Some(Returns::Word); 2];
        let returns_parts = declared.contains(&Some(Returns::Parts)) && !self.run.is_replay;
        let layout = self.run.layout;
        let [float, second_float] = layout.float_results;
        let returns_integer = returns_word || self.is_result(layout.result);
        let returns_float = self.is_result(float[0]);
        let returns_only_float = returns_float && !returns_integer;

        // A replay has one path, on which more values go unread.
        if returns_only_float && !self.run.is_replay {
            self.may_be_result(&[layout.result]);
        } else {
            let width = self.result_width();
            self.compare_register(layout.registers[layout.result].name, (layout.result, 0, width));
            if width < layout.bits && !self.run.is_replay {
                self.may_be_result(&[layout.result]);
            }
        }
        self.compare_memory();
        for &register in layout.preserved {
            if self.may_differ(register) {
                let about = layout.registers[register];
                self.compare_register(about.name, (register, 0, about.width));
            }
        }

        if returns_word {
            return;
        }
        if returns_only_float {
            self.compare_register(layout.registers[float[0]].name, (float[0], 0, NARROWEST_FLOAT));
        }
        self.settle(float, returns_parts || self.is_in_doubt(float[0]) || !returns_integer);
        self.settle(second_float, returns_parts || self.is_in_doubt(second_float[0]));
        let second = layout.second_result;
        self.settle(&[second], returns_parts || self.is_in_doubt(second));
    }

    fn may_differ(&self, register: usize) -> bool {
        self.ends[0].registers[register] != self.ends[1].registers[register]
    }

    fn settle(&mut self, parts: &[usize], may_be_result: bool) {
        if may_be_result {
            self.may_be_result(parts);
        } else if parts.iter().any(|&part| self.may_differ(part)) {
            self.run.ledger.take_for_granted(Surroundings::NoResultIn(self.run.layout.registers[parts[0]].name));
        }
    }

    fn may_be_result(&mut self, parts: &[usize]) {
        for &part in parts {
            let values = [0, 1].map(|side| self.ends[side].registers[part]);
            let differs = self.disagreement(values);
            let name = self.run.layout.registers[part].name;
            let reason = Reason::opaque(format!("the two artifacts may disagree on {name}, which may hold a result"));
            self.run.cut_if(&self.ends[0], differs, reason.hint("Name the results in `observe`."));
        }
    }
}
