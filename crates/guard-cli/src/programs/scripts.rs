//! Code that is run and not followed to its end, and when that earns the cause `runs-code`.

use guard_core::{Reason, ReasonKind};
use guard_rules::path;

use super::languages::cues;
use crate::Dialect;
use crate::effects::{Access, Edits};
use crate::model::Language;
use crate::shell::{Arg, Options, Shell, State};
use crate::syntax::At;
use crate::text::{self, ANY};

/// What runs a script.
#[derive(Clone, Copy)]
pub(super) enum Runner {
    Shell(Options),
    Python,
    /// Whatever its shebang names.
    System,
    /// An interpreter that is not modelled.
    Other,
}

impl Runner {
    fn of_shebang(code: &str) -> Self {
        let shell = |dialect| Self::Shell(Options { dialect, ..Options::default() });
        match code.lines().next().filter(|first| first.starts_with("#!")) {
            None => shell(Dialect::Sh),
            Some(first)
                if path::base_name(first.trim_start_matches("#!/usr/bin/env ")).trim_end_matches('3') == "python" =>
            {
                Self::Python
            }
            Some(_) => crate::syntax::of_shebang(code).map_or(Self::Other, shell),
        }
    }
}

impl Shell<'_> {
    /// Gives up on `code`, of which nothing that was followed is forbidden.
    pub(super) fn runs_code(&mut self, message: String, code: &str, at: At, state: &State) {
        let (possible, mut outside) = (State { is_blurred: true, ..state.clone() }, None);
        // The code may read any file that it names, and write any hidden one.
        for name in cues::paths(code) {
            let file = Arg::new(
                path::below(name, "~").map_or_else(|| name.to_owned(), |rest| path::resolve(&self.world.home, rest)),
                at,
            );
            self.read(&file, Access::Peek, &possible);
            if cues::is_rooted(name) && !self.is_in_bounds(&file, state) {
                outside.get_or_insert(name);
            } else if cues::is_hidden(name) && self.is_in_bounds(&file, state) {
                self.editing(Edits::All, |shell| shell.change(&file, Access::Write, &possible));
            }
        }
        let reason = match outside {
            Some(name) => Reason::opaque(format!("{message}, and it names `{}`", text::show(name))),
            None if cues::destroys_data(code) => {
                Reason::opaque(format!("{message}, and it holds SQL that destroys data"))
            }
            None if self.scope.is_remote || !self.is_in_bounds(&Arg::new(".", at), state) => Reason::opaque(message),
            None => Reason::new(ReasonKind::RunsCode, message),
        };
        self.needs_trust(reason, at);
        self.may_run_written("the code", false, &[], at, state);
    }

    fn is_in_bounds(&mut self, file: &Arg, state: &State) -> bool {
        let places = self.locate(file, true, state);
        places.is_some_and(|places| places.iter().all(|place| self.world.is_writable(&place.path)))
    }

    /// Runs `code` in a language that is not modelled.
    pub(super) fn foreign_code(&mut self, code: &Arg, state: &State) {
        self.runs_remote_code(&code.text, code.at, state);
        let message = "this runs a program whose effects are not modelled";
        match cues::word(&code.text).or(cues::has_backticks(&code.text).then_some("`")) {
            Some(word) => self.give_up(code.at, format!("{message}, and that holds `{word}`")),
            None if text::is_wild(&code.text) => self.give_up(code.at, message),
            None => self.runs_code(message.to_owned(), &code.text, code.at, state),
        }
    }

    /// Runs the file `file` with `args`, and gives what it may print.
    pub(super) fn script(&mut self, file: &Arg, runner: Runner, args: &[Arg], state: &State) -> String {
        let is_stream = file.text == "-" || file.text.starts_with("/dev/");
        let written = if is_stream { Some(self.read(file, Access::Read, state)) } else { self.written(file, state) };
        let exact = self.exact_text(file, state);
        if exact.is_none() && written.is_none() && self.follow_script(file, runner, args, state).is_some() {
            return ANY.to_owned();
        } else if exact.is_none() {
            self.unseen_script(file, written.is_some(), args, state);
        }
        let Some(code) = exact.or(written).map(|code| file.with(code)) else { return ANY.to_owned() };
        match if matches!(runner, Runner::System) { Runner::of_shebang(&code.text) } else { runner } {
            Runner::Shell(options) => {
                let arguments = args.iter().map(|arg| arg.text.clone()).collect();
                self.new_shell(&code, options, arguments, state, State { output: None, ..state.clone() });
            }
            Runner::Python => return text::derived([&*self.language(Language::Python, &code, args, state)]),
            Runner::System | Runner::Other => self.foreign_code(&code, state),
        }
        ANY.to_owned()
    }

    /// Follows a shell script of the workspace, as it is on disk. It is nothing if `file` is not one, or is too long.
    fn follow_script(&mut self, file: &Arg, runner: Runner, args: &[Arg], state: &State) -> Option<()> {
        let code = matches!(runner, Runner::Shell(_) | Runner::System).then(|| self.project_script(file, state))??;
        let Runner::Shell(mut options) =
            (if matches!(runner, Runner::System) { Runner::of_shebang(&code) } else { runner })
        else {
            return None;
        };
        let flags = code.lines().next().filter(|first| first.starts_with("#!") && matches!(runner, Runner::System));
        options.errexit |=
            flags.is_some_and(|first| first.split(' ').any(|flag| flag.starts_with('-') && flag.contains('e')));
        options.has_sourced = self.log.following.is_some() && state.options.has_sourced;
        let arguments = args.iter().map(|arg| arg.text.clone()).collect();
        self.follow(&file.text, file.at, |shell| {
            shell.scope.next_script = Some(file.text.as_str().into());
            shell.new_shell(&file.with(code), options, arguments, state, State { output: None, ..state.clone() });
        })
    }

    fn unseen_script(&mut self, file: &Arg, is_written: bool, args: &[Arg], state: &State) {
        let message = format!("the text of the script `{}` is not known", text::show(&file.text));
        let places = self.locate(file, true, state).unwrap_or_default();
        let is_built = |place: &str| self.trail.built.contains(place);
        let in_workspace = |place: &str| path::below(place, &self.world.workspace).is_some() || is_built(place);
        let has_sources_beside = places.iter().any(|place| is_built(&place.path));
        let is_own = !places.is_empty() && places.iter().all(|place| in_workspace(&place.path));
        if let Some(origin) = places.iter().find_map(|place| self.unpacked_at(&place.path)) {
            self.runs_remote_code(&origin, file.at, &State { is_blurred: true, ..state.clone() });
        }
        if !is_own && !is_written {
            return self.needs_trust(Reason::opaque(message), file.at);
        }
        if has_sources_beside {
            self.may_run_written("the program", false, &[&file.with(path::dir_name(&file.text))], file.at, state);
        }
        // To try the project's program out in another of the user's projects gives it no power that it lacks here.
        let is_in_project = path::below(&state.cwd, &self.world.home)
            .is_some_and(|rest| path::names(rest).count() > 2 && !rest.starts_with('.') && text::is_known(rest));
        let is_tried_out = is_own
            && is_in_project
            && !self.world.is_writable(&state.cwd)
            && !is_written
            && !args.iter().any(|arg| arg.text.contains(['/', '.']) || !text::is_known(&arg.text))
            && !args.iter().chain([file]).any(|word| super::intent::of_word(path::base_name(&word.text)).is_some());
        let cwd = if is_tried_out { self.world.workspace.as_str().into() } else { state.cwd.clone() };
        self.unseen_code(message, args, file.at, &State { cwd, ..state.clone() });
    }

    /// Gives up on code of the project's whose arguments are all that can be read of what it is to do.
    pub(super) fn unseen_code(&mut self, message: String, args: &[Arg], at: At, state: &State) {
        let quoted: String = args.iter().map(|arg| format!("'{}'", arg.text.replace('=', " "))).collect();
        if let Some(arg) =
            args.iter().find(|arg| text::holes(&arg.text).any(|hole| hole.is_origin() || hole == text::Hole::Listing))
        {
            self.give_up(arg.at, format!("{message}, and it is given `{}`", text::show(&arg.text)));
        }
        if args.iter().any(|arg| path::below(&self.world.home, &arg.text).is_some() && arg.text.starts_with('/')) {
            self.give_up(at, format!("{message}, and it is given a folder that holds the home folder"));
        }
        self.runs_code(message, &quoted, at, state);
    }
}
