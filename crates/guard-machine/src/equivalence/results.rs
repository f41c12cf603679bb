//! What a caller can rely on, when the spec does not say what to observe.
//!
//! Machine code does not say which registers hold its result. No compiler writes a value that nothing reads, unless it
//! is a result, so that tells a result from a scratch value. Where it does not settle the matter, a difference is
//! `unknown`.

use guard_core::Reason;

use super::Comparer;
use crate::Surroundings;

/// A floating-point result has at least this many bits. Those above may be left over from anything.
const NARROWEST_FLOAT: u32 = 32;

/// What the last write to a register was for, from the least like a result to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Purpose {
    Untouched,
    /// The code read the value, or the flags, the remainder or the high half that came with it.
    Scratch,
    /// Nothing read it, and it came with the result register, as the high half of a product does.
    Paired,
    /// Nothing read it.
    Result,
}

impl Comparer<'_, '_> {
    fn purposes(&self, register: usize) -> [Purpose; 2] {
        let layout = self.run.layout;
        [0, 1].map(|side| {
            let footprint = self.footprint(side);
            let purpose = |writer: u64| {
                let mut flags = (0..layout.registers.len()).filter(|&at| layout.registers[at].width == 0);
                let is_read = |register: usize| footprint.consumed.contains(&(register, writer));
                let is_by_product = register == layout.result && is_read(layout.second_result);
                if is_read(register) || is_by_product || flags.any(is_read) {
                    Purpose::Scratch
                } else if register != layout.result && footprint.result_writers.contains(&writer) {
                    Purpose::Paired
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

    pub(super) fn compare_as_a_caller_would(&mut self) {
        let layout = self.run.layout;
        let [float, second_float] = layout.float_results;
        let returns_integer = self.is_result(layout.result);
        let returns_float = self.is_result(float[0]);
        let returns_only_float = returns_float && !returns_integer;

        // A replay has one path, on which more values go unread.
        if returns_only_float && !self.run.is_replay {
            self.may_be_result(&[layout.result]);
        } else {
            self.compare_register(layout.registers[layout.result].name, (layout.result, 0, layout.bits));
        }
        self.compare_memory();
        for &register in layout.preserved {
            if self.may_differ(register) {
                let about = layout.registers[register];
                self.compare_register(about.name, (register, 0, about.width));
            }
        }

        if returns_only_float {
            self.compare_register(layout.registers[float[0]].name, (float[0], 0, NARROWEST_FLOAT));
        }
        self.settle(float, returns_float || !returns_integer);
        self.settle(second_float, self.is_result(second_float[0]));
        let second = layout.second_result;
        self.settle(&[second], self.is_result(second) || self.purposes(second) == [Purpose::Paired; 2]);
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
