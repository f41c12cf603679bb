//! Everything that a verdict on Python code can take for granted.

use guard_core::{Assumption, AssumptionKind};

/// A fact about the callers, the interpreter or other modules, or one that the spec asks us to take on trust.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assumed {
    /// With `terminates = false`, for the loop on this line.
    LoopEnds(usize),
    /// With `terminates = false`, for the function on this line.
    RecursionEnds(usize),
    /// With `terminates = false`, for the functions of the project that a check has not shown to end.
    CalleesEnd,
    /// With `floats = "real"`.
    RealFloats,
    Preconditions,
    DeclaredExceptions,
    ExactNumbers,
    AbstractContainers,
    Fields,
    Subclasses,
    TypedDictKeys,
    DistinctObjects,
    ByPosition,
    SpentIterators,
    Constants,
    Imports,
    Settings,
    Output,
    Unobserved,
    Printable,
    StackRoom,
    Memory,
    DigitLimit,
    Introspection,
    Annotations,
    Callees,
    Comparisons,
    StopIteration,
    ExceptionGroups,
    StandIns,
    Moved,
    Objects,
    LengthHint,
    IntendedExceptions,
    Declarations,
    CalleeFaults,
    CalleeAnnotations,
    Decorators,
    Undisturbed,
    SpecialMethods,
    FiniteIterables,
    SmallIntegers,
    Loaded,
    Consumers,
    ForeignClasses,
    Clock,
    FixedOffsets,
    DecimalContext,
    Nesting,
    Posix,
}

impl From<Assumed> for Assumption {
    fn from(assumed: Assumed) -> Self {
        use AssumptionKind::{Contract, Environment, NoAliasing, Precondition, Resources, Scope, Termination};
        let (kind, message) = match assumed {
            Assumed::LoopEnds(line) => return Self::new(Termination, format!("the loop on line {line} ends")),
            Assumed::RecursionEnds(line) => {
                let message = format!("the recursion of the function on line {line} ends within Python's limit");
                return Self::new(Termination, message);
            }
            Assumed::CalleesEnd => (Termination, "the functions of the project that this one calls end"),
            Assumed::RealFloats => (AssumptionKind::RealFloats, "floats behave as real numbers"),
            Assumed::Preconditions => (Precondition, "callers meet the preconditions that the source states"),
            Assumed::DeclaredExceptions => (Contract, "callers expect the exceptions that the source declares"),
            Assumed::ExactNumbers => (Scope, "callers pass no `bool` for an `int`, and no `int` for a `float`"),
            Assumed::AbstractContainers => (
                Scope,
                "for an abstract type, such as `Sequence`, callers pass a list, tuple, set or dict, or an iterator that only gives its items",
            ),
            Assumed::Fields => {
                (Scope, "callers keep the fields of an argument to their types, and to what its constructor checks")
            }
            Assumed::Subclasses => (Scope, "no argument is an instance of a subclass that another module defines"),
            Assumed::TypedDictKeys => (Scope, "callers pass a `TypedDict` with just its declared keys, in their order"),
            Assumed::DistinctObjects => {
                (NoAliasing, "callers do not pass one object under two different types, or one iterator twice")
            }
            Assumed::ByPosition => (Scope, "callers pass by position each parameter that has been renamed"),
            Assumed::SpentIterators => (Scope, "callers read no more from an iterator that they have passed"),
            Assumed::Constants => (Environment, "no other module changes this one's constants, or passes them to it"),
            Assumed::Imports => {
                (Environment, "the other modules that this one imports are there, and do not raise while it loads")
            }
            Assumed::Settings => {
                (Environment, "a variable of the environment that is read as a number or a level is one, or is not set")
            }
            Assumed::Output => (Environment, "nothing depends on what is printed or logged"),
            Assumed::Unobserved => {
                (Environment, "nothing depends on how long a call sleeps, or on the state of `random`")
            }
            Assumed::Printable => (Environment, "the stream that is printed to is open, and can encode the text"),
            Assumed::StackRoom => (Resources, "the caller leaves room for 900 more calls on Python's stack"),
            Assumed::Memory => (Resources, "there is memory for each sequence and number that the code builds"),
            Assumed::DigitLimit => {
                (Resources, "the interpreter's limit on the digits of an integer as text is off, or high enough")
            }
            Assumed::Introspection => (
                Environment,
                "nothing depends on frames, tracebacks, docstrings, the messages of built-in errors, the order of a \
                set, or when an object is freed",
            ),
            Assumed::Annotations => (Scope, "an argument that is annotated with a built-in type has just that type"),
            Assumed::Callees => (
                Environment,
                "`self` is an instance of its class, and no other module replaces a method or an imported function \
                that the code calls, or overrides a new one",
            ),
            Assumed::Comparisons => {
                (Scope, "testing the result of a comparison twice in a row is the same as testing it once")
            }
            Assumed::StopIteration => {
                (Environment, "no code of another module raises `StopIteration` into a generator expression")
            }
            Assumed::ExceptionGroups => (Environment, "no exception group is raised into `contextlib.suppress`"),
            Assumed::Objects => (
                Scope,
                "an object whose class the function does not name is not of a class that has changed, and that has \
                reports of its own",
            ),
            Assumed::LengthHint => {
                (Scope, "to ask an iterable for its length, or a key for its hash once more, has no effect")
            }
            Assumed::Clock => (Environment, "the clock reads a year from 1970 to 2999"),
            Assumed::FixedOffsets => {
                (Scope, "callers pass a `datetime` or a `time` with no zone, or with a fixed offset")
            }
            Assumed::DecimalContext => (Environment, "`decimal` has its default context"),
            Assumed::Nesting => (Resources, "a text that is parsed as JSON nests within Python's limit on recursion"),
            Assumed::Posix => (Environment, "paths and timestamps are those of a POSIX system"),
            Assumed::IntendedExceptions => {
                (Contract, "callers expect the exceptions that the code raises on purpose, or that it documents")
            }
            Assumed::Declarations => (
                Scope,
                "arguments, the fields and globals that the function finds, and the results of code outside the project \
                are of their declared types, and subclasses keep to what their bases declare",
            ),
            Assumed::CalleeFaults => (
                Environment,
                "code outside the project ends, and what it, the system or an annotated function of the project raises is no fault of this function",
            ),
            Assumed::CalleeAnnotations => (
                Scope,
                "an annotated function of the project keeps to its annotations where it passes on a value that the check has no type for",
            ),
            Assumed::Decorators => (Environment, "the function's decorators call it with arguments of its types"),
            Assumed::Undisturbed => (
                Environment,
                "no code of another module resizes a container that a loop is going through, and no other package \
                assigns a field of an object that it is not handed",
            ),
            Assumed::SpecialMethods => (
                Environment,
                "to test, compare, hash or show an object, or to read an attribute that is not declared, changes \
                nothing, and what that raises is no fault of this function",
            ),
            Assumed::FiniteIterables => (Scope, "each iterable that the function is given or gets from a callee ends"),
            Assumed::SmallIntegers => (Scope, "an integer that meets a `float` is small enough to be one"),
            Assumed::Consumers => (Scope, "callers change nothing that the generator uses while they take its items"),
            Assumed::ForeignClasses => {
                (Environment, "a type of a package that is not there is a class with the members that the code uses")
            }
            Assumed::Loaded => (Environment, "the module has been imported, and its top level has not raised"),
            Assumed::Moved => (Scope, "no code outside the project looks for a moved function in its old module"),
            Assumed::StandIns => (Scope, "real objects can behave as the stand-ins of the counterexample do"),
        };
        Self::new(kind, message)
    }
}
