//! Functions that the artifact calls and does not define.
//!
//! The C library's functions on bytes and strings are [`routines`]: small loops that run as the artifact's own do, so a
//! loop can keep in step with `memset`. In a comparison, a call of any other function is an [event](events).

mod blocks;
mod events;
mod prototypes;
mod routines;

use guard_core::Reason;

pub(crate) use self::blocks::Blocks;
pub(crate) use self::events::Events;
pub(crate) use self::routines::Routine;
use crate::memory::STACK_ALIGNMENT;
use crate::{Cpu, Flow, Image, Isa, Start, Stop, Surroundings, Unresolved, Word};

/// A place in a function that the artifact does not define.
#[derive(Clone, Copy)]
pub(crate) struct External<'a> {
    pub name: &'a str,
    /// The function's address.
    start: u64,
    /// How far into its model the place is.
    stage: u64,
}

impl Image {
    pub(crate) fn external_at(&self, address: u64) -> Option<External<'_>> {
        let Unresolved::Undefined(name) = self.unresolved_at(address)? else { return None };
        let stage = address % Self::UNRESOLVED_SIZE;
        Some(External { name, start: address - stage, stage })
    }
}

impl External<'_> {
    pub fn is_entry(self) -> bool {
        self.stage == 0
    }

    /// Where its model can go from here without returning.
    pub fn successors(self) -> Vec<u64> {
        let stages = Routine::named(self.name).map_or(&[][..], |routine| routine.successors(self.stage));
        stages.iter().map(|stage| self.start + stage).collect()
    }

    /// Runs one stage of its model.
    pub fn execute<I: Isa>(self, isa: &I, cpu: &mut Cpu<'_, '_>) -> Result<Flow, Stop> {
        if self.stage == 0 {
            cpu.check_call();
        }
        let flow = match Routine::named(self.name) {
            Some(routine) => {
                cpu.assuming(Surroundings::LibraryFunction(self.name.to_owned()));
                routine.execute(cpu, self.start, self.stage)?
            }
            None if self.stage == 0 => StageEnd::Return(cpu.call_undefined(isa, self.name)?),
            None => return Err(undefined(self.name)),
        };
        match flow {
            StageEnd::Go(flow) => Ok(flow),
            StageEnd::Return(results) => cpu.return_from_call(isa, &results),
        }
    }
}

/// What a stage of a model does last.
enum StageEnd {
    Go(Flow),
    /// It returns, with these values in the low bits of these registers.
    Return(Vec<(usize, Word)>),
}

fn undefined(name: &str) -> Stop {
    Reason::from(&Unresolved::Undefined(name.to_owned())).into()
}

impl Cpu<'_, '_> {
    fn parameter(&mut self, at: usize) -> Word {
        self.get(self.run.layout.arguments[at])
    }

    /// Another file's function may rely on all that the ABI promises it.
    pub(crate) fn check_call(&mut self) {
        let layout = self.run.layout;
        let depth = self.run.alu.sub(self.state.registers[layout.stack], self.run.entry_stack);
        let low = self.field(depth, 0, STACK_ALIGNMENT.ilog2());
        let mut breaks_abi = self.ne(low, low.like(0));
        if let Some(direction) = layout.direction {
            breaks_abi = self.run.alu.or(breaks_abi, self.state.registers[direction]);
        }
        let was_aligned = self.run.is_stack_aligned();
        let breaks_abi = self.term(breaks_abi);
        let breaks_abi = self.terms.and(was_aligned, breaks_abi);
        let reason = Reason::opaque("this call leaves the stack unaligned or the direction flag set, against the ABI");
        self.run.cut_if(self.state, breaks_abi, reason);
    }

    /// Leaves anything in the registers that a callee may change, and then `results` in their low bits.
    pub(crate) fn leave_results<I: Isa>(&mut self, isa: &I, results: &[(usize, Word)]) {
        let layout = self.run.layout;
        for (at, register) in layout.registers.iter().enumerate() {
            if register.start == Start::Any && !layout.preserved.contains(&at) {
                self.state.registers[at] = self.undefined(register.width);
                self.run.registers_written.insert(at);
            }
        }
        self.state.writers = Default::default();
        isa.derive(&mut self.run.alu, &mut self.state.registers);
        for &(register, value) in results {
            let rest = layout.registers[register].width - value.width();
            let above = (rest > 0).then(|| self.undefined(rest));
            let whole = above.map_or(value, |above| self.concat(above, value));
            self.set(register, whole);
        }
        self.run.forget_callees_frame(self.state);
    }

    fn return_from_call<I: Isa>(&mut self, isa: &I, results: &[(usize, Word)]) -> Result<Flow, Stop> {
        let layout = self.run.layout;
        let stack = self.state.registers[layout.stack];
        let target = match layout.link {
            Some(link) => self.state.registers[link],
            None => self.load(stack, layout.bits)?,
        };
        self.leave_results(isa, results);
        let popped = self.run.frame_top();
        self.state.registers[layout.stack] = self.offset(stack, popped);
        let target = self.and(target, target.like(!layout.ignored_bits));
        Ok(Flow::Return(target))
    }
}
