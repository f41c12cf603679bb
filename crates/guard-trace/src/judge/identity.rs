//! Equalities that are meant to hold for every value.

use guard_smt::RBig;

use super::{Judge, Link, Mark};
use crate::algebra::{Poly, Stop};
use crate::expr::{Expr, Formula, LOWER_SIGN, Op, Rel};
use crate::read::cues;

pub(super) const DOUBTED: &str = "looks like an identity, and was not shown to be one";

impl Judge<'_> {
    /// The mark of a true identity, or of a false one. An equation that constrains its variables has none.
    pub(super) fn identity(&mut self, link: &Link<'_>, left: &Expr, right: &Expr) -> Option<Mark> {
        let is_calculus = left.has(|op| matches!(op, Op::Derivative(_)))
            || (left.has(|op| matches!(op, Op::Sum(_))) && !right.vars().is_empty() && left.vars() == right.vars());
        if link.rel != Rel::Eq || (matches!(left, Expr::Var(_)) && right.vars().is_empty()) {
            return None;
        }
        for reading in left.readings().flat_map(|a| right.readings().map(move |b| a | b)) {
            let formula = Formula::equal(left.read(reading), right.read(reading));
            let lower = Formula::equal(left.read(reading | LOWER_SIGN), right.read(reading | LOWER_SIGN));
            match self.holds(&formula) {
                Ok(true) if lower == formula || self.holds(&lower) == Ok(true) => {
                    return Some(Mark::Valid(formula.into()));
                }
                Err(stop @ (Stop::TooLarge | Stop::Undefined)) => return Some(stop.into()),
                _ => {}
            }
        }
        let (a, b) = (left.read(0), right.read(0));
        let sorted = |expr: &Expr| {
            let mut vars = expr.vars();
            vars.sort_unstable();
            vars
        };
        let vars = sorted(&a);
        // `f'(x) = ...` is about every `x`, once `f` is known.
        let is_calculus = is_calculus
            || matches!(&link.left.expr, Some(Expr::Op(Op::Call(name, _), args)) if self.names.name(*name).ends_with('\'') && matches!(args[..], [Expr::Var(_)]) && sorted(&b) == args[0].vars() && vars.iter().all(|var| args[0] == Expr::Var(*var)));
        if !is_calculus && (vars != sorted(&b) || matches!(a, Expr::Var(_))) {
            return None;
        }
        let formula = Formula::equal(a.clone(), b.clone());
        if !is_calculus && self.follows(&formula) {
            return None;
        }
        let values = self.algebra.value(&a).ok().zip(self.algebra.value(&b).ok());
        let polys = values.and_then(|(a, b)| a.polynomial().zip(b.polynomial()));
        let is_new = vars.iter().all(|&var| self.facts.group_of(var).is_none() && !self.problem.vars.contains(&var));
        let is_product = |expr: &Expr| matches!(expr, Expr::Op(Op::Mul | Op::Pow, _)) && expr.has(|op| op == Op::Add);
        let is_collected = a.leaves() > 2
            && polys
                .as_ref()
                .is_some_and(|(p, q)| p.0.len() == 1 && q.0.len() == 1 && (p.0[0].0 == q.0[0].0 || a.leaves() > 3));
        let is_off_by_constant =
            polys.as_ref().is_some_and(|(p, q)| p.plus(&q.scaled(&RBig::NEG_ONE)).as_constant().is_some());
        let is_only_at_zero = polys.as_ref().is_some_and(|(p, q)| p.plus(&q.scaled(&RBig::NEG_ONE)).0.len() == 1);
        let looks_alike = is_collected
            || polys
                .as_ref()
                .is_some_and(|(p, q)| p.degree() > 1 && leading(p) == leading(q) && is_product(&a) != is_product(&b));
        let is_same_degree = polys.as_ref().is_none_or(|(p, q)| p.degree() == q.degree());
        let is_function_law = polys.as_ref().is_some_and(|(p, _)| {
            p.symbols().iter().any(|&s| self.algebra.atom_of(s).is_some_and(|atom| !atom.args.is_empty()))
        });
        let is_told = link.chain.near & cues::REWRITES != 0 || self.problem.asks_to_rewrite;
        let is_solved = self.facts.is_used_later(&vars, link.right.range.end);
        let is_later_link = !std::ptr::eq(link.left, &link.chain.sides[0]);
        let is_unprompted = is_new && link.chain.near & (cues::SETS_UP | cues::SUPPOSES) == 0;
        let is_meant = is_calculus
            || (link.is_rewriting && is_same_degree && (is_new || looks_alike || is_told))
            || (is_later_link && is_off_by_constant)
            || (is_new && is_told && (is_same_degree || self.problem.asks_to_rewrite))
            || (is_unprompted && is_collected && a.has(|op| op == Op::Add))
            || (is_unprompted && (looks_alike || is_function_law) && !self.problem.is_given && !is_solved);
        let is_firm = !link.is_doubtful()
            && vars.iter().all(|&var| !self.names.is_phrase(var) && self.names.name(var) != "e")
            && (left.ambiguities() | right.ambiguities()) == 0
            && !a.has_decimals()
            && !b.has_decimals()
            && !self.problem.redefines;
        // The problem may fix the sign of what is under a root.
        let is_firm = is_firm
            && !(self.problem.is_given
                && [&a, &b].iter().any(|side| side.has(|op| matches!(op, Op::Root(_) | Op::Abs)))
                && self.algebra.falsify(&formula.clone().negated()).is_some());
        match self.algebra.falsify(&formula) {
            Some(point) if is_meant && is_firm => Some(Mark::invalid("identity", formula, point)),
            _ if is_meant || (is_unprompted && (!is_solved || is_only_at_zero) && !is_off_by_constant) => {
                Some(Mark::Undecided(DOUBTED))
            }
            _ => None,
        }
    }
}

/// The terms of the highest degree.
fn leading(poly: &Poly) -> Poly {
    let degree = poly.degree();
    Poly(poly.0.iter().filter(|term| term.0.iter().map(|factor| factor.1).sum::<u32>() == degree).cloned().collect())
}
