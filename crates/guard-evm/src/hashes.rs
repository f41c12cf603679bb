//! Hashes as structure, and when two slots are the same.
//!
//! A hash of unknown data is a variable that remembers its preimage. Two slots that are each a hash plus a small offset
//! are equal exactly when their preimages and their offsets are. Every other pair is compared as words, so a constant
//! whose preimage is not known may be any hash, and an offset that is not shown to be small may lead anywhere.

use alloy_primitives::{U256, keccak256};
use guard_smt::dashu_base::BitTest;
use guard_smt::{Effort, Op, Path, Sort, Term, Terms, UBig};

use crate::preimages::is_near;
use crate::run::Run;
use crate::words::{Words, to_ubig};

/// Nobody can find a hash that is within 2 to this power of zero, on either side.
const SMALL_BITS: usize = 160;
/// Nobody can find two hashes that are within 2 to this power of each other.
const REACH_BITS: usize = 80;
/// The lengths of stored arrays, and the turns that gas can pay for, fit in this many bits.
pub(crate) const COUNT_BITS: usize = 64;
const DEEPEST_SUM: u32 = 6;
const DEEPEST_PREIMAGE: u32 = 32;

#[derive(Clone, Debug)]
pub(crate) struct Hash {
    /// The preimage, in words and then any bytes that are left over.
    pub parts: Vec<Term>,
    pub value: Term,
}

/// The state variable that a slot belongs to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Root {
    /// It is not known.
    Any,
    Variable {
        slot: U256,
        /// Whether the slot lies behind a hash of the variable's own.
        is_hashed: bool,
        /// Whether `slot` may itself be an entry of another variable.
        is_opaque: bool,
    },
}

impl Root {
    /// Whether one slot could lie under both.
    pub fn may_overlap(self, other: Self) -> bool {
        let may_lie_in = |inner, outer| match (inner, outer) {
            (Self::Variable { slot: a, is_opaque, .. }, Self::Variable { slot: b, is_hashed, .. }) => {
                is_opaque && is_hashed && !is_near(a, b)
            }
            (Self::Any, _) | (_, Self::Any) => true,
        };
        self == other || may_lie_in(self, other) || may_lie_in(other, self)
    }
}

fn could_be_hash(constant: U256) -> bool {
    constant.bit_len() > SMALL_BITS && (!constant).bit_len() > SMALL_BITS
}

impl Run<'_> {
    /// The Keccak-256 of `parts`, one after another.
    pub fn hash(&mut self, parts: Vec<Term>) -> Term {
        if let Some(known) = self.hashes.iter().find(|known| known.parts == parts) {
            return known.value;
        }
        let value = match self.terms.known_bytes(&parts) {
            Some(bytes) => self.terms.word(to_ubig(keccak256(bytes).into())),
            None => self.terms.var("a hash", Sort::Bits(256)),
        };
        self.hashes.push(Hash { parts, value });
        value
    }

    /// The hash whose low bits are the address that CREATE2 gives.
    pub fn salted_hash(&mut self, creator: Term, salt: Term, code_hash: Term) -> Term {
        let terms = &mut self.terms;
        let first = [terms.bits(8, u8::MAX), terms.extract(creator, 159, 0), terms.extract(salt, 255, 168)];
        let second = [terms.extract(salt, 167, 0), terms.extract(code_hash, 255, 168)];
        let parts = [terms.join(&first), terms.join(&second), Some(terms.extract(code_hash, 167, 0))];
        self.hash(parts.into_iter().flatten().collect())
    }

    /// Whether `key` is a constant that may be a hash, and none so far is near it.
    pub fn is_unexplained(&self, key: Term) -> bool {
        self.terms.known(key).is_some_and(|constant| could_be_hash(constant) && self.hash_near(constant).is_none())
    }

    /// When `word` is as far from zero as every hash is, on either side.
    pub fn is_large(&mut self, word: Term) -> Term {
        let small = self.terms.word(UBig::ONE << SMALL_BITS);
        let sides = [word, self.terms.bv_not(word)].map(|side| self.terms.bv_ule(small, side));
        self.terms.all(sides)
    }

    fn hash_near(&self, constant: U256) -> Option<(usize, U256)> {
        let values = self.hashes.iter().enumerate().filter_map(|(at, hash)| Some((at, self.terms.known(hash.value)?)));
        values.into_iter().find(|&(_, value)| is_near(value, constant))
    }

    /// `key` as a hash, by its index, plus an offset.
    pub fn decompose(&mut self, key: Term, depth: u32) -> Option<(usize, Term)> {
        if let Some(constant) = self.terms.known(key) {
            if self.is_unexplained(key) && self.searched.insert(key) {
                let code = self.code;
                let parts = code.preimage(constant, &self.cx.budget)?.chunks(32);
                let parts =
                    parts.map(|part| self.terms.bits(8 * part.len() as u32, UBig::from_be_bytes(part))).collect();
                self.hash(parts);
            }
            let (at, value) = self.hash_near(constant)?;
            return Some((at, self.terms.word(to_ubig(constant.wrapping_sub(value)))));
        }
        if let Some(at) = self.hashes.iter().position(|hash| hash.value == key) {
            return Some((at, self.terms.word(0u8)));
        }
        if depth == DEEPEST_SUM || self.strays.contains(&key) {
            return None;
        }
        match (self.terms.op(key), self.terms.args(key).as_slice()) {
            (Op::Ite, &[condition, yes, no]) => {
                let (hash, yes) = self.decompose(yes, depth + 1)?;
                let (other, no) = self.decompose(no, depth + 1)?;
                (hash == other).then(|| (hash, self.terms.ite(condition, yes, no)))
            }
            (Op::BvAdd, &[a, b]) => [(a, b), (b, a)].into_iter().find_map(|(base, more)| {
                let (hash, offset) = self.decompose(base, depth + 1)?;
                Some((hash, self.terms.bv_add(offset, more)))
            }),
            _ => None,
        }
    }

    /// That each count of turns on which `word` depends is one that gas can pay for.
    pub fn is_paid_for(&mut self, word: Term) -> Term {
        let most = self.terms.word(UBig::ONE << COUNT_BITS);
        let counts = self.terms.variables(&[word]).into_iter().filter(|var| self.turn_counts.contains(var));
        let bounds: Vec<Term> = counts.map(|turns| self.terms.bv_ult(turns, most)).collect();
        self.terms.all(bounds)
    }

    /// `key` is used as a slot on `path`. Unless its offset from its hash is shown to be small, it may be any slot.
    pub fn check_reach(&mut self, path: Path, key: Term) {
        if self.terms.value(key).is_some() {
            return;
        }
        let Some((hash, offset)) = self.decompose(key, 0) else { return };
        let terms = &mut self.terms;
        let [reach, span, most] = [REACH_BITS, REACH_BITS + 1, COUNT_BITS].map(|bits| terms.word(UBig::ONE << bits));
        let moved = terms.bv_add(offset, reach);
        let is_far = terms.bv_ule(span, moved);
        if is_far == Terms::FALSE {
            return;
        }
        let is_paid_for = self.is_paid_for(offset);
        let is_far = self.terms.and(is_far, is_paid_for);
        if self.rules_out(path, is_far) {
            return;
        }
        let mut lengths = self.stored_words();
        lengths.retain(|entry| self.trusts_lengths && self.hashes[hash].parts == [entry.0]);
        let mut are_short = Terms::TRUE;
        let mut are_odd = Terms::TRUE;
        for &(_, length) in &lengths {
            let is_short = self.terms.bv_ult(length, most);
            are_short = self.terms.and(are_short, is_short);
            let is_odd = self.terms.is_odd(length);
            are_odd = self.terms.and(are_odd, is_odd);
        }
        let strays = self.terms.and(is_far, are_short);
        if !self.refutes(path, strays, Effort::Quick) || self.rules_out(path, are_short) {
            self.strays.insert(key);
        } else if let Some(&(slot, _)) = lengths.first() {
            if self.is_trusted_array(slot) {
                return self.trust_length(slot, false);
            }
            let strays_when_even = self.terms.and_not(is_far, are_odd);
            let is_string = self.refutes(path, strays_when_even, Effort::Quick);
            if !is_string || !self.refutes(path, is_far, Effort::Quick) {
                self.trust_length(slot, is_string);
            }
        }
    }

    /// Whether two keys, or two parts of preimages, are equal.
    pub fn is_same_key(&mut self, a: Term, b: Term) -> Term {
        let (a, b) = if self.terms.value(a).is_some() { (b, a) } else { (a, b) };
        if a == b || self.terms.value(a).is_some() || self.hashes.is_empty() || self.terms.width(a) != 256 {
            return self.terms.eq(a, b);
        }
        let first = self.decompose(a, 0);
        // A constant's preimage is looked for only if that could help.
        let second = if first.is_none() && self.terms.value(b).is_some() { None } else { self.decompose(b, 0) };
        match (first, second) {
            (Some((this, offset_a)), Some((that, offset_b))) => {
                let same = [self.is_same_preimage(this, that), self.terms.eq(offset_a, offset_b)];
                self.terms.all(same)
            }
            (Some((hash, _)), None) if self.is_out_of_reach(hash, b) => Terms::FALSE,
            (None, Some((hash, _))) if self.is_out_of_reach(hash, a) => Terms::FALSE,
            _ => self.terms.eq(a, b),
        }
    }

    /// Whether `word` cannot be near the hash with this index.
    fn is_out_of_reach(&mut self, hash: usize, word: Term) -> bool {
        let Some(constant) = self.terms.known(word) else {
            return self.terms.range(word).high.as_ref().is_some_and(|high| high.bit_len() <= SMALL_BITS);
        };
        match self.terms.known(self.hashes[hash].value) {
            Some(value) => value.abs_diff(constant).bit_len() > REACH_BITS,
            None if !could_be_hash(constant) => true,
            // A hash is not near a number that it was made from.
            None => {
                matches!(self.root(self.hashes[hash].value), Root::Variable { slot, .. } if is_near(slot, constant))
            }
        }
    }

    pub fn is_same_preimage(&mut self, this: usize, that: usize) -> Term {
        let [a, b] = [this, that].map(|at| self.hashes[at].parts.clone());
        if !a.iter().map(|&part| self.terms.width(part)).eq(b.iter().map(|&part| self.terms.width(part))) {
            return Terms::FALSE;
        }
        if self.hash_depth > DEEPEST_PREIMAGE {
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
        loop {
            let constant = self.terms.known(key);
            if let Some(slot) = constant
                && (!could_be_hash(slot) || self.code.preimages.namespace(slot).is_some())
            {
                return Root::Variable { slot, is_hashed, is_opaque: false };
            }
            let hash = self.decompose(key, 0).map(|(hash, _)| &self.hashes[hash]);
            // Each constant slot of a namespace is a variable of its own, and an index into it may lead to any of them.
            let start = hash.and_then(|hash| self.terms.known(hash.value));
            if start.is_some_and(|start| self.code.preimages.namespace(start).is_some()) {
                return Root::Any;
            }
            let inner = hash.and_then(|hash| hash.parts.last().copied());
            let Some(inner) = inner else {
                return constant.map_or(Root::Any, |slot| Root::Variable { slot, is_hashed, is_opaque: true });
            };
            key = inner;
            is_hashed = true;
        }
    }
}
