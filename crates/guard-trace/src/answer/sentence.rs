//! The result of a sentence that marks no answer.

use std::ops::Range;

use super::find::{Found, has_number};
use super::surroundings;
use crate::kernel::expr::Rel;
use crate::read::{Mode, Tok, Token, cues, is_among, lex, units};

/// The last sentence with a number is sought among this many lines that are not blank.
const MOST_LINES: usize = 3;

/// A reply of one word that is shorter than this may be its own answer.
const LONGEST_WORD: usize = 16;

pub(super) fn is_wordy(kind: Tok) -> bool {
    matches!(kind, Tok::Word(_) | Tok::Is(_) | Tok::Of | Tok::Colon | Tok::Implies)
}

/// Whether the value after `before` is denied or only compared with: "cannot be 5", "more than 5".
pub(super) fn is_denied(text: &str, before: &[Token]) -> bool {
    let is_link = |token: &&Token| {
        matches!(token.kind, Tok::Edge | Tok::Is(_) | Tok::Currency)
            || matches!(&text[token.range()], "be" | "equal" | "to" | "exactly" | "just" | "是" | "为")
    };
    let mut said = before.iter().rev().skip_while(is_link);
    surroundings::is_in_denial(text, before)
        || surroundings::is_operand_of_words(text, before)
        || said.next().is_some_and(|word| match &*text[word.range()].to_lowercase() {
            "than" | "except" | "unlike" | "neither" | "nor" | "won't" | "wouldn't" | "shouldn't" | "couldn't"
            | "不" => true,
            "least" | "most" => said.nth(2).is_some_and(|subject| text[subject.range()].eq_ignore_ascii_case("answer")),
            _ => word.cues() & (cues::DENIES | cues::RETRACTS) != 0 && word.cues() & cues::BREAKS != 0,
        })
}

/// The result of the last sentence that has a number, if the text from `from` on ends soon after it.
pub(super) fn last(text: &str, from: usize) -> Option<Found> {
    let mut end = text.len();
    let whole = text[from..].trim().trim_end_matches('.');
    if whole.len() < LONGEST_WORD
        && !whole.is_empty()
        && whole.trim_matches(['(', ')', '*']).chars().all(char::is_alphabetic)
    {
        let start = end - text[from..].trim_start().len();
        return Some(Found { is_picked: true, ..Found::one(start..end, Mode::Prose) });
    }
    for _ in 0..MOST_LINES {
        let body = text[from..end].trim_end_matches(|c: char| c.is_whitespace() || c == '`');
        let display =
            [["\\[", "\\]"], ["$$", "$$"]].iter().find_map(|[open, close]| body.strip_suffix(close)?.rfind(open));
        let start = from + body[..display.unwrap_or(body.len())].rfind('\n').map_or(0, |at| at + 1);
        let mut tokens = lex(text, start..from + body.len(), Mode::Prose);
        tokens.truncate(
            tokens
                .iter()
                .position(|token| token.kind == Tok::Colon && token.range().is_empty())
                .unwrap_or(tokens.len()),
        );
        for sentence in tokens.rsplit(|token| token.kind == Tok::Stop) {
            if has_number(sentence) {
                return result(text, sentence);
            }
            if let Some(found) = closing_formula(text, sentence).filter(|_| end == text.len()) {
                return Some(found);
            }
            if sentence.iter().any(|token| token.cues() & (cues::DENIES | cues::RETRACTS | cues::HESITATES) != 0) {
                return None;
            }
        }
        end = start;
    }
    None
}

/// The formula that is all of `sentence`, or that ends it after "is".
fn closing_formula(text: &str, sentence: &[Token]) -> Option<Found> {
    let [rest @ .., Token { kind: Tok::Edge, start: end, .. }] = sentence else { return None };
    let open = rest.iter().rposition(|token| token.kind == Tok::Edge && !token.in_math)?;
    let is_result = rest[..open].last().is_none_or(|lead| matches!(lead.kind, Tok::Is(_) | Tok::Colon));
    let found = Found::one(rest[open].end as usize..*end as usize, Mode::Math);
    (is_result && !is_denied(text, &rest[..open])).then_some(Found { is_picked: open > 0, ..found })
}

/// The stretches of `sentence` that have a number and no word.
fn runs(sentence: &[Token]) -> Vec<Range<usize>> {
    let is_kept = |at: &usize| !matches!(sentence[*at].kind, Tok::And | Tok::Comma | Tok::Edge | Tok::Line);
    let mut start = 0;
    let all = sentence
        .split(|token| is_wordy(token.kind) && (!token.in_math || !matches!(token.kind, Tok::Word(_))))
        .filter_map(|run| {
            let mut range = start..start + run.len();
            start = range.end + 1;
            has_number(run).then_some(())?;
            Some(range.clone().find(is_kept)?..range.rfind(is_kept)? + 1)
        });
    all.collect()
}

/// The only number of `sentence`, or the one that is bold, follows its verb, or was last worked out.
pub(super) fn result(text: &str, sentence: &[Token]) -> Option<Found> {
    let runs = runs(sentence);
    let only = |test: &dyn Fn(&Range<usize>) -> bool| {
        let mut fitting = runs.iter().filter(|run| test(run));
        fitting.next().filter(|_| fitting.next().is_none())
    };
    let bytes = |run: &Range<usize>| sentence[run.start].start as usize..sentence[run.end - 1].end as usize;
    let is_bold = |run: &Range<usize>| text[..bytes(run).start].trim_end_matches(['$', '\\', '(']).ends_with(" **");
    let follows_verb = |run: &&Range<usize>| {
        let mut lead =
            sentence[..run.start].iter().rev().filter(|token| !token.kind.is_layout() && token.kind != Tok::Colon);
        let verb = lead.find(|token| token.cues() & cues::ROUNDS == 0);
        verb.is_some_and(|verb| {
            matches!(verb.kind, Tok::Is(_))
                || matches!(&text[verb.range()], "are" | "be" | "was" | "were" | "是" | "为")
        })
    };
    let has_relation =
        |run: &&Range<usize>| sentence[(*run).clone()].iter().any(|token| matches!(token.kind, Tok::Rel(_)));
    let is_worked_out = |run: &Range<usize>| {
        let last = text[..sentence[0].start as usize].rsplit_once('=').map_or("", |parts| parts.1);
        let rest =
            last.trim_start_matches([' ', '\\', '$']).strip_prefix(text[bytes(run)].trim_start_matches(['\\', '$']));
        rest.is_some_and(|rest| !rest.trim_start_matches(['.', ',']).starts_with(|c: char| c.is_ascii_digit()))
    };
    // In "she has 37 after 3 days", the 3 only says when.
    let is_circumstance = |run: &Range<usize>| {
        let mut lead = sentence[..run.start].iter().rev().take(3).take_while(|word| matches!(word.kind, Tok::Word(_)));
        lead.any(|word| is_among("after before during", &text[word.range()]))
    };
    let run = only(&|_| true)
        .or_else(|| only(&is_bold))
        .or_else(|| runs.last().filter(follows_verb))
        .or_else(|| runs.iter().rfind(has_relation))
        .or_else(|| only(&is_worked_out))
        .or_else(|| only(&|run| !is_circumstance(run)))?;
    let is_offered = |other: &Range<usize>| {
        let word = sentence
            .get(other.end)
            .filter(|token| matches!(token.kind, Tok::Word(_)))
            .map_or(other.end - 1, |_| other.end + 1);
        [other.start, other.end - 1, word].iter().any(|&at| sentence.get(at).is_some_and(|token| token.kind == Tok::Or))
    };
    if runs.len() > 1 && runs.iter().any(is_offered) || is_denied(text, &sentence[..run.start]) {
        return None;
    }
    let mut tokens = &sentence[run.clone()];
    let is_equals = |token: &Token| matches!(token.kind, Tok::Rel(Rel::Eq | Rel::Approx));
    let is_list = tokens.iter().any(|token| matches!(token.kind, Tok::Or | Tok::And | Tok::Comma));
    let is_equation = tokens.iter().filter(|token| is_equals(token)).count() == 1
        && tokens.iter().any(|token| token.kind == Tok::Letter);
    let is_rounded =
        tokens.iter().filter(|token| is_equals(token)).map(|token| token.kind).eq([Rel::Eq, Rel::Approx].map(Tok::Rel));
    if !(is_list || is_equation || is_rounded && tokens[0].kind == Tok::Letter) {
        tokens = tokens.rsplit(is_equals).next()?;
    }
    let is_unit =
        |word: &&Token| word.cues() & cues::CARRIES != 0 || units::named(text[word.range()].as_bytes()).is_some();
    let (first, last) = (tokens.first()?, sentence.get(run.end).filter(is_unit).or(tokens.last())?);
    let found =
        Found::one(first.start as usize..last.end as usize, if first.in_math { Mode::Math } else { Mode::Prose });
    Some(Found { is_picked: runs.len() > 1 && !has_relation(&run), ..found })
}
