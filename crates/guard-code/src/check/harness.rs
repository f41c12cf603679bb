//! Running the function on some inputs, and holding what it does against the spec.

use std::rc::Rc;

use guard_core::Reason;
use guard_smt::{Model, Sort, Term};

use super::inputs::can_run;
use super::sample::Sample;
use super::task::{Target, Task};
use crate::assumptions::Assumed;
use crate::exec::{
    Args, Breach, Callable, Closure, Data, Exec, Exit, Flow, Halt, Heap, Jump, Mode, Raised, Val, Verdict,
};
use crate::logic::{FALSE, TRUE};
use crate::program::{Class, Contract, Maker, Style, Type};
use crate::syntax::{At, Function, Name};
use crate::verifier::Stated;

/// With loops, each of at most this many `return`s is held against the postconditions on its own.
const MOST_RETURNS: usize = 12;
/// A longer value is not shown in a finding.
const LONGEST_SHOWN: usize = 200;

/// The function of a target, and its first argument if that is its class.
pub(super) struct Entry {
    function: Rc<Callable>,
    class: Option<Val>,
}

/// How a call went.
pub(super) enum Course {
    /// Every path out of it.
    Ends(Vec<Exit>),
    /// It is concrete, and repeats a state in this loop.
    Endless(At),
}

impl Entry {
    pub fn load(exec: &mut Exec<'_>, target: &Target) -> Flow<Self> {
        let function = &target.function;
        exec.at = function.at;
        let own = exec.load(target.class.as_ref().map_or(&function.name, |class| &class.name), function.at.origin)?;
        let loaded = match &target.class {
            Some(class) if own.is_same(&Val::class(class.clone())) => {
                let is_bound = matches!(class.find(&function.name), Some((_, stmt)) if matches!(stmt.kind, crate::syntax::StmtKind::Function(_)));
                let is_replaced = !is_bound || exec.program.is_reassigned(&function.name);
                exec.unsupported_if(exec.t.bool(is_replaced), "a method whose name is bound again")?;
                exec.method(class, function)?
            }
            _ => own,
        };
        match (loaded, exec.program.decorated(function).unknown) {
            (_, Some(decorator)) => {
                exec.at = decorator.at;
                exec.unsupported("this decorator")
            }
            (Val::Callable(loaded), _) if matches!(&*loaded, Callable::Function(closure) if closure.def.at == function.at) =>
            {
                let class = if target.takes_class() { target.class.as_ref() } else { None };
                Ok(Self { function: loaded, class: class.map(|class| called_on(exec, class, function)) })
            }
            _ => exec.unsupported("a function whose name is bound again"),
        }
    }

    /// The default of input number `at`.
    pub fn default(&self, at: usize) -> Option<&Val> {
        let Callable::Function(closure) = &*self.function else { return None };
        closure.defaults.get(at + usize::from(self.class.is_some()))?.as_ref()
    }

    /// Runs `work` on the function and a value for each of its parameters.
    fn with<T>(
        &self,
        exec: &mut Exec<'_>,
        inputs: &[Val],
        work: impl FnOnce(&mut Exec<'_>, &Closure, &[Val]) -> Flow<T>,
    ) -> Flow<T> {
        let Callable::Function(closure) = &*self.function else { return exec.die() };
        work(exec, closure, &self.class.iter().chain(inputs).cloned().collect::<Vec<_>>())
    }

    /// What input number `at` is to the function, if it is `input`, which may have been left out.
    fn received(&self, exec: &mut Exec<'_>, at: usize, input: &Val) -> Flow<Val> {
        let t = exec.t;
        let (omitted, given): (Vec<_>, Vec<_>) =
            input.alternatives().into_iter().partition(|(_, value)| matches!(value, Val::Unbound));
        let (Some(&(is_omitted, _)), Callable::Function(closure)) = (omitted.first(), &*self.function) else {
            return Ok(input.clone());
        };
        let given = Val::choice(t, given.into_iter());
        let Some(default) = self.default(at) else {
            return exec.raise_if(is_omitted, "TypeError", "an argument is missing").map(|()| given);
        };
        let param = &closure.def.params[at + usize::from(self.class.is_some())];
        exec.when(is_omitted, |exec| exec.check_default(closure, &param.name, default))?;
        Ok(default.merge(t, is_omitted, &given))
    }

    /// Calls the function. Unless it is being compared, its own contracts are left to the caller.
    pub fn call(&self, exec: &mut Exec<'_>, inputs: &[Val], is_result_used: bool) -> Course {
        let mark = exec.exits.len();
        let argument = |(at, input): (usize, &Val)| {
            let received = self.received(exec, at, input)?;
            Ok(exec.handed_over(&received))
        };
        let arguments: Flow<Vec<Val>> = inputs.iter().enumerate().map(argument).collect();
        let run = |exec: &mut Exec<'_>, closure: &Closure, values: &[Val]| match &closure.def {
            def if def.is_generator || def.is_async => resumed(exec, &self.function, closure, values, is_result_used),
            _ => returns_of(exec, closure, values, is_result_used),
        };
        let returns = arguments.and_then(|arguments| self.with(exec, &arguments, run));
        let exits = exec.exits.drain(mark..).chain(returns.unwrap_or_default()).collect();
        match exec.halt {
            Some(Halt::Endless(at)) => {
                exec.halt = None;
                Course::Endless(at)
            }
            Some(Halt::Replan | Halt::Stop(_)) | None => Course::Ends(exits),
        }
    }
}

/// The classes on which a class method of `class` can be called. A counterexample calls it on `class` itself.
fn called_on(exec: &Exec<'_>, class: &Rc<Class>, method: &Function) -> Val {
    let t = exec.t;
    let subclasses = if exec.mode == Mode::Concrete { Vec::new() } else { exec.program.subclasses(class) };
    let mut cases = Vec::new();
    for (number, subclass) in subclasses.into_iter().enumerate() {
        // Both functions of a comparison get the same class.
        let is_chosen =
            t.abstracted("the method is called on this subclass", &[t.int(number)], Sort::Bool, |_, _| TRUE);
        match subclass {
            Some(subclass) if !can_run(&subclass, class, &method.name) => {}
            Some(subclass) => cases.push((is_chosen, Val::class(subclass))),
            None => cases.push((is_chosen, Val::Opaque(format!("a subclass of `{}`", class.name).into()))),
        }
    }
    Val::choice(t, cases.into_iter().chain([(TRUE, Val::class(class.clone()))]))
}

/// The same for a coroutine or a generator, which is run to its end. The result of a generator is the list of its items.
fn resumed(
    exec: &mut Exec<'_>,
    function: &Callable,
    closure: &Closure,
    values: &[Val],
    is_result_used: bool,
) -> Flow<Vec<Exit>> {
    let (def, decorated) = (&closure.def, exec.program.decorated(&closure.def));
    let has_contracts = def.is_generator && !(decorated.pre.is_empty() && decorated.post.is_empty());
    let is_wrapped = exec.program.reference.is_some() || decorated.is_cached || decorated.is_enforced || has_contracts;
    exec.unsupported_if(exec.t.bool(is_wrapped), "checking such a generator or coroutine")?;
    if def.is_async {
        return exec.resumable(|exec| returns_of(exec, closure, values, is_result_used));
    }
    exec.ledger.take_for_granted(Assumed::Consumers);
    // A generator may go on for ever, if it keeps yielding.
    let finds_cycles = std::mem::take(&mut exec.finds_cycles);
    let items = exec.drained(function, values, false);
    exec.finds_cycles = finds_cycles;
    let items = exec.list(items?);
    Ok(vec![Exit { jump: Jump::Return(items, def.at), state: exec.state.clone() }])
}

/// Every path on which a call of `closure` returns.
fn returns_of(exec: &mut Exec<'_>, closure: &Closure, values: &[Val], is_result_used: bool) -> Flow<Vec<Exit>> {
    let def = &closure.def;
    let is_summarised = exec.mode == Mode::Abstract && exec.plan.summarised.contains_key(&def.at);
    let is_cached = exec.program.decorated(def).is_cached;
    if is_cached {
        values.iter().try_for_each(|value| exec.hash(value))?;
    }
    // A result from the cache may be stale, but getting it raises nothing.
    let is_wrapped =
        (is_cached && is_result_used) || (exec.program.is_compared(def.at.origin) && !def.decorators.is_empty());
    if !is_summarised && !is_wrapped {
        return Ok(exec.run_body(closure, values.to_vec()));
    }
    let result = exec.call_with(closure, values.to_vec())?;
    Ok(vec![Exit { jump: Jump::Return(result, def.at), state: exec.state.clone() }])
}

/// `value` for a person, in a concrete run.
pub(super) fn shown(exec: &Exec<'_>, value: &Val) -> Option<String> {
    let sample = (exec.mode == Mode::Concrete && !matches!(value, Val::Opaque(_)))
        .then(|| Sample::read(exec, value, &Model::default()))??;
    Some(sample.to_string()).filter(|text| text.len() <= LONGEST_SHOWN)
}

impl Task<'_> {
    fn stated(
        &self,
        exec: &mut Exec<'_>,
        stated: &Stated,
        inputs: &[Val],
        result: Option<&Val>,
        entry: &Heap,
    ) -> Verdict {
        exec.judge(entry, |exec| {
            let results = result.into_iter().flat_map(|result| {
                ["result", "__return__"].map(|name| {
                    let is_taken = self.names.iter().any(|param| param == name);
                    (Name::new_static(name), if is_taken { Val::ambiguous(name) } else { result.clone() })
                })
            });
            let (names, values): (Vec<Name>, Vec<Val>) =
                results.chain(self.names.iter().cloned().zip(inputs.iter().cloned())).unzip();
            let scope = exec.open(names.into(), values, None, None);
            exec.within(Some(scope), |exec| exec.condition(&stated.expr))
        })
    }

    /// Goes on where a precondition holds. One that can raise leaves the question open.
    fn restrict(exec: &mut Exec<'_>, verdict: &Verdict, at: At) -> Flow<()> {
        let raises = if exec.excludes(verdict.raises) { FALSE } else { verdict.raises };
        exec.at = at;
        exec.give_up_if(raises, || {
            let exception = verdict.exception.as_deref().unwrap_or("an exception");
            Reason::unsupported(format!("the precondition can raise {exception}"))
                .hint("Put a condition before it that rules that out.")
        })?;
        exec.assume(verdict.holds)
    }

    /// The inputs as conditions see them: one that is left out is its default, or the reference's.
    fn as_stated(&self, exec: &mut Exec<'_>, inputs: &[Val]) -> Flow<Vec<Val>> {
        if !self.types.iter().any(|of| of.alternatives().contains(&Type::Unbound)) {
            return Ok(inputs.to_vec());
        }
        let entry = Entry::load(exec, self.reference.as_ref().map_or(&self.target, |reference| &reference.target))?;
        let position = |at: usize| self.reference.as_ref().map_or(at, |reference| reference.position_of(at));
        inputs.iter().enumerate().map(|(at, input)| entry.received(exec, position(at), input)).collect()
    }

    /// Narrows the path to the inputs that the question is about.
    pub fn admit(&self, exec: &mut Exec<'_>, inputs: &[Val]) -> Flow<()> {
        exec.finish_arguments();
        let is_checked = |part: &Type| matches!(part, Type::Object(class, _) if class.find("__post_init__").is_some() || !class.checked_fields().is_empty());
        for (of, input) in self.types.iter().zip(inputs) {
            if exec.mode != Mode::Concrete && of.has(&is_checked) {
                self.validated(exec, input)?;
            }
        }
        let inputs = &self.as_stated(exec, inputs)?;
        let entry = exec.state.heap.clone();
        for stated in &self.verifier.requires {
            let verdict = self.stated(exec, stated, inputs, None, &entry);
            Self::restrict(exec, &verdict, stated.expr.at)?;
        }
        if self.is_specified {
            return Ok(());
        }
        let function = &self.target.function;
        let invariants = function.docstring.inv.iter().map(Contract::Stated);
        for contract in invariants.chain(self.program.decorated(function).pre) {
            exec.ledger.take_for_granted(Assumed::Preconditions);
            let verdict = Entry::load(exec, &self.target)?.with(exec, inputs, |exec, closure, values| {
                Ok(exec.contract(closure, contract, values, None, &entry))
            })?;
            Self::restrict(exec, &verdict, contract.expr().at)?;
        }
        Ok(())
    }

    /// The postconditions that the source states, and that the question is about.
    fn own_postconditions(&self) -> Vec<Contract<'_>> {
        if self.program.is_comparison { Vec::new() } else { self.program.decorated(&self.target.function).post }
    }

    /// Whether the question says anything of a normal return.
    fn has_postconditions(&self) -> bool {
        !self.verifier.ensures.is_empty() || !self.own_postconditions().is_empty()
    }

    /// Whether a proof is empty unless some run returns. If the spec allows no other end, each admitted run does.
    pub fn needs_return(&self) -> bool {
        let spec = &self.verifier.spec;
        let has_other_ends =
            !self.allowed.is_empty() || self.reference.is_some() || !spec.terminates || !spec.all_raises;
        has_other_ends && self.has_postconditions()
    }

    /// Runs the function on admitted inputs, files every verification condition, and says when it returns.
    pub fn run(&self, exec: &mut Exec<'_>, given: &[Val]) -> Flow<Term> {
        let t = exec.t;
        let entry = exec.state.heap.clone();
        exec.allowed = if self.reference.is_some() { Vec::new() } else { self.allowed.clone() };
        let loaded = Entry::load(exec, &self.target)?;
        let inputs = &self.as_stated(exec, given)?;
        if self.is_specified && !self.program.is_comparison {
            let own = self.program.decorated(&self.target.function).pre;
            loaded.with(exec, inputs, |exec, closure, values| exec.check_preconditions(closure, &own, values))?;
        }
        let start = exec.state.clone();
        let exits = match loaded.call(exec, given, self.has_postconditions() || self.reference.is_some()) {
            Course::Ends(exits) => exits,
            Course::Endless(at) => {
                exec.state = start.clone();
                if self.reference.as_ref().is_none_or(|reference| self.is_seen_to_end(exec, reference, given)) {
                    exec.state = start;
                    exec.breach_if(TRUE, at, |_| Breach::endless());
                }
                return Ok(FALSE);
            }
        };
        let mut returns = Vec::new();
        for exit in &exits {
            exec.state = exit.state.clone();
            match &exit.jump {
                Jump::Raise(raised) => self.escape(exec, raised),
                Jump::Return(result, at)
                    if result.alternatives().iter().any(|(_, result)| matches!(result, Val::Iter(_))) =>
                {
                    exec.at = *at;
                    let _ = exec.unsupported::<()>("an iterator as the result");
                }
                Jump::Return(result, at) => {
                    self.check_result(exec, result, *at);
                    returns.push(exit.clone());
                }
                Jump::Break | Jump::Continue => returns.push(exit.clone()),
            }
        }
        let returned = t.any(returns.iter().map(|exit| exit.state.path));
        if returns.len() > if exec.log.predicates.is_empty() { 1 } else { MOST_RETURNS } && self.has_postconditions() {
            let merged = exec
                .join_returns(returns)
                .map(|result| Exit { jump: Jump::Return(result, self.target.function.at), state: exec.state.clone() });
            returns = merged.into_iter().collect();
        }
        let own = self.own_postconditions();
        for Exit { jump, state } in returns {
            let Jump::Return(result, at) = jump else { continue };
            exec.state = state;
            for stated in &self.verifier.ensures {
                let verdict = self.stated(exec, stated, inputs, Some(&result), &entry);
                exec.demand(&verdict, "ensures", at, |exec| {
                    let is_named = stated.free.iter().any(|(name, _)| name == "result");
                    let returning = shown(exec, &result).filter(|_| is_named || !matches!(result, Val::None));
                    format!(
                        "{}`{}`",
                        returning.map_or_else(String::new, |result| format!(
                            "`{}` returns {result}, and ",
                            self.target.name
                        )),
                        stated.text.trim()
                    )
                });
            }
            let _ = loaded.with(exec, inputs, |exec, closure, values| {
                exec.check_postconditions(closure, &own, values, &result, &entry)
            });
        }
        if let Some(reference) = &self.reference {
            let _ = self.compare(exec, exits, reference, given, &entry);
        }
        Ok(returned)
    }

    /// A value whose type is not given is tried as an `int`, which the function need not expect.
    pub(super) fn is_misled(&self, exec: &Exec<'_>, raised: &Raised) -> bool {
        matches!(raised.class.name.as_str(), "TypeError" | "AttributeError")
            && exec.mode == Mode::Concrete
            && (self.untyped_input().is_some()
                || self.types.iter().any(|of| of.has(&|part| matches!(part, Type::Any | Type::Callable(_)))))
    }

    fn escape(&self, exec: &mut Exec<'_>, raised: &Raised) {
        // Unless the spec lists exceptions, one that the reference raises too is agreement.
        let is_compared = self.reference.is_some() && self.allowed.is_empty();
        if is_compared || self.allowed.iter().any(|allowed| raised.class.is_within(allowed)) {
            return;
        }
        if self.excused.contains(&raised.at) {
            return;
        }
        if self.is_intended(raised) {
            return exec.ledger.take_for_granted(Assumed::IntendedExceptions);
        }
        if self.is_misled(exec, raised) {
            let _ = exec.unsupported::<()>("a value whose type is not given");
            return;
        }
        exec.breach_if(TRUE, raised.at, |_| {
            let name = &raised.class.name;
            let colon = if raised.cause.is_empty() { "" } else { ": " };
            let failure = format!("`{}` raises {name}{colon}{}", self.target.name, raised.cause);
            let is_overflow = name == "RecursionError" && raised.value.is_none();
            Breach { is_overflow, ..Breach::new("raises", format!("no {name} escapes"), failure) }
        });
    }

    /// Runs the checks that the constructor of `class` has made of `instance`, which has `fields`.
    fn check_again(&self, exec: &mut Exec<'_>, class: &Rc<Class>, instance: &Val, fields: &[(Name, Val)]) -> Flow<()> {
        match class.style {
            Style::Plain
                if class.checked_fields().is_empty()
                    || self.widenings.iter().any(|it| it.class == class.name && class.keyword(&it.field).is_some()) =>
            {
                Ok(())
            }
            Style::Plain => {
                let keywords =
                    fields.iter().filter_map(|(name, value)| Some((class.keyword(name)?, value.clone()))).collect();
                exec.call(&Val::class(class.clone()), Args { positional: Vec::new(), keywords }).map(drop)
            }
            _ if class.maker == Maker::Pydantic => exec.assume_bounds(class, instance),
            _ => exec.special(instance, "__post_init__", Args::default()).transpose().map(drop),
        }
    }

    /// Narrows the path to where each instance in `value` gets past the checks of its constructor unchanged, if it still must.
    fn validated(&self, exec: &mut Exec<'_>, value: &Val) -> Flow<()> {
        let mark = exec.exits.len();
        let before = exec.state.heap.clone();
        for (when, value) in value.alternatives() {
            exec.when(when, |exec| {
                if let Some(items) = exec.items(&value).or_else(|| Some(exec.entries(&value)?.values)) {
                    let each = |exec: &mut Exec<'_>, at| self.validated(exec, &items.get(exec.t, at)).map(|()| TRUE);
                    exec.every(items.len, items.most(), each)?;
                } else if let Val::Ref(object) = &value
                    && let Data::Object(class, fields) = exec.data(object)
                {
                    fields.iter().try_for_each(|field| self.validated(exec, &field.1))?;
                    if !self.unchecked.contains(&class) {
                        self.check_again(exec, &class, &value, &fields)?;
                    }
                }
                Ok(())
            })?;
        }
        exec.exits.truncate(mark);
        let is_changed = exec.state.heap.has_mutations(&before);
        exec.unsupported_if(exec.t.bool(is_changed), "an argument whose `__post_init__` changes it")
    }
}
