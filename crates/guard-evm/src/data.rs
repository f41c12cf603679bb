//! Whole pieces of data: their bytes where those are known, how they compare, and the code that they hold.

use std::rc::Rc;

use guard_smt::{Path, Term, Terms};

use crate::code::Code;
use crate::memory::{DEEPEST_COPY, LONGEST_PARTS, Slice, Source, Write};
use crate::run::Run;
use crate::store::Origin;
use crate::words::{Words, known_byte};

/// Data up to this long is compared word by word, and longer data at an arbitrary offset.
const LONGEST_UNROLLED: usize = 4096;

impl Run<'_> {
    /// The bytes of `slice`, if they are the same on every input.
    pub fn known_slice(&mut self, path: Path, slice: &Slice) -> Option<Vec<u8>> {
        self.plain_bytes(slice).or_else(|| self.parts(path, slice).and_then(|parts| self.terms.known_bytes(&parts)))
    }

    /// The bytes of `slice`, if only constants were copied there. No term is built.
    fn plain_bytes(&self, slice: &Slice) -> Option<Vec<u8>> {
        let mut bytes = vec![None; self.terms.small(slice.size).filter(|&size| size <= LONGEST_PARTS)?];
        self.fill(&slice.source, self.terms.small(slice.start)?, &mut bytes, 0)?;
        bytes.into_iter().collect()
    }

    fn fill(&self, source: &Source, start: usize, bytes: &mut [Option<u8>], depth: u32) -> Option<()> {
        self.cx.budget.watchdog().charge();
        let mut copy = |known: Option<&[u8]>| {
            for (byte, at) in bytes.iter_mut().zip(start..) {
                *byte = known.map(|known| known.get(at).copied().unwrap_or(0));
            }
        };
        match source {
            Source::Known(known) => copy(Some(known)),
            Source::Word(word) => copy(self.terms.known_bytes(&[*word]).as_deref()),
            Source::Memory(writes) if depth < DEEPEST_COPY => {
                copy(Some(&[]));
                for write in writes.iter() {
                    let (offset, size) = self.terms.small(write.offset).zip(self.terms.small(write.size))?;
                    let first = offset.max(start);
                    let end = (offset + size).min(start + bytes.len());
                    if first < end {
                        let part = &mut bytes[first - start..end - start];
                        match self.terms.small(write.start).filter(|_| write.guard == Terms::TRUE) {
                            Some(from) => self.fill(&write.source, from + first - offset, part, depth + 1)?,
                            None => part.fill(None),
                        }
                    }
                }
            }
            Source::Memory(_) | Source::Table { .. } | Source::Reply(_) | Source::Unknown => copy(None),
        }
        Some(())
    }

    /// The code that `data` holds, if its length is known.
    pub fn code_in(&mut self, path: Path, data: &Slice) -> Option<Code> {
        if let Some(bytes) = self.plain_bytes(data) {
            return Some(Code::new(bytes.into(), None));
        }
        let parts = self.parts(path, data)?;
        let terms = &mut self.terms;
        let mut bytes: Vec<Option<u8>> = Vec::new();
        for part in parts {
            match terms.known_bytes(&[part]) {
                Some(known) => bytes.extend(known.into_iter().map(Some)),
                None => bytes.extend((0..terms.width(part) / 8).rev().map(|at| known_byte(terms, part, 8 * at, 0))),
            }
        }
        let symbolic = bytes.contains(&None).then(|| {
            let source = Source::Memory(Rc::new(vec![self.padded(data.clone())]));
            (source, bytes.iter().map(Option::is_none).collect())
        });
        Some(Code::new(bytes.into_iter().map(Option::unwrap_or_default).collect(), symbolic))
    }

    /// A condition that can hold if the data differ, and that never does otherwise.
    pub fn differs(&mut self, path: Path, a: &Slice, b: &Slice) -> Term {
        let mut differs = self.terms.ne(a.size, b.size);
        if a == b || differs == Terms::TRUE {
            return differs;
        }
        let longest = if self.given.is_some() { crate::replay::LONGEST_DATA } else { LONGEST_UNROLLED };
        let indices = match self.terms.small(a.size).or(self.terms.small(b.size)).filter(|&size| size <= longest) {
            Some(size) => (0..size).step_by(32).map(|index| self.terms.word(index)).collect(),
            None => {
                let word = self.any("the index of a word in some data", 29);
                let size = self.terms.word(32u8);
                vec![self.terms.bv_mul(word, size)]
            }
        };
        for index in indices {
            let [ours, theirs] = [a, b].map(|data| self.read_slice(path, data, index));
            let here = self.terms.ne(ours, theirs);
            differs = self.terms.or(differs, here);
        }
        differs
    }

    /// When `data` starts with `prefix`, if the length of that is known.
    pub fn starts_with(&mut self, path: Path, data: &Slice, prefix: &Slice) -> Option<Term> {
        self.terms.small(prefix.size).filter(|&size| size <= LONGEST_UNROLLED)?;
        let is_long = self.terms.bv_ule(prefix.size, data.size);
        let differs = self.differs(path, &Slice { size: prefix.size, ..data.clone() }, prefix);
        Some(self.terms.and_not(is_long, differs))
    }

    /// The first `size` bytes of `prefix` and then `words`, in a table, from which a model's bytes can be read.
    pub fn tabulate(&mut self, prefix: Option<Term>, words: &[Term], size: usize) -> Slice {
        let table = self.table(Origin::Data);
        let skipped = prefix.map_or(0, |prefix| self.terms.width(prefix) as usize / 8);
        let offsets: Vec<Term> = (0..words.len()).map(|at| self.terms.word(skipped + 32 * at)).collect();
        self.tables[table].entries.extend(offsets.into_iter().zip(words.iter().copied()));
        let [start, size] = [0, size].map(|number| self.terms.word(number));
        Slice { source: Source::Table { prefix, table, size }, start, size }
    }

    /// `data` as the ABI encodes one value of the type `bytes`.
    pub fn encoded(&mut self, data: Slice) -> Slice {
        let [start, head, contents] = [0u8, 32, 64].map(|number| self.terms.word(number));
        let above = self.terms.plus(data.size, 31);
        let rounded = self.round_down(above);
        let size = self.terms.plus(rounded, 64);
        let writes =
            vec![self.word_at(0, head), self.word_at(32, data.size), Write { offset: contents, ..self.padded(data) }];
        Slice { source: Source::Memory(Rc::new(writes)), start, size }
    }
}
