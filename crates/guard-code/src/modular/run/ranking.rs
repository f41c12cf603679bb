//! That a `while` loop ends, by a ranking function: an integer that depends on the state alone, is not negative before
//! a turn that leads to another, and is smaller after it. The loop's test suggests candidates, and the ledger decides.

use guard_core::Reason;
use guard_smt::Term;
use rustpython_ruff_python_ast::{CmpOp, Expr};
use rustpython_ruff_text_size::{Ranged, TextRange};

use super::Run;
use super::value::Atom;
use crate::logic::FALSE;
use crate::syntax::deeper;

/// No more candidates than this are tried.
const MOST_MEASURES: usize = 4;

#[derive(Clone, Copy)]
enum Measure<'a> {
    /// An integer, or the length of a container.
    Size(&'a Expr),
    /// How far the first is above the second.
    Gap(&'a Expr, &'a Expr),
}

struct Candidate<'a> {
    measure: Measure<'a>,
    /// Its value at the head of the loop.
    before: Term,
    /// When a turn fails to bring it down.
    failure: Term,
    /// Whether no turn can, as far as is plain without a solver.
    is_plain: bool,
}

pub struct Ranking<'a> {
    test: TextRange,
    candidates: Vec<Candidate<'a>>,
    /// When a turn leads to another.
    repeats: Term,
}

fn measures<'a>(test: &'a Expr, found: &mut Vec<Measure<'a>>) {
    match test {
        Expr::BoolOp(all) if all.op.is_and() => all.values.iter().for_each(|it| deeper(|| measures(it, found))),
        Expr::Compare(chain) => {
            let lefts = std::iter::once(&*chain.left).chain(&chain.comparators);
            for ((left, op), right) in lefts.zip(&chain.ops).zip(&chain.comparators) {
                if matches!(op, CmpOp::Gt | CmpOp::GtE | CmpOp::NotEq) {
                    found.push(Measure::Gap(left, right));
                }
                if matches!(op, CmpOp::Lt | CmpOp::LtE | CmpOp::NotEq) {
                    found.push(Measure::Gap(right, left));
                }
            }
        }
        _ => found.push(Measure::Size(test)),
    }
}

impl<'a> Run<'_, 'a> {
    /// The candidates for a loop with this `test`, at whose head the run is.
    pub(super) fn ranking(&mut self, test: &'a Expr) -> Ranking<'a> {
        let mut all = Vec::new();
        measures(test, &mut all);
        let candidate =
            |measure| Some(Candidate { measure, before: self.measured(measure)?, failure: FALSE, is_plain: true });
        let candidates = all.into_iter().take(MOST_MEASURES).filter_map(candidate).collect();
        Ranking { test: test.range(), candidates, repeats: FALSE }
    }

    /// Notes that the run has come back to the head of the loop.
    pub(super) fn note_turn(&mut self, ranking: &mut Ranking<'a>) {
        let t = self.t;
        ranking.repeats = t.or(ranking.repeats, self.path());
        for Candidate { measure, before, failure, is_plain } in &mut ranking.candidates {
            let falls =
                self.measured(*measure).map_or(FALSE, |after| t.and(t.le(t.int(0), *before), t.lt(after, *before)));
            *is_plain &= !self.is_possible(t.not(falls));
            *failure = t.or(*failure, t.and(self.path(), t.not(falls)));
        }
    }

    /// Files that there is no proof unless one candidate falls on every turn.
    pub(super) fn require_descent(&mut self, Ranking { test, candidates, repeats }: Ranking<'a>) {
        let chosen = candidates.iter().find(|it| it.is_plain).or(candidates.first());
        let reason = Reason::bound("could not show that this `while` loop ends").hint("Set `terminates` to false.");
        self.ledger.unknown_if_possible(chosen.map_or(repeats, |it| it.failure), reason, test);
    }

    fn measured(&mut self, measure: Measure<'a>) -> Option<Term> {
        match measure {
            Measure::Size(expr) => self.size(expr),
            Measure::Gap(upper, lower) => Some(self.t.sub(self.size(upper)?, self.size(lower)?)),
        }
    }

    fn size(&mut self, expr: &'a Expr) -> Option<Term> {
        let atom = self.peek(expr)?;
        self.number(&atom).or_else(|| self.is_sized(&atom.ty).then(|| self.length(&atom).ok())?)
    }

    /// The value of `expr`, if to work that out can neither raise nor change anything.
    fn peek(&mut self, expr: &'a Expr) -> Option<Atom> {
        let (before, exits, effects) = (self.state.clone(), self.exits.len(), self.effects.len());
        let checkpoint = self.ledger.checkpoint();
        let value = self.is_arithmetic(expr).then(|| self.eval(expr).and_then(|it| self.narrowed(&it)).ok()).flatten();
        let is_pure = self.exits.len() == exits && self.effects.len() == effects;
        let atom = value.filter(|_| is_pure).and_then(|it| it.only().cloned());
        if atom.is_none() {
            self.state = before;
            self.exits.truncate(exits);
            self.ledger.roll_back(checkpoint);
        }
        atom
    }

    fn is_arithmetic(&self, expr: &Expr) -> bool {
        deeper(|| match expr {
            Expr::Name(_) | Expr::NumberLiteral(_) => true,
            Expr::Attribute(it) => self.is_arithmetic(&it.value),
            Expr::UnaryOp(it) => self.is_arithmetic(&it.operand),
            Expr::BinOp(it) => self.is_arithmetic(&it.left) && self.is_arithmetic(&it.right),
            Expr::Call(it) => {
                self.named(&it.func) == "len"
                    && it.arguments.keywords.is_empty()
                    && it.arguments.args.iter().all(|it| self.is_arithmetic(it))
            }
            _ => false,
        })
    }
}
