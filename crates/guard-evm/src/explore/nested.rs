//! What a call must answer for among the calls that re-enter it.
//!
//! A call that re-enters is a call like any other, which the spec covers or leaves out. There are two exceptions. The
//! contract may give up control in a state that the spec's premises exclude, and it may call itself through an address
//! that only may be its own. Both are run here. No counterexample re-enters, so whatever they can do is `unknown`.

use guard_core::Exhausted;
use guard_smt::{Effort, Path, Term, Terms};

use super::{End, Explorer, Loops, Plan, Role};
use crate::assumption::Surroundings;
use crate::forbidden;
use crate::memory::Slice;
use crate::run::Run;
use crate::state::{Access, Frame, Message, State, World};
use crate::words::Words;

/// A place at which unknown code gets control.
#[derive(Clone, Debug)]
pub(crate) struct Callout {
    /// It covers each state that a call which re-enters could start from.
    pub state: State,
    pub access: Access,
    /// When the contract has just left the states that the spec's premises admit.
    pub is_exposed: Term,
    /// When the callee is the contract itself.
    pub is_self: Term,
    pub input: Slice,
}

/// What is known of the calldata with which the contract may call itself.
#[derive(Clone, Copy, PartialEq)]
enum Selector {
    Empty,
    Known(Term),
    Any,
}

/// Files what the calls within the one that led to `ends` could do that `plan` forbids.
///
/// If the spec `covers_every_function`, an admitted call that re-enters is covered by induction, as long as no call
/// leaves the admitted states at any point at which another could start.
pub(crate) fn check_nested(
    run: &mut Run<'_>,
    plan: Plan<'_>,
    ends: &[End],
    covers_every_function: bool,
) -> Result<(), Exhausted> {
    let mut callouts = std::mem::take(&mut run.callouts);
    if plan.admits.is_some() || !covers_every_function {
        run.grant(Surroundings::ExcludedCalls);
    }
    // With no premises, and every function covered, a call to itself is one of the calls that are checked.
    let Some(admits) = plan.admits else {
        return if covers_every_function {
            Ok(())
        } else {
            check_self_calls(run, plan, callouts, &mut Vec::new()).map(drop)
        };
    };
    let mut seen = Vec::new();
    let may_write_itself = check_self_calls(run, plan, callouts.clone(), &mut seen)?;
    let is_exposed = |run: &mut Run<'_>, one: &Callout| !run.refutes(one.state.path, one.is_exposed, Effort::Quick);
    if covers_every_function {
        let escapes = |run: &mut Run<'_>, state: &State| {
            let is_admitting = admits(run, state)[0];
            let escapes = run.terms.and_not(state.marks.was_admitting, is_admitting);
            !run.refutes(state.path, escapes, Effort::Quick)
        };
        let is_open = may_write_itself
            || callouts.iter().any(|callout| is_exposed(run, callout))
            || ends.iter().any(|end| !end.is_reverted && escapes(run, &end.state));
        if !is_open {
            return Ok(());
        }
        callouts.iter_mut().for_each(|callout| callout.is_exposed = Terms::TRUE);
    }
    for callout in callouts {
        if is_exposed(run, &callout) {
            let path = run.paths.extend(&mut run.terms, callout.state.path, callout.is_exposed);
            let calldata = any_calldata(run, Selector::Any);
            run_nested(run, plan, callout.state.world, path, calldata, callout.access)?;
        }
    }
    let callouts = std::mem::take(&mut run.callouts);
    check_self_calls(run, plan, callouts, &mut seen).map(drop)
}

/// Runs each function that may be called through `pending`, in any state. It says whether one may write storage.
fn check_self_calls(
    run: &mut Run<'_>,
    plan: Plan<'_>,
    mut pending: Vec<Callout>,
    seen: &mut Vec<(Selector, Access)>,
) -> Result<bool, Exhausted> {
    let mut may_write = false;
    while let Some(Callout { state, access, is_exposed: _, is_self, input }) = pending.pop() {
        let selector = run.selector(state.path, &input);
        let least = run.terms.word(4u8);
        let is_short = run.terms.bv_ult(input.size, least);
        let selector = match (run.terms.as_u64(input.size), run.terms.value(selector).is_some()) {
            (Some(0), _) => Selector::Empty,
            (_, true) if run.rules_out(state.path, is_short) => Selector::Known(selector),
            _ => Selector::Any,
        };
        if seen.contains(&(selector, access)) || run.refutes(state.path, is_self, Effort::Quick) {
            continue;
        }
        seen.push((selector, access));
        let world = World::unknown(run);
        let calldata = any_calldata(run, selector);
        let ends = run_nested(run, plan, world, Path::default(), calldata, access)?;
        let writes = |world: &World| !world.storage.changes.is_empty() || !world.transient.changes.is_empty();
        may_write |= ends.iter().any(|end| !end.is_reverted && writes(&end.state.world));
        pending.append(&mut run.callouts);
    }
    Ok(may_write)
}

fn any_calldata(run: &mut Run<'_>, selector: Selector) -> Slice {
    let prefix = match selector {
        Selector::Empty => return run.empty(),
        Selector::Known(prefix) => prefix,
        Selector::Any => run.terms.var("a selector", guard_smt::Sort::Bits(32)),
    };
    run.any_data(Some(prefix)).0
}

fn run_nested(
    run: &mut Run<'_>,
    outer: Plan<'_>,
    world: World,
    path: Path,
    calldata: Slice,
    access: Access,
) -> Result<Vec<End>, Exhausted> {
    let loops = if outer.loops == Loops::Inferred { Loops::Inferred } else { Loops::Forgotten };
    let plan =
        Plan { forbidden: outer.forbidden, follows_reentry: outer.follows_reentry, ..Plan::new(Role::Nested, loops) };
    let mut message = Message::from_anyone(run, calldata);
    if access < Access::Full {
        message.value = run.terms.word(0u8);
    }
    let frame = Frame { access, ..Frame::outermost(run.code, message) };
    let mut start = State::start(run, world, path);
    // The value of this call, and of those around it, has been credited.
    start.world.balances = World::unknown(run).balances;
    let mut explorer = Explorer::new(run, plan, &frame);
    explorer.explore(start)?;
    let ends = explorer.ends;
    ends.iter().for_each(|end| forbidden::check_end(run, plan, end));
    Ok(ends)
}
