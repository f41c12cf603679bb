//! The results of one `read` or `write`. The bytes stay symbolic, and each count is a case of its own.

use guard_core::Reason;
use guard_smt::{Evaluator, Term};

use super::Reach;
use super::calls::not_mapped;
use super::streams::{COUNT, Transfer};
use crate::run::Run;
use crate::state::State;
use crate::{Io, Stop, SyscallResult, Word};

/// A single call that could move more bytes than this is not followed.
const LONGEST_TRANSFER: u64 = 1 << 16;
/// A path may make this many calls in a row that move nothing.
const MOST_IDLE_CALLS: u32 = 40;
const EINTR: i64 = 4;
const EIO: u16 = 5;

/// One call, where its result is a variable.
#[derive(Clone, Debug)]
struct Choice {
    is_made: Term,
    stream: usize,
    count: Term,
    errno: Term,
}

/// The result of each `read` and `write`.
#[derive(Clone, Debug, Default)]
pub(crate) struct SyscallLog {
    /// In a replay, the results that are still to come, last first.
    pub to_come: Vec<SyscallResult>,
    /// In a replay, the results so far.
    pub made: Vec<SyscallResult>,
    choices: Vec<Choice>,
}

fn result_of(stream: usize, result: i64, errno: Option<u16>) -> SyscallResult {
    let call = if stream == 0 { "read" } else { "write" }.to_owned();
    SyscallResult { call, result, errno: errno.filter(|_| result < 0) }
}

impl SyscallLog {
    /// The last call stands for one on each of several paths, and is made if `condition` holds.
    pub(super) fn make_last_if(&mut self, condition: Term) {
        self.choices.last_mut().into_iter().for_each(|choice| choice.is_made = condition);
    }

    /// The calls that are made, and their results, in the run that `eval` describes.
    pub fn results_in(&self, eval: &mut Evaluator<'_>) -> Vec<SyscallResult> {
        let mut result = |choice: &Choice| {
            eval.holds(choice.is_made).then_some(())?;
            let result = i64::try_from(eval.eval(choice.count)?.as_bits()?.signed()).ok()?;
            Some(result_of(choice.stream, result, eval.eval(choice.errno)?.as_u64().map(|errno| errno as u16)))
        };
        self.choices.iter().filter_map(&mut result).collect()
    }
}

/// A call that is under way, and moves one byte after another.
pub(super) struct Call {
    /// The state after it, but for its result, if it has moved `done` bytes.
    pub moved: State,
    pub done: u64,
    stream: usize,
    asked: u64,
    /// Where the bytes are that it can move.
    addresses: Vec<u64>,
    /// Its result, or in a symbolic run the label of that, and its error number.
    count: Word,
    errno: Word,
}

impl Run<'_> {
    /// Begins the call at which `state` waits, and after which it goes on at `next`.
    pub(super) fn begin(&mut self, state: State, transfer: &Transfer, next: u64) -> Option<Call> {
        let &Transfer { stream, position, ref buffers } = transfer;
        let asked = transfer.asked();
        let most = match stream {
            0 if position % 2 == 1 => 0,
            0 => asked.min(self.world.stdin.len() as u64 - position / 2),
            _ => asked,
        };
        let addresses = buffers.iter().flat_map(|&(start, count)| start..start + count);
        let addresses: Vec<u64> = addresses.take(most.min(LONGEST_TRANSFER) as usize).collect();
        let refusal = if most > LONGEST_TRANSFER {
            Some(Reason::bound(format!("one call moves more than {LONGEST_TRANSFER} bytes")))
        } else if state.kernel().streams.idle_calls > MOST_IDLE_CALLS {
            Some(Reason::bound("the program may retry a failed call for ever"))
        } else {
            let is_mapped = addresses.iter().all(|&at| state.kernel().mappings.allows(at, 1, stream == 0));
            (!is_mapped).then(not_mapped)
        };
        if let Some(reason) = refusal {
            self.cut(&state, reason);
            return None;
        }
        for &(start, count) in buffers.iter().filter(|_| stream == 0) {
            self.world.merges.note_read_into(start..start + count);
        }
        let (count, errno) = self.choose(&state, stream, most);
        Some(Call {
            moved: State { pc: next, has_read: stream == 0, ..state },
            done: 0,
            stream,
            asked,
            addresses,
            count,
            errno,
        })
    }

    /// The count that a call gives, which is at most `most`, and its error number if that count is -1.
    pub(super) fn choose(&mut self, state: &State, stream: usize, most: u64) -> (Word, Word) {
        if self.is_replay {
            // Past the end of its script a replay sees every call fail, which is one of the things that can happen.
            let given = self.world.calls.to_come.pop();
            let (result, errno) = given.map_or((-1, None), |given| (given.result.clamp(-2, 1 << 22), given.errno));
            let result = if self.world.rules.io == Io::Reliable { most.cast_signed() } else { result };
            let errno = errno.filter(|errno| (1..=256).contains(errno) && i64::from(*errno) != EINTR).unwrap_or(EIO);
            self.world.calls.made.push(result_of(stream, result, Some(errno)));
            return (Word::signed(COUNT, result), Word::new(16, errno));
        }
        let count = self.world.diagrams.label(&mut self.alu.terms, "the result of a call", COUNT);
        let byte = self.alu.fresh("errno, less one", 8);
        let errno = self.alu.zext(byte, 16);
        let errno = self.alu.offset(errno, 1);
        let is_signal = self.alu.eq(errno, errno.like(EINTR));
        let errno = self.alu.ite(is_signal, Word::new(16, EIO), errno);
        let is_made = self.paths.condition(state.path);
        self.world.calls.choices.push(Choice { is_made, stream, count, errno: self.alu.term(errno) });
        (self.alu.word(count), errno)
    }

    /// `state` where a call's `count` is `label`, unless it is known to be another.
    pub(super) fn case(&mut self, state: &State, count: Word, label: i64) -> Option<State> {
        let is_this = Some(self.alu.eq(count, count.like(label))).filter(|is_this| is_this.known() != Some(0))?;
        let is_this = self.alu.term(is_this);
        let mut after = state.clone();
        self.assume(&mut after, is_this);
        after.turns = (0, after.path);
        after.origin = after.path;
        Some(after)
    }

    /// `state` after a call has failed with `errno`.
    pub(super) fn failed(&mut self, state: &State, (count, errno): (Word, Word)) -> Option<State> {
        let mut failed = (self.world.rules.io == Io::Any).then(|| self.case(state, count, -1))??;
        let errno = self.alu.zext(errno, self.layout.bits);
        failed.registers[self.layout.result] = self.alu.sub(errno.like(0), errno);
        failed.kernel_mut().streams.idle_calls += 1;
        Some(failed)
    }

    /// The state after `call`, which has moved nothing yet, fails.
    pub(super) fn failure(&mut self, call: &Call) -> Option<State> {
        self.failed(&call.moved, (call.count, call.errno))
    }

    /// The state after `call` returns with what it has moved so far, if it can.
    pub(super) fn success(&mut self, call: &Call) -> Option<State> {
        let &Call { ref moved, done, stream, asked, addresses: _, count, errno: _ } = call;
        let is_reliable = self.world.rules.io == Io::Reliable;
        if stream != 0 && done < asked && (done == 0 || is_reliable) {
            return None;
        }
        let mut after = self.case(moved, count, done.cast_signed())?;
        after.registers[self.layout.result] = Word::new(self.layout.bits, done);
        let streams = &mut after.kernel_mut().streams;
        if stream == 0 && done < asked && (done == 0 || is_reliable) {
            streams.note_end();
        }
        streams.idle_calls = if done > 0 { 0 } else { streams.idle_calls + 1 };
        Some(after)
    }

    /// The state after `call`, which is the last to have begun, has moved only `done` of its bytes.
    pub(super) fn partial_success(&mut self, call: &Call, done: Word) -> Option<State> {
        self.count_last_call(call.count, done);
        self.case(&call.moved, call.count, 0)
    }

    /// No write returns zero, so for the last one that value of its `label` can stand for `result`.
    pub(super) fn count_last_call(&mut self, label: Word, result: Word) {
        let stands_in = self.alu.is_zero(label);
        let result = self.alu.zext(result, COUNT);
        let count = self.alu.ite(stands_in, result, label);
        let count = self.alu.term(count);
        self.world.calls.choices.last_mut().into_iter().for_each(|choice| choice.count = count);
    }

    /// Has `call` move one more byte, and says whether it could.
    pub(super) fn move_on(&mut self, call: &mut Call) -> bool {
        let is_wanted = call.count.known_signed().is_none_or(|given| call.done.cast_signed() < given);
        let Some(&address) = call.addresses.get(call.done as usize).filter(|_| is_wanted) else { return false };
        let Err(stop) = self.move_byte(&mut call.moved, call.stream, address) else {
            call.done += 1;
            return true;
        };
        self.cut(&call.moved, if let Stop::Cut(reason) = stop { *reason } else { not_mapped() });
        false
    }

    fn move_byte(&mut self, state: &mut State, stream: usize, address: u64) -> Result<(), Stop> {
        if stream == 0 {
            self.store_known(state, address, self.world.stdin[state.kernel().streams.consumed()])?;
            state.kernel_mut().streams.note_read();
        } else {
            let byte = self.load_known(state, address, 1, Reach::Scalar)?;
            let byte = self.alu.anywhere(byte);
            state.kernel_mut().streams.note_written(stream, byte);
        }
        Ok(())
    }
}
