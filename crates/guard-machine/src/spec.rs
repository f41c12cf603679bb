//! What must be true of machine code.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use crate::{Code, Isa, MachineVerifier, Process};

/// The spec of a function or a process in the instruction set `I`.
///
/// In a condition a register's name is its signed value, and `u(r)` its unsigned one. `mem8(a)` to `mem64(a)` read
/// memory, and `i32(e)`, `u32(e)`, `i64(e)` and `u64(e)` wrap.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, bound = "")]
pub struct MachineSpec<I> {
    /// The register width of text or bare bytes, where the instruction set has more than one.
    pub xlen: Option<u32>,
    /// The symbol or label to start at. The default is the start.
    pub entry: Option<String>,
    /// The function's C prototype, which names the entry, and says how the arguments come and where the result goes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
    /// What the artifact's variables hold on entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Data>,
    /// Conditions that hold on entry.
    pub requires: Vec<String>,
    /// Conditions that must hold at the end.
    pub ensures: Vec<String>,
    /// Mnemonics that must be unreachable, or `privileged`.
    pub forbid: Vec<String>,
    /// The `[start, end)` ranges that may be read.
    pub readable: Option<Vec<[String; 2]>>,
    /// The `[start, end)` ranges that may be read and written.
    pub writable: Option<Vec<[String; 2]>>,
    /// Code that must give the same results.
    pub equivalent_to: Option<Code>,
    /// The registers, and `memory`, that must agree. The default is whatever a caller can rely on.
    pub observe: Option<Vec<String>>,
    /// Runs a Linux executable from its entry to its exit.
    pub process: Option<Process>,
    /// Whether every run must be proved to end. Left out, it must, but that alone is no question.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminates: Option<bool>,
    /// Functions, by symbol, that are proved once against a contract, which then stands in for them.
    pub contracts: BTreeMap<String, Contract>,
    #[serde(skip)]
    isa: PhantomData<fn() -> I>,
}

/// What a function finds in the artifact's variables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Data {
    /// Anything, as after any other calls.
    #[default]
    Any,
    /// What the file gives them, before any constructor has run.
    Loaded,
}

/// What a function needs and gives. A register that it plainly leaves alone is kept without being stated.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Contract {
    /// Conditions that each call must meet.
    pub requires: Vec<String>,
    /// Conditions that hold when it returns.
    pub ensures: Vec<String>,
    /// The `[start, end)` ranges that it may read.
    pub readable: Option<Vec<[String; 2]>>,
    /// The `[start, end)` ranges that it may read and write. All other memory keeps its contents.
    pub writable: Option<Vec<[String; 2]>>,
}

impl<I> Default for MachineSpec<I> {
    fn default() -> Self {
        Self {
            xlen: None,
            entry: None,
            signature: None,
            data: None,
            requires: Vec::new(),
            ensures: Vec::new(),
            forbid: Vec::new(),
            readable: None,
            writable: None,
            equivalent_to: None,
            observe: None,
            process: None,
            terminates: None,
            contracts: BTreeMap::new(),
            isa: PhantomData,
        }
    }
}

impl<I: Isa> guard_core::Spec for MachineSpec<I> {
    type Verifier = MachineVerifier<I>;
}

/// Each builder sets, or adds to, the field of the same name.
#[allow(missing_docs, clippy::return_self_not_must_use)]
impl<I> MachineSpec<I> {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn xlen(self, bits: u32) -> Self {
        Self { xlen: Some(bits), ..self }
    }

    pub fn entry(self, symbol: impl Into<String>) -> Self {
        Self { entry: Some(symbol.into()), ..self }
    }

    pub fn signature(self, prototype: impl Into<String>) -> Self {
        Self { signature: Some(prototype.into()), ..self }
    }

    pub fn data(self, data: Data) -> Self {
        Self { data: Some(data), ..self }
    }

    pub fn requires(mut self, condition: impl Into<String>) -> Self {
        self.requires.push(condition.into());
        self
    }

    pub fn ensures(mut self, condition: impl Into<String>) -> Self {
        self.ensures.push(condition.into());
        self
    }

    pub fn forbid(mut self, mnemonic: impl Into<String>) -> Self {
        self.forbid.push(mnemonic.into());
        self
    }

    pub fn readable(mut self, start: impl Into<String>, end: impl Into<String>) -> Self {
        self.readable.get_or_insert_default().push([start.into(), end.into()]);
        self
    }

    pub fn writable(mut self, start: impl Into<String>, end: impl Into<String>) -> Self {
        self.writable.get_or_insert_default().push([start.into(), end.into()]);
        self
    }

    pub fn equivalent_to(self, code: impl Into<Code>) -> Self {
        Self { equivalent_to: Some(code.into()), ..self }
    }

    pub fn observe(mut self, place: impl Into<String>) -> Self {
        self.observe.get_or_insert_default().push(place.into());
        self
    }

    pub fn process(self, stdin_max: usize) -> Self {
        Self { process: Some(Process { stdin_max, ..Process::default() }), ..self }
    }

    /// Sets all of `process`.
    pub fn launched(self, process: Process) -> Self {
        Self { process: Some(process), ..self }
    }

    pub fn terminates(self) -> Self {
        Self { terminates: Some(true), ..self }
    }

    /// Sets `terminates` to false: a loop that is not shown to end becomes a listed assumption.
    pub fn assume_termination(self) -> Self {
        Self { terminates: Some(false), ..self }
    }

    pub fn contract(mut self, symbol: impl Into<String>, contract: Contract) -> Self {
        self.contracts.insert(symbol.into(), contract);
        self
    }
}
