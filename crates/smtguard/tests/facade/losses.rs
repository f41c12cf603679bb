//! No command loses what is in a user's file.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;
use std::thread;

use serde_json::{Value, json};

use crate::{guard, run, server};

const RECORDS: &str = "{\"solution\": \"2 + 2 = 4\"}\n{\"solution\": \"2 + 2 = 5\"}\n";

fn read(folder: &Path, name: &str) -> String {
    fs::read_to_string(folder.join(name)).unwrap()
}

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

#[test]
fn a_filter_overwrites_none_of_its_inputs() {
    let files =
        [("d.jsonl", RECORDS), ("spec.json", r#"{"reference": {"path": "other.md"}}"#), ("other.md", "1 + 1 = 2")];
    let folder = folder_with(&files);
    let folder = folder.path();
    fs::hard_link(folder.join("d.jsonl"), folder.join("hard")).unwrap();
    symlink("d.jsonl", folder.join("soft")).unwrap();
    symlink("new", folder.join("dangling")).unwrap();
    for args in [
        "d.jsonl --kept new --rejected dangling",
        "d.jsonl --kept dangling --rejected new",
        "- --kept d.jsonl",
        "d.jsonl --kept hard",
        "d.jsonl --rejected soft",
        "d.jsonl --spec spec.json --kept spec.json",
        "d.jsonl --spec spec.json --kept other.md",
        "d.jsonl --reference other.md --rejected ./other.md",
        "d.jsonl --kept new --rejected ./new",
    ] {
        let input = File::open(folder.join("d.jsonl")).unwrap();
        let output = guard(folder).arg("trace").args(args.split(' ')).stdin(input).output().unwrap();
        assert!(String::from_utf8(output.stderr).unwrap().contains("would be overwritten"), "{args}");
        files.iter().for_each(|(name, text)| assert_eq!(read(folder, name), *text, "{args}"));
    }
    let piped = run(guard(folder).args(["trace", "d.jsonl", "--spec=-", "--kept=other.md"]), files[1].1);
    assert!(piped.stderr.contains("would be overwritten"), "{}", piped.stderr);
    assert_eq!(fs::read_dir(folder).unwrap().count(), 6);
}

#[test]
fn a_file_that_the_shell_appends_to_is_not_replaced() {
    let folder = folder_with(&[("d.jsonl", RECORDS), ("all", "earlier")]);
    let all = File::options().append(true).open(folder.path().join("all")).unwrap();
    let output = guard(folder.path()).args(["trace", "d.jsonl", "--kept=all"]).stdout(all).output().unwrap();
    assert_eq!((output.status.code(), read(folder.path(), "all").as_str()), (Some(2), "earlier"));
}

#[test]
fn a_run_that_fails_leaves_the_earlier_output() {
    let folder = folder_with(&[("d.jsonl", RECORDS), ("empty.jsonl", ""), ("kept", "earlier")]);
    for args in ["d.jsonl --rejected d.jsonl", "d.jsonl --rejected no/folder", "empty.jsonl", "d.jsonl --trace-field x"]
    {
        assert_eq!(run(guard(folder.path()).args(["trace", "--kept=kept"]).args(args.split(' ')), "").code, 2);
        assert_eq!(read(folder.path(), "kept"), "earlier", "{args}");
    }
    assert_eq!(run(guard(folder.path()).args(["trace", "--kept=kept", "d.jsonl"]), "").code, 0);
    assert_eq!(read(folder.path(), "kept"), "{\"solution\": \"2 + 2 = 4\"}\n");
}

#[test]
fn a_run_that_is_interrupted_leaves_the_earlier_output_and_no_litter() {
    let folder = folder_with(&[("kept", "earlier")]);
    let mut child = guard(folder.path()).args(["trace", "-", "--kept=kept"]).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(RECORDS.as_bytes()).unwrap();
    crate::eventually(|| (fs::read_dir(folder.path()).unwrap().count() == 2).then_some(()));
    crate::signal("INT", child.id());
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(read(folder.path(), "kept"), "earlier");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_record_whose_check_was_cut_short_is_not_kept() {
    let folder = folder_with(&[("d.jsonl", RECORDS)]);
    let ran = run(guard(folder.path()).args(["trace", "d.jsonl", "--keep=unrefuted", "--budget-ms=0", "--json"]), "");
    assert_eq!(ran.reports()[0]["kept"], 0);
    let too_long = json!({"solution": format!("2+2=5\n{}", "1+1=2\n".repeat(200_000))});
    let ran = run(guard(folder.path()).args(["trace", "-", "--keep=unrefuted", "--json"]), too_long.to_string());
    assert_eq!(ran.reports()[0]["kept"], 0);
}

#[test]
#[cfg(not(feature = "linked"))]
fn an_unchecked_step_does_not_hide_that_the_solver_failed_on_a_later_one() {
    let record = json!({"steps": ["9^9^9^9 = 4", {"before": "x^2 + y^2 < 1", "after": "x*y < 0.4"}]});
    let mut command = guard(".".as_ref());
    command.args(["trace", "-", "--keep=unrefuted", "--json"]).env("GUARD_Z3", "/nowhere/z3");
    assert_eq!(run(&mut command, record.to_string()).reports()[0]["rejected"], 1);
}

fn tools(count: usize) -> Value {
    let schema = json!({"type": "object", "properties": {"path": {"type": "string"}}});
    (0..count).map(|at| json!({"name": format!("t{at}"), "inputSchema": schema})).collect()
}

#[test]
fn a_policy_that_cannot_be_written_is_left_whole() {
    let policy = "[cli]\nprotected = ['db']\n";
    let folder = folder_with(&[("policy.toml", policy)]);
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"trap '' XFSZ; ulimit -f 0; exec "$@""#, "sh", env!("CARGO_BIN_EXE_guard")]);
    limited.args(["mcp-proxy", "--write-policy=policy.toml"]).args(server(&tools(1)));
    let output = limited.current_dir(folder.path()).env("XDG_CONFIG_HOME", folder.path()).output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("cannot write policy.toml"));
    assert_eq!(read(folder.path(), "policy.toml"), policy);
}

#[test]
fn concurrent_changes_of_trust_and_of_a_lock_all_survive() {
    const WRITERS: usize = 12;
    let folder = folder_with(&[("real.json", r#"{"version": 1, "complete": true, "tools": {}}"#)]);
    let folder = folder.path();
    fs::set_permissions(folder.join("real.json"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.json", folder.join("lock.json")).unwrap();
    let write = |at: usize| {
        let project = folder.join(format!("project-{at}"));
        fs::create_dir(&project).unwrap();
        fs::write(project.join(".smtguard.toml"), "").unwrap();
        assert_eq!(run(guard(folder).current_dir(project).args(["policy", "trust"]), "").code, 0);
        let accept = ["mcp-proxy", "--lock=lock.json", &format!("--accept=t{at}")];
        assert_eq!(run(guard(folder).args(accept).args(server(&tools(WRITERS))), "").code, 0);
    };
    thread::scope(|scope| (0..WRITERS).for_each(|at| drop(scope.spawn(move || write(at)))));
    assert_eq!(read(folder, "smtguard/trusted.toml").matches("project-").count(), WRITERS);
    assert_eq!(read(folder, "real.json").matches("inputSchema").count(), WRITERS);
    assert!(folder.join("lock.json").is_symlink());
    assert_eq!(fs::metadata(folder.join("real.json")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_signal_to_the_proxy_closes_its_servers_input_and_then_signals_it() {
    let folder = tempfile::tempdir().unwrap();
    let mut proxy = guard(folder.path()).arg("mcp-proxy").args(server(&tools(1))).arg("stubborn").spawn().unwrap();
    let mut input = proxy.stdin.take().unwrap();
    input.write_all(crate::HANDSHAKE.as_bytes()).unwrap();
    crate::eventually(|| folder.path().join("smtguard/locks").exists().then_some(()));
    crate::signal("TERM", proxy.id());
    assert_eq!(proxy.wait().unwrap().code(), Some(130));
    assert_eq!(read(folder.path(), "ending"), "closed\nsignalled\n");
}
