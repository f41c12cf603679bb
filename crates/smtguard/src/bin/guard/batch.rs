//! `guard batch`: requests in, reports out, a line each.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use smtguard::{Error, Response, Runner};

use crate::{check, ordered};

#[derive(clap::Args)]
pub struct Args {
    /// The requests [default: standard input]
    file: Option<PathBuf>,
    /// How many to check at once [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let runner = Runner::default();
        let answer = |_, line: io::Result<&str>| {
            let response = line.map_or_else(
                |error| Response { id: None, result: Err(Error::new(error.to_string())), elapsed: Duration::ZERO },
                |line| runner.run_json(line),
            );
            serde_json::to_string(&response).map(|line| line + "\n")
        };
        let input = io::BufReader::new(check::open(self.file.as_deref().unwrap_or("-".as_ref()))?);
        let jobs = self.jobs.unwrap_or_else(ordered::all_cores);
        ordered::for_each_line(input, jobs, answer, |line| Ok(io::stdout().write_all(line?.as_bytes())?))?;
        Ok(ExitCode::SUCCESS)
    }
}
