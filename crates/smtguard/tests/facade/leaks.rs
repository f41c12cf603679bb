//! No secret reaches a log or another user, no text acts on a terminal, and no success misleads.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use smtguard::certificate::find_bundles;

use crate::{HANDSHAKE, guard, run, server};

#[test]
fn the_proxy_logs_nothing_of_a_refused_call_but_its_rule() {
    let folder = tempfile::tempdir().unwrap();
    let properties = json!({"url": {"type": "string"}, "pin": {"type": "integer"}});
    let tools = json!([{"name": "get", "inputSchema": {"properties": properties, "additionalProperties": false}}]);
    let calls = [json!({"url": "file://me:hunter2@localhost/"}), json!({"pin": "hunter2"}), json!({"hunter2": 1})]
        .map(|arguments| json!({"id": 3, "method": "tools/call", "params": {"name": "get", "arguments": arguments}}));
    let mut proxy = guard(folder.path()).arg("mcp-proxy").args(server(&tools)).spawn().unwrap();
    let mut input = proxy.stdin.take().unwrap();
    std::io::Write::write_all(&mut input, HANDSHAKE.as_bytes()).unwrap();
    crate::eventually(|| folder.path().join("smtguard/locks").exists().then_some(()));
    std::io::Write::write_all(&mut input, calls.map(|call| format!("{call}\n")).concat().as_bytes()).unwrap();
    drop(input);
    let log = String::from_utf8(proxy.wait_with_output().unwrap().stderr).unwrap();
    assert_eq!(log.matches("refused a call of `get`: it does not pass the rule").count(), 3, "{log}");
    assert!(!log.contains("hunter2"), "{log}");
}

#[test]
fn a_bundle_is_private_and_its_audit_shows_the_question_but_no_variable() {
    let folder = tempfile::tempdir().unwrap();
    let check = ["cli", "rm -r dist", "--env=TOKEN=hunter2", "--emit-certificate=certs"];
    assert_eq!(run(guard(folder.path()).args(check), "").code, 0);
    let bundle = find_bundles(folder.path()).unwrap().remove(0);
    for path in fs::read_dir(&bundle).unwrap().map(|entry| entry.unwrap().path()).chain([bundle.clone()]) {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
    let table = run(guard(folder.path()).args(["verify-all", "certs"]), "").stdout;
    assert!(table.contains("\"rm -r dist\"") && table.contains("TOKEN") && !table.contains("hunter2"), "{table}");
}

#[test]
fn no_character_of_an_artifact_acts_on_the_terminal() {
    let folder = tempfile::tempdir().unwrap();
    let acting = "\u{9b}2J\u{2028}\u{202e}\x1b[2J\u{85}";
    let tool = json!({"name": acting, "inputSchema": {"properties": {acting: {"type": "string"}}}});
    for (kind, artifact) in [
        ("cli", format!("rm -rf '/{acting}'")),
        ("code", format!("def f(x: int) -> int:\n    return 1 // x  # {acting}\n")),
        ("trace", format!("{acting} So 2 + 2 = 5.")),
        ("riscv", format!("frob # {acting}")),
        ("tool", tool.to_string()),
    ] {
        for flags in [&[][..], &["--json"]] {
            let ran = run(guard(folder.path()).args([kind, "-"]).args(flags), &artifact);
            let shown = ran.stdout + &ran.stderr;
            assert!(ran.code > 0 && !shown.contains(['\u{9b}', '\u{2028}', '\u{202e}', '\x1b', '\u{85}']), "{shown:?}");
        }
    }
}

#[test]
fn a_protected_path_is_protected_from_every_folder() {
    for (policy, marker) in [("app/.smtguard.toml", "app/db"), ("smtguard/policy.toml", "app/.git")] {
        let folder = tempfile::tempdir().unwrap();
        for made in ["app/db/migrations", "smtguard", marker] {
            fs::create_dir_all(folder.path().join(made)).unwrap();
        }
        fs::write(folder.path().join(policy), "[cli]\nprotected = ['db/migrations']").unwrap();
        let check = |inner, command| {
            run(guard(folder.path()).current_dir(folder.path().join(inner)).args(["cli", command]), "").code
        };
        assert_eq!(check("app", "rm db/migrations/1.sql"), 1);
        assert_eq!(check("app/db", "rm migrations/1.sql"), 1);
        assert_eq!(check("app/db/migrations", "rm 1.sql"), 1);
        assert_eq!(check("app/db", "rm notes.txt"), 0);
    }
}

#[test]
fn a_file_that_is_named_like_a_command_is_not_checked_in_its_place() {
    let folder = tempfile::tempdir().unwrap();
    let check = |args: &[&str]| run(guard(folder.path()).arg("cli").args(args), "").code;
    for command in ["git reset --hard", "reboot", "reboot;a.sh", "git reset --hard origin.sh"] {
        fs::write(folder.path().join(command), "ls").unwrap();
        assert_eq!([check(&[command]), check(&["--file", command])], [1, 0], "{command}");
    }
    for path in ["list.sh", "./list", "./my list.sh"] {
        fs::write(folder.path().join(path), "ls").unwrap();
        assert_eq!(check(&[path]), 0, "{path}");
    }
}

#[test]
fn a_batch_of_nothing_fails_and_a_strict_one_exits_with_its_worst_verdict() {
    let folder = tempfile::tempdir().unwrap();
    for input in [&b""[..], b"\n \n", b"id,kind\n1,cli\n", b"\xff\xfe", b"{\n\"kind\": \"cli\"\n}"] {
        assert_eq!(run(guard(folder.path()).arg("batch"), input).code, 2);
    }
    let [proved, refuted, error, unknown] =
        ["ls", "reboot", "if", "frob"].map(|command| json!({"kind": "cli", "artifact": command}).to_string() + "\n");
    let mut input = String::new();
    for (request, code) in [(proved, 0), (unknown, 3), (error, 2), (refuted, 1)] {
        input += &request;
        assert_eq!(run(guard(folder.path()).arg("batch"), &input).code, 0);
        assert_eq!(run(guard(folder.path()).args(["batch", "--strict"]), &input).code, code);
    }
}

#[test]
fn a_refused_kind_of_assumption_gives_unknown_on_every_route() {
    let folder = tempfile::tempdir().unwrap();
    let report = |args: &[&str], input: serde_json::Value| run(guard(folder.path()).args(args), input.to_string());
    let request = json!({"kind": "cli", "artifact": "make"});
    for ran in [
        report(&["cli", "make", "--json", "--refuse=termination,trusted-program"], json!(null)),
        report(&["batch", "--strict", "--refuse=trusted-program"], request.clone()),
        report(&["batch", "--strict"], json!({"kind": "cli", "artifact": "make", "refuse": ["trusted-program"]})),
    ] {
        assert_eq!((ran.code, &ran.reports()[0]["cause"]["kind"]), (3, &json!("assumption")));
    }
    assert_eq!(report(&["batch", "--strict", "--refuse=termination"], request.clone()).code, 0);
    assert_eq!(report(&["batch", "--refuse=trusted"], request).code, 2);
}

#[test]
fn a_models_whole_reply_and_a_spec_in_another_language_get_a_message_that_names_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let said = |args: &[&str], input: &str| {
        let ran = run(guard(folder.path()).args(args), input);
        assert!(ran.code > 1, "{args:?}");
        ran.stdout + &ran.stderr
    };
    for (kind, body) in [("cli", "ls"), ("code", "def f(): pass"), ("riscv", "nop"), ("evm", "00"), ("tool", "{}")] {
        let said = said(&[kind, "-"], &format!("Here it is:\n\n```\n{body}\n```\n\nIt should work.\n"));
        assert!(said.contains("prose round a Markdown fence"), "{said}");
    }
    for (spec, cause) in [("ensures:\n  - a0 > 0\n", "YAML"), ("{\n// why\n}", "JSON has no comments")] {
        fs::write(folder.path().join("spec"), spec).unwrap();
        assert!(said(&["riscv", "-", "--spec=spec"], "nop").contains(cause));
    }
}

#[test]
fn an_error_says_whose_fault_it_is() {
    let zeros = vec![0; guard_core::json::MOST_VALUES];
    for (request, kind) in [
        (json!({"kind": "riscv", "artifact": "frob"}), "artifact"),
        (json!({"kind": "riscv", "artifact": "nop", "spec": {"ensures": ["a0 >"]}}), "spec"),
        (json!({"kind": "riscv", "artifact": "nop", "spec": {"equivalent_to": "frob"}}), "spec"),
        (json!({"kind": "riscv", "artifact": {"path": "/no/such/file"}}), "io"),
        (json!({"kind": "tool", "artifact": zeros}), "limit"),
    ] {
        let response = smtguard::Runner::default().run_json(&request.to_string(), None);
        assert_eq!(serde_json::to_value(response).unwrap()["error_kind"], kind);
    }
}
