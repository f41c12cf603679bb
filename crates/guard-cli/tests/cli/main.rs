//! Tests of the public API. No command that can do harm is ever run.

mod commands;
mod dialects;
#[cfg(unix)]
mod disk;
#[cfg(unix)]
mod edits;
mod expansion;
#[cfg(unix)]
mod git;
mod hints;
mod limits;
#[cfg(unix)]
mod losses;
mod mutants;
mod policy;
mod python;
mod recipes;
mod scanners;
mod widening;

use std::io::Write;
use std::process::{Command, Stdio};

use guard_cli::{CliSpec, CliVerifier, Dialect, Script};
use guard_core::{ReportOf, Spec, Verifier};

/// Each dialect, with the program that stands for it.
const SHELLS: [(Dialect, &str); 3] = [(Dialect::Bash, "bash"), (Dialect::Sh, "dash"), (Dialect::Zsh, "zsh")];

fn spec() -> CliSpec {
    CliSpec::default().cwd("/home/dev/app").home("/home/dev")
}

fn check(spec: CliSpec, command: &str) -> ReportOf<CliVerifier> {
    spec.compile().unwrap().verify(&Script::new(command)).unwrap_or_else(|error| panic!("{command}: {error}"))
}

/// What `oracle` prints when it is given `input`, or nothing if it is not installed.
fn ask(oracle: &mut Command, input: String) -> Option<String> {
    let Ok(mut child) = oracle.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn() else {
        guard_testing::skip(&oracle.get_program().to_string_lossy());
        return None;
    };
    let mut stdin = child.stdin.take().unwrap();
    std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    Some(String::from_utf8_lossy(&child.wait_with_output().unwrap().stdout).into_owned())
}
