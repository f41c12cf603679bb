//! The translator and the tactics, against Lean and a second solver.

mod claims;
mod random;
mod scripts;

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use guard_lean::{Lean, Theorem, Trust, Unproved};

const PATIENCE: Duration = Duration::from_secs(300);

/// The one Lean that the tests share, if it is installed.
fn lean() -> Option<MutexGuard<'static, Lean>> {
    static LEAN: LazyLock<Result<Mutex<Lean>, guard_base::Error>> = LazyLock::new(|| Lean::start().map(Mutex::new));
    let lean = LEAN.as_ref().inspect_err(|error| guard_testing::skip_without_lean(error)).ok()?;
    Some(lean.lock().unwrap_or_else(PoisonError::into_inner))
}

fn theorem(commands: &str) -> Result<Theorem, Unproved> {
    Theorem::of_script(&format!("(set-logic ALL)\n{commands}\n(check-sat)\n"))
}

fn check(lean: &mut Lean, commands: &str) -> Result<Trust, Unproved> {
    lean.check(&theorem(commands).unwrap_or_else(|why| panic!("{why:?}: {commands}")), PATIENCE)
}

/// Asserts that the theorem is well formed, and that the tactics end without a proof.
fn assert_unproved(lean: &mut Lean, commands: &str) {
    assert_eq!(check(lean, commands), Err(Unproved::Failed("Lean found no proof".into())), "{commands}");
}
