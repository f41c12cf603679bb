//! Variables, and the builtins that set them.

use std::rc::Rc;

use super::state::Variable;
use super::{Arg, Exit, Shell, State, Unknowns, Value};
use crate::syntax::{Assignment, At, Part, Word, is_name, name_length};
use crate::text::{self, ANY, Hole};

/// Whether `name` is a builtin whose arguments are assignments.
pub(crate) fn declares(name: &str) -> bool {
    matches!(name, "export" | "local" | "declare" | "typeset" | "readonly")
}

impl Shell<'_> {
    pub fn variable(&mut self, name: &str, state: &State) -> Value {
        if let Some(variable) = state.variables.get(name) {
            return variable.value.clone();
        }
        let given = match name {
            "PWD" => &state.cwd,
            "IFS" => self.world.given(name).unwrap_or(" \t\n"),
            "RANDOM" | "SRANDOM" | "BASHPID" | "PPID" | "LINENO" | "EPOCHSECONDS" => Hole::Positive.as_str(),
            "SECONDS" | "UID" | "EUID" | "OPTIND" | "PIPESTATUS" => Hole::Number.as_str(),
            "_" | "OLDPWD" | "BASH_SOURCE" | "BASH_COMMAND" | "BASH" | "SHELL" | "OSTYPE" | "HOSTNAME" => {
                self.world.given(name).unwrap_or(ANY)
            }
            "PATH" => self.world.given(name).unwrap_or("/usr/local/bin:/usr/bin:/bin"),
            _ if self.scope.is_remote => ANY,
            _ if state.options.inherits_nothing => return Value::Unset,
            _ => match (self.world.given(name), name) {
                (Some(given), _) => given,
                (None, "HOME") => &self.world.home,
                (None, "TMPDIR") => "/tmp",
                (None, "CDPATH") => return Value::Unset,
                (None, _) => {
                    self.log.read_unknown(name);
                    return if self.unknowns == Unknowns::Anything || state.options.has_sourced {
                        Value::text(ANY)
                    } else {
                        Value::Unset
                    };
                }
            },
        };
        Value::text(given)
    }

    /// The positional parameters that the script starts with.
    pub(super) fn unknown_arguments(unknowns: Unknowns) -> Vec<String> {
        (unknowns == Unknowns::Anything).then(|| [Hole::Split.as_str(), ANY].concat()).into_iter().collect()
    }

    /// Sets a variable, as the script does.
    pub fn assign(&mut self, name: &str, value: Value, at: At, state: &mut State) {
        if state.variables.get(name).is_some_and(|variable| variable.is_read_only) {
            return self.unsupported(at, &format!("a change to the read-only variable `{name}`"));
        }
        if state.variables.len() > crate::limits::VARIABLES {
            let message = format!("the command sets more than {} variables", crate::limits::VARIABLES);
            return self.log.halt(guard_core::Reason::bound(message), at);
        }
        self.check_assignment(name, value.first(), at, state);
        self.bind(name, value, state);
    }

    /// Records a variable's value.
    pub fn bind(&mut self, name: &str, value: Value, state: &mut State) {
        let exports_all = state.options.allexport;
        let is_inherited = matches!(name, "HOME" | "PATH" | "PWD" | "TMPDIR") || self.world.given(name).is_some();
        let fresh = Variable { value: Value::Unset, is_exported: is_inherited, is_read_only: false };
        let variable = Rc::make_mut(&mut state.variables).entry(name.to_owned()).or_insert(fresh);
        variable.is_exported |= exports_all;
        variable.value = match (&variable.value, value) {
            (Value::Array(items), Value::Text(first)) if items.len() > 1 => {
                Value::Array([first.to_string()].into_iter().chain(items[1..].iter().cloned()).collect())
            }
            (_, value) => value,
        };
    }

    pub fn export(&mut self, name: &str, state: &mut State) {
        if let Some(variable) = Rc::make_mut(&mut state.variables).get_mut(name) {
            variable.is_exported = true;
        }
    }

    pub(super) fn assignment(&mut self, assignment: &Assignment, state: &mut State) {
        let Assignment { name, index, appends, value: word } = assignment;
        let new = match &word.parts[..] {
            [Part::Array(items)] => self.array(items, state),
            _ => Value::text(&self.joined(word, true, state)),
        };
        let value = match (index, *appends, &new) {
            (Some(index), ..) => {
                self.arithmetic(index, state);
                Value::any_array(ANY)
            }
            (None, false, _) => new,
            (None, true, Value::Array(items)) => match self.variable(name, state) {
                Value::Array(old) if old.len() < 4096 => Value::Array([&old[..], items].concat().into()),
                Value::Unset => new,
                _ => Value::any_array(ANY),
            },
            (None, true, _) => {
                let joined = [self.variable(name, state).first().unwrap_or(""), new.first().unwrap_or("")].concat();
                Value::text(if joined.len() > crate::limits::TEXT { ANY } else { &joined })
            }
        };
        self.assign(name, value, word.at, state);
    }

    fn array(&mut self, items: &[Word], state: &mut State) -> Value {
        if let Some(item) =
            items.iter().find(|item| matches!(item.parts.first(), Some(Part::Bare(text)) if text.starts_with('[')))
        {
            self.unsupported(item.at, "an array with explicit keys");
        }
        let items = self.arguments(items, state);
        if items.len() > 4096 {
            Value::any_array(ANY)
        } else {
            Value::Array(items.into_iter().map(|item| item.text).collect())
        }
    }

    /// The arguments of `declare` and its kin, whose assignments are not split, and the arrays that they assign.
    pub(super) fn declaration_arguments(
        &mut self,
        words: &[Word],
        state: &mut State,
    ) -> (Vec<Arg>, Vec<(String, Value)>) {
        let (mut args, mut arrays) = (Vec::new(), Vec::new());
        for word in words {
            match &word.parts[..] {
                [Part::Bare(text), Part::Array(items)] => {
                    let name = &text[..text.len() - 1];
                    args.push(Arg::new(name, word.at));
                    arrays.push((name.to_owned(), self.array(items, state)));
                }
                [Part::Bare(text), ..] if name_length(text) > 0 && text[name_length(text)..].starts_with('=') => {
                    args.push(Arg::new(self.joined(word, true, state), word.at));
                }
                _ => self.fields(word, state, &mut args),
            }
        }
        (args, arrays)
    }

    /// The name in `text`, if it is a plain one. Any other can hold an index, which can run a command.
    pub(super) fn plain_name<'t>(&mut self, text: &'t str, at: At) -> Option<&'t str> {
        if !is_name(text) {
            self.doubt(at, format!("`{}` is not known to be a plain variable name", text::show(text)));
        }
        is_name(text).then_some(text)
    }

    pub(super) fn declare(&mut self, builtin: &str, args: &[Arg], state: &mut State) -> Exit {
        let (flags, operands) = args.split_at(args.iter().take_while(|arg| arg.text.starts_with(['-', '+'])).count());
        let has = |letter: char| flags.iter().any(|flag| flag.text.contains(letter));
        if let Some(flag) =
            flags.iter().find(|flag| !flag.text.trim_start_matches('-').chars().all(|c| "axrgpfF".contains(c)))
        {
            self.unsupported(flag.at, &format!("`{builtin} {}`", flag.text));
        }
        if has('f') && builtin == "export" {
            self.unsupported(args[0].at, "an exported function");
        }
        if operands.is_empty() || has('p') && builtin != "export" || has('f') || has('F') {
            state.print(Hole::Environment.as_str());
            return Exit::Either;
        }
        if builtin == "local" && self.calls.is_empty() {
            return Exit::Failure;
        }
        let is_local = !matches!(builtin, "export" | "readonly") && !has('g') && !self.calls.is_empty();
        for operand in operands {
            let (name, value) =
                operand.text.split_once('=').map_or((&*operand.text, None), |(name, value)| (name, Some(value)));
            let Some(name) = self.plain_name(name, operand.at) else { continue };
            if is_local && !state.frame.hidden.iter().any(|(hidden, _)| hidden == name) {
                let outer = state.variables.get(name).cloned();
                state.frame_mut().hidden.push((name.to_owned(), outer));
                self.assign(name, Value::Unset, operand.at, state);
            }
            if let Some(value) = value {
                if has('a') && (value.starts_with('(') || text::starts_wild(value)) {
                    self.unsupported(operand.at, "an array given as text");
                }
                self.assign(name, Value::text(value), operand.at, state);
            }
            if builtin == "export" || has('x') {
                self.export(name, state);
            }
            if let Some(variable) =
                Rc::make_mut(&mut state.variables).get_mut(name).filter(|variable| variable.value != Value::Unset)
            {
                variable.is_read_only |= builtin == "readonly" || has('r');
            }
        }
        Exit::Success
    }

    pub(super) fn unset(&mut self, args: &[Arg], state: &mut State) -> Exit {
        let has = |flag: &str| args.iter().any(|arg| arg.text == flag);
        for arg in args.iter().filter(|arg| !matches!(&*arg.text, "-f" | "-v" | "--")) {
            if has("-f") || !has("-v") && !state.variables.contains_key(&arg.text) {
                state.frame_mut().functions.remove(&arg.text);
            }
            if let Some(name) = self.plain_name(&arg.text, arg.at).filter(|_| !has("-f")) {
                self.check_assignment(name, Some(""), arg.at, state);
                self.assign(name, Value::Unset, arg.at, state);
                Rc::make_mut(&mut state.variables)
                    .entry(name.to_owned())
                    .and_modify(|variable| variable.is_exported = true);
            }
        }
        Exit::Success
    }

    /// `read` and `mapfile`.
    pub(super) fn read_line(&mut self, builtin: &str, args: &[Arg], state: &mut State) -> Exit {
        let (mut names, mut rest) = (Vec::new(), args.iter());
        let (mut is_array, mut is_whole, mut is_raw, mut end) = (builtin != "read", true, false, '\n');
        while let Some(arg) = rest.next() {
            let Some(letters) = arg.text.strip_prefix('-') else {
                names.extend(self.plain_name(&arg.text, arg.at));
                continue;
            };
            for (index, letter) in letters.char_indices() {
                match letter {
                    'r' => is_raw = true,
                    'a' => is_array = true,
                    't' if builtin != "read" => {}
                    's' | 'e' if builtin == "read" => {}
                    'd' | 'p' | 't' | 'n' | 'N' | 'u' | 'i' => {
                        let value = Some(&letters[index + 1..])
                            .filter(|value| !value.is_empty())
                            .or_else(|| Some(&*rest.next()?.text));
                        end = if letter == 'd' { '\0' } else { end };
                        is_whole &= letter == 'p' || letter == 'd' && value == Some("");
                        break;
                    }
                    _ => self.unsupported(arg.at, &format!("`{builtin} -{letter}`")),
                }
            }
        }
        let (input, at) = (self.scope.input.clone(), args.first().map(|arg| arg.at).unwrap_or_default());
        let separators = self.separators(at, state);
        let keeps_line = is_whole
            && !is_array
            && names.len() <= 1
            && separators.trim().is_empty()
            && (is_raw || !input.contains('\\'));
        let records = text::records(&input).filter(|_| keeps_line && input.ends_with(end));
        let (line, exit) = match records {
            // At the end of the input the variable is emptied.
            Some(records) => {
                let line = self.choose_text(
                    &records.map(|line| line.trim_matches(|c| separators.contains(c))).chain([""]).collect::<Vec<_>>(),
                );
                let has_blank = input.contains("\n\n")
                    || input.starts_with([Hole::Listing.as_str(), "\n"].concat().as_str())
                    || input.contains(' ');
                let exit = if text::is_wild(&line) || line.is_empty() && has_blank {
                    Exit::Either
                } else {
                    Exit::of(Some(!line.is_empty()))
                };
                (line, exit)
            }
            None => (text::derived([&*input]), Exit::Either),
        };
        for name in if names.is_empty() { vec![if builtin == "read" { "REPLY" } else { "MAPFILE" }] } else { names } {
            self.assign(name, if is_array { Value::any_array(&line) } else { Value::text(&line) }, at, state);
        }
        exit
    }
}
