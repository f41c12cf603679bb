//! Final answers: finding them, and comparing them by value.

mod boxes;
mod choices;
mod echo;
mod find;
mod matching;
mod respellings;
mod sentence;
mod shape;
mod spelling;
mod surroundings;
mod units;
mod values;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::kernel::algebra::Algebra;
use crate::kernel::expr::{Formula, Var};
use crate::names::Names;
use crate::read::Mode;
use crate::thinking::Blocks;
use crate::{Step, Trace, TraceSpec};
use find::{Found, Part};
use matching::{Decision, Matcher, combine, same};
use shape::Answer;
use spelling::Written;

/// How a solution's final answer compares with the expected one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AnswerMatch {
    /// They have the same value.
    Equal,
    /// They differ. A hedge between several answers differs from each of them.
    Different,
    /// The reply gives no clear final answer.
    Missing,
    /// One of them could not be read or is too large, or the answer is denied, altered or not worked out.
    Undecided,
}

impl std::fmt::Display for AnswerMatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

pub(crate) struct Comparison {
    /// Where the final answer is.
    pub given: Option<Range<usize>>,
    /// Whether it matches, and a formula that says so.
    pub decision: Decision,
}

impl Comparison {
    pub fn status(&self) -> AnswerMatch {
        match self {
            Self { given: None, decision: _ } => AnswerMatch::Missing,
            Self { given: Some(_), decision: None } => AnswerMatch::Undecided,
            Self { given: Some(_), decision: Some((true, _)) } => AnswerMatch::Equal,
            Self { given: Some(_), decision: Some((false, _)) } => AnswerMatch::Different,
        }
    }
}

/// The text in which a final answer is sought.
#[derive(Clone, Copy)]
pub(crate) struct Reply<'a> {
    source: &'a str,
    /// Where it starts, if the thinking ends.
    start: Option<usize>,
    /// Whether it is one formula, as the result of a structured step is.
    is_formula: bool,
}

impl<'a> Reply<'a> {
    pub fn of_text(source: &'a str, thinking: &Blocks) -> Self {
        Self { source, start: thinking.reply, is_formula: false }
    }

    /// That of `trace`, whose text is `source`.
    pub fn of(trace: &Trace, source: &'a str, thinking: &Blocks) -> Self {
        let last = if let Trace::Steps(steps) = trace { steps.last() } else { None };
        match last {
            Some(step @ (Step::Equality { .. } | Step::Implication { .. })) => {
                Self { source, start: thinking.reply.and(Some(source.len() - step.parts()[2].len())), is_formula: true }
            }
            Some(Step::Text(_)) | None => Self::of_text(source, thinking),
        }
    }

    fn find(self) -> Option<Found> {
        let Self { source, start, is_formula } = self;
        if is_formula { Some(Found::one(start?..source.len(), Mode::Math)) } else { find::any(source, start?) }
    }

    /// Where its final answer is.
    pub fn answer(self) -> Option<Range<usize>> {
        self.find().map(|found| found.extent())
    }

    /// Where its final answer is, if the text marks it as such.
    pub fn marked_answer(self) -> Option<Range<usize>> {
        find::marked(self.source, self.start?).map(|found| found.extent())
    }

    /// What the marked answer says of `unknowns`, and where.
    pub fn solution(self, unknowns: &[Var], names: &mut Names) -> Option<(Formula, Range<usize>)> {
        let found = find::marked(self.source, self.start?)?;
        let formula = match (parse(&joined(self.source, &found), names)?, unknowns) {
            (answer, [unknown]) => answer.membership(*unknown)?,
            (Answer::Tuple(_, values), _)
                if values.len() == unknowns.len() && values.iter().all(|value| matches!(value, Answer::Scalar(_))) =>
            {
                let each = values.iter().zip(unknowns).map(|(value, var)| value.membership(*var));
                Formula::All(each.collect::<Option<_>>()?)
            }
            _ => return None,
        };
        Some((formula, found.extent()))
    }

    /// That `var` is among the values that the final answer gives, marked or not.
    pub fn values_of(self, var: Var, names: &mut Names) -> Option<Formula> {
        parse(&joined(self.source, &self.find()?), names)?.membership(var)
    }

    /// Compares its final answer with those that `spec` accepts.
    pub fn compare(self, spec: &TraceSpec, algebra: &mut Algebra<'_>, names: &mut Names) -> Comparison {
        let Some(found) = self.find() else { return Comparison { given: None, decision: None } };
        let mut matcher =
            Matcher { algebra, names, tolerance: spec.exact_tolerance(), problem: spec.problem.as_deref() };
        let each = spec.answer.iter().flatten().map(|expected| matcher.found(self.source, &found, expected));
        Comparison { given: Some(found.extent()), decision: combine(each, true) }
    }
}

fn written(source: &str, part: &Part) -> Written {
    let alone = Written::new(&source[part.range.clone()], part.mode);
    match part.unit.clone().filter(|_| alone.is_bare_number()) {
        Some(unit) => Written::new(&format!("{} \\text{{ {}}}", &source[part.range.clone()], &source[unit]), part.mode),
        None => alone,
    }
}

/// All the parts of `found`, as one answer.
fn joined(source: &str, found: &Found) -> Written {
    match &found.parts[..] {
        [only] => written(source, only),
        parts => {
            let texts: Vec<&str> = parts.iter().map(|part| &source[part.range.clone()]).collect();
            Written::new(&texts.join(if found.is_choice { " \\text{ or } " } else { " , " }), Mode::Math)
        }
    }
}

fn parse(written: &Written, names: &mut Names) -> Option<Answer> {
    Answer::parse(&written.text, &written.tokens, names, 0)
}

fn is_match(decision: &Decision) -> bool {
    matches!(decision, Some((true, _)))
}

impl Matcher<'_, '_> {
    /// How `found` compares with `expected`, which may be a whole worked solution.
    fn found(&mut self, source: &str, found: &Found, expected: &str) -> Decision {
        self.algebra.refill();
        let mut wanted =
            find::marked(expected, 0).map_or_else(|| Written::new(expected, Mode::Math), |it| joined(expected, &it));
        let is_sentence =
            expected.split(' ').take(2).all(|word| word.len() > 1 && word.chars().all(char::is_alphabetic));
        if is_sentence
            && let Some(result) = sentence::last(expected, 0).filter(|result| {
                !result.is_picked && expected[..result.extent().start].contains('$')
                    || expected[..result.extent().start].contains(" is ")
            })
        {
            wanted = joined(expected, &result);
        }
        let mut decision = self.written(&joined(source, found), &wanted);
        match &found.parts[..] {
            _ if is_match(&decision) => {}
            [only] => decision = self.without_unit(source, only, &wanted).unwrap_or(decision),
            parts @ [first, ..] => {
                let each: Vec<Decision> =
                    parts.iter().map(|part| self.written(&written(source, part), &wanted)).collect();
                let mut is_converted = |part: &Part| {
                    part.unit.is_some() && is_match(&self.written(&written(source, part), &written(source, first)))
                };
                if each.iter().all(is_match) {
                    decision = combine(each.into_iter(), false);
                } else if parts.iter().all(&mut is_converted) {
                    decision = each.into_iter().next()?;
                } else if found.may_be_last && each.last().is_some_and(is_match) {
                    return None;
                }
            }
            [] => {}
        }
        // An answer that is given again must come out the same way, unless one of the two is a choice's letter.
        let others = found.others.iter().map(|other| written(source, other));
        let others =
            others.filter(|other| wanted.is_numeric() || other.choice().is_some() && wanted.choice().is_some());
        let mut others = others.filter_map(|other| self.written(&other, &wanted));
        decision.filter(|(matches, _)| {
            !found.is_qualified && (*matches || !found.is_picked) && others.all(|other| other.0 == *matches)
        })
    }

    /// How `part` compares without the "million" after it, which a question may ask to have left out. If the question
    /// does not say so, or is not given, nothing is decided.
    fn without_unit(&mut self, source: &str, part: &Part, wanted: &Written) -> Option<Decision> {
        let word = &source[part.unit.clone()?];
        crate::read::units::named(word.as_bytes()).filter(|&unit| crate::read::units::is_count(unit))?;
        let decision =
            Some(self.written(&Written::new(&source[part.range.clone()], part.mode), wanted)).filter(is_match)?;
        Some(decision.filter(|_| self.problem.is_some_and(|problem| problem.contains(word))))
    }

    fn written(&mut self, given: &Written, wanted: &Written) -> Decision {
        if let Some(decision) = self.choices(given, wanted) {
            return decision;
        }
        let decision = self.by_value(given, wanted);
        if is_match(&decision) {
            return decision;
        }
        let mut others = respellings::of(given, wanted, self.problem).into_iter().map(|other| match other {
            [Some(given), None] => self.by_value(&given, wanted),
            [None, Some(wanted)] => self.by_value(given, &wanted),
            [Some(given), Some(wanted)] => self.by_value(&given, &wanted),
            [None, None] => None,
        });
        others.find(is_match).unwrap_or(decision)
    }

    fn by_value(&mut self, given: &Written, wanted: &Written) -> Decision {
        if let Some(((ours, our_half), (theirs, their_half))) = given.clock().zip(wanted.clock()) {
            // A time is on the clock of 24 hours if it says which half of the day it is in, or is past 12.
            let of_day = |[hour, minute]: [u32; 2], half: &str| match half {
                "" => (hour > 12).then_some([hour, minute]),
                half => Some([hour % 12 + if half == "pm" { 12 } else { 0 }, minute]),
            };
            if let Some((ours, theirs)) = of_day(ours, &our_half).zip(of_day(theirs, &their_half))
                && !(our_half.is_empty() && their_half.is_empty())
            {
                return same(format!("{ours:?}"), format!("{theirs:?}"));
            }
            // Two times that differ may be one ratio, or one time on two clocks.
            let is_ratio = ours != theirs && ours[1] != 0 && ours[0] * theirs[1] == ours[1] * theirs[0];
            let is_alike = is_ratio || (ours[0].abs_diff(theirs[0]), ours[1]) == (12, theirs[1]);
            return same(format!("{ours:?}"), format!("{theirs:?}")).filter(|_| !is_alike);
        }
        if wanted.is_wordy() || (given.is_wordy() && given.is_brief() && !wanted.is_numeric()) {
            let is_plain = given.is_brief() && wanted.is_brief();
            return same(given.spelling().to_lowercase(), wanted.spelling().to_lowercase())
                .filter(|it| it.0 || is_plain);
        }
        let answers = parse(given, self.names).zip(parse(wanted, self.names));
        let is_comparable = !given.is_wordy() && !given.denies() && !given.is_anagram_of(wanted);
        let has_like_units = units::are_alike(given, wanted);
        let by_value = answers.filter(|_| is_comparable).and_then(|(given, wanted)| {
            let decision = self.answers(&given, &wanted)?;
            (!decision.0 || has_like_units && !self.is_echo(&given, &wanted)).then_some(decision)
        });
        by_value.or_else(|| same(given.spelling(), wanted.spelling()).filter(|decision| decision.0))
    }

    fn is_echo(&mut self, given: &Answer, wanted: &Answer) -> bool {
        let Self { algebra, names, tolerance: _, problem } = self;
        echo::is_echo(given, wanted, *problem, names, |formula, names| {
            let mut matcher = Matcher { algebra, names, tolerance: None, problem: None };
            is_match(&matcher.answers(&Answer::Scalar(formula.clone()), wanted))
        })
    }
}
