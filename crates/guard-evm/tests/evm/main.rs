//! The opcodes and the counterexamples against `revm`, and the specs on compiled contracts.

mod accounting;
mod branches;
mod chain;
mod contracts;
mod deployed;
mod foundry;
mod known;
mod lengths;
mod mutants;
mod opcodes;
mod oracle;
mod realism;
mod turns;
mod types;
