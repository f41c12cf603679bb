//! Reading a file.

use guard_rules::path;

use super::disk::Place;
use super::reach::{self, Reach};
use super::{Access, Harm};
use crate::Rule;
use crate::shell::{Arg, Shell, State, may_reach};
use crate::text::{self, Hole};

/// After more archives or copies of the workspace than this, any file is taken for one.
const MOST_ARCHIVES: usize = 16;

/// The folder in which git has the settings that a read of the resolved `file` may show.
fn settings_in(file: &str, access: Access) -> Option<&str> {
    if file.ends_with("/.gitconfig") || file.ends_with("/.config/git/config") {
        return Some("/");
    }
    let at = file.rmatch_indices("/.git").map(|(at, _)| at).find(|&at| path::below(&file[at..], "/.git").is_some())?;
    let (folder, inner) = file.split_at(at);
    let reach =
        if access.is_deep() { reach::contains(inner, "/.git/config") } else { reach::same(inner, "/.git/config") };
    (reach != Reach::No || inner.ends_with("/config")).then_some(folder)
}

impl Shell<'_> {
    /// A stand-in for `arg`, if it lies in what is installed. The rest of the path is still judged by its names.
    fn as_installed(&self, arg: &Arg, state: &State) -> Option<Arg> {
        if !text::has(&arg.text, Hole::Installed) && !text::has(&state.cwd, Hole::Installed) {
            return None;
        }
        let name = text::unmarked(&arg.text);
        let path = if name.starts_with('/') { name.into_owned() } else { format!("{}/{name}", state.cwd) };
        let rest = text::below_installed(path.trim_end_matches("/.")).filter(|_| self.world.secrets.is_empty())?;
        Some(arg.with(format!("/<installed>{rest}{}", Hole::Perhaps.as_str())))
    }

    /// Checks copying all under `arg` into `archive`, in which no name marks a secret any more.
    pub fn packs(&mut self, arg: &Arg, archive: Option<&Arg>, state: &State) {
        for place in self.locate(arg, true, state).into_iter().flatten() {
            match self.survey() {
                Some(_) if self.holds_copy(&place.path) => {
                    self.may_expose("this packs a copy of a folder that holds secrets".to_owned(), arg, state)
                }
                Some(survey) => {
                    if let Some(secret) = survey.secret_under(&place.path) {
                        let message = format!("this packs `{}`, which holds secrets", text::show(&secret));
                        self.may_expose(message, arg, state);
                    }
                }
                None if !self.holds_workspace(&place.path) => {}
                None => match archive.filter(|archive| archive.text != "-" && !archive.text.starts_with("/dev/")) {
                    Some(archive) => {
                        let places = self.locate(archive, true, state).into_iter().flatten();
                        self.trail.archives.extend(places.map(|place| place.path));
                    }
                    None => {
                        self.may_expose("this prints all of the workspace, and so its `.env`".to_owned(), arg, state)
                    }
                },
            }
        }
    }

    /// Notes that all under `source` is now under `target` too, with any secrets.
    pub fn copies_tree(&mut self, source: &Arg, target: &Arg, state: &State) {
        let sources = self.locate(source, true, state).unwrap_or_default();
        let has_secrets = |folder: &str| match self.survey() {
            Some(survey) => self.holds_copy(folder) || survey.secret_under(folder).is_some(),
            None => self.holds_workspace(folder),
        };
        if sources.iter().any(|place| has_secrets(&place.path)) {
            let places = self.locate(target, true, state).into_iter().flatten();
            self.trail.copies.extend(places.map(|place| text::unmarked(&place.path).into_owned()));
        }
    }

    fn holds_workspace(&self, folder: &str) -> bool {
        reach::contains(folder, &self.world.workspace) != Reach::No || self.holds_copy(folder)
    }

    /// Without the disk, the secret is taken to be the `.env` at the top of the copy. With it, one may lie at any depth.
    fn holds_copy(&self, folder: &str) -> bool {
        let is_held = |copy: &String| {
            let known = copy.split(text::is_hole).next().unwrap_or(copy);
            reach::contains(folder, known) != Reach::No
                || (self.survey().is_some() || known != copy) && may_reach(copy, folder)
        };
        self.trail.copies.len() > MOST_ARCHIVES || self.trail.copies.iter().any(is_held)
    }

    fn may_expose(&mut self, message: String, arg: &Arg, state: &State) {
        let harm = Harm::new(Rule::Secrets, message, arg.at).certain_if(false);
        self.harm(state, harm.hint("Name the files and folders that you mean."));
    }

    /// Checks putting out what the resolved `file` holds, which may be a secret that its name does not show.
    fn may_hide_secret(&mut self, file: &str, arg: &Arg, state: &State) {
        let is_packed = |archive: &String| may_reach(file, archive) || file.strip_suffix(".zip") == Some(archive);
        if self.trail.archives.iter().take(MOST_ARCHIVES).any(is_packed) || self.trail.archives.len() > MOST_ARCHIVES {
            self.may_expose("this reads an archive of the workspace, and so its `.env`".to_owned(), arg, state);
        }
        let is_search = text::holes(file).any(Hole::is_folders);
        let Some(survey) = self.survey().filter(|_| self.world.is_writable(file) && !is_search) else { return };
        if let Some(alias) = survey.secret_alias(file) {
            self.may_expose(format!("this reads `{}`, a hard link to another file", text::show(&alias)), arg, state);
        }
    }

    /// Logs a read of the path `arg`, and gives what it may hold.
    pub fn read(&mut self, arg: &Arg, access: Access, state: &State) -> String {
        match &*arg.text {
            "" | "/dev/null" => return String::new(),
            "-" | "/dev/stdin" | "/dev/fd/0" => return self.scope.input.to_string(),
            _ => {}
        }
        if let Some(contents) = self.disk.piped(&arg.text) {
            return contents.to_owned();
        }
        let mut contents = Hole::File.as_str().to_owned();
        let installed = self.as_installed(arg, state);
        let arg = installed.as_ref().unwrap_or(arg);
        let Some(places) = self.locate(arg, true, state) else {
            if self.world.enforces(Rule::Secrets) {
                self.unknown_path(arg, access, state);
            }
            return contents;
        };
        for place in places {
            let written = self.disk.written(&place.path);
            // The file may hold nothing but what the script has put there.
            let place = Place { is_certain: place.is_certain && written.is_none() && !self.scope.is_muted, ..place };
            if let Some(written) = written {
                contents = text::derived([&*contents, written]);
            }
            if access != Access::Peek {
                self.trail.has_read_outside |= !self.world.is_writable(&place.path);
                self.may_hide_secret(&place.path, arg, state);
                if let Some(folder) = settings_in(&place.path, access) {
                    self.shows_settings(&arg.with(""), &State { cwd: folder.into(), ..state.clone() });
                }
            }
            self.reaches(&place, access, arg, state);
        }
        contents
    }
}
