//! The `[tool]` table of the policy files.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use guard_core::{Error, Spec, file};
use guard_rules::policy::{Layers, Section};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::proxy::Annotation;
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
    /// Tools that get no packs by role.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub no_roles: Vec<String>,
    /// Tools that the proxy withholds, by name. `*` stands for any part of one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deny: Vec<String>,
    /// Tools that it withholds, by what their annotations say.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deny_annotations: Vec<Annotation>,
    /// The spec of the kind `cli` that the same files give.
    #[serde(skip)]
    cli: Option<Value>,
    /// The rules of files that are not trusted, which never replace a pack that is scoped by role.
    #[serde(skip)]
    untrusted: Vec<Self>,
}

impl Section for ToolPolicy {
    const TABLE: &'static str = "tool";

    fn merge(&mut self, later: Self) {
        let Self { forbid, packs, no_roles, deny, deny_annotations, cli: _, untrusted } = later;
        self.forbid.extend(forbid);
        self.packs.extend(packs);
        self.no_roles.extend(no_roles);
        self.deny.extend(deny);
        self.deny_annotations.extend(deny_annotations);
        self.untrusted.extend(untrusted);
    }

    fn tightening(self) -> Self {
        let (deny, deny_annotations) = (self.deny.clone(), self.deny_annotations.clone());
        Self { deny, deny_annotations, untrusted: vec![self], ..Self::default() }
    }
}

/// The spec for commands that run in `folder`, under the `[cli]` tables of `layers`.
#[cfg(feature = "command")]
fn cli_spec(layers: &Layers, folder: &Path) -> Result<Option<Value>, Error> {
    let policy = guard_cli::ShellPolicy::from_files(layers, folder)?;
    let mut spec = guard_cli::CliSpec::default().cwd(std::path::absolute(folder)?.to_string_lossy()).policy(policy);
    spec.inner_policies = true;
    Ok(serde_json::to_value(spec).ok())
}

#[cfg(not(feature = "command"))]
fn cli_spec(_: &Layers, _: &Path) -> Result<Option<Value>, Error> {
    Ok(None)
}

impl ToolPolicy {
    /// The `[tool]` tables of the user's policy file, of the project's in or above `folder`, and of the `named` one.
    ///
    /// # Errors
    /// `Io` if a file cannot be read, and `Spec` if one is malformed.
    pub fn from_files(folder: &Path, named: Option<&Path>) -> Result<Self, Error> {
        let layers = named.into_iter().try_fold(Layers::discover(folder)?, Layers::with_file)?;
        Ok(Self { cli: cli_spec(&layers, folder)?, ..layers.section()? })
    }

    /// Adds to the policy file at `path` the packs that the policy in `folder` leaves to be scoped by role.
    ///
    /// It returns their number. `skipped` is told of each tool that could not be read.
    ///
    /// # Errors
    /// `Io` if the file cannot be read or written, and `Spec` if the packs cannot be added to its text. It is then as it was.
    pub fn write_roles(
        folder: &Path,
        path: &Path,
        tools: &[Tool<'_>],
        mut skipped: impl FnMut(&Error),
    ) -> Result<usize, Error> {
        let mut scoped = Self::default();
        file::update(path, || {
            let policy = Self::from_files(folder, path.exists().then_some(path))?;
            let specs = tools.iter().flat_map(|&tool| policy.spec_for(tool).inspect_err(&mut skipped));
            scoped.packs = specs.flat_map(|(_, roles)| roles).collect();
            if scoped.packs.is_empty() {
                return Ok(None);
            }
            let old = if path.exists() { fs::read_to_string(path)? + "\n" } else { String::new() };
            let added = toml::to_string(&BTreeMap::from([("tool", &scoped)]));
            let new = old + &added.map_err(|error| Error::internal(error.to_string()))?;
            let unfit = |error| Error::spec(format!("[[tool.packs]] cannot be added to {}: {error}", path.display()));
            new.parse::<toml::Table>().map_err(unfit)?;
            Ok(Some(new))
        })?;
        Ok(scoped.packs.len())
    }

    /// Checks that every rule is well formed.
    ///
    /// # Errors
    /// `Spec` if one is not.
    pub fn validate(&self) -> Result<(), Error> {
        ToolSpec { forbid: self.forbid.clone(), packs: Some(Vec::new()), ..ToolSpec::default() }.compile()?;
        self.untrusted.iter().try_for_each(Self::validate)
    }

    /// `spec` with the rules that apply to any of `tools`. They add to the default packs, if `spec` has those.
    ///
    /// # Errors
    /// `Spec` if a condition is malformed.
    pub fn extend(&self, mut spec: ToolSpec, tools: &[Tool<'_>]) -> Result<ToolSpec, Error> {
        let has_defaults = spec.is_silent();
        self.add_all(&mut spec, tools)?;
        Ok(if has_defaults && !spec.is_silent() { Pack::ALL.into_iter().fold(spec, ToolSpec::pack) } else { spec })
    }

    /// `spec` with the rules that the proxy would hold the calls of `tools` to.
    ///
    /// # Errors
    /// As for [`spec_for`](Self::spec_for).
    pub fn extend_by_role(&self, mut spec: ToolSpec, tools: &[Tool<'_>]) -> Result<ToolSpec, Error> {
        for &tool in tools {
            spec.packs.get_or_insert_default().extend(self.roles(tool)?);
        }
        self.add_all(&mut spec, tools)?;
        if spec.call.is_some() {
            tools.iter().for_each(|&tool| self.add_unassigned(&mut spec, tool));
        }
        Ok(spec)
    }

    /// Adds the rule for the parameters of `tool` that `spec` gives no pack. It is for calls: any free text could break it.
    pub(crate) fn add_unassigned(&self, spec: &mut ToolSpec, tool: Tool<'_>) {
        if !self.no_roles.iter().any(|name| name == tool.name) {
            spec.forbid.extend(crate::unassigned::rules(tool, spec.packs.iter().flatten()));
        }
    }

    /// The spec for the calls of `tool`, and the packs in it that were scoped by role.
    ///
    /// # Errors
    /// `Spec` if a condition is malformed, and `Artifact` if the schema is.
    pub fn spec_for(&self, tool: Tool<'_>) -> Result<(ToolSpec, Vec<PackUse>), Error> {
        let roles = self.roles(tool)?;
        let mut spec = ToolSpec { packs: Some(roles.clone()), ..ToolSpec::default() };
        self.add_all(&mut spec, &[tool])?;
        Ok((spec, roles))
    }

    /// The packs that suit `tool`, but for those that the policy itself puts on the same parameter.
    fn roles(&self, tool: Tool<'_>) -> Result<Vec<PackUse>, Error> {
        if self.no_roles.iter().any(|name| name == tool.name) {
            return Ok(Vec::new());
        }
        let is_stated = |role: &PackUse| {
            let is_same = |own: &PackUse| own.pack == role.pack && own.on == role.on;
            self.packs.iter().any(|own| is_same(own) && own.tool.as_ref().is_none_or(|name| name == tool.name))
        };
        Ok(tool.roles()?.into_iter().filter(|role| !is_stated(role)).collect())
    }

    fn add_all(&self, spec: &mut ToolSpec, tools: &[Tool<'_>]) -> Result<(), Error> {
        [self].into_iter().chain(&self.untrusted).try_for_each(|policy| policy.add_own(spec, tools))?;
        if spec.cli.is_none() && spec.packs.iter().flatten().any(|used| used.pack == Pack::Command) {
            spec.cli.clone_from(&self.cli);
        }
        Ok(())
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
