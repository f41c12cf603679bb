//! What all the paths of one attempt share: the terms, the premises, and what has to be shown.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::rc::Rc;

use guard_core::{Assumption, AssumptionKind, Context, Reason};
use guard_smt::{Decision, Effort, Ledger, Op, Paths, Question, Sort, Term, Terms, Unsat};
use rustc_hash::FxHashMap;

use crate::linux::Script;
use crate::memory::{Bounds, LARGEST_TABLE, Origin};
use crate::state::State;
use crate::{Alu, Image, Layout, Word};

/// Each value that must be searched for costs a question, which is longer than the last.
const MOST_SEARCHED: usize = 512;

/// A way to break the spec.
#[derive(Clone, Debug)]
pub(crate) enum Breach {
    /// The `ensures` condition with this index fails.
    Ensures(usize),
    /// The two artifacts disagree on this register, or on `memory`.
    Differs(String),
    /// An instruction is reached that this entry of `forbid` names.
    Forbidden(usize),
    Access {
        is_write: bool,
        size: u8,
        address: Word,
    },
    Fault(&'static str),
    /// A run goes on for ever.
    Endless,
    /// A return goes somewhere other than to the caller.
    Return,
    /// A call does not meet this precondition of its callee's contract.
    Precondition(String),
}

/// An instruction's address, and whether it is in the spec's second artifact.
pub(crate) type Site = (u64, bool);

/// The contents of a flat memory before anything is written.
#[derive(Default)]
pub(crate) struct Initial<'a> {
    /// For a function, the bytes outside the constant data. A process starts with its whole image, and zeros.
    pub given: Option<&'a dyn Fn(u64) -> u8>,
    /// The given bytes that were read.
    pub read: BTreeMap<u64, u8>,
}

impl Initial<'_> {
    #[inline]
    pub fn byte(&mut self, image: &Image, address: u64) -> u8 {
        match (image.segment(address), self.given) {
            (Some(segment), given) if !segment.is_writable || given.is_none() => segment.byte(address),
            (_, Some(given)) => *self.read.entry(address).or_insert_with(|| given(address)),
            (_, None) => 0,
        }
    }
}

pub(crate) struct Run<'a> {
    pub alu: Alu,
    pub cx: &'a Context,
    pub layout: &'static Layout,
    pub image: &'a Image,
    /// Whether `image` is the spec's second artifact.
    pub is_second: bool,
    /// Whether there are two artifacts.
    pub is_comparing: bool,
    /// Whether every input is known.
    pub is_replay: bool,
    pub paths: Paths,
    pub ledger: Ledger<Site, Breach>,
    /// Variables that stand for quantified facts, each with its fact. See [`by_name`](Self::by_name).
    pub named: Vec<(Term, Term)>,

    pub entry_stack: Word,
    pub bounds: Option<Bounds>,
    pub initial: Initial<'a>,
    pub script: Script,
    /// How far below the entry stack pointer the frame has been used.
    pub frame_depth: u64,
    /// Some addresses outside the frame that are accessed, each between its path's condition and its size.
    pub accesses: Vec<(Term, Word, u8)>,
    /// Whether a pointer into the frame was stored anywhere but in a known slot of the frame.
    pub has_leaked_frame: bool,
    /// Whether a process has been seen to crash, which ends the exploration.
    pub has_crashed: bool,
    pub uses_globals: bool,
    /// Whether anything is accessed besides the frame and the constants.
    pub uses_memory: bool,
    pub origins: FxHashMap<Term, Origin>,
    /// A bit for each register. They mean something only in a replay, which has one path.
    pub registers_read: u128,
    pub registers_written: u128,
}

impl<'a> Run<'a> {
    pub fn new(terms: Terms, cx: &'a Context, layout: &'static Layout, image: &'a Image) -> Self {
        Self {
            alu: Alu::new(terms),
            cx,
            layout,
            image,
            is_second: false,
            is_comparing: false,
            is_replay: false,
            paths: Paths::default(),
            ledger: Ledger::default(),
            named: Vec::new(),
            entry_stack: Word::new(layout.bits, 0u8),
            bounds: None,
            initial: Initial::default(),
            script: Script::default(),
            frame_depth: 0,
            accesses: Vec::new(),
            has_leaked_frame: false,
            has_crashed: false,
            uses_globals: false,
            uses_memory: false,
            origins: FxHashMap::default(),
            registers_read: 0,
            registers_written: 0,
        }
    }

    pub fn note(&mut self, kind: AssumptionKind, message: impl Into<Cow<'static, str>>) {
        self.ledger.take_for_granted(Assumption::new(kind, message));
    }

    pub fn undefined(&mut self, width: u32) -> Word {
        self.alu.fresh("undefined", width)
    }

    /// Narrows the path of `state` to where `condition` holds.
    pub fn assume(&mut self, state: &mut State, condition: Term) {
        state.path = self.paths.extend(&mut self.alu.terms, state.path, condition);
    }

    /// `fact`, or a variable that implies it if it quantifies over memory. That keeps the questions on the way quick.
    pub fn by_name(&mut self, fact: Term) -> Term {
        if !self.alu.terms.quantifies_over_memory(&[fact]) {
            return fact;
        }
        let name = self.alu.terms.var("a quantified fact holds", Sort::Bool);
        self.named.push((name, self.alu.terms.implies(name, fact)));
        name
    }

    /// `facts`, and what each name in them stands for.
    pub fn with_quantifiers(&self, facts: &[Term]) -> Vec<Term> {
        let used = if self.named.is_empty() { Vec::new() } else { self.alu.terms.variables(facts) };
        facts
            .iter()
            .copied()
            .chain(self.named.iter().filter(|named| used.contains(&named.0)).map(|named| named.1))
            .collect()
    }

    pub fn site(&self, state: &State) -> Site {
        (state.pc, self.is_second)
    }

    /// That `condition` holds on the path of `state`.
    pub fn on_path(&mut self, state: &State, condition: Term) -> Term {
        self.alu.terms.and(self.paths.condition(state.path), condition)
    }

    pub fn breach_if(&mut self, state: &State, condition: Term, breach: Breach) {
        let violation = self.on_path(state, condition);
        if matches!(breach, Breach::Return | Breach::Fault(_)) {
            self.ledger.incidental(violation, breach, self.site(state));
        } else {
            self.ledger.must_be_impossible(violation, breach, self.site(state));
        }
    }

    /// Gives up where `condition` holds on the path of `state`.
    pub fn cut_if(&mut self, state: &State, condition: Term, reason: Reason) {
        let condition = self.on_path(state, condition);
        self.ledger.unknown_if_possible(condition, reason, self.site(state));
    }

    /// Gives up on the path of `state`.
    pub fn cut(&mut self, state: &State, reason: Reason) {
        self.cut_if(state, Terms::TRUE, reason);
    }

    /// Whether `condition` has folded to false on the path of `state`. If so, a certificate says that `what` holds.
    pub fn folds_away(&mut self, state: &State, condition: Term, what: &'static str) -> bool {
        let condition = if self.alu.terms.is_certifying() { self.on_path(state, condition) } else { condition };
        Unsat::by_folding(condition).map(|unsat| self.rely(unsat, what)).is_some()
    }

    fn rely(&mut self, unsat: Unsat, what: &'static str) {
        self.ledger.relied_on(&self.alu.terms, unsat, what);
    }

    /// What is known on the path of `state`, and `more`.
    pub fn facts(&self, state: &State, more: &[Term]) -> Vec<Term> {
        [self.ledger.premises(), &[self.paths.condition(state.path)], more].concat()
    }

    pub fn decide(&self, state: &State, more: &[Term], effort: Effort) -> Decision {
        Question::new(&self.facts(state, more)).near(&state.example).decide(&self.alu.terms, effort, self.cx)
    }

    /// Whether `flag` is plainly never set on the path of `state`.
    pub fn is_ruled_out(&mut self, state: &State, flag: Word) -> bool {
        let flag = self.alu.term(flag);
        if self.cx.budget.check().is_err() {
            return false;
        }
        let unsat = Question::new(&self.facts(state, &[flag])).plainly_unsat(&self.alu.terms);
        unsat.map(|unsat| self.rely(unsat, "an access to the frame stays in the frame")).is_some()
    }

    /// Whether some input may lead to `state`.
    pub fn is_reachable(&mut self, state: &mut State) -> bool {
        self.reachability(state, Effort::Quick) != Some(false)
    }

    /// Whether some input leads to `state`, if `effort` settles that.
    pub fn reachability(&mut self, state: &mut State, effort: Effort) -> Option<bool> {
        match self.decide(state, &[], effort) {
            Decision::Possible(model) => state.example = Rc::new(model),
            Decision::Undecided(_) => return None,
            Decision::Impossible(unsat) => {
                self.rely(unsat, "no input takes a path that was dropped");
                return Some(false);
            }
        }
        Some(true)
    }

    /// At most `most` values that `word` may have on the path of `state`, in order, and whether it has no others.
    pub fn values(&mut self, state: &State, word: Word, most: usize) -> (Vec<u64>, bool) {
        let term = self.alu.term(word);
        let (mut values, mut others) = (self.plain_values(term, 6).filter(|values| values.len() <= most), Terms::TRUE);
        // Many values that a range allows may be ruled out by the path, and each costs a case.
        values =
            values.filter(|values| values.len() <= 2 || values.iter().all(|&at| self.image.constant(at).is_some()));
        let (mut found, mut is_complete) = (values.clone().unwrap_or_default(), values.is_some());
        let mut example = state.clone();
        while !is_complete && found.len() <= most.min(MOST_SEARCHED) {
            match self.decide(&example, &[others], Effort::Quick) {
                Decision::Impossible(_) => is_complete = true,
                Decision::Undecided(_) => break,
                Decision::Possible(model) => {
                    let Some(value) = model.eval(&self.alu.terms, term).and_then(|value| value.as_u64()) else { break };
                    let is_other = self.alu.ne(word, Word::new(word.width(), value));
                    let is_other = self.alu.term(is_other);
                    others = self.alu.terms.and(others, is_other);
                    found.push(value);
                    example.example = Rc::new(model);
                }
            }
        }
        found.sort_unstable();
        found.dedup();
        if !is_complete {
            // Which values turned up depends on the solver, and a certificate must not.
            return (Vec::new(), false);
        }
        if self.alu.terms.is_certifying() {
            let differences: Vec<Word> =
                found.iter().map(|&value| self.alu.ne(word, Word::new(word.width(), value))).collect();
            let is_other = differences.into_iter().fold(Word::flag(true), |all, differs| self.alu.and(all, differs));
            let is_other = self.alu.term(is_other);
            let is_other = self.on_path(state, is_other);
            self.ledger.lemma(
                is_other,
                "an address or a count has no values but those that were followed",
                self.site(state),
            );
        }
        (found, true)
    }

    /// A few values that include all those of `term`, from its shape and its range alone.
    fn plain_values(&self, term: Term, depth: u32) -> Option<Vec<u64>> {
        let terms = &self.alu.terms;
        let (args, last) = (terms.args(term), crate::memory::last_address(terms.width(term).min(64)));
        let with_constant = |combine: fn(u64, u64) -> u64| {
            let (constant, values) = (terms.as_u64(args[1])?, self.plain_values(args[0], depth - 1)?);
            Some(values.into_iter().map(|value| combine(value, constant) & last).collect())
        };
        let by_shape = match terms.op(term) {
            _ if depth == 0 || terms.width(term) > 64 => None,
            Op::Ite => self
                .plain_values(args[1], depth - 1)
                .zip(self.plain_values(args[2], depth - 1))
                .map(|(a, b)| [a, b].concat()),
            Op::BvAdd => with_constant(u64::wrapping_add),
            Op::BvMul => with_constant(u64::wrapping_mul),
            _ => None,
        };
        by_shape.or_else(|| {
            let (low, high) = terms.range(term).ends()?;
            let (low, high) = (u64::try_from(low).ok()?, u64::try_from(high).ok()?);
            (high - low < LARGEST_TABLE as u64).then(|| (low..=high).collect())
        })
    }
}
