//! The checks of a bundle that need its kind's verifier.

use std::time::Duration;

use guard_core::certificate::{Bundle, FileHash, Manifest};
use guard_core::{Assumption, Context, Error, Report, Verdict, Verifier, json};
use serde_json::Value;

use crate::kinds::Task;

/// The artifact and the spec of a bundle, and the time allowed for each thing that is done with them.
#[derive(Clone, Copy)]
pub(super) struct Bundled<'a> {
    pub bundle: &'a Bundle,
    pub patience: Duration,
}

impl Bundled<'_> {
    pub fn parse<T: serde::de::DeserializeOwned>(self, listed: &FileHash) -> Result<T, Error> {
        json::from_str(self.bundle.text(listed)?).map_err(|error| error.about(&listed.file))
    }

    fn question<V: Verifier>(self) -> Result<(V, V::Artifact), Error> {
        let manifest = self.bundle.manifest();
        Ok((V::new(self.parse(&manifest.spec)?)?, self.parse(&manifest.artifact)?))
    }
}

/// Runs a refutation's counterexample.
pub(super) struct Replay<'a>(pub Bundled<'a>, pub &'a FileHash);

impl Task for Replay<'_> {
    type Output = ();

    fn run<V: Verifier + 'static>(self) -> Result<(), Error> {
        let Self(bundled, counterexample) = self;
        let (verifier, artifact) = bundled.question::<V>()?;
        if verifier.replay(&artifact, &bundled.parse(counterexample)?, &Context::within(bundled.patience))? {
            return Ok(());
        }
        Err(Error::artifact("the counterexample does not break the spec"))
    }
}

/// Derives a bundle that names no earlier release anew, and compares every part.
pub(super) struct Regenerate<'a>(pub Bundled<'a>);

impl Task for Regenerate<'_> {
    type Output = ();

    fn run<V: Verifier + 'static>(self) -> Result<(), Error> {
        let Bundled { bundle, patience } = self.0;
        let manifest = bundle.manifest();
        let (verifier, artifact) = self.0.question::<V>()?;
        let mut cx = Context::within(patience).certifying();
        cx.witness = Some(manifest.witness.clone());
        let report = verifier.check(&artifact, &cx)?;
        let Some(evidence) = report.evidence.as_ref().filter(|_| report.status() == manifest.verdict) else {
            return Err(disagreement(manifest, &report));
        };
        let same_obligations = evidence.obligations.len() == manifest.obligations.len()
            && evidence.obligations.iter().zip(&manifest.obligations).all(|(new, listed)| {
                let is_bundled = |script: &String| bundle.text(&listed.script) == Ok(script);
                new.statement == listed.statement && new.alternatives.iter().chain([&new.script]).any(is_bundled)
            });
        let stated = manifest.counterexample.as_ref().map(|listed| self.0.parse::<Value>(listed)).transpose()?;
        let found = report.counterexample().and_then(|found| serde_json::to_value(found).ok());
        let parts = [
            ("obligations", same_obligations),
            ("assumptions", report.assumptions == manifest.assumptions),
            ("findings", report.findings() == manifest.findings),
            ("values for the counterexample", found == stated),
            ("witness values", evidence.witness == manifest.witness),
        ];
        match parts.into_iter().find(|(_, is_same)| !is_same) {
            Some((part, _)) => {
                let other = manifest.release().filter(|&made| made != env!("CARGO_PKG_VERSION"));
                let advice =
                    other.map(|made| format!(": recheck it with smtguard {made}, which it names as its maker"));
                Err(Error::artifact(format!(
                    "the artifact and the spec give other {part}{}",
                    advice.unwrap_or_default()
                )))
            }
            None => Ok(()),
        }
    }
}

/// Decides the question of an earlier release's bundle afresh, since that release may have lowered it differently.
/// It gives the assumptions on which this release's verdict rests and, if they are needed, its scripts.
pub(super) struct Redecide<'a> {
    pub bundled: Bundled<'a>,
    pub needs_scripts: bool,
}

impl Task for Redecide<'_> {
    type Output = (Vec<Assumption>, Vec<String>);

    fn run<V: Verifier + 'static>(self) -> Result<Self::Output, Error> {
        let Self { bundled, needs_scripts } = self;
        let manifest = bundled.bundle.manifest();
        let (verifier, artifact) = bundled.question::<V>()?;
        let cx = Context::within(bundled.patience);
        let report = verifier.check(&artifact, &if needs_scripts { cx.certifying() } else { cx })?;
        if report.status() != manifest.verdict {
            return Err(disagreement(manifest, &report));
        }
        let obligations = report.evidence.map(|evidence| evidence.obligations).unwrap_or_default();
        if needs_scripts && obligations.is_empty() {
            return Err(Error::internal("this release reaches the verdict, but cannot state its obligations"));
        }
        Ok((report.assumptions, obligations.into_iter().map(|obligation| obligation.script).collect()))
    }
}

fn disagreement<C, D>(manifest: &Manifest, report: &Report<C, D>) -> Error {
    let finding = report.findings().first().map(|finding| finding.message.clone());
    let why = finding.or_else(|| report.reason().map(ToString::to_string)).map(|why| format!(" ({why})"));
    Error::artifact(format!(
        "this release disagrees: the bundle says `{}`, and checking its artifact and spec now gives `{}`{}",
        manifest.verdict,
        report.status(),
        why.unwrap_or_default()
    ))
}
