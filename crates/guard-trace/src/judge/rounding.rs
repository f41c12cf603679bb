//! Results that are right once rounded.

use guard_smt::dashu_base::{Abs, Inverse};
use guard_smt::{IBig, RBig};

use super::{Judge, Link, Mark};
use crate::kernel::expr::{Expr, Formula, Op, Rel};
use crate::read::cues;
use crate::reading::Reading;

const LOOSE: &str = "holds only if loosely rounded";

fn ten_to(power: usize) -> RBig {
    IBig::from(10).pow(power).into()
}

/// The number that `expr` shows and the size of its last digit, if it is one that may have been rounded.
fn shown(expr: &Expr) -> Option<(RBig, RBig)> {
    if let Expr::Op(Op::Mul, args) = expr
        && let [digits, Expr::Op(Op::Pow, power)] = args.as_slice()
        && power[0] == Expr::number(10)
    {
        let exponent = i16::try_from(power[1].literal()?.0.trunc()).ok()?;
        let scale = ten_to(exponent.unsigned_abs().into());
        let scale = if exponent < 0 { RBig::ONE / scale } else { scale };
        return shown(digits).map(|(value, digit)| (value * &scale, digit * scale));
    }
    expr.literal().map(|(value, places)| (value, RBig::ONE / ten_to(places.into())))
}

/// The share by which a product or quotient may be off, if its decimals are rounded: the 3.14 of `14 × 3.14`.
fn rounding_of_factors(expr: &Expr) -> Option<RBig> {
    match expr {
        Expr::Num(value, places @ 1..) if !value.is_zero() => {
            Some((ten_to((*places).into()) * value * RBig::from(2)).inv())
        }
        Expr::Op(Op::Mul | Op::Inv | Op::Neg, args) => {
            args.iter().try_fold(RBig::ZERO, |all, arg| Some(all + rounding_of_factors(arg)?))
        }
        _ => (!expr.has_decimals()).then_some(RBig::ZERO),
    }
}

/// A calculation, and how far off its stated result is.
struct Estimate {
    exact: Expr,
    value: RBig,
    given: RBig,
    error: RBig,
    /// Whether the text says that the result is inexact.
    is_approximate: bool,
}

impl Estimate {
    fn is_within_one_in(&self, parts: u32) -> bool {
        &self.error * RBig::from(parts) <= self.value.clone().abs()
    }

    fn has(&self, op: Op) -> bool {
        self.exact.has(|other| other == op)
    }

    fn is_irrational(&self) -> bool {
        self.exact.has(|op| matches!(op, Op::Pi | Op::E | Op::Root(_) | Op::Ln | Op::Pow) || op.is_trigonometric())
    }

    fn has_rounded_factor(&self) -> bool {
        self.exact.has_decimals() && self.has(Op::Mul)
    }

    /// For a result that is itself an expression, whose operands may have been rounded on the way.
    fn has_rounded_operands(&self, rel: Rel, result: &Expr) -> bool {
        let is_restated = self.exact.literal().is_some() && self.exact.has_decimals();
        let is_decimalised = result.has_decimals() && (self.has(Op::Inv) || self.is_irrational());
        (rel == Rel::Approx && self.is_within_one_in(20))
            || (self.exact == Op::Pi.of([]) && self.is_within_one_in(1000))
            || ((is_restated || is_decimalised) && self.is_within_one_in(100))
            || (self.has_rounded_factor() && self.is_within_one_in(2000))
    }

    /// Whether the whole `number` is the value rounded up or down, or to a round figure.
    fn is_rounded_to_whole(&self, number: &RBig, digit: &RBig) -> bool {
        let twice = &self.error * RBig::from(2);
        if self.is_approximate {
            let zeros = number.to_string().bytes().rev().take_while(|&byte| byte == b'0').count();
            return self.error < *digit || (twice <= ten_to(zeros) && self.is_within_one_in(4));
        }
        let is_quotient = self.has(Op::Inv) && self.value.clone().abs() > RBig::ONE;
        twice < *digit || (twice == *digit && self.given > self.value) || (is_quotient && self.error < *digit)
    }

    /// Whether the decimals were cut short, or are off by what earlier rounding explains.
    fn is_loosely_rounded(&self, digit: &RBig) -> bool {
        let is_cut =
            self.error < *digit && (self.is_approximate || self.given.clone().abs() < self.value.clone().abs());
        let needs_rounding = !(&self.value / digit).is_int();
        if self.is_irrational() && needs_rounding {
            return is_cut || self.is_within_one_in(400);
        }
        let has_grown = self.has_rounded_factor() && self.error < digit * RBig::from(2) && self.is_within_one_in(1000);
        is_cut || needs_rounding && (has_grown || self.has_rounded_factor() && self.has(Op::Inv) && self.error < *digit)
    }

    /// "About" claims no more than two or three digits of anything but a sum.
    fn is_about_right(&self) -> bool {
        let is_from_table = self.exact.has(|op| op == Op::Ln || op.is_trigonometric());
        self.is_approximate
            && self.exact.has(|op| !matches!(op, Op::Add | Op::Neg))
            && self.is_within_one_in(if is_from_table { 100 } else { 300 })
    }
}

impl Judge<'_> {
    /// The mark of an equality that holds once rounded, with each side under its reading.
    pub(super) fn rounding(
        &mut self,
        link: &Link<'_>,
        left: &Expr,
        right: &Expr,
        [a, b]: [Reading; 2],
    ) -> Option<Mark> {
        if !matches!(link.rel, Rel::Eq | Rel::Approx) {
            return None;
        }
        if let (Expr::Op(Op::PlusMinus, this), Expr::Op(Op::PlusMinus, that)) = (left, right) {
            return self.rounding(link, &this[0], &that[0], [a, b]);
        }
        let (exact, rounded) = (left.read(a), right.read(b));
        let (value, given) = (self.midpoint(&exact)?, self.midpoint(&rounded)?);
        let is_approximate = link.rel == Rel::Approx || link.cues() & cues::ROUNDS != 0;
        let estimate = Estimate { error: (&given - &value).abs(), exact, value, given, is_approximate };
        let Some((number, digit)) = shown(right).filter(|shown| !shown.0.is_zero() || is_approximate) else {
            let slack =
                rounding_of_factors(&rounded).filter(|_| link.rel == Rel::Approx && !estimate.exact.has_decimals());
            if let Some(slack) = slack {
                let allowed = Expr::number(slack * estimate.given.clone().abs());
                let formula = Formula::Rel(Op::Abs.of([estimate.exact.clone().minus(rounded)]), Rel::Le, allowed);
                if self.holds(&formula) == Ok(true) {
                    return Some(Mark::Claimed(formula.into()));
                }
            }
            return estimate.has_rounded_operands(link.rel, right).then_some(Mark::Undecided(LOOSE));
        };
        let is_whole = digit.is_one();
        // A percent sign or a unit scales the last digit.
        let digit = if number.is_zero() { digit } else { digit * (&estimate.given / &number).abs() };
        // A calculator's last digits are those of a binary float.
        let noise = estimate.value.clone().abs() / ten_to(15);
        let half = if digit < ten_to(12).inv() { noise.max(&digit / RBig::from(2)) } else { &digit / RBig::from(2) };
        // The digits of `0.666...` are cut short, not rounded.
        let written = &self.source[link.right.range.clone()];
        let goes_on = ["...", "…", "dots"].iter().any(|dots| written.ends_with(dots));
        let is_cut = goes_on && estimate.error < digit && estimate.given.clone().abs() <= estimate.value.clone().abs();
        let half = if is_cut { digit.clone() } else { half };
        // A value half way between two is rounded up, or to the even one.
        let is_wrong_tie = estimate.error == half
            && estimate.given.clone().abs() < estimate.value.clone().abs()
            && !(&estimate.given / &digit / RBig::from(2)).is_int();
        // An equals sign allows for rounding only if that changes little: `1/4 = 0.3` is no equality.
        if estimate.error <= half && !is_wrong_tie && (is_approximate || !is_whole && estimate.is_within_one_in(20)) {
            let formula = Formula::Rel(Op::Abs.of([estimate.exact.minus(rounded)]), Rel::Le, Expr::number(half));
            let is_shown = self.holds(&formula) == Ok(true);
            return Some(if is_shown { Mark::Claimed(formula.into()) } else { Mark::Undecided(LOOSE) });
        }
        let is_loose =
            if is_whole { estimate.is_rounded_to_whole(&number, &digit) } else { estimate.is_loosely_rounded(&digit) };
        (is_loose || estimate.error <= half && !is_whole && !is_wrong_tie || estimate.is_about_right())
            .then_some(Mark::Undecided(LOOSE))
    }

    /// That `formula` holds to the digits that it shows, if it gives a variable as `x ≈ 3.33` does.
    pub(super) fn as_rounded(formula: &Formula) -> Option<Formula> {
        let Formula::Rel(left @ Expr::Var(_), rel @ (Rel::Eq | Rel::Approx), right) = formula else { return None };
        let digit = shown(right).map(|shown| shown.1).filter(|digit| *rel == Rel::Approx || *digit < RBig::ONE)?;
        let error = Op::Abs.of([left.clone().minus(right.clone())]);
        Some(Formula::Rel(error, Rel::Le, Expr::number(digit / RBig::from(2))))
    }

    fn midpoint(&mut self, expr: &Expr) -> Option<RBig> {
        let value = self.algebra.value(expr).ok()?;
        value
            .rational()
            .cloned()
            .or_else(|| self.algebra.bounds(&value).map(|(low, high)| (low + high) / RBig::from(2)))
    }
}
