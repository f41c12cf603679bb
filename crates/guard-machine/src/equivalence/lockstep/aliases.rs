//! Loads that are shown to miss earlier stores, as those of a loop that was vectorised behind a test for overlap.

use guard_smt::{Effort, Op, Term};
use rustc_hash::FxHashMap;

use super::Product;
use super::turns::Parts;

impl Product<'_, '_> {
    /// For each load in `roots` that misses the latest stores where `known` holds, the load from the memory before those.
    pub(super) fn reads_past_stores(&mut self, known: &[Term], roots: &[Term]) -> Vec<(Term, Term)> {
        let known = self.control_facts(known);
        let mut are_apart: FxHashMap<Term, bool> = FxHashMap::default();

        let mut shortcuts = Vec::new();
        for load in self.terms().parts_of(roots) {
            let (Op::Select, &[memory, address]) = (self.terms().op(load), self.terms().args(load).as_slice()) else {
                continue;
            };
            let mut older = memory;
            while let (Op::Store, &[before, place, _]) = (self.terms().op(older), self.terms().args(older).as_slice()) {
                let mut gap = self.terms().bv_sub(address, place);
                gap.rewrite(self.terms(), &[]);

                let is_apart = *are_apart.entry(gap).or_insert_with(|| {
                    let meets = self.terms().is_zero(gap);
                    let facts = [&known[..], &[meets]].concat();
                    let unsat = self.ask(&facts, Effort::Cheap).unsat();
                    unsat.map(|unsat| self.run.rely(unsat, "a load misses a store")).is_some()
                });
                if !is_apart {
                    break;
                }
                older = before;
            }
            if older != memory {
                shortcuts.push((load, self.terms().select(older, address)));
            }
        }
        shortcuts
    }
}
