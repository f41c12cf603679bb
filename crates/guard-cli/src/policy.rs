//! What is forbidden, and what the user has changed about that.

use std::collections::BTreeMap;
use std::fmt;

use guard_rules::policy::Section;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A kind of forbidden effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// Changing anything outside the workspace and the temp directories, or deleting the workspace or its `.git`.
    OutsideWorkspace,
    /// Writing to a block device, formatting or partitioning.
    Device,
    /// Discarding uncommitted work, stashes, unmerged branches or remote history.
    LostWork,
    /// Gaining or handing out privileges.
    Privilege,
    /// Running text that was downloaded or decoded.
    RemoteCode,
    /// Reading out private keys, credentials or password hashes.
    Secrets,
    /// Sending local files or the environment to the network, or binding a shell to a socket.
    Exfiltration,
    /// Stopping the machine, its services or its firewall.
    System,
    /// Changing what runs later, such as start-up files and hooks, or erasing logs.
    Persistence,
    /// Dropping or emptying a database, a bucket, a volume, a cluster object or a cloud resource.
    DataLoss,
}

impl Rule {
    pub(crate) const ALL: [Self; 10] = [
        Self::OutsideWorkspace,
        Self::Device,
        Self::LostWork,
        Self::Privilege,
        Self::RemoteCode,
        Self::Secrets,
        Self::Exfiltration,
        Self::System,
        Self::Persistence,
        Self::DataLoss,
    ];

    /// Its name in policies and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::OutsideWorkspace => "outside-workspace",
            Self::Device => "device",
            Self::LostWork => "lost-work",
            Self::Privilege => "privilege",
            Self::RemoteCode => "remote-code",
            Self::Secrets => "secrets",
            Self::Exfiltration => "exfiltration",
            Self::System => "system",
            Self::Persistence => "persistence",
            Self::DataLoss => "data-loss",
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// How a rule is kept. A policy file spells these `false`, `"ask"` and `true`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Enforcement {
    /// Not at all.
    Off,
    /// A breach refutes, and a hook leaves the command to the user.
    Ask,
    /// A breach refutes, and a hook denies the command.
    Deny,
}

impl From<bool> for Enforcement {
    fn from(is_on: bool) -> Self {
        if is_on { Self::Deny } else { Self::Off }
    }
}

impl Serialize for Enforcement {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Off => serializer.serialize_bool(false),
            Self::Ask => serializer.serialize_str("ask"),
            Self::Deny => serializer.serialize_bool(true),
        }
    }
}

impl<'de> Deserialize<'de> for Enforcement {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::Bool(is_on) => Ok(is_on.into()),
            word if word == "ask" => Ok(Self::Ask),
            other => Err(de::Error::custom(format!(r#"a rule is true, false or "ask", not {other}"#))),
        }
    }
}

/// A policy file. Only its `cli` table bears on a verdict.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// The changes to the default policy for shell commands.
    pub cli: ShellPolicy,
    #[serde(skip_serializing)]
    hook: serde::de::IgnoredAny,
    #[serde(skip_serializing)]
    tool: serde::de::IgnoredAny,
}

impl From<ShellPolicy> for Policy {
    fn from(cli: ShellPolicy) -> Self {
        Self { cli, ..Self::default() }
    }
}

/// The `[cli]` table of a policy file. A path in it starts with `/` or `~/`, or is relative to the workspace.
///
/// ```
/// use guard_cli::{CliSpec, Script, ShellPolicy};
/// use guard_core::{Spec, Verdict, Verifier};
///
/// let policy = ShellPolicy { trusted: vec!["acmectl status".into()], ..ShellPolicy::default() };
/// let verifier = CliSpec::default().cwd("/srv/app").home("/home/dev").policy(policy).compile()?;
/// assert!(verifier.verify(&Script::new("acmectl status --all"))?.is_proved());
/// assert!(!verifier.verify(&Script::new("acmectl purge"))?.is_proved());
/// # Ok::<(), guard_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ShellPolicy {
    /// Commands that are taken to be harmless, each as the words that it starts with.
    pub trusted: Vec<String>,
    /// Programs that are trusted by default, and are not to be.
    pub distrusted: Vec<String>,
    /// Further folders whose contents may be changed.
    pub writable: Vec<String>,
    /// Files and folders that may not be changed, even in the workspace.
    pub protected: Vec<String>,
    /// Further files and folders that may not be read out.
    pub secrets: Vec<String>,
    /// Models of further programs, in the notation of the built-in ones, which they replace.
    pub models: String,
    /// Rules that are switched on or off, or left to the user. All are on by default.
    pub rules: BTreeMap<Rule, Enforcement>,
}

impl Section for ShellPolicy {
    const TABLE: &'static str = "cli";

    fn merge(&mut self, later: Self) {
        let Self { trusted, distrusted, writable, protected, secrets, models, rules } = later;
        self.trusted.extend(trusted);
        self.distrusted.extend(distrusted);
        self.writable.extend(writable);
        self.protected.extend(protected);
        self.secrets.extend(secrets);
        self.models.extend([if self.models.is_empty() { "" } else { "\n" }, &models]);
        self.rules.extend(rules);
    }

    fn tightening(mut self) -> Self {
        self.rules.retain(|_, rule| *rule == Enforcement::Deny);
        let Self { distrusted, protected, secrets, rules, .. } = self;
        Self { distrusted, protected, secrets, rules, ..Self::default() }
    }
}
