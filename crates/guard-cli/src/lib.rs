//! Proves or refutes the safety of shell commands, without running them.
