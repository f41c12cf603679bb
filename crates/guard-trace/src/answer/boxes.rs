//! Boxed answers, and the text round them that may hedge, deny or alter them.

use std::ops::Range;

use super::find::{Found, Part, has_number};
use super::{sentence, surroundings};
use crate::kernel::expr::Rel;
use crate::read::{Mode, Tok, Token, cues, lex};

/// More boxes in a row than this are not all gathered, and cannot match.
const MOST_BOXES: usize = 64;
/// This many bytes on each side of a box bear on it.
const REACH: usize = 200;
const BRACED: [&str; 2] = ["\\boxed", "\\fbox"];
const TAGGED: [&str; 2] = ["<|begin_of_box|>", "<|end_of_box|>"];

struct Boxed {
    outer: Range<usize>,
    inner: Range<usize>,
}

/// The last box that starts in `range`. One that is cut off holds nothing.
fn last_in(text: &str, range: Range<usize>) -> Option<Boxed> {
    let searched = &text[range.clone()];
    let is_box = |&(at, _): &(usize, &str)| BRACED.iter().any(|name| searched[at..].starts_with(name));
    let Some((at, _)) = searched.rmatch_indices('\\').find(is_box) else {
        let start = range.start + searched.contains(TAGGED[0]).then(|| searched.rfind(TAGGED[0]))??;
        let open = start + TAGGED[0].len();
        let close = open + text[open..].find(TAGGED[1])?;
        return Some(Boxed { outer: start..close + TAGGED[1].len(), inner: open..close });
    };
    let start = range.start + at;
    let rest = text[start + 1..].trim_start_matches(|c: char| c.is_ascii_alphabetic()).trim_start();
    let open = text.len() - rest.len();
    if !rest.starts_with('{') {
        let end = open + rest.find(['$', '\n', ' ']).unwrap_or(rest.len());
        return Some(Boxed { outer: start..end, inner: open..end });
    }
    let mut depth = 0;
    let close = rest.bytes().position(|byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth == 0
    });
    Some(match close {
        Some(close) => Boxed { outer: start..open + close + 1, inner: open + 1..open + close },
        None => Boxed { outer: start..text.len(), inner: open..open },
    })
}

/// How the text between two boxes joins them.
#[derive(PartialEq)]
enum Gap {
    And,
    Or,
    /// They may be parts of one answer, or a step and the answer.
    Unclear,
    /// The second is the answer.
    Supersedes,
}

fn gap(text: &str) -> Gap {
    if text.len() > REACH {
        return Gap::Supersedes;
    }
    let text = text.to_lowercase();
    let words = || text.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| word.len() > 1);
    let has = |list: &str| {
        list.split(' ').any(|it| if it.is_ascii() { words().any(|word| word == it) } else { text.contains(it) })
    };
    let is_bare = words().all(|word| matches!(word, "and" | "text" | "quad" | "qquad"));
    if has("or maybe perhaps possibly alternatively otherwise 或") && text.len() < 60 {
        Gap::Or
    } else if has("final answer answers therefore thus hence so wait no actually 答案 所以 因此 故") {
        Gap::Supersedes
    } else if is_bare {
        Gap::And
    } else {
        Gap::Unclear
    }
}

/// The tokens of the rest of the sentence, on one side of `byte`. What touches a box is LaTeX, wherever it stands.
fn beside(text: &str, range: Range<usize>) -> Vec<Token> {
    let mut tokens = lex(text, range, Mode::Prose);
    tokens.retain(|token| token.kind != Tok::Currency && !token.range().is_empty());
    tokens
}

/// Whether the box after `before` is denied, or is an operand.
fn is_qualified_by_lead(text: &str, before: &[Token]) -> bool {
    let Some(place) = before.iter().rposition(|token| token.kind != Tok::Edge) else { return false };
    let (last, earlier) = (&before[place], place.checked_sub(1).map(|at| before[at].kind));
    let is_in_formula =
        place + 1 == before.len() && !text[last.end as usize..].trim_start_matches(' ').starts_with('$');
    let is_operand = match last.kind {
        // The dash of "Final answer - 5" is punctuation.
        Tok::Minus if matches!(earlier, Some(Tok::Word(_))) && !last.in_math && &text[last.range()] != "minus" => {
            !text[last.end as usize..].starts_with(' ') || !text[..last.start as usize].trim_end().ends_with("nswer")
        }
        Tok::Minus => {
            is_in_formula && earlier.is_none_or(|kind| kind != Tok::Comma)
                || !text[last.end as usize..].starts_with(' ')
        }
        Tok::Ratio => false,
        Tok::Open(b'{') => {
            matches!(earlier, Some(Tok::Frac | Tok::Root(_) | Tok::Caret | Tok::Under | Tok::Close(_) | Tok::Binom))
        }
        Tok::Open(b'(') => matches!(earlier, Some(Tok::Function(_) | Tok::Minus | Tok::Root(_))),
        Tok::Num | Tok::Constant(_) | Tok::Function(_) | Tok::Root(_) | Tok::Frac => is_in_formula,
        Tok::Rel(rel) => {
            !matches!(rel, Rel::Eq | Rel::Approx | Rel::Congruent) && &text[last.range()] != ">"
                || rel == Rel::Gt && matches!(earlier, Some(Tok::Letter | Tok::Num))
        }
        kind => kind.is_operator(),
    };
    is_operand || sentence::is_denied(text, before)
}

/// Whether the box before `after` is denied, or is an operand.
fn is_qualified_by_tail(text: &str, after: &[Token]) -> bool {
    let mut said = after.iter().filter(|token| token.kind != Tok::Edge);
    let [first, second, third] = [said.next(), said.next(), said.next()];
    let kind = |token: Option<&Token>| token.map_or(Tok::Stop, |token| token.kind);
    let is_touching = after.first().is_some_and(|token| token.kind != Tok::Edge);
    let is_degree = [second, third].iter().flatten().any(|token| &text[token.range()] == "\\circ");
    let is_ordinal = third.is_some_and(|token| matches!(&text[token.range()], "st" | "nd" | "rd" | "th"));
    let has_operand = !matches!(kind(second), Tok::Word(_) | Tok::Stop | Tok::Line);
    match kind(first) {
        Tok::Caret => !is_degree && !is_ordinal,
        Tok::Ratio => false,
        Tok::Stop => {
            first.is_some_and(|mark| ["!$", "!\\)", "!\\]"].iter().any(|it| text[mark.range().start..].starts_with(it)))
        }
        Tok::Num | Tok::Constant(_) | Tok::Root(_) | Tok::Frac | Tok::Raised | Tok::Function(_) => is_touching,
        Tok::Is(_) => second
            .is_some_and(|word| word.cues() & cues::RETRACTS != 0 || matches!(&text[word.range()], "not" | "false")),
        kind => kind.is_operator() && has_operand,
    }
}

/// The `38` of "or maybe 38", at the start of `tokens`. With `is_backward`, they are in reverse.
fn rival(text: &str, tokens: &[Token], is_backward: bool) -> Option<Part> {
    let is_filler = |token: &&Token| {
        matches!(token.kind, Tok::Edge | Tok::Comma | Tok::Is(_) | Tok::Open(b'(') | Tok::Postfix(_))
            || matches!(token.kind, Tok::Word(cues) if cues & cues::ROUNDS == 0)
            || !is_backward && matches!(token.kind, Tok::Stop | Tok::Line)
    };
    let or = Some(tokens.iter().take(if is_backward { 3 } else { 5 }).take_while(is_filler).count());
    let rest = &tokens[or.filter(|&at| tokens.get(at).is_some_and(|token| token.kind == Tok::Or))? + 1..];
    let rest = &rest[rest.iter().take(4).take_while(is_filler).count()..];
    let is_over = |token: &Token| {
        sentence::is_wordy(token.kind) || matches!(token.kind, Tok::Edge | Tok::Stop | Tok::Line | Tok::Comma)
    };
    let mut run = &rest[..rest.iter().position(is_over).unwrap_or(rest.len())];
    if let [inner @ .., last] = run
        && last.kind == Tok::Close(b'(')
        && inner.iter().all(|token| token.kind != Tok::Open(b'('))
        && !is_backward
    {
        run = inner;
    }
    let (first, last) = (run.first().filter(|_| has_number(run))?, run.last()?);
    let range = first.start.min(last.start) as usize..first.end.max(last.end) as usize;
    let whole = Part::new(range, Mode::Math);
    Some(match surroundings::unit(text, &rest[1..]).filter(|_| !is_backward && first.kind == Tok::Num) {
        Some(unit) => Part { range: first.range(), unit: Some(unit), ..whole },
        None => whole,
    })
}

/// The last box from `from` on, with those that belong to it.
pub(super) fn last(text: &str, from: usize) -> Option<Found> {
    let mut last = last_in(text, from..text.len())?;
    // A closed box with nothing in it is an instruction repeated.
    if text[last.inner.clone()].trim().is_empty() && text[last.outer.clone()].ends_with('}') {
        last = last_in(text, from..last.outer.start).unwrap_or(last);
    }
    let mut found = Found::one(last.inner.clone(), Mode::Math);
    let reach = |start: usize| text.ceil_char_boundary(start.saturating_sub(REACH).max(from));
    let mut start = last.outer.start;
    while let Some(earlier) = last_in(text, reach(start.saturating_sub(REACH)).max(from)..start) {
        let link = text.get(earlier.outer.end..start).map_or(Gap::Supersedes, gap);
        if link == Gap::Supersedes {
            break;
        }
        found.is_choice |= link == Gap::Or;
        found.may_be_last |= link == Gap::Unclear;
        start = earlier.outer.start;
        let is_repeated = |part: &Part| text[part.range.clone()] == text[earlier.inner.clone()];
        if link == Gap::And && text[earlier.outer.end..].trim_start().starts_with(',')
            || !found.parts.iter().any(is_repeated)
        {
            found.parts.insert(0, Part::new(earlier.inner, Mode::Math));
        }
        if found.parts.len() > MOST_BOXES {
            return Some(Found::one(start..start, Mode::Math));
        }
    }
    let line = text[reach(start)..start].rfind("\n\n").map_or(reach(start), |at| reach(start) + at);
    let mut before = beside(text, line..start);
    let after = beside(text, last.outer.end..text.floor_char_boundary(last.outer.end + REACH));
    let is_hidden = text[..last.outer.start].trim_end().ends_with("phantom{");
    found.is_qualified = is_hidden
        || is_qualified_by_lead(text, &before)
        || is_qualified_by_tail(text, &after)
        || surroundings::is_altered_by_words(text, &after)
        || surroundings::is_taken_back(text, last.inner.clone());
    found.others.extend(surroundings::listed_before(text, &before));
    found.others.extend(surroundings::later_offers(text, from, start..last.outer.end));
    if let Some(boxed) = found.parts.last_mut() {
        boxed.unit = surroundings::unit(text, &after);
    }
    before.reverse();
    let (earlier, later) = (rival(text, &before, true), rival(text, &after, false));
    found.is_choice |= earlier.is_some() || later.is_some();
    found.parts = earlier.into_iter().chain(found.parts).chain(later).collect();
    Some(found)
}
