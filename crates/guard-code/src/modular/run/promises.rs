//! What the project's functions declare counts only as far as their bodies bear it out.

use guard_core::{Reason, ReasonKind};
use guard_smt::Term;
use rustc_hash::FxHashSet;

use super::calls::Passed;
use super::functions::is_placeholder;
use super::heap::MUTABLE;
use super::value::{Atom, Val};
use super::{Flow, Ledger, Run};
use crate::assumptions::Assumed;
use crate::logic::TRUE;
use crate::modular::declared::{Author, Member, Record};
use crate::modular::types::{ClassId, FunctionId, Ty};
use crate::syntax::{Name, lists};

/// What a pass has found that the function's callers would rely on.
#[derive(Default)]
pub struct Promises {
    /// Each way in which a result may be outside its declared type.
    pub result: Ledger,
    /// Each way in which it may crash.
    pub safety: Ledger,
    pub footprint: Footprint,
}

/// What a function may change.
#[derive(Default)]
pub struct Footprint {
    /// Where it may store a value, and where that may be outside the declared type.
    pub stores: Places,
    pub spoilt: Places,
    /// The types of the containers, other than its own, that it may resize.
    pub resized: Vec<Ty>,
    /// Whether it does something to a value whose type does not say what that is.
    pub is_wild: bool,
    /// Whether it is a special method that may return what Python refuses.
    pub may_misanswer: bool,
    /// Which it may raise of the exceptions that end an iteration.
    pub stops: FxHashSet<ClassId>,
}

/// Where values are kept under a declared type.
#[derive(Default)]
pub struct Places {
    /// Fields and globals.
    pub names: FxHashSet<Name>,
    /// The items of containers, by that type.
    pub items: FxHashSet<Ty>,
}

impl Places {
    fn include(&mut self, other: &Self) {
        self.names.extend(other.names.iter().cloned());
        self.items.extend(other.items.iter().cloned());
    }
}

/// The variable that has a value once a generator has yielded.
const YIELDED: &str = "it has yielded";

impl Run<'_, '_> {
    /// When `value` is not shown to be of the type `wanted`. Of what comes from code that we do not have, the project's
    /// word is taken.
    pub(super) fn unvouched(&mut self, value: &Val, wanted: &Ty) -> Term {
        let promised = value.atoms().filter(|it| it.ty == Ty::Any).filter_map(|it| self.promised.get(&it.id));
        let is_their_none = self.t.any(promised.copied());
        let has_result = |it: &Ty| matches!(it, Ty::Callable(_, result) if **result != Ty::Any);
        let all = self.alternatives(value);
        let is_vouched = |Atom { id, ty, .. }: &Atom| match ty {
            Ty::Any if self.promised.contains_key(id) => true,
            Ty::Function(..) | Ty::Callable(..) | Ty::Class(_) | Ty::ClassOf(_) if wanted.has(&has_result) => {
                wanted.erased().members().contains(ty)
            }
            _ => self.fits(ty, wanted, !self.is_foreign(ty)),
        };
        let doubt = |(when, atom): &(Term, Atom)| match atom.ty {
            Ty::None => self.t.and(*when, self.t.not(is_their_none)),
            _ => *when,
        };
        self.t.any(all.iter().filter(|it| !is_vouched(&it.1)).map(doubt))
    }

    /// The value that `work` gives. If that is new and has no type, it comes from code that we do not have.
    pub(super) fn promising(&mut self, work: impl FnOnce(&mut Self) -> Flow<Val>) -> Flow<Val> {
        let known = self.next_atom;
        let value = work(self)?;
        if value.atoms().all(|it| it.id > known || it.ty == Ty::None) {
            let is_none = value.when(self.t, |it| *it == Ty::None);
            self.promised.extend(value.atoms().filter(|it| it.ty == Ty::Any).map(|it| (it.id, is_none)));
        }
        Ok(value)
    }

    /// The value that `work` gives, which lacks a type only because the model has none for it. An annotated callee is
    /// taken at its word for such a value.
    pub(super) fn beyond_the_model(&mut self, work: impl FnOnce(&mut Self) -> Flow<Val>) -> Flow<Val> {
        if !self.rules.is_for_callee() || !self.frames[0].function.is_some_and(|id| self.world.is_scanned(id)) {
            return work(self);
        }
        self.grant(Assumed::CalleeAnnotations);
        self.promising(work)
    }

    /// The value that `work` gets out of `source`, which is beyond the model if that is.
    pub(super) fn derived_from(&mut self, source: &Atom, work: impl FnOnce(&mut Self) -> Flow<Val>) -> Flow<Val> {
        if self.promised.contains_key(&source.id) { self.beyond_the_model(work) } else { work(self) }
    }

    /// Files that callers cannot rely on the declared result, if `value` may be no `wanted`.
    pub(super) fn vouch(&mut self, value: &Val, wanted: &Ty) {
        let doubt = self.unvouched(value, wanted);
        let reason = self.wrong_result(wanted);
        match self.frames.iter().skip(1).any(|it| it.scope.function.is_some()) {
            true => self.unknown_if(doubt, |_| reason),
            false => self.promises.result.unknown_if_possible(self.t.and(self.path(), doubt), reason, self.at),
        }
    }

    pub(super) fn wrong_result(&self, declared: &Ty) -> Reason {
        Reason::opaque(format!(
            "could not show that the result is of its declared type `{}`",
            self.world.shown(declared)
        ))
    }

    /// Notes that the field or the global `name` gets `value`. Unless that is a `declared`, it may then hold anything.
    pub(super) fn note_store(&mut self, name: &str, value: &Val, declared: &Ty) {
        self.promises.footprint.stores.names.insert(Name::new(name));
        let doubt = self.unvouched(value, declared);
        if self.is_possible(doubt) {
            self.spoil_field(name);
        }
    }

    /// The same for an item of a container, whose items are declared to be `held`.
    pub(super) fn note_item(&mut self, value: &Val, held: &Ty) {
        if !held.has(&|it| matches!(it, Ty::Site(_))) {
            self.promises.footprint.stores.items.insert(held.clone());
            let doubt = self.unvouched(value, held);
            if self.is_possible(doubt) {
                self.promises.footprint.spoilt.items.insert(held.clone());
            }
        }
    }

    pub(super) fn spoil_field(&mut self, name: &str) {
        self.spoil(&Places { names: FxHashSet::from_iter([Name::new(name)]), ..Places::default() });
    }

    fn spoil(&mut self, places: &Places) {
        places.names.iter().for_each(|name| self.plan.has_grown |= self.plan.spoilt.insert(name.clone()));
        places.items.iter().for_each(|held| self.taint(held));
        self.promises.footprint.spoilt.include(places);
    }

    /// Files what else callers take for granted when the function returns `value`, beside that it is of its declared type.
    pub(super) fn vouch_for_return(&mut self, value: &Val) {
        let (world, frame) = (self.world, self.frame());
        let Some(id) = frame.function.filter(|_| self.rules.is_for_callee()) else { return };
        if let Some((tested, guarded)) = frame.guard.clone() {
            let before = self.state.clone();
            if self.assume(self.held(value)).is_ok() {
                self.vouch(&tested, &guarded);
            }
            self.state = before;
        }
        if let Some(required) = world.required_result(id) {
            let doubt = self.unvouched(value, &required);
            self.promises.footprint.may_misanswer |= self.is_possible(doubt);
        }
        if world.decoration(id).is_manager {
            self.unknown_if(self.is_yet_to_yield(), |_| Reason::opaque("could not show that it yields"));
        }
    }

    /// The same when it yields. A context manager must do so just once.
    pub(super) fn vouch_for_yield(&mut self) {
        if self.frame().function.is_some_and(|id| self.rules.is_for_callee() && self.world.decoration(id).is_manager) {
            let is_first = self.t.and(self.is_yet_to_yield(), self.t.bool(self.loop_start.is_none()));
            self.unknown_if(self.t.not(is_first), |_| Reason::opaque("could not show that it yields just once"));
            self.state.variables.insert(Name::new(YIELDED), Val::none());
        }
    }

    fn is_yet_to_yield(&self) -> Term {
        self.state.variables.get(YIELDED).map_or(TRUE, |it| it.when(self.t, |ty| *ty == Ty::Unbound))
    }

    /// What the field or the global `name` holds, whose declared type is `ty`.
    pub(super) fn unless_spoilt(&self, name: &str, ty: Ty) -> Ty {
        if self.plan.spoilt.contains(name) { Ty::Any } else { ty }
    }

    /// Accounts for a run of the function `id`, whose arguments are of its types if it `is_fitted`. It says whether the
    /// result is then of the declared type.
    pub(super) fn rely_on(&mut self, id: FunctionId, is_fitted: bool) -> Flow<bool> {
        let function = self.world.function(id);
        if self.world.module(function.scope.module).author != Author::Project || self.inner.contains(&id) {
            return Ok(is_fitted);
        }
        if !self.world.is_trusting {
            return self.unsupported(format_args!("a call of `{}`", function.name()));
        }
        // By induction on the depth of calls, the checked function's own proof covers a call of itself.
        let is_own = self.frames[0].scope.function.is_some_and(|it| std::ptr::eq(it, function.def));
        if is_own && !self.rules.terminates && !self.rules.is_for_callee() {
            self.grant(self.rules.ending(function.def.name.range, Assumed::RecursionEnds));
            return Ok(is_fitted);
        }
        let summary = self.callees.summary(self.world, id);
        let within = |cause: &Reason| match cause.kind {
            ReasonKind::Budget => cause.clone(),
            _ if cause.message.starts_with("in `") => Reason::new(cause.kind, cause.message.clone()),
            _ => Reason::new(cause.kind, format!("in `{}`, which this may run: {}", function.name(), cause.message)),
        };
        match &summary.ends {
            Ok(_) => {}
            Err(cause) if self.rules.terminates => self.unknown_if(TRUE, |_| within(cause)),
            Err(_) => self.grant(Assumed::CalleesEnd),
        }
        if let Err(cause) = &summary.is_safe {
            self.may_crash("Exception", format_args!("`{}` cannot crash ({})", function.name(), cause.message))?;
        }
        let shown = [&summary.ends, &summary.keeps_result, &summary.is_safe];
        shown.into_iter().flatten().flatten().for_each(|it| self.ledger.take_for_granted(it.clone()));
        let Footprint { stores, spoilt, resized, is_wild, may_misanswer, stops } = &summary.footprint;
        let is_asked = || function.name() != "__init__" && self.world.required_result(id).is_some();
        let is_inherited = |class| {
            let finds_it = |heir| matches!(self.world.member(heir, function.name()), Member::Method(it) | Member::Property(it, _) if it == id);
            self.world.heirs(class).into_iter().any(|heir| !self.world.lineage(heir).is_protocol && finds_it(heir))
        };
        let is_left_empty = self.is_empty_in_protocol(id) && function.scope.class.is_some_and(is_inherited);
        if *may_misanswer || (is_left_empty && function.name().ends_with("__")) || (summary.ends.is_err() && is_asked())
        {
            self.may_crash("TypeError", format_args!("Python accepts what `{}` returns", function.name()))?;
        }
        stops.iter().try_for_each(|&class| self.callee_may_stop(class))?;
        self.promises.footprint.stores.include(stores);
        self.promises.footprint.is_wild |= is_wild;
        self.spoil(if is_fitted { spoilt } else { stores });
        resized.iter().try_for_each(|ty| self.resize(ty))?;
        Ok(is_fitted && summary.keeps_result.is_ok() && !is_left_empty)
    }

    /// Whether `id` is a method of a protocol that has no body, and that a class may inherit as it is.
    fn is_empty_in_protocol(&self, id: FunctionId) -> bool {
        let (world, function) = (self.world, self.world.function(id));
        function.scope.class.is_some_and(|it| world.author(it) == Author::Project && world.lineage(it).is_protocol)
            && is_placeholder(&function.def.body)
            && !world.decoration(id).is_abstract
    }

    /// May raise if a value without a type goes to a typed parameter of the project's function `name`, whose own report
    /// is only about arguments of its types.
    pub(super) fn require_typed(&mut self, name: &str, Passed { value, wanted, parameter }: &Passed) -> Flow<()> {
        let is_untyped = self.alternatives(value).iter().any(|it| it.1.ty == Ty::Any);
        let doubt = self.unvouched(value, wanted);
        match is_untyped && self.is_possible(doubt) {
            true => {
                self.may_crash("Exception", format_args!("what `{name}` gets for `{}` is of its type", parameter.name))
            }
            false => Ok(()),
        }
    }

    /// Accounts for what the project's function `id` may do to an argument that it takes under a wider type.
    pub(super) fn lend(&mut self, id: FunctionId, Passed { value, wanted, parameter: _ }: &Passed) -> Flow<()> {
        let world = self.world;
        if self.inner.contains(&id) {
            return Ok(());
        }
        let Footprint { stores, spoilt: _, resized, is_wild, may_misanswer: _, stops: _ } =
            &self.callees.summary(world, id).footprint;
        if !is_wild && resized.is_empty() && stores.items.is_empty() {
            return Ok(());
        }
        let takes_items =
            |it: &Ty| world.sort(it).is_empty() || lists(MUTABLE, world.sort(it)) || world.sort(it) == "object";
        let actual = self.type_of(value);
        for one in self.members(&actual).iter().filter(|_| wanted.members().iter().any(takes_items)) {
            if world.record(one) == Some(Record::TypedDict) && !wanted.members().contains(one) {
                return self.unsupported("a `TypedDict` that a callee may change as a `dict`");
            }
            if lists(MUTABLE, world.sort(one)) && !world.sort(one).is_empty() && !wanted.members().contains(one) {
                let declared = one.parts().into_iter().filter(|it| !it.has(&|it| matches!(it, Ty::Site(_))));
                self.spoil(&Places { items: declared.cloned().collect(), ..Places::default() });
                self.resize(one)?;
            }
        }
        Ok(())
    }

    /// Whether an heir of the class of `ty` declares its member `name` to be something that the class's own rules out.
    pub(super) fn is_redeclared(&mut self, ty: &Ty, name: &str) -> Flow<bool> {
        let world = self.world;
        let Some((class, _)) = world.nominal(ty).filter(|_| world.is_trusting) else { return Ok(false) };
        let (own, mut is_other) = (world.member(class, name), false);
        for heir in world.heirs(class) {
            is_other |= match (&own, world.member(heir, name)) {
                (Member::Field(own), Member::Field(other)) => !self.fits(&other.ty, &own.ty, false),
                (&Member::Property(own, _), Member::Property(other, _)) if own == other => false,
                (Member::Property(own, _), Member::Property(..)) if world.returned_field(*own).is_none() => false,
                (Member::Field(_) | Member::Property(..), Member::Property(other, _)) => {
                    self.rely_on(other, true).map(|_| true)?
                }
                (Member::Method(_), Member::Method(_))
                | (Member::Class(_) | Member::Inherited | Member::Missing, _) => false,
                (Member::Field(_) | Member::Method(_) | Member::Property(..), _) => true,
            };
        }
        Ok(is_other)
    }

    /// The same as [`rely_on`](Self::rely_on) for the method `id` of `receiver`, and for each that an heir of its class puts in its place.
    pub(super) fn rely_on_method(&mut self, id: FunctionId, receiver: Option<&Val>, is_fitted: bool) -> Flow<bool> {
        let mut is_kept = self.rely_on(id, is_fitted)?;
        let mut classes = receiver.into_iter().flat_map(Val::atoms).filter_map(|it| self.world.nominal(&it.ty));
        is_kept &= !self.is_empty_in_protocol(id) || classes.all(|it| self.world.lineage(it.0).is_protocol);
        let declared = |id| self.world.signatures(id).first().map_or(Ty::Any, |it| it.result.erased());
        let overrides: Vec<_> =
            receiver.into_iter().flat_map(Val::atoms).flat_map(|it| self.overrides(&it.ty, id)).collect();
        is_kept &= overrides.iter().all(|&other| self.fits(&declared(other), &declared(id), true));
        for other in overrides {
            is_kept &= self.rely_on(other, is_fitted)?;
        }
        Ok(is_kept)
    }

    /// What may run in place of `id`, where that is what a value of `ty` finds under its name.
    fn overrides(&self, ty: &Ty, id: FunctionId) -> Vec<FunctionId> {
        let (world, name) = (self.world, self.world.function(id).name());
        let found = |class| match world.member(class, name) {
            Member::Method(id) | Member::Property(id, _) => Some(id),
            Member::Field(_) | Member::Class(_) | Member::Inherited | Member::Missing => None,
        };
        let class = world.nominal(if let Ty::ClassOf(inner) = ty { inner } else { ty }).map(|it| it.0);
        let class = class.filter(|&it| name != "__init__" && found(it) == Some(id));
        class.into_iter().flat_map(|it| world.heirs(it)).filter_map(found).filter(|&other| other != id).collect()
    }

    /// Accounts for those of the special `methods` that the project gives the class of `ty`, or its heirs. It says whether
    /// their results are of the declared types.
    pub(super) fn rely_on_special(&mut self, ty: &Ty, methods: &str) -> Flow<bool> {
        let (world, mut is_kept) = (self.world, true);
        let class =
            world.nominal(ty).map(|it| it.0).filter(|&it| world.is_trusting && world.author(it) == Author::Project);
        for class in class.into_iter().flat_map(|it| world.heirs(it).into_iter().chain([it])) {
            for name in methods.split_whitespace() {
                if let Member::Method(id) = world.member(class, name) {
                    let is_narrow =
                        |it: &Ty| !it.members().iter().any(|it| *it == Ty::Any || world.sort(it) == "object");
                    if lists("__eq__ __ne__", name)
                        && world.signatures(id).iter().filter_map(|it| it.parameters.get(1)).any(|it| is_narrow(&it.ty))
                    {
                        self.may_crash("Exception", format_args!("what `{name}` is given is of its declared type"))?;
                    }
                    is_kept &= self.rely_on(id, true)?;
                }
            }
        }
        Ok(is_kept)
    }

    /// Accounts for each function of the project that may be the attribute `name` of a value of `ty`, which declares none.
    pub(super) fn rely_on_namesakes(&mut self, ty: &Ty, name: &str) -> Flow<()> {
        let world = self.world;
        let base =
            world.nominal(ty).map(|it| it.0).filter(|&it| !world.lineage(it).is_protocol && world.sort(ty) != "object");
        for id in world.functions_named(name) {
            if base
                .is_none_or(|base| world.function(id).scope.class.is_some_and(|it| world.may_share_instances(it, base)))
            {
                self.rely_on(id, false)?;
            }
        }
        Ok(())
    }

    /// Gives up unless the annotations from which the types of globals and fields have been inferred are borne out.
    pub(super) fn confirm_inferences(&mut self) -> Flow<()> {
        let mut confirmed = 0;
        while let Some(id) = self.world.believed(confirmed) {
            if let Err(cause) = &self.callees.summary(self.world, id).keeps_result {
                let name = self.world.function(id).name();
                let message = format!("in `{name}`, whose result a global or a field holds: {}", cause.message);
                self.unknown_if(TRUE, |_| Reason::new(cause.kind, message));
            }
            self.tick()?;
            confirmed += 1;
        }
        Ok(())
    }
}
