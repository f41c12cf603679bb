//! Comparing offsets in memory as sums, which is far quicker than asking about the whole path.

use alloy_primitives::I256;
use guard_smt::{IBig, Op, Path, Term, UBig};

use crate::opcode as op;
use crate::run::Run;
use crate::words::{Words, to_ubig};

/// A word with more parts than this is not taken apart.
const MOST_PARTS: usize = 64;
/// Solidity checks each length and offset against 2 to this power, less one.
const CHECKED_BITS: usize = 64;

/// A number from zero up to `most`.
#[derive(Clone, Debug, PartialEq)]
struct Atom {
    word: Term,
    /// Whether it is not the word, but what rounding took off to make it.
    is_slack: bool,
    most: IBig,
}

/// A constant, and multiples of atoms.
#[derive(Default)]
struct Sum {
    constant: IBig,
    parts: Vec<(Atom, IBig)>,
}

impl Sum {
    fn add(&mut self, atom: Atom, factor: IBig) {
        match self.parts.iter_mut().find(|part| part.0 == atom) {
            Some(part) => part.1 += factor,
            None => self.parts.push((atom, factor)),
        }
    }

    /// Its least and its greatest value.
    fn ends(&self) -> [IBig; 2] {
        let mut ends = [self.constant.clone(), self.constant.clone()];
        for (atom, factor) in &self.parts {
            ends[usize::from(*factor > IBig::ZERO)] += &atom.most * factor;
        }
        ends
    }
}

impl Run<'_> {
    /// `word` rounded down to a multiple of 32.
    pub fn round_down(&mut self, word: Term) -> Term {
        let mask = self.terms.word(to_ubig(!alloy_primitives::U256::from(31)));
        let rounded = self.terms.compute(op::AND, &[word, mask]).unwrap_or(word);
        if rounded != word && self.terms.value(rounded).is_none() && word.is_older_than(rounded) {
            self.roundings.insert(rounded, word);
        }
        rounded
    }

    /// The sum that `word` is equal to on `path`, if that is shown not to wrap.
    fn as_sum(&mut self, path: Path, word: Term) -> Option<Sum> {
        let signed = |run: &Self, word| {
            let number = I256::from_raw(run.terms.known(word)?);
            let size = IBig::from(to_ubig(number.unsigned_abs()));
            Some(if number.is_negative() { -size } else { size })
        };
        let mut sum = Sum::default();
        let mut pending = vec![(word, IBig::ONE)];
        for _ in 0..MOST_PARTS {
            let Some((part, factor)) = pending.pop() else { break };
            if let Some(constant) = signed(self, part) {
                sum.constant += constant * factor;
                continue;
            }
            if let Some(&whole) = self.roundings.get(&part) {
                sum.add(Atom { word: part, is_slack: true, most: 31.into() }, -factor.clone());
                pending.push((whole, factor));
                continue;
            }
            match (self.terms.op(part), self.terms.args(part).as_slice()) {
                (Op::BvAdd, &[a, b]) => pending.extend([(a, factor.clone()), (b, factor)]),
                (Op::BvSub, &[a, b]) => pending.extend([(a, factor.clone()), (b, -factor)]),
                (Op::BvMul, &[a, b]) if self.terms.value(b).is_some() => pending.push((a, factor * signed(self, b)?)),
                _ => sum.add(Atom { word: part, is_slack: false, most: self.most(path, part)? }, factor),
            }
        }
        let [least, most] = sum.ends();
        (pending.is_empty() && least >= IBig::ZERO && most < IBig::ONE << 256).then_some(sum)
    }

    /// A small upper bound on `word`.
    fn most(&mut self, path: Path, word: Term) -> Option<IBig> {
        let limit = UBig::ONE << CHECKED_BITS;
        if let Some(high) = self.terms.range(word).high.clone().filter(|high| *high <= limit.clone().into()) {
            return Some(high);
        }
        let bound = self.terms.word(limit.clone());
        let is_above = self.terms.bv_ult(bound, word);
        // Code checks a length before it makes an offset of it, so asking again further on would hardly help.
        if self.unbounded.get(&word).is_some_and(|&asked| self.paths.is_within(path, asked)) {
            return None;
        }
        if !self.rules_out(path, is_above) {
            self.unbounded.insert(word, path);
            return None;
        }
        Some(limit.into())
    }

    /// Whether `low` is plainly at most `high` on `path`. A certificate needs a decider's word instead.
    ///
    /// It pays only where paths are long: among several transactions, and in a rough attempt.
    pub fn is_at_most(&mut self, path: Path, low: Term, high: Term) -> bool {
        if self.terms.is_certifying() || (self.script.sent.is_empty() && !self.is_rough) {
            return false;
        }
        let Some((low, mut gap)) = self.as_sum(path, low).and_then(|low| Some((low, self.as_sum(path, high)?))) else {
            return false;
        };
        gap.constant -= low.constant;
        low.parts.into_iter().for_each(|(atom, factor)| gap.add(atom, -factor));
        gap.ends()[0] >= IBig::ZERO
    }
}
