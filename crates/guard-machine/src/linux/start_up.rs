//! Telling the C library's start-up, which runs on the launch as it is, from the program, which may stand for others.
//!
//! A dynamic loader runs first, up to the program's ELF entry. The start-up goes on when the code there, without having
//! branched, hands `main`, `argc` and `argv` to a function, as it does to `__libc_start_main`. It ends at `main`.
//! Constructors are part of the program, and the resolvers of indirect functions may be.

use std::ops::Range;
use std::rc::Rc;

use guard_core::Reason;

use crate::elf::Launch;
use crate::run::{Run, Site};
use crate::state::State;
use crate::{Flow, Word};

/// The kernel's limit on the size of the arguments keeps their number below two to this power.
const ARGUMENT_BITS: u32 = 24;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Loader,
    /// At the ELF entry, with where that first read a part of the launch that is hidden, and what that means.
    Entry(Option<(Site, Reason)>),
    Library {
        main: u64,
    },
    Program,
}

/// Where the kernel has put the parts of the launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Vectors {
    pub argc: u64,
    /// `argc`, and the pointers after it. Everything else lies above.
    pub argv: Range<u64>,
    pub envp: Range<u64>,
    pub auxiliary: Range<u64>,
    pub name: Range<u64>,
    pub arguments: Range<u64>,
    pub variables: Range<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct StartUp {
    pub phase: Phase,
    pub stack: Range<u64>,
    pub vectors: Vectors,
    /// Whether the pointers to the environment still lead to placeholders.
    pub has_placeholders: bool,
    /// The functions of the program that start-up has called, in order.
    pub entered: Vec<u64>,
    /// Where the C library has recorded what the CPU is, once the program has begun.
    pub cpu_description: Option<Range<u64>>,
    /// Where it has noted other things about the launch and the CPU.
    pub records: Vec<Range<u64>>,
}

impl StartUp {
    pub fn new(
        phase: Phase,
        stack: Range<u64>,
        vectors: Vectors,
        has_placeholders: bool,
        records: Vec<Range<u64>>,
    ) -> Self {
        Self { phase, stack, vectors, has_placeholders, entered: Vec::new(), cpu_description: None, records }
    }
}

impl State {
    pub(super) fn start_up_mut(&mut self) -> &mut StartUp {
        Rc::make_mut(&mut self.kernel_mut().start_up)
    }

    pub(crate) fn is_at_entry(&self) -> bool {
        self.kernel.as_ref().is_some_and(|kernel| matches!(kernel.start_up.phase, Phase::Entry(_)))
    }

    /// The address of `main`, if this is in that function itself.
    pub(crate) fn in_main(&self) -> Option<u64> {
        let start_up = &self.kernel.as_ref()?.start_up;
        let main = start_up.entered.last().filter(|_| start_up.phase == Phase::Program)?;
        (self.calls.last()?.function == *main).then_some(*main)
    }

    /// This instruction, and then each call that led to it.
    fn places(&self) -> impl Iterator<Item = u64> {
        std::iter::once(self.pc).chain(self.calls.iter().rev().map(|frame| frame.site))
    }
}

impl<'a> Run<'a> {
    pub(super) fn file(&self) -> &'a Launch {
        self.image.launch.as_ref().expect("only an executable is launched")
    }

    pub(crate) fn is_library_start_up(&self, state: &State) -> bool {
        !self.is_program(state) && state.calls.iter().all(|frame| !self.file().resolvers.contains(&frame.function))
    }

    /// Whether this is `main`, a constructor, or code that has no C library.
    pub(super) fn is_program(&self, state: &State) -> bool {
        let Some(kernel) = &state.kernel else { return true };
        match kernel.start_up.phase {
            Phase::Loader => state.places().any(|place| !self.file().is_runtime(place)),
            Phase::Library { .. } => state.calls.iter().any(|frame| kernel.start_up.entered.contains(&frame.function)),
            Phase::Entry(_) | Phase::Program => true,
        }
    }

    pub(crate) fn is_in_interpreter(&self, address: u64) -> bool {
        self.image.launch.as_ref().is_some_and(|launch| launch.is_interpreter(address))
    }

    /// Whether this is the dynamic loader, or a function of the C library that it has called, as when it binds a symbol.
    pub(super) fn is_loader(&self, state: &State) -> bool {
        let launch = self.file();
        state.places().take_while(|&place| launch.is_runtime(place)).any(|place| launch.is_interpreter(place))
    }

    /// Whether the C library is working out where the stack is, as Rust's start-up has it do.
    pub(super) fn is_finding_stack(&self, state: &State) -> bool {
        state.places().any(|place| self.file().stack_finders.iter().any(|finder| finder.contains(&place)))
    }

    /// Follows an instruction at the ELF entry, and says whether the next is there too.
    pub(crate) fn follow_entry(&mut self, state: &mut State, flow: Flow) -> bool {
        let Phase::Entry(first_read) = state.kernel().start_up.phase.clone() else { return false };
        state.start_up_mut().phase = match (flow, self.main_handed_over(state)) {
            (Flow::Jump(_) | Flow::Call(_), Some(main)) => Phase::Library { main },
            (Flow::Next | Flow::Jump(_) | Flow::Call(_) | Flow::Return(_), _) => return true,
            (Flow::Branch(..) | Flow::Syscall, _) => {
                if let Some((site, reason)) = first_read {
                    self.ledger.unknown_if_possible(self.paths.condition(state.path), reason, site);
                }
                Phase::Program
            }
        };
        false
    }

    fn main_handed_over(&self, state: &State) -> Option<u64> {
        // Without the table of sections, the program's constructors would pass for the library's own code.
        self.file().constructors.as_ref()?;
        let vectors = &state.kernel().start_up.vectors;
        let [main, argc, argv] = [0, 1, 2].map(|at| state.registers[self.layout.arguments[at]].here().known());
        let is_launch =
            argc == Some(vectors.argc) && argv == Some(vectors.argv.start + u64::from(self.layout.bits / 8));
        main.filter(|&main| is_launch && self.image.code(main).is_some())
    }

    /// Follows a call or a computed jump to `target`.
    #[inline]
    pub(crate) fn follow_start_up(&mut self, state: &mut State, target: u64) {
        let Some(kernel) = &state.kernel else { return };
        match kernel.start_up.phase {
            Phase::Loader if self.file().is_runtime(target) || self.is_program(state) => {}
            Phase::Loader if target == self.file().entry => {
                state.calls.clear();
                state.start_up_mut().phase = Phase::Entry(None);
            }
            Phase::Library { main } if target == main => {
                self.enter_program(state, target, true);
                state.start_up_mut().phase = Phase::Program;
                state.memory.cells.settle();
            }
            Phase::Library { .. } if !self.is_constructor(state, target) => {}
            Phase::Loader | Phase::Library { .. } => self.enter_program(state, target, false),
            Phase::Entry(_) | Phase::Program => {}
        }
    }

    /// Start-up calls `function`, which is the program's.
    fn enter_program(&mut self, state: &mut State, function: u64, is_main: bool) {
        if self.world.rules.hides_arguments {
            self.pass_any_count(state);
        }
        let is_first = state.kernel().start_up.entered.is_empty();
        if is_first {
            self.find_records(state);
        }
        // What start-up has left below the stack pointer depends on the launch, so to the program it is anything.
        if let Some(top) =
            state.registers[self.layout.stack].here().known().filter(|_| !self.is_replay && (is_first || is_main))
        {
            let bottom = state.kernel().start_up.stack.start;
            state.memory.cells.forget(bottom..top);
        }
        state.start_up_mut().entered.push(function);
    }

    fn pass_any_count(&mut self, state: &mut State) {
        let [argc, environment] = [0, 2].map(|at| self.layout.arguments[at]);
        let bits = self.layout.bits;
        if state.registers[argc].known() != Some(1) {
            return;
        }
        let further = self.alu.fresh("further arguments", ARGUMENT_BITS);
        let is_alone = self.alu.is_zero(further);
        self.ledger.prefer(self.alu.term(is_alone));
        let further = self.alu.zext(further, bits);
        state.registers[argc] = self.alu.offset(further, 1);
        // The environment follows the arguments.
        if state.registers[environment].here().known() == Some(state.kernel().start_up.vectors.envp.start) {
            let skipped = self.alu.mul(further, Word::new(bits, bits / 8));
            state.registers[environment] = self.alu.add(state.registers[environment], skipped);
        }
    }

    fn is_constructor(&mut self, state: &State, target: u64) -> bool {
        let size = self.layout.bits / 8;
        let arrays = self.file().constructors.iter().flatten();
        arrays.flat_map(|array| array.clone().step_by(size as usize)).any(|slot| {
            self.cx.budget.watchdog().charge();
            self.peek(state, slot, size as u8).here().known() == Some(target)
        })
    }
}
