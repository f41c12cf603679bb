//! Work that git cannot restore: edits, files that it does not track, and other repositories.

use std::collections::BTreeMap;
use std::path::Path;

use guard_rules::path;

use super::git::{self, Git};
use super::status::{Entry, Standing, entries};
use super::{Survey, output, walk};
use crate::text;

pub(crate) const UNTOLD: &str = "work of which git or the disk could not tell";
/// How work is told that may not be there.
pub(crate) const PERHAPS: &str = "any edits";
/// Past this many paths, git is asked about the whole repository.
const MOST_PATHSPECS: usize = 64;

/// What a command deletes or overwrites.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    /// A resolved path, which may have holes.
    pub pattern: String,
    /// Whether all that lies under it goes too.
    pub is_deep: bool,
}

impl Survey<'_> {
    /// For each of `targets`, some of the work that would be lost with it, in words.
    pub fn unsaved(&self, targets: &[&Target]) -> Vec<Option<String>> {
        let question =
            |target: &Target| format!("unsaved {} {}", if target.is_deep { "under" } else { "at" }, target.pattern);
        let mut answers: Vec<_> = targets.iter().map(|target| self.recall(&question(target), &[UNTOLD])).collect();
        // Git is asked once for each repository.
        let mut asked: BTreeMap<String, Vec<(usize, String)>> = BTreeMap::new();
        for (index, target) in targets.iter().enumerate() {
            let answer = &mut answers[index];
            if answer.is_some() {
                continue;
            }
            let Some(places) = walk::matches(&target.pattern, target.is_deep, self.budget) else {
                *answer = Some(vec![UNTOLD.to_owned()]);
                continue;
            };
            let lost = answer.insert(Vec::new());
            for place in places {
                match self.keeper(&place) {
                    Some(Ok(root)) => asked.entry(root.to_owned()).or_default().push((index, place)),
                    Some(Err(work)) if lost.is_empty() => lost.push(work),
                    Some(Err(_)) | None => {}
                }
            }
        }
        for (root, places) in asked {
            for ((index, _), work) in places.iter().zip(self.unsaved_in(&root, &places)) {
                answers[*index].iter_mut().filter(|lost| lost.is_empty()).for_each(|lost| lost.extend(work.clone()));
            }
        }
        let answered = targets.iter().zip(answers);
        answered
            .map(|(target, answer)| self.ask(question(target), &[UNTOLD], || answer.unwrap_or_default()).pop())
            .collect()
    }

    /// The repository to ask about `place`, or else the work that is there. It is nothing if there is none to lose.
    fn keeper<'p>(&self, place: &'p str) -> Option<Result<&'p str, String>> {
        let (world, root) = (self.world, git::root_of(place));
        let is_own = path::below(place, &world.workspace).is_some();
        // A temp directory is there to be emptied, but for the worktrees in it.
        let is_worktree = |root: &str| Path::new(root).join(".git").is_file();
        let is_temp = world.temp_folders().any(|temp| path::below(place, temp).is_some());
        match root {
            Some(root) if !is_own && is_temp && !is_worktree(root) => None,
            Some(root) if root == place => Some(Err(format!("the repository or worktree `{}`", text::show(place)))),
            Some(root) => Some(Ok(root)),
            None if is_own => {
                let file = walk::first_work(place, &world.workspace, Some(&world.workspace), self.budget)?;
                Some(Err(format!("`{}`, which no repository holds", text::show(&file))))
            }
            None => None,
        }
    }

    fn unsaved_in(&self, root: &str, places: &[(usize, String)]) -> Vec<Option<String>> {
        let literal =
            |(_, place): &(usize, String)| format!(":(literal,icase){}", path::below(place, root).unwrap_or(""));
        let pathspecs: Vec<String> = places.iter().map(literal).filter(|_| places.len() <= MOST_PATHSPECS).collect();
        let pathspecs: Vec<&str> = pathspecs.iter().map(String::as_str).collect();
        let git = Git::new(root, &self.world.workspace, self.budget);
        let Some(entries) = git.and_then(|git| entries(&git, root, &pathspecs, true)) else {
            return vec![Some(UNTOLD.to_owned()); places.len()];
        };
        // The disk may ignore case, so that the command and git spell one file in two ways.
        let by_path: BTreeMap<_, _> = entries.iter().map(|entry| (path::folded(&entry.path), entry)).collect();
        let work = |(_, place): &(usize, String)| {
            let folded = path::folded(place);
            let folder = format!("{folded}/");
            let mut around = path::holders(&folded).filter_map(|holder| by_path.get(holder));
            let inside = by_path.range::<str, _>((std::ops::Bound::Included(&*folder), std::ops::Bound::Unbounded));
            let mut inside = inside.take_while(|(path, _)| path.starts_with(&folder)).map(|(_, entry)| entry);
            around
                .find_map(|entry| self.work_at(place, entry, root))
                .or_else(|| inside.find_map(|entry| self.work_at(&entry.path, entry, root)))
        };
        places.iter().map(work).collect()
    }

    /// The work at `place`, which is the path of `entry` or lies under it.
    pub(super) fn work_at(&self, place: &str, entry: &Entry, root: &str) -> Option<String> {
        let shown = |place: &str| text::show(path::below(place, root).unwrap_or(place));
        let (is_ignored, what) = match entry.standing {
            Standing::Hidden | Standing::Submodule => {
                let is_there = Path::new(place).is_file() || Path::new(place).join(".git").exists();
                return is_there.then(|| format!("{PERHAPS} to `{}`, at which git does not look", shown(place)));
            }
            Standing::Staged | Standing::Edited => return Some(format!("the edits to `{}`", shown(place))),
            Standing::Untracked => (false, "untracked"),
            Standing::Ignored => (true, "ignored"),
        };
        match walk::first_work(place, root, is_ignored.then(|| path::dir_name(&entry.path)), self.budget) {
            Some(file) if path::base_name(&file) == ".git" => {
                Some(format!("{PERHAPS} in the repository `{}`", shown(path::dir_name(&file))))
            }
            // A tool may have written it after all.
            Some(file) if is_ignored && output::is_shared(path::below(&file, root).unwrap_or("")) => {
                Some(format!("{PERHAPS} in the ignored file `{}`", shown(&file)))
            }
            Some(file) => Some(format!("the {what} file `{}`", shown(&file))),
            None if Path::new(place).is_dir() => {
                self.worktree_under(place, root).map(|worktree| format!("the worktree `{}`", shown(&worktree)))
            }
            None => None,
        }
    }

    /// A worktree of the repository at `root` that lies under `folder`.
    fn worktree_under(&self, folder: &str, root: &str) -> Option<String> {
        let repository = Path::new(root).join(".git");
        if repository.is_dir() && !repository.join("worktrees").exists() {
            return None;
        }
        let git = Git::new(root, &self.world.workspace, self.budget);
        let Some(listed) = git.and_then(|git| git.run(&["worktree", "list", "--porcelain"])) else {
            return Some(folder.to_owned());
        };
        let mut worktrees = listed.lines().filter_map(|line| line.strip_prefix("worktree "));
        worktrees.find(|worktree| path::below(worktree, folder).is_some()).map(str::to_owned)
    }
}
