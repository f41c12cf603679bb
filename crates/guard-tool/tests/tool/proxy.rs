//! The proxy's session, with peers that an SDK would not produce.

use guard_tool::ToolPolicy;
use guard_tool::proxy::{Action, Lock, Session};
use serde_json::json;

const LIST: &str = r#"{"id":1,"result":{"tools":[{"name":"cat","inputSchema":{"required":["path"]}}]}}"#;

fn listed(folder: &tempfile::TempDir) -> Session {
    let mut session = Session::new(ToolPolicy::default(), folder.path().join("lock.json")).unwrap();
    session.client_sent(br#"{"id":1,"method":"tools/list"}"#);
    assert_eq!(session.server_sent(LIST.as_bytes()).last(), Some(&Action::ToClient(LIST.to_owned())));
    session
}

fn forwarded(actions: Vec<Action>) -> Vec<String> {
    actions
        .into_iter()
        .filter_map(|action| if let Action::ToServer(line) = action { Some(line) } else { None })
        .collect()
}

#[test]
fn a_call_that_servers_could_read_differently_is_not_forwarded() {
    let mut session = listed(&tempfile::tempdir().unwrap());
    for line in [
        r#"{"id":2,"method":"tools/call","params":{"name":"cat","arguments":{"path":"../a","path":"a"}}}"#,
        r#"{"id":2,"method":"tools/call","method":"ping"}"#,
        r#"{"id":2,"method":"ping","Method":"tools/call"}"#,
        r#"{"id":2,"method":"tools/call","params":{"name":"cat","arguments":{"path":"a"},"ARGUMENTS":{"path":"../a"}}}"#,
        r#"{"method":"tools\/call","params":{"name":"cat","arguments":{"path":"../a"}}}"#,
        r#"[{"id":2,"method":"tools/call","params":{"name":"cat","arguments":{"path":"../a"}}}]"#,
    ] {
        assert_eq!(forwarded(session.client_sent(line.as_bytes())), [""; 0], "{line}");
    }
    assert_eq!(
        forwarded(session.client_sent(b"{\"method\":\"x\",\r\"params\":{}}\r\n")),
        [r#"{"method":"x", "params":{}}"#]
    );
}

#[test]
fn a_cancelled_call_that_was_held_never_runs() {
    let folder = tempfile::tempdir().unwrap();
    let mut session = Session::new(ToolPolicy::default(), folder.path().join("lock.json")).unwrap();
    let call = |id| {
        json!({"id": id, "method": "tools/call", "params": {"name": "cat", "arguments": {"path": "a"}}}).to_string()
    };
    assert!(forwarded(session.client_sent(call(1).as_bytes()))[0].contains("tools/list"));
    session.client_sent(call(2).as_bytes());
    assert_eq!(session.client_sent(br#"{"method":"notifications/cancelled","params":{"requestId":1}}"#), []);
    assert_eq!(forwarded(session.server_sent(LIST.replace(":1", r#":"smtguard-1""#).as_bytes())), [call(2)]);
}

#[test]
fn a_list_under_a_loosely_matching_id_is_filtered_too() {
    let folder = tempfile::tempdir().unwrap();
    let actions = listed(&folder).server_sent(br#"{"id":"1","result":{"tools":[{"name":"cat","inputSchema":{}}]}}"#);
    assert_eq!(actions.last(), Some(&Action::ToClient(r#"{"id":"1","result":{"tools":[]}}"#.to_owned())));
}

#[test]
fn a_list_with_a_repeated_key_is_answered_with_an_error() {
    let actions = listed(&tempfile::tempdir().unwrap()).server_sent(br#"{"id":3,"result":{"tools":[],"tools":[]}}"#);
    assert!(matches!(&actions[..], [Action::ToClient(line)] if line.contains(r#""id":3,"error""#)), "{actions:?}");
}

#[test]
fn a_lock_of_another_version_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, r#"{"version": 1, "complete": true, "tools": {}}"#).unwrap();
    assert!(Lock::read(file.path()).is_ok());
    std::fs::write(&file, r#"{"version": 2}"#).unwrap();
    assert!(Lock::read(file.path()).unwrap_err().message.contains("its version is 2"));
}

#[test]
fn a_parameter_in_another_case_is_not_forwarded() {
    let mut session = listed(&tempfile::tempdir().unwrap());
    let mut count = |arguments| {
        let call = json!({"id": 2, "method": "tools/call", "params": {"name": "cat", "arguments": arguments}});
        forwarded(session.client_sent(call.to_string().as_bytes())).len()
    };
    assert_eq!(count(json!({"path": "a", "PATH": "../a"})), 0);
    assert_eq!(count(json!({"path": "a", "Other": "b"})), 1);
}
