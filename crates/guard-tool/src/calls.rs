//! Checking calls, one after another, against a schema and rules that were compiled once.

use std::fmt;

use guard_core::{Context, Error, Reason};
use jsonschema::Validator;
use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::definition::Definition;
use crate::report::shown;
use crate::rules::{Check, Defaults, Forbidden, Grounds, Judge, Parser, Rules, Target, Test};
use guard_regular::{Bounds, Languages, Re, Scanners};

/// The rule that a call breaks when the schema does not accept it.
pub(crate) const SCHEMA: &str = "schema";

/// One tool's schema and rules, ready for any number of calls on any number of threads.
///
/// ```
/// use guard_core::{Context, Spec};
/// use guard_tool::{Pack, Tool, ToolSpec};
/// use serde_json::json;
///
/// let definition = json!({"name": "fetch", "inputSchema": {"properties": {"url": {"type": "string"}}}});
/// let gate = ToolSpec::default().pack(Pack::Network.on("url")).compile()?.gate(Tool::new(&definition)?)?;
///
/// let cx = Context::default();
/// assert!(gate.check(&json!({"url": "https://example.com/"}), &cx).is_ok());
/// assert_eq!(gate.check(&json!({"url": "http://0x7f.1/"}), &cx).unwrap_err().rule, "network/internal");
/// # Ok::<(), guard_core::Error>(())
/// ```
pub struct CallChecker {
    validator: Validator,
    /// Runs of rules on the same texts, each with a single rule that a call breaks if it breaks any of them.
    groups: Vec<(Option<Check>, Vec<Check>)>,
    defaults: Defaults,
    /// The keys that the schema spells.
    declared: FxHashSet<String>,
    scanners: Scanners,
}

/// Why a call may not go ahead.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// The rule that it breaks, or may break. For the schema, that is `schema`.
    pub rule: String,
    /// What is wrong with it.
    pub message: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (rule `{}`)", self.message, self.rule)
    }
}

impl std::error::Error for Violation {}

/// The validator's word that a schema accepts some arguments.
#[derive(Debug)]
pub(crate) struct Accepted(());

/// Whether the schema of `validator` accepts `arguments`, or how they break it.
pub(crate) fn validate(validator: &Validator, arguments: &Value) -> Result<Accepted, String> {
    if !arguments.is_object() {
        return Err("the arguments are not an object".to_owned());
    }
    if validator.is_valid(arguments) {
        return Ok(Accepted(()));
    }
    let fault = validator.validate(arguments).err();
    Err(fault.map_or_else(String::new, |fault| {
        let place = fault.instance_path().as_str().trim_start_matches('/').replace('/', ".");
        let fault = fault.masked_with(shown(fault.instance())).to_string();
        if place.is_empty() { fault } else { format!("in `{place}`, {fault}") }
    }))
}

/// What `check` tests, and a language that holds all that it forbids.
fn regular(check: &Check) -> Option<(&Target, Re)> {
    match &check.test {
        Test::Text(
            target,
            Forbidden::Language(bounds)
            | Forbidden::Parsed(bounds, Parser::Reads | Parser::Understands | Parser::Writes),
        ) => Some((target, bounds.upper)),
        _ => None,
    }
}

fn screen(run: &[Check], languages: &mut Languages) -> Option<Check> {
    let any = Bounds::exactly(languages.or(run.iter().filter_map(regular).map(|pair| pair.1)));
    Some(Check { test: Test::Text(regular(&run[0])?.0.clone(), Forbidden::Language(any)), ..run[0].clone() })
}

impl CallChecker {
    pub(crate) fn new(definition: &Definition<'_>, rules: &Rules) -> Result<Self, Error> {
        let (top, mut languages) = (definition.top(), (*rules.languages).clone());
        let checks: Vec<Check> =
            rules.checks.iter().filter(|check| check.applies_to(definition.tool.name, &top)).cloned().collect();
        let alike = |a: &Check, b: &Check| regular(a).zip(regular(b)).is_some_and(|(a, b)| a.0 == b.0);
        let groups = checks.chunk_by(alike).map(|run| (screen(run, &mut languages), run.to_vec())).collect();
        let validator =
            definition.document.validator().map_err(|reason| definition.tool.fault(Error::artifact(reason.message)))?;
        let defaults = Defaults::new(rules.operation.as_deref(), &top);
        let declared = definition.document.keys().iter().map(|&key| key.to_owned()).collect();
        Ok(Self { validator, groups, defaults, declared, scanners: Scanners::new(languages) })
    }

    /// Lets `arguments` pass if the schema accepts them and they surely break no rule.
    ///
    /// # Errors
    /// The rule that they break, or may break.
    pub fn check(&self, arguments: &Value, cx: &Context) -> Result<(), Violation> {
        if let Err(message) = validate(&self.validator, arguments) {
            return Err(Violation { rule: SCHEMA.to_owned(), message });
        }
        if self.groups.is_empty() {
            return Ok(());
        }
        let mut scanner = self.scanners.get();
        let matches = |re, text: &str| scanner.matches(re, text, &cx.budget);
        let is_declared = &|key: &str| self.declared.contains(key);
        let mut judge = Judge { cx, defaults: &self.defaults, is_declared, matches, grounds: Grounds::default() };
        for (screen, checks) in &self.groups {
            if screen.as_ref().is_some_and(|screen| matches!(judge.judge(screen, arguments), Ok(Ok(_)))) {
                continue;
            }
            for check in checks {
                let message = match judge.judge(check, arguments) {
                    Ok(Ok(_)) => continue,
                    Ok(Err(breach)) => breach.message(check),
                    Err(Reason { message, .. }) => format!("the call is not shown to be safe: {message}"),
                };
                return Err(Violation { rule: check.name.to_string(), message });
            }
        }
        Ok(())
    }
}

impl fmt::Debug for CallChecker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallChecker").field("groups", &self.groups).finish_non_exhaustive()
    }
}
