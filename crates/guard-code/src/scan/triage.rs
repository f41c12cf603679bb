//! From the reports of a scan to what a person should look at: findings in order of weight, and the causes of `unknown`.

use std::collections::{BTreeMap, BTreeSet};

use guard_core::{Error, Finding, Reason, Span, Status};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::digest;
use crate::check::{FurtherCalls, is_extreme};

/// The report of one check, as it is printed in JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// The function's name and its place. There is none if the spec chose it, or if the file could not be read.
    pub function: Option<(String, Span)>,
    /// The report.
    pub report: Value,
}

/// The checks of one file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scanned {
    /// In the order of the source.
    pub records: Vec<Record>,
    /// The number of functions that lack annotations.
    pub skipped: usize,
}

/// One finding, one `unknown` or one error.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Item {
    /// Its verdict, which an error lacks.
    pub status: Option<Status>,
    /// The rule of an `unknown` is `unknown`, and that of an error is `error`.
    pub finding: Finding,
    /// The function, if there is one.
    pub function: String,
    /// The call that shows a finding.
    pub call: String,
    /// What identifies it, wherever in the file its line moves.
    pub fingerprint: String,
    /// Whether a comment on its line, or the baseline, says that it is known.
    pub is_suppressed: bool,
}

impl Item {
    fn is_private(&self) -> bool {
        self.function.split('.').any(|part| part.starts_with('_') && !part.ends_with("__"))
    }

    /// Whether it is a finding that an ordinary call of a public function shows. The callers of a private one may rule
    /// that call out, and are checked themselves.
    pub fn is_likely(&self) -> bool {
        self.status == Some(Status::Refuted) && !is_extreme(&self.call) && !self.is_private()
    }
}

impl Record {
    fn field<T: serde::de::DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(self.report.get(name)?).ok()
    }

    /// The verdict, which an error lacks. So does a check whose certificate could not be written.
    pub fn status(&self) -> Option<Status> {
        self.field("verdict").filter(|_| self.report.get("certificate_error").is_none())
    }

    /// Whether the same check would end in the same way again. One that lacked a solver or ended in an error may not.
    pub fn is_repeatable(&self) -> bool {
        self.status().is_some() && self.reason().is_none_or(|reason| reason.kind != guard_core::ReasonKind::Solver)
    }

    fn reason(&self) -> Option<Reason> {
        self.field("cause")
    }

    /// What is to be said of this check of the file at `path`, whose text is `source`.
    pub fn items(&self, path: &str, source: &str, baseline: &Baseline) -> Vec<Item> {
        let (function, own) = self.function.clone().unwrap_or_default();
        let findings: Vec<Finding> = match (self.status(), self.reason()) {
            (Some(Status::Proved), _) => Vec::new(),
            (Some(Status::Refuted), _) => self.field("findings").unwrap_or_default(),
            (Some(Status::Unknown), Some(Reason { message, span, hint, kind: _ })) => {
                vec![Finding { hint, ..Finding::new("unknown", message, span.map_or(own.clone(), |it| *it)) }]
            }
            _ => {
                let message: String =
                    self.field("message").or_else(|| self.field("certificate_error")).unwrap_or_default();
                vec![Finding::new("error", message, self.field("span").unwrap_or(own.clone()))]
            }
        };
        let further_calls: FurtherCalls = self.field("further_calls").unwrap_or_default();
        let item = |(at, mut finding): (usize, Finding)| {
            let further = further_calls.get(&at).cloned();
            // Such a finding's hint only repeats the call.
            finding.hint.take_if(|_| further.is_some());
            let first = || self.report["counterexample"]["call"].as_str().unwrap_or_default().to_owned();
            let call = further.unwrap_or_else(first);
            let line = |span: &Span| span.line.checked_sub(1).and_then(|at| source.lines().nth(at)).unwrap_or_default();
            let written = if finding.span.field.is_none() { line(&finding.span) } else { "" };
            let code = written.split_whitespace().collect::<String>();
            let fingerprint = match self.status() {
                // Its cause may change from one run to the next.
                Some(Status::Unknown) => digest(&[path, &function, &finding.rule]),
                _ => digest(&[path, &function, &finding.rule, &masked(&finding.message), &code]),
            };
            let is_ignored = ignores(written, &finding.rule) || ignores(line(&own), &finding.rule);
            let is_suppressed = is_ignored || baseline.known.contains_key(&fingerprint);
            Item { status: self.status(), finding, function: function.clone(), call, fingerprint, is_suppressed }
        };
        findings.into_iter().enumerate().map(item).collect()
    }
}

/// Whether `line` ends in `# smtguard: ignore`, or in `# smtguard: ignore[rule, ...]` with `rule` among them.
fn ignores(line: &str, rule: &str) -> bool {
    let comment = |text: &str| {
        let text = text.trim_start().to_lowercase();
        let rest = text.strip_prefix("smtguard:")?.trim_start().strip_prefix("ignore")?.trim_start();
        Some(match rest.strip_prefix('[') {
            Some(rules) => rules.split_once(']')?.0.split(',').any(|it| it.trim() == rule),
            None => !rest.contains(['"', '\'']),
        })
    };
    line.split('#').skip(1).any(|text| comment(text) == Some(true))
}

/// `message` without its names and its numbers.
fn masked(message: &str) -> String {
    let parts = message.split('`').enumerate().map(|(at, part)| if at % 2 == 1 { "…" } else { part });
    let whole = parts.collect::<Vec<_>>().join("`");
    let words = whole.split(' ').map(|word| if word.starts_with(|c: char| c.is_ascii_digit()) { "N" } else { word });
    words.collect::<Vec<_>>().join(" ")
}

/// The findings that a project has accepted for now.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    /// Each fingerprint, with a line for a person.
    known: BTreeMap<String, String>,
}

impl Baseline {
    /// Reads one that has been written as JSON.
    ///
    /// # Errors
    /// `Spec` if `text` is not a baseline.
    pub fn parse(text: &str) -> Result<Self, Error> {
        guard_core::json::from_str(text).map_err(Error::in_spec)
    }

    /// Accepts `item`, which is in the file at `path`.
    pub fn add(&mut self, path: &str, item: &Item) {
        self.known.insert(item.fingerprint.clone(), format!("{path}: {}: {}", item.function, item.finding.rule));
    }
}

/// The findings of `items`, each with its file, from the one that matters most. Of those at one place, one is kept.
///
/// The [likely](Item::is_likely) ones come first, and those that need an extreme number or character last. Within each
/// group, one that another function runs into leads.
pub fn ranked<F: Ord + Copy>(items: impl IntoIterator<Item = (F, Item)>) -> Vec<(F, Item)> {
    let mut places: BTreeMap<_, Vec<Item>> = BTreeMap::new();
    for (file, item) in items.into_iter().filter(|it| it.1.status == Some(Status::Refuted)) {
        let Finding { span, rule, message, hint: _ } = &item.finding;
        places.entry((file, span.start, span.end, rule.clone(), masked(message))).or_default().push(item);
    }
    let weight = |item: &Item| (is_extreme(&item.call), item.is_private());
    let best = |((file, ..), all): ((F, _, _, _, _), Vec<Item>)| {
        let is_alone = all.len() == 1;
        let item = all.into_iter().min_by_key(weight)?;
        Some(((!item.is_likely(), is_extreme(&item.call), is_alone), file, item))
    };
    let mut all: Vec<_> = places.into_iter().filter_map(best).collect();
    all.sort_by_key(|it| it.0);
    all.into_iter().map(|(_, file, item)| (file, item)).collect()
}

/// Each cause of `unknown` among `items`, with how often it occurs and its first example, from the commonest.
pub fn causes<'i, F>(items: impl IntoIterator<Item = &'i (F, Item)>) -> Vec<(usize, &'i (F, Item))> {
    let mut found: BTreeMap<String, (usize, &(F, Item))> = BTreeMap::new();
    for entry in items.into_iter().filter(|it| it.1.status == Some(Status::Unknown)) {
        found.entry(masked(&entry.1.finding.message)).or_insert((0, entry)).0 += 1;
    }
    let mut all: Vec<_> = found.into_values().collect();
    all.sort_by_key(|it| std::cmp::Reverse(it.0));
    all
}

/// Gives each of `items` that shares its fingerprint with an earlier one a fingerprint of its own.
pub fn tell_apart(items: &mut [Item], baseline: &Baseline) {
    let mut seen = BTreeSet::new();
    for item in items {
        let was_known = baseline.known.contains_key(&item.fingerprint);
        while !seen.insert(item.fingerprint.clone()) {
            item.fingerprint = digest(&[&item.fingerprint]);
            item.is_suppressed = (item.is_suppressed && !was_known) || baseline.known.contains_key(&item.fingerprint);
        }
    }
}
