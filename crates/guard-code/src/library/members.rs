//! Which items a sequence has, said more simply than by the rule for each position.
//!
//! Sorting, filtering and dropping repeats all move items, and a solver is slow to follow them there and back. A
//! question that does not care where an item stands is put to the sequence that they came from.

use guard_smt::Term;

use crate::exec::{Exec, Flow, Map, Seq, Stream, Val};
use crate::logic::{Logic, TRUE};

/// The integers or strings `item`, for each `var` below `count` at which `keep` holds.
#[derive(Clone, Copy)]
pub struct Members {
    count: Term,
    var: Term,
    keep: Term,
    item: Term,
}

/// What is known of the latest sequences and dicts.
#[derive(Default)]
pub struct Origins {
    sequences: Vec<Origin>,
    /// Each dict, a variable for a key that it has, and the value under that.
    dicts: Vec<(Map, Term, Term)>,
}

struct Origin {
    of: Seq,
    members: Members,
    is_distinct: bool,
}

/// So many of the latest sequences are remembered.
const MOST_ORIGINS: usize = 64;

impl Members {
    pub(super) fn of(stream: &Stream) -> Option<Self> {
        match *stream {
            Stream::Many { count, var, keep, value: Val::Int(item) | Val::Str(item) } => {
                Some(Self { count, var, keep, item })
            }
            Stream::Many { .. } | Stream::Few(_) => None,
        }
    }

    fn at(self, t: &Logic, position: Term) -> (Term, Term) {
        (t.with(self.keep, self.var, position), t.with(self.item, self.var, position))
    }

    fn every(self, t: &Logic, holds: impl FnOnce(Term) -> Term) -> Term {
        t.every(self.count, |position| {
            let (keep, item) = self.at(t, position);
            t.implies(keep, holds(item))
        })
    }
}

impl Exec<'_> {
    fn origin(&self, items: &Seq) -> Option<&Origin> {
        self.origins.sequences.iter().rev().take(MOST_ORIGINS).find(|origin| origin.of.is_same(items))
    }

    /// The members of `items`, if they are integers or strings of any number.
    pub(super) fn members(&self, items: &Seq) -> Option<Members> {
        self.origin(items).map(|origin| origin.members).or_else(|| {
            let var = items.most().is_none().then(|| self.t.index_var())?;
            Members::of(&Stream::Many { count: items.len, var, keep: TRUE, value: items.get(self.t, var) })
        })
    }

    pub(super) fn is_distinct(&self, items: &Seq) -> bool {
        self.origin(items).is_some_and(|origin| origin.is_distinct)
    }

    /// Notes that `items` has just these `members`, and whether it has each once.
    pub(super) fn note_members(&mut self, items: &Seq, members: Option<Members>, is_distinct: bool) {
        let members = members.filter(|_| items.most().is_none());
        self.origins.sequences.extend(members.map(|members| Origin { of: items.clone(), members, is_distinct }));
    }

    /// `keys`, which are those of a dict or a set.
    pub fn noted_keys(&mut self, keys: &Seq) -> Seq {
        if !self.is_distinct(keys) {
            self.note_members(keys, self.members(keys), true);
        }
        keys.clone()
    }

    /// The sequence of `stream`.
    pub fn noted_seq(&mut self, stream: Stream) -> Seq {
        let members = Members::of(&stream).filter(|members| members.keep != TRUE);
        let items = stream.into_seq(self.t);
        self.note_members(&items, members, false);
        items
    }

    /// Notes that `value` gives the number or the string that `map` has under each of its keys.
    pub fn note_values(&mut self, map: &Map, value: impl FnOnce(Term) -> Val) {
        let key = map.index.as_ref().and_then(|index| index.key.term()).filter(|_| map.keys.most().is_none());
        self.origins.dicts.extend(key.and_then(|key| Some((map.clone(), key, value(key).term()?))));
    }

    /// What `map` has under `key` if it has that, where this has been noted.
    pub(super) fn noted_value(&self, map: &Map, key: &Val) -> Option<Val> {
        let (t, &Val::Int(key) | &Val::Str(key)) = (self.t, key) else { return None };
        let mut latest = self.origins.dicts.iter().rev().take(MOST_ORIGINS);
        let &(_, var, value) =
            latest.find(|known| known.0.keys.is_same(&map.keys) && known.0.values.is_same(&map.values))?;
        (t.sort(var) == t.sort(key)).then(|| Val::scalar(t, t.with(value, var, key)))
    }

    /// `item in items`, if that can be asked of their origin.
    pub fn is_member(&self, items: &Seq, item: &Val) -> Option<Term> {
        let (t, members) = (self.t, self.origin(items)?.members);
        let (&Val::Int(item) | &Val::Str(item)) = item else { return None };
        (t.sort(item) == t.sort(members.item)).then(|| t.not(members.every(t, |own| t.ne(own, item))))
    }

    /// Whether `b` has each key of `a`, if that can be asked of the origin of either.
    pub fn are_members(&self, a: &Map, b: &Map) -> Option<Term> {
        let (t, members) = (self.t, self.origin(&a.keys).or(self.origin(&b.keys)).and(self.members(&a.keys))?);
        Some(members.every(t, |item| {
            let item = Val::scalar(t, item);
            self.is_member(&b.keys, &item).unwrap_or_else(|| b.find(t, &item).0)
        }))
    }

    /// Tells a proof that there are as many `keys` as items in their origin just if none of those repeats.
    pub(super) fn count_keys(&mut self, keys: &Seq) -> Flow<()> {
        let t = self.t;
        let origin = self.origin(keys).filter(|origin| origin.is_distinct && origin.members.keep == TRUE);
        let Some(all) = origin.map(|origin| origin.members).filter(|all| all.count != keys.len) else { return Ok(()) };
        let differs = |later: Term| t.every(later, |earlier| t.ne(all.at(t, earlier).1, all.at(t, later).1));
        self.assume(t.eq(t.eq(keys.len, t.natural(all.count)), t.every(all.count, differs)))
    }
}
