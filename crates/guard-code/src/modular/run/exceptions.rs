//! `raise`, `try` and `with`, and whose fault each exception is.

use std::rc::Rc;

use guard_core::Reason;
use guard_smt::Term;
use rustpython_ruff_python_ast as py;
use rustpython_ruff_text_size::TextRange;

use super::calls::Args;
use super::heap::Effect;
use super::paths::{Exit, Jump, State};
use super::value::{Atom, Val};
use super::{Dead, Flow, Run};
use crate::assumptions::Assumed;
use crate::logic::TRUE;
use crate::modular::types::{ClassId, Ty};

/// The exceptions that end an iteration, and an asynchronous one.
const STOPS: [&str; 2] = ["StopIteration", "StopAsyncIteration"];

#[derive(Clone)]
pub enum Blame {
    /// The function may crash. The phrase says what would have to be shown.
    Crash(Rc<str>),
    /// A `raise` statement.
    Intended,
    Callee,
}

#[derive(Clone)]
pub struct Raised {
    class: ClassId,
    /// Whether it is of that very class, and not of a subclass.
    is_exact: bool,
    blame: Blame,
    at: TextRange,
}

impl<'a> Run<'_, 'a> {
    fn throw_if(&mut self, condition: Term, class: ClassId, is_exact: bool, blame: impl FnOnce() -> Blame) -> Flow<()> {
        if !self.is_possible(condition) {
            return Ok(());
        }
        let before = self.state.clone();
        let raised = Raised { class, is_exact, blame: blame(), at: self.at };
        let _ = self.assume(condition).and_then(|()| self.leave::<()>(Jump::Raise(raised)));
        self.state = before;
        self.assume(self.t.not(condition))
    }

    /// Raises the built-in exception `class` where `condition` holds, which it does not if `claim` is true.
    pub(super) fn crash_if(&mut self, condition: Term, class: &'static str, claim: impl std::fmt::Display) -> Flow<()> {
        self.throw_if(condition, self.world.builtin(class), class != "Exception", || {
            Blame::Crash(claim.to_string().into())
        })
    }

    /// May raise `class`, or a subclass of it.
    pub(super) fn may_raise(&mut self, class: ClassId, claim: impl std::fmt::Display) -> Flow<()> {
        self.throw_if(self.choice(), class, false, || Blame::Crash(claim.to_string().into()))
    }

    pub(super) fn may_crash(&mut self, class: &'static str, claim: impl std::fmt::Display) -> Flow<()> {
        self.may_raise(self.world.builtin(class), claim)
    }

    /// An operation that may raise any exception, run any code and give any value.
    pub(super) fn doubtful(&mut self, claim: impl std::fmt::Display) -> Flow<Val> {
        self.promises.footprint.is_wild = true;
        self.cause(Effect::Handover)?;
        self.may_crash("Exception", claim)?;
        Ok(self.anything())
    }

    /// Other code may raise here, which is no fault of the function.
    pub(super) fn callee_may_raise(&mut self) -> Flow<()> {
        match self.guarded {
            0 => Ok(()),
            _ => self.throw_if(self.choice(), self.world.builtin("BaseException"), false, || Blame::Callee),
        }
    }

    /// The same for an exception of `class`, which is followed even where nothing can catch it.
    pub(super) fn callee_may_stop(&mut self, class: ClassId) -> Flow<()> {
        self.throw_if(self.choice(), class, false, || Blame::Callee)
    }

    /// Runs `work` as the body of a generator or a coroutine, which turns a `StopIteration` into a `RuntimeError`. An
    /// asynchronous generator does that to a `StopAsyncIteration` too.
    pub(super) fn in_generator<T>(&mut self, is_async: bool, work: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let (world, mark) = (self.world, self.exits.len());
        let ended = work(self);
        for Exit { jump, state: _ } in &mut self.exits[mark..] {
            let Jump::Raise(Raised { class, is_exact, blame, at: _ }) = jump else { continue };
            let mut turned = STOPS.iter().take(1 + usize::from(is_async));
            if let Some(stop) = turned.find(|it| world.derives(*class, world.builtin(it))) {
                (*class, *is_exact) = (world.builtin("RuntimeError"), true);
                *blame = Blame::Crash(format!("no `{stop}` leaves the generator").into());
            }
        }
        ended
    }

    /// Other code runs here.
    pub(super) fn run_callee(&mut self, effect: Effect) -> Flow<()> {
        self.grant(Assumed::CalleeFaults);
        self.cause(effect)?;
        self.callee_may_raise()
    }

    /// Holds each exception that leaves the function against the rules.
    pub(super) fn settle(&mut self, exits: Vec<Exit>) {
        let outer = self.at;
        for Exit { jump, state } in exits {
            let Jump::Raise(Raised { class, is_exact: _, blame, at }) = jump else { continue };
            let is_named = |names: &[String]| {
                self.world
                    .lineage(class)
                    .classes
                    .iter()
                    .any(|it| names.iter().any(|name| name == self.world.class(it.0).name()))
            };
            let stops = STOPS.map(|it| self.world.builtin(it)).into_iter().filter(|&it| self.world.derives(class, it));
            self.promises.footprint.stops.extend(stops);
            let message = match blame {
                Blame::Callee => continue,
                _ if self.rules.allowed.iter().any(|&allowed| self.world.derives(class, allowed)) => continue,
                Blame::Crash(claim) if !is_named(&self.rules.documented) => format!("could not show that {claim}"),
                Blame::Intended if !self.rules.allows_intended => {
                    format!("could not show that this `{}` is never raised", self.world.class(class).name())
                }
                Blame::Crash(_) | Blame::Intended => {
                    self.grant(Assumed::IntendedExceptions);
                    continue;
                }
            };
            (self.state, self.at) = (state, at);
            match self.rules.is_for_callee() {
                true => self.promises.safety.unknown_if_possible(self.path(), Reason::opaque(message), at),
                false => self.unknown_if(TRUE, |_| Reason::opaque(message)),
            }
        }
        self.at = outer;
    }

    /// The class of the exception that `raise atom` raises, and whether it is that very class.
    fn exception(&mut self, atom: &Atom) -> Flow<(ClassId, bool)> {
        let base = self.world.builtin("BaseException");
        let (class, is_exact) = match &atom.ty {
            Ty::Class(class) => (Some(*class), true),
            Ty::ClassOf(inner) => (self.world.nominal(inner).map(|it| it.0), false),
            Ty::Instance(class, _) => (Some(*class), false),
            Ty::Foreign(path) | Ty::Named(path) if self.is_outside(path) => return Ok((base, false)),
            // Each class of the standard library that has such a name is an exception.
            Ty::Foreign(path) if path.ends_with("Error") => return Ok((base, false)),
            Ty::Any if self.promised.contains_key(&atom.id) => return Ok((base, false)),
            _ => (None, false),
        };
        match class {
            Some(class) if self.world.derives(class, base) || !self.world.lineage(class).foreign.is_empty() => {
                if !matches!(atom.ty, Ty::Instance(..)) {
                    self.call(&atom.clone().into(), &Args::default())?;
                }
                Ok((class, is_exact))
            }
            _ => self.may_crash("TypeError", "what is raised is an exception").map(|()| (base, false)),
        }
    }

    pub(super) fn raise(&mut self, stmt: &'a py::StmtRaise) -> Flow<()> {
        let Some(written) = &stmt.exc else {
            let Some(caught) = self.handling.last().cloned() else {
                return self.unsupported("`raise` outside a handler");
            };
            return self.resume(caught.into_iter().map(|(when, raised)| (when, Jump::Raise(raised))).collect());
        };
        let exception = self.eval(written)?;
        let exception = self.promise(&exception);
        if let Some(cause) = &stmt.cause {
            let cause = self.eval(cause)?;
            self.split(&cause, &mut |this, cause| {
                if cause.ty == Ty::None { Ok(Val::none()) } else { this.exception(cause).map(|_| Val::none()) }
            })?;
        }
        self.hand_over(&exception, &Ty::Any, true);
        let raise = |this: &mut Self, atom: &Atom| {
            let (class, is_exact) = this.exception(atom)?;
            this.leave(Jump::Raise(Raised { class, is_exact, blame: Blame::Intended, at: this.at }))
        };
        self.split(&exception, &mut { raise }).map(drop)
    }

    /// Raises the built-in exception `class` on purpose, where `condition` holds.
    pub(super) fn refuse_with(&mut self, class: &'static str, condition: Term) -> Flow<()> {
        self.throw_if(condition, self.world.builtin(class), true, || Blame::Intended)
    }

    /// Takes each of `jumps` where its condition holds. One of them does.
    fn resume<T>(&mut self, jumps: Vec<(Term, Jump)>) -> Flow<T> {
        let here = std::mem::take(&mut self.state);
        for (when, jump) in jumps {
            self.state = here.clone();
            let _ = self.assume(when).and_then(|()| self.leave::<()>(jump));
        }
        Err(Dead)
    }

    /// Runs `work` once for all of `exits`, which then go their ways, and once for the `normal` end.
    fn on_the_way_out(
        &mut self,
        normal: Option<State>,
        exits: Vec<Exit>,
        work: &mut dyn FnMut(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        let t = self.t;
        let path = |state: &State| t.all(state.path.iter().copied());
        let jumps: Vec<(Term, Jump)> = exits.iter().map(|exit| (path(&exit.state), exit.jump.clone())).collect();
        let _ = self
            .rejoin(exits.into_iter().map(|exit| exit.state).collect())
            .and_then(|()| work(self))
            .and_then(|()| self.resume::<()>(jumps));
        self.state = normal.ok_or(Dead)?;
        work(self)
    }

    /// Whether a handler for `classes` catches `raised`, if that is known.
    fn catches(&self, classes: &[Ty], raised: &Raised) -> Option<bool> {
        let is_sure = |it: &Ty| matches!(it, Ty::Class(class) if self.world.derives(raised.class, *class));
        let is_excluded = |it: &Ty| {
            raised.is_exact && matches!(it, Ty::Class(_)) && self.world.lineage(raised.class).foreign.is_empty()
        };
        if classes.iter().any(is_sure) { Some(true) } else { classes.iter().all(is_excluded).then_some(false) }
    }

    /// The classes that `value` names in an `except` or an `isinstance`. One that is not sure to be among them is a `ClassOf`.
    pub(super) fn classes_in(&mut self, value: &Val, use_of_it: &str) -> Flow<Vec<Ty>> {
        let (mut all, mut pending) = (Vec::new(), vec![(self.type_of(value), true)]);
        while let Some((ty, is_sure)) = pending.pop() {
            let members = self.members(&ty);
            let is_sure = is_sure && members.len() == 1;
            for member in members {
                match member {
                    Ty::Tuple(parts) => pending.extend(parts.iter().rev().map(|part| (part.clone(), is_sure))),
                    Ty::Instance(_, ref args) if self.world.sort(&member) == "tuple" => {
                        pending.push((args[0].clone(), false))
                    }
                    Ty::Class(class) if !is_sure => all.push(Ty::ClassOf(self.world.instance(class).into())),
                    Ty::Class(_) | Ty::ClassOf(_) | Ty::Named(_) => all.push(member),
                    Ty::None
                        if is_sure
                            && !matches!(value.only().map(|it| &it.ty), Some(Ty::None))
                            && use_of_it == "isinstance" =>
                    {
                        all.push(member)
                    }
                    _ => {
                        self.may_crash("TypeError", format_args!("what `{use_of_it}` is given is a class"))?;
                        all.push(Ty::ClassOf(Ty::Any.into()));
                    }
                }
            }
        }
        Ok(all)
    }

    /// Parts `raised` into those that a handler for `classes` catches, which it gives, and the rest.
    fn caught(&mut self, classes: &[Ty], raised: &mut Vec<Exit>) -> Vec<Exit> {
        let mut caught = Vec::new();
        for mut exit in std::mem::take(raised) {
            let Jump::Raise(exception) = &exit.jump else { continue };
            match self.catches(classes, exception) {
                Some(true) => caught.push(exit),
                Some(false) => raised.push(exit),
                None => {
                    let (is_caught, mut state) = (self.choice(), exit.state.clone());
                    state.path.push(is_caught);
                    exit.state.path.push(self.t.not(is_caught));
                    caught.push(Exit { jump: exit.jump.clone(), state });
                    raised.push(exit);
                }
            }
        }
        caught
    }

    /// Runs `body`, and gives its end and what it raises.
    fn guarding(&mut self, body: &mut dyn FnMut(&mut Self) -> Flow<()>) -> (Option<State>, Vec<Exit>) {
        let mark = self.exits.len();
        self.guarded += 1;
        let ended = body(self);
        self.guarded -= 1;
        (self.end(ended), self.take_exits(mark, |jump| matches!(jump, Jump::Raise(_))))
    }

    pub(super) fn attempt(&mut self, attempt: &'a py::StmtTry) -> Flow<()> {
        if attempt.is_star {
            return self.unsupported("`except*`");
        }
        let mark = self.exits.len();
        self.guarded += usize::from(!attempt.finalbody.is_empty());
        let (completed, mut raised) = self.guarding(&mut |this| this.block(&attempt.body));
        let mut ends = Vec::new();
        if let Some(completed) = completed {
            self.state = completed;
            let ended = self.block(&attempt.orelse);
            ends.extend(self.end(ended));
        }
        for py::ExceptHandler::ExceptHandler(handler) in &attempt.handlers {
            let ended = self.handle(handler, &mut raised);
            ends.extend(self.end(ended));
        }
        self.exits.extend(raised);
        let completed = self.rejoin(ends);
        if attempt.finalbody.is_empty() {
            return completed;
        }
        self.guarded -= 1;
        let (normal, leaving) = (self.end(completed), self.take_exits(mark, |_| true));
        self.on_the_way_out(normal, leaving, &mut |this| this.block(&attempt.finalbody))
    }

    fn handle(&mut self, handler: &'a py::ExceptHandlerExceptHandler, raised: &mut Vec<Exit>) -> Flow<()> {
        let t = self.t;
        let mut classes = vec![Ty::Class(self.world.builtin("BaseException"))];
        if let Some(written) = &handler.type_ {
            // This is worked out on a copy of the paths, so it must neither raise nor change anything.
            self.rejoin(raised.iter().map(|exit| exit.state.clone()).collect())?;
            let (mark, effects) = (self.exits.len(), self.effects.len());
            let named = self.eval(written).and_then(|value| self.classes_in(&value, "except"));
            let is_plain = self
                .take_exits(mark, |_| true)
                .iter()
                .all(|it| matches!(it.jump, Jump::Raise(Raised { blame: Blame::Callee, .. })))
                && self.effects.len() == effects
                && named.is_ok();
            classes = named.unwrap_or_default();
            let is_exception = |it: &Ty| !matches!(it, Ty::Class(class) if !self.world.is_a(&self.world.instance(*class), "BaseException") && self.world.lineage(*class).foreign.is_empty());
            if !is_plain || !classes.iter().all(is_exception) {
                self.rejoin(raised.iter().map(|exit| exit.state.clone()).collect())?;
                return self.unsupported("catching this class");
            }
        }
        let caught = self.caught(&classes, raised);
        let exception = |exit: &Exit| {
            if let Jump::Raise(it) = &exit.jump {
                Some((t.all(exit.state.path.iter().copied()), it.clone()))
            } else {
                None
            }
        };
        let handled = caught.iter().filter_map(exception).collect();
        self.rejoin(caught.into_iter().map(|exit| exit.state).collect())?;
        let mark = self.exits.len();
        if let Some(name) = &handler.name {
            let instance = |class: &Ty| match class {
                Ty::Class(class) => self.world.instance(*class),
                Ty::Named(path) => Ty::Foreign(path.clone()),
                Ty::ClassOf(inner) if **inner != Ty::Any => (**inner).clone(),
                _ => self.world.of("BaseException", []),
            };
            let value = self.fresh(&Ty::union(classes.iter().map(instance)))?;
            self.store(&name.id, value)?;
        }
        self.handling.push(handled);
        let ended = self.block(&handler.body);
        self.handling.pop();
        if let Some(name) = &handler.name {
            let states = self.exits[mark..].iter_mut().map(|exit| &mut exit.state).chain([&mut self.state]);
            states.for_each(|state| drop(state.variables.remove(&name.id)));
            self.note_variable(&name.id, &Ty::Unbound);
        }
        ended
    }

    pub(super) fn with(&mut self, items: &'a [py::WithItem], stmt: &'a py::StmtWith) -> Flow<()> {
        let Some((item, inner)) = items.split_first() else { return self.block(&stmt.body) };
        self.at = item.range;
        let suppressed =
            item.context_expr.as_call_expr().filter(|call| self.named(&call.func) == "contextlib.suppress");
        if let Some(call) = suppressed
            .filter(|call| item.optional_vars.is_none() && !stmt.is_async && call.arguments.keywords.is_empty())
        {
            let mut classes = Vec::new();
            for arg in &call.arguments.args {
                classes.extend(self.eval(arg).and_then(|value| self.classes_in(&value, "suppress"))?);
            }
            let (completed, mut raised) = self.guarding(&mut |this| this.with(inner, stmt));
            let caught = self.caught(&classes, &mut raised);
            self.exits.extend(raised);
            return self.rejoin(caught.into_iter().map(|exit| exit.state).chain(completed).collect());
        }
        let manager = self.eval(&item.context_expr)?;
        let manager = self.promise(&manager);
        let [enter, exit] = if stmt.is_async { ["__aenter__", "__aexit__"] } else { ["__enter__", "__exit__"] };
        let manage = |this: &mut Self, name: &str, args: &Args| {
            this.split(&manager, &mut |this, manager| match this.special(manager, name, args) {
                Some(result) if stmt.is_async => result.and_then(|result| this.awaited(&result)),
                Some(result) => result,
                None => this.doubtful(format_args!("`with` takes a value of type `{}`", this.world.shown(&manager.ty))),
            })
        };
        let locks: Vec<Atom> = manager.atoms().filter(|it| self.world.sort(&it.ty) == "Lock").cloned().collect();
        if locks.iter().any(|lock| self.locks.iter().any(|held| held.name == lock.name)) {
            return self.unsupported("taking a lock that may already be held");
        }
        let entered = manage(self, enter, &Args::default())?;
        let depth = self.locks.len();
        self.locks.extend(locks);
        let mark = self.exits.len();
        let (completed, raised) = self.guarding(&mut |this| {
            item.optional_vars.iter().try_for_each(|target| this.assign(target, entered.clone()))?;
            crate::syntax::deeper(|| this.with(inner, stmt))
        });
        self.locks.truncate(depth);
        self.at = item.range;
        let nothing = Args::from(vec![Val::none(); 3]);
        let leaving = self.take_exits(mark, |_| true);
        let ended = self.on_the_way_out(completed, leaving, &mut |this| manage(this, exit, &nothing).map(drop));
        let mut ends = Vec::from_iter(self.end(ended));
        let _ = self.on_the_way_out(None, raised, &mut |this| {
            let answer = manage(this, exit, &nothing)?;
            let is_suppressed = this.t.and(this.t.not(answer.when(this.t, |it| *it == Ty::None)), this.choice());
            let here = this.state.clone();
            let suppressed = this.assume(is_suppressed);
            ends.extend(this.end(suppressed));
            this.state = here;
            this.assume(this.t.not(is_suppressed))
        });
        self.rejoin(ends)
    }
}
