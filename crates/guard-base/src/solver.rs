//! The interface to an SMT solver. `guard-smt` has the back ends.

use crate::{Budget, Reason};

/// How hard a solver should try.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// Between `push` and `pop` in a warm solver: the quickest start, and it soon gives up.
    Warm,
    /// Warm, but through the given Z3 tactic, for as long as the budget lasts.
    Tactic(&'static str),
    /// In a solver with no history, as `z3 FILE` would run it.
    Fresh,
}

/// One satisfiability question.
#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    /// SMT-LIB declarations, definitions and assertions, without `check-sat`.
    pub script: &'a str,
    /// Terms, separated by spaces, whose values are wanted if the script is satisfiable. May be empty.
    pub values: &'a str,
    /// How hard to try.
    pub strategy: Strategy,
}

/// A solver's answer to a [`Query`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// Nothing satisfies the script.
    Unsat,
    /// Something does. The text is the reply to `get-value`.
    Sat(String),
    /// The solver gave up, or its time ran out.
    Undecided,
}

/// A solver that any number of threads can ask at once.
pub trait Solver: Send + Sync {
    /// Answers `query`, and returns by the end of `budget`. An error means that the solver is missing or broken.
    ///
    /// # Errors
    /// If the solver is missing or broken. Giving up is no error.
    fn solve(&self, query: &Query<'_>, budget: &Budget) -> Result<Answer, Reason>;
}
