//! Running every path of one call.
//!
//! A path runs alone until it ends or comes round a loop. There it waits for the others, and those at the same head
//! merge, so a loop with branches in it costs no more than its length. Once there have been many paths, they also meet
//! after branches.

mod assertions;
mod callbacks;
mod calls;
mod foundry;
mod frames;
mod gas;
mod joins;
mod leftovers;
mod lockstep;
mod loops;
mod nested;
mod precompiles;
mod reentry;
mod step;

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use guard_core::{Exhausted, Reason};
use guard_smt::{Effort, Term, Terms};
use rustc_hash::FxHasher;

pub(crate) use self::calls::Reply;
pub(crate) use self::foundry::{CHEATS, CONSOLE, FACTORY, Fault, Harness, Runner};
use self::joins::Joining;
pub(crate) use self::leftovers::leftovers;
pub(crate) use self::lockstep::Lockstep;
pub(crate) use self::nested::{Callout, check_nested};
pub(crate) use self::precompiles::Application;
pub(crate) use self::reentry::stores_of_any_call;
use self::reentry::{Locks, Reentry};
use crate::Forbidden;
use crate::memory::{Slice, Write};
use crate::run::{Breach, Run};
use crate::scenario::Input;
use crate::state::{Frame, State};

/// Loops within more summarised ones than this are unrolled, for so many turns.
const DEEPEST_SUMMARY: usize = 4;
const TURNS_WHEN_DEEP: u32 = 8;
/// A transaction has at most 2^24 gas, and a turn costs at least a JUMPDEST, a PUSH0 and a JUMP.
const AFFORDABLE_TURNS: u64 = (1 << 24) / 11;

/// Gives when something surely holds in a state, and when it may.
type Predicate<'a> = &'a dyn Fn(&mut Run<'_>, &State) -> [Term; 2];

/// Why a call is run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    /// It is the call that the spec speaks of.
    Checked,
    /// It re-enters that one, and is run to learn what it can change.
    Reentry,
    /// It re-enters that one, and must not do what is forbidden.
    Nested,
}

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
    pub role: Role,
    pub loops: Loops,
    /// Whether the contract is run to learn what re-entry can do. If not, that may do anything.
    pub follows_reentry: bool,
    pub must_terminate: bool,
    pub forbidden: &'a [Forbidden],
    /// Whether something is asked of a call that reverts with no data.
    pub sees_reverts: bool,
    /// Whether events are recorded.
    pub keeps_events: bool,
    /// Whether it is one of two that are compared.
    pub compares: bool,
    /// The spec's invariants, if every call is being shown to keep them.
    pub invariant: Option<Predicate<'a>>,
    /// That the spec's premises admit a further call, if they could fail to.
    pub admits: Option<Predicate<'a>>,
    /// The test runner, if there is one. All code is then known, and there is no [`Account::This`](crate::state::Account).
    pub runner: Option<Runner<'a>>,
    /// Whether only runs that can happen are wanted. Unknown code then does nothing but answer and call back.
    pub is_search: bool,
    /// Whether a path that can have no effect is left out.
    pub skips_readers: bool,
    /// Whether nothing is asked but what is forbidden, so that a path may end once it can do none of that.
    pub only_forbids: bool,
    /// What it may call back with.
    pub callbacks: &'a [Input<'a>],
}

impl Plan<'_> {
    /// A plan that asks nothing.
    pub fn new(role: Role, loops: Loops) -> Self {
        Self {
            role,
            loops,
            follows_reentry: false,
            must_terminate: false,
            forbidden: &[],
            sees_reverts: false,
            keeps_events: false,
            compares: false,
            invariant: None,
            admits: None,
            runner: None,
            is_search: false,
            skips_readers: false,
            only_forbids: false,
            callbacks: &[],
        }
    }

    /// The widest rule against panics that applies.
    pub fn panic_rule(&self) -> Option<Forbidden> {
        [Forbidden::Panic, Forbidden::Assert].into_iter().find(|rule| self.forbidden.contains(rule))
    }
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
    frame: &'e Frame,
    pub ends: Vec<End>,
    /// Whether a bound cut some path.
    pub was_bounded: bool,
    /// In a call that re-enters another, its states as it makes calls that could re-enter too.
    calling: Vec<State>,
    /// What re-entry can do, by the storage and transient slots that were set before it.
    reentries: Vec<(Locks, Reentry)>,
    /// The loops that are being run from an arbitrary turn, outermost first.
    heads: Vec<u64>,
    /// Whether a frame around this one is running such a loop.
    is_called_in_loop: bool,
    /// In a trial of a loop's body, a path with a shallower stack than this has left the loop, and is not followed.
    shallowest: usize,
    /// Whether paths merge after branches.
    is_merging: bool,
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
            && self.world.has_shape_of(&other.world)
            && self.harness == other.harness
            && (self.calls, &self.returned, &self.outgoing, &self.openings)
                == (other.calls, &other.returned, &other.outgoing, &other.openings)
    }

    /// Whether a run would go on from this state exactly as it did from `earlier`.
    fn repeats(&self, earlier: &Self) -> bool {
        (self.pc, self.path, self.calls, self.memory_size)
            == (earlier.pc, earlier.path, earlier.calls, earlier.memory_size)
            && self.stack == earlier.stack
            && self.memory == earlier.memory
            && self.world == earlier.world
            && self.harness == earlier.harness
    }
}

impl<'e, 'r> Explorer<'e, 'r> {
    pub fn new(run: &'e mut Run<'r>, plan: Plan<'e>, frame: &'e Frame) -> Self {
        Self {
            run,
            plan,
            frame,
            ends: Vec::new(),
            was_bounded: false,
            calling: Vec::new(),
            reentries: Vec::new(),
            heads: Vec::new(),
            is_called_in_loop: false,
            shallowest: 0,
            is_merging: false,
        }
    }

    /// Whether the present instruction may stand for those of many turns.
    fn is_in_loop(&self) -> bool {
        self.is_called_in_loop || !self.heads.is_empty()
    }

    /// Runs every path from `start`. It gives those that come round to a loop that is being run from an arbitrary turn.
    pub fn explore(&mut self, start: State) -> Result<Vec<State>, Exhausted> {
        let mut running = vec![start];
        let mut waiting: Vec<State> = Vec::new();
        let mut repeats = Vec::new();
        let mut joining = Joining::default();
        loop {
            while let Some(mut state) = running.pop().or_else(|| self.next_joined(&mut joining)) {
                loop {
                    self.run.cx.budget.tick()?;
                    match self.step(&mut state, &mut running) {
                        Ok(Next::Continue) if self.waits_to_join(&state, &running, &joining) => {
                            self.join(&mut joining, state)
                        }
                        Ok(Next::Continue) => continue,
                        Ok(Next::Turn) if self.heads.contains(&state.place()) => repeats.push(state),
                        Ok(Next::Turn) => self.wait(&mut waiting, state),
                        Ok(Next::Halt { is_reverted, output }) => {
                            if !is_reverted {
                                self.note_success(state.pc);
                            }
                            self.ends.push(End { state, is_reverted, output });
                        }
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
            let most = if let Loops::Unrolled(most) = self.plan.loops { most } else { TURNS_WHEN_DEEP };
            if self.plan.loops != Loops::Unrolled(most) && self.heads.len() < DEEPEST_SUMMARY {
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

    pub fn cut(&mut self, state: &State, reason: Reason) {
        self.run.cut_if(state.path, state.pc, Terms::TRUE, reason);
    }

    fn wait(&mut self, waiting: &mut Vec<State>, state: State) {
        let watchdog = self.run.cx.budget.watchdog();
        match waiting.iter_mut().inspect(|_| watchdog.charge()).find(|other| other.can_merge(&state)) {
            Some(other) => self.run.merge(other, state),
            None => waiting.push(state),
        }
    }

    /// `state` is at a label. It may close a turn of a loop, which then waits, or shows that the loop never ends.
    fn visit(&mut self, state: &mut State) -> Next {
        let place = state.place();
        let Some(at) = state.visited.iter().rposition(|visit| visit.0 == place) else {
            state.visited.push((place, state.path));
            return Next::Continue;
        };
        let is_symbolic = state.visited[at].1 != state.path || self.heads.contains(&place);
        state.visited.splice(at.., [(place, state.path)]);
        if is_symbolic {
            state.turns += 1;
            return Next::Turn;
        }
        if state.snapshot.as_ref().is_some_and(|earlier| state.repeats(earlier)) {
            if self.plan.must_terminate {
                self.run.breach_if(state.path, state.pc, Terms::TRUE, Breach::Endless);
            }
            // It runs out of gas.
            return self.fail();
        }
        state.known_turns += 1;
        if state.known_turns > AFFORDABLE_TURNS {
            self.cut(state, Reason::bound("no transaction has the gas for this many turns of a loop"));
            return Next::Gone;
        }
        if state.known_turns.is_power_of_two() {
            state.snapshot = Some(Rc::new(State { snapshot: None, ..state.clone() }));
        }
        Next::Continue
    }
}

impl Run<'_> {
    /// Makes `state` cover `other` too. No input leads to both.
    pub fn merge(&mut self, state: &mut State, other: State) {
        let terms = &mut self.terms;
        let (path, is_first) = self.paths.join(terms, state.path, other.path);
        let ours =
            state.stack.iter_mut().map(|item| &mut item.word).chain([&mut state.memory_size]).chain(state.marks.all());
        let theirs = other.stack.iter().map(|item| item.word).chain([other.memory_size]).chain(other.marks.values());
        ours.zip(theirs).for_each(|(this, that)| *this = terms.ite(is_first, *this, that));
        merge_logs(terms, is_first, Rc::make_mut(&mut state.memory), &other.memory, |write: &mut Write| {
            &mut write.guard
        });
        let mut world = other.world;
        for (this, that) in state.world.stores().zip(world.stores()) {
            merge_logs(terms, is_first, &mut this.changes, &that.changes, |change| &mut change.0);
        }
        state.path = path;
        state.turns = state.turns.max(other.turns);
        state.spent = state.spent.max(other.spent);
        state.has_acted |= other.has_acted;
    }
}

/// Both logs, each in its own order. What only one of them has is under the condition of its path.
fn merge_logs<T: Clone + PartialEq>(
    terms: &mut Terms,
    is_first: Term,
    this: &mut Vec<T>,
    that: &[T],
    guard: fn(&mut T) -> &mut Term,
) {
    let is_second = terms.not(is_first);
    let mut only = |condition: Term, entry: &T| {
        let mut entry = entry.clone();
        *guard(&mut entry) = terms.and(*guard(&mut entry), condition);
        entry
    };
    let ours = std::mem::take(this);
    let mut rest = &ours[..];
    for entry in that {
        match rest.iter().position(|other| other == entry) {
            Some(at) => {
                this.extend(rest[..at].iter().map(|entry| only(is_first, entry)));
                this.push(entry.clone());
                rest = &rest[at + 1..];
            }
            None => this.push(only(is_second, entry)),
        }
    }
    this.extend(rest.iter().map(|entry| only(is_first, entry)));
}
