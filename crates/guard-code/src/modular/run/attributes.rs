//! Reading and assigning attributes.

use guard_smt::Term;

use super::calls::Args;
use super::heap::{Effect, Exposure, Part};
use super::value::{Atom, Val};
use super::{Flow, Run};
use crate::assumptions::Assumed;
use crate::logic::TRUE;
use crate::modular::declared::{Author, Field, Member, Record, World};
use crate::modular::types::{ClassId, FunctionId, Ty};
use crate::program::{Provenance, Role, provenance};
use crate::syntax::{Name, lists};

const NAMES: &str = "__name__ __qualname__ __module__";

/// The modules of the standard library that deal with the system or the interpreter. Where callees are trusted, what our
/// description leaves out of these is one.
const SURROUNDINGS: &str = "argparse asyncio atexit concurrent configparser faulthandler gc getpass gettext glob http importlib \
    inspect locale logging mimetypes multiprocessing os platform pwd select selectors shutil signal smtplib socket sqlite3 \
    ssl subprocess sysconfig tarfile tempfile termios threading traceback tty weakref webbrowser zipfile";

impl Run<'_, '_> {
    /// Whether what lies at `path` is a callee, so that what it raises is no fault of the function.
    pub(super) fn is_outside(&self, path: &str) -> bool {
        provenance(path) == Provenance::Foreign
            || (self.world.is_trusting
                && !path.starts_with("os.path.")
                && path.split_once('.').is_some_and(|(root, _)| lists(SURROUNDINGS, root)))
    }

    /// Whether `ty` is that of an instance of another package's class, or of a subclass of one, which we do not have.
    pub(super) fn is_foreign(&self, ty: &Ty) -> bool {
        match ty {
            Ty::Foreign(path) => self.is_outside(path),
            Ty::Instance(class, _) => {
                let lineage = self.world.lineage(*class);
                lineage.foreign.iter().any(|base| self.is_foreign(base))
            }
            _ => false,
        }
    }

    /// Gives up on code of the class of `ty`, unless that is another package's or the project is taken at its word.
    pub(super) fn trust_class(&mut self, ty: &Ty) -> Flow<()> {
        let is_own = self.world.nominal(ty).is_some_and(|it| self.world.author(it.0) == Author::Project);
        if is_own && !self.world.is_trusting {
            self.unsupported(format_args!("a method of `{}`", self.world.shown(ty)))
        } else {
            Ok(())
        }
    }

    pub(super) fn attribute(&mut self, owner: &Val, name: &Name) -> Flow<Val> {
        self.split(owner, &mut |this, owner| this.attribute_of(owner, name, false))
    }

    /// When `owner` is known to have the attribute `name`, because the code has asked or has assigned it.
    pub(super) fn is_present(&mut self, owner: &Atom, name: &Name) -> Flow<Term> {
        let is_deleted = self.world.stores(World::MAIN, |it| it.deleted.contains(name));
        let exposure = if is_deleted { Exposure::Anybody } else { Exposure::Handed };
        let has = self.read(owner, Part::Present(name.clone()), exposure, &self.world.of("bool", []))?;
        Ok(self.t.or(self.held(&has), self.is_known(owner, &Part::Field(name.clone()))))
    }

    /// An attribute of which nothing is declared.
    fn undeclared(&mut self, owner: &Atom, name: &Name) -> Flow<Val> {
        let is_missing = self.t.not(self.is_present(owner, name)?);
        self.crash_if(
            is_missing,
            "AttributeError",
            format_args!("a value of type `{}` has the attribute `{name}`", self.world.shown(&owner.ty)),
        )?;
        // To hold an object's `__call__` is no more than to hold the object.
        if self.world.is_trusting && name != "__call__" {
            self.rely_on_namesakes(&owner.ty, name)?;
        }
        self.observe(&owner.ty, "__getattr__ __getattribute__")?;
        let read = |this: &mut Self| this.read(owner, Part::Field(name.clone()), Exposure::Anybody, &Ty::Any);
        match self.world.sort(&owner.ty) {
            _ if self.plan.spoilt.contains(name) => read(self),
            "" | "object" => self.derived_from(owner, read),
            _ => self.beyond_the_model(read),
        }
    }

    /// An attribute that another package's code provides.
    fn provided_outside(&mut self, owner: &Atom, name: &Name, is_called: bool) -> Flow<Val> {
        self.grant(Assumed::CalleeFaults);
        self.grant(Assumed::ForeignClasses);
        self.callee_may_raise()?;
        match is_called {
            true => Ok(Atom {
                parts: Some([owner.clone().into()].into()),
                ..self.made(Ty::Callable(None, Ty::Any.into()), None)
            }
            .into()),
            false => {
                self.beyond_the_model(|this| this.read(owner, Part::Field(name.clone()), Exposure::Anybody, &Ty::Any))
            }
        }
    }

    pub(super) fn bound(&mut self, id: FunctionId, receiver: &Atom) -> Val {
        let receiver = match (self.world.decoration(id).role, &receiver.ty) {
            (Role::Static, _) | (Role::Method, Ty::Class(_) | Ty::ClassOf(_)) => {
                return self.made(Ty::Function(id, None), None).into();
            }
            (Role::OfClass, Ty::Class(_) | Ty::ClassOf(_)) => receiver.clone(),
            (Role::OfClass, instance) => self.made(Ty::ClassOf(self.world.general(instance).into()), None),
            _ => receiver.clone(),
        };
        let ty = Ty::Function(id, Some(receiver.ty.clone().into()));
        Atom { parts: Some([receiver.into()].into()), ..self.made(ty, None) }.into()
    }

    pub(super) fn attribute_of(&mut self, owner: &Atom, name: &Name, is_called: bool) -> Flow<Val> {
        let world = self.world;
        let own_class = self.frames[0].scope.class;
        match &owner.ty {
            Ty::Named(path) => match format!("{path}.{name}") {
                path if world.lacks(&path) => self.doubtful(format_args!("`{path}` exists")),
                path if matches!(provenance(&path), Provenance::Unlisted | Provenance::Versioned) && !is_called => {
                    self.doubtful(format_args!("`{path}` exists"))
                }
                path => self.read(
                    owner,
                    Part::Field(name.clone()),
                    Exposure::Nobody,
                    &world.imported(&path).map_or_else(|| Ty::Named(Name::new(&path)), Ty::Module),
                ),
            },
            _ if name == "__class__" => Ok(self.class_of(owner)),
            Ty::Class(_) | Ty::ClassOf(_) | Ty::Function(..) if lists(NAMES, name) => Ok(self.string()),
            Ty::Class(_) | Ty::ClassOf(_) | Ty::Function(..) | Ty::Callable(..) | Ty::Module(_)
                if name == "__doc__" =>
            {
                self.fresh(&world.of("str", []).or(&Ty::None))
            }
            Ty::Class(_) | Ty::ClassOf(_) if name == "__mro__" => {
                self.fresh(&world.of("tuple", [Ty::ClassOf(Ty::Any.into())]))
            }
            Ty::Module(module) => match world.attribute_of_module(*module, name) {
                all if all.is_empty() || world.is_for_types_only(*module, name) => {
                    self.doubtful(format_args!("`{}.{name}` exists", world.module(*module).name))
                }
                all => self.global(*module, name, &all),
            },
            // Python gives such a name the prefix of the class in whose body it stands.
            ty if name.starts_with("__")
                && !name.ends_with("__")
                && !own_class.is_some_and(|own| self.has_private(ty, own, name)) =>
            {
                self.doubtful(format_args!("the private name `{name}` is found"))
            }
            Ty::Class(class) => self.class_attribute(owner, *class, name, is_called),
            Ty::ClassOf(inner) if let Some((class, _)) = world.nominal(inner) => {
                self.class_attribute(owner, class, name, is_called)
            }
            Ty::ClassOf(inner) if self.is_foreign(inner) => self.provided_outside(owner, name, is_called),
            Ty::Foreign(_) if self.is_foreign(&owner.ty) => self.provided_outside(owner, name, is_called),
            ty => match world.nominal(ty) {
                Some((class, _)) => {
                    let value = self.member(owner, world.member(class, name), name, is_called)?;
                    Ok(if self.is_redeclared(ty, name)? { self.anything() } else { value })
                }
                None if *ty == Ty::None => self
                    .crash_if(TRUE, "AttributeError", format_args!("the owner of `.{name}` is not `None`"))
                    .map(|()| Val::none()),
                None => self.undeclared(owner, name),
            },
        }
    }

    fn has_private(&self, ty: &Ty, own: ClassId, name: &str) -> bool {
        let is_own = match self.world.member(own, name) {
            Member::Method(id) | Member::Property(id, _) => self.world.function(id).scope.class == Some(own),
            Member::Field(_) => self.world.is_sole_owner(own, name),
            Member::Class(_) | Member::Inherited | Member::Missing => false,
        };
        is_own && (matches!(ty, Ty::Class(_) | Ty::ClassOf(_)) || self.world.nominal(ty).is_some_and(|it| it.0 == own))
    }

    pub(super) fn class_of(&mut self, atom: &Atom) -> Val {
        let inner = if matches!(atom.ty, Ty::Instance(..) | Ty::Foreign(_)) { atom.ty.clone() } else { Ty::Any };
        self.made(Ty::ClassOf(inner.into()), None).into()
    }

    fn class_attribute(&mut self, owner: &Atom, class: ClassId, name: &Name, is_called: bool) -> Flow<Val> {
        let world = self.world;
        match world.member(class, name) {
            Member::Field(field)
                if world.is_enum(class)
                    && field.is_on_class
                    && !name.starts_with('_')
                    && world.author(field.owner) != Author::Library =>
            {
                let position = world.enum_members(class).and_then(|all| all.iter().position(|it| it == name));
                Ok(self.made(world.instance(class), position.map(|at| self.t.int(at))).into())
            }
            Member::Method(id) => Ok(self.bound(id, owner)),
            Member::Class(inner) => Ok(self.made(Ty::Class(inner), None).into()),
            Member::Field(field)
                if (field.is_on_class && world.keeps_defaults(field.owner))
                    || (world.author(field.owner) == Author::Library)
                    || (field.is_sure && field.is_bare && matches!(owner.ty, Ty::ClassOf(_))) =>
            {
                self.fresh(&field.ty)
            }
            Member::Inherited if self.is_foreign(&world.instance(class)) => {
                self.provided_outside(owner, name, is_called)
            }
            Member::Field(_) | Member::Property(..) | Member::Inherited | Member::Missing => {
                self.undeclared(owner, name)
            }
        }
    }

    fn field_type(&self, owner: &Atom, field: &Field) -> Ty {
        let args = self.arguments_as(&owner.ty, field.owner).unwrap_or_default();
        let mut bindings = self.world.bindings(field.owner, &args);
        bindings.push((Name::new_static("Self"), self.world.general(&owner.ty)));
        field.ty.with(&bindings)
    }

    fn exposure(&self, owner: &Atom, field: &Field) -> Exposure {
        let is_frozen = self.world.nominal(&owner.ty).is_some_and(|it| self.world.lineage(it.0).is_frozen);
        match self.world.author(field.owner) {
            _ if field.is_assigned => Exposure::Anybody,
            _ if is_frozen => Exposure::Nobody,
            Author::Project => Exposure::Handed,
            Author::Library | Author::Installed => Exposure::Anybody,
        }
    }

    /// The variable that stands for the field `name` of `owner`, if that is an instance which its constructor is still making.
    fn unfinished(&self, owner: &Atom, name: &str) -> Option<Name> {
        let frame = &self.frames[0];
        let (def, class) = frame.scope.function.zip(frame.scope.class).filter(|it| lists("__init__", &it.0.name))?;
        let is_receiver = frame.receiver.as_ref()?.atoms().any(|it| it.id == owner.id);
        let is_inherited = !matches!(self.world.member_after(class, 1, name), Member::Missing);
        (is_receiver
            && !is_inherited
            && self.world.assigns(class, def, name)
            && self.frames.iter().skip(1).all(|it| it.scope.function.is_none()))
        .then(|| Name::new(format!(".{name}")))
    }

    pub(super) fn member(&mut self, owner: &Atom, member: Member, name: &Name, is_called: bool) -> Flow<Val> {
        let world = self.world;
        match member {
            Member::Method(id) => Ok(self.bound(id, owner)),
            Member::Class(inner) => Ok(self.made(Ty::Class(inner), None).into()),
            Member::Property(getter, _)
                if world.decoration(getter).is_cached
                    && world
                        .function(getter)
                        .scope
                        .class
                        .map(|it| world.class(it))
                        .is_some_and(|it| it.defines("__slots__") || it.has_slots()) =>
            {
                self.unsupported("a cached property in a class with slots")
            }
            Member::Property(getter, _) => match world.returned_field(getter).filter(|_| world.is_trusting) {
                Some(inner)
                    if let Some(Member::Field(field)) =
                        world.nominal(&owner.ty).map(|it| world.member(it.0, inner))
                        && field.is_sure =>
                {
                    let declared = world.signatures(getter).first().map_or(Ty::Any, |it| it.result.clone());
                    let ty = self.field_type(
                        owner,
                        &Field {
                            ty: declared,
                            owner: world.function(getter).scope.class.unwrap_or(field.owner),
                            ..field.clone()
                        },
                    );
                    match self.field_type(owner, &field) == ty {
                        true => self.member(owner, Member::Field(field), &Name::new(inner), false),
                        false => self.invoke(getter, Some(&owner.clone().into()), &Args::default()),
                    }
                }
                _ => self.invoke(getter, Some(&owner.clone().into()), &Args::default()),
            },
            Member::Field(field)
                if name == "value"
                    && field.ty == Ty::Any
                    && let Some(class) = world.nominal(&owner.ty).map(|it| it.0).filter(|&it| world.is_enum(it)) =>
            {
                self.fresh(&world.enum_values(class))
            }
            Member::Field(_) if world.record(&owner.ty) == Some(Record::TypedDict) => self.undeclared(owner, name),
            Member::Field(field) => {
                if let Some(variable) = self.unfinished(owner, name).filter(|_| !field.is_on_class) {
                    let is_missing =
                        self.state.variables.get(&variable).map_or(TRUE, |it| it.when(self.t, |ty| *ty == Ty::Unbound));
                    self.crash_if(is_missing, "AttributeError", format_args!("`{name}` has been assigned"))?;
                } else if !field.is_sure || !world.nominal(&owner.ty).is_none_or(|it| world.heirs_have(it.0, name)) {
                    let is_missing = self.t.not(self.is_present(owner, name)?);
                    self.crash_if(
                        is_missing,
                        "AttributeError",
                        format_args!("each `{}` has the attribute `{name}`", world.shown(&owner.ty)),
                    )?;
                }
                if !world.is_trusting
                    && world.author(field.owner) == Author::Project
                    && (self.is_altered(&owner.ty) || world.is_extended(&owner.ty))
                {
                    return self.unsupported(format_args!("the field `{name}` of such a class"));
                }
                let (ty, exposure) = (self.field_type(owner, &field), self.exposure(owner, &field));
                let ty = self.unless_spoilt(name, ty);
                let read = |this: &mut Self| this.read(owner, Part::Field(name.clone()), exposure, &ty);
                if field.is_unread && !self.plan.spoilt.contains(name) {
                    self.beyond_the_model(read)
                } else {
                    read(self)
                }
            }
            Member::Inherited if self.is_foreign(&owner.ty) => self.provided_outside(owner, name, is_called),
            Member::Inherited | Member::Missing => {
                let text = self.made(world.of("str", []), Some(self.natural())).into();
                self.special(owner, "__getattr__", &Args::from(vec![text]))
                    .unwrap_or_else(|| self.undeclared(owner, name))
            }
        }
    }

    /// Whether the class of `ty` has ways of its own to read and assign attributes, or may have.
    fn is_altered(&self, ty: &Ty) -> bool {
        let Some(lineage) = self.world.nominal(ty).map(|it| self.world.lineage(it.0)) else { return false };
        let hooks = |id: ClassId| {
            self.world.author(id) != Author::Library
                && ["__getattribute__", "__setattr__"].iter().any(|it| self.world.class(id).defines(it))
        };
        lineage.is_altered || !lineage.foreign.is_empty() || lineage.classes.iter().any(|it| hooks(it.0))
    }

    pub(super) fn set_attribute(&mut self, owner: &Val, name: &Name, value: &Val) -> Flow<()> {
        self.split(owner, &mut |this, owner| this.set_attribute_of(owner, name, value).map(|()| Val::none())).map(drop)
    }

    fn set_attribute_of(&mut self, owner: &Atom, name: &Name, value: &Val) -> Flow<()> {
        let world = self.world;
        let class = world.nominal(&owner.ty).map(|it| it.0);
        let member = class.map_or(Member::Missing, |class| world.member(class, name));
        let refusal = format!("a value of type `{}` takes the attribute `{name}`", world.shown(&owner.ty));
        let mut declared = Ty::Any;
        match (&member, class) {
            (Member::Property(_, Some(setter)), _) => {
                self.invoke(*setter, Some(&owner.clone().into()), &Args::from(vec![value.clone()]))?;
                return self.cause(Effect::Assignment(name.clone()));
            }
            (Member::Property(getter, None), _) if world.decoration(*getter).is_cached => {}
            (Member::Field(field), Some(class)) if world.takes_attribute(class, name) => {
                declared = self.field_type(owner, field)
            }
            (Member::Missing | Member::Method(_), Some(class))
                if world.takes_attribute(class, name) && world.lineage(class).record != Some(Record::Model) => {}
            (Member::Inherited | Member::Missing, _) if self.is_foreign(&owner.ty) => self.grant(Assumed::CalleeFaults),
            (_, None)
                if let Ty::Class(class) = owner.ty
                    && world.author(class) == Author::Project
                    && !world.is_enum(class) =>
            {
                if let Member::Field(field) = world.member(class, name) {
                    declared = field.ty;
                }
            }
            _ => {
                self.hand_over(value, &Ty::Any, true);
                self.spoil_field(name);
                self.doubtful(refusal)?;
                return self.cause(Effect::Assignment(name.clone()));
            }
        }
        let is_hooked = class.is_none() || self.is_altered(&owner.ty);
        if world.record(&owner.ty) == Some(Record::Model) {
            self.may_crash("Exception", format_args!("`{}` accepts this value for `{name}`", world.shown(&owner.ty)))?;
        }
        if is_hooked || world.record(&owner.ty) == Some(Record::Model) {
            self.trust_class(&owner.ty)?;
            self.rely_on_special(&owner.ty, "__setattr__")?;
            self.callee_may_raise()?;
        }
        self.keep_to(value, &declared, name);
        self.cause(Effect::Assignment(name.clone()))?;
        if let Some(variable) = self.unfinished(owner, name) {
            self.state.variables.insert(variable, Val::none());
        }
        let exposure = if let Member::Field(field) = &member { self.exposure(owner, field) } else { Exposure::Anybody };
        self.write(owner, Part::Field(name.clone()), exposure, value.changed(|it| it.name = Some(name.clone())));
        Ok(())
    }
}
