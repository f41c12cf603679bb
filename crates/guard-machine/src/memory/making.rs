//! Pointers of the code's own making, where their terms no longer show that.
//!
//! A loop or a contract puts a new variable in a pointer's place, and a pointer that comes back from memory is just
//! bytes. Neither makes it the caller's.

use guard_smt::{Op, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

use super::split;
use crate::Word;
use crate::run::Run;
use crate::state::State;

/// What the code may have made a pointer from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Making {
    image: bool,
    null: bool,
    /// No pointer at all, such as a number or a stale word.
    nothing: bool,
}

impl Making {
    /// That of a word that a loop steps. One that starts at zero is then a count, and no null pointer.
    pub fn counted(self) -> Self {
        Self { nothing: self.nothing || self.null, ..self }
    }

    pub fn or(self, other: Self) -> Self {
        Self { image: self.image || other.image, null: self.null || other.null, nothing: self.nothing || other.nothing }
    }
}

/// When a pointer is made from an address in the image, from null, and from the stack pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct When {
    pub image: Term,
    pub null: Term,
    pub stack: Term,
}

impl When {
    const NEVER: Self = Self { image: Terms::FALSE, null: Terms::FALSE, stack: Terms::FALSE };

    fn making(self) -> Making {
        Making { image: self.image != Terms::FALSE, null: self.null != Terms::FALSE, nothing: false }
    }

    /// This, or `other` where `condition` holds.
    fn or_if(self, terms: &mut Terms, condition: Term, other: Self) -> Self {
        let [image, null, stack] =
            [(self.image, other.image), (self.null, other.null), (self.stack, other.stack)].map(|(ours, theirs)| {
                let theirs = terms.and(condition, theirs);
                terms.or(ours, theirs)
            });
        Self { image, null, stack }
    }
}

/// A store of such a pointer.
struct Stored {
    is_second: bool,
    is_in_frame: bool,
    /// An address, or an offset in the frame.
    place: Word,
    value: Word,
    when: When,
}

/// An array that stands for memory which the code has written.
#[derive(Clone, Copy)]
struct Rewritten {
    is_frame: bool,
    /// It may hold what so many of the first stores left.
    stores: usize,
    /// What callees may have left anywhere in it.
    left: Making,
}

/// This outlasts a loop's trials, whose stores stand for those of the earlier turns.
#[derive(Default)]
pub(crate) struct Makings {
    variables: FxHashMap<Term, Making>,
    arrays: FxHashMap<Term, Rewritten>,
    stores: Vec<Stored>,
    left_by_callees: Making,
    reloads: FxHashMap<(Term, bool), When>,
}

impl Makings {
    /// Whether `term` is a variable in a register's or a slot's place.
    pub fn stands_in(&self, term: Term) -> bool {
        self.variables.contains_key(&term)
    }

    /// Whether the variable `var` is in such a place, and has never been a mere number there.
    pub fn may_stand_for_given(&self, var: Term) -> bool {
        self.variables.get(&var).is_some_and(|making| !making.nothing)
    }

    /// Of anything that was stored outside the frame.
    pub fn in_memory(&self) -> Making {
        let stores = self.stores.iter().filter(|store| !store.is_in_frame);
        stores.fold(self.left_by_callees, |all, store| all.or(store.when.making()))
    }

    /// The new variable `var` stands for words of this making.
    pub fn note_variable(&mut self, var: Word, making: Making) {
        self.variables.extend(var.written().map(|var| (var, making)));
    }

    /// The new `array` stands for the frame or the memory after the stores so far, and after any of `more`.
    pub fn note_array(&mut self, array: Term, is_frame: bool, more: Making) {
        self.left_by_callees = self.left_by_callees.or(more);
        let left = if is_frame { Making::default() } else { self.left_by_callees };
        self.arrays.insert(array, Rewritten { is_frame, stores: self.stores.len(), left });
    }
}

/// The terms that `roots` lead to by way of `parts`, roots included.
pub(crate) fn reached(terms: &Terms, mut roots: Vec<Term>, parts: impl Fn(Op) -> std::ops::Range<usize>) -> Vec<Term> {
    let mut seen = FxHashSet::default();
    let mut found = Vec::new();
    while let Some(term) = roots.pop() {
        if seen.insert(term) {
            roots.extend(&terms.args(term)[parts(terms.op(term))]);
            found.push(term);
        }
    }
    found
}

impl Run<'_> {
    pub(crate) fn making(&mut self, word: Word) -> Making {
        let own = self.when_own(word);
        // Null is told apart, since code often tests for it before it follows a pointer.
        let is_baseless = if word.width() == self.layout.bits { self.when_baseless(word) } else { Terms::FALSE };
        Making { nothing: self.alu.terms.and_not(is_baseless, own.null) != Terms::FALSE, ..own.making() }
    }

    fn when_own(&mut self, word: Word) -> When {
        if word.width() != self.layout.bits {
            return When::NEVER;
        }
        When { image: self.when_in_image(word), null: self.is_own_null(word), stack: self.when_on_stack(word) }
    }

    pub(super) fn note_own_store(&mut self, state: &State, is_in_frame: bool, place: Word, value: Word) {
        // A null pointer may be written a byte at a time.
        let value = if value.known() == Some(0) { place.like(0) } else { value };
        let when = self.when_own(value);
        if when != When::NEVER {
            let is_made = self.paths.condition(state.path);
            let when = When::NEVER.or_if(&mut self.alu.terms, is_made, when);
            self.makings.stores.push(Stored { is_second: self.is_second, is_in_frame, place, value, when });
        }
    }

    /// When `term`, a variable or a word from memory, stands for a pointer that the code made.
    pub(super) fn when_standing_for_own(&mut self, term: Term) -> When {
        if let Some(&making) = self.makings.variables.get(&term) {
            return self.when_made(term, making);
        }
        let is_stored = !self.makings.stores.is_empty() || self.makings.left_by_callees != Making::default();
        if !is_stored || self.alu.terms.op(term) != Op::Concat || self.alu.terms.width(term) != self.layout.bits {
            return When::NEVER;
        }
        if let Some(&when) = self.makings.reloads.get(&(term, self.is_second)) {
            return when;
        }
        let lowest = |op| match op {
            Op::Concat => 1..2,
            Op::Ite => 1..3,
            _ => 0..0,
        };
        let mut when = When::NEVER;
        for byte in reached(&self.alu.terms, vec![term], lowest) {
            if let (Op::Select, &[array, place]) = (self.alu.terms.op(byte), self.alu.terms.args(byte).as_slice()) {
                let here = self.when_reloaded(term, array, self.alu.word(place));
                when = when.or_if(&mut self.alu.terms, Terms::TRUE, here);
            }
        }
        self.makings.reloads.insert((term, self.is_second), when);
        when
    }

    fn when_made(&mut self, term: Term, Making { image, null, nothing: _ }: Making) -> When {
        let is_null = if null { self.alu.is_zero(self.alu.word(term)) } else { Word::flag(false) };
        When { image: self.alu.terms.bool(image), null: self.alu.term(is_null), stack: Terms::FALSE }
    }

    /// `word` was loaded from `place` in `array`.
    fn when_reloaded(&mut self, word: Term, array: Term, place: Word) -> When {
        let older = |op| match op {
            Op::Store => 0..1,
            Op::Ite => 1..3,
            _ => 0..0,
        };
        let mut written = FxHashSet::default();
        let mut rewritten = Vec::new();
        for layer in reached(&self.alu.terms, vec![array], older) {
            self.cx.budget.watchdog().charge();
            if self.alu.terms.op(layer) == Op::Store {
                let place = self.alu.word(self.alu.terms.args(layer)[1]);
                written.insert(split(&mut self.alu, place));
            }
            rewritten.extend(self.makings.arrays.get(&layer).copied());
        }
        let left = rewritten.iter().fold(Making::default(), |all, array| all.or(array.left));
        let mut when = self.when_made(word, left);
        for at in 0..self.makings.stores.len() {
            let Stored { is_second, is_in_frame, place: stored_at, value, when: stored } = self.makings.stores[at];
            let is_earlier = written.contains(&split(&mut self.alu, stored_at))
                || rewritten.iter().any(|array| array.is_frame == is_in_frame && at < array.stores);
            if !is_earlier || is_second != self.is_second {
                continue;
            }
            let distance = self.alu.sub(place, stored_at).known();
            if distance.map_or_else(|| is_in_frame || self.are_related(place, stored_at), |distance| distance == 0) {
                let same = [self.alu.eq(place, stored_at), self.alu.eq(self.alu.word(word), value)];
                let same = same.map(|flag| self.alu.term(flag));
                let same = self.alu.terms.all(same);
                when = when.or_if(&mut self.alu.terms, same, stored);
            }
        }
        when
    }

    /// Whether the code can make two addresses meet. If only its caller can, what it finds there is the caller's doing.
    pub(crate) fn are_related(&mut self, one: Word, other: Word) -> bool {
        let [ours, theirs] = [one, other].map(|place| self.alu.terms.variables(place.written().as_slice()));
        ours.iter().chain(&theirs).any(|&input| self.makings.stands_in(input))
            || ours.iter().any(|input| theirs.contains(input))
            || (self.origin(one).is_in_image() && self.origin(other).is_in_image())
    }
}
