//! The parts of a node, for the analyses that treat most nodes alike.

use super::{Collection, Expr, ExprKind, Stmt, StmtKind, deeper};

impl Expr {
    /// The expressions directly in this one, from left to right, without stars and without the pairs of a dict. The
    /// parts of a lambda or a comprehension are left out, since they have a scope of their own.
    pub fn operands(&self) -> Vec<&Self> {
        let written: Vec<&Self> = match &self.kind {
            ExprKind::None
            | ExprKind::Ellipsis
            | ExprKind::Bool(_)
            | ExprKind::Int(_)
            | ExprKind::Float(_)
            | ExprKind::Str(_)
            | ExprKind::Bytes(_)
            | ExprKind::Name(_)
            | ExprKind::Lambda(_)
            | ExprKind::Comprehension(_)
            | ExprKind::OtherLiteral(_)
            | ExprKind::Unsupported(_) => Vec::new(),
            ExprKind::Unary(_, inner)
            | ExprKind::Attribute(inner, _)
            | ExprKind::Starred(inner)
            | ExprKind::Named(_, inner) => vec![inner],
            ExprKind::Binary(_, a, b) | ExprKind::Index(a, b) | ExprKind::Formatted(a, _, b) => vec![a, b],
            ExprKind::Display(Collection::Dict, entries) => entries.iter().flat_map(Self::operands).collect(),
            ExprKind::And(all) | ExprKind::Or(all) | ExprKind::Display(_, all) | ExprKind::Joined(all) => {
                all.iter().collect()
            }
            ExprKind::Compare(first, rest) => [&**first].into_iter().chain(rest.iter().map(|next| &next.1)).collect(),
            ExprKind::If(parts) => parts.iter().collect(),
            ExprKind::Slice(owner, bounds) => [&**owner].into_iter().chain(bounds.iter()).collect(),
            ExprKind::Call(callee, args, keywords) => {
                [&**callee].into_iter().chain(args).chain(keywords.iter().map(|keyword| &keyword.1)).collect()
            }
        };
        written
            .into_iter()
            .map(|part| if let ExprKind::Starred(inner) = &part.kind { &**inner } else { part })
            .collect()
    }

    /// This expression and those at any depth in it, but for the bodies of lambdas.
    pub fn flattened(&self) -> Vec<&Self> {
        let mut all = Vec::new();
        let mut pending = vec![self];
        while let Some(expr) = pending.pop() {
            all.push(expr);
            pending.extend(expr.operands());
            if let ExprKind::Comprehension(of) = &expr.kind {
                pending.push(&of.element);
                pending.extend(of.clauses.iter().flat_map(|clause| clause.filters.iter().chain([&clause.source])));
            }
        }
        all
    }

    /// The expressions that are worked out to assign to this target.
    pub fn read_by_target(&self) -> Vec<&Self> {
        match &self.kind {
            ExprKind::Display(..) | ExprKind::Starred(_) => {
                deeper(|| self.operands().into_iter().flat_map(Self::read_by_target).collect())
            }
            _ => self.operands(),
        }
    }

    /// Whether it is made of literals alone.
    pub fn is_literal(&self) -> bool {
        !matches!(self.kind, ExprKind::Name(_) | ExprKind::Lambda(_) | ExprKind::Comprehension(_))
            && deeper(|| self.operands().into_iter().all(Self::is_literal))
    }
}

impl Stmt {
    /// The expressions that this statement itself works out, without its targets.
    pub fn values(&self) -> Vec<&Expr> {
        match &self.kind {
            StmtKind::Expr(value)
            | StmtKind::Return(value)
            | StmtKind::Assign(_, value)
            | StmtKind::Update(_, _, value)
            | StmtKind::With(value, _, _)
            | StmtKind::Yield(value, _) => vec![value],
            StmtKind::Declare(_, _, value) => value.iter().collect(),
            StmtKind::If(arms, _) => arms.iter().map(|arm| &arm.0).collect(),
            StmtKind::Loop(repeated) => vec![&repeated.head],
            StmtKind::Match(subject, cases) => cases.iter().flat_map(|case| &case.guard).chain([subject]).collect(),
            StmtKind::Raise(exception, cause) => exception.iter().chain(cause).collect(),
            StmtKind::Assert(test, message) => message.iter().chain([test]).collect(),
            StmtKind::Pass
            | StmtKind::Break
            | StmtKind::Continue
            | StmtKind::Delete(_)
            | StmtKind::Try(_)
            | StmtKind::Import(_)
            | StmtKind::Function(_)
            | StmtKind::Class(_)
            | StmtKind::Unsupported(_) => Vec::new(),
        }
    }

    /// What this statement assigns or deletes, where that is written as an expression.
    pub fn targets(&self) -> Vec<&Expr> {
        match &self.kind {
            StmtKind::Assign(targets, _) | StmtKind::Delete(targets) => targets.iter().collect(),
            StmtKind::Update(target, _, _) => vec![target],
            StmtKind::Loop(repeated) => repeated.target.iter().collect(),
            StmtKind::With(_, target, _) => target.iter().collect(),
            StmtKind::Pass
            | StmtKind::Break
            | StmtKind::Continue
            | StmtKind::Expr(_)
            | StmtKind::Return(_)
            | StmtKind::Declare(..)
            | StmtKind::If(..)
            | StmtKind::Yield(..)
            | StmtKind::Match(..)
            | StmtKind::Raise(..)
            | StmtKind::Assert(..)
            | StmtKind::Try(_)
            | StmtKind::Import(_)
            | StmtKind::Function(_)
            | StmtKind::Class(_)
            | StmtKind::Unsupported(_) => Vec::new(),
        }
    }

    /// The blocks directly in this statement that share its scope.
    pub fn blocks(&self) -> Vec<&[Self]> {
        match &self.kind {
            StmtKind::If(arms, otherwise) => arms.iter().map(|arm| &arm.1[..]).chain([&otherwise[..]]).collect(),
            StmtKind::Loop(repeated) => vec![&repeated.body, &repeated.otherwise],
            StmtKind::With(_, _, body) => vec![body],
            StmtKind::Match(_, cases) => cases.iter().map(|case| &case.body[..]).collect(),
            StmtKind::Try(attempt) => {
                let handlers = attempt.handlers.iter().map(|handler| &handler.body[..]);
                [&attempt.body[..]]
                    .into_iter()
                    .chain(handlers)
                    .chain([&attempt.otherwise[..], &attempt.finally])
                    .collect()
            }
            StmtKind::Pass
            | StmtKind::Break
            | StmtKind::Continue
            | StmtKind::Expr(_)
            | StmtKind::Return(_)
            | StmtKind::Assign(..)
            | StmtKind::Declare(..)
            | StmtKind::Update(..)
            | StmtKind::Delete(_)
            | StmtKind::Yield(..)
            | StmtKind::Raise(..)
            | StmtKind::Assert(..)
            | StmtKind::Import(_)
            | StmtKind::Function(_)
            | StmtKind::Class(_)
            | StmtKind::Unsupported(_) => Vec::new(),
        }
    }

    /// This statement, and those at any depth in its [`blocks`](Self::blocks), in order.
    pub fn flattened(&self) -> Vec<&Self> {
        let mut all = Vec::new();
        let mut pending = vec![self];
        while let Some(stmt) = pending.pop() {
            all.push(stmt);
            pending.extend(stmt.blocks().into_iter().flatten().rev());
        }
        all
    }
}
