//! What all the paths of one attempt share: the terms, the premises, and what has to be shown.

use std::collections::BTreeMap;
use std::rc::Rc;

use guard_core::{Context, Reason};
use guard_smt::{Checkpoint, Decision, Effort, Ledger, Model, Paths, Question, Sort, Term, Terms, Unsat};
use rustc_hash::FxHashMap;

use crate::equivalence::Footprint;
use crate::linux::World;
use crate::memory::{Accesses, Bounds, Given, Makings, Origin};
use crate::placement::Addresses;
use crate::register_set::RegisterSet;
use crate::state::State;
use crate::{Alu, Image, Layout, Trap, Word};

const DROPPED: &str = "no input takes a path that was dropped";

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
    Fault(Trap),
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
    /// Whether a function starts with the writable data as it was loaded.
    pub is_loaded: bool,
}

impl Initial<'_> {
    #[inline]
    pub fn byte(&mut self, image: &Image, address: u64) -> u8 {
        match (image.segment(address), self.given) {
            (Some(segment), given) if !segment.is_writable || given.is_none() => segment.byte(address),
            (Some(segment), _) if self.is_loaded && image.gaps.within(address, 1).is_none() => segment.byte(address),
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
    /// What a comparison needs to know of this artifact's runs, if there are two artifacts.
    pub footprint: Option<Footprint>,
    /// In an induction over a recursion, the registers and the bits of the result that the artifacts agree on.
    pub hypothesis: Option<Vec<(usize, u32)>>,
    /// Whether every input is known.
    pub is_replay: bool,
    /// If there is one, only the branches that it takes are followed.
    pub guide: Option<Rc<Model>>,
    /// An address at which two memories differ: the one that a replay found, or the one that the guide is to show.
    pub differing: Option<u64>,
    pub paths: Paths,
    pub ledger: Ledger<Site, Breach>,
    /// Variables that stand for quantified facts, each with its fact. See [`by_name`](Self::by_name).
    pub named: Vec<(Term, Term)>,

    pub entry_stack: Word,
    pub bounds: Option<Bounds>,
    pub initial: Initial<'a>,
    pub world: World,
    /// How far below the entry stack pointer the frame has been used.
    pub frame_depth: u64,
    pub accesses: Accesses,
    pub addresses: Addresses,
    pub given: Given,
    pub makings: Makings,
    /// Whether the stack pointer may have led to memory outside the frame, such as an argument.
    pub has_left_frame: bool,
    /// Whether a pointer into the frame was stored anywhere but in a known slot of the frame.
    pub has_leaked_frame: bool,
    /// Whether a process has been seen to crash, which ends the exploration.
    pub has_crashed: bool,
    /// Whether a condition has read memory.
    pub conditions_read_memory: bool,
    /// The number of values that have come from outside, such as the time.
    pub outside_reads: u64,
    /// Whether anything is accessed besides the frame and the constants.
    pub uses_memory: bool,
    pub origins: FxHashMap<Term, Origin>,
    /// These mean something only in a replay, which has one path.
    pub registers_read: RegisterSet,
    pub registers_written: RegisterSet,
}

/// What a run had filed before a trial.
pub(crate) struct Trial {
    ledger: Checkpoint,
    accesses: Accesses,
    footprint: Option<Footprint>,
}

impl<'a> Run<'a> {
    pub fn new(terms: Terms, cx: &'a Context, layout: &'static Layout, image: &'a Image) -> Self {
        Self {
            alu: Alu::new(terms),
            cx,
            layout,
            image,
            is_second: false,
            footprint: None,
            hypothesis: None,
            is_replay: false,
            guide: None,
            differing: None,
            paths: Paths::default(),
            ledger: Ledger::default(),
            named: Vec::new(),
            entry_stack: Word::new(layout.bits, 0u8),
            bounds: None,
            initial: Initial::default(),
            world: World::default(),
            frame_depth: 0,
            accesses: Accesses::default(),
            addresses: Addresses::default(),
            given: Given::default(),
            makings: Makings::default(),
            has_left_frame: false,
            has_leaked_frame: false,
            has_crashed: false,
            conditions_read_memory: false,
            outside_reads: 0,
            uses_memory: false,
            origins: FxHashMap::default(),
            registers_read: RegisterSet::default(),
            registers_written: RegisterSet::default(),
        }
    }

    /// Starts a trial, of which [`forget`](Self::forget) leaves no trace.
    pub fn trial(&self) -> Trial {
        Trial { ledger: self.ledger.checkpoint(), accesses: self.accesses.clone(), footprint: self.footprint.clone() }
    }

    pub fn forget(&mut self, Trial { ledger, accesses, footprint }: Trial) {
        self.ledger.roll_back(ledger);
        self.accesses.roll_back(accesses);
        self.footprint = footprint;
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
        if state.handles(&breach) {
            return self.cut_if(
                state,
                condition,
                Reason::unsupported("a crash runs a signal handler, which is not modelled"),
            );
        }
        if state.kernel.is_some()
            && condition != Terms::FALSE
            && self.rules_out(state, condition, "a crash cannot happen")
        {
            return;
        }
        let violation = self.on_path(state, condition);
        let site = self.site(state);
        let calls = self.calls_of(state);
        match breach {
            Breach::Return | Breach::Fault(_) | Breach::Endless => match &mut self.footprint {
                Some(footprint) if footprint.compares(&breach) => footprint.note_ending(violation, breach, site, calls),
                _ => self.ledger.incidental(violation, breach, site),
            },
            Breach::Ensures(_)
            | Breach::Differs(_)
            | Breach::Forbidden(_)
            | Breach::Access { .. }
            | Breach::Precondition(_) => self.ledger.must_be_impossible(violation, breach, site),
        }
    }

    /// Gives up where `condition` holds on the path of `state`.
    pub fn cut_if(&mut self, state: &State, condition: Term, reason: Reason) {
        let condition = self.on_path(state, condition);
        // In a function that the image lacks, the call is the place to show.
        let call = state.calls.last().filter(|_| self.image.unresolved_at(state.pc).is_some());
        self.ledger.unknown_if_possible(condition, reason, (call.map_or(state.pc, |call| call.site), self.is_second));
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

    pub fn rely(&mut self, unsat: Unsat, what: &'static str) {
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
        match state.kernel {
            Some(_) => !self.rules_out(state, Terms::TRUE, DROPPED),
            None => self.reachability(state, Effort::Quick) != Some(false),
        }
    }

    /// Whether some input leads to `state`, if `effort` settles that.
    pub fn reachability(&mut self, state: &mut State, effort: Effort) -> Option<bool> {
        match self.decide(state, &[], effort) {
            Decision::Possible(model) => state.example = Rc::new(model),
            Decision::Undecided(_) => return None,
            Decision::Impossible(unsat) => {
                self.rely(unsat, DROPPED);
                return Some(false);
            }
        }
        Some(true)
    }
}
