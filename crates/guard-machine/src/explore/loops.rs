//! Loops of any length, by induction.
//!
//! The body is first run on trial, to learn what a turn changes. Those places get new variables, or a closed form in
//! the number of turns, and Houdini finds an invariant on them. Then the body is run once more from that arbitrary
//! turn, and the ledger gets the verification conditions.

use guard_core::{Exhausted, Reason};
use guard_smt::induction::{Loop, LoopRule, Sketch, Turn};
use guard_smt::{Effort, Op, Term, Terms};

use super::{Body, Cycle, Explored, Explorer, Plan, Queue};
use crate::equivalence::{Recurrence, Writers};
use crate::memory::{Making, Origin};
use crate::run::{Breach, Run, Site};
use crate::state::State;
use crate::{Isa, Surroundings, Word};

/// What a turn changes must settle within this many trials.
const MOST_TRIALS: u32 = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Register(usize),
    /// An offset in the frame, and a size.
    Slot(u64, u8),
}

/// What is kept of a place that a turn changes.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Shape {
    /// It is this extension of a narrower value.
    extension: Option<(Op, u32)>,
    /// Every trial has left it a constant, which shows no extension.
    was_constant: bool,
    /// It points into the stack.
    is_from_stack: bool,
    /// Where the rest of it comes from.
    origin: Origin,
    making: Making,
    /// Each turn adds this to it.
    step: Option<u64>,
}

/// What a turn changes.
#[derive(Clone, Default, PartialEq)]
struct Changes {
    places: Vec<(Place, Shape)>,
    memory: bool,
    whole_frame: bool,
    /// Where the contents of the memory, and of the frame, come from if they change.
    contents: [Origin; 2],
    /// Where the number of turns comes from. Whatever a turn changes may tell that number.
    timing: Origin,
    writers: Writers,
}

/// The state at the start of an arbitrary turn.
struct Head {
    state: State,
    /// The number of turns so far.
    count: Word,
    /// Each place's variable, unless it has a closed form.
    vars: Vec<Option<Word>>,
    /// The variable for the memory, if a turn changes that.
    memory: Option<Term>,
}

impl<I: Isa> Explorer<'_, '_, '_, I> {
    /// Runs the loop whose head `entry` has reached, and gives the states that leave it.
    pub(super) fn summarise(&mut self, mut entry: State) -> Result<Vec<(State, Option<u64>)>, Exhausted> {
        let mut changes = Changes::default();
        let was_widening = std::mem::replace(&mut self.is_widening, true);
        for round in 0.. {
            let mut head = self.generalise(&mut entry, &changes);
            let Some(mut back) = self.try_body(&head.state)? else { break };
            let wider = self.widen(&changes, &mut entry, &mut head.state, &mut back);
            if wider == changes || round == MOST_TRIALS {
                self.find_steps(&mut changes, &head, &mut back);
                break;
            }
            changes = wider;
        }
        self.is_widening = was_widening;
        let mut head = self.generalise(&mut entry, &changes);
        let first = self.bindings(&changes, &head, &mut entry, head.count.like(0));
        // What a turn of an outer loop changes does not depend on this invariant, and the outer one's seldom does.
        let trial =
            if self.is_widening || (self.is_trial && self.is_brief()) { None } else { self.try_body(&head.state)? };
        let invariant = match trial {
            Some(mut back) => self.infer(&changes, &entry, &head, &mut back, &first),
            None => Vec::new(),
        };
        let run = &mut *self.run;
        let path = run.paths.condition(entry.path);
        let site = run.site(&entry);
        LoopRule { invariant: &invariant }.initiation(&mut run.ledger, &mut run.alu.terms, path, &first, &site);

        for &part in &invariant {
            let part = self.run.by_name(part);
            self.run.assume(&mut head.state, part);
        }
        head.state.turns.1 = head.state.path;
        let ends = self.found.ends.len();
        let outside = self
            .run
            .footprint
            .as_ref()
            .map(|footprint| (footprint.touches.len(), footprint.loops.len(), footprint.endings().len()));
        self.loop_depth += 1;
        let body = self.run_body(head.state.clone())?;
        self.loop_depth -= 1;
        let mut after = first.clone();
        let back = self.run.merge_all(body.repeats).map(|mut back| {
            after = self.file_induction(&changes, &mut entry, &mut head, &mut back, &invariant);
            back
        });
        if let Some((touches, loops, endings)) = outside.filter(|_| !self.is_trial) {
            let mut exits: Vec<State> =
                body.exits.iter().map(|exit| &exit.0).chain(&self.found.ends[ends..]).cloned().collect();
            let Run { alu, paths, footprint: Some(footprint), layout, .. } = &mut *self.run else {
                return Ok(body.exits);
            };
            let terms = &mut alu.terms;
            let mut taken = |state: &State| terms.all(paths.since(state.path, head.state.path));
            let repeats = back.as_ref().map_or(Terms::FALSE, &mut taken);
            let leaves: Vec<Term> = exits.iter().map(taken).chain(footprint.endings().skip(endings)).collect();
            let mut recurrence = Recurrence {
                entered: path,
                variables: first.iter().map(|pair| pair.0).collect(),
                first: first.iter().map(|pair| pair.1).collect(),
                next: after.iter().map(|pair| pair.1).collect(),
                locals: Vec::new(),
                invariant: terms.all(invariant),
                calls: head.state.registers.get(layout.registers.len()).and_then(|calls| calls.written()),
                repeats,
                leaves: terms.any(leaves),
                touches: footprint.touches.split_off(touches),
                inner: footprint.loops.split_off(loops),
            };
            let results: Vec<Term> = exits.iter_mut().flat_map(|exit| exit.terms(alu, layout.bits)).collect();
            recurrence.count_from(&mut alu.terms, paths.condition(head.state.path));
            recurrence.find_locals(&alu.terms, &results);
            footprint.loops.push(recurrence);
        }
        Ok(body.exits)
    }

    /// Whether bounds on the counters are all that is sought, as at first in a comparison.
    fn is_brief(&self) -> bool {
        self.run.footprint.is_some() && !self.plan.is_thorough && self.plan.history.is_none()
    }

    fn run_body(&mut self, head: State) -> Result<Body, Exhausted> {
        let order = self.program.order(self.function(&head));
        let body = Body { order, head: head.pc, depth: head.calls.len(), repeats: Vec::new(), exits: Vec::new() };
        let mut queue = Queue { waiting: Vec::new(), body: Some(body) };
        self.advance(&mut queue, head)?;
        self.drain(&mut queue)?;
        queue.body.ok_or(Exhausted::Cancelled)
    }

    /// The state that comes back to the head, from a run of the body that leaves no trace.
    fn try_body(&mut self, head: &State) -> Result<Option<State>, Exhausted> {
        let trial = self.run.trial();
        let ends = self.found.ends.len();
        let was_trial = std::mem::replace(&mut self.is_trial, true);
        let body = self.run_body(head.clone())?;
        self.is_trial = was_trial;
        self.run.forget(trial);
        self.found.ends.truncate(ends);
        Ok(self.run.merge_all(body.repeats))
    }

    fn value(&mut self, state: &mut State, place: Place) -> Word {
        match place {
            Place::Register(register) => state.registers[register],
            Place::Slot(offset, size) => {
                state.frame.load(&mut self.run.alu, Word::new(self.run.layout.bits, offset), size, &mut |_| 0)
            }
        }
    }

    /// The part of `value` that a shape leaves open.
    fn open_part(&mut self, value: Word, shape: Shape) -> Word {
        match shape.extension {
            Some((_, width)) => self.run.alu.field(value, 0, width),
            None if shape.is_from_stack => self.run.alu.sub(value, self.run.entry_stack),
            None => value,
        }
    }

    fn whole(&mut self, part: Word, shape: Shape, width: u32) -> Word {
        match shape.extension {
            Some((Op::SignExtend(_), _)) => self.run.alu.sext(part, width),
            Some(_) => self.run.alu.zext(part, width),
            None if shape.is_from_stack => self.run.alu.add(self.run.entry_stack, part),
            None => part,
        }
    }

    /// What a place with a constant step holds after `count` turns.
    fn closed_form(&mut self, start: Word, shape: Shape, step: u64, count: Word) -> Word {
        let part = self.open_part(start, shape);
        let alu = &mut self.run.alu;
        let count = alu.zext(count, part.width());
        let moved = alu.mul(count, Word::new(part.width(), step));
        let part = alu.add(part, moved);
        self.whole(part, shape, start.width())
    }

    fn generalise(&mut self, entry: &mut State, changes: &Changes) -> Head {
        let bits = self.run.layout.bits;
        let mut state = State { cycle: Cycle::default(), ..entry.clone() };
        state.writers.merge(&changes.writers);
        let count = self.run.fresh_from("turns", bits, changes.timing);
        let mut memory = None;
        if changes.memory {
            let (space, array) = self.run.fresh_space("memory in a loop");
            self.run.set_origin(array, changes.contents[0].or(changes.timing));
            self.run.makings.note_array(array, false, Making::default());
            state.memory = space;
            memory = Some(array);
        }
        if changes.whole_frame {
            let (space, array) = self.run.fresh_space("the frame in a loop");
            self.run.set_origin(array, changes.contents[1].or(changes.timing));
            self.run.makings.note_array(array, true, Making::default());
            state.frame = space;
        }
        let mut vars = Vec::new();
        for &(place, shape) in &changes.places {
            let start = self.value(entry, place);
            let width = shape.extension.map_or(start.width(), |(_, width)| width);
            let origin = shape.origin.or(changes.timing);
            let var = shape.step.is_none().then(|| self.run.fresh_from("a value in a loop", width, origin));
            let value = match var {
                Some(var) => {
                    self.run.makings.note_variable(var, shape.making);
                    self.whole(var, shape, start.width())
                }
                None => self.closed_form(start, shape, shape.step.unwrap_or(0), count),
            };
            match place {
                Place::Register(register) => state.registers[register] = value,
                Place::Slot(offset, _) => state.frame.store(&mut self.run.alu, Word::new(bits, offset), value),
            }
            vars.push(var);
        }
        Head { state, count, vars, memory }
    }

    /// `changes`, with whatever else the turn from `head` to `back` changes.
    fn widen(&mut self, changes: &Changes, entry: &mut State, head: &mut State, back: &mut State) -> Changes {
        let mut wider = changes.clone();
        wider.memory |= !head.memory.is_same(&back.memory);
        let has_slots = head.frame.is_absolute() && back.frame.is_absolute();
        let slots = if has_slots { head.frame.differences(&back.frame) } else { None };
        wider.whole_frame |= slots.is_none() && !head.frame.is_same(&back.frame);
        wider.writers.merge(&back.writers);
        for state in [&*entry, &*back] {
            for (at, is_changed, space) in [(0, wider.memory, &state.memory), (1, wider.whole_frame, &state.frame)] {
                if is_changed {
                    wider.contents[at] = wider.contents[at].or(self.run.space_origin(space).widened());
                }
            }
        }
        if self.run.paths.since(back.path, head.path).into_iter().any(|test| self.run.depends_on_stack(test)) {
            wider.timing = Origin::TELLING;
        }
        let registers =
            (0..head.registers.len()).filter(|&at| head.registers[at] != back.registers[at]).map(Place::Register);
        let slots = slots.into_iter().flatten().map(|(offset, size)| Place::Slot(offset, size));
        for place in registers.chain(slots).collect::<Vec<_>>() {
            let start = self.value(entry, place);
            let end = self.value(back, place);
            let is_from_stack = self.run.is_from_stack(start) || self.run.is_from_stack(end);
            let known = wider.places.iter().position(|known| known.0 == place);
            let seen = end.written().map(|term| (self.run.alu.terms.op(term), term)).and_then(|(op, term)| {
                let (Op::ZeroExtend(extra) | Op::SignExtend(extra)) = op else { return None };
                Some((op, self.run.alu.terms.width(term) - extra))
            });
            let is_pointer = is_from_stack && start.width() == self.run.layout.bits;
            let before = known.map(|at| wider.places[at].1);
            let settled = before.filter(|before| !before.was_constant);
            let mut shape = Shape {
                extension: if is_from_stack { None } else { settled.map_or(seen, |before| before.extension) },
                was_constant: settled.is_none() && end.known().is_some(),
                is_from_stack: is_pointer || before.is_some_and(|before| before.is_from_stack),
                origin: before.map(|before| before.origin).unwrap_or_default(),
                making: before.map(|before| before.making).unwrap_or_default(),
                step: None,
            };
            if is_from_stack && !is_pointer && start.width() >= 32 {
                self.run.has_leaked_frame = true;
            }
            for value in [start, end] {
                let part = self.open_part(value, shape);
                if self.whole(part, shape, value.width()) != value {
                    shape.extension = None;
                }
                shape.origin = shape.origin.or(self.run.origin(part).widened());
                shape.making = shape.making.or(self.run.making(part));
            }
            let now = self.value(head, place);
            if now.width() > 0 && self.run.alu.sub(end, now).known().is_some_and(|step| step != 0) {
                shape.making = shape.making.counted();
            }
            match known {
                Some(at) => wider.places[at].1 = shape,
                None => wider.places.push((place, shape)),
            }
        }
        wider
    }

    fn find_steps(&mut self, changes: &mut Changes, head: &Head, back: &mut State) {
        for ((place, shape), var) in changes.places.iter_mut().zip(&head.vars) {
            if let Some(var) = var.filter(|var| var.width() > 0) {
                let end = self.value(back, *place);
                let end = self.open_part(end, *shape);
                shape.step = self.run.alu.sub(end, var).known();
            }
        }
    }

    /// The head's variables, each with its value in `state` after `count` turns.
    fn bindings(&mut self, changes: &Changes, head: &Head, state: &mut State, count: Word) -> Vec<(Term, Term)> {
        let mut bindings = vec![(head.count, count)];
        for (&(place, shape), var) in changes.places.iter().zip(&head.vars) {
            let value = self.value(state, place);
            bindings.extend(var.map(|var| (var, self.open_part(value, shape))));
        }
        let alu = &mut self.run.alu;
        let bits = self.run.layout.bits;
        let memory = head.memory.and_then(|var| Some((var, state.memory.joined(alu, bits)?)));
        bindings.into_iter().map(|(var, value)| (alu.term(var), alu.term(value))).chain(memory).collect()
    }

    /// The parts of an invariant on the head's variables. `first` binds those on entry.
    fn infer(
        &mut self,
        changes: &Changes,
        entry: &State,
        head: &Head,
        back: &mut State,
        first: &[(Term, Term)],
    ) -> Vec<Term> {
        let next = self.run.alu.offset(head.count, 1);
        let after = self.bindings(changes, head, back, next);
        let continues = self.run.paths.since(back.path, head.state.path);
        let facts = [entry, back].map(|state| self.run.facts(state, &[]));
        let whole = facts.each_ref().map(|facts| self.run.with_quantifiers(facts));
        let [plain, quantified] = [&facts, &whole].map(|[entered, repeated]| Loop { entered, repeated });
        let sketch = Sketch {
            first,
            after: &after,
            conditions: plain,
            continues: &continues,
            limits: &[],
            effort: if self.is_brief() { Effort::Cheap } else { Effort::Quick },
        };
        let terms = &mut self.run.alu.terms;
        let cx = self.run.cx;
        let mut invariant = sketch.invariant(terms, cx);
        if let Some(effort) = self.plan.history {
            invariant.extend(Sketch { conditions: quantified, effort, ..sketch }.history(terms, &invariant, cx));
        }
        invariant
    }

    fn file_induction(
        &mut self,
        changes: &Changes,
        entry: &mut State,
        head: &mut Head,
        back: &mut State,
        invariant: &[Term],
    ) -> Vec<(Term, Term)> {
        let mut expected = changes.clone();
        expected.places.iter_mut().for_each(|(_, shape)| shape.step = None);
        let is_covered = self.widen(&expected, entry, &mut head.state, back) == expected;
        // A new variable or array does not show that a pointer in it leads into the frame.
        let holds_pointers = |run: &mut Run<'_>, state: &State| {
            state.frame.cells.terms().into_iter().any(|cell| run.is_term_from_stack(cell.1))
        };
        let forgets_pointers = self.run.has_leaked_frame
            || (changes.whole_frame && [&*entry, &*back].into_iter().any(|state| holds_pointers(self.run, state)));
        if !is_covered || forgets_pointers {
            self.run.cut(
                back,
                Reason::bound("no invariant describes what this loop changes").hint("Bound its count in `requires`."),
            );
        }

        let next = self.run.alu.offset(head.count, 1);
        let after = self.bindings(changes, head, back, next);
        let mut closed_forms = Vec::new();
        for &(place, shape) in &changes.places {
            let Some(step) = shape.step else { continue };
            let start = self.value(entry, place);
            let end = self.value(back, place);
            let predicted = self.closed_form(start, shape, step, next);
            closed_forms.push((self.run.alu.term(end), self.run.alu.term(predicted)));
        }
        let run = &mut *self.run;
        let turn = Turn { path: run.paths.condition(back.path), after: &after, closed_forms: &closed_forms };
        let site = run.site(back);
        LoopRule { invariant }.consecution(&mut run.ledger, &mut run.alu.terms, turn, &site);
        if self.is_trial {
            return after;
        }
        let unranked =
            Unranked { path: turn.path, after: after.clone(), site, name: self.program.image.describe(entry.pc) };
        let may_share_its_fate = run.footprint.as_ref().is_some_and(|footprint| footprint.compares(&Breach::Endless));
        if may_share_its_fate && self.loop_depth == 0 {
            self.found.compared_loops.push(unranked);
        } else {
            unranked.demand_end(run, self.plan, &mut self.found);
        }
        after
    }
}

/// A loop with an invariant, which is not yet shown to end.
pub(crate) struct Unranked {
    path: Term,
    after: Vec<(Term, Term)>,
    site: Site,
    name: String,
}

impl Unranked {
    pub fn demand_end(self, run: &mut Run<'_>, plan: &Plan<'_>, found: &mut Explored) {
        let turn = Turn { path: self.path, after: &self.after, closed_forms: &[] };
        if turn.terminates(&mut run.ledger, &mut run.alu.terms, Effort::Quick, run.cx) {
            return;
        }
        if plan.must_terminate {
            // The ledger tries harder, and knows the quantified facts.
            run.ledger.unknown_if_possible(turn.wraps(&mut run.alu.terms), may_not_end(), self.site);
            found.unranked = Some(self.site);
        } else {
            run.ledger.take_for_granted(Surroundings::LoopEnds(self.name));
            found.has_finished = true;
        }
    }
}

pub(crate) fn may_not_end() -> Reason {
    Reason::bound("this loop could not be shown to end")
        .hint("Bound its count or promise a terminator in `requires`, or set `terminates` to false.")
}
