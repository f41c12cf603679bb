//! `guard batch`: requests in, reports out, a line each.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use smtguard::{Error, Response, Runner};

use crate::{check, interrupt, ordered};

#[derive(clap::Args)]
pub struct Args {
    /// The requests [default: standard input]
    file: Option<PathBuf>,
    /// How many to check at once [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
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
        let runner = Runner { store, cancel: Some(interrupt::CANCEL.clone()), ..Runner::default() };
        let answer = |number, line: io::Result<&str>| {
            let unreadable = |error: io::Error| Response::error(Error::io(error.to_string()));
            let response = line.map_or_else(unreadable, |line| runner.run_json(line, Some(number)));
            serde_json::to_string(&response).map(|line| line + "\n")
        };
        let input = io::BufReader::new(check::open(self.file.as_deref().unwrap_or("-".as_ref()))?);
        let jobs = self.jobs.unwrap_or_else(ordered::all_cores);
        ordered::for_each_line(input, jobs, answer, |line| Ok(io::stdout().write_all(line?.as_bytes())?))?;
        Ok(ExitCode::SUCCESS)
    }
}
