//! Proves or refutes specs of RISC-V assembly and binaries.
