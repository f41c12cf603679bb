//! Exact arithmetic on `Fraction`, on which the prelude builds `Decimal`, `timedelta` and `statistics`.

use guard_smt::Term;

use super::Instance;
use crate::exec::{Exec, Flow, Val};
use crate::logic::Logic;
use crate::program::Standard;
use crate::syntax::BinaryOp;

/// The value of a `Fraction` or an integer.
pub(super) fn rational(t: &Logic, value: &Val) -> Option<Term> {
    match value {
        Val::Standard(Instance { class: Standard::Fraction, state }) => Some(state[0]),
        _ => value.integer(t).map(|whole| t.to_real(whole)),
    }
}

pub(super) fn fraction(value: Term) -> Val {
    Instance::value(Standard::Fraction, [value])
}

impl Exec<'_> {
    /// `a op b`, if both are rational and the operator is one of a field or a division with a remainder.
    pub(super) fn rational_operation(&mut self, op: BinaryOp, a: &Val, b: &Val) -> Option<Flow<Val>> {
        let t = self.t;
        let (a, b) = rational(t, a).zip(rational(t, b))?;
        let quotient = || t.floor(t.div(a, b));
        let result = match op {
            BinaryOp::Add => return Some(Ok(fraction(t.add(a, b)))),
            BinaryOp::Sub => return Some(Ok(fraction(t.sub(a, b)))),
            BinaryOp::Mul => return Some(Ok(fraction(t.mul(a, b)))),
            BinaryOp::Div => fraction(t.div(a, b)),
            BinaryOp::FloorDiv => Val::Int(quotient()),
            BinaryOp::Mod => fraction(t.sub(a, t.mul(b, t.to_real(quotient())))),
            BinaryOp::Pow | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor | BinaryOp::Shl | BinaryOp::Shr => {
                return None;
            }
        };
        Some(self.raise_if(t.is_zero(b), "ZeroDivisionError", "division by zero").map(|()| result))
    }
}
