//! The solver back ends, and finding and installing Z3.

#[cfg(unix)]
mod cvc5;
mod install;
#[cfg(feature = "linked")]
mod linked;
mod locate;
#[cfg(unix)]
mod memory;
#[cfg(unix)]
mod process;
mod protocol;
#[cfg(unix)]
mod worker;

use std::sync::LazyLock;

use guard_base::Context;
use guard_base::solver::Solver;

#[cfg(unix)]
pub use cvc5::Cvc5;
pub use install::{describe, install};
#[cfg(feature = "linked")]
pub use linked::LinkedSolver;
pub use locate::{Z3_VERSION, find_z3, installed_z3};
#[cfg(unix)]
pub use process::ProcessSolver;

#[cfg(feature = "linked")]
type Shared = LinkedSolver;
#[cfg(all(unix, not(feature = "linked")))]
type Shared = ProcessSolver;
#[cfg(not(any(unix, feature = "linked")))]
compile_error!("solver processes need a Unix system: turn on the `linked` feature");

/// The solver that answers for `cx`: its own, or else one that is shared and starts on first need.
pub fn of(cx: &Context) -> &dyn Solver {
    static SHARED: LazyLock<Shared> = LazyLock::new(Shared::default);
    cx.solver.as_deref().unwrap_or_else(|| &*SHARED)
}
