//! The opcodes and the counterexamples against `revm`, and the specs on compiled contracts.

mod contracts;
mod mutants;
mod opcodes;
mod oracle;
