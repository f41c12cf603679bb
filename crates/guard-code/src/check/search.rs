//! Deciding one case: the cheapest way to a proof or a counterexample first, then ever dearer ones.

use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Duration;

use guard_core::{Context, Outcome, Reason, ReasonKind, Report};
use guard_smt::{Effort, Inhabited, Terms};

use super::attempt::{Attempt, Form, Replayer};
use super::replay::{BRIEF, PATIENT, Refutation, Trial};
use super::sample::Sample;
use super::symbolic::Run;
use super::task::Task;
use super::trials::Inputs;
use crate::exec::{Ledger, Mode, Plan};
use crate::infer::Breadth;
use crate::logic::{Depth, FALSE, Logic, Strings, TRUE};
use crate::program::Type;

/// A function with no more inputs than this may be run on each.
const MOST_INPUTS: usize = 20_000;
/// The number of long inputs that are tried on a recursion.
const LONG_INPUTS: usize = 6;

/// The verdict, or on to the next stage.
type Stage = ControlFlow<Report<Refutation>>;

/// Why there is no proof so far.
struct Obstacle {
    reason: Reason,
    /// Whether the function seems to reach something that is not modelled, which no invariant is likely to help.
    is_unmodelled: bool,
}

struct Search<'a> {
    task: &'a Task<'a>,
    cx: &'a Context,
    inputs: Option<Inputs>,
    inhabited: Option<Inhabited>,
    obstacle: Option<Obstacle>,
}

impl Task<'_> {
    pub(super) fn search(&self, cx: &Context) -> Report<Refutation> {
        let mut search = Search { task: self, cx, inputs: None, inhabited: None, obstacle: None };
        search.run().break_value().unwrap_or_else(|| Report::unknown(search.reason()))
    }
}

impl Search<'_> {
    fn run(&mut self) -> Stage {
        // What is shown of a guessed type proves nothing.
        if self.task.untyped_input().is_some() {
            return self.try_inputs(100);
        }
        let t = Logic::new(Terms::new(self.cx));
        let first = self.share(2);
        let run = &match self.task.explore(&t, Mode::Abstract, &first) {
            Ok(run) => run,
            Err(reason) => {
                self.obstacle = Some(Obstacle { reason, is_unmodelled: false });
                self.try_inputs(400)?;
                return [2, 5].into_iter().try_for_each(|most| self.unroll(most, Effort::Quick));
            }
        };
        let mut attempt = Attempt::new(self.task, run);
        if run.is_exact {
            self.prove(&attempt, Form::EXACT, Effort::Cheap, 1)?;
        }
        self.try_inputs(if run.has_loops() || run.strings() != Strings::Exact { 24 } else { 8 })?;
        let weak = self.weak_form(run);
        self.try_quickly(&mut attempt, weak)?;
        // A scan goes on to check such a function on its own.
        if self.task.verifier.spec.modular && self.is_unmodelled() {
            return Continue(());
        }
        if attempt.may_overflow() {
            self.try_long_inputs()?;
        }
        if run.has_loops() {
            self.try_closed_forms(run)?;
        }
        self.try_harder(&mut attempt, weak)?;
        self.try_everything(&attempt, weak)
    }

    fn weak_form(&self, run: &Run<'_>) -> Form {
        // A weaker form cannot show that the question is not empty, where the exact one can.
        let strings = if run.is_exact && self.inhabited.is_none() { Strings::Exact } else { run.strings() };
        Form { strings, is_relaxed: run.has_floats(), ..Form::EXACT }
    }

    /// The same question with fewer loops, if some of those in `cut` have closed forms.
    fn try_closed_forms(&mut self, cut: &Run<'_>) -> Stage {
        let (cx, plan) = (&self.share(2), Plan { closes_loops: true, ..Plan::default() });
        let t = Logic::new(Terms::new(cx));
        let run = self.task.explore_by(&t, Mode::Abstract, plan, cx).ok();
        let Some(run) = run.filter(|run| run.exec.log.predicates.len() < cut.exec.log.predicates.len()) else {
            return Continue(());
        };
        let mut search = Search { task: self.task, cx, inputs: None, inhabited: self.inhabited, obstacle: None };
        let (mut attempt, weak) = (Attempt::new(self.task, &run), self.weak_form(&run));
        attempt.infer(Breadth::Simple, 3, cx);
        search.prove(&attempt, weak, Effort::Quick, 3)?;
        search.try_harder(&mut attempt, weak)
    }

    /// Inputs on which a recursion that takes them apart goes past Python's limit.
    fn try_long_inputs(&mut self) -> Stage {
        let (cx, mut inputs) = (self.share(2), Inputs::long(self.task.verifier.is_real()));
        for _ in (0..LONG_INPUTS).take_while(|_| cx.budget.check().is_ok()) {
            inputs
                .next(&self.task.types)
                .into_iter()
                .try_for_each(|inputs| self.try_input(&inputs, PATIENT / 16, &cx))?;
        }
        Continue(())
    }

    /// What takes a few milliseconds.
    fn try_quickly(&mut self, attempt: &mut Attempt<'_>, weak: Form) -> Stage {
        let run = attempt.run;
        attempt.infer(Breadth::Simple, 3, self.cx);
        if weak.is_relaxed {
            if !run.is_exact {
                self.prove(attempt, Form { is_relaxed: false, ..weak }, Effort::Cheap, 1)?;
            }
            self.try_inputs(100)?;
        } else if weak.strings == Strings::Numbered {
            self.prove(attempt, Form { strings: Strings::Named, ..weak }, Effort::Quick, 4)?;
        }
        self.prove(attempt, weak, Effort::Quick, 3)?;
        let is_brief = run.has_loops() || (self.task.verifier.spec.modular && self.is_unmodelled());
        self.try_inputs(if is_brief { 100 } else { 500 })?;
        if weak.is_relaxed { self.exhaust(run) } else { Continue(()) }
    }

    /// More invariants, and more lemmas.
    fn try_harder(&mut self, attempt: &mut Attempt<'_>, weak: Form) -> Stage {
        let (run, spelt) = (attempt.run, Form { strings: Strings::Exact, ..weak });
        for (breadth, parts) in [(Breadth::Likely, 3), (Breadth::Wide, 2)] {
            if attempt.infer(breadth, parts, self.cx) {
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
            if !self.is_undecided() && !self.is_unmodelled() {
                self.prove(attempt, Form { depth: Depth::Deepest, ..weak }, Effort::Full, 8)?;
            }
        }
        if !run.is_exact || self.is_unmodelled() {
            self.unroll(3, Effort::Quick)?;
        }
        if !self.is_unmodelled() && attempt.infer(Breadth::Widest, 2, self.cx) {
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
        self.try_inputs(if self.is_unmodelled() { 500 } else { 3_000 })?;
        if !run.is_exact {
            self.unroll(8, Effort::Quick)?;
        } else if run.has_small_product() {
            self.unroll(3, Effort::Full)?;
        }
        if self.is_unmodelled() {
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
        self.obstacle
            .as_ref()
            .is_none_or(|obstacle| matches!(obstacle.reason.kind, ReasonKind::Solver | ReasonKind::Budget))
    }

    fn is_unmodelled(&self) -> bool {
        self.obstacle.as_ref().is_some_and(|obstacle| obstacle.is_unmodelled)
    }

    /// A context with one part in `parts` of the time that is left.
    fn share(&self, parts: u32) -> Context {
        self.cx.slice(self.cx.budget.remaining() / parts)
    }

    fn reason(&mut self) -> Reason {
        let unexplained = || Reason::bound("there is neither a proof nor a counterexample");
        match (self.obstacle.take().map(|obstacle| obstacle.reason), self.cx.budget.check()) {
            (Some(reason), _) if reason.kind != ReasonKind::Budget => reason,
            (reason, in_time) => in_time.err().map(Reason::from).or(reason).unwrap_or_else(unexplained),
        }
    }

    fn try_input(&mut self, inputs: &[Sample], fuel: u64, cx: &Context) -> Stage {
        match self.task.trial(inputs, fuel, cx) {
            Trial::Excluded => {}
            Trial::Admitted(inhabited) => self.inhabited = self.inhabited.or(inhabited),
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
        let (task, inhabited) = (self.task, self.inhabited);
        let mut stage = Continue(());
        let mut inhabit = || {
            stage = self.find_run(attempt);
            self.inhabited
        };
        let mut replayer = Replayer::new(task, Some(attempt.run), cx, &mut inhabit);
        let report = attempt.conclude(form, effort, inhabited, &mut replayer);
        let is_unconfirmed = replayer.is_unconfirmed;
        stage?;

        match report.outcome {
            Outcome::Unknown(reason) if reason.kind != ReasonKind::Vacuous => {
                let is_vaguer = reason.kind == ReasonKind::Budget
                    && self.obstacle.as_ref().is_some_and(|known| known.reason.kind != ReasonKind::Solver);
                let is_unmodelled =
                    !is_unconfirmed && matches!(reason.kind, ReasonKind::Unsupported | ReasonKind::Opaque);
                if attempt.run.exec.mode == Mode::Abstract && !is_vaguer {
                    self.obstacle = Some(Obstacle { reason, is_unmodelled });
                }
                Continue(())
            }
            Outcome::Proved(_) | Outcome::Refuted { .. } | Outcome::Unknown(_) => Break(report),
        }
    }

    /// Looks for a run that shows that the question is not empty.
    fn find_run(&mut self, attempt: &Attempt<'_>) -> Stage {
        self.find_run_in(attempt)?;
        if self.inhabited.is_none() {
            self.try_inputs(500)?;
        }
        for most in [4, 32] {
            let t = Logic::new(Terms::uncertified(self.cx));
            if self.inhabited.is_none()
                && let Ok(run) = self.task.explore(&t, Mode::Unrolled(most), self.cx)
            {
                self.find_run_in(&Attempt::new(self.task, &run))?;
            }
        }
        Continue(())
    }

    fn find_run_in(&mut self, attempt: &Attempt<'_>) -> Stage {
        let cx = self.share(2);
        attempt.witness(&cx).into_iter().try_for_each(|inputs| self.try_input(&inputs, PATIENT / 16, &cx))?;
        self.inhabited = self.inhabited.or_else(|| attempt.inhabitation(&cx));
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
        let task = self.task;
        let cx = self.share(2);
        // Calls of their classes do not make all such instances.
        let is_open = |part: &Type| match part {
            Type::Object(class, fields) => {
                task.unchecked.contains(class)
                    || task.program.is_abstract(class)
                    || fields.iter().any(|field| class.keyword(&field.0).is_none())
            }
            _ => matches!(part, Type::Any | Type::Opaque(_) | Type::Callable(_)),
        };
        if !task.widenings.is_empty() || task.types.iter().any(|of| of.has(&is_open)) {
            return Continue(());
        }
        let Some((count, nth)) = run.enumeration(MOST_INPUTS) else { return Continue(()) };
        let t = Logic::new(Terms::new(&cx));
        let mut ledger = Ledger::default();
        task.ask(&mut ledger);
        let (mut admitted, mut returned) = (FALSE, FALSE);
        let mut has_touched = false;
        for number in 0..count {
            let (Some(inputs), Ok(())) = (nth(number), cx.budget.check()) else { return Continue(()) };
            let mut exec = task.executor(&t, Mode::Unrolled(0), &cx);
            let before = ledger.checkpoint();
            exec.ledger = ledger;
            let values = Sample::build(&inputs, &task.names, &mut exec, &mut |_, value| t.constant(value.clone()));
            exec.log.touched.clear();
            if let Ok(values) = values.and_then(|values| task.admit(&mut exec, &values).map(|()| values)) {
                admitted = t.or(admitted, t.bool(exec.state.path == TRUE));
                returned = t.or(returned, t.bool(task.run(&mut exec, &values).is_ok_and(|path| path == TRUE)));
            }
            if exec.halt.is_some() || exec.ledger.entries_since(&before).iter().any(|entry| entry.condition != FALSE) {
                return self.try_input(&inputs, PATIENT, self.cx);
            }
            has_touched |= !exec.log.touched.is_empty();
            ledger = exec.ledger;
        }
        if has_touched {
            task.touch_all();
        }
        if !task.is_further_case {
            task.require_runs(&mut ledger, admitted, returned, |condition| condition);
        }
        let mut inhabit = || None;
        let mut replayer = Replayer::new(task, None, &cx, &mut inhabit);
        let report = ledger.conclude_with(&mut t.terms_mut(), Effort::Full, &cx, &mut replayer);
        if matches!(report.outcome, Outcome::Proved(_)) { Break(report) } else { Continue(()) }
    }
}
