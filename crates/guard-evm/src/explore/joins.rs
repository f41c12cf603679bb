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
        self.is_merging |= self.run.given.is_none()
            && (self.plan.loops.is_exact() || self.run.script.is_general)
            && alike.count() >= many;
    }

    pub(super) fn join(&mut self, joining: &mut Joining, state: State) {
        let labels = state.stack.iter().filter(|item| item.is_label);
        let labels = labels.filter_map(|item| self.run.terms.small(item.word));
        // A path that is inside a call is behind one that has returned from it.
        joining.0.push((labels.chain([state.pc, usize::MAX]).collect(), state));
    }

    /// The path that is furthest behind, merged with those that wait beside it.
    ///
    /// The latest to arrive merge first, since they share the most of their logs.
    pub(super) fn next_joined(&mut self, joining: &mut Joining) -> Option<State> {
        let first = (0..joining.0.len()).rev().min_by_key(|&at| &joining.0[at].0)?;
        let (_, mut state) = joining.0.remove(first);
        for at in (0..first).rev() {
            self.run.cx.budget.watchdog().charge();
            if state.can_merge(&joining.0[at].1) && self.keeps_pointers(&state, &joining.0[at].1) {
                self.run.merge(&mut state, joining.0.remove(at).1);
            }
        }
        Some(state)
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
