//! Fits the table of sayings to the text.

use std::ops::Range;

use super::chains::{Chain, Scanner};
use super::sayings::{SAYINGS, Saying};
use super::sides::Side;
use super::{Tok, cues, is_among, spelled, units};
use crate::kernel::expr::{Expr, Formula, Op, Rel};

/// A pattern starts at most this many tokens before its cue, and a slot holds at most this many.
const REACH: usize = 40;

/// What a claim in words says.
#[derive(Clone, Debug)]
pub(crate) enum Meaning {
    /// A formula, and what a reader would take it to say besides.
    Claim(Formula, Option<Box<Formula>>),
    /// It gives a name to something.
    Definition,
    /// It is a claim, in signs that are not read.
    Unread,
    /// The equation in hand has this many solutions.
    Solutions(usize),
}

/// A claim in words, and the tokens that it covers.
pub(super) struct Said {
    pub tokens: Range<usize>,
    pub chain: Chain,
}

impl Scanner<'_> {
    /// The claim that `tokens` make.
    pub(super) fn saying_of(&self, tokens: Range<usize>, meaning: Meaning, is_tentative: bool) -> Said {
        let side = Side { is_tentative, ..self.side(tokens.clone(), None) };
        let sides = vec![side.clone(), side];
        Said { tokens, chain: Chain { sides, rels: vec![Rel::Eq], said: Some(meaning), ..Chain::default() } }
    }

    /// "has no real roots" or "are two solutions", whose noun is at `noun`.
    fn solutions_at(&self, noun: usize) -> Option<Said> {
        is_among("root roots solution solutions", self.text(noun)).then_some(())?;
        let count = (0..noun).rev().take(3).find(|&at| !is_among("real distinct different", self.text(at)))?;
        let number = ["no", "one", "two", "three"].iter().position(|word| *word == self.text(count))?;
        let is_stated = is_among("has is are", self.text(count.checked_sub(1)?));
        let is_over = matches!(self.kind(noun + 1), Tok::Stop | Tok::Line);
        (is_stated && is_over).then(|| self.saying_of(count - 1..noun + 1, Meaning::Solutions(number), true))
    }

    /// The claims in words, in order.
    pub(super) fn sayings(&mut self, budget: &guard_core::Budget) -> Vec<Said> {
        let (mut all, mut from) = (Vec::<Said>::new(), 0);
        for cue in 0..self.tokens.len() {
            let is_cue = self.tokens[cue].cues() & cues::PROPERTY != 0
                || self.is_of_clock(cue)
                || matches!(self.kind(cue), Tok::Unknown | Tok::Divide)
                    && matches!(self.text(cue), "\\mid" | "∣" | "\\nmid" | "∤" | "除以");
            if !is_cue || cue < from || budget.tick().is_err() {
                continue;
            }
            let is_inside = |at: &usize| !matches!(self.kind(*at), Tok::Stop | Tok::Line);
            let first = (from.max(cue.saturating_sub(REACH))..cue).rev().take_while(is_inside).last().unwrap_or(cue);
            let found = (first..=cue).find_map(|start| self.saying_at(start, cue));
            let found = found.or_else(|| self.solutions_at(cue));
            from = found.as_ref().map_or(from, |said| said.tokens.end);
            all.extend(found);
        }
        all
    }

    /// The token before `at` that is not the edge of a formula.
    pub(super) fn lead(&self, at: usize) -> Option<usize> {
        (0..at).rev().take(3).find(|&at| self.kind(at) != Tok::Edge)
    }

    /// Whether a subject can start at `start`, as it cannot after "of" or in the midst of a formula.
    pub(super) fn starts_clause(&self, start: usize) -> bool {
        self.lead(start).is_none_or(|at| match self.kind(at) {
            Tok::Stop | Tok::Line | Tok::Colon | Tok::Implies => true,
            Tok::Comma if self.text(at) == "，" => true,
            // In "4 is a power of 2 and 9 is a square", the first clause has had its verb.
            Tok::And if matches!(self.kind(self.beyond_edges(start + 1)), Tok::Is(_)) && self.follows_verb(at) => true,
            Tok::Comma | Tok::And => self.lead(at).is_none_or(|at| !matches!(self.kind(at), Tok::Num | Tok::Letter)),
            Tok::Open(b'(') => !self.tokens[at].in_math,
            Tok::Word(cues) => {
                let word = self.text(at).to_ascii_lowercase();
                let is_verb = matches!(
                    &*word,
                    "be" | "are" | "was" | "were" | "by" | "with" | "has" | "had" | "get" | "not" | "no"
                );
                cues & cues::BREAKS != 0 && !is_verb
                    || matches!(&*word, "number" | "both" | "here" | "now" | "but" | "also" | "however" | "check")
            }
            _ => false,
        })
    }

    /// Whether the clause that ends at `end` has an "is", and no list or pair that the number after it may be part of.
    fn follows_verb(&self, end: usize) -> bool {
        let is_inside = |at: &usize| {
            !matches!(self.kind(*at), Tok::Stop | Tok::Line | Tok::Comma) && !is_among("that between", self.text(*at))
        };
        (0..end).rev().take(8).take_while(is_inside).any(|at| matches!(self.kind(at), Tok::Is(_)))
    }

    fn saying_at(&mut self, start: usize, cue: usize) -> Option<Said> {
        let is_word = matches!(self.kind(start), Tok::Word(_));
        let is_article = |at: &usize| matches!(self.text(*at), "the" | "The" | "time" | "positive");
        let phrase = (0..start).rev().take(2).take_while(is_article).last().filter(|_| is_word).unwrap_or(start);
        let follows_pause = phrase < start && self.lead(phrase).is_some_and(|at| self.kind(at) == Tok::Comma);
        let is_time = self.is_of_clock(start + 1) && self.lead(start).is_some_and(|at| self.text(at) == "at");
        let starts_clause = follows_pause || is_time || self.starts_clause(phrase) || self.pronoun(start).is_some();
        (!self.kind(start).is_layout() && (starts_clause || self.text(start) == "the")).then_some(())?;
        let word = if self.is_of_clock(cue) { "@".into() } else { self.text(cue).to_ascii_lowercase() };
        let is_tried = |it: &&Saying| it.pattern.contains(&word) && (starts_clause || it.pattern.starts_with("the "));
        SAYINGS.iter().filter(is_tried).find_map(|saying| self.said(saying, start).filter(|said| said.tokens.end > cue))
    }

    fn said(&mut self, saying: &Saying, start: usize) -> Option<Said> {
        let mut slots = Vec::new();
        let end = self.fit(saying.pattern, start, &mut slots)?;
        let next = self.beyond_edges(end);
        let is_over = match self.kind(next) {
            Tok::Stop | Tok::Line | Tok::Colon | Tok::Close(b'(') | Tok::Implies => true,
            Tok::Open(b'(') => matches!(self.kind(next + 1), Tok::Word(_)),
            Tok::Comma | Tok::And => {
                self.kind(next + 1) != Tok::Dots
                    && (self.tokens.get(next + 1).is_none_or(|it| it.spaced) || self.kind(next + 1) != Tok::Num)
            }
            Tok::Word(_) if saying.pattern.starts_with("the ") => true,
            Tok::Word(cues) => cues & (cues::RESTRICTS | cues::DERIVES) != 0 && cues & cues::BREAKS != 0,
            _ => false,
        };
        let formula = (saying.meaning)(&slots).filter(|_| is_over)?;
        // What is said of a letter claims something only as a conclusion: "so x is even".
        let is_concluded = self.lead(start).is_some_and(|at| {
            self.tokens[at].cues() & cues::DERIVES != 0 || self.text(at).eq_ignore_ascii_case("since")
        });
        let is_about_letter = is_concluded
            && matches!(&slots[..], [Expr::Var(_), rest @ ..] if rest.iter().all(|it| it.vars().is_empty()));
        (formula.vars().is_empty() || is_about_letter).then_some(())?;
        // "Positive" or an earlier word may narrow what is counted, and a question claims nothing.
        let is_tentative = self.text(next) == "?"
            || slots.iter().any(Expr::has_decimals)
            || self.pronoun(start).is_some() && !saying.pattern.starts_with("the ")
            || (start..end).any(|at| self.pronoun(at).is_some_and(|length| length > 0))
            || saying.pattern.starts_with('~')
            || spelled(self.source, &self.tokens[start..end]).iter().any(|(value, _)| *value > 0)
            || self.text(start) == "1" && self.kind(start + 1) == Tok::Is(0)
            || saying.pattern.contains("# positive? div") && !(start..end).any(|at| self.text(at) == "positive");
        Some(self.saying_of(start..end, Meaning::Claim(formula, (saying.implied)(&slots).map(Box::new)), is_tentative))
    }

    /// A unit with a fixed rate to any before it, as its size.
    fn unit_slot(&self, at: usize, slots: &mut Vec<Expr>) -> Option<usize> {
        let unit = units::named(self.text(at).as_bytes())?;
        let earlier = (slots.len() > 1).then(|| units::named(self.text(at - 3).as_bytes()));
        earlier.is_none_or(|it| it.is_some_and(|earlier| units::is_fixed_rate(earlier, unit))).then_some(())?;
        slots.push(Expr::number(units::size(unit)));
        Some(at + 1)
    }

    /// Where `pattern` ends if it fits from `at` on, with its expressions added to `slots`.
    fn fit(&mut self, pattern: &str, mut at: usize, slots: &mut Vec<Expr>) -> Option<usize> {
        let (start, mut has_denial) = (at, false);
        for piece in pattern.split(' ') {
            // After a colon, the rest may be displayed on a line of its own.
            let is_displayed = self.kind(at.wrapping_sub(1)) == Tok::Colon && self.kind(at + 1) == Tok::Edge;
            let next = self.beyond_edges(at + usize::from(is_displayed && self.kind(at) == Tok::Line));
            at = match piece {
                "#" | "##" if let Some(length) = self.pronoun(next).filter(|_| slots.is_empty()) => {
                    slots.push(self.antecedent(start)?);
                    next + length
                }
                "~" => {
                    slots.push(self.antecedent(start)?);
                    at
                }
                "#" => self.slot(next, slots)?,
                "U" => self.unit_slot(next, slots)?,
                // "4 are odd" counts things.
                "##" => self
                    .list(next, slots)
                    .filter(|&end| slots.len() > 1 || !(end..end + 2).any(|at| self.text(at) == "are"))?,
                "@" => self.time(next, slots)?,
                _ => {
                    let said = self.text(next).split(' ').next().unwrap_or_default();
                    let words = piece.trim_end_matches('?');
                    let fits = words.split('|').any(|word| word.eq_ignore_ascii_case(said));
                    has_denial |= fits && matches!(said, "not" | "不是");
                    // The "not" that one language leaves out, the other has in its verb.
                    (fits || piece.ends_with('?') && (words != "not" || has_denial)).then_some(if fits {
                        next + 1
                    } else {
                        at
                    })?
                }
            };
        }
        Some(at)
    }

    /// An expression with no word in it.
    fn slot(&mut self, start: usize, slots: &mut Vec<Expr>) -> Option<usize> {
        if matches!(self.kind(start), Tok::Word(_)) {
            let words = &self.tokens[start..self.tokens.len().min(start + 2)];
            let (value, range) =
                spelled(self.source, words).into_iter().next().filter(|it| it.1.start == words[0].range().start)?;
            // "One" is as often a pronoun.
            slots.push(Some(value).filter(|&value| value > 1).map(Expr::number)?);
            return Some(start + words.iter().filter(|word| range.contains(&word.range().start)).count());
        }
        let ends = |at: &usize| {
            matches!(self.kind(*at), Tok::Word(_) | Tok::Of | Tok::Is(_) | Tok::Stop | Tok::Line | Tok::Edge)
                || matches!(self.text(*at), "除以" | "modulo")
        };
        let next_item = || (start..start + REACH).rfind(|&at| self.kind(at) == Tok::Comma);
        let limit = (start..start + REACH).find(ends).or_else(next_item).filter(|&limit| limit > start)?;
        let (side, end) = self.parse(start..limit);
        let is_plain = |expr: &Expr| {
            expr.units().is_empty()
                && expr.ambiguities() == 0
                && !expr.has(|op| matches!(op, Op::Tuple(_) | Op::Call(..) | Op::I))
        };
        slots.push(side.expr.filter(|expr| !side.is_tentative && is_plain(expr))?);
        Some(end)
    }

    fn list(&mut self, start: usize, slots: &mut Vec<Expr>) -> Option<usize> {
        let mut end = self.slot(start, slots)?;
        while slots.len() < REACH {
            let links = (end..end + 5).take_while(|&at| matches!(self.kind(at), Tok::Edge | Tok::Comma | Tok::And));
            let next = end + links.count();
            let is_linked = (end..next).any(|at| self.kind(at) != Tok::Edge);
            let Some(further) = is_linked.then(|| self.slot(next, slots)).flatten() else { break };
            end = further;
        }
        Some(end)
    }
}
