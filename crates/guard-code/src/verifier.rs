//! A compiled spec.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use guard_core::{Context, Error, Kind, Outcome, Reason, ReasonKind, Report, Span, Verifier, Watchdog};
use guard_smt::Terms;
use rustpython_ruff_text_size::Ranged;
use serde::{Deserialize, Serialize};

use crate::assumptions::Assumed;
use crate::check::{PATIENT, Task, Trial, extends_builtin, select, select_reference};
use crate::compare::alone::Sides;
use crate::exec::load;
use crate::modular;
use crate::package::check_imports;
use crate::program::{Defined, LoadFailure, Module, Program};
use crate::project::{Bindings, with_stack};
use crate::syntax::{At, Expr, Name, Origin, Parsed, parse_expression};
use crate::{CodeSpec, Floats, Source};

/// Arguments that break the spec.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CodeCounterexample {
    /// Each argument, as a Python expression. One that the call leaves out is not here. An object that is in several
    /// places is named in the first, as `(same1 := [])`, so the expressions are evaluated in the order of the parameters.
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
    /// The call that shows each finding, by its position among them, where that is not the counterexample.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub further_calls: BTreeMap<usize, String>,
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
    /// Whether all that a comparison asks is that the function raises only where its reference does.
    pub(crate) only_crashes: bool,
    /// Whether the message and the cause of an exception count in a comparison.
    pub(crate) compares_messages: bool,
    /// The field and the text behind each [`Origin::Spec`].
    pub(crate) texts: Vec<(String, String)>,
}

impl CodeVerifier {
    pub(crate) fn is_real(&self) -> bool {
        self.spec.floats == Floats::Real
    }

    fn target<'m>(&self, module: &'m Module) -> Result<&'m Defined, Error> {
        let mentioned: Vec<&Name> =
            self.requires.iter().chain(&self.ensures).flat_map(|stated| &stated.free).map(|free| &free.0).collect();
        select(module, self.spec.function.as_deref(), &mentioned, "set `function` to")
    }

    /// The two functions, and the name of the checked one, if all that the spec asks is that they behave alike.
    fn sides<'s>(&'s self, source: &'s Source, cx: &Context) -> Result<Option<(Sides<'s>, String)>, Error> {
        let (Some(module), Some(reference), [], []) =
            (&self.reference, &self.spec.equivalent_to, &self.ensures[..], &self.raises[..])
        else {
            return Ok(None);
        };
        let new = self.target(source.module(cx.budget.watchdog())?)?;
        let old = select_reference(module, &new.name)?;
        Ok(Some(([(reference, &old.function), (source, &new.function)], new.name.clone())))
    }

    /// The verdict of the typed executor.
    pub(crate) fn decide(
        &self,
        source: &Source,
        cx: &Context,
    ) -> Result<(Report<CodeCounterexample>, CodeDetails), Error> {
        let unknown = |reason| (Report::unknown(reason), BTreeMap::new());
        let ((report, further_calls), function) = match self.shadowing(source, cx)? {
            Some(reason) => (unknown(reason), self.target(source.module(cx.budget.watchdog())?)?.name.clone()),
            None => self.ask(source, cx, |task| task.map_or_else(unknown, |task| task.decide(cx)))?,
        };
        Ok((report, CodeDetails { function, further_calls }))
    }

    /// Why the library is not what the source or the reference imports, if it is not.
    fn shadowing(&self, source: &Source, cx: &Context) -> Result<Option<Reason>, Error> {
        let theirs =
            self.spec.equivalent_to.as_ref().map(|it| it.shadowing(cx.budget.watchdog())).transpose()?.flatten();
        let in_field = |reason: Reason| Reason {
            span: reason.span.clone().map(|it| it.in_field("equivalent_to").into()),
            ..reason
        };
        Ok(source.shadowing(cx.budget.watchdog())?.or(theirs.map(in_field)))
    }

    /// A better answer than the executor's `report`, if checking the function on its own gives one.
    fn checked_alone(
        &self,
        source: &Source,
        report: &Report<CodeCounterexample>,
        cx: &Context,
    ) -> Result<Option<Report<CodeCounterexample>>, Error> {
        let module = source.module(cx.budget.watchdog())?;
        let program = Program::new(module, None);
        let has_contracts = |defined: &Defined| {
            let decorated = program.decorated(&defined.function);
            !(decorated.pre.is_empty() && decorated.post.is_empty() && defined.function.docstring.inv.is_empty())
                || decorated.is_enforced
        };
        let is_plain =
            self.requires.is_empty() && self.ensures.is_empty() && self.types.is_empty() && self.reference.is_none();
        let Outcome::Unknown(obstacle) = &report.outcome else { return Ok(None) };
        if !is_plain
            || matches!(obstacle.kind, ReasonKind::Vacuous | ReasonKind::Budget)
            || module.definitions.all.iter().any(has_contracts)
        {
            return Ok(None);
        }
        let loaded = load(&program, Origin::Artifact, Terms::uncertified(cx), &cx.budget);
        let is_loaded = match &loaded {
            Ok(_) => self.spec.modular || !extends_builtin(&program),
            Err(unloaded) => self.spec.modular && unloaded.failure == LoadFailure::BeyondTheModel,
        };
        let defined = self.target(module)?;
        let Some(alone) = with_stack(|| is_loaded.then(|| modular::check(source, defined, &self.spec, cx))).flatten()
        else {
            return Ok(None);
        };
        let assumed = loaded.unwrap_or_else(|_| vec![Assumed::Loaded]).into_iter().map(Into::into);
        Ok(match alone.outcome {
            Outcome::Proved(_) => Some(alone.assuming(assumed)),
            // Where the executor followed all of the function, its reason says more.
            _ => (self.spec.modular && matches!(obstacle.kind, ReasonKind::Unsupported | ReasonKind::Opaque))
                .then_some(alone),
        })
    }

    /// `report`, unless it is a proof that assumes of other modules what the project's own do not bear out.
    fn among_modules(
        &self,
        source: &Source,
        report: Report<CodeCounterexample>,
        cx: &Context,
    ) -> Result<Report<CodeCounterexample>, Error> {
        let (Some(home), Outcome::Proved(_)) = (source.home(), &report.outcome) else { return Ok(report) };
        let (tree, at) = (source.tree()?, self.target(source.module(cx.budget.watchdog())?)?.function.at);
        let holder = tree.body.iter().find(|it| tree.offset(it.end()) > at.start as usize);
        if let Err(reason) =
            with_stack(|| check_imports(home, holder.map(std::slice::from_ref).unwrap_or_default(), cx))
        {
            return Ok(Report::unknown(reason));
        }
        let stores = home.stores().filter(|_| report.assumptions.contains(&Assumed::Constants.into()));
        let changed = stores.and_then(|stores| {
            let assigned = tree.body.iter().filter(|it| it.is_assign_stmt() || it.is_ann_assign_stmt());
            let mut names = assigned.flat_map(|it| Bindings::of(std::slice::from_ref(it)).bound);
            names.find(|name| stores.resized.contains(*name))
        });
        Ok(changed.map_or(report, |name| {
            Report::unknown(Reason::opaque(format!("another module of the project changes `{name}`")))
        }))
    }

    /// Gives `answer` the question that this spec asks of `source`, and names the function.
    pub(crate) fn ask<T>(
        &self,
        source: &Source,
        cx: &Context,
        answer: impl FnOnce(Result<Task<'_>, Reason>) -> T,
    ) -> Result<(T, String), Error> {
        let mut program = Program::new(source.module(cx.budget.watchdog())?, self.reference.as_ref());
        program.is_comparison = self.reference.is_some() && self.ensures.is_empty();
        program.compares_messages = self.compares_messages;
        let defined = self.target(program.artifact)?;
        Ok((answer(Task::new(self, &program, defined, cx)?), defined.name.clone()))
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
        let state = |texts: &mut Vec<(String, String)>, text: &String, field: String| {
            let in_field = |error: Error| {
                let span = error.span.as_deref().cloned().unwrap_or_else(|| Span::new(text, 0..0));
                error.at(span.in_field(field.clone()))
            };
            let Parsed { expr, free } =
                parse_expression(text, 0..text.len(), Origin::Spec(texts.len() as u32)).map_err(in_field)?;
            texts.push((field, text.clone()));
            Ok(Stated { text: text.clone(), expr, free })
        };
        let mut list = |all: &[String], field: &str| {
            all.iter()
                .enumerate()
                .map(|(at, text)| state(&mut texts, text, format!("{field}[{at}]")))
                .collect::<Result<Vec<_>, Error>>()
        };
        let (requires, ensures, raises) =
            (list(&spec.requires, "requires")?, list(&spec.ensures, "ensures")?, list(&spec.raises, "raises")?);
        if let Some(at) = requires.iter().chain(&ensures).position(|stated| stated.expr.is_no_test()) {
            let (field, text) = &texts[at];
            let message =
                "this is a value and not a test: join conditions with `and`, and leave out any quotes or `lambda`";
            return Err(Error::spec(message).at(Span::new(text, 0..text.len()).in_field(field.clone())));
        }
        let typed =
            |(name, text): (&String, &String)| Ok((name.clone(), state(&mut texts, text, format!("types.{name}"))?));
        let types = spec.types.iter().map(typed).collect::<Result<_, Error>>()?;
        let reference = spec
            .equivalent_to
            .as_ref()
            .map(|source| source.parse_as(Origin::Reference, &Watchdog::default()))
            .transpose()?;
        Ok(Self {
            spec,
            requires,
            ensures,
            raises,
            types,
            reference,
            only_crashes: false,
            compares_messages: false,
            texts,
        })
    }

    fn spec(&self) -> &CodeSpec {
        &self.spec
    }

    fn examine(&self, source: &Source, cx: &Context) -> Result<Report<CodeCounterexample, CodeDetails>, Error> {
        let (report, details) = match self.sides(source, cx)? {
            _ if self.shadowing(source, cx)?.is_some() => self.decide(source, cx)?,
            Some((sides, function)) => {
                let report = self.compare(sides, cx)?;
                let program = Program::new(source.module(cx.budget.watchdog())?, self.reference.as_ref());
                // Only the typed executor takes in the module's own subclasses of `str` or `dict`.
                match report.assumptions.contains(&Assumed::Annotations.into()) && extends_builtin(&program) {
                    true => self.decide(source, cx)?,
                    false => (report, CodeDetails { function, ..CodeDetails::default() }),
                }
            }
            None => {
                // Where callees are trusted, some time is kept for checking the function on its own.
                let kept = if self.spec.modular { cx.budget.remaining() / 4 } else { Duration::ZERO };
                let exact = cx.slice(cx.budget.remaining().saturating_sub(kept));
                let (report, details) = self.decide(source, &exact)?;
                // With more time the executor might have refuted it.
                let alone = if exact.budget.check().is_ok() { self.checked_alone(source, &report, cx)? } else { None };
                (self.among_modules(source, alone.unwrap_or(report), cx)?, details)
            }
        };
        Ok(report.with_details(details))
    }

    fn execute(&self, source: &Source, counterexample: &CodeCounterexample, cx: &Context) -> Result<bool, Error> {
        let breaks = |task: Task<'_>| {
            task.parse_inputs(&counterexample.inputs, cx)
                .is_some_and(|inputs| matches!(task.replay(&inputs, PATIENT, cx), Trial::Refuted(_)))
        };
        let is_found_again = |(sides, _)| {
            let report = self.run_both(sides, &Reason::opaque("it is being replayed"), cx);
            report.is_some_and(|report| report.counterexample() == Some(counterexample))
        };
        Ok(self.ask(source, cx, |task| task.is_ok_and(breaks))?.0
            || self.sides(source, cx)?.is_some_and(is_found_again))
    }
}
