//! Z3 inside this process, for hosts that cannot start one.

use std::ffi::{CStr, CString};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use guard_base::solver::{Answer, Query, Solver};
use guard_base::{Budget, Reason};

use super::protocol::{Leftover, Session, ask};

const PATIENCE: Duration = Duration::from_millis(10);
/// Z3 recurses on deep terms.
const STACK_BYTES: usize = 64 << 20;

/// Warm Z3 contexts, each on a thread of its own.
///
/// A check returns when its budget ends, and Z3 is interrupted. But a thread cannot be killed, so a hard query may
/// use a core for a while longer, and a crash in Z3 is a crash of the host.
#[derive(Default)]
pub struct LinkedSolver {
    idle: Mutex<Vec<(Worker, Leftover)>>,
}

impl Solver for LinkedSolver {
    fn solve(&self, query: &Query<'_>, budget: &Budget) -> Result<Answer, Reason> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let warm = idle().pop().filter(|(worker, _)| worker.host == std::process::id());
        let (mut worker, mut leftover) = match warm {
            Some(warm) => warm,
            None => (Worker::start()?, Leftover::Nothing),
        };
        let Some(answer) = ask(&mut worker, &mut leftover, query, budget)? else { return Ok(Answer::Undecided) };
        idle().push((worker, leftover));
        Ok(answer)
    }
}

struct Worker {
    commands: mpsc::Sender<CString>,
    replies: mpsc::Receiver<Result<String, String>>,
    /// The context's address, while the context lives.
    context: Arc<Mutex<Option<usize>>>,
    host: u32,
}

impl Worker {
    fn start() -> Result<Self, Reason> {
        let ((commands, inbox), (outbox, replies)) = (mpsc::channel::<CString>(), mpsc::channel());
        let context = Arc::new(Mutex::new(None));
        let shared = Arc::clone(&context);
        let serve = move || {
            let context = z3::Context::thread_local();
            let publish = |address| *shared.lock().unwrap_or_else(PoisonError::into_inner) = address;
            publish(Some(context.get_z3_context().as_ptr() as usize));
            let _ = inbox.iter().try_for_each(|commands| outbox.send(evaluate(&context, &commands)));
            publish(None);
        };
        thread::Builder::new().name("z3".into()).stack_size(STACK_BYTES).spawn(serve).map_err(stopped)?;
        Ok(Self { commands, replies, context, host: std::process::id() })
    }

    #[allow(unsafe_code)]
    fn interrupt(&self) {
        let context = self.context.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(context) = context.and_then(|address| std::ptr::NonNull::new(address as *mut _)) {
            // SAFETY: the lock keeps the context alive, and Z3 allows this call from any thread.
            unsafe { z3_sys::Z3_interrupt(context) };
        }
    }
}

/// The `z3` crate hides errors, so this reads the error code itself.
#[allow(unsafe_code)]
fn evaluate(context: &z3::Context, commands: &CStr) -> Result<String, String> {
    let raw = context.get_z3_context();
    // SAFETY: the context belongs to this thread, and its reply is copied before the next call that frees it.
    let (reply, code) = unsafe {
        let reply = z3_sys::Z3_eval_smtlib2_string(raw, commands.as_ptr());
        let reply = if reply.is_null() { String::new() } else { CStr::from_ptr(reply).to_string_lossy().into_owned() };
        (reply, z3_sys::Z3_get_error_code(raw))
    };
    if code == z3_sys::ErrorCode::Ok { Ok(reply) } else { Err(format!("{code:?}: {}", reply.trim())) }
}

impl Session for Worker {
    fn run(&mut self, commands: &str, budget: &Budget) -> Result<Option<String>, Reason> {
        // The timeout backs up the interruption, which Z3 misses if it comes before the search starts.
        let limit = u32::try_from(budget.remaining().as_millis() + 100).unwrap_or(u32::MAX);
        let commands = commands.replace("\n(check-sat", &format!("\n(set-option :timeout {limit})(check-sat"));
        self.commands.send(CString::new(commands).map_err(stopped)?).map_err(stopped)?;
        while budget.check().is_ok() {
            match self.replies.recv_timeout(PATIENCE) {
                Ok(reply) => return reply.map(Some).map_err(stopped),
                Err(RecvTimeoutError::Timeout) => {}
                Err(error) => return Err(stopped(error)),
            }
        }
        self.interrupt();
        Ok(None)
    }
}

fn stopped(error: impl std::fmt::Display) -> Reason {
    Reason::solver(format!("the linked solver failed ({error})"))
}
