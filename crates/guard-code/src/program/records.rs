//! What `dataclass`, `NamedTuple`, `Enum` and `__slots__` demand of a class, whether or not it is modelled.

use super::classes::{bound, slot_names};
use super::models::RECORD_MAKERS;
use super::{Global, Program};
use crate::syntax::{ClassDef, Collection, Expr, ExprKind, Name, StmtKind, lists, parse_expression};

const DATACLASS_OPTIONS: &str = "init repr eq order unsafe_hash frozen match_args kw_only slots weakref_slot";
const FIELD_OPTIONS: &str = "default default_factory init repr hash compare metadata kw_only";
/// No more bases of a dataclass are followed.
const MOST_BASES: usize = 32;
/// The bases that have comparisons.
const ORDERED: &str =
    "bytes float frozenset int list set str tuple enum.IntEnum enum.IntFlag enum.StrEnum typing.NamedTuple";
/// The names between single underscores that an enum may define.
const ENUM_HOOKS: &str = "_generate_next_value_ _ignore_ _missing_";
const COMPARISONS: &str = "__lt__ __le__ __gt__ __ge__";

/// An annotation that makes its name something other than an ordinary field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Marker {
    ClassVar,
    InitVar,
    KeywordOnly,
    NotRequired,
    Required,
}

/// A parameter of the `__init__` that is written for a class.
struct Parameter<'d> {
    name: &'d Name,
    has_default: bool,
    is_positional: bool,
}

/// The keyword arguments of `dataclass` or of `field`.
#[derive(Clone, Copy)]
pub struct Options<'e>(&'e [(Name, Expr)]);

impl<'e> Options<'e> {
    fn get(self, option: &str) -> Option<&'e Expr> {
        self.0.iter().find(|given| given.0 == option).map(|given| &given.1)
    }

    pub(super) fn is(self, option: &str, wanted: bool) -> bool {
        self.get(option).is_some_and(|value| matches!(value.kind, ExprKind::Bool(value) if value == wanted))
    }

    fn are_among(self, known: &str) -> bool {
        self.0.iter().all(|given| lists(known, &given.0))
    }
}

impl Program<'_> {
    /// The options of `dataclass`, or of its like in attrs, if that decorates the class.
    pub fn dataclass_options<'d>(&self, def: &'d ClassDef) -> Option<Options<'d>> {
        def.decorators
            .iter()
            .find_map(|decorator| RECORD_MAKERS.split(' ').find_map(|it| self.options_of(it, decorator)))
    }

    fn options_of<'e>(&self, function: &str, expr: &'e Expr) -> Option<Options<'e>> {
        let (callee, keywords) = match &expr.kind {
            ExprKind::Call(callee, _, keywords) => (&**callee, &keywords[..]),
            _ => (expr, &[][..]),
        };
        (self.path(callee)? == function).then_some(Options(keywords))
    }

    pub(super) fn marker(&self, annotation: &Expr) -> Option<Marker> {
        let head = match &annotation.kind {
            ExprKind::Str(text) => {
                return self.marker(&parse_expression(text, 0..text.len(), annotation.at.origin).ok()?.expr);
            }
            ExprKind::Index(head, _) => &**head,
            _ => annotation,
        };
        if let Global::Value(stmt) = self.settled(head)
            && let StmtKind::Assign(_, alias) | StmtKind::Declare(_, _, Some(alias)) = &stmt.kind
            && stmt.at.end <= head.at.start
        {
            return crate::syntax::deeper(|| self.marker(alias));
        }
        // Under `if TYPE_CHECKING:`, an import binds nothing that is known.
        let path = self.path(head).or_else(|| head.name().cloned())?;
        match path.rsplit('.').next()? {
            "ClassVar" => Some(Marker::ClassVar),
            "InitVar" => Some(Marker::InitVar),
            "KW_ONLY" => Some(Marker::KeywordOnly),
            "NotRequired" => Some(Marker::NotRequired),
            "Required" => Some(Marker::Required),
            "Annotated" | "ReadOnly" => {
                let index = *annotation.operands().get(1)?;
                let is_listed = matches!(index.kind, ExprKind::Display(Collection::Tuple, _));
                self.marker(if is_listed { index.operands().first()? } else { index })
            }
            _ => None,
        }
    }

    /// The fields that a dataclass or a named tuple declares with a default.
    pub fn defaulted_fields<'d>(&self, def: &'d ClassDef) -> Vec<&'d Name> {
        let field = |stmt: &'d crate::syntax::Stmt| match &stmt.kind {
            StmtKind::Declare(name, annotation, Some(_)) if self.marker(annotation).is_none() => Some(name),
            _ => None,
        };
        def.body.iter().filter_map(field).collect()
    }

    /// What keeps the class from being made, or from being known to be, once its body has run.
    pub fn class_fault(&self, def: &std::sync::Arc<ClassDef>) -> Option<&'static str> {
        let bases: Vec<Name> = def.bases.iter().filter_map(|base| self.path(base)).collect();
        let names: Vec<&Name> = def.body.iter().filter_map(bound).collect();
        let defines = |wanted: &str| names.iter().any(|name| lists(wanted, name));
        let is_decorated = |path: &str| def.decorators.iter().any(|it| self.options_of(path, it).is_some());

        let mut slots = def.body.iter().filter(|stmt| bound(stmt).is_some_and(|name| name == "__slots__"));
        if slots.any(|stmt| slot_names(stmt).into_iter().flatten().any(|slot| names.iter().any(|name| *name == slot))) {
            return Some("a name in `__slots__` is also a member of the class");
        }
        let is_identifier = |slot: &str| {
            slot.starts_with(|it: char| !it.is_ascii_digit())
                && slot.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
        };
        let slots = def.body.iter().filter(|stmt| bound(stmt).is_some_and(|name| name == "__slots__"));
        if slots.filter_map(slot_names).flatten().any(|slot| !is_identifier(slot)) {
            return Some("a name in `__slots__` is not a plain identifier");
        }
        let is_ordering = |it: &Expr| matches!(&it.kind, ExprKind::Attribute(_, name) if name == "total_ordering");
        let compares = |def: &ClassDef| def.body.iter().filter_map(bound).any(|name| lists(COMPARISONS, name));
        let is_ordered = |path: &str| lists(ORDERED, path) || super::provenance(path) == super::Provenance::Foreign;
        if (is_decorated("functools.total_ordering") || def.decorators.iter().any(is_ordering))
            && !self.inherits(def, compares, is_ordered)
        {
            return Some("`total_ordering` needs a comparison to start from");
        }
        let is_reserved = |stmt: &crate::syntax::Stmt| {
            let is_sunder =
                |name: &str| name.len() > 2 && name.starts_with('_') && !name.starts_with("__") && name.ends_with('_');
            !matches!(stmt.kind, StmtKind::Declare(_, _, None))
                && bound(stmt).is_some_and(|name| name == "mro" || (is_sunder(name) && !lists(ENUM_HOOKS, name)))
        };
        if def.body.iter().any(is_reserved) && self.inherits(def, |_| false, |path| path.starts_with("enum.")) {
            return Some("an enum has a name that is reserved");
        }
        if bases.iter().any(|base| base.starts_with("enum.")) {
            let is_member = |stmt: &&crate::syntax::Stmt| !matches!(stmt.kind, StmtKind::Function(_));
            let mut members = def.body.iter().filter(is_member).filter_map(bound);
            if members.any(|member| names.iter().filter(|name| **name == member).count() > 1) {
                return Some("an enum has two members of one name");
            }
            let converts = bases.iter().any(|base| lists("int enum.IntEnum enum.StrEnum", base));
            let checks_values = converts || is_decorated("enum.unique") || defines("__init__ __new__");
            return (checks_values && self.class(def).is_err()).then_some("such an enum may refuse its values");
        }
        if bases.iter().any(|base| base == "typing.NamedTuple") {
            let is_private =
                |stmt: &crate::syntax::Stmt| matches!(&stmt.kind, StmtKind::Declare(name, ..) if name.starts_with('_'));
            if def.body.iter().any(is_private) || defines("__new__ __init__ __slots__ _fields _make _replace _asdict") {
                return Some("a named tuple has a name that it may not have");
            }
            let needs_its_class = |stmt: &crate::syntax::Stmt| matches!(&stmt.kind, StmtKind::Function(method) if method.usage.mentioned.iter().any(|name| lists("super __class__", name)));
            if def.body.iter().any(needs_its_class) {
                return Some("a method of a named tuple uses `super` or `__class__`");
            }
            return self.field_fault(&[], def, Options(&[]));
        }
        let options = self.dataclass_options(def)?;
        let is_ordered = options.is("order", true);
        let is_frozen = options.is("frozen", true);
        let Some(inherited) = self.dataclass_bases(def) else { return Some("a dataclass has so many bases") };
        if !options.are_among(DATACLASS_OPTIONS)
            || (is_ordered && (options.is("eq", false) || defines(COMPARISONS)))
            || (is_frozen && defines("__setattr__ __delattr__"))
            || (options.is("slots", true) && defines("__slots__"))
            || (options.is("unsafe_hash", true) && defines("__hash__"))
            || inherited.iter().any(|base| base.1.is("frozen", true) != is_frozen)
        {
            return Some("`dataclass` refuses these options for this class");
        }
        self.field_fault(&inherited, def, options)
    }

    /// Whether `def` or a class of the module above it passes `own`, or an imported or built-in base passes `other`.
    fn inherits(&self, def: &ClassDef, own: impl Fn(&ClassDef) -> bool, other: impl Fn(&str) -> bool) -> bool {
        let mut all = vec![def];
        for at in 0..=MOST_BASES {
            let Some(&class) = all.get(at) else { break };
            if own(class) {
                return true;
            }
            for base in &class.bases {
                let base = if let ExprKind::Index(head, _) = &base.kind { head } else { base };
                match self.settled(base) {
                    Global::Class(base) => all.push(base),
                    _ if self.path(base).is_some_and(|path| other(&path)) => return true,
                    _ => {}
                }
            }
        }
        false
    }

    /// Whether the class that `def` makes is generic.
    pub fn takes_subscript(&self, def: &ClassDef) -> bool {
        let own = |def: &ClassDef| {
            !def.generics.is_empty() || def.body.iter().filter_map(bound).any(|name| name == "__class_getitem__")
        };
        let other =
            |path: &str| super::ability(path).is_generic || super::provenance(path) == super::Provenance::Foreign;
        self.inherits(def, own, other)
    }

    /// The module's dataclasses that `def` derives from, the remotest first.
    fn dataclass_bases(&self, def: &ClassDef) -> Option<Vec<(&ClassDef, Options<'_>)>> {
        let own = |base: &Expr| match self.settled(if let ExprKind::Index(head, _) = &base.kind { head } else { base })
        {
            Global::Class(base) => Some(&**base),
            _ => None,
        };
        let mut bases: Vec<&ClassDef> = def.bases.iter().filter_map(own).collect();
        for at in 0..=MOST_BASES {
            let Some(base) = bases.get(at) else {
                let with_options = |base| Some((base, self.dataclass_options(base)?));
                return Some(bases.into_iter().rev().filter_map(with_options).collect());
            };
            bases.extend(base.bases.iter().filter_map(own));
        }
        None
    }

    fn field_fault(
        &self,
        inherited: &[(&ClassDef, Options<'_>)],
        def: &ClassDef,
        options: Options<'_>,
    ) -> Option<&'static str> {
        let mut params = Vec::new();
        let mut classes = inherited.iter().copied().chain([(def, options)]);
        if let Some(fault) = classes.find_map(|(def, options)| self.add_fields(def, options, &mut params)) {
            return Some(fault);
        }
        params.retain(|param| param.is_positional && !options.is("init", false));
        let is_misplaced = params.windows(2).any(|pair| pair[0].has_default && !pair[1].has_default);
        is_misplaced.then_some("a field without a default follows one that has one")
    }

    /// Adds the fields that `def` itself declares, and gives what is wrong with one of them.
    fn add_fields<'d>(
        &self,
        def: &'d ClassDef,
        options: Options<'_>,
        params: &mut Vec<Parameter<'d>>,
    ) -> Option<&'static str> {
        let mut is_keyword_only = options.is("kw_only", true);
        for stmt in &def.body {
            let (name, annotation, default) = match &stmt.kind {
                StmtKind::Declare(name, annotation, default) => (name, annotation, default.as_ref()),
                StmtKind::Assign(_, value) if self.options_of("dataclasses.field", value).is_some() => {
                    return Some("a `field` has no annotation");
                }
                _ => continue,
            };
            match self.marker(annotation) {
                Some(Marker::ClassVar) => continue,
                Some(Marker::KeywordOnly) => is_keyword_only = true,
                Some(Marker::InitVar | Marker::NotRequired | Marker::Required) | None => {}
            }
            let field = default.and_then(|default| self.options_of("dataclasses.field", default));
            let mut has_default = default.is_some();
            if let Some(field) = field {
                let (value, factory) = (field.get("default"), field.get("default_factory"));
                let is_mutable = |value: &Expr| match &value.kind {
                    ExprKind::Display(collection, _) => *collection != Collection::Tuple,
                    other => matches!(other, ExprKind::Comprehension(_)),
                };
                if !field.are_among(FIELD_OPTIONS) || value.zip(factory).is_some() || value.is_some_and(is_mutable) {
                    return Some("`field` refuses these arguments");
                }
                has_default = value.or(factory).is_some();
            }
            let is_positional =
                !is_keyword_only && !field.is_some_and(|field| field.is("kw_only", true) || field.is("init", false));
            let param = Parameter { name, has_default, is_positional };
            match params.iter_mut().find(|known| known.name == name) {
                // Whether it then inherits the default depends on how that was given.
                Some(known) if known.has_default && default.is_none() => {
                    return Some("a field is declared again without its default");
                }
                Some(known) => *known = param,
                None => params.push(param),
            }
        }
        None
    }
}
