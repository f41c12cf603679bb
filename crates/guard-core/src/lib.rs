//! What every smtguard verifier shares: the traits, the report, the budget and the certificate format.
//!
//! A [`Verifier`] is a compiled [`Spec`]. Given an [`Artifact`] it returns a [`Report`], whose [`Outcome`] is
//! proved, refuted or unknown, or an [`Error`] when the question itself is malformed.
//!
//! ```
//! use guard_core::{Reason, Report, Status, Verdict};
//!
//! let report: Report<()> = Report::unknown(Reason::unsupported("`goto` is not modelled"));
//! assert_eq!(report.status(), Status::Unknown);
//! assert!(!report.is_proved());
//! ```

pub mod certificate;
pub mod input;
mod tally;
mod verifier;
mod workers;

pub use guard_base::{
    Assumption, AssumptionKind, Budget, Cancel, Context, Error, ErrorKind, Evidence, Exhausted, Lines, Obligation,
    Reason, ReasonKind, Span, Watchdog, catching, file, guarded, json, sexp, solver, text,
};
pub use guard_smt::{Finding, NoDetails, Outcome, Proof, Report, Status, Verdict};
pub use tally::Tally;
pub use verifier::{Artifact, Counterexample, Kind, ReportOf, Spec, Verifier};
pub use workers::Workers;
