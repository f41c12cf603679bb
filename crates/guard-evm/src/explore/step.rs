//! One instruction on one path.

use std::rc::Rc;

use guard_core::Reason;
use guard_smt::{Effort, Op, Term, Terms, UBig};

use super::{End, Explorer, Next};
use crate::Forbidden;
use crate::code::{MSIZE, operand_size};
use crate::memory::{Slice, Source, Write};
use crate::run::{Breach, Item, State};
use crate::words::Words;

const DEEPEST_STACK: usize = 1024;
/// No block has the gas for memory this large.
const MEMORY_LIMIT: u64 = 1 << 32;
const REPLAY_GAS: u64 = 16_000_000;

/// How many words `opcode` takes off the stack, if it is an opcode.
fn operand_count(opcode: u8) -> Option<usize> {
    Some(match opcode {
        0x00
        | 0x30
        | 0x32..=0x34
        | 0x36
        | 0x38
        | 0x3a
        | 0x3d
        | 0x41..=0x48
        | 0x4a
        | 0x58..=0x5b
        | 0x5f..=0x9f
        | 0xfe => 0,
        0x15 | 0x19 | 0x1e | 0x31 | 0x35 | 0x3b | 0x3f | 0x40 | 0x49 | 0x50 | 0x51 | 0x54 | 0x56 | 0x5c | 0xff => 1,
        0x01..=0x07
        | 0x0a
        | 0x0b
        | 0x10..=0x14
        | 0x16..=0x18
        | 0x1a..=0x1d
        | 0x20
        | 0x52
        | 0x53
        | 0x55
        | 0x57
        | 0x5d
        | 0xf3
        | 0xfd => 2,
        0x08 | 0x09 | 0x37 | 0x39 | 0x3e | 0x5e | 0xf0 => 3,
        0x3c | 0xf5 => 4,
        0xa0..=0xa4 => usize::from(opcode - 0xa0) + 2,
        0xf4 | 0xfa => 6,
        0xf1 | 0xf2 => 7,
        _ => return None,
    })
}

/// The name and the width of what `opcode` reads from the block or the transaction.
pub(crate) fn environment(opcode: u8) -> Option<(&'static str, u32)> {
    Some(match opcode {
        0x30 => ("this", 160),
        0x32 => ("origin", 160),
        0x3a => ("gas_price", 256),
        0x41 => ("coinbase", 160),
        0x42 => ("timestamp", 64),
        0x43 => ("block_number", 64),
        0x44 => ("prevrandao", 256),
        0x45 => ("gas_limit", 64),
        0x46 => ("chain_id", 256),
        0x48 => ("base_fee", 256),
        0x4a => ("blob_base_fee", 256),
        _ => return None,
    })
}

impl Explorer<'_, '_> {
    /// An exceptional halt.
    pub(super) fn fail(&mut self) -> Next {
        Next::Halt { is_reverted: true, output: self.run.empty() }
    }

    /// The path halts exceptionally where `condition` holds. It says whether anything is left of the path.
    fn survives(&mut self, state: &mut State, condition: Term) -> bool {
        if !self.run.rules_out(state.path, condition) {
            let (mut failed, output, holds) = (state.clone(), self.run.empty(), self.run.terms.not(condition));
            self.run.assume(&mut failed, condition);
            self.ends.push(End { state: failed, is_reverted: true, output });
            self.run.assume(state, holds);
        }
        condition != Terms::TRUE
    }

    /// The `size` bytes of memory at `offset`, which grows to hold them, unless no gas would be enough.
    pub(super) fn region(&mut self, state: &mut State, offset: Term, size: Term) -> Option<Slice> {
        let terms = &mut self.run.terms;
        let (limit, is_used) = (terms.word(MEMORY_LIMIT), terms.is_set(size));
        let is_huge = [terms.bv_ule(limit, offset), terms.bv_ule(limit, size)];
        let is_huge = terms.any(is_huge);
        let is_huge = terms.and(is_used, is_huge);
        self.survives(state, is_huge).then(|| {
            let terms = &mut self.run.terms;
            if self.run.code.has(MSIZE) {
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
        let (code, pc) = (self.run.code, state.pc);
        let opcode = code.bytes.get(pc).copied().unwrap_or(0);
        if self.run.given.is_some() {
            self.run.trail.drain(..self.run.trail.len().saturating_sub(4000) / 2000 * 2000);
            self.run.trail.push(pc);
        }
        let Some(rest) = operand_count(opcode).and_then(|count| state.stack.len().checked_sub(count)) else {
            return Ok(self.fail());
        };
        let args: Vec<Term> = state.stack.drain(rest..).rev().map(|item| item.word).collect();
        let next = match (opcode, &args[..]) {
            (0x56 | 0x57, _) => return self.jump(state, &args, forks),
            (0x5b, _) if rest < self.shallowest => return Ok(Next::Gone),
            (0x5b, _) if self.visit(state) => return Ok(Next::Turn),
            (0x80..=0x9f, _) => {
                let Some(at) = rest.checked_sub(usize::from(opcode & 15) + if opcode < 0x90 { 1 } else { 2 }) else {
                    return Ok(self.fail());
                };
                if opcode < 0x90 {
                    state.stack.push(state.stack[at])
                } else {
                    state.stack.swap(at, rest - 1)
                }
                Next::Continue
            }
            (0x5f..=0x7f, _) => {
                let word = match code.immutables.get(&pc) {
                    Some(name) => self.run.input(name, 256),
                    None => self.run.terms.word(UBig::from_be_bytes(&code.operand(pc))),
                };
                let is_label = self.run.terms.small(word).is_some_and(|offset| code.is_label(offset));
                state.stack.push(Item { word, is_label });
                Next::Continue
            }
            (0xf0..=0xf2 | 0xf4 | 0xf5 | 0xfa, _) => self.call(state, opcode, &args)?,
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
            state.pc += 1 + operand_size(opcode);
        }
        Ok(if state.stack.len() > DEEPEST_STACK { self.fail() } else { next })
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
            let mut passed = State { pc: state.pc + 1, ..state.clone() };
            self.run.assume(&mut passed, is_passed);
            self.run.assume(state, is_taken);
            if self.run.is_reachable(&mut passed, Effort::Glance) {
                forks.push(passed);
            }
            if !self.run.is_reachable(state, Effort::Glance) {
                return Ok(Next::Gone);
            }
        }
        let terms = &mut self.run.terms;
        match (terms.small(args[0]), terms.op(args[0])) {
            (Some(target), _) if self.run.code.is_label(target) => state.pc = target,
            (_, Op::Const(_)) => return Ok(self.fail()),
            _ => return Err(Reason::opaque("the code jumps to a place that comes from its input or its storage")),
        }
        Ok(Next::Continue)
    }

    /// Runs `opcode` if it is one that pushes nothing.
    fn effect(&mut self, state: &mut State, opcode: u8, args: &[Term]) -> Option<Next> {
        let terms = &mut self.run.terms;
        Some(match (opcode, args) {
            (0x00, _) => Next::Halt { is_reverted: false, output: self.run.empty() },
            (0x50 | 0x5b, _) => Next::Continue,
            (0x52 | 0x53, &[offset, word]) => {
                let size = if opcode == 0x52 { 32u8 } else { 1 };
                let data = Slice { source: Source::Word(word), start: terms.word(32 - size), size: terms.word(size) };
                self.copy(state, offset, data)
            }
            (0x37, &[offset, start, size]) => {
                self.copy(state, offset, Slice { start, size, ..self.message.calldata.clone() })
            }
            (0x39, &[offset, start, size]) => {
                self.copy(state, offset, Slice { source: Source::Known(self.run.code.bytes.into()), start, size })
            }
            (0x3c, &[_, offset, start, size]) => {
                self.copy(state, offset, Slice { source: Source::Unknown, start, size })
            }
            (0x3e, &[offset, start, size]) => {
                let (end, have) = (terms.bv_add(start, size), state.returned.size);
                let is_past = [terms.bv_ult(have, start), terms.bv_ult(have, size), terms.bv_ult(have, end)];
                let (is_past, data) = (terms.any(is_past), Slice { start, size, ..state.returned.clone() });
                if self.survives(state, is_past) { self.copy(state, offset, data) } else { Next::Gone }
            }
            (0x5e, &[offset, start, size]) => {
                self.region(state, start, size).map_or(Next::Gone, |data| self.copy(state, offset, data))
            }
            (0x55, &[key, value]) => {
                self.note_write(state, key);
                state.world.storage.set(key, value);
                Next::Continue
            }
            (0x5d, &[key, value]) => {
                state.world.transient.set(key, value);
                Next::Continue
            }
            (0xa0..=0xa4, &[offset, size, ref topics @ ..]) => {
                self.region(state, offset, size).map_or(Next::Gone, |data| {
                    state.events.extend(self.plan.keeps_events.then(|| (topics.to_vec(), data)));
                    Next::Continue
                })
            }
            (0xf3 | 0xfd, &[offset, size]) => self
                .region(state, offset, size)
                .map_or(Next::Gone, |output| Next::Halt { is_reverted: opcode == 0xfd, output }),
            (0xfe, _) => {
                self.breach(state, Terms::TRUE, &[Forbidden::Assert, Forbidden::Panic]);
                self.fail()
            }
            (0xff, &[heir]) => {
                self.breach(state, Terms::TRUE, &[Forbidden::Selfdestruct]);
                let (this, heir) = (self.run.input("this", 160), self.address(heir));
                let all = self.run.load(&state.world.balances, this);
                self.pay(state, heir, all);
                Next::Halt { is_reverted: false, output: self.run.empty() }
            }
            _ => return None,
        })
    }

    /// Files that `condition` must not hold here, if the spec forbids one of `which`.
    pub(super) fn breach(&mut self, state: &State, condition: Term, which: &[Forbidden]) {
        if let Some(&forbidden) = which.iter().find(|one| self.plan.forbidden.contains(one)) {
            self.run.breach_if(state.path, state.pc, condition, Breach::Forbidden(forbidden));
        }
    }

    pub(super) fn address(&mut self, word: Term) -> Term {
        let low = self.run.terms.extract(word, 159, 0);
        self.run.terms.widen(low)
    }

    /// The word that `opcode` pushes, unless the path is over.
    fn query(&mut self, state: &mut State, opcode: u8, args: &[Term]) -> Result<Option<Term>, Reason> {
        let (run, path) = (&mut *self.run, state.path);
        if let Some((name, width)) = environment(opcode) {
            return Ok(Some(run.input(name, width)));
        }
        Ok(Some(match (opcode, args) {
            (0x01..=0x1e, _) => run.terms.compute(opcode, args).unwrap_or_else(|| run.any("a power", 256)),
            (0x20, &[offset, size]) => {
                let Some(data) = self.region(state, offset, size) else { return Ok(None) };
                // Data of unknown length has a hash about which nothing is known.
                match self.run.parts(state.path, &data) {
                    Ok(parts) => self.run.hash(parts),
                    Err(_) => self.run.any("a hash of data of any length", 256),
                }
            }
            (0x31 | 0x3b | 0x3f, &[account]) => {
                let (account, world) = (self.address(account), &state.world);
                self.run.load(
                    [&world.balances, &world.code_sizes, &world.code_hashes]
                        [usize::from(opcode > 0x31) + usize::from(opcode > 0x3b)],
                    account,
                )
            }
            (0x47, _) => {
                let this = run.input("this", 160);
                run.load(&state.world.balances, this)
            }
            (0x33, _) => self.message.caller,
            (0x34, _) => self.message.value,
            (0x35, &[offset]) => run.read(path, &self.message.calldata.source, offset),
            (0x36, _) => self.message.calldata.size,
            (0x38, _) => run.terms.word(run.code.bytes.len()),
            (0x3d, _) => state.returned.size,
            (0x40 | 0x49, &[index]) => {
                let name = if opcode == 0x40 { "block_hash" } else { "blob_hash" };
                let table = run.tables.iter().position(|table| table.name == name).unwrap_or_else(|| run.table(name));
                run.read_table(table, index)
            }
            (0x51, &[offset]) => {
                let size = run.terms.word(32u8);
                let Some(memory) = self.region(state, offset, size) else { return Ok(None) };
                self.run.read(state.path, &memory.source, offset)
            }
            (0x54, &[key]) => run.load(&state.world.storage, key),
            (0x5c, &[key]) => run.load(&state.world.transient, key),
            (0x58, _) => run.terms.word(state.pc),
            (0x59, _) => state.memory_size,
            (0x5a, _) if run.given.is_some() => run.terms.word(REPLAY_GAS),
            (0x5a, _) => run.any("gas", 64),
            _ => return Err(Reason::unsupported(format!("the opcode {opcode:#04x} is not modelled"))),
        }))
    }
}
