//! Whether a value is of a declared type, and what follows once it has been handed over as one.

use std::rc::Rc;

use guard_smt::Term;

use super::Run;
use super::heap::MUTABLE;
use super::value::{Val, nesting};
use crate::modular::declared::{Author, Member, Parameter, Record, Signature};
use crate::modular::types::{Bindings, ClassId, FunctionId, Ty};
use crate::program::Role;
use crate::syntax::{Passing, lists};

/// Types are compared no deeper than this. Below it, a strict fit fails.
const DEEPEST: usize = 8;
/// A site or a variable that has had more literals than this holds any string.
const MOST_LITERALS: usize = 12;

impl Run<'_, '_> {
    /// Whether each value of `actual` is one of `wanted`. Unless it `is_strict`, what is not declared passes for anything.
    pub(super) fn fits(&self, actual: &Ty, wanted: &Ty, is_strict: bool) -> bool {
        self.fits_within(actual, wanted, is_strict, DEEPEST)
    }

    fn fits_within(&self, actual: &Ty, wanted: &Ty, is_strict: bool, depth: usize) -> bool {
        let Some(depth) = depth.checked_sub(1) else { return !is_strict };
        self.budget.watchdog().charge();
        let wanted = wanted.erased();
        let is_open = |it: &Ty| matches!(it, Ty::Any | Ty::Site(_)) || self.world.sort(it) == "object";
        if *actual == wanted || wanted.members().iter().any(is_open) {
            return true;
        }
        let mut members = self.members(actual);
        // A value of which nothing is declared may be `None`, and passes all the same.
        if !is_strict && members.contains(&Ty::Any) {
            members.retain(|one| *one != Ty::None);
        }
        members.iter().all(|one| wanted.members().iter().any(|it| self.one_fits(one, it, is_strict, depth)))
    }

    fn one_fits(&self, actual: &Ty, wanted: &Ty, is_strict: bool, depth: usize) -> bool {
        let world = self.world;
        let all_fit = |a: &[Ty], b: &[Ty]| {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.fits_within(a, b, is_strict, depth))
        };
        let class = world.nominal(actual).map(|it| it.0);
        let is_open = class.is_some_and(|it| !world.lineage(it).foreign.is_empty());
        match (actual, wanted) {
            _ if actual == wanted => true,
            (Ty::Any | Ty::Named(_), _) | (_, Ty::Foreign(_)) => !is_strict,
            (Ty::None, _) | (_, Ty::None) => false,
            (Ty::Foreign(_), _) => !is_strict,
            (Ty::Text(_), Ty::Text(_)) => false,
            (_, Ty::Text(_) | Ty::Number(_)) => !is_strict && world.sort(actual) == world.sort(wanted),
            (Ty::Tuple(a), Ty::Tuple(b)) => all_fit(a, b),
            (_, Ty::Tuple(_)) => !is_strict && world.is_a(actual, "tuple"),
            (Ty::Callable(Some(own), _), Ty::Callable(Some(given), _)) => own.len() == given.len(),
            (Ty::Function(id, receiver), Ty::Callable(Some(given), _)) => {
                self.takes(*id, receiver.is_some(), given, depth)
            }
            (Ty::Function(..) | Ty::Class(_) | Ty::ClassOf(_) | Ty::Callable(..), Ty::Callable(..)) => true,
            (_, Ty::Callable(..)) => class.is_some_and(|it| !matches!(world.member(it, "__call__"), Member::Missing)),
            (Ty::Class(own), Ty::ClassOf(inner)) => {
                !is_strict || **inner == Ty::Any || self.is_within(&world.instance(*own), inner)
            }
            (Ty::ClassOf(own), Ty::ClassOf(inner)) => !is_strict || **inner == Ty::Any || self.is_within(own, inner),
            (_, Ty::Instance(wanted_class, args)) => match world.seen_as(actual, *wanted_class) {
                Some(own) => all_fit(&own, args),
                None if world.sort(wanted) == "float" && world.is_a(actual, "int") => true,
                None if is_strict => {
                    world.sort(wanted) == "Iterable" && self.iterated(actual).is_some_and(|item| all_fit(&[item], args))
                }
                None => {
                    let is_dict = |it: &Ty| world.record(it) == Some(Record::TypedDict) || world.is_a(it, "dict");
                    let is_typed = |it: &Ty| world.record(it) == Some(Record::TypedDict);
                    let is_structural = world.lineage(*wanted_class).is_protocol
                        && (class.is_none() || self.has_members(actual, *wanted_class));
                    is_open
                        || is_structural
                        || (is_typed(wanted) && is_dict(actual))
                        || (is_typed(actual) && world.is_a(wanted, "Mapping"))
                }
            },
            _ => false,
        }
    }

    /// Whether the function `id`, which has its receiver if it `is_bound`, takes arguments of the types `given` by position.
    fn takes(&self, id: FunctionId, is_bound: bool, given: &[Ty], depth: usize) -> bool {
        let takes_them = |signature: &Signature<'_>| {
            let params = signature.parameters.get(usize::from(is_bound)..).unwrap_or_default();
            let places =
                params.iter().take_while(|it| matches!(it.passing, Passing::Position | Passing::Either)).count();
            let is_optional =
                |it: &Parameter| it.has_default || matches!(it.passing, Passing::Rest | Passing::Keywords);
            (given.len() <= places || signature.parameters.iter().any(|it| it.passing == Passing::Rest))
                && params[given.len().min(places)..].iter().all(is_optional)
                && given.iter().zip(&params[..places]).all(|(given, it)| self.fits_within(given, &it.ty, false, depth))
        };
        let all = self.world.signatures(id);
        all.is_empty() || all.iter().any(takes_them)
    }

    /// Whether the method `own` takes as many positional arguments as the method `wanted` does.
    fn stands_in_for(&self, own: FunctionId, wanted: FunctionId) -> bool {
        let counts = |id: FunctionId| {
            let all = &self.world.function(id).def.parameters;
            let receiver = usize::from(self.world.decoration(id).role != Role::Static);
            let places = || all.posonlyargs.iter().chain(&all.args).skip(receiver);
            (places().filter(|it| it.default.is_none()).count(), places().count(), all.vararg.is_some())
        };
        let is_described = |id| self.world.module(self.world.function(id).scope.module).author == Author::Library;
        let ((least, most, has_rest), (fewest, all, _)) = (counts(own), counts(wanted));
        is_described(own) || is_described(wanted) || (least <= fewest && (has_rest || most >= all))
    }

    /// Whether `actual` has each member that `protocol` itself declares.
    fn has_members(&self, actual: &Ty, protocol: ClassId) -> bool {
        let has = |name: &str| {
            let own = self.world.nominal(actual).map_or(Member::Missing, |it| self.world.member(it.0, name));
            match (own, self.world.member(protocol, name)) {
                (Member::Method(own), Member::Method(wanted)) => self.stands_in_for(own, wanted),
                (own, _) => !matches!(own, Member::Missing),
            }
        };
        self.world.class(protocol).names().into_iter().all(|name| has(name) || name == "__slots__")
    }

    /// Whether the class of `a` is that of `b`, or derives from it.
    pub(super) fn is_within(&self, a: &Ty, b: &Ty) -> bool {
        a == b || self.world.nominal(a).zip(self.world.nominal(b)).is_some_and(|(a, b)| self.world.derives(a.0, b.0))
    }

    /// When `value` is not of the type `wanted`.
    pub(super) fn misfit(&mut self, value: &Val, wanted: &Ty, is_strict: bool) -> Term {
        let all = self.alternatives(value);
        let is_open = !is_strict && value.atoms().any(|atom| atom.ty == Ty::Any);
        let fails = |ty: &Ty| !(self.fits(ty, wanted, is_strict) || (is_open && *ty == Ty::None));
        self.t.any(all.iter().filter(|it| fails(&it.1.ty)).map(|it| it.0))
    }

    /// The type arguments that `ty` has as an instance of `class`, for reading its items.
    pub(super) fn arguments_as(&self, ty: &Ty, class: ClassId) -> Option<Rc<[Ty]>> {
        let args = self.world.seen_as(ty, class)?;
        Some(args.iter().map(|arg| if self.plan.tainted.contains(arg) { Ty::Any } else { arg.erased() }).collect())
    }

    pub(super) fn items_as(&self, ty: &Ty, class: &'static str) -> Option<Rc<[Ty]>> {
        self.arguments_as(ty, self.world.builtin(class))
    }

    pub(super) fn taint(&mut self, declared: &Ty) {
        self.plan.has_grown |= self.plan.tainted.insert(declared.clone());
    }

    /// The least type that the plan keeps for both.
    pub(super) fn widened(&self, known: &Ty, new: &Ty) -> Ty {
        let new = if nesting(new) > DEEPEST { Ty::Any } else { new.clone() };
        let both = known.or(&new);
        let has_strings = both.members().contains(&self.world.of("str", []));
        match has_strings
            || both.members().iter().filter(|it| matches!(it, Ty::Text(_) | Ty::Tuple(_))).count() > MOST_LITERALS
        {
            true => self.world.general(&both),
            false => both,
        }
    }

    /// Notes that the containers of `site` may hold a value of `ty`.
    pub(super) fn widen(&mut self, site: u32, ty: &Ty) {
        let known = self.plan.sites.get(&site).cloned().unwrap_or_else(Ty::never);
        let wider = self.widened(&known, ty);
        if wider != known {
            self.plan.sites.insert(site, wider);
            self.plan.has_grown = true;
        }
    }

    /// A container of the class `name` that is made here, and starts with items of the types `held`.
    pub(super) fn container(&mut self, class: ClassId, held: &[Ty]) -> Ty {
        // No two nodes that make a container end at one byte, unless one holds the other.
        let first = (self.at.end().to_u32() * 31 + self.at.len().to_u32() % 31) * 2;
        let sites: Vec<u32> = (first..).take(held.len().min(2)).collect();
        sites.iter().zip(held).for_each(|(&site, ty)| self.widen(site, ty));
        Ty::Instance(class, sites.into_iter().map(Ty::Site).collect())
    }

    /// Notes that `value` is now held as a `wanted`. If it `escapes`, other code can reach it.
    pub(super) fn hand_over(&mut self, value: &Val, wanted: &Ty, escapes: bool) {
        let actual = self.type_of(value);
        self.flow(&actual, wanted, escapes, &mut Vec::new());
    }

    fn flow(&mut self, actual: &Ty, wanted: &Ty, escapes: bool, seen: &mut Vec<(Ty, Ty)>) {
        let pair = (actual.clone(), wanted.clone());
        if seen.contains(&pair) {
            return;
        }
        seen.push(pair);
        self.budget.watchdog().charge();
        let wanted = wanted.erased();
        for one in self.members(actual) {
            // Whoever gets a function may call it.
            if let (Ty::Function(id, _), true) = (&one, escapes && self.world.is_trusting) {
                let _ = self.rely_on(*id, true);
            }
            let fitting = wanted.members().iter().find(|it| !matches!(it, Ty::Site(_)) && self.fits(&one, it, false));
            let site = wanted.members().iter().find_map(|it| if let Ty::Site(site) = it { Some(*site) } else { None });
            if let Some(site) = site {
                self.widen(site, &one);
                continue;
            }
            let target = fitting.cloned().unwrap_or(Ty::Any);
            let pairs: Vec<(Ty, Ty)> = match (&one, &target) {
                (Ty::Tuple(a), Ty::Tuple(b)) => a.iter().cloned().zip(b.iter().cloned()).collect(),
                (_, Ty::Instance(class, args))
                    if let Some(own) = self.world.seen_as(&one, *class).filter(|it| !it.is_empty()) =>
                {
                    let rest = one.parts().into_iter().filter(|part| !own.iter().any(|it| it.has(&|it| it == *part)));
                    let rest = rest.filter(|_| !matches!(one, Ty::Tuple(_))).map(|part| (part.clone(), Ty::Any));
                    own.iter().cloned().zip(args.iter().cloned()).chain(rest).collect()
                }
                _ => one.parts().into_iter().map(|part| (part.clone(), Ty::Any)).collect(),
            };
            let is_read_only = self.world.nominal(&target).is_some()
                && !self.world.sort(&target).is_empty()
                && !lists(MUTABLE, self.world.sort(&target))
                && self.world.sort(&target) != "object";
            for (own, declared) in pairs {
                if let (Ty::Site(site), true) = (&own, escapes) {
                    self.escape(*site);
                    if !is_read_only && lists(MUTABLE, self.world.sort(&one)) {
                        self.widen(*site, &declared);
                    }
                }
                crate::syntax::deeper(|| self.flow(&own, &declared, escapes, seen));
            }
        }
    }

    fn escape(&mut self, site: u32) {
        let moment = self.moment().unwrap_or(0);
        if self.plan.escaped.get(&site).is_none_or(|&known| moment < known) {
            self.plan.escaped.insert(site, moment);
            self.plan.has_grown = true;
        }
    }

    /// Notes that code which we have read can reach each container of `ty` at any time.
    pub(super) fn expose(&mut self, ty: &Ty) {
        let mut pending = vec![ty.clone()];
        let mut seen = Vec::new();
        while let Some(ty) = pending.pop() {
            match ty {
                Ty::Site(site) if !seen.contains(&site) => {
                    seen.push(site);
                    self.escape(site);
                    pending.extend(self.plan.sites.get(&site).cloned());
                }
                _ => pending.extend(ty.parts().into_iter().cloned()),
            }
        }
    }

    /// Adds to `found` what the type parameters in `wanted` must cover, if it is to take a value of `actual`.
    pub(super) fn unify(&self, wanted: &Ty, actual: &Ty, found: &mut Bindings) {
        if !wanted.has(&|part| matches!(part, Ty::Parameter(..))) {
            return;
        }
        let bind = |param: &Ty, value: Ty, found: &mut Bindings| {
            let Ty::Parameter(name, _) = param else { return };
            match found.iter_mut().find(|known| known.0 == *name) {
                Some(known) => known.1 = known.1.or(&value),
                None => found.push((name.clone(), value)),
            }
        };
        let members = self.members(actual);
        if members.is_empty() {
            let mut params = Vec::new();
            wanted.parameters(&mut params);
            params.iter().for_each(|param| bind(param, Ty::never(), found));
        }
        for one in members {
            let is_bare = |it: &&Ty| matches!(it, Ty::Parameter(..));
            let shaped = wanted
                .members()
                .iter()
                .filter(|it| !is_bare(it))
                .find(|it| self.fits(&one, it, false) && (one != Ty::Any || wanted.members().len() == 1));
            let pairs: Option<Vec<(Ty, Ty)>> = match (shaped, &one) {
                (None, _) if let Some(param) = wanted.members().iter().find(is_bare) => {
                    bind(param, one, found);
                    continue;
                }
                (Some(Ty::Tuple(a)), Ty::Tuple(b)) => Some(a.iter().cloned().zip(b.iter().cloned()).collect()),
                (Some(it @ Ty::Instance(class, args)), _) => {
                    let own = self.arguments_as(&one, *class);
                    let own = own.or_else(|| {
                        self.iterated(&one).filter(|_| self.world.sort(it) == "Iterable").map(|item| [item].into())
                    });
                    own.map(|own| args.iter().cloned().zip(own.iter().cloned()).collect())
                }
                (Some(Ty::ClassOf(inner)), Ty::Class(class)) => {
                    Some(vec![((**inner).clone(), self.world.instance(*class))])
                }
                (Some(Ty::ClassOf(inner)), Ty::ClassOf(own)) => Some(vec![((**inner).clone(), (**own).clone())]),
                (Some(Ty::Callable(_, result)), Ty::Callable(_, own)) => {
                    Some(vec![((**result).clone(), (**own).clone())])
                }
                (Some(Ty::Callable(_, result)), Ty::Class(class)) => {
                    Some(vec![((**result).clone(), self.world.instance(*class))])
                }
                _ => None,
            };
            match pairs {
                Some(pairs) => pairs.iter().for_each(|(wanted, actual)| self.unify(wanted, actual, found)),
                None => {
                    let mut params = Vec::new();
                    shaped.unwrap_or(wanted).parameters(&mut params);
                    params.iter().for_each(|param| bind(param, Ty::Any, found));
                }
            }
        }
    }

    /// Whether `hash` takes each value of `ty`.
    pub(super) fn is_hashable(&self, ty: &Ty, depth: usize) -> bool {
        let world = self.world;
        let all = |parts: &[Ty]| depth > 0 && parts.iter().all(|part| self.is_hashable(part, depth - 1));
        self.members(ty).iter().all(|one| match one {
            Ty::Any | Ty::Named(_) => false,
            Ty::Tuple(parts) => all(parts),
            Ty::Instance(_, args) if world.sort(one) == "tuple" => all(args),
            Ty::Instance(..)
                if lists("object Hashable Sequence Mapping Collection Iterable AbstractSet Set", world.sort(one)) =>
            {
                false
            }
            Ty::Instance(class, _) => world.heirs(*class).iter().chain([class]).all(|class| {
                let lineage = world.lineage(*class);
                let compares_items = |it: &str| lists("Mapping AbstractSet", it);
                let deciding = lineage
                    .classes
                    .iter()
                    .map(|it| world.class(it.0))
                    .find(|it| it.defines("__hash__") || it.defines("__eq__") || compares_items(it.name()));
                let is_own = deciding.as_ref().is_some_and(|it| it.name() != "object");
                match world.member(*class, "__hash__") {
                    _ if !deciding.is_some_and(|it| it.defines("__hash__")) => false,
                    _ if lineage.record.is_some()
                        && (lineage.compares_fields || lineage.is_frozen)
                        && (!is_own || lineage.record == Some(Record::NamedTuple)) =>
                    {
                        lineage.is_frozen
                            && all(&world.record_fields(*class).into_iter().map(|it| it.ty).collect::<Vec<_>>())
                    }
                    Member::Method(_) | Member::Inherited => true,
                    Member::Property(..) | Member::Field(_) | Member::Class(_) | Member::Missing => false,
                }
            }),
            _ => true,
        })
    }
}
