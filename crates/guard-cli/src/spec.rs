//! The artifact and the spec.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::str::FromStr;

use guard_core::{Artifact, Error, Spec};
use serde::{Deserialize, Serialize, de};

use crate::{CliVerifier, Facts, Policy};

/// A command line or script. It is never run.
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

/// The shell that runs a script.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// Bash.
    #[default]
    Bash,
    /// Any POSIX shell, such as dash.
    Sh,
    /// zsh, with its default options.
    Zsh,
    /// Bash and zsh both.
    Any,
}

impl Dialect {
    /// The single shells that it stands for.
    pub(crate) fn shells(self) -> &'static [Self] {
        match self {
            Self::Bash => &[Self::Bash],
            Self::Sh => &[Self::Sh],
            Self::Zsh => &[Self::Zsh],
            Self::Any => &[Self::Bash, Self::Zsh],
        }
    }

    /// The dialect of the shell whose program is called `name`.
    pub(crate) fn of_program(name: &str) -> Option<Self> {
        match name {
            "bash" => Some(Self::Bash),
            "sh" | "dash" | "ash" => Some(Self::Sh),
            "zsh" => Some(Self::Zsh),
            _ => None,
        }
    }
}

impl FromStr for Dialect {
    type Err = de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(de::value::StrDeserializer::new(name))
    }
}

/// The workspace of a command that has none. No file can have this path.
pub(crate) const NO_WORKSPACE: &str = "/dev/null/no-workspace";

/// The workspace of a command that merely starts in `folder`. One that holds the home folder is too much to give.
pub(crate) fn implied_workspace<'a>(folder: &'a str, home: &str) -> &'a str {
    if guard_rules::path::below(home, folder).is_some() { NO_WORKSPACE } else { folder }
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
    /// The folder whose contents may be changed. By default, `cwd`, unless that is the home folder or above it.
    pub workspace: Option<String>,
    /// The shell that runs the script. By default, the one that its shebang names, or else Bash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shell: Option<Dialect>,
    /// The variables whose values are known. Any other may hold anything.
    pub env: BTreeMap<String, String>,
    /// Changes to the default policy.
    pub policy: Policy,
    /// Whether the policy files in the workspace's subfolders tighten that, where the script reaches into them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub inner_policies: bool,
    /// Whether the report lists the effects that were found.
    pub explain: bool,
    /// Whether the check may read the workspace and its repository. Its verdict then holds for that disk alone.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub disk: bool,
    /// With `disk`, what an earlier check read there, which then stands in for it. A certificate's spec has these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub facts: Option<Facts>,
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

    /// Sets the shell that runs the script.
    #[must_use]
    pub fn shell(self, dialect: Dialect) -> Self {
        Self { shell: Some(dialect), ..self }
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

    /// Sets whether the check may read the workspace and its repository.
    #[must_use]
    pub fn disk(self, disk: bool) -> Self {
        Self { disk, ..self }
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
