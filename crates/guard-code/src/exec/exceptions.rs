//! `raise`, `try` and `with`.

use super::{Args, Callable, Data, Dead, Exec, Exit, Flow, Jump, Mode, Raised, State, Val};
use crate::logic::{FALSE, TRUE};
use crate::program::Style;
use crate::syntax::{Expr, Handler, Stmt, Try};

impl Exec<'_> {
    pub(super) fn raise_statement(&mut self, exception: &Expr, cause: Option<&Expr>) -> Flow<()> {
        if exception.at.origin == crate::syntax::Origin::Prelude {
            return self.raise_stated(exception);
        }
        let exception = self.eval(exception)?;
        if let Some(cause) = cause {
            let cause = self.eval(cause)?;
            self.split(&cause, |this, cause| match cause {
                Val::None => Ok(Val::None),
                _ => this.exception(cause).map(|_| Val::None),
            })?;
            if self.program.compares_messages && self.mode != Mode::Concrete {
                self.unsupported_if(TRUE, "comparing the cause of an exception")?;
            }
        }
        if self.program.compares_messages && self.mode != Mode::Concrete && !self.handling.is_empty() {
            self.unsupported_if(TRUE, "comparing the context of an exception")?;
        }
        let leave =
            |this: &mut Self, exception: &Val| this.exception(exception).and_then(|it| this.leave(Jump::Raise(it)));
        self.split(&exception, leave).map(drop)
    }

    /// The message of an `assert` that fails. Where messages are compared, it is raised with its exception.
    pub(super) fn assertion_message(&mut self, message: &Expr) -> Flow<Val> {
        let message = self.eval(message)?;
        match self.program.exception("AssertionError").filter(|_| self.program.compares_messages) {
            Some(class) => {
                let made = self.call(&Val::class(class), [message].into())?;
                self.exception(&made).and_then(|it| self.leave(Jump::Raise(it)))
            }
            None => Ok(message),
        }
    }

    /// The object of an exception.
    fn exception_object(&mut self, raised: &Raised) -> Val {
        let args = [("args".into(), Val::Opaque("the message of a built-in exception".into()))];
        raised.value.clone().unwrap_or_else(|| self.allocate(Data::Object(raised.class.clone(), args.into())))
    }

    /// Calls `__enter__` or `__exit__`.
    fn manage(&mut self, manager: &Val, name: &str, args: Args) -> Flow<Val> {
        self.split(manager, |this, manager| {
            let is_manager = |class: std::rc::Rc<crate::program::Class>| class.find("__exit__").is_some();
            this.unsupported_if(this.t.bool(!this.class_of(manager).is_some_and(is_manager)), "`with` on this value")?;
            this.special(manager, name, args.clone()).unwrap_or_else(|| this.unsupported("`with` on this value"))
        })
    }

    pub(super) fn with(&mut self, manager: &Expr, target: Option<&Expr>, body: &[Stmt]) -> Flow<()> {
        let manager = self.eval(manager)?;
        let entered = self.manage(&manager, "__enter__", Args::default())?;
        let mark = self.exits.len();
        self.guarded += 1;
        let assigned = target.map_or(Ok(()), |target| self.assign(target, entered));
        let completed = assigned.and_then(|()| self.block(body));
        self.guarded -= 1;

        let close = |this: &mut Self| this.manage(&manager, "__exit__", [Val::None, Val::None, Val::None].into());
        let leaving = self.take_exits(mark, |_| true);
        let _ = completed.and_then(|()| close(self));
        let mut ends = vec![self.state.clone()];
        for Exit { jump, state } in self.grouped(leaving) {
            self.state = state;
            let escapes = match &jump {
                Jump::Raise(raised) => {
                    self.is_suppressed(&manager, raised).map(|is_suppressed| self.t.not(is_suppressed))
                }
                _ => close(self).map(|_| TRUE),
            };
            if escapes.and_then(|escapes| self.when(escapes, |this| this.leave::<()>(jump.clone()))).is_ok() {
                ends.push(self.state.clone());
            }
        }
        self.state.path = FALSE;
        self.rejoin(ends)
    }

    fn is_suppressed(&mut self, manager: &Val, raised: &Raised) -> Flow<guard_smt::Term> {
        let args = [Val::class(raised.class.clone()), self.exception_object(raised), Val::Opaque("a traceback".into())];
        self.manage(manager, "__exit__", args.into()).and_then(|answer| self.truth(&answer))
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

    pub(super) fn attempt(&mut self, attempt: &Try) -> Flow<()> {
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
            let value = self.exception_object(&raised);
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
