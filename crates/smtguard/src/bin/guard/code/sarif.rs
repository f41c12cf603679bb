//! Reports as SARIF 2.1.0.

use std::path::Path;

use serde_json::{Value, json};
use smtguard::{Outcome, Span};

use super::scan::Checked;

const RULES: [(&str, &str); 7] = [
    ("raises", "An exception escapes that is not allowed to."),
    ("ensures", "A postcondition of the spec is false."),
    ("precondition", "A call breaks a precondition that the source states."),
    ("postcondition", "A function breaks a postcondition that the source states."),
    ("equivalent_to", "The function does not behave as its reference does."),
    ("unknown", "The function could be neither proved nor refuted."),
    ("error", "The file or the spec is malformed."),
];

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

/// One result for each finding, for a reason, or for an error. A proof has none.
pub fn results(path: &Path, checked: &Checked) -> Vec<Value> {
    let result = |rule: &str, level: &str, text: String, span: Option<&Span>| {
        let span = span.filter(|span| span.field.is_none()).or(checked.function.as_ref().map(|function| &function.1));
        let (line, column) = span.map_or((1, 1), |span| (span.line.max(1), span.column.max(1)));
        let place =
            json!({"artifactLocation": {"uri": uri(path)}, "region": {"startLine": line, "startColumn": column}});
        // Brackets in a message would otherwise be read as a link.
        let text = text.replace('[', "\\[").replace(']', "\\]");
        json!({"ruleId": rule, "level": level, "message": {"text": text}, "locations": [{"physicalLocation": place}]})
    };
    match checked.response.result.as_ref().map(|report| &report.outcome) {
        Ok(Outcome::Proved(_)) => Vec::new(),
        Ok(Outcome::Refuted { counterexample, findings }) => (findings.iter())
            .map(|found| {
                result(
                    &found.rule,
                    "error",
                    format!("{}. Counterexample: {counterexample}", found.message),
                    Some(&found.span),
                )
            })
            .collect(),
        Ok(Outcome::Unknown(reason)) => vec![result("unknown", "note", reason.message.clone(), reason.span.as_deref())],
        Err(error) => vec![result("error", "error", error.message.clone(), error.span.as_deref())],
    }
}

pub fn log(results: &[Value]) -> Value {
    let rules = RULES.map(|(id, text)| json!({"id": id, "shortDescription": {"text": text}}));
    let driver = json!({"name": "smtguard", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}],
    })
}
