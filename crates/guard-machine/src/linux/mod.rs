//! A Linux process: how it starts, and what the kernel holds for it.

mod calls;
mod cases;
mod files;
mod heap;
mod launch;
mod mappings;
mod memory;
mod merges;
mod parked;
mod placement;
mod records;
mod retries;
mod signals;
mod start_up;
mod status;
mod streams;
mod strings;
mod surveys;
mod sysroot;
mod tables;
mod transfers;
mod world;

use std::rc::Rc;

pub(crate) use calls::Called;
pub(crate) use launch::{Scenario, program_bias};
pub(crate) use memory::Reach;
pub(crate) use parked::{Asking, Due, Parked};
pub(crate) use retries::Retry;
pub(crate) use strings::Strings;
pub(crate) use surveys::Survey;
pub(crate) use sysroot::Sysroot;
pub(crate) use transfers::SyscallLog;
pub(crate) use world::{Rules, Sightings, World};

use self::files::Descriptor;
use self::heap::Heap;
use self::mappings::Mappings;
use self::signals::Signals;
use self::start_up::StartUp;
use self::streams::Streams;
use crate::state::State;
use crate::{Alu, CpuLevel, Word};

/// What the kernel holds for one path, and what is noted of its C library.
#[derive(Clone, Debug)]
pub(crate) struct Kernel {
    pub cpu: CpuLevel,
    mappings: Rc<Mappings>,
    start_up: Rc<StartUp>,
    heap: Heap,
    signals: Rc<Signals>,
    /// The signals that are blocked. A process inherits any set.
    blocked: Word,
    /// The one file that is open besides the standard streams.
    file: Option<Descriptor>,
    pub streams: Streams,
    pub exit_code: Option<Word>,
}

impl Kernel {
    pub fn can_merge(&self, other: &Self) -> bool {
        let Self { cpu, mappings, start_up, heap, signals, blocked: _, file, streams, exit_code: _ } = self;
        (cpu, mappings, start_up, signals, file)
            == (&other.cpu, &other.mappings, &other.start_up, &other.signals, &other.file)
            && streams.can_merge(&other.streams)
            && heap.can_merge(&other.heap)
    }

    pub fn merge(&mut self, other: &Self, alu: &mut Alu, is_first: Word) {
        self.streams.merge(&other.streams, alu, is_first);
        self.heap.merge(&other.heap);
        if self.blocked != other.blocked {
            self.blocked = alu.ite(is_first, self.blocked, other.blocked);
        }
    }
}

impl State {
    fn kernel(&self) -> &Kernel {
        self.kernel.as_deref().expect("only a process has a kernel")
    }

    fn kernel_mut(&mut self) -> &mut Kernel {
        Rc::make_mut(self.kernel.as_mut().expect("only a process has a kernel"))
    }
}
