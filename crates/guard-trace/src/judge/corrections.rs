//! False statements that the trace denies, or takes back and puts right.

use std::ops::Range;

use super::taint::CORRECTION_REACH;
use super::{Judge, Mark, Note};
use crate::kernel::expr::Formula;
use crate::read::{self, Chain, Side, Tok, Token, cues, is_among};

/// A correction is sought among this many statements.
const CORRECTION_NOTES: usize = 8;
/// And its calculation in this many bytes.
const CORRECTION_BYTES: usize = 2000;

/// All that a writer may say, besides words such as "mistake" and "wait", in putting a calculation right.
const APOLOGY: &str = "i i've i'm me my we our us let let's that that's this it it's the a an there there's was be \
    been have made make should must no not oh hold on second thought apologies apologize for in here above step last \
    previous earlier calculation arithmetic multiplication addition subtraction division sum product result value \
    answer correct corrected correctly right fix check checking double again recalculating redoing get so since because \
    instead slip is isn't can't seem doesn't look but sign 是 应该 应 该 我 了 正 确 的";
/// After a correction, these may bring the old value back.
const LOOKING_BACK: &str = "first earlier original former";

/// A false statement that the trace seems to put right.
pub(super) struct Retraction {
    note: usize,
    formula: Formula,
    /// Where its calculation is, and its result.
    sides: [Range<usize>; 2],
}

impl Judge<'_> {
    /// A correction counts only if the writer says that and nothing else, the same thing is claimed again and holds, and
    /// neither the old value nor one made from it is used again.
    pub(super) fn confirm_corrections(&mut self) {
        for retraction in std::mem::take(&mut self.taint.retractions) {
            let is_put_right = self.cx.budget.check().is_ok() && self.is_put_right(&retraction);
            if let Some(Note { mark: Mark::Retracted(is_corrected), .. }) = self.notes.get_mut(retraction.note) {
                *is_corrected = is_put_right;
            }
        }
    }

    fn is_put_right(&self, Retraction { note, formula, sides: [calculation, result] }: &Retraction) -> bool {
        let left = |formula: &Formula| formula.relations().first().map(|relation| relation.0.clone());
        let is_redone = |later: &Note| {
            let Mark::Claimed(claim) = &later.mark else { return false };
            left(&claim.formula) == left(formula)
                || !claim.premises.is_empty() && claim.formula.vars() == formula.vars()
        };
        let values =
            |range: &Range<usize>| self.numbers(self.tokens_in(range)).take(CORRECTION_REACH).collect::<Vec<_>>();
        let later = &self.notes[(note + 1).min(self.notes.len())..];
        let Some(count) = later.iter().take(CORRECTION_NOTES).position(is_redone) else { return false };
        let (between, redone) = (&later[..count], &later[count]);
        let mut old = values(result);
        for note in between
            .iter()
            .filter(|note| values(&note.range).iter().any(|value| old.contains(value)))
            .collect::<Vec<_>>()
        {
            old.extend(values(&(note.at..note.range.end)));
        }
        let kept = [values(calculation), values(&redone.range)].concat();
        old.retain(|value| !kept.contains(value));
        let said = self.tokens_in(&(between.last().map_or(result.end, |last| last.range.end)..redone.range.start));
        let rest = self.tokens_in(&(redone.range.end..self.source.len()));
        self.is_apology(said)
            && !self.numbers(rest).any(|value| old.contains(&value))
            && !rest.iter().any(|word| is_among(LOOKING_BACK, &self.source[word.range()]))
    }

    /// Whether the words that were passed over as the unit of `result` are a verdict on it: "(false)", "does" not hold.
    fn ends_in_verdict(&self, result: &Side) -> bool {
        let written = &self.source[result.range.clone()];
        let is_aside =
            written.ends_with(')') && self.tokens_in(&result.range).iter().any(|word| word.cues() & cues::DENIES != 0);
        is_aside && self.tokens_in(&result.range).iter().filter(|word| word.kind != Tok::Num).count() < 3
            || written.ends_with(" does")
    }

    fn is_apology(&self, said: &[Token]) -> bool {
        let text = |word: &Token| &self.source[word.range()];
        let takes_back = |word: &Token| word.cues() & (cues::RETRACTS | cues::HESITATES) != 0;
        let is_unsaid = said.windows(2).any(|pair| text(&pair[0]) == "not" && pair[1].cues() & cues::RETRACTS != 0);
        let is_allowed = |word: &Token| {
            word.kind == Tok::Num
                || takes_back(word)
                || word.cues() & cues::MANIPULATES != 0
                || is_among(APOLOGY, text(word))
        };
        !is_unsaid && said.iter().all(is_allowed)
    }

    /// `mark`, unless it is that of a false statement which the trace denies or takes back.
    pub(super) fn allow_retraction(&mut self, mark: Mark, chain: &Chain, next: Option<&Chain>, result: &Side) -> Mark {
        let Mark::Invalid(fault) = &mark else { return self.unless_denied(mark, chain) };
        let following = chain.after | chain.later | next.map_or(0, |next| next.before);
        let value = fault
            .claim
            .formula
            .relations()
            .first()
            .and_then(|relation| self.algebra.eval(relation.0, &fault.point).ok());
        // The correction is said in words, is the next result, or comes where the same calculation is done again.
        let (end, calculation) = (result.range.end, &self.source[chain.sides[0].range.clone()]);
        let after = &self.source[end..];
        let again =
            after[..after.floor_char_boundary(CORRECTION_BYTES)].find(calculation).filter(|_| calculation.len() > 2);
        let places = [
            Some(end..next.map_or(self.source.len(), |next| next.sides[0].range.start)),
            next.map(|next| next.sides[next.rels.len()].range.clone()),
            again.map(|at| end + at + calculation.len()).map(|start| start..start + 24),
        ];
        let value = value.as_ref().and_then(|value| value.rational());
        let is_corrected = match fault.rule {
            "identity" => again.is_some(),
            _ => value.is_some_and(|value| places.iter().flatten().any(|place| self.mentions(place, value))),
        };
        let is_bare = fault
            .claim
            .formula
            .relations()
            .iter()
            .all(|(left, _, right)| left.literal().is_some() && right.literal().is_some());
        // In "35 miles not counting the detour", the denial is of something else.
        let is_denied = (chain.after & cues::DENIES != 0 && (!result.has_words || self.ends_in_verdict(result)))
            || self.lead_in(chain).ends_with(" false that")
            || !fault.point.is_empty() && chain.near == 0 && self.follow_up(chain).contains("inconsistent")
            || (chain.near & cues::DENIES != 0 && (is_bare || !fault.point.is_empty()))
            || (chain.later & cues::DENIES != 0
                && (is_bare
                    || chain.later & cues::SOLVES != 0
                    || chain.before & (cues::SUPPOSES | cues::SUBSTITUTES | cues::SHIFTS) != 0));
        // What is supposed and then denied was only tried.
        let is_tried = chain.before & cues::SUPPOSES != 0
            && !chain.sides.iter().any(|side| side.expr.as_ref().is_some_and(read::calculates))
            && self.tokens_in(&(end..end + 80)).iter().any(|token| token.cues() & cues::DENIES != 0);
        let is_done_again = |next: &Chain| {
            (chain.after | chain.later | next.near) & cues::DENIES != 0 && next.sides[0].expr == chain.sides[0].expr
        };
        let before_again = again.map_or(&[][..], |at| self.tokens_in(&(end..end + at)));
        let following = before_again.iter().rev().take(CORRECTION_NOTES).fold(following, |all, word| all | word.cues());
        let is_put_right =
            is_corrected && (following & (cues::RETRACTS | cues::HESITATES) != 0 || next.is_some_and(is_done_again));
        if !(is_put_right
            || is_tried
            || self.is_found_not_to_hold(chain)
            || is_denied
            || (chain.after | chain.later | chain.near) & cues::RETRACTS != 0)
        {
            return mark;
        }
        self.facts.restore(&fault.claim, &mut self.names);
        if is_put_right {
            let sides = [chain.sides[0].range.clone(), result.range.clone()];
            self.taint.retractions.push(Retraction {
                note: self.notes.len(),
                formula: fault.claim.formula.clone(),
                sides,
            });
        }
        Mark::Retracted(false)
    }
}
