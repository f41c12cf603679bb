//! Antiderivatives, and integrals and limits that are not constants.

use super::{AMBIGUOUS, Judge, Link, Mark};
use crate::kernel::algebra::Stop;
use crate::kernel::expr::{Expr, Formula, Op, Rel, Var};

fn has_antiderivative(expr: &Expr) -> bool {
    expr.has(|op| matches!(op, Op::Antiderivative(_)))
}

/// Whether `expr` has an integral, a limit or an endless sum.
fn has_limit(expr: &Expr) -> bool {
    let is_series = expr.has(|op| matches!(op, Op::Sum(_))) && expr.has(|op| op == Op::Infinity);
    is_series || expr.has(|op| matches!(op, Op::Integral(_) | Op::Limit(_)))
}

/// Whether `expr` has an antiderivative, or an integral or a limit beside a free variable.
pub(super) fn is_open_calculus(expr: &Expr) -> bool {
    has_antiderivative(expr) || has_limit(expr) && !expr.vars().is_empty()
}

impl Judge<'_> {
    /// The sides with Euler's number for the letter `e`, if what stands beside it shows that it is no variable.
    pub(super) fn with_euler_number(&self, rel: Rel, sides: [&Expr; 2]) -> Option<[Expr; 2]> {
        let e = self.names.find("e").filter(|&e| self.facts.group_of(e).is_none())?;
        let is_analysis = sides.iter().any(|side| side.has(|op| op == Op::E) || has_limit(side))
            || rel == Rel::Approx && *sides[0] == Expr::Var(e);
        (is_analysis && sides.iter().any(|side| side.vars().contains(&e)))
            .then(|| sides.map(|side| side.with(e, &Op::E.of([]))))
    }

    /// The mark of a link that has an antiderivative, or an integral or a limit that varies. It is never taken for a premise.
    pub(super) fn calculus(&mut self, link: &Link<'_>, left: &Expr, right: &Expr) -> Option<Mark> {
        let is_open = is_open_calculus(left) || is_open_calculus(right);
        let is_settled = match (has_limit(left), has_limit(right), left) {
            (false, false, _) => true,
            // A name may be given to a value that is known.
            (_, _, Expr::Var(_)) => self.algebra.value(&right.read(0)).is_ok(),
            _ => left.vars().is_empty() && right.vars().is_empty(),
        };
        if is_settled && !is_open {
            return None;
        }
        let (left, right) = (self.facts.expand(left), self.facts.expand(right));
        let mut by = None;
        for side in [&left, &right] {
            side.visit(&mut |part| by = if let Expr::Op(Op::Antiderivative(var), _) = part { Some(*var) } else { by });
        }
        let mark = match by {
            _ if link.rel != Rel::Eq => None,
            Some(var) => self.antiderivatives(link, &left, &right, var),
            None => self.true_identity(&left, &right),
        };
        mark.or(Some(Stop::Unsupported.into()))
    }

    /// Antiderivatives are equal if their slopes are.
    fn antiderivatives(&mut self, link: &Link<'_>, left: &Expr, right: &Expr, var: Var) -> Option<Mark> {
        let (left, right) = (self.slope(left, var)?, self.slope(right, var)?);
        let formula = Formula::equal(left.read(0), right.read(0));
        self.true_identity(&left, &right).or_else(|| {
            let point = self.algebra.falsify(&formula).filter(|_| formula.vars().iter().all(|&other| other == var))?;
            let is_firm = self.is_read_firmly(link, [&left, &right], &formula) && !link.chain.is_chosen;
            Some(if is_firm { Mark::invalid("identity", formula, point) } else { Mark::Undecided(AMBIGUOUS) })
        })
    }

    /// The derivative of a sum of multiples of antiderivatives and other terms.
    pub(super) fn slope(&self, expr: &Expr, var: Var) -> Option<Expr> {
        match expr {
            Expr::Var(name) if matches!(self.names.name(*name), "C" | "C_1" | "C_2" | "K") && *name != var => {
                Some(Expr::number(0))
            }
            Expr::Op(Op::Antiderivative(by), args) => (*by == var).then(|| args[0].clone()),
            Expr::Op(op @ (Op::Add | Op::Neg), args) => {
                Some(Expr::Op(*op, args.iter().map(|arg| self.slope(arg, var)).collect::<Option<_>>()?))
            }
            Expr::Op(Op::Mul, args) if has_antiderivative(expr) => {
                let (last, scale) = args.split_last()?;
                let scale = Expr::Op(Op::Mul, scale.to_vec());
                self.slope(last, var).filter(|_| scale.vars().is_empty()).map(|slope| scale.times(slope))
            }
            _ => (!has_antiderivative(expr)).then(|| Op::Derivative(var).of([expr.clone()])),
        }
    }
}
