//! What may stand between the result of a calculation and the end of its sentence.
//!
//! A clause there that no pattern has read may have a number, or say what a number is, only if its first word gives it a
//! subject or a circumstance of its own. Any other is about the result, and keeps the trace from being proved.

use std::ops::Range;

use super::assertions::is_among;
use super::chains::Scanner;
use super::mentions::Mention;
use super::{Tok, in_words};
use crate::kernel::expr::Rel;

/// The words that open a clause about something other than the result.
const OPENERS: &str = "so then thus therefore hence and but since because as if when while where meaning means \
    for in on at per from with to by after before over during each every of out plus times minus using giving \
    leaving making he she they we you i there his her their 所以 因此 则 因为 由于 故";
/// These name what the result counts or is for, and compare it with nothing.
const NAMING: &str = "number amount total cost price time distance length weight value sum how what";
const COMPARING: &str = "same than below under within above over exceeds matches least most";

impl Scanner<'_> {
    /// Each clause after a result that says something of it.
    pub(super) fn tails(&self) -> Vec<Mention> {
        let mut all = Vec::new();
        for (count, (chain, extent)) in self.chains.iter().zip(&self.extents).enumerate() {
            let result = &chain.sides[chain.rels.len()];
            let is_result = matches!(chain.rels.last(), Some(Rel::Eq | Rel::Approx))
                && chain.sides[chain.rels.len() - 1].expr.as_ref().is_some_and(|it| it.vars().is_empty())
                && result.expr.as_ref().is_some_and(|it| it.vars().is_empty());
            if !is_result {
                continue;
            }
            let next = self.extents.get(count + 1).map(|next| next.start);
            let stop = (extent.end..next.unwrap_or(self.tokens.len() + 1)).find(|&at| self.ends_tail(at));
            // What runs into the next chain is the start of that one.
            let is_end = |at: &usize| Some(*at) == stop || self.kind(*at) == Tok::Comma && !self.tokens[*at].in_math;
            let mut start = extent.end;
            for end in (extent.end..stop.map(|stop| stop + 1).or(next).unwrap_or(0)).filter(is_end) {
                // In "12 chairs are rented for 2 months", the subject is the things that were counted.
                let is_of_things = start == extent.end
                    && result.has_words
                    && !matches!(self.kind(start), Tok::Or | Tok::Open(_))
                    && !is_among("which is", self.text(start));
                let is_about = !is_of_things && self.is_about_result(start..end, &self.source[result.range.clone()]);
                all.extend(is_about.then(|| self.asserted(start..end)));
                start = end + 1;
            }
        }
        all
    }

    fn ends_tail(&self, at: usize) -> bool {
        let is_abbreviated = [at.wrapping_sub(1), at + 1].map(|at| self.text(at)) == ["i", "e"]
            || [at.wrapping_sub(3), at.wrapping_sub(1)].map(|at| self.text(at)) == ["i", "e"];
        match self.kind(at) {
            Tok::Stop => !is_abbreviated,
            Tok::Line | Tok::Row | Tok::Cell | Tok::Colon | Tok::Implies => true,
            Tok::Edge => matches!(self.text(at), "\\]" | "$$"),
            _ => false,
        }
    }

    fn is_about_result(&self, clause: Range<usize>, result: &str) -> bool {
        let is_said = |at: &usize| !matches!(self.kind(*at), Tok::Edge | Tok::Open(b'(') | Tok::Close(_));
        let Some(first) = clause.clone().find(is_said) else { return false };
        let has = |words: &str| clause.clone().any(|at| is_among(words, self.text(at)));
        let is_abbreviated = self.text(first) == "i" && self.kind(first + 1) == Tok::Stop;
        let is_apart = is_among(OPENERS, self.text(first)) && !is_abbreviated
            || [self.text(first), self.text(first + 1)] == ["which", "means"]
            || has(NAMING) && !has(COMPARING) && !has("digit digits");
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
        let is_measured =
            has(COMPARING) && clause.clone().any(|at| super::units::named(self.text(at).as_bytes()).is_some());
        let is_described = clause.clone().any(|at| self.is_predicate(at) && !is_among("square cube", self.text(at)));
        !is_apart
            && (is_described || is_measured || has("exactly") && clause.len() == 1 || clause.clone().any(is_new_number))
    }
}
