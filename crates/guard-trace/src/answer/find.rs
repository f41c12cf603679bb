//! Where a reply gives its final answer. What is found never depends on the answer that is expected.

use std::ops::Range;

use super::{boxes, sentence, surroundings};
use crate::read::{Mode, Tok, Token, cues, is_among, lex};

/// An announced answer is sought in this many bytes after its words.
const LONGEST_ANNOUNCED: usize = 4096;

/// An answer that is announced within this many bytes of the last one is offered beside it.
const LONGEST_REPEAT: usize = 64;

/// A stretch of text that gives a value.
#[derive(Clone)]
pub(super) struct Part {
    pub range: Range<usize>,
    pub mode: Mode,
    /// A word after it that belongs to it.
    pub unit: Option<Range<usize>>,
}

impl Part {
    pub fn new(range: Range<usize>, mode: Mode) -> Self {
        Self { range, mode, unit: None }
    }
}

/// A final answer, and what stands round it.
pub(super) struct Found {
    /// What together is the answer. There is at least one.
    pub parts: Vec<Part>,
    /// Whether "or" joins them.
    pub is_choice: bool,
    /// Whether the last part may be the whole answer.
    pub may_be_last: bool,
    /// Other answers that the reply offers, which must come out as this one does.
    pub others: Vec<Part>,
    /// Whether the text denies it, or calculates with it.
    pub is_qualified: bool,
    /// Whether it is one of several numbers in its sentence.
    pub is_picked: bool,
}

impl Found {
    pub fn one(range: Range<usize>, mode: Mode) -> Self {
        let parts = vec![Part::new(range, mode)];
        Self { parts, is_choice: false, may_be_last: false, others: Vec::new(), is_qualified: false, is_picked: false }
    }

    pub fn extent(&self) -> Range<usize> {
        self.parts[0].range.start..self.parts[self.parts.len() - 1].range.end
    }
}

/// The answer that the text from `start` on marks as such, or else the result that it ends on.
pub(super) fn any(text: &str, start: usize) -> Option<Found> {
    marked(text, start).or_else(|| sentence::last(text, start)).filter(|found| !found.extent().is_empty())
}

/// The answer that the text from `start` on marks as such.
pub(super) fn marked(text: &str, start: usize) -> Option<Found> {
    let Some(mut found) = boxes::last(text, start) else { return announced_alone(text, start) };
    let is_exact = |later: &Found| {
        let tokens = lex(text, later.extent(), Mode::Prose);
        has_number(&tokens) && tokens.iter().all(|token| token.cues() & cues::ROUNDS == 0)
    };
    let later = announced(text, found.extent().end).filter(|later| !later.is_picked && is_exact(later));
    // A box may hold a step's result, if the reply goes on to name its final answer.
    let is_final = |later: &Found| {
        text[found.extent().end..later.extent().start].contains("Final Answer: The final answer is")
            && text[found.extent()].contains(|c: char| c.is_ascii_digit())
            && !text[later.extent()].contains(['.', '"'])
    };
    if later.as_ref().is_some_and(is_final) {
        return later;
    }
    found.others.extend(later.and_then(|mut later| later.parts.pop()));
    Some(found)
}

/// What is announced last, with any answer that is announced straight before it or offered after it.
fn announced_alone(text: &str, from: usize) -> Option<Found> {
    let mut found = announced(text, from)?;
    let answer = found.extent();
    let lead = text.ceil_char_boundary(answer.start.saturating_sub(LONGEST_REPEAT).max(from));
    let is_label = |word: &str| word.is_empty() || is_among("the final answer is", word);
    let label = text[..answer.start].trim_end_matches(|c: char| !c.is_ascii_digit()).len();
    let line = text[..answer.start].trim_end().rfind('\n').unwrap_or(0);
    let is_alone =
        |start: &usize| *start > lead && text[*start..answer.start].split(|c: char| !c.is_alphabetic()).all(is_label);
    let label = [line, label].into_iter().find(is_alone);
    let earlier = label.and_then(|label| announced(&text[..label], lead)).filter(|earlier| !earlier.is_picked);
    found.is_qualified |= surroundings::is_taken_back(text, answer.clone());
    found.others.extend(earlier.and_then(|mut earlier| earlier.parts.pop()));
    found.others.extend(surroundings::later_offers(text, from, answer));
    Some(found)
}

pub(super) fn has_number(tokens: &[Token]) -> bool {
    tokens.iter().any(|token| matches!(token.kind, Tok::Num | Tok::Constant(_)))
}

/// What follows the last "answer is", "Answer:" or `<answer>`.
fn after_word(text: &str) -> Option<&str> {
    text.rmatch_indices(['w', 'W']).find_map(|(at, _)| {
        text.get(at.checked_sub(3)?..at + 3)
            .filter(|word| word.eq_ignore_ascii_case("answer") && !text[..at - 3].ends_with('/'))?;
        let rest = text[at + 3..].trim_start_matches(['s', '*', '"', ' ', '\t', '\r']);
        let mut links = ["is", "are", "should be", "must be", "would be", "will be", ":", "：", "=", ">"].iter();
        let is_whole =
            |link: &str, rest: &str| !(link.ends_with(char::is_alphabetic) && rest.starts_with(char::is_alphabetic));
        let is_heading = rest.starts_with('\n') && text[at - 3..].starts_with('A');
        links
            .find_map(|link| rest.strip_prefix(link).filter(|rest| is_whole(link, rest)))
            .or(is_heading.then_some(rest))
    })
}

/// What follows the last `####` that is no Markdown heading.
fn after_hashes(text: &str) -> Option<&str> {
    let rest = text.rsplit_once("####")?.1;
    let line = rest.trim_start().lines().next()?;
    let has_title = line.split(|c: char| !c.is_alphabetic()).any(|word| word.len() > 2);
    let is_numbered = line.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(". ");
    (!(has_title && (is_numbered || rest.trim().contains('\n')))).then_some(rest)
}

/// What follows the last announcement, to the end of its sentence.
fn announced(text: &str, from: usize) -> Option<Found> {
    let reply = &text[from..];
    let chinese =
        ["答案是", "答案为", "答案：", "答案:", "故选", "答：", "【答案】"].iter().filter(|_| !reply.is_ascii());
    let after_chinese = chinese.filter_map(|words| Some(reply.rsplit_once(words)?.1));
    let after_choice =
        ["orrect option is", "orrect choice is"].iter().filter_map(|words| Some(reply.rsplit_once(words)?.1));
    let rests = after_word(reply)
        .or_else(|| after_choice.min_by_key(|rest| rest.len()))
        .into_iter()
        .chain(after_hashes(reply))
        .chain(after_chinese);
    let rest = rests.min_by_key(|rest| rest.len())?;
    let rest = rest.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, ':' | '：' | '*'));
    let start = text.len() - rest.len();
    // The answer may be a field of a JSON object.
    if text[..start].trim_end().ends_with("\":") {
        let quoted = rest.strip_prefix('"').and_then(|inner| Some(start + 1..start + 1 + inner.find('"')?));
        return Some(Found::one(
            quoted.unwrap_or(start..start + rest.find([',', '}', '\n']).unwrap_or(rest.len())),
            Mode::Math,
        ));
    }
    let limit = start + rest.floor_char_boundary(LONGEST_ANNOUNCED);
    let tokens = lex(text, start..limit, Mode::Prose);
    let is_end = |at: usize| {
        let is_hedged = tokens.get(at + 1).is_some_and(|next| next.kind == Tok::Or);
        !is_hedged && (tokens[at].kind == Tok::Stop || tokens[at].kind == Tok::Line && !tokens[at].in_math)
    };
    let count = (0..tokens.len()).find(|&at| is_end(at)).unwrap_or(tokens.len());
    let (said, end) = (&tokens[..count], tokens.get(count).map_or(text.len(), |token| token.start as usize));
    let is_word = |token: &Token| matches!(token.kind, Tok::Word(cues) if cues & cues::ROUNDS == 0) && !token.in_math;
    let is_sentence = said.first().is_some_and(|first| is_word(first) && !first.range().is_empty())
        && !said.get(1).is_some_and(|second| {
            text[second.range()].starts_with(|c: char| c.is_ascii_uppercase()) && second.range().len() == 1
        })
        && has_number(said);
    if is_sentence {
        return sentence::result(text, said).or(Some(Found::one(start..start, Mode::Prose)));
    }
    let lead = text[from..start].rfind(['.', '\n']).map_or(from, |at| from + at + 1);
    let before = lex(text, text.ceil_char_boundary(lead.max(start.saturating_sub(LONGEST_REPEAT)))..start, Mode::Prose);
    Some(Found { is_qualified: surroundings::is_in_denial(text, &before), ..Found::one(start..end, Mode::Prose) })
}
