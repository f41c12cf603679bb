//! What calls that re-enter the contract can change, and which slots are locks against them.

use std::rc::Rc;

use guard_smt::{Effort, Path, Term, Terms};

use super::{Explorer, Loops, Plan, Role};
use crate::Forbidden;
use crate::hashes::Root;
use crate::lengths::Stored;
use crate::memory::{Slice, Source};
use crate::reach::{Reach, Sought};
use crate::run::Run;
use crate::state::{Frame, Message, Opening, State, World};
use crate::store::Change;

/// Marks, among the kept slots, what a call forgets that is itself part of a re-entry. It is no slot.
pub(super) const NESTED: Term = Terms::TRUE;

/// Slots of storage and of transient storage, each with its value.
pub(super) type Locks = [Vec<(Term, Term)>; 2];

/// What re-entering the contract during one call could do.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Reentry {
    /// The roots of the storage that it may write.
    pub writes: Rc<[Root]>,
    /// The storage and the transient slots that it leaves alone, though it may write their neighbours.
    pub kept: [Rc<[Term]>; 2],
    /// The places from which it may make calls of its own, if they are all known.
    pub sites: Option<Rc<[u64]>>,
}

impl Reentry {
    pub fn anything() -> Self {
        Self { writes: [Root::Any].into(), ..Self::default() }
    }
}

impl Explorer<'_, '_> {
    /// A call is made that has the gas to re-enter where `is_open` holds. This gives what that can do.
    pub(super) fn open(&mut self, state: &mut State, is_open: Term) -> Reentry {
        // With no slot set before it, a call has no lock, whatever else the contract does.
        let has_lock = state.world.storage.keys().chain(state.world.transient.keys()).next().is_some();
        // No callee acts in a replay, so there only the lock matters.
        let is_needed = self.run.given.is_none() || (has_lock && self.plan.forbidden.contains(&Forbidden::Reentrancy));
        let reentry = if self.plan.role == Role::Reentry {
            self.calling.push(state.clone());
            self.reentries.first().map_or_else(Reentry::anything, |assumed| assumed.1.clone())
        } else if self.plan.follows_reentry && is_needed {
            self.reentry(state)
        } else {
            self.run.has_skipped_reentry = true;
            self.run
                .script
                .written
                .clone()
                .map_or_else(Reentry::anything, |writes| Reentry { writes, ..Reentry::default() })
        };
        let is_unlocked = !has_lock || reentry.sites.as_ref().is_some_and(|sites| sites.contains(&state.place()));
        state.openings.push(Opening { is_open, is_unlocked, writes: Rc::clone(&reentry.writes) });
        reentry
    }

    /// Records a write to the contract's storage that may come after a call.
    pub(super) fn note_write(&mut self, state: &mut State, key: Term) {
        for Opening { is_open, is_unlocked, writes } in &state.openings {
            let root = self.run.root(key);
            if *is_unlocked {
                state.marks.late_write = self.run.terms.or(state.marks.late_write, *is_open);
            } else if writes.iter().any(|written| written.may_overlap(root)) {
                state.marks.contested_write = self.run.terms.or(state.marks.contested_write, *is_open);
            }
        }
    }

    /// What any number of calls into the contract can do from `state`.
    fn reentry(&mut self, state: &State) -> Reentry {
        let locks = [&state.world.storage, &state.world.transient].map(|store| {
            let mut locks = Vec::new();
            for key in store.keys() {
                if self.run.terms.value(key).is_some()
                    && let Root::Variable { is_hashed: false, .. } = self.run.root(key)
                {
                    locks.push((key, self.run.load(store, key)));
                }
            }
            locks
        });
        // Fewer locks keep less, but a loop's trials would each run the whole contract for the slots that it sets.
        let serves = |known: &Locks| match self.is_in_loop() {
            true => known.iter().zip(&locks).all(|(known, locks)| known.iter().all(|lock| locks.contains(lock))),
            false => *known == locks,
        };
        if let Some(known) = self.reentries.iter().find(|known| serves(&known.0)) {
            return known.1.clone();
        }
        // Nothing of the outer call is assumed, and only evidence is kept of the inner ones.
        let given = self.run.given.take();
        let inputs = self.run.inputs.clone();
        let outer = std::mem::take(&mut self.run.ledger);
        self.run.is_analysing_reentry = true;
        let reentry = self.houdini(locks.clone()).unwrap_or_else(Reentry::anything);
        self.run.is_analysing_reentry = false;
        self.run.ledger = outer;
        if given.is_some() {
            self.run.given = given;
            self.run.inputs = inputs;
        }
        self.reentries.push((locks, reentry.clone()));
        reentry
    }

    /// Runs the contract from a world of which only `locks` are known, and drops any that it can change, until the
    /// rest are inductive.
    fn houdini(&mut self, mut locks: Locks) -> Option<Reentry> {
        loop {
            let evidence = self.run.reentry_evidence.len();
            let [ends, calling] = reenter(self.run, &locks)?;
            let count = locks.each_ref().map(Vec::len);
            // A lock that is open only while a call is made still lets that callee in.
            for state in ends.iter().chain(&calling) {
                for (locks, store) in locks.iter_mut().zip([&state.world.storage, &state.world.transient]) {
                    locks.retain(|&(key, value)| {
                        let now = self.run.load(store, key);
                        let is_changed = self.run.terms.ne(now, value);
                        self.run.refutes(state.path, is_changed, Effort::Quick)
                    });
                }
            }
            if locks.each_ref().map(Vec::len) != count {
                self.run.reentry_evidence.truncate(evidence);
                continue;
            }
            let mut writes = Vec::new();
            for (_, change) in ends.iter().chain(&calling).flat_map(|state| &state.world.storage.changes[count[0]..]) {
                match change {
                    Change::Set { key, .. } => writes.push(self.run.root(*key)),
                    // A call within the call does no more than is being worked out here. A loop or a delegate may.
                    Change::Forget { kept, .. } if kept.contains(&NESTED) => {}
                    Change::Forget { roots, .. } => writes.extend(roots.iter()),
                }
            }
            writes.dedup();
            let kept = locks.each_ref().map(|locks| locks.iter().map(|lock| lock.0).collect());
            return Some(Reentry {
                writes: writes.into(),
                kept,
                sites: Some(calling.iter().map(State::place).collect()),
            });
        }
    }
}

/// The successful ends of any call in a world of which only `locks` are known, and its states as it makes calls.
pub(super) fn reenter(run: &mut Run<'_>, locks: &Locks) -> Option<[Vec<State>; 2]> {
    let mut found = run_any_call(run, locks)?;
    found.iter_mut().for_each(|states| states.retain_mut(|state| run.is_reachable(state, Effort::Quick)));
    Some(found)
}

/// Every SSTORE that any call can make in any world, unless some path was not followed.
pub(crate) fn stores_of_any_call(run: &mut Run<'_>) -> Option<Vec<Stored>> {
    run.stores = Some(Vec::new());
    run.reach = Some(Reach::of(Sought::Store));
    run_any_call(run, &Locks::default())?;
    run.stores.take()
}

/// What [`reenter`] gives, with states that may not be reachable.
fn run_any_call(run: &mut Run<'_>, locks: &Locks) -> Option<[Vec<State>; 2]> {
    let mut world = World::unknown(run);
    for (locks, store) in locks.iter().zip([&mut world.storage, &mut world.transient]) {
        locks.iter().for_each(|&(key, value)| store.set(key, value));
    }
    // What is written where does not depend on two reads of the calldata agreeing.
    let calldata = Slice { source: Source::Unknown, ..run.any_data(None).0 };
    let frame = Frame::outermost(run.code, Message::from_anyone(run, calldata));
    let start = State::start(run, world, Path::default());
    let mut inner = Explorer::new(run, Plan::new(Role::Reentry, Loops::Forgotten), &frame);
    let kept = locks.each_ref().map(|locks| locks.iter().map(|lock| lock.0).chain([NESTED]).collect());
    inner.reentries.push((locks.clone(), Reentry { kept, ..Reentry::anything() }));
    inner.explore(start).ok()?;
    let ends = inner.ends.into_iter().filter(|end| !end.is_reverted).map(|end| end.state).collect();
    let found = [ends, inner.calling];
    let filed = std::mem::take(&mut run.ledger);
    filed.entries().iter().all(|entry| run.refutes(Path::default(), entry.condition, Effort::Quick)).then_some(found)
}
