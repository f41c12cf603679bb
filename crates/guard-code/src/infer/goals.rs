//! Guesses from what has to hold later: a postcondition, said of the part of the work that is done.

use guard_core::Budget;
use guard_smt::{Goal, IBig, Op, Sort, Term};

use super::Breadth;
use crate::exec::{Ledger, Log, Point, Predicate, Subject};
use crate::logic::{FALSE, Logic, Substitution, TRUE};

/// The most guesses that one predicate takes from goals.
const MOST: usize = 60;

/// The two sides of each comparison of integers among the conjuncts of `condition`, as `low < high`.
pub(super) fn gaps(t: &Logic, condition: Term) -> Vec<(Term, Term)> {
    let gap = |conjunct: Term| {
        let is_negated = t.op(conjunct) == Op::Not;
        let atom = if is_negated { t.args(conjunct)[0] } else { conjunct };
        match (t.op(atom), &t.args(atom)[..], is_negated) {
            (_, &[a, _], _) if t.sort(a) != Sort::Int => Vec::new(),
            (Op::Lt, &[a, b], false) => vec![(a, b)],
            (Op::Lt, &[a, b], true) => vec![(b, t.plus(a, 1))],
            (Op::Eq, &[a, b], true) => vec![(a, b), (b, a)],
            _ => Vec::new(),
        }
    };
    t.conjuncts(condition).into_iter().flat_map(gap).collect()
}

/// Ways to say, of the present turn, what is said of the last.
fn generalisations(t: &Logic, predicate: &Predicate) -> Vec<Substitution> {
    let mut all = Vec::new();
    for (low, high) in gaps(t, predicate.guard).into_iter().take(4) {
        // When the loop ends the gap is zero, which can be solved for any of its parts.
        let gap = t.linear(t.sub(high, low));
        for (part, factor) in gap
            .parts
            .iter()
            .filter(|part| part.0 != predicate.counter && (part.1 == IBig::ONE || part.1 == IBig::NEG_ONE))
        {
            let mut rest = gap.clone();
            rest.remove(*part);
            let value = t.sum(&t.linear(t.mul(t.sum(&rest), t.int(-factor))));
            if !predicate.is_fixed(t, value) {
                let mut parts = vec![*part];
                t.walk(&[*part], |inner| {
                    parts.extend(
                        Some(inner).filter(|&inner| {
                            matches!(t.op(inner), Op::Var(_) | Op::StrLen) && t.sort(inner) == Sort::Int
                        }),
                    );
                    t.op(inner) == Op::Ite
                });
                all.push(Substitution::of(t, parts.into_iter().map(|part| (part, value))));
            } else if let Some(first) = predicate
                .entry()
                .map(|entry| t.substitute(*part, &entry.values))
                .filter(|&first| matches!(t.op(first), Op::Var(_)))
            {
                // A count that runs down has done as much as it has lost.
                all.push(Substitution::of(t, [(first, t.add(t.sub(first, *part), value))]));
            }
        }
    }
    all
}

/// The substitution that says of a function's own symbols what is said at one of its calls.
fn from_call(t: &Logic, predicate: &Predicate, call: &Point) -> Substitution {
    let mut back = Substitution::default();
    for vocabulary in [&predicate.fixed, &predicate.changing] {
        let items = vocabulary.lists.iter().filter_map(|list| list.item.term());
        for own in vocabulary.scalars.iter().copied().chain(items) {
            let actual = t.substitute(own, &call.values);
            match t.op(actual) {
                Op::Const(_) => {}
                Op::Apply(symbol)
                    if !t.is_fixed(symbol)
                        && matches!(t.op(own), Op::Apply(_))
                        && t.args(own)[..] == t.args(actual)[..] =>
                {
                    back.define(t, actual, own)
                }
                _ => back.replace(t, actual, own),
            }
        }
    }
    back
}

/// The conjuncts of `goal`, with choices and equivalences taken apart.
fn pieces(t: &Logic, goal: Term) -> Vec<Term> {
    let parts = |conjunct: Term| match (t.op(conjunct), &t.args(conjunct)[..]) {
        (Op::Ite, &[condition, yes, no]) => vec![t.implies(condition, yes), t.or(condition, no)],
        (Op::Eq, &[a, b]) if t.sort(a) == Sort::Bool && t.has_binder(conjunct) => {
            vec![t.implies(a, b), t.implies(b, a)]
        }
        _ => vec![conjunct],
    };
    t.conjuncts(goal).into_iter().flat_map(parts).collect()
}

/// If the result is to be some formula in the inputs, the same formula in the variables may be what is left to do.
fn conserved(t: &Logic, predicate: &Predicate, goal: Term) -> Vec<Term> {
    let (Op::Eq, &[a, b], Some(entry)) = (t.op(goal), &t.args(goal)[..], predicate.entry()) else { return Vec::new() };
    let (result, wanted) = if predicate.is_fixed(t, a) { (b, a) } else { (a, b) };
    let started = predicate.changing.scalars.iter().map(|&own| (t.substitute(own, &entry.values), own));
    let left = t.substitute(wanted, &Substitution::of(t, started.filter(|pair| matches!(t.op(pair.0), Op::Var(_)))));
    if t.sort(a) != Sort::Int || left == wanted || !predicate.is_fixed(t, wanted) {
        return Vec::new();
    }
    [left, t.add(result, left), t.mul(result, left)].map(|whole| t.eq(whole, wanted)).into()
}

/// The guesses that `goal`, which must hold on `path`, suggests for `predicate`.
fn suggested(t: &Logic, predicate: &Predicate, path: Term, goal: Term, breadth: Breadth) -> Vec<Term> {
    let is_sayable = |term: Term| !t.mentions_since(term, predicate.symbols.end);
    let mut goals = pieces(t, goal);
    if predicate.subject == Subject::Result {
        let said = |call: &Point| {
            let back = from_call(t, predicate, call);
            goals.iter().map(move |&goal| t.substitute(goal, &back))
        };
        return predicate.assumed.iter().filter(|call| !call.is_inside).take(3).flat_map(said).collect();
    }
    let left = t.conjuncts(t.not(predicate.guard));
    let later = t.all(t.conjuncts(path).into_iter().filter(|&step| predicate.admits(t, step) && !left.contains(&step)));
    goals.retain(|&goal| is_sayable(goal) && goal != FALSE);
    let guarded = if goal == FALSE { vec![FALSE] } else { goals.clone() };
    goals.extend(guarded.into_iter().filter(|_| later != TRUE).map(|goal| t.implies(later, goal)));

    let mut guesses = goals.clone();
    for general in generalisations(t, predicate) {
        guesses.extend(goals.iter().map(|&goal| t.substitute(goal, &general)).filter(|so_far| !goals.contains(so_far)));
    }
    guesses.extend(goals.iter().flat_map(|&goal| conserved(t, predicate, goal)));
    let at_exit = goals.iter().filter(|&&goal| breadth != Breadth::Simple && !t.has_binder(goal));
    let at_exit: Vec<Term> = at_exit.map(|&goal| t.or(predicate.guard, goal)).collect();
    let after_first = guesses.iter().filter(|&&guess| breadth >= Breadth::Wide || !t.has_binder(guess));
    let after_first: Vec<Term> = after_first.map(|&guess| t.or(t.is_zero(predicate.counter), guess)).collect();
    [guesses, after_first, at_exit].concat()
}

/// For each predicate, the guesses that the run's verification conditions and the other predicates suggest.
pub(super) fn suggestions(
    t: &Logic,
    log: &Log,
    ledger: &Ledger,
    premise: Term,
    breadth: Breadth,
    budget: &Budget,
) -> Vec<Vec<Term>> {
    let stated = ledger.entries().iter().filter(|entry| {
        entry.place.broken != FALSE && (entry.place.broken != TRUE || matches!(entry.goal, Goal::Breach(_)))
    });
    let mut goals: Vec<(Term, Term)> = stated.map(|entry| (entry.place.path, entry.place.goal)).collect();
    // Exceptions come first in the log, and postconditions say more.
    goals.sort_by_key(|goal| goal.1 == FALSE);
    let mut all: Vec<Vec<Term>> = vec![Vec::new(); log.predicates.len()];
    // What a loop needs on entry is a goal for the loops before it, and what it needs after a turn for those inside.
    let order = (0..all.len()).rev().map(|at| (at, false)).chain((0..all.len()).map(|at| (at, true)));
    for (at, is_inward) in order.take_while(|_| budget.check().is_ok()) {
        let predicate = &log.predicates[at];
        let is_reached = |goal: &&(Term, Term)| !predicate.is_fixed(t, goal.0);
        let guesses: Vec<Term> = match predicate.subject {
            Subject::Arguments => predicate.entry().map_or_else(Vec::new, |call| {
                let back = from_call(t, predicate, call);
                t.conjuncts(t.and(premise, call.path)).into_iter().map(|known| t.substitute(known, &back)).collect()
            }),
            _ => goals
                .iter()
                .filter(is_reached)
                .take(40)
                .flat_map(|&(path, goal)| suggested(t, predicate, path, goal, breadth))
                .collect(),
        };
        for guess in guesses {
            if all[at].len() < MOST && predicate.admits(t, guess) && !all[at].contains(&guess) {
                all[at].push(guess);
            }
        }
        for point in predicate.asserted.iter().filter(|point| {
            point.is_inside == is_inward && predicate.subject == Subject::Loop && log.predicates.len() > 1
        }) {
            let wanted = predicate.written.iter().chain(&all[at]).take(8);
            goals.splice(
                0..0,
                wanted
                    .map(|&guess| (point.path, t.substitute(guess, &point.values)))
                    .filter(|goal| !t.is_constant(goal.1)),
            );
        }
    }
    all
}
