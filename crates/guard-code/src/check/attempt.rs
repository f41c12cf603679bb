//! Putting a run's verification conditions to the ledger, with the invariants and ranking functions found so far.

use std::cell::OnceCell;

use guard_core::{Context, Finding, Reason, ReasonKind, Report, Span};
use guard_smt::{Decision, Effort, FrontEnd, Inhabited, Model, Question, Term, Terms, Unsat};

use super::replay::{PATIENT, Refutation, Trial};
use super::sample::Sample;
use super::symbolic::Run;
use super::task::Task;
use crate::assumptions::Assumed;
use crate::exec::{Breach, Ledger, Place, Predicate, Subject};
use crate::infer::{Breadth, Invariants, VerificationCondition};
use crate::logic::{Depth, FALSE, Strings, TRUE};

/// A model of a weakened question is less likely to be a counterexample, so its replay gets fewer steps.
const HOPEFUL: u64 = PATIENT / 16;

/// How a question is put to a solver. Every form keeps every solution.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Form {
    pub depth: Depth,
    pub strings: Strings,
    /// Whether floats are taken to be reals with rounding errors.
    pub is_relaxed: bool,
}

impl Form {
    pub const EXACT: Self = Self { depth: Depth::Shallow, strings: Strings::Exact, is_relaxed: false };
}

/// The attempts to conclude one run.
pub struct Attempt<'r> {
    pub task: &'r Task<'r>,
    pub run: &'r Run<'r>,
    invariants: OnceCell<Invariants<'r>>,
    /// For each loop and recursion, what shows that it ends, once that has been found.
    terminations: Vec<Option<Vec<Unsat>>>,
}

/// The ledger's way back to Python.
pub struct Replayer<'a> {
    task: &'a Task<'a>,
    /// The run whose inputs a model gives.
    run: Option<&'a Run<'a>>,
    cx: &'a Context,
    fuel: u64,
    tried: Vec<Vec<Sample>>,
    inhabit: &'a mut dyn FnMut() -> Option<Inhabited>,
    /// Whether what stood in the way of a proof was a model that no replay confirmed.
    pub is_unconfirmed: bool,
}

impl<'a> Replayer<'a> {
    pub fn new(
        task: &'a Task<'a>,
        run: Option<&'a Run<'a>>,
        cx: &'a Context,
        inhabit: &'a mut dyn FnMut() -> Option<Inhabited>,
    ) -> Self {
        Self { task, run, cx, fuel: PATIENT, tried: Vec::new(), inhabit, is_unconfirmed: false }
    }
}

impl FrontEnd for Replayer<'_> {
    type Place = Place;
    type Breach = Breach;
    type Counterexample = Refutation;

    fn span(&self, place: &Place) -> Span {
        self.task.span(place.at)
    }

    fn statement(&self, breach: &Breach, place: &Place) -> String {
        format!("{} (line {})", breach.claim, self.span(place).line)
    }

    fn replay(&mut self, _: &Terms, model: &Model) -> Option<(Refutation, Vec<Finding>)> {
        let inputs = self.run?.sample(model).filter(|inputs| !self.tried.contains(inputs))?;
        let trial = self.task.trial(&inputs, self.fuel, self.cx);
        self.tried.push(inputs);
        let Trial::Refuted(found) = trial else { return None };
        let findings = found.findings.clone();
        Some((found, findings))
    }

    fn inhabit(&mut self, _: &Terms, _: &Model) -> Option<Inhabited> {
        (self.inhabit)()
    }

    fn unconfirmed(&mut self, reason: Reason) -> Reason {
        self.is_unconfirmed = true;
        if !self.run.is_some_and(Run::has_loops) {
            return reason;
        }
        let hint = "State what each turn keeps true in an `# invariant:` comment, as the first line in the loop.";
        Reason { kind: ReasonKind::Bound, ..reason }.hint(hint)
    }
}

impl<'r> Attempt<'r> {
    pub fn new(task: &'r Task<'r>, run: &'r Run<'r>) -> Self {
        Self { task, run, invariants: OnceCell::new(), terminations: vec![None; run.exec.log.predicates.len()] }
    }

    fn invariants(&self) -> &Invariants<'r> {
        let exec = &self.run.exec;
        self.invariants
            .get_or_init(|| Invariants::new(exec.t, &exec.log, &exec.ledger, exec.premise, self.run.strings()))
    }

    /// Looks for more invariants and ranking functions, and says whether it found any. Each of the two searches gets
    /// one part in `parts` of the time that is left to it.
    pub fn infer(&mut self, breadth: Breadth, parts: u32, cx: &Context) -> bool {
        let share = || cx.slice(cx.budget.remaining() / parts);
        if !self.run.has_loops() {
            return false;
        }
        self.invariants();
        let Some(invariants) = self.invariants.get_mut() else { return false };
        let mut has_found = invariants.extend(breadth, &share());
        let cx = &share();
        for (predicate, termination) in self.run.exec.log.predicates.iter().zip(&mut self.terminations) {
            if termination.is_none() {
                *termination = invariants.termination(predicate, cx);
                has_found |= termination.is_some();
            }
        }
        has_found
    }

    /// `condition`, with the invariants and lemmas that bear on it.
    fn grounded(&self, condition: Term, form: Form, cx: &Context) -> Term {
        let t = self.run.exec.t;
        if (condition == FALSE && !t.terms().is_certifying()) || cx.budget.check().is_err() {
            return condition;
        }
        let grounded = self.invariants().grounded(condition, form.depth, form.strings, &cx.budget);
        t.all(if form.is_relaxed { t.relaxed(&grounded) } else { grounded })
    }

    /// Whether the spec limits the depth of a recursion that is not yet known to keep to it.
    pub fn may_overflow(&self) -> bool {
        let mut all = self.run.exec.log.predicates.iter().zip(&self.terminations);
        self.task.verifier.spec.terminates && all.any(|(own, ends)| own.subject == Subject::Arguments && ends.is_none())
    }

    pub fn is_exact(&self, form: Form) -> bool {
        self.run.is_exact && form == Form::EXACT
    }

    /// An input on which a run may show that the question is not empty, if a model suggests one.
    pub fn witness(&self, cx: &Context) -> Option<Vec<Sample>> {
        let run = self.run;
        let wanted = self.grounded(if self.task.needs_return() { run.returned } else { run.admitted }, Form::EXACT, cx);
        let preferences = run.preferences();
        (0..=preferences.len()).rev().find_map(|count| {
            let assertions = [&[wanted], &preferences[..count]].concat();
            let decision = Question::new(&assertions).decide(&run.exec.t.terms(), Effort::Quick, cx);
            if let Decision::Possible(model) = decision { run.sample(&model) } else { None }
        })
    }

    /// The word of the run's own ledger that the question is not empty, if the run is exact.
    pub fn inhabitation(&self, cx: &Context) -> Option<Inhabited> {
        let ledger = self.run.is_exact.then(|| self.ledger(Form::EXACT, None, cx))?;
        ledger.inhabitation(&self.run.exec.t.terms(), Effort::Full, cx)
    }

    /// The run's ledger, in `form`.
    fn ledger(&self, form: Form, inhabited: Option<Inhabited>, cx: &Context) -> Ledger {
        let run = self.run;
        let exec = &run.exec;
        let is_exact = self.is_exact(form);
        let is_assumed = is_exact && !self.task.is_further_case;
        let mut ledger = exec.ledger.clone();
        if exec.log.tells_copies_apart {
            for &(aliased, at) in &exec.log.aliases {
                let what =
                    "changing or comparing an object that a loop or a recursion has put in two places is not modelled";
                ledger.unknown_if_possible(aliased.simplified(), Reason::unsupported(what), at.into());
            }
        }
        let posed = |condition: Term| match is_exact {
            true if is_assumed => condition,
            true => exec.t.and(exec.premise, condition),
            false => self.grounded(condition, form, cx),
        };
        ledger.weaken(|entry| posed(entry.condition));
        if is_assumed {
            ledger.assume(exec.premise);
        }
        if !is_exact {
            ledger.over_approximate();
        }
        // A certificate states the premises, and needs values for them.
        if !self.task.is_further_case && (inhabited.is_none() || cx.certify) {
            let admitted = if is_assumed && run.admitted == exec.premise { TRUE } else { run.admitted };
            self.task.require_runs(&mut ledger, admitted, run.returned, posed);
        }
        inhabited.into_iter().for_each(|inhabited| ledger.inhabited_by(inhabited));
        run.preferences().into_iter().for_each(|preference| ledger.prefer(preference));
        self.file_invariants(&mut ledger);
        for (predicate, termination) in exec.log.predicates.iter().zip(&self.terminations) {
            self.file_termination(&mut ledger, predicate, termination.as_deref());
        }
        ledger
    }

    pub fn conclude(
        &self,
        form: Form,
        effort: Effort,
        inhabited: Option<Inhabited>,
        replayer: &mut Replayer<'_>,
    ) -> Report<Refutation> {
        let cx = replayer.cx;
        let ledger = self.ledger(form, inhabited, cx);
        if let Err(exhausted) = cx.budget.check() {
            return Report::unknown(exhausted);
        }
        replayer.fuel = if self.is_exact(form) { PATIENT } else { HOPEFUL };
        // Reading a model makes terms, so the ledger gets an arena of its own.
        let mut terms: Terms = self.run.exec.t.terms().clone();
        ledger.conclude_with(&mut terms, effort, cx, replayer)
    }

    fn rely_on(&self, ledger: &mut Ledger, proofs: &[Unsat], statement: impl Fn() -> String) {
        let terms = self.run.exec.t.terms();
        if terms.is_certifying() {
            proofs.iter().for_each(|proof| ledger.relied_on(&terms, proof.clone(), statement()));
        }
    }

    fn file_invariants(&self, ledger: &mut Ledger) {
        let conditions = self.invariants.get().into_iter().flat_map(Invariants::verification_conditions);
        for VerificationCondition { predicate, is_inside, proofs } in conditions {
            let statement = || {
                let line = self.task.span(predicate.at).line;
                match (predicate.subject, is_inside) {
                    (Subject::Loop, false) => format!("the invariant of the loop on line {line} holds on entry"),
                    (Subject::Loop, true) => format!("each turn of the loop on line {line} keeps its invariant"),
                    (Subject::Arguments, _) => {
                        format!("each call of the function on line {line} meets what was inferred of its arguments")
                    }
                    (Subject::Result, _) => {
                        format!("the function on line {line} returns what was inferred of its result")
                    }
                }
            };
            match proofs {
                Some(proofs) => self.rely_on(ledger, &proofs, statement),
                None => ledger.lemma(TRUE, statement(), predicate.at.into()),
            }
        }
    }

    fn file_termination(&self, ledger: &mut Ledger, predicate: &Predicate, proofs: Option<&[Unsat]>) {
        let line = || self.task.span(predicate.at).line;
        let is_loop = predicate.subject == Subject::Loop;
        let statement = || match is_loop {
            true => format!("the loop on line {} ends", line()),
            false => format!("the recursion of the function on line {} stays within Python's limit", line()),
        };
        match proofs {
            Some(proofs) => {
                self.rely_on(ledger, proofs, statement);
                if !is_loop && !proofs.is_empty() {
                    ledger.take_for_granted(Assumed::StackRoom);
                }
            }
            None if self.task.verifier.spec.terminates || predicate.must_end => {
                let hint = match is_loop {
                    true => "State a bound that it keeps in an `# invariant:` comment, or set `terminates` to false.",
                    false => "Bound its arguments with `requires`, or set `terminates` to false.",
                };
                let reason = Reason::bound(format!("could not show that {}", statement())).hint(hint);
                ledger.unknown_if_possible(TRUE, reason, predicate.at.into());
            }
            None if is_loop => ledger.take_for_granted(Assumed::LoopEnds(line())),
            None => ledger.take_for_granted(Assumed::RecursionEnds(line())),
        }
    }
}
