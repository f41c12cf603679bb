//! Names that have a meaning before the trace gives them one. A premise may not go against it.
//! A formula that everyone knows is not tied to one use of it.

use super::{Judge, Link, Mark};
use crate::kernel::expr::{Expr, Formula, Op, Rel, Var};
use crate::read::Chain;

/// A longer sum of terms is not worked out.
const MOST_TERMS: u16 = 1000;

fn is_roman_numeral(name: &str) -> bool {
    name.bytes().all(|letter| b"IVX".contains(&letter))
}

impl Judge<'_> {
    /// `mark`, unless it takes `link` for a premise, and the usual meaning of its names does not bear that out.
    pub(super) fn unless_against_custom(&mut self, mark: Mark, link: &Link<'_>) -> Mark {
        let Mark::Premise(Some(premise)) = &mark else { return mark };
        let vars = premise.vars();
        let is_roman = vars.len() > 2 && vars.iter().all(|&var| is_roman_numeral(self.names.name(var)));
        let meaning = premise.assignment().filter(|_| link.rel == Rel::Eq).and_then(|(name, value)| {
            let name = self.names.name(name);
            as_probability(name, value).or_else(|| self.as_distance(name, value)).or_else(|| self.as_sum(name, value))
        });
        if is_roman || meaning.is_some_and(|meaning| self.holds(&meaning) == Ok(false)) {
            return Mark::Undecided("does not agree with what its name usually means");
        }
        mark
    }

    /// Whether `formula` quotes the quadratic formula for an unknown that has an equation already. Its letters have no
    /// values yet, so it adds nothing, and the roots that come of it are held against that equation.
    pub(super) fn is_quadratic_formula(&mut self, formula: &Formula) -> bool {
        let [(Expr::Var(unknown), Rel::Eq, plus), (_, Rel::Eq, minus)] = formula.relations()[..] else { return false };
        let [Some(a), Some(b), Some(c)] = ["a", "b", "c"].map(|letter| self.names.find(letter).map(Expr::Var)) else {
            return false;
        };
        let root = Op::Root(2).of([b.clone().times(b.clone()).minus(Expr::number(4).times(a.clone()).times(c))]);
        let [upper, lower] = [root.clone().minus(b.clone()), Op::Neg.of([root]).minus(b)]
            .map(|above| above.over(Expr::number(2).times(a.clone())));
        plus.vars().len() == 3
            && plus.vars().iter().all(|&letter| !self.facts.valued.contains(&self.facts.variable(letter)))
            && self
                .facts
                .group_of(*unknown)
                .is_some_and(|group| group.premises.iter().any(|it| it.assignment().is_none()))
            && self.holds(&Formula::equal(plus.clone(), upper)) == Ok(true)
            && self.holds(&Formula::equal(minus.clone(), lower)) == Ok(true)
    }

    /// `right` with `LW` as a product, in the formula for a `left` that is one letter, if `L` and `W` have equations.
    pub(super) fn with_capitals_multiplied(&self, left: &Expr, right: &Expr) -> Option<Expr> {
        matches!(left, Expr::Var(name) if self.names.name(*name).len() == 1).then_some(())?;
        let product = right.rewrite(&mut |part| {
            let Expr::Var(var) = part else { return None };
            let name = Some(self.names.name(*var)).filter(|name| name.bytes().all(|it| it.is_ascii_uppercase()))?;
            let letter = |at: usize| self.names.find(&name[at..=at]).filter(|&it| self.facts.group_of(it).is_some());
            let factors: Vec<Expr> = (0..name.len()).map(|at| letter(at).map(Expr::Var)).collect::<Option<_>>()?;
            // The corners of a triangle name its angles too.
            let is_side = || ["\\angle", "riangle"].iter().any(|word| self.taint.problem.contains(word));
            (factors.len() > 1 && self.facts.group_of(*var).is_none() && self.problem.is_given && !is_side())
                .then_some(Expr::Op(Op::Mul, factors))
        });
        (product != *right).then_some(product)
    }

    /// Lets the names in "Distance = Speed × Time" stand for new quantities, if that was worked out once already.
    pub(super) fn restart_word_formula(&mut self, chain: &Chain) {
        let (Some(Expr::Var(name)), Rel::Eq, Some(body)) = (&chain.sides[0].expr, chain.rels[0], &chain.sides[1].expr)
        else {
            return;
        };
        let formula = Formula::equal(Expr::Var(*name), body.clone());
        let (names, resolved) = (formula.vars(), self.facts.resolve(&formula));
        let is_restated =
            self.facts.group_of(*name).is_some_and(|group| group.premises.iter().any(|it| **it == resolved));
        if is_restated
            && names.len() > 2
            && names.iter().all(|&name| self.names.is_phrase(name))
            && self.was_worked_out(*name, chain.range().start)
        {
            self.reuse(&names);
        }
    }

    /// That `AB` is the distance between the points `A` and `B`.
    fn as_distance(&self, name: &str, value: &Expr) -> Option<Formula> {
        let (from, to) = name.split_at_checked(1)?;
        let [from, to] = [from, to].map(|point| self.facts.points.get(&self.names.find(point)?));
        let (Expr::Op(Op::Tuple(1), from), Expr::Op(Op::Tuple(1), to)) = (from?, to?) else { return None };
        let squares = from.iter().zip(to).map(|(a, b)| Op::Pow.of([a.read(0).minus(b.read(0)), Expr::number(2)]));
        let distance = Op::Root(2).of([Expr::Op(Op::Add, squares.collect())]);
        let slack = value
            .literal()
            .filter(|(_, places)| *places > 0)
            .map(|(_, places)| Op::Pow.of([Expr::number(10), Expr::number(-i32::from(places))]));
        Some(Formula::Rel(Op::Abs.of([distance.minus(value.clone())]), Rel::Le, slack.unwrap_or(Expr::number(0))))
    }

    /// That `S_3` is the sum of the first three terms of `a_n`.
    fn as_sum(&self, name: &str, value: &Expr) -> Option<Formula> {
        let count: u16 = name.strip_prefix("S_")?.parse().ok().filter(|count| *count <= MOST_TERMS)?;
        let index: Var = self.names.find("n")?;
        let term = self.facts.curves.get(&self.names.find("a_n")?).filter(|term| term.vars() == [index])?;
        Some(Formula::equal(Op::Sum(index).of([Expr::number(1), Expr::number(count), term.read(0)]), value.clone()))
    }
}

/// That `P(A)` is between 0 and 1. A `P` of a number or of a small letter may be any function.
fn as_probability(name: &str, value: &Expr) -> Option<Formula> {
    let event = name.strip_prefix("P(").or(name.strip_prefix("Pr("));
    let is_event = |event: &str| {
        event.starts_with(char::is_uppercase)
            || event.starts_with("\\text")
            || event.bytes().take(3).all(|it| it.is_ascii_alphabetic())
    };
    let bound = |rel, end: u8| Formula::Rel(value.clone(), rel, Expr::number(end));
    (event.is_some_and(is_event) || name.starts_with("probability"))
        .then(|| Formula::All(vec![bound(Rel::Ge, 0), bound(Rel::Le, 1)]))
}
