//! What must be true of one call.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Bytecode, EvmVerifier};

/// The spec of one call to a contract.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EvmSpec {
    /// A signature with names, or a name from the ABI. The default is any calldata.
    pub function: Option<String>,
    /// Which calldata the call may have.
    #[serde(skip_serializing_if = "Calldata::is_default")]
    pub calldata: Calldata,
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
    /// Bytecode that must have the same outcome and effects: returned data, storage, balances, events and calls.
    pub equivalent_to: Option<Bytecode>,
    /// Whether every loop must be proved to end. If not, one that never ends runs out of gas, which is a revert.
    pub terminates: bool,
    /// Whether every state of storage counts, though creation code shows which ones a deployment reaches.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub any_state: bool,
    /// The name or signature of a Foundry test in the artifact, which must pass. Only the next three fields go with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
    /// The codes of the Panics that fail that test as a failed `assert` does. The default is that one's, which is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub panic_codes: Option<Vec<u8>>,
    /// Whether that test, if it is an invariant, fails when a call to a target reverts.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fail_on_revert: bool,
    /// The other settings of Foundry's that bear on that test, by their names in `foundry.toml`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub settings: BTreeMap<String, String>,
}

/// Which calldata a spec speaks of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Calldata {
    /// The standard encoding of the function's arguments. With no function it is any calldata.
    #[default]
    WellFormed,
    /// The function's selector, and then any bytes.
    Any,
    /// Whatever does not start with a selector of the ABI. It goes with no function.
    Unlisted,
}

impl Calldata {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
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

impl EvmSpec {
    /// Whether it has nothing to prove, and at most says which calls it speaks of. It then gets the
    /// [`DEFAULT_CHECKS`](crate::DEFAULT_CHECKS).
    pub fn asks_nothing(&self) -> bool {
        let Self {
            function: _,
            calldata: _,
            for_any: _,
            requires: _,
            ensures,
            invariant,
            forbid,
            equivalent_to,
            terminates,
            any_state: _,
            test,
            panic_codes: _,
            fail_on_revert: _,
            settings: _,
        } = self;
        let has_condition = !ensures.is_empty() || !invariant.is_empty() || !forbid.is_empty();
        !has_condition && equivalent_to.is_none() && !terminates && test.is_none()
    }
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

    pub fn calldata(self, calldata: Calldata) -> Self {
        Self { calldata, ..self }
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

    pub fn any_state(self) -> Self {
        Self { any_state: true, ..self }
    }

    pub fn test(self, function: impl Into<String>) -> Self {
        Self { test: Some(function.into()), ..self }
    }

    pub fn equivalent_to(self, other: Bytecode) -> Self {
        Self { equivalent_to: Some(other), ..self }
    }
}
