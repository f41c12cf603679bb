//! Terms, the ways to decide them, and the ledger that concludes a verdict.
//!
//! A verifier builds [`Term`]s in a [`Terms`] arena, whose constructors simplify as they go. It files what must be
//! impossible in a [`Ledger`], which decides each entry by the cheapest route that works: the fold, trying values,
//! linear reasoning, then Z3.
//!
//! ```
//! use guard_base::{Context, Span};
//! use guard_smt::{Effort, Finding, Ledger, Report, Sort, Terms};
//!
//! let cx = Context::default();
//! let mut terms = Terms::new(&cx);
//! let (x, zero) = (terms.var("x", Sort::Int), terms.int(0));
//! let doubled = terms.add(x, x);
//! let mut ledger = Ledger::default();
//! ledger.must_be_impossible(terms.lt(doubled, zero), "2x is not negative".to_owned(), Span::default());
//!
//! let report: Report<String> = ledger.conclude(&mut terms, Effort::Full, &cx, |terms, model| {
//!     let x = i64::try_from(model.eval(terms, x)?.as_int()?).ok()?;
//!     (x + x < 0).then(|| (format!("x = {x}"), vec![Finding::new("ensures", "negative", Span::default())]))
//! });
//! assert!(report.counterexample().unwrap().starts_with("x = -"));
//! ```

mod decide;
mod encode;
mod eval;
mod fold;
pub mod induction;
mod instances;
mod ledger;
mod linear;
mod model;
mod paths;
mod print;
mod range;
#[cfg(feature = "regular")]
pub mod regular;
mod reply;
mod report;
mod semantics;
pub mod solver;
mod term;
mod trials;
mod value;

pub use dashu_base;
pub use dashu_int::{IBig, UBig};
pub use dashu_ratio::RBig;

pub use decide::{Decision, Diagrams, Effort, Question, Unsat};
pub use eval::Evaluator;
pub use ledger::{Checkpoint, Entry, FrontEnd, Goal, Inhabited, Ledger, Proof};
pub use model::{Model, Table};
pub use paths::{Path, Paths};
pub use print::obligation;
pub use range::Range;
pub use report::{Finding, NoDetails, Outcome, Report, Status, Verdict};
pub use term::{Function, Op, Rounding, Sort, Term, Terms};
pub use value::{Bits, Value};
