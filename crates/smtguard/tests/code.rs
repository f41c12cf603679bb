//! `guard code`, from end to end.
#![cfg(all(feature = "bin", feature = "code"))]

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

/// The exit code and standard output of `guard code` in `folder`.
fn guard(folder: &Path, args: &[&str]) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_guard")).arg("code").args(args).current_dir(folder).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

fn example(args: &[&str]) -> (i32, String) {
    guard(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/code"), args)
}

#[test]
fn flags_add_to_a_spec_file() {
    assert_eq!(example(&["search.py", "--spec", "search.toml"]).0, 0);
    let (code, output) = example(&["search.py", "--spec", "search.toml", "--ensures", "result < len(xs)", "--json"]);
    assert_eq!((code, &serde_json::from_str::<Value>(&output).unwrap()["findings"][0]["rule"]), (1, &json!("ensures")));
    assert_eq!(example(&["search.py", "--ensures", "result <"]).0, 2);
}

#[test]
fn every_function_of_a_file_is_checked() {
    let (code, output) = example(&["billing.py"]);
    assert_eq!(code, 1);
    for line in ["billing.py:10: subtotal", "mean_price(lines=[])", "1 proved, 2 refuted, 0 unknown, 0 in error"] {
        assert!(output.contains(line), "{line} is not in {output}");
    }
}

#[test]
fn a_folder_gives_sarif() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    fs::create_dir(folder.path().join(".venv")).unwrap();
    write(".venv/theirs.py", "def f(n: int): return 1 // n\n");
    write("a b.py", "def bare(n): pass\ndef fine(n: int): pass\ndef io(n: int): open(n)\ndef bad(n: int): 1 // n\n");
    write("broken.py", "def f(:\n");
    let (code, output) = guard(folder.path(), &[".", "--sarif"]);
    let log: Value = serde_json::from_str(&output).unwrap();
    let brief = |result: &Value| {
        let place = &result["locations"][0]["physicalLocation"];
        json!([result["ruleId"], place["artifactLocation"]["uri"], place["region"]["startLine"]])
    };
    let results: Value = log["runs"][0]["results"].as_array().unwrap().iter().map(brief).collect();
    assert_eq!(
        (code, results),
        (1, json!([["unknown", "a%20b.py", 3], ["raises", "a%20b.py", 4], ["error", "broken.py", 1]]))
    );
}

#[test]
fn a_folder_with_nothing_to_check_is_not_proved() {
    assert_eq!(guard(tempfile::tempdir().unwrap().path(), &["."]).0, 3);
}
