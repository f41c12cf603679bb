//! Matching the accesses of two loops byte for byte, which is far easier than asking about their pages.

use guard_core::Reason;
use guard_smt::{Decision, Evaluator, Model, Term, Terms};

use super::Product;
use super::turns::Parts;
use crate::Word;
use crate::equivalence::touches::Touch;

/// An access is matched with at most this many others, each for some of the runs that make it.
const MOST_SUPPLIERS: usize = 12;

impl Product<'_, '_> {
    /// When one artifact may need a page that the other does not supply, but for what is ruled out where `known` holds.
    pub(super) fn lone_faults(
        &mut self,
        known: &[Term],
        needs: &[Vec<Touch>; 2],
        supplies: &[Vec<Touch>; 2],
    ) -> Vec<(Term, Reason)> {
        let mut faults = Vec::new();
        for mut shortfall in self.run.shortfalls(needs, supplies, self.start) {
            let supplies = std::mem::take(&mut shortfall.supplies);
            shortfall.needs.retain(|&need| self.supply(known, need, &supplies).is_none());
            shortfall.supplies = supplies;
            faults.extend(self.run.may_fault(&shortfall));
        }
        faults
    }

    /// Succeeds if both ends of `need` lie in `supplies` wherever `known` holds. Models suggest which of those to try.
    pub(super) fn supply(&mut self, known: &[Term], need: Touch, supplies: &[Touch]) -> Option<()> {
        let mut are_covered = [Terms::FALSE; 2];
        for _ in 0..=MOST_SUPPLIERS {
            let is_covered = self.terms().all(are_covered);
            let is_missing = self.terms().and_not(need.is_made, is_covered);
            let model = match self.decide(known, is_missing) {
                Decision::Possible(model) => model,
                Decision::Undecided(_) => return None,
                Decision::Impossible(unsat) => {
                    self.run.rely(unsat, "the other artifact accesses these bytes too");
                    return Some(());
                }
            };
            for (is_covered, end) in are_covered.iter_mut().zip([0, need.size - 1]) {
                if !Evaluator::new(self.terms(), &model).holds(*is_covered) {
                    let is_here = self.supplier(&model, need.address, end, supplies)?;
                    *is_covered = self.terms().or(*is_covered, is_here);
                }
            }
        }
        None
    }

    /// That the byte `end` after `address` is in one of `supplies`, just where it is in `model`.
    fn supplier(&mut self, model: &Model, address: Term, end: u8, supplies: &[Touch]) -> Option<Term> {
        let bits = self.run.layout.bits;
        let mut eval = Evaluator::new(&self.run.alu.terms, model);
        let start = eval.eval(address)?.as_u64()?;
        let (supply, distance) = supplies.iter().find_map(|supply| {
            let distance = start.wrapping_sub(eval.eval(supply.address)?.as_u64()?);
            let is_inside = Word::new(bits, distance.wrapping_add(end.into())).known()? < supply.size.into();
            (is_inside && eval.holds(supply.is_made)).then_some((supply, distance))
        })?;
        let distance = self.run.alu.term(Word::new(bits, distance));
        let terms = self.terms();
        let mut gap = terms.bv_sub(address, supply.address);
        gap.rewrite(terms, &[]);
        let is_there = terms.eq(gap, distance);
        Some(terms.and(supply.is_made, is_there))
    }
}
