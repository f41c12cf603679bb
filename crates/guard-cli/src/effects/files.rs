//! From an argument to the files that it names.

use guard_core::{AssumptionKind, Reason};
use guard_rules::{path, places};

use super::disk::Place;
use super::reach::{self, Reach};
use super::{Access, Act, Edits};
use crate::hints;
use crate::shell::{Arg, Shell, State};
use crate::text::{self, Hole};

const ORDINARY_NAMES: &str =
    "no file's name starts with a dash, holds a line break, or has a blank where an expansion or `xargs` splits it";

impl Shell<'_> {
    /// Where `arg` may lead. It is nothing if that cannot be told.
    pub fn locate(&mut self, arg: &Arg, follows_last: bool, state: &State) -> Option<Vec<Place>> {
        let name = text::unmarked(&arg.text);
        let cwd = text::unmarked(&state.cwd);
        // A working directory that has been moved has other folders above it.
        if name.contains("..") && !name.starts_with('/') && self.disk.may_have_moved(&cwd) {
            return None;
        }
        let mut spellings =
            vec![(if name.starts_with('/') { name.to_string() } else { format!("{cwd}/{name}") }, true)];
        // What stands before the first slash may be nothing.
        let rooted = name.trim_start_matches([Hole::Token.char(), Hole::Number.char()]);
        if rooted.len() < name.len() && rooted.starts_with('/') {
            spellings.push((rooted.to_owned(), false));
        }
        let is_certain =
            !text::has(&arg.text, Hole::Perhaps) && (name.starts_with('/') || !text::has(&state.cwd, Hole::Perhaps));
        let follows_last = follows_last || name.ends_with('/') || name.ends_with("/.");
        let mut places = Vec::new();
        for (spelling, is_usual) in spellings {
            let is_alias =
                spelling.contains("/proc/") && path::names(&spelling).any(|name| matches!(name, "root" | "cwd" | "fd"));
            if is_alias || spelling.len() > crate::limits::PATH {
                return None;
            }
            let found = self.disk.locate(&spelling, follows_last, self.survey(), self.budget)?;
            places.extend(
                found
                    .into_iter()
                    .map(|place| Place { is_certain: place.is_certain && is_certain && is_usual, ..place }),
            );
        }
        self.log.touches_files = true;
        if text::holes(&name).any(Hole::is_name) {
            self.log.assume(AssumptionKind::Environment, ORDINARY_NAMES);
        }
        Some(places)
    }

    pub(super) fn unknown_path(&mut self, arg: &Arg, access: Access, state: &State) {
        let what = if text::is_wild(&arg.text) || !text::is_wild(&state.cwd) {
            "a path"
        } else {
            "a path in a working directory"
        };
        let reason =
            Reason::opaque(format!("this {} `{}`, {what} that is not known", access.verb(), text::show(&arg.text)));
        let reason = reason.hint(hints::SPELL_OUT);
        if access.removes() { self.log.insist(reason, arg.at) } else { self.log.give_up(reason, arg.at) }
    }

    /// Logs a change to the path `arg`.
    pub fn change(&mut self, arg: &Arg, access: Access, state: &State) {
        let is_stream = |path: &str| {
            matches!(access, Access::Write | Access::Append | Access::Create) && places::STREAMS.contains(&path)
        };
        // No file has an empty name.
        if arg.text.is_empty() || is_stream(&arg.text) || self.disk.piped(&arg.text).is_some() {
            return;
        }
        let follows_last = !access.removes() && access != Access::Replace;
        let Some(places) = self.locate(arg, follows_last, state) else { return self.unknown_path(arg, access, state) };
        if access == Access::DeleteTree
            && text::has(&arg.text, Hole::Split)
            && text::holes(&arg.text).any(Hole::is_name)
        {
            let reason = Reason::opaque("a file's name with a blank in it would be split, and other paths deleted");
            self.log.give_up(reason.hint(hints::QUOTE_NAMES), arg.at);
        }
        for place in places.iter().filter(|place| !is_stream(&place.path)) {
            // Only a recursive delete removes a folder that holds anything.
            let is_refused = access == Access::Delete && path::below(&self.world.home, &place.path).is_some();
            self.reaches(
                &Place { path: place.path.clone(), is_certain: place.is_certain && !is_refused },
                access,
                arg,
                state,
            );
            self.reaches_other_names(&place.path, access, arg);
            self.sweeps(&place.path, access, arg.at, state);
            // The links under any number of folders are not followed one by one.
            let follows = follows_last || arg.text.ends_with('/') || arg.text.ends_with("/.");
            if follows
                && text::holes(&place.path).any(Hole::is_folders)
                && self.survey().is_some_and(|survey| survey.may_name_link(&place.path))
            {
                self.give_up(
                    arg.at,
                    format!("this {} what a link under `{}` leads to", access.verb(), text::show(&arg.text)),
                );
            }
            if self.scope.is_remote {
                let shown = text::show(&arg.text);
                self.give_up(arg.at, format!("this {} `{shown}` in another machine or container", access.verb()));
            }
            let name = path::base_name(&place.path);
            if !access.removes() && (name.starts_with('-') || name.contains('\n')) {
                self.give_up(
                    arg.at,
                    "this makes a file whose name a later command could take for an option or for two",
                );
            }
            if access == Access::Move {
                self.disk.note_move(&place.path);
            }
            if access.removes() || access == Access::Replace {
                self.disk.removed.insert(place.path.clone());
            }
            // `/tmp/app-bin` is no folder of programs, but a name that is only partly known may be one.
            let is_folder = matches!(name, "bin" | "sbin" | ".bin") || !text::is_known(name) && name.ends_with("bin");
            if !access.removes() && (place.path.contains("bin/") || is_folder) {
                let is_one = text::is_known(name) && !is_folder;
                if !matches!(access, Access::Mode | Access::ModeTree | Access::Create) {
                    self.disk.programs.insert(if is_one { name } else { text::ANY }.to_owned());
                }
            }
        }
    }

    /// Checks that a change to the resolved `path` stays with that: no name is split, and no file has a second one.
    fn reaches_other_names(&mut self, path: &str, access: Access, arg: &Arg) {
        let is_split = text::has(&arg.text, Hole::Split) && text::holes(&arg.text).any(Hole::is_name);
        if text::holes(&arg.text).any(Hole::is_name) {
            // Even a name that is quoted may have come through a list of lines.
            let on_disk = || if is_split { self.survey()?.odd_name(path) } else { self.survey()?.broken_name(path) };
            let just_made = (is_split && self.trail.has_odd_name).then(|| "one that was just made".to_owned());
            if let Some(name) = just_made.or_else(|| on_disk().map(|name| format!("`{}`", text::show(&name)))) {
                let reason = Reason::opaque(format!("a name such as {name} may be split, and other paths changed"));
                self.log.insist(reason.hint(hints::QUOTE_NAMES), arg.at);
            }
        }
        self.trail.has_odd_name |= !access.removes() && text::is_splittable(path::base_name(path));
        let shared = match access {
            Access::Write | Access::Append | Access::Mode => path.to_owned(),
            Access::WriteTree if self.scope.edits == Edits::None => {
                format!("{path}/{}/{}", Hole::Folders.as_str(), Hole::Every.as_str())
            }
            _ => return,
        };
        if let Some(file) = self.survey().and_then(|survey| survey.hard_link(&shared)) {
            let message = format!("this {} `{}`, a hard link to another file", access.verb(), text::show(&file));
            self.log.insist(Reason::opaque(message), arg.at);
        }
    }

    /// Logs an access to one of the places that `arg` may name.
    pub(super) fn reaches(&mut self, place: &Place, access: Access, arg: &Arg, state: &State) {
        let act = Act::File { access, is_remote: self.scope.is_remote, is_folder: arg.text.ends_with('/') };
        self.emit(state, act, place.path.clone(), arg.at, place.is_certain);
        self.note_loss(&place.path, access, arg.at);
        self.leave_trail(&place.path, access, arg.at);
        // A link that the script made under a folder may be followed, or carried elsewhere, along with that folder.
        let is_below = |(link, _): &(String, String)| reach::contains(&place.path, link) != Reach::No;
        if access.is_deep() && access != Access::DeleteTree && self.disk.links.iter().any(is_below) {
            self.give_up(arg.at, "this reaches a link that the command has made");
        }
    }

    /// Remembers that `contents` were written to the path `arg`.
    pub fn store(&mut self, arg: &Arg, contents: &str, state: &State) {
        if arg.text.starts_with("/dev/") && arg.text != "/dev/null" && text::has(contents, Hole::Environment) {
            self.exposes_environment(arg.at, state);
        }
        for place in self
            .locate(arg, true, state)
            .into_iter()
            .flatten()
            .filter(|place| !place.path.starts_with("/dev/") || place.path.starts_with("/dev/shm/"))
        {
            self.disk.write(&place.path, contents);
            self.trail.contents.add(&place.path, contents);
            self.trail.stored.insert(place.path);
        }
    }

    /// What the script has written to the path `arg`.
    pub fn written(&mut self, arg: &Arg, state: &State) -> Option<String> {
        let places = self.locate(arg, true, state)?;
        places.iter().find_map(|place| self.disk.written(&place.path)).map(str::to_owned)
    }
}
