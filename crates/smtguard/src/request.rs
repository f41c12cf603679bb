//! The JSON form of a check: one request in, one response out.

use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

use guard_core::{Budget, Cancel, Context, Error, Kind, Span, Verifier, json};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::kinds::{Task, dispatch};
use crate::{AnyReport, Erased, Files};

/// One check, with the artifact and the spec still in JSON.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request<'a> {
    /// Any JSON value. The response repeats it.
    #[serde(borrow)]
    pub id: Option<&'a RawValue>,
    /// The kind of artifact.
    pub kind: Kind,
    /// The artifact, inline or as `{"path": ...}`.
    #[serde(borrow)]
    pub artifact: &'a RawValue,
    /// The spec. The default is the kind's empty one.
    #[serde(borrow)]
    pub spec: Option<&'a RawValue>,
    /// The time allowed, in milliseconds.
    pub budget_ms: Option<u64>,
}

/// The answer to a [`Request`].
#[derive(Debug)]
pub struct Response {
    /// The request's `id`.
    pub id: Option<Box<RawValue>>,
    /// The report, or what is wrong with the request.
    pub result: Result<AnyReport, Error>,
    /// The wall time of the whole check, parsing included.
    pub elapsed: Duration,
}

impl Serialize for Response {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Body<'a> {
            Report(&'a AnyReport),
            Error {
                verdict: &'static str,
                message: String,
                #[serde(skip_serializing_if = "Option::is_none")]
                span: Option<&'a Span>,
                findings: [Value; 0],
                assumptions: [Value; 0],
            },
        }
        #[derive(Serialize)]
        struct Flat<'a> {
            id: Option<&'a RawValue>,
            #[serde(flatten)]
            body: Body<'a>,
            micros: u128,
        }
        let body = match &self.result {
            Ok(report) => Body::Report(report),
            Err(error) => {
                let (message, span) = (error.to_string(), error.span.as_deref());
                Body::Error { verdict: "error", message, span, findings: [], assumptions: [] }
            }
        };
        Flat { id: self.id.as_deref(), body, micros: self.elapsed.as_micros() }.serialize(serializer)
    }
}

/// Answers requests. One can serve many threads.
#[derive(Clone, Debug, Default)]
pub struct Runner {
    /// The files that requests may name.
    pub files: Files,
    /// Ends every check under way.
    pub cancel: Option<Cancel>,
}

impl Runner {
    /// Answers the request that `line` spells. A malformed one gets an error, with its `id` if that can be read.
    pub fn run_json(&self, line: &str) -> Response {
        #[derive(Deserialize)]
        struct Named {
            id: Option<Box<RawValue>>,
        }
        let started = Instant::now();
        let is_object = line.trim_start().starts_with('{');
        let request = if is_object { json::from_str(line) } else { Err(Error::new("expected a JSON object")) };
        let response = match request {
            Ok(request) => self.run(request),
            Err(error) => Response {
                id: serde_json::from_str::<Named>(line).ok().and_then(|named| named.id).filter(|_| is_object),
                result: Err(Error::new(format!("request: {error}"))),
                elapsed: Duration::ZERO,
            },
        };
        Response { elapsed: started.elapsed(), ..response }
    }

    /// Answers `request`.
    pub fn run(&self, request: Request<'_>) -> Response {
        let started = Instant::now();
        let check = AssertUnwindSafe(|| dispatch(request.kind, Check { runner: self, request }));
        let result =
            panic::catch_unwind(check).unwrap_or_else(|_| Err(Error::new("smtguard failed: please report this")));
        Response { id: request.id.map(RawValue::to_owned), result, elapsed: started.elapsed() }
    }
}

struct Check<'a> {
    runner: &'a Runner,
    request: Request<'a>,
}

impl Task for Check<'_> {
    type Output = AnyReport;

    fn run<V: Verifier + 'static>(self) -> Result<AnyReport, Error> {
        let Self { runner, request } = self;
        let budget = Budget::new(request.budget_ms.map_or(Budget::DEFAULT, Duration::from_millis));
        let cx = Context::new(runner.cancel.clone().into_iter().fold(budget, Budget::cancelled_by));
        let artifact = runner.files.artifact(request.artifact)?;
        let verifier = V::new(runner.files.spec::<V>(request.spec.map_or("{}", RawValue::get))?)?;
        verifier.check(&artifact, &cx).map(Erased::report::<V>)
    }
}
