//! In a search for a sequence of calls, a callee may call the contract once before it returns.

use guard_smt::Terms;

use super::Explorer;
use super::calls::{Call, Outcome};
use crate::opcode as op;
use crate::state::{Access, Account, Frame, Message, State};
use crate::words::Words;

impl Explorer<'_, '_> {
    /// The ways in which the unknown callee of `call` re-enters with success, and then returns nothing.
    pub(super) fn call_back(&mut self, state: &State, call: &Call) -> Vec<Outcome> {
        let is_deployed = state.world.chain.as_ref().is_some_and(|chain| !chain.is_deploying);
        let is_free = call.opcode == op::CALL && call.gas.is_none() && self.frame.access == Access::Full;
        if !self.plan.is_search || !is_deployed || !is_free || self.frame.is_capped || self.frame.depth > 0 {
            return Vec::new();
        }
        let mut outcomes = Vec::new();
        for (mut start, calldata) in self.run.draw_callbacks(state, call.index, call.target, self.plan.callbacks) {
            let has_no_code = self.has_no_code(&start, call);
            let needs = [self.is_funded(&start, call), self.run.terms.not(has_no_code)];
            let can_run = self.run.terms.all(needs);
            self.run.assume(&mut start, can_run);
            self.pay_for(&mut start, call, Terms::TRUE);
            self.open(&mut start, Terms::TRUE);
            let message = Message { calldata, caller: call.target, value: self.run.terms.word(0u8) };
            let frame = Frame { depth: 2, account: Account::This, ..Frame::outermost(self.run.code, message) };
            // What the inner call writes is not a late write of the outer one.
            let openings = std::mem::take(&mut start.openings);
            for end in self.run_frame(&frame, start.clone()) {
                if end.is_reverted {
                    crate::forbidden::check_end(self.run, self.plan, &end);
                } else {
                    let state = State { openings: openings.clone(), ..end.state.in_frame_of(&start) };
                    outcomes.push(self.bare(state, Terms::TRUE));
                }
            }
        }
        outcomes
    }

    /// `state`, where the callee of `call` does not re-enter.
    pub(super) fn without_callback(&mut self, mut state: State, call: &Call) -> Option<State> {
        if self.plan.is_search {
            let is_quiet = self.run.is_callee_quiet(&state, call.index);
            self.run.assume(&mut state, is_quiet);
            return (is_quiet != Terms::FALSE).then_some(state);
        }
        Some(state)
    }
}
