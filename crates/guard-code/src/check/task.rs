//! One question: which function, on which inputs, against which conditions.

use std::rc::Rc;
use std::sync::Arc;

use guard_core::{Assumption, AssumptionKind, Error, Lines, Reason, Span};

use crate::exec::Stop;
use crate::program::{Class, Defined, Global, Kind, LOADED, Module, Program, Role, Style, Type};
use crate::syntax::{At, ExprKind, Function, Name, Origin, Passing};
use crate::verifier::{CodeVerifier, Stated};

/// A function to run.
pub struct Target {
    pub name: String,
    pub function: Arc<Function>,
    pub class: Option<Rc<Class>>,
    /// Whether its first parameter is its class, which is then no input.
    pub takes_class: bool,
}

pub struct Task<'a> {
    pub verifier: &'a CodeVerifier,
    pub program: &'a Program<'a>,
    pub target: Target,
    pub reference: Option<Target>,
    /// The inputs.
    pub names: Vec<Name>,
    pub types: Vec<Type>,
    /// The exceptions that may escape.
    pub allowed: Vec<Rc<Class>>,
    /// Whether the caller states conditions, so that the source's own cannot narrow the question.
    pub is_specified: bool,
    pub assumptions: Vec<Assumption>,
    lines: Lines<'a>,
}

/// The function `wanted`, or else the only one that neither another nor the spec calls.
pub fn select<'m>(module: &'m Module, wanted: Option<&str>, in_spec: &[&Name]) -> Result<Defined<'m>, Error> {
    let mut all = module.functions();
    let listed = |all: &[Defined<'_>]| {
        all.iter().take(20).map(|found| format!("`{}`", found.name)).collect::<Vec<_>>().join(", ")
    };
    match wanted {
        _ if all.is_empty() => return Err(Error::artifact("the source defines no function")),
        Some(wanted) if all.iter().any(|found| found.name == wanted) => all.retain(|found| found.name == wanted),
        Some(wanted) if all.iter().any(|found| found.function.name == wanted) => {
            all.retain(|found| found.function.name == wanted)
        }
        Some(wanted) => {
            return Err(Error::spec(format!("`function`: the source has no `{wanted}`, only {}", listed(&all))));
        }
        None if all.len() == 1 => {}
        None => {
            let has_plain = all.iter().any(|found| found.class.is_none());
            let mut used: rustc_hash::FxHashSet<&Name> = rustc_hash::FxHashSet::default();
            for Defined { function, .. } in &all {
                let decorators = function.decorators.iter().filter_map(|decorator| {
                    if let ExprKind::Call(callee, ..) = &decorator.kind { callee.name() } else { decorator.name() }
                });
                let attributes = function.usage.attributes.iter().filter(|_| !has_plain);
                used.extend(
                    function
                        .usage
                        .mentioned
                        .iter()
                        .chain(attributes)
                        .filter(|&name| *name != function.name)
                        .chain(decorators),
                );
            }
            all.retain(|found| {
                !used.contains(&found.function.name)
                    && found.class.is_none() == has_plain
                    && !found.function.name.starts_with("__")
            });
            let helpers: Vec<&Name> = module.mentioned_in_constants().chain(in_spec.iter().copied()).collect();
            if all.iter().filter(|found| !helpers.contains(&&found.function.name)).count() == 1 {
                all.retain(|found| !helpers.contains(&&found.function.name));
            }
        }
    }
    match all.len() {
        1 => Ok(all.remove(0)),
        0 => Err(Error::spec(format!(
            "each function calls another, so set `function` to one of {}",
            listed(&module.functions())
        ))),
        _ => {
            Err(Error::spec(format!("the source has several functions, so set `function` to one of {}", listed(&all))))
        }
    }
}

impl<'a> Task<'a> {
    /// The question, or why it has no answer.
    pub fn new(
        verifier: &'a CodeVerifier,
        program: &'a Program<'a>,
        defined: &Defined<'_>,
    ) -> Result<Result<Self, Reason>, Error> {
        let lines = Lines::new(&program.artifact.source);
        let target = match Self::target(program, defined) {
            Ok(target) => target,
            Err(what) => {
                return Ok(Err(
                    Reason::unsupported(format!("{what} is not modelled")).at(lines.span(range(defined.function.at)))
                ));
            }
        };
        let is_specified =
            !(verifier.requires.is_empty() && verifier.ensures.is_empty() && verifier.reference.is_none());
        let (names, types, allowed, assumptions) = Default::default();
        let mut task = Self {
            verifier,
            program,
            target,
            reference: None,
            names,
            types,
            allowed,
            is_specified,
            assumptions,
            lines,
        };
        let untyped = task.read_inputs()?;
        task.check_names()?;
        task.read_allowed()?;
        let unusable = task.read_reference()?;
        Ok(untyped.or(unusable).map_or(Ok(task), Err))
    }

    fn target(program: &Program<'_>, defined: &Defined<'_>) -> Result<Target, &'static str> {
        let class = defined.class.map(|def| program.class(def)).transpose()?;
        let takes_class = class.is_some()
            && !defined.function.params.is_empty()
            && program.decorated(defined.function).role == Role::OfClass;
        Ok(Target { name: defined.name.clone(), function: defined.function.clone(), class, takes_class })
    }

    /// Finds the type of each parameter. It gives the reason if one has none.
    fn read_inputs(&mut self) -> Result<Option<Reason>, Error> {
        let (program, function, mut untyped) = (self.program, self.target.function.clone(), None);
        if let Some((name, _)) =
            self.verifier.types.iter().find(|(name, _)| !function.params.iter().any(|param| param.name == **name))
        {
            return Err(Error::spec(format!("`types`: `{}` has no parameter `{name}`", self.target.name)));
        }
        let is_method = self.target.class.is_some() && program.decorated(&function).role != Role::Static;
        for (at, param) in function.params.iter().enumerate().skip(self.target.takes_class.into()) {
            let given = self.verifier.types.iter().find(|given| param.name == given.0).map(|given| &given.1.expr);
            let (mut of, is_narrowed) = match (given.or(param.annotation.as_ref()), &self.target.class) {
                (_, Some(class)) if at == 0 && is_method => (program.instances(class), false),
                (Some(annotation), _) => program.annotated(annotation),
                (None, _) => {
                    let reason = Reason::unsupported(format!("the parameter `{}` has no type", param.name))
                        .at(self.span(param.at));
                    untyped.get_or_insert(reason.hint("Annotate it, or give its type in `types`."));
                    (Type::Any, false)
                }
            };
            of = match param.passing {
                Passing::Rest => Type::Tuples(of.into()),
                Passing::Keywords => Type::Map(Kind::Dict, Type::Str.into(), of.into()),
                _ if param.defaults_to_none()
                    && given.is_none()
                    && of != Type::Any
                    && !of.alternatives().contains(&Type::None) =>
                {
                    Type::Union([&[Type::None], of.alternatives()].concat())
                }
                _ => of,
            };
            if is_narrowed {
                self.assume(
                    AssumptionKind::Scope,
                    "an argument of an abstract type, such as `Sequence`, is a list, dict or set",
                );
            }
            if of.has(&|part| matches!(part, Type::Object(class, fields) if class.find("__post_init__").is_some() || (class.style == Style::Plain && !fields.is_empty()))) {
                self.assume(AssumptionKind::Scope, "an argument has the fields that its constructor gives it, with the same types"); }
            if of.has(&|part| matches!(part, Type::Keyed(_))) {
                self.assume(AssumptionKind::Scope, "a `TypedDict` has just its declared keys, in their order");
            }
            self.names.push(param.name.clone());
            self.types.push(of);
        }
        let mutable = self.types.iter().filter(|of| of.is_mutable()).count();
        let is_nested = |of: &Type| of.has(&|part| !std::ptr::eq(part, of) && part.is_mutable());
        if mutable > 1 || self.types.iter().any(is_nested) {
            self.assume(AssumptionKind::NoAliasing, "the arguments, and the objects in them, do not alias each other");
        }
        if self.verifier.is_real() {
            self.assume(AssumptionKind::RealFloats, "floats behave as real numbers");
        }
        Ok(untyped)
    }

    fn assume(&mut self, kind: AssumptionKind, message: &'static str) {
        self.assumptions.push(Assumption::new(kind, message));
    }

    /// A misspelt name must not pass for a condition that raises.
    fn check_names(&self) -> Result<(), Error> {
        let verifier = self.verifier;
        let check =
            |stated: &Stated, own: &[&str]| {
                let is_unknown = |(name, at): &&(Name, At)| {
                    !own.contains(&name.as_str())
                        && !self.names.contains(name)
                        && matches!(self.program.global(at.origin, name, LOADED), Global::Undefined)
                };
                stated.free.iter().find(is_unknown).map_or(Ok(()), |(name, at)| {
                    Err(Error::artifact(format!("unknown name `{name}`")).at(self.span(*at)))
                })
            };
        verifier.requires.iter().try_for_each(|stated| check(stated, &["implies", "old"]))?;
        verifier.ensures.iter().try_for_each(|stated| check(stated, &["implies", "old", "result", "__return__"]))?;
        let typing = [
            "Optional",
            "Union",
            "List",
            "Dict",
            "Set",
            "FrozenSet",
            "Tuple",
            "Sequence",
            "Mapping",
            "Iterable",
            "Literal",
            "Any",
            "deque",
            "Deque",
        ];
        verifier.types.iter().try_for_each(|given| check(&given.1, &typing))
    }

    fn read_allowed(&mut self) -> Result<(), Error> {
        let program = self.program;
        for stated in &self.verifier.raises {
            let named = || program.exception(&format!("dataclasses.{}", stated.expr.name()?));
            let class =
                program.class_named(&stated.expr).or_else(named).filter(|class| class.style == Style::Exception);
            self.allowed.push(class.ok_or_else(|| {
                Error::artifact(format!("unknown exception `{}`", stated.text)).at(self.span(stated.expr.at))
            })?);
        }
        if !self.is_specified && self.allowed.is_empty() {
            self.allowed.extend(
                program.decorated(&self.target.function).raises.iter().filter_map(|class| program.class_named(class)),
            );
            if !self.allowed.is_empty() {
                self.assume(AssumptionKind::Contract, "the exceptions that the source declares may escape");
            }
        }
        Ok(())
    }

    fn read_reference(&mut self) -> Result<Option<Reason>, Error> {
        let Some(module) = self.program.reference else { return Ok(None) };
        let in_field = |error: Error| {
            Error::spec(format!(
                "`equivalent_to`: {}",
                error.message.replace("set `function` to", "give the checked function's name to")
            ))
        };
        let namesake =
            module.functions().iter().any(|found| found.name == self.target.name).then_some(&*self.target.name);
        let defined = select(module, namesake, &[]).map_err(in_field)?;
        let reference = match Self::target(self.program, &defined) {
            Ok(reference) => reference,
            Err(what) => {
                return Ok(Some(
                    Reason::unsupported(format!("{what} is not modelled")).at(self.span(defined.function.at)),
                ));
            }
        };
        let passing = |target: &Target| {
            target
                .function
                .params
                .iter()
                .skip(target.takes_class.into())
                .map(|param| matches!(param.passing, Passing::Rest | Passing::Keywords))
                .collect::<Vec<_>>()
        };
        if passing(&reference) != passing(&self.target) {
            let message = format!("`{}` does not take the same parameters as `{}`", reference.name, self.target.name);
            return Err(Error::spec(message).at(self.span(reference.function.at)));
        }
        self.reference = Some(reference);
        Ok(None)
    }

    pub fn span(&self, at: At) -> Span {
        match at.origin {
            Origin::Artifact => self.lines.span(range(at)),
            Origin::Prelude => self.span(self.target.function.at),
            Origin::Reference => Span::new(&self.program.module(at.origin).source, range(at)).in_field("equivalent_to"),
            Origin::Spec(number) => self
                .verifier
                .texts
                .get(number as usize)
                .map_or_else(Span::default, |(field, text)| Span::new(text, range(at)).in_field(field)),
        }
    }

    pub fn reason(&self, stop: &Stop) -> Reason {
        let at = if stop.at == At::default() { self.target.function.at } else { stop.at };
        stop.hint.into_iter().fold(Reason::new(stop.kind, stop.message.clone()).at(self.span(at)), Reason::hint)
    }
}

fn range(at: At) -> std::ops::Range<usize> {
    at.start as usize..at.end as usize
}
