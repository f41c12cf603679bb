//! Paths: how they part, end and meet again.

use std::mem;
use std::rc::Rc;

use guard_core::Reason;
use guard_smt::{Op, Question, Term};

use super::{Breach, Exec, Halt, Heap, Mode, Place, Stop, Val};
use crate::logic::{FALSE, TRUE};
use crate::program::Class;
use crate::syntax::{At, Origin};

/// A run that has built more terms than this is given up.
const MOST_TERMS: usize = 2_000_000;

/// The current path has ended. What became of it is in the exits or in the log.
pub struct Dead;

pub type Flow<T> = Result<T, Dead>;

#[derive(Clone)]
pub struct State {
    /// When the run is here.
    pub path: Term,
    pub heap: Heap,
}

#[derive(Clone)]
pub struct Raised {
    pub class: Rc<Class>,
    /// The exception object, if the program made one.
    pub value: Option<Val>,
    /// What went wrong, if Python raised it.
    pub cause: &'static str,
    pub at: At,
}

#[derive(Clone)]
pub enum Jump {
    Return(Val, At),
    Raise(Raised),
    Break,
    Continue,
}

#[derive(Clone)]
pub struct Exit {
    pub jump: Jump,
    pub state: State,
}

/// What is needed to undo a stretch of a run.
pub(super) struct Checkpoint {
    pub state: State,
    pub ledger: guard_smt::Checkpoint,
    lengths: [usize; 4],
    calls: Vec<(usize, usize)>,
}

impl Exec<'_> {
    /// Moves on to the node at `at`, and gives the place before. The prelude's doings are charged to its caller.
    pub fn move_to(&mut self, at: At) -> At {
        if at.origin == Origin::Prelude { self.at } else { mem::replace(&mut self.at, at) }
    }

    /// Counts one step against the limits.
    #[inline]
    pub fn tick(&mut self) -> Flow<()> {
        self.fuel = self.fuel.saturating_sub(1);
        if self.halt.is_none() && !self.fuel.is_multiple_of(32) {
            return Ok(());
        }
        self.check_limits()
    }

    /// Counts work on `items` things at once against the limits.
    pub fn tick_for(&mut self, items: usize) -> Flow<()> {
        self.fuel = self.fuel.saturating_sub(items as u64 / 4);
        if items < 64 { self.tick() } else { self.check_limits() }
    }

    fn check_limits(&mut self) -> Flow<()> {
        if self.halt.is_some() {
            return self.die();
        }
        let reason = match self.budget.check() {
            Err(exhausted) => Reason::from(exhausted),
            Ok(()) if self.fuel > 0 && self.t.terms().size() < MOST_TERMS => return Ok(()),
            Ok(()) => Reason::bound("the function takes too many steps to follow"),
        };
        self.stop_all(Halt::Stop(Stop { reason: reason.hint("Ask a narrower question."), at: self.at }))
    }

    pub fn stop_all<T>(&mut self, halt: Halt) -> Flow<T> {
        self.halt.get_or_insert(halt);
        self.die()
    }

    pub fn die<T>(&mut self) -> Flow<T> {
        self.state.path = FALSE;
        Err(Dead)
    }

    /// When the run is here, from its very start.
    pub fn whole_path(&self) -> Term {
        self.t.and(self.context, self.state.path)
    }

    /// Goes on only where `condition` holds.
    pub fn assume(&mut self, condition: Term) -> Flow<()> {
        self.state.path = self.t.and(self.state.path, condition);
        if self.state.path == FALSE { self.die() } else { Ok(()) }
    }

    /// Whether `condition` is one of the latest that the path has taken.
    pub fn knows(&self, condition: Term) -> bool {
        let (mut pending, mut fuel) = (vec![self.premise, self.context, self.state.path], 48);
        while let Some(known) = pending.pop().filter(|_| fuel > 0) {
            fuel -= 1;
            if known == condition {
                return true;
            }
            if self.t.op(known) == Op::And {
                pending.extend(self.t.args(known).iter());
            }
        }
        condition == TRUE
    }

    /// Whether the path plainly rules `condition` out.
    pub fn excludes(&self, condition: Term) -> bool {
        self.excludes_on(self.state.path, condition)
    }

    pub(super) fn excludes_on(&self, path: Term, condition: Term) -> bool {
        let known = [self.premise, self.context, path, condition];
        condition == FALSE
            || (self.mode != Mode::Concrete && Question::new(&known).plainly_unsat(&self.t.terms()).is_some())
    }

    /// The place of a verification condition that `broken` does not hold here, if one is needed.
    pub(super) fn place(&self, broken: Term, at: At) -> Option<Place> {
        let is_needed = broken != FALSE || self.is_recording(broken);
        is_needed.then(|| Place { at, path: self.whole_path(), broken, goal: self.t.not(broken) })
    }

    /// Files that the spec is broken if `broken` holds here.
    pub fn breach_if(&mut self, broken: Term, at: At, breach: impl FnOnce(&Self) -> Breach) {
        if let Some(place) = self.place(broken, at) {
            let breach = breach(self);
            self.ledger.must_be_impossible(self.t.and(place.path, broken), breach, place);
        }
    }

    /// Files that there is no proof if `condition` can hold here. The run goes on.
    pub fn unknown_if(&mut self, condition: Term, at: At, reason: impl FnOnce(&Self) -> Reason) {
        if let Some(place) = self.place(condition, at) {
            let reason = reason(self);
            self.ledger.unknown_if_possible(self.t.and(place.path, condition), reason, place);
        }
    }

    /// Why the run gave up, or that it broke a contract, in what it has filed since `checkpoint`.
    pub(super) fn failure_since(&self, checkpoint: &guard_smt::Checkpoint) -> Option<Stop> {
        let entry = self.ledger.entries_since(checkpoint).iter().find(|entry| entry.condition != FALSE)?;
        let reason = match &entry.goal {
            guard_smt::Goal::Cut(reason) => reason.clone(),
            guard_smt::Goal::Breach(_) | guard_smt::Goal::Lemma(_) => {
                Reason::unsupported("a contract is broken as the module loads")
            }
        };
        Some(Stop { reason, at: entry.place.at })
    }

    /// Whether a certificate has to state that `condition`, which folded to false, cannot hold.
    fn is_recording(&self, condition: Term) -> bool {
        self.mode != Mode::Concrete && !condition.is_identical(FALSE)
    }

    /// Gives up on the path where `condition` holds.
    pub fn give_up_if(&mut self, condition: Term, reason: impl FnOnce() -> Reason) -> Flow<()> {
        if condition == FALSE {
            return Ok(());
        }
        self.unknown_if(condition, self.at, |_| reason());
        self.assume(self.t.not(condition))
    }

    pub fn give_up<T>(&mut self, reason: Reason) -> Flow<T> {
        self.give_up_if(TRUE, || reason)?;
        self.die()
    }

    /// Gives up where `condition` holds, because `what` is not modelled.
    pub fn unsupported_if(&mut self, condition: Term, what: impl std::fmt::Display) -> Flow<()> {
        let hint = "See docs/code.md for what is, or rule this path out with `requires`.";
        self.give_up_if(condition, || Reason::unsupported(format!("{what} is not modelled")).hint(hint))
    }

    pub fn unsupported<T>(&mut self, what: impl std::fmt::Display) -> Flow<T> {
        self.unsupported_if(TRUE, what)?;
        self.die()
    }

    /// Gives up where `condition` holds, because a run that follows everything one by one has gone far enough.
    pub fn too_far_if(&mut self, condition: Term) -> Flow<()> {
        let hint = "Add an `# invariant:` comment, or bound the input with `requires`.";
        self.give_up_if(condition, || Reason::bound("this can go on for longer than was followed").hint(hint))
    }

    /// A concrete run cannot follow what depends on a value that Python leaves open.
    pub(super) fn require_known(&mut self, condition: Term) -> Flow<()> {
        if self.mode == Mode::Concrete && !self.t.is_constant(condition) {
            return self.unsupported("the exact value that this depends on");
        }
        Ok(())
    }

    pub fn leave<T>(&mut self, jump: Jump) -> Flow<T> {
        self.exits.push(Exit { jump, state: self.state.clone() });
        self.die()
    }

    /// Raises the built-in exception `class` where `condition` holds.
    pub fn raise_if(&mut self, condition: Term, class: &str, cause: &'static str) -> Flow<()> {
        self.require_known(condition)?;
        let path = self.t.and(self.state.path, condition);
        if (path != FALSE || (self.guarded == 0 && self.is_recording(path)))
            && let Some(class) = self.program.exception(class)
        {
            let jump = Jump::Raise(Raised { class, value: None, cause, at: self.at });
            self.exits.push(Exit { jump, state: State { path, heap: self.state.heap.clone() } });
        }
        if condition == FALSE { Ok(()) } else { self.assume(self.t.not(condition)) }
    }

    pub fn raise<T>(&mut self, class: &str, cause: &'static str) -> Flow<T> {
        self.raise_if(TRUE, class, cause)?;
        self.die()
    }

    /// Runs `case` on the number of each condition, of which exactly one holds, and merges the results.
    pub fn cases(&mut self, conditions: &[Term], case: &mut dyn FnMut(&mut Self, usize) -> Flow<Val>) -> Flow<Val> {
        if let Some(at) = conditions.iter().position(|&condition| condition == TRUE) {
            if self.mode == Mode::Concrete {
                self.assume(conditions[at])?;
            }
            return case(self, at);
        }
        conditions.iter().try_for_each(|&condition| self.require_known(condition))?;
        let (before, mut ends, mut is_whole) = (self.state.clone(), Vec::new(), true);
        for (at, &condition) in conditions.iter().enumerate() {
            self.state = State { path: self.t.and(before.path, condition), heap: before.heap.clone() };
            let entered = self.state.path;
            match if entered == FALSE { Err(Dead) } else { case(self, at) } {
                Ok(value) => ends.push((condition, self.state.clone(), value)),
                Err(Dead) => self.state.path = FALSE,
            }
            is_whole &= self.state.path == entered;
        }
        let value = self.join(ends)?;
        if is_whole {
            self.state.path = before.path;
        }
        Ok(value)
    }

    /// Goes on from all of `ends`. The condition of each tells it from those after it.
    pub fn join(&mut self, mut ends: Vec<(Term, State, Val)>) -> Flow<Val> {
        ends.retain(|end| end.1.path != FALSE);
        let Some((_, mut state, mut value)) = ends.pop().filter(|_| self.halt.is_none()) else { return self.die() };
        for (condition, other, other_value) in ends.into_iter().rev() {
            self.tick()?;
            state = State {
                path: self.t.or(other.path, state.path),
                heap: other.heap.merge(self.t, condition, &state.heap),
            };
            value = other_value.merge(self.t, condition, &value);
        }
        self.state = state;
        Ok(value)
    }

    /// Goes on from the current path, unless it has ended, and from all of `others`.
    pub fn rejoin(&mut self, others: impl IntoIterator<Item = State>) -> Flow<()> {
        let mut ends: Vec<_> = others.into_iter().map(|state| (state.path, state, Val::None)).collect();
        if ends.is_empty() {
            return if self.state.path == FALSE { Err(Dead) } else { Ok(()) };
        }
        ends.push((TRUE, State { path: self.state.path, heap: mem::take(&mut self.state.heap) }, Val::None));
        self.join(ends).map(drop)
    }

    /// Runs `branch` with true where `condition` holds and with false elsewhere, and merges the results.
    pub fn fork(&mut self, condition: Term, mut branch: impl FnMut(&mut Self, bool) -> Flow<Val>) -> Flow<Val> {
        self.cases(&[condition, self.t.not(condition)], &mut |this, at| branch(this, at == 0))
    }

    /// Runs `work` where `condition` holds. Its result, if it has one, is meaningful only there.
    pub fn when<T>(&mut self, condition: Term, mut work: impl FnMut(&mut Self) -> Flow<T>) -> Flow<Option<T>> {
        let mut result = None;
        self.fork(condition, |this, holds| {
            if holds {
                result = Some(work(this)?);
            }
            Ok(Val::None)
        })?;
        Ok(result)
    }

    /// Runs `work` on each kind of value that `value` may be. It gives up on an instance of a standard class.
    pub fn split(&mut self, value: &Val, mut work: impl FnMut(&mut Self, &Val) -> Flow<Val>) -> Flow<Val> {
        self.split_with(value, &mut |this, value| this.refuse_standard(value).and_then(|()| work(this, value)))
    }

    /// The same, for `work` that knows what to do with such an instance.
    pub fn split_openly(&mut self, value: &Val, mut work: impl FnMut(&mut Self, &Val) -> Flow<Val>) -> Flow<Val> {
        self.split_with(value, &mut work)
    }

    pub fn refuse_standard(&mut self, value: &Val) -> Flow<()> {
        let Val::Standard(instance) = value else { return Ok(()) };
        self.unsupported(format_args!("this use of a `{}`", instance.class.path()))
    }

    fn split_with(&mut self, value: &Val, work: &mut dyn FnMut(&mut Self, &Val) -> Flow<Val>) -> Flow<Val> {
        match value {
            Val::Union(all) => {
                let possible = |&(when, _): &(Term, Val)| if self.knows(self.t.not(when)) { FALSE } else { when };
                let conditions: Vec<Term> = all.iter().map(possible).collect();
                self.cases(&conditions, &mut |this, at| this.split_with(&all[at].1, work))
            }
            Val::Opaque(what) => self.unsupported(what),
            Val::Absent | Val::Unbound | Val::Stale => self.unsupported("a value that is not there"),
            _ => work(self, value),
        }
    }

    /// [`split`](Self::split) for a truth value.
    pub fn test(&mut self, value: &Val, mut work: impl FnMut(&mut Self, &Val) -> Flow<Term>) -> Flow<Term> {
        Ok(self.split(value, |this, value| work(this, value).map(Val::Bool))?.condition())
    }

    pub fn test_openly(&mut self, value: &Val, mut work: impl FnMut(&mut Self, &Val) -> Flow<Term>) -> Flow<Term> {
        Ok(self.split_openly(value, |this, value| work(this, value).map(Val::Bool))?.condition())
    }

    /// [`split`](Self::split) for several values at once.
    pub fn split_all(&mut self, values: &[Val], work: &mut dyn FnMut(&mut Self, &[Val]) -> Flow<Val>) -> Flow<Val> {
        self.split_all_openly(values, &mut |this, values| {
            values.iter().try_for_each(|value| this.refuse_standard(value)).and_then(|()| work(this, values))
        })
    }

    pub fn split_all_openly(
        &mut self,
        values: &[Val],
        work: &mut dyn FnMut(&mut Self, &[Val]) -> Flow<Val>,
    ) -> Flow<Val> {
        self.tick()?;
        let is_open = |value: &Val| matches!(value, Val::Union(_) | Val::Opaque(_) | Val::Absent);
        let Some(at) = values.iter().position(is_open) else { return work(self, values) };
        self.split_openly(&values[at], |this, value| {
            let mut values = values.to_vec();
            values[at] = value.clone();
            this.split_all_openly(&values, work)
        })
    }

    /// Runs `work` where `entered` holds, on a path of its own, and gives that path. The state's path stays as it was.
    pub fn nested<T>(&mut self, entered: Term, work: impl FnOnce(&mut Self) -> Flow<T>) -> (Flow<T>, Term) {
        let (outer, context, mark) = (self.state.path, self.context, self.exits.len());
        let before = self.t.and(outer, entered);
        (self.context, self.state.path) = (self.t.and(context, before), TRUE);
        let result = work(self);
        let inner = if result.is_ok() { self.state.path } else { FALSE };
        (self.context, self.state.path) = (context, outer);
        self.exits[mark..].iter_mut().for_each(|exit| exit.state.path = self.t.and(before, exit.state.path));
        (result, inner)
    }

    /// Takes the exits after the first `mark` whose jumps are `wanted`.
    pub fn take_exits(&mut self, mark: usize, wanted: impl Fn(&Jump) -> bool) -> Vec<Exit> {
        self.exits.extract_if(mark.., |exit| wanted(&exit.jump)).collect()
    }

    pub(super) fn checkpoint(&self) -> Checkpoint {
        let log = &self.log;
        let lengths = [self.exits.len(), log.predicates.len(), log.aliases.len(), self.summaries.len()];
        let calls = log.predicates.iter().map(|known| (known.assumed.len(), known.asserted.len())).collect();
        Checkpoint { state: self.state.clone(), ledger: self.ledger.checkpoint(), lengths, calls }
    }

    pub(super) fn roll_back(&mut self, to: &Checkpoint) {
        let [exits, predicates, aliases, summaries] = to.lengths;
        self.state = to.state.clone();
        self.exits.truncate(exits);
        self.ledger.roll_back(to.ledger.clone());
        self.log.predicates.truncate(predicates);
        self.log.aliases.truncate(aliases);
        self.summaries.truncate(summaries);
        for (predicate, &(assumed, asserted)) in self.log.predicates.iter_mut().zip(&to.calls) {
            predicate.assumed.truncate(assumed);
            predicate.asserted.truncate(asserted);
        }
    }
}
