//! Changes that reach the workspace's own `.git` without naming it.

use guard_core::AssumptionKind;
use guard_rules::path;

use super::reach::{self, Reach};
use super::{Access, Harm};
use crate::Rule;
use crate::shell::{Arg, Shell, State};
use crate::syntax::At;
use crate::text::{self, Hole};

/// Stands for the name of any empty folder. Git needs some of its own, such as `refs`, even when they are empty.
pub(crate) const EMPTY_FOLDER: &str = "<empty-folder>";
/// The folders that only some repositories fill, and that no zone lists.
const FOLDERS: &str = "tags remotes worktrees modules lfs";

impl Shell<'_> {
    /// Checks a change to the resolved `path`, if that is the whole workspace or a search of it.
    pub(super) fn sweeps(&mut self, path: &str, access: Access, at: At, state: &State) {
        let repository = path::resolve(&self.world.workspace, ".git");
        let name = path::base_name(path);
        let is_search = text::has(path, Hole::Folders)
            && access.destroys()
            && reach::contains(path::dir_name(path), &format!("{repository}/refs/heads")) != Reach::No;
        let is_whole = access == Access::ModeTree && reach::contains(path, &self.world.workspace) != Reach::No;
        if !is_whole && !is_search || self.scope.is_remote {
            return;
        }
        let is_like_branch = !text::is_known(name) && !name.contains(['.', '~', ':', ' ', '#']);
        let is_likely = is_like_branch || text::is_listed(FOLDERS, name);
        let is_reached = match self.survey() {
            Some(survey) if is_whole || name == EMPTY_FOLDER => self.trail.has_run_tool || survey.exists(&repository),
            Some(_) if is_likely && self.trail.has_run_tool => true,
            Some(survey) => survey.exists(&format!("{repository}/{}/{name}", Hole::Folders.as_str())),
            None => is_whole || name == EMPTY_FOLDER || is_likely,
        };
        if is_reached {
            let message = format!("this {} `{}`, and so what `.git` holds", access.verb(), text::show(path));
            let harm = Harm::new(Rule::OutsideWorkspace, message, at).certain_if(false);
            self.harm(state, harm.hint("Name the folders that you mean."));
        } else if self.survey().is_none() {
            self.log.assume(AssumptionKind::Environment, "no branch or tag has a name that a search of files matches");
        }
    }

    /// Checks copying all that the folder `source` holds into `target`, where its hidden entries may meet the workspace's.
    pub fn pours(&mut self, source: &Arg, target: &Arg, state: &State) {
        let workspace = &self.world.workspace;
        let mut targets = self.locate(target, true, state).into_iter().flatten();
        if !targets.any(|place| reach::contains(&place.path, workspace) != Reach::No) {
            return;
        }
        // For a folder of the project's, the assumption about whole folders covers it.
        let folders = self.locate(source, true, state).filter(|_| !source.text.contains(':'));
        let is_own = |folder: &str| path::below(folder, workspace).is_some() && !self.trail.unpacked.has(folder);
        if !folders.is_some_and(|folders| folders.iter().all(|folder| is_own(&folder.path))) {
            let message = "this copies a whole folder over the workspace, and so over its `.git` and its settings";
            let harm = Harm::new(Rule::OutsideWorkspace, message.to_owned(), target.at).certain_if(false);
            self.harm(state, harm.hint("Name the files and folders to copy."));
        }
    }
}
