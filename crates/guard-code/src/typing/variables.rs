//! The types of the variables at a place: each has every type that some statement may give it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::fit::is_open;
use super::{Trust, Typing, each, item, operation, unpacked};
use crate::program::{Program, Role, Site, Surroundings, Type, is_new};
use crate::syntax::{
    ClassDef, Comprehension, Expr, ExprKind, Function, Name, Passing, Pattern, Stmt, StmtKind, deeper,
};

/// The passes over a function after which a variable whose type still grows is not known.
const PASSES: usize = 6;
/// The result of a function with more statements than this is not worked out.
const LONGEST_HELPER: usize = 20;

fn captured(pattern: &Pattern, names: &mut Vec<Name>) {
    let (parts, name): (Vec<&Pattern>, _) = match pattern {
        Pattern::Value(..) => (Vec::new(), &None),
        Pattern::Star(name) => (Vec::new(), name),
        Pattern::Sequence(parts) | Pattern::Or(parts) => (parts.iter().collect(), &None),
        Pattern::Mapping(entries) => (entries.iter().map(|entry| &entry.1).collect(), &None),
        Pattern::Class(_, parts, named) => (parts.iter().chain(named.iter().map(|it| &it.1)).collect(), &None),
        Pattern::As(part, name) => (part.as_deref().into_iter().collect(), name),
    };
    names.extend(name.clone());
    parts.into_iter().for_each(|part| deeper(|| captured(part, names)));
}

/// The names that a function binds, once for each place: to a value whose type is worked out, and to any other.
#[derive(Default)]
struct Bindings {
    typed: Vec<Name>,
    untyped: Vec<Name>,
}

impl Bindings {
    fn of(function: &Function, statements: &[&Stmt]) -> Self {
        let Self { mut typed, mut untyped } = Self::default();
        untyped.extend_from_slice(&function.usage.nonlocals);
        let mut is_unread = false;
        for stmt in statements {
            match &stmt.kind {
                StmtKind::Assign(..) | StmtKind::Update(..) | StmtKind::Loop(_) => {
                    stmt.targets().iter().for_each(|target| target.bound_names(&mut typed));
                }
                StmtKind::Declare(name, ..) => typed.push(name.clone()),
                StmtKind::With(_, target, _) => target.iter().for_each(|target| target.bound_names(&mut untyped)),
                StmtKind::Match(_, cases) => cases.iter().for_each(|case| captured(&case.pattern, &mut untyped)),
                StmtKind::Try(attempt) => untyped.extend(attempt.handlers.iter().filter_map(|it| it.name.clone())),
                StmtKind::Import(names) => untyped.extend(names.iter().map(|it| it.0.clone())),
                StmtKind::Function(inner) => untyped.push(inner.name.clone()),
                StmtKind::Class(inner) => untyped.push(inner.name.clone()),
                StmtKind::Unsupported(_) => is_unread = true,
                StmtKind::Pass
                | StmtKind::Break
                | StmtKind::Continue
                | StmtKind::Expr(_)
                | StmtKind::Return(_)
                | StmtKind::Delete(_)
                | StmtKind::If(..)
                | StmtKind::Yield(..)
                | StmtKind::Raise(..)
                | StmtKind::Assert(..) => {}
            }
            for expr in stmt.values().into_iter().chain(stmt.targets()).flat_map(Expr::flattened) {
                is_unread |= Site::Expr(expr).is_unread();
                if let ExprKind::Named(name, _) = &expr.kind {
                    untyped.push(name.clone());
                }
            }
        }
        let others = function.locals.iter().skip(function.params.len()).filter(|name| !typed.contains(name));
        untyped.extend(others.chain(function.usage.bound.iter().filter(|_| is_unread)).cloned());
        Self { typed, untyped }
    }
}

impl<'t, 'a> Typing<'t, 'a> {
    /// The types at a place in the module. Nothing is known of the variables of an inner function.
    pub fn around(program: &'t Program<'a>, trust: &'t Trust, around: &Surroundings<'_>) -> Self {
        Self::within(program, trust, around, true)
    }

    fn within(program: &'t Program<'a>, trust: &'t Trust, around: &Surroundings<'_>, follows_calls: bool) -> Self {
        let mut typing = Self { program, trust, locals: FxHashMap::default(), follows_calls };
        let hidden = || around.hidden.iter().copied().flatten();
        // The methods of a class in a function see the variables of that.
        if around.outermost.is_none_or(|function| !typing.is_listed(function)) {
            typing.forget(hidden());
        }
        match around.outermost {
            Some(function) => typing.read(function, around.class),
            None => {
                let members = around.class.iter().flat_map(|class| &class.body).flat_map(Stmt::flattened);
                typing.forget(&Bindings::of(&Function::default(), &members.collect::<Vec<_>>()).typed);
            }
        }
        typing.forget(hidden());
        // Only `:=` or an inner function could change it since the test, and then nothing is known of it.
        for name in around.present.iter().filter_map(|tested| tested.name()) {
            if let Some(known) = typing.locals.get_mut(name) {
                *known = each(known, |of| if *of == Type::None { Type::Never } else { of.clone() });
            }
        }
        around.comprehensions.iter().for_each(|of| typing.enter(of));
        typing
    }

    /// The type of what a call of `function` gives, if that is no container. The calls in it are not followed in turn.
    pub(super) fn result(&self, function: &Arc<Function>) -> Type {
        let statements: Vec<&Stmt> = function.body.iter().flat_map(Stmt::flattened).collect();
        let is_plain = function.decorators.is_empty()
            && !function.is_generator
            && !function.is_async
            && statements.len() <= LONGEST_HELPER;
        let is_unread = |stmt: &&Stmt| {
            let mut parts = stmt.values().into_iter().flat_map(Expr::flattened);
            Site::Stmt(stmt).is_unread() || parts.any(|part| Site::Expr(part).is_unread())
        };
        if !self.follows_calls || !is_plain || statements.iter().any(is_unread) {
            return Type::Any;
        }
        let around = Surroundings { outermost: Some(function), ..Surroundings::default() };
        let inside = Self::within(self.program, self.trust, &around, false);
        let returned = statements.iter().filter_map(|stmt| match &stmt.kind {
            StmtKind::Return(value) => Some(value),
            _ => None,
        });
        let ends =
            matches!(function.body.last().map(|last| &last.kind), Some(StmtKind::Return(_) | StmtKind::Raise(..)));
        let of = inside.any_of(returned).join(if ends { Type::Never } else { Type::None });
        if of.is_mutable() { Type::Any } else { of }
    }

    pub fn is_local(&self, expr: &Expr) -> bool {
        expr.root().is_some_and(|root| self.locals.contains_key(root))
    }

    /// Whether the module's calls of `function` are checked against its annotations.
    fn is_listed(&self, function: &Function) -> bool {
        self.program.module(function.at.origin).definitions.all.iter().any(|it| it.function.at == function.at)
    }

    pub(super) fn forget<'n>(&mut self, names: impl IntoIterator<Item = &'n Name>) {
        self.locals.extend(names.into_iter().map(|name| (name.clone(), Type::Any)));
    }

    fn parameters(&self, function: &Function, class: Option<&Arc<ClassDef>>) -> Vec<(Name, Type)> {
        let program = self.program;
        let is_listed = self.is_listed(function);
        let has_instance = !matches!(program.decorated(function).role, Role::Static | Role::OfClass);
        let outside = Self::within(program, self.trust, &Surroundings { class, ..Surroundings::default() }, false);
        let typed = function.params.iter().enumerate().map(|(at, param)| {
            let of = match (class, &param.annotation) {
                _ if self.trust.doubted.contains(&param.at) => Type::Any,
                _ if matches!(param.passing, Passing::Rest | Passing::Keywords) => Type::Any,
                // An instance that is not modelled is never one that is, and nothing is known of its fields.
                (Some(def), _) if at == 0 && has_instance => {
                    let all = program.class(def).map_or(Type::Any, |class| program.instances(&class));
                    each(&all, |of| if is_open(of) { Type::Stale } else { of.clone() })
                }
                (_, Some(annotation)) if is_listed => program.annotated(annotation),
                _ => Type::Any,
            };
            let of = self.trust.believed(of);
            (param.name.clone(), param.default.iter().fold(of, |of, default| of.join(outside.of(default))))
        });
        typed.collect()
    }

    fn read(&mut self, function: &Function, class: Option<&Arc<ClassDef>>) {
        self.locals.extend(function.locals.iter().map(|name| (name.clone(), Type::Never)));
        self.locals.extend(self.parameters(function, class));
        let statements: Vec<&Stmt> = function.body.iter().flat_map(Stmt::flattened).collect();
        let Bindings { typed, untyped } = Bindings::of(function, &statements);
        self.forget(&untyped);

        let count = |name: &Name| typed.iter().filter(|bound| *bound == name).count();
        let own: Vec<&Name> = statements
            .iter()
            .filter_map(|stmt| match &stmt.kind {
                StmtKind::Assign(targets, value) if targets.len() == 1 => targets[0].name().zip(Some(value)),
                StmtKind::Declare(name, _, value) => Some(name).zip(value.as_ref()),
                _ => None,
            })
            .filter(|(name, value)| is_new(value) && function.locals.contains(name) && !untyped.contains(name))
            .map(|(name, _)| name)
            .filter(|name| count(name) == 1 && function.params.iter().all(|param| param.name != **name))
            .collect();
        for _ in 0..PASSES {
            let before = self.locals.clone();
            for stmt in &statements {
                self.statement(stmt);
                self.grow(stmt, &own);
            }
            self.forget_shared(&statements);
            if self.locals == before {
                return;
            }
        }
        self.locals.values_mut().for_each(|of| *of = Type::Any);
    }

    pub(super) fn enter(&mut self, of: &Comprehension) {
        // The first source is worked out in the scope around.
        let mut first = of.clauses.first().map(|clause| self.of(&clause.source));
        self.forget(of.locals.iter());
        for clause in &of.clauses {
            let source = first.take().unwrap_or_else(|| self.of(&clause.source));
            for (target, part) in unpacked(&clause.target, item(&source)) {
                let is_bound_once = |name: &&Name| of.locals.iter().filter(|own| own == name).count() == 1;
                self.locals.extend(target.name().filter(is_bound_once).map(|name| (name.clone(), part)));
            }
        }
    }

    fn statement(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Assign(targets, value) => targets.iter().for_each(|target| self.bind(target, self.of(value))),
            StmtKind::Update(target, op, value) => self.bind(target, operation(*op, &self.of(target), &self.of(value))),
            StmtKind::Declare(name, _, Some(value)) => self.add(name, self.of(value)),
            StmtKind::Loop(each) => each.target.iter().for_each(|target| self.bind(target, item(&self.of(&each.head)))),
            _ => {}
        }
    }

    pub(super) fn add(&mut self, name: &Name, of: Type) {
        if let Some(known) = self.locals.get_mut(name).filter(|known| **known != Type::Any) {
            *known = super::joined(known.clone(), of);
        }
    }

    fn bind(&mut self, target: &Expr, of: Type) {
        for (target, of) in unpacked(target, of) {
            target.name().into_iter().for_each(|name| self.add(name, of.clone()));
        }
    }
}
