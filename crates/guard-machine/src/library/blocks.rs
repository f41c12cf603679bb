//! `malloc` and `calloc`. Each gives null, or a block that lies apart from all that there was before.
//!
//! In a comparison they are events, so both artifacts get the same blocks. Elsewhere, an access by a block's pointer must
//! be shown to stay in it.

use guard_core::Reason;
use guard_smt::{Op, Term, Terms};

use crate::memory::{STACK_ALIGNMENT, reached};
use crate::run::Run;
use crate::state::State;
use crate::{Cpu, Stop, Surroundings, Word};

/// A replay puts its first block here, and gives up on one that is larger than the distance to the next.
const FIRST_BLOCK: u64 = 0x6000_0000;
const BLOCK_SPACING: u64 = 0x10_0000;
const MOST_BLOCKS: usize = 256;
const BLOCK: &str = "a block from malloc";

/// The blocks that one artifact has asked for.
#[derive(Default)]
pub(crate) struct Blocks {
    /// Each one's pointer and size, outside a comparison.
    known: Vec<(Word, Word)>,
    /// Whether one of those pointers was stored where a load may not show that it is that.
    pub has_escaped: bool,
    /// The sizes of those that each artifact has got in a replay.
    pub replayed: [Vec<u64>; 2],
}

impl Cpu<'_, '_> {
    /// What a request for `size` bytes gives.
    pub(super) fn allocate(&mut self, size: Word) -> Result<Word, Stop> {
        self.assuming(Surroundings::LibraryFunction("malloc".to_owned()));
        if let Some(size) = size.known().filter(|_| self.run.is_replay) {
            let sizes = &mut self.run.given.blocks.replayed[usize::from(self.run.is_second)];
            if size >= BLOCK_SPACING || sizes.len() == MOST_BLOCKS {
                return Err(Reason::bound("a replay has no room for this block").into());
            }
            sizes.push(size);
            return Ok(Word::new(self.run.layout.bits, FIRST_BLOCK + sizes.len() as u64 * BLOCK_SPACING));
        }
        let pointer = match self.record_call("malloc", &[size]) {
            Some(calls) => self.run.library_function(BLOCK, &[calls], size.width()),
            None => {
                let pointer = self.fresh(BLOCK, size.width());
                self.run.given.blocks.known.push((pointer, size));
                pointer
            }
        };
        // A small block need only be aligned for what fits in it.
        let is_fit = self.calculate([pointer, size], |[pointer, size]| {
            let is_aligned = pointer.field(0, STACK_ALIGNMENT.ilog2()).is_zero()
                | size.ult(size.like(STACK_ALIGNMENT.cast_signed()));
            (pointer.is_zero() | (is_aligned & !size.is_negative() & !(!pointer).ult(size))).word
        });
        let is_fit = self.term(is_fit);
        self.run.assume(self.state, is_fit);
        Ok(pointer)
    }

    /// What `calloc` gives, and the number of bytes to clear.
    pub(super) fn allocate_zeroed(&mut self) -> Result<(Word, Word), Stop> {
        let factors = [self.parameter(0), self.parameter(1)];
        // A product that overflows is refused, as a request for all of memory is.
        let size = self.calculate(factors, |[count, each]| {
            let bits = count.width();
            let overflows = !(count.zext(2 * bits) * each.zext(2 * bits)).field(bits, bits).is_zero();
            overflows.ite(count.like(-1), count * each).word
        });
        let block = self.allocate(size)?;
        let has_failed = self.is_zero(block);
        Ok((block, self.ite(has_failed, size.like(0), size)))
    }
}

impl Run<'_> {
    /// When `address` is an offset from a block's pointer. It must then be shown to lie in the block.
    pub(crate) fn demand_in_block(&mut self, state: &State, address: Word, size: u8) -> Term {
        if let Some(address) = address.known().filter(|_| self.is_replay) {
            // A replay does not know by which pointer it got here, so it reports no breach in or near a block.
            let count = self.given.blocks.replayed[usize::from(self.is_second)].len() as u64;
            return self.alu.terms.bool(count > 0 && address.wrapping_sub(FIRST_BLOCK) < (count + 2) * BLOCK_SPACING);
        }
        let Some(term) = address.written() else { return Terms::FALSE };
        let mut is_any = Terms::FALSE;
        for (pointer, length) in self.given.blocks.known.clone() {
            let is_this = self.when_based_on(term, |_, base| Some(base) == pointer.written());
            if is_this == Terms::FALSE {
                continue;
            }
            let strays = self.alu.calculate([address, pointer, length], |[address, pointer, length]| {
                let size = length.like(size.into());
                (pointer.is_zero() | length.ult(size) | (length - size).ult(address - pointer)).word
            });
            let strays = self.alu.term(strays);
            let strays = self.alu.terms.and(is_this, strays);
            self.cut_if(
                state,
                strays,
                Reason::opaque("this access may leave a block from `malloc`, or follow its null"),
            );
            is_any = self.alu.terms.or(is_any, is_this);
        }
        is_any
    }

    /// `word` is stored outside the known slots of the frame.
    pub(crate) fn note_escape(&mut self, word: Word) {
        let blocks = &mut self.given.blocks;
        if !blocks.known.is_empty() && !blocks.has_escaped {
            let sources = self.alu.terms.variables(word.written().as_slice());
            let is_source = |block: &(Word, Word)| block.0.written().is_some_and(|pointer| sources.contains(&pointer));
            blocks.has_escaped = word.width() == self.layout.bits
                && (blocks.known.iter().any(is_source) || sources.iter().any(|&source| self.makings.stands_in(source)));
        }
    }

    /// Whether `term` is what `malloc` gave.
    pub(crate) fn is_block(&self, term: Term) -> bool {
        self.given.blocks.known.iter().any(|block| block.0.written() == Some(term))
            || self.given.events.is_result_of(BLOCK, &self.alu.terms, term)
    }

    /// Whether the two pointers plainly lead to different objects: one to a new block or to the frame, and one to what
    /// the caller has or to the image.
    pub(super) fn are_apart(&mut self, pointers: [Word; 2]) -> bool {
        let kinds = pointers.map(|pointer| {
            let term = self.alu.term(pointer);
            let terms = &self.alu.terms;
            let addends = reached(terms, vec![term], |op| if op == Op::BvAdd { 0..2 } else { 0..0 });
            let has_block = addends.iter().any(|&addend| self.is_block(addend));
            let is_stack = addends.iter().any(|&addend| Some(addend) == self.entry_stack.written());
            let is_input = |var: Term| self.given.frame.is_some_and(|frame| var.is_older_than(frame));
            let is_old = terms.variables(&[term]).into_iter().all(is_input)
                && terms.parts_of(&[term]).into_iter().all(|part| !matches!(terms.op(part), Op::Apply(_)));
            (has_block || is_stack, is_old && !self.is_from_stack(pointer))
        });
        (kinds[0].0 && kinds[1].1) || (kinds[1].0 && kinds[0].1)
    }
}
