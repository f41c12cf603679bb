//! Bytes at known offsets, in pages that states share until one writes.

use std::ops::Range;
use std::rc::Rc;

use guard_smt::Term;
use rustc_hash::FxHashMap;

use crate::drift::Drift;
use crate::{Alu, Word};

const PAGE: u64 = 64;

/// One byte of a stored word. It remembers the word's size and its own place in it, so that words merge whole.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Cell {
    /// The whole word, unless that is a bare constant.
    term: Option<Term>,
    byte: u8,
    at: u8,
    /// 0 if nothing was stored here.
    size: u8,
    drift: Drift,
}

type Page = [Cell; PAGE as usize];
type Pages = FxHashMap<u64, Rc<Page>>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Cells {
    pages: Rc<Pages>,
    /// Older pages, which those hide. States that share them neither copy nor compare them.
    settled: Option<Rc<Pages>>,
}

impl Cells {
    pub fn is_empty(&self) -> bool {
        self.pages.is_empty() && self.settled.is_none()
    }

    #[inline]
    fn page(&self, number: u64) -> Option<&Rc<Page>> {
        self.pages.get(&number).or_else(|| self.settled.as_ref()?.get(&number))
    }

    #[inline]
    fn page_mut(&mut self, number: u64) -> &mut Page {
        let older = || self.settled.as_ref().and_then(|settled| settled.get(&number).cloned());
        let page = Rc::make_mut(&mut self.pages).entry(number);
        Rc::make_mut(page.or_insert_with(|| older().unwrap_or_else(|| Rc::new([Cell::default(); PAGE as usize]))))
    }

    fn numbers(&self) -> impl Iterator<Item = u64> {
        self.pages.keys().chain(self.settled.iter().flat_map(|settled| settled.keys())).copied()
    }

    /// Sets aside all that is stored so far, as the part that later states have in common.
    pub fn settle(&mut self) {
        let all = self.numbers().filter_map(|number| Some((number, Rc::clone(self.page(number)?)))).collect();
        *self = Self { pages: Rc::default(), settled: Some(Rc::new(all)) };
    }

    fn cell(&self, offset: u64) -> Cell {
        self.page(offset / PAGE).map_or_else(Cell::default, |page| page[(offset % PAGE) as usize])
    }

    /// Whether it is plain that nothing in `range` is stored.
    #[inline]
    pub fn is_untouched(&self, range: &Range<u64>) -> bool {
        (range.start / PAGE..range.end.div_ceil(PAGE)).all(|number| self.page(number).is_none())
    }

    /// The word at `offset`, if it is all bare constants or was stored as it is asked for.
    #[inline]
    pub fn whole(&self, alu: &Alu, offset: u64, size: u8) -> Option<Word> {
        let start = (offset % PAGE) as usize;
        let cells = self.page(offset / PAGE)?.get(start..start + usize::from(size))?;
        Self::joined(alu, cells)
    }

    #[inline]
    fn joined(alu: &Alu, cells: &[Cell]) -> Option<Word> {
        let Cell { term, drift, .. } = cells[0];
        let size = cells.len() as u8;
        let is_as_stored = || {
            cells
                .iter()
                .zip(0..)
                .all(|(cell, at)| (cell.term, cell.drift, cell.at, cell.size) == (term, drift, at, size))
        };
        if let Some(term) = term {
            return is_as_stored().then(|| alu.word(term).drifting(drift));
        }
        let join = |above: u128, cell: &Cell| {
            (cell.size != 0 && cell.term.is_none() && cell.drift == drift).then(|| above << 8 | u128::from(cell.byte))
        };
        let word = Word::new(8 * u32::from(size), cells.iter().rev().try_fold(0, join)?);
        (drift == Drift::NONE || is_as_stored()).then_some(word.drifting(drift))
    }

    pub fn byte(&self, alu: &mut Alu, offset: u64) -> Option<Word> {
        let cell = Some(self.cell(offset)).filter(|cell| cell.size != 0)?;
        let low = 8 * u32::from(cell.at);
        if let Some(term) = cell.term {
            return Some(alu.field(alu.word(term).drifting(cell.drift), low, 8));
        }
        let byte = Word::new(8, cell.byte);
        if cell.drift == Drift::NONE {
            return Some(byte);
        }
        let start = offset.wrapping_sub(cell.at.into());
        let cells: Vec<Cell> = (0..cell.size).map(|at| self.cell(start.wrapping_add(at.into()))).collect();
        Some(match Self::joined(alu, &cells).filter(|word| word.drift() == cell.drift) {
            Some(word) => alu.field(word, low, 8),
            None => alu.remnant(byte, cell.drift, cell.at.into(), 8 * u32::from(cell.size)),
        })
    }

    /// Stores a word of at most 8 bytes. Offsets wrap at `last`, which is all ones.
    #[inline]
    pub fn store(&mut self, offset: u64, word: Word, last: u64) {
        let size = (word.width() / 8) as u8;
        let bytes = word.here().known().unwrap_or(0).to_le_bytes();
        let term = word.here().written();
        let mut at = 0;
        while at < size {
            let place = offset.wrapping_add(at.into()) & last;
            let page = self.page_mut(place / PAGE);
            for cell in page[(place % PAGE) as usize..].iter_mut().take((size - at).into()) {
                *cell = Cell { term, byte: bytes[usize::from(at)], at, size, drift: word.drift() };
                at += 1;
            }
        }
    }

    /// The offsets in `range` that lie in a page with something stored.
    fn offsets_in(&self, range: &Range<u64>) -> Vec<u64> {
        let all = range.start / PAGE..range.end.div_ceil(PAGE);
        let numbers: Vec<u64> = match all.end.saturating_sub(all.start) {
            ..1024 => all.filter(|&number| self.page(number).is_some()).collect(),
            _ => self.numbers().filter(|number| all.contains(number)).collect(),
        };
        numbers
            .into_iter()
            .flat_map(|number| (number * PAGE).max(range.start)..((number + 1) * PAGE).min(range.end))
            .collect()
    }

    /// Forgets each byte in `range`.
    pub fn forget(&mut self, range: Range<u64>) {
        self.offsets_in(&range).into_iter().for_each(|offset| self.forget_byte(offset));
    }

    pub fn forget_byte(&mut self, offset: u64) {
        if self.cell(offset).size != 0 {
            self.page_mut(offset / PAGE)[(offset % PAGE) as usize] = Cell::default();
        }
    }

    /// Stores what `range` holds at `target` too, where nothing is stored.
    pub fn copy(&mut self, range: &Range<u64>, target: u64) {
        for offset in self.offsets_in(range) {
            let place = target + (offset - range.start);
            self.page_mut(place / PAGE)[(place % PAGE) as usize] = self.cell(offset);
        }
    }

    /// The offset of every stored byte, in order.
    pub fn offsets(&self) -> Vec<u64> {
        let words = self.differences(&Self::default());
        words.into_iter().flat_map(|(offset, size)| (0..u64::from(size)).map(move |at| offset + at)).collect()
    }

    /// The offset and size of each word in which the two may differ, in order.
    pub fn differences(&self, other: &Self) -> Vec<(u64, u8)> {
        let shares_settled = self.settled.as_ref().map(Rc::as_ptr) == other.settled.as_ref().map(Rc::as_ptr);
        let mut numbers: Vec<u64> = match shares_settled {
            true if Rc::ptr_eq(&self.pages, &other.pages) => return Vec::new(),
            true => self.pages.keys().chain(other.pages.keys()).copied().collect(),
            false => self.numbers().chain(other.numbers()).collect(),
        };
        numbers.retain(|&number| self.page(number).map(Rc::as_ptr) != other.page(number).map(Rc::as_ptr));
        numbers.sort_unstable();
        numbers.dedup();
        let mut words = Vec::new();
        let blank = [Cell::default(); PAGE as usize];
        for number in numbers {
            let [this, that] = [self, other].map(|cells| cells.page(number).map_or(&blank, |page| page));
            let mut start = 0;
            while start < this.len() {
                let size_in = |page: &Page| {
                    let size = usize::from(page[start].size);
                    let cells = page.get(start..start + size).unwrap_or_default();
                    cells
                        .iter()
                        .zip(0..)
                        .take_while(|(cell, at)| (cell.at, usize::from(cell.size)) == (*at, size))
                        .count()
                };
                let size = size_in(this).max(size_in(that)).max(1);
                let content =
                    |cell: &Cell| (cell.size != 0, cell.byte, cell.drift, cell.term.map(|term| (term, cell.at)));
                if (start..start + size).any(|at| content(&this[at]) != content(&that[at])) {
                    words.push((number * PAGE + start as u64, size as u8));
                }
                start += size;
            }
        }
        words
    }

    /// Each term that is stored and not settled, in order of offset.
    pub fn terms(&self) -> Vec<(u64, Term)> {
        let cells = self
            .pages
            .iter()
            .flat_map(|(number, page)| (0..PAGE).map(move |at| (number * PAGE + at, page[at as usize])));
        let mut terms: Vec<_> = cells.filter_map(|(offset, cell)| Some((offset, cell.term?))).collect();
        terms.sort_unstable_by_key(|stored| stored.0);
        terms
    }

    /// Puts `term` in place of the word that the byte at `offset` is part of, for that byte.
    pub fn replace(&mut self, alu: &Alu, offset: u64, term: Term) {
        if let Some(page) = Rc::make_mut(&mut self.pages).get_mut(&(offset / PAGE)) {
            let cell = &mut Rc::make_mut(page)[(offset % PAGE) as usize];
            let word = alu.word(term);
            (cell.term, cell.byte) = (word.written(), word.known().unwrap_or(0).to_le_bytes()[usize::from(cell.at)]);
        }
    }
}
