//! How a word changes when memory is placed elsewhere.
//!
//! Code runs on one placement. Each region that could lie elsewhere is a [`Base`], and each word carries a [`Drift`],
//! which says what it is on the others. Wherever a word that drifts is needed as a number, the bits that may differ
//! become a new variable. So what is proved holds on every placement.

mod comparisons;
mod operations;

use std::ops::Range;

use guard_smt::{Op, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use crate::word::{Key, mask};
use crate::{Alu, Word};

/// A page has two to this power of bytes.
pub(crate) const PAGE_BITS: u32 = 12;

/// A handle on a [`Motion`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Drift(u32);

impl Drift {
    /// That of a word which is the same on every placement.
    pub const NONE: Self = Self(0);

    pub fn or(self, other: Self) -> Self {
        if self == Self::NONE { other } else { self }
    }
}

/// A region that moves as a whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Base {
    pub extent: Range<u64>,
    /// It moves by a multiple of two to this power.
    pub alignment: u32,
    /// How many ranges the process had unmapped when it got this one.
    pub generation: usize,
}

impl Base {
    /// One that is there from the start.
    pub fn new(extent: Range<u64>, alignment: u32) -> Self {
        Self { extent, alignment, generation: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Derivation {
    Apply(Op),
    RotateLeft,
    /// The value is chosen anew with each placement.
    Random,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Motion {
    Still,
    /// The low `bits` bits move with one base and against another. The rest are zero.
    Linear {
        plus: Option<usize>,
        minus: Option<usize>,
        bits: u32,
    },
    /// It is just what `step` makes of `operands`, and only the bits of `varying` can differ.
    Derived {
        step: Derivation,
        operands: [Key; 2],
        varying: u128,
    },
    /// One of the others, by conditions of which exactly one holds.
    Choice(Cases),
}

type Cases = SmallVec<[(Drift, Term); 3]>;

/// Code of the C library that is taken to do the same wherever its data lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Trust {
    #[default]
    None,
    /// Only as to the alignment of a base that has none.
    Unaligned,
    /// Only as to the order of two addresses.
    Order,
    /// As to any address's offset in its page, and to the order of two addresses.
    Full,
}

#[derive(Debug, Default)]
pub(crate) struct Drifts {
    /// The width of an address.
    bits: u32,
    /// What lies at the same addresses on every placement.
    fixed: Range<u64>,
    /// Each base, and the drift of its addresses.
    bases: Vec<(Base, Drift)>,
    motions: Vec<Motion>,
    handles: FxHashMap<Motion, Drift>,
    /// The word with variables that stands for each drifting one.
    numbers: FxHashMap<Key, Word>,
    /// The variables in those.
    variables: FxHashSet<Term>,
    /// Whether the words that are not known stand for a caller's, which may be any address too.
    is_of_function: bool,
    /// The most low bits that code has cleared in an address, where its base does not settle them.
    pub cleared_bits: u32,
    /// That of the instruction that runs.
    pub trust: Trust,
}

impl Drifts {
    pub fn new(bits: u32, fixed: Range<u64>) -> Self {
        Self { bits, fixed, motions: vec![Motion::Still], ..Self::default() }
    }

    pub fn of_function(bits: u32) -> Self {
        Self { is_of_function: true, ..Self::new(bits, 0..0) }
    }

    /// Whether a word with this drift is a number, or has at least the low `least` bits of an address.
    pub fn is_address(&self, drift: Drift, least: u32) -> bool {
        self.cases(drift).iter().all(|case| match *self.motion(case.0) {
            Motion::Still => true,
            Motion::Linear { plus, minus, bits } => plus.is_some() && minus.is_none() && bits >= least,
            Motion::Derived { .. } | Motion::Choice(_) => false,
        })
    }

    /// Whether `term` stands for bits that depend on placement.
    pub fn is_variable(&self, term: Term) -> bool {
        self.variables.contains(&term)
    }

    /// Whether placement is followed at all.
    #[inline]
    pub fn is_on(&self) -> bool {
        self.bits != 0
    }

    fn handle(&mut self, motion: Motion) -> Drift {
        if let Some(&known) = self.handles.get(&motion) {
            return known;
        }
        let drift = Drift(self.motions.len() as u32);
        self.motions.push(motion.clone());
        self.handles.insert(motion, drift);
        drift
    }

    #[inline]
    fn motion(&self, drift: Drift) -> &Motion {
        &self.motions[drift.0 as usize]
    }

    /// The drift of the addresses in `base`.
    pub fn add_base(&mut self, base: Base) -> Drift {
        if !self.is_on() {
            return Drift::NONE;
        }
        if let Some(known) = self.bases.iter().find(|known| known.0 == base) {
            return known.1;
        }
        let drift = self.handle(Motion::Linear { plus: Some(self.bases.len()), minus: None, bits: self.bits });
        self.bases.push((base, drift));
        drift
    }

    /// The drift of the first base that holds `address`.
    #[inline]
    pub fn at(&self, address: u64) -> Drift {
        self.bases.iter().find(|base| base.0.extent.contains(&address)).map_or(Drift::NONE, |base| base.1)
    }

    /// `word`, as a value that is chosen anew with each placement.
    pub fn random(&mut self, word: Word) -> Word {
        if self.is_on() { word.drifting(self.derived(Derivation::Random, [word; 2], mask(word.width()))) } else { word }
    }

    fn derived(&mut self, step: Derivation, operands: [Word; 2], varying: u128) -> Drift {
        if varying == 0 {
            Drift::NONE
        } else {
            self.handle(Motion::Derived { step, operands: operands.map(Key), varying })
        }
    }

    /// The base that a whole address with this drift moves with.
    #[inline]
    pub fn base(&self, drift: Drift) -> Option<&Base> {
        match *self.motion(drift) {
            Motion::Linear { plus: Some(base), minus: None, bits } if bits == self.bits => Some(&self.bases[base].0),
            Motion::Still | Motion::Linear { .. } | Motion::Derived { .. } | Motion::Choice(_) => None,
        }
    }

    /// Where an address with this drift leads to the same byte on every placement.
    #[inline]
    pub fn extent(&self, drift: Drift) -> Option<&Range<u64>> {
        if drift == Drift::NONE { Some(&self.fixed) } else { self.base(drift).map(|base| &base.extent) }
    }

    #[inline]
    pub fn cases(&self, drift: Drift) -> Cases {
        match self.motions.get(drift.0 as usize) {
            Some(Motion::Choice(cases)) => cases.clone(),
            _ => smallvec![(drift, Terms::TRUE)],
        }
    }

    /// The bits of `word` that can differ between placements, in the eyes of code that has `trust`.
    fn varying(&self, word: Word, trust: Trust) -> u128 {
        let alignment = |base: usize| match (self.bases[base].0.alignment, trust) {
            (own, Trust::Full) | (own @ 0, Trust::Unaligned) => own.max(PAGE_BITS),
            (own, Trust::None | Trust::Unaligned | Trust::Order) => own,
        };
        match *self.motion(word.drift()) {
            Motion::Still => 0,
            Motion::Linear { plus, minus, bits } => {
                mask(bits) & u128::MAX << plus.into_iter().chain(minus).map(alignment).min().unwrap_or(0)
            }
            Motion::Derived { varying, .. } => varying,
            Motion::Choice(_) => mask(word.width()),
        }
    }
}

impl Alu {
    /// The drift that is each of `cases` under its condition.
    pub(crate) fn choice(&mut self, cases: impl IntoIterator<Item = (Drift, Term)>) -> Drift {
        let mut joined = Cases::new();
        for (drift, condition) in cases.into_iter().filter(|case| case.1 != Terms::FALSE) {
            match joined.iter_mut().find(|case| case.0 == drift) {
                Some(case) => case.1 = self.terms.or(case.1, condition),
                None => joined.push((drift, condition)),
            }
        }
        match joined[..] {
            [] => Drift::NONE,
            [(only, _)] => only,
            _ => self.drifts.handle(Motion::Choice(joined)),
        }
    }

    /// The drift that is `yes` where `condition` holds, and `no` elsewhere.
    pub(crate) fn either(&mut self, condition: Term, yes: Drift, no: Drift) -> Drift {
        if yes == no {
            return yes;
        }
        let mut cases = Vec::new();
        for (side, is_taken) in [(yes, condition), (no, self.terms.not(condition))] {
            cases.extend(
                self.drifts.cases(side).into_iter().map(|(drift, when)| (drift, self.terms.and(is_taken, when))),
            );
        }
        self.choice(cases)
    }

    /// A word that does not drift, and can have each value that `word` has on any placement.
    pub(crate) fn anywhere(&mut self, word: Word) -> Word {
        if word.drift() == Drift::NONE {
            return word;
        }
        if let Some(&number) = self.drifts.numbers.get(&Key(word)) {
            return number;
        }
        let number = if let Motion::Choice(cases) = self.drifts.motion(word.drift()).clone() {
            cases.into_iter().fold(word.here(), |rest, (drift, condition)| {
                let number = self.anywhere(word.drifting(drift));
                self.ite(self.word(condition), number, rest)
            })
        } else {
            let varying = self.drifts.varying(word, Trust::None);
            let low = varying.trailing_zeros();
            let top = u128::BITS - varying.leading_zeros();
            let mut number = self.fresh("bits that depend on placement", top - low);
            self.drifts.variables.extend(number.written());
            if low > 0 {
                let below = self.field(word.here(), 0, low);
                number = self.concat(number, below);
            }
            if top < word.width() {
                let above = self.field(word.here(), top, word.width() - top);
                number = self.concat(above, number);
            }
            number
        };
        self.drifts.numbers.insert(Key(word), number);
        number
    }

    /// The condition that `address` does not lead to the same byte on every placement.
    pub(crate) fn strays(&mut self, address: Word) -> Term {
        let mut strays = Terms::FALSE;
        for (drift, condition) in self.drifts.cases(address.drift()) {
            let extent = self.drifts.extent(drift).cloned().unwrap_or_default();
            let is_inside = self.is_within(address, extent);
            let is_inside = self.term(is_inside);
            let here = self.terms.and_not(condition, is_inside);
            strays = self.terms.or(strays, here);
        }
        strays
    }

    /// The flag that `word` lies in `range` on this placement.
    #[inline]
    pub(crate) fn is_within(&mut self, word: Word, range: Range<u64>) -> Word {
        let word = word.here();
        if let Some(value) = word.known() {
            return Word::flag(range.contains(&value));
        }
        let is_below = self.ult(word, Word::new(word.width(), range.start));
        let is_from_start = self.not(is_below);
        let is_before_end = self.ult(word, Word::new(word.width(), range.end));
        self.and(is_from_start, is_before_end)
    }

    /// Byte `at` of a stored word that has `drift`, and of which other bytes have been overwritten.
    pub(crate) fn remnant(&mut self, byte: Word, drift: Drift, at: u32, width: u32) -> Word {
        let whole = Word::new(width, 0u8).drifting(drift);
        match self.drifts.motion(drift) {
            // Such a drift says which word it is, so the value is not needed.
            Motion::Derived { .. } => byte.drifting(self.field(whole, 8 * at, 8).drift()),
            Motion::Still | Motion::Linear { .. } | Motion::Choice(_) => self.fresh("a byte of an address", 8),
        }
    }
}
