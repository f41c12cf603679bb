//! Running a process on trial up to its next system call, in order to find the loop that repeats a short `write`.

use super::{Explored, Explorer, Plan, Queue};
use crate::Isa;
use crate::linux::{Asking, Retry};
use crate::run::Run;
use crate::state::State;

/// Such a loop comes round in fewer instructions than this.
const TRIAL_STEPS: u64 = 300;

impl<I: Isa> Explorer<'_, '_, '_, I> {
    pub(super) fn find_retry(&mut self, asking: &Asking) -> Option<Retry> {
        let place = (asking.state.pc, asking.state.calls.clone());
        if !self.run.may_be_retried(asking) || self.not_retried.contains(&place) {
            return None;
        }
        let Self { run, program, plan, entry, .. } = self;
        let plan = Plan { steps: TRIAL_STEPS, must_terminate: false, ..(*plan).clone() };
        let before = run.ledger.checkpoint();
        let trial = |run: &mut Run<'_>, state: State| {
            let mut explorer = Explorer::new(run, program, &plan, &state, None);
            explorer.entry = *entry;
            explorer.stops_at_calls = true;
            let mut queue = Queue::default();
            explorer.enqueue(&mut queue, state, None);
            explorer.drain(&mut queue).ok()?;
            let Explored { mut ends, .. } = explorer.found;
            ends.pop().filter(|_| ends.is_empty() && run.ledger.entries_since(&before).is_empty())
        };
        let retry = run.find_retry(asking, trial);
        if retry.is_none() {
            run.ledger.roll_back(before);
            run.has_crashed = false;
            self.not_retried.insert(place);
        }
        retry
    }
}
