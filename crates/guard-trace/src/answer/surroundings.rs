//! What may stand round a final answer, and leave it the only one.

use std::ops::Range;

use super::find::Part;
use crate::read::{Mode, Tok, Token, cues, is_among, lex, units};

/// Numbers in this many bytes after an answer may take it back.
const LONGEST_TAIL: usize = 4096;
/// No more of them than this are compared with it.
const MOST_RIVALS: usize = 8;

/// Whether the word before an answer makes another number of it: "negative", "twice", "the square root of".
pub(super) fn is_operand_of_words(text: &str, before: &[Token]) -> bool {
    let mut said = before.iter().rev().filter(|token| token.kind != Tok::Edge).map(|token| &text[token.range()]);
    match [said.next(), said.next()] {
        [Some("of"), Some(noun)] => is_among("half root square cube reciprocal negative opposite third quarter", noun),
        [Some("but"), Some("anything")] => true,
        [Some(word), _] => is_among("negative minus twice thrice half double triple 负", word),
        [None, _] => false,
    }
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
    has(rest, "think believe sure say claim") || !has_verb && !has(subject, "who that which those")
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
pub(super) fn listed_before(before: &[Token]) -> Option<Part> {
    let said: Vec<&Token> = before.iter().rev().filter(|token| token.kind != Tok::Edge).take(3).collect();
    let [comma, number, lead] = said[..] else { return None };
    let is_listed = lead.kind == Tok::Comma || lead.cues() & cues::GUESSES != 0;
    (comma.kind == Tok::Comma && number.kind == Tok::Num && is_listed).then(|| Part::new(number.range(), Mode::Math))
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
        let is_alone = token.kind == Tok::Num
            && matches!(
                kind(at + 1),
                Tok::Word(_) | Tok::Is(_) | Tok::Stop | Tok::Line | Tok::Comma | Tok::Close(b'(')
            );
        let is_listed = at == 1 && (matches!(kind(0), Tok::Comma | Tok::And) || is_among("to ;", word(0)));
        let is_stated = matches!(kind(lead), Tok::Is(_) | Tok::Stop | Tok::Line | Tok::Colon | Tok::Comma)
            || is_among("be are it's", word(lead));
        let is_counted = matches!(kind(at + 1), Tok::Word(_)) && !is_doubted;
        let is_new = || !text[from..answer.start].contains(word(at)) && kind(lead) != Tok::Comma;
        if is_alone && !is_counted && (is_listed || is_stated && (is_doubted || is_new())) {
            offers.push(Part::new(token.range(), Mode::Math));
            if offers.len() == MOST_RIVALS {
                break;
            }
        }
    }
    offers
}
