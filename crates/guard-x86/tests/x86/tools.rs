//! Building x86-64 programs, and running them on this CPU or, on another kind of host, under QEMU.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use guard_x86::{Hex, MachineCounterexample};

pub struct Built {
    folder: tempfile::TempDir,
}

/// Builds `source`, in a file called `name`. Without a compiler, a test skips itself, except in CI.
pub fn build(name: &str, source: &str, flags: &[&str]) -> Option<Built> {
    build_with("x86_64-linux-gnu-gcc", name, source, flags)
}

pub fn build_with(tool: &str, name: &str, source: &str, flags: &[&str]) -> Option<Built> {
    let built = Built { folder: tempfile::tempdir().unwrap() };
    std::fs::write(built.folder.path().join(name), source).unwrap();
    let mut compiler = Command::new(tool);
    match compiler.args([name, "-o", "out"]).args(flags).current_dir(&built.folder).output() {
        Ok(output) => assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr)),
        Err(_) => guard_testing::skip(tool),
    }
    built.path().exists().then_some(built)
}

impl Built {
    fn path(&self) -> PathBuf {
        self.folder.path().join("out")
    }

    pub fn code(&self) -> guard_x86::Code {
        std::fs::read(self.path()).unwrap().into()
    }

    pub fn run(&self, stdin: &[u8]) -> Output {
        self.run_as(&MachineCounterexample { stdin: Some(Hex(stdin.to_vec())), ..Default::default() })
    }

    /// Runs it with just the arguments, the environment and the input of `launch`.
    pub fn run_as(&self, launch: &MachineCounterexample) -> Output {
        let text = |string: &Hex| OsString::from_vec(string.0.clone());
        let mut command = Command::new("env");
        command.arg("-i").arg("--").args(launch.env.iter().map(text));
        command.args((!cfg!(target_arch = "x86_64")).then_some("qemu-x86_64"));
        command.arg(self.path()).args(launch.args.iter().map(text));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let stdin = &launch.stdin.clone().unwrap_or_default().0;
        // A program need not read all of its input.
        let _ = child.stdin.take().unwrap().write_all(stdin);
        child.wait_with_output().unwrap()
    }
}
