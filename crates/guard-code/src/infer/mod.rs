//! Finding invariants: guess many, and keep the largest set that proves itself.
//!
//! No guess is trusted. That each which is kept holds on entry, and is kept by each turn, goes into the ledger.

mod goals;
mod simulation;
mod stretches;
mod templates;
mod termination;
mod twins;

use guard_core::{Budget, Context};
use guard_smt::induction::{self, Loop};
use guard_smt::{Decision, Effort, Question, Term};
use rustc_hash::{FxHashMap, FxHashSet};
pub use termination::Ending;

use self::simulation::Simulation;
use crate::exec::{Leaves, Listed, Log, Point, Predicate, Subject};
use crate::logic::{Depth, FALSE, Logic, Strings, Symbol, TRUE};

/// How widely to guess.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub enum Breadth {
    /// Bounds, closed forms, and what the source and the spec suggest, so far as arithmetic alone shows them.
    Simple,
    /// The same with quantifiers, strings and floats.
    Likely,
    /// Also bounds that depend on a flag, and a few statements about every item of a sequence that seem to imply the rest.
    Wide,
    /// All such statements.
    Widest,
}

/// A guess, at each point where its predicate is assumed and at each where it is owed.
struct Candidate {
    guess: Term,
    /// The round that made it.
    breadth: Breadth,
    assumed: Vec<Term>,
    owed: Vec<Term>,
    is_quantified: bool,
    /// For each point where it is owed, a question that was found impossible, and the number of losses at that time.
    proofs: Vec<Option<(Term, usize)>>,
}

/// That an invariant holds at one point.
pub struct Obligation<'a> {
    pub predicate: &'a Predicate,
    pub is_inside: bool,
    pub fails: Term,
    /// Whether just this question has already been found impossible.
    pub is_decided: bool,
}

/// The invariants of one run.
pub struct Invariants<'a> {
    t: &'a Logic,
    log: &'a Log,
    /// The round under way, or the last.
    breadth: Breadth,
    predicates: &'a [Predicate],
    premise: Term,
    kept: Vec<Vec<Candidate>>,
    /// The predicate and the point of each placeholder.
    placeholders: FxHashMap<Term, (usize, usize)>,
    simulation: Option<Simulation<'a>>,
    /// How often a candidate has been dropped. A proof may have leant on any that was kept at its time.
    losses: usize,
    strings: Strings,
}

impl Predicate {
    /// Whether `formula` is about this predicate's symbols, and about nothing that is made later.
    fn admits(&self, t: &Logic, formula: Term) -> bool {
        !t.mentions_since(formula, self.symbols.end) && t.mentions_since(formula, self.symbols.start)
    }

    fn is_fixed(&self, t: &Logic, term: Term) -> bool {
        !t.mentions_since(term, self.symbols.start)
    }

    /// Whether `symbol` is one of its own that only stands for a position or a key in the formula of another.
    fn is_parameter(&self, t: &Logic, symbol: Symbol) -> bool {
        let is_unset = |&unknown: &Term| self.entry().is_some_and(|entry| entry.values.value_of(t, unknown).is_none());
        self.unknowns.iter().any(|unknown| t.symbol(*unknown) == Some(symbol) && is_unset(unknown))
    }

    fn is_constant_list(&self, t: &Logic, list: &Listed) -> bool {
        !Leaves::of(&list.item).terms.iter().any(|&term| t.mentions(term, |symbol| self.symbols.contains(&symbol)))
    }

    fn entry(&self) -> Option<&Point> {
        self.owed.iter().find(|point| !point.is_inside)
    }
}

impl<'a> Invariants<'a> {
    /// No invariants yet.
    pub fn new(t: &'a Logic, log: &'a Log, premise: Term, strings: Strings) -> Self {
        let (predicates, mut placeholders) = (&log.predicates[..], FxHashMap::default());
        for (at, predicate) in predicates.iter().enumerate() {
            placeholders.extend(predicate.assumed.iter().enumerate().map(|(point, own)| (own.path, (at, point))));
        }
        let kept = predicates.iter().map(|_| Vec::new()).collect();
        Self {
            t,
            log,
            predicates,
            premise,
            kept,
            placeholders,
            breadth: Breadth::Simple,
            simulation: None,
            losses: 0,
            strings,
        }
    }

    /// Adds the guesses of `breadth` that follow from each other and from what has been found. It says whether any did.
    pub fn extend(&mut self, breadth: Breadth, cx: &Context) -> bool {
        let (t, predicates, before) = (self.t, self.predicates, self.count());
        self.breadth = breadth;
        let suggestions = goals::suggestions(t, self.log, self.premise, breadth, &cx.budget);
        let mut simulation = (breadth != Breadth::Simple).then(|| {
            self.simulation.take().unwrap_or_else(|| Simulation::run(t, predicates, self.premise, &cx.budget))
        });
        let twins = if breadth == Breadth::Likely { twins::guesses(t, predicates) } else { Vec::new() };
        let wants_order = self.log.duties.iter().any(|duty| stretches::is_about_order(t, duty.goal));
        for (at, (predicate, suggested)) in predicates.iter().zip(suggestions).enumerate() {
            let written = predicate.written.iter().flat_map(|&written| t.conjuncts(written));
            let mut guesses: Vec<Term> = written.chain(twins.get(at).into_iter().flatten().copied()).collect();
            let stated = guesses.clone();
            guesses.extend(&suggested);
            guesses.extend(templates::guesses(t, predicate, &suggested, self.premise, breadth, &cx.budget));
            if let Some(simulation) = simulation.as_mut().filter(|_| breadth >= Breadth::Wide) {
                guesses.extend(stretches::guesses(t, predicate, &suggested, wants_order, at, simulation));
            }
            let mut seen: FxHashSet<Term> = self.kept[at].iter().map(|candidate| candidate.guess).collect();
            guesses.retain(|&guess| seen.insert(guess) && predicate.admits(t, guess));
            guesses.retain(|&guess| breadth != Breadth::Simple || !t.has_binder(guess));
            if let Some(simulation) = &mut simulation {
                guesses.retain(|&guess| cx.budget.check().is_ok() && !simulation.contradicts(at, guess));
                let is_optional =
                    |guess: &mut Term| breadth != Breadth::Widest && t.has_binder(*guess) && !stated.contains(guess);
                let optional: Vec<Term> = guesses.extract_if(.., is_optional).collect();
                let known: Vec<Term> = self.kept[at].iter().map(|candidate| candidate.guess).collect();
                guesses.extend(simulation.basis(at, &known, optional, &cx.budget));
            }
            let new = self.candidates(predicate, &guesses, cx);
            self.kept[at].extend(new);
        }
        self.simulation = simulation;

        // A predicate that lost a candidate may make any other lose one.
        let (mut at, mut stable) = (0, 0);
        while stable < predicates.len() {
            let count = self.count();
            self.prune(at, cx);
            stable = if self.count() == count { stable + 1 } else { 1 };
            at = (at + 1) % predicates.len();
        }

        let new = self.kept.iter_mut().flatten().filter(|candidate| candidate.breadth == breadth);
        new.flat_map(|candidate| &mut candidate.proofs)
            .for_each(|proof| *proof = proof.filter(|proof| proof.1 == self.losses));
        self.count() > before
    }

    fn count(&self) -> usize {
        self.kept.iter().map(Vec::len).sum()
    }

    fn candidates(&self, predicate: &Predicate, guesses: &[Term], cx: &Context) -> Vec<Candidate> {
        let t = self.t;
        let mut done = vec![FxHashMap::default(); predicate.assumed.len() + predicate.owed.len()];
        let candidate = |&guess: &Term| {
            cx.budget.check().ok()?;
            let (for_owed, for_assumed) = done.split_at_mut(predicate.owed.len());
            let at_each = |points: &[Point], done: &mut [FxHashMap<Term, Term>]| -> Vec<Term> {
                points
                    .iter()
                    .zip(done)
                    .map(|(point, done)| t.substitute_with(guess.simplified(), &point.values, done))
                    .collect()
            };
            let owed = Some(at_each(&predicate.owed, for_owed)).filter(|owed| !owed.contains(&FALSE))?;
            let assumed = at_each(&predicate.assumed, for_assumed);
            Some(Candidate {
                guess,
                assumed,
                proofs: vec![None; owed.len()],
                owed,
                is_quantified: t.has_binder(guess),
                breadth: self.breadth,
            })
        };
        guesses.iter().filter_map(candidate).collect()
    }

    /// `conditions`, then the premise and what the invariants up to `breadth` say where `root` relies on them.
    fn known(&self, conditions: &[Term], root: Term, breadth: Breadth) -> Vec<Term> {
        let (t, mut known) = (self.t, [conditions, &[self.premise]].concat());
        t.walk(&[root], |part| {
            if let Some(&(at, point)) = self.placeholders.get(&part) {
                let found = self.kept[at].iter().filter(|candidate| candidate.breadth <= breadth);
                known.push(t.implies(part, t.all(found.map(|candidate| candidate.assumed[point]))));
            }
            !self.placeholders.is_empty()
        });
        known
    }

    /// `condition`, with the premise, the invariants and the lemmas that bear on it.
    pub fn grounded(&self, condition: Term, depth: Depth, strings: Strings, budget: &Budget) -> Vec<Term> {
        self.t.ground(&self.known(&[condition], condition, Breadth::Widest), depth, strings, budget)
    }

    /// The same for `conditions`, in the form in which the guesses of `breadth` are judged.
    fn posed(&self, conditions: &[Term], root: Term, breadth: Breadth, budget: &Budget) -> Vec<Term> {
        let (t, known) = (self.t, self.known(conditions, root, breadth));
        if breadth == Breadth::Simple {
            return t.outlined(&known);
        }
        let grounded = t.ground(&known, Depth::Shallow, self.strings, budget);
        if t.has_floats.get() { t.relaxed(&grounded) } else { grounded }
    }

    /// What it would take for each invariant to fail at each point where it is owed.
    pub fn obligations(&self, budget: &Budget) -> Vec<Obligation<'a>> {
        let (t, mut all) = (self.t, Vec::new());
        for (predicate, kept) in self.predicates.iter().zip(&self.kept) {
            for (at, point) in predicate.owed.iter().enumerate() {
                for group in kept.chunk_by(|a, b| a.breadth == b.breadth && !a.is_quantified && !b.is_quantified) {
                    let fails = t.and_not(point.path, t.all(group.iter().map(|candidate| candidate.owed[at])));
                    let (proof, is_inside) = (group[0].proofs[at].map(|proof| proof.0), point.is_inside);
                    if fails != FALSE && budget.check().is_ok() {
                        let fails =
                            proof.unwrap_or_else(|| t.all(self.posed(&[fails], point.path, group[0].breadth, budget)));
                        all.push(Obligation { predicate, is_inside, fails, is_decided: proof.is_some() });
                    }
                }
            }
        }
        all
    }

    /// A form of `condition` that has been found impossible.
    fn refuted(&self, condition: Term, root: Term, cx: &Context) -> Option<Term> {
        cx.budget.check().ok()?;
        let posed =
            if condition == FALSE { vec![FALSE] } else { self.posed(&[condition], root, self.breadth, &cx.budget) };
        let decision = Question::new(&posed).decide(&self.t.terms(), Effort::Quick, cx);
        (decision == Decision::Impossible).then(|| self.t.all(posed))
    }

    /// Drops the new candidates of predicate number `at` that do not follow from all that are kept.
    fn prune(&mut self, at: usize, cx: &Context) {
        let (t, predicate) = (self.t, &self.predicates[at]);
        loop {
            let mut is_settled = true;
            for (point, owed) in predicate.owed.iter().enumerate() {
                let count = self.kept[at].len();
                self.prune_plain(at, point, cx);
                let mut next = 0;
                while let Some(candidate) = self.kept[at].get(next) {
                    let is_current = candidate.proofs[point].is_some_and(|proof| proof.1 == self.losses);
                    if candidate.is_quantified && candidate.breadth == self.breadth && !is_current {
                        let Some(proof) = self.refuted(t.and_not(owed.path, candidate.owed[point]), owed.path, cx)
                        else {
                            self.kept[at].remove(next);
                            self.losses += 1;
                            continue;
                        };
                        self.kept[at][next].proofs[point] = Some((proof, self.losses));
                    }
                    next += 1;
                }
                let has_quantified = self.kept[at].iter().any(|candidate| candidate.is_quantified);
                let is_final = predicate.subject == Subject::Loop && !(owed.is_inside && has_quantified);
                is_settled &= is_final || self.kept[at].len() == count;
            }
            if is_settled {
                return;
            }
        }
    }

    /// The same for the candidates without quantifiers, all at once, at one point.
    fn prune_plain(&mut self, at: usize, point: usize, cx: &Context) {
        let (t, predicate, breadth) = (self.t, &self.predicates[at], self.breadth);
        let (path, is_inside) = (predicate.owed[point].path, predicate.owed[point].is_inside);
        let is_open = |candidate: &mut Candidate| !candidate.is_quantified && candidate.breadth == breadth;
        let plain: Vec<Candidate> = self.kept[at].extract_if(.., is_open).collect();
        if plain.is_empty() {
            return;
        }
        let head = |candidate: &Candidate| match predicate.subject {
            Subject::Result => {
                t.all(predicate.assumed.iter().zip(&candidate.assumed).map(|(own, &holds)| t.implies(own.path, holds)))
            }
            _ if is_inside => t.implies(predicate.assumed[0].path, candidate.assumed[0]),
            _ => TRUE,
        };
        let stated = plain.iter().flat_map(|candidate| [head(candidate), t.not(candidate.owed[point])]);
        let posed = self.posed(&stated.chain([path]).collect::<Vec<_>>(), path, breadth, &cx.budget);
        let (stated, known) = posed.split_at(2 * plain.len());
        let candidates: Vec<_> = stated
            .chunks(2)
            .map(|pair| induction::Candidate { on_entry: TRUE, at_head: pair[0], after_turn: t.not(pair[1]) })
            .collect();
        let kept = induction::inductive_subset(
            &mut t.terms_mut(),
            Loop { entered: &[FALSE], repeated: known },
            &candidates,
            cx,
        );
        self.losses += plain.len() - kept.len();
        self.kept[at].extend(
            plain.into_iter().enumerate().filter(|(number, _)| kept.contains(number)).map(|(_, candidate)| candidate),
        );
    }
}
