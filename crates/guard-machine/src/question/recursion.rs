//! A recursion against a loop, by induction on the depth of the recursion.
//!
//! Each call of the function by itself has a smaller rank, and meets the preconditions. So by the hypothesis it does what
//! the other artifact does, whose code runs in its place. That leaves a loop on each side, one of them a turn ahead.

use guard_core::{Context, Reason, Verdict};
use guard_smt::{Effort, Question, Term};

use super::attempt::Failure;
use super::{Conditions, Decided, Loops, Problem, Subject, View};
use crate::equivalence::{Observed, Reading};
use crate::explore::{Explored, Plan, explore};
use crate::memory::DEEPEST_FRAME;
use crate::run::{Run, Site};
use crate::state::State;
use crate::{Alu, Cpu, Data, Isa, Start, Word};

/// A run may come to this many recursive calls.
const MOST_CALLS: usize = 8;
/// The arguments among which a rank is sought.
const RANKED_ARGUMENTS: usize = 4;

/// The words that may fall with each call: an argument, an `int`, its size, or the length of a range.
fn ranks(alu: &mut Alu, arguments: &[Word]) -> Vec<Word> {
    let narrow: Vec<Word> = arguments.iter().map(|&argument| alu.field(argument, 0, u32::BITS)).collect();
    let mut ranks = [&narrow[..], arguments].concat();
    for (&high, &low) in narrow.iter().flat_map(|high| narrow.iter().map(move |low| (high, low))) {
        ranks.push(alu.calculate([high, low], |[high, low]| (high - low + 1).word));
    }
    ranks.extend(narrow.iter().map(|&word| alu.calculate([word], |[word]| word.is_negative().ite(-word, word).word)));
    ranks
}

impl<'p, I: Isa> Problem<'_, 'p, I> {
    /// The bits that hold the result, if the spec says.
    pub(super) fn results(&self) -> Option<Vec<(usize, u32)>> {
        let register = |place: &Observed| match place {
            Observed::Register(_, (register, low, width)) => (*low == 0 && *width > 0).then_some((*register, *width)),
            Observed::Memory => None,
        };
        match &self.second?.reading {
            Reading::Signature(results) => Some(results.to_vec()),
            Reading::Observed(places) => Some(places.iter().filter_map(register).collect()),
            Reading::Default => None,
        }
    }

    /// A proof for the artifact that calls itself at `entry`. It does without the preconditions that those calls break.
    pub(super) fn by_induction(&self, entry: Site, loops: &Loops, cx: &Context) -> Option<Decided> {
        if self.results().is_none()
            || self.data != Data::Any
            || self.conditions.ranges.is_some()
            || !self.callees.is_empty()
        {
            return None;
        }
        let mut conditions = self.conditions.clone();
        loop {
            let mut loops = Loops { recursive: Some(entry), unmet: Vec::new(), heads: loops.heads.clone(), ..*loops };
            let decided = Problem { conditions: &conditions, ..*self }.summarised(&mut loops, Effort::Quick, cx);
            if loops.unmet.is_empty() {
                return decided.filter(|decided| decided.report.is_proved() && loops.can_end.is_some());
            }
            let kept = conditions.requires.iter().enumerate().filter(|(at, _)| !loops.unmet.contains(at));
            conditions = Conditions { requires: kept.map(|(_, condition)| condition.clone()).collect(), ..conditions };
        }
    }

    fn subject(&self, is_second: bool) -> &Subject<'p, I> {
        self.second.filter(|_| is_second).map_or(self.first, |second| second.subject)
    }

    /// Runs every path from `start` of the artifact that `run` is looking at.
    pub(super) fn explore_side<'a>(
        &self,
        run: &mut Run<'a>,
        plan: &Plan<'_>,
        start: State,
        caller: Option<Word>,
    ) -> Result<Explored, Failure>
    where
        'p: 'a,
    {
        let own = self.subject(run.is_second);
        let mut found = explore(run, &mut own.program.borrow_mut(), plan, start.clone(), caller)?;
        let mut calls = Vec::new();
        while let Some((mut state, returns_to)) = found.recursive_calls.pop() {
            if calls.len() == MOST_CALLS {
                return Err(Failure::Unknown(Reason::bound("the function calls itself in too many ways")));
            }
            self.check_recursive_call(run, &mut state, &mut found)?;
            calls.push(state.clone());
            let Some(after) = self.call_other(run, plan, state, returns_to, &mut found)? else { continue };
            let mut rest = explore(run, &mut own.program.borrow_mut(), plan, after, caller)?;
            found.absorb(&mut rest);
            found.ends.append(&mut rest.ends);
            found.recursive_calls.append(&mut rest.recursive_calls);
        }
        if !calls.is_empty() {
            demand_rank(run, &start, &calls);
            if run.accesses.depends_on_placement
                || run.footprint.as_ref().is_some_and(|footprint| footprint.uses_variables())
            {
                run.cut(&start, Reason::unsupported("a recursion that uses the artifact's own data is only unrolled"));
            }
        }
        Ok(found)
    }

    /// The hypothesis covers only a call that is like one from outside.
    fn check_recursive_call(&self, run: &mut Run<'_>, state: &mut State, found: &mut Explored) -> Result<(), Failure> {
        let unmet = || Reason::opaque("a recursive call may not meet the preconditions");
        for (at, condition) in self.conditions.requires.iter().enumerate() {
            let fails = View::on_entry(run, self.isa, state).naming(self.names()).fails(condition)?;
            if !run.decide(state, &[fails], Effort::Quick).is_impossible() {
                found.repetition.unmet.push(at);
            }
            run.cut_if(state, fails, unmet());
        }
        for premise in
            self.convention.map(|convention| convention.premises(&mut run.alu, &state.registers)).unwrap_or_default()
        {
            let fails = run.alu.terms.not(premise);
            run.cut_if(state, fails, unmet());
        }
        let mut registers = run.layout.registers.iter().zip(&state.registers);
        if registers.any(|(register, value)| register.start == Start::Clear && value.known() != Some(0)) {
            run.cut(state, unmet());
        }
        if self.assumes_aligned_stack {
            Cpu { run, next: state.pc, state }.check_call();
        }
        Ok(())
    }

    /// Runs the other artifact from `state`, and gives what the hypothesis says of the state in which the call returns.
    fn call_other<'a>(
        &self,
        run: &mut Run<'a>,
        plan: &Plan<'_>,
        state: State,
        returns_to: u64,
        found: &mut Explored,
    ) -> Result<Option<State>, Failure>
    where
        'p: 'a,
    {
        let other = self.subject(!run.is_second);
        let own = std::mem::replace(&mut run.image, other.image);
        run.is_second = !run.is_second;
        let entry = State { pc: other.entry, cycle: Default::default(), ..state };
        let plan = Plan { forbidden: &[], ..plan.clone() };
        let inner =
            explore(run, &mut other.program.borrow_mut(), &plan, entry, Some(Word::new(run.layout.bits, returns_to)));
        run.is_second = !run.is_second;
        run.image = own;
        let mut inner = inner?;
        found.absorb(&mut inner);
        let Some(mut after) = run.returned(inner.ends, other.image) else { return Ok(None) };
        after.pc = returns_to;
        after.cycle = Default::default();
        let result = |(register, width): (usize, u32)| (register, run.alu.field(after.registers[register], 0, width));
        let results: Vec<_> = self.results().into_iter().flatten().map(result).collect();
        Cpu { run, state: &mut after, next: returns_to }.leave_results(self.isa, &results);
        Ok(Some(after))
    }
}

/// There is no proof unless one rank falls in each of `calls`, from so low or so fast that the stack has room.
fn demand_rank(run: &mut Run<'_>, start: &State, calls: &[State]) {
    let ranks_in = |run: &mut Run<'_>, state: &State| {
        let arguments: Vec<Word> =
            run.layout.arguments[..RANKED_ARGUMENTS].iter().map(|&at| state.registers[at]).collect();
        ranks(&mut run.alu, &arguments)
    };
    let before = ranks_in(run, start);
    let afters: Vec<Vec<Word>> = calls.iter().map(|call| ranks_in(run, call)).collect();
    let sizes: Option<Vec<i64>> = calls
        .iter()
        .map(|call| run.alu.sub(run.entry_stack, call.registers[run.layout.stack]).known_signed())
        .collect();
    let largest = sizes.and_then(|sizes| sizes.into_iter().max()).filter(|&size| size > 0);
    let room = DEEPEST_FRAME - run.frame_depth.cast_signed();
    let deepest = largest.map_or(0, |size| room / size).max(0);
    let falls = |run: &mut Run<'_>, at: usize, is_halved: bool| {
        let fails: Vec<Term> = calls
            .iter()
            .zip(&afters)
            .map(|(call, after)| {
                let fails = run.alu.calculate([before[at], after[at]], |[before, after]| {
                    let has_room = if is_halved { !(before >> 1).ult(after) } else { before.ult(before.like(deepest)) };
                    (!(after.ult(before) & has_room)).word
                });
                let fails = run.alu.term(fails);
                run.on_path(call, fails)
            })
            .collect();
        let fails = run.alu.terms.any(fails);
        Question::new(&run.ledger.facts(&[fails])).decide(&run.alu.terms, Effort::Quick, run.cx).unsat()
    };
    let ways = [false, true].into_iter().filter(|&is_halved| !is_halved || deepest > i64::from(u64::BITS));
    match ways
        .flat_map(|is_halved| (0..before.len()).map(move |at| (at, is_halved)))
        .find_map(|(at, is_halved)| falls(run, at, is_halved))
    {
        Some(unsat) => run.rely(unsat, "each recursive call lowers a rank, and the stack has room for them all"),
        None => run.cut(start, Reason::bound("nothing bounds the depth of the recursion")),
    }
}
