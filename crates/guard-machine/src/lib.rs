//! Symbolic execution of machine code, for any instruction set.
