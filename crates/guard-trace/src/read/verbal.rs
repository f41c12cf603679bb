//! Calculations that are put in words.

use std::ops::Range;

use super::chains::{Chain, Scanner, ends_clause};
use super::numbers::in_words;
use super::remarks::is_share;
use super::{Tok, Token, cues, units};
use crate::kernel::expr::{Expr, Op, Rel};

/// How surely a verb such as "is" stands for an equals sign.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verb {
    Plain,
    /// As in "the last digit of 2^10 is 4".
    Loose,
}

/// The token that the word at `at` shows to be no quantity or operator: the 2 of "Step 2", or the × of "a 2 × 3 grid".
fn non_quantity(source: &str, tokens: &[Token], at: usize) -> Option<usize> {
    let kind = |at: usize| tokens.get(at).map_or(Tok::Stop, |token| token.kind);
    let last = at.wrapping_sub(1 + usize::from(kind(at.wrapping_sub(1)) == Tok::Edge));
    match cues::lowered(&source[tokens[at].range()], &mut [0; 16]) {
        b"step" | b"case" | b"equation" | b"subcase" | b"method" | b"option" | b"figure" => {
            let is_alone = matches!(
                kind(at + 2),
                Tok::Colon | Tok::Stop | Tok::Line | Tok::Word(_) | Tok::Comma | Tok::Close(_) | Tok::And
            );
            (kind(at + 1) == Tok::Num && is_alone).then_some(at + 1)
        }
        b"grid" | b"board" | b"chessboard" | b"matrix" | b"array" | b"table" | b"piece" => {
            let before = [0, 1, 2].map(|back| kind(last.wrapping_sub(back)));
            (before == [Tok::Num, Tok::Times, Tok::Num] && !matches!(kind(last.wrapping_sub(3)), Tok::Rel(_)))
                .then(|| last - 1)
        }
        _ => None,
    }
}

/// Rewrites "the sum of 3 and 4" and "the square root of 9" with symbols, and marks what has none as unread.
pub(super) fn rewrite(source: &str, tokens: &mut [Token]) {
    let (mut buffer, mut other) = ([0; 16], [0; 16]);
    for verb in 0..tokens.len() {
        let kind = |at: usize| tokens.get(at).map_or(Tok::Stop, |token| token.kind);
        let text = |at: usize| tokens.get(at).map_or("", |token| &source[token.range()]);
        if !matches!(kind(verb), Tok::Word(_) | Tok::Name) {
            continue;
        }
        if let Some(at) = non_quantity(source, tokens, verb) {
            tokens[at].kind = Tok::Word(0);
            continue;
        }
        if matches!(kind(verb + 2), Tok::Is(_) | Tok::Rel(_))
            && matches!(text(verb), "times" | "plus" | "minus")
            && [verb.wrapping_sub(1), verb + 1]
                .iter()
                .all(|&at| in_words(cues::lowered(text(at), &mut buffer)).is_some())
        {
            (tokens[verb].kind, tokens[verb + 1].kind, tokens[verb + 2].kind) =
                (Tok::Unknown, Tok::Unknown, Tok::Rel(Rel::Eq));
            continue;
        }
        if matches!(kind(verb + 1), Tok::And | Tok::Comma)
            && [kind(verb.wrapping_sub(1)), kind(verb + 2)] == [Tok::Num; 2]
            && units::goes_on(text(verb), text(verb + 3))
        {
            // The "and" of "1 hour and 30 minutes" ends no clause.
            tokens[verb + 1].kind = Tok::Word(0);
            continue;
        }
        let start = verb + 1 + usize::from(kind(verb + 1) == Tok::Of);
        if !matches!(kind(start), Tok::Num | Tok::Currency) {
            continue;
        }
        let amount_end = |at: usize| {
            Some(at + usize::from(kind(at) == Tok::Currency)).filter(|&at| kind(at) == Tok::Num).map(|at| at + 1)
        };
        let (word, Some(link)) = (cues::lowered(text(verb), &mut buffer), amount_end(start)) else { continue };
        let ends = |at: usize| matches!(kind(at), Tok::Is(_) | Tok::Rel(_));
        if word == b"root"
            && ends(link)
            && start > verb + 1
            && let Some(index) =
                ["square", "cube"].iter().position(|name| text(verb.wrapping_sub(1)).eq_ignore_ascii_case(name))
        {
            (tokens[verb].kind, tokens[verb + 1].kind) = (Tok::Word(cues::BREAKS), Tok::Root(index as u32 + 2));
            continue;
        }
        // An instruction may go on in words: "multiply 3 by 4 to get 12".
        let goes_on = |at: usize| matches!(kind(at), Tok::Comma) || matches!(text(at), "to" | "leaves" | "and");
        let is_instruction = !matches!(word, b"sum" | b"product" | b"gcd" | b"gcf" | b"hcf" | b"lcm");
        let is_list = |at: usize| {
            matches!(kind(at), Tok::Comma | Tok::And) && matches!(kind(at + 1), Tok::Num | Tok::And | Tok::Currency)
        };
        if !amount_end(link + 1).is_some_and(|at| ends(at) || is_instruction && goes_on(at) && !is_list(at)) {
            continue;
        }
        tokens[link].kind = match (word, cues::lowered(text(link), &mut other)) {
            (b"sum" | b"add" | b"adding", b"and") | (b"add" | b"adding", b"to") => Tok::Plus,
            (b"product" | b"multiply" | b"multiplying", b"and") | (b"multiply" | b"multiplying", b"by") => Tok::Times,
            (b"divide" | b"dividing", b"by") => Tok::Divide,
            (b"gcd" | b"gcf" | b"hcf", b"and") => Tok::Infix(Op::Gcd),
            (b"lcm", b"and") => Tok::Infix(Op::Lcm),
            (b"subtract" | b"subtracting", b"from") => {
                // Read `a from b` as `-a + b`.
                (tokens[verb].kind, tokens[verb].spaced, tokens[start].spaced) = (Tok::Minus, true, false);
                Tok::Plus
            }
            _ => continue,
        };
        tokens[verb..start]
            .iter_mut()
            .filter(|token| token.kind != Tok::Minus)
            .for_each(|token| token.kind = Tok::Word(cues::BREAKS));
    }
}

/// Whether `expr` does more than write a number or a fraction.
pub(crate) fn calculates(expr: &Expr) -> bool {
    let is_fraction = expr.leaves() == 2
        && matches!(expr, Expr::Op(Op::Mul, parts) if matches!(parts[..], [_, Expr::Op(Op::Inv, _)]));
    !is_fraction
        && expr.has(|op| {
            !matches!(
                op,
                Op::Neg
                    | Op::Unit(_)
                    | Op::Percent
                    | Op::Degrees
                    | Op::Mixed
                    | Op::Tuple(_)
                    | Op::Call(..)
                    | Op::Pi
                    | Op::I
            )
        })
}

impl Scanner<'_> {
    /// Whether the verb or arrow at the end of `left` gives the value of a calculation.
    pub fn verb(&mut self, left: Range<usize>) -> Option<Verb> {
        let (verb, is_rewriting) = (left.end, self.kind(left.end) == Tok::Becomes);
        let next = (verb + 1..self.tokens.len()).find(|&at| self.tokens[at].cues() & cues::ROUNDS == 0)?;
        let is_value = matches!(self.kind(next), Tok::Num | Tok::Currency | Tok::Minus | Tok::Frac | Tok::Root(_));
        let is_rewriting = is_rewriting || left.clone().rev().take(64).any(|at| self.kind(at) == Tok::Slope);
        if !(is_value || is_rewriting) || left.is_empty() {
            return None;
        }
        if left.len() == 1 && self.text(left.start) == "which" {
            self.relative(left.start, next);
            return None;
        }
        let (side, start) = self.first_side(left.end.saturating_sub(64).max(left.start)..verb);
        let (expr, end) = (side.expr.as_ref()?, self.clause_end(next));
        let (value, stop) = self.parse(next..end);
        let is_divided = self.is_divided(start..verb);
        let is_explicit = self.text(verb).contains("equal");
        let is_converted = (is_rewriting || is_explicit)
            && expr.leaves() > 1
            && !value.has_words
            && value
                .expr
                .as_ref()
                .is_some_and(|value| value.leaves() < 3 && !(value.has_decimals() && value.leaves() > 1));
        let is_symbolic = !expr.vars().is_empty();
        if is_symbolic && is_explicit && !side.has_words && !side.is_tentative {
            return Some(Verb::Plain);
        }
        if !(calculates(expr) || is_divided || is_converted)
            || (is_symbolic && !is_rewriting)
            || value.expr.is_none()
            || (is_symbolic && matches!(self.kind(end), Tok::Rel(_)))
        {
            return None;
        }
        let lead = (0..start).rfind(|&at| self.kind(at) != Tok::Edge);
        let is_subject = lead.is_none_or(|at| match self.kind(at) {
            Tok::Word(cues) => {
                (cues & cues::BREAKS != 0 && !matches!(self.text(at), "by" | "as" | "with"))
                    || is_explicit
                    || self.kind(start) == Tok::Slope
                    || is_rewriting && matches!(self.text(at), "fraction" | "quadratic" | "polynomial" | "expression")
            }
            kind => matches!(kind, Tok::Stop | Tok::Line | Tok::Colon | Tok::Comma),
        });
        let is_qualified = self.kind(end) == Tok::Edge
            && matches!(self.text(end + 1), "raised" | "times" | "more" | "less" | "multiplied")
            || (next..stop).any(|at| matches!(self.text(at), "digits" | "long"));
        let is_plain = is_subject
            && (is_explicit || !side.has_words)
            && stop == end
            && !is_qualified
            && self.kind(verb) != Tok::Implies;
        Some(if is_plain { Verb::Plain } else { Verb::Loose })
    }

    /// Whether `range` is written as a division, and not as a fraction.
    pub fn is_divided(&self, mut range: Range<usize>) -> bool {
        range.any(|at| self.kind(at) == Tok::Divide || self.kind(at) == Tok::Slash && self.tokens[at].spaced)
    }

    fn clause_end(&self, from: usize) -> usize {
        let ends = |at: &usize| ends_clause(self.kind(*at)) || matches!(self.kind(*at), Tok::Rel(_));
        (from..self.tokens.len()).take(256).find(ends).unwrap_or(self.tokens.len().min(from + 256))
    }

    /// Reads "6 × 7, which is 42".
    fn relative(&mut self, which: usize, value: usize) {
        let Some(end) = (0..which).rfind(|&at| !matches!(self.kind(at), Tok::Comma | Tok::Edge)).map(|at| at + 1)
        else {
            return;
        };
        let start = (0..end).rev().take(64).take_while(|&at| !ends_clause(self.kind(at))).last().unwrap_or(end);
        if !matches!(self.kind(self.clause_end(value)), Tok::Rel(_)) {
            self.loosely_equal(start..end, value..self.clause_end(value), true);
        }
    }

    /// Reads "15 (7 + 8)" in a clause that has no relation.
    pub fn aside(&mut self, range: Range<usize>) {
        let tokens = self.tokens;
        for open in range
            .clone()
            .skip(1)
            .filter(|&at| tokens[at].kind == Tok::Open(b'(') && tokens[at].spaced && !tokens[at].in_math)
        {
            let value = (range.start..open)
                .rev()
                .take(3)
                .find(|&at| !matches!(self.kind(at), Tok::Word(_) | Tok::Postfix(Op::Percent)));
            let is_lone = |at: &usize| self.kind(*at) == Tok::Num && !self.kind(at.wrapping_sub(1)).is_operator();
            let close = (open..range.end).take(32).find(|&at| self.kind(at) == Tok::Close(b'('));
            if let Some((value, close)) = value.filter(is_lone).zip(close) {
                self.loosely_equal(value..open, open + 1..close, false);
            }
        }
    }

    /// Files a tentative equality, if both sides are constants and the one named is a calculation.
    fn loosely_equal(&mut self, left: Range<usize>, right: Range<usize>, is_left_calculated: bool) {
        if self.extents.last().is_some_and(|extent| extent.end > left.start) {
            return;
        }
        let ((mut first, start), (second, end)) = (self.first_side(left), self.parse(right));
        let Some((a, b)) = first.expr.as_ref().zip(second.expr.as_ref()) else { return };
        let is_decimalised = is_share(a) && !is_share(b) && b.has_decimals() && b.units().is_empty();
        if (is_decimalised || calculates(if is_left_calculated { a } else { b }))
            && a.vars().is_empty()
            && b.vars().is_empty()
        {
            (first.is_tentative, first.has_words) = (true, false);
            self.chains.push(Chain { sides: vec![first, second], rels: vec![Rel::Eq], ..Chain::default() });
            self.extents.push(start..end);
        }
    }
}
