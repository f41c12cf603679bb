//! A pool of `z3` child processes, each killed when its query's budget ends.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Child, Command, Stdio};
use std::sync::{Mutex, mpsc};
use std::time::Duration;
use std::{mem, thread};

use guard_core::solver::{Answer, Query, Solver};
use guard_core::{Budget, Reason};

use super::find_z3;
use super::protocol::{Leftover, Session, ask};

/// The line that ends every reply.
const END: &str = "end-of-reply";
/// A wait on the child lasts this long at most before the budget is looked at again.
const PATIENCE: Duration = Duration::from_millis(10);
const MEMORY_MEGABYTES: u32 = 2048;
const LONGEST_REPLY: usize = 64 << 20;
/// A child is replaced after this many queries, so that what Z3 never frees cannot add up.
const LIFETIME_QUERIES: u32 = 20_000;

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
        Worker::start(Command::new(&program))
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

struct Worker {
    child: Child,
    stream: UnixStream,
    /// The process that started the child.
    host: u32,
    queries: u32,
    /// Dropping it ends the thread that started the child.
    keeper: Option<mpsc::Sender<()>>,
}

impl Worker {
    fn start(mut command: Command) -> io::Result<Self> {
        let (stream, theirs) = UnixStream::pair()?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        command.arg("-in").arg(format!("-memory:{MEMORY_MEGABYTES}")).process_group(0);
        command.stdin(OwnedFd::from(theirs.try_clone()?)).stdout(OwnedFd::from(theirs)).stderr(Stdio::null());
        die_with_parent(&mut command);
        // Linux ties a child to the thread that started it, so that thread lives as long as the worker.
        let ((keeper, released), (started, start)) = (mpsc::channel::<()>(), mpsc::channel());
        thread::Builder::new().name("z3 keeper".into()).stack_size(128 << 10).spawn(move || {
            let child = command.spawn();
            drop(command);
            let _ = started.send(child);
            let _ = released.recv();
        })?;
        let child = start.recv().map_err(io::Error::other)??;
        Ok(Self { child, stream, host: process::id(), queries: 0, keeper: Some(keeper) })
    }

    fn is_usable(&mut self) -> bool {
        self.host == process::id() && self.queries < LIFETIME_QUERIES && matches!(self.child.try_wait(), Ok(None))
    }

    fn converse(&mut self, commands: &str, budget: &Budget) -> io::Result<Option<String>> {
        let message = format!("{commands}(echo \"{END}\")\n");
        let (mut unsent, mut reply, mut chunk) = (message.as_bytes(), Vec::new(), [0; 4096]);
        while budget.check().is_ok() {
            let moved = if unsent.is_empty() { self.stream.read(&mut chunk) } else { self.stream.write(unsent) };
            match moved {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(sent) if !unsent.is_empty() => unsent = &unsent[sent..],
                Ok(_) if reply.len() > LONGEST_REPLY => return Err(io::Error::other("its reply does not end")),
                Ok(received) => reply.extend_from_slice(&chunk[..received]),
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                Err(error) => return Err(error),
            }
            if let Some(printed) = reply.strip_suffix(b"\n").and_then(|reply| reply.strip_suffix(END.as_bytes())) {
                return Ok(Some(String::from_utf8_lossy(printed).into_owned()));
            }
        }
        Ok(None)
    }
}

impl Session for Worker {
    fn run(&mut self, commands: &str, budget: &Budget) -> Result<Option<String>, Reason> {
        self.converse(commands, budget).map_err(|error| {
            Reason::solver(format!("the solver stopped ({error})"))
                .hint("It may have run out of memory. Ask a narrower question, or run `guard setup` for a newer Z3.")
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if self.host == process::id() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        } else {
            // After a fork the child and the keeper belong to the other process.
            mem::forget(self.keeper.take());
        }
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn die_with_parent(command: &mut Command) {
    // SAFETY: the closure makes one system call, which is safe between `fork` and `exec`.
    unsafe {
        command.pre_exec(|| match libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        });
    }
}

#[cfg(not(target_os = "linux"))]
fn die_with_parent(_: &mut Command) {}
