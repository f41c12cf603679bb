//! The MCP server, `guard doctor` and shell completions.
#![cfg(all(feature = "mcp", feature = "cli", feature = "riscv"))]

mod installation;
mod mcp;

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

/// `guard` in `folder`, away from the settings of whoever runs the tests.
fn guard(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_guard"));
    command.current_dir(folder).env("XDG_CONFIG_HOME", folder.join("config"));
    command
}

/// A folder whose user protects `ledger.csv`.
fn project() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::create_dir_all(folder.path().join("config/smtguard")).unwrap();
    fs::write(folder.path().join("config/smtguard/policy.toml"), "[cli]\nprotected = ['ledger.csv']\n").unwrap();
    folder
}
