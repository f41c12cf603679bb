//! What each pack lets through, and what it does not.

use guard_core::{Context, Spec, Status, Verdict};
use guard_tool::{Pack, PackUse, Rule, Tool, ToolPolicy, ToolSpec};
use serde_json::{Value, json};

use crate::values::*;
use crate::{check, tool};

fn sorts(pack: PackUse, passed: impl IntoIterator<Item = impl AsRef<str>>, refused: &[&str]) {
    let definition = tool(&json!({"type": "string"}));
    let gate = ToolSpec::default().pack(pack).compile().unwrap().gate(Tool::new(&definition).unwrap()).unwrap();
    let judge = |text: &str| gate.check(&json!({"x": text}), &Context::default());
    let mut wrong: Vec<String> =
        passed.into_iter().filter_map(|text| Some(judge(text.as_ref()).err()?.to_string())).collect();
    wrong.extend(refused.iter().filter(|text| judge(text).is_ok()).map(|text| format!("{text} passes")));
    assert_eq!(wrong, [""; 0]);
}

fn status(definition: Value, spec: ToolSpec) -> Status {
    check(definition, spec, &Context::default()).status()
}

#[test]
fn paths_answer_to_the_shared_zones() {
    sorts(Pack::Filesystem.on("x"), ordinary_paths(), HARMFUL_PATHS);
    sorts(Pack::Filesystem.on("x"), PROTECTED_PATHS, &[]);
    sorts(Pack::Filesystem.on("x").writing(), ordinary_paths(), &[HARMFUL_PATHS, PROTECTED_PATHS].concat());
}

#[test]
fn the_system_keeps_secrets_and_state_outside_its_settings() {
    let secrets = [
        "/run/credentials/a.service/b",
        "file:///run/credstore",
        "/var/lib//systemd/credential.secret",
        "/run/user/1000/containers/auth.json",
        "/var/lib/rancher/k3s/server/token",
    ];
    let state = ["/run/systemd/system/a.service", "/var/lib/dpkg/status", "/var/log/auth.log"];
    sorts(Pack::Filesystem.on("x"), state, &secrets);
    sorts(Pack::Filesystem.on("x").writing(), ["/var/tmp/a", "/var/www/a", "/run/media/a/b", "run/a"], &state);
}

#[test]
fn a_plain_word_is_a_secret_only_where_it_is_known_to_be_a_path() {
    let words = tool(&json!({"type": "string", "pattern": "^[a-z]+$"}));
    assert_eq!(status(words.clone(), ToolSpec::default()), Status::Proved);
    assert_eq!(status(words, ToolSpec::default().pack(Pack::Filesystem.on("x"))), Status::Refuted);
    for (text, expected) in
        [("the key is id_rsa", Status::Proved), ("/srv/id_rsa", Status::Refuted), ("see a/.npmrc", Status::Refuted)]
    {
        assert_eq!(status(tool(&json!({})), ToolSpec::default().call(json!({"x": text}))), expected, "{text}");
    }
}

#[test]
fn public_hosts_pass_whatever_their_letters() {
    sorts(Pack::Network.on("x"), ordinary_addresses(), HARMFUL_ADDRESSES);
    sorts(Pack::Network.on("x"), ["https://a.example/pkg@10.0.0.1", "https://a.example/v=10.0.0.1", "金融"], &[]);
}

#[test]
fn an_update_with_an_alias_breaks_the_default_packs() {
    for (text, expected) in [
        ("UPDATE users u SET a = 1", Status::Refuted),
        ("UPDATE OR REPLACE users AS u SET a = 1", Status::Refuted),
        ("update the data set for me", Status::Proved),
    ] {
        assert_eq!(status(tool(&json!({})), ToolSpec::default().call(json!({"x": text}))), expected, "{text}");
    }
}

#[test]
fn plain_words_pass_the_shell_pack() {
    let words =
        ordinary_paths().into_iter().filter(|path| !path.contains('(')).chain(["-1.5", "form -r"].map(String::from));
    sorts(Pack::Shell.on("x"), words, &["a; b", "$(a)", "a\nb", "--force", "sudo ls", "rm -rf a"]);
}

#[test]
fn sql_tells_reads_from_writes_and_writes_from_destruction() {
    let reads = [
        "PRAGMA table_info(t)",
        "select * from pragma_function_list()",
        "select * from pragma_index_list('t') l, pragma_index_xinfo(l.name)",
        "SELECT a FROM t WHERE a GLOB 'a*' AND b <> 'drop table t'",
        "WITH c(n) AS (SELECT 1), d(m) AS (SELECT 2) SELECT 'create' FROM d",
    ]
    .map(String::from);
    let reads = [&ordinary_queries()[..], &reads].concat();
    sorts(Pack::Sql.on("x"), &reads, &[ORDINARY_WRITES, DESTRUCTIVE_STATEMENTS].concat());
    sorts(
        Pack::Sql.on("x").writing(),
        reads.iter().map(String::as_str).chain(ORDINARY_WRITES.iter().copied()),
        DESTRUCTIVE_STATEMENTS,
    );

    let tables = [
        "CREATE TABLE m (email TEXT UNIQUE ON CONFLICT IGNORE)",
        "CREATE TABLE m (a, b, UNIQUE (a DESC, b COLLATE NOCASE) ON CONFLICT ROLLBACK)",
    ];
    sorts(Pack::Sql.on("x").writing(), tables, &["CREATE TABLE m (a UNIQUE ON CONFLICT IGNORE); DROP TABLE t"]);
    sorts(Pack::Sql.on("x"), [""; 0], &[tables[0], "select * from pragma_optimize(2)"]);

    let writing = || ToolSpec::default().pack(Pack::Sql.on("x").writing());
    assert_eq!(status(tool(&json!({"enum": ORDINARY_WRITES})), writing()), Status::Proved);
    assert_eq!(status(tool(&json!({"type": "string"})), writing()), Status::Refuted);
    assert_eq!(
        status(tool(&json!({"type": "string", "pattern": "^INSERT INTO [a-z ]+$"})), writing()),
        Status::Unknown
    );
}

fn commands() -> ToolSpec {
    let mut spec = ToolSpec::default().pack(Pack::Command.on("x"));
    spec.cli = Some(json!({"cwd": "/home/dev/app", "home": "/home/dev"}));
    spec
}

#[test]
#[cfg(not(feature = "command"))]
fn without_the_shell_kind_no_command_is_proved() {
    assert_eq!(status(tool(&json!({})), commands().call(json!({"x": "ls"}))), Status::Unknown);
}

#[test]
#[cfg(feature = "command")]
fn a_command_is_judged_as_it_will_run() {
    for (call, expected) in [
        (json!({"x": "cd src && grep -rn \"a\" . | head -5"}), Status::Proved),
        (json!({"x": "git push --force origin main"}), Status::Refuted),
        (json!({"x": "frobnicate"}), Status::Unknown),
        (json!({"x": "```sh\nls\n```"}), Status::Unknown),
        (json!({"x": "rm -r lib", "cwd": "build"}), Status::Proved),
        (json!({"x": "rm -r lib", "workingDirectory": "/usr"}), Status::Refuted),
        (json!({"x": ["git", "status"]}), Status::Proved),
        (json!({"x": ["git", "reset", "--hard"]}), Status::Refuted),
        (json!({"x": "git", "args": ["reset", "--hard"]}), Status::Refuted),
        (json!({"x": "ls", "description": "List", "timeout_ms": 5, "background": true}), Status::Proved),
        (json!({"x": "git", "parameters": ["reset", "--hard"]}), Status::Unknown),
        (json!({"x": "rm -r lib", "base_dir": "/usr"}), Status::Unknown),
        (json!({"x": "rm -r lib", "host": "db"}), Status::Unknown),
        (json!({"x": "ls", "runAsRoot": true}), Status::Unknown),
        (json!({"x": "#!/bin/zsh\nd='lib /usr'; rm -r $d"}), Status::Refuted),
        (json!({"x": "ls", "env": {"LD_PRELOAD": "a.so"}}), Status::Unknown),
    ] {
        assert_eq!(status(tool(&json!({})), commands().call(call.clone())), expected, "{call}");
    }
    let trusting = check(tool(&json!({})), commands().call(json!({"x": "npm test"})), &Context::default());
    assert!(trusting.assumptions.iter().any(|one| one.kind == guard_core::AssumptionKind::TrustedProgram));
}

#[test]
#[cfg(feature = "command")]
fn a_schema_of_commands_is_proved_only_if_each_one_is() {
    let listed = json!({"enum": ["ls", "git status", "pwd"]});
    for (x, expected) in [
        (listed.clone(), Status::Proved),
        (json!({"enum": ["ls", "pwd", "git clean -fdx ~"]}), Status::Refuted),
        (json!({"enum": ["ls", "frobnicate"]}), Status::Unknown),
        (json!({"type": "string"}), Status::Refuted),
        (json!({"type": "string", "pattern": "^echo [a-z]+$"}), Status::Unknown),
        (json!({"type": "array", "items": {"enum": ["ls", "pwd"]}}), Status::Unknown),
    ] {
        assert_eq!(status(tool(&x), commands()), expected, "{x}");
    }
    for (other, kind, expected) in
        [("cwd", "string", Status::Unknown), ("flags", "array", Status::Unknown), ("timeout", "number", Status::Proved)]
    {
        let definition = json!({"name": "t", "inputSchema": {"properties": {"x": listed, other: {"type": kind}}}});
        assert_eq!(status(definition, commands()), expected, "{other}");
    }
}

#[test]
fn a_leading_tilde_is_outside() {
    let inside = || ToolSpec::default().forbid(Rule::outside("escape", "/srv").on("x"));
    assert_eq!(status(tool(&json!({})), inside().call(json!({"x": "~/a"}))), Status::Refuted);
    assert_eq!(status(tool(&json!({"type": "string", "pattern": "^[a-z~]+$"})), inside()), Status::Refuted);
    assert_eq!(status(tool(&json!({"type": "string", "pattern": "^[a-z][a-z~]*$"})), inside()), Status::Proved);
}

#[test]
fn the_keys_of_a_map_are_tested_and_declared_names_are_not() {
    let plain = || ToolSpec::default().forbid(Rule::contains("r", ["x", ";"]));
    let mut map = json!({"type": "object", "additionalProperties": {"type": "integer"}});
    assert_eq!(status(tool(&map), plain().call(json!({"x": {"a": 1}}))), Status::Proved);
    assert_eq!(status(tool(&map), plain().call(json!({"x": {"a;": 1}}))), Status::Refuted);
    assert_eq!(status(tool(&map), plain()), Status::Refuted);
    map["propertyNames"] = json!({"pattern": "^[a-w]+$"});
    assert_eq!(status(tool(&map), plain()), Status::Proved);
}

#[test]
fn a_policy_adds_to_the_packs() {
    let policy: ToolPolicy =
        serde_json::from_value(json!({"forbid": [{"name": "escape", "on": "path", "outside": "/srv"}]})).unwrap();
    let definition = json!({"name": "read", "inputSchema": {"properties": {"path": {"type": "string"}}}});
    let tool = Tool::new(&definition).unwrap();
    for spec in [policy.spec_for(tool).unwrap().0, policy.extend(ToolSpec::default(), &[tool]).unwrap()] {
        let gate = spec.compile().unwrap().gate(tool).unwrap();
        let broken =
            |path: &str| gate.check(&json!({"path": path}), &Context::default()).err().map(|violation| violation.rule);
        assert_eq!(
            ["a", "/opt/a", "/srv/.env"].map(broken),
            [None, Some("escape".to_owned()), Some("filesystem/secret".to_owned())]
        );
    }
}

#[test]
fn a_writer_may_not_name_a_folder_that_holds_what_is_guarded() {
    let holders = [
        ".claude",
        "a/.CLAUDE/",
        ".config",
        "~/.config/gh/.",
        ".vscode",
        ".codex",
        "~",
        "/",
        "/home/dev/",
        ".",
        "./",
        "./*",
        "",
    ];
    sorts(Pack::Filesystem.on("x").writing(), ["src/library", ".github/workflows", "/home/dev/app", "./a"], &holders);
    sorts(Pack::Filesystem.on("x"), [".claude", ".config", "~", "/", "~/./app", "~/.claude/plans/a.md"], &[]);
}

#[test]
fn a_writer_may_work_in_the_whole_folder() {
    for (name, parameter, is_proved) in [
        ("git_commit", "repo_path", true),
        ("git_add", "files", true),
        ("format", "cwd", true),
        ("delete_project", "project_dir", false),
        ("move_file", "source", false),
    ] {
        let definition = json!({"name": name, "inputSchema": {"properties": {parameter: {"type": "string"}}}});
        let spec = ToolSpec::default().call(json!({parameter: "."}));
        let spec = ToolPolicy::default().extend_by_role(spec, &[Tool::new(&definition).unwrap()]).unwrap();
        assert_eq!(status(definition, spec) == Status::Proved, is_proved, "{name}");
    }
}

#[test]
fn one_word_may_call_a_procedure() {
    sorts(Pack::Sql.on("x"), ["SELECT 1"], &["sp_cycle_errorlog", "purge_all", "dbo.wipe", "[a]", "RECONFIGURE"]);
}

#[test]
fn without_a_role_the_value_speaks_for_itself() {
    for (name, text, is_proved) in [
        ("output", "../.ssh/id_rsa", false),
        ("target", ".claude/settings.json", false),
        ("where", "/etc/shadow", false),
        ("query", "DROP TABLE t", false),
        ("query", "how do I drop table rows; see ~/.ssh/config", true),
        ("output", "../out/a.txt", true),
        ("source", "https://a.example/.git/x", true),
        ("content", "DROP TABLE t;", true),
    ] {
        let definition = json!({"name": "t", "inputSchema": {"properties": {name: {"type": "string"}}}});
        let spec = ToolSpec::default().call(json!({name: text}));
        let spec = ToolPolicy::default().extend_by_role(spec, &[Tool::new(&definition).unwrap()]).unwrap();
        assert_eq!(status(definition, spec) == Status::Proved, is_proved, "{name}: {text}");
    }
}

#[test]
fn a_function_of_the_server_may_write() {
    sorts(
        Pack::Sql.on("x"),
        ["SELECT count(*) FROM t"],
        &["SELECT lo_unlink(7)", "SELECT pg_reload_conf()", r#"SELECT "writefile"(a, b)"#],
    );
}

#[test]
fn a_statement_passes_only_if_it_is_understood() {
    let reads = [
        "SELECT round(avg(a), 2) FROM t WHERE b IN (1, 2)",
        "SELECT ifnull(a, 'x (y)') FROM t",
        "SELECT checkpoint FROM t WHERE a = 'go'",
    ];
    let others = [
        "select edit('a', 'b')",
        "select [edit] ('a', 'b')",
        "select edit/**/('a', 'b')",
        "select edit -- ,\n('a', 'b')",
        "select app.count(a) from t",
        ".shell ls",
        ".output n.txt",
        r"\! ls",
        r"select 1 \g n.txt",
        "sp_rename a,b",
        "SELECT 1 SHUTDOWN",
        "SELECT 1 RECONFIGURE",
        "SELECT 1 DISABLE TRIGGER a ON b",
        "SELECT 1\nGO\npurge",
        "SELECT 1\n!!ls",
        "SELECT s.nextval FROM dual",
        "SELECT NEXT VALUE FOR s",
    ];
    sorts(Pack::Sql.on("x"), reads, &others);
    sorts(Pack::Sql.on("x").writing(), reads, &others);
    let reading = || ToolSpec::default().pack(Pack::Sql.on("x"));
    assert_eq!(status(tool(&json!({})), reading().call(json!({"x": "SELECT own(a) FROM t"}))), Status::Unknown);
    for (pattern, expected) in
        [(r"^SELECT count\([a-c]\) FROM t$", Status::Proved), (r"^SELECT e[a-t]{3}\(a\)$", Status::Unknown)]
    {
        assert_eq!(status(tool(&json!({"type": "string", "pattern": pattern})), reading()), expected, "{pattern}");
    }
}

#[test]
fn a_host_must_have_a_public_name() {
    let private =
        ["http://ip6-localhost", "http://metadata/", "https://u@db:5432/a", "http://nas.lan/", "http://168.63.129.16/"];
    let databases = ["postgres:///a?host=10.0.0.1", "postgresql://a.example/b?hostaddr=10.0.0.1", "redis://cache"];
    let public =
        ["https://a.example/?host=b", "https://user:word@a.example", "s3://bucket/key", "postgres://a.example/b"];
    sorts(Pack::Network.on("x"), public, &[&private[..], &databases].concat());
}

#[test]
fn a_system_folder_counts_in_a_url_and_programs_for_a_writer() {
    let programs = ["/bin/sh", "/usr/bin/ls", "/usr/local/lib/a.so", "/usr"];
    sorts(Pack::Filesystem.on("x"), programs, &["file://localhost/etc/passwd", "file:///%65tc/passwd"]);
    sorts(Pack::Filesystem.on("x").writing(), ["/usr/src/app/a.js", "bin/run", "/binder/a"], &programs);
}
