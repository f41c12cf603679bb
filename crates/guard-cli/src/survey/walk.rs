//! Walks of the real disk. They follow no link.

use std::{fs, io};

use guard_core::Budget;
use guard_rules::path;

use super::output;
use crate::effects::reach::{self, Reach};
use crate::text::{self, Hole};

/// The entries of `folder`, each with its type. It is nothing if they cannot all be told.
fn entries(folder: &str, budget: &Budget) -> Option<Vec<(String, fs::FileType)>> {
    budget.check().ok()?;
    let entry = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.ok()?;
        Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?))
    };
    match fs::read_dir(folder) {
        Ok(listing) => listing.map(entry).collect(),
        Err(error) => is_absent(&error).then(Vec::new),
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// The files and, if `with_folders`, the folders that the resolved `pattern` may name.
pub(super) fn matches(pattern: &str, with_folders: bool, budget: &Budget) -> Option<Vec<String>> {
    matches_of_kind(pattern, |kind| kind.is_file() || kind.is_dir() && with_folders, budget)
}

/// What the resolved `pattern` may name, of the kinds that are `wanted`.
pub(super) fn matches_of_kind(
    pattern: &str,
    wanted: impl Fn(&fs::Metadata) -> bool,
    budget: &Budget,
) -> Option<Vec<String>> {
    let names: Vec<&str> = path::names(pattern).collect();
    let (mut pending, mut found) = (vec![("/".to_owned(), 0)], Vec::new());
    while let Some((place, done)) = pending.pop() {
        let Some(&name) = names.get(done) else {
            match fs::symlink_metadata(&place) {
                Ok(kind) if wanted(&kind) => found.push(place),
                Err(error) if !is_absent(&error) => return None,
                Ok(_) | Err(_) => {}
            }
            continue;
        };
        // Such a piece may hold a slash, so it stands for any number of names.
        let spans = |hole: Hole| hole.is_folders() || hole == Hole::Token || hole.is_wild();
        if text::is_known(name) {
            pending.push((path::resolve(&place, name), done + 1));
        } else if let Some(hole) = text::holes(name).find(|&hole| spans(hole)) {
            let is_whole_name = hole.is_folders() && name == hole.as_str();
            let start = &name[..name.find(text::is_hole).unwrap_or(0)];
            for (entry, kind) in entries(&place, budget)?.into_iter().filter(|(entry, _)| entry.starts_with(start)) {
                let inner = path::resolve(&place, &entry);
                if !is_whole_name || done + 1 == names.len() && !kind.is_dir() {
                    pending.push((inner, names.len()));
                } else if kind.is_dir() && entry != ".git" && !output::is_named_so(&entry, false) {
                    pending.push((inner, done));
                }
            }
            pending.extend(is_whole_name.then_some((place, done + 1)));
        } else {
            let fits = |(entry, _): &(String, _)| reach::fits(name, entry) != Reach::No;
            let fitting = entries(&place, budget)?.into_iter().filter(fits);
            pending.extend(fitting.map(|(entry, _)| (path::resolve(&place, &entry), done + 1)));
        }
    }
    found.sort_unstable();
    Some(found)
}

/// The first file at or under `place` that holds anything and is not build output. Names count from `root` on.
/// Git ignores those from the folder `ignored_in` on. What cannot be read counts as such a file.
pub(super) fn first_work(place: &str, root: &str, ignored_in: Option<&str>, budget: &Budget) -> Option<String> {
    let mut pending = vec![place.to_owned()];
    while let Some(place) = pending.pop() {
        let is_output = |from, is_ignored| output::is_named_so(path::below(&place, from).unwrap_or(""), is_ignored);
        if is_output(root, false) || ignored_in.is_some_and(|folder| is_output(folder, true)) {
            match stray_in_output(&place, is_output(root, false), budget) {
                None => continue,
                stray => return stray,
            }
        }
        match fs::symlink_metadata(&place) {
            Ok(kind) if kind.is_dir() => {
                let Some(entries) = entries(&place, budget) else { return Some(place) };
                pending.extend(entries.iter().map(|(entry, _)| path::resolve(&place, entry)));
            }
            Ok(_) if output::ends_so(&place, ignored_in.is_some()) => {}
            Ok(kind) if kind.is_file() && kind.len() > 0 && !output::is_program(&place) => return Some(place),
            // Git gives a name that is not UTF-8 in a spelling that the disk does not have.
            Err(error) if !is_absent(&error) || place.contains(char::REPLACEMENT_CHARACTER) => return Some(place),
            Ok(_) | Err(_) => {}
        }
    }
    None
}

/// A repository or a secret in the build output at `place`, since no tool makes those again.
///
/// A folder that only tools use may be huge, and its packages hold keys for their tests. So only its top is looked at.
fn stray_in_output(place: &str, is_of_tools: bool, budget: &Budget) -> Option<String> {
    /// Far enough for `.venv/src/package/.git` and `node_modules/@scope/package/.git`.
    const LEVELS: usize = 3;
    let is_folder = fs::symlink_metadata(place).is_ok_and(|kind| kind.is_dir());
    if !is_folder && crate::judge::is_secret(place, budget) {
        return Some(place.to_owned());
    }
    let mut pending = Vec::from_iter(is_folder.then(|| (place.to_owned(), is_of_tools.then_some(1))));
    while let Some((folder, level)) = pending.pop() {
        let Some(entries) = entries(&folder, budget) else { return Some(folder) };
        for (name, kind) in entries {
            let inner = path::resolve(&folder, &name);
            let may_be_secret = kind.is_file() && level.is_none_or(|level| level == 1);
            if name.ends_with(".git") || may_be_secret && crate::judge::is_named_as_secret(&name, budget) {
                return Some(inner);
            } else if kind.is_dir() && level != Some(LEVELS) {
                let is_of_tools = name == "site-packages" || output::is_named_so(&name, false);
                pending.push((inner, level.map(|level| level + 1).or(is_of_tools.then_some(1))));
            }
        }
    }
    None
}

/// The files called `name` under what the resolved `pattern` may name, but for those in `.git` and in folders of tools.
pub(crate) fn named_under(pattern: &str, name: &str, budget: &Budget) -> Option<Vec<String>> {
    matches(&format!("{pattern}/{}/{name}", Hole::Folders.as_str()), false, budget)
}

/// The same for files of any name.
pub(super) fn files_under(pattern: &str, budget: &Budget) -> Option<Vec<String>> {
    named_under(pattern, Hole::Every.as_str(), budget)
}

pub(super) fn has_other_names(file: &fs::Metadata) -> bool {
    #[cfg(unix)]
    return file.is_file() && std::os::unix::fs::MetadataExt::nlink(file) > 1;
    #[cfg(not(unix))]
    file.is_file()
}
