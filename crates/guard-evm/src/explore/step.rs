//! One instruction on one path.

use std::rc::Rc;

use alloy_primitives::U256;
use guard_core::Reason;
use guard_smt::{Effort, Op, Sort, Term, Terms};

use super::{End, Explorer, Next, gas};
use crate::code::Code;
use crate::lengths::Stored;
use crate::memory::{Slice, Source, Write};
use crate::opcode::{self as op, Shuffle};
use crate::reach::{Reach, Sought};
use crate::state::{Access, Account, Event, Item, State};
use crate::store::Environment;
use crate::words::{Words, to_ubig};
use crate::{Forbidden, forbidden};

const DEEPEST_STACK: usize = 1024;
/// No block has the gas for memory this large.
const MEMORY_LIMIT: u64 = 1 << 32;
/// Gas is not counted, so a replay knows only that what is left is this much and a number of so many bits more.
const REPLAY_GAS: usize = 15_000_000;
const REPLAY_GAS_BITS: u32 = 20;
/// No transaction has the gas for memory this large, so a path that is known to use it is given up.
const AFFORDABLE_MEMORY: u64 = 3 << 20;
/// Immutables that are copied in a longer piece than this may be anything, each time.
const LONGEST_IMMUTABLE: usize = 4096;
/// A copy from the code is tried from each place that it could start at, if those are at most this far apart.
const LONGEST_JUMP_TABLE: usize = 512;
/// A transaction has at most this many blobs, and the first byte of each one's hash is its version.
const MOST_BLOBS: u8 = 6;
const BLOB_VERSION: u8 = 1;
/// BLOCKHASH knows this many blocks.
const RECENT_BLOCKS: u16 = 256;
/// A replay keeps between this many of its last instructions and twice as many.
const TRAIL: usize = 2000;

/// The place of `state`, and the labels on its stack, before a JUMPI to `target` has taken its operands.
fn point(terms: &Terms, code: &Code, state: &State, target: Term) -> (usize, Vec<Option<usize>>) {
    let words = state.stack.iter().map(|item| Some(item.word)).chain([None, Some(target)]);
    (state.pc, words.map(|word| terms.small(word?).filter(|&offset| code.is_label(offset))).collect())
}

impl Explorer<'_, '_> {
    /// An exceptional halt.
    pub(super) fn fail(&mut self) -> Next {
        Next::Halt { is_reverted: true, output: self.run.empty() }
    }

    /// The path halts exceptionally where `condition` holds. It says whether anything is left of the path.
    pub(super) fn survives(&mut self, state: &mut State, condition: Term) -> bool {
        // An induction meets many of these in loops, where they are possible but hard to show so.
        let effort = if self.run.is_rough { Effort::Minimal } else { Effort::Cheap };
        if !self.run.refutes(state.path, condition, effort) {
            let (mut failed, output, holds) = (state.clone(), self.run.empty(), self.run.terms.not(condition));
            self.run.assume(&mut failed, condition);
            self.ends.push(End { state: failed, is_reverted: true, output });
            self.run.assume(state, holds);
        }
        condition != Terms::TRUE
    }

    /// The `size` bytes of memory at `offset`, which grows to hold them, unless no gas would be enough.
    pub(super) fn region(&mut self, state: &mut State, offset: Term, size: Term) -> Option<Slice> {
        let known = self.run.terms.small(offset).zip(self.run.terms.small(size));
        let known = known.map(|(offset, size)| (size as u64, (offset + size) as u64));
        let known = known.filter(|&(_, end)| end <= AFFORDABLE_MEMORY);
        state.spent = state.spent.saturating_add(known.map_or(u64::MAX, |(size, end)| gas::memory_price(size, end)));
        if known.is_some() && !self.frame.code.has(op::MSIZE) {
            return Some(Slice { source: Source::Memory(Rc::clone(&state.memory)), start: offset, size });
        }
        let terms = &mut self.run.terms;
        let (limit, is_used) = (terms.word(MEMORY_LIMIT), terms.is_set(size));
        let is_huge = [terms.bv_ule(limit, offset), terms.bv_ule(limit, size)];
        let is_huge = terms.any(is_huge);
        let mut is_huge = terms.and(is_used, is_huge);
        let last = terms.word(MEMORY_LIMIT - 1);
        if [offset, size].into_iter().all(|word| self.run.is_at_most(state.path, word, last)) {
            is_huge = Terms::FALSE;
        }
        let end = self.run.terms.bv_add(offset, size);
        let is_unaffordable = self.run.terms.as_u64(end).is_some_and(|end| end > AFFORDABLE_MEMORY);
        if is_unaffordable && is_used == Terms::TRUE && is_huge == Terms::FALSE {
            self.cut(state, Reason::bound("no transaction has the gas for this much memory"));
            return None;
        }
        self.survives(state, is_huge).then(|| {
            self.may_run_out(state, is_used, end);
            let terms = &mut self.run.terms;
            if self.frame.code.has(op::MSIZE) {
                let (end, low_bits) = (terms.bv_add(offset, size), terms.word(31u8));
                let (end, mask) = (terms.plus(end, 31), terms.bv_not(low_bits));
                let end = terms.bv_and(end, mask);
                let grows = terms.bv_ult(state.memory_size, end);
                let grows = terms.and(is_used, grows);
                state.memory_size = terms.ite(grows, end, state.memory_size);
            }
            Slice { source: Source::Memory(Rc::clone(&state.memory)), start: offset, size }
        })
    }

    /// The frame may run out of gas where memory `is_used` up to an `end` that no transaction can pay for.
    ///
    /// The sender answers for the gas that very long data needs, but not for what a mere number asks for.
    fn may_run_out(&mut self, state: &mut State, is_used: Term, end: Term) {
        let is_noticed = self.plan.sees_reverts || (self.frame.depth > 0 && !self.plan.compares);
        if !is_noticed {
            return;
        }
        let most = self.run.terms.word(AFFORDABLE_MEMORY);
        let is_beyond = [is_used, self.run.terms.bv_ult(most, end), self.run.is_data_ordinary];
        let is_beyond = self.run.terms.all(is_beyond);
        if !self.run.rules_out(state.path, is_beyond) {
            let is_short = self.run.terms.var("gas runs out for memory", Sort::Bool);
            let runs_out = self.run.terms.and(is_beyond, is_short);
            self.survives(state, runs_out);
        }
    }

    /// Puts `data` in memory at `offset`.
    pub(super) fn copy(&mut self, state: &mut State, offset: Term, Slice { source, start, size }: Slice) -> Next {
        if self.region(state, offset, size).is_none() {
            return Next::Gone;
        }
        // A source ends long before any offset wraps.
        let terms = &mut self.run.terms;
        let limit = terms.word(MEMORY_LIMIT);
        let is_far = terms.bv_ult(limit, start);
        let start =
            if self.run.rules_out(state.path, is_far) { start } else { self.run.terms.ite(is_far, limit, start) };
        let memory = Rc::make_mut(&mut state.memory);
        memory.retain(|old| (old.offset, old.size) != (offset, size));
        memory.push(Write { guard: Terms::TRUE, offset, size, source, start });
        Next::Continue
    }

    pub(super) fn step(&mut self, state: &mut State, forks: &mut Vec<State>) -> Result<Next, Reason> {
        let code = &self.frame.code;
        let pc = state.pc;
        let opcode = code.byte(pc);
        if code.unknown_from.is_some_and(|start| pc + usize::from(op::needs_amsterdam(opcode)) >= start) {
            return Err(Reason::opaque("the code of a new contract depends on the input"));
        }
        if self.run.given.is_some() && (Rc::ptr_eq(code, self.run.code) || self.is_in_test_contract()) {
            if self.run.trail.len() == 2 * TRAIL {
                self.run.trail.drain(..TRAIL);
            }
            self.run.trail.push(pc);
        }
        if self.plan.runner.is_some_and(|runner| !runner.fork.models(opcode)) {
            return Err(Reason::unsupported(format!("the opcode {opcode:#04x} is not modelled on this `evm_version`")));
        }
        if state.marks.is_world_lost != Terms::FALSE && !op::is_local(opcode) {
            return Err(Reason::unsupported("a call goes on after Foundry's CREATE2 factory has made a contract"));
        }
        state.spent = state.spent.saturating_add(gas::price(opcode));
        state.has_acted |= op::has_effect(opcode);
        if op::needs_amsterdam(opcode) {
            let fork = self.run.input("amsterdam", 1);
            let is_osaka = self.run.terms.is_zero(fork);
            if !self.survives(state, is_osaka) {
                return Ok(Next::Gone);
            }
        }
        let Some(rest) = op::stack_effect(opcode).and_then(|(pops, _)| state.stack.len().checked_sub(pops)) else {
            return Ok(self.fail());
        };
        let needed = match opcode {
            op::SSTORE | op::SELFDESTRUCT => Access::Full,
            op::TSTORE | op::LOG0..=op::LOG4 => Access::Stipend,
            _ => Access::Static,
        };
        if self.frame.access < needed {
            return Ok(self.fail());
        }
        let args: Vec<Term> = state.stack.drain(rest..).rev().map(|item| item.word).collect();
        let next = match opcode {
            op::JUMP | op::JUMPI => return self.jump(state, &args, forks),
            op::JUMPDEST if rest < self.shallowest => Next::Gone,
            op::JUMPDEST => self.visit(state),
            op::CODECOPY if self.forks_on_table(state, &args, forks) => Next::Gone,
            op::DUP1..=op::SWAP16 | op::DUPN | op::SWAPN | op::EXCHANGE => {
                if Shuffle::decode(opcode, code.byte(pc + 1)).and_then(|one| one.apply(&mut state.stack)).is_none() {
                    return Ok(self.fail());
                }
                state.pc += usize::from(op::needs_amsterdam(opcode));
                Next::Continue
            }
            op::PUSH0..=op::PUSH32 => {
                let word = self.operand(state);
                let is_label = self.run.terms.small(word).is_some_and(|offset| code.is_label(offset));
                state.stack.push(Item { word, is_label });
                Next::Continue
            }
            _ if op::CALLS.contains(&opcode) => self.call(state, opcode, &args, forks),
            _ => match self.effect(state, opcode, &args) {
                Some(next) => next,
                None => match self.query(state, opcode, &args)? {
                    Some(word) => {
                        state.stack.push(Item { word, is_label: false });
                        Next::Continue
                    }
                    None => Next::Gone,
                },
            },
        };
        if matches!(next, Next::Continue) {
            state.pc += 1 + op::operand_size(opcode);
        }
        Ok(if state.stack.len() > DEEPEST_STACK { self.fail() } else { next })
    }

    /// What the present instruction, a PUSH, pushes.
    fn operand(&mut self, state: &State) -> Term {
        let code = &self.frame.code;
        let start = state.pc + 1;
        let size = op::operand_size(code.byte(state.pc));
        match (code.immutables.get(&start), &code.symbolic) {
            (Some(name), _) if size == 32 => self.run.input(name, 256),
            (Some(name), _) if size > 0 => {
                let word = self.run.input(name, 256);
                let operand = self.run.terms.extract(word, 255, 256 - 8 * size as u32);
                self.run.terms.widen(operand)
            }
            (_, Some((source, _))) if !code.is_known(start..start + size) => {
                let start = self.run.terms.word(start);
                let word = self.run.read(state.path, source, start);
                let operand = self.run.terms.extract(word, 255, 256 - 8 * size as u32);
                self.run.terms.widen(operand)
            }
            _ => self.run.terms.word(to_ubig(code.operand(state.pc))),
        }
    }

    /// The `size` bytes of `code` from `start`, as they are once it is deployed.
    pub(super) fn code_data(&mut self, code: &Code, start: Term, size: Term) -> Slice {
        if let Some((source, _)) = &code.symbolic {
            return Slice { source: source.clone(), start, size };
        }
        let source = Source::Known(Rc::clone(&code.bytes));
        if let Some(arguments) = &code.arguments {
            return self.creation_data(code, arguments, start, size);
        }
        let Some(first) = self.run.terms.small(start) else { return Slice { source, start, size } };
        let end = self.run.terms.small(size).map_or(usize::MAX, |size| first + size);
        // Room for an immutable that lies behind the instructions is a child's, whose constructor fills it.
        let is_own = |at: usize| code.lists_immutables || at < code.instructions_end();
        let places = code.immutables.range(first.saturating_sub(31)..end).filter(|place| is_own(*place.0));
        let mut places: Vec<(usize, String)> = places.map(|(&at, name)| (at, name.clone())).collect();
        if Rc::ptr_eq(&code.bytes, &self.run.code.bytes) && code.may_be_appended(first) {
            if end - first > LONGEST_IMMUTABLE {
                return Slice { source: Source::Unknown, start, size };
            }
            let words = (first - (first - code.bytes.len()) % 32..end).step_by(32);
            places.extend(words.map(|at| (at, code.immutable_at(at))));
        }
        if places.is_empty() {
            return Slice { source, start, size };
        }
        let whole = self.run.known_data(&code.bytes);
        let mut writes = vec![self.run.padded(whole)];
        for (at, name) in places {
            let word = self.run.input(&name, 256);
            writes.push(self.run.word_at(at, word));
        }
        Slice { source: Source::Memory(Rc::new(writes)), start, size }
    }

    /// The `size` bytes from `start` of creation code and the `arguments` behind it.
    fn creation_data(&mut self, code: &Code, arguments: &Slice, start: Term, size: Term) -> Slice {
        let whole = self.run.known_data(&code.bytes);
        let behind = Write { offset: whole.size, ..self.run.padded(arguments.clone()) };
        match self.run.terms.small(start).and_then(|start| start.checked_sub(code.bytes.len())) {
            Some(within) => {
                Slice { source: arguments.source.clone(), start: self.run.terms.plus(arguments.start, within), size }
            }
            None => Slice { source: Source::Memory(Rc::new(vec![self.run.padded(whole), behind])), start, size },
        }
    }

    /// Whether a CODECOPY reads a small table, such as Vyper's of its functions. Each entry then goes on in `forks`.
    fn forks_on_table(&mut self, state: &State, args: &[Term], forks: &mut Vec<State>) -> bool {
        let &[offset, start, size] = args else { return false };
        let range = self.run.terms.range(start);
        let ends = [&range.low, &range.high].map(|end| end.as_ref().and_then(|end| usize::try_from(end).ok()));
        let [Some(low), Some(high)] = ends else { return false };
        if self.run.terms.value(start).is_some() || high.abs_diff(low) > LONGEST_JUMP_TABLE {
            return false;
        }
        let bounds = [low, high].map(|end| self.run.terms.word(end));
        let is_outside = [self.run.terms.bv_ult(start, bounds[0]), self.run.terms.bv_ult(bounds[1], start)];
        let is_outside = self.run.terms.any(is_outside);
        if !self.run.rules_out(state.path, is_outside) {
            return false;
        }
        for place in low..=high {
            let place = self.run.terms.word(place);
            let is_here = self.run.terms.eq(start, place);
            let mut fork = state.clone();
            self.run.assume(&mut fork, is_here);
            if self.run.is_reachable(&mut fork, Effort::Minimal) {
                fork.stack.extend([size, place, offset].map(|word| Item { word, is_label: false }));
                forks.push(fork);
            }
        }
        true
    }

    /// `key` is about to be used as a slot, or in the preimage of one.
    pub(super) fn note_key(&mut self, state: &State, key: Term) {
        self.run.check_reach(state.path, key);
        // An optimiser that works out a hash often leaves its preimage in scratch memory.
        if self.run.is_unexplained(key) && !self.run.searched.contains(&key) {
            let memory = Source::Memory(Rc::clone(&state.memory));
            let words = [0u8, 32].map(|at| self.run.terms.word(at)).map(|at| self.run.read(state.path, &memory, at));
            let hash = self.run.terms.known_bytes(&words).map(alloy_primitives::keccak256);
            if hash
                .zip(self.run.terms.known(key))
                .is_some_and(|(hash, key)| crate::preimages::is_near(hash.into(), key))
            {
                self.run.hash(words.into());
            }
        }
    }

    /// Whether only SSTOREs or effects matter, and none lies ahead of a JUMPI to `target` either way.
    fn is_past_stores(&mut self, state: &State, target: Term) -> bool {
        let reach = match self.plan.skips_readers && !state.has_acted {
            true => Some(self.run.script.readers.get_or_insert_with(|| Reach::of(Sought::Effect))),
            false => self.run.reach.as_mut(),
        };
        let Some(reach) = reach.filter(|_| self.frame.depth == 0) else { return false };
        !reach.may_find(&self.frame.code, point(&self.run.terms, &self.frame.code, state, target))
    }

    /// Whether only what is forbidden matters, none of it is under way, and none lies ahead of a JUMPI to `target`.
    fn is_past_breaches(&mut self, state: &State, target: Term) -> bool {
        let is_clean = self.frame.depth == 0 && state.openings.is_empty() && state.marks.inner_panic == Terms::FALSE;
        if !self.plan.only_forbids || !is_clean || self.run.has_discarded {
            return false;
        }
        let reach = self.run.breaches.get_or_insert_with(|| Reach::of(Sought::Breach(self.plan.panic_rule())));
        !reach.may_find(&self.frame.code, point(&self.run.terms, &self.frame.code, state, target))
    }

    fn jump(&mut self, state: &mut State, args: &[Term], forks: &mut Vec<State>) -> Result<Next, Reason> {
        let is_taken = args.get(1).map_or(Terms::TRUE, |&condition| self.run.terms.is_set(condition));
        let is_passed = self.run.terms.not(is_taken);
        if let Some(taken) = self.run.terms.as_bool(is_taken) {
            self.run.drop_folded(state.path, if taken { is_passed } else { is_taken });
            if !taken {
                state.pc += 1;
                return Ok(Next::Continue);
            }
        } else {
            if self.is_past_stores(state, args[0]) {
                return Ok(Next::Gone);
            }
            if self.is_past_breaches(state, args[0]) {
                return Ok(Next::Halt { is_reverted: false, output: self.run.empty() });
            }
            let mut passed = State { pc: state.pc + 1, ..state.clone() };
            self.run.assume(&mut passed, is_passed);
            self.run.assume(state, is_taken);
            if self.run.is_reachable(&mut passed, Effort::Minimal) {
                forks.push(passed);
            }
            if !self.run.is_reachable(state, Effort::Minimal) {
                return Ok(Next::Gone);
            }
        }
        let target = self.run.pinned(state, args[0]);
        let terms = &mut self.run.terms;
        match (terms.small(target), terms.op(target)) {
            (Some(target), _) if self.frame.code.is_label(target) => state.pc = target,
            (Some(target), _) if self.frame.code.unknown_from.is_some_and(|start| start <= target) => {
                return Err(Reason::opaque("the code of a new contract depends on the input"));
            }
            (_, Op::Const(_)) => return Ok(self.fail()),
            _ => return Err(Reason::opaque("the code jumps to a place that comes from its input or its storage")),
        }
        Ok(Next::Continue)
    }

    /// Runs `opcode` if it is one that pushes nothing.
    fn effect(&mut self, state: &mut State, opcode: u8, args: &[Term]) -> Option<Next> {
        let terms = &mut self.run.terms;
        Some(match (opcode, args) {
            (op::STOP, _) => Next::Halt { is_reverted: false, output: self.run.empty() },
            (op::POP, _) => Next::Continue,
            (op::MSTORE | op::MSTORE8, &[offset, word]) => {
                let size = if opcode == op::MSTORE { 32u8 } else { 1 };
                let data = Slice { source: Source::Word(word), start: terms.word(32 - size), size: terms.word(size) };
                self.copy(state, offset, data)
            }
            (op::CALLDATACOPY, &[offset, start, size]) => {
                self.copy(state, offset, Slice { start, size, ..self.frame.message.calldata.clone() })
            }
            (op::CODECOPY, &[offset, start, size]) => {
                let data = self.code_data(&self.frame.code, start, size);
                self.copy(state, offset, data)
            }
            (op::EXTCODECOPY, &[account, offset, start, size]) => {
                let account = terms.address(account);
                let data = match self.code_at(state, account) {
                    Some(code) => self.code_data(&code, start, size),
                    None if self.plan.runner.is_some() => self.code_among_children(state, account, start, size),
                    None => Slice { source: Source::Unknown, start, size },
                };
                self.copy(state, offset, data)
            }
            (op::RETURNDATACOPY, &[offset, start, size]) => {
                let (end, have) = (terms.bv_add(start, size), state.returned.size);
                let is_past = [terms.bv_ult(have, start), terms.bv_ult(have, size), terms.bv_ult(have, end)];
                let is_past = terms.any(is_past);
                let data = Slice { start: terms.bv_add(state.returned.start, start), size, ..state.returned.clone() };
                if self.survives(state, is_past) { self.copy(state, offset, data) } else { Next::Gone }
            }
            (op::MCOPY, &[offset, start, size]) => {
                self.region(state, start, size).map_or(Next::Gone, |data| self.copy(state, offset, data))
            }
            (op::SSTORE | op::TSTORE, &[key, value]) => {
                self.note_key(state, key);
                if opcode == op::SSTORE && self.frame.account == Account::This {
                    self.note_write(state, key);
                }
                if opcode == op::SSTORE {
                    self.note_access(state, key, true);
                    self.store(state, self.frame.account, key, value);
                } else {
                    state.world.stores_of(self.frame.account)[1].set(key, value);
                }
                Next::Continue
            }
            (op::LOG0..=op::LOG4, &[offset, size, ref topics @ ..]) => {
                self.region(state, offset, size).map_or(Next::Gone, |data| {
                    self.note_log(state, topics, &data);
                    if self.plan.keeps_events {
                        state.world.events.push(Event { emitter: self.frame.account, topics: topics.to_vec(), data });
                    }
                    Next::Continue
                })
            }
            (op::RETURN | op::REVERT, &[offset, size]) => self
                .region(state, offset, size)
                .map_or(Next::Gone, |output| Next::Halt { is_reverted: opcode == op::REVERT, output }),
            (op::INVALID, _) => {
                self.note_invalid(state);
                self.fail()
            }
            (op::SELFDESTRUCT, &[heir]) => {
                let heir = terms.address(heir);
                let owner = self.address_of(state, self.frame.account);
                if self.frame.account == Account::This {
                    self.breach(state, Terms::TRUE, &[Forbidden::Selfdestruct]);
                    state.marks.is_destroyed = Terms::TRUE;
                } else {
                    if state.world.chain.is_some() {
                        state.marks.is_destroyed = Terms::TRUE;
                    }
                    let is_own_heir = self.run.terms.eq(heir, owner);
                    let reason = Reason::unsupported("whether a new contract burns its ether depends on the fork");
                    self.run.give_up_if(state, is_own_heir, reason);
                    let reason = Reason::unsupported("a new contract that destroys itself is not compared");
                    self.run.cut_if(state.path, state.pc, self.run.terms.bool(self.plan.compares), reason);
                }
                let all = self.run.load(&state.world.balances, owner);
                self.pay(state, owner, heir, all);
                Next::Halt { is_reverted: false, output: self.run.empty() }
            }
            _ => return None,
        })
    }

    /// Writes to the storage of `account`.
    pub(super) fn store(&mut self, state: &mut State, account: Account, key: Term, value: Term) {
        let [storage, _] = state.world.stores_of(account);
        if self.run.stores.is_some() && (account == Account::This || self.plan.runner.is_some()) {
            let old = self.run.load(storage, key);
            self.run.stores.get_or_insert_default().push(Stored { path: state.path, key, old, value });
        }
        storage.set(key, value);
    }

    /// Files that `condition` must not hold here, if the spec forbids one of `which`.
    pub(super) fn breach(&mut self, state: &State, condition: Term, which: &[Forbidden]) {
        if let Some(&forbidden) = which.iter().find(|one| self.plan.forbidden.contains(one)) {
            forbidden::file(self.run, self.plan.role, state, condition, forbidden);
        }
    }

    fn block_hash(&mut self, state: &State, number: Term) -> Term {
        let run = &mut *self.run;
        let table = run.environment(Environment::BlockHash);
        let hash = run.read_table(table, number);
        // Code that cannot see the block's number cannot tell which blocks are recent.
        if !self.frame.code.has(op::NUMBER) {
            return hash;
        }
        let Some(now) = run.block(&state.world, op::NUMBER) else { return hash };
        let terms = &mut run.terms;
        let [recent, zero] = [RECENT_BLOCKS, 0].map(|number| terms.word(number));
        let age = terms.bv_sub(now, number);
        let is_recent = [terms.bv_ult(number, now), terms.bv_ule(age, recent)];
        let is_recent = terms.all(is_recent);
        terms.ite(is_recent, hash, zero)
    }

    /// A proof holds for any hash. A counterexample has only those that a transaction can carry.
    fn blob_hash(&mut self, state: &mut State, index: Term) -> Term {
        let run = &mut *self.run;
        let table = run.environment(Environment::BlobHash);
        let hash = run.read_table(table, index);
        let terms = &mut run.terms;
        let most = terms.word(MOST_BLOBS);
        let [first, version] = [terms.extract(hash, 255, 248), terms.bits(8, BLOB_VERSION)];
        let is_blob = [terms.bv_ult(index, most), terms.eq(first, version)];
        let is_real = [terms.all(is_blob), terms.is_zero(hash)];
        let is_real = terms.any(is_real);
        match run.given {
            Some(_) => run.assume(state, is_real),
            None => run.ledger.prefer_most(is_real),
        }
        hash
    }

    /// The word that `opcode` pushes, unless the path is over.
    fn query(&mut self, state: &mut State, opcode: u8, args: &[Term]) -> Result<Option<Term>, Reason> {
        let run = &mut *self.run;
        let path = state.path;
        if let Some(word) = run.block(&state.world, opcode) {
            return Ok(Some(word));
        }
        if let (op::MULMOD, &[a, b, modulus]) = (opcode, args)
            && let Some(product) = run.product_below(path, a, b, modulus)
        {
            return Ok(Some(product));
        }
        Ok(Some(match (opcode, args) {
            (op::AND, &[a, b]) if [a, b].iter().any(|&mask| run.terms.known(mask) == Some(!U256::from(31))) => {
                run.round_down(if run.terms.known(a) == Some(!U256::from(31)) { b } else { a })
            }
            (op::MOD, &[a, b]) => run.remainder(state, a, b),
            (op::ADD..=op::CLZ, _) => run.terms.compute(opcode, args).unwrap_or_else(|| run.any("a power", 256)),
            (op::KECCAK256, &[offset, size]) => {
                let size = if run.is_rough { run.terms.canonical_sum(size) } else { run.pinned(state, size) };
                let Some(data) = self.region(state, offset, size) else { return Ok(None) };
                match self.run.parts(state.path, &data) {
                    Some(parts) => {
                        parts.last().into_iter().for_each(|&slot| self.note_key(state, slot));
                        parts.iter().rev().skip(1).for_each(|&key| self.run.check_reach(path, key));
                        self.run.hash(parts)
                    }
                    None => {
                        let hash = self.run.open_hash(state.path, data);
                        if self.run.reach.is_some() {
                            let is_large = self.run.is_large(hash);
                            self.run.assume(state, is_large);
                        }
                        hash
                    }
                }
            }
            (op::BALANCE | op::EXTCODESIZE | op::EXTCODEHASH, &[account]) => {
                let account = run.terms.address(account);
                match opcode {
                    op::BALANCE => run.load(&state.world.balances, account),
                    op::EXTCODESIZE => self.code_size(state, account),
                    _ => self.code_hash(state, account),
                }
            }
            (op::ADDRESS, _) => self.address_of(state, self.frame.account),
            (op::SELFBALANCE, _) => {
                let owner = self.address_of(state, self.frame.account);
                self.run.load(&state.world.balances, owner)
            }
            (op::CALLER, _) => self.frame.message.caller,
            (op::CALLVALUE, _) => self.frame.message.value,
            (op::CALLDATALOAD, &[offset]) => run.read(path, &self.frame.message.calldata.source, offset),
            (op::CALLDATASIZE, _) => self.frame.message.calldata.size,
            (op::CODESIZE, _) => self.size_of(&self.frame.code),
            (op::RETURNDATASIZE, _) => state.returned.size,
            // These change from one transaction to the next, and a test runner makes up its own.
            (op::BLOCKHASH | op::BLOBHASH, _) if state.world.chain.is_some() => {
                run.any("a block's or a blob's hash", 256)
            }
            (op::BLOCKHASH, &[number]) => self.block_hash(state, number),
            (op::BLOBHASH, &[index]) => self.blob_hash(state, index),
            (op::MLOAD, &[offset]) => {
                let size = run.terms.word(32u8);
                let Some(memory) = self.region(state, offset, size) else { return Ok(None) };
                self.run.read(state.path, &memory.source, offset)
            }
            (op::SLOAD | op::TLOAD, &[key]) => {
                self.note_key(state, key);
                if opcode == op::TLOAD && self.frame.account == Account::This && state.world.transient.table.is_none() {
                    self.run.reliance.on_empty_transient = true;
                }
                if opcode == op::SLOAD {
                    self.note_access(state, key, false);
                }
                self.run.load(state.world.stores_of(self.frame.account)[usize::from(opcode == op::TLOAD)], key)
            }
            (op::PC, _) => run.terms.word(state.pc),
            (op::MSIZE, _) => state.memory_size,
            (op::GAS, _) => {
                let (least, width) = if run.given.is_some() && self.plan.runner.is_none() {
                    (REPLAY_GAS, REPLAY_GAS_BITS)
                } else {
                    (0, 64)
                };
                let more = run.any("gas", width);
                let gas = run.terms.plus(more, least);
                run.gas_readings.insert(gas);
                // What a run reads here never repeats.
                state.snapshot = None;
                gas
            }
            _ => return Err(Reason::unsupported(format!("the opcode {opcode:#04x} is not modelled"))),
        }))
    }
}
