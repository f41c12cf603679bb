//! What a check of tools reports.

use std::fmt;

use guard_core::Status;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A call that breaks the spec.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolCall {
    /// The tool's name.
    pub tool: String,
    /// Arguments that its schema accepts, or for a `call`, that call's.
    pub arguments: Value,
}

impl fmt::Display for ToolCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.tool, shown(&self.arguments))
    }
}

/// `value` as JSON, without the middle if it is long.
pub(crate) fn shown(value: &Value) -> String {
    const END: usize = 120;
    let text = value.to_string();
    if text.len() <= 3 * END {
        return text;
    }
    format!("{} ... {}", &text[..text.floor_char_boundary(END)], &text[text.ceil_char_boundary(text.len() - END)..])
}

/// The further fields of a report on tools.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolDetails {
    /// Each tool's own verdict, when there are several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolVerdict>,
    /// Under `no_wider_than`, a call for each way in which a definition has widened.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub widenings: Vec<ToolCall>,
    /// Under `no_wider_than`, the parameters that were not declared before, as `tool.parameter`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub new_parameters: Vec<String>,
}

/// The verdict on one tool of a list.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolVerdict {
    /// The tool's name.
    pub tool: String,
    /// Proved, refuted or unknown.
    pub verdict: Status,
    /// The rule that is broken, or the reason for `unknown`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The arguments that break it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Value>,
}
