//! What a policy changes, and what a refutation says.

use guard_cli::{CliSpec, Script};
use guard_core::{Context, Spec, Status, Verdict, Verifier};
use serde_json::json;

use crate::{check, spec};

#[test]
fn each_field_changes_the_verdict() {
    use Status::{Proved, Refuted, Unknown};
    let model = "acme\n  -o= : write\n  $1~build";
    for (table, command, before, after) in [
        (json!({"trusted": ["./scripts/test.sh"]}), "cd scripts && ./test.sh -v", Unknown, Proved),
        (json!({"trusted": ["./test.sh"]}), "bash -x test.sh -v", Unknown, Proved),
        (json!({"trusted": ["bash scripts/test.sh unit"]}), "cd scripts && ./test.sh unit", Unknown, Proved),
        (json!({"trusted": ["bash scripts/test.sh unit"]}), "scripts/test.sh all", Unknown, Unknown),
        (json!({"trusted": ["./test.sh"]}), "cd other && bash test.sh", Unknown, Unknown),
        (json!({"trusted": ["./test.sh"]}), "bash -c test.sh", Unknown, Unknown),
        (json!({"trusted": ["./test.sh"]}), "cat /opt/a > test.sh; bash test.sh", Unknown, Unknown),
        (json!({"trusted": ["./test.py"]}), "bash test.py", Unknown, Unknown),
        (json!({"trusted": ["~/bin/acme"]}), "~/bin/acme -q", Unknown, Proved),
        (json!({"trusted": ["guard"]}), "guard allow 1a2b", Refuted, Refuted),
        (json!({"trusted": ["git push"]}), "git push --force", Refuted, Refuted),
        (json!({"distrusted": ["make"]}), "make test", Proved, Unknown),
        (json!({"writable": ["~/.cache/app"]}), "rm -r ~/.cache/app/v1", Refuted, Proved),
        (json!({"protected": ["db/migrations"]}), "rm -r db", Proved, Refuted),
        (json!({"secrets": ["config/live.yml"]}), "cat config/live.yml", Proved, Refuted),
        (json!({"rules": {"lost-work": false}}), "git reset --hard", Refuted, Proved),
        (json!({"models": model}), "acme build -o out", Unknown, Proved),
        (json!({"models": model}), "acme build -o /usr/out", Unknown, Refuted),
    ] {
        let policy: guard_cli::Policy = serde_json::from_value(json!({"cli": table})).unwrap();
        assert_eq!(
            (check(spec(), command).status(), check(spec().policy(policy), command).status()),
            (before, after),
            "{command}"
        );
    }
}

#[test]
fn a_malformed_spec_names_its_fault() {
    for (given, cause) in [
        (json!({"policy": {"cli": {"rules": {"lostwork": false}}}}), "lostwork"),
        (json!({"policy": {"cli": {"models": "acme\n  -o= : scribble"}}}), "`scribble` is not an action"),
        (json!({"policy": {"cli": {"trusted": ["./scripts/*.sh"]}}}), "no glob"),
        (json!({"cwd": "app"}), "absolute"),
    ] {
        let spec = serde_json::from_value::<CliSpec>(given).map_err(|error| error.to_string());
        let message = spec.and_then(|spec| spec.compile().map_err(|error| error.message)).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_refutation_gives_its_cause_and_replays_only_on_its_own_script() {
    let (verifier, command) = (spec().compile().unwrap(), "cd dist; rm -rf *");
    let report = check(spec(), command);
    let run = report.counterexample().unwrap();
    assert_eq!(run.failing.as_deref(), Some("cd dist"));
    assert!(report.findings()[0].hint.as_ref().unwrap().contains("&&"));
    let replays = |command: &str| verifier.replay(&Script::new(command), run, &Context::default()).unwrap();
    assert!(replays(command) && !replays("cd dist && rm -rf *"));
}

#[cfg(unix)]
#[test]
fn a_protected_path_stays_so_under_a_nearer_file_a_link_and_a_wider_workspace() {
    let folder = tempfile::tempdir().unwrap();
    let top = folder.path().canonicalize().unwrap();
    let at = |name: &str| top.join(name).into_os_string().into_string().unwrap();
    for name in ["app/db/old", "app/web"] {
        std::fs::create_dir_all(at(name)).unwrap();
    }
    std::fs::write(at("app/.smtguard.toml"), "[cli]\nprotected = ['db', 'web/keep']").unwrap();
    std::fs::write(at("app/web/.smtguard.toml"), "[cli]\nprotected = ['own']").unwrap();
    std::os::unix::fs::symlink("app/db/old", at("inside")).unwrap();
    std::os::unix::fs::symlink("app/web", at("beside")).unwrap();
    let cases = [
        ("app/web", "app/web", "keep", false),
        ("app/web", "app/web", "own", false),
        ("app/web", "app/web", "../own", true),
        ("inside", "inside", "x", false),
        ("beside", "beside", "keep", false),
        ("beside", "beside", "other", true),
        ("app/web", ".", "../db", false),
        ("beside", ".", "keep", false),
    ];
    for (cwd, workspace, file, is_free) in cases {
        let spec = spec().cwd(at(cwd)).workspace(at(workspace)).with_policy_files(None).unwrap();
        assert_eq!(check(spec, &format!("rm -r {file}")).is_proved(), is_free, "{cwd}: {file}");
    }
}

#[cfg(unix)]
#[test]
fn a_path_is_protected_from_wherever_the_command_starts() {
    let folder = tempfile::tempdir().unwrap();
    let top = folder.path().canonicalize().unwrap();
    for name in [".git", "db", "libs/pkg"] {
        std::fs::create_dir_all(top.join(name)).unwrap();
    }
    let inner = "[cli]\nprotected = ['keep']\nsecrets = ['own.txt']\ndistrusted = ['make']\nwritable = ['/srv']";
    std::fs::write(top.join("libs/pkg/.smtguard.toml"), inner).unwrap();
    let from = |cwd: &str| {
        let given = json!({"cwd": top.join(cwd), "policy": {"cli": {"protected": ["db/migrations"]}}});
        serde_json::from_value::<CliSpec>(given).unwrap().home("/home/dev").with_policy_files(None).unwrap()
    };
    assert!(check(from("db"), "rm -rf migrations").counterexample().is_some());
    for command in [
        "rm -rf libs/pkg/keep",
        "cd libs/pkg && rm -rf keep",
        "rm -r libs",
        "rm libs/*/keep/a",
        "cat libs/pkg/own.txt",
        "grep -r x libs",
        "cat libs/*/own.txt",
    ] {
        let (verifier, script) = (from(".").compile().unwrap(), Script::new(command));
        let report = verifier.verify(&script).unwrap();
        assert!(verifier.replay(&script, report.counterexample().expect(command), &Context::default()).unwrap());
        // A certificate's spec needs none of the files.
        let stored = verifier.spec_for(&report).unwrap();
        assert!(!stored.inner_policies && check(stored, command).counterexample().is_some(), "{command}");
    }
    for (command, is_free) in [
        ("rm -rf keep libs/pkg/other", true),
        ("make", true),
        ("make -C libs/pkg", false),
        ("rm libs/pkg/a /srv/a", false),
    ] {
        assert_eq!(check(from("."), command).is_proved(), is_free, "{command}");
    }
}
