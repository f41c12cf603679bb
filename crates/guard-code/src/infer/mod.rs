//! Finding invariants: guess many, and keep the largest set that proves itself.
//!
//! Nothing here is trusted. The ledger checks again whatever is kept.

mod goals;
mod templates;
mod termination;

use guard_core::Context;
use guard_smt::induction::{self, Loop};
use guard_smt::{Decision, Effort, Question, Term};
use rustc_hash::{FxHashMap, FxHashSet};
pub use termination::Ending;

use crate::exec::{Log, Point, Predicate, Subject};
use crate::logic::{Depth, FALSE, Logic, TRUE};

/// How widely to guess.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Breadth {
    /// Bounds, closed forms, and what the source and the spec suggest.
    Likely,
    /// Also statements about every item of a sequence, and bounds that depend on a flag.
    Wide,
}

/// A guess, at each point where its predicate is assumed and at each where it is owed.
struct Candidate {
    assumed: Vec<Term>,
    owed: Vec<Term>,
    is_quantified: bool,
}

/// The invariants of one run.
pub struct Invariants<'a> {
    t: &'a Logic,
    predicates: &'a [Predicate],
    premise: Term,
    kept: Vec<Vec<Candidate>>,
    /// The predicate and the point of each placeholder.
    placeholders: FxHashMap<Term, (usize, usize)>,
}

impl Predicate {
    /// Whether `formula` is about this predicate's symbols, and about nothing that is made later.
    fn admits(&self, t: &Logic, formula: Term) -> bool {
        !t.mentions_since(formula, self.symbols.end) && t.mentions_since(formula, self.symbols.start)
    }

    fn is_fixed(&self, t: &Logic, term: Term) -> bool {
        !t.mentions_since(term, self.symbols.start)
    }

    fn entry(&self) -> Option<&Point> {
        self.owed.iter().find(|point| !point.is_inside)
    }
}

impl<'a> Invariants<'a> {
    pub fn find(t: &'a Logic, log: &'a Log, premise: Term, breadth: Breadth, cx: &Context) -> Self {
        let predicates = &log.predicates[..];
        let mut found = Self { t, predicates, premise, kept: Vec::new(), placeholders: FxHashMap::default() };
        if predicates.is_empty() {
            return found;
        }
        for (at, (predicate, suggested)) in
            predicates.iter().zip(goals::suggestions(t, log, premise, breadth, &cx.budget)).enumerate()
        {
            found.placeholders.extend(predicate.assumed.iter().enumerate().map(|(point, own)| (own.path, (at, point))));
            let mut guesses: Vec<Term> = predicate.written.iter().flat_map(|&written| t.conjuncts(written)).collect();
            guesses.extend(templates::guesses(t, predicate, &suggested, premise, breadth, &cx.budget));
            guesses.extend(suggested);
            let mut seen = FxHashSet::default();
            guesses.retain(|&guess| seen.insert(guess) && predicate.admits(t, guess));
            found.kept.push(found.candidates(predicate, &guesses, cx));
        }
        // A predicate that lost a candidate may make any other lose one.
        let (mut at, mut stable) = (0, 0);
        while stable < predicates.len() {
            let count = found.kept[at].len();
            found.prune(at, cx);
            stable = if found.kept[at].len() == count { stable + 1 } else { 1 };
            at = (at + 1) % predicates.len();
        }
        found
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
            Some(Candidate {
                assumed: at_each(&predicate.assumed, for_assumed),
                owed,
                is_quantified: t.has_binder(guess),
            })
        };
        guesses.iter().filter_map(candidate).collect()
    }

    /// What the invariants say wherever `root` relies on them.
    pub fn facts(&self, root: Term) -> Vec<Term> {
        let (t, mut facts) = (self.t, Vec::new());
        if !self.placeholders.is_empty() {
            t.walk(&[root], |part| {
                if let Some(&(at, point)) = self.placeholders.get(&part) {
                    facts.push(t.implies(part, t.all(self.kept[at].iter().map(|candidate| candidate.assumed[point]))));
                }
                true
            });
        }
        facts
    }

    /// For each point where an invariant is owed, its predicate, whether it is inside, and when it fails there.
    pub fn obligations(&self) -> Vec<(&'a Predicate, bool, Term)> {
        let (t, mut all) = (self.t, Vec::new());
        for (predicate, kept) in self.predicates.iter().zip(&self.kept) {
            for (at, point) in predicate.owed.iter().enumerate() {
                let (quantified, plain): (Vec<_>, Vec<_>) = kept.iter().partition(|candidate| candidate.is_quantified);
                let goals = [t.all(plain.iter().map(|candidate| candidate.owed[at]))]
                    .into_iter()
                    .chain(quantified.iter().map(|candidate| candidate.owed[at]));
                all.extend(
                    goals
                        .filter(|&goal| goal != TRUE)
                        .map(|goal| (predicate, point.is_inside, t.and_not(point.path, goal))),
                );
            }
        }
        all
    }

    fn is_impossible(&self, condition: Term, cx: &Context) -> bool {
        condition == FALSE || {
            let grounded = self.t.ground(
                &[&[self.premise, condition], &self.facts(condition)[..]].concat(),
                Depth::Shallow,
                &cx.budget,
            );
            Question::new(&grounded).decide(&self.t.terms(), Effort::Quick, cx) == Decision::Impossible
        }
    }

    /// Drops the candidates of predicate number `at` that do not follow from all that are kept.
    fn prune(&mut self, at: usize, cx: &Context) {
        let (t, predicate) = (self.t, &self.predicates[at]);
        loop {
            let mut is_settled = true;
            for (point, owed) in predicate.owed.iter().enumerate() {
                let count = self.kept[at].len();
                self.prune_plain(at, point, cx);
                is_settled &= predicate.subject == Subject::Loop || self.kept[at].len() == count;
                let mut next = 0;
                while let Some(candidate) = self.kept[at].get(next) {
                    let holds =
                        |goal: Term| cx.budget.check().is_ok() && self.is_impossible(t.and_not(owed.path, goal), cx);
                    if candidate.is_quantified && !holds(candidate.owed[point]) {
                        self.kept[at].remove(next);
                        is_settled &= predicate.subject == Subject::Loop && !owed.is_inside;
                    } else {
                        next += 1;
                    }
                }
            }
            if is_settled {
                return;
            }
        }
    }

    /// The same for the candidates without quantifiers, all at once, at one point.
    fn prune_plain(&mut self, at: usize, point: usize, cx: &Context) {
        let (t, predicate) = (self.t, &self.predicates[at]);
        let (path, is_inside) = (predicate.owed[point].path, predicate.owed[point].is_inside);
        let (plain, quantified): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.kept[at]).into_iter().partition(|candidate| !candidate.is_quantified);
        self.kept[at] = quantified;
        let head = |candidate: &Candidate| match predicate.subject {
            Subject::Result => {
                t.all(predicate.assumed.iter().zip(&candidate.assumed).map(|(own, &holds)| t.implies(own.path, holds)))
            }
            _ if is_inside => candidate.assumed[0],
            _ => TRUE,
        };
        let stated = plain.iter().flat_map(|candidate| [head(candidate), t.not(candidate.owed[point])]);
        let assertions: Vec<Term> = stated.chain([self.premise, path]).chain(self.facts(path)).collect();
        let grounded = t.ground(&assertions, Depth::Shallow, &cx.budget);
        let (stated, known) = grounded.split_at(2 * plain.len());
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
        self.kept[at].splice(
            0..0,
            plain.into_iter().enumerate().filter(|(number, _)| kept.contains(number)).map(|(_, candidate)| candidate),
        );
    }
}
