//! The classes that are modelled: plain ones, dataclasses, named tuples, typed dicts, enums and exceptions.

use std::rc::Rc;
use std::sync::Arc;

use guard_smt::IBig;

use super::models::{Bound, Maker, is_record_maker};
use super::records::Marker;
use super::{Global, Program, Role, names};
use crate::syntax::{ClassDef, Expr, ExprKind, Name, Stmt, StmtKind, UnaryOp, deeper, lists};

/// The special names that any class may define, and those that one whose instances are objects may. Any other could
/// change what an operator does.
const DESCRIPTIVE: &str = "repr str doc";
const OPERATORS: &str = "post_init len bool getitem setitem contains iter hash enter exit call eq lt le gt ge neg abs \
    add sub mul truediv floordiv mod radd rsub rmul";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    Data {
        is_frozen: bool,
        is_ordered: bool,
        is_keyword_only: bool,
    },
    NamedTuple,
    TypedDict,
    /// With `is_mixed`, a member is also its `int` or `str` value.
    Enum {
        is_mixed: bool,
    },
    Exception,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: Name,
    pub annotation: Expr,
    pub default: Option<Expr>,
    /// Whether the default is called to make each value.
    pub is_factory: bool,
    /// Whether a call of the class can give it a value.
    pub is_given: bool,
    /// Whether it is a key that a `TypedDict` may lack.
    pub is_optional: bool,
    /// What pydantic demands of a value that it is given.
    pub bounds: Vec<Bound>,
}

#[derive(Debug)]
pub struct Class {
    pub name: Name,
    pub style: Style,
    pub base: Option<Rc<Class>>,
    /// A built-in exception has none.
    pub def: Option<Arc<ClassDef>>,
    pub fields: Vec<Field>,
    /// An enum's members, with their literal values.
    pub members: Vec<(Name, Expr)>,
    /// Whether it derives from `ABC`, and whether `total_ordering` completes its comparisons.
    pub is_checked: bool,
    pub is_totally_ordered: bool,
    /// Whether `dataclass` decorates it, and not only a base, and whether that gives it slots.
    pub is_dataclass: bool,
    pub has_slots: bool,
    pub maker: Maker,
}

impl Field {
    pub(super) fn new(name: &Name, annotation: &Expr, default: Option<&Expr>) -> Self {
        let (name, annotation, default) = (name.clone(), annotation.clone(), default.cloned());
        Self { name, annotation, default, is_factory: false, is_given: true, is_optional: false, bounds: Vec::new() }
    }
}

impl PartialEq for Class {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// The name that a statement of a class body binds.
pub(super) fn bound(stmt: &Stmt) -> Option<&Name> {
    match &stmt.kind {
        StmtKind::Function(function) => Some(&function.name),
        StmtKind::Declare(name, _, Some(_)) => Some(name),
        StmtKind::Assign(targets, _) if targets.len() == 1 => targets[0].name(),
        _ => None,
    }
}

pub(super) fn slot_names(stmt: &Stmt) -> Option<Vec<&str>> {
    let StmtKind::Assign(_, Expr { kind: ExprKind::Display(_, names), .. }) = &stmt.kind else { return None };
    names
        .iter()
        .map(|name| match &name.kind {
            ExprKind::Str(name) if !name.starts_with("__") => Some(&**name),
            _ => None,
        })
        .collect()
}

impl Class {
    /// This class, then its bases.
    pub fn lineage(self: &Rc<Self>) -> impl Iterator<Item = &Rc<Self>> {
        std::iter::successors(Some(self), |class| class.base.as_ref())
    }

    pub fn is_within(self: &Rc<Self>, other: &Rc<Self>) -> bool {
        self.lineage().any(|class| class == other)
    }

    /// The statement that binds `name` in this class or a base, and that class.
    pub fn find<'a>(self: &'a Rc<Self>, name: &str) -> Option<(&'a Rc<Self>, &'a Stmt)> {
        self.lineage().find_map(|class| {
            Some((class, class.def.as_ref()?.body.iter().rfind(|stmt| bound(stmt).is_some_and(|bound| bound == name))?))
        })
    }

    /// The names that its own body binds.
    pub fn names(&self) -> Arc<[Name]> {
        self.def.iter().flat_map(|def| &def.body).filter_map(bound).cloned().collect()
    }

    /// The names in `__slots__`, if its instances can have no other attributes.
    pub fn slots(self: &Rc<Self>) -> Option<Vec<&str>> {
        let mut all = Vec::new();
        for class in self.lineage() {
            let stmt =
                class.def.as_ref()?.body.iter().rfind(|stmt| bound(stmt).is_some_and(|name| name == "__slots__"))?;
            all.extend(slot_names(stmt)?);
        }
        Some(all)
    }

    /// Whether the class holds a descriptor for the field `name`, in place of its default.
    pub fn has_descriptor(self: &Rc<Self>, name: &str) -> bool {
        let mut owners = self.lineage().filter(|class| class.has_slots || class.style == Style::NamedTuple);
        owners.any(|class| class.fields.iter().any(|field| field.name == name))
    }

    /// Whether `hash` is known to refuse its instances.
    pub fn is_unhashable(self: &Rc<Self>) -> bool {
        let has_equality = matches!(self.style, Style::Data { .. }) || self.find("__eq__").is_some();
        has_equality && !self.is_frozen() && self.find("__hash__").is_none()
    }

    pub fn is_frozen(&self) -> bool {
        matches!(self.style, Style::Data { is_frozen: true, .. })
    }
}

impl Program<'_> {
    /// The built-in exception `name`.
    pub fn exception(&self, name: &str) -> Option<Rc<Class>> {
        let (name, base) = names::exception(name)?;
        let known = self.exceptions.borrow().iter().find(|class| class.name == name).cloned();
        known.or_else(|| {
            let (name, base, fields, members) = (Name::new_static(name), self.exception(base), Vec::new(), Vec::new());
            let class = Rc::new(Class {
                name,
                style: Style::Exception,
                base,
                def: None,
                fields,
                members,
                is_checked: false,
                is_totally_ordered: false,
                is_dataclass: false,
                has_slots: false,
                maker: Maker::Python,
            });
            self.exceptions.borrow_mut().push(class.clone());
            Some(class)
        })
    }

    /// The class that a module-level expression names.
    pub fn class_named(&self, expr: &Expr) -> Option<Rc<Class>> {
        match self.settled(expr) {
            Global::Class(def) => self.class(def).ok(),
            _ => self.exception(&self.path(expr)?),
        }
    }

    /// The class that `def` makes, or what about it is not modelled.
    pub fn class(&self, def: &Arc<ClassDef>) -> Result<Rc<Class>, &'static str> {
        if let Some(known) = self.classes.borrow().get(&def.at) {
            return known.clone();
        }
        self.classes.borrow_mut().insert(def.at, Err("a class that inherits from itself"));
        let class = deeper(|| self.read_class(def)).map(Rc::new);
        self.classes.borrow_mut().insert(def.at, class.clone());
        class
    }

    /// Whether Python refuses to make an instance of `class`, because a method of it is abstract.
    pub fn is_abstract(&self, class: &Rc<Class>) -> bool {
        let is_abstract = |name: &Name| match class.find(name).map(|(_, stmt)| &stmt.kind) {
            Some(StmtKind::Function(def)) => self.decorated(def).is_abstract,
            _ => false,
        };
        class.is_checked && class.lineage().any(|own| own.names().iter().any(is_abstract))
    }

    /// The classes of the same module that derive from `class`, and `None` for each that may, but is not modelled.
    pub fn subclasses(&self, class: &Rc<Class>) -> Vec<Option<Rc<Class>>> {
        let Some(def) = &class.def else { return Vec::new() };
        let module = self.module(def.at.origin);
        let mut family = vec![&class.name];
        let mut found: Vec<&Arc<ClassDef>> = Vec::new();
        loop {
            let may_name = |name: &Name| {
                let mut binders = module.binders(name).filter(|top| !top.is_definition());
                family.contains(&name) || binders.any(|top| top.now.mentioned.iter().any(|it| family.contains(&it)))
            };
            let is_new = |other: &&Arc<ClassDef>| {
                other.bases.iter().filter_map(Expr::root).any(may_name)
                    && other.at != def.at
                    && !found.iter().any(|known| known.at == other.at)
            };
            let new: Vec<&Arc<ClassDef>> = module.classes.iter().filter(is_new).collect();
            if new.is_empty() {
                break;
            }
            family.extend(new.iter().map(|other| &other.name));
            found.extend(new);
        }
        let modelled = |other: &Arc<ClassDef>| match module.global(&other.name, super::LOADED) {
            Some(Global::Class(bound)) if bound.at == other.at => {
                self.class(other).ok().filter(|it| it.is_within(class))
            }
            _ => None,
        };
        let makers = "make_dataclass new_class";
        let may_make = |name: &Name| name == "type" || crate::syntax::lists(makers, name);
        let mut is_made = false;
        module.visit(|usage| usage.mentioned.iter().chain(&usage.attributes).any(may_make), &mut |expr, _| {
            let ExprKind::Call(callee, args, _) = &expr.kind else { return };
            let (ExprKind::Name(name) | ExprKind::Attribute(_, name)) = &callee.kind else { return };
            is_made |= may_make(name) && args.len() > 1;
        });
        found.into_iter().map(modelled).chain(is_made.then_some(None)).collect()
    }

    fn read_class(&self, def: &Arc<ClassDef>) -> Result<Class, &'static str> {
        let paths: Vec<Name> = def
            .bases
            .iter()
            .map(|base| {
                self.path(if let ExprKind::Index(generic, _) = &base.kind { generic } else { base }).unwrap_or_default()
            })
            .collect();

        if let Some(model) = self.read_model(def, &paths) {
            return model;
        }
        let options = self.dataclass_options(def);
        let is_total = |value: &Expr| def.keyword_names == ["total"] && matches!(value.kind, ExprKind::Bool(_));
        let (mut style, base) = match paths.iter().map(Name::as_str).collect::<Vec<_>>()[..] {
            [] | ["object" | "typing.Generic"] => (Style::Plain, None),
            ["abc.ABC"] => (Style::Plain, None),
            ["typing.NamedTuple"] => (Style::NamedTuple, None),
            ["typing.TypedDict" | "typing_extensions.TypedDict"] => (Style::TypedDict, None),
            ["enum.Enum"] => (Style::Enum { is_mixed: false }, None),
            ["enum.IntEnum" | "enum.StrEnum"] | ["int" | "str", "enum.Enum"] => (Style::Enum { is_mixed: true }, None),
            [_] => match self.class_named(&def.bases[0]).filter(|base| base.lineage().count() < 32) {
                Some(base) if matches!(base.style, Style::Plain | Style::Exception | Style::TypedDict) => {
                    (base.style, Some(base))
                }
                Some(base) if matches!(base.style, Style::Data { .. }) => {
                    (if options.is_some() { Style::Plain } else { base.style }, Some(base))
                }
                _ => return Err("a class with this base"),
            },
            _ => return Err("a class with several bases"),
        };
        if !def.keywords.iter().all(|value| style == Style::TypedDict && is_total(value)) {
            return Err("a class with keyword arguments");
        }
        let is_ordering =
            |decorator: &Expr| self.path(decorator).is_some_and(|path| path == "functools.total_ordering");
        for decorator in def.decorators.iter().filter(|decorator| !is_ordering(decorator)) {
            style = self.decorated_style(decorator, style).ok_or("a class with this decorator")?;
        }
        if base.as_ref().is_some_and(|base| base.style != style && base.style != Style::Plain) {
            return Err("a class with other options than its base");
        }
        let is_checked =
            paths.iter().any(|path| path == "abc.ABC") || base.as_ref().is_some_and(|base| base.is_checked);
        let is_totally_ordered = def.decorators.iter().any(is_ordering);
        let fields = base.as_ref().map_or_else(Vec::new, |base| base.fields.clone());
        let mut class = Class {
            name: def.name.clone(),
            style,
            base,
            def: Some(def.clone()),
            fields,
            members: Vec::new(),
            is_checked,
            is_totally_ordered,
            is_dataclass: options.is_some(),
            has_slots: options.is_some_and(|options| options.is("slots", true)),
            maker: Maker::Python,
        };
        self.note_attrs(&mut class)?;
        let inherits = |name: &&str| class.base.as_ref().is_some_and(|base| base.find(name).is_some());
        // `dataclass` writes these anew, over those of a base.
        if class.is_dataclass && ["__eq__", "__repr__", "__lt__", "__le__", "__gt__", "__ge__"].iter().any(inherits) {
            return Err("a dataclass that inherits special methods");
        }
        let is_textual = paths.iter().any(|path| matches!(path.as_str(), "str" | "enum.StrEnum"));
        def.body.iter().try_for_each(|stmt| self.read_member(&mut class, stmt, is_textual))?;
        Ok(class)
    }

    fn decorated_style(&self, decorator: &Expr, style: Style) -> Option<Style> {
        let (callee, keywords) = match &decorator.kind {
            ExprKind::Call(callee, args, keywords) if args.is_empty() => (&**callee, &keywords[..]),
            _ => (decorator, &[][..]),
        };
        let is_set = |option: &str| {
            keywords.iter().any(|(name, value)| name == option && matches!(value.kind, ExprKind::Bool(true)))
        };
        let is_known = |(name, value): &(Name, Expr)| {
            matches!(
                (name.as_str(), &value.kind),
                ("frozen" | "order" | "kw_only" | "slots" | "repr", ExprKind::Bool(_))
                    | ("eq" | "init", ExprKind::Bool(true))
            )
        };
        match self.path(callee)?.as_str() {
            "enum.unique" | "typing.final" => Some(style),
            path if is_record_maker(path) && style == Style::Plain && keywords.iter().all(is_known) => {
                Some(Style::Data {
                    is_frozen: is_set("frozen") || path.ends_with(".frozen"),
                    is_ordered: is_set("order"),
                    is_keyword_only: is_set("kw_only"),
                })
            }
            _ => None,
        }
    }

    fn read_member(&self, class: &mut Class, stmt: &Stmt, is_textual: bool) -> Result<(), &'static str> {
        if let Some(name) = bound(stmt) {
            let is_special = name.starts_with('_') && name.ends_with('_') && name.len() > 2;
            let is_listed = |names: &str| {
                name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).is_some_and(|name| lists(names, name))
            };
            let is_method = matches!(stmt.kind, StmtKind::Function(_));
            let is_allowed = is_listed(DESCRIPTIVE)
                || match class.style {
                    Style::Plain if name == "__slots__" => slot_names(stmt).is_some(),
                    Style::Plain | Style::Exception => is_method && (is_listed(OPERATORS) || name == "__init__"),
                    // The `__init__` that it inherits calls this only if the base has one.
                    Style::Data { .. } if !class.is_dataclass && name == "__post_init__" => {
                        is_method && class.base.as_ref().is_some_and(|base| base.find(name).is_some())
                    }
                    Style::Data { .. } => is_method && is_listed(OPERATORS),
                    _ => false,
                };
            if is_special && !is_allowed {
                return Err("a class with special methods");
            }
        }
        if let StmtKind::Function(function) = &stmt.kind
            && !function.decorators.is_empty()
        {
            let names = class.names();
            let is_member = |decorator: &Expr| decorator.root().is_some_and(|root| names.contains(root));
            if function.decorators.iter().any(is_member)
                && (function.decorators.len() > 1 || self.decorated(function).role != Role::Setter)
            {
                return Err("a class whose member is a decorator");
            }
        }
        let has_fields = class.is_dataclass || matches!(class.style, Style::NamedTuple | Style::TypedDict);
        match (&stmt.kind, bound(stmt)) {
            (StmtKind::Declare(name, annotation, default), _) if has_fields => {
                let marker = self.marker(annotation);
                let is_key = class.style == Style::TypedDict;
                let is_presence = matches!(marker, Some(Marker::NotRequired | Marker::Required));
                if matches!(marker, Some(Marker::InitVar | Marker::KeywordOnly)) || (is_presence && !is_key) {
                    return Err("a class with such a field");
                }
                if marker.is_none() || is_presence {
                    let mut field =
                        self.field(name, annotation, default.as_ref()).ok_or("a field with these options")?;
                    let is_partial = class
                        .def
                        .iter()
                        .flat_map(|def| &def.keywords)
                        .any(|it| matches!(it.kind, ExprKind::Bool(false)));
                    field.is_optional =
                        is_key && (marker == Some(Marker::NotRequired) || (is_partial && marker.is_none()));
                    match class.fields.iter_mut().find(|known| known.name == *name) {
                        Some(_) if default.is_none() => return Err("a field that is declared twice"),
                        Some(known) => *known = field,
                        None => class.fields.push(field),
                    }
                }
            }
            (StmtKind::Assign(_, value) | StmtKind::Declare(_, _, Some(value)), Some(name))
                if matches!(class.style, Style::Enum { .. }) =>
            {
                let value = self.member_value(class, name, value, is_textual).ok_or("an enum with such values")?;
                class.members.push((name.clone(), value));
            }
            (_, Some(name)) if class.fields.iter().any(|field| field.name == *name) => {
                return Err("a member that hides a field");
            }
            (StmtKind::Pass | StmtKind::Declare(..) | StmtKind::Expr(Expr { kind: ExprKind::Ellipsis, .. }), _)
            | (_, Some(_)) => {}
            _ => return Err("a class with this statement in its body"),
        }
        Ok(())
    }

    fn field(&self, name: &Name, annotation: &Expr, default: Option<&Expr>) -> Option<Field> {
        let mut field = Field::new(name, annotation, default);
        if let Some(Expr { kind: ExprKind::Call(callee, _, options), .. }) = default
            && self.path(callee).is_some_and(|path| path == "dataclasses.field")
        {
            field.default = None;
            for (option, value) in options {
                match option.as_str() {
                    "default" | "default_factory" => {
                        (field.default, field.is_factory) = (Some(value.clone()), option != "default")
                    }
                    "repr" | "metadata" => {}
                    "init" if let ExprKind::Bool(is_given) = value.kind => field.is_given = is_given,
                    _ => return None,
                }
            }
        }
        Some(field).filter(|field| field.is_given || field.default.is_some())
    }

    /// A literal that no earlier member has, for one that did would be an alias.
    fn member_value(&self, class: &Class, name: &Name, value: &Expr, is_textual: bool) -> Option<Expr> {
        let numbers = || {
            class.members.iter().filter_map(|member| if let ExprKind::Int(n) = &member.1.kind { Some(n) } else { None })
        };
        let kind = match &value.kind {
            ExprKind::Call(callee, ..) if self.path(callee)? == "enum.auto" => {
                match self.path(class.def.as_ref()?.bases.first()?)?.as_str() {
                    "enum.StrEnum" => ExprKind::Str(name.to_lowercase().into()),
                    _ if numbers().max() != numbers().next_back() || numbers().count() < class.members.len() => {
                        return None;
                    }
                    _ => ExprKind::Int(numbers().max().map_or(IBig::ONE, |last| last + 1)),
                }
            }

            ExprKind::Unary(UnaryOp::Neg, inner) => {
                if let ExprKind::Int(n) = &inner.kind {
                    ExprKind::Int(-n)
                } else {
                    return None;
                }
            }
            literal @ (ExprKind::Int(_) | ExprKind::Str(_)) => literal.clone(),
            _ => return None,
        };
        let is_taken = class.members.iter().any(|(_, known)| match (&known.kind, &kind) {
            (ExprKind::Int(a), ExprKind::Int(b)) => a == b,
            (ExprKind::Str(a), ExprKind::Str(b)) => a == b,

            _ => false,
        });
        let is_converted =
            class.style == Style::Enum { is_mixed: true } && is_textual != matches!(kind, ExprKind::Str(_));
        (!is_taken && !is_converted && !name.starts_with('_')).then_some(Expr { kind, at: value.at })
    }
}
