//! The traits that each kind of artifact implements.

use std::borrow::Cow;
use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Budget, Context, Error, Report, catching, guarded, text};

/// The kinds of artifact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A Python function.
    Code,
    /// A tool definition or call.
    Tool,
    /// A reasoning trace.
    Trace,
    /// A shell command.
    Cli,
    /// RISC-V code.
    Riscv,
    /// x86-64 code.
    X86,
    /// EVM bytecode.
    Evm,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Something that an AI produced. Its serde form holds all of it, and never a path.
pub trait Artifact: Serialize + DeserializeOwned + Send + Sync {
    /// Reads the contents of a file.
    ///
    /// # Errors
    /// `Artifact` if they are not of this kind.
    fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error>;

    /// [`from_bytes`](Self::from_bytes), as part of a check. A kind whose files can be slow to read stops with the budget.
    ///
    /// # Errors
    /// As there, and `Limit` if the budget runs out.
    fn from_bytes_within(bytes: Vec<u8>, _budget: &Budget) -> Result<Self, Error> {
        Self::from_bytes(bytes)
    }

    /// The artifact as it acts where it lies, in the file at `path`.
    ///
    /// # Errors
    /// `Io` if what is around the file matters, and cannot be read.
    fn lying_at(self, _path: &std::path::Path) -> Result<Self, Error> {
        Ok(self)
    }

    /// Reads its serde form from JSON, as part of a check.
    ///
    /// # Errors
    /// `Artifact` if it is not of this kind, and `Limit` if it is too large or the budget runs out.
    fn from_json(json: &str, budget: &Budget) -> Result<Self, Error> {
        crate::json::within(json, budget)
    }

    /// The text that spans point into. A binary has none.
    fn source(&self) -> Option<Cow<'_, str>>;
}

/// What must be true of an artifact.
pub trait Spec: Serialize + DeserializeOwned + Default + Send + Sync {
    /// This spec, compiled.
    type Verifier: Verifier<Spec = Self>;

    /// Checks that the spec is well formed, and prepares it for any number of artifacts.
    ///
    /// # Errors
    /// `Spec` if it is malformed, and `Limit` if it is too large.
    fn compile(self) -> Result<Self::Verifier, Error> {
        catching(|| Self::Verifier::new(self)).map_err(Error::in_spec)
    }
}

/// An input that breaks a spec. `Display` shows it to a person, on as few lines as it can.
pub trait Counterexample: Serialize + DeserializeOwned + fmt::Display + Send + Sync {}

impl<T: Serialize + DeserializeOwned + fmt::Display + Send + Sync> Counterexample for T {}

/// The report type of the verifier `V`.
pub type ReportOf<V> = Report<<V as Verifier>::Counterexample, <V as Verifier>::Details>;

/// A compiled spec. It is immutable, so one can serve many artifacts on many threads.
pub trait Verifier: Send + Sync + Sized {
    /// The kind that it checks.
    const KIND: Kind;
    /// What it checks.
    type Artifact: Artifact;
    /// What it was compiled from.
    type Spec: Spec<Verifier = Self>;
    /// What a refutation holds.
    type Counterexample: Counterexample;
    /// The report's further fields. It serialises as a map.
    type Details: Serialize + Default + Send + Sync;

    /// What a kind does for [`Spec::compile`].
    ///
    /// # Errors
    /// See there.
    fn new(spec: Self::Spec) -> Result<Self, Error>;

    /// The spec in effect, with whatever was taken from the surroundings filled in. It gives the same verdicts on
    /// any machine.
    fn spec(&self) -> &Self::Spec;

    /// The spec that gives `report` on any machine, if its check took more from the surroundings than
    /// [`spec`](Self::spec) holds.
    fn spec_for(&self, _report: &ReportOf<Self>) -> Option<Self::Spec> {
        None
    }

    /// What a kind does for [`check`](Self::check).
    ///
    /// # Errors
    /// See there.
    fn examine(&self, artifact: &Self::Artifact, cx: &Context) -> Result<ReportOf<Self>, Error>;

    /// What a kind does for [`replay`](Self::replay).
    ///
    /// # Errors
    /// See there.
    fn execute(
        &self,
        artifact: &Self::Artifact,
        counterexample: &Self::Counterexample,
        cx: &Context,
    ) -> Result<bool, Error>;

    /// Decides whether `artifact` meets the spec, within the context's budget.
    ///
    /// # Errors
    /// `Artifact` if that is malformed, `Spec` if the spec names what it lacks, `Limit` if it is too large, and
    /// `Internal` in place of a panic.
    fn check(&self, artifact: &Self::Artifact, cx: &Context) -> Result<ReportOf<Self>, Error> {
        match guarded(cx, |cx| self.examine(artifact, cx))? {
            Ok(Ok(report)) => Ok(report.refusing(&cx.refused)),
            Ok(Err(error)) => Err(text::blame_fence(error, &artifact.source().unwrap_or_default())),
            Err(exhausted) => Ok(Report::unknown(exhausted)),
        }
    }

    /// Runs `artifact` concretely on `counterexample`, and says whether that breaks the spec.
    ///
    /// # Errors
    /// As for [`check`](Self::check), and `Limit` if the budget runs out.
    fn replay(
        &self,
        artifact: &Self::Artifact,
        counterexample: &Self::Counterexample,
        cx: &Context,
    ) -> Result<bool, Error> {
        guarded(cx, |cx| self.execute(artifact, counterexample, cx))??
    }

    /// [`check`](Self::check) with the default budget and solver.
    ///
    /// # Errors
    /// See there.
    fn verify(&self, artifact: &Self::Artifact) -> Result<ReportOf<Self>, Error> {
        self.check(artifact, &Context::default())
    }
}
