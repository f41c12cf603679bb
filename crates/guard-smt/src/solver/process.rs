//! A pool of `z3` child processes, each killed when its query's budget ends.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{process, thread};

use guard_base::solver::{Answer, Query, Solver};
use guard_base::{Budget, Reason};

use super::find_z3;
use super::memory::Allowance;
use super::protocol::{Leftover, ask};
use super::worker::Worker;

/// How often a query that waits for a child looks again.
const PULSE: Duration = Duration::from_millis(1);

/// Warm `z3 -in` children, one for each query under way. They start on first need.
///
/// Together they may take three quarters of the machine's memory, so a query may have to wait for one. A child is
/// replaced after any error, at its deadline, and after a `fork`. On Linux it dies with its host.
#[derive(Default)]
pub struct ProcessSolver {
    program: Option<PathBuf>,
    /// It is made by the first query.
    pool: Mutex<Option<Pool>>,
}

struct Pool {
    /// The process whose children these are.
    host: u32,
    allowance: Allowance,
    /// Each child, idle or not, holds a clone.
    seats: Arc<()>,
    idle: Vec<Child>,
}

struct Child {
    worker: Worker,
    leftover: Leftover,
    _seat: Arc<()>,
}

enum Offer {
    Warm(Child),
    /// There is room for a new child of this many megabytes.
    Seat(Arc<()>, u64),
    Wait,
}

impl Pool {
    fn new(allowance: Allowance) -> Self {
        Self { host: process::id(), allowance, seats: Arc::default(), idle: Vec::new() }
    }

    fn offer(&mut self) -> Offer {
        if self.host != process::id() {
            *self = Self::new(self.allowance);
        }
        self.idle.retain_mut(|child| child.worker.is_usable());
        match self.idle.pop() {
            Some(child) => Offer::Warm(child),
            None if Arc::strong_count(&self.seats) > self.allowance.children => Offer::Wait,
            None => Offer::Seat(Arc::clone(&self.seats), self.allowance.megabytes),
        }
    }
}

impl ProcessSolver {
    /// A pool that runs `program`, where the default one runs what [`find_z3`] finds.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: Some(program.into()), pool: Mutex::default() }
    }

    /// The lock is waited for only briefly: after a `fork`, its holder may not exist.
    fn with_pool<T>(&self, action: impl FnOnce(&mut Pool) -> T) -> Option<T> {
        const TRIES: usize = 20;
        let mut pool = (0..TRIES).find_map(|_| self.pool.try_lock().inspect_err(|_| thread::sleep(PULSE / 20)).ok())?;
        Some(action(pool.get_or_insert_with(|| Pool::new(Allowance::here()))))
    }

    /// A child for one query, unless the budget ends before there is room for one.
    fn child(&self, budget: &Budget) -> Result<Option<Child>, Reason> {
        while budget.check().is_ok() {
            match self.with_pool(Pool::offer).unwrap_or_else(|| Pool::new(Allowance::here()).offer()) {
                Offer::Warm(child) => return Ok(Some(child)),
                Offer::Seat(seat, megabytes) => {
                    return Ok(Some(Child {
                        worker: self.start(megabytes)?,
                        leftover: Leftover::Nothing,
                        _seat: seat,
                    }));
                }
                Offer::Wait => thread::sleep(PULSE),
            }
        }
        Ok(None)
    }

    fn start(&self, megabytes: u64) -> Result<Worker, Reason> {
        let hint = "Run `guard setup`, or name a z3 program in GUARD_Z3.";
        let program = self.program.clone().or_else(find_z3);
        let program = program.ok_or_else(|| Reason::solver("this check needs Z3, which was not found").hint(hint))?;
        Worker::start(&program, &["-in", &format!("-memory:{megabytes}")])
            .map_err(|error| Reason::solver(format!("could not start {}: {error}", program.display())).hint(hint))
    }
}

impl Solver for ProcessSolver {
    fn solve(&self, query: &Query<'_>, budget: &Budget) -> Result<Answer, Reason> {
        let Some(mut child) = self.child(budget)? else { return Ok(Answer::Undecided) };
        let Some(answer) = ask(&mut child.worker, &mut child.leftover, query, budget)? else {
            return Ok(Answer::Undecided);
        };
        child.worker.queries += 1;
        self.with_pool(|pool| pool.idle.push(child));
        Ok(answer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_pool_has_a_query_wait_until_a_child_is_gone() {
        let mut pool = Pool::new(Allowance { children: 2, megabytes: 300 });
        let [first, second, third] = [(); 3].map(|()| pool.offer());
        assert!(matches!((&first, second, third), (Offer::Seat(_, 300), Offer::Seat(..), Offer::Wait)));
        assert!(matches!(pool.offer(), Offer::Seat(..)));
    }
}
