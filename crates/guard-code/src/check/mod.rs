//! From a question to its verdict: each of its cases is searched for a proof or a counterexample.

mod attempt;
mod callers;
mod cases;
mod constructions;
mod crashes;
mod equivalence;
mod fields;
mod guesses;
mod harness;
mod inputs;
mod keeping;
mod made;
mod mentions;
mod replay;
mod sample;
mod search;
mod select;
mod shapes;
mod signature;
mod stores;
mod subclasses;
mod symbolic;
mod task;
mod texts;
mod trials;

pub use crashes::is_extreme;
use guard_core::{Context, Outcome, Report};
use replay::Refutation;
pub use replay::{FurtherCalls, PATIENT, Trial};
pub use select::{select, select_reference};
pub use subclasses::extends_builtin;
pub use task::Task;

use crate::assumptions::Assumed;
use crate::verifier::CodeCounterexample;

impl Task<'_> {
    pub fn decide(&self, cx: &Context) -> (Report<CodeCounterexample>, FurtherCalls) {
        let recorded = cx.witness.as_ref().and_then(|texts| self.parse_inputs(texts, cx));
        let found = match recorded.map(|inputs| self.replay(&inputs, PATIENT, cx)) {
            Some(Trial::Refuted(found)) => found,
            Some(Trial::Excluded | Trial::Admitted(_)) | None => match self.decide_each_case(cx) {
                Report { outcome: Outcome::Refuted { counterexample, findings: _ }, .. } => {
                    let found = self.shrunk(counterexample, cx);
                    if self.verifier.spec.modular { self.with_further_crashes(found, cx) } else { found }
                }
                _ if let Some(param) = self.untyped_input() => {
                    return (Report::unknown(self.reason(guesses::untyped(param))), FurtherCalls::new());
                }
                other => {
                    return (
                        other.map(|found| self.counterexample(&found.inputs), |details| details),
                        FurtherCalls::new(),
                    );
                }
            },
        };
        let evidence = cx.certify.then(|| self.evidence(&found.inputs, cx)).flatten();
        let outcome = Outcome::Refuted { counterexample: self.counterexample(&found.inputs), findings: found.findings };
        let report = Report { evidence, ..Report::new(outcome) };
        (report.assuming(self.verifier.is_real().then(|| Assumed::RealFloats.into())), found.further_calls)
    }

    /// A proof takes one of every case. Deciding a case can show that more are needed.
    fn decide_each_case(&self, cx: &Context) -> Report<Refutation> {
        let mut report = self.search(cx);
        let mut decided = vec![self.types.clone()];
        while let Outcome::Proved(_) = report.outcome {
            let (cases, assumed) = match self.cases() {
                Ok(needed) => needed,
                Err(reason) => return Report::unknown(reason),
            };
            let Some(types) = cases.into_iter().find(|types| !decided.contains(types)) else {
                return report.assuming(assumed.map(Into::into));
            };
            let mut case = self.clone();
            case.types.clone_from(&types);
            case.is_further_case = true;
            decided.push(types);

            let further = case.search(cx);
            match further.outcome {
                Outcome::Proved(_) => {}
                Outcome::Refuted { .. } => return further,
                Outcome::Unknown(mut reason) => {
                    reason.message = format!("{}, {}", case.description(), reason.message);
                    return Report::unknown(reason);
                }
            }
            report.evidence = report.evidence.zip(further.evidence).map(|(mut evidence, more)| {
                evidence.obligations.extend(more.obligations);
                evidence
            });
            report = report.assuming(further.assumptions);
        }
        report
    }
}
