//! Types: what an annotation admits, and the shape of a value that a loop changes.

use std::rc::Rc;

use guard_smt::Value;

use super::constructor::Stored;
use super::{Class, Global, LOADED, Program, Standard, Style};
use crate::syntax::{At, BinaryOp, Collection, Expr, ExprKind, Name, StmtKind, UnaryOp, parse_expression};

/// The most parts that one annotation is unfolded into.
const MOST_PARTS: u32 = 400;
/// A class that holds itself is unfolded this often.
const UNFOLDINGS: usize = 3;

/// The sorts of container.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    List,
    Deque,
    Dict,
    Counter,
    OrderedDict,
    /// A `defaultdict`.
    Defaulting(Factory),
    Set,
    FrozenSet,
}

/// What makes the values of a `defaultdict`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Factory {
    Builtin(&'static str),
    /// A function that reads no variable of another, by its place.
    Function(At),
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::List => "list",
            Self::Deque => "collections.deque",
            Self::Dict => "dict",
            Self::Counter => "collections.Counter",
            Self::OrderedDict => "collections.OrderedDict",
            Self::Defaulting(_) => "collections.defaultdict",
            Self::Set => "set",
            Self::FrozenSet => "frozenset",
        }
    }

    pub fn is_dict(self) -> bool {
        matches!(self, Self::Dict | Self::Counter | Self::OrderedDict | Self::Defaulting(_))
    }

    pub fn is_set(self) -> bool {
        matches!(self, Self::Set | Self::FrozenSet)
    }
}

/// What an abstract type promises of an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Sequence,
    Collection,
    Iterable,
    Iterator,
    /// A `Mapping` or an `AbstractSet`.
    ReadOnly,
    /// A `MutableSequence`, a `MutableMapping` or a `MutableSet`.
    Mutable,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// No value: the items of an empty list.
    Never,
    None,
    Bool,
    Int,
    Float,
    Str,
    Literal(Value),
    /// A tuple of a fixed length, which may be a named one.
    Tuple(Vec<Type>, Option<Rc<Class>>),
    /// A tuple of any length.
    Tuples(Box<Type>),
    Sequence(Kind, Box<Type>),
    /// The values of a set are `None`.
    Map(Kind, Box<Type>, Box<Type>),
    /// A dict with just these keys, but for those that are unbound.
    Keyed(Vec<(Name, Type)>),
    Object(Rc<Class>, Vec<(Name, Type)>),
    Enum(Rc<Class>),
    /// An instance of just this class of the standard library, which has [parts](Standard::parts).
    Standard(Standard),
    Range,
    Union(Vec<Type>),
    /// A function that is passed in, and its result. It can only be tried, as one that always returns the same.
    Callable(Box<Type>),
    /// Anything at all.
    Any,
    /// Something that is not modelled, and a phrase for it.
    Opaque(Rc<str>),
    /// The absence of a variable's value, or of an argument.
    Unbound,
    /// A value that an earlier turn of a loop left, and that nothing is expected to read.
    Stale,
    /// A member of this family of objects, which takes this many indices.
    Member(usize, usize),
    /// An argument of an abstract type, and the list, dict or set with the same contents.
    Abstract(Protocol, Box<Type>),
    /// One object, which is in every place among the arguments that has this number.
    Shared(usize, Box<Type>),
    /// An object that may also be in any other place that has this number.
    Pooled(usize, Box<Type>),
}

impl Type {
    /// The least type that covers both.
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        let mut all = self.alternatives().to_vec();
        for new in other.alternatives() {
            match all.iter().enumerate().find_map(|(at, known)| Some((at, known.join_alike(new)?))) {
                Some((at, joined)) => all[at] = joined,
                None => all.push(new.clone()),
            }
        }
        if all.len() <= 1 { all.pop().unwrap_or(Self::Never) } else { Self::Union(all) }
    }

    pub fn alternatives(&self) -> &[Self] {
        match self {
            Self::Never => &[],
            Self::Union(all) => all,
            _ => std::slice::from_ref(self),
        }
    }

    /// Whether a union would have one alternative for both.
    pub fn is_alike(&self, other: &Self) -> bool {
        self.join_alike(other).is_some()
    }

    fn join_alike(&self, other: &Self) -> Option<Self> {
        let both = |a: &Self, b: &Self| a.clone().join(b.clone());
        let items = |of: &[Self]| of.iter().cloned().fold(Self::Never, Self::join);
        Some(match (self, other) {
            _ if self == other => self.clone(),
            (Self::Opaque(_), Self::Opaque(_)) => self.clone(),
            (Self::Literal(Value::Float(_)), Self::Float) | (Self::Float, Self::Literal(Value::Float(_))) => {
                Self::Float
            }
            (Self::Tuple(a, class), Self::Tuple(b, other)) if class == other && a.len() == b.len() => {
                Self::Tuple(a.iter().zip(b).map(|(a, b)| both(a, b)).collect(), class.clone())
            }
            (Self::Literal(Value::Float(_)), Self::Literal(Value::Float(_))) => Self::Float,
            (Self::Tuple(a, None), Self::Tuple(b, None)) => Self::Tuples(items(a).join(items(b)).into()),
            (Self::Tuple(a, None), Self::Tuples(b)) | (Self::Tuples(b), Self::Tuple(a, None)) => {
                Self::Tuples(both(b, &items(a)).into())
            }
            (Self::Tuples(a), Self::Tuples(b)) => Self::Tuples(both(a, b).into()),
            (Self::Sequence(kind, a), Self::Sequence(other, b)) if kind == other => {
                Self::Sequence(*kind, both(a, b).into())
            }
            (Self::Map(kind, key, value), Self::Map(other, other_key, other_value)) if kind == other => {
                Self::Map(*kind, both(key, other_key).into(), both(value, other_value).into())
            }
            (Self::Object(class, a), Self::Object(other, b))
                if class == other && a.iter().map(|f| &f.0).eq(b.iter().map(|f| &f.0)) =>
            {
                Self::Object(class.clone(), a.iter().zip(b).map(|(a, b)| (a.0.clone(), both(&a.1, &b.1))).collect())
            }
            _ => return None,
        })
    }

    /// Whether this type or a part of it passes `test`.
    pub fn has(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Tuple(parts, _) | Self::Union(parts) => parts.iter().any(|part| part.has(test)),
                Self::Tuples(inner)
                | Self::Sequence(_, inner)
                | Self::Abstract(_, inner)
                | Self::Shared(_, inner)
                | Self::Pooled(_, inner) => inner.has(test),
                Self::Map(_, key, value) => key.has(test) || value.has(test),
                Self::Keyed(fields) | Self::Object(_, fields) => fields.iter().any(|field| field.1.has(test)),
                _ => false,
            }
    }

    /// The types directly in this one.
    pub fn parts_mut(&mut self) -> Vec<&mut Self> {
        match self {
            Self::Tuple(parts, _) | Self::Union(parts) => parts.iter_mut().collect(),
            Self::Tuples(inner)
            | Self::Sequence(_, inner)
            | Self::Abstract(_, inner)
            | Self::Shared(_, inner)
            | Self::Pooled(_, inner) => vec![inner],
            Self::Map(_, key, value) => vec![key, value],
            Self::Keyed(fields) | Self::Object(_, fields) => fields.iter_mut().map(|field| &mut field.1).collect(),
            Self::Never
            | Self::None
            | Self::Bool
            | Self::Int
            | Self::Float
            | Self::Str
            | Self::Literal(_)
            | Self::Enum(_)
            | Self::Standard(_)
            | Self::Range
            | Self::Callable(_)
            | Self::Any
            | Self::Opaque(_)
            | Self::Unbound
            | Self::Stale
            | Self::Member(..) => Vec::new(),
        }
    }

    /// Calls `change` on each part of this type, and then on the whole.
    pub fn rewrite(&mut self, change: &mut impl FnMut(&mut Self)) {
        crate::syntax::deeper(|| self.parts_mut().into_iter().for_each(|part| part.rewrite(change)));
        change(self);
    }

    /// This type without what it says of sharing.
    #[must_use]
    pub fn unshared(&self) -> Self {
        let mut plain = self.clone();
        plain.rewrite(&mut |part| {
            if let Self::Shared(_, inner) | Self::Pooled(_, inner) = part {
                *part = std::mem::replace(inner, Self::Never);
            }
        });
        plain
    }

    /// The class of its values, if they are instances.
    pub fn class_mut(&mut self) -> Option<&mut Rc<Class>> {
        if let Self::Object(class, _) | Self::Enum(class) | Self::Tuple(_, Some(class)) = self {
            Some(class)
        } else {
            None
        }
    }

    /// The alternatives of an annotation stay apart: `list[int] | list[str]` has no mixed lists.
    pub fn union(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut all: Vec<Self> = Vec::new();
        for part in parts {
            let new: Vec<Self> = part.alternatives().iter().filter(|new| !all.contains(new)).cloned().collect();
            all.extend(new);
        }
        if all.len() == 1 { all.remove(0) } else { Self::Union(all) }
    }

    pub fn is_mutable(&self) -> bool {
        self.has(&|part| match part {
            Self::Map(kind, ..) => *kind != Kind::FrozenSet,
            Self::Object(class, _) => !class.is_frozen(),
            _ => matches!(part, Self::Sequence(..) | Self::Keyed(_)),
        })
    }
}

/// The work of reading one annotation.
struct Reading<'p, 'a> {
    program: &'p Program<'a>,
    /// The classes that are being unfolded.
    open: Vec<Rc<Class>>,
    parts: u32,
}

impl Program<'_> {
    /// The type that `annotation` admits.
    pub fn annotated(&self, annotation: &Expr) -> Type {
        Reading { program: self, open: Vec::new(), parts: 0 }.read(annotation)
    }

    /// The type of the instances of `class`, and of its subclasses.
    pub fn instances(&self, class: &Rc<Class>) -> Type {
        Reading { program: self, open: Vec::new(), parts: 0 }.instances(class)
    }
}

impl Reading<'_, '_> {
    fn read(&mut self, annotation: &Expr) -> Type {
        self.parts += 1;
        let known = (self.parts < MOST_PARTS).then(|| crate::syntax::deeper(|| self.known(annotation))).flatten();
        known.unwrap_or_else(|| {
            let head = if let ExprKind::Index(head, _) = &annotation.kind { head } else { annotation };
            let name = match &head.kind {
                ExprKind::Name(name) | ExprKind::Attribute(_, name) => format!("a value of type `{name}`"),
                _ => "a value of this type".to_owned(),
            };
            Type::Opaque(name.into())
        })
    }

    fn known(&mut self, annotation: &Expr) -> Option<Type> {
        let (head, args) = match &annotation.kind {
            ExprKind::None => return Some(Type::None),
            ExprKind::Str(text) => {
                return Some(self.read(&parse_expression(text, 0..text.len(), annotation.at.origin).ok()?.expr));
            }
            ExprKind::Binary(BinaryOp::Or, a, b) => return Some(Type::union([self.read(a), self.read(b)])),
            ExprKind::Call(callee, args, _) => {
                return match (self.program.path(callee)?.as_str(), &args[..]) {
                    ("typing.NewType", [_, base]) => Some(self.read(base)),
                    ("typing.TypeVar", [_]) => Some(Type::Any),
                    _ => None,
                };
            }
            ExprKind::Index(head, index) => match &index.kind {
                ExprKind::Display(Collection::Tuple, args) if args.is_empty() => {
                    return Some(Type::Tuple(Vec::new(), None));
                }
                ExprKind::Display(Collection::Tuple, args) => (&**head, &args[..]),
                _ => (&**head, std::slice::from_ref(&**index)),
            },
            _ => (annotation, &[][..]),
        };
        let path = match head.name().map(|name| (name, self.program.global(head.at.origin, name, LOADED))) {
            Some((_, Global::Class(def))) if args.is_empty() => {
                return Some(self.instances(&self.program.class(def).ok()?));
            }
            Some((_, Global::Value(stmt))) if args.is_empty() => {
                let (StmtKind::Assign(_, alias) | StmtKind::Declare(_, _, Some(alias))) = &stmt.kind else {
                    return None;
                };
                return Some(self.read(alias));
            }
            Some((name, Global::Undefined)) if name.len() == 1 => return Some(Type::Any),
            // An import under `if TYPE_CHECKING:`.
            Some((name, Global::Opaque(_))) if !args.is_empty() && name.starts_with(char::is_uppercase) => name.clone(),
            // A snippet often leaves out its `typing` imports.
            Some((name, Global::Undefined)) => name.clone(),
            _ => self.program.path(head)?,
        };
        if let Some(class) = Standard::at(&path).filter(|class| args.is_empty() && class.parts().is_some()) {
            return Some(Type::Standard(class));
        }
        if path == "collections.abc.Set" {
            return self.generic("AbstractSet", args);
        }
        let modules = ["typing.", "typing_extensions.", "collections.abc.", "collections."];
        self.generic(modules.iter().find_map(|module| path.strip_prefix(module)).unwrap_or(&path), args)
    }

    fn generic(&mut self, name: &str, args: &[Expr]) -> Option<Type> {
        let abstractly = |protocol: Protocol, read_as: Type| Type::Abstract(protocol, read_as.into());
        let mut arg = |at: usize| Box::new(args.get(at).map_or(Type::Any, |arg| self.read(arg)));
        Some(match (name, args) {
            ("int", []) => Type::Int,
            ("bool", []) => Type::Bool,
            ("float", []) => Type::Float,
            ("str" | "Text" | "LiteralString", []) => Type::Str,
            ("Any" | "object", []) => Type::Any,
            ("list" | "List", _) => Type::Sequence(Kind::List, arg(0)),
            ("Sequence", _) => abstractly(Protocol::Sequence, Type::Sequence(Kind::List, arg(0))),
            ("MutableSequence", _) => abstractly(Protocol::Mutable, Type::Sequence(Kind::List, arg(0))),
            ("Collection", _) => abstractly(Protocol::Collection, Type::Sequence(Kind::List, arg(0))),
            ("Iterable", _) => abstractly(Protocol::Iterable, Type::Sequence(Kind::List, arg(0))),
            ("Iterator", _) => abstractly(Protocol::Iterator, Type::Sequence(Kind::List, arg(0))),
            ("deque" | "Deque", _) => Type::Sequence(Kind::Deque, arg(0)),
            ("dict" | "Dict", _) => Type::Map(Kind::Dict, arg(0), arg(1)),
            ("Counter", [_]) => Type::Map(Kind::Counter, arg(0), Type::Int.into()),
            ("OrderedDict", [_, _]) => Type::Map(Kind::OrderedDict, arg(0), arg(1)),
            ("Mapping", _) => abstractly(Protocol::ReadOnly, Type::Map(Kind::Dict, arg(0), arg(1))),
            ("MutableMapping", _) => abstractly(Protocol::Mutable, Type::Map(Kind::Dict, arg(0), arg(1))),
            ("set" | "Set", _) => Type::Map(Kind::Set, arg(0), Type::None.into()),
            ("AbstractSet", _) => abstractly(Protocol::ReadOnly, Type::Map(Kind::Set, arg(0), Type::None.into())),
            ("MutableSet", _) => abstractly(Protocol::Mutable, Type::Map(Kind::Set, arg(0), Type::None.into())),
            ("frozenset" | "FrozenSet", _) => Type::Map(Kind::FrozenSet, arg(0), Type::None.into()),
            ("tuple" | "Tuple", [] | [_, Expr { kind: ExprKind::Ellipsis, .. }]) => Type::Tuples(arg(0)),
            ("tuple" | "Tuple", _) => Type::Tuple((0..args.len()).map(|at| *arg(at)).collect(), None),
            ("Callable", [_, _]) => Type::Callable(arg(1)),
            ("Optional", [_]) => Type::union([Type::None, *arg(0)]),
            ("Union", [_, ..]) => Type::union((0..args.len()).map(|at| *arg(at))),
            ("Annotated" | "Final" | "Required" | "NotRequired" | "ReadOnly", [_, ..]) => *arg(0),
            ("Literal", [_, ..]) => Type::union(args.iter().map(literal).collect::<Option<Vec<_>>>()?),
            _ => return None,
        })
    }

    fn instances(&mut self, class: &Rc<Class>) -> Type {
        let is_open = !matches!(class.style, Style::Enum { .. });
        let mut family = if is_open { self.program.subclasses(class) } else { Vec::new() };
        family.insert(0, Some(class.clone()));
        let is_abstract = |member: &Option<Rc<Class>>| member.as_ref().is_some_and(|it| self.program.is_abstract(it));
        // With nothing else to go by, what does not call an abstract method can still be checked.
        if !family.iter().all(is_abstract) {
            family.retain(|member| !is_abstract(member));
        }
        let alternative = |member: Option<Rc<Class>>| {
            self.parts += 1;
            let known = member.as_ref().and_then(|member| self.exact_instances(member));
            known.unwrap_or_else(|| match member {
                Some(member) => Type::Opaque(format!("an instance of `{}`", member.name).into()),
                None => Type::Opaque(format!("an instance of a subclass of `{}`", class.name).into()),
            })
        };
        Type::union(family.into_iter().map(alternative))
    }

    fn exact_instances(&mut self, class: &Rc<Class>) -> Option<Type> {
        if self.parts >= MOST_PARTS {
            return None;
        }
        if self.open.iter().filter(|open| *open == class).count() >= UNFOLDINGS {
            return None;
        }
        self.open.push(class.clone());
        let fields: Option<Vec<(Name, Type)>> = match class.style {
            Style::Plain => {
                class.stored().map(|all| all.iter().map(|stored| (stored.field.clone(), self.field(stored))).collect())
            }
            _ => {
                let typed = |field: &super::Field| {
                    let declared = with_default(self.read(&field.annotation), field.default.as_ref());
                    (
                        field.name.clone(),
                        if field.is_optional { Type::union([Type::Unbound, declared]) } else { declared },
                    )
                };
                Some(class.fields.iter().map(typed).collect())
            }
        };
        self.open.pop();
        Some(match class.style {
            Style::Plain | Style::Data { .. } => Type::Object(class.clone(), fields?),
            Style::NamedTuple => Type::Tuple(fields?.into_iter().map(|field| field.1).collect(), Some(class.clone())),
            Style::TypedDict => Type::Keyed(fields?),
            Style::Enum { .. } if !class.members.is_empty() => Type::Enum(class.clone()),
            Style::Enum { .. } | Style::Exception => return None,
        })
    }

    fn field(&mut self, stored: &Stored<'_>) -> Type {
        match (stored.annotation, &stored.value.kind) {
            (Some(annotation), _) => {
                with_default(self.read(annotation), stored.param.map_or(Some(stored.value), |it| it.default.as_ref()))
            }
            (_, ExprKind::Bool(_)) => Type::Bool,
            (_, ExprKind::Int(_)) => Type::Int,
            (_, ExprKind::Float(_)) => Type::Float,
            (_, ExprKind::Str(_)) => Type::Str,
            _ => Type::Opaque(format!("the field `{}`, which has no annotation,", stored.field).into()),
        }
    }
}

/// `declared`, and the literal `default` too where that lies outside it.
fn with_default(declared: Type, default: Option<&Expr>) -> Type {
    let admits = |wanted: &[Type]| {
        let is_wanted = |of: &Type| wanted.contains(of) || matches!(of, Type::Any | Type::Opaque(_));
        declared.alternatives().iter().any(is_wanted)
    };
    match default.and_then(literal) {
        Some(Type::None) if declared != Type::Any => Type::union([Type::None, declared]),
        Some(own @ Type::Literal(Value::Str(_))) if !admits(&[Type::Str]) => Type::union([declared, own]),
        Some(own @ Type::Literal(_))
            if !matches!(own, Type::Literal(Value::Str(_))) && !admits(&[Type::Bool, Type::Int, Type::Float]) =>
        {
            Type::union([declared, own])
        }
        _ => declared,
    }
}

/// The type that has just the value of `expr`, if that is one which `Literal` takes.
pub fn literal(expr: &Expr) -> Option<Type> {
    Some(Type::Literal(match &expr.kind {
        ExprKind::None => return Some(Type::None),
        ExprKind::Bool(value) => Value::Bool(*value),
        ExprKind::Int(value) => Value::Int(value.clone()),
        ExprKind::Str(text) => Value::text(text),
        ExprKind::Unary(UnaryOp::Neg, inner) => {
            if let ExprKind::Int(value) = &inner.kind {
                Value::Int(-value)
            } else {
                return None;
            }
        }
        _ => return None,
    }))
}
