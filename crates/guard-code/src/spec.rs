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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    /// Whether every loop must be proved to end, and every recursion to stay within Python's limit. That is the default.
    /// Otherwise one that is not is listed as an assumption.
    pub terminates: bool,
    /// Whether an exception that the code raises on purpose, or documents, needs to be in `raises`. That is the default.
    #[serde(skip_serializing_if = "Clone::clone")]
    pub all_raises: bool,
    /// Whether the function is checked on its own where its callees cannot be followed. The project's annotations are
    /// then taken at their word, and the function must keep to its own.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub modular: bool,
}

impl Default for CodeSpec {
    fn default() -> Self {
        Self {
            function: None,
            types: BTreeMap::new(),
            requires: Vec::new(),
            ensures: Vec::new(),
            raises: Vec::new(),
            equivalent_to: None,
            floats: Floats::default(),
            terminates: true,
            all_raises: true,
            modular: false,
        }
    }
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

    /// Lists as an assumption each loop or recursion that is not proved to end.
    #[must_use]
    pub fn assume_termination(mut self) -> Self {
        self.terminates = false;
        self
    }

    /// Asks what a scan asks: whether the function itself can crash, or break its return annotation.
    #[must_use]
    pub fn for_scan(mut self) -> Self {
        self.all_raises = false;
        self.modular = true;
        self
    }

    /// Whether it is about one function, as opposed to a question that can be asked of each.
    pub fn is_particular(&self) -> bool {
        let Self {
            function,
            types,
            requires,
            ensures,
            raises: _,
            equivalent_to,
            floats: _,
            terminates: _,
            all_raises: _,
            modular: _,
        } = self;
        let has_conditions = !(requires.is_empty() && ensures.is_empty() && types.is_empty());
        has_conditions || function.is_some() || equivalent_to.is_some()
    }

    /// Demands a proof that every loop ends, as is the default.
    #[must_use]
    pub fn terminates(mut self) -> Self {
        self.terminates = true;
        self
    }
}

impl guard_core::Spec for CodeSpec {
    type Verifier = CodeVerifier;
}
