//! `guard mcp-proxy`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context as _;
use guard_core::text::one_line;
use smtguard::tool::ToolPolicy;
use smtguard::tool::proxy::{Lock, Session, list_tools};

use super::tell;
use crate::interrupt;

#[derive(clap::Args)]
pub struct Args {
    /// The lock file [default: one for this command, in the user's settings]
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,
    /// A policy file to read after the user's and the project's
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Pin this tool as the server now defines it, and exit; * for every tool
    #[arg(long, value_name = "TOOL")]
    accept: Vec<String>,
    /// Add the packs that are scoped by role to this policy file, and exit
    #[arg(long, value_name = "FILE", conflicts_with = "accept")]
    write_policy: Option<PathBuf>,
    /// The server's command
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(&self) -> anyhow::Result<ExitCode> {
        if let Some(path) = &self.write_policy {
            let tools = list_tools(&self.command)?;
            let added = ToolPolicy::write_roles(Path::new("."), path, &tools.list()?, |error| tell(&error.message))?;
            writeln!(io::stdout(), "added {added} scoped packs to {}", one_line(&path.to_string_lossy()))?;
            return Ok(ExitCode::SUCCESS);
        }
        let lock = self.lock.clone().or_else(|| Lock::usual_path(&self.command));
        let lock = lock.context("there is no home folder for the lock file: name one with --lock")?;
        if self.accept.is_empty() {
            return self.serve(Session::new(super::policy(self.policy.as_deref())?, lock)?);
        }
        let tools = list_tools(&self.command)?;
        for (name, widening) in Lock::accept_named(&lock, &tools.list()?, &self.accept)? {
            let line = format!("accepted `{name}`: {}", widening.as_deref().unwrap_or("it has not widened"));
            writeln!(io::stdout(), "{}", one_line(&line))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn serve(&self, session: Session) -> anyhow::Result<ExitCode> {
        let cancel = interrupt::watch()?;
        let _server = cancel.hold();
        let status = session.relay(&self.command, io::stdin(), io::stdout(), tell, &cancel)?;
        Ok(status.and_then(|status| u8::try_from(status.code()?).ok()).unwrap_or(1).into())
    }
}
