//! Points, vectors and matrices, and the names that are given to them.

use super::{Judge, Link, Mark};
use crate::kernel::algebra::Stop;
use crate::kernel::expr::{Expr, Formula, Op, Rel, Var};
use crate::matrices::{Matrix, vector_product};

impl Judge<'_> {
    /// The sides with its entries for each vector such as `\vec a`, and its lengths and dot products written out.
    pub(super) fn with_vectors(&self, link: &Link<'_>, sides: [&Expr; 2]) -> Option<[Expr; 2]> {
        let entries = |part: &Expr| {
            let Expr::Var(name) = part else { return None };
            self.facts.points.get(name).filter(|_| self.names.name(*name).starts_with("\\vec")).cloned()
        };
        (!self.facts.points.is_empty()).then_some(())?;
        let is_crossed = self.is_crossed(link);
        let filled = sides.map(|side| side.rewrite(&mut |part| entries(part)));
        let is_changed = filled.iter().zip(sides).any(|(new, old)| new != old);
        is_changed.then(|| filled.map(|side| scalars(&side, is_crossed)))
    }

    /// `mark`, unless it holds `link` to the laws of numbers where vectors have others. They share those of sums, and of
    /// products of two.
    pub(super) fn unless_of_vectors(&self, mark: Mark, link: &Link<'_>) -> Mark {
        let Mark::Claimed(claim) = &mark else { return mark };
        let is_vector = |var: Var| self.names.name(var).starts_with("\\vec");
        if claim.formula.vars().into_iter().filter(|&var| is_vector(var)).count() < 2 {
            return mark;
        }
        let sides = claim.formula.relations().into_iter().flat_map(|(left, _, right)| [left, right]);
        let most = if self.is_crossed(link) { 1 } else { 2 };
        let is_shared = sides.into_iter().all(|side| degree(side, &is_vector).is_some_and(|degree| degree <= most));
        if is_shared { mark } else { Stop::Unsupported.into() }
    }

    fn is_crossed(&self, link: &Link<'_>) -> bool {
        [link.left, link.right]
            .iter()
            .any(|side| ["\\times", "×"].iter().any(|sign| self.source[side.range.clone()].contains(sign)))
    }

    /// An equality of points or matrices.
    pub(super) fn entrywise(
        &mut self,
        link: &Link<'_>,
        left: &Expr,
        right: &Expr,
        tainted_by: &mut Option<usize>,
    ) -> Mark {
        let (Some(these), Some(those), Rel::Eq) = (Matrix::of(left), Matrix::of(right), link.rel) else {
            let (Expr::Var(name), Expr::Op(Op::Tuple(_), _), Rel::Eq) = (left, right, link.rel) else {
                return Stop::Unsupported.into();
            };
            // A vector that is written in terms of a vector would be filled in for ever.
            let is_finite = right.vars().iter().all(|&var| !self.names.name(var).starts_with("\\vec"));
            let is_new = is_finite && self.facts.points.insert(*name, right.clone()).is_none();
            return if is_new { Mark::Premise(None) } else { Stop::Unsupported.into() };
        };
        if these.shape() != those.shape() {
            return Stop::Unsupported.into();
        }
        let (mut all, mut mark) = (Vec::new(), None);
        for (a, b) in these.entries.iter().zip(&those.entries) {
            match self.link(&Link { is_last: true, is_rewriting: false, ..*link }, a, b, tainted_by) {
                Mark::Claimed(claim) if claim.premises.is_empty() => all.push(claim.formula),
                Mark::Claimed(_) | Mark::Premise(_) => mark = mark.or(Some(Mark::Premise(None))),
                Mark::Invalid(fault) if fault.rule == "arithmetic" && !link.chain.sides[0].is_label => {
                    return Mark::Invalid(fault);
                }
                _ => mark = Some(Stop::Unsupported.into()),
            }
        }
        mark.unwrap_or(Mark::Claimed(Formula::All(all).into()))
    }
}

/// `expr` with each length of a vector written out, and each product of two unless one may be a cross product.
fn scalars(expr: &Expr, is_crossed: bool) -> Expr {
    expr.rewrite(&mut |part| match part {
        Expr::Op(Op::Abs, args) => vector_product(&args[0], "·", &args[0]).map(|square| Op::Root(2).of([square])),
        Expr::Op(Op::Mul, args) if args.len() == 2 && !is_crossed => vector_product(&args[0], "·", &args[1]),
        _ => None,
    })
}

/// How many vectors `expr` multiplies together at most, if it does no more than add and multiply them.
fn degree(expr: &Expr, is_vector: &impl Fn(Var) -> bool) -> Option<u32> {
    let Expr::Op(op, args) = expr else { return Some(matches!(expr, Expr::Var(var) if is_vector(*var)).into()) };
    // The square of a length is a product of two.
    if let (Op::Pow, [Expr::Op(Op::Abs, inner), power]) = (op, &args[..])
        && *power == Expr::number(2)
    {
        return degree(&inner[0], is_vector)?.checked_mul(2);
    }
    let each: Vec<u32> = args.iter().map(|arg| degree(arg, is_vector)).collect::<Option<_>>()?;
    match (op, &args[..]) {
        _ if each.iter().all(|&degree| degree == 0) => Some(0),
        (Op::Add | Op::Neg, _) => each.into_iter().max(),
        (Op::Mul, _) => Some(each.into_iter().sum()),
        (Op::Pow, [_, power]) if *power == Expr::number(2) => each[0].checked_mul(2),
        _ => None,
    }
}
