//! The obligation ledger, which alone concludes a proof from terms.

use std::borrow::Cow;

use guard_core::{Context, Finding, Outcome, Reason, Report, Span};

use crate::encode::Encoding;
use crate::{Decision, Effort, Evaluator, Model, Question, Term, Terms, evidence};

/// Up to this many entries are each put to the solver, even once a proof is out of reach.
const FEW_ENTRIES: usize = 6;
const MANY_ENTRIES: usize = 40;

/// What an obligation establishes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    /// The rule or spec field, as a finding would name it.
    pub rule: Cow<'static, str>,
    /// What holds if the obligation is met. It heads the certificate's script.
    pub statement: String,
    /// Where the claim is made.
    pub span: Span,
}

impl Claim {
    /// The claim that `statement` holds.
    pub fn new(rule: impl Into<Cow<'static, str>>, statement: impl Into<String>, span: Span) -> Self {
        Self { rule: rule.into(), statement: statement.into(), span }
    }
}

/// One thing that a proof needs to be impossible.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub condition: Term,
    pub claim: Claim,
    /// The verdict's reason if the condition is possible. Without one, a model is a counterexample to replay.
    cut: Option<Reason>,
    /// The encoding in which the solver found it impossible.
    pub encoding: Option<Encoding>,
}

/// Everything that must be shown for a proof.
///
/// It says `proved` only when every entry is shown to be impossible and the question is shown not to be empty. It
/// says `refuted` only when the verifier's own replay confirms a model.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    premises: Vec<Term>,
    entries: Vec<Entry>,
    /// Entries for the certificate alone.
    relied: Vec<Entry>,
    needed: Vec<(Term, Reason)>,
    preferences: Vec<Term>,
    probes: Vec<Term>,
}

impl Ledger {
    /// Restricts the whole question to where `premise` holds. Premises that cannot all hold make it vacuous.
    pub fn assume(&mut self, premise: Term) {
        self.premises.push(premise);
    }

    /// The premises so far.
    pub fn premises(&self) -> &[Term] {
        &self.premises
    }

    /// `claim` holds unless `violation` is possible. File it even if it folded to false, for the certificate.
    pub fn must_be_impossible(&mut self, violation: Term, claim: Claim) {
        self.file(Entry { condition: violation, claim, cut: None, encoding: None });
    }

    /// The verifier gave up where `condition` holds, so there is no proof unless that is impossible.
    pub fn unknown_if_possible(&mut self, condition: Term, reason: Reason) {
        let span = reason.span.as_deref().cloned().unwrap_or_default();
        let claim = Claim::new("unreachable", format!("this never happens: {}", reason.message), span);
        self.file(Entry { condition, claim, cut: Some(reason), encoding: None });
    }

    /// The verifier dropped a case because a [`Question`] showed `condition` to be impossible. That is not decided
    /// again, but the certificate states it.
    pub fn relied_on(&mut self, condition: Term, claim: Claim) {
        self.relied.push(Entry { condition, claim, cut: None, encoding: None });
    }

    fn file(&mut self, entry: Entry) {
        if !entry.condition.is_identical(Terms::FALSE) {
            self.entries.push(entry);
        }
    }

    /// A proof would be empty, for `reason`, unless `condition` is possible: that some run ends normally, say.
    pub fn must_be_possible(&mut self, condition: Term, reason: Reason) {
        self.needed.push((condition, reason));
    }

    /// Asks for a counterexample in which `condition` holds, such as a short list, if there is one. When they cannot
    /// all hold, the later preferences are given up first.
    pub fn prefer(&mut self, condition: Term) {
        self.preferences.push(condition);
    }

    /// See [`Question::probing`].
    pub fn probe(&mut self, term: Term) {
        self.probes.push(term);
    }

    /// Decides every entry.
    ///
    /// `replay` gets a model that seems to violate a claim. It runs the artifact concretely on the model's inputs,
    /// and returns the counterexample and its findings if the spec does break.
    pub fn conclude<C>(
        self,
        terms: &mut Terms,
        cx: &Context,
        replay: impl FnMut(&Terms, &Model, &Claim) -> Option<(C, Vec<Finding>)>,
    ) -> Report<C> {
        self.conclude_with(terms, Effort::Full, cx, replay)
    }

    /// [`conclude`](Self::conclude) with at most `effort`, for an attempt that another will follow.
    pub fn conclude_with<C>(
        self,
        terms: &mut Terms,
        effort: Effort,
        cx: &Context,
        replay: impl FnMut(&Terms, &Model, &Claim) -> Option<(C, Vec<Finding>)>,
    ) -> Report<C> {
        let mut audit = Audit { ledger: self, terms, effort, cx, replay, admitted: Model::default(), doubt: None };
        match audit.run() {
            Ok(witness) => audit.proof(&witness),
            Err(End::Unknown(reason)) => Report::unknown(reason),
            Err(End::Refuted { at, model, counterexample, findings }) => {
                let (ledger, mut report) = (&audit.ledger, Report::new(Outcome::Refuted { counterexample, findings }));
                if cx.certify {
                    report.evidence =
                        evidence::refutation(audit.terms, &ledger.premises, &ledger.entries[at], &model, cx);
                }
                report
            }
        }
    }
}

/// Why there is no proof.
enum End<C> {
    Refuted { at: usize, model: Model, counterexample: C, findings: Vec<Finding> },
    Unknown(Reason),
}

/// The work of concluding one ledger.
struct Audit<'a, R> {
    ledger: Ledger,
    terms: &'a mut Terms,
    effort: Effort,
    cx: &'a Context,
    replay: R,
    /// Values that the premises admit, or else all zeros. Searches start here.
    admitted: Model,
    /// What rules out a proof. A refutation may still come.
    doubt: Option<Reason>,
}

impl<C, R: FnMut(&Terms, &Model, &Claim) -> Option<(C, Vec<Finding>)>> Audit<'_, R> {
    /// On success every entry is impossible, and the model shows that the question is not empty.
    fn run(&mut self) -> Result<Model, End<C>> {
        let recorded = self.cx.witness.as_ref().map(|witness| evidence::model(self.terms, witness));
        if let Some(model) = &recorded {
            self.confirm(None, model.clone())?;
        }
        let premises = Question::new(&self.ledger.premises);
        self.admitted = premises.try_harder(self.terms, 0).unwrap_or_default();

        let mut open: Vec<usize> = (0..self.ledger.entries.len()).collect();
        open.retain(|&at| self.ledger.entries[at].condition != Terms::FALSE);
        self.sift(&mut open, |audit, _, question| question.glance(audit.terms))?;
        // Many entries that a glance leaves open are cheaper as one question to the solver.
        let mut tries = 0..MANY_ENTRIES;
        self.sift(&mut open, |audit, _, question| tries.next().and_then(|_| question.reason(audit.terms)))?;
        for effort in
            [Effort::Quick, Effort::Full].into_iter().filter(|&effort| effort <= self.effort).collect::<Vec<_>>()
        {
            // With no proof to be had, all that matters is whether any of many entries has a model.
            let is_search = self.doubt.is_some() && open.len() > FEW_ENTRIES;
            if effort == Effort::Quick || is_search {
                self.ask_together(&mut open, effort)?;
            }
            if self.doubt.is_none() || open.len() <= FEW_ENTRIES {
                self.ask_each(&mut open, effort)?;
            }
        }
        match self.doubt.take() {
            Some(reason) => Err(End::Unknown(reason)),
            None if open.is_empty() => self.witness(recorded).map_err(End::Unknown),
            None => Err(End::Unknown(self.undecided(open[0]))),
        }
    }

    fn undecided(&self, at: usize) -> Reason {
        let claim = &self.ledger.entries[at].claim;
        let gave_up = || Reason::solver(format!("the solver could not decide whether {}", claim.statement));
        let reason = self.cx.budget.check().map_or_else(Reason::from, |()| gave_up().hint("Ask a narrower question."));
        if claim.span == Span::default() { reason } else { reason.at(claim.span.clone()) }
    }

    fn with_premises(&self, more: &[Term]) -> Vec<Term> {
        [&self.ledger.premises, more].concat()
    }

    /// Puts each open entry to `decide`, and keeps those that it leaves open.
    fn sift(
        &mut self,
        open: &mut Vec<usize>,
        mut decide: impl FnMut(&Self, usize, Question<'_>) -> Option<Decision>,
    ) -> Result<(), End<C>> {
        for at in std::mem::take(open) {
            if let Err(exhausted) = self.cx.budget.check() {
                return Err(End::Unknown(self.doubt.take().unwrap_or(exhausted.into())));
            }
            let entry = &self.ledger.entries[at];
            if entry.cut.is_some() && self.doubt.is_some() {
                continue;
            }
            let assertions = self.with_premises(&[entry.condition]);
            match decide(self, at, Question::new(&assertions).probing(&self.ledger.probes).near(&self.admitted)) {
                Some(Decision::Impossible) => {}
                Some(Decision::Possible(model)) => self.possible(at, model)?,
                Some(Decision::Undecided(reason)) => drop(self.doubt.get_or_insert(reason)),
                None => open.push(at),
            }
        }
        Ok(())
    }

    /// One round trip often settles every entry, or finds a model of one.
    fn ask_together(&mut self, open: &mut Vec<usize>, effort: Effort) -> Result<(), End<C>> {
        let entries = &self.ledger.entries;
        open.retain(|&at| entries[at].cut.is_none() || self.doubt.is_none());
        if open.len() < 2 {
            return Ok(());
        }
        let any = self.terms.any(open.iter().map(|&at| entries[at].condition.simplified()));
        let assertions = self.with_premises(&[any]);
        match Question::new(&assertions).probing(&self.ledger.probes).solve(self.terms, effort, effort, self.cx) {
            (Decision::Impossible, encoding) => {
                open.drain(..).for_each(|at| self.ledger.entries[at].encoding = Some(encoding));
            }
            (Decision::Possible(model), _) => {
                let mut eval = Evaluator::new(self.terms, &model);
                if let Some(place) = open.iter().position(|&at| eval.holds(entries[at].condition)) {
                    self.possible(open.remove(place), model)?;
                }
            }
            (Decision::Undecided(_), _) => {}
        }
        Ok(())
    }

    fn ask_each(&mut self, open: &mut Vec<usize>, effort: Effort) -> Result<(), End<C>> {
        let (mut settled, mut left) = (Vec::new(), open.len() as u32);
        self.sift(open, |audit, at, question| {
            // One hard entry must leave time for the others, of which one may be refuted.
            let share = audit.cx.budget.remaining() / left.min(2);
            left -= 1;
            match question.solve(audit.terms, effort, effort, &audit.cx.slice(share)) {
                (Decision::Undecided(reason), _) => is_failure(&reason).then_some(Decision::Undecided(reason)),
                (decision, encoding) => {
                    settled.push((at, encoding));
                    Some(decision)
                }
            }
        })?;
        settled.into_iter().for_each(|(at, encoding)| self.ledger.entries[at].encoding = Some(encoding));
        Ok(())
    }

    /// Entry `at` is possible, as `model` shows: there is no proof, and there may be a refutation.
    fn possible(&mut self, at: usize, model: Model) -> Result<(), End<C>> {
        if let Some(reason) = &self.ledger.entries[at].cut {
            self.doubt = Some(reason.clone());
            return Ok(());
        }
        let preferred = self.preferred(at, &model);
        preferred.into_iter().chain([model]).try_for_each(|model| self.confirm(Some(at), model))?;
        // The model may lean on something that the terms only approximate, and another may not.
        let assertions = self.with_premises(&[self.ledger.entries[at].condition]);
        for seed in 2..6 {
            let model = Question::new(&assertions).near(&self.admitted).try_harder(self.terms, seed);
            model.into_iter().try_for_each(|model| self.confirm(Some(at), model))?;
        }
        let claim = &self.ledger.entries[at].claim;
        let message = format!("could not show that {}, nor find an input that breaks it", claim.statement);
        self.doubt.get_or_insert(Reason::opaque(message).at(claim.span.clone()));
        Ok(())
    }

    /// A model of entry `at` that meets more of the preferences than `model` does.
    fn preferred(&self, at: usize, model: &Model) -> Option<Model> {
        let preferences = &self.ledger.preferences;
        let mut eval = Evaluator::new(self.terms, model);
        let met = preferences.iter().position(|&preference| !eval.holds(preference))?;
        (met + 1..=preferences.len()).rev().find_map(|count| {
            let assertions =
                self.with_premises(&[&[self.ledger.entries[at].condition], &preferences[..count]].concat());
            let question = Question::new(&assertions).probing(&self.ledger.probes).near(&self.admitted);
            match question.decide(self.terms, self.effort.min(Effort::Quick), self.cx) {
                Decision::Possible(model) => Some(model),
                _ => None,
            }
        })
    }

    /// Replays `model` against the first claim that it violates, or else against `suspect`.
    fn confirm(&mut self, suspect: Option<usize>, model: Model) -> Result<(), End<C>> {
        let (entries, mut eval) = (&self.ledger.entries, Evaluator::new(self.terms, &model));
        let violated = entries.iter().position(|entry| entry.cut.is_none() && eval.holds(entry.condition));
        let Some(at) = violated.or(suspect) else { return Ok(()) };
        if suspect.is_none() && self.ledger.premises.iter().any(|premise| eval.truth(premise.id) == Some(false)) {
            return Ok(());
        }
        match (self.replay)(self.terms, &model, &entries[at].claim) {
            Some((counterexample, findings)) if !findings.is_empty() => {
                Err(End::Refuted { at, model, counterexample, findings })
            }
            _ => Ok(()),
        }
    }

    /// The vacuity check: a model of the premises, and of each condition that must be possible.
    fn witness(&self, recorded: Option<Model>) -> Result<Model, Reason> {
        let empty = Reason::vacuous("no input satisfies the preconditions").hint("Check `requires`.");
        let mut witness = recorded.unwrap_or_else(|| self.admitted.clone());
        let needs = self.ledger.needed.iter().map(|(condition, reason)| (*condition, reason));
        for (condition, reason) in [(Terms::TRUE, &empty)].into_iter().chain(needs) {
            let assertions = self.with_premises(&[condition]);
            match Question::new(&assertions).near(&witness).decide(self.terms, self.effort, self.cx) {
                Decision::Possible(model) => witness = model,
                Decision::Impossible => return Err(reason.clone()),
                Decision::Undecided(reason) => return Err(reason),
            }
        }
        Ok(witness)
    }

    fn proof(self, witness: &Model) -> Report<C> {
        let (mut report, Ledger { premises, entries, relied, .. }) = (Report::new(Outcome::Proved), self.ledger);
        if self.cx.certify {
            report.evidence = evidence::proof(self.terms, &premises, &[entries, relied].concat(), witness);
        }
        report
    }
}

/// Whether the solver is missing or broken, where it might just have run out of time or given up.
fn is_failure(reason: &Reason) -> bool {
    reason.kind != guard_core::ReasonKind::Budget && reason.message != crate::decide::GAVE_UP
}
