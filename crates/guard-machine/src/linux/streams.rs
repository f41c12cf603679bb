//! The standard streams: how far they have come, and what a call asks of them.

use super::calls::{not_mapped, unsupported};
use crate::{Alu, Cpu, Stop, Syscall, Word};

/// `writev` refuses more buffers than this.
const MOST_BUFFERS: u64 = 1024;
/// The width of a count.
pub(super) const COUNT: u32 = 24;

/// How far the standard streams have come on one path.
#[derive(Clone, Debug)]
pub(crate) struct Streams {
    /// Twice the number of bytes consumed, and one more once the end has been seen.
    position: Word,
    /// The bytes written to standard output and to standard error, if they are observed.
    pub output: [Vec<Word>; 2],
    /// How many bytes have been written, on the longest of the paths that have merged.
    pub(super) written: usize,
    /// The calls in a row that have moved nothing.
    pub(super) idle_calls: u32,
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

    pub(super) fn note_read(&mut self) {
        self.position = Word::new(COUNT, 2 * self.consumed() as u64 + 2);
    }

    pub(super) fn note_end(&mut self) {
        self.position = Word::new(COUNT, 2 * self.consumed() as u64 + 1);
    }

    pub(super) fn note_written(&mut self, stream: usize, byte: Word) {
        self.written += 1;
        self.output[stream - 1].extend(self.is_observed[stream].then_some(byte));
    }

    /// What two paths must agree on in order to merge.
    pub(super) fn observed_lengths(&self) -> [usize; 3] {
        let position = self.position.known().filter(|_| self.is_observed[0]).unwrap_or(0);
        [position as usize, self.output[0].len(), self.output[1].len()]
    }

    pub(super) fn can_merge(&self, other: &Self) -> bool {
        self.is_closed == other.is_closed && self.observed_lengths() == other.observed_lengths()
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
    pub(super) stream: usize,
    /// For a read, the position of the input.
    pub(super) position: u64,
    /// The start and the length of each buffer.
    pub(super) buffers: Vec<(u64, u64)>,
}

impl Transfer {
    pub(super) fn asked(&self) -> u64 {
        self.buffers.iter().fold(0, |sum, buffer| sum.saturating_add(buffer.1))
    }
}

impl Cpu<'_, '_> {
    pub(super) fn open_stream(&self, descriptor: u32) -> Option<usize> {
        let stream = descriptor as usize;
        (self.state.kernel().streams.is_closed.get(stream) == Some(&false)).then_some(stream)
    }

    /// The standard stream that the call's first argument names, if it is one and is open.
    pub(super) fn standard_stream(&mut self) -> Result<Option<usize>, Stop> {
        self.argument(1).map(|descriptor| self.open_stream(descriptor as u32))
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
                let word = self.load(self.run.placed(start.wrapping_add(at * u64::from(bits / 8))), bits)?;
                self.run.value_for_kernel(self.state, word)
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
