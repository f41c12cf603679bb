//! The hook protocol of each coding agent.

use std::env;
use std::path::PathBuf;

use guard_core::Error;
use guard_rules::policy::project_root;
use guard_rules::shell::quote;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A coding agent whose shell commands can be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Agent {
    /// Claude Code.
    Claude,
    /// Codex.
    Codex,
    /// Gemini CLI.
    Gemini,
    /// Cursor.
    Cursor,
}

impl std::str::FromStr for Agent {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let named = Self::ALL.into_iter().find(|agent| agent.name() == name);
        named.ok_or_else(|| Error::spec(format!("`{name}` is not a known agent")))
    }
}

/// What a hook answers, from the most permissive to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    /// Run it without asking.
    #[serde(skip_deserializing)]
    Allow,
    /// Leave it to the agent's own permission settings.
    Pass,
    /// Ask the user.
    Ask,
    /// Do not run it.
    Deny,
}

/// A shell command that an agent is about to run.
pub(super) struct Call {
    pub command: String,
    pub cwd: PathBuf,
    pub workspace: PathBuf,
}

impl Agent {
    /// Every agent.
    pub const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::Gemini, Self::Cursor];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Cursor => "cursor",
        }
    }

    /// The agent's name for the event, and a pattern for the tools that run a shell command.
    pub(super) fn event(self) -> (&'static str, &'static str) {
        match self {
            Self::Claude => ("PreToolUse", "Bash|Monitor"),
            Self::Codex => ("PreToolUse", "Bash"),
            Self::Gemini => ("BeforeTool", "run_shell_command"),
            Self::Cursor => ("beforeShellExecution", "Shell"),
        }
    }

    /// Whether the agent is known to stop and ask its user when a hook says so, in every mode.
    pub(super) fn asks_reliably(self) -> bool {
        self == Self::Claude
    }

    /// The call in `message`, or nothing if it is for a tool that runs no shell command.
    pub(super) fn call(self, message: &Value) -> Result<Option<Call>, Error> {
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
        let command = command.ok_or_else(|| Error::artifact("the message has no command"))?;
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
        let workspace = named.filter(|root| root.is_absolute()).unwrap_or_else(|| project_root(&session).to_owned());
        let cwd = ["dir_path", "directory", "workdir"]
            .iter()
            .find_map(|field| folder(&input[field]))
            .map_or(session.clone(), |inner| session.join(inner));
        Ok(Some(Call { command, cwd, workspace }))
    }

    pub(super) fn reply(self, decision: Decision, reason: &str) -> Value {
        match (self, decision) {
            // Cursor has no answer that stands aside.
            (Self::Cursor, Decision::Allow | Decision::Pass) => json!({"permission": "allow"}),
            (Self::Cursor, _) => json!({"permission": decision, "user_message": reason, "agent_message": reason}),
            // Codex takes any answer but a denial as a fault of the hook, and Gemini CLI lets no hook approve.
            (_, Decision::Pass) | (Self::Codex | Self::Gemini, Decision::Allow) => json!({}),
            (Self::Codex, Decision::Ask) => self.reply(Decision::Deny, reason),
            (Self::Gemini, _) => json!({"decision": decision, "reason": reason, "systemMessage": reason}),
            (Self::Claude | Self::Codex, _) => json!({
                "hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}
            }),
        }
    }
}

/// What Gemini CLI runs of `command`. It drops an opening `bash -c` and the outermost quotes, without parsing them.
fn unwrapped(command: &str) -> Result<&str, Error> {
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
    if !is_plain {
        let message =
            format!("Gemini CLI rewrites the text after `{program} -c`: give that text as the command itself");
        return Err(Error::artifact(message));
    }
    Ok(inner)
}
