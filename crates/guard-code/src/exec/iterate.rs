//! Iterables, as a count and an item at each position.

use std::rc::Rc;
use std::sync::Arc;

use guard_smt::{Sort, Term};

use super::{Callable, Data, Exec, Flow, Heap, Leaves, Mode, Ref, Scope, Seq, Stream, Val, View, Visited};
use crate::logic::{Aggregate, FALSE, TRUE};
use crate::program::{Kind, Style};
use crate::syntax::{Clause, Collection, Comprehension, Expr, deeper};

/// Whether a consumer can tell the order of its items.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Matters,
    Any,
}

pub enum Source {
    /// A string, a tuple, a range, or a list as it is at each turn.
    Items(Val),
    /// A dict, with the keys that it had at the start.
    Entries(View, Ref, Seq),
    /// A set, with its members as they are kept and, if that can be said, as Python yields them.
    Members(Ref, Seq, Option<Seq>),
    /// A deque, with the items that it had at the start.
    Deque(Val, Seq),
    /// What was worked out ahead of time, and the part of the heap that must stay as it was then.
    Snapshot(Seq, Heap),
    /// An iterator that a variable holds, and a list with an item for each use of it: whether that took all.
    Kept(Rc<Source>, Ref),
    /// The pairs of `itertools.groupby`, each with a tuple for its group.
    Groups(Rc<Source>),
    /// A source that no variable may hold: one such group, or a `zip` whose lengths have been checked.
    Fleeting(Rc<Source>),
    /// `itertools.count`, with its start and step.
    Count(Term, Term),
    /// A sequence over and over, and its items at the start, of which there are some.
    Cycle(Val, Seq),
    Enumerate(Rc<Source>, Term),
    Zip(Vec<Rc<Source>>),
    /// A source that has no filter, and its count at the start.
    Reversed(Rc<Source>, Term),
    Map(Val, Rc<Source>),
    Filter(Val, Rc<Source>),
    /// A call of a generator function that has not started.
    Call(Rc<Callable>, Vec<Val>),
    /// A comprehension, the source of its first clause, and its variables.
    Generator(Arc<Comprehension>, Rc<Source>, Rc<Scope>),
}

impl Source {
    fn inner(&self) -> &[Rc<Source>] {
        match self {
            Self::Zip(all) => all,
            Self::Enumerate(inner, _)
            | Self::Reversed(inner, _)
            | Self::Groups(inner)
            | Self::Fleeting(inner)
            | Self::Map(_, inner)
            | Self::Filter(_, inner)
            | Self::Generator(_, inner, _) => std::slice::from_ref(inner),
            _ => &[],
        }
    }

    /// Whether it or a source that it draws on passes `test`.
    pub fn has(&self, test: &mut impl FnMut(&Self) -> bool) -> bool {
        test(self) || self.inner().iter().any(|inner| inner.has(test))
    }

    /// Whether it never ends. Only a loop or a `zip` can take such a source.
    pub fn is_endless(&self) -> bool {
        matches!(self, Self::Count(..) | Self::Cycle(..))
    }

    /// Whether each position yields exactly one item.
    pub fn is_regular(&self) -> bool {
        !self.has(&mut |source| match source {
            Self::Generator(of, ..) => of.clauses.len() > 1 || !of.clauses[0].filters.is_empty(),
            _ => matches!(source, Self::Filter(..)),
        })
    }

    /// Whether yielding an item may read a function's variables.
    pub fn sees_variables(&self) -> bool {
        self.has(&mut |source| match source {
            Self::Map(function, _) | Self::Filter(function, _) => Leaves::of(function).has_closure,
            Self::Snapshot(_, heap) => heap.has_variables(),
            Self::Call(_, values) => values.iter().any(|value| Leaves::of(value).has_closure),
            _ => matches!(source, Self::Generator(..) | Self::Kept(..)),
        })
    }

    /// Whether yielding an item runs any of the program.
    pub fn is_computed(&self) -> bool {
        self.has(&mut |source| matches!(source, Self::Generator(..) | Self::Map(..) | Self::Filter(..)))
    }
}

impl Exec<'_> {
    /// `iter(value)`.
    pub fn source(&mut self, value: &Val) -> Flow<Rc<Source>> {
        let t = self.t;
        Ok(Rc::new(match value {
            Val::Iter(source) => {
                let source = self.resumed(source)?;
                return if let Source::Call(function, values) = &*source {
                    self.run_ahead(function, values)
                } else {
                    Ok(source)
                };
            }
            Val::Str(_) | Val::Tuple(..) | Val::Range(_) => Source::Items(value.clone()),
            Val::Standard(own) => Source::Items(self.standard_protocol(own, "_items", super::Args::default())?),
            Val::Ref(object) | Val::View(_, object) => match self.data(object) {
                Data::Sequence(Kind::Deque, items) => Source::Deque(value.clone(), items),
                Data::Sequence(..) => Source::Items(value.clone()),
                Data::Map(kind, map) if kind.is_set() => {
                    Source::Members(object.clone(), map.keys.clone(), self.set_order(&map.keys))
                }
                Data::Map(_, map) => Source::Entries(
                    if let Val::View(view, _) = value { *view } else { View::Keys },
                    object.clone(),
                    map.keys,
                ),
                Data::Object(..) if let Some(items) = self.special(value, "__iter__", super::Args::default()) => {
                    let items = items?;
                    return if matches!(items, Val::Iter(_)) {
                        self.source(&items)
                    } else {
                        self.unsupported("such a result of `__iter__`")
                    };
                }
                Data::Object(class, _) if class.find("__getitem__").is_some() => {
                    return self.unsupported("iterating over an instance of a class");
                }
                _ => return self.raise("TypeError", "the value is not iterable"),
            },
            Val::Callable(callable) => match &**callable {
                Callable::Class(class) if matches!(class.style, Style::Enum { .. }) => Source::Items(Val::tuple(
                    t,
                    (0..class.members.len()).map(|at| Val::Member(class.clone(), t.int(at))).collect(),
                )),
                _ => return self.raise("TypeError", "the value is not iterable"),
            },
            Val::Member(class, _) if class.style == (Style::Enum { is_mixed: true }) => {
                return self.source(&super::compare::plain(t, value));
            }
            Val::None | Val::Bool(_) | Val::Int(_) | Val::Float(_) | Val::Member(..) => {
                return self.raise("TypeError", "the value is not iterable");
            }
            _ => {
                let mut kinds = Vec::new();
                let iterable = self.split_openly(value, |this, value| {
                    kinds.push(this.source(value)?);
                    Ok(match (value, kinds.last().map(Rc::as_ref)) {
                        (Val::Standard(_), Some(Source::Items(items))) => items.clone(),
                        _ => value.clone(),
                    })
                })?;
                match &kinds[..] {
                    [only] => return Ok(only.clone()),
                    _ if kinds.iter().all(|source| matches!(&**source, Source::Items(_))) => Source::Items(iterable),
                    _ => {
                        let items = self
                            .split(&iterable, |this, value| this.listed(value).map(|items| Val::Tuple(items, None)))?;
                        Source::Snapshot(
                            self.items(&items).unwrap_or_else(|| Seq::of(t, Vec::new())),
                            self.state.heap.relied_on(kinds.iter().any(|source| source.sees_variables())),
                        )
                    }
                }
            }
        }))
    }

    /// `value`, in a form that a variable can hold.
    pub(super) fn kept(&mut self, value: Val) -> Flow<Val> {
        let Val::Iter(source) = &value else { return self.storable(value) };
        // Python may have taken more from an iterator inside these than they are to yield.
        let is_early = source.has(&mut |source| match source {
            Source::Zip(all) => all.iter().any(|inner| inner.is_computed()),
            _ => matches!(source, Source::Kept(..) | Source::Groups(_) | Source::Fleeting(_)),
        });
        match self.list(Seq::of(self.t, Vec::new())) {
            Val::Ref(uses) if !is_early => Ok(Val::Iter(Rc::new(Source::Kept(source.clone(), uses)))),
            _ => self.storable(value),
        }
    }

    /// What is left of an iterator: all of it, or nothing.
    fn resumed(&mut self, source: &Rc<Source>) -> Flow<Rc<Source>> {
        let (t, Source::Kept(inner, uses)) = (self.t, &**source) else { return Ok(source.clone()) };
        let earlier = self.listed(&Val::Ref(uses.clone()))?;
        self.mutate_items(uses, |uses| uses.push(t, TRUE, &Val::Bool(FALSE)))?;
        match earlier.exactly(t) {
            Some([]) => Ok(inner.clone()),
            Some([first, ..]) if first.condition() == TRUE => Ok(Rc::new(Source::Items(Val::tuple(t, Vec::new())))),
            _ => self.unsupported("an iterator that has been partly used"),
        }
    }

    /// Notes that a builtin has taken every item of `value`.
    pub fn used_up(&mut self, value: &Val) -> Flow<()> {
        let t = self.t;
        if let Val::Iter(source) = value
            && let Source::Kept(_, uses) = &**source
        {
            self.mutate_items(uses, |uses| uses.set(t, TRUE, t.int(0), &Val::Bool(TRUE)))?;
        }
        Ok(())
    }

    /// A set yields its members in any order. CPython's is known here only for the integers below 8.
    fn set_order(&mut self, members: &Seq) -> Option<Seq> {
        let t = self.t;
        if members.most().into_iter().chain(t.most(members.len)).any(|most| most <= 1) {
            return Some(members.clone());
        }
        if self.mode == Mode::Concrete {
            let small = |member: &Val| {
                t.as_i64(member.integer(t)?).filter(|value| (0..8).contains(value)).map(|value| (value, member.clone()))
            };
            let mut all: Vec<(i64, Val)> = members.exactly(t)?.iter().map(small).collect::<Option<_>>()?;
            all.sort_by_key(|member| member.0);
            return Some(Seq::of(t, all.into_iter().map(|member| member.1).collect()));
        }
        let var = t.index_var();
        let ranks = t.body(var, t.unknown("the order of a set", &[var], Sort::Int));
        Some(Seq::build(t, members.len, members.most(), |at| {
            members.get(t, t.aggregate(Aggregate::Sorted, &[ranks, members.len, at]))
        }))
    }

    pub(super) fn generator(&mut self, of: &Arc<Comprehension>) -> Flow<Source> {
        let first = self.iterable(&of.clauses[0].source)?;
        let values = vec![Val::Stale; of.locals.len()];
        Ok(Source::Generator(of.clone(), first, self.open(of.locals.clone(), values, self.enclosing(), None)))
    }

    pub(super) fn iterable(&mut self, expr: &Expr) -> Flow<Rc<Source>> {
        let value = self.eval_lazy(expr)?;
        let outer = self.move_to(expr.at);
        let source = self.source(&value);
        self.at = outer;
        source
    }

    /// The items of `source`, worked out now.
    pub fn snapshot(&mut self, source: &Source) -> Flow<Rc<Source>> {
        let items = self.without_effects("an iterator inside another", |this| this.collect(source))?;
        Ok(Rc::new(Source::Snapshot(items, self.state.heap.relied_on(source.sees_variables()))))
    }

    /// The number of items in a range, or something below 1 if it has none.
    pub fn span(&self, &[start, stop, step]: &[Term; 3]) -> Term {
        let t = self.t;
        let steps = |gap: Term, stride: Term| t.int_div(t.add(gap, t.plus(stride, -1)), stride);
        match t.is_positive(step) {
            upward if upward == TRUE => steps(t.sub(stop, start), step),
            upward => t.ite(upward, steps(t.sub(stop, start), step), steps(t.sub(start, stop), t.neg(step))),
        }
    }

    /// The number of positions, which may be negative for none, and the most that it can be.
    pub fn extent(&mut self, source: &Source) -> Flow<(Term, Option<usize>)> {
        let t = self.t;
        Ok(match source {
            Source::Items(Val::Str(text)) => (t.str_len(*text), crate::library::most_characters(t, *text)),
            Source::Items(Val::Range(ends)) => (self.span(ends), None),
            Source::Items(value) if let Some(items) = self.items(value) => (items.len, items.most()),
            Source::Items(value @ Val::Union(_)) => {
                let mut most = Some(0);
                let count = self.split(value, |this, value| {
                    let (count, own) = this.extent(&Source::Items(value.clone()))?;
                    most = most.zip(own).map(|(a, b)| a.max(b));
                    Ok(Val::Int(count))
                })?;
                (count.term().unwrap_or_else(|| t.int(0)), most)
            }
            Source::Items(_) => return self.unsupported("iterating over this"),
            Source::Entries(_, object, keys) | Source::Members(object, keys, _) => {
                let now = self.entries(&Val::Ref(object.clone())).map_or_else(|| keys.clone(), |map| map.keys);
                if !now.is_same(keys) {
                    self.raise_if(
                        t.ne(now.len, keys.len),
                        "RuntimeError",
                        "a dict or set changes size during iteration",
                    )?;
                    let (now, then) = (Val::Tuple(now, None), Val::Tuple(keys.clone(), None));
                    let is_unchanged = self.equal(&now, &then)?;
                    self.unsupported_if(t.not(is_unchanged), "changing the keys of a dict or set during iteration")?;
                }
                (keys.len, keys.most())
            }
            Source::Deque(deque, items) => {
                let is_unchanged = self.items(deque).is_some_and(|now| now.is_same(items));
                self.unsupported_if(t.bool(!is_unchanged), "changing a deque during iteration")?;
                (items.len, items.most())
            }
            Source::Snapshot(items, heap) => {
                self.unsupported_if(t.bool(self.state.heap.has_revisions(heap)), "changing what this iterator reads")?;
                (items.len, items.most())
            }
            Source::Reversed(inner, count) => {
                let (now, most) = self.extent(inner)?;
                self.unsupported_if(t.ne(now, *count), "resizing a list during `reversed`")?;
                (*count, most)
            }
            Source::Zip(all) if all.is_empty() || !all.iter().all(|inner| inner.is_endless()) => {
                let extents = all
                    .iter()
                    .filter(|inner| !inner.is_endless())
                    .map(|inner| self.extent(inner))
                    .collect::<Flow<Vec<_>>>()?;
                let most = extents.iter().filter_map(|(count, most)| most.or(t.most(*count))).min();
                (extents.iter().map(|extent| extent.0).reduce(|a, b| t.min(a, b)).unwrap_or_else(|| t.int(0)), most)
            }
            Source::Kept(..) | Source::Call(..) | Source::Count(..) | Source::Cycle(..) => {
                return self.unsupported("this use of an iterator");
            }
            _ => deeper(|| self.extent(&source.inner()[0]))?,
        })
    }

    /// The item at `position` of a regular source.
    pub fn item(&mut self, source: &Source, position: Term, order: Order) -> Flow<Val> {
        let t = self.t;
        Ok(match source {
            Source::Items(Val::Str(text)) => Val::Str(t.char_at(*text, position)),
            Source::Items(Val::Range(ends)) => Val::Int(t.add(ends[0], t.mul(position, ends[2]))),
            Source::Items(value) if let Some(items) = self.items(value) => items.get(t, position),
            Source::Items(value) => {
                self.split(value, |this, value| this.item(&Source::Items(value.clone()), position, order))?
            }
            Source::Entries(View::Keys, _, keys) => keys.get(t, position),
            Source::Entries(view, object, keys) => {
                let value =
                    self.entries(&Val::Ref(object.clone())).map_or(Val::Absent, |map| map.values.get(t, position));
                if *view == View::Items { Val::tuple(t, vec![keys.get(t, position), value]) } else { value }
            }
            Source::Members(_, members, _) if order == Order::Any => members.get(t, position),
            Source::Members(_, _, Some(members)) => members.get(t, position),
            Source::Members(..) => return self.unsupported("the order of a set"),
            Source::Deque(_, items) | Source::Snapshot(items, _) => items.get(t, position),
            Source::Count(start, step) => Val::Int(t.add(*start, t.mul(position, *step))),
            Source::Cycle(value, items) => {
                let is_changed = self.items(value).is_some_and(|now| !now.is_same(items));
                self.unsupported_if(t.bool(is_changed), "changing a list during `cycle`")?;
                items.get(t, t.modulo(position, items.len))
            }
            Source::Enumerate(inner, start) => {
                Val::tuple(t, vec![Val::Int(t.add(*start, position)), self.item(inner, position, Order::Matters)?])
            }
            Source::Zip(all) => {
                Val::tuple(t, all.iter().map(|inner| self.item(inner, position, Order::Matters)).collect::<Flow<_>>()?)
            }
            Source::Reversed(inner, count) => self.item(inner, t.sub(t.plus(*count, -1), position), order)?,
            Source::Map(function, inner) => {
                let item = self.item(inner, position, order)?;
                self.applied(function, item)?
            }
            Source::Fleeting(inner) => self.item(inner, position, order)?,
            Source::Generator(of, inner, scope) if let Source::Groups(pairs) = &**inner => {
                let target = &of.clauses[0].target;
                self.within(Some(scope.clone()), |this| {
                    this.with_group(pairs, position, Some(target), |this, pair| {
                        this.assign(target, pair).and_then(|()| this.in_clause(of, |this| this.eval(&of.element)))
                    })
                })?
            }
            Source::Generator(of, inner, scope) => {
                let item = self.item(inner, position, order)?;
                self.within(Some(scope.clone()), |this| {
                    this.assign(&of.clauses[0].target, item)
                        .and_then(|()| this.in_clause(of, |this| this.eval(&of.element)))
                })?
            }
            Source::Filter(..) | Source::Kept(..) | Source::Call(..) | Source::Groups(_) => {
                return self.unsupported("this use of an iterator");
            }
        })
    }

    /// Hands `each` whatever `source` yields at `position`.
    pub fn visit(
        &mut self,
        source: &Source,
        position: Term,
        order: Order,
        each: &mut dyn FnMut(&mut Self, Val) -> Flow<Visited>,
    ) -> Flow<Visited> {
        match source {
            Source::Map(function, inner) => self.visit(inner, position, order, &mut |this, item| {
                let value = this.applied(function, item)?;
                each(this, value)
            }),
            Source::Filter(function, inner) => self.visit(inner, position, order, &mut |this, item| {
                let verdict =
                    if matches!(function, Val::None) { item.clone() } else { this.applied(function, item.clone())? };
                let is_kept = this.truth(&verdict)?;
                this.step_if(is_kept, |this| each(this, item.clone()))
            }),
            Source::Generator(of, inner, scope) => {
                let outer = self.scope.clone();
                let mut bind = |this: &mut Self, item| {
                    let mut element = |this: &mut Self| {
                        this.in_clause(of, |this| this.eval(&of.element))
                            .and_then(|value| this.within(outer.clone(), |this| each(this, value)))
                    };
                    this.within(Some(scope.clone()), |this| this.clauses(of, 0, item, order, &mut element))
                };
                let Source::Groups(pairs) = &**inner else { return self.visit(inner, position, order, &mut bind) };
                self.within(Some(scope.clone()), |this| {
                    this.with_group(pairs, position, Some(&of.clauses[0].target), bind)
                })
            }
            _ => self.item(source, position, order).and_then(|item| each(self, item)),
        }
    }

    /// What `map` or `filter` makes of `item`.
    fn applied(&mut self, function: &Val, item: Val) -> Flow<Val> {
        self.resumable(|this| this.call(function, [item].into())).and_then(|value| self.storable(value))
    }

    /// Runs a part of a comprehension, which has a frame of its own in Python.
    fn in_clause<T>(&mut self, of: &Comprehension, work: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        self.natively(|this| if of.collection == Collection::Tuple { this.resumable(work) } else { work(this) })
    }

    /// Binds `item` in clause number `at`, and runs `element` for each binding of the later ones.
    fn clauses(
        &mut self,
        of: &Comprehension,
        at: usize,
        item: Val,
        order: Order,
        element: &mut dyn FnMut(&mut Self) -> Flow<Visited>,
    ) -> Flow<Visited> {
        let Clause { target, filters, .. } = &of.clauses[at];
        self.assign(target, item)?;
        let is_kept = self
            .connected(filters.len(), true, &mut |this, at| this.in_clause(of, |this| this.condition(&filters[at])))?;
        self.step_if(is_kept, |this| {
            let Some(next) = of.clauses.get(at + 1) else { return element(this) };
            let source = this.in_clause(of, |this| this.iterable(&next.source))?;
            deeper(|| this.sweep(&source, order, &mut |this, item| this.clauses(of, at + 1, item, order, element)))
        })
    }

    fn step_if(&mut self, condition: Term, work: impl FnMut(&mut Self) -> Flow<Visited>) -> Flow<Visited> {
        Ok(self.when(condition, work)?.map_or(Visited::stopping(FALSE), |step| step.only_if(self.t, condition)))
    }

    /// Every item of `source`, each changed by `change`.
    pub fn stream(
        &mut self,
        source: &Source,
        order: Order,
        mut change: impl FnMut(&mut Self, Val) -> Flow<Val>,
    ) -> Flow<Stream> {
        Ok(self.sweep(source, order, &mut |this, item| Ok(Visited::yielding(change(this, item)?)))?.out)
    }

    pub fn collect(&mut self, source: &Source) -> Flow<Seq> {
        self.collect_in(source, Order::Matters)
    }

    pub fn collect_in(&mut self, source: &Source, order: Order) -> Flow<Seq> {
        if let Source::Items(Val::Range(ends)) = source {
            self.grant_memory(self.span(ends));
        }
        match source {
            Source::Items(value) if let Some(items) = self.items(value) => Ok(items),
            Source::Entries(View::Keys, _, keys) => self.extent(source).map(|_| self.noted_keys(keys)),
            Source::Members(_, members, _) if order == Order::Any => {
                self.extent(source).map(|_| self.noted_keys(members))
            }
            _ => self.stream(source, order, |_, item| Ok(item)).map(|stream| self.noted_seq(stream)),
        }
    }

    /// `iter(value)`, for a consumer that may also call `__len__` to know how much room to make.
    pub fn measured_source(&mut self, value: &Val) -> Flow<Rc<Source>> {
        for (when, one) in value.alternatives() {
            if self.class_of(&one).is_some_and(|class| class.find("__len__").is_some()) {
                self.when(when, |this| {
                    this.without_effects("a `__len__` that Python calls unasked", |this| this.len(&one))
                })?;
            }
        }
        self.source(value)
    }

    /// The items of any iterable.
    pub fn listed(&mut self, value: &Val) -> Flow<Seq> {
        match (self.items(value), value) {
            (Some(items), _) => Ok(items),
            (_, Val::Iter(source)) if let Source::Call(function, values) = &**source => {
                self.drained(function, values, false)
            }
            _ => self.measured_source(value).and_then(|source| self.collect(&source)),
        }
    }

    /// The items of `value`, of which no more than the first `most` need be there. No others are worked out.
    pub fn taken(&mut self, value: &Val, most: usize) -> Flow<Seq> {
        let Val::Iter(_) = value else { return self.listed(value) };
        let (t, source) = (self.t, self.source(value)?);
        if !source.is_regular() {
            return self.without_effects("an iterator that is unpacked", |this| this.collect(&source));
        }
        let limit = Source::Items(Val::Range(Rc::new([t.int(0), t.int(most), t.int(1)])));
        let first = |this: &mut Self, pair: Val| Ok(this.listed(&pair)?.get(t, t.int(0)));
        Ok(self.stream(&Source::Zip(vec![source, limit.into()]), Order::Matters, first)?.into_seq(t))
    }

    /// Whether any item of `source` passes `test`. None after the first is looked at.
    pub fn search(&mut self, source: &Source, mut test: impl FnMut(&mut Self, Val) -> Flow<Term>) -> Flow<Term> {
        Ok(self.sweep(source, Order::Any, &mut |this, item| Ok(Visited::stopping(test(this, item)?)))?.stop)
    }
}
