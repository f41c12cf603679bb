//! The syntax tree of a condition.

use std::ops::Range;

use guard_base::{Error, Span};
use guard_smt::IBig;

/// A parsed condition, with its text and its place in the spec.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    /// As the user wrote it.
    pub text: String,
    /// The spec field that holds it, such as `ensures[0]`.
    pub field: String,
    /// Its tree, which is at most 200 levels deep.
    pub expr: Expr,
}

impl Condition {
    /// Parses `text`, the value of the spec's `field`.
    ///
    /// # Errors
    /// `Spec` if it is not a condition, or is too long or too deep.
    pub fn parse(text: &str, field: impl Into<String>) -> Result<Self, Error> {
        let field = field.into();
        match crate::parser::parse(text) {
            Ok(expr) => Ok(Self { text: text.to_owned(), field, expr }),
            Err((message, range)) => Err(Error::spec(message).at(Span::new(text, range).in_field(field))),
        }
    }

    /// Parses the spec's list `field`.
    ///
    /// # Errors
    /// As for [`parse`](Self::parse).
    pub fn parse_all(texts: &[String], field: &str) -> Result<Vec<Self>, Error> {
        texts.iter().enumerate().map(|(at, text)| Self::parse(text, format!("{field}[{at}]"))).collect()
    }

    /// Whether `name` stands anywhere in the tree, as a value or a callee. A string or an attribute is no mention.
    ///
    /// ```
    /// let condition = guard_expr::Condition::parse("balance (this) > len('value')", "ensures[0]")?;
    /// assert!(condition.mentions("balance") && !condition.mentions("value"));
    /// # Ok::<(), guard_base::Error>(())
    /// ```
    pub fn mentions(&self, name: &str) -> bool {
        self.any_part(|expr| matches!(&expr.kind, ExprKind::Name(found) if found == name))
    }

    /// Whether `test` accepts some node of it.
    pub fn any_part(&self, test: impl Fn(&Expr) -> bool) -> bool {
        let mut pending = vec![&self.expr];
        while let Some(expr) = pending.pop() {
            match &expr.kind {
                _ if test(expr) => return true,
                ExprKind::None
                | ExprKind::Bool(_)
                | ExprKind::Int(_)
                | ExprKind::Float(_)
                | ExprKind::Str(_)
                | ExprKind::Bytes(_)
                | ExprKind::Name(_) => {}
                ExprKind::Unary(_, only) | ExprKind::Attribute(only, _) | ExprKind::Lambda(_, only) => {
                    pending.push(only);
                }
                ExprKind::Binary(_, left, right) | ExprKind::Index(left, right) => pending.extend([&**left, right]),
                ExprKind::And(items) | ExprKind::Or(items) | ExprKind::Display(_, items) => pending.extend(items),
                ExprKind::Compare(first, rest) => pending.extend(rest.iter().map(|link| &link.1).chain([&**first])),
                ExprKind::If(parts) => pending.extend(parts.iter()),
                ExprKind::Call(callee, args, keywords) => {
                    pending.extend(args.iter().chain(keywords.iter().map(|keyword| &keyword.1)).chain([&**callee]));
                }
                ExprKind::Slice(whole, bounds) => pending.extend(bounds.iter().flatten().chain([&**whole])),
                ExprKind::Comprehension(_, element, clauses) => {
                    pending.push(element);
                    for Clause { target, source, filters } in clauses {
                        pending.extend(filters.iter().chain([target, source]));
                    }
                }
            }
        }
        false
    }

    /// The place of `part`, a node of this condition.
    pub fn span(&self, part: &Expr) -> Span {
        Span::new(&self.text, part.range.clone()).in_field(self.field.clone())
    }
}

/// An expression and the bytes that it was parsed from.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    /// What it is.
    pub kind: ExprKind,
    /// Where it is.
    pub range: Range<usize>,
}

/// The forms of expression.
#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// `None`.
    None,
    /// `True` or `False`.
    Bool(bool),
    /// An integer literal.
    Int(IBig),
    /// A float literal as written, without underscores, so that a kind can read it as binary64 or exactly.
    Float(String),
    /// A string literal.
    Str(String),
    /// A bytes literal.
    Bytes(Vec<u8>),
    /// A name.
    Name(String),
    /// `-a`, `+a`, `~a` or `not a`.
    Unary(UnaryOp, Box<Expr>),
    /// An arithmetic or bitwise operation.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `a and b and ...`
    And(Vec<Expr>),
    /// `a or b or ...`
    Or(Vec<Expr>),
    /// A chain of comparisons.
    Compare(Box<Expr>, Vec<(CompareOp, Expr)>),
    /// `yes if condition else no`, in the order condition, yes, no.
    If(Box<[Expr; 3]>),
    /// A callee, its positional arguments and its keyword arguments.
    Call(Box<Expr>, Vec<Expr>, Vec<(String, Expr)>),
    /// `a.name`.
    Attribute(Box<Expr>, String),
    /// `a[index]`.
    Index(Box<Expr>, Box<Expr>),
    /// `a[start:stop:step]`.
    Slice(Box<Expr>, Box<[Option<Expr>; 3]>),
    /// A display. The items of a dict are pairs, as tuples.
    Display(Collection, Vec<Expr>),
    /// A comprehension and its element, which for a dict is a pair. [`Collection::Tuple`] marks a generator.
    Comprehension(Collection, Box<Expr>, Vec<Clause>),
    /// `lambda names: body`.
    Lambda(Vec<String>, Box<Expr>),
}

/// `for target in source if filter...`
#[derive(Clone, Debug, PartialEq)]
pub struct Clause {
    /// A name, or a tuple of targets.
    pub target: Expr,
    /// What it runs over.
    pub source: Expr,
    /// The conditions that an item must meet.
    pub filters: Vec<Expr>,
}

/// The brackets of a display or a comprehension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Collection {
    Tuple,
    List,
    Set,
    Dict,
}

/// A prefix operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum UnaryOp {
    Neg,
    Pos,
    Invert,
    Not,
}

/// An arithmetic or bitwise operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    FloorDiv,
    Mod,
    Pow,
    Shl,
    Shr,
    And,
    Or,
    Xor,
}

/// A comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum CompareOp {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    In,
    NotIn,
    Is,
    IsNot,
}
