//! The Python verifier, through its public interface.

mod against_cpython;
mod limits;
mod programs;
mod reports;

use guard_code::{CodeSpec, CodeVerifier, Source};
use guard_core::{ReportOf, Spec, Verifier};

fn check(source: &str, spec: CodeSpec) -> ReportOf<CodeVerifier> {
    spec.compile().unwrap().verify(&Source::from(source)).unwrap()
}
