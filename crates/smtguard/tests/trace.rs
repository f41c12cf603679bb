//! `guard trace`, from end to end.
#![cfg(all(feature = "bin", feature = "trace"))]

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

/// The exit code, standard output and standard error of `guard trace` in `folder`.
fn guard(folder: &Path, args: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_guard"));
    let output = command.arg("trace").args(args.split(' ')).current_dir(folder).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn example(args: &str) -> (i32, String, String) {
    guard(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/trace"), args)
}

#[test]
fn each_step_is_marked_for_a_person() {
    let (code, output, _) = example("rent.md");
    assert_eq!(code, 1);
    for line in
        ["2 invalid   Together", "3 valid     She earns", "4 tainted   So she has", "depends on step 2", "rent.md:3:18"]
    {
        assert!(output.contains(line), "{line} is not in {output}");
    }
}

#[test]
fn a_flag_overrides_the_spec_file() {
    assert_eq!(example("quadratic.md --spec quadratic.toml").0, 0);
    let (code, output, _) = example("quadratic.md --spec quadratic.toml --answer -5 --json");
    assert_eq!((code, &serde_json::from_str::<Value>(&output).unwrap()["answer_matches"]), (1, &json!(false)));
}

#[test]
fn two_models_are_summarised_side_by_side() {
    let summary: Value = serde_json::from_str(&example("distilled.jsonl --json").1).unwrap();
    assert_eq!([&summary["trace"]["refuted"], &summary["reference"]["refuted"], &summary["diverged"]], [2, 0, 2]);
    assert_eq!(summary["trace"]["right_answer_despite_invalid_step"], 1);
}

#[test]
fn records_are_split_in_order_and_unchanged() {
    let folder = tempfile::tempdir().unwrap();
    let record = |n: u32| format!(r#"{{"n": {n}.0, "out": [{{"text": "{n} + 1 = {}"}}]}}"#, n + 1 + n % 2);
    let lines: Vec<String> = (0..200).map(record).collect();
    fs::write(folder.path().join("in.txt"), lines.join("\r\n") + "\n\nnot JSON\n").unwrap();
    let (code, _, errors) = guard(folder.path(), "in.txt --trace-field out.0.text --kept k --rejected r --jobs 3");
    assert_eq!(code, 2);
    assert!(errors.contains("line 202"), "{errors}");

    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
    assert!(read("k").lines().eq(lines.iter().step_by(2)));
    let rejected: Vec<Value> = read("r").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        (rejected.len(), &rejected[0]["n"], &rejected[0]["guard"]["first_error"]),
        (101, &json!(1.0), &json!(0))
    );
    assert_eq!(rejected[100]["line"], "not JSON");
}

#[test]
fn unknown_records_are_kept_only_on_request_and_with_the_right_answer() {
    let folder = tempfile::tempdir().unwrap();
    let records =
        [r"$\int f = 2$, so \boxed{2}", "I give up."].map(|text| json!({"solution": text, "answer": 2}).to_string());
    fs::write(folder.path().join("in.jsonl"), records.join("\n")).unwrap();
    let kept = |args: &str| serde_json::from_str::<Value>(&guard(folder.path(), args).1).unwrap()["kept"].clone();
    assert_eq!([kept("in.jsonl --json"), kept("in.jsonl --json --keep unrefuted")], [0, 1]);
}

#[test]
fn the_input_is_never_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let record = r#"{"solution": "1 + 1 = 2"}"#;
    fs::write(folder.path().join("in.jsonl"), record).unwrap();
    let (code, _, errors) = guard(folder.path(), "in.jsonl --kept ./in.jsonl");
    assert!(code == 2 && errors.contains("named twice"), "{errors}");
    assert_eq!(fs::read_to_string(folder.path().join("in.jsonl")).unwrap(), record);
}

#[test]
fn a_trace_cannot_drive_the_terminal() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("t"), "\x1b[2J so 1 + 1 = 2").unwrap();
    assert!(guard(folder.path(), "t").1.contains(r"\u{1b}[2J"));
}
