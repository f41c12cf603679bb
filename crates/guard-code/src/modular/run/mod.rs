//! One pass over a function, on any arguments of its types.
//!
//! A value is a set of alternatives, each with its condition. Integers, lengths and truth are terms, and of the rest only
//! the type is known. What has been learnt of an object's contents is forgotten as soon as anything may have changed them.
//! So the pass admits every real run, and others too: it can prove, and never refutes.

mod attributes;
mod builtins;
mod calls;
mod classes;
mod comparisons;
mod exceptions;
mod expressions;
mod fit;
mod functions;
mod heap;
mod items;
mod library;
mod loops;
mod operators;
mod paths;
mod patterns;
mod promises;
mod ranking;
mod statements;
mod text;
mod value;

use guard_core::{Budget, Reason};
use guard_smt::Term;
use rustc_hash::{FxHashMap, FxHashSet};
use rustpython_ruff_text_size::TextRange;

use self::exceptions::Raised;
use self::functions::Frame;
use self::heap::Effect;
use self::paths::{Exit, State};
pub use self::promises::{Footprint, Promises};
use self::value::{Atom, Fact};
use super::Rules;
use super::callees::Callees;
use super::declared::World;
use super::types::{FunctionId, Ty};
use crate::assumptions::Assumed;
use crate::logic::Logic;
use crate::syntax::Name;

pub type Ledger = guard_smt::Ledger<TextRange, String>;

/// The current path has ended. What became of it is among the exits or in the ledger.
struct Dead;

type Flow<T> = Result<T, Dead>;

/// What earlier passes have shown to be needed. Only a pass that adds nothing to it counts.
#[derive(Default)]
pub struct Plan {
    /// What each variable holds at the head of each loop, and under the key 0 at any time.
    variables: FxHashMap<(u32, Name), Ty>,
    sites: FxHashMap<u32, Ty>,
    /// The sites whose containers other code can reach, each with the earliest [`moment`](Run::moment) from which it can.
    escaped: FxHashMap<u32, u32>,
    /// The declared types of items, among which the function has put a value that is not known to be one.
    tainted: FxHashSet<Ty>,
    /// The fields and the globals that may hold something outside their declared types.
    spoilt: FxHashSet<Name>,
    /// What the turns of each loop do, and under the key 0 what the inner functions do.
    effects: FxHashMap<u32, Vec<Effect>>,
    pub has_grown: bool,
}

pub struct Run<'r, 'a> {
    t: &'r Logic,
    world: &'r World<'a>,
    rules: &'r Rules<'r>,
    callees: &'r Callees<'r>,
    budget: &'r Budget,
    plan: &'r mut Plan,
    ledger: Ledger,
    promises: Promises,
    /// The functions that are defined inside the one under way, and so are part of it.
    inner: Vec<FunctionId>,
    /// Why the whole pass has ended early.
    halt: Option<Reason>,
    fuel: u32,
    /// The node being run.
    at: TextRange,
    state: State,
    exits: Vec<Exit>,
    /// The function under way, after those around it.
    frames: Vec<Frame<'a>>,
    /// The variables that inner functions assign.
    shared: FxHashSet<&'a str>,
    next_atom: u32,
    /// What is known for good of each atom.
    facts: FxHashMap<(u32, Fact), Term>,
    /// The narrower types that each atom has, each with its condition.
    views: FxHashMap<u32, Vec<(Term, Atom)>>,
    /// The results of other packages' functions, which may be awaited or entered.
    /// Each comes with the condition under which it is `None` instead.
    promised: FxHashMap<u32, Term>,
    /// The results of the functions of the standard library that are not described.
    undescribed: Vec<u32>,
    effects: Vec<Effect>,
    /// The containers that loops are going through.
    iterating: Vec<Atom>,
    /// The number of `try` and `with` bodies under way.
    guarded: usize,
    /// For each handler under way, what it may have caught, and when.
    handling: Vec<Vec<(Term, Raised)>>,
    /// Where the latest statement starts, unless the code under way may run at any time.
    statement_start: Option<u32>,
    /// The locks that `with` statements hold.
    locks: Vec<Atom>,
    /// The objects that are known to be keys.
    hashed: FxHashSet<u32>,
    /// Whether something that was kept has been awaited.
    has_awaited: bool,
    /// Where the outermost loop under way starts.
    loop_start: Option<u32>,
}

impl<'r, 'a> Run<'r, 'a> {
    pub fn new(
        t: &'r Logic,
        world: &'r World<'a>,
        rules: &'r Rules<'r>,
        callees: &'r Callees<'r>,
        plan: &'r mut Plan,
    ) -> Self {
        Self {
            t,
            world,
            rules,
            callees,
            budget: &callees.cx.budget,
            plan,
            ledger: Ledger::default(),
            promises: Promises::default(),
            inner: Vec::new(),
            halt: None,
            fuel: 200_000,
            at: TextRange::default(),
            state: State::default(),
            exits: Vec::new(),
            frames: Vec::new(),
            shared: FxHashSet::default(),
            next_atom: 1,
            facts: FxHashMap::default(),
            views: FxHashMap::default(),
            promised: FxHashMap::default(),
            undescribed: Vec::new(),
            effects: Vec::new(),
            iterating: Vec::new(),
            guarded: 0,
            handling: Vec::new(),
            statement_start: Some(0),
            locks: Vec::new(),
            hashed: FxHashSet::default(),
            has_awaited: false,
            loop_start: None,
        }
    }

    /// A byte of the source. No statement that starts after it has run yet, unless it is in a loop that starts there.
    fn moment(&self) -> Option<u32> {
        self.statement_start.map(|start| self.loop_start.unwrap_or(start))
    }

    fn grant(&mut self, assumed: Assumed) {
        self.ledger.take_for_granted(assumed);
    }

    /// Counts one step against the limits.
    fn tick(&mut self) -> Flow<()> {
        self.fuel = self.fuel.saturating_sub(1);
        if self.halt.is_none() && self.fuel.is_multiple_of(16) {
            let spent = || Reason::bound("the function takes too many steps to follow");
            self.halt = self.budget.check().err().map(Reason::from).or_else(|| (self.fuel == 0).then(spent));
        }
        if self.halt.is_some() { Err(Dead) } else { Ok(()) }
    }
}
