//! Where the C library has noted what it learnt of the launch and of the CPU.
//!
//! A stripped file does not say. So the launch and the CPU give values that stand out, and those are looked for.

use std::ops::Range;
use std::rc::Rc;

use crate::run::Run;
use crate::state::State;
use crate::{Image, Word};

/// The variables in which glibc and musl keep what they have learnt of the launch and of the CPU.
const RECORDS: [&str; 10] = [
    "__environ",
    "__progname",
    "__progname_full",
    "__libc_argc",
    "__hwcap",
    "_dl_hwcap",
    "_dl_hwcap2",
    "_dl_clktck",
    "_dl_minsigstacksize",
    "_dl_x86_cpu_features",
];

/// An entry of the auxiliary vector that differs between machines.
pub(super) struct Mark {
    pub tag: u64,
    pub value: u64,
    /// What a copy is changed to, so that a counterexample rests on a value that some machine has.
    usual: u64,
}

/// AT_HWCAP and AT_HWCAP2, with bits that mean nothing, and AT_MINSIGSTKSZ.
pub(super) const MARKS: [Mark; 3] = [
    Mark { tag: 16, value: 0xd400_0000, usual: 0 },
    Mark { tag: 26, value: 0xac00_0000, usual: 0 },
    Mark { tag: 51, value: 11952, usual: 11952 },
];

/// In glibc, the sizes of the caches end this many bytes after the description of the CPU's features.
const CACHE_SIZES: u64 = 172;

/// Where symbols say that the [`RECORDS`] are.
pub(super) fn named(image: &Image) -> Rc<[Range<u64>]> {
    let named = image.symbols.iter().filter(|symbol| RECORDS.contains(&symbol.0.as_str()));
    named.filter_map(|symbol| image.objects.iter().find(|object| object.start == symbol.1).cloned()).collect()
}

impl Run<'_> {
    /// The places in the image's variables where the library has stored the `size` bytes of `value`.
    fn copies(&self, state: &State, value: u64, size: u8) -> Vec<u64> {
        let is_copy = |&at: &u64| {
            at.is_multiple_of(size.into())
                && state.memory.cells.whole(&self.alu, at, size).and_then(Word::known) == Some(value)
                && self.image.segment(at).is_some()
        };
        state.memory.cells.offsets().into_iter().filter(is_copy).collect()
    }

    pub(super) fn find_cpu_description(&self, state: &State) -> Option<Range<u64>> {
        let (mark, around) = self.layout.cpu_description.as_ref()?;
        let at = *self.copies(state, (*mark).into(), 4).first()?;
        Some(at.wrapping_add_signed(around.start)..at.wrapping_add_signed(around.end))
    }

    /// The records that are known by what they hold, as the program's first code is called.
    pub(super) fn find_records(&mut self, state: &mut State, cpu_description: Option<&Range<u64>>) -> Vec<Range<u64>> {
        let bits = self.layout.bits;
        let mut records = Vec::from_iter(cpu_description.map(|features| features.end..features.end + CACHE_SIZES));
        for mark in &MARKS {
            for at in self.copies(state, mark.value, (bits / 8) as u8) {
                self.write(state, Word::new(bits, at), Word::new(bits, mark.usual));
                records.push(at..at + u64::from(bits / 8));
            }
        }
        records
    }
}
