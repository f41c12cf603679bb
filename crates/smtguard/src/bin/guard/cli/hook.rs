//! `guard hook`. An agent runs the command when its hook merely fails, so every fault here ends in a denial.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::{Duration, SystemTime};
use std::{env, thread};

use anyhow::{Context as _, anyhow};
use guard_core::text::{self, one_line};
use guard_rules::policy::{Layers, Section};
use serde_json::{Value, json};
use smtguard::cli::{CliSpec, Script, ShellPolicy};
use smtguard::{Context, Outcome, ReasonKind, Spec, Verifier};

use super::agents::{Agent, Call, Decision};
use super::install;
use crate::check;

/// The exit code with which every agent blocks the command.
const EXIT_BLOCK: u8 = 2;
/// The time for the check, and for the whole call. The agents are told to wait longer.
const BUDGET: Duration = Duration::from_secs(2);
const DEADLINE: Duration = Duration::from_secs(4);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Answer a PreToolUse message of Claude Code
    Claude,
    /// Answer a PreToolUse message of Codex
    Codex,
    /// Answer a BeforeTool message of Gemini CLI
    Gemini,
    /// Answer a beforeShellExecution message of Cursor
    Cursor,
    /// Add the hook to an agent's settings
    Install(install::Args),
}

/// The `[hook]` table of a policy file.
#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    unknown: Option<Decision>,
    auto_approve: Option<bool>,
    log: Option<PathBuf>,
}

impl Section for Settings {
    const TABLE: &'static str = "hook";

    fn merge(&mut self, later: Self) {
        self.unknown = later.unknown.or(self.unknown);
        self.auto_approve = later.auto_approve.or(self.auto_approve);
        self.log = later.log.or(self.log.take());
    }

    fn tightening(self) -> Self {
        Self {
            unknown: self.unknown.filter(|unknown| *unknown == Decision::Deny),
            auto_approve: self.auto_approve.filter(|on| !on),
            log: None,
        }
    }
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let agent = match self {
            Self::Claude => Agent::Claude,
            Self::Codex => Agent::Codex,
            Self::Gemini => Agent::Gemini,
            Self::Cursor => Agent::Cursor,
            Self::Install(args) => return args.run(),
        };
        // On a thread of its own, so that a panic or a read that hangs still leaves this one to deny.
        let (sender, receiver) = mpsc::channel();
        let worker = thread::Builder::new().spawn(move || sender.send(respond(agent)).is_ok());
        let answer = worker
            .map_err(Into::into)
            .and_then(|_| receiver.recv_timeout(DEADLINE).map_err(|_| anyhow!("the check did not finish"))?);
        let Err(error) = answer.and_then(|answer| Ok(writeln!(io::stdout(), "{answer}")?)) else {
            return Ok(ExitCode::SUCCESS);
        };
        let reason =
            format!("smtguard could not check this command, so it is denied: {}", one_line(&format!("{error:#}")));
        // The exit code denies even if neither stream can be written.
        let _ =
            (writeln!(io::stdout(), "{}", agent.answer(Decision::Deny, &reason)), writeln!(io::stderr(), "{reason}"));
        Ok(EXIT_BLOCK.into())
    }
}

fn respond(agent: Agent) -> anyhow::Result<Value> {
    let message = text::decode(check::read_bytes(Path::new("-"))?).and_then(|text| guard_core::json::from_str(&text));
    let Some(call) = agent.call(&message.context("the message is not JSON")?)? else {
        return Ok(agent.answer(Decision::Pass, ""));
    };
    let layers = Layers::discover(&call.workspace)?;
    let settings: Settings = layers.section()?;
    let (verdict, decision, reason) = decide(agent, &call, layers.section()?, &settings)?;
    if let Some(path) = &settings.log {
        let time = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH)?.as_secs();
        let entry = json!({"time": time, "agent": agent, "cwd": call.cwd, "command": call.command, "verdict": verdict, "decision": decision, "reason": reason});
        let path = path
            .strip_prefix("~")
            .map_or_else(|_| call.workspace.join(path), |rest| env::home_dir().unwrap_or_default().join(rest));
        append(&path, &entry).with_context(|| format!("cannot write the log {}", path.display()))?;
    }
    Ok(agent.answer(decision, &reason))
}

/// The verdict on `call`, the answer that follows from it, and the reason to give.
fn decide(
    agent: Agent,
    call: &Call,
    policy: ShellPolicy,
    settings: &Settings,
) -> anyhow::Result<(&'static str, Decision, String)> {
    // The verifier would look inside a Markdown fence, but a shell takes its backticks as a substitution and runs the output.
    anyhow::ensure!(text::unfenced(&call.command).len() == call.command.len(), "it is wrapped in a Markdown fence");
    let text = |path: &Path| path.to_str().map(str::to_owned).context("a folder's name is not UTF-8");
    let mut spec = CliSpec::default().cwd(text(&call.cwd)?).workspace(text(&call.workspace)?).policy(policy);
    // The agent's shell may have set any other variable since it started.
    spec.env.extend(env::var("TMPDIR").map(|folder| ("TMPDIR".to_owned(), folder)));
    let report = match spec.compile()?.following_links().check(&Script::new(&call.command), &Context::within(BUDGET)) {
        Ok(report) => report,
        Err(error) => return Ok(("error", Decision::Deny, format!("smtguard cannot parse this command: {error}"))),
    };
    let sentence = |hint: &Option<String>| hint.as_ref().map_or_else(String::new, |hint| format!(" {hint}"));
    Ok(match report.outcome {
        Outcome::Proved(_) => (
            "proved",
            if settings.auto_approve == Some(true) { Decision::Allow } else { Decision::Pass },
            "smtguard proved this command safe.".into(),
        ),
        Outcome::Refuted { counterexample, findings } => {
            let mut lines: Vec<String> = findings
                .iter()
                .map(|finding| format!("[{}] {}.{}", finding.rule, finding.message, sentence(&finding.hint)))
                .collect();
            lines.extend(
                Some(counterexample.to_string())
                    .filter(|run| !run.is_empty())
                    .map(|run| format!("It happens when {run}.")),
            );
            ("refuted", Decision::Deny, format!("smtguard blocked this command.\n{}", lines.join("\n")))
        }
        Outcome::Unknown(reason) => {
            let usual = settings.unknown.unwrap_or(if agent.asks_reliably() { Decision::Ask } else { Decision::Deny });
            // A command that was not followed to its end may hide a forbidden effect in the rest.
            let decision =
                if matches!(reason.kind, ReasonKind::Budget | ReasonKind::Bound) { Decision::Deny } else { usual };
            (
                "unknown",
                decision,
                format!("smtguard could not prove this command safe: {}.{}", reason.message, sentence(&reason.hint)),
            )
        }
    })
}

/// Adds one line, in one write, to a file that only its owner may read.
fn append(path: &Path, entry: &Value) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    options.create(true).append(true).open(path)?.write_all(format!("{entry}\n").as_bytes())
}
