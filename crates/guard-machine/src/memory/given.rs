//! The addresses that the caller gives, which alone are taken to lead to memory.
//!
//! Such an address is an offset from a whole register as it was on entry, or from a whole word that was read from
//! memory. Nothing else is: no constant, product, extension or undefined value, and no stale word of the frame.

use guard_smt::{Op, Term, Terms};
use rustc_hash::FxHashSet;

use super::making::reached;
use super::split;
use crate::Word;
use crate::equivalence::Moves;
use crate::library::{Blocks, Events};
use crate::run::Run;

/// What a function starts with.
#[derive(Default)]
pub(crate) struct Given {
    /// The frame's first contents. Only the registers and the memory are older.
    pub frame: Option<Term>,
    /// The arguments that `signature` shows to be no pointers.
    pub numbers: Vec<Term>,
    pub has_signature: bool,
    pub blocks: Blocks,
    pub events: Events,
    pub moves: Moves,
    /// With `data = "loaded"`, the first contents of the memory.
    pub loaded: Option<Term>,
    /// The offsets from the entry stack pointer of the bytes that have been read, as arguments are.
    pub arguments: FxHashSet<u64>,
}

impl Run<'_> {
    /// Whether `term`, which is no sum or choice, may be a pointer of the caller's.
    fn may_be_given(&self, term: Term) -> bool {
        let terms = &self.alu.terms;
        let Some(frame) = self.given.frame else { return true };
        match terms.op(term) {
            Op::Var(_) if term.is_older_than(frame) => !self.given.numbers.contains(&term),
            Op::Var(_) => self.makings.may_stand_for_given(term),
            // What an undefined function returns is the same to both artifacts.
            Op::Apply(_) => true,
            Op::Concat if !self.given.blocks.has_escaped => {
                let bytes = reached(terms, vec![term], |op| if op == Op::Concat { 0..2 } else { 0..0 });
                let is_stale = |byte: Term| terms.op(byte) == Op::Select && terms.args(byte)[0] == frame;
                !bytes.into_iter().any(|byte| is_stale(byte) || self.may_be_loaded(byte))
            }
            _ => false,
        }
    }

    /// When `address` is based on no pointer at all, neither the caller's nor the code's own.
    pub(crate) fn when_baseless(&mut self, address: Word) -> Term {
        let term = self.alu.term(address);
        let is_given = self.when_base(term, false, |run, term| run.alu.terms.bool(run.may_be_given(term)));
        if is_given == Terms::TRUE || self.image.may_be_firmware() {
            return Terms::FALSE;
        }
        let bases = [is_given, self.when_in_image(address), self.when_on_stack(address)];
        let has_base = self.alu.terms.any(bases);
        self.alu.terms.not(has_base)
    }

    /// The addends of `address` that may be its pointer, if it has an index too. The code does not say which is which.
    pub(super) fn possible_pointers(&mut self, address: Word) -> Vec<Term> {
        let base = split(&mut self.alu, address).0;
        let is_sum = |term: &Term| matches!(self.alu.terms.op(*term), Op::BvAdd | Op::BvSub);
        let mut pending = Vec::from_iter(base.filter(is_sum));
        let mut found = Vec::new();
        while let Some(term) = pending.pop() {
            self.cx.budget.watchdog().charge();
            match self.alu.terms.op(term) {
                Op::BvAdd => pending.extend(self.alu.terms.args(term)),
                Op::BvSub => pending.push(self.alu.terms.args(term)[0]),
                _ if self.when_base(term, false, |run, term| run.alu.terms.bool(run.may_be_given(term)))
                    == Terms::FALSE => {}
                _ => found.push(term),
            }
        }
        found
    }
}
