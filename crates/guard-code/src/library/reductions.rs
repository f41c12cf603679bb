//! `sum`, `min`, `max` and `sorted`.

use guard_smt::{Sort, Term};

use crate::exec::{Args, Exec, Flow, Leaves, Order, Seq, Source, Stream, Val};
use crate::logic::{Aggregate, FALSE, Logic, TRUE};
use crate::syntax::{BinaryOp, CompareOp};

/// When any float in `value` is NaN.
fn has_nan(t: &Logic, value: &Val) -> Term {
    match value {
        Val::Float(term) if !t.is_real(*term) => t.fp_is_nan(*term),
        Val::Union(all) => t.any(all.iter().map(|(when, value)| t.and(*when, has_nan(t, value)))),
        Val::Tuple(items, _) if let Some(items) = items.exactly(t) => t.any(items.iter().map(|item| has_nan(t, item))),
        _ => FALSE,
    }
}

/// A term whose order is that of `key`.
fn rank(t: &Logic, key: &Val) -> Option<Term> {
    if let Val::Standard(own) = key {
        return own.rank();
    }
    key.integer(t).or(key.term()).filter(|&term| t.sort(term) != Sort::Float)
}

/// A name for the values that can be ordered against `value` without raising, if it is a number, a string or a tuple of them.
fn family(t: &Logic, value: &Val) -> Option<String> {
    match value {
        Val::Bool(_) | Val::Int(_) | Val::Float(_) => Some("n".to_owned()),
        Val::Str(_) => Some("s".to_owned()),
        Val::Tuple(items, None) => {
            let scalar = |item: &Val| item.term().and_then(|_| family(t, item));
            items.exactly(t)?.iter().map(scalar).collect::<Option<String>>().map(|all| format!("({all})"))
        }
        _ => None,
    }
}

/// A test of whether a value has the family of the first that it was given.
fn alike(t: &Logic) -> impl FnMut(&Val) -> bool {
    let mut first = None;
    move |value| family(t, value).is_some_and(|own| *first.get_or_insert_with(|| own.clone()) == own)
}

/// The sum as Python 3.12 and later find it, with Neumaier's compensation.
fn compensated(all: &[f64]) -> f64 {
    let add = |(sum, error): (f64, f64), &next: &f64| {
        let (larger, smaller) = if sum.abs() >= next.abs() { (sum, next) } else { (next, sum) };
        (sum + next, error + ((larger - (sum + next)) + smaller))
    };
    let (sum, error) = all.iter().fold((0.0, 0.0), add);
    if error != 0.0 && error.is_finite() { sum + error } else { sum }
}

impl Exec<'_> {
    /// `sum(change(item) for item in source)`, from `start`.
    pub fn total(&mut self, source: &Source, start: Val, change: impl FnMut(&mut Self, Val) -> Flow<Val>) -> Flow<Val> {
        let stream = self.stream(source, Order::Any, change)?;
        self.folded(BinaryOp::Add, stream, start)
    }

    /// The sum or the product of `start` and a stream.
    pub(super) fn folded(&mut self, op: BinaryOp, stream: Stream, start: Val) -> Flow<Val> {
        let t = self.t;
        let (count, var, keep, value) =
            match stream {
                Stream::Many { count, var, keep, value } => (count, var, keep, value),
                Stream::Few(all) => {
                    let mut total = start.clone();
                    for (when, value) in &all {
                        total = self.fork(*when, |this, is_there| {
                            if is_there { this.binary(op, &total, value) } else { Ok(total.clone()) }
                        })?;
                    }
                    return Ok(if op == BinaryOp::Add { self.versioned_sum(total, &start, &all) } else { total });
                }
            };
        if matches!(value, Val::Standard(_)) && op == BinaryOp::Add {
            let items = Stream::Many { count, var, keep, value }.into_seq(t);
            return self.call_prelude("added_up", [Val::Tuple(items, None), start].into());
        }
        let (aggregate, unit) =
            if op == BinaryOp::Add { (Aggregate::Sum, t.int(0)) } else { (Aggregate::Product, t.int(1)) };
        let is_empty = t.for_all(var, count, t.not(keep));
        // Whatever is not a number raises, unless the filter drops it.
        let (numbers, others): (Vec<_>, Vec<_>) = value
            .alternatives()
            .into_iter()
            .partition(|(_, value)| value.integer(t).is_some() || matches!(value, Val::Float(_)));
        let is_other = t.and(keep, t.any(others.iter().map(|other| other.0)));
        self.unsupported_if(t.not(t.for_all(var, count, t.not(is_other))), "a sum of unknown length over such values")?;
        let as_term = |value: &Val| value.integer(t).or(value.term()).unwrap_or(unit);
        let is_exact = numbers.iter().all(|(_, value)| value.integer(t).is_some());
        let as_real = |term: Term| if is_exact || t.is_real(term) { term } else { t.to_real(term) };
        if is_exact || (self.is_real && numbers.len() == 1) {
            let body = numbers
                .iter()
                .fold(as_real(unit), |rest, (when, value)| t.ite(t.and(keep, *when), as_real(as_term(value)), rest));
            let total = Val::scalar(t, t.aggregate_of(aggregate, var, count, body));
            let total = if is_exact { total } else { Val::Int(unit).merge(t, is_empty, &total) };
            return self.binary(op, &start, &total);
        }
        let [(_, Val::Float(item))] = numbers[..] else {
            return self.unsupported("a sum of unknown length over both `int` and `float`");
        };
        // How floats are summed depends on the version of Python. Each keeps the sign of terms that cannot overflow.
        let total = t.abstracted(
            &format!("{op:?} over floats"),
            &[t.body(var, item), t.body(var, keep), count],
            Sort::Float,
            |_, _| TRUE,
        );
        let all_within = |low: f64, high: f64| {
            t.for_all(var, count, t.implies(keep, t.and(t.fp_le(t.ieee(low), item), t.fp_le(item, t.ieee(high)))))
        };
        if op == BinaryOp::Add {
            self.assume(t.and(
                t.implies(all_within(0.0, f64::INFINITY), t.fp_le(t.ieee(0.0), total)),
                t.implies(all_within(-1e280, 1e280), t.fp_le(t.fp_abs(total), t.ieee(1e300))),
            ))?;
        }
        self.unsupported_if(t.bool(start.term() != Some(unit)), "a sum of floats with a start")?;
        Ok(start.merge(t, is_empty, &Val::Float(total)))
    }

    /// A sum of three floats or more is known only where every version of Python gives the same.
    fn versioned_sum(&mut self, total: Val, start: &Val, all: &[(Term, Val)]) -> Val {
        let (t, mut leaves) = (self.t, Leaves::default());
        let _ = total.rewritten(&mut leaves);
        if all.len() + usize::from(start.term() != Some(t.int(0))) <= 2
            || !leaves.terms.iter().any(|&term| t.sort(term) == Sort::Float)
        {
            return total;
        }
        let constant = |value: &Val| {
            value.term().and_then(|term| {
                t.as_f64(term)
                    .or_else(|| t.as_i64(term).filter(|value| value.abs() < 1 << 40).map(|value| value as f64))
            })
        };
        let constants: Option<Vec<f64>> =
            [start].into_iter().chain(all.iter().map(|entry| &entry.1)).map(constant).collect();
        if constants.is_some_and(|all| total.term() == Some(t.ieee(compensated(&all))))
            && all.iter().all(|entry| entry.0 == TRUE)
        {
            return total;
        }
        let is_short =
            t.not(t.any(all.iter().skip(if start.term() == Some(t.int(0)) { 2 } else { 1 }).map(|entry| entry.0)));
        let unsure = total.alternatives().into_iter().map(|(when, value)| match value {
            Val::Float(naive) => (
                when,
                Val::Float(t.ite(
                    t.or(is_short, t.not(t.is_finite(naive))),
                    naive,
                    t.var("a sum of floats", Sort::Float),
                )),
            ),
            other => (when, other),
        });
        Val::choice(t, unsure.collect::<Vec<_>>().into_iter())
    }

    /// Each item beside the key by which it is compared.
    fn keyed(&mut self, items: &Seq, key: Option<Val>) -> Flow<Seq> {
        let Some(key) = key.filter(|key| !matches!(key, Val::None)) else { return Ok(items.clone()) };
        self.collect(&Source::Map(key, Source::Items(Val::Tuple(items.clone(), None)).into()))
    }

    /// Whether `a` comes before `b` in the order `op`.
    fn beats(&mut self, op: CompareOp, a: &Val, b: &Val) -> Flow<Term> {
        self.unsupported_if(self.t.bool(self.as_set(a).is_some()), "ordering sets")?;
        self.compare(op, a, b)
    }

    fn is_less(&mut self, a: &Val, b: &Val) -> Flow<Term> {
        self.beats(CompareOp::Lt, a, b)
    }

    /// `min` or `max`.
    pub(super) fn extreme(&mut self, is_max: bool, mut args: Args) -> Flow<Val> {
        let (t, key, default) = (self.t, args.take("key"), args.take("default"));
        let mut is_lazy = false;
        let items = match &args.positional[..] {
            _ if !args.keywords.is_empty() => return self.raise("TypeError", "a keyword argument is not expected"),
            &[Val::Int(a), Val::Int(b)] if key.is_none() && default.is_none() => {
                let is_second = if is_max {
                    self.is_less(&Val::Int(a), &Val::Int(b))?
                } else {
                    self.is_less(&Val::Int(b), &Val::Int(a))?
                };
                return Ok(Val::Int(t.ite(is_second, b, a)));
            }
            [only] => {
                let source = self.source(only)?;
                is_lazy = matches!(only, Val::Iter(_)) || source.is_computed();
                self.comparable_by(&source, key.is_some(), |this, order| {
                    if !source.is_computed() {
                        return this.collect_in(&source, order);
                    }
                    let mut is_alike = alike(t);
                    let is_inert = |item: &Val| key.is_none() && is_alike(item);
                    Ok(this.stream_ahead(&source, order, is_inert)?.into_seq(t))
                })?
            }
            [_, _, ..] if default.is_none() => {
                Seq::of(t, args.positional.iter().map(|arg| self.storable(arg.clone())).collect::<Flow<_>>()?)
            }
            _ => return self.raise("TypeError", "the arguments do not fit"),
        };
        // Python compares each key as it comes, and takes the next item only then.
        let before = self.state.heap.clone();
        let keys = match key.filter(|key| !matches!(key, Val::None)) {
            None => items.clone(),
            Some(key) => {
                let keys = Source::Map(key, Source::Items(Val::Tuple(items.clone(), None)).into());
                self.stream_ahead(&keys, Order::Matters, alike(t))?.into_seq(t)
            }
        };
        let is_seen = is_lazy && self.state.heap.has_revisions(&before);
        self.unsupported_if(t.bool(is_seen), "a key with a side effect, on an iterator")?;
        self.fork(t.is_zero(items.len), |this, is_empty| match (is_empty, &default) {
            (true, Some(default)) => Ok(default.clone()),
            (true, None) => this.raise("ValueError", "the sequence is empty"),
            (false, _) => this.best(is_max, &items, &keys),
        })
    }

    /// The items of `source` for a comparison. The order of a set shows only in ties between different items.
    pub(super) fn comparable(&mut self, source: &Source, has_key: bool) -> Flow<Seq> {
        self.comparable_by(source, has_key, |this, order| this.collect_in(source, order))
    }

    fn comparable_by(
        &mut self,
        source: &Source,
        has_key: bool,
        mut collect: impl FnMut(&mut Self, Order) -> Flow<Seq>,
    ) -> Flow<Seq> {
        if has_key || !source.has(&mut |source| matches!(source, Source::Members(..))) {
            return collect(self, Order::Matters);
        }
        let items = collect(self, Order::Any)?;
        let is_plain = |item: &Val| {
            matches!(item, Val::Int(_) | Val::Str(_) | Val::Tuple(..) | Val::Absent) && has_nan(self.t, item) == FALSE
        };
        if items.shapes().iter().all(is_plain) { Ok(items) } else { collect(self, Order::Matters) }
    }

    fn best(&mut self, is_max: bool, items: &Seq, keys: &Seq) -> Flow<Val> {
        let t = self.t;
        let beats = |this: &mut Self, new: &Val, old: &Val| {
            this.beats(if is_max { CompareOp::Gt } else { CompareOp::Lt }, new, old)
        };
        if let Some(most) = self.one_by_one(items.len, items.most())? {
            let (mut best, mut best_key) = (items.get(t, t.int(0)), keys.get(t, t.int(0)));
            for at in (1..most).map(|at| t.int(at)) {
                let (key, is_there) = (keys.get(t, at), t.lt(at, items.len));
                let wins = t.and(
                    is_there,
                    self.when(is_there, |this| this.tick().and_then(|()| beats(this, &key, &best_key)))?
                        .unwrap_or(FALSE),
                );
                (best, best_key) = (items.get(t, at).merge(t, wins, &best), key.merge(t, wins, &best_key));
            }
            return Ok(best);
        }
        let var = t.index_var();
        if let Some(rank) = rank(t, &keys.get(t, var)) {
            return Ok(items.get(
                t,
                t.aggregate_of(if is_max { Aggregate::Greatest } else { Aggregate::Least }, var, items.len, rank),
            ));
        }
        let at = t.var("the position of the best item", Sort::Int);
        self.assume(t.is_index(at, items.len))?;
        let is_unbeaten = self.without_effects("comparing the items of a sequence", |this| {
            this.positions_hold(items.len, |this, other| {
                let (mine, theirs) = (keys.get(t, at), keys.get(t, other));
                Ok(t.ite(t.lt(other, at), beats(this, &mine, &theirs)?, t.not(beats(this, &theirs, &mine)?)))
            })
        })?;
        let is_ordered = self.is_ordered(keys);
        self.assume(t.implies(is_ordered, is_unbeaten))?;
        Ok(items.get(t, at))
    }

    /// When no key can be NaN, so that the keys have a total order.
    fn is_ordered(&self, keys: &Seq) -> Term {
        let (t, mut leaves) = (self.t, Leaves::default());
        let _ = keys.rewritten(&mut leaves);
        if leaves.objects.is_empty() && leaves.binders.len() <= 1 {
            t.every(keys.len, |at| t.not(has_nan(t, &keys.get(t, at))))
        } else {
            FALSE
        }
    }

    /// Whether `holds` is true at every position, each of which is looked at.
    fn positions_hold(&mut self, count: Term, mut holds: impl FnMut(&mut Self, Term) -> Flow<Term>) -> Flow<Term> {
        let (t, positions) = (self.t, Val::Range([self.t.int(0), count, self.t.int(1)].into()));
        let all = self.stream(&Source::Items(positions), Order::Matters, |this, at| {
            holds(this, at.term().unwrap_or(count)).map(Val::Bool)
        })?;
        Ok(match all {
            Stream::Few(all) => t.all(all.iter().map(|(when, holds)| t.implies(*when, holds.condition()))),
            Stream::Many { count, var, value, .. } => t.for_all(var, count, value.condition()),
        })
    }

    pub(super) fn sorted(&mut self, items: Seq, args: &mut Args) -> Flow<Seq> {
        let (t, key, reverse) = (self.t, args.take("key"), args.take("reverse"));
        self.unsupported_if(t.bool(!args.keywords.is_empty()), "these keyword arguments")?;
        let is_strict = key.is_none() && self.is_distinct(&items);
        let keys = self.keyed(&items, key)?;
        let is_reversed =
            reverse.map_or(Ok(FALSE), |reverse| self.index(&reverse).map(|reverse| t.not(t.is_zero(reverse))))?;
        let sorted = self.fork(is_reversed, |this, is_reversed| {
            let sorted = if is_reversed {
                this.ascending(&items.reversed(t), &keys.reversed(t))?.reversed(t)
            } else {
                this.ascending(&items, &keys)?
            };
            Ok(Val::Tuple(sorted, None))
        })?;
        let sorted = self.listed(&sorted)?;
        self.note_members(&sorted, self.members(&items), self.is_distinct(&items));
        if is_strict && sorted.most().is_none() {
            let item = |at: Term| sorted.get(t, at).term().unwrap_or(at);
            self.assume(t.every(t.plus(sorted.len, -1), |at| {
                let (this, next) = (item(at), item(t.plus(at, 1)));
                t.ite(is_reversed, t.precedes(next, this), t.precedes(this, next))
            }))?;
        }
        Ok(sorted)
    }

    /// A stable sort.
    fn ascending(&mut self, items: &Seq, keys: &Seq) -> Flow<Seq> {
        let (t, len) = (self.t, items.len);
        if let Some(most) = self.one_by_one(len, items.most())? {
            let mut pairs: Vec<[Val; 2]> =
                (0..most).map(|at| [keys.get(t, t.int(at)), items.get(t, t.int(at))]).collect();
            let has_nan =
                t.any(pairs.iter().enumerate().map(|(at, pair)| t.and(t.lt(t.int(at), len), has_nan(t, &pair[0]))));
            self.unsupported_if(t.and(has_nan, t.lt(t.int(2), len)), "sorting NaN")?;
            let entered = self.entered;
            for next in 1..most {
                let mut moves = t.lt(t.int(next), len);
                for at in (1..=next).rev() {
                    self.tick()?;
                    let (earlier, later) = (pairs[at - 1].clone(), pairs[at].clone());
                    moves =
                        t.and(moves, self.when(moves, |this| this.is_less(&later[0], &earlier[0]))?.unwrap_or(FALSE));
                    if moves == FALSE {
                        break;
                    }
                    pairs[at - 1] = [0, 1].map(|part| later[part].merge(t, moves, &earlier[part]));
                    pairs[at] = [0, 1].map(|part| earlier[part].merge(t, moves, &later[part]));
                }
            }
            // An order that the program defines may not be consistent, and then the method of sorting shows.
            self.unsupported_if(t.and(t.bool(self.entered > entered), t.lt(t.int(2), len)), "sorting by `__lt__`")?;
            let mut sorted = Seq::of(t, pairs.into_iter().map(|[_, item]| item).collect());
            sorted.truncate(t, len);
            return Ok(sorted);
        }
        let var = t.index_var();
        let rank = rank(t, &keys.get(t, var));
        let ranks = t.body(var, rank.unwrap_or_else(|| t.unknown("the order of a sort", &[var], Sort::Int)));
        let place = |at: Term| t.aggregate(Aggregate::Sorted, &[ranks, len, at]);
        if rank.is_none() {
            let is_ascending = self.without_effects("comparing the items of a sequence", |this| {
                this.positions_hold(len, |this, later| {
                    this.positions_hold(later, |this, earlier| {
                        this.is_less(&keys.get(t, place(later)), &keys.get(t, place(earlier)))
                            .map(|is_less| t.not(is_less))
                    })
                })
            })?;
            let is_ordered = self.is_ordered(keys);
            self.assume(t.implies(is_ordered, is_ascending))?;
        }
        Ok(Seq::build(t, len, None, |at| items.get(t, place(at))))
    }
}
