//! What a verdict takes for granted.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

/// The sorts of thing that a verdict can take for granted. A caller may refuse some of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum AssumptionKind {
    /// A loop or recursion ends.
    Termination,
    /// Two arguments, or an argument and the stack, do not share storage.
    NoAliasing,
    /// Floats behave as real numbers.
    RealFloats,
    /// A precondition that the artifact itself states.
    Precondition,
    /// A contract stands in for a function's body.
    Contract,
    /// Memory, stack depth or gas does not run out.
    Resources,
    /// A program that the policy trusts does no harm.
    TrustedProgram,
    /// No link on disk redirects a path.
    NoLinks,
    /// The surroundings are as described: variables, CPU, addresses, fork.
    Environment,
    /// A tool ignores arguments that its schema does not declare.
    UndeclaredArguments,
    /// An equation that a trace sets up models its question.
    Premise,
    /// Hashes do not collide.
    NoCollisions,
    /// The verdict covers less than a reader might suppose.
    Scope,
}

impl std::str::FromStr for AssumptionKind {
    type Err = crate::Error;

    /// Reads the name that a report gives it, such as `trusted-program`.
    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let name = serde::de::value::StrDeserializer::<serde::de::value::Error>::new(name);
        Self::deserialize(name).map_err(|error| crate::Error::spec(error.to_string()))
    }
}

/// One thing that a verdict takes for granted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assumption {
    /// Its sort, for a program to filter on.
    pub kind: AssumptionKind,
    /// Its statement, for a person.
    pub message: Cow<'static, str>,
}

impl Assumption {
    /// An assumption of `kind` that states `message`.
    pub fn new(kind: AssumptionKind, message: impl Into<Cow<'static, str>>) -> Self {
        Self { kind, message: message.into() }
    }
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
