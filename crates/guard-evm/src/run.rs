//! What all the paths of one attempt share.

use std::rc::Rc;

use guard_core::{Context, Reason};
use guard_smt::{Decision, Effort, Ledger, Path, Paths, Question, Sort, Term, Terms, Unsat};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::assumption::{Reliance, Surroundings};
use crate::code::Code;
use crate::equivalence::Aspect;
use crate::explore::{Application, Callout, Fault, Lockstep, Reply};
use crate::hashes::Hash;
use crate::laws::OpenHash;
use crate::lengths::Stored;
use crate::memory::{Slice, Source};
use crate::reach::Reach;
use crate::scenario::Script;
use crate::state::State;
use crate::store::{Origin, Table};
use crate::sums::Total;
use crate::words::{Words, to_ubig};
use crate::{EvmCounterexample, Forbidden};

/// The name of the input that is the contract's address, and the address in a counterexample that needs no other.
pub(crate) const THIS: &str = "this";
pub(crate) const USUAL_ADDRESS: u32 = 0xc0de;
/// The name of the input that is the sender of the transaction.
pub(crate) const ORIGIN: &str = "origin";
/// A finding is placed by at most this many of the instructions before it.
const LONGEST_TRAIL: usize = 400;

/// A way to break the spec.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Breach {
    Ensures(usize),
    Invariant(usize),
    Forbidden(Forbidden),
    Differs(Aspect),
    Endless,
    Test(Fault),
}

/// The offsets of the instructions that lead up to something.
pub(crate) type Trail = Vec<usize>;

/// Nodes do not pass on a transaction with more data than this.
const ORDINARY_DATA: u32 = 128 << 10;

/// So many earlier answers about a condition are looked through.
const RECENT_ANSWERS: usize = 4;

const DROPPED: &str = "no input takes a case that was dropped";

/// One call or creation, for the counterexample.
#[derive(Clone, Debug)]
pub(crate) struct Callee {
    /// Its place among the calls of its path.
    pub index: usize,
    pub path: Path,
    pub success: Term,
    pub returned: Slice,
}

pub(crate) struct Run<'a> {
    pub terms: Terms,
    pub cx: &'a Context,
    /// The code of the contract.
    pub code: &'a Rc<Code>,
    /// The input of a replay.
    pub given: Option<&'a EvmCounterexample>,
    pub paths: Paths,
    pub ledger: Ledger<Trail, Breach>,
    /// What deciders have shown for an analysis of re-entry, whose result outlasts any trial of a loop.
    pub reentry_evidence: Vec<Unsat>,
    pub is_analysing_reentry: bool,
    pub granted: Vec<Surroundings>,
    pub reliance: Reliance,
    pub inputs: Vec<(String, Term)>,
    /// What the constructor has made of the inputs that are immutables, if it has run.
    pub immutables: Vec<(String, Term)>,
    pub tables: Vec<Table>,
    pub hashes: Vec<Hash>,
    pub open_hashes: Vec<OpenHash>,
    pub applications: Vec<Application>,
    pub callees: Vec<Callee>,
    pub callouts: Vec<Callout>,
    /// What the surroundings choose in a run of several transactions.
    pub script: Script,
    /// The sums of mappings about which nothing is known.
    pub totals: Vec<Total>,
    /// Each address that CREATE2 has given under a test runner, and the hash that it comes from.
    pub salted: Vec<(Term, Term)>,
    /// Each private key that a cheatcode was given, and its address.
    pub signers: Vec<(Term, Term)>,
    /// In a comparison, what each call to unknown code gives to both contracts.
    pub replies: Vec<Reply>,
    /// That each callee can give its reply: it has code, and the gas for what it returns.
    pub possible_replies: Vec<Term>,
    /// For each user-defined value type that the ABI leaves out, whether it is signed, and whether it is a `bytesN`.
    pub readings: FxHashMap<String, [Term; 2]>,
    /// For a condition, the paths on which it was shown never to hold. Each question ends with the path and with it.
    refuted: FxHashMap<Term, Vec<(Path, Unsat)>>,
    /// Words that are others rounded down to a multiple of 32, each with that other.
    pub roundings: FxHashMap<Term, Term>,
    /// The words for which no small bound was found, each with the last path on which one was sought.
    pub unbounded: FxHashMap<Term, Path>,
    /// The constants whose preimages have been looked for.
    pub searched: FxHashSet<Term>,
    /// The slots that may lie any distance from their hash.
    pub strays: FxHashSet<Term>,
    /// Whether an array that is found in storage is taken to be short.
    pub trusts_lengths: bool,
    /// Every SSTORE to the contract's storage, if they are being collected.
    pub stores: Option<Vec<Stored>>,
    /// If only those matter, this finds the paths that have none ahead.
    pub reach: Option<Reach>,
    /// If only what is forbidden matters, this finds the paths that have none of it ahead.
    pub breaches: Option<Reach>,
    /// Whether bytes in memory that are hard to follow may be anything. That suits a proof, but no counterexample.
    pub is_rough: bool,
    /// In a comparison, the loops of the first contract.
    pub lockstep: Lockstep,
    /// The variables that count the turns of loops.
    pub turn_counts: FxHashSet<Term>,
    /// The words that GAS has pushed.
    pub gas_readings: FxHashSet<Term>,
    /// When no calldata or returned data so far is longer than an ordinary transaction's.
    pub is_data_ordinary: Term,
    /// In a replay, the instructions so far.
    pub trail: Vec<usize>,
    /// Whether re-entry was taken to do anything, where running the contract might show that it does less.
    pub has_skipped_reentry: bool,
    /// Whether a cheatcode has discarded some inputs.
    pub has_discarded: bool,
    /// Whether what unknown code returned reads as zeros.
    pub hides_replies: bool,
    pub hash_depth: u32,
    pub read_depth: u32,
}

impl<'a> Run<'a> {
    pub fn new(code: &'a Rc<Code>, given: Option<&'a EvmCounterexample>, cx: &'a Context) -> Self {
        Self {
            terms: if given.is_some() { Terms::uncertified(cx) } else { Terms::new(cx) },
            cx,
            code,
            given,
            paths: Paths::default(),
            ledger: Ledger::default(),
            reentry_evidence: Vec::new(),
            is_analysing_reentry: false,
            granted: Vec::new(),
            reliance: Reliance::default(),
            inputs: Vec::new(),
            immutables: Vec::new(),
            tables: Vec::new(),
            hashes: Vec::new(),
            open_hashes: Vec::new(),
            applications: Vec::new(),
            callees: Vec::new(),
            callouts: Vec::new(),
            script: Script::default(),
            totals: Vec::new(),
            salted: Vec::new(),
            signers: Vec::new(),
            replies: Vec::new(),
            possible_replies: Vec::new(),
            readings: FxHashMap::default(),
            refuted: FxHashMap::default(),
            roundings: FxHashMap::default(),
            unbounded: FxHashMap::default(),
            searched: FxHashSet::default(),
            strays: FxHashSet::default(),
            trusts_lengths: true,
            stores: None,
            reach: None,
            breaches: None,
            is_rough: false,
            lockstep: Lockstep::default(),
            turn_counts: FxHashSet::default(),
            gas_readings: FxHashSet::default(),
            is_data_ordinary: Terms::TRUE,
            trail: Vec::new(),
            has_skipped_reentry: false,
            has_discarded: false,
            hides_replies: false,
            hash_depth: 0,
            read_depth: 0,
        }
    }

    /// The input `name`, if something has read it.
    pub fn input_if_read(&self, name: &str) -> Option<Term> {
        self.inputs.iter().chain(&self.immutables).find(|input| input.0 == name).map(|input| input.1)
    }

    /// The contract's address.
    pub fn this(&mut self) -> Term {
        if self.input_if_read(THIS).is_none() && self.given.is_some_and(|given| !given.environment.contains_key(THIS)) {
            self.inputs.push((THIS.to_owned(), self.terms.word(USUAL_ADDRESS)));
        }
        self.input(THIS, 160)
    }

    /// The input `name`, which has `width` bits, as a word.
    pub fn input(&mut self, name: &str, width: u32) -> Term {
        if let Some(known) = self.input_if_read(name) {
            return known;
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
    ///
    /// It has all of a known `prefix`, but may end within an unknown one.
    pub fn any_data(&mut self, prefix: Option<Term>) -> (Slice, usize) {
        let table = self.table(Origin::Data);
        let size = self.any("a size", 24);
        self.note_data(size);
        let known = prefix.filter(|&prefix| self.terms.value(prefix).is_some());
        let size = self.terms.plus(size, known.map_or(0, |prefix| self.terms.width(prefix) as usize / 8));
        let start = self.terms.word(0u8);
        (Slice { source: Source::Table { prefix, table, size }, start, size }, table)
    }

    /// The surroundings supply data of this `size`.
    pub fn note_data(&mut self, size: Term) {
        let most = self.terms.word(ORDINARY_DATA);
        let is_ordinary = self.terms.bv_ule(size, most);
        self.is_data_ordinary = self.terms.and(self.is_data_ordinary, is_ordinary);
    }

    pub fn known_data(&mut self, bytes: &[u8]) -> Slice {
        Slice { source: Source::Known(bytes.into()), start: self.terms.word(0u8), size: self.terms.word(bytes.len()) }
    }

    /// The verdict rests on `fact`, even if a trial found that.
    pub fn grant(&mut self, fact: Surroundings) {
        if !self.granted.contains(&fact) {
            self.granted.push(fact);
        }
    }

    /// A case is dropped on a decider's word.
    pub fn rely_on(&mut self, unsat: Unsat) {
        if !self.is_analysing_reentry {
            self.ledger.relied_on(&self.terms, unsat, DROPPED);
        } else if self.terms.is_certifying() {
            self.reentry_evidence.push(unsat);
        }
    }

    pub fn assume(&mut self, state: &mut State, condition: Term) {
        state.path = self.paths.extend(&mut self.terms, state.path, condition);
    }

    /// The last instructions that ran, and then `pc`.
    pub fn trail_to(&self, pc: usize) -> Trail {
        [&self.trail[self.trail.len().saturating_sub(LONGEST_TRAIL)..], &[pc]].concat()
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

    /// Gives up where `condition` holds, and leaves only the rest in `state`, so that no replay goes on from there.
    pub fn give_up_if(&mut self, state: &mut State, condition: Term, reason: Reason) {
        self.cut_if(state.path, state.pc, condition, reason);
        let is_modelled = self.terms.not(condition);
        self.assume(state, is_modelled);
    }

    pub fn facts(&self, path: Path, more: &[Term]) -> Vec<Term> {
        [self.ledger.premises(), &[self.paths.condition(path)], more].concat()
    }

    /// Has a certificate state that `condition`, which has folded to false, does not hold on `path`.
    pub fn drop_folded(&mut self, path: Path, condition: Term) {
        if self.terms.is_certifying()
            && let Some(unsat) = Unsat::by_folding(self.terms.and(self.paths.condition(path), condition))
        {
            self.rely_on(unsat);
        }
    }

    /// Whether `condition` is plainly never true on `path`. A certificate says so too.
    pub fn rules_out(&mut self, path: Path, condition: Term) -> bool {
        self.refutes(path, condition, Effort::Cheap)
    }

    /// [`rules_out`](Self::rules_out), with at most `effort`.
    pub fn refutes(&mut self, path: Path, condition: Term, effort: Effort) -> bool {
        if let Some(holds) = self.terms.as_bool(condition) {
            return !holds;
        }
        let premises = self.ledger.premises();
        let still_holds = |(shown, unsat): &&(Path, Unsat)| {
            let assumed = &unsat.assertions()[..unsat.assertions().len() - 2];
            premises.starts_with(assumed) && self.paths.is_within(path, *shown)
        };
        // A certificate states each question as it was written.
        let earlier = self.refuted.get(&condition).filter(|_| !self.terms.is_certifying());
        if earlier.is_some_and(|earlier| earlier.iter().rev().take(RECENT_ANSWERS).any(|one| still_holds(&one))) {
            return true;
        }
        let facts = self.facts(path, &[condition]);
        let question = Question::new(&facts);
        // On the long paths of a rough attempt, a search for values costs more than the reasoning that it could save.
        let is_linear = self.is_rough && effort == Effort::Cheap;
        let unsat = match question.decide(&self.terms, if is_linear { Effort::Minimal } else { effort }, self.cx) {
            Decision::Undecided(_) if is_linear && self.cx.budget.check().is_ok() => {
                question.plainly_unsat(&self.terms)
            }
            decision => decision.unsat(),
        };
        let Some(unsat) = unsat else { return false };
        self.refuted.entry(condition).or_default().push((path, unsat.clone()));
        self.rely_on(unsat);
        true
    }

    /// The one value that `word` has in `state`, if it is shown to have no other. Otherwise it is `word`.
    pub fn pinned(&mut self, state: &mut State, word: Term) -> Term {
        if self.terms.value(word).is_some() || !self.is_reachable(state, Effort::Quick) {
            return word;
        }
        let Some(value) = state.example.eval(&self.terms, word) else { return word };
        let value = self.terms.constant(value);
        let is_other = self.terms.ne(word, value);
        if self.refutes(state.path, is_other, Effort::Quick) { value } else { word }
    }

    /// Whether some input may lead to `state`.
    pub fn is_reachable(&mut self, state: &mut State, effort: Effort) -> bool {
        match Question::new(&self.facts(state.path, &[])).near(&state.example).decide(&self.terms, effort, self.cx) {
            Decision::Possible(model) => state.example = Rc::new(model),
            Decision::Undecided(_) => {}
            Decision::Impossible(unsat) => {
                self.rely_on(unsat);
                return false;
            }
        }
        true
    }
}
