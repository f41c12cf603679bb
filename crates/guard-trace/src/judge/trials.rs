//! Values and equations that are only tried.

use super::{Judge, Mark, Note};
use crate::kernel::expr::{Expr, Rel};
use crate::read::{Chain, Tok, cues};

/// No more than this many words part two lines of one trial.
const LONGEST_LINK: usize = 4;

impl Judge<'_> {
    /// Doubts the calculation in `For n = 6: 5 × 4 = 20`, if it does not have the value that it says it puts in.
    pub(super) fn note_unused_value(&mut self, chain: &Chain, next: Option<&Chain>) {
        let ([name, value], [Rel::Eq], Some(next)) = (&chain.sides[..], &chain.rels[..], next) else { return };
        let (Some(Expr::Var(_)), Some(Expr::Num(value, _)), true) = (&name.expr, &value.expr, chain.is_chosen) else {
            return;
        };
        let gap = self.source.get(chain.range().end..next.range().start).unwrap_or_default();
        let is_put_in = gap.trim_matches(|c: char| c.is_whitespace() || "$\\()[]".contains(c)) == ":";
        let is_calculation = next.sides[0].expr.as_ref().is_some_and(|it| it.vars().is_empty() && it.leaves() > 1);
        if is_put_in
            && is_calculation
            && !value.is_zero()
            && !value.is_one()
            && !self.mentions(&next.sides[0].range, value)
        {
            self.doubt(next.range(), Mark::Undecided("does not have the value that is said to be put in"));
        }
    }

    /// Lowers to a doubt each false calculation that is an option to choose from, or that leads straight to a false
    /// statement of two plain numbers which the trace then rejects.
    pub(super) fn excuse_failed_trials(&mut self) {
        let mut is_rejected = false;
        for at in (0..self.notes.len()).rev() {
            let Note { range, mark, .. } = &self.notes[at];
            let is_false = match mark {
                Mark::Invalid(fault) => fault.claim.premises.is_empty(),
                Mark::Retracted(is_corrected) => !is_corrected,
                Mark::Claimed(_) | Mark::Premise(_) | Mark::Unread | Mark::Undecided(_) | Mark::Unsolved(_) => false,
            };
            if !is_false {
                is_rejected = false;
                continue;
            }
            let next = self.notes.get(at + 1).map_or(self.source.len(), |next| next.range.start);
            let after = self.tokens_in(&(range.end..next));
            let written = self.tokens_in(range);
            let is_bare = written.len() == 2 && written.iter().all(|token| token.kind == Tok::Num);
            let is_denied = self
                .tokens_in(&(range.end..self.source.len()))
                .iter()
                .take(2 * LONGEST_LINK)
                .any(|word| word.cues() & cues::DENIES != 0);
            // No slip ends in `3 = 5`. After an equation with no solution, it is the point that is being made.
            let is_impossible = |note: &Note| {
                let Mark::Invalid(fault) = &note.mark else { return false };
                fault.rule == "derivation" && fault.claim.premises.is_empty()
            };
            let is_denied = is_denied || self.notes[..at].last().is_some_and(is_impossible);
            is_rejected = is_bare && (is_denied || matches!(mark, Mark::Retracted(_)))
                || is_rejected && after.len() <= LONGEST_LINK;
            if matches!(mark, Mark::Invalid(_)) && (is_rejected || self.is_option(range.start)) {
                self.notes[at].mark = Mark::Retracted(false);
            }
        }
    }

    /// Whether the statement at `start` is labelled as an option: "B. 3 × 4 = 12".
    fn is_option(&self, start: usize) -> bool {
        let lead = self.source[..start].trim_end_matches([' ', '$', '\\', '(']);
        let Some(label) = lead.strip_suffix(['.', ')']).and_then(|it| it.strip_suffix(|c| ('A'..='E').contains(&c)))
        else {
            return false;
        };
        let before = label.trim_end_matches([' ', '(']);
        before.is_empty() || before.ends_with(['\n', '.'])
    }
}
