//! Any number of transactions, by induction from the deployment.
//!
//! One state stands for all that can be reached: whatever a move may write holds anything there, and the rest is as the
//! deployment left it. What is assumed of that state is shown of the deployment and after each move. Unknown code can
//! only make more moves, so what holds when it gets control holds when it returns, by induction on the depth of calls.

use guard_core::Reason;
use guard_smt::induction::implied_subset;
use guard_smt::{Effort, Goal, Path, Sort, Term, Terms};

use super::facts::{self, Fact};
use super::script::Handover;
use super::{Claim, Scene, merged};
use crate::assumption::Surroundings;
use crate::explore::{Harness, Plan};
use crate::hashes::Root;
use crate::lengths::{self, Lengths};
use crate::run::Run;
use crate::state::{State, World};
use crate::store::{Change, Origin};

/// For each store of a world, the roots that some move writes.
type Written = Vec<Vec<Root>>;

/// Files that the scene's claim holds after any number of moves. If it `infers`, facts are looked for that help.
pub(super) fn file(scene: &dyn Scene, run: &mut Run<'_>, plan: Plan<'_>, infers: bool) {
    run.script.is_general = true;
    run.is_rough = true;
    run.stores = Some(Vec::new());
    let deployed = scene.deploy(run, plan);
    for base in merged(run, deployed) {
        run.script.handovers.clear();
        file_from(scene, run, plan, &base, infers);
    }
    run.ledger.over_approximate();
    run.ledger.must_be_possible(Terms::TRUE, Reason::vacuous("no deployment succeeds"));
    let stores = run.stores.take().unwrap_or_default();
    if run.reliance.on_short_arrays {
        run.grant(Surroundings::ArrayLengths);
        let lengths = lengths::examine_stores(run, &stores);
        let may_be_long = run.terms.bool(lengths != Lengths::StayShort);
        let reason =
            Reason::opaque("this holds if a stored array is short, and not every call was shown to keep it so");
        run.cut_if(Path::default(), 0, may_be_long, reason);
    }
    for unsat in std::mem::take(&mut run.reentry_evidence) {
        run.ledger.relied_on(&run.terms, unsat, "no call that re-enters takes a case that was dropped");
    }
}

fn generalise(run: &mut Run<'_>, base: &State, written: &Written) -> State {
    let mut state = base.clone();
    let count = state.world.children.len();
    for (at, (store, roots)) in state.world.stores().zip(written).enumerate().filter(|one| !one.1.1.is_empty()) {
        let table =
            if World::is_storage(at, count) { run.storage_table(Origin::Unknown) } else { run.table(Origin::Unknown) };
        store.changes.push((Terms::TRUE, Change::Forget { table, roots: roots[..].into(), kept: [].into() }));
    }
    state
}

/// Adds what was written between `before` and `after`, and says whether any of it is new.
fn widen(run: &mut Run<'_>, written: &mut Written, before: &World, after: &World) -> bool {
    let (mut before, mut after) = (before.clone(), after.clone());
    after.children.truncate(before.children.len());
    let mut is_wider = false;
    for ((roots, before), after) in written.iter_mut().zip(before.stores()).zip(after.stores()) {
        let shared = before.changes.iter().zip(&after.changes).take_while(|(old, new)| old == new).count();
        let mut found = if shared < before.changes.len() { vec![Root::Any] } else { Vec::new() };
        for (_, change) in &after.changes[shared..] {
            match change {
                Change::Set { key, value: _ } => found.push(run.root(*key)),
                Change::Forget { roots, table: _, kept: _ } => found.extend(roots.iter()),
            }
        }
        for root in found {
            if !roots.contains(&root) && !roots.contains(&Root::Any) {
                roots.push(root);
                is_wider = true;
            }
        }
    }
    is_wider
}

/// The state that stands for all, whose path holds only where it `is_reached`, and the states one step on.
fn close(scene: &dyn Scene, run: &mut Run<'_>, plan: Plan<'_>, base: &State, is_reached: Term) -> (State, Vec<State>) {
    let mut written: Written = vec![Vec::new(); base.world.clone().stores().count()];
    let drifted = scene.drift(run, base);
    widen(run, &mut written, &base.world, &drifted.world);
    let mut harness = Harness::clone(&base.harness);
    loop {
        let checkpoint = run.ledger.checkpoint();
        let (script, stores) = (run.script.extent(), run.stores.clone());
        let mut head = State { harness: harness.clone().into(), ..generalise(run, base, &written) };
        run.assume(&mut head, is_reached);
        run.script.written = written.first().map(|roots| roots[..].into());
        let mut next = scene.moves(run, plan, &head);
        next.push(scene.drift(run, &head));
        let handed: Vec<World> = run.script.handovers.iter().map(|one| one.before.world.clone()).collect();
        next.iter().for_each(|state| harness.widen(&state.harness));
        let mut is_wider = harness != *head.harness;
        for world in next.iter().map(|state| &state.world).chain(&handed) {
            is_wider |= widen(run, &mut written, &head.world, world);
        }
        if !is_wider || run.cx.budget.check().is_err() {
            return (head, next);
        }
        run.ledger.roll_back(checkpoint);
        run.script.truncate(script);
        run.stores = stores;
    }
}

/// When the scene's invariant surely holds in `state`, and when it may. Nothing is filed.
fn bounds(scene: &dyn Scene, run: &mut Run<'_>, plan: Plan<'_>, state: &State) -> [Term; 2] {
    if scene.claim() != Claim::Invariant {
        return [Terms::TRUE; 2];
    }
    let checkpoint = run.ledger.checkpoint();
    scene.check(run, plan, state);
    let entries = run.ledger.entries_since(&checkpoint);
    let breaches = entries.iter().filter(|entry| matches!(entry.goal, Goal::Breach(_)));
    let may_fail = run.terms.any(entries.iter().map(|entry| entry.condition));
    let fails = run.terms.any(breaches.map(|entry| entry.condition));
    run.ledger.roll_back(checkpoint);
    [may_fail, fails].map(|term| run.terms.not(term))
}

/// The candidates and the invariant in one state.
struct Point {
    path: Term,
    facts: Vec<Term>,
    invariant: Term,
}

impl Point {
    fn new(run: &mut Run<'_>, candidates: &[Fact], state: &State, invariant: Term) -> Self {
        Self { path: run.paths.condition(state.path), facts: facts::evaluate(run, candidates, &state.world), invariant }
    }

    fn holds(&self, terms: &mut Terms, kept: &[usize]) -> Term {
        terms.all(kept.iter().map(|&at| self.facts[at]).chain([self.invariant]))
    }

    /// Keeps the candidates that hold here if `known` does. One that is the same term as at the `head` does.
    fn prune(&self, run: &mut Run<'_>, kept: &mut Vec<usize>, known: &[Term], head: Option<&Self>) {
        let open: Vec<usize> =
            kept.iter().copied().filter(|&at| head.is_none_or(|head| head.facts[at] != self.facts[at])).collect();
        if open.is_empty() {
            return;
        }
        let goals: Vec<Term> = open.iter().map(|&at| self.facts[at]).collect();
        let (implied, _) =
            implied_subset(&mut run.terms, &[known, &[self.path]].concat(), &goals, Effort::Quick, run.cx);
        kept.retain(|at| open.binary_search(at).map_or(true, |place| implied.contains(&place)));
    }

    fn file(&self, run: &mut Run<'_>, kept: &[usize], head: Option<&Self>, statement: &'static str) {
        for &at in kept.iter().filter(|&&at| head.is_none_or(|head| head.facts[at] != self.facts[at])) {
            let fails = run.terms.and_not(self.path, self.facts[at]);
            run.ledger.lemma(fails, statement, Vec::new());
        }
    }
}

fn file_from(scene: &dyn Scene, run: &mut Run<'_>, plan: Plan<'_>, base: &State, infers: bool) {
    let is_reached = run.terms.var("some calls have led to this state", Sort::Bool);
    // What a constructor learns of its strings would slow every question about a move, so it serves only where facts are inferred.
    let path = if run.script.has_dynamic { Path::default() } else { base.path };
    let is_deployed = if infers { run.terms.all(run.paths.since(base.path, path)) } else { Terms::TRUE };
    let (head, next) = close(scene, run, plan, &State { path, ..base.clone() }, is_reached);
    let moving = run.script.handovers.len();
    // Code that is not known covers any contract that a move creates, but a test has no such code.
    for state in next.iter().filter(|_| plan.runner.is_some()) {
        if !state.world.has_shape_of(&head.world) || !head.harness.covers(&state.harness) {
            let reason = Reason::bound(
                "a call creates a contract, or leaves a cheatcode in force, which no invariant describes",
            );
            run.cut_if(state.path, state.pc, Terms::TRUE, reason);
        }
    }
    match scene.claim() {
        Claim::Invariant => [base].into_iter().chain(&next).for_each(|state| scene.check(run, plan, state)),
        Claim::Anywhere | Claim::AtOnce => scene.check(run, plan, &head),
    }

    let handovers = run.script.handovers.clone();
    let handed = handovers[..moving].iter().map(|one| &one.before);
    let later: Vec<&State> = next.iter().chain(handed).collect();
    let candidates = if infers { facts::candidates(run, base, &head, &later, is_reached) } else { Vec::new() };
    let first = Point::new(run, &candidates, base, Terms::TRUE);
    let invariant = bounds(scene, run, plan, &head)[1];
    let assumed = Point::new(run, &candidates, &head, invariant);
    let shown: Vec<Point> = later.iter().map(|state| Point::new(run, &candidates, state, Terms::TRUE)).collect();
    let mut returns = Vec::new();
    for Handover { before, after, is_foreign } in handovers.into_iter().filter(|one| one.before.world != one.after) {
        let after = State { world: after, ..before.clone() };
        let [surely, maybe] = [bounds(scene, run, plan, &before)[0], bounds(scene, run, plan, &after)[1]];
        let surely = run.terms.and(surely, is_foreign);
        returns.push([Point::new(run, &candidates, &before, surely), Point::new(run, &candidates, &after, maybe)]);
    }
    let hypotheses = |terms: &mut Terms, kept: &[usize]| {
        let mut all = vec![is_deployed, assumed.holds(terms, kept)];
        for [before, after] in &returns {
            let [held, holds] = [before, after].map(|point| point.holds(terms, kept));
            let held = terms.and(before.path, held);
            all.push(terms.implies(held, holds));
        }
        terms.all(all)
    };

    let mut laws = run.sum_laws();
    laws.extend(run.ledger.premises());
    let mut kept: Vec<usize> = (0..candidates.len()).collect();
    first.prune(run, &mut kept, &laws, None);
    let mut count = usize::MAX;
    while std::mem::replace(&mut count, kept.len()) != kept.len() {
        for point in &shown {
            let known = [&laws[..], &[hypotheses(&mut run.terms, &kept)]].concat();
            point.prune(run, &mut kept, &known, Some(&assumed));
        }
    }
    first.file(run, &kept, None, "an inferred fact holds on deployment");
    shown.iter().for_each(|point| point.file(run, &kept, Some(&assumed), "a call keeps an inferred fact"));
    let hypotheses = hypotheses(&mut run.terms, &kept);
    let premise = run.terms.implies(is_reached, hypotheses);
    run.ledger.assume(premise);
}
