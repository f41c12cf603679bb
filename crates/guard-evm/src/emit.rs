//! A counterexample as a Foundry test.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};

use alloy_primitives::{Address, U256, hex, keccak256};
use guard_core::{Error, file};

use crate::run::THIS;
use crate::{Answer, Bytecode, EvmCounterexample, Test, Transaction};

/// The cheatcodes that a reproduction uses, and the code that plays an unknown callee.
const SUPPORT: &str = include_str!("emit.sol");
/// The parts of the block that a cheatcode sets, by their names in a counterexample.
const SETTERS: [(&str, &str); 6] = [
    ("timestamp", "warp"),
    ("block_number", "roll"),
    ("chain_id", "chainId"),
    ("base_fee", "fee"),
    ("prevrandao", "prevrandao"),
    ("gas_price", "txGasPrice"),
];

/// A Solidity file whose `test_counterexample` makes a counterexample's calls. It needs no library.
///
/// It reverts as the last call does. So it fails where that does, and any other finding can be inspected at its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reproduction {
    /// The name of its contract.
    pub name: String,
    /// Its source.
    pub text: String,
}

/// Only letters, digits and `_` are left of `text`.
fn identifier(text: &str) -> String {
    text.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect()
}

/// `text` as a Solidity string.
fn quoted(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'"' | b'\\' | ..b' ' | 0x7f.. => format!("\\x{byte:02x}"),
        _ => char::from(byte).to_string(),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

fn literal(bytes: &[u8]) -> String {
    format!("hex\"{}\"", hex::encode(bytes))
}

/// The statements of a test.
#[derive(Default)]
struct Body(String);

impl Body {
    fn line(&mut self, statement: impl std::fmt::Display) {
        let _ = writeln!(self.0, "        {statement}");
    }

    /// Whatever comes before `transaction` is sent: its delay, and its callees' parts.
    fn prepare(&mut self, transaction: &Transaction) -> Result<(), Error> {
        let Transaction { call, to, calldata: _, caller: _, value: _, seconds, blocks, answers } = transaction;
        if let Some(call) = call {
            self.line(format!("// {}", quoted(call).trim_matches('"')));
        }
        if (*seconds, *blocks) != (0, 0) {
            self.line(format!("Replay.wait({seconds}, {blocks});"));
        }
        let mut cast = Vec::new();
        for Answer { index: _, callee, success, returned, reenters, call: _ } in answers {
            let callee =
                callee.ok_or_else(|| Error::spec("a Foundry test cannot choose what a random cheatcode gives"))?;
            let is_plain = |one: &Answer| one.success && one.returned.is_empty() && one.reenters.is_none();
            let is_code_needed = !answers.iter().filter(|one| one.callee == Some(callee)).all(is_plain);
            if !cast.contains(&callee) {
                cast.push(callee);
                self.line(format!("Replay.cast({callee}, {is_code_needed});"));
            }
            if is_code_needed {
                let back = reenters.as_ref().map_or("address(0)".to_owned(), |_| to.to_string());
                let [returned, calldata] =
                    [Some(returned), reenters.as_ref()].map(|bytes| literal(bytes.map_or(&[], |bytes| &bytes[..])));
                self.line(format!("Replay.cue({callee}, Puppet.Cue({success}, {returned}, {back}, {calldata}));"));
            }
        }
        Ok(())
    }

    fn send(&mut self, transaction: &Transaction) -> Result<(), Error> {
        self.prepare(transaction)?;
        let Transaction { to, calldata, caller, value, .. } = transaction;
        self.line(format!("Replay.send({caller}, {to}, {value}, {});", literal(calldata)));
        Ok(())
    }

    /// Sets the parts of the block, the balances and the code that `environment` lists.
    fn surround(&mut self, counterexample: &EvmCounterexample) {
        let environment = &counterexample.environment;
        for (name, setter) in SETTERS {
            self.line(format!("Replay.vm.{setter}({});", environment.get(name).copied().unwrap_or_default()));
        }
        for (name, value) in environment {
            let account = |map: &str| {
                let key: U256 = name.strip_prefix(map)?.strip_prefix('(')?.strip_suffix(')')?.parse().ok()?;
                Some(Address::from_word(key.into()))
            };
            if let Some(account) = account("balance") {
                self.line(format!("Replay.vm.deal({account}, {value});"));
            } else if let Some(account) = account("code_size") {
                self.line(format!("Replay.vm.etch({account}, new bytes({value}));"));
            } else if name == "coinbase" {
                self.line(format!("Replay.vm.coinbase({});", Address::from_word((*value).into())));
            }
        }
    }

    fn finish(self, label: &str, import: &str, parent: &str) -> Reproduction {
        let name = format!(
            "Counterexample_{}_{}",
            identifier(label).trim_end_matches('_'),
            hex::encode(&keccak256(import.to_owned() + label)[..2])
        );
        let Self(body) = self;
        let text = format!(
            "{SUPPORT}\n{import}contract {name}{parent} {{\n    function test_counterexample() public {{\n{body}    }}\n}}\n"
        );
        Reproduction { name, text }
    }
}

impl Reproduction {
    /// The calls of `counterexample` on `contract`. `label` says what it is a counterexample of.
    ///
    /// # Errors
    /// `Spec` if it needs what a test cannot set up, such as a chosen value for an immutable.
    pub fn of_contract(contract: &Bytecode, label: &str, counterexample: &EvmCounterexample) -> Result<Self, Error> {
        let mut body = Body::default();
        body.surround(counterexample);
        if let Some(((deployment, calls), creation)) =
            counterexample.sequence.split_first().zip(contract.creation.as_ref())
        {
            body.prepare(deployment)?;
            let Transaction { to, calldata, caller, value, .. } = deployment;
            body.line(format!(
                "Replay.deploy({caller}, {to}, {value}, {});",
                literal(&[&creation[..], calldata].concat())
            ));
            calls.iter().try_for_each(|call| body.send(call))?;
            return Ok(body.finish(label, "", ""));
        }
        let EvmCounterexample { call, calldata, caller, value, storage, environment, calls, sequence: _ } =
            counterexample;
        if !calls.is_empty() || environment.keys().any(|name| name.starts_with("immutable")) {
            return Err(Error::spec("a counterexample with callees or immutables is written only from a deployment"));
        }
        let this = environment.get(THIS).copied().unwrap_or(U256::from(crate::run::USUAL_ADDRESS));
        let to = Address::from_word(this.into());
        body.line(format!("Replay.vm.etch({to}, {});", literal(&contract.hex)));
        if let Some(funds) = environment.get(&format!("balance({this:#x})")) {
            body.line(format!("Replay.vm.deal({to}, {});", funds.saturating_sub(*value)));
        }
        for (slot, word) in storage {
            body.line(format!("Replay.vm.store({to}, bytes32(uint256({slot})), bytes32(uint256({word})));"));
        }
        let transaction = Transaction {
            call: call.clone(),
            to,
            calldata: calldata.clone(),
            caller: *caller,
            value: *value,
            ..Transaction::default()
        };
        body.send(&transaction)?;
        Ok(body.finish(label, "", ""))
    }

    /// The calls of `counterexample` to `test`, in a contract that inherits from the test's.
    ///
    /// # Errors
    /// `Spec` if it needs what a test cannot set up, such as a chosen answer from a random cheatcode.
    pub fn of_test(test: &Test, counterexample: &EvmCounterexample) -> Result<Self, Error> {
        let mut body = Body::default();
        if !counterexample.environment.is_empty() {
            return Err(Error::spec("a Foundry test cannot choose what arbitrary storage holds"));
        }
        for transaction in &counterexample.sequence {
            // Foundry makes these itself.
            match transaction.call.as_deref() {
                Some("constructor()" | "setUp()") => {
                    body.prepare(&Transaction { call: None, ..transaction.clone() })?
                }
                _ => body.send(transaction)?,
            }
        }
        let parent = identifier(&test.contract);
        let import = format!("import {{{parent}}} from {};\n\n", quoted(&test.path));
        Ok(body.finish(&format!("{parent}_{}", test.function), &import, &format!(" is {parent}")))
    }

    /// Writes it to a file of its name in `folder`, which is made if need be, and gives that file.
    ///
    /// # Errors
    /// `Io` if that fails.
    pub fn write(&self, folder: &Path) -> Result<PathBuf, Error> {
        let path = folder.join(format!("{}.t.sol", self.name));
        let write = || {
            std::fs::create_dir_all(folder)?;
            let mut file = file::Replacement::begin(&path)?;
            file.write_all(self.text.as_bytes())?;
            file.commit()
        };
        write().map_err(|error| Error::io(format!("cannot write {}: {error}", path.display())))?;
        Ok(path)
    }
}
