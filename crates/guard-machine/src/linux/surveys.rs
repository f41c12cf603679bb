//! Which launches are followed for a spec: those that a proof needs, and those on which a counterexample is sought.

use super::{Rules, Scenario, Sightings, Strings};
use crate::memory::STACK_ALIGNMENT;
use crate::{CpuLevel, Hex, Io, MachineCounterexample, Process};

/// Most faults show on this many bytes of input.
const SHORT_INPUT: usize = 3;
/// Most overruns show on one word of up to this many bytes.
const LONG_INPUT: usize = 300;
/// Where a program reads arguments or variables that may be any, a counterexample is sought in this many bytes.
const SOME_ARGUMENTS: usize = 4;
const SOME_VARIABLES: usize = 6;
/// The variables that are known to change where glibc puts its blocks, or what they hold.
const HEAP_VARIABLES: [&[u8]; 3] = [Scenario::SCATTERING, b"LD_LIBRARY_PATH=/nonexistent", b"MALLOC_PERTURB_=165"];

/// Some launches, which are followed into one ledger.
#[derive(Clone, Debug)]
pub(crate) struct Survey {
    pub name: String,
    pub can_prove: bool,
    pub stdin_max: usize,
    /// The byte that the whole input repeats, if it does.
    pub filler: Option<u8>,
    /// Each launch, and whether it matters only to a program that asks what the CPU is.
    pub scenarios: Vec<(Scenario, bool)>,
    rules: Rules,
}

fn none() -> Strings {
    Strings::Fixed(Vec::new())
}

/// Each number of arguments that `size` bytes can hold is a launch of its own.
fn free_arguments(size: usize) -> Vec<Strings> {
    let counts = (1..=size + 1).filter(|_| size > 0);
    std::iter::once(none()).chain(counts.map(|count| Strings::Free { size: size + 1, count: Some(count) })).collect()
}

fn free_environment(size: usize) -> Strings {
    if size == 0 { none() } else { Strings::Free { size: size + 1, count: None } }
}

fn arguments(process: &Process) -> Vec<Strings> {
    match &process.args {
        Some(given) => vec![Strings::Fixed(given.iter().map(|argument| argument.as_bytes().to_vec()).collect())],
        None => free_arguments(process.args_max.unwrap_or(0)),
    }
}

fn lowest_level(process: &Process) -> CpuLevel {
    if process.cpu == CpuLevel::Any { CpuLevel::V1 } else { process.cpu }
}

impl Survey {
    pub fn rules(&self, is_observed: [bool; 3]) -> Rules {
        Rules { is_observed, ..self.rules }
    }

    /// The launches that stand for all that `process` allows.
    ///
    /// Each level of the CPU is followed, and two placements. On the second, glibc also scatters its blocks, so that an
    /// index which jumps from one block into another does not do so again.
    pub fn of_every_launch(process: &Process, has_levels: bool) -> Self {
        let rules = Rules {
            io: process.io,
            hides_arguments: process.args.is_none() && process.args_max.is_none(),
            hides_environment: process.env_max.is_none(),
            covers_placement: true,
            steps_stack: false,
            guards_heap: process.env_max != Some(0),
            fixes_cpu: process.cpu != CpuLevel::Any,
            is_observed: [true; 3],
        };
        let settings = match process.cpu {
            CpuLevel::Any if has_levels => {
                vec![(CpuLevel::V1, false), (CpuLevel::V2, true), (CpuLevel::V3, false), (CpuLevel::V4, false)]
            }
            _ => vec![(lowest_level(process), false), (lowest_level(process), true)],
        };
        let mut scenarios = Vec::new();
        for (at, (cpu, is_moved)) in settings.into_iter().enumerate() {
            let environment = match process.env_max {
                None if is_moved => Strings::Fixed(vec![Scenario::SCATTERING.to_vec()]),
                size => free_environment(size.unwrap_or(0)),
            };
            let scenario = |arguments| {
                (Scenario { cpu, is_moved, stack_step: 0, arguments, environment: environment.clone() }, at > 1)
            };
            scenarios.extend(arguments(process).into_iter().map(scenario));
        }
        Self {
            name: "every launch".to_owned(),
            can_prove: true,
            stdin_max: process.stdin_max,
            filler: None,
            scenarios,
            rules,
        }
    }

    /// The same launches, with each offset of the stack in a cache line.
    pub fn with_every_stack(self) -> Self {
        let steps = (0..Scenario::LINE).step_by(STACK_ALIGNMENT as usize);
        let stepped = |stack_step| {
            self.scenarios.iter().map(move |(scenario, flag)| (Scenario { stack_step, ..scenario.clone() }, *flag))
        };
        Self {
            name: "every launch and stack".to_owned(),
            scenarios: steps.flat_map(stepped).collect(),
            rules: Rules { steps_stack: true, ..self.rules },
            ..self
        }
    }

    /// A search among launches that are followed just as they are, with reliable calls.
    fn search(name: &str, process: &Process, arguments: Vec<Strings>, environment: &Strings) -> Self {
        let cpu = lowest_level(process);
        let scenario = |arguments| {
            (Scenario { cpu, is_moved: false, stack_step: 0, arguments, environment: environment.clone() }, false)
        };
        Self {
            name: name.to_owned(),
            can_prove: false,
            stdin_max: process.stdin_max,
            filler: None,
            scenarios: arguments.into_iter().map(scenario).collect(),
            rules: Rules { io: Io::Reliable, fixes_cpu: process.cpu != CpuLevel::Any, ..Rules::default() },
        }
    }

    /// The cheap searches, whose counterexamples need nothing but a pipe.
    pub fn first_searches(process: &Process) -> Vec<Self> {
        let search = |name| Self::search(name, process, arguments(process), &none());
        let short = Self { stdin_max: SHORT_INPUT, ..search("short inputs") };
        let stdin_max = process.stdin_max.min(LONG_INPUT);
        let long =
            (stdin_max > 2 * SHORT_INPUT).then(|| Self { stdin_max, filler: Some(b'1'), ..search("a long word") });
        let reliable = (process.io == Io::Any).then(|| search("reliable calls"));
        (process.stdin_max > SHORT_INPUT).then_some(short).into_iter().chain(long).chain(reliable).collect()
    }

    /// The searches that may explain why there is no proof, after a program that did what was `seen`.
    pub fn later_searches(process: &Process, seen: Sightings) -> Vec<Self> {
        let mut searches = Vec::new();
        if seen.reads_arguments && process.args.is_none() && process.args_max.is_none() {
            searches.push(Self::search("some arguments", process, free_arguments(SOME_ARGUMENTS), &none()));
        }
        let search = |name: &str, environment| Self::search(name, process, arguments(process), &environment);
        if seen.reads_environment && process.env_max.is_none() {
            searches.push(search("some variables", free_environment(SOME_VARIABLES)));
        }
        if seen.allocates && process.env_max != Some(0) {
            let fits = |variable: &&[u8]| process.env_max.is_none_or(|size| variable.len() <= size);
            for variable in HEAP_VARIABLES.into_iter().filter(fits) {
                searches.push(search(&variable.escape_ascii().to_string(), Strings::Fixed(vec![variable.to_vec()])));
            }
            let mut exact = search("an empty environment", none());
            exact.rules.io = process.io;
            searches.insert(if process.io == Io::Any { searches.len() } else { 0 }, exact);
        }
        searches
    }
}

impl Scenario {
    /// The launch that `input` gives, if `process` allows it.
    pub fn admitted(input: &MachineCounterexample, process: &Process) -> Option<Self> {
        let [arguments, environment] =
            [&input.args, &input.env].map(|strings| strings.iter().map(|string| string.0.clone()).collect::<Vec<_>>());
        let fits = |strings: &[Vec<u8>], most: Option<usize>| {
            let size = strings.iter().map(|string| string.len() + 1).sum::<usize>();
            let room = most.map_or(Process::MOST_GIVEN_BYTES, |most| most + usize::from(most > 0));
            size <= room && strings.iter().all(|string| !string.contains(&0))
        };
        let cpu = input.cpu.unwrap_or(lowest_level(process));
        let is_given = |given: &Vec<String>| given.iter().map(String::as_bytes).eq(arguments.iter().map(Vec::as_slice));
        let is_admitted = fits(&arguments, process.args_max)
            && fits(&environment, process.env_max)
            && process.args.as_ref().is_none_or(is_given)
            && cpu != CpuLevel::Any
            && [CpuLevel::Any, cpu].contains(&process.cpu);
        let [arguments, environment] = [arguments, environment].map(Strings::Fixed);
        is_admitted.then_some(Self { cpu, is_moved: input.moved, stack_step: 0, arguments, environment })
    }

    /// A counterexample with just this launch, in which nothing is free.
    pub fn described(&self) -> MachineCounterexample {
        let [args, env] = [&self.arguments, &self.environment].map(|strings| match strings {
            Strings::Fixed(strings) => strings.iter().cloned().map(Hex).collect(),
            Strings::Free { .. } => Vec::new(),
        });
        let cpu = Some(self.cpu).filter(|&cpu| cpu != CpuLevel::V1);
        MachineCounterexample { args, env, cpu, moved: self.is_moved, ..MachineCounterexample::default() }
    }
}
