//! The shapes of statements, and how they resemble one another.

use std::rc::Rc;

use guard_smt::RBig;

use super::derivation::Statement;
use super::facts::Group;
use super::situation::{is_equation, is_isolated};
use super::{Judge, Mark};
use crate::kernel::algebra::{Bindings, Branch, Value};
use crate::kernel::expr::{Expr, Formula, Op, Rel, Var};
use crate::read::{Chain, Tok, cues};

/// Whether both give one variable by a formula with a power, as completing a square does.
pub(super) fn is_another_form(a: &Formula, b: &Formula) -> bool {
    let (Formula::Rel(this @ Expr::Var(_), Rel::Eq, old), Formula::Rel(that, Rel::Eq, new)) = (a, b) else {
        return false;
    };
    this == that && [old, new].iter().all(|body| body.leaves() > 2) && old.has(|op| op == Op::Pow)
}

impl Judge<'_> {
    /// The latest statement, if its variables are `vars`.
    pub(super) fn previous_about(&self, vars: &[Var]) -> Option<Formula> {
        let previous = &self.facts.previous.as_ref()?.0;
        let others = previous.vars();
        (others.len() == vars.len() && others.iter().all(|var| vars.contains(var))).then(|| previous.clone())
    }

    /// Whether two relations have the same terms but for their signs, as after a slip.
    pub(super) fn echoes(&mut self, a: &Formula, b: &Formula) -> bool {
        let mut magnitudes = |formula: &Formula| {
            let Formula::Rel(left, _, right) = formula else { return None };
            let poly = self.algebra.difference(left, right, &Vec::new()).ok()?.polynomial()?;
            Some(poly.0.into_iter().map(|(monomial, value)| (monomial, &value * &value)).collect::<Vec<_>>())
        };
        magnitudes(a).is_some_and(|a| magnitudes(b) == Some(a))
    }

    /// Whether two relations are multiples of each other but for one term, as after a slip.
    pub(super) fn differ_in_one_term(&mut self, a: &Formula, b: &Formula) -> bool {
        let mut poly = |formula: &Formula| {
            let Formula::Rel(left, _, right) = formula else { return None };
            self.algebra
                .difference(left, right, &Vec::new())
                .ok()?
                .polynomial()
                .filter(|poly| (3..32).contains(&poly.0.len()))
        };
        let Some((a, b)) = poly(a).zip(poly(b)) else { return false };
        let mut scales = a
            .0
            .iter()
            .filter_map(|(monomial, value)| b.0.iter().find(|term| term.0 == *monomial).map(|term| -(value / &term.1)));
        scales.any(|scale: RBig| a.plus(&b.scaled(&scale)).0.len() == 1)
    }

    /// Whether the statement just before is about the subject of `formula`, with no new number between them.
    pub(super) fn continues_previous(&self, statement: &Statement<'_>, formula: &Formula) -> bool {
        self.facts.previous.as_ref().is_some_and(|(previous, written)| {
            let between = self.tokens_in(&(written.end..statement.chain.sides[0].range.start));
            !written.is_empty()
                && formula.vars().iter().all(|var| previous.vars().contains(var))
                && between.iter().all(|token| token.kind != Tok::Num && token.cues() & cues::RESTRICTS == 0)
        })
    }

    pub(super) fn is_linear(&mut self, formula: &Formula) -> bool {
        self.is_polynomial(formula, 1)
    }

    pub(super) fn is_polynomial(&mut self, formula: &Formula, degree: u32) -> bool {
        formula.relations().iter().all(|(left, _, right)| {
            let poly = self.algebra.difference(left, right, &Vec::new()).ok().and_then(|value| value.polynomial());
            poly.is_some_and(|poly| {
                poly.degree() <= degree && poly.symbols().iter().all(|&symbol| self.algebra.atom_of(symbol).is_none())
            })
        })
    }

    /// Whether the inference fails for a whole number too, since the variable may count something.
    pub(super) fn fails_at_whole(&mut self, group: &Group, formula: &Formula, point: &Bindings) -> bool {
        let [(var, Value::Rational(value))] = point.as_slice() else { return false };
        [value.floor(), value.ceil()].into_iter().any(|whole| {
            let point = vec![(*var, Value::Rational(whole.into()))];
            group.premises.iter().all(|premise| self.algebra.truth(premise, &point) == Ok(true))
                && self.algebra.truth(formula, &point) == Ok(false)
        })
    }

    /// Whether a statement with decimals is off by no more than rounding would explain.
    pub(super) fn is_nearly_true(&mut self, formula: &Formula, point: &Bindings) -> bool {
        formula.relations().iter().any(|(left, _, right)| {
            let mut estimate =
                |side: &Expr| self.algebra.eval(side, point).ok().and_then(|value| self.algebra.estimate(&value));
            let (Some(a), Some(b)) = (estimate(left), estimate(right)) else { return false };
            let digit = right.literal().map_or(0.0, |(_, places)| 0.1f64.powi(places.into()));
            let gap = (a - b).abs();
            gap > 0.0
                && if left.has_decimals() || right.has_decimals() {
                    gap < digit || gap < a.abs() / 200.0
                } else {
                    gap < digit
                        && !self.problem.is_pure
                        && self.problem.is_given
                        && right.literal().is_some()
                        && (a - a.round()).abs() > 1e-9
                        && matches!(left, Expr::Var(_))
                }
        })
    }

    /// Whether `formula` is some solution of `group` with rounded numbers, or rounds one to a whole number of things.
    pub(super) fn is_rounded_solution(&mut self, statement: &Statement<'_>, formula: &Formula, group: &Group) -> bool {
        let Some((var, value)) = formula.assignment() else { return false };
        let counts_things = statement.chain.sides[statement.chain.rels.len()].has_words;
        group.branches.iter().any(|branch| {
            let gap = self.algebra.difference(&Expr::Var(var), value, &branch.bindings).ok();
            let is_within_one =
                gap.and_then(|gap| self.algebra.estimate(&gap)).is_some_and(|gap| gap != 0.0 && gap.abs() < 1.0);
            value.has_decimals() && self.is_nearly_true(formula, &branch.bindings)
                || counts_things && !value.has_decimals() && value.literal().is_some() && is_within_one
        })
    }

    /// Whether the trace turns to other cases after `chain`, or mentions a value of `point` as a solution.
    pub(super) fn is_taken_up_later(&self, point: &Bindings, chain: &Chain) -> bool {
        let rest = self.tokens_in(&(chain.sides[chain.rels.len()].range.end..self.source.len()));
        let turns =
            rest.iter().take(400).any(|token| token.cues() & (cues::SUPPOSES | cues::RESTRICTS | cues::SHIFTS) != 0);
        let from = chain.sides[chain.rels.len()].range.end;
        turns
            || chain.before & cues::SHIFTS != 0
            || point.iter().any(|(_, value)| {
                value.rational().is_none_or(|value| {
                    self.mentions(&(0..self.source.len()), value)
                        && (self.mentions(&(from..self.source.len()), value)
                            || self.facts.previous.as_ref().is_some_and(|previous| {
                                matches!(previous.0, Formula::Any(_)) || previous.0.assignment().is_some()
                            }))
                })
            })
    }

    /// The mark of a list of roots, one of which does not solve the equation before it.
    pub(super) fn false_root(&mut self, equation: &Formula, roots: &Formula) -> Option<Mark> {
        let size = |formula: &Formula| formula.relations().iter().map(|relation| relation.2.leaves()).sum::<usize>();
        let is_unfinished = match equation {
            Formula::Rel(left, Rel::Eq, _) => !matches!(left, Expr::Var(_)),
            Formula::Any(_) => is_isolated(equation) && is_equation(equation) && size(equation) > size(roots),
            _ => false,
        };
        if !is_unfinished
            || !matches!(roots, Formula::Any(_))
            || equation.vars().len() > 1
            || !is_equation(roots)
            || roots.relations().iter().any(|r| r.0.has_decimals() || r.2.has_decimals())
        {
            return None;
        }
        let has_candidates = |expr: &Expr| {
            !expr.vars().is_empty() && expr.has(|op| matches!(op, Op::Root(_) | Op::Abs | Op::Inv | Op::Ln))
        };
        if equation.relations().iter().any(|(left, _, right)| has_candidates(left) || has_candidates(right)) {
            return None;
        }
        let branches = self.algebra.assume(vec![Branch::default()], roots).ok()?;
        let point = self.algebra.entails(&branches, equation).exception?;
        let group = Group { premises: vec![Rc::new(roots.clone())], branches, ..Group::default() };
        Some(Mark::invalid("solution", self.claim(&group, equation.clone()), point))
    }
}
