//! What every kind shares: the batch format, the command line and certificates.
#![cfg(all(unix, feature = "default"))]

mod batch;
mod certificates;
mod command;
mod corpus;
#[cfg(all(target_os = "linux", not(feature = "linked")))]
mod faults;
mod gate;
mod kernel;
mod leaks;
mod limits;
mod losses;
mod manual;
mod metamorphic;
mod stored;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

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

/// `guard`, run in `folder` with its settings there.
fn guard(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_guard"));
    command.current_dir(folder).env("XDG_CONFIG_HOME", std::path::absolute(folder).unwrap());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn run(command: &mut Command, stdin: impl AsRef<[u8]>) -> Ran {
    let mut child = command.spawn().unwrap();
    let (mut input, stdin) = (child.stdin.take().unwrap(), stdin.as_ref());
    let output = thread::scope(|scope| {
        // A command that fails early reads nothing.
        scope.spawn(move || input.write_all(stdin));
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let after_a_pause = |_| {
        thread::sleep(Duration::from_millis(10));
        look()
    };
    (0..6_000).find_map(after_a_pause).expect("it should have happened by now")
}

fn signal(name: &str, process: u32) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {process}")]).status().unwrap().success());
}

/// The arguments that name a server of these `tools`.
fn server(tools: &Value) -> [String; 4] {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/server.sh");
    ["--".into(), "sh".into(), script.into(), tools.to_string()]
}

/// What a client says to that server to get its tools.
const HANDSHAKE: &str = r#"{"id": 1, "method": "initialize"}
{"method": "notifications/initialized"}
{"id": 2, "method": "tools/list"}
"#;
