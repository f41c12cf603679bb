//! Sums and products that leave terms out, as `1² + 2² + … + 9²` does.

use guard_smt::RBig;

use super::Parser;
use crate::kernel::expr::{Expr, Op, Var};

/// A geometric progression is followed this far.
const MOST_TERMS: usize = 256;

/// The numbers in `term`, and `term` with each of them blanked.
fn numbers_and_shape(term: &Expr) -> (Vec<RBig>, Expr) {
    let mut numbers = Vec::new();
    let shape = term.rewrite(&mut |part| {
        let Expr::Num(value, _) = part else { return None };
        numbers.push(value.clone());
        Some(Expr::number(0))
    });
    (numbers, shape)
}

/// For numbers that start with `first` and end in `last`: the one at `index`, and the index of the last.
fn rule(first: &[RBig], last: &RBig, index: Var) -> Option<(Expr, RBig)> {
    let (start, step) = (&first[0], first.get(1)? - &first[0]);
    let number = |value: &RBig| Expr::number(value.clone());
    if !step.is_zero() && first.windows(2).all(|pair| &pair[1] - &pair[0] == step) {
        return Some((Op::Add.of([number(start), number(&step).times(Expr::Var(index))]), (last - start) / step));
    }
    let ratio =
        (!start.is_zero()).then(|| &first[1] / start).filter(|ratio| ratio.is_int() && *ratio < RBig::from(1000))?;
    first.windows(2).all(|pair| &pair[0] * &ratio == pair[1]).then_some(())?;
    let terms = std::iter::successors(Some(start.clone()), |term| Some(term * &ratio));
    let count = terms.take(MOST_TERMS).position(|term| term == *last)?;
    Some((number(start).times(Op::Pow.of([number(&ratio), Expr::Var(index)])), count.into()))
}

impl Parser<'_> {
    /// The series whose terms differ only in numbers that each run in arithmetic or geometric progression.
    pub(super) fn progression(&mut self, series: fn(Var) -> Op, first: &[Expr], last: &Expr) -> Option<Expr> {
        if let [letter] = last.vars()[..]
            && first.iter().all(|term| term.vars().is_empty())
        {
            // `1² + 2² + … + n²` has its last term at 1, 2 and so on.
            let index = self.names.intern("#");
            let is_run =
                first.len() > 1 && (1..).zip(first).all(|(at, term)| last.with(letter, &Expr::number(at)) == *term);
            return is_run
                .then(|| series(index).of([Expr::number(1), Expr::Var(letter), last.with(letter, &Expr::Var(index))]));
        }
        let (ends, shape) = numbers_and_shape(last);
        let rows = first
            .iter()
            .map(numbers_and_shape)
            .map(|row| (row.1 == shape).then_some(row.0))
            .collect::<Option<Vec<_>>>()?;
        let (index, mut count, mut parts) = (self.names.intern("#"), None, Vec::new());
        for (at, end) in ends.iter().enumerate() {
            let column: Vec<RBig> = rows.iter().map(|row| row[at].clone()).collect();
            if column.iter().all(|number| number == end) {
                parts.push(Expr::number(end.clone()));
                continue;
            }
            let (part, steps) = rule(&column, end, index)?;
            (*count.get_or_insert_with(|| steps.clone()) == steps).then(|| parts.push(part))?;
        }
        // Two terms settle a pattern only if they count by ones.
        self.is_tentative |=
            rows.len() < 3 && !rows[0].iter().zip(rows.get(1)?).all(|(a, b)| a == b || (b - a).is_one());
        let count = count.filter(|count| count.is_int() && *count >= RBig::from(rows.len()))?;
        let mut parts = parts.into_iter();
        let term = shape.rewrite(&mut |part| if matches!(part, Expr::Num(..)) { parts.next() } else { None });
        Some(series(index).of([Expr::number(0), Expr::number(count), term]))
    }
}
