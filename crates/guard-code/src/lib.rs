//! Proves or refutes contracts of Python functions.
