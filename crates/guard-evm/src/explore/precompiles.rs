//! Calls to precompiles. Each is computed where that can be done, and is otherwise an unknown function of its input.

use guard_smt::{Path, Sort, Term, Terms};

use super::calls::{Call, Outcome};
use super::{Explorer, Role};
use crate::memory::Slice;
use crate::precompile::{GENERATOR, Precompile};
use crate::state::State;
use crate::words::{Words, to_ubig};

/// MODEXP fails on a longer number, by EIP-7823.
const LONGEST_NUMBER: usize = 1024;

/// One use of a precompile on data that is not known.
#[derive(Clone, Debug)]
pub(crate) struct Application {
    pub precompile: Precompile,
    pub input: Vec<Term>,
    /// Whether it accepts that, and the words that it then returns.
    pub is_valid: Term,
    pub words: Vec<Term>,
    /// Whether a cheatcode made its input, by signing.
    pub is_signature: bool,
}

impl Explorer<'_, '_> {
    pub(super) fn precompile(&mut self, state: State, call: &Call, precompile: Precompile) -> Vec<Outcome> {
        let (running, mut outcomes) = self.admit(state, call, Terms::TRUE);
        if let Some(mut state) = running {
            let (success, returned) = self.result(state.path, precompile, &call.input);
            self.pay_for(&mut state, call, success);
            outcomes.push(Outcome { state, success, returned });
        }
        outcomes
    }

    /// Whether `precompile` succeeds on `input`, and what it returns.
    fn result(&mut self, path: Path, precompile: Precompile, input: &Slice) -> (Term, Slice) {
        let run = &mut *self.run;
        let mut word = |at: usize| {
            let index = run.terms.word(32 * at);
            run.read_slice(path, input, index)
        };
        let (parts, size) = match precompile {
            Precompile::Identity => return (Terms::TRUE, input.clone()),
            Precompile::Ecrecover => (Some((0..4).map(word).collect()), 32),
            Precompile::Sha256 | Precompile::Ripemd160 | Precompile::P256Verify => (run.parts(path, input), 32),
            Precompile::Partial { words, .. } => (run.parts(path, input), 32 * words),
            Precompile::Modexp => {
                let sizes =
                    [0, 1, 2].map(&mut word).map(|size| run.terms.small(size).filter(|&size| size <= LONGEST_NUMBER));
                let [Some(_), Some(_), Some(size)] = sizes else {
                    return (run.terms.var("MODEXP succeeds", Sort::Bool), run.any_data(None).0);
                };
                (run.parts(path, input), size)
            }
        };
        let (is_valid, words) = self.apply(precompile, parts, size.div_ceil(32));
        let terms = &mut self.run.terms;
        let [size, zero] = [size, 0].map(|size| terms.word(size));
        let size = terms.ite(is_valid, size, zero);
        // A bad signature gives no data, where other malformed input is a failure.
        let success = if matches!(precompile, Precompile::Partial { .. }) { is_valid } else { Terms::TRUE };
        (success, self.run.data_of(&words, size))
    }

    /// Whether `input` is valid, and the `count` words of its result. Equal inputs give equal results.
    fn apply(&mut self, precompile: Precompile, input: Option<Vec<Term>>, count: usize) -> (Term, Vec<Term>) {
        let run = &mut *self.run;
        let bytes = input.as_ref().and_then(|input| run.terms.known_bytes(input));
        if let Some((is_valid, word)) = bytes.and_then(|bytes| precompile.compute(&bytes)) {
            return (run.terms.bool(is_valid), vec![run.terms.word(to_ubig(word))]);
        }
        let (is_total, width) = match precompile {
            Precompile::Sha256 | Precompile::Modexp | Precompile::Identity => (true, 256),
            Precompile::Ripemd160 => (true, 160),
            Precompile::Ecrecover => (false, 160),
            Precompile::P256Verify | Precompile::Partial { .. } => (false, 256),
        };
        let mut is_valid =
            if is_total { Terms::TRUE } else { run.terms.var("a precompile's input is valid", Sort::Bool) };
        let mut words: Vec<Term> = (0..count).map(|_| run.any("a precompile's result", width)).collect();
        if precompile == Precompile::P256Verify {
            words = vec![run.terms.word(1u8)];
        }
        let Some(input) = input else { return (is_valid, words) };
        let terms = &mut run.terms;
        if let (Precompile::Ecrecover, &[_, v, r, s]) = (precompile, &input[..]) {
            let is_parity = [27u8, 28].map(|parity| terms.word(parity)).map(|parity| terms.eq(v, parity));
            let needs = [is_valid, terms.any(is_parity), terms.is_set(r), terms.is_set(s), terms.is_set(words[0])];
            is_valid = terms.all(needs);
            if self.plan.role == Role::Checked {
                // These make a valid signature of any hash.
                let [x, one] = [terms.word(to_ubig(GENERATOR[0])), terms.word(1u8)];
                for preference in [terms.eq(r, x), terms.eq(s, one)].into_iter().filter(|&one| one != Terms::FALSE) {
                    run.ledger.prefer(preference);
                }
            }
        }
        for earlier in run.applications.iter().filter(|one| one.precompile == precompile && one.words.len() == count) {
            if earlier.input == input {
                return (earlier.is_valid, earlier.words.clone());
            }
            if earlier.input.iter().map(|&part| terms.width(part)).eq(input.iter().map(|&part| terms.width(part))) {
                let is_same: Vec<Term> = earlier.input.iter().zip(&input).map(|(&a, &b)| terms.eq(a, b)).collect();
                let is_same = terms.all(is_same);
                is_valid = terms.ite(is_same, earlier.is_valid, is_valid);
                words
                    .iter_mut()
                    .zip(&earlier.words)
                    .for_each(|(word, &known)| *word = terms.ite(is_same, known, *word));
            }
        }
        run.applications.push(Application { precompile, input, is_valid, words: words.clone(), is_signature: false });
        (is_valid, words)
    }
}
