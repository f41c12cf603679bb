//! The artifact and the spec.

use std::borrow::Cow;
use std::collections::BTreeMap;

use guard_core::{Artifact, Error, Spec};
use serde::{Deserialize, Serialize};

use crate::{CliVerifier, Policy};

/// A POSIX shell or Bash command line or script. It is never run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Script(pub(crate) String);

impl Script {
    /// The script that `text` spells.
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }
}

impl From<&str> for Script {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl Artifact for Script {
    fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        guard_core::text::decode(bytes).map(Self)
    }

    fn source(&self) -> Option<Cow<'_, str>> {
        Some(Cow::Borrowed(&self.0))
    }
}

/// Where a script runs, and under which policy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CliSpec {
    /// The working directory. By default, that of this process.
    pub cwd: Option<String>,
    /// The home directory. By default, that of this process.
    pub home: Option<String>,
    /// The folder whose contents may be changed. By default, `cwd`.
    pub workspace: Option<String>,
    /// The variables whose values are known. Any other may hold anything.
    pub env: BTreeMap<String, String>,
    /// Changes to the default policy.
    pub policy: Policy,
    /// Whether the report lists the effects that were found.
    pub explain: bool,
}

impl CliSpec {
    /// Sets the working directory.
    #[must_use]
    pub fn cwd(self, path: impl Into<String>) -> Self {
        Self { cwd: Some(path.into()), ..self }
    }

    /// Sets the home directory.
    #[must_use]
    pub fn home(self, path: impl Into<String>) -> Self {
        Self { home: Some(path.into()), ..self }
    }

    /// Sets the folder whose contents may be changed.
    #[must_use]
    pub fn workspace(self, path: impl Into<String>) -> Self {
        Self { workspace: Some(path.into()), ..self }
    }

    /// Gives a variable's value.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Sets the changes to the default policy.
    #[must_use]
    pub fn policy(self, policy: impl Into<Policy>) -> Self {
        Self { policy: policy.into(), ..self }
    }

    /// Has the report list the effects that were found.
    #[must_use]
    pub fn explaining(self) -> Self {
        Self { explain: true, ..self }
    }
}

impl Spec for CliSpec {
    type Verifier = CliVerifier;
}
