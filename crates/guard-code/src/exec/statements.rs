//! Statements, but for loops and `match`.

use guard_smt::Term;

use super::{Args, Callable, Data, Dead, Exec, Exit, Flow, Jump, Raised, State, Val};
use crate::logic::{FALSE, TRUE};
use crate::program::Style;
use crate::syntax::{BinaryOp, Block, Expr, ExprKind, Handler, Stmt, StmtKind, Try, deeper};

impl Exec<'_> {
    pub fn block(&mut self, block: &[Stmt]) -> Flow<()> {
        let outer = self.at;
        let result = block.iter().try_for_each(|stmt| {
            self.move_to(stmt.at);
            self.tick()?;
            deeper(|| self.statement(stmt))
        });
        self.at = outer;
        result
    }

    fn statement(&mut self, stmt: &Stmt) -> Flow<()> {
        let origin = stmt.at.origin;
        match &stmt.kind {
            StmtKind::Pass | StmtKind::Declare(_, _, None) => Ok(()),
            StmtKind::Break => self.leave(Jump::Break),
            StmtKind::Continue => self.leave(Jump::Continue),
            StmtKind::Expr(expr) => self.eval(expr).map(drop),
            StmtKind::Return(value) => {
                let value = self.eval(value)?;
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
            StmtKind::Raise(Some(exception), cause) => {
                let exception = self.eval(exception)?;
                if let Some(cause) = cause {
                    let cause = self.eval(cause)?;
                    self.split(&cause, |this, cause| {
                        if matches!(cause, Val::None) {
                            Ok(Val::None)
                        } else {
                            this.exception(cause).map(|_| Val::None)
                        }
                    })?;
                }
                self.split(&exception, |this, exception| {
                    this.exception(exception).and_then(|raised| this.leave(Jump::Raise(raised)))
                })
                .map(drop)
            }
            StmtKind::Assert(test, message) => {
                let fails = self.t.not(self.condition(test)?);
                if let Some(message) = message {
                    self.when(fails, |this| this.eval(message))?;
                }
                self.raise_if(fails, "AssertionError", "an assertion fails")
            }
            StmtKind::Try(attempt) => self.attempt(attempt),
            StmtKind::Import(names) => names.iter().try_for_each(|(name, path)| {
                let value = self.import(path)?;
                self.store(name, origin, value)
            }),
            StmtKind::Function(def) => match self.program.decorated(def).unknown {
                Some(_) => self.unsupported("this decorator"),
                None => self.closure(def, None).and_then(|function| self.store(&def.name, origin, function)),
            },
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
                self.split_all(&operands, &mut |this, operands| this.set_slice(&operands[0], &operands[1..], &value))
                    .map(drop)
            }
            ExprKind::Display(_, targets) => {
                let star = targets.iter().position(|target| matches!(target.kind, ExprKind::Starred(_)));
                let items = self.listed(&value)?;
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
            this.split_all(&[current, operand], &mut |this, both| this.in_place(op, &both[0], &both[1]))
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
            ExprKind::Slice(..) => self.assign(target, Val::tuple(self.t, Vec::new())),
            ExprKind::Display(_, targets) => targets.iter().try_for_each(|target| deeper(|| self.delete(target))),
            _ => self.unsupported("this `del`"),
        }
    }

    /// What `raise value` raises.
    fn exception(&mut self, value: &Val) -> Flow<Raised> {
        match (value, value.as_callable()) {
            (_, Some(Callable::Class(class))) if class.style == Style::Exception => {
                let made = self.call(value, Args::default())?;
                return self.exception(&made);
            }
            (_, Some(Callable::Path(path))) => return self.unsupported(format_args!("`{path}`")),
            (Val::Ref(object), _) => {
                if let Data::Object(class, _) = self.data(object)
                    && class.style == Style::Exception
                {
                    return Ok(Raised { class, value: Some(value.clone()), cause: "", at: self.at });
                }
            }
            _ => {}
        }
        self.raise("TypeError", "what is raised is not an exception")
    }

    fn attempt(&mut self, attempt: &Try) -> Flow<()> {
        let mark = self.exits.len();
        self.guarded += 1;
        let completed = self.block(&attempt.body);
        self.guarded -= usize::from(attempt.finally.is_empty());
        let raised = self.take_exits(mark, |jump| matches!(jump, Jump::Raise(_)));
        let _ = completed.and_then(|()| self.block(&attempt.otherwise));
        let mut ends = vec![self.state.clone()];
        for exit in self.grouped(raised) {
            if let Jump::Raise(raised) = exit.jump {
                self.state = exit.state;
                let _ = self.handle(&attempt.handlers, raised);
                ends.push(self.state.clone());
            }
        }
        self.state.path = FALSE;
        let completed = self.rejoin(ends);
        if attempt.finally.is_empty() {
            return completed;
        }
        self.guarded -= 1;
        let (normal, leaving) = (self.state.clone(), self.take_exits(mark, |_| true));
        for Exit { jump, state } in self.grouped(leaving) {
            let depth = self.handling.len();
            self.handling.extend(if let Jump::Raise(raised) = &jump { Some(raised.clone()) } else { None });
            self.state = state;
            let _ = self.block(&attempt.finally).and_then(|()| self.leave::<()>(jump));
            self.handling.truncate(depth);
        }
        self.state = normal;
        completed.and_then(|()| self.block(&attempt.finally))
    }

    /// Merges the exits that do the same, so that what follows runs once for them.
    fn grouped(&mut self, exits: Vec<Exit>) -> Vec<Exit> {
        let (t, mut groups): (_, Vec<Exit>) = (self.t, Vec::new());
        for exit in exits.into_iter().filter(|exit| exit.state.path != FALSE) {
            let path = exit.state.path;
            let merged = |group: &Exit| match (&group.jump, &exit.jump) {
                (Jump::Raise(a), Jump::Raise(b)) if a.class == b.class && a.value.is_none() && b.value.is_none() => {
                    Some(group.jump.clone())
                }
                (Jump::Return(a, at), Jump::Return(b, _)) => Some(Jump::Return(b.merge(t, path, a), *at)),
                (Jump::Break, Jump::Break) | (Jump::Continue, Jump::Continue) => Some(group.jump.clone()),
                _ => None,
            };
            match groups.iter_mut().find_map(|group| Some((merged(group)?, group))) {
                Some((jump, group)) => {
                    let heap = exit.state.heap.merge(t, path, &group.state.heap);
                    *group = Exit { jump, state: State { path: t.or(group.state.path, path), heap } };
                }
                None => groups.push(exit),
            }
        }
        groups
    }

    fn handle(&mut self, handlers: &[Handler], raised: Raised) -> Flow<()> {
        for handler in handlers {
            let catches = match &handler.class {
                Some(class) => self.eval(class).and_then(|class| self.catches(&class, &raised))?,
                None => true,
            };
            if catches {
                return self.run_handler(handler, raised);
            }
        }
        self.leave(Jump::Raise(raised))
    }

    fn catches(&mut self, classes: &Val, raised: &Raised) -> Flow<bool> {
        match (classes, classes.as_callable()) {
            (_, Some(Callable::Class(class))) if class.style == Style::Exception => Ok(raised.class.is_within(class)),
            (Val::Tuple(items, _), _) if let Some(items) = items.exactly(self.t) => {
                items.iter().try_fold(false, |caught, item| Ok::<_, Dead>(self.catches(item, raised)? || caught))
            }
            _ => self.unsupported("catching this class"),
        }
    }

    fn run_handler(&mut self, handler: &Handler, raised: Raised) -> Flow<()> {
        let (mark, origin) = (self.exits.len(), self.at.origin);
        if let Some(name) = &handler.name {
            let args = [("args".into(), Val::Opaque("the message of a built-in exception".into()))];
            let value =
                raised.value.clone().unwrap_or_else(|| self.allocate(Data::Object(raised.class.clone(), args.into())));
            self.store(name, origin, value)?;
        }
        self.handling.push(raised);
        let completed = self.block(&handler.body);
        self.handling.pop();
        let Some(name) = &handler.name else { return completed };
        // However the handler is left, its name is unbound.
        for at in mark..self.exits.len() {
            std::mem::swap(&mut self.state, &mut self.exits[at].state);
            let _ = self.store(name, origin, Val::Unbound);
            std::mem::swap(&mut self.state, &mut self.exits[at].state);
        }
        completed.and_then(|()| self.store(name, origin, Val::Unbound)).and_then(|()| self.assume(TRUE))
    }
}
