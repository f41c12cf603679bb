//! Runs that never end because a state comes round again, found by Brent's algorithm.
//!
//! A path that seems to repeat is filed as a breach, which only a replay confirms. So nothing here can make a proof.

use std::rc::Rc;

use guard_smt::{Term, Terms};

use super::Explorer;
use crate::memory::Space;
use crate::run::{Breach, Run};
use crate::state::State;
use crate::{Isa, Word};

/// The backward jumps of a path, and its state at the last one whose number was a power of two.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cycle {
    jumps: u64,
    earlier: Option<Rc<Snapshot>>,
}

#[derive(Debug)]
struct Snapshot {
    state: State,
    target: u64,
    outside_reads: u64,
}

impl Run<'_> {
    /// Makes `cycle` that of a path which covers `other`'s too.
    pub(super) fn merge_cycles(&mut self, cycle: &mut Cycle, other: Cycle) {
        cycle.jumps = cycle.jumps.max(other.jumps);
        let Some((ours, theirs)) = cycle.earlier.take().zip(other.earlier) else { return };
        if Rc::ptr_eq(&ours, &theirs) {
            cycle.earlier = Some(ours);
        } else if ours.state.kernel.is_none()
            && ours.target == theirs.target
            && ours.state.calls == theirs.state.calls
            && ours.state.cycle.jumps == theirs.state.cycle.jumps
        {
            let mut state = ours.state.clone();
            self.merge(&mut state, theirs.state.clone());
            cycle.earlier = Some(Rc::new(Snapshot { state, ..*ours }));
        }
    }
}

impl<I: Isa> Explorer<'_, '_, '_, I> {
    /// `state` jumps back to `target`. It says whether the state goes on.
    #[inline]
    pub(super) fn jump_back(&mut self, state: &mut State, target: u64) -> bool {
        if !self.plan.must_terminate {
            return self.turn(state);
        }
        if self.earlier(state, target).is_some_and(|earlier| is_repeated(earlier, state)) {
            self.run.breach_if(state, Terms::TRUE, Breach::Endless);
            return false;
        }
        if !self.turn(state) {
            // This path is cut already. On some of its inputs, values that are written differently may be the same.
            if state.turns.0 > self.plan.turns
                && let Some(repeats) = self.repetition(state, target)
            {
                self.run.breach_if(state, repeats, Breach::Endless);
            }
            return false;
        }
        state.cycle.jumps += 1;
        if state.cycle.jumps.is_power_of_two() {
            state.cycle.earlier = None;
            let snapshot = Snapshot { state: state.clone(), target, outside_reads: self.run.outside_reads };
            state.cycle.earlier = Some(Rc::new(snapshot));
        }
        true
    }

    /// The remembered state, if it made the same jump in the same calls, and nothing has come from outside since.
    #[inline]
    fn earlier<'s>(&self, state: &'s State, target: u64) -> Option<&'s State> {
        let snapshot = state.cycle.earlier.as_deref()?;
        let is_alike = snapshot.target == target
            && snapshot.outside_reads == self.run.outside_reads
            && snapshot.state.kernel.as_ref().map(Rc::as_ptr) == state.kernel.as_ref().map(Rc::as_ptr)
            && snapshot.state.calls == state.calls;
        is_alike.then_some(&snapshot.state)
    }

    /// When `state` is the remembered one.
    fn repetition(&mut self, state: &State, target: u64) -> Option<Term> {
        let earlier = self.earlier(state, target).filter(|earlier| earlier.memory.array.is_some())?;
        let alu = &mut self.run.alu;
        let mut pairs: Vec<(Word, Word)> =
            earlier.registers.iter().copied().zip(state.registers.iter().copied()).collect();
        for (before, now) in [(&earlier.memory, &state.memory), (&earlier.frame, &state.frame)] {
            pairs.extend(Space::differing_words(before.clone(), now.clone(), alu, self.run.layout.bits)?);
        }
        let same =
            pairs.into_iter().filter(|(before, now)| before != now).fold(Word::flag(true), |all, (before, now)| {
                let is_same = alu.eq(before, now);
                alu.and(all, is_same)
            });
        (same.known() != Some(0)).then(|| alu.term(same))
    }
}

/// A flag that the manual leaves undefined is a new unknown on each turn, so unknown flags are let pass. That can only
/// cost a proof, since a replay knows every value.
#[inline]
fn is_repeated(earlier: &State, now: &State) -> bool {
    let is_same = |(before, now): (&Word, &Word)| {
        before == now || (now.width() <= 8 && before.known().is_none() && now.known().is_none())
    };
    earlier.registers.iter().zip(&now.registers).all(is_same)
        && earlier.frame.is_same(&now.frame)
        && earlier.memory.is_same(&now.memory)
}
