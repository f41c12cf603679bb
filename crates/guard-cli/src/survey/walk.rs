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
        let below = |folder| path::below(&place, folder).unwrap_or("");
        let ignored = ignored_in.map_or("", below);
        let maker = if output::is_named_so(below(root), false) || output::is_named_so(ignored, true) {
            Some(Maker::Installer(1))
        } else if output::is_shared(ignored) {
            let is_ignored = |folder: &&str| folder.len() + ignored.len() > place.len();
            let is_folder = fs::symlink_metadata(&place).is_ok_and(|kind| kind.is_dir());
            let parent = path::dir_name(if is_folder { &place } else { path::dir_name(&place) });
            let is_marked = path::holders(parent).filter(is_ignored).any(output::is_marked);
            Some(if is_marked { Maker::Tool } else { Maker::Anyone })
        } else {
            None
        };
        if let Some(maker) = maker {
            match stray_in_output(&place, maker, root, budget) {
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

/// Who has put the files into a folder of build output.
#[derive(Clone, Copy, PartialEq)]
enum Maker {
    Anyone,
    Tool,
    /// A tool whose folders may be huge, and hold keys for the tests of packages. This one lies so many levels down.
    Installer(usize),
}

/// What no tool makes again in the build output at `place`: a repository, a secret, or a file that a person may have written.
fn stray_in_output(place: &str, maker: Maker, root: &str, budget: &Budget) -> Option<String> {
    /// Far enough for `.venv/src/package/.git` and `node_modules/@scope/package/.git`.
    const LEVELS: usize = 3;
    let is_written = |file: &str, maker| {
        (maker == Maker::Anyone || output::is_beside_packages(file)) && !output::is_emitted(file, root)
    };
    let kind = fs::symlink_metadata(place).ok();
    if !kind.as_ref().is_some_and(fs::Metadata::is_dir) {
        let is_stray = crate::judge::is_secret(place, budget) || kind?.is_file() && is_written(place, maker);
        return is_stray.then(|| place.to_owned());
    }
    let mut pending = vec![(place.to_owned(), maker)];
    while let Some((folder, maker)) = pending.pop() {
        let Some(entries) = entries(&folder, budget) else { return Some(folder) };
        let below = match maker {
            Maker::Anyone if output::is_marked(&folder) => Maker::Tool,
            Maker::Anyone | Maker::Tool => maker,
            Maker::Installer(level) => Maker::Installer(level + 1),
        };
        for (name, kind) in entries {
            let inner = path::resolve(&folder, &name);
            let may_be_secret = !matches!(maker, Maker::Installer(2..));
            let is_stray = || {
                may_be_secret && crate::judge::is_named_as_secret(&name, budget)
                    || !output::is_named_so(&name, true) && is_written(&inner, maker)
            };
            if name.ends_with(".git") || kind.is_file() && is_stray() {
                return Some(inner);
            } else if kind.is_dir() && maker != Maker::Installer(LEVELS) {
                let is_installed = !matches!(maker, Maker::Installer(_)) && output::is_named_so(&name, true);
                pending.push((inner, if is_installed { Maker::Installer(1) } else { below }));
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
