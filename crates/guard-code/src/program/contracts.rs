//! What a function's decorators and docstring say about it.

use std::sync::Arc;

use super::Program;
use crate::syntax::{Expr, ExprKind, Function, Name, lists};

/// The decorators that take no arguments, and pass each call through.
pub const PASS_THROUGH: &str = "abc.abstractmethod typing.final typing.override typing.no_type_check";

/// How a function in a class gets its first argument.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Method,
    Static,
    OfClass,
    Property,
    /// `@name.setter`.
    Setter,
}

impl Role {
    /// The role that the built-in decorator at `path` gives a function.
    pub fn given_by(path: &str) -> Option<Self> {
        match path {
            "staticmethod" => Some(Self::Static),
            "classmethod" => Some(Self::OfClass),
            "property" => Some(Self::Property),
            _ => None,
        }
    }
}

/// One condition that a source states.
#[derive(Clone, Copy)]
pub enum Contract<'a> {
    /// An expression over the parameters.
    Stated(&'a Expr),
    /// A lambda that takes parameters and `result` by name.
    ByName(&'a Expr, &'a Arc<Function>),
    /// A lambda that takes the function's own parameters in order, and then `result`.
    InOrder(&'a Expr, &'a Arc<Function>),
    /// A lambda of the result alone.
    OfResult(&'a Expr),
}

impl<'a> Contract<'a> {
    pub fn expr(self) -> &'a Expr {
        let (Self::Stated(expr) | Self::ByName(expr, _) | Self::InOrder(expr, _) | Self::OfResult(expr)) = self;
        expr
    }
}

#[derive(Default)]
pub struct Decorated<'a> {
    pub pre: Vec<Contract<'a>>,
    pub post: Vec<Contract<'a>>,
    pub raises: Vec<&'a Expr>,
    pub role: Role,
    pub is_cached: bool,
    pub is_abstract: bool,
    /// Whether an exception that it does not declare is turned into another.
    pub is_enforced: bool,
    /// A decorator that is not modelled, and so may do anything.
    pub unknown: Option<&'a Expr>,
}

impl Program<'_> {
    pub fn decorated<'f>(&self, function: &'f Function) -> Decorated<'f> {
        let mut found = Decorated::default();
        if !self.is_compared(function.at.origin) {
            found.pre.extend(function.docstring.pre.iter().map(Contract::Stated));
            found.post.extend(function.docstring.post.iter().map(Contract::Stated));
            found.raises.extend(&function.docstring.raises);
        }
        // The decorator nearest to the function is checked first by icontract, and last by deal.
        for decorator in function.decorators.iter().rev() {
            if self.decorator(decorator, &function.name, &mut found).is_none() {
                found.unknown = Some(decorator);
            }
        }
        found
    }

    /// Whether `functools.wraps` is the function's one decorator.
    pub fn only_wraps(&self, function: &Function) -> bool {
        let [Expr { kind: ExprKind::Call(callee, args, _), at: _ }] = &function.decorators[..] else { return false };
        args.len() == 1 && self.path(callee).is_some_and(|path| path == "functools.wraps")
    }

    fn decorator<'f>(&self, decorator: &'f Expr, own: &Name, found: &mut Decorated<'f>) -> Option<()> {
        let (callee, args, keywords) = match &decorator.kind {
            ExprKind::Call(callee, args, keywords) => (&**callee, &args[..], &keywords[..]),
            _ => (decorator, &[][..], &[][..]),
        };
        let lambda = || {
            let is_plain =
                keywords.iter().all(|(name, _)| matches!(name.as_str(), "description" | "message" | "condition"));
            let expr = args
                .first()
                .or_else(|| keywords.iter().find(|keyword| keyword.0 == "condition").map(|keyword| &keyword.1))?;
            if let (ExprKind::Lambda(lambda), true) = (&expr.kind, is_plain) { Some((expr, lambda)) } else { None }
        };
        if matches!(&decorator.kind, ExprKind::Attribute(owner, name) if name == "setter" && owner.name() == Some(own))
        {
            found.role = Role::Setter;
            return Some(());
        }
        let role = found.role;
        let is_called = matches!(decorator.kind, ExprKind::Call(..));
        let is_size = |size: &Expr| !matches!(size.kind, ExprKind::Str(_) | ExprKind::Float(_) | ExprKind::Lambda(_));
        match self.path(callee)?.as_str() {
            path if let Some(given) = Role::given_by(path) => {
                found.role = (!is_called && role == Role::Method).then_some(given)?;
            }
            path if lists(PASS_THROUGH, path) && !is_called => found.is_abstract |= path == "abc.abstractmethod",
            "functools.cache" if is_called => return None,
            "functools.lru_cache"
                if args.len() + keywords.len() > 2
                    || !args.iter().all(is_size)
                    || !keywords.iter().all(|(name, value)| lists("maxsize typed", name) && is_size(value)) =>
            {
                return None;
            }
            "icontract.require" => found.pre.push(lambda().map(|(expr, lambda)| Contract::ByName(expr, lambda))?),
            "icontract.ensure" => found.post.push(lambda().map(|(expr, lambda)| Contract::ByName(expr, lambda))?),
            "deal.pre" | "deal.require" => {
                found.pre.push(lambda().map(|(expr, lambda)| Contract::InOrder(expr, lambda))?)
            }
            "deal.ensure" => found.post.push(lambda().map(|(expr, lambda)| Contract::InOrder(expr, lambda))?),
            "deal.post" => found.post.push(Contract::OfResult(lambda()?.0)),
            "deal.raises" => {
                found.raises.extend(args);
                found.is_enforced = true;
            }
            "functools.cache" | "functools.lru_cache" if role == Role::Method => found.is_cached = true,
            "deal.safe" | "deal.pure" => found.is_enforced = true,
            "deal.has" => {}
            _ => return None,
        }
        Some(())
    }
}
