//! Laying the policy files under a spec.

use std::path::{self, Path};

use guard_core::Error;
use guard_rules::policy::{Layers, Section, project_root};

use crate::{CliSpec, ShellPolicy};

impl ShellPolicy {
    /// The `[cli]` table of `layers`, for commands that run in `folder`.
    ///
    /// A relative path that is protected or secret is so in the workspace, beside the project's file, and at the top of
    /// the repository. So it stays protected when a command runs in a subfolder.
    ///
    /// # Errors
    /// `Spec` if a file is malformed, and `Io` if `folder` has no absolute path.
    pub fn from_files(layers: &Layers, folder: &Path) -> Result<Self, Error> {
        let mut policy: Self = layers.section()?;
        let folder = path::absolute(folder)?;
        let mut anchors = vec![project_root(&folder)];
        // The project's file was found by its real path, and the command will be read from `folder` as it is spelt.
        if let Some(real) = layers.project_folder() {
            let is_project = |above: &&Path| above.canonicalize().is_ok_and(|above| above == real);
            anchors.extend([folder.ancestors().find(is_project).unwrap_or(real), real]);
        }
        for paths in [&mut policy.protected, &mut policy.secrets] {
            let relative: Vec<String> = paths.iter().filter(|path| !path.starts_with(['/', '~'])).cloned().collect();
            for anchor in anchors.iter().filter_map(|anchor| anchor.to_str()) {
                for anchored in relative.iter().map(|path| guard_rules::path::resolve(anchor, path)) {
                    if !paths.contains(&anchored) {
                        paths.push(anchored);
                    }
                }
            }
        }
        Ok(policy)
    }
}

impl CliSpec {
    /// Lays this spec's policy over those of the user's file, the project's, and the `named` one.
    ///
    /// # Errors
    /// `Io` if a file cannot be read, and `Spec` if one is malformed.
    pub fn with_policy_files(mut self, named: Option<&Path>) -> Result<Self, Error> {
        let folder = Path::new(self.workspace.as_deref().or(self.cwd.as_deref()).unwrap_or("."));
        let layers = named.into_iter().try_fold(Layers::discover(folder)?, Layers::with_file)?;
        let mut policy = ShellPolicy::from_files(&layers, folder)?;
        policy.merge(std::mem::take(&mut self.policy.cli));
        Ok(self.policy(policy))
    }
}
