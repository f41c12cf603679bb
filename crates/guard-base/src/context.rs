//! What the caller lends to one check.

use std::sync::Arc;
use std::time::Duration;

use crate::solver::Solver;
use crate::{AssumptionKind, Budget, Witness};

/// The budget, solver and options of one check. Make a new one for each, because the budget is already running.
#[derive(Default)]
#[non_exhaustive]
pub struct Context {
    /// The time left.
    pub budget: Budget,
    /// Whether a proof or refutation must come with its [`Evidence`](crate::Evidence).
    pub certify: bool,
    /// The solver to ask. Without one, the shared pool of `guard-smt` answers.
    pub solver: Option<Arc<dyn Solver>>,
    /// Values to try before any others. Rechecking a certificate passes the ones that it recorded.
    pub witness: Option<Witness>,
    /// The kinds of assumption on which a proof may not rest. Such a proof is reported as `unknown`.
    pub refused: Vec<AssumptionKind>,
}

impl Context {
    /// A context whose budget ends `time` from now.
    pub fn within(time: Duration) -> Self {
        Self::new(Budget::new(time))
    }

    /// A context that runs on `budget`.
    pub fn new(budget: Budget) -> Self {
        Self { budget, certify: false, solver: None, witness: None, refused: Vec::new() }
    }

    /// Asks for evidence, from which a certificate can be written.
    #[must_use]
    pub fn certifying(mut self) -> Self {
        self.certify = true;
        self
    }

    /// Also refuses a proof that rests on an assumption of one of these `kinds`.
    #[must_use]
    pub fn refusing(mut self, kinds: impl IntoIterator<Item = AssumptionKind>) -> Self {
        self.refused.extend(kinds);
        self
    }

    /// Sends this check's queries to `solver`.
    #[must_use]
    pub fn with_solver(mut self, solver: Arc<dyn Solver>) -> Self {
        self.solver = Some(solver);
        self
    }

    /// The same context with at most `time` to spend, for an attempt that may be abandoned.
    #[must_use]
    pub fn slice(&self, time: Duration) -> Self {
        Self {
            budget: self.budget.slice(time),
            certify: self.certify,
            solver: self.solver.clone(),
            witness: self.witness.clone(),
            refused: self.refused.clone(),
        }
    }
}
