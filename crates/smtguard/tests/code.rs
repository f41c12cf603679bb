//! `guard code`, from end to end.
#![cfg(all(feature = "bin", feature = "code"))]

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

/// The exit code and standard output of `guard code` in `folder`.
fn guard(folder: &Path, args: &[&str]) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_guard"));
    command
        .arg("code")
        .args(args)
        .current_dir(folder)
        .env("GUARD_CACHE", folder.join(".cache"))
        .env_remove("VIRTUAL_ENV");
    let output = command.output().unwrap();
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
    write("a b.py", "def bare(n): pass\ndef fine(n: int): pass\ndef io(n: int): eval(n)\ndef bad(n: int): 1 // n\n");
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

/// A folder with each of `files`.
fn project(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

const CRASH: &str = "def share(n: int) -> int:\n    return 100 // n\n";

#[test]
fn a_project_says_what_is_scanned_and_what_fails() {
    let folder = project(&[
        ("pyproject.toml", "[tool.smtguard]\nexclude = ['legacy/']\nfail-on = ['refuted']\n"),
        (".gitignore", "build/\n"),
        ("build/a.py", CRASH),
        ("legacy/a.py", CRASH),
        ("known.py", &CRASH.replace("// n", "// n  # smtguard: ignore[raises]")),
        ("meant.py", "def check(n: int) -> None:\n    if n < 0:\n        raise ValueError\n"),
        ("open.py", "def run(text: str) -> None:\n    eval(text)\n"),
    ]);
    let (code, output) = guard(folder.path(), &["."]);
    assert!(
        code == 0 && output.contains("1 proved, 1 refuted, 1 unknown") && output.contains("1 suppressed"),
        "{output}"
    );
    assert!(output.contains("`eval`") && !output.contains("ZeroDivisionError"), "{output}");
    assert_eq!(guard(folder.path(), &[".", "--fail-on", "unknown"]).0, 3);
    assert_eq!(guard(folder.path(), &[".", "--all-raises"]).0, 1);
    assert_eq!(guard(folder.path(), &[".", "--all-raises", "--exclude", "meant.py"]).0, 0);
    fs::write(folder.path().join("pyproject.toml"), "[tool.smtguard]\nfail_on = []\n").unwrap();
    assert_eq!(guard(folder.path(), &["."]).0, 2);
}

#[test]
fn a_baseline_hides_a_finding_wherever_it_moves_and_no_new_one() {
    let folder = project(&[("a.py", CRASH)]);
    let with = |text: &str| {
        fs::write(folder.path().join("a.py"), text).unwrap();
        guard(folder.path(), &[".", "--baseline", "known.json"]).0
    };
    assert_eq!(guard(folder.path(), &[".", "--write-baseline", "known.json"]).0, 0);
    assert_eq!(with(&format!("import math\n\n{CRASH}")), 0);
    assert_eq!(with(&format!("{CRASH}{}", CRASH.replace("share", "other"))), 1);
}

#[test]
fn an_ordinary_input_is_listed_before_an_extreme_one() {
    let folder = project(&[("a.py", "def half(n: int) -> float:\n    return n / 2\n"), ("b.py", CRASH)]);
    let (_, output) = guard(folder.path(), &["."]);
    assert!(output.find("ZeroDivisionError").unwrap() < output.find("OverflowError").unwrap(), "{output}");
    assert_eq!(guard(folder.path(), &[".", "--fail-on", "likely"]).0, 1);
    assert_eq!(guard(folder.path(), &["a.py", "--fail-on", "likely"]).0, 0);
}

#[test]
fn the_cache_follows_an_edit_of_an_imported_module() {
    let folder = project(&[
        ("app/__init__.py", ""),
        ("app/users.py", "def find() -> str: return ''\n"),
        ("app/view.py", "from .users import find\ndef show() -> str: return find().upper()\n"),
    ]);
    let first = guard(folder.path(), &[".", "--json"]);
    assert_eq!((first.0, &guard(folder.path(), &[".", "--json"])), (0, &first));
    fs::write(folder.path().join("app/users.py"), "def find() -> str | None: ...\n").unwrap();
    assert_eq!(guard(folder.path(), &["."]).0, 3);
}

#[test]
fn the_stubs_of_an_installed_package_are_read() {
    let stub = ".venv/lib/python3.12/site-packages/vendor/__init__.pyi";
    let code = "import vendor\ndef show() -> str: return vendor.find().upper()\n";
    for (result, expected) in [("str", 0), ("str | None", 3)] {
        let folder = project(&[("a.py", code), (stub, &format!("def find() -> {result}: ...\n"))]);
        assert_eq!(guard(folder.path(), &["."]).0, expected, "{result}");
    }
}

#[test]
fn a_module_beside_the_reference_is_not_the_library() {
    let leap = "import calendar\ndef f(y: int): return calendar.isleap(y)\n";
    let folder = project(&[("new/a.py", leap), ("old/a.py", leap), ("old/calendar.py", "def isleap(y): return 0\n")]);
    assert_eq!(guard(folder.path(), &["new/a.py", "--equivalent-to", "old/a.py"]).0, 3);
}
