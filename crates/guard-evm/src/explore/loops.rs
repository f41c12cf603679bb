//! Loops of any length, by induction from their second turn.

use std::rc::Rc;

use guard_core::{Exhausted, Reason};
use guard_smt::induction::{Loop, LoopRule, Sketch, Turn};
use guard_smt::{Effort, Sort, Term, Terms};

use super::{End, Explorer, Loops, Role};
use crate::hashes::Root;
use crate::memory::{Source, Write};
use crate::state::{Marks, Opening, State};
use crate::store::{Change, Origin};
use crate::words::Words;

/// Where Solidity keeps the start of free memory.
pub(super) const FREE_POINTER: u8 = 0x40;

/// What a turn changes.
#[derive(Clone, Default, PartialEq)]
struct Changes {
    /// Places on the stack, each with the constant that a turn adds, if there is one.
    slots: Vec<(usize, Option<Term>)>,
    /// Memory below the free pointer, that pointer, and memory above it.
    memory: [bool; 3],
    /// For each of the world's stores, the roots that are written, each with the keys under it that are kept.
    roots: Vec<Vec<(Root, Rc<[Term]>)>>,
    /// Whether it makes a call.
    calls: bool,
    /// The kinds of call that could re-enter, each taken to have the gas.
    openings: Vec<Opening>,
    marks: [bool; Marks::COUNT],
}

/// The state at the start of an arbitrary turn, the count of turns, and each changing place's variable.
type Head = (State, Term, Vec<Option<Term>>);

impl Explorer<'_, '_> {
    /// Runs everything from the loop head that `entry` has reached. It gives the states that repeat an outer loop.
    pub(super) fn summarise(&mut self, entry: State) -> Result<Vec<State>, Exhausted> {
        let mut changes = Changes::default();
        loop {
            let (head, _, vars) = self.generalise(&entry, &changes);
            let Some(back) = self.try_body(&head)? else { break };
            let wider = self.widen(&changes, &head, &back);
            if wider == changes {
                for ((at, step), var) in changes.slots.iter_mut().zip(vars.into_iter().flatten()) {
                    let moved = self.run.terms.bv_sub(back.stack[*at].word, var).simplified();
                    *step = self.run.terms.value(moved).map(|_| moved);
                }
                break;
            }
            changes = wider;
        }
        // Closed forms and an invariant say where a pointer leads, so less may be written than it seemed.
        let (mut changes, zero) = (Changes { slots: changes.slots, ..Changes::default() }, self.run.terms.word(0u8));
        let (mut head, first, invariant) = loop {
            let head = self.generalise(&entry, &changes);
            let first = self.bindings(&changes, &head, &entry, zero);
            let Some(mut back) = self.try_body(&head.0)? else { break (head, first, Terms::TRUE) };
            let is_inferred = self.plan.loops != Loops::Forgotten;
            let invariant = if is_inferred { self.infer(&changes, &entry, &head, &back, &first) } else { Terms::TRUE };
            self.run.assume(&mut back, invariant);
            let before = self.run.ledger.checkpoint();
            let wider = self.widen(&changes, &head.0, &back);
            self.run.ledger.roll_back(before);
            if wider == changes {
                break (head, first, invariant);
            }
            changes = wider;
        };
        let run = &mut *self.run;
        let (path, trail) = (run.paths.condition(entry.path), run.trail_to(entry.pc));
        LoopRule { invariant: &[invariant] }.initiation(&mut run.ledger, &mut run.terms, path, &first, &trail);

        self.run.assume(&mut head.0, invariant);
        let (repeats, outer) = self.run_body(&head.0)?;
        repeats.iter().for_each(|back| self.file_induction(&changes, &entry, &head, back, invariant));
        Ok(outer)
    }

    /// The states that come back to `head`, and those that come back to an outer loop.
    fn run_body(&mut self, head: &State) -> Result<(Vec<State>, Vec<State>), Exhausted> {
        self.heads.push(head.place());
        let repeats = self.explore(State { pc: head.pc + 1, ..head.clone() });
        self.heads.pop();
        Ok(repeats?.into_iter().partition(|state| state.place() == head.place()))
    }

    /// The state that comes back to `head`, from a run that leaves no trace.
    fn try_body(&mut self, head: &State) -> Result<Option<State>, Exhausted> {
        let before = self.run.ledger.checkpoint();
        let callees = self.run.callees.len();
        let callouts = self.run.callouts.len();
        let ends = self.ends.len();
        let stores = self.run.stores.take();
        let script = self.run.script.extent();
        // The last label on the stack is where the loop's function returns to.
        let frame = head.stack.iter().rposition(|item| item.is_label).map_or(0, |at| at + 1);
        let outer = std::mem::replace(&mut self.shallowest, frame.min(head.stack.len().saturating_sub(2)));
        let (repeats, _) = self.run_body(head)?;
        self.shallowest = outer;
        self.run.ledger.roll_back(before);
        self.run.callees.truncate(callees);
        self.run.callouts.truncate(callouts);
        self.ends.truncate(ends);
        self.run.stores = stores;
        self.run.script.truncate(script);
        let is_alike = |back: &State| {
            back.stack.len() == head.stack.len() && back.world.children.len() == head.world.children.len()
        };
        Ok(repeats.into_iter().filter(is_alike).reduce(|mut all, one| {
            all.calls = all.calls.max(one.calls);
            all.openings.extend_from_slice(&one.openings[head.openings.len()..]);
            self.run.merge(&mut all, one);
            all
        }))
    }

    fn closed_form(&mut self, start: Term, step: Term, count: Term) -> Term {
        let moved = self.run.terms.bv_mul(count, step);
        self.run.terms.bv_add(start, moved)
    }

    /// The start and the end of the three parts of memory.
    fn memory_parts(&mut self) -> [[Term; 2]; 3] {
        let ends = [0, FREE_POINTER.into(), u64::from(FREE_POINTER) + 32, 1 << 34].map(|end| self.run.terms.word(end));
        [0, 1, 2].map(|at| [ends[at], ends[at + 1]])
    }

    fn generalise(&mut self, entry: &State, changes: &Changes) -> Head {
        let mut state = entry.clone();
        state.spent = u64::MAX;
        state.has_acted = true;
        let mut vars = Vec::new();
        let count = self.run.any("turns", 256);
        self.run.turn_counts.insert(count);
        for &(at, step) in &changes.slots {
            let var = step.is_none().then(|| self.run.any("a value in a loop", 256));
            state.stack[at].word =
                var.unwrap_or_else(|| self.closed_form(entry.stack[at].word, step.unwrap_or(count), count));
            vars.push(var);
        }
        for ([offset, end], _) in self.memory_parts().into_iter().zip(changes.memory).filter(|part| part.1) {
            let (size, table) = (self.run.terms.bv_sub(end, offset), self.run.table(Origin::Loop));
            let source = Source::Table { prefix: None, table, size: end };
            Rc::make_mut(&mut state.memory).push(Write { guard: Terms::TRUE, offset, size, source, start: offset });
        }
        for (store, written) in state.world.stores().zip(&changes.roots) {
            for alike in written.chunk_by(|a, b| a.1 == b.1) {
                let (roots, kept) = (alike.iter().map(|one| one.0).collect(), Rc::clone(&alike[0].1));
                store.changes.push((Terms::TRUE, Change::Forget { table: self.run.table(Origin::Loop), roots, kept }));
            }
        }
        if changes.calls {
            // A Panic of known code is marked where it happens.
            let (returned, _) = self.run.any_data(None);
            state.returned = crate::memory::Slice { source: Source::Reply(returned.source.clone().into()), ..returned };
            state.calls += 1;
        }
        state.openings.extend_from_slice(&changes.openings);
        for (mark, _) in state.marks.all().into_iter().zip(changes.marks).filter(|pair| pair.1) {
            *mark = self.run.terms.var("a mark of an earlier turn", Sort::Bool);
        }
        (state, count, vars)
    }

    /// `changes`, with whatever else the turn from `head` to `back` changes.
    fn widen(&mut self, changes: &Changes, head: &State, back: &State) -> Changes {
        let mut wider = changes.clone();
        let is_new =
            |&at: &usize| head.stack[at].word != back.stack[at].word && changes.slots.iter().all(|slot| slot.0 != at);
        wider.slots.extend((0..head.stack.len()).filter(is_new).map(|at| (at, None)));
        wider.calls |= back.calls > head.calls;
        for opening in back.openings[head.openings.len()..].iter().filter(|opening| opening.is_open != Terms::FALSE) {
            let opening = Opening { is_open: Terms::TRUE, ..opening.clone() };
            wider.openings.extend((!wider.openings.contains(&opening)).then_some(opening));
        }
        for ((is_changed, before), after) in wider.marks.iter_mut().zip(head.marks.values()).zip(back.marks.values()) {
            *is_changed |= before != after;
        }
        // A write may have removed an earlier one to the same place, but those that remain are in their old order.
        let mut earlier = head.memory.iter();
        for write in back.memory.iter().skip_while(|write| earlier.any(|old| old == *write)) {
            let write_end = self.run.terms.bv_add(write.offset, write.size);
            for (is_changed, [start, end]) in wider.memory.iter_mut().zip(self.memory_parts()).filter(|part| !*part.0) {
                let meets =
                    [self.run.terms.bv_ult(write.offset, end), self.run.terms.bv_ult(start, write_end), write.guard];
                let meets = self.run.terms.all(meets);
                *is_changed = !self.run.rules_out(back.path, meets);
            }
        }
        let (mut before, mut after) = (head.world.clone(), back.world.clone());
        wider.roots.resize(before.stores().count(), Vec::new());
        for ((roots, before), after) in wider.roots.iter_mut().zip(before.stores()).zip(after.stores()) {
            for (_, change) in &after.changes[before.changes.len()..] {
                let (new, kept) = match change {
                    Change::Set { key, .. } => (vec![self.run.root(*key)], Rc::default()),
                    Change::Forget { roots, kept, .. } => (roots.to_vec(), Rc::clone(kept)),
                };
                for written in new.into_iter().map(|root| (root, Rc::clone(&kept))) {
                    roots.extend((!roots.contains(&written)).then_some(written));
                }
            }
        }
        wider
    }

    /// The head's variables, each with its value in `state` after `count` turns.
    fn bindings(&self, changes: &Changes, (_, turns, vars): &Head, state: &State, count: Term) -> Vec<(Term, Term)> {
        let open = changes.slots.iter().zip(vars).filter_map(|(slot, var)| Some(((*var)?, state.stack[slot.0].word)));
        [(*turns, count)].into_iter().chain(open).collect()
    }

    fn infer(&mut self, changes: &Changes, entry: &State, head: &Head, back: &State, first: &[(Term, Term)]) -> Term {
        let next = self.run.terms.plus(head.1, 1);
        let (after, continues) =
            (self.bindings(changes, head, back, next), self.run.paths.since(back.path, head.0.path));
        let (entered, repeated, terms) =
            (self.run.facts(entry.path, &[]), self.run.facts(back.path, &[]), &mut self.run.terms);
        // Checked arithmetic stops a loop before any of its sums wraps.
        let mut room = |&(at, step): &(usize, Option<Term>)| {
            let left = terms.bv_not(entry.stack[at].word);
            Some(terms.bv_udiv(left, step?))
        };
        let limits: Vec<Term> = changes.slots.iter().filter_map(&mut room).collect();
        let conditions = Loop { entered: &entered, repeated: &repeated };
        let sketch =
            Sketch { first, after: &after, conditions, continues: &continues, limits: &limits, effort: Effort::Quick };
        let parts = sketch.invariant(terms, self.run.cx);
        terms.all(parts)
    }

    fn file_induction(&mut self, changes: &Changes, entry: &State, head: &Head, back: &State, invariant: Term) {
        let is_plain = head.0.has_place_of(back)
            && head.0.world.has_shape_of(&back.world)
            && head.0.memory_size == back.memory_size
            && head.0.outgoing == back.outgoing
            && head.0.harness == back.harness;
        if !is_plain || self.widen(changes, &head.0, back) != *changes {
            let reason = Reason::bound("no invariant describes what this loop does");
            return self.cut(back, reason.hint("Bound its count in `requires`."));
        }
        let next = self.run.terms.plus(head.1, 1);
        let after = self.bindings(changes, head, back, next);
        let mut closed_forms = Vec::new();
        for (at, step) in changes.slots.iter().filter_map(|&(at, step)| Some((at, step?))) {
            closed_forms.push((back.stack[at].word, self.closed_form(entry.stack[at].word, step, next)));
        }
        let run = &mut *self.run;
        let turn = Turn { path: run.paths.condition(back.path), after: &after, closed_forms: &closed_forms };
        let trail = run.trail_to(back.pc);
        LoopRule { invariant: &[invariant] }.consecution(&mut run.ledger, &mut run.terms, turn, &trail);
        let is_move = run.script.is_general && self.plan.runner.is_none();
        if (self.plan.role != Role::Checked || is_move) && self.frame.depth == 0 {
            // Nothing is asked of such a call if it reverts with no data.
            return;
        }
        let effort = if self.plan.loops == Loops::Forgotten { Effort::Minimal } else { Effort::Quick };
        if self.plan.role != Role::Reentry && turn.terminates(&mut run.ledger, &mut run.terms, effort, run.cx) {
            return;
        }
        // A loop that never ends takes its count all the way round, and runs out of gas.
        let mut endless = back.clone();
        let wraps = self.run.terms.is_zero(next);
        self.run.assume(&mut endless, wraps);
        if self.plan.must_terminate {
            self.cut(&endless, Reason::bound("this loop could not be shown to end"));
        } else {
            self.ends.push(End { state: endless, is_reverted: true, output: self.run.empty() });
        }
    }
}
