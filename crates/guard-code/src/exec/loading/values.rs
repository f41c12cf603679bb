//! Expressions at the top level, where values that are not modelled can take part.

use guard_smt::Sort;

use super::{inert, is_foreign};
use crate::exec::{Callable, Exec, Flow, Made, Opaque, Val};
use crate::syntax::{Expr, ExprKind, UnaryOp, lists};

const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except finally \
    for from global if import in is lambda nonlocal not or pass raise return try while with yield";
/// Python's own limit on recursion. A module may raise it.
const RECURSION_LIMIT: i64 = crate::exec::calls::RECURSION_LIMIT as i64;

fn is_field_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !lists(KEYWORDS, name)
}

impl Exec<'_> {
    pub(in crate::exec) fn top_level_value(&mut self, expr: &Expr) -> Flow<Val> {
        if let Some(path) = self.import_path(expr) {
            self.require_existing(&path, "AttributeError")?;
            return self.imported_value(&path);
        }
        match &expr.kind {
            ExprKind::OtherLiteral(_) => Ok(inert()),
            ExprKind::And(parts) => self.top_level_connective(parts, false),
            ExprKind::Or(parts) => self.top_level_connective(parts, true),
            ExprKind::If(parts) => {
                let holds = self.top_level_test(&parts[0])?;
                self.eval(&parts[if holds { 1 } else { 2 }])
            }
            ExprKind::Unary(UnaryOp::Not, operand) => {
                let operand = self.eval(operand)?;
                self.top_level_condition(&operand).map(|holds| Val::Bool(self.t.not(holds)))
            }
            // The later operands of a chain are not always worked out.
            ExprKind::Compare(_, rest) if rest.len() > 1 => self.compound(expr),
            ExprKind::Named(..) => self.compound(expr),
            _ => {
                let operands = expr.operands();
                let values = operands.iter().map(|operand| self.eval_lazy(operand)).collect::<Flow<Vec<Val>>>()?;
                match self.beyond_the_model(expr, &values)? {
                    Some(value) => Ok(value),
                    None => self.with_operands(operands.into_iter().zip(values).collect(), |this| this.compound(expr)),
                }
            }
        }
    }

    /// The first of `parts` whose truth is `deciding`, or else the last.
    fn top_level_connective(&mut self, parts: &[Expr], deciding: bool) -> Flow<Val> {
        let Some((last, earlier)) = parts.split_last() else { return Ok(Val::None) };
        for (at, part) in earlier.iter().enumerate() {
            let value = self.eval(part)?;
            let is_setting = deciding && Made::of(&value) == Some(Made::Setting);
            if is_setting && at + 1 == earlier.len() && last.is_literal() {
                let default = self.eval(last)?;
                return Ok(self.setting(&default));
            }
            if self.top_level_truth(&value)? == deciding {
                return Ok(if is_setting { self.any(Sort::Str) } else { value });
            }
        }
        self.eval(last)
    }

    /// The value of `expr`, given those of its operands, if it is allowed although the interpreter has no model of it.
    fn beyond_the_model(&mut self, expr: &Expr, values: &[Val]) -> Flow<Option<Val>> {
        match (&expr.kind, values) {
            (ExprKind::Call(..), [function, args @ ..]) => self.call_beyond_the_model(expr, function, args),
            (ExprKind::Attribute(_, name), [owner]) if let Some(Callable::Path(path)) = owner.as_callable() => {
                let path = format!("{path}.{name}");
                self.require_existing(&path, "AttributeError")?;
                self.imported_value(&path).map(Some)
            }
            (ExprKind::Index(..), [owner, index]) if !is_foreign(owner) => self.subscripted_type(expr, owner, index),
            _ => Ok(self.allowed_use(expr, values)),
        }
    }

    fn call_beyond_the_model(&mut self, call: &Expr, function: &Val, args: &[Val]) -> Flow<Option<Val>> {
        let ExprKind::Call(_, written, keywords) = &call.kind else { return Ok(None) };
        if is_foreign(function) {
            return self.call_foreign(call, args).map(Some);
        }
        let is_spread = written.iter().any(|arg| matches!(arg.kind, ExprKind::Starred(_)));
        if is_spread || keywords.iter().any(|keyword| keyword.0.is_empty()) {
            return Ok(None);
        }
        let path: &str = match (function, function.as_callable()) {
            (Val::Opaque(Opaque::Made(made)), _) if keywords.is_empty() => return Ok(self.call_made(*made, args)),
            (Val::Opaque(Opaque::Named(path)), _) => path,
            (_, Some(Callable::Path(path))) => path,
            _ => return Ok(None),
        };
        let (positional, named) = args.split_at(written.len());
        let named: Vec<(&str, &Val)> = keywords.iter().map(|keyword| keyword.0.as_str()).zip(named).collect();
        Ok(match path {
            "collections.defaultdict" if self.defaulting_factory(args) => None,
            _ if named.is_empty()
                && let Some(value) = self.converted_at_top_level(path, args) =>
            {
                Some(value)
            }
            _ if let Some(value) = self.known_call(path, positional, &named) => Some(value),
            _ if let Some(value) = self.declaration(path, positional, &named) => Some(value),
            _ if path.starts_with("logging.") => return self.unsupported(format_args!("`{path}` on these arguments")),
            _ if !self.takes_arguments(path, call, args) => None,
            "collections.namedtuple" => Some(Val::Opaque(Opaque::Class)),
            _ => Some(inert()),
        })
    }

    /// What a builtin makes of a value that is not modelled, or that comes from the environment.
    fn converted_at_top_level(&mut self, builtin: &str, args: &[Val]) -> Option<Val> {
        let is_printable = |value: &Val| value.term().is_some() || self.is_showable(value);
        match (builtin, args) {
            ("print", _) => args.iter().all(is_printable).then_some(Val::None),
            ("repr" | "str", [value]) if self.is_showable(value) => Some(self.any(Sort::Str)),
            ("bool", [value]) if Made::of(value) == Some(Made::Setting) => Some(self.any(Sort::Bool)),
            ("int", [text]) => self.trusts_setting(text).then(|| self.any(Sort::Int)),
            ("float", [text]) => self.trusts_setting(text).then(|| self.any(Sort::Float)),
            ("frozenset" | "set" | "tuple", [items]) if Made::of(items) == Some(Made::Collection) => {
                Some(items.clone())
            }
            _ => None,
        }
    }

    fn defaulting_factory(&self, args: &[Val]) -> bool {
        matches!(args, [factory] if matches!(factory.as_callable(), Some(Callable::Path(_))))
    }

    /// Whether a function that checks its arguments is known to take these.
    fn takes_arguments(&self, path: &str, call: &Expr, args: &[Val]) -> bool {
        let t = self.t;
        let text = |value: &Val| if let Val::Str(text) = value { t.as_string(*text) } else { None };
        let numbers: Option<Vec<i64>> = args.iter().map(|arg| t.as_i64(arg.integer(t)?)).collect();
        let is_positional = matches!(&call.kind, ExprKind::Call(_, _, keywords) if keywords.is_empty());
        match (path, args, numbers.as_deref()) {
            _ if !is_positional => false,
            ("sys.setrecursionlimit", _, Some(&[limit])) => (RECURSION_LIMIT..=i32::MAX.into()).contains(&limit),
            ("collections.namedtuple", [name, fields], _) => {
                let listed = || self.items(fields)?.exactly(t)?.iter().map(text).collect::<Option<Vec<String>>>();
                let split = |all: String| all.replace(',', " ").split_whitespace().map(str::to_owned).collect();
                let Some((name, fields)) = text(name).zip(text(fields).map(split).or_else(listed)) else {
                    return false;
                };
                let is_valid = |(at, field): (usize, &String)| is_field_name(field) && !fields[..at].contains(field);
                is_field_name(name.trim_start_matches('_')) && fields.iter().enumerate().all(is_valid)
            }
            _ => false,
        }
    }
}
