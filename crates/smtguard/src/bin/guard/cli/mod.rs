//! `guard cli`.

use std::path::PathBuf;
use std::process::ExitCode;

use smtguard::cli::CliVerifier;

use crate::check::{self, Options};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a shell command, without running it
    Cli {
        /// The file to check, or - for standard input
        artifact: PathBuf,
        #[command(flatten)]
        options: Options,
    },
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Self::Cli { artifact, options } = self;
        let prepare = || Ok((check::read(&artifact)?, options.spec::<CliVerifier>()?));
        options.run::<CliVerifier>(&artifact.to_string_lossy(), prepare)
    }
}
