//! Truth, arithmetic and comparison.

use guard_base::Error;
use guard_smt::{Op, Term, Terms};

use super::{Lowering, Outcome, Val};
use crate::{BinaryOp, Collection, CompareOp, UnaryOp, ops};

impl Lowering<'_> {
    pub(super) fn truth(&mut self, value: &Val) -> Term {
        let terms = self.terms();
        let size = match value {
            Val::Bool(truth) => return *truth,
            Val::None | Val::Missing | Val::Undefined => return Terms::FALSE,
            Val::Range(start, stop) => return terms.lt(*start, *stop),
            Val::Choice(cases) => {
                return cases.iter().fold(Terms::FALSE, |rest, (when, case)| {
                    let truth = self.when(*when, |this| this.truth(case));
                    self.terms().ite(*when, truth, rest)
                });
            }
            Val::Int(number) | Val::Real(number) => *number,
            _ => self.length(value).integer(self.terms()).unwrap_or(Terms::FALSE),
        };
        let is_zero = self.terms().is_zero(size);
        self.terms().not(is_zero)
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: &Val) -> Outcome {
        if op == UnaryOp::Not {
            let truth = self.truth(operand);
            return Ok(Val::Bool(self.terms().not(truth)));
        }
        self.each(operand, &mut |this, operand| {
            let terms = this.terms();
            Ok(match (op, operand, operand.integer(terms)) {
                (UnaryOp::Neg, _, Some(whole)) => Val::Int(terms.neg(whole)),
                (UnaryOp::Invert, _, Some(whole)) => Val::Int(ops::invert(terms, whole)),
                (_, _, Some(whole)) => Val::Int(whole),
                (UnaryOp::Neg, Val::Real(number), _) => Val::Real(terms.neg(*number)),
                (UnaryOp::Pos, Val::Real(_), _) => operand.clone(),
                _ => this.raise(),
            })
        })
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: &Val, b: &Val) -> Outcome {
        self.each_pair(a, b, &mut |this, a, b| {
            let terms = this.terms();
            match (op, a, b) {
                (BinaryOp::And, Val::Bool(a), Val::Bool(b)) => return Ok(Val::Bool(terms.and(*a, *b))),
                (BinaryOp::Or, Val::Bool(a), Val::Bool(b)) => return Ok(Val::Bool(terms.or(*a, *b))),
                (BinaryOp::Xor, Val::Bool(a), Val::Bool(b)) => return Ok(Val::Bool(terms.ne(*a, *b))),
                _ => {}
            }
            if let Some((a, b)) = a.integer(terms).zip(b.integer(terms)).filter(|_| op != BinaryOp::Div) {
                let checked = ops::integer(terms, op, a, b);
                let unmodelled = terms.and_not(checked.unmodelled, checked.raises);
                this.raise_if(checked.raises);
                this.gap_if(unmodelled, "this operation on such operands");
                return Ok(Val::Int(checked.value));
            }
            Ok(match a.real(terms).zip(b.real(terms)) {
                Some((x, y)) => this.real_operation(op, x, y, b),
                None => this.sequence_operation(op, a, b),
            })
        })
    }

    fn real_operation(&mut self, op: BinaryOp, a: Term, b: Term, exponent: &Val) -> Val {
        if matches!(op, BinaryOp::Div | BinaryOp::FloorDiv | BinaryOp::Mod) {
            let by_zero = self.terms().is_zero(b);
            self.raise_if(by_zero);
        }
        let terms = self.terms();
        Val::Real(match op {
            BinaryOp::Add => terms.add(a, b),
            BinaryOp::Sub => terms.sub(a, b),
            BinaryOp::Mul => terms.mul(a, b),
            BinaryOp::Div => terms.div(a, b),
            BinaryOp::FloorDiv | BinaryOp::Mod => {
                let quotient = [Op::Floor, Op::ToReal].into_iter().fold(terms.div(a, b), |x, op| terms.apply(op, &[x]));
                let taken = terms.mul(quotient, b);
                if op == BinaryOp::Mod { terms.sub(a, taken) } else { quotient }
            }
            BinaryOp::Pow => match exponent.constant(terms) {
                Some(count @ 0..=16) => (0..count).fold(terms.real(1), |product, _| terms.mul(product, a)),
                _ => return self.gap("this power"),
            },
            _ => return self.raise(),
        })
    }

    pub(super) fn compare(&mut self, op: CompareOp, a: &Val, b: &Val) -> Result<Term, Error> {
        let compared = self.each_pair(a, b, &mut |this, a, b| match op {
            CompareOp::Eq | CompareOp::Ne => this.equal(a, b),
            CompareOp::In | CompareOp::NotIn => this.contains(b, a),
            CompareOp::Is | CompareOp::IsNot => match (a, b) {
                (Val::None, _) | (_, Val::None) | (Val::Bool(_), Val::Bool(_)) => this.equal(a, b),
                (Val::Bool(_), _) | (_, Val::Bool(_)) => Ok(Val::Bool(Terms::FALSE)),
                _ => Ok(this.gap("`is`, other than with None, True or False,")),
            },
            CompareOp::Lt | CompareOp::Ge => Ok(this.less(a, b)),
            CompareOp::Gt | CompareOp::Le => Ok(this.less(b, a)),
        })?;
        let truth = self.truth(&compared);
        let is_negated =
            matches!(op, CompareOp::Ne | CompareOp::NotIn | CompareOp::IsNot | CompareOp::Ge | CompareOp::Le);
        Ok(if is_negated { self.terms().not(truth) } else { truth })
    }

    /// Two numbers or two strings as terms of one sort.
    fn alike(&mut self, a: &Val, b: &Val) -> Option<(Term, Term)> {
        let terms = self.terms();
        match (a, b) {
            (Val::Str(a), Val::Str(b)) => Some((*a, *b)),
            _ => a.integer(terms).zip(b.integer(terms)).or_else(|| a.real(terms).zip(b.real(terms))),
        }
    }

    fn equal(&mut self, a: &Val, b: &Val) -> Outcome {
        Ok(Val::Bool(match (a, b) {
            (Val::None, Val::None) => Terms::TRUE,
            (Val::Bool(a), Val::Bool(b)) => self.terms().eq(*a, *b),
            (Val::Bytes(a), Val::Bytes(b)) => self.same_bytes(a, b),
            (Val::Object(_), Val::Object(_) | Val::Items(..))
            | (Val::Items(..), Val::Object(_))
            | (Val::Range(..), Val::Range(..))
            | (Val::Items(Collection::Set, _), Val::Items(Collection::Set, _)) => {
                return Ok(self.gap("this comparison"));
            }
            (Val::Items(this, a), Val::Items(that, b)) if this == that && a.len() == b.len() => {
                let pairs = a.iter().zip(b.iter()).map(|(a, b)| self.compare(CompareOp::Eq, a, b));
                let pairs: Vec<Term> = pairs.collect::<Result<_, _>>()?;
                self.terms().all(pairs)
            }
            _ => self.alike(a, b).map_or(Terms::FALSE, |(a, b)| self.terms().eq(a, b)),
        }))
    }

    fn less(&mut self, a: &Val, b: &Val) -> Val {
        match (a, b, self.alike(a, b)) {
            (Val::Str(_), _, Some((a, b))) => Val::Bool(self.terms().str_lt(a, b)),
            (_, _, Some((a, b))) => Val::Bool(self.terms().lt(a, b)),
            (Val::Bytes(_) | Val::Items(..) | Val::Object(_), Val::Bytes(_) | Val::Items(..) | Val::Object(_), _) => {
                self.gap("the order of sequences")
            }
            _ => self.raise(),
        }
    }
}
