//! What the spec asks gets into the ledger only from paths that were followed, so a run that follows none proves nothing.

use guard_core::Reason;
use guard_smt::Terms;

use super::{Problem, Termination};
use crate::Isa;
use crate::equivalence::Reading;
use crate::explore::Explored;
use crate::run::{Breach, Run};

impl<I: Isa> Problem<'_, '_, I> {
    /// One breach of each thing that the spec asks of every step. A path files the places at which it could happen.
    fn breaches_on_the_way(&self, run: &Run<'_>) -> Vec<Breach> {
        let mut breaches: Vec<Breach> = (0..self.forbidden.len()).map(Breach::Forbidden).collect();
        breaches.extend(self.callees.iter().map(|callee| Breach::Precondition(callee.name.to_owned())));
        if self.conditions.ranges.is_some() {
            breaches.push(Breach::Access { is_write: true, size: 1, address: run.entry_stack });
        }
        breaches.extend((self.termination == Termination::Demanded).then_some(Breach::Endless));
        breaches
    }

    /// Files that the paths which were followed to their end met no breach but those that they filed.
    pub(super) fn answer_demands(&self, run: &mut Run<'_>, found: &Explored) {
        if found.has_finished {
            for breach in self.breaches_on_the_way(run) {
                run.ledger.must_be_impossible(Terms::FALSE, breach, (self.entry, false));
            }
        }
    }

    /// No path was followed to its end. Every input must then meet an entry, which will be the reason for the verdict.
    pub(super) fn leave_unanswered(&self, run: &mut Run<'_>) {
        let site = (self.entry, false);
        let is_compared = self.second.is_some_and(|second| match &second.reading {
            Reading::Observed(places) => !places.is_empty(),
            Reading::Signature(_) | Reading::Default => true,
        });
        let mut breaches = self.breaches_on_the_way(run);
        breaches.extend((0..self.conditions.ensures.len()).map(Breach::Ensures));
        breaches.extend(is_compared.then(|| Breach::Differs("results".to_owned())));
        for breach in breaches {
            run.ledger.must_be_impossible(Terms::FALSE, breach, site);
        }
        let reason = if run.ledger.entries().is_empty() {
            Reason::vacuous("no run ends normally, so there is no result to speak of")
        } else {
            Reason::opaque("no run was followed to its end")
        };
        let is_accounted_for = run.ledger.any_entry(&mut run.alu.terms);
        let is_lost = run.alu.terms.not(is_accounted_for);
        run.ledger.unknown_if_possible(is_lost, reason.hint("Check `requires`."), site);
    }
}
