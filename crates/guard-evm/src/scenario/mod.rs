//! Runs of several transactions from a deployment: a Foundry test, or a contract with its creation code.
//!
//! A [`Scene`] says how its world begins, what anyone can do there, and what must hold. A search runs a few
//! transactions and can only refute. An induction covers any number of them and can only prove.

mod attempts;
mod deployed;
mod facts;
mod induction;
mod moves;
mod script;
mod targets;
mod tests;
mod witness;

use alloy_json_abi::{Function, StateMutability};
use guard_core::Reason;
use guard_smt::Terms;

pub(crate) use self::attempts::decide;
pub(crate) use self::deployed::{Demand, Deployed};
pub(crate) use self::script::{Handover, Input, Script};
pub(crate) use self::tests::{Convention, FoundryTest, TEST_ADDRESS, TEST_CONTRACT, TEST_SENDER};
pub(crate) use self::witness::replay;
use crate::code::Code;
use crate::explore::{End, Explorer, Loops, Plan};
use crate::run::{Breach, Run};
use crate::state::{Frame, State};
use crate::store::Store;
use crate::{Bytecode, Transaction};

/// What a scene asks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Claim {
    /// Its check passes right after the deployment.
    AtOnce,
    /// It passes after any number of moves, and having passed before a move helps to show that.
    Invariant,
    /// It passes after any number of moves, and in the middle of one.
    Anywhere,
}

pub(crate) trait Scene {
    fn artifact(&self) -> &Bytecode;

    /// The artifact's code.
    fn code(&self) -> &std::rc::Rc<Code>;

    fn claim(&self) -> Claim;

    fn plan(&self, loops: Loops) -> Plan<'_>;

    /// Each state in which the world can begin.
    fn deploy(&self, run: &mut Run<'_>, plan: Plan<'_>) -> Vec<State>;

    /// Each state to which one successful transaction leads from `state`.
    fn moves(&self, run: &mut Run<'_>, plan: Plan<'_>, state: &State) -> Vec<State>;

    /// `state`, after anything that can happen with no transaction to it.
    fn drift(&self, run: &mut Run<'_>, state: &State) -> State;

    /// Files each way in which `state` breaks the claim.
    fn check(&self, run: &mut Run<'_>, plan: Plan<'_>, state: &State);

    /// Whether `last`, which ends a counterexample, is sent by the check and is not a move.
    fn is_check(&self, last: &Transaction) -> bool;

    /// Whether the check is known to call a function that has a dynamic argument.
    fn has_dynamic_argument(&self) -> bool {
        false
    }

    /// The rule that `breach` breaks, what holds if it cannot happen, and what is wrong if it does.
    fn describe(&self, breach: Breach) -> (&'static str, String, String);
}

pub(crate) fn changes_state(function: &Function) -> bool {
    matches!(function.state_mutability, StateMutability::NonPayable | StateMutability::Payable)
}

/// Every end of `frame`, as a transaction that follows `state`.
fn transact(run: &mut Run<'_>, plan: Plan<'_>, state: &State, frame: &Frame) -> Vec<End> {
    let start = State {
        step: state.step,
        harness: state.harness.clone(),
        example: state.example.clone(),
        ..State::start(run, state.world.clone(), state.path)
    };
    let mut explorer = Explorer::new(run, plan, frame);
    if let Err(exhausted) = explorer.explore(start) {
        explorer.cut(state, exhausted.into());
    }
    let (ends, was_bounded) = (explorer.ends, explorer.was_bounded);
    run.script.was_bounded |= was_bounded;
    ends
}

/// The state that a successful transaction leaves for the next. It began with so many `contracts`.
fn settle(run: &mut Run<'_>, plan: Plan<'_>, mut state: State, contracts: usize) -> State {
    if state.world.children.len() > contracts || state.step == 0 {
        let reason = Reason::unsupported("a contract may destroy itself in the transaction that creates it");
        let is_destroyed = state.marks.is_destroyed;
        run.give_up_if(&mut state, is_destroyed, reason);
    }
    run.refuse_stored_zeros(&mut state);
    // Otherwise the next call may be part of the same transaction.
    if plan.runner.is_some() || plan.is_search {
        state.world.transient = Store::default();
        state.world.children.iter_mut().for_each(|child| child.transient = Store::default());
    }
    let path = state.path;
    State {
        step: state.step + 1,
        harness: state.harness,
        example: state.example,
        ..State::start(run, state.world, path)
    }
}

/// As few states as cover `states`, which exclude each other and lie between transactions.
fn merged(run: &mut Run<'_>, states: Vec<State>) -> Vec<State> {
    let mut all: Vec<State> = Vec::new();
    for state in states {
        if run.paths.condition(state.path) == Terms::FALSE {
            continue;
        }
        match all.iter_mut().find(|other| other.world.has_shape_of(&state.world) && other.harness == state.harness) {
            Some(other) => run.merge(other, state),
            None => all.push(state),
        }
    }
    all
}
