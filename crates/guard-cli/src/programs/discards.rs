//! Commands of git that discard work, held against the real repository.

use guard_rules::path;

use super::arguments::Invocation;
use super::clauses::Applied;
use crate::Rule;
use crate::effects::Harm;
use crate::model::{Verb, Work};
use crate::shell::{Shell, State};
use crate::survey::{Discard, PERHAPS, Quirk, Standing, Survey, UNTOLD};
use crate::text;

/// The commands that, unless their model says more, add to the repository or change only the files that they name.
const KEEPERS: &str = "add stage commit fetch push tag branch remote config hash-object write-tree update-index init \
    notes archive format-patch fsck mv rm apply am lfs sparse-checkout worktree submodule";
/// What a discard of all edits reaches.
const TRACKED: [Standing; 4] = [Standing::Staged, Standing::Edited, Standing::Hidden, Standing::Submodule];

/// What `call`, which loses some `work`, throws away in `folder`. It is nothing if that is not modelled.
fn discard<'c>(call: &'c Invocation<'_>, work: Work, folder: &'c str) -> Option<Discard<'c>> {
    let words: Vec<&str> = call.operands.iter().map(|operand| &*operand.text).collect();
    let whole = Discard { folder, kinds: TRACKED.to_vec(), ..Discard::default() };
    let restoring = |source: Option<&'c str>, paths: &[&'c str], is_from_index: bool| Discard {
        folder,
        // A glob that the shell expands is not known, but it is somewhere in the repository.
        pathspecs: if paths.iter().all(|path| text::is_known(path)) { paths.to_vec() } else { Vec::new() },
        kinds: TRACKED.into_iter().filter(|kind| !is_from_index || *kind != Standing::Staged).collect(),
        source,
        ..Discard::default()
    };
    let discard = match (&*call.name, work, &words[..]) {
        _ if call.has("--recurse-submodules") => return None,
        ("git clean", Work::Untracked | Work::Ignored, paths) => {
            let untracked = (!call.has("-X") || call.has("-e")).then_some(Standing::Untracked);
            let kinds = untracked.into_iter().chain((work == Work::Ignored).then_some(Standing::Ignored)).collect();
            Discard { kinds, ..restoring(None, if paths.is_empty() { &["."] } else { paths }, false) }
        }
        ("git restore", Work::Edits, paths) => {
            let source = call.value("--source").map(|source| &*source.text);
            restoring(source, paths, source.is_none() && !call.has("--staged"))
        }
        ("git reset" | "git checkout", Work::Edits, []) => whole,
        ("git reset", Work::Edits, [commit]) => Discard { source: Some(commit), moves_branch: true, ..whole },
        ("git checkout", Work::Edits, paths) if call.before_dashes == Some(0) => restoring(None, paths, true),
        ("git checkout", Work::Edits, [commit, paths @ ..]) if call.before_dashes == Some(1) && !paths.is_empty() => {
            restoring(Some(commit), paths, false)
        }
        ("git checkout", Work::Edits, paths @ [first, ..])
            if first.starts_with('.') && call.before_dashes.is_none() =>
        {
            restoring(None, paths, true)
        }
        ("git checkout" | "git switch", Work::Edits, [commit]) => {
            Discard { source: Some(commit), leaves_head: true, ..whole }
        }
        _ => return None,
    };
    let source = discard.source.filter(|source| *source != "HEAD");
    source.is_none_or(is_plain).then_some(Discard { source, ..discard })
}

pub(super) fn is_plain(word: &str) -> bool {
    text::is_known(word) && !word.starts_with(['-', '^']) && !word.contains("..")
}

impl<'a> Shell<'a> {
    /// Takes out of `steps` the losses and doubts that the repository settles. It says whether `call` then changes nothing.
    pub(super) fn settle_discards(
        &mut self,
        call: &Invocation<'a>,
        steps: &mut Vec<Applied<'a>>,
        state: &State,
    ) -> bool {
        let (Some(survey), Some(command)) = (self.survey(), call.name.strip_prefix("git ")) else { return false };
        let work = steps.iter().find_map(|step| match step.action.verb {
            Verb::Loses(work) => Some(work),
            _ => None,
        });
        let acts = work.is_some() || steps.iter().any(|step| step.action.verb == Verb::Here);
        if !acts || !self.world.enforces(Rule::LostWork) {
            return false;
        }
        let folder = &*self.physical(".", call.at, state);
        if !text::is_known(folder) {
            return false;
        }
        if work.is_none() && self.is_new_repository(survey, folder) {
            self.assumes_of_unseen_commits();
            return false;
        }
        let first = call.operands.first().map_or("", |word| &word.text);
        let of = |kinds: &[Standing], quirks: &[Quirk]| Discard {
            folder,
            kinds: kinds.to_vec(),
            quirks: quirks.to_vec(),
            ..Discard::default()
        };
        // A stash ends in a hard reset, and holds only what git looks at.
        let stashing = of(&[Standing::Hidden], &[Quirk::Displaced]);
        let restaging = of(&[], &[Quirk::OnlyStaged]);
        if call.has("--autostash") {
            self.may_lose(call, survey.discarded(&stashing));
        }
        // A stash that is popped gives back the files, and not what was staged.
        if call.has("--autostash") || (command, first) == ("stash", "pop") && !call.has("--index") {
            self.may_lose(call, survey.discarded(&restaging));
        }
        let rewrites = command == "rebase" || call.has("--amend,--rebase") && command != "submodule";
        if rewrites && survey.is_in_repository(folder) && survey.lacks_reflog(folder) {
            self.may_lose(call, survey.held_only_by(folder, "HEAD", &["HEAD"]));
        }
        match (command, first, work) {
            (_, _, Some(Work::History)) => self.drops_history(survey, call, folder, steps),
            (_, _, Some(work)) => return self.discards(survey, call, (work, folder), steps, state),
            _ if call.has("--abort") => self.aborts(survey, call, folder, steps),
            _ if call.has("--quit") => {}
            ("worktree", "remove", None) => self.removes_worktree(survey, call, state),
            ("submodule", "update", None) => {
                self.may_lose(call, survey.discarded(&of(&[], &[Quirk::Moved])));
                self.assumes_of_unseen_commits();
            }
            ("stash", "pop" | "apply" | "branch", None) => self.unstashes(survey, call, folder, state),
            ("stash", _, None) => self.may_lose(call, survey.discarded(&stashing)),
            ("reset" | "restore", _, None) => {
                self.may_lose(call, survey.discarded(&restaging));
                self.resets(survey, call, folder);
            }
            ("rm", _, None) if call.has("-f") => self.may_lose(call, survey.discarded(&restaging)),
            ("add" | "stage" | "update-index", _, None)
                if call.has("--dry-run") || call.has("--refresh") && first.is_empty() => {}
            ("add" | "stage" | "update-index" | "commit", _, None)
                if !self.trail.has_moved && !survey.is_in_repository(folder) => {}
            ("add" | "stage" | "update-index" | "commit", _, None)
                if command != "commit" || call.has("-a,-p") || !first.is_empty() =>
            {
                let paths: Vec<&str> = call.operands.iter().map(|path| &*path.text).collect();
                let pathspecs = if !self.trail.has_moved && paths.iter().all(|path| text::is_known(path)) {
                    paths
                } else {
                    Vec::new()
                };
                self.may_lose(call, survey.discarded(&Discard { pathspecs, ..restaging }));
            }
            // It falls back on a merge of files that are not known.
            ("am", _, None) if call.has("-3") => self.may_lose(call, survey.discarded(&of(&[Standing::Ignored], &[]))),
            ("checkout", _, None) => {
                self.branch_or_path(survey, call, folder, steps, state);
                self.brings_files(survey, call, folder);
            }
            ("rebase", _, None) => self.rebases(survey, call, folder, steps),
            ("switch" | "merge" | "cherry-pick" | "pull" | "revert", _, None) => {
                self.brings_files(survey, call, folder)
            }
            ("bisect", "log", None) => {}
            ("bisect", _, None) => self.may_lose(call, survey.in_the_way_of(folder, &["--all"])),
            _ if text::is_listed(KEEPERS, command) => {}
            _ => self.may_lose(call, Some(UNTOLD.to_owned())),
        }
        false
    }

    /// Whether `folder` lies in a work tree that is not on the disk until the command makes it.
    fn is_new_repository(&self, survey: &Survey<'_>, folder: &str) -> bool {
        let is_started = |top: &String| path::below(folder, top).is_some() && !survey.exists(&format!("{top}/.git"));
        !self.trail.has_moved && self.trail.repositories.iter().chain(&self.trail.worktrees).any(is_started)
    }

    /// Checks `call`, which by its text alone loses some `work` in `folder`, and says whether it changes nothing.
    fn discards(
        &mut self,
        survey: &Survey<'_>,
        call: &Invocation<'a>,
        (work, folder): (Work, &str),
        steps: &mut Vec<Applied<'a>>,
        state: &State,
    ) -> bool {
        let is_stashed = self.has_none_to_lose(work, state);
        let Some(mut discard) = discard(call, work, folder) else {
            if is_stashed && !self.is_scratch(folder) {
                self.may_lose(call, Some(UNTOLD.to_owned()));
            }
            return false;
        };
        if !is_stashed {
            self.settles(call, survey.discarded(&discard), steps);
            return discard.source.is_none() && !call.has("-e") && survey.discarded(&discard).is_none();
        } else if !self.is_scratch(folder) {
            // A stash holds no commit and no other repository, and it puts back the rules on what is ignored.
            let takes_repositories = call.name == "git clean" && call.uses("-f").count() > 1;
            discard.kinds.retain(|kind| *kind == Standing::Submodule || takes_repositories);
            if work == Work::Untracked {
                (discard.quirks, discard.pathspecs) = (vec![Quirk::NewRules], Vec::new());
            }
            self.may_lose(call, survey.discarded(&discard));
        }
        false
    }

    /// Replaces the loss that the model of `call` declares by the one that the repository shows, if that is less sure.
    fn settles(&mut self, call: &Invocation<'a>, work: Option<String>, steps: &mut Vec<Applied<'a>>) {
        let is_sure = |work: &str| !work.starts_with(PERHAPS) && !self.trail.has_changed && !call.has("-e");
        match work.as_deref() {
            Some(work) if work == UNTOLD || is_sure(work) => return,
            Some(_) => self.may_lose(call, work),
            None => self.relies_on_clean_tree(&call.name, call.at),
        }
        steps.retain(|step| !matches!(step.action.verb, Verb::Loses(_)));
    }

    /// Checks deleting branches or stashes.
    fn drops_history(
        &mut self,
        survey: &Survey<'_>,
        call: &Invocation<'a>,
        folder: &str,
        steps: &mut Vec<Applied<'a>>,
    ) {
        let names: Vec<&str> = call.operands.iter().map(|name| &*name.text).collect();
        let are_local = !call.has("-r,-a") && names.iter().all(|name| is_plain(name) && !name.contains('@'));
        let work = match &*call.name {
            "git stash" => survey.stashed(folder),
            "git branch" if are_local => {
                names.iter().find_map(|name| survey.held_only_by(folder, &format!("refs/heads/{name}"), &names))
            }
            _ => return,
        };
        self.settles(call, work, steps);
    }

    pub(super) fn may_lose(&mut self, call: &Invocation<'a>, work: Option<String>) {
        if let Some(work) = work {
            let harm = Harm::new(Rule::LostWork, format!("`{}` may discard {work}", call.name), call.at);
            self.harm(&State::default(), harm.certain_if(false).hint("Ask the user."));
        }
    }

    /// Checks giving up a merge or its like, which also discards the edits that were made since it stopped.
    fn aborts(&mut self, survey: &Survey<'_>, call: &Invocation<'a>, folder: &str, steps: &mut Vec<Applied<'a>>) {
        let kinds = TRACKED.to_vec();
        if survey.discarded(&Discard { folder, kinds, is_abort: true, ..Discard::default() }).is_none() {
            steps.retain(|step| step.action.verb != Verb::Unknown || !step.selected.contains("--abort"));
            self.relies_on_clean_tree(&call.name, call.at);
        }
    }

    /// Git refuses to remove a worktree with edits, but deletes its ignored files, and forgets a detached commit.
    fn removes_worktree(&mut self, survey: &Survey<'_>, call: &Invocation<'a>, state: &State) {
        for worktree in &call.operands[1..] {
            let folder = self.physical(&worktree.text, worktree.at, state);
            if !self.trail.has_changed || !text::is_known(&folder) || survey.exists(&folder) {
                let kinds = vec![Standing::Ignored, Standing::Hidden];
                self.may_lose(call, survey.discarded(&Discard { folder: &folder, kinds, ..Discard::default() }));
                self.may_lose(call, survey.held_only_by(&folder, "HEAD", &[]));
            }
        }
    }
}
