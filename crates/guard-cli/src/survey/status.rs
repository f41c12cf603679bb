//! How the paths of a work tree stand with git.

use std::path::Path;

use guard_rules::path;

use super::git::Git;

/// How a path stands with git.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Standing {
    Staged,
    Edited,
    Untracked,
    Ignored,
    /// Git was told not to look at it, so it may hold edits.
    Hidden,
    /// A submodule, which is not looked into.
    Submodule,
}

/// What sets a path apart from others of its standing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Quirk {
    /// It is deleted, and something else has taken its place or that of a folder above it.
    Displaced,
    /// What is staged for it is neither in the last commit nor in the file.
    OnlyStaged,
    /// It is a `.gitignore` that is not as committed.
    NewRules,
    /// It is a submodule, at another commit than the one that is recorded.
    Moved,
}

pub(super) struct Entry {
    pub path: String,
    pub standing: Standing,
    pub quirks: Vec<Quirk>,
}

/// Whether git would have to remove anything to make the file `name` under `root`.
pub(super) fn is_in_the_way(root: &str, name: &str) -> bool {
    let stands_at = |holder: &str| {
        Path::new(root).join(holder).symlink_metadata().is_ok_and(|kind| holder == name || !kind.is_dir())
    };
    path::holders(name).any(stands_at) || name.contains(char::REPLACEMENT_CHARACTER)
}

/// The paths that `pathspecs` select and that differ, or may differ, from the last commit.
pub(super) fn entries(git: &Git<'_>, root: &str, pathspecs: &[&str], lists_others: bool) -> Option<Vec<Entry>> {
    let others: &[&str] = if lists_others { &["-uall", "--ignored=matching", "--"] } else { &["-uno", "--"] };
    let status = ["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty"];
    let status = git.start(&[&status[..], others, pathspecs].concat())?;
    let whole: &[&str] = if pathspecs.is_empty() { &[":/"] } else { pathspecs };
    let index = git.start(&[&["ls-files", "-z", "-v", "--stage", "--full-name", "--"], whole].concat())?;

    let mut entries = Vec::new();
    for line in status.output()?.split_terminator('\0') {
        let (&[staged, edited, _], name) = line.split_at_checked(3).map(|(code, name)| (code.as_bytes(), name))? else {
            return None;
        };
        let is_displaced = (staged == b'D' || edited == b'D') && is_in_the_way(root, name);
        let standing = match (staged, edited) {
            (b'?', _) => Standing::Untracked,
            (b'!', _) => Standing::Ignored,
            // To bring back a deleted file loses nothing.
            (b' ', b'D') if !is_displaced => continue,
            (_, b' ') => Standing::Staged,
            _ => Standing::Edited,
        };
        let quirks = [
            (Quirk::Displaced, is_displaced),
            (Quirk::OnlyStaged, b"AMT".contains(&staged) && b"DMT".contains(&edited)),
            (Quirk::NewRules, standing != Standing::Ignored && path::base_name(name) == ".gitignore"),
            (Quirk::Moved, edited == b'M' && Path::new(root).join(name).is_dir()),
        ];
        let quirks = quirks.into_iter().filter_map(|(quirk, has)| has.then_some(quirk)).collect();
        entries.push(Entry { path: path::resolve(root, name), standing, quirks });
    }
    for line in index.output()?.split_terminator('\0') {
        let standing = match line.get(..4)? {
            "H 10" | "H 12" => continue,
            "H 16" => Standing::Submodule,
            _ => Standing::Hidden,
        };
        entries.push(Entry { path: path::resolve(root, line.split_once('\t')?.1), standing, quirks: Vec::new() });
    }
    Some(entries)
}
