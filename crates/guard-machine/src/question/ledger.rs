//! From an attempt to a verdict.

use guard_core::{AssumptionKind, Context, Finding, Reason, Span, Verdict};
use guard_smt::{Effort, FrontEnd, Inhabited, Model, Term, Terms};

use super::attempt::Attempt;
use super::{MachineReport, Problem};
use crate::explore::Summary;
use crate::memory::FRAME_SLACK;
use crate::run::{Breach, Run, Site};
use crate::{Isa, MachineCounterexample, Word};

/// A counterexample's stack pointer, unless the spec wants another.
const USUAL_STACK: u64 = 0x7fff_0000;

impl<I: Isa> Problem<'_, '_, I> {
    pub(super) fn span(&self, (address, is_second): Site) -> Span {
        match self.second.filter(|_| is_second) {
            Some((second, _)) => second.image.span(address).in_field("equivalent_to"),
            None => self.first.image.span(address),
        }
    }

    /// The rule that `breach` breaks, and what holds if it cannot happen.
    pub(super) fn claim(&self, breach: &Breach) -> (&'static str, String) {
        match breach {
            Breach::Ensures(at) => ("ensures", format!("`{}` holds at the end", self.conditions.ensures[*at].text)),
            Breach::Differs(place) => ("equivalent_to", format!("both artifacts leave the same {place}")),
            Breach::Forbidden(at) => ("forbid", format!("this use of `{}` is unreachable", self.forbidden[*at])),
            Breach::Access { is_write: true, .. } => ("writable", "this write stays in writable memory".to_owned()),
            Breach::Access { .. } => ("readable", "this read stays in readable memory".to_owned()),
            Breach::Fault(cause) => ("fault", format!("this never happens here: {cause}")),
            Breach::Endless => ("terminates", "every run ends".to_owned()),
            Breach::Return => ("return", "this returns to its caller".to_owned()),
            Breach::Precondition(condition) => ("contracts", format!("this call meets {condition}")),
        }
    }

    pub(super) fn conclude(
        &self,
        mut attempt: Attempt<'_>,
        effort: Effort,
        cx: &Context,
    ) -> (MachineReport, Option<Summary>) {
        let summary = self.wants_summary.then(|| summarise(&mut attempt));
        let run = &mut attempt.run;
        let is_apart = if self.process.is_none() { place_frame(run) } else { Terms::TRUE };
        if is_apart != Terms::TRUE {
            let reason =
                Reason::vacuous("the preconditions put an argument in the stack frame").hint("Check `requires`.");
            run.ledger.must_be_possible(is_apart, reason);
        }
        let ledger = std::mem::take(&mut run.ledger);
        let mut terms = std::mem::take(&mut run.alu.terms);
        let report =
            ledger.conclude_with(&mut terms, effort, cx, &mut Lowered { problem: self, attempt: &attempt, cx });
        let summary = summary.filter(|_| report.is_proved());
        (report, summary)
    }
}

/// An attempt, as its ledger sees it.
struct Lowered<'l, 'a, 'p, 'r, I: Isa> {
    problem: &'l Problem<'a, 'p, I>,
    attempt: &'l Attempt<'r>,
    cx: &'l Context,
}

impl<I: Isa> FrontEnd for Lowered<'_, '_, '_, '_, I> {
    type Place = Site;
    type Breach = Breach;
    type Counterexample = MachineCounterexample;

    const ASK_SOMETHING: &'static str =
        "Give `ensures`, `forbid`, `readable`, `writable`, `equivalent_to` or `process`.";

    fn span(&self, site: &Site) -> Span {
        self.problem.span(*site)
    }

    fn statement(&self, breach: &Breach, _: &Site) -> String {
        self.problem.claim(breach).1
    }

    fn replay(&mut self, terms: &Terms, model: &Model) -> Option<(MachineCounterexample, Vec<Finding>)> {
        self.problem.replay_model(self.attempt, terms, model, self.cx)
    }

    fn inhabit(&mut self, terms: &Terms, model: &Model) -> Option<Inhabited> {
        self.problem.run_to_end(self.attempt, terms, model, self.cx)
    }
}

/// Assumes that the frame neither wraps nor overlaps the image, and gives the condition that it is clear of the
/// accesses outside it too.
fn place_frame(run: &mut Run<'_>) -> Term {
    let (stack, top) = (run.entry_stack, run.frame_top());
    let is_used = run.frame_depth > 0 || top > 0;
    if !is_used && run.accesses.is_empty() {
        return Terms::TRUE;
    }
    // Whether the `size` bytes at `address` miss a frame that is `depth` deep.
    let misses = |run: &mut Run<'_>, address: Word, size: i64, depth: i64| {
        let (offset, alu) = (run.alu.sub(address, stack), &mut run.alu);
        let from_below = alu.offset(offset, depth + size - 1);
        let overlaps = alu.ult(from_below, stack.like(depth + size - 1 + top));
        let misses = alu.not(overlaps);
        alu.term(misses)
    };
    let apart = |run: &mut Run<'_>, depth: i64| {
        run.accesses.clone().into_iter().fold(Terms::TRUE, |all, (is_made, address, size)| {
            let misses = misses(run, address, size.into(), depth);
            let is_clear = run.alu.terms.implies(is_made, misses);
            run.alu.terms.and(all, is_clear)
        })
    };
    let (depth, is_usual) = (run.frame_depth.cast_signed(), run.alu.eq(stack, Word::new(stack.width(), USUAL_STACK)));
    let is_far = apart(run, depth + FRAME_SLACK);
    run.ledger.prefer(is_far);
    run.ledger.prefer(run.alu.term(is_usual));
    if !is_used {
        return Terms::TRUE;
    }
    // Conditions read the stack pointer as signed, so popping a return address must not wrap that way either.
    let greatest = i64::MAX >> (64 - stack.width());
    let ends = [
        run.alu.ult(stack, stack.like(depth)),
        run.alu.ult(stack.like(-1 - top), stack),
        run.alu.slt(stack.like(greatest - top), stack),
    ];
    for wraps in ends.into_iter().take(if top == 0 { 1 } else { 3 }) {
        let fits = run.alu.not(wraps);
        run.ledger.assume(run.alu.term(fits));
    }
    let ranges = run.image.segments.iter().map(|segment| &segment.range);
    if let Some((start, end)) = ranges.clone().map(|range| range.start).min().zip(ranges.map(|range| range.end).max()) {
        let misses_image = misses(run, Word::new(stack.width(), start), (end - start).cast_signed(), depth);
        run.ledger.prefer(misses_image);
    }
    run.note(
        AssumptionKind::NoAliasing,
        "the stack frame does not wrap, and does not overlap the image or what the arguments point to",
    );
    apart(run, depth)
}

fn summarise(Attempt { run, start, ends, .. }: &mut Attempt<'_>) -> Summary {
    let mut results = Vec::new();
    let mut moved = |(at, &before): (usize, &Word)| {
        let mut moves = ends.iter().map(|end| match before.width() {
            0 => (end.registers[at] == before).then_some(0),
            _ => run.alu.sub(end.registers[at], before).known(),
        });
        let first = moves.next().flatten();
        let by = first.filter(|_| moves.all(|other| other == first));
        // A flag is no pointer.
        results.extend(
            ends.iter().filter(|_| by.is_none() && before.width() > 0).filter_map(|end| end.registers[at].written()),
        );
        by
    };
    let moves = start.registers.iter().enumerate().map(&mut moved).collect();
    let sources = run.alu.terms.variables(&results);
    // A loop's variables hide where their values came from.
    let is_hidden = sources.iter().any(|&source| start.frame.array.is_some_and(|last| last.is_older_than(source)));
    let is_source = |(at, word): (usize, &Word)| {
        (is_hidden && at != run.layout.stack) || word.written().is_some_and(|term| sources.contains(&term))
    };
    Summary {
        moves,
        is_passed_on: start.registers.iter().enumerate().map(is_source).collect(),
        frame_depth: run.frame_depth,
        writes_memory: ends.iter().any(|end| !end.memory.is_same(&start.memory)),
        accesses_memory: run.uses_memory,
    }
}
