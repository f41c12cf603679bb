//! Every number has a source: the question, a premise, a known constant or a checked claim.

use std::cell::LazyCell;
use std::ops::Range;

use guard_smt::dashu_base::Abs;
use guard_smt::{IBig, RBig};
use rustc_hash::FxHashMap;

use super::constants::Constants;
use super::{Judge, Mark};
use crate::kernel::algebra::Algebra;
use crate::kernel::expr::{Expr, Op};
use crate::names::Names;
use crate::read::{Mention, Mode, Parser, Role, Tok, Token, lex, number, spelled};

const UNSOURCED: &str = "has a number that is not from the question, a premise or a checked claim";

/// A calculation is sought in this many bytes before a number.
const REACH: usize = 400;

pub(super) struct Sources {
    /// Each number that has a source, and the first byte at which it has one.
    firsts: FxHashMap<RBig, usize>,
    /// Whether the text speaks of percents or cents.
    has_hundredths: bool,
}

pub(super) fn has_hundredths(text: &str) -> bool {
    text.contains("cent") || text.contains(['%', '¢', '％'])
}

impl Sources {
    fn add(&mut self, value: RBig, at: usize) {
        self.firsts.entry(value).and_modify(|first| *first = at.min(*first)).or_insert(at);
    }

    /// Whether `value` has a source before `end`, as itself or as a percentage. A share of 15% gives 85% and 115% too.
    pub fn has(&self, value: &RBig, end: usize) -> bool {
        let has = |value: &RBig| self.firsts.get(value).is_some_and(|&first| first < end);
        has(value)
            || self.has_hundredths && {
                let hundred = RBig::from(100);
                let percent = value * &hundred;
                has(&percent) || has(&(value / &hundred)) || !value.is_int() && has(&(percent - hundred).abs())
            }
    }

    /// Adds the numbers that the question writes, in digits or in words.
    fn add_question(&mut self, text: &str) {
        let tokens = lex(text, 0..text.len(), Mode::Prose);
        for (value, _) in spelled(text, &tokens) {
            self.add(value.into(), 0);
        }
        for token in &tokens {
            let written = &text[token.range()];
            let digits = written.trim_end_matches(|c: char| c.is_ascii_alphabetic());
            if token.kind == Tok::Num || digits.starts_with(|c: char| c.is_ascii_digit()) {
                let parts = [digits].into_iter().chain(digits.split(',').filter(|_| digits.contains(',')));
                parts.filter_map(number).for_each(|(value, _)| self.add(value, 0));
            }
        }
    }
}

impl Judge<'_> {
    pub(super) fn values<'t>(&'t self, range: &Range<usize>) -> impl Iterator<Item = (RBig, &'t Token)> {
        let numerals = self.tokens_in(range).iter().filter(|token| token.kind == Tok::Num);
        numerals.filter_map(|token| Some((number(&self.source[token.range()])?.0, token)))
    }

    /// Doubts the first number without a source, and the first statement about a number that was not read.
    /// `is_answer_right` says that the final answer is the expected one, which is a source too.
    pub fn account_for_numbers(&mut self, problem: Option<&str>, is_answer_right: bool) {
        let mentions = std::mem::take(&mut self.mentions);
        if !self.notes.iter().all(|note| note.mark.allows_proof()) {
            return;
        }
        let constants = LazyCell::new(|| Constants::of(problem, self.source));
        let has_hundredths = has_hundredths(self.source) || problem.is_some_and(has_hundredths);
        let mut sources = Sources { firsts: FxHashMap::default(), has_hundredths };
        problem.into_iter().for_each(|problem| sources.add_question(problem));
        for note in self.notes.iter().filter(|note| !matches!(note.mark, Mark::Retracted(_))) {
            for (value, token) in self.values(&note.range) {
                // A result may be rounded to a whole number in words.
                if !value.is_int() && token.start as usize >= note.at {
                    [value.floor(), value.floor() + IBig::ONE]
                        .into_iter()
                        .for_each(|whole| sources.add(whole.into(), token.start as usize));
                }
                sources.add(value, token.start as usize);
            }
        }
        let answer = is_answer_right.then(|| self.reply.answer()).flatten();
        answer.iter().flat_map(|answer| self.values(answer)).for_each(|(value, _)| sources.add(value, usize::MAX - 1));
        let is_in_answer = |mention: &Mention| {
            answer
                .as_ref()
                .is_some_and(|answer| mention.sentence.start <= answer.end && answer.start <= mention.sentence.end)
        };
        // A list gives the number of its items.
        let counts = mentions.iter().map(|mention| self.source[mention.range.clone()].split(", ").count());
        let counts: Vec<RBig> = counts.filter(|&count| count > 1).map(RBig::from).collect();
        counts.iter().for_each(|count| sources.add(count.clone(), 0));
        let said = mentions.iter().filter(|mention| !is_in_answer(mention));
        let doubts = said.filter_map(|mention| {
            Some((mention.range.clone(), self.objection(mention, &sources, |value| constants.has(value), problem)?))
        });
        let inputs = self.inputs.iter().filter(|_| problem.is_some()).filter(|input| {
            self.values(input).any(|(value, _)| {
                !sources.has(&value, input.start.max(1))
                    && !constants.has(&value)
                    && !self.was_written(&value, input.start)
            })
        });
        let unsourced = inputs.map(|input| (input.clone(), Mark::Undecided(UNSOURCED)));
        let in_words = spelled(self.source, &self.tokens).into_iter().filter(|(value, range)| {
            let value = RBig::from(*value);
            !sources.has(&value, usize::MAX)
                && !constants.has(&value)
                && !self.notes.iter().any(|note| {
                    matches!(note.mark, Mark::Claimed(_))
                        && note.range.contains(&range.start)
                        && self.values(&note.range).next().is_none()
                })
                && !answer.as_ref().is_some_and(|answer| answer.contains(&range.start))
        });
        let unsourced = unsourced.chain(in_words.map(|(_, range)| (range, Mark::Undecided(UNSOURCED))));
        let final_answer = (!is_answer_right).then(|| self.unfounded_answer(&sources, &counts, problem)).flatten();
        let doubts = doubts.chain(mentions.iter().filter_map(|mention| self.wrong_rounding(mention)));
        let first: Vec<_> = doubts.take(1).chain(unsourced.take(1)).chain(final_answer).collect();
        first.into_iter().for_each(|(range, mark)| self.doubt(range, mark));
        self.note_misgiving();
    }

    /// Each expression that is written in `range` of `text`.
    pub(super) fn expressions(&self, text: &str, range: Range<usize>, names: &mut Names) -> Vec<Expr> {
        let (tokens, mut all, mut at) = (lex(text, range, Mode::Prose), Vec::new(), 0);
        while at < tokens.len() && self.cx.budget.tick().is_ok() {
            let mut parser = Parser::new(text, &tokens[at..], names);
            let expr = parser.expression();
            at += if expr.is_some() { parser.at.max(1) } else { 1 };
            all.extend(expr);
        }
        all
    }

    /// Whether `value` is that of some part of a calculation shortly before `end`, as 64 is of `3 × 8² + 4`.
    pub(super) fn was_written(&self, value: &RBig, end: usize) -> bool {
        let start = self.source.ceil_char_boundary(end.saturating_sub(REACH));
        let (mut algebra, mut is_found) = (Algebra::new(&self.cx.budget), false);
        let mut has_value = |calculation: &Expr| {
            let found = algebra.value(calculation).ok().and_then(|found| Some(found.rational()?.clone().abs()));
            found.is_some_and(|it| {
                it == *value || calculation.leaves() > 2 && RBig::from(it.numerator().clone()) == *value
            })
        };
        for expr in self.expressions(self.source, start..end, &mut Names::default()) {
            expr.read(0).visit(&mut |part| {
                let Expr::Op(op, args) = part else { return };
                let is_long = matches!(op, Op::Add | Op::Mul) && args.len() > 2;
                let pairs = args.windows(2).take_while(|_| is_long).map(|pair| Expr::Op(*op, pair.to_vec()));
                let mut calculations =
                    pairs.chain([part.clone()]).filter(|it| it.literal().is_none() && it.vars().is_empty());
                is_found = is_found || calculations.any(|it| has_value(&it));
            });
        }
        is_found
    }

    /// Why `mention` stands in the way of a proof, if it does.
    fn objection(
        &self,
        mention: &Mention,
        sources: &Sources,
        is_known: impl Fn(&RBig) -> bool,
        problem: Option<&str>,
    ) -> Option<Mark> {
        let mut values = self.values(&mention.range).map(|(value, _)| value);
        let is_had = |value: &RBig| sources.has(value, usize::MAX) || self.was_written(value, mention.range.start);
        let is_sourced = match mention.role {
            Role::Asserted => return Some(Mark::Unread),
            // "The largest prime factor of 84 is 2" is a claim, wherever its numbers are from, unless it sums up.
            Role::Result if mention.property.is_some() && !self.sums_up(mention, problem) => return Some(Mark::Unread),
            Role::Result => values.all(|value| is_had(&value) || value <= RBig::ONE && value.is_int()),
            Role::Outcome => self.is_outcome(&mention.range, problem),
            Role::Used => values.all(|value| is_known(&value) || is_had(&value)),
        };
        (!is_sourced).then_some(Mark::Undecided(UNSOURCED))
    }

    /// Whether `mention` only gives the latest result the name of what the question asks about.
    fn sums_up(&self, mention: &Mention, problem: Option<&str>) -> bool {
        let word = mention.property.clone().map_or("", |word| self.source[word].trim_end_matches('s'));
        let is_near = |range: &&Range<usize>| {
            range.start < mention.sentence.end + 200 && mention.sentence.start < range.end + 400
        };
        let near = || self.notes.iter().map(|note| &note.range).filter(is_near);
        let is_worked_out = |value: RBig| near().any(|range| self.values(range).any(|other| other.0 == value));
        let is_answer = || self.reply.marked_answer().is_some_and(|answer| answer == mention.range);
        problem.is_some_and(|problem| problem.contains(word) || is_answer())
            && self.values(&mention.range).all(|(value, _)| is_worked_out(value))
    }
}
