//! Calls into the prelude, whose annotations say which arguments are modelled.

use std::rc::Rc;
use std::sync::Arc;

use crate::exec::compare::plain;
use crate::exec::{Args, Callable, Exec, Flow, Source, Val};
use crate::program::{Standard, prelude};
use crate::syntax::{BinaryOp, Expr, ExprKind, Function, Origin, Param, Passing, lists};

/// What precedes the name of a primitive or a class of the prelude in its path. No source can spell it.
pub(super) const OWN: &str = "<prelude>.";

/// The classes whose instances a parameter takes.
struct Accepted<'p> {
    classes: Vec<&'p str>,
    /// Whether Python raises `TypeError` for any other built-in value.
    is_strict: bool,
}

impl<'p> Accepted<'p> {
    /// What `param` takes, unless it is anything.
    fn by(param: &'p Param) -> Option<Self> {
        let annotation = param.annotation.as_ref().filter(|_| param.passing != Passing::Rest)?;
        let (is_strict, mut pending) = match &annotation.kind {
            ExprKind::Index(head, inner) if is_named(head, "Strict") => (true, vec![&**inner]),
            _ => (false, vec![annotation]),
        };
        let mut classes = Vec::new();
        while let Some(part) = pending.pop() {
            match &part.kind {
                ExprKind::Binary(BinaryOp::Or, a, b) => pending.extend([&**a, &**b]),
                ExprKind::None => classes.push("None"),
                ExprKind::Name(name) if lists("bool float int str", name) || Standard::stated_as(name).is_some() => {
                    classes.push(name);
                }
                _ => return None,
            }
        }
        Some(Self { classes, is_strict })
    }

    /// `value`, which is of one kind, as the function is to see it.
    fn admit(&self, exec: &Exec<'_>, value: &Val) -> Option<Val> {
        let has = |class: &str| self.classes.contains(&class);
        let value = plain(exec.t, value);
        let fits = match &value {
            Val::Bool(_) if !has("bool") => return self.admit(exec, &Val::Int(value.integer(exec.t)?)),
            Val::Bool(_) => true,
            Val::None => has("None"),
            Val::Int(_) => has("int") || has("float"),
            Val::Float(_) => has("float"),
            Val::Str(_) => has("str"),
            Val::Standard(instance) => has(instance.class.stated()) || has(instance.class.layout().stated()),
            _ => false,
        };
        fits.then_some(value)
    }
}

fn is_named(annotation: &Expr, name: &str) -> bool {
    annotation.name().is_some_and(|own| own == name)
}

impl Exec<'_> {
    /// What `name` means in the prelude, if that defines it.
    pub fn prelude_name(&mut self, name: &str) -> Option<Flow<Val>> {
        let own = || Ok(Val::path(&format!("{OWN}{name}")));
        Some(match (prelude::function(name), prelude::class(name)) {
            (Some(def), _) if def.decorators.iter().any(|it| is_named(it, "primitive")) => own(),
            (Some(def), _) => self.within(None, |this| this.closure(def, None)),
            (None, Some(_)) if Standard::stated_as(name).is_some() => own(),
            (None, def) => self.program.class(def?).map(Val::class).or_else(|what| self.unsupported(what)),
        })
    }

    /// Raises what `raise exception` names in the prelude. Its argument is no message, but says what went wrong.
    pub fn raise_stated(&mut self, exception: &Expr) -> Flow<()> {
        let (class, cause) = match &exception.kind {
            ExprKind::Call(class, args, _) => (&**class, args.first().map_or("", |cause| prelude::literal(cause.at))),
            _ => (exception, ""),
        };
        match self.eval(class)?.as_callable() {
            Some(Callable::Class(class)) => self.raise(&class.name, cause),
            _ => self.unsupported("this exception"),
        }
    }

    /// Whether the code under way is the prelude's.
    pub(super) fn is_in_prelude(&self) -> bool {
        self.running().is_some_and(|function| function.origin == Origin::Prelude)
    }

    /// Whether `value`, which is of one kind, is what Python gives no special treatment as an argument or an operand.
    pub(super) fn is_ordinary(&self, value: &Val) -> bool {
        matches!(value, Val::None | Val::Tuple(_, None)) || value.term().is_some() || self.kind(value).is_some()
    }

    /// Whether the method `def` takes `other`, which is of one kind, after its instance.
    pub(super) fn takes(&self, def: &Function, other: &Val) -> bool {
        def.params.get(1).and_then(Accepted::by).is_none_or(|accepted| accepted.admit(self, other).is_some())
    }

    /// Calls the function that states `path`, if there is one.
    pub(super) fn call_stated(&mut self, path: &str, args: &Args) -> Option<Flow<Val>> {
        Some(self.call_definition(prelude::function(prelude::name_for(path)?)?, path, args.clone()))
    }

    /// Calls the prelude's function `name`.
    pub fn call_prelude(&mut self, name: &str, args: Args) -> Flow<Val> {
        match prelude::function(name) {
            Some(def) => self.call_definition(def, name, args),
            None => self.unsupported(format_args!("`{name}`")),
        }
    }

    /// Calls `def`, which a person knows as `path`. It gives up on arguments that only the real function may take.
    pub(super) fn call_definition(&mut self, def: &Arc<Function>, path: &str, args: Args) -> Flow<Val> {
        let Some(result) = def.returns.as_ref().filter(|it| is_named(it, "Lazy") || is_named(it, "Eager")) else {
            return self.enter(def, path, args);
        };
        let given: Vec<Val> =
            args.positional.iter().chain(args.keywords.iter().map(|given| &given.1)).cloned().collect();
        let is_lazy = given.iter().any(|arg| matches!(arg, Val::Iter(_)));
        let made = self.without_effects("an iterator", |this| this.enter(def, path, args))?;
        let reached = self.state.heap.reached_from(&given);
        let sees_variables =
            reached.is_none() || given.iter().any(|arg| matches!(arg, Val::Iter(source) if source.sees_variables()));
        let read = reached.filter(|_| !is_lazy).unwrap_or_else(|| self.state.heap.relied_on(sees_variables));
        let items = self.listed(&made)?;
        Ok(Val::Iter(Rc::new(match is_named(result, "Eager") {
            true => Source::Items(Val::Tuple(items, None)),
            false => Source::Snapshot(items, read),
        })))
    }

    fn enter(&mut self, def: &Arc<Function>, path: &str, mut args: Args) -> Flow<Val> {
        let refuse = |this: &mut Self| this.unsupported(format_args!("`{path}` with these arguments"));
        let given = || args.positional.iter().chain(args.keywords.iter().map(|given| &given.1));
        // The real function would take each item only after it has called back on the one before.
        let interleaves = given().any(|arg| matches!(arg, Val::Iter(_)))
            && given().any(|arg| arg.alternatives().iter().any(|it| it.1.as_callable().is_some()));
        if !def.annotations().any(|it| is_named(it, "object")) {
            args.positional = args.positional.into_iter().map(|arg| self.read_out(arg)).collect::<Flow<_>>()?;
        }
        let function = self.within(None, |this| this.closure(def, None))?;
        let Some(Callable::Function(closure)) = function.as_callable() else { return refuse(self) };
        let Some(values) = self.bind(closure, args)? else { return refuse(self) };
        let checked: Vec<(usize, Accepted<'_>)> =
            def.params.iter().enumerate().filter_map(|(at, param)| Some((at, Accepted::by(param)?))).collect();
        let given: Vec<Val> = checked.iter().map(|(at, _)| values[*at].clone()).collect();
        self.split_all_openly(&given, &mut |this, given| {
            let mut values = values.clone();
            for ((at, accepted), value) in checked.iter().zip(given) {
                values[*at] = match accepted.admit(this, value) {
                    Some(value) => value,
                    None if accepted.is_strict && this.is_ordinary(value) => {
                        return this.raise("TypeError", "an argument is of the wrong type");
                    }
                    None => return refuse(this),
                };
            }
            let before = this.state.heap.clone();
            let result = this.call_with(closure, values)?;
            let is_seen = interleaves && this.state.heap.has_revisions(&before);
            this.unsupported_if(this.t.bool(is_seen), "a function with a side effect, on an iterator").map(|()| result)
        })
    }

    /// The items of an iterator as a tuple. Any other value stays as it is.
    fn read_out(&mut self, value: Val) -> Flow<Val> {
        let Val::Iter(_) = value else { return Ok(value) };
        let source = self.source(&value)?;
        self.without_effects("an iterator", |this| this.collect(&source)).map(|items| Val::Tuple(items, None))
    }

    /// The value of the constant at `path`, if the prelude states one.
    pub(super) fn stated_constant(&mut self, path: &str) -> Option<Flow<Val>> {
        let name = prelude::name_for(&format!("constant.{path}"))?;
        Some(self.call_prelude(name, Args::default()))
    }

    /// Calls the method `name` of a built-in value, if the prelude states it.
    pub(super) fn stated_method(&mut self, owner: &Val, name: &str, args: &Args) -> Option<Flow<Val>> {
        let class = if matches!(owner, Val::Bool(_)) { "int" } else { self.type_name(owner) };
        let def = prelude::function(prelude::name_for(&format!("method.{class}.{name}"))?)?;
        Some(self.call_definition(def, name, args.clone().after([owner.clone()])))
    }
}
