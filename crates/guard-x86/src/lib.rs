//! Proves or refutes specs of x86-64 functions and static Linux processes.
//!
//! Assembly text needs GNU `as`. This crate holds decoding, registers, flags, the system call numbers and the CPU profile. `guard-machine` runs them.
//!
//! ```
//! use guard_core::{Spec, Verdict, Verifier};
//! use guard_x86::X86Spec;
//!
//! let add = vec![0x8d, 0x04, 0x37, 0xc3].into(); // lea eax, [rdi + rsi]; ret
//! assert!(X86Spec::new().ensures("eax == i32(edi + esi)").compile()?.verify(&add)?.is_proved());
//! assert!(X86Spec::new().ensures("eax == edi + esi").compile()?.verify(&add)?.counterexample().is_some());
//! # Ok::<(), guard_core::Error>(())
//! ```

mod arithmetic;
mod assemble;
mod bits;
mod decode;
mod execute;
mod fields;
mod flags;
mod isa;
mod operands;
mod processor;
mod registers;
mod relocate;
mod strings;
mod vectors;

pub use guard_machine::{Code, Contract, CpuLevel, Data, Hex, Io, MachineCounterexample, Process, SyscallResult};
pub use isa::X86;

/// What must be true of x86-64 code.
pub type X86Spec = guard_machine::MachineSpec<X86>;
/// A compiled [`X86Spec`].
pub type X86Verifier = guard_machine::MachineVerifier<X86>;
