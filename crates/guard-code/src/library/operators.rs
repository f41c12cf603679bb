//! Which operation an operator is, for the kinds of its operands.

use guard_smt::Sort;

use super::instances::{MISMATCH, operator_name};
use crate::exec::compare::plain;
use crate::exec::{Args, Callable, Data, Exec, Flow, Val};
use crate::logic::TRUE;
use crate::program::{Kind, Standard};
use crate::syntax::{BinaryOp, UnaryOp, lists};

fn is_class(value: &Val) -> bool {
    match value.as_callable() {
        Some(Callable::Path(path)) => {
            lists("int bool float str list tuple dict set frozenset NoneType", path) || Standard::at(path).is_some()
        }
        other => matches!(other, Some(Callable::Class(_) | Callable::Union(_))),
    }
}

impl Exec<'_> {
    pub fn unary(&mut self, op: UnaryOp, operand: &Val) -> Flow<Val> {
        let t = self.t;
        self.split_openly(operand, |this, operand| match (op, plain(t, operand).integer(t), operand) {
            (UnaryOp::Neg, _, Val::Standard(own)) => this.standard_protocol(own, "__neg__", Args::default()),
            (UnaryOp::Pos, _, Val::Standard(own)) => this.standard_protocol(own, "__pos__", Args::default()),
            (UnaryOp::Neg, Some(value), _) => Ok(Val::Int(t.neg(value))),
            (UnaryOp::Invert, Some(value), _) => Ok(Val::Int(guard_expr::ops::invert(&mut t.terms_mut(), value))),
            (_, Some(value), _) => Ok(Val::Int(value)),
            (UnaryOp::Neg, _, Val::Float(value)) => {
                Ok(Val::Float(if t.sort(*value) == Sort::Real { t.neg(*value) } else { t.fp_neg(*value) }))
            }
            (UnaryOp::Pos, _, Val::Float(_)) => Ok(operand.clone()),
            (UnaryOp::Neg, ..) if let Some(result) = this.special(operand, "__neg__", Args::default()) => result,
            (UnaryOp::Neg | UnaryOp::Pos, ..) if this.kind(operand) == Some(Kind::Counter) => {
                let nothing = this.call_builtin("collections.Counter", Args::default())?;
                this.binary(if op == UnaryOp::Neg { BinaryOp::Sub } else { BinaryOp::Add }, &nothing, operand)
            }
            _ => this.raise("TypeError", MISMATCH),
        })
    }

    pub fn binary(&mut self, op: BinaryOp, a: &Val, b: &Val) -> Flow<Val> {
        if let (Val::Int(a), Val::Int(b)) = (a, b) {
            return self.integer_operation(op, *a, *b);
        }
        if let (Val::Str(_), BinaryOp::Mod) = (a, op) {
            return self.percent_format(a, b);
        }
        self.split_openly(a, |this, a| {
            this.split_openly(b, |this, b| this.operation(op, &plain(this.t, a), &plain(this.t, b)))
        })
    }

    fn operation(&mut self, op: BinaryOp, a: &Val, b: &Val) -> Flow<Val> {
        let t = self.t;
        let is_number = |value: &Val| matches!(value, Val::Bool(_) | Val::Int(_) | Val::Float(_));
        if let Some(result) = self.own_operation(op, a, b) {
            return result;
        }
        if let (Val::Str(_), BinaryOp::Mod) = (a, op) {
            return self.percent_format(a, b);
        }
        if let Some(result) = self.standard_operation(op, a, b) {
            return result;
        }
        for operand in [a, b] {
            let (is_bounded, _) = self.bound_of(operand)?;
            self.unsupported_if(is_bounded, "an operator on a deque with a `maxlen`")?;
        }
        let is_set_operator = matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor | BinaryOp::Sub);
        match (op, a, b) {
            (BinaryOp::And, Val::Bool(a), Val::Bool(b)) => Ok(Val::Bool(t.and(*a, *b))),
            (BinaryOp::Or, Val::Bool(a), Val::Bool(b)) => Ok(Val::Bool(t.or(*a, *b))),
            (BinaryOp::Xor, Val::Bool(a), Val::Bool(b)) => Ok(Val::Bool(t.ne(*a, *b))),
            _ if let Some((a, b)) = a.integer(t).zip(b.integer(t)) => self.integer_operation(op, a, b),
            (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor | BinaryOp::Shl | BinaryOp::Shr, ..)
                if is_number(a) && is_number(b) =>
            {
                self.raise("TypeError", MISMATCH)
            }
            (BinaryOp::Pow, _, &Val::Float(exponent)) if is_number(a) && !self.is_real => {
                let base = self.float_of(a)?;
                let is_negative = a.integer(t).map_or(TRUE, |whole| t.is_negative(whole));
                self.fork(t.and(is_negative, t.is_complex_power(base, exponent)), |this, is_complex| match is_complex {
                    true => this.call_prelude("complex_power", [Val::Float(base), b.clone()].into()),
                    false => this.float_operation(op, a, b).map(Val::Float),
                })
            }
            _ if is_number(a) && is_number(b) => self.float_operation(op, a, b).map(Val::Float),
            (BinaryOp::Add, Val::Str(a), Val::Str(b)) => Ok(Val::Str(t.str_concat(*a, *b))),
            (BinaryOp::Mul, Val::Str(text), count) | (BinaryOp::Mul, count, Val::Str(text))
                if let Some(count) = count.integer(t) =>
            {
                self.repeated_text(*text, count).map(Val::Str)
            }
            (BinaryOp::Add, ..)
                if let Some((x, y)) = self.items(a).zip(self.items(b)).filter(|_| self.kind(a) == self.kind(b)) =>
            {
                self.tick_for(x.most().unwrap_or(0) + y.most().unwrap_or(0))?;
                Ok(self.like(a, x.concat(t, &y)))
            }
            (BinaryOp::Mul, ..) if let Some((items, count)) = self.items(a).zip(b.integer(t)) => {
                self.repeated(&items, count).map(|items| self.like(a, items))
            }
            (BinaryOp::Mul, ..) if self.items(b).is_some() && a.integer(t).is_some() => self.operation(op, b, a),
            _ if is_set_operator && self.as_set(a).is_some() && self.as_set(b).is_some() => {
                self.set_operation(op, a, b)
            }
            (BinaryOp::Add | BinaryOp::Sub | BinaryOp::And | BinaryOp::Or, ..)
                if [a, b].iter().all(|value| self.kind(value) == Some(Kind::Counter)) =>
            {
                self.call_prelude(&format!("counts_{}", operator_name(op)), [a.clone(), b.clone()].into())
            }
            (BinaryOp::Or, ..)
                if let Some((own, other)) = self.kind(a).zip(self.kind(b))
                    && own.is_dict()
                    && own != Kind::Counter
                    && (other == Kind::Dict || (other.is_dict() && own != Kind::Dict)) =>
            {
                let merged = self.copy(a)?;
                self.update(&merged, b).map(|_| merged)
            }

            (BinaryOp::Or, ..)
                if [a, b].iter().all(|value| is_class(value) || matches!(value, Val::None))
                    && (is_class(a) || is_class(b)) =>
            {
                let class =
                    |value: &Val| if matches!(value, Val::None) { Val::path("NoneType") } else { value.clone() };
                Ok(Val::Callable(Callable::Union(Val::tuple(t, vec![class(a), class(b)])).into()))
            }
            _ if [a, b].iter().any(|value| {
                matches!(value, Val::View(..) | Val::Callable(_))
                    || matches!(self.kind(value), Some(Kind::Counter | Kind::OrderedDict | Kind::Defaulting(_)))
            }) =>
            {
                self.unsupported("this operator on these operands")
            }
            _ => self.raise("TypeError", MISMATCH),
        }
    }

    /// `a op= b`, for operands that are each of one kind.
    pub fn in_place(&mut self, op: BinaryOp, a: &Val, b: &Val) -> Flow<Val> {
        let (Val::Ref(object), Some(kind)) = (a, self.kind(a)) else { return self.binary(op, a, b) };
        match (kind, op) {
            (Kind::FrozenSet, _) => return self.binary(op, a, b),
            (Kind::List | Kind::Deque, BinaryOp::Add) => self.extend(object, b)?,
            (Kind::Dict | Kind::OrderedDict | Kind::Defaulting(_), BinaryOp::Or) => self.update(a, b)?,
            (Kind::Set, _) if matches!(b, Val::View(..)) => return self.unsupported("this operator on these operands"),
            _ => {
                let Val::Ref(result) = self.binary(op, a, b)? else {
                    return self.unsupported("this operator on these operands");
                };
                let contents: Data = self.data(&result);
                self.mutate(object, |data| *data = contents).map(|()| Val::None)?
            }
        };
        Ok(a.clone())
    }
}
