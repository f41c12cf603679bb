//! One instruction on one path.

use guard_core::Reason;
use guard_smt::Terms;

use super::Explorer;
use crate::linux::{Asking, Called};
use crate::memory::last_address;
use crate::run::Breach;
use crate::state::{Frame, State};
use crate::{Cpu, Flow, Isa, Stop, Trap, Unresolved, Word};

/// A computed jump is followed if it has at most this many targets.
const MOST_TARGETS: usize = 512;
/// The C library's functions that end the process, and whose names a program may not give to others.
const ABORTING: [&str; 2] = ["abort", "__assert_fail"];
const DEEPEST_CALLS: usize = 4096;
/// A counterexample shows this many instructions.
const TRAIL: usize = 24;

impl<I: Isa> Explorer<'_, '_, '_, I> {
    /// Says whether `state` goes on. Any other states that it becomes are put in `forks`.
    #[inline]
    pub(super) fn step(&mut self, state: &mut State, forks: &mut Vec<State>) -> bool {
        let Some((instruction, length)) = self.program.fetch(state.pc) else { return self.step_outside(state, forks) };
        if self.run.is_replay {
            // A replay ends at the first thing that goes wrong.
            if self.run.has_replay_ended() {
                return false;
            }
            self.found.trail.drain(..self.found.trail.len().saturating_sub(TRAIL - 1));
            self.found.trail.push_back(state.pc);
        }
        if !self.plan.forbidden.is_empty() && self.is_forbidden(state, &instruction) {
            return false;
        }
        if state.kernel.is_some()
            && let Err(stop) = self.run.follow_allocator(state)
        {
            return self.stop(state, stop, forks);
        }
        self.run.follow_trust(state);
        let isa = self.program.isa;
        let bits = self.run.layout.bits;
        let next = state.pc.wrapping_add(length.into()) & last_address(bits);
        if let Some(footprint) = &mut self.run.footprint {
            footprint.begin_instruction();
        }
        let stack = state.registers[self.run.layout.stack];
        self.run.note_running(true);
        let flow = isa.execute(&instruction, &mut Cpu { run: self.run, state, next }).map(|flow| match flow {
            Flow::Jump(target) => Flow::Jump(self.run.given_out(target)),
            Flow::Call(target) => Flow::Call(self.run.given_out(target)),
            Flow::Return(target) => Flow::Return(self.run.given_out(target)),
            Flow::Next | Flow::Branch(..) | Flow::Syscall => flow,
        });
        self.run.note_running(false);
        self.run.note_flow(*flow.as_ref().unwrap_or(&Flow::Next));
        if stack != state.registers[self.run.layout.stack] {
            self.run.note_stack_move(state, stack);
        }
        if self.is_at_entry
            && let Ok(flow) = flow
        {
            self.is_at_entry = self.run.follow_entry(state, flow);
        }
        let goes_on = flow.and_then(|flow| match flow {
            Flow::Next => Ok(self.go(state, next)),
            Flow::Branch(flag, target) => Ok(self.branch(state, flag, [next, target], forks)),
            Flow::Syscall => self.system_call(state, next),
            Flow::Jump(target) if isa.control(&instruction, state.pc).target.is_some() => {
                Ok(self.go(state, target.here().known().unwrap_or(next)))
            }
            Flow::Return(target) if state.kernel.is_none() => Ok(self.go_back(state, target)),
            Flow::Jump(target) | Flow::Return(target) => self.transfer(state, target, None, forks),
            Flow::Call(target) => self.transfer(state, target, Some(next), forks),
        });
        self.finish_step(state, goes_on, forks)
    }

    #[inline]
    fn finish_step(&mut self, state: &mut State, goes_on: Result<bool, Stop>, forks: &mut Vec<State>) -> bool {
        match goes_on {
            Ok(goes_on) => {
                state.pins.clear();
                goes_on
            }
            Err(stop) => self.stop(state, stop, forks),
        }
    }

    /// The instruction did not finish, so `state` does not go on.
    fn stop(&mut self, state: &State, stop: Stop, forks: &mut Vec<State>) -> bool {
        match stop {
            Stop::Split(word) => forks.extend(self.run.split(state, word)),
            Stop::Fault(cause) => self.fault(state, cause),
            Stop::Cut(reason) => self.run.cut(state, *reason),
        }
        false
    }

    /// A step at an address where the image has no instruction. Another file's code may hold any that is forbidden.
    #[cold]
    fn step_outside(&mut self, state: &mut State, forks: &mut Vec<State>) -> bool {
        let is_modelled = state.kernel.is_none() && self.plan.forbidden.is_empty();
        let external =
            self.program.image.external_at(state.pc).filter(|it| is_modelled && !ABORTING.contains(&it.name));
        let Some(external) = external else { return self.leave_the_code(state) };
        if self.run.is_replay && self.run.has_replay_ended() {
            return false;
        }
        if let Some(footprint) = &mut self.run.footprint {
            footprint.begin_instruction();
        }
        let next = state.pc + 1;
        let goes_on = match external.execute(self.program.isa, &mut Cpu { run: self.run, state, next }) {
            Ok(Flow::Branch(flag, target)) => Ok(self.branch(state, flag, [next, target], forks)),
            Ok(Flow::Return(target)) => {
                self.run.note_flow(Flow::Return(target));
                Ok(self.go_back(state, target))
            }
            Ok(Flow::Next | Flow::Jump(_) | Flow::Call(_) | Flow::Syscall) => Ok(self.go(state, next)),
            Err(stop) => Err(stop),
        };
        self.finish_step(state, goes_on, forks)
    }

    fn fault(&mut self, state: &State, cause: Trap) {
        if !self.run.crash_if(state, Terms::TRUE, Breach::Fault(cause)) {
            self.run.breach_if(state, Terms::TRUE, Breach::Fault(cause));
        }
    }

    #[cold]
    fn leave_the_code(&mut self, state: &State) -> bool {
        let image = self.program.image;
        if image.end == Some(state.pc) && image.exports {
            self.run.cut(state, Reason::opaque("an exported function runs off the end of the text").hint("Add `ret`."));
        } else if image.end == Some(state.pc) {
            self.found.ends.push(state.clone());
        } else if let Some(why) = self.program.gap_at(state.pc) {
            self.run.cut(state, why.into());
        } else if let Some(why) = image.unresolved_at(state.pc) {
            let caller = State { pc: state.calls.last().map_or(state.pc, |frame| frame.site), ..state.clone() };
            match why {
                Unresolved::Undefined(name) if ABORTING.contains(&name.as_str()) => self.fault(&caller, Trap::Abort),
                _ => self.run.cut(&caller, why.into()),
            }
        } else if state.kernel.is_some()
            && image.segment(state.pc).is_none_or(|segment| !segment.is_code)
            && image.launch.as_ref().is_some_and(|launch| !launch.has_executable_stack)
        {
            self.fault(state, Trap::NotCode);
        } else {
            let what = if image.code(state.pc).is_some() { "an instruction that is not modelled" } else { "no code" };
            self.run.cut(state, Reason::unsupported(format!("there is {what} at {}", image.describe(state.pc))));
        }
        false
    }

    /// Gives up if `state` goes from the image to an offset from an undefined function, which has no stages like a model's.
    #[inline]
    fn enters_model_midway(&mut self, state: &State, target: u64) -> bool {
        let image = self.program.image;
        let is_midway =
            image.external_at(target).is_some_and(|it| !it.is_entry()) && image.external_at(state.pc).is_none();
        if is_midway {
            self.run.cut(state, Reason::opaque("the code jumps into the middle of a function that it does not define"));
        }
        is_midway
    }

    fn is_forbidden(&mut self, state: &State, instruction: &I::Instruction) -> bool {
        let isa = self.program.isa;
        let named = self.plan.forbidden.iter().position(|name| isa.is_named(instruction, name));
        // The certificate lists what does run, which is all that there is to say when nothing forbidden is near.
        let is_listed = (self.run.alu.is_recording && self.found.steps <= 16).then(|| {
            let shown = isa.show(instruction, state.pc);
            let terms = &mut self.run.alu.terms;
            let mnemonic = terms.text(shown.split(' ').next().unwrap_or_default());
            let names: Vec<_> = self.plan.forbidden.iter().map(|name| terms.text(name)).collect();
            let matches: Vec<_> = names.into_iter().map(|name| terms.eq(mnemonic, name)).collect();
            terms.any(matches)
        });
        if let Some(at) = named {
            let is_named = is_listed.filter(|&is_listed| is_listed == Terms::TRUE).unwrap_or(Terms::TRUE);
            self.run.breach_if(state, is_named, Breach::Forbidden(at));
        } else if let Some(is_listed) = is_listed {
            self.run.folds_away(state, is_listed, "an instruction that runs is not a forbidden one");
        }
        named.is_some()
    }

    /// Every cycle has a jump that does not go forward, so those are where turns are counted.
    #[inline]
    fn go(&mut self, state: &mut State, target: u64) -> bool {
        if !self.plan.callees.is_empty() {
            self.check_tail_call(state, target);
        }
        if target <= state.pc && self.run.footprint.is_some() && !self.run.is_replay {
            self.note_loop(state, target);
        }
        if self.enters_model_midway(state, target) {
            return false;
        }
        let goes_on = target > state.pc || self.jump_back(state, target);
        state.pc = target;
        goes_on
    }

    #[inline]
    fn branch(&mut self, state: &mut State, flag: Word, targets: [u64; 2], forks: &mut Vec<State>) -> bool {
        if let (Some(taken), None) = (flag.known(), flag.written()) {
            return self.go(state, targets[taken as usize]);
        }
        let taken = self.run.alu.term(flag);
        for (condition, target) in [(self.run.alu.terms.not(taken), targets[0]), (taken, targets[1])] {
            if let Some(mut side) = self.narrowed(state.clone(), condition)
                && self.go(&mut side, target)
            {
                forks.push(side);
            }
        }
        false
    }

    /// A function's return, which must go to its caller.
    fn go_back(&mut self, state: &mut State, target: Word) -> bool {
        let expected = state.calls.last().map(|frame| Word::new(target.width(), frame.returns_to)).or(self.caller);
        let is_right = self.run.alu.eq(target, expected.unwrap_or(target));
        let is_right = self.run.alu.term(is_right);
        let is_wrong = self.run.alu.terms.not(is_right);
        self.run.breach_if(state, is_wrong, Breach::Return);
        self.run.survive(state, is_right);
        match state.calls.pop() {
            _ if is_right == Terms::FALSE => return false,
            Some(frame) => state.pc = frame.returns_to,
            None => {
                self.found.ends.push(state.clone());
                return false;
            }
        }
        true
    }

    /// A computed jump, or a call that `returns_to` the next instruction.
    fn transfer(
        &mut self,
        state: &mut State,
        target: Word,
        returns_to: Option<u64>,
        forks: &mut Vec<State>,
    ) -> Result<bool, Stop> {
        let target = if state.kernel.is_some() { self.run.locate(state, target)? } else { target };
        if returns_to.is_none() && self.caller == Some(target) {
            self.found.ends.push(state.clone());
            return Ok(false);
        }
        if let Some(target) = target.known() {
            return self.arrive(state, target, returns_to);
        }
        let targets = match state.kernel {
            Some(_) => self.run.addresses(state, target, MOST_TARGETS).ok(),
            None if self.run.is_from_constants(target) => self.run.values(state, target, MOST_TARGETS),
            None => None,
        };
        let targets =
            targets.ok_or_else(|| Reason::opaque("the code jumps to an address that comes from its input"))?;
        for address in targets {
            let is_this = self.run.alu.eq(target, Word::new(target.width(), address));
            let is_this = self.run.alu.term(is_this);
            if let Some(mut side) = self.narrowed(state.clone(), is_this)
                && self.arrive(&mut side, address, returns_to)?
            {
                forks.push(side);
            }
        }
        Ok(false)
    }

    fn arrive(&mut self, state: &mut State, target: u64, returns_to: Option<u64>) -> Result<bool, Stop> {
        self.run.follow_start_up(state, target);
        self.is_at_entry = state.is_at_entry();
        let Some(returns_to) = returns_to else {
            // A process may unwind several calls at once, with `longjmp`.
            let reach = if state.kernel.is_some() { 0 } else { state.calls.len().saturating_sub(1) };
            if let Some(depth) = state.calls[reach..].iter().rposition(|frame| frame.returns_to == target) {
                self.run.note_choice(state, target);
                state.calls.truncate(reach + depth);
                state.pc = target;
                return Ok(!self.waits_in_main(state));
            }
            if let Some(frame) = state.calls.last_mut().filter(|_| self.run.world.dispatched.contains(&target)) {
                frame.is_dispatched = true;
            }
            // The loader's jump to a function that it has bound stands for that of the stub which called it.
            let function = self.function(state);
            let is_binding = self.run.is_in_interpreter(state.pc) && !self.run.is_in_interpreter(target);
            self.is_reordered |= self.program.note_jump(function, if is_binding { function } else { state.pc }, target);
            return Ok(self.go(state, target));
        };
        if let Some(callee) = self.plan.callees.iter().find(|callee| callee.address == target)
            && self.call_by_contract(state, callee)?
        {
            state.pc = returns_to;
            return Ok(true);
        }
        if self.enters_model_midway(state, target) {
            return Ok(false);
        }
        let site = (target, self.run.is_second);
        if state.calls.is_empty() && self.loop_depth == 0 && !self.is_trial {
            if self.plan.recursive == Some(site) {
                self.found.recursive_calls.push((State { pc: target, ..state.clone() }, returns_to));
                return Ok(false);
            }
            if target == self.entry && self.found.repetition.recursions.is_empty() {
                self.found.repetition.recursions.push(site);
            }
        }
        if state.calls.len() == DEEPEST_CALLS {
            return Err(Reason::bound(format!("calls nest more than {DEEPEST_CALLS} deep")).into());
        }
        let is_recursive = state.path != state.turns.1 && state.calls.iter().any(|frame| frame.function == target);
        let goes_on = !is_recursive || self.turn(state);
        let is_dispatched = self.run.world.dispatched.contains(&target);
        state.calls.push(Frame { function: target, site: state.pc, returns_to, is_dispatched });
        state.pc = target;
        Ok(goes_on)
    }

    /// Parks `state`, and says so, if it has brought input back to a place in `main` that it passes only once.
    fn waits_in_main(&mut self, state: &State) -> bool {
        let main = (state.has_read && !self.run.is_replay && !self.stops_at_calls).then(|| state.in_main()).flatten();
        let waits = main.is_some_and(|main| self.program.order(main).heads(state.pc).next().is_none());
        if waits {
            self.parked.add_returned(self.run, state.clone());
        }
        waits
    }

    fn system_call(&mut self, state: &mut State, next: u64) -> Result<bool, Stop> {
        if state.kernel.is_none() {
            let reason = Reason::unsupported("a system call is modelled only in a whole process");
            return Err(reason.hint("Give `process`, or forbid the call.").into());
        }
        if self.stops_at_calls {
            self.found.ends.push(state.clone());
            return Ok(false);
        }
        match self.run.system_call(self.program.isa, state)? {
            Called::Returned => state.pc = next,
            Called::Exited => {
                // A process has thousands of ends, and only what its kernel holds matters there.
                let State { pc, path, kernel, .. } = state.clone();
                self.found.ends.push(State { pc, path, kernel, ..State::default() });
            }
            Called::Waits(transfer) => self.parked.add(self.run, Asking { state: state.clone(), transfer, next }),
        }
        Ok(state.pc == next)
    }
}
