//! Calls: who the callee is, and what happens if its code is not known.
//!
//! Unknown code may return anything, and may re-enter the contract any number of times. That covers every callee, so
//! it also stands in for one that only may be known. A replay has real addresses, and never uses it for known code.

use std::rc::Rc;

use guard_core::Reason;
use guard_smt::{Effort, Op, Sort, Term, Terms};
use rustc_hash::FxHashSet;

use super::foundry::Cheats;
use super::reentry::Reentry;
use super::{Callout, Explorer, Next, Role};
use crate::Forbidden;
use crate::assumption::Surroundings;
use crate::hashes::Root;
use crate::memory::{Slice, Source};
use crate::opcode as op;
use crate::precompile::{self, Precompile};
use crate::run::Callee;
use crate::scenario::Handover;
use crate::state::{Access, Account, Item, Outgoing, State};
use crate::store::{Change, Environment, Origin};
use crate::words::Words;

/// The gas that a plain transfer gets, which is too little to write storage.
pub(super) const STIPEND: u16 = 2300;
/// No transaction has this much gas, so a call that asks for it gets all that it can.
const ALL_GAS: u64 = 1 << 32;

/// The operands of a call or a creation.
#[derive(Clone)]
pub(super) struct Call {
    pub opcode: u8,
    /// Its place among the calls of its path.
    pub index: usize,
    /// The limit on its gas, unless it gets all that it can.
    pub gas: Option<Term>,
    /// Who a cheatcode has it come from, in place of the frame's account.
    pub prank: Option<Term>,
    pub target: Term,
    pub value: Term,
    pub input: Slice,
}

/// One way in which a call comes back.
pub(super) struct Outcome {
    pub state: State,
    pub success: Term,
    pub returned: Slice,
}

/// What unknown code does with one call.
#[derive(Clone, Debug)]
pub(crate) struct Reply {
    success: Term,
    returned: Slice,
    /// Whether it changes the world, and the tables of the world's maps if it does.
    does_act: Term,
    world: [usize; 5],
}

impl Call {
    pub fn is_creation(&self) -> bool {
        matches!(self.opcode, op::CREATE | op::CREATE2)
    }

    /// Whether the callee's code runs as the caller's account.
    pub fn is_delegate(&self) -> bool {
        matches!(self.opcode, op::CALLCODE | op::DELEGATECALL)
    }
}

impl Explorer<'_, '_> {
    /// Runs a call or a creation. Each way in which it comes back goes on in `forks`.
    pub(super) fn call(&mut self, state: &mut State, opcode: u8, args: &[Term], forks: &mut Vec<State>) -> Next {
        let zero = self.run.terms.word(0u8);
        let (gas, target, value, [offset, size], output) = match (opcode, args) {
            (op::CALL | op::CALLCODE, &[gas, target, value, a, b, c, d]) => (Some(gas), target, value, [a, b], [c, d]),
            (op::DELEGATECALL | op::STATICCALL, &[gas, target, a, b, c, d]) => {
                (Some(gas), target, zero, [a, b], [c, d])
            }
            (_, &[value, a, b, ..]) => (None, zero, value, [a, b], [zero, zero]),
            _ => return self.fail(),
        };
        let is_creation = gas.is_none();
        if self.frame.access < Access::Full && opcode != op::CALLCODE {
            let is_change = if is_creation { Terms::TRUE } else { self.run.terms.is_set(value) };
            if !self.survives(state, is_change) {
                return Next::Gone;
            }
        }
        let Some(input) = self.region(state, offset, size) else { return Next::Gone };
        if self.region(state, output[0], output[1]).is_none() {
            return Next::Gone;
        }
        let gas = gas.filter(|&gas| {
            let is_huge = self.run.terms.known(gas).is_some_and(|gas| gas >= ALL_GAS);
            !is_huge && !self.run.gas_readings.contains(&gas)
        });
        let target = self.run.terms.address(target);
        let mut call = Call { opcode, index: state.calls, gas, prank: None, target, value, input };
        state.calls += 1;
        let salt = args.get(3).copied().filter(|_| is_creation);
        let outcomes = match self.plan.runner {
            Some(runner) => self.call_in_test(state.clone(), &mut call, salt, runner),
            None if is_creation => self.create(state.clone(), &mut call, salt),
            None => self.send(state.clone(), &call),
        };
        for Outcome { mut state, success, returned } in outcomes {
            if self.run.given.is_some() && state.world.chain.is_none() {
                let returned = returned.clone();
                self.run.callees.push(Callee { index: call.index, path: state.path, success, returned });
            }
            let terms = &mut self.run.terms;
            let word =
                if is_creation { terms.ite(success, call.target, zero) } else { terms.bool_to_bits(success, 256) };
            let is_short = terms.bv_ult(returned.size, output[1]);
            let size = terms.ite(is_short, returned.size, output[1]);
            state.stack.push(Item { word, is_label: false });
            state.returned = returned.clone();
            state.pc += 1;
            if let Next::Continue = self.copy(&mut state, output[0], Slice { size, ..returned }) {
                forks.push(state);
            }
        }
        Next::Gone
    }

    /// The part of `state` in which `condition` holds, and the rest. A part that is impossible is dropped.
    pub(super) fn split(&mut self, state: State, condition: Term) -> [Option<State>; 2] {
        let opposite = self.run.terms.not(condition);
        if self.run.rules_out(state.path, condition) {
            return [None, Some(state)];
        }
        if self.run.rules_out(state.path, opposite) {
            return [Some(state), None];
        }
        [condition, opposite].map(|condition| {
            let mut part = state.clone();
            self.run.assume(&mut part, condition);
            Some(part)
        })
    }

    fn send(&mut self, state: State, call: &Call) -> Vec<Outcome> {
        let address = self.run.terms.known(call.target);
        if let Some(precompile) = address.and_then(Precompile::at) {
            return self.precompile(state, call, precompile);
        }
        if let Some(cheats) = self.cheats_at(call.target) {
            return self.cheat(state, call, cheats);
        }
        let this = self.run.this();
        let is_other = self.run.terms.ne(call.target, this);
        if self.run.rules_out(state.path, is_other) {
            return self.call_known(state, call, Account::This);
        }
        // An induction over transactions leaves out those that the contract sends, so its calls to itself must run.
        let own = state.world.chain.as_ref().map(|_| Account::This);
        let accounts = own.into_iter().chain((0..state.world.children.len()).map(Account::Child)).collect();
        let (known, rest) = self.split_among(state, call.target, accounts);
        let mut outcomes: Vec<Outcome> =
            known.into_iter().flat_map(|(state, account)| self.call_known(state, call, account)).collect();
        let Some(rest) = rest else { return outcomes };
        // A test may keep the address of the cheatcodes in a variable.
        let is_assertion = self.is_cheat_assertion(&rest, call);
        let [assertion, other] = self.split(rest, is_assertion);
        outcomes.extend(assertion.into_iter().flat_map(|state| self.cheat(state, call, Cheats::Foundry)));
        if let Some(state) = other {
            outcomes.extend(self.call_back(&state, call));
            outcomes.extend(self.without_callback(state, call).map(|state| self.call_unknown(state, call)));
        }
        outcomes
    }

    /// The parts of `state` in which `address` is each of `accounts`, and the rest.
    pub(super) fn split_among(
        &mut self,
        mut rest: State,
        address: Term,
        accounts: Vec<Account>,
    ) -> (Vec<(State, Account)>, Option<State>) {
        let mut parts = Vec::new();
        for account in accounts {
            let place = self.address_of(&rest, account);
            let is_there = self.run.terms.eq(address, place);
            let [here, other] = self.split(rest, is_there);
            parts.extend(here.map(|state| (state, account)));
            let Some(other) = other else { return (parts, None) };
            rest = other;
        }
        (parts, Some(rest))
    }

    /// The address that `call` comes from.
    pub(super) fn sender(&mut self, state: &State, call: &Call) -> Term {
        call.prank.unwrap_or_else(|| self.address_of(state, self.frame.account))
    }

    /// The address of `account`.
    pub(super) fn address_of(&mut self, state: &State, account: Account) -> Term {
        match account {
            Account::This => self.run.this(),
            Account::Child(at) => state.world.children[at].address,
        }
    }

    /// Whether the frame's account has the value that `call` sends.
    pub(super) fn is_funded(&mut self, state: &State, call: &Call) -> Term {
        if self.run.terms.as_u64(call.value) == Some(0) {
            return Terms::TRUE;
        }
        let sender = self.sender(state, call);
        let funds = self.run.load(&state.world.balances, sender);
        let has_funds = self.run.terms.bv_ule(call.value, funds);
        if self.plan.runner.is_none() || call.opcode != op::CALL {
            return has_funds;
        }
        // A test can deal out more ether than there is, and a call fails if its payee cannot hold the value.
        let fits = self.run.transfer(&mut state.world.balances.clone(), sender, call.target, call.value);
        self.run.terms.and(has_funds, fits)
    }

    /// Moves the value of `call`, if it has `success`.
    pub(super) fn pay_for(&mut self, state: &mut State, call: &Call, success: Term) {
        if !call.is_delegate() && self.run.terms.as_u64(call.value) != Some(0) {
            let zero = self.run.terms.word(0u8);
            let paid = self.run.terms.ite(success, call.value, zero);
            let payer = self.sender(state, call);
            self.pay(state, payer, call.target, paid);
        }
    }

    /// Moves `amount` from `payer` to `payee`.
    pub(super) fn pay(&mut self, state: &mut State, payer: Term, payee: Term, amount: Term) {
        let fits = self.run.transfer(&mut state.world.balances, payer, payee, amount);
        self.run.grant(Surroundings::Ether);
        self.run.assume(state, fits);
    }

    /// What the callee of `call` does. In a comparison, the same call gets the same reply in both contracts.
    fn reply(&mut self, state: &State, call: &Call) -> Reply {
        let run = &mut *self.run;
        if self.plan.compares
            && let Some(shared) = run.replies.get(state.outgoing.len())
        {
            return shared.clone();
        }
        let storage = run.storage_table(Origin::Callee);
        let world = std::array::from_fn(|at| if at == 0 { storage } else { run.table(Origin::Callee) });
        if self.plan.is_search {
            let (success, returned) = run.draw_reply(state, call.index, call.target);
            return Reply { success, returned, does_act: Terms::FALSE, world };
        }
        let (returned, _) = run.any_data(None);
        if let Some(given) = run.given {
            let result = given.calls.get(call.index).cloned().unwrap_or_default();
            let returned = run.known_data(&result.returned);
            return Reply { success: run.terms.bool(result.success), returned, does_act: Terms::FALSE, world };
        }
        let success = run.terms.var("a callee succeeds", Sort::Bool);
        let does_act = run.terms.var("a callee changes the world", Sort::Bool);
        if self.plan.role == Role::Checked {
            run.prefer_small(returned.size, [32, 256]);
            run.ledger.prefer_most(run.terms.not(does_act));
        }
        let reply = Reply { success, returned, does_act, world };
        if self.plan.compares {
            run.replies.push(reply.clone());
        }
        reply
    }

    /// Whether the target of `call` has no code. That can be told only where the contract looks.
    pub(super) fn has_no_code(&mut self, state: &State, call: &Call) -> Term {
        let is_seen = match self.run.given.zip(self.run.terms.known(call.target)) {
            Some((given, target)) => given.environment.contains_key(&Environment::CodeSize.entry(target)),
            None => self.frame.code.has(op::EXTCODESIZE) || self.frame.code.has(op::EXTCODEHASH),
        };
        if !(is_seen || state.world.chain.is_some()) || call.is_creation() {
            return Terms::FALSE;
        }
        let size = self.code_size(state, call.target);
        let is_precompile = self.is_precompile(call.target);
        let is_empty = self.run.terms.is_zero(size);
        self.run.terms.and_not(is_empty, is_precompile)
    }

    pub(super) fn is_precompile(&mut self, address: Term) -> Term {
        let terms = &mut self.run.terms;
        let [row, last] = [precompile::LAST_IN_ROW, precompile::LAST_ADDRESS].map(|address| terms.word(address));
        let is_in_row = [terms.is_set(address), terms.bv_ule(address, row)];
        let is_in_row = terms.all(is_in_row);
        let is_last = terms.eq(address, last);
        terms.or(is_in_row, is_last)
    }

    /// When `call` has the gas to write storage. One that carries value gets the stipend on top of its own.
    pub(super) fn has_gas(&mut self, call: &Call) -> Term {
        let Some(gas) = call.gas else { return Terms::TRUE };
        let terms = &mut self.run.terms;
        let [stipend, zero] = [STIPEND, 0].map(|gas| terms.word(gas));
        let is_plain = terms.is_zero(call.value);
        let allowance = terms.ite(is_plain, stipend, zero);
        terms.bv_ult(allowance, gas)
    }

    pub(super) fn call_unknown(&mut self, mut state: State, call: &Call) -> Outcome {
        let reply = self.reply(&state, call);
        let is_funded = self.is_funded(&state, call);
        let has_no_code = self.has_no_code(&state, call);
        let has_gas = self.has_gas(call);
        let terms = &mut self.run.terms;
        let does_run = terms.and_not(is_funded, has_no_code);
        let agrees = terms.or(has_no_code, reply.success);
        let success = terms.and(is_funded, agrees);
        let zero = terms.word(0u8);
        let returned = Slice {
            source: Source::Reply(Rc::new(reply.returned.source.clone())),
            start: zero,
            size: terms.ite(does_run, reply.returned.size, zero),
        };
        let is_open = terms.and_not(has_gas, has_no_code);
        let acts = terms.all([success, does_run, reply.does_act]);
        let access = match call.opcode {
            op::STATICCALL => Access::Static,
            _ if self.run.rules_out(state.path, has_gas) => self.frame.access.min(Access::Stipend),
            _ => self.frame.access,
        };
        if let Some(gas) = call.gas.filter(|_| self.plan.role == Role::Checked) {
            let stipend = self.run.terms.word(STIPEND);
            let is_plain = self.run.terms.is_zero(call.value);
            let stipend = self.run.terms.ite(is_plain, zero, stipend);
            self.run.note_reply(gas, stipend, returned.size);
        }
        if self.plan.role == Role::Checked && !call.is_creation() {
            let terms = &mut self.run.terms;
            let signs = [terms.and_not(is_funded, success), terms.is_set(returned.size), acts];
            let needs_code = terms.any(signs);
            let needs_code = terms.and(self.run.paths.condition(state.path), needs_code);
            self.run.note_callee(call.target, needs_code);
        }
        self.record(&mut state, call, &reply, access);
        self.pay_for(&mut state, call, success);
        let before = state.world.chain.as_ref().map(|_| state.clone());
        let is_deploying = state.world.chain.as_ref().is_some_and(|chain| chain.is_deploying);

        let is_admitting = self.plan.admits.map_or(Terms::TRUE, |admits| admits(self.run, &state)[0]);
        let mut is_exposed = self.run.terms.and_not(state.marks.was_admitting, is_admitting);
        let invariant = self.plan.invariant.map(|invariant| (invariant, invariant(self.run, &state)[0]));
        let is_own_delegate = call.is_delegate() && self.frame.account == Account::This;
        if is_own_delegate {
            self.delegate(&mut state, call.target, success);
            is_exposed = self.run.terms.bool(self.plan.admits.is_some());
        }
        let emits = (op::LOG0..=op::LOG4).any(|one| self.run.code.may_run(one));
        if emits && access != Access::Static && self.plan.keeps_events {
            state.marks.may_have_emitted = self.run.terms.or(state.marks.may_have_emitted, acts);
        }
        let is_disturbed = match access {
            Access::Static => false,
            // The stipend is enough to re-enter and write transient storage.
            Access::Stipend => is_own_delegate || self.run.code.has(op::TLOAD) || !state.world.children.is_empty(),
            Access::Full => true,
        };
        if is_disturbed {
            let is_open = if access == Access::Full { is_open } else { Terms::FALSE };
            let reentry = match (is_own_delegate, is_deploying) {
                (true, _) => Reentry::anything(),
                (false, true) => Reentry::default(),
                (false, false) => self.open(&mut state, is_open),
            };
            self.disturb(&mut state, &reply, acts, is_open, &reentry);
        }
        if let Some(before) = before {
            // A delegate can write what it likes and then call out, so it must answer for the state that it leaves.
            let before = if is_own_delegate { state.clone() } else { before };
            let this = self.run.this();
            let is_foreign = self.run.terms.ne(call.target, this);
            self.run.script.handovers.push(Handover { before, after: state.world.clone(), is_foreign });
        } else if self.plan.role != Role::Reentry && self.run.given.is_none() && !self.plan.forbidden.is_empty() {
            let this = self.run.this();
            let is_self = self.run.terms.eq(call.target, this);
            self.run.callouts.push(Callout {
                state: state.clone(),
                access,
                is_exposed,
                is_self,
                input: call.input.clone(),
            });
        }
        // Each call that re-enters keeps the invariant, by induction on the depth of calls.
        if let Some((invariant, held)) = invariant
            && is_disturbed
            && !is_own_delegate
        {
            let holds = invariant(self.run, &state)[1];
            let is_kept = self.run.terms.implies(held, holds);
            self.run.assume(&mut state, is_kept);
        }
        if let Some(admits) = self.plan.admits {
            state.marks.was_admitting = admits(self.run, &state)[1];
        }
        Outcome { state, success, returned }
    }

    /// Notes `call` for a counterexample, and for a comparison.
    fn record(&mut self, state: &mut State, call: &Call, reply: &Reply, access: Access) {
        let Call { opcode, index, gas, prank: _, target, value, ref input } = *call;
        if self.plan.compares {
            state.outgoing.push(Outgoing {
                index,
                opcode,
                sender: self.frame.account,
                access,
                is_direct: self.frame.depth == 0,
                gas,
                target,
                value,
                input: input.clone(),
                world: state.world.clone(),
            });
        }
        if self.plan.role == Role::Checked && self.run.given.is_none() {
            if state.world.chain.is_none() {
                let returned = reply.returned.clone();
                self.run.callees.push(Callee { index, path: state.path, success: reply.success, returned });
            }
            // A replay would run the real code of a known account.
            let this = self.run.this();
            let terms = &mut self.run.terms;
            let last = terms.word(precompile::LAST_ADDRESS);
            let is_unknown = [terms.bv_ult(last, target), terms.ne(target, this)];
            let is_unknown = terms.all(is_unknown);
            if is_unknown != Terms::FALSE {
                self.run.ledger.prefer_most(is_unknown);
            }
        }
    }

    /// Where a callee `acts`, it changes the world, but for what `reentry` keeps. Unless the call `is_open`, it can
    /// change only transient storage.
    fn disturb(&mut self, state: &mut State, reply: &Reply, acts: Term, is_open: Term, reentry: &Reentry) {
        let writes = self.run.terms.and(acts, is_open);
        let forget = |table, roots: &Rc<[Root]>, kept: &Rc<[Term]>| Change::Forget {
            table,
            roots: Rc::clone(roots),
            kept: Rc::clone(kept),
        };
        let all: Rc<[Root]> = [Root::Any].into();
        let none = Rc::default();
        let [storage, transient, balances, code_sizes, code_hashes] = reply.world;
        let mut changes = vec![
            (writes, forget(storage, &reentry.writes, &reentry.kept[0])),
            (acts, forget(transient, &all, &reentry.kept[1])),
        ];
        changes.extend([balances, code_sizes, code_hashes].map(|table| (writes, forget(table, &all, &none))));
        for _ in &state.world.children {
            changes.extend([writes, acts].map(|guard| (guard, forget(self.run.table(Origin::Callee), &all, &none))));
        }
        for (store, change) in state.world.stores().zip(changes).filter(|(_, change)| change.0 != Terms::FALSE) {
            store.changes.push(change);
        }
    }

    /// Unknown code from `target` runs as the contract, and so can do anything.
    fn delegate(&mut self, state: &mut State, target: Term, success: Term) {
        self.run.script.has_foreign_delegate = true;
        let is_chosen = self.is_chosen(target);
        self.breach(state, is_chosen, &[Forbidden::Delegatecall]);
        if [Forbidden::Selfdestruct, Forbidden::Reentrancy].iter().any(|one| self.plan.forbidden.contains(one)) {
            let reason = Reason::opaque("the code behind a DELEGATECALL runs as this contract, and cannot be seen");
            self.cut(state, reason.hint("Check that code itself."));
        }
        state.marks.may_have_emitted = self.run.terms.or(state.marks.may_have_emitted, success);
    }

    /// When the caller chooses `target`: it comes from the call, and is not an address that storage holds.
    fn is_chosen(&mut self, target: Term) -> Term {
        let run = &mut *self.run;
        let is_stored =
            |origin| origin == Origin::Storage || (origin == Origin::Unknown && self.plan.role == Role::Nested);
        let tables = run.tables.iter().filter(|table| is_stored(table.origin));
        let stored: Vec<Term> = tables.flat_map(|table| &table.entries).map(|entry| entry.1).collect();
        let comes_from_call = match (run.given, run.terms.known(target)) {
            (Some(given), Some(address)) => {
                let bytes = &address.to_be_bytes::<32>()[12..];
                given.caller == bytes || given.calldata.windows(20).any(|window| window == bytes)
            }
            _ => {
                let this = run.this();
                let immutables = run.code.immutables.values().filter_map(|name| run.input_if_read(name));
                let fixed = stored.iter().copied().chain(immutables).chain([this]).collect();
                depends_on_more(&run.terms, target, fixed)
            }
        };
        let mut is_chosen = if comes_from_call { run.terms.is_set(target) } else { Terms::FALSE };
        for word in stored {
            let address = run.terms.address(word);
            let is_stored = run.terms.eq(address, target);
            is_chosen = run.terms.and_not(is_chosen, is_stored);
        }
        is_chosen
    }

    /// Parts `state` by whether known code gets to run for `call`. Where it does not, the call fails.
    ///
    /// Gas is not counted, so a limit that the code sets may be too low. A replay cannot tell either.
    pub(super) fn admit(&mut self, state: State, call: &Call, is_possible: Term) -> (Option<State>, Vec<Outcome>) {
        let is_funded = self.is_funded(&state, call);
        let mut does_run = self.run.terms.and(is_funded, is_possible);
        if self.plan.runner.is_none() && (call.gas.is_some() || self.frame.is_capped) {
            let is_enough = self.run.terms.var("a limit on gas is high enough", Sort::Bool);
            does_run = self.run.terms.and(does_run, is_enough);
        }
        let [running, failed] = self.split(state, does_run);
        let failed = failed.and_then(|mut state| self.run.is_reachable(&mut state, Effort::Minimal).then_some(state));
        (running, failed.map(|state| self.bare(state, Terms::FALSE)).into_iter().collect())
    }

    /// An outcome with no data.
    pub(super) fn bare(&mut self, state: State, success: Term) -> Outcome {
        Outcome { state, success, returned: self.run.empty() }
    }
}

/// Whether the value of `word` is made from a variable outside the terms in `fixed`. A choice among them is not.
fn depends_on_more(terms: &Terms, word: Term, mut fixed: FxHashSet<Term>) -> bool {
    let mut pending = vec![word];
    while let Some(part) = pending.pop() {
        if fixed.insert(part) {
            match terms.op(part) {
                Op::Var(_) => return true,
                Op::Ite => pending.extend(&terms.args(part)[1..]),
                _ => pending.extend(terms.args(part)),
            }
        }
    }
    false
}
