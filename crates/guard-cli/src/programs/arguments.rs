//! Reads a program's arguments into options and operands, as its model says that the program does.

use guard_core::Reason;

use crate::hints;
use crate::model::{Arity, Model, OptionGroup};
use crate::shell::{Arg, Shell};
use crate::syntax::At;
use crate::text;

/// One use of an option that a model lists.
pub(super) struct Given<'m> {
    pub group: &'m OptionGroup,
    /// The model that lists it.
    pub model: &'m Model,
    pub value: Option<Arg>,
    pub at: At,
}

/// A command, read against its models.
pub(super) struct Invocation<'m> {
    /// The program's name and its subcommands.
    pub name: String,
    /// The model of the program, then that of each subcommand.
    pub models: Vec<&'m Model>,
    pub options: Vec<Given<'m>>,
    /// The options that no model lists, but that one allows.
    pub others: Vec<Arg>,
    /// The name of each of those, with what may be its value.
    pub other_values: Vec<(String, Arg)>,
    pub operands: Vec<Arg>,
    /// How many operands stand before a `--`, if there is one.
    pub before_dashes: Option<usize>,
    /// An option that no model lists seems to keep it from acting, so that nothing it does is certain.
    pub may_only_tell: bool,
    pub at: At,
}

impl<'m> Invocation<'m> {
    pub fn model(&self) -> &'m Model {
        self.models[self.models.len() - 1]
    }

    /// The uses of the options with any of the comma-separated `spellings`.
    pub fn uses<'a>(&'a self, spellings: &'a str) -> impl Iterator<Item = &'a Given<'m>> {
        self.options.iter().filter(move |given| spellings.split(',').any(|name| given.group.is(name)))
    }

    pub fn has(&self, spellings: &str) -> bool {
        spellings == "--" && self.before_dashes.is_some() || self.uses(spellings).next().is_some()
    }

    pub fn value<'a>(&'a self, spellings: &'a str) -> Option<&'a Arg> {
        self.uses(spellings).last()?.value.as_ref()
    }

    /// The values of its options, and its operands.
    pub fn values(&self) -> impl Iterator<Item = &Arg> {
        self.options.iter().filter_map(|given| given.value.as_ref()).chain(&self.operands)
    }

    /// The options that may stand at this point, the innermost first.
    fn known(&self) -> impl Iterator<Item = (&'m Model, &'m OptionGroup)> {
        let models = self.models.iter().rev().enumerate().filter(|(index, model)| *index == 0 || model.is_global);
        models.flat_map(|(_, &model)| model.options.iter().map(move |group| (model, group)))
    }

    /// Whether `option` is not listed, and by its name asks for help or a trial, or takes back an earlier one.
    fn is_called_off_by(&self, option: &str) -> bool {
        const IDLE: &str = "--help --version --usage --dry-run --dryrun --list-only --no-act --simulate --what-if";
        let takes_back = option.strip_prefix("--no-").is_some_and(|name| self.has(&format!("--{name}")));
        (text::is_listed(IDLE, option) || option == "-h" && self.name.starts_with("git ") || takes_back)
            && self.find(option).is_none()
    }

    fn find(&self, name: &str) -> Option<(&'m Model, &'m OptionGroup)> {
        self.known().find(|(_, group)| group.is(name))
    }
}

impl<'a> Shell<'a> {
    pub(super) fn invocation(&mut self, name: &str, model: &'a Model, args: &[Arg], at: At) -> Invocation<'a> {
        let (options, others, other_values, operands) = Default::default();
        let mut call = Invocation {
            name: name.to_owned(),
            models: vec![model],
            options,
            others,
            other_values,
            operands,
            before_dashes: None,
            may_only_tell: false,
            at,
        };
        let catalog = &self.world.catalog;
        let (mut rest, mut takes_options) = (args, true);
        if let Some(first) =
            args.first().filter(|first| model.bare_options && first.text.bytes().all(|byte| byte.is_ascii_alphabetic()))
        {
            rest = &args[1..];
            for letter in first.text.chars() {
                self.option(&mut call, &first.with(format!("-{letter}")), &mut rest);
            }
        }
        while let Some(arg) = rest.split_off_first() {
            let model = call.model();
            if takes_options && arg.text == "--" {
                (takes_options, call.before_dashes) = (false, Some(call.operands.len()));
            } else if takes_options && arg.text.len() > 1 && arg.text.starts_with('-') {
                self.unknown_words(&call, arg, false);
                call.may_only_tell |= call.is_called_off_by(&arg.text);
                self.option(&mut call, arg, &mut rest);
                if call.others.last().is_some_and(|other| other.text == arg.text) {
                    let attached = arg.text.split_once('=').map(|(name, value)| (name.to_owned(), arg.with(value)));
                    call.other_values.extend(attached.or_else(|| Some((arg.text.clone(), rest.first()?.clone()))));
                }
                takes_options = !model.one_option || rest.first().is_some_and(|next| next.text == "--");
            } else {
                if call.name == "cargo"
                    && call.operands.is_empty()
                    && arg
                        .text
                        .strip_prefix('+')
                        .is_some_and(|toolchain| text::is_known(toolchain) && !toolchain.contains('/'))
                {
                    continue;
                }
                let may_be_subcommand = call.operands.is_empty() && catalog.has_subcommands(&call.name);
                // The word may be the value of an option that is not listed, and another word the subcommand.
                if let Some(other) = call.others.last().filter(|other| takes_options && !other.text.contains('='))
                    && rest.iter().any(|later| !later.text.starts_with('-'))
                    && (may_be_subcommand || model.expects_keyword(call.operands.len()))
                {
                    self.unknown_option(&call, &other.text, other.at);
                }
                if may_be_subcommand {
                    let name = format!("{} {}", call.name, arg.text);
                    if let Some(model) = catalog.get(&name).filter(|_| !arg.text.contains(' ')) {
                        call.name = name;
                        call.models.push(model);
                        continue;
                    }
                }
                if takes_options {
                    self.unknown_words(&call, arg, true);
                }
                takes_options &= !model.ends_options(call.operands.len(), &arg.text);
                call.operands.push(arg.clone());
            }
        }
        call
    }

    /// Gives up on an argument that could turn out to be an option.
    fn unknown_words(&mut self, call: &Invocation, arg: &Arg, may_start_option: bool) {
        let is_loose = arg.is_many && text::splits_wild(&arg.text);
        if is_loose && !call.model().is_inert()
            || may_start_option && text::starts_wild(&arg.text) && !call.model().options_are_inert()
        {
            let reason = Reason::opaque(format!(
                "`{}` gets an argument that is not known, and that could be any option or path",
                call.name
            ));
            self.log.give_up(reason.hint(hints::SPELL_OUT), arg.at);
        }
    }

    fn unknown_option(&mut self, call: &Invocation, name: &str, at: At) {
        let reason =
            Reason::unsupported(format!("the option `{}` of `{}` is not modelled", text::show(name), call.name));
        self.log.give_up(reason.hint(hints::DROP_OPTION), at);
    }

    fn option(&mut self, call: &mut Invocation<'a>, arg: &Arg, rest: &mut &[Arg]) {
        let model = call.model();
        let (name, value) = arg.text.split_once('=').map_or((&*arg.text, None), |(name, value)| (name, Some(value)));
        if name.starts_with("--") || model.one_dash || name.len() > 2 && call.find(name).is_some() {
            let undashed = name.strip_prefix('-').filter(|_| model.one_dash).and_then(|name| call.find(name));
            if let Some(found) = call.find(name).or(undashed) {
                return self.give(call, found, value, arg, rest);
            }
            // With one dash, a letter that takes a value may still have it attached, as in `-I/usr/include`.
            let letter = arg.text.get(..2).and_then(|letter| call.find(letter));
            if let Some(found) = letter.filter(|(_, group)| group.arity != Arity::None) {
                return self.give(call, found, Some(&arg.text[2..]), arg, rest);
            }
            // Many programs take any prefix of a long option.
            let longer: Vec<_> = call
                .known()
                .filter(|(_, group)| name.starts_with("--") && group.names().any(|known| known.starts_with(name)))
                .collect();
            let acts = |(model, group): &(&Model, &OptionGroup)| {
                model.clauses.iter().any(|clause| clause.acts() && clause.mentions(group))
            };
            if model.any_option
                && (text::is_known(name) || model.options_are_inert() || value.is_none() && !text::is_wild(name))
                && !longer.iter().any(acts)
            {
                return call.others.push(arg.clone());
            }
            self.unknown_option(call, name, arg.at);
            if let ([found], false) = (&longer[..], model.any_option) {
                self.give(call, *found, value, arg, rest);
            }
            return;
        }
        let mut spelling = String::from("-");
        for (index, letter) in arg.text.char_indices().skip(1) {
            spelling.truncate(1);
            spelling.push(letter);
            let attached = &arg.text[index + letter.len_utf8()..];
            let is_digit = letter.is_ascii_digit() || text::Hole::of(letter).is_some_and(text::Hole::is_numeric);
            match call.find(&spelling).or_else(|| call.find("-#").filter(|_| is_digit)) {
                Some(found) if found.1.arity == Arity::None => self.give(call, found, None, arg, rest),
                Some(found) => {
                    // Programs differ on whether `-o=a` names `a` or `=a`.
                    if let Some(value) = attached.strip_prefix('=').filter(|value| !value.is_empty()) {
                        self.give(call, found, Some(value), arg, rest);
                    }
                    return self.give(call, found, Some(attached).filter(|value| !value.is_empty()), arg, rest);
                }
                None if model.any_option && (!text::is_wild(&spelling) || model.options_are_inert()) => {
                    if call.others.last().is_none_or(|last| last.text != arg.text) {
                        call.others.push(arg.clone());
                    }
                }
                None => return self.unknown_option(call, &spelling, arg.at),
            }
        }
    }

    fn give(
        &mut self,
        call: &mut Invocation<'a>,
        (model, group): (&'a Model, &'a OptionGroup),
        attached: Option<&str>,
        arg: &Arg,
        rest: &mut &[Arg],
    ) {
        let mut value = attached.map(|value| arg.with(value));
        if group.arity == Arity::None {
            match value.take().as_ref().map(|value| &*value.text) {
                None | Some("true") => {}
                Some("false") if call.uses(&group.spellings).next().is_none() => return,
                Some(_) => self.unknown_option(call, &arg.text, arg.at),
            }
        }
        let wanted = match group.arity {
            Arity::None | Arity::Attached => 0,
            Arity::One => usize::from(value.is_none()),
            Arity::Two => 1 + usize::from(value.is_none()),
        };
        for next in (0..wanted).map_while(|_| rest.split_off_first()) {
            self.unknown_words(call, next, false);
            // Only the first match of a glob is the option's value.
            if next.is_many
                && !call.model().is_trusted
                && text::holes(&next.text).any(text::Hole::is_name)
                && next.text.contains('/')
            {
                call.operands.push(next.with(format!("{}{}", text::Hole::Perhaps.as_str(), next.text)));
            }
            value = Some(next.clone());
        }
        call.options.push(Given { group, model, value, at: arg.at });
    }
}
