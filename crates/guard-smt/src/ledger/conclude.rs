//! From a ledger to a verdict.

use guard_base::{Context, Reason, Span};

use super::evidence::{self, Stated};
use super::{Entry, Goal, Inhabited, Ledger, Proof};
use crate::encode::Encoding;
use crate::{Decision, Effort, Evaluator, Finding, Model, Outcome, Question, Report, Sort, Term, Terms};

/// Up to this many entries are each put to the solver, even once a proof is out of reach.
const FEW_ENTRIES: usize = 6;
/// Past this many, the entries that a brief try leaves open are cheaper as one question to the solver.
const MANY_ENTRIES: usize = 40;

/// What a ledger asks of the kind that filled it.
pub trait FrontEnd {
    /// A place in the artifact.
    type Place;
    /// A way to break the spec.
    type Breach;
    /// An input that breaks it.
    type Counterexample;

    /// What to do about a spec that asks nothing.
    const ASK_SOMETHING: &'static str = "Give a condition to check.";

    /// Where `place` is, for a report.
    fn span(&self, place: &Self::Place) -> Span;

    /// What holds if `breach` cannot happen at `place`. It heads a certificate's script.
    fn statement(&self, breach: &Self::Breach, place: &Self::Place) -> String;

    /// Runs the artifact concretely on the inputs of `model`. If the spec breaks, it gives the input and what broke.
    fn replay(&mut self, terms: &Terms, model: &Model) -> Option<(Self::Counterexample, Vec<Finding>)>;

    /// Shows by an exact ledger that the question is not empty, where an abstract one has only found `model`.
    fn inhabit(&mut self, _terms: &Terms, _model: &Model) -> Option<Inhabited> {
        None
    }

    /// The verdict's reason when an entry has a model, but no replay confirms one. `reason` says just that.
    fn unconfirmed(&mut self, reason: Reason) -> Reason {
        reason
    }
}

/// The front end whose places are spans, and whose breaches are statements.
struct Plain<R>(R);

impl<C, R: FnMut(&Terms, &Model) -> Option<(C, Vec<Finding>)>> FrontEnd for Plain<R> {
    type Place = Span;
    type Breach = String;
    type Counterexample = C;

    fn span(&self, place: &Span) -> Span {
        place.clone()
    }

    fn statement(&self, breach: &String, _: &Span) -> String {
        breach.clone()
    }

    fn replay(&mut self, terms: &Terms, model: &Model) -> Option<(C, Vec<Finding>)> {
        (self.0)(terms, model)
    }
}

impl Ledger {
    /// Decides every entry, with at most `effort`. See [`FrontEnd::replay`] for `replay`.
    pub fn conclude<C>(
        self,
        terms: &mut Terms,
        effort: Effort,
        cx: &Context,
        replay: impl FnMut(&Terms, &Model) -> Option<(C, Vec<Finding>)>,
    ) -> Report<C> {
        self.conclude_with(terms, effort, cx, &mut Plain(replay))
    }
}

impl<P, B> Ledger<P, B> {
    /// [`conclude`](Ledger::conclude), for a kind with places and breaches of its own.
    pub fn conclude_with<F: FrontEnd<Place = P, Breach = B>>(
        self,
        terms: &mut Terms,
        effort: Effort,
        cx: &Context,
        front_end: &mut F,
    ) -> Report<F::Counterexample> {
        if self.breaches == 0 {
            return Report::unknown(Reason::vacuous("the spec asks nothing").hint(F::ASK_SOMETHING));
        }
        let mut conclusion = Conclusion {
            encodings: vec![None; self.entries.len()],
            ledger: &self,
            terms,
            effort,
            cx,
            front_end,
            admitted: Model::default(),
            obstacle: None,
        };
        let (outcome, evidence) = match conclusion.run() {
            Err(End::Unknown(reason)) => return Report::unknown(reason),
            Ok(witness) => (Outcome::Proved(Proof(())), cx.certify.then(|| conclusion.certify(&witness))),
            Err(End::Refuted { at, model, counterexample, findings }) => {
                let certify = || {
                    let broken = conclusion.stated(at);
                    evidence::refutation(conclusion.terms, &self.premises, &broken, &model, cx)
                };
                (Outcome::Refuted { counterexample, findings }, cx.certify.then(certify))
            }
        };
        Report { assumptions: self.assumptions, evidence: evidence.flatten(), ..Report::new(outcome) }
    }
}

/// Why there is no proof.
enum End<C> {
    Refuted { at: usize, model: Model, counterexample: C, findings: Vec<Finding> },
    Unknown(Reason),
}

/// The work of concluding one ledger.
struct Conclusion<'a, F: FrontEnd> {
    ledger: &'a Ledger<F::Place, F::Breach>,
    /// For each entry, the encoding in which the solver settled it.
    encodings: Vec<Option<Encoding>>,
    terms: &'a mut Terms,
    effort: Effort,
    cx: &'a Context,
    front_end: &'a mut F,
    /// Values that the premises admit, or else all zeros. Searches start here.
    admitted: Model,
    /// What rules out a proof. A refutation may still come.
    obstacle: Option<Reason>,
}

type Progress<F> = Result<(), End<<F as FrontEnd>::Counterexample>>;

impl<P, B> Entry<P, B> {
    fn is_cut(&self) -> bool {
        matches!(self.goal, Goal::Cut(_))
    }
}

impl<F: FrontEnd> Conclusion<'_, F> {
    /// On success every entry is impossible, and the model shows that the question is not empty.
    fn run(&mut self) -> Result<Model, End<F::Counterexample>> {
        let ledger = self.ledger;
        let recorded = self.cx.witness.as_ref().map(|witness| evidence::model(self.terms, witness));
        for model in recorded.iter().chain(&ledger.suspect) {
            self.confirm(None, model.clone())?;
        }
        self.admitted = Question::new(&ledger.premises).try_harder(self.terms, 0).unwrap_or_default();

        let mut open: Vec<usize> = (0..ledger.entries.len()).collect();
        open.retain(|&at| ledger.entries[at].condition != Terms::FALSE);
        self.sift(&mut open, |this, _, question| question.try_briefly(this.terms))?;
        let mut tries = 0..MANY_ENTRIES;
        self.sift(&mut open, |this, _, question| tries.next().and_then(|_| question.reason(this.terms)))?;
        for effort in [Effort::Quick, Effort::Full] {
            if effort > self.effort {
                break;
            }
            // With no proof to be had, all that matters is whether any of many entries has a model.
            let is_search = self.obstacle.is_some() && open.len() > FEW_ENTRIES;
            if effort == Effort::Quick || is_search {
                self.ask_together(&mut open, effort)?;
            }
            if self.obstacle.is_none() || open.len() <= FEW_ENTRIES {
                self.ask_each(&mut open, effort)?;
            }
        }
        match (self.obstacle.take(), open.first()) {
            (Some(reason), _) => Err(End::Unknown(reason)),
            (None, Some(&at)) => Err(End::Unknown(self.undecided(at))),
            (None, None) => self.witness(recorded).map_err(End::Unknown),
        }
    }

    fn statement(&self, at: usize) -> String {
        let Entry { condition: _, goal, place } = &self.ledger.entries[at];
        match goal {
            Goal::Breach(breach) => self.front_end.statement(breach, place),
            Goal::Lemma(statement) => statement.to_string(),
            Goal::Cut(reason) => format!("this never happens: {}", reason.message),
        }
    }

    /// `reason`, at the place of entry `at` unless it has one of its own.
    fn located(&self, reason: Reason, at: usize) -> Reason {
        let span = self.front_end.span(&self.ledger.entries[at].place);
        if reason.span.is_some() || span == Span::default() { reason } else { reason.at(span) }
    }

    fn undecided(&self, at: usize) -> Reason {
        let gave_up = || Reason::solver(format!("the solver could not decide whether {}", self.statement(at)));
        let reason = self.cx.budget.check().map_or_else(Reason::from, |()| gave_up().hint("Ask a narrower question."));
        self.located(reason, at)
    }

    /// Puts each open entry to `decide`, and keeps those that it leaves open.
    fn sift(
        &mut self,
        open: &mut Vec<usize>,
        mut decide: impl FnMut(&Self, usize, Question<'_>) -> Option<Decision>,
    ) -> Progress<F> {
        for at in std::mem::take(open) {
            if let Err(exhausted) = self.cx.budget.check() {
                return Err(End::Unknown(self.obstacle.take().unwrap_or(exhausted.into())));
            }
            let entry = &self.ledger.entries[at];
            if entry.is_cut() && self.obstacle.is_some() {
                continue;
            }
            let assertions = self.ledger.facts(&[entry.condition]);
            match decide(self, at, Question::new(&assertions).probing(&self.ledger.probes).near(&self.admitted)) {
                Some(Decision::Impossible(_)) => {}
                Some(Decision::Possible(model)) => self.possible(at, model)?,
                Some(Decision::Undecided(reason)) => drop(self.obstacle.get_or_insert(reason)),
                None => open.push(at),
            }
        }
        Ok(())
    }

    /// One round trip often settles every entry, or finds a model of one.
    fn ask_together(&mut self, open: &mut Vec<usize>, effort: Effort) -> Progress<F> {
        let entries = &self.ledger.entries;
        open.retain(|&at| !entries[at].is_cut() || self.obstacle.is_none());
        if open.len() < 2 {
            return Ok(());
        }
        let any = self.terms.any(open.iter().map(|&at| entries[at].condition.simplified()));
        let assertions = self.ledger.facts(&[any]);
        match Question::new(&assertions).probing(&self.ledger.probes).solve(self.terms, effort, effort, self.cx) {
            Ok(Some((Decision::Impossible(_), encoding))) => {
                open.drain(..).for_each(|at| self.encodings[at] = Some(encoding));
            }
            Ok(Some((Decision::Possible(model), _))) => {
                let mut eval = Evaluator::new(self.terms, &model);
                if let Some(place) = open.iter().position(|&at| eval.holds(entries[at].condition)) {
                    self.possible(open.remove(place), model)?;
                }
            }
            Ok(Some((Decision::Undecided(_), _)) | None) | Err(_) => {}
        }
        Ok(())
    }

    fn ask_each(&mut self, open: &mut Vec<usize>, effort: Effort) -> Progress<F> {
        let mut settled = Vec::new();
        let mut left = open.len() as u32;
        self.sift(open, |this, at, question| {
            // One hard entry must leave time for the others, of which one may be refuted.
            let share = this.cx.budget.remaining() / left.min(2);
            left -= 1;
            match question.solve(this.terms, effort, effort, &this.cx.slice(share)) {
                Ok(Some((decision, encoding))) => {
                    settled.push((at, encoding));
                    Some(decision)
                }
                Ok(None) => None,
                Err(failure) => Some(Decision::Undecided(failure)),
            }
        })?;
        settled.into_iter().for_each(|(at, encoding)| self.encodings[at] = Some(encoding));
        Ok(())
    }

    /// Entry `at` is possible, as `model` shows: there is no proof, and there may be a refutation.
    fn possible(&mut self, at: usize, model: Model) -> Progress<F> {
        let entry = &self.ledger.entries[at];
        if let Goal::Cut(reason) = &entry.goal {
            self.obstacle = Some(self.located(reason.clone(), at));
            return Ok(());
        }
        let preferred = self.preferred(at, &model);
        preferred.into_iter().chain([model]).try_for_each(|model| self.confirm(Some(at), model))?;
        // The model may lean on something that the terms only approximate, and another may not.
        let assertions = self.ledger.facts(&[entry.condition]);
        for seed in 2..6 {
            let model = Question::new(&assertions).near(&self.admitted).try_harder(self.terms, seed);
            model.into_iter().try_for_each(|model| self.confirm(Some(at), model))?;
        }
        if self.obstacle.is_none() {
            let message = format!("could not show that {}, nor find an input that breaks it", self.statement(at));
            let reason = self.located(Reason::opaque(message), at);
            self.obstacle = Some(self.front_end.unconfirmed(reason));
        }
        Ok(())
    }

    /// A model of entry `at` that meets more of the preferences than `model` does.
    fn preferred(&self, at: usize, model: &Model) -> Option<Model> {
        let preferences = &self.ledger.preferences;
        let mut eval = Evaluator::new(self.terms, model);
        let met = preferences.iter().position(|&preference| !eval.holds(preference))?;
        (met + 1..=preferences.len()).rev().find_map(|count| {
            let assertions = self.ledger.facts(&[&[self.ledger.entries[at].condition], &preferences[..count]].concat());
            let question = Question::new(&assertions).probing(&self.ledger.probes).near(&self.admitted);
            match question.decide(self.terms, self.effort.min(Effort::Quick), self.cx) {
                Decision::Possible(model) => Some(model),
                Decision::Impossible(_) | Decision::Undecided(_) => None,
            }
        })
    }

    /// Replays `model` against the first entry that it violates, or else against `suspect`.
    fn confirm(&mut self, suspect: Option<usize>, model: Model) -> Progress<F> {
        let mut eval = Evaluator::new(self.terms, &model);
        let violated = self.ledger.entries.iter().position(|entry| !entry.is_cut() && eval.holds(entry.condition));
        let Some(at) = violated.or(suspect) else { return Ok(()) };
        if suspect.is_none() && self.ledger.premises.iter().any(|premise| eval.truth(premise.id) == Some(false)) {
            return Ok(());
        }
        match self.front_end.replay(self.terms, &model) {
            Some((counterexample, findings)) if !findings.is_empty() => {
                Err(End::Refuted { at, model, counterexample, findings })
            }
            _ => Ok(()),
        }
    }

    /// The vacuity check. It gives values that the premises admit, for the certificate.
    fn witness(&mut self, recorded: Option<Model>) -> Result<Model, Reason> {
        let ledger = self.ledger;
        let start = recorded.unwrap_or_else(|| std::mem::take(&mut self.admitted));
        let is_known = ledger.inhabited.is_some() || ledger.is_plainly_inhabited();
        if is_known && !self.cx.certify {
            return Ok(start);
        }
        let model = ledger.admitted(self.terms, start, self.effort, self.cx)?;
        if ledger.is_abstract && !is_known && self.front_end.inhabit(self.terms, &model).is_none() {
            let reason =
                Reason::vacuous("no input was found that satisfies the preconditions, and on which a run ends");
            return Err(self.cx.budget.check().map_or_else(Reason::from, |()| reason.hint("Check `requires`.")));
        }
        Ok(model)
    }

    fn stated(&self, at: usize) -> Stated {
        let violation = self.ledger.entries[at].condition;
        Stated { violation, statement: self.statement(at), encoding: self.encodings[at] }
    }

    /// The encoding in which a solver rules out `violation`, if that mixes words with an integer of any size. Linear
    /// reasoning takes such a mixture as it is, where a solver needs it all as integers.
    fn encoding_for_mixture(&self, violation: Term) -> Option<Encoding> {
        let assertions = self.ledger.facts(&[violation]);
        let variables = self.terms.variables(&assertions);
        let has_word = variables.iter().any(|&var| matches!(self.terms.sort(var), Sort::Bits(_)));
        let is_unbounded = |&var: &Term| self.terms.sort(var) == Sort::Int && self.terms.range(var).high.is_none();
        (has_word && variables.iter().any(is_unbounded)).then_some(())?;
        let (decision, encoding) =
            Question::new(&assertions).solve(self.terms, Effort::Quick, Effort::Quick, self.cx).ok()??;
        decision.is_impossible().then_some(encoding)
    }

    fn certify(&mut self, witness: &Model) -> Option<guard_base::Evidence> {
        let ledger = self.ledger;
        let mut all: Vec<Stated> = (0..ledger.entries.len()).map(|at| self.stated(at)).collect();
        // Every script states the premises.
        let is_new = |assertion: &Term| !ledger.premises.iter().any(|premise| premise.is_identical(*assertion));
        for (unsat, statement) in &ledger.relied {
            let violation = self.terms.all(unsat.assertions().iter().copied().filter(is_new));
            all.push(Stated { violation, statement: statement.to_string(), encoding: None });
        }
        for stated in all.iter_mut().filter(|stated| stated.encoding.is_none()) {
            stated.encoding = self.encoding_for_mixture(stated.violation);
        }
        evidence::proof(self.terms, &ledger.premises, &all, witness)
    }
}
