//! Dropping wrong guesses without a solver, by trying them on random data.

use guard_smt::{Bits, Decision, Effort, Evaluator, Op, Term, Value};

use super::Product;

/// The masks of the random bytes in each round. Small values make comparisons come out equal.
const ROUNDS: [u8; 6] = [0xff, 0xff, 0x01, 0xff, 0x7f, 0x01];

impl Product<'_, '_> {
    /// For each of `goals`, whether it fails on some data for which all of `facts` hold.
    pub(super) fn fail_on_random_data(&self, facts: &[Term], goals: &[Term]) -> Vec<bool> {
        let terms = &self.run.alu.terms;
        let mut fails = vec![false; goals.len()];
        let control = self.control_facts(facts);
        let Decision::Possible(start) = self.ask(&control, Effort::Quick) else { return fails };
        let fixed = terms.variables(&control);
        let parts = terms.parts_of(&[facts, goals].concat());
        for (seed, mask) in (0..).zip(ROUNDS) {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut model = start.clone();
            for &word in parts.iter().filter(|&part| matches!(terms.op(*part), Op::Var(_)) && !fixed.contains(part)) {
                if let width @ 1..=u64::BITS = terms.width(word) {
                    let bits = (random.u64(..) & u64::from_le_bytes([mask; 8])) >> (u64::BITS - width);
                    model.set(terms, word, Value::Bits(Bits::new(width, bits)));
                }
            }
            let mut eval = Evaluator::new(terms, &model);
            let loads = parts.iter().filter(|&&part| terms.op(part) == Op::Select);
            let places: Vec<Value> = loads.filter_map(|&load| eval.eval(terms.args(load)[1])).collect();
            for &memory in parts
                .iter()
                .filter(|&&part| matches!(terms.op(part), Op::Var(_)) && terms.array_parts(terms.sort(part)).is_some())
            {
                for place in &places {
                    model.set_element(terms, memory, place.clone(), Value::Bits(Bits::new(8, random.u8(..) & mask)));
                }
            }
            let mut eval = Evaluator::new(terms, &model);
            if facts.iter().all(|&fact| eval.holds(fact)) {
                fails
                    .iter_mut()
                    .zip(goals)
                    .for_each(|(fails, &goal)| *fails |= eval.eval(goal) == Some(Value::Bool(false)));
            }
        }
        fails
    }
}
