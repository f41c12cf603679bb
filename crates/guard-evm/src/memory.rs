//! Strings of bytes at offsets that need not be known: memory, calldata, code and returned data.

use std::rc::Rc;

use guard_smt::{Effort, Path, Sort, Term, Terms};

use crate::opcode as op;
use crate::run::Run;
use crate::store::Origin;
use crate::words::{Words, possible_ones};

pub(crate) const DEEPEST_COPY: u32 = 40;
/// Longer data is not taken apart into words.
pub(crate) const LONGEST_PARTS: usize = 1 << 19;

/// A write that meets a word: when it does, the word that it gives, and the bytes that it covers if not all.
type Layer = (Term, Term, Option<(Term, Term)>);

/// Where bytes come from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Source {
    /// These bytes, then zeros.
    Known(Rc<[u8]>),
    /// The bytes of one word.
    Word(Term),
    /// A prefix of at most 31 bytes, then the words of a table by their offsets, then zeros from `size` on.
    Table { prefix: Option<Term>, table: usize, size: Term },
    /// Writes on top of zeros, oldest first.
    Memory(Rc<Vec<Write>>),
    /// What unknown code returned.
    Reply(Rc<Source>),
    /// Anything.
    Unknown,
}

/// If `guard` holds, `size` bytes from `start` in `source` are put at `offset`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Write {
    pub guard: Term,
    pub offset: Term,
    pub size: Term,
    pub source: Source,
    pub start: Term,
}

/// Part of a source.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Slice {
    pub source: Source,
    pub start: Term,
    pub size: Term,
}

impl Run<'_> {
    pub fn empty(&mut self) -> Slice {
        let zero = self.terms.word(0u8);
        Slice { source: Source::Known(Rc::default()), start: zero, size: zero }
    }

    /// The 32 bytes of `source` from `at`, as they are on `path`.
    pub fn read(&mut self, path: Path, source: &Source, at: Term) -> Term {
        match (source, self.terms.small(at)) {
            (Source::Known(bytes), Some(at)) => {
                let bytes: Vec<u8> = (at..at + 32).map(|at| bytes.get(at).copied().unwrap_or(0)).collect();
                self.terms.word(guard_smt::UBig::from_be_bytes(&bytes))
            }
            (Source::Known(bytes), None) if bytes.is_empty() || self.terms.value(at).is_some() => self.terms.word(0u8),
            (Source::Word(word), Some(0)) => *word,
            (Source::Word(word), _) => self.shifted(op::SHL, *word, at),
            (&Source::Table { prefix, table, size }, _) => self.read_words(path, prefix, table, size, at),
            (Source::Reply(_), _) if self.hides_replies => self.terms.word(0u8),
            (Source::Reply(data), _) => self.read(path, data, at),
            (Source::Memory(writes), _) => self.nested(|run| run.read_memory(path, writes, at)),
            (Source::Known(_) | Source::Unknown, _) => self.terms.var("bytes that are not followed", Sort::Bits(256)),
        }
    }

    /// Copies of copies end somewhere.
    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Term) -> Term {
        if self.read_depth == DEEPEST_COPY || self.cx.budget.tick().is_err() {
            return self.terms.var("bytes that are not followed", Sort::Bits(256));
        }
        self.read_depth += 1;
        let word = read(self);
        self.read_depth -= 1;
        word
    }

    /// `word` shifted by SHL or SHR by a number of `bytes` that is below 2^253.
    fn shifted(&mut self, opcode: u8, word: Term, bytes: Term) -> Term {
        let eight = self.terms.word(8u8);
        let count = self.terms.bv_mul(bytes, eight);
        self.terms.compute(opcode, &[count, word]).unwrap_or(word)
    }

    /// A word whose first `count` bytes are ones, for any `count`.
    fn leading(&mut self, count: Term) -> Term {
        let (zero, limit) = (self.terms.word(0u8), self.terms.word(32u8));
        let (ones, is_partial) = (self.terms.bv_not(zero), self.terms.bv_ult(count, limit));
        let rest = self.shifted(op::SHR, ones, count);
        let mask = self.terms.bv_not(rest);
        self.terms.ite(is_partial, mask, ones)
    }

    /// `a - b`, or zero if that is negative.
    fn excess(&mut self, a: Term, b: Term) -> Term {
        let (zero, difference, is_positive) = (self.terms.word(0u8), self.terms.bv_sub(a, b), self.terms.bv_ult(b, a));
        self.terms.ite(is_positive, difference, zero)
    }

    /// [`excess`](Self::excess) on `path`. It is a constant if the two are a constant apart, and neither has wrapped.
    fn excess_on(&mut self, path: Path, a: Term, b: Term) -> Term {
        let difference = self.terms.bv_sub(a, b);
        if self.terms.value(difference).is_none() {
            if self.is_at_most(path, a, b) {
                return self.terms.word(0u8);
            } else if self.is_at_most(path, b, a) {
                return self.terms.canonical_sum(difference);
            }
        }
        if self.terms.value(a).is_none() && self.terms.value(difference).is_some() {
            let (is_wrapped, excess) = match self.terms.small(difference) {
                Some(_) => (self.terms.bv_ult(a, b), difference),
                None => (self.terms.bv_ult(b, a), self.terms.word(0u8)),
            };
            if self.rules_out(path, is_wrapped) {
                return excess;
            }
        }
        self.excess(a, b)
    }

    /// `word` without its bytes from `size - at` on.
    pub fn clipped(&mut self, path: Path, word: Term, at: Term, size: Term) -> Term {
        let end = self.terms.plus(at, 32);
        if self.is_at_most(path, at, end) && self.is_at_most(path, end, size) {
            return word;
        }
        let (left, limit) = (self.excess(size, at), self.terms.word(32u8));
        let is_short = self.terms.bv_ult(left, limit);
        if self.terms.value(size).is_some() || self.terms.value(at).is_some() {
            if self.rules_out(path, is_short) {
                return word;
            }
            let mask = self.leading(left);
            return self.terms.bv_and(word, mask);
        }
        // Solvers are slow on a mask of unknown length, so a word at an unknown offset that the data ends in may be anything.
        let (is_past, zero, any) =
            (self.terms.is_zero(left), self.terms.word(0u8), self.any("a word that is cut short", 256));
        let short = self.terms.ite(is_past, zero, any);
        self.terms.ite(is_short, short, word)
    }

    /// Whether `offset` has few enough values for a read at it to be followed byte by byte.
    fn is_near(&self, offset: Term) -> bool {
        self.terms.range(offset).high.as_ref().is_some_and(|high| *high < 4096.into())
    }

    fn read_words(&mut self, path: Path, prefix: Option<Term>, table: usize, size: Term, at: Term) -> Term {
        let skipped = prefix.map_or(0, |prefix| self.terms.width(prefix) / 8);
        let word_at = |run: &mut Self, key: Term| {
            let word = run.read_table(table, key);
            let Some(prefix) = prefix else { return word };
            // The word before the first one ends with the prefix.
            let (first, prefix) = (run.terms.word(skipped), run.terms.widen(prefix));
            let size = run.terms.word(32u8);
            let before = run.terms.bv_sub(first, size);
            let is_before = run.terms.eq(key, before);
            if run.rules_out(path, is_before) { word } else { run.terms.ite(is_before, prefix, word) }
        };
        let (base, constant) = self.terms.split_offset(at);
        let is_aligned = possible_ones(&self.terms, base, 0).trailing_zeros().is_none_or(|zeros| zeros >= 5);
        let word = match is_aligned
            .then(|| (u8::try_from(constant & guard_smt::IBig::from(31)).unwrap_or(0) as u32 + 32 - skipped) % 32)
        {
            Some(0) => word_at(self, at),
            Some(past) => {
                let back = self.terms.word(past);
                let key = self.terms.bv_sub(at, back);
                let (next, first) = (self.terms.plus(key, 32), word_at(self, key));
                let second = word_at(self, next);
                let (high, low) =
                    (self.terms.extract(first, 255 - 8 * past, 0), self.terms.extract(second, 255, 256 - 8 * past));
                self.terms.concat(high, low)
            }
            // An offset that the data itself gives. Its word is taken to overlap no other, which only adds cases.
            None if !self.is_near(at) => {
                let (low, usual) = (self.terms.extract(at, 4, 0), self.terms.bits(5, skipped));
                self.ledger.prefer(self.terms.eq(low, usual));
                let (word, first) = (self.read_table(table, at), self.terms.word(skipped));
                let (is_in_prefix, any) = (self.terms.bv_ult(at, first), self.any("a word across the selector", 256));
                self.terms.ite(is_in_prefix, any, word)
            }
            None => {
                let (moved, low_bits) = (self.terms.plus(at, 32 - skipped as usize), self.terms.word(31u8));
                let (past, whole) = (self.terms.bv_and(moved, low_bits), self.terms.word(32u8));
                let (key, rest) = (self.terms.bv_sub(at, past), self.terms.bv_sub(whole, past));
                let (next, first) = (self.terms.plus(key, 32), word_at(self, key));
                let second = word_at(self, next);
                let (high, low) = (self.shifted(op::SHL, first, past), self.shifted(op::SHR, second, rest));
                self.terms.bv_or(high, low)
            }
        };
        let word = self.clipped(path, word, at, size);
        // A dispatcher should see the selector itself, whatever the length of the rest.
        if let (Some(prefix), Some(0)) = (prefix, self.terms.small(at)) {
            let least = self.terms.word(skipped);
            let is_short = self.terms.bv_ult(size, least);
            if self.rules_out(path, is_short) {
                let rest = self.terms.extract(word, 255 - 8 * skipped, 0);
                return self.terms.concat(prefix, rest);
            }
        }
        word
    }

    fn read_memory(&mut self, path: Path, writes: &[Write], at: Term) -> Term {
        let (end, mut layers) = (self.terms.plus(at, 32), Vec::new());
        let mut word = self.terms.word(0u8);
        let place = self.terms.small(at);
        for write in writes.iter().rev() {
            if let (Some(at), Some(offset), Some(size)) =
                (place, self.terms.small(write.offset), self.terms.small(write.size))
                && (offset + size <= at || at + 32 <= offset)
            {
                continue;
            }
            let write_end = self.terms.bv_add(write.offset, write.size);
            if at != write.offset && (self.is_at_most(path, write_end, at) || self.is_at_most(path, end, write.offset))
            {
                continue;
            }
            let meets =
                [self.terms.bv_ult(at, write_end), self.terms.bv_ult(write.offset, end), self.terms.is_set(write.size)];
            let meets = self.terms.all(meets);
            let effort = if self.is_rough && place.is_none() { Effort::Minimal } else { Effort::Cheap };
            if at != write.offset && self.refutes(path, meets, effort) || meets == Terms::FALSE {
                continue;
            }
            let sticks_out = [self.terms.bv_ult(at, write.offset), self.terms.bv_ult(write_end, end)];
            let sticks_out = self.terms.any(sticks_out);
            if at == write.offset && self.terms.small(write.size) == Some(32)
                || (self.is_at_most(path, write.offset, at) && self.is_at_most(path, end, write_end))
                || self.refutes(path, sticks_out, if self.is_rough { Effort::Minimal } else { Effort::Cheap })
            {
                let inside = self.terms.bv_sub(at, write.offset);
                let from = self.terms.bv_add(write.start, inside);
                let from = self.terms.canonical_sum(from);
                let value = self.read(path, &write.source, from);
                if write.guard == Terms::TRUE {
                    word = value;
                    break;
                }
                layers.push((write.guard, value, None));
                continue;
            }
            // A summary's table stands for all of memory as a turn found it, even below where the loop writes.
            if let Source::Table { table, .. } = write.source
                && self.tables[table].origin == Origin::Loop
                && self.terms.value(write.offset).is_none()
                && write.guard == Terms::TRUE
            {
                word = self.read(path, &write.source, at);
                break;
            }
            // A proof hardly ever needs the bytes of a string.
            let distance = self.terms.bv_sub(at, write.offset);
            if self.is_rough && self.terms.value(distance).is_none() {
                word = self.terms.var("bytes that are not followed", Sort::Bits(256));
                break;
            }
            // The write covers this word's bytes from `behind` up to `covered`.
            let ahead = self.excess_on(path, at, write.offset);
            let behind = self.excess_on(path, write.offset, at);
            let covered = self.excess_on(path, write_end, at);
            let from = self.terms.bv_add(write.start, ahead);
            let value = self.read(path, &write.source, from);
            layers.push((write.guard, value, Some((behind, covered))));
            if write.guard == Terms::TRUE && self.is_filled(&layers) {
                break;
            }
        }
        for (guard, value, part) in layers.into_iter().rev() {
            let new = part.map_or(value, |(behind, covered)| self.overlay(word, value, behind, covered));
            word = self.terms.ite(guard, new, word);
        }
        word
    }

    /// Whether the partial writes in `layers` leave no byte of the word to older ones.
    fn is_filled(&self, layers: &[Layer]) -> bool {
        let sure = layers.iter().filter(|layer| layer.0 == Terms::TRUE).filter_map(|layer| layer.2);
        let ranges = sure.filter_map(|(from, to)| self.terms.small(from).zip(self.terms.small(to)));
        ranges.fold(0u64, |bytes, (from, to)| bytes | ((1 << to.min(32)) - (1 << from.min(to).min(32))))
            == u64::from(u32::MAX)
    }

    /// `old`, with the first bytes of `new` as its bytes from `from` up to `to`.
    fn overlay(&mut self, old: Term, new: Term, from: Term, to: Term) -> Term {
        if let (Some(from @ ..32), Some(to)) = (self.terms.small(from), self.terms.small(to)) {
            let (from, to) = (8 * from as u32, 8 * to.min(32) as u32);
            let pieces = [(old, 0, from), (new, 0, to.saturating_sub(from)), (old, to.max(from), 256)];
            let pieces = pieces.into_iter().filter(|piece| piece.1 < piece.2);
            let pieces: Vec<Term> =
                pieces.map(|(word, first, end)| self.terms.extract(word, 255 - first, 256 - end)).collect();
            return self.terms.join(&pieces).unwrap_or(old);
        }
        let (before, through, moved) = (self.leading(from), self.leading(to), self.shifted(op::SHR, new, from));
        let (after, changed) = (self.terms.bv_not(before), self.terms.bv_xor(old, moved));
        let mask = self.terms.bv_and(after, through);
        let changed = self.terms.bv_and(changed, mask);
        self.terms.bv_xor(old, changed)
    }

    /// The word at `index` in `slice`, with zeros past its end.
    pub fn read_slice(&mut self, path: Path, slice: &Slice, index: Term) -> Term {
        let at = self.terms.bv_add(slice.start, index);
        let word = self.read(path, &slice.source, at);
        self.clipped(path, word, index, slice.size)
    }

    /// The first four bytes of `slice`.
    pub fn selector(&mut self, path: Path, slice: &Slice) -> Term {
        let zero = self.terms.word(0u8);
        let least = self.terms.word(4u8);
        let is_short = self.terms.bv_ult(slice.size, least);
        let first = match self.rules_out(path, is_short) {
            true => self.read(path, &slice.source, slice.start),
            false => self.read_slice(path, slice, zero),
        };
        self.terms.extract(first, 255, 224)
    }

    /// The first `size` bytes of `words`.
    pub fn data_of(&mut self, words: &[Term], size: Term) -> Slice {
        let start = self.terms.word(0u8);
        let writes = words.iter().enumerate().map(|(at, &word)| self.word_at(32 * at, word)).collect();
        Slice { source: Source::Memory(Rc::new(writes)), start, size }
    }

    /// The write that puts `word` at `offset`.
    pub fn word_at(&mut self, offset: usize, word: Term) -> Write {
        let [offset, size, start] = [offset, 32, 0].map(|number| self.terms.word(number));
        Write { guard: Terms::TRUE, offset, size, source: Source::Word(word), start }
    }

    /// The bytes of `slice`, and then zeros.
    pub fn padded(&mut self, Slice { source, start, size }: Slice) -> Write {
        Write { guard: Terms::TRUE, offset: self.terms.word(0u8), size, source, start }
    }

    /// The words of `slice`, and then any bytes that are left over, if its length is known.
    pub fn parts(&mut self, path: Path, slice: &Slice) -> Option<Vec<Term>> {
        let size = self.terms.small(slice.size).filter(|&size| size <= LONGEST_PARTS)?;
        let part = |index: usize| {
            let at = self.terms.plus(slice.start, index);
            let word = self.read(path, &slice.source, at);
            self.terms.extract(word, 255, 256 - 8 * (size - index).min(32) as u32)
        };
        Some((0..size).step_by(32).map(part).collect())
    }
}
