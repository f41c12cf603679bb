//! The built-in rules, and the texts that each is for.

mod paths;
mod patterns;

use std::sync::{Arc, OnceLock};

use guard_regular::{Bounds, Languages, Re};
use guard_rules::{shell, sql};

pub(crate) use paths::{PROTECTED, SECRETS};
pub(crate) use patterns::{BEFORE_BRACKET, OPENERS};

use super::{Check, Forbidden, Parser, Part, Shell, Target, Template, Test};
use crate::{Pack, PackUse, roles};

const PACKS: [Pack; 5] = [Pack::Shell, Pack::Filesystem, Pack::Sql, Pack::Network, Pack::Command];

/// The texts that a built-in rule is for.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    /// Whatever the pack is on.
    Whole,
    /// The same, if the pack was asked for by name, since plain words can break it.
    Asked,
    /// The same, if it was not.
    Unasked,
    /// An operation or every string, if the pack was asked for by name.
    AskedText,
    /// A parameter that the pack is on.
    Parameter,
    /// The same, unless it only says where the tool works.
    Subject,
    /// A parameter, or each value in an operation if the pack was asked for by name.
    Address,
    /// Each value: in an operation, not the fixed text.
    Value,
    /// Each value that may start a word before any `--`.
    Word,
    /// Each value that an operation puts after its command.
    Argument,
    /// Each value that an operation puts into a SQL statement.
    Operand,
}

struct Builtin {
    name: &'static str,
    fault: &'static str,
    scope: Scope,
    /// It is only for tools that are meant to write, or only for the others.
    writes: Option<bool>,
    bounds: Bounds,
}

impl Builtin {
    fn new(name: &'static str, fault: &'static str, scope: Scope, language: Re) -> Self {
        Self { name, fault, scope, writes: None, bounds: Bounds::exactly(language) }
    }

    fn if_writes(self, writes: bool) -> Self {
        Self { writes: Some(writes), ..self }
    }

    fn targets(&self, used: &PackUse, target: &Target, is_asked: bool) -> Vec<Target> {
        let is_parameter = matches!(target, Target::Parameter(_));
        let applies = match (self.scope, target) {
            (Scope::Address, Target::Operation(_)) if !is_asked => false,
            (
                Scope::Value | Scope::Word | Scope::Argument | Scope::Operand | Scope::Address,
                Target::Operation(template),
            ) => {
                return slots(template, self.scope)
                    .map(|name| Target::Operation(Arc::new(Template::of(name))))
                    .collect();
            }
            (Scope::Whole | Scope::Value | Scope::Word, _) => true,
            (Scope::Parameter | Scope::Address, _) => is_parameter,
            (Scope::Subject, Target::Parameter(name)) => !roles::is_workplace(used.tool.as_deref(), name),
            (Scope::Subject, _) => false,
            (Scope::Asked, _) => is_asked,
            (Scope::Unasked, _) => !is_asked,
            (Scope::AskedText, _) => is_asked && !is_parameter,
            (Scope::Argument | Scope::Operand, _) => false,
        };
        Vec::from_iter(applies.then(|| target.clone()))
    }
}

/// The rules of some packs, in one arena. Each check copies that, so it holds no other pack.
pub(super) struct Library {
    languages: Arc<Languages>,
    builtins: Vec<(Pack, Builtin)>,
}

impl Library {
    pub fn of<'a>(uses: impl Iterator<Item = &'a PackUse>) -> &'static Self {
        const WRITES: usize = 1 << PACKS.len();
        static ALL: [OnceLock<Library>; 2 * WRITES] = [const { OnceLock::new() }; 2 * WRITES];
        let bit = |pack: Pack| 1 << pack as usize;
        let key = uses.fold(0, |key, used| key | bit(used.pack) | if used.writes { WRITES } else { 0 });
        ALL[key].get_or_init(|| {
            let mut languages = Languages::default();
            let mut builtins = Vec::new();
            for pack in PACKS.into_iter().filter(|&pack| key & bit(pack) != 0) {
                let rules = match pack {
                    Pack::Shell => patterns::shell(&mut languages),
                    Pack::Filesystem => paths::rules(&mut languages, key & WRITES != 0),
                    Pack::Sql => patterns::sql(&mut languages),
                    Pack::Network => patterns::network(&mut languages),
                    Pack::Command => patterns::command(&mut languages),
                };
                builtins.extend(rules.into_iter().map(|rule| (pack, rule)));
            }
            Self { languages: Arc::new(languages), builtins }
        })
    }

    pub fn languages(&self) -> Arc<Languages> {
        self.languages.clone()
    }

    /// The rules of a pack on `target`. It `is_asked` for unless it applies by default.
    pub fn checks(&self, used: &PackUse, target: &Target, is_asked: bool, shell: Option<&Arc<Shell>>) -> Vec<Check> {
        let mut checks = Vec::new();
        for (pack, builtin) in &self.builtins {
            if *pack != used.pack || builtin.writes.is_some_and(|writes| writes != used.writes) {
                continue;
            }
            let parser = match (pack, builtin.writes) {
                (Pack::Sql, Some(false)) if builtin.scope == Scope::Parameter => Some(Parser::Understands),
                (Pack::Sql, Some(false)) => Some(Parser::Reads),
                (Pack::Sql, Some(true)) => Some(Parser::Writes),
                (Pack::Command, _) => shell.cloned().map(Parser::Command),
                (Pack::Sql, None) | (Pack::Shell | Pack::Filesystem | Pack::Network, _) => None,
            };
            let bounds = builtin.bounds;
            let forbidden = parser.map_or(Forbidden::Language(bounds), |parser| Forbidden::Parsed(bounds, parser));
            checks.extend(builtin.targets(used, target, is_asked).into_iter().map(|target| Check {
                name: builtin.name.into(),
                fault: builtin.fault.into(),
                tool: used.tool.clone(),
                test: Test::Text(target, forbidden.clone()),
                pack: Some((used.pack, used.writes)),
            }));
        }
        checks
    }
}

/// The parameters of `template` that stand where `scope` says.
fn slots(template: &Template, scope: Scope) -> impl Iterator<Item = &str> {
    let (mut before, mut chosen) = (String::new(), vec![false; template.slots.len()]);
    let (mut is_sql, mut takes_options) = (false, true);
    for part in &template.parts {
        match part {
            Part::Fixed(text) => {
                before.push_str(text);
                let opening = before.split_whitespace().next().unwrap_or_default();
                is_sql |= ["SELECT", "WITH"]
                    .iter()
                    .chain(sql::WRITING_KEYWORDS)
                    .any(|word| word.eq_ignore_ascii_case(opening))
                    || text.to_ascii_uppercase().contains("SELECT ");
                let last_command = text.rsplit(shell::CONTROL).next().unwrap_or_default();
                takes_options = (takes_options || last_command.len() < text.len()) && !last_command.contains(" -- ");
            }
            Part::Slot(at) => {
                let last = before.trim_end_matches(['\'', '"']).chars().next_back();
                chosen[*at] |= match scope {
                    Scope::Word => takes_options && last.is_none_or(char::is_whitespace),
                    Scope::Argument => !before.is_empty(),
                    Scope::Operand => is_sql,
                    _ => true,
                };
            }
        }
    }
    template.slots.iter().zip(chosen).filter(|slot| slot.1).map(|slot| slot.0.as_str())
}
