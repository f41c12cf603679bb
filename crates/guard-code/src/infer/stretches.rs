//! Guesses that every item in a stretch of a sequence has some property. The simulated states say which stretch.

use guard_smt::{Op, Sort, Term, Value};

use super::simulation::{Simulation, StateId};
use crate::exec::{Listed, Predicate};
use crate::logic::Logic;

/// The most properties that are tried for one loop, and the most stretches that are kept for each.
const MOST_PROPERTIES: usize = 60;
const MOST_STRETCHES: usize = 3;
/// A stretch that covers fewer items than this, over all states, is likely to be chance.
const FEWEST: u32 = 8;

/// Something that may be true at some of the `count` values of `var`.
#[derive(PartialEq)]
struct Property {
    var: Term,
    count: Term,
    holds: Term,
}

/// An end of a stretch, and its value in each state.
struct End {
    term: Term,
    values: Vec<i64>,
}

/// Guesses for loop number `at`, which has `goals` to meet.
pub(super) fn guesses(
    t: &Logic,
    predicate: &Predicate,
    goals: &[Term],
    wants_order: bool,
    at: usize,
    simulation: &mut Simulation<'_>,
) -> Vec<Term> {
    let states = simulation.states(at);
    let Some(turn) = predicate.asserted.get(1).filter(|_| !states.is_empty()) else { return Vec::new() };
    let roots: Vec<Term> = turn.values.results().chain([turn.path]).collect();
    let mut done = t.terms().parts_of(&roots);
    done.retain(|&part| t.is_closed(part) && predicate.admits(t, part));
    done.retain(|&part| !t.mentions(part, |symbol| predicate.is_parameter(t, symbol)));

    let var = t.index_var();
    let lists = || predicate.changing.lists.iter().take(4).chain(predicate.fixed.lists.iter().take(3));
    let lists: Vec<Listed> = lists().flat_map(|list| list.columns(t)).collect();
    let reads: Vec<Read> = lists.iter().flat_map(|list| done.iter().filter_map(|&part| read(t, list, part))).collect();
    let mut properties = Vec::new();
    stated(t, goals, var, &mut properties);

    for list in lists.iter().filter(|list| !predicate.is_constant_list(t, list) && wants_order) {
        ordered(t, list, var, &mut properties);
    }

    lists.iter().for_each(|list| tested(t, predicate, list, &reads, &done, var, &mut properties));

    let (mut found, mut seen) = (Vec::new(), Vec::new());
    for property in properties.iter().take(MOST_PROPERTIES) {
        if !seen.contains(&property) && !t.is_constant(property.holds) {
            let ends = ends(t, predicate, property.count, &reads, &states, simulation);
            found.extend(stretches(t, property, &ends, &states, simulation));
            seen.push(property);
        }
    }
    found
}

/// An item that a turn looks at.
#[derive(Clone, Copy)]
struct Read {
    item: Term,
    position: Term,
    len: Term,
}

fn read(t: &Logic, list: &Listed, part: Term) -> Option<Read> {
    let item = list.item.term()?;
    let place = t.args(item).iter().position(|&arg| arg == list.var)?;
    let position = *t.args(part).get(place).filter(|_| t.op(part) == t.op(item))?;
    (t.with(item, list.var, position) == part).then_some(Read { item: part, position, len: list.len })
}

fn item_at(t: &Logic, list: &Listed, position: Term) -> Option<Term> {
    Some(t.with(list.item.term()?, list.var, position))
}

/// What the goals say of every item, or of none.
fn stated(t: &Logic, goals: &[Term], var: Term, properties: &mut Vec<Property>) {
    t.walk(goals, |part| {
        let is_quantifier = t.op(part) == Op::ForAllIn;
        if is_quantifier && properties.len() < MOST_PROPERTIES / 3 {
            let (count, holds) = t.instance(part, var);
            properties.push(Property { var, count, holds });
        }
        !is_quantifier
    });
}

/// What a turn asks of one item, said of any item of `list`.
fn tested(
    t: &Logic,
    predicate: &Predicate,
    list: &Listed,
    reads: &[Read],
    done: &[Term],
    var: Term,
    properties: &mut Vec<Property>,
) {
    let Some(item) = item_at(t, list, var) else { return };
    let is_own = |read: &Read| item_at(t, list, read.position) == Some(read.item);
    let is_changing = !predicate.is_constant_list(t, list);
    let tests = done.iter().copied().filter(|&part| matches!(t.op(part), Op::Lt | Op::Eq | Op::FpLt | Op::FpLe));
    for test in tests.take(12) {
        let mut inside: Vec<&Read> = Vec::new();
        t.walk(&[test], |part| {
            inside.extend(reads.iter().find(|read| read.item == part));
            t.symbol(part).is_none_or(|symbol| t.is_fixed(symbol))
        });
        let is_fitting = |read: &&&Read| t.sort(read.item) == t.sort(item) && (is_changing || is_own(read));
        for read in inside.iter().filter(is_fitting).take(2) {
            let general = t.with(test, read.item, item);
            let others = inside.iter().filter(|other| other.item != read.item);
            let are_there = t.all(others.map(|other| t.is_index(other.position, other.len)));
            let mut forms = vec![general, t.not(general)];
            if let (Op::Lt, &[a, b]) = (t.op(general), &t.args(general)[..]) {
                forms.push(t.le(a, b));
            }
            properties.extend(forms.into_iter().map(|holds| Property {
                var,
                count: list.len,
                holds: t.implies(are_there, holds),
            }));
        }
    }
}

/// Whether `goal` compares two items of one sequence.
pub(super) fn is_about_order(t: &Logic, goal: Term) -> bool {
    let are_items =
        |args: &[Term]| args.iter().all(|&arg| !t.is_closed(arg) && matches!(t.op(arg), Op::Apply(_) | Op::Ite));
    t.has(goal, |part| t.op(part) == Op::Lt && are_items(&t.args(part)))
}

/// That an item is in its place among those before it, or among those after it.
fn ordered(t: &Logic, list: &Listed, var: Term, properties: &mut Vec<Property>) {
    let Some(item) = item_at(t, list, var).filter(|&item| matches!(t.sort(item), Sort::Int | Sort::Real)) else {
        return;
    };
    for is_rising in [true, false] {
        let other = |at: Term| item_at(t, list, at).unwrap_or(item);
        let in_order = |a: Term, b: Term| if is_rising { t.le(a, b) } else { t.le(b, a) };
        let after_earlier = t.every(var, |at| in_order(other(at), item));
        let before_later = t.every(list.len, |at| t.or(t.le(at, var), in_order(item, other(at))));
        properties.extend([after_earlier, before_later].map(|holds| Property { var, count: list.len, holds }));
    }
}

/// The positions at which a stretch of `count` items may start or end. No two are equal in every state.
fn ends(
    t: &Logic,
    predicate: &Predicate,
    count: Term,
    reads: &[Read],
    states: &[StateId],
    simulation: &mut Simulation<'_>,
) -> Vec<End> {
    let integers = |all: &[Term]| {
        all.iter()
            .copied()
            .filter(|&term| t.sort(term) == Sort::Int && !t.is_constant(term))
            .take(6)
            .collect::<Vec<_>>()
    };
    let is_arithmetic = |&position: &Term| !t.has(position, |part| matches!(t.op(part), Op::Apply(_)));
    let moving = reads
        .iter()
        .map(|read| read.position)
        .filter(is_arithmetic)
        .take(4)
        .chain(integers(&predicate.changing.scalars));
    let marks: Vec<Term> = moving.chain([predicate.counter]).chain(integers(&predicate.fixed.scalars)).collect();
    let near = marks.iter().map(|&mark| t.plus(mark, 1)).chain(marks.iter().map(|&mark| t.sub(count, mark)));
    let farther = marks.iter().flat_map(|&mark| [t.plus(mark, 2), t.plus(mark, -1)]);
    let mut all: Vec<End> = Vec::new();
    for term in [t.int(0), count].into_iter().chain(marks.iter().copied()).chain(near).chain(farther) {
        let value = |&state: &StateId| i64::try_from(simulation.value(state, &[], term)?.as_int()?).ok();
        let values = states.iter().map(value).collect::<Option<Vec<i64>>>();
        all.extend(
            values.filter(|values| all.iter().all(|known| known.values != *values)).map(|values| End { term, values }),
        );
    }
    all
}

/// The longest stretches on which `property` is true in every state.
fn stretches(
    t: &Logic,
    property: &Property,
    ends: &[End],
    states: &[StateId],
    simulation: &mut Simulation<'_>,
) -> Vec<Term> {
    // Each set of positions is a mask.
    let below = |end: i64| (1u32 << end.clamp(0, 16)) - 1;
    let (mut inside, mut fails) = (Vec::new(), Vec::new());
    for &state in states {
        let count = simulation.value(state, &[], property.count).and_then(|count| i64::try_from(count.as_int()?).ok());
        let count = count.unwrap_or(0).min(16);
        let is_false =
            |&at: &i64| simulation.value(state, &[(property.var, at)], property.holds) == Some(Value::Bool(false));
        fails.push((0..count).filter(is_false).fold(0, |mask, at| mask | 1 << at));
        inside.push(below(count));
    }
    let covered = |low: &End, high: &End, at: usize| below(high.values[at]) & !below(low.values[at]) & inside[at];
    let pairs = ends.iter().flat_map(|low| ends.iter().map(move |high| (low, high)));
    let is_stretch = |(low, high): &(&End, &End)| {
        low.values.iter().zip(&high.values).all(|(low, high)| *low <= high.saturating_add(2))
    };
    let valid: Vec<_> = pairs
        .filter(is_stretch)
        .filter(|(low, high)| (0..states.len()).all(|at| covered(low, high, at) & fails[at] == 0))
        .collect();

    let (mut taken, mut found) = (vec![0; states.len()], Vec::new());
    for _ in 0..MOST_STRETCHES {
        let gain = |&&(low, high): &&(&End, &End)| {
            (0..states.len()).map(|at| (covered(low, high, at) & !taken[at]).count_ones()).sum::<u32>()
        };
        let Some(&(low, high)) = valid.iter().rev().max_by_key(gain).filter(|best| gain(best) >= FEWEST) else { break };
        (0..states.len()).for_each(|at| taken[at] |= covered(low, high, at));
        let is_outside = t.or(
            t.lt(property.var, low.term),
            if high.term == property.count { crate::logic::FALSE } else { t.le(high.term, property.var) },
        );
        found.push(t.for_all(property.var, property.count, t.or(is_outside, property.holds)));
    }
    found
}
