//! Finding invariants: guess many, and keep the largest set that proves itself.
//!
//! Nothing here is trusted. The ledger checks again whatever is kept.

mod goals;
mod templates;
mod termination;

use guard_core::{Budget, Context};
use guard_smt::induction::{self, Loop};
use guard_smt::{Decision, Effort, Question, Term};
use rustc_hash::{FxHashMap, FxHashSet};
pub use termination::Ending;

use crate::exec::{Log, Point, Predicate, Subject};
use crate::logic::{Depth, FALSE, Logic, TRUE};

/// How widely to guess.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub enum Breadth {
    /// Bounds, closed forms, and what the source and the spec suggest, so far as arithmetic alone shows them.
    Simple,
    /// The same with quantifiers, strings and floats.
    Likely,
    /// Also statements about every item of a sequence, and bounds that depend on a flag.
    Wide,
}

/// A guess, at each point where its predicate is assumed and at each where it is owed.
struct Candidate {
    guess: Term,
    /// The round that made it.
    breadth: Breadth,
    assumed: Vec<Term>,
    owed: Vec<Term>,
    is_quantified: bool,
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
    /// No invariants yet.
    pub fn new(t: &'a Logic, log: &'a Log, premise: Term) -> Self {
        let (predicates, mut placeholders) = (&log.predicates[..], FxHashMap::default());
        for (at, predicate) in predicates.iter().enumerate() {
            placeholders.extend(predicate.assumed.iter().enumerate().map(|(point, own)| (own.path, (at, point))));
        }
        let kept = predicates.iter().map(|_| Vec::new()).collect();
        Self { t, log, predicates, premise, kept, placeholders, breadth: Breadth::Simple }
    }

    /// Adds the guesses of `breadth` that follow from each other and from what has been found. It says whether any did.
    pub fn extend(&mut self, breadth: Breadth, cx: &Context) -> bool {
        let (t, predicates, before) = (self.t, self.predicates, self.count());
        self.breadth = breadth;
        let suggestions = goals::suggestions(t, self.log, self.premise, breadth, &cx.budget);
        for (at, (predicate, suggested)) in predicates.iter().zip(suggestions).enumerate() {
            let mut guesses: Vec<Term> = predicate.written.iter().flat_map(|&written| t.conjuncts(written)).collect();
            guesses.extend(templates::guesses(t, predicate, &suggested, self.premise, breadth, &cx.budget));
            guesses.extend(suggested);
            let mut seen: FxHashSet<Term> = self.kept[at].iter().map(|candidate| candidate.guess).collect();
            guesses.retain(|&guess| seen.insert(guess) && predicate.admits(t, guess));
            guesses.retain(|&guess| breadth != Breadth::Simple || !t.has_binder(guess));
            let new = self.candidates(predicate, &guesses, cx);
            self.kept[at].extend(new);
        }
        (0..predicates.len()).for_each(|at| self.prune_by_first_turn(at, cx));
        // A predicate that lost a candidate may make any other lose one.
        let (mut at, mut stable) = (0, 0);
        while stable < predicates.len() {
            let count = self.count();
            self.prune(at, cx);
            stable = if self.count() == count { stable + 1 } else { 1 };
            at = (at + 1) % predicates.len();
        }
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
            Some(Candidate { guess, assumed, owed, is_quantified: t.has_binder(guess), breadth: self.breadth })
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
    pub fn grounded(&self, condition: Term, depth: Depth, budget: &Budget) -> Vec<Term> {
        self.t.ground(&self.known(&[condition], condition, Breadth::Wide), depth, budget)
    }

    /// The same for `conditions`, in the form in which the guesses of `breadth` are judged.
    fn posed(&self, conditions: &[Term], root: Term, breadth: Breadth, budget: &Budget) -> Vec<Term> {
        let (t, known) = (self.t, self.known(conditions, root, breadth));
        if breadth == Breadth::Simple {
            return t.outlined(&known);
        }
        let grounded = t.ground(&known, Depth::Shallow, budget);
        if t.has_floats.get() { t.relaxed(&grounded) } else { grounded }
    }

    /// For each point where an invariant is owed, its predicate, whether it is inside, and all that it would take for
    /// the invariant to fail there.
    pub fn obligations(&self, budget: &Budget) -> Vec<(&'a Predicate, bool, Term)> {
        let (t, mut all) = (self.t, Vec::new());
        for (predicate, kept) in self.predicates.iter().zip(&self.kept) {
            for (at, point) in predicate.owed.iter().enumerate() {
                for group in kept.chunk_by(|a, b| a.breadth == b.breadth && !a.is_quantified && !b.is_quantified) {
                    let fails = t.and_not(point.path, t.all(group.iter().map(|candidate| candidate.owed[at])));
                    let fails =
                        (fails != FALSE).then(|| t.all(self.posed(&[fails], point.path, group[0].breadth, budget)));
                    all.extend(fails.map(|fails| (predicate, point.is_inside, fails)));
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

    /// Drops the new quantified guesses that a loop's very first turn seems to break. Those are most of the wrong ones,
    /// and the questions are small, since nothing has happened yet.
    fn prune_by_first_turn(&mut self, at: usize, cx: &Context) {
        let (t, predicate, mut done) = (self.t, &self.predicates[at], FxHashMap::default());
        let (Subject::Loop, [entry, turn], 1) = (predicate.subject, &predicate.owed[..], self.predicates.len()) else {
            return;
        };
        let known = self.known(&[turn.path], turn.path, Breadth::Simple);
        let mut survives = |candidate: &Candidate| {
            let first = known
                .iter()
                .copied()
                .chain([t.not(candidate.owed[1])])
                .map(|term| t.substitute_with(term, &entry.values, &mut done));
            let grounded = t.ground(&first.collect::<Vec<_>>(), Depth::Shallow, &cx.budget);
            !matches!(Question::new(&grounded).decide(&t.terms(), Effort::Quick, cx), Decision::Possible(_))
        };
        let is_open = |candidate: &Candidate| candidate.is_quantified && candidate.breadth == self.breadth;
        self.kept[at].retain(|candidate| !is_open(candidate) || (cx.budget.check().is_ok() && survives(candidate)));
    }

    /// Drops the new candidates of predicate number `at` that do not follow from all that are kept.
    fn prune(&mut self, at: usize, cx: &Context) {
        let (t, predicate) = (self.t, &self.predicates[at]);
        loop {
            let mut is_settled = true;
            for (point, owed) in predicate.owed.iter().enumerate() {
                let count = self.kept[at].len();
                let mut next = 0;
                while let Some(candidate) = self.kept[at].get(next) {
                    let is_open = candidate.is_quantified && candidate.breadth == self.breadth;
                    if is_open && self.refuted(t.and_not(owed.path, candidate.owed[point]), owed.path, cx).is_none() {
                        self.kept[at].remove(next);
                    } else {
                        next += 1;
                    }
                }
                let has_quantified = self.kept[at].iter().any(|candidate| candidate.is_quantified);
                self.prune_plain(at, point, cx);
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
        self.kept[at].extend(
            plain.into_iter().enumerate().filter(|(number, _)| kept.contains(number)).map(|(_, candidate)| candidate),
        );
    }
}
