//! Whether two numbers or expressions have the same value.

use guard_smt::dashu_base::Abs;
use guard_smt::{IBig, RBig};

use super::matching::{Decision, Matcher, combine, same};
use crate::kernel::expr::{Expr, Formula, Op, Rel};
use crate::read::units;
use crate::reading::{BARE_PERCENT, BASE_UNITS, OTHER_ANGLE};

/// A decimal with this many digits was printed from a binary float, and its last two are noise.
const FLOAT_DIGITS: usize = 15;

/// `expr`, with a call such as `f(x)` as a variable.
pub(super) fn plain(expr: &Expr) -> Expr {
    expr.rewrite(&mut |part| {
        if let Expr::Op(Op::Call(_, written), _) = part { Some(Expr::Var(*written)) } else { None }
    })
}

fn float_noise(number: &Expr) -> Option<RBig> {
    let (value, places) = number.literal().filter(|(_, places)| *places > 0)?;
    let digits = (value * RBig::from(IBig::from(10).pow(places.into()))).to_string();
    (digits.trim_start_matches('-').len() >= FLOAT_DIGITS && places >= 10)
        .then(|| RBig::ONE / RBig::from(IBig::from(10).pow(FLOAT_DIGITS - 1)))
}

impl Matcher<'_, '_> {
    pub(super) fn decide(&mut self, formula: Formula) -> Decision {
        let holds = self.algebra.truth(&formula, &Vec::new()).ok();
        if holds.is_some()
            && (self.algebra.may_be_empty(&formula)
                || formula.vars().is_empty() && !self.algebra.is_defined(&formula, &Vec::new()))
        {
            return None;
        }
        holds.or_else(|| self.algebra.falsify(&formula).map(|_| false)).map(|holds| (holds, formula))
    }

    pub(super) fn values(&mut self, given: &Expr, expected: &Expr) -> Decision {
        let sides = [given, expected];
        let is_infinite =
            |side: &Expr| side.has(|op| op == Op::Infinity) && !side.has(|op| matches!(op, Op::Sum(_) | Op::Limit(_)));
        if sides.into_iter().any(is_infinite) {
            let describe = |side: &Expr| match side {
                Expr::Op(Op::Infinity, _) => Some("infinity"),
                Expr::Op(Op::Neg, args) if args[0] == Op::Infinity.of([]) => Some("minus infinity"),
                _ => (!side.has(|op| op == Op::Infinity)).then_some("finite"),
            };
            return same(describe(given)?, describe(expected)?);
        }
        self.algebra.is_complex |= sides.iter().any(|side| side.has(|op| op == Op::I));
        let (mut units, both) = (sides.map(Expr::units), given.ambiguities() & expected.ambiguities());
        units.iter_mut().for_each(Vec::dedup);
        let is_converted = matches!((&units[0][..], &units[1][..]), ([a], [b]) if a != b);
        let has_count = units.concat().into_iter().any(units::is_count);
        // A percent or degree sign on one side only may have been left off the other, unless that has a unit.
        let loose = (given.ambiguities() | expected.ambiguities()) & !both & (BARE_PERCENT | OTHER_ANGLE);
        // The sign of `0.37%` or `π°` cannot have been left off, since the number alone is a share or an angle too.
        let needs_sign = |side: &&Expr| match side {
            Expr::Op(Op::Percent, args) => args[0].literal().is_some_and(|(share, _)| share.abs() < RBig::ONE),
            Expr::Op(Op::Degrees, args) => args[0].has(|op| op == Op::Pi),
            _ => false,
        };
        let has_sign = sides.iter().any(|side| matches!(side, Expr::Op(Op::Percent | Op::Degrees, _)));
        if is_converted && !units::are_akin(units[0][0], units[1][0]) && !has_count
            || has_sign && loose != 0 && !units.concat().is_empty()
        {
            return None;
        }
        let scale =
            |units: &[u8]| if is_converted || units.iter().any(|&unit| units::is_count(unit)) { BASE_UNITS } else { 0 };
        let tolerance = self.tolerance.clone().or_else(|| float_noise(expected)).or_else(|| float_noise(given));
        let readings = [0, loose].into_iter().take(1 + usize::from(loose != 0));
        let decisions = readings.map(|reading| {
            let given = plain(given).read(reading | scale(&units[0]));
            self.exact_values(given, plain(expected).read(reading | scale(&units[1])), tolerance.as_ref())
        });
        let mut decisions: Vec<Decision> = decisions.collect();
        if sides.iter().any(needs_sign) && loose != 0 {
            let without_sign = usize::from(loose & BARE_PERCENT != 0);
            decisions[without_sign] = decisions[without_sign].take().filter(|decision| !decision.0);
        }
        combine(decisions.into_iter(), true)
    }

    /// For expressions that hold no ambiguity.
    fn exact_values(&mut self, given: Expr, expected: Expr, tolerance: Option<&RBig>) -> Decision {
        let exact = self.decide(Formula::equal(given.clone(), expected.clone()));
        if matches!(exact, Some((true, _))) {
            return exact;
        }
        if !given.vars().is_empty() || !expected.vars().is_empty() {
            return self.up_to_constant(&given, &expected).or(exact);
        }
        if let Some(tolerance) = tolerance {
            let allowed = Expr::number(tolerance.clone()).times(Op::Abs.of([expected.clone()]));
            let near = self.decide(Formula::Rel(Op::Abs.of([given.clone().minus(expected.clone())]), Rel::Le, allowed));
            if near.is_some() || exact.is_some() {
                return near;
            }
        }
        exact.or_else(|| self.angles(&given, &expected)).or_else(|| {
            self.algebra.refill();
            self.decide(Formula::equal(given.logarithm()?, expected.logarithm()?))
        })
    }

    /// Two angles are equal if they are close, and have one sine and one cosine.
    fn angles(&mut self, given: &Expr, expected: &Expr) -> Decision {
        given.has(|op| matches!(op, Op::Asin | Op::Acos | Op::Atan)).then_some(())?;
        let alike = |op: Op| Formula::equal(op.of([given.clone()]), op.of([expected.clone()]));
        let close = Formula::Rel(
            given.clone().minus(expected.clone()).times(given.clone().minus(expected.clone())),
            Rel::Lt,
            Expr::number(1),
        );
        self.decide(Formula::All(vec![alike(Op::Sin), alike(Op::Cos), close]))
    }

    /// Two antiderivatives that each end in `+ C` are equal if they differ by a constant.
    fn up_to_constant(&mut self, given: &Expr, expected: &Expr) -> Decision {
        let is_constant =
            |last: &Expr| matches!(last, Expr::Var(var) if matches!(self.names.name(*var), "C" | "K" | "c"));
        let is_lower = |side: &Expr| self.names.find("c").is_some_and(|c| side.vars().contains(&c));
        (!is_lower(given) || !is_lower(expected)).then_some(())?;
        let without = |side: &Expr| match side {
            Expr::Op(Op::Add, terms) if terms.last().is_some_and(is_constant) => {
                Some(Expr::Op(Op::Add, terms[..terms.len() - 1].to_vec()))
            }
            _ => None,
        };
        let (given, expected) = (without(given)?, without(expected)?);
        let shift = self.algebra.difference(&given, &expected, &Vec::new()).ok()?;
        let is_antiderivative = given.vars().iter().any(|&var| self.names.name(var).starts_with(char::is_lowercase));
        (is_antiderivative && self.algebra.vars(&shift).is_empty()).then_some(())?;
        self.decide(Formula::equal(given, Op::Add.of([expected, self.algebra.expression(&shift)])))
    }
}
