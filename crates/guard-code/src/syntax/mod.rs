//! One syntax tree for function bodies and for conditions, so that one semantics serves both.

mod condition;
mod docstring;
mod expressions;
mod parse;
mod statements;

use std::sync::Arc;

pub use condition::lower_condition;
pub use guard_expr::{BinaryOp, Collection, CompareOp, UnaryOp};
use guard_smt::IBig;
pub use parse::{parse_annotation, parse_module};
pub use rustpython_ruff_python_ast::name::Name;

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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct At {
    pub origin: Origin,
    pub start: u32,
    pub end: u32,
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
    Name(Name),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Compare(Box<Expr>, Vec<(CompareOp, Expr)>),
    /// The condition, then the two branches.
    If(Box<[Expr; 3]>),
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
    Match(Expr, Vec<Case>),
    /// The exception and its cause.
    Raise(Option<Expr>, Option<Expr>),
    Assert(Expr, Option<Expr>),
    Try(Box<Try>),
    /// Each name, and the dotted path that it is bound to. The name `*` stands for all that the path holds.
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
    pub body: Block,
    pub decorators: Vec<Expr>,
    /// The parameters, in order, and then every other name that the body binds.
    pub locals: Arc<[Name]>,
    pub docstring: Contracts,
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
}

#[derive(Debug)]
pub struct ClassDef {
    pub name: Name,
    pub bases: Vec<Expr>,
    pub has_keywords: bool,
    pub decorators: Vec<Expr>,
    pub body: Block,
    /// The place of the whole definition.
    pub at: At,
}

/// What a function or a top-level statement does with names. `bound`, `globals` and `calls` leave out nested functions.
#[derive(Debug, Default)]
pub struct Usage {
    pub bound: Vec<Name>,
    /// The names that it reads and does not itself bind.
    pub mentioned: Vec<Name>,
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
    /// Whether it changes any object, local ones too.
    pub mutates: bool,
    pub calls: bool,
    /// Whether it makes a function, which may outlive its variables.
    pub captures: bool,
}

impl Expr {
    pub fn name(&self) -> Option<&Name> {
        if let ExprKind::Name(name) = &self.kind { Some(name) } else { None }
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

/// Runs `work` with room on the stack for one more level of a recursion.
#[inline]
pub fn deeper<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, work)
}
