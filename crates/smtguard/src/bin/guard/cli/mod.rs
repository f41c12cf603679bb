//! `guard cli`, `guard hook` and `guard policy`.

mod command;
mod hook;
pub mod policy;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a shell command, without running it
    Cli(Box<command::Args>),
    /// Check each shell command of a coding agent, as its hook
    #[command(subcommand)]
    Hook(hook::Command),
    /// Show the policy files in effect, or trust this project's
    #[command(subcommand)]
    Policy(policy::Command),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Cli(args) => args.run(),
            Self::Hook(command) => command.run(),
            Self::Policy(command) => command.run(),
        }
    }
}
