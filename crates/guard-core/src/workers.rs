//! Working through a stream on several threads, with the results in order and in bounded memory.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::{io, thread};

use crate::{Cancel, Error};

/// Threads may run this many items ahead of one that is slow, whose reports take some tens of megabytes.
const LEAD: usize = 1 << 17;
const STACK_BYTES: usize = 8 << 20;

/// Threads that share out some work.
///
/// ```
/// let mut squares = Vec::new();
/// let emit = |square| Ok::<_, guard_core::Error>(squares.push(square));
/// guard_core::Workers::default().for_each(1..=4, |number| number * number, emit)?;
/// assert_eq!(squares, [1, 4, 9, 16]);
/// # Ok::<(), guard_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Workers {
    /// How many. The default is one for each core.
    pub jobs: Option<NonZeroUsize>,
    /// Once this is raised, no further item is started. It is [held](Cancel::hold) for each item under way.
    pub cancel: Cancel,
}

/// The results that wait for an earlier one.
struct Queue<T, F, E> {
    next: usize,
    ready: BTreeMap<usize, T>,
    /// A thread takes this out while it emits, so that the others need not wait for its writes.
    emit: Option<F>,
    failure: Option<E>,
}

impl<T, F, E> Queue<T, F, E> {
    /// The result that is due, and the means to emit it, unless another thread has that.
    fn take_next(&mut self) -> Option<(T, F)> {
        if self.emit.is_none() || self.failure.is_some() {
            return None;
        }
        let due = self.ready.first_entry().filter(|first| *first.key() == self.next)?;
        self.next += 1;
        Some(due.remove()).zip(self.emit.take())
    }
}

impl Workers {
    /// The number of threads.
    pub fn count(&self) -> usize {
        self.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }

    /// Calls `work` on each of `items`, and `emit` on each result, in order and as soon as it can.
    ///
    /// # Errors
    /// The first of `emit`, which raises `cancel`. `Io` if a thread cannot start, and `Internal` if one panics.
    pub fn for_each<I, T: Send, E: From<Error> + Send>(
        &self,
        items: impl Iterator<Item = I> + Send,
        work: impl Fn(I) -> T + Sync,
        emit: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let items = Mutex::new(items.fuse().enumerate());
        let queue = Mutex::new(Queue { next: 0, ready: BTreeMap::new(), emit: Some(emit), failure: None });
        let advanced = Condvar::new();
        let fail = |failure: E| {
            lock(&queue).failure.get_or_insert(failure);
            self.cancel.cancel();
            advanced.notify_all();
        };
        let serve = || {
            // The hold starts under the lock, so an item is never taken and then abandoned between the two.
            let take = || lock(&items).next().map(|item| (item, self.cancel.hold()));
            while let Some(((position, item), _hold)) = take().filter(|_| !self.cancel.is_cancelled()) {
                let result = work(item);
                let mut waiting = lock(&queue);
                waiting.ready.insert(position, result);
                while let Some((result, mut emit)) = waiting.take_next() {
                    drop(waiting);
                    emit(result).unwrap_or_else(fail);
                    waiting = lock(&queue);
                    waiting.emit = Some(emit);
                    if waiting.ready.len() + 1 >= LEAD {
                        advanced.notify_all();
                    }
                }
                let waiting =
                    advanced.wait_while(waiting, |queue| queue.ready.len() >= LEAD && queue.failure.is_none());
                if waiting.unwrap_or_else(PoisonError::into_inner).failure.is_some() {
                    break;
                }
            }
            Ok(())
        };
        let serve = || crate::catching(serve).unwrap_or_else(|fault| fail(fault.into()));
        thread::scope(|scope| {
            let spawn = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, serve).map(drop);
            let failed = |error: io::Error| fail(Error::io(format!("cannot start a thread: {error}")).into());
            (0..self.count()).try_for_each(spawn).unwrap_or_else(failed);
        });
        lock(&queue).failure.take().map_or(Ok(()), Err)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
