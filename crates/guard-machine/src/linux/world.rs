//! What all the paths of a process share: its inputs, and which launches they stand for.

use std::rc::Rc;

use guard_smt::{Diagrams, Evaluator, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::merges::Merges;
use super::tables::Entry;
use super::{Scenario, Strings, SyscallLog, Sysroot};
use crate::run::Run;
use crate::{Io, Word};

/// The process id in a replay.
const PID: u32 = 1000;
/// Linux gives no process id with more bits.
const PID_BITS: u32 = 22;

/// What one exploration covers, besides the launches that it follows.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rules {
    pub io: Io,
    /// Whether a launch stands for one with any arguments, so that the program must not read them.
    pub hides_arguments: bool,
    /// Likewise for the environment.
    pub hides_environment: bool,
    /// Whether it stands for any layout of the heap, so that the program must keep to its blocks.
    pub guards_heap: bool,
    /// Whether it stands for any placement of memory.
    pub covers_placement: bool,
    /// Whether each offset of the stack in a cache line is a launch of its own.
    pub steps_stack: bool,
    /// Whether the spec names the CPU's level, so that nothing may be assumed of it.
    pub fixes_cpu: bool,
    /// Whether each standard stream's bytes are kept.
    pub is_observed: [bool; 3],
}

/// What a program did that its [`Rules`] leave to other launches.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sightings {
    pub reads_arguments: bool,
    pub reads_environment: bool,
    pub allocates: bool,
    pub asks_cpu: bool,
    pub aligns_stack: bool,
}

impl Sightings {
    pub const ALL: Self =
        Self { reads_arguments: true, reads_environment: true, allocates: true, asks_cpu: true, aligns_stack: true };
}

/// A launch that was followed, with the bytes of its free arguments and variables.
#[derive(Debug)]
pub(super) struct Launched {
    pub scenario: Scenario,
    pub is_taken: Term,
    pub arguments: Vec<Word>,
    pub environment: Vec<Word>,
}

#[derive(Debug, Default)]
pub(crate) struct World {
    pub rules: Rules,
    pub(super) sysroot: Option<Rc<Sysroot>>,
    pub stdin: Vec<Word>,
    pub calls: SyscallLog,
    pub diagrams: Diagrams,
    pub seen: Sightings,
    pub(super) launches: Vec<Launched>,
    /// The label that says which of those a run has.
    pub(super) launch: Option<Term>,
    process_id: Option<Word>,
    pub(super) merges: Merges,
    /// Each resolver of an indirect function, and an address that it has read.
    pub(super) resolver_reads: Vec<(u64, u64)>,
    /// The functions that a static C library has chosen for the CPU.
    pub dispatched: FxHashSet<u64>,
    /// The entries of constant tables, by their addresses and sizes.
    pub(super) entries: FxHashMap<(Term, u8), Entry>,
    /// For each term that has been looked at, whether it is a choice among constants.
    pub(super) choices: FxHashMap<Term, bool>,
    /// Each byte that was read before it was written, by its address and its generation.
    pub(super) leftovers: FxHashMap<(u64, u32), Word>,
}

impl World {
    pub fn new(rules: Rules, sysroot: Rc<Sysroot>) -> Self {
        Self { rules, sysroot: Some(sysroot), ..Self::default() }
    }

    /// The launch of the run that `eval` describes, with nothing left free.
    pub fn launch_in(&self, eval: &mut Evaluator<'_>) -> Option<Scenario> {
        let launched = self.launches.iter().find(|launched| eval.holds(launched.is_taken))?;
        let Launched { scenario, is_taken: _, arguments, environment } = launched;
        let arguments = scenario.arguments.given_by(&Self::bytes_in(arguments, eval));
        let environment = scenario.environment.given_by(&Self::bytes_in(environment, eval));
        Some(Scenario { arguments: Strings::Fixed(arguments), environment: Strings::Fixed(environment), ..*scenario })
    }

    pub fn bytes_in(bytes: &[Word], eval: &mut Evaluator<'_>) -> Vec<u8> {
        let value = |byte: &Word| byte.known().or_else(|| eval.eval(byte.written()?)?.as_u64()).unwrap_or(0) as u8;
        bytes.iter().map(value).collect()
    }
}

impl Run<'_> {
    /// Any process id, and the same one each time.
    pub(super) fn process_id(&mut self) -> Word {
        let usual = Word::new(self.layout.bits, PID);
        if self.is_replay {
            return usual;
        }
        *self.world.process_id.get_or_insert_with(|| {
            let id = self.alu.fresh("the process id", PID_BITS);
            let is_unset = self.alu.is_zero(id);
            let id = self.alu.zext(id, usual.width());
            self.alu.ite(is_unset, usual, id)
        })
    }

    /// A value from outside the process. A replay takes `usual`, which is one that it can have.
    pub(super) fn outside(&mut self, what: &str, usual: Word) -> Word {
        self.outside_reads += 1;
        if self.is_replay { usual } else { self.alu.fresh(what, usual.width()) }
    }
}
