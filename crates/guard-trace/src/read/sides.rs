//! Finds where each side of a relation starts and ends, and how sure that reading is.

use std::ops::Range;

use guard_smt::RBig;

use super::assertions::{PREDICATES, is_among};
use super::chains::{Chain, Scanner};
use super::{Parser, Tok, cues, in_words, units, verbal};
use crate::kernel::expr::{Expr, Op, Rel};

/// The start of a side is sought among this many tokens at most.
const MOST_STARTS: usize = 64;

/// One side of a relation.
#[derive(Clone, Debug, Default)]
pub(crate) struct Side {
    /// Absent if it could not be read.
    pub expr: Option<Expr>,
    /// What else the same characters may mean.
    pub alternatives: Vec<Expr>,
    pub range: Range<usize>,
    /// It is only a heading for what follows, as in "Cost of 3 pens =".
    pub is_label: bool,
    /// It holds words that were passed over as units.
    pub has_words: bool,
    /// The unit after "per" or a slash.
    pub per: Option<u8>,
    /// It comes straight after "if" or "suppose".
    pub is_supposed: bool,
    /// It may well mean something else, so it cannot be refuted.
    pub is_tentative: bool,
}

impl Scanner<'_> {
    pub fn side(&self, range: Range<usize>, expr: Option<Expr>) -> Side {
        let inner = &self.tokens[range.clone()];
        let at = self.tokens.get(range.start.saturating_sub(1)).map_or(0, |token| token.end as usize);
        let bytes =
            inner.first().zip(inner.last()).map_or(at..at, |(first, last)| first.start as usize..last.end as usize);
        Side { expr, range: bytes, ..Side::default() }
    }

    /// The expression that starts `range`, and where reading stopped.
    pub fn parse(&mut self, range: Range<usize>) -> (Side, usize) {
        let mut parser = Parser::new(self.source, &self.tokens[range.clone()], self.names);
        let expr = parser.expression();
        let (end, has_words, is_tentative) =
            ((range.start + parser.at).min(range.end), parser.has_words, parser.is_tentative);
        let per = parser.per;
        let covered = if expr.is_some() { range.start..end } else { range };
        (Side { has_words, is_tentative, per, ..self.side(covered, expr) }, end)
    }

    /// Whether the bracket at `open` holds the numbers of a function that is not known, as in `round(2.6)`.
    fn opens_call(&self, open: usize) -> bool {
        let is_glued = self.kind(open) == Tok::Open(b'(') && !self.tokens[open].spaced;
        is_glued
            && matches!(self.kind(open.wrapping_sub(1)), Tok::Word(_))
            && matches!(self.kind(open + 1), Tok::Num | Tok::Minus | Tok::Open(_))
            && !matches!(self.kind(open + 2), Tok::Word(_))
    }

    fn has_mathematics(&self, range: Range<usize>) -> bool {
        let is_wordy = |kind: Tok| matches!(kind, Tok::Word(_));
        range.into_iter().any(|at| match self.kind(at) {
            Tok::Slash | Tok::Minus | Tok::Times => {
                !is_wordy(self.kind(at + 1)) || !is_wordy(self.kind(at.wrapping_sub(1)))
            }
            Tok::Unknown
            | Tok::Open(b'm' | b'd' | b'?' | b's')
            | Tok::Frac
            | Tok::Function(_)
            | Tok::Root(_)
            | Tok::Series(_)
            | Tok::Prefix(_)
            | Tok::Binom
            | Tok::Overline
            | Tok::Bar
            | Tok::Dots
            | Tok::In
            | Tok::Union
            | Tok::Under => true,
            Tok::Comma => self.tokens[at].in_math,
            Tok::Open(b'(') => self.opens_call(at),
            kind => kind.is_operator(),
        })
    }

    /// The side that ends `range`, and where it starts.
    pub fn first_side(&mut self, range: Range<usize>) -> (Side, usize) {
        let mut start = range.start;
        for _ in 0..MOST_STARTS {
            while start < range.end && matches!(self.kind(start), Tok::Word(cues) if cues & cues::BREAKS != 0) {
                start += 1;
            }
            if start >= range.end {
                break;
            }
            let (mut side, end) = self.parse(start..range.end);
            if side.expr.is_some() && end == range.end {
                self.weigh_start(&mut side, range.start..start);
                return (side, start);
            }
            let is_word = matches!(self.kind(start), Tok::Word(_));
            start = if side.expr.is_some() || (is_word && !self.has_mathematics(start..end)) {
                end.max(start + 1)
            } else {
                start + 1
            };
        }
        let has_word = range.clone().any(|at| matches!(self.kind(at), Tok::Word(_) | Tok::Name | Tok::Letter));
        let is_label = has_word && !self.has_mathematics(range.clone());
        (Side { is_label, ..self.side(range.clone(), None) }, range.start)
    }

    /// Judges a first side by the tokens that were `skipped` to reach it.
    fn weigh_start(&self, side: &mut Side, skipped: Range<usize>) {
        let back =
            |count: usize| skipped.end.checked_sub(count).filter(|at| *at >= skipped.start).map(|at| self.kind(at));
        let clause = skipped
            .clone()
            .rev()
            .take_while(|&at| self.tokens[at].cues() & cues::BREAKS == 0)
            .last()
            .unwrap_or(skipped.end);
        let carries = |kind: Option<Tok>| matches!(kind, Some(Tok::Word(cues)) if cues & cues::CARRIES != 0);
        let is_lone = side.expr.as_ref().is_some_and(|expr| expr.leaves() <= 1 && !verbal::calculates(expr));
        let follows =
            |words: &[&str]| words.iter().any(|word| self.text(skipped.end.wrapping_sub(1)).eq_ignore_ascii_case(word));
        side.is_tentative |=
            is_lone && follows(&["by", "with", "to"]) && side.expr.as_ref().is_some_and(|expr| expr.vars().is_empty());
        side.is_tentative |= self.lead(skipped.end).is_some_and(|at| self.text(at) == "than");
        // What someone else wrote is only reported.
        side.is_tentative |= follows(&["wrote", "writes", "claimed", "claims", "think", "thinks"]);
        // After a word, `10-99` may be a range.
        let is_range = |expr: &Expr| {
            let Expr::Op(Op::Add, ends) = expr else { return false };
            let [Expr::Num(from, 0), Expr::Op(Op::Neg, to)] = &ends[..] else { return false };
            matches!(&to[0], Expr::Num(to, 0) if from < to)
        };
        side.is_tentative |= matches!(back(1), Some(Tok::Word(cues)) if cues & cues::BREAKS == 0)
            && !self.source[side.range.clone()].contains(' ')
            && side.expr.as_ref().is_some_and(is_range);
        side.is_supposed = follows(&["if", "whether", "suppose", "assume"]);
        match back(1) {
            _ if self.opens_call(skipped.end) => side.expr = None,
            None | Some(Tok::Open(b'(' | b'[')) if clause + 1 >= skipped.end => {}
            Some(Tok::Word(_) | Tok::Of | Tok::Open(b'(')) => {
                let is_owned = back(1) == Some(Tok::Of);
                let is_function = |at: usize| {
                    carries(Some(self.kind(at)))
                        || matches!(
                            self.text(at),
                            "square"
                                | "cube"
                                | "log"
                                | "sine"
                                | "cosine"
                                | "average"
                                | "mean"
                                | "value"
                                | "inverse"
                                | "digit"
                                | "digits"
                                | "floor"
                                | "ceiling"
                        )
                };
                let is_argument =
                    is_owned && (is_function(skipped.end.wrapping_sub(2)) || !matches!(back(2), Some(Tok::Word(_))));
                let has_more = self.has_mathematics(clause..skipped.end);
                let is_unit_of = follows(&["per", "from", "pages", "chapters", "ages"])
                    || (clause..skipped.end).rev().take(3).any(|at| self.kind(at) == Tok::Num);
                side.is_tentative |= carries(back(1)) || carries(back(2)) || is_argument || has_more || is_unit_of;
                let is_variable = matches!(side.expr, Some(Expr::Var(_))) && !is_owned;
                let has_more =
                    has_more || (is_argument && !side.has_words && self.text(skipped.end.wrapping_sub(2)) != "value");
                let is_summed_up =
                    follows(&["total"]) && self.text(skipped.end.wrapping_sub(2)).eq_ignore_ascii_case("in");
                side.is_label = is_lone && !is_variable && clause < skipped.end && !has_more && !is_summed_up;
                if is_lone && has_more {
                    side.expr = None;
                }
            }
            _ => {
                let has_coefficient = self.kind(skipped.end) == Tok::Letter
                    && matches!(back(1), Some(Tok::Num | Tok::Postfix(_)))
                    && !matches!(back(2), Some(Tok::Word(_)));
                side.is_label = !self.has_mathematics(clause..skipped.end) && is_lone && !has_coefficient;
                side.expr = None;
            }
        }
        if side.is_label {
            side.alternatives.extend(side.expr.take());
        }
        // A bullet may be a minus sign, and the other way round.
        let lead = self.source[..side.range.start].trim_end_matches([' ', '\t']);
        if let Some(expr) = &side.expr {
            side.is_tentative |= self.kind(skipped.end) == Tok::Minus
                && self.tokens.get(skipped.end + 1).is_some_and(|token| token.spaced && !token.in_math);
            side.is_tentative |= self.kind(skipped.end) == Tok::Plus;
            side.alternatives.extend(lead.ends_with('-').then(|| negate_first(expr)));
            // In "Day 2 - 3 × 4" the dash may end a heading.
            if let (Some(Tok::Word(_)), Tok::Minus, Expr::Op(Op::Add, terms)) =
                (back(1), self.kind(skipped.end + 1), expr)
            {
                side.alternatives.push(negate_first(&Expr::Op(Op::Add, terms[1..].to_vec())));
            }
        }
    }

    /// Doubts the sides of `chain`, which covers `extent`, if what stands next to it may belong to it.
    pub fn weigh_ends(&self, chain: &mut Chain, extent: Range<usize>) {
        let next = self.beyond_edges(extent.end);
        let is_inside = |at: &usize| !matches!(self.kind(*at), Tok::Stop | Tok::Line | Tok::Rel(_));
        let ahead = |count: usize| (next..next + count).take_while(is_inside).map(|at| self.text(at));
        let is_compared = next > extent.end && ahead(2).any(|word| matches!(word, "than" | "times" | "more" | "less"));
        let is_quotient = chain.remainder.is_none() && ahead(6).any(|word| matches!(word, "remainder" | "quotient"));
        let is_touched = next > extent.end
            && self.kind(next) == Tok::Letter
            && !self.tokens[extent.end].in_math
            && !self.tokens[extent.end].spaced;
        let is_asked = self.text(next) == "?";
        // In "8 is 24's divisor" and "8是24的约数", the number is the owner of something.
        let is_owner = self.kind(next) == Tok::Prime
            || ahead(6).any(|word| word.starts_with('的'))
                && extent.clone().any(|at| matches!(self.kind(at), Tok::Is(_)));
        let mut currencies = extent
            .clone()
            .filter(|&at| self.kind(at) == Tok::Currency)
            .map(|at| self.text(at).trim_start_matches('\\'));
        let is_exchange = currencies.next().is_some_and(|first| currencies.any(|other| other != first));
        // In `6 × 5 = 30, × 4 = 120` the calculation goes on.
        let goes_on = matches!(self.text(next), "," | ";")
            && (matches!(self.kind(next + 1), Tok::Times | Tok::Divide | Tok::Plus)
                || self.text(next + 1) == "minus"
                || self.kind(next + 1) == Tok::Num && self.kind(next + 2) == Tok::Times);
        // In `3x1 + 3x2` the x is a letter.
        let is_index = |at: &usize| {
            self.text(*at) == "x"
                && self.kind(*at) == Tok::Times
                && !self.tokens[*at].spaced
                && matches!(self.text(at + 1), "1" | "2" | "3" | "4")
        };
        let has_indices = extent.clone().filter(is_index).count() > 1;
        let count = chain.sides.len();
        for (at, side) in chain.sides.iter_mut().enumerate() {
            side.is_tentative |= has_indices
                || if at + 1 == count {
                    is_compared || is_quotient || is_touched || is_asked || is_owner || is_exchange
                } else {
                    goes_on && count > 2 && at == 0
                };
        }
    }

    /// The side that starts `range`, and where it ends.
    pub fn last_side(&mut self, range: Range<usize>, chain: &mut Chain) -> (Side, usize) {
        let is_filler = |at: &usize| self.tokens[*at].cues() & cues::ROUNDS != 0;
        let start = range.clone().find(|at| !is_filler(at)).unwrap_or(range.end);
        let marker = (start..range.end).find(|&at| match self.kind(at) {
            Tok::Pmod => true,
            Tok::Mod => chain.rels.contains(&Rel::Congruent) || self.kind(at - 1) == Tok::Open(b'('),
            Tok::Word(_) | Tok::Letter => {
                matches!(self.text(at), "remainder" | "R" | "r" | "rem" | "余" | "……")
                    && self.kind(at - 1) != Tok::Rel(Rel::Eq)
                    && at > start
                    && (self.kind(at + 1) == Tok::Num || self.kind(at + 1) == Tok::Of)
                    && self.kind(start) == Tok::Num
            }
            _ => false,
        });
        let is_bracketed = marker.is_some_and(|at| at > start && self.kind(at - 1) == Tok::Open(b'('));
        let (mut side, mut end) = self.parse(start..marker.map_or(range.end, |at| at - usize::from(is_bracketed)));
        if let Some(at) = marker {
            let (tail, tail_end) = self.parse(at + 1 + usize::from(self.kind(at + 1) == Tok::Of)..range.end);
            side.expr = side.expr.filter(|_| tail.expr.is_some());
            *(if matches!(self.kind(at), Tok::Pmod | Tok::Mod) { &mut chain.modulus } else { &mut chain.remainder }) =
                tail.expr;
            end = (tail_end + usize::from(is_bracketed)).min(range.end);
        }
        if marker.is_none() && [0, 2, 3].map(|ahead| self.text(end + ahead)) == ["with", "left", "over"] {
            chain.remainder = self.parse(end + 1..end + 2).0.expr;
            end = (end + 4).min(range.end);
        }
        if start > range.start
            && let Some(rel @ Rel::Eq) = chain.rels.last_mut()
        {
            *rel = Rel::Approx;
        }
        match self.kind(end) {
            _ if end == range.end => {}
            Tok::Word(_) | Tok::Of | Tok::Close(_) | Tok::Currency => {}
            Tok::Dots if self.kind(end + 1) == Tok::Open(b'(') => {}
            Tok::Open(b'(') => {
                let is_label = self.text(end + 1).len() == 1
                    && self.kind(end + 2) == Tok::Close(b'(')
                    && chain.sides[0].expr.as_ref().is_some_and(|first| !first.vars().is_empty());
                side.is_tentative |= self.kind(end + 1) == Tok::Num && !side.has_words && !is_label;
            }
            Tok::Num | Tok::Letter | Tok::Name if side.has_words => {
                side.is_tentative |= matches!(side.expr, Some(Expr::Op(Op::Unit(_), _)))
                    && self.kind(end - 2) == Tok::Num
                    && units::named(self.text(end - 1).as_bytes()).is_some()
            }
            Tok::Letter if !self.tokens[end].in_math => side.is_tentative = true,
            // Two lines may have run together.
            Tok::Num => (side.expr, side.is_tentative) = (None, true),
            _ => side.expr = None,
        }
        side.is_tentative |=
            self.kind(end) == Tok::And && matches!(self.kind(end + 2), Tok::Slash | Tok::Word(cues::CARRIES));
        if [self.text(end), self.text(end + 1), self.text(end + 2)] == ["and", "a", "half"] {
            side.expr = side.expr.map(|whole| Op::Add.of([whole, Expr::number(1).over(Expr::number(2))]));
            side.is_tentative = true;
        }
        // In "4 thirds" and "4 plus one", the words that were passed over are part of the number.
        let alters = |at: usize| {
            is_among("halves thirds fourths fifths tenths halved doubled tripled", self.text(at))
                || is_among("times plus minus", self.text(at)) && in_words(self.text(at + 1).as_bytes()).is_some()
        };
        if side.has_words && (start + 1..end).any(|at| self.kind(at - 1) == Tok::Num && alters(at)) {
            side.expr = None;
        }
        // The digits that "0.99..." leaves out may settle an inequality.
        let first = &self.source[chain.sides[0].range.clone()];
        if !matches!(chain.rels.last(), Some(Rel::Eq | Rel::Approx))
            && ["99...", "99…"].iter().any(|end| first.ends_with(end))
        {
            side.expr = None;
        }
        // "144 (a prime)" says more than a unit would.
        if side.has_words && (start..end).any(|at| is_among(PREDICATES, self.text(at)) && self.text(at + 1) == ")") {
            side.expr = None;
        }
        // It may have a decimal comma.
        let rest = &self.source[side.range.end..];
        let has_comma = rest.strip_prefix(',').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        let is_constant = chain.sides[0].expr.as_ref().is_some_and(|first| first.vars().is_empty());
        if is_constant && has_comma {
            side.expr = None;
        }
        if rest.starts_with('!') {
            side.alternatives.extend(side.expr.clone().map(|expr| Op::Factorial.of([expr])));
        }
        (side, end)
    }
}

/// A number after a word is taken for part of a heading, as in "Day 2 = 5 miles". It may be a claim after all if it is
/// compared, converted, or is a constant such as π.
pub(super) fn unlabel(label: &mut Side, rel: Rel, other: &Side) {
    let Some((number, value)) = label.alternatives.first().zip(other.expr.as_ref()) else { return };
    let is_compared = !matches!(rel, Rel::Eq | Rel::Approx);
    let is_claim = match (number, value) {
        _ if !number.vars().is_empty() => false,
        _ if !value.vars().is_empty() => is_compared && !label.has_words,
        (Expr::Op(Op::Unit(from), _), Expr::Op(Op::Unit(to), _)) => from != to && units::are_akin(*from, *to),
        _ if label.has_words || other.has_words => false,
        (Expr::Op(Op::Percent, _), _) => value.literal().is_some_and(|(share, _)| share < RBig::ONE),
        _ => is_compared || number.leaves() == 0,
    };
    if is_claim {
        label.is_tentative |= value.vars().is_empty();
        (label.expr, label.is_label) = (label.alternatives.pop(), false);
    }
}

fn negate_first(expr: &Expr) -> Expr {
    match expr {
        Expr::Op(Op::Add, terms) => {
            Expr::Op(Op::Add, [Op::Neg.of([terms[0].clone()])].into_iter().chain(terms[1..].iter().cloned()).collect())
        }
        _ => Op::Neg.of([expr.clone()]),
    }
}
