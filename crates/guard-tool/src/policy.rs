//! The `[tool]` table of the policy files.

use guard_core::{Error, Spec};
use guard_rules::policy::Section;
use serde::{Deserialize, Serialize};

use crate::schema::{Document, Place};
use crate::when::When;
use crate::{Pack, PackUse, Rule, Tool, ToolSpec};

/// Rules for any server's tools. One that names a tool or a parameter that is not there does not apply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ToolPolicy {
    /// As in a spec.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub forbid: Vec<Rule>,
    /// As in a spec.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub packs: Vec<PackUse>,
    /// Tools that get no packs by role, even when no rule applies to them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub no_roles: Vec<String>,
    /// The rules of files that are not trusted, which add to the defaults and never replace them.
    #[serde(skip)]
    untrusted: Vec<Self>,
}

impl Section for ToolPolicy {
    const TABLE: &'static str = "tool";

    fn merge(&mut self, later: Self) {
        self.forbid.extend(later.forbid);
        self.packs.extend(later.packs);
        self.no_roles.extend(later.no_roles);
        self.untrusted.extend(later.untrusted);
    }

    fn tightening(self) -> Self {
        Self { untrusted: vec![self], ..Self::default() }
    }
}

impl ToolPolicy {
    /// Checks that every rule is well formed.
    pub fn validate(&self) -> Result<(), Error> {
        ToolSpec { forbid: self.forbid.clone(), packs: Some(Vec::new()), ..ToolSpec::default() }.compile()?;
        self.untrusted.iter().try_for_each(Self::validate)
    }

    /// `spec` with the rules that apply to any of `tools`.
    pub fn extend(&self, mut spec: ToolSpec, tools: &[Tool<'_>]) -> Result<ToolSpec, Error> {
        self.add_own(&mut spec, tools)?;
        let has_defaults = spec.is_silent();
        self.untrusted.iter().try_for_each(|policy| policy.add_own(&mut spec, tools))?;
        Ok(if has_defaults && !spec.is_silent() { Pack::ALL.into_iter().fold(spec, ToolSpec::pack) } else { spec })
    }

    /// The spec for the calls of `tool`, and the packs in it that were scoped by role because no rule applied.
    pub fn spec_for(&self, tool: Tool<'_>) -> Result<(ToolSpec, Vec<PackUse>), Error> {
        let mut spec = ToolSpec::default();
        self.add_own(&mut spec, &[tool])?;
        let has_roles = spec.is_silent() && !self.no_roles.iter().any(|name| name == tool.name);
        let roles = if has_roles { tool.roles()? } else { Vec::new() };
        spec.packs.get_or_insert_default().extend(roles.iter().cloned());
        self.untrusted.iter().try_for_each(|policy| policy.add_own(&mut spec, &[tool]))?;
        Ok((spec, roles))
    }

    /// A rule that is for one of `tools` by name is added even if its parameter is missing, so that a slip shows.
    fn add_own(&self, spec: &mut ToolSpec, tools: &[Tool<'_>]) -> Result<(), Error> {
        if self.forbid.is_empty() && self.packs.is_empty() {
            return Ok(());
        }
        let documents: Vec<Document<'_>> = tools.iter().flat_map(|tool| Document::new(tool.schema)).collect();
        let is_declared = |name: &str| documents.iter().any(|document| Place::top(document).declares(name));
        let has_operation = spec.operation.is_some();
        let applies = |tool: &Option<String>, on: &Option<String>| match (tool, on.as_deref()) {
            (Some(name), _) => tools.iter().any(|tool| tool.name == name),
            (None, None | Some("*")) => true,
            (None, Some(name)) => is_declared(name) || name == "operation" && has_operation,
        };
        for rule in self.forbid.iter().filter(|rule| applies(&rule.tool, &rule.on)) {
            let when = rule.when.as_deref().map(|text| When::parse(text, rule.name.clone())).transpose()?;
            let is_read =
                |when: When| when.parameters.is_empty() || when.parameters.iter().any(|name| is_declared(name));
            spec.forbid.extend((rule.tool.is_some() || when.is_none_or(is_read)).then(|| rule.clone()));
        }
        for used in self.packs.iter().filter(|used| applies(&used.tool, &used.on)) {
            spec.packs.get_or_insert_default().push(used.clone());
        }
        Ok(())
    }
}
