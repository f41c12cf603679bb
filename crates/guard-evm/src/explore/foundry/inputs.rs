//! The cheatcodes that give any value. A proof covers them all, and a counterexample says which it needs.

use guard_core::Reason;
use guard_smt::{Term, Terms};

use super::Runner;
use crate::calldata::Scalar;
use crate::explore::Explorer;
use crate::explore::calls::{Call, Outcome};
use crate::project;
use crate::run::Run;
use crate::scenario::{Input, changes_state};
use crate::state::State;
use crate::store::Change;
use crate::words::Words;

const LONGEST_BYTES: usize = 1 << 16;

impl Run<'_> {
    /// Gives up where a zero has been stored that forge would replace with a random word.
    pub fn refuse_stored_zeros(&mut self, state: &mut State) {
        let mut zeros = Vec::new();
        for &at in &state.harness.arbitrary {
            let storage = &state.world.children[at].storage;
            for (guard, change) in &storage.changes {
                let is_zero = match *change {
                    Change::Set { key: _, value } => self.terms.is_zero(value),
                    Change::Forget { .. } => Terms::FALSE,
                };
                zeros.push(self.terms.and(*guard, is_zero));
            }
        }
        let has_zero = self.terms.any(zeros);
        self.give_up_if(
            state,
            has_zero,
            Reason::unsupported("`setArbitraryStorage` may replace a zero that is stored"),
        );
    }
}

impl Explorer<'_, '_> {
    pub(super) fn any_of_width(&mut self, state: &State, call: &Call, is_signed: bool) -> Option<Term> {
        let width = self.word_argument(state, call, 0)?;
        let width = self.run.terms.small(width).filter(|width| (1..=256).contains(width))? as u32;
        Some(self.run.draw_word(
            state,
            call.index,
            if is_signed { Scalar::Signed(width) } else { Scalar::Unsigned(width) },
        ))
    }

    /// Any number from argument `first` up to the next one.
    pub(super) fn any_between(&mut self, state: &mut State, call: &Call, first: usize) -> Option<Term> {
        let least = self.word_argument(state, call, first)?;
        let most = self.word_argument(state, call, first + 1)?;
        let is_empty = self.run.terms.bv_ult(most, least);
        self.refuse_if(state, is_empty, "a range that is empty");
        let word = self.run.draw_word(state, call.index, Scalar::Unsigned(256));
        let bounds = [self.run.terms.bv_ule(least, word), self.run.terms.bv_ule(word, most)];
        let is_within = self.run.terms.all(bounds);
        self.run.assume(state, is_within);
        Some(word)
    }

    pub(super) fn any_bytes(&mut self, mut state: State, call: &Call) -> Option<Vec<Outcome>> {
        let size = self.word_argument(&state, call, 0)?;
        let size = self.run.pinned(&mut state, size);
        let size = self.run.terms.small(size).filter(|&size| size <= LONGEST_BYTES)?;
        let data = self.run.draw_bytes(&state, call.index, size);
        Some(vec![Outcome { state, success: Terms::TRUE, returned: self.run.encoded(data) }])
    }

    /// A call of each function of a contract, and data that selects none of them.
    pub(super) fn any_calldata(
        &mut self,
        mut state: State,
        call: &Call,
        names: usize,
        has_flag: bool,
        runner: Runner<'_>,
    ) -> Option<Vec<Outcome>> {
        let contract = if names == 0 {
            let address = self.address_argument(&state, call, 0)?;
            let address = self.run.pinned(&mut state, address);
            project::identify(runner.project, &*self.code_at(&state, address)?)?
        } else {
            let parts: Vec<String> =
                (0..names).map(|at| self.text_argument(&state, call, at)).collect::<Option<_>>()?;
            project::named(runner.project, &parts.join(":")).ok()?
        };
        let flag = if has_flag { self.word_argument(&state, call, names.max(1))? } else { self.run.terms.word(0u8) };
        let has_views = self.run.terms.small(flag)? != 0;
        let functions = contract.abi.functions().filter(|function| has_views || changes_state(function));
        let inputs: Vec<Input<'_>> = functions.map(Input::Call).chain([Input::Unlisted(&contract.abi)]).collect();
        let drawn = self.run.draw_calldata(&state, call.index, &inputs);
        Some(
            drawn
                .into_iter()
                .map(|(state, data)| Outcome { state, success: Terms::TRUE, returned: self.run.encoded(data) })
                .collect(),
        )
    }
}
