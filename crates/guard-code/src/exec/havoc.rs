//! The state at the head of a loop: the state on entry, with all that the body changes made arbitrary.

use guard_smt::{Range, Sort, Term};

use super::fresh::Matching;
use super::heap::Object;
use super::{Data, Exec, Heap, Listed, Map, State, Unknowns, Val, Vocabulary, field};
use crate::logic::{Symbol, TRUE};
use crate::program::Type;
use crate::syntax::Name;

#[derive(Clone, PartialEq)]
enum Part {
    Variable(usize),
    Field(Name),
    /// The values of a dict whose keys stay as they are, or the items of a list whose length does.
    Values,
    Whole,
}

/// A part of an object that a loop changes, and a type that covers whatever it holds.
#[derive(Clone)]
pub(super) struct Changed {
    id: usize,
    part: Part,
    of: Type,
    /// Whether it is an integer that seems never to be negative. That spares each use as an index a case.
    is_natural: bool,
}

/// The parts in which two versions of an object differ.
fn differences(old: &Object, new: &Object) -> Vec<Part> {
    match (&old.data, &new.data) {
        (Data::Frame(old), Data::Frame(new)) => {
            (0..old.len()).filter(|&at| !old[at].is_same(&new[at])).map(Part::Variable).collect()
        }
        (Data::Object(_, old), Data::Object(_, new)) => new
            .iter()
            .filter(|(name, value)| !field(old, name).is_same(value))
            .map(|field| Part::Field(field.0.clone()))
            .collect(),
        (Data::Map(_, old), Data::Map(_, new)) if old.keys.is_same(&new.keys) => vec![Part::Values],
        (Data::Sequence(_, old), Data::Sequence(_, new)) if old.len == new.len => vec![Part::Values],
        _ => vec![Part::Whole],
    }
}

fn value_of<'d>(data: &'d Data, part: &Part) -> Option<&'d Val> {
    match (data, part) {
        (Data::Frame(values), Part::Variable(at)) => values.get(*at),
        (Data::Object(_, fields), Part::Field(name)) => Some(field(fields, name)),
        _ => None,
    }
}

impl Exec<'_> {
    fn variable_name(&self, id: usize, part: &Part) -> Option<&Name> {
        let Part::Variable(at) = part else { return None };
        self.slot_name(id, *at)
    }

    /// The name of a variable in scope, by its frame and its place there.
    pub(super) fn slot_name(&self, id: usize, at: usize) -> Option<&Name> {
        std::iter::successors(self.scope.as_deref(), |scope| scope.parent.as_deref())
            .find(|scope| scope.frame == id)?
            .names
            .get(at)
    }

    fn shape_of_part(&self, data: &Data, part: &Part, born: usize) -> Type {
        match (value_of(data, part), data) {
            (Some(value), _) => self.shape(value, born),
            (_, Data::Map(_, Map { values, .. }) | Data::Sequence(_, values)) if *part == Part::Values => {
                self.shape_of_items(values, born)
            }
            _ => self.shape_of_data(data, born, 6),
        }
    }

    /// Widens `changed` to cover the turn that has just gone from `head` to the current state. Objects from `born`
    /// on were made by the loop. It says whether that was needed.
    pub(super) fn widen(&self, changed: &mut Vec<Changed>, entry: &State, head: &Heap, born: usize) -> bool {
        let mut grew = false;
        for (id, old, new) in self.state.heap.changes(head).filter(|change| change.0 < born) {
            let Some(first) = entry.heap.get(id) else { continue };
            for mut part in differences(old, new) {
                if changed.iter().any(|known| known.id == id && known.part == Part::Whole) {
                    part = Part::Whole;
                }
                changed.retain(|known| !(known.id == id && known.part == Part::Values && part == Part::Whole));
                let at = changed.iter().position(|known| known.id == id && known.part == part).unwrap_or_else(|| {
                    let of = self.shape_of_part(&first.data, &part, born);
                    let is_unset = of.alternatives().iter().any(|of| matches!(of, Type::Unbound | Type::Stale));
                    let is_stale =
                        is_unset && self.variable_name(id, &part).is_some_and(|name| !self.plan.live.contains(name));
                    let is_natural =
                        first.params.is_empty() && self.is_natural(entry.path, value_of(&first.data, &part));
                    changed.push(Changed {
                        id,
                        part: part.clone(),
                        of: if is_stale { Type::Stale } else { of },
                        is_natural,
                    });
                    grew = true;
                    changed.len() - 1
                });
                if changed[at].is_natural && !self.is_natural(self.state.path, value_of(&new.data, &part)) {
                    (changed[at].is_natural, grew) = (false, true);
                }
                if changed[at].of != Type::Stale {
                    let wider = changed[at].of.clone().join(self.shape_of_part(&new.data, &part, born));
                    grew |= std::mem::replace(&mut changed[at].of, wider) != changed[at].of;
                }
            }
        }
        grew
    }

    fn is_natural(&self, path: Term, value: Option<&Val>) -> bool {
        matches!(value, Some(&Val::Int(value)) if self.excludes_on(path, self.t.is_negative(value)))
    }

    /// When a part that is taken never to be negative is negative.
    pub(super) fn has_negative(&self, changed: &[Changed]) -> Term {
        let value = |changed: &Changed| value_of(&self.object(changed.id)?.data, &changed.part)?.term();
        self.t.any(
            changed
                .iter()
                .filter(|changed| changed.is_natural)
                .map(|changed| value(changed).map_or(TRUE, |value| self.t.is_negative(value))),
        )
    }

    /// Makes each of `changed` arbitrary.
    pub(super) fn havoc(&mut self, changed: &[Changed], made: &mut Unknowns) {
        for Changed { id, part, of, is_natural } in changed {
            made.ranges.extend(is_natural.then(|| (made.terms.len(), Range::at_least(0))));
            let Some(Object { params, mut data }) = self.object(*id).map(|object| Object::clone(object)) else {
                continue;
            };
            let label =
                format!("{} at the head of a loop", self.variable_name(*id, part).map_or("an object", Name::as_str));
            match (&mut data, part) {
                (Data::Frame(values), Part::Variable(at)) => values[*at] = self.fresh(of, &label, &params, made),
                (Data::Object(_, fields), Part::Field(name)) => {
                    fields.retain(|field| field.0 != *name);
                    fields.push((name.clone(), self.fresh(of, &label, &params, made)));
                }
                (Data::Map(_, Map { values, .. }) | Data::Sequence(_, values), Part::Values) => {
                    *values = self.fresh_items(of, values.len, &label, &params, made)
                }
                _ => data = self.fresh_data(of, &label, &params, made),
            }
            self.replace(*id, data);
        }
    }

    /// Sets the unknowns that [`havoc`](Self::havoc) made, so that they give the current state.
    pub(super) fn relate_state(&self, changed: &[Changed], matching: &mut Matching<'_>) {
        for Changed { id, part, of, .. } in changed {
            let Some(object) = self.object(*id) else { continue };
            matching.positions.clone_from(&object.params);
            match (value_of(&object.data, part), &object.data) {
                (Some(value), _) => self.relate(of, value, TRUE, matching),
                (_, Data::Map(_, Map { values, .. }) | Data::Sequence(_, values)) if *part == Part::Values => {
                    self.relate_items(of, values, TRUE, matching)
                }
                (_, data) => self.relate_data(of, Some(data), TRUE, matching),
            }
        }
    }

    /// What an invariant may say of `values` and of the variables in scope: the part that mentions a symbol from
    /// `since` on, and the rest.
    pub(super) fn vocabulary(&self, values: &[Val], since: Symbol) -> [Vocabulary; 2] {
        let (t, mut all) = (self.t, Vocabulary::default());
        let scopes = std::iter::successors(self.scope.as_deref(), |scope| scope.parent.as_deref());
        values
            .iter()
            .chain(scopes.flat_map(|scope| self.frame(scope.frame)))
            .take(64)
            .for_each(|value| self.describe(value, 3, &mut all));
        let mut parts = [Vocabulary::default(), Vocabulary::default()];
        for scalar in all.scalars {
            let part = &mut parts[usize::from(!t.mentions_since(scalar, since))].scalars;
            if !part.contains(&scalar) {
                part.push(scalar.simplified());
            }
        }
        for list in all.lists {
            let mut leaves = super::Leaves { terms: vec![list.len], ..Default::default() };
            let _ = list.item.rewritten(&mut leaves);
            leaves.terms.extend(list.inner.iter().filter_map(|inner| inner.item.term()));
            let own = [Some(list.var), list.inner.as_ref().map(|inner| inner.var)].map(|var| t.symbol(var?));
            let changes = |&term: &Term| t.mentions(term, |symbol| symbol >= since && !own.contains(&Some(symbol)));
            let is_fixed = !leaves.terms.iter().any(changes);
            parts[usize::from(is_fixed)].lists.push(list);
        }
        all.members.into_iter().for_each(|member| parts[0].members.push(member));
        parts
    }

    fn describe(&self, value: &Val, depth: usize, all: &mut Vocabulary) {
        let t = self.t;
        let mut list = |items: &super::Seq| {
            let var = t.index_var();
            let mut item = items.get(t, var);
            // The length of an inner list stands for the list, and its fields for an object.
            let inner = self.items(&item).filter(|_| matches!(item, Val::Ref(_))).map(|inner| {
                let var = t.index_var();
                Box::new(Listed { len: inner.len, var, item: inner.get(t, var), inner: None })
            });
            item = match (&inner, &item) {
                (Some(inner), _) => Val::Int(inner.len),
                (_, Val::Ref(object)) if let Data::Object(_, fields) = self.data(object) => {
                    Val::tuple(t, fields.into_iter().map(|field| field.1).collect())
                }
                _ => item,
            };
            all.scalars.push(items.len);
            all.lists.push(Listed { len: items.len, var, item, inner });
        };
        match value {
            Val::Bool(term) | Val::Int(term) | Val::Float(term) | Val::Member(_, term) => all.scalars.push(*term),
            Val::Str(text) => {
                let var = t.index_var();
                all.scalars.extend([*text, t.str_len(*text)]);
                all.lists.push(Listed {
                    len: t.str_len(*text),
                    var,
                    item: Val::Str(t.char_at(*text, var)),
                    inner: None,
                });
            }
            Val::Standard(own) => own.state.iter().for_each(|&field| self.describe(&Val::scalar(t, field), 0, all)),
            _ if depth == 0 => {}
            Val::Union(alternatives) => {
                let lists =
                    alternatives.iter().filter_map(|(when, value)| Some((*when, Val::Tuple(self.items(value)?, None))));
                self.describe(&Val::choice(t, lists), depth - 1, all);
                for (when, value) in alternatives.iter() {
                    all.scalars.extend(Some(*when).filter(|&when| t.sort(when) == Sort::Bool));
                    if self.items(value).is_none() {
                        self.describe(value, depth - 1, all);
                    }
                }
            }
            Val::Tuple(items, _) => match items.exactly(t) {
                Some(items) if items.len() <= 4 => items.iter().for_each(|item| self.describe(item, depth - 1, all)),
                _ => list(items),
            },
            Val::Ref(object) => match self.data(object) {
                Data::Sequence(_, items) => list(&items),
                Data::Map(_, Map { keys, values, index }) => {
                    list(&keys);
                    list(&values);
                    all.members.extend(index.map(|index| (index.key.clone(), index.has)));
                }
                Data::Object(_, fields) => fields.iter().for_each(|field| self.describe(&field.1, depth - 1, all)),
                Data::Frame(_) => {}
            },
            _ => {}
        }
    }
}
