//! `guard hook`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use guard_core::text::one_line;
use smtguard::cli::hook::Agent;

/// The exit code with which every agent blocks the command.
const EXIT_BLOCK: u8 = 2;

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
    Install {
        #[arg(value_parser = PossibleValuesParser::new(Agent::ALL.map(Agent::name)).try_map(|name| name.parse::<Agent>()))]
        agent: Agent,
        /// Change the settings of the project in DIR, and not the user's
        #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = ".")]
        project: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let agent = match self {
            Self::Claude => Agent::Claude,
            Self::Codex => Agent::Codex,
            Self::Gemini => Agent::Gemini,
            Self::Cursor => Agent::Cursor,
            Self::Install { agent, project } => {
                let settings = agent.install(&std::env::current_exe()?, project.as_deref())?;
                writeln!(io::stdout(), "The hook is in {}.", one_line(&settings.to_string_lossy()))?;
                return Ok(ExitCode::SUCCESS);
            }
        };
        let answer = agent.respond(io::stdin());
        let is_written = writeln!(io::stdout(), "{}", answer.reply).is_ok();
        if is_written && answer.failure.is_none() {
            return Ok(ExitCode::SUCCESS);
        }
        // The exit code denies even if neither stream can be written.
        let _ = writeln!(io::stderr(), "{}", answer.failure.as_deref().unwrap_or("smtguard could not give its answer"));
        Ok(EXIT_BLOCK.into())
    }
}
