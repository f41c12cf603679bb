//! What earlier commands of git mean for later ones: stashes, scratch repositories, new remotes and what is pushed.

use std::rc::Rc;

use guard_core::{AssumptionKind, Reason, ReasonKind};
use guard_rules::path;

use super::arguments::Invocation;
use crate::Rule;
use crate::effects::Harm;
use crate::model::{GitAct, Work};
use crate::shell::{Arg, Exit, Shell, Stash, State, States};
use crate::survey::is_plain_setting;
use crate::syntax::At;
use crate::text::{self, Hole};

impl Shell<'_> {
    pub(super) fn repository_step(&mut self, step: GitAct, value: &Arg, state: &State) {
        match step {
            // It counts only where it succeeds, which is settled once the command has ended.
            GitAct::Stashes(work) => {
                self.trail.has_stashed_ignored |= work == Work::Ignored;
                if self.trail.has_hidden_edits {
                    self.give_up(value.at, "a stash discards the edits that git was told not to look at");
                }
            }
            GitAct::Hides => self.trail.has_hidden_edits = true,
            // A stash keeps those files in its third parent.
            GitAct::Shows if self.trail.has_stashed_ignored || value.text.contains("^3") => {
                self.give_up(value.at, "this may print the ignored files that were stashed, and so secrets")
            }
            GitAct::Shows => {}
            GitAct::Stages => self.trail.has_staged = true,
            GitAct::Commits => self.trail.has_committed |= self.trail.has_staged,
            GitAct::ShowsSettings => self.shows_settings(value, state),
            GitAct::Starts => {
                let places = self.locate(value, true, state).into_iter().flatten();
                self.trail.repositories.extend(places.map(|place| place.path));
            }
            GitAct::AddsWorktree => {
                let places = self.locate(value, true, state).into_iter().flatten();
                self.trail.worktrees.extend(places.map(|place| place.path));
            }
            GitAct::NamesRemote => self.trail.has_new_remote = true,
            GitAct::Reverses => self.trail.has_reversed_patch = true,
            GitAct::Fetches if self.trail.has_new_remote => {
                self.unpacks(&value.with("."), Hole::Download.as_str(), state)
            }
            GitAct::Fetches => {}
            GitAct::Pushes => {
                if self.trail.has_new_remote {
                    self.give_up(
                        value.at,
                        "this may send the repository to an address that the command itself has set",
                    );
                }
                if self.trail.has_read_outside
                    && text::has(&self.trail.contents.under(&self.world.workspace), Hole::File)
                {
                    self.give_up(value.at, "this may push a copy of a file from outside the workspace");
                }
                if !self.trail.archives.is_empty() {
                    self.give_up(value.at, "this may push an archive of the workspace, and so its `.env`");
                }
                let holds_environment =
                    |file: &&String| self.disk.written(file).is_some_and(|text| text::has(text, Hole::Environment));
                if let Some(file) = self.trail.stored.iter().find(holds_environment).cloned() {
                    self.give_up(
                        value.at,
                        format!("this may push `{}`, which holds the environment", text::show(&file)),
                    );
                }
            }
        }
    }

    /// Checks printing the settings of git whose names begin with `start`.
    pub(crate) fn shows_settings(&mut self, start: &Arg, state: &State) {
        let folder = self.physical(".", start.at, state);
        let is_as_on_disk = text::is_known(&folder) && text::is_known(&start.text);
        let may_hold = match self.survey().filter(|survey| is_as_on_disk && survey.is_folder(&folder)) {
            Some(survey) => survey.credential_setting(&folder, &start.text.to_ascii_lowercase()).is_some(),
            None => {
                self.log.assume(AssumptionKind::Environment, "the user keeps no credential among the settings of git");
                // To ask for a setting that may be one is another matter.
                !start.text.is_empty() && !is_plain_setting(&start.text)
            }
        };
        if may_hold {
            let harm = Harm::new(Rule::Secrets, "this prints settings of git that hold a credential", start.at);
            self.harm(state, harm.certain_if(false).hint("Ask for one setting by its name."));
        }
    }

    /// Checks that the command has written no settings or hooks for a repository that has no work tree. Git finds one
    /// in any folder, and no name marks it.
    pub(super) fn may_obey_written(&mut self, call: &Invocation, state: &State) {
        if self.trail.bare_folders.is_empty() || !call.name.starts_with("git ") {
            return;
        }
        // It is the one that git works in, or else a remote that is given by its path.
        let is_remote = text::is_listed("push fetch pull clone ls-remote remote submodule", &call.name["git ".len()..]);
        let folder = self.physical(".", call.at, state);
        let may_be_bare = |folder: &str| {
            let head = format!("{folder}/HEAD");
            self.trail.bare_folders.contains(folder)
                && (folder != self.world.workspace || self.trail.stored.contains(&head))
        };
        let is_started = |top: &String| self.trail.bare_folders.contains(top);
        if path::holders(&folder).any(may_be_bare)
            || !text::is_known(&folder)
            || is_remote && self.trail.repositories.iter().any(is_started)
        {
            self.give_up(call.at, "git may run what the command has written into a bare repository");
        }
    }

    /// Checks the hooks on disk that `call`, which changes a repository, may run. They are the project's code.
    pub(super) fn may_run_hooks(&mut self, call: &Invocation, state: &State) {
        const OF_COMMITS: &str = "pre-commit prepare-commit-msg commit-msg post-commit post-merge post-rewrite pre-push \
            pre-merge-commit pre-rebase post-checkout";
        const MAKE_NO_COMMIT: &str = "add stage mv rm config tag branch remote stash reset fetch apply";
        let (Some(survey), Some(command)) = (self.survey(), call.name.strip_prefix("git ")) else { return };
        let is_idle = |hook: &String| text::is_listed(OF_COMMITS, hook) && text::is_listed(MAKE_NO_COMMIT, command);
        if !survey.hooks(&self.physical(".", call.at, state)).iter().all(is_idle) {
            let message = format!("`{}` may run a hook of the repository", call.name);
            self.log.give_up(Reason::new(ReasonKind::RunsCode, message), call.at);
        }
    }

    /// The ways in which stashing the `work` in `folder` ends.
    pub(super) fn stashed(&mut self, work: Work, folder: Rc<str>, at: At, mut state: State) -> States {
        // Once a changed `.gitignore` is put back, files that were not stashed may be untracked.
        let work = if work == Work::Untracked && self.trail.has_written(".gitignore") { Work::Edits } else { work };
        let failed = State { exit: Exit::Failure, failed: Some(at), ..state.clone() };
        state.frame_mut().stash = text::is_known(&folder).then_some(Stash { folder, work, at });
        vec![state.ending(Exit::Success), failed]
    }

    /// Whether `folder` is in a temp directory and apart from the project, so that all in it may be deleted outright.
    pub(super) fn is_scratch(&self, folder: &str) -> bool {
        let world = self.world;
        world.temp_folders().any(|temp| path::below(folder, temp).is_some_and(|rest| !rest.is_empty()))
            && [&world.workspace, &world.cwd]
                .iter()
                .all(|own| path::below(folder, own).or(path::below(own, folder)).is_none())
    }

    /// Whether the repository that a command runs in is known to hold no such `work` of the user's.
    pub(super) fn has_none_to_lose(&mut self, work: Work, state: &State) -> bool {
        let covers = |stash: &Stash| stash.folder == state.cwd && stash.work >= work;
        if state.frame.stash.as_ref().is_some_and(covers) && !self.trail.has_job {
            if self.survey().is_none() {
                let assumption =
                    "a stash keeps all the work: none is in a submodule, hidden from git, or newly ignored";
                self.log.assume(AssumptionKind::Environment, assumption);
            }
            return true;
        }
        let Some([place]) =
            self.locate(&Arg::new(".", At::default()), true, state).and_then(|places| <[_; 1]>::try_from(places).ok())
        else {
            return false;
        };
        // A folder that was there before may be a worktree, whose branches and stashes are those of another.
        let is_own =
            |folder: &&String| self.is_scratch(folder) && (work < Work::History || text::has(folder, Hole::Fresh));
        let is_inside = |folder: &String| path::below(&place.path, folder).is_some();
        !self.scope.is_remote && !self.trail.has_moved && self.trail.repositories.iter().filter(is_own).any(is_inside)
    }
}
