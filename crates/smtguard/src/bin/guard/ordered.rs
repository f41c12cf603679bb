//! Working through a stream of lines on several threads, with the results in order and in bounded memory.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};
use std::num::NonZeroUsize;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use smtguard::Files;

use crate::interrupt;

/// Threads may run this many lines ahead of one that is slow, whose reports take some tens of megabytes.
const LEAD: usize = 1 << 17;
const STACK_BYTES: usize = 8 << 20;

/// The results that wait for an earlier one.
struct Queue<T, F> {
    next: usize,
    ready: BTreeMap<usize, T>,
    /// A thread takes this out while it emits, so that the others need not wait for its writes.
    emit: Option<F>,
    failure: Option<anyhow::Error>,
}

impl<T, F> Queue<T, F> {
    /// The result that is due, and the means to emit it, unless another thread has that.
    fn take_next(&mut self) -> Option<(T, F)> {
        let is_free = self.emit.is_some() && self.failure.is_none();
        let due = self.ready.first_entry().filter(|first| is_free && *first.key() == self.next)?;
        self.next += 1;
        Some(due.remove()).zip(self.emit.take())
    }
}

/// Calls `work` on each line of `input` that is not blank, with its number from 1, and `emit` on each result in
/// order, as soon as it can. A line that is not UTF-8, or is too long, arrives as an error.
pub fn for_each_line<T: Send>(
    input: impl BufRead + Send,
    jobs: NonZeroUsize,
    work: impl Fn(usize, io::Result<&str>) -> T + Sync,
    emit: impl FnMut(T) -> anyhow::Result<()> + Send,
) -> anyhow::Result<()> {
    interrupt::watch()?;
    let input = Mutex::new((input, 0, 0));
    let queue = Mutex::new(Queue { next: 0, ready: BTreeMap::new(), emit: Some(emit), failure: None });
    let advanced = Condvar::new();
    let serve = || -> anyhow::Result<()> {
        let mut line = Vec::new();
        loop {
            let (number, position, _unfinished) = {
                let (input, lines, requests) = &mut *lock(&input);
                let (has_line, unfinished) = (next_line(input, &mut line, lines)?, interrupt::unfinished());
                if !has_line || interrupt::CANCEL.is_cancelled() {
                    return Ok(());
                }
                *requests += 1;
                (*lines, *requests - 1, unfinished)
            };
            let result = work(number, text(&line));
            let mut waiting = lock(&queue);
            waiting.ready.insert(position, result);
            while let Some((result, mut emit)) = waiting.take_next() {
                drop(waiting);
                let failure = emit(result).err();
                waiting = lock(&queue);
                (waiting.emit, waiting.failure) = (Some(emit), failure);
                if waiting.failure.is_some() {
                    interrupt::CANCEL.cancel();
                }
                if waiting.ready.len() + 1 >= LEAD || waiting.failure.is_some() {
                    advanced.notify_all();
                }
            }
            let waiting = advanced.wait_while(waiting, |queue| queue.ready.len() >= LEAD && queue.failure.is_none());
            if waiting.unwrap_or_else(PoisonError::into_inner).failure.is_some() {
                return Ok(());
            }
        }
    };
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, serve);
        let threads = (0..jobs.get()).map(spawn).collect::<io::Result<Vec<_>>>()?;
        threads.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(|_| anyhow::bail!("a worker failed")))
    })?;
    lock(&queue).failure.take().map_or(Ok(()), Err)
}

/// The number of threads to use unless the user says otherwise.
pub fn all_cores() -> NonZeroUsize {
    thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Reads up to the next line that is not blank, and says whether there was one.
fn next_line(input: &mut impl BufRead, line: &mut Vec<u8>, count: &mut usize) -> io::Result<bool> {
    loop {
        line.clear();
        if input.take(Files::LARGEST + 1).read_until(b'\n', line)? == 0 {
            return Ok(false);
        }
        *count += 1;
        if line.len() as u64 > Files::LARGEST && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        if !text(line).is_ok_and(str::is_empty) {
            return Ok(true);
        }
    }
}

fn text(line: &[u8]) -> io::Result<&str> {
    if line.len() as u64 > Files::LARGEST {
        return Err(io::Error::other(format!("the line is longer than {} MiB", Files::LARGEST >> 20)));
    }
    let text = str::from_utf8(line).map_err(|error| io::Error::other(format!("the line is not UTF-8: {error}")))?;
    Ok(text.trim_start_matches('\u{feff}').trim())
}
