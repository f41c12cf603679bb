//! What the spec asks gets into the ledger only from a path that was followed, or from the contract's opcodes. So a run
//! that follows nothing proves nothing.

use guard_core::Reason;
use guard_smt::{Path, Terms};

use crate::equivalence::Aspect;
use crate::explore::End;
use crate::question::{Conditions, Question};
use crate::run::{Breach, Run};

impl Question<'_> {
    /// Files one breach of each thing that the spec asks and that `is_meant`, with no way for it to happen.
    fn file_demands(&self, run: &mut Run<'_>, is_meant: impl Fn(&Breach) -> bool) {
        let Conditions { requires: _, ensures, invariants } = self.conditions;
        let demands = (0..ensures.len())
            .map(Breach::Ensures)
            .chain((0..invariants.len()).map(Breach::Invariant))
            .chain(self.spec.forbid.iter().copied().map(Breach::Forbidden))
            .chain(self.other.map(|_| Breach::Differs(Aspect::Anything)))
            .chain(self.spec.terminates.then_some(Breach::Endless));
        for breach in demands.filter(is_meant) {
            run.ledger.must_be_impossible(Terms::FALSE, breach, Vec::new());
        }
    }

    /// The contract has no opcode that could do what is forbidden, and is compared with nothing but itself.
    pub fn answer_by_opcodes(&self, run: &mut Run<'_>) {
        self.file_demands(run, |breach| matches!(breach, Breach::Forbidden(_) | Breach::Differs(_)));
    }

    /// Files what holds of a path just because it came to `end`.
    pub fn answer_by_end(&self, run: &mut Run<'_>, end: &End) {
        self.file_demands(run, |breach| match breach {
            Breach::Invariant(_) => end.is_reverted,
            Breach::Differs(_) => self.differing().is_none(),
            Breach::Endless => true,
            Breach::Ensures(_) | Breach::Forbidden(_) | Breach::Test(_) => false,
        });
    }

    /// No part of `path` was followed to its end. Every input that takes it must then meet an entry, after the first so
    /// many that were `filed`, which will be the reason for the verdict.
    pub fn leave_unanswered(&self, run: &mut Run<'_>, path: Path, filed: usize) {
        self.file_demands(run, |_| true);
        let entries = &run.ledger.entries()[filed..];
        let reason = if run.has_discarded && entries.is_empty() && path == Path::default() {
            Reason::vacuous("`assume` discards every call")
        } else {
            Reason::opaque("a call was not followed to its end")
        };
        let is_accounted_for = run.terms.any(entries.iter().map(|entry| entry.condition));
        let is_lost = run.terms.not(is_accounted_for);
        run.cut_if(path, 0, is_lost, reason);
    }
}
