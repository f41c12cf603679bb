//! A killed solver or host, Ctrl-C, a full disk and a closed pipe lose no finished report, and leave nothing behind.

use std::fs;
use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::batch::{NEEDS_A_SOLVER, request};
use crate::{eventually, guard, run, signal};

/// Factoring a product of two 63-bit primes keeps a solver busy for longer than any test runs.
fn endless(id: &str) -> String {
    let ensures = "u(a0) * u(a1) != 41051742506107557702174684901024358449";
    let spec = json!({"xlen": 64, "ensures": [ensures]});
    json!({"id": id, "kind": "riscv", "artifact": "nop", "spec": spec, "budget_ms": 600_000}).to_string() + "\n"
}

/// `guard batch`, with its input left open.
struct Batch {
    child: Child,
    reports: Lines<BufReader<ChildStdout>>,
}

impl Batch {
    fn start(folder: &Path, args: &[&str], requests: &[String]) -> Self {
        let mut child = guard(folder).arg("batch").args(args).spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(requests.concat().as_bytes()).unwrap();
        Self { reports: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    fn report(&mut self) -> Value {
        serde_json::from_str(&self.reports.next().unwrap().unwrap()).unwrap()
    }

    /// The process number of a solver that has worked for half a second, and so is on a question that it will not end.
    fn busy_solver(&self) -> u32 {
        let is_busy =
            |fields: Vec<String>| fields[1] == self.child.id().to_string() && fields[11].parse::<u32>().unwrap() > 50;
        eventually(|| {
            let numbers =
                fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
            numbers.into_iter().find(|&number| status(number).is_some_and(is_busy))
        })
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        drop((self.child.kill(), self.child.wait()));
    }
}

/// The fields of a live process's `stat` after its name: its state, its parent, and at 11 its time in ticks.
fn status(process: u32) -> Option<Vec<String>> {
    let text = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    Some(text.rsplit_once(") ")?.1.split(' ').map(str::to_owned).collect::<Vec<_>>()).filter(|fields| fields[0] != "Z")
}

fn bundles(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder.join("certs")).into_iter().flatten();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn killing_the_solver_spoils_only_the_check_that_was_using_it() {
    let mut batch = Batch::start(".".as_ref(), &["--jobs", "1"], &[endless("a"), request("b", NEEDS_A_SOLVER)]);
    signal("KILL", batch.busy_solver());
    assert_eq!(batch.report()["cause"]["kind"], "solver");
    assert_eq!(batch.report()["verdict"], "proved");
}

#[test]
fn a_solver_dies_with_a_host_that_is_killed() {
    let batch = Batch::start(".".as_ref(), &[], &[endless("a")]);
    let solver = batch.busy_solver();
    signal("KILL", batch.child.id());
    eventually(|| status(solver).is_none().then_some(()));
}

#[test]
fn ctrl_c_writes_the_reports_that_waited_behind_a_slow_one() {
    for name in ["INT", "TERM"] {
        let folder = tempfile::tempdir().unwrap();
        let requests = [endless("slow"), request("b", "a0 < 8"), request("c", "a0 < 7")];
        let mut batch = Batch::start(folder.path(), &["--jobs", "2", "--certs", "certs"], &requests);
        let solver = batch.busy_solver();
        eventually(|| bundles(folder.path()).iter().find(|name| name.starts_with("000003")).map(drop));
        signal(name, batch.child.id());
        assert!(batch.report()["reason"].as_str().unwrap().contains("cancelled"));
        assert_eq!([&batch.report()["verdict"], &batch.report()["verdict"]], ["proved", "refuted"]);
        assert_eq!(eventually(|| batch.child.try_wait().unwrap()).code(), Some(130));
        eventually(|| status(solver).is_none().then_some(()));
    }
}

#[test]
fn ctrl_c_among_many_bundles_leaves_each_one_whole_and_reported() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), request("x", "a0 < 8").repeat(100_000)).unwrap();
    let mut batch = Batch::start(folder.path(), &["in", "--jobs", "2", "--certs", "certs"], &[]);
    batch.report();
    signal("INT", batch.child.id());
    let reported = 1 + batch.reports.by_ref().filter(|line| line.as_ref().unwrap().contains("\"certificate\"")).count();
    assert_eq!(batch.child.wait().unwrap().code(), Some(130));
    assert!(reported < 100_000 && bundles(folder.path()).len() == reported);
    assert_eq!(run(guard(folder.path()).args(["verify-all", "certs"]), "").code, 0);
}

#[test]
fn a_bundle_that_does_not_fit_is_reported_and_leaves_no_folder() {
    let folder = tempfile::tempdir().unwrap();
    // A limit on the size of files fails a write part of the way through, as a full disk does.
    let mut limited = Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 1; exec \"$0\" batch --certs certs", env!("CARGO_BIN_EXE_guard")]);
    limited.current_dir(&folder).stdin(Stdio::piped()).stdout(Stdio::piped());
    let report = &run(&mut limited, request("x", "a0 < 8")).reports()[0];
    assert_eq!(report["verdict"], "proved");
    assert!(report["certificate_error"].as_str().unwrap().contains("cannot write"));
    assert_eq!(bundles(folder.path()), [""; 0]);
}

#[test]
fn output_to_a_full_disk_is_an_error_that_says_so() {
    let full = fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
    let ran = run(guard(".".as_ref()).arg("batch").stdout(full), request("x", "a0 < 8"));
    assert!(ran.code == 2 && ran.stderr.contains("No space left"), "{}", ran.stderr);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly_and_cancels_what_is_under_way() {
    let closed = std::io::pipe().unwrap().1;
    let ran =
        run(guard(".".as_ref()).args(["batch", "--jobs", "2"]).stdout(closed), request("x", "a0 < 8") + &endless("y"));
    assert_eq!((ran.code, ran.stderr.as_str()), (2, ""));
}
