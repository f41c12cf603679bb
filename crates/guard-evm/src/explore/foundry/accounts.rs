//! The accounts of a test: which an address may be, and where new ones go.

use std::rc::Rc;

use guard_core::Reason;
use guard_smt::{Op, Term, Terms};

use super::{CHEATS, FACTORY};
use crate::assumption::Surroundings;
use crate::explore::Explorer;
use crate::explore::calls::Call;
use crate::memory::{Slice, Source, Write};
use crate::precompile;
use crate::run::Run;
use crate::state::{Account, Child, State};
use crate::words::Words;

/// Whether `word` is `constant`, or a choice among words of which that is one.
fn may_choose(terms: &Terms, word: Term, constant: Term) -> bool {
    let low_bits = |word| terms.known_account(word);
    let is_it = |part: &Term| matches!(terms.op(*part), Op::Const(_)) && low_bits(*part) == low_bits(constant);
    let parts = terms.parts_of(&[word]);
    let choices = parts.iter().filter(|&&part| terms.op(part) == Op::Ite).flat_map(|&part| terms.args(part));
    choices.chain([word]).any(|part| is_it(&part))
}

impl Run<'_> {
    /// The address of the contract that `creator` makes with `nonce`. Where that is not known, it may be any.
    pub(super) fn created_address(&mut self, creator: Term, nonce: Term) -> Term {
        if let Some((creator, nonce)) = self.terms.known_account(creator).zip(self.terms.as_u64(nonce)) {
            return self.terms.account(creator.create(nonce));
        }
        self.any("the address of a new contract", 160)
    }
}

impl Explorer<'_, '_> {
    /// The contracts that `address` may be. Unless forge runs the test, its own count only where the code names them.
    pub(in crate::explore) fn accounts_in_test(&mut self, state: &State, address: Term) -> Vec<Account> {
        let is_open = self.run.terms.value(address).is_none();
        let is_under_forge = self.is_under_forge();
        if is_open && !is_under_forge {
            self.run.grant(Surroundings::RunnerAddresses);
        }
        let terms = &self.run.terms;
        let counts = |child: &Child| match terms.known_account(child.address) {
            Some(_) if !is_open => child.address == address,
            Some(CHEATS | FACTORY) if !is_under_forge => may_choose(terms, address, child.address),
            _ => true,
        };
        state.world.children.iter().enumerate().filter(|one| counts(one.1)).map(|one| Account::Child(one.0)).collect()
    }

    /// The `size` bytes from `start` of the code at `address`, which may be any account.
    pub(in crate::explore) fn code_among_children(
        &mut self,
        state: &State,
        address: Term,
        start: Term,
        size: Term,
    ) -> Slice {
        let mut writes = Vec::new();
        for account in self.accounts(state, address) {
            let place = self.address_of(state, account);
            let data = self.code_data(&self.code_of(state, account), start, size);
            writes.push(Write { guard: self.run.terms.eq(address, place), ..self.run.padded(data) });
        }
        Slice { source: Source::Memory(Rc::new(writes)), start: self.run.terms.word(0u8), size }
    }

    /// Gives `call` the address of its new contract, and says when an account is there already. CREATE2 has a salt and
    /// the words of its code.
    pub(in crate::explore) fn place_in_test(
        &mut self,
        state: &mut State,
        call: &mut Call,
        salted: Option<(Term, Vec<Term>)>,
    ) -> Term {
        let creator = self.sender(state, call);
        let is_funded = self.is_funded(state, call);
        let run = &mut *self.run;
        let nonces = &mut state.world.chain.get_or_insert_default().nonces;
        let nonce = run.load(nonces, creator);
        let next = run.terms.plus(nonce, 1);
        nonces.set(creator, run.terms.ite(is_funded, next, nonce));
        let hash = salted.map(|(salt, code)| {
            let code = run.hash(code);
            run.salted_hash(creator, salt, code)
        });
        call.target = match hash {
            Some(hash) => run.terms.address(hash),
            None => run.created_address(creator, nonce),
        };
        run.salted.extend(hash.map(|hash| (call.target, hash)));
        let nonce = run.load(nonces, call.target);
        let mut signs = vec![run.terms.is_set(nonce)];
        signs.extend(state.world.children.iter().map(|child| run.terms.eq(child.address, call.target)));
        let is_taken = run.terms.any(signs);
        if run.terms.value(call.target).is_some() {
            let bare = state.world.children.iter().filter(|child| child.code.bytes.is_empty());
            let is_made = run.terms.is_among(call.target, bare.map(|child| child.address).collect());
            let is_free = run.terms.is_zero(nonce);
            let is_unclear = run.terms.and(is_made, is_free);
            let reason = Reason::unsupported("a contract is created where a cheatcode has already made an account");
            run.give_up_if(state, is_unclear, reason);
            return is_taken;
        }
        // An address is a hash, so two are equal only if what they were made from is.
        let mut is_repeated = Terms::FALSE;
        for (address, earlier) in run.salted.clone() {
            if let Some(hash) = hash.filter(|_| state.world.children.iter().any(|child| child.address == address)) {
                let is_same = run.is_same_key(hash, earlier);
                is_repeated = run.terms.or(is_repeated, is_same);
            }
        }
        let last = run.terms.word(precompile::LAST_ADDRESS);
        let laws = [run.terms.eq(is_taken, is_repeated), run.terms.bv_ult(last, call.target)];
        let laws = run.terms.all(laws);
        run.assume(state, laws);
        is_repeated
    }
}
