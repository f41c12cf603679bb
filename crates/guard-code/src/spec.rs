//! What must be true of a function.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{CodeVerifier, Source};

/// What a `float` is taken to be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Floats {
    /// IEEE binary64, with NaN and the infinities, as in CPython.
    #[default]
    Ieee,
    /// A real number. Proofs are easier, and list this as an assumption.
    Real,
}

/// A contract for one Python function. The empty one asks whether it can raise an exception.
///
/// ```
/// use guard_code::CodeSpec;
///
/// let spec = CodeSpec::new().requires("lo <= hi").ensures("lo <= result <= hi").raises("ValueError");
/// let json = r#"{"requires": ["lo <= hi"], "ensures": ["lo <= result <= hi"], "raises": ["ValueError"]}"#;
/// assert_eq!(spec, serde_json::from_str(json).unwrap());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CodeSpec {
    /// The function, or `Class.method`. The default is the only one that no other calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// An annotation for each parameter that has none, or whose own is to be overridden.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub types: BTreeMap<String, String>,
    /// Conditions on the parameters. Each may rely on those before it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requires: Vec<String>,
    /// Conditions on the parameters and `result`, which must hold whenever the function returns.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ensures: Vec<String>,
    /// The exceptions that may escape, with their subclasses.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub raises: Vec<String>,
    /// A function that must have the same result, mutations and type of exception on every input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub equivalent_to: Option<Source>,
    /// What a `float` is.
    pub floats: Floats,
    /// Whether every loop must be proved to end. Otherwise one that is not is listed as an assumption.
    pub terminates: bool,
}

impl CodeSpec {
    /// The empty spec.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the function.
    #[must_use]
    pub fn function(mut self, name: impl Into<String>) -> Self {
        self.function = Some(name.into());
        self
    }

    /// Gives `parameter` the type `annotation`.
    #[must_use]
    pub fn typed(mut self, parameter: impl Into<String>, annotation: impl Into<String>) -> Self {
        self.types.insert(parameter.into(), annotation.into());
        self
    }

    /// Adds a precondition.
    #[must_use]
    pub fn requires(mut self, condition: impl Into<String>) -> Self {
        self.requires.push(condition.into());
        self
    }

    /// Adds a postcondition.
    #[must_use]
    pub fn ensures(mut self, condition: impl Into<String>) -> Self {
        self.ensures.push(condition.into());
        self
    }

    /// Allows an exception.
    #[must_use]
    pub fn raises(mut self, exception: impl Into<String>) -> Self {
        self.raises.push(exception.into());
        self
    }

    /// Demands the behaviour of `reference`.
    #[must_use]
    pub fn equivalent_to(mut self, reference: impl Into<Source>) -> Self {
        self.equivalent_to = Some(reference.into());
        self
    }

    /// Chooses what a `float` is.
    #[must_use]
    pub fn floats(mut self, floats: Floats) -> Self {
        self.floats = floats;
        self
    }

    /// Demands a proof that every loop ends.
    #[must_use]
    pub fn terminates(mut self) -> Self {
        self.terminates = true;
        self
    }
}

impl guard_core::Spec for CodeSpec {
    type Verifier = CodeVerifier;
}
