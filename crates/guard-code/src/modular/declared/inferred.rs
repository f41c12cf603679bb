//! The type of a constant, a default or the value of a field, from its text alone. What is not plain is `Any`.

use rustpython_ruff_python_ast::{self as py, Expr};

use super::{Author, Meaning, Member, Scope, World};
use crate::modular::types::{ClassId, FunctionId, Ty};
use crate::syntax::{Name, lists};

impl<'a> World<'a> {
    pub fn inferred(&self, expr: &Expr, scope: Scope<'a>) -> Ty {
        self.nested(|| self.plain(expr, scope)).flatten().unwrap_or(Ty::Any)
    }

    /// The type of a literal that has no parts.
    pub fn literal(&self, expr: &Expr) -> Option<Ty> {
        Some(match expr {
            Expr::NoneLiteral(_) => Ty::None,
            Expr::BooleanLiteral(_) => self.of("bool", []),
            // The parser reads each lone surrogate as this character, and keeps line breaks as they were saved.
            Expr::StringLiteral(text) if text.value.to_str().contains('\u{fffd}') => self.of("str", []),
            Expr::StringLiteral(text) => Ty::Text(Name::new(text.value.to_str())),
            Expr::BytesLiteral(_) => self.of("bytes", []),
            Expr::NumberLiteral(number) => match &number.value {
                py::Number::Int(value) => value.as_i64().map_or_else(|| self.of("int", []), Ty::Number),
                py::Number::Float(_) => self.of("float", []),
                py::Number::Complex { .. } => Ty::Foreign(Name::new("complex")),
            },
            _ => return None,
        })
    }

    /// What a name that has the `meanings` holds.
    pub fn value(&self, meanings: &[Meaning<'a>]) -> Ty {
        let annotation = meanings.iter().find_map(|meaning| match meaning {
            Meaning::Variable { module, annotation: Some(annotation), value: _ } => {
                let scope = Scope::of(*module);
                let is_bare = !annotation.is_subscript_expr()
                    && matches!(self.path(annotation, scope).as_str(), "typing.Final" | "typing.TypeAlias");
                let is_believed = self.is_trusting || self.module(*module).author != Author::Project;
                (!is_bare && is_believed).then(|| self.annotated(annotation, scope).erased())
            }
            _ => None,
        });
        let held = |meaning: &Meaning<'a>| match meaning {
            Meaning::Is(ty) => ty.clone(),
            Meaning::Variable { module, value, annotation: _ } => {
                let own = value.map_or(Ty::Any, |it| self.inferred(it, Scope::of(*module)));
                match &annotation {
                    Some(_) if meanings.len() == 1 && matches!(own, Ty::Text(_) | Ty::Number(_)) => own,
                    Some(declared) if own == Ty::None => declared.or(&own),
                    Some(declared) if self.belies(&own, declared) => Ty::Any,
                    Some(declared) => declared.clone(),
                    None if self.is_trusting || self.module(*module).author != Author::Project => own,
                    None => self.loosened(&own),
                }
            }
        };
        let all = Ty::union(meanings.iter().map(held));
        if all.members().contains(&Ty::Any) || meanings.is_empty() { Ty::Any } else { all }
    }

    /// Whether a value whose text shows it to be an `own` may plainly be no `declared`.
    pub(super) fn belies(&self, own: &Ty, declared: &Ty) -> bool {
        let excludes = |declared: &Ty, own: &Ty| match (self.nominal(declared), own) {
            (None, Ty::None) => !matches!(declared, Ty::Any | Ty::None | Ty::Parameter(..)),
            (None, _) => *declared == Ty::None && self.nominal(own).is_some(),
            (Some(_), Ty::None) => self.sort(declared) != "object",
            (Some(_), Ty::Tuple(parts)) if let Ty::Tuple(wanted) = declared => {
                parts.len() != wanted.len() || parts.iter().zip(&**wanted).any(|(own, it)| self.belies(own, it))
            }
            (Some((class, wanted)), _) => match (self.nominal(own), self.seen_as(own, class)) {
                (None, _) => false,
                (_, Some(args)) => args.iter().zip(&*wanted).any(|(own, it)| self.belies(own, it)),
                (Some((actual, _)), None) => {
                    let is_widened = self.sort(declared) == "float" && self.is_a(own, "int");
                    !(is_widened || self.lineage(class).is_protocol || !self.lineage(actual).foreign.is_empty())
                }
            },
        };
        own.members().iter().any(|own| declared.members().iter().all(|it| excludes(it, own)))
    }

    /// What the function or the class `factory` gives when it is called on nothing, if its text shows that.
    pub(super) fn product(&self, factory: &Expr, scope: Scope<'a>) -> Option<Ty> {
        match (factory, self.inferred(factory, scope)) {
            (Expr::Lambda(lambda), _) => Some(self.inferred(&lambda.body, scope)),
            (_, Ty::Class(class)) => Some(self.instance(class)),
            (_, Ty::Function(id, _)) => Some(self.result_of(id, 0)),
            _ => None,
        }
    }

    fn items<'e>(&self, items: impl Iterator<Item = &'e Expr>, scope: Scope<'a>) -> Ty {
        let all = self.general(&Ty::union(items.map(|item| self.inferred(item, scope))));
        if all.members().is_empty() || all.members().contains(&Ty::Any) { Ty::Any } else { all }
    }

    fn plain(&self, expr: &Expr, scope: Scope<'a>) -> Option<Ty> {
        let of = |expr: &Expr| self.inferred(expr, scope);
        Some(match expr {
            Expr::FString(_) => self.of("str", []),
            Expr::UnaryOp(it) => match (it.op, of(&it.operand)) {
                (py::UnaryOp::Not, _) => self.of("bool", []),
                (py::UnaryOp::USub, Ty::Number(value)) => Ty::Number(value.checked_neg()?),
                (_, operand) => Some(self.general(&operand)).filter(|it| matches!(self.sort(it), "int" | "float"))?,
            },
            Expr::Compare(it)
                if it.ops.iter().all(|op| op.is_is() || op.is_is_not() || op.is_in() || op.is_not_in()) =>
            {
                self.of("bool", [])
            }
            Expr::Tuple(it) if !it.iter().any(Expr::is_starred_expr) => Ty::Tuple(it.iter().map(of).collect()),
            Expr::Tuple(_) => self.of("tuple", [Ty::Any]),
            Expr::List(it) => self.of("list", [self.items(it.iter(), scope)]),
            Expr::Set(it) => self.of("set", [self.items(it.iter(), scope)]),
            Expr::Dict(it) if it.iter().all(|item| item.key.is_some()) => {
                self.of("dict", [self.items(it.iter_keys().flatten(), scope), self.items(it.iter_values(), scope)])
            }
            Expr::Dict(_) | Expr::DictComp(_) => self.of("dict", [Ty::Any, Ty::Any]),
            Expr::ListComp(_) => self.of("list", [Ty::Any]),
            Expr::SetComp(_) => self.of("set", [Ty::Any]),
            Expr::BoolOp(it) if it.op.is_or() => {
                let (last, earlier) = it.values.split_last()?;
                self.either(Ty::union(earlier.iter().map(|it| of(it).without_none())), of(last))
            }
            Expr::If(it) => {
                let (tested, is_present) = match &*it.test {
                    Expr::Compare(test)
                        if matches!(&*test.comparators, [Expr::NoneLiteral(_)])
                            && (test.ops[0].is_is() || test.ops[0].is_is_not()) =>
                    {
                        (&*test.left, test.ops[0].is_is_not())
                    }
                    test => (test, true),
                };
                let branch = |branch: &Expr, is_present: bool| match branch.as_name_expr().zip(tested.as_name_expr()) {
                    Some((a, b)) if is_present && a.id == b.id => of(branch).without_none(),
                    _ => of(branch),
                };
                self.either(branch(&it.body, is_present), branch(&it.orelse, !is_present))
            }
            Expr::BinOp(it) => self.operation(it.op, of(&it.left), of(&it.right))?,
            Expr::Call(call) => self.result(call, scope)?,
            Expr::Name(name) if let Some(function) = scope.function => self.variable(name, function, scope)?,
            Expr::Name(name) if scope.class.is_some_and(|class| self.class(class).defines(&name.id)) => return None,
            Expr::Name(name) if name.id == "__name__" || name.id == "__file__" => self.of("str", []),
            Expr::Name(_) => self.value(&self.resolve(expr, scope)),
            Expr::Attribute(it) => match of(&it.value) {
                Ty::Module(module) => self.value(&self.exported(module, &it.attr)),
                Ty::Named(path) => Ty::Named(Name::new(format!("{path}.{}", it.attr))),
                Ty::Class(class) if self.is_enum(class) && self.class(class).defines(&it.attr) => {
                    matches!(self.member(class, &it.attr), Member::Field(_)).then(|| self.instance(class))?
                }
                Ty::Class(class) => match self.member(class, &it.attr) {
                    Member::Method(id) => Ty::Function(id, None),
                    Member::Field(field) => field.ty.erased(),
                    _ => return None,
                },
                owner => match self.member(self.nominal(&owner)?.0, &it.attr) {
                    Member::Method(id)
                        if self.author(self.nominal(&owner)?.0) == Author::Library && owner.parts().is_empty() =>
                    {
                        Ty::Function(id, None)
                    }
                    Member::Field(field) if !field.ty.has(&|part| matches!(part, Ty::Parameter(..))) => field.ty,
                    _ => return None,
                },
            },
            Expr::Subscript(it) if self.path(expr, scope) == "typing.Union" => {
                Ty::Tuple(super::annotations::arguments(&it.slice).iter().map(of).collect())
            }
            Expr::Subscript(it) => Some(of(&it.value)).filter(|head| matches!(head, Ty::Class(_)))?,
            _ => self.literal(expr)?,
        })
    }

    /// Either of two values. An empty display takes the type of the other, if that is of its class.
    fn either(&self, a: Ty, b: Ty) -> Ty {
        let is_empty_like = |empty: &Ty, other: &Ty| matches!((empty, other), (Ty::Instance(class, args), Ty::Instance(same, _)) if class == same && args.iter().all(|it| *it == Ty::Any));
        if self.is_trusting && is_empty_like(&b, &a) {
            a
        } else if self.is_trusting && is_empty_like(&a, &b) {
            b
        } else {
            a.or(&b)
        }
    }

    fn operation(&self, op: py::Operator, a: Ty, b: Ty) -> Option<Ty> {
        use py::Operator::{Add, BitOr, Div, LShift, Mult, Pow, Sub};
        let is_class = |it: &Ty| matches!(it, Ty::Class(_) | Ty::None);
        let small = |value: i64| u32::try_from(value).ok();
        Some(match (op, &a, &b) {
            (Add, Ty::Number(a), Ty::Number(b)) => Ty::Number(a.checked_add(*b)?),
            (Sub, Ty::Number(a), Ty::Number(b)) => Ty::Number(a.checked_sub(*b)?),
            (Mult, Ty::Number(a), Ty::Number(b)) => Ty::Number(a.checked_mul(*b)?),
            (Pow, Ty::Number(a), Ty::Number(b)) => Ty::Number(a.checked_pow(small(*b)?)?),
            (LShift, Ty::Number(a), Ty::Number(b)) => Ty::Number(a.checked_mul(2i64.checked_pow(small(*b)?)?)?),
            // For `isinstance`, a union of classes is a tuple of them.
            (BitOr, Ty::Class(_), _) if is_class(&b) => Ty::Tuple([a, b].into()),
            (BitOr, Ty::Tuple(earlier), _) if is_class(&b) => Ty::Tuple(earlier.iter().cloned().chain([b]).collect()),
            _ => match (op, self.sort(&a), self.sort(&b)) {
                (Add, "str", "str") => self.of("str", []),
                (Add | Sub | Mult, "int", "int") => self.of("int", []),
                (Add | Sub | Mult | Div, "int" | "float", "int" | "float") => self.of("float", []),
                (Div, "Path", "str" | "Path") => a,
                _ => return None,
            },
        })
    }

    fn result(&self, call: &py::ExprCall, scope: Scope<'a>) -> Option<Ty> {
        Some(match self.inferred(&call.func, scope) {
            Ty::Class(class) if class == self.builtin("type") => return None,
            Ty::Class(class) => self.made(class, call, scope)?,
            Ty::Function(id, _) => self.result_of(id, call.arguments.len()),
            _ => return None,
        })
    }

    /// What the function `id` declares that it gives for `count` arguments.
    fn result_of(&self, id: FunctionId, count: usize) -> Ty {
        let (all, function) = (self.signatures(id), self.function(id));
        let is_own = self.module(function.scope.module).author == Author::Project;
        if is_own && self.is_trusting && function.def.returns.is_some() && !self.believed.borrow().contains(&id) {
            self.believed.borrow_mut().push(id);
        }

        let takes = |it: &&super::Signature<'a>| all.len() == 1 || it.parameters.len() >= count;
        let result = Ty::union(all.iter().filter(takes).map(|it| it.result.clone()));
        let open = result.replaced(&|part| matches!(part, Ty::Parameter(..)).then_some(Ty::Any));
        Some(open).filter(|it| !it.members().is_empty()).unwrap_or(Ty::Any)
    }

    fn made(&self, class: ClassId, call: &py::ExprCall, scope: Scope<'a>) -> Option<Ty> {
        let whole = self.instance(class);
        if self.author(class) == Author::Project
            && !self.is_trusting
            && (self.lineage(class).is_altered || self.class(class).defines("__new__"))
        {
            return None;
        }
        let copied = call
            .arguments
            .args
            .first()
            .filter(|_| call.arguments.len() == 1)
            .map(|it| self.inferred(it, scope).without_none());
        let args = match (self.sort(&whole), copied) {
            (sort, Some(copied)) if !sort.is_empty() && lists("list set frozenset tuple", sort) => {
                self.seen_as(&copied, self.builtin("Iterable"))
            }
            ("dict", Some(copied)) => self.seen_as(&copied, self.builtin("Mapping")),
            _ => None,
        };
        Some(args.map_or(whole, |args| Ty::Instance(class, args.iter().map(|it| self.general(it)).collect())))
    }
}
