//! Reports for a person, in the manner of rustc. The result has colour, which `anstream` drops off a terminal.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use guard_core::text::one_line;
use serde_json::Value;
use smtguard::{AnyReport, Error, Finding, Outcome, Span};

/// What a report's spans point into.
pub struct Subject {
    /// The artifact's label, usually its path.
    pub name: String,
    /// The artifact's text.
    pub source: Option<String>,
    /// The spec, as JSON.
    pub spec: Value,
}

impl Subject {
    pub fn named(name: &str) -> Self {
        Self { name: one_line(name).into_owned(), source: None, spec: Value::Null }
    }

    /// The source under `span`, or at least its place.
    fn excerpt<'a>(&'a self, span: &'a Span) -> Element<'a> {
        let name = one_line(span.field.as_deref().unwrap_or(&self.name));
        let text = match &span.field {
            Some(field) => {
                let pointer = format!("/{}", field.replace(['[', '.'], "/").replace(']', ""));
                self.spec.pointer(&pointer).and_then(Value::as_str)
            }
            None => self.source.as_deref(),
        };
        match text.filter(|text| span.line > 0 && text.get(span.start..span.end).is_some()) {
            Some(text) => Snippet::source(guard_core::text::masked(text))
                .path(name)
                .annotation(AnnotationKind::Primary.span(span.start..span.end))
                .into(),
            None if span.line > 0 => Origin::path(name).line(span.line).char_column(span.column).into(),
            None if span.end > 0 => Origin::path(format!("{name} at {:#x}", span.start)).into(),
            None => Origin::path(name).into(),
        }
    }
}

/// `text` with its line breaks, and no other control characters.
fn lines(text: &str) -> String {
    text.lines().map(one_line).collect::<Vec<_>>().join("\n")
}

fn note(label: &'static str, text: &str) -> Element<'static> {
    Level::NOTE.with_name(label).message(lines(text)).into()
}

pub fn report<'a>(subject: &'a Subject, report: &'a AnyReport) -> String {
    let help = |hint: &Option<String>| hint.as_deref().map(|hint| note("help", hint));
    let mut groups: Vec<Group<'_>> = match &report.outcome {
        Outcome::Proved(_) => vec![Group::with_title(Level::NOTE.with_name("proved").primary_title(&subject.name))],
        Outcome::Refuted { counterexample, findings } => {
            let mut values = Some(counterexample.to_string()).filter(|values| !values.is_empty());
            let group = |Finding { rule, message, span, hint }: &'a Finding| {
                Group::with_title(Level::ERROR.with_name("refuted").primary_title(lines(message)).id(one_line(rule)))
                    .element(subject.excerpt(span))
                    .elements(values.take().map(|values| note("counterexample", &values)))
                    .elements(help(hint))
            };
            findings.iter().map(group).collect()
        }
        Outcome::Unknown(reason) => {
            let title = Level::WARNING.with_name("unknown").primary_title(lines(&reason.message));
            let place =
                reason.span.as_ref().map_or_else(|| Origin::path(&subject.name).into(), |at| subject.excerpt(at));
            vec![Group::with_title(title.id(reason.kind.to_string())).element(place).elements(help(&reason.hint))]
        }
    };
    let assumptions = report.assumptions.iter().map(|assumption| note("assuming", &assumption.message));
    let last = groups.pop().map(|last| last.elements(assumptions));
    groups.into_iter().chain(last).map(|group| Renderer::styled().render(&[group])).collect::<Vec<_>>().join("\n\n")
}

/// A proof that a scan has found, or has kept from an earlier run.
#[cfg(feature = "code")]
pub fn proof(name: &str, assumptions: &[smtguard::Assumption]) -> String {
    let assumptions = assumptions.iter().map(|assumption| note("assuming", &assumption.message));
    Renderer::styled()
        .render(&[Group::with_title(Level::NOTE.with_name("proved").primary_title(name)).elements(assumptions)])
}

/// A finding, an `unknown` or an error of a scan.
#[cfg(feature = "code")]
pub fn item(subject: &Subject, item: &smtguard::code::scan::Item) -> String {
    let Finding { rule, message, span, hint } = &item.finding;
    let title = match item.status {
        Some(smtguard::Status::Refuted) => {
            Level::ERROR.with_name("refuted").primary_title(lines(message)).id(one_line(rule))
        }
        Some(_) => Level::WARNING
            .with_name("unknown")
            .primary_title(lines(&format!("`{}`: {message}", item.function).replace("``: ", ""))),
        None => Level::ERROR.primary_title(lines(message)),
    };
    let call = (!item.call.is_empty()).then(|| note("counterexample", &item.call));
    let group = Group::with_title(title).element(subject.excerpt(span)).elements(call);
    Renderer::styled().render(&[group.elements(hint.as_deref().map(|hint| note("help", hint)))])
}

pub fn error(subject: &Subject, error: &Error) -> String {
    let place = error.span.as_ref().map(|span| subject.excerpt(span));
    Renderer::styled().render(&[Group::with_title(Level::ERROR.primary_title(lines(&error.message))).elements(place)])
}
