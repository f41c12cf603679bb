//! The sorts and operators of the term language. Each means what SMT-LIB 2.6 says, but division is total.

/// The type of a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    /// Truth values.
    Bool,
    /// Exact integers.
    Int,
    /// Real numbers.
    Real,
    /// Bit-vectors of this width, which is at least 1.
    Bits(u32),
    /// IEEE binary64.
    Float,
    /// Strings of code points. Solvers know those up to U+2FFFF.
    Str,
    /// Regular languages.
    Regex,
    /// Arrays, from [`Terms::array_sort`](super::Terms::array_sort).
    Array(u32),
}

/// The direction in which a float is rounded to a whole number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// To the nearest, ties to even.
    Even,
    /// Toward negative infinity.
    Down,
    /// Toward positive infinity.
    Up,
    /// Toward zero.
    Zero,
}

/// An operator. [`Terms`](super::Terms) has a documented constructor for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Op {
    Const(u32),
    Var(u32),
    Bound(u32),
    Apply(u32),
    Builtin(&'static &'static str, Sort),
    ForAll,
    ForAllIn,

    Not,
    And,
    Or,
    Ite,
    Eq,

    Add,
    Sub,
    Mul,
    Div,
    IntDiv,
    Mod,
    Lt,
    Le,
    ToReal,
    Floor,

    BvAdd,
    BvSub,
    BvMul,
    BvUdiv,
    BvUrem,
    BvSdiv,
    BvSrem,
    BvAnd,
    BvOr,
    BvXor,
    BvNot,
    BvShl,
    BvLshr,
    BvAshr,
    BvUlt,
    BvSlt,
    Concat,
    Extract(u32, u32),
    ZeroExtend(u32),
    SignExtend(u32),
    Unsigned,
    Signed,
    Wrap(u32),

    FpAdd,
    FpSub,
    FpMul,
    FpDiv,
    FpNeg,
    FpAbs,
    FpSqrt,
    FpRound(Rounding),
    FpLt,
    FpLe,
    FpEq,
    FpIsNan,
    FpIsInfinite,
    FpIsNegative,
    FpFromReal,
    FpToReal,
    FpFromSigned,
    FpToSigned(u32),

    StrConcat,
    StrLen,
    Substr,
    Contains,
    PrefixOf,
    SuffixOf,
    IndexOf,
    Replace,
    StrLt,
    ToCode,
    FromCode,
    StrFromInt,
    StrToInt,
    InRe,

    ToRe,
    ReRange(u32, u32),
    ReNone,
    ReAll,
    ReConcat,
    ReUnion,
    ReInter,
    ReComplement,
    ReStar,
    ReLoop(u32, u32),

    Select,
    Store,
}
