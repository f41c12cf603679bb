//! `xargs`, which makes arguments of its input.

use super::arguments::Invocation;
use crate::effects::Access;
use crate::limits;
use crate::shell::{Arg, Exit, Shell, State, States};
use crate::text::{self, Hole};

impl Shell<'_> {
    pub(super) fn xargs(&mut self, call: &Invocation, mut state: State) -> States {
        let input = match call.value("-a") {
            Some(file) => self.read(file, Access::Read, &state),
            None => self.scope.input.to_string(),
        };
        let placeholder = call.value("-I,-i").map(|value| &*value.text).or(call.has("-i").then_some("{}"));
        if placeholder.is_some() && call.has("-L,-l") || call.has("-0") && call.has("-d") {
            self.unsupported(call.at, "`xargs` with options that cancel each other");
        }
        if let Some(count) = call.value("-n").filter(|count| placeholder.is_some() && count.text != "1") {
            self.unsupported(count.at, "`xargs` with options that cancel each other");
        }
        let end = match call.value("-d").map(|value| &*value.text) {
            _ if call.has("-0") => Some('\0'),
            Some("\\n" | "\n") => Some('\n'),
            Some(_) => None,
            None => Some('\n'),
        };
        let splits_at_blanks = !call.has("-0,-d") && placeholder.is_none();
        let listed = input.strip_prefix(Hole::Listing.as_str());
        let records = listed.unwrap_or(&input);
        let has_quotes = !call.has("-0,-d") && records.contains(['"', '\'', '\\']);
        let items: Vec<Arg> = match end.filter(|&end| {
            !text::is_wild(records) && !has_quotes && !records.contains(if end == '\0' { '\n' } else { '\0' })
        }) {
            Some(end) => {
                // With `-0` or `-d`, an item is taken as it is, even if it is empty.
                let is_verbatim = call.has("-0,-d");
                let items = records
                    .split_terminator(|c: char| c == end || splits_at_blanks && matches!(c, ' ' | '\t'))
                    .map(|item| if is_verbatim { item } else { item.trim_start() })
                    .filter(|item| is_verbatim || !item.is_empty());
                let mark = |item: &str| {
                    if splits_at_blanks && text::holes(item).any(Hole::is_name) { Hole::Split.as_str() } else { "" }
                };
                items
                    .map(|item| Arg {
                        text: [mark(item), &item.replace(Hole::Several.char(), "")].concat(),
                        at: call.at,
                        is_many: (listed.is_some() || text::has(item, Hole::Several)) && placeholder.is_none(),
                    })
                    .collect()
            }
            None => vec![Arg { text: text::derived([&*input]), at: call.at, is_many: placeholder.is_none() }],
        };
        if items.len() > limits::WORDS {
            self.log.halt(limits::too_many_words(), call.at);
            return States::new();
        }
        let echo = [Arg::new("echo", call.at)];
        let command = if call.operands.is_empty() { &echo[..] } else { &call.operands };
        let mut runs: Vec<Vec<Arg>> = match placeholder {
            Some(placeholder) => items.iter().map(|item| replaced(command, placeholder, &item.text)).collect(),
            None if call.has("-r") && items.is_empty() => Vec::new(),
            None => vec![[command, &items].concat()],
        };
        if placeholder.is_none() && (listed.is_some() || call.has("-n,-L,-l,-s")) && items.len() > 1 {
            // The items may be dealt out over several runs, so any of them may come first or last.
            runs.extend(items.iter().map(|item| {
                [command, &[Arg { is_many: call.value("-n").is_none_or(|count| count.text != "1"), ..item.clone() }]]
                    .concat()
            }));
        }
        if placeholder.is_none() && listed.is_some() && !call.has("-r") {
            runs.push(command.to_vec());
        }
        // With `-a` the commands get the input, which `xargs` has not used.
        self.scope.input = if call.has("-a") { text::derived([&*self.scope.input]).into() } else { "".into() };
        let printed = self.run_each(&runs, &state, &state);
        state.print(&printed);
        vec![state.ending(Exit::Either)]
    }

    /// Runs each of `commands` from the state `inner`, any number of times. Gives what they may print.
    pub(super) fn run_each(&mut self, commands: &[Vec<Arg>], outer: &State, inner: &State) -> String {
        let mut printed = String::new();
        self.disk.is_unordered = true;
        for command in commands {
            let fresh = State { output: outer.output.as_ref().map(|_| String::new()), ..inner.clone() };
            printed.extend(self.run_inner(command, outer, fresh).into_iter().filter_map(|state| state.output));
        }
        text::derived([&*printed])
    }
}

/// `command` with `item` wherever `placeholder` stands.
pub(super) fn replaced(command: &[Arg], placeholder: &str, item: &str) -> Vec<Arg> {
    command
        .iter()
        .map(|arg| {
            arg.with(if text::is_known(placeholder) { arg.text.replace(placeholder, item) } else { text::ANY.into() })
        })
        .collect()
}
