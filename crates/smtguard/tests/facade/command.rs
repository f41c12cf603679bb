//! One check, for a person.

use crate::{Ran, guard, run};

fn check(source: &str, flags: &[&str]) -> Ran {
    run(guard(".".as_ref()).args(["riscv", "-"]).args(flags), source)
}

#[test]
fn the_exit_code_is_the_verdict() {
    let codes = [("nop", "a0 == a0"), ("nop", "a0 > 0"), ("nop", "a0 >"), ("ecall", "a0 > 0")]
        .map(|(source, ensures)| check(source, &["--ensures", ensures]).code);
    assert_eq!(codes, [0, 1, 2, 3]);
    assert_eq!(check("nop", &["--ensure", "True"]).code, 2);
}

#[test]
fn a_refutation_shows_the_source_the_condition_and_the_values_without_colour() {
    let shown = check("nop\nneg a0, a0\n", &["--requires", "a0 < 0", "--ensures", "a0 > 0"]).stdout;
    for part in ["refuted[ensures]: `a0 > 0`", "-:2:1", "2 | neg a0, a0", "^^^^^^^^^^", "a0 = -2147483648"] {
        assert!(shown.contains(part), "{shown}");
    }
    assert!(!shown.contains('\x1b'));
}

#[test]
fn a_proof_lists_its_assumptions_and_an_unknown_says_what_to_change() {
    assert!(check("sw a0, -4(sp)", &["--ensures", "a0 == a0"]).stdout.contains("assuming: the caller's stack"));
    assert!(check("nop", &[]).stdout.contains("help: Give `ensures`"));
}

#[test]
fn an_error_points_into_the_condition() {
    let shown = check("nop", &["--ensures", "True", "--ensures", "a0 < b7"]).stderr;
    assert!(shown.contains("ensures[1]:1:6") && shown.contains("a0 < b7"), "{shown}");
}

#[test]
fn the_artifact_cannot_steer_the_terminal() {
    let mut command = guard(".".as_ref());
    let ran = run(
        command.args(["riscv", "-", "--ensures", "False"]).env("CLICOLOR_FORCE", "1"),
        "nop # \x1b]0;title\x07\x1b[2J",
    );
    assert!(
        ran.stdout.contains("\x1b[") && !ran.stdout.contains("\x1b]") && !ran.stdout.contains("\x1b[2J"),
        "{:?}",
        ran.stdout
    );
}

#[test]
fn a_spec_file_may_be_json_or_toml_and_flags_add_to_it() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in
        [("a.json", "\u{feff}```json\r\n{\"ensures\": [\"a0 > 0\"]}\r\n```"), ("b.TOML", "ensures = ['a0 > 0']\r\n")]
    {
        let path = folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        let path = path.to_str().unwrap();
        assert_eq!(
            (check("nop", &["--spec", path]).code, check("nop", &["--spec", path, "--requires", "a0 > 1"]).code),
            (1, 0)
        );
    }
}
