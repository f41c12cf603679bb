//! The variables of loops that a comparison depends on. Most flags and scratch registers are not among them.

use guard_smt::{Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

use super::turns::{Parts, Recurrence};

/// Adds what every turn of `lp` needs to `roots`, and what each of its variables needs to `sources`.
fn gather(lp: &mut Recurrence, roots: &mut Vec<Term>, sources: &mut FxHashMap<Term, [Term; 2]>) {
    roots.extend([lp.variables[0], lp.entered, lp.invariant, lp.repeats, lp.leaves]);
    roots.extend(lp.touches.terms().into_iter().chain(lp.calls));
    sources.extend((0..lp.variables.len()).map(|at| (lp.variables[at], [lp.first[at], lp.next[at]])));
    lp.inner.iter_mut().for_each(|inner| gather(inner, roots, sources));
}

fn keep(lp: &mut Recurrence, live: &FxHashSet<Term>) {
    let is_live: Vec<bool> = lp.variables.iter().map(|variable| live.contains(variable)).collect();
    for list in [&mut lp.variables, &mut lp.first, &mut lp.next] {
        let mut marks = is_live.iter();
        list.retain(|_| marks.next() == Some(&true));
    }
    lp.locals.retain(|local| live.contains(local));
    lp.inner.iter_mut().for_each(|inner| keep(inner, live));
}

/// Drops each variable of `loops` on which neither their turns and accesses nor `roots` depend.
pub(super) fn drop_dead_variables(terms: &Terms, loops: &mut [Vec<Recurrence>; 2], mut roots: Vec<Term>) {
    let mut sources = FxHashMap::default();
    loops.iter_mut().flatten().for_each(|lp| gather(lp, &mut roots, &mut sources));
    let mut live = FxHashSet::default();
    while let Some(term) = roots.pop() {
        if live.insert(term) {
            roots.extend(terms.args(term));
            roots.extend(sources.get(&term).into_iter().flatten());
        }
    }
    loops.iter_mut().flatten().for_each(|lp| keep(lp, &live));
}
