//! The value that a trace closes on must be one that it arrived at, and did not then work on further.

use std::ops::Range;

use guard_smt::RBig;

use super::arithmetic::multiplies_by_hundred;
use super::situation::is_equation;
use super::sources::{Sources, has_hundredths};
use super::{Judge, Mark};
use crate::kernel::algebra::{Algebra, Branch};
use crate::kernel::expr::{Expr, Formula, Op, Rel, Var};
use crate::names::Names;
use crate::read::{Chain, Mention, Mode, Parser, calculates, formula_tokens, is_among};
use crate::reading::{BARE_PERCENT, BASE_UNITS, LOWER_SIGN};

/// The formula that a question asks to have worked out is sought in this many bytes.
const LONGEST_QUESTION: usize = 2048;
/// Words in this many bytes before a number may say how it is rounded.
const NEAR: usize = 120;
/// A name's value is sought among this many results.
const MOST_RECALLED: usize = 64;

/// A value that a statement arrives at.
pub(super) struct Arrival {
    pub value: Expr,
    /// Where its statement ends.
    end: usize,
    /// How the subject of the statement stands to it.
    rel: Rel,
    /// The first side of the statement.
    subject: Option<Expr>,
    /// Whether the statement gives it for π.
    pub is_of_pi: bool,
}

impl Arrival {
    pub fn of(chain: &Chain) -> impl Iterator<Item = Self> {
        let subject = &chain.sides[0].expr;
        let is_of_pi = *subject == Some(Op::Pi.of([]));
        let (end, rel) = (chain.range().end, chain.rels[0]);
        chain.results().map(move |value| Self { value: value.clone(), end, rel, subject: subject.clone(), is_of_pi })
    }

    fn name(&self) -> Option<Var> {
        if let Some(Expr::Var(name)) = self.subject { Some(name) } else { None }
    }
}

/// Which way a value may go to the digits of an answer.
#[derive(Clone, Copy, PartialEq)]
enum Rounding {
    Exact,
    Nearest,
    Up,
    Down,
    EitherWay,
}

impl Rounding {
    fn admits(self, exact: f64, rounded: f64, digit: f64) -> bool {
        let step = (rounded - exact) / digit;
        match self {
            Self::Exact => false,
            Self::Nearest => step.abs() < 0.500_001,
            Self::Up => (-0.000_001..0.999).contains(&step),
            Self::Down => (-0.999..0.000_001).contains(&step),
            Self::EitherWay => step.abs() < 0.999,
        }
    }
}

impl Judge<'_> {
    /// The rounding that the last words before `end` ask for.
    fn stated_rounding(&self, start: usize, end: usize) -> Option<Rounding> {
        let words = self.tokens_in(&(start.max(end.saturating_sub(NEAR))..end));
        let text = |at: usize| words.get(at).map_or("", |word| &self.source[word.range()]);
        let rounds =
            |at: usize| (at.saturating_sub(2)..at).any(|at| text(at).to_ascii_lowercase().starts_with("round"));
        let directed = (0..words.len()).rev().find_map(|at| match text(at) {
            "up" if rounds(at) => Some(Rounding::Up),
            "down" if rounds(at) => Some(Rounding::Down),
            _ => None,
        });
        directed.or((0..words.len()).any(|at| text(at) == "nearest").then_some(Rounding::Nearest))
    }

    /// A doubt about `mention`, if it is next to the latest result, on the side that the words between them rule out.
    pub(super) fn wrong_rounding(&self, mention: &Mention) -> Option<(Range<usize>, Mark)> {
        let latest = self.results[..self.results.partition_point(|it| it.end <= mention.range.start)].last()?;
        let (exact, _) = latest.value.literal().filter(|(_, places)| *places > 0)?;
        let rounding = self.stated_rounding(latest.end, mention.range.start)?;
        let (rounded, _) = self.values(&mention.range).next().filter(|(it, _)| it.is_int())?;
        let [exact, rounded] = [exact, rounded].map(|it| it.to_f64().value().abs());
        let is_wrong = Rounding::EitherWay.admits(exact, rounded, 1.0) && !rounding.admits(exact, rounded, 1.0);
        is_wrong
            .then(|| (mention.range.clone(), Mark::Undecided("is not the result before it, rounded as the words say")))
    }

    /// Whether the number at `range` is the result of a statement, or was given by the question.
    pub(super) fn is_outcome(&self, range: &Range<usize>, problem: Option<&str>) -> bool {
        let mut names = self.names.clone();
        let tokens = formula_tokens(self.source, range.clone(), Mode::Math);
        let value = Parser::new(self.source, &tokens, &mut names).whole();
        value.is_some_and(|value| self.arrivals_at(&value, range.start, problem).next().is_some())
            || problem.is_some_and(|problem| {
                problem
                    .split(|c: char| !c.is_ascii_digit() && c != '-')
                    .any(|given| *given == self.source[range.clone()])
            })
    }

    /// Whether `found` is `answer`, perhaps rounded, in another unit or, if the text speaks of them, in hundredths.
    fn is_same_value(&self, found: &Expr, answer: &Expr, rounding: Rounding, is_share: bool) -> bool {
        let mut algebra = Algebra::new(&self.cx.budget);
        let scales = [1.0, 100.0, 0.01].into_iter().take(if is_share { 3 } else { 1 });
        let digit = answer.literal().map(|(_, places)| 0.1f64.powi(places.into()));
        let readings = [BARE_PERCENT, BARE_PERCENT | LOWER_SIGN, BASE_UNITS];
        let matter = BARE_PERCENT | found.ambiguities() | answer.ambiguities();
        readings.into_iter().filter(|reading| reading & !matter == 0).any(|reading| {
            let [Ok(found), Ok(wanted)] = [found, answer].map(|it| algebra.value(&it.read(reading))) else {
                return false;
            };
            let estimates = algebra.estimate(&found).zip(algebra.estimate(&wanted)).zip(digit);
            let is_rounded = |scale: f64| estimates.is_some_and(|((a, b), digit)| rounding.admits(a * scale, b, digit));
            algebra.sub(&found, &wanted).is_ok_and(|gap| gap.is_zero()) || scales.clone().any(is_rounded)
        })
    }

    /// The places among the results of those that are `answer`, which is written at `at`, from the last to the first.
    fn arrivals_at(&self, answer: &Expr, at: usize, problem: Option<&str>) -> impl Iterator<Item = usize> {
        // 0.25 is not 0.25%, unless it came of multiplying by 100.
        let is_small_percent =
            matches!(answer, Expr::Op(Op::Percent, args) if args[0].literal().is_some_and(|it| it.0 < RBig::ONE));
        let is_share = answer.has(|op| op == Op::Percent) || problem.is_some_and(has_hundredths);
        let places = (0..self.results.len()).rev().take_while(|_| self.cx.budget.tick().is_ok());
        places.filter(move |&place| {
            let Arrival { value, end, rel, subject, is_of_pi: _ } = &self.results[place];
            if is_small_percent
                && value.literal() == answer.literal()
                && value != answer
                && !subject.as_ref().is_some_and(multiplies_by_hundred)
            {
                return false;
            }
            let rounding = match rel {
                Rel::Lt | Rel::Le => Rounding::Down,
                Rel::Gt | Rel::Ge => Rounding::Up,
                Rel::Eq | Rel::Ne | Rel::Approx | Rel::Congruent => Rounding::EitherWay,
            };
            self.is_same_value(value, answer, self.stated_rounding(*end, at).unwrap_or(rounding), is_share)
        })
    }

    /// Whether the statements before `at` go on from the result at `place` to values that are new. A check comes back
    /// to one that is known, and a value that has a name may be asked for by it.
    fn is_worked_on(&self, place: usize, at: usize, sources: &Sources) -> bool {
        let (this, before) = (&self.results[place], self.results.partition_point(|it| it.end <= at));
        let later = self.results.get(place..before).unwrap_or_default();
        let is_new = |it: &Arrival| {
            it.end > this.end
                && it.rel == Rel::Eq
                && it.value.literal().is_some_and(|(value, _)| !sources.has(&value, this.end))
        };
        let uses_it = |it: &Arrival| {
            let mut is_used = it.name().is_some_and(|name| this.subject.as_ref().is_some_and(|it| it.vars() == [name]));
            let mut note_use =
                |part: &Expr| is_used |= part.literal().is_some() && part.literal() == this.value.literal();
            it.subject.iter().for_each(|subject| subject.visit(&mut note_use));
            is_used
        };
        this.name().is_none() && later.last().is_some_and(is_new) && later.iter().any(|it| is_new(it) && uses_it(it))
    }

    /// Whether one of the last statements before `at` arrives at a number for `name`.
    pub(super) fn was_worked_out(&self, name: Var, at: usize) -> bool {
        let mut earlier =
            self.results[..self.results.partition_point(|it| it.end <= at)].iter().rev().take(MOST_RECALLED);
        earlier.any(|it| it.name() == Some(name) && it.value.literal().is_some())
    }

    /// Whether `entries` are the values of `x, y, z` or `a, b, c`, in another order.
    fn is_out_of_order(&self, entries: &[Expr]) -> bool {
        let value = |letter: &&str| {
            let name = self.names.find(letter)?;
            self.results.iter().rfind(|it| it.name() == Some(name))?.value.literal()
        };
        [["x", "y", "z"], ["a", "b", "c"]].iter().any(|letters| {
            let found: Option<Vec<_>> = letters.iter().take(entries.len()).map(value).collect();
            let given: Option<Vec<_>> = entries.iter().map(Expr::literal).collect();
            found.zip(given).is_some_and(|(found, given)| found != given && given.iter().all(|it| found.contains(it)))
        })
    }

    /// The final answer, if no claim or premise arrives at it.
    pub(super) fn unfounded_answer(
        &self,
        sources: &Sources,
        counts: &[RBig],
        problem: Option<&str>,
    ) -> Option<(Range<usize>, Mark)> {
        let is_claimed =
            |mark: &Mark| matches!(mark, Mark::Claimed(claim) if !matches!(claim.formula, Formula::Same(..)));
        self.notes.iter().any(|note| is_claimed(&note.mark)).then_some(())?;
        let answer = self.reply.marked_answer().or_else(|| self.unmarked_answer())?;
        let tokens = formula_tokens(self.source, answer.clone(), Mode::Math);
        let mut names = self.names.clone();
        let has_sources =
            || self.values(&answer).all(|(it, _)| sources.has(&it, usize::MAX) || self.was_written(&it, answer.start));
        let is_founded = match Parser::new(self.source, &tokens, &mut names).whole() {
            Some(Expr::Op(Op::Tuple(1), entries)) => has_sources() && !self.is_out_of_order(&entries),
            Some(value)
                if !value.has(|op| matches!(op, Op::Tuple(_) | Op::Call(..)))
                    && value.leaves() > value.vars().len() =>
            {
                match &self.problem.formula {
                    Some(asked) => {
                        let rounding = if value.has_decimals() { Rounding::Nearest } else { Rounding::Exact };
                        self.is_same_value(
                            asked,
                            &value,
                            self.stated_rounding(0, answer.start).unwrap_or(rounding),
                            false,
                        )
                    }
                    None => {
                        self.arrivals_at(&value, answer.start, problem)
                            .any(|it| !self.is_worked_on(it, answer.start, sources))
                            || self.is_plain_to_see(&value, answer.start, counts, problem, &mut names)
                    }
                }
            }
            _ => has_sources(),
        };
        (!is_founded || self.goes_beyond_solution() == Some(true))
            .then_some((answer, Mark::Undecided("is the answer, but no checked claim arrives at it")))
    }

    /// The result of the last sentence, if that comes after every statement, and does not only say when or where.
    fn unmarked_answer(&self) -> Option<Range<usize>> {
        let end = self.notes.iter().map(|note| note.range.end).max()?;
        self.values(&(end..self.source.len())).next()?;
        let answer = self.reply.answer().filter(|it| end <= it.start)?;
        let lead = self.source[..answer.start].rsplit('\n').next()?.split_whitespace().next_back();
        let is_circumstance = lead.is_none_or(|word| is_among("after before during in on at ~", word));
        (!is_circumstance || !self.source[answer.end..].starts_with([' ', ','])).then_some(answer)
    }

    /// Whether the answer is a list or an interval with a value that the last statement, a solution, leaves out.
    fn goes_beyond_solution(&self) -> Option<bool> {
        let (last, _) = self.facts.previous.as_ref()?;
        let ([var], relations) = (<[Var; 1]>::try_from(last.vars()).ok()?, last.relations());
        let is_solved = relations.iter().all(|(a, _, b)| matches!(a, Expr::Var(_)) || matches!(b, Expr::Var(_)));
        let answer = self.reply.values_of(var, &mut self.names.clone()).filter(|_| is_solved)?;
        let is_alike = match (is_equation(last), is_equation(&answer)) {
            (true, true) => relations.len() > 1 && answer.relations().len() == relations.len(),
            (false, false) => !matches!(answer, Formula::Any(_)),
            (true, false) | (false, true) => false,
        };
        let mut algebra = Algebra::new(&self.cx.budget);
        let branches = algebra.assume(vec![Branch::default()], &answer).ok().filter(|_| is_alike)?;
        Some(algebra.entails(&branches, last).exception.is_some())
    }

    /// Whether `answer` counts a list, or is the value of a formula that the question or the text just before it writes.
    fn is_plain_to_see(
        &self,
        answer: &Expr,
        at: usize,
        counts: &[RBig],
        problem: Option<&str>,
        names: &mut Names,
    ) -> bool {
        let last = self.results[..self.results.partition_point(|it| it.end <= at)].last().map_or(0, |last| last.end);
        let asked = problem.map(|text| self.expressions(text, 0..text.len().min(LONGEST_QUESTION), names));
        let written = self.expressions(
            self.source,
            last.max(self.source.ceil_char_boundary(at.saturating_sub(LONGEST_QUESTION)))..at,
            names,
        );
        let formulas = asked.into_iter().flatten().chain(written.into_iter().filter(|it| it.vars().is_empty()));
        answer.literal().is_some_and(|(value, _)| counts.contains(&value))
            || formulas.filter(calculates).any(|formula| self.is_same_value(&formula, answer, Rounding::Nearest, false))
    }
}
