//! `guard trace`.

mod dataset;
mod listing;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::de::DeserializeOwned;
use smtguard::trace::{Check, Thinking, Trace, TraceDetails, TraceVerifier};

use crate::check::{self, Options};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Check the mathematics in a reasoning trace, or in each record of a data set
    Trace(Box<Args>),
}

#[derive(clap::Args)]
pub struct Args {
    /// A solution, a JSON list of steps, or a data set (.jsonl, .json, .gz, .zst, .parquet); - for standard input
    artifact: PathBuf,
    /// The question. Its equations are premises
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    problem: Option<String>,
    /// The expected final answer, compared by value. Repeat it to accept several
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    answer: Vec<String>,
    /// How far the answer may be from the expected one, as a share of that [default: 0]
    #[arg(long, value_name = "SHARE")]
    tolerance: Option<f64>,
    /// What to check [default: all]
    #[arg(long, value_parser = named::<Check>(["all", "answer"]))]
    check: Option<Check>,
    /// What to do with the text up to </think> [default: skip]
    #[arg(long, value_parser = named::<Thinking>(["skip", "check"]))]
    thinking: Option<Thinking>,
    /// Another solution, to show where the two part
    #[arg(long, value_name = "FILE")]
    reference: Option<PathBuf>,
    #[command(flatten)]
    dataset: dataset::Args,
    #[command(flatten)]
    options: Options,
}

/// A flag's values, which are those of the spec's field.
fn named<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: [&'static str; 2],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value(name.into()))
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Self::Trace(args) = self;
        let spec = || {
            let (mut spec, mut files) = args.options.spec_and_files::<TraceVerifier>()?;
            spec.problem = args.problem.clone().or(spec.problem);
            spec.answer = (!args.answer.is_empty()).then(|| args.answer.clone()).or(spec.answer);
            spec.tolerance = args.tolerance.or(spec.tolerance);
            spec.check = args.check.unwrap_or(spec.check);
            spec.thinking = args.thinking.unwrap_or(spec.thinking);
            spec.reference = args.reference.as_deref().map(check::read).transpose()?.or(spec.reference);
            files.extend(args.reference.clone());
            Ok::<_, smtguard::Error>((spec, files))
        };
        if args.dataset.is_wanted_for(&args.artifact) {
            let (spec, references) = spec()?;
            return args.dataset.run(&args.artifact, spec, &references, &args.options);
        }
        let mut trace = None;
        let (subject, response) = args.options.check::<TraceVerifier>(&args.artifact.to_string_lossy(), || {
            Ok((trace.insert(check::read::<Trace>(&args.artifact)?).clone(), spec()?.0))
        });
        let details = response.result.as_ref().ok().and_then(|report| report.details.downcast_ref::<TraceDetails>());
        if let Some((trace, details)) =
            trace.zip(details).filter(|(_, details)| !args.options.json && !details.steps.is_empty())
        {
            writeln!(anstream::stdout(), "{}", listing::steps(&trace, details))?;
        }
        args.options.print(&subject, &response)?;
        Ok(check::exit_code(&response).into())
    }
}
