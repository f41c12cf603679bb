//! Proves or refutes properties of smart contracts, from their runtime bytecode.
//!
//! ```
//! use guard_core::{Spec, Verdict, Verifier};
//! use guard_evm::{Bytecode, EvmSpec};
//!
//! // Returns the sum of its two arguments, which may wrap.
//! let add: Bytecode = "600435 602435 01 5f52 60205ff3".parse()?;
//! let spec = EvmSpec::new().function("add(uint256 a, uint256 b)").ensures("result == a + b");
//! assert!(spec.clone().compile()?.verify(&add)?.counterexample().is_some());
//! assert!(spec.requires("a + b < 2**256").compile()?.verify(&add)?.is_proved());
//! # Ok::<(), guard_core::Error>(())
//! ```

mod artifact;
mod assumption;
mod audit;
mod calldata;
mod code;
mod conditions;
mod corrections;
mod counterexample;
mod data;
mod demands;
mod emit;
mod equivalence;
mod events;
mod explore;
mod forbidden;
mod fork;
mod hashes;
mod laws;
mod layout;
mod lengths;
mod memory;
mod offsets;
mod opcode;
mod outputs;
mod places;
mod precompile;
mod preimages;
mod project;
mod question;
mod reach;
mod realism;
mod remainders;
mod replay;
mod run;
mod scenario;
mod search;
mod settings;
mod spec;
mod state;
mod store;
mod sums;
mod verifier;
mod views;
mod words;

pub use alloy_primitives::{Address, Bytes, U256};
pub use artifact::Bytecode;
pub use audit::{DEFAULT_CHECKS, EntryPoint, audit};
pub use counterexample::{Answer, CallResult, EvmCounterexample, Transaction};
pub use emit::Reproduction;
pub use project::{Project, Test};
pub use spec::{Calldata, EvmSpec, Forbidden};
pub use verifier::EvmVerifier;
