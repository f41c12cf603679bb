//! What the writer makes of a statement: denies it, only tries it, or doubts the whole line of thought.

use std::ops::Range;

use super::{Judge, Mark};
use crate::kernel::expr::Formula;
use crate::read::{Chain, cues};

/// This many bytes on each side of a statement may say that it is false.
const NEAR: usize = 48;
/// The verdict on something that was tried comes within this many bytes.
const TRIAL: usize = 160;

impl Judge<'_> {
    /// The words of `range` in lower case, with one space before each.
    fn words_of(&self, range: Range<usize>) -> String {
        let text =
            &self.source[self.source.floor_char_boundary(range.start)..self.source.floor_char_boundary(range.end)];
        let words = text.split(|c: char| c.is_whitespace() || "$\\()[]*,".contains(c)).filter(|word| !word.is_empty());
        words.flat_map(|word| [" ", word]).collect::<String>().to_lowercase().replace("n't", " not")
    }

    /// The words that lead in to `chain`.
    pub(super) fn lead_in(&self, chain: &Chain) -> String {
        let start = chain.sides[0].range.start;
        self.words_of(start.saturating_sub(NEAR)..start)
    }

    /// The words of its sentence before `chain`.
    pub(super) fn lead_in_sentence(&self, chain: &Chain) -> String {
        let start = chain.sides[0].range.start;
        let words = self.words_of(start.saturating_sub(TRIAL)..start);
        words.rsplit_once(". ").map_or(&*words, |parts| parts.1).to_owned()
    }

    /// The words that follow `chain`.
    pub(super) fn follow_up(&self, chain: &Chain) -> String {
        let end = chain.sides[chain.rels.len()].range.end;
        self.words_of(end..end + NEAR).trim_start().to_owned()
    }

    /// `mark`, unless it is that of a true calculation which the words beside it call false.
    pub(super) fn unless_denied(&self, mark: Mark, chain: &Chain) -> Mark {
        let may_deny = (chain.near | chain.after) & (cues::DENIES | cues::RETRACTS) != 0;
        if !may_deny || !matches!(&mark, Mark::Claimed(claim) if claim.premises.is_empty()) {
            return mark;
        }
        let (lead, tail) = (self.lead_in(chain), self.follow_up(chain));
        let is_denied =
            ["false", "not true", "untrue", "not the case", "wrong", "incorrect", "impossible"].iter().any(|denial| {
                let verdict = tail.trim_start_matches("which ").strip_prefix("is ");
                lead.ends_with(&format!(" {denial} that"))
                    || chain.said.is_none() && verdict.is_some_and(|it| it.starts_with(denial))
            });
        if is_denied { Mark::Undecided("is true, and the trace seems to deny it") } else { mark }
    }

    /// Whether `chain` comes of trying a value or of combining equations, and is then said not to hold.
    pub(super) fn is_found_not_to_hold(&self, chain: &Chain) -> bool {
        let end = chain.sides[chain.rels.len()].range.end;
        let words = || self.words_of(end..end + TRIAL);
        let verdicts =
            ["not true", "not a true", "is false", "not satisfy", "not hold", "not lie on", "not a solution"];
        chain.before & (cues::SUPPOSES | cues::MANIPULATES | cues::SHIFTS) != 0
            && chain.rels.len() == 1
            && chain.sides.iter().all(|side| !side.has_words)
            && verdicts.iter().any(|verdict| words().contains(verdict))
    }

    /// Doubts a reply that objects to its own work, or rests on a guess, in a sentence with no checked claim. What it
    /// withdraws may be a premise or an input, and nothing says which.
    pub(super) fn note_misgiving(&mut self) {
        let is_corrected = self.notes.iter().any(|note| matches!(note.mark, Mark::Retracted(_)));
        let mask = if is_corrected { cues::GUESSES } else { cues::GUESSES | cues::RETRACTS | cues::OBJECTS };
        let words = self.tokens.iter().filter(|token| token.cues() & mask != 0);
        let sentences = words.filter(|token| !self.thinking.contains(token.start as usize)).map(|token| {
            let rest = &self.source[token.start as usize..];
            let rest = &rest[..rest.floor_char_boundary(2 * TRIAL)];
            let length = rest.find(". ").or(rest.find(".\n")).unwrap_or(rest.len());
            token.start as usize..token.start as usize + length
        });
        // "However" alone only turns to the next point.
        let mut sentences = sentences.filter(|sentence| {
            let words = self.tokens_in(sentence);
            !self.source[sentence.clone()].starts_with(['H', 'h'])
                || words
                    .iter()
                    .skip(1)
                    .any(|word| word.cues() & (mask | cues::DENIES | cues::HESITATES | cues::SUPPOSES) != 0)
        });
        let mut checked: Vec<usize> = self.notes.iter().map(|note| note.range.start).collect();
        checked.sort_unstable();
        let has_claim = |sentence: &Range<usize>| {
            checked.get(checked.partition_point(|&at| at < sentence.start)).is_some_and(|&at| at < sentence.end)
        };
        let rules_out_a_root = |sentence: &Range<usize>| {
            self.tokens_in(sentence).iter().any(|token| token.cues() & cues::RESTRICTS != 0)
                && self
                    .notes
                    .iter()
                    .any(|note| matches!(&note.mark, Mark::Claimed(claim) if matches!(claim.formula, Formula::Any(_))))
        };
        if let Some(sentence) = sentences.find(|sentence| !has_claim(sentence) && !rules_out_a_root(sentence)) {
            self.doubt(sentence, Mark::Undecided("doubts or guesses something that no claim settles"));
        }
    }
}
