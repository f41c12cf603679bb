//! Calls of the program's own functions.

use std::rc::Rc;

use guard_smt::Term;

use super::heap::CONSTANTS;
use super::{Callable, Closure, Data, Exec, Exit, Flow, Halt, Heap, Jump, Map, Mode, Val};
use crate::logic::{FALSE, TRUE};
use crate::program::{Class, Decorated, Global, Kind, LOADED};
use crate::syntax::{AWAITED, At, Expr, ExprKind, Name, Passing, deeper};

/// Python raises `RecursionError` at this depth, less that of the caller.
pub const RECURSION_LIMIT: usize = 1_000;
/// The depth that is safe from any ordinary caller.
pub const SAFE_DEPTH: usize = 900;
/// A function with a contract is checked once for all calls when it has been inlined this often.
const MOST_INLINED: u32 = 48;

/// One call under way.
pub(super) struct Activation {
    pub function: At,
    pub frame: usize,
    pub class: Option<Rc<Class>>,
    /// The heap as the call found it, if a contract may ask.
    pub entry: Option<Heap>,
    /// The condition under which it was entered.
    context: Term,
}

#[derive(Clone, Default)]
pub struct Args {
    pub positional: Vec<Val>,
    pub keywords: Vec<(Name, Val)>,
}

impl<const N: usize> From<[Val; N]> for Args {
    fn from(positional: [Val; N]) -> Self {
        Self { positional: positional.into(), keywords: Vec::new() }
    }
}

impl Args {
    /// The same arguments after `first`.
    #[must_use]
    pub fn after<const N: usize>(mut self, first: [Val; N]) -> Self {
        self.positional.splice(0..0, first);
        self
    }

    /// Takes out the keyword argument `name`.
    pub fn take(&mut self, name: &str) -> Option<Val> {
        self.keywords.iter().position(|keyword| keyword.0 == name).map(|at| self.keywords.remove(at).1)
    }
}

impl Exec<'_> {
    pub(super) fn call_expression(&mut self, callee: &Expr, args: &[Expr], keywords: &[(Name, Expr)]) -> Flow<Val> {
        if let Some(name @ ("implies" | "old")) = callee.name().map(Name::as_str)
            && let Some(value) = self.special_form(name, callee, args)
        {
            return value;
        }
        let callee = self.eval(callee)?;
        let is_builtin = matches!(callee.as_callable(), Some(Callable::Path(_) | Callable::Method(..)));
        let positional = if args.iter().any(|arg| matches!(arg.kind, ExprKind::Starred(_))) {
            let spread = self.spread(args)?;
            if spread.exactly(self.t).is_none() && keywords.is_empty() && callee.is_same(&Val::path("zip")) {
                return self.call_prelude("transposed", [Val::Tuple(spread, None)].into());
            }
            spread
                .exactly(self.t)
                .map_or_else(|| self.unsupported("`*` on a sequence of unknown length"), |args| Ok(args.to_vec()))?
        } else {
            args.iter().map(|arg| if is_builtin { self.eval_lazy(arg) } else { self.eval(arg) }).collect::<Flow<_>>()?
        };
        match keywords.split_last() {
            Some((last, written)) if last.0 == AWAITED => {
                let keywords = self.keywords(written)?;
                self.split(&callee, |this, callee| {
                    this.awaited(callee, Args { positional: positional.clone(), keywords: keywords.clone() })
                })
            }
            _ => self.keywords(keywords).and_then(|keywords| self.call(&callee, Args { positional, keywords })),
        }
    }

    /// `await callee(...)`. Code that awaits nothing but its own functions is never suspended, so this is a plain call.
    fn awaited(&mut self, callee: &Val, args: Args) -> Flow<Val> {
        match callee.as_callable() {
            Some(Callable::Bound(first, function)) => {
                self.awaited(&Val::Callable(function.clone()), args.after([first.clone()]))
            }
            Some(Callable::Function(closure))
                if closure.def.is_async && !self.program.decorated(&closure.def).is_cached =>
            {
                match self.bind(closure, args)? {
                    Some(values) => self.resumable(|this| this.call_with(closure, values)),
                    None => self.raise("TypeError", "the arguments do not fit the function's parameters"),
                }
            }
            _ => self.unsupported("`await` on this"),
        }
    }

    /// The values of keyword arguments, with those after `**` spread.
    fn keywords(&mut self, written: &[(Name, Expr)]) -> Flow<Vec<(Name, Val)>> {
        let (t, mut all) = (self.t, Vec::<(Name, Val)>::new());
        for (name, value) in written {
            let value = self.eval(value)?;
            let spread = |map: Map| {
                let entry = |(key, value): (&Val, &Val)| Some((Name::new(t.as_string(key.term()?)?), value.clone()));
                map.keys.exactly(t)?.iter().zip(map.values.exactly(t)?).map(entry).collect::<Option<Vec<_>>>()
            };
            let entries = match name.is_empty() {
                true => self.entries(&value).filter(|_| self.kind(&value) == Some(Kind::Dict)).and_then(spread),
                false => Some(vec![(name.clone(), value)]),
            };
            for entry in entries.map_or_else(|| self.unsupported("`**` on this value"), Ok)? {
                self.raise_if(
                    t.bool(all.iter().any(|known| known.0 == entry.0)),
                    "TypeError",
                    "an argument is given twice",
                )?;
                all.push(entry);
            }
        }
        Ok(all)
    }

    /// The function whose body is being run.
    pub fn running(&self) -> Option<At> {
        self.calls.last().map(|call| call.function)
    }

    /// The number of calls of `function` that are under way.
    pub fn calls_of(&self, function: At) -> usize {
        self.calls.iter().filter(|call| call.function == function).count()
    }

    /// Runs `work`, which is done by Python itself, and may count against its limit on recursion.
    pub fn natively<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// `implies(a, b)` or `old(e)`, where the text is a condition.
    fn special_form(&mut self, name: &str, callee: &Expr, args: &[Expr]) -> Option<Flow<Val>> {
        let (t, origin) = (self.t, callee.at.origin);
        let is_free = |name: &Name| {
            matches!(origin, crate::syntax::Origin::Spec(_))
                || matches!(self.program.global(origin, name, LOADED), Global::Undefined)
        };
        let entry = self.entry.clone().filter(|_| callee.name().is_some_and(is_free))?;
        match (name, args) {
            ("implies", [_, _]) => {
                let mut part = |this: &mut Self, at: usize| {
                    this.condition(&args[at]).map(|holds| if at == 0 { t.not(holds) } else { holds })
                };
                Some(self.connected(2, false, &mut part).map(Val::Bool))
            }
            ("old", [inner]) => {
                let now = self.state.heap.clone();
                self.state.heap.restore(&entry);
                let value = self.eval(inner).map(|value| self.copied(&[value]).remove(0));
                self.state.heap.restore(&now);
                Some(value)
            }
            _ => None,
        }
    }

    pub fn call(&mut self, callee: &Val, args: Args) -> Flow<Val> {
        let Val::Callable(callable) = callee else {
            return self.split(callee, |this, callee| match callee {
                Val::Callable(_) => this.call(callee, args.clone()),
                _ => this
                    .special(callee, "__call__", args.clone())
                    .unwrap_or_else(|| this.raise("TypeError", "what is called is not a function")),
            });
        };
        match &**callable {
            Callable::Function(closure) => match self.bind(closure, args)? {
                None => self.raise("TypeError", "the arguments do not fit the function's parameters"),
                Some(_) if closure.def.is_async => self.unsupported("a coroutine that is not awaited at once"),
                Some(values) if closure.def.is_generator && closure.def.decorators.is_empty() => {
                    Ok(Val::Iter(Rc::new(super::Source::Call(callable.clone(), values))))
                }
                Some(values) => self.call_with(closure, values),
            },
            Callable::Bound(first, function) => {
                self.call(&Val::Callable(function.clone()), args.after([first.clone()]))
            }
            Callable::Method(owner, name) => self.natively(|this| this.call_method(owner, name, args)),
            Callable::Path(path) => self.natively(|this| this.call_builtin(path, args)),
            Callable::Class(class) => self.natively(|this| this.instantiate(class, args)),
            Callable::Super(..) | Callable::Union(_) => self.raise("TypeError", "what is called is not a function"),
        }
    }

    /// The value of each parameter, or `None` if the arguments do not fit.
    pub fn bind(&mut self, closure: &Closure, args: Args) -> Flow<Option<Vec<Val>>> {
        let (t, params) = (self.t, &closure.def.params);
        let mut values: Vec<Option<Val>> = vec![None; params.len()];
        let slot = |passing: Passing| params.iter().position(|param| param.passing == passing);
        let mut positional = args.positional.into_iter();
        let places =
            params.iter().take_while(|param| matches!(param.passing, Passing::Position | Passing::Either)).count();
        values.iter_mut().take(places).for_each(|value| *value = positional.next());
        match slot(Passing::Rest) {
            Some(rest) => values[rest] = Some(Val::tuple(t, positional.collect())),
            None if positional.next().is_some() => return Ok(None),
            None => {}
        }
        let mut others = slot(Passing::Keywords).map(|_| Map::empty(t));
        for (name, value) in args.keywords {
            let is_named = |param: &crate::syntax::Param| {
                param.name == name && matches!(param.passing, Passing::Either | Passing::Keyword)
            };
            match (params.iter().position(is_named), &mut others) {
                (Some(at), _) if values[at].is_none() => values[at] = Some(value),
                (None, Some(others)) => others.insert(t, TRUE, &Val::Str(t.text(&name)), &value),
                _ => return Ok(None),
            }
        }
        if let Some((at, others)) = slot(Passing::Keywords).zip(others) {
            values[at] = Some(self.allocate(Data::Map(Kind::Dict, others)));
        }
        for ((value, default), param) in values.iter().zip(&closure.defaults).zip(params) {
            if let (None, Some(default)) = (value, default) {
                self.check_default(closure, &param.name, default)?;
            }
        }
        let given = values.into_iter().zip(&closure.defaults).map(|(value, default)| value.or_else(|| default.clone()));
        given.map(|value| value.map(|value| self.storable(value)).transpose()).collect()
    }

    /// Calls a function with a value for each of its parameters.
    pub fn call_with(&mut self, closure: &Closure, values: Vec<Val>) -> Flow<Val> {
        let decorated = self.program.decorated(&closure.def);
        if let Some(decorator) = decorated.unknown {
            self.at = decorator.at;
            return self.unsupported("this decorator");
        }
        self.unsupported_if(self.t.bool(closure.def.is_generator), "a generator function with a decorator")?;
        match decorated.is_cached {
            true => self.cached(closure, &values, |this| this.call_checked(closure, &decorated, &values)),
            false => self.call_checked(closure, &decorated, &values),
        }
    }

    /// A call that is held against the function's own contracts.
    fn call_checked(&mut self, closure: &Closure, decorated: &Decorated<'_>, values: &[Val]) -> Flow<Val> {
        if self.is_summarised(closure, !decorated.post.is_empty())? {
            return self.call_summary(closure, values.to_vec());
        }
        self.check_preconditions(closure, &decorated.pre, values)?;
        let (entry, mark) = ((!decorated.post.is_empty()).then(|| self.state.heap.clone()), self.exits.len());
        let value = self.inline(closure, values.to_vec());
        if decorated.is_enforced {
            let declared: Vec<_> =
                decorated.raises.iter().filter_map(|class| self.program.class_named(class)).collect();
            self.give_up_on(
                mark,
                |class| !declared.iter().any(|declared| class.is_within(declared)),
                "an exception that `deal` forbids",
            );
        }
        let value = value?;
        entry.map_or(Ok(()), |entry| self.check_postconditions(closure, &decorated.post, values, &value, &entry))?;
        Ok(value)
    }

    /// Runs a function's body, and goes on from wherever it returns.
    pub fn inline(&mut self, closure: &Closure, values: Vec<Val>) -> Flow<Val> {
        let (value, path) = self.nested(TRUE, |this| {
            let returns = this.run_body(closure, values);
            this.join_returns(returns)
        });
        self.assume(path).and(value)
    }

    /// Decides between inlining a call and using a summary, and keeps recursion within bounds.
    fn is_summarised(&mut self, closure: &Closure, has_contract: bool) -> Flow<bool> {
        let function = closure.def.at;
        if self.mode == Mode::Abstract && self.plan.summarised.contains_key(&function) {
            return Ok(true);
        }
        if self.mode == Mode::Concrete {
            let is_too_deep = self.t.bool(self.calls.len() >= RECURSION_LIMIT);
            return self.raise_if(is_too_deep, "RecursionError", "the calls nest too deeply").map(|()| false);
        }
        self.too_far_if(self.t.bool(self.depth >= SAFE_DEPTH))?;
        // A recursive call that nothing unknown led to is followed like any other call.
        let (path, own) = (self.whole_path(), self.calls.iter().filter(|call| call.function == function));
        let contexts: Vec<Term> = own.map(|call| call.context).chain([path]).collect();
        let depth = contexts.windows(2).filter(|pair| pair[0] != pair[1]).count();
        let inlined = self.inlined.entry(function).or_default();
        *inlined += 1;
        match self.mode {
            Mode::Abstract
                if depth > 0
                    || contexts.len() > 64
                    || (has_contract && *inlined > MOST_INLINED && closure.scope.is_none()) =>
            {
                self.plan.summarised.entry(function).or_default();
                self.stop_all(Halt::Replan)
            }
            Mode::Unrolled(_) if depth > 0 && self.excludes(TRUE) => self.die(),
            Mode::Unrolled(most) if depth > most => self.too_far_if(TRUE).map(|()| false),
            _ => Ok(false),
        }
    }

    /// Runs a function's body, and gives the paths on which it returns.
    pub fn run_body(&mut self, closure: &Closure, mut values: Vec<Val>) -> Vec<Exit> {
        let (def, mark) = (&closure.def, self.exits.len());
        values.resize(def.locals.len(), Val::Unbound);
        let scope = self.open(def.locals.clone(), values, closure.scope.clone(), Some(def.clone()));
        let (frame, context) = (scope.frame, self.whole_path());
        let entry = (self.mode != Mode::Concrete).then(|| self.state.heap.clone());
        self.calls.push(Activation { function: def.at, frame, class: closure.class.clone(), entry, context });
        self.entered += 1;
        // A lambda in a condition is part of that condition.
        let seen = self.entry.clone().filter(|_| matches!(def.at.origin, crate::syntax::Origin::Spec(_)));
        let outer = (std::mem::replace(&mut self.entry, seen), std::mem::take(&mut self.handling));
        // A decorator may wrap the function in another.
        let cost = 1 + def.decorators.len() - usize::from(self.program.decorated(def).is_cached);
        self.depth += cost;
        let _ = deeper(|| self.within(Some(scope), |this| this.block(&def.body)))
            .and_then(|()| self.leave::<()>(Jump::Return(Val::None, def.at)));
        (self.entry, self.handling) = outer;
        self.calls.pop();
        self.depth -= cost;
        self.state.heap = Heap::default();
        if !def.usage.captures && frame < CONSTANTS {
            self.exits[mark..].iter_mut().for_each(|exit| *exit.state.heap.slot(frame) = None);
            self.next_object -= usize::from(self.next_object == frame + 1);
        }
        self.take_exits(mark, |jump| matches!(jump, Jump::Return(..)))
    }

    pub fn join_returns(&mut self, returns: Vec<Exit>) -> Flow<Val> {
        let end = |Exit { jump, state }| {
            (state.path, state, if let Jump::Return(value, _) = jump { value } else { Val::None })
        };
        self.join(returns.into_iter().map(end).collect())
    }

    /// Gives up on the exceptions after the first `mark` exits that are `wanted`, because `what` is not modelled.
    pub fn give_up_on(&mut self, mark: usize, wanted: impl Fn(&Rc<Class>) -> bool, what: impl std::fmt::Display) {
        let raised = self.take_exits(mark, |jump| matches!(jump, Jump::Raise(raised) if wanted(&raised.class)));
        let raised = self.t.any(raised.iter().map(|exit| exit.state.path));
        if raised != FALSE {
            let path = std::mem::replace(&mut self.state.path, raised);
            let _ = self.unsupported::<()>(what);
            self.state.path = path;
        }
    }

    /// Runs `work`, and gives up wherever it raises. It has no effect on any object.
    pub fn without_effects<T>(&mut self, what: &'static str, work: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let (before, mark) = (self.state.heap.clone(), self.exits.len());
        let result = work(self);
        self.give_up_on(mark, |_| true, format_args!("an exception in {what}"));
        let result = result?;
        if self.state.heap.has_mutations(&before) {
            return self.unsupported(format_args!("a side effect in {what}"));
        }
        Ok(result)
    }
}
