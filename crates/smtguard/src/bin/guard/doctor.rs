//! `guard doctor`: what this installation would check with.

use std::io::{self, Write};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{anyhow, ensure};
use guard_core::solver::{Answer, Query, Strategy};
use guard_core::text::one_line;
use smtguard::{Context, solver};

pub fn run() -> anyhow::Result<ExitCode> {
    let mut out = io::stdout();
    writeln!(out, "guard {}", env!("CARGO_PKG_VERSION"))?;
    let solver = working_solver();
    let described = solver.as_ref().map_or_else(|error| format!("not working: {error}"), String::clone);
    writeln!(out, "solver: {}", one_line(&described))?;
    #[cfg(feature = "cli")]
    {
        writeln!(out, "policy: the built-in one, with these changes")?;
        crate::cli::policy::Command::Show.run()?;
    }
    Ok(if solver.is_ok() { ExitCode::SUCCESS } else { ExitCode::from(crate::check::EXIT_ERROR) })
}

/// Describes the solver, once it has answered a question rightly.
fn working_solver() -> anyhow::Result<String> {
    let cx = Context::default();
    let script = "(declare-const x Int)\n(assert (= (+ x x) 1))\n";
    let query = Query { script, values: "", strategy: Strategy::Fresh };
    let answer = solver::of(&cx).solve(&query, &cx.budget).map_err(|reason| anyhow!("{reason}"))?;
    ensure!(answer == Answer::Unsat, "it does not find that 1 is odd");
    let Some(program) =
        solver::find_z3().filter(|_| !cfg!(any(feature = "linked", feature = "vendored", feature = "gh-release")))
    else {
        return Ok("the Z3 that is linked into this program".to_owned());
    };
    let version = Command::new(&program).arg("--version").stdin(Stdio::null()).output()?.stdout;
    let (version, tested) = (String::from_utf8_lossy(&version), solver::Z3_VERSION);
    Ok(format!("{} at {} (the tested release is {tested})", version.trim(), program.display()))
}
