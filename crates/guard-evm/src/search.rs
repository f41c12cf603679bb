//! Concluding an attempt's ledger, and turning its models into calls that can really happen.

use guard_core::{Context, Finding, Reason, Report, Span};
use guard_smt::{Effort, Evaluator, FrontEnd, Inhabited, Model, Term, Terms};

use crate::EvmCounterexample;
use crate::explore::Loops;
use crate::question::{Attempt, Question};
use crate::run::{Breach, ORIGIN, THIS, Trail, USUAL_ADDRESS};
use crate::words::Words;

/// The caller in a counterexample that needs no other.
pub(crate) const USUAL_CALLER: u32 = 0xca11e4;
/// A summary's model may ask for more turns than could ever be run, so its replay gets this share of the time.
pub(crate) const SUMMARY_REPLAY_SHARE: u32 = 100;

impl Question<'_> {
    pub fn conclude(&self, mut attempt: Attempt<'_>, effort: Effort, cx: &Context) -> Report<EvmCounterexample> {
        let run = &mut attempt.run;
        let mut ledger = std::mem::take(&mut run.ledger);
        let conditions: Vec<Term> = ledger.entries().iter().map(|entry| entry.condition).collect();
        run.sum_laws().into_iter().for_each(|law| ledger.assume(law));
        run.hash_laws(&ledger.facts(&conditions)).into_iter().for_each(|law| ledger.assume(law));
        let addresses = [(Some(attempt.message.caller), USUAL_CALLER), (run.input_if_read(THIS), USUAL_ADDRESS)];
        for (word, usual) in addresses.into_iter().filter_map(|(word, usual)| Some((word?, usual))) {
            let usual = run.terms.word(usual);
            ledger.prefer(run.terms.eq(word, usual));
        }
        let linked: Vec<Term> = self.linked_immutables().filter_map(|name| run.input_if_read(name)).collect();
        for pair in linked.windows(2) {
            ledger.prefer_most(run.terms.eq(pair[0], pair[1]));
        }
        let mut outsiders = Vec::new();
        if let Some(this) = run.input_if_read(THIS) {
            for sender in [attempt.message.caller].into_iter().chain(run.input_if_read(ORIGIN)) {
                outsiders.push(run.terms.ne(sender, this));
            }
        }
        for condition in run.realism().into_iter().chain(outsiders.iter().copied()) {
            ledger.prefer_most(condition);
        }
        for entry in run.tables.iter().flat_map(|table| &table.entries) {
            ledger.probe(entry.0);
            ledger.probe(entry.1);
        }
        let mut terms = std::mem::take(&mut run.terms);
        let premises = ledger.premises().to_vec();
        let mut search = Search {
            question: self,
            attempt: &attempt,
            premises,
            conditions,
            outsiders,
            has_corrected: false,
            has_met_own_call: false,
            cx,
        };
        ledger.conclude_with(&mut terms, effort, cx, &mut search)
    }

    /// The immutables of which some may be one variable under different names. Only equal values surely suit them.
    fn linked_immutables(&self) -> impl Iterator<Item = &String> {
        let is_in = |code: &crate::code::Code, name| code.immutables.values().any(|known| known == name);
        let all = [self.code].into_iter().chain(self.other).flat_map(|code| code.immutables.values());
        let is_shared = move |name| self.other.is_none_or(|other| is_in(self.code, name) && is_in(other, name));
        let are_told_apart = self.code.lists_immutables && all.clone().all(is_shared);
        all.take(if are_told_apart { 0 } else { usize::MAX })
    }

    /// Whether some deployment surely gives the immutables the values in `call`.
    fn is_deployable(&self, call: &EvmCounterexample) -> bool {
        let values: Vec<_> = self.linked_immutables().filter_map(|name| call.environment.get(name)).collect();
        // In code that no compiler wrote, 32 zero bytes may be just that.
        let has_immutables = self.code.lists_immutables || self.artifact.abi.is_some() || self.code.looks_compiled();
        values.windows(2).all(|pair| pair[0] == pair[1])
            && (has_immutables || values.iter().all(|value| value.is_zero()))
    }
}

/// An attempt, as its ledger sees it.
struct Search<'l> {
    question: &'l Question<'l>,
    attempt: &'l Attempt<'l>,
    premises: Vec<Term>,
    conditions: Vec<Term>,
    /// That the caller is not the contract, and that the origin is not.
    outsiders: Vec<Term>,
    has_corrected: bool,
    /// Whether a call that breaks the spec was passed over because the contract itself would have to send it.
    has_met_own_call: bool,
    cx: &'l Context,
}

impl Search<'_> {
    fn replay_context(&self) -> Context {
        self.cx.slice(self.cx.budget.remaining() / if self.attempt.is_exact { 1 } else { SUMMARY_REPLAY_SHARE })
    }

    /// Whether `model` has the contract for a sender, though the spec does not ask for that. Only the contract's own
    /// code can make such a call, and nothing shows that it does.
    fn invents_own_call(&self, terms: &Terms, model: &Model) -> bool {
        let mut eval = Evaluator::new(terms, model);
        self.outsiders.iter().filter(|&&is_outsider| !eval.holds(is_outsider)).any(|&is_outsider| {
            let facts = [&self.premises[..], &[is_outsider]].concat();
            !guard_smt::Question::new(&facts).decide(terms, Effort::Quick, self.cx).is_impossible()
        })
    }

    fn confirm(&mut self, terms: &Terms, model: &Model) -> Option<(EvmCounterexample, Vec<Finding>)> {
        let call = self.question.input(self.attempt, terms, model)?;
        let found = self.question.replay(&call, &self.replay_context()).ok()??;
        if self.invents_own_call(terms, model) {
            self.has_met_own_call = true;
            return None;
        }
        self.question.is_deployable(&found.0).then_some(found)
    }
}

impl FrontEnd for Search<'_> {
    type Place = Trail;
    type Breach = Breach;
    type Counterexample = EvmCounterexample;

    const ASK_SOMETHING: &'static str = "Give `ensures`, `invariant`, `forbid` or `equivalent_to`.";

    fn span(&self, trail: &Trail) -> Span {
        self.question.code.span(self.question.artifact, trail)
    }

    fn statement(&self, breach: &Breach, _: &Trail) -> String {
        self.question.describe(*breach).1
    }

    fn replay(&mut self, terms: &Terms, model: &Model) -> Option<(EvmCounterexample, Vec<Finding>)> {
        let found = self.confirm(terms, model);
        if found.is_some() || self.has_corrected {
            return found;
        }
        let (terms, model) = self.attempt.run.corrected(terms, model, &self.premises, &self.conditions, self.cx)?;
        self.has_corrected = true;
        self.confirm(&terms, &model)
    }

    fn unconfirmed(&mut self, reason: Reason) -> Reason {
        if !self.has_met_own_call {
            return reason;
        }
        reason.hint("It fails if `caller` or `origin` is `this`. Say in `requires` whether that is so.")
    }

    fn inhabit(&mut self, terms: &Terms, model: &Model) -> Option<Inhabited> {
        let call = self.question.input(self.attempt, terms, model)?;
        let cx = self.replay_context();
        let run = self.question.attempt(Loops::Unrolled(u32::MAX), false, Some(&call), &cx).ok()?.run;
        run.ledger.inhabitation(&run.terms, Effort::Cheap, &cx)
    }
}
