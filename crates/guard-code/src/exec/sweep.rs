//! Doing something at each position of a sequence: one by one if they are few, and else once for any position.

use std::rc::Rc;

use guard_smt::Term;
use rustc_hash::FxHashMap;

use super::heap::CONSTANTS;
use super::{
    Callable, Data, Exec, Flow, Heap, Leaves, Mode, Order, Ref, Rewriter, Seq, Source, Substituting, Val, few,
};
use crate::logic::{Aggregate, FALSE, Logic, TRUE};

use crate::syntax::deeper;

/// The values that a sweep yields.
#[derive(Clone)]
pub enum Stream {
    /// Each value, with the condition under which it is yielded.
    Few(Vec<(Term, Val)>),
    /// `value` for each `var` below `count` at which `keep` holds.
    Many { count: Term, var: Term, keep: Term, value: Val },
}

/// What happened at one position, or at all of them.
pub struct Visited {
    /// When the sweep ends early.
    pub stop: Term,
    pub out: Stream,
}

impl Visited {
    pub fn stopping(stop: Term) -> Self {
        Self { stop, out: Stream::Few(Vec::new()) }
    }

    pub fn yielding(value: Val) -> Self {
        Self { stop: FALSE, out: Stream::Few(vec![(TRUE, value)]) }
    }

    /// Yields `value` and stops, where `condition` holds.
    pub fn finding(condition: Term, value: Val) -> Self {
        Self { stop: condition, out: Stream::Few(vec![(condition, value)]) }
    }

    pub(super) fn only_if(mut self, t: &Logic, condition: Term) -> Self {
        match &mut self.out {
            Stream::Few(all) => all.iter_mut().for_each(|entry| entry.0 = t.and(condition, entry.0)),
            Stream::Many { count, .. } => *count = t.ite(condition, *count, t.int(0)),
        }
        Self { stop: t.and(condition, self.stop), ..self }
    }
}

impl Stream {
    pub fn into_seq(self, t: &Logic) -> Seq {
        match self {
            Self::Few(all) if all.iter().all(|entry| entry.0 == TRUE) => {
                Seq::of(t, all.into_iter().map(|entry| entry.1).collect())
            }
            Self::Few(all) => {
                let mut items = Seq::of(t, Vec::new());
                all.iter().for_each(|(when, value)| items.push(t, *when, value));
                items
            }
            Self::Many { count, var, keep, value } if keep == TRUE => Seq::rule(t.natural(count), var, value),
            Self::Many { count, var, keep, value } => {
                let (ones, all) = (t.body(var, t.bool_to_int(keep)), Seq::rule(count, var, value));
                let len = t.natural(t.aggregate(Aggregate::Sum, &[ones, count]));
                Seq::build(t, len, None, |at| all.get(t, t.aggregate(Aggregate::Nth, &[ones, count, at])))
            }
        }
    }

    /// The first value, where there is one.
    pub fn first(self, t: &Logic) -> Val {
        match self {
            Self::Few(all) => Val::choice(t, all.into_iter()),
            Self::Many { count, var, keep, value } => {
                Seq::rule(count, var, value).get(t, t.aggregate_of(Aggregate::First, var, count, keep))
            }
        }
    }

    /// The items of `row` for each `var` below `count`.
    fn flattened(t: &Logic, count: Term, var: Term, row: Seq) -> Self {
        let (sizes, at) = (t.body(var, t.natural(row.len)), t.index_var());
        let (before, place) =
            (|end: Term| t.aggregate(Aggregate::Sum, &[sizes, end]), t.aggregate(Aggregate::Span, &[sizes, count, at]));
        let value = match Seq::rule(count, var, Val::Tuple(row, None)).get(t, place) {
            Val::Tuple(row, _) => row.get(t, t.sub(at, before(place))),
            other => other,
        };
        Self::Many { count: t.natural(before(count)), var: at, keep: TRUE, value }
    }

    fn append(&mut self, t: &Logic, more: Self) {
        *self = match (std::mem::replace(self, Self::Few(Vec::new())), more) {
            (Self::Few(mut all), Self::Few(more)) => {
                all.extend(more.into_iter().filter(|entry| entry.0 != FALSE));
                Self::Few(all)
            }
            (all, more) => {
                let (items, var) = (all.into_seq(t).concat(t, &more.into_seq(t)), t.index_var());
                Self::Many { count: items.len, var, keep: TRUE, value: items.get(t, var) }
            }
        };
    }
}

/// Turns what one position made into what each position makes.
struct Generalising<'e, 'a> {
    exec: &'e mut Exec<'a>,
    /// The heap after that position, and the first object that it made.
    heap: &'e Heap,
    born: usize,
    var: Term,
    terms: Substituting<'e>,
    families: FxHashMap<usize, usize>,
}

impl Rewriter for Generalising<'_, '_> {
    fn term(&mut self, term: Term) -> Term {
        self.terms.term(term)
    }

    fn object(&mut self, object: Ref) -> Ref {
        let Some(original) = self.heap.get(object.id).filter(|_| object.id >= self.born) else { return object };
        let id = self.families.get(&object.id).copied().unwrap_or_else(|| {
            let params = [&[self.var], &original.params[..]].concat();
            let id =
                self.exec.allocate_family(params, Data::Frame(Vec::new()), self.exec.copies.contains(&object.id)).id;
            self.families.insert(object.id, id);
            let data = deeper(|| original.data.rewritten(self));
            self.exec.replace(id, data);
            id
        });
        Ref { id, args: [&[self.var], &object.args[..]].concat() }
    }

    fn callable(&mut self, callable: &Rc<Callable>) -> Val {
        match &**callable {
            Callable::Path(_) | Callable::Class(_) => Val::Callable(callable.clone()),
            _ => Val::Opaque("a function in a sequence of unknown length".into()),
        }
    }
}

type Extent<'x, 'a> = &'x mut dyn FnMut(&mut Exec<'a>) -> Flow<(Term, Option<usize>)>;

impl<'a> Exec<'a> {
    /// Runs `each` on the items of `source` until it says to stop.
    pub fn sweep(
        &mut self,
        source: &Source,
        order: Order,
        each: &mut dyn FnMut(&mut Self, Val) -> Flow<Visited>,
    ) -> Flow<Visited> {
        let is_unordered = source.has(&mut |source| matches!(source, Source::Members(_, members, _) if members.most().is_none_or(|most| most > 1)));
        let mut run = |this: &mut Self, stops: bool| {
            this.positions(&mut |this| this.extent(source), stops, &mut |this, at| this.visit(source, at, order, each))
        };
        // Python's order may differ from ours, which is harmless only if no member can raise or change anything.
        if is_unordered && order == Order::Any {
            self.without_effects("a pass over a set", |this| run(this, false))
        } else {
            run(self, true)
        }
    }

    /// Whether `holds` is true at each position below `count`, which is at most `most`.
    pub fn every(
        &mut self,
        count: Term,
        most: Option<usize>,
        mut holds: impl FnMut(&mut Self, Term) -> Flow<Term>,
    ) -> Flow<Term> {
        let mut fails = |this: &mut Self, at| holds(this, at).map(|holds| Visited::stopping(this.t.not(holds)));
        Ok(self.t.not(self.positions(&mut |_| Ok((count, most)), true, &mut fails)?.stop))
    }

    /// Whether `holds` is true at a position below `count`, and if so the first.
    pub fn first(
        &mut self,
        count: Term,
        most: Option<usize>,
        mut holds: impl FnMut(&mut Self, Term) -> Flow<Term>,
    ) -> Flow<(Term, Term)> {
        let mut finds = |this: &mut Self, at| holds(this, at).map(|holds| Visited::finding(holds, Val::Int(at)));
        let step = self.positions(&mut |_| Ok((count, most)), true, &mut finds)?;
        Ok((step.stop, step.out.first(self.t).term().unwrap_or(count)))
    }

    /// How many positions below `count` to go through one by one, if this run does that.
    pub fn one_by_one(&mut self, count: Term, most: Option<usize>) -> Flow<Option<usize>> {
        let t = self.t;
        match (few(t, count, most), self.mode) {
            (Some(few), Mode::Abstract) if few > super::seq::LONGEST_RULE => Ok(None),
            (None, Mode::Unrolled(most)) => self.too_far_if(t.lt(t.int(most), count)).map(|()| Some(most)),
            (None, Mode::Concrete) => self.too_far_if(TRUE).map(|()| None),
            (few, _) => Ok(few),
        }
    }

    fn positions(
        &mut self,
        extent: Extent<'_, 'a>,
        stops: bool,
        each: &mut dyn FnMut(&mut Self, Term) -> Flow<Visited>,
    ) -> Flow<Visited> {
        let (t, (mut count, most)) = (self.t, extent(self)?);
        let Some(mut end) = self.one_by_one(count, most)? else { return self.any_position(count, stops, each) };
        let (mut all, mut at) = (Visited::stopping(FALSE), 0);
        while at < end && !(stops && all.stop == TRUE) {
            self.tick()?;
            let position = t.int(at);
            let is_reached = t.and_not(t.lt(position, count), if stops { all.stop } else { FALSE });
            if let Some(step) = self.when(is_reached, |this| each(this, position))? {
                let step = step.only_if(t, is_reached);
                all.stop = t.or(all.stop, step.stop);
                all.out.append(t, step.out);
            }
            at += 1;
            let goes_on = t.not(if stops { all.stop } else { FALSE });
            if let Some((now, most)) = self.when(goes_on, &mut *extent)?.filter(|now| now.0 != count) {
                let Some(few) = self.one_by_one(now, most)? else {
                    return self.unsupported("a list that grows while it is read");
                };
                (count, end) = (now, few);
            }
        }
        Ok(all)
    }

    /// Makes each variable that differs between `before` and `after` opaque, or unreadable if it may have no value.
    /// It says whether any was not already.
    fn forget_variables(&mut self, before: &Heap, after: &Heap) -> bool {
        let mut is_new = false;
        for (id, old, new) in after.changes(before) {
            if let (Data::Frame(old), Data::Frame(new)) = (&old.data, &new.data) {
                let mut forgotten = |(old, new): (&Val, &Val)| {
                    let value = if old.is_same(new) {
                        old.clone()
                    } else if old.may_be_unset() || new.may_be_unset() {
                        Val::Stale
                    } else {
                        Val::Opaque("a variable that a comprehension assigns".into())
                    };
                    is_new |= !value.is_same(old);
                    value
                };
                self.replace(id, Data::Frame(old.iter().zip(new).map(&mut forgotten).collect()));
            }
        }
        is_new
    }

    /// Runs `each` once, at an unknown position, and states the result of every position.
    pub(super) fn any_position(
        &mut self,
        count: Term,
        stops: bool,
        each: &mut dyn FnMut(&mut Self, Term) -> Flow<Visited>,
    ) -> Flow<Visited> {
        let (t, start, mark, born) = (self.t, self.checkpoint(), self.exits.len(), self.next_object);
        let (position, since) = (t.index_var(), t.next_symbol());
        let (step, mut ok) = self.nested(t.lt(position, count), |this| each(this, position));
        let after = std::mem::replace(&mut self.state.heap, start.state.heap.clone());
        self.tick()?;
        if step.is_ok() && after.has_mutations(&start.state.heap) {
            self.roll_back(&start);
            return self.unsupported("a side effect in a comprehension of unknown length");
        }
        if step.is_ok() && self.forget_variables(&start.state.heap, &after) {
            let heap = self.state.heap.clone();
            self.roll_back(&start);
            self.state.heap = heap;
            return self.any_position(count, stops, each);
        }
        let step = step.unwrap_or_else(|_| Visited::stopping(FALSE));
        if ok != TRUE && self.excludes(t.and_not(t.lt(position, count), ok)) {
            ok = TRUE;
        }
        let (keep, value, is_nested) = match step.out {
            Stream::Few(mut all) if all.len() <= 1 => {
                all.pop().map_or((FALSE, Val::Absent, false), |(keep, value)| (keep, value, false))
            }
            several => (TRUE, Val::Tuple(several.into_seq(t), None), true),
        };

        let mut leaves = Leaves { terms: vec![ok, step.stop, keep], ..Leaves::default() };
        let (_, mut seen) = (value.rewritten(&mut leaves), Vec::new());
        while let Some(id) = leaves.objects.pop() {
            if let Some(object) = after.get(id).filter(|_| (born..CONSTANTS).contains(&id) && !seen.contains(&id)) {
                seen.push(id);
                leaves.binders.extend(&object.params);
                let _ = object.data.rewritten(&mut leaves);
            }
        }
        let var = t.index_var();
        let mut general = t.depending_on(var, since, &leaves.terms, &leaves.binders);
        general.replace(t, position, var);
        let terms = Substituting::new(t, &general);
        let mut generalising =
            Generalising { exec: self, heap: &after, born, var, terms, families: FxHashMap::default() };
        let [ok, stop, keep] = [ok, step.stop, keep].map(|term| generalising.term(term));
        let value = value.rewritten(&mut generalising);

        let (goes_on, completes) = (t.and_not(ok, stop), |body: Term| t.for_all(var, count, body));
        let is_whole = completes(goes_on);
        if stops && stop != FALSE && ok != TRUE {
            let end = t.aggregate_of(Aggregate::First, var, count, t.not(goes_on));
            self.exits[mark..]
                .iter_mut()
                .for_each(|exit| exit.state.path = t.and(exit.state.path, t.eq(position, end)));
            self.assume(t.or(is_whole, t.with(ok, var, end)))?;
        } else {
            self.assume(completes(ok))?;
        }
        let out = match value {
            Val::Tuple(row, _) if is_nested => Stream::flattened(t, count, var, row),
            _ if keep == FALSE => Stream::Few(Vec::new()),
            value => Stream::Many { count, var, keep, value },
        };
        Ok(Visited { stop: if stop == FALSE { FALSE } else { t.not(is_whole) }, out })
    }
}
