//! From the reader's marks to a report. Each claim goes to the kernel first, and stands only if that agrees.

mod proof;
mod refutation;
mod steps;

use std::ops::Range;

use guard_core::{Context, Report, ReportOf};

use crate::answer::Comparison;
use crate::judge::{Judge, Mark, Note};
use crate::kernel::{Claim, Docket, Kernel, Unproved, certificate};
use crate::{AnswerMatch, TraceSpec, TraceVerifier};

/// A refutation lists this many false claims at most, and a proof this many premises.
const MOST_LISTED: usize = 20;

pub(crate) struct Review<'a> {
    pub judge: Judge<'a>,
    pub spec: &'a TraceSpec,
    pub steps: Vec<Range<usize>>,
    pub answer: Option<Comparison>,
    pub cx: &'a Context,
}

impl From<Unproved> for Mark {
    fn from(unproved: Unproved) -> Self {
        match unproved {
            Unproved::Unwitnessed => Self::Undecided("rests on equations that were not shown to have a solution"),
            Unproved::Stopped(stop) => stop.into(),
            Unproved::Unsolved(reason) => Self::Unsolved(reason),
        }
    }
}

/// What the kernel made of the claims.
struct Decided {
    docket: Docket,
    evidence: Option<guard_core::Evidence>,
}

impl Review<'_> {
    /// `parting` is a byte of the step at which the trace parts from the reference.
    pub fn report(mut self, parting: Option<usize>) -> ReportOf<TraceVerifier> {
        self.judge.notes.sort_by_key(|note| note.at);
        let decided = self.decide();
        let mut details = self.details();
        details.answer_status = self.answer.as_ref().map(Comparison::status);
        details.answer_matches = details.answer_status.map(|status| status == AnswerMatch::Equal);
        details.diverges_at = parting.map(|at| self.step_at(at));
        let report = match self.cx.budget.check() {
            Err(exhausted) => Report::unknown(exhausted),
            Ok(()) => self.refutation().unwrap_or_else(|| self.conclude(decided)),
        };
        report.with_details(details)
    }

    fn step_at(&self, byte: usize) -> usize {
        self.steps.partition_point(|step| step.start <= byte).saturating_sub(1)
    }

    /// Puts each claim and each fault to the kernel, and lowers the marks of those that it does not confirm.
    fn decide(&mut self) -> Decided {
        let matched = self.answer.as_ref().and_then(|answer| answer.decision.clone()).filter(|decision| decision.0);
        let (answer, answer_domain) = (matched.map(|decision| Claim::from(decision.1)), self.judge.algebra.domain());
        let expected = || format!("the answer is {}", self.spec.answer.as_deref().unwrap_or_default().join(" or "));
        let may_certify = self.cx.certify && self.judge.notes.iter().all(|note| note.mark.allows_proof());
        let mut statements: Vec<String> = Vec::new();
        if may_certify {
            let claimed = self.judge.notes.iter().filter(|note| matches!(note.mark, Mark::Claimed(_)));
            statements.extend(claimed.map(|note| self.judge.quote(&note.range)).chain([expected()]));
        }
        let Judge { notes, algebra, names, .. } = &mut self.judge;
        let mut kernel = Kernel::new(algebra, self.cx);
        let (mut theorems, mut lowered) = (Vec::new(), Vec::new());
        for (at, Note { mark, domain, .. }) in notes.iter().enumerate() {
            match mark {
                Mark::Claimed(claim) => match kernel.prove(claim, domain) {
                    Ok(theorem) => theorems.push(theorem),
                    Err(unproved) => lowered.push((at, unproved.into())),
                },
                Mark::Invalid(fault) if !kernel.refutes(&fault.claim, domain, &fault.point) => {
                    lowered.push((at, Mark::Undecided("could not be decided")));
                }
                Mark::Invalid(_) | Mark::Premise(_) | Mark::Retracted(_) => {}
                Mark::Unread | Mark::Undecided(_) | Mark::Unsolved(_) => {}
            }
        }
        match answer.as_ref().map(|claim| kernel.prove(claim, &answer_domain)) {
            Some(Ok(theorem)) => theorems.push(theorem),
            Some(Err(_)) => self.answer.iter_mut().for_each(|answer| answer.decision = None),
            None => {}
        }
        let mut docket = Docket::default();
        theorems.iter().for_each(|theorem| docket.file(theorem));
        let stated: Vec<_> = statements.into_iter().zip(&theorems).collect();
        let evidence =
            (may_certify && lowered.is_empty()).then(|| certificate::proof(&stated, algebra, &names.labels(), self.cx));
        for (at, mark) in lowered {
            notes[at].mark = mark;
        }
        Decided { docket, evidence: evidence.flatten() }
    }
}
