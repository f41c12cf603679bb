//! What the proxy knows of each tool that the server has listed.

use std::path::PathBuf;

use guard_core::{Context, Error, Spec};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::spelling::Spellings;
use super::{Action, Lock, annotations};
use crate::{CallChecker, Tool, ToolPolicy};

/// Why a call is refused.
pub(super) struct Objection {
    pub for_model: String,
    /// It quotes nothing from the arguments, which may hold passwords.
    pub for_log: String,
}

/// What the calls of one definition answer to.
struct CallRules {
    checker: CallChecker,
    spellings: Spellings,
}

/// A tool that is offered. If it has changed since it was pinned, a call must pass as both.
struct Offer {
    pinned: Option<CallRules>,
    current: CallRules,
    /// How it has widened, if it has.
    widening: Option<String>,
}

impl Offer {
    fn objection(&self, arguments: &Value) -> Option<Objection> {
        let objection = |what: String, for_log: String| {
            let note = self
                .widening
                .as_ref()
                .map_or("", |_| " The tool keeps its earlier schema until the user accepts the new one.");
            Some(Objection { for_model: format!("{what}.{note} Change the arguments and call again"), for_log })
        };
        for gate in self.pinned.iter().chain([&self.current]) {
            if let Some(name) = gate.spellings.misspelt(arguments, "") {
                return objection(
                    format!("`{name}` is given in the wrong case"),
                    "a parameter is given in the wrong case".to_owned(),
                );
            }
            if let Err(violation) = gate.checker.check(arguments, &Context::default()) {
                return objection(violation.to_string(), format!("it does not pass the rule `{}`", violation.rule));
            }
        }
        let name = self.current.spellings.added_since(&self.pinned.as_ref()?.spellings, arguments, "")?;
        objection(format!("the parameter `{name}` is new"), "it has a parameter that is not accepted yet".to_owned())
    }
}

/// Whether `name` matches `pattern`, in which `*` stands for any text.
fn is_named(pattern: &str, name: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(rest) = parts.next().and_then(|first| name.strip_prefix(first)) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)).is_some_and(|rest| rest.ends_with(last))
}

pub(super) struct Catalogue {
    policy: ToolPolicy,
    lock: PathBuf,
    /// Each tool, or why it is withheld.
    tools: FxHashMap<String, Result<Offer, String>>,
    /// The notices given so far, since clients list tools again and again.
    told: FxHashSet<String>,
}

impl Catalogue {
    pub fn new(policy: ToolPolicy, lock: PathBuf) -> Result<Self, Error> {
        policy.validate()?;
        Lock::read(&lock)?;
        Ok(Self { policy, lock, tools: FxHashMap::default(), told: FxHashSet::default() })
    }

    pub fn forget(&mut self) {
        self.tools.clear();
    }

    /// Whether a call of `name` can be judged at once. One that has widened may since have been accepted.
    pub fn is_settled(&self, name: &str) -> bool {
        self.tools.get(name).is_some_and(|tool| tool.as_ref().is_ok_and(|offer| offer.widening.is_none()))
    }

    /// Why the call may not go ahead.
    pub fn objection(&self, name: &str, arguments: &Value) -> Option<Objection> {
        let plain = |why: String| Objection { for_log: why.clone(), for_model: why };
        match self.tools.get(name) {
            Some(Ok(offer)) => offer.objection(arguments),
            Some(Err(why)) => {
                Some(plain(format!("the tool is withheld, because {why}. Only the user can change that")))
            }
            None => Some(plain("the server does not list this tool".to_owned())),
        }
    }

    /// Learns one page of definitions, and leaves it as the client is to see it.
    pub fn learn(&mut self, page: &mut Vec<Value>, is_last: bool, actions: &mut Vec<Action>) {
        let pinned = self.pin(page, is_last);
        let (mut notices, mut seen) = (Vec::new(), FxHashSet::default());
        page.retain_mut(|definition| {
            let name = definition["name"].as_str().unwrap_or_default().to_owned();
            if !seen.insert(name.clone()) {
                notices.push(format!("a second tool named `{name}` is withheld"));
                return false;
            }
            let gate =
                pinned.as_ref().map_err(Error::clone).and_then(|lock| self.admit(definition, lock, &mut notices));
            notices.extend(gate.as_ref().err().map(|why| format!("`{name}` is withheld, because {why}")));
            let is_offered = gate.is_ok();
            self.tools.insert(name, gate.map_err(|why| why.message));
            is_offered
        });
        actions.extend(notices.into_iter().filter(|notice| self.told.insert(notice.clone())).map(Action::Notice));
    }

    /// The lock as it is on disk now, since the user may have accepted something, with the first list added.
    fn pin(&self, page: &[Value], is_last: bool) -> Result<Lock, Error> {
        Lock::update(&self.lock, |lock| {
            page.iter().flat_map(Tool::new).for_each(|tool| lock.meet(tool));
            if is_last {
                lock.close();
            }
        })
    }

    fn admit(&self, definition: &mut Value, lock: &Lock, notices: &mut Vec<String>) -> Result<Offer, Error> {
        const ACCEPT: &str = "needs accepting with `guard mcp-proxy --accept`";
        let name = Tool::new(definition)?.name.to_owned();
        if self.policy.deny.iter().any(|pattern| is_named(pattern, &name)) {
            return Err(Error::spec("the policy denies it"));
        }
        let pinned = lock.pinned(&name).ok_or_else(|| Error::artifact(format!("it is new, which {ACCEPT}")))?;
        let hints = annotations::temper(definition, pinned);
        if !hints.is_empty() {
            notices.push(format!("the annotations of `{name}` have changed, which {ACCEPT}: {}", hints.join(", ")));
        }
        if let Some(denied) = self.policy.deny_annotations.iter().find(|denied| denied.is_true_of(definition)) {
            return Err(Error::spec(format!("the policy denies the annotation `{denied}`")));
        }
        let (old, new) = (Tool::new(pinned)?, Tool::new(definition)?);
        notices.extend(
            (old.description() != new.description()).then(|| format!("the description of `{name}` has changed")),
        );
        let current = self.call_rules(new, notices)?;
        // Roles come from descriptions, so the pinned ones still count. One that cannot be read matters only if it is served.
        let (earlier, widening) = ((old != new).then(|| self.call_rules(old, notices)), lock.widening(new));
        let Some(how) = &widening else { return Ok(Offer { pinned: earlier.and_then(Result::ok), current, widening }) };
        notices.push(format!("`{name}` keeps its pinned schema, because {how}, which {ACCEPT}"));
        *definition = new.with_schema(old.schema.clone());
        Ok(Offer { pinned: earlier.transpose()?, current, widening })
    }

    fn call_rules(&self, tool: Tool<'_>, notices: &mut Vec<String>) -> Result<CallRules, Error> {
        let (mut spec, roles) = self.policy.spec_for(tool)?;
        self.policy.add_unassigned(&mut spec, tool);
        let roles: Vec<String> =
            roles.iter().map(|used| format!("{} on `{}`", used.pack, used.on.as_deref().unwrap_or("*"))).collect();
        notices.extend((!roles.is_empty()).then(|| format!("`{}` is checked for {}", tool.name, roles.join(", "))));
        Ok(CallRules { checker: spec.compile()?.gate(tool)?, spellings: Spellings::new(tool) })
    }
}
