//! Statements, but for loops and `match`.

use guard_smt::Term;

use super::{Exec, Flow, Jump, Val};
use crate::program::{Role, is_in_stdlib};
use crate::syntax::{BinaryOp, Block, Expr, ExprKind, Stmt, StmtKind, deeper};

impl Exec<'_> {
    pub fn block(&mut self, block: &[Stmt]) -> Flow<()> {
        let outer = self.at;
        let result = block.iter().try_for_each(|stmt| {
            self.move_to(stmt.at);
            self.tick()?;
            deeper(|| if self.is_at_top_level() { self.top_level_statement(stmt) } else { self.statement(stmt) })
        });
        self.at = outer;
        result
    }

    pub(super) fn statement(&mut self, stmt: &Stmt) -> Flow<()> {
        let origin = stmt.at.origin;
        match &stmt.kind {
            StmtKind::Pass | StmtKind::Declare(_, _, None) => Ok(()),
            StmtKind::Break => self.leave(Jump::Break),
            StmtKind::Continue => self.leave(Jump::Continue),
            StmtKind::Expr(expr) => self.eval(expr).map(drop),
            StmtKind::Return(value) => {
                let value = self.eval_lazy(value).and_then(|value| self.kept(value))?;
                self.leave(Jump::Return(value, stmt.at))
            }
            StmtKind::Assign(targets, value) => {
                let is_unpacked = matches!(targets[..], [Expr { kind: ExprKind::Display(..), .. }]);
                let value = match &targets[..] {
                    _ if is_unpacked => self.eval_lazy(value)?,
                    [Expr { kind: ExprKind::Name(_), .. }] => {
                        self.eval_lazy(value).and_then(|value| self.kept(value))?
                    }
                    _ => self.eval(value)?,
                };
                targets.iter().try_for_each(|target| self.assign(target, value.clone()))
            }
            StmtKind::Declare(name, _, Some(value)) => {
                self.eval(value).and_then(|value| self.store(name, origin, value))
            }
            StmtKind::Update(target, op, value) => self.update_target(target, *op, value),
            StmtKind::Delete(targets) => targets.iter().try_for_each(|target| self.delete(target)),
            StmtKind::If(arms, otherwise) => self.choose(arms, otherwise),
            StmtKind::Loop(repeated) => self.repeat(repeated),
            StmtKind::Match(subject, cases) => self.eval(subject).and_then(|subject| self.select(&subject, cases)),
            StmtKind::Raise(None, _) => match self.handling.last().cloned() {
                Some(raised) => self.leave(Jump::Raise(raised)),
                None => self.unsupported("`raise` outside a handler"),
            },
            StmtKind::Raise(Some(exception), cause) => self.raise_statement(exception, cause.as_ref()),
            StmtKind::With(manager, target, body) => self.with(manager, target.as_ref(), body),
            StmtKind::Yield(value, is_each) => self.emit(value, *is_each),
            StmtKind::Assert(test, message) => {
                let fails = self.t.not(self.condition(test)?);
                if let Some(message) = message {
                    self.when(fails, |this| this.assertion_message(message))?;
                }
                self.raise_if(fails, "AssertionError", "an assertion fails")
            }
            StmtKind::Try(attempt) => self.attempt(attempt),
            StmtKind::Import(names) => names.iter().try_for_each(|(name, path)| {
                if name.is_empty() {
                    return self.unsupported_if(self.t.bool(!is_in_stdlib(path)), format_args!("`{path}`"));
                }
                let value = self.import(path)?;
                self.store(name, origin, value)
            }),
            StmtKind::Function(def) => {
                def.annotations().try_for_each(|annotation| self.evaluate_annotation(annotation, &def.generics))?;
                // It gives the wrapper a name, which matters to nothing but the code that the wrapper then runs.
                if self.loading.is_some() && self.program.only_wraps(def) {
                    return self.store(&def.name, origin, super::loading::inert());
                }
                let decorated = self.program.decorated(def);
                let is_local = def.decorators.iter().filter_map(Expr::root).any(|root| self.variable(root).is_some());
                self.unsupported_if(
                    self.t.bool(is_local || decorated.unknown.is_some() || decorated.role != Role::Method),
                    "this decorator",
                )?;
                self.closure(def, None).and_then(|function| self.store(&def.name, origin, function))
            }
            StmtKind::Class(_) => self.unsupported("a class inside a function"),
            StmtKind::Unsupported(what) => self.unsupported(what),
        }
    }

    fn choose(&mut self, arms: &[(Expr, Block)], otherwise: &[Stmt]) -> Flow<()> {
        let Some(((test, body), rest)) = arms.split_first() else { return self.block(otherwise) };
        let condition = self.condition(test)?;
        let branch =
            |this: &mut Self, holds| if holds { this.block(body) } else { deeper(|| this.choose(rest, otherwise)) };
        self.fork(condition, |this, holds| branch(this, holds).map(|()| Val::None)).map(drop)
    }

    pub fn assign(&mut self, target: &Expr, value: Val) -> Flow<()> {
        let outer = self.move_to(target.at);
        let result = match &target.kind {
            ExprKind::Name(name) => self.store(name, target.at.origin, value),
            ExprKind::Attribute(owner, name) => {
                self.eval(owner).and_then(|owner| self.set_attribute(&owner, name, &value))
            }
            ExprKind::Index(owner, index) => {
                let (owner, index) = (self.eval(owner)?, self.eval(index)?);
                self.set_item(&owner, &index, &value)
            }
            ExprKind::Slice(owner, bounds) => {
                let operands = self.slice_operands(owner, bounds)?;
                self.split_all(&operands, &mut |this, operands| {
                    this.set_slice(&operands[0], &operands[1..], Some(&value))
                })
                .map(drop)
            }
            ExprKind::Display(_, targets) => {
                let star = targets.iter().position(|target| matches!(target.kind, ExprKind::Starred(_)));
                let items = if star.is_none() { self.taken(&value, targets.len() + 1)? } else { self.listed(&value)? };
                let fits = self.fits(items.len, targets.len(), star);
                self.raise_if(self.t.not(fits), "ValueError", "the number of values to unpack is wrong")?;
                let parts = self.unpacked(&items, targets.len(), star);
                targets.iter().zip(parts).try_for_each(|(target, part)| deeper(|| self.assign(target, part)))
            }
            ExprKind::Starred(inner) => self.assign(inner, value),
            _ => self.unsupported("this assignment"),
        };
        self.at = outer;
        result
    }

    /// Whether `len` items can be dealt to `count` targets, of which the one at `star` takes any number.
    pub(super) fn fits(&self, len: Term, count: usize, star: Option<usize>) -> Term {
        if star.is_some() { self.t.le(self.t.int(count - 1), len) } else { self.t.eq(len, self.t.int(count)) }
    }

    pub(super) fn unpacked(&mut self, items: &super::Seq, count: usize, star: Option<usize>) -> Vec<Val> {
        let t = self.t;
        let part = |at: usize| match star {
            Some(star) if at == star => {
                self.list(items.strided(t, t.int(at), t.int(1), t.sub(items.len, t.int(count - 1))))
            }
            Some(star) if at > star => items.get(t, t.sub(items.len, t.int(count - at))),
            _ => items.get(t, t.int(at)),
        };
        (0..count).map(part).collect()
    }

    fn update_target(&mut self, target: &Expr, op: BinaryOp, operand: &Expr) -> Flow<()> {
        let updated = |this: &mut Self, current: Val| {
            let operand = this.eval_lazy(operand)?;
            this.split_all_openly(&[current, operand], &mut |this, both| this.in_place(op, &both[0], &both[1]))
        };
        match &target.kind {
            ExprKind::Name(name) => {
                let value = self.eval(target).and_then(|current| updated(self, current))?;
                self.store(name, target.at.origin, value)
            }
            ExprKind::Attribute(owner, name) => {
                let owner = self.eval(owner)?;
                let value = self.attribute(&owner, name).and_then(|current| updated(self, current))?;
                self.set_attribute(&owner, name, &value)
            }
            ExprKind::Index(owner, index) => {
                let (owner, index) = (self.eval(owner)?, self.eval(index)?);
                let value = self.subscript(&owner, &index).and_then(|current| updated(self, current))?;
                self.set_item(&owner, &index, &value)
            }
            _ => self.unsupported("this assignment"),
        }
    }

    fn delete(&mut self, target: &Expr) -> Flow<()> {
        match &target.kind {
            ExprKind::Name(name) => self.eval(target).and_then(|_| self.store(name, target.at.origin, Val::Unbound)),
            ExprKind::Index(owner, index) => {
                let operands = [self.eval(owner)?, self.eval(index)?];
                self.split_all(&operands, &mut |this, operands| this.delete_item(&operands[0], &operands[1])).map(drop)
            }
            ExprKind::Slice(owner, bounds) => {
                let operands = self.slice_operands(owner, bounds)?;
                self.split_all(&operands, &mut |this, operands| this.set_slice(&operands[0], &operands[1..], None))
                    .map(drop)
            }
            ExprKind::Display(_, targets) => targets.iter().try_for_each(|target| deeper(|| self.delete(target))),
            _ => self.unsupported("this `del`"),
        }
    }
}
