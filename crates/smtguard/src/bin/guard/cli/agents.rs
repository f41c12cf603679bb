//! The hook protocol of each coding agent.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use guard_rules::shell::quote;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    Cursor,
}

/// What a hook answers, from the most permissive to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    /// Run it without asking.
    #[serde(skip_deserializing)]
    Allow,
    /// Leave it to the agent's own permission settings.
    Pass,
    Ask,
    Deny,
}

/// A shell command that an agent is about to run.
pub struct Call {
    pub command: String,
    pub cwd: PathBuf,
    pub workspace: PathBuf,
}

impl Agent {
    /// The agent's name for the event, and a pattern for the tools that run a shell command.
    pub fn event(self) -> (&'static str, &'static str) {
        match self {
            Self::Claude => ("PreToolUse", "Bash|Monitor"),
            Self::Codex => ("PreToolUse", "Bash"),
            Self::Gemini => ("BeforeTool", "run_shell_command"),
            Self::Cursor => ("beforeShellExecution", "Shell"),
        }
    }

    /// Whether the agent is known to stop and ask its user when a hook says so, in every mode.
    pub fn asks_reliably(self) -> bool {
        self == Self::Claude
    }

    /// The call in `message`, or nothing if it is for a tool that runs no shell command.
    pub fn call(self, message: &Value) -> anyhow::Result<Option<Call>> {
        let input = message.get("tool_input").unwrap_or(message);
        let is_shell = |tool: &str| {
            self.event().1.split('|').chain(["shell", "exec_command", "local_shell"]).any(|name| name == tool)
        };
        // `Monitor` watches either a command or a WebSocket.
        let watches_socket = message["tool_name"] == "Monitor" && input.get("command").is_none();
        if watches_socket || message["tool_name"].as_str().is_some_and(|tool| !is_shell(tool)) {
            return Ok(None);
        }
        let command = match input.get("command").or_else(|| input.get("cmd")) {
            Some(Value::Array(words)) => words
                .iter()
                .map(|word| word.as_str().map(quote))
                .collect::<Option<Vec<_>>>()
                .map(|words| words.join(" ")),
            command => command.and_then(Value::as_str).map(str::to_owned),
        };
        let command = command.context("the message has no command")?;
        let command = if self == Self::Gemini { unwrapped(&command)?.to_owned() } else { command };
        let folder = |value: &Value| value.as_str().filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let roots: Vec<PathBuf> =
            message["workspace_roots"].as_array().into_iter().flatten().filter_map(folder).collect();
        let session = folder(&message["cwd"]).or_else(|| roots.first().cloned()).map_or_else(env::current_dir, Ok)?;
        let named = match self {
            Self::Claude => env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from),
            Self::Gemini => env::var_os("GEMINI_PROJECT_DIR").map(PathBuf::from),
            Self::Codex | Self::Cursor => {
                roots.iter().find(|root| session.starts_with(root)).or(roots.first()).cloned()
            }
        };
        let workspace = named.filter(|root| root.is_absolute()).unwrap_or_else(|| project_root(&session));
        let cwd = ["dir_path", "directory", "workdir"]
            .iter()
            .find_map(|field| folder(&input[field]))
            .map_or(session.clone(), |inner| session.join(inner));
        Ok(Some(Call { command, cwd, workspace }))
    }

    pub fn answer(self, decision: Decision, reason: &str) -> Value {
        match (self, decision) {
            // Cursor has no answer that stands aside.
            (Self::Cursor, Decision::Allow | Decision::Pass) => json!({"permission": "allow"}),
            (Self::Cursor, _) => json!({"permission": decision, "user_message": reason, "agent_message": reason}),
            // Codex takes any answer but a denial as a fault of the hook, and Gemini CLI lets no hook approve.
            (_, Decision::Pass) | (Self::Codex | Self::Gemini, Decision::Allow) => json!({}),
            (Self::Codex, Decision::Ask) => self.answer(Decision::Deny, reason),
            (Self::Gemini, _) => json!({"decision": decision, "reason": reason, "systemMessage": reason}),
            (Self::Claude | Self::Codex, _) => json!({
                "hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}
            }),
        }
    }
}

/// What Gemini CLI runs of `command`. It drops an opening `bash -c` and the outermost quotes, without parsing them.
fn unwrapped(command: &str) -> anyhow::Result<&str> {
    fn word(text: &str) -> (String, &str) {
        let is_blank = |c: char| c.is_whitespace() || c == '\u{feff}';
        let text = text.trim_matches(is_blank);
        let (word, rest) = text.split_once(is_blank).unwrap_or((text, ""));
        (word.to_ascii_lowercase(), rest.trim_matches(is_blank))
    }
    let (program, rest) = word(command);
    let (flag, code) = word(rest);
    if flag != "-c" || !matches!(guard_rules::path::base_name(&program), "sh" | "bash" | "zsh") {
        return Ok(command);
    }
    let between = |quote| code.strip_prefix(quote)?.strip_suffix(quote);
    let Some(inner) = between('"') else { return Ok(between('\'').unwrap_or(code)) };
    let is_plain = !inner.contains(['\\', '"']) && !inner.contains("${");
    anyhow::ensure!(
        is_plain,
        "Gemini CLI rewrites the text after `{program} -c`: give that text as the command itself"
    );
    Ok(inner)
}

/// The repository that `folder` lies in, or else that folder. A repository that holds the home directory does not count.
fn project_root(folder: &Path) -> PathBuf {
    let home = env::home_dir().unwrap_or_default();
    let mut above = folder.ancestors().take_while(|above| !home.starts_with(above));
    above.find(|above| above.join(".git").exists()).unwrap_or(folder).to_owned()
}
