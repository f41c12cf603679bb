//! A parsed condition as an expression of our own.

use std::sync::Arc;

use guard_expr::{Condition, ExprKind as Parsed};

use super::{
    At, Clause, Comprehension, Expr, ExprKind, Function, Name, Origin, Param, Passing, Stmt, StmtKind, Usage, deeper,
};

/// `condition`, whose text starts at byte `offset` of `origin`. Its free names are added to `free`.
pub fn lower_condition(condition: &Condition, origin: Origin, offset: u32, free: &mut Vec<(Name, At)>) -> Expr {
    Lowering { origin, offset, free }.expr(&condition.expr)
}

struct Lowering<'a> {
    origin: Origin,
    offset: u32,
    free: &'a mut Vec<(Name, At)>,
}

impl Lowering<'_> {
    fn expr(&mut self, expr: &guard_expr::Expr) -> Expr {
        let (start, end) = (self.offset + expr.range.start as u32, self.offset + expr.range.end as u32);
        let at = At { origin: self.origin, start, end };
        Expr { kind: deeper(|| self.kind(&expr.kind, at)), at }
    }

    fn boxed(&mut self, expr: &guard_expr::Expr) -> Box<Expr> {
        Box::new(self.expr(expr))
    }

    fn all(&mut self, exprs: &[guard_expr::Expr]) -> Vec<Expr> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    /// Takes `locals` out of the names that were found free after the first `from`.
    fn bind(&mut self, from: usize, locals: &[Name]) {
        let inner = self.free.split_off(from);
        self.free.extend(inner.into_iter().filter(|(name, _)| !locals.contains(name)));
    }

    fn kind(&mut self, kind: &Parsed, at: At) -> ExprKind {
        match kind {
            Parsed::None => ExprKind::None,
            Parsed::Bool(value) => ExprKind::Bool(*value),
            Parsed::Int(value) => ExprKind::Int(value.clone()),
            Parsed::Float(text) => text.parse().map_or(ExprKind::Unsupported("this number"), ExprKind::Float),
            Parsed::Str(text) => ExprKind::Str(text.as_str().into()),
            Parsed::Bytes(_) => ExprKind::Unsupported("`bytes`"),
            Parsed::Name(name) => {
                self.free.push((Name::new(name), at));
                ExprKind::Name(Name::new(name))
            }
            Parsed::Unary(op, a) => ExprKind::Unary(*op, self.boxed(a)),
            Parsed::Binary(op, a, b) => ExprKind::Binary(*op, self.boxed(a), self.boxed(b)),
            Parsed::And(items) => ExprKind::And(self.all(items)),
            Parsed::Or(items) => ExprKind::Or(self.all(items)),
            Parsed::Compare(first, rest) => {
                ExprKind::Compare(self.boxed(first), rest.iter().map(|(op, next)| (*op, self.expr(next))).collect())
            }
            Parsed::If(parts) => ExprKind::If(Box::new(parts.each_ref().map(|part| self.expr(part)))),
            Parsed::Call(callee, args, keywords) => {
                let keywords = keywords.iter().map(|(name, value)| (Name::new(name), self.expr(value))).collect();
                ExprKind::Call(self.boxed(callee), self.all(args), keywords)
            }
            // PEP 316 spells `old(x)` as `__old__.x`.
            Parsed::Attribute(owner, name) if matches!(&owner.kind, Parsed::Name(owner) if owner == "__old__") => {
                let [old, name] = ["old", name].map(|name| Expr { kind: ExprKind::Name(Name::new(name)), at });
                ExprKind::Call(Box::new(old), vec![name], Vec::new())
            }
            Parsed::Attribute(owner, name) => ExprKind::Attribute(self.boxed(owner), Name::new(name)),
            Parsed::Index(owner, index) => ExprKind::Index(self.boxed(owner), self.boxed(index)),
            Parsed::Slice(owner, bounds) => {
                let absent = Expr { kind: ExprKind::None, at };
                let bounds = bounds.each_ref().map(|end| end.as_ref().map_or(absent.clone(), |end| self.expr(end)));
                ExprKind::Slice(self.boxed(owner), Box::new(bounds))
            }
            Parsed::Display(collection, items) => ExprKind::Display(*collection, self.all(items)),
            Parsed::Comprehension(collection, element, clauses) => {
                let from = self.free.len();
                let clause = |clause: &guard_expr::Clause| Clause {
                    target: self.expr(&clause.target),
                    source: self.expr(&clause.source),
                    filters: self.all(&clause.filters),
                };
                let clauses = clauses.iter().map(clause).collect();
                let comprehension = Comprehension::new(*collection, self.expr(element), clauses);
                self.bind(from, &comprehension.locals);
                ExprKind::Comprehension(Arc::new(comprehension))
            }
            Parsed::Lambda(names, body) => {
                let (from, locals) = (self.free.len(), names.iter().map(Name::new).collect::<Arc<[Name]>>());
                let body = vec![Stmt { kind: StmtKind::Return(self.expr(body)), at }];
                self.bind(from, &locals);
                let param = |name: &Name| Param {
                    name: name.clone(),
                    passing: Passing::Either,
                    annotation: None,
                    default: None,
                    at,
                };
                let (params, usage) =
                    (locals.iter().map(param).collect(), Usage { captures: true, ..Usage::default() });
                let name = Name::new_static("<lambda>");
                ExprKind::Lambda(Arc::new(Function { name, params, body, locals, usage, at, ..Function::default() }))
            }
        }
    }
}
