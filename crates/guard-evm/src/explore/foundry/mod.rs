//! Calls under Foundry's test runner, where all code is known and cheatcodes answer.
//!
//! A use that Foundry refuses, or on which its releases or settings differ, is `unknown`.

mod accounts;
mod cheatcodes;
mod expectations;
mod harness;
mod inputs;
mod keys;
mod residents;
mod table;

use std::rc::Rc;

use guard_core::Reason;
use guard_smt::{Effort, Sort, Term, Terms};

pub(crate) use self::harness::{Fault, Harness, Leftovers};
pub(super) use self::residents::Cheats;
pub(crate) use self::residents::{CHEATS, CONSOLE, FACTORY};
use super::Explorer;
use super::calls::{Call, Outcome};
use crate::fork::Fork;
use crate::memory::{Slice, Source};
use crate::opcode as op;
use crate::precompile::Precompile;
use crate::project::Contract;
use crate::run::Breach;
use crate::state::State;
use crate::words::Words;

/// How a test is run.
#[derive(Clone, Copy)]
pub(crate) struct Runner<'a> {
    pub project: &'a [Contract],
    /// Whether only a prover runs it, as forge does not. A [`Fault`] then fails it at once. Otherwise that reverts the
    /// call, and the test may catch it.
    pub is_symbolic: bool,
    /// Whether halmos may be what runs it.
    pub may_be_halmos: bool,
    pub fork: Fork,
}

impl Explorer<'_, '_> {
    /// Runs a call or a creation, with the pranks, mocks and expectations that wait for it.
    pub(super) fn call_in_test(
        &mut self,
        mut state: State,
        call: &mut Call,
        salt: Option<Term>,
        runner: Runner<'_>,
    ) -> Vec<Outcome> {
        if !call.is_creation() {
            call.target = self.run.pinned(&mut state, call.target);
            if let Some(cheats) = self.cheats_at(call.target) {
                return self.answer(state, call, cheats, runner);
            }
            if self.run.terms.known_account(call.target) == Some(CONSOLE) {
                return vec![self.call_console(state, call)];
            }
            if self.is_under_forge() && self.run.terms.value(call.target).is_none() {
                return self.call_open_address(state, call, runner);
            }
        }
        self.call_account(state, call, salt)
    }

    /// Forge answers at two addresses before it looks at any prank or expectation.
    fn call_open_address(&mut self, mut rest: State, call: &mut Call, runner: Runner<'_>) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        for resident in [CHEATS, CONSOLE] {
            let target = self.run.terms.account(resident);
            let is_there = self.run.terms.eq(call.target, target);
            let [there, other] = self.split(rest, is_there);
            let there = there.and_then(|mut state| self.run.is_reachable(&mut state, Effort::Quick).then_some(state));
            if let Some(state) = there {
                outcomes.extend(self.call_in_test(state, &mut Call { target, ..call.clone() }, None, runner));
            }
            let Some(other) = other else { return outcomes };
            rest = other;
        }
        outcomes.extend(self.call_account(rest, call, None));
        outcomes
    }

    fn call_account(&mut self, mut state: State, call: &mut Call, salt: Option<Term>) -> Vec<Outcome> {
        let depth = self.frame.depth;
        let origin = self.run.block(&state.world, op::ORIGIN);
        let expected = state.harness.revert.clone().filter(|expected| expected.depth == depth);
        let is_discarding = state.harness.no_revert == Some(depth);
        if let Err(reason) = self.apply_prank(&mut state, call).and_then(|()| self.count_call(&mut state, call)) {
            self.cut(&state, reason);
            return Vec::new();
        }
        let outcomes = if call.is_creation() { self.create(state, call, salt) } else { self.mock_or_send(state, call) };
        let mut finished = Vec::new();
        for mut outcome in outcomes {
            let state = &mut outcome.state;
            origin.into_iter().for_each(|origin| self.run.set_block(&mut state.world, op::ORIGIN, origin));
            if state.harness.pranks.get(&depth).is_some_and(|prank| prank.is_single) {
                Rc::make_mut(&mut state.harness).pranks.remove(&depth);
            }
            if state.harness.revert.as_ref().is_some_and(|left| left.depth > depth) {
                self.cut(state, Reason::unsupported("a callee ends with an `expectRevert` that no call has met"));
                continue;
            }
            if is_discarding {
                Rc::make_mut(&mut state.harness).no_revert = None;
                self.run.has_discarded = true;
                self.run.assume(state, outcome.success);
                if outcome.success == Terms::FALSE {
                    continue;
                }
            }
            finished.extend(match &expected {
                Some(expected) => self.meet_revert(outcome, call, expected),
                None => self.meet_logs(outcome, call),
            });
        }
        if expected.is_some() && call.is_creation() {
            call.target = self.run.terms.word(1u8);
        }
        finished
    }

    fn apply_prank(&mut self, state: &mut State, call: &mut Call) -> Result<(), Reason> {
        let Some(&prank) = state.harness.pranks.get(&self.frame.depth) else { return self.apply_leftover(state, call) };
        // Foundry looks at who the callee would see as its caller.
        let is_delegate = call.opcode == op::DELEGATECALL;
        let caller = if is_delegate { self.frame.message.caller } else { self.sender(state, call) };
        let is_meant = self.run.terms.eq(caller, prank.prankster);
        if self.run.rules_out(state.path, is_meant) {
            return Ok(());
        }
        if call.is_delegate() || is_meant != Terms::TRUE {
            return Err(Reason::unsupported("a prank may apply to a DELEGATECALL, or to another contract's call"));
        }
        call.prank = Some(prank.sender);
        prank.origin.into_iter().for_each(|origin| self.run.set_block(&mut state.world, op::ORIGIN, origin));
        if !prank.is_used {
            Rc::make_mut(&mut state.harness).pranks.insert(self.frame.depth, harness::Prank { is_used: true, ..prank });
        }
        Ok(())
    }

    /// A prank that an earlier transaction may have left in force can make `call` come from anyone.
    fn apply_leftover(&mut self, state: &mut State, call: &mut Call) -> Result<(), Reason> {
        let Leftovers { pranksters, has_origin } = state.harness.leftovers.clone();
        if self.frame.depth > 0 || pranksters.is_empty() {
            return Ok(());
        }
        if call.is_delegate() {
            return Err(Reason::unsupported("a prank that an earlier call has left may apply to a DELEGATECALL"));
        }
        let sender = self.sender(state, call);
        let is_meant = self.run.terms.is_among(sender, pranksters);
        if is_meant != Terms::FALSE {
            call.prank = Some(self.run.any("the sender of an earlier prank", 160));
            if has_origin {
                let origin = self.run.any("the origin of an earlier prank", 160);
                self.run.set_block(&mut state.world, op::ORIGIN, origin);
            }
        }
        Ok(())
    }

    fn mock_or_send(&mut self, mut rest: State, call: &Call) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        for mock in &Rc::clone(&rest.harness).mocks {
            let Some(is_mocked) = self.matches(&rest, call, &mock.pattern) else { return outcomes };
            let [mocked, other] = self.split(rest, is_mocked);
            if let Some(mut state) = mocked {
                let carries_value = self.run.terms.is_set(call.value);
                let reason = Reason::unsupported("whether a mocked call moves its ether depends on Foundry's release");
                self.run.give_up_if(&mut state, carries_value, reason);
                outcomes.push(Outcome {
                    state,
                    success: self.run.terms.bool(mock.succeeds),
                    returned: mock.returned.clone(),
                });
            }
            let Some(other) = other else { return outcomes };
            rest = other;
        }
        outcomes.extend(self.send_in_test(rest, call));
        outcomes
    }

    fn send_in_test(&mut self, mut state: State, call: &Call) -> Vec<Outcome> {
        let is_there = |precompile: &Precompile| self.plan.runner.is_none_or(|runner| runner.fork.has(*precompile));
        if let Some(precompile) = self.run.terms.known(call.target).and_then(Precompile::at) {
            if !is_there(&precompile) {
                let success = self.is_funded(&state, call);
                self.pay_for(&mut state, call, success);
                return vec![self.bare(state, success)];
            }
            state.spent = u64::MAX;
            let is_capped = call.gas.map(|_| self.run.terms.var("a limit on gas is too low", Sort::Bool));
            let [starved, fed] = self.split(state, is_capped.unwrap_or(Terms::FALSE));
            let mut outcomes = fed.map(|state| self.precompile(state, call, precompile)).unwrap_or_default();
            outcomes.extend(starved.map(|state| self.bare(state, Terms::FALSE)));
            return outcomes;
        }
        let accounts = self.accounts(&state, call.target);
        let (known, rest) = self.split_among(state, call.target, accounts);
        let mut outcomes = Vec::new();
        for (state, account) in known {
            let target = self.address_of(&state, account);
            match self.run.terms.known_account(target) {
                Some(CHEATS) => self.cut(&state, Reason::unsupported("a call may go to Foundry's cheatcodes")),
                Some(FACTORY) if self.is_factory(&state, account) => outcomes.extend(self.call_factory(state, call)),
                Some(_) | None => outcomes.extend(self.call_known(state, &Call { target, ..call.clone() }, account)),
            }
        }
        let Some(rest) = rest else { return outcomes };
        let is_precompile = self.is_precompile(call.target);
        let [precompile, plain] = self.split(rest, is_precompile);
        for (mut state, is_plain) in
            [(plain, true), (precompile, false)].into_iter().filter_map(|one| Some((one.0?, one.1)))
        {
            let mut success = self.is_funded(&state, call);
            let mut returned = self.run.empty();
            if !is_plain {
                if !self.run.is_reachable(&mut state, Effort::Quick) {
                    continue;
                }
                // This covers every precompile. A replay knows which it is, and can compute SHA-256 of anything.
                let sha256 = self.run.terms.word(2u8);
                let is_computed = self.run.terms.eq(call.target, sha256);
                self.run.ledger.prefer(self.run.terms.implies(is_precompile, is_computed));
                let accepts = self.run.terms.var("a precompile succeeds", Sort::Bool);
                success = self.run.terms.and(success, accepts);
                let (data, _) = self.run.any_data(None);
                let size = self.run.terms.ite(success, data.size, returned.size);
                returned = Slice { size, ..data };
                state.spent = u64::MAX;
            }
            self.pay_for(&mut state, call, success);
            outcomes.push(Outcome { state, success, returned });
        }
        outcomes
    }

    /// The runner finds `fault`. Unless that ends the test, the present call reverts with a message.
    pub(super) fn fault(&mut self, mut state: State, fault: Fault) -> Option<Outcome> {
        match self.plan.runner {
            Some(runner) if runner.is_symbolic => {
                self.run.breach_if(state.path, state.pc, Terms::TRUE, Breach::Test(fault));
                return None;
            }
            Some(_) => Rc::make_mut(&mut state.harness).fault = Some(fault),
            None => {}
        }
        Some(self.runner_error(state))
    }

    /// A revert with one of the runner's messages, which are not modelled.
    fn runner_error(&mut self, state: State) -> Outcome {
        let (message, _) = self.run.any_data(None);
        let returned = Slice { source: Source::Reply(message.source.clone().into()), ..message };
        Outcome { state, success: Terms::FALSE, returned }
    }

    /// Whether the frame runs the deployed code of the test contract, to which the source map belongs.
    pub(super) fn is_in_test_contract(&self) -> bool {
        let [ours, theirs] = [&self.frame.code, self.run.code].map(|code| code.bytes.len());
        self.plan.runner.is_some() && self.frame.account == crate::scenario::TEST_CONTRACT && ours == theirs
    }
}
