//! What a parameter is evidently for, going by its name, its `format` and its description.

use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::definition::check_shape;
use crate::schema::{Document, Place, kind};
use crate::{Pack, PackUse, Tool};

const DEEPEST: usize = 16;

/// Every declared place under `top` with its dotted name, parents first. A schema is not followed into itself.
pub(crate) fn parameters<'a>(top: &Place<'a>) -> Vec<(String, Place<'a>)> {
    const MOST: usize = 10_000;
    let (mut found, mut pending) = (Vec::new(), vec![(String::new(), top.clone(), FxHashSet::default())]);
    while let Some((name, place, mut above)) = pending.pop().filter(|_| found.len() < MOST) {
        if above.len() < DEEPEST && above.insert(place.key()) {
            let dotted = |member: &str| if name.is_empty() { member.to_owned() } else { format!("{name}.{member}") };
            let members =
                place.names().into_iter().rev().filter_map(|member| Some((dotted(member), place.member(member)?)));
            let unnamed = [place.items(), place.others()].into_iter().flatten().map(|inner| (name.clone(), inner));
            pending.extend(members.chain(unnamed).map(|(name, inner)| (name, inner, above.clone())));
            found.push((name, place));
        }
    }
    found
}

/// The lower-case words of a name in any style.
pub(crate) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, char) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
        spaced.extend((before.is_lowercase() && char.is_uppercase()).then_some(' '));
        spaced.push(if char.is_alphanumeric() { char.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// The pack that suits the parameter `name` of `tool`.
pub(crate) fn role(tool: &Tool<'_>, name: &str, place: &Place<'_>) -> Option<Pack> {
    let described: Vec<&str> = place.keyword("description").filter_map(Value::as_str).collect();
    let (own, context) = (words(&described.join(" ")), words(&format!("{} {}", tool.name, tool.description())));
    let has = |words: &[String], wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    let has_format =
        |wanted: &[&str]| place.keyword("format").filter_map(Value::as_str).any(|format| wanted.contains(&format));
    let is_sql =
        || [&own, &context].iter().any(|words| has(words, &["sql", "sqlite", "postgres", "postgresql", "mysql"]));
    let is_file = || {
        has(&own, &["path", "file", "directory", "folder"]) || has(&words(tool.name), &["file", "files", "directory"])
    };
    let last = words(name).pop()?;
    Some(match last.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(&last) {
        _ if has_format(&["uri", "url", "iri", "hostname", "ipv4", "ipv6"]) => Pack::Network,
        _ if has_format(&["path", "file-path", "directory-path"]) => Pack::Filesystem,
        "url" | "uri" | "href" | "link" | "endpoint" | "host" | "hostname" | "domain" | "webhook" | "ip" => {
            Pack::Network
        }
        "path" | "filepath" | "pathname" | "file" | "filename" | "dir" | "directory" | "directorie" | "folder"
        | "cwd" | "workdir" => Pack::Filesystem,
        "name" if has(&words(name), &["file", "dir", "directory", "folder"]) => Pack::Filesystem,
        "source" | "src" | "destination" | "dest" | "dst" | "target" if is_file() => Pack::Filesystem,
        "src" | "dest" | "dst" if own.is_empty() => Pack::Filesystem,
        // A listed value names one of the tool's own actions.
        "command" | "cmd" if place.keyword("enum").chain(place.keyword("const")).next().is_some() => Pack::Shell,
        "command" | "cmd" if has(&own, &["sql"]) => Pack::Sql,
        "command" | "cmd" | "cmdline" | "commandline" => Pack::Command,
        "line" if has(&words(name), &["command", "cmd"]) => Pack::Command,
        "script" if [&own, &context].iter().any(|words| has(words, &["bash", "shell", "sh", "zsh"])) => Pack::Command,
        "shell" => Pack::Shell,
        "sql" => Pack::Sql,
        "query" | "querie" | "statement" if is_sql() || has(&words(name), &["sql"]) => Pack::Sql,
        _ => return None,
    })
}

/// Whether the path `name` only says where `tool` works, or what git is to look at.
pub(crate) fn is_workplace(tool: Option<&str>, name: &str) -> bool {
    let tool = words(tool.unwrap_or_default());
    let removes = tool.iter().any(|word| matches!(&**word, "delete" | "remove" | "rm" | "move" | "clean" | "restore"));
    let is_place = |word: &String| match &**word {
        "cwd" | "workdir" | "working" => true,
        "repo" | "repository" | "project" | "workspace" => !removes,
        _ => false,
    };
    words(name).iter().any(is_place) || tool == ["git", "add"]
}

/// Whether `tool` is meant to write to what `pack` guards. In doubt, it is the answer that refuses more.
fn writes(tool: &Tool<'_>, pack: Pack) -> bool {
    const READING: [&str; 17] = [
        "read", "get", "list", "search", "find", "show", "view", "describe", "stat", "info", "tree", "status", "diff",
        "log", "cat", "grep", "glob",
    ];
    const WRITING: [&str; 17] = [
        "write",
        "create",
        "insert",
        "update",
        "modify",
        "delete",
        "remove",
        "edit",
        "replace",
        "save",
        "move",
        "copy",
        "append",
        "execute",
        "exec",
        "run",
        "migration",
    ];
    let named = words(tool.name);
    let has = |wanted: &[&str]| named.iter().any(|word| wanted.contains(&word.as_str()));
    let is_read_only = tool.definition["annotations"]["readOnlyHint"] == true;
    match pack {
        Pack::Filesystem => has(&WRITING) || !(is_read_only || has(&READING)),
        Pack::Sql => {
            let said = words(tool.description()).join(" ");
            has(&WRITING)
                && !has(&READING)
                && !is_read_only
                && !said.contains("read only")
                && !said.contains("readonly")
        }
        Pack::Shell | Pack::Network | Pack::Command => false,
    }
}

impl Tool<'_> {
    /// The packs that suit this tool, each on a parameter that is evidently a path, a command, SQL or a URL.
    ///
    /// ```
    /// use guard_tool::{Pack, Tool};
    ///
    /// let text = serde_json::json!({"type": "string"});
    /// let save = serde_json::json!({"name": "save", "inputSchema": {"properties": {"outPath": text, "body": text}}});
    /// assert_eq!(Tool::new(&save)?.roles()?, [Pack::Filesystem.on("outPath").for_tool("save").writing()]);
    /// # Ok::<(), guard_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// `Artifact` if its schema is malformed, or in a shape that is not known.
    pub fn roles(&self) -> Result<Vec<PackUse>, guard_core::Error> {
        let document = Document::new(self.schema).map_err(|error| self.fault(error))?;
        let (top, mut uses) = (Place::top(&document), Vec::new());
        if top.is_open() {
            check_shape(&top).map_err(|reason| self.fault(guard_core::Error::artifact(reason.message)))?;
        }
        for (name, place) in
            parameters(&top).iter().filter(|(name, place)| place.may_be(kind::STRING) && top.declares(name))
        {
            let is_typed =
                place.keyword("type").next().is_some() || top.schema_of(name) == place.given.first().copied();
            let used = role(self, name, place)
                .filter(|_| is_typed)
                .map(|pack| PackUse { writes: writes(self, pack), ..pack.on(name).for_tool(self.name) });
            uses.extend(used.filter(|used| !uses.contains(used)));
        }
        Ok(uses)
    }
}
