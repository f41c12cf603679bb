//! A compiled spec.

use std::collections::BTreeMap;
use std::fmt;

use guard_core::{Context, Error, Kind, Reason, Report, Span, Verifier};
use guard_expr::Condition;
use serde::{Deserialize, Serialize};

use crate::check::{PATIENT, Task, Trial, select};
use crate::program::{Module, Program};
use crate::syntax::{At, Expr, Name, Origin, lower_condition, parse_annotation};
use crate::{CodeSpec, Floats, Source};

/// Arguments that break the spec.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CodeCounterexample {
    /// Each parameter's value, as a Python expression.
    pub inputs: BTreeMap<String, String>,
    /// The whole call, to paste into Python.
    #[serde(default)]
    pub call: String,
}

impl fmt::Display for CodeCounterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.call)
    }
}

/// The further fields of a report on Python code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CodeDetails {
    /// The function that was checked.
    pub function: String,
}

/// A condition, an annotation or an exception's name in the spec.
pub(crate) struct Stated {
    pub text: String,
    pub expr: Expr,
    /// The names that it does not bind itself.
    pub free: Vec<(Name, At)>,
}

/// Checks Python functions against one [`CodeSpec`].
pub struct CodeVerifier {
    pub(crate) spec: CodeSpec,
    pub(crate) requires: Vec<Stated>,
    pub(crate) ensures: Vec<Stated>,
    pub(crate) raises: Vec<Stated>,
    pub(crate) types: Vec<(String, Stated)>,
    pub(crate) reference: Option<Module>,
    /// The field and the text behind each [`Origin::Spec`].
    pub(crate) texts: Vec<(String, String)>,
}

impl CodeVerifier {
    pub(crate) fn is_real(&self) -> bool {
        self.spec.floats == Floats::Real
    }

    /// Gives `answer` the question that this spec asks of `source`, and names the function.
    fn ask<T>(
        &self,
        source: &Source,
        answer: impl FnOnce(Result<Task<'_>, Reason>) -> T,
    ) -> Result<(T, String), Error> {
        let program = Program::new(source.module()?, self.reference.as_ref());
        let mentioned: Vec<&Name> =
            self.requires.iter().chain(&self.ensures).flat_map(|stated| &stated.free).map(|free| &free.0).collect();
        let defined = select(program.artifact, self.spec.function.as_deref(), &mentioned)?;
        Ok((answer(Task::new(self, &program, &defined)?), defined.name))
    }
}

impl Verifier for CodeVerifier {
    const KIND: Kind = Kind::Code;
    type Artifact = Source;
    type Spec = CodeSpec;
    type Counterexample = CodeCounterexample;
    type Details = CodeDetails;

    fn new(spec: CodeSpec) -> Result<Self, Error> {
        let mut texts = Vec::new();
        let mut state = |text: &String, field: String| {
            let (condition, mut free) = (Condition::parse(text, field)?, Vec::new());
            let expr = lower_condition(&condition, Origin::Spec(texts.len() as u32), 0, &mut free);
            texts.push((condition.field, condition.text));
            Ok(Stated { text: text.clone(), expr, free })
        };
        let mut list = |all: &[String], field: &str| {
            all.iter()
                .enumerate()
                .map(|(at, text)| state(text, format!("{field}[{at}]")))
                .collect::<Result<Vec<_>, Error>>()
        };
        let (requires, ensures, raises) =
            (list(&spec.requires, "requires")?, list(&spec.ensures, "ensures")?, list(&spec.raises, "raises")?);
        let mut types = Vec::new();
        for (name, text) in &spec.types {
            let (field, origin) = (format!("types.{name}"), Origin::Spec(texts.len() as u32));
            let malformed = || Error::new("expected a type").at(Span::new(text, 0..text.len()).in_field(&field));
            let (expr, names) = parse_annotation(text, origin).ok_or_else(malformed)?;
            let free = names.into_iter().map(|name| (name, At { origin, start: 0, end: text.len() as u32 })).collect();
            types.push((name.clone(), Stated { text: text.clone(), expr, free }));
            texts.push((field, text.clone()));
        }
        let reference = spec.equivalent_to.as_ref().map(|source| source.parse_as(Origin::Reference)).transpose()?;
        Ok(Self { spec, requires, ensures, raises, types, reference, texts })
    }

    fn spec(&self) -> &CodeSpec {
        &self.spec
    }

    fn check(&self, source: &Source, cx: &Context) -> Result<Report<CodeCounterexample, CodeDetails>, Error> {
        let (report, function) = self.ask(source, |task| task.map_or_else(Report::unknown, |task| task.decide(cx)))?;
        Ok(report.with_details(CodeDetails { function }))
    }

    fn replay(&self, source: &Source, counterexample: &CodeCounterexample, cx: &Context) -> Result<bool, Error> {
        let breaks = |task: Task<'_>| {
            task.parse_inputs(&counterexample.inputs, cx)
                .is_some_and(|inputs| matches!(task.trial(&inputs, PATIENT, cx), Trial::Refuted(_)))
        };
        Ok(self.ask(source, |task| task.is_ok_and(breaks))?.0)
    }
}
