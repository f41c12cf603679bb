//! Python's semantics over terms, written once.
//!
//! On unknowns it yields formulas, with paths merged wherever they meet. On constants every term folds, and it is
//! the interpreter that replays counterexamples.

mod arguments;
mod attributes;
mod cache;
mod calls;
pub mod compare;
mod contracts;
mod cycles;
mod exceptions;
mod expressions;
mod flow;
mod fresh;
mod generators;
mod groups;
mod havoc;
mod heap;
mod iterate;
mod loading;
mod log;
mod loops;
mod models;
mod names;
mod opaque;
mod overloads;
mod passes;
mod patterns;
mod seq;
mod sharing;
mod stateless;
mod statements;
mod summaries;
mod sweep;
mod tables;
mod value;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use arguments::Widening;
pub use calls::{Args, SAFE_DEPTH};
pub use contracts::Verdict;
pub use flow::{Dead, Exit, Flow, Jump, Raised, State};
pub use fresh::Unknowns;
use guard_core::Budget;
use guard_smt::Term;
pub use heap::Heap;
pub use iterate::{Order, Source};
pub use loading::load;
pub use log::{Breach, Ledger, Listed, Log, Place, Plan, Point, Predicate, Stop, Subject, Vocabulary};
pub use names::Scope;
pub use opaque::{Made, Opaque};
use rustc_hash::{FxHashMap, FxHashSet};
pub use seq::{Index, LONGEST, Map, Seq, align, few, is_given};
pub use sweep::{Stream, Visited};
pub use value::{Callable, Closure, Data, Leaves, Ref, Rewriter, Substituting, Val, View, field};

use crate::logic::{Logic, TRUE};
use crate::program::{Class, LOADED, Program};
use crate::syntax::{At, Name, Origin};

/// How a run deals with what has no bound.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Every value is known, and a path that depends on anything else is given up.
    Concrete,
    /// Loops, recursion and sequences are followed this far, and the rest is given up.
    Unrolled(usize),
    /// Loops and recursion are cut by invariants, and sequences get quantifiers.
    Abstract,
}

/// Why a whole run ended early.
#[derive(Clone)]
pub enum Halt {
    /// The plan has grown, and the run must start again.
    Replan,
    Stop(Stop),
    /// A concrete run has come back to the head of this loop in a state that it had there before.
    Endless(At),
}

/// One run of a program.
pub struct Exec<'a> {
    pub t: &'a Logic,
    pub program: &'a Program<'a>,
    budget: &'a Budget,
    pub mode: Mode,
    /// Whether floats are real numbers.
    pub is_real: bool,
    /// The steps that it may still take.
    pub fuel: u64,
    pub halt: Option<Halt>,
    pub plan: Plan,
    pub log: Log,
    pub ledger: Ledger,
    pub arguments: arguments::Arguments,
    /// Whether a loop that repeats a state is to be reported.
    pub finds_cycles: bool,
    /// How often the variables and objects of modules have been changed.
    module_changes: usize,
    /// The names of the module whose top level is being run.
    loading: Option<loading::Namespace>,

    /// What the preconditions say. No path repeats it.
    pub premise: Term,
    pub state: State,
    /// The condition under which the calls and comprehensions under way were entered. The state's path adds to it.
    context: Term,
    /// The paths that are on their way to a handler, the end of a loop or a caller.
    pub exits: Vec<Exit>,
    pub scope: Option<Rc<Scope>>,
    /// The node being run.
    pub at: At,
    /// The calls under way.
    calls: Vec<calls::Activation>,
    /// The exceptions being handled.
    handling: Vec<Raised>,
    /// The number of `try` bodies under way.
    pub guarded: usize,
    /// The dicts and sets that loops are going through, each with its size at the start.
    pub iterating: Vec<(usize, Term)>,
    yielding: Vec<generators::Yielding>,
    /// What the calls under way count against Python's limit on recursion, at most.
    depth: usize,
    /// The number of the program's functions that have been entered.
    pub entered: usize,
    /// Whether a solver is to see the terms, even of the parts that are run on constants.
    pub is_symbolic: bool,
    /// An object that is not to be read just now, and whether it has been.
    pub watched: Cell<Option<(usize, bool)>>,
    /// The objects whose contents have been used, in order, if the plan needs to know.
    uses: RefCell<Vec<tables::Use>>,
    /// The heap that `old` looks at.
    pub entry: Option<Heap>,
    /// The exceptions that may escape.
    pub allowed: Vec<Rc<Class>>,

    next_object: usize,
    /// The objects that stand for, or are stood for by, one that something else may refer to.
    copies: FxHashSet<usize>,
    /// The objects that belong to a module, and so are the same on every path.
    constants: Vec<Rc<heap::Object>>,
    globals: FxHashMap<(Origin, u32, Name), Val>,
    /// The top-level statement whose value is being worked out.
    moment: u32,
    summaries: Vec<summaries::Summary>,
    /// How often each function has been inlined.
    inlined: FxHashMap<At, u32>,
    caches: cache::Caches,
    /// Where the items of some sequences came from.
    pub origins: crate::library::Origins,
    /// The functions that make the values of a `defaultdict`.
    pub factories: FxHashMap<At, Val>,
    pub sharing: sharing::Sharing,
}

impl<'a> Exec<'a> {
    pub fn new(t: &'a Logic, program: &'a Program<'a>, budget: &'a Budget, mode: Mode, is_real: bool) -> Self {
        Self {
            t,
            program,
            budget,
            mode,
            is_real,
            fuel: 4_000_000,
            halt: None,
            plan: Plan::default(),
            log: Log::default(),
            ledger: Ledger::default(),
            arguments: arguments::Arguments::default(),
            finds_cycles: false,
            module_changes: 0,
            loading: None,
            state: State { path: TRUE, heap: Heap::default() },
            premise: TRUE,
            context: TRUE,
            exits: Vec::new(),
            scope: None,
            at: At::default(),
            calls: Vec::new(),
            handling: Vec::new(),
            guarded: 0,
            iterating: Vec::new(),
            watched: Cell::new(None),
            uses: RefCell::default(),
            entry: None,
            allowed: Vec::new(),
            next_object: 0,
            copies: FxHashSet::default(),
            constants: Vec::new(),
            globals: FxHashMap::default(),
            moment: LOADED,
            summaries: Vec::new(),
            inlined: FxHashMap::default(),
            caches: FxHashMap::default(),
            origins: crate::library::Origins::default(),
            factories: FxHashMap::default(),
            sharing: sharing::Sharing::default(),
            yielding: Vec::new(),
            depth: 0,
            entered: 0,
            is_symbolic: mode != Mode::Concrete,
        }
    }
}
