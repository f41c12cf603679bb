//! The tools that read and write files.

use serde_json::json;

use crate::Home;

#[test]
fn each_agents_file_tools_keep_the_same_rules() {
    let home = Home::new();
    home.write("app/.smtguard.toml", "[cli]\nprotected = ['db']");
    for (agent, read, write, field) in [
        ("claude", "Read", "Edit", "file_path"),
        ("claude", "Grep", "Write", "path"),
        ("gemini", "read_file", "write_file", "file_path"),
        ("cursor", "Read", "Delete", "file_path"),
        ("copilot", "view", "create", "path"),
        ("opencode", "read", "edit", "filePath"),
        ("kiro", "fs_read", "fs_write", "path"),
        ("windsurf", "pre_read_code", "pre_write_code", "file_path"),
    ] {
        let reads = [("src/a.rs", "pass"), ("db/1.sql", "pass"), (".env", "deny"), ("~/.ssh/id_rsa", "deny")];
        let writes =
            [("src/it's $(a) *.rs", "pass"), ("db/1.sql", "deny"), ("/etc/x", "deny"), (".smtguard.toml", "deny")];
        for (tool, cases) in [(read, reads), (write, writes)] {
            for (path, decision) in cases {
                let reply = home.uses(agent, tool, json!({field: path}));
                assert_eq!(reply.decision, decision, "{agent} {tool} {path}: {}", reply.text);
            }
        }
    }
}

#[test]
fn a_path_counts_as_whatever_the_agent_may_make_of_it() {
    let home = Home::new();
    home.write("app/.env", "");
    std::os::unix::fs::symlink(".env", home.path("app/notes")).unwrap();
    let url = format!("file://{}", home.path("app/notes").display());
    for path in ["notes", "@notes", "%2eenv", ".env ", ".e\0nv", "missing/../notes", &url] {
        assert_eq!(home.uses("gemini", "read_file", json!({"file_path": path})).decision, "deny", "{path}");
    }
    for (path, decision) in [("settings.json", "deny"), (&*home.path("app/settings.json").to_string_lossy(), "pass")] {
        assert_eq!(home.uses("gemini", "replace", json!({"file_path": path, "old_string": "a"})).decision, decision);
    }
    assert_eq!(home.uses("claude", "Write", json!({"destination": "a"})).decision, "ask");
}

#[test]
fn a_search_is_judged_by_the_files_that_it_picks() {
    let home = Home::new();
    for (glob, passes) in [
        ("*.rs", true),
        ("**/*.{ts,tsx}", true),
        ("src/**/*.py", true),
        ("**/.env", false),
        ("*.key", false),
        (".env,*.ts", false),
        (".env *.ts", false),
    ] {
        let reply = home.uses("claude", "Grep", json!({"pattern": "x", "glob": glob}));
        assert_eq!(reply.decision == "pass", passes, "{glob}: {}", reply.text);
    }
    let above = home.uses("claude", "Grep", json!({"pattern": "x", "path": "~", "glob": "*.yml"}));
    assert_ne!(above.decision, "pass", "the glob reaches `.config/gh/hosts.yml`");
    assert_eq!(home.uses("gemini", "read_many_files", json!({"include": ["a.md", ".env"]})).decision, "deny");
}

#[test]
fn a_patch_is_judged_by_each_file_that_it_names() {
    let home = Home::new();
    for (body, decision) in [
        ("*** Update File: a.sql\n@@\n--- \"/etc/passwd\"\n+b", "pass"),
        ("*** Add File: a\n+a\n  *** Add File: .git/hooks/pre-commit\r\n+b", "deny"),
        ("*** Update File: a\n*** Move to: /etc/a", "deny"),
        ("*** Delete File: .codex/hooks.json", "deny"),
    ] {
        let patch = format!("*** Begin Patch\n{body}\n*** End Patch");
        assert_eq!(home.uses("codex", "apply_patch", json!({"command": patch})).decision, decision, "{body}");
    }
}

#[test]
fn an_agent_keeps_its_notes_but_not_its_hook_or_our_records() {
    let home = Home::new();
    let writes = |env: (&str, &str), path: &str| {
        home.reply(&["claude"], &[env], &home.message("claude", "Write", json!({"file_path": path}))).decision
    };
    for (path, decision) in [
        ("plans/a.md", "pass"),
        ("projects/p/memory/a.md", "pass"),
        ("projects/p/1.jsonl", "deny"),
        ("plans/../x", "deny"),
    ] {
        assert_eq!(writes(("CLAUDE_CONFIG_DIR", "/srv/claude"), &format!("/srv/claude/{path}")), decision, "{path}");
    }
    let moved = home.path("app/moved");
    for (variable, path) in [
        ("CLAUDE_CONFIG_DIR", "moved/settings.json"),
        ("XDG_CONFIG_HOME", "moved/smtguard/policy.toml"),
        ("XDG_STATE_HOME", "moved/smtguard/requests/a"),
        ("OTHER", "~/.local/state/smtguard/requests/a"),
    ] {
        assert_eq!(writes((variable, moved.to_str().unwrap()), path), "deny", "{path}");
    }
}

#[test]
fn a_write_that_keeps_nothing_of_unsaved_work_is_no_edit() {
    let home = Home::new();
    home.write("app/notes.txt", "one\r\ntwo\r\n");
    for (tool, mut input, decision) in [
        ("Write", json!({"content": ""}), "ask"),
        ("Write", json!({"content": "other\n\n"}), "ask"),
        ("Write", json!({"content": "one\nthree\n"}), "pass"),
        ("Edit", json!({"old_string": "one\r\ntwo", "new_string": ""}), "ask"),
        ("Edit", json!({"old_string": "one", "new_string": ""}), "pass"),
        ("fs_append", json!({"text": "three"}), "pass"),
    ] {
        input["file_path"] = json!("notes.txt");
        assert_eq!(home.uses("claude", tool, input.clone()).decision, decision, "{input}");
    }
    assert_eq!(home.uses("claude", "Write", json!({"file_path": "new.txt", "content": ""})).decision, "pass");
}
