//! `guard batch`: requests in, reports out, a line each.

use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use smtguard::{AssumptionKind, Runner};

use crate::{check, interrupt};

#[derive(clap::Args)]
pub struct Args {
    /// The requests [default: standard input]
    file: Option<PathBuf>,
    /// How many to check at once [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Exit as a single check would for the worst verdict
    #[arg(long)]
    strict: bool,
    /// Give `unknown` for a proof that rests on this kind of assumption
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    refuse: Vec<AssumptionKind>,
    /// Write a certificate of each proof and refutation under this folder
    #[arg(long, value_name = "DIR")]
    certs: Option<PathBuf>,
    /// Sign the certificates with this key, from `guard keygen`
    #[arg(long, value_name = "FILE", requires = "certs")]
    key: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let store = check::store(self.certs.as_deref(), self.key.as_deref())?;
        let runner = Runner { store, cancel: Some(interrupt::watch()?), refused: self.refuse, ..Runner::default() };
        let source = io::BufReader::new(check::open(self.file.as_deref().unwrap_or("-".as_ref()))?);
        let tally = runner.run_lines(source, check::Stdout, self.jobs)?;
        Ok(if self.strict { check::exit_code_of(tally.worst()).into() } else { ExitCode::SUCCESS })
    }
}
