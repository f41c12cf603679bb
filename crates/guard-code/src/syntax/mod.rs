//! One syntax tree for function bodies and for conditions, so that one semantics serves both.

mod compile;
mod docstring;
mod expressions;
mod parse;
mod statements;
mod tree;
mod walk;

use std::sync::Arc;

pub use expressions::is_mutator;
pub use guard_expr::{BinaryOp, Collection, CompareOp, UnaryOp};
use guard_smt::IBig;
pub use parse::{Parsed, parse_expression, parse_module, parse_value};
pub use rustpython_ruff_python_ast::name::Name;
pub use tree::Tree;

/// No code can write a keyword argument of this name.
pub const AWAITED: &str = "await";

/// The text that a node came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Origin {
    #[default]
    Artifact,
    /// The source in `equivalent_to`.
    Reference,
    /// Our own source of the parts of the standard library that are simplest to state in Python.
    Prelude,
    /// A condition or an annotation of the spec, by its number.
    Spec(u32),
}

/// A node's place.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct At {
    pub origin: Origin,
    pub start: u32,
    pub end: u32,
}

/// It says nothing, so that two trees print alike just if they differ in nothing but layout.
impl std::fmt::Debug for At {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("_")
    }
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub at: At,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    None,
    Ellipsis,
    Bool(bool),
    Int(IBig),
    Float(f64),
    Str(Box<str>),
    Bytes(Box<[u8]>),
    Name(Name),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Compare(Box<Expr>, Vec<(CompareOp, Expr)>),
    /// The condition, then the two branches.
    If(Box<[Expr; 3]>),
    /// The name of a `**` argument is empty. A call that is awaited has the further keyword [`AWAITED`].
    Call(Box<Expr>, Vec<Expr>, Vec<(Name, Expr)>),
    Attribute(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    /// A bound that was left out is `None`.
    Slice(Box<Expr>, Box<[Expr; 3]>),
    /// The items of a dict are pairs, or starred dicts.
    Display(Collection, Vec<Expr>),
    Comprehension(Arc<Comprehension>),
    Lambda(Arc<Function>),
    Starred(Box<Expr>),
    /// `name := value`.
    Named(Name, Box<Expr>),
    /// The pieces of an f-string.
    Joined(Vec<Expr>),
    /// One field of an f-string: its value, whether it takes `repr`, and its format.
    Formatted(Box<Expr>, bool, Box<Expr>),
    /// A literal of a type that is not modelled.
    OtherLiteral(&'static str),
    Unsupported(&'static str),
}

/// A comprehension. [`Collection::Tuple`] marks a generator.
#[derive(Debug)]
pub struct Comprehension {
    pub collection: Collection,
    pub element: Expr,
    pub clauses: Vec<Clause>,
    pub locals: Arc<[Name]>,
}

#[derive(Debug)]
pub struct Clause {
    pub target: Expr,
    pub source: Expr,
    pub filters: Vec<Expr>,
}

#[derive(Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub at: At,
}

pub type Block = Vec<Stmt>;

#[derive(Debug)]
pub enum StmtKind {
    Pass,
    Break,
    Continue,
    Expr(Expr),
    Return(Expr),
    Assign(Vec<Expr>, Expr),
    /// `name: annotation`, with or without a value.
    Declare(Name, Expr, Option<Expr>),
    Update(Expr, BinaryOp, Expr),
    Delete(Vec<Expr>),
    /// Each `if` and `elif`, then the `else`.
    If(Vec<(Expr, Block)>, Block),
    Loop(Box<Loop>),
    /// The context manager, the target of `as`, and the body.
    With(Expr, Option<Expr>, Block),
    /// A `yield` whose value is not used, and whether it is a `yield from`.
    Yield(Expr, bool),
    Match(Expr, Vec<Case>),
    /// The exception and its cause.
    Raise(Option<Expr>, Option<Expr>),
    Assert(Expr, Option<Expr>),
    Try(Box<Try>),
    /// Each name, and the dotted path that it is bound to. The name `*` stands for all that the path holds,
    /// and an empty one goes with a submodule that is only loaded.
    Import(Vec<(Name, Name)>),
    Function(Arc<Function>),
    Class(Arc<ClassDef>),
    Unsupported(&'static str),
}

#[derive(Debug)]
pub struct Loop {
    /// The target of a `for`. A `while` has none.
    pub target: Option<Expr>,
    /// The iterable of a `for`, or the condition of a `while`.
    pub head: Expr,
    pub body: Block,
    pub otherwise: Block,
    pub invariants: Vec<Expr>,
}

#[derive(Debug)]
pub struct Try {
    pub body: Block,
    pub handlers: Vec<Handler>,
    pub otherwise: Block,
    pub finally: Block,
}

#[derive(Debug)]
pub struct Handler {
    pub class: Option<Expr>,
    pub name: Option<Name>,
    pub body: Block,
}

#[derive(Debug)]
pub struct Case {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Block,
}

#[derive(Debug)]
pub enum Pattern {
    /// Compares by `==`, or by `is` for `None`, `True` and `False`.
    Value(CompareOp, Expr),
    Sequence(Vec<Pattern>),
    Star(Option<Name>),
    Mapping(Vec<(Expr, Pattern)>),
    Class(Expr, Vec<Pattern>, Vec<(Name, Pattern)>),
    As(Option<Box<Pattern>>, Option<Name>),
    Or(Vec<Pattern>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Position,
    Either,
    Keyword,
    /// `*args`.
    Rest,
    /// `**kwargs`.
    Keywords,
}

#[derive(Debug)]
pub struct Param {
    pub name: Name,
    pub passing: Passing,
    pub annotation: Option<Expr>,
    pub default: Option<Expr>,
    pub at: At,
}

/// A `def` or a `lambda`.
#[derive(Debug, Default)]
pub struct Function {
    pub name: Name,
    pub params: Vec<Param>,
    pub returns: Option<Expr>,
    /// Its type parameters.
    pub generics: Vec<Name>,
    pub body: Block,
    pub decorators: Vec<Expr>,
    /// The parameters, in order, and then every other name that the body binds.
    pub locals: Arc<[Name]>,
    pub docstring: Contracts,
    pub is_generator: bool,
    pub is_async: bool,
    pub usage: Usage,
    /// The place of its name.
    pub at: At,
}

/// The contracts of a PEP 316 docstring.
#[derive(Debug, Default)]
pub struct Contracts {
    pub pre: Vec<Expr>,
    pub post: Vec<Expr>,
    pub raises: Vec<Expr>,
    /// The names of the exceptions that its prose says are raised.
    pub documented: Vec<String>,
    /// The invariants that hold on entry. That they are kept is among `post`.
    pub inv: Vec<Expr>,
}

#[derive(Debug)]
pub struct ClassDef {
    pub name: Name,
    pub bases: Vec<Expr>,
    /// The values of its keyword arguments.
    pub keywords: Vec<Expr>,
    pub keyword_names: Vec<Name>,
    pub generics: Vec<Name>,
    /// What its docstring, and those of its bases, state with `inv:`.
    pub invariants: Vec<Expr>,
    pub decorators: Vec<Expr>,
    pub body: Block,
    /// The place of the whole definition.
    pub at: At,
}

/// A statement of a module.
#[derive(Debug)]
pub struct TopLevel {
    pub stmt: Stmt,
    /// What it does on import, and what the functions that it defines do when they are called.
    pub now: Usage,
    pub later: Usage,
}

impl TopLevel {
    pub fn is_definition(&self) -> bool {
        matches!(self.stmt.kind, StmtKind::Function(_) | StmtKind::Class(_))
    }
}

/// What a function or a top-level statement does with names. `bound` and `globals` leave out nested functions.
#[derive(Debug, Default)]
pub struct Usage {
    pub bound: Vec<Name>,
    /// The names that it reads and does not itself bind.
    pub mentioned: Vec<Name>,
    /// Those of them that it does more with than look into.
    pub lent: Vec<Name>,
    /// The attributes that it assigns, each after the name of its owner. That is `cls` for what seems to be a class.
    pub stores: Vec<(Name, Name)>,
    /// The attributes that it assigns or deletes, but for those that a constructor gives its own instance.
    pub assigned: Vec<Name>,
    /// The classes that it defines, at any depth.
    pub classes: Vec<Arc<ClassDef>>,
    /// The attributes that it annotates.
    pub declared: Vec<(Name, Expr)>,
    /// The attributes that it reads.
    pub attributes: Vec<Name>,
    /// The names under an item assignment or a call of a mutating method.
    pub mutated: Vec<Name>,
    /// The names under an attribute assignment.
    pub patched: Vec<Name>,
    /// The names that it declares `global`.
    pub globals: Vec<Name>,
    /// The names that a function inside it declares `global`.
    pub rebound: Vec<Name>,
    /// The names that it, or a function inside it, declares `nonlocal`.
    pub nonlocals: Vec<Name>,
    /// Whether it changes any object, local ones too.
    pub mutates: bool,
    pub calls: bool,
    pub imports: bool,
    /// Whether it defines a method that Python calls as it makes a class.
    pub has_hooks: bool,
    /// Whether it makes a function, which may outlive its variables.
    pub captures: bool,
}

impl Function {
    pub fn annotations(&self) -> impl Iterator<Item = &Expr> {
        self.params.iter().filter_map(|param| param.annotation.as_ref()).chain(&self.returns)
    }

    pub fn is_constructor(&self) -> bool {
        is_constructor(&self.name)
    }
}

fn is_constructor(method: &str) -> bool {
    matches!(method, "__init__" | "__post_init__")
}

impl Param {
    /// `x: int = None` is a common way to write `int | None`.
    pub fn defaults_to_none(&self) -> bool {
        matches!(self.default, Some(Expr { kind: ExprKind::None, .. }))
    }
}

impl Usage {
    /// Adds what a function inside it does.
    fn include(&mut self, inner: &Self) {
        self.mentioned.extend_from_slice(&inner.mentioned);
        self.lent.extend_from_slice(&inner.lent);
        self.stores.extend_from_slice(&inner.stores);
        self.assigned.extend_from_slice(&inner.assigned);
        self.classes.extend_from_slice(&inner.classes);
        self.attributes.extend_from_slice(&inner.attributes);
        self.mutated.extend_from_slice(&inner.mutated);
        self.patched.extend_from_slice(&inner.patched);
        self.rebound.extend(inner.rebound.iter().chain(&inner.globals).cloned());
        self.nonlocals.extend_from_slice(&inner.nonlocals);
        self.mutates |= inner.mutates;
        self.calls |= inner.calls;
        self.imports |= inner.imports;
        self.captures = true;
    }
}

impl Expr {
    /// The name at the bottom of a chain of attributes, subscripts and calls.
    pub fn root(&self) -> Option<&Name> {
        let mut expr = self;
        while let ExprKind::Attribute(inner, _)
        | ExprKind::Index(inner, _)
        | ExprKind::Slice(inner, _)
        | ExprKind::Call(inner, ..) = &expr.kind
        {
            expr = inner;
        }
        expr.name()
    }
    pub fn name(&self) -> Option<&Name> {
        if let ExprKind::Name(name) = &self.kind { Some(name) } else { None }
    }

    /// Whether it is true whatever its parts are, as `a, b` is, and so cannot be meant as a condition.
    pub fn is_no_test(&self) -> bool {
        matches!(self.kind, ExprKind::Display(..) | ExprKind::Lambda(_) | ExprKind::Str(_))
    }

    /// Whether this assignment target binds `name`.
    pub fn binds(&self, name: &Name) -> bool {
        let mut names = Vec::new();
        self.bound_names(&mut names);
        names.contains(name)
    }

    /// Adds the names that this assignment target binds.
    pub fn bound_names(&self, names: &mut Vec<Name>) {
        match &self.kind {
            ExprKind::Name(name) => names.push(name.clone()),
            ExprKind::Starred(inner) => inner.bound_names(names),
            ExprKind::Display(_, items) => items.iter().for_each(|item| item.bound_names(names)),
            _ => {}
        }
    }
}

impl Comprehension {
    fn new(collection: Collection, element: Expr, clauses: Vec<Clause>) -> Self {
        let mut locals = Vec::new();
        clauses.iter().for_each(|clause| clause.target.bound_names(&mut locals));
        Self { collection, element, clauses, locals: locals.into() }
    }
}

/// Whether `name` is one of `names`, which spaces separate.
pub fn lists(names: &str, name: &str) -> bool {
    names.as_bytes().split(|&byte| byte == b' ').any(|known| known == name.as_bytes())
}

/// Runs `work` with room on the stack for one more level of a recursion.
#[inline]
pub fn deeper<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, work)
}
