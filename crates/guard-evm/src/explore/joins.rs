//! Merging paths after a branch.
//!
//! A solver prefers paths apart, and so do offsets in memory. So paths merge only once many have succeeded, and only if
//! that leaves known pointers known. The path that is furthest behind then always runs first, so that the others wait.
//! The order is a guess from how compilers lay out code, and changes only how many paths there are.

use super::Explorer;
use crate::memory::{Source, Write};
use crate::opcode as op;
use crate::state::State;
use crate::words::Words;

/// Paths start to merge once so many have come to the same successful end.
const MANY_ENDS: usize = 6;
/// Where the function is not known, those may be the ends of many functions.
const MANY_ENDS_OF_ANY_FUNCTION: usize = 100;
/// Solidity allocates memory from here.
const FIRST_POINTER: usize = 0x80;

/// The paths that wait at labels, each with how far it has come: where its calls return to, and then its offset.
#[derive(Default)]
pub(super) struct Joining(Vec<(Vec<usize>, State)>);

impl Joining {
    /// The path that is furthest behind. One that is inside a call is behind one that has returned from it.
    pub fn next(&mut self) -> Option<State> {
        let progress = |at: &usize| self.0[*at].0.iter().copied().chain([usize::MAX]).collect::<Vec<_>>();
        let first = (0..self.0.len()).min_by_key(progress)?;
        Some(self.0.swap_remove(first).1)
    }
}

impl Explorer<'_, '_> {
    /// Whether `state` has come to a label at which others may catch up with it.
    pub(super) fn waits_to_join(&self, state: &State, running: &[State], joining: &Joining) -> bool {
        let has_company = !running.is_empty() || !joining.0.is_empty();
        has_company && self.frame.code.byte(state.pc) == op::JUMPDEST && self.is_merging
    }

    /// Notes that a path has ended with success at `pc`.
    pub(super) fn note_success(&mut self, pc: usize) {
        let alike = self.ends.iter().filter(|end| !end.is_reverted && end.state.pc == pc);
        let is_any_function = match self.frame.message.calldata.source {
            Source::Table { prefix, .. } => prefix.is_none_or(|selector| self.run.terms.value(selector).is_none()),
            Source::Unknown => true,
            Source::Known(_) | Source::Word(_) | Source::Memory(_) | Source::Reply(_) => false,
        };
        let many = if is_any_function { MANY_ENDS_OF_ANY_FUNCTION } else { MANY_ENDS };
        self.is_merging |= self.run.given.is_none() && alike.count() >= many;
    }

    pub(super) fn join(&mut self, joining: &mut Joining, state: State) {
        let watchdog = self.run.cx.budget.watchdog();
        let mut others = joining.0.iter_mut().map(|other| &mut other.1).inspect(|_| watchdog.charge());
        if let Some(other) = others.find(|other| other.can_merge(&state) && self.keeps_pointers(other, &state)) {
            return self.run.merge(other, state);
        }
        let labels = state.stack.iter().filter(|item| item.is_label).filter_map(|item| self.run.terms.small(item.word));
        joining.0.push((labels.chain([state.pc]).collect(), state));
    }

    /// Whether the two have the same pointers on the stack, and the same pointer to free memory.
    fn keeps_pointers(&self, a: &State, b: &State) -> bool {
        let terms = &self.run.terms;
        let is_pointer = |word| terms.small(word).is_some_and(|offset| (FIRST_POINTER..1 << 20).contains(&offset));
        let free_pointer = |state: &State| {
            let is_it = |write: &&Write| terms.small(write.offset) == Some(super::loops::FREE_POINTER.into());
            state.memory.iter().rev().find(is_it).map(|write| write.source.clone())
        };
        let mut words = a.stack.iter().zip(&b.stack).map(|(a, b)| (a.word, b.word));
        words.all(|(a, b)| a == b || !is_pointer(a) || !is_pointer(b)) && free_pointer(a) == free_pointer(b)
    }
}
