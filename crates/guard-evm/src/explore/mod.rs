//! Running every path of one call.
//!
//! A path runs alone until it ends or comes round a loop. There it waits for the others, and those at the same head
//! merge, so a loop with branches in it costs no more than its length.

mod calls;
mod loops;
mod step;

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use guard_core::{Exhausted, Reason};
use guard_smt::{Effort, Term, Terms};
use rustc_hash::FxHasher;

pub(crate) use step::environment;

use crate::Forbidden;
use crate::memory::{Slice, Write};
use crate::run::{Message, Reentry, Run, State};

type Invariant<'a> = &'a dyn Fn(&mut Run<'_>, &State) -> Term;
/// Keys, each with its value.
type Slots = Vec<(Term, Term)>;

/// What is done with a loop after its first turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Loops {
    /// It is run for at most this many turns that depend on something unknown.
    Unrolled(u32),
    /// Whatever it changes may hold anything.
    Forgotten,
    /// It gets an invariant.
    Inferred,
}

impl Loops {
    /// Whether no loop is summarised, so that each model is a real run.
    pub fn is_exact(self) -> bool {
        matches!(self, Self::Unrolled(_))
    }
}

/// How one attempt treats loops and calls.
#[derive(Clone, Copy)]
pub(crate) struct Plan<'a> {
    pub loops: Loops,
    /// Whether the contract is run to learn what re-entry can do. If not, that may do anything.
    pub follows_reentry: bool,
    pub must_terminate: bool,
    pub forbidden: &'a [Forbidden],
    /// Whether events are recorded.
    pub keeps_events: bool,
    /// Whether this is a call that re-enters another.
    pub is_reentry: bool,
    /// Gives the truth of the spec's invariants in a state, if every call is being shown to keep them.
    pub invariant: Option<Invariant<'a>>,
}

/// How a path ends.
#[derive(Clone, Debug)]
pub(crate) struct End {
    pub state: State,
    pub is_reverted: bool,
    pub output: Slice,
}

/// What one instruction did.
enum Next {
    Continue,
    /// It came round a loop.
    Turn,
    Halt {
        is_reverted: bool,
        output: Slice,
    },
    /// The path is over, or has been filed.
    Gone,
}

pub(crate) struct Explorer<'e, 'r> {
    pub run: &'e mut Run<'r>,
    plan: Plan<'e>,
    message: &'e Message,
    pub ends: Vec<End>,
    /// Whether a bound cut some path.
    pub was_bounded: bool,
    /// In a call that re-enters another, its states as it makes calls that could re-enter too.
    calling: Vec<State>,
    /// What re-entry can do, by the storage and transient slots that were set before it.
    reentries: Vec<([Slots; 2], Reentry)>,
    /// The loops that are being run from an arbitrary turn, outermost first.
    heads: Vec<u64>,
    /// In a trial of a loop's body, a path with a shallower stack than this has left the loop, and is not followed.
    shallowest: usize,
}

impl State {
    /// Stands for the place in the code, and in the internal calls that led there.
    fn place(&self) -> u64 {
        let mut hasher = FxHasher::default();
        (self.pc, self.stack.len()).hash(&mut hasher);
        self.stack
            .iter()
            .enumerate()
            .filter(|(_, item)| item.is_label)
            .for_each(|(at, item)| (at, item.word).hash(&mut hasher));
        hasher.finish()
    }

    fn has_place_of(&self, other: &Self) -> bool {
        let mut pairs = self.stack.iter().zip(&other.stack);
        (self.pc, self.stack.len()) == (other.pc, other.stack.len())
            && pairs.all(|(a, b)| a.is_label == b.is_label && (!a.is_label || a == b))
    }

    fn can_merge(&self, other: &Self) -> bool {
        self.has_place_of(other)
            && (self.calls, &self.returned, &self.events, &self.openings)
                == (other.calls, &other.returned, &other.events, &other.openings)
    }
}

impl<'e, 'r> Explorer<'e, 'r> {
    pub fn new(run: &'e mut Run<'r>, plan: Plan<'e>, message: &'e Message) -> Self {
        let (ends, was_bounded, calling, reentries, heads, shallowest) = Default::default();
        Self { run, plan, message, ends, was_bounded, calling, reentries, heads, shallowest }
    }

    /// Runs every path from `start`. It gives those that come round to a loop that is being run from an arbitrary turn.
    pub fn explore(&mut self, start: State) -> Result<Vec<State>, Exhausted> {
        let (mut running, mut waiting, mut repeats) = (vec![start], Vec::<State>::new(), Vec::new());
        loop {
            while let Some(mut state) = running.pop() {
                loop {
                    self.run.cx.budget.tick()?;
                    match self.step(&mut state, &mut running) {
                        Ok(Next::Continue) => continue,
                        Ok(Next::Turn) if self.heads.contains(&state.place()) => repeats.push(state),
                        Ok(Next::Turn) => self.wait(&mut waiting, state),
                        Ok(Next::Halt { is_reverted, output }) => self.ends.push(End { state, is_reverted, output }),
                        Ok(Next::Gone) => {}
                        Err(reason) => self.cut(&state, reason),
                    }
                    break;
                }
            }
            let Some(first) = (0..waiting.len()).min_by_key(|&at| waiting[at].turns) else { return Ok(repeats) };
            let mut state = waiting.remove(first);
            if self.plan.loops != Loops::Forgotten && !self.run.is_reachable(&mut state, Effort::Quick) {
                continue;
            }
            let most = if let Loops::Unrolled(most) = self.plan.loops { most } else { 8 };
            if self.plan.loops != Loops::Unrolled(most) && self.heads.len() < 4 {
                repeats.extend(self.summarise(state)?);
            } else if state.turns > most {
                self.was_bounded = true;
                let reason = Reason::bound(format!("a loop can take more than {most} turns"));
                self.cut(&state, reason.hint("Bound its count in `requires`."));
            } else {
                state.pc += 1;
                running.push(state);
            }
        }
    }

    fn cut(&mut self, state: &State, reason: Reason) {
        self.run.cut_if(state.path, state.pc, Terms::TRUE, reason);
    }

    fn wait(&mut self, waiting: &mut Vec<State>, state: State) {
        match waiting.iter_mut().find(|other| other.can_merge(&state)) {
            Some(other) => self.merge(other, state),
            None => waiting.push(state),
        }
    }

    /// `state` is at a label. It says whether that closes a turn of a loop that must wait.
    fn visit(&mut self, state: &mut State) -> bool {
        let place = state.place();
        let Some(at) = state.visited.iter().rposition(|visit| visit.0 == place) else {
            state.visited.push((place, state.path));
            return false;
        };
        let is_symbolic = state.visited[at].1 != state.path || self.heads.contains(&place);
        state.visited.splice(at.., [(place, state.path)]);
        state.turns += u32::from(is_symbolic);
        is_symbolic
    }

    /// Makes `state` cover `other` too. No input leads to both.
    fn merge(&mut self, state: &mut State, other: State) {
        let terms = &mut self.run.terms;
        let (path, is_first) = self.run.paths.join(terms, state.path, other.path);
        let ours = state
            .stack
            .iter_mut()
            .map(|item| &mut item.word)
            .chain([&mut state.memory_size])
            .chain(&mut state.late_writes);
        let theirs = other.stack.iter().map(|item| item.word).chain([other.memory_size]).chain(other.late_writes);
        ours.zip(theirs).for_each(|(this, that)| *this = terms.ite(is_first, *this, that));
        merge_logs(terms, is_first, Rc::make_mut(&mut state.memory), &other.memory, |write: &mut Write| {
            &mut write.guard
        });
        let (mut world, stores) = (other.world, state.world.stores());
        for (this, that) in stores.into_iter().zip(world.stores()) {
            merge_logs(terms, is_first, &mut this.changes, &that.changes, |change| &mut change.0);
        }
        (state.path, state.turns) = (path, state.turns.max(other.turns));
    }
}

/// What the two logs share, then the rest of each under the condition of its own path.
fn merge_logs<T: Clone + PartialEq>(
    terms: &mut Terms,
    is_first: Term,
    this: &mut Vec<T>,
    that: &[T],
    guard: fn(&mut T) -> &mut Term,
) {
    let (shared, ours) = (this.iter().zip(that).take_while(|(a, b)| a == b).count(), this.len());
    this.extend_from_slice(&that[shared..]);
    let is_second = terms.not(is_first);
    for (at, entry) in this.iter_mut().enumerate().skip(shared) {
        *guard(entry) = terms.and(*guard(entry), if at < ours { is_first } else { is_second });
    }
}
