//! The domain of a question: the type of each input, and what is taken for granted of it.

use std::rc::Rc;

use guard_core::Context;
use guard_smt::{Model, Terms};

use super::fields::methods;
use super::guesses::{guessed_type, untyped};
use super::harness::Entry;
use super::sample::Sample;
use super::task::{Target, Task};
use crate::assumptions::Assumed;
use crate::exec::{Mode, Stop, Val};
use crate::logic::Logic;
use crate::program::{Class, Kind, Protocol, Standard, Type};
use crate::syntax::{Name, Origin, Passing};

/// What a parameter is if no argument is given for it.
#[derive(PartialEq)]
enum Fallback {
    Required,
    Known(Sample),
    Other,
}

/// Only a parameter itself is handed over as an iterator.
fn without_inner_iterators(of: &mut Type) {
    if let Type::Union(all) = of {
        return all.iter_mut().for_each(without_inner_iterators);
    }
    for part in of.parts_mut() {
        part.rewrite(&mut |inner| {
            if matches!(inner, Type::Abstract(Protocol::Iterable | Protocol::Iterator, _)) {
                *inner = Type::Opaque("an iterable inside an argument".into());
            }
        });
    }
}

/// Whether the method `name` of `class` can run on `subclass`: that has not put another in its place for good.
pub(super) fn can_run(subclass: &Rc<Class>, class: &Rc<Class>, name: &Name) -> bool {
    let between = methods(subclass).take_while(|(owner, _)| !class.is_within(owner));
    let between: Vec<_> = between.map(|(_, method)| method).collect();
    let calls_it = between.iter().any(|method| method.usage.attributes.contains(name));
    calls_it || between.iter().all(|method| method.name != *name)
}

/// What reading an annotation as `part` leaves to the caller.
fn assumed_of(part: &Type) -> Vec<Assumed> {
    match part {
        Type::Float => vec![Assumed::ExactNumbers],
        Type::Abstract(..) => vec![Assumed::AbstractContainers],
        Type::Standard(Standard::DateTime | Standard::Time) => vec![Assumed::Annotations, Assumed::FixedOffsets],
        Type::Standard(Standard::Path) => vec![Assumed::Annotations, Assumed::Posix],
        Type::Standard(_) => vec![Assumed::Annotations],
        Type::Keyed(_) => vec![Assumed::TypedDictKeys, Assumed::Fields, Assumed::Annotations],
        Type::Tuple(_, Some(_)) | Type::Object(..) => vec![Assumed::Subclasses, Assumed::Fields],
        Type::Tuple(_, None) | Type::Tuples(_) | Type::Sequence(..) | Type::Map(..) => vec![Assumed::Annotations],
        _ => Vec::new(),
    }
}

impl Task<'_> {
    pub(super) fn read_inputs(&mut self, cx: &Context) -> Result<(), Stop> {
        let mine = self.defaults(&self.target, cx);
        let theirs = self.reference.as_ref().map(|it| (it, self.defaults(&it.target, cx)));
        let mut types = Vec::new();
        for (at, own) in mine.iter().enumerate() {
            let mut of = self.input_type(at)?;
            // A call that leaves the argument out is one more input, unless it is the same as one that gives it.
            let default = theirs.as_ref().map_or(own, |(reference, all)| &all[reference.position_of(at)]);
            let is_free = of == Type::Any || self.verifier.types.iter().any(|given| self.names[at] == given.0);
            let is_covered = match default {
                Fallback::Required => true,
                Fallback::Known(sample) => default == own && (is_free || sample.fits(&of)),
                Fallback::Other => is_free && theirs.is_none(),
            };
            if !is_covered {
                of = Type::union([Type::Unbound, of]);
            }
            types.push(of);
        }
        for of in &mut types {
            of.rewrite(&mut |part| self.assumptions.extend(assumed_of(part)));
        }
        let may_be_iterator = |part: &Type| matches!(part, Type::Abstract(Protocol::Iterable | Protocol::Iterator, _));
        if self.reference.is_some() && types.iter().any(|of| of.has(&may_be_iterator)) {
            self.assumptions.push(Assumed::SpentIterators);
        }
        self.assumptions.extend(self.verifier.is_real().then_some(Assumed::RealFloats));
        self.types = types;
        self.read_fields(cx);
        self.admit_subclasses();
        Ok(())
    }

    /// The type of input number `at`. The spec's word comes first, and then the reference's, whose callers these are.
    fn input_type(&self, at: usize) -> Result<Type, Stop> {
        let own = &self.target.inputs()[at];
        let given = self.verifier.types.iter().find(|given| own.name == given.0);
        let given = given.map(|given| self.program.annotated(&given.1.expr));
        let theirs = self.reference.as_ref().map(|reference| (&reference.target, reference.position_of(at)));
        let declared = |(target, at): (&Target, usize)| {
            let param = &target.inputs()[at];
            if let Some(class) = target.class.as_ref().filter(|_| at == 0 && target.takes_instance()) {
                return Some(self.receivers(target, class));
            }
            let of = self.program.annotated(param.annotation.as_ref()?);
            Some(if param.defaults_to_none() && of != Type::Any { Type::union([Type::None, of]) } else { of })
        };
        let is_receiver = at == 0 && self.target.takes_instance();
        let found = if is_receiver { None } else { given };
        let found = found.or_else(|| theirs.and_then(declared)).or_else(|| declared((&self.target, at)));
        let of = match found {
            Some(of) => of,
            None if self.is_specified => return Err(untyped(own)),
            None => guessed_type(&self.target.function, own),
        };
        let mut of = match own.passing {
            Passing::Rest => Type::Tuples(of.into()),
            Passing::Keywords => Type::Map(Kind::Dict, Type::Str.into(), of.into()),
            Passing::Position | Passing::Either | Passing::Keyword => of,
        };
        without_inner_iterators(&mut of);
        if self.reference.is_some() {
            of.rewrite(&mut |part| self.use_own_class(part));
        }
        Ok(of)
    }

    /// Puts the artifact's class in `part`, if both sources can take the same instances of it.
    fn use_own_class(&self, part: &mut Type) {
        let Some(class) = part.class_mut() else { return };
        let own = self.program.argument_counterpart(class, Origin::Artifact);
        match own.and_then(|own| self.program.argument_counterpart(&own, Origin::Reference).map(|_| own)) {
            Ok(own) => *class = own,
            Err(_) => {
                *part = Type::Opaque(
                    format!("an instance of `{}`, which the two sources make differently,", class.name).into(),
                )
            }
        }
    }

    /// The instances on which the method `target` of `class` can run.
    fn receivers(&self, target: &Target, class: &Rc<Class>) -> Type {
        let is_kept = |of: &&Type| match of {
            Type::Object(subclass, _) => can_run(subclass, class, &target.function.name),
            _ => true,
        };
        let all = self.program.instances(class);
        let kept: Vec<Type> = all.alternatives().iter().filter(is_kept).cloned().collect();
        if kept.is_empty() { all } else { Type::union(kept) }
    }

    /// The default of each input of `target`.
    fn defaults(&self, target: &Target, cx: &Context) -> Vec<Fallback> {
        let unknown =
            |param: &crate::syntax::Param| if param.default.is_some() { Fallback::Other } else { Fallback::Required };
        let mut all: Vec<Fallback> = target.inputs().iter().map(unknown).collect();
        if all.contains(&Fallback::Other) {
            let t = Logic::new(Terms::uncertified(cx));
            let mut exec = self.executor(&t, Mode::Concrete, cx);
            let Ok(entry) = Entry::load(&mut exec, target) else { return all };
            for (at, default) in all.iter_mut().enumerate() {
                let value = entry.default(at).filter(|value| !matches!(value, Val::Opaque(_)));
                if let Some(sample) = value.and_then(|value| Sample::read(&exec, value, &Model::default())) {
                    *default = Fallback::Known(sample);
                }
            }
        }
        all
    }
}
