//! Equalities between quantities in different units.

use super::{AMBIGUOUS, Judge, Link, Mark};
use crate::kernel::algebra::Value;
use crate::kernel::expr::{Expr, Formula, Op, Rel};
use crate::read::{Tok, is_among, units};
use crate::reading::BASE_UNITS;

/// Units of measure whose rates are not in the table of units.
const MEASURES: &str = "ton tonne decade century centurie millennium fortnight hectare acre watt joule volt amp ampere \
    ohm newton pascal hertz calorie radian byte bit knot stone furlong";

/// The unit of each term, if `expr` is a sum of quantities.
fn term_units(expr: &Expr) -> Option<Vec<u8>> {
    match expr {
        Expr::Op(Op::Add | Op::Neg, terms) => Some(terms.iter().map(term_units).collect::<Option<Vec<_>>>()?.concat()),
        Expr::Op(Op::Unit(unit), _) => Some(vec![*unit]),
        _ => None,
    }
}

/// Whether the sides are sums of quantities in several units that convert at a fixed rate.
pub(super) fn is_conversion(left: &Expr, right: &Expr) -> bool {
    let Some(all) = term_units(left).zip(term_units(right)).map(|(a, b)| [a, b].concat()) else { return false };
    all.iter().all(|&unit| units::is_fixed_rate(all[0], unit)) && all.iter().any(|&unit| unit != all[0])
}

/// Whether unlike units are added or equated, so that the bare numbers say nothing.
pub(super) fn mixes_units(left: &Expr, right: &Expr) -> bool {
    let Some(all) = term_units(left).map(|all| [all, term_units(right).unwrap_or_default()].concat()) else {
        return false;
    };
    all.iter().any(|&unit| {
        let is_measure = |unit: u8| !units::is_money(unit) && !units::is_count(unit);
        unit != all[0]
            && (is_measure(unit) && is_measure(all[0]) || units::are_akin(unit, all[0]) && !units::is_money(unit))
    })
}

/// Whether a product of quantities in one unit is given in another, in millions where each factor is, or as a length
/// where each factor is one.
pub(super) fn multiplies_units_wrongly(left: &Expr, right: &Expr) -> bool {
    let (Expr::Op(Op::Mul, factors), Expr::Op(Op::Unit(result), _)) = (left, right) else { return false };
    let Expr::Op(Op::Unit(unit), _) = factors[0] else { return false };
    factors.iter().all(|factor| matches!(factor, Expr::Op(Op::Unit(other), _) if *other == unit))
        && (units::is_count(unit)
            || unit != *result && units::are_akin(unit, *result)
            || units::is_length(unit) && right.units().len() == 1)
}

/// Whether a product is given in a unit other than its own, with no factor that is the rate between them.
pub(super) fn changes_unit_at_no_rate(link: &Link<'_>, left: &Expr, right: &Expr) -> bool {
    let Expr::Op(Op::Mul, _) = left else { return false };
    let (own, mut rates) = ([left.units(), Vec::from_iter(link.left.per)].concat(), Vec::new());
    left.visit(&mut |part| rates.extend(part.literal().map(|literal| literal.0)));
    right.units().into_iter().chain(link.right.per).any(|unit| {
        let is_other =
            |&other: &u8| units::is_fixed_rate(unit, other) && !units::is_money(unit) && !units::is_count(unit);
        own.iter().any(is_other) && !own.contains(&unit) && !rates.iter().any(|rate| units::converts(unit, &own, rate))
    })
}

impl Judge<'_> {
    /// The mark of "36 km/h = 10 m/s".
    pub(super) fn converted_rate(&mut self, link: &Link<'_>, left: &Expr, right: &Expr) -> Option<Mark> {
        let (this, that) = link.left.per.zip(link.right.per).filter(|(this, that)| this != that)?;
        term_units(left).zip(term_units(right))?;
        let per = |side: &Expr, unit| side.read(BASE_UNITS).over(Expr::number(units::size(unit)));
        let formula = Formula::Rel(per(left, this), link.rel, per(right, that));
        let is_valid = units::is_fixed_rate(this, that) && self.holds(&formula) == Ok(true);
        Some(if is_valid { Mark::Claimed(formula.into()) } else { Mark::Undecided(AMBIGUOUS) })
    }

    /// The mark of "2 boxes = 24 eggs" or "1 cm = 5 km", which set up a rate.
    pub(super) fn rate(&mut self, link: &Link<'_>, left: &Expr, right: &Expr) -> Option<Mark> {
        if is_conversion(left, right) {
            let is_length = matches!(left, Expr::Op(Op::Unit(unit), _) if units::is_length(*unit));
            let is_scale = Formula::Rel(left.read(BASE_UNITS).times(Expr::number(11)), Rel::Lt, right.read(BASE_UNITS));
            return (is_length && self.holds(&is_scale) == Ok(true)).then_some(Mark::Premise(None));
        }
        match (left, right) {
            (Expr::Op(Op::Unit(from), _), Expr::Op(Op::Unit(to), _)) if from != to && units::are_akin(*from, *to) => {
                let Ok(Value::Rational(rate)) = self.algebra.value(&right.read(0).over(left.read(0))) else {
                    return None;
                };
                let is_customary = units::is_customary(*from, *to, rate.to_f64().value());
                return Some(if is_customary { Mark::Premise(None) } else { Mark::Undecided(AMBIGUOUS) });
            }
            (Expr::Op(Op::Unit(unit), _), Expr::Num(..)) if units::is_count(*unit) => return None,
            _ => {}
        }
        let is_fraction =
            matches!(left, Expr::Op(Op::Unit(_), _)) && left.leaves() == 2 && !left.has(|op| op == Op::Add);
        let is_counted = link.left.has_words && (left.literal().is_some() || is_fraction);
        // "3 boxes = 3 × 12" uses its count, where "12 pens = 2 × 5" explains it.
        let mut uses_count = false;
        right.visit(&mut |part| uses_count |= part.literal() == left.literal());
        let is_calculation = right.has(|op| op == Op::Add) || right.leaves() > 1 && !link.right.has_words;
        let is_result = is_calculation && link.is_last && !uses_count || link.is_rewriting && !link.right.has_words;
        (link.rel == Rel::Eq
            && !(link.is_tentative() && right.has(|op| op == Op::Inv))
            && is_counted
            && !self.has_same_words(link))
        .then_some(if is_result || !self.counts_things(link) {
            Mark::Undecided(AMBIGUOUS)
        } else {
            Mark::Premise(None)
        })
    }

    /// Whether a side counts things, whose rate only the story can give. Symbols and units of measure have their own.
    fn counts_things(&self, link: &Link<'_>) -> bool {
        let is_thing = |word: &str| {
            let has_prefix =
                ["kilo", "mega", "giga", "tera", "milli", "micro", "centi"].iter().any(|it| word.starts_with(it));
            word.len() > 2
                && word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
                && !has_prefix
                && !is_among(MEASURES, word.trim_end_matches('s'))
        };
        let words = |range| self.tokens_in(range).iter().filter(|token| token.kind != Tok::Num);
        let are_things = |range| {
            words(range).all(|word| {
                word.range().len() < 3 && self.source[word.range()].is_ascii() || is_thing(&self.source[word.range()])
            })
        };
        let [left, right] = [&link.left.range, &link.right.range];
        words(left).chain(words(right)).any(|word| is_thing(&self.source[word.range()]))
            && are_things(left)
            && are_things(right)
    }

    /// Whether both sides are numbers of the same thing.
    fn has_same_words(&self, link: &Link<'_>) -> bool {
        let words = |range| {
            self.tokens_in(range).iter().filter(|token| token.kind != Tok::Num).map(|token| &self.source[token.range()])
        };
        words(&link.left.range).eq(words(&link.right.range))
    }
}
