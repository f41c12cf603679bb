//! Checking and filtering each record of a JSONL data set.
//!
//! ```
//! use guard_trace::dataset::Filter;
//!
//! let records = "{\"solution\": \"2 + 2 = 4\"}\n{\"solution\": \"2 + 2 = 5\"}\n";
//! let mut kept = Vec::new();
//! let summary = Filter::default().run(records.as_bytes(), &mut kept, std::io::sink(), |_, _| {})?;
//! assert_eq!((summary.kept, summary.rejected), (1, 1));
//! assert_eq!(kept, b"{\"solution\": \"2 + 2 = 4\"}\n");
//! # Ok::<(), guard_core::Error>(())
//! ```

mod record;
mod summary;

use std::io::{BufRead, Write};
use std::time::Duration;

use guard_core::{AssumptionKind, Error, ErrorKind, Workers, input};
use serde_json::json;

use self::record::{Checked, annotated};
pub use self::summary::{Summary, Tally};
use crate::TraceSpec;

/// Which records a filter keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Keep {
    /// Only proved ones.
    #[default]
    Proved,
    /// Unknown ones too, if their check ran to its end and their answer did not fail to match.
    Unrefuted,
}

/// The fields of a record, dotted if nested. One that is not named is looked for under its usual names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fields {
    /// Usually `solution`, `steps`, `response`, `completion` or `trace`.
    pub trace: Option<String>,
    /// Usually `problem` or `question`.
    pub problem: Option<String>,
    /// Usually `answer`.
    pub answer: Option<String>,
    /// Usually `reference`.
    pub reference: Option<String>,
}

/// Sorts the records of a data set into kept and rejected ones.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// What holds for a record that does not say otherwise.
    pub spec: TraceSpec,
    /// Where a record's parts are.
    pub fields: Fields,
    /// Which records to keep.
    pub keep: Keep,
    /// The time for each record, if not the default.
    pub time: Option<Duration>,
    /// The kinds of assumption on which a proof may not rest.
    pub refused: Vec<AssumptionKind>,
    /// The threads, and the means to stop them.
    pub workers: Workers,
}

impl Filter {
    /// Writes each record of `source` to `kept` unchanged, or to `rejected` with the reason in a field named `guard`.
    ///
    /// After each, `watch` gets the summary so far and, if the record was malformed, the error.
    ///
    /// # Errors
    /// `Io` if a stream fails.
    pub fn run(
        &self,
        source: impl BufRead + Send,
        mut kept: impl Write + Send,
        mut rejected: impl Write + Send,
        mut watch: impl FnMut(&Summary, Option<&Error>) + Send,
    ) -> Result<Summary, Error> {
        let mut summary = Summary::default();
        let work = |(number, line): (usize, Result<String, Error>)| {
            let checked = line.as_ref().map_err(Error::clone).and_then(|line| self.check(line));
            (line.unwrap_or_default(), checked.map_err(|error| error.about(format!("line {number}"))))
        };
        self.workers.for_each(input::lines(source), work, |(line, checked)| {
            let objection = match &checked {
                Err(error) if error.kind == ErrorKind::Io => return Err(error.clone()),
                Err(error) => {
                    summary.malformed += 1;
                    Some(json!({"verdict": "error", "message": error.message}))
                }
                Ok(Checked { trace, reference, diverges, objection }) => {
                    summary.trace.add(*trace);
                    reference.iter().for_each(|&tally| summary.reference.get_or_insert_default().add(tally));
                    summary.diverged += u64::from(*diverges);
                    objection.clone()
                }
            };
            summary.records += 1;
            if let Some(objection) = objection {
                summary.rejected += 1;
                writeln!(rejected, "{}", annotated(&line, &objection))?;
            } else {
                summary.kept += 1;
                writeln!(kept, "{line}")?;
            }
            watch(&summary, checked.as_ref().err());
            Ok(())
        })?;
        kept.flush().and(rejected.flush())?;
        Ok(summary)
    }
}
