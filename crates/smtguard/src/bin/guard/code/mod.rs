//! `guard code`.

use std::path::PathBuf;
use std::process::ExitCode;

use smtguard::code::CodeVerifier;

use crate::check::{self, Options};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a Python function
    Code {
        /// The file to check, or - for standard input
        artifact: PathBuf,
        #[command(flatten)]
        options: Options,
    },
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Self::Code { artifact, options } = self;
        let prepare = || Ok((check::read(&artifact)?, options.spec::<CodeVerifier>()?));
        options.run::<CodeVerifier>(&artifact.to_string_lossy(), prepare)
    }
}
