//! `guard mcp-proxy`: moving the lines between the client, the session and the server.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context as _, bail};
use guard_core::text::one_line;
use sha2::{Digest, Sha256};
use smtguard::tool::proxy::{Action, Lock, Session};
use smtguard::tool::{ToolPolicy, Tools};

use super::server::{self, Server, each_line};
use super::tell;

/// How long the server may take to end once its input is closed.
const GRACE: Duration = Duration::from_secs(5);
/// How often to look whether the server has ended and left its output open.
const PULSE: Duration = Duration::from_millis(200);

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

/// What the two directions share.
struct Link {
    session: Session,
    /// Dropping it closes the server's input. Only its thread waits for the server to read.
    to_server: Option<mpsc::Sender<String>>,
    has_client_ended: bool,
}

fn hold(link: &Mutex<Link>) -> MutexGuard<'_, Link> {
    link.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes one step of the session, and carries out what it says.
fn step(link: &Mutex<Link>, step: impl FnOnce(&mut Link) -> Vec<Action>) -> io::Result<()> {
    let (mut link, mut to_client) = (hold(link), String::new());
    for action in step(&mut link) {
        match action {
            Action::ToServer(line) => drop(link.to_server.as_ref().map(|sender| sender.send(line + "\n"))),
            Action::ToClient(line) => to_client.extend([&line, "\n"]),
            Action::Notice(notice) => tell(&notice),
        }
    }
    if link.has_client_ended && !link.session.is_holding() {
        link.to_server = None;
    }
    drop(link);
    if to_client.is_empty() { Ok(()) } else { io::stdout().write_all(to_client.as_bytes()) }
}

impl Args {
    pub fn run(&self) -> anyhow::Result<ExitCode> {
        if let Some(path) = &self.write_policy {
            write_policy(
                path,
                &server::tools(&self.command)?,
                &super::policy(Some(&**path).filter(|path| path.exists()))?,
            )?;
        } else if self.accept.is_empty() {
            return self.serve(Session::new(super::policy(self.policy.as_deref())?, self.lock()?)?);
        } else {
            self.accept(&server::tools(&self.command)?)?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn lock(&self) -> anyhow::Result<PathBuf> {
        let words: Vec<&[u8]> = self.command.iter().map(|word| word.as_encoded_bytes()).collect();
        let name = format!("{}.json", hex::encode(&Sha256::digest(words.join(&0))[..8]));
        let usual = || Some(guard_rules::policy::user_folder()?.join("locks").join(name));
        self.lock.clone().or_else(usual).context("there is no home folder for the lock file: name one with --lock")
    }

    fn accept(&self, tools: &Tools) -> anyhow::Result<()> {
        let (path, tools) = (self.lock()?, tools.list()?);
        let mut lock = Lock::read(&path)?;
        for name in &self.accept {
            let mut named = tools.iter().filter(|tool| name == "*" || tool.name == name).peekable();
            if named.peek().is_none() {
                bail!("the server has no tool `{name}`");
            }
            for &tool in named {
                let change = lock.widening(tool).unwrap_or_else(|| "it has not widened".to_owned());
                writeln!(io::stdout(), "{}", one_line(&format!("accepted `{}`: {change}", tool.name)))?;
                lock.accept(tool);
            }
        }
        lock.close();
        Ok(lock.write(&path)?)
    }

    fn serve(&self, session: Session) -> anyhow::Result<ExitCode> {
        let ((mut server, mut input, output), (to_server, lines)) =
            (Server::start(&self.command)?, mpsc::channel::<String>());
        let link = Arc::new(Mutex::new(Link { session, to_server: Some(to_server), has_client_ended: false }));
        let (from_client, from_server, (ending, output_ended)) = (link.clone(), link.clone(), mpsc::channel());
        thread::spawn(move || lines.iter().try_for_each(|line| input.write_all(line.as_bytes())));
        thread::spawn(move || {
            let read = each_line(io::stdin(), |line| step(&from_client, |link| link.session.client_sent(line)));
            read.unwrap_or_else(|error| tell(&format!("the link to the client failed: {error}")));
            step(&from_client, |link| {
                link.has_client_ended = true;
                Vec::new()
            })
        });
        thread::spawn(move || {
            ending.send(each_line(output, |line| step(&from_server, |link| link.session.server_sent(line))))
        });

        let mut deadline = None;
        let relayed = loop {
            match output_ended.recv_timeout(PULSE) {
                Err(mpsc::RecvTimeoutError::Timeout) if deadline.is_none_or(|deadline| Instant::now() < deadline) => {}
                ended => break ended.unwrap_or(Ok(())),
            }
            let is_ending = hold(&link).has_client_ended || server.wait(Duration::ZERO).is_some();
            deadline = deadline.or(is_ending.then(|| Instant::now() + GRACE));
        };
        step(&link, |link| {
            link.has_client_ended = true;
            link.session.server_ended()
        })?;
        relayed?;
        let code = server.wait(Duration::from_secs(1)).and_then(|status| u8::try_from(status.code()?).ok());
        Ok(code.unwrap_or(1).into())
    }
}

/// Appends the packs that `policy` leaves to be scoped by role.
fn write_policy(path: &Path, tools: &Tools, policy: &ToolPolicy) -> anyhow::Result<()> {
    let mut scoped = ToolPolicy::default();
    for tool in tools.list()? {
        scoped.packs.extend(
            policy.spec_for(tool).inspect_err(|error| tell(&error.message)).into_iter().flat_map(|(_, roles)| roles),
        );
    }
    if !scoped.packs.is_empty() {
        let old = if path.exists() { fs::read_to_string(path)? + "\n" } else { String::new() };
        let new = old + &toml::to_string(&std::collections::BTreeMap::from([("tool", &scoped)]))?;
        new.parse::<toml::Table>().with_context(|| format!("[[tool.packs]] cannot be added to {}", path.display()))?;
        fs::write(path, new).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(writeln!(io::stdout(), "added {} scoped packs to {}", scoped.packs.len(), one_line(&path.to_string_lossy()))?)
}
