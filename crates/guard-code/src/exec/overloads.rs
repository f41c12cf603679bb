//! Operators that a class defines for itself. Wherever a method gives `NotImplemented`, the run gives up.

use guard_smt::Term;

use super::{Exec, Flow, Val};
use crate::syntax::{BinaryOp, CompareOp};

impl Exec<'_> {
    fn defines(&self, value: &Val, method: &str) -> bool {
        self.class_of(value).is_some_and(|class| class.find(method).is_some())
    }

    /// The result of a special method that is expected to be a `bool`.
    pub(super) fn answer(&mut self, result: Flow<Val>) -> Flow<Term> {
        self.test(&result?, |this, result| match result {
            Val::Bool(holds) => Ok(*holds),
            _ => this.unsupported("a special method that does not give a `bool`"),
        })
    }

    /// Calls `method` of `a`, or else `reflected` of `b`.
    fn either(&mut self, a: &Val, method: &str, b: &Val, reflected: &str) -> Option<Flow<Val>> {
        let classes = self.class_of(a).zip(self.class_of(b));
        if classes.is_some_and(|(a, b)| a != b && b.is_within(&a) && b.find(reflected).is_some()) {
            return Some(self.unsupported("an operator between a class and its subclass"));
        }
        self.special(a, method, [b.clone()].into()).or_else(|| self.special(b, reflected, [a.clone()].into()))
    }

    pub fn own_operation(&mut self, op: BinaryOp, a: &Val, b: &Val) -> Option<Flow<Val>> {
        let (method, reflected) = match op {
            BinaryOp::Add => ("__add__", "__radd__"),
            BinaryOp::Sub => ("__sub__", "__rsub__"),
            BinaryOp::Mul => ("__mul__", "__rmul__"),
            BinaryOp::Div => ("__truediv__", ""),
            BinaryOp::FloorDiv => ("__floordiv__", ""),
            BinaryOp::Mod => ("__mod__", ""),
            _ => return None,
        };
        let is_repeated = self.class_of(a).is_some() && self.class_of(a) == self.class_of(b);
        let result = self.either(a, method, b, if is_repeated { "" } else { reflected })?;
        Some(result.and_then(|result| self.split(&result, |_, result| Ok(result.clone()))))
    }

    /// `a == b`. Which way round a container asks that of its items depends on the version of Python.
    pub(super) fn own_equality(&mut self, a: &Val, b: &Val, are_items: bool) -> Option<Flow<Term>> {
        let ask =
            |this: &mut Self, a: &Val, b: &Val| this.either(a, "__eq__", b, "__eq__").map(|result| this.answer(result));
        if !are_items || !(self.defines(a, "__eq__") || self.defines(b, "__eq__")) {
            return ask(self, a, b);
        }
        Some(self.without_effects("`__eq__`", |this| {
            let (forwards, backwards) = (ask(this, a, b).transpose()?, ask(this, b, a).transpose()?);
            let (forwards, backwards) = forwards.zip(backwards).map_or_else(|| this.die(), Ok)?;
            this.unsupported_if(this.t.ne(forwards, backwards), "an `__eq__` that is not symmetric").map(|()| forwards)
        }))
    }

    pub(super) fn own_order(&mut self, op: CompareOp, a: &Val, b: &Val) -> Option<Flow<Term>> {
        if !matches!((a, b), (Val::Ref(_), _) | (_, Val::Ref(_))) {
            return None;
        }
        let (method, reflected) = match op {
            CompareOp::Lt => ("__lt__", "__gt__"),
            CompareOp::Le => ("__le__", "__ge__"),
            CompareOp::Gt => ("__gt__", "__lt__"),
            _ => ("__ge__", "__le__"),
        };
        let is_derived =
            |value: &Val| self.class_of(value).is_some_and(|own| own.lineage().any(|it| it.is_totally_ordered));
        if (is_derived(a) || is_derived(b)) && !self.defines(a, method) {
            return Some(self.derived_order(op, a, b));
        }
        self.either(a, method, b, reflected).map(|result| self.answer(result))
    }

    /// A comparison as `functools.total_ordering` makes it from `__lt__`.
    fn derived_order(&mut self, op: CompareOp, a: &Val, b: &Val) -> Flow<Term> {
        let is_plain = self.class_of(a) == self.class_of(b) && self.defines(a, "__lt__");
        self.unsupported_if(self.t.bool(!is_plain), "this use of `total_ordering`")?;
        let at_most = self.connected(if op == CompareOp::Ge { 1 } else { 2 }, false, &mut |this, at| {
            this.compare([CompareOp::Lt, CompareOp::Eq][at], a, b)
        })?;
        Ok(if op == CompareOp::Le { at_most } else { self.t.not(at_most) })
    }
}
