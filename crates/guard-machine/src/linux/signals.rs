//! The calls about signals. None comes from outside, so only one that the process sends itself could matter.

use std::collections::BTreeMap;
use std::rc::Rc;

use guard_core::Reason;

use super::calls::unsupported;
use crate::run::Breach;
use crate::state::State;
use crate::{Cpu, Stop, Surroundings, Trap, Word};

const SIGABRT: u32 = 6;
/// SIGKILL and SIGSTOP, which cannot be blocked.
const UNBLOCKABLE: u64 = 1 << 8 | 1 << 18;
/// The bytes in the kernel's set of signals.
const SET_SIZE: u64 = 8;
/// SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE and SIGSEGV.
const CRASHES: [u32; 6] = [4, 5, SIGABRT, 7, 8, 11];
const SS_DISABLE: u64 = 2;
/// No kernel refuses a stack of SIGSTKSZ bytes.
const SMALLEST_SIGNAL_STACK: u64 = 8192;

/// What the process has asked the kernel to do with signals.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Signals {
    actions: BTreeMap<u32, Vec<Word>>,
    /// The start and the size of the stack for handlers.
    stack: Option<(u64, u64)>,
}

impl State {
    /// Whether `breach` is a crash for whose signal this process has set an action, so that it may go on.
    pub(crate) fn handles(&self, breach: &Breach) -> bool {
        let (Some(kernel), Breach::Fault(trap)) = (&self.kernel, breach) else { return false };
        let signals: &[u32] = match trap {
            Trap::IllegalInstruction => &[4],
            Trap::Breakpoint => &[5],
            Trap::Abort => &[SIGABRT],
            Trap::Divide => &[8],
            Trap::PrivilegedInstruction
            | Trap::MisalignedVector
            | Trap::MisalignedAtomic
            | Trap::NotWritable
            | Trap::NotMapped
            | Trap::NotCode
            | Trap::WildAddress => &[7, 11],
        };
        signals
            .iter()
            .filter_map(|signal| kernel.signals.actions.get(signal))
            .any(|action| action[0].known() != Some(0))
    }
}

impl Cpu<'_, '_> {
    fn check_set_size(&mut self) -> Result<(), Stop> {
        if self.argument(4)? == SET_SIZE { Ok(()) } else { Err(unsupported("a set of signals of this size")) }
    }

    /// `rt_sigaction`, for a signal that can have a handler.
    pub(super) fn set_action(&mut self) -> Result<i64, Stop> {
        self.check_set_size()?;
        let [signal, new, old] = self.arguments([1, 2, 3])?;
        let signal = signal as u32;
        if !matches!(signal, 1..=8 | 10..=18 | 20..=64) {
            return Err(unsupported("the action of this signal"));
        }
        // A handler, flags, on x86 one more address, and a set.
        let bits = self.run.layout.bits;
        let widths = [vec![bits; self.run.layout.action_words], vec![64]].concat();
        let mut action = Vec::new();
        if new != 0 {
            let mut address = self.buffer(new, widths.iter().map(|width| u64::from(width / 8)).sum(), false)?;
            for &width in &widths {
                action.push(self.load(address, width)?);
                address = self.offset(address, (width / 8).into());
            }
            let [flags, set] = [1, widths.len() - 1];
            let kept = Word::new(bits, self.run.layout.action_flags);
            action[flags] = self.and(action[flags], kept);
            action[set] = self.and(action[set], Word::new(64, !UNBLOCKABLE));
        }
        if old != 0 {
            let before = self.state.kernel().signals.actions.get(&signal).cloned();
            let before = before.unwrap_or_else(|| self.inherited_action(signal, &widths));
            self.give(3, &before)?;
        }
        if new != 0 {
            Rc::make_mut(&mut self.kernel().signals).actions.insert(signal, action);
        }
        Ok(0)
    }

    /// A process inherits that a signal is ignored, and nothing else of its action.
    fn inherited_action(&mut self, signal: u32, widths: &[u32]) -> Vec<Word> {
        let mut action: Vec<Word> = widths.iter().map(|&width| Word::new(width, 0u8)).collect();
        if CRASHES.contains(&signal) {
            self.assuming(Surroundings::CrashesAreFatal);
        } else {
            let is_ignored = self.run.outside("a signal is ignored", Word::flag(false));
            action[0] = self.count(is_ignored, widths[0]);
        }
        action
    }

    /// `sigaltstack`. No handler ever runs, so the stack is only noted.
    pub(super) fn set_signal_stack(&mut self) -> Result<i64, Stop> {
        let [new, old] = self.arguments([1, 2])?;
        let bits = self.run.layout.bits;
        let mut stack = self.state.kernel().signals.stack;
        let before = stack.map_or([0, SS_DISABLE, 0], |(start, size)| [start, 0, size]);
        if new != 0 {
            let address = self.buffer(new, 3 * u64::from(bits / 8), false)?;
            let mut field = |at: u32, width: u32| {
                let address = self.offset(address, (at * bits / 8).into());
                self.load(address, width).and_then(|word| self.run.value_for_kernel(self.state, word))
            };
            stack = match (field(0, bits)?, field(1, 32)?, field(2, bits)?) {
                (_, SS_DISABLE, _) => None,
                (start, 0, size @ SMALLEST_SIGNAL_STACK..) => Some((start, size)),
                _ => return Err(unsupported("this stack for signals")),
            };
        }
        let top = self.known(self.state.registers[self.run.layout.stack].here())?;
        if top.wrapping_sub(before[0]) <= before[2] {
            return Err(unsupported("running on the stack for signals"));
        }
        if old != 0 {
            self.give(2, &[self.run.placed(before[0]), Word::new(bits, before[1]), Word::new(bits, before[2])])?;
        }
        Rc::make_mut(&mut self.kernel().signals).stack = stack;
        Ok(0)
    }

    /// `rt_sigprocmask`.
    pub(super) fn set_mask(&mut self) -> Result<i64, Stop> {
        self.check_set_size()?;
        let before = self.kernel().blocked;
        let mut after = before;
        if let set @ 1.. = self.argument(2)? {
            let address = self.buffer(set, SET_SIZE, false)?;
            let set = self.load(address, 64)?;
            after = match self.argument(1)? as u32 {
                0 => self.or(before, set),
                1 => {
                    let kept = self.not(set);
                    self.and(before, kept)
                }
                2 => set,
                _ => return Err(unsupported("this way to change the mask of signals")),
            };
        }
        if let old @ 1.. = self.argument(3)? {
            let address = self.buffer(old, SET_SIZE, true)?;
            let before = self.and(before, Word::new(64, !UNBLOCKABLE));
            self.store(address, before)?;
        }
        // Only now, since the call starts again if it parts the path.
        self.kernel().blocked = after;
        Ok(0)
    }

    /// `tkill` or `tgkill`, whose signal is argument `last`. It is followed only where it aborts this process at once.
    pub(super) fn send_signal(&mut self, last: usize) -> Result<i64, Stop> {
        if self.argument(last)? as u32 == SIGABRT {
            let blocked = self.kernel().blocked;
            let is_blocked = self.bit(blocked, SIGABRT - 1);
            let mut aborts = self.not(is_blocked);
            let id = self.run.process_id();
            for at in 1..last {
                let target = self.state.registers[self.run.layout.syscall[at]];
                let [target, id] = [target, id].map(|word| self.field(word, 0, 32));
                let is_own = self.eq(target, id);
                aborts = self.and(aborts, is_own);
            }
            self.fault_if(aborts, Trap::Abort)?;
        }
        Err(Reason::unsupported("a signal that does not abort this process at once is not modelled").into())
    }
}
