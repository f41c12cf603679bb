//! Whether two answers have the same value.

use super::shape::Answer;
use crate::algebra::{Algebra, Branch, Value};
use crate::expr::{BARE_PERCENT, BASE_UNITS, Expr, Formula, Names, OTHER_ANGLE, Op};
use crate::read::units;

/// Whether they match, and a formula that is true for every value exactly if they do.
pub(super) type Decision = Option<(bool, Formula)>;

pub(super) fn same(a: impl Into<String>, b: impl Into<String>) -> Decision {
    let (a, b) = (a.into(), b.into());
    Some((a == b, Formula::Same(a, b)))
}

/// Whether all of `parts` match, or with `any`, whether one does.
fn combine(parts: impl Iterator<Item = Decision>, any: bool) -> Decision {
    let (mut formulas, mut is_open) = (Vec::new(), false);
    for part in parts {
        match part {
            Some((matches, formula)) if matches == any => return Some((any, formula)),
            Some((_, formula)) => formulas.push(formula),
            None => is_open = true,
        }
    }
    (!is_open).then(|| (!any, if any { Formula::Any(formulas) } else { Formula::All(formulas) }))
}

fn form(answer: &Answer) -> String {
    match answer {
        Answer::Scalar(_) => "a value".into(),
        Answer::Equation(..) => "an equation".into(),
        Answer::Tuple([open, close], items) => {
            format!("{} items in {}{}", items.len(), char::from(*open), if *close == b'[' { ']' } else { ')' })
        }
        Answer::Set(items) => format!("a set of {}", items.len()),
        Answer::Matrix(columns, cells) => format!("{} entries in {columns} columns", cells.len()),
        Answer::Union(_) | Answer::Region(_) => "a region".into(),
    }
}

pub(super) struct Matcher<'a, 'b> {
    pub algebra: &'a mut Algebra<'b>,
    pub names: &'a mut Names,
}

impl Matcher<'_, '_> {
    pub fn answers(&mut self, given: &Answer, expected: &Answer) -> Decision {
        use Answer::*;
        match (given, expected) {
            (Equation(a, b), Equation(c, d)) => self.equations(a.clone().minus(b.clone()), c.clone().minus(d.clone())),
            (Region(a), Region(b)) if a.vars().len() > 1 || b.vars().len() > 1 => self.equivalent(a.clone(), b.clone()),
            (Region(_) | Union(_), _) | (_, Region(_) | Union(_)) => {
                let var = self.names.intern("x");
                self.equivalent(given.membership(var)?, expected.membership(var)?)
            }
            (Tuple(a, these), Tuple(b, those)) if a == b && these.len() == those.len() => self.in_order(these, those),
            (Matrix(a, these), Matrix(b, those)) if a == b && these.len() == those.len() => self.in_order(these, those),
            (Matrix(1, these), Tuple(_, those)) | (Tuple(_, these), Matrix(1, those)) if these.len() == those.len() => {
                self.in_order(these, those)
            }
            // `x = 1, y = 2` is the point `(1, 2)`.
            (Set(these), Tuple([b'(', b'('], those)) | (Tuple([b'(', b'('], those), Set(these))
                if these.len() == those.len() && is_point(these) =>
            {
                let name = |item: &Answer| match item {
                    Equation(Expr::Var(var), _) => self.names.name(*var),
                    _ => "",
                };
                // In another order, it is not known which coordinate is which.
                these.iter().map(name).is_sorted().then(|| self.in_order(these, those))?
            }
            (Set(these), Set(those)) if !these.is_empty() && !those.is_empty() => self.sets(these, those),
            (Set(these), one) | (one, Set(these)) if !these.is_empty() && !matches!(one, Set(_)) => {
                self.sets(these, std::slice::from_ref(one))
            }
            _ => match given.value().zip(expected.value()) {
                Some((given, expected)) => self.values(given, expected),
                None => same(form(given), form(expected)),
            },
        }
    }

    fn in_order(&mut self, these: &[Answer], those: &[Answer]) -> Decision {
        combine(these.iter().zip(those).map(|(a, b)| self.answers(a, b)), false)
    }

    fn sets(&mut self, these: &[Answer], those: &[Answer]) -> Decision {
        let items = these.iter().map(|item| (item, those)).chain(those.iter().map(|item| (item, these)));
        combine(items.map(|(item, others)| combine(others.iter().map(|other| self.answers(item, other)), true)), false)
    }

    fn decide(&mut self, formula: Formula) -> Decision {
        let holds = self.algebra.truth(&formula, &Vec::new()).ok();
        if holds.is_some()
            && (self.algebra.may_be_empty(&formula)
                || formula.vars().is_empty() && !self.algebra.is_defined(&formula, &Vec::new()))
        {
            return None;
        }
        holds.or_else(|| self.algebra.falsify(&formula).map(|_| false)).map(|holds| (holds, formula))
    }

    /// `expr`, with a call such as `f(x)` as a variable.
    fn plain(expr: &Expr) -> Expr {
        expr.rewrite(&mut |part| {
            if let Expr::Op(Op::Call(_, written), _) = part { Some(Expr::Var(*written)) } else { None }
        })
    }

    fn values(&mut self, given: &Expr, expected: &Expr) -> Decision {
        let sides = [given, expected];
        if sides.iter().any(|side| side.has(|op| op == Op::Infinity)) {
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
        if is_converted
            && !units::are_akin(units[0][0], units[1][0])
            && !units.concat().into_iter().any(units::is_count)
        {
            return None;
        }
        let scale =
            |units: &[u8]| if is_converted || units.iter().any(|&unit| units::is_count(unit)) { BASE_UNITS } else { 0 };
        // A percent or degree sign on one side only may have been left off the other.
        let loose = (given.ambiguities() | expected.ambiguities()) & !both & (BARE_PERCENT | OTHER_ANGLE);
        let readings = [0, loose].into_iter().take(1 + usize::from(loose != 0));
        let decisions = readings.map(|reading| {
            let (a, b) = (
                Self::plain(given).read(reading | scale(&units[0])),
                Self::plain(expected).read(reading | scale(&units[1])),
            );
            self.decide(Formula::equal(a, b))
        });
        combine(decisions, true)
    }

    /// Whether `a = 0` and `b = 0` are one equation but for a factor.
    fn equations(&mut self, a: Expr, b: Expr) -> Decision {
        let (a, b) = (Self::plain(&a).read(0), Self::plain(&b).read(0));
        let (first, second) = (self.algebra.value(&a).ok()?, self.algebra.value(&b).ok()?);
        let ratio = self
            .algebra
            .div(&first, &second)
            .ok()
            .filter(|ratio| self.algebra.sign(ratio).is_ok_and(|sign| sign.is_ne()));
        if let Some(ratio) = ratio.or_else(|| (first == second).then_some(Value::ONE)) {
            return self.decide(Formula::equal(a, self.algebra.expression(&ratio).times(b)));
        }
        self.equivalent(Formula::equal(a, Expr::number(0)), Formula::equal(b, Expr::number(0)))
    }

    fn equivalent(&mut self, a: Formula, b: Formula) -> Decision {
        let mut holds = Some(true);
        for (premise, claim) in [(&a, &b), (&b, &a)] {
            let branches = self.algebra.assume(vec![Branch::default()], premise).ok()?;
            let entailment = self.algebra.entails(&branches, claim);
            if let Some(point) = entailment.exception {
                let at_point = |formula: &Formula| {
                    formula.map(&mut |side| {
                        side.rewrite(&mut |part| {
                            point
                                .iter()
                                .find(|binding| *part == Expr::Var(binding.0))
                                .map(|binding| self.algebra.expression(&binding.1))
                        })
                    })
                };
                return Some((false, Formula::Any(vec![at_point(premise).negated(), at_point(claim)])));
            }
            holds = holds.filter(|_| entailment.always);
        }
        let implies = |a: &Formula, b: &Formula| Formula::Any(vec![a.clone().negated(), b.clone()]);
        holds.map(|holds| (holds, Formula::All(vec![implies(&a, &b), implies(&b, &a)])))
    }
}

fn is_point(items: &[Answer]) -> bool {
    items.windows(2).all(|pair| matches!(pair, [Answer::Equation(a, _), Answer::Equation(b, _)] if a != b))
}
