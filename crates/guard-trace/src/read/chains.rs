//! Finds each chain of relations, such as `3 × 4 = 12 = 2 × 6`, among the words.

use std::ops::Range;

use guard_core::Budget;

use super::cues::{self, Cues};
use super::mentions::Mention;
use super::patterns::{Meaning, Said};
use super::remarks::Remark;
use super::set_algebra::NamedSets;
use super::sides::{Side, unlabel};
use super::verbal::{self, Verb};
use super::{Tok, Token};
use crate::kernel::expr::{Expr, Op, Rel, Var};
use crate::names::Names;

/// A relation is sought among this many tokens of a line.
const LONGEST_LINE: usize = 256;

/// A chain goes on after no more than this many tokens.
const LONGEST_ASIDE: usize = 16;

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
    /// What it says, if it is a claim in words. Its sides are then only its place.
    pub said: Option<Meaning>,
    pub join: Join,
    /// The names that the words before it introduce, as in "let x be".
    pub introduced: Vec<Var>,
    /// Whether its words make it a choice, as "let" and "try" do, with no word of consequence since.
    pub is_chosen: bool,
    /// The cues of its sentence so far.
    pub before: Cues,
    /// The cues since the chain before, within its sentence.
    pub near: Cues,
    /// The cues of the words that follow, to the end of its sentence.
    pub after: Cues,
    /// The cues of the sentence after that.
    pub later: Cues,
}

impl Chain {
    /// The bytes that it covers.
    pub fn range(&self) -> Range<usize> {
        self.sides[0].range.start..self.sides[self.rels.len()].range.end
    }

    /// What it arrives at: each side but the first, and the first too if the others only name it.
    pub fn results(&self) -> impl Iterator<Item = &Expr> {
        let is_named = self.rels[0] != Rel::Eq || self.sides[1].expr.as_ref().is_none_or(|it| it.literal().is_none());
        let sides = self.sides.iter().skip(usize::from(!is_named)).flat_map(|side| &side.expr);
        let relations =
            if let Some(Meaning::Claim(formula, _)) = &self.said { formula.relations() } else { Vec::new() };
        let said = relations.into_iter().map(|relation| relation.2);
        sides.chain(said).chain(&self.remainder)
    }
}

pub(super) struct Scanner<'a> {
    pub source: &'a str,
    pub tokens: &'a [Token],
    pub names: &'a mut Names,
    pub chains: Vec<Chain>,
    /// How the clause in hand reads, if a verb is its first relation.
    verb: Option<Verb>,
    /// The latest expression that stood in no relation.
    pub remark: Option<Remark>,
    /// The tokens that each chain covers.
    pub extents: Vec<Range<usize>>,
}

/// The chains in `tokens`, in order, and the numbers that are in none.
pub(crate) fn chains(
    source: &str,
    tokens: &[Token],
    names: &mut Names,
    sets: &mut NamedSets,
    budget: &Budget,
) -> (Vec<Chain>, Vec<Mention>) {
    let mut tokens = without_inner_layout(source, tokens);
    let mut scanner = Scanner::new(source, &tokens, names);
    let mut sayings = scanner.sayings(budget);
    sayings.extend(scanner.tables());
    sayings.extend(scanner.totals());
    sayings.extend(scanner.set_claims(sets, budget));
    sayings.sort_by_key(|said| said.tokens.start);
    let mut sayings = sayings.into_iter().peekable();
    verbal::rewrite(source, &mut tokens);
    let mut scanner = Scanner::new(source, &tokens, names);
    let (mut start, mut rels, mut at) = (0, Vec::new(), 0);
    while at <= tokens.len() && budget.tick().is_ok() {
        if let Some(Said { tokens, chain }) = sayings.next_if(|said| said.tokens.start <= at) {
            if tokens.start == at && (rels.is_empty() || ends_clause(scanner.kind(at))) {
                scanner.clause(start..at, &std::mem::take(&mut rels));
                (start, at) = (tokens.end, tokens.end);
                scanner.chains.push(chain);
                scanner.extents.push(tokens);
            }
            continue;
        }
        match tokens.get(at).map_or(Tok::Stop, |token| token.kind) {
            Tok::Open(_) => {
                at = scanner
                    .inner_end(at)
                    .filter(|&end| sayings.peek().is_none_or(|said| said.tokens.start > end))
                    .unwrap_or(at)
            }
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
    let mut mentions = scanner.assertions();
    mentions.extend(scanner.tails());
    mentions.extend(scanner.wrong_durations());
    mentions.extend(scanner.mentions());
    (scanner.chains, mentions)
}

pub(super) fn ends_clause(kind: Tok) -> bool {
    kind.is_layout()
        || matches!(
            kind,
            Tok::Stop | Tok::Comma | Tok::Colon | Tok::And | Tok::Or | Tok::Implies | Tok::Is(_) | Tok::Becomes
        )
}

/// Drops the line breaks and LaTeX delimiters that fall inside a chain.
fn without_inner_layout(source: &str, tokens: &[Token]) -> Vec<Token> {
    let mut kept: Vec<Token> = Vec::with_capacity(tokens.len());
    let mut at = 0;
    while let Some(&token) = tokens.get(at) {
        let run = tokens[at..].iter().take_while(|token| token.kind.is_layout()).count();
        let kind = |token: Option<&Token>| token.map_or(Tok::Stop, |token| token.kind);
        let (last, next) = (kind(kept.last()), kind(tokens.get(at + run)));
        if run == 0 {
            kept.push(token);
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
        // To LaTeX a line break is a space. It parts two lines only if each has a relation, and the second starts afresh.
        let is_one_line = is_one_formula
            && layout.iter().all(|token| token.kind == Tok::Line)
            && !ends_clause(last)
            && !ends_clause(next)
            && {
                let is_in_line = |token: &&Token| !token.kind.is_layout();
                let is_relation = |token: &Token| matches!(token.kind, Tok::Rel(_));
                !kept.iter().rev().take(LONGEST_LINE).take_while(is_in_line).any(is_relation)
                    || !tokens[at + run..].iter().take(LONGEST_LINE).take_while(is_in_line).any(is_relation)
                    || next == Tok::Open(b'{')
            };
        let has_remainder = is_inline
            && last == Tok::Num
            && tokens.get(at + run).is_some_and(|word| &source[word.range()] == "remainder");
        let is_inner = is_one_line
            || has_remainder
            || (matches!(next, Tok::Rel(_)) && !ends_clause(last))
            || ((is_inline || is_one_formula) && joins(last))
            || (run == 1 && next == Tok::Num && matches!(last, Tok::Plus) && kind(kept.iter().nth_back(1)) == Tok::Num)
            || (last == Tok::Rel(Rel::Eq) && !token.in_math && layout.iter().any(|token| token.kind == Tok::Edge))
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

impl<'a> Scanner<'a> {
    fn new(source: &'a str, tokens: &'a [Token], names: &'a mut Names) -> Self {
        Self { source, tokens, names, chains: Vec::new(), extents: Vec::new(), verb: None, remark: None }
    }

    pub fn kind(&self, at: usize) -> Tok {
        self.tokens.get(at).map_or(Tok::Stop, |token| token.kind)
    }

    /// The first token from `at` on that is not the edge of a formula.
    pub fn beyond_edges(&self, at: usize) -> usize {
        (at..at + 3).find(|&at| self.kind(at) != Tok::Edge).unwrap_or(at)
    }

    pub fn text(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| &self.source[token.range()])
    }

    /// The close of the bracket at `open`, unless what it holds is a clause of its own.
    fn inner_end(&self, open: usize) -> Option<usize> {
        let last = self.kind(open.wrapping_sub(1));
        let is_argument = matches!(last, Tok::Under | Tok::Letter) && !self.tokens[open].spaced;
        let (is_matrix, mut depth) = (matches!(self.kind(open), Tok::Open(b'm' | b'd' | b'?')), 0);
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

    fn clause(&mut self, range: Range<usize>, rels: &[usize]) {
        let Some(&first) = rels.first() else {
            self.further_value(range.clone());
            self.other_form(range.clone());
            self.membership(range.clone());
            self.column(range.clone());
            self.aside(range.clone());
            return self.remarks(range);
        };
        let (mut side, mut start) = self.first_side(range.start..first);
        side.is_tentative |= self.verb.take() == Some(Verb::Loose) || self.continues_list(&side, start);
        if self.continues_list(&side, start) && !self.tokens[start].spaced {
            side.expr = None;
        }
        self.remarks(range.start..start);
        // In "Collecting terms: = 5x", the chain before goes on.
        let is_near = self.extents.last().is_some_and(|last| {
            first - last.end.min(first) < LONGEST_ASIDE && (last.end..first).all(|at| self.kind(at) != Tok::Num)
        });
        if let Some(last) = self.chains.last().filter(|_| range.start == first && is_near) {
            let expr = last.sides[last.rels.len()].expr.clone();
            side = Side { expr, is_tentative: true, ..side };
        }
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
            side.is_tentative |= limit < range.end && self.tokens[at + 1..limit].windows(3).any(is_sign);
            let is_cut = side.expr.is_some() && end < limit;
            let is_label = side.expr.is_none()
                && limit > at + 1
                && !(at + 1..limit).any(|at| self.kind(at) == Tok::Num)
                && matches!(self.kind(at + 1), Tok::Word(_));
            if chain.sides.len() == 1 && chain.sides[0].is_label {
                unlabel(&mut chain.sides[0], chain.rels[0], &side);
            }
            chain.sides.push(Side { is_label, ..side });
            if is_cut || limit == range.end {
                self.weigh_ends(&mut chain, start..end);
                self.extents.push(start..end);
                self.chains.push(std::mem::take(&mut chain));
            }
            if is_cut && limit == range.end && self.kind(end) == Tok::Open(b'(') {
                self.other_form(end + 1..limit);
            }
            if is_cut && limit < range.end {
                let (mut side, next) = self.first_side(end..limit);
                side.is_tentative |=
                    next == end && !matches!(self.kind(end - 1), Tok::Word(cues) if cues & cues::BREAKS != 0);
                (chain.sides, start) = (vec![side], next);
            }
        }
    }

    /// Whether the side at `start` is the end of "4, 6 and 8", or of the decimal "1,5".
    fn continues_list(&self, side: &Side, start: usize) -> bool {
        let is_listed = (matches!(self.kind(start.wrapping_sub(1)), Tok::Comma | Tok::And)
            || self.text(start.wrapping_sub(1)) == "—")
            && self.kind(start.wrapping_sub(2)) == Tok::Num
            && self.kind(start) == Tok::Num;
        let is_lone = side.expr.as_ref().is_some_and(|expr| !verbal::calculates(expr));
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
        let subject = &last.sides[last.rels.len() - 1];
        let has_two_values = |expr: &Expr| expr.vars().is_empty() && expr.has(|op| op == Op::PlusMinus);
        let is_open = |expr: &Expr| has_two_values(expr) || last.rels.len() == 1 && matches!(expr, Expr::Var(_));
        if !is_listed || last.rels.last() != Some(&Rel::Eq) || !subject.expr.as_ref().is_some_and(is_open) {
            return;
        }
        let (subject, (side, end)) = (subject.clone(), self.parse(range.clone()));
        let is_subject = matches!(self.kind(self.beyond_edges(end)), Tok::Is(_));
        if end == range.end
            && !is_subject
            && !side.has_words
            && side.expr.as_ref().is_some_and(|expr| expr.vars().is_empty())
        {
            self.chains.push(Chain { sides: vec![subject, side], rels: vec![Rel::Eq], ..Chain::default() });
            self.extents.push(range);
        }
    }
}
