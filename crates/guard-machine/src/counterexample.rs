//! The input that breaks a machine spec.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{CpuLevel, Hex};

/// The state on entry, or a process's input. A register or a byte that it leaves out is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MachineCounterexample {
    /// The function that this is an input of, when that breaks its own contract.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// Each register that the run or the spec reads, as a signed integer.
    pub registers: BTreeMap<String, String>,
    /// The bytes that are read before they are written, by their first address.
    pub memory: BTreeMap<String, Hex>,
    /// A process's arguments, after its name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<Hex>,
    /// Its whole environment.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<Hex>,
    /// The level of its CPU, if that is above the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu: Option<CpuLevel>,
    /// Whether its stack, heap and mappings have the second of the two placements.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub moved: bool,
    /// What a process consumed from standard input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdin: Option<Hex>,
    /// Each `read` and `write` of a process, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub syscalls: Vec<SyscallResult>,
    /// How the run ends: the registers that the spec reads, or a process's exit code and output.
    pub result: BTreeMap<String, String>,
    /// The last instructions of the run, disassembled.
    pub path: Vec<String>,
}

/// What one system call returned.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SyscallResult {
    /// `read` or `write`.
    pub call: String,
    /// The number of bytes moved, or -1.
    pub result: i64,
    /// The error number, after -1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub errno: Option<u16>,
}

impl MachineCounterexample {
    /// The number of bytes that its calls read.
    pub(crate) fn consumed(&self) -> usize {
        self.syscalls.iter().filter(|call| call.call == "read").map(|call| call.result.clamp(0, 1 << 20) as usize).sum()
    }
}

impl fmt::Display for MachineCounterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let assignments = |values: &BTreeMap<String, String>| {
            let shown = |(name, value): (&String, &String)| match value.parse::<i64>() {
                Ok(large @ 4096..) => format!("{name} = {value} ({large:#x})"),
                _ => format!("{name} = {value}"),
            };
            values.iter().map(shown).collect::<Vec<_>>().join(", ")
        };
        let calls: Vec<String> =
            self.syscalls.iter().map(|call| format!("{} gives {}", call.call, call.result)).collect();
        let called = self.function.as_ref().map_or_else(String::new, |name| format!("`{name}` with "));
        let mut lines = vec![called + &assignments(&self.registers)];
        lines.extend(
            self.memory.iter().map(|(address, bytes)| format!("memory at {address} = {}", hex::encode(&bytes.0))),
        );
        for (name, strings) in [("args", &self.args), ("env", &self.env)].into_iter().filter(|list| !list.1.is_empty())
        {
            let shown: Vec<String> = strings.iter().map(|string| format!("b\"{}\"", string.0.escape_ascii())).collect();
            lines.push(format!("{name} = [{}]", shown.join(", ")));
        }
        lines.extend(self.cpu.map(|level| format!("cpu = {level:?}").to_ascii_lowercase()));
        lines.extend(self.moved.then(|| "the stack, the heap and the mappings have the second placement".to_owned()));
        lines.extend(self.stdin.iter().map(|stdin| format!("stdin = b\"{}\"", stdin.0.escape_ascii())));
        lines.push(calls.join(", "));
        lines.extend((!self.result.is_empty()).then(|| format!("ends with {}", assignments(&self.result))));
        lines.extend(self.path.iter().map(|line| format!("  {line}")));
        lines.retain(|line| !line.is_empty());
        f.write_str(&lines.join("\n"))
    }
}
