//! Symbolic execution of machine code, for any instruction set.
//!
//! An instruction set implements [`Isa`]: decoding, and each instruction's effect on a [`Cpu`]. This crate does the
//! rest: loading, memory, paths, loops, the Linux process, the spec and the counterexample. Applications use
//! `guard-riscv` or `guard-x86`, which name [`MachineVerifier`] and [`MachineSpec`] for their own instruction set.

mod artifact;
pub mod assembly;
mod assumptions;
mod counterexample;
mod cpu;
mod drift;
mod elf;
mod equivalence;
mod explore;
mod expr;
pub mod float;
mod image;
mod isa;
mod library;
mod linux;
mod memory;
mod placement;
mod process;
mod question;
mod register_set;
mod run;
mod signature;
mod spec;
mod state;
mod unresolved;
mod verifier;
mod word;

pub use artifact::{Code, Hex};
pub use assumptions::Surroundings;
pub use counterexample::{MachineCounterexample, SyscallResult};
pub use cpu::{Cpu, Stop, Trap};
pub use expr::Expr;
pub use image::{Image, Segment};
pub use isa::{Control, DynamicRelocation, Flow, Isa, Layout, Register, Relocation, Start, Syscall};
pub use placement::Placement;
pub use process::{CpuLevel, Io, Process};
pub use spec::{Contract, Data, MachineSpec};
pub use unresolved::{Gaps, Unresolved};
pub use verifier::MachineVerifier;
pub use word::{Alu, Word};
