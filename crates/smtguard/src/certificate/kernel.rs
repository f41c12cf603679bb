//! Having Lean's kernel check a bundle's obligations.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use guard_core::Error;
pub use guard_lean::Trust;
use guard_lean::{Lean, Project, Theorem, Unproved};
use serde::Serialize;

use super::{Check, Script};

/// What the kernel found of one bundle.
#[derive(Clone, Debug, Serialize)]
pub struct KernelCheck {
    /// Whether it checked a theorem for each obligation.
    #[serde(flatten)]
    pub check: Check,
    /// If so, the most that one of them rests on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trusts: Option<Trust>,
    /// The folder of the theorems, if they are kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<PathBuf>,
}

impl From<Check> for KernelCheck {
    fn from(check: Check) -> Self {
        Self { check, trusts: None, kept: None }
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

    /// Checks the named `scripts` of the bundle in `folder`, up to the first that fails.
    pub(super) fn check(&self, folder: &Path, scripts: &[Script<'_>], patience: Duration) -> KernelCheck {
        let (lean, project) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let translated = scripts.iter().map(|(name, script)| {
            Theorem::of_script(script).map(|theorem| (name.as_str(), theorem)).map_err(|why| unproved(name, why))
        });
        let theorems = match translated.collect::<Result<Vec<_>, _>>() {
            Ok(theorems) => theorems,
            Err(check) => return check.into(),
        };
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let kept = match project.as_mut().map(|project| project.keep(&name, &theorems)).transpose() {
            Ok(kept) => kept,
            Err(error) => return Check::from(Err(error)).into(),
        };
        let most = theorems.iter().try_fold(None, |most, (name, theorem)| {
            lean.check(theorem, patience).map(|trust| most.max(Some(trust))).map_err(|why| unproved(name, why))
        });
        let (check, trusts) = match most {
            Ok(Some(trust)) => (Check::Passed, Some(trust)),
            Ok(None) => (Check::Failed("there is no obligation".to_owned()), None),
            Err(check) => (check, None),
        };
        KernelCheck { check, trusts, kept }
    }
}

fn unproved(name: &str, why: Unproved) -> Check {
    match why {
        Unproved::Unsupported(why) => Check::Unsupported(format!("{name}: {why}")),
        Unproved::Failed(why) => Check::Failed(format!("{name}: {why}")),
    }
}
