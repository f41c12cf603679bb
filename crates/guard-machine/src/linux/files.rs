//! The files that the dynamic loader opens. A program that opens one itself is not modelled.

use std::ops::Range;
use std::rc::Rc;

use guard_core::Reason;

use super::calls::unsupported;
use super::start_up::Phase;
use super::sysroot::{Entry, File};
use crate::run::Run;
use crate::{Cpu, Segment, Stop, Word};

const ENOENT: i64 = -2;
/// The first number after those of the standard streams. A loader does not look at which it gets.
const DESCRIPTOR: u32 = 3;
/// O_LARGEFILE and O_CLOEXEC.
const HARMLESS_FLAGS: u32 = 0o100_000 | 0o2_000_000;
const LONGEST_PATH: u64 = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Descriptor {
    file: Rc<File>,
    offset: u64,
}

impl Run<'_> {
    /// The image's code that lies in `pages`.
    pub(super) fn code_in(&self, pages: &Range<u64>) -> impl Iterator<Item = &Segment> {
        let overlaps = |range: &Range<u64>| range.start < pages.end && pages.start < range.end;
        self.image.segments.iter().filter(move |it| it.is_code && !it.is_writable && overlaps(&it.range))
    }

    pub(super) fn place_of_library(&self, file: &Rc<File>) -> Result<u64, Stop> {
        let place = self.world.sysroot.as_ref().and_then(|sysroot| sysroot.place(file));
        place.ok_or_else(|| Reason::unsupported("a library is not loaded").into())
    }

    /// Code is fetched from the image. So what is mapped to be run, from `offset` in `file`, must be just that.
    pub(super) fn check_code_is_file(&self, pages: &Range<u64>, file: &File, offset: u64) -> Result<(), Stop> {
        let is_same = |segment: &Segment| {
            let skipped = segment.range.start.checked_sub(pages.start).and_then(|skipped| skipped.checked_add(offset));
            skipped.and_then(|at| file.bytes.get(at as usize..)).is_some_and(|rest| rest.starts_with(&segment.bytes))
        };
        let is_loaded = self.code_in(pages).next().is_some() && self.code_in(pages).all(is_same);
        if is_loaded { Ok(()) } else { Err(unsupported("mapping code at this place")) }
    }
}

impl Cpu<'_, '_> {
    /// The string that argument `at` points to.
    pub(super) fn path(&mut self, at: usize) -> Result<String, Stop> {
        let start = self.argument(at)?;
        let mut bytes = Vec::new();
        for address in start..start.saturating_add(LONGEST_PATH) {
            let address = self.buffer(address, 1, false)?;
            let byte = self.load(address, 8)?;
            match byte.known() {
                Some(0) => return String::from_utf8(bytes).map_err(|_| unsupported("a path that is not UTF-8")),
                Some(byte) => bytes.push(byte as u8),
                None => break,
            }
        }
        Err(unsupported("a path that depends on the input, or is too long,"))
    }

    pub(super) fn is_loading(&self) -> bool {
        self.state.kernel().start_up.phase == Phase::Loader && self.is_library_start_up()
    }

    /// What the path in argument `at` leads to.
    pub(super) fn look_up(&mut self, at: usize) -> Result<Entry, Stop> {
        let path = self.path(at)?;
        if path == "/proc/self/maps" && self.run.is_finding_stack(self.state) {
            // Only the line of the stack matters to the C library.
            let stack = &self.state.kernel().start_up.stack;
            let line = format!("{:x}-{:x} rw-p 00000000 00:00 0 [stack]\n", stack.start, stack.end);
            return Ok(Entry::File(Rc::new(File::new(&path, 0, line.into_bytes()))));
        }
        match &self.run.world.sysroot {
            Some(sysroot) if self.is_loading() => Ok(sysroot.find(&path)?),
            _ => Err(unsupported(format_args!("the program's use of the file `{}`", path.escape_debug()))),
        }
    }

    /// `open`, whose path is argument `at`.
    pub(super) fn open(&mut self, at: usize) -> Result<i64, Stop> {
        let is_plain = self.argument(at + 1)? as u32 & !HARMLESS_FLAGS == 0 && self.state.kernel().file.is_none();
        match self.look_up(at)? {
            Entry::Nothing if is_plain => Ok(ENOENT),
            Entry::File(file) if is_plain => {
                self.state.kernel_mut().file = Some(Descriptor { file, offset: 0 });
                Ok(DESCRIPTOR.into())
            }
            Entry::Nothing | Entry::Folder | Entry::File(_) => Err(unsupported("this way to open a file")),
        }
    }

    /// `access`, whose path is argument `at`.
    pub(super) fn test_access(&mut self, at: usize) -> Result<i64, Stop> {
        Ok(if matches!(self.look_up(at)?, Entry::Nothing) { ENOENT } else { 0 })
    }

    /// `stat`, whose path is argument `at`.
    pub(super) fn describe_path(&mut self, at: usize) -> Result<i64, Stop> {
        match self.look_up(at)? {
            Entry::Nothing => Ok(ENOENT),
            Entry::Folder => self.describe_file(at + 1, None),
            Entry::File(file) => self.describe_file(at + 1, Some(&file)),
        }
    }

    /// The file that argument `at` is the descriptor of.
    pub(super) fn opened(&mut self, at: usize) -> Result<Rc<File>, Stop> {
        let number = self.argument(at)? as u32;
        let descriptor = self.state.kernel().file.as_ref().filter(|_| number == DESCRIPTOR);
        descriptor
            .map(|it| Rc::clone(&it.file))
            .ok_or_else(|| unsupported(format_args!("this use of file descriptor {number}")))
    }

    pub(super) fn close_file(&mut self) -> Result<i64, Stop> {
        self.opened(1)?;
        self.state.kernel_mut().file = None;
        Ok(0)
    }

    /// `read`, or `pread` if it has an `offset`.
    pub(super) fn read_file(&mut self, offset: Option<u64>) -> Result<i64, Stop> {
        let file = self.opened(1)?;
        let [start, count] = self.arguments([2, 3])?;
        let from = offset.or(self.state.kernel().file.as_ref().map(|descriptor| descriptor.offset)).unwrap_or(0);
        let rest = file.bytes.get(from as usize..).unwrap_or_default();
        let bytes = &rest[..rest.len().min(count as usize)];
        self.buffer(start, bytes.len() as u64, true)?;
        for (address, &byte) in (start..).zip(bytes) {
            self.run.store_known(self.state, address, Word::new(8, byte))?;
        }
        if let (Some(descriptor), None) = (&mut self.state.kernel_mut().file, offset) {
            descriptor.offset += bytes.len() as u64;
        }
        Ok(bytes.len() as i64)
    }
}
