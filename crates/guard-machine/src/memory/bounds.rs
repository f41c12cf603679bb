//! Whether an access is allowed: by the process's mappings, or by `readable` and `writable`.

use guard_core::Reason;
use guard_smt::{Term, Terms};

use super::DEEPEST_FRAME;
use crate::run::{Breach, Run};
use crate::state::State;
use crate::{Stop, Surroundings, Word};

/// The frame reaches this far below the stack pointer, which covers any red zone.
pub(crate) const FRAME_SLACK: i64 = 4096;

/// The `[start, end)` ranges that a spec allows, as integers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bounds {
    pub readable: Vec<[Term; 2]>,
    pub writable: Vec<[Term; 2]>,
}

fn writes_constants() -> Reason {
    Reason::unsupported("the code writes to its own code or constants")
}

impl Run<'_> {
    pub(crate) fn check_access(&mut self, state: &State, address: Word, size: u8, is_write: bool) -> Result<(), Stop> {
        if let Some(at) = address.known() {
            let ends = [at, at.wrapping_add(u64::from(size) - 1)].map(|end| self.image.is_read_only(end));
            if ends.contains(&true) {
                if is_write && !self.is_replay {
                    return Err(writes_constants().into());
                }
                if let Some(why) = self.image.gaps.within(at, size.into()) {
                    return Err(Reason::from(why).into());
                }
            }
            if !is_write && ends == [true; 2] {
                return Ok(());
            }
            if !is_write && self.bounds.is_some() && self.image.canary == Some(at) {
                self.ledger.take_for_granted(Surroundings::Canary);
                return Ok(());
            }
        } else if is_write {
            let is_suspect = self.origin(address).read_only || self.is_unanchored(address);
            let is_own = if is_suspect { Terms::TRUE } else { self.when_in_image(address) };
            self.demand_writable(state, is_own, address, size);
        }
        if self.is_replay {
            let [top, at, now] =
                [self.entry_stack, address, state.registers[self.layout.stack]].map(|word| word.known().unwrap_or(0));
            if !self.image.may_be_firmware() && top.wrapping_sub(now).cast_signed() > DEEPEST_FRAME {
                return Err(Reason::bound("the frame outgrows the stack").into());
            }
            if (now.min(top).saturating_sub(FRAME_SLACK as u64)..top).contains(&at) {
                self.frame_depth = self.frame_depth.max(top - at);
            }
            self.note_replayed_access(state, at, size, is_write);
        } else if !self.is_from_stack(address) {
            self.assume_apart(state, address, size);
            self.note_dereference(state, address);
        } else {
            self.demand_kept(state, address, is_write);
        }
        if !self.is_replay {
            self.demand_mapped(state, address, size, is_write);
            self.note_touch(state, address, size, is_write);
        }
        if self.bounds.is_some() {
            let allowed = self.is_allowed(state, address, size, is_write);
            let is_in_block = self.demand_in_block(state, address, size);
            let allowed = self.alu.terms.or(allowed, is_in_block);
            let outside = self.alu.terms.not(allowed);
            self.breach_if(state, outside, Breach::Access { is_write, size, address });
        }
        Ok(())
    }

    /// The caller's pointers are assumed to miss the constants. One made from a constant's address must be shown to.
    fn demand_writable(&mut self, state: &State, is_own: Term, address: Word, size: u8) {
        if is_own == Terms::FALSE {
            return;
        }
        let before = u64::from(size) - 1;
        for segment in self.image.segments.iter().filter(|segment| !segment.is_writable) {
            let offset = self.alu.sub(address, Word::new(address.width(), segment.range.start.wrapping_sub(before)));
            let hits =
                self.alu.ult(offset, Word::new(address.width(), segment.range.end - segment.range.start + before));
            let hits = self.alu.term(hits);
            let hits = self.alu.terms.and(is_own, hits);
            self.cut_if(state, hits, writes_constants());
        }
    }

    pub(crate) fn is_allowed(&mut self, state: &State, address: Word, size: u8, is_write: bool) -> Term {
        let mut allowed = Terms::FALSE;
        if self.is_replay || self.is_from_stack(address) {
            let alu = &mut self.alu;
            let offset = alu.sub(address, self.entry_stack);
            let depth = alu.sub(state.registers[self.layout.stack], self.entry_stack);
            let is_pushed = alu.slt(depth, depth.like(0));
            let depth = alu.ite(is_pushed, depth, depth.like(0));
            let floor = alu.offset(depth, -FRAME_SLACK);
            let below = alu.slt(offset, floor);
            let above = offset.like(self.frame_top() - i64::from(size));
            let above = self.alu.slt(above, offset);
            let outside = self.alu.or(below, above);
            let inside = self.alu.not(outside);
            allowed = self.alu.term(inside);
            if allowed == Terms::TRUE {
                return allowed;
            }
        }
        let mut ranges = Vec::new();
        if let Some(bounds) = &self.bounds {
            ranges.extend(&bounds.writable);
            if !is_write {
                ranges.extend(&bounds.readable);
            }
        }
        if !is_write && (self.is_replay || self.is_from_constants(address)) {
            let constants = self.image.segments.iter().filter(|segment| !segment.is_writable);
            ranges.extend(
                constants.map(|segment| [segment.range.start, segment.range.end].map(|end| self.alu.terms.int(end))),
            );
        }
        // An access may straddle two ranges that touch, so with several of them each byte is looked at.
        let (pieces, length) = if ranges.len() > 1 { (size, 1) } else { (1, size) };
        let mut covered = Terms::TRUE;
        for at in 0..pieces {
            let piece = self.alu.offset(address, at.into());
            let piece = self.alu.term(piece);
            let terms = &mut self.alu.terms;
            let first = terms.unsigned(piece);
            let more = terms.int(length - 1);
            let last = if length == 1 { first } else { terms.add(first, more) };
            let mut inside = Terms::FALSE;
            for &[start, end] in &ranges {
                let within = [terms.le(start, first), terms.lt(last, end)];
                let within = terms.all(within);
                inside = terms.or(inside, within);
            }
            covered = terms.and(covered, inside);
        }
        self.alu.terms.or(allowed, covered)
    }
}
