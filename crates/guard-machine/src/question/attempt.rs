//! One run of every path, from the entry state to the goals at the end.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use guard_core::{Context, Error, Exhausted, Reason};
use guard_expr::Val;
use guard_smt::{Effort, Inhabited, Op, Question, Term, Terms};

use super::samples::Sample;
use super::{Comparison, Problem, Termination, View};
use crate::equivalence::{Compared, Footprint, Side, Spills};
use crate::explore::{Explored, Plan, Repetition};
use crate::run::{Breach, Run, Site};
use crate::signature::Named;
use crate::state::State;
use crate::{Data, Image, Isa, Placement, Start, Surroundings, Word};

const FEW_ENDS: usize = 12;

pub(super) enum Failure {
    Malformed(Error),
    Unknown(Reason),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Malformed(error)
    }
}

impl From<Exhausted> for Failure {
    fn from(exhausted: Exhausted) -> Self {
        Self::Unknown(exhausted.into())
    }
}

/// The input of a run.
#[derive(Clone, Copy)]
pub(super) enum Input<'a> {
    Any,
    /// Any that takes the same branches as this one.
    Like(&'a Sample),
    Given {
        registers: &'a [u64],
        memory: &'a dyn Fn(u64) -> u8,
    },
}

pub(super) struct Attempt<'a> {
    pub run: Run<'a>,
    pub start: State,
    pub caller: Option<Word>,
    pub ends: Vec<State>,
    pub was_bounded: bool,
    pub unfinished: Vec<Site>,
    pub unranked: Option<Site>,
    pub repetition: Repetition,
    pub trail: VecDeque<u64>,
    /// In a replay, what the spec read at the end.
    pub result: BTreeMap<String, String>,
}

impl Attempt<'_> {
    pub fn inhabitation(&self, effort: Effort, cx: &Context) -> Option<Inhabited> {
        self.run.ledger.inhabitation(&self.run.alu.terms, effort, cx)
    }
}

impl<'p, I: Isa> Problem<'_, 'p, I> {
    pub(super) fn attempt<'a>(&self, plan: &Plan<'_>, input: Input<'a>, cx: &'a Context) -> Result<Attempt<'a>, Failure>
    where
        'p: 'a,
    {
        let is_replay = matches!(input, Input::Given { .. });
        let terms = if is_replay { Terms::uncertified(cx) } else { Terms::new(cx) };
        let mut run = Run::new(terms, cx, self.isa.layout(), self.first.image);
        run.is_replay = is_replay;
        if self.placement == Placement::Awkward && !is_replay {
            run.follow_addresses();
        }
        run.footprint = self.second.map(|_| self.footprint());
        run.hypothesis = plan.recursive.and(self.results());
        if let Some(second) = self.second.filter(|_| self.data == Data::Any && plan.recursive.is_none()) {
            run.given.moves = second.moves.clone();
        }
        let (mut start, caller) = self.start(&mut run, input)?;
        if let Input::Like(sample) = input {
            let model = sample.model(&run.alu.terms, &start, run.layout.stack, run.layout.bits);
            run.ledger.suspect(model.clone());
            start.example = Rc::new(model);
            run.guide = Some(start.example.clone());
            run.differing = sample.differing;
        }
        if let Some(footprint) = &mut run.footprint {
            footprint.spills = Spills::new(run.layout, &start);
        }

        for premise in self.convention.iter().flat_map(|convention| convention.premises(&mut run.alu, &start.registers))
        {
            run.ledger.assume(premise);
        }
        for fact in self.convention.iter().flat_map(|convention| &convention.assumptions) {
            run.ledger.take_for_granted(fact.clone());
        }
        self.images().for_each(|image| run.place_thread_locals(&start, image));
        for condition in &self.conditions.requires {
            // Where an earlier precondition is not modelled, this one must not hide that.
            let is_cut = run.ledger.any_entry(&mut run.alu.terms);
            let admits = View::on_entry(&mut run, self.isa, &mut start).naming(self.names()).admits(condition)?;
            let premise = run.alu.terms.or(is_cut, admits);
            run.note_precondition(premise);
            if plan.summarised.is_empty() {
                run.ledger.assume(premise);
            } else {
                let named = run.by_name(premise);
                run.ledger.assume(named);
                Self::name_witnesses(&mut run, premise);
            }
        }
        if self.assumes_aligned_stack {
            let is_aligned = run.is_stack_aligned();
            run.ledger.assume(is_aligned);
            run.ledger.take_for_granted(Surroundings::AlignedStack);
        }
        run.bounds = View::on_entry(&mut run, self.isa, &mut start).naming(self.names()).bounds(self.conditions)?;

        let mut found = self.explore_side(&mut run, plan, start.clone(), caller)?;
        let mut result = self.check_ensures(&mut run, &mut start, &mut found.ends)?;
        let mut ends_normally = Self::any_path(&mut run, &found.ends);
        self.answer_demands(&mut run, &found);
        if let Some(comparison) = self.second {
            let (returns, differences) = self.compare_with(comparison, &mut run, plan, (&start, caller), &mut found)?;
            ends_normally = run.alu.terms.and(ends_normally, returns);
            result.extend(differences);
        }
        if !found.has_finished {
            self.leave_unanswered(&mut run);
        }
        let reads_thread = run.layout.thread.is_some_and(|thread| run.registers_read.contains(thread));
        if reads_thread && self.images().any(|image| image.thread_locals.shape[0] > 0) {
            run.ledger.take_for_granted(Surroundings::ThreadPointer);
        }
        let reads_global = run.layout.global.is_some_and(|global| run.registers_read.contains(global));
        if reads_global && self.images().any(|image| image.global_pointer.is_some()) {
            run.ledger.take_for_granted(Surroundings::GlobalPointer);
        }
        if run.uses_memory {
            run.ledger.take_for_granted(Surroundings::CallersMemory);
        }
        if !is_replay && run.conditions_read_memory {
            Self::instantiate(&mut run);
        }
        if !plan.summarised.is_empty() {
            run.ledger.over_approximate();
        }
        if self.second.is_some() || !self.conditions.ensures.is_empty() {
            let reason =
                Reason::vacuous("no run ends normally, so there is no result to speak of").hint("Check `requires`.");
            run.ledger.must_be_possible(if plan.summarised.is_empty() { ends_normally } else { Terms::TRUE }, reason);
        }
        let Explored {
            ends,
            was_bounded,
            unfinished,
            unranked,
            trail,
            steps: _,
            has_finished: _,
            compared_loops: _,
            repetition,
            recursive_calls: _,
        } = found;
        Ok(Attempt { run, start, caller, ends, was_bounded, unfinished, unranked, repetition, trail, result })
    }

    /// Where `premise` says that something is somewhere in memory, such as a terminator, a new variable says where.
    fn name_witnesses(run: &mut Run<'_>, premise: Term) {
        let terms = &mut run.alu.terms;
        let mut pending = vec![premise];
        while let Some(fact) = pending.pop() {
            match (terms.op(fact), terms.args(fact).as_slice()) {
                (Op::And, parts) => pending.extend(parts),
                (Op::Not, &[all]) if terms.op(all) == Op::ForAllIn && terms.quantifies_over_memory(&[all]) => {
                    run.ledger.assume(terms.instantiate(&[fact]));
                }
                _ => {}
            }
        }
    }

    /// Replaces the quantifiers that each entry needs by their instances.
    fn instantiate(run: &mut Run<'_>) {
        let mut ledger = std::mem::take(&mut run.ledger);
        let premises = ledger.premises().to_vec();
        // A place of which `requires` speaks, such as a terminator's, is one where an invariant matters.
        let terms = &run.alu.terms;
        let reads_memory = |premise: Term| terms.parts_of(&[premise]).into_iter().any(|it| terms.op(it) == Op::Select);
        let of_memory: Vec<Term> =
            premises.iter().copied().filter(|&it| reads_memory(it) && !terms.quantifies_over_memory(&[it])).collect();
        ledger.weaken(|entry| {
            let facts = [&premises[..], &[entry.condition]].concat();
            let own = run.with_quantifiers(&facts).split_off(premises.len());
            let terms = &mut run.alu.terms;
            if terms.quantifies_over_memory(&own) && Question::new(&facts).plainly_unsat(terms).is_none() {
                terms.instantiate(&[own, of_memory.clone()].concat())
            } else {
                entry.condition
            }
        });
        run.ledger = ledger;
    }

    /// The entry state, and the address that it returns to.
    fn start<'a>(&self, run: &mut Run<'a>, input: Input<'a>) -> Result<(State, Option<Word>), Failure> {
        let layout = run.layout;
        let value = |(at, register): (usize, &crate::Register)| match input {
            _ if register.start != Start::Any => Word::new(register.width, 0u8),
            Input::Any | Input::Like(_) => run.alu.fresh(register.name, register.width),
            Input::Given { registers, .. } => Word::new(register.width, registers[at]),
        };
        let mut state = State::new(self.entry, layout.registers.iter().enumerate().map(value).collect());
        Self::set_global_pointer(run, &mut state);
        self.isa.derive(&mut run.alu, &mut state.registers);
        run.entry_stack = state.registers[layout.stack];
        match input {
            Input::Any | Input::Like(_) => {
                if self.second.is_some() && self.images().any(|image| !image.unresolved.is_empty()) {
                    run.start_recording_calls(&mut state);
                }
                state.memory = run.fresh_space("memory").0;
                state.frame = run.fresh_space("the stack frame").0;
                let numbers = self.convention.iter().flat_map(|convention| &convention.numbers);
                run.given.numbers = numbers.filter_map(|&register| state.registers[register].written()).collect();
                run.given.frame = state.frame.array;
                run.given.has_signature = self.convention.is_some();
                run.given.loaded = state.memory.array.filter(|_| self.data == Data::Loaded);
            }
            Input::Given { memory, .. } => {
                run.initial.given = Some(memory);
                run.initial.is_loaded = self.data == Data::Loaded;
            }
        }
        let caller = match layout.link {
            Some(link) => state.registers[link],
            None if run.is_replay => run.read(&mut state, run.entry_stack, (layout.bits / 8) as u8),
            None => {
                let caller = run.alu.fresh("the return address", layout.bits);
                run.write(&mut state, run.entry_stack, caller);
                caller
            }
        };
        if self.images().any(|image| !image.has_own_address) {
            run.ledger.take_for_granted(Surroundings::Placement);
        }
        run.ledger.take_for_granted(Surroundings::ConstantsStay);
        Ok((state, Some(run.alu.and(caller, caller.like(!layout.ignored_bits)))))
    }

    pub(super) fn names(&self) -> &[Named] {
        self.convention.map_or(&[], |convention| &convention.names)
    }

    fn images(&self) -> impl Iterator<Item = &'p Image> {
        [self.first.image].into_iter().chain(self.second.map(|second| second.subject.image))
    }

    /// A linker that has a global pointer relies on it.
    fn set_global_pointer(run: &Run<'_>, state: &mut State) {
        if let Some((register, address)) = run.layout.global.zip(run.image.global_pointer) {
            state.registers[register] = Word::new(run.layout.bits, address);
        }
    }

    fn any_path(run: &mut Run<'_>, states: &[State]) -> Term {
        run.alu.terms.any(states.iter().map(|state| run.paths.condition(state.path)))
    }

    fn check_ensures(
        &self,
        run: &mut Run<'_>,
        start: &mut State,
        ends: &mut [State],
    ) -> Result<BTreeMap<String, String>, Error> {
        let mut result = BTreeMap::new();
        for (at, condition) in self.conditions.ensures.iter().enumerate() {
            let filed = run.ledger.entries().len();
            if ends.is_empty() {
                let before = run.ledger.checkpoint();
                View::on_exit(run, self.isa, &mut start.clone(), start).naming(self.names()).fails(condition)?;
                run.ledger.roll_back(before);
            }
            let mut anywhere = Terms::FALSE;
            for end in ends.iter_mut() {
                let mut view = View::on_exit(run, self.isa, start, end).naming(self.names());
                let fails = view.fails_anywhere(condition)?;
                let seen = view.seen;
                let value = |value: Val| {
                    value
                        .integer(&mut run.alu.terms)
                        .and_then(|term| run.alu.terms.as_int(term).map(ToString::to_string))
                };
                let (names, values): (Vec<String>, Vec<Val>) = seen.into_iter().unzip();
                result.extend(
                    names
                        .into_iter()
                        .zip(values.into_iter().map(value))
                        .filter_map(|(name, value)| Some((name, value?))),
                );
                if run.ledger.entries().len() < filed + FEW_ENDS {
                    run.breach_if(end, fails, Breach::Ensures(at));
                } else {
                    let here = run.alu.terms.and(run.paths.condition(end.path), fails);
                    anywhere = run.alu.terms.or(anywhere, here);
                }
            }
            // The remaining ends make one obligation.
            if let Some(end) = ends.first() {
                run.ledger.must_be_impossible(anywhere, Breach::Ensures(at), run.site(end));
            }
        }
        Ok(result)
    }

    /// Runs the second artifact from the same state, and files the ways in which it can differ from the first. It gives
    /// the condition that it returns, and what a replay found.
    fn compare_with<'a>(
        &self,
        comparison: &Comparison<'_, 'p, I>,
        run: &mut Run<'a>,
        plan: &Plan<'_>,
        (start, caller): (&State, Option<Word>),
        found: &mut Explored,
    ) -> Result<(Term, BTreeMap<String, String>), Failure>
    where
        'p: 'a,
    {
        let Comparison { subject, reading, moves: _ } = comparison;
        let bounds = run.bounds.take();
        let written = std::mem::take(&mut run.registers_written);
        let mut footprint = self.footprint();
        footprint.spills = Spills::new(run.layout, start);
        let mut side = Side::new(subject.image, footprint);
        run.swap(&mut side);
        let plan = Plan { forbidden: &[], callees: &[], ..plan.clone() };
        run.accesses.has_exposed_frame = false;
        let mut entry = State { pc: subject.entry, ..start.clone() };
        Self::set_global_pointer(run, &mut entry);
        let mut other = self.explore_side(run, &plan, entry.clone(), caller)?;
        // Each artifact has its own global pointer to keep.
        if let Some(global) = run.layout.global {
            let moved = run.alu.sub(start.registers[global], entry.registers[global]);
            for end in &mut other.ends {
                end.registers[global] = run.alu.add(end.registers[global], moved);
            }
        }
        run.swap(&mut side);
        run.bounds = bounds;
        run.registers_written.intersect(&written);
        let has_finished = found.has_finished && other.has_finished;
        found.absorb(&mut other);
        found.has_finished = has_finished;

        let returns = Self::any_path(run, &other.ends);
        if !found.unfinished.is_empty() && !plan.summarised.is_empty() {
            // This attempt only serves to find more loops.
            return Ok((returns, BTreeMap::new()));
        }
        let effort = if plan.is_thorough { Effort::Full } else { Effort::Quick };
        let compared = run.compare(side, start, subject.entry, [found.ends.clone(), other.ends], reading, effort);
        let Compared { shown, are_loops_related } = compared.map_err(Failure::Unknown)?;
        let loops = std::mem::take(&mut found.compared_loops).into_iter();
        loops.filter(|_| !are_loops_related).for_each(|lp| lp.demand_end(run, &plan, found));
        Ok((returns, shown))
    }

    fn footprint(&self) -> Footprint {
        // A postcondition speaks of a result, so with one every run must have a result.
        let mut footprint =
            Footprint::new(self.conditions.ensures.is_empty(), self.termination == Termination::Demanded);
        footprint.allows_events = self.conditions.ensures.is_empty()
            && self.conditions.ranges.is_none()
            && self.termination != Termination::Demanded;
        footprint
    }
}
