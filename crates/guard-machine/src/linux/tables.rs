//! Loads and stores of a process at addresses that depend on its input.

use std::ops::Range;

use guard_smt::{Op, Term};

use super::Reach;
use super::mappings::Backing;
use crate::run::Run;
use crate::state::State;
use crate::{Stop, Word};

/// A load is one choice among its addresses if it has at most this many.
const MOST_LOADED: usize = 8192;
/// A store parts the path if it has fewer addresses than this, since it then comes from merged pointers.
const FEWEST_STORED: usize = 65;
const MOST_STORED: usize = 1024;
/// An index that merged paths have given several inputs is looked up for each, if there are no more than this.
const MOST_INDICES: u32 = 24;

/// What a table of a file holds at an index.
#[derive(Debug)]
pub(super) struct Entry {
    table: Range<u64>,
    backing: Backing,
    word: Word,
}

impl State {
    /// The file behind `table`, if all of that is constant and holds what the file does.
    fn untouched_backing(&self, table: &Range<u64>) -> Option<&Backing> {
        let region = self.kernel().mappings.region(table.start)?;
        let is_untouched = region.access == Some(false)
            && table.end <= region.range.end
            && matches!(region.backing, Backing::Image | Backing::File(..))
            && self.memory.cells.is_untouched(table);
        is_untouched.then_some(&region.backing)
    }
}

/// Entries of a table that are all the same, or that rise by one with the index, as those of `toupper` do.
#[derive(Clone, Copy)]
struct Stretch {
    start: u64,
    word: Word,
    /// Which of the two, once it has a second entry.
    rises: Option<bool>,
}

impl Stretch {
    /// Says whether `word`, at a later `index`, belongs to it.
    fn take_in(&mut self, index: u64, word: Word) -> bool {
        let rises = word != self.word;
        let rise = word.known().zip(self.word.known()).and_then(|(now, first)| now.checked_sub(first));
        let belongs = self.rises.is_none_or(|before| before == rises) && (!rises || rise == Some(index - self.start));
        if belongs {
            self.rises = Some(rises);
        }
        belongs
    }
}

impl Run<'_> {
    /// A load from an address that is not known is a choice among what its addresses hold, if each can be read.
    #[cold]
    pub(super) fn load_among(
        &mut self,
        state: &mut State,
        address: Word,
        size: u8,
        reach: Reach,
    ) -> Result<Word, Stop> {
        if let Some(entry) = self.look_up_constant(state, address, size, &mut (0..MOST_INDICES)) {
            let is_merged = address
                .written()
                .is_some_and(|term| !self.is_choice(term) && !self.world.diagrams.has_one_input(&self.alu.terms, term));
            if is_merged {
                self.regret(address);
            }
            return Ok(entry);
        }
        let is_table = |places: &[u64]| places.len() <= MOST_STORED && places.iter().all(|&at| state.is_constant(at));
        let data = address.written().filter(|&term| !self.is_choice(term));
        let table = data.and_then(|term| self.values_by_shape(term, is_table));
        let places = table.map_or_else(|| self.addresses(state, address, MOST_LOADED), Ok)?;
        let is_index = address
            .written()
            .is_some_and(|term| !self.is_choice(term) || self.world.diagrams.has_one_input(&self.alu.terms, term));
        if is_index {
            self.regret(address);
        } else if !places.iter().all(|&at| state.is_constant(at)) {
            // Merged pointers are parted again, so that each byte that is loaded is one input.
            return Err(Stop::Split(address));
        }
        self.load_each(state, address, &places, size, reach).ok_or(Stop::Split(address))
    }

    /// The entry of a constant table at `address`, in a way that does not depend on the path, so that all paths share
    /// its term.
    fn look_up_constant(&mut self, state: &mut State, address: Word, size: u8, room: &mut Range<u32>) -> Option<Word> {
        room.next()?;
        let Some(whole) = address.written() else {
            let known = address.known().filter(|&known| state.is_constant(known))?;
            return self.load_each(state, address, &[known], size, Reach::Scalar);
        };
        if let Some(Entry { table, backing, word }) = self.world.entries.get(&(whole, size))
            && state.untouched_backing(table) == Some(backing)
        {
            return Some(*word);
        }
        if let Some(places) = self.table_places(address) {
            let is_constant = places.iter().all(|&at| state.is_constant(at));
            let word = is_constant.then(|| self.load_each(state, address, &places, size, Reach::Scalar))??;
            let table = *places.first()?..places.last()? + u64::from(size);
            if let Some(backing) = state.untouched_backing(&table).cloned() {
                self.world.entries.insert((whole, size), Entry { table, backing, word });
            }
            return Some(word);
        }
        let (choice, steps) = self.choice_within(whole)?;
        let args = self.alu.terms.args(choice);
        let mut entry = |side: Term| {
            let address = steps.iter().rev().fold(side, |inner, &step| {
                let terms = &mut self.alu.terms;
                let args: Vec<Term> =
                    terms.args(step).iter().map(|&arg| if terms.value(arg).is_some() { arg } else { inner }).collect();
                terms.apply(terms.op(step), &args)
            });
            self.look_up_constant(state, self.alu.word(address), size, room)
        };
        let (yes, no) = (entry(args[1])?, entry(args[2])?);
        Some(self.alu.ite(self.alu.word(args[0]), yes, no))
    }

    /// The choice that `term` is computed from with nothing but constants, and the steps from `term` down to it.
    fn choice_within(&self, mut term: Term) -> Option<(Term, Vec<Term>)> {
        let terms = &self.alu.terms;
        let mut steps = Vec::new();
        while terms.op(term) != Op::Ite {
            let mut unknowns = terms.args(term).into_iter().filter(|&arg| terms.value(arg).is_none());
            steps.push(term);
            term = unknowns.next().filter(|_| unknowns.next().is_none())?;
        }
        Some((term, steps))
    }

    /// What `address` leads to, which is one of `places`. Those are in order.
    fn load_each(&mut self, state: &mut State, address: Word, places: &[u64], size: u8, reach: Reach) -> Option<Word> {
        let before = self.ledger.checkpoint();
        let words: Option<Vec<Word>> =
            places.iter().map(|&place| self.load_known(state, place, size, reach).ok()).collect();
        // What one of the places gives up on must not be filed for all of them.
        if !self.ledger.entries_since(&before).is_empty() {
            self.ledger.roll_back(before);
            return None;
        }
        let &first = places.first()?;
        let scale = places.iter().fold(0, |all, place| all | (place - first)).trailing_zeros() % u64::BITS;
        let mut stretches: Vec<Stretch> = Vec::new();
        for (index, word) in places.iter().map(|place| (place - first) >> scale).zip(words?) {
            if !stretches.last_mut().is_some_and(|last| last.take_in(index, word)) {
                stretches.push(Stretch { start: index, word, rises: None });
            }
        }
        let offset = self.alu.sub(address, Word::new(address.width(), first));
        let index = self.alu.field(offset, scale, ((places.last()? - first) >> scale | 1).ilog2() + 1);
        self.choice(index, &stretches)
    }

    /// The entry at `index`, in the last of `stretches` that starts at or before that.
    fn choice(&mut self, index: Word, stretches: &[Stretch]) -> Option<Word> {
        let (lower, upper) = stretches.split_at(stretches.len() / 2);
        let &Stretch { start, word, rises } = upper.first()?;
        if lower.is_empty() && rises == Some(true) {
            let index = self.alu.zext(index, word.width());
            let at_zero = self.alu.sub(word, Word::new(word.width(), start));
            return Some(self.alu.add(index, at_zero));
        } else if lower.is_empty() {
            return Some(word);
        }
        let is_lower = self.alu.ult(index, Word::new(index.width(), start));
        let (lower, upper) = (self.choice(index, lower)?, self.choice(index, upper)?);
        Some(self.alu.ite(is_lower, lower, upper))
    }

    /// A store into a table, at an index that the input chooses, changes each entry on a condition.
    #[cold]
    pub(super) fn store_among(&mut self, state: &mut State, address: Word, word: Word) -> Result<(), Stop> {
        let places = self.addresses(state, address, MOST_STORED)?;
        let size = (word.width() / 8) as u8;
        let is_writable = |&at: &u64| self.check(state, &(at..at.saturating_add(size.into())), Reach::Store).is_ok();
        if places.len() < FEWEST_STORED || !places.iter().all(is_writable) {
            return Err(Stop::Split(address));
        }
        for place in places {
            let is_here = self.alu.eq(address, Word::new(address.width(), place));
            let old = self.peek(state, place, size);
            let new = self.alu.ite(is_here, word, old);
            self.poke(state, place, new);
        }
        Ok(())
    }
}
