//! What a tool does, by its name and its input.
//!
//! One list serves all agents, since one agent runs another's hooks, and each renames its tools from time to time.

use guard_core::Error;
use guard_rules::shell::quote;
use serde_json::Value;

use super::Agent;
use super::files::{Change, Touch, Use};
use super::message::text_of;
use crate::text::{is_listed, show};

/// The kinds of tool, with their names in lower case and without `_` or `-`.
const TOOLS: [(Kind, &str); 10] = [
    (
        Kind::Shell,
        "bash sh zsh shell runshellcommand shellcommand execcommand localshell execute executebash runterminalcmd \
         runinterminal preruncommand beforeshellexecution",
    ),
    (Kind::Job, "monitor controlbashprocess"),
    (Kind::OtherShell, "powershell pwsh cmd executepwsh executecmd controlpwshprocess"),
    (Kind::Typing, "writestdin writebash writepowershell"),
    (
        Kind::File(Use::Read),
        "read readfile readfiles readmultiplefiles readmediafile readcode view viewimage lookat fsread notebookread \
         prereadcode beforereadfile",
    ),
    (
        Kind::File(Use::Write),
        "write writefile create createfile edit editfile multiedit undoedit replace strreplace strreplaceeditor \
         notebookedit editnotebook fswrite fsappend prewritecode",
    ),
    (Kind::File(Use::Delete), "delete deletefile"),
    (Kind::Search, "grep rg grepsearch searchfilecontent readmanyfiles"),
    (Kind::Patch, "applypatch patch"),
    (Kind::Inert, "slashcommand skill task memory"),
];

const COMMAND_FIELDS: [&str; 3] = ["command", "cmd", "command_line"];
const PATH_FIELDS: &str = "file_path filePath path paths absolute_path notebook_path target_notebook target_file targetFile dir_path image_paths";
const PATCH_FIELDS: &str = "command input patch patchText patch_text";
const GLOB_FIELDS: &str = "glob glob_pattern include include_pattern includePattern";
/// The parts of a name which suggest that the `command` of an MCP server's tool is one for a shell.
const SHELL_CUES: [&str; 8] = ["bash", "shell", "ssh", "term", "exec", "run", "command", "process"];
/// The lines of a patch that name a file.
const PATCH_HEADERS: [(&str, Use); 4] = [
    ("*** Add File:", Use::Replace),
    ("*** Update File:", Use::Write),
    ("*** Move to:", Use::Replace),
    ("*** Delete File:", Use::Delete),
];

#[derive(Clone, Copy)]
enum Kind {
    Shell,
    /// It starts a command, or else does something that needs none.
    Job,
    /// A shell that is not modelled.
    OtherShell,
    /// It types into a running program.
    Typing,
    File(Use),
    Search,
    Patch,
    /// Its `command` is none for a shell.
    Inert,
}

/// What an agent is about to do.
pub(super) enum Action {
    Command(String),
    Files(Vec<Touch>),
    /// Something that cannot be read, with the reason.
    Unread(String),
}

impl Action {
    /// The command. For a file tool it is one with the same effects, which leaves out what is written.
    pub fn summary(&self) -> String {
        match self {
            Self::Command(command) => command.clone(),
            Self::Files(touches) => {
                touches.iter().map(|touch| touch.command(&touch.path)).collect::<Vec<_>>().join("; ")
            }
            Self::Unread(_) => String::new(),
        }
    }
}

/// What `tool` does with `input`, or nothing if it neither runs a command nor touches a file.
pub(super) fn action(agent: Agent, tool: &str, input: &Value) -> Result<Option<Action>, Error> {
    let name = tool.to_ascii_lowercase().replace(['_', '-'], "");
    let kind = TOOLS.iter().find(|(_, names)| is_listed(names, &name)).map(|(kind, _)| *kind);
    let has_command = COMMAND_FIELDS.iter().any(|field| !input[field].is_null());
    let unread = |why: &str| Action::Unread(format!("`{}` {why}", show(tool)));
    let files = |touches: Vec<Touch>| match touches.is_empty() {
        true => unread("names no file in a way that is known"),
        false => Action::Files(touches),
    };
    Ok(Some(match kind {
        Some(Kind::Job) if !has_command => return Ok(None),
        Some(Kind::Shell | Kind::Job) => {
            let command = command(input)?;
            Action::Command(if agent == Agent::Gemini { unwrapped(&command)?.to_owned() } else { command })
        }
        Some(Kind::OtherShell) => unread("runs a shell whose language is not modelled"),
        Some(Kind::Typing) if text_of(input, &["chars", "input"]).is_none() => return Ok(None),
        Some(Kind::Typing) => unread("types into a running program"),
        Some(Kind::File(usual)) => {
            let how = if input["command"] == "view" { Use::Read } else { usual };
            // Gemini CLI looks all through the workspace for a file to edit that is not where its path says.
            let is_sought = agent == Agent::Gemini && text_of(input, &["old_string"]).is_some();
            let touch = |path: &str| Touch { is_sought, change: change(&name, input), ..Touch::new(how, path) };
            // To a hook in Claude Code's settings, Copilot CLI calls its patch tool `Edit`.
            files(texts(input, PATH_FIELDS).into_iter().map(touch).chain(patched(input)).collect())
        }
        Some(Kind::Search) => files(searches(input)),
        Some(Kind::Patch) => files(patched(input)),
        Some(Kind::Inert) => return Ok(None),
        None => {
            let is_foreign = name.starts_with("mcp") || name.starts_with('@');
            if !has_command || is_foreign && !SHELL_CUES.iter().any(|cue| name.contains(cue)) {
                return Ok(None);
            }
            unread("takes a command, and is not a known tool")
        }
    }))
}

/// What the file tool `name` does to the text of its file.
fn change(name: &str, input: &Value) -> Change {
    let field = |names: &str| names.split(' ').find_map(|name| input[name].as_str());
    let adds = |how: &str| how.contains("append") || how.contains("insert");
    let cut = field("old_string oldString old_str oldStr oldText")
        .filter(|_| field("new_string newString new_str newStr newText").is_none_or(|new| new.trim().is_empty()));
    match (cut, field("content contents file_text text")) {
        (Some(cut), _) => Change::Cut(cut.to_owned()),
        (None, Some(new)) if !adds(name) && !field("command mode").is_some_and(adds) => Change::Whole(new.to_owned()),
        (None, _) => Change::Partial,
    }
}

/// The command line in a shell tool's `input`.
pub(super) fn command(input: &Value) -> Result<String, Error> {
    let command = match COMMAND_FIELDS.iter().find_map(|field| input.get(field)) {
        Some(Value::Array(words)) => {
            words.iter().map(|word| word.as_str().map(quote)).collect::<Option<Vec<_>>>().map(|words| words.join(" "))
        }
        command => command.and_then(Value::as_str).map(str::to_owned),
    };
    command.ok_or_else(|| Error::artifact("the message has no command"))
}

/// The texts that `fields` hold in `input`, and in the objects of its lists.
fn texts<'a>(input: &'a Value, fields: &str) -> Vec<&'a str> {
    let mut found = Vec::new();
    for (field, value) in input.as_object().into_iter().flatten() {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        for item in items {
            match item.as_str() {
                Some(text) if is_listed(fields, field) && !text.is_empty() => found.push(text),
                Some(_) => {}
                None => found.extend(texts(item, fields)),
            }
        }
    }
    found
}

fn searches(input: &Value) -> Vec<Touch> {
    let mut folders = texts(input, PATH_FIELDS);
    if folders.is_empty() {
        folders.push(".");
    }
    let mut globs = texts(input, GLOB_FIELDS);
    // Claude Code takes blanks, and commas outside braces, to part one glob from the next.
    let words = globs.iter().flat_map(|glob| glob.split_whitespace());
    let parts: Vec<&str> = words.flat_map(|word| word.split(|c| c == ',' && !word.contains('{'))).collect();
    globs.extend(parts);
    globs.sort_unstable();
    globs.dedup();
    let mut touches = Vec::new();
    for folder in folders {
        touches.push(Touch::new(Use::Search, folder));
        let picked = globs.iter().filter(|glob| !glob.starts_with('!'));
        touches.extend(picked.map(|&glob| Touch { glob: Some(glob.to_owned()), ..Touch::new(Use::Search, folder) }));
    }
    touches
}

/// The files that a patch in OpenAI's format names, in whichever field it is.
fn patched(input: &Value) -> Vec<Touch> {
    let lines = texts(input, PATCH_FIELDS).into_iter().flat_map(str::lines);
    let named = |line: &str| {
        PATCH_HEADERS.iter().find_map(|(header, how)| Some(Touch::new(*how, line.trim().strip_prefix(header)?.trim())))
    };
    let mut touches: Vec<Touch> = lines.filter_map(named).collect();
    let patches = texts(input, PATCH_FIELDS).into_iter();
    touches.extend(patches.flat_map(crate::programs::lost_in_moves).map(|file| Touch::new(Use::Delete, file)));
    touches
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
