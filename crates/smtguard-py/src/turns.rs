//! Handing the GIL from one checking thread to the next without sleeping.
//!
//! A thread that asks for the GIL while another has it goes to sleep, and waking takes longer than most checks. The
//! other thread is usually a few microseconds from its next check, so it pays to wait for that awake.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use pyo3::Python;

const LONGEST_WAIT: Duration = Duration::from_micros(40);

/// Whether some thread has gone back to Python since a check last began. It is only a hint.
#[derive(Default)]
pub struct Turns(AtomicBool);

impl Turns {
    /// Runs `work` without the GIL.
    pub fn detached<T: Send>(&self, py: Python<'_>, work: impl FnOnce() -> T + Send) -> T {
        py.detach(|| {
            self.0.store(false, Relaxed);
            let (result, finished) = (work(), Instant::now());
            while self.0.swap(true, Relaxed) && finished.elapsed() < LONGEST_WAIT {
                std::hint::spin_loop();
            }
            result
        })
    }
}
