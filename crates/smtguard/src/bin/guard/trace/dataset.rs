//! Checking and filtering each record of a JSONL data set.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context as _, bail, ensure};
use guard_core::text::one_line;
use serde_json::json;
use serde_json::value::RawValue;
use smtguard::trace::{Trace, TraceSpec, TraceVerifier};
use smtguard::{Spec, Status, Verdict, Verifier};

use super::summary::{Summary, Tally};
use crate::check::{self, Options};
use crate::ordered;

/// This many malformed lines are named on standard error.
const MOST_WARNINGS: u64 = 10;
const PROGRESS_PERIOD: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Keep {
    /// Only proved records
    Proved,
    /// Unknown ones too, unless their answer could not be matched
    Unrefuted,
}

#[derive(clap::Args)]
#[group(id = "data-set")]
#[command(next_help_heading = "Data sets")]
pub struct Args {
    /// The field that holds the trace, dotted if nested [default: solution, steps, response, completion or trace]
    #[arg(long, value_name = "NAME")]
    trace_field: Option<String>,
    /// The field that holds the question [default: problem or question, if present]
    #[arg(long, value_name = "NAME")]
    problem_field: Option<String>,
    /// The field that holds the expected answer [default: answer, if present]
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

type Fields<'a> = BTreeMap<String, &'a RawValue>;

/// One record's result.
struct Checked {
    trace: Tally,
    reference: Option<Tally>,
    diverges: bool,
    /// Why it is rejected, if it is.
    objection: Option<serde_json::Value>,
}

impl Args {
    pub fn is_wanted_for(&self, path: &Path) -> bool {
        let is_lines =
            |name: &std::ffi::OsStr| name.eq_ignore_ascii_case("jsonl") || name.eq_ignore_ascii_case("ndjson");
        let fields = [&self.trace_field, &self.problem_field, &self.answer_field, &self.reference_field];
        path.extension().is_some_and(is_lines)
            || fields.iter().any(|field| field.is_some())
            || self.kept.is_some()
            || self.rejected.is_some()
            || self.keep.is_some()
    }

    pub fn run(&self, path: &Path, spec: &TraceSpec, options: &Options) -> anyhow::Result<ExitCode> {
        ensure!(options.emit_certificate.is_none(), "a data set gets no certificates: use `guard batch --certs`");
        let input = BufReader::with_capacity(1 << 16, check::open(path)?);
        let mut kept = create(self.kept.as_deref(), &[Some(path)])?;
        let mut rejected = create(self.rejected.as_deref(), &[Some(path), self.kept.as_deref()])?;
        let (mut summary, mut shown, is_watched) = (Summary::default(), Instant::now(), io::stderr().is_terminal());
        let work = |number: usize, line: io::Result<&str>| match line {
            Ok(line) => (number, line.to_owned(), self.check(line, spec, options)),
            Err(error) => (number, String::new(), Err(error.into())),
        };
        ordered::for_each_line(input, self.jobs.unwrap_or_else(ordered::all_cores), work, |(number, line, result)| {
            summary.records += 1;
            let objection = match result {
                Ok(Checked { trace, reference, diverges, objection }) => {
                    summary.trace.add(trace);
                    reference.into_iter().for_each(|tally| summary.reference.get_or_insert_default().add(tally));
                    summary.diverged += u64::from(diverges);
                    objection
                }
                Err(error) => {
                    summary.malformed += 1;
                    if summary.malformed <= MOST_WARNINGS {
                        writeln!(io::stderr(), "error: line {number}: {}", one_line(&format!("{error:#}")))?;
                    }
                    Some(json!({"verdict": "error", "message": format!("line {number}: {error:#}")}))
                }
            };
            *if objection.is_some() { &mut summary.rejected } else { &mut summary.kept } += 1;
            match objection {
                None => writeln!(kept, "{line}")?,
                Some(objection) if self.rejected.is_some() => writeln!(rejected, "{}", annotated(&line, &objection))?,
                Some(_) => {}
            }
            if is_watched && shown.elapsed() > PROGRESS_PERIOD {
                shown = Instant::now();
                write!(io::stderr(), "{} records, {} rejected\r", summary.records, summary.rejected)?;
            }
            Ok(())
        })?;
        kept.flush().and(rejected.flush())?;
        ensure!(summary.records > 0, "{} holds no records", path.display());
        let text = if options.json { serde_json::to_string(&summary)? } else { summary.to_string() };
        writeln!(io::stdout(), "{text}")?;
        Ok(if summary.malformed > 0 { check::EXIT_ERROR.into() } else { ExitCode::SUCCESS })
    }

    fn check(&self, line: &str, base: &TraceSpec, options: &Options) -> anyhow::Result<Checked> {
        let fields: Fields<'_> = guard_core::json::from_str(line)?;
        let names = ["solution", "steps", "response", "completion", "trace"];
        let Some(trace) = field(&fields, self.trace_field.as_deref(), &names)? else {
            bail!("no field holds a trace: name one with --trace-field");
        };
        let parts = [
            ("problem", field(&fields, self.problem_field.as_deref(), &["problem", "question"])?),
            ("answer", field(&fields, self.answer_field.as_deref(), &["answer"])?),
            ("reference", field(&fields, self.reference_field.as_deref(), &["reference"])?),
        ];
        let parts: BTreeMap<_, _> = parts
            .into_iter()
            .filter(|part| part.1.is_some_and(|value| value.get() != trace.get() || part.0 == "reference"))
            .collect();
        let mut spec: TraceSpec = serde_json::from_str(&serde_json::to_string(&parts)?)?;
        spec.problem = spec.problem.or_else(|| base.problem.clone());
        spec.answer = spec.answer.or_else(|| base.answer.clone());
        spec.reference = spec.reference.or_else(|| base.reference.clone());
        let verifier: TraceVerifier = spec.clone().compile()?;
        let report = verifier.check(&serde_json::from_str::<Trace>(trace.get())?, &options.context())?;
        let reference = spec.reference.take().map(|reference| spec.compile()?.check(&reference, &options.context()));
        let is_kept = match report.status() {
            Status::Unknown => self.keep == Some(Keep::Unrefuted) && report.details.answer_matches != Some(false),
            status => status == Status::Proved,
        };
        let objection = (!is_kept).then(|| {
            let finding = report.findings().first().map(|finding| finding.message.clone());
            json!({
                "verdict": report.status(),
                "message": finding.or_else(|| report.reason().map(|reason| reason.message.clone())),
                "first_error": report.details.first_error,
                "answer_matches": report.details.answer_matches,
                "diverges_at": report.details.diverges_at,
            })
        });
        let (trace, diverges) = (Tally::of(&report), report.details.diverges_at.is_some());
        Ok(Checked { trace, reference: reference.transpose()?.as_ref().map(Tally::of), diverges, objection })
    }
}

/// The field that the user `named`, which must be there, or else the first of `defaults` that is.
fn field<'a>(fields: &Fields<'a>, named: Option<&str>, defaults: &[&str]) -> anyhow::Result<Option<&'a RawValue>> {
    let is_present = |value: &&RawValue| value.get() != "null";
    let Some(name) = named else {
        return Ok(defaults.iter().find_map(|name| fields.get(*name).copied().filter(is_present)));
    };
    let nested = || {
        let mut keys = name.split('.');
        let first = *fields.get(keys.next()?)?;
        keys.try_fold(first, |value, key| match key.parse::<usize>() {
            Ok(index) => serde_json::from_str::<Vec<&RawValue>>(value.get()).ok()?.get(index).copied(),
            Err(_) => serde_json::from_str::<Fields<'_>>(value.get()).ok()?.remove(key),
        })
    };
    fields
        .get(name)
        .copied()
        .or_else(nested)
        .filter(is_present)
        .map(Some)
        .with_context(|| format!("there is no field `{name}`"))
}

/// `line` with `objection` as one more field, and every other field as it was written.
fn annotated(line: &str, objection: &serde_json::Value) -> String {
    match serde_json::from_str::<Fields<'_>>(line) {
        Ok(fields) if !fields.is_empty() && !fields.contains_key("guard") => {
            format!("{}, \"guard\": {objection}}}", &line[..line.len() - 1])
        }
        _ => json!({"line": line, "guard": objection}).to_string(),
    }
}

/// A new file at `path`, unless that is one of the files `in_use`.
fn create(path: Option<&Path>, in_use: &[Option<&Path>]) -> anyhow::Result<Box<dyn Write + Send>> {
    let Some(path) = path else { return Ok(Box::new(io::sink())) };
    let is_same = |other: &&Path| {
        fs::canonicalize(path)
            .is_ok_and(|real| real.is_file() && fs::canonicalize(other).is_ok_and(|other| other == real))
    };
    ensure!(!in_use.iter().flatten().any(is_same), "{} is named twice, and would be overwritten", path.display());
    Ok(Box::new(BufWriter::new(File::create(path).with_context(|| format!("cannot write {}", path.display()))?)))
}
