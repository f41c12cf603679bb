//! External programs: finding the model of one, and deriving its effects.

mod actions;
mod arguments;
mod checkouts;
mod clauses;
mod clusters;
mod credentials;
mod discards;
mod find;
mod in_place;
mod intent;
mod interpreters;
mod languages;
mod listed;
mod output;
mod patches;
mod project;
mod recipes;
mod repository;
mod scripts;
mod searches;
mod sending;
mod templates;
mod transfer;
mod trust;
mod written;
mod xargs;

use guard_core::{AssumptionKind, Reason};
use guard_rules::path;

pub(crate) use self::patches::lost_in_moves;
use crate::model::{Model, Native};
use crate::shell::{Arg, Exit, Shell, State, States};
use crate::syntax::At;
use crate::text::{self, ANY, Hole};

/// The subcommands of `guard` that loosen the check.
const OWN_CONTROLS: &str = "allow trust uninstall";

impl<'a> Shell<'a> {
    /// Runs `command` as a program, in a process of its own.
    pub fn program(&mut self, command: &[Arg], state: State) -> States {
        let Some((first, last)) = command.first().zip(command.last()) else { return vec![state] };
        let at = At { start: first.at.start.min(last.at.start), end: last.at.end.max(first.at.end) };
        let was_trusting = self.log.is_trusting;
        if let Some(entry) = self.trusted_as(command, &state) {
            self.log.assume(AssumptionKind::TrustedProgram, format!("`{entry}` does no harm, as the policy says"));
            self.log.runs(entry, first.at);
            self.log.is_trusting = true;
        }
        let states = self.nested(at, |shell| {
            shell.scope.is_nameable |= text::is_known(&first.text);
            shell.forking(state, |shell, state| shell.launch(command, at, state))
        });
        self.log.is_trusting = was_trusting;
        states
    }

    fn launch(&mut self, command: &[Arg], at: At, mut state: State) -> States {
        let (first, args) = (&command[0], &command[1..]);
        let name = self.program_name(first, &state);
        if let Some(name) = name.filter(|name| {
            first.text.contains('/') && matches!(*name, "echo" | "printf" | "true" | "false" | "test" | "pwd")
        }) {
            return self.run_inner(&[&[first.with(name)], args].concat(), &state, state.clone());
        }
        let Some((name, model)) = name.and_then(|name| self.model(name)) else {
            self.unmodelled(first, args, &mut state);
            // This check's own program must not be turned against it, wherever that is installed.
            let is_own = path::base_name(&first.text) == "guard"
                && args.iter().any(|arg| text::is_listed(OWN_CONTROLS, &arg.text));
            if let Some((name, model)) = self.model("guard").filter(|_| is_own) {
                self.modelled(name, model, args, at, state.clone());
            }
            return vec![state.ending(Exit::Either)];
        };
        if !model.always_runs_code() && self.only_asks_for_help(name, args) {
            self.log.runs(name, first.at);
            state.print(ANY);
            return vec![state.ending(Exit::Either)];
        }
        if !model.serves_project() && model.native != Some(Native::Python) {
            self.may_be_shadowed(first, &state);
        }
        if !model.options_are_inert() {
            self.may_match_option(args, &state);
        }
        if model.native.is_some() {
            self.log.runs(name, first.at);
        }
        if matches!(model.native, Some(Native::Find | Native::Python)) {
            self.may_quote(args, &state);
        }
        match model.native {
            Some(Native::Find) => self.find(args, at, state),
            Some(Native::Shell) => self.child_shell(name, args, at, state),
            Some(Native::Python) => self.python(args, at, state),
            Some(Native::Xargs) => {
                let call = self.invocation(name, model, args, at);
                self.xargs(&call, state)
            }
            None => self.modelled(name, model, args, at, state),
        }
    }

    /// Checks that no glob among `args` matches a name on the disk that starts with a dash.
    fn may_match_option(&mut self, args: &[Arg], state: &State) {
        let Some(survey) = self.survey().filter(|_| text::is_known(&state.cwd)) else { return };
        for arg in args.iter().take_while(|arg| arg.text != "--") {
            let word = text::unmarked(&arg.text);
            let Some(hole) = word.chars().next().and_then(Hole::of).filter(|hole| hole.is_name()) else { continue };
            let first = if hole.is_folders() { Hole::Star.as_str() } else { word.split('/').next().unwrap_or("") };
            if let Some(name) = survey.dashed_name(&path::resolve(&state.cwd, first)) {
                let message = format!("`{}` would be taken for an option", text::show(path::base_name(&name)));
                self.log.insist(Reason::opaque(message), arg.at);
            }
        }
    }

    /// Whether `args` are `--help` or `--version`, after nothing but subcommands.
    fn only_asks_for_help(&self, name: &str, args: &[Arg]) -> bool {
        let Some((last, words)) = args.split_last() else { return false };
        if last.text != "--help" && !(last.text == "-h" && name == "git") {
            return last.text == "--version" && words.is_empty();
        }
        let model = |words: &[Arg]| {
            self.world.catalog.get(&words.iter().fold(name.to_owned(), |name, word| name + " " + &word.text))
        };
        let is_word = |word: &Arg| {
            word.text.starts_with(char::is_lowercase) && word.text.chars().all(|c| c.is_ascii_lowercase() || c == '-')
        };
        let explains = |(word, before): (&Arg, &[Arg])| is_word(word) && model(before).is_some_and(|model| model.helps);
        model(words).is_some() || last.text == "--help" && words.split_last().is_some_and(explains)
    }

    /// The model of the program `name`, which may end in a version, as `python3.12` and `gcc-13` do.
    fn model<'n>(&self, name: &'n str) -> Option<(&'n str, &'a Model)> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').trim_end_matches('-');
        let is_versioned =
            text::is_listed("python pypy pip gcc g++ clang clang++ clang-format clang-tidy php ruby lua", stem);
        let name = if is_versioned {
            stem
        } else if name.starts_with("mkfs.") {
            "mkfs"
        } else {
            name
        };
        self.world.catalog.get(name).filter(|_| !name.contains(' ')).map(|model| (name, model))
    }

    fn modelled(&mut self, name: &str, model: &'a Model, args: &[Arg], at: At, state: State) -> States {
        let call = self.invocation(name, model, args, at);
        self.log.runs(&call.name, at);
        let steps = self.steps(&call);
        self.perform(&call, steps, state)
    }

    fn unmodelled(&mut self, program: &Arg, args: &[Arg], state: &mut State) {
        self.runs_remote_code(&program.text, program.at, state);
        if program.text.contains('/') && text::is_known(&program.text) {
            let printed = self.script(program, scripts::Runner::System, args, state);
            state.print(&printed);
        } else {
            let reason = match text::is_known(&program.text) {
                true => Reason::unsupported(format!("the program `{}` is not modelled", text::show(&program.text))),
                false => Reason::opaque(format!("the program to run, `{}`, is not known", text::show(&program.text))),
            };
            self.needs_trust(reason, program.at);
        }
        state.print(&text::derived([&*self.scope.input]));
    }

    /// Runs `command` as a child of a wrapper, which has prepared the state `inner` for it.
    fn run_inner(&mut self, command: &[Arg], outer: &State, inner: State) -> States {
        let endings = self.process(inner, |shell, inner| {
            shell.forking(inner, |shell, inner| shell.builtin_or_program(command, &[], inner))
        });
        endings.into_iter().map(|ending| ending.after(outer).ending(Exit::Either)).collect()
    }

    /// The name under which `program` is modelled, if it is found where such programs are.
    fn program_name<'t>(&mut self, program: &'t Arg, state: &State) -> Option<&'t str> {
        let name = path::base_name(&program.text);
        if program.text.contains('/') && !self.lies_among_programs(program, state) {
            return None;
        }
        let may_be_local = program.text.contains('/') || state.variables.contains_key("PATH");
        if self.disk.programs.contains(name) || may_be_local && self.disk.programs.contains(ANY) {
            self.give_up(
                program.at,
                format!("`{}` may be a program that the command itself has written", text::show(name)),
            );
        }
        Some(name)
    }

    /// Whether the path `program` leads to where programs are taken to be what their names say.
    fn lies_among_programs(&mut self, program: &Arg, state: &State) -> bool {
        let (folder, name) = (path::dir_name(&program.text), path::base_name(&program.text));
        let Some(places) = self.locate(&program.with(folder), true, state) else {
            return text::below_installed(folder) == Some("/bin");
        };
        let is_wrapper =
            matches!(name, "gradlew" | "mvnw") || matches!(&*program.text, "bin/rails" | "bin/rake" | "bin/rspec");
        let is_usual = places.iter().all(|place| {
            self.holds_programs(&place.path) || is_wrapper && path::below(&place.path, &self.world.workspace).is_some()
        });
        is_usual && self.written(program, state).is_none()
    }
}
