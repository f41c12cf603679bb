//! Running the reference on the same inputs, and comparing how the two calls end.

use std::rc::Rc;

use guard_core::Reason;
use guard_smt::Term;

use super::harness::{Course, Entry, shown};
use super::signature::Reference;
use super::task::Task;
use crate::exec::{Breach, Callable, Data, Exec, Exit, Flow, Heap, Jump, Mode, Raised, Rewriter, Val};
use crate::logic::{FALSE, TRUE};
use crate::program::{Class, Program};
use crate::syntax::{Name, Origin};

const RULE: &str = "equivalent_to";

/// Every way in which a call ends, as one.
struct Ending {
    /// Zero for a return, and else one more than the number of the exception's class.
    way: Term,
    result: Val,
    inputs: Vec<Val>,
}

/// Makes instances of one source's classes into instances of the other's.
struct Recasting<'p, 'a> {
    program: &'p Program<'a>,
    into: Origin,
    /// A class for which that cannot be done.
    mismatch: Option<Name>,
}

impl Rewriter for Recasting<'_, '_> {
    fn class(&mut self, class: &Rc<Class>) -> Rc<Class> {
        self.program.counterpart(class, self.into).unwrap_or_else(|_| {
            self.mismatch = Some(class.name.clone());
            class.clone()
        })
    }

    fn callable(&mut self, callable: &Rc<Callable>) -> Val {
        match &**callable {
            Callable::Class(class) => Val::class(self.class(class)),
            _ => Val::Callable(callable.clone()),
        }
    }
}

/// `values`, and the objects in them, with the classes of the source `into`.
fn recast(exec: &mut Exec<'_>, values: &[Val], into: Origin) -> Flow<Vec<Val>> {
    if exec.program.modules().all(|module| module.classes.is_empty()) {
        return Ok(values.to_vec());
    }
    let mut recasting = Recasting { program: exec.program, into, mismatch: None };
    let values = exec.rewrite_deeply(values, &mut recasting);
    match recasting.mismatch {
        Some(class) => exec.unsupported(format_args!("`{class}`, which the two sources define differently,")),
        None => Ok(values),
    }
}

/// Collects the classes of the instances in a value.
struct Classes(Vec<Rc<Class>>);

impl Rewriter for Classes {
    fn class(&mut self, class: &Rc<Class>) -> Rc<Class> {
        if !self.0.contains(class) {
            self.0.push(class.clone());
        }
        class.clone()
    }
}

/// Rules out a proof if the caller gets an instance of a class whose constants the two sources may set differently.
fn check_constants(exec: &mut Exec<'_>, given: &Val, raised: Option<&Rc<Class>>) {
    if exec.mode == Mode::Concrete || exec.program.modules().all(|module| module.classes.is_empty()) {
        return;
    }
    let mut classes = Classes(raised.into_iter().cloned().collect());
    exec.rewrite_deeply(std::slice::from_ref(given), &mut classes);
    if let Some(class) = classes.0.iter().find(|class| !exec.program.has_same_constants(class)) {
        let message =
            format!("the caller gets a `{}`, whose class attributes may differ in the two sources", class.name);
        exec.unknown_if(TRUE, exec.at, |_| Reason::unsupported(message));
    }
}

/// Whether the argument of such an exception is the status with which the process ends.
fn is_exit(class: &Rc<Class>) -> bool {
    class.lineage().any(|class| class.def.is_none() && class.name == "SystemExit")
}

/// Whether the exceptions of `class` may carry more than a message, or that counts too.
fn has_attributes(program: &Program<'_>, class: &Rc<Class>) -> bool {
    let assigns_any = program.modules().any(|module| !module.effects.assigned.is_empty());
    let takes_a_code = class.lineage().any(|class| class.name == "OSError");
    program.compares_messages || assigns_any || is_exit(class) || takes_a_code || class.def.is_some()
}

/// Those attributes, each after its name.
fn attributes(exec: &Exec<'_>, raised: &Raised) -> Val {
    let t = exec.t;
    if !has_attributes(exec.program, &raised.class) {
        return Val::Absent;
    }
    let mut fields = match &raised.value {
        Some(Val::Ref(object)) if let Data::Object(_, fields) = exec.data(object) => fields,
        _ => Vec::new(),
    };
    let is_message = |args: &Val| match args {
        Val::Tuple(items, _) => matches!(items.exactly(t), Some([] | [Val::Str(_)])),
        _ => false,
    };
    let has_constructor = raised.class.find("__init__").is_some();
    let is_left_out = |args: &Val| {
        !exec.program.compares_messages && !is_exit(&raised.class) && (has_constructor || is_message(args))
    };
    fields.retain(|field| field.0 != "args" || !is_left_out(&field.1));
    fields.sort_by(|a, b| a.0.cmp(&b.0));
    Val::tuple(t, fields.into_iter().flat_map(|(name, value)| [Val::Str(t.text(&name)), value]).collect())
}

impl Task<'_> {
    /// Joins `exits`, and copies what they leave, in the artifact's classes. `classes` has the exceptions so far.
    fn ending(
        &self,
        exec: &mut Exec<'_>,
        exits: Vec<Exit>,
        inputs: &[Val],
        classes: &mut Vec<Rc<Class>>,
    ) -> Flow<Ending> {
        let t = exec.t;
        let mut ends = Vec::new();
        for Exit { jump, state } in exits {
            let (way, result) = match jump {
                Jump::Raise(raised) => {
                    let class = self.program.counterpart(&raised.class, Origin::Artifact);
                    let (Ok(class), false) = (class, self.is_misled(exec, &raised)) else {
                        exec.state = state;
                        let _ = exec.unsupported::<()>(format_args!("comparing this `{}`", raised.class.name));
                        continue;
                    };
                    if !classes.contains(&class) {
                        classes.push(class.clone());
                    }
                    exec.state = state.clone();
                    let attributes = attributes(exec, &raised);
                    check_constants(exec, &attributes, Some(&class));
                    (classes.iter().position(|known| *known == class).map_or(0, |at| at + 1), attributes)
                }
                Jump::Return(result, _) => {
                    exec.state = state.clone();
                    check_constants(exec, &result, None);
                    (0, result)
                }
                Jump::Break | Jump::Continue => continue,
            };
            ends.push((state.path, state, Val::tuple(t, vec![Val::Int(t.int(way)), result])));
        }
        let joined = exec.join(ends)?;
        let both = exec.listed(&joined)?;
        let given = |input: &Val| {
            let present =
                |(when, value): (Term, Val)| (when, if matches!(value, Val::Unbound) { Val::None } else { value });
            Val::choice(t, input.alternatives().into_iter().map(present))
        };
        let left: Vec<Val> = inputs.iter().map(given).chain([both.get(t, t.int(1))]).collect();
        let copies = exec.copied(&left);
        let mut inputs = recast(exec, &copies, Origin::Artifact)?;
        let result = inputs.pop().unwrap_or(Val::Absent);
        Ok(Ending { way: both.get(t, t.int(0)).term().unwrap_or(FALSE), result, inputs })
    }

    /// Calls the reference. It also gives the inputs as that got them, and the heap as the call found it.
    fn call_reference(exec: &mut Exec<'_>, reference: &Reference, inputs: &[Val]) -> Flow<(Course, Vec<Val>, Heap)> {
        let inputs = recast(exec, inputs, Origin::Reference)?;
        let heap = exec.state.heap.clone();
        let ordered: Vec<Val> = reference.order.iter().map(|&at| inputs[at].clone()).collect();
        Ok((Entry::load(exec, &reference.target)?.call(exec, &ordered, true), inputs, heap))
    }

    /// Whether a concrete call of the reference ends.
    pub(super) fn is_seen_to_end(&self, exec: &mut Exec<'_>, reference: &Reference, inputs: &[Val]) -> bool {
        match Self::call_reference(exec, reference, inputs) {
            Ok((Course::Ends(exits), ..)) => exits.iter().any(|exit| exit.state.path == TRUE),
            Ok((Course::Endless(_), ..)) | Err(_) => false,
        }
    }

    /// Runs the reference on the inputs as they were on `entry`, and compares that with the checked function's `exits`.
    pub(super) fn compare(
        &self,
        exec: &mut Exec<'_>,
        exits: Vec<Exit>,
        reference: &Reference,
        inputs: &[Val],
        entry: &Heap,
    ) -> Flow<()> {
        let t = exec.t;
        let name = &self.target.name;
        let at = self.target.function.at;
        let ends_alike = || format!("`{name}` ends as the reference does");
        let mut classes = Vec::new();
        let mine = self.ending(exec, exits, inputs, &mut classes)?;
        if let Some(mismatch) = &reference.mismatch {
            let reason =
                Reason::unsupported(format!("`{name}` does not take every call that the reference does: {mismatch}"));
            exec.unknown_if(TRUE, at, |_| reason.hint("Give both the same signature."));
        }
        let was_changed = exec.state.heap.has_mutations(entry);
        exec.state.heap.restore(entry);
        let start = exec.state.clone();
        let (course, inputs, found) = Self::call_reference(exec, reference, inputs)?;
        let Course::Ends(exits) = course else {
            exec.state = start;
            let failure = format!("`{name}` ends, but the reference never does");
            exec.breach_if(TRUE, at, |_| Breach::new(RULE, ends_alike(), failure));
            return Ok(());
        };
        let theirs = self.ending(exec, exits, &inputs, &mut classes)?;
        exec.at = at;
        let is_concrete = exec.mode == Mode::Concrete;
        exec.sharing.given = (!is_concrete).then(|| entry.clone());

        let outcome = |exec: &Exec<'_>, ending: &Ending| {
            let raised = t.as_i64(ending.way).and_then(|way| classes.get(usize::try_from(way - 1).ok()?));
            match raised {
                Some(class) => format!("raises {}", class.name),
                None => format!("returns {}", shown(exec, &ending.result).unwrap_or_else(|| "one value".to_owned())),
            }
        };
        if self.verifier.only_crashes {
            exec.breach_if(t.and(t.is_zero(theirs.way), t.not(t.is_zero(mine.way))), at, |exec| {
                let failure =
                    format!("`{name}` {}, but the reference {}", outcome(exec, &mine), outcome(exec, &theirs));
                Breach::new("raises", format!("`{name}` raises only where the reference does"), failure)
            });
            return Ok(());
        }
        let same_way = t.eq(mine.way, theirs.way);
        let both_return = t.and(same_way, t.is_zero(mine.way));
        let same_result =
            exec.when(both_return, |exec| exec.same_result(&mine.result, &theirs.result))?.unwrap_or(TRUE);
        exec.breach_if(t.not(t.and(same_way, t.implies(both_return, same_result))), at, |exec| {
            let failure = format!("`{name}` {}, but the reference {}", outcome(exec, &mine), outcome(exec, &theirs));
            Breach::new(RULE, ends_alike(), failure)
        });
        let is_changed = was_changed || exec.state.heap.has_mutations(&found);
        let changeable =
            || self.names.iter().enumerate().filter(|(number, _)| is_changed && self.types[*number].is_mutable());
        for (number, param) in changeable() {
            let left = [&mine.inputs[number], &theirs.inputs[number]];
            let same = exec.same_result(left[0], left[1])?;
            exec.breach_if(t.not(same), at, |exec| {
                let [mine, theirs] = left.map(|value| shown(exec, value).unwrap_or_else(|| "another value".to_owned()));
                let failure = format!("`{name}` leaves `{param}` as {mine}, but the reference leaves it as {theirs}");
                Breach::new(RULE, format!("`{name}` leaves `{param}` as the reference does"), failure)
            });
        }

        // A concrete run looks at what tells equal values apart last, so that this hides no difference in value.
        if is_concrete {
            exec.sharing.given = Some(entry.clone());
            exec.when(both_return, |exec| exec.same_result(&mine.result, &theirs.result))?;
            for (number, _) in changeable() {
                exec.same_result(&mine.inputs[number], &theirs.inputs[number])?;
            }
        }
        let detailed = classes.iter().enumerate().filter(|(_, class)| has_attributes(self.program, class));
        let is_detailed = t.any(detailed.map(|(at, _)| t.eq(mine.way, t.int(at + 1))));
        exec.when(t.and(same_way, is_detailed), |exec| {
            let same = exec.same_result(&mine.result, &theirs.result)?;
            exec.unsupported_if(t.not(same), "comparing exceptions whose attributes may differ")
        })?;
        Ok(())
    }
}
