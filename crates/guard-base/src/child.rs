//! A program that speaks text, and never outlasts its owner or makes it wait past a deadline.

use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{self, Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{mem, thread};

use crate::Budget;

/// A wait on the child lasts this long at most before the budget is looked at again.
const PATIENCE: Duration = Duration::from_millis(10);
const LONGEST_REPLY: usize = 64 << 20;

/// A running program. Dropping it kills the program, and all that it started.
pub struct Piped {
    /// It is present until this is dropped.
    child: Option<Child>,
    stream: UnixStream,
    /// The process that started the child.
    host: u32,
    /// The thread that started the child. It is given the child to wait for, as a large one is slow to die.
    keeper: Option<mpsc::Sender<Child>>,
    /// See [`Self::end_group_with_host`].
    sentry: Option<Child>,
}

impl Piped {
    /// Starts `command`.
    ///
    /// # Errors
    /// If it cannot be started.
    pub fn start(mut command: Command) -> io::Result<Self> {
        let (stream, theirs) = UnixStream::pair()?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        command.process_group(0);
        command.stdin(OwnedFd::from(theirs.try_clone()?)).stdout(OwnedFd::from(theirs)).stderr(Stdio::null());
        die_with_parent(&mut command);
        // Linux ties a child to the thread that started it, so that thread lives as long as this does.
        let ((keeper, released), (started, start)) = (mpsc::channel::<Child>(), mpsc::channel());
        thread::Builder::new().name("child keeper".into()).stack_size(128 << 10).spawn(move || {
            let child = command.spawn();
            drop(command);
            let _ = started.send(child);
            let _ = released.recv().map(|mut child| child.wait());
        })?;
        let child = Some(start.recv().map_err(io::Error::other)??);
        Ok(Self { child, stream, host: process::id(), keeper: Some(keeper), sentry: None })
    }

    /// Has what the child starts end with the host too, even if that is killed. A shell in the child's group waits for
    /// a pipe to close, which only the host holds open.
    ///
    /// # Errors
    /// If the shell cannot be started.
    pub fn end_group_with_host(&mut self) -> io::Result<()> {
        let Some(child) = &self.child else { return Ok(()) };
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "read _; kill -s KILL 0"]).process_group(child.id().cast_signed());
        self.sentry = Some(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        Ok(())
    }

    /// Whether the child runs, and this is the process that started it.
    pub fn is_running(&mut self) -> bool {
        self.host == process::id() && self.child.as_mut().is_some_and(|child| matches!(child.try_wait(), Ok(None)))
    }

    /// Sends `message` and reads the reply, up to the line `end`. Without one, it closes the child's input, and reads
    /// until the child exits. It gives `None` if the budget ends first.
    ///
    /// # Errors
    /// If the child ends early, or its reply has more than 64 MiB.
    pub fn converse(&mut self, message: &str, end: Option<&str>, budget: &Budget) -> io::Result<Option<String>> {
        let (mut unsent, mut reply, mut chunk) = (message.as_bytes(), Vec::new(), [0; 4096]);
        while budget.check().is_ok() {
            let moved = if unsent.is_empty() { self.stream.read(&mut chunk) } else { self.stream.write(unsent) };
            match moved {
                Ok(0) if end.is_none() => return Ok(Some(String::from_utf8_lossy(&reply).into_owned())),
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(sent) if !unsent.is_empty() => {
                    unsent = &unsent[sent..];
                    if unsent.is_empty() && end.is_none() {
                        self.stream.shutdown(Shutdown::Write)?;
                    }
                }
                Ok(_) if reply.len() > LONGEST_REPLY => return Err(io::Error::other("its reply does not end")),
                Ok(received) => reply.extend_from_slice(&chunk[..received]),
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                Err(error) => return Err(error),
            }
            if let Some(printed) = end.and_then(|end| reply.strip_suffix(b"\n")?.strip_suffix(end.as_bytes())) {
                return Ok(Some(String::from_utf8_lossy(printed).into_owned()));
            }
        }
        Ok(None)
    }
}

impl Drop for Piped {
    fn drop(&mut self) {
        let Some((mut child, keeper)) = self.child.take().zip(self.keeper.take()) else { return };
        if self.host == process::id() {
            kill_group(&mut child);
            let _ = self.sentry.as_mut().map(Child::wait);
            let _ = keeper.send(child);
        } else {
            // After a fork the child and the keeper belong to the other process.
            mem::forget(keeper);
        }
    }
}

/// The program may be a script that starts the real one, so its whole group is killed.
#[allow(unsafe_code)]
fn kill_group(child: &mut Child) {
    if let (Ok(None), Ok(group)) = (child.try_wait(), i32::try_from(child.id())) {
        // SAFETY: the child leads this group and has not been waited for, so the number is still its own.
        unsafe { libc::killpg(group, libc::SIGKILL) };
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

/// Lets the program, and each that it starts, have `bytes` of data.
#[allow(unsafe_code)]
pub fn limit_memory(command: &mut Command, bytes: u64) {
    let limit = libc::rlimit { rlim_cur: bytes as libc::rlim_t, rlim_max: bytes as libc::rlim_t };
    // SAFETY: the closure makes one system call, which is safe between `fork` and `exec`.
    unsafe {
        command.pre_exec(move || {
            // It is refused only if a lower limit is in force.
            libc::setrlimit(libc::RLIMIT_DATA, &limit);
            Ok(())
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_child_starts_ends_when_the_host_lets_go_of_the_pipe() {
        let mut command = Command::new("sh");
        command.args(["-c", "sleep 600 & echo started; wait"]);
        let mut child = Piped::start(command).unwrap();
        let budget = Budget::new(Duration::from_secs(60));
        child.converse("", Some("started"), &budget).unwrap().unwrap();
        child.end_group_with_host().unwrap();
        child.sentry.as_mut().unwrap().stdin = None;
        // The output closes only when `sleep` has gone too.
        assert_eq!(child.converse("", None, &budget).unwrap().as_deref(), Some(""));
    }
}
