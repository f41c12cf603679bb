//! Answering a cheatcode, and those that change the world.

use std::rc::Rc;

use guard_core::Reason;
use guard_smt::{Sort, Term, Terms};

use super::harness::{Accessed, Harness, Leftovers, Prank};
use super::table::{self, Cheat};
use super::{CHEATS, Cheats, Fault, Runner};
use crate::code::Code;
use crate::explore::Explorer;
use crate::explore::calls::{Call, Outcome};
use crate::memory::Slice;
use crate::opcode as op;
use crate::project;
use crate::run::Breach;
use crate::state::{Account, Child, State};
use crate::store::Environment;
use crate::words::Words;

impl Explorer<'_, '_> {
    pub(super) fn answer(&mut self, state: State, call: &Call, cheats: Cheats, runner: Runner<'_>) -> Vec<Outcome> {
        let (missed, rest) = self.miss_cheatcodes(state, call);
        let answers = rest.map(|state| self.answer_cheatcode(state, call, cheats, runner));
        missed.into_iter().chain(answers.into_iter().flatten()).collect()
    }

    fn answer_cheatcode(&mut self, state: State, call: &Call, cheats: Cheats, runner: Runner<'_>) -> Vec<Outcome> {
        let selector = self.run.selector(state.path, &call.input);
        let is_plain = !call.is_delegate() && self.run.terms.as_u64(call.value) == Some(0);
        let found =
            self.run.terms.as_u64(selector).filter(|_| is_plain).and_then(|selector| table::find(cheats, selector));
        let Some((signature, cheat)) = found else { return self.cheat(state, call, cheats) };
        self.perform(state.clone(), call, cheat, signature, runner).unwrap_or_else(|| {
            self.cut(&state, Reason::unsupported(format!("this use of the cheatcode `{signature}` is not modelled")));
            Vec::new()
        })
    }

    /// What to call the cheatcode with this `selector`, after a space. The project's own interface may have its name.
    pub(in crate::explore) fn cheat_name(&self, selector: u64) -> String {
        let interfaces = self.plan.runner.iter().flat_map(|runner| runner.project).filter(|one| one.hex.is_empty());
        let mut functions = interfaces.flat_map(|contract| contract.abi.functions());
        match functions.find(|function| u64::from(u32::from_be_bytes(function.selector().0)) == selector) {
            Some(function) => format!(" `{}`", function.signature()),
            None => format!(" {selector:#010x}"),
        }
    }

    /// Argument `at` of `call`, which fills one word.
    pub(super) fn word_argument(&mut self, state: &State, call: &Call, at: usize) -> Option<Term> {
        self.argument(state.path, &call.input, 32 * at)
    }

    pub(super) fn address_argument(&mut self, state: &State, call: &Call, at: usize) -> Option<Term> {
        let word = self.word_argument(state, call, at)?;
        Some(self.run.terms.address(word))
    }

    pub(super) fn bytes_argument(&mut self, state: &State, call: &Call, at: usize) -> Option<Slice> {
        let head = self.word_argument(state, call, at)?;
        self.contents(state.path, &call.input, head, 1)
    }

    pub(super) fn text_argument(&mut self, state: &State, call: &Call, at: usize) -> Option<String> {
        let data = self.bytes_argument(state, call, at)?;
        String::from_utf8(self.run.known_slice(state.path, &data)?).ok()
    }

    pub(super) fn returning(&mut self, state: State, words: &[Term]) -> Outcome {
        let size = self.run.terms.word(32 * words.len());
        Outcome { state, success: Terms::TRUE, returned: self.run.data_of(words, size) }
    }

    /// Foundry refuses the cheatcode where `condition` holds.
    pub(super) fn refuse_if(&mut self, state: &mut State, condition: Term, what: &str) {
        let reason = Reason::unsupported(format!("Foundry refuses {what}"));
        self.run.give_up_if(state, condition, reason.hint("Rule that out with `vm.assume`."));
    }

    /// How `cheat` comes back, unless this use of it is not modelled.
    fn perform(
        &mut self,
        mut state: State,
        call: &Call,
        cheat: Cheat,
        signature: &str,
        runner: Runner<'_>,
    ) -> Option<Vec<Outcome>> {
        let mut words = Vec::new();
        if matches!(cheat, Cheat::Deal | Cheat::Etch | Cheat::SetNonce { .. }) {
            Rc::make_mut(&mut state.harness).edit_depth = self.frame.depth;
        }
        match cheat {
            Cheat::Nothing => {}
            Cheat::Prank { is_single, has_origin } => {
                // Foundry may refuse to replace a prank that an earlier transaction has left.
                let is_left = self.frame.depth == 0 && !state.harness.leftovers.pranksters.is_empty();
                let is_refused =
                    if is_left { self.run.terms.var("a prank is refused", Sort::Bool) } else { Terms::FALSE };
                let [refused, accepted] = self.split(state, is_refused);
                let mut accepted = accepted?;
                self.prank(&mut accepted, call, is_single, has_origin)?;
                let refused = refused.map(|state| self.runner_error(state));
                return Some(refused.into_iter().chain([self.returning(accepted, &[])]).collect());
            }
            Cheat::StopPrank => drop(self.without_leftovers(&mut state).pranks.remove(&self.frame.depth)),
            Cheat::Deal => {
                let account = self.address_argument(&state, call, 0)?;
                let amount = self.word_argument(&state, call, 1)?;
                state.world.balances.set(account, amount);
            }
            // Forge takes it only before Paris.
            Cheat::SetBlock(_) if signature.starts_with("difficulty") && !runner.is_symbolic => return None,
            Cheat::SetBlock(opcode) => {
                let value = self.word_argument(&state, call, 0)?;
                let width = match opcode {
                    op::BASEFEE if runner.is_symbolic => 256,
                    op::BASEFEE | op::CHAINID => 64,
                    op::GASPRICE => 128,
                    _ => 256,
                };
                let narrow = self.run.terms.resize_unsigned(value, width);
                let narrow = self.run.terms.widen(narrow);
                let is_wide = self.run.terms.ne(value, narrow);
                self.refuse_if(&mut state, is_wide, "so large a number for the block");
                self.run.set_block(&mut state.world, opcode, value);
            }
            Cheat::GetBlock(opcode) => words.push(self.run.block(&state.world, opcode)?),
            Cheat::Store | Cheat::Load => return self.reach_storage(state, call, cheat == Cheat::Store, runner),
            Cheat::Etch => {
                let account = self.address_argument(&state, call, 0)?;
                let data = self.bytes_argument(&state, call, 1)?;
                let code = self.run.code_in(state.path, &data).filter(|code| code.byte(0) != op::RESERVED_PREFIX)?;
                let at = self.child_at(&mut state, account)?;
                state.world.children[at].code = Rc::new(code);
            }
            Cheat::GetNonce => {
                let account = self.address_argument(&state, call, 0)?;
                words.push(self.run.load(&state.world.chain.as_ref()?.nonces, account));
            }
            Cheat::SetNonce { may_lower } => {
                let account = self.address_argument(&state, call, 0)?;
                let nonce = self.word_argument(&state, call, 1)?;
                let old = self.run.load(&state.world.chain.as_ref()?.nonces, account);
                let is_refused = if may_lower { Terms::FALSE } else { self.run.terms.bv_ult(nonce, old) };
                self.refuse_if(&mut state, is_refused, "to lower a nonce");
                // A lower nonce could lead to an address twice, which is seen only if it is known.
                // An account whose nonce is at its limit can create nothing.
                self.run.terms.known(account).and(self.run.terms.known(nonce)).filter(|nonce| nonce.bit_len() < 64)?;
                state.world.chain.as_mut()?.nonces.set(account, nonce);
            }
            Cheat::CreateAddress => {
                let creator = self.address_argument(&state, call, 0)?;
                let nonce = self.word_argument(&state, call, 1)?;
                let address = self.run.created_address(creator, nonce);
                words.push(self.run.terms.value(address).map(|_| address)?);
            }
            Cheat::Create2Address => {
                let [salt, code, creator] = [0, 1, 2].map(|at| self.word_argument(&state, call, at));
                let hash = self.run.salted_hash(creator?, salt?, code?);
                words.push(self.run.terms.address(hash));
            }
            Cheat::Artifact { is_deployed } => {
                let contract = project::named(runner.project, &self.text_argument(&state, call, 0)?).ok()?;
                let code = self.run.known_data(if is_deployed { &contract.hex } else { &contract.creation });
                return Some(vec![Outcome { state, success: Terms::TRUE, returned: self.run.encoded(code) }]);
            }
            Cheat::Record => Rc::make_mut(&mut state.harness).accesses = Some(Vec::new()),
            Cheat::Accesses => words = self.accesses(&state, call)?,
            Cheat::Snapshot => {
                words.push(self.run.terms.word(state.harness.snapshots.len()));
                Rc::make_mut(&mut state.harness).snapshots.push(state.world.clone());
            }
            Cheat::RevertToSnapshot => {
                let number = self.word_argument(&state, call, 0)?;
                let is_outermost = self.frame.depth == 0 && !self.is_in_loop() && !self.run.script.is_general;
                let snapshot = state.harness.snapshots.get(self.run.terms.small(number)?).filter(|_| is_outermost)?;
                // Foundry remembers a failure that the snapshot would undo.
                let at = state
                    .world
                    .children
                    .iter()
                    .position(|one| self.run.terms.known_account(one.address) == Some(CHEATS))?;
                state.world.children[at].storage.changes.is_empty().then_some(())?;
                state.world = snapshot.clone();
                words.push(self.run.terms.word(1u8));
            }
            Cheat::Skip => {
                let flag = self.word_argument(&state, call, 0)?;
                let skips = self.run.terms.is_set(flag);
                self.run.cut_if(state.path, state.pc, skips, Reason::vacuous("the test skips itself"));
                return Some(
                    self.split(state, skips)[1].take().map(|state| self.returning(state, &[])).into_iter().collect(),
                );
            }
            Cheat::Address | Cheat::Sign => return self.use_key(state, call, cheat == Cheat::Sign),
            Cheat::AssumeNoRevert => {
                (state.harness.revert.is_none() && state.harness.no_revert.is_none()).then_some(())?;
                Rc::make_mut(&mut state.harness).no_revert = Some(self.frame.depth);
            }
            Cheat::ExpectRevert(reverts) => self.expect_revert(&mut state, call, reverts)?,
            Cheat::ExpectEmit { has_checks, has_emitter } => {
                self.expect_log(&mut state, call, has_checks, has_emitter)?
            }
            Cheat::ExpectCall { has_value, has_count } => self.expect_call(&mut state, call, has_value, has_count)?,
            Cheat::Mock { has_value, is_selector, succeeds } => {
                self.mock(&mut state, call, has_value, is_selector, succeeds)?
            }
            Cheat::ClearMocks => Rc::make_mut(&mut state.harness).mocks.clear(),
            Cheat::Any(scalar) => words.push(self.run.draw_word(&state, call.index, scalar)),
            Cheat::AnyOfWidth { is_signed } => words.push(self.any_of_width(&state, call, is_signed)?),
            Cheat::AnyBetween => {
                words.push(self.any_between(&mut state, call, usize::from(signature.contains("string")))?)
            }
            Cheat::AnyBytes => return self.any_bytes(state, call),
            Cheat::AnyCalldata { names, has_flag } => return self.any_calldata(state, call, names, has_flag, runner),
            Cheat::AnyStorage => {
                let account = self.address_argument(&state, call, 0)?;
                let table = self.run.environment(Environment::Storage(self.run.terms.known_account(account)?));
                let at = self.child_at(&mut state, account)?;
                state.world.children[at].storage.table = Some(table);
                if signature.starts_with("setArbitrary") && !runner.is_symbolic {
                    Rc::make_mut(&mut state.harness).arbitrary.push(at);
                    self.run.refuse_stored_zeros(&mut state);
                }
            }
        }
        Some(vec![self.returning(state, &words)])
    }

    fn prank(&mut self, state: &mut State, call: &Call, is_single: bool, has_origin: bool) -> Option<()> {
        let depth = self.frame.depth;
        if state.harness.pranks.get(&depth).is_some_and(|earlier| !earlier.is_used || earlier.is_single != is_single) {
            return None;
        }
        let prank = Prank {
            prankster: self.address_of(state, self.frame.account),
            sender: self.address_argument(state, call, 0)?,
            origin: if has_origin { Some(self.address_argument(state, call, 1)?) } else { None },
            is_single,
            is_used: false,
        };
        self.without_leftovers(state).pranks.insert(depth, prank);
        Some(())
    }

    /// The harness of `state`, in which the frame is about to replace or stop any prank that it has inherited.
    fn without_leftovers<'s>(&self, state: &'s mut State) -> &'s mut Harness {
        let harness = Rc::make_mut(&mut state.harness);
        if self.frame.depth == 0 {
            harness.leftovers = Leftovers::default();
        }
        harness
    }

    /// The index of the account at `address`, which is added if it is new. It must be plain which it is.
    pub(super) fn child_at(&mut self, state: &mut State, address: Term) -> Option<usize> {
        let address = self.run.pinned(state, address);
        if let Some(at) = state.world.children.iter().position(|child| child.address == address) {
            return Some(at);
        }
        let mut clashes = vec![self.is_precompile(address)];
        clashes.extend(state.world.children.iter().map(|child| self.run.terms.eq(child.address, address)));
        let clashes = self.run.terms.any(clashes);
        self.run.refutes(state.path, clashes, guard_smt::Effort::Quick).then(|| {
            state.world.children.push(Child::new(address, Rc::new(Code::default())));
            state.world.children.len() - 1
        })
    }

    /// `store` or `load`, on each account that the first argument may be.
    fn reach_storage(&mut self, state: State, call: &Call, is_store: bool, runner: Runner<'_>) -> Option<Vec<Outcome>> {
        let address = self.address_argument(&state, call, 0)?;
        let key = self.word_argument(&state, call, 1)?;
        let value = if is_store { Some(self.word_argument(&state, call, 2)?) } else { None };
        self.note_key(&state, key);
        let accounts = self.accounts(&state, address);
        let (mut parts, rest) = self.split_among(state, address, accounts);
        let mut outcomes = Vec::new();
        if let Some(mut rest) =
            rest.and_then(|mut rest| self.run.is_reachable(&mut rest, guard_smt::Effort::Quick).then_some(rest))
        {
            let is_precompile = self.is_precompile(address);
            self.refuse_if(&mut rest, is_precompile, "to touch the storage of a precompile");
            if is_store {
                let at = self.child_at(&mut rest, address)?;
                parts.push((rest, Account::Child(at)));
            } else {
                let zero = self.run.terms.word(0u8);
                outcomes.push(self.returning(rest, &[zero]));
            }
        }
        for (mut state, account) in parts {
            let Some(value) = value else {
                let word = self.run.load(state.world.stores_of(account)[0], key);
                outcomes.push(self.returning(state, &[word]));
                continue;
            };
            let place = self.address_of(&state, account);
            if runner.is_symbolic && self.run.terms.known_account(place) == Some(CHEATS) {
                let flag = self.run.failure_slot();
                let fails = [self.run.terms.eq(key, flag), self.run.terms.is_set(value)];
                let fails = self.run.terms.all(fails);
                self.run.breach_if(state.path, state.pc, fails, Breach::Test(Fault::Assertion));
            }
            self.store(&mut state, account, key, value);
            outcomes.push(self.returning(state, &[]));
        }
        Some(outcomes)
    }

    /// The frame reads or writes `slot`. Foundry counts a write as a read too.
    pub(in crate::explore) fn note_access(&mut self, state: &mut State, slot: Term, is_write: bool) {
        if state.harness.accesses.is_some() {
            let account = self.address_of(state, self.frame.account);
            Rc::make_mut(&mut state.harness).accesses.get_or_insert_default().push(Accessed {
                account,
                slot,
                is_write,
            });
        }
    }

    /// The encoded lists of the slots of one account that were read, and that were written.
    fn accesses(&mut self, state: &State, call: &Call) -> Option<Vec<Term>> {
        let account = self.address_argument(state, call, 0)?;
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        for accessed in state.harness.accesses.iter().flatten() {
            let is_meant = self.run.terms.eq(accessed.account, account);
            if self.run.terms.as_bool(is_meant)? {
                reads.push(accessed.slot);
                writes.extend(accessed.is_write.then_some(accessed.slot));
            }
        }
        let [first, second, read, written] =
            [64, 96 + 32 * reads.len(), reads.len(), writes.len()].map(|number| self.run.terms.word(number));
        Some([vec![first, second, read], reads, vec![written], writes].concat())
    }
}
