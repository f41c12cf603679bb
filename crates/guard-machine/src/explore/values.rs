//! The values that an address or a count can have, so that each can be a case of its own.

use std::rc::Rc;

use guard_smt::{Decision, Effort, Op, Term, Terms, Unsat};

use crate::Word;
use crate::memory::{LARGEST_TABLE, last_address};
use crate::run::Run;
use crate::state::State;

/// Each value that must be searched for costs a question, which is longer than the last.
const MOST_SEARCHED: usize = 512;
/// The shape of a term is followed this deep.
const DEEPEST_SHAPE: u32 = 6;
const NO_OTHERS: &str = "an address or a count has no values but those that were followed";

impl Run<'_> {
    /// In order, values that include all that `word` has on the path of `state`, if at most `most` do.
    pub(crate) fn values(&mut self, state: &State, word: Word, most: usize) -> Option<Vec<u64>> {
        let term = self.alu.term(word);
        let image = self.image;
        // Many values that a range allows may be ruled out by the path, and each costs a case.
        let is_few = |values: &[u64]| {
            values.len() <= most && (values.len() <= 2 || values.iter().all(|&at| image.is_read_only(at)))
        };
        self.values_by_shape(term, is_few).or_else(|| self.searched_values(state, term, most.min(MOST_SEARCHED)))
    }

    /// In order, values that include all that `term` has on any path, if its shape shows some that are `wanted`.
    pub(crate) fn values_by_shape(&mut self, term: Term, wanted: impl Fn(&[u64]) -> bool) -> Option<Vec<u64>> {
        let mut ranges = Vec::new();
        let mut values = self.plain_values(term, DEEPEST_SHAPE, &mut ranges).filter(|values| wanted(values))?;
        ranges.into_iter().for_each(|unsat| self.rely(unsat, NO_OTHERS));
        values.sort_unstable();
        values.dedup();
        Some(values)
    }

    fn searched_values(&mut self, state: &State, term: Term, most: usize) -> Option<Vec<u64>> {
        let mut found = Vec::new();
        let mut is_other = Terms::TRUE;
        let mut example = state.clone();
        let mut unsat = loop {
            match self.decide(&example, &[is_other], Effort::Quick) {
                Decision::Impossible(unsat) => break unsat,
                Decision::Possible(model) if found.len() < most => {
                    let value = model.eval(&self.alu.terms, term)?.as_u64()?;
                    is_other = self.and_is_not(is_other, term, value);
                    found.push(value);
                    example.example = Rc::new(model);
                }
                Decision::Possible(_) | Decision::Undecided(_) => return None,
            }
        };
        found.sort_unstable();
        if self.alu.terms.is_certifying() {
            // The order in which the values turned up depends on the solver, and a certificate should not.
            let is_other = found.iter().fold(Terms::TRUE, |all, &value| self.and_is_not(all, term, value));
            unsat = self.decide(&example, &[is_other], Effort::Quick).unsat().unwrap_or(unsat);
        }
        self.rely(unsat, NO_OTHERS);
        Some(found)
    }

    fn and_is_not(&mut self, all: Term, term: Term, value: u64) -> Term {
        let terms = &mut self.alu.terms;
        let value = terms.bits(terms.width(term), value);
        let is_this = terms.eq(term, value);
        terms.and_not(all, is_this)
    }

    /// Values that include all those of `term`, from its shape alone. `ranges` gains the fold's word on each leaf.
    fn plain_values(&mut self, term: Term, depth: u32, ranges: &mut Vec<Unsat>) -> Option<Vec<u64>> {
        let terms = &self.alu.terms;
        let width = terms.width(term);
        let args = terms.args(term);
        let by_shape = match terms.op(term) {
            _ if depth == 0 || width > 64 => None,
            Op::Ite => self
                .plain_values(args[1], depth - 1, ranges)
                .and_then(|yes| Some([yes, self.plain_values(args[2], depth - 1, ranges)?].concat())),
            op @ (Op::BvAdd | Op::BvMul) => terms.as_u64(args[1]).and_then(|constant| {
                let combine = if op == Op::BvAdd { u64::wrapping_add } else { u64::wrapping_mul };
                let values = self.plain_values(args[0], depth - 1, ranges)?;
                Some(values.into_iter().map(|value| combine(value, constant) & last_address(width)).collect())
            }),
            _ => None,
        };
        by_shape.or_else(|| self.values_in_range(term, ranges))
    }

    fn values_in_range(&mut self, term: Term, ranges: &mut Vec<Unsat>) -> Option<Vec<u64>> {
        let terms = &mut self.alu.terms;
        let (low, high) = terms.range(term).ends()?;
        let low = u64::try_from(low).ok()?;
        let high = u64::try_from(high).ok().filter(|high| high - low < LARGEST_TABLE as u64)?;
        let [least, most] = [low, high].map(|end| terms.bits(terms.width(term), end));
        let outside = [terms.bv_ult(term, least), terms.bv_ult(most, term)];
        ranges.push(Unsat::by_folding(terms.any(outside))?);
        Some((low..=high).collect())
    }
}
