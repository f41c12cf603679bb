//! What is known of a value that is not modelled.

use std::fmt;
use std::rc::Rc;

/// Only the top level of a module does more with one of these than pass it on, or print to it.
#[derive(Clone)]
pub enum Opaque {
    /// Nothing is known. The phrase is for a person.
    Described(Rc<str>),
    /// What an import or a builtin names, by its dotted path.
    Named(Rc<str>),
    /// What a package outside the standard library holds, or has made.
    Foreign,
    /// A class of the module.
    Class,
    /// A type variable, by the byte at which it was made.
    Variable(u32),
    /// Any other type, with the variables in it.
    Type(Rc<[u32]>),
    Made(Made),
}

/// What the standard library has made for the top level.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Made {
    Logger,
    Handler,
    Path,
    /// The context of `decimal`.
    Context,
    /// A string or `None`.
    Setting,
    /// A container whose items have hashes.
    Collection,
    Property,
    /// A function that takes any function or class.
    Decorator,
    NewType,
    /// The method `setLevel`.
    LevelSetter,
    /// A method that takes any one argument, and gives `None`.
    Acceptor,
    /// A method that logs a message.
    Writer,
    /// A method without arguments that gives a path.
    Resolver,
    /// A method without arguments that asks about a file.
    Probe,
}

impl Opaque {
    /// Whether the same is known of both.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Named(a), Self::Named(b)) => a == b,
            (Self::Variable(a), Self::Variable(b)) => a == b,
            (Self::Type(a), Self::Type(b)) => a == b,
            (Self::Made(a), Self::Made(b)) => a == b,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    pub fn is_stream(&self) -> bool {
        matches!(self, Self::Named(path) if matches!(&**path, "sys.stdout" | "sys.stderr"))
    }
}

impl<T: Into<Rc<str>>> From<T> for Opaque {
    fn from(phrase: T) -> Self {
        Self::Described(phrase.into())
    }
}

impl fmt::Display for Opaque {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let used = match self {
            Self::Described(phrase) => return f.write_str(phrase),
            Self::Named(path) => return write!(f, "`{path}`"),
            Self::Foreign => "a value from another package",
            Self::Class => "a class",
            Self::Variable(_) | Self::Type(_) | Self::Made(Made::NewType) => "a type",
            Self::Made(Made::Logger | Made::Handler | Made::LevelSetter | Made::Acceptor | Made::Writer) => "`logging`",
            Self::Made(Made::Path | Made::Resolver | Made::Probe) => "a path",
            Self::Made(Made::Context) => "the context of `decimal`",
            Self::Made(Made::Setting) => "a string that may be `None`",
            Self::Made(Made::Collection) => "a container",
            Self::Made(Made::Property) => "a property",
            Self::Made(Made::Decorator) => "a decorator",
        };
        write!(f, "this use of {used}")
    }
}
