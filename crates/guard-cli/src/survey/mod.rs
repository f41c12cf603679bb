//! Questions about the real disk. Each answer is kept as a fact, so that the check can be repeated without the disk.

mod configuration;
mod discards;
mod git;
mod output;
mod status;
mod unsaved;
mod walk;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use guard_core::Budget;
use serde::{Deserialize, Serialize, Serializer};

pub(crate) use self::configuration::is_plain_setting;
pub(crate) use self::discards::Discard;
pub(crate) use self::status::{Quirk, Standing};
pub(crate) use self::unsaved::{PERHAPS, Target, UNTOLD};
pub(crate) use self::walk::named_under;
use crate::effects::World;
use crate::text;

/// A longer script or file of recipes is not read.
const LONGEST_TEXT: u64 = 256 << 10;
const TEXT: &str = "text of ";

/// What a check read from the disk: each question, with its answer. A link is listed only where there is one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Facts(BTreeMap<String, Vec<String>>);

impl Facts {
    /// Whether nothing was read.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// For a report: each file's length stands for its text.
    pub(crate) fn brief<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(question, answer)| {
            let is_text = question.starts_with(TEXT);
            let brief = |part: &String| if is_text { format!("{} bytes", part.len()) } else { part.clone() };
            (text::with_holes_shown(question), answer.iter().map(brief).collect::<Vec<_>>())
        }))
    }

    /// `path` with the links in it followed. That comes from the `given` facts if there are any.
    pub(crate) fn real_path(&mut self, path: &str, given: Option<&Self>) -> Option<String> {
        let question = format!("real path of {path}");
        let real = match given {
            Some(given) => given.0.get(&question)?.first()?.clone(),
            None => fs::canonicalize(path).ok()?.into_os_string().into_string().ok()?,
        };
        if real == path {
            return None;
        }
        self.0.insert(question, vec![real.clone()]);
        Some(real)
    }
}

/// The disk as one check sees it.
pub(crate) struct Survey<'a> {
    world: &'a World,
    budget: &'a Budget,
    facts: RefCell<Facts>,
}

impl<'a> Survey<'a> {
    /// It is nothing unless the spec lets the check read the disk.
    pub fn new(world: &'a World, budget: &'a Budget) -> Option<Self> {
        world.spec.disk.then(|| Self { world, budget, facts: RefCell::new(world.facts.clone()) })
    }

    pub fn into_facts(self) -> Facts {
        self.facts.into_inner()
    }

    /// The answer to `question` that is already known, or that the spec gives. `unrecorded` stands in for one that it lacks.
    fn recall(&self, question: &str, unrecorded: &[&str]) -> Option<Vec<String>> {
        match &self.world.spec.facts {
            Some(given) => Some(given.0.get(question).cloned().unwrap_or_else(|| owned(unrecorded))),
            None => self.facts.borrow().0.get(question).cloned(),
        }
    }

    fn ask(&self, question: String, unrecorded: &[&str], read: impl FnOnce() -> Vec<String>) -> Vec<String> {
        let answer = self.recall(&question, unrecorded).unwrap_or_else(read);
        self.facts.borrow_mut().0.insert(question, answer.clone());
        answer
    }

    /// Like `ask`, for the many questions whose answer is nearly always empty. Only the others are kept.
    fn ask_often(&self, question: String, read: impl FnOnce() -> Vec<String>) -> Vec<String> {
        let answer = self.recall(&question, &[]).unwrap_or_else(read);
        if !answer.is_empty() {
            self.facts.borrow_mut().0.insert(question, answer.clone());
        }
        answer
    }

    /// The target of the link at `path`, if there is one. A target that is not UTF-8 is any text.
    pub fn link(&self, path: &str) -> Option<String> {
        let read = || fs::read_link(path).map(|target| name(target.into())).into_iter().collect();
        self.ask_often(format!("link at {path}"), read).pop()
    }

    /// The links in `folder` and, if `with_folders`, its folders. A name that is not UTF-8 is any text.
    pub fn ways_out(&self, folder: &str, with_folders: bool) -> Vec<String> {
        let leads_on = |entry: &fs::DirEntry| {
            entry.file_type().is_ok_and(|kind| kind.is_symlink() || kind.is_dir() && with_folders)
        };
        self.ask_often(format!("{} in {folder}", if with_folders { "links and folders" } else { "links" }), || {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten().filter(leads_on);
            let mut names: Vec<String> = entries.map(|entry| name(entry.file_name())).collect();
            names.sort_unstable();
            names
        })
    }

    /// Whether the resolved `pattern` may name a link.
    pub fn may_name_link(&self, pattern: &str) -> bool {
        let read = || {
            let links = walk::matches_of_kind(pattern, fs::Metadata::is_symlink, self.budget);
            owned(if links.is_some_and(|links| links.is_empty()) { &[] } else { &["yes"] })
        };
        !self.ask_often(format!("links among {pattern}"), read).is_empty()
    }

    /// Whether anything may be at `path`.
    pub fn exists(&self, path: &str) -> bool {
        let is_absent = || walk::matches(path, true, self.budget).is_some_and(|found| found.is_empty());
        let read = || owned(if is_absent() && self.link(path).is_none() { &[] } else { &["yes"] });
        !self.ask(format!("anything at {path}"), &["yes"], read).is_empty()
    }

    /// A file that the resolved `pattern` may name, and that has another name too.
    pub fn hard_link(&self, pattern: &str) -> Option<String> {
        let read = || first_such(walk::matches_of_kind(pattern, walk::has_other_names, self.budget), |_| true);
        self.ask_often(format!("hard link among {pattern}"), read).pop()
    }

    /// A file that the resolved `pattern` may name, and that may be a secret under another name. Programs are none, nor
    /// are the packages that an installer shares between projects.
    pub fn secret_alias(&self, pattern: &str) -> Option<String> {
        let read = || {
            let files = walk::matches_of_kind(pattern, walk::has_other_names, self.budget);
            first_such(files, |file| {
                !output::is_named_so(file, true) && !output::ends_so(file, true) && !output::is_program(file)
            })
        };
        self.ask_often(format!("other name of a file among {pattern}"), read).pop()
    }

    /// A path that the resolved `pattern` may name, and that a shell or `xargs` would not take as one plain word.
    pub fn odd_name(&self, pattern: &str) -> Option<String> {
        self.ask_often(format!("odd name among {pattern}"), || self.filled_in(pattern, text::is_splittable)).pop()
    }

    /// One that a list of lines would show as two.
    pub fn broken_name(&self, pattern: &str) -> Option<String> {
        self.ask_often(format!("line break among {pattern}"), || self.filled_in(pattern, |part| part.contains('\n')))
            .pop()
    }

    /// One that a program would take for an option.
    pub fn dashed_name(&self, pattern: &str) -> Option<String> {
        self.ask_often(format!("dash among {pattern}"), || self.filled_in(pattern, |part| part.starts_with('-'))).pop()
    }

    /// The first match of `pattern` whose part from the first hole on `is_wanted`.
    fn filled_in(&self, pattern: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let spelt = pattern.find(text::is_hole).unwrap_or(pattern.len());
        first_such(walk::matches_of_kind(pattern, |_| true, self.budget), |path| {
            path.get(spelt..).is_none_or(&is_wanted)
        })
    }

    /// How many lines the files have that the resolved `pattern` may name, where that can be told.
    pub fn line_counts(&self, pattern: &str) -> Vec<Option<usize>> {
        self.counts(format!("lines in {pattern}"), pattern, |text| Some(text.lines().count()))
    }

    /// The same for the lines that are not blank and hold none of the lower-case `words`, in the files that hold any.
    pub fn lines_without(&self, pattern: &str, words: &BTreeSet<String>) -> Vec<Option<usize>> {
        let has_word = |text: &str| words.iter().any(|word| text.contains(word));
        self.counts(format!("lines without {words:?} in {pattern}"), pattern, |text| {
            let text = text.to_lowercase();
            has_word(&text).then(|| text.lines().filter(|line| !line.trim().is_empty() && !has_word(line)).count())
        })
    }

    fn counts(&self, question: String, pattern: &str, count: impl Fn(&str) -> Option<usize>) -> Vec<Option<usize>> {
        let told = |file: &String| match plain_text(file) {
            Some(text) => count(&text).map(|count| count.to_string()),
            None => Some(UNTOLD.to_owned()),
        };
        let read = || {
            walk::matches(pattern, false, self.budget)
                .map_or(owned(&[UNTOLD]), |files| files.iter().filter_map(told).collect())
        };
        self.ask_often(question, read).iter().map(|count| count.parse().ok()).collect()
    }

    /// Whether there is a program, or a link to one, at `path`.
    pub fn has_program(&self, path: &str) -> bool {
        let read = || owned(if fs::symlink_metadata(path).is_ok() { &["yes"] } else { &[] });
        !self.ask_often(format!("program at {path}"), read).is_empty()
    }

    /// A secret at or under what the resolved `pattern` may name.
    pub fn secret_under(&self, pattern: &str) -> Option<String> {
        let is_secret = |path: &str| crate::judge::is_secret(path, self.budget);
        let read = || first_such(walk::files_under(pattern, self.budget), is_secret);
        self.ask_often(format!("secret under {pattern}"), read).pop()
    }

    /// The names in `folder` that are `name` but for the case of their letters.
    pub fn spellings(&self, folder: &str, name: &str) -> Vec<String> {
        self.ask_often(format!("spellings of {name} in {folder}"), || {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
            let mut names: Vec<String> = names.filter(|found| found.eq_ignore_ascii_case(name)).collect();
            names.sort_unstable();
            names
        })
    }

    /// The names that the INI or YAML file at `path` sets at its top level. Their values may be secret, and are not kept.
    pub fn settings(&self, path: &str) -> Vec<String> {
        let is_yaml = path.ends_with("ml");
        let read = || {
            let Some(text) = plain_text(path) else {
                return owned(if fs::symlink_metadata(path).is_ok() { &[UNTOLD] } else { &[] });
            };
            let lines = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty());
            let lines = lines.filter(|line| !line.trim_start().starts_with(['#', ';'])).enumerate();
            let tops = lines.filter(|(index, line)| !is_yaml || *index == 0 || !line.starts_with([' ', '-']));
            let name = |line: &str| match line.split_once(if is_yaml { ':' } else { '=' }) {
                Some((name, _)) if !is_yaml => name.trim().rsplit(':').next().unwrap_or("").to_owned(),
                Some((name, _)) => name.to_owned(),
                None => UNTOLD.to_owned(),
            };
            tops.map(|(_, line)| name(line)).collect()
        };
        self.ask_often(format!("settings in {path}"), read)
    }

    /// The hooks of the repository that `folder` lies in. Where its own settings move them, any may be there.
    pub fn hooks(&self, folder: &str) -> Vec<String> {
        self.ask_often(format!("hooks from {folder}"), || {
            let Some(repository) = git::repository_of(folder) else { return Vec::new() };
            let settings = plain_text(&format!("{repository}/config")).unwrap_or_default();
            let entries = fs::read_dir(format!("{repository}/hooks")).into_iter().flatten().flatten();
            let mut names: Vec<String> = entries.map(|entry| name(entry.file_name())).collect();
            names.retain(|name| !name.contains('.'));
            names.extend(settings.to_ascii_lowercase().contains("hookspath").then(|| text::ANY.to_owned()));
            names.sort_unstable();
            names
        })
    }

    /// Whether `path` is a folder that can be entered.
    pub fn is_folder(&self, path: &str) -> bool {
        let read = || owned(if fs::metadata(format!("{path}/.")).is_ok() { &["yes"] } else { &[] });
        !self.ask(format!("folder at {path}"), &[], read).is_empty()
    }

    /// The text of the plain file at `path`.
    pub fn text(&self, path: &str) -> Option<String> {
        let read = || plain_text(path).into_iter().collect();
        self.ask_often(format!("{TEXT}{path}"), read).pop().filter(|text| text::is_known(text) && !text.contains('\0'))
    }
}

/// The text of the file at `path`, unless it is long or no plain file.
pub(crate) fn plain_text(path: &str) -> Option<String> {
    let is_plain = fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= LONGEST_TEXT);
    is_plain.then(|| fs::read_to_string(path).ok()).flatten()
}

/// The first of the `paths` that a walk found which `is_wanted`. If it did not end, any path may be there.
fn first_such(paths: Option<Vec<String>>, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    paths.map_or_else(
        || owned(&[text::ANY]),
        |paths| paths.into_iter().find(|path| is_wanted(path)).into_iter().collect(),
    )
}

fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.to_owned()).collect()
}

fn name(name: std::ffi::OsString) -> String {
    name.into_string().ok().filter(|name| text::is_known(name)).unwrap_or_else(|| text::ANY.to_owned())
}
