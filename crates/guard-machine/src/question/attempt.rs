//! One run of every path, from the entry state to the goals at the end.

use std::collections::{BTreeMap, VecDeque};

use guard_core::{AssumptionKind, Context, Error, Exhausted, Reason};
use guard_expr::Val;
use guard_smt::{Effort, Inhabited, Question, Term, Terms};

use super::{Problem, Subject, View};
use crate::explore::{Explored, Plan, explore};
use crate::run::{Breach, Run};
use crate::state::State;
use crate::{Image, Isa, SyscallResult, Word};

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
    Given { registers: &'a [u64], memory: &'a dyn Fn(u64) -> u8, stdin: &'a [u8], results: &'a [SyscallResult] },
}

pub(super) struct Attempt<'a> {
    pub run: Run<'a>,
    pub start: State,
    pub caller: Option<Word>,
    pub ends: Vec<State>,
    pub was_bounded: bool,
    pub unfinished: Vec<u64>,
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
        run.is_comparing = self.second.is_some();
        let (mut start, caller) = self.start(&mut run, input)?;

        for condition in &self.conditions.requires {
            // Where an earlier precondition is in doubt, this one must not hide that.
            let is_in_doubt = run.ledger.any_entry(&mut run.alu.terms);
            let admits = View::on_entry(&mut run, self.isa, &mut start).admits(condition)?;
            let premise = run.alu.terms.or(is_in_doubt, admits);
            let premise = if plan.summarised.is_empty() { premise } else { run.by_name(premise) };
            run.ledger.assume(premise);
        }
        run.bounds = View::on_entry(&mut run, self.isa, &mut start).bounds(self.conditions)?;
        for breach in self.demands(&run) {
            run.ledger.must_be_impossible(Terms::FALSE, breach, (self.entry, false));
        }
        if self.process.is_some() && !is_replay {
            // A misspelt name should not wait for a long run.
            self.check_ensures(&mut run, &mut start, &mut [])?;
        }

        let mut found = explore(&mut run, &mut self.first.program.borrow_mut(), plan, start.clone(), caller)?;
        let mut result = self.check_ensures(&mut run, &mut start, &mut found.ends)?;
        // Each end of a process has been seen to be reachable, so a few of its thousands are enough.
        let shown = if self.process.is_some() { found.ends.len().min(FEW_ENDS) } else { found.ends.len() };
        let mut ends_normally = Self::any_path(&mut run, &found.ends[..shown]);
        if let Some((second, observed)) = self.second {
            let others = self.run_second(&mut run, second, plan, &start, caller, &mut found)?;
            let both = Self::any_path(&mut run, &others);
            ends_normally = run.alu.terms.and(ends_normally, both);
            self.compare(&mut run, found.ends.clone(), others, observed, &mut result);
        }
        if !is_replay && self.conditions.mention_memory() {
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
        let Explored { ends, was_bounded, unfinished, trail, .. } = found;
        Ok(Attempt { run, start, caller, ends, was_bounded, unfinished, trail, result })
    }

    /// Replaces the quantifiers that each entry needs by their instances.
    fn instantiate(run: &mut Run<'_>) {
        let mut ledger = std::mem::take(&mut run.ledger);
        let premises = ledger.premises().to_vec();
        ledger.weaken(|entry| {
            let facts = [&premises[..], &[entry.condition]].concat();
            let own = run.with_quantifiers(&facts).split_off(premises.len());
            let terms = &mut run.alu.terms;
            if terms.quantifies_over_memory(&own) && Question::new(&facts).plainly_unsat(terms).is_none() {
                terms.instantiate(&own)
            } else {
                entry.condition
            }
        });
        run.ledger = ledger;
    }

    /// One breach of each thing that the spec asks. A run files the places at which it could happen.
    fn demands(&self, run: &Run<'_>) -> Vec<Breach> {
        let mut demands: Vec<Breach> = (0..self.conditions.ensures.len()).map(Breach::Ensures).collect();
        demands.extend((0..self.forbidden.len()).map(Breach::Forbidden));
        demands.extend(self.second.iter().flat_map(|(_, observed)| observed.iter().cloned().map(Breach::Differs)));
        demands.extend(self.callees.iter().map(|callee| Breach::Precondition(callee.name.to_owned())));
        if self.conditions.ranges.is_some() {
            demands.push(Breach::Access { is_write: true, size: 1, address: run.entry_stack });
        }
        demands.extend(self.process.map(|_| Breach::Fault("a crash")));
        demands.extend(self.must_terminate.then_some(Breach::Endless));
        demands
    }

    /// The entry state, and the address that it returns to.
    fn start<'a>(&self, run: &mut Run<'a>, input: Input<'a>) -> Result<(State, Option<Word>), Failure> {
        let layout = run.layout;
        if let Some(process) = self.process {
            run.script.stdin = match input {
                Input::Any => (0..process.stdin_max).map(|at| run.alu.fresh(format!("stdin[{at}]"), 8)).collect(),
                Input::Given { stdin, results, .. } => {
                    run.script.results = results.iter().rev().cloned().collect();
                    stdin.iter().take(process.stdin_max).map(|&byte| Word::new(8, byte)).collect()
                }
            };
            return Ok((run.launch().map_err(Failure::Unknown)?, None));
        }
        let value = |(at, register): (usize, &crate::Register)| match input {
            _ if register.starts_clear => Word::new(register.width, 0u8),
            Input::Any => run.alu.fresh(register.name, register.width),
            Input::Given { registers, .. } => Word::new(register.width, registers[at]),
        };
        let mut state = State::new(self.entry, layout.registers.iter().enumerate().map(value).collect());
        self.isa.derive(&mut run.alu, &mut state.registers);
        run.entry_stack = state.registers[layout.stack];
        match input {
            Input::Any => {
                (state.memory, state.frame) = (run.fresh_space("memory").0, run.fresh_space("the stack frame").0)
            }
            Input::Given { memory, .. } => run.initial.given = Some(memory),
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
        let placement = if self.first.image.launch.is_none() {
            Image::PLACEMENT
        } else {
            "nothing changes the code or its constants"
        };
        run.note(AssumptionKind::Environment, placement);
        Ok((state, Some(run.alu.and(caller, caller.like(!layout.ignored_bits)))))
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
                View::on_exit(run, self.isa, &mut start.clone(), start).fails(condition)?;
                run.ledger.roll_back(before);
            }
            let mut anywhere = Terms::FALSE;
            for end in ends.iter_mut() {
                let mut view = View::on_exit(run, self.isa, start, end);
                let (fails, seen) = (view.fails(condition)?, view.seen);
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

    fn run_second<'a>(
        &self,
        run: &mut Run<'a>,
        second: &Subject<'p, I>,
        plan: &Plan<'_>,
        start: &State,
        caller: Option<Word>,
        found: &mut Explored,
    ) -> Result<Vec<State>, Failure>
    where
        'p: 'a,
    {
        let (bounds, written) = (run.bounds.take(), std::mem::take(&mut run.registers_written));
        (run.image, run.is_second) = (second.image, true);
        run.origins.clear();
        let plan = Plan { forbidden: &[], callees: &[], ..plan.clone() };
        let other =
            explore(run, &mut second.program.borrow_mut(), &plan, State { pc: second.entry, ..start.clone() }, caller)?;
        (run.image, run.is_second, run.bounds) = (self.first.image, false, bounds);
        run.registers_written &= written;
        found.was_bounded |= other.was_bounded;
        found.unfinished.extend(other.unfinished);

        let globals = |image: &Image| {
            let is_global = |symbol: &&(String, u64)| {
                !symbol.0.starts_with('.') && image.segment(symbol.1).is_some_and(|at| at.is_writable)
            };
            image.symbols.iter().filter(is_global).cloned().collect::<BTreeMap<_, _>>()
        };
        if run.uses_globals && globals(self.first.image) != globals(second.image) {
            let reason =
                Reason::unsupported("the two artifacts use global variables, and keep them at different addresses");
            return Err(Failure::Unknown(reason.hint("Build both with `-fno-toplevel-reorder`.")));
        }
        Ok(other.ends)
    }

    fn compare(
        &self,
        run: &mut Run<'_>,
        firsts: Vec<State>,
        seconds: Vec<State>,
        observed: &[String],
        result: &mut BTreeMap<String, String>,
    ) {
        let (Some(mut first), Some(mut second)) = (run.merge_all(firsts), run.merge_all(seconds)) else { return };
        run.assume(&mut first, run.paths.condition(second.path));
        for name in observed {
            let mut places = Vec::new();
            if let Some((register, low, width)) = self.isa.register(name) {
                run.registers_read |= (1 << register) & !run.registers_written;
                places.push((
                    name.clone(),
                    [&first, &second].map(|state| run.alu.field(state.registers[register], low, width)),
                ));
            } else {
                for address in Self::written_addresses(run, &first, &second) {
                    let label = format!("mem8({:#x})", address.known().unwrap_or(0));
                    places.push((label, [&mut first, &mut second].map(|state| run.read(state, address, 1))));
                }
            }
            for (label, [ours, theirs]) in places {
                let differs = run.alu.ne(ours, theirs);
                if run.is_replay && differs.known() == Some(1) && result.len() < 8 {
                    let [ours, theirs] = [ours, theirs].map(|word| word.known_signed().unwrap_or(0));
                    result.insert(label, format!("{ours} against {theirs}"));
                }
                let differs = run.alu.term(differs);
                run.breach_if(&first, differs, Breach::Differs(name.clone()));
            }
        }
    }

    /// The addresses outside the frame at which two memories may differ: one unknown, unless this is a replay.
    fn written_addresses(run: &mut Run<'_>, first: &State, second: &State) -> Vec<Word> {
        let bits = run.layout.bits;
        if !run.is_replay {
            return (!first.memory.is_same(&second.memory))
                .then(|| run.alu.fresh("an address", bits))
                .into_iter()
                .collect();
        }
        let top = run.entry_stack.known().unwrap_or(0);
        let frame = top - run.frame_depth..top.saturating_add_signed(run.frame_top());
        let written = [first, second].map(|state| state.memory.cells.offsets()).concat();
        written.into_iter().filter(|at| !frame.contains(at)).map(|at| Word::new(bits, at)).collect()
    }
}
