//! What a command of git would throw away: changes to files, what stands where it puts others, and commits.

use guard_rules::path;
use rustc_hash::FxHashSet;

use super::git::{self, Git};
use super::status::{Quirk, Standing, entries, is_in_the_way};
use super::{PERHAPS, Survey, UNTOLD};
use crate::text;

const LONE_COMMITS: &str = "commits that no other branch holds";

/// What a command of git throws away.
#[derive(Default)]
pub(crate) struct Discard<'a> {
    /// Where it runs.
    pub folder: &'a str,
    /// None stands for the whole repository.
    pub pathspecs: Vec<&'a str>,
    /// A submodule counts only where git is set to go into them.
    pub kinds: Vec<Standing>,
    /// It also throws away what has one of these.
    pub quirks: Vec<Quirk>,
    /// The commit whose files it puts in place.
    pub source: Option<&'a str>,
    /// Whether the branch is moved to that commit.
    pub moves_branch: bool,
    /// Whether the last commit is left for that one, while its branch, if it has one, stays.
    pub leaves_head: bool,
    /// Whether it undoes a merge that has stopped, so that what git itself wrote for that is no work.
    pub is_abort: bool,
}

impl Survey<'_> {
    /// The work that `find` finds with git in `folder`, given the top of the work tree. It fails with the outer `None`.
    fn ask_git(
        &self,
        question: String,
        folder: &str,
        find: impl FnOnce(&Git<'_>, &str) -> Option<Option<String>>,
    ) -> Option<String> {
        let work = || find(&Git::new(folder, &self.world.workspace, self.budget)?, git::root_of(folder)?);
        self.ask(question, &[UNTOLD], || work().unwrap_or_else(|| Some(UNTOLD.to_owned())).into_iter().collect()).pop()
    }

    /// Some of the work that `discard` throws away, in words.
    pub fn discarded(&self, discard: &Discard<'_>) -> Option<String> {
        let Discard { folder, pathspecs, kinds, quirks, source, moves_branch, leaves_head, is_abort } = discard;
        let to = source.map(|source| format!(", {} {source}", if *moves_branch { "for a move to" } else { "for" }));
        let how = if *is_abort {
            ", since the merge"
        } else if *leaves_head {
            ", leaving HEAD"
        } else {
            ""
        };
        let to = to.unwrap_or_default();
        let question = format!("work that is {kinds:?} or {quirks:?} in {pathspecs:?} from {folder}{to}{how}");
        self.ask_git(question, folder, |git, root| match self.changes(git, root, discard)? {
            None => replaced(git, root, discard),
            work => Some(work),
        })
    }

    /// Some of the changes to files that `discard` throws away.
    fn changes(&self, git: &Git<'_>, root: &str, discard: &Discard<'_>) -> Option<Option<String>> {
        // `AUTO_MERGE` is the tree that git wrote out, with its conflict markers.
        let since_merge = "-c diff.autoRefreshIndex=false diff --numstat --no-ext-diff --no-textconv \
            --ignore-submodules=dirty AUTO_MERGE --";
        let is_as_merged = || git.run(&Vec::from_iter(since_merge.split(' '))).is_some_and(|lines| lines.is_empty());
        if discard.kinds.is_empty() && discard.quirks.is_empty() || discard.is_abort && is_as_merged() {
            return Some(None);
        }
        let lists_others = discard.kinds.iter().any(|kind| matches!(kind, Standing::Untracked | Standing::Ignored))
            || discard.quirks.contains(&Quirk::NewRules);
        Some(entries(git, root, &discard.pathspecs, lists_others)?.iter().find_map(|entry| {
            let name = || text::show(path::below(&entry.path, root).unwrap_or(&entry.path));
            let is_spared = entry.standing == Standing::Submodule && !git.may_enter_submodules;
            match entry.quirks.iter().find(|quirk| discard.quirks.contains(quirk)) {
                Some(Quirk::Displaced) => Some(format!("what has taken the place of `{}`", name())),
                Some(Quirk::OnlyStaged) if keeps_staged_lines(git, root, &entry.path) => None,
                Some(Quirk::OnlyStaged) => Some(format!("the staged version of `{}`", name())),
                Some(Quirk::NewRules) => Some(format!("the files that only the changed `{}` ignores", name())),
                Some(Quirk::Moved) => Some(format!("{PERHAPS} that were committed in `{}`", name())),
                None if is_spared || !discard.kinds.contains(&entry.standing) => None,
                None => self.work_at(&entry.path, entry, root),
            }
        }))
    }

    /// What git does not track, and stands where one of the commits has a file that `git log` lists for `revisions`.
    pub fn in_the_way_of(&self, folder: &str, revisions: &[&str]) -> Option<String> {
        self.ask_git(format!("what is in the way of {revisions:?} from {folder}"), folder, |git, root| {
            let log = "log -z -m --root --format= --name-only --no-renames --no-relative --no-show-signature \
                --diff-filter=AD";
            let names = git.run(&[&Vec::from_iter(log.split(' ')), revisions, &["--"]].concat())?;
            let tracked = git.run(&["ls-files", "-z", "--full-name", "--", ":/"])?;
            let mut seen: FxHashSet<&str> = tracked.split('\0').collect();
            let found = names.split('\0').find(|name| seen.insert(name) && is_in_the_way(root, name));
            Some(found.map(|name| format!("what stands where a commit has `{}`", text::show(name))))
        })
    }

    /// The work that is lost with `commit` once the `branches` have left it. `HEAD` stands for the current one.
    pub fn held_only_by(&self, folder: &str, commit: &str, branches: &[&str]) -> Option<String> {
        self.ask_git(format!("what of {commit} only {branches:?} hold from {folder}"), folder, |git, _| {
            let (contains, format) = (format!("--contains={commit}"), "--format=%(HEAD)%(refname)");
            let holders = git.run(&["for-each-ref", &contains, format, "refs/heads", "refs/remotes", "refs/tags"])?;
            let leaves = |holder: &str| {
                let name = holder.get(1..).and_then(|name| name.strip_prefix("refs/heads/"));
                holder.starts_with('*') && branches.contains(&"HEAD")
                    || name.is_some_and(|name| branches.contains(&name))
            };
            Some(holders.lines().all(leaves).then(|| LONE_COMMITS.to_owned()))
        })
    }

    pub fn is_in_repository(&self, folder: &str) -> bool {
        let read = || git::root_of(folder).map(str::to_owned).into_iter().collect();
        !self.ask_often(format!("work tree of {folder}"), read).is_empty()
    }

    /// Whether git may keep no record of where `HEAD` has been, so that a commit which is rewritten cannot be found again.
    pub fn lacks_reflog(&self, folder: &str) -> bool {
        let read = || {
            let git = Git::new(folder, &self.world.workspace, self.budget);
            let setting = git.and_then(|git| git.run(&["config", "--default=true", "--get", "core.logAllRefUpdates"]));
            let is_kept = setting.is_some_and(|setting| matches!(setting.trim(), "true" | "always"));
            (!is_kept).then(|| "yes".to_owned()).into_iter().collect()
        };
        !self.ask_often(format!("no reflog from {folder}"), read).is_empty()
    }

    /// The work that is stashed.
    pub fn stashed(&self, folder: &str) -> Option<String> {
        self.ask_git(format!("stashes from {folder}"), folder, |git, _| {
            Some((!git.run(&["for-each-ref", "refs/stash"])?.is_empty()).then(|| "a stash".to_owned()))
        })
    }

    /// Whether git, in `folder`, takes `word` for a commit.
    pub fn is_commit(&self, folder: &str, word: &str) -> bool {
        let read = || {
            let git = Git::new(folder, &self.world.workspace, self.budget)?;
            git.run(&["rev-parse", "--verify", "-q", &format!("{word}^{{commit}}")])
        };
        let question = format!("commit {word} from {folder}");
        !self.ask(question, &[], || read().map(|hash| hash.trim().to_owned()).into_iter().collect()).is_empty()
    }
}

/// Whether `file` still has each line that its staged version adds to the last commit.
fn keeps_staged_lines(git: &Git<'_>, root: &str, file: &str) -> bool {
    let diff = "diff --cached -U0 --text --no-color --no-ext-diff --no-textconv --no-renames --no-relative --";
    let pathspec = format!(":(top,literal){}", path::below(file, root).unwrap_or(file));
    let patch = git.run(&Vec::from_iter(diff.split(' ').chain([&*pathspec])));
    let Some((patch, text)) = patch.zip(super::plain_text(file)) else { return false };
    let lines: FxHashSet<&str> = text.lines().map(str::trim).chain([""]).collect();
    let mut added = patch.lines().skip_while(|line| !line.starts_with("@@")).filter_map(|line| line.strip_prefix('+'));
    !patch.is_empty() && added.all(|line| lines.contains(line.trim()))
}

/// What stands where the source of `discard` has a file, and the commits that it leaves behind.
fn replaced(git: &Git<'_>, root: &str, discard: &Discard<'_>) -> Option<Option<String>> {
    let Some(source) = discard.source else { return Some(None) };
    let added = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=AT", "HEAD", source, "--"];
    for name in git.run(&[&added[..], &discard.pathspecs].concat())?.split_terminator('\0') {
        if is_in_the_way(root, name) {
            return Some(Some(format!("what stands where `{source}` has `{}`", text::show(name))));
        }
    }
    let is_detached = || git.run(&["symbolic-ref", "-q", "HEAD"]).is_none_or(|branch| branch.is_empty());
    let is_left_behind = (discard.moves_branch || discard.leaves_head && is_detached())
        && !git.run(&["rev-list", "-n1", "HEAD", "--not", source, "--"])?.is_empty()
        && !git.run(&["for-each-ref", "--contains=HEAD", "--format=%(HEAD)"])?.contains(' ');
    Some(is_left_behind.then(|| LONE_COMMITS.to_owned()))
}
