//! Proves or refutes specs of RISC-V assembly and binaries: RV32 and RV64 with I, M, A, F, D, C, the bit-manipulation
//! extensions, Zicond and the integer part of V.
//!
//! ```
//! use guard_core::{Spec, Verdict, Verifier};
//! use guard_riscv::RiscvSpec;
//!
//! let abs = "srai t0, a0, 31\n xor a0, a0, t0\n sub a0, a0, t0".into();
//! let report = RiscvSpec::new().ensures("a0 >= 0").compile()?.verify(&abs)?;
//! assert_eq!(report.counterexample().unwrap().registers["a0"], "-2147483648");
//!
//! let doubles = RiscvSpec::new().equivalent_to("slli a0, a1, 1").compile()?;
//! assert!(doubles.verify(&"add a0, a1, a1".into())?.is_proved());
//! # Ok::<(), guard_core::Error>(())
//! ```

mod assemble;
mod compressed;
mod execute;
mod fields;
mod floats;
mod instruction;
mod isa;
mod pseudo;
mod registers;
mod relocate;
mod table;
#[cfg(all(unix, feature = "lean"))]
mod theorem;
mod vectors;

pub use guard_machine::{Code, Contract, Data, Hex, Io, MachineCounterexample, Process, SyscallResult};
pub use isa::Riscv;
#[cfg(all(unix, feature = "lean"))]
pub use theorem::theorem;

/// What must be true of RISC-V code.
pub type RiscvSpec = guard_machine::MachineSpec<Riscv>;
/// A compiled [`RiscvSpec`].
pub type RiscvVerifier = guard_machine::MachineVerifier<Riscv>;
