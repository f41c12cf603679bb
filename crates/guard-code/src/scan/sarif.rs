//! The results of a scan as SARIF 2.1.0.

use std::fmt::Display;
use std::path::Path;

use guard_core::{Error, Outcome, Span};
use serde_json::{Value, json};

use crate::Definition;

const RULES: [(&str, &str); 8] = [
    ("raises", "An exception escapes that is not allowed to."),
    ("ensures", "A postcondition of the spec is false."),
    ("precondition", "A call breaks a precondition that the source states."),
    ("postcondition", "A function breaks a postcondition that the source states."),
    ("equivalent_to", "The function does not behave as its reference does."),
    ("terminates", "A loop never ends."),
    ("unknown", "The function could be neither proved nor refuted."),
    ("error", "The file or the spec is malformed."),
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
        let mut add = |rule: &str, level: &str, text: &str, span: Option<&Span>| {
            let span = span.filter(|span| span.field.is_none()).or(function.map(|function| &function.span));
            let (line, column) = span.map_or((1, 1), |span| (span.line.max(1), span.column.max(1)));
            let place =
                json!({"artifactLocation": {"uri": uri(path)}, "region": {"startLine": line, "startColumn": column}});
            // Brackets in a message would otherwise be read as a link.
            let text = text.replace('[', "\\[").replace(']', "\\]");
            let locations = json!([{"physicalLocation": place}]);
            self.results
                .push(json!({"ruleId": rule, "level": level, "message": {"text": text}, "locations": locations}));
        };
        match outcome {
            Ok(Outcome::Proved(_)) => {}
            Ok(Outcome::Refuted { counterexample, findings }) => findings.iter().for_each(|found| {
                let text = format!("{}. Counterexample: {counterexample}", found.message);
                add(&found.rule, "error", &text, Some(&found.span));
            }),
            Ok(Outcome::Unknown(reason)) => add("unknown", "note", &reason.message, reason.span.as_deref()),
            Err(error) => add("error", "error", &error.message, error.span.as_deref()),
        }
    }

    /// The whole log.
    pub fn to_json(&self) -> Value {
        let rules = RULES.map(|(id, text)| json!({"id": id, "shortDescription": {"text": text}}));
        let driver = json!({"name": "smtguard", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": self.results}],
        })
    }
}
