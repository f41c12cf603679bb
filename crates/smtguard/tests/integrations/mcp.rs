//! `guard mcp`, driven by the official Rust SDK's client.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rmcp::model::{CallToolRequest, CallToolRequestParams, ClientRequest, object};
use rmcp::service::{PeerRequestOptions, RequestHandle, RunningService};
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::{guard, project};

/// Only a server that hangs takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

struct Session {
    client: RunningService<RoleClient, ()>,
    server: Child,
}

fn call(tool: &str, arguments: Value) -> CallToolRequestParams {
    CallToolRequestParams::new(tool.to_owned()).with_arguments(object(arguments))
}

impl Session {
    async fn start(folder: &Path, flags: &[&str]) -> Self {
        let mut command = Command::from(guard(folder));
        command.arg("mcp").args(flags).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        let mut server = command.spawn().unwrap();
        let client = ().serve((server.stdout.take().unwrap(), server.stdin.take().unwrap())).await.unwrap();
        Self { client, server }
    }

    async fn report(&self, tool: &str, arguments: Value) -> Value {
        let result = timeout(PATIENCE, self.client.call_tool(call(tool, arguments))).await.unwrap().unwrap();
        let report = result.structured_content.unwrap();
        assert_eq!(result.is_error, Some(report["verdict"] == "error"));
        report
    }

    /// Starts a check that amounts to factoring a 128-bit number, and gives it time to reach the solver.
    async fn start_endless_check(&self) -> RequestHandle<RoleClient> {
        let spec = json!({"xlen": 64, "ensures": ["u(a0) * u(a1) != 13091204281402733071 * 10888869450418352161"]});
        let call = call("verify_riscv", json!({"artifact": "nop", "spec": spec, "budget_ms": 86_400_000}));
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(call));
        let handle = self.client.send_cancellable_request(request, PeerRequestOptions::no_options()).await.unwrap();
        tokio::time::sleep(Duration::from_millis(300)).await;
        handle
    }
}

#[tokio::test]
async fn each_tool_proves_its_own_example_and_describes_its_kinds_fields() {
    let folder = project();
    let session = Session::start(folder.path(), &[]).await;
    let tools = session.client.list_all_tools().await.unwrap();
    assert!(tools.iter().any(|tool| tool.name == "verify_cli"));
    for tool in tools {
        let mut example: Value =
            serde_json::from_str(tool.description.unwrap().split_once("Example: ").unwrap().1).unwrap();
        let report = session.report(&tool.name, example.clone()).await;
        assert_eq!(report["verdict"], "proved", "{}: {report}", tool.name);

        // The refusal of an unknown field lists the real ones.
        example["spec"] = json!({"misspelt": 1});
        let refusal = session.report(&tool.name, example).await;
        let mut real: BTreeSet<_> = refusal["message"].as_str().unwrap().split('`').skip(3).step_by(2).collect();
        real.retain(|field| {
            !matches!(
                (&*tool.name, *field),
                ("verify_cli", "policy" | "facts" | "inner_policies") | ("verify_x86", "xlen")
            )
        });
        let described = tool.input_schema["properties"]["spec"]["properties"].as_object().unwrap();
        assert_eq!(described.keys().map(String::as_str).collect::<BTreeSet<_>>(), real, "{}", tool.name);
    }
}

#[tokio::test]
async fn a_call_cannot_say_what_is_on_the_disk() {
    let folder = project();
    let session = Session::start(folder.path(), &[]).await;
    let report = session.report("verify_cli", json!({"artifact": "ls", "spec": {"facts": {}}})).await;
    assert!(report["message"].as_str().unwrap().contains("cannot set `facts`"), "{report}");
}

#[tokio::test]
async fn a_call_cannot_choose_the_policy_for_a_tools_command() {
    let folder = project();
    let session = Session::start(folder.path(), &[]).await;
    let spec = json!({"packs": ["command"], "call": {"x": "frob"}, "cli": {"policy": {"cli": {"trusted": ["frob"]}}}});
    let report =
        session.report("verify_tool", json!({"artifact": {"name": "t", "inputSchema": {}}, "spec": spec})).await;
    assert!(report["message"].as_str().unwrap().contains("cannot set `policy`"), "{report}");
}

#[tokio::test]
async fn a_refutation_is_an_answer_and_a_malformed_call_is_an_error() {
    let folder = project();
    let session = Session::start(folder.path(), &[]).await;
    let refuted = session.report("verify_riscv", json!({"artifact": "nop", "spec": {"ensures": ["a0 != 7"]}})).await;
    assert_eq!(refuted["counterexample"]["registers"]["a0"], "7");
    for (arguments, cause) in [
        (json!({}), "`artifact`"),
        (json!({"artifact": "nop", "ensures": ["a0 != 7"]}), "`ensures`"),
        (json!({"artifact": "nop", "kind": "cli"}), "`kind`"),
    ] {
        let report = session.report("verify_riscv", arguments).await;
        assert!(report["message"].as_str().unwrap().contains(cause), "{report}");
    }
    assert!(session.client.call_tool(call("verify_java", json!({}))).await.is_err());
}

#[tokio::test]
async fn the_users_policy_applies_and_a_call_cannot_change_it() {
    let folder = project();
    let session = Session::start(folder.path(), &[]).await;
    assert_eq!(session.report("verify_cli", json!({"artifact": "rm notes.csv"})).await["verdict"], "proved");
    assert_eq!(session.report("verify_cli", json!({"artifact": "rm ledger.csv"})).await["verdict"], "refuted");
    let loosened = json!({"artifact": "rm ledger.csv", "spec": {"policy": {"cli": {"trusted": ["rm"]}}}});
    assert_eq!(session.report("verify_cli", loosened).await["verdict"], "error");
}

#[tokio::test]
#[cfg(unix)]
async fn only_files_under_a_root_are_read() {
    let folder = project();
    fs::create_dir(folder.path().join("root")).unwrap();
    for file in ["root/in.s", "root-out.s"] {
        fs::write(folder.path().join(file), "li a0, 1").unwrap();
    }
    std::os::unix::fs::symlink("../root-out.s", folder.path().join("root/link.s")).unwrap();
    let (rooted, rootless) =
        (Session::start(folder.path(), &["--root", "root"]).await, Session::start(folder.path(), &[]).await);
    for (session, path, verdict) in [
        (&rooted, "root/in.s", "proved"),
        (&rooted, "root-out.s", "error"),
        (&rooted, "root/../root-out.s", "error"),
        (&rooted, "root/link.s", "error"),
        (&rootless, "root/in.s", "error"),
    ] {
        let (file, inline) = (json!({"path": path}), json!("li a0, 1"));
        for (first, second) in [(&file, &inline), (&inline, &file)] {
            let report =
                session.report("verify_riscv", json!({"artifact": first, "spec": {"equivalent_to": second}})).await;
            assert_eq!(report["verdict"], verdict, "{path}: {report}");
        }
    }
}

#[tokio::test]
async fn cancelling_a_call_frees_its_job() {
    let folder = project();
    let session = Session::start(folder.path(), &["--jobs", "1"]).await;
    session.start_endless_check().await.cancel(None).await.unwrap();
    assert_eq!(session.report("verify_cli", json!({"artifact": "ls"})).await["verdict"], "proved");
}

#[tokio::test]
async fn the_server_answers_during_a_check_and_ends_with_its_client() {
    let folder = project();
    let mut session = Session::start(folder.path(), &["--jobs", "2"]).await;
    let _endless = session.start_endless_check().await;
    assert_eq!(session.report("verify_cli", json!({"artifact": "ls"})).await["verdict"], "proved");
    session.client.cancel().await.unwrap();
    assert!(timeout(PATIENCE, session.server.wait()).await.unwrap().unwrap().success());
}
