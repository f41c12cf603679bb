//! What must be true of one call.

use serde::{Deserialize, Serialize};

use crate::{Bytecode, EvmVerifier};

/// The spec of one call to a contract.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EvmSpec {
    /// A signature with names, or a name from the ABI. The default is any calldata.
    pub function: Option<String>,
    /// Names, each after its type, that stand for any value: `address holder`.
    pub for_any: Vec<String>,
    /// Conditions that hold on entry.
    pub requires: Vec<String>,
    /// Conditions that must hold at the end, whether or not the call reverts.
    pub ensures: Vec<String>,
    /// Conditions that hold on entry, and that every call must keep.
    pub invariant: Vec<String>,
    /// What must never happen.
    pub forbid: Vec<Forbidden>,
    /// Bytecode that must give the same outcome, returned data and storage.
    pub equivalent_to: Option<Bytecode>,
    /// Whether every loop must be proved to end.
    pub terminates: bool,
}

/// Something that a spec can forbid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Forbidden {
    /// Panic 0x01, or the opcode INVALID.
    Assert,
    /// Any Panic, or the opcode INVALID.
    Panic,
    /// The opcode SELFDESTRUCT.
    Selfdestruct,
    /// A DELEGATECALL or CALLCODE to an address that the caller chooses.
    Delegatecall,
    /// A storage write after a call that could re-enter, unless a lock makes that harmless.
    Reentrancy,
}

impl Forbidden {
    /// Its name in a spec, and the rule of a finding.
    pub fn name(self) -> &'static str {
        match self {
            Self::Assert => "assert",
            Self::Panic => "panic",
            Self::Selfdestruct => "selfdestruct",
            Self::Delegatecall => "delegatecall",
            Self::Reentrancy => "reentrancy",
        }
    }
}

impl guard_core::Spec for EvmSpec {
    type Verifier = EvmVerifier;
}

/// Each builder sets, or adds to, the field of the same name.
#[allow(missing_docs, clippy::return_self_not_must_use)]
impl EvmSpec {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn function(self, signature: impl Into<String>) -> Self {
        Self { function: Some(signature.into()), ..self }
    }

    pub fn for_any(mut self, declaration: impl Into<String>) -> Self {
        self.for_any.push(declaration.into());
        self
    }

    pub fn requires(mut self, condition: impl Into<String>) -> Self {
        self.requires.push(condition.into());
        self
    }

    pub fn ensures(mut self, condition: impl Into<String>) -> Self {
        self.ensures.push(condition.into());
        self
    }

    pub fn invariant(mut self, condition: impl Into<String>) -> Self {
        self.invariant.push(condition.into());
        self
    }

    pub fn forbid(mut self, forbidden: Forbidden) -> Self {
        self.forbid.push(forbidden);
        self
    }

    pub fn equivalent_to(self, other: Bytecode) -> Self {
        Self { equivalent_to: Some(other), ..self }
    }
}
