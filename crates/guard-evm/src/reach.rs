//! Whether something lies ahead of a path, by following only the labels on its stack.
//!
//! Both ways of every branch are taken, so a path that finds nothing can be left out of a search for it.

use alloy_primitives::U256;
use rustc_hash::FxHashSet;

use crate::Forbidden;
use crate::code::Code;
use crate::forbidden::{PANIC_SIZE, may_be_panic};
use crate::opcode::{self as op, Shuffle, operand_size};

/// A search that meets more points than this, as recursion does, gives up.
const MOST_POINTS: usize = 4096;

/// An offset in the code, and the label in each place on the stack that holds one.
type Point = (usize, Vec<Option<usize>>);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Sought {
    Store,
    /// An opcode that [has an effect](op::has_effect).
    Effect,
    /// A call, a creation, SELFDESTRUCT, or a halt that may break this rule against panics.
    Breach(Option<Forbidden>),
}

/// What has been found out about the points of one contract.
#[derive(Debug)]
pub(crate) struct Reach {
    sought: Sought,
    /// The points from which it cannot be reached, and some from which it may.
    clear: FxHashSet<Point>,
    unclear: FxHashSet<Point>,
}

impl Reach {
    pub fn of(sought: Sought) -> Self {
        Self { sought, clear: FxHashSet::default(), unclear: FxHashSet::default() }
    }

    pub fn may_find(&mut self, code: &Code, start: Point) -> bool {
        let mut seen = FxHashSet::default();
        let mut pending = vec![start.clone()];
        while let Some(point) = pending.pop() {
            if self.clear.contains(&point) || !seen.insert(point.clone()) {
                continue;
            }
            let is_open = seen.len() <= MOST_POINTS && !self.unclear.contains(&point);
            let Some(next) = is_open.then(|| successors(code, point, self.sought)).flatten() else {
                self.unclear.insert(start);
                return true;
            };
            pending.extend(next);
        }
        self.clear.extend(seen);
        false
    }
}

/// The words that have been stored at known offsets since memory was last written in any other way.
#[derive(Default)]
struct Scratch(Vec<(U256, Option<U256>)>);

impl Scratch {
    fn byte(&self, at: U256) -> Option<u8> {
        let &(offset, word) = self.0.iter().rev().find(|store| store.0 <= at && at - store.0 < U256::from(32))?;
        Some(word?.to_be_bytes::<32>()[(at - offset).to::<usize>()])
    }

    /// Whether a revert with `size` bytes from `offset` may be a Panic that `rule` forbids.
    fn may_panic(&self, offset: Option<U256>, size: Option<U256>, rule: Forbidden) -> bool {
        size.is_none_or(|size| size == U256::from(PANIC_SIZE))
            && may_be_panic(|at| self.byte(offset?.checked_add(U256::from(at))?), rule)
    }
}

/// Where the next jump leads, unless what is `sought` comes first or that cannot be told.
fn successors(code: &Code, (mut pc, labels): Point, sought: Sought) -> Option<Vec<Point>> {
    let label = |word: Option<U256>| usize::try_from(word?).ok().filter(|&offset| code.is_label(offset));
    let mut stack: Vec<Option<U256>> = labels.into_iter().map(|label| label.map(U256::from)).collect();
    let mut scratch = Scratch::default();
    loop {
        let opcode = code.byte(pc);
        let next = pc + 1 + operand_size(opcode);
        let (pops, pushes) = op::stack_effect(opcode).filter(|_| !op::needs_amsterdam(opcode))?;
        if let Some(shuffle) = Shuffle::decode(opcode, code.byte(pc + 1)) {
            shuffle.apply(&mut stack)?;
            pc = next;
            continue;
        }
        let args: Vec<Option<U256>> = stack.drain(stack.len().checked_sub(pops)?..).rev().collect();
        let is_found = match (sought, opcode, &args[..]) {
            (Sought::Store, ..) => opcode == op::SSTORE,
            (Sought::Effect, ..) => op::has_effect(opcode),
            (Sought::Breach(Some(rule)), op::REVERT, &[offset, size]) => scratch.may_panic(offset, size, rule),
            (Sought::Breach(_), ..) => matches!(opcode, op::INVALID | op::SELFDESTRUCT) || op::CALLS.contains(&opcode),
        };
        if is_found {
            return None;
        }
        match (opcode, &args[..]) {
            (op::JUMP | op::JUMPI, &[target, ..]) => {
                let labels: Vec<Option<usize>> = stack.into_iter().map(label).collect();
                let places = (opcode == op::JUMPI).then_some(next).into_iter().chain([label(target)?]);
                return Some(places.map(|pc| (pc, labels.clone())).collect());
            }
            _ if op::ends_block(opcode) => return Some(Vec::new()),
            (op::PUSH0..=op::PUSH32, _) => {
                stack.push((!code.immutables.contains_key(&(pc + 1))).then(|| code.operand(pc)))
            }
            (op::SHL, &[Some(count), Some(word)]) => stack.push(Some(word.wrapping_shl(count.saturating_to()))),
            (op::MSTORE, &[Some(offset), word]) => scratch.0.push((offset, word)),
            _ => {
                if !matches!(opcode, op::ADD..=op::CLZ | op::POP | op::JUMPDEST) {
                    scratch.0.clear();
                }
                stack.resize(stack.len() + pushes, None);
            }
        }
        pc = next;
    }
}
