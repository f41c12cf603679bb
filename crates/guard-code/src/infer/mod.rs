//! Invariant inference by Houdini: of many candidates, the largest subset that is inductive is kept.
//!
//! No candidate is trusted. The ledger gets a decider's word that each holds on entry, and is kept by each turn.

mod goals;
mod items;
mod ranking;
mod simulation;
mod stretches;
mod templates;
mod termination;
mod twins;

use std::rc::Rc;
use std::time::Duration;

use guard_core::{Budget, Context};
use guard_smt::induction;
use guard_smt::{Decision, Effort, Question, Term, Unsat};
use rustc_hash::{FxHashMap, FxHashSet};

use self::simulation::Simulation;
use crate::exec::{Leaves, Ledger, Listed, Log, Point, Predicate, Subject};
use crate::logic::{Depth, FALSE, Logic, Strings, Symbol, TRUE};

/// The longest that the solver gets for one guess.
const PATIENCE: Duration = Duration::from_millis(700);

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

/// A guess, at each point where its predicate is assumed and at each where it is asserted.
struct Candidate {
    guess: Term,
    /// The round that made it.
    breadth: Breadth,
    assumed: Vec<Term>,
    asserted: Vec<Term>,
    is_quantified: bool,
    /// For each point where it is asserted, what shows it there, and the number of losses at that time.
    proofs: Vec<Option<(Rc<[Unsat]>, usize)>>,
}

impl Candidate {
    fn is_proved(&self, point: usize, losses: usize) -> bool {
        self.proofs[point].as_ref().is_some_and(|proof| proof.1 == losses)
    }
}

/// That some invariants hold at one point.
pub struct VerificationCondition<'a> {
    pub predicate: &'a Predicate,
    pub is_inside: bool,
    /// What shows it, if anything has.
    pub proofs: Option<Rc<[Unsat]>>,
}

/// The invariants of one run.
pub struct Invariants<'a> {
    t: &'a Logic,
    log: &'a Log,
    ledger: &'a Ledger,
    /// The round under way, or the last.
    breadth: Breadth,
    predicates: &'a [Predicate],
    premise: Term,
    kept: Vec<Vec<Candidate>>,
    /// The predicate and the point of each placeholder.
    placeholders: FxHashMap<Term, (usize, usize)>,
    simulation: Simulation<'a>,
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
        self.asserted.iter().find(|point| !point.is_inside)
    }
}

impl<'a> Invariants<'a> {
    /// No invariants yet.
    pub fn new(t: &'a Logic, log: &'a Log, ledger: &'a Ledger, premise: Term, strings: Strings) -> Self {
        let (predicates, mut placeholders) = (&log.predicates[..], FxHashMap::default());
        for (at, predicate) in predicates.iter().enumerate() {
            placeholders.extend(predicate.assumed.iter().enumerate().map(|(point, own)| (own.path, (at, point))));
        }
        let kept = predicates.iter().map(|_| Vec::new()).collect();
        Self {
            t,
            log,
            ledger,
            predicates,
            premise,
            kept,
            placeholders,
            breadth: Breadth::Simple,
            simulation: Simulation::new(t, predicates, premise),
            losses: 0,
            strings,
        }
    }

    /// Adds the guesses of `breadth` that follow from each other and from what has been found. It says whether any did.
    pub fn extend(&mut self, breadth: Breadth, cx: &Context) -> bool {
        let (t, predicates, before) = (self.t, self.predicates, self.count());
        self.breadth = breadth;
        let suggestions = goals::suggestions(t, self.log, self.ledger, self.premise, breadth, &cx.budget);
        self.simulation.extend(if breadth >= Breadth::Wide { 180 } else { 24 }, &cx.budget);
        let twins = if breadth == Breadth::Likely { twins::guesses(t, predicates) } else { Vec::new() };
        for (at, suggested) in suggestions.iter().enumerate() {
            let guesses = self.guesses(at, suggested, twins.get(at).map_or(&[], Vec::as_slice), cx);
            let new = self.candidates(&predicates[at], &guesses, cx);
            self.kept[at].extend(new);
        }

        // A predicate that lost a candidate may make any other lose one.
        loop {
            let losses = self.losses;
            for (at, predicate) in predicates.iter().enumerate() {
                for point in 0..predicate.asserted.len() {
                    self.prune_plain(at, point, cx);
                    self.prune_quantified(at, point, cx);
                }
            }
            if self.losses == losses {
                break;
            }
        }

        self.count() > before
    }

    /// The form of the strings in which the guesses of `breadth` are judged.
    fn strings_at(&self, breadth: Breadth) -> Strings {
        if breadth == Breadth::Widest { Strings::Exact } else { self.strings }
    }

    fn count(&self) -> usize {
        self.kept.iter().map(Vec::len).sum()
    }

    /// The new guesses for predicate number `at` that no simulated state contradicts.
    fn guesses(&mut self, at: usize, suggested: &[Term], twins: &[Term], cx: &Context) -> Vec<Term> {
        let (t, predicate, breadth) = (self.t, &self.predicates[at], self.breadth);
        let stated: Vec<Term> =
            predicate.written.iter().flat_map(|&written| t.conjuncts(written)).chain(twins.iter().copied()).collect();
        let templates = templates::guesses(t, predicate, suggested, self.premise, breadth, &cx.budget);
        let wants_order = breadth >= Breadth::Wide
            && self.ledger.entries().iter().any(|entry| stretches::is_about_order(t, entry.place.goal));
        let stretches = if breadth >= Breadth::Wide {
            stretches::guesses(t, predicate, suggested, wants_order, at, &mut self.simulation)
        } else {
            Vec::new()
        };

        let known: Vec<Term> = self.kept[at].iter().map(|candidate| candidate.guess).chain([self.premise]).collect();
        let mut seen: FxHashSet<Term> = known.iter().copied().collect();
        let mut is_possible = |&guess: &Term| {
            seen.insert(guess)
                && predicate.admits(t, guess)
                && (breadth != Breadth::Simple || !t.has_binder(guess))
                && cx.budget.check().is_ok()
                && !self.simulation.contradicts(at, guess)
        };
        let [mut guesses, suggested, mut templates, stretches] = [&stated[..], suggested, &templates, &stretches]
            .map(|all| all.iter().copied().filter(&mut is_possible).collect::<Vec<_>>());
        // Where order is wanted, the templates' statements about items would only crowd out those about stretches.
        templates.retain(|&guess| !wants_order || breadth == Breadth::Widest || !t.has_binder(guess));
        let mut optional = [suggested, templates, stretches].concat();
        guesses.extend(optional.extract_if(.., |guess| breadth == Breadth::Widest || !t.has_binder(*guess)));
        guesses.extend(self.simulation.basis(at, &known, optional));
        guesses
    }

    fn candidates(&self, predicate: &Predicate, guesses: &[Term], cx: &Context) -> Vec<Candidate> {
        let t = self.t;
        let mut done = vec![FxHashMap::default(); predicate.assumed.len() + predicate.asserted.len()];
        let candidate = |&guess: &Term| {
            cx.budget.check().ok()?;
            let (for_asserted, for_assumed) = done.split_at_mut(predicate.asserted.len());
            let at_each = |points: &[Point], done: &mut [FxHashMap<Term, Term>]| -> Vec<Term> {
                points
                    .iter()
                    .zip(done)
                    .map(|(point, done)| t.substitute_with(guess.simplified(), &point.values, done))
                    .collect()
            };
            let asserted =
                Some(at_each(&predicate.asserted, for_asserted)).filter(|asserted| !asserted.contains(&FALSE))?;
            let assumed = at_each(&predicate.assumed, for_assumed);
            Some(Candidate {
                guess,
                assumed,
                proofs: vec![None; asserted.len()],
                asserted,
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
    fn posed(
        &self,
        conditions: &[Term],
        root: Term,
        breadth: Breadth,
        (depth, strings): (Depth, Strings),
        budget: &Budget,
    ) -> Vec<Term> {
        let (t, known) = (self.t, self.known(conditions, root, breadth));
        if breadth == Breadth::Simple {
            return t.outlined(&known);
        }
        let grounded = t.ground(&known, depth, strings, budget);
        if t.has_floats.get() { t.relaxed(&grounded) } else { grounded }
    }

    /// That each invariant holds at each point where it is asserted.
    pub fn verification_conditions(&self) -> Vec<VerificationCondition<'a>> {
        let mut all = Vec::new();
        for (predicate, kept) in self.predicates.iter().zip(&self.kept) {
            for (at, point) in predicate.asserted.iter().enumerate() {
                // The candidates without quantifiers share their proofs.
                for group in kept.chunk_by(|a, b| a.proofs[at] == b.proofs[at]) {
                    let proofs = group[0].proofs[at].as_ref().map(|proof| proof.0.clone());
                    all.push(VerificationCondition { predicate, is_inside: point.is_inside, proofs });
                }
            }
        }
        all
    }

    /// A decider's word that `condition` is impossible. More is tried for one that `is_likely` to be.
    fn refuted(&self, condition: Term, root: Term, is_likely: bool, cx: &Context) -> Option<Unsat> {
        if let Some(unsat) = Unsat::by_folding(condition.simplified()) {
            return Some(unsat);
        }
        let strings = self.strings_at(self.breadth);
        let unspelled = (strings == Strings::Numbered && self.breadth != Breadth::Simple)
            .then_some((Depth::Shallow, Strings::Named));
        for (depth, own) in
            unspelled.into_iter().chain([(Depth::Shallow, strings)]).chain(is_likely.then_some((Depth::Deep, strings)))
        {
            cx.budget.check().ok()?;
            let posed = self.posed(&[condition], root, self.breadth, (depth, own), &cx.budget);
            let (effort, time) = if is_likely {
                (Effort::Full, (cx.budget.remaining() / 4).min(PATIENCE))
            } else {
                (Effort::Quick, cx.budget.remaining())
            };
            let decision = Question::new(&posed).decide(&self.t.terms(), effort, &cx.slice(time));
            match decision {
                Decision::Impossible(unsat) => return Some(unsat),
                Decision::Undecided(_) if own == strings => break,
                _ => {}
            }
        }
        None
    }

    /// Drops the new quantified candidates of predicate number `at` that do not follow at `point` from all that are kept.
    fn prune_quantified(&mut self, at: usize, point: usize, cx: &Context) {
        let (path, mut next) = (self.predicates[at].asserted[point].path, 0);
        while let Some(candidate) = self.kept[at].get(next) {
            if candidate.is_quantified && candidate.breadth == self.breadth && !candidate.is_proved(point, self.losses)
            {
                let fails = self.t.and_not(path, candidate.asserted[point]);
                let Some(proof) = self.refuted(fails, path, self.breadth == Breadth::Wide, cx) else {
                    self.kept[at].remove(next);
                    self.losses += 1;
                    continue;
                };
                self.kept[at][next].proofs[point] = Some(([proof].into(), self.losses));
            }
            next += 1;
        }
    }

    /// The same for the candidates without quantifiers, all at once.
    fn prune_plain(&mut self, at: usize, point: usize, cx: &Context) {
        let (t, predicate, breadth) = (self.t, &self.predicates[at], self.breadth);
        let (path, is_inside) = (predicate.asserted[point].path, predicate.asserted[point].is_inside);
        let is_open = |candidate: &mut Candidate| !candidate.is_quantified && candidate.breadth == breadth;
        let plain: Vec<Candidate> = self.kept[at].extract_if(.., is_open).collect();
        if plain.iter().all(|candidate| candidate.is_proved(point, self.losses)) {
            return self.kept[at].extend(plain);
        }
        let head = |candidate: &Candidate| match predicate.subject {
            Subject::Result => {
                t.all(predicate.assumed.iter().zip(&candidate.assumed).map(|(own, &holds)| t.implies(own.path, holds)))
            }
            _ if is_inside => t.implies(predicate.assumed[0].path, candidate.assumed[0]),
            _ => TRUE,
        };
        let stated = plain.iter().flat_map(|candidate| [head(candidate), t.not(candidate.asserted[point])]);
        let posed = self.posed(
            &stated.chain([path]).collect::<Vec<_>>(),
            path,
            breadth,
            (Depth::Shallow, self.strings_at(breadth)),
            &cx.budget,
        );
        let (stated, known) = posed.split_at(2 * plain.len());
        let candidates: Vec<_> = stated
            .chunks(2)
            .map(|pair| induction::Candidate { on_entry: TRUE, at_head: pair[0], after_turn: t.not(pair[1]) })
            .collect();
        let (kept, proofs) = induction::preserved_subset(&mut t.terms_mut(), known, &candidates, cx);
        let proofs: Rc<[Unsat]> = proofs.into();
        self.losses += plain.len() - kept.len();
        for (_, mut candidate) in plain.into_iter().enumerate().filter(|(number, _)| kept.contains(number)) {
            candidate.proofs[point] = Some((proofs.clone(), self.losses));
            self.kept[at].push(candidate);
        }
    }
}
