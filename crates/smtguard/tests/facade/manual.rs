//! Each console session in the README and the docs prints what it shows.

use std::fs;
use std::path::Path;
use std::process::Command;

/// Whether `line` is `shown`, in which three dots stand for any text.
fn matches(shown: &str, line: &str) -> bool {
    match shown.split_once("...").or(shown.split_once('…')) {
        None => shown == line,
        Some((start, rest)) => line
            .strip_prefix(start)
            .is_some_and(|line| (0..=line.len()).filter_map(|at| line.get(at..)).any(|end| matches(rest, end))),
    }
}

/// The commands of a session, and the lines of output that it shows.
fn parse(session: &str) -> (String, Vec<&str>) {
    let (mut script, mut shown) = (String::new(), Vec::new());
    for line in session.lines() {
        match line.strip_prefix("$ ").or(script.ends_with("\\\n").then_some(line)) {
            Some(command) => script += &format!("{command}\n"),
            None => shown.extend(Some(line.trim()).filter(|line| !matches!(*line, "" | "..."))),
        }
    }
    (script, shown)
}

#[test]
fn each_session_that_shows_its_output_prints_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let programs = Path::new(env!("CARGO_BIN_EXE_guard")).parent().unwrap().display();
    let has_tools = cfg!(target_arch = "x86_64") && ["gcc", "jq", "xxd"].into_iter().all(crate::is_installed);
    let mut count = 0;
    for page in pages.filter(|page| page.extension().is_some_and(|name| name == "md")).chain([root.join("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        for session in text.split("```console\n").skip(1).filter_map(|rest| rest.split("```").next()) {
            let (script, shown) = parse(session);
            if shown.is_empty() || (script.contains("gcc") && !has_tools) {
                continue;
            }
            let folder = tempfile::tempdir().unwrap();
            std::os::unix::fs::symlink(root.join("examples"), folder.path().join("examples")).unwrap();
            let mut shell = Command::new("bash");
            shell.args(["-c", &format!("exec 2>&1\n{script}")]).current_dir(&folder).env("HOME", folder.path());
            shell.env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap()));
            shell.env_remove("XDG_CONFIG_HOME").envs(smtguard::solver::find_z3().map(|z3| ("GUARD_Z3", z3)));
            let output = String::from_utf8_lossy(&shell.output().unwrap().stdout).into_owned();
            let mut printed = output.lines();
            for shown in shown {
                let is_printed = printed.any(|line| matches(shown, line.trim()));
                assert!(is_printed, "{} shows `{shown}`, but\n{script}printed\n{output}", page.display());
            }
            count += 1;
        }
    }
    assert!(count > 5);
}
