//! States obligations as theorems, and has Lean's kernel check them. It shares no code with smtguard's deciders.
//!
//! ```no_run
//! use std::time::Duration;
//! use guard_lean::{Lean, Theorem};
//!
//! let theorem = Theorem::of_script("(declare-fun x () Int) (assert (< x x)) (check-sat)").unwrap();
//! assert!(Lean::start()?.check(&theorem, Duration::from_secs(60)).is_ok());
//! # Ok::<(), guard_base::Error>(())
//! ```
#![cfg(unix)]

mod axioms;
mod library;
mod project;
pub mod riscv;
mod session;
mod smt;

use std::fmt::Display;

pub use axioms::Trust;
pub use project::Project;
pub use session::Lean;

/// The most characters of a script, or of Lean's complaint, that a message repeats.
const LONGEST_MESSAGE: usize = 200;

/// Why there is no checked theorem.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unproved {
    /// The claim has no translation.
    Unsupported(String),
    /// Lean did not prove it. It may still be true.
    Failed(String),
}

impl Unproved {
    /// That `what` has no translation.
    pub fn unsupported(what: impl Display) -> Self {
        Self::Unsupported(format!("{:.LONGEST_MESSAGE$} has no translation to Lean", what.to_string()))
    }

    /// That there is no proof, because of `why`.
    pub fn failed(why: impl Display) -> Self {
        Self::Failed(format!("{:.LONGEST_MESSAGE$}", why.to_string()))
    }
}

/// A file of Lean with one theorem, `obligation`. Only this crate's translators can make one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Theorem(String);

impl Theorem {
    /// That the SMT-LIB `script` is unsatisfiable. The script is not trusted.
    ///
    /// # Errors
    /// If it is malformed, or uses what has no translation.
    pub fn of_script(script: &str) -> Result<Self, Unproved> {
        Ok(Self::new(&smt::unsatisfiable(script)?, "smt"))
    }

    /// That `function` meets its spec, by the semantics of RV32IM or RV64IM.
    ///
    /// # Errors
    /// If a condition has no translation.
    pub fn of_riscv(function: &riscv::Function) -> Result<Self, Unproved> {
        Ok(Self::new(&function.claim()?, "riscv"))
    }

    fn new(claim: &str, tactic: &str) -> Self {
        Self(format!("{}\ntheorem obligation :\n{claim} := by\n  {tactic}\n", include_str!("../lean/Header.txt")))
    }

    /// The file's text.
    pub fn source(&self) -> &str {
        &self.0
    }
}
