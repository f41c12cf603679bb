//! `guard tool`.

use std::path::PathBuf;
use std::process::ExitCode;

use smtguard::tool::ToolVerifier;

use crate::check::{self, Options};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a tool definition or call
    Tool {
        /// The file to check, or - for standard input
        artifact: PathBuf,
        #[command(flatten)]
        options: Options,
    },
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Self::Tool { artifact, options } = self;
        let prepare = || Ok((check::read(&artifact)?, options.spec::<ToolVerifier>()?));
        options.run::<ToolVerifier>(&artifact.to_string_lossy(), prepare)
    }
}
