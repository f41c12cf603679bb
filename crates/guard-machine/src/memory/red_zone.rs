//! What lies below the stack pointer and the ABI's red zone. A signal or an interrupt may overwrite it at any time.

use guard_core::Reason;
use guard_smt::Terms;

use super::Origin;
use crate::Word;
use crate::run::Run;
use crate::state::State;

/// When the frame grows over what indices have written, at most this many bytes are forgotten one by one.
const MOST_FORGOTTEN: u64 = 4096;

fn is_not_kept() -> Reason {
    Reason::opaque("this may use the stack below its pointer and any red zone, where a signal can overwrite it")
        .hint("Lower the stack pointer first.")
}

impl Run<'_> {
    /// The code accesses `address`, which was computed from the stack pointer.
    pub(super) fn demand_kept(&mut self, state: &State, address: Word, is_write: bool) {
        let stack = state.registers[self.layout.stack];
        if !self.is_from_stack(stack) {
            return;
        }
        let height = self.alu.sub(address, stack);
        let is_below = self.alu.slt(height, height.like(-i64::from(self.layout.red_zone)));
        // A probe of the stack stores there, and does no harm.
        if is_write && is_below.known() == Some(1) {
            self.accesses.has_exposed_frame = true;
        } else if is_below.known() != Some(0) {
            let is_below = self.alu.term(is_below);
            let is_own = self.when_on_stack(address);
            let is_lost = self.alu.terms.and(is_own, is_below);
            if is_lost != Terms::FALSE {
                self.cut_if(state, is_lost, is_not_kept());
            }
        }
    }

    /// An instruction has moved the stack pointer from `before`. What the frame grows over may have been overwritten.
    pub(crate) fn note_stack_move(&mut self, state: &mut State, before: Word) {
        let now = state.registers[self.layout.stack];
        if state.frame.array.is_none() || !self.is_from_stack(before) {
            return;
        }
        let rise = self.alu.sub(now, before).known_signed();
        let was_exposed = self.accesses.has_exposed_frame;
        self.accesses.has_exposed_frame |= rise.is_none_or(|rise| rise > 0);
        if !was_exposed || rise.is_some_and(|rise| rise >= 0) {
            return;
        }
        let floor = self.alu.offset(before, -i64::from(self.layout.red_zone));
        if !self.forget_below(state, floor, rise.map(i64::unsigned_abs)) {
            let change = self.alu.sub(now, before);
            let falls = self.alu.slt(change, change.like(0));
            let falls = self.alu.term(falls);
            let reason = Reason::unsupported("the frame grows again over an array, by a large or unknown amount");
            self.cut_if(state, falls, reason);
        }
    }

    /// A function of another file has used the stack below its pointer, the red zone included.
    pub(crate) fn forget_callees_frame(&mut self, state: &mut State) {
        let stack = state.registers[self.layout.stack];
        self.accesses.has_exposed_frame = true;
        if state.frame.array.is_some() {
            self.forget_below(state, stack, Some(self.layout.red_zone.into()));
        }
    }

    /// Leaves anything in at least the `size` bytes below `address`, and says whether it could.
    fn forget_below(&mut self, state: &mut State, address: Word, size: Option<u64>) -> bool {
        let floor = self.alu.sub(address, self.entry_stack);
        if let Some(floor) = floor.known_signed()
            && state.frame.is_absolute()
            && state.frame.array == self.given.frame
        {
            state.frame.forget_below(floor, address.width());
            return true;
        }
        let Some(size) = size.filter(|&size| size <= MOST_FORGOTTEN) else { return false };
        let bytes = u64::from(address.width() / 8);
        for slot in 1..=size.div_ceil(bytes) {
            let place = self.alu.offset(floor, -(slot * bytes).cast_signed());
            let anything = self.fresh_from("what was left below the stack pointer", address.width(), Origin::default());
            state.frame.store(&mut self.alu, place, anything);
        }
        true
    }
}
