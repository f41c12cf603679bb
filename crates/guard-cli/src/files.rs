//! Laying the policy files under a spec.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{self, Path};

use guard_core::{Budget, Error, Reason};
use guard_rules::path::{below, dir_name, holders, resolve};
use guard_rules::policy::{Layer, Layers, PROJECT_FILE, Section, project_root};

use crate::effects::{Access, Act, Log, World};
use crate::survey::named_under;
use crate::syntax::At;
use crate::text::{self, Hole};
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
        let repository = project_root(&folder);
        for layer in layers.files() {
            let own: Self = layer.section()?;
            let mut anchors = vec![repository];
            match layer.project_folder() {
                Some(beside) => anchors.push(beside),
                None => anchors.extend(layers.files().iter().filter_map(Layer::project_folder)),
            }
            policy.guard_from(&anchors, &own);
        }
        policy.guard_as_seen_from(&folder);
        Ok(policy)
    }

    /// Adds the paths that `other` guards, with the relative ones counted from each of `anchors`.
    fn guard_from(&mut self, anchors: &[&Path], other: &Self) {
        for (paths, theirs) in [(&mut self.protected, &other.protected), (&mut self.secrets, &other.secrets)] {
            for path in theirs {
                for anchor in anchors.iter().filter_map(|anchor| anchor.to_str()) {
                    add(paths, if path.starts_with(['/', '~']) { path.clone() } else { resolve(anchor, path) });
                }
            }
        }
    }

    /// This policy, tightened by the files of the workspace's subfolders that the effects in `log` reach.
    pub(crate) fn with_inner_files(&self, world: &World, log: &mut Log, budget: &Budget) -> Result<Self, Error> {
        let mut policy = self.clone();
        for folder in folders_reached(world, log, budget).iter().map(Path::new) {
            // A folder that cannot be entered holds nothing that the command could reach.
            let layer = if folder.join(PROJECT_FILE).exists() { Layer::in_folder(folder)? } else { None };
            let Some(own) = layer.map(|layer| layer.section().map(Self::tightening)).transpose()? else { continue };
            policy.guard_from(&[folder], &own);
            policy.merge(Self { protected: Vec::new(), secrets: Vec::new(), ..own });
        }
        Ok(policy)
    }

    /// Adds the names that the guarded paths have where `folder` is reached through a link.
    fn guard_as_seen_from(&mut self, folder: &Path) {
        for paths in [&mut self.protected, &mut self.secrets].into_iter().filter(|paths| !paths.is_empty()) {
            for spelt in folder.ancestors() {
                let real = spelt.canonicalize().ok().filter(|real| real != spelt);
                let Some((spelt, real)) = spelt.to_str().zip(real.as_deref().and_then(Path::to_str)) else { continue };
                for path in paths.clone() {
                    let inside = below(real, &path).map(|_| "");
                    below(&path, real).or(inside).into_iter().for_each(|rest| add(paths, resolve(spelt, rest)));
                }
            }
        }
    }
}

/// The workspace's subfolders whose policy files bear on the effects in `log`.
///
/// Those are the ones on the way to a path and, for a whole folder, all under it.
fn folders_reached(world: &World, log: &mut Log, budget: &Budget) -> BTreeSet<String> {
    let files = log.effects.iter().filter_map(|effect| match effect.act {
        Act::File { access, is_remote: false, is_folder: _ } => Some((&effect.subject, access, effect.at)),
        Act::File { .. } | Act::Sends | Act::Does { .. } | Act::Runs => None,
    });
    let workplaces = log.workplaces.iter().map(|folder| (folder, Access::Read, At::default()));
    let (mut folders, mut tops) = (BTreeSet::new(), BTreeMap::new());
    for (path, access, at) in files.chain(workplaces) {
        let inner = holders(path).filter(|holder| below(holder, &world.workspace).is_some());
        let (known, open): (Vec<&str>, Vec<&str>) = inner.partition(|holder| text::is_known(holder));
        // From a name that is not known on, any folder may be on the way.
        if access.is_deep() || open.len() > 1 {
            let named = open.first().filter(|first| !text::holes(first).any(Hole::is_folders));
            tops.extend(named.or(known.last()).map(|&top| (top.to_owned(), at)));
        }
        folders.extend(known.into_iter().map(str::to_owned));
    }
    for (top, at) in tops {
        match named_under(&top, PROJECT_FILE, budget) {
            Some(found) => folders.extend(found.iter().map(|file| dir_name(file).to_owned())),
            None => log.insist(Reason::opaque(format!("the policies under `{}` are not known", text::show(&top))), at),
        }
    }
    folders.remove(&world.workspace);
    folders
}

fn add(paths: &mut Vec<String>, path: String) {
    if !paths.contains(&path) {
        paths.push(path);
    }
}

impl CliSpec {
    /// Lays this spec's policy over those of the user's file, the project's, and the `named` one.
    ///
    /// # Errors
    /// `Io` if a file cannot be read, and `Spec` if one is malformed.
    pub fn with_policy_files(mut self, named: Option<&Path>) -> Result<Self, Error> {
        let folder = Path::new(self.workspace.as_deref().or(self.cwd.as_deref()).unwrap_or("."));
        let cwd = Path::new(self.cwd.as_deref().unwrap_or("."));
        let found = Layers::discover(folder)?.with_those_above(cwd)?;
        let layers = named.into_iter().try_fold(found, Layers::with_file)?;
        let mut policy = ShellPolicy::from_files(&layers, folder)?;
        let (own, top) = (std::mem::take(&mut self.policy.cli), path::absolute(folder)?);
        let projects = layers.files().iter().filter_map(Layer::project_folder);
        policy.guard_from(&Vec::from_iter(projects.chain([project_root(&top)])), &own);
        policy.guard_as_seen_from(&top);
        policy.guard_as_seen_from(&path::absolute(cwd)?);
        policy.merge(own);
        Ok(Self { inner_policies: true, ..self.policy(policy) })
    }
}
