//! What a variable of a function holds where it is read. Plain assignments and `if` statements are followed, and nothing else.

use rustpython_ruff_python_ast::visitor::Visitor;
use rustpython_ruff_python_ast::{self as py, Expr, Stmt};
use rustpython_ruff_text_size::Ranged;

use super::{Scope, World, statements};
use crate::modular::types::Ty;
use crate::project::{Bindings, Mentions};

/// A variable that is assigned more often is not followed, since each assignment may read it again.
const MOST_ASSIGNMENTS: usize = 6;

/// One read of a variable.
struct Read<'r, 'a> {
    world: &'r World<'a>,
    name: &'r py::ExprName,
    scope: Scope<'a>,
    /// What an annotation in the body declares the variable to be.
    declared: Option<Ty>,
}

impl<'a> World<'a> {
    /// The type of `name`, which is read in the body of `function`.
    pub(super) fn variable(
        &self,
        name: &py::ExprName,
        function: &'a py::StmtFunctionDef,
        scope: Scope<'a>,
    ) -> Option<Ty> {
        let parameter = self.declared_parameters(&function.parameters, scope).into_iter().find(|it| it.name == name.id);
        let parameter = parameter.map(|it| self.received(it));
        let bindings = Bindings::of(&function.body);
        if parameter.is_none() && !bindings.bound.contains(name.id.as_str()) {
            return Some(self.value(&self.global(scope.module, &name.id)));
        }
        let mut read = Read { world: self, name, scope, declared: None };
        let assignments: Vec<&Stmt> =
            statements(&function.body).into_iter().filter(|it| read.assigned(it).is_some()).collect();
        let is_shared = Mentions::of(&function.body).nonlocals.into_iter().any(|it| it == name.id);
        if is_shared || bindings.globals.contains(name.id.as_str()) || assignments.len() > MOST_ASSIGNMENTS {
            return None;
        }
        let annotation = assignments.iter().find_map(|it| it.as_ann_assign_stmt()).filter(|_| self.is_trusting);
        read.declared = annotation.map(|it| self.annotated(&it.annotation, scope)).filter(|it| *it != Ty::Any);
        let held = read.after(&function.body, parameter.unwrap_or_else(Ty::never))?;
        Some(held).filter(|it| !it.members().is_empty() && !it.members().contains(&Ty::Any))
    }
}

impl Read<'_, '_> {
    fn is_variable(&self, expr: &Expr) -> bool {
        expr.as_name_expr().is_some_and(|it| it.id == self.name.id)
    }

    fn is_bound_in(&self, expr: &Expr) -> bool {
        let mut found = Bindings::default();
        found.visit_expr(expr);
        found.bound.contains(self.name.id.as_str())
    }

    /// The value that `stmt` gives the variable, if it does nothing else.
    fn assigned<'s>(&self, stmt: &'s Stmt) -> Option<&'s Expr> {
        let value = match stmt {
            Stmt::Assign(it) if it.targets.iter().all(|it| self.is_variable(it)) => &it.value,
            Stmt::AnnAssign(it) if self.is_variable(&it.target) => it.value.as_ref()?,
            _ => return None,
        };
        (!self.is_bound_in(value)).then_some(value)
    }

    /// What the variable holds after `block`, or at the read if that is in it. It starts as a `held`.
    fn after(&self, block: &[Stmt], mut held: Ty) -> Option<Ty> {
        for stmt in block.iter().take_while(|it| it.start() <= self.name.start()) {
            let has_read = stmt.range().contains(self.name.start());
            held = match (stmt, self.assigned(stmt)) {
                (_, Some(_)) if has_read => held,
                (_, Some(value)) => self.stored(value),
                (Stmt::If(choice), None) => self.world.nested(|| self.after_choice(choice, held))??,
                _ if Bindings::of(std::slice::from_ref(stmt)).bound.contains(self.name.id.as_str()) => return None,
                (Stmt::Return(_) | Stmt::Raise(_), None) if !has_read => Ty::never(),
                _ => held,
            };
        }
        Some(held)
    }

    fn stored(&self, value: &Expr) -> Ty {
        let own = self.world.inferred(value, self.scope);
        match &self.declared {
            Some(declared) if !self.world.belies(&own, declared) => declared.clone(),
            // The function may go on to put anything in a container.
            _ => self.world.loosened(&own),
        }
    }

    fn after_choice(&self, choice: &py::StmtIf, mut held: Ty) -> Option<Ty> {
        let others = choice.elif_else_clauses.iter().map(|it| (it.test.as_ref(), &it.body));
        let mut ends = Ty::never();
        for (test, body) in [(Some(&*choice.test), &choice.body)].into_iter().chain(others) {
            if test.is_some_and(|it| self.is_bound_in(it)) {
                return None;
            }
            if test.is_some_and(|it| it.range().contains(self.name.start())) {
                return Some(held);
            }
            let end = self.after(body, test.map_or(held.clone(), |it| self.narrowed(&held, it, true)))?;
            if body.iter().any(|it| it.range().contains(self.name.start())) {
                return Some(end);
            }
            ends = ends.or(&end);
            held = test.map_or_else(Ty::never, |it| self.narrowed(&held, it, false));
        }
        Some(ends.or(&held))
    }

    /// What is left of `held` where the truth of `test` is `holds`.
    fn narrowed(&self, held: &Ty, test: &Expr, holds: bool) -> Ty {
        let is_present = match test {
            Expr::UnaryOp(it) if it.op.is_not() => !holds && self.is_variable(&it.operand),
            Expr::Compare(it) if self.is_variable(&it.left) && matches!(&*it.comparators, [Expr::NoneLiteral(_)]) => {
                if holds {
                    it.ops[0].is_is_not()
                } else {
                    it.ops[0].is_is()
                }
            }
            _ => holds && self.is_variable(test),
        };
        if is_present { held.without_none() } else { held.clone() }
    }
}
