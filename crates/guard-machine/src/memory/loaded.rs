//! A function that starts with the file's variables as they were loaded.
//!
//! The memory is still one array of unknowns. Each read that may reach a variable says what that array holds there.

use guard_smt::{Op, Term};

use crate::Word;
use crate::run::Run;

/// An index is related to this many bytes that are not zero. A segment with more keeps its unknown contents.
const MOST_BYTES: usize = 8192;

impl Run<'_> {
    fn loaded_byte(&self, address: u64) -> Option<u8> {
        let segment = self.image.segment(address).filter(|_| self.image.gaps.within(address, 1).is_none())?;
        Some(segment.byte(address))
    }

    /// `word`, which was read at `address` from a memory that started as `first`, with what is known of its bytes.
    pub(super) fn with_loaded_data(&mut self, first: Term, address: Word, word: Word) -> Word {
        let is_open = address.written().is_some_and(|term| self.alu.terms.is_quantified(term));
        if word.known().is_some() || is_open || !self.origin(address).writable {
            return word;
        }
        let mut known = Vec::new();
        for at in 0..word.width() / 8 {
            let place = self.alu.offset(address, at.into());
            let index = self.alu.term(place);
            let original = self.alu.terms.select(first, index);
            let value = self.loaded_at(place, self.alu.word(original), word.width() < self.layout.bits);
            let value = self.alu.term(value);
            let is_so = self.alu.terms.eq(original, value);
            if !self.ledger.premises().contains(&is_so) {
                self.ledger.assume(is_so);
            }
            known.extend(place.known().map(|_| (original, value)));
        }
        let term = self.alu.term(word);
        let folded = self.alu.terms.substitute(&[term], &known)[0];
        self.alu.word(folded)
    }

    /// The byte that was loaded at `place`, or `other` if none was. A read that `is_narrow` holds no whole address.
    fn loaded_at(&mut self, place: Word, other: Word, is_narrow: bool) -> Word {
        if let Some(address) = place.known() {
            return self.loaded_byte(address).map_or(other, |byte| Word::new(8, byte));
        }
        let mut value = other;
        for segment in self.image.segments.iter().filter(|segment| segment.is_writable) {
            let stored = (segment.range.start..).take(segment.bytes.len());
            let special = stored.map(|at| (at, self.loaded_byte(at))).filter(|(_, byte)| *byte != Some(0));
            let special: Vec<_> = special.take(MOST_BYTES + 1).collect();
            if special.len() > MOST_BYTES {
                continue;
            }
            let offset = self.alu.sub(place, Word::new(place.width(), segment.range.start));
            let is_inside = self.alu.ult(offset, Word::new(place.width(), segment.range.end - segment.range.start));
            let inside = special.into_iter().fold(Word::new(8, 0u8), |rest, (at, byte)| {
                let is_here = self.alu.eq(place, Word::new(place.width(), at));
                let byte = byte.map_or(other, |byte| Word::new(8, byte));
                let byte = if is_narrow { self.read_from_file(&[at], byte) } else { byte };
                self.alu.ite(is_here, byte, rest)
            });
            value = self.alu.ite(is_inside, inside, value);
        }
        value
    }

    /// Whether `byte` may be read from a variable as it was loaded, so that it is not the caller's.
    pub(super) fn may_be_loaded(&self, byte: Term) -> bool {
        let terms = &self.alu.terms;
        let is_variable = |part: Term| {
            let segment = terms.as_u64(part).and_then(|value| self.image.segment_near(value));
            segment.is_some_and(|segment| segment.is_writable)
        };
        self.given.loaded.is_some()
            && terms.op(byte) == Op::Select
            && terms.parts_of(&[terms.args(byte)[1]]).into_iter().any(is_variable)
    }
}
