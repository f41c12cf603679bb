//! Termination of loops, and the depth of recursions, by ranking functions.

use guard_core::Context;
use guard_smt::{IBig, Op, Term, Unsat};

use super::goals::gaps;
use super::{Invariants, ranking};
use crate::exec::{Point, Predicate, SAFE_DEPTH, Subject};
use crate::logic::{Logic, TRUE};

/// The most times that the candidates are gone through for the parts of a lexicographic ranking function.
const MOST_ROUNDS: usize = 3;
/// Up to here, the measure of a recursion need only fall. Rounding spoils any factor on small numbers.
const SMALL: usize = 16;

/// One way back to the head of a loop, or one recursive call, and what it does to a candidate.
struct Transition {
    path: Term,
    before: Term,
    after: Term,
}

impl Transition {
    fn of(t: &Logic, turns: &[&Point], measure: Term) -> Vec<Self> {
        let transition =
            |turn: &&Point| Self { path: turn.path, before: measure, after: t.substitute(measure, &turn.values) };
        turns.iter().map(transition).collect()
    }

    /// The measure falls, from a value that is bounded below. That cannot go on for ever.
    fn falls(&self, t: &Logic) -> Term {
        t.and(t.le(t.int(-1), self.before), t.lt(self.after, self.before))
    }

    /// The measure loses a quarter, unless it is small.
    fn shrinks(&self, t: &Logic) -> Term {
        t.or(t.le(self.before, t.int(SMALL)), t.le(t.mul(self.after, t.int(4)), t.mul(self.before, t.int(3))))
    }
}

/// What is true of the products, quotients and remainders of unknowns in `condition`, and of its strings' lengths.
fn arithmetic_facts(t: &Logic, condition: Term) -> Term {
    let fact = |part: Term| match (t.op(part), &t.args(part)[..]) {
        (Op::Mod, &[a, b]) if !t.is_constant(b) => {
            let is_less = t.ite(t.lt(a, b), t.implies(t.le(t.int(0), a), t.eq(part, a)), t.le(part, t.sub(a, b)));
            t.implies(t.is_positive(b), t.and(t.is_index(part, b), is_less))
        }
        (Op::IntDiv, &[a, b]) if !t.is_constant(b) => {
            let is_proper = t.and(t.le(t.int(0), a), t.lt(t.int(1), b));
            t.implies(is_proper, t.and(t.le(t.int(0), part), t.le(t.add(part, part), a)))
        }
        (Op::Mul, &[a, b]) if a == b && t.sort(a) == guard_smt::Sort::Int => t.le(t.abs(a), part),
        (Op::StrLen, _) => t.le(part, t.int(i64::MAX)),
        _ => TRUE,
    };
    let parts = t.parts(condition, |part| matches!(t.op(part), Op::Mod | Op::IntDiv | Op::Mul | Op::StrLen));
    t.all(parts.into_iter().map(fact))
}

impl Invariants<'_> {
    /// What shows that a loop ends, or that a recursion stays within Python's limit.
    pub fn termination(&self, predicate: &Predicate, cx: &Context) -> Option<Vec<Unsat>> {
        let t = self.t;
        let turns: Vec<&Point> = predicate.asserted.iter().filter(|point| point.is_inside).collect();
        let is_counted = |&(low, high): &(Term, Term)| low == predicate.counter && predicate.is_fixed(t, high);
        match predicate.subject {
            _ if turns.is_empty() => Some(Vec::new()),
            // The predicate on the function's arguments answers for its depth.
            Subject::Result => Some(Vec::new()),
            Subject::Arguments => self.depth(predicate, &turns, cx),
            Subject::Loop if gaps(t, predicate.guard).iter().any(is_counted) => Some(Vec::new()),
            Subject::Loop => {
                let candidates = ranking::candidates(t, predicate);
                let falls = |&measure: &Term| self.always(&Transition::of(t, &turns, measure), |it| it.falls(t), cx);
                let single = candidates.iter().find_map(falls).map(|proof| vec![proof]);
                single.or_else(|| self.lexicographic(predicate, &turns, candidates, cx))
            }
        }
    }

    fn impossible(&self, condition: Term, cx: &Context) -> Option<Unsat> {
        cx.budget.check().ok()?;
        self.refuted(self.t.and(condition, arithmetic_facts(self.t, condition)), condition, false, cx)
    }

    fn always(&self, all: &[Transition], holds: impl Fn(&Transition) -> Term, cx: &Context) -> Option<Unsat> {
        let t = self.t;
        self.impossible(t.any(all.iter().map(|transition| t.and_not(transition.path, holds(transition)))), cx)
    }

    /// A measure that no turn raises falls only finitely often, so an endless run ends up taking only the turns on which
    /// it does not fall. The next measure need only cover those. The loop ends if no turn is left.
    fn lexicographic(
        &self,
        predicate: &Predicate,
        turns: &[&Point],
        mut candidates: Vec<Term>,
        cx: &Context,
    ) -> Option<Vec<Unsat>> {
        let t = self.t;
        // In an endless run, the guard holds again after each turn.
        let guard = if predicate.admits(t, predicate.guard) { predicate.guard } else { TRUE };
        let mut left: Vec<Term> =
            turns.iter().map(|turn| t.and(turn.path, t.substitute(guard, &turn.values))).collect();
        let mut proofs = Vec::new();
        for _ in 0..MOST_ROUNDS {
            let known = proofs.len();
            for measure in std::mem::take(&mut candidates) {
                let mut transitions = Transition::of(t, turns, measure);
                transitions.iter_mut().zip(&left).for_each(|(transition, &path)| transition.path = path);
                let Some(never_rises) = self.always(&transitions, |it| t.le(it.after, it.before), cx) else {
                    candidates.push(measure);
                    continue;
                };
                proofs.push(never_rises);
                left = transitions.iter().map(|it| t.and_not(it.path, it.falls(t))).collect();
                if let Some(none_is_left) = self.impossible(t.any(left.iter().copied()), cx) {
                    proofs.push(none_is_left);
                    return Some(proofs);
                }
            }
            if proofs.len() == known {
                break;
            }
        }
        None
    }

    /// The depth is bounded by an invariant, by a measure that starts small, or by the logarithm of one that shrinks.
    fn depth(&self, predicate: &Predicate, calls: &[&Point], cx: &Context) -> Option<Vec<Unsat>> {
        let t = self.t;
        let counter = predicate.counter;
        let levels = SAFE_DEPTH / self.log.level_cost.max(1);
        if let Some(proof) = self.impossible(t.and(predicate.assumed[0].path, t.le(t.int(levels), counter)), cx) {
            return Some(vec![proof]);
        }

        // A call by way of another recursion adds more than one level.
        let is_direct = self.always(&Transition::of(t, calls, counter), |it| t.eq(it.after, t.plus(counter, 1)), cx)?;
        let entries: Vec<&Point> = predicate.asserted.iter().filter(|point| !point.is_inside).collect();
        let starts_within = |measure: Term, most: IBig| {
            self.always(&Transition::of(t, &entries, measure), |it| t.le(it.after, t.int(most.clone())), cx)
        };
        // An eighth of the levels is for the callers. Five losses of a quarter take more than two bits off a measure.
        let for_callers = levels / 8;
        let bits = (levels - for_callers).saturating_sub(SMALL + 3) * 2 / 5;
        let by_measure = |measure: Term| {
            let transitions = Transition::of(t, calls, measure);
            let falls = self.always(&transitions, |it| it.falls(t), cx)?;
            if let Some(is_small) = starts_within(t.add(counter, measure), levels.saturating_sub(3).into()) {
                return Some(vec![is_direct.clone(), falls, is_small]);
            }
            if bits == 0 {
                return None;
            }
            let is_bounded = starts_within(measure, IBig::ONE << bits)?;
            let has_room = starts_within(counter, for_callers.into())?;
            let shrinks = self.always(&transitions, |it| it.shrinks(t), cx)?;
            Some(vec![is_direct.clone(), falls, is_bounded, has_room, shrinks])
        };
        ranking::candidates(t, predicate).into_iter().chain(ranking::for_remainders(t, predicate)).find_map(by_measure)
    }
}
