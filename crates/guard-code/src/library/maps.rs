//! Dicts and sets.

use std::rc::Rc;

use guard_smt::{Sort, Term};

use super::members::Members;
use crate::exec::compare::equal_keys;
use crate::exec::{
    Args, Callable, Closure, Data, Exec, Flow, Index, Map, Mode, Order, Ref, Seq, Source, Stream, Val, View,
};
use crate::logic::{Aggregate, FALSE, TRUE};
use crate::program::{Factory, Kind};
use crate::syntax::{BinaryOp, deeper};

const NO_KEY: &str = "a key is missing";
const FACTORIES: &str = "bool dict float int list set str tuple collections.Counter collections.deque";

impl Exec<'_> {
    /// `value`, once it is known to be hashable in a way that is modelled.
    pub fn key(&mut self, value: &Val) -> Flow<Val> {
        let t = self.t;
        self.split_openly(value, |this, value| {
            match value {
                Val::Standard(own) if own.key(t).is_some() => {}
                Val::Float(term) if !t.is_real(*term) => this.unsupported_if(t.fp_is_nan(*term), "NaN as a key")?,
                Val::None | Val::Bool(_) | Val::Int(_) | Val::Float(_) | Val::Str(_) | Val::Member(..) => {}
                Val::Tuple(items, _) => {
                    let check = |this: &mut Self, at| deeper(|| this.key(&items.get(t, at))).map(|_| TRUE);
                    this.every(items.len, items.most(), check)?;
                }
                _ if this.class_of(value).is_some_and(|class| class.is_unhashable()) => {
                    return this.raise("TypeError", "a key is not hashable");
                }
                _ if this.kind(value).is_some_and(|kind| kind != Kind::FrozenSet)
                    && this.kind(value) != Some(Kind::Set) =>
                {
                    return this.raise("TypeError", "a key is not hashable");
                }
                _ => return this.unsupported("such a key"),
            }
            Ok(value.clone())
        })
    }

    fn map(&self, object: &Ref) -> (Kind, Map) {
        if let Data::Map(kind, map) = self.data(object) { (kind, map) } else { (Kind::Dict, Map::empty(self.t)) }
    }

    /// Whether the map has `key`, its position and its value.
    fn entry(&mut self, object: &Ref, key: &Val) -> Flow<(Term, Term, Val)> {
        let (key, map) = (self.key(key)?, self.map(object).1);
        self.tick_for(map.keys.most().unwrap_or(0))?;
        let (has, at) = map.find(self.t, &key);
        Ok((has, at, self.noted_value(&map, &key).unwrap_or_else(|| map.values.get(self.t, at))))
    }

    /// `dict[key]`.
    pub(super) fn look_up(&mut self, object: &Ref, key: &Val) -> Flow<Val> {
        let (has, _, value) = self.entry(object, key)?;
        match self.kind(&Val::Ref(object.clone())) {
            Some(Kind::Counter) => Ok(value.merge(self.t, has, &Val::Int(self.t.int(0)))),
            Some(Kind::Defaulting(factory)) => {
                let factory = match factory {
                    Factory::Builtin(path) => {
                        return self
                            .call_builtin(path, Args::default())
                            .and_then(|made| self.set_default(object, key, &made));
                    }
                    Factory::Function(at) => self.factories.get(&at).cloned().unwrap_or(Val::Absent),
                };
                let made = self.without_effects("the factory of a `defaultdict`", |this| {
                    this.when(this.t.not(has), |this| this.call(&factory, Args::default()))
                })?;
                made.map_or(Ok(value), |made| self.set_default(object, key, &made))
            }
            _ => self.raise_if(self.t.not(has), "KeyError", NO_KEY).map(|()| value),
        }
    }

    /// `collections.defaultdict(factory)`.
    pub(super) fn defaulting(&mut self, factory: &Val) -> Flow<Val> {
        let factory = match factory.as_callable() {
            Some(Callable::Path(path)) if let Some(known) = FACTORIES.split(' ').find(|known| path == known) => {
                Factory::Builtin(known)
            }
            // Each function that this definition makes does the same.
            Some(Callable::Function(closure)) if closure.defaults.is_empty() && !closure.reads_variables() => {
                let alone = Closure { def: closure.def.clone(), scope: None, defaults: Vec::new(), class: None };
                self.factories.insert(closure.def.at, Val::Callable(Callable::Function(alone).into()));
                Factory::Function(closure.def.at)
            }
            _ => return self.unsupported("a `defaultdict` with this factory"),
        };
        Ok(self.allocate(Data::Map(Kind::Defaulting(factory), Map::empty(self.t))))
    }

    /// A new dict of another `kind` with the entries of `dict`.
    pub(super) fn rekinded(&mut self, dict: &Val, kind: Kind) -> Val {
        let map = self.entries(dict).unwrap_or_else(|| Map::empty(self.t));
        self.allocate(Data::Map(kind, map))
    }

    fn set_default(&mut self, object: &Ref, key: &Val, default: &Val) -> Flow<Val> {
        let (has, _, value) = self.entry(object, key)?;
        self.when(self.t.not(has), |this| this.insert(object, key, default))?;
        Ok(value.merge(self.t, has, default))
    }

    pub(super) fn insert(&mut self, object: &Ref, key: &Val, value: &Val) -> Flow<Val> {
        let (t, (has, at, _), value) = (self.t, self.entry(object, key)?, self.storable(value.clone())?);
        if self.mode == Mode::Abstract && self.iterating.iter().any(|iterated| iterated.0 == object.id) {
            self.unsupported_if(t.not(has), "adding a key to a dict during iteration")?;
        } else if has != TRUE && !self.knows(has) {
            let key = self.key(key)?;
            return self.mutate_entries(object, |map| map.insert(t, TRUE, &key, &value));
        }
        self.mutate_entries(object, |map| map.values.set(t, TRUE, at, &value))
    }

    pub(super) fn pop_key(&mut self, object: &Ref, key: &Val, default: Option<&Val>) -> Flow<Val> {
        let (t, (has, at, value)) = (self.t, self.entry(object, key)?);
        self.raise_if(if default.is_some() { FALSE } else { t.not(has) }, "KeyError", NO_KEY)?;
        self.mutate_entries(object, |map| map.remove(t, if default.is_some() { has } else { TRUE }, at))?;
        Ok(value.merge(t, has, default.unwrap_or(&Val::Absent)))
    }

    /// The map of a stream of pairs, in which a later value replaces an earlier one.
    pub fn tabulated(&mut self, pairs: Stream) -> Flow<Map> {
        let t = self.t;
        let part =
            |pair: &Val, at: i64| if let Val::Tuple(pair, _) = pair { pair.get(t, t.int(at)) } else { Val::Absent };
        let (count, var, keep, pair) = match pairs {
            Stream::Many { count, var, keep, value } => (count, var, keep, value),
            Stream::Few(all) => {
                let mut map = Map::empty(t);
                for (when, pair) in all {
                    self.tick_for(map.keys.most().unwrap_or(0))?;
                    map.insert(t, when, &part(&pair, 0), &part(&pair, 1));
                }
                return Ok(map);
            }
        };
        let all = Seq::rule(count, var, Val::tuple(t, vec![Val::Bool(keep), pair.clone()]));
        let has_key = |at: Term, key: &Val| {
            let entry = all.get(t, at);
            t.and(part(&entry, 0).condition(), equal_keys(t, &part(&part(&entry, 1), 0), key))
        };
        let first_of = |key: &Val| {
            let at = t.index_var();
            t.aggregate_of(Aggregate::First, at, count, has_key(at, key))
        };
        // An entry is made by the first pair with its key, and gets its value from the last.
        let (key, back) = (part(&pair, 0), t.index_var());
        let is_first = t.and(keep, t.eq(first_of(&key), var));
        let from_end = |back: Term| t.sub(t.plus(count, -1), back);
        let last = from_end(t.aggregate_of(Aggregate::First, back, count, has_key(from_end(back), &key)));
        let value = part(&part(&all.get(t, last), 1), 1);
        let [keys, values] =
            [key.clone(), value].map(|value| Stream::Many { count, var, keep: is_first, value }.into_seq(t));
        let members = Members::of(&Stream::Many { count, var, keep, value: key.clone() });
        self.note_members(&keys, members, true);
        let sample = matches!(key, Val::Int(_) | Val::Str(_))
            .then(|| key.term())
            .flatten()
            .map(|key| Val::scalar(t, t.var("a key", t.sort(key))));
        let index = sample.map(|key| {
            let at = t.aggregate(Aggregate::Sum, &[t.body(var, t.bool_to_int(is_first)), first_of(&key)]);
            Rc::new(Index { has: t.lt(first_of(&key), count), at, key })
        });
        Ok(Map { keys, values, index })
    }

    pub fn new_set(&mut self, kind: Kind, source: &Source) -> Flow<Val> {
        if let Source::Members(object, ..) = source {
            return Ok(self.allocate(Data::Map(kind, self.map(object).1)));
        }
        let pairs = self.stream(source, Order::Any, |this, item| {
            this.key(&item).map(|key| Val::tuple(this.t, vec![key, Val::None]))
        })?;
        let mut map = self.tabulated(pairs)?;
        if let Source::Items(list) = source
            && let Some(items) = self.items(list)
        {
            if self.is_distinct(&items) {
                map.keys.len = items.len;
                map.values.len = items.len;
            }
            self.note_members(&map.keys, self.members(&items), true);
        }
        Ok(self.allocate(Data::Map(kind, map)))
    }

    /// The dict of a source of pairs.
    pub fn new_dict(&mut self, source: &Source) -> Flow<Val> {
        let t = self.t;
        let pairs = self.stream(source, Order::Matters, |this, pair| {
            let pair = this.listed(&pair)?;
            this.raise_if(t.ne(pair.len, t.int(2)), "ValueError", "an item of a dict is not a pair")?;
            Ok(Val::tuple(t, vec![this.key(&pair.get(t, t.int(0)))?, pair.get(t, t.int(1))]))
        })?;
        self.tabulated(pairs).map(|map| self.allocate(Data::Map(Kind::Dict, map)))
    }

    /// `dict(value)`.
    pub(super) fn dict_of(&mut self, value: &Val) -> Flow<Val> {
        self.split(value, |this, value| {
            match this.entries(value).filter(|_| this.kind(value).is_some_and(|kind| !kind.is_set())) {
                Some(map) => Ok(this.allocate(Data::Map(Kind::Dict, map))),
                None if this.class_of(value).is_some_and(|class| class.find("keys").is_some()) => {
                    this.unsupported("a mapping of this class")
                }
                None => this.source(value).and_then(|source| this.new_dict(&source)),
            }
        })
    }

    /// The items of an iterable, for a consumer that hashes each as it comes.
    fn listed_keys(&mut self, items: &Val) -> Flow<Seq> {
        if self.items(items).is_some() {
            return self.listed(items);
        }
        let source = self.source(items)?;
        if !source.is_computed() {
            return self.collect(&source);
        }
        Ok(self.stream_ahead(&source, Order::Matters, |item| item.term().is_some())?.into_seq(self.t))
    }

    /// `collections.Counter(items)`.
    pub(super) fn counter_of(&mut self, items: &Val) -> Flow<Val> {
        let t = self.t;
        if let Some(map) = self.entries(items).filter(|_| self.kind(items).is_some_and(|kind| !kind.is_set())) {
            return Ok(self.allocate(Data::Map(Kind::Counter, map)));
        }
        let items = Source::Items(Val::Tuple(self.listed_keys(items)?, None));
        let pairs = self.stream(&items, Order::Matters, |this, item| {
            let key = this.key(&item)?;
            let count =
                this.total(&items, Val::Int(t.int(0)), |_, other| Ok(Val::Bool(equal_keys(t, &other, &key))))?;
            Ok(Val::tuple(t, vec![key, count]))
        })?;
        let map = self.tabulated(pairs)?;
        if let Source::Items(Val::Tuple(items, _)) = &items {
            self.note_values(&map, |key| {
                let var = t.index_var();
                let is_key = t.bool_to_int(equal_keys(t, &items.get(t, var), &Val::scalar(t, key)));
                Val::Int(t.aggregate_of(Aggregate::Sum, var, items.len, is_key))
            });
        }
        Ok(self.allocate(Data::Map(Kind::Counter, map)))
    }

    /// The entries of `a`, with those of `b` over them.
    fn overlaid(&mut self, a: &Map, b: &Map) -> Flow<Map> {
        let t = self.t;
        if let Some(most) = self.one_by_one(b.keys.len, b.keys.most())? {
            let mut map = a.clone();
            for at in (0..most).map(|at| t.int(at)) {
                self.tick_for(map.keys.most().unwrap_or(0))?;
                map.insert(t, t.lt(at, b.keys.len), &b.keys.get(t, at), &b.values.get(t, at));
            }
            return Ok(map);
        }
        if t.as_i64(a.keys.len) == Some(0) {
            return Ok(b.clone());
        }
        let added = self.filtered(b, |key| t.not(a.find(t, key).0))?;
        let replaced = Seq::build(t, a.keys.len, a.keys.most(), |at| {
            let (has, place) = b.find(t, &a.keys.get(t, at));
            b.values.get(t, place).merge(t, has, &a.values.get(t, at))
        });
        let index = added.index.as_ref().map(|index| {
            let (has, at) = a.find(t, &index.key);
            Rc::new(Index {
                key: index.key.clone(),
                has: t.or(has, index.has),
                at: t.ite(has, at, t.add(a.keys.len, index.at)),
            })
        });
        Ok(Map { keys: a.keys.concat(t, &added.keys), values: replaced.concat(t, &added.values), index })
    }

    /// The entries of `map` whose keys are `wanted`.
    fn filtered(&mut self, map: &Map, wanted: impl Fn(&Val) -> Term) -> Flow<Map> {
        let t = self.t;
        if let Some(most) = self.one_by_one(map.keys.len, map.keys.most())? {
            let mut kept = Map::empty(t);
            for at in (0..most).map(|at| t.int(at)) {
                self.tick_for(most)?;
                let is_kept = t.and(t.lt(at, map.keys.len), wanted(&map.keys.get(t, at)));
                kept.keys.push(t, is_kept, &map.keys.get(t, at));
                kept.values.push(t, is_kept, &map.values.get(t, at));
            }
            return Ok(kept);
        }
        let (var, count) = (t.index_var(), map.keys.len);
        let keep = wanted(&map.keys.get(t, var));
        let [keys, values] =
            [&map.keys, &map.values].map(|all| Stream::Many { count, var, keep, value: all.get(t, var) }.into_seq(t));
        let index = map.index.as_ref().map(|index| {
            let at = t.aggregate(Aggregate::Sum, &[t.body(var, t.bool_to_int(keep)), index.at]);
            Rc::new(Index { key: index.key.clone(), has: t.and(index.has, wanted(&index.key)), at })
        });
        Ok(Map { keys, values, index })
    }

    /// `dict.update(other)`.
    pub fn update(&mut self, dict: &Val, other: &Val) -> Flow<Val> {
        let Val::Ref(object) = dict else { return self.unsupported("this `update`") };
        // Python adds each pair as it comes, and may stop halfway by raising.
        let other = if matches!(other, Val::View(..)) || self.kind(other).is_none_or(|kind| !kind.is_dict()) {
            self.unobserved(object, |this| this.dict_of(other))?
        } else {
            self.dict_of(other)?
        };
        let Some(other) = self.entries(&other) else { return self.unsupported("this `update`") };
        let merged = self.overlaid(&self.map(object).1, &other)?;
        self.mutate_entries(object, |map| *map = merged)
    }

    /// `|`, `&`, `-` or `^` on sets or keys.
    pub(super) fn set_operation(&mut self, op: BinaryOp, a: &Val, b: &Val) -> Flow<Val> {
        let (t, kind) = (self.t, self.kind(a).unwrap_or(Kind::Set));
        let Some((mut a, mut b)) = self.as_set(a).zip(self.as_set(b)) else {
            return self.unsupported("this operation");
        };
        (a.values, b.values) = (a.values.mapped(t, |_| Val::None), b.values.mapped(t, |_| Val::None));
        let mut without = |a: &Map, b: &Map| self.filtered(a, |key| t.not(b.find(t, key).0));
        let map = match op {
            BinaryOp::Sub => without(&a, &b)?,
            BinaryOp::Xor => {
                let (mine, theirs) = (without(&a, &b)?, without(&b, &a)?);
                self.overlaid(&mine, &theirs)?
            }
            BinaryOp::And => self.filtered(&a, |key| b.find(t, key).0)?,
            _ => self.overlaid(&a, &b)?,
        };
        Ok(self.allocate(Data::Map(kind, map)))
    }

    pub(super) fn dict_method(&mut self, object: &Ref, name: &str, args: &[Val]) -> Flow<Val> {
        let (t, owner) = (self.t, Val::Ref(object.clone()));
        let default = self.storable(args.get(1).cloned().unwrap_or(Val::None))?;
        match (name, args) {
            ("keys", []) => Ok(Val::View(View::Keys, object.clone())),
            ("values", []) => Ok(Val::View(View::Values, object.clone())),
            ("items", []) => Ok(Val::View(View::Items, object.clone())),
            ("get", [key] | [key, _]) => self.entry(object, key).map(|(has, _, value)| value.merge(t, has, &default)),
            ("setdefault", [key] | [key, _]) => self.set_default(object, key, &default),
            ("pop", [key] | [key, _]) => {
                // An empty dict does not hash the key, which for anything but a number or a string may matter.
                let is_unhashed = if key.term().is_some() { FALSE } else { t.is_zero(self.map(object).1.keys.len) };
                self.fork(is_unhashed, |this, is_unhashed| match args.get(1) {
                    given if !is_unhashed => this.pop_key(object, key, given),
                    Some(_) => Ok(default.clone()),
                    None => this.raise("KeyError", NO_KEY),
                })
            }
            ("update", []) => Ok(Val::None),
            ("update", [other]) => self.update(&owner, other),
            ("copy", []) => self.copy(&owner),
            ("clear", []) => self.mutate_entries(object, |map| *map = Map::empty(t)),
            ("popitem", []) => {
                let map = self.map(object).1;
                let last = t.plus(map.keys.len, -1);
                self.raise_if(t.is_negative(last), "KeyError", "the dict is empty")?;
                self.mutate_entries(object, |map| map.remove(t, TRUE, last))?;
                Ok(Val::tuple(t, vec![map.keys.get(t, last), map.values.get(t, last)]))
            }

            _ => self.unsupported(format_args!("this call of `dict.{name}`")),
        }
    }

    pub(super) fn set_method(&mut self, object: &Ref, name: &str, args: &[Val]) -> Flow<Val> {
        let (t, owner) = (self.t, Val::Ref(object.clone()));
        let op = match name.trim_end_matches("_update") {
            "union" | "update" => Some(BinaryOp::Or),
            "intersection" | "isdisjoint" => Some(BinaryOp::And),
            "difference" => Some(BinaryOp::Sub),
            "symmetric_difference" => Some(BinaryOp::Xor),
            _ => None,
        };
        let as_set = |this: &mut Self, other: &Val| {
            let source = this.source(other)?;
            let may_stop_halfway = name.ends_with("update") && !matches!(*source, Source::Members(..));
            let may_stop_early = name == "issuperset" || name.starts_with("intersection");
            if may_stop_early && !matches!(*source, Source::Members(..)) {
                this.without_effects("an iterable that may not be read to its end", |this| {
                    this.unobserved(object, |this| this.new_set(Kind::Set, &source))
                })
            } else if source.is_computed() || may_stop_halfway {
                this.unobserved(object, |this| this.new_set(Kind::Set, &source))
            } else {
                this.new_set(Kind::Set, &source)
            }
        };
        match (name, args, op) {
            ("add", [member], _) => self.insert(object, member, &Val::None),
            ("remove", [member], _) => self.pop_key(object, member, None),
            ("discard", [member], _) => self.pop_key(object, member, Some(&Val::None)),
            ("copy" | "clear", [], _) => self.dict_method(object, name, args),
            ("pop", [], _) => {
                let map = self.map(object).1;
                self.raise_if(t.is_zero(map.keys.len), "KeyError", "the set is empty")?;
                let at = if t.most(map.keys.len) == Some(1) {
                    t.int(0)
                } else {
                    t.var("the member that a set gives up", Sort::Int)
                };
                self.assume(t.is_index(at, map.keys.len))?;
                self.mutate_entries(object, |map| map.remove(t, TRUE, at)).map(|_| map.keys.get(t, at))
            }
            ("issubset" | "issuperset", [other], _) => {
                let other = as_set(self, other)?;
                self.compare(
                    if name == "issubset" { crate::syntax::CompareOp::Le } else { crate::syntax::CompareOp::Ge },
                    &owner,
                    &other,
                )
                .map(Val::Bool)
            }
            ("isdisjoint", [other], _) => self
                .source(other)
                .and_then(|other| self.search(&other, |this, item| this.contains(&owner, &item)))
                .map(|meet| Val::Bool(t.not(meet))),
            (_, [other], Some(op)) => {
                let other = as_set(self, other)?;
                if name.ends_with("update") {
                    self.in_place(op, &owner, &other).map(|_| Val::None)
                } else {
                    self.set_operation(op, &owner, &other)
                }
            }
            ("union" | "intersection" | "difference", all, _) if !all.iter().any(|it| matches!(it, Val::Iter(_))) => {
                let copy = self.copy(&owner)?;
                all.iter().try_fold(copy, |so_far, other| self.call_method(&so_far, name, [other.clone()].into()))
            }
            _ => self.unsupported(format_args!("this call of `set.{name}`")),
        }
    }
}
