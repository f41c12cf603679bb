//! A pool of `z3` child processes, each killed when its query's budget ends.

use std::path::PathBuf;
use std::sync::Mutex;
use std::thread;

use guard_base::solver::{Answer, Query, Solver};
use guard_base::{Budget, Reason};

use super::find_z3;
use super::protocol::{Leftover, ask};
use super::worker::Worker;

/// In megabytes.
const MEMORY_LIMIT: &str = "-memory:2048";

/// Warm `z3 -in` children, one for each query under way. They start on first need.
///
/// A child is replaced after any error, at its deadline, and after a `fork`. On Linux it dies with its host.
#[derive(Default)]
pub struct ProcessSolver {
    program: Option<PathBuf>,
    idle: Mutex<Vec<(Worker, Leftover)>>,
}

impl ProcessSolver {
    /// A pool that runs `program`, where the default one runs what [`find_z3`] finds.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: Some(program.into()), idle: Mutex::default() }
    }

    /// The lock is never waited for: after a `fork`, its holder may not exist.
    fn with_idle<T>(&self, action: impl FnOnce(&mut Vec<(Worker, Leftover)>) -> T) -> Option<T> {
        let mut idle = (0..100).find_map(|_| self.idle.try_lock().inspect_err(|_| thread::yield_now()).ok())?;
        Some(action(&mut idle))
    }

    fn start(&self) -> Result<Worker, Reason> {
        let hint = "Run `guard setup`, or name a z3 program in GUARD_Z3.";
        let program = self.program.clone().or_else(find_z3);
        let program = program.ok_or_else(|| Reason::solver("this check needs Z3, which was not found").hint(hint))?;
        Worker::start(&program, &["-in", MEMORY_LIMIT])
            .map_err(|error| Reason::solver(format!("could not start {}: {error}", program.display())).hint(hint))
    }
}

impl Solver for ProcessSolver {
    fn solve(&self, query: &Query<'_>, budget: &Budget) -> Result<Answer, Reason> {
        if budget.check().is_err() {
            return Ok(Answer::Undecided);
        }
        let warm = self.with_idle(|idle| {
            idle.retain_mut(|(worker, _)| worker.is_usable());
            idle.pop()
        });
        let (mut worker, mut leftover) = match warm.flatten() {
            Some(warm) => warm,
            None => (self.start()?, Leftover::Nothing),
        };
        let Some(answer) = ask(&mut worker, &mut leftover, query, budget)? else { return Ok(Answer::Undecided) };
        worker.queries += 1;
        self.with_idle(|idle| idle.push((worker, leftover)));
        Ok(answer)
    }
}
