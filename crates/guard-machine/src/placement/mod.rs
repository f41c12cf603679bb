//! Where code with no address of its own is put.
//!
//! A linker and a loader may put it anywhere that keeps each section's alignment. So a proof in which the code handles
//! an address of its own is made twice, the second time in a place that shares as little as it may with the first.
//! That time its [addresses are followed](addresses), so that the proof holds in any other place too.

mod addresses;
mod elsewhere;
mod returns;
mod stored;

use std::ops::Range;

pub(crate) use addresses::Addresses;
pub(crate) use elsewhere::Elsewhere;

use crate::drift::Drift;
use crate::run::Run;
use crate::{Cpu, Image, Stop, Trap, Word};

/// An awkward image lies this much higher, where its addresses do not fit in 32 bits.
const HIGH: u64 = 0x1555_0000_0000;
/// RISC-V builds an address from a value that is within this distance of it.
const NEAR: u64 = 4096;

/// One of the two layouts of a file that does not say where it is loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Placement {
    /// At [`Image::CODE`] and [`Image::DATA`].
    #[default]
    Usual,
    /// Above 4 GiB if the code allows that, with no section more aligned than it asks to be.
    Awkward,
}

impl Placement {
    /// What is added to every address of code that `may_lie_high`.
    pub fn shift(self, may_lie_high: bool) -> u64 {
        if self == Self::Awkward && may_lie_high { HIGH } else { 0 }
    }

    /// The address, from `least` on, of a section that asks for `alignment`.
    pub fn start(self, least: u64, alignment: u64) -> u64 {
        let start = least.next_multiple_of(alignment);
        if self == Self::Awkward && start.is_multiple_of(2 * alignment) { start + alignment } else { start }
    }
}

impl Image {
    /// Whether the file itself says how `address` is aligned, up to `bytes`.
    fn settles_alignment(&self, address: u64, bytes: u64) -> bool {
        let is_settled = |(range, alignment): &(Range<u64>, u64)| range.contains(&address) && *alignment >= bytes;
        self.launch.is_some() || self.alignments.iter().any(is_settled)
    }
}

impl Run<'_> {
    /// A register has been given `word`.
    #[inline]
    pub(crate) fn note_value(&mut self, register: usize, word: Word) {
        if self.layout.link == Some(register) {
            self.addresses.held.take_if(|held| *held == word);
        } else {
            self.note_handled(word);
        }
    }

    /// A function has come by `word`.
    #[inline]
    pub(crate) fn note_handled(&mut self, word: Word) {
        if self.image.has_own_address || self.accesses.depends_on_placement || self.entry_stack.written().is_none() {
            return;
        }
        self.accesses.depends_on_placement = match word.known() {
            Some(value) => {
                let is_near = |range: &Range<u64>| (range.start - NEAR..range.end + NEAR).contains(&value);
                value >= Image::LOWEST && self.image.segments.iter().any(|segment| is_near(&segment.range))
            }
            None => word.width() >= u32::BITS && self.origin(word).is_in_image(),
        };
    }
}

impl Cpu<'_, '_> {
    /// The program meets `trap` unless `address` is a multiple of `bytes`, which is a power of two above 1.
    ///
    /// # Errors
    /// [`Stop::Fault`] if it is known not to be.
    pub fn require_aligned(&mut self, address: Word, bytes: u32, trap: Trap) -> Result<(), Stop> {
        if address.drift() != Drift::NONE && (self.is_process() || address.here().known().is_some()) {
            let low = self.and(address, address.like(i64::from(bytes - 1)));
            let is_misaligned = self.ne(low, low.like(0));
            return self.fault_if(is_misaligned, trap);
        }
        let address = address.here();
        let is_settled = address.known().is_some_and(|at| self.run.image.settles_alignment(at, bytes.into()));
        if !self.is_process() && !is_settled && self.run.origin(address).is_in_image() {
            self.run.accesses.depends_on_placement = true;
        }
        let low = self.field(address, 0, bytes.ilog2());
        let is_misaligned = self.ne(low, low.like(0));
        self.fault_if(is_misaligned, trap)
    }
}
