//! The named constructors.

use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use super::{Function, Op, Sort, Term, Terms};
use crate::{Bits, Value};

macro_rules! constructors {
    ($($(#[$doc:meta])* $name:ident($($arg:ident),*) = $op:ident;)*) => {
        impl Terms {
            $($(#[$doc])*
            pub fn $name(&mut self $(, $arg: Term)*) -> Term {
                self.apply(Op::$op, &[$($arg),*])
            })*
        }
    };
}

constructors! {
    /// Negation.
    not(a) = Not;
    /// Conjunction.
    and(a, b) = And;
    /// Disjunction.
    or(a, b) = Or;
    /// `yes` if `condition` holds, else `no`.
    ite(condition, yes, no) = Ite;
    /// Sameness, for any sort. On floats NaN equals NaN and the zeros differ: see [`fp_eq`](Self::fp_eq).
    eq(a, b) = Eq;
    /// Whether `body` holds for every value of `bound`. No model can evaluate it.
    for_all(bound, body) = ForAll;
    /// Whether `body` holds for every integer `bound` from `start` up to, but without, `end`.
    for_all_in(bound, start, end, body) = ForAllIn;

    /// The sum of two integers or two reals.
    add(a, b) = Add;
    /// The difference of two integers or two reals.
    sub(a, b) = Sub;
    /// The product of two integers or two reals.
    mul(a, b) = Mul;
    /// The quotient of two reals. It is zero when `b` is.
    div(a, b) = Div;
    /// The Euclidean quotient of two integers. It is zero when `b` is.
    int_div(a, b) = IntDiv;
    /// The Euclidean remainder, which is not negative. But it is `a` when `b` is zero.
    modulo(a, b) = Mod;
    /// `a < b`, for two integers or two reals.
    lt(a, b) = Lt;
    /// `a <= b`, for two integers or two reals.
    le(a, b) = Le;
    /// An integer as a real.
    to_real(a) = ToReal;
    /// The greatest integer that is not above a real.
    floor(a) = Floor;

    /// The wrapping sum.
    bv_add(a, b) = BvAdd;
    /// The wrapping difference.
    bv_sub(a, b) = BvSub;
    /// The wrapping product.
    bv_mul(a, b) = BvMul;
    /// The unsigned quotient, which is all ones when `b` is zero.
    bv_udiv(a, b) = BvUdiv;
    /// The unsigned remainder, which is `a` when `b` is zero.
    bv_urem(a, b) = BvUrem;
    /// The signed quotient, rounded toward zero. When `b` is zero it is 1 for a negative `a`, else -1.
    bv_sdiv(a, b) = BvSdiv;
    /// The signed remainder, with the sign of `a`. It is `a` when `b` is zero.
    bv_srem(a, b) = BvSrem;
    /// Bitwise and.
    bv_and(a, b) = BvAnd;
    /// Bitwise or.
    bv_or(a, b) = BvOr;
    /// Bitwise exclusive or.
    bv_xor(a, b) = BvXor;
    /// Bitwise complement.
    bv_not(a) = BvNot;
    /// A left shift. The count is not reduced modulo the width.
    bv_shl(a, count) = BvShl;
    /// A right shift that fills with the sign.
    bv_ashr(a, count) = BvAshr;
    /// Unsigned `a < b`.
    bv_ult(a, b) = BvUlt;
    /// Signed `a < b`.
    bv_slt(a, b) = BvSlt;
    /// The bits of `high` above those of `low`.
    concat(high, low) = Concat;
    /// A bit-vector as an unsigned integer.
    unsigned(a) = Unsigned;
    /// A bit-vector as a two's complement integer.
    signed(a) = Signed;

    /// The float with the other sign.
    fp_neg(a) = FpNeg;
    /// The float without its sign.
    fp_abs(a) = FpAbs;
    /// The IEEE square root, rounded to nearest.
    fp_sqrt(a) = FpSqrt;
    /// IEEE `a < b`.
    fp_lt(a, b) = FpLt;
    /// IEEE `a <= b`.
    fp_le(a, b) = FpLe;
    /// IEEE `a == b`.
    fp_eq(a, b) = FpEq;
    /// Whether a float is NaN.
    fp_is_nan(a) = FpIsNan;
    /// Whether a float is infinite.
    fp_is_infinite(a) = FpIsInfinite;
    /// Whether a float other than NaN has its sign set.
    fp_is_negative(a) = FpIsNegative;
    /// The float nearest to a real. Solvers are slow on it.
    fp_from_real(a) = FpFromReal;
    /// A finite float's exact value. Solvers are slow on it.
    fp_to_real(a) = FpToReal;
    /// The float nearest to a signed bit-vector.
    fp_from_signed(a) = FpFromSigned;

    /// One string after another.
    str_concat(a, b) = StrConcat;
    /// The number of code points.
    str_len(a) = StrLen;
    /// At most `count` code points from `start`. It is empty if `start` is out of range.
    substr(text, start, count) = Substr;
    /// Whether `part` occurs in `text`.
    contains(text, part) = Contains;
    /// Whether `text` starts with `prefix`.
    prefix_of(prefix, text) = PrefixOf;
    /// Whether `text` ends with `suffix`.
    suffix_of(suffix, text) = SuffixOf;
    /// Where `part` first occurs at or after `start`, or -1.
    index_of(text, part, start) = IndexOf;
    /// `text` with the first occurrence of `old` replaced.
    replace(text, old, new) = Replace;
    /// Lexicographic `a < b`.
    str_lt(a, b) = StrLt;
    /// The code point of a string of length 1, else -1.
    to_code(a) = ToCode;
    /// The string of one code point, or the empty string if there is none.
    str_from_code(a) = FromCode;
    /// An integer in decimal, or the empty string if it is negative.
    str_from_int(a) = StrFromInt;
    /// The value of a string of ASCII digits, else -1.
    str_to_int(a) = StrToInt;
    /// Whether `text` is in the regular language.
    in_re(text, language) = InRe;

    /// The language of one string.
    to_re(text) = ToRe;
    /// The empty language.
    re_none() = ReNone;
    /// The language of all strings.
    re_all() = ReAll;
    /// A string of `a`, then one of `b`.
    re_concat(a, b) = ReConcat;
    /// The strings in either.
    re_union(a, b) = ReUnion;
    /// The strings in both.
    re_inter(a, b) = ReInter;
    /// The strings not in `a`.
    re_complement(a) = ReComplement;
    /// Any number of strings of `a`.
    re_star(a) = ReStar;

    /// An array's element.
    select(array, index) = Select;
    /// An array with one element changed.
    store(array, index, element) = Store;
}

impl Terms {
    /// A truth value.
    pub fn bool(&self, value: bool) -> Term {
        if value { Self::TRUE } else { Self::FALSE }
    }

    /// An integer.
    pub fn int(&mut self, value: impl Into<IBig>) -> Term {
        self.constant(Value::Int(value.into()))
    }

    /// A rational.
    pub fn real(&mut self, value: impl Into<RBig>) -> Term {
        self.constant(Value::real(value))
    }

    /// The low `width` bits of `value`.
    pub fn bits(&mut self, width: u32, value: impl Into<UBig>) -> Term {
        self.constant(Value::Bits(Bits::new(width, value)))
    }

    /// A binary64 number.
    pub fn float(&mut self, value: f64) -> Term {
        self.constant(Value::float(value))
    }

    /// A string.
    pub fn text(&mut self, text: &str) -> Term {
        self.constant(Value::text(text))
    }

    /// Whether all of `items` hold.
    pub fn all(&mut self, items: impl IntoIterator<Item = Term>) -> Term {
        items.into_iter().fold(Self::TRUE, |all, item| self.and(all, item))
    }

    /// Whether any of `items` holds.
    pub fn any(&mut self, items: impl IntoIterator<Item = Term>) -> Term {
        items.into_iter().fold(Self::FALSE, |any, item| self.or(any, item))
    }

    /// `a` and not `b`.
    pub fn and_not(&mut self, a: Term, b: Term) -> Term {
        let not_b = self.not(b);
        self.and(a, not_b)
    }

    /// Implication.
    pub fn implies(&mut self, a: Term, b: Term) -> Term {
        let not_a = self.not(a);
        self.or(not_a, b)
    }

    /// The negation of [`eq`](Self::eq).
    pub fn ne(&mut self, a: Term, b: Term) -> Term {
        let same = self.eq(a, b);
        self.not(same)
    }

    /// Whether a number or a bit-vector is zero.
    pub fn is_zero(&mut self, a: Term) -> Term {
        let zero = self.zero_like(a);
        self.eq(a, zero)
    }

    /// Zero, false or empty, in the sort of `like`, which is a scalar.
    pub fn zero_like(&mut self, like: Term) -> Term {
        Value::zero(self.sort(like)).map_or(like, |zero| self.constant(zero))
    }

    /// The negative of an integer, a real or a bit-vector.
    pub fn neg(&mut self, a: Term) -> Term {
        let zero = self.zero_like(a);
        self.apply(if self.width(a) > 0 { Op::BvSub } else { Op::Sub }, &[zero, a])
    }

    /// The magnitude of an integer or a real.
    pub fn abs(&mut self, a: Term) -> Term {
        let (zero, negated) = (self.zero_like(a), self.neg(a));
        let negative = self.lt(a, zero);
        self.ite(negative, negated, a)
    }

    /// The lesser of two integers or two reals.
    pub fn min(&mut self, a: Term, b: Term) -> Term {
        let second = self.lt(b, a);
        self.ite(second, b, a)
    }

    /// The greater of two integers or two reals.
    pub fn max(&mut self, a: Term, b: Term) -> Term {
        let second = self.lt(a, b);
        self.ite(second, b, a)
    }

    /// Unsigned `a <= b`.
    pub fn bv_ule(&mut self, a: Term, b: Term) -> Term {
        let above = self.bv_ult(b, a);
        self.not(above)
    }

    /// Signed `a <= b`.
    pub fn bv_sle(&mut self, a: Term, b: Term) -> Term {
        let above = self.bv_slt(b, a);
        self.not(above)
    }

    /// Bits `high` down to `low`, both included.
    pub fn extract(&mut self, a: Term, high: u32, low: u32) -> Term {
        debug_assert!(low <= high && high < self.width(a));
        if high - low + 1 == self.width(a) { a } else { self.apply(Op::Extract(high, low), &[a]) }
    }

    /// A bit-vector at `width`: cut down, or extended with zeros.
    pub fn resize_unsigned(&mut self, a: Term, width: u32) -> Term {
        self.resize(a, width, Op::ZeroExtend)
    }

    /// A bit-vector at `width`: cut down, or extended with its sign.
    pub fn resize_signed(&mut self, a: Term, width: u32) -> Term {
        self.resize(a, width, Op::SignExtend)
    }

    fn resize(&mut self, a: Term, width: u32, extend: fn(u32) -> Op) -> Term {
        match width.saturating_sub(self.width(a)) {
            0 => self.extract(a, width - 1, 0),
            extra => self.apply(extend(extra), &[a]),
        }
    }

    /// The low `width` bits of an integer.
    pub fn wrap(&mut self, a: Term, width: u32) -> Term {
        self.apply(Op::Wrap(width), &[a])
    }

    /// 1 if `condition` holds, else 0, as an integer.
    pub fn bool_to_int(&mut self, condition: Term) -> Term {
        let (one, zero) = (self.int(1), self.int(0));
        self.ite(condition, one, zero)
    }

    /// 1 if `condition` holds, else 0, as a bit-vector.
    pub fn bool_to_bits(&mut self, condition: Term, width: u32) -> Term {
        let (one, zero) = (self.bits(width, 1u8), self.bits(width, 0u8));
        self.ite(condition, one, zero)
    }

    /// The language of the single code points from `low` to `high`, both included.
    pub fn re_range(&mut self, low: u32, high: u32) -> Term {
        self.apply(Op::ReRange(low, high), &[])
    }

    /// From `min` to `max` strings of `a`.
    pub fn re_loop(&mut self, a: Term, min: u32, max: u32) -> Term {
        self.apply(Op::ReLoop(min, max), &[a])
    }

    /// An uninterpreted function's result.
    pub fn call(&mut self, function: Function, args: &[Term]) -> Term {
        self.apply(Op::Apply(function.0), args)
    }

    /// An SMT-LIB function that has no constructor here. It is printed, and never simplified or evaluated.
    pub fn builtin(&mut self, name: &'static &'static str, args: &[Term], result: Sort) -> Term {
        self.apply(Op::Builtin(name, result), args)
    }
}
