//! The obligation ledger, which alone makes a proof.

mod conclude;
mod evidence;
mod vacuity;

use std::borrow::Cow;

use guard_base::{Assumption, Reason, Span};

pub use self::conclude::FrontEnd;
pub use self::vacuity::Inhabited;
use crate::{Model, Term, Terms, Unsat};

/// The ledger's word that a spec holds. No other module can make one, so none can write `Outcome::Proved`.
///
/// ```compile_fail
/// let forged = guard_smt::Outcome::<()>::Proved(guard_smt::Proof(()));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proof(());

/// What it means if an entry's condition is possible.
#[derive(Clone, Debug)]
pub enum Goal<B> {
    /// The spec is broken in this way.
    Breach(B),
    /// A step of the front end's own argument fails, such as "a turn keeps its loop's invariant".
    Lemma(Cow<'static, str>),
    /// The front end gave up here, so there is no proof.
    Cut(Reason),
}

/// One thing that a proof needs to be impossible.
#[derive(Clone, Debug)]
pub struct Entry<P, B> {
    /// When it happens.
    pub condition: Term,
    /// What that means.
    pub goal: Goal<B>,
    /// Where in the artifact.
    pub place: P,
}

/// Everything that must be shown for a proof, with `P` a kind's places and `B` its ways to break a spec.
///
/// It says `proved` only when the spec asked something, every entry is shown to be impossible, and the question is
/// shown not to be empty. It says `refuted` only when the front end's own replay confirms a model.
#[derive(Clone, Debug)]
pub struct Ledger<P = Span, B = String> {
    premises: Vec<Term>,
    entries: Vec<Entry<P, B>>,
    /// The ways to break the spec that were filed, even those that had folded to false.
    breaches: usize,
    /// What deciders have already shown, for the certificate.
    relied: Vec<(Unsat, Cow<'static, str>)>,
    needed: Vec<(Term, Reason)>,
    assumptions: Vec<Assumption>,
    preferences: Vec<Term>,
    probes: Vec<Term>,
    /// Whether the terms admit runs that do not happen.
    is_abstract: bool,
    inhabited: Option<Inhabited>,
    suspect: Option<Model>,
}

/// A moment in a ledger's history, to which a trial can be rolled back.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    premises: usize,
    entries: usize,
    breaches: usize,
    relied: usize,
    needed: usize,
    assumptions: usize,
    preferences: Vec<Term>,
    probes: usize,
}

impl<P, B> Default for Ledger<P, B> {
    fn default() -> Self {
        Self {
            premises: Vec::new(),
            entries: Vec::new(),
            breaches: 0,
            relied: Vec::new(),
            needed: Vec::new(),
            assumptions: Vec::new(),
            preferences: Vec::new(),
            probes: Vec::new(),
            is_abstract: false,
            inhabited: None,
            suspect: None,
        }
    }
}

impl<P, B> Ledger<P, B> {
    /// Restricts the whole question to where `premise` holds. Premises that cannot all hold make it vacuous.
    pub fn assume(&mut self, premise: Term) {
        self.premises.push(premise);
    }

    /// The premises so far.
    pub fn premises(&self) -> &[Term] {
        &self.premises
    }

    /// The premises, and `more`.
    pub fn facts(&self, more: &[Term]) -> Vec<Term> {
        [&self.premises, more].concat()
    }

    /// The verdict rests on `fact`, which is about the surroundings: something that the artifact cannot tell us.
    pub fn take_for_granted(&mut self, fact: impl Into<Assumption>) {
        list_once(&mut self.assumptions, fact.into());
    }

    /// The spec is broken, as `breach` says, if `violation` is possible.
    ///
    /// File it even if it folded to false. A ledger in which no breach was filed asks nothing, and is vacuous.
    pub fn must_be_impossible(&mut self, violation: Term, breach: B, place: P) {
        self.breaches += 1;
        self.file(violation, Goal::Breach(breach), place);
    }

    /// The front end's own argument needs `statement`, which holds unless `failure` is possible.
    pub fn lemma(&mut self, failure: Term, statement: impl Into<Cow<'static, str>>, place: P) {
        self.file(failure, Goal::Lemma(statement.into()), place);
    }

    /// The front end gave up where `condition` holds, so there is no proof unless that is impossible.
    pub fn unknown_if_possible(&mut self, condition: Term, reason: Reason, place: P) {
        self.file(condition, Goal::Cut(reason), place);
    }

    /// As [`must_be_impossible`](Self::must_be_impossible), for what spoils any proof, but is no question by itself.
    pub fn incidental(&mut self, violation: Term, breach: B, place: P) {
        self.file(violation, Goal::Breach(breach), place);
    }

    fn file(&mut self, condition: Term, goal: Goal<B>, place: P) {
        if !condition.is_identical(Terms::FALSE) {
            self.entries.push(Entry { condition, goal, place });
        }
    }

    /// The front end dropped a case because a decider found it impossible, which shows `statement`. That is not decided
    /// again, but the certificate states what the decider was asked.
    pub fn relied_on(&mut self, terms: &Terms, unsat: Unsat, statement: impl Into<Cow<'static, str>>) {
        let is_trivial = || unsat.assertions().iter().any(|assertion| assertion.is_identical(Terms::FALSE));
        if terms.is_certifying() && !is_trivial() {
            self.relied.push((unsat, statement.into()));
        }
    }

    /// Asks for a counterexample in which `condition` holds, such as a short list, if there is one. When they cannot
    /// all hold, the later preferences are given up first.
    pub fn prefer(&mut self, condition: Term) {
        if condition != Terms::TRUE {
            self.preferences.push(condition);
        }
    }

    /// A preference that is given up after all those so far.
    pub fn prefer_most(&mut self, condition: Term) {
        if condition != Terms::TRUE {
            self.preferences.insert(0, condition);
        }
    }

    /// Has `model` replayed before anything is decided, if it meets an entry.
    pub fn suspect(&mut self, model: Model) {
        self.suspect = Some(model);
    }

    /// See [`Question::probing`](crate::Question::probing).
    pub fn probe(&mut self, term: Term) {
        self.probes.push(term);
    }

    /// The entries so far, but for those that were written as plain false.
    pub fn entries(&self) -> &[Entry<P, B>] {
        &self.entries
    }

    /// That the condition of some entry so far holds.
    pub fn any_entry(&self, terms: &mut Terms) -> Term {
        terms.any(self.entries.iter().map(|entry| entry.condition))
    }

    /// In the ledger of a concrete run, the breaches that happened.
    pub fn certain_breaches(&self) -> impl Iterator<Item = (&B, &P)> {
        self.entries.iter().filter_map(|entry| match &entry.goal {
            Goal::Breach(breach) => (entry.condition == Terms::TRUE).then_some((breach, &entry.place)),
            Goal::Lemma(_) | Goal::Cut(_) => None,
        })
    }

    /// In the ledger of a concrete run, whether the premises admit its input.
    pub fn admits_all(&self) -> bool {
        self.premises.iter().all(|&premise| premise == Terms::TRUE)
    }

    /// Puts `weaker(entry)` in place of each entry's condition. It must hold wherever that does, as when a quantifier is
    /// replaced by some of its instances.
    pub fn weaken(&mut self, mut weaker: impl FnMut(&Entry<P, B>) -> Term) {
        self.entries.iter_mut().for_each(|entry| entry.condition = weaker(entry));
        self.entries.retain(|entry| !entry.condition.is_identical(Terms::FALSE));
    }

    /// The present moment.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            premises: self.premises.len(),
            entries: self.entries.len(),
            breaches: self.breaches,
            relied: self.relied.len(),
            needed: self.needed.len(),
            assumptions: self.assumptions.len(),
            preferences: self.preferences.clone(),
            probes: self.probes.len(),
        }
    }

    /// The entries that were filed after `checkpoint`.
    pub fn entries_since(&self, checkpoint: &Checkpoint) -> &[Entry<P, B>] {
        self.entries.get(checkpoint.entries..).unwrap_or_default()
    }

    /// Forgets a trial: all that was filed after `checkpoint`. That the terms were abstracted is not forgotten.
    pub fn roll_back(&mut self, checkpoint: Checkpoint) {
        let Self {
            premises,
            entries,
            breaches,
            relied,
            needed,
            assumptions,
            preferences,
            probes,
            is_abstract: _,
            inhabited: _,
            suspect: _,
        } = self;
        premises.truncate(checkpoint.premises);
        entries.truncate(checkpoint.entries);
        *breaches = checkpoint.breaches;
        relied.truncate(checkpoint.relied);
        needed.truncate(checkpoint.needed);
        assumptions.truncate(checkpoint.assumptions);
        *preferences = checkpoint.preferences;
        probes.truncate(checkpoint.probes);
    }
}

pub(crate) fn list_once(assumptions: &mut Vec<Assumption>, assumption: Assumption) {
    if !assumptions.contains(&assumption) {
        assumptions.push(assumption);
    }
}
