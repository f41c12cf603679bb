//! Making one state of two, and parting one by the value of a word.

use std::rc::Rc;

use guard_core::Reason;
use guard_smt::{Op, Path, Term};

use crate::Word;
use crate::run::Run;
use crate::state::State;

/// A word that must be known is followed for at most this many values.
const MOST_VALUES: usize = 300;

impl State {
    pub(crate) fn can_merge(&self, other: &Self) -> bool {
        let kernels_fit = self.kernel.as_ref().zip(other.kernel.as_ref()).is_none_or(|(a, b)| a.can_merge(b));
        (self.pc, self.mark, &self.calls, self.registers.len())
            == (other.pc, other.mark, &other.calls, other.registers.len())
            && kernels_fit
            && !self.is_resuming()
            && !other.is_resuming()
    }
}

impl Run<'_> {
    /// Makes `state` cover `other` too. No input leads to both.
    pub(crate) fn merge(&mut self, state: &mut State, other: State) {
        if state.origin != other.origin {
            return self.merge_apart(state, other);
        }
        let (path, is_first) = self.paths.join(&mut self.alu.terms, state.path, other.path);
        self.merge_by(state, other, path, is_first);
    }

    /// Likewise, for two states of a process whose paths parted long ago. A new variable says which of them it is.
    pub(crate) fn merge_apart(&mut self, state: &mut State, other: State) {
        let is_first = self.world.diagrams.selector(&mut self.alu.terms);
        let either = self.alu.terms.ite(is_first, self.paths.condition(state.path), self.paths.condition(other.path));
        let path = self.paths.extend(&mut self.alu.terms, Path::default(), either);
        self.merge_by(state, other, path, is_first);
        state.origin = path;
    }

    fn merge_by(&mut self, state: &mut State, other: State, path: Path, is_first: Term) {
        let is_settled = (state.turns.1 == state.path) && (other.turns.1 == other.path);
        let is_first = self.alu.word(is_first);
        let mut general = Vec::new();
        if state.kernel.is_some() {
            self.merge_flat(state, &other, is_first);
            general.extend(&state.registers[..self.layout.general_registers]);
        }
        let Self { alu, image, initial, .. } = self;
        for (this, that) in state.registers.iter_mut().zip(other.registers) {
            if !this.is_identical(that) {
                *this = alu.ite(is_first, *this, that);
            }
        }
        let bits = self.layout.bits;
        let initial = &mut |at| initial.byte(image, at);
        if state.kernel.is_none() {
            state.memory.merge(other.memory, alu, is_first, bits, initial);
            state.frame.merge(other.frame, alu, is_first, bits, initial);
        }
        if let (Some(this), Some(that)) = (&mut state.kernel, &other.kernel)
            && !Rc::ptr_eq(this, that)
        {
            Rc::make_mut(this).merge(that, alu, is_first);
        }
        state.turns = (state.turns.0.max(other.turns.0), if is_settled { path } else { state.turns.1 });
        state.path = path;
        self.note_merged_registers(state, &general);
        self.merge_cycles(&mut state.cycle, other.cycle);
        state.writers.merge(&other.writers);
    }

    pub(crate) fn merge_all(&mut self, states: Vec<State>) -> Option<State> {
        states.into_iter().reduce(|mut all, one| {
            self.merge(&mut all, one);
            all
        })
    }

    /// One state for each value of `word`, in each of which the instruction runs again.
    pub(crate) fn split(&mut self, state: &State, word: Word) -> Vec<State> {
        if state.kernel.is_some() {
            return self.part(state, word);
        }
        // Other words are often computed from the same length or index, so that is what is made known.
        let whole = self.alu.term(word);
        let terms = &self.alu.terms;
        let inner = |&term: &Term| match (terms.op(term), terms.args(term).as_slice()) {
            (Op::ZeroExtend(_) | Op::SignExtend(_), &[inner]) => Some(inner),
            (Op::BvAdd | Op::BvMul, &[inner, constant]) | (Op::BvSub, &[constant, inner]) => {
                terms.value(constant).map(|_| inner)
            }
            _ => None,
        };
        let source = std::iter::successors(Some(whole), inner).last().unwrap_or(whole);
        let Some(values) = self.values(state, self.alu.word(source), MOST_VALUES) else {
            let message =
                format!("an address or a count here depends on the input, and may have over {MOST_VALUES} values");
            self.cut(state, Reason::bound(message));
            return Vec::new();
        };
        let mut parts = Vec::with_capacity(values.len());
        for value in values {
            let mut part = state.clone();
            let constant = self.alu.terms.bits(self.alu.terms.width(source), value);
            let is_this = self.alu.terms.eq(source, constant);
            self.assume(&mut part, is_this);
            if self.is_reachable(&mut part) {
                let known = self.substitute(&mut part, whole, (source, constant));
                let Some(known) = self.alu.terms.as_u64(known) else {
                    self.cut(&part, Reason::unsupported("an address or a count here is wider than 64 bits"));
                    continue;
                };
                part.pins.push((word, known));
                part.mark = 0;
                parts.push(part);
            }
        }
        parts
    }

    /// Replaces a term throughout `state`, and gives what `also` becomes.
    fn substitute(&mut self, state: &mut State, also: Term, replacement: (Term, Term)) -> Term {
        let stored = state.memory.cells.terms();
        let held = state.registers.iter().filter_map(|register| register.written());
        let old: Vec<Term> = held.chain(stored.iter().map(|cell| cell.1)).chain([also]).collect();
        let mut new = self.alu.terms.substitute(&old, &[replacement]).into_iter();
        for (register, term) in state.registers.iter_mut().filter(|register| register.written().is_some()).zip(&mut new)
        {
            *register = self.alu.word(term);
        }
        for ((offset, old), term) in stored.into_iter().zip(&mut new) {
            if old != term {
                state.memory.cells.replace(&self.alu, offset, term);
            }
        }
        new.next().unwrap_or(also)
    }
}
