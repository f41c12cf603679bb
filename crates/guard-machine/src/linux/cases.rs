//! Which paths of a process are possible, and which values a word has on one. Decision diagrams answer first.

use guard_core::Reason;
use guard_smt::{Decision, Effort, Op, Term, Terms};

use crate::run::{Breach, Run};
use crate::state::State;
use crate::{Stop, Trap, Word};

/// A word that must be known is followed for at most this many values.
const MOST_VALUES: usize = 1100;
/// As many as a byte has, and `EOF`.
const FEW_VALUES: usize = 257;
/// The solver lists at most this many, since each costs a question.
const MOST_SEARCHED: usize = 300;
const NO_OTHERS: &str = "an address or a count has no values but those that were followed";

fn too_many_values() -> Reason {
    Reason::bound("an address or a count here depends on the input, and may have too many values")
        .hint("Lower `stdin_max`.")
}

impl Run<'_> {
    /// Whether the diagrams show that `condition` never holds on the path of `state`. If so, `what` is relied on.
    pub(crate) fn rules_out(&mut self, state: &State, condition: Term, what: &'static str) -> bool {
        let unsat = self.world.diagrams.rule_out(&self.alu.terms, &[self.paths.condition(state.path), condition]);
        unsat.map(|unsat| self.rely(unsat, what)).is_some()
    }

    /// In order, values that include all that `word` has on the path of `state`, if the diagrams show `most` or fewer.
    fn plain_cases(&mut self, state: &State, word: Word, most: usize) -> Option<Vec<u64>> {
        let term = self.alu.term(word);
        let path = self.paths.condition(state.path);
        let (values, no_others) = self.world.diagrams.values(&mut self.alu.terms, path, term, most)?;
        no_others.into_iter().for_each(|unsat| self.rely(unsat, NO_OTHERS));
        Some(values)
    }

    /// Likewise, with the solver's help.
    fn cases(&mut self, state: &State, word: Word, most: usize) -> Option<Vec<u64>> {
        self.plain_cases(state, word, most).or_else(|| self.values(state, word, most.min(MOST_SEARCHED)))
    }

    /// The places that `address` can lead to.
    pub(crate) fn addresses(&mut self, state: &State, address: Word, most: usize) -> Result<Vec<u64>, Stop> {
        if let Some(places) = self.plain_cases(state, address, most) {
            return Ok(places);
        }
        if self.can_be_wild(state, address) {
            return Err(Reason::opaque("the input chooses this address").into());
        }
        self.values(state, address, most.min(MOST_SEARCHED)).ok_or_else(|| too_many_values().into())
    }

    /// The places that `address` can lead to on any path, if it is an index into a table by one input.
    pub(super) fn table_places(&mut self, address: Word) -> Option<Vec<u64>> {
        let term = address.written().filter(|&term| self.world.diagrams.has_one_input(&self.alu.terms, term))?;
        let (places, no_others) = self.world.diagrams.values(&mut self.alu.terms, Terms::TRUE, term, FEW_VALUES)?;
        no_others.into_iter().for_each(|unsat| self.rely(unsat, NO_OTHERS));
        Some(places)
    }

    /// Whether `root` is made of constants and of choices among them, as merged pointers and counts are. Data is not.
    pub(super) fn is_choice(&mut self, root: Term) -> bool {
        let Self { alu, world, .. } = self;
        let mut pending = vec![root];
        while let Some(&term) = pending.last() {
            let args = alu.terms.args(term);
            let parts = if alu.terms.op(term) == Op::Ite { &args[1..] } else { &args[..] };
            let has_data = matches!(alu.terms.op(term), Op::Var(_))
                || parts.iter().any(|it| world.choices.get(it) == Some(&false));
            match parts.iter().find(|part| !has_data && !world.choices.contains_key(part)) {
                Some(&part) => pending.push(part),
                None => {
                    world.choices.insert(term, !has_data);
                    pending.pop();
                }
            }
        }
        world.choices[&root]
    }

    /// `word`, or its value if it is a choice that the path of `state` has settled.
    pub(super) fn settled(&mut self, state: &State, word: Word) -> Word {
        let here = state.resolve(word.here());
        let is_merged =
            here.known().is_none() && here.width() >= 32 && here.written().is_some_and(|term| self.is_choice(term));
        let here = match is_merged.then(|| self.plain_cases(state, here, 1)).flatten().as_deref() {
            Some(&[only]) => Word::new(word.width(), only),
            _ => here,
        };
        self.settled_drift(state, here.drifting(word.drift()))
    }

    /// `word`, after parting the path by its value if it has few.
    pub(crate) fn known_if_few(&mut self, state: &State, word: Word) -> Result<Word, Stop> {
        let word = state.resolve(word);
        let is_few = word.known().is_none() && self.plain_cases(state, word, FEW_VALUES).is_some();
        if is_few { Err(Stop::Split(word)) } else { Ok(word) }
    }

    /// One state of a process for each value of `word`, in each of which the instruction runs again.
    pub(crate) fn part(&mut self, state: &State, word: Word) -> Vec<State> {
        self.regret(word);
        let Some(values) = self.cases(state, word, MOST_VALUES) else {
            self.cut(state, too_many_values());
            return Vec::new();
        };
        let mut parts = Vec::with_capacity(values.len());
        for &value in &values {
            let mut part = state.clone();
            if values.len() > 1 {
                let is_this = self.alu.eq(word, Word::new(word.width(), value));
                let is_this = self.alu.term(is_this);
                self.assume(&mut part, is_this);
                part.mark = value.wrapping_add(1);
            }
            part.pins.push((word, value));
            // Other registers are often computed from the same length or index.
            for at in 0..self.layout.general_registers {
                let register = part.resolve(part.registers[at]);
                part.registers[at] = self.settled(&part, register);
            }
            parts.push(part);
        }
        parts
    }

    /// Whether the input can make `address` one that is never mapped. If so, that is filed as a crash.
    fn can_be_wild(&mut self, state: &State, address: Word) -> bool {
        let above_the_first_page = self.alu.offset(address, -4096);
        let is_wild = self.alu.ult(address.like(i64::MAX >> (64 - address.width().min(48))), above_the_first_page);
        let is_wild = self.alu.term(is_wild);
        self.crash_if(state, is_wild, Breach::Fault(Trap::WildAddress))
    }

    /// Files `breach` if some input of a process is seen to cause it, and says so. Then no more needs to be explored.
    pub(crate) fn crash_if(&mut self, state: &State, condition: Term, breach: Breach) -> bool {
        if state.kernel.is_none() || self.is_replay || state.handles(&breach) {
            return false;
        }
        let facts = self.facts(state, &[condition]);
        let is_seen = self.world.diagrams.model(&self.alu.terms, &facts).is_some()
            || (condition != Terms::TRUE
                && matches!(self.decide(state, &[condition], Effort::Cheap), Decision::Possible(_)));
        if is_seen {
            self.breach_if(state, condition, breach);
            self.has_crashed = true;
        }
        is_seen
    }
}
