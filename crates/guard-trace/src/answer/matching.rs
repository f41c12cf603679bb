//! Whether two answers have the same value.

use guard_smt::RBig;

use super::shape::Answer;
use super::values::plain;
use crate::kernel::algebra::{Algebra, Branch, Value};
use crate::kernel::expr::{Expr, Formula, Op};
use crate::names::Names;
use crate::read::{Mode, Parser, Tok, Token, is_among, lex};

/// A question with one of these words wants its list in order.
const ORDERING: &str = "sort order arrange rank ascending descending respectively";

/// Whether they match, and a formula that is true for every value exactly if they do.
pub(super) type Decision = Option<(bool, Formula)>;

pub(super) fn same(a: impl Into<String>, b: impl Into<String>) -> Decision {
    let (a, b) = (a.into(), b.into());
    Some((a == b, Formula::Same(a, b)))
}

/// Whether all of `parts` match, or with `any`, whether one does.
pub(super) fn combine(parts: impl Iterator<Item = Decision>, any: bool) -> Decision {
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
    pub tolerance: Option<RBig>,
    pub problem: Option<&'a str>,
}

impl Matcher<'_, '_> {
    pub fn answers(&mut self, given: &Answer, expected: &Answer) -> Decision {
        use Answer::*;
        match (given, expected) {
            (Equation(a, b), Equation(c, d)) if a == c && given.is_solved() && expected.is_solved() => {
                self.values(b, d)
            }
            // `f(x) = 2x` is the curve `y = 2x`.
            (Equation(Expr::Op(Op::Call(..), _), a), Equation(Expr::Var(y), b))
            | (Equation(Expr::Var(y), a), Equation(Expr::Op(Op::Call(..), _), b))
                if self.names.name(*y) == "y" && !a.vars().is_empty() =>
            {
                self.values(a, b)
            }
            // An equation or an inequality is not its own solution.
            (Equation(a, b), Equation(c, d)) => {
                let decision = self.equations(a.clone().minus(b.clone()), c.clone().minus(d.clone()));
                decision.filter(|decision| !decision.0 || given.is_solved() || !expected.is_solved())
            }
            (Region(a), _) if !given.is_solved() && expected.is_solved() && a.vars().len() == 1 => {
                let var = self.names.intern("x");
                self.equivalent(given.membership(var)?, expected.membership(var)?).filter(|decision| !decision.0)
            }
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
            (Set(these), Set(those)) if !these.is_empty() && !those.is_empty() => {
                let asks_for_order =
                    |problem: &str| problem.split(|c: char| !c.is_alphabetic()).any(|word| is_among(ORDERING, word));
                let may_be_unordered = !self.problem.is_some_and(asks_for_order)
                    || self.problem.is_some_and(|it| it.contains("any order"));
                let decision = self.sets(these, those)?;
                (!decision.0 || may_be_unordered || self.in_order(these, those)?.0).then_some(decision)
            }
            (Equation(name, value), Scalar(other)) if !self.may_be_asked_for(name) => {
                self.values(value, other).filter(|decision| !decision.0)
            }
            (Set(these), one) | (one, Set(these)) if !these.is_empty() && !matches!(one, Set(_)) => {
                self.sets(these, std::slice::from_ref(one))
            }
            (Equation(name, value), Scalar(other)) if given.value().is_none() => {
                self.values(value, other).filter(|decision| !decision.0 || is_name(name, value, true))
            }
            (Scalar(other), Equation(name, value)) if expected.value().is_none() && is_name(name, value, false) => {
                self.values(other, value)
            }
            _ => match given.value().zip(expected.value()) {
                Some((given, expected)) => self.values(given, expected),
                // A sum or a product of matrices is not worked out.
                None if [given, expected]
                    .iter()
                    .filter_map(|it| it.value())
                    .any(|it| it.has(|op| matches!(op, Op::Tuple(_)))) =>
                {
                    None
                }
                None => same(form(given), form(expected)),
            },
        }
    }

    /// Whether `name = value` may give what is asked for. `2x = 4` is work left to do, unless the question asks for
    /// `2x`, and `y = 4` does not answer a question with another letter and no `y`.
    fn may_be_asked_for(&mut self, name: &Expr) -> bool {
        let [var] = name.vars()[..] else { return true };
        let letter = self.names.name(var).to_owned();
        if letter.len() > 1
            || !letter.starts_with(char::is_lowercase)
            || name.has(|op| matches!(op, Op::Call(..)) || op.is_trigonometric())
        {
            return true;
        }
        let Some(problem) = self.problem else { return matches!(name, Expr::Var(_)) };
        let tokens = lex(problem, 0..problem.len(), Mode::Prose);
        if matches!(name, Expr::Var(_)) {
            let is_asked =
                |pair: &[Token]| is_among("for find", &problem[pair[0].range()]) && pair[1].kind == Tok::Letter;
            let said: Vec<Token> = tokens.into_iter().filter(|token| token.kind != Tok::Edge).collect();
            let is_last = |run: &[Token]| is_asked(run) && run[2].kind == Tok::Stop;
            return said.iter().any(|token| problem[token.range()] == letter) || !said.windows(3).any(is_last);
        }
        let mut runs = tokens.split(|token| {
            super::sentence::is_wordy(token.kind) || matches!(token.kind, Tok::Edge | Tok::Stop | Tok::Comma)
        });
        runs.any(|run| Parser::new(problem, run, self.names).whole().as_ref() == Some(name))
    }

    fn in_order(&mut self, these: &[Answer], those: &[Answer]) -> Decision {
        combine(these.iter().zip(those).map(|(a, b)| self.answers(a, b)), false)
    }

    /// Items that the expected answer repeats must be repeated as often.
    fn sets(&mut self, these: &[Answer], those: &[Answer]) -> Decision {
        let items = these.iter().map(|item| (item, those, false)).chain(those.iter().map(|item| (item, these, true)));
        let is_among = |(item, others, is_expected): (&Answer, &[Answer], bool)| {
            combine(
                others
                    .iter()
                    .map(|other| if is_expected { self.answers(other, item) } else { self.answers(item, other) }),
                true,
            )
        };
        let decision = combine(items.map(is_among), false)?;
        if !decision.0 {
            return Some(decision);
        }
        let mut is_open = false;
        for item in those {
            let mut count = |all: &[Answer]| {
                all.iter().filter(|other| matches!(self.answers(other, item), Some((true, _)))).count()
            };
            match (count(these), count(those)) {
                (ours, theirs) if ours == theirs => {}
                (ours, theirs @ 2..) => return same(format!("{ours} times"), format!("{theirs} times")),
                // A number that is listed twice may be meant to count twice, unless it is the only one.
                _ => is_open |= those.len() > 1 && item.value().is_some(),
            }
        }
        (!is_open).then_some(decision)
    }

    /// Whether `a = 0` and `b = 0` are one equation but for a factor.
    fn equations(&mut self, a: Expr, b: Expr) -> Decision {
        let (a, b) = (plain(&a).read(0), plain(&b).read(0));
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

/// Whether `name = value` gives a quantity, as `|PQ| = 9` does, and is no equation of a curve. In a reply, which goes
/// on to say what was asked for, `u + v = 9` is one too.
fn is_name(name: &Expr, value: &Expr, is_in_reply: bool) -> bool {
    let is_sum = matches!(name, Expr::Op(Op::Add, _));
    let is_zero = value.literal().is_some_and(|(value, _)| value.is_zero());
    let has_number = name.leaves() > name.vars().len();
    let is_curve = match is_in_reply {
        true => is_sum && (is_zero || name.vars().len() == 1),
        false => is_sum && (is_zero || has_number) || is_zero && has_number,
    };
    value.vars().is_empty() && !is_curve
}

fn is_point(items: &[Answer]) -> bool {
    items.windows(2).all(|pair| matches!(pair, [Answer::Equation(a, _), Answer::Equation(b, _)] if a != b))
}
