//! Which numbers come from a false step.

use std::ops::Range;

use guard_smt::RBig;
use guard_smt::dashu_base::Abs;
use rustc_hash::FxHashMap;

use super::corrections::Retraction;
use super::{Judge, Mark, Note};
use crate::kernel::expr::Formula;
use crate::read::{Tok, Token, number};

/// A number is sought among this many words and numbers.
pub(super) const CORRECTION_REACH: usize = 200;

#[derive(Default)]
pub(crate) struct Taint {
    /// Each wrong number, with a byte of the invalid step behind it and the bytes in which it stands for that.
    wrong: FxHashMap<RBig, (usize, Range<usize>)>,
    /// The question, and the places of its numbers.
    pub(super) problem: String,
    pub(super) given: Vec<Range<usize>>,
    pub(super) retractions: Vec<Retraction>,
    /// What each implication concluded, and the invalid step behind it.
    pub(super) conclusions: Vec<(Formula, Option<usize>)>,
}

impl Judge<'_> {
    /// The words and numbers that start in `range`.
    pub fn tokens_in(&self, range: &Range<usize>) -> &[Token] {
        let place = |at: usize| self.tokens.partition_point(|token| (token.start as usize) < at);
        &self.tokens[place(range.start)..place(range.end.max(range.start))]
    }

    pub(super) fn numbers<'t>(&'t self, tokens: &'t [Token]) -> impl Iterator<Item = RBig> + 't {
        tokens
            .iter()
            .filter(|token| token.kind == Tok::Num)
            .filter_map(|token| Some(number(&self.source[token.range()])?.0))
    }

    /// Whether the size of `value` is written near the start of `range`.
    pub(super) fn mentions(&self, range: &Range<usize>, value: &RBig) -> bool {
        let (tokens, size) = (self.tokens_in(range), value.clone().abs());
        let tokens = &tokens[..tokens.len().min(CORRECTION_REACH)];
        let has = |wanted: &RBig| self.numbers(tokens).any(|found| found == *wanted);
        has(&size) || (has(&size.numerator().clone().into()) && has(&size.denominator().clone().into()))
    }

    /// The invalid step behind some number in `range`.
    pub fn taint_in(&self, range: &Range<usize>) -> Option<usize> {
        if self.taint.wrong.is_empty() { None } else { self.taints_in(range).min() }
    }

    /// The invalid step behind each number in `range` that has one.
    pub(super) fn taints_in(&self, range: &Range<usize>) -> impl Iterator<Item = usize> {
        // The number in "Step 4:" is no quantity.
        let tokens = match self.tokens_in(range) {
            [word, _, rest @ ..] if self.source[word.range()].eq_ignore_ascii_case("step") => rest,
            tokens => tokens,
        };
        let sources = self.numbers(tokens).filter_map(|value| self.taint.wrong.get(&value));
        sources.filter(|(_, live)| live.contains(&range.start)).map(|(source, _)| *source)
    }

    /// Files `note`, whose result is written in `right`, and gives the invalid step behind that result.
    pub(super) fn record(&mut self, note: Note, left: &Range<usize>, right: &Range<usize>) -> Option<usize> {
        let source = if matches!(note.mark, Mark::Invalid(_)) { Some(note.at) } else { note.tainted_by };
        let is_calculation = match &note.mark {
            Mark::Claimed(claim) => claim.premises.is_empty() || claim.formula.assignment().is_some(),
            Mark::Invalid(_) => true,
            _ => false,
        };
        if is_calculation && (source.is_some() || !self.taint.wrong.is_empty()) {
            let results: Vec<RBig> = self.numbers(self.tokens_in(right)).take(CORRECTION_REACH).collect();
            let inputs: Vec<RBig> = self.numbers(self.tokens_in(left)).take(CORRECTION_REACH).collect();
            let is_lone = results.len() == 1;
            for value in results.into_iter().filter(|value| is_lone || !inputs.contains(value)) {
                let is_given = || {
                    self.taint
                        .given
                        .iter()
                        .take(CORRECTION_REACH)
                        .any(|at| number(&self.taint.problem[at.clone()]).is_some_and(|given| given.0 == value))
                };
                match source {
                    Some(source) if !is_given() => {
                        self.taint.wrong.insert(value, (source, right.end..usize::MAX));
                    }
                    None if is_lone => {
                        if let Some((_, live)) = self.taint.wrong.get_mut(&value) {
                            live.end = live.end.min(right.start);
                        }
                    }
                    _ => {}
                }
            }
        }
        self.notes.push(note);
        source
    }
}
