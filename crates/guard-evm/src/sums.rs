//! The sum of all the entries of a mapping, as an exact integer.
//!
//! Where storage is not known, the sum is a variable that is at least the sum of the entries that are read there. Each
//! write to an entry then moves it by what the entry gains.

use guard_smt::{IBig, Op, Range, Term, Terms};

use crate::hashes::Root;
use crate::run::Run;
use crate::store::{Change, Store};
use crate::words::{Words, known_byte};

/// The slots whose preimages differ only in one run of bits, which is their key.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Family {
    /// A preimage, with zeros for the key.
    parts: Vec<Term>,
    /// The part that has the key, its lowest bit there, and its width.
    key: (usize, u32, u32),
    /// How far each slot lies behind its hash.
    offset: Term,
    /// The low bits of a slot that count.
    pub width: u32,
}

/// The sum of a family in a table.
#[derive(Clone, Debug)]
pub(crate) struct Total {
    table: usize,
    family: Family,
    sum: Term,
}

/// `part` with zeros for `width` bits from bit `low`.
fn without(terms: &mut Terms, part: Term, low: u32, width: u32) -> Term {
    let whole = terms.width(part);
    let above = (low + width < whole).then(|| terms.extract(part, whole - 1, low + width));
    let below = (low > 0).then(|| terms.extract(part, low - 1, 0));
    let pieces: Vec<Term> = [above, Some(terms.bits(width, 0u8)), below].into_iter().flatten().collect();
    terms.join(&pieces).unwrap_or(part)
}

impl Run<'_> {
    /// The entries of Solidity's mapping at `slot`.
    pub fn mapping_family(&mut self, slot: Term, width: u32) -> Family {
        let zero = self.terms.word(0u8);
        Family { parts: vec![zero, slot], key: (0, 0, 256), offset: zero, width }
    }

    /// The family of `slot` in which the bits that are not constant are the key, and that key.
    pub fn family_of(&mut self, slot: Term) -> Option<(Family, Term)> {
        let (hash, offset) = self.decompose(slot, 0)?;
        let mut parts = self.hashes[hash].parts.clone();
        let terms = &mut self.terms;
        let open: Vec<usize> = (0..parts.len()).filter(|&at| terms.value(parts[at]).is_none()).collect();
        let (&[at], Some(_)) = (&open[..], terms.value(offset)) else { return None };
        let lows = (0..terms.width(parts[at])).step_by(8);
        let unknown: Vec<u32> = lows.filter(|&low| known_byte(terms, parts[at], low, 0).is_none()).collect();
        let low = *unknown.first()?;
        let width = unknown.last()? + 8 - low;
        let key = terms.extract(parts[at], low + width - 1, low);
        parts[at] = without(terms, parts[at], low, width);
        terms.value(parts[at])?;
        Some((Family { parts, key: (at, low, width), offset, width: 256 }, key))
    }

    /// When `slot` is in `family`, and when that cannot be told.
    fn membership(&mut self, family: &Family, slot: Term) -> [Term; 2] {
        let Some((hash, offset)) = self.decompose(slot, 0) else {
            if let (Op::Ite, &[condition, yes, no]) = (self.terms.op(slot), self.terms.args(slot).as_slice()) {
                let [yes, no] = [yes, no].map(|slot| self.membership(family, slot));
                return [0, 1].map(|at| self.terms.ite(condition, yes[at], no[at]));
            }
            return [Terms::FALSE, self.may_be_hash(slot)];
        };
        let mut parts = self.hashes[hash].parts.clone();
        let widths = |parts: &[Term]| parts.iter().map(|&part| self.terms.width(part)).collect::<Vec<_>>();
        if widths(&parts) != widths(&family.parts) {
            return [Terms::FALSE; 2];
        }
        let (at, low, width) = family.key;
        parts[at] = without(&mut self.terms, parts[at], low, width);
        let mut same = vec![self.terms.eq(offset, family.offset)];
        same.extend(parts.into_iter().zip(&family.parts).map(|(ours, &theirs)| self.is_same_key(ours, theirs)));
        [self.terms.all(same), Terms::FALSE]
    }

    fn amount(&mut self, family: &Family, word: Term) -> Term {
        let bits = self.terms.extract(word, family.width - 1, 0);
        self.terms.unsigned(bits)
    }

    fn any_sum(&mut self) -> Term {
        self.terms.int_var_in("the sum of a mapping", Range { low: Some(IBig::ZERO), high: None })
    }

    fn total(&mut self, table: usize, family: &Family) -> Term {
        if let Some(known) = self.totals.iter().find(|known| known.table == table && known.family == *family) {
            return known.sum;
        }
        let sum = self.any_sum();
        self.totals.push(Total { table, family: family.clone(), sum });
        sum
    }

    /// The sum of `family` in `store`.
    pub fn sum(&mut self, store: &Store, family: &Family) -> Term {
        let mut sum = match store.table {
            Some(table) => self.total(table, family),
            None => self.terms.int(0),
        };
        let member = self.hash(family.parts.clone());
        let root = self.root(member);
        let mut earlier = Store { table: store.table, changes: Vec::new() };
        for (guard, change) in &store.changes {
            self.cx.budget.watchdog().charge();
            match change {
                Change::Set { key, value } => {
                    let [is_member, is_unclear] =
                        self.membership(family, *key).map(|when| self.terms.and(*guard, when));
                    if is_member != Terms::FALSE {
                        let old = self.load(&earlier, *key);
                        let [old, new] = [old, *value].map(|word| self.amount(family, word));
                        let gain = self.terms.sub(new, old);
                        let moved = self.terms.add(sum, gain);
                        sum = self.terms.ite(is_member, moved, sum);
                    }
                    if is_unclear != Terms::FALSE {
                        let any = self.any_sum();
                        sum = self.terms.ite(is_unclear, any, sum);
                    }
                }
                // A key in the last part of the preimage is what `root` goes by, so each member then has its own.
                Change::Forget { table, roots, kept: _ } => {
                    let is_keyed_last = family.key.0 + 1 == family.parts.len();
                    let is_hashed =
                        |one: &Root| !matches!(one, Root::Variable { is_hashed: false, is_opaque: false, .. });
                    if roots.iter().any(|one| if is_keyed_last { is_hashed(one) } else { one.may_overlap(root) }) {
                        let total = self.total(*table, family);
                        sum = self.terms.ite(*guard, total, sum);
                    }
                }
            }
            earlier.changes.push((*guard, change.clone()));
        }
        sum
    }

    /// That each sum is at least that of the entries which have been read.
    ///
    /// An entry whose key is an earlier one's has a fresh word that nothing else depends on, which can be zero.
    pub fn sum_laws(&mut self) -> Vec<Term> {
        let mut laws = Vec::new();
        for Total { table, family, sum } in self.totals.clone() {
            let zero = self.terms.int(0);
            let mut read = zero;
            for (key, word) in self.tables[table].fresh.clone() {
                let [is_member, _] = self.membership(&family, key);
                let amount = self.amount(&family, word);
                let amount = self.terms.ite(is_member, amount, zero);
                read = self.terms.add(read, amount);
            }
            laws.push(self.terms.le(read, sum));
        }
        laws
    }
}
