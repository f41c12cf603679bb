//! Looser readings under which a false calculation may not be what was meant. Each makes it unchecked, never valid.

use guard_smt::RBig;

use super::arithmetic::{congruence, multiplies_by_hundred};
use super::{Judge, Link, Mark};
use crate::kernel::algebra::Value;
use crate::kernel::expr::{Expr, Formula, Op, Rel};
use crate::read::{Chain, Join, Side, Token, cues, is_among, units};
use crate::reading::{BASE_UNITS, LOWER_SIGN};

/// The result of a calculation in pieces is sought in this many bytes.
const LONGEST_LINE: usize = 400;
/// Words in this many bytes on each side of a calculation may say how it is meant.
const NEAR: usize = 24;
/// No more than this many values for π are tried.
const MOST_VALUES: usize = 4;

fn count(expr: &Expr, op: Op) -> usize {
    let mut count = 0;
    expr.visit(&mut |part| count += usize::from(matches!(part, Expr::Op(other, _) if *other == op)));
    count
}

/// As in `2i + 1 = 7`, where `i` or `e` is a variable.
fn has_letter(left: &Expr, right: &Expr) -> bool {
    let is_i = count(left, Op::I) + count(right, Op::I) == 1 && count(left, Op::Pow) + count(left, Op::Abs) == 0;
    let is_e = count(left, Op::E) > 0 && count(right, Op::E) + count(left, Op::Ln) + count(left, Op::I) == 0;
    *left == Op::I.of([]) || (is_i && count(left, Op::Root(2)) == 0) || (is_e && !right.has_decimals())
}

/// As in "100% + 20% = 48", which says what a share comes to.
fn is_amount_of(share: &Expr, amount: &Expr) -> bool {
    let is_share = count(share, Op::Percent) == share.leaves() && count(share, Op::Mul) == 0;
    is_share
        && share.leaves() > 0
        && count(amount, Op::Percent) == 0
        && amount.literal().is_some_and(|n| n.0 > RBig::ONE)
}

/// `expr` with `√(a/b)` for each `√a/b`.
fn with_wide_roots(expr: &Expr) -> Expr {
    expr.rewrite(&mut |part| {
        let Expr::Op(Op::Mul, factors) = part else { return None };
        let [Expr::Op(root @ Op::Root(_), above), below @ Expr::Op(Op::Inv, _)] = &factors[..] else { return None };
        Some(root.of([above[0].clone().times(below.clone())]))
    })
}

impl Judge<'_> {
    pub(super) fn holds_loosely(&mut self, link: &Link<'_>, left: &Expr, right: &Expr) -> bool {
        let is_supposed = link.left.is_supposed || (link.chain.near & cues::SUPPOSES != 0 && link.rel != Rel::Eq);
        let has_one_sign = (left.ambiguities() ^ right.ambiguities()) & LOWER_SIGN != 0;
        link.is_tentative()
            || is_supposed
            || has_one_sign
            || (!link.is_last || link.is_continued()) && right.is_part_of(left)
            || has_letter(left, right)
            || is_amount_of(left, right)
            || is_amount_of(right, left)
            || self.is_redefined(link, left, right)
            || self.other_meanings(link, left, right).iter().any(|meaning| self.holds(meaning) == Ok(true))
            || self.is_in_other_unit(link, left, right)
    }

    /// Whether `link` starts on a round part of its calculation, as `15 × 14 = 15 × 10 = 150 and ...` does, and its line
    /// goes on to the right result.
    pub(super) fn is_worked_in_pieces(&mut self, link: &Link<'_>) -> bool {
        let (Some(whole @ Expr::Op(op, these)), Some(Expr::Op(other, those))) = (&link.left.expr, &link.right.expr)
        else {
            return false;
        };
        let is_round = |part: &Expr| part.literal().is_some_and(|(value, _)| value.to_string().ends_with('0'));
        let is_piece = op == other
            && those.iter().any(|part| these.contains(part))
            && those.iter().all(|part| these.contains(part) || is_round(part));
        let rest = &self.source[link.right.range.end..];
        let line = link.right.range.end
            ..link.right.range.end + rest.bytes().take(LONGEST_LINE).take_while(|&byte| byte != b'\n').count();
        let value = self.algebra.value(&whole.read(0)).ok().filter(|_| is_piece && !link.is_last);
        value.as_ref().and_then(Value::rational).is_some_and(|value| self.mentions(&line, value))
    }

    /// The mark of `7 × 18 × 5 = 7 × 18 = 126`, if the `next` chain takes that result on to the value of the whole.
    pub(super) fn finished_later(&mut self, link: &Link<'_>, next: Option<&Chain>) -> Option<Mark> {
        let (whole, part) = (link.left.expr.as_ref()?, link.right.expr.as_ref()?);
        let next = next.filter(|next| !link.is_last && next.join == Join::And && part.is_part_of(whole))?;
        let [so_far, result] = [link.chain, next].map(|chain| chain.sides[chain.rels.len()].expr.as_ref());
        let goes_on = matches!(&next.sides[0].expr, Some(Expr::Op(_, operands)) if operands.first() == so_far);
        let formula = Formula::equal(whole.read(0), result?.read(0));
        (goes_on && link.rel == Rel::Eq && formula.vars().is_empty() && self.holds(&formula) == Ok(true))
            .then(|| Mark::Claimed(formula.into()))
    }

    /// Whether numerals or operators may not have their usual meaning here.
    fn is_redefined(&self, link: &Link<'_>, left: &Expr, right: &Expr) -> bool {
        // A sum of place values is in base ten, whatever base the problem is about.
        let is_expansion = count(left, Op::Pow) > 1 && count(left, Op::Add) > 0 && count(right, Op::Add) > 0;
        // `41 = 1112_3` names its base.
        let has_base = |side: &Side| {
            side.expr.as_ref().is_some_and(|expr| expr.leaves() == 1) && self.source[side.range.clone()].contains('_')
        };
        let is_converted = has_base(link.left) && has_base(link.right);
        link.cues() & cues::REDEFINES != 0
            || link.rel == Rel::Congruent
            || (self.problem.redefines && !is_expansion && !is_converted)
    }

    /// The link with a value taken for π, with logarithms in bits, on a dial, or in its last digit alone.
    fn by_local_custom(&self, link: &Link<'_>, left: &Expr, right: &Expr) -> Vec<Formula> {
        let around = self.tokens_in(&(link.left.range.start.saturating_sub(NEAR)..link.right.range.end + NEAR));
        let is_said = |words| around.iter().any(|token| is_among(words, &self.source[token.range()]));
        let with = |op: Op, value: &dyn Fn(&[Expr]) -> Expr| {
            let change = |side: &Expr| {
                side.rewrite(&mut |part| {
                    matches!(part, Expr::Op(it, _) if *it == op)
                        .then(|| value(if let Expr::Op(_, args) = part { args } else { &[] }))
                })
            };
            Formula::relating(&change(left), link.rel, &change(right), 0)
        };
        let taken =
            self.results.iter().filter(|it| it.is_of_pi).take(if count(left, Op::Pi) > 0 { MOST_VALUES } else { 0 });
        let mut meanings: Vec<Formula> = taken.map(|taken| with(Op::Pi, &|_| taken.value.clone())).collect();
        if count(left, Op::Pi) > 0 {
            let customary = [(314, 100), (22, 7)].map(|(above, below)| Expr::number(above).over(Expr::number(below)));
            meanings.extend(customary.iter().map(|value| with(Op::Pi, &|_| value.clone())));
        }
        if count(right, Op::Degrees) > 0 || is_said("clock") {
            meanings.push(congruence(left, link.rel, right, &Expr::number(if is_said("clock") { 12 } else { 360 })));
        }
        if is_said("bit bits") {
            meanings.push(with(Op::Log, &|args| Op::Ln.of([args[0].clone()]).over(Op::Ln.of([Expr::number(2)]))));
        }
        if is_said("carry carrying borrow borrowing") || is_said("units ones last") && is_said("digit") {
            meanings.push(congruence(left, link.rel, right, &Expr::number(10)));
        }
        meanings
    }

    fn other_meanings(&self, link: &Link<'_>, left: &Expr, right: &Expr) -> Vec<Formula> {
        let relating = |left: &Expr, right: &Expr| Formula::relating(left, link.rel, right, 0);
        let mut meanings: Vec<Formula> =
            self.problem.moduli.iter().map(|m| congruence(left, link.rel, right, m)).collect();
        meanings.extend(link.left.alternatives.iter().map(|left| relating(left, right)));
        meanings.extend(link.right.alternatives.iter().map(|right| relating(left, right)));
        // The other side may count in one of this side's units, or a point may part thousands.
        let in_unit = |unit| left.read(BASE_UNITS).over(Expr::number(units::size(unit)));
        meanings.extend(
            left.units().into_iter().filter(|_| right.units().is_empty()).map(|unit| relating(&in_unit(unit), right)),
        );
        let grouped = |side: &Expr| {
            side.rewrite(&mut |part| {
                if let Expr::Num(value, 3) = part { Some(Expr::number(value * RBig::from(1000))) } else { None }
            })
        };
        meanings.extend(
            (left.has_decimals() && right.has_decimals())
                .then(|| relating(&grouped(left), &grouped(right)))
                .filter(|_| count(left, Op::Add) > 0),
        );
        // A calculation with no unit may be in cents and its result in dollars, or the other way round.
        if let (Expr::Op(Op::Unit(unit @ (units::DOLLAR | units::CENT)), _), []) = (right, &left.units()[..]) {
            let is_in_cents = *unit == units::DOLLAR && right.has_decimals() && !left.has_decimals();
            let is_in_dollars = *unit == units::CENT && left.has_decimals();
            meanings.extend(is_in_cents.then(|| relating(left, &right.read(BASE_UNITS))));
            meanings.extend(is_in_dollars.then(|| relating(&left.clone().times(Expr::number(100)), right)));
        }
        // A root sign with no bar may reach over the whole of `√9/4`.
        let is_barless = |side: &Side| self.source[side.range.clone()].contains(['√', '∛']);
        meanings.extend(is_barless(link.left).then(|| relating(&with_wide_roots(left), right)));
        meanings.extend(is_barless(link.right).then(|| relating(left, &with_wide_roots(right))));
        meanings.extend(self.by_local_custom(link, left, right));
        let Expr::Op(op, args) = left else { return meanings };
        // In `5 × 4 = 20 minus 2 × 3 = 6` the last term is worked out by itself.
        if let (Op::Add, [.., last], true) = (op, &args[..], link.is_continued())
            && last.leaves() > 1
            && self.source[link.left.range.clone()].contains("us ")
        {
            meanings.push(relating(&Op::Abs.of([last.clone()]), right));
        }
        meanings.extend(match (op, args.as_slice()) {
            // An inverse function may be taken on another branch.
            (Op::Asin, [value]) => Some(relating(&Op::Sin.of([right.clone()]), value)),
            (Op::Acos, [value]) => Some(relating(&Op::Cos.of([right.clone()]), value)),
            (Op::Atan, [value]) => Some(relating(&Op::Tan.of([right.clone()]), value)),
            // "$80 + 25% = $100" adds a share of the first term.
            (Op::Add, [base, share]) if count(share, Op::Percent) > 0 => {
                Some(relating(&base.clone().times(Op::Add.of([Expr::number(1), share.clone()])), right))
            }
            _ => None,
        });
        meanings
    }

    /// Whether the result is right in a unit that is mentioned nearby, or as a percentage without its sign.
    fn is_in_other_unit(&mut self, link: &Link<'_>, left: &Expr, right: &Expr) -> bool {
        let Ok(Value::Rational(rate)) = self.algebra.value(&left.read(0).over(right.read(0))) else { return false };
        if (&rate * RBig::from(100)).is_one() && count(left, Op::Percent) > 0 && multiplies_by_hundred(left) {
            return true;
        }
        let written = [left.units(), right.units()].concat();
        let around = self.tokens_in(&(link.left.range.start.saturating_sub(400)..link.right.range.end + 40));
        let unit = |token: &Token| units::named(cues::lowered(&self.source[token.range()], &mut [0; 16]));
        let mentioned =
            [around.iter().filter_map(unit).collect(), written.clone(), self.problem.units.clone()].concat();
        // A rounded result may have gone from metres to kilometres, with no unit on the calculation.
        let thousandfold = rate.to_f64_fast() / 1000.0;
        if link.rel == Rel::Approx && left.units().is_empty() && (thousandfold - 1.0).abs() < 0.01 {
            return written.iter().any(|&unit| units::size(unit) >= 1000);
        }
        let mut meant = written.iter().chain([&units::DOLLAR]);
        !rate.is_one()
            && meant.any(|&unit| {
                units::converts(unit, &mentioned, &rate)
                    && (written.contains(&unit) || mentioned.contains(&units::CENT))
            })
    }
}
