//! Adding the hook to an agent's settings.

use std::path::{Path, PathBuf};
use std::{env, fs};

use guard_core::{Error, file, text};
use serde_json::{Value, json};

use super::Agent;

impl Agent {
    /// Has this agent run `program hook AGENT` before each shell command, and returns the file that says so.
    ///
    /// That is in the settings of `project` if there is one, and otherwise in the user's.
    ///
    /// # Errors
    /// `Spec` if the settings are malformed, and `Io` if they cannot be read or written. They are then as they were.
    pub fn install(self, program: &Path, project: Option<&Path>) -> Result<PathBuf, Error> {
        let path = self.settings(project).ok_or_else(|| Error::io("there is no home directory"))?;
        let program = program.to_str().ok_or_else(|| Error::spec("this program's path is not UTF-8"))?;
        // A binary that is missing or killed must block too, and Codex and Gemini CLI block only if they get a reason.
        let ending = format!(" hook {} || {{ echo 'smtguard denies this command.' >&2; exit 2; }}", self.name());
        let command = guard_rules::shell::quote(program) + &*ending;
        let edit = || {
            let mut settings = read(&path)?;
            merge(&mut settings, self, &command, &ending)
                .ok_or_else(|| Error::spec("the settings do not have the usual form"))?;
            Ok(Some(format!("{settings:#}\n")))
        };
        file::update(&path, edit).map_err(|error| error.about(format!("{} is left as it was", path.display())))?;
        Ok(path)
    }

    fn settings(self, project: Option<&Path>) -> Option<PathBuf> {
        let (variable, file) = match self {
            Self::Claude => (Some("CLAUDE_CONFIG_DIR"), "settings.json"),
            Self::Codex => (Some("CODEX_HOME"), "hooks.json"),
            Self::Gemini => (None, "settings.json"),
            Self::Cursor => (None, "hooks.json"),
        };
        let own = format!(".{}", self.name());
        let folder = match (project, variable.and_then(env::var_os)) {
            (Some(project), _) => project.join(own),
            (None, Some(moved)) => moved.into(),
            (None, None) => env::home_dir()?.join(own),
        };
        Some(folder.join(file))
    }
}

fn read(path: &Path) -> Result<Value, Error> {
    let old = if path.try_exists()? { text::decode(fs::read(path)?)? } else { String::new() };
    if old.trim().is_empty() {
        return Ok(json!({}));
    }
    guard_core::json::from_str(&old).map_err(|error| error.in_spec().about("it is not plain JSON"))
}

/// Adds the hook to `settings`, or updates the one whose command has the same `ending`.
fn merge(settings: &mut Value, agent: Agent, command: &str, ending: &str) -> Option<()> {
    let (settings, (event, tool)) = (settings.as_object_mut()?, agent.event());
    if agent == Agent::Cursor {
        settings.entry("version").or_insert(json!(1));
    }
    let entries = settings
        .entry("hooks")
        .or_insert(json!({}))
        .as_object_mut()?
        .entry(event)
        .or_insert(json!([]))
        .as_array_mut()?;
    let pointer = if agent == Agent::Cursor { "/command" } else { "/hooks/0/command" };
    let mut commands = entries.iter_mut().filter_map(|entry| entry.pointer_mut(pointer));
    if let Some(ours) = commands.find(|known| known.as_str().is_some_and(|known| known.ends_with(ending))) {
        *ours = command.into();
        return Some(());
    }
    // Gemini CLI counts in milliseconds, and the others in seconds.
    let timeout = if agent == Agent::Gemini { 30_000 } else { 30 };
    entries.push(match agent {
        Agent::Cursor => json!({"command": command, "timeout": timeout, "failClosed": true}),
        _ => json!({"matcher": tool, "hooks": [{"type": "command", "command": command, "timeout": timeout}]}),
    });
    Some(())
}
