//! A loop that repeats a short `write` for the rest of its bytes, followed once for every way to divide them.
//!
//! Let R(t) be the state at the repeated call once t bytes are out. One trial shows that a short write of any t leads to
//! R(t), and another that from R(t) a short write up to any later u leads to R(u). Both may branch only on what the
//! bounds of t and u settle. By induction every series of short writes then ends in some R(t), with t bytes written.
//! What is left to follow is that the call at R(t) fails, or writes all the rest.

use guard_smt::{Path, Question, Term, Terms};

use super::merges::Place;
use super::parked::Asking;
use super::streams::Transfer;
use super::transfers::Call;
use crate::run::Run;
use crate::state::State;
use crate::{Io, Word};

/// A shorter write is cheaper to follow case by case.
const SHORTEST: u64 = 6;
const LONGEST: u64 = 1 << 16;

/// R(t).
pub(crate) struct Retry {
    /// The variable t.
    done: Word,
    /// What R(t) holds wherever it differs from the state at the first call.
    values: Vec<(Place, Word)>,
}

impl Run<'_> {
    fn holding(&mut self, state: &State, values: &[(Place, Word)]) -> State {
        let mut state = state.clone();
        for &(place, value) in values {
            match place {
                Place::Register(at) => state.registers[at] = value,
                Place::Memory(address, _) => self.poke(&mut state, address, value),
            }
        }
        state
    }

    /// R of `done`.
    fn retry_at(&mut self, retry: &Retry, done: Word) -> Vec<(Place, Word)> {
        let replacement = [retry.done, done].map(|word| self.alu.term(word));
        let open: Vec<Term> = retry.values.iter().filter_map(|value| value.1.here().written()).collect();
        let mut new = self.alu.terms.substitute(&open, &[replacement.into()]).into_iter();
        let mut replaced = |old: Word| {
            old.here().written().and_then(|_| new.next()).map_or(old, |term| self.alu.word(term).drifting(old.drift()))
        };
        retry.values.iter().map(|&(place, old)| (place, replaced(old))).collect()
    }

    fn are_equal(&mut self, a: Word, b: Word) -> bool {
        a == b
            || a.drift() == b.drift() && {
                let terms = [a, b].map(|word| self.alu.term(word.here()));
                let terms = self.alu.terms.canonical(&terms);
                terms[0] == terms[1]
            }
    }

    /// `state` after its call has moved the bytes from `from` up to `to`, on a path that says only that some are left.
    fn after_short_write(&mut self, state: &State, asking: &Asking, [from, to]: [Word; 2]) -> State {
        let [from, to] = [from, to].map(|count| self.alu.zext(count, self.layout.bits));
        let has_moved = self.alu.ult(from, to);
        let has_rest = self.alu.ult(to, Word::new(to.width(), asking.transfer.asked()));
        let is_short = self.alu.and(has_moved, has_rest);
        let is_short = self.alu.term(is_short);
        let mut after = State { pc: asking.next, path: Path::default(), ..state.clone() };
        after.registers[self.layout.result] = self.alu.sub(to, from);
        self.assume(&mut after, is_short);
        after
    }

    /// Where `state` differs from that of `asking`, if it makes the same call for all but the first `done` bytes.
    fn repeats(&mut self, state: &State, asking: &Asking, done: Word) -> Option<Vec<Place>> {
        let Asking { state: first, transfer, next: _ } = asking;
        let &[(start, count)] = transfer.buffers.as_slice() else { return None };
        let [number, descriptor, buffer, length, ..] = self.layout.syscall;
        let done = self.alu.zext(done, self.layout.bits);
        let expected = [
            (number, first.registers[number]),
            (descriptor, first.registers[descriptor]),
            (buffer, self.alu.add(done, first.registers[buffer])),
            (length, self.alu.sub(Word::new(done.width(), count), done)),
        ];
        let stored = first.memory.cells.differences(&state.memory.cells);
        let is_same_call = (state.pc, &state.calls) == (first.pc, &first.calls)
            && state.registers.len() == first.registers.len()
            && state.kernel().can_merge(first.kernel())
            && expected.into_iter().all(|(register, value)| self.are_equal(state.registers[register], value))
            && stored.iter().all(|&(address, size)| address + u64::from(size) <= start || start + count <= address);
        let registers = (0..first.registers.len()).filter(|&at| first.registers[at] != state.registers[at]);
        let stored = stored.into_iter().map(|(address, size)| Place::Memory(address, size));
        is_same_call.then(|| registers.map(Place::Register).chain(stored).collect())
    }

    /// Whether the write of `asking` is one that a [`Retry`] could shorten.
    pub(crate) fn may_be_retried(&self, asking: &Asking) -> bool {
        let [_, _, buffer, ..] = self.layout.syscall;
        let is_plain = matches!(asking.transfer.buffers[..], [(start, _)] if asking.state.registers[buffer].here().known() == Some(start));
        is_plain
            && !self.is_replay
            && self.world.rules.io == Io::Any
            && (SHORTEST..=LONGEST).contains(&asking.transfer.asked())
    }

    /// R(t) for the write of `asking`, if there is one. `trial` runs a state up to its next system call, and gives
    /// nothing unless every path comes to that one and files nothing on the way.
    pub(crate) fn find_retry(
        &mut self,
        asking: &Asking,
        mut trial: impl FnMut(&mut Self, State) -> Option<State>,
    ) -> Option<Retry> {
        let first = &asking.state;
        let width = asking.transfer.asked().ilog2() + 1;
        let [done, later] =
            ["the bytes written so far", "the bytes written later"].map(|name| self.alu.fresh(name, width));
        let start = self.after_short_write(first, asking, [done.like(0), done]);
        let repeated = trial(self, start)?;
        let places = self.repeats(&repeated, asking, done)?;
        let mut retry = Retry { done, values: places.into_iter().map(|it| (it, self.held(&repeated, it))).collect() };
        let mut scratch: Vec<Place> = Vec::new();
        loop {
            let before = self.holding(first, &retry.values);
            let mut start = self.after_short_write(&before, asking, [done, later]);
            let is_none = self.alu.is_zero(done);
            let is_some = self.alu.not(is_none);
            let is_some = self.alu.term(is_some);
            self.assume(&mut start, is_some);
            let repeated = trial(self, start)?;
            let mut places = self.repeats(&repeated, asking, later)?;
            let values = self.retry_at(&retry, later);
            let expected = self.holding(first, &values);
            places.extend(values.iter().map(|value| value.0));
            places.sort_unstable();
            places.dedup();
            places.retain(|&place| {
                let pair = [&repeated, &expected].map(|state| self.held(state, place));
                !scratch.contains(&place) && !self.are_equal(pair[0], pair[1])
            });
            if places.is_empty() {
                return Some(retry);
            }
            // In R(t) those may hold anything. That costs no proof if they are what a call leaves behind.
            for place in places {
                let is_scratch = match place {
                    Place::Register(at) => !self.layout.preserved.contains(&at),
                    Place::Memory(address, _) => first.kernel().start_up.stack.contains(&address),
                };
                let width = self.held(first, place).width();
                retry.values.retain(|value| value.0 != place);
                retry.values.push((place, is_scratch.then(|| self.alu.fresh("what a retry left", width))?));
                scratch.push(place);
            }
        }
    }

    /// Whether linear reasoning shows that nothing leads to `state`, which is in a trial.
    pub(crate) fn is_plainly_unreachable(&mut self, state: &State) -> bool {
        let path = self.alu.terms.canonical(&[self.paths.condition(state.path)]);
        let unsat = Question::new(&path).plainly_unsat(&self.alu.terms);
        path[0] == Terms::FALSE || unsat.map(|unsat| self.rely(unsat, "a short write is repeated")).is_some()
    }

    /// Adds the `successes` and the `failures` of `call` and of its retries.
    pub(super) fn write_with_retries(
        &mut self,
        mut call: Call,
        transfer: &Transfer,
        retry: &Retry,
        [successes, failures]: [&mut Vec<State>; 2],
    ) {
        let asked = transfer.asked();
        let is_some = self.alu.ne(retry.done, retry.done.like(0));
        let has_rest = self.alu.ult(retry.done, Word::new(retry.done.width(), asked));
        let is_short = self.alu.and(is_some, has_rest);
        let done = self.alu.ite(is_short, retry.done, retry.done.like(1));
        let Some(partial) = self.partial_success(&call, done) else { return };
        let values = self.retry_at(retry, done);
        let mut repeated = self.holding(&partial, &values);
        repeated.kernel_mut().streams.idle_calls = 0;
        let rest = repeated.registers[self.layout.syscall[3]];
        let (count, errno) = self.choose(&repeated, transfer.stream, asked);
        self.count_last_call(count, rest);
        let is_observed = self.world.rules.is_observed[transfer.stream];
        if !is_observed {
            failures.extend(self.failed(&repeated, (count, errno)));
        }
        let mut is_retried = self.paths.condition(repeated.path);
        while self.move_on(&mut call) && call.done < asked {
            // What is observed must have a known length.
            if is_observed && let Some(after) = self.success(&call) {
                let values = self.retry_at(retry, Word::new(done.width(), call.done));
                let repeated = self.holding(&after, &values);
                is_retried = self.alu.terms.or(is_retried, self.paths.condition(repeated.path));
                failures.extend(self.failed(&repeated, (count, errno)));
            }
        }
        self.world.calls.make_last_if(is_retried);
        let Some(whole) = self.success(&call).filter(|_| call.done == asked) else { return };
        successes.extend(self.case(&repeated, count, 0).map(|mut finished| {
            finished.registers[self.layout.result] = rest;
            State { kernel: whole.kernel.clone(), ..finished }
        }));
        successes.push(whole);
    }
}
