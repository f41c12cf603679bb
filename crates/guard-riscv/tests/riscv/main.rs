//! The assembler against GNU `as`, the semantics against QEMU, and the executor on compiled code.

mod assembler;
mod compiled;
mod generate;
#[cfg(all(unix, feature = "lean"))]
mod kernel;
mod semantics;
mod specs;
mod termination;
mod tools;
mod vectors;
