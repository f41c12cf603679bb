//! Loops of any length, by induction from their second turn.

use std::rc::Rc;

use guard_core::{Exhausted, Reason};
use guard_smt::induction::{Loop, LoopRule, Sketch, Turn};
use guard_smt::{Effort, Path, Sort, Term, Terms};

use super::{End, Explorer, Loops, Role};
use crate::hashes::Root;
use crate::memory::{Source, Write};
use crate::state::{Marks, Opening, State};
use crate::store::{Change, Origin};
use crate::words::Words;

/// Where Solidity keeps the start of free memory.
pub(super) const FREE_POINTER: u8 = 0x40;

/// What a turn changes.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Changes {
    /// Places on the stack, each with the constant that a turn adds, if there is one.
    pub slots: Vec<(usize, Option<Term>)>,
    /// Memory below the free pointer, that pointer, and memory above it.
    pub memory: [bool; 3],
    /// Where the last of those starts, if no turn writes between the free pointer and there.
    pub floor: Option<Term>,
    /// For each of the world's stores, the roots that are written, each with the keys under it that are kept.
    pub roots: Vec<Vec<(Root, Rc<[Term]>)>>,
    /// Whether it makes a call.
    pub calls: bool,
    /// The kinds of call that could re-enter, each taken to have the gas.
    pub openings: Vec<Opening>,
    pub marks: [bool; Marks::COUNT],
}

/// The state at the start of an arbitrary turn, the count of turns, and each changing place's variable.
pub(super) type Head = (State, Term, Vec<Option<Term>>);

/// What has been written to memory on the way from `head` to `back`.
///
/// A write may have removed an earlier one to the same place, but those that remain are in their old order.
fn new_writes<'s>(head: &'s State, back: &'s State) -> impl Iterator<Item = &'s Write> {
    let mut earlier = head.memory.iter();
    back.memory.iter().skip_while(move |write| earlier.any(|old| old == *write))
}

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
        if let Some(outer) = self.follow_partner(&entry, &changes.slots)? {
            return Ok(outer);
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
            let mut wider = self.widen(&changes, &head.0, &back);
            if wider.memory[2] && !changes.memory[2] && !self.plan.compares {
                wider.floor = self.guess_floor(&entry, &head, &back, &first);
            }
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
        let summary = self.lead(&entry, &changes, &head);
        let (repeats, outer) = self.run_body(&head.0)?;
        summary.into_iter().for_each(|at| self.run.lockstep.close(at, &repeats));
        repeats.iter().for_each(|back| self.file_induction(&changes, &entry, &head, back, invariant));
        Ok(outer)
    }

    /// The states that come back to `head`, and those that come back to an outer loop.
    pub(super) fn run_body(&mut self, head: &State) -> Result<(Vec<State>, Vec<State>), Exhausted> {
        self.heads.push(head.place());
        let repeats = self.explore(State { pc: head.pc + 1, ..head.clone() });
        self.heads.pop();
        Ok(repeats?.into_iter().partition(|state| state.place() == head.place()))
    }

    /// The state that comes back to `head`, from a run that leaves no trace.
    pub(super) fn try_body(&mut self, head: &State) -> Result<Option<State>, Exhausted> {
        let before = self.run.ledger.checkpoint();
        let callees = self.run.callees.len();
        let callouts = self.run.callouts.len();
        let ends = self.ends.len();
        let stores = self.run.stores.take();
        let script = self.run.script.extent();
        let lockstep = std::mem::take(&mut self.run.lockstep);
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
        self.run.lockstep = lockstep;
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

    pub(super) fn closed_form(&mut self, start: Term, step: Term, count: Term) -> Term {
        let moved = self.run.terms.bv_mul(count, step);
        self.run.terms.bv_add(start, moved)
    }

    /// The start and the end of the three parts of memory. The last may start only at a `floor`.
    pub(super) fn memory_parts(&mut self, floor: Option<Term>) -> [[Term; 2]; 3] {
        let ends = [0, FREE_POINTER.into(), u64::from(FREE_POINTER) + 32, 1 << 34].map(|end| self.run.terms.word(end));
        [[ends[0], ends[1]], [ends[1], ends[2]], [floor.unwrap_or(ends[2]), ends[3]]]
    }

    /// Where the turn from `head` to `back` first writes above the free pointer, if it is the loop's `first`.
    fn guess_floor(&mut self, entry: &State, head: &Head, back: &State, first: &[(Term, Term)]) -> Option<Term> {
        let [start, end] = self.memory_parts(None)[2];
        let terms = &mut self.run.terms;
        let write = new_writes(&head.0, back).find(|write| terms.value(write.offset).is_none())?;
        let floor = terms.substitute(&[write.offset], first)[0].simplified();
        terms.variables(&[floor]).iter().all(|var| var.is_older_than(head.1)).then_some(())?;
        let is_outside = [terms.bv_ult(floor, start), terms.bv_ult(end, floor)];
        let is_outside = terms.any(is_outside);
        self.run.rules_out(entry.path, is_outside).then_some(floor)
    }

    fn may_write(&mut self, path: Path, write: &Write, [start, end]: [Term; 2]) -> bool {
        let is_paid_for = self.run.is_paid_for(write.offset);
        let terms = &mut self.run.terms;
        let write_end = terms.bv_add(write.offset, write.size);
        let meets = [terms.bv_ult(write.offset, end), terms.bv_ult(start, write_end), write.guard, is_paid_for];
        let meets = terms.all(meets);
        !self.run.rules_out(path, meets)
    }

    pub(super) fn generalise(&mut self, entry: &State, changes: &Changes) -> Head {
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
        for ([offset, end], _) in self.memory_parts(changes.floor).into_iter().zip(changes.memory).filter(|part| part.1)
        {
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
    pub(super) fn widen(&mut self, changes: &Changes, head: &State, back: &State) -> Changes {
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
        let parts = self.memory_parts(None);
        for write in new_writes(head, back) {
            for (is_changed, part) in wider.memory.iter_mut().zip(parts).filter(|part| !*part.0) {
                *is_changed = self.may_write(back.path, write, part);
            }
            wider.floor = wider.floor.filter(|&floor| !self.may_write(back.path, write, [parts[2][0], floor]));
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

    /// Whether the turn from `head` to `back` makes only these `changes`. If not, that is filed.
    pub(super) fn is_described(&mut self, changes: &Changes, head: &State, back: &State) -> bool {
        let is_plain = head.has_place_of(back)
            && head.world.has_shape_of(&back.world)
            && head.memory_size == back.memory_size
            && head.outgoing == back.outgoing
            && head.harness == back.harness;
        let is_described = is_plain && self.widen(changes, head, back) == *changes;
        if !is_described {
            let reason = Reason::bound("no invariant describes what this loop does");
            self.cut(back, reason.hint("Bound its count in `requires`."));
        }
        is_described
    }

    fn file_induction(&mut self, changes: &Changes, entry: &State, head: &Head, back: &State, invariant: Term) {
        if !self.is_described(changes, &head.0, back) {
            return;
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
