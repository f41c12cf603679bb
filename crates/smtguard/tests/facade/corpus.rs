//! The project's own corpus: each verdict, and each certificate under two solvers.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use smtguard::certificate::{Auditor, Bundle, Store, find_bundles};
use smtguard::{Runner, Verdict};

use crate::{guard, is_installed, run};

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

/// Runs every request of the corpus, and checks its verdict.
fn run_corpus(store: Option<Store>) {
    let is_certified = store.is_some();
    let runner = Runner { store, ..Runner::default() };
    let mut wrong = Vec::new();
    for ((request, expected), number) in requests().into_iter().zip(1..) {
        let response = runner.run_json(&request.to_string(), Some(number));
        let verdict =
            response.result.as_ref().map_or_else(|_| "error".to_owned(), |report| report.status().to_string());
        let lacks_certificate =
            is_certified && matches!(&*verdict, "proved" | "refuted") && !matches!(response.certificate, Some(Ok(_)));
        if expected != verdict || lacks_certificate {
            wrong.push(format!("{}: {}", request["kind"], serde_json::to_string(&response).unwrap()));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_verdict_is_the_expected_one() {
    run_corpus(None);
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
    run_corpus(Some(Store { folder: folder.path().to_owned(), key: None }));
    let bundles = find_bundles(folder.path()).unwrap();
    let scripts =
        || bundles.iter().flat_map(|bundle| files_in(bundle, "smt2").into_iter().map(move |script| (bundle, script)));
    let printed = |command: &mut Command| String::from_utf8(command.output().unwrap().stdout).unwrap();

    std::thread::scope(|scope| {
        scope.spawn(|| {
            let z3 = smtguard::solver::find_z3().expect("run `guard setup`");
            for (_, script) in scripts() {
                let text = fs::read_to_string(&script).unwrap();
                assert!(!text.contains("(assert false)") && text.starts_with("; Claim: "), "{text}");
                assert_eq!(printed(Command::new(&z3).arg("-T:120").arg(&script)), "unsat\n", "{text}");
            }
        });
        let failed: Vec<_> =
            bundles.iter().map(|bundle| Auditor::default().verify(bundle)).filter(|audit| !audit.passed()).collect();
        assert!(failed.is_empty(), "{failed:#?}");

        let mut shares: BTreeMap<String, (u32, u32)> = BTreeMap::new();
        for (bundle, script) in scripts().take(if is_installed("cvc5") { usize::MAX } else { 0 }) {
            let answer = printed(Command::new("cvc5").args(["--strings-exp", "--tlimit=1000"]).arg(&script));
            assert_ne!(answer, "sat\n", "{}", fs::read_to_string(&script).unwrap());
            let share = shares.entry(Bundle::read(bundle).unwrap().manifest().kind.to_string()).or_default();
            *share = (share.0 + u32::from(answer == "unsat\n"), share.1 + 1);
        }
        shares
            .iter()
            .for_each(|(kind, (confirmed, all))| println!("cvc5 confirms {confirmed} of {all} {kind} scripts"));
    });
}
