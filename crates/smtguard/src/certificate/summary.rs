//! Saying which artifact and spec a bundle is about.

use guard_core::certificate::{Bundle, FileHash};
use guard_core::json;
use serde::Serialize;
use serde_json::Value;

/// The most characters of a summary.
const LONGEST: usize = 240;

/// A bundle's artifact or spec, in brief.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Summary {
    /// The SHA-256 of its file in the bundle.
    pub sha256: String,
    /// The start of its JSON, without empty fields or the values of variables.
    pub excerpt: String,
}

impl Summary {
    pub(super) fn of(bundle: &Bundle, listed: &FileHash) -> Option<Self> {
        let mut value: Value = json::from_str(bundle.text(listed).ok()?).ok()?;
        tidy(&mut value);
        if let Some(Value::Object(variables)) = value.get_mut("env") {
            variables.values_mut().for_each(|value| *value = "…".into());
        }
        let mut excerpt = value.to_string();
        if let Some((end, _)) = excerpt.char_indices().nth(LONGEST) {
            excerpt.replace_range(end.., "…");
        }
        Some(Self { sha256: listed.sha256.clone(), excerpt })
    }
}

/// Drops the fields that say nothing. An empty list of ranges says that there are none, so such a list stays.
fn tidy(value: &mut Value) {
    let Value::Object(fields) = value else { return };
    fields.values_mut().for_each(tidy);
    fields.retain(|name, field| match field {
        Value::Null => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty() || name == "readable",
        Value::Object(inner) => !inner.is_empty(),
        Value::Bool(_) | Value::Number(_) => true,
    });
}
