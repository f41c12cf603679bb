//! What smtguard's deciders need of a check: its budget, its solver, and the words in which it gives up.
//!
//! It lies below the ledger in `guard-smt`, and the traits in `guard-core` lie above. `guard-core` exports all of it.
//!
//! ```
//! use std::time::Duration;
//! use guard_base::{Context, Reason, ReasonKind};
//!
//! let exhausted = Context::within(Duration::ZERO).budget.check().unwrap_err();
//! assert_eq!(Reason::from(exhausted).kind, ReasonKind::Budget);
//! ```

mod assumption;
mod budget;
#[cfg(unix)]
pub mod child;
mod context;
pub mod conversion;
mod error;
mod evidence;
pub mod file;
pub mod json;
mod reason;
pub mod sexp;
pub mod solver;
mod span;
pub mod text;
mod watchdog;

pub use assumption::{Assumption, AssumptionKind};
pub use budget::{Budget, Cancel, Exhausted};
pub use context::Context;
pub use error::{Error, ErrorKind};
pub use evidence::{Evidence, Obligation, Witness};
pub use reason::{Reason, ReasonKind};
pub use span::{Lines, Span};
pub use watchdog::{Watchdog, catching, guarded};
