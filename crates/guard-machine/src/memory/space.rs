//! One address space, exact to the byte, with addresses that need not be known.

use guard_smt::Term;

use super::Cells;
use crate::{Alu, Word};

/// The byte at a known address that was never written, in a space without an array.
pub(crate) type Initial<'a> = &'a mut dyn FnMut(u64) -> u8;

/// The latest stores, which share one base address, over an SMT array of everything older.
///
/// A space without an array is flat: every address in it is known.
#[derive(Clone, Debug, Default)]
pub(crate) struct Space {
    pub array: Option<Term>,
    /// What the cells' offsets are added to. It is zero when absent.
    base: Option<Term>,
    pub cells: Cells,
    /// The array with the cells stored in it, once that has been needed.
    joined: Option<Term>,
}

/// `address` as a term plus a constant.
pub(crate) fn split(alu: &mut Alu, address: Word) -> (Option<Term>, u64) {
    address.known().map(|known| (None, known)).unwrap_or_else(|| {
        let term = alu.term(address);
        let (base, offset) = alu.terms.split_offset(term);
        (Some(base), u64::try_from(offset).unwrap_or_default())
    })
}

pub(crate) fn last_address(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

impl Space {
    pub fn over(array: Term) -> Self {
        Self { array: Some(array), ..Self::default() }
    }

    #[inline]
    pub fn load(&mut self, alu: &mut Alu, address: Word, size: u8, initial: Initial<'_>) -> Word {
        let (base, offset) = split(alu, address);
        if base == self.base
            && let Some(word) = self.cells.whole(alu, offset, size)
        {
            return word;
        }
        let array = if base == self.base { self.array } else { self.joined(alu, address.width()) };
        alu.lanes(size.into(), |alu, at| {
            let place = offset.wrapping_add(at.into()) & last_address(address.width());
            let stored = if base == self.base { self.cells.byte(alu, place) } else { None };
            stored.unwrap_or_else(|| {
                let Some(array) = array else { return Word::new(8, initial(place)) };
                let address = alu.offset(address, at.into());
                let address = alu.term(address);
                let byte = alu.terms.select(array, address);
                alu.word(byte)
            })
        })
    }

    #[inline]
    pub fn store(&mut self, alu: &mut Alu, address: Word, word: Word) {
        let (base, offset) = split(alu, address);
        if base != self.base {
            *self = Self { array: self.joined(alu, address.width()), base, ..Self::default() };
        }
        self.cells.store(offset, word, last_address(address.width()));
        self.joined = None;
    }

    fn address(&self, alu: &mut Alu, offset: u64, bits: u32) -> Word {
        self.base.map_or(Word::new(bits, offset), |base| alu.offset(alu.word(base), offset.cast_signed()))
    }

    /// The whole space as one array.
    pub fn joined(&mut self, alu: &mut Alu, bits: u32) -> Option<Term> {
        if self.joined.is_none() {
            let mut array = self.array?;
            for offset in self.cells.offsets() {
                let address = self.address(alu, offset, bits);
                let byte = self.cells.byte(alu, offset)?;
                let address = alu.term(address);
                let byte = alu.term(byte);
                array = alu.terms.store(array, address, byte);
            }
            self.joined = Some(array);
        }
        self.joined
    }

    /// The offsets and sizes of the words that differ, if nothing else does.
    pub fn differences(&self, other: &Self) -> Option<Vec<(u64, u8)>> {
        let has_one_base = self.base == other.base || self.cells.is_empty() || other.cells.is_empty();
        (self.array == other.array && has_one_base).then(|| self.cells.differences(&other.cells))
    }

    /// Each pair of words that differ, if nothing else does.
    pub fn differing_words(mut self, mut other: Self, alu: &mut Alu, bits: u32) -> Option<Vec<(Word, Word)>> {
        let words = self.differences(&other)?;
        self.share_base(&mut other);
        let pair = |(offset, size): (u64, u8)| {
            let address = self.address(alu, offset, bits);
            (self.load(alu, address, size, &mut |_| 0), other.load(alu, address, size, &mut |_| 0))
        };
        Some(words.into_iter().map(pair).collect())
    }

    /// At most one of the two has cells at a base of its own.
    fn share_base(&mut self, other: &mut Self) {
        self.base = if self.cells.is_empty() { other.base } else { self.base };
        other.base = self.base;
    }

    /// Makes each cell at a signed offset below `floor` what the array has there.
    pub fn forget_below(&mut self, floor: i64, bits: u32) {
        for offset in self.cells.offsets() {
            if Word::new(bits, offset).known_signed() < Some(floor) {
                self.cells.forget_byte(offset);
            }
        }
        self.joined = None;
    }

    pub fn base(&self) -> Option<Term> {
        self.base
    }

    /// Whether its cells are at known addresses.
    pub fn is_absolute(&self) -> bool {
        self.base.is_none()
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.differences(other).is_some_and(|words| words.is_empty())
    }

    /// Becomes the space that is this one where `condition` holds, and `other` elsewhere.
    pub fn merge(&mut self, mut other: Self, alu: &mut Alu, condition: Word, bits: u32, initial: Initial<'_>) {
        let Some(words) = self.differences(&other) else {
            let arrays = self.joined(alu, bits).zip(other.joined(alu, bits));
            let condition = alu.term(condition);
            *self = Self { array: arrays.map(|(this, that)| alu.terms.ite(condition, this, that)), ..Self::default() };
            return;
        };
        self.share_base(&mut other);
        for (offset, size) in words {
            let address = self.address(alu, offset, bits);
            let this = self.load(alu, address, size, initial);
            let that = other.load(alu, address, size, initial);
            let merged = if this.is_identical(that) { this } else { alu.ite(condition, this, that) };
            self.store(alu, address, merged);
        }
    }
}
