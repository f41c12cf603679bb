//! A spec's rules and packs, compiled.

mod command;
mod judge;
mod outside;
mod packs;
mod template;

use std::borrow::Cow;
use std::sync::Arc;

use guard_core::{Error, Span};

pub(crate) use command::{Shell, bears_on_the_run};
pub(crate) use judge::{Breach, Defaults, Grounds, Judge, Passed, inserted};
pub(crate) use outside::Directory;
pub(crate) use packs::{BEFORE_BRACKET, OPENERS, PROTECTED, SECRETS};
pub(crate) use template::{Part, Template};

use crate::schema::Place;
use crate::search::Precision;
use crate::when::When;
use crate::{Pack, PackUse, Rule, ToolSpec};
use guard_regular::{Bounds, Languages, Pattern};

/// The most bytes in an operation, in one text of `contains`, and in all of them.
const LONGEST_OPERATION: usize = 1 << 16;
const LONGEST_TEXT: usize = 1 << 12;
const LONGEST_LIST: usize = 1 << 18;
/// The most parts of an operation.
const MOST_PARTS: usize = 512;
/// The most names in a dotted name, or in a directory.
const MOST_STEPS: usize = 32;

fn at_most(count: usize, most: usize, what: &str) -> Result<(), Error> {
    if count > most { Err(Error::limit(format!("there are more than {most} {what}"))) } else { Ok(()) }
}

/// The ways to read a dotted name as a first name and a rest, the shortest first name first.
pub(crate) fn cuts(name: &str) -> impl Iterator<Item = (&str, Option<&str>)> + Clone {
    name.match_indices('.').map(move |(at, _)| (&name[..at], Some(&name[at + 1..]))).chain([(name, None)])
}

/// The texts that a rule tests.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Target {
    EveryString,
    Parameter(String),
    Operation(Arc<Template>),
}

/// The texts that a rule forbids.
#[derive(Clone, Debug)]
pub(crate) enum Forbidden {
    Language(Bounds),
    /// Those of the upper language that a parser does not clear. The lower one only suggests where to look first.
    Parsed(Bounds, Parser),
    Outside(Directory),
}

/// What has the last word on a text.
#[derive(Clone, Debug)]
pub(crate) enum Parser {
    /// It clears one statement that only reads.
    Reads,
    /// The same, for a text that nothing else speaks against. One that is not understood is only not cleared.
    Understands,
    /// It clears statements that destroy nothing, and grant nothing.
    Writes,
    /// It clears a command that is proved.
    Command(Arc<Shell>),
}

impl Forbidden {
    pub fn bounds(&self, languages: &mut Languages, precision: Precision) -> Bounds {
        match self {
            Self::Language(bounds) | Self::Parsed(bounds, _) => *bounds,
            Self::Outside(directory) => Bounds::exactly(directory.escapes(languages, precision)),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Test {
    Text(Target, Forbidden),
    When(Arc<When>),
}

#[derive(Clone, Debug)]
pub(crate) struct Check {
    pub name: Cow<'static, str>,
    /// What is wrong with a text that it forbids, as a predicate.
    pub fault: Cow<'static, str>,
    pub tool: Option<String>,
    pub test: Test,
    /// The pack that it comes from, and whether the tool is meant to write.
    pub pack: Option<(Pack, bool)>,
}

impl Check {
    /// The dotted names of the parameters that it reads.
    pub fn parameters(&self) -> Vec<&str> {
        match &self.test {
            Test::Text(Target::EveryString, _) => Vec::new(),
            Test::Text(Target::Parameter(name), _) => vec![name],
            Test::Text(Target::Operation(template), _) => template.slots.iter().map(String::as_str).collect(),
            Test::When(when) => when.parameters.iter().map(String::as_str).collect(),
        }
    }

    /// Whether it is for the tool `name`, whose arguments are `top`. A condition is not, if it reads none of them.
    pub fn applies_to(&self, name: &str, top: &Place<'_>) -> bool {
        let reads = |when: &When| when.parameters.is_empty() || when.parameters.iter().any(|name| top.declares(name));
        self.tool.as_ref().is_none_or(|tool| tool == name) && !matches!(&self.test, Test::When(when) if !reads(when))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Rules {
    pub checks: Vec<Check>,
    pub languages: Arc<Languages>,
    pub operation: Option<Arc<Template>>,
    /// The judge of the pack `command`, if that is used.
    pub shell: Option<Arc<Shell>>,
}

impl Rules {
    pub fn new(spec: &ToolSpec) -> Result<Self, Error> {
        let defaults = spec.is_silent().then(|| Pack::ALL.map(PackUse::from));
        let packs = spec.packs.iter().flatten().chain(defaults.iter().flatten());
        let library = packs::Library::of(packs.clone());
        let shell = packs.clone().any(|used| used.pack == Pack::Command).then(|| Shell::new(spec.cli.as_ref()));
        let shell = shell.transpose()?.map(Arc::new);
        let operation = spec.operation.as_deref().map(Template::parse).transpose()?.map(Arc::new);
        let mut rules = Self { checks: Vec::new(), languages: library.languages(), operation, shell };
        for (at, rule) in spec.forbid.iter().enumerate() {
            let in_rule =
                |error: Error| Error { message: format!("in the rule `{}`, {}", rule.name, error.message), ..error };
            let check = rules.compile(rule, at).map_err(in_rule)?;
            rules.checks.push(check);
        }
        for used in packs {
            let target = rules.target(used.on.as_deref())?;
            rules.checks.extend(library.checks(used, &target, defaults.is_none(), rules.shell.as_ref()));
        }
        let slots = rules.operation.iter().flat_map(|template| &template.slots).map(String::as_str);
        for name in slots.chain(rules.checks.iter().flat_map(Check::parameters)) {
            at_most(name.split('.').count(), MOST_STEPS, "steps in the name of a parameter")?;
        }
        Ok(rules)
    }

    fn target(&self, on: Option<&str>) -> Result<Target, Error> {
        Ok(match (on, &self.operation) {
            (None | Some("operation"), Some(template)) => Target::Operation(template.clone()),
            (None | Some("*"), _) => Target::EveryString,
            (Some(name), _) => Target::Parameter(name.to_owned()),
        })
    }

    fn compile(&mut self, rule: &Rule, at: usize) -> Result<Check, Error> {
        let field = |name| format!("forbid[{at}].{name}");
        let target = self.target(rule.on.as_deref())?;
        let lengths = rule.contains.iter().flatten().map(String::len);
        at_most(lengths.clone().max().unwrap_or_default(), LONGEST_TEXT, "bytes in a text of `contains`")?;
        at_most(lengths.sum(), LONGEST_LIST, "bytes in `contains`")?;
        let mut language = |pattern: Result<Pattern, String>| {
            let bounds = pattern.and_then(|pattern| Arc::make_mut(&mut self.languages).searching(&pattern));
            bounds.map(Forbidden::Language).map_err(|cause| Error::spec(format!("the pattern cannot be read: {cause}")))
        };
        let (test, fault) = match (&rule.contains, &rule.matches, &rule.outside, &rule.when) {
            (Some(texts), None, None, None) if texts.is_empty() => return Err(Error::spec("`contains` lists no text")),
            (Some(texts), None, None, None) => (
                Test::Text(target, language(Ok(Pattern::any_of(texts, rule.ignore_case)))?),
                "contains forbidden text".into(),
            ),
            (None, Some(pattern), None, None) => {
                let place = |error: Error| error.at(Span::new(pattern, 0..pattern.len()).in_field(field("matches")));
                let forbidden = language(Pattern::parse(pattern, rule.ignore_case)).map_err(place)?;
                let fault = match &*rule.name {
                    crate::unassigned::NAME => "has no known role, and is a guarded path or destructive SQL".into(),
                    _ => format!("matches `{pattern}`").into(),
                };
                (Test::Text(target, forbidden), fault)
            }
            (None, None, Some(_), None) | (None, None, None, Some(_)) if rule.ignore_case => {
                return Err(Error::spec("`ignore_case` goes with `contains` or `matches`"));
            }
            (None, None, Some(directory), None) => (
                Test::Text(target, Forbidden::Outside(Directory::new(directory)?)),
                format!("leaves `{directory}`").into(),
            ),
            (None, None, None, Some(_)) if rule.on.is_some() => return Err(Error::spec("`when` takes no `on`")),
            (None, None, None, Some(condition)) => {
                (Test::When(Arc::new(When::parse(condition, field("when"))?)), format!("meet `{condition}`").into())
            }
            _ => return Err(Error::spec("there must be just one of `contains`, `matches`, `outside` and `when`")),
        };
        Ok(Check { name: rule.name.clone().into(), fault, tool: rule.tool.clone(), test, pack: None })
    }
}
