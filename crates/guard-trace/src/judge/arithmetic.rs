//! Relations between constants, under each way in which people write them.

use guard_smt::RBig;

use super::conversions::{changes_unit_at_no_rate, is_conversion, mixes_units, multiplies_units_wrongly};
use super::{AMBIGUOUS, Judge, Link, Mark};
use crate::kernel::algebra::Calc;
use crate::kernel::expr::{Expr, Formula, Op, Rel};
use crate::read::{Side, units};
use crate::reading::{BARE_PERCENT, BASE_UNITS, LOWER_SIGN, NATURAL_LOG, OTHER_GROUPING, Reading};

pub(super) const TWO_READINGS: &str = "holds only if it is read in another way than an earlier step";

/// The leading parts of `expr`, any of which may be the running total in `3 + 4 = 7 × 2 = 14`.
fn leading_parts(expr: &Expr) -> Vec<Expr> {
    match expr {
        Expr::Op(op @ (Op::Add | Op::Mul), args) => {
            let pair = (args.len() > 2).then(|| Expr::Op(*op, args[..2].to_vec()));
            leading_parts(&args[0]).into_iter().chain(pair).chain([args[0].clone()]).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether anyone would mean the sides under these readings together.
fn is_plausible(left: &Expr, right: &Expr, [a, b]: [Reading; 2]) -> bool {
    let shared = left.ambiguities() & right.ambiguities() & (BASE_UNITS | NATURAL_LOG);
    let is_share = a & BARE_PERCENT != 0 && left.has(|op| op == Op::Mul) && !multiplies_by_hundred(left);
    // Only a number word, such as "million", converts into a side that has no unit.
    let is_one_sided =
        (a ^ b) & BASE_UNITS != 0 && ![left.units(), right.units()].concat().into_iter().all(units::is_count);
    (a ^ b) & shared == 0 && !is_share && !is_one_sided
}

/// Whether these readings are too unusual to call a relation valid.
fn is_strained(left: &Expr, right: &Expr, [a, b]: [Reading; 2]) -> bool {
    let is_mixed_product =
        (a | b) & OTHER_GROUPING != 0 && [left, right].iter().any(|side| side.has(|op| op == Op::Mixed));
    let is_stray_percent = b & !a & BARE_PERCENT != 0
        && !multiplies_by_hundred(left)
        && (!left.has(|op| op == Op::Add) || is_sum_of_percents(left));
    let is_dropped_percent =
        a & !b & BARE_PERCENT != 0 && !right.has(|op| op == Op::Percent) && !is_sum_of_percents(left);
    is_mixed_product
        || is_stray_percent
        || is_dropped_percent
        || a & BASE_UNITS == 0 && (mixes_units(left, right) || multiplies_units_wrongly(left, right))
}

fn is_sum_of_percents(expr: &Expr) -> bool {
    matches!(expr, Expr::Op(Op::Add, terms) if terms.iter().all(|term| term.has(|op| op == Op::Percent)))
        || multiplies_by_hundred(expr)
}

impl Judge<'_> {
    pub(super) fn holds(&mut self, formula: &Formula) -> Calc<bool> {
        if let Formula::Rel(left, rel, right) = formula {
            let (left, right) = (self.algebra.value(left)?, self.algebra.value(right)?);
            return self.algebra.relates(&left, *rel, &right);
        }
        self.algebra.truth(formula, &Vec::new())
    }

    /// Whether the formula that `under` gives for the readings of `sides` keeps to the conventions of the trace.
    pub(super) fn keeps_conventions(
        &mut self,
        sides: [(&Expr, Reading); 2],
        under: impl Fn([Reading; 2]) -> Formula,
    ) -> bool {
        let algebra = &mut self.algebra;
        self.conventions
            .admit(sides, |bit| algebra.truth(&under(sides.map(|side| side.1 ^ bit)), &Vec::new()) == Ok(true))
    }

    pub(super) fn arithmetic(&mut self, link: &Link<'_>, left: &Expr, right: &Expr) -> Mark {
        if let Some(mark) =
            self.whole_number_forms(link, left, right).or_else(|| self.converted_rate(link, left, right))
        {
            return mark;
        }
        if changes_unit_at_no_rate(link, left, right)
            && self.holds(&Formula::relating(left, link.rel, right, 0)) == Ok(true)
        {
            return Mark::Undecided(AMBIGUOUS);
        }
        let usual = if is_conversion(left, right) { BASE_UNITS } else { 0 };
        let under = |[a, b]: [Reading; 2]| {
            let one = |sign| Formula::Rel(left.read(a | sign), link.rel, right.read(b | sign));
            match [left, right].map(|side| side.ambiguities() & LOWER_SIGN != 0) {
                [_, true] => Formula::All(vec![one(0), one(LOWER_SIGN)]),
                [true, false] => Formula::Any(vec![one(0), one(LOWER_SIGN)]),
                [false, false] => one(0),
            }
        };
        let plain = under([usual; 2]);
        let truth = self.holds(&plain);
        if truth == Ok(true)
            && !is_strained(left, right, [usual; 2])
            && self.keeps_conventions([(left, usual), (right, usual)], under)
        {
            return Mark::Claimed(plain.into());
        }
        let mut fallback = None;
        let pairs = left.readings().flat_map(|a| right.readings().map(move |b| [a, b]));
        for readings in pairs.filter(|&readings| readings[0] & usual == usual && is_plausible(left, right, readings)) {
            let formula = under(readings);
            let found = match self.holds(&formula) {
                Ok(true) => Some(Mark::Claimed(formula.into())),
                _ => self.rounding(link, left, right, readings),
            };
            match found {
                Some(Mark::Claimed(_)) if is_strained(left, right, readings) => {
                    fallback = Some(Mark::Undecided(AMBIGUOUS))
                }
                Some(Mark::Claimed(_))
                    if !self.keeps_conventions([(left, readings[0]), (right, readings[1])], under) =>
                {
                    fallback = Some(Mark::Undecided(TWO_READINGS));
                }
                Some(valid @ Mark::Claimed(_)) => return valid,
                other => fallback = fallback.or(other),
            }
        }
        match self.running_total(link, left, right).or(fallback).or(truth.err().map(Mark::from)) {
            Some(mark) => mark,
            None if let Some(mark) = self.rate(link, left, right) => mark,
            None if self.holds_loosely(link, left, right) => Mark::Undecided(AMBIGUOUS),
            None => Mark::invalid("arithmetic", plain, Vec::new()),
        }
    }

    /// Congruences, and division with a remainder.
    fn whole_number_forms(&mut self, link: &Link<'_>, left: &Expr, right: &Expr) -> Option<Mark> {
        let formula = match (&link.chain.modulus, &link.chain.remainder, left, right) {
            (Some(modulus), ..) if matches!(link.rel, Rel::Eq | Rel::Congruent | Rel::Ne) => {
                congruence(left, link.rel, right, modulus)
            }
            (None, Some(rest), Expr::Op(Op::Mul, args), _) if link.is_last => {
                let [dividend, Expr::Op(Op::Inv, divisor)] = args.as_slice() else { return Some(Mark::Unread) };
                if !matches!(link.rel, Rel::Eq | Rel::Approx) {
                    return Some(Mark::Unread);
                }
                let (divisor, rest) = (divisor[0].read(0), rest.read(0));
                let whole = Op::Add.of([divisor.clone().times(right.read(0)), rest.clone()]);
                Formula::All(vec![
                    Formula::equal(dividend.read(0), whole),
                    Formula::Rel(rest, Rel::Lt, Op::Abs.of([divisor])),
                ])
            }
            (None, None, Expr::Op(Op::Mul, args), Expr::Num(_, 0))
                if matches!(args[..], [_, Expr::Op(Op::Inv, _)]) && self.is_called_quotient(link) =>
            {
                let formula = Formula::equal(Op::Floor.of([left.read(0)]), right.clone());
                return (self.holds(&formula) == Ok(true)).then(|| Mark::Claimed(formula.into()));
            }
            (.., Expr::Op(Op::Mod, args)) if link.rel == Rel::Eq && !left.has(|op| op == Op::Mod) => {
                congruence(left, link.rel, &args[0], &args[1])
            }
            (.., Expr::Op(Op::Mod, args), _)
                if matches!(link.rel, Rel::Eq | Rel::Congruent)
                    && (!link.is_last
                        || link.rel == Rel::Congruent
                        || right.literal().is_some_and(|n| n.0 < RBig::ZERO)) =>
            {
                congruence(&args[0], link.rel, right, &args[1])
            }
            // The text has said what the modulus is, in another place.
            _ if let ([modulus], Rel::Congruent) = (&self.problem.moduli[..], link.rel) => {
                let formula = congruence(left, link.rel, right, modulus);
                return (self.holds(&formula) == Ok(true)).then(|| Mark::Claimed(formula.into()));
            }
            _ => return None,
        };
        Some(match self.holds(&formula) {
            Ok(true) => Mark::Claimed(formula.into()),
            Ok(false)
                if link.is_tentative()
                    || [left, right].iter().any(|side| side.has(|op| op == Op::Inv))
                        && link.chain.remainder.is_none() =>
            {
                Mark::Undecided(AMBIGUOUS)
            }
            Ok(false) => Mark::invalid("arithmetic", formula, Vec::new()),
            Err(stop) => stop.into(),
        })
    }

    /// As in `17 ÷ 5 = 3 (quotient)`.
    fn is_called_quotient(&self, link: &Link<'_>) -> bool {
        let start = link.right.range.start;
        let word = self.tokens_in(&(start..link.right.range.end + 32)).get(1);
        link.rel == Rel::Eq && word.is_some_and(|word| self.source[word.range().start..].starts_with("quotient)"))
    }

    fn running_total(&mut self, link: &Link<'_>, left: &Expr, right: &Expr) -> Option<Mark> {
        let is_bracketed = |side: &Side| {
            self.source[side.range.clone()].starts_with('(') && self.source[side.range.clone()].ends_with(')')
        };
        let last = |side: &Side| self.tokens_in(&side.range).last().map(|token| &self.source[token.range()]);
        // In `3 + 4 + 2 = 9 + 2` the last term is carried along, not added again.
        let is_simplifying = (is_bracketed(link.left) && is_bracketed(link.right))
            || (left.leaves() > 2 && last(link.left) == last(link.right));
        if link.is_last || left.literal().is_some() || is_simplifying {
            return None;
        }
        leading_parts(right).iter().find_map(|part| {
            // In `2^5 × 3 = 32 × 9` only the first factor has been worked out.
            if let Expr::Op(Op::Add | Op::Mul, operands) = left
                && operands[0].leaves() > 1
                && self.holds(&Formula::equal(operands[0].read(0), part.read(0))) == Ok(true)
            {
                return None;
            }
            let formula = Formula::equal(left.read(0), part.read(0));
            if self.holds(&formula) == Ok(true) {
                return Some(Mark::Claimed(formula.into()));
            }
            self.rounding(link, left, part, [0, 0]).filter(|mark| matches!(mark, Mark::Claimed(_)))
        })
    }
}

pub(super) fn multiplies_by_hundred(expr: &Expr) -> bool {
    let is_hundred = |factor: &Expr| factor.literal().is_some_and(|(value, _)| value == RBig::from(100));
    matches!(expr, Expr::Op(Op::Mul, factors) if factors.iter().any(is_hundred))
}

pub(super) fn congruence(left: &Expr, rel: Rel, right: &Expr, modulus: &Expr) -> Formula {
    let residue = |side: &Expr| Op::Mod.of([side.read(0), modulus.read(0)]);
    Formula::Rel(residue(left), if rel == Rel::Ne { rel } else { Rel::Eq }, residue(right))
}
