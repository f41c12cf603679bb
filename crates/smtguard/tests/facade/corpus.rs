//! The project's own corpus: each verdict, and each certificate under two solvers.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use serde_json::Value;
use smtguard::certificate::{Auditor, Store};
use smtguard::{Error, Runner, Verdict, Workers};

use crate::{guard, is_installed, run};

const CVC5: [&str; 2] = ["--strings-exp", "--tlimit=1000"];

fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<PathBuf> =
        files.filter(|path| path.extension().is_some_and(|found| found == extension)).collect();
    files.sort();
    files
}

/// Every request of the corpus, with its verdict.
pub fn requests() -> Vec<(Value, String)> {
    let mut requests = Vec::new();
    for file in files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus"), "jsonl") {
        for line in fs::read_to_string(&file).unwrap().lines() {
            let mut request: serde_json::Map<String, Value> = serde_json::from_str(line).unwrap();
            let expected = request.shift_remove("expect").unwrap().as_str().unwrap().to_owned();
            // A slow machine must not change a verdict.
            request.entry("budget_ms").or_insert(60_000.into());
            requests.push((request.into(), expected));
        }
    }
    requests
}

/// Runs every request of the corpus on all cores, checks its verdict, and gives its certificate to `inspect`.
fn run_corpus(store: Option<Store>, inspect: impl Fn(&Path) + Sync) {
    let runner = Runner { store, ..Runner::default() };
    let complaint = |((request, expected), number): ((Value, String), usize)| {
        let response = runner.run_json(&request.to_string(), Some(number));
        let verdict =
            response.result.as_ref().map_or_else(|_| "error".to_owned(), |report| report.status().to_string());
        let bundle = response.certificate.as_ref().and_then(|written| written.as_deref().ok());
        bundle.into_iter().for_each(&inspect);
        let lacks_certificate = runner.store.is_some() && matches!(&*verdict, "proved" | "refuted") && bundle.is_none();
        (expected != verdict || lacks_certificate)
            .then(|| format!("{}: {}", request["kind"], serde_json::to_string(&response).unwrap()))
    };
    let mut wrong = Vec::new();
    let collect = |complaint: Option<String>| {
        wrong.extend(complaint);
        Ok::<_, Error>(())
    };
    Workers::default().for_each(requests().into_iter().zip(1..), complaint, collect).unwrap();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_verdict_is_the_expected_one() {
    run_corpus(None, |_| {});
}

/// The shell kind keeps its automata from one check to the next.
#[test]
fn a_certificate_does_not_depend_on_the_checks_before_it() {
    let folder = tempfile::tempdir().unwrap();
    let commands = requests().into_iter().map(|(request, _)| request).filter(|request| request["kind"] == "cli");
    let mut lines: Vec<String> = commands.map(|request| request.to_string()).collect();
    let hashes = |lines: &[String]| -> Vec<String> {
        let ran = run(guard(folder.path()).args(["batch", "--jobs=1", "--certs=certs"]), lines.join("\n"));
        let hash = |report: &Value| Some(report["certificate"].as_str()?.rsplit_once('-')?.1.to_owned());
        ran.reports().iter().filter_map(hash).collect()
    };
    let forwards = hashes(&lines);
    lines.reverse();
    assert!(!forwards.is_empty() && forwards.iter().eq(hashes(&lines).iter().rev()));
}

#[test]
#[ignore = "it takes minutes; CI runs it"]
fn every_certificate_passes_and_no_solver_finds_it_satisfiable() {
    let folder = tempfile::tempdir().unwrap();
    let z3 = smtguard::solver::find_z3().expect("run `guard setup`");
    let has_cvc5 = is_installed("cvc5");
    let printed = |command: &mut Command| String::from_utf8(command.output().unwrap().stdout).unwrap();
    // Many bundles share a script. This holds whether cvc5 confirms each, by kind.
    let confirmed: Mutex<BTreeMap<String, HashMap<String, bool>>> = Mutex::default();

    run_corpus(Some(Store { folder: folder.path().to_owned(), key: None }), |bundle| {
        let audit = Auditor::default().verify(bundle);
        assert!(audit.passed(), "{audit:#?}");
        let kind = audit.kind.unwrap().to_string();
        for script in files_in(bundle, "smt2") {
            let text = fs::read_to_string(&script).unwrap();
            assert!(!text.contains("(assert false)") && text.starts_with("; Claim: "), "{text}");
            assert!(!text.contains("(bv2nat ") && !text.contains("(_ int2bv "), "{text}");
            let commands: String = text.split_inclusive('\n').filter(|line| !line.starts_with(';')).collect();
            if confirmed.lock().unwrap().entry(kind.clone()).or_default().contains_key(&commands) {
                continue;
            }
            assert_eq!(printed(Command::new(&z3).arg("-T:120").arg(&script)), "unsat\n", "{text}");
            let answer = if has_cvc5 { printed(Command::new("cvc5").args(CVC5).arg(&script)) } else { String::new() };
            assert_ne!(answer, "sat\n", "{text}");
            confirmed.lock().unwrap().entry(kind.clone()).or_default().insert(commands, answer == "unsat\n");
        }
    });
    for (kind, scripts) in confirmed.into_inner().unwrap() {
        let count = scripts.values().filter(|&&is_confirmed| is_confirmed).count();
        println!("cvc5 confirms {count} of {} distinct {kind} scripts", scripts.len());
    }
}
