//! What is shown of the project's functions that the checked one may run. Each is checked on its own, once.

use std::cell::RefCell;
use std::rc::Rc;

use guard_core::{Assumption, Context, Outcome, Reason};
use guard_smt::{Effort, Terms};
use rustc_hash::FxHashMap;

use super::declared::World;
use super::run::{Footprint, Ledger, Promises};
use super::types::FunctionId;
use super::{Rules, settled};
use crate::syntax::deeper;

/// What a proof assumes, or why there is none.
pub type Shown = Result<Vec<Assumption>, Reason>;

/// What holds of a function on any arguments of its types.
pub struct Summary {
    /// All that it does is modelled, and it ends if that is asked.
    pub ends: Shown,
    /// Each result, and each item that it yields, is of its declared type.
    pub keeps_result: Shown,
    /// It raises only on purpose. That is left to its own report if a scan has one, and else asked here.
    pub is_safe: Shown,
    pub footprint: Footprint,
}

impl Summary {
    fn without_proof(reason: Reason) -> Self {
        let footprint = Footprint::default();
        Self { ends: Err(reason.clone()), keeps_result: Err(reason), is_safe: Ok(Vec::new()), footprint }
    }
}

pub struct Callees<'a> {
    pub cx: &'a Context,
    terminates: bool,
    /// There is none for a function whose check is under way.
    known: RefCell<FxHashMap<FunctionId, Option<Rc<Summary>>>>,
}

impl<'a> Callees<'a> {
    pub fn new(checked: FunctionId, terminates: bool, cx: &'a Context) -> Self {
        Self { cx, terminates, known: RefCell::new([(checked, None)].into_iter().collect()) }
    }

    /// Nothing is shown of a function that may come back to itself, so no summary rests on a hypothesis.
    pub fn summary(&self, world: &World<'_>, id: FunctionId) -> Rc<Summary> {
        let known = self.known.borrow().get(&id).cloned();
        if let Some(known) = known {
            let endless = || format!("could not show that the recursion through `{}` ends", world.function(id).name());
            return known.unwrap_or_else(|| Summary::without_proof(Reason::bound(endless())).into());
        }
        self.known.borrow_mut().insert(id, None);
        let summary = world.within(world.function(id).scope.module, || deeper(|| self.check(world, id)));
        let summary = Rc::new(summary.unwrap_or_else(Summary::without_proof));
        self.known.borrow_mut().insert(id, Some(summary.clone()));
        summary
    }

    fn check(&self, world: &World<'_>, id: FunctionId) -> Result<Summary, Reason> {
        if world.module(world.checked()).facts.binds_any {
            return Err(Reason::unsupported("a module that binds names through `globals()` is not modelled"));
        }
        let rules = Rules {
            tree: None,
            allowed: Vec::new(),
            documented: Vec::new(),
            allows_intended: true,
            terminates: self.terminates,
            postpones_annotations: true,
        };
        let mut cx = self.cx.slice(self.cx.budget.remaining());
        cx.certify = false;
        let (t, ledger, promises) = settled(world, id, &rules, self, || Terms::new(&cx))?;
        let Promises { result, safety, footprint } = promises;
        let shown = |ledger: Ledger| {
            let report = ledger.conclude_with(&mut t.terms_mut(), Effort::Quick, &cx, &mut &rules);
            match report.outcome {
                Outcome::Proved(_) => Ok(report.assumptions),
                Outcome::Unknown(reason) => Err(reason),
                Outcome::Refuted { .. } => Err(Reason::opaque("it may break its declaration")),
            }
        };
        let ends = shown(ledger);
        let keeps_result = ends.clone().and_then(|_| shown(result));
        let is_safe = if world.is_scanned(id) { Ok(Vec::new()) } else { ends.clone().and_then(|_| shown(safety)) };
        Ok(Summary { ends, keeps_result, is_safe, footprint })
    }
}
