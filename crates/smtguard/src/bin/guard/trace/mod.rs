//! `guard trace`.

use std::path::PathBuf;
use std::process::ExitCode;

use smtguard::trace::TraceVerifier;

use crate::check::{self, Options};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check the mathematics in a reasoning trace
    Trace {
        /// The file to check, or - for standard input
        artifact: PathBuf,
        #[command(flatten)]
        options: Options,
    },
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Self::Trace { artifact, options } = self;
        let prepare = || Ok((check::read(&artifact)?, options.spec::<TraceVerifier>()?));
        options.run::<TraceVerifier>(&artifact.to_string_lossy(), prepare)
    }
}
