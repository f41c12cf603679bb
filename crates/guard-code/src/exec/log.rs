//! What one run leaves behind: its verification conditions, and what invariant inference needs.

use std::ops::Range;

use guard_core::Reason;
use guard_smt::Term;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Val;
use crate::logic::{FALSE, Logic, Substitution, Symbol, TRUE};
use crate::program::Type;
use crate::syntax::{At, Name};

/// The verification conditions of a run.
pub type Ledger = guard_smt::Ledger<Place, Breach>;

/// Why a run gave up on a path.
#[derive(Clone, Debug)]
pub struct Stop {
    pub reason: Reason,
    pub at: At,
}

/// A way to break the spec.
#[derive(Clone)]
pub struct Breach {
    pub rule: &'static str,
    /// What holds if it does not happen.
    pub claim: String,
    /// What a finding says if it does.
    pub failure: String,
    /// Whether it is a recursion that goes past Python's limit.
    pub is_overflow: bool,
}

impl Breach {
    pub fn new(rule: &'static str, claim: String, failure: String) -> Self {
        Self { rule, claim, failure, is_overflow: false }
    }
}

/// Where a verification condition arises, in the source and in the run. The terms only suggest invariants.
#[derive(Clone, Copy)]
pub struct Place {
    pub at: At,
    pub path: Term,
    /// What must not hold on that path.
    pub broken: Term,
    /// What would rule that out, in the form that suggests invariants best.
    pub goal: Term,
}

impl From<At> for Place {
    fn from(at: At) -> Self {
        Self { at, path: TRUE, broken: FALSE, goal: TRUE }
    }
}

/// A point on `path`, and the values that a predicate's symbols have there.
#[derive(Clone)]
pub struct Point {
    pub path: Term,
    pub values: Substitution,
    /// Whether it lies in the loop or the function that the predicate is about.
    pub is_inside: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    /// The state at the head of a loop.
    Loop,
    /// The arguments of every call of a function.
    Arguments,
    /// The arguments and the result of every call.
    Result,
}

/// A sequence as formulas.
#[derive(Clone)]
pub struct Listed {
    pub len: Term,
    pub var: Term,
    /// The item at `var`.
    pub item: Val,
    /// The items of that item, if it is a list.
    pub inner: Option<Box<Listed>>,
}

impl Listed {
    /// A sequence for each number, string or truth value that an item is made of.
    pub fn columns(&self, t: &Logic) -> Vec<Self> {
        let parts = match &self.item {
            Val::Tuple(parts, _) => parts.exactly(t).unwrap_or_default().iter().take(3).filter_map(Val::term).collect(),
            Val::Union(all) => all.iter().flat_map(|(when, value)| [Some(*when), value.term()]).flatten().collect(),
            item => Vec::from_iter(item.term()),
        };
        parts.into_iter().map(|item| Self { item: Val::scalar(t, item), ..self.clone() }).collect()
    }
}

/// What the candidates for an invariant may talk about.
#[derive(Clone, Default)]
pub struct Vocabulary {
    /// Numbers, lengths, truth values and strings.
    pub scalars: Vec<Term>,
    pub lists: Vec<Listed>,
    /// For each dict or set, a sample key and whether the map has it.
    pub members: Vec<(Val, Term)>,
}

/// An invariant that is still to be found: a formula in some symbols that stand for any of many states.
#[derive(Clone)]
pub struct Predicate {
    pub subject: Subject,
    pub at: At,
    /// Its own symbols. It may also mention any earlier one.
    pub symbols: Range<Symbol>,
    /// The terms that are those symbols. A function stands with variables for its arguments.
    pub unknowns: Vec<Term>,
    /// Where it is taken for granted. Each path is a placeholder that the run's paths mention.
    pub assumed: Vec<Point>,
    /// Where it must hold.
    pub asserted: Vec<Point>,
    /// The number of turns so far, or the depth of the recursion.
    pub counter: Term,
    /// When the loop goes on.
    pub guard: Term,
    pub changing: Vocabulary,
    pub fixed: Vocabulary,
    /// The candidates that the source states.
    pub written: Vec<Term>,
    /// Whether the run would be wrong, and not only endless, if the loop did not end.
    pub must_end: bool,
}

#[derive(Default)]
pub struct Log {
    pub predicates: Vec<Predicate>,
    /// Where copies that are taken to be distinct objects are really one. It matters only if one is changed, or
    /// if what a result shares is compared.
    pub aliases: Vec<(Term, At)>,
    pub tells_copies_apart: bool,
    /// The most that one level of a recursion counts against Python's limit.
    pub level_cost: usize,
    /// The objects that the run has changed, or told from another, so that it matters what else refers to them.
    pub touched: FxHashSet<usize>,
}

/// The types of a function's arguments and result, so far as they have been seen.
#[derive(Clone, Default, PartialEq)]
pub struct Signature {
    pub params: Vec<Type>,
    pub result: Option<Type>,
}

/// What earlier attempts at a run have shown to be needed.
#[derive(Clone, Default)]
pub struct Plan {
    /// Variables that are read after a loop has bound them.
    pub live: FxHashSet<Name>,
    /// Functions that are checked once for all calls.
    pub summarised: FxHashMap<At, Signature>,
    /// Whether it matters which exception such a function raises, if any.
    pub is_strict: bool,
    /// Whether a loop whose turns are independent is stated in closed form, and not cut.
    pub closes_loops: bool,
}
