//! Many requests, a line each.

use std::io::{BufRead, Write};
use std::num::NonZeroUsize;

use guard_core::{Error, ErrorKind, Status, Tally, Verdict, Workers, input, json};
use serde::de::IgnoredAny;

use crate::{Response, Runner};

impl Response {
    /// The verdict, unless there is none or its certificate could not be written.
    pub fn status(&self) -> Option<Status> {
        match (&self.result, &self.certificate) {
            (Ok(report), None | Some(Ok(_))) => Some(report.status()),
            (Err(_), _) | (_, Some(Err(_))) => None,
        }
    }
}

impl Runner {
    /// Answers each request in `source` with a line of JSON in `sink`, in order, on `jobs` threads or one a core.
    ///
    /// ```
    /// # #[cfg(feature = "trace")] {
    /// let requests = r#"{"kind": "trace", "artifact": "2 + 2 = 5"}"#;
    /// let tally = smtguard::Runner::default().run_lines(requests.as_bytes(), std::io::sink(), None)?;
    /// assert_eq!(tally.refuted, 1);
    /// # }
    /// # Ok::<(), smtguard::Error>(())
    /// ```
    ///
    /// # Errors
    /// `Io` if a stream fails, and `Spec` if no line is a JSON object. A malformed line gets an `error` report.
    pub fn run_lines(
        &self,
        source: impl BufRead + Send,
        mut sink: impl Write + Send,
        jobs: Option<NonZeroUsize>,
    ) -> Result<Tally, Error> {
        let workers = Workers { jobs, cancel: self.cancel.clone().unwrap_or_default() };
        let answer = |(number, line): (usize, Result<String, Error>)| {
            let response = match &line {
                Ok(line) => self.run_json(line, Some(number)),
                Err(error) if error.kind == ErrorKind::Io => return Err(error.clone()),
                Err(error) => Response::error(error.clone().about("the line cannot be read")),
            };
            let is_object = |line: String| line.starts_with('{') && serde_json::from_str::<IgnoredAny>(&line).is_ok();
            let is_request = response.result.is_ok() || line.is_ok_and(is_object);
            Ok((json::to_line(&response)? + "\n", response.status(), is_request))
        };
        let mut tally = Tally::default();
        let mut has_request = false;
        workers.for_each(input::lines(source), answer, |answered| {
            let (report, status, is_request) = answered?;
            tally.add(status);
            has_request |= is_request;
            Ok::<_, Error>(sink.write_all(report.as_bytes())?)
        })?;
        if !has_request && !workers.cancel.is_cancelled() {
            return Err(Error::spec("the input holds no request: give one JSON object a line"));
        }
        Ok(tally)
    }
}
