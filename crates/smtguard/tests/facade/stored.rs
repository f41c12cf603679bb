//! What users stored with an earlier release still opens. The fixtures were written by that release.

use std::fs;
use std::path::{Path, PathBuf};

use smtguard::certificate::{Auditor, Check, PublicKey, SigningKey};
use smtguard::{Kind, Status};

use crate::{guard, run, server};

pub fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.1.0").join(name)
}

#[test]
fn a_proof_and_a_refutation_of_every_kind_still_pass() {
    let audit = |folder, key| {
        let key = Some(PublicKey::read(&stored(key)).unwrap());
        Auditor { key, ..Auditor::default() }.verify_all(&stored(folder)).unwrap()
    };
    let keyless = Auditor::default().verify_all(&stored("bundles")).unwrap();
    let audits = [audit("bundles", "key.pub"), audit("other-signer", "other-signer/signer.pub"), keyless].concat();
    for audit in &audits {
        assert!(audit.passed() && audit.other_release.as_deref() == Some("0.1.0"), "{audit:?}");
    }
    for kind in [Kind::Code, Kind::Tool, Kind::Trace, Kind::Cli, Kind::Riscv, Kind::X86, Kind::Evm] {
        for verdict in [Status::Proved, Status::Refuted] {
            assert!(audits.iter().any(|audit| audit.kind == Some(kind) && audit.verdict == Some(verdict)));
        }
    }
}

#[test]
fn a_proof_that_this_release_does_not_reach_is_said_to_be_wrong() {
    let audit = Auditor::default().verify_all(&stored("mistaken")).unwrap().remove(0);
    assert_eq!([&audit.hashes, &audit.solver], [&Check::Passed; 2]);
    let Check::Failed(why) = &audit.regeneration else { panic!("{audit:?}") };
    assert!(why.starts_with("this release disagrees: the bundle says `proved`"), "{why}");
}

#[test]
fn a_key_still_signs() {
    assert_eq!(SigningKey::read(&stored("key")).unwrap().public(), PublicKey::read(&stored("key.pub")).unwrap());
}

#[test]
fn a_policy_and_the_trust_in_a_project_still_hold() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path().canonicalize().unwrap();
    let settings = folder.join("smtguard");
    fs::create_dir(&settings).unwrap();
    fs::copy(stored("config/smtguard/policy.toml"), settings.join("policy.toml")).unwrap();
    fs::copy(stored("project.toml"), folder.join(".smtguard.toml")).unwrap();
    let trusted = fs::read_to_string(stored("config/smtguard/trusted.toml")).unwrap();
    fs::write(settings.join("trusted.toml"), trusted.replace("/srv/app", folder.to_str().unwrap())).unwrap();
    let check = |args: &[&str], input| run(guard(&folder).args(args), input).code;
    assert_eq!(check(&["cli", "acmectl status && git reset --hard && rm /srv/cache/a"], ""), 0);
    assert_eq!(check(&["cli", "rm db/migrations/1.sql"], ""), 1);
    let tool = r#"{"name": "read", "inputSchema": {"properties": {"path": {"type": "string"}}}}"#;
    assert_eq!(check(&["tool", "-", "--call", r#"{"path": "a.log"}"#], tool), 1);
}

#[test]
fn a_lock_still_pins_its_tools() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(stored("lock.json"), folder.path().join("lock.json")).unwrap();
    let accept = |most: u32| {
        let schema =
            serde_json::json!({"type": "object", "properties": {"cents": {"type": "integer", "maximum": most}}});
        let tools = serde_json::json!([{"name": "pay", "inputSchema": schema}]);
        run(guard(folder.path()).args(["mcp-proxy", "--lock=lock.json", "--accept=pay"]).args(server(&tools)), "")
            .stdout
    };
    assert_eq!(accept(500), "accepted `pay`: it has not widened\n");
    assert!(accept(501).contains(r#"it has widened to admit {"cents":501}"#));
}
