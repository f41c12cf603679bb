//! Claims about finite sets and intervals of numbers, which may have names: `A ∩ B = {2, 3}`, `3 ∈ A`, `|A ∪ B| = 4`.
//!
//! Being in a set is 1, and not being in it 0. That changes only at a listed number or at the end of an interval, so
//! two sets are compared there, between each two ends, and beyond each.

use std::ops::Range;

use guard_core::Budget;
use rustc_hash::FxHashMap;

use super::chains::Scanner;
use super::patterns::{Meaning, Said};
use super::{Tok, split};
use crate::kernel::expr::{Expr, Formula, Op, Rel};

/// A claim has at most this many tokens.
const LONGEST: usize = 128;
/// The sets of a claim list at most this many numbers.
const MOST_NUMBERS: usize = 48;
/// And have at most this many ends of intervals.
const MOST_ENDS: usize = 8;

#[derive(Clone)]
enum Set {
    Listed(Vec<Expr>),
    /// Its ends, unless they are infinite, and whether each is in it.
    Interval([Option<(Expr, bool)>; 2]),
    /// What being in two sets makes of being in this one.
    Combined(fn([Expr; 2]) -> Expr, Box<[Set; 2]>),
}

/// The sets that the text has named so far.
#[derive(Default)]
pub(crate) struct NamedSets(FxHashMap<String, Set>);

fn not(is_in: Expr) -> Expr {
    Expr::number(1).minus(is_in)
}

/// 1 if `value` is positive, and else 0.
fn is_positive(value: Expr) -> Expr {
    Op::Max.of([Expr::number(0), Op::Min.of([Expr::number(1), Op::Ceil.of([value])])])
}

impl Set {
    fn has(&self, item: &Expr) -> Expr {
        match self {
            Self::Listed(items) if items.is_empty() => Expr::number(0),
            Self::Listed(items) => {
                let gaps = items.iter().map(|other| other.clone().minus(item.clone()));
                not(is_positive(Op::Abs.of([Expr::Op(Op::Mul, gaps.collect())])))
            }
            Self::Interval([low, high]) => {
                let within = |end: &Option<(Expr, bool)>, sign: i8| {
                    let Some((end, is_closed)) = end else { return Expr::number(1) };
                    let inward = item.clone().minus(end.clone()).times(Expr::number(sign));
                    if *is_closed { not(is_positive(Op::Neg.of([inward]))) } else { is_positive(inward) }
                };
                within(low, 1).times(within(high, -1))
            }
            Self::Combined(op, sets) => op([sets[0].has(item), sets[1].has(item)]),
        }
    }

    /// The numbers that it writes, and whether it has an interval.
    fn numbers(&self) -> (Vec<Expr>, bool) {
        match self {
            Self::Listed(items) => (items.clone(), false),
            Self::Interval(ends) => (ends.iter().flatten().map(|end| end.0.clone()).collect(), true),
            Self::Combined(_, sets) => {
                let [(these, this), (those, that)] = [sets[0].numbers(), sets[1].numbers()];
                ([these, those].concat(), this || that)
            }
        }
    }

    /// That being in it stands in `rel` to being in `other`, for every number.
    fn compared(self, rel: Rel, other: Self) -> Option<Formula> {
        let (mut points, has_interval) = Self::Combined(|[a, _]| a, Box::new([self.clone(), other.clone()])).numbers();
        if has_interval {
            let ends = Some(points.clone()).filter(|ends| ends.len() <= MOST_ENDS)?;
            for (at, end) in ends.iter().enumerate() {
                points.extend([-1, 1].map(|step| Op::Add.of([end.clone(), Expr::number(step)])));
                points.extend(ends[..at].iter().map(|it| Op::Add.of([it.clone(), end.clone()]).over(Expr::number(2))));
            }
        }
        points.push(Expr::number(0));
        Some(Formula::All(points.iter().map(|point| Formula::Rel(self.has(point), rel, other.has(point))).collect()))
    }

    /// How many members it has, if they are listed as plain numbers.
    fn size(&self) -> Option<Expr> {
        let (items, false) = self.numbers() else { return None };
        let mut values: Vec<_> = items.iter().map(|item| Some(item.literal()?.0)).collect::<Option<_>>()?;
        values.sort_unstable();
        values.dedup();
        let each = values.into_iter().map(|value| self.has(&Expr::number(value)));
        Some(Expr::Op(Op::Add, each.chain([Expr::number(0)]).collect()))
    }
}

impl Scanner<'_> {
    /// The claims about sets, and the names that are given to them.
    pub(super) fn set_claims(&mut self, sets: &mut NamedSets, budget: &Budget) -> Vec<Said> {
        let is_sign = |kind: Tok| matches!(kind, Tok::Open(b's' | b'{') | Tok::In | Tok::Union | Tok::Unknown);
        let ends = |kind: Tok| {
            kind.is_layout()
                || matches!(kind, Tok::Word(_) | Tok::Is(_) | Tok::Of | Tok::Stop | Tok::Colon | Tok::Implies)
        };
        let (mut all, mut start, tokens) = (Vec::new(), 0, self.tokens);
        for run in tokens.split(|token| ends(token.kind)) {
            let mut from = start;
            start += run.len() + 1;
            if run.len() > LONGEST || sets.0.is_empty() && !run.iter().any(|token| is_sign(token.kind)) {
                continue;
            }
            for part in split(run, |kind| matches!(kind, Tok::Comma | Tok::And)) {
                let range = from..from + part.len();
                from = range.end + 1;
                let claim = budget.tick().ok().and_then(|_| self.set_claim(range.clone(), sets));
                all.extend(claim.or_else(|| self.unread_set_claim(range, sets)));
            }
        }
        all
    }

    /// A relation between named sets or numbers, and no other letter, that was not read.
    fn unread_set_claim(&self, range: Range<usize>, sets: &NamedSets) -> Option<Said> {
        let mut letters = range.clone().filter(|&at| self.kind(at) == Tok::Letter).peekable();
        let is_of_named = letters.peek().is_some() && letters.all(|at| sets.0.contains_key(self.text(at)));
        let is_relation = |at: usize| {
            matches!(self.kind(at), Tok::In | Tok::Unknown) && !matches!(self.text(at), "\\cap" | "∩" | "\\setminus")
        };
        (is_of_named && range.clone().any(is_relation)).then(|| self.saying_of(range, Meaning::Unread, true))
    }

    fn set_claim(&mut self, range: Range<usize>, sets: &mut NamedSets) -> Option<Said> {
        let is_relation = |at: &usize| {
            matches!(self.kind(*at), Tok::Rel(Rel::Eq) | Tok::In)
                || matches!(self.text(*at), "\\notin" | "∉" | "\\subseteq" | "⊆" | "\\subset" | "⊂")
        };
        let sign = range.clone().find(is_relation)?;
        let (left, right) = (range.start..sign, sign + 1..range.end);
        let is_name = left.len() == 1 && self.text(left.start).bytes().all(|byte| byte.is_ascii_uppercase());
        let is_size = left.len() > 2 && [left.start, sign - 1].iter().all(|&at| self.kind(at) == Tok::Bar);
        let lead = self.kind(range.start.wrapping_sub(1));
        let mut is_tentative = !self.starts_clause(range.start) && !matches!(lead, Tok::Edge | Tok::Comma);
        let formula = match self.text(sign) {
            "=" if is_name => {
                let name = self.text(left.start).to_owned();
                let is_point =
                    self.kind(right.start) == Tok::Open(b'(') && self.kind(right.end - 1) == Tok::Close(b'(');
                let Some(set) = self.whole_set(right, sets).filter(|_| !is_point) else {
                    sets.0.remove(&name);
                    return None;
                };
                match sets.0.insert(name, set.clone()) {
                    Some(old) => {
                        is_tentative = true;
                        old.compared(Rel::Eq, set)?
                    }
                    None => return Some(self.saying_of(range, Meaning::Definition, false)),
                }
            }
            "=" if is_size => {
                Formula::equal(self.whole_set(left.start + 1..sign - 1, sets)?.size()?, self.member(right)?)
            }
            "=" => {
                let (these, those) = (self.whole_set(left.clone(), sets)?, self.whole_set(right, sets)?);
                (!matches!(these, Set::Interval(_))).then(|| these.compared(Rel::Eq, those))??
            }
            "\\subseteq" | "⊆" => self.whole_set(left, sets)?.compared(Rel::Le, self.whole_set(right, sets)?)?,
            "\\subset" | "⊂" => {
                let (these, those) = (self.whole_set(left, sets)?, self.whole_set(right, sets)?);
                is_tentative = true;
                Formula::All(vec![
                    these.clone().compared(Rel::Le, those.clone())?,
                    these.compared(Rel::Eq, those)?.negated(),
                ])
            }
            _ => {
                // In "1, 2 ∈ A" the earlier numbers are members too.
                let is_listed = lead == Tok::Comma && self.kind(range.start.wrapping_sub(2)) == Tok::Num;
                (!is_listed || matches!(self.kind(range.start.wrapping_sub(3)), Tok::Rel(_))).then_some(())?;
                // The words may have put something in a named set since.
                is_tentative |= right.len() == 1;
                let is_in = Expr::number(u8::from(self.kind(sign) == Tok::In));
                Formula::equal(self.whole_set(right, sets)?.has(&self.member(left)?), is_in)
            }
        };
        Some(self.saying_of(range, Meaning::Claim(formula, None), is_tentative))
    }

    /// The number that is all of `range`.
    fn member(&mut self, range: Range<usize>) -> Option<Expr> {
        let (side, end) = self.parse(range.clone());
        let is_number = |expr: &Expr| {
            expr.vars().is_empty()
                && expr.ambiguities() == 0
                && !expr.has(|op| matches!(op, Op::Tuple(_) | Op::Call(..) | Op::I))
        };
        side.expr.filter(|expr| end == range.end && !side.is_tentative && is_number(expr))
    }

    /// The set that is all of `range`. Without brackets, it may have only one kind of operation.
    fn whole_set(&mut self, range: Range<usize>, sets: &NamedSets) -> Option<Set> {
        let (mut depth, mut signs) = (0, Vec::new());
        for at in range.clone() {
            depth +=
                i32::from(matches!(self.kind(at), Tok::Open(_))) - i32::from(matches!(self.kind(at), Tok::Close(_)));
            signs.extend(
                (depth == 0 && matches!(self.kind(at), Tok::Union | Tok::Unknown | Tok::Minus) && range.len() > 1)
                    .then_some(at),
            );
        }
        let Some(&sign) = signs.last() else { return self.simple_set(range, sets) };
        signs.iter().all(|&other| self.text(other) == self.text(sign)).then_some(())?;
        let op: fn([Expr; 2]) -> Expr = match self.text(sign) {
            "\\cup" | "∪" => |both| Op::Max.of(both),
            "\\cap" | "∩" => |both| Op::Min.of(both),
            "\\setminus" | "-" => |[a, b]| a.times(not(b)),
            _ => return None,
        };
        let both = [self.whole_set(range.start..sign, sets)?, self.whole_set(sign + 1..range.end, sets)?];
        Some(Set::Combined(op, Box::new(both))).filter(|set| {
            set.numbers().0.len() <= MOST_NUMBERS && set.has(&Expr::number(0)).size() <= 16 * MOST_NUMBERS
        })
    }

    fn simple_set(&mut self, range: Range<usize>, sets: &NamedSets) -> Option<Set> {
        match self.text(range.start) {
            "\\emptyset" | "\\varnothing" | "∅" if range.len() == 1 => return Some(Set::Listed(Vec::new())),
            name if range.len() == 1 => return sets.0.get(name).cloned(),
            _ if range.len() < 2 => return None,
            _ => {}
        }
        let (Tok::Open(open), Tok::Close(close)) = (self.kind(range.start), self.kind(range.end - 1)) else {
            return None;
        };
        let (inside, tokens) = (range.start + 1..range.end - 1, self.tokens);
        let (mut items, mut start) = (Vec::new(), inside.start);
        for item in split(&tokens[inside.clone()], |kind| kind == Tok::Comma) {
            items.push(start..start + item.len());
            start += item.len() + 1;
        }
        let is_listed = open == b's' || open == b'{' && !tokens[range.start].in_math;
        match (open, close, &items[..]) {
            _ if is_listed && items.len() <= MOST_NUMBERS => {
                let members: Vec<Expr> = items.into_iter().map(|item| self.member(item)).collect::<Option<_>>()?;
                members.iter().all(|member| !member.has(|op| op == Op::Infinity)).then_some(Set::Listed(members))
            }
            (b'(', b'(', [_]) => self.whole_set(inside, sets),
            (b'(' | b'[', b'(' | b'[', [low, high]) => {
                let mut end = |range: &Range<usize>, bracket: u8, is_low: bool| {
                    let end = self.member(range.clone())?;
                    let infinity = if is_low { Op::Neg.of([Op::Infinity.of([])]) } else { Op::Infinity.of([]) };
                    Some((end != infinity).then_some((end, bracket == b'[')))
                };
                Some(Set::Interval([end(low, open, true)?, end(high, close, false)?]))
            }
            _ => None,
        }
    }
}
