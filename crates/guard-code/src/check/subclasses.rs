//! The module's own subclasses of built-in types, whose instances an annotation such as `dict` or `str` also admits.

use std::rc::Rc;

use super::task::Task;
use crate::assumptions::Assumed;
use crate::program::{Class, Kind, Module, Program, Site, Style, Type};
use crate::syntax::{BinaryOp, ClassDef, Expr, ExprKind, StmtKind, lists};

/// Each built-in type, with the last names of the classes of the library that are it or derive from it.
const FAMILIES: [(&str, &str); 21] = [
    ("int", "int IntEnum IntFlag"),
    ("float", "float"),
    ("str", "str StrEnum Text"),
    ("tuple", "tuple Tuple NamedTuple namedtuple"),
    ("list", "list List"),
    ("dict", "dict Dict Counter DefaultDict OrderedDict defaultdict"),
    ("set", "set Set"),
    ("frozenset", "frozenset FrozenSet"),
    ("collections.deque", "deque Deque"),
    ("collections.Counter", "Counter"),
    ("collections.OrderedDict", "OrderedDict"),
    ("bytes", "bytes"),
    ("complex", "complex"),
    ("datetime.date", "date datetime"),
    ("datetime.datetime", "datetime"),
    ("datetime.time", "time"),
    ("datetime.timedelta", "timedelta"),
    ("decimal.Decimal", "Decimal"),
    ("fractions.Fraction", "Fraction"),
    ("pathlib.PosixPath", "Path PosixPath"),
    ("pathlib.PurePosixPath", "Path PosixPath PurePath PurePosixPath"),
];
/// The names through which code tells the member of an enum, or a named tuple, from a plain value.
const TELLING: &str = "ascii format getattr hasattr isinstance repr str type __class__";

/// The built-in type of the values of `of`.
fn builtin(of: &Type) -> Option<&'static str> {
    Some(match of {
        Type::Int => "int",
        Type::Float => "float",
        Type::Str => "str",
        Type::Tuple(_, None) | Type::Tuples(_) => "tuple",
        Type::Sequence(kind, _) | Type::Map(kind, ..) => kind.name(),
        Type::Keyed(_) => Kind::Dict.name(),
        Type::Standard(class) => class.path(),
        _ => return None,
    })
}

/// The built-in types that a base of `def` names, itself or through the module's other names for them.
fn extended(program: &Program<'_>, def: &ClassDef) -> Vec<&'static str> {
    let module = program.module(def.at.origin);
    let head = |base: &Expr| match &base.kind {
        ExprKind::Index(head, _) | ExprKind::Call(head, ..) => (**head).clone(),
        _ => base.clone(),
    };
    let mut names: Vec<String> = Vec::new();
    for base in def.bases.iter().map(head) {
        match program.path(&base) {
            Some(path) => names.extend(path.rsplit('.').next().map(str::to_owned)),
            None => names.extend(base.flattened().into_iter().filter_map(Expr::name).map(ToString::to_string)),
        }
    }
    let mut at = 0;
    while let Some(name) = names.get(at).cloned() {
        let aliases = module.statements.iter().filter(|top| !top.is_definition());
        let binders = aliases.filter(|top| top.now.bound.iter().any(|bound| *bound == *name));
        for other in binders.flat_map(|top| top.now.mentioned.iter().chain(&top.now.attributes)) {
            if !names.iter().any(|known| *other == **known) {
                names.push(other.to_string());
            }
        }
        at += 1;
    }
    FAMILIES.iter().filter(|family| names.iter().any(|name| lists(family.1, name))).map(|family| family.0).collect()
}

/// A class of the module that derives from a built-in type.
struct Subclass {
    builtin: &'static str,
    name: String,
    /// The class, if it is an enum or a named tuple that replaces nothing of the built-in type.
    plain: Option<Rc<Class>>,
    /// Whether it may replace a method.
    replaces: bool,
}

fn subclasses(program: &Program<'_>) -> Vec<Subclass> {
    let mut all = Vec::new();
    for def in program.modules().flat_map(|module| &module.classes) {
        for builtin in extended(program, def) {
            let is_plain = |class: &Rc<Class>| {
                let fields = class.fields.iter().map(|field| field.name.clone());
                let mut names = class.names().to_vec().into_iter().chain(fields);
                // Its own `__str__` is modelled.
                !names.any(|name| !name.starts_with("__") && crate::program::has_attribute(builtin, &name))
            };
            let plain = program.class(def).ok().filter(is_plain);
            all.push(Subclass { builtin, name: def.name.to_string(), replaces: plain.is_none(), plain });
        }
    }
    for module in program.modules() {
        for &(ref path, builtins, replaces) in module.made_subclasses.get_or_init(|| made_by_calls(program, module)) {
            let made = |builtin| Subclass { builtin, name: format!("{path}(...)"), plain: None, replaces };
            all.extend(builtins.split(' ').map(made));
        }
    }
    all
}

fn made_by_calls(program: &Program<'_>, module: &Module) -> Vec<(String, &'static str, bool)> {
    let mut made = Vec::new();
    module.visit(|_| true, &mut |expr, _| {
        let ExprKind::Call(callee, args, keywords) = &expr.kind else { return };
        let path = program.path(callee).filter(|_| args.len() + keywords.len() > 1).unwrap_or_default();
        let (builtins, replaces) = match path.as_str() {
            "collections.namedtuple" | "typing.NamedTuple" => ("tuple", false),
            "enum.IntEnum" | "enum.IntFlag" => ("int", false),
            "enum.StrEnum" => ("str", false),
            "enum.Enum" if !keywords.is_empty() => ("int float str", false),
            "type" | "types.new_class" => ("int float str tuple list dict set frozenset collections.deque", true),
            _ => return,
        };
        made.push((path.to_string(), builtins, replaces));
    });
    made
}

/// Whether either module defines a subclass of a built-in type.
pub fn extends_builtin(program: &Program<'_>) -> bool {
    !subclasses(program).is_empty()
}

impl Subclass {
    /// Its instances among the values of the type `of`.
    fn among(&self, of: &Type) -> Option<Type> {
        let opaque =
            || Type::Opaque(format!("an instance of `{}`, a subclass of `{}`,", self.name, self.builtin).into());
        let Some(class) = &self.plain else { return Some(opaque()) };
        match (class.style, of) {
            (Style::Enum { .. }, _) => (!class.members.is_empty()).then(|| Type::Enum(class.clone())),
            (Style::NamedTuple, Type::Tuple(parts, _)) => {
                (parts.len() == class.fields.len()).then(|| Type::Tuple(parts.clone(), Some(class.clone())))
            }
            (Style::NamedTuple, Type::Tuples(item)) => {
                Some(Type::Tuple(vec![(**item).clone(); class.fields.len()], Some(class.clone())))
            }
            _ => Some(opaque()),
        }
    }
}

impl Task<'_> {
    /// Whether any code could tell a plain value from one of a subclass that replaces none of its methods.
    fn tells_subclasses(&self) -> bool {
        let conditions = self.verifier.requires.iter().chain(&self.verifier.ensures).map(|stated| &stated.expr);
        let is_telling = |expr: &Expr| match &expr.kind {
            ExprKind::Name(name) | ExprKind::Attribute(_, name) => lists(TELLING, name),
            ExprKind::Binary(BinaryOp::Mod, text, _) => matches!(text.kind, ExprKind::Str(_)),
            ExprKind::Formatted(..) => true,
            _ => false,
        };
        let module = &self.program.artifact;
        let in_module = || {
            let mut tells = false;
            module.visit_sites(|_| true, &mut |site, _| {
                tells |= match site {
                    Site::Expr(expr) => is_telling(expr),
                    Site::Stmt(stmt) => matches!(stmt.kind, StmtKind::Match(..) | StmtKind::Try(_)),
                };
            });
            tells
        };
        self.reference.is_some()
            || conditions.flat_map(Expr::flattened).any(is_telling)
            || *module.tells_subclasses.get_or_init(in_module)
    }

    /// Adds the module's own subclasses to the inputs, and leaves those of other modules to the caller.
    pub(super) fn admit_subclasses(&mut self) {
        let all = subclasses(self.program);
        let tells = self.tells_subclasses();
        if tells && self.types.iter().any(|of| of.has(&|part| builtin(part).is_some())) {
            self.assumptions.push(Assumed::Annotations);
        }
        // A named tuple or an enum that replaces nothing only matters to code that can tell.
        let all: Vec<Subclass> = all.into_iter().filter(|it| tells || it.replaces).collect();
        let is_own = |it: &&Subclass| {
            it.plain.as_ref().is_none_or(|class| {
                class.def.as_ref().is_some_and(|def| def.at.origin == crate::syntax::Origin::Artifact)
                    || self.program.counterpart(class, crate::syntax::Origin::Artifact).is_err()
            })
        };
        let all: Vec<&Subclass> = all.iter().filter(is_own).collect();
        for of in self.types.iter_mut().filter(|_| !all.is_empty()) {
            of.rewrite(&mut |part| match part {
                Type::Union(parts) => *part = Type::union(std::mem::take(parts)),
                // The container stands for the abstract type, and is no value of its own.
                Type::Abstract(protocol, inner) if let [first, others @ ..] = inner.alternatives() => {
                    let own = Type::Abstract(*protocol, first.clone().into());
                    *part = Type::union([own].into_iter().chain(others.iter().cloned()));
                }
                _ => {
                    let further = all.iter().filter(|it| Some(it.builtin) == builtin(part));
                    let further: Vec<Type> = further.filter_map(|it| it.among(part)).collect();
                    if !further.is_empty() {
                        *part = Type::union([part.clone()].into_iter().chain(further));
                    }
                }
            });
        }
    }
}
