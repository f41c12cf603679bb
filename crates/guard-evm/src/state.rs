//! The state of one path, and the frame that it runs in.

use std::rc::Rc;

use guard_smt::{Model, Path, Term, Terms};

use crate::code::Code;
use crate::explore::Harness;
use crate::hashes::Root;
use crate::memory::{Slice, Write};
use crate::run::Run;
use crate::store::{Origin, Store};
use crate::words::Words;

/// A word on the stack. A label is one that a PUSH put there, and that is a place to jump to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Item {
    pub word: Term,
    pub is_label: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Message {
    pub calldata: Slice,
    pub caller: Term,
    pub value: Term,
}

impl Message {
    /// A call with any caller and value.
    pub fn from_anyone(run: &mut Run<'_>, calldata: Slice) -> Self {
        Self { calldata, caller: run.any("caller", 160), value: run.any("value", 256) }
    }
}

/// An account whose code is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Account {
    This,
    /// By its index in [`World::children`].
    Child(usize),
}

/// What a frame may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Static,
    /// The gas of a plain transfer pays for transient storage and events, but not for storage, value or creation.
    Stipend,
    Full,
}

/// One call of known code.
#[derive(Clone, Debug)]
pub(crate) struct Frame {
    pub code: Rc<Code>,
    pub account: Account,
    pub message: Message,
    pub access: Access,
    /// The number of frames around it.
    pub depth: usize,
    /// Whether the code that called it, or a frame around it, set a limit on its gas.
    pub is_capped: bool,
    /// How many of it and the frames around it were called by known code with a selector that depends on the input.
    pub dispatches: usize,
}

impl Frame {
    pub fn outermost(code: &Rc<Code>, message: Message) -> Self {
        Self {
            code: Rc::clone(code),
            account: Account::This,
            message,
            access: Access::Full,
            depth: 0,
            is_capped: false,
            dispatches: 0,
        }
    }
}

/// A contract that the call has created.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Child {
    pub address: Term,
    /// It is empty while the constructor runs.
    pub code: Rc<Code>,
    pub storage: Store,
    pub transient: Store,
}

impl Child {
    pub fn new(address: Term, code: Rc<Code>) -> Self {
        Self { address, code, storage: Store::default(), transient: Store::default() }
    }
}

/// What a world has in addition if it lasts for more than one transaction.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Chain {
    /// The block and the transaction, by the opcode that reads each part. A revert does not restore it.
    pub block: Store,
    /// The nonces of accounts, where a test runner knows them.
    pub nonces: Store,
    /// Whether [`Account::This`] has no code yet.
    pub is_deploying: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Event {
    pub emitter: Account,
    pub topics: Vec<Term>,
    pub data: Slice,
}

impl Chain {
    /// How many of a world's maps, which come last, are its own.
    pub const MAPS: usize = 2;
}

/// What a revert restores.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct World {
    pub storage: Store,
    pub transient: Store,
    pub balances: Store,
    /// The sizes and the hashes of the code of accounts that are not known.
    pub code_sizes: Store,
    pub code_hashes: Store,
    pub children: Vec<Child>,
    /// Who has tried to create a contract, once for each try.
    pub creators: Vec<Account>,
    pub events: Vec<Event>,
    pub chain: Option<Chain>,
}

impl World {
    /// A world about which nothing is known.
    pub fn unknown(run: &mut Run<'_>) -> Self {
        let mut world = Self::default();
        world.storage.table = Some(run.storage_table(Origin::Unknown));
        world.stores().skip(1).for_each(|store| store.table = Some(run.table(Origin::Unknown)));
        world
    }

    /// Every map, with the contract's storage and transient storage first.
    pub fn stores(&mut self) -> impl Iterator<Item = &mut Store> {
        let Self { storage, transient, balances, code_sizes, code_hashes, children, creators: _, events: _, chain } =
            self;
        let chain = chain.iter_mut().flat_map(|chain| [&mut chain.block, &mut chain.nonces]);
        let children = children.iter_mut().flat_map(|child| [&mut child.storage, &mut child.transient]);
        [storage, transient, balances, code_sizes, code_hashes].into_iter().chain(children).chain(chain)
    }

    /// Whether the map with this place among [`stores`](Self::stores) is storage, in a world with so many `children`.
    pub fn is_storage(place: usize, children: usize) -> bool {
        const OWN_MAPS: usize = 5;
        place == 0 || place.checked_sub(OWN_MAPS).is_some_and(|at| at % 2 == 0 && at / 2 < children)
    }

    /// The storage of `account`.
    pub fn storage_of(&self, account: Account) -> &Store {
        match account {
            Account::This => &self.storage,
            Account::Child(at) => &self.children[at].storage,
        }
    }

    /// The storage and the transient storage of `account`.
    pub fn stores_of(&mut self, account: Account) -> [&mut Store; 2] {
        match account {
            Account::This => [&mut self.storage, &mut self.transient],
            Account::Child(at) => {
                let child = &mut self.children[at];
                [&mut child.storage, &mut child.transient]
            }
        }
    }

    /// Whether the two differ only in their maps.
    pub fn has_shape_of(&self, other: &Self) -> bool {
        let mut children = self.children.iter().zip(&other.children);
        self.children.len() == other.children.len()
            && children.all(|(a, b)| (a.address, &a.code, a.storage.table) == (b.address, &b.code, b.storage.table))
            && self.creators == other.creators
            && self.events == other.events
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

/// Conditions on what has happened so far.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Marks {
    /// Storage was written after a call that re-entry can reach again.
    pub late_write: Term,
    /// Storage that re-entry can write was written after a call.
    pub contested_write: Term,
    /// Known code that was called has panicked as the spec forbids.
    pub inner_panic: Term,
    /// Unknown code has run as the contract, or has had the chance to call it and make it emit an event.
    pub may_have_emitted: Term,
    pub is_destroyed: Term,
    /// The spec's premises may have admitted a further call when the contract last got control.
    pub was_admitting: Term,
    /// Code that is not known has run in a test, so nothing is known of the world until a revert restores it.
    pub is_world_lost: Term,
}

impl Marks {
    pub const COUNT: usize = 7;

    pub fn all(&mut self) -> [&mut Term; Self::COUNT] {
        let Self {
            late_write,
            contested_write,
            inner_panic,
            may_have_emitted,
            is_destroyed,
            was_admitting,
            is_world_lost,
        } = self;
        [late_write, contested_write, inner_panic, may_have_emitted, is_destroyed, was_admitting, is_world_lost]
    }

    pub fn values(mut self) -> [Term; Self::COUNT] {
        self.all().map(|mark| *mark)
    }
}

/// A call to unknown code, as its callee sees it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Outgoing {
    /// Its place among all of the path's calls.
    pub index: usize,
    pub opcode: u8,
    pub sender: Account,
    pub access: Access,
    /// Whether the outermost frame made it.
    pub is_direct: bool,
    /// The limit on its gas, if there is one.
    pub gas: Option<Term>,
    pub target: Term,
    pub value: Term,
    pub input: Slice,
    pub world: World,
}

#[derive(Clone, Debug)]
pub(crate) struct State {
    pub pc: usize,
    pub stack: Vec<Item>,
    pub memory: Rc<Vec<Write>>,
    pub memory_size: Term,
    pub world: World,
    pub returned: Slice,
    pub openings: Vec<Opening>,
    pub marks: Marks,
    /// The number of calls and creations so far, in every frame.
    pub calls: usize,
    /// Whether an opcode that has an effect may have run.
    pub has_acted: bool,
    /// The number of transactions before this one.
    pub step: usize,
    /// What a test runner keeps between calls.
    pub harness: Rc<Harness>,
    /// No run of the frame has cost more gas than this so far. It is counted only under a test runner.
    pub spent: u64,
    /// These are kept only for a comparison.
    pub outgoing: Vec<Outgoing>,
    pub path: Path,
    pub example: Rc<Model>,
    /// Each label that has been passed, with the stack's shape there, and the path at that time.
    pub visited: Vec<(u64, Path)>,
    /// The turns of loops that depended on the input.
    pub turns: u32,
    /// The other turns, and an earlier state among them, for Brent's cycle detection.
    pub known_turns: u64,
    pub snapshot: Option<Rc<State>>,
}

impl State {
    pub fn start(run: &mut Run<'_>, world: World, path: Path) -> Self {
        Self {
            pc: 0,
            stack: Vec::new(),
            memory: Rc::default(),
            memory_size: run.terms.word(0u8),
            world,
            returned: run.empty(),
            openings: Vec::new(),
            marks: Marks {
                late_write: Terms::FALSE,
                contested_write: Terms::FALSE,
                inner_panic: Terms::FALSE,
                may_have_emitted: Terms::FALSE,
                is_destroyed: Terms::FALSE,
                was_admitting: Terms::TRUE,
                is_world_lost: Terms::FALSE,
            },
            calls: 0,
            has_acted: false,
            step: 0,
            harness: Rc::default(),
            spent: 0,
            outgoing: Vec::new(),
            path,
            example: Rc::default(),
            visited: Vec::new(),
            turns: 0,
            known_turns: 0,
            snapshot: None,
        }
    }

    /// This state, with the place, the stack and the memory of `frame`.
    pub fn in_frame_of(self, frame: &Self) -> Self {
        Self {
            pc: frame.pc,
            stack: frame.stack.clone(),
            memory: Rc::clone(&frame.memory),
            memory_size: frame.memory_size,
            returned: frame.returned.clone(),
            visited: frame.visited.clone(),
            snapshot: None,
            ..self
        }
    }
}
