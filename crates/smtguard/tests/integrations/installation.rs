//! `guard doctor` and `guard completions`.

use std::process::Command;

use crate::{guard, project};

fn output(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn the_doctor_names_the_solver_and_the_policy() {
    let folder = project();
    let (code, text) = output(guard(folder.path()).arg("doctor"));
    assert_eq!(code, 0, "{text}");
    assert!(text.contains("Z3") && text.contains("policy.toml: trusted") && text.contains("ledger.csv"), "{text}");
}

#[test]
#[cfg(not(feature = "linked"))]
fn the_doctor_fails_on_a_solver_that_is_missing_or_is_not_one() {
    let folder = project();
    for program in ["/no/such/z3", "true"] {
        let (code, text) = output(guard(folder.path()).arg("doctor").env("GUARD_Z3", program));
        assert!(code == 2 && text.contains("solver: not working") && text.contains("ledger.csv"), "{text}");
    }
}

#[test]
fn the_doctor_fails_on_a_broken_policy() {
    let folder = project();
    std::fs::write(folder.path().join("config/smtguard/policy.toml"), "[cli]\nprotect = []\n").unwrap();
    let (code, text) = output(guard(folder.path()).arg("doctor"));
    assert!(code == 2 && text.contains("policy.toml") && text.contains("`protect`"), "{text}");
}

#[test]
fn bash_completes_a_subcommand() {
    let (_, script) = output(guard(project().path()).args(["completions", "bash"]));
    let folder = project();
    let press_tab = "COMP_WORDS=(guard doc); COMP_CWORD=1; _guard guard doc guard; echo ${COMPREPLY[@]}";
    std::fs::write(folder.path().join("script"), format!("{script}\n{press_tab}")).unwrap();
    assert_eq!(output(Command::new("bash").arg(folder.path().join("script"))), (0, "doctor\n".to_owned()));
}
