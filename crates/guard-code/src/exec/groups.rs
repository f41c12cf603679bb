//! `itertools.groupby`. A group is an iterator that lasts for one turn, so it is modelled only where a loop or a
//! comprehension unpacks each pair at once.

use std::rc::Rc;

use guard_smt::Term;

use super::{Args, Exec, Flow, Order, Seq, Source, Val};
use crate::syntax::{Expr, ExprKind};

impl Exec<'_> {
    pub fn grouped_by(&mut self, args: Args) -> Flow<Val> {
        let pairs = self.call_prelude("runs_of", args)?;
        Ok(Val::Iter(Rc::new(Source::Groups(self.source(&pairs)?))))
    }

    /// Gives `work` the pair at `position` of `pairs`, for it to bind to `target`, and ends the group afterwards.
    pub(super) fn with_group<T>(
        &mut self,
        pairs: &Source,
        position: Term,
        target: Option<&Expr>,
        work: impl FnOnce(&mut Self, Val) -> Flow<T>,
    ) -> Flow<T> {
        let t = self.t;
        let group = match target.map(|target| &target.kind) {
            Some(ExprKind::Display(_, parts))
                if let [key, group] = &parts[..]
                    && !matches!(key.kind, ExprKind::Starred(_)) =>
            {
                Some(group).filter(|group| group.name().is_some())
            }
            _ => None,
        };
        let Some(group) = group else { return self.unsupported("this use of `groupby`") };
        let pair = self.item(pairs, position, Order::Matters).and_then(|pair| self.listed(&pair))?;
        let Val::Ref(uses) = self.list(Seq::of(t, Vec::new())) else { return self.die() };
        let items = Source::Fleeting(Source::Items(pair.get(t, t.int(1))).into());
        let result =
            work(self, Val::tuple(t, vec![pair.get(t, t.int(0)), Val::Iter(Source::Kept(items.into(), uses).into())]))?;
        self.assign(group, Val::Stale).map(|()| result)
    }
}
