//! What may stand round a final answer, and leave it the only one.

use std::ops::Range;

use super::find::Part;
use crate::read::{Mode, Tok, Token, cues, in_words, is_among, lex, units};

/// Numbers in this many bytes after an answer may take it back.
const LONGEST_TAIL: usize = 4096;
/// No more of them than this are compared with it.
const MOST_RIVALS: usize = 8;

/// Whether the word before an answer makes another number of it: "negative", "twice", "the square root of".
pub(super) fn is_operand_of_words(text: &str, before: &[Token]) -> bool {
    let mut said = before.iter().rev().filter(|token| token.kind != Tok::Edge).map(|token| &text[token.range()]);
    match [said.next(), said.next()] {
        [Some("of"), Some(noun)] => is_among(
            "half root square cube reciprocal negative opposite third quarter log logarithm sine cosine factorial",
            noun,
        ),
        [Some("but"), Some("anything")] => true,
        [Some("be" | "is"), _] if is_disowned(text, before) => true,
        [Some(word), _] => is_among("negative minus twice thrice half double triple 负", word),
        [None, _] => false,
    }
}

/// Whether the last few words speak of a "wrong answer".
fn is_disowned(text: &str, before: &[Token]) -> bool {
    let is_wrong_answer = |pair: &[Token]| pair[0].cues() & cues::RETRACTS != 0 && &text[pair[1].range()] == "answer";
    before[before.len().saturating_sub(6)..].windows(2).any(is_wrong_answer)
}

/// Whether the words after an answer make another number of it, or leave room for another: "tenths", "or more".
pub(super) fn is_altered_by_words(text: &str, after: &[Token]) -> bool {
    let said: Vec<&str> =
        after.iter().filter(|token| token.kind != Tok::Edge).take(3).map(|it| &text[it.range()]).collect();
    let is_spelled = |word: &str| in_words(word.as_bytes()).is_some();
    match said[..] {
        ["more" | "less" | "fewer", "than", next] => next.starts_with(|c: char| c.is_ascii_digit()),
        ["and", "a" | "one", "half" | "third" | "quarter"] => true,
        ["plus" | "minus" | "times", next, ..] => is_spelled(next),
        ["or", next, ..] => is_spelled(next) || is_among("more less fewer so yes no", next) || is_option(next),
        ["," | "and" | "、", next, ..] => {
            is_option(next) && said.get(2).is_none_or(|it| !it.starts_with(char::is_alphabetic))
        }
        [word, ..] => is_among("halves thirds fourths fifths tenths hundredths factorial", word),
        [] => false,
    }
}

fn is_option(word: &str) -> bool {
    matches!(word.as_bytes(), [b'A'..=b'E'])
}

/// Whether a sentence after the answer at `answer` takes it back, and the reply does not come back to it.
pub(super) fn is_taken_back(text: &str, answer: Range<usize>) -> bool {
    let tail = &text[answer.end..text.floor_char_boundary(answer.end + LONGEST_TAIL)];
    if !tail.contains(char::is_alphabetic) {
        return false;
    }
    let openings = [
        "Wait",
        "No,",
        "No wait",
        "Oops",
        "Actually",
        "Correction",
        "That is wrong",
        "That's wrong",
        "This is wrong",
        "不对",
    ];
    let last = openings.iter().filter_map(|opening| tail.rfind(opening)).max();
    last.is_some_and(|at| !text[answer.end + at..].contains(text[answer.clone()].trim()))
}

/// Whether the clause that ends in an answer has a denial which no "is" or "who" takes for part of its subject.
pub(super) fn is_in_denial(text: &str, before: &[Token]) -> bool {
    let word = |token: &Token| &text[token.range()];
    let is_in_clause = |token: &&Token| {
        !matches!(token.kind, Tok::Stop | Tok::Line | Tok::Comma | Tok::Colon | Tok::And | Tok::Rel(_))
            && token.cues() & (cues::DERIVES | cues::BREAKS) != cues::DERIVES | cues::BREAKS
    };
    let clause = &before[before.len() - before.iter().rev().take_while(is_in_clause).count()..];
    let is_denial = |token: &Token| is_among("not cannot never", word(token)) || word(token).ends_with("n't");
    let Some(denial) = clause.iter().rposition(is_denial) else { return false };
    let (subject, rest) = clause.split_at(denial);
    let has = |tokens: &[Token], words| tokens.iter().any(|token| is_among(words, word(token)));
    let has_verb = rest.iter().any(|token| matches!(token.kind, Tok::Is(_))) || has(rest, "are was were");
    has(rest, "think believe sure say claim")
        || !has_verb && !has(subject, "who that which those if when since because")
}

/// The word at the start of `after`, if it is a unit or makes another number of what stands before it.
pub(super) fn unit(text: &str, after: &[Token]) -> Option<Range<usize>> {
    let mut said = after.iter().filter(|token| token.kind != Tok::Edge);
    let first = said.next().filter(|first| matches!(first.kind, Tok::Word(_) | Tok::Letter) && !first.in_math)?;
    let word = &text[first.range()];
    let is_known = units::named(word.as_bytes()).is_some() || is_among("squared cubed", word);
    let is_rate = said.next().is_some_and(|next| matches!(&text[next.range()], "/" | "per" | "^" | "²" | "³"));
    (is_known && !is_rate).then(|| first.range())
}

/// The number that is listed just before an answer, as in "35, 36, 37".
pub(super) fn listed_before(text: &str, before: &[Token]) -> Option<Part> {
    let said: Vec<&Token> = before.iter().rev().filter(|token| token.kind != Tok::Edge).take(3).collect();
    let number = match said[..] {
        [number, lead, ..] if number.kind == Tok::Num && lead.kind == Tok::Num => number,
        [link, number, lead] if number.kind == Tok::Num => {
            let is_range = matches!([lead, link].map(|it| &text[it.range()]), ["between", "and"] | ["from", "to"]);
            let is_listed = link.kind == Tok::Comma && (lead.kind == Tok::Comma || lead.cues() & cues::GUESSES != 0);
            Some(number).filter(|_| is_range || is_listed)?
        }
        _ => return None,
    };
    Some(Part::new(number.range(), Mode::Math))
}

/// The numbers after the answer at `answer` that are offered as answers too.
///
/// A number may follow an answer if it is in a formula or after a word such as "for", or if the reply has it before the
/// answer and no word of doubt since.
pub(super) fn later_offers(text: &str, from: usize, answer: Range<usize>) -> Vec<Part> {
    let end = text.floor_char_boundary(answer.end + LONGEST_TAIL);
    if !text[answer.end..end].contains(|c: char| c.is_ascii_digit()) {
        return Vec::new();
    }
    let mut tokens = lex(text, answer.end..end, Mode::Prose);
    tokens.retain(|token| !matches!(token.kind, Tok::Edge | Tok::Currency));
    let kind = |at: usize| tokens.get(at).map_or(Tok::Stop, |token| token.kind);
    let word = |at: usize| tokens.get(at).map_or("", |token| &text[token.range()]);
    let (mut offers, mut is_doubted) = (Vec::new(), false);
    for (at, token) in tokens.iter().enumerate() {
        is_doubted |= token.cues() & (cues::RETRACTS | cues::HESITATES | cues::GUESSES) != 0
            || is_among("might could", word(at))
            || word(at) == "No" && kind(at + 1) == Tok::Comma;
        let lead = at.wrapping_sub(1);
        let is_in_number = |at: &usize| {
            matches!(
                kind(*at),
                Tok::Num | Tok::Minus | Tok::Slash | Tok::Frac | Tok::Root(_) | Tok::Open(b'{') | Tok::Close(b'{')
            )
        };
        if !matches!(token.kind, Tok::Num | Tok::Frac | Tok::Root(_) | Tok::Minus) || is_in_number(&lead) {
            continue;
        }
        let end = (at..tokens.len()).find(|at| !is_in_number(at)).unwrap_or(tokens.len());
        let number = token.start as usize..tokens[end - 1].end as usize;
        let is_alone =
            matches!(kind(end), Tok::Word(_) | Tok::Is(_) | Tok::Stop | Tok::Line | Tok::Comma | Tok::Close(b'('));
        // A decimal in brackets is the same answer, rounded.
        let is_bracketed = kind(0) == Tok::Open(b'(') && !word(at).contains('.');
        let is_listed =
            at == 1 && (is_bracketed || matches!(kind(0), Tok::Comma | Tok::And) || is_among("to vs ;", word(0)));
        let is_stated = matches!(kind(lead), Tok::Is(_) | Tok::Stop | Tok::Line | Tok::Colon | Tok::Comma)
            || is_among("be are it's", word(lead));
        let is_counted = matches!(kind(end), Tok::Word(_)) && !is_doubted && word(at.wrapping_sub(2)) != "It";
        let is_new = || !text[from..answer.start].contains(&text[number.clone()]) && kind(lead) != Tok::Comma;
        if is_alone && !is_counted && (is_listed || is_stated && (is_doubted || is_new())) {
            offers.push(Part::new(number, Mode::Math));
            if offers.len() == MOST_RIVALS {
                break;
            }
        }
    }
    offers
}
