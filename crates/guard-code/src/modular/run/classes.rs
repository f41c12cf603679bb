//! Making instances, `super`, and `isinstance`.

use guard_smt::Term;
use rustpython_ruff_python_ast as py;

use super::calls::{Args, NEW};
use super::heap::Effect;
use super::value::{Atom, Fact, Val};
use super::{Flow, Run};
use crate::logic::{FALSE, TRUE};
use crate::modular::declared::{Author, Member, Record};
use crate::modular::types::{Bindings, ClassId, Ty};
use crate::syntax::{Name, lists};

/// No object is an instance of two of these.
const DISJOINT: [&str; 10] =
    ["str", "bytes", "int", "float", "list", "tuple", "dict", "set", "frozenset", "BaseException"];
const IMMUTABLE: [&str; 6] = ["str", "bytes", "int", "float", "tuple", "frozenset"];

impl<'a> Run<'_, 'a> {
    /// Calls a class whose instances are of type `made`. Unless it `is_exact`, it may be a subclass.
    pub(super) fn construct(&mut self, made: &Ty, is_exact: bool, args: &Args) -> Flow<Val> {
        let world = self.world;
        let Some((class, _)) = world.nominal(made) else {
            return self.outside(args, &if self.is_foreign(made) { made.clone() } else { Ty::Any });
        };
        let (lineage, name) = (world.lineage(class), world.class(class).name());
        if world.author(class) == Author::Library && is_exact {
            if let Some(result) = self.conversion(name, args) {
                return result;
            }
            let Member::Method(id) = world.member(class, "__new__") else {
                return self.unsupported(format_args!("making a `{name}`"));
            };
            let receiver = self.made(Ty::Class(class), None).into();
            return self.invoke(id, Some(&receiver), args);
        }
        let is_made_otherwise =
            |&heir: &ClassId| world.class(heir).defines("__init__") || world.lineage(heir).record.is_some();
        for heir in world.heirs(class).into_iter().filter(|_| !is_exact).filter(is_made_otherwise) {
            self.construct(&world.instance(heir), true, args)?;
        }
        let is_own = |name: &str| matches!(world.member(class, name), Member::Method(id) if world.module(world.function(id).scope.module).author != Author::Library);
        let is_exception = world.is_a(made, "BaseException")
            && !is_own("__init__")
            && !is_own("__new__")
            && lineage.record.is_none()
            && !lineage.is_altered;
        if !is_exception {
            self.trust_class(made)?;
        }
        if is_exact && lineage.classes.iter().any(|it| self.is_abstract(class, it.0)) {
            self.may_crash("TypeError", format_args!("`{name}` has no abstract method"))?;
        }
        let definer = lineage.classes.iter().map(|it| it.0).find(|&it| {
            world.class(it).defines("__init__")
                || world.lineage(it).record.is_some() && !world.class(it).def.decorator_list.is_empty()
        });
        let is_generated = lineage.record.is_some()
            && definer.is_none_or(|it| world.author(it) == Author::Library || !world.class(it).defines("__init__"));
        match world.member(class, "__init__") {
            _ if world.is_enum(class) => {
                self.release(args);
                self.may_crash("ValueError", format_args!("`{name}` has a member with this value"))?;
            }
            _ if is_generated && lineage.record == Some(Record::Model) => {
                self.outside(args, &Ty::None)?;
                self.may_crash("Exception", format_args!("`{name}` accepts these arguments"))?;
            }
            _ if lineage.is_altered || is_own("__new__") => {
                for name in ["__new__", "__init__", "__post_init__"] {
                    if let Member::Method(id) = world.member(class, name) {
                        self.rely_on(id, false)?;
                    }
                }
                self.outside(args, &Ty::None)?;
                if lineage.classes.iter().any(|it| world.has_own_maker(it.0)) {
                    return self.unsupported(format_args!("making a `{name}` in the project's own way"));
                }
            }
            _ if is_generated => return self.record(class, made, args),
            Member::Method(id) if is_own("__init__") => {
                if let Some(field) = lineage.classes.iter().find_map(|it| world.read_too_early(it.0).pop()) {
                    self.may_crash("AttributeError", format_args!("`{name}` assigns `{field}` before it is read"))?;
                }
                // The `__new__` of an immutable base gets the arguments too.
                if let Some(base) = IMMUTABLE.into_iter().find(|it| world.is_a(made, it)) {
                    self.construct(&world.instance(world.builtin(base)), true, args)?;
                }
                let instance = Atom { name: Some(NEW.into()), ..self.made(world.instance(class), None) }.into();
                self.invoke(id, Some(&instance), args)?;
            }
            _ if self.is_foreign(made) => drop(self.outside(args, &Ty::None)?),
            _ => {
                // The constructor is that of a class of the library.
                let base = lineage
                    .classes
                    .iter()
                    .map(|it| it.0)
                    .find(|&it| world.author(it) == Author::Library && world.class(it).defines("__new__"));
                match base.filter(|_| lineage.foreign.is_empty()) {
                    Some(base) if is_exact || is_exception => {
                        drop(self.construct(&world.instance(base), true, args)?)
                    }
                    Some(_) => drop(self.outside(args, &Ty::None)?),
                    None => return self.unsupported(format_args!("making a `{name}`")),
                }
            }
        }
        self.fresh(made)
    }

    /// Whether `owner` has an abstract method that its heir `class` has not replaced.
    fn is_abstract(&self, class: ClassId, owner: ClassId) -> bool {
        let world = self.world;
        let is_left = |name: &str| matches!(world.member(class, name), Member::Method(id) | Member::Property(id, _) if world.decoration(id).is_abstract);
        match world.author(owner) {
            Author::Library => world.lacks_method_of(class, owner),
            Author::Project | Author::Installed => world.class(owner).names().into_iter().any(is_left),
        }
    }

    fn record(&mut self, class: ClassId, made: &Ty, args: &Args) -> Flow<Val> {
        let (world, name) = (self.world, self.world.class(class).name());
        let claim = format!("the arguments fit the fields of `{name}`");
        let Some(dealt) = self.deal(&world.record_fields(class), args) else {
            self.release(args);
            return self.doubtful(claim).and_then(|_| self.fresh(made));
        };
        for passed in self.instantiate(dealt, &mut Bindings::new()) {
            self.note_store(&passed.parameter.name, &passed.value, &passed.wanted);
            let misfit =
                if self.rules.is_for_callee() { FALSE } else { self.misfit(&passed.value, &passed.wanted, false) };
            self.unknown_if(misfit, |_| guard_core::Reason::opaque(format!("could not show that {claim}")));
            self.hand_over(&passed.value, &passed.wanted, true);
        }
        if let Member::Method(id) = world.member(class, "__post_init__") {
            self.rely_on(id, true)?;
        }
        if !matches!(world.member(class, "__post_init__"), Member::Missing) {
            self.run_callee(Effect::Call)?;
        }
        self.fresh(made)
    }

    /// `super().name`, which is about to be called.
    pub(super) fn inherited(&mut self, call: &'a py::ExprCall, name: &Name) -> Flow<Val> {
        let frame = self.frame();
        let receiver = frame.receiver.as_ref().and_then(Val::only).cloned();
        let (Some(class), Some(receiver), true) = (frame.scope.class, receiver, call.arguments.is_empty()) else {
            return self.unsupported("this use of `super`");
        };
        let (world, lineage) = (self.world, self.world.lineage(class));
        if world.class(class).has_slots() {
            return self.unsupported("`super` in a dataclass with slots");
        }
        let callee = |this: &mut Self| {
            Ok(Atom {
                parts: Some([receiver.clone().into()].into()),
                ..this.made(Ty::Callable(None, Ty::Any.into()), None)
            }
            .into())
        };
        let is_generated =
            name == "__init__" && lineage.classes.iter().skip(1).any(|it| world.lineage(it.0).record.is_some());
        let next = |heir: ClassId| {
            let after = world.lineage(heir).classes.iter().position(|it| it.0 == class)? + 1;
            if let Member::Method(id) = world.member_after(heir, after, name) { Some(id) } else { None }
        };
        if world.heirs(class).into_iter().any(|heir| next(heir) != next(class)) {
            return self.unsupported("a `super` that a subclass leads to another of its bases");
        }
        match world.member_after(class, 1, name) {
            _ if is_generated && world.is_trusting => callee(self),
            Member::Inherited if self.is_foreign(&world.instance(class)) => callee(self),
            Member::Method(id) if name != "__new__" => Ok(self.bound(id, &receiver)),
            _ => self.doubtful(format_args!("a base of `{}` has the method `{name}`", world.class(class).name())),
        }
    }

    pub(super) fn is_instance(&mut self, value: &Val, classes: &Val) -> Flow<Term> {
        let (t, world) = (self.t, self.world);
        let classes = self.classes_in(classes, "isinstance")?;
        let is_refused = |it: &Ty| match it {
            Ty::Class(class) => {
                let lineage = world.lineage(*class);
                lineage.record == Some(Record::TypedDict)
                    || (lineage.is_protocol && !lineage.is_checkable && world.author(*class) != Author::Library)
            }
            Ty::Named(path) => path.starts_with("typing.") && path != "typing.Callable",
            _ => false,
        };
        if classes.iter().any(is_refused) {
            self.may_crash("TypeError", "`isinstance` takes this class")?;
        }
        let (all, mut found) = (self.alternatives(value), Vec::new());
        let siblings: Vec<Ty> = all.iter().map(|it| it.1.ty.clone()).collect();
        let takes_numbers = ["int", "float"].iter().all(|it| classes.contains(&Ty::Class(world.builtin(it))));
        for (when, atom) in all {
            let mut tests: Vec<Term> = classes.iter().map(|class| self.is_of(&atom, class, &siblings)).collect();
            tests.push(t.bool(takes_numbers && world.sort(&atom.ty) == "float"));
            found.push(t.and(when, t.any(tests)));
        }
        Ok(t.any(found))
    }

    /// When `atom` is an instance of `class`. It may also have been of the types `siblings`, which say what it then holds.
    pub(super) fn is_of(&mut self, atom: &Atom, class: &Ty, siblings: &[Ty]) -> Term {
        let world = self.world;
        let tested = match class {
            Ty::Class(class) if *class == world.builtin("type") => Ty::ClassOf(Ty::Any.into()),
            Ty::Class(class) => world.instance(*class),
            Ty::Named(path) if path == "typing.Callable" => Ty::Callable(None, Ty::Any.into()),
            Ty::Named(path) => Ty::Foreign(path.clone()),
            Ty::ClassOf(inner) => {
                let holds = self.choice();
                if world.nominal(inner).is_some() && atom.ty != Ty::None {
                    self.refine(atom, holds, (**inner).clone());
                }
                return if atom.ty == Ty::None && !self.fits(&Ty::None, inner, true) { FALSE } else { holds };
            }
            _ => return self.t.bool(atom.ty == Ty::None),
        };
        let layout = |ty: &Ty| {
            if world.record(ty) == Some(Record::TypedDict) {
                Some("dict")
            } else {
                DISJOINT.into_iter().find(|it| world.is_a(ty, it))
            }
        };
        let is_like = |ty: &Ty| match &tested {
            Ty::Callable(..) => matches!(ty, Ty::Callable(..) | Ty::Function(..) | Ty::Class(_) | Ty::ClassOf(_)),
            Ty::ClassOf(_) => matches!(ty, Ty::Class(_) | Ty::ClassOf(_)),
            _ => self.is_within(ty, &tested) || (world.sort(&tested) == "dict" && layout(ty) == Some("dict")),
        };
        let is_protocol = world.nominal(&tested).is_some_and(|it| world.lineage(it.0).is_protocol);
        let is_builtin =
            |ty: &Ty| layout(ty).is_some() && !world.sort(ty).is_empty() && layout(ty) != Some("BaseException");
        match &atom.ty {
            // An `int` passes for a `float`.
            ty if world.sort(ty) == "float" && lists("int float bool", world.sort(&tested)) => {
                let is_float = self.fact(atom.id, Fact::IsA(world.of("float", [])));
                return if world.sort(&tested) == "float" {
                    is_float
                } else {
                    self.t.and(self.t.not(is_float), self.fact(atom.id, Fact::IsA(tested)))
                };
            }
            ty if is_like(ty)
                && !world.nominal(ty).is_some_and(|it| {
                    world.lineage(it.0).is_protocol && world.author(it.0) != Author::Library && !is_protocol
                }) =>
            {
                return TRUE;
            }
            Ty::None if lists("object Hashable", world.sort(&tested)) => return TRUE,
            Ty::None if is_protocol && world.sort(&tested).is_empty() => return self.choice(),
            Ty::None if matches!(&tested, Ty::Foreign(path) if path.ends_with("NoneType")) => return TRUE,
            Ty::None => return FALSE,
            Ty::Named(_) => return self.choice(),
            ty if layout(ty).zip(layout(&tested)).is_some_and(|(a, b)| a != b) => return FALSE,
            ty if is_builtin(ty) && matches!(tested, Ty::Callable(..) | Ty::ClassOf(_)) => return FALSE,
            ty if is_builtin(ty) && matches!(tested, Ty::Foreign(_)) => return self.fact(atom.id, Fact::IsA(tested)),
            _ => {}
        }
        let like: Vec<&Ty> = siblings.iter().filter(|it| is_like(it)).collect();
        let view = match (&like[..], &tested, world.nominal(&atom.ty)) {
            (_, Ty::Instance(narrow, args), Some((wide, own)))
                if world.derives(*narrow, wide) && args.len() == own.len() && !own.is_empty() =>
            {
                Ty::Instance(*narrow, own)
            }
            ([only], ..)
                if !matches!(atom.ty, Ty::Any)
                    && world.sort(&atom.ty) != "object"
                    && (world.is_trusting || only.parts().is_empty())
                    && (world.sort(only) == world.sort(&tested) && !world.sort(only).is_empty()
                        || matches!(only, Ty::Callable(..) | Ty::ClassOf(_))) =>
            {
                world.general(only)
            }
            _ => tested.clone(),
        };
        let holds = self.fact(atom.id, Fact::IsA(tested));
        self.refine(atom, holds, view);
        holds
    }
}
