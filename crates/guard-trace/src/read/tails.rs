//! What may follow the result of a calculation.
//!
//! A clause there that no pattern has read may have a number, or say what a number is, only if it has a subject or a
//! circumstance of its own. Any other is about the result, and keeps the trace from being proved.

use std::ops::Range;

use super::assertions::{STATIVE, is_among};
use super::chains::Scanner;
use super::mentions::Mention;
use super::{Tok, in_words, units};
use crate::kernel::expr::{Expr, Rel};

const CONJUNCTIONS: &str = "so then thus therefore hence and but since because making";
/// The words that open a clause about something other than the result.
const OPENERS: &str = "as if when while where meaning means for in on at per from with to by after before over during \
    each every of out plus times minus using giving leaving he she they we you i there his her their 所以 因此 则 因为 由于 故";
const PRONOUNS: &str = "it this that which";
/// After "is the", these name what the result counts or is for.
const NAMING: &str = "number amount total cost price time distance length weight value";
const COMPARING: &str = "same than below under within above over exceeds matches least most";

impl Scanner<'_> {
    /// Each clause after a result that says something of it.
    pub(super) fn tails(&self) -> Vec<Mention> {
        let mut all = Vec::new();
        for (count, (chain, extent)) in self.chains.iter().zip(&self.extents).enumerate() {
            let [.., subject, result] = &chain.sides[..] else { continue };
            let is_constant = |expr: &Option<Expr>| expr.as_ref().is_some_and(|it| it.vars().is_empty());
            if !matches!(chain.rels.last(), Some(Rel::Eq | Rel::Approx)) || !is_constant(&result.expr) {
                continue;
            }
            let next = self.extents.get(count + 1).map_or(self.tokens.len() + 1, |next| next.start);
            // Only a pronoun points to the result from another sentence, from the things that it counts, or to a letter.
            let mut needs_pronoun =
                result.has_words && self.kind(extent.end) != Tok::Open(b'(') && self.kind(extent.end) != Tok::Or;
            needs_pronoun |= self.kind(extent.end) == Tok::Edge && self.is_plural_noun(extent.end + 1);
            let (mut start, mut is_over) = (extent.end, false);
            // What runs into the next chain is the start of that one.
            for end in (extent.end..next).filter(|&at| self.ends_tail_clause(at)) {
                let clause = start..end;
                start = end + 1;
                let Some(first) = clause.clone().find(|&at| self.is_said(at)) else {
                    is_over |= self.kind(end) != Tok::Comma;
                    needs_pronoun = false;
                    continue;
                };
                let has_pronoun = self.has_pronoun(first)
                    || first == extent.end && self.text(first) == "is" && self.text(first + 2) == "than";
                let is_about = has_pronoun
                    || !is_over && !needs_pronoun && is_constant(&subject.expr) && self.has_no_subject(first);
                if is_about && self.describes(first..end, &self.source[result.range.clone()]) {
                    all.push(self.asserted(first..end));
                }
                // What follows a clause with a subject of its own is about that.
                if !is_about && !needs_pronoun {
                    break;
                }
                is_over |= self.kind(end) != Tok::Comma;
                needs_pronoun = false;
            }
        }
        all
    }

    /// As "ways" is in "$4! = 24$ ways to seat 4 guests".
    fn is_plural_noun(&self, at: usize) -> bool {
        let word = self.text(at);
        let is_linked = is_among("to of between in for from that with", self.text(at + 1));
        self.kind(at) == Tok::Word(0)
            && word.ends_with('s')
            && is_linked
            && !is_among(STATIVE, word)
            && !is_among("rounds amounts corresponds adds sums belongs falls", word)
    }

    fn is_said(&self, at: usize) -> bool {
        !matches!(self.kind(at), Tok::Edge | Tok::Open(b'(') | Tok::Close(_))
    }

    fn ends_tail_clause(&self, at: usize) -> bool {
        let is_abbreviated = [at.wrapping_sub(1), at + 1].map(|at| self.text(at)) == ["i", "e"]
            || [at.wrapping_sub(3), at.wrapping_sub(1)].map(|at| self.text(at)) == ["i", "e"];
        match self.kind(at) {
            Tok::Stop => !is_abbreviated,
            Tok::Line | Tok::Row | Tok::Cell | Tok::Colon | Tok::Implies => true,
            Tok::Comma => !self.tokens[at].in_math,
            Tok::Edge => matches!(self.text(at), "\\]" | "$$"),
            _ => false,
        }
    }

    /// Whether the clause at `first` starts as "which is", "and this has" or "so it ends" does.
    fn has_pronoun(&self, first: usize) -> bool {
        let subject = first + usize::from(is_among(CONJUNCTIONS, self.text(first)));
        let has_noun =
            is_among("the this", self.text(subject)) && is_among("result answer number", self.text(subject + 1));
        let verb = subject + 1 + usize::from(has_noun);
        let is_answer = has_noun && !(verb..verb + 4).any(|at| self.is_predicate(at));
        let is_link = is_among("is has ends exceeds matches lies", self.text(verb)) || self.text(first) == "making";
        (has_noun || is_among(PRONOUNS, self.text(subject))) && is_link && !is_answer
    }

    /// Whether the clause at `first` has no subject or circumstance of its own.
    fn has_no_subject(&self, first: usize) -> bool {
        let is_abbreviated = self.text(first) == "i" && self.kind(first + 1) == Tok::Stop;
        if is_among(CONJUNCTIONS, self.text(first)) {
            return matches!(self.kind(first + 1), Tok::Is(0)) || self.is_predicate(first + 1);
        }
        is_abbreviated || !is_among(OPENERS, self.text(first)) && !is_among("means gives", self.text(first + 1))
    }

    /// Whether `clause` says what sort of number `result` is, or has another number and does more than name it.
    fn describes(&self, clause: Range<usize>, result: &str) -> bool {
        let has = |words: &str| clause.clone().any(|at| is_among(words, self.text(at)));
        let is_named = clause
            .clone()
            .any(|at| self.text(at) == "the" && (1..3).any(|ahead| is_among(NAMING, self.text(at + ahead))));
        let is_new_number = |at: usize| match self.kind(at) {
            Tok::Num => {
                !result.split(|c: char| !c.is_ascii_digit() && c != '.' && c != ',').any(|it| it == self.text(at))
            }
            Tok::Word(_) => {
                in_words(self.text(at).as_bytes()).is_some_and(|number| number > 1)
                    || is_among("thousand million billion", self.text(at))
            }
            _ => false,
        };
        let is_measured = has(COMPARING) && clause.clone().any(|at| units::named(self.text(at).as_bytes()).is_some());
        let is_sort = |at: usize| {
            self.is_predicate(at) && (!is_among("square cube", self.text(at)) || self.text(at - 1) == "perfect")
        };
        let is_described = clause.clone().any(is_sort) || is_measured || has("exactly") && clause.len() == 1;
        (!is_named || has(COMPARING)) && (is_described || clause.clone().any(is_new_number))
    }
}
