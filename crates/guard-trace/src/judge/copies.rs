//! What a trace repeats without working it out: a formula of the question, or the number that a step is said to use.

use std::ops::Range;

use guard_smt::RBig;
use guard_smt::dashu_base::Abs;
use rustc_hash::{FxHashMap, FxHashSet};

use super::sources::Sources;
use super::{Judge, Mark};
use crate::kernel::algebra::Algebra;
use crate::kernel::expr::{Expr, Op, Var};
use crate::names::Names;
use crate::read::{Mention, Role, is_among};

/// A formula with more parts than this is not compared.
const LARGEST: usize = 128;
/// No more than this many formulas of one outline are kept.
const MOST_ALIKE: usize = 32;
/// The verb of an instruction comes within this many bytes of its number.
const REACH: usize = 64;

/// A formula without its numbers and signs.
#[derive(PartialEq, Eq, Hash)]
enum Piece {
    Number,
    Var(Var),
    Op(Op, usize),
}

/// The numbers and signs that an outline leaves out.
#[derive(PartialEq)]
enum Detail {
    Number(RBig),
    IsNegated(bool),
}

#[derive(Default)]
struct Outline {
    pieces: Vec<Piece>,
    details: Vec<Detail>,
}

impl Outline {
    fn of(expr: &Expr) -> Self {
        let mut outline = Self::default();
        outline.add(expr);
        outline
    }

    fn add(&mut self, expr: &Expr) {
        match expr {
            Expr::Num(value, _) => {
                self.pieces.push(Piece::Number);
                self.details.push(Detail::Number(value.clone()));
            }
            Expr::Var(var) | Expr::Op(Op::Call(_, var), _) => self.pieces.push(Piece::Var(*var)),
            Expr::Op(op, args) => {
                self.pieces.push(Piece::Op(*op, args.len()));
                for arg in args {
                    let negated = if let Expr::Op(Op::Neg, inner) = arg { inner.first() } else { None };
                    self.details.push(Detail::IsNegated(negated.is_some()));
                    self.add(negated.unwrap_or(arg));
                }
            }
        }
    }
}

/// Formulas and all their parts, by outline.
#[derive(Default)]
struct Originals(FxHashMap<Vec<Piece>, Vec<Vec<Detail>>>);

impl Originals {
    fn add(&mut self, expr: &Expr) {
        expr.visit(&mut |part| {
            if part.leaves() > 1 && part.size() <= LARGEST {
                let Outline { pieces, details } = Outline::of(part);
                let alike = self.0.entry(pieces).or_default();
                alike.extend((alike.len() < MOST_ALIKE && !alike.contains(&details)).then_some(details));
            }
        });
    }

    /// In how many numbers and signs `expr` differs from the nearest of its outline.
    fn distance(&self, expr: &Expr) -> Option<usize> {
        let Outline { pieces, details } = Outline::of(expr);
        let differences = |other: &Vec<Detail>| other.iter().zip(&details).filter(|(a, b)| a != b).count();
        self.0.get(&pieces)?.iter().map(differences).min()
    }
}

impl Judge<'_> {
    /// The first formula that no claim has, and that is one of the question's or of a claim's but for one symbol, or is
    /// a line of working whose value has strayed.
    pub(super) fn miscopied(
        &self,
        mentions: &[Mention],
        sources: &Sources,
        problem: Option<&str>,
    ) -> Option<(Range<usize>, Mark)> {
        let mut names = Names::default();
        let mut written = |text: &str, range: Range<usize>| self.expressions(text, range, &mut names);
        let is_compared = |expr: &Expr| expr.leaves() > 2 && !expr.has(|op| matches!(op, Op::Tuple(_)));
        let mut copies = Vec::new();
        for mention in mentions.iter().filter(|it| self.source[it.range.clone()].len() > 4) {
            let formulas = written(self.source, mention.range.clone()).into_iter().filter(is_compared);
            copies.extend(formulas.map(|formula| (mention.range.clone(), formula, false)));
        }
        for note in self.notes.iter().filter(|note| problem.is_some() && matches!(note.mark, Mark::Premise(_))) {
            let formulas = written(self.source, note.range.clone()).into_iter().filter(is_compared);
            copies.extend(formulas.map(|formula| (note.range.clone(), formula, true)));
        }
        (!copies.is_empty()).then_some(())?;
        let (mut asked, mut stated) = (Originals::default(), Originals::default());
        problem.into_iter().flat_map(|text| written(text, 0..text.len())).for_each(|it| asked.add(&it));
        self.notes.iter().flat_map(|note| written(self.source, note.range.clone())).for_each(|it| stated.add(&it));
        // Bare calculations are lines of working, which keep one value, unless each has a value with a source.
        let value = |formula: &Expr| Algebra::new(&self.cx.budget).value(&formula.read(0)).ok()?.rational().cloned();
        let is_bare = |copy: &&(_, Expr, bool)| problem.is_some() && !copy.2 && copy.1.vars().is_empty();
        let values: FxHashSet<RBig> = copies.iter().filter(is_bare).filter_map(|copy| value(&copy.1)).collect();
        let is_sourced = |it: RBig| {
            [RBig::from(it.numerator().clone()), it].iter().any(|it| sources.has(&it.clone().abs(), usize::MAX))
        };
        copies.iter().find_map(|copy @ (range, formula, is_premise)| {
            let stated = stated.distance(formula).filter(|_| !is_premise);
            let why = match asked.distance(formula).into_iter().chain(stated).min() {
                Some(0) => return None,
                Some(1) => "is not checked, and differs in one symbol from a formula that it may repeat",
                _ if values.len() > 1 && is_bare(&copy) && value(formula).is_some_and(|it| !is_sourced(it)) => {
                    "is not checked, and has a value that no claim has"
                }
                _ => return None,
            };
            Some((range.clone(), Mark::Undecided(why)))
        })
    }

    /// A doubt about the number in "divide by 4", unless the statement before or after it has that number, a multiple
    /// of it, or denominators that it clears.
    pub(super) fn unused_operand(&self, mention: &Mention, sources: &Sources) -> Option<(Range<usize>, Mark)> {
        let Range { start, end } = mention.range;
        let mut values = self.values(&mention.range);
        let (value, token) = values.next().filter(|_| values.next().is_none() && mention.role == Role::Used)?;
        (token.end as usize == end && token.start as usize <= start + 1).then_some(())?;
        let lead = self.tokens_in(&(mention.sentence.start.max(start.saturating_sub(REACH))..start));
        let mut words = lead.iter().rev().map(|token| &self.source[token.range()]);
        let verb = match words.next()? {
            "by" => words.find(|word| is_among("divide dividing multiply multiplying", word))?,
            word => Some(word).filter(|word| is_among("add adding subtract subtracting", word))?,
        };
        let next = self.notes.partition_point(|note| note.range.start < start);
        let around = &self.notes[next.saturating_sub(2)..self.notes.len().min(next + 2)];
        let numbers: Vec<RBig> = around.iter().flat_map(|note| self.values(&note.range)).map(|it| it.0).collect();
        let divides = |a: &RBig, b: &RBig| *a > RBig::ONE && !b.is_zero() && (b / a).is_int();
        let is_negative_one = value.is_one() && start < token.start as usize;
        let is_used = numbers.iter().any(|number| match verb.as_bytes()[0].to_ascii_lowercase() {
            _ if *number == value || is_negative_one => true,
            b'd' => divides(&value, number),
            b'm' => divides(&value, number) || divides(number, &value) || !number.is_int(),
            _ => false,
        });
        // The first step works on the question.
        let is_asked = next == 0 && sources.has(&value, 1);
        (!is_used && !is_asked && next < self.notes.len())
            .then(|| (mention.range.clone(), Mark::Undecided("is not a number of the step that it describes")))
    }
}
