//! A gate in front of a tool.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use guard_core::{Assumption, AssumptionKind, Budget, Cancel, Context, Error, ReasonKind, Verdict, Verifier};

use crate::{AnyReport, Erased};

/// Why a gate did not let an artifact through. As text, it is feedback for the model that wrote the artifact.
#[derive(Debug)]
pub enum Refusal {
    /// The artifact is refuted, or unknown.
    NotProved(Box<AnyReport>),
    /// It is proved only under an assumption that the gate refuses.
    Assumes(Assumption),
    /// It is malformed.
    Malformed(Error),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotProved(report) => f.write_str(&report.feedback()),
            Self::Assumes(assumption) => write!(f, "proved only by assuming what is not allowed here: {assumption}"),
            Self::Malformed(error) => write!(f, "error: {error}"),
        }
    }
}

impl std::error::Error for Refusal {}

/// Runs a tool only on an artifact that is proved. Clones share one compiled spec.
///
/// ```
/// # #[cfg(feature = "cli")] {
/// use smtguard::cli::CliSpec;
/// use smtguard::{AssumptionKind, Gate, Spec};
///
/// let gate = Gate::new(CliSpec::default().compile()?).refusing(AssumptionKind::TrustedProgram);
/// assert_eq!(gate.run("ls src".into(), |_command| "ran").unwrap(), "ran");
/// assert!(gate.run("git reset --hard".into(), |_command| "ran").unwrap_err().to_string().contains("lost-work"));
/// assert!(gate.run("make".into(), |_command| "ran").is_err());
/// # }
/// # Ok::<(), smtguard::Error>(())
/// ```
#[derive(Debug)]
pub struct Gate<V> {
    verifier: Arc<V>,
    refused: Vec<AssumptionKind>,
    time: Duration,
}

impl<V> Clone for Gate<V> {
    fn clone(&self) -> Self {
        Self { verifier: Arc::clone(&self.verifier), refused: self.refused.clone(), time: self.time }
    }
}

impl<V: Verifier + 'static> Gate<V> {
    /// A gate that accepts any proof by `verifier` within the default budget.
    pub fn new(verifier: V) -> Self {
        Self { verifier: Arc::new(verifier), refused: Vec::new(), time: Budget::DEFAULT }
    }

    /// Also refuses a proof that rests on an assumption of this kind.
    #[must_use]
    pub fn refusing(mut self, kind: AssumptionKind) -> Self {
        self.refused.push(kind);
        self
    }

    /// Gives each check this long.
    #[must_use]
    pub fn within(self, time: Duration) -> Self {
        Self { time, ..self }
    }

    /// Whether `artifact` may go through.
    ///
    /// # Errors
    /// Why it may not.
    pub fn check(&self, artifact: &V::Artifact) -> Result<(), Refusal> {
        self.check_until(artifact, Cancel::default())
    }

    /// Calls `tool` with `artifact`, if that may go through.
    ///
    /// # Errors
    /// Why it may not.
    pub fn run<T>(&self, artifact: V::Artifact, tool: impl FnOnce(V::Artifact) -> T) -> Result<T, Refusal> {
        self.check(&artifact).map(|()| tool(artifact))
    }

    fn check_until(&self, artifact: &V::Artifact, cancel: Cancel) -> Result<(), Refusal> {
        let cx = Context::new(Budget::new(self.time).cancelled_by(cancel)).refusing(self.refused.iter().copied());
        let report = crate::check(&*self.verifier, artifact, &cx).map_err(Refusal::Malformed)?;
        match (report.reason().map(|reason| reason.kind), &report.assumptions[..]) {
            _ if report.is_proved() => Ok(()),
            (Some(ReasonKind::Assumption), [refused]) => Err(Refusal::Assumes(refused.clone())),
            _ => Err(Refusal::NotProved(Box::new(Erased::report::<V>(report)))),
        }
    }

    /// [`check`](Self::check) on Tokio's blocking threads. It gives the artifact back if that may go through.
    ///
    /// # Errors
    /// Why it may not.
    #[cfg(feature = "tokio")]
    pub async fn check_async(&self, artifact: V::Artifact) -> Result<V::Artifact, Refusal> {
        let gate = self.clone();
        let checked = unblocked(move |cancel| gate.check_until(&artifact, cancel).map(|()| artifact)).await;
        checked.map_err(Refusal::Malformed)?
    }
}

/// Runs `work` off Tokio's workers. Dropping the future raises the [`Cancel`] that `work` is given, which ends a check
/// on that budget and stops its solver.
///
/// # Errors
/// `Internal` if `work` panics, or the runtime shuts down.
#[cfg(feature = "tokio")]
pub async fn unblocked<T: Send + 'static>(work: impl FnOnce(Cancel) -> T + Send + 'static) -> Result<T, Error> {
    struct CancelOnDrop(Cancel);
    impl Drop for CancelOnDrop {
        fn drop(&mut self) {
            self.0.cancel();
        }
    }
    let (guard, span) = (CancelOnDrop(Cancel::default()), tracing::Span::current());
    let cancel = guard.0.clone();
    let task = tokio::task::spawn_blocking(move || span.in_scope(|| work(cancel)));
    task.await.map_err(|error| Error::internal(format!("the check did not finish: {error}")))
}
