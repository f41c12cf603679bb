//! Whether an SSTORE, or any effect, lies ahead of a path, by following only the labels on its stack.
//!
//! Both ways of every branch are taken, so a path that finds none can be left out of a search for writes.

use rustc_hash::FxHashSet;

use crate::code::Code;
use crate::opcode::{self as op, Shuffle, operand_size};

/// A search that meets more points than this, as recursion does, gives up.
const MOST_POINTS: usize = 4096;

/// An offset in the code, and the label in each place on the stack that holds one.
type Point = (usize, Vec<Option<usize>>);

/// The points of one contract from which no SSTORE can be reached.
#[derive(Debug, Default)]
pub(crate) struct Reach {
    /// Whether every other opcode that [has an effect](op::has_effect) counts as one.
    counts_effects: bool,
    readers: FxHashSet<Point>,
}

impl Reach {
    pub fn of_effects() -> Self {
        Self { counts_effects: true, ..Self::default() }
    }

    pub fn may_store(&mut self, code: &Code, start: Point) -> bool {
        let mut seen = FxHashSet::default();
        let mut pending = vec![start];
        while let Some(point) = pending.pop() {
            if self.readers.contains(&point) || !seen.insert(point.clone()) {
                continue;
            }
            match successors(code, point, self.counts_effects) {
                Some(next) if seen.len() <= MOST_POINTS => pending.extend(next),
                Some(_) | None => return true,
            }
        }
        self.readers.extend(seen);
        false
    }
}

/// Where the next jump leads, unless an SSTORE comes first or that cannot be told.
fn successors(code: &Code, (mut pc, mut stack): Point, counts_effects: bool) -> Option<Vec<Point>> {
    loop {
        let opcode = code.byte(pc);
        let next = pc + 1 + operand_size(opcode);
        if opcode == op::SSTORE || (counts_effects && op::has_effect(opcode)) || op::needs_amsterdam(opcode) {
            return None;
        }
        if matches!(opcode, op::JUMP | op::JUMPI) {
            let target = stack.pop()??;
            if opcode == op::JUMP {
                return Some(vec![(target, stack)]);
            }
            stack.pop()?;
            return Some(vec![(next, stack.clone()), (target, stack)]);
        }
        if op::ends_block(opcode) {
            return Some(Vec::new());
        }
        if let Some(shuffle) = Shuffle::decode(opcode, code.byte(pc + 1)) {
            shuffle.apply(&mut stack)?;
        } else if operand_size(opcode) > 0 && !code.immutables.contains_key(&(pc + 1)) {
            stack.push(usize::try_from(code.operand(pc)).ok().filter(|&offset| code.is_label(offset)));
        } else {
            let (pops, pushes) = op::stack_effect(opcode)?;
            stack.truncate(stack.len().checked_sub(pops)?);
            stack.resize(stack.len() + pushes, None);
        }
        pc = next;
    }
}
