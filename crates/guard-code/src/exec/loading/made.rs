//! What the top level may do with a value that is not modelled. Any use that is not listed here is not followed.

use guard_smt::Sort;

use super::{foreign, inert, is_foreign};
use crate::exec::{Callable, Exec, Flow, Made, Opaque, Val};
use crate::program::Style;
use crate::syntax::{BinaryOp, Collection, CompareOp, Expr, ExprKind, lists};

impl Made {
    pub(super) fn of(value: &Val) -> Option<Self> {
        if let Val::Opaque(Opaque::Made(made)) = value { Some(*made) } else { None }
    }

    pub(super) fn value(self) -> Val {
        Val::Opaque(Opaque::Made(self))
    }
}

/// Whether `value` is hashed by its identity, or by another package's code.
fn has_opaque_hash(value: &Val) -> bool {
    matches!(value.as_callable(), Some(Callable::Function(_) | Callable::Class(_) | Callable::Path(_)))
        || matches!(value, Val::Opaque(Opaque::Foreign | Opaque::Class))
        || matches!(value, Val::Opaque(Opaque::Named(path)) if crate::program::ability(path).is_base)
}

impl Exec<'_> {
    /// The value of `expr`, which is no call, if it is an allowed use of the values of its operands.
    pub(super) fn allowed_use(&mut self, expr: &Expr, values: &[Val]) -> Option<Val> {
        let is_open = |value: &Val| is_foreign(value) || Made::of(value) == Some(Made::Setting);
        match (&expr.kind, values) {
            (ExprKind::Attribute(..) | ExprKind::Index(..) | ExprKind::Slice(..), [owner, ..]) if is_foreign(owner) => {
                Some(self.trusted())
            }
            (ExprKind::Attribute(_, name), [owner]) => self.made_attribute(Made::of(owner)?, name),
            (ExprKind::Binary(BinaryOp::Or, ..), &[Val::Int(a), Val::Int(b)]) => {
                (!(self.t.is_constant(a) && self.t.is_constant(b))).then(|| self.any(Sort::Int))
            }
            (ExprKind::Binary(BinaryOp::Or, ..), [a, b]) => self.union_type(a, b),
            (ExprKind::Binary(BinaryOp::Div, ..), _) => {
                let has_path = values.iter().any(|value| Made::of(value) == Some(Made::Path));
                (has_path && values.iter().all(|value| self.is_path_like(value))).then(|| Made::Path.value())
            }
            (ExprKind::Compare(_, rest), [a, b]) if is_open(a) || is_open(b) => {
                let is_plain = |value: &Val| is_open(value) || value.term().is_some() || matches!(value, Val::None);
                let is_allowed = match rest[0].0 {
                    CompareOp::Is | CompareOp::IsNot => true,
                    CompareOp::Eq | CompareOp::Ne => values.iter().all(is_plain),
                    CompareOp::In | CompareOp::NotIn => {
                        self.items(b).is_some_and(|items| items.shapes().iter().all(is_plain))
                    }
                    CompareOp::Lt | CompareOp::Le | CompareOp::Gt | CompareOp::Ge => false,
                };
                is_allowed.then(|| self.any(Sort::Bool))
            }
            (ExprKind::Formatted(..), [value, format]) if self.is_showable(value) => {
                let is_plain = matches!(format, Val::None) || self.literal_text(format).is_some_and(|it| it.is_empty());
                is_plain.then(|| self.any(Sort::Str))
            }
            (ExprKind::Display(collection @ (Collection::Set | Collection::Dict), items), _) => {
                let keys = || values.iter().step_by(if *collection == Collection::Dict { 2 } else { 1 });
                let is_key = |key: &Val| key.term().is_some() || matches!(key, Val::None) || has_opaque_hash(key);
                let is_spread = items.iter().any(|item| matches!(item.kind, ExprKind::Starred(_)));
                (!is_spread && keys().all(is_key) && keys().any(has_opaque_hash)).then(|| Made::Collection.value())
            }
            _ => None,
        }
    }

    /// Whether `value` is not modelled, and making a string of it runs none of the module's code.
    pub(super) fn is_showable(&self, value: &Val) -> bool {
        matches!(value, Val::Opaque(Opaque::Foreign | Opaque::Named(_)))
            || matches!(Made::of(value), Some(Made::Path | Made::Setting))
    }

    fn made_attribute(&mut self, owner: Made, name: &str) -> Option<Val> {
        let made = match (owner, name) {
            (Made::Logger | Made::Handler, "setLevel") => Made::LevelSetter,
            (Made::Logger, "addHandler" | "addFilter") | (Made::Handler, "setFormatter" | "addFilter") => {
                Made::Acceptor
            }
            (Made::Logger, "debug" | "info" | "warning" | "error" | "critical") => Made::Writer,
            (Made::Logger, "handlers") => Made::Collection,
            (Made::Logger, "level") => return Some(self.any(Sort::Int)),
            (Made::Logger, "name") | (Made::Path, "name" | "stem" | "suffix") => return Some(self.any(Sort::Str)),
            (Made::Path, "parent") => Made::Path,
            (Made::Path, "resolve" | "absolute" | "expanduser") => Made::Resolver,
            (Made::Path, "exists" | "is_dir" | "is_file") => Made::Probe,
            (Made::Property, "getter" | "setter" | "deleter") => Made::Decorator,
            _ => return None,
        };
        Some(made.value())
    }

    /// The result of a call of `function` by position, if that is allowed.
    pub(super) fn call_made(&mut self, function: Made, args: &[Val]) -> Option<Val> {
        match (function, args) {
            (Made::LevelSetter, [level]) => self.is_level(level).then_some(Val::None),
            (Made::Acceptor, [_]) | (Made::Writer, [_, ..]) => Some(Val::None),
            (Made::Resolver, []) => Some(Made::Path.value()),
            (Made::Probe, []) => Some(self.any(Sort::Bool)),
            (Made::NewType, [value]) => Some(value.clone()),
            (Made::Decorator, [decorated]) => decorated.as_callable().map(|_| inert()),
            _ => None,
        }
    }

    /// Whether `owner` is known to take `value` at `target`, an attribute or an item of it.
    pub(super) fn takes_store(&mut self, target: &Expr, owner: &Val, value: &Val) -> Flow<bool> {
        if is_foreign(owner) {
            self.trusted();
            return target.operands().into_iter().skip(1).try_for_each(|it| self.eval(it).map(drop)).map(|()| true);
        }
        let has_dict = match owner.as_callable() {
            Some(Callable::Function(_)) => true,
            Some(Callable::Class(class)) => class.def.is_some() && !matches!(class.style, Style::Enum { .. }),
            _ => false,
        };
        Ok(match (&target.kind, Made::of(owner)) {
            (ExprKind::Attribute(_, name), _) if has_dict => {
                let is_text = matches!(value, Val::Str(_)) && lists("__doc__ __module__ __name__ __qualname__", name);
                is_text || !name.starts_with("__")
            }
            (ExprKind::Attribute(_, name), Some(Made::Logger)) => lists("disabled propagate", name),
            (ExprKind::Attribute(_, name), Some(Made::Context)) if name == "prec" => {
                let digits = value.integer(self.t).and_then(|digits| self.t.as_i64(digits));
                digits.is_some_and(|digits| (1..=i32::MAX.into()).contains(&digits))
            }
            (ExprKind::Index(_, key), _) if matches!(owner, Val::Opaque(Opaque::Named(it)) if &**it == "os.environ") => {
                let key = self.eval(key)?;
                self.fits_environment(&key, value)
            }
            _ => false,
        })
    }

    /// The result of a call of another package's `function`, unless an argument that is spread cannot be.
    pub(super) fn call_foreign(&mut self, call: &Expr, args: &[Val]) -> Flow<Val> {
        let ExprKind::Call(_, positional, keywords) = &call.kind else { return Ok(foreign()) };
        let (by_position, by_name) = args.split_at(positional.len().min(args.len()));
        let fits_position = |(written, value): (&Expr, &Val)| {
            !matches!(written.kind, ExprKind::Starred(_)) || self.items(value).is_some()
        };
        let fits_name = |(written, value): (&(crate::syntax::Name, Expr), &Val)| {
            !written.0.is_empty() || self.kind(value) == Some(crate::program::Kind::Dict)
        };
        let fits = positional.iter().zip(by_position).all(fits_position) && keywords.iter().zip(by_name).all(fits_name);
        self.unsupported_if(self.t.bool(!fits), "spreading this value")?;
        Ok(self.trusted())
    }
}
