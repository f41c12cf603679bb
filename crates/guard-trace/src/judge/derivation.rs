//! Statements about variables: does each follow from what came before, set something up, or go wrong?

use std::rc::Rc;

use super::facts::Group;
use super::{Judge, Mark};
use crate::algebra::{Bindings, Branch, Entailment, Value};
use crate::expr::{Expr, Formula, Rel, Var};
use crate::read::{Chain, Join, cues};

const UNFOUNDED: &str = "does not follow from the equations before it";

pub(super) struct Statement<'a> {
    /// What it says, over names.
    pub formula: Formula,
    pub chain: &'a Chain,
    pub is_doubtful: bool,
    /// Whether it is a later link of its chain.
    pub is_continued: bool,
}

fn is_same_set(a: &[Var], b: &[Var]) -> bool {
    a.len() == b.len() && a.iter().all(|var| b.contains(var))
}

fn is_equation(formula: &Formula) -> bool {
    formula.relations().iter().all(|relation| relation.1 == Rel::Eq)
}

impl Judge<'_> {
    pub(super) fn derive(&mut self, statement: &Statement<'_>, tainted_by: &mut Option<usize>) -> Mark {
        let (formula, chain) = (&statement.formula, statement.chain);
        let names = formula.vars();
        let has_phrase = names.iter().any(|&name| self.names.is_phrase(name));
        let is_doubtful = statement.is_doubtful || has_phrase;
        let group = self.facts.gather(&names).unwrap_or_default();
        let resolved = self.facts.resolve(formula);
        let is_new = names.iter().any(|&name| self.facts.group_of(name).is_none());
        let entailment = match &resolved {
            Formula::Rel(Expr::Var(_), Rel::Eq, _) if is_new => {
                Entailment { always: false, never: false, exception: None }
            }
            _ => self.algebra.entails(&group.branches, &resolved),
        };
        let is_supposed = chain.near & cues::SUPPOSES != 0
            || (chain.join == Join::And && chain.near == 0 && chain.before & cues::SUPPOSES != 0);
        let is_chosen = is_supposed
            || chain.near & cues::SETS_UP != 0
            || (chain.near & (cues::SHIFTS | cues::SUBSTITUTES) != 0
                && formula.assignment().is_some()
                && chain.after & cues::SOLVES == 0);
        let is_derived = chain.near & cues::DERIVES != 0 && !is_chosen;
        let fault = if is_doubtful || is_chosen || is_new && !group.premises.is_empty() {
            None
        } else {
            self.fault(statement, &group, &resolved, &entailment)
        };
        let mark = match fault {
            Some(mark) => mark,
            None if entailment.always => Mark::Valid(self.claim(&group, resolved.clone())),
            None if is_chosen && !statement.is_continued => Mark::Premise(Some(resolved.clone())),
            None if entailment.never => Mark::Undecided(UNFOUNDED),
            None if has_phrase
                && statement.formula.assignment().is_none()
                && matches!(&resolved, Formula::Rel(left, _, right) if left.leaves() > 2 && left.vars().len() == 1 && right.vars().is_empty()) =>
            {
                Mark::Undecided(super::AMBIGUOUS)
            }
            None if is_new
                || chain.near & cues::RESTRICTS != 0
                || (!is_derived && !self.echoes_previous(&resolved) && !is_solved(&group)) =>
            {
                Mark::Premise(Some(resolved.clone()))
            }
            None => Mark::Undecided(UNFOUNDED),
        };
        let is_valid = matches!(mark, Mark::Valid(_));
        if !(is_chosen && entailment.never) {
            *tainted_by = tainted_by.or(group.tainted_by);
        }
        if !is_valid {
            let is_invalid = matches!(mark, Mark::Invalid(_));
            match formula {
                Formula::Rel(Expr::Var(name), Rel::Eq, _) if entailment.never && !is_invalid => self.reuse(&[*name]),
                _ if is_invalid || is_supposed || is_solved(&group) && !is_new => self.reuse(&names),
                _ => {}
            }
            let source = if is_invalid { Some(chain.sides[1].range.start) } else { *tainted_by };
            // Two equations for `y` may be two curves, or two uses of one letter.
            let is_loose = matches!(mark, Mark::Undecided(_)) && !is_new && !entailment.never;
            self.accept(formula, source, is_doubtful && !(has_phrase && formula.assignment().is_some()) || is_loose);
        }
        self.facts.valued.extend(formula.assignment().map(|(name, _)| self.facts.variable(name)));
        let range = chain.sides[0].range.start..chain.sides[chain.rels.len()].range.end;
        self.facts.previous = (!is_doubtful).then(|| (self.facts.resolve(formula), range));
        mark
    }

    /// Whether `formula` has the terms of the statement before it but for their signs, as a slip would.
    fn echoes_previous(&mut self, formula: &Formula) -> bool {
        let mut magnitudes = |formula: &Formula| {
            let Formula::Rel(left, _, right) = formula else { return None };
            let poly = self.algebra.difference(left, right, &Vec::new()).ok()?.polynomial()?;
            Some(poly.0.into_iter().map(|(monomial, value)| (monomial, &value * &value)).collect::<Vec<_>>())
        };
        let previous = self.facts.previous.as_ref().and_then(|previous| magnitudes(&previous.0));
        previous.is_some_and(|previous| magnitudes(formula) == Some(previous))
    }

    /// The mark of a statement that is plainly meant to follow, and does not.
    fn fault(
        &mut self,
        statement: &Statement<'_>,
        group: &Group,
        formula: &Formula,
        entailment: &Entailment,
    ) -> Option<Mark> {
        let (chain, vars) = (statement.chain, formula.vars());
        let previous = self.facts.previous.clone().map(|previous| previous.0);
        let previous = previous.filter(|previous| is_same_set(&previous.vars(), &vars) && !statement.is_continued);
        let is_shifted = chain.near & cues::SHIFTS != 0 && chain.near & cues::DERIVES == 0 || self.problem.redefines;
        let is_from_problem = self.problem.is_pure
            && group.premises.len() == self.problem.premises.len()
            && vars.iter().all(|var| self.problem.vars.contains(var));
        if is_shifted && !is_from_problem {
            return None;
        }
        if let Some(mark) = previous.as_ref().and_then(|previous| self.false_root(previous, formula)) {
            return Some(mark);
        }
        let point = entailment.exception.clone().filter(|_| !entailment.always)?;
        if self.is_nearly_true(formula, &point) {
            return None;
        }
        // A statement that agrees with the one before may be a candidate that the problem later rules out.
        let local = previous.as_ref().and_then(|previous| self.algebra.assume(vec![Branch::default()], previous).ok());
        let locally = local.as_ref().map(|branches| self.algebra.entails(branches, formula));
        let is_candidate = locally.as_ref().is_some_and(|local| !local.never);
        let is_valued = vars.iter().all(|var| self.facts.valued.contains(var));
        let is_restricted = (chain.before | chain.after | chain.later) & cues::RESTRICTS != 0;
        let is_derived = chain.near & cues::DERIVES != 0;
        let is_meant = if group.premises.is_empty() {
            entailment.never && !self.algebra.is_complex && self.is_linear(formula) && !self.problem.is_given
        } else if entailment.never && is_from_problem {
            !is_candidate
        } else if entailment.never && is_valued {
            let is_simplified =
                previous.as_ref().and_then(Formula::assignment).zip(formula.assignment()).is_some_and(|(old, new)| {
                    old.1.leaves() > new.1.leaves()
                        && !old.1.has(|op| op == crate::expr::Op::Neg) | (chain.join != Join::And)
                });
            let is_evaluated = matches!(formula, Formula::Rel(left, Rel::Eq, right) if !matches!(left, Expr::Var(_)) && right.vars().is_empty() && (right.leaves() >= left.leaves() && left.leaves() > 1 && is_derived));
            !group.is_doubtful && (is_simplified || is_evaluated || self.is_miscopied(statement, group))
        } else if entailment.never {
            let is_local = locally.as_ref().is_some_and(|local| local.never) && chain.join != Join::And
                || locally.as_ref().is_some_and(|local| local.never) && is_derived;
            let is_joint = !is_candidate
                && !group.is_doubtful
                && is_derived
                && chain.near & cues::SHIFTS == 0
                && group.premises.iter().all(|premise| is_equation(premise));
            is_equation(formula) == previous.as_ref().is_none_or(is_equation) && (is_local || is_joint)
        } else if is_restricted || locally.as_ref().is_some_and(|local| local.always) {
            false
        } else if is_equation(formula) {
            let is_lost = is_solved(group) && !self.problem.is_open_ended && !self.is_taken_up_later(&point, chain);
            (is_from_problem && (is_lost || !is_solved(group) && is_derived))
                || (group.premises.len() == 1 && is_derived && !is_solved(group) && self.echoes_previous(formula))
        } else {
            let is_inequality = group.premises.iter().all(|premise| !is_equation(premise) && self.is_linear(premise));
            (is_from_problem && (is_inequality || !self.is_taken_up_later(&point, chain)))
                || (previous.is_some()
                    && is_inequality
                    && vars.len() == 1
                    && group.premises.len() == 1
                    && chain.join != Join::And
                    && self.fails_at_whole(group, formula, &point))
        };
        is_meant.then(|| Mark::invalid("derivation", self.claim(group, formula.clone()), point))
    }

    /// `A = 3 - 4` after `A = 3 + 4`, where the trace says that it is working `A` out.
    fn is_miscopied(&self, statement: &Statement<'_>, group: &Group) -> bool {
        let old = group.premises.iter().find_map(|premise| premise.assignment());
        old.zip(statement.formula.assignment()).is_some_and(|(old, new)| {
            old.1.leaves() > 2 && old.1.leaves() >= new.1.leaves() && statement.chain.near & cues::CALCULATES != 0
        })
    }

    fn is_linear(&mut self, formula: &Formula) -> bool {
        formula.relations().iter().all(|(left, _, right)| {
            let poly = self.algebra.difference(left, right, &Vec::new()).ok().and_then(|value| value.polynomial());
            poly.is_some_and(|poly| {
                poly.degree() < 2 && poly.symbols().iter().all(|&symbol| self.algebra.atom_of(symbol).is_none())
            })
        })
    }

    /// Whether the inference fails for a whole number too, since the variable may count something.
    fn fails_at_whole(&mut self, group: &Group, formula: &Formula, point: &Bindings) -> bool {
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

    /// Whether the trace turns to other cases after `chain`, or mentions a value of `point` as a solution.
    fn is_taken_up_later(&self, point: &Bindings, chain: &Chain) -> bool {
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
    fn false_root(&mut self, equation: &Formula, roots: &Formula) -> Option<Mark> {
        let (Formula::Rel(left, Rel::Eq, _), Formula::Any(_)) = (equation, roots) else { return None };
        if matches!(left, Expr::Var(_))
            || equation.vars().len() > 1
            || !is_equation(roots)
            || roots.relations().iter().any(|r| r.0.has_decimals() || r.2.has_decimals())
        {
            return None;
        }
        let has_candidates = |expr: &Expr| {
            expr.has(|op| {
                matches!(
                    op,
                    crate::expr::Op::Root(_) | crate::expr::Op::Abs | crate::expr::Op::Inv | crate::expr::Op::Ln
                )
            })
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

/// Whether the premises leave only finitely many solutions.
fn is_solved(group: &Group) -> bool {
    let count = Formula::All(group.premises.iter().map(|premise| Formula::clone(premise)).collect()).vars().len();
    count > 0 && group.branches.iter().all(|branch| branch.bindings.len() == count)
}
