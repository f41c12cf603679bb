//! Termination: an integer that is bounded below and falls at every turn.

use guard_core::Context;
use guard_smt::{Op, Sort, Term};

use super::Invariants;
use super::goals::gaps;
use super::templates::branches;
use crate::exec::{Point, Predicate, SAFE_DEPTH, Subject};
use crate::logic::FALSE;

/// What is known of whether a loop or a recursion ends.
pub enum Ending {
    /// It does, since this is impossible.
    Proved(Term),
    /// The recursion does, since this is impossible. Its depth grows slowly, but has no bound.
    Deep(Term),
    Unknown,
}

impl Invariants<'_> {
    pub fn ending(&self, predicate: &Predicate, cx: &Context) -> Ending {
        let t = self.t;
        let turns: Vec<&Point> = predicate.owed.iter().filter(|point| point.is_inside).collect();
        let is_counted = |&(low, high): &(Term, Term)| low == predicate.counter && predicate.is_fixed(t, high);
        if predicate.subject == Subject::Result || turns.is_empty() || gaps(t, predicate.guard).iter().any(is_counted) {
            return Ending::Proved(FALSE);
        }
        let is_recursion = predicate.subject == Subject::Arguments;
        let too_deep =
            t.and(predicate.assumed[0].path, t.le(t.int(SAFE_DEPTH / self.log.level_cost.max(1)), predicate.counter));
        if is_recursion && let Some(too_deep) = self.refuted(too_deep, too_deep, false, cx) {
            return Ending::Proved(too_deep);
        }

        let compared = gaps(t, predicate.guard).into_iter().chain(turns.iter().flat_map(|turn| gaps(t, turn.path)));
        let mut measures: Vec<Term> =
            compared.map(|(low, high)| t.sub(high, low)).filter(|&gap| predicate.admits(t, gap)).take(8).collect();
        let integers =
            |all: &[Term]| all.iter().copied().filter(|&term| t.sort(term) == Sort::Int).take(4).collect::<Vec<Term>>();
        let (changing, limits) = (integers(&predicate.changing.scalars), integers(&predicate.fixed.scalars));
        let sums =
            [&measures[..measures.len().min(2)], &changing].map(|all| all.iter().copied().reduce(|a, b| t.add(a, b)));
        measures.extend(sums.into_iter().flatten().chain(changing.iter().map(|&term| t.abs(term))));
        measures.extend(changing.iter().flat_map(|&term| limits.iter().map(move |&limit| t.sub(limit, term))));
        for measure in measures.into_iter().take_while(|_| cx.budget.check().is_ok()) {
            let after: Vec<Term> = turns.iter().map(|turn| t.substitute(measure, &turn.values)).collect();
            let on_a_turn = |holds: &dyn Fn(Term) -> Term| {
                t.any(turns.iter().zip(&after).map(|(turn, &after)| t.and(turn.path, holds(after))))
            };
            let fails = on_a_turn(&|after| t.not(t.and(t.le(t.int(-1), measure), t.lt(after, measure))));
            let Some(fails) = self.refuted(fails, fails, false, cx) else { continue };
            if !is_recursion {
                return Ending::Proved(fails);
            }
            // A recursion that only counts down is as deep as its argument is large.
            let is_steady = |&after: &Term| {
                branches(t, t.difference(after, measure)).iter().any(|&step| predicate.is_fixed(t, step))
            };
            // The remainder by the measure is the next measure, and halves it every two calls or so.
            let is_remainder = |part: Term| {
                t.op(part) == Op::Mod && t.has(measure, |own| own == t.args(part)[1]) && !t.is_constant(t.args(part)[1])
            };
            let is_euclid = after.iter().all(|&after| t.has(after, is_remainder));
            let is_slow = on_a_turn(&|after| {
                t.and(t.lt(t.int(64), measure), t.lt(t.mul(measure, t.int(3)), t.mul(after, t.int(4))))
            });
            let shrinks =
                !after.iter().any(is_steady) && (is_euclid || self.refuted(is_slow, is_slow, false, cx).is_some());
            return if shrinks { Ending::Deep(fails) } else { Ending::Unknown };
        }
        Ending::Unknown
    }
}
