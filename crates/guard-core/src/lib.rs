//! What every smtguard verifier shares: the traits, the report, the budget and the certificate format.
//!
//! A [`Verifier`] is a compiled [`Spec`]. Given an [`Artifact`] it returns a [`Report`], whose [`Outcome`] is
//! proved, refuted or unknown, or an [`Error`] when the question itself is malformed. This crate holds no solver.
//!
//! ```
//! use guard_core::{Outcome, Reason, Report, Status, Verdict};
//!
//! let report: Report<()> = Report::new(Outcome::Unknown(Reason::unsupported("`goto` is not modelled")));
//! assert_eq!(report.status(), Status::Unknown);
//! assert!(!report.is_proved());
//! ```

mod assumption;
mod budget;
pub mod certificate;
mod context;
mod error;
pub mod json;
mod reason;
mod report;
pub mod sexp;
pub mod solver;
mod span;
pub mod text;
mod verifier;

pub use assumption::{Assumption, AssumptionKind};
pub use budget::{Budget, Cancel, Exhausted};
pub use certificate::{Evidence, Obligation};
pub use context::Context;
pub use error::Error;
pub use reason::{Reason, ReasonKind};
pub use report::{Finding, NoDetails, Outcome, Report, Status, Verdict};
pub use span::{Lines, Span};
pub use verifier::{Artifact, Counterexample, Kind, ReportOf, Spec, Verifier};
