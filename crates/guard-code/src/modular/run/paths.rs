//! Paths: how they part, end and meet again. Any two states that meet exclude each other, by the conditions on their paths.

use std::mem;

use guard_core::Reason;
use guard_smt::{Op, Question, Term};
use rustc_hash::FxHashMap;

use super::exceptions::Raised;
use super::heap::Cell;
use super::value::Val;
use super::{Dead, Flow, Run};
use crate::logic::{FALSE, TRUE};
use crate::syntax::Name;

#[derive(Clone, Default)]
pub struct State {
    /// The conditions under which the run is here.
    pub path: Vec<Term>,
    /// One that is missing has no value.
    pub variables: FxHashMap<Name, Val>,
    pub cells: Vec<Cell>,
}

#[derive(Clone)]
pub enum Jump {
    Return,
    Raise(Raised),
    Break,
    Continue,
}

pub struct Exit {
    pub jump: Jump,
    pub state: State,
}

impl Run<'_, '_> {
    pub(super) fn path(&self) -> Term {
        self.t.all(self.state.path.iter().copied())
    }

    /// Goes on only where `condition` holds.
    pub(super) fn assume(&mut self, condition: Term) -> Flow<()> {
        for conjunct in self.t.conjuncts(condition) {
            match self.known(conjunct, 4) {
                Some(true) => {}
                Some(false) => return Err(Dead),
                None => self.state.path.push(conjunct),
            }
        }
        Ok(())
    }

    /// The value of `condition`, if the conditions on the path say it outright.
    fn known(&self, condition: Term, depth: u32) -> Option<bool> {
        let t = self.t;
        if condition == TRUE || self.state.path.contains(&condition) {
            return Some(true);
        }
        if condition == FALSE || self.state.path.contains(&t.not(condition)) {
            return Some(false);
        }
        let part = |&part: &Term| self.known(part, depth.checked_sub(1)?);
        match t.op(condition) {
            Op::Not => part(&t.args(condition)[0]).map(|holds| !holds),
            op @ (Op::And | Op::Or) => {
                let (deciding, parts): (bool, Vec<_>) = (op == Op::Or, t.args(condition).iter().map(part).collect());
                if parts.contains(&Some(deciding)) {
                    Some(deciding)
                } else {
                    (!parts.contains(&None)).then_some(!deciding)
                }
            }
            _ => None,
        }
    }

    /// Whether `condition` may hold here. It is false only if that has been ruled out.
    pub(super) fn is_possible(&mut self, condition: Term) -> bool {
        if let Some(holds) = self.known(condition, 4) {
            return holds;
        }
        let assertions = [self.path(), condition];
        let terms = self.t.terms();
        let Some(unsat) = Question::new(&assertions).plainly_unsat(&terms) else { return true };
        self.ledger.relied_on(&terms, unsat, "a value is not of a type that the code has ruled out");
        false
    }

    pub(super) fn leave<T>(&mut self, jump: Jump) -> Flow<T> {
        self.exits.push(Exit { jump, state: mem::take(&mut self.state) });
        Err(Dead)
    }

    /// Files that there is no proof if `condition` can hold here. The run goes on.
    pub(super) fn unknown_if(&mut self, condition: Term, reason: impl FnOnce(&Self) -> Reason) {
        if self.known(condition, 4) != Some(false) {
            let reason = reason(self);
            self.ledger.unknown_if_possible(self.t.and(self.path(), condition), reason, self.at);
        }
    }

    pub(super) fn unsupported<T>(&mut self, what: impl std::fmt::Display) -> Flow<T> {
        self.unknown_if(TRUE, |_| Reason::unsupported(format!("{what} is not modelled")));
        Err(Dead)
    }

    /// Runs `case` on the number of each condition, of which exactly one holds, and merges the results.
    pub(super) fn cases(
        &mut self,
        conditions: &[Term],
        case: &mut dyn FnMut(&mut Self, usize) -> Flow<Val>,
    ) -> Flow<Val> {
        if let [_] = conditions {
            return case(self, 0);
        }
        let (before, mut ends, mut is_whole) = (self.state.clone(), Vec::new(), true);
        for (at, &condition) in conditions.iter().enumerate() {
            self.state = before.clone();
            if self.assume(condition).is_err() {
                continue;
            }
            let entered = self.state.path.len();
            match case(self, at) {
                Ok(value) => {
                    is_whole &= self.state.path.len() == entered;
                    ends.push((mem::take(&mut self.state), value));
                }
                Err(Dead) => is_whole = false,
            }
        }
        let value = self.join(ends)?;
        if is_whole {
            self.state.path = before.path;
        }
        Ok(value)
    }

    pub(super) fn fork(&mut self, condition: Term, branch: &mut dyn FnMut(&mut Self, bool) -> Flow<Val>) -> Flow<Val> {
        self.cases(&[condition, self.t.not(condition)], &mut |this, at| branch(this, at == 0))
    }

    /// Goes on from all of `ends`.
    pub(super) fn join(&mut self, mut ends: Vec<(State, Val)>) -> Flow<Val> {
        let (mut state, mut value) = ends.pop().ok_or(Dead)?;
        for (other, other_value) in ends.into_iter().rev() {
            self.tick()?;
            let t = self.t;
            let shared = other.path.iter().zip(&state.path).take_while(|(a, b)| a == b).count();
            let [condition, rest] = [&other.path, &state.path].map(|path| t.all(path[shared..].iter().copied()));
            state.path.truncate(shared);
            state.path.extend(Some(t.or(condition, rest)).filter(|&either| either != TRUE));
            let unbound = Val::unbound();
            let mut names: Vec<Name> = other.variables.keys().chain(state.variables.keys()).cloned().collect();
            names.sort_unstable();
            names.dedup();
            for name in names {
                let [a, b] = [&other, &state].map(|it| it.variables.get(&name).unwrap_or(&unbound));
                let merged = self.merged(condition, a, b);
                state.variables.insert(name, merged);
            }
            state.cells = self.merged_cells(condition, other.cells, state.cells);
            value = self.merged(condition, &other_value, &value);
        }
        self.state = state;
        Ok(value)
    }

    pub(super) fn rejoin(&mut self, ends: Vec<State>) -> Flow<()> {
        self.join(ends.into_iter().map(|state| (state, Val::none())).collect()).map(drop)
    }

    /// The state in which `ended` has left the run, if it goes on.
    pub(super) fn end<T>(&mut self, ended: Flow<T>) -> Option<State> {
        ended.ok().map(|_| mem::take(&mut self.state))
    }

    /// Takes the exits after the first `mark` whose jumps are `wanted`.
    pub(super) fn take_exits(&mut self, mark: usize, wanted: impl Fn(&Jump) -> bool) -> Vec<Exit> {
        self.exits.extract_if(mark.., |exit| wanted(&exit.jump)).collect()
    }
}
