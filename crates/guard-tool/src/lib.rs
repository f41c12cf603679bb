//! Proves or refutes the safety of tool definitions and calls.
