//! Models with short arrays and few turns. Most questions that have a model have one of these, and a solver is slow to
//! find it.

use guard_smt::{Bits, Decision, Effort, Evaluator, Model, Op, Question, Term, Terms, Value};

use super::turns::Recurrence;
use crate::memory::reached;
use crate::run::Run;
use crate::state::State;

/// The arguments start this far apart, so that no two addresses meet by chance.
const SPACING: u64 = 0x100_0000;
const TRIES: u64 = 300;
/// Two of the widest steps and a remainder.
const LONGEST: u64 = 70;

pub(crate) struct Examples {
    /// Values that the premises admit, where searches start.
    pub(super) start: Model,
    /// The variables that accesses are based on.
    pointers: Vec<Term>,
    /// Every input is older than this.
    frame: Option<Term>,
}

impl Examples {
    pub fn new(run: &Run<'_>, entry: &State, loops: &[Vec<Recurrence>; 2]) -> Self {
        let terms = &run.alu.terms;
        let mut spread = Model::default();
        for (place, &register) in (1..).zip(run.layout.arguments) {
            let word = entry.registers[register];
            let value = Value::Bits(Bits::new(word.width(), place * SPACING));
            word.written().into_iter().for_each(|var| spread.set(terms, var, value.clone()));
        }
        let start = match Question::new(run.ledger.premises()).near(&spread).decide(terms, Effort::Cheap, run.cx) {
            Decision::Possible(model) => model,
            Decision::Impossible(_) | Decision::Undecided(_) => spread,
        };
        let addresses = loops.iter().flatten().flat_map(Recurrence::addresses).collect();
        let addends = |op| match op {
            Op::BvAdd => 0..2,
            Op::BvSub => 0..1,
            _ => 0..0,
        };
        Self { start, pointers: reached(terms, addresses, addends), frame: run.given.frame }
    }

    /// A model of `facts` in which every count is small, if a few tries find one.
    pub fn small(&self, terms: &Terms, facts: &[Term]) -> Option<Model> {
        let is_input = |var: Term| self.frame.is_some_and(|frame| var.is_older_than(frame));
        let mut variables = terms.variables(facts);
        variables.retain(|&var| terms.width(var) >= u8::BITS && !(is_input(var) && self.pointers.contains(&var)));
        let mut facts = facts.to_vec();
        let mut model = self.start.clone();
        let mut random = fastrand::Rng::with_seed(0);
        for _ in 0..TRIES {
            for &var in &variables {
                let most = match (is_input(var), random.u8(..4)) {
                    (true, 0 | 1) => LONGEST,
                    (true, 2) | (false, 0) => 9,
                    (true, _) => 3,
                    (false, _) => 1,
                };
                model.set(terms, var, Value::Bits(Bits::new(terms.width(var), random.u64(..=most))));
            }
            let mut eval = Evaluator::new(terms, &model);
            // The fact that has just failed is the likeliest to fail again.
            match facts.iter().position(|&fact| !eval.holds(fact)) {
                Some(failed) => facts[..=failed].rotate_right(1),
                None => return Some(model),
            }
        }
        None
    }
}
