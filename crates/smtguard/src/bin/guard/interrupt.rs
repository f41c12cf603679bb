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

/// Takes over the signals, and gives the flag that they raise. A first one does not end the process while that is held.
///
/// A command that has nothing to lose does not call it.
pub fn watch() -> io::Result<Cancel> {
    static WATCHED: OnceLock<()> = OnceLock::new();
    if WATCHED.set(()).is_err() {
        return Ok(CANCEL.clone());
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
        while CANCEL.is_held() {
            thread::sleep(GRACE);
        }
        process::exit(EXIT.into())
    };
    thread::Builder::new().spawn(wait).map(|_| CANCEL.clone())
}

/// `source`, which ends early if a signal comes while a read waits.
#[cfg(feature = "trace")]
pub fn until_cancelled(mut source: impl io::Read + Send + 'static) -> io::Result<impl io::Read + Send> {
    use std::sync::mpsc::{self, Receiver, RecvTimeoutError};

    struct Chunks(Receiver<io::Result<Vec<u8>>>, io::Cursor<Vec<u8>>);
    impl io::Read for Chunks {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            while self.1.position() == self.1.get_ref().len() as u64 && !CANCEL.is_cancelled() {
                match self.0.recv_timeout(GRACE) {
                    Ok(chunk) => self.1 = io::Cursor::new(chunk?),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
            }
            self.1.read(buffer)
        }
    }
    let (sender, receiver) = mpsc::sync_channel(4);
    thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        loop {
            let chunk = source.read(&mut buffer).map(|size| buffer[..size].to_vec());
            if chunk.as_ref().is_ok_and(Vec::is_empty) || sender.send(chunk).is_err() {
                break;
            }
        }
    })?;
    Ok(Chunks(receiver, io::Cursor::default()))
}
