//! Guesses about every item of a sequence.

use guard_smt::{Op, Sort, Term};

use super::templates::Guessing;
use crate::exec::{Listed, Val, align};
use crate::logic::{Aggregate, Substitution, TRUE};

impl Guessing<'_> {
    fn every(&self, list: &Listed, count: Term, holds: impl Fn(Term, Term) -> Term) -> Option<Term> {
        let (t, item) = (self.t, list.item.term()?);
        Some(t.every(count, |at| holds(at, t.with(item, list.var, at))))
    }

    /// Statements about the items of a sequence that changes.
    pub(super) fn contents(&mut self, list: &Listed, changing: &[Term], landmarks: &[Term]) {
        let (t, counter, len) = (self.t, self.predicate.counter, list.len);
        let mut found = Vec::new();
        if let Some((cells, cell)) = list
            .inner
            .as_ref()
            .and_then(|cells| Some((cells, cells.item.term()?)))
            .filter(|cells| t.sort(cells.1) == Sort::Int)
        {
            let bounds = [t.le(t.int(0), cell), t.lt(t.int(0), cell), t.le(cell, t.int(1))];
            found.extend(bounds.map(|bound| {
                t.every(len, |row| t.with(t.every(cells.len, |at| t.with(bound, cells.var, at)), list.var, row))
            }));
        }
        for list in &list.columns(t) {
            let Some(item) = list.item.term() else { continue };
            let (at, was) = (
                |position: Term| t.with(item, list.var, position),
                |position: Term| t.with(self.first(item), list.var, position),
            );
            let mut every =
                |count: Term, holds: &dyn Fn(Term, Term) -> Term| found.extend(self.every(list, count, holds));
            let was_empty = t.as_i64(self.first(len)) == Some(0);
            if !was_empty {
                every(t.min(len, self.first(len)), &|position, item| t.eq(item, was(position)));
            }
            // What each turn writes, at the end or at a position that moves with the turns.
            let moving = self
                .closed
                .iter()
                .map(|known| known.0)
                .filter(|&term| t.sort(term) == Sort::Int)
                .chain([counter, t.plus(counter, 1)]);
            for (place, point) in moving.take(4).filter_map(|place| Some((place, self.repeats().next()?))) {
                let mut untouched = Substitution::default();
                if matches!(t.op(item), Op::Apply(_)) && t.args(item)[..] == [list.var] {
                    untouched.define(t, item, self.first(item));
                }
                let (var, new) = (
                    t.index_var(),
                    t.substitute(t.with(t.substitute(item, &point.values), list.var, place), &untouched),
                );
                if let Some((place, new)) = self.at_turn(place, var).zip(self.at_turn(new, var)) {
                    every(counter, &|turn, _| t.eq(at(t.with(place, var, turn)), t.with(new, var, turn)));
                }
                // Two ends that close in have swapped what lies outside them.
                let (mirror, last) = (t.sub(t.plus(len, -1), place), t.plus(len, -1));
                if self.is_fixed(len) && place == counter {
                    every(len, &|position, item| {
                        t.eq(item, t.ite(t.between(place, position, mirror), was(position), was(t.sub(last, position))))
                    });
                }
                if place != len && !was_empty {
                    every(len, &|position, item| t.or(t.lt(position, place), t.eq(item, was(position))));
                }
            }
            match t.sort(item) {
                Sort::Bool => {
                    every(len, &|_, item| item);
                    every(len, &|_, item| t.not(item));
                }
                Sort::Int | Sort::Real => {
                    let others = changing
                        .iter()
                        .chain(landmarks)
                        .copied()
                        .filter(|&other| t.sort(other) == t.sort(item) && other != len)
                        .take(5);
                    for other in others.chain([t.zero_like(item)]) {
                        every(len, &|_, item| t.le(other, item));
                        every(len, &|_, item| if t.is_constant(other) { t.lt(other, item) } else { t.le(item, other) });
                    }
                    if t.sort(item) == Sort::Int {
                        every(len, &|_, item| t.lt(item, counter));
                        every(len, &|_, item| t.le(item, counter));
                        every(len, &|position, item| t.le(item, t.plus(position, 1)));
                    }
                    every(t.plus(len, -1), &|position, item| t.le(item, at(t.plus(position, 1))));
                }
                Sort::Str => every(len, &|_, item| t.is_positive(t.str_len(item))),
                _ => {}
            }
        }

        self.guesses.extend(found);
    }

    /// How the items that have been seen relate to what the loop has made of them.
    pub(super) fn searches(&mut self, changing: &[Term]) {
        let (t, predicate) = (self.t, self.predicate);
        let fixed = predicate.fixed.lists.len().min(3);
        let lists =
            || predicate.fixed.lists.iter().take(fixed).chain(predicate.changing.lists.iter().take(4)).enumerate();
        let occurs = |list: &Listed, wanted: Term| {
            list.item.term().filter(|&item| t.sort(item) == t.sort(wanted))?;
            Some(t.not(self.every(list, list.len, |_, item| t.ne(item, wanted))?))
        };
        let mut found = Vec::new();
        for (number, list) in lists() {
            let Some(item) = list.item.term() else { continue };
            let seen = if number < fixed { t.min(list.len, predicate.counter) } else { list.len };
            for (key, has) in &predicate.changing.members {
                let mut pairs = Vec::new();
                if align(t, key, &list.item, &mut pairs) {
                    let has = t.substitute(*has, &Substitution::of(t, pairs));
                    found.push(self.every(list, seen, |at, _| t.with(has, list.var, at)));
                }
            }
            for copy in predicate
                .changing
                .lists
                .iter()
                .take(4)
                .filter(|copy| number < fixed && copy.item.term().is_some_and(|own| t.sort(own) == t.sort(item)))
            {
                found.push(self.every(copy, copy.len, |at, own| t.eq(own, t.with(item, list.var, at))));
                found.push(self.every(copy, copy.len, |at, own| {
                    t.eq(own, t.with(item, list.var, t.sub(t.plus(copy.len, -1), at)))
                }));
            }
            let is_best = |&&best: &&Term| {
                number < fixed
                    && t.sort(best) == t.sort(item)
                    && matches!(t.sort(best), Sort::Int | Sort::Real)
                    && !self.is_closed(best)
            };
            for &best in changing.iter().filter(is_best).take(3) {
                found.extend([
                    self.every(list, seen, |_, item| t.le(item, best)),
                    self.every(list, seen, |_, item| t.le(best, item)),
                    occurs(list, best),
                ]);
            }
            for (other, within) in lists().filter(|&(other, within)| {
                other != number && other.max(number) >= fixed && occurs(within, item).is_some()
            }) {
                let so_far =
                    (other < fixed).then(|| Listed { len: t.min(within.len, predicate.counter), ..within.clone() });
                found.extend(
                    so_far
                        .iter()
                        .chain([within])
                        .map(|within| self.every(list, seen, |_, item| occurs(within, item).unwrap_or(TRUE))),
                );
            }
            // The ends of a search have passed over what is too small or too large.
            let wanted = predicate.fixed.scalars.iter().filter(|&&wanted| {
                number < fixed && t.sort(wanted) == t.sort(item) && !t.is_constant(wanted) && wanted != list.len
            });
            let ends = changing.iter().filter(|&&end| t.sort(end) == Sort::Int && !self.is_closed(end));
            for (&wanted, &end) in wanted.take(2).flat_map(|wanted| ends.clone().take(3).map(move |end| (wanted, end)))
            {
                found.push(self.every(list, list.len, |at, item| t.implies(t.lt(at, end), t.ne(item, wanted))));
                found.push(self.every(list, list.len, |at, item| t.implies(t.lt(end, at), t.ne(item, wanted))));
                found.push(self.every(list, list.len, |at, item| t.implies(t.le(end, at), t.ne(item, wanted))));
            }
            // A dict's values are where its keys were seen, or how often.
            for pair in predicate.changing.lists.windows(2).filter(|pair| number < fixed && pair[0].len == pair[1].len)
            {
                if let (Some(key), Val::Int(_)) =
                    (pair[0].item.term().filter(|&key| t.sort(key) == t.sort(item)), &pair[1].item)
                {
                    found.push(self.every(&pair[1], pair[1].len, |at, count| {
                        let is_key = t.bool_to_int(t.eq(item, t.with(key, pair[0].var, at)));
                        t.eq(count, t.aggregate_of(Aggregate::Sum, list.var, predicate.counter, is_key))
                    }));
                    found.push(self.every(&pair[1], pair[1].len, |at, place| {
                        t.and(
                            t.is_index(place, list.len),
                            t.eq(t.with(item, list.var, place), t.with(key, pair[0].var, at)),
                        )
                    }));
                }
            }
        }
        self.guesses.extend(found.into_iter().flatten());
    }
}
