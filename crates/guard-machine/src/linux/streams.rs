//! `read` and `write` on the standard streams. The bytes stay symbolic, and each count is a case of its own.
//!
//! Paths wait at each call until all that have moved fewer bytes have run. So the many ways to move the same bytes in
//! pieces meet again, and the cases grow with a power of the length, not exponentially.

use std::collections::BTreeMap;

use guard_core::Reason;
use guard_smt::{Evaluator, Term};

use super::Reach;
use super::calls::{not_mapped, unsupported};
use crate::run::Run;
use crate::state::State;
use crate::{Alu, Cpu, Io, Stop, Syscall, SyscallResult, Word};

/// A single call that could move more bytes than this is not followed, if each shorter count is a case.
const LONGEST_TRANSFER: u64 = 4096;
const LONGEST_RELIABLE_TRANSFER: u64 = 1 << 20;
/// A path may make this many calls in a row that move nothing.
const MOST_IDLE_CALLS: u32 = 40;
/// `writev` refuses more buffers than this.
const MOST_BUFFERS: u64 = 1024;
const EINTR: i64 = 4;
const EIO: u16 = 5;
/// The width of a count.
const COUNT: u32 = 24;

/// How far the standard streams have come on one path.
#[derive(Clone, Debug)]
pub(crate) struct Streams {
    /// Twice the number of bytes consumed, and one more once the end has been seen.
    position: Word,
    /// The bytes written to standard output and to standard error, if they are observed.
    pub output: [Vec<Word>; 2],
    /// How many bytes have been written, on the longest of the paths that have merged.
    written: usize,
    /// The calls in a row that have moved nothing.
    idle_calls: u32,
    is_closed: [bool; 3],
    is_observed: [bool; 3],
}

impl Streams {
    pub(super) fn new(is_observed: [bool; 3]) -> Self {
        let position = Word::new(COUNT, 0u8);
        Self { position, output: Default::default(), written: 0, idle_calls: 0, is_closed: [false; 3], is_observed }
    }

    /// The number of bytes consumed, which is known if they are observed.
    pub fn consumed(&self) -> usize {
        self.position.known().unwrap_or(0) as usize / 2
    }

    pub(super) fn can_merge(&self, other: &Self) -> bool {
        let shape = |streams: &Self| (streams.is_closed, streams.output.each_ref().map(Vec::len));
        shape(self) == shape(other) && (!self.is_observed[0] || self.position == other.position)
    }

    pub(super) fn merge(&mut self, other: &Self, alu: &mut Alu, is_first: Word) {
        self.idle_calls = self.idle_calls.max(other.idle_calls);
        self.written = self.written.max(other.written);
        let output = self.output.iter_mut().flatten().zip(other.output.iter().flatten());
        for (this, &that) in output.chain([(&mut self.position, &other.position)]) {
            if *this != that {
                *this = alu.ite(is_first, *this, that);
            }
        }
    }
}

/// A `read` or a `write` that is about to happen.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Transfer {
    /// 0 for standard input, 1 for output and 2 for error.
    stream: usize,
    /// For a read, the position of the input.
    position: u64,
    /// The start and the length of each buffer.
    buffers: Vec<(u64, u64)>,
}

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

/// The states that wait at a call.
#[derive(Default)]
pub(crate) struct Parked {
    /// By the bytes that they have written, and then with reads first, by the bytes that they have read. Each state has
    /// the address at which it goes on.
    asking: BTreeMap<(usize, Transfer), Vec<(State, u64)>>,
    /// Those whose `write` has failed. What follows is much the same for each, so they wait for all the others.
    failed: Vec<State>,
}

impl Parked {
    pub fn add(&mut self, run: &mut Run<'_>, mut state: State, transfer: Transfer, next: u64) {
        state.pins.clear();
        state.mark = 0;
        let peers = self.asking.entry((state.kernel().streams.written, transfer)).or_default();
        match peers.iter_mut().find(|peer| peer.0.can_merge(&state)) {
            Some(peer) => run.merge_apart(&mut peer.0, state),
            None => peers.push((state, next)),
        }
    }

    /// The states after the next call that is due, unless none waits.
    pub fn resume(&mut self, run: &mut Run<'_>) -> Option<Vec<State>> {
        let Some(((_, transfer), peers)) = self.asking.pop_first() else {
            return Some(std::mem::take(&mut self.failed)).filter(|failed| !failed.is_empty());
        };
        let mut ready = Vec::new();
        for (state, next) in peers {
            for (after, has_failed) in run.transfer(state, &transfer, next) {
                match self.failed.iter_mut().find(|peer| has_failed && peer.can_merge(&after)) {
                    _ if !has_failed || transfer.stream == 0 => ready.push(after),
                    Some(peer) => run.merge_apart(peer, after),
                    None => self.failed.push(after),
                }
            }
        }
        Some(ready)
    }
}

impl Cpu<'_, '_> {
    pub(super) fn open_stream(&self, descriptor: u32) -> Option<usize> {
        let stream = descriptor as usize;
        (self.state.kernel().streams.is_closed.get(stream) == Some(&false)).then_some(stream)
    }

    /// The standard stream that the call's first argument names, if it is one and is open.
    pub(super) fn standard_stream(&self) -> Result<Option<usize>, Stop> {
        Ok(self.open_stream(self.argument(1)? as u32))
    }

    pub(super) fn close_stream(&mut self) -> Result<i64, Stop> {
        if let Some(stream) = self.standard_stream()? {
            self.kernel().streams.is_closed[stream] = true;
        }
        Ok(0)
    }

    pub(super) fn transfer(&mut self, call: Syscall) -> Result<Transfer, Stop> {
        let [descriptor, start, count] = self.arguments([1, 2, 3])?;
        let is_read = matches!(call, Syscall::Read | Syscall::Readv);
        let stream = self.standard_stream()?.filter(|&stream| is_read == (stream == 0));
        let stream =
            stream.ok_or_else(|| unsupported(format_args!("this use of file descriptor {}", descriptor as u32)))?;
        let bits = self.run.layout.bits;
        let mut buffers = vec![(start, count)];
        if matches!(call, Syscall::Readv | Syscall::Writev) {
            if count > MOST_BUFFERS {
                return Err(unsupported(format_args!("a call with more than {MOST_BUFFERS} buffers")));
            }
            self.buffer(start, 2 * count * u64::from(bits / 8), false)?;
            let mut field = |at: u64| {
                let word = self.load(Word::new(bits, start.wrapping_add(at * u64::from(bits / 8))), bits)?;
                self.known(word)
            };
            buffers = (0..count).map(|at| Ok((field(2 * at)?, field(2 * at + 1)?))).collect::<Result<_, Stop>>()?;
        }
        if buffers.iter().any(|&(start, count)| start.saturating_add(count) >= 1 << (bits - 1).min(47)) {
            return Err(not_mapped().into());
        }
        let mut position = 0;
        if is_read {
            position = self.known(self.state.kernel().streams.position)?;
            self.kernel().streams.position = Word::new(COUNT, position);
        }
        Ok(Transfer { stream, position, buffers })
    }
}

impl Run<'_> {
    /// The state after each result that the call can have, and whether that is a failure.
    fn transfer(&mut self, state: State, transfer: &Transfer, next: u64) -> Vec<(State, bool)> {
        let &Transfer { stream, position, ref buffers } = transfer;
        let is_reliable = self.world.rules.io == Io::Reliable;
        let asked = buffers.iter().fold(0u64, |sum, buffer| sum.saturating_add(buffer.1));
        let most = match stream {
            0 if position % 2 == 1 => 0,
            0 => asked.min(self.world.stdin.len() as u64 - position / 2),
            _ => asked,
        };
        let longest = if is_reliable && stream != 0 { LONGEST_RELIABLE_TRANSFER } else { LONGEST_TRANSFER };
        let addresses = buffers.iter().flat_map(|&(start, count)| start..start + count);
        let addresses: Vec<u64> = addresses.take(most.min(longest) as usize).collect();
        let refusal = if most > longest {
            Some(Reason::bound(format!("one call moves more than {longest} bytes")))
        } else if state.kernel().streams.idle_calls > MOST_IDLE_CALLS {
            Some(Reason::bound("the program may retry a failed call for ever"))
        } else {
            let is_mapped = addresses.iter().all(|&at| state.kernel().mappings.allows(at, 1, stream == 0));
            (!is_mapped).then(not_mapped)
        };
        if let Some(reason) = refusal {
            self.cut(&state, reason);
            return Vec::new();
        }

        let (count, errno) = self.choose(&state, stream, most);
        let least = if is_reliable && stream != 0 { most } else { u64::from(stream != 0 && asked > 0) };
        let mut moved = state;
        let mut results = Vec::new();
        if !is_reliable && let Some(mut failed) = self.case(&moved, count, -1) {
            let errno = self.alu.zext(errno, self.layout.bits);
            failed.registers[self.layout.result] = self.alu.sub(errno.like(0), errno);
            failed.kernel_mut().streams.idle_calls += 1;
            results.push((State { pc: next, ..failed }, true));
        }
        for result in 0..=count.known().map_or(most, |given| given.min(most)) {
            if let Some(last) = result.checked_sub(1)
                && let Err(stop) = self.move_byte(&mut moved, stream, addresses[last as usize])
            {
                let reason = if let Stop::Cut(reason) = stop { *reason } else { not_mapped() };
                if count.known_signed() != Some(-1) {
                    self.cut(&moved, reason);
                }
                break;
            }
            let Some(mut after) = (result >= least).then(|| self.case(&moved, count, result.cast_signed())).flatten()
            else {
                continue;
            };
            after.registers[self.layout.result] = Word::new(self.layout.bits, result);
            let streams = &mut after.kernel_mut().streams;
            if stream == 0 && result < asked && (result == 0 || is_reliable) {
                streams.position = Word::new(COUNT, (position + 2 * result) | 1);
            }
            streams.idle_calls = if result > 0 { 0 } else { streams.idle_calls + 1 };
            results.push((State { pc: next, ..after }, false));
        }
        results
    }

    /// `state` where the call's `count` is `result`, unless it is known to be another.
    fn case(&mut self, state: &State, count: Word, result: i64) -> Option<State> {
        let is_this = Some(self.alu.eq(count, count.like(result))).filter(|is_this| is_this.known() != Some(0))?;
        let is_this = self.alu.term(is_this);
        let mut after = state.clone();
        self.assume(&mut after, is_this);
        after.turns.1 = after.path;
        Some(after)
    }

    /// The count that a call gives, which is at most `most`, and its error number if that count is -1.
    fn choose(&mut self, state: &State, stream: usize, most: u64) -> (Word, Word) {
        let is_reliable = self.world.rules.io == Io::Reliable;
        if self.is_replay {
            // Past the end of its script a replay sees every call fail, which is one of the things that can happen.
            let given = self.world.calls.to_come.pop();
            let (result, errno) = given.map_or((-1, None), |given| (given.result.clamp(-2, 1 << 22), given.errno));
            let result = if is_reliable { most.cast_signed() } else { result };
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

    fn move_byte(&mut self, state: &mut State, stream: usize, address: u64) -> Result<(), Stop> {
        if stream == 0 {
            let consumed = state.kernel().streams.consumed();
            self.store_known(state, address, self.world.stdin[consumed])?;
            state.kernel_mut().streams.position = Word::new(COUNT, 2 * consumed as u64 + 2);
        } else {
            let byte = self.load_known(state, address, 1, Reach::Scalar)?;
            let streams = &mut state.kernel_mut().streams;
            streams.written += 1;
            streams.output[stream - 1].extend(streams.is_observed[stream].then_some(byte));
        }
        Ok(())
    }
}
