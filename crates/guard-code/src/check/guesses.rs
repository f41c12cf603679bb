//! A type for a parameter that has none. It only suggests inputs to try, so it can refute and never proves.

use guard_core::Reason;

use super::task::Task;
use crate::exec::Stop;
use crate::program::{Kind, Type, has_attribute, literal};
use crate::syntax::{BinaryOp, Expr, ExprKind, Function, Param, Stmt, StmtKind, lists};
use crate::typing::class_of;

/// Why a function with this parameter is not proved.
pub fn untyped(param: &Param) -> Stop {
    let reason = Reason::unsupported(format!("the parameter `{}` has no type", param.name));
    Stop { reason: reason.hint("Annotate it, or give its type in `types`."), at: param.at }
}

/// The type of the default of `param`, or else the plainest that its first telling use allows. With neither, nothing is tried.
pub fn guessed_type(function: &Function, param: &Param) -> Type {
    let is_it = |expr: &Expr| expr.name() == Some(&param.name);
    let numbers = || Type::Sequence(Kind::List, Type::Int.into());
    let statements = || function.body.iter().flat_map(Stmt::flattened);
    let parts = || statements().flat_map(Stmt::values).flat_map(Expr::flattened);
    let as_text = |part: &Expr| matches!(&part.kind, ExprKind::Attribute(owner, name) if is_it(owner) && has_attribute("str", name) && !has_attribute("list", name));
    let as_list = |part: &Expr| match &part.kind {
        ExprKind::Call(callee, args, _) => {
            callee.name().is_some_and(|it| lists("len sum sorted min max", it))
                && matches!(&args[..], [only] if is_it(only))
        }
        ExprKind::Index(owner, index) => {
            is_it(owner) && matches!(literal(index), Some(Type::Literal(guard_smt::Value::Int(_))))
        }
        _ => false,
    };
    let as_number = |part: &Expr| matches!(&part.kind, ExprKind::Binary(BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div | BinaryOp::FloorDiv | BinaryOp::Mod, a, b) if is_it(a) || is_it(b));
    let is_looped_over =
        statements().any(|stmt| matches!(&stmt.kind, StmtKind::Loop(it) if it.target.is_some() && is_it(&it.head)));
    match param.default.as_ref().and_then(literal) {
        Some(default @ Type::Literal(_)) => class_of(&default).clone(),
        _ if parts().any(as_text) => Type::Str,
        _ if is_looped_over || parts().any(as_list) => numbers(),
        _ if parts().any(as_number) => Type::Int,
        _ => Type::Opaque("a value whose type is not given".into()),
    }
}

impl Task<'_> {
    /// The first input whose type is a guess.
    pub(super) fn untyped_input(&self) -> Option<&Param> {
        let mut inputs = self.target.inputs().iter().skip(self.target.takes_instance().into());
        let is_typed =
            |param: &Param| param.annotation.is_some() || self.verifier.types.iter().any(|given| param.name == given.0);
        inputs.find(|param| !self.is_specified && !is_typed(param))
    }
}
