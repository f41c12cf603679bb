//! Arrays that meet some atoms.

use guard_core::Reason;
use serde_json::Value;

use super::{Found, Goal, Search, count_parts};
use crate::schema::{Formula, Node, kind};

/// What some atoms ask of an array's items.
#[derive(Clone, Default)]
pub(crate) struct Items {
    pub least: u64,
    pub most: u64,
    /// What each of the first items must meet. All later items are alike.
    pub first: Vec<Goal>,
    rest: Goal,
    /// From an index on, at least so many items meet a formula.
    some: Vec<(usize, u64, Formula)>,
    /// From an index on, fewer than so many do.
    few: Vec<(usize, u64, Formula)>,
    pub is_unique: bool,
    has_repeat: bool,
}

impl Items {
    pub fn goal(&self, at: usize) -> Goal {
        self.first.get(at).unwrap_or(&self.rest).clone()
    }

    fn distinguish(&mut self, count: usize) {
        self.first.resize(self.first.len().max(count), self.rest.clone());
    }

    fn ask(&mut self, at: usize, is_required: bool, item: Formula) {
        self.distinguish(at + 1);
        self.first[at].push(item);
        self.least = self.least.max(if is_required { at as u64 + 1 } else { 0 });
    }
}

impl Search<'_> {
    pub fn items(&self, atoms: &[Formula]) -> Items {
        let (least, most) = self.sizes(kind::ARRAY, atoms);
        let mut items = Items { least, most, ..Items::default() };
        for &atom in atoms {
            match (self.formulas.node(atom), atom.is_positive()) {
                (&Node::Item(at, item), is_positive) => items.ask(at, !is_positive, item.is(is_positive)),
                (&Node::Fewer(from, count, item), is_positive) => {
                    items.distinguish(from);
                    match (count, is_positive) {
                        (1, true) => {
                            items.first[from..].iter_mut().chain([&mut items.rest]).for_each(|goal| goal.push(!item))
                        }
                        (_, true) => items.few.push((from, count, item)),
                        (_, false) => items.some.push((from, count, item)),
                    }
                }
                (Node::Unique, true) => items.is_unique = true,
                (Node::Unique, false) => (items.has_repeat, items.least) = (true, items.least.max(2)),
                _ => {}
            }
        }
        items
    }

    pub(super) fn array(&mut self, atoms: &[Formula]) -> Found {
        self.complete_array(self.items(atoms))
    }

    fn complete_array(&mut self, mut items: Items) -> Found {
        if self.is_too_large(kind::ARRAY, items.least, items.most)? {
            return Ok(None);
        }
        let Some((from, count, item)) = items.some.pop() else { return self.fill(&items) };
        for at in from..=items.first.len().max(from) {
            let mut chosen = items.clone();
            chosen.ask(at, true, item);
            chosen.some.extend((count > 1).then(|| (at + 1, count - 1, item)));
            if self.solve(chosen.goal(at))?.is_some()
                && let Some(value) = self.deeper(|this| this.complete_array(chosen))?
            {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    /// Chooses the items in turn, and does not go back.
    fn fill(&mut self, items: &Items) -> Found {
        let length = items.least as usize;
        let mut values: Vec<Value> = Vec::with_capacity(length);
        let (mut counts, mut parts) = (vec![0; items.few.len()], 0);
        for at in 0..length {
            self.cx.budget.tick()?;
            let mut goal = items.goal(at);
            if self.solve(goal.clone())?.is_none() {
                return Ok(None);
            }
            goal.extend(items.is_unique.then(|| !self.formulas.among(&values)));
            let limits = || items.few.iter().zip(&counts).filter(|((from, ..), _)| at >= *from);
            goal.extend(limits().filter(|((_, most, _), count)| **count + 1 == *most).map(|((.., item), _)| !*item));
            let sparing = goal.iter().copied().chain(limits().map(|((.., item), _)| !*item)).collect();
            let value = match self.solve(sparing)? {
                None => self.solve(goal)?,
                found => found,
            };
            let Some(value) = value else { return self.ran_out(items) };
            for (&(from, _, item), count) in items.few.iter().zip(&mut counts) {
                *count += u64::from(at >= from && self.holds(item, &value)? == Some(true));
            }
            count_parts(&mut parts, &value)?;
            values.push(value);
        }
        if items.has_repeat { self.repeat(items, values) } else { Ok(Some(values.into())) }
    }

    /// No value was left for an item. That settles it only if no other choice of the earlier ones could help.
    fn ran_out(&mut self, items: &Items) -> Found {
        let is_uniform = (1..items.least as usize).all(|at| items.goal(at) == items.goal(0));
        let limits = items.few.len() + usize::from(items.is_unique);
        if is_uniform && limits == 1 {
            return Ok(None);
        }
        self.give_up(Reason::unsupported("`uniqueItems` and `maxContains` are modelled only in part on unlike items"))
    }

    /// Makes two of the items equal.
    fn repeat(&mut self, items: &Items, values: Vec<Value>) -> Found {
        let reach = (items.first.len() + 2).min(usize::try_from(items.most).unwrap_or(usize::MAX));
        for (earlier, later) in (1..reach).flat_map(|later| (0..later).map(move |earlier| (earlier, later))) {
            self.cx.budget.tick()?;
            let Some(twin) = self.solve([items.goal(earlier), items.goal(later)].concat())? else { continue };
            let mut longer = values.clone();
            for at in values.len()..=later {
                longer.extend(self.solve(items.goal(at))?);
            }
            if longer.len() > later {
                (longer[earlier], longer[later]) = (twin.clone(), twin);
                return Ok(Some(longer.into()));
            }
        }
        Ok(None)
    }
}
