//! A file tool's call, as the shell command that has the same effects. So one judge holds both to the policy.

use std::path::{Path, PathBuf};

use guard_rules::path;
use guard_rules::shell::quote;
use percent_encoding::percent_decode_str;
use rustc_hash::FxHashSet;

use super::Agent;

/// What a tool does with a path.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Read,
    /// Reading what lies under it.
    Search,
    Write,
    /// Writing without a look at what is there.
    Replace,
    Delete,
}

/// One path of a file tool's call.
pub(super) struct Touch {
    pub how: Use,
    /// As the model wrote it.
    pub path: String,
    /// The files to which a search keeps.
    pub glob: Option<String>,
    /// If there is no such file, the agent takes any whose path ends so.
    pub is_sought: bool,
    pub change: Change,
}

/// What a write does to the text of a file, as far as that tells an edit from a loss.
#[derive(Clone)]
pub(super) enum Change {
    /// It keeps what it does not name.
    Partial,
    /// It puts this in the place of all of it.
    Whole(String),
    /// It takes this out, and puts nothing in.
    Cut(String),
}

impl Change {
    /// Whether it leaves nothing of the file at `path`.
    fn wipes(&self, path: &str) -> bool {
        let old = || crate::survey::plain_text(path);
        match self {
            Self::Partial => false,
            Self::Cut(cut) => old().is_some_and(|old| old.replace(cut, "").trim().is_empty()),
            Self::Whole(new) => {
                let lines: FxHashSet<&str> = new.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
                old().is_none_or(|old| !old.lines().any(|line| lines.contains(line.trim())))
            }
        }
    }
}

impl Touch {
    pub fn new(how: Use, path: &str) -> Self {
        Self { how, path: path.to_owned(), glob: None, is_sought: false, change: Change::Partial }
    }

    /// Whether it cannot be told which file the agent will take.
    pub fn is_lost(&self, cwd: &str) -> bool {
        self.is_sought && !self.path.starts_with('/') && !Path::new(cwd).join(&self.path).exists()
    }

    /// Each absolute path that an agent may make of this one. They tidy a path after the hook has seen it.
    pub fn paths(&self, cwd: &str, home: &str) -> Vec<String> {
        let tidyings: [&dyn Fn(&str) -> String; 7] = [
            &|path| path.trim().replace('\0', ""),
            &|path| path.strip_prefix('@').unwrap_or(path).to_owned(),
            &|path| path.strip_prefix("file://").unwrap_or(path).to_owned(),
            &|path| percent_decode_str(path).decode_utf8_lossy().into_owned(),
            &|path| path.replace('\\', ""),
            &|path| path::below(path, "~").map_or_else(|| path.to_owned(), |rest| format!("{home}/{rest}")),
            // Some take out a `..` before the links are followed, and some leave it to the system.
            &|path| if path.contains("..") { path::resolve(cwd, path) } else { path.to_owned() },
        ];
        let mut paths = vec![self.path.clone()];
        for tidy in tidyings {
            paths.extend(paths.iter().map(|path| tidy(path)).collect::<Vec<_>>());
            paths.sort_unstable();
            paths.dedup();
        }
        paths.into_iter().map(|path| if path.starts_with('/') { path } else { format!("{cwd}/{path}") }).collect()
    }

    /// The command that does the same to `path`.
    pub fn command(&self, path: &str) -> String {
        let is_wiped = self.how == Use::Write && path.starts_with('/') && self.change.wipes(path);
        let path = quote(path);
        match (if is_wiped { Use::Replace } else { self.how }, &self.glob) {
            (Use::Read, _) => format!("cat {path}"),
            (Use::Search, None) => format!("grep -r x {path}"),
            (Use::Search, Some(glob)) if glob.starts_with('/') => format!("grep -r x {}", pattern(glob)),
            (Use::Search, Some(glob)) => {
                // The glob holds at any depth.
                let name = Some(path::base_name(glob)).filter(|name| !name.contains(['{', '}', '!'])).unwrap_or("*");
                format!(
                    "grep -r x {path}/{}; find {path} -type f -name {} -exec cat {{}} +",
                    pattern(glob),
                    quote(name)
                )
            }
            // The agent has read what it changes, so this is an edit, which loses no work.
            (Use::Write, _) => format!("sed -i p {path}"),
            (Use::Replace, _) => format!("truncate -s0 {path}"),
            (Use::Delete, _) => format!("rm -r {path}"),
        }
    }
}

/// `glob` as a shell word in which nothing acts but its wildcards and braces.
fn pattern(glob: &str) -> String {
    let mut word = String::new();
    for c in glob.trim_start_matches("**/").chars() {
        match c {
            '\n' => word.push('?'),
            _ if c.is_alphanumeric() || "*?[]{},/._-".contains(c) => word.push(c),
            _ => word.extend(['\\', c]),
        }
    }
    word
}

/// The place for the agent's own plans and notes that `path` lies in, if any.
pub(super) fn notes_folder(agent: Agent, path: &str) -> Option<PathBuf> {
    let (home, path) = (agent.home()?, path::resolve("/", path));
    let names: Vec<&str> = path::names(Path::new(&path).strip_prefix(&home).ok()?.to_str()?).collect();
    agent.row().notes.iter().find_map(|pattern| {
        let start = names.get(..path::names(pattern).count())?;
        let fits = path::names(pattern).zip(start).all(|(wanted, name)| wanted == "*" || wanted == *name);
        fits.then(|| home.join(start.join("/")))
    })
}
