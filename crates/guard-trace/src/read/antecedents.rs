//! The result that "which", "this number" or no word at all stands for.

use super::assertions::is_among;
use super::chains::Scanner;
use super::{Tok, cues};
use crate::kernel::expr::{Expr, Rel};

/// A result is sought this many tokens back.
const REACH: usize = 40;

impl Scanner<'_> {
    /// How many tokens from `at` on stand for the latest result, if any may.
    pub(super) fn pronoun(&self, at: usize) -> Option<usize> {
        let has_noun = is_among("number result value discriminant", self.text(at + 1));
        match self.text(at) {
            "This" | "this" | "That" | "that" => Some(1 + usize::from(has_noun)),
            "The" | "the" if is_among("result discriminant", self.text(at + 1)) => Some(2),
            "which" | "It" | "it" | "结果" => Some(1),
            "a" if self.kind(at) == Tok::Letter => None,
            "rounded" | "doubled" | "whose" | "a" | "an" | "是" | "为" | "能被" => Some(0),
            "is" if matches!(self.kind(at.wrapping_sub(1)), Tok::Num | Tok::Close(_)) => Some(0),
            _ => None,
        }
    }

    /// The result of the calculation before `at`, if no number and no other subject stands between them.
    pub(super) fn antecedent(&mut self, at: usize) -> Option<Expr> {
        let is_link = |at: &usize| match self.kind(*at) {
            Tok::Comma | Tok::Stop | Tok::Edge | Tok::Line | Tok::And => true,
            Tok::Word(_) if self.text(*at) == "but" => true,
            Tok::Word(cues) => cues & (cues::DERIVES | cues::RESTRICTS) != 0 && cues & cues::BREAKS != 0,
            _ => false,
        };
        let end = (0..at).rev().take(REACH).find(|at| !is_link(at))? + 1;
        let start =
            (0..end).rev().take(REACH).find(|&at| matches!(self.kind(at), Tok::Rel(Rel::Eq | Rel::Approx)))? + 1;
        let (side, stop) = self.parse(start..end);
        let is_plain = |expr: &Expr| expr.vars().is_empty() && expr.ambiguities() == 0;
        side.expr.filter(|expr| stop == end && !side.is_tentative && !side.has_words && is_plain(expr))
    }
}
