//! The items of containers: lengths, subscripts, slices and unpacking.

use guard_smt::Term;
use rustpython_ruff_python_ast::Expr;

use super::calls::Args;
use super::heap::{Effect, Exposure, Part};
use super::value::{Atom, Key, Val};
use super::{Flow, Run};
use crate::logic::TRUE;
use crate::modular::declared::{Author, Member, Parameter, Record};
use crate::modular::types::Ty;

impl<'a> Run<'_, 'a> {
    /// Whether `ty` is a container whose methods are the library's.
    pub(super) fn is_sized(&self, ty: &Ty) -> bool {
        let world = self.world;
        let is_library = |class, name| !matches!(world.member(class, name), Member::Method(id) if world.module(world.function(id).scope.module).author != Author::Library);
        let own = ["__len__", "__getitem__", "__setitem__", "__delitem__", "__contains__", "__iter__", "__bool__"];
        world.is_a(ty, "Collection")
            && world
                .nominal(ty)
                .is_some_and(|it| !world.sort(ty).is_empty() || own.iter().all(|name| is_library(it.0, name)))
    }

    /// The length of `atom`, which [`is_sized`](Self::is_sized).
    pub(super) fn length(&mut self, atom: &Atom) -> Flow<Term> {
        match (self.world.sort(&atom.ty), atom.term, atom.parts.as_deref()) {
            ("str" | "bytes" | "tuple", Some(length), _) => Ok(length),
            ("KeysView" | "ValuesView" | "ItemsView", _, Some([map])) if let Some(map) = map.only() => {
                self.term(map, Part::Length)
            }
            _ => match self.named_fields(&atom.ty, Record::NamedTuple) {
                Some(fields) => Ok(self.t.int(fields.len())),
                None => self.term(atom, Part::Length),
            },
        }
    }

    /// The fields of `ty`, if it is such a `record`.
    pub(super) fn named_fields(&self, ty: &Ty, record: Record) -> Option<Vec<Parameter>> {
        let (class, args) = self.world.nominal(ty).filter(|_| self.world.record(ty) == Some(record))?;
        let (bindings, is_believed) =
            (self.world.bindings(class, &args), self.world.is_trusting || self.world.author(class) != Author::Project);
        let field = |it: Parameter| Parameter {
            ty: match it.ty.with(&bindings) {
                ty if is_believed && !self.plan.tainted.contains(&ty) => self.unless_spoilt(&it.name, ty),
                _ => Ty::Any,
            },
            has_default: it.has_default || !is_believed,
            ..it
        };
        Some(self.world.record_fields(class).into_iter().map(field).collect())
    }

    /// The position that `key` is in the sequence `owner`, which must be within it.
    pub(super) fn position(&mut self, owner: &Atom, key: &Atom) -> Flow<Option<Term>> {
        let t = self.t;
        let Some(index) = self.number(key) else {
            return self
                .may_crash(
                    "Exception",
                    format_args!("an index of type `{}` is an integer in range", self.world.shown(&key.ty)),
                )
                .map(|()| None);
        };
        let length = self.length(owner)?;
        self.crash_if(
            t.or(t.le(length, index), t.is_negative(t.add(index, length))),
            "IndexError",
            "the index is in range",
        )?;
        Ok(Some(index))
    }

    /// When the mapping `owner` has `key`, and the type of what it then holds.
    pub(super) fn entry(&mut self, owner: &Atom, key: &Atom) -> Flow<(Term, Ty)> {
        self.hash_one(key)?;
        let fields = self.named_fields(&owner.ty, Record::TypedDict);
        let field = fields.iter().flatten().find(|it| matches!(&key.ty, Ty::Text(name) if *name == it.name));
        let held = self.items_as(&owner.ty, "Mapping").map_or(Ty::Any, |args| args[1].clone());
        match field {
            Some(field) if !field.has_default => Ok((TRUE, field.ty.clone())),
            _ => Ok((self.has(owner, key)?, field.map_or(held, |it| it.ty.clone()))),
        }
    }

    pub(super) fn stored_item(&mut self, owner: &Atom, key: Key, ty: &Ty) -> Flow<Val> {
        self.read(owner, Part::Item(key), Exposure::Anybody, ty)
    }

    pub(super) fn item(&mut self, owner: &Val, key: &Val) -> Flow<Val> {
        self.split(owner, &mut |this, owner| match &owner.ty {
            Ty::Class(class) if this.world.is_enum(*class) => this
                .may_crash("KeyError", "the enum has a member of this name")
                .and_then(|()| this.fresh(&this.world.instance(*class))),
            Ty::Class(class) if !this.world.parameters(*class).is_empty() => Ok(this.made(Ty::Any, None).into()),
            Ty::Named(path) if path.starts_with("typing.") => Ok(this.made(this.world.of("object", []), None).into()),
            ty if this.is_sized(ty) && (this.world.is_a(ty, "Sequence") || this.world.is_a(ty, "Mapping")) => this
                .split(key, &mut |this, key| {
                    if this.world.is_a(ty, "Mapping") { this.mapped(owner, key) } else { this.indexed(owner, key) }
                }),
            ty => {
                let result = this.special(owner, "__getitem__", &Args::from(vec![key.clone()]));
                result.unwrap_or_else(|| {
                    this.doubtful(format_args!("a value of type `{}` has this item", this.world.shown(ty)))
                })
            }
        })
    }

    fn indexed(&mut self, owner: &Atom, key: &Atom) -> Flow<Val> {
        let Some(index) = self.position(owner, key)? else { return Ok(self.anything()) };
        let at = |count: usize| self.t.as_i64(index).map(|at| at.rem_euclid(count.max(1) as i64) as usize);
        if let Some(part) = owner
            .parts
            .as_ref()
            .filter(|_| matches!(owner.ty, Ty::Tuple(_)))
            .and_then(|parts| parts.get(at(parts.len())?))
        {
            return Ok(part.clone());
        }
        let field =
            self.named_fields(&owner.ty, Record::NamedTuple).and_then(|mut all| Some(all.remove(at(all.len())?).ty));
        let ty = field.or_else(|| self.iterated(&owner.ty)).unwrap_or(Ty::Any);
        self.stored_item(owner, Key::Number(index), &ty)
    }

    /// Whether the function's callers give it a `defaultdict`, which need not have a factory.
    fn is_handed_defaultdict(&self) -> bool {
        let signatures = self.frames[0].function.map(|id| self.world.signatures(id));
        let mut parameters = signatures.iter().flat_map(|all| all.iter()).flat_map(|it| &it.parameters);
        parameters.any(|it| it.ty.has(&|part| self.world.sort(part) == "defaultdict"))
    }

    fn mapped(&mut self, owner: &Atom, key: &Atom) -> Flow<Val> {
        let (has, held) = self.entry(owner, key)?;
        match self.world.sort(&owner.ty) {
            "defaultdict" if !self.is_handed_defaultdict() => {
                self.insert(owner, key, None).and_then(|()| self.callee_may_raise())?
            }
            "Counter" => {}
            _ => self.crash_if(self.t.not(has), "KeyError", "the key is there")?,
        }
        self.stored_item(owner, self.key(key), &held)
    }

    /// Puts `value` among the items of a container, which are declared to be `held`.
    pub(super) fn admit(&mut self, value: &Val, held: &Ty) {
        self.note_item(value, held);
        let misfit = self.misfit(value, held, true);
        if self.is_possible(misfit) {
            self.taint(held);
        }
        if !self.rules.is_for_callee() && (!self.plan.tainted.contains(held) || self.world.is_trusting) {
            let misfit = self.misfit(value, held, false);
            let message =
                |this: &Self| format!("could not show that an item keeps to its type `{}`", this.world.shown(held));
            self.unknown_if(misfit, |this| guard_core::Reason::opaque(message(this)));
        }
        self.hand_over(value, held, !matches!(held, Ty::Site(_)));
    }

    /// Gives the mapping `owner` the `key`, with `value` or else with a value that it makes itself.
    pub(super) fn insert(&mut self, owner: &Atom, key: &Atom, value: Option<&Val>) -> Flow<()> {
        let (has, held) = self.entry(owner, key)?;
        let declared =
            self.world.seen_as(&owner.ty, self.world.builtin("Mapping")).unwrap_or_else(|| [Ty::Any, Ty::Any].into());
        let is_typed = self.world.record(&owner.ty) == Some(Record::TypedDict);
        let key = Val::from(key.clone());
        self.admit(&key, &declared[0]);
        value.into_iter().for_each(|value| self.admit(value, if is_typed { &held } else { &declared[1] }));
        let effect = if self.is_possible(self.t.not(has)) {
            Effect::Change(owner.ty.clone(), true)
        } else {
            Effect::Replacement(owner.ty.clone())
        };
        self.cause(effect)?;
        self.put(owner, &key, value);
        self.set_length(owner, self.t.plus(self.natural(), 1));
        Ok(())
    }

    fn is_writable(&self, ty: &Ty, class: &'static str) -> bool {
        self.is_sized(ty)
            && (self.world.is_a(ty, class)
                || (class == "MutableMapping" && self.world.record(ty) == Some(Record::TypedDict)))
            && !self.world.sort(ty).starts_with(['_', 'b'])
    }

    pub(super) fn set_item(&mut self, owner: &Val, key: &Val, value: &Val) -> Flow<()> {
        let mut set = |this: &mut Self, owner: &Atom| match &owner.ty {
            ty if this.is_writable(ty, "MutableMapping") => {
                this.split(key, &mut |this, key| this.insert(owner, key, Some(value)).map(|()| Val::none()))
            }
            ty if this.is_writable(ty, "MutableSequence") => this.split(key, &mut |this, key| {
                let index = this.position(owner, key)?;
                let held =
                    this.world.seen_as(ty, this.world.builtin("Sequence")).map_or(Ty::Any, |args| args[0].clone());
                this.admit(value, &held);
                this.cause(if index.is_some() {
                    Effect::Replacement(ty.clone())
                } else {
                    Effect::Change(ty.clone(), false)
                })?;
                Ok(Val::none())
            }),
            ty => {
                this.special(owner, "__setitem__", &Args::from(vec![key.clone(), value.clone()])).unwrap_or_else(|| {
                    this.hand_over(value, &Ty::Any, true);
                    this.doubtful(format_args!("a value of type `{}` takes this item", this.world.shown(ty)))
                })
            }
        };
        self.split(owner, &mut set).map(drop)
    }

    pub(super) fn delete_item(&mut self, owner: &Val, key: &Val) -> Flow<()> {
        let mut delete = |this: &mut Self, owner: &Atom| match &owner.ty {
            ty if this.world.record(ty).is_none()
                && (this.is_writable(ty, "MutableMapping") || this.is_writable(ty, "MutableSequence")) =>
            {
                this.split(key, &mut |this, key| {
                    match this.world.is_a(ty, "Mapping") {
                        true => this
                            .entry(owner, key)
                            .and_then(|(has, _)| this.crash_if(this.t.not(has), "KeyError", "the key is there"))?,
                        false => drop(this.position(owner, key)?),
                    }
                    this.cause(Effect::Change(ty.clone(), false)).map(|()| Val::none())
                })
            }
            ty => {
                let result = this.special(owner, "__delitem__", &Args::from(vec![key.clone()]));
                result.unwrap_or_else(|| {
                    this.doubtful(format_args!("a value of type `{}` has this item", this.world.shown(ty)))
                })
            }
        };
        self.split(owner, &mut delete).map(drop)
    }

    /// Works out the bounds of a slice, and says whether it has a step.
    fn bounds(&mut self, slice: &'a Expr) -> Flow<bool> {
        let Expr::Slice(slice) = slice else { return self.unsupported("this slice") };
        let wanted = self.world.of("int", []).or(&Ty::None);
        for (at, bound) in [&slice.lower, &slice.upper, &slice.step].into_iter().enumerate() {
            let Some(bound) = bound else { continue };
            let bound = self.eval(bound)?;
            let misfit = self.misfit(&bound, &wanted, true);
            self.crash_if(misfit, "TypeError", "the bounds of the slice are integers")?;
            if at == 2 {
                let is_zero = self.test(&bound, &mut |this, step| {
                    Ok(this.number(step).map_or(crate::logic::FALSE, |it| this.t.is_zero(it)))
                })?;
                self.crash_if(is_zero, "ValueError", "the step of the slice is not zero")?;
            }
        }
        Ok(slice.step.is_some())
    }

    pub(super) fn slice(&mut self, owner: &Val, slice: &'a Expr) -> Flow<Val> {
        self.bounds(slice)?;
        self.split(owner, &mut |this, owner| {
            let (world, item) = (this.world, this.iterated(&owner.ty).unwrap_or(Ty::Any));
            match ["str", "bytes", "tuple", "list", "Sequence"]
                .into_iter()
                .find(|it| world.is_a(&owner.ty, it) && this.is_sized(&owner.ty))
            {
                Some(text @ ("str" | "bytes")) => this.fresh(&world.of(text, [])),
                Some("list") => Ok(this.new_container("list", &[item]).into()),
                Some(class) if world.sort(&owner.ty) != "deque" => this.fresh(&world.of(class, [item])),
                _ if this.is_foreign(&owner.ty) => this.outside(&Args::from(vec![owner.clone().into()]), &Ty::Any),
                _ => this.doubtful(format_args!("a value of type `{}` can be sliced", world.shown(&owner.ty))),
            }
        })
    }

    pub(super) fn set_slice(&mut self, owner: &Val, slice: &'a Expr, value: Option<&Val>) -> Flow<()> {
        let has_step = self.bounds(slice)?;
        let mut set = |this: &mut Self, owner: &Atom| {
            let (Ty::Instance(_, held), "list", false) = (&owner.ty, this.world.sort(&owner.ty), has_step) else {
                return this.unsupported("assigning to this slice");
            };
            if let Some(value) = value {
                let items = this.drained(value)?;
                let items = this.made(this.world.of("tuple", [items]), None).into();
                this.admit_all(&items, &held[0]);
            }
            this.cause(Effect::Change(owner.ty.clone(), false)).map(|()| Val::none())
        };
        self.split(owner, &mut set).map(drop)
    }

    /// Puts each item of `source` among the items of a container, which are declared to be `held`.
    pub(super) fn admit_all(&mut self, source: &Val, held: &Ty) {
        let ty = self.type_of(source);
        let item = Ty::union(self.members(&ty).iter().map(|it| self.iterated(it).unwrap_or(Ty::Any)));
        if let Ok(item) = self.fresh(&item) {
            self.admit(&item, held);
        }
    }

    /// The `count` values that `value` is dealt into, of which the one at `star` takes any number.
    pub(super) fn unpacked(&mut self, value: &Val, count: usize, star: Option<usize>) -> Flow<Vec<Val>> {
        let t = self.t;
        let whole = self.split(value, &mut |this, atom| {
            let item = this.drained(&atom.clone().into())?;
            let length = if this.is_sized(&atom.ty) { this.length(atom)? } else { this.natural() };
            let fits = if star.is_some() { t.le(t.int(count - 1), length) } else { t.eq(length, t.int(count)) };
            this.crash_if(t.not(fits), "ValueError", "the number of values to unpack is right")?;
            let fields = this
                .named_fields(&atom.ty, Record::NamedTuple)
                .map(|all| all.iter().map(|it| this.fresh(&it.ty)).collect::<Flow<Vec<_>>>());
            let known = fields.transpose()?.or(atom
                .parts
                .as_ref()
                .filter(|_| matches!(atom.ty, Ty::Tuple(_)))
                .map(|parts| parts.to_vec()));
            let mut part = |at: usize| match (star, &known) {
                (Some(star), _) if at == star => Ok(this.new_container("list", std::slice::from_ref(&item)).into()),
                (Some(star), Some(known)) if at > star => {
                    known.get((known.len() + at).wrapping_sub(count)).cloned().ok_or(super::Dead)
                }
                (_, Some(known)) => known.get(at).cloned().ok_or(super::Dead),
                (_, None) => this.fresh(&item),
            };
            let parts: Vec<Val> = (0..count).map(&mut part).collect::<Flow<_>>()?;
            // Its number is its own, so it merges with no other.
            Ok(Atom { parts: Some(parts.into()), ..this.made(Ty::Named(this.next_atom.to_string().into()), None) }
                .into())
        })?;
        let mut column = |at: usize| {
            let mut cases =
                whole.0.iter().rev().filter_map(|(when, atom)| Some((*when, atom.parts.as_ref()?.get(at)?.clone())));
            let last = cases.next().ok_or(super::Dead)?.1;
            Ok(cases.fold(last, |rest, (when, part)| self.merged(when, &part, &rest)))
        };
        (0..count).map(&mut column).collect()
    }
}
