//! The order in which the states of a process go on from their calls.
//!
//! A state waits at each `read` and `write` until all that have moved fewer bytes have run. So the many ways to move
//! the same bytes in pieces meet again, and the cases grow with a power of the length, not exponentially.

use std::collections::BTreeMap;

use super::retries::Retry;
use super::streams::Transfer;
use super::transfers::Call;
use crate::run::Run;
use crate::state::State;

/// A state at a call, and the address at which it goes on.
pub(crate) struct Asking {
    pub state: State,
    pub transfer: Transfer,
    pub next: u64,
}

/// What goes on next.
pub(crate) enum Due {
    /// States that run together, and may merge before their next calls.
    Together(Vec<State>),
    Write(Box<Asking>),
}

#[derive(Default)]
pub(crate) struct Parked {
    /// By the bytes that they have written, and then with reads first, by the bytes that they have read.
    asking: BTreeMap<(usize, Transfer), Vec<Asking>>,
    /// The reads that are under way, by the bytes that were written before and by how far they have come.
    reading: BTreeMap<(usize, u64), Vec<Call>>,
    /// The states whose `write` has failed, by what is observed of their streams. What follows is much the same for
    /// each, so they wait for all the others.
    failed: BTreeMap<[usize; 3], Vec<State>>,
    /// The states that have come back to `main` with what they have read. What follows seldom depends on how much more
    /// is in the library's buffer, so they wait for others that have read further.
    returned: Vec<State>,
    /// They wait only up to this position, which doubles. So merges that do harm are found while they are few.
    returns_due: u64,
    /// States that run alone, last first.
    ready: Vec<State>,
}

impl Parked {
    pub fn add(&mut self, run: &mut Run<'_>, mut asking: Asking) {
        asking.state.pins.clear();
        asking.state.mark = 0;
        let peers = self.asking.entry((asking.state.kernel().streams.written, asking.transfer.clone())).or_default();
        match peers.iter_mut().find(|peer| run.should_merge(&peer.state, &asking.state)) {
            Some(peer) => run.merge_apart(&mut peer.state, asking.state),
            None => peers.push(asking),
        }
    }

    pub fn add_returned(&mut self, run: &mut Run<'_>, mut state: State) {
        state.has_read = false;
        state.mark = 0;
        state.pins.clear();
        match self.returned.iter_mut().find(|peer| run.should_merge_returned(peer, &state)) {
            Some(peer) => run.merge_apart(peer, state),
            None => self.returned.push(state),
        }
    }

    fn add_failed(&mut self, run: &mut Run<'_>, state: State) {
        let peers = self.failed.entry(state.kernel().streams.observed_lengths()).or_default();
        match peers.iter_mut().find(|peer| run.should_merge(peer, &state)) {
            Some(peer) => run.merge_apart(peer, state),
            None => peers.push(state),
        }
    }

    pub fn next(&mut self, run: &mut Run<'_>) -> Option<Due> {
        loop {
            if let Some(state) = self.ready.pop() {
                return Some(Due::Together(vec![state]));
            }
            let asking = self.asking.keys().next().map(|(written, call)| (*written, call.stream, call.position));
            let reading = self.reading.keys().next().map(|&(written, position)| (written, 0, position));
            let next_read = asking.into_iter().chain(reading).min().filter(|next| next.1 == 0).map(|next| next.2);
            if !self.returned.is_empty() && next_read.is_none_or(|position| position > self.returns_due) {
                self.returns_due = 2 * next_read.unwrap_or(0);
                self.ready.extend(self.returned.drain(..).rev());
                continue;
            }
            if reading.is_some_and(|reading| asking.is_none_or(|asking| reading <= asking)) {
                let (_, calls) = self.reading.pop_first()?;
                return Some(Due::Together(self.finish_reads(run, calls)));
            }
            let Some(mut least) = self.asking.first_entry() else {
                self.ready = self.failed.pop_first()?.1;
                continue;
            };
            let asking = least.get_mut().pop()?;
            if least.get().is_empty() {
                least.remove();
            }
            if asking.transfer.stream != 0 {
                return Some(Due::Write(Box::new(asking)));
            }
            if let Some(call) = run.begin(asking.state, &asking.transfer, asking.next) {
                self.ready.extend([run.failure(&call), run.success(&call)].into_iter().flatten());
                self.go_on_reading(run, call);
            }
        }
    }

    fn go_on_reading(&mut self, run: &mut Run<'_>, mut call: Call) {
        if run.move_on(&mut call) {
            let streams = &call.moved.kernel().streams;
            self.reading.entry((streams.written, 2 * streams.consumed() as u64)).or_default().push(call);
        }
    }

    /// The states after `calls`, which have all read up to the same byte. Their buffers differ, so they merge only once
    /// some word has been given the same value in each.
    fn finish_reads(&mut self, run: &mut Run<'_>, calls: Vec<Call>) -> Vec<State> {
        let mut states = Vec::new();
        for call in calls {
            states.extend(run.success(&call).map(|state| State { mark: !call.done, ..state }));
            self.go_on_reading(run, call);
        }
        states
    }

    /// Lets a write have each result. A `retry` stands for what follows each short one.
    pub fn write(&mut self, run: &mut Run<'_>, Asking { state, transfer, next }: Asking, retry: Option<Retry>) {
        let Some(mut call) = run.begin(state, &transfer, next) else { return };
        let mut failures = Vec::from_iter(run.failure(&call));
        let mut successes = Vec::new();
        match retry {
            Some(retry) => run.write_with_retries(call, &transfer, &retry, [&mut successes, &mut failures]),
            None => {
                successes.extend(run.success(&call));
                while run.move_on(&mut call) {
                    successes.extend(run.success(&call));
                }
            }
        }
        self.ready.extend(successes.into_iter().rev());
        failures.into_iter().for_each(|state| self.add_failed(run, state));
    }
}
