//! What the proxy knows of each tool that the server has listed.

use std::path::PathBuf;

use guard_core::{Context, Error, Spec};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::spelling::Spellings;
use super::{Action, Lock};
use crate::{CallChecker, Tool, ToolPolicy};

/// Why a call is refused.
pub(super) struct Objection {
    pub for_model: String,
    /// It quotes nothing from the arguments, which may hold passwords.
    pub for_log: String,
}

pub(super) struct Catalogue {
    policy: ToolPolicy,
    lock: PathBuf,
    /// Each tool's gate and names, or why it is withheld.
    tools: FxHashMap<String, Result<(CallChecker, Spellings), String>>,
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

    pub fn offers(&self, name: &str) -> bool {
        self.tools.get(name).is_some_and(Result::is_ok)
    }

    /// Why the call may not go ahead.
    pub fn objection(&self, name: &str, arguments: &Value) -> Option<Objection> {
        const RETRY: &str = "Change the arguments and call again";
        let plain = |why: String| Objection { for_log: why.clone(), for_model: why };
        match self.tools.get(name) {
            Some(Ok((checker, spellings))) => match spellings.misspelt(arguments, "") {
                Some(name) => Some(Objection {
                    for_model: format!("`{name}` is given in the wrong case. {RETRY}"),
                    for_log: "a parameter is given in the wrong case".to_owned(),
                }),
                None => checker.check(arguments, &Context::default()).err().map(|violation| Objection {
                    for_model: format!("{violation}. {RETRY}"),
                    for_log: format!("it does not pass the rule `{}`", violation.rule),
                }),
            },
            Some(Err(why)) => {
                Some(plain(format!("the tool is withheld, because {why}. Only the user can change that")))
            }
            None => Some(plain("the server does not list this tool".to_owned())),
        }
    }

    /// Learns one page of definitions, and removes from it those that are withheld.
    pub fn learn(&mut self, page: &mut Vec<Value>, is_last: bool, actions: &mut Vec<Action>) {
        let pinned = self.pin(page, is_last);
        let (mut notices, mut seen) = (Vec::new(), FxHashSet::default());
        page.retain(|definition| {
            let name = definition["name"].as_str().unwrap_or_default().to_owned();
            if !seen.insert(name.clone()) {
                notices.push(format!("a second tool named `{name}` is withheld"));
                return false;
            }
            let gate = pinned
                .as_ref()
                .map_err(Error::clone)
                .and_then(|lock| self.admit(Tool::new(definition)?, lock, &mut notices));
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

    fn admit(&self, tool: Tool<'_>, lock: &Lock, notices: &mut Vec<String>) -> Result<(CallChecker, Spellings), Error> {
        if let Some(widening) = lock.widening(tool) {
            return Err(Error::artifact(format!("{widening}, which needs accepting with `guard mcp-proxy --accept`")));
        }
        let (spec, roles) = self.policy.spec_for(tool)?;
        let roles: Vec<String> =
            roles.iter().map(|used| format!("{} on `{}`", used.pack, used.on.as_deref().unwrap_or("*"))).collect();
        notices.extend((!roles.is_empty()).then(|| format!("`{}` is checked for {}", tool.name, roles.join(", "))));
        notices.extend(lock.is_reworded(tool).then(|| format!("the description of `{}` has changed", tool.name)));
        Ok((spec.compile()?.gate(tool)?, Spellings::new(tool)))
    }
}
