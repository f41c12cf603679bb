//! The type that an annotation declares. One that is not understood declares nothing, and so is `Any`.

use std::rc::Rc;

use rustpython_ruff_python_ast::{self as py, Expr};

use super::{Author, Meaning, Scope, World};
use crate::modular::types::{ClassId, Ty};
use crate::syntax::Name;

/// A quoted annotation that is longer than this is not read.
const LONGEST_QUOTED: usize = 400;

/// What stands between the brackets of a subscript.
pub fn arguments(index: &Expr) -> &[Expr] {
    if let Expr::Tuple(all) = index { &all.elts } else { std::slice::from_ref(index) }
}

/// What `read` makes of the expression in a quoted annotation.
pub fn unquoted<T>(text: &py::ExprStringLiteral, read: impl FnOnce(&Expr) -> T) -> Option<T> {
    let text = Some(text.value.to_str().trim()).filter(|text| text.len() <= LONGEST_QUOTED)?;
    let parsed = crate::project::with_stack(|| rustpython_ruff_python_parser::parse_expression(text)).ok()?;
    Some(read(parsed.expr()))
}

impl<'a> World<'a> {
    pub fn annotated(&self, annotation: &Expr, scope: Scope<'a>) -> Ty {
        self.nested(|| self.read(annotation, scope)).flatten().unwrap_or(Ty::Any)
    }

    /// Any instance of `class`, of whose type arguments nothing is known.
    pub fn instance(&self, class: ClassId) -> Ty {
        Ty::Instance(class, vec![Ty::Any; self.parameters(class).len()].into())
    }

    /// `self` in the methods of `class`.
    pub fn own_instance(&self, class: ClassId) -> Ty {
        Ty::Instance(class, self.parameters(class))
    }

    pub(super) fn type_parameter(&self, declared: &py::TypeParam, scope: Scope<'a>) -> Ty {
        let bound = match declared.as_type_var().and_then(|it| it.bound.as_deref()) {
            Some(bound) => Ty::union(arguments(bound).iter().map(|it| self.annotated(it, Scope::of(scope.module)))),
            None if self.module(scope.module).author == Author::Library => Ty::Any,
            None => self.of("object", []),
        };
        Ty::Parameter(declared.name().id.clone(), bound.into())
    }

    fn read(&self, annotation: &Expr, scope: Scope<'a>) -> Option<Ty> {
        let (head, args) = match annotation {
            Expr::NoneLiteral(_) => return Some(Ty::None),
            Expr::StringLiteral(text) => return unquoted(text, |inner| self.annotated(inner, scope)),
            Expr::BinOp(both) if both.op.is_bit_or() => {
                return Some(self.annotated(&both.left, scope).or(&self.annotated(&both.right, scope)));
            }
            Expr::Call(call) => return self.made_type(call, &self.path(annotation, scope), scope),
            Expr::Subscript(item) => (&*item.value, Some(arguments(&item.slice))),
            _ => (annotation, None),
        };
        let of_function = scope.function.and_then(|it| it.type_params.as_deref());
        let of_class = scope.class.and_then(|it| self.class(it).def.type_params.as_deref());
        let mut generics = of_function.into_iter().chain(of_class).flat_map(|all| all.iter());
        if let Some(declared) = generics.find(|it| head.as_name_expr().is_some_and(|name| name.id == it.name().id)) {
            return Some(self.type_parameter(declared, scope));
        }
        let read = |args: &[Expr]| args.iter().map(|arg| self.annotated(arg, scope)).collect::<Vec<_>>();
        Some(match self.resolve(head, scope).first()? {
            Meaning::Is(Ty::Class(class)) => self.applied(*class, args, scope)?,
            Meaning::Is(Ty::Named(path)) => match path.strip_prefix("typing.") {
                Some(form) => self.special_form(form, args.unwrap_or_default(), scope)?,
                None => Ty::Foreign(path.clone()),
            },
            Meaning::Variable { module, value: Some(alias), annotation: _ } => {
                if args.is_some() && alias.is_name_expr() {
                    let Meaning::Is(Ty::Class(class)) = *self.resolve(alias, Scope::of(*module)).first()? else {
                        return None;
                    };
                    return self.applied(class, args, scope);
                }
                let aliased = self.aliased(alias, Scope::of(*module));
                let mut params = Vec::new();
                aliased.parameters(&mut params);
                let values = args.map(read).unwrap_or_default().into_iter().chain(std::iter::repeat(Ty::Any));
                let name = |param: Ty| if let Ty::Parameter(name, _) = param { name } else { Name::default() };
                match alias.is_call_expr() {
                    true => aliased,
                    false => aliased.with(&params.into_iter().map(name).zip(values).collect()),
                }
            }
            Meaning::Is(_) | Meaning::Variable { .. } => return None,
        })
    }

    /// The type that an alias stands for. Inside itself, it is `Any`.
    fn aliased(&self, alias: &'a Expr, scope: Scope<'a>) -> Ty {
        let address = std::ptr::from_ref(alias).cast();
        if self.numbers.borrow_mut().insert(address, 0).is_some() {
            return Ty::Any;
        }
        let ty = self.annotated(alias, scope);
        self.numbers.borrow_mut().remove(&address);
        ty
    }

    fn applied(&self, class: ClassId, args: Option<&[Expr]>, scope: Scope<'a>) -> Option<Ty> {
        let read = |arg: &Expr| self.annotated(arg, scope);
        Some(match args {
            Some([item, Expr::EllipsisLiteral(_)]) if class == self.builtin("tuple") => self.of("tuple", [read(item)]),
            Some(parts) if class == self.builtin("tuple") => {
                let is_unpacked = |part: &Expr| part.is_starred_expr() || self.path(part, scope) == "typing.Unpack";
                if parts.iter().any(is_unpacked) {
                    self.instance(class)
                } else {
                    Ty::Tuple(parts.iter().map(read).collect())
                }
            }
            // Only patterns on text are described.
            Some([text])
                if self.author(class) == Author::Library
                    && matches!(self.class(class).name(), "Pattern" | "Match")
                    && self.sort(&read(text)) != "str" =>
            {
                return None;
            }
            _ if class == self.builtin("type") => {
                Ty::ClassOf(args.and_then(<[Expr]>::first).map_or(Ty::Any, read).into())
            }
            _ => {
                let given = args.unwrap_or_default().iter().map(read).chain(std::iter::repeat(Ty::Any));
                Ty::Instance(class, given.take(self.parameters(class).len()).collect())
            }
        })
    }

    fn made_type(&self, call: &py::ExprCall, maker: &str, scope: Scope<'a>) -> Option<Ty> {
        match (maker, &call.arguments.args[..]) {
            ("typing.NewType" | "typing.TypeAliasType", [_, base]) => Some(self.annotated(base, scope)),
            ("typing.TypeVar", [Expr::StringLiteral(name), choices @ ..]) => {
                let bound = call.arguments.find_keyword("bound").map(|it| &it.value);
                let bound = match Ty::union(bound.into_iter().chain(choices).map(|it| self.annotated(it, scope))) {
                    none if none.members().is_empty() => self.of("object", []),
                    bound => bound,
                };
                Some(Ty::Parameter(Name::new(name.value.to_str()), bound.into()))
            }
            _ => None,
        }
    }

    fn special_form(&self, form: &str, args: &[Expr], scope: Scope<'a>) -> Option<Ty> {
        let read = |arg: &Expr| self.annotated(arg, scope);
        Some(match (form, args) {
            ("Optional", [inner]) => Ty::None.or(&read(inner)),
            ("Union", [_, ..]) => Ty::union(args.iter().map(read)),
            ("Annotated" | "Final" | "ClassVar" | "Required" | "NotRequired" | "ReadOnly", [inner, ..]) => read(inner),
            ("Literal", [_, ..]) => Ty::union(args.iter().map(|arg| match arg {
                Expr::Subscript(_) | Expr::Name(_) => read(arg),
                Expr::Attribute(member) => read(&member.value),
                _ => self.inferred(arg, scope),
            })),
            ("NoReturn" | "Never", []) => Ty::never(),
            ("LiteralString" | "Text", []) => self.of("str", []),
            ("AnyStr", []) => Ty::Parameter(Name::new(form), self.of("str", []).or(&self.of("bytes", [])).into()),
            ("Self", []) => Ty::Parameter(Name::new(form), self.own_instance(scope.class?).into()),
            ("Callable", [Expr::List(params), result]) => {
                Ty::Callable(Some(params.iter().map(read).collect()), read(result).into())
            }
            ("Callable", _) => Ty::Callable(None, Rc::new(args.get(1).map_or(Ty::Any, read))),
            _ => return None,
        })
    }
}
