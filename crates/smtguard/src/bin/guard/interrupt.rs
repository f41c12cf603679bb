//! Ctrl-C and SIGTERM: the checks under way are cancelled, and what is finished is written before the process ends.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;
use std::{io, process, thread};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use signal_hook::iterator::Signals;
use smtguard::Cancel;

/// The exit code of a command that was interrupted.
pub const EXIT: u8 = 130;
/// A command gets this long to return by itself. One that waits for input never does.
const GRACE: Duration = Duration::from_millis(100);

/// Stops every check. The first signal raises it, once [`watch`] has been called.
pub static CANCEL: LazyLock<Cancel> = LazyLock::new(Cancel::default);
static WORK: LazyLock<Arc<()>> = LazyLock::new(Arc::default);

/// A first signal does not end the process while this value lives. A second one does.
pub fn unfinished() -> impl Sized {
    Arc::clone(&WORK)
}

/// Takes over the signals. A command that has nothing to lose does not call it.
pub fn watch() -> io::Result<()> {
    static WATCHED: OnceLock<()> = OnceLock::new();
    if WATCHED.set(()).is_err() {
        return Ok(());
    }
    let was_signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, Arc::clone(&was_signalled))?;
        flag::register(signal, Arc::clone(&was_signalled))?;
    }
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    let wait = move || {
        signals.forever().next();
        CANCEL.cancel();
        thread::sleep(GRACE);
        while Arc::strong_count(&WORK) > 1 {
            thread::sleep(GRACE);
        }
        process::exit(EXIT.into())
    };
    thread::Builder::new().spawn(wait).map(drop)
}
