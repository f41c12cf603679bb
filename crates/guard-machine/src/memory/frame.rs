//! The frame rule: when an address may be taken to lie outside the stack frame.
//!
//! That the stack is apart from an address is a fact about the caller only if the caller could have made it so, by
//! putting the stack elsewhere. So an address that was not computed from the stack pointer is assumed to miss the frame
//! only if it has few values as the stack pointer varies, and if neither `requires` nor a branch on the stack pointer
//! forces it into the frame. Nor is it if `requires` relates it to the stack pointer, which is the spec's own word on
//! where the two may lie. Any other must be shown to miss it.

use guard_core::Reason;
use guard_smt::{Decision, Effort, Op, Question, Term, Terms};
use rustc_hash::FxHashSet;

use super::null::Dereferences;
use super::plausible::Followed;
use super::{DEEPEST_FRAME, FRAME_SLACK, split};
use crate::run::{Run, Site};
use crate::state::State;
use crate::{Stop, Surroundings, Word};

/// A counterexample's stack starts here, unless the spec wants another place.
const USUAL_STACK: u64 = 0x7fff_0000;
/// Both ABIs align the stack to this at a call.
pub(crate) const STACK_ALIGNMENT: u64 = 16;
/// The most accesses that are remembered for keeping a counterexample's pointers clear of the frame.
const MOST_SAMPLES: usize = 12;
/// Each access that may be forced into the frame costs a question. Past this many, they must be shown to miss it.
const MOST_SUSPECTS: usize = 1024;

#[derive(Clone, Copy, Debug)]
struct Access {
    is_made: Term,
    address: Word,
    size: u8,
    site: Site,
    /// Whether `requires` relates the address to the stack pointer.
    is_tied: bool,
}

/// The accesses that are assumed to miss the frame.
#[derive(Clone, Debug, Default)]
pub(crate) struct Accesses {
    /// Whether `requires` speaks of the stack pointer.
    is_stack_constrained: bool,
    /// The inputs of each part of `requires`, and whether that depends on the stack pointer.
    preconditions: Vec<(Vec<Term>, bool)>,
    /// The other inputs that `requires` relates to the stack pointer, perhaps by way of each other.
    tied: FxHashSet<Term>,
    pub dereferences: Dereferences,
    /// The known addresses that were held against `readable` and `writable`.
    pub named: FxHashSet<u64>,
    /// Whether the code handles an address of its own, or needs one to be aligned.
    pub depends_on_placement: bool,
    /// Whether something may have been left below the stack pointer and the red zone.
    pub has_exposed_frame: bool,
    pub(super) followed: Followed,
    /// Whether `requires` speaks of the low bits of the stack pointer.
    pub is_alignment_stated: bool,
    samples: Vec<Access>,
    suspects: Vec<Access>,
    /// For each suspect, its path if that matters, its address as a term and an offset, and its size.
    seen: FxHashSet<(Term, Option<Term>, u64, u8)>,
}

impl Accesses {
    /// Forgets a loop's trial. What that left below the stack pointer stands for what earlier turns do.
    pub fn roll_back(&mut self, earlier: Self) {
        *self = Self { has_exposed_frame: self.has_exposed_frame, ..earlier };
    }
}

impl Run<'_> {
    /// How far the frame reaches above the entry stack pointer: by the return address, if that is on the stack.
    pub(crate) fn frame_top(&self) -> i64 {
        if self.layout.link.is_some() { 0 } else { i64::from(self.layout.bits / 8) }
    }

    /// The entry stack pointer that a counterexample has if it can.
    pub(crate) fn usual_stack(&self) -> u64 {
        USUAL_STACK + self.frame_top().cast_unsigned()
    }

    pub(crate) fn uses_frame(&self) -> bool {
        self.frame_depth > 0 || self.frame_top() > 0
    }

    /// Whether `address` is plainly in the part of the frame that was used.
    pub(crate) fn is_in_frame(&mut self, address: Word) -> bool {
        let depth = if self.is_replay { self.frame_depth.cast_signed() } else { DEEPEST_FRAME };
        self.misses(address, 1, depth) == Terms::FALSE
    }

    /// That the stack pointer on entry is one that the ABI allows.
    pub(crate) fn is_stack_aligned(&mut self) -> Term {
        let at_the_call = self.alu.offset(self.entry_stack, self.frame_top());
        let low = self.alu.field(at_the_call, 0, STACK_ALIGNMENT.ilog2());
        let is_aligned = self.alu.is_zero(low);
        self.alu.term(is_aligned)
    }

    /// Whether the `size` bytes at `address` miss a frame that is `depth` deep.
    fn misses(&mut self, address: Word, size: i64, depth: i64) -> Term {
        let offset = self.alu.sub(address, self.entry_stack);
        let from_below = self.alu.offset(offset, depth + size - 1);
        let overlaps = self.alu.ult(from_below, address.like(depth + size - 1 + self.frame_top()));
        let misses = self.alu.not(overlaps);
        self.alu.term(misses)
    }

    /// If `address` is a choice between a local and another pointer, the one that this path takes. The frame rule then
    /// covers the other pointer, as it would had the code branched.
    #[inline]
    pub(crate) fn choose_space(&mut self, state: &State, address: Word) -> Result<Word, Stop> {
        if address.known().is_some() || !self.is_from_stack(address) {
            return Ok(address);
        }
        let (Some(base), offset) = split(&mut self.alu, address) else { return Ok(address) };
        let args = self.alu.terms.args(base);
        let (Op::Ite, &[condition, yes, no]) = (self.alu.terms.op(base), args.as_slice()) else { return Ok(address) };
        if self.is_term_from_stack(yes) == self.is_term_from_stack(no) {
            return Ok(address);
        }
        let condition = self.alu.word(condition);
        let which = self.alu.ite(condition, Word::new(8, 1u8), Word::new(8, 0u8));
        let taken = state.resolve(which).known().ok_or(Stop::Split(which))?;
        let pointer = self.alu.word(if taken == 1 { yes } else { no });
        Ok(self.alu.add(pointer, Word::new(address.width(), offset)))
    }

    /// There is no proof unless `address` is shown to miss the frame.
    pub(super) fn demand_apart(&mut self, state: &State, address: Word, size: u8) {
        let misses = self.misses(address, size.into(), DEEPEST_FRAME);
        let hits = self.alu.terms.not(misses);
        let reason = Reason::opaque("an address depends on tests of the stack pointer, and may lie in the frame");
        self.cut_if(state, hits, reason.hint("Say in `requires` where the stack and the arguments lie."));
    }

    /// `premise` is one of `requires`.
    pub(crate) fn note_precondition(&mut self, premise: Term) {
        for part in self.alu.terms.parts_of(&[premise]) {
            let takes_low_bits =
                matches!(self.alu.terms.op(part), Op::Mod | Op::BvUrem | Op::BvSrem | Op::BvAnd | Op::Extract(..8, _));
            self.accesses.is_alignment_stated |= takes_low_bits && self.is_term_from_stack(part);
        }
        let mut pending = vec![premise];
        while let Some(part) = pending.pop() {
            if self.alu.terms.op(part) == Op::And {
                pending.extend(self.alu.terms.args(part));
                continue;
            }
            let is_of_stack = self.depends_on_stack(part);
            let mut inputs = self.alu.terms.variables(&[part]);
            inputs.retain(|&input| Some(input) != self.entry_stack.written());
            self.accesses.is_stack_constrained |= is_of_stack;
            self.accesses.preconditions.push((inputs, is_of_stack));
        }
        let Accesses { preconditions, tied, .. } = &mut self.accesses;
        while let Some(at) = preconditions.iter().position(|part| part.1 || part.0.iter().any(|one| tied.contains(one)))
        {
            tied.extend(preconditions.swap_remove(at).0);
        }
    }

    /// Whether `requires` relates the stack pointer to something on which it depends whether `address` is in the frame.
    fn is_tied(&self, address: Word) -> bool {
        let tied = &self.accesses.tied;
        if tied.is_empty() {
            return false;
        }
        let inputs = self.alu.terms.variables(address.written().as_slice());
        inputs.is_empty() || inputs.iter().any(|input| tied.contains(input))
    }

    /// The code accesses `address`, which was not computed from the stack pointer.
    pub(super) fn assume_apart(&mut self, state: &State, address: Word, size: u8) {
        let is_made = self.paths.condition(state.path);
        let is_tied = self.is_tied(address);
        let access = Access { is_made, address, size, site: self.site(state), is_tied };
        self.note_followed(is_made, address);
        let samples = &mut self.accesses.samples;
        if samples.len() < MOST_SAMPLES && samples.iter().all(|known| known.address != address) {
            samples.push(access);
        }
        let has_tested_stack = self.depends_on_stack(is_made);
        let is_global = address.known().is_some_and(|at| self.image.segment(at).is_some());
        if !(has_tested_stack || (self.accesses.is_stack_constrained && !is_global)) {
            return;
        }
        let (base, offset) = split(&mut self.alu, address);
        let key = (if has_tested_stack || is_tied { is_made } else { Terms::TRUE }, base, offset, size);
        if self.accesses.seen.contains(&key) {
            return;
        }
        if self.accesses.suspects.len() == MOST_SUSPECTS {
            return self.demand_apart(state, address, size);
        }
        self.accesses.seen.insert(key);
        self.accesses.suspects.push(access);
    }

    /// Files what is assumed of the frame, once every path has run.
    pub(crate) fn place_frame(&mut self) {
        let depth = self.frame_depth.cast_signed();
        let stack = self.entry_stack;
        let top = self.frame_top();
        if !self.uses_frame() && self.accesses.samples.is_empty() {
            return;
        }
        let is_far = self.samples_miss(depth + FRAME_SLACK);
        let is_usual = self.alu.eq(stack, Word::new(stack.width(), self.usual_stack()));
        self.ledger.prefer(is_far);
        let is_aligned = self.is_stack_aligned();
        self.ledger.prefer(is_aligned);
        self.ledger.prefer(self.alu.term(is_usual));
        self.prefer_plausible();
        if !self.uses_frame() {
            return;
        }
        let mut wraps = vec![self.alu.ult(stack, stack.like(depth))];
        if top > 0 {
            // Conditions read the stack pointer as signed, so popping a return address must not wrap that way either.
            let greatest = i64::MAX >> (64 - stack.width());
            wraps.extend([self.alu.ult(stack.like(-1 - top), stack), self.alu.slt(stack.like(greatest - top), stack)]);
        }
        for wraps in wraps {
            let fits = self.alu.not(wraps);
            self.ledger.assume(self.alu.term(fits));
        }
        let ranges = self.image.segments.iter().map(|segment| &segment.range);
        let start = ranges.clone().map(|range| range.start).min();
        if let Some((start, end)) = start.zip(ranges.map(|range| range.end).max()) {
            let misses_image = self.misses(Word::new(stack.width(), start), (end - start).cast_signed(), depth);
            self.ledger.prefer(misses_image);
        }
        self.ledger.take_for_granted(Surroundings::SeparateStack);
        self.cut_forced_accesses(depth);
        let is_apart = self.samples_miss(depth);
        if is_apart != Terms::TRUE {
            let reason = Reason::vacuous("the preconditions put an argument in the stack frame");
            self.ledger.must_be_possible(is_apart, reason.hint("Check `requires`."));
        }
    }

    fn samples_miss(&mut self, depth: i64) -> Term {
        self.accesses.samples.clone().into_iter().fold(Terms::TRUE, |all, access| {
            let misses = self.misses(access.address, access.size.into(), depth);
            let is_clear = self.alu.terms.implies(access.is_made, misses);
            self.alu.terms.and(all, is_clear)
        })
    }

    fn cut_forced_accesses(&mut self, depth: i64) {
        for Access { is_made, address, size, site, is_tied } in std::mem::take(&mut self.accesses.suspects) {
            let misses = self.misses(address, size.into(), depth);
            if is_tied {
                let hits = self.alu.terms.and_not(is_made, misses);
                let reason = Reason::opaque("`requires` lets this access lie in the frame");
                self.ledger.unknown_if_possible(hits, reason.hint("Keep the address clear of the frame there."), site);
                continue;
            }
            let facts = self.ledger.facts(&[is_made, misses]);
            let message = match Question::new(&facts).decide(&self.alu.terms, Effort::Quick, self.cx) {
                Decision::Possible(_) => continue,
                Decision::Impossible(_) => "this access lies in the frame, but not by way of the stack pointer",
                Decision::Undecided(_) => "this access may be forced into the frame",
            };
            self.ledger.unknown_if_possible(is_made, Reason::opaque(message).hint("Check `requires`."), site);
        }
    }
}
