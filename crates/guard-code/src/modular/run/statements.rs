//! Statements, variables and assignment.

use guard_core::Reason;
use guard_smt::Term;
use rustpython_ruff_python_ast::{self as py, Expr, Stmt};
use rustpython_ruff_text_size::Ranged;

use super::heap::{Effect, Exposure, Part};
use super::paths::Jump;
use super::value::{Atom, Val};
use super::{Flow, Run};
use crate::assumptions::Assumed;
use crate::logic::{FALSE, TRUE};
use crate::modular::declared::Meaning;
use crate::modular::types::{ModuleId, Ty};
use crate::program::{Provenance, provenance};
use crate::project::imports;
use crate::syntax::{Name, deeper};

/// The module, as the owner of its variables.
pub fn namespace(module: ModuleId) -> Atom {
    Atom { id: u32::MAX - module.0 as u32, ty: Ty::Module(module), term: None, parts: None, name: None }
}

impl<'a> Run<'_, 'a> {
    pub(super) fn block(&mut self, block: &'a [Stmt]) -> Flow<()> {
        block.iter().try_for_each(|stmt| {
            self.at = stmt.range();
            self.statement_start = self.statement_start.map(|_| stmt.start().to_u32());
            self.tick()?;
            deeper(|| self.statement(stmt))
        })
    }

    fn statement(&mut self, stmt: &'a Stmt) -> Flow<()> {
        match stmt {
            Stmt::Pass(_) | Stmt::Global(_) | Stmt::Nonlocal(_) => Ok(()),
            Stmt::Break(_) => self.leave(Jump::Break),
            Stmt::Continue(_) => self.leave(Jump::Continue),
            Stmt::Expr(it) => self.eval(&it.value).map(drop),
            Stmt::Return(it) => {
                let value = it.value.as_deref().map_or(Ok(Val::none()), |value| self.eval(value))?;
                self.returns(&value)
            }
            Stmt::Assign(it) => {
                let value = self.eval(&it.value)?;
                it.targets.iter().try_for_each(|target| self.assign(target, value.clone()))
            }
            Stmt::AnnAssign(it) => match &it.value {
                Some(value) => self.eval(value).and_then(|value| self.assign(&it.target, value)),
                None if it.target.is_name_expr() => Ok(()),
                None => self.unsupported("an annotation of an attribute or an item"),
            },
            Stmt::AugAssign(it) => self.update(it),
            Stmt::Delete(it) => it.targets.iter().try_for_each(|target| self.delete(target)),
            Stmt::If(it) => self.choose(Some(&it.test), &it.body, &it.elif_else_clauses),
            Stmt::For(it) => self.for_loop(it),
            Stmt::While(it) => self.while_loop(it),
            Stmt::With(it) => self.with(&it.items, it),
            Stmt::Match(it) => self.eval(&it.subject).and_then(|subject| self.select(&subject, &it.cases)),
            Stmt::Raise(it) => self.raise(it),
            Stmt::Try(it) => self.attempt(it),
            Stmt::Assert(it) => {
                let fails = self.assertion(it)?;
                self.crash_if(fails, "AssertionError", "this assertion holds")
            }
            Stmt::Import(_) | Stmt::ImportFrom(_) => self.import(stmt),
            Stmt::FunctionDef(def) => self.define(def),
            Stmt::ClassDef(_) => self.unsupported("a class inside a function"),
            Stmt::TypeAlias(_) => self.unsupported("a type alias inside a function"),
            Stmt::IpyEscapeCommand(_) => self.unsupported("a notebook command"),
        }
    }

    /// When the assertion fails.
    pub(super) fn assertion(&mut self, stmt: &'a py::StmtAssert) -> Flow<Term> {
        let fails = self.t.not(self.condition(&stmt.test)?);
        if let Some(message) = &stmt.msg {
            self.fork(fails, &mut |this, fails| {
                if fails { this.eval(message).map(|_| Val::none()) } else { Ok(Val::none()) }
            })?;
        }
        Ok(fails)
    }

    fn choose(&mut self, test: Option<&'a Expr>, body: &'a [Stmt], rest: &'a [py::ElifElseClause]) -> Flow<()> {
        let condition = test.map_or(Ok(TRUE), |test| self.condition(test))?;
        let branch = |this: &mut Self, holds| match rest.split_first() {
            _ if holds => this.block(body),
            Some((next, rest)) => deeper(|| this.choose(next.test.as_ref(), &next.body, rest)),
            None => Ok(()),
        };
        self.fork(condition, &mut |this, holds| branch(this, holds).map(|()| Val::none())).map(drop)
    }

    fn import(&mut self, stmt: &'a Stmt) -> Flow<()> {
        for import in imports(stmt) {
            let path =
                import.member.map_or_else(|| import.module.to_owned(), |member| format!("{}.{member}", import.module));
            let meanings = self.world.import(self.world.checked(), import);
            match provenance(&path) {
                _ if meanings.is_empty() => self.crash_if(TRUE, "ImportError", format_args!("`{path}` exists"))?,
                Provenance::Standard if import.level == 0 => {}
                Provenance::Versioned | Provenance::Unlisted | Provenance::Missing
                    if import.level == 0 && path.contains('.') =>
                {
                    self.may_crash("ImportError", format_args!("`{path}` exists"))?;
                }
                _ => {
                    self.grant(Assumed::Imports);
                    self.callee_may_raise()?;
                }
            }
            let value = self.fresh(&self.world.value(&meanings))?;
            self.store(import.name, value)?;
        }
        Ok(())
    }

    pub(super) fn is_variable(&self, name: &str) -> bool {
        let deciding = self.frames.iter().rev().find(|it| it.variables.contains(&name) || it.globals.contains(&name));
        deciding.is_some_and(|it| it.variables.contains(&name))
    }

    /// The dotted path of what `expr` names outside the project, if it is a global name or an attribute of one.
    pub(super) fn named(&self, expr: &Expr) -> Name {
        let root = crate::project::root(expr);
        let is_global = !root.is_empty() && !self.is_variable(root) && self.world.is_bound(root);
        if is_global {
            self.world.path(expr, crate::modular::declared::Scope::of(self.world.checked()))
        } else {
            Name::default()
        }
    }

    pub(super) fn load(&mut self, name: &str) -> Flow<Val> {
        if !self.is_variable(name) {
            if !self.world.is_bound(name) {
                self.may_crash("NameError", format_args!("`{name}` is defined when the code runs"))?;
            }
            return self.global(self.world.checked(), name, &self.world.global(self.world.checked(), name));
        }
        let value = self.state.variables.get(name).cloned().unwrap_or_else(Val::unbound);
        let is_unbound = value.when(self.t, |it| *it == Ty::Unbound);
        self.crash_if(is_unbound, "UnboundLocalError", format_args!("`{name}` has a value"))?;
        if self.shared.contains(name) {
            let ty = self.widen_variable(0, name, &Ty::never());
            self.expose(&ty);
            let value = self.fresh(&ty)?;
            return self
                .crash_if(
                    value.when(self.t, |it| *it == Ty::Unbound),
                    "NameError",
                    format_args!("`{name}` has a value"),
                )
                .map(|()| value);
        }
        let is_whole = value.atoms().all(|it| it.ty != Ty::Unbound);
        Ok(if is_whole { value } else { Val(value.0.iter().filter(|it| it.1.ty != Ty::Unbound).cloned().collect()) })
    }

    /// The value of the variable `name` of `module`, which has the `meanings`.
    pub(super) fn global(&mut self, module: ModuleId, name: &str, meanings: &[Meaning<'a>]) -> Flow<Val> {
        let is_assigned =
            meanings.iter().any(|it| matches!(it, Meaning::Variable { annotation: None, value: None, module: _ }));
        match self.world.value(meanings) {
            Ty::Named(path) if path == "__name__" || path == "__file__" => Ok(self.string()),
            Ty::Named(path) if path == "typing.TYPE_CHECKING" => Ok(self.boolean(FALSE)),
            ty @ (Ty::Function(..) | Ty::Class(_) | Ty::Module(_)) => Ok(self.made(ty, None).into()),
            ty => {
                self.grant(Assumed::Constants);
                let exposure = if is_assigned { Exposure::Anybody } else { Exposure::Nobody };
                self.read(&namespace(module), Part::Field(Name::new(name)), exposure, &self.unless_spoilt(name, ty))
            }
        }
    }

    pub(super) fn store(&mut self, name: &str, value: Val) -> Flow<()> {
        if self.is_variable(name) {
            if self.plan.variables.contains_key(&(0, Name::new(name))) || self.shared.contains(name) {
                let ty = self.type_of(&value);
                self.note_variable(name, &ty);
            }
            self.state.variables.insert(Name::new(name), value);
            return Ok(());
        }
        let declared = self.world.value(&self.world.global(self.world.checked(), name));
        self.keep_to(&value, &declared, name);
        self.cause(Effect::Assignment(Name::new(name)))?;
        self.write(&namespace(self.world.checked()), Part::Field(Name::new(name)), Exposure::Anybody, value);
        Ok(())
    }

    /// Puts `value` in a field or a global `name`, from which other code will take it for a `declared`.
    pub(super) fn keep_to(&mut self, value: &Val, declared: &Ty, name: &str) {
        self.note_store(name, value, declared);
        let is_strict = !self.world.is_trusting;
        let misfit = if self.rules.is_for_callee() { FALSE } else { self.misfit(value, declared, is_strict) };
        self.unknown_if(misfit, |this| {
            Reason::opaque(format!("could not show that `{name}` keeps to its type `{}`", this.world.shown(declared)))
        });
        self.hand_over(value, declared, true);
    }

    pub(super) fn assign(&mut self, target: &'a Expr, value: Val) -> Flow<()> {
        let outer = std::mem::replace(&mut self.at, target.range());
        let done = match target {
            Expr::Name(_) if self.is_tied_to_keys(&value) => {
                self.unsupported("an iterator over a dict or a set that is kept for later")
            }
            Expr::Name(name) => self.store(&name.id, value),
            Expr::Attribute(it) => {
                self.eval(&it.value).and_then(|owner| self.set_attribute(&owner, &it.attr.id, &value))
            }
            Expr::Subscript(it) if !it.slice.is_slice_expr() => {
                let (owner, key) = (self.eval(&it.value)?, self.eval(&it.slice)?);
                self.set_item(&owner, &key, &value)
            }
            Expr::Subscript(it) => {
                self.eval(&it.value).and_then(|owner| self.set_slice(&owner, &it.slice, Some(&value)))
            }
            Expr::Tuple(py::ExprTuple { elts, .. }) | Expr::List(py::ExprList { elts, .. }) => {
                let parts = self.unpacked(&value, elts.len(), elts.iter().position(Expr::is_starred_expr))?;
                elts.iter().zip(parts).try_for_each(|(target, part)| deeper(|| self.assign(target, part)))
            }
            Expr::Starred(inner) => self.assign(&inner.value, value),
            _ => self.unsupported("this assignment"),
        };
        self.at = outer;
        done
    }

    fn update(&mut self, stmt: &'a py::StmtAugAssign) -> Flow<()> {
        let updated = |this: &mut Self, current: Val| {
            let operand = this.eval(&stmt.value)?;
            this.binary(stmt.op, &current, &operand, true)
        };
        match &*stmt.target {
            Expr::Name(name) => {
                self.load(&name.id).and_then(|it| updated(self, it)).and_then(|it| self.store(&name.id, it))
            }
            Expr::Attribute(it) => {
                let owner = self.eval(&it.value)?;
                let value = self.attribute(&owner, &it.attr.id).and_then(|current| updated(self, current))?;
                self.set_attribute(&owner, &it.attr.id, &value)
            }
            Expr::Subscript(it) if !it.slice.is_slice_expr() => {
                let (owner, key) = (self.eval(&it.value)?, self.eval(&it.slice)?);
                let value = self.item(&owner, &key).and_then(|current| updated(self, current))?;
                self.set_item(&owner, &key, &value)
            }
            _ => self.unsupported("this assignment"),
        }
    }

    fn delete(&mut self, target: &'a Expr) -> Flow<()> {
        match target {
            Expr::Name(name) if self.is_variable(&name.id) => {
                self.load(&name.id).and_then(|_| self.store(&name.id, Val::unbound()))
            }
            Expr::Subscript(it) if !it.slice.is_slice_expr() => {
                let (owner, key) = (self.eval(&it.value)?, self.eval(&it.slice)?);
                self.delete_item(&owner, &key)
            }
            Expr::Subscript(it) => self.eval(&it.value).and_then(|owner| self.set_slice(&owner, &it.slice, None)),
            Expr::Tuple(all) => all.iter().try_for_each(|target| deeper(|| self.delete(target))),
            _ => self.unsupported("this `del`"),
        }
    }
}
