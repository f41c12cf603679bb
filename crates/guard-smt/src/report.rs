//! The result of a check.

use std::borrow::Cow;
use std::fmt;

use guard_base::{Assumption, AssumptionKind, Context, Evidence, Reason, ReasonKind, Span};
use serde::{Deserialize, Serialize, Serializer};

use crate::Proof;

/// An [`Outcome`] without its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// See [`Outcome::Proved`].
    Proved,
    /// See [`Outcome::Refuted`].
    Refuted,
    /// See [`Outcome::Unknown`].
    Unknown,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One way in which a counterexample breaks the spec.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// The rule or spec field that is broken.
    pub rule: Cow<'static, str>,
    /// What goes wrong.
    pub message: String,
    /// Where it goes wrong.
    pub span: Span,
    /// A way to put it right.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Finding {
    /// A finding that `rule` is broken at `span`.
    pub fn new(rule: impl Into<Cow<'static, str>>, message: impl Into<String>, span: Span) -> Self {
        Self { rule: rule.into(), message: message.into(), span, hint: None }
    }

    /// Adds a way to put it right.
    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }
}

/// The three ends of a check, with `C` the kind's counterexample.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome<C> {
    /// The spec holds for every input, under the report's assumptions.
    Proved(Proof),
    /// An input breaks the spec, and replaying it showed that.
    Refuted {
        /// The input.
        counterexample: C,
        /// What it breaks. Never empty.
        findings: Vec<Finding>,
    },
    /// Neither. Treat it as not safe.
    Unknown(Reason),
}

/// The `details` of a kind that reports nothing beyond its outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct NoDetails {}

/// What a check found, with `C` the kind's counterexample and `D` its further fields.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Report<C, D = NoDetails> {
    /// Proved, refuted or unknown.
    pub outcome: Outcome<C>,
    /// What the outcome takes for granted.
    pub assumptions: Vec<Assumption>,
    /// The kind's own fields, which stand at the top level of the JSON form.
    pub details: D,
    /// What a certificate needs. Present for a proof or refutation when the context asked for it.
    pub evidence: Option<Evidence>,
}

impl<C, D: Default> Report<C, D> {
    /// A report of `outcome` alone.
    pub fn new(outcome: Outcome<C>) -> Self {
        Self { outcome, assumptions: Vec::new(), details: D::default(), evidence: None }
    }

    /// A report that the check stopped for `reason`.
    pub fn unknown(reason: impl Into<Reason>) -> Self {
        Self::new(Outcome::Unknown(reason.into()))
    }
}

impl<C, D> Report<C, D> {
    /// Lists `assumptions` too, each once.
    pub fn assuming(mut self, assumptions: impl IntoIterator<Item = Assumption>) -> Self {
        assumptions.into_iter().for_each(|assumption| crate::ledger::list_once(&mut self.assumptions, assumption));
        self
    }

    /// `unknown` in place of a proof that rests on an assumption of one of these `kinds`. Only that one is then listed.
    pub fn refusing(self, kinds: &[AssumptionKind]) -> Self {
        let refused = self.assumptions.iter().find(|assumption| kinds.contains(&assumption.kind));
        let (Outcome::Proved(_), Some(refused)) = (&self.outcome, refused.cloned()) else { return self };
        let message = format!("proved only by assuming what is not allowed here: {refused}");
        let outcome = Outcome::Unknown(Reason::new(ReasonKind::Assumption, message));
        Self { outcome, assumptions: vec![refused], details: self.details, evidence: None }
    }

    /// The report that `decide` gives, for a verifier that tries several stages in turn.
    ///
    /// Timing can change which stage decides. So a certificate's witness names the stage, and on a recheck every
    /// other one is `unknown` without being tried. A verifier that goes through its stages several times starts each name
    /// with that of its pass and a colon. The passes that led up to the named one are then tried in full.
    pub fn of_stage(name: &str, cx: &Context, decide: impl FnOnce() -> Self) -> Self
    where
        D: Default,
    {
        const STAGE: &str = "stage";
        let pass = |stage: &str| stage.split_once(':').map(|(pass, _)| pass.to_owned());
        let recorded = cx.witness.as_ref().and_then(|witness| witness.get(STAGE));
        if recorded.is_some_and(|recorded| recorded != name && pass(recorded) == pass(name)) {
            return Self::unknown(Reason::bound("the stage that the certificate names gave no verdict"));
        }
        let mut report = decide();
        if let Some(evidence) = &mut report.evidence {
            evidence.witness.insert(STAGE.to_owned(), name.to_owned());
        }
        report
    }

    /// Replaces the kind's own fields.
    pub fn with_details<E>(self, details: E) -> Report<C, E> {
        Report { outcome: self.outcome, assumptions: self.assumptions, details, evidence: self.evidence }
    }

    /// Converts the counterexample and the kind's own fields.
    pub fn map<C2, D2>(self, convert: impl FnOnce(C) -> C2, details: impl FnOnce(D) -> D2) -> Report<C2, D2> {
        let outcome = match self.outcome {
            Outcome::Proved(proof) => Outcome::Proved(proof),
            Outcome::Refuted { counterexample, findings } => {
                Outcome::Refuted { counterexample: convert(counterexample), findings }
            }
            Outcome::Unknown(reason) => Outcome::Unknown(reason),
        };
        Report { outcome, assumptions: self.assumptions, details: details(self.details), evidence: self.evidence }
    }

    /// The input that breaks the spec, when refuted.
    pub fn counterexample(&self) -> Option<&C> {
        match &self.outcome {
            Outcome::Refuted { counterexample, .. } => Some(counterexample),
            _ => None,
        }
    }
}

impl<C: fmt::Display, D> Report<C, D> {
    /// The verdict in plain text, for a model to act on.
    pub fn feedback(&self) -> String {
        match &self.outcome {
            Outcome::Proved(_) => "proved".to_owned(),
            Outcome::Unknown(reason) => format!("unknown, so not shown to be safe: {reason}"),
            Outcome::Refuted { counterexample, findings } => {
                let line = |Finding { rule, message, span, hint }: &Finding| {
                    let hint = hint.as_ref().map_or_else(String::new, |hint| format!(" {hint}"));
                    format!("refuted ({rule}, {span}): {message}.{hint}\n")
                };
                format!("{}counterexample: {counterexample}", findings.iter().map(line).collect::<String>())
            }
        }
    }
}

/// What every report says, whatever its kind.
pub trait Verdict {
    /// Proved, refuted or unknown.
    fn status(&self) -> Status;
    /// What the counterexample breaks. Empty unless refuted.
    fn findings(&self) -> &[Finding];
    /// Why the check stopped, when unknown.
    fn reason(&self) -> Option<&Reason>;
    /// What the verdict takes for granted.
    fn assumptions(&self) -> &[Assumption];

    /// Whether the artifact is safe to act on.
    fn is_proved(&self) -> bool {
        self.status() == Status::Proved
    }
}

impl<C, D> Verdict for Report<C, D> {
    fn status(&self) -> Status {
        match self.outcome {
            Outcome::Proved(_) => Status::Proved,
            Outcome::Refuted { .. } => Status::Refuted,
            Outcome::Unknown(_) => Status::Unknown,
        }
    }

    fn findings(&self) -> &[Finding] {
        match &self.outcome {
            Outcome::Refuted { findings, .. } => findings,
            _ => &[],
        }
    }

    fn reason(&self) -> Option<&Reason> {
        match &self.outcome {
            Outcome::Unknown(reason) => Some(reason),
            _ => None,
        }
    }

    fn assumptions(&self) -> &[Assumption] {
        &self.assumptions
    }
}

impl<C: Serialize, D: Serialize> Serialize for Report<C, D> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Flat<'a, C, D> {
            verdict: Status,
            #[serde(skip_serializing_if = "Option::is_none")]
            counterexample: Option<&'a C>,
            #[serde(skip_serializing_if = "Option::is_none")]
            reason: Option<String>,
            #[serde(skip_serializing_if = "Option::is_none")]
            cause: Option<&'a Reason>,
            findings: &'a [Finding],
            assumptions: &'a [Assumption],
            #[serde(flatten)]
            details: &'a D,
        }
        let flat = Flat {
            verdict: self.status(),
            counterexample: self.counterexample(),
            reason: self.reason().map(Reason::to_string),
            cause: self.reason(),
            findings: self.findings(),
            assumptions: &self.assumptions,
            details: &self.details,
        };
        flat.serialize(serializer)
    }
}
