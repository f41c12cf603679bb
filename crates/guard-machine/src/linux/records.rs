//! What a program may read of its launch, and of the C library's notes on that and on the CPU.
//!
//! A stripped file does not say where those are. So the launch and the CPU give values that stand out, and those are
//! looked for.

use std::ops::Range;

use guard_core::Reason;

use super::Rules;
use super::mappings::Backing;
use super::start_up::{Phase, Vectors};
use crate::run::Run;
use crate::state::State;
use crate::{Image, Stop, Surroundings, Word};

/// The variables in which glibc and musl keep what they have learnt of the launch and of the CPU.
const RECORDS: [&str; 6] =
    ["__hwcap", "_dl_hwcap", "_dl_hwcap2", "_dl_clktck", "_dl_minsigstacksize", "_dl_x86_cpu_features"];
const ARGUMENT_RECORDS: [&str; 3] = ["__progname", "__progname_full", "__libc_argc"];

/// An entry of the auxiliary vector that differs between machines.
pub(super) struct Mark {
    pub tag: u64,
    pub value: u64,
    /// What a copy is changed to, so that a counterexample rests on a value that some machine has.
    usual: u64,
}

const AT_PAGESZ: u64 = 6;
const AT_MINSIGSTKSZ: u64 = 51;
const SIGNAL_STACK: u64 = 11952;
/// AT_HWCAP and AT_HWCAP2, with bits that mean nothing, and AT_MINSIGSTKSZ.
pub(super) const MARKS: [Mark; 3] = [
    Mark { tag: 16, value: 0xd400_0000, usual: 0 },
    Mark { tag: 26, value: 0xac00_0000, usual: 0 },
    Mark { tag: AT_MINSIGSTKSZ, value: SIGNAL_STACK, usual: SIGNAL_STACK },
];

/// In glibc, the sizes of the caches end this many bytes after the description of the CPU's features.
const CACHE_SIZES: u64 = 172;

/// Where symbols say that the records are.
pub(super) fn named(image: &Image, rules: Rules) -> Vec<Range<u64>> {
    let is_record = |name: &str| RECORDS.contains(&name) || (rules.hides_arguments && ARGUMENT_RECORDS.contains(&name));
    let named = image.symbols.iter().filter(|symbol| is_record(&symbol.0));
    named.filter_map(|symbol| image.objects.iter().find(|object| object.start == symbol.1).cloned()).collect()
}

impl Run<'_> {
    /// Notes the records that are known by what they hold, as the program's first code is called.
    pub(super) fn find_records(&mut self, state: &mut State) {
        let bits = self.layout.bits;
        let mut places = state.memory.cells.offsets();
        let mappings = &state.kernel().mappings;
        let is_variable =
            |at: u64| matches!(mappings.region(at).map(|it| &it.backing), Some(Backing::Image | Backing::File(..)));
        places.retain(|&at| at.is_multiple_of(4) && is_variable(at));
        let copies = |run: &Self, state: &State, value: u64, size: u32| {
            let holds =
                |at: u64| state.memory.cells.whole(&run.alu, at, size as u8).and_then(Word::known) == Some(value);
            places.iter().copied().filter(|&at| at.is_multiple_of(size.into()) && holds(at)).collect::<Vec<_>>()
        };
        let description = self.layout.cpu_description.as_ref().and_then(|(mark, around)| {
            let at = *copies(self, state, (*mark).into(), 4).first()?;
            Some(at.wrapping_add_signed(around.start)..at.wrapping_add_signed(around.end))
        });
        if let Some(description) = &description {
            self.find_dispatched(state, description);
        }
        let mut records = Vec::from_iter(description.as_ref().map(|features| features.end..features.end + CACHE_SIZES));
        for mark in &MARKS {
            for at in copies(self, state, mark.value, bits / 8) {
                self.poke(state, at, Word::new(bits, mark.usual));
                records.push(at..at + u64::from(bits / 8));
            }
        }
        let start_up = state.start_up_mut();
        start_up.records.extend(records);
        start_up.cpu_description = description;
    }

    /// A process reads the bytes at `read`.
    #[inline]
    pub(super) fn check_launch_read(&mut self, state: &mut State, read: &Range<u64>) -> Result<(), Stop> {
        let start_up = &state.kernel().start_up;
        if start_up.entered.is_empty() {
            self.note_resolver_read(state, read.start);
        }
        let overlaps = |range: &Range<u64>| read.start < range.end && range.start < read.end;
        // glibc's loader looks at the CPU whenever it binds a symbol. musl's binds them all at once, and is the library.
        let is_asking =
            |run: &Self| run.is_program(state) && !(start_up.cpu_description.is_some() && run.is_loader(state));
        if start_up.cpu_description.as_ref().is_some_and(overlaps) && is_asking(self) {
            return Err(Reason::unsupported("the program asks what the CPU is, which is not modelled").into());
        }
        if start_up.records.iter().any(overlaps) && is_asking(self) {
            let reason = "the program reads what the C library noted of its launch or its CPU, which is not modelled";
            return Err(Reason::unsupported(reason).into());
        }
        if overlaps(&(start_up.vectors.argv.start..start_up.stack.end)) && !self.is_library_start_up(state) {
            return self.read_launch(state, read);
        }
        Ok(())
    }

    /// The program reads some of what the kernel put on its stack.
    #[cold]
    fn read_launch(&mut self, state: &mut State, read: &Range<u64>) -> Result<(), Stop> {
        let Vectors { argc: _, argv, envp, auxiliary, name, arguments, variables } =
            state.kernel().start_up.vectors.clone();
        let rules = self.world.rules;
        // A string function reads on past the end of its string, or from before its start.
        let is_near = |range: &Range<u64>| read.start < range.end + super::heap::OVERREAD && range.start < read.end;
        let overlaps = |range: &Range<u64>| read.start < range.end && range.start < read.end;
        if overlaps(&auxiliary) {
            return self.read_auxiliary_vector(state, read, &auxiliary);
        }
        let is_of_arguments = overlaps(&argv) || is_near(&(name.start..arguments.end));
        if !is_of_arguments && !overlaps(&envp) && !is_near(&variables) && read.end < name.start - super::heap::OVERREAD
        {
            return Err(Reason::unsupported("the program reads above its arguments, which is not modelled").into());
        }
        if overlaps(&envp) && state.kernel().start_up.has_placeholders {
            state.start_up_mut().has_placeholders = false;
            self.reveal_environment(state);
        }
        let reason = if overlaps(&envp) && rules.hides_environment {
            self.world.seen.reads_environment = true;
            Reason::unsupported("the program reads its environment, which may be any").hint("Give `env_max`.")
        } else if !overlaps(&envp) && !overlaps(&variables) && rules.hides_arguments {
            self.world.seen.reads_arguments = true;
            Reason::unsupported("the program reads its arguments, which may be any").hint("Give `args` or `args_max`.")
        } else {
            if overlaps(&name) {
                self.ledger.take_for_granted(Surroundings::ProgramName);
            }
            return Ok(());
        };
        // The run goes on, since what goes wrong on this launch does go wrong.
        match &state.kernel().start_up.phase {
            Phase::Entry(Some(_)) => {}
            Phase::Entry(None) => state.start_up_mut().phase = Phase::Entry(Some((self.site(state), reason))),
            Phase::Loader | Phase::Library { .. } | Phase::Program => self.cut(state, reason),
        }
        Ok(())
    }

    /// The program may look for an entry, and read the few that are the same on every launch.
    fn read_auxiliary_vector(&mut self, state: &State, read: &Range<u64>, vector: &Range<u64>) -> Result<(), Stop> {
        let size = u64::from(self.layout.bits / 8);
        let entry = read.start.max(vector.start);
        let entry = entry - (entry - vector.start) % (2 * size);
        let is_value = read.start == entry + size && read.end <= entry + 2 * size;
        match self.peek(state, entry, size as u8).known() {
            // A real vector goes on, with entries that this one lacks.
            Some(1..) if *read == (entry..entry + size) && self.is_in_c_library_search(state) => {}
            Some(AT_PAGESZ) if is_value => {}
            Some(AT_MINSIGSTKSZ) if is_value => self.ledger.take_for_granted(Surroundings::SignalStack(SIGNAL_STACK)),
            _ => {
                return Err(Reason::unsupported("the program reads its auxiliary vector, which is not modelled").into());
            }
        }
        Ok(())
    }

    /// Whether this is `getauxval`, whose result does not depend on the order of the entries.
    fn is_in_c_library_search(&self, state: &State) -> bool {
        self.file().auxiliary_searches.iter().any(|search| search.contains(&state.pc))
    }
}
