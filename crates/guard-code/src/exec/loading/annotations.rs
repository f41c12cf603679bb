//! Which annotations Python can work out. `|` and `[]` are allowed only on what is known to be a type.

use guard_core::Reason;

use super::definitions::head_of;
use super::{Binding, is_foreign};
use crate::exec::{Callable, Exec, Flow, Made, Opaque, Val};
use crate::program::{Global, LOADED, Provenance, ability, provenance};
use crate::syntax::{BinaryOp, Collection, Expr, ExprKind, Name, Stmt, StmtKind, deeper, lists, parse_expression};

/// The generic types of `typing` that take two arguments.
const OF_TWO: &str = "AsyncGenerator Callable ChainMap DefaultDict Dict ItemsView Mapping MutableMapping OrderedDict";
/// The types that the table of the standard library marks neither as bases nor as generic.
const OTHER_TYPES: &str = "bool classmethod filter float int map memoryview property range reversed slice staticmethod str \
    super zip IOError EnvironmentError typing.AnyStr typing.LiteralString typing.Never typing.NoReturn typing.Self";
/// These are marked, but are functions, or are types only with a subscript.
const NO_TYPES: &str = "typing.NamedTuple typing.TypedDict typing.ClassVar typing.Concatenate typing.Final \
    typing.Literal typing.NotRequired typing.Optional typing.ReadOnly typing.Required typing.TypeGuard typing.TypeIs \
    typing.Union typing.Unpack";
/// So many aliases are followed.
const MOST_ALIASES: usize = 8;

/// What an operand of `|` is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Operand {
    Type,
    None,
    Text,
    Unknown,
}

impl Operand {
    fn type_if(is_type: bool) -> Self {
        if is_type { Self::Type } else { Self::Unknown }
    }
}

impl Exec<'_> {
    /// Gives up unless Python can work out `annotation`, which it does at once before 3.14.
    pub(in crate::exec) fn evaluate_annotation(&mut self, annotation: &Expr, generics: &[Name]) -> Flow<()> {
        let origin = annotation.at.origin;
        if self.program.module(origin).postpones_annotations {
            return Ok(());
        }
        let fault = match &annotation.kind {
            ExprKind::Name(name) if generics.contains(name) || self.is_defined(name, annotation) => return Ok(()),
            ExprKind::Name(name) => Some(format!("`{name}` is not defined here")),
            _ if let Some(path) = self.path_here(annotation) => match provenance(&path) {
                _ if let Some(module) = self.unimported(&path) => Some(format!("`{module}` has not been imported")),
                Provenance::Standard | Provenance::Versioned | Provenance::Foreign => None,
                Provenance::Unlisted => return self.unsupported(format_args!("`{path}`")),
                Provenance::Missing => Some(format!("there is no `{path}`")),
            },
            ExprKind::Call(..) if self.is_at_top_level() => return self.eval(annotation).map(drop),
            ExprKind::Index(head, index) => self.subscript_fault(head, index),
            ExprKind::Binary(BinaryOp::Or, a, b) => {
                let takes_text = |side: &Expr| {
                    matches!(side.kind, ExprKind::Index(..))
                        && self.path_here(head_of(side)).is_some_and(|path| path.starts_with("typing."))
                };
                let is_taken = match (self.operand(a, generics, 0), self.operand(b, generics, 0)) {
                    (Operand::Type, Operand::Type | Operand::None) | (Operand::None, Operand::Type) => true,
                    (Operand::Type, Operand::Text) => takes_text(a),
                    (Operand::Text, Operand::Type) => takes_text(b),
                    _ => false,
                };
                (!is_taken).then(|| "an operand of `|` is not known to be a type".to_owned())
            }
            ExprKind::Unary(_, number) if matches!(number.kind, ExprKind::Int(_)) => None,
            ExprKind::Attribute(owner, name) if let Some(class) = self.program.class_named(owner) => {
                let has_it = class.find(name).is_some() || class.members.iter().any(|member| member.0 == *name);
                (!has_it).then(|| format!("`{}` has no `{name}`", class.name))
            }
            ExprKind::Attribute(..) | ExprKind::Display(Collection::Tuple | Collection::List, _) => None,
            ExprKind::Call(..) | ExprKind::Starred(_) | ExprKind::Lambda(_) => None,
            _ if annotation.operands().is_empty() && annotation.is_literal() => None,
            _ => return self.unsupported("this annotation"),
        };
        if let Some(fault) = fault {
            self.at = annotation.at;
            let reason = Reason::unsupported(format!("this annotation raises before Python 3.14, since {fault}"));
            return self
                .refuse_definition(reason.hint("Import the name, or add `from __future__ import annotations`."));
        }
        annotation.operands().into_iter().try_for_each(|part| deeper(|| self.evaluate_annotation(part, generics)))
    }

    fn is_defined(&self, name: &Name, expr: &Expr) -> bool {
        let origin = expr.at.origin;
        match &self.loading {
            _ if self.variable(name).is_some() => true,
            Some(namespace) if namespace.origin == origin => {
                namespace.names.contains_key(name)
                    || self.import_named(name).is_some()
                    || self.program.module(origin).has_foreign_star()
                    || matches!(self.program.global(origin, name, LOADED), Global::Class(def) if def.at.origin != origin)
            }
            _ => !matches!(self.program.global(origin, name, LOADED), Global::Undefined),
        }
    }

    pub(super) fn subscript_fault(&self, head: &Expr, index: &Expr) -> Option<String> {
        let count = if let ExprKind::Display(Collection::Tuple, all) = &index.kind { all.len() } else { 1 };
        let alias = self.value_here(head).and_then(|value| match (value, value.as_callable()) {
            (Val::Opaque(Opaque::Named(path)), _) => Some(Name::new(&**path)),
            (_, Some(Callable::Path(path))) => Some(path.clone()),
            _ => None,
        });
        let Some(path) = self.path_here(head).or(alias) else {
            let is_generic = match (self.value_here(head), self.program.settled(head)) {
                _ if self.operand(head, &[], 0) != Operand::Type => false,
                (Some(Val::Opaque(Opaque::Type(variables))), _) => variables.len() == count,
                (Some(Val::Opaque(Opaque::Foreign)), _) => true,
                (_, Global::Class(def)) => self.program.takes_subscript(def),
                (Some(Val::Opaque(Opaque::Class)) | None, _) => true,
                (Some(value), _) => matches!(value.as_callable(), Some(Callable::Class(class))
                    if class.def.as_ref().is_some_and(|def| self.program.takes_subscript(def))),
            };
            return (!is_generic).then(|| format!("this is not known to be a type that takes {count} arguments"));
        };
        // `typing` compiles a quoted type at once.
        let arguments = if let ExprKind::Display(Collection::Tuple, all) = &index.kind {
            &all[..]
        } else {
            std::slice::from_ref(index)
        };
        let types = match path.strip_prefix("typing.") {
            None | Some("Literal") => 0,
            Some("Annotated") => 1,
            Some(_) => count,
        };
        let is_garbled = |part: &Expr| {
            matches!(&part.kind, ExprKind::Str(text)
                if text.starts_with([' ', '\t']) || parse_expression(text, 0..text.len(), part.at.origin).is_err())
        };
        let is_list = |part: &&Expr| matches!(part.kind, ExprKind::Display(..));
        let listed = arguments.iter().take(types).filter(is_list).flat_map(Expr::operands);
        if arguments.iter().take(types).chain(listed).any(is_garbled) {
            return Some("a quoted type is not an expression".to_owned());
        }
        let wanted = match path.strip_prefix("typing.").filter(|_| ability(&path).is_generic) {
            Some("Concatenate" | "Generic" | "Literal" | "Protocol" | "Tuple") => count,
            Some("Union") => count.max(1),
            Some("Annotated") => count.max(2),
            Some("Coroutine" | "Generator") => 3,
            Some(name) => 1 + usize::from(lists(OF_TWO, name)),
            _ => {
                let is_refused = provenance(&path) != Provenance::Foreign && !ability(&path).is_generic;
                return is_refused.then(|| format!("`{path}` is not generic"));
            }
        };
        (count != wanted).then(|| format!("`{path}` does not take {count} arguments"))
    }

    /// The dotted path that `expr` names where it stands.
    fn path_here(&self, expr: &Expr) -> Option<Name> {
        match self.loading {
            Some(_) => self.import_path(expr),
            None => self.program.path(expr).filter(|_| expr.root().is_none_or(|root| self.variable(root).is_none())),
        }
    }

    /// The value that the loading module has given the name `expr`.
    fn value_here(&self, expr: &Expr) -> Option<&Val> {
        match self.binding(expr.name().filter(|name| self.variable(name).is_none())?)? {
            Binding::Value(value) => Some(value),
            Binding::Import(_) => None,
        }
    }

    fn names_type(&self, path: &str) -> bool {
        let able = ability(path);
        let is_marked = (able.is_base || able.is_generic) && !lists(NO_TYPES, path);
        is_marked
            || lists(OTHER_TYPES, path)
            || (path.starts_with("types.") && path.ends_with("Type"))
            || provenance(path) == Provenance::Foreign
            || self.program.exception(path).is_some()
    }

    pub(super) fn is_type_value(&self, value: &Val) -> bool {
        match (value, value.as_callable()) {
            (Val::Opaque(Opaque::Named(path)), _) => self.names_type(path),
            (Val::Opaque(Opaque::Foreign | Opaque::Class | Opaque::Variable(_) | Opaque::Type(_)), _) => true,
            (_, Some(Callable::Class(_) | Callable::Union(_))) => true,
            (_, Some(Callable::Path(path))) => self.names_type(path),
            _ => Made::of(value) == Some(Made::NewType),
        }
    }

    fn operand(&self, expr: &Expr, generics: &[Name], aliases: usize) -> Operand {
        if expr.name().is_some_and(|name| generics.contains(name)) {
            return Operand::Type;
        } else if let Some(path) = self.path_here(expr) {
            return Operand::type_if(self.names_type(&path));
        } else if let Some(value) = self.value_here(expr) {
            return if matches!(value, Val::None) {
                Operand::None
            } else {
                Operand::type_if(self.is_type_value(value))
            };
        }
        let is_from_package = |expr: &Expr| {
            self.value_here(expr).is_some_and(is_foreign)
                || self.path_here(expr).is_some_and(|path| provenance(&path) == Provenance::Foreign)
        };
        match &expr.kind {
            ExprKind::None => Operand::None,
            ExprKind::Str(_) => Operand::Text,
            // These are checked in their turn.
            ExprKind::Index(..) | ExprKind::Binary(BinaryOp::Or, ..) => Operand::Type,
            ExprKind::Call(callee, ..) => Operand::type_if(
                is_from_package(callee)
                    || self.path_here(callee).is_some_and(|path| lists("typing.NewType typing.TypeVar", &path)),
            ),
            ExprKind::Attribute(owner, name) => Operand::type_if(match self.program.settled(owner) {
                Global::Class(def) => {
                    def.body.iter().any(|stmt| matches!(&stmt.kind, StmtKind::Class(inner) if inner.name == *name))
                }
                _ => is_from_package(owner),
            }),
            ExprKind::Name(name) if self.variable(name).is_none() => match self.program.settled(expr) {
                Global::Class(_) => Operand::Type,
                Global::Value(Stmt { kind: StmtKind::Assign(targets, value), at: _ })
                    if aliases < MOST_ALIASES && targets.iter().all(|target| target.name().is_some()) =>
                {
                    self.operand(value, &[], aliases + 1)
                }
                _ => Operand::type_if(self.loading.is_some() && self.program.module(expr.at.origin).has_foreign_star()),
            },
            _ => Operand::Unknown,
        }
    }
}
