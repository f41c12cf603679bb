//! Whether given arguments break a rule. Calls and the replay of every counterexample come through here.

use std::borrow::Cow;
use std::collections::BTreeMap;

use guard_core::{Assumption, Context, Reason};
use guard_rules::sql::{self, Class};
use serde_json::Value;

use super::command::Run;
use super::{Check, Forbidden, Parser, Shell, Target, Template, Test, cuts};
use crate::evidence::Fact;
use crate::number;
use crate::report::shown;
use crate::schema::Place;
use guard_regular::Re;

/// The most ways in which the defaults of one operation are tried.
const MOST_FILLINGS: usize = 4096;

/// For each parameter of the operation, what goes in when it is absent.
#[derive(Clone, Debug, Default)]
pub(crate) struct Defaults(BTreeMap<String, Vec<String>>);

impl Defaults {
    pub fn new(operation: Option<&Template>, top: &Place<'_>) -> Self {
        let slots = operation.iter().flat_map(|template| &template.slots);
        let of = |name: &String| {
            let mut texts = Vec::new();
            gather(top, name, &mut texts);
            (!texts.is_empty()).then(|| (name.clone(), texts))
        };
        Self(slots.filter_map(of).collect())
    }

    /// Nothing, and then each default.
    pub fn of(&self, name: &str) -> impl Iterator<Item = &str> {
        [""].into_iter().chain(self.0.get(name).into_iter().flatten().map(String::as_str))
    }
}

fn gather(place: &Place<'_>, name: &str, texts: &mut Vec<String>) {
    for (_, member, rest) in place.steps(name) {
        let defaults =
            member.keyword("default").filter_map(|default| rest.map_or(Some(default), |rest| look_up(default, rest)));
        texts.extend(defaults.map(|default| inserted(default).into_owned()));
        rest.into_iter().for_each(|rest| gather(&member, rest, texts));
    }
}

/// `value` as it goes into an operation.
pub(crate) fn inserted(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| number::written(value).into(), Cow::Borrowed)
}

fn look_up<'v>(value: &'v Value, name: &str) -> Option<&'v Value> {
    cuts(name).find_map(|(first, rest)| rest.map_or(value.get(first), |rest| look_up(value.get(first)?, rest)))
}

/// How arguments break a rule.
#[derive(Clone, Debug, Default)]
pub(crate) struct Breach {
    /// The dotted name of the parameter, unless the fault is in the whole.
    pub parameter: Option<String>,
    /// The text that is forbidden, unless the rule is a condition.
    pub text: Option<String>,
    /// Whether that is a key of an object.
    is_key: bool,
    /// What is wrong, where a parser can say more than the rule does.
    detail: Option<String>,
}

impl Breach {
    pub fn message(&self, check: &Check) -> String {
        let fault = self.detail.as_ref().map_or(check.fault.to_string(), |detail| format!("{}: {detail}", check.fault));
        match (&self.parameter, self.text.as_deref().map(|text| shown(&text.into())), self.is_key) {
            (Some(name), Some(text), true) => format!("`{name}` has the key {text}, which {fault}"),
            (None, Some(text), true) => format!("the arguments have the key {text}, which {fault}"),
            (Some(name), Some(text), false) => format!("`{name}` is {text}, which {fault}"),
            (None, Some(text), false) => format!("the operation is {text}, which {fault}"),
            (_, None, _) => format!("the arguments {fault}"),
        }
    }

    fn of(text: &str) -> Self {
        Self { text: Some(text.to_owned()), ..Self::default() }
    }

    fn within(mut self, name: &str) -> Self {
        self.parameter = Some(self.parameter.map_or_else(|| name.to_owned(), |rest| format!("{name}.{rest}")));
        self
    }
}

type Judged = Result<Option<Breach>, Reason>;

/// The judge's word that it tested every text that a rule is about, and that none breaks it. Nothing else makes one.
#[derive(Debug)]
pub(crate) struct Passed(());

/// What the answers so far rest on.
#[derive(Default)]
pub(crate) struct Grounds {
    /// What was found, if a certificate is wanted.
    pub facts: Vec<Fact>,
    pub assumptions: Vec<Assumption>,
    /// The texts that went to a parser.
    pub parsed: Vec<String>,
}

pub(crate) struct Judge<'a, M> {
    pub cx: &'a Context,
    pub defaults: &'a Defaults,
    /// Whether the schema itself spells a key, which is then not the caller's text.
    pub is_declared: &'a dyn Fn(&str) -> bool,
    /// Whether a text is in a language.
    pub matches: M,
    pub grounds: Grounds,
}

impl<M: FnMut(Re, &str) -> Result<bool, Reason>> Judge<'_, M> {
    pub fn judge(&mut self, check: &Check, arguments: &Value) -> Result<Result<Passed, Breach>, Reason> {
        Ok(self.breach(check, arguments)?.map_or(Ok(Passed(())), Err))
    }

    fn breach(&mut self, check: &Check, arguments: &Value) -> Judged {
        match &check.test {
            Test::Text(Target::EveryString, forbidden) => self.strings(arguments, forbidden),
            Test::Text(Target::Parameter(name), forbidden) => self.named(arguments, Some(name), forbidden),
            Test::Text(Target::Operation(template), forbidden) => self.operation(template, arguments, forbidden),
            Test::When(when) => Ok(when.holds_of(arguments, self.cx, &mut self.grounds.facts)?.then(Breach::default)),
        }
    }

    fn text(&mut self, text: &str, forbidden: &Forbidden) -> Judged {
        let is_forbidden = match forbidden {
            Forbidden::Outside(directory) => directory.is_left_by(text),
            Forbidden::Parsed(bounds, _) if !(self.matches)(bounds.upper, text)? => false,
            Forbidden::Parsed(_, Parser::Command(shell)) => {
                return self.run(&Run { line: text.to_owned(), folder: None }, shell);
            }
            Forbidden::Parsed(_, Parser::Reads) => self.classes(text) != [Class::Reads],
            Forbidden::Parsed(_, parser @ (Parser::Understands | Parser::Writes)) => {
                match self.classes(text).into_iter().max() {
                    Some(Class::Reads) => false,
                    Some(Class::Adds | Class::Changes) => matches!(parser, Parser::Understands),
                    Some(Class::Grants | Class::Destroys) => true,
                    Some(Class::Unknown) | None => {
                        return Err(Reason::unsupported(
                            "the statement, or a function that it calls, is not understood",
                        ));
                    }
                }
            }
            Forbidden::Language(bounds) => bounds.admit(|re| (self.matches)(re, text))?.ok_or_else(|| {
                Reason::unsupported("a rule's backreference, lookbehind or repeated assertion is not modelled")
                    .hint("Write the pattern without it.")
            })?,
        };
        if self.cx.certify {
            self.grounds.facts.push(Fact::Judged(text.to_owned(), forbidden.clone(), is_forbidden));
        }
        Ok(is_forbidden.then(|| Breach::of(text)))
    }

    fn classes(&mut self, text: &str) -> Vec<Class> {
        self.grounds.parsed.push(text.to_owned());
        sql::classify_anywhere(text)
    }

    fn run(&mut self, run: &Run<'_>, shell: &Shell) -> Judged {
        self.grounds.parsed.push(run.line.clone());
        let harm = shell.harm(run, self.cx, &mut self.grounds)?;
        Ok(harm.map(|harm| Breach { detail: Some(harm), ..Breach::of(&run.line) }))
    }

    fn strings(&mut self, value: &Value, forbidden: &Forbidden) -> Judged {
        match value {
            Value::String(text) => self.text(text, forbidden),
            Value::Array(items) => first(items, |item| self.strings(item, forbidden)),
            Value::Object(members) => first(members, |(name, member)| {
                if !(self.is_declared)(name)
                    && let Some(breach) = self.text(name, forbidden)?
                {
                    return Ok(Some(Breach { is_key: true, ..breach }));
                }
                Ok(self.strings(member, forbidden)?.map(|breach| breach.within(name)))
            }),
            Value::Null | Value::Bool(_) | Value::Number(_) => Ok(None),
        }
    }

    fn named(&mut self, value: &Value, name: Option<&str>, forbidden: &Forbidden) -> Judged {
        match (value, name) {
            (Value::Array(items), _) => first(items, |item| self.named(item, name, forbidden)),
            (Value::Object(members), Some(name)) => first(cuts(name), |(step, rest)| {
                let breach = match (member(members, step), rest, forbidden) {
                    (None, ..) => None,
                    (Some(_), None, Forbidden::Parsed(_, Parser::Command(shell))) => {
                        first(Run::all(members, step)?, |run| self.run(&run, shell))?
                    }
                    (Some(member), ..) => self.named(member, rest, forbidden)?,
                };
                Ok(breach.map(|breach| breach.within(step)))
            }),
            (_, Some(_)) => Ok(None),
            (Value::Number(_) | Value::Bool(_), None) => self.text(&number::written(value), forbidden),
            (_, None) => self.strings(value, forbidden),
        }
    }

    fn operation(&mut self, template: &Template, arguments: &Value, forbidden: &Forbidden) -> Judged {
        let defaults = self.defaults;
        let options = |name: &String| match look_up(arguments, name) {
            Some(value) => vec![inserted(value)],
            None => defaults.of(name).map(Cow::Borrowed).collect(),
        };
        let options: Vec<Vec<Cow<'_, str>>> = template.slots.iter().map(options).collect();
        let count = options.iter().fold(1usize, |count, texts| count.saturating_mul(texts.len()));
        let breach = first(0..count.min(MOST_FILLINGS), |mut number| {
            let picks = options.iter().map(|texts| {
                let picked = &*texts[number % texts.len()];
                number /= texts.len();
                picked
            });
            self.text(&template.fill(&picks.collect::<Vec<_>>()), forbidden)
        })?;
        if breach.is_none() && count > MOST_FILLINGS {
            return Err(Reason::bound("too many parameters of the operation are absent and have defaults"));
        }
        Ok(breach.map(|breach| {
            if let ([_], [name]) = (&template.parts[..], &template.slots[..]) { breach.within(name) } else { breach }
        }))
    }
}

/// Hashing a name costs more than comparing it with a few.
fn member<'v>(members: &'v serde_json::Map<String, Value>, name: &str) -> Option<&'v Value> {
    if members.len() > 8 {
        members.get(name)
    } else {
        members.iter().find(|member| member.0 == name).map(|member| member.1)
    }
}

fn first<T>(items: impl IntoIterator<Item = T>, judge: impl FnMut(T) -> Judged) -> Judged {
    items.into_iter().map(judge).find_map(Result::transpose).transpose()
}
