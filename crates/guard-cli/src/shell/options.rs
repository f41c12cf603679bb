//! `set` and `shopt`.

use super::{Arg, Exit, Options, Shell, State};
use crate::text::{self, Hole};

impl Shell<'_> {
    pub(super) fn set(&mut self, builtin: &str, args: &[Arg], state: &mut State) -> Exit {
        if args.is_empty() {
            state.print(if builtin == "set" { Hole::Environment } else { Hole::Any }.as_str());
        }
        // These list the options, unless they set one.
        let is_silent = match builtin {
            "shopt" => {
                args.iter().any(|arg| matches!(&*arg.text, "-s" | "-u" | "-q"))
                    && args.iter().all(|arg| arg.text != "-p")
                    && args.last().is_some_and(|last| !last.text.starts_with('-'))
            }
            _ => args.last().is_none_or(|last| !(last.text.starts_with(['-', '+']) && last.text.ends_with('o'))),
        };
        if !is_silent {
            state.print(text::ANY);
        }
        if builtin == "shopt" {
            let turns_on = args.iter().find(|arg| matches!(&*arg.text, "-s" | "-u")).map(|flag| flag.text == "-s");
            for arg in args.iter().filter(|arg| !matches!(&*arg.text, "-s" | "-u" | "-q" | "-p")) {
                if !text::is_known(&arg.text) || turns_on.is_some_and(|on| !state.options.shopt(&arg.text, on)) {
                    self.unsupported(arg.at, &format!("the shell option `{}`", arg.text));
                }
            }
            return Exit::Either;
        }
        let operands = self.shell_options(args, &mut state.options, |_| false);
        // After `-n` or `-t`, which are not modelled, nothing more may run.
        let may_stop = |arg: &Arg| arg.text.starts_with('-') && arg.text.contains(['n', 't']) || arg.text == "noexec";
        state.is_blurred |= args[..args.len() - operands.len()].iter().any(may_stop);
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
                let switch = match letter {
                    "o" => Options::set_named,
                    "O" => Options::shopt,
                    _ => Options::set_letter,
                };
                let only_lists = letter == "o" && named.is_none();
                if !takes(letter) && !only_lists && !switch(options, name, arg.text.starts_with('-')) {
                    self.unsupported(arg.at, &format!("the shell option `{name}`"));
                }
            }
        }
        if let Some(arg) = args.first().filter(|arg| text::starts_wild(&arg.text)) {
            self.give_up(arg.at, "an unknown word could be an option of the shell");
        }
        args
    }
}

/// Each of these sets the option `name`, and says whether it is modelled.
impl Options {
    fn set_letter(&mut self, letter: &str, on: bool) -> bool {
        let names =
            "e errexit u nounset f noglob a allexport E errtrace x xtrace v verbose C noclobber m monitor h hashall";
        names.split(' ').skip_while(|word| *word != letter).nth(1).is_some_and(|name| self.set_named(name, on))
    }

    fn set_named(&mut self, name: &str, on: bool) -> bool {
        *match name {
            "errexit" => &mut self.errexit,
            "nounset" => &mut self.nounset,
            "noglob" => &mut self.noglob,
            "noclobber" => &mut self.noclobber,
            "allexport" => &mut self.allexport,
            "pipefail" => &mut self.pipefail,
            "errtrace" => &mut self.errtrace,
            "xtrace" => &mut self.xtrace,
            _ => return text::is_listed("verbose monitor hashall", name),
        } = on;
        true
    }

    fn shopt(&mut self, name: &str, on: bool) -> bool {
        *match name {
            "dotglob" => &mut self.dotglob,
            "nullglob" => &mut self.nullglob,
            "inherit_errexit" => &mut self.inherit_errexit,
            _ => return text::is_listed("extglob globstar checkwinsize histappend", name),
        } = on;
        true
    }
}
