//! Results that are given with no sign of relation: "10 - 3 leaves 7",  "so x is 3".
//!
//! The words may mean something else, so each such claim is tentative: if it is false it is unchecked, and never invalid.

use std::ops::Range;

use super::assertions::is_among;
use super::chains::{Chain, Scanner};
use super::sides::Side;
use super::verbal::calculates;
use super::{Tok, cues, units};
use crate::kernel::expr::{Expr, Op, Rel};

/// The most tokens between an expression and its result.
const LONGEST_LINK: usize = 20;
/// The most tokens in an expression.
const LONGEST_REMARK: usize = 128;

/// Verbs that put what follows them in another form.
const RESTATING: &str = "write writing rewrite rewriting express expressing convert converting";

/// An expression that stands in no relation.
pub(super) struct Remark {
    side: Side,
    /// Its tokens, without the words of a unit.
    tokens: Range<usize>,
}

/// Whether they are quantities of one sort, in two units.
fn is_converted(left: &Expr, right: &Expr) -> bool {
    let (Expr::Op(Op::Unit(unit), _), others) = (left, right.units()) else { return false };
    others.iter().any(|other| other != unit) && others.iter().all(|other| units::is_fixed_rate(*unit, *other))
}

pub(super) fn is_share(expr: &Expr) -> bool {
    matches!(expr, Expr::Op(Op::Percent, _))
}

/// What stands between two expressions.
struct Gap<'a> {
    words: Vec<&'a str>,
    /// Whether it is a few words of one sentence.
    is_near: bool,
    /// Whether it leads up to a result, as "leaves" does.
    ends_in_verb: bool,
    /// Whether it says that the second is another form of the first.
    rewrites: bool,
}

impl Scanner<'_> {
    /// Reads the expressions in `range`, which holds no relation, and files each that gives the result of the one before.
    pub fn remarks(&mut self, range: Range<usize>) {
        let read = self.extents.last().into_iter().chain(self.remark.as_ref().map(|remark| &remark.tokens));
        let mut at = read.fold(range.start, |at, tokens| at.max(tokens.end));
        while at < range.end {
            let Some((remark, end)) = self.remark_at(at..range.end.min(at + LONGEST_REMARK)) else {
                at += 1;
                continue;
            };
            let is_unfiled = |earlier: &Remark| self.extents.last().is_none_or(|last| last.end <= earlier.tokens.start);
            let earlier = self.remark.take().filter(is_unfiled).filter(|earlier| earlier.tokens.end < at);
            match earlier.and_then(|earlier| Some((self.link(&earlier, &remark, end)?, earlier))) {
                Some((link, earlier)) => self.file(earlier, link, remark),
                None => self.remark = Some(remark),
            }
            at = end;
        }
    }

    /// Reads the end of "1/2 = 0.5, or 50%" and of "..., which is 50%", if `range` is that.
    pub fn other_form(&mut self, range: Range<usize>) {
        let Some((last, extent)) = self.chains.last().zip(self.extents.last()) else { return };
        if range.is_empty() || !(extent.end..extent.end + 6).contains(&range.start) || last.modulus.is_some() {
            return;
        }
        let words: Vec<&str> =
            (extent.end..range.start).filter(|&at| self.kind(at) != Tok::Edge).map(|at| self.text(at)).collect();
        let old = last.sides[last.rels.len()].clone();
        let is_calculation = last.sides[last.rels.len() - 1]
            .expr
            .as_ref()
            .is_some_and(|it| it.vars().is_empty() && !it.has(|op| op == Op::PlusMinus));
        let is_linked =
            matches!(words[..], [",", "or"] | [",", "which" | "that", "is"] | [",", "that", "is", ","] | ["("])
                && last.rels.last() == Some(&Rel::Eq);
        if !is_linked || !is_calculation || last.remainder.is_some() {
            return;
        }
        let is_bracketed = words == ["("];
        let (new, end) = self.parse(range.clone());
        let is_whole = end + usize::from(is_bracketed) == range.end;
        let Some((left, right)) = old.expr.as_ref().zip(new.expr.as_ref()).filter(|_| is_whole) else { return };
        let is_over = matches!(self.kind(self.beyond_edges(range.end)), Tok::Stop | Tok::Line | Tok::Comma);
        let is_comparable = !new.has_words && right.units().is_empty() && !is_bracketed || is_converted(left, right);
        if is_over && is_comparable && left.vars().is_empty() && right.vars().is_empty() {
            let sides = [old, new].map(|side| Side { is_tentative: true, ..side }).into();
            self.chains.push(Chain { sides, rels: vec![Rel::Eq], ..Chain::default() });
            self.extents.push(range);
        }
    }

    /// The expression that starts `range`, and where its unit ends.
    fn remark_at(&mut self, range: Range<usize>) -> Option<(Remark, usize)> {
        let start = range.start;
        let (side, end) = match self.kind(start) {
            Tok::Letter if self.kind(start + 1) == Tok::Stop && matches!(self.text(start), "i" | "e") => return None,
            Tok::Num | Tok::Currency | Tok::Letter | Tok::Frac | Tok::Root(_) | Tok::Function(_) | Tok::Binom => {
                self.parse(range)
            }
            Tok::Open(b'(') => self.parse(range),
            Tok::Minus if self.tokens[start].spaced || self.tokens[start].in_math => self.parse(range),
            _ => return None,
        };
        side.expr.as_ref()?;
        let last = (start..end).rfind(|&at| !matches!(self.kind(at), Tok::Word(_) | Tok::Of))?;
        Some((Remark { side, tokens: start..last + 1 }, end))
    }

    /// What the tokens between two expressions say of them. The words after the second run up to `end`.
    fn link(&self, first: &Remark, second: &Remark, end: usize) -> Option<Rel> {
        let before = first.tokens.start.wrapping_sub(1);
        let is_cut = self.kind(before).is_operator()
            || self.text(before) == "to"
            || self.kind(end).is_operator()
            || matches!(self.kind(end), Tok::Under | Tok::Unknown | Tok::Prefix(_) | Tok::Dots);
        let range = first.tokens.end..second.tokens.start;
        if range.len() > LONGEST_LINK || is_cut || second.side.is_tentative {
            return None;
        }
        let (left, right, gap) = (first.side.expr.as_ref()?, second.side.expr.as_ref()?, self.gap(first, range));
        let is_equal = match (left, &gap.words[..]) {
            (
                Expr::Var(_) | Expr::Op(Op::Call(..), _),
                ["is" | "gives" | "yields" | "→"]
                | ["must", "be" | "equal"]
                | ["has", "to", "be"]
                | ["works", "out", "to"],
            ) => {
                let is_whole = !second.side.has_words && matches!(self.kind(end), Tok::Stop | Tok::Edge | Tok::Line);
                is_whole && right.vars().is_empty() && self.is_unknown(first)
            }
            (_, ["is"]) if !left.vars().is_empty() && right.literal().is_some() => {
                let is_whole = !second.side.has_words && matches!(self.kind(end), Tok::Stop | Tok::Line);
                is_whole && !first.side.has_words && self.is_subject(first)
            }
            (_, ["for"]) if matches!(right, Expr::Var(_)) && !first.side.has_words && !second.side.has_words => {
                let is_inside = |at: &usize| !matches!(self.kind(*at), Tok::Stop | Tok::Line | Tok::Rel(_));
                let mut lead = (0..first.tokens.start).rev().take(2 * LONGEST_LINK).take_while(is_inside);
                left.vars().is_empty() && lead.any(|at| self.tokens[at].cues() & cues::SUBSTITUTES != 0)
            }
            _ if !left.vars().is_empty() || !right.vars().is_empty() => {
                let is_calculus = self.calculus_of(first).is_some() && gap.is_near && gap.ends_in_verb;
                is_calculus || gap.rewrites && calculates(left) && left.sorted_vars() == right.sorted_vars()
            }

            _ => !first.side.is_tentative && self.is_result(first, &gap, second, end)?,
        };
        let is_rough = gap.words.iter().any(|word| matches!(*word, "\\sim" | "\\cong" | "≅" | "∼"));
        is_equal.then_some(if is_rough { Rel::Approx } else { Rel::Eq })
    }

    fn gap(&self, first: &Remark, range: Range<usize>) -> Gap<'_> {
        let said = range.clone().filter(|&at| !self.kind(at).is_layout());
        let words: Vec<&str> = said.clone().map(|at| self.text(at)).collect();
        let all_cues = range.clone().fold(0, |all, at| all | self.tokens[at].cues());
        let has = |kind| range.clone().any(|at| self.kind(at) == kind);
        let is_one_sentence = !has(Tok::Stop) && (!has(Tok::Line) || has(Tok::Edge));
        let is_near = is_one_sentence && words.len() < 7 && !words.contains(&"there");
        let last = said.clone().rfind(|&at| self.kind(at) != Tok::Colon);
        let ends_in_verb =
            all_cues & (cues::DENIES | cues::CARRIES) == 0 && last.is_some_and(|at| self.gives_result(at));
        let lead = self.lead(first.tokens.start);
        let is_announced = lead.is_some_and(|at| self.tokens[at].cues() & cues::REWRITES != 0);
        let is_restated = is_announced || lead.is_some_and(|at| is_among(RESTATING, self.text(at)));
        // One display after another, with no word between them but one such as "expanding", is the next line of working.
        let is_displayed = |at: usize| matches!(self.text(at), "\\[" | "\\]" | "$$");
        let is_next_line =
            [first.tokens.start.wrapping_sub(1), range.start, range.end - 1].into_iter().all(is_displayed)
                && said.clone().all(|at| self.kind(at) == Tok::Colon || self.tokens[at].cues() & cues::REWRITES != 0);
        let rewrites = match words[..] {
            _ if is_next_line => true,
            ["as" | "into" | "to"] | [_, "as" | "into" | "to"] => is_restated,
            ["as" | "into" | "to", "a" | "an", _, ":"] => is_restated,
            [",", "which", "can", "be", "written" | "rewritten", "as"] => true,
            ["becomes"]
            | ["is", "equivalent", "to"]
            | ["can", "be", "written" | "rewritten" | "simplified", "as" | "to"] => true,
            [.., "factors", "are"] => false,
            _ => {
                ends_in_verb
                    && all_cues & cues::CHOOSES == 0
                    && (all_cues & cues::REWRITES != 0 || is_announced && is_near)
            }
        };
        Gap { words, is_near, ends_in_verb, rewrites }
    }

    /// Whether one constant is given as the value of the other.
    fn is_result(&self, first: &Remark, gap: &Gap<'_>, second: &Remark, end: usize) -> Option<bool> {
        let [left, right] = [first.side.expr.as_ref()?, second.side.expr.as_ref()?];
        let is_calculation = |remark: &Remark, expr| calculates(expr) || self.is_divided(remark.tokens.clone());
        let is_bare = !first.side.has_words && !second.side.has_words;
        let is_closed = self.kind(end) == Tok::Close(b'(');
        let is_listed = || self.lead(first.tokens.start).is_some_and(|at| self.kind(at) == Tok::Comma);
        Some(match (&gap.words[..], is_calculation(first, left), is_calculation(second, right)) {
            _ if gap.rewrites => {
                left.leaves() + right.leaves() > 2 || calculates(left) || is_share(left) || is_converted(left, right)
            }
            (["is" | "equals"] | ["is", "the"], false, true) => self.is_subject(first),
            (["(", "that", "is", ","] | ["(", "since" | "from"], false, true) => is_closed,
            (_, _, true) => false,
            (["?" | "..."] | [".", "It" | "That" | "This", "is" | "gives" | "equals"], true, _) => true,
            ([".", "We", "get" | "obtain"] | [".", "The", "result", "is"], true, _) => true,
            ([_, "is"] | [_, "is", "equal", "to"], ..) if is_converted(left, right) => self.is_subject(first),
            ([",", "or"], ..) => left.leaves() > 1 && !is_listed(),
            (["(", "or"], ..) => left.leaves() > 1 && is_closed,
            (["is"] | ["is", "the", "same", "as"], false, _) => left.leaves() > 1 && is_bare && self.is_subject(first),
            (_, false, _) => false,
            ([":" | "|" | "\\to" | "\\sim" | "\\cong" | "≅" | "∼"], ..) => is_bare,
            ([",", "i", ".", "e", "."] | [",", "i", ".", "e", ".", ","], ..) => true,
            _ => gap.is_near && gap.ends_in_verb,
        })
    }

    /// Whether the word at `at` leads up to a result.
    fn gives_result(&self, at: usize) -> bool {
        let before = || self.text(at.wrapping_sub(1));
        match (self.kind(at), self.text(at)) {
            (Tok::Is(_) | Tok::Becomes, _) => true,
            (_, "becomes" | "get" | "obtain" | "giving" | "getting" | "leaves" | "leaving" | "totals" | "totaling")
            | (_, "be" | "was" | "were" | "are" | "namely") => true,
            (_, "to") => {
                matches!(before(), "amounts" | "out" | "equal" | "equivalent" | "simplify")
                    || before() == "up" && self.text(at.wrapping_sub(2)).starts_with("add")
            }
            (_, "as") => before() == "same",
            (Tok::Of, _) => before() == "total",
            (_, "just" | "also" | "simply" | "exactly" | "about" | "approximately" | "roughly") => {
                matches!(self.kind(at.wrapping_sub(1)), Tok::Is(_) | Tok::Becomes) || before() == "be"
            }
            _ => false,
        }
    }

    /// Whether `remark` is what its clause is about, and not as in "the cost of 5 is".
    fn is_subject(&self, remark: &Remark) -> bool {
        self.lead(remark.tokens.start).is_none_or(|at| match self.kind(at) {
            Tok::Word(cues) => {
                cues & (cues::DERIVES | cues::RESTRICTS) != 0 && cues & cues::BREAKS != 0 || self.text(at) == "that"
            }
            Tok::Of => self.text(at.wrapping_sub(1)).starts_with("factori"),
            kind => matches!(kind, Tok::Stop | Tok::Line),
        })
    }

    /// Whether `remark` is spoken of as an unknown, and not as in "the coefficient of x".
    fn is_unknown(&self, remark: &Remark) -> bool {
        let after = |at: usize| self.text(at.wrapping_sub(1)).to_ascii_lowercase();
        let is_asked = |at: usize| matches!((after(at).as_str(), self.text(at)), ("value", "of") | ("solving", "for"));
        let is_extreme = |at: usize| is_among("minimum maximum", self.text(at.wrapping_sub(2)));
        self.is_subject(remark) || self.lead(remark.tokens.start).is_some_and(|at| is_asked(at) && !is_extreme(at))
    }

    /// What "integrating" or "differentiating" before `remark` makes of it.
    fn calculus_of(&self, remark: &Remark) -> Option<Expr> {
        let (verb, body) = (self.text(self.lead(remark.tokens.start)?), remark.side.expr.as_ref()?);
        let [var] = body.vars()[..] else { return None };
        let verbs = [("integrating", Op::Antiderivative(var)), ("differentiating", Op::Derivative(var))];
        verbs.iter().find(|(name, _)| verb.eq_ignore_ascii_case(name)).map(|(_, op)| op.of([body.clone()]))
    }

    fn file(&mut self, mut first: Remark, rel: Rel, second: Remark) {
        first.side.expr = self.calculus_of(&first).or(first.side.expr);
        let extent = first.tokens.start..second.tokens.end;
        let [left, right] = [first, second].map(|remark| Side { is_tentative: true, has_words: false, ..remark.side });
        self.chains.push(Chain { sides: vec![left, right], rels: vec![rel], ..Chain::default() });
        self.extents.push(extent);
    }
}
