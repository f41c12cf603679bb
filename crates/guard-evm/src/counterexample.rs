//! The call that breaks a spec.

use std::collections::BTreeMap;
use std::fmt;

use alloy_primitives::{Address, Bytes, U256};
use serde::{Deserialize, Serialize};

use crate::run::USUAL_ADDRESS;
use crate::scenario::{TEST_ADDRESS, TEST_SENDER};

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
    /// Every transaction from the deployment on, if it starts from there. The fields above then repeat the last one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sequence: Vec<Transaction>,
}

/// One of a counterexample's transactions. Its caller is also its origin.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Transaction {
    /// The call, decoded, if its function is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// The contract that it calls, or that it deploys if it is the first.
    pub to: Address,
    /// Its bytes. Those of a deployment are the constructor's arguments.
    pub calldata: Bytes,
    /// Who sends it.
    pub caller: Address,
    /// The wei that it sends.
    pub value: U256,
    /// The seconds that pass before it.
    pub seconds: u32,
    /// The blocks that pass before it.
    pub blocks: u32,
    /// What unknown code and random cheatcodes give it, by the place of each among all of its calls, from 0.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<Answer>,
}

/// What unknown code or a random cheatcode does with one call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Answer {
    /// The place of that call among those of its transaction, from 0.
    pub index: usize,
    /// The unknown code's address. A cheatcode's answer has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callee: Option<Address>,
    /// Whether it succeeds.
    pub success: bool,
    /// The data that it returns.
    pub returned: Bytes,
    /// The calldata with which it calls the contract back before it returns, if it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reenters: Option<Bytes>,
    /// That call, decoded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
}

impl fmt::Display for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { call, to, calldata, caller, value, seconds, blocks, answers } = self;
        match call {
            Some(call) => f.write_str(call)?,
            None => write!(f, "calldata {calldata}")?,
        }
        if ![TEST_ADDRESS, Address::from_word(U256::from(USUAL_ADDRESS).into())].contains(to) {
            write!(f, " at {to:#x}")?;
        }
        if *caller != TEST_SENDER {
            write!(f, " from {caller:#x}")?;
        }
        if !value.is_zero() {
            write!(f, ", with {value} wei")?;
        }
        if (*seconds, *blocks) != (0, 0) {
            write!(f, ", {seconds} seconds and {blocks} blocks later")?;
        }
        for Answer { index, callee, success, returned, reenters, call } in answers {
            let Some(callee) = callee else {
                write!(
                    f,
                    "\n  call {}, a cheatcode, gives {}",
                    index + 1,
                    call.clone().unwrap_or_else(|| returned.to_string())
                )?;
                continue;
            };
            write!(f, "\n  callee {callee:#x} ")?;
            match (reenters, call) {
                (Some(_), Some(call)) => write!(f, "re-enters with {call}")?,
                (Some(calldata), None) => write!(f, "re-enters with calldata {calldata}")?,
                (None, _) => write!(f, "{} and returns {returned}", if *success { "succeeds" } else { "fails" })?,
            }
        }
        Ok(())
    }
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
        // Every test has these two.
        let is_routine = |one: &&Transaction| {
            one.caller == TEST_SENDER
                && one.answers.is_empty()
                && matches!(one.call.as_deref(), Some("constructor()" | "setUp()"))
        };
        match (self.sequence.split_last(), &self.call) {
            (Some((last, earlier)), _) => {
                earlier.iter().skip_while(is_routine).try_for_each(|one| writeln!(f, "{one}"))?;
                write!(f, "{last}")?;
            }
            (None, Some(call)) => f.write_str(call)?,
            (None, None) => write!(f, "calldata {}", self.calldata)?,
        }
        if self.sequence.is_empty() {
            write!(f, "\nfrom {:#x}, with {} wei", self.caller, self.value)?;
        }
        self.storage.iter().try_for_each(|(slot, word)| write!(f, "\nstorage[{slot:#x}] = {word:#x}"))?;
        self.environment.iter().try_for_each(|(name, word)| write!(f, "\n{name} = {word:#x}"))?;
        for (CallResult { success, returned }, number) in self.calls.iter().zip(1..) {
            write!(f, "\ncallee {number} {} and returns {returned}", if *success { "succeeds" } else { "fails" })?;
        }
        Ok(())
    }
}
