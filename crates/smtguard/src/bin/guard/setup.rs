//! `guard setup`: installs the pinned `z3-solver` wheel's program in the user's cache.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, ensure};
use smtguard::solver::{Z3_VERSION, installed_z3};

/// The SHA-256 of the official wheel for Linux (x86-64, AArch64, RISC-V) and macOS (Arm, x86-64).
const WHEELS: [&str; 5] = [
    "fd14a8733748c4e5a6f8aa458ab592753436c97ee0900a17bcfd6f618bc7d060",
    "c5b8e9128dc835a341ab603541e8439af2c8643ee90900f77dc37e8edd6442f4",
    "239cde079c115b0ae0cc5fea8c1d4e03c2ed769730080465ee8ae0a94205af1f",
    "e891d3a0e31f5899d3beed8345b4565787cb59d9e2bb205ec86a776674096e89",
    "a48f023c77cbd15a9b1a91289e72a4cf186670478a06434e1bc77c98c76b2374",
];

pub fn run() -> anyhow::Result<ExitCode> {
    let program = installed_z3().context("this user has no cache folder: set HOME")?;
    if version(&program).is_err() {
        install(&program)?;
    }
    writeln!(io::stdout(), "{} is at {}", version(&program)?, program.display())?;
    Ok(ExitCode::SUCCESS)
}

/// pip does the download, so that the user's own index, proxy and certificates apply.
fn install(program: &Path) -> anyhow::Result<()> {
    let folder = program.parent().context("the cache folder has no name")?;
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let scratch = tempfile::tempdir_in(folder)?;
    let hashes = WHEELS.map(|hash| format!(" --hash=sha256:{hash}")).concat();
    fs::write(scratch.path().join("requirements.txt"), format!("z3-solver=={Z3_VERSION}{hashes}\n"))?;
    let status = Command::new("python3")
        .args([
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-deps",
            "--no-compile",
            "--only-binary=:all:",
            "--require-hashes",
        ])
        .args(["--target", "wheel", "--requirement", "requirements.txt"])
        .env("PIP_ROOT_USER_ACTION", "ignore")
        .env("PIP_REQUIRE_VIRTUALENV", "false")
        .current_dir(scratch.path())
        .stdin(Stdio::null())
        .status()
        .context("`guard setup` needs python3 with pip; or install Z3 yourself and name it in GUARD_Z3")?;
    ensure!(
        status.success(),
        "pip could not install z3-solver {Z3_VERSION}: install Z3 yourself and name it in GUARD_Z3"
    );
    Ok(fs::rename(scratch.path().join("wheel/bin/z3"), program)?)
}

fn version(program: &Path) -> anyhow::Result<String> {
    let output = Command::new(program).arg("--version").output().context("the installed Z3 does not run")?;
    ensure!(output.status.success(), "the installed Z3 does not run");
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
