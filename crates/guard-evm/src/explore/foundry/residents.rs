//! The accounts that Foundry keeps on its chain: its cheatcodes, its console and its CREATE2 factory.
//!
//! Its fuzzer knows their addresses, so under forge an open address may be any of them.

use alloy_primitives::{Address, address, keccak256};
use guard_core::Reason;
use guard_smt::{Sort, Term, Terms};

use crate::assumption::Surroundings;
use crate::calldata::selector_of;
use crate::code::Code;
use crate::explore::Explorer;
use crate::explore::calls::{Call, Outcome};
use crate::memory::{Slice, Source};
use crate::state::{Account, State};
use crate::words::{Words, to_ubig};

pub(crate) const CHEATS: Address = address!("7109709ecfa91a80626ff3989d68f67f5b1dd12d");
pub(crate) const FACTORY: Address = address!("4e59b44847b379578588920ca78fbf26c0b4956c");
pub(crate) const CONSOLE: Address = address!("000000000000000000636f6e736f6c652e6c6f67");
const HALMOS: Address = address!("f3993a62377bcd56ae39d773740a5390411e8bc9");

/// What contracts call on an address that they are given. None is a cheatcode.
const NO_CHEATCODES: [&str; 8] = [
    "onERC721Received(address,address,uint256,bytes)",
    "onERC1155Received(address,address,uint256,uint256,bytes)",
    "onERC1155BatchReceived(address,address,uint256[],uint256[],bytes)",
    "isValidSignature(bytes32,bytes)",
    "transfer(address,uint256)",
    "transferFrom(address,address,uint256)",
    "approve(address,uint256)",
    "balanceOf(address)",
];
/// The factory takes a salt and then code, and returns an address.
const SALT_SIZE: u8 = 32;
const ADDRESS_SIZE: u8 = 20;

/// An address at which a test runner answers.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::explore) enum Cheats {
    Foundry,
    Halmos,
}

impl Explorer<'_, '_> {
    pub(in crate::explore) fn cheats_at(&self, address: Term) -> Option<Cheats> {
        match self.run.terms.known_account(address)? {
            CHEATS => Some(Cheats::Foundry),
            HALMOS if self.plan.runner.is_none_or(|runner| runner.may_be_halmos) => Some(Cheats::Halmos),
            _ => None,
        }
    }

    /// Whether forge may be what runs the test.
    pub(in crate::explore) fn is_under_forge(&self) -> bool {
        self.plan.runner.is_some_and(|runner| !runner.is_symbolic)
    }

    fn is_shorter(&mut self, call: &Call, size: u8) -> Term {
        let size = self.run.terms.word(size);
        self.run.terms.bv_ult(call.input.size, size)
    }

    /// Forge's console fails a call that it cannot decode, and which those are depends on its release.
    pub(super) fn call_console(&mut self, mut state: State, call: &Call) -> Outcome {
        let mut success = self.is_funded(&state, call);
        let mut returned = self.run.empty();
        if self.is_under_forge() {
            let is_known = self.run.terms.var("the console decodes a call", Sort::Bool);
            let is_short = self.is_shorter(call, 4);
            let is_decoded = self.run.terms.and_not(is_known, is_short);
            success = self.run.terms.and(success, is_decoded);
            let message = self.run.any("the size of a message", 16);
            let size = self.run.terms.ite(is_decoded, returned.size, message);
            returned = Slice { source: Source::Unknown, size, ..returned };
        }
        self.pay_for(&mut state, call, success);
        Outcome { state, success, returned }
    }

    /// The part of `state` in which `call`, which goes to Foundry's cheatcodes, names none and so fails; and the rest.
    pub(super) fn miss_cheatcodes(&mut self, state: State, call: &Call) -> (Option<Outcome>, Option<State>) {
        let selector = self.run.selector(state.path, &call.input);
        let others = NO_CHEATCODES.map(|signature| self.run.terms.bits(32, selector_of(signature)));
        let ways = [self.run.terms.is_among(selector, others.into()), self.is_shorter(call, 4)];
        let misses = self.run.terms.any(ways);
        let [missed, rest] = self.split(state, if self.is_under_forge() { misses } else { Terms::FALSE });
        (missed.map(|state| self.runner_error(state)), rest)
    }

    /// Whether `account`, at the factory's address, still has the factory's code. A test may have etched other code.
    pub(super) fn is_factory(&self, state: &State, account: Account) -> bool {
        matches!(self.code_of(state, account).symbolic, Some((Source::Unknown, _)))
    }

    /// The factory fails, or runs the rest of its input as a constructor, which may do anything.
    pub(super) fn call_factory(&mut self, mut state: State, call: &Call) -> Vec<Outcome> {
        if call.is_delegate() {
            self.cut(&state, Reason::unsupported("a DELEGATECALL may go to Foundry's CREATE2 factory"));
            return Vec::new();
        }
        state.spent = u64::MAX;
        let creates = self.run.terms.var("the factory makes a contract", Sort::Bool);
        let is_short = self.is_shorter(call, SALT_SIZE);
        let creates = self.run.terms.and_not(creates, is_short);
        let [created, failed] = self.split(state, creates);
        let mut outcomes: Vec<Outcome> = failed.map(|state| self.bare(state, Terms::FALSE)).into_iter().collect();
        if let Some(mut state) = created {
            self.run.grant(Surroundings::FactoryInput);
            state.marks.is_world_lost = Terms::TRUE;
            let [start, size] = [0, ADDRESS_SIZE].map(|number| self.run.terms.word(number));
            let returned = Slice { source: Source::Unknown, start, size };
            outcomes.push(Outcome { state, success: Terms::TRUE, returned });
        }
        outcomes
    }

    /// The hash of the account at `address`, if a test runner does not make that the hash of its `code`.
    pub(in crate::explore) fn code_hash_in_test(&mut self, state: &State, address: Term, code: &Code) -> Option<Term> {
        let chain = self.plan.runner.and(state.world.chain.as_ref())?;
        if self.run.terms.known_account(address) == Some(CHEATS) {
            return Some(self.run.terms.word(to_ubig(keccak256(CHEATS).into())));
        }
        code.bytes.is_empty().then(|| {
            // Storage that a cheatcode has written does not make an account exist.
            let [nonce, funds] = [&chain.nonces, &state.world.balances].map(|store| self.run.load(store, address));
            let terms = &mut self.run.terms;
            let signs = terms.bv_or(nonce, funds);
            let exists = terms.is_set(signs);
            let [of_nothing, zero] = [terms.word(to_ubig(keccak256(b"").into())), terms.word(0u8)];
            terms.ite(exists, of_nothing, zero)
        })
    }
}
