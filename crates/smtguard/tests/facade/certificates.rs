//! Writing bundles, and rejecting every way to tamper with one.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use guard_core::solver::{Answer, Query, Solver};
use guard_core::{Budget, Reason};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use smtguard::certificate::{Auditor, Bundle, Check, PublicKey, find_bundles};

use crate::{guard, is_installed, run};

const FIRST: &str = "obligation-001.smt2";

/// A folder with two keys, and one bundle under `certs`.
struct Scene {
    folder: tempfile::TempDir,
    bundle: PathBuf,
}

impl Scene {
    fn new(ensures: [&str; 2], is_signed: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for key in ["key", "other"] {
            assert_eq!(run(guard(folder.path()).args(["keygen", key]), "").code, 0);
        }
        let mut command = guard(folder.path());
        command.args(["riscv", "-", "--ensures", ensures[0], "--ensures", ensures[1], "--emit-certificate", "certs"]);
        assert!(run(command.args(is_signed.then_some("--key=key")), "andi a0, a0, 7").code < 2);
        let bundle = find_bundles(folder.path()).unwrap().remove(0);
        Self { folder, bundle }
    }

    fn proof(is_signed: bool) -> Self {
        Self::new(["a0 < 8", "a0 >= 0"], is_signed)
    }

    fn verify_all(&self, flags: &[&str]) -> crate::Ran {
        run(guard(self.folder.path()).args(["verify-all", "certs"]).args(flags), "")
    }

    /// The names of the checks that failed for a cause of their own.
    fn failures(&self, key: Option<&str>) -> Vec<&'static str> {
        let key = key.map(|name| PublicKey::read(&self.folder.path().join(name)).unwrap());
        let audit = Auditor { key, ..Auditor::default() }.verify(&self.bundle);
        audit
            .checks()
            .into_iter()
            .filter(|(_, check)| matches!(check, Check::Failed(why) if why != "skipped"))
            .map(|check| check.0)
            .collect()
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.bundle.join(file)).unwrap()
    }

    fn edit_manifest(&self, edit: impl FnOnce(&mut Value)) {
        let mut manifest = serde_json::from_str(&self.read("manifest.json")).unwrap();
        edit(&mut manifest);
        fs::write(self.bundle.join("manifest.json"), manifest.to_string()).unwrap();
    }

    /// Replaces a file and its hash, as a careful forger would.
    fn forge(&self, file: &str, text: &str) {
        let hash = |text: &str| hex::encode(Sha256::digest(text));
        let manifest = self.read("manifest.json").replace(&hash(&self.read(file)), &hash(text));
        fs::write(self.bundle.join("manifest.json"), manifest).unwrap();
        fs::write(self.bundle.join(file), text).unwrap();
    }
}

fn obligations(manifest: &mut Value) -> &mut Vec<Value> {
    manifest["obligations"].as_array_mut().unwrap()
}

#[test]
fn a_whole_bundle_passes_and_the_output_says_whether_the_signer_was_checked() {
    for scene in [Scene::proof(true), Scene::new(["a0 < 8", "a0 < 7"], true)] {
        let (anyone, trusted) = (scene.verify_all(&[]), scene.verify_all(&["--pubkey", "key.pub"]));
        assert_eq!((anyone.code, trusted.code), (0, 0), "{}", anyone.stdout);
        assert!(anyone.stdout.contains("signer was not checked") && !trusted.stdout.contains("not checked"));
        assert_eq!(scene.verify_all(&["--json"]).reports()[0]["passed"], true);
        assert!(!is_installed("cvc5") || scene.verify_all(&["--solver", "cvc5"]).code == 0);
    }
}

#[test]
fn a_script_states_the_obligation_before_folding() {
    assert!(Scene::proof(false).read(FIRST).contains("(bvand x0 #x00000007)"));
}

#[test]
fn every_forgery_is_rejected_with_or_without_a_signature() {
    type Forgery = (&'static str, fn(&Scene), &'static str);
    let forgeries: [Forgery; 19] = [
        (
            "a changed obligation",
            |scene| fs::write(scene.bundle.join(FIRST), "(assert false)(check-sat)").unwrap(),
            "hashes",
        ),
        ("the same with its hash", |scene| scene.forge(FIRST, "(assert false)(check-sat)"), "regeneration"),
        ("a satisfiable obligation", |scene| scene.forge(FIRST, "(check-sat)"), "solver"),
        ("a script that echoes", |scene| scene.forge(FIRST, "(echo \"unsat\")(exit)(check-sat)"), "solver"),
        (
            "a truncated script",
            |scene| fs::write(scene.bundle.join(FIRST), &scene.read(FIRST)[..99]).unwrap(),
            "hashes",
        ),
        (
            "a truncated manifest",
            |scene| fs::write(scene.bundle.join("manifest.json"), &scene.read("manifest.json")[..99]).unwrap(),
            "hashes",
        ),
        ("an added note", |scene| fs::write(scene.bundle.join("README"), "also proved: all").unwrap(), "hashes"),
        ("an added folder", |scene| fs::create_dir(scene.bundle.join("more")).unwrap(), "hashes"),
        ("a deleted script", |scene| fs::remove_file(scene.bundle.join(FIRST)).unwrap(), "hashes"),
        ("an added script", |scene| fs::write(scene.bundle.join("more.smt2"), scene.read(FIRST)).unwrap(), "hashes"),
        (
            "a dropped obligation",
            |scene| {
                scene.edit_manifest(|manifest| drop(obligations(manifest).remove(0)));
                fs::remove_file(scene.bundle.join(FIRST)).unwrap();
            },
            "regeneration",
        ),
        (
            "an added obligation",
            |scene| {
                scene.edit_manifest(|manifest| {
                    let mut copy = obligations(manifest)[0].clone();
                    copy["script"]["file"] = "more.smt2".into();
                    obligations(manifest).push(copy);
                });
                fs::write(scene.bundle.join("more.smt2"), scene.read(FIRST)).unwrap();
            },
            "regeneration",
        ),
        (
            "reordered obligations",
            |scene| scene.edit_manifest(|manifest| obligations(manifest).reverse()),
            "regeneration",
        ),
        ("an empty list", |scene| scene.edit_manifest(|manifest| obligations(manifest).clear()), "hashes"),
        ("another artifact", |scene| scene.forge("artifact.json", "\"andi a0, a0, 3\""), "regeneration"),
        (
            "another spec",
            |scene| scene.forge("spec.json", &scene.read("spec.json").replace("< 8", "< 1")),
            "regeneration",
        ),
        (
            "other assumptions",
            |scene| scene.edit_manifest(|manifest| manifest["assumptions"] = json!([])),
            "regeneration",
        ),
        (
            "a path outside the bundle",
            |scene| {
                fs::rename(scene.bundle.join(FIRST), scene.bundle.join("../outside")).unwrap();
                scene.edit_manifest(|manifest| obligations(manifest)[0]["script"]["file"] = "../outside".into());
            },
            "hashes",
        ),
        (
            "a link outside the bundle",
            |scene| {
                fs::rename(scene.bundle.join(FIRST), scene.bundle.join("../outside")).unwrap();
                std::os::unix::fs::symlink("../outside", scene.bundle.join(FIRST)).unwrap();
            },
            "hashes",
        ),
    ];
    for (name, forge, check) in forgeries {
        let (unsigned, signed) = (Scene::proof(false), Scene::proof(true));
        [&unsigned, &signed].into_iter().for_each(forge);
        assert!(unsigned.failures(None).contains(&check), "{name}: {:?}", unsigned.failures(None));
        assert_eq!((unsigned.verify_all(&[]).code, signed.verify_all(&["--pubkey", "key.pub"]).code), (1, 1), "{name}");
        assert!(matches!(signed.failures(Some("key.pub"))[0], "hashes" | "signature"), "{name}");
    }
}

fn relabelled(release: &str) -> Scene {
    let scene = Scene::proof(false);
    scene.forge(FIRST, "(assert false)(check-sat)");
    scene.edit_manifest(|manifest| manifest["tools"]["smtguard"] = release.into());
    scene
}

#[test]
fn naming_a_release_that_is_not_earlier_excuses_no_forgery() {
    for release in ["999.0.0", "0.1", "0.1.0.0", "old", ""] {
        assert_eq!(relabelled(release).failures(None), ["regeneration"], "{release}");
    }
}

#[test]
fn naming_an_earlier_release_keeps_no_obligation_from_the_solver() {
    /// Confirms only what has no operator of the artifact's in it.
    struct Sceptic;
    impl Solver for Sceptic {
        fn solve(&self, query: &Query<'_>, _: &Budget) -> Result<Answer, Reason> {
            Ok(if query.script.contains("bvand") { Answer::Undecided } else { Answer::Unsat })
        }
    }
    let scene = relabelled("0.1.0");
    scene.forge("obligation-002.smt2", "(assert (not true))(check-sat)");
    let audit = Auditor { solver: Some(Arc::new(Sceptic)), ..Auditor::default() }.verify(&scene.bundle);
    assert!(matches!(&audit.solver, Check::Failed(why) if why.starts_with("this release's obligation 1")), "{audit:?}");
    assert!(scene.verify_all(&[]).stdout.contains("only the verdict is confirmed"));
}

#[test]
fn a_wrong_key_and_a_stripped_signature_are_rejected() {
    let scene = Scene::proof(true);
    assert_eq!(scene.failures(Some("other.pub")), ["signature"]);
    fs::remove_file(scene.bundle.join("manifest.sig")).unwrap();
    assert_eq!(scene.failures(None), ["signature"]);
    scene.edit_manifest(|manifest| manifest["signer"] = Value::Null);
    assert_eq!(scene.failures(Some("key.pub")), ["signature"]);
}

#[test]
fn a_counterexample_that_does_not_replay_is_rejected() {
    let scene = Scene::new(["a0 < 8", "a0 < 7"], false);
    scene.forge("counterexample.json", r#"{"registers": {"a0": "6"}}"#);
    assert_eq!(scene.failures(None), ["regeneration", "replay"]);
}

#[test]
fn a_counterexample_that_misstates_its_outcome_is_rejected() {
    let scene = Scene::new(["a0 < 8", "a0 < 7"], false);
    let mut counterexample: Value = serde_json::from_str(&scene.read("counterexample.json")).unwrap();
    counterexample["result"]["a0"] = "1234".into();
    scene.forge("counterexample.json", &counterexample.to_string());
    assert_eq!(scene.failures(None), ["regeneration"]);
}

#[test]
fn a_bundle_that_was_emptied_fails_beside_a_whole_one() {
    let scene = Scene::proof(false);
    fs::create_dir(scene.bundle.with_file_name("notes")).unwrap();
    assert_eq!(scene.verify_all(&[]).code, 0);
    fs::create_dir(scene.bundle.with_file_name("000002-x86-0123456789abcdef")).unwrap();
    assert!(scene.verify_all(&[]).stdout.contains("1 of 2 bundles passed"));
}

#[test]
fn naming_an_earlier_release_hides_no_assumption() {
    let scene = relabelled("0.1.0");
    scene.edit_manifest(|manifest| {
        let assumptions = manifest["assumptions"].as_array_mut().unwrap();
        assumptions.iter_mut().for_each(|assumption| assumption["message"] = "none".into());
    });
    assert!(scene.verify_all(&[]).stdout.contains("this release also assumes"));
}

#[test]
fn a_check_that_cannot_run_fails_and_so_does_an_empty_folder() {
    let scene = Scene::proof(false);
    assert_eq!(scene.verify_all(&["--budget-ms", "0"]).code, 1);
    fs::remove_file(scene.bundle.join("manifest.json")).unwrap();
    assert_eq!(scene.verify_all(&[]).code, 1);
    fs::remove_dir_all(&scene.bundle).unwrap();
    assert_eq!(scene.verify_all(&[]).code, 2);
}

#[test]
fn bundles_are_deterministic_and_an_id_chooses_no_path() {
    let request = json!({"id": "../../escape", "kind": "riscv", "artifact": "mul a0, a0, a1", "spec": {"ensures": ["a0 != 391 or a1 < 2 or a1 > 99"]}});
    let folder = tempfile::tempdir().unwrap();
    let written = ["first", "second", "second"].map(|certs| {
        let ran = run(guard(folder.path()).args(["batch", "--certs", certs]), request.to_string());
        let bundle = PathBuf::from(ran.reports()[0]["certificate"].as_str().unwrap());
        assert_eq!(bundle.parent().unwrap(), Path::new(certs));
        Bundle::read(&folder.path().join(bundle)).unwrap()
    });
    assert!(written[0] == written[1] && written[1] == written[2]);
    assert_eq!(fs::read_dir(folder.path().join("second")).unwrap().count(), 1);
}

#[test]
fn a_key_is_private_is_never_overwritten_and_suits_openssl() {
    let scene = Scene::proof(true);
    let (folder, before) = (scene.folder.path(), fs::read(scene.folder.path().join("key")).unwrap());
    assert_eq!(fs::metadata(folder.join("key")).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(run(guard(folder).args(["keygen", "key"]), "").code, 2);
    assert_eq!(fs::read(folder.join("key")).unwrap(), before);
    if is_installed("openssl") {
        let openssl =
            |args: &str| Command::new("openssl").args(args.split(' ')).current_dir(&scene.bundle).output().unwrap();
        assert_eq!(openssl("pkey -in ../../key -pubout").stdout, fs::read(folder.join("key.pub")).unwrap());
        assert!(
            openssl("pkeyutl -verify -pubin -inkey ../../key.pub -rawin -in manifest.json -sigfile manifest.sig")
                .status
                .success()
        );
    }
}

#[test]
fn a_bundle_behind_a_link_is_checked() {
    let scene = Scene::proof(false);
    let moved = scene.folder.path().join("moved");
    fs::rename(&scene.bundle, &moved).unwrap();
    std::os::unix::fs::symlink(&moved, &scene.bundle).unwrap();
    assert_eq!(scene.verify_all(&[]).code, 0);
    fs::remove_file(moved.join(FIRST)).unwrap();
    assert_eq!(scene.verify_all(&[]).code, 1);
}
