//! The calls that describe a stream, a file, the time or the machine.

use super::calls::unsupported;
use super::launch::STACK_SIZE;
use super::sysroot::File;
use crate::elf::PAGE;
use crate::{Cpu, Stop, Word};

const AT_EMPTY_PATH: u32 = 0x1000;
const PIPE_MODE: u64 = 0o010_600;
const FILE_MODE: u64 = 0o100_755;
const FOLDER_MODE: u64 = 0o040_755;
/// The offsets in a `struct stat` that every instruction set shares.
const DEVICE: u64 = 0;
const INODE: u64 = 8;
const SIZE: u64 = 48;
const BLOCK_SIZE: u64 = 56;
const TIMES: [u64; 3] = [72, 88, 104];
const END: u64 = 128;
/// The time in a replay.
const USUAL_SECONDS: u64 = 1_700_000_000;
/// Linux keeps the time in 63 bits of nanoseconds.
const SECOND_BITS: u32 = 34;
/// The clocks that every Linux has.
const LAST_CLOCK: u32 = 7;
const RLIMIT_STACK: u32 = 3;
/// Linux gives this many random bytes in one piece.
const MOST_RANDOM: u64 = 256;
/// What `poll` says of a pipe whose other end is closed: POLLHUP for input, and POLLERR for output.
const HUNG_UP: [u64; 3] = [0x10, 0x8, 0x8];

impl Cpu<'_, '_> {
    /// Stores `words`, one after another, where argument `at` points.
    pub(super) fn give(&mut self, at: usize, words: &[Word]) -> Result<(), Stop> {
        let mut address = self.argument(at)?;
        self.buffer(address, words.iter().map(|word| u64::from(word.width() / 8)).sum(), true)?;
        for &word in words {
            self.run.store_known(self.state, address, word)?;
            address += u64::from(word.width() / 8);
        }
        Ok(())
    }

    /// Whether `fstatat` asks about its descriptor, and not about a file.
    pub(super) fn has_empty_path(&mut self) -> Result<bool, Stop> {
        Ok(self.argument(4)? as u32 == AT_EMPTY_PATH && self.path(2)?.is_empty())
    }

    /// Fills in a `struct stat`, whose address is argument `at`, with `fields` of 32 bits and zeros.
    fn describe(&mut self, at: usize, fields: &[(u64, u64)]) -> Result<(), Stop> {
        let fields = [fields, &[(self.run.layout.stat_links, 1), (BLOCK_SIZE, PAGE)]].concat();
        let field =
            |offset: u64| Word::new(32, fields.iter().find(|field| field.0 == offset).map_or(0, |field| field.1));
        self.give(at, &(0..END).step_by(4).map(field).collect::<Vec<_>>())
    }

    /// Describes `file`, or else a folder.
    pub(super) fn describe_file(&mut self, at: usize, file: Option<&File>) -> Result<i64, Stop> {
        let (mode, inode, size) =
            file.map_or((FOLDER_MODE, 0, PAGE), |it| (FILE_MODE, it.number, it.bytes.len() as u64));
        self.describe(at, &[(self.run.layout.stat_mode, mode), (DEVICE, 1), (INODE, inode), (SIZE, size)]).map(|()| 0)
    }

    /// `fstat`, with the address of its result in argument `at`.
    pub(super) fn describe_descriptor(&mut self, at: usize) -> Result<i64, Stop> {
        if self.standard_stream()?.is_none() {
            let file = self.opened(1)?;
            return self.describe_file(at, Some(&file));
        }
        let layout = self.run.layout;
        self.describe(at, &[(layout.stat_mode, PIPE_MODE)])?;
        // These differ between pipes.
        let identity = [(DEVICE, 13_u64), (INODE, 1000), (layout.stat_owner, 0)];
        let times = TIMES.into_iter().flat_map(|time| [(time, USUAL_SECONDS), (time + 8, 0)]);
        let start = self.argument(at)?;
        for (offset, usual) in identity.into_iter().chain(times) {
            let value = self.run.outside("a pipe's status", Word::new(64, usual));
            self.run.poke(self.state, start + offset, value);
        }
        Ok(0)
    }

    /// Any time, in seconds. Two readings are not related.
    fn seconds(&mut self) -> Word {
        let seconds = self.run.outside("the time", Word::new(SECOND_BITS, USUAL_SECONDS));
        self.zext(seconds, 64)
    }

    /// `time`.
    pub(super) fn time(&mut self) -> Result<Word, Stop> {
        let is_stored = self.argument(1)? != 0;
        let seconds = self.seconds();
        if is_stored {
            self.give(1, &[seconds])?;
        }
        Ok(seconds)
    }

    /// Stores the seconds, and a fraction in so many `parts`, where argument `at` points.
    fn give_time(&mut self, at: usize, parts: i64) -> Result<i64, Stop> {
        let seconds = self.seconds();
        let fraction = self.run.outside("the time's fraction", Word::new(32, 0u8));
        let is_proper = self.ult(fraction, fraction.like(parts));
        let fraction = self.ite(is_proper, fraction, fraction.like(0));
        let fraction = self.zext(fraction, 64);
        self.give(at, &[seconds, fraction]).map(|()| 0)
    }

    /// `clock_gettime`.
    pub(super) fn read_clock(&mut self) -> Result<i64, Stop> {
        if self.argument(1)? as u32 > LAST_CLOCK {
            return Err(unsupported("this clock"));
        }
        self.give_time(2, 1_000_000_000)
    }

    /// `gettimeofday`.
    pub(super) fn read_time_of_day(&mut self) -> Result<i64, Stop> {
        if self.argument(2)? != 0 {
            return Err(unsupported("asking the kernel for the time zone"));
        }
        self.give_time(1, 1_000_000)
    }

    /// `getrandom`, on a machine that has gathered its entropy.
    pub(super) fn give_random(&mut self) -> Result<i64, Stop> {
        let [count, flags] = self.arguments([2, 3])?;
        // GRND_NONBLOCK, or GRND_INSECURE.
        if count > MOST_RANDOM || !matches!(flags as u32, 0 | 1 | 4) {
            return Err(unsupported("this use of `getrandom`"));
        }
        // glibc's `malloc` asks for a key that data is unlikely to equal, which is part of the launch's placement.
        let is_key = self.is_library_start_up() || (count == 8 && self.state.kernel().heap.is_in_allocator());
        let byte = |at: u64| {
            let usual = Word::new(8, 0x9d * at + 0x5b);
            if is_key { self.run.alu.drifts.random(usual) } else { self.run.outside("a random byte", usual) }
        };
        let bytes: Vec<Word> = (0..count).map(byte).collect();
        self.give(1, &bytes).map(|()| count.cast_signed())
    }

    /// `prlimit`, for the size of this process's stack.
    pub(super) fn give_stack_limit(&mut self) -> Result<i64, Stop> {
        let [process, resource, new] = self.arguments([1, 2, 3])?;
        if (process as u32, resource as u32, new) != (0, RLIMIT_STACK, 0) {
            return Err(unsupported("this use of `prlimit`"));
        }
        let hard = self.run.outside("the hard limit of the stack", Word::new(64, u64::MAX));
        self.give(4, &[Word::new(64, STACK_SIZE), hard]).map(|()| 0)
    }

    /// `poll` for no event and with no wait, which is how a program asks whether its standard streams are open.
    pub(super) fn poll(&mut self) -> Result<Word, Stop> {
        let [start, count, timeout] = self.arguments([1, 2, 3])?;
        let refused = || unsupported("this use of `poll`");
        if count > 3 || timeout as u32 != 0 {
            return Err(refused());
        }
        let first = self.buffer(start, 8 * count, true)?;
        let mut ready = first.like(0);
        for at in 0..count.cast_signed() {
            let [descriptor, events, found] = [0, 4, 6].map(|field| self.offset(first, 8 * at + field));
            let stream = self.load(descriptor, 32)?.known().and_then(|number| self.open_stream(number as u32));
            let events = self.load(events, 16)?.known();
            let stream = stream.filter(|_| events == Some(0)).ok_or_else(refused)?;
            let has_hung_up = self.run.outside("a pipe's other end is closed", Word::flag(false));
            let events = self.ite(has_hung_up, Word::new(16, HUNG_UP[stream]), Word::new(16, 0u8));
            self.store(found, events)?;
            let one = self.count(has_hung_up, ready.width());
            ready = self.add(ready, one);
        }
        Ok(ready)
    }
}
