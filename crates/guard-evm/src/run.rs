//! What all the paths of one attempt share, and the state of one path.

use std::borrow::Cow;
use std::rc::Rc;

use alloy_primitives::U256;
use guard_core::{Assumption, AssumptionKind, Context, Reason};
use guard_smt::{Decision, Effort, Ledger, Model, Path, Paths, Question, Sort, Term, Terms, Unsat};

use crate::code::Code;
use crate::memory::{Slice, Source, Write};
use crate::store::{Hash, Root, Store, Table};
use crate::words::{Words, to_ubig};
use crate::{EvmCounterexample, Forbidden};

/// A word on the stack. A label is one that a PUSH put there, and that is a place to jump to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Item {
    pub word: Term,
    pub is_label: bool,
}

/// The call that is being run.
#[derive(Clone, Debug)]
pub(crate) struct Message {
    pub calldata: Slice,
    pub caller: Term,
    pub value: Term,
}

/// What the world holds. A revert restores it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct World {
    pub storage: Store,
    pub transient: Store,
    pub balances: Store,
    /// The sizes and the hashes of other accounts' code.
    pub code_sizes: Store,
    pub code_hashes: Store,
}

impl World {
    /// A world about which nothing is known.
    pub fn unknown(run: &mut Run<'_>, name: &'static str) -> Self {
        let mut world = Self::default();
        world.stores().into_iter().for_each(|store| store.table = Some(run.table(name)));
        world
    }

    pub fn stores(&mut self) -> [&mut Store; 5] {
        [&mut self.storage, &mut self.transient, &mut self.balances, &mut self.code_sizes, &mut self.code_hashes]
    }
}

/// What re-entering the contract during one call could do.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Reentry {
    /// The roots of the storage that it may write.
    pub writes: Rc<[Root]>,
    /// The storage and the transient slots that it leaves alone, though it may write their neighbours.
    pub kept: [Rc<[Term]>; 2],
    /// The places from which it may make calls of its own, if they are all known.
    pub sites: Option<Rc<[u64]>>,
}

impl Reentry {
    pub fn anything() -> Self {
        Self { writes: [None].into(), ..Self::default() }
    }
}

/// A call that could re-enter.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Opening {
    /// When it has the gas for that.
    pub is_open: Term,
    /// Whether re-entry can get as far as the same call.
    pub is_unlocked: bool,
    pub writes: Rc<[Root]>,
}

#[derive(Clone, Debug)]
pub(crate) struct State {
    pub pc: usize,
    pub stack: Vec<Item>,
    pub memory: Rc<Vec<Write>>,
    pub memory_size: Term,
    pub world: World,
    pub returned: Slice,
    pub events: Vec<(Vec<Term>, Slice)>,
    pub openings: Vec<Opening>,
    /// When a storage write came after a call that could re-enter: where that is harmful, and where it may be.
    pub late_writes: [Term; 2],
    /// The number of calls made.
    pub calls: usize,
    pub path: Path,
    pub example: Rc<Model>,
    /// Each label that has been passed, with the stack's shape there, and the path at that time.
    pub visited: Vec<(u64, Path)>,
    pub turns: u32,
}

/// A way to break the spec.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Breach {
    Ensures(usize),
    Invariant(usize),
    Forbidden(Forbidden),
    Differs(&'static str),
    Endless,
}

/// The offsets of the instructions that lead up to something.
pub(crate) type Trail = Vec<usize>;

const DROPPED: &str = "no input takes a case that was dropped";

/// One external call, for the counterexample.
#[derive(Clone, Debug)]
pub(crate) struct Callee {
    pub is_made: Term,
    pub success: Term,
    pub size: Term,
    pub table: usize,
}

pub(crate) struct Run<'a> {
    pub terms: Terms,
    pub cx: &'a Context,
    pub code: &'a Code<'a>,
    /// The input of a replay.
    pub given: Option<&'a EvmCounterexample>,
    pub paths: Paths,
    pub ledger: Ledger<Trail, Breach>,
    pub inputs: Vec<(String, Term)>,
    pub tables: Vec<Table>,
    pub hashes: Vec<Hash>,
    pub callees: Vec<Callee>,
    /// The constants whose preimages have been looked for.
    pub searched: Vec<Term>,
    /// In a replay, the instructions so far.
    pub trail: Vec<usize>,
    /// Whether re-entry was taken to do anything, where running the contract might show that it does less.
    pub has_skipped_reentry: bool,
    pub hash_depth: u32,
    pub read_depth: u32,
}

impl EvmCounterexample {
    pub(crate) fn entry(&self, table: &str, key: U256) -> U256 {
        let entry = if table == "storage" {
            self.storage.get(&key)
        } else {
            self.environment.get(&format!("{table}({key:#x})"))
        };
        entry.copied().unwrap_or_default()
    }
}

impl<'a> Run<'a> {
    pub fn new(code: &'a Code<'a>, given: Option<&'a EvmCounterexample>, cx: &'a Context) -> Self {
        let terms = if given.is_some() { Terms::uncertified(cx) } else { Terms::new(cx) };
        Self {
            terms,
            cx,
            code,
            given,
            paths: Paths::default(),
            ledger: Ledger::default(),
            inputs: Vec::new(),
            tables: Vec::new(),
            hashes: Vec::new(),
            callees: Vec::new(),
            searched: Vec::new(),
            trail: Vec::new(),
            has_skipped_reentry: false,
            hash_depth: 0,
            read_depth: 0,
        }
    }

    pub fn start(&mut self, world: World, path: Path) -> State {
        let (stack, memory, events, openings, example, visited) = Default::default();
        let (memory_size, returned, late_writes) = (self.terms.word(0u8), self.empty(), [Terms::FALSE; 2]);
        State {
            pc: 0,
            stack,
            memory,
            memory_size,
            world,
            returned,
            events,
            openings,
            late_writes,
            calls: 0,
            path,
            example,
            visited,
            turns: 0,
        }
    }

    /// The input `name`, which has `width` bits, as a word.
    pub fn input(&mut self, name: &str, width: u32) -> Term {
        if let Some(known) = self.inputs.iter().find(|input| input.0 == name) {
            return known.1;
        }
        let narrow = match self.given {
            Some(given) => self.terms.bits(width, to_ubig(given.environment.get(name).copied().unwrap_or_default())),
            None => self.terms.var(name, Sort::Bits(width)),
        };
        let word = self.terms.widen(narrow);
        self.inputs.push((name.to_owned(), word));
        word
    }

    /// Any value of `width` bits, as a word.
    pub fn any(&mut self, label: &str, width: u32) -> Term {
        let narrow = self.terms.var(label, Sort::Bits(width));
        self.terms.widen(narrow)
    }

    /// Any data of up to 16 MiB, which is more than a block's gas pays for, and the table of its words.
    pub fn any_data(&mut self, name: &'static str, prefix: Option<Term>) -> (Slice, usize) {
        let (table, size, start) = (self.table(name), self.any("a size", 24), self.terms.word(0u8));
        (Slice { source: Source::Table { prefix, table, size }, start, size }, table)
    }

    pub fn known_data(&mut self, bytes: &[u8]) -> Slice {
        Slice { source: Source::Known(bytes.into()), start: self.terms.word(0u8), size: self.terms.word(bytes.len()) }
    }

    pub fn note(&mut self, kind: AssumptionKind, message: impl Into<Cow<'static, str>>) {
        self.ledger.take_for_granted(Assumption::new(kind, message));
    }

    pub fn assume(&mut self, state: &mut State, condition: Term) {
        state.path = self.paths.extend(&mut self.terms, state.path, condition);
    }

    /// The last instructions that ran, and then `pc`.
    pub fn trail_to(&self, pc: usize) -> Trail {
        [&self.trail[self.trail.len().saturating_sub(400)..], &[pc]].concat()
    }

    pub fn breach_if(&mut self, path: Path, pc: usize, condition: Term, breach: Breach) {
        let violation = self.terms.and(self.paths.condition(path), condition);
        self.ledger.must_be_impossible(violation, breach, self.trail_to(pc));
    }

    /// Gives up where `condition` holds on `path`.
    pub fn cut_if(&mut self, path: Path, pc: usize, condition: Term, reason: Reason) {
        let condition = self.terms.and(self.paths.condition(path), condition);
        self.ledger.unknown_if_possible(condition, reason, self.trail_to(pc));
    }

    pub fn facts(&self, path: Path, more: &[Term]) -> Vec<Term> {
        [self.ledger.premises(), &[self.paths.condition(path)], more].concat()
    }

    /// Has a certificate state that `condition`, which has folded to false, does not hold on `path`.
    pub fn drop_folded(&mut self, path: Path, condition: Term) {
        if self.terms.is_certifying()
            && let Some(unsat) = Unsat::by_folding(self.terms.and(self.paths.condition(path), condition))
        {
            self.ledger.relied_on(&self.terms, unsat, DROPPED);
        }
    }

    /// Whether `condition` is plainly never true on `path`. A certificate says so too.
    pub fn rules_out(&mut self, path: Path, condition: Term) -> bool {
        if let Some(holds) = self.terms.as_bool(condition) {
            return !holds;
        }
        let decision = Question::new(&self.facts(path, &[condition])).decide(&self.terms, Effort::Cheap, self.cx);
        decision.unsat().map(|unsat| self.ledger.relied_on(&self.terms, unsat, DROPPED)).is_some()
    }

    /// Whether some input may lead to `state`.
    pub fn is_reachable(&mut self, state: &mut State, effort: Effort) -> bool {
        match Question::new(&self.facts(state.path, &[])).near(&state.example).decide(&self.terms, effort, self.cx) {
            Decision::Possible(model) => state.example = Rc::new(model),
            Decision::Undecided(_) => {}
            Decision::Impossible(unsat) => {
                self.ledger.relied_on(&self.terms, unsat, DROPPED);
                return false;
            }
        }
        true
    }
}
