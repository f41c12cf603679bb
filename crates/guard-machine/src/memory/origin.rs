//! What a word was computed from, which says where it may point.

use guard_smt::{Op, Term};

use crate::Word;
use crate::run::Run;

/// A compiler may fold a constant index into a table's address, which then lies this far from the table at most.
const FARTHEST_FOLDED: u64 = 1 << 24;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Origin {
    /// The entry stack pointer.
    stack: bool,
    /// An address in or near the image's constants.
    constants: bool,
}

impl Run<'_> {
    /// Whether `word` was computed from the entry stack pointer.
    pub(crate) fn is_from_stack(&mut self, word: Word) -> bool {
        word.written().is_some_and(|term| self.is_term_from_stack(term))
    }

    pub(crate) fn is_term_from_stack(&mut self, term: Term) -> bool {
        self.entry_stack.written().is_some() && self.origin(term).stack
    }

    /// Whether `address` looks like an index into the image's constant data.
    pub(crate) fn is_from_constants(&mut self, address: Word) -> bool {
        let term = self.alu.term(address);
        self.origin(term).constants
    }

    fn origin(&mut self, term: Term) -> Origin {
        let (terms, mut pending) = (&self.alu.terms, vec![term]);
        while let Some(&top) = pending.last().filter(|_| !self.origins.contains_key(&term)) {
            let args = terms.args(top);
            // What is read from memory comes from what was stored, and not from the address.
            let sources = match terms.op(top) {
                Op::Select => &args[..1],
                Op::Store => &[args[0], args[2]][..],
                Op::Ite => &args[1..],
                _ => &args[..],
            };
            let before = pending.len();
            pending.extend(sources.iter().filter(|source| !self.origins.contains_key(source)));
            if pending.len() == before {
                let is_near = |at: u64| {
                    let mut ranges =
                        self.image.segments.iter().filter(|segment| !segment.is_writable).map(|one| &one.range);
                    ranges.any(|range| {
                        at.abs_diff(at.clamp(range.start, range.end)) <= FARTHEST_FOLDED.min(range.start / 2)
                    })
                };
                let own = Origin {
                    stack: Some(top) == self.entry_stack.written(),
                    constants: terms.as_u64(top).is_some_and(is_near),
                };
                let join =
                    |a: Origin, b: Origin| Origin { stack: a.stack || b.stack, constants: a.constants || b.constants };
                self.origins.insert(top, sources.iter().map(|source| self.origins[source]).fold(own, join));
                pending.pop();
            }
        }
        self.origins[&term]
    }
}
