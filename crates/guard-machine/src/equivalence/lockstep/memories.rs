//! Two memories that come from one are the same if they are the same wherever either was written.

use guard_smt::{Op, Term, Terms};
use rustc_hash::FxHashMap;

use crate::memory::reached;

/// Memories with more stores and choices than this are left to the solver.
const MOST_LAYERS: usize = 300;

/// The byte at `address` in each of `layers`, which are in order, with the choices between memories opened.
fn bytes_at(terms: &mut Terms, layers: &[Term], address: Term) -> FxHashMap<Term, Term> {
    let mut bytes = FxHashMap::default();
    for &layer in layers {
        let byte = match (terms.op(layer), terms.args(layer).as_slice()) {
            (Op::Ite, &[condition, yes, no]) => terms.ite(condition, bytes[&yes], bytes[&no]),
            (Op::Store, &[older, place, byte]) => {
                let is_here = terms.eq(address, place);
                terms.ite(is_here, byte, bytes[&older])
            }
            _ => terms.select(layer, address),
        };
        bytes.insert(layer, byte.simplified());
    }
    bytes
}

/// If `claim` says that two memories agree at some address, a claim without that address which implies it.
pub(super) fn where_written(terms: &mut Terms, claim: Term) -> Option<Term> {
    let (Op::Eq, &[ours, theirs]) = (terms.op(claim), terms.args(claim).as_slice()) else { return None };
    let reads = [ours, theirs].map(|byte| (terms.op(byte) == Op::Select).then(|| terms.args(byte)));
    let [Some(ours), Some(theirs)] = reads else { return None };
    let by_age = |a: &Term, b: &Term| b.is_older_than(*a).cmp(&a.is_older_than(*b));
    let older = |op| match op {
        Op::Store => 0..1,
        Op::Ite => 1..3,
        _ => 0..0,
    };
    let mut layers = reached(terms, vec![ours[0], theirs[0]], older);
    let origins = layers.iter().filter(|&&layer| older(terms.op(layer)).is_empty()).count();
    if ours[1] != theirs[1] || !matches!(terms.op(ours[1]), Op::Var(_)) || origins > 1 || layers.len() > MOST_LAYERS {
        return None;
    }
    layers.sort_unstable_by(by_age);
    let mut places: Vec<Term> =
        layers.iter().filter(|&&layer| terms.op(layer) == Op::Store).map(|&store| terms.args(store)[1]).collect();
    places.sort_unstable_by(by_age);
    places.dedup();
    let mut agree = Terms::TRUE;
    for place in places {
        let bytes = bytes_at(terms, &layers, place);
        let is_same = terms.eq(bytes[&ours[0]], bytes[&theirs[0]]);
        agree = terms.and(agree, is_same);
    }
    Some(terms.canonical(&[agree])[0])
}

/// `condition`, or what follows from it if it says that two memories differ somewhere.
pub(super) fn differing_where_written(terms: &mut Terms, condition: Term) -> Term {
    let parts = super::questions::conjuncts(terms, &[condition]);
    let weaker = |part: Term| {
        let claim = terms.not(part).simplified();
        where_written(terms, claim).map_or(part, |agree| terms.not(agree))
    };
    let parts: Vec<Term> = parts.into_iter().map(weaker).collect();
    terms.all(parts)
}
