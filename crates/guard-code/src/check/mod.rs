//! Deciding one question: the cheapest way to a proof or a counterexample first, then ever dearer ones.

mod harness;
mod replay;
mod sample;
mod symbolic;
mod task;
mod trials;

use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Duration;

use guard_core::{AssumptionKind, Context, Outcome, Reason, ReasonKind, Report};
use guard_smt::{Effort, Ledger, Terms};
use replay::{BRIEF, Refutation};
pub use replay::{PATIENT, Trial};
use sample::Sample;
use symbolic::{Attempt, Form, Run};
pub use task::{Task, select};
use trials::Inputs;

use crate::exec::{Exec, Flow, Mode};
use crate::infer::Breadth;
use crate::logic::{Depth, FALSE, Logic, Strings, TRUE};
use crate::program::Type;
use crate::verifier::CodeCounterexample;

/// A function with no more inputs than this may be run on each.
const MOST_CASES: usize = 20_000;

/// The verdict, or on to the next stage.
type Stage = ControlFlow<Report<Refutation>>;

struct Search<'a> {
    task: &'a Task<'a>,
    cx: &'a Context,
    inputs: Option<Inputs>,
    /// Whether a concrete run has shown that some input is admitted, and that the function returns on one.
    is_admitted: bool,
    has_returned: bool,
    /// Why there is no proof so far.
    doubt: Option<Reason>,
}

impl Task<'_> {
    pub fn decide(&self, cx: &Context) -> Report<CodeCounterexample> {
        let recorded = cx
            .witness
            .as_ref()
            .and_then(|texts| self.parse_inputs(texts, cx))
            .map(|inputs| self.trial(&inputs, PATIENT, cx));
        let found = if let Some(Trial::Refuted(found)) = recorded {
            found
        } else {
            let mut search =
                Search { task: self, cx, inputs: None, is_admitted: false, has_returned: false, doubt: None };
            let verdict = search.run().break_value();
            let Report { outcome, assumptions, evidence, .. } =
                verdict.unwrap_or_else(|| Report::unknown(search.reason()));
            match outcome {
                Outcome::Refuted { counterexample, .. } => self.shrunk(counterexample, cx),
                Outcome::Unknown(reason) => return Report::unknown(reason),
                Outcome::Proved(proof) => {
                    return Report { evidence, ..Report::new(Outcome::Proved(proof)) }
                        .assuming(self.assumptions.iter().cloned().chain(assumptions));
                }
            }
        };
        let evidence = cx.certify.then(|| self.evidence(&found.inputs, cx)).flatten();
        let outcome = Outcome::Refuted { counterexample: self.counterexample(&found.inputs), findings: found.findings };
        Report { evidence, ..Report::new(outcome) }
            .assuming(self.assumptions.iter().filter(|known| known.kind == AssumptionKind::RealFloats).cloned())
    }
}

impl Search<'_> {
    fn run(&mut self) -> Stage {
        let (t, first) = (Logic::new(Terms::new(self.cx)), self.share(2));
        let run = self.task.explore(&t, Mode::Abstract, &first).map_err(|reason| self.doubt = Some(reason)).ok();
        let Some(run) = &run else {
            self.try_inputs(400)?;
            return [2, 5].into_iter().try_for_each(|most| self.unroll(most, Effort::Quick));
        };
        let mut attempt = Attempt::new(self.task, run);
        if run.is_exact {
            self.prove(&attempt, Form::EXACT, Effort::Cheap, 1)?;
        }
        let (has_floats, strings) = (run.has_floats(), run.strings());
        self.try_inputs(if run.has_loops() || strings != Strings::Exact { 24 } else { 8 })?;

        // A weaker form cannot show that the function ever returns, where the exact one can.
        let strings = if run.is_exact && !self.has_returned { Strings::Exact } else { strings };
        let weak = Form { strings, is_relaxed: has_floats, ..Form::EXACT };
        self.try_quickly(&mut attempt, weak)?;
        self.try_harder(&mut attempt, weak)?;
        self.try_everything(&attempt, weak)
    }

    /// What takes a few milliseconds.
    fn try_quickly(&mut self, attempt: &mut Attempt<'_>, weak: Form) -> Stage {
        let run = attempt.run;
        attempt.infer(Breadth::Simple, &self.share(3));
        if weak.is_relaxed {
            if !run.is_exact {
                self.prove(attempt, Form { is_relaxed: false, ..weak }, Effort::Cheap, 1)?;
            }
            self.try_inputs(100)?;
        } else if weak.strings == Strings::Numbered {
            self.prove(attempt, Form { strings: Strings::Named, ..weak }, Effort::Quick, 4)?;
        }
        self.prove(attempt, weak, Effort::Quick, 3)?;
        self.try_inputs(if run.has_loops() { 100 } else { 500 })?;
        if weak.is_relaxed { self.exhaust(run) } else { Continue(()) }
    }

    /// More invariants, and more lemmas.
    fn try_harder(&mut self, attempt: &mut Attempt<'_>, weak: Form) -> Stage {
        let (run, spelt) = (attempt.run, Form { strings: Strings::Exact, ..weak });
        for (breadth, parts) in [(Breadth::Likely, 3), (Breadth::Wide, 2)] {
            if attempt.infer(breadth, &self.share(parts)) {
                self.prove(attempt, weak, Effort::Quick, parts)?;
            }
        }
        let lacked_time = self.is_undecided();
        if spelt != weak {
            self.prove(attempt, spelt, Effort::Quick, 5)?;
        }
        if lacked_time && !weak.is_relaxed && !attempt.is_exact(weak) {
            self.prove(attempt, weak, Effort::Full, 6)?;
        }
        if !attempt.is_exact(weak) && !run.exec.t.is_plain() {
            self.prove(attempt, Form { depth: Depth::Deep, ..weak }, Effort::Full, 8)?;
            if !self.is_undecided() && !self.is_hopeless() {
                self.prove(attempt, Form { depth: Depth::Deepest, ..weak }, Effort::Full, 8)?;
            }
        }
        if !run.is_exact || self.is_hopeless() {
            self.unroll(3, Effort::Quick)?;
        }
        if !self.is_hopeless() && attempt.infer(Breadth::Widest, &self.share(2)) {
            self.prove(attempt, weak, Effort::Quick, 2)?;
        }
        Continue(())
    }

    /// Whatever is left, until the budget ends.
    fn try_everything(&mut self, attempt: &Attempt<'_>, weak: Form) -> Stage {
        let run = attempt.run;
        if !weak.is_relaxed {
            self.exhaust(run)?;
        }
        self.try_inputs(if self.is_hopeless() { 500 } else { 3_000 })?;
        if !run.is_exact {
            self.unroll(8, Effort::Quick)?;
        } else if run.has_small_product() {
            self.unroll(3, Effort::Full)?;
        }
        if self.is_hopeless() {
            return Continue(());
        }
        if weak.is_relaxed {
            self.prove(attempt, weak, Effort::Full, 5)?;
        }
        if weak != Form::EXACT || self.is_undecided() {
            self.prove(attempt, Form::EXACT, Effort::Full, if run.is_exact { 1 } else { 2 })?;
        }
        if run.is_exact { Continue(()) } else { self.unroll(if run.has_loops() { 40 } else { 3 }, Effort::Full) }
    }

    /// Whether the last attempt at a proof may only have lacked time.
    fn is_undecided(&self) -> bool {
        self.doubt.as_ref().is_none_or(|doubt| matches!(doubt.kind, ReasonKind::Solver | ReasonKind::Budget))
    }

    /// Whether the function seems to reach something that is not modelled.
    fn is_hopeless(&self) -> bool {
        self.doubt.as_ref().is_some_and(|doubt| {
            doubt.kind == ReasonKind::Unsupported || (doubt.kind == ReasonKind::Opaque && doubt.hint.is_some())
        })
    }

    /// A context with one part in `parts` of the time that is left.
    fn share(&self, parts: u32) -> Context {
        self.cx.slice(self.cx.budget.remaining() / parts)
    }

    fn reason(&mut self) -> Reason {
        let unexplained = || Reason::bound("there is neither a proof nor a counterexample");
        match (self.doubt.take(), self.cx.budget.check()) {
            (Some(doubt), _) if doubt.kind != ReasonKind::Budget => doubt,
            (doubt, in_time) => in_time.err().map(Reason::from).or(doubt).unwrap_or_else(unexplained),
        }
    }

    fn try_input(&mut self, inputs: &[Sample], fuel: u64, cx: &Context) -> Stage {
        match self.task.trial(inputs, fuel, cx) {
            Trial::Excluded => {}
            Trial::Admitted(returns) => (self.is_admitted, self.has_returned) = (true, self.has_returned || returns),
            Trial::Refuted(counterexample) => {
                return Break(Report::new(Outcome::Refuted { counterexample, findings: Vec::new() }));
            }
        }
        Continue(())
    }

    fn try_inputs(&mut self, count: usize) -> Stage {
        let (task, cx) = (self.task, self.cx.slice((self.cx.budget.remaining() / 6).min(Duration::from_millis(500))));
        for _ in (0..if task.types.is_empty() { 1 } else { count }).take_while(|_| cx.budget.check().is_ok()) {
            let inputs = self.inputs.get_or_insert_with(|| {
                let own = &task.program.artifact.source;
                let from = own.floor_char_boundary((task.target.function.at.start as usize).saturating_sub(2_000));
                let texts = task
                    .verifier
                    .texts
                    .iter()
                    .map(|text| &*text.1)
                    .chain(task.program.reference.map(|module| &*module.source));
                Inputs::new(texts.chain([&own[from..own.floor_char_boundary(from + 6_000)]]), task.verifier.is_real())
            });
            let Some(inputs) = inputs.next(&task.types) else { break };
            self.try_input(&inputs, if count > 100 { BRIEF } else { BRIEF / 10 }, &cx)?;
        }
        Continue(())
    }

    /// Puts the run to the ledger, with one part in `parts` of the time that is left.
    fn prove(&mut self, attempt: &Attempt<'_>, form: Form, effort: Effort, parts: u32) -> Stage {
        self.prove_in(attempt, form, effort, &self.share(parts))
    }

    fn prove_in(&mut self, attempt: &Attempt<'_>, form: Form, effort: Effort, cx: &Context) -> Stage {
        if cx.budget.check().is_err() {
            return Continue(());
        }
        let report = attempt.conclude(form, effort, self.has_returned && !cx.certify, cx);

        match report.outcome {
            Outcome::Unknown(reason) if reason.kind == ReasonKind::Vacuous => Break(Report::unknown(reason)),
            Outcome::Unknown(reason) => {
                let is_vaguer = reason.kind == ReasonKind::Budget
                    && self.doubt.as_ref().is_some_and(|known| known.kind != ReasonKind::Solver);
                if attempt.run.exec.mode == Mode::Abstract && !is_vaguer {
                    self.doubt = Some(reason);
                }
                Continue(())
            }
            // Terms that only approximate the preconditions cannot show that any input meets them.
            Outcome::Proved(_) if !attempt.is_exact(form) && !self.is_admitted && attempt.run.admitted != TRUE => {
                self.find_admitted(attempt)?;
                let reason =
                    Reason::vacuous("no input that satisfies the preconditions was found").hint("Check `requires`.");
                Break(if self.is_admitted { report } else { Report::unknown(reason) })
            }
            _ => Break(report),
        }
    }

    fn find_admitted(&mut self, attempt: &Attempt<'_>) -> Stage {
        let cx = self.cx;
        attempt.witness(cx).into_iter().try_for_each(|inputs| self.try_input(&inputs, BRIEF, cx))?;
        for most in [0, 4, 32] {
            let t = Logic::new(Terms::uncertified(cx));
            match (self.is_admitted, most) {
                (true, _) => break,
                (_, 0) => self.try_inputs(500)?,
                _ => {
                    let run = self.task.explore(&t, Mode::Unrolled(most), cx).ok();
                    let found = run.as_ref().and_then(|run| Attempt::new(self.task, run).witness(cx));
                    found.into_iter().try_for_each(|inputs| self.try_input(&inputs, BRIEF, cx))?;
                }
            }
        }
        Continue(())
    }

    /// Follows loops and sequences `most` steps. That is a proof only if nothing can go further.
    fn unroll(&mut self, most: usize, effort: Effort) -> Stage {
        let cx = self.cx.slice((self.cx.budget.remaining() / 3).min(Duration::from_secs(if effort == Effort::Full {
            3
        } else {
            1
        })));
        let t = Logic::new(Terms::new(&cx));
        let Ok(run) = self.task.explore(&t, Mode::Unrolled(most), &cx) else { return Continue(()) };
        self.prove_in(&Attempt::new(self.task, &run), Form::EXACT, effort, &cx)
    }

    /// Runs every input, if there are few.
    fn exhaust(&mut self, run: &Run<'_>) -> Stage {
        let (task, cx) = (self.task, self.share(2));
        let is_open = |part: &Type| match part {
            Type::Object(class, fields) => fields.iter().any(|field| class.keyword(&field.0).is_none()),
            _ => matches!(part, Type::Any | Type::Opaque(_)),
        };
        let is_known = !task.types.iter().any(|of| of.has(&is_open));
        let Some((count, nth)) = run.enumeration(MOST_CASES).filter(|_| is_known) else { return Continue(()) };
        let (t, mut ledger, mut is_meaningful) = (Logic::new(Terms::new(&cx)), Ledger::default(), false);
        task.ask(&mut ledger);
        for number in 0..count {
            let Some(inputs) = nth(number).filter(|_| cx.budget.check().is_ok()) else { return Continue(()) };
            let mut exec = Exec::new(&t, task.program, &cx.budget, Mode::Unrolled(0), task.verifier.is_real());
            let values: Flow<Vec<_>> = inputs
                .iter()
                .map(|input| input.build(&mut exec, "", &mut |_, value| t.constant(value.clone())))
                .collect();
            let returned =
                values.and_then(|values| task.admit(&mut exec, &values).and_then(|()| task.run(&mut exec, &values)));
            is_meaningful |= returned.is_ok_and(|returned| returned == TRUE || !task.has_postconditions());
            if exec.halt.is_some() || exec.log.duties.iter().any(|duty| t.and(duty.path, duty.broken) != FALSE) {
                return self.try_input(&inputs, PATIENT, self.cx);
            }
            exec.log.duties.iter().for_each(|duty| task.file(&mut ledger, t.and(duty.path, duty.broken), &duty.breach));
            exec.log.assumptions.into_iter().for_each(|assumption| ledger.take_for_granted(assumption));
        }
        let report = ledger.conclude(&mut t.terms_mut(), Effort::Full, &cx, |_, _| None);
        if is_meaningful && matches!(report.outcome, Outcome::Proved(_)) { Break(report) } else { Continue(()) }
    }
}
