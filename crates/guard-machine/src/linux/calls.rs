//! The system calls.

use guard_core::Reason;

use super::Kernel;
use super::streams::Transfer;
use crate::run::Run;
use crate::state::State;
use crate::{Cpu, Isa, Stop, Syscall, Word};

const EINVAL: i64 = -22;
const ENOTTY: i64 = -25;
const ESPIPE: i64 = -29;
const ENOSYS: i64 = -38;
/// The last way to seek that Linux knows. It refuses a later one before it looks at the file.
const SEEK_HOLE: u32 = 4;
/// TCGETS and TIOCGWINSZ, with which glibc and musl ask whether a stream is a terminal.
const TERMINAL_REQUESTS: [u32; 2] = [0x5401, 0x5413];
const ARCH_SET_FS: u64 = 0x1002;
/// FUTEX_WAKE, within this process.
const FUTEX_WAKE_PRIVATE: u32 = 129;
const MADV_FREE: u32 = 8;

/// What a system call did.
pub(crate) enum Called {
    Returned,
    Exited,
    /// It moves bytes, and each count is a case of its own.
    Waits(Transfer),
}

pub(super) fn not_mapped() -> Reason {
    Reason::unsupported("a system call is given memory that is not mapped")
}

pub(super) fn unsupported(what: impl std::fmt::Display) -> Stop {
    Reason::unsupported(format!("{what} is not modelled")).into()
}

impl Run<'_> {
    pub(crate) fn system_call(&mut self, isa: &impl Isa, state: &mut State) -> Result<Called, Stop> {
        let layout = self.layout;
        let mut cpu = Cpu { run: self, state, next: 0 };
        let number = cpu.argument(0)?;
        let unknown = || unsupported(format_args!("system call {number}"));
        let result = match isa.syscall(number).ok_or_else(unknown)? {
            Syscall::Read if cpu.standard_stream()?.is_none() => Word::signed(layout.bits, cpu.read_file(None)?),
            call @ (Syscall::Read | Syscall::Readv | Syscall::Write | Syscall::Writev) => {
                return cpu.transfer(call).map(Called::Waits);
            }
            Syscall::Exit => {
                let status = cpu.state.registers[layout.syscall[1]];
                let code = cpu.field(status, 0, 8);
                cpu.kernel().exit_code = Some(cpu.anywhere(code));
                return Ok(Called::Exited);
            }
            Syscall::Getpid | Syscall::SetTidAddress => cpu.run.process_id(),
            Syscall::Brk => cpu.move_break()?,
            Syscall::Mmap => cpu.map()?,
            Syscall::Mremap => cpu.remap()?,
            Syscall::Time => cpu.time()?,
            Syscall::Poll => cpu.poll()?,
            call => Word::signed(layout.bits, cpu.known_result(call)?.ok_or_else(unknown)?),
        };
        state.registers[layout.result] = result;
        Ok(Called::Returned)
    }
}

impl Cpu<'_, '_> {
    /// Makes a call whose result is a known number, if this use of it is modelled.
    fn known_result(&mut self, call: Syscall) -> Result<Option<i64>, Stop> {
        let is_standard = |cpu: &mut Self| cpu.standard_stream().map(|stream| stream.is_some());
        Ok(Some(match call {
            Syscall::Munmap => self.unmap()?,
            Syscall::Mprotect => self.protect()?,
            // The kernel may then drop what the allocator has no use for.
            Syscall::Madvise if self.argument(3)? as u32 == MADV_FREE && self.state.kernel().heap.is_in_allocator() => {
                0
            }
            Syscall::Open { path } => self.open(path)?,
            Syscall::Access { path } => self.test_access(path)?,
            Syscall::Pread => self.argument(4).and_then(|offset| self.read_file(Some(offset)))?,
            Syscall::Close if is_standard(self)? => self.close_stream()?,
            Syscall::Close => self.close_file()?,
            Syscall::Fstat => self.describe_descriptor(2)?,
            Syscall::Fstatat if self.has_empty_path()? => self.describe_descriptor(3)?,
            Syscall::Fstatat if self.argument(4)? as u32 == 0 => self.describe_path(2)?,
            Syscall::Ioctl if is_standard(self)? && TERMINAL_REQUESTS.contains(&(self.argument(2)? as u32)) => ENOTTY,
            Syscall::Lseek if is_standard(self)? && self.argument(3)? as u32 <= SEEK_HOLE => ESPIPE,
            Syscall::Sigaction => self.set_action()?,
            Syscall::Sigprocmask => self.set_mask()?,
            Syscall::Sigaltstack => self.set_signal_stack()?,
            Syscall::Kill { signal } => self.send_signal(signal)?,
            Syscall::ClockGettime => self.read_clock()?,
            Syscall::Gettimeofday => self.read_time_of_day()?,
            Syscall::Getrandom => self.give_random()?,
            Syscall::Prlimit => self.give_stack_limit()?,
            // With one thread, nobody waits.
            Syscall::Futex if self.argument(2)? as u32 == FUTEX_WAKE_PRIVATE && self.argument(1)?.is_multiple_of(4) => {
                self.argument(1).and_then(|word| self.buffer(word, 4, false)).map(|_| 0)?
            }
            Syscall::ArchPrctl if self.argument(1)? == ARCH_SET_FS => {
                let Some(thread) = self.run.layout.thread else { return Ok(None) };
                self.argument(2).and_then(|block| self.buffer(block, 1, false))?;
                self.state.registers[thread] = self.state.registers[self.run.layout.syscall[2]];
                0
            }
            Syscall::ArchPrctl if self.is_library_start_up() => EINVAL,
            Syscall::Readlink if self.is_loading() => {
                return Err(unsupported("a library that is found by the program's own place, with `$ORIGIN`,"));
            }
            Syscall::Readlink | Syscall::StartUp if self.is_library_start_up() => ENOSYS,
            Syscall::Getaffinity if self.run.is_finding_stack(self.state) => ENOSYS,
            Syscall::Clone => {
                let reason = Reason::unsupported("the program starts a thread or a process");
                return Err(reason.hint("Check a single-threaded program.").into());
            }
            _ => return Ok(None),
        }))
    }

    /// The call's number if `at` is 0, else its argument.
    pub(super) fn argument(&mut self, at: usize) -> Result<u64, Stop> {
        self.run.value_for_kernel(self.state, self.state.registers[self.run.layout.syscall[at]])
    }

    pub(super) fn arguments<const N: usize>(&mut self, places: [usize; N]) -> Result<[u64; N], Stop> {
        let mut values = [0; N];
        for (value, at) in values.iter_mut().zip(places) {
            *value = self.argument(at)?;
        }
        Ok(values)
    }

    pub(super) fn kernel(&mut self) -> &mut Kernel {
        self.state.kernel_mut()
    }

    /// The address of `size` bytes that a call reads or writes. A bad one makes the call fail, and is no crash.
    pub(super) fn buffer(&mut self, start: u64, size: u64, is_write: bool) -> Result<Word, Stop> {
        if !self.state.kernel().mappings.allows(start, size, is_write) {
            return Err(not_mapped().into());
        }
        Ok(self.run.placed(start))
    }
}
