//! Variables: scopes, and the values of a module's own names.

use std::mem;
use std::rc::Rc;
use std::sync::Arc;

use guard_core::Reason;

use super::heap::CONSTANTS;
use super::{Callable, Closure, Data, Exec, Flow, Halt, Leaves, Mode, Val};
use crate::assumptions::Assumed;
use crate::logic::TRUE;
use crate::program::{Class, Depths, Exposure, Global, Holder, Kind, LOADED, Role, Type, Watched};
use crate::syntax::{Expr, Function, Name, Origin, Stmt, StmtKind, deeper};

pub struct Scope {
    pub names: Arc<[Name]>,
    /// The object that holds the values.
    pub frame: usize,
    pub parent: Option<Rc<Scope>>,
    pub function: Option<Arc<Function>>,
    /// Whether it is the body of a class, whose names no scope inside it sees.
    is_class: bool,
}

/// Nothing but its first value is known of a module's variable that functions assign.
const REASSIGNED: u32 = LOADED - 1;

impl Exec<'_> {
    /// A new scope inside `parent`.
    pub fn open(
        &mut self,
        names: Arc<[Name]>,
        values: Vec<Val>,
        parent: Option<Rc<Scope>>,
        function: Option<Arc<Function>>,
    ) -> Rc<Scope> {
        let frame = self.allocate_family(Vec::new(), Data::Frame(values), false).id;
        Rc::new(Scope { names, frame, parent, function, is_class: false })
    }

    /// The scope around a function or a comprehension that is made here.
    pub(super) fn enclosing(&self) -> Option<Rc<Scope>> {
        self.scope.clone().filter(|scope| !scope.is_class)
    }

    pub fn within<T>(&mut self, scope: Option<Rc<Scope>>, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = mem::replace(&mut self.scope, scope);
        let result = work(self);
        self.scope = outer;
        result
    }

    /// The frame and the slot of a variable that is not the module's.
    pub(super) fn variable(&self, name: &Name) -> Option<(usize, usize)> {
        let mut scope = self.scope.as_deref()?;
        loop {
            if let Some(slot) = scope.names.iter().position(|known| known == name) {
                return Some((scope.frame, slot));
            }
            if scope.function.as_ref().is_some_and(|function| function.usage.globals.contains(name)) {
                return None;
            }
            scope = scope.parent.as_deref()?;
        }
    }

    pub(super) fn frame(&self, id: usize) -> &[Val] {
        if let Some(Data::Frame(values)) = self.object(id).map(|object| &object.data) { values } else { &[] }
    }

    pub fn load(&mut self, name: &Name, origin: Origin) -> Flow<Val> {
        let Some((frame, slot)) = self.variable(name) else { return self.global(name, origin) };
        let Some(value) = self.frame(frame).get(slot).cloned() else { return self.unsupported("this closure") };
        if frame >= CONSTANTS && self.mode != Mode::Concrete && !self.is_kept_as_captured(name, frame, &value) {
            return self.opaque(name, "it outlives the call, and other functions may change it");
        }
        if !matches!(value, Val::Union(_) | Val::Unbound | Val::Stale) {
            return Ok(value);
        }
        let (stale, rest): (Vec<_>, Vec<_>) =
            value.alternatives().into_iter().partition(|(_, value)| matches!(value, Val::Stale));
        let value = match stale.first() {
            None => value,
            Some(_) if self.mode == Mode::Abstract && self.plan.live.insert(name.clone()) => {
                return self.stop_all(Halt::Replan);
            }
            Some(&(when, _)) => {
                self.unsupported_if(when, format_args!("reading `{name}`, which may have no value here,"))?;
                Val::choice(self.t, rest.into_iter())
            }
        };
        let is_own = self.calls.last().is_none_or(|call| call.frame == frame);
        self.bound(
            value,
            if is_own { "UnboundLocalError" } else { "NameError" },
            "a variable is read before it has a value",
        )
    }

    /// Whether `name`, a variable that a call from the top level has left in `frame`, keeps its `value` for good.
    fn is_kept_as_captured(&self, name: &Name, frame: usize, value: &Val) -> bool {
        let mut scopes = std::iter::successors(self.scope.as_deref(), |scope| scope.parent.as_deref());
        let owner = scopes.find(|scope| scope.frame == frame).and_then(|scope| scope.function.as_ref());
        Leaves::of(value).objects.is_empty() && owner.is_none_or(|owner| !owner.usage.nonlocals.contains(name))
    }

    /// `value`, after raising `class` where it is unbound.
    pub(super) fn bound(&mut self, value: Val, class: &str, cause: &'static str) -> Flow<Val> {
        let (missing, present): (Vec<_>, Vec<_>) =
            value.alternatives().into_iter().partition(|(_, value)| matches!(value, Val::Unbound));
        let Some(&(is_missing, _)) = missing.first() else { return Ok(value) };
        self.raise_if(is_missing, class, cause)?;
        Ok(Val::choice(self.t, present.into_iter()))
    }

    pub fn store(&mut self, name: &Name, origin: Origin, value: Val) -> Flow<()> {
        let place = self.variable(name);
        if place.is_none_or(|(frame, _)| frame >= CONSTANTS) && self.mode != Mode::Concrete {
            return self.opaque(name, "it outlives the call, which assigns it");
        }
        match place {
            Some((frame, slot)) => {
                if let Some(Data::Frame(values)) = self.object_mut(frame).map(|object| &mut object.data) {
                    values[slot] = value;
                }
            }
            None if let Some(namespace) = &mut self.loading => namespace.bind(name, value),
            None if self.moment != LOADED || matches!(value, Val::Unbound) => {
                return self.unsupported("this change to a module");
            }
            None => {
                self.module_changes += 1;
                self.globals.insert((origin, REASSIGNED, name.clone()), value);
            }
        }
        Ok(())
    }

    fn opaque<T>(&mut self, name: &Name, why: &str) -> Flow<T> {
        let reason = Reason::opaque(format!("the value of `{name}` is not known: {why}"));
        self.give_up(reason.hint("Make it a constant, or pass it as an argument."))
    }

    fn global(&mut self, name: &Name, origin: Origin) -> Flow<Val> {
        if let Some(value) =
            self.while_loading(name, origin).or_else(|| (origin == Origin::Prelude).then(|| self.prelude_name(name))?)
        {
            return value;
        }
        match self.program.global(origin, name, self.moment) {
            Global::Path(path) => self.imported(&path),
            Global::Opaque(why) => self.opaque(name, why),
            Global::Undefined => self.raise("NameError", "a name is not defined"),
            Global::Class(def) => self.program.class(def).map(Val::class).or_else(|what| self.unsupported(what)),
            Global::Function(def) if !def.decorators.is_empty() && self.program.decorated(def).role != Role::Method => {
                self.unsupported("this decorator outside a class")
            }
            Global::Function(def) => self.constant(def.at.origin, def.at.start, name, |this| this.closure(def, None)),
            Global::Value(stmt) => self.module_variable(name, stmt),
        }
    }

    fn module_variable(&mut self, name: &Name, stmt: &Stmt) -> Flow<Val> {
        let (origin, effects) = (stmt.at.origin, &self.program.module(stmt.at.origin).effects);
        let (exposure, is_first_call) = (effects.exposure(name), self.mode == Mode::Concrete && self.moment == LOADED);
        if effects.rebound.contains(name) && (!is_first_call || exposure == Exposure::Whole) {
            return self.opaque(name, "a function assigns it");
        }
        if let Some(value) = self.globals.get(&(origin, REASSIGNED, name.clone())) {
            return Ok(value.clone());
        }
        let (targets, value) = match &stmt.kind {
            StmtKind::Assign(targets, value) => (&targets[..], value),
            StmtKind::Declare(_, _, Some(value)) => (&[][..], value),
            _ => return self.unsupported("this statement"),
        };
        let mut value = self.constant(origin, stmt.at.start, &Name::default(), |this| this.eval(value))?;
        if !targets.iter().all(|target| target.name().is_some()) {
            let mut names = Vec::new();
            targets.iter().for_each(|target| target.bound_names(&mut names));
            let whole = value;
            value = self.constant(origin, stmt.at.start, name, |this| {
                let scope = this.open(names.iter().cloned().collect(), vec![Val::Unbound; names.len()], None, None);
                this.within(Some(scope), |this| {
                    targets.iter().try_for_each(|target| this.assign(target, whole.clone()))?;
                    this.load(name, origin)
                })
            })?;
        }
        if value.term().is_none() {
            let exposure = if effects.mutated.contains(name) && !is_first_call { Exposure::Whole } else { exposure };
            if self.is_changeable(&value, exposure)
                || (!is_first_call && self.may_be_changed(&value, Holder::Global(name.clone()), origin))
            {
                return self.opaque(name, "the module may change it");
            }
        }
        self.ledger.take_for_granted(Assumed::Constants);
        Ok(value)
    }

    /// Gives up on a default that outlives the call, if earlier calls may have changed it.
    pub fn check_default(&mut self, closure: &Closure, param: &Name, default: &Val) -> Flow<()> {
        if Leaves::of(default).objects.iter().all(|&id| id < CONSTANTS) {
            return Ok(());
        }
        let (def, owner) = (&closure.def, closure.class.as_ref().map_or(&closure.def.name, |class| &class.name));
        let is_first_call = self.mode == Mode::Concrete && self.moment == LOADED;
        if self.program.module(def.at.origin).effects.exposure(owner) != Exposure::None
            || (def.usage.mutates && !is_first_call)
            || (!is_first_call
                && self.may_be_changed(default, Holder::Local(def.at.start, param.clone()), def.at.origin))
        {
            let message = format!("earlier calls of `{}` may have changed its default", def.name);
            return self.give_up(Reason::opaque(message).hint("Make the default `None`."));
        }
        self.ledger.take_for_granted(Assumed::Constants);
        Ok(())
    }

    /// Whether some function of the module may change an object of `value`, which `holder` holds.
    fn may_be_changed(&self, value: &Val, holder: Holder, origin: Origin) -> bool {
        let depths = self.object_depths(value, 0);
        // Merely looking up a key changes a `defaultdict`.
        let is_defaulting = self
            .reachable(std::slice::from_ref(value))
            .into_iter()
            .any(|id| matches!(self.family_data(id), Some(Data::Map(Kind::Defaulting(_), _))));
        let is_instance = |part: &Type| matches!(part, Type::Object(..) | Type::Member(..) | Type::Opaque(_));
        let has_instances = depths != Depths::NONE && self.shape(value, 0).has(&is_instance);
        let watched = Watched { holder, depths, has_instances };
        is_defaulting || self.program.module(origin).may_change(watched, self.budget.watchdog())
    }

    /// The depths at which `value`, which itself lies at `depth`, has objects that can be changed.
    fn object_depths(&self, value: &Val, depth: u32) -> Depths {
        self.budget.watchdog().charge();
        let within =
            |parts: &[Val]| parts.iter().fold(Depths::NONE, |all, part| all | self.object_depths(part, depth + 1));
        match value {
            _ if value.term().is_some() => Depths::NONE,
            _ if depth >= Depths::LAST => Depths::only(depth),
            Val::Tuple(items, _) => within(items.shapes()),
            Val::Ref(object) | Val::View(_, object) => match self.data(object) {
                Data::Map(Kind::FrozenSet, _) => Depths::NONE,
                Data::Sequence(_, items) => Depths::only(depth) | within(items.shapes()),
                Data::Map(_, map) => Depths::only(depth) | within(map.values.shapes()),
                Data::Frame(values) => Depths::only(depth) | within(&values),
                Data::Object(_, fields) => {
                    Depths::only(depth) | within(&fields.into_iter().map(|field| field.1).collect::<Vec<_>>())
                }
            },
            _ => Depths::NONE,
        }
    }

    /// Whether `value` has a part that code with such access to it could change.
    fn is_changeable(&self, value: &Val, exposure: Exposure) -> bool {
        let mut leaves = Leaves::default();
        match (exposure, value, self.kind(value)) {
            (Exposure::None, ..) => {}
            (Exposure::Items, Val::Ref(object), Some(kind)) if !matches!(kind, Kind::Defaulting(_)) => {
                drop(self.data(object).rewritten(&mut leaves))
            }
            _ => leaves = Leaves::of(value),
        }
        leaves.has_closure || !leaves.objects.is_empty()
    }

    /// The value that `work` gives when the top-level statement at byte `moment` runs. It is worked out once.
    pub(super) fn constant(
        &mut self,
        origin: Origin,
        moment: u32,
        name: &Name,
        work: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        let key = (origin, moment, name.clone());
        if let Some(value) = self.globals.get(&key) {
            return Ok(value.clone());
        }
        let before = self.checkpoint();
        let outer = (self.mode, self.moment, self.context, self.at, mem::take(&mut self.calls));
        let finds_cycles = mem::take(&mut self.finds_cycles);
        (self.mode, self.moment, self.context, self.state.path) = (Mode::Concrete, moment, TRUE, TRUE);
        let value = deeper(|| self.within(None, work));
        (self.mode, self.moment, self.context, self.at, self.calls) = outer;
        self.finds_cycles = finds_cycles;
        let failure = self.failure_since(&before.ledger);
        self.roll_back(&before);
        match (value, failure) {
            (Ok(value), None) => Ok(self.globals.entry(key).or_insert(value).clone()),
            (_, Some(stop)) => {
                self.unknown_if(TRUE, stop.at, |_| stop.reason);
                self.die()
            }
            (Err(_), None) => self.unsupported("a module whose top level raises an exception"),
        }
    }

    /// The value of `expr` in the body of `class`.
    pub fn class_constant(&mut self, class: &Rc<Class>, expr: &Expr) -> Flow<Val> {
        self.constant(expr.at.origin, expr.at.start, &Name::default(), |this| {
            let names = class.names();
            let values = vec![Val::Opaque("one member of a class in the value of another".into()); names.len()];
            let frame = this.allocate_family(Vec::new(), Data::Frame(values), false).id;
            let scope = Rc::new(Scope { names, frame, parent: None, function: None, is_class: true });
            this.within(Some(scope), |this| this.eval(expr))
        })
    }

    /// The function that `def` makes here.
    pub fn closure(&mut self, def: &Arc<Function>, class: Option<Rc<Class>>) -> Flow<Val> {
        let mut defaults = Vec::with_capacity(def.params.len());
        for param in &def.params {
            defaults.push(match (&param.default, &class) {
                (Some(default), Some(class)) => Some(self.class_constant(class, default)?),
                (Some(default), None) => Some(self.eval(default)?),
                (None, _) => None,
            });
        }
        let closure = Closure { def: def.clone(), scope: self.enclosing(), defaults, class };
        Ok(Val::Callable(Rc::new(Callable::Function(closure))))
    }
}
