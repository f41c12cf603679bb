//! What Python does, and can refuse, as it runs a `def` or a `class`.

use std::rc::Rc;
use std::sync::Arc;

use guard_core::Reason;

use super::declarations::OVER_VARIABLES;
use super::{Binding, inert, is_foreign};
use crate::exec::{Callable, Exec, Flow, Made, Opaque, Val};
use crate::program::{Class, Kind, Role, Style, ability};
use crate::syntax::{ClassDef, Expr, ExprKind, Function, Name, lists};

/// The decorators of the standard library that take any function.
const DECORATORS: &str = "abc.abstractmethod classmethod contextlib.asynccontextmanager contextlib.contextmanager \
    functools.cache functools.cached_property functools.lru_cache functools.singledispatch \
    functools.singledispatchmethod property staticmethod typing.final typing.no_type_check typing.overload \
    typing.override";
/// Those that take a class, each with a base that it must have.
const OF_CLASSES: [(&str, Option<&str>); 6] = [
    ("dataclasses.dataclass", None),
    ("enum.unique", Some("enum.Enum enum.Flag enum.IntEnum enum.IntFlag enum.StrEnum")),
    ("functools.total_ordering", None),
    ("typing.final", None),
    ("typing.no_type_check", None),
    ("typing.runtime_checkable", Some("typing.Protocol")),
];
/// The bases that go with no builtin one.
const EXCLUSIVE: &str = "typing.NamedTuple typing.Protocol typing.TypedDict";
/// The builtins that a class can derive from. It can have only one of them.
const BASES: &str = "bytes dict float frozenset int list set str tuple type collections.Counter collections.defaultdict \
    collections.deque";
/// `written` without its subscript.
pub(super) fn head_of(written: &Expr) -> &Expr {
    if let ExprKind::Index(head, _) = &written.kind { head } else { written }
}

impl Exec<'_> {
    /// Works out each decorator, and makes sure that one from the standard library is meant to be one.
    fn decorators(&mut self, written: &[Expr], fits: impl Fn(&str) -> bool) -> Flow<Vec<Val>> {
        let mut values = Vec::new();
        for decorator in written {
            let value = self.eval(decorator)?;
            values.push(match self.import_path(decorator).filter(|_| !is_foreign(&value)) {
                Some(path) if fits(&path) => Made::Decorator.value(),
                Some(path) => return self.unsupported(format_args!("`{path}` as a decorator")),
                None => value,
            });
        }
        Ok(values)
    }

    /// What `decorators` make of `value`, from the innermost.
    fn decorate(&mut self, decorators: &[Val], value: Val) -> Flow<Val> {
        decorators.iter().rev().try_fold(value, |value, decorator| match (decorator, &value) {
            (Val::Opaque(Opaque::Foreign | Opaque::Made(Made::Decorator)), Val::Opaque(Opaque::Class)) => Ok(value),
            (Val::Opaque(Opaque::Foreign | Opaque::Made(Made::Decorator)), _) => Ok(inert()),
            _ => self.call(decorator, [value].into()),
        })
    }

    pub(super) fn define_function(&mut self, def: &Arc<Function>) -> Flow<Val> {
        let decorators = self.decorators(&def.decorators, |path| lists(DECORATORS, path))?;
        let function = self.closure(def, None)?;
        def.annotations().try_for_each(|annotation| self.evaluate_annotation(annotation, &def.generics))?;
        let decorated = self.program.decorated(def);
        match (decorated.unknown, decorated.role) {
            (None, Role::Method) => Ok(function),
            (_, Role::Property | Role::Setter) => Ok(Made::Property.value()),
            _ => self.decorate(&decorators, function),
        }
    }

    pub(super) fn define_class(&mut self, def: &Arc<ClassDef>) -> Flow<Val> {
        let bases: Vec<Name> = def.bases.iter().filter_map(|base| self.import_path(head_of(base))).collect();
        let has_base = |wanted: &str| bases.iter().any(|base| lists(wanted, base));
        let fits = |path: &str| OF_CLASSES.iter().any(|known| known.0 == path && known.1.is_none_or(has_base));
        let decorators = self.decorators(&def.decorators, fits)?;
        let is_last = |at: usize| at + 1 == bases.len();
        let is_misplaced =
            |(at, base): (usize, &Name)| bases[..at].contains(base) || (base.starts_with("enum.") && !is_last(at));
        let is_refused = bases.iter().enumerate().any(is_misplaced) || (has_base(EXCLUSIVE) && has_base(BASES));
        self.unsupported_if(self.t.bool(is_refused), "a class with these bases")?;
        let (ran, journal) = self.journalled(|this| {
            def.generics.iter().try_for_each(|name| this.store(name, def.at.origin, this.type_over(&[])))?;
            this.check_bases(def)?;
            this.with_namespace(|namespace| namespace.shadowed.push(rustc_hash::FxHashMap::default()));
            let ran = this.block(&def.body);
            this.with_namespace(|namespace| namespace.shadowed.pop());
            ran?;
            this.check_defaults(def)
        });
        self.undo(&journal);
        ran?;
        if let Some(fault) = self.program.class_fault(def) {
            return self.refuse_definition(Reason::unsupported(fault));
        }
        match self.program.class(def) {
            Ok(class) => Ok(Val::class(class)),
            Err(_) => self.decorate(&decorators, Val::Opaque(Opaque::Class)),
        }
    }

    fn check_bases(&mut self, def: &ClassDef) -> Flow<()> {
        let has_hooks = self.program.module(def.at.origin).effects.has_hooks;
        let mut classes: Vec<Rc<Class>> = Vec::new();
        let mut layouts = 0;
        let mut takes_keywords = false;
        for (at, written) in def.bases.iter().enumerate() {
            let mut arguments = None;
            if let ExprKind::Index(head, index) = &written.kind {
                let fault = self.subscript_fault(head, index);
                self.unsupported_if(self.t.bool(fault.is_some()), "a class with this base")?;
                arguments = Some(self.eval(index).map(|index| self.type_arguments(&index))?);
            }
            let base = self.eval(head_of(written))?;
            takes_keywords |= matches!(&base, Val::Opaque(Opaque::Foreign | Opaque::Class))
                || matches!(&base, Val::Opaque(Opaque::Named(path)) if &**path == "typing.TypedDict")
                || matches!(base.as_callable(), Some(Callable::Class(class)) if class.style == Style::TypedDict);
            let is_allowed = match base.as_callable() {
                Some(Callable::Class(class)) => {
                    let is_new = !classes.iter().any(|earlier| class.is_within(earlier));
                    classes.push(class.clone());
                    is_new && class.members.is_empty() && !(has_hooks && class.def.is_some())
                }
                Some(Callable::Path(path)) if path == "object" => at + 1 == def.bases.len(),
                Some(Callable::Path(path)) => {
                    layouts += 1;
                    lists(BASES, path) || ability(path).is_base
                }
                Some(_) => false,
                None => match (&base, arguments) {
                    (Val::Opaque(Opaque::Named(path)), Some(all)) if lists(OVER_VARIABLES, path) => {
                        all.iter().all(|it| matches!(it, Val::Opaque(Opaque::Variable(_) | Opaque::Foreign)))
                    }
                    (Val::Opaque(Opaque::Named(path)), _) => ability(path).is_base,
                    (Val::Opaque(Opaque::Class), _) => !has_hooks,
                    _ => is_foreign(&base),
                },
            };
            self.unsupported_if(self.t.bool(!is_allowed), "a class with this base")?;
        }
        layouts += usize::from(classes.iter().any(|class| class.style == Style::Exception));
        self.unsupported_if(self.t.bool(layouts > 1), "a class with these bases")?;
        for keyword in &def.keywords {
            let value = self.eval(keyword)?;
            let is_allowed = match &value {
                Val::Opaque(Opaque::Named(path)) => lists("abc.ABCMeta enum.EnumMeta enum.EnumType", path),
                Val::Opaque(Opaque::Foreign) => true,
                _ => value.term().is_some() && takes_keywords,
            };
            self.unsupported_if(self.t.bool(!is_allowed), "a class with this keyword")?;
        }
        Ok(())
    }

    /// `dataclass` refuses a default that has no hash.
    fn check_defaults(&mut self, def: &ClassDef) -> Flow<()> {
        if self.program.dataclass_options(def).is_none() {
            return Ok(());
        }
        for field in self.program.defaulted_fields(def) {
            let binding = self.with_namespace(|namespace| namespace.names.get(field).cloned());
            let Some(Binding::Value(default @ Val::Ref(_))) = binding else { continue };
            let is_mutable = self.kind(&default).is_some_and(|kind| kind != Kind::FrozenSet)
                || self.class_of(&default).is_some_and(|class| class.is_unhashable());
            self.raise_if(self.t.bool(is_mutable), "ValueError", "the default of a field is mutable")?;
        }
        Ok(())
    }
}
