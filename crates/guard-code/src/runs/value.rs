//! The objects of a concrete run.

use std::cell::RefCell;
use std::rc::Rc;

use super::machine::Frame;
use super::shapes::Shape;
use crate::events::code::{Code, Constant};
use crate::project::{File, Id};

/// Whatever can change is kept in one of these, which its machine empties at the end, so that no cycle leaks.
pub type Store = Rc<RefCell<Vec<Val>>>;

/// It stands for any letters, in a text that is being put together. No constant has it.
pub const VAGUE: &str = "\u{fffd}";
/// `id` gives a number from here on. No result may show one.
pub const FIRST_ID: i64 = 0x7f3a_5000_0000;

/// Why a step has no result.
pub enum Stop {
    Raise(Val),
    /// The stand-in at this path would have to be something of this shape.
    Need(Rc<str>, Shape),
    Unmodelled,
}

pub type Flow<T = Val> = Result<T, Stop>;

#[derive(Clone)]
pub enum Val {
    Unbound,
    None,
    Bool(bool),
    /// A run whose integers outgrow this is dropped.
    Int(i64),
    Float(f64),
    Str(Rc<str>),
    /// A string whose letters are not known, such as the `repr` of a function. It can be joined, and put in an error.
    Vague,
    Tuple(Rc<[Val]>),
    List(Store),
    /// It says whether it is frozen.
    Set(Store, bool),
    /// Keys and values in turn.
    Dict(Store, Flavour),
    View(Store, View),
    Range(i64, i64, i64),
    Slice(Rc<[Val]>),
    Iterator(Rc<RefCell<Cursor>>),
    Function(Rc<Function>),
    /// A callee, and its first argument.
    Bound(Rc<[Val; 2]>),
    /// A builtin, or a modelled function of the standard library, by its path.
    Builtin(Rc<str>),
    /// Anything else of the standard library, of which only the path is known.
    Outside(Rc<str>),
    /// A constant of the project that could not be worked out, such as a sentinel. Only its identity is known.
    Sealed(Id),
    Module(File),
    Class(Rc<Class>),
    Object(Rc<Object>),
    StandIn(Rc<Object>),
    Property(Rc<[Val; 2]>),
    Static(Rc<Val>),
    OfClass(Rc<Val>),
    Super(Rc<Class>, Rc<Val>),
    Cell(Store),
}

#[derive(Clone)]
pub enum Flavour {
    Plain,
    Counter,
    /// A `defaultdict`, with its factory.
    Default(Rc<Val>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum View {
    Keys,
    Values,
    Items,
}

pub enum Cursor {
    /// A sequence, and the next position in it.
    Items(Val, usize),
    /// The items of a dict or a set, which must stay as it was.
    Keys(Store, Vec<Val>, Rc<[Val]>, usize),
    Generator(Frame),
    /// A generator that is running, or that has raised.
    Busy,
    Done,
}

pub struct Function {
    pub code: Rc<Code>,
    pub defaults: Vec<Val>,
    pub captured: Vec<Val>,
    pub is_library: bool,
}

pub struct Class {
    pub id: Id,
    pub name: String,
    /// Its ancestors in the project, in the order in which they are searched.
    pub bases: Vec<Rc<Class>>,
    pub root: Root,
    /// Whether it is a dataclass, and then whether that is frozen.
    pub record: Option<bool>,
    /// The members that have been worked out or assigned, each after its name.
    pub members: Store,
}

/// What a class inherits from outside the project.
#[derive(Clone, Copy, PartialEq)]
pub enum Root {
    Object,
    Abstract,
    /// A class of `collections.abc`, whose own methods are not modelled.
    Mixin,
    Container(&'static str),
    Exception(&'static str),
    /// A class of another package.
    Foreign,
}

pub struct Object {
    /// It is `None` for a stand-in.
    pub class: Val,
    /// Each after its name.
    pub fields: Store,
    /// The built-in container that it also is.
    pub inner: Option<Val>,
    /// Where in the input it is, if its attributes are part of that.
    pub path: Option<Rc<str>>,
}

impl Class {
    pub fn lineage(self: &Rc<Self>) -> impl Iterator<Item = &Rc<Self>> {
        [self].into_iter().chain(&self.bases)
    }
}

pub fn field(store: &Store, name: &str) -> Option<Val> {
    store.borrow().chunks(2).find(|pair| pair[0].is_text(name)).map(|pair| pair[1].clone())
}

pub fn set_field(store: &Store, name: &str, value: Val) {
    let mut all = store.borrow_mut();
    match all.chunks(2).position(|pair| pair[0].is_text(name)) {
        Some(at) => all[2 * at + 1] = value,
        None => all.extend([Val::text(name), value]),
    }
}

/// What is absent is not modelled.
pub fn known<T>(found: Option<T>) -> Flow<T> {
    found.ok_or(Stop::Unmodelled)
}

pub fn require(condition: bool) -> Flow<()> {
    known(condition.then_some(()))
}

impl Val {
    pub fn text(text: &str) -> Self {
        if text.contains(VAGUE) { Self::Vague } else { Self::Str(text.into()) }
    }

    pub fn builtin(path: &str) -> Self {
        Self::Builtin(path.into())
    }

    pub fn bound(callee: Self, receiver: &Self) -> Self {
        Self::Bound(Rc::new([callee, receiver.clone()]))
    }

    pub fn of(constant: &Constant) -> Option<Self> {
        Some(match constant {
            Constant::Unbound => Self::Unbound,
            Constant::None => Self::None,
            Constant::Bool(value) => Self::Bool(*value),
            Constant::Int(value) => Self::Int(value.try_into().ok()?),
            Constant::Float(bits) => Self::Float(f64::from_bits(*bits)),
            Constant::Str(text) => Self::Str(text.clone()),
            Constant::Other(text) if &**text == "..." => Self::builtin("Ellipsis"),
            Constant::Other(_) => return None,
        })
    }

    /// What the library writes as `...`: an argument that is left out, or the end of some items. No other code has it.
    pub fn absent() -> Self {
        Self::builtin("absent")
    }

    /// This constant, as the library means it.
    pub fn in_library(self) -> Self {
        if self.is_builtin("Ellipsis") { Self::absent() } else { self }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    pub fn is_text(&self, text: &str) -> bool {
        self.as_str() == Some(text)
    }

    pub fn is_builtin(&self, path: &str) -> bool {
        matches!(self, Self::Builtin(own) if &**own == path)
    }

    pub fn int(&self) -> Option<i64> {
        match *self {
            Self::Int(value) => Some(value),
            Self::Bool(value) => Some(value.into()),
            _ => None,
        }
    }

    /// The number as a float, if that is exact.
    pub fn float(&self) -> Option<f64> {
        match *self {
            Self::Float(value) => Some(value),
            _ => self.int().filter(|value| value.unsigned_abs() <= 1 << 53).map(|value| value as f64),
        }
    }

    pub fn is_named_type(&self) -> bool {
        matches!(self, Self::Builtin(name) if Shape::named(name).is_some())
    }

    pub fn is_id(&self) -> bool {
        matches!(self, Self::Int(number) if (FIRST_ID..FIRST_ID + (1 << 24)).contains(number))
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Bool(_) | Self::Int(_) | Self::Float(_))
    }

    /// Whether all that can be done with it is modelled, so that anything else raises `TypeError`.
    pub fn is_plain(&self) -> bool {
        self.is_number() || matches!(self, Self::None | Self::Str(_) | Self::Tuple(_) | Self::List(_))
    }

    /// The items of a tuple or a list.
    pub fn sequence(&self) -> Option<Vec<Self>> {
        match self {
            Self::Tuple(items) => Some(items.to_vec()),
            Self::List(items) => Some(items.borrow().clone()),
            _ => None,
        }
    }

    /// The name of its type, if that is a built-in one of data.
    pub fn type_name(&self) -> Option<&'static str> {
        Some(match self {
            Self::None => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "str",
            Self::Tuple(_) => "tuple",
            Self::List(_) => "list",
            Self::Set(_, false) => "set",
            Self::Set(_, true) => "frozenset",
            Self::Dict(_, Flavour::Plain) => "dict",
            Self::Dict(_, Flavour::Counter) => "collections.Counter",
            Self::Dict(_, Flavour::Default(_)) => "collections.defaultdict",
            Self::Range(..) => "range",
            Self::Slice(_) => "slice",
            _ => return None,
        })
    }

    /// `self is other`, unless Python leaves that open.
    pub fn is(&self, other: &Self) -> Flow<bool> {
        Ok(match (self, other) {
            (Self::Outside(_), _) | (_, Self::Outside(_)) => return Err(Stop::Unmodelled),
            (Self::Vague, Self::Str(_)) | (Self::Str(_), Self::Vague) => return Err(Stop::Unmodelled),
            (Self::Sealed(a), Self::Sealed(b)) if a == b => true,
            (Self::Sealed(_), other) | (other, Self::Sealed(_)) => {
                return require(matches!(other, Self::StandIn(_) | Self::Unbound)).map(|()| false);
            }
            (Self::Module(a), Self::Module(b)) => a == b,
            (Self::Unbound, Self::Unbound) | (Self::None, Self::None) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) if a != b => false,
            (Self::Float(a), Self::Float(b)) if a.to_bits() != b.to_bits() && !a.is_nan() => false,
            (Self::Str(a), Self::Str(b)) if a != b || Rc::ptr_eq(a, b) => a == b,
            (Self::Tuple(a), Self::Tuple(b)) if a.len() != b.len() || Rc::ptr_eq(a, b) => a.len() == b.len(),
            (Self::List(a), Self::List(b))
            | (Self::Set(a, _), Self::Set(b, _))
            | (Self::Dict(a, _), Self::Dict(b, _)) => Rc::ptr_eq(a, b),
            (Self::Object(a), Self::Object(b)) | (Self::StandIn(a), Self::StandIn(b)) => Rc::ptr_eq(a, b),
            (Self::Function(a), Self::Function(b)) => Rc::ptr_eq(a, b),
            (Self::Iterator(a), Self::Iterator(b)) => Rc::ptr_eq(a, b),
            (Self::Class(a), Self::Class(b)) => Rc::ptr_eq(a, b),
            (Self::Builtin(a), Self::Builtin(b)) => a == b,
            _ if std::mem::discriminant(self) == std::mem::discriminant(other) => return Err(Stop::Unmodelled),
            _ => false,
        })
    }
}
