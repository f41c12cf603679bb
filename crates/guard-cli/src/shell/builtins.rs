//! The commands that the shell runs itself.

use std::rc::Rc;

use guard_rules::path;

use super::state::Flow;
use super::{Arg, Exit, Options, Shell, State, States, Value, declares, printing};
use crate::effects::Topic;
use crate::limits;
use crate::syntax::{At, Word};
use crate::text::{self, ANY, Hole};

/// The builtins whose whole effect is on the shell itself.
pub(crate) const BUILTINS: &str = ": true false echo printf pwd test [ cd pushd popd exit return break continue export local \
    declare typeset readonly unset read mapfile readarray set shopt shift trap let getopts command exec";

impl Shell<'_> {
    /// Runs `command`, which came from `words` if the script spells it out.
    pub fn builtin_or_program(&mut self, command: &[Arg], words: &[Word], mut state: State) -> States {
        let Some((first, args)) = command.split_first() else { return vec![state.ending(Exit::Success)] };
        let (name, at) = (&*first.text, first.at);
        let operands = args.split_first().filter(|(first, _)| first.text == "--").map_or(args, |(_, rest)| rest);
        let exit = match name {
            ":" | "true" => Exit::Success,
            "false" => Exit::Failure,
            "echo" | "printf" => self.print(name, args, &mut state),
            "pwd" => {
                let cwd = format!("{}\n", state.cwd);
                state.print(&cwd);
                Exit::Success
            }
            "test" => return self.test(args, words, state),
            "[" if args.last().is_some_and(|last| last.text == "]") => {
                return self.test(&args[..args.len() - 1], words, state);
            }
            "[" => Exit::Failure,
            "cd" | "pushd" | "popd" => return self.change_folder(name, args, at, state),
            "exit" | "return" | "break" | "continue" => self.leave(name, args, at, &mut state),
            _ if declares(name) => self.declare(name, args, &mut state),
            "unset" => self.unset(args, &mut state),
            "read" | "mapfile" | "readarray" => self.read_line(name, args, &mut state),
            "set" | "shopt" => self.set(name, args, &mut state),
            "shift" => shift(args, &mut state),
            "trap" => self.trap(operands, &mut state),
            "let" => args.iter().fold(Exit::Failure, |_, arg| {
                Exit::of(self.calculate(&arg.text, arg.at, &mut state).map(|value| value != 0))
            }),
            "getopts" => {
                let letter = args.get(1).and_then(|name| self.plain_name(&name.text, name.at));
                letter
                    .into_iter()
                    .chain(["OPTARG"])
                    .for_each(|name| self.assign(name, Value::text(ANY), at, &mut state));
                Exit::Either
            }
            "eval" => {
                let code = operands.iter().map(|arg| &*arg.text).collect::<Vec<_>>().join(" ");
                return self.evaluate(&code, At { start: at.start, end: args.last().unwrap_or(first).at.end }, state);
            }
            "command" if args.first().is_some_and(|flag| matches!(&*flag.text, "-v" | "-V")) => {
                state.print(ANY);
                Exit::Either
            }
            "command" | "builtin" => {
                let skipped = args.iter().take_while(|arg| matches!(&*arg.text, "-p" | "--")).count();
                return self.nested(at, |shell| shell.builtin_or_program(&args[skipped..], &[], state));
            }
            "exec" if operands.is_empty() => Exit::Success,
            "exec" => {
                return self
                    .program(operands, state)
                    .into_iter()
                    .map(|state| State { flow: Flow::Exit, ..state })
                    .collect();
            }
            _ => return self.program(command, state),
        };
        self.log.note(|| Topic::Builtin, name, at);
        vec![state.ending(exit)]
    }

    fn print(&mut self, builtin: &str, args: &[Arg], state: &mut State) -> Exit {
        match args {
            _ if builtin == "echo" => {
                state.print(&if state.output.is_some() { printing::echo(args) } else { String::new() })
            }
            [flag, name, rest @ ..] if flag.text == "-v" => {
                if let Some(variable) = self.plain_name(&name.text, name.at) {
                    self.assign(variable, Value::text(&printing::printf(rest)), name.at, state);
                }
            }
            [flag, rest @ ..] if flag.text == "--" => state.print(&printing::printf(rest)),
            [format, ..]
                if format.text.starts_with("-v")
                    || format.text.contains("%n")
                    || text::starts_wild(&format.text) && (args.len() > 1 || format.is_many) =>
            {
                self.doubt(format.at, "this format could make `printf` set a variable");
            }
            _ => state.print(&printing::printf(args)),
        }
        Exit::Either
    }

    fn change_folder(&mut self, builtin: &str, args: &[Arg], at: At, mut state: State) -> States {
        let (flags, operands) =
            args.split_at(args.iter().take_while(|arg| matches!(&*arg.text, "-L" | "-P" | "--")).count());
        let at = At { start: at.start, end: args.last().map_or(at.end, |last| last.at.end) };
        let failed = State { exit: Exit::Failure, failed: Some(at), ..state.clone() };
        let target = match (builtin, operands) {
            ("popd", []) => match state.frame_mut().folders.pop() {
                Some(folder) => folder.to_string(),
                None => return vec![failed],
            },
            ("cd", []) => self.variable("HOME", &state).first().unwrap_or("").to_owned(),
            ("cd", [back]) if back.text == "-" => self.variable("OLDPWD", &state).first().unwrap_or("").to_owned(),
            // A word that expands to nothing leaves `cd` to go home.
            ("cd" | "pushd", [folder])
                if !folder.text.starts_with(['-', '+']) && text::is_empty(&folder.text).is_some() =>
            {
                folder.text.clone()
            }
            ("cd", _) => ANY.to_owned(),
            _ => {
                self.unsupported(at, &format!("this use of `{builtin}`"));
                ANY.to_owned()
            }
        };
        let is_searched = !target.starts_with(['/', '.'])
            && self.variable("CDPATH", &state).first().is_some_and(|list| !list.is_empty());
        let is_physical = flags.iter().any(|flag| flag.text == "-P") && target.contains("..");
        let previous = Rc::clone(&state.cwd);
        state.cwd = if is_searched || is_physical { ANY.into() } else { enter(&previous, &target) };
        if builtin == "pushd" {
            state.frame_mut().folders.push(Rc::clone(&previous));
        }
        if builtin != "cd" || operands.first().is_some_and(|back| back.text == "-") {
            state.print(ANY);
        }
        self.bind("OLDPWD", Value::Text(previous), &mut state);
        if state.variables.contains_key("PWD") {
            state.restore("PWD", None);
        }
        self.log.note(|| Topic::Builtin, builtin, at);
        vec![state.ending(Exit::Success), failed]
    }

    fn leave(&mut self, builtin: &str, args: &[Arg], at: At, state: &mut State) -> Exit {
        let number = args.first().map(|arg| arg.text.parse::<usize>().ok());
        let levels = number.unwrap_or(Some(1)).filter(|&levels| levels > 0).map(|levels| levels.min(self.scope.loops));
        state.flow = match (builtin, levels) {
            ("exit", _) if args.len() < 2 => Flow::Exit,
            ("return", _) if args.len() < 2 && !self.calls.is_empty() => Flow::Return,
            ("exit" | "return", _) => return Exit::Failure,
            (_, Some(0)) => return Exit::Success,
            ("break", Some(levels)) => Flow::Break(levels),
            (_, Some(levels)) => Flow::Continue(levels),
            (_, None) => {
                self.unsupported(at, &format!("`{builtin}` with this count"));
                Flow::Next
            }
        };
        match (state.flow, number) {
            (Flow::Break(_) | Flow::Continue(_), _) => Exit::Success,
            (_, None) => state.exit,
            (_, Some(status)) => Exit::of(status.map(|status| status % 256 == 0)),
        }
    }

    fn set(&mut self, builtin: &str, args: &[Arg], state: &mut State) -> Exit {
        if args.is_empty() {
            state.print(Hole::Environment.as_str());
        }
        if builtin == "shopt" {
            let turns_on = args.iter().find(|arg| matches!(&*arg.text, "-s" | "-u")).map(|flag| flag.text == "-s");
            for arg in args.iter().filter(|arg| !matches!(&*arg.text, "-s" | "-u" | "-q" | "-p")) {
                if !text::is_known(&arg.text) || turns_on.is_some_and(|on| !state.options.switch(&arg.text, on)) {
                    self.unsupported(arg.at, &format!("the shell option `{}`", arg.text));
                }
            }
            return Exit::Either;
        }
        let operands = self.shell_options(args, &mut state.options, |_| false);
        if !operands.is_empty() || args.last().is_some_and(|last| last.text == "--") {
            state.frame_mut().arguments = operands.iter().map(|arg| arg.text.clone()).collect();
        }
        Exit::Success
    }

    /// Applies the options that open `args`, and gives the operands. `takes` may claim a letter or a long option.
    pub fn shell_options<'t>(
        &mut self,
        mut args: &'t [Arg],
        options: &mut Options,
        mut takes: impl FnMut(&str) -> bool,
    ) -> &'t [Arg] {
        while let Some((arg, rest)) = args.split_first().filter(|(arg, _)| arg.text.starts_with(['-', '+'])) {
            args = rest;
            if matches!(&*arg.text, "-" | "--") {
                return args;
            } else if takes(&arg.text) {
                continue;
            }
            for letter in arg.text[1..].split_inclusive(|_| true) {
                let named = if matches!(letter, "o" | "O") { args.split_off_first() } else { None };
                let name = named.map_or(letter, |name| &name.text);
                if !takes(letter) && !options.switch(name, arg.text.starts_with('-')) {
                    self.unsupported(arg.at, &format!("the shell option `{name}`"));
                }
            }
        }
        if let Some(arg) = args.first().filter(|arg| text::starts_wild(&arg.text)) {
            self.doubt(arg.at, "an unknown word could be an option of the shell");
        }
        args
    }

    fn trap(&mut self, args: &[Arg], state: &mut State) -> Exit {
        let Some((code, signals)) = args.split_first().filter(|(first, _)| !matches!(&*first.text, "-l" | "-p")) else {
            return Exit::Success;
        };
        for signal in if signals.is_empty() { args } else { signals } {
            let name = if signal.text == "0" { "EXIT".to_owned() } else { signal.text.to_ascii_uppercase() };
            if matches!(&*name, "DEBUG" | "RETURN") || !text::is_known(&name) {
                self.unsupported(signal.at, &format!("a trap on `{name}`"));
            }
            if signals.is_empty() || code.text == "-" {
                state.frame_mut().traps.remove(&name);
            } else {
                state.frame_mut().traps.insert(name, (code.text.clone(), code.at));
            }
        }
        Exit::Success
    }
}

impl Options {
    /// Sets the option `name`, and says whether it is modelled.
    fn switch(&mut self, name: &str, on: bool) -> bool {
        *match name {
            "e" | "errexit" => &mut self.errexit,
            "u" | "nounset" => &mut self.nounset,
            "f" | "noglob" => &mut self.noglob,
            "a" | "allexport" => &mut self.allexport,
            "pipefail" => &mut self.pipefail,
            "dotglob" => &mut self.dotglob,
            "nullglob" => &mut self.nullglob,
            "o" | "x" | "xtrace" | "v" | "verbose" | "E" | "errtrace" | "C" | "noclobber" | "m" | "monitor" | "h"
            | "extglob" | "globstar" | "failglob" | "inherit_errexit" | "checkwinsize" | "histappend" => return true,
            _ => return false,
        } = on;
        true
    }
}

/// The working directory after a move from `cwd` to `target`.
pub(crate) fn enter(cwd: &str, target: &str) -> Rc<str> {
    let is_plain = text::holes(target).all(Hole::is_mark) && (text::is_known(cwd) || target.starts_with('/'));
    match () {
        () if cwd.len() > limits::PATH && !target.starts_with('/') => ANY.into(),
        () if is_plain => path::resolve(cwd, &text::unmarked(target)).into(),
        () if target.starts_with('/') || text::starts_wild(target) => target.into(),

        () => format!("{cwd}/{target}").into(),
    }
}

fn shift(args: &[Arg], state: &mut State) -> Exit {
    let arguments = &mut state.frame_mut().arguments;
    match args.first().map_or(Ok(1), |count| count.text.parse::<usize>()) {
        Ok(count) if arguments.iter().take(count).all(|argument| text::is_known(argument)) => {
            let is_possible = count <= arguments.len();
            arguments.drain(..if is_possible { count } else { 0 });
            Exit::of(Some(is_possible))
        }
        _ => {
            *arguments = vec![[Hole::Split.as_str(), ANY].concat()];
            Exit::Either
        }
    }
}
