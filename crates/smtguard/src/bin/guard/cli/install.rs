//! `guard hook install`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::Context as _;
use guard_core::text::{self, one_line};
use serde_json::{Value, json};

use super::agents::Agent;

#[derive(clap::Args)]
pub struct Args {
    agent: Agent,
    /// Change the settings of the project in DIR, and not the user's
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = ".")]
    project: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Self { agent, project } = self;
        let (name, variable, file) = match agent {
            Agent::Claude => ("claude", Some("CLAUDE_CONFIG_DIR"), "settings.json"),
            Agent::Codex => ("codex", Some("CODEX_HOME"), "hooks.json"),
            Agent::Gemini => ("gemini", None, "settings.json"),
            Agent::Cursor => ("cursor", None, "hooks.json"),
        };
        let moved = variable.filter(|_| project.is_none()).and_then(env::var_os).map(PathBuf::from);
        let folder = moved.or_else(|| Some(project.or_else(env::home_dir)?.join(format!(".{name}"))));
        let path = folder.context("there is no home directory")?.join(file);
        let program = env::current_exe()?;
        // A binary that is missing or killed must block too, and Codex and Gemini CLI block only if they get a reason.
        let ending = format!(" hook {name} || {{ echo 'smtguard denies this command.' >&2; exit 2; }}");
        let command =
            guard_rules::shell::quote(program.to_str().context("this program's path is not UTF-8")?) + &*ending;
        let update = |settings: &mut Value| {
            merge(settings, agent, &command, &ending).context("the settings do not have the usual form")
        };
        rewrite(&path, update).with_context(|| format!("{} is left as it was", path.display()))?;
        writeln!(io::stdout(), "The hook is in {}.", one_line(&path.to_string_lossy()))?;
        Ok(ExitCode::SUCCESS)
    }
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

/// Replaces the JSON file at `path` in one step. A link to it stays a link, and the file keeps its mode.
fn rewrite(path: &Path, update: impl FnOnce(&mut Value) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let old = if path.try_exists()? { text::decode(fs::read(&path)?)? } else { String::new() };
    let mut settings = if old.trim().is_empty() {
        json!({})
    } else {
        guard_core::json::from_str(&old).context("it is not plain JSON")?
    };
    update(&mut settings)?;
    let folder = path.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(new, "{settings:#}")?;
    if let Ok(metadata) = fs::metadata(&path) {
        new.as_file().set_permissions(metadata.permissions())?;
    }
    Ok(new.persist(&path).map(drop)?)
}
