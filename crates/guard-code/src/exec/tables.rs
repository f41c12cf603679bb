//! The closed form of a dict or a set that a loop fills from empty, where each turn uses one key of it. A list
//! counts as a set if a turn appends only what it has looked for and not found.
//!
//! Two trials show all that a turn can do to its entry: one without the key, and one with it and any value. If neither
//! takes it out, a key is there just if an earlier turn put it in. Its value is the last that was stored, or else the
//! sum of what each turn has added.

use guard_smt::Term;

use super::{Data, Exec, Flow, Map, Ref, Seq, Stream, Val};
use crate::logic::{Aggregate, Logic, TRUE};
use crate::program::Kind;

/// An object whose contents were read or changed, and the key if that was all of it.
pub(super) type Use = (usize, Option<Term>);

#[derive(Clone, Copy)]
enum Values {
    /// Those of a set.
    Nothing,
    Stored(Term),
    Added(Term),
}

/// What the turn at `position` does.
#[derive(Clone, Copy)]
pub(super) struct Table {
    pub id: usize,
    kind: Kind,
    position: Term,
    key: Term,
    /// When it puts the key in.
    keep: Term,
    values: Values,
}

/// The container that has `key` with `value` if it `is_there`, and nothing else.
fn single(t: &Logic, kind: Kind, key: Term, is_there: Term, value: Val) -> Data {
    let mut map = Map::empty(t);
    map.keys.push(t, is_there, &Val::scalar(t, key));
    map.values.push(t, is_there, &value);
    holding(kind, map)
}

fn holding(kind: Kind, map: Map) -> Data {
    if kind == Kind::List { Data::Sequence(kind, map.keys) } else { Data::Map(kind, map) }
}

fn entries(t: &Logic, data: &Data) -> Option<(Kind, Map)> {
    match data {
        Data::Map(kind, map) => Some((*kind, map.clone())),
        Data::Sequence(Kind::List, keys) => {
            Some((Kind::List, Map { keys: keys.clone(), values: keys.mapped(t, |_| Val::None), index: None }))
        }
        Data::Sequence(..) | Data::Object(..) | Data::Frame(_) => None,
    }
}

fn only(items: &Seq) -> Option<&Val> {
    if let [item] = items.shapes() { items.most().map(|_| item) } else { None }
}

impl Table {
    /// The key of the turn at `position`.
    pub fn key_at(self, t: &Logic, position: Term) -> Term {
        t.with(self.key, self.position, position)
    }

    /// When the turn at `var` puts `key` in.
    fn puts(self, t: &Logic, var: Term, key: Term) -> Term {
        t.and(t.with(self.keep, self.position, var), t.eq(self.key_at(t, var), key))
    }

    /// What the first `count` turns add under `key`.
    fn total(self, t: &Logic, step: Term, count: Term, key: Term) -> Val {
        let var = t.index_var();
        let each = t.ite(self.puts(t, var, key), t.with(step, self.position, var), t.int(0));
        Val::Int(t.aggregate_of(Aggregate::Sum, var, count, each))
    }

    /// All that the turn at `position`, one of `count`, can see of the map.
    pub fn seen_at(self, t: &Logic, position: Term, count: Term) -> Data {
        let (key, var) = (self.key_at(t, position), t.index_var());
        let first = t.aggregate_of(Aggregate::First, var, count, self.puts(t, var, key));
        let is_there = if self.keep == TRUE { t.ne(first, position) } else { t.lt(first, position) };
        let value = match self.values {
            Values::Nothing => Val::None,
            Values::Stored(value) => Val::scalar(t, t.var("a value that was stored earlier", t.sort(value))),
            Values::Added(step) => self.total(t, step, position, key),
        };
        single(t, self.kind, key, is_there, value)
    }
}

impl Exec<'_> {
    /// Notes that the contents of an object are read or changed.
    pub(super) fn note_use(&self, id: usize) {
        if self.plan.closes_loops {
            self.uses.borrow_mut().push((id, None));
        }
    }

    /// Runs `work`, which uses no more of `owner` than what it has under `key`.
    pub fn at_key<T>(&mut self, owner: &Val, key: &Val, work: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.uses.borrow().len();
        let result = work(self);
        if let (Val::Ref(object), &Val::Int(key) | &Val::Str(key)) = (owner, key) {
            let mut uses = self.uses.borrow_mut();
            uses.iter_mut().skip(mark).filter(|used| used.0 == object.id).for_each(|used| used.1 = Some(key));
        }
        result
    }

    /// The same for a subscript, which in a list is no key.
    pub fn at_subscript<T>(&mut self, owner: &Val, index: &Val, work: impl FnOnce(&mut Self) -> T) -> T {
        if self.kind(owner).is_some_and(Kind::is_dict) { self.at_key(owner, index, work) } else { work(self) }
    }

    /// Whether the object `id` has been used since `mark`.
    pub(super) fn is_used(&self, mark: usize, id: usize) -> bool {
        self.uses.borrow()[mark..].iter().any(|used| used.0 == id)
    }

    /// Whether each use of the object `id` after the first `mark` was of `key` alone.
    pub(super) fn keeps_to(&self, mark: usize, id: usize, key: Term) -> bool {
        self.uses.borrow()[mark..].iter().all(|used| used.0 != id || used.1 == Some(key))
    }

    /// The table of the empty map `id`, which the turn at `position` has made into `filled`. `trial` gives what that turn
    /// makes of other contents, if it uses only the key. The inner `None` is for a turn that then leaves the loop.
    pub(super) fn table(
        &mut self,
        id: usize,
        position: Term,
        filled: &Data,
        trial: impl FnOnce(&mut Self, Data, Term) -> Option<Option<Data>>,
    ) -> Option<Table> {
        let t = self.t;
        let ((kind, map), since) = (entries(t, filled)?, t.symbol(position)? + 1);
        let (&Val::Int(key) | &Val::Str(key)) = only(&map.keys)? else { return None };
        let (keep, first) = (t.is_positive(map.keys.len), only(&map.values)?);
        if [key, keep].into_iter().chain(first.term()).any(|term| t.mentions_since(term, since)) {
            return None;
        }
        let old = first.term().map(|first| t.var("a value that was stored earlier", t.sort(first)));
        let before = single(t, kind, key, TRUE, old.map_or(Val::None, |old| Val::scalar(t, old)));
        let Some(after) = trial(self, before, key)? else {
            // No turn that goes on finds its key, so each value is stored once.
            let values = first.term().map(Values::Stored).or(matches!(first, Val::None).then_some(Values::Nothing))?;
            return (keep == TRUE).then_some(Table { id, kind, position, key, keep, values });
        };
        let after = entries(t, &after)?.1;
        let [new] = after.values.exactly(t)? else { return None };
        let values = match (first, old, new) {
            (Val::None, _, Val::None) => Values::Nothing,
            (&Val::Int(step), Some(old), &Val::Int(new))
                if self.excludes(t.ne(new, t.ite(keep, t.add(old, step), old))) =>
            {
                Values::Added(step)
            }
            (_, Some(old), _) if new.term() == Some(t.ite(keep, first.term()?, old)) => Values::Stored(first.term()?),
            _ => return None,
        };
        Some(Table { id, kind, position, key, keep, values })
    }

    /// Gives the map what the first `count` turns put in it, and gives its keys.
    pub(super) fn fill(&mut self, table: Table, count: Term) -> Flow<Seq> {
        let (t, var) = (self.t, self.t.index_var());
        let (key, keep) = (table.key_at(t, var), t.with(table.keep, table.position, var));
        let value = match table.values {
            Values::Nothing => Val::None,
            Values::Stored(value) => Val::scalar(t, t.with(value, table.position, var)),
            Values::Added(step) => table.total(t, step, count, key),
        };
        let filled =
            self.tabulated(Stream::Many { count, var, keep, value: Val::tuple(t, vec![Val::scalar(t, key), value]) })?;
        if let Values::Added(step) = table.values {
            self.note_values(&filled, |key| table.total(t, step, count, key));
        }
        let keys = filled.keys.clone();
        self.mutate(&Ref { id: table.id, args: Vec::new() }, |data| *data = holding(table.kind, filled)).map(|()| keys)
    }
}
