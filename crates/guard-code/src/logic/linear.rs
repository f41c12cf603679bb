//! Integer terms as sums of multiples.

use guard_smt::{IBig, Op, Sort, Term};

use super::Logic;

/// `constant` plus each term times its coefficient.
#[derive(Clone, Default)]
pub struct Linear {
    pub parts: Vec<(Term, IBig)>,
    pub constant: IBig,
}

impl Linear {
    /// Takes `term` out of the sum, and gives its coefficient.
    pub fn remove(&mut self, term: Term) -> IBig {
        self.parts.iter().position(|part| part.0 == term).map_or(IBig::ZERO, |at| self.parts.remove(at).1)
    }

    /// Whether both are the same sum, in any order.
    pub fn equals(&self, other: &Self) -> bool {
        self.constant == other.constant
            && self.parts.len() == other.parts.len()
            && self.parts.iter().all(|part| other.parts.contains(part))
    }
}

impl Logic {
    pub fn linear(&self, term: Term) -> Linear {
        let (mut sum, mut pending, mut fuel) = (Linear::default(), vec![(term, IBig::ONE)], 256u32);
        while let Some((term, factor)) = pending.pop() {
            fuel = fuel.saturating_sub(1);
            match (self.op(term), &self.args(term)[..], self.as_int(term)) {
                (_, _, Some(value)) => sum.constant += value * factor,
                (Op::Add, &[a, b], _) if fuel > 0 => pending.extend([(b, factor.clone()), (a, factor)]),
                (Op::Sub, &[a, b], _) if fuel > 0 => pending.extend([(b, -&factor), (a, factor)]),
                (Op::Mul, &[a, b], _) if self.is_constant(b) => {
                    pending.push((a, factor * self.as_int(b).unwrap_or_default()))
                }
                _ => match sum.parts.iter_mut().find(|part| part.0 == term) {
                    Some(part) => part.1 += factor,
                    None => sum.parts.push((term, factor)),
                },
            }
        }
        sum.parts.retain(|part| !part.1.is_zero());
        sum
    }

    pub fn sum(&self, sum: &Linear) -> Term {
        let (added, taken): (Vec<_>, Vec<_>) = sum.parts.iter().partition(|part| part.1 > IBig::ZERO);
        let total =
            added.iter().fold(self.int(0), |total, (term, by)| self.add(total, self.mul(*term, self.int(by.clone()))));
        let total = taken.iter().fold(total, |total, (term, by)| self.sub(total, self.mul(*term, self.int(-by))));
        self.add(total, self.int(sum.constant.clone())).simplified()
    }

    /// What is linear of the fact that the natural `number` has `count` digits in `base`.
    pub fn is_digit_count(&self, count: Term, number: Term, base: u32) -> Term {
        let t = self;
        let fits = |digits: usize| t.eq(t.le(count, t.int(digits)), t.lt(number, t.int(IBig::from(base).pow(digits))));
        t.all([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16, 32].map(fits).into_iter().chain([t.is_positive(count)]))
    }

    /// The degree of `term` in `var`, if it is a small polynomial.
    fn degree(&self, term: Term, var: Term, fuel: &mut u32) -> Option<u32> {
        *fuel = fuel.checked_sub(1)?;
        match (self.op(term), &self.args(term)[..]) {
            _ if !self.has(term, |part| part == var) => Some(0),
            (Op::Var(_), _) => Some(1),
            (Op::Add | Op::Sub, &[a, b]) => Some(self.degree(a, var, fuel)?.max(self.degree(b, var, fuel)?)),
            (Op::Mul, &[a, b]) => Some(self.degree(a, var, fuel)? + self.degree(b, var, fuel)?),
            _ => None,
        }
    }

    /// That `total` is the sum of `each` for `var` from 0 up to `count`, by Newton's series, if `each` is at most cubic.
    pub fn is_polynomial_sum(&self, total: Term, var: Term, count: Term, each: Term) -> Option<Term> {
        let t = self;
        let degree = t.degree(each, var, &mut 48).filter(|&degree| degree <= 3 && t.sort(each) == Sort::Int)?;
        let [a, b, c, d] = [0, 1, 2, 3].map(|turn| t.with(each, var, t.int(turn)));
        let triple = |term: Term| t.mul(term, t.int(3));
        let differences =
            [a, t.sub(b, a), t.sub(t.add(c, a), t.add(b, b)), t.sub(t.add(d, triple(b)), t.add(a, triple(c)))];
        let (mut falling, mut series) = (t.int(1), t.int(0));
        for (order, (difference, weight)) in
            differences.into_iter().zip([24, 12, 4, 1]).enumerate().take(degree as usize + 1)
        {
            falling = t.mul(falling, t.plus(count, -(order as i64)));
            series = t.add(series, t.mul(falling, t.mul(t.sum(&t.linear(difference)), t.int(weight))));
        }
        Some(t.eq(t.mul(total, t.int(24)), series))
    }

    /// `a - b`, with what they share cancelled, in each branch of a choice too.
    pub fn difference(&self, a: Term, b: Term) -> Term {
        self.difference_within(a, b, &mut 24)
    }

    fn difference_within(&self, a: Term, b: Term, fuel: &mut u32) -> Term {
        if self.sort(a) != Sort::Int {
            return self.sub(a, b);
        }
        let mut sum = self.linear(self.sub(a, b));
        let shared = self.linear(b).parts;
        let holds_shared = |choice: Term| {
            let mut found = false;
            self.walk(&[choice], |part| {
                found |= shared.iter().any(|shared| shared.0 == part);
                !found && matches!(self.op(part), Op::Ite | Op::Add | Op::Sub)
            });
            found
        };
        let is_choice =
            |part: &&(Term, IBig)| part.1 == IBig::ONE && self.op(part.0) == Op::Ite && holds_shared(part.0);
        let Some(choice) = sum.parts.iter().find(is_choice).map(|part| part.0).filter(|_| *fuel > 0) else {
            return self.sum(&sum);
        };
        *fuel -= 1;
        sum.remove(choice);
        let (args, rest) = (self.args(choice), self.add(self.sum(&sum), b));
        let [yes, no] = [args[1], args[2]].map(|branch| self.difference_within(self.add(branch, rest), b, fuel));
        self.ite(args[0], yes, no)
    }
}
