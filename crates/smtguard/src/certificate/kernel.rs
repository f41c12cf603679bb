//! Having Lean's kernel check a bundle's obligations.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use guard_core::Error;
pub use guard_lean::Trust;
use guard_lean::{Lean, Project, Theorem, Unproved};
use serde::Serialize;

use super::rerun::Bundled;
use super::{Check, Script};

/// A claim's name in messages, and its theorem.
type Stated<'a> = (&'a str, Result<Theorem, Unproved>);

/// What the kernel found of some theorems.
#[derive(Clone, Debug, Serialize)]
pub struct Theorems {
    /// Whether it checked each.
    #[serde(flatten)]
    pub check: Check,
    /// If so, the most that one of them rests on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trusts: Option<Trust>,
}

/// What the kernel found of one bundle.
#[derive(Clone, Debug, Serialize)]
pub struct KernelCheck {
    /// There is a theorem for each obligation. The bundle passes only if they are checked.
    #[serde(flatten)]
    pub obligations: Theorems,
    /// For a RISC-V proof, there is also one about the code's own bytes. The bundle may pass without it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_to_end: Option<Theorems>,
    /// The folder of the theorems, if they are kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<PathBuf>,
}

impl From<Check> for KernelCheck {
    fn from(check: Check) -> Self {
        Self { obligations: Theorems { check, trusts: None }, end_to_end: None, kept: None }
    }
}

/// A running Lean. It checks one bundle at a time.
pub struct Kernel(Mutex<(Lean, Option<Project>)>);

impl Kernel {
    /// Starts Lean. The theorems are kept as a project in the new or empty folder `keep`, if there is one.
    ///
    /// # Errors
    /// `Io` if there is no Lean, or the folder cannot be used.
    pub fn lean(keep: Option<&Path>) -> Result<Self, Error> {
        Ok(Self(Mutex::new((Lean::start()?, keep.map(Project::create).transpose()?))))
    }

    /// Checks the named `scripts` of the bundle in `folder`, up to the first that fails, and its theorem as a whole.
    pub(super) fn check(&self, folder: &Path, bundled: Bundled<'_>, scripts: &[Script<'_>]) -> KernelCheck {
        let (lean, project) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let obligations: Vec<Stated<'_>> =
            scripts.iter().map(|(name, script)| (name.as_str(), Theorem::of_script(script))).collect();
        let whole = end_to_end(bundled).map(|theorem| ("end to end", theorem));

        let stated =
            obligations.iter().chain(&whole).filter_map(|(name, theorem)| Some((*name, theorem.as_ref().ok()?)));
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let kept = match project.as_mut().map(|project| project.keep(&name, stated)).transpose() {
            Ok(kept) => kept,
            Err(error) => return Check::from(Err(error)).into(),
        };
        let mut prove = |theorems: &[Stated<'_>]| prove(lean, theorems, bundled.patience);
        KernelCheck { obligations: prove(&obligations), end_to_end: whole.map(|whole| prove(&[whole])), kept }
    }
}

/// The theorem about a proved RISC-V function's own bytes.
#[cfg(feature = "riscv")]
fn end_to_end(bundled: Bundled<'_>) -> Option<Result<Theorem, Unproved>> {
    let manifest = bundled.bundle.manifest();
    (manifest.kind == crate::Kind::Riscv && manifest.verdict == crate::Status::Proved).then(|| {
        let code = bundled.parse(&manifest.artifact).map_err(Unproved::failed)?;
        let spec = bundled.parse(&manifest.spec).map_err(Unproved::failed)?;
        guard_riscv::theorem(&code, &spec, &guard_core::Budget::new(bundled.patience))
    })
}

#[cfg(not(feature = "riscv"))]
fn end_to_end(_: Bundled<'_>) -> Option<Result<Theorem, Unproved>> {
    None
}

/// No time is spent on the others if one has no translation.
fn prove(lean: &mut Lean, theorems: &[Stated<'_>], patience: Duration) -> Theorems {
    let translated =
        theorems.iter().map(|(name, theorem)| Ok((name, theorem.as_ref().map_err(|why| (name, why.clone()))?)));
    let most = translated.collect::<Result<Vec<_>, _>>().and_then(|theorems| {
        theorems.into_iter().try_fold(None, |most, (name, theorem)| {
            lean.check(theorem, patience).map(|trust| most.max(Some(trust))).map_err(|why| (name, why))
        })
    });
    let (check, trusts) = match most {
        Ok(Some(trust)) => (Check::Passed, Some(trust)),
        Ok(None) => (Check::Failed("there is no obligation".to_owned()), None),
        Err((name, Unproved::Unsupported(why))) => (Check::Unsupported(format!("{name}: {why}")), None),
        Err((name, Unproved::Failed(why))) => (Check::Failed(format!("{name}: {why}")), None),
    };
    Theorems { check, trusts }
}
