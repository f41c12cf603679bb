//! Arithmetic, and the operators that classes define.

use guard_smt::{IBig, Sort, Term};
use rustpython_ruff_python_ast::{Operator, UnaryOp};

use super::calls::Args;
use super::value::{Atom, Fact, Val};
use super::{Flow, Run};
use crate::assumptions::Assumed;
use crate::modular::types::Ty;

/// Each integer that has fewer bits than this can be made a `float`.
const FLOAT_BITS: usize = 1_023;

impl Run<'_, '_> {
    pub(super) fn is_number(&self, ty: &Ty) -> bool {
        self.world.is_a(ty, "int") || self.world.is_a(ty, "float")
    }

    /// The value of `atom`, if it is an integer.
    pub(super) fn number(&mut self, atom: &Atom) -> Option<Term> {
        match self.world.sort(&atom.ty) {
            "int" => atom.term,
            "bool" => atom.term.map(|holds| self.t.bool_to_int(holds)),
            _ => self.world.is_a(&atom.ty, "int").then(|| self.fact(atom.id, Fact::Number)),
        }
    }

    fn is_huge(&self, value: Term) -> Term {
        let (t, most) = (self.t, self.t.int(IBig::ONE << FLOAT_BITS));
        t.or(t.le(most, value), t.le(value, t.sub(t.int(0), most)))
    }

    /// Makes a `float` of `atom`, if it is an integer.
    pub(super) fn make_float(&mut self, atom: &Atom) -> Flow<()> {
        let Some(value) = self.number(atom) else { return Ok(()) };
        let is_huge = self.is_huge(value);
        if self.world.is_trusting && self.is_possible(is_huge) {
            self.grant(Assumed::SmallIntegers);
            return self.callee_may_raise();
        }
        self.crash_if(is_huge, "OverflowError", "this integer is small enough for a `float`")
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: &Val) -> Flow<Val> {
        let t = self.t;
        self.split(operand, &mut |this, atom| match (op, this.number(atom)) {
            (UnaryOp::USub, Some(value)) => Ok(this.integer(t.sub(t.int(0), value))),
            (UnaryOp::UAdd, Some(value)) => Ok(this.integer(value)),
            (UnaryOp::Invert, Some(value)) if !this.world.sort(&atom.ty).is_empty() => {
                Ok(this.integer(t.sub(t.int(-1), value)))
            }
            (UnaryOp::USub | UnaryOp::UAdd, _) if this.world.sort(&atom.ty) == "float" => {
                Ok(this.made(atom.ty.clone(), atom.term).into())
            }
            _ => {
                let method = match op {
                    UnaryOp::USub => "__neg__",
                    UnaryOp::UAdd => "__pos__",
                    UnaryOp::Invert | UnaryOp::Not => "__invert__",
                };
                let result = this.special(atom, method, &Args::default());
                result.unwrap_or_else(|| {
                    this.doubtful(format_args!(
                        "`{}` takes a value of type `{}`",
                        op.as_str(),
                        this.world.shown(&atom.ty)
                    ))
                })
            }
        })
    }

    pub(super) fn binary(&mut self, op: Operator, a: &Val, b: &Val, is_in_place: bool) -> Flow<Val> {
        self.split(a, &mut |this, left| {
            if op == Operator::Mod && this.world.is_a(&left.ty, "str") {
                return this.interpolated(left, b);
            }
            this.split(b, &mut |this, right| {
                let is_class = |it: &Atom| matches!(it.ty, Ty::Class(_) | Ty::Named(_));
                if op == Operator::BitOr && matches!(left.ty, Ty::Class(_)) && (is_class(right) || right.ty == Ty::None)
                {
                    return Ok(this.tuple(vec![left.clone().into(), right.clone().into()]));
                }
                if [left, right].iter().all(|it| matches!(this.world.sort(&it.ty), "int" | "bool" | "float")) {
                    return this.arithmetic(op, left, right);
                }
                // What another package calls a type may be a number under another name.
                let divides = matches!(
                    op,
                    Operator::Div
                        | Operator::FloorDiv
                        | Operator::Mod
                        | Operator::Pow
                        | Operator::LShift
                        | Operator::RShift
                );
                if divides && (this.is_foreign(&right.ty) || (this.is_foreign(&left.ty) && this.is_number(&right.ty))) {
                    return this.doubtful(format_args!("`{}` takes these numbers", op.as_str()));
                }
                let in_place = is_in_place.then(|| this.fitting_special(left, op.in_place_dunder(), right)).flatten();
                let result = in_place
                    .unwrap_or_else(|| this.operator(op.as_str(), [op.dunder(), op.reflected_dunder()], left, right))?;
                match (op, left.term.zip(right.term), [left, right].map(|it| this.world.sort(&it.ty))) {
                    (Operator::Add, Some((a, b)), ["str", "str"]) => {
                        Ok(result.changed(|it| it.term = Some(this.t.add(a, b))))
                    }
                    _ => Ok(result),
                }
            })
        })
    }

    /// Calls the first of `methods` on `a`, or else the second on `b`.
    pub(super) fn operator(&mut self, symbol: &str, methods: [&str; 2], a: &Atom, b: &Atom) -> Flow<Val> {
        let result = self.fitting_special(a, methods[0], b).or_else(|| self.fitting_special(b, methods[1], a));
        result.unwrap_or_else(|| {
            self.hand_over(&a.clone().into(), &Ty::Any, true);
            self.hand_over(&b.clone().into(), &Ty::Any, true);
            self.doubtful(format_args!(
                "`{symbol}` takes values of the types `{}` and `{}`",
                self.world.shown(&a.ty),
                self.world.shown(&b.ty)
            ))
        })
    }

    fn arithmetic(&mut self, op: Operator, a: &Atom, b: &Atom) -> Flow<Val> {
        let t = self.t;
        let (integers, divisor) = (self.number(a).zip(self.number(b)), self.number(b).or(b.term));
        if matches!(op, Operator::Div | Operator::FloorDiv | Operator::Mod) {
            let is_zero = divisor.map_or_else(|| self.choice(), |it| t.is_zero(it));
            self.crash_if(is_zero, "ZeroDivisionError", "the divisor is not zero")?;
        }
        let any = t.var("a number", Sort::Int);
        let value = match (op, integers) {
            (Operator::Add, Some((a, b))) => t.add(a, b),
            (Operator::Sub, Some((a, b))) => t.sub(a, b),
            (Operator::Mult, Some((a, b))) if t.is_constant(a) || t.is_constant(b) => t.mul(a, b),
            (Operator::Mod, Some((_, b))) => {
                self.assume(t.or(t.is_negative(b), t.is_index(any, b)))?;
                any
            }
            (Operator::FloorDiv, Some((a, b))) => {
                self.assume(t.any([t.is_negative(a), t.is_negative(b), t.between(t.int(0), any, a)]))?;
                any
            }
            (Operator::BitAnd | Operator::BitOr | Operator::BitXor, Some(_))
                if [a, b].iter().all(|it| self.world.sort(&it.ty) == "bool") =>
            {
                return Ok(self.boolean(self.choice()));
            }
            (Operator::Mult | Operator::BitAnd | Operator::BitOr | Operator::BitXor, Some(_)) => any,
            (Operator::LShift | Operator::RShift | Operator::Pow, Some((_, b))) => {
                self.crash_if(t.is_negative(b), "Exception", "this shift or exponent is not negative")?;
                self.grant(Assumed::Memory);
                any
            }
            (Operator::Div, Some((dividend, _))) => {
                self.crash_if(self.is_huge(dividend), "OverflowError", "the quotient is small enough for a `float`")?;
                return Ok(self.made(self.world.of("float", []), Some(any)).into());
            }
            (
                Operator::Add | Operator::Sub | Operator::Mult | Operator::Div | Operator::FloorDiv | Operator::Mod,
                _,
            ) => {
                self.make_float(a).and_then(|()| self.make_float(b))?;
                return Ok(self.made(self.world.of("float", []), Some(any)).into());
            }
            _ => return self.doubtful(format_args!("`{}` takes these numbers", op.as_str())),
        };
        Ok(self.integer(value))
    }
}
