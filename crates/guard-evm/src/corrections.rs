//! Giving the hashes and precompiles in a model their real values.

use alloy_primitives::keccak256;
use guard_core::Context;
use guard_smt::{Bits, Decision, Effort, Model, Question, Term, Terms, Value};

use crate::run::Run;
use crate::words::{Words, bytes_of, to_u256, to_ubig};

/// At most this many hashes and precompiles get their real values in one model.
const MOST_CORRECTIONS: usize = 8;

impl Run<'_> {
    /// `model`, with the real hash of what it has for each preimage. Nothing else moves.
    pub fn with_real_hashes(&self, terms: &Terms, model: &Model) -> Option<Model> {
        let mut real = model.clone();
        for hash in self.hashes.iter().filter(|hash| terms.value(hash.value).is_none()) {
            let digest = keccak256(bytes_of(terms, &hash.parts, |part| to_u256(&real.eval(terms, part)?))?);
            real.set(terms, hash.value, Value::Bits(Bits::new(256, to_ubig(digest.into()))));
        }
        Some(real)
    }

    /// A model of the same condition in which hashes and precompiles have their real values.
    ///
    /// Each in turn has its input fixed as the model has it, and its result as it really is. The solver then moves
    /// whatever the code compares the result with.
    pub fn corrected(
        &self,
        terms: &Terms,
        model: &Model,
        premises: &[Term],
        conditions: &[Term],
        cx: &Context,
    ) -> Option<(Terms, Model)> {
        let condition =
            *conditions.iter().find(|&&one| model.eval(terms, one).and_then(|value| value.as_bool()) == Some(true))?;
        let used = terms.parts_of(&[condition]);
        let hashes = self.hashes.iter().map(|hash| (None, &hash.parts, Terms::TRUE, hash.value));
        let precompiles = (self.applications.iter())
            .filter_map(|one| Some((Some(one.precompile), &one.input, one.is_valid, *one.words.first()?)));
        let is_open = |word: Term| terms.variables(&[word]).last().is_some_and(|var| used.contains(var));
        let mut functions: Vec<_> = hashes.chain(precompiles).filter(|one| is_open(one.3)).collect();
        if functions.is_empty() || functions.len() > MOST_CORRECTIONS {
            return None;
        }
        functions.sort_by_key(|one| terms.parts_of(one.1).len());
        let mut terms = terms.clone();
        let mut model = model.clone();
        let mut facts = [premises, &[condition]].concat();
        for (precompile, input, is_valid, word) in functions {
            let bytes = bytes_of(&terms, input, |part| to_u256(&model.eval(&terms, part)?))?;
            let (valid, real) = match precompile {
                Some(precompile) => precompile.compute(&bytes)?,
                None => (true, keccak256(bytes).into()),
            };
            for &part in input {
                let value = terms.constant(model.eval(&terms, part)?);
                facts.push(terms.eq(part, value));
            }
            let real = terms.word(to_ubig(real));
            facts.extend([terms.eq(word, real), terms.eq(is_valid, terms.bool(valid))]);
            match Question::new(&facts).near(&model).decide(&terms, Effort::Quick, cx) {
                Decision::Possible(found) => model = found,
                Decision::Impossible(_) | Decision::Undecided(_) => return None,
            }
        }
        Some((terms, model))
    }
}
