//! The parser's expressions as ours.

use std::sync::Arc;

use guard_smt::IBig;
use rustpython_ruff_python_ast as py;

use super::parse::Lowering;
use super::{
    At, BinaryOp, Clause, Collection, CompareOp, Comprehension, Expr, ExprKind, Name, Stmt, StmtKind, UnaryOp, deeper,
};

/// The methods of built-in containers that change them.
const MUTATORS: [&str; 21] = [
    "add",
    "append",
    "appendleft",
    "clear",
    "difference_update",
    "discard",
    "extend",
    "extendleft",
    "insert",
    "intersection_update",
    "pop",
    "popitem",
    "popleft",
    "remove",
    "reverse",
    "rotate",
    "setdefault",
    "sort",
    "subtract",
    "symmetric_difference_update",
    "update",
];

/// The methods that only look into a container.
const READERS: [&str; 7] = ["copy", "count", "get", "index", "items", "keys", "values"];

pub fn is_mutator(method: &str) -> bool {
    MUTATORS.contains(&method)
}

pub(super) fn binary(op: py::Operator) -> Option<BinaryOp> {
    Some(match op {
        py::Operator::Add => BinaryOp::Add,
        py::Operator::Sub => BinaryOp::Sub,
        py::Operator::Mult => BinaryOp::Mul,
        py::Operator::Div => BinaryOp::Div,
        py::Operator::Mod => BinaryOp::Mod,
        py::Operator::Pow => BinaryOp::Pow,
        py::Operator::LShift => BinaryOp::Shl,
        py::Operator::RShift => BinaryOp::Shr,
        py::Operator::BitOr => BinaryOp::Or,
        py::Operator::BitXor => BinaryOp::Xor,
        py::Operator::BitAnd => BinaryOp::And,
        py::Operator::FloorDiv => BinaryOp::FloorDiv,
        py::Operator::MatMult => return None,
    })
}

fn comparison(op: py::CmpOp) -> CompareOp {
    match op {
        py::CmpOp::Eq => CompareOp::Eq,
        py::CmpOp::NotEq => CompareOp::Ne,
        py::CmpOp::Lt => CompareOp::Lt,
        py::CmpOp::LtE => CompareOp::Le,
        py::CmpOp::Gt => CompareOp::Gt,
        py::CmpOp::GtE => CompareOp::Ge,
        py::CmpOp::Is => CompareOp::Is,
        py::CmpOp::IsNot => CompareOp::IsNot,
        py::CmpOp::In => CompareOp::In,
        py::CmpOp::NotIn => CompareOp::NotIn,
    }
}

fn number(number: &py::Number) -> ExprKind {
    let large = |text: String| {
        let digits = (text.len() <= 4_300).then(|| text.replace('_', "").to_ascii_lowercase())?;
        Some(IBig::from_str_with_radix_prefix(&digits).ok()?.0)
    };
    match number {
        py::Number::Int(value) => (value.as_u64().map(IBig::from).or_else(|| large(value.to_string())))
            .map_or(ExprKind::Unsupported("so long a number"), ExprKind::Int),
        py::Number::Float(value) => ExprKind::Float(*value),
        py::Number::Complex { .. } => ExprKind::OtherLiteral("a complex number"),
    }
}

impl Lowering<'_> {
    pub fn expr(&mut self, expr: &py::Expr) -> Expr {
        let at = self.at(expr);
        Expr { kind: deeper(|| self.kind(expr, at)), at }
    }

    pub fn exprs(&mut self, exprs: &[py::Expr]) -> Vec<Expr> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    pub fn optional(&mut self, expr: Option<&py::Expr>) -> Option<Expr> {
        expr.map(|expr| self.expr(expr))
    }

    pub fn or_none(&mut self, expr: Option<&py::Expr>, at: At) -> Expr {
        self.optional(expr).unwrap_or(Expr { kind: ExprKind::None, at })
    }

    fn boxed(&mut self, expr: &py::Expr) -> Box<Expr> {
        Box::new(self.expr(expr))
    }

    /// Something that is not modelled. Its `parts` still bind and mention names.
    pub fn unsupported<'e>(&mut self, what: &'static str, parts: impl IntoIterator<Item = &'e py::Expr>) -> ExprKind {
        parts.into_iter().for_each(|part| drop(self.expr(part)));
        ExprKind::Unsupported(what)
    }

    pub fn note_mutation(&mut self, of: &Expr) {
        self.usage.mutates = true;
        self.usage.mutated.extend(of.root().cloned());
    }

    /// An operand that is only looked into.
    pub fn inspected(&mut self, expr: &py::Expr) -> Expr {
        let lowered = self.expr(expr);
        self.usage.lent.pop_if(|last| Some(&*last) == lowered.name());
        lowered
    }

    fn attribute(&mut self, attribute: &py::ExprAttribute) -> ExprKind {
        let name = self.mangled(&attribute.attr.id);
        let owner = if READERS.contains(&name.as_str()) {
            self.inspected(&attribute.value)
        } else {
            self.expr(&attribute.value)
        };
        if attribute.ctx.is_load() {
            self.usage.attributes.push(name.clone());
        } else {
            let is_class = matches!(&owner.kind, ExprKind::Attribute(_, name) if name == "__class__")
                || owner.root().is_some_and(|root| root == "type");
            let called = if is_class {
                Some(Name::new_static("cls"))
            } else {
                owner.name().filter(|name| *name != "self" || self.class.is_some()).cloned()
            };
            self.usage.mutates = true;
            self.usage.patched.extend(owner.root().filter(|_| !is_class).cloned());
            if !(self.in_constructor && owner.name().is_some_and(|owner| owner == "self")) {
                self.usage.assigned.push(name.clone());
            }
            self.usage.stores.push((called.unwrap_or_default(), name.clone()));
        }
        ExprKind::Attribute(Box::new(owner), name)
    }

    fn kind(&mut self, expr: &py::Expr, at: At) -> ExprKind {
        match expr {
            py::Expr::NoneLiteral(_) => ExprKind::None,
            py::Expr::EllipsisLiteral(_) => ExprKind::Ellipsis,
            py::Expr::BooleanLiteral(literal) => ExprKind::Bool(literal.value),
            py::Expr::NumberLiteral(literal) => number(&literal.value),
            py::Expr::StringLiteral(literal) => self.text(literal.value.to_str(), at),
            py::Expr::Name(py::ExprName { id, ctx, .. }) => {
                let name = self.mangled(id);
                if let Some(free) = self.free.as_mut().filter(|_| ctx.is_load()) {
                    free.push((name.clone(), at));
                } else if ctx.is_load() {
                    self.usage.mentioned.push(name.clone());
                    self.usage.lent.push(name.clone());
                } else {
                    self.usage.bound.push(name.clone());
                }
                ExprKind::Name(name)
            }
            py::Expr::Named(named) => match self.expr(&named.target).kind {
                ExprKind::Name(name) => ExprKind::Named(name, self.boxed(&named.value)),
                _ => ExprKind::Unsupported("this assignment"),
            },
            py::Expr::BoolOp(both) if both.op.is_and() => ExprKind::And(self.exprs(&both.values)),
            py::Expr::BoolOp(either) => ExprKind::Or(self.exprs(&either.values)),
            py::Expr::BinOp(operation) => match binary(operation.op) {
                Some(op) => ExprKind::Binary(op, self.boxed(&operation.left), self.boxed(&operation.right)),
                None => self.unsupported("the `@` operator", [&*operation.left, &operation.right]),
            },
            py::Expr::UnaryOp(operation) => {
                let op = match operation.op {
                    py::UnaryOp::Invert => UnaryOp::Invert,
                    py::UnaryOp::Not => UnaryOp::Not,
                    py::UnaryOp::UAdd => UnaryOp::Pos,
                    py::UnaryOp::USub => UnaryOp::Neg,
                };
                ExprKind::Unary(op, self.boxed(&operation.operand))
            }
            py::Expr::Compare(chain) => {
                let rest = chain.ops.iter().zip(&chain.comparators);
                ExprKind::Compare(
                    self.boxed(&chain.left),
                    rest.map(|(op, next)| {
                        (
                            comparison(*op),
                            if op.is_in() || op.is_not_in() { self.inspected(next) } else { self.expr(next) },
                        )
                    })
                    .collect(),
                )
            }
            py::Expr::If(choice) => {
                ExprKind::If(Box::new([&choice.test, &choice.body, &choice.orelse].map(|part| self.expr(part))))
            }
            py::Expr::Lambda(lambda) => {
                let body = |this: &mut Self| vec![Stmt { kind: StmtKind::Return(this.expr(&lambda.body)), at }];
                let name = py::name::Name::new_static("<lambda>");
                let function = self.binding(
                    |this| this.function(name, lambda.parameters.as_deref(), at, body),
                    |function| &function.locals,
                );
                self.usage.include(&function.usage);
                ExprKind::Lambda(Arc::new(function))
            }
            py::Expr::Tuple(tuple) => ExprKind::Display(Collection::Tuple, self.exprs(&tuple.elts)),
            py::Expr::List(list) => ExprKind::Display(Collection::List, self.exprs(&list.elts)),
            py::Expr::Set(set) => ExprKind::Display(Collection::Set, self.exprs(&set.elts)),
            py::Expr::Dict(dict) => {
                let item = |item: &py::DictItem| self.entry(item.key.as_ref(), &item.value);
                ExprKind::Display(Collection::Dict, dict.items.iter().map(item).collect())
            }
            py::Expr::ListComp(of) => self.comprehension(Collection::List, None, &of.elt, &of.generators),
            py::Expr::SetComp(of) => self.comprehension(Collection::Set, None, &of.elt, &of.generators),
            py::Expr::DictComp(of) => self.comprehension(Collection::Dict, Some(&of.key), &of.value, &of.generators),
            py::Expr::Generator(of) => self.comprehension(Collection::Tuple, None, &of.elt, &of.generators),
            py::Expr::Call(call) => self.call(call),
            // PEP 316 spells `old(x)` as `__old__.x`.
            py::Expr::Attribute(of)
                if self.free.is_some() && of.value.as_name_expr().is_some_and(|owner| owner.id == "__old__") =>
            {
                let [old, name] =
                    ["old", of.attr.as_str()].map(|name| Expr { kind: ExprKind::Name(Name::new(name)), at });
                ExprKind::Call(Box::new(old), vec![name], Vec::new())
            }
            py::Expr::Attribute(attribute) => self.attribute(attribute),
            py::Expr::Subscript(subscript) => {
                let owner = Box::new(self.inspected(&subscript.value));
                if !subscript.ctx.is_load() {
                    self.note_mutation(&owner);
                }
                let py::Expr::Slice(slice) = &*subscript.slice else {
                    return ExprKind::Index(owner, self.boxed(&subscript.slice));
                };
                let bounds = [&slice.lower, &slice.upper, &slice.step].map(|end| self.or_none(end.as_deref(), at));
                ExprKind::Slice(owner, Box::new(bounds))
            }
            py::Expr::Starred(starred) => ExprKind::Starred(self.boxed(&starred.value)),
            py::Expr::FString(string) => {
                let piece = |part: &py::FStringPart| match part {
                    py::FStringPart::Literal(literal) => Expr { kind: self.text(&literal.value, at), at },
                    py::FStringPart::FString(string) => self.joined(&string.elements, at),
                };
                ExprKind::Joined(string.value.iter().map(piece).collect())
            }
            py::Expr::Yield(_) | py::Expr::YieldFrom(_) => {
                self.note_yield(at);
                let value = expr.as_yield_expr().and_then(|inner| inner.value.as_deref());
                self.unsupported(
                    "the value of a `yield`",
                    value.or(expr.as_yield_from_expr().map(|inner| &*inner.value)),
                )
            }
            py::Expr::Await(inner) => match self.expr(&inner.value).kind {
                ExprKind::Call(callee, args, mut keywords) if inner.value.is_call_expr() => {
                    keywords.push((Name::new_static(super::AWAITED), Expr { kind: ExprKind::None, at }));
                    ExprKind::Call(callee, args, keywords)
                }
                _ => ExprKind::Unsupported("`await` on this"),
            },
            py::Expr::BytesLiteral(literal) => ExprKind::Bytes(literal.value.bytes().collect()),
            py::Expr::TString(_) => ExprKind::Unsupported("a template string"),
            py::Expr::Slice(_) | py::Expr::IpyEscapeCommand(_) => ExprKind::Unsupported("this expression"),
        }
    }

    pub fn note_yield(&mut self, at: At) {
        self.refuse_unless(self.in_function, "syntax error: `yield` outside a function", at);
        self.yields = true;
    }

    /// The parser turns an escaped surrogate into U+FFFD.
    fn text(&self, text: &str, at: At) -> ExprKind {
        let written = || self.source[at.start as usize..at.end as usize].to_ascii_lowercase();
        if text.contains('\u{fffd}') && ["\\ud", "\\u0000d"].iter().any(|escape| written().contains(escape)) {
            return ExprKind::Unsupported("a surrogate in a string");
        }
        if text.contains('\r') && written().contains('\r') {
            // Python reads every line break of a source as `\n`, and the parser keeps them as they were saved.
            return match written().contains("\\r") {
                true => ExprKind::Unsupported("`\\r` in a string that has CRLF line breaks"),
                false => ExprKind::Str(text.replace("\r\n", "\n").replace('\r', "\n").into()),
            };
        }
        ExprKind::Str(text.into())
    }

    fn entry(&mut self, key: Option<&py::Expr>, value: &py::Expr) -> Expr {
        let kind = match key {
            Some(key) => ExprKind::Display(Collection::Tuple, vec![self.expr(key), self.expr(value)]),
            None => ExprKind::Starred(self.boxed(value)),
        };
        Expr { kind, at: self.at(value) }
    }

    fn call(&mut self, call: &py::ExprCall) -> ExprKind {
        self.usage.calls = true;
        let (callee, args) = (self.boxed(&call.func), self.exprs(&call.arguments.args));
        if let ExprKind::Attribute(owner, method) = &callee.kind
            && is_mutator(method)
        {
            self.note_mutation(owner);
        }
        let keyword = |keyword: &py::Keyword| {
            (keyword.arg.as_ref().map(|name| name.id.clone()).unwrap_or_default(), self.expr(&keyword.value))
        };
        ExprKind::Call(callee, args, call.arguments.keywords.iter().map(keyword).collect())
    }

    fn comprehension(
        &mut self,
        collection: Collection,
        key: Option<&py::Expr>,
        value: &py::Expr,
        generators: &[py::Comprehension],
    ) -> ExprKind {
        let lower = |this: &mut Self| {
            let clause = |clause: &py::Comprehension| {
                let bound = this.usage.bound.len();
                let target = this.expr(&clause.target);
                this.usage.bound.truncate(bound);
                Clause { target, source: this.inspected(&clause.iter), filters: this.exprs(&clause.ifs) }
            };
            let clauses = generators.iter().map(clause).collect();
            let element = if key.is_some() { this.entry(key, value) } else { this.expr(value) };
            Comprehension::new(collection, element, clauses)
        };
        let lowered = self.binding(lower, |lowered| &lowered.locals);
        self.usage.captures |= collection == Collection::Tuple;
        match generators.iter().any(|clause| clause.is_async) {
            true => ExprKind::Unsupported("`async for`"),
            false => ExprKind::Comprehension(Arc::new(lowered)),
        }
    }

    fn joined(&mut self, elements: &py::InterpolatedStringElements, at: At) -> Expr {
        let mut pieces = Vec::new();
        for element in elements {
            let kind = match element {
                py::InterpolatedStringElement::Literal(literal) => self.text(&literal.value, at),
                py::InterpolatedStringElement::Interpolation(field) => {
                    let value = self.boxed(&field.expression);
                    let format = match &field.format_spec {
                        Some(format) => self.joined(&format.elements, at),
                        None => Expr { kind: ExprKind::Str("".into()), at },
                    };
                    let mut is_repr = field.conversion.is_repr();
                    if let Some(debug) = &field.debug_text {
                        let written = &self.source[value.at.start as usize..value.at.end as usize];
                        let label = format!("{}{written}{}", debug.leading, debug.trailing);
                        pieces.push(Expr { kind: ExprKind::Str(label.into()), at });
                        is_repr |= field.conversion.is_none() && field.format_spec.is_none();
                    }
                    match field.conversion {
                        py::ConversionFlag::Ascii => ExprKind::Unsupported("`!a`"),
                        py::ConversionFlag::Str if field.format_spec.is_some() => {
                            let plain = Box::new(Expr { kind: ExprKind::Str("".into()), at });
                            let text = Expr { kind: ExprKind::Formatted(value, false, plain), at };
                            ExprKind::Formatted(Box::new(text), false, Box::new(format))
                        }
                        _ => ExprKind::Formatted(value, is_repr, Box::new(format)),
                    }
                }
            };
            pieces.push(Expr { kind, at: self.at(element) });
        }
        Expr { kind: ExprKind::Joined(pieces), at }
    }
}
