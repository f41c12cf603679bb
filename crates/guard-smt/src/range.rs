//! Interval bounds on integer and bit-vector terms.

use dashu_base::{Abs, BitTest, DivEuclid};
use dashu_int::IBig;

use crate::{Op, Sort, Term, Terms};

/// Bounds wider than this many bits are dropped, so that repeated squaring stays cheap.
const WIDEST: usize = 4096;

/// The integers from `low` to `high`, both included. An absent end is unbounded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Range {
    /// The least value.
    pub low: Option<IBig>,
    /// The greatest value.
    pub high: Option<IBig>,
}

pub(crate) fn power(bits: u32) -> IBig {
    IBig::ONE << bits as usize
}

impl Range {
    /// Every integer.
    pub const ALL: Self = Self { low: None, high: None };

    /// From `low` to `high`.
    pub fn new(low: impl Into<IBig>, high: impl Into<IBig>) -> Self {
        Self { low: Some(low.into()), high: Some(high.into()) }
    }

    /// From `low` up.
    pub fn at_least(low: impl Into<IBig>) -> Self {
        Self { low: Some(low.into()), high: None }
    }

    /// One integer.
    pub fn exactly(value: IBig) -> Self {
        Self::new(value.clone(), value)
    }

    /// Both ends, if there are both.
    pub fn ends(&self) -> Option<(&IBig, &IBig)> {
        self.low.as_ref().zip(self.high.as_ref())
    }

    /// Whether it holds no integer.
    pub fn is_empty(&self) -> bool {
        self.ends().is_some_and(|(low, high)| low > high)
    }

    /// Whether no value is negative.
    pub fn is_non_negative(&self) -> bool {
        self.low.as_ref().is_some_and(|low| *low >= IBig::ZERO)
    }

    /// Whether it holds `value`.
    pub fn contains(&self, value: &IBig) -> bool {
        self.low.as_ref().is_none_or(|low| low <= value) && self.high.as_ref().is_none_or(|high| value <= high)
    }

    /// Whether every value is below every value of `other`.
    pub fn is_below(&self, other: &Self) -> bool {
        self.high.as_ref().zip(other.low.as_ref()).is_some_and(|(high, low)| high < low)
    }

    /// Whether no value is above any value of `other`.
    pub fn is_at_most(&self, other: &Self) -> bool {
        self.high.as_ref().zip(other.low.as_ref()).is_some_and(|(high, low)| high <= low)
    }

    /// The width of the narrowest two's complement bit-vector that holds every value.
    pub fn signed_width(&self) -> Option<u32> {
        let width = |end: &IBig| if *end < IBig::ZERO { (!end).bit_len() } else { end.bit_len() } as u32 + 1;
        self.ends().map(|(low, high)| width(low).max(width(high)))
    }

    pub(crate) fn of_sort(sort: Sort) -> Self {
        match sort {
            Sort::Bits(width) => Self::new(0, power(width) - 1),
            _ => Self::ALL,
        }
    }

    pub(crate) fn meet(&self, other: &Self) -> Self {
        let high = self.high.iter().chain(&other.high).min().cloned();
        Self { low: self.low.clone().max(other.low.clone()), high }
    }

    pub(crate) fn join(&self, other: &Self) -> Self {
        Self { low: both(&self.low, &other.low, |a, b| a.min(b).clone()), high: both(&self.high, &other.high, max) }
    }

    pub(crate) fn plus(&self, other: &Self) -> Self {
        Self { low: both(&self.low, &other.low, |a, b| a + b), high: both(&self.high, &other.high, |a, b| a + b) }
    }

    pub(crate) fn minus(&self, other: &Self) -> Self {
        Self { low: both(&self.low, &other.high, |a, b| a - b), high: both(&self.high, &other.low, |a, b| a - b) }
    }

    pub(crate) fn scaled(&self, factor: &IBig) -> Self {
        let (low, high) = if *factor < IBig::ZERO { (&self.high, &self.low) } else { (&self.low, &self.high) };
        Self { low: low.as_ref().map(|end| end * factor), high: high.as_ref().map(|end| end * factor) }
    }

    pub(crate) fn times(&self, other: &Self) -> Self {
        match (self.ends(), other.ends()) {
            (Some((low, high)), _) => other.scaled(low).join(&other.scaled(high)),
            (_, Some((low, high))) => self.scaled(low).join(&self.scaled(high)),
            _ if self.is_non_negative() && other.is_non_negative() => {
                Self { low: both(&self.low, &other.low, |a, b| a * b), high: None }
            }
            _ => Self::ALL,
        }
    }

    /// The Euclidean quotient.
    pub(crate) fn over(&self, divisor: &Self) -> Self {
        let Some(least) = divisor.low.as_ref().filter(|low| **low > IBig::ZERO) else {
            if self.is_non_negative() && divisor.is_non_negative() {
                return Self { low: Some(IBig::ZERO), high: self.high.clone() };
            }
            let size = self.ends().map(|(low, high)| low.abs().max(high.abs()));
            return size.map_or(Self::ALL, |size| Self::new(-&size, size));
        };
        let by_most = |end: &IBig, limit: IBig| divisor.high.as_ref().map_or(limit, |most| end.div_euclid(most));
        let low = |end: &IBig| if *end < IBig::ZERO { end.div_euclid(least) } else { by_most(end, IBig::ZERO) };
        let high = |end: &IBig| if *end < IBig::ZERO { by_most(end, IBig::NEG_ONE) } else { end.div_euclid(least) };
        Self { low: self.low.as_ref().map(low), high: self.high.as_ref().map(high) }
    }

    /// The Euclidean remainder.
    pub(crate) fn modulo(&self, divisor: &Self) -> Self {
        let below_divisor = divisor.ends().map(|(low, high)| low.abs().max(high.abs()) - 1);
        let high = below_divisor.into_iter().chain(self.high.clone().filter(|_| self.is_non_negative())).min();
        let remainder = Self { low: Some(IBig::ZERO), high: high.map(|high| high.max(IBig::ZERO)) };
        if divisor.contains(&IBig::ZERO) { remainder.join(self) } else { remainder }
    }

    /// The values after wrapping to `width` bits, read from `least` up.
    pub(crate) fn wrapped(&self, width: u32, least: &IBig) -> Self {
        if let Some((low, high)) = self.ends() {
            let turns = (low - least) >> width as usize;
            if turns == (high - least) >> width as usize {
                let shift = turns << width as usize;
                return Self::new(low - &shift, high - shift);
            }
        }
        Self::new(least.clone(), least + power(width) - 1)
    }

    /// Bounds on a node, from those of its operands.
    pub(crate) fn of_node(terms: &Terms, op: Op, args: &[u32], sort: Sort) -> Self {
        let arg = |at: usize| terms.range_at(args[at]);
        let exact = match (op, sort) {
            (Op::Ite, Sort::Int | Sort::Bits(_)) => return arg(1).join(arg(2)),
            (_, Sort::Bits(width)) => return Self::of_vector(terms, op, args, width).wrapped(width, &IBig::ZERO),
            (Op::Add, Sort::Int) => arg(0).plus(arg(1)),
            (Op::Sub, Sort::Int) => arg(0).minus(arg(1)),
            (Op::Mul, Sort::Int) if args[0] == args[1] => arg(0).times(arg(0)).meet(&Self::at_least(0)),
            (Op::Mul, Sort::Int) => arg(0).times(arg(1)),
            (Op::IntDiv, _) => arg(0).over(arg(1)),
            (Op::Mod, _) => arg(0).modulo(arg(1)),
            (Op::Unsigned, _) => arg(0).clone(),
            (Op::Signed, _) => terms.signed_range(args[0]),
            (Op::StrLen, _) => Self::at_least(0),
            (Op::IndexOf | Op::StrToInt | Op::ToCode, _) => Self::at_least(-1),
            _ => return Self::ALL,
        };
        let small = |end: &IBig| end.bit_len() <= WIDEST;
        Self { low: exact.low.filter(small), high: exact.high.filter(small) }
    }

    /// Bounds on an integer that is congruent to a bit-vector node.
    fn of_vector(terms: &Terms, op: Op, args: &[u32], width: u32) -> Self {
        let arg = |at: usize| terms.range_at(args[at]);
        let top = |at: usize| arg(at).high.clone().unwrap_or_default();
        let scale = || terms.as_u64(Term::at(args[1])).map(|n| Self::exactly(power(n.min(width.into()) as u32)));
        match op {
            Op::BvAdd => arg(0).plus(arg(1)),
            Op::BvSub => arg(0).minus(arg(1)),
            Op::BvMul => arg(0).times(arg(1)),
            Op::BvUdiv if !arg(1).contains(&IBig::ZERO) => arg(0).over(arg(1)),
            Op::BvUrem => arg(0).modulo(arg(1)),
            Op::BvAnd => Self::new(0, top(0).min(top(1))),
            Op::BvOr | Op::BvXor => {
                let filled = power(top(0).max(top(1)).bit_len() as u32) - IBig::ONE;
                let low = if op == Op::BvOr { arg(0).low.clone().max(arg(1).low.clone()) } else { Some(IBig::ZERO) };
                Self { low, high: Some(filled.min(top(0) + top(1))) }
            }
            Op::BvNot => Self::exactly(IBig::NEG_ONE).minus(arg(0)),
            Op::BvShl => scale().map_or(Self::ALL, |scale| arg(0).times(&scale)),
            Op::BvLshr => scale().map_or_else(|| Self::new(0, top(0)), |scale| arg(0).over(&scale)),
            Op::BvAshr => scale().map_or(Self::ALL, |scale| terms.signed_range(args[0]).over(&scale)),
            Op::Concat => arg(0).scaled(&power(terms.width(Term::at(args[1])))).plus(arg(1)),
            Op::Extract(_, low) => arg(0).over(&Self::exactly(power(low))),
            Op::ZeroExtend(_) | Op::Wrap(_) => arg(0).clone(),
            Op::SignExtend(_) => terms.signed_range(args[0]),
            _ => Self::ALL,
        }
    }
}

impl Terms {
    /// Bounds on a bit-vector node read as signed.
    pub(crate) fn signed_range(&self, id: u32) -> Range {
        let width = self.width(Term::at(id)).max(1);
        self.range_at(id).wrapped(width, &-power(width - 1))
    }
}

fn max(a: &IBig, b: &IBig) -> IBig {
    a.max(b).clone()
}

fn both(a: &Option<IBig>, b: &Option<IBig>, combine: impl FnOnce(&IBig, &IBig) -> IBig) -> Option<IBig> {
    Some(combine(a.as_ref()?, b.as_ref()?))
}
