//! One question: which function, on which inputs, against which conditions.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use guard_core::{Context, Error, Reason, Span};
use guard_smt::Terms;

use super::signature::Reference;
use crate::assumptions::Assumed;
use crate::exec::{Exec, Mode, Stop, Widening, load};
use crate::logic::Logic;
use crate::program::{Class, Defined, Global, LOADED, Program, Role, Style, Type};
use crate::syntax::{At, Function, Name, Origin, Param};
use crate::verifier::{CodeVerifier, Stated};

/// A function to run.
#[derive(Clone)]
pub struct Target {
    pub name: String,
    pub function: Arc<Function>,
    pub class: Option<Rc<Class>>,
    pub role: Role,
}

#[derive(Clone)]
pub struct Task<'a> {
    pub verifier: &'a CodeVerifier,
    pub program: &'a Program<'a>,
    pub target: Target,
    pub reference: Option<Reference>,
    /// The inputs.
    pub names: Vec<Name>,
    pub types: Vec<Type>,
    pub widenings: Rc<[Widening]>,
    /// The classes whose instances need no longer pass their `__post_init__`.
    pub unchecked: Vec<Rc<Class>>,
    /// The exceptions that may escape.
    pub allowed: Vec<Rc<Class>>,
    /// The places at which the function is already known to go wrong, and is not asked about again.
    pub excused: Vec<At>,
    /// Whether the caller states conditions, so that the source's own cannot narrow the question.
    pub is_specified: bool,
    /// Whether it is a further case of a question that has been shown not to be empty. The case itself may be.
    pub is_further_case: bool,
    pub assumptions: Vec<Assumed>,
    /// The types of the arguments' objects that some run, of any case, has changed or told apart.
    pub touched: Rc<RefCell<Vec<Type>>>,
    /// The same for those whose contents have been read.
    pub read: Rc<RefCell<Vec<Type>>>,
}

impl Target {
    /// The target, or what about it is not modelled.
    pub fn new(program: &Program<'_>, defined: &Defined) -> Result<Self, Stop> {
        let Defined { name, function, class, is_nested } = defined;
        let unmodelled =
            |what| Stop { reason: Reason::unsupported(format!("{what} is not modelled")), at: function.at };
        if *is_nested {
            return Err(unmodelled("a function that is defined in a compound statement or in an inner class"));
        }
        let class = class.as_ref().map(|def| program.class(def)).transpose().map_err(unmodelled)?;
        let role = if class.is_some() { program.decorated(function).role } else { Role::Static };
        Ok(Self { name: name.clone(), function: function.clone(), class, role })
    }

    /// Whether its first parameter is its class, which is then no input.
    pub fn takes_class(&self) -> bool {
        self.role == Role::OfClass && !self.function.params.is_empty()
    }

    /// Whether its first input is an instance of its class.
    pub fn takes_instance(&self) -> bool {
        matches!(self.role, Role::Method | Role::Property | Role::Setter)
    }

    /// The parameters that a caller gives.
    pub fn inputs(&self) -> &[Param] {
        &self.function.params[usize::from(self.takes_class())..]
    }
}

impl<'a> Task<'a> {
    /// The question, or why it has no answer.
    pub fn new(
        verifier: &'a CodeVerifier,
        program: &'a Program<'a>,
        defined: &Defined,
        cx: &Context,
    ) -> Result<Result<Self, Reason>, Error> {
        let target = match Target::new(program, defined) {
            Ok(target) => target,
            Err(Stop { reason, at }) => return Ok(Err(reason.at(Span::new(&program.artifact.source, range(at))))),
        };
        let has_conditions = !(verifier.requires.is_empty() && verifier.ensures.is_empty());
        let mut task = Self {
            verifier,
            program,
            names: target.inputs().iter().map(|param| param.name.clone()).collect(),
            target,
            reference: None,
            types: Vec::new(),
            widenings: Rc::default(),
            unchecked: Vec::new(),
            allowed: Vec::new(),
            excused: Vec::new(),
            is_specified: has_conditions || verifier.reference.is_some(),
            is_further_case: false,
            assumptions: Vec::new(),
            touched: Rc::default(),
            read: Rc::default(),
        };
        task.check_names()?;
        task.read_allowed()?;
        let prepared = task.read_reference()?.and_then(|()| task.read_inputs(cx)).and_then(|()| task.import(cx));
        Ok(match prepared {
            Ok(()) => Ok(task),
            Err(stop) => Err(task.reason(stop)),
        })
    }

    /// No function of a module can be called unless its top level runs.
    fn import(&mut self, cx: &Context) -> Result<(), Stop> {
        for origin in [Origin::Artifact].into_iter().chain(self.reference.is_some().then_some(Origin::Reference)) {
            self.assumptions.extend(load(self.program, origin, Terms::uncertified(cx), &cx.budget)?);
        }
        Ok(())
    }

    /// A run for this question.
    pub fn executor<'r>(&'r self, t: &'r Logic, mode: Mode, cx: &'r Context) -> Exec<'r> {
        let mut exec = Exec::new(t, self.program, &cx.budget, mode, self.verifier.is_real());
        exec.finds_cycles = self.verifier.spec.terminates;
        exec.arguments.widenings = self.widenings.clone();
        exec.arguments.has_integers = self.types.iter().any(|of| of.has(&|part| *part == Type::Int));
        exec
    }

    /// A misspelt name must not pass for a condition that raises.
    fn check_names(&self) -> Result<(), Error> {
        let verifier = self.verifier;
        let params = &self.target.function.params;
        if let Some((name, _)) = verifier.types.iter().find(|given| !params.iter().any(|param| param.name == given.0)) {
            return Err(Error::spec(format!("`types`: `{}` has no parameter `{name}`", self.target.name)));
        }
        let check = |stated: &Stated, own: &[&str]| {
            let is_unknown = |(name, at): &&(Name, At)| {
                !own.contains(&name.as_str())
                    && !self.names.contains(name)
                    && matches!(self.program.global(at.origin, name, LOADED), Global::Undefined)
            };
            stated
                .free
                .iter()
                .find(is_unknown)
                .map_or(Ok(()), |(name, at)| Err(Error::spec(format!("unknown name `{name}`")).at(self.span(*at))))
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
            "Iterator",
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
                Error::spec(format!("unknown exception `{}`", stated.text)).at(self.span(stated.expr.at))
            })?);
        }
        if !self.is_specified && self.allowed.is_empty() {
            self.allowed.extend(
                program.decorated(&self.target.function).raises.iter().filter_map(|class| program.class_named(class)),
            );
            if !self.allowed.is_empty() {
                self.assumptions.push(Assumed::DeclaredExceptions);
            }
        }
        Ok(())
    }

    pub fn span(&self, at: At) -> Span {
        match at.origin {
            _ if at == At::default() => self.span(self.target.function.at),
            Origin::Artifact => Span::new(&self.program.artifact.source, range(at)),
            Origin::Prelude => self.span(self.target.function.at),
            Origin::Reference => Span::new(&self.program.module(at.origin).source, range(at)).in_field("equivalent_to"),
            Origin::Spec(number) => self
                .verifier
                .texts
                .get(number as usize)
                .map_or_else(Span::default, |(field, text)| Span::new(text, range(at)).in_field(field)),
        }
    }

    pub fn reason(&self, Stop { reason, at }: Stop) -> Reason {
        reason.at(self.span(at))
    }
}

fn range(at: At) -> std::ops::Range<usize> {
    at.start as usize..at.end as usize
}
