//! The contents of lists, tuples, dicts and sets.

use std::rc::Rc;

use guard_smt::{IBig, Op, Term};

use super::{Rewriter, Val};
use crate::logic::{Aggregate, FALSE, Logic, Substitution, TRUE};

/// A sequence of a known length is written out up to this many items.
pub const LONGEST: usize = 200_000;
/// One that can also be stated by a rule is written out up to this many.
pub const LONGEST_RULE: usize = 2_000;
/// One whose length is only bounded is written out up to this many.
pub const FEW: usize = 24;

#[derive(Clone)]
enum Items {
    /// At least as many as the sequence is long.
    Slots(Rc<Vec<Val>>),
    /// The item at each position, as a value in which the variable stands for the position.
    Rule(Term, Rc<Val>),
}

/// A finite sequence.
#[derive(Clone)]
pub struct Seq {
    pub len: Term,
    items: Items,
}

/// The number of positions below `count`, if they are few enough to go through one by one.
pub fn few(t: &Logic, count: Term, most: Option<usize>) -> Option<usize> {
    let most = most.into_iter().chain(t.most(count)).min()?;
    (most <= if t.is_constant(count) { LONGEST } else { FEW }).then_some(most)
}

impl Seq {
    pub fn of(t: &Logic, items: Vec<Val>) -> Self {
        Self { len: t.int(items.len()), items: Items::Slots(Rc::new(items)) }
    }

    /// The sequence whose item at `var` is `item`. Nothing else may use the variable.
    pub fn rule(len: Term, var: Term, item: Val) -> Self {
        Self { len, items: Items::Rule(var, Rc::new(item)) }
    }

    /// The sequence of `len` items, which is at most `most`, with `item` at each position.
    pub fn build(t: &Logic, len: Term, most: Option<usize>, mut item: impl FnMut(Term) -> Val) -> Self {
        match few(t, len, most).filter(|&few| most.is_some() || few <= LONGEST_RULE) {
            Some(most) => Self { len, items: Items::Slots(Rc::new((0..most).map(|at| item(t.int(at))).collect())) },
            None => {
                let var = t.index_var();
                Self::rule(len, var, item(var))
            }
        }
    }

    /// The most items that it can have, if they are written out.
    pub fn most(&self) -> Option<usize> {
        if let Items::Slots(slots) = &self.items { Some(slots.len()) } else { None }
    }

    /// The items, if their number is known.
    pub fn exactly(&self, t: &Logic) -> Option<&[Val]> {
        let Items::Slots(slots) = &self.items else { return None };
        slots.get(..usize::try_from(t.as_i64(self.len)?).ok()?)
    }

    /// Values that between them have the shape of every item.
    pub fn shapes(&self) -> &[Val] {
        match &self.items {
            Items::Slots(slots) => slots,
            Items::Rule(_, item) => std::slice::from_ref(item),
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.len == other.len
            && match (&self.items, &other.items) {
                (Items::Slots(a), Items::Slots(b)) => Rc::ptr_eq(a, b),
                (Items::Rule(_, a), Items::Rule(_, b)) => Rc::ptr_eq(a, b),
                _ => false,
            }
    }

    /// Whether both are the same integers or strings, by rules that are written alike.
    pub fn has_same_rule(&self, t: &Logic, other: &Self) -> bool {
        let (Items::Rule(var, item), Items::Rule(..)) = (&self.items, &other.items) else { return false };
        self.len == other.len && matches!(**item, Val::Int(_) | Val::Str(_)) && item.is_same(&other.get(t, *var))
    }

    /// The item at `position`, which lies within the sequence.
    pub fn get(&self, t: &Logic, position: Term) -> Val {
        match &self.items {
            Items::Rule(var, item) => item.substituted(t, &Substitution::of(t, [(*var, position)])),
            Items::Slots(slots) => {
                let reachable = reachable(t, position, slots.len());
                if reachable.len() == 1 {
                    return slots[reachable.start].clone();
                }
                Val::choice(t, reachable.map(|at| (t.eq(position, t.int(at)), slots[at].clone())))
            }
        }
    }

    /// Changes the item at `position`, where `when` holds.
    pub fn set(&mut self, t: &Logic, when: Term, position: Term, value: &Val) {
        match &mut self.items {
            Items::Slots(slots) => {
                let slots = Rc::make_mut(slots);
                for at in reachable(t, position, slots.len()) {
                    slots[at] = value.merge(t, t.and(when, t.eq(position, t.int(at))), &slots[at]);
                }
            }
            Items::Rule(var, item) => *item = Rc::new(value.merge(t, t.and(when, t.eq(*var, position)), item)),
        }
    }

    /// Appends `value` where `when` holds.
    pub fn push(&mut self, t: &Logic, when: Term, value: &Val) {
        if when == FALSE {
            return;
        }
        if let Items::Slots(slots) = &mut self.items {
            let most = t.most(self.len).unwrap_or(usize::MAX).min(slots.len());
            Rc::make_mut(slots).resize(most + 1, Val::Absent);
        }
        self.set(t, TRUE, self.len, value);
        self.len = t.ite(when, t.plus(self.len, 1), self.len);
    }

    /// Keeps only the first `len` items.
    pub fn truncate(&mut self, t: &Logic, len: Term) {
        self.len = len;
        if let (Items::Slots(slots), Some(most)) = (&mut self.items, t.most(len)) {
            Rc::make_mut(slots).truncate(most);
        }
    }

    #[must_use]
    pub fn concat(&self, t: &Logic, other: &Self) -> Self {
        let most = self.most().zip(other.most()).map(|(a, b)| a + b);
        Self::build(t, t.add(self.len, other.len), most, |at| match t.lt(at, self.len) {
            first if first == TRUE => self.get(t, at),
            first => self.get(t, at).merge(t, first, &other.get(t, t.sub(at, self.len))),
        })
    }

    /// The `len` items from `start`, each `step` after the last.
    #[must_use]
    pub fn strided(&self, t: &Logic, start: Term, step: Term, len: Term) -> Self {
        let known = || {
            let [start, len] = [start, len].map(|end| usize::try_from(t.as_i64(end)?).ok());
            let is_plain = t.as_i64(step) == Some(1) && !t.terms().is_certifying();
            self.exactly(t).filter(|_| is_plain)?.get(start?..)?.get(..len?)
        };
        match known() {
            Some(items) => Self::of(t, items.to_vec()),
            None => Self::build(t, len, self.most(), |at| self.get(t, t.add(start, t.mul(at, step)))),
        }
    }

    #[must_use]
    pub fn reversed(&self, t: &Logic) -> Self {
        Self::build(t, self.len, self.most(), |at| self.get(t, t.sub(t.plus(self.len, -1), at)))
    }

    /// The sequence without the `count` items from `start`.
    #[must_use]
    pub fn without(&self, t: &Logic, start: Term, count: Term) -> Self {
        Self::build(t, t.sub(self.len, count), self.most(), |at| {
            self.get(t, at).merge(t, t.lt(at, start), &self.get(t, t.add(at, count)))
        })
    }

    /// The sequence with `items` put in before `position`.
    #[must_use]
    pub fn spliced(&self, t: &Logic, position: Term, items: &Self) -> Self {
        let rest = self.strided(t, position, t.int(1), t.sub(self.len, position));
        self.strided(t, t.int(0), t.int(1), position).concat(t, items).concat(t, &rest)
    }

    #[must_use]
    pub fn mapped(&self, t: &Logic, mut change: impl FnMut(Val) -> Val) -> Self {
        Self::build(t, self.len, self.most(), |at| change(self.get(t, at)))
    }

    #[must_use]
    pub fn merge(&self, t: &Logic, condition: Term, other: &Self) -> Self {
        if self.is_same(other) {
            return self.clone();
        }
        let len = t.ite(condition, self.len, other.len);
        if let (Items::Slots(a), Items::Slots(b)) = (&self.items, &other.items) {
            let slot =
                |at: usize| a.get(at).unwrap_or(&Val::Absent).merge(t, condition, b.get(at).unwrap_or(&Val::Absent));
            return Self { len, items: Items::Slots(Rc::new((0..a.len().max(b.len())).map(slot).collect())) };
        }
        let var = t.index_var();
        Self::rule(len, var, self.get(t, var).merge(t, condition, &other.get(t, var)))
    }

    #[must_use]
    pub fn rewritten(&self, by: &mut dyn Rewriter) -> Self {
        let items = match &self.items {
            Items::Slots(slots) => Items::Slots(Rc::new(slots.iter().map(|slot| slot.rewritten(by)).collect())),
            Items::Rule(var, item) => {
                by.binder(*var);
                Items::Rule(*var, Rc::new(item.rewritten(by)))
            }
        };
        Self { len: by.term(self.len), items }
    }
}

/// The slots, of `count`, that `position` may be.
fn reachable(t: &Logic, position: Term, count: usize) -> std::ops::Range<usize> {
    let terms = t.terms();
    let range = terms.range(position);
    let clip = |end: IBig| usize::try_from(end.max(IBig::ZERO)).map_or(count, |end| end.min(count));
    range.low.clone().map_or(0, clip)..range.high.as_ref().map_or(count, |high| clip(high + 1))
}

/// Where a key lies, as formulas in the variables of a sample key.
#[derive(Clone)]
pub struct Index {
    pub key: Val,
    pub has: Term,
    pub at: Term,
}

/// The entries of a dict or a set, in order of insertion. The keys differ, and hold no objects.
#[derive(Clone)]
pub struct Map {
    pub keys: Seq,
    pub values: Seq,
    /// It spares lookups a quantifier.
    pub index: Option<Rc<Index>>,
}

/// Pairs the terms of two keys that are equal exactly when each pair is.
pub fn align(t: &Logic, a: &Val, b: &Val, pairs: &mut Vec<(Term, Term)>) -> bool {
    match (a, b) {
        (Val::Int(a), Val::Int(b)) | (Val::Str(a), Val::Str(b)) | (Val::Bool(a), Val::Bool(b)) => pairs.push((*a, *b)),
        (Val::Member(class, a), Val::Member(other, b)) if class == other => pairs.push((*a, *b)),
        (Val::Tuple(a, _), Val::Tuple(b, _)) => {
            let Some((a, b)) = a.exactly(t).zip(b.exactly(t)) else { return false };
            return a.len() == b.len() && a.iter().zip(b).all(|(a, b)| align(t, a, b, pairs));
        }
        _ => return false,
    }
    true
}

impl Map {
    pub fn empty(t: &Logic) -> Self {
        Self { keys: Seq::of(t, Vec::new()), values: Seq::of(t, Vec::new()), index: None }
    }

    /// Whether the map has `key`, and if so its position.
    pub fn find(&self, t: &Logic, key: &Val) -> (Term, Term) {
        let mut pairs = Vec::new();
        if let Val::Union(all) = key {
            return all.iter().rev().fold((FALSE, t.int(0)), |rest, (when, key)| {
                let (has, at) = self.find(t, key);
                (t.ite(*when, has, rest.0), t.ite(*when, at, rest.1))
            });
        }
        if let Some(index) = self.index.as_ref().filter(|index| align(t, &index.key, key, &mut pairs)) {
            let actual = Substitution::of(t, pairs);
            return (t.substitute(index.has, &actual), t.substitute(index.at, &actual));
        }
        let Some(most) = self.keys.most() else {
            let var = t.index_var();
            let is_key = super::compare::equal_keys(t, &self.keys.get(t, var), key);
            let at = t.aggregate_of(Aggregate::First, var, self.keys.len, is_key);
            return (t.lt(at, self.keys.len), at);
        };
        if let Some(found) = self.find_constant(t, key) {
            return found;
        }
        let mut found = (FALSE, t.int(0));
        for (at, known) in self.keys.shapes()[..most].iter().enumerate() {
            let is_key = super::compare::equal_keys(t, known, key);
            if is_key != FALSE {
                let is_here = t.and(t.lt(t.int(at), self.keys.len), is_key);
                found = (
                    t.or(found.0, is_here),
                    if found.0 == FALSE { t.int(at) } else { t.ite(is_here, t.int(at), found.1) },
                );
            }
        }
        found
    }

    /// The same, without building terms, if the keys are constants of one type.
    fn find_constant(&self, t: &Logic, key: &Val) -> Option<(Term, Term)> {
        let (keys, terms) = (self.keys.exactly(t)?, t.terms());
        let wanted = key.term().filter(|&wanted| terms.value(wanted).is_some() && !terms.is_certifying())?;
        let mut place = None;
        for (at, known) in keys.iter().enumerate() {
            let ((Val::Int(known), Val::Int(_)) | (Val::Str(known), Val::Str(_))) = (known, key) else { return None };
            terms.value(*known)?;
            place = place.or((*known == wanted).then_some(at));
        }
        drop(terms);
        Some((t.bool(place.is_some()), t.int(place.unwrap_or(0))))
    }

    /// Gives `key` the `value`, where `when` holds.
    pub fn insert(&mut self, t: &Logic, when: Term, key: &Val, value: &Val) {
        let (has, at) = self.find(t, key);
        let is_new = t.and_not(when, has);
        if let Some(index) = &mut self.index {
            let is_added = t.and(is_new, super::compare::equal_keys(t, &index.key, key));
            *index = Rc::new(Index {
                key: index.key.clone(),
                has: t.or(index.has, is_added),
                at: t.ite(is_added, self.keys.len, index.at),
            });
        }
        if has != FALSE {
            self.values.set(t, t.and(when, has), at, value);
        }
        self.keys.push(t, is_new, key);
        self.values.push(t, is_new, value);
    }

    /// Takes out the entry at `position`, where `when` holds.
    pub fn remove(&mut self, t: &Logic, when: Term, position: Term) {
        let count = t.bool_to_int(when);
        if let Some(index) = &mut self.index {
            let has = t.and_not(index.has, t.and(when, t.eq(index.at, position)));
            let at = t.ite(t.lt(position, index.at), t.sub(index.at, count), index.at);
            *index = Rc::new(Index { key: index.key.clone(), has, at });
        }
        (self.keys, self.values) = (self.keys.without(t, position, count), self.values.without(t, position, count));
    }

    #[must_use]
    pub fn merge(&self, t: &Logic, condition: Term, other: &Self) -> Self {
        let index = self.index.as_ref().or(other.index.as_ref()).map(|index| {
            let ((has, at), (other_has, other_at)) = (self.find(t, &index.key), other.find(t, &index.key));
            Rc::new(Index {
                key: index.key.clone(),
                has: t.ite(condition, has, other_has),
                at: t.ite(condition, at, other_at),
            })
        });
        Self {
            keys: self.keys.merge(t, condition, &other.keys),
            values: self.values.merge(t, condition, &other.values),
            index,
        }
    }

    #[must_use]
    pub fn rewritten(&self, by: &mut dyn Rewriter) -> Self {
        let index = self.index.as_ref().map(|index| {
            let mut vars = super::Leaves::default();
            let _ = index.key.rewritten(&mut vars);
            vars.terms.into_iter().for_each(|var| by.binder(var));
            Rc::new(Index { key: index.key.clone(), has: by.term(index.has), at: by.term(index.at) })
        });
        Self { keys: self.keys.rewritten(by), values: self.values.rewritten(by), index }
    }
}

/// Whether `term` is an unknown or a choice between them, and so stands for an object that already existed.
pub fn is_given(t: &Logic, term: Term) -> bool {
    match t.op(term) {
        Op::Var(_) => true,
        Op::Apply(symbol) => !t.is_fixed(symbol),
        _ => false,
    }
}
