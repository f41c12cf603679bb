//! Tests of the public API. No command under test is ever run.

mod bash;
mod commands;
mod limits;
#[cfg(unix)]
mod mutants;
mod policy;

use guard_cli::{CliSpec, CliVerifier, Script};
use guard_core::{ReportOf, Spec, Verifier};

fn spec() -> CliSpec {
    CliSpec::default().cwd("/home/dev/app").home("/home/dev")
}

fn check(spec: CliSpec, command: &str) -> ReportOf<CliVerifier> {
    spec.compile().unwrap().verify(&Script::new(command)).unwrap_or_else(|error| panic!("{command}: {error}"))
}
