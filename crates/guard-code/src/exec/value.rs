//! Python values over terms, and how two of them merge where paths meet.

use std::rc::Rc;
use std::sync::Arc;

use guard_smt::{Sort, Term, Value};
use rustc_hash::FxHashMap;

use super::{Map, Opaque, Scope, Seq, Source};
use crate::library::Instance;
use crate::logic::{FALSE, Logic, Substitution, TRUE};
use crate::program::Class;
use crate::syntax::{At, Function, Name, deeper};

/// An object on the heap: the member at `args` of the family `id`. Most families have one member and no arguments.
#[derive(Clone, PartialEq, Eq)]
pub struct Ref {
    pub id: usize,
    pub args: Vec<Term>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Keys,
    Values,
    Items,
}

pub struct Closure {
    pub def: Arc<Function>,
    pub scope: Option<Rc<Scope>>,
    /// One for each parameter.
    pub defaults: Vec<Option<Val>>,
    /// The class in whose body it stands.
    pub class: Option<Rc<Class>>,
}

impl Closure {
    /// The function, and the frame that it captures.
    pub fn identity(&self) -> (At, Option<usize>) {
        (self.def.at, self.scope.as_ref().map(|scope| scope.frame))
    }

    /// Whether it may use a variable of a function around it.
    pub fn reads_variables(&self) -> bool {
        let usage = &self.def.usage;
        let mut scopes = std::iter::successors(self.scope.as_deref(), |scope| scope.parent.as_deref());
        !usage.nonlocals.is_empty() || scopes.any(|scope| usage.mentioned.iter().any(|name| scope.names.contains(name)))
    }
}

pub enum Callable {
    Function(Closure),
    /// A function with its first argument.
    Bound(Val, Rc<Callable>),
    /// A method of a built-in value.
    Method(Val, Name),
    /// A builtin, a module or something in one, by its dotted path.
    Path(Name),
    Class(Rc<Class>),
    /// `super()` in a method of the class, and the method's first argument.
    Super(Rc<Class>, Val),
    /// A union of classes, as a tuple of them.
    Union(Val),
}

#[derive(Clone)]
pub enum Val {
    None,
    Bool(Term),
    Int(Term),
    /// An IEEE number, or a real one if the spec says so.
    Float(Term),
    Str(Term),
    /// A named tuple has its class.
    Tuple(Seq, Option<Rc<Class>>),
    /// A member of an enum, by its position.
    Member(Rc<Class>, Term),
    /// An instance of an immutable class of the standard library.
    Standard(Instance),
    /// The start, stop and step.
    Range(Rc<[Term; 3]>),
    Ref(Ref),
    View(View, Ref),
    Callable(Rc<Callable>),
    /// An iterator on its way to what consumes it, or in a variable. No object holds one.
    Iter(Rc<Source>),
    /// Values of different kinds, each with the condition under which it is the one. Exactly one condition holds.
    Union(Rc<[(Term, Val)]>),
    /// What lies past the end of a sequence. Nothing reads it.
    Absent,
    Unbound,
    /// See [`Type::Stale`](crate::program::Type::Stale).
    Stale,
    /// Something that is not modelled. It can be passed on, but not looked at.
    Opaque(Opaque),
}

impl Val {
    pub fn scalar(t: &Logic, term: Term) -> Self {
        match t.sort(term) {
            Sort::Bool => Self::Bool(term),
            Sort::Int => Self::Int(term),
            Sort::Str => Self::Str(term),
            _ => Self::Float(term),
        }
    }

    pub fn constant(t: &Logic, value: Value) -> Self {
        Self::scalar(t, t.constant(value))
    }

    pub fn tuple(t: &Logic, items: Vec<Self>) -> Self {
        Self::Tuple(Seq::of(t, items), None)
    }

    pub fn path(path: &str) -> Self {
        Self::Callable(Rc::new(Callable::Path(Name::new(path))))
    }

    pub fn class(class: Rc<Class>) -> Self {
        Self::Callable(Rc::new(Callable::Class(class)))
    }

    /// The term of a `bool`, `int`, `float` or `str`.
    pub fn term(&self) -> Option<Term> {
        if let Self::Bool(term) | Self::Int(term) | Self::Float(term) | Self::Str(term) = self {
            Some(*term)
        } else {
            None
        }
    }

    /// The term of a value that is known to be a `bool`.
    pub fn condition(&self) -> Term {
        if let Self::Bool(term) = self { *term } else { FALSE }
    }

    /// An `int` or a `bool` as an integer.
    pub fn integer(&self, t: &Logic) -> Option<Term> {
        match self {
            Self::Int(term) => Some(*term),
            Self::Bool(term) => Some(t.bool_to_int(*term)),
            _ => None,
        }
    }

    pub fn as_callable(&self) -> Option<&Callable> {
        if let Self::Callable(callable) = self { Some(callable) } else { None }
    }

    pub fn alternatives(&self) -> Vec<(Term, Self)> {
        match self {
            Self::Union(all) => all.to_vec(),
            Self::Absent => Vec::new(),
            _ => vec![(TRUE, self.clone())],
        }
    }

    /// Whether more than `count` tuples are in it, each counted as often as it occurs.
    pub fn nests_beyond(&self, count: &mut usize) -> bool {
        match self {
            Self::Tuple(items, _) => {
                count.checked_sub(1).map(|left| *count = left).is_none()
                    || deeper(|| items.shapes().iter().any(|item| item.nests_beyond(count)))
            }
            Self::Union(all) => all.iter().any(|alternative| alternative.1.nests_beyond(count)),
            _ => false,
        }
    }

    /// Whether both are plainly the same.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Tuple(a, class), Self::Tuple(b, other)) => a.is_same(b) && class == other,
            (Self::Member(class, a), Self::Member(other, b)) => class == other && a == b,
            (Self::Standard(a), Self::Standard(b)) => a == b,
            (Self::Range(a), Self::Range(b)) => a == b,
            (Self::Ref(a), Self::Ref(b)) => a == b,
            (Self::View(view, a), Self::View(other, b)) => view == other && a == b,
            (Self::Callable(a), Self::Callable(b)) => match (&**a, &**b) {
                (Callable::Path(a), Callable::Path(b)) => a == b,
                (Callable::Class(a), Callable::Class(b)) => a == b,
                _ => Rc::ptr_eq(a, b),
            },
            (Self::Union(a), Self::Union(b)) => Rc::ptr_eq(a, b),
            (Self::Opaque(a), Self::Opaque(b)) => a.is_same(b),
            (Self::Iter(a), Self::Iter(b)) => Rc::ptr_eq(a, b),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other) && self.term() == other.term(),
        }
    }

    /// Whether a variable that holds this may have no value.
    pub fn may_be_unset(&self) -> bool {
        self.alternatives().iter().any(|(_, value)| matches!(value, Self::Unbound | Self::Stale))
    }

    /// `self` where `condition` holds, and `other` elsewhere.
    #[must_use]
    pub fn merge(&self, t: &Logic, condition: Term, other: &Self) -> Self {
        if condition == TRUE || matches!(other, Self::Absent) {
            return self.clone();
        }
        if condition == FALSE || matches!(self, Self::Absent) {
            return other.clone();
        }
        if let Some(merged) = self.merge_alike(t, condition, other) {
            return merged;
        }
        let mut all: Vec<_> =
            self.alternatives().into_iter().map(|(when, value)| (t.and(condition, when), value)).collect();
        let mine = self.alternatives();
        for (when, value) in other.alternatives() {
            match mine.iter().enumerate().find_map(|(at, own)| Some((at, own.1.merge_alike(t, condition, &value)?))) {
                Some((at, merged)) => all[at] = (t.ite(condition, mine[at].0, when), merged),
                None => all.push((t.and_not(when, condition), value)),
            }
        }
        Self::union(all)
    }

    /// The value whose alternatives, all of different kinds, are `all`.
    fn union(mut all: Vec<(Term, Self)>) -> Self {
        all.retain(|alternative| alternative.0 != FALSE);
        match all.iter().position(|alternative| alternative.0 == TRUE || all.len() == 1) {
            Some(at) => all.swap_remove(at).1,
            None if all.is_empty() => Self::Absent,
            None => Self::Union(all.into()),
        }
    }

    /// The value of the first case whose condition holds, or else of the last.
    pub fn choice(t: &Logic, cases: impl DoubleEndedIterator<Item = (Term, Self)>) -> Self {
        cases.rev().fold(Self::Absent, |rest, (condition, value)| value.merge(t, condition, &rest))
    }

    fn merge_alike(&self, t: &Logic, condition: Term, other: &Self) -> Option<Self> {
        let either = |a: &Term, b: &Term| t.ite(condition, *a, *b);
        Some(match (self, other) {
            _ if self.is_same(other) => self.clone(),
            (Self::Bool(a), Self::Bool(b)) => Self::Bool(either(a, b)),
            (Self::Int(a), Self::Int(b)) => Self::Int(either(a, b)),
            (Self::Float(a), Self::Float(b)) => Self::Float(either(a, b)),
            (Self::Str(a), Self::Str(b)) => Self::Str(either(a, b)),
            (Self::Member(class, a), Self::Member(other, b)) if class == other => {
                Self::Member(class.clone(), either(a, b))
            }
            (Self::Standard(a), Self::Standard(b)) => a.merge(t, condition, b)?,
            (Self::Range(a), Self::Range(b)) => Self::Range(Rc::new([0, 1, 2].map(|at| either(&a[at], &b[at])))),
            (Self::Tuple(a, class), Self::Tuple(b, other)) if class == other => {
                Self::Tuple(deeper(|| a.merge(t, condition, b)), class.clone())
            }
            (Self::Ref(a), Self::Ref(b)) if a.id == b.id => {
                Self::Ref(Ref { id: a.id, args: a.args.iter().zip(&b.args).map(|(a, b)| either(a, b)).collect() })
            }
            _ => return None,
        })
    }

    /// The value with each term, reference and function passed through `by`.
    #[must_use]
    pub fn rewritten(&self, by: &mut dyn Rewriter) -> Self {
        match self {
            Self::Bool(term) => Self::Bool(by.term(*term)),
            Self::Int(term) => Self::Int(by.term(*term)),
            Self::Float(term) => Self::Float(by.term(*term)),
            Self::Str(term) => Self::Str(by.term(*term)),
            Self::Tuple(items, class) => {
                Self::Tuple(deeper(|| items.rewritten(by)), class.as_ref().map(|it| by.class(it)))
            }
            Self::Member(class, term) => Self::Member(by.class(class), by.term(*term)),
            Self::Standard(own) => Instance::value(own.class, own.state.iter().map(|&field| by.term(field))),
            Self::Range(ends) => Self::Range(Rc::new(ends.map(|end| by.term(end)))),
            Self::Ref(object) => Self::Ref(object.rewritten(by)),
            Self::View(view, object) => Self::View(*view, object.rewritten(by)),
            Self::Union(all) => {
                Self::union(all.iter().map(|(when, value)| (by.term(*when), value.rewritten(by))).collect())
            }
            Self::Callable(callable) => by.callable(callable),
            Self::None | Self::Iter(_) | Self::Absent | Self::Unbound | Self::Stale | Self::Opaque(_) => self.clone(),
        }
    }

    #[must_use]
    pub fn substituted(&self, t: &Logic, substitution: &Substitution) -> Self {
        self.rewritten(&mut Substituting::new(t, substitution))
    }
}

impl Ref {
    fn rewritten(&self, by: &mut dyn Rewriter) -> Self {
        let args = self.args.iter().map(|&arg| by.term(arg)).collect();
        by.object(Self { id: self.id, args })
    }

    /// Whether both are one object.
    pub fn is(&self, t: &Logic, other: &Self) -> Term {
        if self.id == other.id { t.all(self.args.iter().zip(&other.args).map(|(&a, &b)| t.eq(a, b))) } else { FALSE }
    }
}

/// A change to the leaves of a value.
pub trait Rewriter {
    fn term(&mut self, term: Term) -> Term {
        term
    }

    fn object(&mut self, object: Ref) -> Ref {
        object
    }

    fn callable(&mut self, callable: &Rc<Callable>) -> Val {
        Val::Callable(callable.clone())
    }

    /// The class of an instance.
    fn class(&mut self, class: &Rc<Class>) -> Rc<Class> {
        class.clone()
    }

    /// Sees a variable that a rule or an index binds.
    fn binder(&mut self, _var: Term) {}
}

pub struct Substituting<'a> {
    t: &'a Logic,
    substitution: &'a Substitution,
    done: FxHashMap<Term, Term>,
}

impl<'a> Substituting<'a> {
    pub fn new(t: &'a Logic, substitution: &'a Substitution) -> Self {
        Self { t, substitution, done: FxHashMap::default() }
    }
}

impl Rewriter for Substituting<'_> {
    fn term(&mut self, term: Term) -> Term {
        self.t.substitute_with(term, self.substitution, &mut self.done)
    }
}

/// Collects the leaves of values.
#[derive(Default)]
pub struct Leaves {
    pub terms: Vec<Term>,
    pub objects: Vec<usize>,
    pub binders: Vec<Term>,
    /// Whether there is a function that may have a state of its own.
    pub has_closure: bool,
}

impl Leaves {
    pub fn of(value: &Val) -> Self {
        let mut leaves = Self::default();
        let _ = value.rewritten(&mut leaves);
        leaves
    }
}

impl Rewriter for Leaves {
    fn term(&mut self, term: Term) -> Term {
        self.terms.push(term);
        term
    }

    fn object(&mut self, object: Ref) -> Ref {
        self.objects.push(object.id);
        object
    }

    fn callable(&mut self, callable: &Rc<Callable>) -> Val {
        match &**callable {
            Callable::Function(closure) => self.has_closure |= closure.scope.is_some(),
            Callable::Bound(owner, _) | Callable::Method(owner, _) | Callable::Super(_, owner) => {
                drop(owner.rewritten(self))
            }
            _ => {}
        }
        Val::Callable(callable.clone())
    }

    fn binder(&mut self, var: Term) {
        self.binders.push(var);
    }
}

/// The contents of an object.
#[derive(Clone)]
pub enum Data {
    Sequence(crate::program::Kind, Seq),
    Map(crate::program::Kind, Map),
    Object(Rc<Class>, Vec<(Name, Val)>),
    /// The variables of one call.
    Frame(Vec<Val>),
}

impl Data {
    /// `self` where `condition` holds, and `other`, the same object on another path, elsewhere.
    #[must_use]
    pub fn merge(&self, t: &Logic, condition: Term, other: &Self) -> Self {
        match (self, other) {
            (Self::Sequence(kind, a), Self::Sequence(_, b)) => Self::Sequence(*kind, a.merge(t, condition, b)),
            (Self::Map(kind, a), Self::Map(_, b)) => Self::Map(*kind, a.merge(t, condition, b)),
            (Self::Frame(a), Self::Frame(b)) => {
                Self::Frame(a.iter().zip(b).map(|(a, b)| a.merge(t, condition, b)).collect())
            }
            (Self::Object(class, a), Self::Object(_, b)) => {
                let names = a.iter().chain(b.iter().filter(|new| !a.iter().any(|known| known.0 == new.0)));
                let merged =
                    |(name, _): &(Name, Val)| (name.clone(), field(a, name).merge(t, condition, field(b, name)));
                Self::Object(class.clone(), names.map(merged).collect())
            }
            _ => self.clone(),
        }
    }

    #[must_use]
    pub fn rewritten(&self, by: &mut dyn Rewriter) -> Self {
        match self {
            Self::Sequence(kind, items) => Self::Sequence(*kind, items.rewritten(by)),
            Self::Map(kind, map) => Self::Map(*kind, map.rewritten(by)),
            Self::Object(class, fields) => Self::Object(
                by.class(class),
                fields.iter().map(|(name, value)| (name.clone(), value.rewritten(by))).collect(),
            ),
            Self::Frame(values) => Self::Frame(values.iter().map(|value| value.rewritten(by)).collect()),
        }
    }
}

/// The field `name`, which is unbound if it is missing.
pub fn field<'a>(fields: &'a [(Name, Val)], name: &str) -> &'a Val {
    fields.iter().find(|field| field.0 == name).map_or(&Val::Unbound, |field| &field.1)
}
