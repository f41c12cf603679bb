//! What the fuzz targets share. `fuzz/run` builds, seeds and runs them.

use std::sync::Arc;
use std::time::Duration;

use guard_core::solver::{Answer, Query, Solver};
use smtguard::{Budget, Context, Error, Files, Reason, Verifier};

/// Enough to parse and lower an input, which is what is fuzzed.
const BUDGET: Duration = Duration::from_millis(50);

struct Undecided;

impl Solver for Undecided {
    fn solve(&self, _: &Query<'_>, _: &Budget) -> Result<Answer, Reason> {
        Ok(Answer::Undecided)
    }
}

/// A solver that gives up at once, so that the time goes to our own code.
pub fn no_solver() -> Arc<dyn Solver> {
    Arc::new(Undecided)
}

/// Checks an input whose first line is a spec, and whose other bytes `read` makes an artifact of.
///
/// # Panics
///
/// If a report cannot be shown, or if a counterexample does not replay once it has been through JSON.
pub fn check<V: Verifier>(input: &[u8], read: impl FnOnce(Vec<u8>) -> Result<V::Artifact, Error>) {
    let mut parts = input.splitn(2, |&byte| byte == b'\n');
    let (Some(Ok(spec)), Some(file)) = (parts.next().map(str::from_utf8), parts.next()) else { return };
    let Ok(verifier) = Files::Under(Vec::new()).spec::<V>(spec).and_then(V::new) else { return };
    let Ok(artifact) = read(file.to_vec()) else { return };
    let mut cx = Context::within(BUDGET).with_solver(no_solver());
    cx.certify = input.len() % 2 == 1;
    let Ok(report) = verifier.check(&artifact, &cx) else { return };
    assert!(serde_json::to_string(&report).is_ok() && !report.feedback().is_empty());
    if let Some(counterexample) = report.counterexample() {
        let stored = serde_json::to_string(counterexample).and_then(|text| serde_json::from_str(&text));
        let stored = stored.expect("a counterexample reads back");
        let replayed = verifier.replay(&artifact, &stored, &Context::default().with_solver(no_solver()));
        assert_eq!(replayed, Ok(true), "{counterexample}");
    }
}
