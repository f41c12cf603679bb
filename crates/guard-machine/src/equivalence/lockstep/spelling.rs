//! One spelling for words that are a constant apart. Once both sides spell an address alike, they load the same term.

use guard_smt::{Decision, Effort, Model, Op, Term, Terms};
use rustc_hash::FxHashSet;

use super::Product;
use super::questions::{is_nonlinear, is_of_control};
use super::turns::Parts;
use crate::Word;

/// Two words that are further apart than this in a model are not tried for being a constant apart.
const FARTHEST: u64 = 1024;
/// No more words than this are looked at.
const MOST_WORDS: usize = 128;

/// The addresses at which `roots` read or write memory.
pub(super) fn addresses_in(terms: &Terms, roots: &[Term]) -> Vec<Term> {
    let accesses = terms.parts_of(roots).into_iter().filter(|&part| matches!(terms.op(part), Op::Select | Op::Store));
    accesses.map(|access| terms.args(access)[1]).filter(|&address| !terms.is_quantified(address)).collect()
}

/// The words in `roots` whose spelling matters to a solver: addresses, and counts that are factors or divisors.
pub(super) fn hard_words(terms: &Terms, roots: &[Term]) -> Vec<Term> {
    let operations = terms.parts_of(roots).into_iter().filter(|&part| is_nonlinear(terms, part));
    let is_extension = |operand: &Term| matches!(terms.op(*operand), Op::ZeroExtend(_) | Op::SignExtend(_));
    let operands = operations.flat_map(|operation| terms.args(operation)).filter(is_extension);
    addresses_in(terms, roots).into_iter().chain(operands.filter(|&operand| is_of_control(terms, operand))).collect()
}

/// How far `word` is from `origin`, if that is little and the same in all of `models`.
fn distance(terms: &Terms, models: &[Model], word: Term, origin: Term) -> Option<Word> {
    let mut distances = models.iter().map(|model| {
        let [to, from] = [word, origin].map(|term| model.eval(terms, term)?.as_u64());
        Some(Word::new(terms.width(word), to?.wrapping_sub(from?)))
    });
    let first = distances.next()??;
    (first.known_signed()?.unsigned_abs() <= FARTHEST && distances.all(|other| other == Some(first))).then_some(first)
}

impl Product<'_, '_> {
    /// For each of `words` that is a constant away from a simpler one where `known` holds, its base in terms of that.
    ///
    /// `example` is a model of `known`, if one is at hand.
    pub(super) fn respellings(
        &mut self,
        known: &[Term],
        words: Vec<Term>,
        example: Option<&Model>,
    ) -> Vec<(Term, Term)> {
        let terms = self.terms();
        let mut seen = FxHashSet::default();
        let mut bases: Vec<Term> = words.into_iter().map(|word| terms.split_offset(word).0).collect();
        bases.retain(|&base| terms.value(base).is_none() && seen.insert(base));
        bases.sort_by_cached_key(|&base| terms.parts_of(&[base]).len());
        bases.truncate(MOST_WORDS);
        if bases.len() < 2 && example.is_none() {
            return Vec::new();
        }
        let known = &self.control_facts(known);
        let mut models = Vec::from_iter(example.cloned());
        if models.is_empty()
            && let Decision::Possible(model) = self.ask(known, Effort::Quick)
        {
            models.push(model);
        }
        let mut origins: Vec<Term> = Vec::new();
        let mut replacements = Vec::new();
        for base in bases {
            // It may contain a load from an address that has a new spelling.
            let mut word = base;
            word.rewrite(self.terms(), &replacements);
            let own = self.terms().split_offset(word).0;
            if origins.contains(&own) {
                continue;
            }
            let zero = example.map(|_| self.terms().zero_like(base));
            let same = origins
                .iter()
                .copied()
                .chain(zero)
                .find_map(|origin| self.moved_from(known, origin, word, &mut models));
            match same {
                Some(moved) => replacements.push((base, moved)),
                None => origins.push(own),
            }
        }
        replacements
    }

    /// `word` as `origin` plus a constant, if it is that. A model in which it is not is added to `models`.
    fn moved_from(&mut self, known: &[Term], origin: Term, word: Term, models: &mut Vec<Model>) -> Option<Term> {
        if self.terms().sort(origin) != self.terms().sort(word) {
            return None;
        }
        let distance = distance(self.terms(), models, word, origin)?;
        let distance = self.run.alu.term(distance);
        let terms = self.terms();
        let moved = terms.bv_add(origin, distance).simplified();
        let mut error = terms.bv_sub(word, moved);
        error.rewrite(terms, &[]);
        let is_same = terms.is_zero(error);
        let differs = terms.not(is_same);
        match self.ask(&[known, &[differs]].concat(), Effort::Quick) {
            Decision::Impossible(unsat) => {
                self.run.rely(unsat, "two words are a constant apart");
                return Some(moved);
            }
            Decision::Possible(model) => models.push(model),
            Decision::Undecided(_) => {}
        }
        None
    }
}
