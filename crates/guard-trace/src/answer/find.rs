//! Where a solution gives its final answer.

use std::ops::Range;

use crate::read::{Mode, Tok, Token, lex};

/// More boxes in a row than this are not all gathered, and cannot match.
const MOST_BOXES: usize = 64;

/// Stretches of text that together are the answer.
pub(super) struct Found {
    pub parts: Vec<Range<usize>>,
    pub mode: Mode,
}

impl Found {
    pub fn one(part: Range<usize>, mode: Mode) -> Self {
        Self { parts: vec![part], mode }
    }
}

/// The last box that starts before `end`: where it starts, and what it holds.
fn last_box(text: &str, end: usize) -> Option<(usize, Range<usize>)> {
    let (start, name) = ["\\boxed", "\\fbox"].into_iter().find_map(|name| Some((text[..end].rfind(name)?, name)))?;
    let rest = text[start + name.len()..].trim_start();
    let open = text.len() - rest.len();
    if !rest.starts_with('{') {
        return Some((start, open..open + rest.find(['$', '\n', ' ']).unwrap_or(rest.len())));
    }
    let mut depth = 0;
    let close = rest.bytes().position(|byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth == 0
    });
    Some((start, close.map_or(open..open, |close| open + 1..open + close)))
}

/// Whether the text between two boxes lists them, as "or" does.
fn lists(gap: &str) -> bool {
    let mut words = gap.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| word.len() > 1);
    let is_filler = |word: &str| matches!(word, "and" | "text" | "quad" | "qquad");
    let offers = |word: &str| {
        ["or", "maybe", "perhaps", "possibly", "alternatively"].iter().any(|other| word.eq_ignore_ascii_case(other))
    };
    gap.len() < 60 && (words.clone().any(offers) || words.all(is_filler))
}

fn boxes(text: &str) -> Option<Found> {
    let (mut start, last) = last_box(text, text.len())?;
    let mut parts = vec![last];
    while let Some((earlier, inner)) =
        last_box(text, start).filter(|(_, inner)| text.get(inner.end..start).is_some_and(lists))
    {
        start = earlier;
        parts.push(inner);
        if parts.len() > MOST_BOXES {
            return Some(Found::one(start..start, Mode::Math));
        }
    }
    parts.reverse();
    Some(Found { parts, mode: Mode::Math })
}

/// What follows the last "####", "answer is" or "Answer:", to the end of its sentence.
fn announced(text: &str) -> Option<Found> {
    let after_word = text.rmatch_indices(['w', 'W']).find_map(|(at, _)| {
        text.get(at.checked_sub(3)?..at + 3)
            .filter(|word| word.eq_ignore_ascii_case("answer") && !text[..at - 3].ends_with('/'))?;
        let rest = text[at + 3..].trim_start_matches(['s', '*', ' ']);
        ["is", "are", ":", "=", ">"]
            .iter()
            .find_map(|link| rest.strip_prefix(link))
            .filter(|rest| !rest.starts_with(char::is_alphabetic))
    });
    let is_heading = |rest: &&str| rest.trim_start().starts_with(char::is_alphabetic) && rest.trim().contains('\n');
    let after_hashes = text.rsplit_once("####").map(|parts| parts.1).filter(|rest| !is_heading(rest));
    let rest = after_word.into_iter().chain(after_hashes).min_by_key(|rest| rest.len())?;
    let rest = rest.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, ':' | '*'));
    let start = text.len() - rest.len();
    let tokens = lex(text, start..start + rest.floor_char_boundary(4096), Mode::Prose);
    let is_end = |&(at, token): &(usize, &Token)| {
        let is_hedged = tokens.get(at + 1).is_some_and(|next| next.kind == Tok::Or);
        !is_hedged && (token.kind == Tok::Stop || token.kind == Tok::Line && !token.in_math)
    };
    let end = tokens.iter().enumerate().find(is_end).map(|(_, token)| token);
    Some(Found::one(start..end.map_or(text.len(), |token| token.start as usize), Mode::Prose))
}

/// The answer that the text marks as such.
pub(super) fn marked(text: &str) -> Option<Found> {
    boxes(text).or_else(|| announced(text))
}

/// The result that the last sentence ends on, or its only number.
pub(super) fn unmarked(text: &str) -> Option<Found> {
    let body = text.trim_end_matches(|c: char| c.is_whitespace() || c == '`');
    let body = ["\\]", "$$"]
        .iter()
        .find_map(|close| body.strip_suffix(close)?.trim_end_matches(' ').strip_suffix('\n'))
        .unwrap_or(body);
    let tokens = lex(text, body.rfind('\n').map_or(0, |at| at + 1)..body.len(), Mode::Prose);
    let tokens = tokens.split(|token| token.kind == Tok::Colon && token.range().is_empty()).next()?;
    let sentence =
        tokens.rsplit(|token| token.kind == Tok::Stop).find(|part| part.iter().any(|token| token.kind == Tok::Num))?;
    let is_wordy = |kind: Tok| matches!(kind, Tok::Word(_) | Tok::Is(_) | Tok::Of | Tok::Colon | Tok::Implies);
    let mut runs =
        sentence.split(|token| is_wordy(token.kind)).filter(|run| run.iter().any(|token| token.kind == Tok::Num));
    let has_relation = |run: &&[Token]| run.iter().any(|token| matches!(token.kind, Tok::Rel(_)));
    let mut run = runs.clone().rfind(has_relation).or_else(|| runs.next().filter(|_| runs.next().is_none()))?;
    let is_kept = |token: &Token| !matches!(token.kind, Tok::And | Tok::Comma | Tok::Edge);
    run = &run[run.iter().position(is_kept)?..=run.iter().rposition(is_kept)?];
    if !run.iter().any(|token| matches!(token.kind, Tok::Or | Tok::And | Tok::Comma)) {
        run = run
            .rsplit(|token| matches!(token.kind, Tok::Rel(crate::expr::Rel::Eq | crate::expr::Rel::Approx)))
            .next()?;
    }
    let (first, last) = (run.first()?, run.last()?);
    let lead = text[..first.start as usize].trim_end_matches([' ', '$', '\\', '(']);
    if ["than", "not", "least", "most"].iter().any(|word| lead.ends_with(word)) {
        return None;
    }
    Some(Found::one(first.start as usize..last.end as usize, if first.in_math { Mode::Math } else { Mode::Prose }))
}
