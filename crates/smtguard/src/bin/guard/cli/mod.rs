//! `guard cli`, `guard hook`, `guard allow` and `guard policy`.

mod command;
pub mod hook;
pub mod policy;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Check a shell command, without running it
    Cli(Box<command::Args>),
    /// Check each command and file tool of a coding agent, as its hook
    Hook(hook::Args),
    /// Let a call that the hook denied run once
    Allow {
        /// The id in the denial
        id: String,
    },
    /// Show the policy in effect, trust this project's, or derive settings from it
    #[command(subcommand)]
    Policy(policy::Command),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Cli(args) => args.run(),
            Self::Hook(args) => args.run(),
            Self::Allow { id } => hook::allow(&id),
            Self::Policy(command) => command.run(),
        }
    }
}
