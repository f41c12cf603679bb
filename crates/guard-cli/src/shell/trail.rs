//! What the script has read and changed so far, on any way through it. Later commands are judged by that.

use std::collections::BTreeSet;

use guard_rules::path;
use rustc_hash::{FxHashMap, FxHashSet};

use super::origins::Origins;
use super::{Arg, Exit, Shell, State, States};
use crate::Rule;
use crate::effects::{Access, Harm};
use crate::hints;
use crate::syntax::At;
use crate::text;

/// The text of more scripts than this is not relied on.
const MOST_SCRIPTS: usize = 16;
const MOST_PROJECT_FILES: usize = 64;

#[derive(Default)]
pub(crate) struct Trail {
    /// Counts the reads.
    pub clock: usize,
    /// When each path was last read, and whether its contents were put out.
    reads: FxHashMap<String, (usize, bool)>,
    /// The paths whose contents were changed, each with the place of the command that did it.
    changes: FxHashSet<(String, At)>,
    /// The scripts that were run for their known text, each with the place that wrote it.
    relied_on: Vec<(String, At)>,
    /// The files whose text on disk was followed.
    read_from_disk: BTreeSet<String>,
    /// Counts the commands that may have changed any file.
    pub disturbances: usize,
    /// The files into which the script has put something.
    pub stored: BTreeSet<String>,
    /// The folders that were filled from an archive, a patch or a clone, each with where that came from.
    pub unpacked: Origins,
    /// Where the contents of the stored files came from.
    pub contents: Origins,
    /// The archives that hold all of the workspace.
    pub archives: BTreeSet<String>,
    /// The folders that hold a copy of all of it, or with the disk of any secret.
    pub copies: BTreeSet<String>,
    /// The folders in which a `config` or a hook was written, as a bare repository has them.
    pub bare_folders: FxHashSet<String>,
    /// The files that a trusted tool has written.
    pub built: BTreeSet<String>,
    /// Where the script calls `mktemp`.
    pub mktemps: FxHashSet<At>,
    /// The folders in which a repository was started.
    pub repositories: BTreeSet<String>,
    /// Those in which a worktree was added, which shares its branches with another.
    pub worktrees: BTreeSet<String>,
    /// Some file, or the repository, may no longer be as it was.
    pub has_changed: bool,
    /// A program has run that may have changed files which it does not name.
    pub has_run_tool: bool,
    pub has_moved: bool,
    pub has_new_remote: bool,
    pub has_reversed_patch: bool,
    pub has_job: bool,
    /// A file of the user's has been read that lies outside the workspace and the temp directories.
    pub has_read_outside: bool,
    pub has_staged: bool,
    /// Edits were staged and then committed.
    pub has_committed: bool,
    pub has_stashed_ignored: bool,
    /// Git has been told not to look at some file.
    pub has_hidden_edits: bool,
    /// A file has been made whose name would not stay one word.
    pub has_odd_name: bool,
}

/// Whether a change to `changed`, or to all that is under it, may reach `file`.
pub(crate) fn may_reach(changed: &str, file: &str) -> bool {
    let (changed, file) = (path::folded(changed), path::folded(file));
    match changed.find(text::is_hole) {
        Some(hole) => file.starts_with(&changed[..hole]),
        None => path::below(&file, &changed).is_some(),
    }
}

impl Trail {
    pub fn disturb(&mut self) {
        self.disturbances += 1;
        self.has_changed = true;
    }

    pub fn may_have_written(&self, file: &str) -> bool {
        self.changes.iter().any(|(path, _)| may_reach(path, file))
    }

    /// Whether a file called `name` was written, in any folder.
    pub fn has_written(&self, name: &str) -> bool {
        self.changes.iter().any(|(file, _)| path::base_name(file).eq_ignore_ascii_case(name))
    }

    /// Notes that the text of `file` is taken to stay as it is on disk, and says whether it may be.
    pub fn rely_on(&mut self, file: &str) -> bool {
        self.read_from_disk.insert(file.to_owned());
        self.read_from_disk.len() <= MOST_PROJECT_FILES
    }

    /// Whether a file that was read from disk may have been written since.
    pub fn has_stale_text(&self) -> bool {
        self.read_from_disk.iter().any(|file| self.may_have_written(file))
    }

    pub fn has_run_script_in(&self, folder: &str) -> bool {
        self.relied_on.iter().any(|(script, _)| path::dir_name(script) == folder)
    }

    /// How much has been done that a job in the background, though written earlier, may come upon.
    pub fn in_time_for_jobs(&self) -> usize {
        if self.has_job { self.stored.len() + self.unpacked.len() + usize::from(self.has_new_remote) } else { 0 }
    }
}

impl Shell<'_> {
    /// Notes an access to the resolved `path`.
    pub fn leave_trail(&mut self, path: &str, access: Access, at: At) {
        let trail = &mut self.trail;
        match access {
            Access::Read | Access::ReadTree | Access::Peek => {
                trail.reads.insert(path.to_owned(), (trail.clock, access != Access::Peek));
                trail.clock += 1;
            }
            Access::Mode | Access::ModeTree | Access::Create | Access::Delete | Access::DeleteTree => trail.disturb(),
            Access::Write | Access::Append | Access::WriteTree | Access::Replace | Access::Move => {
                trail.disturb();
                trail.has_moved |= access == Access::Move;
                trail.changes.insert((path.to_owned(), at));
                let bare = path.strip_suffix("/config").or(path::dir_name(path).strip_suffix("/hooks"));
                trail.bare_folders.extend(bare.map(str::to_owned));
                if trail.relied_on.iter().any(|(script, writer)| *writer != at && may_reach(path, script)) {
                    self.give_up(at, "this may change a script that the command also runs");
                }
            }
        }
    }

    /// Checks emptying `file` before or while the commands run that have read since the time `since`.
    pub fn empties(&mut self, file: &Arg, since: Option<usize>, state: &State) {
        let Some(since) = since.filter(|since| *since < self.trail.clock) else { return };
        for place in self.locate(file, true, state).into_iter().flatten() {
            if let Some(&(_, is_input)) = self.trail.reads.get(&place.path).filter(|(time, _)| *time >= since) {
                let message = format!("this empties `{}`, which the same command reads", text::show(&place.path));
                let harm = Harm::new(Rule::LostWork, message, file.at);
                let is_certain = is_input && place.is_certain && text::is_known(&place.path);
                self.harm(state, harm.certain_if(is_certain).hint(hints::WRITE_BESIDE));
            }
        }
    }

    /// The ways in which writing `contents` over `file` ends. Where it succeeds, a script's text is known.
    pub(super) fn wrote_whole(&mut self, file: &Arg, contents: &str, state: State) -> States {
        let is_script =
            contents.starts_with("#!") || [".sh", ".bash", ".zsh", ".py"].iter().any(|end| file.text.ends_with(end));
        let is_exact = is_script
            && text::is_known(contents)
            && state.exit != Exit::Failure
            && state.frame.scripts.len() < MOST_SCRIPTS;
        let places = if is_exact { self.locate(file, true, &state) } else { None };
        let Some([place]) = places.as_deref() else { return vec![state] };
        let failed = state.clone().ending(Exit::Failure);
        let mut written = state.ending(Exit::Success);
        written.frame_mut().scripts.insert(place.path.clone(), (contents.into(), file.at));
        vec![written, failed]
    }

    /// The text of `file`, if this way through the script has written it and nothing else changes it, before or after.
    pub fn exact_text(&mut self, file: &Arg, state: &State) -> Option<String> {
        let [place] = &self.locate(file, true, state).filter(|_| !state.frame.scripts.is_empty())?[..] else {
            return None;
        };
        let (contents, writer) = state.frame.scripts.get(&place.path).filter(|_| text::is_known(&place.path))?;
        let is_changed = self.trail.changes.iter().any(|(path, at)| at != writer && may_reach(path, &place.path));
        let relied_on = (place.path.clone(), *writer);
        if is_changed || self.disk.written(&place.path) != Some(contents) || self.trail.has_job {
            return None;
        } else if !self.trail.relied_on.contains(&relied_on) {
            self.trail.relied_on.push(relied_on);
        }
        (self.trail.relied_on.len() <= MOST_SCRIPTS).then(|| contents.to_string())
    }
}
