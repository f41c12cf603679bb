//! Classes: their bases, their type parameters, and what their decorators make of them.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use rustpython_ruff_python_ast::{self as py, Expr};

use super::annotations::arguments;
use super::fields::Store;
use super::names::{Binder, binders};
use super::{Author, Scope, World};
use crate::modular::types::{Bindings, ClassId, ModuleId, Ty};
use crate::syntax::{Name, lists};

/// The decorators that leave a class as it is, but for its comparisons.
const NEUTRAL: &str = "typing.final typing.runtime_checkable typing.type_check_only enum.unique functools.total_ordering \
    typing.deprecated warnings.deprecated";
const ATTRS: &str =
    "attr.s attr.attrs attr.define attr.frozen attr.mutable attr.dataclass attrs.define attrs.frozen attrs.mutable";

/// How the annotations in the body of a class become its fields.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Record {
    Dataclass,
    NamedTuple,
    TypedDict,
    /// A class of attrs or pydantic, whose constructor converts and checks what it is given.
    Model,
}

pub struct Class<'a> {
    pub module: ModuleId,
    pub def: &'a py::StmtClassDef,
    pub(super) binders: FxHashMap<&'a str, Vec<Binder<'a>>>,
    pub(super) stores: OnceCell<Vec<Store<'a>>>,
    parameters: OnceCell<Rc<[Ty]>>,
    lineage: OnceCell<Rc<Lineage>>,
    /// Whether its parameters, and its lineage, are being worked out.
    is_busy: [Cell<bool>; 2],
}

/// What a class gets from its bases and its decorators.
#[derive(Default)]
pub struct Lineage {
    /// The class and then its ancestors, each with its type arguments in terms of the class's own parameters.
    pub classes: Vec<(ClassId, Rc<[Ty]>)>,
    /// The bases, at any height, that we do not have.
    pub foreign: Vec<Ty>,
    /// Whether a decorator or a metaclass that is not known has had a hand in it.
    pub is_altered: bool,
    pub record: Option<Record>,
    pub is_frozen: bool,
    /// Whether `==` compares fields, so that instances have no hash unless they are frozen.
    pub compares_fields: bool,
    pub is_ordered: bool,
    pub is_protocol: bool,
    /// Whether `isinstance` takes it, though it is a protocol.
    pub is_checkable: bool,
}

impl<'a> Class<'a> {
    pub fn name(&self) -> &'a str {
        &self.def.name
    }

    /// The class `name` that is defined in this one.
    pub fn inner(&self, name: &str) -> Option<&'a py::StmtClassDef> {
        self.binders.get(name)?.last()?.stmt.as_class_def_stmt()
    }

    /// Whether a decorator may give it slots, and so make it anew.
    pub fn has_slots(&self) -> bool {
        let mut calls = self.def.decorator_list.iter().filter_map(|it| it.expression.as_call_expr());
        calls
            .any(|it| it.arguments.find_keyword("slots").is_some() && flag(Some(&it.arguments), "slots") != Some(false))
    }

    pub fn defines(&self, name: &str) -> bool {
        self.binders.contains_key(name)
    }

    pub fn names(&self) -> Vec<&'a str> {
        self.binders.keys().copied().collect()
    }
}

/// The value of the keyword `option` in a call or a class's head, if that is `True` or `False`.
pub fn flag(arguments: Option<&py::Arguments>, option: &str) -> Option<bool> {
    Some(arguments?.find_keyword(option)?.value.as_boolean_literal_expr()?.value)
}

impl<'a> World<'a> {
    pub fn class(&self, id: ClassId) -> Rc<Class<'a>> {
        self.classes.borrow()[id.0].clone()
    }

    pub fn class_of(&self, module: ModuleId, def: &'a py::StmtClassDef) -> ClassId {
        let mut classes = self.classes.borrow_mut();
        ClassId(*self.numbers.borrow_mut().entry(std::ptr::from_ref(def).cast()).or_insert_with(|| {
            classes.push(Rc::new(Class {
                module,
                def,
                binders: binders(&def.body),
                stores: OnceCell::new(),
                parameters: OnceCell::new(),
                lineage: OnceCell::new(),
                is_busy: Default::default(),
            }));
            classes.len() - 1
        }))
    }

    pub fn author(&self, class: ClassId) -> Author {
        self.module(self.class(class).module).author
    }

    pub fn parameters(&self, id: ClassId) -> Rc<[Ty]> {
        let class = self.class(id);
        if let Some(known) = class.parameters.get() {
            return known.clone();
        }
        if class.is_busy[0].replace(true) {
            return Rc::new([]);
        }
        let scope = Scope::of(class.module);
        let mut found: Vec<Ty> =
            class.def.type_params.iter().flat_map(|all| all.iter()).map(|it| self.type_parameter(it, scope)).collect();
        let mut bases: Vec<&Expr> = class.def.bases().iter().filter(|_| class.def.type_params.is_none()).collect();
        bases.sort_by_key(|base| !lists("typing.Generic typing.Protocol", &self.path(base, scope)));
        for arg in bases.iter().filter_map(|base| base.as_subscript_expr()).flat_map(|it| arguments(&it.slice)) {
            self.annotated(arg, scope).parameters(&mut found);
        }
        class.parameters.get_or_init(|| found.into()).clone()
    }

    /// The value of each type parameter of `class`, where `args` are its arguments.
    pub fn bindings(&self, class: ClassId, args: &[Ty]) -> Bindings {
        let name = |param: &Ty| if let Ty::Parameter(name, _) = param { name.clone() } else { Name::default() };
        self.parameters(class).iter().map(name).zip(args.iter().cloned().chain(std::iter::repeat(Ty::Any))).collect()
    }

    pub fn lineage(&self, id: ClassId) -> Rc<Lineage> {
        let class = self.class(id);
        if let Some(known) = class.lineage.get() {
            return known.clone();
        }
        let unread =
            || Lineage { classes: vec![(id, self.parameters(id))], foreign: vec![Ty::Any], ..Lineage::default() };
        if class.is_busy[1].replace(true) {
            return Rc::new(unread());
        }
        let lineage = self.nested(|| self.read_lineage(id, &class)).unwrap_or_else(unread);
        class.lineage.get_or_init(|| Rc::new(lineage)).clone()
    }

    fn read_lineage(&self, id: ClassId, class: &Class<'a>) -> Lineage {
        let scope = Scope { class: Some(id), ..Scope::of(class.module) };
        let mut lineage = Lineage { classes: vec![(id, self.parameters(id))], ..Lineage::default() };
        for base in class.def.bases() {
            let base = match self.path(base, scope).as_str() {
                "typing.Generic" => continue,
                "typing.Protocol" => {
                    lineage.is_protocol = true;
                    continue;
                }
                "type" => self.instance(self.builtin("type")),
                _ => self.annotated(base, scope),
            };
            let Some((base, args)) = self.nominal(&base) else {
                lineage.foreign.push(base);
                continue;
            };
            let (above, bindings) = (self.lineage(base), self.bindings(base, &args));
            for (ancestor, args) in &above.classes {
                // A class that two bases share comes after both.
                lineage.classes.retain(|known| known.0 != *ancestor || known.0 == id);
                lineage.classes.push((*ancestor, args.iter().map(|arg| arg.with(&bindings)).collect()));
            }
            lineage.foreign.extend(above.foreign.iter().cloned());
            lineage.record = lineage.record.or(above.record);
            lineage.is_altered |= above.is_altered;
            lineage.is_frozen |= above.is_frozen;
            lineage.compares_fields |= above.compares_fields;
            lineage.is_ordered |= above.is_ordered;
        }
        let object = self.builtin("object");
        if lineage.classes.iter().all(|known| known.0 != object) {
            lineage.classes.push((object, Rc::new([])));
        }
        let head = class.def.arguments.as_deref();
        let metaclass = head.and_then(|it| it.find_keyword("metaclass"));
        lineage.is_altered |= metaclass.is_some_and(|it| self.path(&it.value, scope) != "abc.ABCMeta");
        match (self.module(class.module).author, class.name()) {
            (Author::Library, "NamedTuple") => (lineage.record, lineage.is_frozen) = (Some(Record::NamedTuple), true),
            (Author::Library, "TypedDict") => lineage.record = Some(Record::TypedDict),
            (Author::Library, "BaseModel") => (lineage.record, lineage.compares_fields) = (Some(Record::Model), true),
            _ if lineage.record == Some(Record::Model) => {
                let config = class
                    .binders
                    .get("model_config")
                    .and_then(|all| all.last()?.stmt.as_assign_stmt()?.value.as_call_expr());
                let stated = flag(head, "frozen").or(flag(config.map(|it| &it.arguments), "frozen"));
                lineage.is_frozen = stated.unwrap_or(lineage.is_frozen);
            }
            _ => {}
        }
        class.def.decorator_list.iter().for_each(|it| self.decorate(&mut lineage, &it.expression, scope));
        lineage
    }

    fn decorate(&self, lineage: &mut Lineage, decorator: &Expr, scope: Scope<'a>) {
        let options = decorator.as_call_expr().map(|it| &it.arguments);
        let path = self.path(decorator, scope);
        lineage.record = match path.as_str() {
            "dataclasses.dataclass" => Some(Record::Dataclass),
            path if path == "pydantic.dataclasses.dataclass" || lists(ATTRS, path) => Some(Record::Model),
            path => {
                lineage.is_altered |= path.is_empty() || !lists(NEUTRAL, path);
                lineage.is_ordered |= path == "functools.total_ordering";
                lineage.is_checkable |= path == "typing.runtime_checkable";
                return;
            }
        };
        lineage.is_frozen = flag(options, "frozen").unwrap_or(path.ends_with(".frozen"));
        lineage.compares_fields |= flag(options, "eq") != Some(false) && flag(options, "unsafe_hash") != Some(true);
        lineage.is_ordered |= flag(options, "order") == Some(true);
    }

    /// The class of the values of `ty`, and its type arguments, if we have that class.
    pub fn nominal(&self, ty: &Ty) -> Option<(ClassId, Rc<[Ty]>)> {
        Some(match ty {
            Ty::Instance(class, args) => (*class, args.clone()),
            Ty::Text(_) => (self.builtin("str"), Rc::new([])),
            Ty::Number(_) => (self.builtin("int"), Rc::new([])),
            Ty::Tuple(parts) => (self.builtin("tuple"), Rc::new([Ty::union(parts.iter().cloned())])),
            _ => return None,
        })
    }

    /// The type arguments that `ty` has as an instance of `ancestor`, if it is one.
    pub fn seen_as(&self, ty: &Ty, ancestor: ClassId) -> Option<Rc<[Ty]>> {
        let (class, args) = self.nominal(ty)?;
        if class == ancestor {
            return Some(args);
        }
        let (lineage, bindings) = (self.lineage(class), self.bindings(class, &args));
        let found = lineage.classes.iter().find(|known| known.0 == ancestor)?;
        Some(found.1.iter().map(|arg| arg.with(&bindings)).collect())
    }

    pub fn derives(&self, class: ClassId, ancestor: ClassId) -> bool {
        self.lineage(class).classes.iter().any(|known| known.0 == ancestor)
    }

    /// Whether `ty` is an instance of the built-in class `name`, or of a subclass.
    pub fn is_a(&self, ty: &Ty, name: &'static str) -> bool {
        self.nominal(ty).is_some_and(|(class, _)| self.derives(class, self.builtin(name)))
    }

    /// The name of the class of `ty`, if the library has that very class, and else nothing.
    pub fn sort(&self, ty: &Ty) -> &'a str {
        let class = self.nominal(ty).map(|it| it.0).filter(|&class| self.author(class) == Author::Library);
        class.map_or("", |class| self.class(class).name())
    }

    pub fn record(&self, ty: &Ty) -> Option<Record> {
        self.lineage(self.nominal(ty)?.0).record
    }

    /// Whether the defaults in the body of `class` are still its attributes. Most records put something else there.
    pub fn keeps_defaults(&self, class: ClassId) -> bool {
        let record = self.lineage(class).record;
        record.is_none() || (record == Some(Record::Dataclass) && !self.class(class).has_slots())
    }

    pub fn is_enum(&self, class: ClassId) -> bool {
        let is_root = |id: ClassId| self.author(id) == Author::Library && self.class(id).name() == "Enum";
        self.lineage(class).classes.iter().any(|known| is_root(known.0))
    }

    /// The type of the values of an enum's members.
    pub fn enum_values(&self, id: ClassId) -> Ty {
        let class = self.class(id);
        let values = class
            .def
            .body
            .iter()
            .filter_map(|stmt| stmt.as_assign_stmt())
            .map(|it| self.inferred(&it.value, Scope::of(class.module)));
        let all = self.general(&Ty::union(values));
        let is_converted =
            ["str", "int", "float"].iter().any(|base| self.derives(id, self.builtin(base)) && self.sort(&all) != *base);
        if self.enum_members(id).is_none() || is_converted || class.defines("__init__") { Ty::Any } else { all }
    }

    /// The members of an enum, if each is plainly distinct, and its instances are just those.
    pub fn enum_members(&self, id: ClassId) -> Option<Vec<&'a str>> {
        let (class, lineage) = (self.class(id), self.lineage(id));
        let is_plain = |&(id, _): &(ClassId, _)| match self.author(id) {
            Author::Library => self.class(id).name() != "Flag",
            _ => ["__eq__", "__ne__", "__new__", "_missing_", "_generate_next_value_"]
                .iter()
                .all(|it| !self.class(id).defines(it)),
        };
        if !self.is_enum(id) || !lineage.foreign.is_empty() || !lineage.classes.iter().all(is_plain) {
            return None;
        }
        let (mut names, mut values, mut automatic) = (Vec::new(), Vec::new(), 0);
        for stmt in class.def.body.iter().filter(|stmt| !stmt.is_function_def_stmt() && !stmt.is_expr_stmt()) {
            let assign = stmt.as_assign_stmt().filter(|it| it.targets.len() == 1)?;
            names.push(Some(assign.targets[0].as_name_expr()?.id.as_str()).filter(|name| !name.starts_with('_'))?);
            match self.inferred(&assign.value, Scope::of(class.module)) {
                value @ (Ty::Text(_) | Ty::Number(_)) if !values.contains(&value) => values.push(value),
                _ if self.path(&assign.value, Scope::of(class.module)) == "enum.auto" => automatic += 1,
                _ => return None,
            }
        }
        Some(names).filter(|names| !names.is_empty() && (automatic == 0 || values.is_empty()))
    }
}
