//! Comparing two loops of any length, turn by turn.
//!
//! The second contract runs on a path of the first. Where that passes a summarised loop, a loop of the second may take
//! the same count of turns and the same variables. That is right, by induction, if the two start with equal values, and
//! if on each turn that the first comes round the second does too, with equal values again.

use std::rc::Rc;

use guard_core::{Exhausted, Reason};
use guard_smt::induction::{LoopRule, Turn};
use guard_smt::{Effort, Path, Term, Terms};

use super::Explorer;
use super::loops::{Changes, Head};
use crate::memory::{Slice, Source};
use crate::state::State;
use crate::words::Words;

/// A loop of the first contract.
#[derive(Clone, Debug)]
struct Summary {
    entry: State,
    changes: Changes,
    head: Head,
    /// The states in which a turn comes round.
    repeats: Vec<State>,
}

#[derive(Debug, Default)]
pub(crate) struct Lockstep {
    summaries: Vec<Rc<Summary>>,
    /// The path of the first contract on which the second is being run.
    followed: Option<Path>,
    /// So many of the summaries lie behind the second.
    passed: usize,
}

impl Lockstep {
    /// The second contract is about to run on `path`.
    pub fn follow(&mut self, path: Path) {
        self.followed = Some(path);
    }

    pub(super) fn close(&mut self, at: usize, repeats: &[State]) {
        let Summary { head, repeats: kept, .. } = Rc::make_mut(&mut self.summaries[at]);
        kept.extend(repeats.iter().filter(|back| back.has_place_of(&head.0)).cloned());
    }
}

/// A loop of the second contract, with what it shares with its partner.
struct Coupling {
    changes: Changes,
    head: State,
    /// Places on its stack, each with the partner's place that has the same word.
    places: Vec<(usize, usize)>,
    /// The parts of memory that both write, and in which they agree.
    memory: Vec<[Term; 2]>,
}

impl Explorer<'_, '_> {
    /// Notes a loop, if it is one of the first contract's. Its place among those is for [`Lockstep::close`].
    pub(super) fn lead(&mut self, entry: &State, changes: &Changes, head: &Head) -> Option<usize> {
        let Lockstep { summaries, followed, passed: _ } = &mut self.run.lockstep;
        (self.plan.compares && followed.is_none() && self.frame.depth == 0 && !changes.calls).then(|| {
            let summary =
                Summary { entry: entry.clone(), changes: changes.clone(), head: head.clone(), repeats: Vec::new() };
            summaries.push(Rc::new(summary));
            summaries.len() - 1
        })
    }

    /// Runs everything from the loop head that `entry` has reached, if the loop has a partner. It gives the states that
    /// repeat an outer loop. The loop changes these `slots` of the stack.
    pub(super) fn follow_partner(
        &mut self,
        entry: &State,
        slots: &[(usize, Option<Term>)],
    ) -> Result<Option<Vec<State>>, Exhausted> {
        let Lockstep { ref summaries, followed, passed } = self.run.lockstep;
        let Some(followed) = followed.filter(|_| self.plan.compares && self.frame.depth == 0) else { return Ok(None) };
        let is_on_path = |&at: &usize| self.run.paths.is_within(followed, summaries[at].head.0.path);
        let Some(at) = (passed..summaries.len()).find(is_on_path) else { return Ok(None) };
        let partner = Rc::clone(&summaries[at]);
        let Some(coupling) = self.couple(entry, slots, &partner) else { return Ok(None) };
        self.run.lockstep.passed = at + 1;
        // What led the second contract here depends on no variable of this loop, so it holds at every turn.
        let led_here = self.run.paths.since(entry.path, followed);
        let led_here = self.run.terms.all(led_here);
        for theirs in &partner.repeats {
            let mut head = State { path: theirs.path, ..coupling.head.clone() };
            self.run.assume(&mut head, led_here);
            self.run.lockstep.follow(theirs.path);
            self.file_turn(entry, &coupling, &head, &partner, theirs)?;
        }
        self.run.lockstep.follow(followed);
        let outer = self.explore(State { pc: coupling.head.pc + 1, ..coupling.head })?;
        self.run.lockstep.passed = passed;
        Ok(Some(outer))
    }

    fn memory_differs(&mut self, path: Path, states: [&State; 2], [start, end]: [Term; 2]) -> Term {
        let size = self.run.terms.bv_sub(end, start);
        let [ours, theirs] =
            states.map(|state| Slice { source: Source::Memory(Rc::clone(&state.memory)), start, size });
        self.run.differs(path, &ours, &theirs)
    }

    fn worlds_differ(&mut self, states: [&State; 2]) -> Term {
        let [mut ours, mut theirs] = states.map(|state| state.world.clone());
        if ours.children.len() != theirs.children.len() {
            return Terms::TRUE;
        }
        let differences: Vec<Term> =
            ours.stores().zip(theirs.stores()).map(|(a, b)| self.run.stores_differ(a, b)).collect();
        self.run.terms.any(differences)
    }

    /// The head of the loop at `entry`, with each word of its `partner` that it is shown to start with too.
    fn couple(&mut self, entry: &State, slots: &[(usize, Option<Term>)], partner: &Summary) -> Option<Coupling> {
        let (theirs, count, _) = &partner.head;
        let differs = self.worlds_differ([entry, &partner.entry]);
        self.run.refutes(entry.path, differs, Effort::Quick).then_some(())?;
        let mut changes = Changes { slots: slots.to_vec(), memory: partner.changes.memory, ..Changes::default() };
        let (mut head, _, _) = self.generalise(entry, &changes);
        let mut places = Vec::new();
        for &(at, step) in slots {
            let start = entry.stack[at].word;
            if let Some(step) = step {
                head.stack[at].word = self.closed_form(start, step, *count);
                continue;
            }
            let mut others = partner.changes.slots.iter().map(|slot| slot.0);
            let same = others.find(|&other| {
                let differs = self.run.terms.ne(start, partner.entry.stack[other].word);
                self.run.refutes(entry.path, differs, Effort::Quick)
            });
            if let Some(other) = same {
                head.stack[at].word = theirs.stack[other].word;
                places.push((at, other));
            }
        }
        let mut memory = Vec::new();
        let written = self.memory_parts(None).into_iter().zip(changes.memory).filter(|part| part.1);
        for (at, (part, _)) in written.enumerate() {
            let differs = self.memory_differs(entry.path, [entry, &partner.entry], part);
            if self.run.refutes(entry.path, differs, Effort::Quick) {
                let forgotten = &theirs.memory[partner.entry.memory.len() + at];
                Rc::make_mut(&mut head.memory)[entry.memory.len() + at].clone_from(forgotten);
                memory.push(part);
            }
        }
        changes.roots.clone_from(&partner.changes.roots);
        let (mut before, mut after) = (partner.entry.world.clone(), theirs.world.clone());
        for (store, (before, after)) in head.world.stores().zip(before.stores().zip(after.stores())) {
            store.changes.extend_from_slice(&after.changes[before.changes.len()..]);
        }
        Some(Coupling { changes, head, places, memory })
    }

    /// Files that a turn from `head` comes round with the values that `theirs`, a turn of the `partner`, has.
    fn file_turn(
        &mut self,
        entry: &State,
        coupling: &Coupling,
        head: &State,
        partner: &Summary,
        theirs: &State,
    ) -> Result<(), Exhausted> {
        let ends = self.ends.len();
        let (repeats, mut strays) = self.run_body(head)?;
        strays.extend(self.ends.drain(ends..).map(|end| end.state));
        for stray in &strays {
            self.cut(stray, Reason::bound("two loops are not shown to take the same turns"));
        }
        let next = self.run.terms.plus(partner.head.1, 1);
        for ours in &repeats {
            if !self.is_described(&coupling.changes, head, ours) {
                continue;
            }
            let mut pairs: Vec<(Term, Term)> =
                coupling.places.iter().map(|&(at, other)| (ours.stack[at].word, theirs.stack[other].word)).collect();
            for (at, step) in coupling.changes.slots.iter().filter_map(|&(at, step)| Some((at, step?))) {
                pairs.push((ours.stack[at].word, self.closed_form(entry.stack[at].word, step, next)));
            }
            pairs.push((self.worlds_differ([ours, theirs]), Terms::FALSE));
            for &part in &coupling.memory {
                pairs.push((self.memory_differs(ours.path, [ours, theirs], part), Terms::FALSE));
            }
            let run = &mut *self.run;
            let turn = Turn { path: run.paths.condition(ours.path), after: &[], closed_forms: &pairs };
            let trail = run.trail_to(ours.pc);
            LoopRule { invariant: &[] }.consecution(&mut run.ledger, &mut run.terms, turn, &trail);
        }
        Ok(())
    }
}
