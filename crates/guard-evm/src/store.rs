//! Maps from words to words: storage, balances, and the words of calldata. Hashes are kept as structure.
//!
//! A hash of unknown data is a variable that remembers its preimage. Two keys are then equal if their preimages and
//! their offsets are, which is exact as long as no hashes collide.

use std::rc::Rc;

use alloy_primitives::{U256, keccak256};
use guard_core::AssumptionKind;
use guard_smt::dashu_base::BitTest;
use guard_smt::{Op, Sort, Term, Terms};

use crate::run::Run;
use crate::words::{Words, to_ubig};

/// A constant this near above a known hash is a member or an element of what is stored there.
const NEAR: u64 = 1 << 32;

/// A map about which nothing is known but that equal keys give equal values.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub name: &'static str,
    /// The keys that were read, and their values.
    pub entries: Vec<(Term, Term)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Hash {
    /// The preimage, in words and then any bytes that are left over.
    pub parts: Vec<Term>,
    pub value: Term,
}

/// The variable that a slot belongs to, if that is known: its own number, and whether it lies behind a hash of that.
pub(crate) type Root = Option<(U256, bool)>;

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
    pub fn table(&mut self, name: &'static str) -> usize {
        self.tables.push(Table { name, entries: Vec::new() });
        self.tables.len() - 1
    }

    pub fn read_table(&mut self, table: usize, key: Term) -> Term {
        let Table { name, entries } = self.tables[table].clone();
        if let Some(&(_, value)) = entries.iter().find(|entry| entry.0 == key) {
            return value;
        }
        let mut value = match self.given.zip(self.terms.known(key)) {
            Some((given, key)) => self.terms.word(to_ubig(given.entry(name, key))),
            None => self.terms.var(name, Sort::Bits(256)),
        };
        for (other, known) in entries {
            let is_same = self.is_same_key(key, other);
            value = if is_same == Terms::FALSE { value } else { self.terms.ite(is_same, known, value) };
        }
        self.tables[table].entries.push((key, value));
        value
    }

    pub fn load(&mut self, store: &Store, key: Term) -> Term {
        let mut layers = Vec::new();
        for (guard, change) in store.changes.iter().rev() {
            let applies = match change {
                Change::Set { key: other, .. } => self.is_same_key(key, *other),
                Change::Forget { roots, kept, .. } => {
                    let root = self.root(key);
                    let may_change =
                        root.is_none() && !roots.is_empty() || roots.contains(&None) || roots.contains(&root);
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

    /// The Keccak-256 of `parts`, one after another.
    pub fn hash(&mut self, parts: Vec<Term>) -> Term {
        if let Some(known) = self.hashes.iter().find(|known| known.parts == parts) {
            return known.value;
        }
        let bytes = |&part: &Term| {
            Some(self.terms.known(part)?.to_be_bytes::<32>()[32 - self.terms.width(part) as usize / 8..].to_vec())
        };
        let value = match parts.iter().map(bytes).collect::<Option<Vec<Vec<u8>>>>() {
            Some(bytes) => self.terms.word(to_ubig(keccak256(bytes.concat()).into())),
            None => self.terms.var("a hash", Sort::Bits(256)),
        };
        self.hashes.push(Hash { parts, value });
        value
    }

    /// `key` as a hash, by its index, plus an offset.
    fn decompose(&mut self, key: Term, depth: u32) -> Option<(usize, Term)> {
        if let Some(constant) = self.terms.known(key) {
            if constant < U256::ONE << 128 {
                return None;
            }
            self.recover_preimage(key, constant);
            let offset = |hash: &Hash| {
                constant.checked_sub(self.terms.known(hash.value)?).filter(|offset| *offset < U256::from(NEAR))
            };
            let (at, offset) = self.hashes.iter().enumerate().find_map(|(at, hash)| Some((at, offset(hash)?)))?;
            return Some((at, self.terms.word(to_ubig(offset))));
        }
        if let Some(at) = self.hashes.iter().position(|hash| hash.value == key) {
            return Some((at, self.terms.word(0u8)));
        }
        if let (Op::Ite, &[condition, yes, no], ..6) = (self.terms.op(key), self.terms.args(key).as_slice(), depth) {
            let ((hash, yes), (other, no)) = (self.decompose(yes, depth + 1)?, self.decompose(no, depth + 1)?);
            return (hash == other).then(|| (hash, self.terms.ite(condition, yes, no)));
        }
        let args = Some(self.terms.args(key)).filter(|_| self.terms.op(key) == Op::BvAdd && depth < 6)?;
        [(args[0], args[1]), (args[1], args[0])].into_iter().find_map(|(base, more)| {
            let (hash, offset) = self.decompose(base, depth + 1)?;
            Some((hash, self.terms.bv_add(offset, more)))
        })
    }

    /// An optimiser works out the slots of arrays, and of mappings at constant keys. This looks for what it hashed.
    fn recover_preimage(&mut self, key: Term, constant: U256) {
        let is_near = |hash: U256| constant.checked_sub(hash).is_some_and(|offset| offset < U256::from(NEAR));
        let is_known = self.hashes.iter().any(|hash| self.terms.known(hash.value).is_some_and(is_near));
        if is_known || self.given.is_some() || self.searched.contains(&key) {
            return;
        }
        self.searched.push(key);
        let mut pushed: Vec<U256> =
            self.code.operands().map(|bytes| U256::from_be_slice(&bytes)).filter(|word| word.bit_len() > 16).collect();
        pushed.sort_unstable();
        pushed.dedup();
        let slots = (0..64).map(U256::from).chain(pushed.iter().copied().filter(|word| word.bit_len() > 240).take(16));
        let keys = || (0..4).map(U256::from).chain(pushed.iter().copied().take(64)).map(Some).chain([None]);
        let mut preimages =
            slots.flat_map(|slot| keys().map(move |key| key.into_iter().chain([slot]).collect::<Vec<U256>>()));
        let hash = |words: &Vec<U256>| keccak256(words.iter().flat_map(U256::to_be_bytes::<32>).collect::<Vec<u8>>());
        match preimages.find(|words| is_near(hash(words).into())) {
            Some(words) => {
                let parts = words.into_iter().map(|word| self.terms.word(to_ubig(word))).collect();
                self.hash(parts);
            }
            None => self.note(
                AssumptionKind::NoCollisions,
                "a large constant that is used as a slot is not an entry of a mapping or an array",
            ),
        }
    }

    /// Whether two keys, or two parts of preimages, are equal.
    pub fn is_same_key(&mut self, a: Term, b: Term) -> Term {
        let (is_known_a, is_known_b) = (self.terms.value(a).is_some(), self.terms.value(b).is_some());
        if a == b || (is_known_a && is_known_b) || self.hashes.is_empty() || self.terms.width(a) != 256 {
            return self.terms.eq(a, b);
        }
        let is_small =
            |terms: &Terms, key: Term| terms.range(key).high.as_ref().is_some_and(|high| high.bit_len() <= 160);
        match (self.decompose(a, 0), self.decompose(b, 0)) {
            (Some((this, offset_a)), Some((that, offset_b))) => {
                let same = [self.is_same_preimage(this, that), self.terms.eq(offset_a, offset_b)];
                self.terms.all(same)
            }
            (Some(_), None) if is_known_b || is_small(&self.terms, b) => Terms::FALSE,
            (None, Some(_)) if is_known_a || is_small(&self.terms, a) => Terms::FALSE,
            _ => self.terms.eq(a, b),
        }
    }

    pub fn is_same_preimage(&mut self, this: usize, that: usize) -> Term {
        let (a, b) = (self.hashes[this].parts.clone(), self.hashes[that].parts.clone());
        if !a.iter().map(|&part| self.terms.width(part)).eq(b.iter().map(|&part| self.terms.width(part))) {
            return Terms::FALSE;
        }
        if self.hash_depth > 32 {
            return self.terms.eq(self.hashes[this].value, self.hashes[that].value);
        }
        self.hash_depth += 1;
        // The slot comes last, and most often settles it.
        let mut same = Terms::TRUE;
        for (a, b) in a.into_iter().zip(b).rev() {
            if same != Terms::FALSE {
                let here = self.is_same_key(a, b);
                same = self.terms.and(same, here);
            }
        }
        self.hash_depth -= 1;
        same
    }

    pub fn root(&mut self, mut key: Term) -> Root {
        let mut is_hashed = false;
        while let Some((hash, _)) = self.decompose(key, 0) {
            (key, is_hashed) = (*self.hashes[hash].parts.last()?, true);
        }
        Some((self.terms.known(key)?, is_hashed))
    }

    /// That hashes are equal exactly when their preimages are, for those that `roots` use as values.
    pub fn hash_laws(&mut self, roots: &[Term]) -> Vec<Term> {
        let used = self.terms.variables(roots);
        let is_used = |hash: &Hash| used.contains(&hash.value);
        let relevant: Vec<usize> = (0..self.hashes.len())
            .filter(|&at| is_used(&self.hashes[at]) || self.terms.value(self.hashes[at].value).is_some())
            .collect();
        let mut laws = Vec::new();
        for (place, &this) in relevant.iter().enumerate().take(48) {
            for &that in &relevant[..place] {
                let is_equal = self.terms.eq(self.hashes[this].value, self.hashes[that].value);
                if self.terms.as_bool(is_equal).is_none() {
                    let is_same = self.is_same_preimage(this, that);
                    laws.push(self.terms.eq(is_equal, is_same));
                }
            }
        }
        laws
    }
}
