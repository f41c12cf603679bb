//! Running every path of a function or a process, merging those that meet.

mod contracts;
mod cycles;
mod loops;
mod merge;
mod program;
mod step;
mod trials;
mod values;

use std::collections::VecDeque;
use std::rc::Rc;

use guard_core::{Exhausted, Reason};
use guard_smt::{Effort, Evaluator, Terms};
use rustc_hash::FxHashSet;

pub(crate) use contracts::{Callee, Summary};
pub(crate) use cycles::Cycle;
pub(crate) use loops::{Unranked, may_not_end};
pub(crate) use program::Program;
use program::{Order, Rank};

use crate::linux::{Due, Parked};
use crate::run::{Run, Site};
use crate::state::{Frame, State};
use crate::{Isa, Word};

/// A certificate shows how known values were computed for this many instructions.
const RECORDED_STEPS: u64 = 1000;
/// Up to this turn of a loop, every turn is checked for being reachable. After it, only some are.
const CAREFUL_TURNS: u32 = 40;
const LONGEST_INSTRUCTION: u64 = 15;
/// From this turn on, the solver is now and then asked whether a process can get so far.
const DOUBTFUL_TURNS: u32 = 128;

/// How one attempt treats loops and calls.
#[derive(Clone, Default)]
pub(crate) struct Plan<'a> {
    /// The most turns that depend on something unknown, on any one path.
    pub turns: u32,
    /// The most instructions, on all paths together.
    pub steps: u64,
    /// The heads of the loops that get an invariant.
    pub summarised: Vec<Site>,
    /// Whether a spec's second artifact is related to the first with the solver's full effort.
    pub is_thorough: bool,
    /// How hard to try for an invariant that speaks of every earlier turn, if at all.
    pub history: Option<Effort>,
    /// Whether a loop that is not shown to end spoils the proof.
    pub must_terminate: bool,
    /// The entry of a function whose calls of itself are not followed, but left in [`Explored::recursive_calls`].
    pub recursive: Option<Site>,
    pub forbidden: &'a [String],
    pub callees: &'a [Callee<'a>],
}

/// What an exploration found, besides what it filed in the run.
#[derive(Default)]
pub(crate) struct Explored {
    /// The states that return to the caller, or exit.
    pub ends: Vec<State>,
    /// Whether some path was followed to its end, or round a loop that the spec takes to end.
    pub has_finished: bool,
    /// Whether a bound cut some path.
    pub was_bounded: bool,
    /// The heads of the loops in which that happened.
    pub unfinished: Vec<Site>,
    /// A loop that has an invariant, and for which no ranking function was found.
    pub unranked: Option<Site>,
    /// The outermost loops of a comparison, which need not end if they keep in step with the other artifact's.
    pub compared_loops: Vec<Unranked>,
    pub repetition: Repetition,
    /// The states at the entry of [`Plan::recursive`], each with the address that it returns to.
    pub recursive_calls: Vec<(State, u64)>,
    /// In a replay, the addresses of the last instructions.
    pub trail: VecDeque<u64>,
    pub steps: u64,
}

/// How the artifacts of a comparison were seen to repeat themselves.
#[derive(Default)]
pub(crate) struct Repetition {
    /// The head of each loop that was gone round.
    pub heads: Vec<Site>,
    /// The entry of each artifact that calls itself.
    pub recursions: Vec<Site>,
    /// The indices of the preconditions that such a call may not meet.
    pub unmet: Vec<usize>,
}

impl Explored {
    /// Takes what `other` has found, but for its states.
    pub fn absorb(&mut self, other: &mut Self) {
        self.has_finished |= other.has_finished;
        self.was_bounded |= other.was_bounded;
        self.unfinished.append(&mut other.unfinished);
        self.unranked = self.unranked.or(other.unranked);
        self.compared_loops.append(&mut other.compared_loops);
        let Repetition { heads, recursions, unmet } = &mut other.repetition;
        self.repetition.heads.append(heads);
        self.repetition.recursions.append(recursions);
        self.repetition.unmet.append(unmet);
    }
}

/// A state that waits for its turn.
struct Waiting {
    state: State,
    /// The instruction that it came from, in the same function.
    source: Option<u64>,
    rank: Rank,
}

/// A loop whose body is being run once, from an arbitrary turn.
struct Body {
    order: Rc<Order>,
    head: u64,
    depth: usize,
    repeats: Vec<State>,
    exits: Vec<(State, Option<u64>)>,
}

/// The states of one exploration, or of one loop's body.
#[derive(Default)]
struct Queue {
    waiting: Vec<Waiting>,
    body: Option<Body>,
}

pub(crate) struct Explorer<'e, 'r, 'p, I: Isa> {
    run: &'e mut Run<'r>,
    program: &'e mut Program<'p, I>,
    plan: &'e Plan<'e>,
    entry: u64,
    /// Where the outermost function returns to.
    caller: Option<Word>,
    parked: Parked,
    found: Explored,
    /// Whether a function's order has changed since the waiting states were ranked.
    is_reordered: bool,
    /// How hard to ask whether a turn is reachable: for most turns, and for a few.
    efforts: [Effort; 2],
    /// Whether a process is still at its ELF entry.
    is_at_entry: bool,
    /// Whether a process is run on trial, and each path ends at its next system call.
    stops_at_calls: bool,
    /// The writes, by their calls, that are not repeated after a short one.
    not_retried: FxHashSet<(u64, Vec<Frame>)>,
    /// Whether a loop's body is being run on trial.
    is_trial: bool,
    /// Whether that trial is only to learn what a turn changes.
    is_widening: bool,
    /// How many loops' bodies are being run.
    loop_depth: usize,
}

/// Runs every path from `start`.
pub(crate) fn explore<I: Isa>(
    run: &mut Run<'_>,
    program: &mut Program<'_, I>,
    plan: &Plan<'_>,
    start: State,
    caller: Option<Word>,
) -> Result<Explored, Exhausted> {
    let mut explorer = Explorer::new(run, program, plan, &start, caller);
    let mut due = Some(Due::Together(vec![start]));
    while let Some(now) = due {
        match now {
            Due::Together(states) => {
                let root = State::new(states.first().map_or(explorer.entry, |state| state.pc), Vec::new());
                let mut queue = Queue::default();
                states.into_iter().for_each(|state| explorer.enqueue(&mut queue, state, None));
                explorer.drain(&mut queue)?;
                if explorer.run.has_crashed {
                    explorer.run.cut(&root, Reason::opaque("a crash was found that the replay did not confirm"));
                    return Ok(explorer.found);
                }
            }
            Due::Write(asking) => {
                let retry = explorer.find_retry(&asking);
                explorer.parked.write(explorer.run, *asking, retry);
            }
        }
        due = explorer.parked.next(explorer.run);
    }
    explorer.found.has_finished |= !explorer.found.ends.is_empty();
    Ok(explorer.found)
}

impl<'e, 'r, 'p, I: Isa> Explorer<'e, 'r, 'p, I> {
    fn new(
        run: &'e mut Run<'r>,
        program: &'e mut Program<'p, I>,
        plan: &'e Plan<'e>,
        start: &State,
        caller: Option<Word>,
    ) -> Self {
        Self {
            run,
            program,
            plan,
            entry: start.pc,
            caller,
            parked: Parked::default(),
            found: Explored::default(),
            is_at_entry: start.is_at_entry(),
            stops_at_calls: false,
            not_retried: FxHashSet::default(),
            is_trial: false,
            is_widening: false,
            loop_depth: 0,
            is_reordered: false,
            efforts: [Effort::Cheap, Effort::Quick],
        }
    }

    fn function(&self, state: &State) -> u64 {
        state.calls.last().map_or(self.entry, |frame| frame.function)
    }

    fn rank(&mut self, state: &State, source: Option<u64>) -> Rank {
        let mut rank = Rank::new();
        let mut function = self.entry;
        for frame in &state.calls {
            self.program.order(function).extend_rank(&mut rank, frame.site, None);
            function = frame.function;
        }
        self.program.order(function).extend_rank(&mut rank, state.pc, source);
        rank
    }

    /// Lets `state` wait, as part of another that waits at the same place if there is one.
    fn enqueue(&mut self, queue: &mut Queue, state: State, source: Option<u64>) {
        if let Some(body) = &mut queue.body
            && state.calls.len() <= body.depth
            && !state.is_resuming()
        {
            if state.calls.len() < body.depth || !body.order.is_in_loop(state.pc, body.head) {
                return body.exits.push((state, source));
            } else if state.pc == body.head {
                return body.repeats.push(state);
            }
        }
        if queue.waiting.is_empty() {
            return queue.waiting.push(Waiting { state, source, rank: Rank::new() });
        }
        let is_reordered = std::mem::take(&mut self.is_reordered);
        for other in queue.waiting.iter_mut().filter(|other| is_reordered || other.rank.is_empty()) {
            other.rank = self.rank(&other.state, other.source);
        }
        let rank = self.rank(&state, source);
        match queue
            .waiting
            .iter_mut()
            .find(|other| other.rank == rank && self.run.should_merge_on_the_way(&other.state, &state))
        {
            Some(other) => self.run.merge(&mut other.state, state),
            None => queue.waiting.push(Waiting { state, source, rank }),
        }
    }

    fn drain(&mut self, queue: &mut Queue) -> Result<(), Exhausted> {
        while !self.run.has_crashed
            && let Some(first) = (0..queue.waiting.len()).min_by_key(|&at| &queue.waiting[at].rank)
        {
            let Waiting { state, .. } = queue.waiting.swap_remove(first);
            if self.plan.summarised.contains(&self.run.site(&state)) && !state.is_resuming() {
                for (exit, source) in self.summarise(state)? {
                    self.enqueue(queue, exit, source);
                }
            } else {
                self.advance(queue, state)?;
            }
        }
        Ok(())
    }

    /// Runs `state` for as long as no other could be ahead of it.
    fn advance(&mut self, queue: &mut Queue, mut state: State) -> Result<(), Exhausted> {
        let has_no_peer = queue.waiting.iter().all(|other| other.state.mark != state.mark);
        let is_alone = has_no_peer && queue.body.is_none() && self.plan.summarised.is_empty();
        loop {
            self.run.cx.budget.tick()?;
            self.found.steps += 1;
            self.run.alu.is_recording &= self.found.steps < RECORDED_STEPS;
            if self.found.steps > self.plan.steps {
                self.overrun(&state, format!("the code runs for more than {} instructions", self.plan.steps));
                return Ok(());
            }
            let from = state.pc;
            let depth = state.calls.len();
            let was_resuming = state.is_resuming();
            let mut forks = Vec::new();
            let size = self.run.alu.terms.size();
            let goes_on = self.step(&mut state, &mut forks);
            if self.run.alu.terms.size() > size + 32 {
                self.run.cx.budget.check()?;
            }
            let source = |state: &State| (state.calls.len() == depth).then_some(from);
            // A process has many states that never merge, so each runs on while its code is straight.
            let is_straight = || {
                state.kernel.is_some()
                    && (1..=LONGEST_INSTRUCTION).contains(&state.pc.wrapping_sub(from))
                    && queue.waiting.iter().all(|other| other.state.pc != state.pc)
            };
            if goes_on && forks.is_empty() && (is_alone || (!was_resuming && is_straight())) {
                continue;
            }
            for state in goes_on.then_some(state).into_iter().chain(forks) {
                let source = source(&state);
                self.enqueue(queue, state, source);
            }
            return Ok(());
        }
    }

    /// `state` goes round a loop or a recursion. It says whether the state goes on.
    #[inline]
    fn turn(&mut self, state: &mut State) -> bool {
        if state.path == state.turns.1 {
            return true;
        }
        let turns = state.turns.0 + 1;
        state.turns = (turns, state.path);
        // The solver is asked ever more seldom, and no route is tried again once it has failed.
        let is_due = turns > self.plan.turns || (turns > 4 && (turns - 1).is_power_of_two());
        if state.kernel.is_none()
            && self.run.guide.is_none()
            && (is_due || turns <= CAREFUL_TURNS || turns.is_multiple_of(32))
        {
            let effort = &mut self.efforts[usize::from(is_due)];
            match self.run.reachability(state, *effort) {
                Some(true) => {}
                Some(false) => return false,
                None => *effort = Effort::Minimal,
            }
        }
        // Decision diagrams can miss that a process has left its loop.
        if state.kernel.is_some()
            && turns >= DOUBTFUL_TURNS
            && turns.is_power_of_two()
            && self.run.world.diagrams.model(&self.run.alu.terms, &[self.run.paths.condition(state.path)]).is_none()
            && self.run.reachability(state, Effort::Quick) == Some(false)
        {
            return false;
        }
        if turns > self.plan.turns {
            self.overrun(state, format!("a loop or a recursion can take more than {} turns", self.plan.turns));
        }
        turns <= self.plan.turns
    }

    /// `state` jumps back to `target`, in a comparison.
    fn note_loop(&mut self, state: &State, target: u64) {
        let order = self.program.order(self.function(state));
        let head =
            order.heads(target).rfind(|&head| order.is_in_loop(state.pc, head)).map(|head| (head, self.run.is_second));
        let heads = &mut self.found.repetition.heads;
        heads.extend(head.filter(|head| !heads.contains(head)));
    }

    fn overrun(&mut self, state: &State, message: String) {
        let sites = state.calls.iter().map(|frame| frame.site).chain([state.pc]);
        let functions = [self.entry].into_iter().chain(state.calls.iter().map(|frame| frame.function));
        for (function, site) in functions.zip(sites).take(16).collect::<Vec<_>>().into_iter().rev() {
            let order = self.program.order(function);
            let mut heads = order.heads(site).map(|head| (head, self.run.is_second));
            if let Some(head) = heads.rfind(|head| !self.plan.summarised.contains(head)) {
                if !self.found.unfinished.contains(&head) {
                    self.found.unfinished.push(head);
                }
                break;
            }
        }
        self.found.was_bounded = true;
        self.run.cut(state, Reason::bound(message).hint("Bound its count in `requires`."));
    }

    /// `state` on the side of a branch where `condition` holds, unless nothing leads there.
    fn narrowed(&mut self, mut state: State, condition: guard_smt::Term) -> Option<State> {
        if condition == Terms::FALSE && self.run.folds_away(&state, condition, "a branch is never taken") {
            return None;
        }
        self.run.assume(&mut state, condition);
        if self.run.guide.as_ref().is_some_and(|guide| !Evaluator::new(&self.run.alu.terms, guide).holds(condition)) {
            self.run.cut(&state, Reason::bound("only the branches of one input were followed"));
            return None;
        }
        if self.stops_at_calls && self.run.is_plainly_unreachable(&state) {
            return None;
        }
        // A path through the C library that nothing takes would soon meet what is not modelled.
        (state.kernel.is_none() || self.run.is_reachable(&mut state)).then_some(state)
    }
}
