//! Standard input, and the builtins that read it.

use std::rc::Rc;

use super::{Arg, Exit, Shell, State, Value};
use crate::syntax::{At, Chain, Form};
use crate::text::{self, ANY, Hole};

impl Shell<'_> {
    /// Gives the running command an input of its own.
    pub(super) fn set_input(&mut self, input: Rc<str>) {
        (self.scope.input, self.scope.shares_input) = (input, false);
    }

    /// Prepares the input for `list`, of which each command may take a part.
    pub(super) fn share_input(&mut self, list: &[Chain]) {
        let is_one_reader =
            |only: &Chain| only.rest.is_empty() && matches!(only.first.commands[0].form, Form::Simple { .. });
        if !matches!(list, [only] if is_one_reader(only)) {
            self.share_input_by_lines();
        }
    }

    /// Leaves any of the input's lines for any command to read.
    pub(super) fn share_input_by_lines(&mut self) {
        let input = &self.scope.input;
        self.scope.shares_input = true;
        if input.ends_with('\n') && !text::is_wild(input) && !input.contains('\0') {
            self.scope.input = text::listing(input.lines(), '\n').into();
        } else if !input.is_empty() && &**input != ANY && text::records(input).is_none() {
            self.scope.input = text::derived([&**input]).into();
        }
    }

    /// Checks a command that can stop reading in the middle of a line.
    pub fn cuts_lines(&mut self, at: At) {
        if self.scope.shares_input && text::records(&self.scope.input).is_some() {
            self.unsupported(at, "reading a part of a line, and leaving the rest to another command,");
        }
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
        if !is_whole || !input.ends_with(end) {
            self.cuts_lines(at);
        }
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
            None if input.is_empty() && is_whole && !is_array => (String::new(), Exit::Failure),
            None => (text::derived([&*input]), Exit::Either),
        };
        for name in if names.is_empty() { vec![if builtin == "read" { "REPLY" } else { "MAPFILE" }] } else { names } {
            self.assign(name, if is_array { Value::any_array(&line) } else { Value::text(&line) }, at, state);
        }
        exit
    }
}
