//! Installing the pinned `z3-solver` wheel's program in the user's cache, and seeing that a solver works.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use guard_base::solver::{Answer, Query, Strategy};
use guard_base::{Context, Error};

use super::{Z3_VERSION, find_z3, installed_z3};

/// The SHA-256 of the official wheel for Linux (x86-64, AArch64, RISC-V) and macOS (Arm, x86-64).
const WHEELS: [&str; 5] = [
    "fd14a8733748c4e5a6f8aa458ab592753436c97ee0900a17bcfd6f618bc7d060",
    "c5b8e9128dc835a341ab603541e8439af2c8643ee90900f77dc37e8edd6442f4",
    "239cde079c115b0ae0cc5fea8c1d4e03c2ed769730080465ee8ae0a94205af1f",
    "e891d3a0e31f5899d3beed8345b4565787cb59d9e2bb205ec86a776674096e89",
    "a48f023c77cbd15a9b1a91289e72a4cf186670478a06434e1bc77c98c76b2374",
];

/// Installs the tested release of Z3 at [`installed_z3`], unless it is there, and gives its version and place.
///
/// # Errors
/// `Io` if there is no cache folder or no pip, or the download fails.
pub fn install() -> Result<String, Error> {
    let program = installed_z3().ok_or_else(|| Error::io("this user has no cache folder: set HOME"))?;
    if version(&program).is_err() {
        download(&program)?;
    }
    Ok(format!("{} is at {}", version(&program)?, program.display()))
}

/// Says which solver answers by default, once it has answered a question rightly.
///
/// # Errors
/// `Io` if it is missing or broken.
pub fn describe() -> Result<String, Error> {
    let cx = Context::default();
    let script = "(declare-const x Int)\n(assert (= (+ x x) 1))\n";
    let query = Query { script, values: "", strategy: Strategy::Fresh };
    if super::of(&cx).solve(&query, &cx.budget).map_err(|reason| Error::io(reason.to_string()))? != Answer::Unsat {
        return Err(Error::io("it does not find that 1 is odd"));
    }
    match find_z3() {
        Some(program) if !cfg!(feature = "linked") => {
            Ok(format!("{} at {} (the tested release is {Z3_VERSION})", version(&program)?, program.display()))
        }
        _ => Ok("the Z3 that is linked into this program".to_owned()),
    }
}

/// pip does it, so that the user's own index, proxy and certificates apply.
fn download(program: &Path) -> Result<(), Error> {
    const INSTEAD: &str = "or install your system's Z3 (`apt install z3`, `apk add z3`, `dnf install z3` or \
        `brew install z3`). The tested release has no build for musl, or for Arm Linux with glibc below 2.38";
    let folder = program.parent().unwrap_or(program);
    fs::create_dir_all(folder).map_err(|error| Error::io(format!("cannot create {}: {error}", folder.display())))?;
    let scratch = tempfile::tempdir_in(folder)?;
    let hashes = WHEELS.map(|hash| format!(" --hash=sha256:{hash}")).concat();
    fs::write(scratch.path().join("requirements.txt"), format!("z3-solver=={Z3_VERSION}{hashes}\n"))?;
    let pip = Command::new("python3")
        .args(["-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--only-binary=:all:"])
        .args(["--require-hashes", "--target", "wheel", "--requirement", "requirements.txt"])
        .env("PIP_ROOT_USER_ACTION", "ignore")
        .env("PIP_REQUIRE_VIRTUALENV", "false")
        .current_dir(scratch.path())
        .stdin(Stdio::null())
        .output()
        .map_err(|error| Error::io(format!("this needs python3 with pip ({error}): install that, {INSTEAD}")))?;
    if !pip.status.success() {
        let complaint = String::from_utf8_lossy(&pip.stderr);
        let message =
            format!("pip could not install z3-solver {Z3_VERSION} ({}): mend that, {INSTEAD}", complaint.trim());
        return Err(Error::io(message));
    }
    Ok(fs::rename(scratch.path().join("wheel/bin/z3"), program)?)
}

fn version(program: &Path) -> Result<String, Error> {
    match Command::new(program).arg("--version").stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned()),
        _ => Err(Error::io(format!("{} does not run", program.display()))),
    }
}
