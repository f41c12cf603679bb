//! Whether an access is allowed: by the process's mappings, or by `readable` and `writable`.

use guard_core::Reason;
use guard_smt::{Term, Terms};

use crate::run::{Breach, Run};
use crate::state::State;
use crate::{Stop, Word};

/// The frame reaches this far below the stack pointer, which covers any red zone.
pub(crate) const FRAME_SLACK: i64 = 4096;
/// The most accesses that are remembered for keeping a counterexample's pointers clear of the frame.
const MOST_REMEMBERED: usize = 12;

/// The `[start, end)` ranges that a spec allows, as integers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bounds {
    pub readable: Vec<[Term; 2]>,
    pub writable: Vec<[Term; 2]>,
}

impl Run<'_> {
    /// How far the frame reaches above the entry stack pointer: by the return address, if that is on the stack.
    pub(crate) fn frame_top(&self) -> i64 {
        if self.layout.link.is_some() { 0 } else { i64::from(self.layout.bits / 8) }
    }

    #[inline]
    pub(crate) fn check_access(&mut self, state: &State, address: Word, size: u8, is_write: bool) -> Result<(), Stop> {
        match (&state.kernel, address.known()) {
            (Some(kernel), Some(at)) if kernel.allows(at, size.into(), is_write) => return Ok(()),
            (Some(_), _) if is_write => return Err(Stop::Fault("a write to memory that is not writable")),
            (Some(_), _) => return Err(Stop::Fault("a read of memory that is not mapped")),
            (None, _) => {}
        }
        if let Some(at) = address.known() {
            if let Some(name) = self.image.undefined_at(at) {
                let reason = Reason::opaque(format!("the code uses `{name}`, which the artifact does not define"));
                return Err(reason.hint("Link it in.").into());
            }
            let is_constant = |at: u64| self.image.constant(at).is_some();
            match (is_constant(at), is_constant(at.wrapping_add(u64::from(size) - 1))) {
                (true, true) if !is_write => return Ok(()),
                (true, _) | (_, true) if is_write && !self.is_replay => {
                    return Err(Reason::unsupported("the code writes to its own code or constants").into());
                }
                _ => self.uses_globals |= self.image.segment(at).is_some(),
            }
        } else if self.image.segments.iter().any(|segment| segment.is_writable) || !self.image.undefined.is_empty() {
            let (_, offset) = super::split(&mut self.alu, address);
            self.uses_globals |= self.image.segment(offset).is_some_and(|segment| segment.is_writable);
            if let Some(name) = self.image.undefined_at(offset) {
                return Err(
                    Reason::opaque(format!("the code uses `{name}`, which the artifact does not define")).into()
                );
            }
        }
        if self.is_replay {
            let [top, at, now] =
                [self.entry_stack, address, state.registers[self.layout.stack]].map(|word| word.known().unwrap_or(0));
            if (now.min(top).saturating_sub(FRAME_SLACK as u64)..top).contains(&at) {
                self.frame_depth = self.frame_depth.max(top - at);
            }
        } else if !self.is_from_stack(address) && self.accesses.len() < MOST_REMEMBERED {
            let access = (self.paths.condition(state.path), address, size);
            self.accesses.extend(Some(access).filter(|_| self.accesses.iter().all(|known| known.1 != address)));
        }
        if self.bounds.is_some() {
            let allowed = self.is_allowed(state, address, size, is_write);
            let outside = self.alu.terms.not(allowed);
            self.breach_if(state, outside, Breach::Access { is_write, size, address });
        }
        Ok(())
    }

    fn is_allowed(&mut self, state: &State, address: Word, size: u8, is_write: bool) -> Term {
        let mut allowed = Terms::FALSE;
        if self.is_replay || self.is_from_stack(address) {
            let alu = &mut self.alu;
            let (offset, depth) =
                (alu.sub(address, self.entry_stack), alu.sub(state.registers[self.layout.stack], self.entry_stack));
            let is_pushed = alu.slt(depth, depth.like(0));
            let depth = alu.ite(is_pushed, depth, depth.like(0));
            let floor = alu.offset(depth, -FRAME_SLACK);
            let (below, above) = (alu.slt(offset, floor), offset.like(self.frame_top() - i64::from(size)));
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
            ranges.extend(bounds.writable.iter().chain(bounds.readable.iter().filter(|_| !is_write)));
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
            let (piece, terms) = (self.alu.term(piece), &mut self.alu.terms);
            let (first, more) = (terms.unsigned(piece), terms.int(length - 1));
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
