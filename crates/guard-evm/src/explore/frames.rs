//! Known code that is called or created runs, in a frame of its own.

use std::rc::Rc;

use alloy_primitives::{Address, U256};
use guard_core::Reason;
use guard_smt::{Path, Sort, Term, Terms};

use super::calls::{Call, Outcome};
use super::{End, Explorer, Role};
use crate::code::Code;
use crate::forbidden::is_panic;
use crate::memory::{Slice, Source};
use crate::state::{Access, Account, Child, Frame, Message, State};
use crate::words::{Words, to_ubig};
use crate::{Forbidden, opcode as op, precompile};

/// Known code that is called from within this many frames is not followed.
const DEEPEST_FRAME: usize = 8;
/// Under a test runner it is followed further, and through this many frames whose selector depends on the input.
const DEEPEST_IN_TEST: usize = 24;
const MOST_DISPATCHES_IN_TEST: usize = 2;
/// Osaka's limits on a contract's code and on a constructor's. Amsterdam and Foundry have higher ones.
const LONGEST_CODE: usize = 24_576;
const LONGEST_CONSTRUCTOR: usize = 2 * LONGEST_CODE;

impl Explorer<'_, '_> {
    /// Runs the code of `callee`.
    pub(super) fn call_known(&mut self, state: State, call: &Call, callee: Account) -> Vec<Outcome> {
        let selector = self.run.selector(state.path, &call.input);
        let dispatches = self.frame.dispatches + usize::from(self.run.terms.value(selector).is_none());
        let is_test = self.plan.runner.is_some();
        if self.is_too_deep() || dispatches > if is_test { MOST_DISPATCHES_IN_TEST } else { 1 } {
            // An induction over transactions covers only the calls that others send, so unknown code cannot stand in.
            let is_exact = self.run.given.is_some() || state.world.chain.is_some();
            if is_exact || !self.plan.forbidden.is_empty() || self.plan.keeps_events {
                self.cut(&state, Reason::bound("calls to the contract's own code nest too deeply to follow"));
                return Vec::new();
            }
            return vec![self.call_unknown(state, call)];
        }
        let (running, mut outcomes) = self.admit(state, call, Terms::TRUE);
        let Some(before) = running else { return outcomes };
        let calldata = self.run.padded(call.input.clone());
        let calldata =
            Slice { start: calldata.offset, size: calldata.size, source: Source::Memory(Rc::new(vec![calldata])) };
        let message = match call.opcode {
            op::DELEGATECALL => Message { calldata, ..self.frame.message.clone() },
            _ => Message { calldata, caller: self.sender(&before, call), value: call.value },
        };
        let has_gas = if is_test { self.has_gas(call) } else { Terms::TRUE };
        let access = match call.opcode {
            op::STATICCALL => Access::Static,
            _ if self.run.rules_out(before.path, has_gas) => self.frame.access.min(Access::Stipend),
            _ => self.frame.access,
        };
        let frame = Frame {
            code: self.code_of(&before, callee),
            account: if call.is_delegate() { self.frame.account } else { callee },
            message,
            access,
            depth: self.frame.depth + 1,
            is_capped: self.frame.is_capped || call.gas.is_some(),
            dispatches,
        };
        let mut start = before.clone();
        self.pay_for(&mut start, call, Terms::TRUE);
        for End { state, is_reverted, output } in self.run_frame(&frame, start) {
            let runs_out = if is_test { self.may_lack_gas(call, &before, &state) } else { Terms::FALSE };
            let [starved, fed] = self.split(state, runs_out);
            let starved = starved.map(|state| End { state, is_reverted: true, output: self.run.empty() });
            for end in starved.into_iter().chain(fed.map(|state| End { state, is_reverted, output })) {
                outcomes.push(self.resume(&before, end));
            }
        }
        outcomes
    }

    fn is_too_deep(&self) -> bool {
        self.frame.depth >= if self.plan.runner.is_some() { DEEPEST_IN_TEST } else { DEEPEST_FRAME }
    }

    pub(super) fn code_of(&self, state: &State, account: Account) -> Rc<Code> {
        match account {
            Account::This if state.world.chain.as_ref().is_some_and(|chain| chain.is_deploying) => Rc::default(),
            Account::This => Rc::clone(self.run.code),
            Account::Child(at) => Rc::clone(&state.world.children[at].code),
        }
    }

    /// Every end of `frame`, called in `state`.
    pub(super) fn run_frame(&mut self, frame: &Frame, state: State) -> Vec<End> {
        let blank = State::start(self.run, Default::default(), Path::default());
        let start = State { spent: 0, ..state.clone().in_frame_of(&blank) };
        let is_in_loop = self.is_in_loop();
        let mut inner = Explorer::new(self.run, self.plan, frame);
        inner.is_called_in_loop = is_in_loop;
        inner.reentries = std::mem::take(&mut self.reentries);
        let finished = inner.explore(start);
        let Explorer { ends, was_bounded, calling, reentries, .. } = inner;
        self.was_bounded |= was_bounded;
        self.calling.extend(calling);
        self.reentries = reentries;
        if let Err(exhausted) = finished {
            self.cut(&state, exhausted.into());
        }
        ends
    }

    /// How the caller goes on from `end`. It was in the state `before`.
    fn resume(&mut self, before: &State, end: End) -> Outcome {
        let panics = match self.plan.panic_rule() {
            Some(rule) => is_panic(self.run, &end, rule),
            None => Terms::FALSE,
        };
        let mut state = end.state.in_frame_of(before);
        state.marks.inner_panic = self.run.terms.or(state.marks.inner_panic, panics);
        // An exceptional halt takes all the gas that the frame was given.
        let may_be_halt = end.is_reverted && self.run.terms.small(end.output.size).is_none_or(|size| size == 0);
        state.spent = if may_be_halt { u64::MAX } else { state.spent.saturating_add(before.spent) };
        if state.harness.edit_depth > self.frame.depth {
            Rc::make_mut(&mut state.harness).edit_depth = self.frame.depth;
            // Foundry keeps no journal of such a change, so it is undone only if another entry happens to cover it.
            let reason = Reason::unsupported("a call reverts after a cheatcode has set a balance, a nonce or code");
            let is_reverted = self.run.terms.bool(end.is_reverted);
            self.run.give_up_if(&mut state, is_reverted, reason);
        }
        if end.is_reverted {
            let undone = std::mem::replace(&mut state.world, before.world.clone());
            if let Some((chain, undone)) = state.world.chain.as_mut().zip(undone.chain) {
                chain.block = undone.block;
            }
            state.marks = crate::state::Marks { inner_panic: state.marks.inner_panic, ..before.marks };
        }
        Outcome { state, success: self.run.terms.bool(!end.is_reverted), returned: end.output }
    }

    /// Runs CREATE, or CREATE2 if there is a `salt`. The new address becomes the target of `call`.
    pub(super) fn create(&mut self, mut state: State, call: &mut Call, salt: Option<Term>) -> Vec<Outcome> {
        call.input.size = self.run.pinned(&mut state, call.input.size);
        let is_test = self.plan.runner.is_some();
        let parts = salt.and_then(|_| self.run.parts(state.path, &call.input));
        let is_taken = match is_test {
            true => self.place_in_test(&mut state, call, salt.zip(parts)),
            false => self.place_child(&mut state, call, salt, parts.as_deref()),
        };
        let constructor = self.run.code_in(state.path, &call.input);
        // No invariant describes a growing set of contracts, so in a loop only what needs the code follows it.
        let is_followed = !self.is_too_deep() && (!self.is_in_loop() || is_test || self.plan.panic_rule().is_some());
        let Some(constructor) = constructor.filter(|code| is_followed && code.unknown_from != Some(0)) else {
            return self.create_unknown(state, call);
        };
        if constructor.bytes.len() > LONGEST_CONSTRUCTOR && !is_test {
            self.cut(&state, Reason::unsupported("whether a constructor this long may run depends on the fork"));
            return Vec::new();
        }
        let is_free = self.run.terms.not(is_taken);
        let creator = self.frame.account;
        let (running, mut outcomes) = self.admit(state, call, is_free);
        let Some(mut before) = running else { return outcomes };
        before.world.creators.push(creator);
        let at = before.world.children.len();
        let frame = Frame {
            code: Rc::new(constructor),
            account: Account::Child(at),
            message: Message { calldata: self.run.empty(), caller: self.sender(&before, call), value: call.value },
            depth: self.frame.depth + 1,
            ..self.frame.clone()
        };
        let mut start = before.clone();
        start.world.children.push(Child::new(call.target, Rc::default()));
        if let Some(chain) = start.world.chain.as_mut().filter(|_| is_test) {
            chain.nonces.set(call.target, self.run.terms.word(1u8));
        }
        self.pay_for(&mut start, call, Terms::TRUE);
        for mut end in self.run_frame(&frame, start) {
            if !end.is_reverted {
                let code = self.run.code_in(end.state.path, &end.output);
                let fits = |code: &Code| is_test || code.bytes.len() <= LONGEST_CODE;
                let Some(code) = code.filter(|code| fits(code) && code.is_known(0..1)) else {
                    let reason = Reason::unsupported("a constructor returns code that is too long, or is not known");
                    self.run.cut_if(end.state.path, before.pc, Terms::TRUE, reason);
                    continue;
                };
                end.is_reverted = code.byte(0) == op::RESERVED_PREFIX;
                end.output = self.run.empty();
                end.state.world.children[at].code = Rc::new(code);
            }
            outcomes.push(self.resume(&before, end));
        }
        outcomes
    }

    /// A creation whose constructor cannot be followed may do whatever unknown code may.
    fn create_unknown(&mut self, mut state: State, call: &Call) -> Vec<Outcome> {
        // Only code that the input supplies is somebody else's, and may panic freely.
        let first = self.run.read(state.path, &call.input.source, call.input.start);
        let first = self.run.terms.extract(first, 255, 248);
        let is_own = self.run.terms.value(first).is_some();
        let is_exact = self.run.given.is_some() || self.plan.runner.is_some() || self.plan.is_search;
        if is_exact || (is_own && self.plan.panic_rule().is_some()) {
            self.cut(&state, Reason::opaque("a contract is created from code or arguments of unknown length"));
            if is_exact {
                return Vec::new();
            }
        }
        state.world.creators.extend((!self.is_in_loop()).then_some(self.frame.account));
        vec![self.call_unknown(state, call)]
    }

    /// Gives `call` the address of its new contract, and says when an account is there already.
    fn place_child(&mut self, state: &mut State, call: &mut Call, salt: Option<Term>, code: Option<&[Term]>) -> Term {
        let creator = self.address_of(state, self.frame.account);
        // Two contracts that are compared share an input by its name. Other runs of the code must not.
        let is_named = self.plan.role == Role::Checked && !self.is_in_loop() && state.world.chain.is_none();
        let run = &mut *self.run;
        let input = |run: &mut crate::run::Run<'_>, name: &str, width| match is_named {
            true => run.input(&format!("{name} {}", call.index), width),
            false => run.any(name, width),
        };
        let address = match (salt, code, run.terms.known(creator)) {
            (Some(salt), Some(code), _) => {
                let code = run.hash(code.to_vec());
                let hash = run.salted_hash(creator, salt, code);
                run.terms.address(hash)
            }
            // A replay starts from the nonce of a new contract.
            (None, _, Some(creator)) if run.given.is_some() => {
                let nonce = 1 + state.world.creators.iter().filter(|&&account| account == self.frame.account).count();
                let address = Address::from_word(creator.into()).create(nonce as u64);
                run.terms.word(to_ubig(U256::from_be_slice(address.as_slice())))
            }
            _ => input(run, "created", 160),
        };
        // Only CREATE2 can come to the same address twice.
        let mut is_taken = Terms::FALSE;
        let mut others = vec![run.this()];
        if salt.is_some() {
            // An account with a nonce and no code may be there too, but no counterexample counts on that.
            let has_nonce = if run.given.is_some() { run.terms.word(0u8) } else { input(run, "taken", 1) };
            run.ledger.prefer(run.terms.is_zero(has_nonce));
            let size = self.code_size(state, address);
            let terms = &mut self.run.terms;
            let mut signs = vec![terms.is_set(has_nonce), terms.is_set(size)];
            signs.extend(state.world.children.iter().map(|child| terms.eq(child.address, address)));
            is_taken = terms.any(signs);
        } else {
            others.extend(state.world.children.iter().map(|child| child.address));
        }
        if self.frame.depth == 0 {
            others.push(self.frame.message.caller);
        }
        let terms = &mut self.run.terms;
        let last = terms.word(precompile::LAST_ADDRESS);
        let mut is_new: Vec<Term> = others.into_iter().map(|other| terms.ne(address, other)).collect();
        is_new.push(terms.bv_ult(last, address));
        let is_new = terms.all(is_new);
        let is_possible = terms.or(is_taken, is_new);
        self.run.assume(state, is_possible);
        call.target = address;
        is_taken
    }

    /// The size of `code` once it is deployed.
    pub(super) fn size_of(&mut self, code: &Code) -> Term {
        if let Some(arguments) = &code.arguments {
            return self.run.terms.plus(arguments.size, code.bytes.len());
        }
        let is_longer = Rc::ptr_eq(&code.bytes, &self.run.code.bytes) && code.points_behind_itself();
        let more = if is_longer { self.run.any("the size of the immutables", 16) } else { self.run.terms.word(0u8) };
        self.run.terms.plus(more, code.bytes.len())
    }

    /// The size of the code at `address`.
    pub(super) fn code_size(&mut self, state: &State, address: Term) -> Term {
        if self.cheats_at(address).is_some() {
            return self.run.terms.word(1u8);
        }
        let is_precompile = self.is_precompile(address);
        let zero = self.run.terms.word(0u8);
        self.by_account(
            state,
            address,
            |this, _, code| this.size_of(code),
            |this| {
                let size = this.run.load(&state.world.code_sizes, address);
                this.run.terms.ite(is_precompile, zero, size)
            },
        )
    }

    /// The hash of `code`, which is at `address`.
    fn hash_of(&mut self, state: &State, address: Term, code: &Code) -> Term {
        if let Some(hash) = self.code_hash_in_test(state, address, code) {
            return hash;
        }
        if code.symbolic.is_none() && code.immutables.is_empty() && !code.points_behind_itself() {
            return self.run.terms.word(to_ubig(alloy_primitives::keccak256(&code.bytes).into()));
        }
        let [start, size] = [0, code.bytes.len()].map(|number| self.run.terms.word(number));
        let data = code.symbolic.as_ref().map(|(source, _)| Slice { source: source.clone(), start, size });
        match data.and_then(|data| self.run.parts(state.path, &data)) {
            Some(parts) => self.run.hash(parts),
            None => self.run.terms.var("the hash of code with immutables", Sort::Bits(256)),
        }
    }

    /// The hash of the code at `address`.
    pub(super) fn code_hash(&mut self, state: &mut State, address: Term) -> Term {
        if let Some(code) = self.code_at(state, address) {
            return self.hash_of(state, address, &code);
        }
        let world = &state.world;
        let [hash, size, funds] =
            [&world.code_hashes, &world.code_sizes, &world.balances].map(|store| self.run.load(store, address));
        let nonce = world.chain.as_ref().map(|chain| self.run.load(&chain.nonces, address));
        let is_precompile = self.is_precompile(address);
        let terms = &mut self.run.terms;
        let funds = nonce.map_or(funds, |nonce| terms.bv_or(funds, nonce));
        let of_nothing = terms.word(to_ubig(alloy_primitives::keccak256(b"").into()));
        let is_absent = terms.is_zero(hash);
        let is_blank = [is_absent, terms.eq(hash, of_nothing)];
        let has_no_code = [is_precompile, terms.is_zero(size)];
        let [is_blank, has_no_code] = [is_blank, has_no_code].map(|cases| terms.any(cases));
        let agree = terms.eq(is_blank, has_no_code);
        // An account exists once it has been paid.
        let is_unpaid = terms.is_zero(funds);
        let is_new = terms.and_not(is_absent, is_unpaid);
        let hash = terms.ite(is_new, of_nothing, hash);
        self.run.assume(state, agree);
        self.by_account(state, address, |this, place, code| this.hash_of(state, place, code), |_| hash)
    }

    /// The known code at `address`, if it surely is some.
    pub(super) fn code_at(&mut self, state: &State, address: Term) -> Option<Rc<Code>> {
        let account = self.accounts(state, address).into_iter().find(|&one| self.address_of(state, one) == address)?;
        Some(self.code_of(state, account))
    }

    /// What `known` says of the account at `address` and its code, or `other` where that is not known.
    fn by_account(
        &mut self,
        state: &State,
        address: Term,
        known: impl Fn(&mut Self, Term, &Code) -> Term,
        other: impl FnOnce(&mut Self) -> Term,
    ) -> Term {
        if let Some(code) = self.code_at(state, address) {
            return known(self, address, &code);
        }
        self.accounts(state, address).into_iter().fold(other(self), |rest, account| {
            let place = self.address_of(state, account);
            let is_there = self.run.terms.eq(address, place);
            let value = known(self, place, &self.code_of(state, account));
            self.run.terms.ite(is_there, value, rest)
        })
    }

    /// The accounts with known code that `address` may stand for.
    pub(super) fn accounts(&mut self, state: &State, address: Term) -> Vec<Account> {
        match self.plan.runner {
            Some(_) => self.accounts_in_test(state, address),
            None => [Account::This].into_iter().chain((0..state.world.children.len()).map(Account::Child)).collect(),
        }
    }

    /// Files that INVALID is reached.
    pub(super) fn note_invalid(&mut self, state: &mut State) {
        if self.plan.runner.is_some() {
            state.marks.inner_panic = Terms::TRUE;
        } else if self.frame.depth == 0 {
            self.breach(state, Terms::TRUE, &[Forbidden::Assert, Forbidden::Panic]);
        } else if self.plan.panic_rule().is_some() {
            state.marks.inner_panic = Terms::TRUE;
        }
    }
}
