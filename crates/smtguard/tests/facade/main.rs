//! What every kind shares: the batch format, the command line and certificates.
#![cfg(all(feature = "bin", feature = "riscv"))]

mod batch;
mod certificates;
mod command;
mod corpus;
#[cfg(all(target_os = "linux", not(feature = "linked")))]
mod faults;
mod gate;
mod limits;
#[cfg(all(
    unix,
    feature = "cli",
    feature = "code",
    feature = "evm",
    feature = "tool",
    feature = "trace",
    feature = "x86"
))]
mod manual;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use guard_testing::is_installed;
use serde_json::Value;

struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Ran {
    fn reports(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn guard(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_guard"));
    command.current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn run(command: &mut Command, stdin: impl AsRef<[u8]>) -> Ran {
    let mut child = command.spawn().unwrap();
    let (mut input, stdin) = (child.stdin.take().unwrap(), stdin.as_ref());
    let output = std::thread::scope(|scope| {
        // A command that fails early reads nothing.
        scope.spawn(move || input.write_all(stdin));
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}
