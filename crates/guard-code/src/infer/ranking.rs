//! Candidates for a ranking function. None is trusted.

use guard_smt::{Op, Sort, Term};

use super::goals::gaps;
use crate::exec::Predicate;
use crate::logic::Logic;

/// The most comparisons that candidates are taken from.
const MOST_GAPS: usize = 10;
/// The most variables of one sort that they are taken from.
const MOST_VARIABLES: usize = 6;

/// The integers that may fall at each turn, the likeliest first.
pub(super) fn candidates(t: &Logic, predicate: &Predicate) -> Vec<Term> {
    let turns = predicate.asserted.iter().filter(|point| point.is_inside);
    let conditions: Vec<Term> = [predicate.guard].into_iter().chain(turns.map(|turn| turn.path)).collect();
    let is_own = |&term: &Term| predicate.admits(t, term);
    let compared = conditions.iter().flat_map(|&condition| gaps(t, condition));
    let distances: Vec<Term> = compared.map(|(low, high)| t.sub(high, low)).filter(is_own).take(MOST_GAPS).collect();

    let of_sort = |all: &[Term], sort: Sort| -> Vec<Term> {
        all.iter().copied().filter(|&term| t.sort(term) == sort).take(MOST_VARIABLES).collect()
    };
    let changing = of_sort(&predicate.changing.scalars, Sort::Int);
    let limits = of_sort(&predicate.fixed.scalars, Sort::Int);
    let flags = of_sort(&predicate.changing.scalars, Sort::Bool);
    let total = |all: &[Term]| all.iter().copied().reduce(|a, b| t.add(a, b));

    let mut all = distances.clone();
    all.extend(total(&distances[..distances.len().min(2)]));
    all.extend(total(&changing));
    all.extend(changing.iter().map(|&term| t.abs(term)));
    all.extend(inner_distances(t, &conditions).into_iter().filter(is_own).take(2 * MOST_GAPS));
    all.extend(changing.iter().flat_map(|&term| limits.iter().map(move |&limit| t.sub(limit, term))));
    all.extend(flags.iter().flat_map(|&flag| [flag, t.not(flag)]).map(|flag| t.bool_to_int(flag)));
    all.extend(waits(t, predicate));
    let mut seen = rustc_hash::FxHashSet::default();
    all.retain(|&term| seen.insert(term));
    all
}

/// How far apart the sides are of each comparison, at any depth in `conditions`.
fn inner_distances(t: &Logic, conditions: &[Term]) -> Vec<Term> {
    let mut all = Vec::new();
    t.walk(conditions, |part| {
        if let (op @ (Op::Lt | Op::Eq), &[a, b]) = (t.op(part), &t.args(part)[..]) {
            match (op, t.sort(a)) {
                (Op::Eq, Sort::Int) => all.push(t.abs(t.sub(a, b))),
                (_, Sort::Int) => all.extend([t.sub(b, a), t.sub(a, b)]),
                (Op::Lt, Sort::Real) => all.extend([t.sub(b, a), t.sub(a, b)].map(|gap| t.floor(gap))),
                _ => {}
            }
        }
        t.sort(part) == Sort::Bool
    });
    all
}

/// For a loop that waits for a remainder, such as a day of the week, to pass a test: how far round it has still to go.
fn waits(t: &Logic, predicate: &Predicate) -> Vec<Term> {
    let turns = predicate.asserted.iter().filter(|point| point.is_inside);
    let roots: Vec<Term> = turns.flat_map(|turn| turn.values.results().chain([turn.path])).collect();
    let is_cyclic = |part: Term| t.op(part) == Op::Mod && t.is_constant(t.args(part)[1]);
    let mut all = Vec::new();
    t.walk(&roots, |test| {
        if matches!(t.op(test), Op::Lt | Op::Eq)
            && let Some(&remainder) = t.args(test).iter().find(|&&side| is_cyclic(side))
            && predicate.admits(t, test)
        {
            for distance in [t.sub(t.args(remainder)[1], remainder), t.plus(remainder, 1)] {
                all.extend([t.ite(test, t.int(0), distance), t.ite(test, distance, t.int(0))]);
            }
        }
        all.len() < MOST_GAPS
    });
    all
}

/// For a recursion like Euclid's: the sum of two arguments, doubled while they are the wrong way round.
pub(super) fn for_remainders(t: &Logic, predicate: &Predicate) -> Vec<Term> {
    let integers = predicate.changing.scalars.iter().copied().filter(|&term| t.sort(term) == Sort::Int);
    let [a, b] = integers.take(2).collect::<Vec<_>>()[..] else { return Vec::new() };
    let sum = t.add(a, b);
    [t.lt(a, b), t.lt(b, a)].map(|is_swapped| t.ite(is_swapped, t.add(sum, sum), sum)).into()
}
