//! Relations between constants, under each way in which people write them.

use guard_smt::dashu_base::Abs;
use guard_smt::{IBig, RBig};

use super::{AMBIGUOUS, Judge, Link, Mark};
use crate::algebra::{Calc, Value};
use crate::expr::{BARE_PERCENT, BASE_UNITS, Expr, Formula, LOWER_SIGN, NATURAL_LOG, OTHER_GROUPING, Op, Reading, Rel};
use crate::read::{Side, Tok, Token, cues, units};

const ROUNDED: &str = "holds only if loosely rounded";

fn ratio(above: u32, below: u32) -> RBig {
    RBig::from(above) / RBig::from(below)
}

/// The unit of each term, if `expr` is a sum of quantities.
fn term_units(expr: &Expr) -> Option<Vec<u8>> {
    match expr {
        Expr::Op(Op::Add | Op::Neg, terms) => Some(terms.iter().map(term_units).collect::<Option<Vec<_>>>()?.concat()),
        Expr::Op(Op::Unit(unit), _) => Some(vec![*unit]),
        _ => None,
    }
}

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

/// The number that `expr` shows and the size of its last digit, if it is one that may have been rounded.
fn shown(expr: &Expr) -> Option<(RBig, RBig)> {
    if let Expr::Op(Op::Mul, args) = expr
        && let [digits, Expr::Op(Op::Pow, power)] = args.as_slice()
        && power[0] == Expr::number(10)
    {
        let exponent = i16::try_from(power[1].literal()?.0.trunc()).ok()?;
        let scale = RBig::from(IBig::from(10).pow(exponent.unsigned_abs().into()));
        let scale = if exponent < 0 { RBig::ONE / scale } else { scale };
        return shown(digits).map(|(value, digit)| (value * &scale, digit * scale));
    }
    expr.literal().map(|(value, places)| (value, RBig::ONE / RBig::from(IBig::from(10).pow(places.into()))))
}

/// Whether `value` needs no more decimal places than `result` shows.
fn is_decimal_at(value: &RBig, result: &Expr) -> bool {
    shown(result).is_some_and(|(_, digit)| (value / digit).is_int())
}

fn within(left: Expr, right: Expr, distance: RBig) -> Formula {
    Formula::Rel(Op::Abs.of([left.minus(right)]), Rel::Le, Expr::number(distance))
}

impl Judge<'_> {
    pub(super) fn holds(&mut self, formula: &Formula) -> Calc<bool> {
        if let Formula::Rel(left, rel, right) = formula {
            let (left, right) = (self.algebra.value(left)?, self.algebra.value(right)?);
            return self.algebra.relates(&left, *rel, &right);
        }
        self.algebra.truth(formula, &Vec::new())
    }

    pub(super) fn arithmetic(&mut self, link: &Link<'_>, left: &Expr, right: &Expr) -> Mark {
        if let Some(mark) = self.whole_number_forms(link, left, right) {
            return mark;
        }
        let is_conversion = term_units(left).zip(term_units(right)).is_some_and(|(a, b)| {
            a.iter().chain(&b).all(|&unit| units::is_fixed_rate(a[0], unit))
                && a.iter().chain(&b).any(|&unit| unit != a[0])
        });
        let usual = if is_conversion { BASE_UNITS } else { 0 };
        let under = |a: Reading, b: Reading| {
            let one = |sign| Formula::Rel(left.read(a | sign), link.rel, right.read(b | sign));
            let has_sign = |expr: &Expr| expr.ambiguities() & LOWER_SIGN != 0;
            if has_sign(left) && has_sign(right) { Formula::All(vec![one(0), one(LOWER_SIGN)]) } else { one(0) }
        };
        let plain = under(usual, usual);
        let truth = self.holds(&plain);
        if truth == Ok(true) {
            return Mark::Valid(plain.into());
        }
        let mut excuse = None;
        for (a, b) in left.readings().flat_map(|a| right.readings().map(move |b| (a, b))) {
            let shared = left.ambiguities() & right.ambiguities() & (BASE_UNITS | NATURAL_LOG);
            let is_share = a & BARE_PERCENT != 0 && left.has(|op| op == Op::Mul) && !multiplies_by_hundred(left);
            if (a ^ b) & shared != 0 || is_share || (is_conversion && a & BASE_UNITS == 0) {
                continue;
            }
            let formula = under(a, b);
            let found = match self.holds(&formula) {
                Ok(true) => Some(Mark::Valid(formula.into())),
                _ => self.rounding(link, left, right, a, b),
            };
            let has_mixed = [left, right].iter().any(|side| side.has(|op| op == Op::Mixed));
            let is_strained = ((a | b) & OTHER_GROUPING != 0 && has_mixed)
                || (b & !a & BARE_PERCENT != 0 && !multiplies_by_hundred(left) && !left.has(|op| op == Op::Add));
            match found {
                Some(Mark::Valid(_)) if is_strained => excuse = Some(Mark::Undecided(AMBIGUOUS)),
                Some(valid @ Mark::Valid(_)) => return valid,
                other => excuse = excuse.or(other),
            }
        }
        if let Some(mark) = self.running_total(link, left, right).or(excuse) {
            return mark;
        }
        if let Err(stop) = truth {
            return stop.into();
        }
        // "2 boxes = 24 eggs" sets up a rate.
        let is_counted = |side: &Side, expr: &Expr| {
            side.has_words
                && (expr.literal().is_some()
                    || matches!(expr, Expr::Op(Op::Unit(_), _)) && expr.leaves() == 2 && !expr.has(|op| op == Op::Add))
        };
        if is_conversion && self.is_map_scale(left, right) {
            return Mark::Premise(None);
        }
        if !is_conversion && link.rel == Rel::Eq && is_counted(link.left, left) && !self.has_same_words(link) {
            return if link.is_rewriting && !link.right.has_words {
                Mark::Undecided(AMBIGUOUS)
            } else {
                Mark::Premise(None)
            };
        }
        if self.is_excused(link, left, right) {
            return Mark::Undecided(AMBIGUOUS);
        }
        Mark::invalid("arithmetic", plain, Vec::new())
    }

    /// As in "1 cm = 5 km".
    fn is_map_scale(&mut self, left: &Expr, right: &Expr) -> bool {
        let is_length = matches!(left, Expr::Op(Op::Unit(unit), _) if units::is_length(*unit));
        let stretched = left.read(BASE_UNITS).times(Expr::number(11));
        is_length && self.holds(&Formula::Rel(stretched, Rel::Lt, right.read(BASE_UNITS))) == Ok(true)
    }

    /// Whether both sides are numbers of the same thing.
    fn has_same_words(&self, link: &Link<'_>) -> bool {
        let words = |range| {
            self.tokens_in(range).iter().filter(|token| token.kind != Tok::Num).map(|token| &self.source[token.range()])
        };
        words(&link.left.range).eq(words(&link.right.range))
    }

    /// Congruences, and division with a remainder.
    fn whole_number_forms(&mut self, link: &Link<'_>, left: &Expr, right: &Expr) -> Option<Mark> {
        let formula = match (&link.chain.modulus, &link.chain.remainder, left, right) {
            (Some(modulus), ..) if matches!(link.rel, Rel::Eq | Rel::Congruent | Rel::Ne) => {
                congruence(left, link.rel, right, modulus)
            }
            (None, Some(rest), Expr::Op(Op::Mul, args), _) if link.is_last => {
                let [dividend, Expr::Op(Op::Inv, divisor)] = args.as_slice() else { return Some(Mark::Unread) };
                Formula::equal(dividend.read(0), Op::Add.of([divisor[0].read(0).times(right.read(0)), rest.read(0)]))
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
            _ => return None,
        };
        Some(match self.holds(&formula) {
            Ok(true) => Mark::Valid(formula.into()),
            Ok(false)
                if link.is_doubtful()
                    || [left, right].iter().any(|side| side.has(|op| op == Op::Inv))
                        && link.chain.remainder.is_none() =>
            {
                Mark::Undecided(AMBIGUOUS)
            }
            Ok(false) => Mark::invalid("arithmetic", formula, Vec::new()),
            Err(stop) => stop.into(),
        })
    }

    /// The mark of a relation that holds once one side is rounded.
    pub(super) fn rounding(
        &mut self,
        link: &Link<'_>,
        left: &Expr,
        right: &Expr,
        a: Reading,
        b: Reading,
    ) -> Option<Mark> {
        let is_approximate = link.rel == Rel::Approx || link.cues() & cues::ROUNDS != 0;
        let (exact, rounded) = (left.read(a), right.read(b));
        let (given, value) = (self.algebra.value(&rounded).ok()?, self.algebra.value(&exact).ok()?);
        let (given, value) = (self.midpoint(&given)?, self.midpoint(&value)?);
        let error = (&given - &value).abs();
        let is_near = |share: RBig| error <= value.clone().abs() * share;
        if !matches!(link.rel, Rel::Eq | Rel::Approx) {
            return None;
        }
        let is_irrational = |expr: &Expr| {
            expr.has(|op| matches!(op, Op::Pi | Op::E | Op::Root(_) | Op::Ln | Op::Pow) || op.is_trigonometric())
        };
        let Some((number, digit)) = shown(right).filter(|shown| !shown.0.is_zero() || is_approximate) else {
            // Operands may have been rounded on the way.
            let is_close = if link.rel == Rel::Approx {
                is_near(ratio(1, 20))
            } else {
                (right.has_decimals() && exact.has(|op| op == Op::Inv)
                    || is_irrational(&exact) && right.has_decimals()
                    || left.literal().is_some() && left.has_decimals())
                    && is_near(ratio(1, 100))
            };
            let has_rounded_factor = left.has_decimals() && exact.has(|op| op == Op::Mul) && is_near(ratio(1, 2000));
            return (is_close || has_rounded_factor).then_some(Mark::Undecided(ROUNDED));
        };
        let is_whole = digit.is_one();
        let digit = if number.is_zero() { digit } else { digit * (&given / &number).abs() };
        let is_nearest = error <= &digit / RBig::from(2);
        if is_nearest && (is_approximate || !is_whole) {
            let formula = within(exact, rounded, digit / RBig::from(2));
            return Some(if self.holds(&formula) == Ok(true) {
                Mark::Valid(formula.into())
            } else {
                Mark::Undecided(ROUNDED)
            });
        }
        let is_cut = error < digit && (given.clone().abs() < value.clone().abs() || is_whole || is_approximate);
        let is_loose = match is_whole {
            true if is_approximate => {
                let zeros = number.to_string().bytes().rev().take_while(|&byte| byte == b'0').count();
                is_cut || (error <= RBig::from(IBig::from(10).pow(zeros)) / RBig::from(2) && is_near(ratio(1, 4)))
            }
            true => {
                is_cut
                    && ((is_nearest && (error < ratio(1, 2) || given > value))
                        || (exact.has(|op| op == Op::Inv) && value.clone().abs() > RBig::ONE))
            }
            false => is_cut,
        };
        // Earlier rounding may have grown on the way, and "about" claims no more than a few digits.
        let is_slightly_off = if is_approximate {
            let is_estimated = exact.has(|op| op == Op::Ln || op.is_trigonometric());
            exact.has(|op| !matches!(op, Op::Add | Op::Neg)) && is_near(ratio(1, if is_estimated { 100 } else { 300 }))
        } else if is_irrational(&exact) && !value.is_int() {
            !is_whole && is_near(ratio(1, 400))
        } else {
            let is_product = left.has_decimals() && exact.has(|op| op == Op::Mul);
            is_product
                && !is_whole
                && error < digit * RBig::from(2)
                && !error.is_zero()
                && is_near(ratio(1, 1000))
                && !is_decimal_at(&value, right)
        };
        (is_loose || is_slightly_off).then_some(Mark::Undecided(ROUNDED))
    }

    fn midpoint(&self, value: &Value) -> Option<RBig> {
        value.rational().cloned().or_else(|| self.algebra.bounds(value).map(|(low, high)| (low + high) / RBig::from(2)))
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
            let formula = Formula::equal(left.read(0), part.read(0));
            if self.holds(&formula) == Ok(true) {
                return Some(Mark::Valid(formula.into()));
            }
            self.rounding(link, left, part, 0, 0).filter(|mark| matches!(mark, Mark::Valid(_)))
        })
    }

    /// Whether some looser reading of a false relation may be what was meant.
    fn is_excused(&mut self, link: &Link<'_>, left: &Expr, right: &Expr) -> bool {
        let has = |op: Op| [left, right].map(|side| side.has(|other| other == op));
        // `i` and `e` may be variables.
        let is_letter = (has(Op::I)[0] != has(Op::I)[1] && !left.has(|op| op == Op::Pow) && left.leaves() < 4)
            || (has(Op::E) == [true, false] && !right.has_decimals() && !left.has(|op| op == Op::Ln));
        let is_redefined = link.cues() & cues::REDEFINES != 0
            || link.rel == Rel::Congruent
            || (self.problem.redefines && !(left.leaves() > 4 && has(Op::Pow)[0] && has(Op::Add) == [true, true]));
        let is_supposed = link.left.is_supposed || (link.chain.near & cues::SUPPOSES != 0 && link.rel != Rel::Eq);
        let has_one_sign = (left.ambiguities() ^ right.ambiguities()) & LOWER_SIGN != 0;
        // "120% = 48" says what a share comes to.
        let is_amount = |share: &Expr, amount: &Expr| {
            share.has(|op| op == Op::Percent)
                && !share.has(|op| op == Op::Mul)
                && !amount.has(|op| op == Op::Percent)
                && amount.literal().is_some_and(|n| n.0 > RBig::ONE)
        };
        let is_whole_share = |share: &Expr| {
            matches!(share, Expr::Op(Op::Add, terms) if terms.iter().all(|term| term.has(|op| op == Op::Percent)))
                || share.leaves() == 1
        };
        if [(left, right), (right, left)].iter().any(|(a, b)| is_amount(a, b) && is_whole_share(a)) {
            return true;
        }
        if link.is_doubtful() || is_letter || is_redefined || is_supposed || has_one_sign {
            return true;
        }
        if self
            .problem
            .moduli
            .clone()
            .iter()
            .any(|modulus| self.holds(&congruence(left, link.rel, right, modulus)) == Ok(true))
        {
            return true;
        }
        // An inverse function may be taken on another branch.
        let inverses = [(Op::Asin, Op::Sin), (Op::Acos, Op::Cos), (Op::Atan, Op::Tan)];
        if let Expr::Op(op, args) = left
            && let Some((_, forward)) = inverses.iter().find(|pair| pair.0 == *op)
            && self.holds(&Formula::relating(&forward.of([right.clone()]), Rel::Eq, &args[0], 0)) == Ok(true)
        {
            return true;
        }
        let lefts = || [left].into_iter().chain(&link.left.alternatives);
        let mut pairs =
            lefts().flat_map(|a| [right].into_iter().chain(&link.right.alternatives).map(move |b| (a, b))).skip(1);
        if pairs.any(|(a, b)| self.holds(&Formula::relating(a, link.rel, b, 0)) == Ok(true)) {
            return true;
        }
        // "$80 + 25% = $100" adds a share of the first term.
        if let Expr::Op(Op::Add, terms) = left
            && let [base, share] = terms.as_slice()
            && share.has(|op| op == Op::Percent)
            && self.holds(&Formula::relating(
                &base.clone().times(Op::Add.of([Expr::number(1), share.clone()])),
                link.rel,
                right,
                0,
            )) == Ok(true)
        {
            return true;
        }
        // The result may be in another unit than the operands, or a percentage without its sign.
        let Ok(Value::Rational(rate)) = self.algebra.value(&left.read(0).over(right.read(0))) else { return false };
        let is_hundredfold = rate == RBig::from(100) || rate == ratio(1, 100);
        let is_percentage = rate == ratio(1, 100) && (left.has(|op| op == Op::Percent) && multiplies_by_hundred(left));
        let written = [left.units(), right.units()].concat();
        let around = self.tokens_in(&(link.left.range.start.saturating_sub(400)..link.right.range.end + 40));
        let unit = |token: &Token| units::named(cues::lowered(&self.source[token.range()], &mut [0; 16]));
        let mentioned: Vec<u8> = around
            .iter()
            .filter_map(unit)
            .chain(written.iter().copied())
            .chain(self.problem.units.iter().copied())
            .collect();
        is_percentage
            || (is_hundredfold && mentioned.contains(&1))
            || (!rate.is_one() && written.iter().any(|&unit| units::converts(unit, &mentioned, &rate)))
    }
}

fn multiplies_by_hundred(expr: &Expr) -> bool {
    matches!(expr, Expr::Op(Op::Mul, args) if args.iter().any(|arg| arg.literal().is_some_and(|n| n.0 == RBig::from(100))))
}

fn congruence(left: &Expr, rel: Rel, right: &Expr, modulus: &Expr) -> Formula {
    let residue = |side: &Expr| Op::Mod.of([side.read(0), modulus.read(0)]);
    Formula::Rel(residue(left), if rel == Rel::Ne { rel } else { Rel::Eq }, residue(right))
}
