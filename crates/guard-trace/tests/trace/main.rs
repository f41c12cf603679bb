//! The verifier through its public interface.

mod answers;
mod limits;
mod oracles;
mod steps;

use guard_core::{ReportOf, Spec, Verifier};
use guard_trace::{StepStatus, Trace, TraceSpec, TraceVerifier};

fn check(trace: impl Into<Trace>, spec: TraceSpec) -> ReportOf<TraceVerifier> {
    spec.compile().unwrap().verify(&trace.into()).unwrap()
}

fn statuses(trace: impl Into<Trace>) -> Vec<StepStatus> {
    check(trace, TraceSpec::default()).details.steps.iter().map(|step| step.status).collect()
}
