//! Proves or refutes contracts of Python functions, without running them.
//!
//! ```
//! use guard_code::{CodeSpec, Source};
//! use guard_core::{Spec, Verdict, Verifier};
//!
//! let verifier = CodeSpec::new().requires("total >= 0").ensures("(result - 1) * 25 < total <= result * 25").compile()?;
//!
//! let right = Source::from("def pages(total: int) -> int:\n    return (total + 24) // 25\n");
//! assert!(verifier.verify(&right)?.is_proved());
//!
//! let wrong = Source::from("def pages(total: int) -> int:\n    return total // 25 + 1\n");
//! assert_eq!(verifier.verify(&wrong)?.counterexample().unwrap().call, "pages(total=0)");
//! # Ok::<(), guard_core::Error>(())
//! ```
//!
//! A check goes through the modules in this order. `syntax` parses the source and the conditions into one tree.
//! `program` works out what the module's names, classes and annotations mean. `exec`, with `library`, runs the
//! function over the terms of `logic`. `infer` finds invariants for its loops and recursion. `check` holds the run
//! against the spec, and replays each counterexample on the same executor. [`scan`] asks one question of many functions.
//!
//! What the executor cannot follow goes to `modular`, which checks a function on its own against what its `package` declares.
//!
//! Two versions of a function are first compared by `events`, which needs no types. `project` says what their global
//! names mean, `compare` which definitions are the same, and `runs` looks for a difference. [`diff`] reviews a whole change.

mod assumptions;
mod check;
mod compare;
pub mod diff;
mod events;
mod exec;
mod infer;
mod library;
mod logic;
mod modular;
mod package;
mod program;
mod project;
mod runs;
pub mod scan;
mod source;
mod spec;
mod syntax;
mod typing;
mod verifier;

pub use source::{Definition, Source};
pub use spec::{CodeSpec, Floats};
pub use verifier::{CodeCounterexample, CodeDetails, CodeVerifier};
