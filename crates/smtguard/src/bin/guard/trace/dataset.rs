//! `guard trace` on a data set.

use std::io::{self, BufReader, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::ensure;
use guard_core::text::one_line;
use smtguard::trace::TraceSpec;
use smtguard::trace::dataset::{self, Fields, Filter, Packing, Summary};
use smtguard::{Error, Workers};

use crate::check::{self, Options};
use crate::interrupt;
use crate::outputs::Output;

/// This many malformed lines are named on standard error.
const MOST_WARNINGS: u64 = 10;
const PROGRESS_PERIOD: Duration = Duration::from_millis(200);
/// Progress goes to a log less often than to a terminal.
const LOG_PERIOD: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Keep {
    /// Only proved records
    Proved,
    /// Unknown ones too, unless their check was cut short or their answer could not be matched
    Unrefuted,
}

#[derive(clap::Args)]
#[group(id = "data-set")]
#[command(next_help_heading = "Data sets")]
pub struct Args {
    /// The field that holds the trace, dotted if nested; NAME.* for a list of rollouts [default: solution, response, messages, responses or the like]
    #[arg(long, value_name = "NAME")]
    trace_field: Option<String>,
    /// The field that holds the question [default: problem, question or prompt, if present]
    #[arg(long, value_name = "NAME")]
    problem_field: Option<String>,
    /// The field that holds the expected answer [default: answer, ground_truth, expected_answer or the like, if present]
    #[arg(long, value_name = "NAME")]
    answer_field: Option<String>,
    /// The field that holds another model's trace, to compare the two [default: reference, if present]
    #[arg(long, value_name = "NAME")]
    reference_field: Option<String>,
    /// Write the kept records here, unchanged
    #[arg(long, value_name = "FILE")]
    kept: Option<PathBuf>,
    /// Write the rejected records here, each with the reason in a field named `guard`
    #[arg(long, value_name = "FILE")]
    rejected: Option<PathBuf>,
    /// Which records to keep [default: proved]
    #[arg(long, value_enum)]
    keep: Option<Keep>,
    /// The number of threads [default: all cores]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Args {
    pub fn is_wanted_for(&self, path: &Path) -> bool {
        let fields = [&self.trace_field, &self.problem_field, &self.answer_field, &self.reference_field];
        dataset::is_data_set(path)
            || fields.iter().any(|field| field.is_some())
            || self.kept.is_some()
            || self.rejected.is_some()
            || self.keep.is_some()
    }

    pub fn run(
        &self,
        path: &Path,
        spec: TraceSpec,
        references: &[PathBuf],
        options: &Options,
    ) -> anyhow::Result<ExitCode> {
        ensure!(options.emit_certificate.is_none(), "a data set gets no certificates: use `guard batch --certs`");
        for output in [&self.kept, &self.rejected].into_iter().flatten() {
            ensure!(
                Packing::of(output).is_none(),
                "{} would hold plain JSON lines: end its name in .jsonl",
                output.display()
            );
        }
        let filter = Filter {
            spec,
            fields: Fields {
                trace: self.trace_field.clone(),
                problem: self.problem_field.clone(),
                answer: self.answer_field.clone(),
                reference: self.reference_field.clone(),
            },
            keep: if self.keep == Some(Keep::Unrefuted) { dataset::Keep::Unrefuted } else { dataset::Keep::Proved },
            time: options.budget_ms.map(Duration::from_millis),
            refused: options.refuse.clone(),
            workers: Workers { jobs: self.jobs, cancel: interrupt::watch()? },
        };
        let source = if path == "-" { check::open(path)? } else { dataset::open(path)? };
        let source = BufReader::new(interrupt::until_cancelled(source)?);
        let _outputs = filter.workers.cancel.hold();
        let mut in_use = vec![Some(path), options.spec.as_deref()];
        in_use.extend(references.iter().map(|reference| Some(reference.as_path())));
        let mut kept = Output::begin(self.kept.as_deref(), &in_use)?;
        in_use.push(self.kept.as_deref());
        let mut rejected = Output::begin(self.rejected.as_deref(), &in_use)?;

        let summary = filter.run(source, &mut kept, &mut rejected, progress())?;
        let is_cancelled = filter.workers.cancel.is_cancelled();
        ensure!(summary.records > 0 || is_cancelled, "{} holds no records", path.display());
        let has_failed = is_cancelled || summary.malformed == summary.records;
        kept.finish(has_failed)?;
        rejected.finish(has_failed)?;
        let text = if options.json { serde_json::to_string(&summary)? } else { summary.to_string() };
        writeln!(io::stdout(), "{text}")?;
        Ok(if summary.malformed > 0 { check::EXIT_ERROR.into() } else { ExitCode::SUCCESS })
    }
}

/// Names the first malformed lines on standard error, and counts the records there.
fn progress() -> impl FnMut(&Summary, Option<&Error>) {
    let (period, end) = if io::stderr().is_terminal() { (PROGRESS_PERIOD, '\r') } else { (LOG_PERIOD, '\n') };
    let mut shown = Instant::now();
    move |summary, malformed| {
        if let Some(error) = malformed
            && summary.malformed <= MOST_WARNINGS
        {
            let _ = writeln!(io::stderr(), "error: {}", one_line(&error.message));
        }
        if shown.elapsed() > period {
            shown = Instant::now();
            let _ = write!(io::stderr(), "{} records, {} rejected{end}", summary.records, summary.rejected);
        }
    }
}
