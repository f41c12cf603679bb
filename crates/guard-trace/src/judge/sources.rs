//! Every number has a source: the question, a premise, a known constant or a checked claim.

use std::cell::LazyCell;
use std::ops::Range;

use guard_smt::dashu_base::Abs;
use guard_smt::{IBig, RBig};
use rustc_hash::{FxHashMap, FxHashSet};

use super::constants::Constants;
use super::{Judge, Mark};
use crate::kernel::algebra::Algebra;
use crate::kernel::expr::{Expr, Op};
use crate::names::Names;
use crate::read::{Mention, Mode, Parser, Role, Tok, Token, lex, number, spelled, units};

const UNSOURCED: &str = "has a number that is not from the question, a premise or a checked claim";
const UNKNOWN_FACT: &str = "is stated as a fact, and is not from the question or one that is known";

/// A calculation is sought in this many bytes before a number.
const REACH: usize = 400;

pub(super) struct Sources {
    /// Each number that has a source, and the first byte at which it has one.
    firsts: FxHashMap<RBig, usize>,
    /// The last byte at which a statement has each number.
    lasts: FxHashMap<RBig, usize>,
    /// The words for what the question counts.
    counted: FxHashSet<String>,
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

    /// Whether a statement after `start` has `value`.
    pub fn is_used_after(&self, value: &RBig, start: usize) -> bool {
        self.lasts.get(value).is_some_and(|&last| last >= start)
    }

    /// Adds the numbers that the question writes, in digits or in words.
    fn add_question(&mut self, text: &str) {
        let tokens = lex(text, 0..text.len(), Mode::Prose);
        for (value, _) in spelled(text, &tokens) {
            self.add(value.into(), 0);
        }
        let nouns = tokens.windows(2).filter(|pair| pair[0].kind == Tok::Num && pair[1].kind == Tok::Word(0));
        let nouns = nouns.map(|pair| &text[pair[1].range()]).filter(|noun| noun.len() > 3 && noun.ends_with('s'));
        self.counted.extend(nouns.filter(|noun| units::named(noun.as_bytes()).is_none()).map(str::to_owned));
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
        let mut sources = Sources {
            firsts: FxHashMap::default(),
            lasts: FxHashMap::default(),
            counted: FxHashSet::default(),
            has_hundredths,
        };
        problem.into_iter().for_each(|problem| sources.add_question(problem));
        for note in self.notes.iter().filter(|note| !matches!(note.mark, Mark::Retracted(_))) {
            for (value, token) in self.values(&note.range) {
                // A result may be rounded to a whole number in words.
                if !value.is_int() && token.start as usize >= note.at {
                    [value.floor(), value.floor() + IBig::ONE]
                        .into_iter()
                        .for_each(|whole| sources.add(whole.into(), token.start as usize));
                }
                if (token.start as usize) < note.at || matches!(note.mark, Mark::Premise(_)) {
                    sources.lasts.insert(value.clone(), token.start as usize);
                }
                sources.add(value, token.start as usize);
            }
        }
        for mention in mentions.iter().filter(|mention| self.fact(mention) == Some(true)) {
            self.values(&mention.range).for_each(|(value, _)| sources.add(value, mention.range.start));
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
        let marked = self.reply.marked_answer();
        let said = mentions
            .iter()
            .filter(|mention| !is_in_answer(mention) && !self.repeats_question(mention, &sources, marked.as_ref()));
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
        let given = (!self.givens.is_empty()).then(|| self.unsourced_given(&sources, &constants)).flatten();
        let given = given.filter(|given| answer.as_ref().is_none_or(|answer| given.end <= answer.start));
        let unsourced = inputs.cloned().chain(given).map(|input| (input, Mark::Undecided(UNSOURCED)));
        let in_words = spelled(self.source, &self.tokens).into_iter().filter(|(value, range)| {
            let value = RBig::from(*value);
            self.fact_around(range, &value) == Some(false)
                || !sources.has(&value, usize::MAX)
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
        let doubts = doubts.chain(
            mentions
                .iter()
                .filter_map(|mention| self.wrong_rounding(mention).or_else(|| self.unused_operand(mention, &sources))),
        );
        let doubts = doubts.chain(std::iter::once_with(|| self.miscopied(&mentions, &sources, problem)).flatten());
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
            _ if let Some(is_so) = self.fact(mention) => return (!is_so).then_some(Mark::Undecided(UNKNOWN_FACT)),
            Role::Asserted => return Some(Mark::Unread),
            Role::General => {
                let is_of_story = values.all(|value| self.is_of_story(mention, &value, sources, problem));
                return (!is_of_story).then_some(Mark::Undecided(UNKNOWN_FACT));
            }
            // "The largest prime factor of 84 is 2" is a claim, wherever its numbers are from, unless it sums up.
            Role::Result if mention.property.is_some() && !self.sums_up(mention, problem) => return Some(Mark::Unread),
            Role::Result => {
                let subject = mention.subject.as_ref().map_or(&[][..], |subject| self.tokens_in(subject));
                let is_of_primes = subject.iter().any(|word| self.source[word.range()].starts_with("prime"));
                values.all(|value| is_had(&value) || value <= RBig::ONE && value.is_int() && !is_of_primes)
            }
            Role::Outcome => self.is_outcome(&mention.range, problem),
            // A number that a clause says something is, or has, needs more than to be small.
            Role::Used if mention.subject.is_some() => {
                values.all(|value| value <= RBig::ONE || is_had(&value) || problem.is_some() && is_known(&value))
            }
            // What the question counts has no number but those that it gives, and those that are worked out.
            Role::Used if sources.counted.contains(self.noun_after(mention)) => {
                values.all(|value| value <= RBig::ONE || is_had(&value))
            }
            Role::Used => values.all(|value| is_known(&value) || is_had(&value)),
        };
        (!is_sourced).then_some(Mark::Undecided(UNSOURCED))
    }

    /// The word straight after `mention`.
    fn noun_after(&self, mention: &Mention) -> &str {
        let rest = self.source[mention.range.end..].strip_prefix(' ').unwrap_or_default();
        rest.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default()
    }

    /// Whether `mention` says what is sought, or gives the final answer, with no other number than those of the question.
    fn repeats_question(&self, mention: &Mention, sources: &Sources, answer: Option<&Range<usize>>) -> bool {
        let lead = self.source.get(mention.sentence.start..mention.range.start).unwrap_or_default();
        let is_aim =
            ["To find ", "To determine ", "To solve ", "To calculate "].iter().any(|aim| lead.starts_with(aim))
                && !lead.contains(", ");
        let is_open = mention.role == Role::Asserted || mention.property.is_some();
        let answer = answer.filter(|it| is_open && mention.range.start < it.start && it.start < mention.range.end);
        let end = answer.as_ref().map_or(mention.range.end, |answer| answer.start);
        (is_aim || answer.is_some())
            && self.problem.is_given
            && self.values(&(mention.range.start..end)).all(|(value, _)| sources.has(&value, 1))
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
