//! Which comparisons come out alike on every placement.

use guard_smt::{Op, Terms};

use super::{Base, Drift, Motion, Trust};
use crate::word::mask;
use crate::{Alu, Word};

/// Nothing is mapped in the first two stretches of this size, nor in the last two.
const MARGIN: u64 = 4096;
/// No address of a 64-bit process is as high.
const BEYOND: u64 = 1 << 57;

impl Alu {
    /// The flag `a op b`, where one of them drifts.
    pub(super) fn compare_drifting(&mut self, op: Op, a: Word, b: Word) -> Word {
        if self.are_plainly_ordered(a, b) {
            return self.plainly(op, a.here(), b.here());
        }
        let mut is_steady = Word::flag(false);
        for (a, b, condition) in self.pairs(a, b) {
            let here = self.is_steady(op, a, b);
            let here = if condition == Terms::TRUE { here } else { self.and(self.word(condition), here) };
            is_steady = self.or(is_steady, here);
        }
        let here = self.plainly(op, a.here(), b.here());
        if is_steady.known() == Some(1) {
            return here;
        }
        let [a, b] = [a, b].map(|word| self.anywhere(word));
        let anywhere = self.plainly(op, a, b);
        self.ite(is_steady, here, anywhere)
    }

    /// The commonest case: `a` is a known address in its region, and `b` is another there or is small.
    #[inline]
    fn are_plainly_ordered(&self, a: Word, b: Word) -> bool {
        let (Some(base), Some(first), Some(second)) = (self.drifts.base(a.drift()), a.here().known(), b.here().known())
        else {
            return false;
        };
        let is_near = if b.drift() == Drift::NONE { second < MARGIN } else { base.extent.contains(&second) };
        a.width() == u64::BITS
            && self.drifts.bits == u64::BITS
            && base.extent.contains(&first)
            && is_near
            && [Drift::NONE, a.drift()].contains(&b.drift())
    }

    fn is_steady(&mut self, op: Op, a: Word, b: Word) -> Word {
        let drifts = &self.drifts;
        let is_whole = |word: Word| match *drifts.motion(word.drift()) {
            Motion::Still => true,
            Motion::Linear { bits, .. } => bits == drifts.bits,
            Motion::Derived { .. } | Motion::Choice(_) => false,
        };
        let is_alike = a.drift() == b.drift();
        let is_trusted =
            matches!(drifts.trust, Trust::Order | Trust::Full) && op != Op::BvSlt && is_whole(a) && is_whole(b);
        // An offset that is not known is shown to stay in the image where it is followed.
        let is_open = drifts.is_of_function && [a, b].iter().any(|word| word.here().known().is_none());
        let is_number = |word: Word| word.known().is_some_and(|number| number != 0 && number < BEYOND);
        let is_plain = |word: Word| drifts.is_address(word.drift(), drifts.bits) && !is_number(word);
        let orders_two_bases = op != Op::Eq && !is_alike && ![a.drift(), b.drift()].contains(&Drift::NONE);
        if is_trusted
            || (is_open && is_plain(a) && is_plain(b) && !orders_two_bases)
            || (is_alike && (op == Op::Eq || a.drift() == Drift::NONE || a == b))
        {
            return Word::flag(true);
        }
        // An address of 32 bits may have either sign.
        if a.width() != drifts.bits || (op == Op::BvSlt && drifts.bits < 64) {
            return Word::flag(false);
        }
        let [Some(first), Some(second)] = [a, b].map(|word| drifts.extent(word.drift()).cloned()) else {
            return Word::flag(false);
        };
        let mut sides = [a, b].map(|word| match self.drifts.base(word.drift()).cloned() {
            Some(base) => self.does_not_wrap(word, &base),
            None => self.is_no_address(word),
        });
        if !is_alike && a.drift() != Drift::NONE && b.drift() != Drift::NONE {
            sides[0] = Word::flag(false);
        }
        let is_ordered = self.and(sides[0], sides[1]);
        if op != Op::Eq || (first.start < second.end && second.start < first.end) {
            return is_ordered;
        }
        let is_inside = [self.is_within(a, first), self.is_within(b, second)];
        let are_apart = self.and(is_inside[0], is_inside[1]);
        self.or(is_ordered, are_apart)
    }

    /// Whether `address` stays above the first page and below all that [is no address](Self::is_no_address).
    fn does_not_wrap(&mut self, address: Word, base: &Base) -> Word {
        let end = if self.drifts.bits == 64 { BEYOND / 4 } else { base.extent.end + MARGIN };
        self.is_within(address, base.extent.start.saturating_sub(MARGIN)..end)
    }

    /// Whether `number` is null, an error code or the like.
    fn is_no_address(&mut self, number: Word) -> Word {
        let end = if self.drifts.bits == 64 { BEYOND } else { mask(self.drifts.bits) as u64 - MARGIN };
        let may_be_address = self.is_within(number, MARGIN..end);
        self.not(may_be_address)
    }
}
