//! What a report of this kind holds.

use std::fmt;

use guard_core::Span;
use serde::{Deserialize, Serialize};

use crate::{Facts, Rule, ShellPolicy};

/// A run of the script that has a forbidden effect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CliCounterexample {
    /// The variables that the script reads and that are unset in this run.
    pub unset: Vec<String>,
    /// The command whose failure leads to the effect, if it takes one.
    pub failing: Option<String>,
    /// The rule that the run breaks.
    pub rule: Rule,
    /// The effect.
    pub effect: String,
}

impl fmt::Display for CliCounterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unset = self.unset.iter().map(|name| format!("{name} is unset"));
        let causes: Vec<String> =
            unset.chain(self.failing.iter().map(|command| format!("`{command}` fails"))).collect();
        if causes.is_empty() { Ok(()) } else { write!(f, "{}, so {}", causes.join(" and "), self.effect) }
    }
}

/// The report's further fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CliDetails {
    /// What the script may do, in order. Empty unless the spec asks for it with `explain`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Effect>,
    /// What was read from the disk. Empty unless the spec allows that with `disk`.
    #[serde(skip_serializing_if = "Facts::is_empty", serialize_with = "Facts::brief")]
    pub facts: Facts,
    /// The policy that the script was held to, if the files of subfolders have tightened that of the spec.
    #[serde(skip)]
    pub policy: Option<ShellPolicy>,
}

/// One thing that a script may do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Effect {
    /// A verb, such as `runs`, `reads` or `deletes`.
    pub action: &'static str,
    /// The program, the path or the text that it is done to.
    pub target: String,
    /// Where the script does it.
    pub span: Span,
}
