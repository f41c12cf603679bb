//! Writing certificates, and rechecking them.

#[cfg(feature = "lean")]
mod kernel;
mod rerun;
mod summary;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use guard_core::certificate::assertions_of;
pub use guard_core::certificate::{Bundle, FileHash, Listed, Manifest, PublicKey, SigningKey, find_bundles};
use guard_core::solver::{Answer, Query, Solver, Strategy};
use guard_core::{Assumption, Context, Error, Kind, ReportOf, Status, Verdict, Verifier};
use serde::Serialize;

#[cfg(feature = "lean")]
pub use self::kernel::{Kernel, KernelCheck, Theorems, Trust};
use self::rerun::{Bundled, Redecide, Regenerate, Replay};
pub use self::summary::Summary;
use crate::kinds::dispatch;

/// An obligation's name in messages, and its SMT-LIB.
type Script<'a> = (String, Cow<'a, str>);

/// Where certificates go, and who signs them.
#[derive(Clone, Debug)]
pub struct Store {
    /// The folder that gets a new folder for each bundle.
    pub folder: PathBuf,
    /// The key that signs each manifest.
    pub key: Option<SigningKey>,
}

impl Store {
    /// Writes the bundle of a proof or a refutation, and returns its folder. An `unknown` has none.
    /// See [`Bundle::new`] and [`Bundle::write_in`].
    pub fn write<V: Verifier>(
        &self,
        verifier: &V,
        artifact: &V::Artifact,
        report: &ReportOf<V>,
        number: Option<usize>,
    ) -> Option<Result<PathBuf, Error>> {
        let write = || Bundle::new(verifier, artifact, report, self.key.as_ref())?.write_in(&self.folder, number);
        (report.status() != Status::Unknown).then(write)
    }
}

/// How one check of a bundle went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "status", content = "message", rename_all = "kebab-case")]
pub enum Check {
    /// It holds.
    Passed,
    /// There is nothing to check: no key was given, or a proof has no counterexample.
    NotAsked,
    /// It does not hold, or it could not be finished.
    Failed(String),
    /// The kernel has no translation of it. That does not pass either.
    Unsupported(String),
}

impl Check {
    /// Why it does not pass, if it does not.
    pub fn complaint(&self) -> Option<&str> {
        match self {
            Self::Passed | Self::NotAsked => None,
            Self::Failed(why) | Self::Unsupported(why) => Some(why),
        }
    }
}

impl From<Result<(), Error>> for Check {
    fn from(result: Result<(), Error>) -> Self {
        result.map_or_else(|error| Self::Failed(error.to_string()), |()| Self::Passed)
    }
}

/// What rechecking one bundle found.
#[derive(Clone, Debug, Serialize)]
pub struct Audit {
    /// The bundle's folder.
    pub bundle: PathBuf,
    /// The kind that the manifest names, if it could be read.
    pub kind: Option<Kind>,
    /// The verdict that the manifest claims, if it could be read.
    pub verdict: Option<Status>,
    /// The artifact, once the hashes and the signature hold.
    pub artifact: Option<Summary>,
    /// The spec, likewise.
    pub spec: Option<Summary>,
    /// The release that made the bundle, if that is an earlier one.
    pub other_release: Option<String>,
    /// For such a bundle, what this release's verdict rests on and the manifest does not list. If a trusted key signed
    /// it, another wording of the same kind of assumption counts as listed.
    pub new_assumptions: Vec<Assumption>,
    /// The files are exactly those that the manifest binds.
    pub hashes: Check,
    /// The trusted key signed the manifest.
    pub signature: Check,
    /// Checking the bundled artifact against the bundled spec gives these obligations and assumptions or, for a bundle
    /// of an earlier release, the same verdict.
    pub regeneration: Check,
    /// A solver finds each obligation unsatisfiable. For an earlier release's proof whose signer is not checked, that
    /// includes the obligations that this release derives.
    pub solver: Check,
    /// The counterexample breaks the spec.
    pub replay: Check,
    /// If it was asked, a kernel of logic checks each obligation that the solver must confirm.
    #[cfg(feature = "lean")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<KernelCheck>,
}

impl Audit {
    /// Each check, with its name.
    pub fn checks(&self) -> Vec<(&'static str, &Check)> {
        let Self { hashes, signature, regeneration, solver, replay, .. } = self;
        let always = [
            ("hashes", hashes),
            ("signature", signature),
            ("regeneration", regeneration),
            ("solver", solver),
            ("replay", replay),
        ];
        #[cfg(feature = "lean")]
        let always = always.into_iter().chain(self.kernel.iter().map(|kernel| ("kernel", &kernel.obligations.check)));
        Vec::from_iter(always)
    }

    /// Whether no check failed.
    pub fn passed(&self) -> bool {
        self.checks().iter().all(|(_, check)| check.complaint().is_none())
    }
}

/// Rechecks bundles. It trusts nothing in them.
#[derive(Clone)]
pub struct Auditor {
    /// The key that must have signed each bundle. Without one, the signer is not checked.
    pub key: Option<PublicKey>,
    /// The solver that confirms the obligations. The default is Z3.
    pub solver: Option<Arc<dyn Solver>>,
    /// The kernel that checks the obligations as well.
    #[cfg(feature = "lean")]
    pub kernel: Option<Arc<Kernel>>,
    /// The time allowed for each obligation, for regeneration and for the replay.
    pub patience: Duration,
}

impl Default for Auditor {
    fn default() -> Self {
        Self {
            key: None,
            solver: None,
            #[cfg(feature = "lean")]
            kernel: None,
            patience: Duration::from_secs(60),
        }
    }
}

impl Auditor {
    /// Rechecks every bundle under `root`.
    ///
    /// # Errors
    /// `Io` if there is none, or a folder cannot be read.
    pub fn verify_all(&self, root: &Path) -> Result<Vec<Audit>, Error> {
        let folders = find_bundles(root)?;
        if folders.is_empty() {
            return Err(Error::io(format!("there is no certificate under {}", root.display())));
        }
        Ok(folders.iter().map(|folder| self.verify(folder)).collect())
    }

    /// Rechecks the bundle in `folder`. Its contents are looked at only if its hashes and signature hold.
    pub fn verify(&self, folder: &Path) -> Audit {
        let skipped = || Check::Failed("skipped".to_owned());
        let mut audit = Audit {
            bundle: folder.to_owned(),
            kind: None,
            verdict: None,
            artifact: None,
            spec: None,
            other_release: None,
            new_assumptions: Vec::new(),
            hashes: skipped(),
            signature: skipped(),
            regeneration: skipped(),
            solver: skipped(),
            replay: skipped(),
            #[cfg(feature = "lean")]
            kernel: self.kernel.as_ref().map(|_| skipped().into()),
        };
        let bundle = match Bundle::read(folder) {
            Ok(bundle) => bundle,
            Err(error) => return Audit { hashes: Err(error).into(), ..audit },
        };
        let manifest = bundle.manifest();
        (audit.kind, audit.verdict) = (Some(manifest.kind), Some(manifest.verdict));
        audit.hashes = bundle.check_hashes().into();
        audit.signature = match bundle.check_signature(self.key.as_ref()) {
            Ok(()) if self.key.is_none() => Check::NotAsked,
            result => result.into(),
        };
        if audit.hashes != Check::Passed || matches!(audit.signature, Check::Failed(_)) {
            return audit;
        }
        audit.artifact = Summary::of(&bundle, &manifest.artifact);
        audit.spec = Summary::of(&bundle, &manifest.spec);
        let stored = |Listed { script, .. }: &Listed| Ok((script.file.clone(), bundle.text(script)?.into()));
        let mut scripts: Vec<Script<'_>> = match manifest.obligations.iter().map(stored).collect() {
            Ok(scripts) => scripts,
            Err(error) => return Audit { solver: Err(error).into(), ..audit },
        };
        let bundled = Bundled { bundle: &bundle, patience: self.patience };
        let replay = |listed| dispatch(manifest.kind, Replay(bundled, listed)).into();
        audit.replay = manifest.counterexample.as_ref().map_or(Check::NotAsked, replay);
        audit.other_release = manifest.release_before(env!("CARGO_PKG_VERSION")).map(str::to_owned);
        audit.regeneration = if audit.other_release.is_none() {
            dispatch(manifest.kind, Regenerate(bundled)).into()
        } else if audit.replay == Check::Passed {
            // A replay is how this release reaches any refutation, whether or not its search would find that input.
            Check::Passed
        } else {
            self.redecide(bundled, &mut audit, &mut scripts).into()
        };
        audit.solver = scripts.iter().try_for_each(|(name, script)| self.confirm(name, script)).into();
        #[cfg(feature = "lean")]
        if let Some(kernel) = &self.kernel {
            audit.kernel = Some(kernel.check(folder, bundled, &scripts));
        }
        audit
    }

    /// Anyone can name an earlier release in a manifest, and put in scripts that say nothing of the artifact. So unless
    /// a trusted key vouches for them, this release's obligations join the `scripts` that have to be confirmed.
    fn redecide(&self, bundled: Bundled<'_>, audit: &mut Audit, scripts: &mut Vec<Script<'_>>) -> Result<(), Error> {
        let manifest = bundled.bundle.manifest();
        let needs_scripts = self.key.is_none();
        let (assumptions, derived) = dispatch(manifest.kind, Redecide { bundled, needs_scripts })?;
        // Releases word an assumption differently, but only a trusted key shows that the wording is a release's own.
        let covers = |then: &Assumption, now: &Assumption| then == now || (self.key.is_some() && then.kind == now.kind);
        let is_new = |now: &Assumption| !manifest.assumptions.iter().any(|then| covers(then, now));
        audit.new_assumptions = assumptions.into_iter().filter(is_new).collect();
        let named = |(script, number): (String, usize)| (format!("this release's obligation {number}"), script.into());
        scripts.extend(derived.into_iter().zip(1..).map(named));
        Ok(())
    }

    fn confirm(&self, name: &str, script: &str) -> Result<(), Error> {
        let failed = |why: &dyn std::fmt::Display| Error::artifact(format!("{name}: {why}"));
        let script = assertions_of(script).map_err(|error| failed(&error))?;
        let mut cx = Context::within(self.patience);
        cx.solver.clone_from(&self.solver);
        for strategy in [Strategy::Warm, Strategy::Fresh] {
            let budget = cx.budget.slice(if strategy == Strategy::Warm { self.patience / 20 } else { self.patience });
            match guard_smt::solver::of(&cx).solve(&Query { script: &script, values: "", strategy }, &budget) {
                Ok(Answer::Unsat) => return Ok(()),
                Ok(Answer::Sat(_)) => return Err(failed(&"the solver finds it satisfiable, so its claim is false")),
                Ok(Answer::Undecided) => {}
                Err(reason) => return Err(failed(&reason)),
            }
        }
        Err(failed(&"the solver gave no answer in the time allowed"))
    }
}
