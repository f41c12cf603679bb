//! The call that breaks a spec.

use std::collections::BTreeMap;
use std::fmt;

use alloy_primitives::{Address, Bytes, U256};
use serde::{Deserialize, Serialize};

/// One call, and the state that it needs. Whatever it leaves out is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EvmCounterexample {
    /// The call, decoded, if its function is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// Its bytes.
    pub calldata: Bytes,
    /// Who makes it.
    pub caller: Address,
    /// The wei that it sends.
    pub value: U256,
    /// The slots that are read, and what they hold on entry.
    pub storage: BTreeMap<U256, U256>,
    /// Anything else that is read: `timestamp`, `this`, `balance(0x…)`, a name in `for_any`.
    pub environment: BTreeMap<String, U256>,
    /// What each call or creation gave, in order. A replay runs known code whatever this says. No other re-enters.
    pub calls: Vec<CallResult>,
}

/// What one callee did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CallResult {
    /// Whether it succeeded.
    pub success: bool,
    /// The data that it returned.
    pub returned: Bytes,
}

impl fmt::Display for EvmCounterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.call {
            Some(call) => f.write_str(call)?,
            None => write!(f, "calldata {}", self.calldata)?,
        }
        write!(f, "\nfrom {:#x}, with {} wei", self.caller, self.value)?;
        self.storage.iter().try_for_each(|(slot, word)| write!(f, "\nstorage[{slot:#x}] = {word:#x}"))?;
        self.environment.iter().try_for_each(|(name, word)| write!(f, "\n{name} = {word:#x}"))?;
        for (CallResult { success, returned }, number) in self.calls.iter().zip(1..) {
            write!(f, "\ncallee {number} {} and returns {returned}", if *success { "succeeds" } else { "fails" })?;
        }
        Ok(())
    }
}
