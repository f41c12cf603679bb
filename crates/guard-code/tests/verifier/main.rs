//! The Python verifier, through its public interface.

mod against_cpython;
mod alone;
mod applications;
mod calls;
mod changes;
mod compiling;
mod differences;
mod events;
mod fields;
mod importing;
mod library;
mod limits;
mod metamorphic;
mod mutants;
mod programs;
mod reports;

use std::io::Write;
use std::process::{Command, Stdio};

use guard_code::{CodeSpec, CodeVerifier, Source};
use guard_core::{ReportOf, Spec, Verifier};

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap())
}

/// The lines of JSON that a script prints, given its arguments and `input`, unless there is no Python.
fn python<T: serde::de::DeserializeOwned>(script: &[&str], input: &impl serde::Serialize) -> Option<Vec<T>> {
    let child = Command::new("python3").arg("-c").args(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let Ok(mut child) = child else {
        guard_testing::skip("python3");
        return None;
    };
    child.stdin.take().unwrap().write_all(&serde_json::to_vec(input).unwrap()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    Some(String::from_utf8(output.stdout).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}

/// Asserts that in CPython each module loads, and that the statements beside it then raise inside its `f`.
fn crashes(cases: &[(String, String)]) {
    const ORACLE: &str = "
import json, sys, traceback
for source, statements in json.load(sys.stdin):
    scope = {}
    exec(source, scope)
    try:
        exec(statements, scope)
        print('false')
    except Exception as error:
        print(json.dumps(any(frame.name == 'f' for frame in traceback.extract_tb(error.__traceback__))))
";
    let Some(raised) = python::<bool>(&[ORACLE], &cases) else { return };
    let survivors: Vec<_> = cases.iter().zip(&raised).filter(|it| !it.1).collect();
    assert!(survivors.is_empty() && raised.len() == cases.len(), "{survivors:#?}");
}

fn check(source: &str, spec: CodeSpec) -> ReportOf<CodeVerifier> {
    spec.compile().unwrap().verify(&Source::from(source)).unwrap()
}
