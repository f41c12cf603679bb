//! Private keys: their addresses, and their signatures.

use guard_smt::{Term, Terms};

use crate::explore::calls::{Call, Outcome};
use crate::explore::{Application, Explorer};
use crate::precompile::{ORDER, Precompile, address_of_key};
use crate::state::State;
use crate::words::{Words, to_ubig};

impl Explorer<'_, '_> {
    /// `addr` or `sign`. Each reverts on a key that is zero, or not below the curve's order.
    pub(super) fn use_key(&mut self, state: State, call: &Call, signs: bool) -> Option<Vec<Outcome>> {
        let key = self.word_argument(&state, call, 0)?;
        let hash = if signs { Some(self.word_argument(&state, call, 1)?) } else { None };
        let order = self.run.terms.word(to_ubig(ORDER));
        let flaws = [self.run.terms.is_zero(key), self.run.terms.bv_ule(order, key)];
        let is_invalid = self.run.terms.any(flaws);
        let [invalid, valid] = self.split(state, is_invalid);
        let mut outcomes: Vec<Outcome> = invalid.map(|state| self.runner_error(state)).into_iter().collect();
        if let Some(mut state) = valid {
            let signer = self.signer(&mut state, key);
            let words = hash.map_or_else(|| vec![signer], |hash| self.sign(&state, signer, hash));
            outcomes.push(self.returning(state, &words));
        }
        Some(outcomes)
    }

    /// The address of `key`. No two keys have the same, and none has a precompile's.
    fn signer(&mut self, state: &mut State, key: Term) -> Term {
        let run = &mut *self.run;
        let address = match run.signers.iter().find(|signer| signer.0 == key) {
            Some(signer) => signer.1,
            None => {
                let address = match run.terms.known(key).and_then(address_of_key) {
                    Some(address) => run.terms.word(to_ubig(address)),
                    None => run.any("the address of a key", 160),
                };
                run.signers.push((key, address));
                address
            }
        };
        let terms = &mut run.terms;
        let last = terms.word(crate::precompile::LAST_ADDRESS);
        let mut laws = vec![terms.bv_ult(last, address)];
        for &(other_key, other) in &run.signers {
            let same = [terms.eq(key, other_key), terms.eq(address, other)];
            laws.push(terms.eq(same[0], same[1]));
        }
        let laws = terms.all(laws);
        run.assume(state, laws);
        address
    }

    /// A signature of `hash`, of which it is known only that it is canonical and recovers to `signer`.
    fn sign(&mut self, state: &State, signer: Term, hash: Term) -> Vec<Term> {
        let run = &mut *self.run;
        let is_it = |one: &&Application| one.is_signature && one.input[0] == hash && one.words == [signer];
        let input = run.applications.iter().find(is_it).map(|known| known.input.clone()).unwrap_or_else(|| {
            let parity = run.any("a signature's parity", 1);
            let input = vec![
                hash,
                run.terms.plus(parity, 27),
                run.any("a signature's r", 256),
                run.any("a signature's s", 255),
            ];
            let words = vec![signer];
            let precompile = Precompile::Ecrecover;
            run.applications.push(Application {
                precompile,
                input: input.clone(),
                is_valid: Terms::TRUE,
                words,
                is_signature: true,
            });
            input
        });
        let terms = &mut run.terms;
        let [order, half] = [ORDER, ORDER >> 1].map(|number| terms.word(to_ubig(number)));
        let (r, s) = (input[2], input[3]);
        let mut laws = vec![terms.is_set(r), terms.bv_ult(r, order), terms.is_set(s), terms.bv_ule(s, half)];
        // ECRECOVER is a function, so whatever else it is given with the same words gives this signer too.
        for other in run.applications.iter().filter(|one| one.precompile == Precompile::Ecrecover) {
            let is_same: Vec<Term> = other.input.iter().zip(&input).map(|(&a, &b)| terms.eq(a, b)).collect();
            let agrees = [other.is_valid, terms.eq(other.words[0], signer)];
            let [is_same, agrees] = [terms.all(is_same), terms.all(agrees)];
            laws.push(terms.implies(is_same, agrees));
        }
        let laws = terms.all(laws);
        let law = run.terms.implies(run.paths.condition(state.path), laws);
        run.ledger.assume(law);
        input[1..].to_vec()
    }
}
