//! Asking git about a repository, without running any program that the repository names.
//!
//! The commands here can start a program in five ways: a filter, the file monitor, a hook, a fetch of a missing object,
//! and a second git in a submodule. Each is switched off.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::{env, thread};

use guard_core::Budget;
use guard_rules::path::resolve;

/// A longer answer is no answer.
const LONGEST_ANSWER: u64 = 64 << 20;

pub(super) struct Git<'a> {
    folder: &'a str,
    program: PathBuf,
    /// The options that empty each filter.
    settings: Vec<String>,
    /// Whether the user's own commands may be set to go into submodules.
    pub may_enter_submodules: bool,
    budget: &'a Budget,
}

/// A running git. It is killed when this is dropped.
pub(super) struct Running<'a> {
    child: Child,
    printed: mpsc::Receiver<Vec<u8>>,
    budget: &'a Budget,
}

impl<'a> Git<'a> {
    /// Git as it runs in `folder`. It is never taken from the `workspace`, whatever `PATH` says.
    pub fn new(folder: &'a str, workspace: &str, budget: &'a Budget) -> Option<Self> {
        let search = env::var_os("PATH")?;
        let installed = env::split_paths(&search).filter(|bin| bin.is_absolute() && !bin.starts_with(workspace));
        let program = installed.map(|bin| bin.join("git")).find(|git| git.is_file())?;
        let mut git = Self { folder, program, settings: Vec::new(), may_enter_submodules: false, budget };
        let names = git.start(&["config", "-z", "--name-only", "--list"])?.output()?;
        git.may_enter_submodules = names.split('\0').any(|name| name == "submodule.recurse");
        for name in names.split('\0').filter(|name| name.starts_with("filter.")) {
            if name.contains(['=', char::REPLACEMENT_CHARACTER]) {
                return None;
            }
            git.settings.extend(["-c".to_owned(), format!("{name}=")]);
        }
        Some(git)
    }

    /// `args` must keep git out of submodules.
    pub fn start(&self, args: &[&str]) -> Option<Running<'a>> {
        let mut command = Command::new(&self.program);
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GIT_")) {
            command.env_remove(name);
        }
        command.envs([("GIT_ALLOW_PROTOCOL", "none"), ("GIT_NO_LAZY_FETCH", "1"), ("GIT_OPTIONAL_LOCKS", "0")]);
        command.args(["-C", self.folder, "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"]);
        command.args(&self.settings).args(args);
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let (sender, printed) = mpsc::channel();
        let stdout = child.stdout.take();
        let running = Running { child, printed, budget: self.budget };
        let mut stdout = stdout?.take(LONGEST_ANSWER);
        let read = move || {
            let mut bytes = Vec::new();
            stdout.read_to_end(&mut bytes).is_ok() && stdout.limit() > 0 && sender.send(bytes).is_ok()
        };
        thread::Builder::new().spawn(read).ok()?;
        Some(running)
    }

    pub fn run(&self, args: &[&str]) -> Option<String> {
        self.start(args)?.output()
    }
}

impl Running<'_> {
    /// What it prints, if it succeeds within the budget.
    pub fn output(mut self) -> Option<String> {
        let bytes = self.printed.recv_timeout(self.budget.remaining()).ok()?;
        self.child.wait().ok()?.success().then(|| String::from_utf8_lossy(&bytes).into_owned())
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        // Either fails only if the child has been waited for.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// The top of the work tree that `path` is, or lies in.
pub(super) fn root_of(path: &str) -> Option<&str> {
    let has_repository = |folder: &&Path| folder.join(".git").symlink_metadata().is_ok();
    Path::new(path).ancestors().find(has_repository)?.to_str()
}

/// The folder with the settings and the hooks of the work tree that `path` lies in.
pub(super) fn repository_of(path: &str) -> Option<String> {
    let root = root_of(path)?;
    // In a worktree or a submodule, `.git` is a file that names the folder, and a worktree's names the shared one.
    let named = |folder: &str, file: &str| {
        let text = super::plain_text(&resolve(folder, file))?;
        Some(resolve(folder, text.trim_start_matches("gitdir:").trim()))
    };
    let own = named(root, ".git").unwrap_or_else(|| resolve(root, ".git"));
    Some(named(&own, "commondir").unwrap_or(own))
}
