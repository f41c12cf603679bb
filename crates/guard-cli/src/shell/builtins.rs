//! The commands that the shell runs itself.

use super::state::Flow;
use super::{Arg, Exit, Shell, State, States, Value, declares, printing};
use crate::syntax::{At, Word};
use crate::text::{self, ANY, Hole};

impl Shell<'_> {
    /// Runs `command`, which came from `words` if the script spells it out.
    pub fn builtin_or_program(&mut self, command: &[Arg], words: &[Word], state: State) -> States {
        let mut states = self.dispatch(command, words, state);
        for state in &mut states {
            if std::mem::take(&mut state.is_exposed) {
                self.exposes_environment(command.first().map(|name| name.at).unwrap_or_default(), state);
            }
        }
        states
    }

    fn dispatch(&mut self, command: &[Arg], words: &[Word], mut state: State) -> States {
        let Some((first, args)) = command.split_first() else { return vec![state.ending(Exit::Success)] };
        let (name, at) = (&*first.text, first.at);
        let operands = args.split_first().filter(|(first, _)| first.text == "--").map_or(args, |(_, rest)| rest);
        if !state.is_bash() && !self.runs_like_bash(name, args, &state) {
            self.differs(at, &format!("this use of `{name}`"), &mut state);
        }
        if matches!(name, "exit" | "return" | "break" | "continue" | "shift") && args.len() > 1 {
            self.unsupported(at, &format!("`{name}` with several arguments"));
        }
        if may_complain(name, args) {
            self.may_quote(args, &state);
        }
        let exit = match name {
            ":" | "true" => Exit::Success,
            "false" => Exit::Failure,
            "echo" | "printf" => self.print(name, args, &mut state),
            "pwd" => {
                let cwd = if args.is_empty() { state.cwd.clone() } else { self.physical(".", at, &state) };
                state.print(&format!("{cwd}\n"));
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
                self.may_quote(args, &state);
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
        self.log.runs(name, at);
        vec![state.ending(exit)]
    }

    fn print(&mut self, builtin: &str, args: &[Arg], state: &mut State) -> Exit {
        match args {
            [flag, ..] if state.is_posix() && flag.text.starts_with('-') && flag.text != "-n" => {
                if builtin == "printf" && flag.text != "--" {
                    self.unsupported(flag.at, "what a POSIX shell makes of this option");
                }
                state.print(&text::derived(args.iter().map(|arg| &*arg.text)));
            }
            _ if builtin == "echo" => {
                let matters = state.output.is_some() || args.iter().any(|arg| text::has(&arg.text, Hole::Environment));
                state.print(&if matters { printing::echo(args) } else { String::new() })
            }
            _ if args.iter().take(3).any(|format| printing::assigns(&format.text)) => {
                self.give_up(args[0].at, "this format makes `printf` set a variable");
            }
            [flag, name, rest @ ..] if flag.text == "-v" => {
                if let Some(variable) = self.plain_name(&name.text, name.at) {
                    self.assign(variable, Value::text(&printing::printf(rest)), name.at, state);
                }
            }
            [flag, rest @ ..] if flag.text == "--" => state.print(&printing::printf(rest)),
            [format, ..]
                if format.text.starts_with("-v")
                    || text::starts_wild(&format.text) && (args.len() > 1 || format.is_many) =>
            {
                self.give_up(format.at, "this format could make `printf` set a variable");
            }
            _ => state.print(&printing::printf(args)),
        }
        Exit::Either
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

    fn trap(&mut self, args: &[Arg], state: &mut State) -> Exit {
        let Some((code, signals)) = args.split_first().filter(|(first, _)| !matches!(&*first.text, "-l" | "-p")) else {
            state.print(ANY);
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

/// Whether `name` is a builtin that may quote one of its `args` in an error. What the others print is followed.
fn may_complain(name: &str, args: &[Arg]) -> bool {
    let is_of_texts = |arg: &Arg| !arg.text.starts_with('-') || text::is_listed("-n -z -a -o", &arg.text);
    let is_one_word = |arg: &Arg| !arg.is_many || !text::has(&arg.text, Hole::Environment);
    match name {
        ":" | "true" | "false" | "echo" | "set" | "eval" | "command" | "builtin" | "exec" => false,
        "printf" => args.first().is_some_and(|format| format.text.replace("%s", "").contains('%')),
        "test" | "[" => !args.iter().all(|arg| is_of_texts(arg) && is_one_word(arg)),
        _ => super::is_builtin(name) && !declares(name),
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
