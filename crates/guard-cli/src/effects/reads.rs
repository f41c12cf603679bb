//! Reading a file.

use super::disk::Place;
use super::{Access, Harm};
use crate::Rule;
use crate::shell::{Arg, Shell, State};
use crate::text::{self, Hole};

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

    /// Checks copying all under `arg` into an archive, in which no name marks a secret any more.
    pub fn packs(&mut self, arg: &Arg, state: &State) {
        let Some(survey) = self.survey() else { return };
        for place in self.locate(arg, true, state).into_iter().flatten() {
            if let Some(secret) = survey.secret_under(&place.path) {
                let message = format!("this packs `{}`, which holds secrets", text::show(&secret));
                let harm = Harm::new(Rule::Secrets, message, arg.at).certain_if(false);
                self.harm(state, harm.hint("Name the files and folders to pack."));
            }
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
            self.reaches(&place, access, arg, state);
        }
        contents
    }
}
