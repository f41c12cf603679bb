//! Running the function on some inputs, and holding what it does against the spec.

use std::rc::Rc;

use guard_core::{AssumptionKind, ReasonKind};
use guard_smt::{Model, Term};

use super::sample::Sample;
use super::task::{Target, Task};
use crate::exec::{
    Args, Breach, Callable, Closure, Data, Exec, Exit, Flow, Heap, Jump, Mode, Raised, Stop, Val, Verdict,
};
use crate::logic::{FALSE, TRUE};
use crate::program::{Class, Type};
use crate::syntax::{At, Name};
use crate::verifier::Stated;

/// With loops, each of at most this many `return`s is held against the postconditions on its own.
const MOST_RETURNS: usize = 12;

/// The function of a target, and its first argument if that is its class.
struct Entry {
    function: Rc<Callable>,
    class: Option<Val>,
}

/// Every way in which a call ends, as one.
struct Ending {
    /// Zero for a return, and else one more than the number of the exception's class.
    way: Term,
    result: Val,
    inputs: Vec<Val>,
}

impl Entry {
    fn load(exec: &mut Exec<'_>, target: &Target) -> Flow<Self> {
        let function = &target.function;
        exec.at = function.at;
        let own = exec.load(target.class.as_ref().map_or(&function.name, |class| &class.name), function.at.origin)?;
        let loaded = match &target.class {
            Some(class) if own.is_same(&Val::class(class.clone())) => exec.method(class, function)?,
            _ => own,
        };
        match (loaded, exec.program.decorated(function).unknown) {
            (_, Some(decorator)) => {
                exec.at = decorator.at;
                exec.unsupported("this decorator")
            }
            (Val::Callable(loaded), _) if matches!(&*loaded, Callable::Function(closure) if closure.def.at == function.at) => {
                Ok(Self {
                    function: loaded,
                    class: target.class.clone().filter(|_| target.takes_class).map(Val::class),
                })
            }
            _ => exec.unsupported("a function whose name is bound again"),
        }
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
}

/// Every path out of a call of `closure`. Its own contracts are left to the caller.
fn exits_of(exec: &mut Exec<'_>, closure: &Closure, values: &[Val]) -> Vec<Exit> {
    let mark = exec.exits.len();
    if exec.mode == Mode::Abstract && exec.plan.summarised.contains_key(&closure.def.at) {
        let _ = exec
            .call_with(closure, values.to_vec())
            .and_then(|result| exec.leave::<()>(Jump::Return(result, closure.def.at)));
        return exec.exits.split_off(mark);
    }
    if closure.def.is_generator {
        let _ = exec.unsupported::<()>("checking a generator function by itself");
        return Vec::new();
    }
    let returns = exec.run_body(closure, values.to_vec());
    exec.exits.drain(mark..).chain(returns).collect()
}

/// `value` for a person, in a concrete run.
fn shown(exec: &Exec<'_>, value: &Val) -> Option<String> {
    let sample = (exec.mode == Mode::Concrete && !matches!(value, Val::Opaque(_)))
        .then(|| Sample::read(exec, value, &Model::default()))??;
    Some(sample.to_string()).filter(|text| text.len() <= 200)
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
            let results = result
                .into_iter()
                .flat_map(|result| ["result", "__return__"].map(|name| (Name::new_static(name), result.clone())));
            let (names, values): (Vec<Name>, Vec<Val>) =
                results.chain(self.names.iter().cloned().zip(inputs.iter().cloned())).unzip();
            let scope = exec.open(names.into(), values, None, None);
            exec.within(Some(scope), |exec| exec.condition(&stated.expr))
        })
    }

    /// Goes on where a precondition holds. One that can raise leaves the question open.
    fn restrict(exec: &mut Exec<'_>, verdict: &Verdict, at: At) -> Flow<()> {
        let raises = if exec.excludes(verdict.raises) { FALSE } else { verdict.raises };
        exec.give_up_if(raises, |_| {
            let message =
                format!("the precondition can raise {}", verdict.exception.as_deref().unwrap_or("an exception"));
            Stop {
                kind: ReasonKind::Unsupported,
                message: message.into(),
                hint: Some("Put a condition before it that rules that out."),
                at,
            }
        })?;
        exec.assume(verdict.holds)
    }

    /// Narrows the path to the inputs that the question is about.
    pub fn admit(&self, exec: &mut Exec<'_>, inputs: &[Val]) -> Flow<()> {
        let is_checked = |part: &Type| matches!(part, Type::Object(class, _) if class.find("__post_init__").is_some());
        if exec.mode != Mode::Concrete {
            self.types
                .iter()
                .zip(inputs)
                .filter(|(of, _)| of.has(&is_checked))
                .try_for_each(|(_, value)| validated(exec, value))?;
        }
        let entry = exec.state.heap.clone();
        for stated in &self.verifier.requires {
            let verdict = self.stated(exec, stated, inputs, None, &entry);
            Self::restrict(exec, &verdict, stated.expr.at)?;
        }
        let own = if self.is_specified { Vec::new() } else { self.program.decorated(&self.target.function).pre };
        for contract in own {
            exec.grant(AssumptionKind::Precondition, "the preconditions that the source states hold");
            let verdict = Entry::load(exec, &self.target)?.with(exec, inputs, |exec, closure, values| {
                Ok(exec.contract(closure, contract, values, None, &entry))
            })?;
            Self::restrict(exec, &verdict, contract.expr().at)?;
        }
        Ok(())
    }

    /// Whether the question says anything of a normal return.
    pub fn has_postconditions(&self) -> bool {
        !self.verifier.ensures.is_empty() || !self.program.decorated(&self.target.function).post.is_empty()
    }

    /// Runs the function on admitted inputs, files every duty, and says when it returns.
    pub fn run(&self, exec: &mut Exec<'_>, inputs: &[Val]) -> Flow<Term> {
        let (t, entry, decorated) = (exec.t, exec.state.heap.clone(), self.program.decorated(&self.target.function));
        exec.allowed = if self.reference.is_some() { Vec::new() } else { self.allowed.clone() };
        let loaded = Entry::load(exec, &self.target)?;
        let exits = loaded.with(exec, inputs, |exec, closure, values| {
            exec.check_preconditions(closure, if self.is_specified { &decorated.pre } else { &[] }, values)?;
            Ok(exits_of(exec, closure, values))
        })?;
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
                _ => returns.push(exit.clone()),
            }
        }
        let returned = t.any(returns.iter().map(|exit| exit.state.path));
        if returns.len() > if exec.log.predicates.is_empty() { 1 } else { MOST_RETURNS } && self.has_postconditions() {
            let merged = exec
                .join_returns(returns)
                .map(|result| Exit { jump: Jump::Return(result, self.target.function.at), state: exec.state.clone() });
            returns = merged.into_iter().collect();
        }
        for Exit { jump, state } in returns {
            let Jump::Return(result, at) = jump else { continue };
            exec.state = state;
            for stated in &self.verifier.ensures {
                let verdict = self.stated(exec, stated, inputs, Some(&result), &entry);
                exec.demand(&verdict, "ensures", at, |exec| {
                    let returning =
                        shown(exec, &result).filter(|_| !matches!(result, Val::None) || stated.text.contains("result"));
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
                exec.check_postconditions(closure, &decorated.post, values, &result, &entry)
            });
        }
        if let Some(reference) = &self.reference {
            let _ = self.compare(exec, exits, reference, inputs, &entry);
        }
        Ok(returned)
    }

    fn escape(&self, exec: &mut Exec<'_>, raised: &Raised) {
        if self.allowed.iter().any(|allowed| raised.class.is_within(allowed)) {
            return;
        }
        let name = &raised.class.name;
        // A value whose type is not given is tried as an `int`, which the function need not expect.
        if matches!(name.as_str(), "TypeError" | "AttributeError")
            && exec.mode == Mode::Concrete
            && self.types.iter().any(|of| of.has(&|part| *part == Type::Any))
        {
            let _ = exec.unsupported::<()>("a value whose type is not given");
            return;
        }
        exec.owe(TRUE, |_| {
            let failure = format!(
                "`{}` raises {name}{}{}",
                self.target.name,
                if raised.cause.is_empty() { "" } else { ": " },
                raised.cause
            );
            Breach::Violation { rule: "raises", claim: format!("no {name} escapes"), failure, at: raised.at }
        });
    }

    fn ending(exec: &mut Exec<'_>, exits: Vec<Exit>, inputs: &[Val], classes: &mut Vec<Rc<Class>>) -> Flow<Ending> {
        let (t, mut ends) = (exec.t, Vec::new());
        for Exit { jump, state } in exits {
            let (way, result) = match jump {
                Jump::Raise(raised) => {
                    classes.extend((!classes.contains(&raised.class)).then(|| raised.class.clone()));
                    (classes.iter().position(|class| *class == raised.class).map_or(0, |at| at + 1), Val::Absent)
                }
                Jump::Return(result, _) => (0, result),
                Jump::Break | Jump::Continue => continue,
            };
            ends.push((state.path, state, Val::tuple(t, vec![Val::Int(t.int(way)), result])));
        }
        let joined = exec.join(ends)?;
        let both = exec.listed(&joined)?;
        let mut inputs = exec.copied(&[inputs, &[both.get(t, t.int(1))]].concat());
        Ok(Ending {
            way: both.get(t, t.int(0)).term().unwrap_or(FALSE),
            result: inputs.pop().unwrap_or(Val::Absent),
            inputs,
        })
    }

    /// Runs the reference on the inputs as they were, and compares.
    fn compare(
        &self,
        exec: &mut Exec<'_>,
        exits: Vec<Exit>,
        reference: &Target,
        inputs: &[Val],
        entry: &Heap,
    ) -> Flow<()> {
        let (t, mut classes) = (exec.t, Vec::new());
        let mine = Self::ending(exec, exits, inputs, &mut classes)?;
        let was_changed = exec.state.heap.has_mutations(entry);
        exec.state.heap.restore(entry);
        let exits = Entry::load(exec, reference)?
            .with(exec, inputs, |exec, closure, values| Ok(exits_of(exec, closure, values)))?;
        let theirs = Self::ending(exec, exits, inputs, &mut classes)?;
        exec.at = self.target.function.at;

        let outcome = |exec: &Exec<'_>, ending: &Ending| match t
            .as_i64(ending.way)
            .and_then(|way| classes.get(usize::try_from(way - 1).ok()?))
        {
            Some(class) => format!("raises {}", class.name),
            None => format!("returns {}", shown(exec, &ending.result).unwrap_or_else(|| "one value".to_owned())),
        };
        let (name, at, same_way) = (&self.target.name, self.target.function.at, t.eq(mine.way, theirs.way));
        let both_return = t.and(same_way, t.is_zero(mine.way));
        let same_result =
            exec.when(both_return, |exec| exec.same_result(&mine.result, &theirs.result))?.unwrap_or(TRUE);
        exec.owe(t.not(t.and(same_way, t.implies(both_return, same_result))), |exec| {
            let failure = format!("`{name}` {}, but the reference {}", outcome(exec, &mine), outcome(exec, &theirs));
            Breach::Violation {
                rule: "equivalent_to",
                claim: format!("`{name}` ends as the reference does"),
                failure,
                at,
            }
        });
        let is_changed = was_changed || exec.state.heap.has_mutations(entry);
        for (number, param) in
            self.names.iter().enumerate().filter(|(number, _)| is_changed && self.types[*number].is_mutable())
        {
            let (mine, theirs) = (&mine.inputs[number], &theirs.inputs[number]);
            let same = exec.same_result(mine, theirs)?;
            exec.owe(t.not(same), |exec| {
                let [mine, theirs] =
                    [mine, theirs].map(|value| shown(exec, value).unwrap_or_else(|| "another value".to_owned()));
                let failure = format!("`{name}` leaves `{param}` as {mine}, but the reference leaves it as {theirs}");
                Breach::Violation {
                    rule: "equivalent_to",
                    claim: format!("`{name}` leaves `{param}` as the reference does"),
                    failure,
                    at,
                }
            });
        }
        Ok(())
    }
}

/// Narrows the path to where each dataclass in `value` gets past its `__post_init__` unchanged.
fn validated(exec: &mut Exec<'_>, value: &Val) -> Flow<()> {
    let (mark, before) = (exec.exits.len(), exec.state.heap.clone());
    for (when, value) in value.alternatives() {
        exec.when(when, |exec| {
            if let Some(items) = exec.items(&value) {
                exec.every(items.len, items.most(), |exec, at| validated(exec, &items.get(exec.t, at)).map(|()| TRUE))?;
            } else if let Val::Ref(object) = &value
                && let Data::Object(_, fields) = exec.data(object)
            {
                fields.iter().try_for_each(|field| validated(exec, &field.1))?;
                exec.special(&value, "__post_init__", Args::default()).transpose()?;
            }
            Ok(())
        })?;
    }
    exec.exits.truncate(mark);
    exec.unsupported_if(
        exec.t.bool(exec.state.heap.has_mutations(&before)),
        "an argument whose `__post_init__` changes it",
    )
}
