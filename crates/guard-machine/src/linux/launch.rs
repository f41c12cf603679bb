//! The state in which the kernel starts a program.

use std::ops::Range;
use std::rc::Rc;

use guard_core::Reason;

use super::mappings::{Backing, Mappings, Region};
use super::start_up::{Phase, StartUp, Vectors};
use super::streams::Streams;
use super::strings::{Strings, pointers};
use super::world::Launched;
use super::{Kernel, records};
use crate::drift::Base;
use crate::elf::{Launch, PAGE};
use crate::memory::STACK_ALIGNMENT;
use crate::run::Run;
use crate::state::State;
use crate::{CpuLevel, Image, Surroundings, Word};

pub(super) const STACK_SIZE: u64 = 8 << 20;
const NAME: &[u8] = b"program\0";
/// What the C library's start-up sees for each variable of an environment that may be anything.
const PLACEHOLDER: &[u8] = b"_=\0";

/// The launch's own strings, and what a string function may read before them, take fewer bytes than this.
const OTHER_STRINGS: u64 = 240;

/// What Linux chooses at random for each launch.
struct Placement {
    /// How far the stack, the mappings and the heap are moved.
    shift: u64,
    /// The stack pointer's distance below a multiple of two pages.
    stack_gap: u64,
    /// The bytes behind AT_RANDOM, from which the C library makes its stack canary.
    random: u128,
}

/// The two differ in every random byte, and in each of the low bits of the stack pointer that are not fixed.
const PLACEMENTS: [Placement; 2] = [
    Placement { shift: 0, stack_gap: 0x100, random: 0xd1b5_4a32_d192_ed03_9e37_79b9_7f4a_7c15 },
    Placement { shift: 0x03aa_f000, stack_gap: 0x1f10, random: 0x2e4a_b5cd_2e6d_12fc_61c8_8646_80b5_83ea },
];
/// Linux leaves a gap of random size before the heap, so an index that runs off the data finds nothing there.
const HEAP_GAP: u64 = 0x194f_3000;

/// One way to start a process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Scenario {
    pub cpu: CpuLevel,
    /// Whether it has the second of the two placements.
    pub is_moved: bool,
    /// How far the stack is lowered besides. That is 0 in a replay.
    pub stack_step: u64,
    /// Those after the program's name.
    pub arguments: Strings,
    pub environment: Strings,
}

/// Where a position-independent program is loaded. Like Linux's choice, that needs more than 32 bits if there are more.
pub(crate) fn program_bias(bits: u32) -> u64 {
    if bits == 64 { 0x2a_aaaa_a000 } else { Image::CODE }
}

impl Scenario {
    /// The size of a cache line and of the longest vector, to which a program may align its frame.
    pub const LINE: u64 = 64;
    /// The variable with which glibc gives each block of the heap a mapping of its own.
    pub const SCATTERING: &[u8] = b"MALLOC_MMAP_THRESHOLD_=0";
}

/// Lays things out downwards from the top of the stack.
struct Stacker<'s, 'r> {
    run: &'s mut Run<'r>,
    state: &'s mut State,
    next: u64,
}

impl Stacker<'_, '_> {
    fn push(&mut self, words: &[Word]) -> Range<u64> {
        let end = self.next;
        for &word in words.iter().rev() {
            self.next -= u64::from(word.width() / 8);
            self.run.poke(self.state, self.next, word);
        }
        self.next..end
    }

    fn push_bytes(&mut self, bytes: &[u8]) -> Range<u64> {
        self.push(&bytes.iter().map(|&byte| Word::new(8, byte)).collect::<Vec<_>>())
    }

    fn number(&self, value: u64) -> Word {
        Word::new(self.run.layout.bits, value)
    }

    fn address(&self, at: u64) -> Word {
        self.run.placed(at)
    }

    /// Pushes the strings, and gives their addresses. The path goes on only where there are that many.
    fn push_strings(&mut self, bytes: &[Word], count: usize) -> (Range<u64>, Vec<Word>) {
        let area = self.push(bytes);
        let start = self.address(area.start);
        let pointers = pointers(&mut self.run.alu, bytes, start, count);
        if let Some(last) = pointers.last() {
            let exists = self.run.alu.term(last.exists);
            self.run.assume(self.state, exists);
        }
        (area, pointers.iter().map(|pointer| pointer.address).collect())
    }

    /// Each tag of the auxiliary vector and its value. There is no vDSO.
    fn auxiliary_vector(&mut self, launch: &Launch, placement: &Placement) -> Vec<Word> {
        let file_name = self.push_bytes(NAME).start;
        let halves = [0, 64].map(|low| self.run.alu.drifts.random(Word::new(64, placement.random >> low)));
        let random = self.push(&halves).start;
        let platform = self.run.layout.platform.map(|name| [15, self.push_bytes(name).start]);
        let interpreter = launch.libraries.first().map_or(0, |interpreter| interpreter.range.start);
        let of_the_file = [[3, launch.headers], [4, launch.header_size], [5, launch.header_count], [9, launch.entry]];
        let of_the_kernel = [[6, PAGE], [17, 100], [7, interpreter], [8, 0], [23, 0], [25, random], [31, file_name]];
        let of_the_user = [11, 12, 13, 14].map(|tag| [tag, 1000]);
        let marks = records::MARKS.iter().map(|mark| [mark.tag, mark.value]);
        let entries = of_the_file.into_iter().chain(of_the_kernel).chain(of_the_user).chain(platform).chain([[0, 0]]);
        marks.flatten().map(|value| self.number(value)).chain(entries.flatten().map(|at| self.address(at))).collect()
    }

    fn fill(&mut self, launch: &Launch, launched: &Launched, stack: &Range<u64>) -> Vectors {
        let Launched { scenario, is_taken: _, arguments, environment } = launched;
        let placement = &PLACEMENTS[usize::from(scenario.is_moved)];
        // The strings lie at a random distance above all the rest, and their lengths settle their alignment.
        let text = (environment.len() + arguments.len()) as u64 + OTHER_STRINGS;
        self.run.alu.drifts.add_base(Base::new(self.next - text..stack.end, 0));
        let unit = if self.run.world.rules.steps_stack { Scenario::LINE } else { STACK_ALIGNMENT };
        self.run.alu.drifts.add_base(Base::new(stack.start..self.next - text, unit.ilog2()));
        let variables = self.push(environment);
        let slots = scenario.environment.slots();
        let variable_pointers = match scenario.environment {
            Strings::Fixed(_) => {
                self.next = variables.end;
                self.push_strings(environment, slots).1
            }
            Strings::Free { .. } => {
                let first = if scenario.is_moved { &[Scenario::SCATTERING, b"\0"].concat() } else { PLACEHOLDER };
                let placeholders = [first, PLACEHOLDER].map(|text| self.push_bytes(text).start);
                (0..slots).map(|at| self.address(placeholders[at.min(1)])).collect()
            }
        };
        let (argument_area, argument_pointers) = self.push_strings(arguments, scenario.arguments.slots());
        let name = self.push_bytes(NAME);
        let auxiliary = self.auxiliary_vector(launch, placement);

        let null = self.address(0);
        let argc = argument_pointers.len() as u64 + 1;
        let argv = [&[self.address(argc), self.address(name.start)], &argument_pointers[..], &[null]].concat();
        let envp = [&variable_pointers[..], &[null]].concat();
        let size = (argv.len() + envp.len() + auxiliary.len()) as u64 * u64::from(null.width() / 8);
        self.next = (self.next - size) / (2 * PAGE) * (2 * PAGE) - placement.stack_gap - scenario.stack_step + size;
        let [auxiliary, envp, argv] = [auxiliary, envp, argv].map(|words| self.push(&words));
        Vectors { argc, argv, envp, auxiliary, name, arguments: argument_area, variables }
    }
}

impl Run<'_> {
    /// The state in which the kernel starts the image.
    pub(crate) fn launch(&mut self, scenario: &Scenario) -> Result<State, Reason> {
        let image = self.image;
        let layout = self.layout;
        let launch = image.launch.as_ref();
        let launch = launch.ok_or_else(|| Reason::unsupported("the artifact is not an executable").hint("Link it."))?;
        let registers = layout
            .registers
            .iter()
            .take(layout.first_registers)
            .map(|register| Word::new(register.width, 0u8))
            .collect();
        let mut state = State::new(image.start, registers);
        self.alu.is_recording = false;
        self.world.dispatched.clone_from(&self.file().shared_string_functions);
        let launched = self.name_launch(&mut state, scenario);

        let shift = PLACEMENTS[usize::from(scenario.is_moved)].shift;
        let (top, ceiling) =
            if layout.bits == 64 { (0x3f_ffff_f000, 0x3f_0000_0000) } else { (0x7fff_f000, 0x7f00_0000) };
        let stack = top - shift - STACK_SIZE..top - shift;
        let heap = launch.heap + HEAP_GAP + shift;
        self.place_files(heap);
        let vectors = Stacker { run: self, state: &mut state, next: stack.end - 8 }.fill(launch, &launched, &stack);
        state.registers[layout.stack] = self.placed(vectors.argv.start);
        self.world.launches.push(launched);

        let mut mappings = Mappings::new(heap, ceiling - shift);
        // The loader maps the other libraries itself.
        let is_mapped = |at: u64| !launch.libraries.iter().skip(1).any(|library| library.range.contains(&at));
        for segment in image.segments.iter().rev().filter(|segment| is_mapped(segment.range.start)) {
            let range = segment.range.start / PAGE * PAGE..segment.range.end.next_multiple_of(PAGE);
            mappings.insert(Region::new(range, Some(segment.is_writable), Backing::Image));
        }
        mappings.insert(Region::new(stack.clone(), Some(true), Backing::Stack));
        let phase = if launch.libraries.is_empty() { Phase::Entry(None) } else { Phase::Loader };
        let is_free = matches!(scenario.environment, Strings::Free { .. });
        state.kernel = Some(Rc::new(Kernel {
            cpu: scenario.cpu,
            mappings: Rc::new(mappings),
            start_up: Rc::new(StartUp::new(phase, stack, vectors, is_free, records::named(image, self.world.rules))),
            heap: Default::default(),
            signals: Default::default(),
            blocked: self.outside("the blocked signals", Word::new(64, 0u8)),
            file: None,
            streams: Streams::new(self.world.rules.is_observed),
            exit_code: None,
        }));
        let facts =
            [Surroundings::Cpu(layout.cpu), Surroundings::Launch, Surroundings::Kernel, Surroundings::EnoughMemory];
        facts.into_iter().for_each(|fact| self.ledger.take_for_granted(fact));
        Ok(state)
    }

    /// Begins the path of `state` with the condition that this is the launch.
    fn name_launch(&mut self, state: &mut State, scenario: &Scenario) -> Launched {
        let mut is_taken = guard_smt::Terms::TRUE;
        if !self.is_replay {
            let Self { world, alu, .. } = self;
            let label = *world.launch.get_or_insert_with(|| world.diagrams.label(&mut alu.terms, "the launch", 16));
            let number = alu.terms.bits(16, world.launches.len());
            is_taken = alu.terms.eq(label, number);
        }
        self.assume(state, is_taken);
        // Launches that share their free bytes share their terms.
        let earlier = |bytes: fn(&Launched) -> (&Strings, &Vec<Word>), wanted: &Strings| {
            let mut all = self.world.launches.iter().map(bytes);
            all.find(|(strings, _)| *strings == wanted).map(|(_, bytes)| bytes.clone())
        };
        let arguments = earlier(|it| (&it.scenario.arguments, &it.arguments), &scenario.arguments);
        let environment = earlier(|it| (&it.scenario.environment, &it.environment), &scenario.environment);
        Launched {
            scenario: scenario.clone(),
            is_taken,
            arguments: arguments.unwrap_or_else(|| scenario.arguments.bytes(&mut self.alu, "args")),
            environment: environment.unwrap_or_else(|| scenario.environment.bytes(&mut self.alu, "env")),
        }
    }

    /// Puts the pointers to an environment that may be anything in place of those that start-up saw.
    pub(super) fn reveal_environment(&mut self, state: &mut State) {
        let bits = self.layout.bits;
        let Vectors { envp, variables, .. } = state.kernel().start_up.vectors.clone();
        let bytes = self.world.launches.last().map(|launched| launched.environment.clone()).unwrap_or_default();
        let slots: Vec<u64> = envp.step_by(bits as usize / 8).collect();
        let start = self.placed(variables.start);
        let pointers = pointers(&mut self.alu, &bytes, start, slots.len());
        let mut has_ended = Word::flag(false);
        for (slot, pointer) in slots.into_iter().zip(pointers) {
            let own = self.alu.ite(pointer.is_empty, Word::new(bits, 0u8), pointer.address);
            let beyond = self.alu.fresh("what follows the environment", bits);
            let value = self.alu.ite(has_ended, beyond, own);
            self.poke(state, slot, value);
            has_ended = self.alu.or(has_ended, pointer.is_empty);
        }
    }
}
