//! The results of a scan as SARIF 2.1.0.

use std::fmt::Display;
use std::path::Path;

use guard_core::{Error, Finding, Outcome, Span};
use serde_json::{Value, json};

use super::{Item, digest};
use crate::Definition;

/// Each rule, what it means, and what to do about it.
const RULES: [(&str, &str, &str); 9] = [
    (
        "raises",
        "An exception escapes that is not allowed to.",
        "Run the counterexample. Then handle that input, or document the exception in the docstring.",
    ),
    (
        "returns",
        "The result is not of its declared type.",
        "Return a value of that type on this path, or widen the annotation.",
    ),
    (
        "ensures",
        "A postcondition of the spec is false.",
        "Run the counterexample, and correct the code or the condition.",
    ),
    ("precondition", "A call breaks a precondition that the source states.", "Make the caller meet the condition."),
    (
        "postcondition",
        "A function breaks a postcondition that the source states.",
        "Run the counterexample, and correct the code or the condition.",
    ),
    (
        "equivalent_to",
        "The function does not behave as its reference does.",
        "Run the counterexample on both versions.",
    ),
    ("terminates", "A loop never ends.", "Make each turn of the loop come nearer to its end."),
    (
        "unknown",
        "The function could be neither proved nor refuted.",
        "The message says what stopped the check. It need not be a fault.",
    ),
    ("error", "The file or the spec is malformed.", "Correct what the message names."),
];

/// A log for code scanning, which has one run.
#[derive(Clone, Debug, Default)]
pub struct Sarif {
    results: Vec<Value>,
}

fn uri(path: &Path) -> String {
    let path = path.strip_prefix(".").unwrap_or(path);
    let escaped = |byte: u8| match char::from(byte) {
        c if std::path::is_separator(c) => "/".to_owned(),
        c if c.is_ascii_alphanumeric() || "-._~".contains(c) => c.to_string(),
        _ => format!("%{byte:02X}"),
    };
    let scheme = if path.is_absolute() { "file://" } else { "" };
    path.to_string_lossy().bytes().map(escaped).fold(scheme.to_owned(), |uri, part| uri + &part)
}

impl Sarif {
    /// Adds one result for each finding of a check, for its reason, or for its error. A proof adds none.
    pub fn add<C: Display>(
        &mut self,
        path: &Path,
        function: Option<&Definition>,
        outcome: Result<&Outcome<C>, &Error>,
    ) {
        let mut add = |rule: &str, text: &str, span: Option<&Span>| {
            let span = span.filter(|span| span.field.is_none()).or(function.map(|function| &function.span));
            let fingerprint = digest(&[&uri(path), function.map_or("", |it| &it.name), rule]);
            self.push(path, rule, text, span, &fingerprint);
        };
        match outcome {
            Ok(Outcome::Proved(_)) => {}
            Ok(Outcome::Refuted { counterexample, findings }) => findings.iter().for_each(|found| {
                let text = format!("{}. Counterexample: {counterexample}", found.message);
                add(&found.rule, &text, Some(&found.span));
            }),
            Ok(Outcome::Unknown(reason)) => add("unknown", &reason.message, reason.span.as_deref()),
            Err(error) => add("error", &error.message, error.span.as_deref()),
        }
    }

    /// Adds the result for one item of a scan.
    pub fn add_item(&mut self, path: &Path, item: &Item) {
        let Finding { rule, message, span, hint: _ } = &item.finding;
        let text =
            if item.call.is_empty() { message.clone() } else { format!("{message}. Counterexample: {}", item.call) };
        self.push(path, rule, &text, Some(span).filter(|span| span.field.is_none()), &item.fingerprint);
    }

    fn push(&mut self, path: &Path, rule: &str, text: &str, span: Option<&Span>, fingerprint: &str) {
        let (line, column) = span.map_or((1, 1), |span| (span.line.max(1), span.column.max(1)));
        let place =
            json!({"artifactLocation": {"uri": uri(path)}, "region": {"startLine": line, "startColumn": column}});
        // Brackets in a message would otherwise be read as a link.
        let text = text.replace('[', "\\[").replace(']', "\\]");
        self.results.push(json!({
            "ruleId": rule,
            "level": if rule == "unknown" { "note" } else { "error" },
            "message": {"text": text},
            "locations": [{"physicalLocation": place}],
            "partialFingerprints": {"primaryLocationLineHash": fingerprint},
        }));
    }

    /// The whole log.
    pub fn to_json(&self) -> Value {
        let rules = RULES.map(|(id, text, help)| {
            json!({"id": id, "shortDescription": {"text": text}, "fullDescription": {"text": text}, "help": {"text": help}})
        });
        let driver = json!({"name": "smtguard", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": self.results}],
        })
    }
}
