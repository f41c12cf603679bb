//! `verify-all --kernel lean`.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use sha2::{Digest, Sha256};
use smtguard::certificate::{Kernel, find_bundles};

use crate::stored::stored;
use crate::{Ran, guard, run};

fn has_lean() -> bool {
    Kernel::lean(None).inspect_err(|error| guard_testing::skip_without_lean(error)).is_ok()
}

fn verify(folder: &Path, bundles: &Path, flags: &[&str]) -> Ran {
    run(
        guard(folder).arg("verify-all").arg(bundles).args(["--kernel", "lean", "--budget-ms", "300000"]).args(flags),
        "",
    )
}

fn certify(folder: &Path, request: &Value) {
    assert_eq!(run(guard(folder).args(["batch", "--strict", "--certs", "certs"]), request.to_string()).code, 0);
}

/// Changes a file of the one bundle, and its hash in the manifest.
fn tamper(folder: &Path, file: &str, change: impl Fn(&str) -> String) {
    let bundle = find_bundles(&folder.join("certs")).unwrap().remove(0);
    let old = fs::read_to_string(bundle.join(file)).unwrap();
    let new = change(&old);
    assert_ne!(old, new);
    let [old_hash, new_hash] = [&old, &new].map(|text| hex::encode(Sha256::digest(text)));
    let manifest = fs::read_to_string(bundle.join("manifest.json")).unwrap();
    fs::write(bundle.join("manifest.json"), manifest.replace(&old_hash, &new_hash)).unwrap();
    fs::write(bundle.join(file), new).unwrap();
}

#[test]
fn without_lean_the_flag_says_how_to_get_it() {
    let folder = tempfile::tempdir().unwrap();
    for lean in ["", "/bin/true", "missing/lean"] {
        let mut command = guard(folder.path());
        command.env("PATH", "").env("GUARD_LEAN", lean).arg("verify-all").arg(stored("bundles"));
        let ran = run(command.args(["--kernel", "lean"]), "");
        assert!(ran.code > 1 && ran.stdout.is_empty() && ran.stderr.contains("Install Lean"), "{}", ran.stderr);
    }
}

#[test]
fn stored_bundles_of_every_kind_pass() {
    if has_lean() {
        let folder = tempfile::tempdir().unwrap();
        let ran = verify(folder.path(), &stored("bundles"), &["--json"]);
        assert_eq!(ran.code, 0, "{}", ran.stdout);
        assert!(ran.reports()[0]["bundles"].as_array().unwrap().iter().all(|row| row["kernel"]["status"] == "passed"));
    }
}

#[test]
fn a_kept_project_builds_and_a_changed_script_does_not_pass() {
    if !has_lean() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    certify(folder, &serde_json::json!({"kind": "trace", "artifact": "1 + 1 = 2"}));
    assert_eq!(verify(folder, "certs".as_ref(), &["--keep-lean", "kept"]).code, 0);
    let lake = guard_core::file::find_program("GUARD_LEAN", None, "lean").unwrap().with_file_name("lake");
    let built = Command::new(lake).arg("build").current_dir(folder.join("kept")).output().unwrap();
    let printed = String::from_utf8_lossy(&built.stdout);
    assert!(built.status.success() && printed.contains("'obligation' depends on axioms"), "{printed}");

    let row = || verify(folder, "certs".as_ref(), &["--json"]).reports()[0]["bundles"][0].clone();
    tamper(folder, "obligation-001.smt2", |script| script.replace("2.0", "3.0"));
    assert_eq!(row()["kernel"]["status"], "failed");
    tamper(folder, "obligation-001.smt2", |script| script.replace("3.0", "(fp.to_real (_ NaN 11 53))"));
    assert_eq!(row()["kernel"]["status"], "unsupported");
}
