//! Machine values. An instruction's semantics is written once over these, and runs at an interpreter's speed for as
//! long as its data is known.

use std::hash::{Hash, Hasher};

use guard_smt::{Bits, Op, Sort, Term, Terms, Value};

use crate::drift::{Drift, Drifts};

/// A bit-vector of up to 128 bits, or a flag, which has width 0.
#[derive(Clone, Copy, Debug)]
pub struct Word {
    bits: u128,
    /// The value if it is not known, or the way that it was computed if a certificate should show that.
    term: Option<Term>,
    width: u32,
    is_known: bool,
    /// What it is on other placements than the one that the rest describes.
    drift: Drift,
}

impl PartialEq for Word {
    fn eq(&self, other: &Self) -> bool {
        (self.is_known, self.drift) == (other.is_known, other.drift)
            && if self.is_known { self.bits == other.bits } else { self.term == other.term }
    }
}

/// A word as the key of a table, where its width counts too.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Key(pub Word);

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 && self.0.width == other.0.width
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Word { bits, term, width, is_known, drift } = self.0;
        (bits, term.filter(|_| !is_known), width, drift).hash(hasher);
    }
}

#[inline]
pub(crate) fn mask(width: u32) -> u128 {
    u128::MAX >> (128 - width.max(1))
}

impl Word {
    /// The low `width` bits of `bits`.
    #[inline]
    pub fn new(width: u32, bits: impl Into<u128>) -> Self {
        Self { bits: bits.into() & mask(width), term: None, width, is_known: true, drift: Drift::NONE }
    }

    /// The low `width` bits of `value` in two's complement.
    #[inline]
    pub fn signed(width: u32, value: i64) -> Self {
        Self::new(width, i128::from(value).cast_unsigned())
    }

    /// A flag.
    #[inline]
    pub fn flag(value: bool) -> Self {
        Self::new(0, value)
    }

    /// The number of bits, which is 0 for a flag.
    #[inline]
    pub fn width(self) -> u32 {
        self.width
    }

    /// The low 64 bits, if the value is known. A flag is 0 or 1.
    #[inline]
    pub fn known(self) -> Option<u64> {
        self.is_constant().then_some(self.bits as u64)
    }

    /// The value of at most 64 bits as a signed number, if it is known. A flag is 0 or 1.
    pub fn known_signed(self) -> Option<i64> {
        self.is_constant().then(|| if self.width == 0 { self.bits as i64 } else { self.as_signed() as i64 })
    }

    /// A constant of the same width.
    #[inline]
    pub fn like(self, value: i64) -> Self {
        Self::signed(self.width, value)
    }

    /// The term that stands behind the word, unless it is a bare constant or drifts.
    pub(crate) fn written(self) -> Option<Term> {
        self.term.filter(|_| self.drift == Drift::NONE)
    }

    #[inline]
    fn is_constant(self) -> bool {
        self.is_known && self.drift == Drift::NONE
    }

    #[inline]
    pub(crate) fn drift(self) -> Drift {
        self.drift
    }

    #[inline]
    pub(crate) fn drifting(self, drift: Drift) -> Self {
        Self { drift, ..self }
    }

    /// The word on the placement that is followed.
    #[inline]
    pub(crate) fn here(self) -> Self {
        self.drifting(Drift::NONE)
    }

    /// Whether one can stand for the other in a certificate too.
    pub(crate) fn is_identical(self, other: Self) -> bool {
        self == other && self.term.zip(other.term).is_none_or(|(this, that)| this.is_identical(that))
    }

    #[inline]
    fn as_signed(self) -> i128 {
        let unused = 128 - self.width.max(1);
        (self.bits << unused).cast_signed() >> unused
    }
}

/// Operations on [`Word`]s. Operands have one width, and results wrap.
#[derive(Debug)]
pub struct Alu {
    /// The arena behind the words that are not known.
    pub terms: Terms,
    /// Whether operations on known words are recorded too, for a certificate.
    pub(crate) is_recording: bool,
    pub(crate) drifts: Drifts,
}

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident = $op:ident: |$a:ident, $b:ident| $known:expr;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name(&mut self, $a: Word, $b: Word) -> Word {
            if self.is_direct($a) && $b.is_constant() { $known } else { self.apply(Op::$op, &[$a, $b]) }
        }
    )*};
}

impl Alu {
    pub(crate) fn new(terms: Terms) -> Self {
        Self { is_recording: terms.is_certifying(), terms, drifts: Drifts::default() }
    }

    #[inline]
    fn is_direct(&self, word: Word) -> bool {
        word.is_constant() && !self.is_recording
    }

    /// The word as a bit-vector term, or as a truth value if it is a flag.
    pub fn term(&mut self, word: Word) -> Term {
        let word = self.anywhere(word);
        match (word.term, word.width) {
            (Some(term), _) => term,
            (None, 0) => self.terms.bool(word.bits == 1),
            (None, width) => self.terms.constant(Value::Bits(Bits::new(width, word.bits))),
        }
    }

    /// A bit-vector term or a truth value as a word.
    pub fn word(&self, term: Term) -> Word {
        let (width, bits) = match self.terms.value(term) {
            Some(Value::Bool(truth)) => (0, Some(u128::from(*truth))),
            Some(Value::Bits(bits)) => (bits.width(), u128::try_from(bits.unsigned()).ok()),
            _ => (self.terms.width(term), None),
        };
        let term = (bits.is_none() || self.is_recording).then_some(term);
        Word { bits: bits.unwrap_or_default(), term, width, is_known: bits.is_some(), drift: Drift::NONE }
    }

    pub(crate) fn fresh(&mut self, label: impl Into<String>, width: u32) -> Word {
        let var = self.terms.var(label, if width == 0 { Sort::Bool } else { Sort::Bits(width) });
        self.word(var)
    }

    pub(crate) fn apply(&mut self, op: Op, args: &[Word]) -> Word {
        if args.iter().any(|arg| arg.drift != Drift::NONE) {
            return self.apply_drifting(op, args);
        }
        let op = match (op, args[0].width) {
            (Op::BvAnd, 0) => Op::And,
            (Op::BvOr, 0) => Op::Or,
            (Op::BvNot, 0) => Op::Not,
            (Op::BvXor, 0) => {
                let same = self.eq(args[0], args[1]);
                return self.not(same);
            }
            _ => op,
        };
        let mut terms = [Terms::FALSE; 3];
        terms.iter_mut().zip(args).for_each(|(term, &arg)| *term = self.term(arg));
        let result = self.terms.apply(op, &terms[..args.len()]);
        self.word(result)
    }

    operations! {
        /// The sum.
        add = BvAdd: |a, b| Word::new(a.width, a.bits.wrapping_add(b.bits));
        /// The difference.
        sub = BvSub: |a, b| Word::new(a.width, a.bits.wrapping_sub(b.bits));
        /// The product.
        mul = BvMul: |a, b| Word::new(a.width, a.bits.wrapping_mul(b.bits));
        /// The unsigned quotient, which is all ones when `b` is zero.
        udiv = BvUdiv: |a, b| Word::new(a.width, a.bits.checked_div(b.bits).unwrap_or(u128::MAX));
        /// The unsigned remainder, which is `a` when `b` is zero.
        urem = BvUrem: |a, b| Word::new(a.width, a.bits.checked_rem(b.bits).unwrap_or(a.bits));
        /// The signed quotient, rounded toward zero. When `b` is zero it is 1 for a negative `a`, else -1.
        sdiv = BvSdiv: |a, b| match b.bits {
            0 => a.like(if a.as_signed() < 0 { 1 } else { -1 }),
            _ => Word::new(a.width, a.as_signed().wrapping_div(b.as_signed()).cast_unsigned()),
        };
        /// The signed remainder, which is `a` when `b` is zero.
        srem = BvSrem: |a, b| match b.bits {
            0 => a,
            _ => Word::new(a.width, a.as_signed().wrapping_rem(b.as_signed()).cast_unsigned()),
        };
        /// Bitwise and, of flags too.
        and = BvAnd: |a, b| Word::new(a.width, a.bits & b.bits);
        /// Bitwise or, of flags too.
        or = BvOr: |a, b| Word::new(a.width, a.bits | b.bits);
        /// Bitwise exclusive or, of flags too.
        xor = BvXor: |a, b| Word::new(a.width, a.bits ^ b.bits);
        /// A left shift. The count is not reduced modulo the width.
        shl = BvShl: |a, b| Word::new(a.width, if b.bits < 128 { a.bits << b.bits } else { 0 });
        /// A right shift that fills with zeros.
        lshr = BvLshr: |a, b| Word::new(a.width, if b.bits < 128 { a.bits >> b.bits } else { 0 });
        /// A right shift that fills with the sign.
        ashr = BvAshr: |a, b| Word::new(a.width, (a.as_signed() >> b.bits.min(127)).cast_unsigned());
        /// The flag `a == b`.
        eq = Eq: |a, b| Word::flag(a.bits == b.bits);
        /// The flag `a < b`, unsigned.
        ult = BvUlt: |a, b| Word::flag(a.bits < b.bits);
        /// The flag `a < b`, signed.
        slt = BvSlt: |a, b| Word::flag(a.as_signed() < b.as_signed());
        /// The bits of `a` above those of `b`, which may have another width.
        concat = Concat: |a, b| Word::new(a.width + b.width, a.bits << b.width | b.bits);
    }

    /// The complement, of a flag too.
    #[inline]
    pub fn not(&mut self, a: Word) -> Word {
        if self.is_direct(a) { Word::new(a.width, !a.bits) } else { self.apply(Op::BvNot, &[a]) }
    }

    /// The flag `a != b`.
    #[inline]
    pub fn ne(&mut self, a: Word, b: Word) -> Word {
        let same = self.eq(a, b);
        self.not(same)
    }

    /// The flag `a == 0`.
    #[inline]
    pub fn is_zero(&mut self, a: Word) -> Word {
        self.eq(a, a.like(0))
    }

    /// `a` plus a constant.
    #[inline]
    pub fn offset(&mut self, a: Word, by: i64) -> Word {
        if by == 0 { a } else { self.add(a, a.like(by)) }
    }

    /// `yes` if the flag is set, else `no`.
    #[inline]
    pub fn ite(&mut self, flag: Word, yes: Word, no: Word) -> Word {
        if self.is_direct(flag) { if flag.bits == 1 { yes } else { no } } else { self.apply(Op::Ite, &[flag, yes, no]) }
    }

    /// The flag as 1 or 0.
    #[inline]
    pub fn count(&mut self, flag: Word, width: u32) -> Word {
        self.ite(flag, Word::new(width, 1u8), Word::new(width, 0u8))
    }

    /// `width` bits of `a` from bit `low`.
    #[inline]
    pub fn field(&mut self, a: Word, low: u32, width: u32) -> Word {
        match width == a.width {
            true => a,
            false if self.is_direct(a) => Word::new(width, a.bits >> low),
            false => self.apply(Op::Extract(low + width - 1, low), &[a]),
        }
    }

    /// Bit `at` of `a`, as a flag.
    #[inline]
    pub fn bit(&mut self, a: Word, at: u32) -> Word {
        if at + 1 == a.width {
            return self.slt(a, a.like(0));
        }
        let bit = self.field(a, at, 1);
        self.eq(bit, bit.like(1))
    }

    /// `a` at `width`: cut down, or extended with zeros.
    #[inline]
    pub fn zext(&mut self, a: Word, width: u32) -> Word {
        match width <= a.width {
            true => self.field(a, 0, width),
            false if self.is_direct(a) => Word::new(width, a.bits),
            false => self.apply(Op::ZeroExtend(width - a.width), &[a]),
        }
    }

    /// `a` at `width`: cut down, or extended with its sign.
    #[inline]
    pub fn sext(&mut self, a: Word, width: u32) -> Word {
        match width <= a.width {
            true => self.field(a, 0, width),
            false if self.is_direct(a) => Word::new(width, a.as_signed().cast_unsigned()),
            false => self.apply(Op::SignExtend(width - a.width), &[a]),
        }
    }

    /// `a` rotated left by `count`, which is at most the width.
    pub fn rotate_left(&mut self, a: Word, count: Word) -> Word {
        if a.drift != Drift::NONE {
            return self.rotate_drifting(a, count);
        }
        let rest = self.sub(a.like(a.width.into()), count);
        let upper = self.shl(a, count);
        let lower = self.lshr(a, rest);
        self.or(upper, lower)
    }

    /// `a` rotated right by `count`, which is at most the width.
    pub fn rotate_right(&mut self, a: Word, count: Word) -> Word {
        let rest = self.sub(a.like(a.width.into()), count);
        self.rotate_left(a, rest)
    }

    /// The number of ones.
    pub fn ones(&mut self, a: Word) -> Word {
        if self.is_direct(a) {
            return Word::new(a.width, a.bits.count_ones());
        }
        let count = (0..a.width).fold(Word::new(8, 0u8), |count, at| {
            let bit = self.field(a, at, 1);
            let bit = self.zext(bit, 8);
            self.add(count, bit)
        });
        self.zext(count, a.width)
    }

    /// The number of zeros at the top if `leading`, else at the bottom.
    pub fn zeros(&mut self, a: Word, leading: bool) -> Word {
        (0..a.width).rev().fold(a.like(a.width.into()), |further, count| {
            let is_set = self.bit(a, if leading { a.width - 1 - count } else { count });
            self.ite(is_set, a.like(count.into()), further)
        })
    }

    /// The word whose `count` parts are `lane(0)`, `lane(1)` and so on, from the bottom up.
    pub fn lanes(&mut self, count: u32, mut lane: impl FnMut(&mut Self, u32) -> Word) -> Word {
        let first = lane(self, 0);
        (1..count).fold(first, |below, at| {
            let above = lane(self, at);
            self.concat(above, below)
        })
    }

    /// The product without carries, which has twice the width.
    pub fn carryless_product(&mut self, a: Word, b: Word) -> Word {
        self.calculate([a, b], |[a, b]| {
            let wide = a.zext(2 * a.width());
            let terms = (0..b.width()).map(|at| b.bit(at).ite(wide << i64::from(at), wide.like(0)));
            terms.fold(wide.like(0), |sum, term| sum ^ term).word
        })
    }

    /// `a` with its bytes in the opposite order.
    pub fn swap_bytes(&mut self, a: Word) -> Word {
        self.lanes(a.width / 8, |alu, at| alu.field(a, a.width - 8 - 8 * at, 8))
    }
}
