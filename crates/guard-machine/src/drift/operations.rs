//! The drift of each operation's result.

use guard_smt::{Op, Term, Terms};
use smallvec::SmallVec;

use super::{Derivation, Drift, Motion, Trust};
use crate::word::mask;
use crate::{Alu, Word};

/// An addend in which no more bits vary is an index, such as a digit of an address. It becomes a variable.
const INDEX_BITS: u32 = 16;
/// Past this many ways in which a word can drift, it becomes a variable.
const MOST_CASES: usize = 16;

/// The bits that a carry from any of `varying` can reach.
fn carried(varying: u128) -> u128 {
    varying | varying.wrapping_neg()
}

impl Alu {
    /// `op` on `args`, of which one drifts.
    pub(crate) fn apply_drifting(&mut self, op: Op, args: &[Word]) -> Word {
        match (op, args) {
            (Op::BvAdd | Op::BvSub, &[a, b]) if b.drift() == Drift::NONE && self.is_whole_address(a) => {
                self.plainly(op, a.here(), b).drifting(a.drift())
            }
            (Op::Ite, &[flag, yes, no]) => self.choose_drifting(flag, yes, no),
            (Op::Eq | Op::BvUlt | Op::BvSlt, &[a, b]) => self.compare_drifting(op, a, b),
            (Op::BvAnd | Op::BvOr, &[a, b]) if a == b => a,
            (Op::BvSub | Op::BvXor, &[a, b]) if a == b => a.like(0),
            (Op::ZeroExtend(extra), &[a]) => self.follow(Derivation::Apply(Op::Concat), Word::new(extra, 0u8), a),
            (Op::BvNot, &[a]) => self.follow(Derivation::Apply(Op::BvSub), a.like(-1), a),
            (Op::BvAdd | Op::BvSub, &[a, b]) => {
                let [a, b] = [a, b].map(|word| if self.is_index(word) { self.anywhere(word) } else { word });
                self.follow(Derivation::Apply(op), a, b)
            }
            (_, &[a]) => self.follow(Derivation::Apply(op), a, a.like(0)),
            (_, &[a, b]) => self.follow(Derivation::Apply(op), a, b),
            _ => {
                let numbers: Vec<Word> = args.iter().map(|&arg| self.anywhere(arg)).collect();
                self.apply(op, &numbers)
            }
        }
    }

    pub(crate) fn rotate_drifting(&mut self, a: Word, count: Word) -> Word {
        self.follow(Derivation::RotateLeft, a, count)
    }

    #[inline]
    fn is_whole_address(&self, word: Word) -> bool {
        self.drifts.base(word.drift()).is_some() && word.width() == self.drifts.bits
    }

    #[inline]
    fn is_index(&self, word: Word) -> bool {
        word.drift() != Drift::NONE
            && word.width() > INDEX_BITS
            && self.drifts.base(word.drift()).is_none()
            && self.drifts.varying(word, Trust::None) >> INDEX_BITS == 0
    }

    /// `op` on words that do not drift. One that takes a single operand ignores `b`.
    #[inline]
    pub(super) fn plainly(&mut self, op: Op, a: Word, b: Word) -> Word {
        match op {
            Op::BvAdd => self.add(a, b),
            Op::BvSub => self.sub(a, b),
            Op::BvAnd => self.and(a, b),
            Op::BvOr => self.or(a, b),
            Op::BvXor => self.xor(a, b),
            Op::BvShl => self.shl(a, b),
            Op::BvLshr => self.lshr(a, b),
            Op::Eq => self.eq(a, b),
            Op::BvUlt => self.ult(a, b),
            Op::BvSlt => self.slt(a, b),
            Op::Concat => self.concat(a, b),
            Op::Extract(high, low) => self.field(a, low, high + 1 - low),
            Op::SignExtend(extra) => self.sext(a, a.width() + extra),
            _ => self.apply(op, &[a, b]),
        }
    }

    /// `a` and `b` with each pair of drifts that they can have, and the condition for that.
    #[inline]
    pub(super) fn pairs(&mut self, a: Word, b: Word) -> SmallVec<[(Word, Word, Term); 2]> {
        let mut pairs = SmallVec::new();
        for (first, this) in self.drifts.cases(a.drift()) {
            for (second, that) in self.drifts.cases(b.drift()) {
                let both = if this == Terms::TRUE { that } else { self.terms.and(this, that) };
                pairs.push((a.drifting(first), b.drifting(second), both));
            }
        }
        pairs
    }

    fn choose_drifting(&mut self, flag: Word, yes: Word, no: Word) -> Word {
        if yes.drift() == no.drift() {
            return self.ite(flag, yes.here(), no.here()).drifting(yes.drift());
        }
        let sides = [yes, no].map(|word| self.drifts.cases(word.drift()));
        if yes.width() < self.drifts.bits || sides[0].len() + sides[1].len() > MOST_CASES {
            let [yes, no] = [yes, no].map(|word| self.anywhere(word));
            return self.ite(flag, yes, no);
        }
        let is_set = self.term(flag);
        let drift = self.either(is_set, yes.drift(), no.drift());
        self.ite(flag, yes.here(), no.here()).drifting(drift)
    }

    fn follow(&mut self, step: Derivation, a: Word, b: Word) -> Word {
        let result = match step {
            Derivation::Apply(op) => self.plainly(op, a.here(), b.here()),
            Derivation::RotateLeft => self.rotate_left(a.here(), b.here()),
            Derivation::Random => a.here(),
        };
        let drift = match self.pairs(a, b)[..] {
            [(a, b, _)] => self.drift_of(step, a, b, result),
            ref pairs if pairs.len() > MOST_CASES => self.drifts.derived(step, [a, b], mask(result.width())),
            ref pairs => {
                let cases: Vec<_> =
                    pairs.iter().map(|&(a, b, when)| (self.drift_of(step, a, b, result), when)).collect();
                self.choice(cases)
            }
        };
        result.drifting(drift)
    }

    fn drift_of(&mut self, step: Derivation, a: Word, b: Word, result: Word) -> Drift {
        if a.drift() == Drift::NONE && b.drift() == Drift::NONE {
            return Drift::NONE;
        }
        let linear = if let Derivation::Apply(op) = step { self.linear(op, a, b, result) } else { None };
        linear.or_else(|| self.undone(step, a, b)).unwrap_or_else(|| {
            let varying = self.varying_in(step, a, b) & mask(result.width());
            let operands = [a, b].map(|word| self.identity(word));
            self.drifts.derived(step, operands, varying)
        })
    }

    /// A derived drift says which word has it, whatever term that has on a merged path.
    fn identity(&self, word: Word) -> Word {
        if self.source(word).is_some() { word.like(0).drifting(word.drift()) } else { word }
    }

    fn source(&self, word: Word) -> Option<(Derivation, [Word; 2])> {
        match *self.drifts.motion(word.drift()) {
            Motion::Derived { step, operands, varying: _ } => Some((step, operands.map(|key| key.0))),
            Motion::Still | Motion::Linear { .. } | Motion::Choice(_) => None,
        }
    }

    /// The bases that `word` moves with and against, and in how many bits.
    #[inline]
    fn bases_of(&self, word: Word) -> Option<([Option<usize>; 2], u32)> {
        match *self.drifts.motion(word.drift()) {
            Motion::Still => Some(([None; 2], word.width())),
            Motion::Linear { plus, minus, bits } => Some(([plus, minus], bits)),
            Motion::Derived { .. } | Motion::Choice(_) => None,
        }
    }

    /// The drift of `result`, if that still moves with the bases of its operands.
    fn linear(&mut self, op: Op, a: Word, b: Word, result: Word) -> Option<Drift> {
        let ([plus, minus], bits) = self.bases_of(a)?;
        let (mut other, other_bits) = self.bases_of(b)?;
        let is_whole = bits == a.width() && other_bits == bits;
        match op {
            Op::BvAdd | Op::BvSub if is_whole && b.drift() == Drift::NONE => Some(a.drift()),
            Op::BvAdd | Op::BvSub if is_whole => {
                other.rotate_left(usize::from(op == Op::BvSub));
                let mut sides = [[plus, other[0]], [minus, other[1]]];
                for (up, down) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                    if sides[0][up] == sides[1][down] {
                        (sides[0][up], sides[1][down]) = (None, None);
                    }
                }
                match sides.map(|[first, second]| (first.or(second), first.and(second))) {
                    [(None, _), (None, _)] => Some(Drift::NONE),
                    [(plus, None), (minus, None)] => Some(self.drifts.handle(Motion::Linear { plus, minus, bits })),
                    _ => None,
                }
            }
            Op::Extract(high, 0) if self.drifts.varying(a, self.trust_for(op, a, b)) & mask(high + 1) != 0 => {
                Some(self.drifts.handle(Motion::Linear { plus, minus, bits: bits.min(high + 1) }))
            }
            Op::Concat if a.known() == Some(0) && a.width() <= 64 => Some(b.drift()),
            Op::BvAnd | Op::BvOr | Op::BvXor => {
                let (address, other) = if a.drift() == Drift::NONE { (b, a) } else { (a, b) };
                let varying = self.drifts.varying(address, self.trust_for(op, address, other));
                if op == Op::BvXor && a.drift() == b.drift() {
                    return (u128::from(result.known()?) & carried(varying) == 0 && varying != 0)
                        .then_some(Drift::NONE);
                }
                let constant = u128::from(other.known().filter(|_| other.width() <= 64 && varying != 0)?);
                let keeps =
                    if op == Op::BvAnd { constant & varying == varying } else { constant & carried(varying) == 0 };
                if op == Op::BvAnd && !keeps && constant == mask(a.width()) & carried(constant) {
                    self.drifts.cleared_bits = self.drifts.cleared_bits.max(constant.trailing_zeros());
                }
                keeps.then_some(address.drift())
            }
            _ => None,
        }
    }

    /// The drift of what `step` gives back of an earlier word. That is how the C library unmasks its pointers, how an
    /// address is rounded, and how one is copied in pieces.
    fn undone(&mut self, step: Derivation, a: Word, b: Word) -> Option<Drift> {
        if step == Derivation::Apply(Op::BvXor) {
            let [a, b] = [a, b].map(|word| self.identity(word));
            let unmasked = |masked: Word, key: Word| match self.source(masked)? {
                _ if masked == key => Some(Drift::NONE),
                _ if key.known() == Some(0) && key.width() <= 64 => Some(masked.drift()),
                (Derivation::Apply(Op::BvXor), [word, used] | [used, word]) if used == key => Some(word.drift()),
                _ => None,
            };
            return unmasked(a, b).or_else(|| unmasked(b, a));
        }
        let (earlier, [word, by]) = self.source(a)?;
        let (Derivation::Apply(op), Derivation::Apply(earlier)) = (step, earlier) else {
            let turns_back = step == earlier && by.known()? + b.known()? == u64::from(a.width());
            return turns_back.then_some(word.drift());
        };
        let loses_nothing = |dropped: Option<u64>| {
            dropped.is_some_and(|dropped| self.drifts.varying(word, self.drifts.trust) & u128::from(dropped) == 0)
        };
        match (op, earlier) {
            (Op::BvShl, Op::BvLshr) if by == b && self.bases_of(word).is_some() => {
                loses_nothing(1u64.checked_shl(u32::try_from(by.known()?).ok()?).map(|unit| unit - 1))
                    .then_some(word.drift())
            }
            (Op::BvMul, Op::BvLshr) if self.bases_of(word).is_some() => {
                let unit = 1u64.checked_shl(u32::try_from(by.known()?).ok()?);
                (b.known() == unit && loses_nothing(unit.map(|unit| unit - 1))).then_some(word.drift())
            }
            (Op::BvMul, Op::BvUdiv) if by == b && self.bases_of(word).is_some() => {
                loses_nothing(by.known().filter(|unit| unit.is_power_of_two()).map(|unit| unit - 1))
                    .then_some(word.drift())
            }
            (Op::Extract(high, low), Op::Extract(_, start)) => {
                Some(self.field(word, start + low, high + 1 - low).drift())
            }
            (Op::Extract(high, low), Op::BvLshr | Op::BvShl | Op::SignExtend(_)) => {
                let count = u32::try_from(by.known()?).ok().filter(|&count| count < word.width())?;
                let start = if earlier == Op::BvShl { low.checked_sub(count)? } else { low + count };
                let width = high + 1 - low;
                (start + width <= word.width()).then(|| self.field(word, start, width).drift())
            }
            (Op::Extract(high, low), Op::Concat) if high < by.width() => {
                Some(self.field(by, low, high + 1 - low).drift())
            }
            (Op::Extract(high, low), Op::Concat) if low >= by.width() => {
                Some(self.field(word, low - by.width(), high + 1 - low).drift())
            }
            (Op::Concat, Op::Extract(_, start)) => {
                let low = start.checked_sub(b.width())?;
                let below = self.field(word, low, b.width());
                let is_same = self.identity(below) == self.identity(b)
                    && (self.source(word).is_none() || b.drift() != Drift::NONE);
                is_same.then(|| self.field(word, low, a.width() + b.width()).drift())
            }
            _ => None,
        }
    }

    /// Trusted code tests an offset in a page with masks and shifts. What it computes in other ways may be for the program.
    fn trust_for(&self, op: Op, a: Word, b: Word) -> Trust {
        let is_count = matches!(op, Op::Extract(..6, 0));
        let takes_byte = b.known() == Some(if op == Op::BvShl { u64::from(a.width()).saturating_sub(8) } else { 0xff });
        let tests_offset = is_count || matches!(op, Op::BvAnd | Op::BvOr | Op::BvXor | Op::BvShl | Op::BvUrem);
        if tests_offset && !takes_byte { self.drifts.trust } else { Trust::None }
    }

    /// The bits of the result that can differ between placements.
    fn varying_in(&self, step: Derivation, a: Word, b: Word) -> u128 {
        let Derivation::Apply(op) = step else { return u128::MAX };
        let [first, second] = [a, b].map(|word| self.drifts.varying(word, self.trust_for(op, a, b)));
        let constant = |word: Word| word.known().filter(|_| word.width() <= 64).map(u128::from);
        let count = constant(b).map(|count| count.min(127) as u32);
        match (op, count) {
            (Op::BvAnd, _) => (first | second) & constant(a).or(constant(b)).unwrap_or(u128::MAX),
            (Op::BvOr, _) => (first | second) & !constant(a).or(constant(b)).unwrap_or(0),
            (Op::BvXor, _) => first | second,
            (Op::BvAdd | Op::BvSub | Op::BvMul, _) => carried(first | second),
            (Op::SignExtend(_), _) => carried(first),
            (Op::BvShl, Some(count)) => first << count,
            (Op::BvLshr, Some(count)) => first >> count,
            (Op::BvUrem, _) if let Some(unit) = constant(b).filter(|unit| unit.is_power_of_two()) => first & (unit - 1),
            (Op::Extract(_, low), _) => first >> low,
            (Op::Concat, _) => first << b.width() | second,
            _ => u128::MAX,
        }
    }
}
