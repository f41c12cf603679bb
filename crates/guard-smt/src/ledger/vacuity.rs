//! The vacuity check: a proof counts only if there is a run for it to speak of.

use guard_base::{Context, Reason};

use super::Ledger;
use crate::{Decision, Effort, Model, Question, Term, Terms};

/// An exact ledger's word that its question is not empty. It serves every other attempt at the same question.
#[derive(Clone, Copy, Debug)]
pub struct Inhabited(());

impl<P, B> Ledger<P, B> {
    /// A proof would be empty, for `reason`, unless `condition` is possible: that some run ends normally, say.
    pub fn must_be_possible(&mut self, condition: Term, reason: Reason) {
        self.needed.push((condition, reason));
    }

    /// The terms admit runs that do not happen, as an invariant does. A model of them then shows no run, so a proof
    /// needs an [`Inhabited`] from an exact ledger.
    pub fn over_approximate(&mut self) {
        self.is_abstract = true;
    }

    /// Another attempt has shown that the question is not empty.
    pub fn inhabited_by(&mut self, inhabited: Inhabited) {
        self.inhabited = Some(inhabited);
    }

    /// Shows that the question is not empty, if this ledger is exact. That of a concrete run is, and needs no solver.
    pub fn inhabitation(&self, terms: &Terms, effort: Effort, cx: &Context) -> Option<Inhabited> {
        let is_shown = self.is_plainly_inhabited()
            || (!self.is_abstract && self.admitted(terms, Model::default(), effort, cx).is_ok());
        is_shown.then_some(Inhabited(()))
    }

    /// Whether there is nothing to show.
    pub(super) fn is_plainly_inhabited(&self) -> bool {
        // An abstract run may end on every input, where no real one does.
        self.admits_all() && self.needed.iter().all(|&(condition, _)| !self.is_abstract && condition == Terms::TRUE)
    }

    /// A model of the premises, once each condition that must be possible is shown to be. The search starts at `model`.
    pub(super) fn admitted(
        &self,
        terms: &Terms,
        mut model: Model,
        effort: Effort,
        cx: &Context,
    ) -> Result<Model, Reason> {
        let needs = self.needed.iter().map(|(condition, reason)| (*condition, Some(reason)));
        for (condition, reason) in [(Terms::TRUE, None)].into_iter().chain(needs) {
            let assertions = self.facts(&[condition]);
            match Question::new(&assertions).near(&model).decide(terms, effort, cx) {
                Decision::Possible(found) => model = found,
                Decision::Undecided(reason) => return Err(reason),
                Decision::Impossible(_) => {
                    let no_input = || Reason::vacuous("no input satisfies the preconditions").hint("Check `requires`.");
                    return Err(reason.cloned().unwrap_or_else(no_input));
                }
            }
        }
        Ok(model)
    }
}
