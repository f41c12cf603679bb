//! Final answers: finding them, and comparing them by value.

mod find;
mod matching;
mod shape;

use std::ops::Range;

use guard_core::Budget;

use crate::algebra::Algebra;
use crate::expr::{Formula, Names, Var};
use crate::read::{Mode, Tok, Token, formula_tokens};
use crate::verifier::LONGEST;
use crate::{Step, Trace};
use find::Found;
use matching::Matcher;
use shape::Answer;

/// How a solution's final answer compares with the expected one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnswerMatch {
    /// They have the same value.
    Equal,
    /// They differ. A hedge between several answers differs from each of them.
    Different,
    /// The solution gives no clear final answer.
    Missing,
    /// One of them could not be read, or is too large to calculate.
    Undecided,
}

/// Compares the final answer of `solution` with `expected`, and skips the steps.
///
/// It uses no solver and no signal, so any thread may call it. A work counter bounds it.
///
/// ```
/// use guard_trace::{AnswerMatch, check_answer};
///
/// assert_eq!(check_answer(r"So it is $\boxed{\frac{1}{\sqrt{2}}}$.", r"\frac{\sqrt2}{2}"), AnswerMatch::Equal);
/// assert_eq!(check_answer(r"It is \boxed{11} or \boxed{12}.", "12"), AnswerMatch::Different);
/// assert_eq!(check_answer(r"\boxed{9^{9^{9^9}}}", "10"), AnswerMatch::Undecided);
/// ```
pub fn check_answer(solution: &str, expected: &str) -> AnswerMatch {
    if solution.len().max(expected.len()) > LONGEST {
        return AnswerMatch::Undecided;
    }
    let found = find::marked(solution).or_else(|| find::unmarked(solution));
    match compare_found(found, solution, expected, &mut Algebra::new(&Budget::default()), &mut Names::default()) {
        Comparison { given: None, .. } => AnswerMatch::Missing,
        Comparison { decision: None, .. } => AnswerMatch::Undecided,
        Comparison { decision: Some((true, _)), .. } => AnswerMatch::Equal,
        Comparison { decision: Some((false, _)), .. } => AnswerMatch::Different,
    }
}

pub(crate) struct Comparison {
    /// Where the final answer is.
    pub given: Option<Range<usize>>,
    /// Whether it matches, and a formula that says so.
    pub decision: Option<(bool, Formula)>,
}

/// Compares the final answer of `trace`, whose text is `source`, with `expected`.
pub(crate) fn compare(
    trace: &Trace,
    source: &str,
    expected: &str,
    algebra: &mut Algebra<'_>,
    names: &mut Names,
) -> Comparison {
    let last = if let Trace::Steps(steps) = trace { steps.last() } else { None };
    let found = match last {
        Some(step @ (Step::Equality { .. } | Step::Implication { .. })) => {
            Some(Found::one(source.len() - step.parts()[2].len()..source.len(), Mode::Math))
        }
        _ => find::marked(source).or_else(|| find::unmarked(source)),
    };
    algebra.refill();
    compare_found(found, source, expected, algebra, names)
}

/// What the marked answer says of `unknowns`, and where.
pub(crate) fn marked_solution(source: &str, unknowns: &[Var], names: &mut Names) -> Option<(Formula, Range<usize>)> {
    let found = find::marked(source)?;
    let formula = match (parse(source, &tokens(source, &found), names)?, unknowns) {
        (answer, [unknown]) => answer.membership(*unknown)?,
        (Answer::Tuple(_, values), _)
            if values.len() == unknowns.len() && values.iter().all(|value| matches!(value, Answer::Scalar(_))) =>
        {
            Formula::All(values.iter().zip(unknowns).map(|(value, var)| value.membership(*var)).collect::<Option<_>>()?)
        }
        _ => return None,
    };
    Some((formula, extent(&found)))
}

fn extent(found: &Found) -> Range<usize> {
    found.parts[0].start..found.parts[found.parts.len() - 1].end
}

fn tokens(source: &str, found: &Found) -> Vec<Vec<Token>> {
    found.parts.iter().map(|part| formula_tokens(source, part.clone(), found.mode)).collect()
}

fn parse(source: &str, parts: &[Vec<Token>], names: &mut Names) -> Option<Answer> {
    let mut items = parts.iter().map(|part| Answer::parse(source, part, names, 0)).collect::<Option<Vec<_>>>()?;
    if items.len() == 1 { items.pop() } else { Some(Answer::set(items)) }
}

fn compare_found(
    found: Option<Found>,
    source: &str,
    expected: &str,
    algebra: &mut Algebra<'_>,
    names: &mut Names,
) -> Comparison {
    let Some(found) = found.filter(|found| !extent(found).is_empty()) else {
        return Comparison { given: None, decision: None };
    };
    let wanted = find::marked(expected).unwrap_or(Found::one(0..expected.len(), Mode::Math));
    let (ours, theirs) = (tokens(source, &found), tokens(expected, &wanted));
    let spellings = || (spelling(source, &ours), spelling(expected, &theirs));
    let decision = if let Some((given, wanted)) = choice(source, &ours).zip(choice(expected, &theirs)) {
        matching::same(given, wanted)
    } else if let Some((given, wanted)) = clock(source, &ours).zip(clock(expected, &theirs)) {
        // Two times that differ may be one ratio.
        matching::same(format!("{given:?}"), format!("{wanted:?}"))
            .filter(|decision| decision.0 || given[0] * wanted[1] != given[1] * wanted[0] || given[1] == 0)
    } else if is_wordy(&theirs) || (is_wordy(&ours) && is_brief(&ours) && !is_numeric(&theirs)) {
        let (given, wanted) = spellings();
        matching::same(given.to_lowercase(), wanted.to_lowercase())
            .filter(|decision| decision.0 || (is_brief(&ours) && is_brief(&theirs)))
    } else {
        let answers = parse(source, &ours, names).zip(parse(expected, &theirs, names)).filter(|_| !is_wordy(&ours));
        answers.and_then(|(given, wanted)| Matcher { algebra, names }.answers(&given, &wanted)).or_else(|| {
            let (given, wanted) = spellings();
            matching::same(given, wanted).filter(|decision| decision.0)
        })
    };
    Comparison { given: Some(extent(&found)), decision }
}

fn is_numeric(parts: &[Vec<Token>]) -> bool {
    parts.iter().flatten().any(|token| token.kind == Tok::Num)
}

fn is_wordy(parts: &[Vec<Token>]) -> bool {
    !is_numeric(parts) && parts.iter().flatten().any(|token| matches!(token.kind, Tok::Word(_)))
}

/// Whether the answer is one word, so that another word is another answer.
fn is_brief(parts: &[Vec<Token>]) -> bool {
    matches!(parts, [only] if only.len() == 1 || (only.len() < 4 && only.iter().all(|token| token.kind == Tok::Letter)))
}

/// The characters that matter in an answer.
fn spelling(source: &str, parts: &[Vec<Token>]) -> String {
    let spell = |part: &Vec<Token>| part.iter().map(|token| &source[token.range()]).collect::<String>();
    parts.iter().map(spell).collect::<Vec<_>>().join(",")
}

/// The hour and the minute of `9:45`.
fn clock(source: &str, parts: &[Vec<Token>]) -> Option<[u32; 2]> {
    let [tokens] = parts else { return None };
    let [hour, Token { kind: Tok::Ratio, .. }, minute] = &tokens[..] else { return None };
    let below = |token: &Token, limit: u32| source[token.range()].parse().ok().filter(|&number| number < limit);
    Some([below(hour, 25)?, below(minute, 60).filter(|_| minute.range().len() == 2)?])
}

/// The letter of `B`, `(B)` or `(B) 12`.
fn choice(source: &str, parts: &[Vec<Token>]) -> Option<String> {
    let [tokens] = parts else { return None };
    let is_label =
        |token: &&Token| ["option", "choice"].iter().any(|word| source[token.range()].eq_ignore_ascii_case(word));
    let mut rest = tokens.iter().skip_while(|token| token.kind == Tok::Open(b'(') || is_label(token));
    let letter = rest.next().map(|token| &source[token.range()]).filter(|text| match text.as_bytes() {
        [b'a'..=b'h'] => tokens.len() == 1,
        other => matches!(other, [b'A'..=b'H']),
    })?;
    let is_closed =
        rest.next().is_none_or(|token| matches!(token.kind, Tok::Close(b'(') | Tok::Stop | Tok::Colon | Tok::Ratio));
    let is_hedged =
        rest.any(|token| token.kind == Tok::Or || matches!(source[token.range()].as_bytes(), [b'A'..=b'H']));
    (is_closed && !is_hedged).then(|| letter.to_ascii_uppercase())
}
