//! The definitions that the user has accepted from one server.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::Path;

use guard_core::{Context, Error, Outcome, Spec, Verifier, json, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Tool, ToolSpec};

const VERSION: u64 = 1;

/// The contents of a lock file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: u64,
    /// Whether the server's first list was read to its end. Until then, every new tool is pinned.
    complete: bool,
    tools: BTreeMap<String, Value>,
}

impl Default for Lock {
    fn default() -> Self {
        Self { version: VERSION, complete: false, tools: BTreeMap::new() }
    }
}

impl Lock {
    /// Reads the file at `path`. If there is none, nothing is pinned yet.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let parse = |bytes| {
            let whole: Value = json::from_str(&text::decode(bytes)?)?;
            if whole["version"] != VERSION {
                return Err(Error::spec(format!(
                    "its version is {}, and this release reads {VERSION}",
                    whole["version"]
                )));
            }
            Self::deserialize(whole).map_err(|error| Error::spec(error.to_string()))
        };
        let read = match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            bytes => bytes.map_err(|error| Error::io(error.to_string())).and_then(parse),
        };
        read.map_err(|error| error.in_spec().about(format!("cannot read the lock file {}", path.display())))
    }

    /// Replaces the file at `path`, all at once.
    pub fn write(&self, path: &Path) -> Result<(), Error> {
        let write = || {
            let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
            std::fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            writeln!(file, "{}", serde_json::to_string_pretty(self)?)?;
            file.persist(path).map(drop).map_err(std::io::Error::from)
        };
        write().map_err(|error| Error::io(format!("cannot write the lock file {}: {error}", path.display())))
    }

    /// Pins `tool` as it now is.
    pub fn accept(&mut self, tool: Tool<'_>) {
        self.tools.insert(tool.name.to_owned(), tool.definition.clone());
    }

    /// Says that a whole list has been seen, so that any further tool needs accepting.
    pub fn close(&mut self) {
        self.complete = !self.tools.is_empty();
    }

    /// Pins `tool` if it belongs to the server's first list.
    pub(super) fn meet(&mut self, tool: Tool<'_>) {
        if !self.complete && !self.tools.contains_key(tool.name) {
            self.accept(tool);
        }
    }

    /// Whether the description of `tool` is not the pinned one.
    pub(super) fn is_reworded(&self, tool: Tool<'_>) -> bool {
        self.tools.get(tool.name).is_some_and(|pinned| pinned["description"] != tool.definition["description"])
    }

    /// How `tool` goes beyond what was accepted, unless it is proved not to.
    pub fn widening(&self, tool: Tool<'_>) -> Option<String> {
        let Some(pinned) = self.tools.get(tool.name) else { return Some("it is new".to_owned()) };
        if Tool::new(pinned).is_ok_and(|pinned| pinned.schema == tool.schema) {
            return None;
        }
        let verifier = ToolSpec::default().no_wider_than(pinned.clone().into()).compile();
        match verifier.and_then(|verifier| verifier.check(&tool.definition.clone().into(), &Context::default())) {
            Ok(report) => match (report.outcome, report.details.new_parameters) {
                (Outcome::Refuted { counterexample, .. }, _) => {
                    Some(format!("it has widened to admit {}", crate::report::shown(&counterexample.arguments)))
                }
                (Outcome::Unknown(reason), _) => Some(format!("it has changed, and {}", reason.message)),
                (Outcome::Proved(_), added) => added.first().map(|name| format!("it has the new parameter `{name}`")),
            },
            Err(error) => Some(error.message),
        }
    }
}
