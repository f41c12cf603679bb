//! Subscripts, slices, and the methods of lists, deques and tuples.

use std::rc::Rc;

use guard_smt::Term;

use crate::assumptions::Assumed;
use crate::exec::compare::plain;
use crate::exec::{Args, Callable, Data, Exec, Flow, LONGEST, Mode, Order, Ref, Seq, Source, Stream, Val, Visited};
use crate::logic::{FALSE, TRUE};
use crate::program::{Kind, Standard, Style};

const OUT_OF_RANGE: &str = "an index is out of range";

/// The positions that a slice takes.
pub(super) struct Stride {
    pub start: Term,
    pub step: Term,
    pub len: Term,
}

impl Exec<'_> {
    /// A tuple, list or deque like `model`, with `items`.
    pub fn like(&mut self, model: &Val, items: Seq) -> Val {
        match self.kind(model) {
            Some(kind) => self.allocate(Data::Sequence(kind, items)),
            None => Val::Tuple(items, None),
        }
    }

    /// `len(value)`, for a value of one kind.
    pub fn len(&mut self, value: &Val) -> Flow<Term> {
        let t = self.t;
        match &plain(t, value) {
            Val::Str(text) => Ok(t.str_len(*text)),
            Val::Standard(own) => {
                self.standard_protocol(own, "__len__", Args::default()).and_then(|len| self.index(&len))
            }
            Val::Range(ends) => {
                self.raise_if(
                    t.lt(t.int(i64::MAX), self.span(ends)),
                    "OverflowError",
                    "a range is too long for `len`",
                )?;
                Ok(t.natural(self.span(ends)))
            }
            _ if let Some(len) = self.special(value, "__len__", Args::default()) => {
                let Val::Int(len) = len? else { return self.unsupported("such a result of `__len__`") };
                self.unsupported_if(t.not(t.between(t.int(0), len, t.int(i64::MAX))), "such a result of `__len__`")
                    .map(|()| len)
            }
            _ if let Some(items) = self.items(value).or_else(|| Some(self.entries(value)?.keys)) => {
                self.count_keys(&items).map(|()| items.len)
            }
            _ => match value.as_callable() {
                Some(Callable::Class(class)) if matches!(class.style, Style::Enum { .. }) => {
                    Ok(t.int(class.members.len()))
                }
                _ => self.raise("TypeError", "the value has no length"),
            },
        }
    }

    /// An argument that must be an integer.
    pub fn index(&mut self, value: &Val) -> Flow<Term> {
        let t = self.t;
        let index = self.split(value, |this, value| {
            plain(t, value)
                .integer(t)
                .map_or_else(|| this.raise("TypeError", "an integer is needed"), |index| Ok(Val::Int(index)))
        })?;
        Ok(index.term().unwrap_or_else(|| t.int(0)))
    }

    /// `index`, counted from the start even if it was given from the end.
    fn normalised(&self, index: Term, len: Term) -> Term {
        let is_negative = self.t.is_negative(index);
        if is_negative != TRUE && self.excludes(is_negative) {
            index
        } else {
            self.t.ite(is_negative, self.t.add(index, len), index)
        }
    }

    fn position(&mut self, index: &Val, len: Term) -> Flow<Term> {
        let (t, index) = (self.t, self.index(index)?);
        self.raise_if(t.or(t.le(len, index), t.lt(index, t.neg(len))), "IndexError", OUT_OF_RANGE)?;
        Ok(self.normalised(index, len))
    }

    pub fn subscript(&mut self, owner: &Val, index: &Val) -> Flow<Val> {
        self.at_subscript(owner, index, |this| this.item_at(owner, index))
    }

    fn item_at(&mut self, owner: &Val, index: &Val) -> Flow<Val> {
        let t = self.t;
        self.split_openly(owner, |this, owner| match &plain(t, owner) {
            Val::Standard(own) => this.standard_protocol(own, "__getitem__", [index.clone()].into()),
            Val::Str(text) => this.position(index, t.str_len(*text)).map(|at| Val::Str(t.char_at(*text, at))),
            Val::Range(ends) => {
                this.position(index, t.natural(this.span(ends))).map(|at| Val::Int(t.add(ends[0], t.mul(at, ends[2]))))
            }
            _ if let Some(items) = this.items(owner) => this.position(index, items.len).map(|at| items.get(t, at)),
            Val::Ref(object) if this.kind(owner).is_some_and(|kind| !kind.is_set()) => this.look_up(object, index),
            Val::Callable(callable) => match &**callable {
                Callable::Class(class) if matches!(class.style, Style::Enum { .. }) => {
                    let names = Seq::of(t, class.members.iter().map(|member| Val::Str(t.text(&member.0))).collect());
                    let (has, at) =
                        crate::exec::Map { keys: names.clone(), values: names, index: None }.find(t, &this.key(index)?);
                    this.raise_if(t.not(has), "KeyError", "no member of the enum has the name")
                        .map(|()| Val::Member(class.clone(), at))
                }
                _ => this.unsupported("a subscript of a class"),
            },
            _ => this
                .special(owner, "__getitem__", [index.clone()].into())
                .unwrap_or_else(|| this.raise("TypeError", "the value has no items")),
        })
    }

    pub fn set_item(&mut self, owner: &Val, index: &Val, value: &Val) -> Flow<()> {
        let t = self.t;
        let set = |this: &mut Self, owner: &Val| match (owner, this.items(owner)) {
            (Val::Ref(object), Some(items)) => {
                let at = this.position(index, items.len)?;
                drop(items);
                this.mutate_items(object, |items| items.set(t, TRUE, at, value))
            }
            (Val::Ref(object), _) if this.kind(owner).is_some_and(|kind| !kind.is_set()) => {
                this.insert(object, index, value)
            }
            _ => this
                .special(owner, "__setitem__", [index.clone(), value.clone()].into())
                .unwrap_or_else(|| this.raise("TypeError", "the value's items cannot be assigned")),
        };
        self.at_subscript(owner, index, |this| this.split(owner, set)).map(drop)
    }

    pub fn delete_item(&mut self, owner: &Val, index: &Val) -> Flow<Val> {
        match (owner, self.kind(owner)) {
            (Val::Ref(object), Some(Kind::List | Kind::Deque)) => self.pop(object, index),
            (Val::Ref(object), Some(kind)) if !kind.is_set() => {
                self.pop_key(object, index, (kind == Kind::Counter).then_some(&Val::None))
            }
            (_, None) if self.class_of(owner).is_some() => self.unsupported("deleting an item of this value"),
            _ => self.raise("TypeError", "the value's items cannot be deleted"),
        }
    }

    /// What `[start:stop:step]` takes from `len` items.
    pub(super) fn stride(&mut self, len: Term, bounds: &[Val]) -> Flow<Stride> {
        let t = self.t;
        let mut given = [None; 3];
        for (given, bound) in given.iter_mut().zip(bounds).filter(|(_, bound)| !matches!(bound, Val::None)) {
            *given = Some(self.index(bound)?);
        }
        let step = given[2].unwrap_or_else(|| t.int(1));
        self.raise_if(t.is_zero(step), "ValueError", "the step of a slice is zero")?;
        let is_upward = t.is_positive(step);
        let (low, high) = (t.ite(is_upward, t.int(0), t.int(-1)), t.ite(is_upward, len, t.plus(len, -1)));
        let clamped = |bound: Term| {
            let at = self.normalised(bound, len);
            let below = if self.excludes(t.lt(high, at)) { at } else { t.min(at, high) };
            if at == bound && t.is_negative(bound) != TRUE { below } else { t.max(below, low) }
        };
        let start = given[0].map_or_else(|| t.ite(is_upward, low, high), clamped);
        let stop = given[1].map_or_else(|| t.ite(is_upward, high, low), clamped);
        let span = self.span(&[start, stop, step]);
        Ok(Stride { start, step, len: if self.excludes(t.is_negative(span)) { span } else { t.natural(span) } })
    }

    pub fn slice(&mut self, owner: &Val, bounds: &[Val]) -> Flow<Val> {
        let t = self.t;
        match (&plain(t, owner), self.items(owner).filter(|_| self.kind(owner) != Some(Kind::Deque))) {
            (Val::Str(text), _) => self
                .stride(t.str_len(*text), bounds)
                .map(|stride| Val::Str(super::substrings::strided(t, *text, &stride))),
            (Val::Standard(own), _) if own.class == Standard::Bytes => {
                let text = self.slice(&Val::Str(own.state[0]), bounds)?;
                Ok(super::Instance::value(Standard::Bytes, text.term()))
            }
            (Val::Standard(_), _) => self.unsupported("a slice of this"),
            (Val::Range(ends), _) => {
                let Stride { start, step, len } = self.stride(t.natural(self.span(ends)), bounds)?;
                let (first, step) = (t.add(ends[0], t.mul(start, ends[2])), t.mul(step, ends[2]));
                Ok(Val::Range(Rc::new([first, t.add(first, t.mul(len, step)), step])))
            }
            (_, Some(items)) => {
                let Stride { start, step, len } = self.stride(items.len, bounds)?;
                self.tick_for(items.most().unwrap_or(0) / 4)?;
                Ok(self.like(owner, items.strided(t, start, step, len)))
            }
            (Val::Ref(_) | Val::Callable(_), _) if !matches!(self.kind(owner), Some(Kind::Deque | Kind::Set)) => {
                self.unsupported("a slice of this")
            }
            _ => self.raise("TypeError", "the value cannot be sliced"),
        }
    }

    /// Assigns `value` to a slice, or else deletes the slice.
    pub fn set_slice(&mut self, owner: &Val, bounds: &[Val], value: Option<&Val>) -> Flow<Val> {
        let t = self.t;
        let (Val::Ref(object), Some(Kind::List)) = (owner, self.kind(owner)) else {
            return if matches!(owner, Val::Ref(_)) {
                self.unsupported("assigning to this slice")
            } else {
                self.raise("TypeError", "the value's items cannot be assigned")
            };
        };
        let new = value.map_or_else(|| Ok(Seq::of(t, Vec::new())), |value| self.listed(value))?;
        let len = self.len(owner)?;
        let stride = self.stride(len, bounds)?;
        let is_extended = t.ne(stride.step, t.int(1));
        self.fork(is_extended, |this, is_extended| match is_extended {
            true => this.set_extended_slice(object, &stride, value.map(|_| &new)),
            false => this.splice(object, &stride, len, new.clone()),
        })
    }

    fn set_extended_slice(&mut self, object: &Ref, stride: &Stride, new: Option<&Seq>) -> Flow<Val> {
        let (t, old) = (self.t, self.listed(&Val::Ref(object.clone()))?);
        let turn = |at: Term| t.int_div(t.sub(at, stride.start), stride.step);
        let is_taken = |at: Term| {
            t.and(t.is_zero(t.modulo(t.sub(at, stride.start), stride.step)), t.is_index(turn(at), stride.len))
        };
        self.tick_for(old.most().unwrap_or(0))?;
        let changed = match new {
            Some(new) => {
                self.raise_if(t.ne(new.len, stride.len), "ValueError", "the slice and its new items differ in number")?;
                Seq::build(t, old.len, old.most(), |at| new.get(t, turn(at)).merge(t, is_taken(at), &old.get(t, at)))
            }
            None => {
                let positions = Source::Items(Val::Range([t.int(0), old.len, t.int(1)].into()));
                let kept = self.sweep(&positions, Order::Matters, &mut |this, at| {
                    let at = this.index(&at)?;
                    Ok(Visited { stop: FALSE, out: Stream::Few(vec![(t.not(is_taken(at)), old.get(t, at))]) })
                })?;
                let mut kept = kept.out.into_seq(t);
                kept.truncate(t, t.sub(old.len, stride.len));
                kept
            }
        };
        self.mutate_items(object, |items| *items = changed)
    }

    /// Puts `new` in place of a slice without a step, in a list of `len` items.
    fn splice(&mut self, object: &Ref, stride: &Stride, len: Term, new: Seq) -> Flow<Val> {
        let t = self.t;
        let is_whole = stride.len == len;
        self.mutate_items(object, |items| {
            *items =
                if is_whole { new } else { items.without(t, stride.start, stride.len).spliced(t, stride.start, &new) }
        })
    }

    /// Lists the memory that it takes for `len` items to be repeated `count` times. Where that is none, a count that no
    /// word holds still raises.
    pub(super) fn grant_room(&mut self, len: Term, count: Term) -> Flow<()> {
        let t = self.t;
        let overflows = t.or(t.lt(count, t.int(i64::MIN)), t.and(t.is_zero(len), t.lt(t.int(i64::MAX), count)));
        if !self.excludes(overflows) {
            self.raise_if(overflows, "OverflowError", "a number is too large to be a count")?;
        }
        self.grant_memory(count);
        Ok(())
    }

    /// Lists the memory for a value that grows with `size`, unless that is small.
    pub fn grant_memory(&mut self, size: Term) {
        if self.t.range(size).signed_width().is_none_or(|width| width > 24) {
            self.ledger.take_for_granted(Assumed::Memory);
        }
    }

    /// An argument that Python converts to a machine word.
    fn word(&mut self, value: &Val) -> Flow<Term> {
        let t = self.t;
        let number = self.index(value)?;
        let is_too_large = t.not(t.between(t.int(i64::MIN), number, t.int(i64::MAX)));
        if !self.excludes(is_too_large) {
            self.raise_if(is_too_large, "OverflowError", "a number is too large to be a position")?;
        }
        Ok(number)
    }

    /// `items * count`.
    pub fn repeated(&mut self, items: &Seq, count: Term) -> Flow<Seq> {
        let t = self.t;
        let len = t.mul(items.len, t.natural(count));
        self.grant_room(items.len, count)?;
        if self.mode == Mode::Abstract {
            // That there is memory for it has been granted.
            self.assume(t.le(len, t.int(i64::MAX)))?;
        }
        let most = match self.mode {
            Mode::Abstract if t.most(len).is_some_and(|most| most > 256) => {
                let var = t.index_var();
                return Ok(Seq::rule(len, var, items.get(t, t.modulo(var, items.len))));
            }
            Mode::Concrete if t.most(len).is_none_or(|most| most > LONGEST) => {
                return self.too_far_if(TRUE).and_then(|()| self.die());
            }
            _ => t.most(len),
        };
        self.tick_for(most.unwrap_or(0).min(LONGEST))?;
        Ok(Seq::build(t, len, most, |at| items.get(t, t.modulo(at, items.len))))
    }

    pub fn extend(&mut self, object: &Ref, more: &Val) -> Flow<Val> {
        let (t, source) = (self.t, self.measured_source(more)?);
        // Python appends each item as it comes, which the iterator could see, or stop halfway by raising.
        let more = match source.is_computed() {
            true => self.unobserved(object, |this| this.collect(&source))?,
            false => self.collect(&source)?,
        };
        self.tick_for(more.most().unwrap_or(0))?;
        self.append_to(object, |items| match more.exactly(t) {
            Some(more) => more.iter().for_each(|item| items.push(t, TRUE, item)),
            None => *items = items.concat(t, &more),
        })?;
        self.drop_excess(&Val::Ref(object.clone()), true).map(|()| Val::None)
    }

    fn pop(&mut self, object: &Ref, index: &Val) -> Flow<Val> {
        let t = self.t;
        let Data::Sequence(_, items) = self.data(object) else { return self.unsupported("this `pop`") };
        let (at, last) = (self.position(index, items.len)?, t.plus(items.len, -1));
        let (item, most) = (items.get(t, at), items.most().filter(|_| at != last));
        drop(items);
        self.tick_for(most.unwrap_or(0))?;
        self.mutate_items(object, |items| {
            if at == last { items.truncate(t, last) } else { *items = items.without(t, at, t.int(1)) }
        })?;
        Ok(item)
    }

    fn insert_item(&mut self, object: &Ref, index: Term, item: &Val) -> Flow<Val> {
        let t = self.t;
        let item = self.storable(item.clone())?;
        let Data::Sequence(_, known) = self.data(object) else { return self.unsupported("this `insert`") };
        let at = t.natural(t.min(self.normalised(index, known.len), known.len));
        self.tick_for(known.most().unwrap_or(0))?;
        let most = known.most().map(|most| most + 1);
        let with =
            |k: Term| known.get(t, k).merge(t, t.lt(k, at), &item.merge(t, t.eq(k, at), &known.get(t, t.plus(k, -1))));
        self.mutate_items(object, |items| *items = Seq::build(t, t.plus(known.len, 1), most, with))
    }

    /// `deque(items, maxlen)`.
    pub(super) fn bounded_deque(&mut self, items: Option<&Val>, maxlen: &Val) -> Flow<Val> {
        let t = self.t;
        let maxlen = self.split(maxlen, |this, maxlen| {
            if matches!(maxlen, Val::None) {
                return Ok(Val::None);
            }
            let most = this.word(maxlen)?;
            this.raise_if(t.is_negative(most), "ValueError", "`maxlen` is negative").map(|()| Val::Int(most))
        })?;
        let items = items.map_or_else(|| Ok(Seq::of(t, Vec::new())), |items| self.listed(items))?;
        let deque = self.allocate(Data::Sequence(Kind::Deque, items));
        self.set_maxlen(&deque, maxlen).map(|()| deque)
    }

    /// The first position of `wanted`.
    fn find_item(&mut self, items: &Seq, wanted: &Val) -> Flow<Term> {
        let (found, at) =
            self.first(items.len, items.most(), |this, at| this.same_item(&items.get(this.t, at), wanted))?;
        if wanted.term().is_none() {
            // Some versions of Python put the `repr` of the value in the message.
            self.when(self.t.not(found), |this| {
                this.without_effects("a `__repr__` that Python calls unasked", |this| this.shown(wanted, true))
            })?;
        }
        self.raise_if(self.t.not(found), "ValueError", "the value is not in the sequence")?;
        Ok(at)
    }

    pub(super) fn sequence_method(&mut self, owner: &Val, name: &str, mut args: Args) -> Flow<Val> {
        let (t, kind) = (self.t, self.kind(owner));
        if let (Val::Ref(object), "sort", Some(Kind::List), []) = (owner, name, kind, &args.positional[..]) {
            let items = self.listed(owner)?;
            let sorted = self.unobserved(object, |this| this.sorted(items, &mut args))?;
            return self.mutate_items(object, |items| *items = sorted);
        }
        if let (Val::Tuple(items, Some(class)), "_replace", []) = (owner, name, &args.positional[..]) {
            let field = |(at, field): (usize, &crate::program::Field)| {
                args.take(&field.name).unwrap_or_else(|| items.get(t, t.int(at)))
            };
            let values = class.fields.iter().enumerate().map(field).collect();
            self.unsupported_if(t.bool(!args.keywords.is_empty()), "replacing a field that does not exist")?;
            return self.record(class, values);
        }
        let items = |this: &Self| this.items(owner).unwrap_or_else(|| Seq::of(t, Vec::new()));
        let int = |value: i64| Val::Int(t.int(value));
        match (name, owner, &args.positional[..]) {
            _ if !args.keywords.is_empty() => self.refuse_keywords(owner, matches!(name, "sort" | "_replace")),
            ("index", _, [wanted]) => self.find_item(&items(self), wanted).map(Val::Int),
            ("count", _, [wanted]) => {
                let source = Source::Items(Val::Tuple(items(self), None));
                self.total(&source, int(0), |this, item| this.same_item(&item, wanted).map(Val::Bool))
            }
            ("copy", Val::Ref(_), []) => self.copy(owner),
            ("extend", Val::Ref(object), [more]) => self.extend(object, more),
            ("append", Val::Ref(object), [item]) => {
                let item = self.storable(item.clone())?;
                self.append_to(object, |items| items.push(t, TRUE, &item))?;
                self.drop_excess(owner, true).map(|()| Val::None)
            }
            ("pop", Val::Ref(object), []) => self.pop(object, &int(-1)),
            ("pop", Val::Ref(object), [index]) if kind == Some(Kind::List) => {
                self.word(index).and_then(|index| self.pop(object, &Val::Int(index)))
            }
            ("index", _, [wanted, bounds @ ..]) if bounds.len() <= 2 => {
                let (all, mut bounds) = (items(self), bounds.to_vec());
                bounds.iter().try_for_each(|bound| self.index(bound).map(drop))?;
                bounds.resize(3, Val::None);
                let Stride { start, step, len } = self.stride(all.len, &bounds)?;
                self.find_item(&all.strided(t, start, step, len), wanted).map(|at| Val::Int(t.add(start, at)))
            }
            ("rotate", _, [] | [Val::Int(_)]) => {
                args.positional.iter().try_for_each(|steps| self.word(steps).map(drop))?;
                self.call_prelude(name, args.after([owner.clone()]))
            }
            ("extendleft", _, [_]) => self.call_prelude(name, args.after([owner.clone()])),
            ("popleft", Val::Ref(object), []) => self.pop(object, &int(0)),
            ("appendleft", Val::Ref(object), [item]) => {
                self.insert_item(object, t.int(0), item)?;
                self.drop_excess(owner, false).map(|()| Val::None)
            }
            ("insert", Val::Ref(object), [index, item]) => {
                let index = self.word(index)?;
                let (is_bounded, most) = self.bound_of(owner)?;
                self.raise_if(t.and(is_bounded, t.le(most, items(self).len)), "IndexError", "the deque is full")?;
                self.insert_item(object, index, item)
            }
            ("remove", Val::Ref(object), [wanted]) => {
                let at = self.find_item(&items(self), wanted)?;
                self.mutate_items(object, |items| *items = items.without(t, at, t.int(1)))
            }
            ("reverse", Val::Ref(object), []) => self.mutate_items(object, |items| *items = items.reversed(t)),
            ("clear", Val::Ref(object), []) => self.mutate_items(object, |items| *items = Seq::of(t, Vec::new())),
            _ => self.unsupported(format_args!("this call of `{}.{name}`", self.type_name(owner))),
        }
    }

    /// Runs `work`, which comes while Python has `object` half changed, and gives up if it could tell.
    pub(super) fn unobserved<T>(&mut self, object: &Ref, work: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let (mark, outer) = (self.exits.len(), self.watched.replace(Some((object.id, false))));
        let result = work(self);
        let was_read = self.watched.replace(outer).is_some_and(|watched| watched.1);
        let is_caught = self.guarded > 0 && self.exits[mark..].iter().any(|exit| exit.state.path != FALSE);
        if was_read || is_caught {
            let raised = self.t.any(self.exits.drain(mark..).map(|exit| exit.state.path));
            self.state.path = self.t.or(self.state.path, raised);
            return self.unsupported("looking at a container while it is being filled or sorted");
        }
        // A comparison looks at what an exception leaves in the arguments.
        let is_compared = self.program.reference.is_some();
        self.give_up_on(mark, |_| is_compared, "an exception while a container is being filled or sorted");
        result
    }

    /// A shallow copy of a container.
    pub fn copy(&mut self, value: &Val) -> Flow<Val> {
        match value {
            Val::View(..) | Val::Iter(_) => self.unsupported("a copy of this value"),
            Val::Ref(object) if self.kind(value) == Some(Kind::Deque) => {
                let maxlen = self.maxlen(object)?;
                let copy = self.allocate(self.data(object));
                self.set_maxlen(&copy, maxlen).map(|()| copy)
            }
            Val::Ref(object) => Ok(self.allocate(self.data(object))),
            _ => Ok(value.clone()),
        }
    }
}
