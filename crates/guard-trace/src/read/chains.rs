//! Finds each chain of relations, such as `3 × 4 = 12 = 2 × 6`, among the words.

use std::ops::Range;

use guard_core::Budget;

use super::cues::{self, Cues};
use super::verbal::{self, Verb};
use super::{Parser, Tok, Token, units};
use crate::expr::{Expr, Names, Op, Rel, Var};

/// A side of more tokens than this is not read.
const LONGEST_SIDE: usize = 4096;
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
    /// It comes straight after "if" or "suppose".
    pub is_supposed: bool,
    /// It may well mean something else, so it cannot be refuted.
    pub is_doubtful: bool,
}

/// How a chain is joined to the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Join {
    #[default]
    Apart,
    And,
    Or,
    Implies,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Chain {
    pub sides: Vec<Side>,
    /// The relation after each side but the last.
    pub rels: Vec<Rel>,
    pub modulus: Option<Expr>,
    /// The 2 of "9 remainder 2".
    pub remainder: Option<Expr>,
    pub join: Join,
    /// The names that the words before it introduce, as in "let x be".
    pub introduced: Vec<Var>,
    /// The cues of its sentence so far.
    pub before: Cues,
    /// The cues since the chain before, within its sentence.
    pub near: Cues,
    /// The cues of the words that follow, to the end of its sentence.
    pub after: Cues,
    /// The cues of the sentence after that.
    pub later: Cues,
}

pub(super) struct Scanner<'a> {
    pub source: &'a str,
    pub tokens: &'a [Token],
    pub names: &'a mut Names,
    pub chains: Vec<Chain>,
    /// How the clause in hand reads, if a verb is its first relation.
    verb: Option<Verb>,
    /// The tokens that each chain covers.
    pub extents: Vec<Range<usize>>,
}

/// The chains in `tokens`, in order.
pub(crate) fn chains(source: &str, tokens: &[Token], names: &mut Names, budget: &Budget) -> Vec<Chain> {
    let mut tokens = without_inner_layout(tokens);
    verbal::rewrite(source, &mut tokens);
    let mut scanner = Scanner { source, tokens: &tokens, names, chains: Vec::new(), extents: Vec::new(), verb: None };
    let (mut start, mut rels, mut at) = (0, Vec::new(), 0);
    while at <= tokens.len() && budget.tick().is_ok() {
        match tokens.get(at).map_or(Tok::Stop, |token| token.kind) {
            Tok::Open(_) => at = scanner.inner_end(at).unwrap_or(at),
            Tok::Rel(_) => rels.push(at),
            Tok::Is(_) | Tok::Becomes | Tok::Implies
                if rels.is_empty()
                    && let Some(verb) = scanner.verb(start..at) =>
            {
                rels.push(at);
                scanner.verb = Some(verb);
            }
            kind if ends_clause(kind) => {
                scanner.clause(start..at, &rels);
                rels.clear();
                start = at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    scanner.attach_cues();
    scanner.chains
}

pub(super) fn ends_clause(kind: Tok) -> bool {
    kind.is_layout()
        || matches!(
            kind,
            Tok::Stop | Tok::Comma | Tok::Colon | Tok::And | Tok::Or | Tok::Implies | Tok::Is(_) | Tok::Becomes
        )
}

/// Drops the line breaks and LaTeX delimiters that fall inside a chain.
fn without_inner_layout(tokens: &[Token]) -> Vec<Token> {
    let mut kept: Vec<Token> = Vec::with_capacity(tokens.len());
    let mut at = 0;
    while let Some(&token) = tokens.get(at) {
        let run = tokens[at..].iter().take_while(|token| token.kind.is_layout()).count();
        let kind = |token: Option<&Token>| token.map_or(Tok::Stop, |token| token.kind);
        let (last, next) = (kind(kept.last()), kind(tokens.get(at + run)));
        if run == 0 {
            // The point of `0.\overline{3}` ends no sentence.
            if !(token.kind == Tok::Stop && last == Tok::Num && kind(tokens.get(at + 1)) == Tok::Overline) {
                kept.push(token);
            }
            at += 1;
            continue;
        }
        let layout = &tokens[at..at + run];
        let is_inline = layout.iter().all(|token| token.kind == Tok::Edge);
        let is_one_formula = layout.iter().all(|token| token.in_math && token.kind != Tok::Edge);
        let joins = |kind: Tok| matches!(kind, Tok::Rel(_)) || kind.is_operator();
        // A dash between two formulas is the bullet of a list.
        let is_bullet = (next == Tok::Minus && matches!(kind(tokens.get(at + run + 1)), Tok::Edge | Tok::Word(_)))
            || (last == Tok::Minus && kept.last().is_some_and(|dash| !dash.in_math));
        let is_inline = is_inline && !is_bullet;
        let is_inner = (matches!(next, Tok::Rel(_)) && !ends_clause(last))
            || ((is_inline || is_one_formula) && joins(last))
            || (is_one_formula && matches!(next, Tok::Plus | Tok::Times))
            || (is_inline
                && run == 1
                && ((joins(next) && !matches!(last, Tok::Word(_)) && token.in_math)
                    || matches!(next, Tok::Is(_) | Tok::Becomes | Tok::Of | Tok::Postfix(_))
                    || matches!(last, Tok::Is(_) | Tok::Becomes | Tok::Of | Tok::Slope)));
        if !is_inner {
            kept.extend(layout);
        }
        at += run;
    }
    kept
}

impl Scanner<'_> {
    pub fn kind(&self, at: usize) -> Tok {
        self.tokens.get(at).map_or(Tok::Stop, |token| token.kind)
    }

    pub fn text(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| &self.source[token.range()])
    }

    /// The close of the bracket at `open`, unless what it holds is a clause of its own.
    fn inner_end(&self, open: usize) -> Option<usize> {
        let last = self.kind(open.wrapping_sub(1));
        let is_argument = matches!(last, Tok::Under | Tok::Letter) && !self.tokens[open].spaced;
        let (is_matrix, mut depth) = (matches!(self.kind(open), Tok::Open(b'm' | b'?')), 0);
        for (at, token) in self.tokens.iter().enumerate().skip(open).take(512) {
            match token.kind {
                Tok::Open(_) => depth += 1,
                Tok::Close(_) if depth == 1 => return Some(at),
                Tok::Close(_) => depth -= 1,
                Tok::Rel(_) if !is_argument => return None,
                Tok::Line | Tok::Stop | Tok::Edge if !is_matrix => return None,
                _ => {}
            }
        }
        None
    }

    fn side(&self, range: Range<usize>, expr: Option<Expr>) -> Side {
        let inner = &self.tokens[range.clone()];
        let at = self.tokens.get(range.start.saturating_sub(1)).map_or(0, |token| token.end as usize);
        let bytes =
            inner.first().zip(inner.last()).map_or(at..at, |(first, last)| first.start as usize..last.end as usize);
        Side { expr, range: bytes, ..Side::default() }
    }

    /// The expression that starts `range`, and where reading stopped.
    pub fn parse(&mut self, range: Range<usize>) -> (Side, usize) {
        let mut parser = Parser::new(self.source, &self.tokens[range.clone()], self.names);
        let expr = if range.len() > LONGEST_SIDE { None } else { parser.expression() };
        let (end, has_words, is_doubtful) =
            ((range.start + parser.at).min(range.end), parser.has_words, parser.is_doubtful);
        let covered = if expr.is_some() { range.start..end } else { range };
        (Side { has_words, is_doubtful, ..self.side(covered, expr) }, end)
    }

    fn has_mathematics(&self, range: Range<usize>) -> bool {
        let is_wordy = |kind: Tok| matches!(kind, Tok::Word(_));
        range.into_iter().any(|at| match self.kind(at) {
            Tok::Slash | Tok::Minus | Tok::Times => {
                !is_wordy(self.kind(at + 1)) || !is_wordy(self.kind(at.wrapping_sub(1)))
            }
            Tok::Unknown
            | Tok::Open(b'm' | b'?' | b's')
            | Tok::Frac
            | Tok::Function(_)
            | Tok::Root(_)
            | Tok::Series(_)
            | Tok::Binom
            | Tok::Overline
            | Tok::Bar
            | Tok::Dots
            | Tok::In
            | Tok::Union
            | Tok::Under => true,
            Tok::Comma => self.tokens[at].in_math,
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
        let is_lone = side
            .expr
            .as_ref()
            .is_some_and(|expr| expr.leaves() <= 1 && !expr.has(|op| matches!(op, Op::Root(_) | Op::Factorial)));
        let follows =
            |words: &[&str]| words.iter().any(|word| self.text(skipped.end.wrapping_sub(1)).eq_ignore_ascii_case(word));
        side.is_supposed = follows(&["if", "whether", "suppose", "assume"]);
        match back(1) {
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
                let is_unit_of = follows(&["per", "pages", "chapters", "ages"])
                    || (clause..skipped.end).rev().take(3).any(|at| self.kind(at) == Tok::Num);
                side.is_doubtful |= carries(back(1)) || carries(back(2)) || is_argument || has_more || is_unit_of;
                let is_variable = matches!(side.expr, Some(Expr::Var(_))) && !is_owned;
                let has_more =
                    has_more || (is_argument && !side.has_words && self.text(skipped.end.wrapping_sub(2)) != "value");
                side.is_label = is_lone && !is_variable && clause < skipped.end && !has_more;
                if is_lone && has_more {
                    side.expr = None;
                }
            }
            _ => {
                side.is_label = !self.has_mathematics(clause..skipped.end) && is_lone;
                side.expr = None;
            }
        }
        if side.is_label {
            side.expr = None;
        }
        // A bullet may be a minus sign, and the other way round.
        let lead = self.source[..side.range.start].trim_end_matches([' ', '\t']);
        if let Some(expr) = &side.expr {
            side.is_doubtful |= self.kind(skipped.end) == Tok::Minus
                && self.tokens.get(skipped.end + 1).is_some_and(|token| token.spaced && !token.in_math);
            side.is_doubtful |= self.kind(skipped.end) == Tok::Plus;
            side.alternatives.extend(lead.ends_with('-').then(|| negate_first(expr)));
        }
    }

    /// The side that starts `range`, and where it ends.
    fn last_side(&mut self, range: Range<usize>, chain: &mut Chain) -> (Side, usize) {
        let is_filler = |at: &usize| self.tokens[*at].cues() & cues::ROUNDS != 0;
        let start = range.clone().find(|at| !is_filler(at)).unwrap_or(range.end);
        let marker = (start..range.end).find(|&at| match self.kind(at) {
            Tok::Pmod => true,
            Tok::Mod => chain.rels.contains(&Rel::Congruent) || self.kind(at - 1) == Tok::Open(b'('),
            Tok::Word(_) | Tok::Letter => {
                matches!(self.text(at), "remainder" | "R" | "r" | "rem")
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
        if start > range.start
            && let Some(rel @ Rel::Eq) = chain.rels.last_mut()
        {
            *rel = Rel::Approx;
        }
        match self.kind(end) {
            _ if end == range.end => {}
            Tok::Word(_) | Tok::Of | Tok::Close(_) | Tok::Currency => {}
            Tok::Dots if self.kind(end + 1) == Tok::Open(b'(') => {}
            Tok::Open(b'(') => side.is_doubtful |= self.kind(end + 1) == Tok::Num && !side.has_words,
            Tok::Num | Tok::Letter | Tok::Name if side.has_words => {
                side.is_doubtful |= matches!(side.expr, Some(Expr::Op(Op::Unit(_), _)))
                    && self.kind(end - 2) == Tok::Num
                    && units::named(self.text(end - 1).as_bytes()).is_some()
            }
            Tok::Letter if !self.tokens[end].in_math => side.is_doubtful = true,
            _ => side.expr = None,
        }
        side.is_doubtful |=
            self.kind(end) == Tok::And && matches!(self.kind(end + 2), Tok::Slash | Tok::Word(cues::CARRIES));
        // It may be a question, or have a decimal comma.
        let rest = &self.source[side.range.end..];
        let has_comma = rest.strip_prefix(',').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        let is_constant = chain.sides[0].expr.as_ref().is_some_and(|first| first.vars().is_empty());
        side.is_doubtful |= is_constant && (has_comma || rest.starts_with('?'));
        if rest.starts_with('!') {
            side.alternatives.extend(side.expr.clone().map(|expr| Op::Factorial.of([expr])));
        }
        (side, end)
    }

    fn clause(&mut self, range: Range<usize>, rels: &[usize]) {
        let Some(&first) = rels.first() else {
            self.further_value(range.clone());
            return self.aside(range);
        };
        let (mut side, mut start) = self.first_side(range.start..first);
        side.is_doubtful |= self.verb.take() == Some(Verb::Loose) || self.continues_list(&side, start);
        let mut chain = Chain { sides: vec![side], ..Chain::default() };
        for (count, &at) in rels.iter().enumerate() {
            let limit = rels.get(count + 1).copied().unwrap_or(range.end);
            chain.rels.push(if let Tok::Rel(rel) = self.kind(at) { rel } else { Rel::Eq });
            let (mut side, end) = self.last_side(at + 1..limit, &mut chain);
            // `0 = y + 4 -4 = y` is two lines that have run together.
            let is_sign = |pair: &[Token]| {
                pair[1].kind == Tok::Minus
                    && pair[1].spaced
                    && !pair[2].spaced
                    && !pair[1].in_math
                    && matches!(pair[0].kind, Tok::Num | Tok::Letter)
            };
            side.is_doubtful |= limit < range.end && self.tokens[at + 1..limit].windows(3).any(is_sign);
            let is_cut = side.expr.is_some() && end < limit;
            let is_label = side.expr.is_none()
                && limit > at + 1
                && !(at + 1..limit).any(|at| self.kind(at) == Tok::Num)
                && matches!(self.kind(at + 1), Tok::Word(_));
            chain.sides.push(Side { is_label, ..side });
            if is_cut || limit == range.end {
                self.extents.push(start..end);
                self.chains.push(std::mem::take(&mut chain));
            }
            if is_cut && limit < range.end {
                let (mut side, next) = self.first_side(end..limit);
                side.is_doubtful |=
                    next == end && !matches!(self.kind(end - 1), Tok::Word(cues) if cues & cues::BREAKS != 0);
                (chain.sides, start) = (vec![side], next);
            }
        }
    }

    /// Whether the side at `start` is the end of "4, 6 and 8", or of the decimal "1,5".
    fn continues_list(&self, side: &Side, start: usize) -> bool {
        let is_listed = matches!(self.kind(start.wrapping_sub(1)), Tok::Comma | Tok::And)
            && self.kind(start.wrapping_sub(2)) == Tok::Num
            && self.kind(start) == Tok::Num;
        let is_lone = side.expr.as_ref().is_some_and(|expr| expr.literal().is_some());
        is_listed
            && self.extents.last().is_none_or(|extent| extent.end + 1 != start)
            && (is_lone || !self.tokens[start].spaced)
    }

    /// Reads the `3` of `x = 2 or 3` as a chain of its own.
    fn further_value(&mut self, range: Range<usize>) {
        let Some((last, extent)) = self.chains.last().zip(self.extents.last()).filter(|_| !range.is_empty()) else {
            return;
        };
        let is_link = |at: usize| matches!(self.kind(at), Tok::Comma | Tok::Or | Tok::And | Tok::Edge);
        let is_listed = (extent.end..extent.end + 5).contains(&range.start)
            && (extent.end..range.start).all(is_link)
            && (extent.end..range.start).any(|at| self.kind(at) != Tok::Edge);
        if !is_listed || last.rels != [Rel::Eq] || !matches!(last.sides[0].expr, Some(Expr::Var(_))) {
            return;
        }
        let (subject, (side, end)) = (last.sides[0].clone(), self.parse(range.clone()));
        if end == range.end && !side.has_words && side.expr.as_ref().is_some_and(|expr| expr.vars().is_empty()) {
            self.chains.push(Chain { sides: vec![subject, side], rels: vec![Rel::Eq], ..Chain::default() });
            self.extents.push(range);
        }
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
