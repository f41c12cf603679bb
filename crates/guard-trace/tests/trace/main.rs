//! The verifier through its public interface.

mod answers;
mod calculus;
mod dataset;
mod limits;
mod mutants;
mod oracles;
mod sets;
mod steps;
mod thinking;

use std::io::Write;
use std::process::{Command, Stdio};

use guard_core::{ReportOf, Spec, Verifier};
use guard_testing::skip;
use guard_trace::{StepStatus, Trace, TraceSpec, TraceVerifier};

fn check(trace: impl Into<Trace>, spec: TraceSpec) -> ReportOf<TraceVerifier> {
    spec.compile().unwrap().verify(&trace.into()).unwrap()
}

fn statuses(trace: impl Into<Trace>) -> Vec<StepStatus> {
    check(trace, TraceSpec::default()).details.steps.iter().map(|step| step.status).collect()
}

/// The lines that `program` prints, or nothing if it is not installed.
fn ask(program: &str, args: &[&str], input: String) -> Option<Vec<String>> {
    let Ok(mut child) = Command::new(program).args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn() else {
        skip(program);
        return None;
    };
    let mut stdin = child.stdin.take().unwrap();
    std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    Some(String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap().lines().map(String::from).collect())
}
