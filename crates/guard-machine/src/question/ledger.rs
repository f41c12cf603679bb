//! From an attempt to a verdict.

use guard_core::{Context, Finding, Reason, Span, Verdict};
use guard_smt::{Effort, FrontEnd, Inhabited, Model, Op, Term, Terms};

use super::attempt::Attempt;
use super::replay::Replayed;
use super::{Decided, Problem, Traits};
use crate::explore::Summary;
use crate::memory::{Making, Origin};
use crate::run::{Breach, Site};
use crate::{Isa, MachineCounterexample, Word};

impl<I: Isa> Problem<'_, '_, I> {
    pub(super) fn span(&self, (address, is_second): Site) -> Span {
        match self.second {
            Some(second) if is_second => second.subject.image.span(address).in_field("equivalent_to"),
            _ => self.first.image.span(address),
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

    pub(super) fn conclude(&self, mut attempt: Attempt<'_>, effort: Effort, cx: &Context) -> Decided {
        // A proof that needs an aligned stack says nothing of a call that the code makes with another.
        let summary = (self.wants_summary && !self.assumes_aligned_stack).then(|| summarise(&mut attempt));
        let run = &mut attempt.run;
        if self.second.is_none() {
            run.demand_not_null();
        }
        run.place_frame();
        let must_be_plausible = self.wants_plausible && run.assume_plausible();
        let traits = Traits {
            uses_frame: run.uses_frame(),
            is_alignment_stated: run.accesses.is_alignment_stated,
            is_implausible: false,
            depends_on_placement: run.accesses.depends_on_placement,
        };
        let ledger = std::mem::take(&mut run.ledger);
        let mut terms = std::mem::take(&mut run.alu.terms);
        let mut lowered = Lowered { problem: self, attempt: &attempt, cx, must_be_plausible, traits };
        let report = ledger.conclude_with(&mut terms, effort, cx, &mut lowered);
        Decided { summary: if report.is_proved() { summary } else { None }, report, traits: lowered.traits }
    }
}

/// An attempt, as its ledger sees it.
struct Lowered<'l, 'a, 'p, 'r, I: Isa> {
    problem: &'l Problem<'a, 'p, I>,
    attempt: &'l Attempt<'r>,
    cx: &'l Context,
    must_be_plausible: bool,
    traits: Traits,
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
        let Replayed { counterexample, findings, is_plausible } =
            self.problem.replay_model(self.attempt, terms, model, self.cx)?;
        if self.must_be_plausible && !is_plausible {
            return None;
        }
        self.traits.is_implausible = !is_plausible;
        Some((counterexample, findings))
    }

    fn unconfirmed(&mut self, reason: Reason) -> Reason {
        match self.problem.second {
            Some(_) => reason.hint("An address of code or data may lead to something else in each artifact."),
            None => reason,
        }
    }

    fn inhabit(&mut self, terms: &Terms, model: &Model) -> Option<Inhabited> {
        self.problem.run_to_end(self.attempt, terms, model, self.cx)
    }
}

fn summarise(Attempt { run, start, ends, .. }: &mut Attempt<'_>) -> Summary {
    let mut moves = Vec::new();
    let mut origins = Vec::new();
    let mut makings = Vec::new();
    let mut results = Vec::new();
    for (at, &before) in start.registers.iter().enumerate() {
        let afters: Vec<Word> = ends.iter().map(|end| end.registers[at]).collect();
        let mut added = afters.iter().map(|&after| match before.width() {
            0 => (after == before).then_some(0),
            _ => run.alu.sub(after, before).known(),
        });
        let first = added.next().flatten();
        let moved = if added.all(|other| other == first) { first } else { None };
        if moved.is_none() {
            results.extend(afters.iter().filter_map(|after| after.written()).map(|term| (before.width(), term)));
        }
        moves.push(moved);
        makings.push(afters.iter().fold(Making::default(), |all, &after| all.or(run.making(after))));
        origins.push(afters.iter().fold(Origin::default(), |all, &after| all.or(run.origin(after).widened())));
    }
    // A flag, or the byte that gives the parity, is no pointer.
    let wide: Vec<Term> = results.iter().filter(|result| result.0 > 8).map(|result| result.1).collect();
    let sources = run.alu.terms.variables(&wide);
    let inputs: Vec<Term> = start
        .registers
        .iter()
        .filter_map(|word| word.written())
        .chain(start.memory.array)
        .chain(start.frame.array)
        .collect();
    // Any other variable, such as a loop's, may stand for a value that came from any register.
    let has_other_sources = sources.iter().any(|source| !inputs.contains(source));
    let is_source = |(at, word): (usize, &Word)| {
        (has_other_sources && at != run.layout.stack) || word.written().is_some_and(|term| sources.contains(&term))
    };
    let in_addresses = run.accesses.dereferences.sources(&run.alu.terms);
    // A loop's variable may have started as any register.
    let has_lost_source = in_addresses.iter().any(|&term| run.makings.stands_in(term));
    let has_lost_pointer = run.accesses.dereferences.pointers().any(|term| run.makings.stands_in(term));
    let is_in_address =
        |word: &Word| has_lost_source || word.written().is_some_and(|term| in_addresses.contains(&term));
    let is_followed = |&word: &Word| {
        (has_lost_pointer && word.width() == run.layout.bits) || run.accesses.dereferences.contains(word)
    };
    Summary {
        moves,
        is_in_address: start.registers.iter().map(is_in_address).collect(),
        is_passed_on: start.registers.iter().enumerate().map(is_source).collect(),
        is_followed: start.registers.iter().map(is_followed).collect(),
        origins,
        makings,
        stored_making: run.makings.in_memory(),
        follows_memory: has_lost_source || in_addresses.iter().any(|&term| run.alu.terms.op(term) == Op::Select),
        leaves_frame: run.has_left_frame,
        stored: ends.iter().fold(Origin::default(), |all, end| all.or(run.space_origin(&end.memory).widened())),
        frame_depth: run.frame_depth,
        writes_memory: ends.iter().any(|end| !end.memory.is_same(&start.memory)),
        accesses_memory: run.uses_memory,
    }
}
