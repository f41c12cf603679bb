//! A proved contract in place of a function's body.

use guard_core::{Error, Reason};
use guard_smt::{Sort, Terms};

use super::Explorer;
use crate::memory::{Bounds, DEEPEST_FRAME, Making, Origin};
use crate::question::{Conditions, View};
use crate::run::Breach;
use crate::state::State;
use crate::{Isa, Start, Stop, Word};

/// A function that has a contract.
#[derive(Clone)]
pub(crate) struct Callee<'a> {
    pub name: &'a str,
    pub address: u64,
    pub conditions: &'a Conditions,
    /// What its proof showed. Without that, its preconditions are checked and its body is run.
    pub summary: Option<Summary>,
}

/// What a function plainly does, besides what its contract says.
#[derive(Clone, Debug)]
pub(crate) struct Summary {
    /// For each register, the constant that the function adds to it, if that is all.
    pub moves: Vec<Option<u64>>,
    /// For each register, whether a register that the function changes may be computed from it.
    pub is_passed_on: Vec<bool>,
    /// For each register, whether the function accesses what it points to.
    pub is_followed: Vec<bool>,
    /// For each register, whether any address that the function accesses is computed from it.
    pub is_in_address: Vec<bool>,
    /// For each register, where the function's own code takes its new value from.
    pub origins: Vec<Origin>,
    /// The same of what it stores.
    pub stored: Origin,
    /// For each register, what the function's own code may make a pointer in it from.
    pub makings: Vec<Making>,
    /// The same of what it stores.
    pub stored_making: Making,
    /// Whether it may follow a pointer that it has loaded.
    pub follows_memory: bool,
    /// Whether it may access its caller's frame by way of the stack pointer, as it does an argument there.
    pub leaves_frame: bool,
    pub frame_depth: u64,
    pub writes_memory: bool,
    pub accesses_memory: bool,
}

fn malformed(error: Error) -> Reason {
    Reason::unsupported(error.to_string())
}

impl<I: Isa> Explorer<'_, '_, '_, I> {
    fn check_preconditions(&mut self, state: &mut State, callee: &Callee<'_>) {
        for condition in &callee.conditions.requires {
            match View::on_entry(self.run, self.program.isa, state).fails(condition) {
                Ok(fails) => {
                    let broken = format!("`{}` of `{}`", condition.text, callee.name);
                    self.run.breach_if(state, fails, Breach::Precondition(broken));
                }
                Err(error) => self.run.cut(state, malformed(error)),
            }
        }
    }

    /// A jump to a function that has a contract is a call too, unless it goes round a loop of that function.
    pub(super) fn check_tail_call(&mut self, state: &mut State, target: u64) {
        for callee in self.plan.callees.iter().filter(|callee| callee.address == target) {
            if !self.program.order(self.function(state)).is_in_loop(state.pc, target) {
                self.check_preconditions(state, callee);
            }
        }
    }

    /// Checks the preconditions of `callee` as `state` enters it. Then, if it can, it makes `state` the state after the
    /// call, and says so.
    pub(super) fn call_by_contract(&mut self, state: &mut State, callee: &Callee<'_>) -> Result<bool, Stop> {
        let isa = self.program.isa;
        let conditions = callee.conditions;
        self.check_preconditions(state, callee);
        // A replay runs the real code, and a comparison must see all that the body does.
        let (Some(summary), false, None) = (&callee.summary, self.run.is_replay, &self.run.footprint) else {
            return Ok(false);
        };
        let bounds = View::on_entry(self.run, isa, state).bounds(conditions).map_err(malformed)?;
        if !self.can_stand_in(state, summary, bounds.as_ref()) {
            return Ok(false);
        }
        let given = self.origin_of_arguments(state, summary);
        let given_making = self.making_of_arguments(state, summary);
        let mut before = state.clone();
        if let Some(bounds) = &bounds {
            self.touch(state, bounds, summary.writes_memory, summary.stored.or(given))?;
            if let (true, Some(array)) = (summary.writes_memory, state.memory.array) {
                self.run.makings.note_array(array, false, summary.stored_making.or(given_making));
            }
        }
        let stack = self.run.layout.stack;
        let depth = self.run.alu.sub(state.registers[stack], self.run.entry_stack).known().unwrap_or(0);
        let own = Word::new(self.run.layout.bits, depth).known_signed().unwrap_or(0).min(0).unsigned_abs();
        self.run.frame_depth = self.run.frame_depth.max(own + summary.frame_depth);
        // The callee's own frame is left holding anything.
        for offset in (1..=summary.frame_depth.div_ceil(8)).map(|slot| depth.wrapping_sub(8 * slot)) {
            let anything = self.run.fresh_from("what a callee left", 64, Origin::TELLING);
            state.frame.store(&mut self.run.alu, Word::new(self.run.layout.bits, offset), anything);
        }
        for (at, (register, about)) in state.registers.iter_mut().zip(self.run.layout.registers).enumerate() {
            *register = match summary.moves[at] {
                Some(0) => *register,
                Some(by) => self.run.alu.offset(*register, by.cast_signed()),
                None => {
                    let label = format!("{} after {}", about.name, callee.name);
                    let result = self.run.fresh_from(&label, about.width, summary.origins[at].or(given));
                    if about.width == self.run.layout.bits {
                        self.run.makings.note_variable(result, summary.makings[at].or(given_making));
                    }
                    result
                }
            };
        }
        let is_called = self.run.paths.condition(state.path);
        for condition in &conditions.ensures {
            let fails = View::on_exit(self.run, isa, &mut before, state).fails(condition).map_err(malformed)?;
            let holds = self.run.alu.terms.not(fails);
            self.run.assume(state, holds);
        }
        if self.run.is_reachable(&mut before) {
            let message = format!("the contract of `{}` admits no result for any call from here", callee.name);
            let returns = self.run.alu.terms.and(is_called, self.run.paths.condition(state.path));
            self.run.ledger.must_be_possible(returns, Reason::vacuous(message).at(self.program.image.span(state.pc)));
        }
        Ok(true)
    }

    /// Where the values come from that the callee may compute its results from.
    fn origin_of_arguments(&mut self, state: &State, summary: &Summary) -> Origin {
        let mut given = if summary.accesses_memory { self.run.space_origin(&state.memory) } else { Origin::default() };
        for (at, &register) in state.registers.iter().enumerate() {
            if at != self.run.layout.stack && (summary.is_passed_on[at] || summary.accesses_memory) {
                given = given.or(self.run.origin(register));
            }
        }
        given.widened()
    }

    /// What the caller may have made those values from.
    fn making_of_arguments(&mut self, state: &State, summary: &Summary) -> Making {
        let in_memory = if summary.accesses_memory { self.run.makings.in_memory() } else { Making::default() };
        let given = state.registers.iter().zip(&summary.is_passed_on).filter(|given| *given.1 || summary.writes_memory);
        given.fold(in_memory, |all, (&register, _)| all.or(self.run.making(register)))
    }

    /// The summary says nothing of the caller's frame, nor of where a pointer into it goes.
    fn can_stand_in(&mut self, state: &State, summary: &Summary, bounds: Option<&Bounds>) -> bool {
        let stack = self.run.layout.stack;
        let depth = self.run.alu.sub(state.registers[stack], self.run.entry_stack);
        let mut is_lent = |at: usize| {
            (summary.is_passed_on[at] || (summary.accesses_memory && at != stack))
                && self.run.is_from_stack(state.registers[at])
        };
        let lends_frame =
            (0..state.registers.len()).any(&mut is_lent) || (summary.accesses_memory && self.run.has_leaked_frame);
        let ends = bounds.iter().flat_map(|bounds| bounds.writable.iter().flatten());
        let writes_frame = ends.into_iter().any(|&end| self.run.is_term_from_stack(end));
        let is_described =
            bounds.is_some() || !(summary.writes_memory || (summary.accesses_memory && self.run.bounds.is_some()));
        // The contract was proved from an entry state, in which these are clear.
        let mut registers = self.run.layout.registers.iter().zip(&state.registers);
        let is_like_an_entry = registers.all(|(about, value)| about.start != Start::Clear || value.known() == Some(0));
        let mut followed = state.registers.iter().zip(&summary.is_followed).filter(|(_, is_followed)| **is_followed);
        let passes_number = followed.any(|(&pointer, _)| {
            (pointer.known().is_some() && !self.run.image.may_be_firmware() && self.run.bounds.is_none())
                || self.run.is_own_null(pointer) != Terms::FALSE
                || (self.run.bounds.is_none() && self.run.when_baseless(pointer) != Terms::FALSE)
        });
        // The contract's proof took its pointers for a caller's, which lead to memory whatever is added to them.
        let mut used = state.registers.iter().zip(&summary.is_in_address).filter(|(_, is_used)| **is_used);
        let passes_own_data =
            self.run.bounds.is_none() && used.any(|(&pointer, _)| self.run.when_in_image(pointer) != Terms::FALSE);
        let stores_own_pointers = summary.follows_memory && self.run.makings.in_memory() != Making::default();
        let global = self.run.layout.global.zip(self.run.image.global_pointer);
        is_like_an_entry
            && global.is_none_or(|(register, address)| state.registers[register].known() == Some(address))
            && !summary.leaves_frame
            && !stores_own_pointers
            && !passes_number
            && !passes_own_data
            && depth
                .known_signed()
                .is_some_and(|depth| depth.unsigned_abs() + summary.frame_depth <= DEEPEST_FRAME.unsigned_abs())
            && state.frame.is_absolute()
            && is_described
            && !writes_frame
            && !lends_frame
    }

    /// The callee may access any byte of its ranges, and change any that is writable.
    fn touch(&mut self, state: &mut State, bounds: &Bounds, does_write: bool, stored: Origin) -> Result<(), Stop> {
        let bits = self.run.layout.bits;
        let within = |terms: &mut Terms, address, ranges: &[[guard_smt::Term; 2]]| {
            let address = terms.unsigned(address);
            let inside: Vec<_> =
                ranges.iter().map(|&[start, end]| [terms.le(start, address), terms.lt(address, end)]).collect();
            let inside: Vec<_> = inside.into_iter().map(|both| terms.all(both)).collect();
            terms.any(inside)
        };
        for (ranges, is_write) in [(&bounds.readable, false), (&bounds.writable, does_write)] {
            let address = self.run.alu.fresh("an address that a callee uses", bits);
            let mut inside = state.clone();
            let term = self.run.alu.term(address);
            let is_inside = within(&mut self.run.alu.terms, term, ranges);
            self.run.assume(&mut inside, is_inside);
            self.run.check_access(&inside, address, 1, is_write)?;
        }
        if does_write && let Some(old) = state.memory.joined(&mut self.run.alu, bits) {
            let (space, new) = self.run.fresh_space("memory after a call");
            let origin = self.run.term_origin(old).or(stored);
            self.run.set_origin(new, origin.widened());
            let terms = &mut self.run.alu.terms;
            let address = terms.bound(Sort::Bits(bits));
            let before = terms.select(old, address);
            let after = terms.select(new, address);
            let either = [within(terms, address, &bounds.writable), terms.eq(before, after)];
            let either = terms.any(either);
            let is_kept = terms.for_all(address, either);
            state.memory = space;
            self.run.assume(state, is_kept);
        }
        Ok(())
    }
}
