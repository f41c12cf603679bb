//! The last line of defence for a deadline, for loops that do not look at the budget themselves.

use std::panic;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::{Budget, Cancel, Context, Error, Exhausted};

/// A check that watches its own budget can name the place where it stopped. It gets this long to do so.
const GRACE: Duration = Duration::from_millis(15);
/// A charge is at least tens of nanoseconds of work, and reading the clock about as much.
const CHARGES_PER_LOOK: u32 = 256;

/// Ends a [`guarded`] check that has outrun its whole budget, from however deep in it the work is charged.
///
/// It unwinds, without the panic hook, to the call of `guarded`. Outside one, or in a program that is built not to
/// unwind, it does nothing.
#[derive(Debug, Default)]
pub struct Watchdog {
    limit: Option<Instant>,
    cancel: Option<Cancel>,
    charges: AtomicU32,
}

impl Clone for Watchdog {
    fn clone(&self) -> Self {
        Self { limit: self.limit, cancel: self.cancel.clone(), charges: AtomicU32::new(0) }
    }
}

impl Watchdog {
    /// Accounts for one small step of work.
    #[inline]
    pub fn charge(&self) {
        let charges = self.charges.load(Relaxed).wrapping_add(1);
        self.charges.store(charges, Relaxed);
        if charges.is_multiple_of(CHARGES_PER_LOOK) {
            self.look();
        }
    }

    /// Accounts for a step that may have been long.
    #[cold]
    pub fn look(&self) {
        let Some(limit) = self.limit else { return };
        if self.cancel.as_ref().is_some_and(Cancel::is_cancelled) {
            panic::resume_unwind(Box::new(Exhausted::Cancelled));
        } else if Instant::now() >= limit {
            panic::resume_unwind(Box::new(Exhausted::Time));
        }
    }
}

/// Runs `work` in a copy of `cx` whose [`Budget::watchdog`] is awake.
///
/// # Errors
/// The outer one is [`Internal`](crate::ErrorKind::Internal), if `work` panics. The inner one is the watchdog's.
pub fn guarded<T>(cx: &Context, work: impl FnOnce(&Context) -> T) -> Result<Result<T, Exhausted>, Error> {
    let mut cx = cx.slice(Duration::MAX);
    let Budget { deadline, cancel, watchdog, .. } = &mut cx.budget;
    if cfg!(panic = "unwind") {
        *watchdog = Watchdog { limit: Some(*deadline + GRACE), cancel: cancel.clone(), charges: AtomicU32::new(0) };
    }
    match panic::catch_unwind(panic::AssertUnwindSafe(|| work(&cx))) {
        Ok(done) => Ok(Ok(done)),
        Err(payload) => payload.downcast::<Exhausted>().map(|exhausted| Err(*exhausted)).map_err(|_| fault()),
    }
}

/// Runs `work`, so that a fault in it fails one request, and not its host.
///
/// # Errors
/// Those of `work`, and [`Internal`](crate::ErrorKind::Internal) if it panics.
pub fn catching<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    panic::catch_unwind(panic::AssertUnwindSafe(work)).unwrap_or_else(|_| Err(fault()))
}

fn fault() -> Error {
    Error::internal("smtguard has a fault here: please report this input")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    fn for_ever(cx: &Context) {
        let part = cx.slice(Duration::from_secs(1));
        loop {
            part.budget.watchdog().charge();
        }
    }

    #[test]
    fn a_loop_that_never_looks_at_its_budget_is_ended() {
        assert_eq!(guarded(&Context::within(Duration::ZERO), for_ever), Ok(Err(Exhausted::Time)));
        let cancel = Cancel::default();
        cancel.cancel();
        let cx = Context::new(Budget::default().cancelled_by(cancel));
        assert_eq!(guarded(&cx, for_ever), Ok(Err(Exhausted::Cancelled)));
    }

    #[test]
    fn the_end_of_a_slice_does_not_end_the_check() {
        let work = |cx: &Context| {
            let part = cx.slice(Duration::ZERO);
            std::thread::sleep(2 * GRACE);
            part.budget.watchdog().look();
        };
        assert_eq!(guarded(&Context::within(Duration::from_secs(600)), work), Ok(Ok(())));
    }

    #[test]
    fn a_panic_is_an_internal_error() {
        assert_eq!(guarded(&Context::default(), |_| panic!("a fault")).unwrap_err().kind, ErrorKind::Internal);
        assert_eq!(catching::<()>(|| panic!("a fault")).unwrap_err().kind, ErrorKind::Internal);
    }
}
