//! Learning which merges of a process do harm.
//!
//! A merge makes a choice of each value on which two paths differ. That is cheap for data and for what is never read.
//! But a choice that reaches an address has to be taken apart again. So the merge that made it is remembered, and from
//! then on paths that differ in that place stay apart there. This only decides what merges, and so changes no verdict.

use std::ops::Range;

use guard_smt::{Op, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Word;
use crate::run::Run;
use crate::state::State;

/// The choices in an address are looked for among this many of its parts.
const MOST_PARTS: usize = 200;
/// A word is put together from eight bytes in this many steps.
const TEXT_DEPTH: u32 = 9;
/// Pointers that are closer than this are taken to lie in one buffer.
const BUFFER: u64 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Register(usize),
    Memory(u64, u8),
}

/// One value that a merge made.
#[derive(Debug)]
struct Made {
    pc: u64,
    place: Place,
    choice: Term,
}

#[derive(Debug, Default)]
pub(super) struct Merges {
    /// By the condition that tells the paths apart.
    made: FxHashMap<Term, Vec<Made>>,
    /// By the address of the merge, the places in which paths must agree there.
    sensitive: FxHashMap<u64, Vec<Place>>,
    /// The buffers that have been read into.
    filled: FxHashSet<Range<u64>>,
}

impl Merges {
    pub fn note_read_into(&mut self, buffer: Range<u64>) {
        if !self.filled.iter().any(|known| known.start <= buffer.start && buffer.end <= known.end) {
            self.filled.insert(buffer);
        }
    }
}

fn unextended(terms: &Terms, term: Term) -> Term {
    if matches!(terms.op(term), Op::ZeroExtend(_) | Op::SignExtend(_)) { terms.args(term)[0] } else { term }
}

/// How far apart the two constants of `choice` are, without the factors of two that scale an index.
fn distance(terms: &Terms, choice: Term) -> Option<u64> {
    let args = terms.args(choice);
    let distance = terms.as_u64(args[1])?.abs_diff(terms.as_u64(args[2])?);
    distance.checked_shr(distance.trailing_zeros())
}

impl Run<'_> {
    pub(super) fn held(&mut self, state: &State, place: Place) -> Word {
        match place {
            Place::Register(at) => state.registers[at],
            Place::Memory(address, size) => self.peek(state, address, size),
        }
    }

    pub(super) fn note_merged(&mut self, pc: u64, place: Place, merged: Word) {
        let terms = &self.alu.terms;
        let choice =
            merged.here().written().map(|term| unextended(terms, term)).filter(|&term| terms.op(term) == Op::Ite);
        if let Some(choice) = choice {
            self.world.merges.made.entry(terms.args(choice)[0]).or_default().push(Made { pc, place, choice });
        }
    }

    /// Notes the choices that a merge has made among the registers of `state`, where they differed from `before`.
    pub(crate) fn note_merged_registers(&mut self, state: &State, before: &[Word]) {
        for (at, (&old, &new)) in before.iter().zip(&state.registers).enumerate() {
            if old != new {
                self.note_merged(state.pc, Place::Register(at), new);
            }
        }
    }

    /// Whether `state` and `other` can become one, and no earlier merge there was regretted.
    pub(super) fn should_merge(&mut self, state: &State, other: &State) -> bool {
        state.can_merge(other) && {
            let places = self.world.merges.sensitive.get(&state.pc).cloned().unwrap_or_default();
            places.into_iter().all(|place| self.held(state, place) == self.held(other, place))
        }
    }

    /// Whether two states in the midst of their code should merge. Those that point to different places in one buffer
    /// would mostly regret it.
    pub(crate) fn should_merge_on_the_way(&mut self, state: &State, other: &State) -> bool {
        let Some(kernel) = &state.kernel else { return state.can_merge(other) };
        let is_in_one_buffer = |(this, that): (&Word, &Word)| {
            let both = this
                .here()
                .known()
                .zip(that.here().known())
                .filter(|(this, that)| (1..BUFFER).contains(&this.abs_diff(*that)));
            both.is_some_and(|(this, _)| kernel.mappings.allows(this, 1, true))
        };
        !state.registers.iter().zip(&other.registers).take(self.layout.general_registers).any(is_in_one_buffer)
            && self.should_merge(state, other)
            && (state.origin == other.origin || !self.mixes_text(state, other))
    }

    /// Whether two states that have brought input back to `main` should merge.
    pub(super) fn should_merge_returned(&mut self, state: &State, other: &State) -> bool {
        let result = self.layout.result;
        state.registers[result] == other.registers[result]
            && self.should_merge(state, other)
            && !self.mixes_text(state, other)
    }

    /// Whether `state` and `other` keep different bytes of the input in a place that may be read again. String
    /// functions are slow on a choice of those.
    fn mixes_text(&mut self, state: &State, other: &State) -> bool {
        let top = state.registers[self.layout.stack].here().known().unwrap_or(0);
        let dead = state.kernel().start_up.stack.start..top;
        state.memory.cells.differences(&other.memory.cells).into_iter().any(|(address, size)| {
            let is_stale = dead.contains(&address) || self.world.merges.filled.iter().any(|it| it.contains(&address));
            !is_stale && {
                let [this, that] = [state, other].map(|it| self.peek(it, address, size));
                let is_text = |word: Word| word.written().is_some_and(|term| self.is_text(term, TEXT_DEPTH));
                this != that && (is_text(this) || is_text(that)) && !self.are_regrouped(this, that)
            }
        })
    }

    /// Whether `term` is put together from bytes of the input.
    fn is_text(&self, term: Term, depth: u32) -> bool {
        let terms = &self.alu.terms;
        let args = terms.args(term);
        let parts = match terms.op(term) {
            Op::Var(_) => {
                return self
                    .world
                    .stdin
                    .last()
                    .and_then(|last| last.written())
                    .is_some_and(|last| !last.is_older_than(term));
            }
            Op::Concat | Op::Extract(..) => &args[..],
            Op::Ite => &args[1..],
            _ => return false,
        };
        depth > 0 && parts.iter().any(|&part| self.is_text(part, depth - 1))
    }

    /// Regrets the merges that made the choices in `word`. Arithmetic on several unknowns is not looked into, unless
    /// they are all choices among constants.
    pub(super) fn regret(&mut self, word: Word) {
        let mut seen = FxHashSet::default();
        let mut pending = Vec::from_iter(word.written());
        while let Some(term) = pending.pop().filter(|_| seen.len() < MOST_PARTS) {
            if !seen.insert(term) {
                continue;
            }
            let is_choice = self.is_choice(term);
            let terms = &self.alu.terms;
            let args = terms.args(term);
            if terms.op(term) != Op::Ite {
                let is_plain = is_choice || args.iter().filter(|&&arg| terms.value(arg).is_none()).count() == 1;
                pending.extend(args.into_iter().filter(|_| is_plain));
                continue;
            }
            pending.extend(&args[1..]);
            // The fold adds a constant to both sides of a choice between two, which keeps their distance.
            let apart = distance(terms, term);
            let is_source =
                |made: &&Made| made.choice == term || (apart.is_some() && distance(terms, made.choice) == apart);
            let Merges { made, sensitive, filled: _ } = &mut self.world.merges;
            for made in made.get(&args[0]).into_iter().flatten().filter(is_source) {
                let places = sensitive.entry(made.pc).or_default();
                places.extend((!places.contains(&made.place)).then_some(made.place));
            }
        }
    }
}
