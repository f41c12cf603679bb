//! Maps from words to words: storage, balances, and the words of calldata.

use std::rc::Rc;

use alloy_primitives::Address;
use guard_smt::{Sort, Term, Terms};

use crate::hashes::Root;
use crate::opcode::ENVIRONMENT;
use crate::run::Run;
use crate::state::World;
use crate::words::{Words, to_ubig};

/// Amsterdam allows 64 KiB of code.
const CODE_SIZE_BITS: u32 = 17;

/// What a table holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The contract's storage on entry.
    Storage,
    /// Another part of the world on entry.
    Environment(Environment),
    /// The words of calldata or of returned data.
    Data,
    /// A part of a world about which nothing is known.
    Unknown,
    /// What unknown code left behind.
    Callee,
    /// What the earlier turns of a loop left behind.
    Loop,
}

/// A map that a counterexample lists in its `environment`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Environment {
    Balance,
    CodeSize,
    CodeHash,
    BlockHash,
    BlobHash,
    /// The storage of an account, which a cheatcode has made arbitrary.
    Storage(Address),
}

impl Environment {
    pub fn name(self) -> &'static str {
        match self {
            Self::Balance => "balance",
            Self::CodeSize => "code_size",
            Self::CodeHash => "code_hash",
            Self::BlockHash => "block_hash",
            Self::BlobHash => "blob_hash",
            Self::Storage(_) => "storage",
        }
    }

    /// The name of its entry for `key`.
    pub fn entry(self, key: alloy_primitives::U256) -> String {
        match self {
            Self::Storage(account) => format!("storage({account:#x}, {key:#x})"),
            _ => format!("{}({key:#x})", self.name()),
        }
    }
}

impl Origin {
    fn label(self) -> &'static str {
        match self {
            Self::Storage => "storage",
            Self::Environment(map) => map.name(),
            Self::Data => "data",
            Self::Unknown => "in any world",
            Self::Callee => "after a call",
            Self::Loop => "in a loop",
        }
    }
}

/// A map about which nothing is known but that equal keys give equal values.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub origin: Origin,
    /// Whether it is the contract's own storage, and not its transient storage, a child's or another map.
    pub is_storage: bool,
    /// The keys that were read, and their values.
    pub entries: Vec<(Term, Term)>,
    /// Each of those keys, and the word that it has if it is no earlier one. Nothing else depends on that word.
    pub fresh: Vec<(Term, Term)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Change {
    Set {
        key: Term,
        value: Term,
    },
    /// The keys under these roots get their values from this table, except for the keys that are kept.
    Forget {
        table: usize,
        roots: Rc<[Root]>,
        kept: Rc<[Term]>,
    },
}

/// Changes, each under a condition, on top of a table. Without a table the map starts as zeros.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Store {
    pub table: Option<usize>,
    pub changes: Vec<(Term, Change)>,
}

impl Store {
    pub fn set(&mut self, key: Term, value: Term) {
        self.changes.push((Terms::TRUE, Change::Set { key, value }));
    }

    pub fn keys(&self) -> impl Iterator<Item = Term> {
        self.changes.iter().filter_map(|change| if let Change::Set { key, .. } = change.1 { Some(key) } else { None })
    }
}

impl Run<'_> {
    pub fn table(&mut self, origin: Origin) -> usize {
        self.tables.push(Table { origin, is_storage: false, entries: Vec::new(), fresh: Vec::new() });
        self.tables.len() - 1
    }

    /// A table of the contract's own storage.
    pub fn storage_table(&mut self, origin: Origin) -> usize {
        let table = self.table(origin);
        self.tables[table].is_storage = true;
        table
    }

    /// The one table of `map`.
    pub fn environment(&mut self, map: Environment) -> usize {
        let origin = Origin::Environment(map);
        self.tables.iter().position(|table| table.origin == origin).unwrap_or_else(|| self.table(origin))
    }

    /// What `opcode` reads from the block or the transaction in `world`, if it is one that does.
    pub fn block(&mut self, world: &World, opcode: u8) -> Option<Term> {
        let &(_, name, width) = ENVIRONMENT.iter().find(|known| known.0 == opcode)?;
        let Some(chain) = &world.chain else { return Some(self.input(name, width)) };
        let key = self.terms.word(opcode);
        Some(self.load(&chain.block, key))
    }

    /// Makes `opcode` read `value` in `world`, which has a chain.
    pub fn set_block(&mut self, world: &mut World, opcode: u8, value: Term) {
        if self.block(world, opcode) != Some(value) {
            world.chain.get_or_insert_default().block.set(self.terms.word(opcode), value);
        }
    }

    /// Moves `amount` between two of `balances`. It gives the condition that the payee's balance does not wrap.
    pub fn transfer(&mut self, balances: &mut Store, payer: Term, payee: Term, amount: Term) -> Term {
        let funds = self.load(balances, payer);
        balances.set(payer, self.terms.bv_sub(funds, amount));
        let before = self.load(balances, payee);
        let after = self.terms.bv_add(before, amount);
        balances.set(payee, after);
        self.terms.bv_ule(before, after)
    }

    /// The changes to `store` that come from summaries of loops.
    pub fn summaries<'s>(&'s self, store: &'s Store) -> impl Iterator<Item = &'s (Term, Change)> {
        store.changes.iter().filter(|(_, change)| match change {
            Change::Forget { table, .. } => self.tables[*table].origin == Origin::Loop,
            Change::Set { .. } => false,
        })
    }

    /// When `a` and `b` may differ. They start from one table, and have been through the same calls.
    pub fn stores_differ(&mut self, a: &Store, b: &Store) -> Term {
        let mut differs = self.terms.bool(!self.summaries(a).eq(self.summaries(b)));
        for key in a.keys().chain(b.keys()) {
            let [ours, theirs] = [a, b].map(|store| self.load(store, key));
            let here = self.terms.ne(ours, theirs);
            differs = self.terms.or(differs, here);
        }
        differs
    }

    /// The slots that were read from the contract's own storage, each with its word.
    pub fn stored_words(&self) -> Vec<(Term, Term)> {
        self.tables.iter().filter(|table| table.is_storage).flat_map(|table| &table.entries).copied().collect()
    }

    pub fn read_table(&mut self, table: usize, key: Term) -> Term {
        if let Some(&(_, value)) = self.tables[table].entries.iter().find(|entry| entry.0 == key) {
            return value;
        }
        let origin = self.tables[table].origin;
        if origin == Origin::Data && self.terms.value(key).is_none() {
            let sum = self.terms.canonical_sum(key);
            if let Some(&(_, value)) =
                self.tables[table].entries.iter().find(|entry| self.terms.canonical_sum(entry.0) == sum)
            {
                return value;
            }
        }
        let given = self.given.zip(self.terms.known(key)).and_then(|(given, key)| match origin {
            Origin::Storage => Some(given.storage.get(&key)),
            Origin::Environment(map) => Some(given.environment.get(&map.entry(key))),
            Origin::Data | Origin::Unknown | Origin::Callee | Origin::Loop => None,
        });
        let mut value = match given {
            Some(word) => self.terms.word(to_ubig(word.copied().unwrap_or_default())),
            None if origin == Origin::Environment(Environment::CodeSize) => self.any(origin.label(), CODE_SIZE_BITS),
            None => self.terms.var(origin.label(), Sort::Bits(256)),
        };
        self.tables[table].fresh.push((key, value));
        for (other, known) in self.tables[table].entries.clone() {
            self.cx.budget.watchdog().charge();
            let is_same = self.is_same_key(key, other);
            value = if is_same == Terms::FALSE { value } else { self.terms.ite(is_same, known, value) };
        }
        self.tables[table].entries.push((key, value));
        value
    }

    pub fn load(&mut self, store: &Store, key: Term) -> Term {
        let mut layers = Vec::new();
        for (guard, change) in store.changes.iter().rev() {
            self.cx.budget.watchdog().charge();
            let applies = match change {
                Change::Set { key: other, .. } => self.is_same_key(key, *other),
                Change::Forget { roots, kept, .. } => {
                    let root = self.root(key);
                    let may_change = roots.iter().any(|written| written.may_overlap(root));
                    self.terms.bool(may_change && !kept.contains(&key))
                }
            };
            let applies = self.terms.and(*guard, applies);
            if applies != Terms::FALSE {
                layers.push((
                    applies,
                    match *change {
                        Change::Set { value, .. } => value,
                        Change::Forget { table, .. } => self.read_table(table, key),
                    },
                ));
            }
            if applies == Terms::TRUE {
                break;
            }
        }
        let oldest = match (layers.pop_if(|layer| layer.0 == Terms::TRUE), store.table) {
            (Some((_, value)), _) => value,
            (None, Some(table)) => self.read_table(table, key),
            (None, None) => self.terms.word(0u8),
        };
        layers.into_iter().rfold(oldest, |older, (applies, value)| self.terms.ite(applies, value, older))
    }
}
