//! Loops of any length, by induction.
//!
//! The body is first run on trial, to learn what a turn changes. Those places get new variables, or a closed form in
//! the number of turns, and guesses about them are pruned to an invariant. Then the body is run once more from that
//! arbitrary turn, and the ledger gets the obligations of the induction.

use guard_core::{AssumptionKind, Exhausted, Reason};
use guard_smt::induction::{Loop, LoopRule, Sketch, Turn};
use guard_smt::{Effort, Op, Term};

use super::{Body, Explorer, Queue};
use crate::run::Run;
use crate::state::State;
use crate::{Isa, Word};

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
    /// It points into the stack.
    is_from_stack: bool,
    /// Each turn adds this to it.
    step: Option<u64>,
}

/// What a turn changes.
#[derive(Clone, Default, PartialEq)]
struct Changes {
    places: Vec<(Place, Shape)>,
    memory: bool,
    whole_frame: bool,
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
        for round in 0.. {
            let mut head = self.generalise(&mut entry, &changes);
            let Some(mut back) = self.try_body(&head.state)? else { break };
            let wider = self.widen(&changes, &mut entry, &mut head.state, &mut back);
            if wider == changes || round == 12 {
                self.find_steps(&mut changes, &head, &mut back);
                break;
            }
            changes = wider;
        }
        let mut head = self.generalise(&mut entry, &changes);
        let first = self.bindings(&changes, &head, &mut entry, head.count.like(0));
        let invariant = match self.try_body(&head.state)? {
            Some(mut back) => self.infer(&changes, &entry, &head, &mut back, &first),
            None => Vec::new(),
        };
        let run = &mut *self.run;
        let (path, site) = (run.paths.condition(entry.path), run.site(&entry));
        LoopRule { invariant: &invariant }.initiation(&mut run.ledger, &mut run.alu.terms, path, &first, &site);

        for &part in &invariant {
            let part = self.run.by_name(part);
            self.run.assume(&mut head.state, part);
        }
        head.state.turns.1 = head.state.path;
        let body = self.run_body(head.state.clone())?;
        if let Some(mut back) = self.run.merge_all(body.repeats) {
            self.file_induction(&changes, &mut entry, &mut head, &mut back, &invariant);
        }
        Ok(body.exits)
    }

    fn run_body(&mut self, head: State) -> Result<Body, Exhausted> {
        let (order, depth) = (self.program.order(self.function(&head)), head.calls.len());
        let body = Body { order, head: head.pc, depth, repeats: Vec::new(), exits: Vec::new() };
        let mut queue = Queue { waiting: Vec::new(), body: Some(body) };
        self.advance(&mut queue, head)?;
        self.drain(&mut queue)?;
        queue.body.ok_or(Exhausted::Cancelled)
    }

    /// The state that comes back to the head, from a run of the body that leaves no trace.
    fn try_body(&mut self, head: &State) -> Result<Option<State>, Exhausted> {
        let before = self.run.ledger.checkpoint();
        let accesses = self.run.accesses.len();
        let ends = self.found.ends.len();
        let body = self.run_body(head.clone())?;
        self.run.ledger.roll_back(before);
        self.run.accesses.truncate(accesses);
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
        let (part, alu) = (self.open_part(start, shape), &mut self.run.alu);
        let count = alu.zext(count, part.width());
        let moved = alu.mul(count, Word::new(part.width(), step));
        let part = alu.add(part, moved);
        self.whole(part, shape, start.width())
    }

    fn generalise(&mut self, entry: &mut State, changes: &Changes) -> Head {
        let (bits, mut state, mut vars) = (self.run.layout.bits, entry.clone(), Vec::new());
        let count = self.run.alu.fresh("turns", bits);
        let memory = changes.memory.then(|| self.run.fresh_space("memory in a loop")).map(|(space, array)| {
            state.memory = space;
            array
        });
        if changes.whole_frame {
            state.frame = self.run.fresh_space("the frame in a loop").0;
        }
        for &(place, shape) in &changes.places {
            let start = self.value(entry, place);
            let width = shape.extension.map_or(start.width(), |(_, width)| width);
            let var = shape.step.is_none().then(|| self.run.alu.fresh("a value in a loop", width));
            let value = match var {
                Some(var) => self.whole(var, shape, start.width()),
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
        let slots =
            head.frame.differences(&back.frame).filter(|_| head.frame.is_absolute() && back.frame.is_absolute());
        wider.whole_frame |= slots.is_none() && !head.frame.is_same(&back.frame);
        let registers =
            (0..head.registers.len()).filter(|&at| head.registers[at] != back.registers[at]).map(Place::Register);
        let slots = slots.into_iter().flatten().map(|(offset, size)| Place::Slot(offset, size));
        for place in registers.chain(slots).collect::<Vec<_>>() {
            let (start, end) = (self.value(entry, place), self.value(back, place));
            let is_from_stack = self.run.is_from_stack(start) || self.run.is_from_stack(end);
            let known = wider.places.iter().position(|known| known.0 == place);
            let seen = end.written().map(|term| (self.run.alu.terms.op(term), term)).and_then(|(op, term)| {
                let (Op::ZeroExtend(extra) | Op::SignExtend(extra)) = op else { return None };
                Some((op, self.run.alu.terms.width(term) - extra))
            });
            let is_pointer = is_from_stack && start.width() == self.run.layout.bits;
            let before = known.map(|at| wider.places[at].1);
            let mut shape = Shape {
                extension: before.map_or(seen, |before| before.extension).filter(|_| !is_from_stack),
                is_from_stack: is_pointer || before.is_some_and(|before| before.is_from_stack),
                step: None,
            };
            self.run.has_leaked_frame |= is_from_stack && !is_pointer && start.width() > 0;
            for value in [start, end] {
                let part = self.open_part(value, shape);
                if self.whole(part, shape, value.width()) != value {
                    shape.extension = None;
                }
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
        let (alu, bits) = (&mut self.run.alu, self.run.layout.bits);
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
        let (after, continues) =
            (self.bindings(changes, head, back, next), self.run.paths.since(back.path, head.state.path));
        let facts = [entry, back].map(|state| self.run.facts(state, &[]));
        let whole = facts.each_ref().map(|facts| self.run.with_quantifiers(facts));
        let [plain, quantified] = [&facts, &whole].map(|[entered, repeated]| Loop { entered, repeated });
        let sketch = Sketch {
            first,
            after: &after,
            conditions: plain,
            continues: &continues,
            limits: &[],
            effort: Effort::Quick,
        };
        let (terms, cx) = (&mut self.run.alu.terms, self.run.cx);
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
    ) {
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
            let (start, end) = (self.value(entry, place), self.value(back, place));
            let predicted = self.closed_form(start, shape, step, next);
            closed_forms.push((self.run.alu.term(end), self.run.alu.term(predicted)));
        }
        let run = &mut *self.run;
        let turn = Turn { path: run.paths.condition(back.path), after: &after, closed_forms: &closed_forms };
        let site = run.site(back);
        LoopRule { invariant }.consecution(&mut run.ledger, &mut run.alu.terms, turn, &site);
        if turn.terminates(&mut run.ledger, &mut run.alu.terms, Effort::Quick, run.cx) {
            return;
        }
        if self.plan.must_terminate {
            self.run
                .cut(back, Reason::bound("this loop could not be shown to end").hint("Bound its count in `requires`."));
        } else {
            self.run.note(
                AssumptionKind::Termination,
                format!("the loop at {} ends", self.program.image.describe(entry.pc)),
            );
        }
    }
}
