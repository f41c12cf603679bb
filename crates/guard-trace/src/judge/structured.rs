//! Steps that say exactly what they claim: an equality or an implication.

use std::ops::Range;
use std::rc::Rc;

use super::conversions::mixes_units;
use super::facts::Group;
use super::{Judge, Mark, Note};
use crate::Step;
use crate::algebra::{Branch, Stop};
use crate::expr::{BASE_UNITS, Expr, Formula, LOWER_SIGN, Op, Rel};
use crate::lower;
use crate::read::{self, Mode, Parser, Tok, Token};

impl Judge<'_> {
    pub(super) fn structured(&mut self, step: &Step, range: Range<usize>) {
        let [first, _, second] = step.parts();
        let (left, right) = (range.start..range.start + first.len(), range.end - second.len()..range.end);
        let [a, b] = [&left, &right].map(|range| read::formula_tokens(self.source, range.clone(), Mode::Math));
        self.tokens.extend(a.iter().chain(&b).filter(|token| token.kind == Tok::Num));
        self.algebra.refill();
        let mut tainted_by = None;
        let mark = if matches!(step, Step::Equality { .. }) {
            tainted_by = self.taint_in(&left);
            let [a, b] = [&a, &b].map(|tokens| self.exactly(tokens));
            a.zip(b).map_or(Mark::Unread, |(a, b)| {
                let mark = self.equality(&a, &b);
                self.given_problem(mark)
            })
        } else {
            let [before, after] = [&a, &b].map(|tokens| read::formula(self.source, tokens, &mut self.names));
            before.zip(after).map_or(Mark::Unread, |(before, after)| {
                tainted_by = self
                    .taint
                    .conclusions
                    .iter()
                    .rev()
                    .take(64)
                    .find_map(|(earlier, source)| {
                        let mut parts = before.relations().into_iter();
                        parts.any(|part| earlier.relations().contains(&part)).then_some(*source)
                    })
                    .flatten();
                let mark = self.implication(before, &after);
                let mark = self.given_problem(mark);
                let source = if matches!(mark, Mark::Invalid(_)) { Some(right.start) } else { tainted_by };
                self.taint.conclusions.push((after, source));
                mark
            })
        };
        self.record(Note { at: right.start, range, mark, tainted_by }, &left, &right);
    }

    /// `mark`, unless it is that of a false claim which the problem's equations make true.
    fn given_problem(&mut self, mark: Mark) -> Mark {
        let Mark::Invalid(fault) = &mark else { return mark };
        let claim = self.facts.resolve(&fault.claim.formula);
        let names: Vec<_> =
            fault.claim.premises.iter().flat_map(|premise| premise.vars()).chain(fault.claim.formula.vars()).collect();
        let Some(mut group) = self.facts.gather(&names).ok().filter(|group| !group.premises.is_empty()) else {
            return mark;
        };
        for premise in &fault.claim.premises {
            let premise = self.facts.resolve(premise);
            group.branches = self.algebra.assume(group.branches, &premise).unwrap_or_default();
            group.premises.push(Rc::new(premise));
        }
        let entailment = self.algebra.entails(&group.branches, &claim);
        if entailment.always && !entailment.never { Mark::Valid(self.claim(&group, claim)) } else { mark }
    }

    fn exactly(&mut self, tokens: &[Token]) -> Option<Expr> {
        let mut parser = Parser::new(self.source, tokens, &mut self.names);
        let expr = parser.whole().filter(|_| !parser.is_tentative)?;
        Some(self.facts.expand(&expr))
    }

    fn equality(&mut self, left: &Expr, right: &Expr) -> Mark {
        self.algebra.is_complex = [left, right].iter().any(|side| side.has(|op| op == Op::I));
        let under = |reading| {
            let one = |reading| Formula::equal(left.read(reading), right.read(reading));
            if (left.ambiguities() | right.ambiguities()) & LOWER_SIGN == 0 {
                one(reading)
            } else {
                Formula::All(vec![one(reading), one(reading | LOWER_SIGN)])
            }
        };
        let formula = under(0);
        if mixes_units(left, right) {
            let converted = under(BASE_UNITS);
            return if self.holds(&converted) == Ok(true) {
                Mark::Valid(converted.into())
            } else {
                Mark::Undecided(super::AMBIGUOUS)
            };
        }
        match self.holds(&formula) {
            Ok(true) => return self.true_everywhere(formula),
            Err(stop @ (Stop::Undefined | Stop::TooLarge)) => return stop.into(),
            _ => {}
        }
        let both = Op::Add.of([left.clone(), right.clone()]);
        let is_open = both.readings().skip(1).any(|reading| self.holds(&under(reading)) == Ok(true));
        if is_open || both.vars().iter().any(|&var| self.names.is_phrase(var)) {
            return Mark::Undecided(super::AMBIGUOUS);
        }
        if self.is_rounded_value(left, right) {
            return Mark::Undecided("holds only if rounded");
        }
        match self.algebra.falsify(&formula) {
            Some(point) => Mark::invalid(if point.is_empty() { "arithmetic" } else { "identity" }, formula, point),
            None => self.ask_solver(&Group::default(), formula),
        }
    }

    /// Whether `right` is `left` to the decimal places that it shows, and no decimal is exact.
    fn is_rounded_value(&mut self, left: &Expr, right: &Expr) -> bool {
        let Some((_, places @ 1..)) = right.literal() else { return false };
        let scale = Op::Pow.of([Expr::number(10), Expr::number(places)]);
        let error = Op::Abs.of([left.read(0).minus(right.read(0))]).times(scale).times(Expr::number(2));
        self.holds(&Formula::Rel(error, Rel::Le, Expr::number(1))) == Ok(true)
    }

    fn implication(&mut self, before: Formula, after: &Formula) -> Mark {
        let [before, after] = [&before, after].map(|formula| formula.map(&mut |side| self.facts.expand(side)));
        self.algebra.is_complex = false;
        let branches = match self.algebra.assume(vec![Branch::default()], &before) {
            Ok(branches) => branches,
            Err(stop) => return stop.into(),
        };
        // An exception to a false claim is a solution of the premise.
        let never = Formula::Any(Vec::new());
        let solutions = self.algebra.entails(&branches, &never);
        let group = Group { premises: vec![Rc::new(before)], branches, ..Group::default() };
        let is_possible = solutions.exception.is_some()
            || (!solutions.always
                && lower::is_satisfiable(&group.premises[0], &mut self.algebra, &self.names, self.cx));
        if !is_possible {
            return Mark::Undecided("has a premise that nothing is known to satisfy");
        }
        let entailment = self.algebra.entails(&group.branches, &after);
        match entailment.exception {
            _ if entailment.always => Mark::Valid(self.claim(&group, after)),
            Some(point) if self.algebra.is_defined(&after, &point) && self.is_rounded_root(&after, &point) => {
                Mark::Undecided("holds only if rounded")
            }
            Some(point) => Mark::invalid("derivation", self.claim(&group, after), point),
            None => self.ask_solver(&group, after),
        }
    }

    fn is_rounded_root(&mut self, formula: &Formula, point: &crate::algebra::Bindings) -> bool {
        formula.relations().iter().any(|(left, rel, right)| {
            let value = self.algebra.eval(left, point).map(|value| self.algebra.expression(&value));
            *rel == Rel::Eq && value.is_ok_and(|value| self.is_rounded_value(&value, right))
        })
    }

    fn ask_solver(&mut self, group: &Group, formula: Formula) -> Mark {
        let claim = super::Claim { branches: Vec::new(), ..self.claim(group, formula) };
        match lower::exception(&claim, &mut self.algebra, &self.names, self.cx) {
            Ok(None) => Mark::Valid(claim),
            Ok(Some(point)) => Mark::invalid("derivation", claim, point),
            Err(reason) => Mark::Unsolved(reason),
        }
    }
}
