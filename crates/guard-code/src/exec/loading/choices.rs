//! Where the top level depends on its surroundings, it is run once for each way that it can go.

use guard_smt::{Sort, Term};

use super::is_foreign;
use crate::assumptions::Assumed;
use crate::exec::{Exec, Flow, Made, Val};
use crate::logic::{Symbol, TRUE};

/// The minor versions of Python 3 on which a module must load.
const VERSIONS: std::ops::RangeInclusive<i64> = 11..=14;

/// The way that one run goes.
#[derive(Default)]
pub(super) struct Choices {
    /// The answer to each question, in the order in which they come up. Any further one is answered with no.
    answers: Vec<bool>,
    asked: usize,
    conditions: Vec<(Term, bool)>,
    minor_version: Option<i64>,
    /// Whether this run is on some system other than Linux, once the module has asked.
    is_elsewhere: Option<bool>,
    takes_defaults: Option<bool>,
    /// The variables of the environment that are set in this run, and at their defaults in another.
    settings: Vec<Symbol>,
}

impl Choices {
    fn ask(&mut self) -> bool {
        self.asked += 1;
        self.answers.resize(self.answers.len().max(self.asked), false);
        self.answers[self.asked - 1]
    }

    /// Whether the standard library may have names in this run that our list, which is that of Linux, lacks.
    pub(super) fn may_have_other_names(&self) -> bool {
        self.is_elsewhere == Some(true)
    }

    /// The way of the next run, unless this was the last.
    pub(super) fn next(mut self) -> Option<Self> {
        self.answers.truncate(self.answers.iter().rposition(|answer| !answer)?);
        self.answers.push(true);
        Some(Self { answers: self.answers, ..Self::default() })
    }
}

impl Exec<'_> {
    fn with_choices<T: Default>(&mut self, work: impl FnOnce(&mut Choices) -> T) -> T {
        self.with_namespace(|namespace| work(&mut namespace.choices))
    }

    /// Some value of `sort`, which depends on the surroundings.
    pub(super) fn any(&self, sort: Sort) -> Val {
        Val::scalar(self.t, self.t.var("a value that depends on the surroundings", sort))
    }

    /// When `value` is true.
    pub(super) fn top_level_condition(&mut self, value: &Val) -> Flow<Term> {
        if is_foreign(value) || matches!(Made::of(value), Some(Made::Setting | Made::Collection)) {
            return Ok(self.any(Sort::Bool).condition());
        }
        self.truth(value)
    }

    /// Whether `value` is true in this run.
    pub(super) fn top_level_truth(&mut self, value: &Val) -> Flow<bool> {
        let condition = self.top_level_condition(value)?;
        if self.t.is_constant(condition) {
            return Ok(condition == TRUE);
        }
        let opposite = self.t.not(condition);
        Ok(self.with_choices(|choices| {
            let known = choices.conditions.iter().find(|known| known.0 == condition).map(|known| known.1);
            known.unwrap_or_else(|| {
                let holds = choices.ask();
                choices.conditions.extend([(condition, holds), (opposite, !holds)]);
                holds
            })
        }))
    }

    /// `sys.version_info` or a part of it.
    pub(super) fn version(&mut self, path: &str) -> Option<Val> {
        let t = self.t;
        let part = path.strip_prefix("sys.version_info").filter(|part| matches!(*part, "" | ".major" | ".minor"))?;
        let minor = self.with_choices(|choices| {
            let known = choices.minor_version;
            let minor = known.or_else(|| (*VERSIONS.start()..*VERSIONS.end()).find(|_| choices.ask()));
            *choices.minor_version.insert(minor.unwrap_or(*VERSIONS.end()))
        });
        let [major, minor, zero] = [3, minor, 0].map(|part| Val::Int(t.int(part)));
        Some(match part {
            ".major" => major,
            ".minor" => minor,
            _ => Val::tuple(t, vec![major, minor, zero.clone(), Val::Str(t.text("final")), zero]),
        })
    }

    /// `sys.platform` or `os.name`, in the run that is on Linux. In the others it may be any text.
    pub(super) fn platform(&mut self, path: &str) -> Option<Val> {
        let (_, on_linux) = [("sys.platform", "linux"), ("os.name", "posix")].into_iter().find(|it| it.0 == path)?;
        let is_elsewhere = self.with_choices(|choices| {
            let answer = choices.is_elsewhere.unwrap_or_else(|| choices.ask());
            *choices.is_elsewhere.insert(answer)
        });
        (!is_elsewhere).then(|| Val::Str(self.t.text(on_linux)))
    }

    /// A variable of the environment, with the default that the module gives it.
    pub(super) fn setting(&mut self, default: &Val) -> Val {
        if matches!(default, Val::None) {
            return Made::Setting.value();
        }
        let takes_defaults = self.with_choices(|choices| {
            let answer = choices.takes_defaults.unwrap_or_else(|| choices.ask());
            *choices.takes_defaults.insert(answer)
        });
        if takes_defaults {
            return default.clone();
        }
        let symbol = self.t.next_symbol();
        self.with_choices(|choices| choices.settings.push(symbol));
        self.any(Sort::Str)
    }

    /// Whether `value` is text from such a variable. It is then assumed to be well-formed, and its default is checked.
    pub(super) fn trusts_setting(&mut self, value: &Val) -> bool {
        let t = self.t;
        let Val::Str(text) = *value else { return false };
        let is_setting = self.with_choices(|choices| t.mentions(text, |symbol| choices.settings.contains(&symbol)));
        if is_setting {
            self.rely_on(Assumed::Settings);
        }
        is_setting
    }
}
