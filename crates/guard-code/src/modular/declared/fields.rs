//! The members of classes: what each is, what it holds, and whether it is sure to be there.

use rustpython_ruff_python_ast::{self as py, Expr, Stmt};

use super::annotations::{arguments, unquoted};
use super::classes::flag;
use super::functions::statements;
use super::{Author, Class, Meaning, Parameter, Record, Scope, World, surely_binds};
use crate::modular::types::{ClassId, FunctionId, Ty};
use crate::program::Role;
use crate::project::{Bindings, Mentions};
use crate::syntax::{Name, Passing, lists};

const CONSTRUCTORS: &str = "__init__ __post_init__ __attrs_post_init__ model_post_init";
/// The calls that describe a field in place of giving its default.
const DESCRIBERS: &str = "dataclasses.field pydantic.Field pydantic.PrivateAttr pydantic.fields.Field attr.ib attr.field \
    attr.attrib attrs.field";

/// An assignment to an attribute of `self`.
pub struct Store<'a> {
    name: &'a str,
    method: &'a py::StmtFunctionDef,
    stmt: &'a Stmt,
    annotation: Option<&'a Expr>,
    /// There is none if it is unpacked, updated or bound by a loop.
    value: Option<&'a Expr>,
}

#[derive(Clone)]
pub struct Field {
    /// In terms of the type parameters of `owner`.
    pub ty: Ty,
    pub owner: ClassId,
    /// Whether each finished instance has it.
    pub is_sure: bool,
    /// Whether the class itself has it.
    pub is_on_class: bool,
    /// Whether all that says it is there is an annotation, which leaves it to subclasses or to users.
    pub is_bare: bool,
    /// Whether some code assigns it after the constructor.
    pub is_assigned: bool,
    /// Whether it lacks a type only because nothing could be inferred from the values that its class gives it.
    pub is_unread: bool,
}

#[derive(Clone)]
pub enum Member {
    Method(FunctionId),
    /// The getter, and the setter.
    Property(FunctionId, Option<FunctionId>),
    Field(Field),
    Class(ClassId),
    /// A base that we do not have may have it.
    Inherited,
    Missing,
}

fn stores<'a>(class: &Class<'a>) -> Vec<Store<'a>> {
    let mut found = Vec::new();
    for method in statements(&class.def.body).into_iter().filter_map(Stmt::as_function_def_stmt) {
        let Some(receiver) = method.parameters.iter().next() else { continue };
        for stmt in statements(&method.body) {
            let (mut targets, annotation, value): (Vec<&Expr>, _, _) = match stmt {
                Stmt::Assign(it) => (it.targets.iter().collect(), None, Some(&*it.value)),
                Stmt::AnnAssign(it) => (vec![&it.target], Some(&*it.annotation), it.value.as_deref()),
                Stmt::For(it) => (vec![&it.target], None, None),
                Stmt::With(it) => {
                    (it.items.iter().filter_map(|item| item.optional_vars.as_deref()).collect(), None, None)
                }
                _ => continue,
            };
            let value = value.filter(|_| targets.iter().all(|it| !it.is_tuple_expr() && !it.is_list_expr()));
            while let Some(target) = targets.pop() {
                match target {
                    Expr::Tuple(py::ExprTuple { elts, .. }) | Expr::List(py::ExprList { elts, .. }) => {
                        targets.extend(elts)
                    }
                    Expr::Attribute(it)
                        if it.value.as_name_expr().is_some_and(|owner| owner.id == receiver.name().id) =>
                    {
                        found.push(Store { name: &it.attr, method, stmt, annotation, value });
                    }
                    _ => {}
                }
            }
        }
    }
    found
}

/// Whether each run of `caller` that does not raise runs the body of `method` on its own receiver.
fn surely_calls(caller: &py::StmtFunctionDef, method: &py::StmtFunctionDef) -> bool {
    let calls_it = |stmt: &Stmt| {
        let callee = stmt.as_expr_stmt().and_then(|it| it.value.as_call_expr()?.func.as_attribute_expr());
        callee.is_some_and(|it| {
            it.attr.id == method.name.id && it.value.as_name_expr().is_some_and(|owner| owner.id == "self")
        })
    };
    surely_binds(&caller.body, &calls_it) && !method.is_async && !Bindings::of(&method.body).yields
}

impl<'a> World<'a> {
    pub fn member(&self, class: ClassId, name: &str) -> Member {
        let key = (class, Name::new(name));
        let known = self.members.borrow().get(&key).cloned();
        known.unwrap_or_else(|| {
            // A field whose value is read from itself holds anything.
            let unread = Field {
                ty: Ty::Any,
                owner: class,
                is_sure: false,
                is_on_class: false,
                is_bare: false,
                is_assigned: true,
                is_unread: false,
            };
            self.members.borrow_mut().insert(key.clone(), Member::Field(unread));
            let found = self.member_after(class, 0, name);
            self.members.borrow_mut().insert(key, found.clone());
            found
        })
    }

    /// The member `name` of `class`, leaving out the first `skipped` classes of its lineage.
    pub fn member_after(&self, id: ClassId, skipped: usize, name: &str) -> Member {
        let lineage = self.lineage(id);
        let classes: Vec<ClassId> = lineage.classes.iter().skip(skipped).map(|it| it.0).collect();
        let is_stored = |&id: &ClassId| self.stores_of(&self.class(id)).iter().any(|it| it.name == name);
        let definer = classes.iter().copied().find(|&id| self.class(id).defines(name));
        let definer = definer.filter(|&it| it != self.builtin("object") || lineage.foreign.is_empty());
        let Some(owner) = definer.or_else(|| classes.iter().copied().find(is_stored)) else {
            return if lineage.foreign.is_empty() { Member::Missing } else { Member::Inherited };
        };
        let class = self.class(owner);
        let scope = Scope { class: Some(owner), ..Scope::of(class.module) };
        let all = class.binders.get(name).map_or(&[][..], Vec::as_slice);
        let defs: Vec<_> = all.iter().filter_map(|it| it.stmt.as_function_def_stmt()).collect();
        let function = |def| self.function_of(scope, def, defs.clone());
        let with_role = |role| defs.iter().find(|def| self.decorated(def, scope).role == role).map(|def| function(def));
        match all.last().map(|it| it.stmt) {
            Some(Stmt::ClassDef(inner)) => Member::Class(self.class_of(class.module, inner)),
            Some(Stmt::FunctionDef(def)) => match with_role(Role::Property) {
                Some(getter) => Member::Property(getter, with_role(Role::Setter)),
                None if classes.iter().any(is_stored) => Member::Field(Field {
                    ty: Ty::Any,
                    owner,
                    is_sure: true,
                    is_on_class: true,
                    is_bare: false,
                    is_assigned: true,
                    is_unread: false,
                }),
                None => Member::Method(function(def)),
            },
            _ => Member::Field(self.field(id, &classes, name)),
        }
    }

    fn stores_of<'c>(&self, class: &'c Class<'a>) -> &'c [Store<'a>] {
        class.stores.get_or_init(|| {
            if self.module(class.module).author == Author::Library { Vec::new() } else { stores(class) }
        })
    }

    /// Whether the method `def` assigns the attribute `name` of its receiver.
    pub fn assigns(&self, class: ClassId, def: &py::StmtFunctionDef, name: &str) -> bool {
        self.stores_of(&self.class(class)).iter().any(|it| std::ptr::eq(it.method, def) && it.name == name)
    }

    /// Whether an instance of `class` can be given the attribute `name`.
    pub fn takes_attribute(&self, class: ClassId, name: &str) -> bool {
        let lineage = self.lineage(class);
        let is_free = |id: ClassId| match self.author(id) {
            Author::Library => lists("BaseException BaseModel Logger local", self.class(id).name()),
            Author::Project | Author::Installed => {
                let class = self.class(id);
                let is_listed = |it: &Expr| it.as_string_literal_expr().is_some_and(|it| it.value.to_str() == name);
                match class
                    .binders
                    .get("__slots__")
                    .and_then(|all| all.last())
                    .map(|it| it.stmt.as_assign_stmt().map(|it| &*it.value))
                {
                    Some(Some(Expr::Tuple(py::ExprTuple { elts, .. }) | Expr::List(py::ExprList { elts, .. }))) => {
                        elts.iter().any(is_listed)
                    }
                    Some(_) => false,
                    None => {
                        class.defines(name)
                            || !(class.has_slots()
                                || (lineage.record == Some(Record::Model) && !class.def.decorator_list.is_empty()))
                    }
                }
            }
        };
        let is_fixed = lineage.is_frozen || (self.is_enum(class) && lists("name value", name));
        !is_fixed && lineage.record != Some(Record::TypedDict) && lineage.classes.iter().any(|it| is_free(it.0))
    }

    /// Whether the module of the class of `ty` may derive another from it, or make an instance of it.
    pub fn is_extended(&self, ty: &Ty) -> bool {
        self.nominal(ty).is_some_and(|(class, _)| {
            let facts = self.module(self.class(class).module).facts;
            facts.has_hooks && facts.active.contains(self.class(class).name())
        })
    }

    /// The field of its receiver that a getter returns, if that is all that it does.
    pub fn returned_field(&self, getter: FunctionId) -> Option<&'a str> {
        let def = self.function(getter).def;
        let mut body = def.body.iter().filter(|stmt| !stmt.as_expr_stmt().is_some_and(|it| it.value.is_literal_expr()));
        let field = body.next()?.as_return_stmt()?.value.as_deref()?.as_attribute_expr()?;
        (field.value.as_name_expr()?.id == def.parameters.iter().next()?.name().id).then_some(&field.attr)
    }

    /// The default that `value` gives a field, and whether it has one, which may be made by a factory.
    fn default_of(&self, value: Option<&'a Expr>, scope: Scope<'a>) -> (Option<&'a Expr>, bool) {
        match value {
            Some(value @ Expr::Call(call)) if lists(DESCRIBERS, &self.path(value, scope)) => {
                let default =
                    call.arguments.find_argument_value("default", 0).filter(|it| !it.is_ellipsis_literal_expr());
                (
                    default,
                    default.is_some()
                        || ["default_factory", "factory"].iter().any(|it| call.arguments.find_keyword(it).is_some()),
                )
            }
            value => (value, value.is_some()),
        }
    }

    /// Whether `annotation` is, or wraps, the form `wanted`.
    fn is_marked(&self, annotation: &Expr, wanted: &str, scope: Scope<'a>) -> bool {
        match (annotation, self.path(annotation, scope).as_str()) {
            (Expr::StringLiteral(text), _) => {
                unquoted(text, |inner| self.is_marked(inner, wanted, scope)).unwrap_or(false)
            }
            (Expr::Subscript(it), "typing.Annotated" | "typing.ReadOnly") => {
                arguments(&it.slice).first().is_some_and(|inner| self.is_marked(inner, wanted, scope))
            }
            (_, "") => {
                let head = annotation.as_subscript_expr().map_or(annotation, |it| &it.value);
                self.resolve(head, scope).iter().any(|it| {
                    matches!(it, Meaning::Variable { module, value: Some(alias), annotation: _ }
                        if self.nested(|| self.is_marked(alias, wanted, Scope::of(*module))).unwrap_or(true))
                })
            }
            (_, path) => path == wanted,
        }
    }

    fn field(&self, id: ClassId, classes: &[ClassId], name: &str) -> Field {
        let lineage = self.lineage(id);
        let (mut declared, mut values) = (None, Vec::new());
        let (mut is_sure, mut is_on_class, mut is_stored) = (false, false, false);
        // Whether the constructors so far call the next one.
        let mut is_constructed = true;
        // Whether one of them is generated, and so calls no other.
        let mut is_replaced = false;
        // Whether it is given a parameter as it is.
        let mut is_given = false;
        for &owner in classes {
            let class = self.class(owner);
            let scope = Scope { class: Some(owner), ..Scope::of(class.module) };
            let is_written = is_constructed && self.generates(owner, name) && !class.defines("__init__");
            let is_private = self.lineage(owner).record == Some(Record::Model) && name.starts_with('_');
            for binder in class.binders.get(name).into_iter().flatten() {
                let (annotation, value) = match binder.stmt {
                    Stmt::AnnAssign(it) => (Some(&*it.annotation), it.value.as_deref()),
                    Stmt::Assign(it) if it.targets.iter().all(Expr::is_name_expr) => (None, Some(&*it.value)),
                    _ => {
                        values.push(Ty::Any);
                        continue;
                    }
                };
                let (default, has_default) = self.default_of(value, scope);
                let annotation = annotation.filter(|it| {
                    !it.is_name_expr()
                        || !lists("typing.Final typing.ClassVar", &self.path(it, scope))
                        || self.path(it, scope).is_empty()
                });
                // An instance binds a function that it finds on its class.
                let is_bound = lineage.record.is_none()
                    && default
                        .is_some_and(|it| it.is_lambda_expr() || matches!(self.inferred(it, scope), Ty::Function(..)));
                declared = declared.or(is_bound.then_some((owner, Ty::Any)));
                declared = declared.or_else(|| Some((owner, self.annotated(annotation?, scope))));
                values.extend(
                    default
                        .map(|it| self.inferred(it, scope))
                        .or((has_default && (annotation.is_none() || !self.is_trusting)).then_some(Ty::Any)),
                );
                let factory =
                    value.and_then(Expr::as_call_expr).and_then(|it| it.arguments.find_keyword("default_factory"));
                values.extend(factory.filter(|_| has_default).and_then(|it| self.product(&it.value, scope)));
                let is_left_out = value
                    .and_then(Expr::as_call_expr)
                    .is_some_and(|it| flag(Some(&it.arguments), "init") == Some(false))
                    || annotation.is_some_and(|it| {
                        self.is_marked(it, "dataclasses.InitVar", scope) || self.is_marked(it, "typing.ClassVar", scope)
                    });
                let is_generated = is_written && !is_left_out && (annotation.is_some() || value.is_some());
                is_on_class |= default.is_some() && !binder.is_conditional;
                is_sure |= is_on_class
                    || is_generated
                    || (has_default && (is_written || is_private))
                    || self.author(owner) == Author::Library;
            }
            let own: Vec<&Store<'a>> = self.stores_of(&class).iter().filter(|it| it.name == name).collect();
            for store in &own {
                let scope = Scope { function: Some(store.method), ..scope };
                let annotation =
                    store.annotation.filter(|it| !it.is_name_expr() || self.path(it, scope) != "typing.Final");
                declared = declared.or_else(|| Some((owner, self.annotated(annotation?, scope))));
                values.push(store.value.map_or(Ty::Any, |it| self.general(&self.inferred(it, scope))));
                let binds = |stmt: &Stmt| own.iter().any(|it| std::ptr::eq(it.stmt, stmt));
                is_sure |= is_constructed
                    && !(is_replaced && store.method.name.as_str() == "__init__")
                    && self.runs_at_construction(&class, store.method)
                    && self.outlasts_overrides(classes, owner, store)
                    && surely_binds(&store.method.body, &binds);
                is_sure |= self.is_called_by_constructor(classes, owner, store.method)
                    && surely_binds(&store.method.body, &binds);
                is_given |= store.value.and_then(Expr::as_name_expr).is_some_and(|it| {
                    store.method.parameters.includes(&it.id)
                        && !Bindings::of(&store.method.body).bound.contains(it.id.as_str())
                });
                is_stored = true;
            }
            let constructor = class.binders.get("__init__").and_then(|all| all.last()?.stmt.as_function_def_stmt());
            is_replaced |= is_written && !class.def.decorator_list.is_empty();
            is_constructed &=
                constructor.is_none_or(|it| Mentions::of(&it.body).attributes.iter().any(|it| it.1 == "__init__"));
        }
        let is_bare = !is_sure && declared.is_some() && !is_stored;
        let is_interface = |owner: ClassId| {
            self.author(owner) != Author::Project || (self.lineage(owner).is_protocol && lineage.is_protocol)
        };
        is_sure |= self.is_trusting && is_bare && declared.as_ref().is_some_and(|it| is_interface(it.0));
        is_sure &= is_on_class || !classes.iter().any(|&it| self.read_too_early(it).contains(&name));
        let module = self.class(id).module;
        let is_assigned = self.stores(module, |it| it.assigned.contains(name))
            || classes.iter().any(|&it| self.module(self.class(it).module).facts.assigns_any)
            || self.module(Self::MAIN).facts.assigns_any;
        is_sure &= !self.stores(module, |it| it.deleted.contains(name));
        let facts = self.module(module).facts;
        is_sure &= self.is_trusting || self.author(id) != Author::Project || !(facts.assigns_any || facts.makes_any);
        let is_inferred = is_stored && !is_given && declared.is_none() && values.iter().all(|it| *it == Ty::Any);
        let (owner, ty) = self.held(id, name, declared, values);
        Field {
            ty,
            owner,
            is_sure,
            is_on_class,
            is_bare,
            is_unread: is_inferred,
            is_assigned: is_assigned && (!lineage.is_frozen || self.stores(module, |it| it.assigned.contains(name))),
        }
    }

    /// Whether `method` is a constructor, or one is sure to call it.
    fn runs_at_construction(&self, class: &Class<'a>, method: &py::StmtFunctionDef) -> bool {
        let constructor = |name: &str| class.binders.get(name)?.last()?.stmt.as_function_def_stmt();
        lists(CONSTRUCTORS, &method.name)
            || CONSTRUCTORS.split(' ').filter_map(constructor).any(|it| surely_calls(it, method))
    }

    /// Whether each method that the lineage `classes` puts before that of `store`, which is in `owner`, is sure to call
    /// the next one or to assign the field itself.
    fn outlasts_overrides(&self, classes: &[ClassId], owner: ClassId, store: &Store<'a>) -> bool {
        let name = store.method.name.as_str();
        let calls_next = |stmt: &Stmt| {
            let callee = stmt.as_expr_stmt().and_then(|it| it.value.as_call_expr()?.func.as_attribute_expr());
            let maker = callee.filter(|it| it.attr.id == name).and_then(|it| it.value.as_call_expr());
            maker.and_then(|it| it.func.as_name_expr()).is_some_and(|it| it.id == "super")
        };
        let keeps_it = |&id: &ClassId| {
            let class = self.class(id);
            let Some(binder) = class.binders.get(name).and_then(|all| all.last()) else { return true };
            let assigns = |stmt: &Stmt| {
                self.stores_of(&class).iter().any(|it| it.name == store.name && std::ptr::eq(it.stmt, stmt))
            };
            let def = binder.stmt.as_function_def_stmt();
            def.is_some_and(|def| surely_binds(&def.body, &|stmt: &Stmt| calls_next(stmt) || assigns(stmt)))
        };
        name == "__init__" || classes.iter().take_while(|&&it| it != owner).all(keeps_it)
    }

    /// Whether `class`, and none of its ancestors, defines or assigns `name`.
    pub fn is_sole_owner(&self, class: ClassId, name: &str) -> bool {
        self.lineage(class).classes.iter().all(|&(id, _)| {
            let other = self.class(id);
            (other.defines(name) || self.stores_of(&other).iter().any(|it| it.name == name)) == (id == class)
        })
    }

    /// Whether the constructor that runs first for the lineage `classes` is sure to call `method`, which `owner` defines.
    fn is_called_by_constructor(&self, classes: &[ClassId], owner: ClassId, method: &py::StmtFunctionDef) -> bool {
        let definer = |name: &str| classes.iter().copied().find(|&it| self.class(it).defines(name));
        let constructor = definer("__init__")
            .and_then(|it| self.class(it).binders.get("__init__")?.last()?.stmt.as_function_def_stmt());
        classes.iter().all(|&it| self.lineage(it).record.is_none() && self.lineage(it).foreign.is_empty())
            && definer(&method.name) == Some(owner)
            && constructor.is_some_and(|it| surely_calls(it, method))
    }

    /// What a field holds that has the annotation `declared`, and to which its class gives `values`.
    fn held(&self, id: ClassId, name: &str, declared: Option<(ClassId, Ty)>, values: Vec<Ty>) -> (ClassId, Ty) {
        let class = self.class(id);
        let is_checked_elsewhere = self.is_trusting || self.author(id) != Author::Project;
        let values = values.iter().map(|it| self.general(it));
        let (owner, ty) = match declared {
            Some((owner, ty)) if is_checked_elsewhere => {
                // A test may have ruled out the part of a union that does not fit.
                let is_stray = |value: &Ty| value.members().iter().all(|it| self.belies(it, &ty));
                let strays: Vec<Ty> = values.filter(|it| *it == Ty::None || is_stray(it)).collect();
                (owner, Ty::union([ty].into_iter().chain(strays)))
            }
            Some((owner, ty)) => (owner, Ty::union([ty].into_iter().chain(values))),
            None => (id, Ty::union(values).erased()),
        };
        let facts = self.module(class.module).facts;
        let is_descriptor = |it: &Ty| {
            self.nominal(it)
                .is_some_and(|it| self.lineage(it.0).classes.iter().any(|it| self.class(it.0).defines("__get__")))
        };
        let is_unknown = ty.members().is_empty()
            || ty.members().iter().any(|it| *it == Ty::Any || matches!(it, Ty::Function(..)) || is_descriptor(it))
            || ty == Ty::None
            || (!is_checked_elsewhere
                && (facts.active.contains(class.name())
                    || facts.makes_any
                    || facts.assigns_any
                    || self.stores(class.module, |it| it.assigned.contains(name))));
        match is_unknown {
            true => (owner, Ty::Any),
            false if is_checked_elsewhere => (owner, ty),
            false => (owner, self.loosened(&ty)),
        }
    }

    /// `ty` without a word on what its containers hold, which other code may have changed.
    pub fn loosened(&self, ty: &Ty) -> Ty {
        ty.replaced(&|part| match part {
            Ty::Instance(class, _) if !lists("tuple frozenset", self.sort(part)) || self.sort(part).is_empty() => {
                Some(self.instance(*class))
            }
            _ => None,
        })
    }

    /// The fields of a record, in order, as the parameters of its constructor. Those of a `TypedDict` are its keys.
    pub fn record_fields(&self, id: ClassId) -> Vec<Parameter> {
        let mut all: Vec<Parameter> = Vec::new();
        for (owner, args) in self.lineage(id).classes.iter().rev() {
            let (class, record) = (self.class(*owner), self.lineage(*owner).record);
            let scope = Scope { class: Some(*owner), ..Scope::of(class.module) };
            let decorator = class
                .def
                .decorator_list
                .iter()
                .map(|it| &it.expression)
                .find(|it| self.path(it, scope) == "dataclasses.dataclass");
            if record.is_none()
                || self.author(*owner) == Author::Library
                || (record == Some(Record::Dataclass) && decorator.is_none())
            {
                continue;
            }
            let mut is_keyword_only =
                flag(decorator.and_then(Expr::as_call_expr).map(|it| &it.arguments), "kw_only") == Some(true);
            let is_partial = flag(class.def.arguments.as_deref(), "total") == Some(false);
            for it in class.def.body.iter().filter_map(Stmt::as_ann_assign_stmt) {
                let is = |form: &str| self.is_marked(&it.annotation, form, scope);
                let options = it.value.as_deref().and_then(Expr::as_call_expr).map(|it| &it.arguments);
                is_keyword_only |= is("dataclasses.KW_ONLY");
                let Some(name) =
                    it.target.as_name_expr().filter(|_| !is("typing.ClassVar") && !is("dataclasses.KW_ONLY"))
                else {
                    continue;
                };
                let (default, has_default) = self.default_of(it.value.as_deref(), scope);
                let ty = if is("dataclasses.InitVar") {
                    Ty::Any
                } else {
                    self.annotated(&it.annotation, scope).with(&self.bindings(*owner, args))
                };
                let field = Parameter {
                    name: name.id.clone(),
                    passing: if flag(options, "kw_only").unwrap_or(is_keyword_only) {
                        Passing::Keyword
                    } else {
                        Passing::Either
                    },
                    ty: if default.is_some_and(Expr::is_none_literal_expr) { ty.or(&Ty::None) } else { ty },
                    has_default: has_default || is("typing.NotRequired") || (is_partial && !is("typing.Required")),
                };
                match all.iter().position(|known| known.name == field.name) {
                    Some(at) if flag(options, "init") == Some(false) => drop(all.remove(at)),
                    Some(at) => all[at] = field,
                    None => all.extend((flag(options, "init") != Some(false)).then_some(field)),
                }
            }
        }
        all
    }
}
