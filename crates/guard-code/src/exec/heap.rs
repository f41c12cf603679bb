//! Objects and their identity.
//!
//! The lists in a list of unknown length are one family: a single entry whose contents depend on parameters.

use std::rc::Rc;

use guard_core::Reason;
use guard_smt::Term;
use rustc_hash::FxHashMap;

use super::{Data, Exec, Flow, Leaves, Map, Mode, Ref, Rewriter, Seq, Substituting, Val};
use crate::logic::{Logic, Substitution};
use crate::program::{Kind, LOADED};
use crate::syntax::deeper;

/// The objects of modules are numbered from here.
pub const CONSTANTS: usize = 1 << 40;

#[derive(Clone)]
pub struct Object {
    pub params: Vec<Term>,
    pub data: Data,
}

/// The objects on one path. Copies share what has not changed.
#[derive(Clone, Default)]
pub struct Heap(Rc<Vec<Option<Rc<Object>>>>);

impl Heap {
    pub(super) fn get(&self, id: usize) -> Option<&Rc<Object>> {
        self.0.get(id)?.as_ref()
    }

    pub(super) fn slot(&mut self, id: usize) -> &mut Option<Rc<Object>> {
        let objects = Rc::make_mut(&mut self.0);
        if objects.len() <= id {
            objects.resize(id + 1, None);
        }
        &mut objects[id]
    }

    pub(super) fn merge(&self, t: &Logic, condition: Term, other: &Self) -> Self {
        if Rc::ptr_eq(&self.0, &other.0) {
            return self.clone();
        }
        let merged = |id: usize| match (self.get(id), other.get(id)) {
            (Some(a), Some(b)) if !Rc::ptr_eq(a, b) => {
                Some(Rc::new(Object { params: a.params.clone(), data: a.data.merge(t, condition, &b.data) }))
            }
            (a, b) => a.or(b).cloned(),
        };
        Self(Rc::new((0..self.0.len().max(other.0.len())).map(merged).collect()))
    }

    /// The objects that are not what they were in `before`, each as it was and as it is.
    pub(super) fn changes<'a>(&'a self, before: &'a Self) -> impl Iterator<Item = (usize, &'a Object, &'a Object)> {
        let both = before.0.iter().zip(self.0.iter()).enumerate();
        both.filter_map(|(id, (old, new))| {
            old.as_ref()
                .zip(new.as_ref())
                .filter(|(old, new)| !Rc::ptr_eq(old, new))
                .map(|(old, new)| (id, &**old, &**new))
        })
    }

    /// Whether anything but a variable has changed since `before`.
    pub fn has_mutations(&self, before: &Self) -> bool {
        self.changes(before).any(|(_, old, _)| !matches!(old.data, Data::Frame(_)))
    }

    /// Whether anything has changed since `before`, but for variables that had no value to look at then.
    pub fn has_revisions(&self, before: &Self) -> bool {
        self.changes(before).any(|(_, old, new)| match (&old.data, &new.data) {
            (Data::Frame(old), Data::Frame(new)) => {
                old.iter().zip(new).any(|(old, new)| !matches!(old, Val::Unbound | Val::Opaque(_)) && !old.is_same(new))
            }
            _ => true,
        })
    }

    pub(super) fn has_variables(&self) -> bool {
        self.0.iter().flatten().any(|object| matches!(object.data, Data::Frame(_)))
    }

    /// What a computation that is done ahead of time relies on: every object, and the variables if it `sees_variables`.
    pub fn relied_on(&self, sees_variables: bool) -> Self {
        let is_seen = |object: &Rc<Object>| sees_variables || !matches!(object.data, Data::Frame(_));
        Self(Rc::new(self.0.iter().map(|object| object.clone().filter(is_seen)).collect()))
    }

    /// The objects that can be reached from `values`, unless a function among them may reach any.
    pub fn reached_from(&self, values: &[Val]) -> Option<Self> {
        let (mut reached, mut leaves) = (Self::default(), Leaves::default());
        values.iter().for_each(|value| drop(value.rewritten(&mut leaves)));
        while let Some(id) = leaves.objects.pop() {
            if let Some(object) = self.get(id).filter(|_| reached.get(id).is_none()) {
                *reached.slot(id) = Some(object.clone());
                let _ = object.data.rewritten(&mut leaves);
            }
        }
        (!leaves.has_closure).then_some(reached)
    }

    /// Puts back every object of `earlier` as it was there.
    pub fn restore(&mut self, earlier: &Self) {
        for (id, object) in earlier.0.iter().enumerate().filter(|(_, object)| object.is_some()) {
            self.slot(id).clone_from(object);
        }
    }
}

/// Copies objects, so that they keep their contents when the originals are restored.
struct Copying<'e, 'a> {
    exec: &'e mut Exec<'a>,
    copies: FxHashMap<usize, usize>,
}

impl Rewriter for Copying<'_, '_> {
    fn object(&mut self, object: Ref) -> Ref {
        if let Some(&id) = self.copies.get(&object.id) {
            return Ref { id, ..object };
        }
        let Some(original) = self.exec.object(object.id).cloned() else { return object };
        self.exec.note_use(object.id);
        let id = self.exec.allocate_family(original.params.clone(), original.data.clone(), true).id;
        self.copies.insert(object.id, id);
        self.exec.sharing.originals.insert(id, object.id);
        self.exec.arguments.copy_bound(object.id, id);
        let data = deeper(|| original.data.rewritten(self));
        self.exec.replace(id, data);
        Ref { id, ..object }
    }
}

impl Exec<'_> {
    pub(super) fn object(&self, id: usize) -> Option<&Rc<Object>> {
        id.checked_sub(CONSTANTS).map_or_else(|| self.state.heap.get(id), |at| self.constants.get(at))
    }

    pub(super) fn object_mut(&mut self, id: usize) -> Option<&mut Object> {
        let object = match id.checked_sub(CONSTANTS) {
            Some(at) => self.constants.get_mut(at),
            None => self.state.heap.slot(id).as_mut(),
        };
        object.map(Rc::make_mut)
    }

    /// Replaces the contents of a whole family.
    pub(super) fn replace(&mut self, id: usize, data: Data) {
        if let Some(object) = self.object_mut(id) {
            object.data = data;
        }
    }

    pub(super) fn allocate_family(&mut self, params: Vec<Term>, data: Data, is_copy: bool) -> Ref {
        let (args, object) = (params.clone(), Rc::new(Object { params, data }));
        if self.moment != LOADED {
            self.constants.push(object);
            return Ref { id: CONSTANTS + self.constants.len() - 1, args };
        }
        *self.state.heap.slot(self.next_object) = Some(object);
        self.copies.extend(is_copy.then_some(self.next_object));
        self.next_object += 1;
        Ref { id: self.next_object - 1, args }
    }

    pub fn allocate(&mut self, data: Data) -> Val {
        Val::Ref(self.allocate_family(Vec::new(), data, false))
    }

    pub fn list(&mut self, items: Seq) -> Val {
        self.allocate(Data::Sequence(Kind::List, items))
    }

    /// The contents of a whole family, over its parameters.
    pub fn family_data(&self, id: usize) -> Option<&Data> {
        self.object(id).map(|object| &object.data)
    }

    /// The contents of `object`.
    pub fn data(&self, object: &Ref) -> Data {
        self.note_use(object.id);
        self.watched.update(|watched| watched.map(|(id, was_read)| (id, was_read || id == object.id)));
        if self.mode != Mode::Concrete && object.id < self.arguments.first_own {
            self.arguments.read.borrow_mut().insert(object.id);
        }
        match self.object(object.id) {
            Some(found) if found.params.is_empty() => found.data.clone(),
            Some(family) => {
                let member = Substitution::of(self.t, family.params.iter().copied().zip(object.args.iter().copied()));
                family.data.rewritten(&mut Substituting::new(self.t, &member))
            }
            None => Data::Frame(Vec::new()),
        }
    }

    /// The sort of container that `value` is.
    pub fn kind(&self, value: &Val) -> Option<Kind> {
        let Val::Ref(object) = value else { return None };
        if let Data::Sequence(kind, _) | Data::Map(kind, _) = self.object(object.id)?.data { Some(kind) } else { None }
    }

    /// The items of a tuple, a list or a deque.
    pub fn items(&self, value: &Val) -> Option<Seq> {
        match value {
            Val::Tuple(items, _) => Some(items.clone()),
            Val::Ref(object) => {
                if let Data::Sequence(_, items) = self.data(object) {
                    Some(items)
                } else {
                    None
                }
            }
            _ => None,
        }
    }

    /// The entries of a dict or a set, or of the dict behind a view.
    pub fn entries(&self, value: &Val) -> Option<Map> {
        let (Val::Ref(object) | Val::View(_, object)) = value else { return None };
        if let Data::Map(_, map) = self.data(object) { Some(map) } else { None }
    }

    /// Changes the contents of `object`.
    pub fn mutate(&mut self, object: &Ref, change: impl FnOnce(&mut Data)) -> Flow<()> {
        if object.id >= CONSTANTS && self.mode != Mode::Concrete {
            let message = "this changes an object that outlives the call, so earlier calls matter";
            return self.give_up(Reason::opaque(message).hint("Pass the object as an argument."));
        }
        self.require_concrete_type(&Val::Ref(object.clone()))?;
        self.note_use(object.id);
        self.module_changes += usize::from(object.id >= CONSTANTS);
        if self.mode != Mode::Concrete {
            self.log.touched.insert(object.id);
        }
        let (t, member) = (self.t, (!object.args.is_empty()).then(|| self.data(object)));
        let started = self.iterating.iter().find(|iterated| iterated.0 == object.id).map(|iterated| iterated.1);
        let size = |this: &Self| this.entries(&Val::Ref(object.clone())).map(|map| map.keys.len);
        let before = started.and_then(|_| size(self));
        let Some(family) = self.object_mut(object.id) else { return self.unsupported("this object") };
        match member {
            None => change(&mut family.data),
            Some(mut member) => {
                let len = |data: &Data| if let Data::Sequence(_, items) = data { Some(items.len) } else { None };
                let (own_len, family_len) = (len(&member), len(&family.data));
                change(&mut member);
                let is_member = object.is(t, &Ref { id: object.id, args: family.params.clone() });
                family.data = member.merge(t, is_member, &family.data);
                if let (Data::Sequence(_, items), Some(unchanged)) =
                    (&mut family.data, family_len.filter(|_| len(&member) == own_len))
                {
                    items.len = unchanged;
                }
            }
        }
        self.log.tells_copies_apart |= self.copies.contains(&object.id);
        // Python notices a change of size at the next turn. What it does if the size is put right is its own affair.
        let Some(((started, before), after)) = started.zip(before).and_then(|both| Some((both, size(self)?))) else {
            return Ok(());
        };
        self.unsupported_if(t.and(t.ne(before, started), t.eq(after, started)), "replacing a key during iteration")
    }

    pub fn mutate_items(&mut self, object: &Ref, change: impl FnOnce(&mut Seq)) -> Flow<Val> {
        self.mutate(object, |data| {
            if let Data::Sequence(_, items) = data {
                change(items)
            }
        })?;
        Ok(Val::None)
    }

    pub fn mutate_entries(&mut self, object: &Ref, change: impl FnOnce(&mut Map)) -> Flow<Val> {
        self.mutate(object, |data| {
            if let Data::Map(_, map) = data {
                change(map)
            }
        })?;
        Ok(Val::None)
    }

    /// The objects that `values` lead to.
    pub fn reachable(&self, values: &[Val]) -> Vec<usize> {
        let mut leaves = Leaves::default();
        values.iter().for_each(|value| drop(value.rewritten(&mut leaves)));
        let mut reached = rustc_hash::FxHashSet::default();
        while let Some(id) = leaves.objects.pop() {
            if reached.insert(id)
                && let Some(object) = self.object(id)
            {
                self.note_use(id);
                let _ = object.data.rewritten(&mut leaves);
            }
        }
        reached.into_iter().collect()
    }

    /// `values` passed through `by`, as is each object that they lead to, in place.
    pub fn rewrite_deeply(&mut self, values: &[Val], by: &mut dyn Rewriter) -> Vec<Val> {
        for id in self.reachable(values) {
            if let Some(data) = self.object(id).map(|object| object.data.rewritten(by)) {
                self.replace(id, data);
            }
        }
        values.iter().map(|value| value.rewritten(by)).collect()
    }

    /// Gives up unless all of `value` is known and nests within `room` levels, for `deepcopy` recurses through it.
    pub fn require_shallow(&mut self, value: &Val, room: u32, seen: &mut rustc_hash::FxHashSet<usize>) -> Flow<()> {
        self.tick()?;
        for (_, value) in value.alternatives() {
            let parts = match &value {
                Val::Opaque(what) => return self.unsupported(format_args!("a deep copy of {what}")),
                Val::Tuple(items, _) => items.shapes().to_vec(),
                Val::Ref(object) if seen.insert(object.id) => match self.data(object) {
                    Data::Sequence(_, items) => items.shapes().to_vec(),
                    Data::Map(_, map) => [map.keys.shapes(), map.values.shapes()].concat(),
                    Data::Object(_, fields) => fields.into_iter().map(|field| field.1).collect(),
                    Data::Frame(values) => values,
                },
                Val::View(..) => return self.unsupported("a deep copy of a view"),
                _ => continue,
            };
            let Some(room) = room.checked_sub(1) else { return self.unsupported("a copy of so deep a structure") };
            parts.iter().try_for_each(|part| self.require_shallow(part, room, seen))?;
        }
        Ok(())
    }

    /// `values` with every object in them copied.
    pub fn copied(&mut self, values: &[Val]) -> Vec<Val> {
        let mut copying = Copying { exec: self, copies: FxHashMap::default() };
        values.iter().map(|value| value.rewritten(&mut copying)).collect()
    }
}
