//! What a trace is checked against.

use serde::{Deserialize, Deserializer, Serialize};

use crate::artifact::Written;
use crate::{Trace, TraceVerifier};

/// The question, the expected answer and a reference. The empty spec checks the trace on its own.
///
/// ```
/// use guard_core::{Spec, Verifier};
/// use guard_trace::TraceSpec;
///
/// let verifier = TraceSpec::default().problem("Solve 7x - 5 = 30.").compile()?;
/// let report = verifier.verify(&"Adding 5 gives 7x = 25.".into())?;
/// assert_eq!(report.counterexample().unwrap().variables["x"], "5");
/// # Ok::<(), guard_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TraceSpec {
    /// The question. Its equations are premises, and a claimed solution must satisfy them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// The expected final answer, which is compared by value.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "written")]
    pub answer: Option<String>,
    /// Another solution to compare with. It never changes the verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<Trace>,
}

fn written<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<Written>::deserialize(deserializer)?.map(|written| written.0))
}

impl TraceSpec {
    /// Sets the question.
    #[must_use]
    pub fn problem(self, problem: impl Into<String>) -> Self {
        Self { problem: Some(problem.into()), ..self }
    }

    /// Sets the expected answer.
    #[must_use]
    pub fn answer(self, answer: impl Into<String>) -> Self {
        Self { answer: Some(answer.into()), ..self }
    }

    /// Sets the reference.
    #[must_use]
    pub fn reference(self, reference: impl Into<Trace>) -> Self {
        Self { reference: Some(reference.into()), ..self }
    }
}

impl guard_core::Spec for TraceSpec {
    type Verifier = TraceVerifier;
}
