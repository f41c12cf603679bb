//! The transient storage that a call may leave set for a later one in the same transaction.
//!
//! Any other slot is zero after a call if it was zero before it. That is shown by induction on the depth of calls, so
//! what a callee does to such a slot by re-entering is left out.

use std::rc::Rc;

use guard_core::Context;
use guard_smt::Effort;

use super::reentry::{Locks, NESTED, reenter};
use crate::code::Code;
use crate::hashes::Root;
use crate::opcode as op;
use crate::run::Run;
use crate::store::{Change, Store};
use crate::words::Words;

/// The roots of the transient slots that no call to `code` was shown to clear before it succeeds.
pub(crate) fn leftovers(code: &Rc<Code>, cx: &Context) -> Vec<Root> {
    if !code.may_run(op::TSTORE) {
        return Vec::new();
    }
    let mut run = Run::new(code, None, cx);
    run.trusts_lengths = false;
    let Some([ends, _]) = reenter(&mut run, &Locks::default()) else { return vec![Root::Any] };
    let mut roots = Vec::new();
    for end in ends {
        let mut after = end.world.transient;
        after.changes.retain(|(_, change)| !matches!(change, Change::Forget { kept, .. } if kept.contains(&NESTED)));
        let before = Store { table: after.table, changes: Vec::new() };
        for (_, change) in &after.changes {
            cx.budget.watchdog().charge();
            let left = match change {
                Change::Set { key, value: _ } => {
                    let [old, new] = [&before, &after].map(|store| run.load(store, *key));
                    let is_left = [run.terms.is_zero(old), run.terms.is_set(new)];
                    let is_left = run.terms.all(is_left);
                    if run.refutes(end.path, is_left, Effort::Quick) { Vec::new() } else { vec![run.root(*key)] }
                }
                Change::Forget { roots, table: _, kept: _ } => roots.to_vec(),
            };
            left.into_iter().for_each(|root| roots.extend((!roots.contains(&root)).then_some(root)));
        }
    }
    roots
}
