//! A missing, hung, crashed or garbled solver gives `unknown`, and leaves the host running.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use guard_base::{Context, ReasonKind};
use guard_smt::Verdict;
use guard_smt::solver::ProcessSolver;

use crate::ledger::needs_a_solver;

fn reason_with(program: &str) -> ReasonKind {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("z3");
    fs::write(&path, format!("#!/bin/sh\n{program}\n")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    let cx = Context::within(Duration::from_secs(2)).with_solver(Arc::new(ProcessSolver::new(path)));
    needs_a_solver(&cx).reason().expect("it must be unknown").kind
}

#[test]
fn a_missing_solver_says_how_to_get_one() {
    let report = needs_a_solver(&Context::default().with_solver(Arc::new(ProcessSolver::new("/nowhere/z3"))));
    assert!(report.reason().unwrap().to_string().contains("guard setup"));
}

#[test]
fn a_hung_solver_is_killed_at_the_deadline() {
    assert!(matches!(reason_with("exec sleep 600"), ReasonKind::Budget | ReasonKind::Solver));
}

#[test]
fn a_crashed_solver_is_reported() {
    assert_eq!(reason_with("read line; exit 1"), ReasonKind::Solver);
}

#[test]
fn an_error_before_unsat_is_not_unsat() {
    assert_eq!(reason_with("echo '(error \"x\")'; echo unsat; echo end-of-reply; exec sleep 600"), ReasonKind::Solver);
}
