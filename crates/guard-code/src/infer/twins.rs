//! Guesses that a loop of the reference keeps step with a loop of the artifact.
//!
//! The state of the artifact's loop after each number of turns is a function, defined by recursion on that number.
//! Both loops' invariants can then speak of it.

use guard_smt::{Op, Term};

use crate::exec::{Listed, Predicate, Subject};
use crate::logic::{Logic, Substitution, Symbol};
use crate::syntax::Origin;

/// The states of one loop, turn by turn.
struct History<'a> {
    t: &'a Logic,
    predicate: &'a Predicate,
    /// The variable for the number of turns, and what each of the loop's symbols is after that many.
    turns: Term,
    state: Substitution,
    /// What it takes for a turn to be followed by another.
    goes_on: Term,
}

/// For each predicate, the guesses that relate it to its twin.
pub(super) fn guesses(t: &Logic, predicates: &[Predicate]) -> Vec<Vec<Term>> {
    let mut all = vec![Vec::new(); predicates.len()];
    let loops = |origin: Origin| {
        let own = predicates
            .iter()
            .enumerate()
            .filter(move |(_, own)| own.subject == Subject::Loop && own.at.origin == origin);
        own.take(3)
    };
    for (at, mine) in loops(Origin::Artifact).filter(|_| loops(Origin::Reference).next().is_some()) {
        let Some(history) = History::of(t, mine, predicates[0].symbols.start) else { continue };
        all[at].extend(history.shared_with(mine));
        for (at, theirs) in loops(Origin::Reference) {
            all[at].extend(history.shared_with(theirs));
            all[at].push(t.le(theirs.counter, mine.counter));
        }
    }
    all
}

impl<'a> History<'a> {
    /// The history of a loop that depends on nothing but its own state and the symbols before `inputs`. No invariant
    /// gives those another value, so its functions mean the same everywhere.
    fn of(t: &'a Logic, predicate: &'a Predicate, inputs: Symbol) -> Option<Self> {
        let [entry, turn] = &predicate.asserted[..] else { return None };
        let is_foreign = |symbol: Symbol| symbol >= inputs && !predicate.symbols.contains(&symbol);
        let (turns, mut state, mut functions) =
            (t.var("a number of turns", guard_smt::Sort::Int), Substitution::default(), Vec::new());
        state.replace(t, predicate.counter, turns);
        for &unknown in &predicate.unknowns {
            let Some(((_, first), (_, next))) = entry.values.value_of(t, unknown).zip(turn.values.value_of(t, unknown))
            else {
                continue;
            };
            let is_loose = |symbol: Symbol| {
                predicate.is_parameter(t, symbol) && !t.args(unknown).iter().any(|&arg| t.op(arg) == Op::Var(symbol))
            };
            if t.mentions(first, |symbol| is_foreign(symbol) || is_loose(symbol))
                || t.mentions(next, |symbol| is_foreign(symbol) || is_loose(symbol))
            {
                return None;
            }
            let function = t.fixed_unknown(
                "a value after some turns",
                &[&[turns], &t.args(unknown)[..]].concat(),
                t.sort(unknown),
            );
            state.define(t, unknown, function);
            functions.push((function, first, next));
        }
        for (function, first, next) in functions {
            let next = t.with(t.substitute(next, &state), turns, t.plus(turns, -1));
            t.define(function, t.ite(t.is_positive(turns), next, first));
        }
        let steps = t
            .conjuncts(turn.path)
            .into_iter()
            .filter(|&step| predicate.admits(t, step) && !t.mentions(step, is_foreign));
        Some(Self { t, predicate, turns, state, goes_on: t.all(steps) })
    }

    fn after(&self, turns: Term, term: Term) -> Term {
        self.t.with(self.t.substitute(term, &self.state), self.turns, turns)
    }

    /// That what `other` changes is what this loop has after as many turns, and that this loop gets so far.
    fn shared_with(&self, other: &Predicate) -> Vec<Term> {
        let (t, own) = (self.t, &self.predicate.changing);
        let is_paired = |mine: Term, theirs: Term| {
            t.sort(mine) == t.sort(theirs) && (!std::ptr::eq(other, self.predicate) || mine == theirs)
        };
        let mut found = vec![t.every(other.counter, |turns| self.after(turns, self.goes_on))];
        for &mine in own.scalars.iter().take(8) {
            let paired = other.changing.scalars.iter().take(8).filter(|&&theirs| is_paired(mine, theirs));
            found.extend(paired.map(|&theirs| t.eq(theirs, self.after(other.counter, mine))));
        }
        // Where the keys lie that the inputs hold.
        let places = |of: &Predicate| -> Vec<Term> {
            of.unknowns
                .iter()
                .copied()
                .filter(|&own| t.args(own).len() == 1 && t.symbol(own).and_then(|own| t.definition(own)).is_some())
                .collect()
        };
        for (mine, theirs) in places(self.predicate).into_iter().zip(places(other)) {
            for list in other.fixed.lists.iter().take(3).flat_map(|list| list.columns(t)) {
                let is_key = |&key: &Term| [mine, theirs].iter().all(|&own| t.sort(t.args(own)[0]) == t.sort(key));
                let place = |of: Term, key: Term, at: Term| t.with(t.apply(t.op(of), &[key]), list.var, at);
                found.extend(list.item.term().filter(is_key).map(|key| {
                    t.every(list.len, |at| {
                        t.eq(place(theirs, key, at), self.after(other.counter, place(mine, key, at)))
                    })
                }));
            }
        }
        let columns = |lists: &[Listed]| -> Vec<(Listed, Term)> {
            let all = lists.iter().take(4).flat_map(|list| list.columns(t));
            all.filter_map(|list| list.item.term().map(|item| (list, item))).collect()
        };
        for (mine, item) in columns(&own.lists) {
            for (theirs, other_item) in
                columns(&other.changing.lists).into_iter().filter(|theirs| is_paired(item, theirs.1))
            {
                let is_same = |at: Term| {
                    t.eq(t.with(other_item, theirs.var, at), self.after(other.counter, t.with(item, mine.var, at)))
                };
                found.push(t.every(theirs.len, is_same));
            }
        }
        found
    }
}
