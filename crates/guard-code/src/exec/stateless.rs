//! A `for` whose turns hand nothing on to each other, but for appending to one list that none of them reads, and for
//! one dict or set that has a [closed form](super::tables).
//!
//! What such a turn does depends on its position alone. So the loop runs to its end just if every position goes on, and
//! is otherwise left at the first that does not, with what the earlier ones added. That is exact, needs no invariant,
//! and gives the terms of the comprehension, the `any` or the `Counter` that says the same.

use guard_smt::Term;

use super::tables::Table;
use super::{Data, Exec, Flow, Heap, Map, Ref, Seq, Source, State, Stream, Val, Visited};
use crate::logic::{Aggregate, FALSE, TRUE};
use crate::program::Kind;
use crate::syntax::Loop;

/// The most times that a turn is tried, to find what it changes.
const MOST_TRIES: usize = 5;

/// The turns of one loop, and what is known of them so far.
#[derive(Clone, Copy)]
struct Turns<'l> {
    def: &'l Loop,
    source: &'l Source,
    count: Term,
    /// The list that they append to.
    list: Option<usize>,
    table: Option<Table>,
}

impl Exec<'_> {
    /// Changes a list by adding to its end, which does not look at it.
    pub fn append_to(&mut self, list: &Ref, add: impl FnOnce(&mut Seq)) -> Flow<Val> {
        let mark = self.uses.borrow().len();
        let added = self.mutate_items(list, add);
        self.uses.borrow_mut().truncate(mark);
        added
    }

    /// Runs the loop if it is of this kind, and gives the state in which it ends without `break`.
    pub(super) fn stateless(&mut self, def: &Loop, source: &Source) -> Option<State> {
        let (t, start) = (self.t, self.checkpoint());
        let turns = self.extent(source).ok().map(|(count, _)| Turns { def, source, count, list: None, table: None });
        let Some((turns, position, goes_on)) = turns.and_then(|turns| self.any_turn(turns)) else {
            self.roll_back(&start);
            return None;
        };
        let (head, is_whole) = (self.state.clone(), t.for_all(position, turns.count, goes_on));
        let end = t.aggregate_of(Aggregate::First, position, turns.count, t.not(goes_on));
        // The turn at `end` does not go on, so only its exits are kept.
        let _ = self
            .assume(t.and_not(t.is_index(end, turns.count), is_whole))
            .and_then(|()| self.take_turns(turns, end))
            .and_then(|()| self.body(def, Some(source), end));
        self.state = head;
        let _ = self.assume(is_whole).and_then(|()| self.take_turns(turns, turns.count));
        Some(self.state.clone())
    }

    /// Runs the turn at `position` on what it can see of the map, and puts the map back.
    fn lone_turn(&mut self, turns: Turns<'_>, position: Term) -> Flow<()> {
        let Some(table) = turns.table else { return self.body(turns.def, Some(turns.source), position) };
        let before = self.state.heap.get(table.id).cloned();
        self.replace(table.id, table.seen_at(self.t, position, turns.count));
        self.body(turns.def, Some(turns.source), position)?;
        *self.state.heap.slot(table.id) = before;
        Ok(())
    }

    /// Tries the turn at `position` after `prepare`, and undoes it. It gives when the turn goes on, and the heap then,
    /// unless the turn needs an invariant or has something to prove.
    fn trial(&mut self, turns: Turns<'_>, position: Term, prepare: impl FnOnce(&mut Self)) -> Option<(Term, Heap)> {
        let (start, loops) = (self.checkpoint(), self.log.predicates.len());
        prepare(self);
        let (ran, goes_on) = self.nested(self.t.lt(position, turns.count), |this| {
            this.lone_turn(turns, position).and_then(|()| this.extent(turns.source))
        });
        let after = if ran.is_ok() { self.state.heap.clone() } else { start.state.heap.clone() };
        let has_filed = self.ledger.entries_since(&start.ledger).iter().any(|entry| entry.condition != FALSE);
        let is_plain = !has_filed && self.log.predicates.len() == loops && self.plan.summarised.is_empty();
        self.roll_back(&start);
        (is_plain && self.halt.is_none()).then_some((goes_on, after))
    }

    /// What the turns change, an unknown position, and when the turn there goes on. The variables that a turn binds
    /// are left unreadable.
    fn any_turn<'l>(&mut self, mut turns: Turns<'l>) -> Option<(Turns<'l>, Term, Term)> {
        let t = self.t;
        for _ in 0..MOST_TRIES {
            let (before, mark) = (self.state.heap.clone(), self.uses.borrow().len());
            let (position, since) = (t.index_var(), t.next_symbol());
            let (goes_on, after) = self.trial(turns, position, |_| {})?;
            if self.forget_bound(&before, &after)? {
                continue;
            }
            let (mut list, mut filled) = (None, None);
            for (id, old, new) in after.changes(&before) {
                match &old.data {
                    Data::Frame(_) => {}
                    _ if !old.params.is_empty() => return None,
                    Data::Sequence(Kind::List, _) if list.is_none() && !self.is_used(mark, id) => list = Some(id),
                    Data::Sequence(Kind::List, keys) | Data::Map(_, Map { keys, .. })
                        if t.as_i64(keys.len) == Some(0) && filled.is_none() && turns.table.is_none() =>
                    {
                        filled = Some((id, &new.data));
                    }
                    Data::Sequence(..) | Data::Map(..) | Data::Object(..) => return None,
                }
            }
            if let Some((id, filled)) = filled {
                turns.table = Some(self.table(id, position, filled, |this, other, key| {
                    let (goes_on, after) = this.trial(turns, position, |this| this.replace(id, other))?;
                    let data = &after.get(id).filter(|_| this.keeps_to(mark, id, key))?.data;
                    Some((goes_on != FALSE).then(|| data.clone()))
                })?);
                continue;
            }
            let strays = turns.table.is_some_and(|table| !self.keeps_to(mark, table.id, table.key_at(t, position)));
            if strays || t.mentions_since(goes_on, since) {
                return None;
            }
            let is_sure = self.excludes(t.and_not(t.lt(position, turns.count), goes_on));
            return Some((Turns { list, ..turns }, position, if is_sure { TRUE } else { goes_on }));
        }
        None
    }

    /// Makes each variable that a turn binds unreadable, and says whether any was not. It gives nothing if one may be
    /// read before the turn binds it, or after the loop.
    fn forget_bound(&mut self, before: &Heap, after: &Heap) -> Option<bool> {
        let mut is_new = false;
        for (id, old, new) in after.changes(before) {
            let (Data::Frame(old), Data::Frame(new)) = (&old.data, &new.data) else { continue };
            let mut values = old.clone();
            for at in (0..old.len()).filter(|&at| !old[at].is_same(&new[at]) && !matches!(old[at], Val::Stale)) {
                self.slot_name(id, at).filter(|name| !self.plan.live.contains(*name))?;
                (values[at], is_new) = (Val::Stale, true);
            }
            self.replace(id, Data::Frame(values));
        }
        Some(is_new)
    }

    /// Adds to the list and the map what the first `count` turns do, each of which goes on.
    fn take_turns(&mut self, turns: Turns<'_>, count: Term) -> Flow<()> {
        let t = self.t;
        let appended = |this: &mut Self, id: usize| {
            this.any_position(count, true, &mut |this, position| {
                Ok(Visited { stop: FALSE, out: this.appended(turns, id, position)? })
            })
        };
        let added = turns.list.map(|id| appended(self, id)).transpose()?.map(|all| self.noted_seq(all.out));
        let keys = turns.table.map(|table| self.fill(table, count)).transpose()?;
        let Some((id, added)) = turns.list.zip(added) else { return Ok(()) };
        // More is known of the keys, which are the same items where the loop drops repeats.
        let added = keys.filter(|keys| keys.has_same_rule(t, &added)).unwrap_or(added);
        let list = Ref { id, args: Vec::new() };
        let is_all = |items: &Seq| t.as_i64(items.len) == Some(0);
        self.append_to(&list, |items| *items = if is_all(items) { added } else { items.concat(t, &added) }).map(drop)
    }

    /// What the turn at `position` appends to the list `id`, which stays as it is.
    fn appended(&mut self, turns: Turns<'_>, id: usize, position: Term) -> Flow<Stream> {
        let (t, mark, before) = (self.t, self.exits.len(), self.state.heap.get(id).cloned());
        self.replace(id, Data::Sequence(Kind::List, Seq::of(t, Vec::new())));
        let ran = self.lone_turn(turns, position);
        self.exits.truncate(mark);
        ran?;
        let Some(Data::Sequence(_, row)) = self.family_data(id).cloned() else { return self.unsupported("this list") };
        *self.state.heap.slot(id) = before;
        let var = t.index_var();
        Ok(match row.most() {
            Some(most) => Stream::Few((0..most).map(|at| (t.lt(t.int(at), row.len), row.get(t, t.int(at)))).collect()),
            None => Stream::Many { count: row.len, var, keep: TRUE, value: row.get(t, var) },
        })
    }
}
