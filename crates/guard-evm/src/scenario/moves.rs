//! The calls that an invariant test makes to its targets, and what each leaves for the next.

use alloy_json_abi::StateMutability;
use guard_core::Reason;
use guard_smt::Terms;

use super::script::Drawn;
use super::tests::fails_assert;
use super::{FoundryTest, Input, settle, transact};
use crate::explore::{Fault, Harness, Plan};
use crate::opcode as op;
use crate::run::{Breach, Run};
use crate::state::{Account, Frame, Message, State};
use crate::words::Words;

/// Each state to which one call leads from `state`.
pub(super) fn all(test: &FoundryTest<'_>, run: &mut Run<'_>, plan: Plan<'_>, state: &State) -> Vec<State> {
    let before = state;
    let Some(targets) = run.script.targets.clone() else { return Vec::new() };
    let mut state = state.clone();
    let zero = run.terms.word(0u8);
    let delay = if plan.is_search { run.draw_delay(&mut state) } else { [zero; 2] };
    let caller = targets.draw_sender(run, &mut state);
    let given = run.given_transaction(&state);
    let calls = targets.calls(given.map(|given| given.to));
    let inputs: Vec<Input<'_>> = calls.iter().map(|call| call.1).collect();
    let plan = Plan { sees_reverts: test.fail_on_revert, ..plan };
    let mut next = Vec::new();
    for Drawn { mut state, calldata, which, call } in
        run.draw_inputs(&state, &inputs, given.map(|given| &given.calldata[..]))
    {
        let (at, input) = calls[which];
        let to = state.world.children[at].address;
        let is_payable =
            !matches!(input, Input::Call(function) if function.state_mutability != StateMutability::Payable);
        let value = if is_payable { run.draw_value(&mut state, to) } else { zero };
        let message = Message { calldata, caller, value };
        run.send(&mut state, to, &message, delay, call);
        let frame = Frame { account: Account::Child(at), ..Frame::outermost(&state.world.children[at].code, message) };
        for end in transact(run, plan, &state, &frame) {
            if end.is_reverted {
                let is_fault = end.state.harness.fault == Some(Fault::Assertion);
                let asserts = if is_fault { Terms::TRUE } else { fails_assert(run, &end, test.panic_codes) };
                run.breach_if(end.state.path, end.state.pc, asserts, Breach::Test(Fault::Assertion));
                // Foundry itself calls only the functions of the ABI.
                let fails = run.terms.bool(test.fail_on_revert && matches!(input, Input::Call(_)));
                run.breach_if(end.state.path, end.state.pc, fails, Breach::Test(Fault::Revert));
                if run.script.is_general && fails == Terms::FALSE {
                    next.extend(after_revert(run, plan, before, end.state));
                }
            } else {
                next.extend(after_return(run, plan, before, end.state));
            }
        }
    }
    next
}

/// What a call from `before` leaves that has returned in `end`. Forge looks at its expectations then.
fn after_return(run: &mut Run<'_>, plan: Plan<'_>, before: &State, mut end: State) -> Option<State> {
    let unmet = FoundryTest::unmet_expectations(run, plan, &mut end)?;
    let is_unmet = run.terms.any(unmet.into_iter().map(|fault| fault.0));
    run.give_up_if(
        &mut end,
        is_unmet,
        Reason::unsupported("a call to a target ends with an expectation that is not met"),
    );
    Some(settle(run, plan, end, before.world.children.len()))
}

/// What a call from `before` leaves that has reverted in `end`, if anything. A revert undoes no prank, mock or change
/// of the block.
fn after_revert(run: &mut Run<'_>, plan: Plan<'_>, before: &State, end: State) -> Option<State> {
    let (ours, theirs) = (before.world.chain.as_ref()?, end.world.chain.as_ref()?);
    let reason = Reason::unsupported("a call to a target reverts after it has set a nonce or code");
    let is_edited = !end.world.has_shape_of(&before.world) || ours.nonces != theirs.nonces;
    run.cut_if(end.path, end.pc, run.terms.bool(is_edited), reason);
    let harness = Harness { fault: None, ..Harness::clone(&end.harness) };
    let origin = run.terms.word(op::ORIGIN);
    let sets_block = theirs.block.keys().skip(ours.block.keys().count()).any(|key| key != origin);
    let mut wider = Harness::clone(&before.harness);
    wider.widen(&harness);
    if wider == *before.harness && wider.covers(&harness) && !sets_block {
        return None;
    }
    let mut world = before.world.clone();
    world.chain.as_mut()?.block.clone_from(&theirs.block);
    let state = State { step: end.step, harness: harness.into(), ..State::start(run, world, end.path) };
    Some(settle(run, plan, state, before.world.children.len()))
}
