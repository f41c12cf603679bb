//! Values: how one is made from a type, how two merge, and which alternatives one has on the current path.

use std::rc::Rc;

use guard_smt::{Range, Sort, Term};

use super::{Dead, Flow, Run};
use crate::logic::{FALSE, TRUE};
use crate::modular::types::Ty;
use crate::syntax::{Name, deeper};

/// Past this many alternatives, those of one type become one.
const MOST_ALTERNATIVES: usize = 16;
/// Tuples that nest deeper than this have no known parts.
const DEEPEST_TUPLE: usize = 6;

/// One object.
#[derive(Clone)]
pub struct Atom {
    /// Two atoms with one number are one object. With different numbers, they still may be.
    pub id: u32,
    /// It is no union.
    pub ty: Ty,
    /// The value of a `bool` or an `int`, a number that is zero just if a `float` is, the length of a string or a tuple,
    /// or the position of an enum's member.
    pub term: Option<Term>,
    /// The items of a tuple, the ends of a range, the receiver of a method, or what an iterator or a view draws on.
    pub parts: Option<Rc<[Val]>>,
    /// The field or the global from which it was read.
    pub name: Option<Name>,
}

/// The atoms that a value may be. On each path on which it exists, just one condition holds.
#[derive(Clone)]
pub struct Val(pub Rc<[(Term, Atom)]>);

/// What tells one key or index from another, as far as is known.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    Text(Name),
    Number(Term),
    Atom(u32),
}

/// Something about an object that never changes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Fact {
    Truth,
    Number,
    IsA(Ty),
    Is(Key),
    Equals(Key),
    /// Whether a string has this part.
    Contains(Key),
}

impl From<Atom> for Val {
    fn from(atom: Atom) -> Self {
        Self(Rc::new([(TRUE, atom)]))
    }
}

impl Val {
    pub fn none() -> Self {
        Self::constant(Ty::None)
    }

    pub fn unbound() -> Self {
        Self::constant(Ty::Unbound)
    }

    fn constant(ty: Ty) -> Self {
        Atom { id: 0, ty, term: None, parts: None, name: None }.into()
    }

    pub fn only(&self) -> Option<&Atom> {
        if let [(_, only)] = &*self.0 { Some(only) } else { None }
    }

    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.0.iter().map(|it| &it.1)
    }

    /// When it is of a type that passes `test`.
    pub fn when(&self, t: &crate::logic::Logic, test: impl Fn(&Ty) -> bool) -> Term {
        t.any(self.0.iter().filter(|it| test(&it.1.ty)).map(|it| it.0))
    }

    pub fn changed(&self, change: impl Fn(&mut Atom)) -> Self {
        let mut all = self.0.to_vec();
        all.iter_mut().for_each(|it| change(&mut it.1));
        Self(all.into())
    }

    pub fn text(&self) -> Option<&Name> {
        if let Ty::Text(text) = &self.only()?.ty { Some(text) } else { None }
    }
}

impl Run<'_, '_> {
    pub(super) fn choice(&self) -> Term {
        self.t.var("something that the types leave open", Sort::Bool)
    }

    pub(super) fn natural(&self) -> Term {
        self.t.int_var_in("a length", Range::new(0, i64::MAX))
    }

    pub(super) fn made(&mut self, ty: Ty, term: Option<Term>) -> Atom {
        self.next_atom += 1;
        Atom { id: self.next_atom, ty, term, parts: None, name: None }
    }

    pub(super) fn boolean(&mut self, holds: Term) -> Val {
        self.made(self.world.of("bool", []), Some(holds)).into()
    }

    pub(super) fn integer(&mut self, value: Term) -> Val {
        self.made(self.world.of("int", []), Some(value)).into()
    }

    pub(super) fn string(&mut self) -> Val {
        self.atom(self.world.of("str", [])).into()
    }

    pub(super) fn tuple(&mut self, parts: Vec<Val>) -> Val {
        let ty = Ty::Tuple(parts.iter().map(|part| self.type_of(part)).collect());
        let ty = if nesting(&ty) > DEEPEST_TUPLE { self.world.of("tuple", [Ty::Any]) } else { ty };
        let length = self.t.int(parts.len());
        Atom { parts: matches!(ty, Ty::Tuple(_)).then(|| parts.into()), ..self.made(ty, Some(length)) }.into()
    }

    pub(super) fn anything(&mut self) -> Val {
        let is_none = self.choice();
        Val(Rc::new([(self.t.not(is_none), self.made(Ty::Any, None)), (is_none, self.atom(Ty::None))]))
    }

    /// Any object of `ty`, which is no union.
    pub(super) fn atom(&mut self, ty: Ty) -> Atom {
        let t = self.t;
        let term = match (&ty, self.world.sort(&ty)) {
            (Ty::None | Ty::Unbound, _) => return Val::constant(ty).0[0].1.clone(),
            (Ty::Number(value), _) => Some(t.int(*value)),
            (Ty::Text(text), _) if !text.contains('\r') => Some(t.int(text.chars().count())),
            (Ty::Tuple(parts), _) => {
                let (length, parts) = (t.int(parts.len()), parts.clone());
                let parts = parts
                    .iter()
                    .map(|part| deeper(|| self.fresh(part)).unwrap_or_else(|Dead| self.anything()))
                    .collect();
                return Atom { parts: Some(parts), ..self.made(ty, Some(length)) };
            }
            (_, "bool") => Some(self.choice()),
            (_, "int" | "float") => Some(t.var("a number", Sort::Int)),
            (_, "str" | "bytes" | "tuple") => Some(self.natural()),
            (Ty::Instance(class, _), _) => {
                self.world.enum_members(*class).map(|all| t.int_var_in("a member", Range::new(0, all.len() - 1)))
            }
            _ => None,
        };
        self.made(ty, term)
    }

    /// The members of `ty`, with what each site holds in place of the site. A tuple that has no values is left out.
    pub(super) fn members(&self, ty: &Ty) -> Vec<Ty> {
        let (mut all, mut seen, mut pending) = (Vec::new(), Vec::new(), vec![ty.erased()]);
        while let Some(ty) = pending.pop() {
            match ty {
                Ty::Union(members) => pending.extend(members.iter().rev().cloned()),
                Ty::Site(site) if !seen.contains(&site) => {
                    seen.push(site);
                    pending.extend(self.plan.sites.get(&site).cloned());
                }
                Ty::Site(_) => {}
                Ty::Tuple(parts) if parts.iter().any(|part| matches!(part, Ty::Site(site) if self.plan.sites.get(site).is_none_or(|it| it.members().is_empty()))) => {}
                other if !all.contains(&other) => all.push(other),
                _ => {}
            }
        }
        all
    }

    /// Any value of `ty`. If it has none, the path ends.
    pub(super) fn fresh(&mut self, ty: &Ty) -> Flow<Val> {
        self.tick()?;
        let mut members = self.members(ty);
        let is_open = |it: &Ty| *it == Ty::Any || self.world.sort(it) == "object";
        if members.iter().any(is_open) && !members.contains(&Ty::None) {
            members.push(Ty::None);
        }
        if members.len() > 2 * MOST_ALTERNATIVES {
            members = self.world.general(&Ty::union(members)).members().to_vec();
        }
        let (mut all, mut rest, last) = (Vec::new(), TRUE, members.len().checked_sub(1).ok_or(Dead)?);
        for (at, member) in members.into_iter().enumerate() {
            let is_this = if at == last { TRUE } else { self.choice() };
            all.push((self.t.and(rest, is_this), self.atom(member)));
            rest = self.t.and(rest, self.t.not(is_this));
        }
        Ok(Val(all.into()))
    }

    /// The term for `fact` about the atom `id`, which is the same whenever it is asked for.
    pub(super) fn fact(&mut self, id: u32, fact: Fact) -> Term {
        let sort = if fact == Fact::Number { Sort::Int } else { Sort::Bool };
        *self.facts.entry((id, fact)).or_insert_with(|| self.t.var("a fact about an object", sort))
    }

    pub(super) fn key(&self, atom: &Atom) -> Key {
        match (&atom.ty, atom.term) {
            (Ty::Text(text), _) => Key::Text(text.clone()),
            (ty, Some(value)) if self.world.sort(ty) == "int" => Key::Number(value),
            _ => Key::Atom(atom.id),
        }
    }

    /// `a` where `condition` holds, and `b` elsewhere.
    pub(super) fn merged(&mut self, condition: Term, a: &Val, b: &Val) -> Val {
        let t = self.t;
        if Rc::ptr_eq(&a.0, &b.0) || condition == TRUE {
            return a.clone();
        }
        let mut all: Vec<(Term, Atom)> =
            a.0.iter().map(|(when, atom)| (t.and(condition, *when), atom.clone())).collect();
        let mut is_taken = vec![false; all.len()];
        let is_crowded = a.0.len() + b.0.len() > MOST_ALTERNATIVES;
        for (when, other) in b.0.iter() {
            let is_scalar = matches!(self.world.sort(&other.ty), "int" | "bool" | "float");
            let is_same = |atom: &Atom| atom.id == other.id && atom.ty == other.ty;
            let is_alike = |atom: &Atom| match is_scalar {
                true => self.world.sort(&atom.ty) == self.world.sort(&other.ty),
                false => is_crowded && atom.ty == other.ty,
            };
            let find = |test: &dyn Fn(&Atom) -> bool| (0..a.0.len()).find(|&at| !is_taken[at] && test(&a.0[at].1));
            let Some(at) = find(&is_same).or_else(|| find(&is_alike)) else {
                all.push((t.and(t.not(condition), *when), other.clone()));
                continue;
            };
            is_taken[at] = true;
            let (own_when, own) = &a.0[at];
            let atom = match is_same(own) {
                true => own.clone(),
                false => {
                    let term = own.term.zip(other.term).map(|(a, b)| t.ite(condition, a, b));
                    Atom { term, ..self.atom(if is_scalar { self.world.general(&own.ty) } else { own.ty.clone() }) }
                }
            };
            all[at] = (t.ite(condition, *own_when, *when), atom);
        }
        all.retain(|it| it.0 != FALSE);
        if let [only] = &mut all[..] {
            only.0 = TRUE;
        }
        Val(all.into())
    }

    /// The alternatives that `value` may have here, each of the narrowest type that it is known to have.
    pub(super) fn alternatives(&mut self, value: &Val) -> Vec<(Term, Atom)> {
        let mut all = Vec::new();
        for (when, atom) in value.0.iter() {
            if value.0.len() > 1 && !self.is_possible(*when) {
                continue;
            }
            let mut views = self.views.get(&atom.id).cloned().unwrap_or_default();
            views.retain(|view| !self.is_within(&atom.ty, &view.1.ty) && self.is_possible(self.t.and(*when, view.0)));
            let escapes = |this: &mut Self, views: &[(Term, Atom)]| {
                this.is_possible(this.t.and(*when, this.t.not(this.t.any(views.iter().map(|it| it.0)))))
            };
            if views.is_empty() || escapes(self, &views) {
                all.push((*when, atom.clone()));
                continue;
            }
            let sure: Vec<_> =
                views.iter().filter(|view| !escapes(self, std::slice::from_ref(*view))).cloned().collect();
            let is_narrowest = |view: &&(Term, Atom)| {
                !sure.iter().any(|it| it.1.ty != view.1.ty && self.is_within(&it.1.ty, &view.1.ty))
            };
            if let Some(view) = sure.iter().rfind(is_narrowest) {
                all.push((*when, view.1.clone()));
                continue;
            }
            let mut rest = *when;
            for (is_this, view) in views.into_iter().rev() {
                all.push((self.t.and(rest, is_this), view));
                rest = self.t.and(rest, self.t.not(is_this));
            }
        }
        if let [only] = &mut all[..] {
            only.0 = TRUE;
        }
        all
    }

    /// `value` without what it cannot be here.
    pub(super) fn narrowed(&mut self, value: &Val) -> Flow<Val> {
        Some(self.alternatives(value)).filter(|all| !all.is_empty()).map(|all| Val(all.into())).ok_or(Dead)
    }

    /// Notes that `atom` is of `ty` where `condition` holds.
    pub(super) fn refine(&mut self, atom: &Atom, condition: Term, ty: Ty) {
        let known = self
            .views
            .get_mut(&atom.id)
            .and_then(|all| Some(all.remove(all.iter().position(|it| it.0 == condition && it.1.ty == ty)?)));
        let view = known.unwrap_or_else(|| (condition, Atom { id: atom.id, name: atom.name.clone(), ..self.atom(ty) }));
        self.views.entry(atom.id).or_default().push(view);
    }

    pub(super) fn type_of(&mut self, value: &Val) -> Ty {
        let general = |ty: Ty, this: &Self| if matches!(ty, Ty::Number(_)) { this.world.general(&ty) } else { ty };
        Ty::union(self.alternatives(value).into_iter().map(|it| general(it.1.ty, self)))
    }

    /// Runs `work` on each atom that `value` may be, and merges the results.
    pub(super) fn split(&mut self, value: &Val, work: &mut dyn FnMut(&mut Self, &Atom) -> Flow<Val>) -> Flow<Val> {
        let all = self.alternatives(value);
        let conditions: Vec<Term> = all.iter().map(|it| it.0).collect();
        self.cases(&conditions, &mut |this, at| work(this, &all[at].1))
    }

    /// The same for a truth value.
    pub(super) fn test(&mut self, value: &Val, work: &mut dyn FnMut(&mut Self, &Atom) -> Flow<Term>) -> Flow<Term> {
        let result = self.split(value, &mut |this, atom| work(this, atom).map(|holds| this.boolean(holds)))?;
        Ok(self.held(&result))
    }

    /// When `value`, which is made of truth values, is true.
    pub(super) fn held(&self, value: &Val) -> Term {
        self.t.any(value.0.iter().filter_map(|(when, atom)| Some(self.t.and(*when, atom.term?))))
    }
}

pub fn nesting(ty: &Ty) -> usize {
    ty.parts()
        .into_iter()
        .map(|part| nesting(part) + usize::from(!matches!(ty, Ty::Union(_))))
        .max()
        .unwrap_or_default()
}
