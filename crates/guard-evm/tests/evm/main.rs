//! The opcodes and the counterexamples against `revm`, and the specs on compiled contracts.

mod contracts;
mod opcodes;
mod oracle;
