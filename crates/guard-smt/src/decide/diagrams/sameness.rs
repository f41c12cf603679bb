//! Where two choices choose the same term. They are equal there, whatever stands in for their bits.

use rustc_hash::FxHashMap;

use super::Diagrams;
use super::nodes::{ALWAYS, Bdd, NEVER};
use crate::{Op, Terms};

/// At most this many pairs of parts are looked at.
const MOST_PAIRS: usize = 400;

/// `id` without the changes of width that keep its low `width` bits.
fn low_part(terms: &Terms, mut id: u32, width: u32) -> u32 {
    loop {
        match (terms.node(id).op, terms.node(id).args.as_slice()) {
            (Op::Extract(_, 0), &[inner]) => id = inner,
            (Op::ZeroExtend(_) | Op::SignExtend(_), &[inner]) if terms.width_at(inner) >= width => id = inner,
            _ => return id,
        }
    }
}

impl Diagrams {
    /// A function that holds only where the nodes of `pair`, whose parts have their bits, agree in their low `width` bits.
    pub(super) fn same(
        &mut self,
        terms: &Terms,
        pair: [u32; 2],
        width: u32,
        seen: &mut FxHashMap<[u32; 2], Bdd>,
    ) -> Bdd {
        let pair = pair.map(|id| low_part(terms, id, width));
        if pair[0] == pair[1] {
            return ALWAYS;
        }
        if let Some(&known) = seen.get(&pair).or((seen.len() > MOST_PAIRS).then_some(&NEVER)) {
            return known;
        }
        seen.insert(pair, NEVER);
        let choices = pair.map(|id| terms.parts::<3>(id, Op::Ite));
        // The newer condition is the outer one.
        let Some(condition) = choices.iter().flatten().map(|choice| choice[0]).max() else { return NEVER };
        let [yes, no] = [1, 2].map(|side| {
            let chosen = [0, 1]
                .map(|at| choices[at].filter(|choice| choice[0] == condition).map_or(pair[at], |choice| choice[side]));
            self.same(terms, chosen, width, seen)
        });
        let same =
            self.bits.get(&condition).map(|bits| bits[0]).and_then(|bit| self.nodes.ite(bit, yes, no)).unwrap_or(NEVER);
        seen.insert(pair, same);
        same
    }
}
