//! What has been learnt of the contents of objects, and what makes the run forget it.

use guard_smt::Term;

use super::value::{Atom, Key, Val};
use super::{Flow, Run};
use crate::assumptions::Assumed;
use crate::logic::{FALSE, TRUE};
use crate::modular::types::Ty;
use crate::syntax::{Name, lists};

/// The containers that can be changed, by the library's names for them.
pub const MUTABLE: &str =
    "list dict set deque defaultdict OrderedDict Counter bytearray MutableSequence MutableMapping MutableSet";

#[derive(Clone, PartialEq)]
pub enum Part {
    Field(Name),
    /// Whether it has the attribute.
    Present(Name),
    Length,
    Has(Key),
    Item(Key),
}

/// Who may assign a field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exposure {
    Nobody,
    /// No code of the project does, but another package that is handed the object may.
    Handed,
    Anybody,
}

/// One part of one object.
#[derive(Clone)]
pub struct Cell {
    owner: u32,
    of: Ty,
    part: Part,
    exposure: Exposure,
    value: Val,
    /// When `value` is what the part holds. Elsewhere nothing is known of it.
    known: Term,
}

#[derive(Clone, PartialEq)]
pub enum Effect {
    /// Other code runs.
    Call,
    /// Code of another package runs, and has been handed objects.
    Handover,
    Assignment(Name),
    /// A container of this type changes. It loses no key if the flag is set.
    Change(Ty, bool),
    /// An item of one is replaced.
    Replacement(Ty),
}

impl Run<'_, '_> {
    fn cell(&self, owner: &Atom, part: &Part) -> Option<&Cell> {
        self.state.cells.iter().find(|cell| cell.owner == owner.id && cell.part == *part)
    }

    pub(super) fn write(&mut self, owner: &Atom, part: Part, exposure: Exposure, value: Val) {
        self.state.cells.retain(|cell| cell.owner != owner.id || cell.part != part);
        self.state.cells.push(Cell { owner: owner.id, of: owner.ty.clone(), part, exposure, value, known: TRUE });
    }

    /// When the run knows what the part holds.
    pub(super) fn is_known(&self, owner: &Atom, part: &Part) -> Term {
        self.cell(owner, part).map_or(FALSE, |cell| cell.known)
    }

    /// What the part holds: what it held when last seen, if nothing may have changed that, and else any value of `ty`.
    pub(super) fn read(&mut self, owner: &Atom, part: Part, exposure: Exposure, ty: &Ty) -> Flow<Val> {
        let known = self.cell(owner, &part).map(|cell| (cell.known, cell.value.clone()));
        if let Some((_, value)) = known.as_ref().filter(|known| !self.is_possible(self.t.not(known.0))) {
            return Ok(value.clone());
        }
        let mut value = match &part {
            Part::Length => self.integer(self.natural()),
            Part::Field(name) => self.fresh(ty)?.changed(|atom| atom.name = Some(name.clone())),
            Part::Present(_) | Part::Has(_) | Part::Item(_) => self.fresh(ty)?,
        };
        if let Some((when, earlier)) = known {
            value = self.merged(when, &earlier, &value);
        }
        self.write(owner, part, exposure, value.clone());
        Ok(value)
    }

    /// The term in a part that holds a length or a truth value.
    pub(super) fn term(&mut self, owner: &Atom, part: Part) -> Flow<Term> {
        let value = self.read(owner, part, Exposure::Anybody, &self.world.of("bool", []))?;
        value.only().and_then(|it| it.term).map_or_else(|| self.unsupported("this container"), Ok)
    }

    pub(super) fn set_length(&mut self, owner: &Atom, length: Term) {
        let length = self.integer(length);
        self.write(owner, Part::Length, Exposure::Anybody, length);
    }

    /// Notes that the container has `key`, under which it holds `value`.
    pub(super) fn put(&mut self, owner: &Atom, key: &Val, value: Option<&Val>) {
        if let [(_, key)] = &self.alternatives(key)[..] {
            let (key, has) = (self.key(key), self.boolean(TRUE));
            self.write(owner, Part::Has(key.clone()), Exposure::Anybody, has);
            value
                .into_iter()
                .for_each(|value| self.write(owner, Part::Item(key.clone()), Exposure::Anybody, value.clone()));
        }
    }

    pub(super) fn merged_cells(&mut self, condition: Term, a: Vec<Cell>, mut b: Vec<Cell>) -> Vec<Cell> {
        let (t, mut all) = (self.t, Vec::new());
        for cell in a {
            let twin = b.iter().position(|it| it.owner == cell.owner && it.part == cell.part).map(|at| b.remove(at));
            all.push(match twin {
                Some(twin) => Cell {
                    value: self.merged(condition, &cell.value, &twin.value),
                    known: t.ite(condition, cell.known, twin.known),
                    exposure: cell.exposure.max(twin.exposure),
                    ..cell
                },
                None => Cell { known: t.and(condition, cell.known), ..cell },
            });
        }
        all.extend(b.into_iter().map(|cell| Cell { known: t.and(t.not(condition), cell.known), ..cell }));
        all.retain(|cell| cell.known != FALSE);
        all
    }

    /// The site that made a container of `ty`, if no other code can reach it yet.
    fn private_site(&self, ty: &Ty) -> Option<u32> {
        let Ty::Instance(_, args) = ty else { return None };
        let Some(&Ty::Site(site)) = args.first() else { return None };
        let is_private = self.plan.escaped.get(&site).is_none_or(|&from| self.moment().is_some_and(|now| now < from));
        (is_private && lists("list dict set", self.world.sort(ty))).then_some(site)
    }

    /// Whether a change to a container of type `changed` may show in an object of type `other`.
    fn may_share(&self, changed: &Ty, other: &Ty) -> bool {
        match (self.private_site(changed), self.private_site(other)) {
            (Some(site), _) => other.has(&|part| *part == Ty::Site(site)),
            (None, Some(_)) => false,
            (None, None) => {
                let sorts = [changed, other].map(|it| self.world.sort(it));
                sorts[0] == sorts[1] || !sorts.iter().all(|sort| lists("list dict set deque", sort))
            }
        }
    }

    /// Forgets what `effect` may have changed.
    pub(super) fn apply(&mut self, effect: Effect) {
        let mut cells = std::mem::take(&mut self.state.cells);
        cells.retain_mut(|cell| match (&effect, &cell.part) {
            (Effect::Call, Part::Field(_) | Part::Present(_)) => cell.exposure < Exposure::Anybody,
            (Effect::Handover, Part::Field(_) | Part::Present(_)) => cell.exposure < Exposure::Handed,
            (Effect::Call | Effect::Handover, Part::Length | Part::Has(_) | Part::Item(_)) => {
                self.private_site(&cell.of).is_some()
            }
            (Effect::Assignment(assigned), Part::Field(name) | Part::Present(name)) => assigned != name,
            // The truth of an instance may depend on its fields.
            (Effect::Assignment(_), Part::Length | Part::Has(_) | Part::Item(_)) => {
                !self.world.sort(&cell.of).is_empty()
            }
            (Effect::Change(..) | Effect::Replacement(_), Part::Field(_) | Part::Present(_)) => true,
            (Effect::Change(changed, _) | Effect::Replacement(changed), _) if !self.may_share(changed, &cell.of) => {
                true
            }
            (Effect::Change(_, true), Part::Has(_)) => {
                cell.known = self.t.and(cell.known, self.held(&cell.value));
                true
            }
            (Effect::Replacement(_), Part::Length) => true,
            (Effect::Change(..) | Effect::Replacement(_), Part::Length | Part::Has(_) | Part::Item(_)) => false,
        });
        self.state.cells = cells;
        self.effects.push(effect);
    }

    /// Forgets all that can change.
    pub(super) fn forget(&mut self) {
        self.state.cells.retain(|cell| cell.exposure < Exposure::Anybody);
    }

    /// Gives up if to resize a container of type `changed` may disturb a loop.
    pub(super) fn resize(&mut self, changed: &Ty) -> Flow<()> {
        let resized = &mut self.promises.footprint.resized;
        if !changed.has(&|it| matches!(it, Ty::Site(_))) && !resized.contains(changed) {
            resized.push(changed.clone());
        }
        let suspects: Vec<&Ty> =
            self.iterating.iter().map(|it| &it.ty).filter(|it| self.may_share(changed, it)).collect();
        let is_declared = |ty: &Ty| !ty.has(&|part| matches!(part, Ty::Site(_) | Ty::Any));
        let may_be_it = |it: &&Ty| {
            // An iterator may draw on any container, and one on a list goes on if that is resized.
            let may_draw = !self.is_sized(it) && self.world.sort(changed) != "list";
            may_draw
                || !is_declared(it)
                || !is_declared(changed)
                || self.fits(changed, it, true)
                || self.fits(it, changed, true)
        };
        if suspects.iter().any(may_be_it) {
            return self.unsupported("changing a container while a loop may be going through it");
        }
        if !suspects.is_empty() {
            self.grant(Assumed::DistinctObjects);
        }
        Ok(())
    }

    /// Whether a loop is going through a dict, a set or a deque that other code can reach, and that must keep its size.
    pub(super) fn is_loop_exposed(&self) -> bool {
        self.iterating.iter().any(|it| self.minds_resizing(&it.ty) && self.private_site(&it.ty).is_none())
    }

    /// Does `effect`, and gives up if that may disturb a loop.
    pub(super) fn cause(&mut self, effect: Effect) -> Flow<()> {
        match &effect {
            Effect::Change(changed, _) => self.resize(changed)?,
            Effect::Call | Effect::Handover => {
                if !self.iterating.is_empty() {
                    self.grant(Assumed::Undisturbed);
                }
                let inner = self.plan.effects.get(&0).cloned().unwrap_or_default();
                inner
                    .into_iter()
                    .filter(|it| !matches!(it, Effect::Call | Effect::Handover))
                    .try_for_each(|it| self.cause(it))?;
                if self.state.cells.iter().any(|cell| cell.exposure == Exposure::Handed) {
                    self.grant(Assumed::Undisturbed);
                }
            }
            Effect::Assignment(_) | Effect::Replacement(_) => {}
        }
        self.apply(effect);
        Ok(())
    }

    /// Adds the effects after the first `mark` to those of the loop `key`.
    pub(super) fn record_effects(&mut self, key: u32, mark: usize) {
        let known = self.plan.effects.entry(key).or_default();
        for effect in &self.effects[mark..] {
            if !known.contains(effect) {
                known.push(effect.clone());
                self.plan.has_grown = true;
            }
        }
    }
}
