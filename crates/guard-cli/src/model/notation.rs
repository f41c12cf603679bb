//! Reads the lines of one model.

use guard_rules::sql::Dialect;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::{
    Action, Arity, Catalog, Clause, Filter, GitAct, Language, Model, Native, OptionGroup, Output, Selector, Subject,
    Verb, Work,
};
use crate::Rule;
use crate::effects::Access;
use crate::pattern::Pattern;

pub(super) fn parse(body: &str, catalog: &Catalog) -> Result<Model, String> {
    let mut model = Model::default();
    for line in body.lines() {
        add_line(&mut model, line, catalog).map_err(|message| format!("{message}, in the line `{line}`"))?;
    }
    Ok(model)
}

fn add_line(model: &mut Model, line: &str, catalog: &Catalog) -> Result<(), String> {
    if let Some(name) = line.strip_prefix("like ") {
        let other = catalog.get(name.trim()).ok_or("there is no such model")?;
        model.any_option |= other.any_option;
        model.is_global |= other.is_global;
        model.one_dash |= other.one_dash;
        model.is_trusted |= other.is_trusted;
        model.sends |= other.sends;
        model.helps |= other.helps;
        model.is_ordered |= other.is_ordered;
        model.options.extend(other.options.iter().cloned());
        model.clauses.extend(other.clauses.iter().cloned());
        return Ok(());
    }
    let (head, actions) = line.split_once(" : ").unwrap_or((line, ""));
    let (selectors, conditions) = head.split_once(" if ").unwrap_or((head, ""));
    let mut clause = Clause { selectors: Vec::new(), conditions: Vec::new(), actions: self::actions(actions)? };
    for word in selectors.split_ascii_whitespace() {
        match word {
            "any-option" => model.any_option = true,
            "global" => model.is_global = true,
            "one-dash" => model.one_dash = true,
            "bare-options" => model.bare_options = true,
            "one-option" => model.one_option = true,
            "trusted" => model.is_trusted = true,
            "sends" => model.sends = true,
            "helps" => model.helps = true,
            "only-compiles" => model.only_compiles = true,
            "ordered" => model.is_ordered = true,
            "native-find" => model.native = Some(Native::Find),
            "native-xargs" => model.native = Some(Native::Xargs),
            "native-shell" => model.native = Some(Native::Shell),
            "native-python" => model.native = Some(Native::Python),
            _ if word.starts_with('-') => {
                let (spellings, arity) = option(word.split('~').next().unwrap_or(word));
                let known = model.options.iter().find(|known| spellings.split(',').any(|name| known.is(name)));
                if known.is_some_and(|known| arity != Arity::None && known.arity != arity) {
                    return Err(format!("`{spellings}` takes other values than where it is first named"));
                }
                if !spellings.split(',').all(|name| model.options.iter().any(|known| known.is(name))) {
                    model.options.push(OptionGroup { spellings: spellings.to_owned(), arity });
                }
                // An option that no line selects is harmless, so a plain list of them needs no clause.
                if !clause.actions.is_empty() || !conditions.is_empty() || word.contains('~') {
                    clause.selectors.push(selector(word)?);
                }
            }
            _ => clause.selectors.push(selector(word)?),
        }
    }
    for word in conditions.split_ascii_whitespace() {
        clause.conditions.push((!word.starts_with('!'), selector(word.trim_start_matches('!'))?));
    }
    if !clause.selectors.is_empty() {
        model.clauses.push(clause);
    }
    Ok(())
}

fn option(word: &str) -> (&str, Arity) {
    let endings = [("==", Arity::Two), ("=?", Arity::Attached), ("=", Arity::One)];
    endings
        .into_iter()
        .find_map(|(ending, arity)| Some((word.strip_suffix(ending)?, arity)))
        .unwrap_or((word, Arity::None))
}

fn selector(word: &str) -> Result<Selector, String> {
    let (subject, filters) = word.split_once('~').map_or((word, None), |(subject, filters)| (subject, Some(filters)));
    let ignores_case = filters.is_some_and(|filters| filters.starts_with('~'));
    let filters = filters.map(|filters| &filters[usize::from(ignores_case)..]);
    let is_assignment = subject == "$=";
    let position = |digits: &str| digits.parse::<usize>().ok().and_then(|position| position.checked_sub(1));
    let subject = match subject {
        "always" => Subject::Always,
        "$*" | "$=" => Subject::Operands(0..=usize::MAX),
        "$last" => Subject::Last,
        "$init" => Subject::AllButLast,
        _ if subject.starts_with('-') => Subject::Option(option(subject).0.to_owned()),
        _ => {
            let first = subject.strip_prefix('$').and_then(|digits| position(digits.trim_end_matches('+')));
            let first = first.ok_or_else(|| format!("`{word}` is neither an option, an operand nor a property"))?;
            Subject::Operands(first..=if subject.ends_with('+') { usize::MAX } else { first })
        }
    };
    let filter = |spelling: &str| {
        let after = spelling.strip_suffix('%').map(|before| before.rsplit('*').next().unwrap_or(before).to_owned());
        let spelling =
            if after.is_some() { format!("{}*", &spelling[..spelling.len() - 1]) } else { spelling.to_owned() };
        let pattern = Pattern::new(&if ignores_case { spelling.to_ascii_lowercase() } else { spelling.clone() });
        let name = is_assignment.then(|| {
            let name = spelling.split('=').next().unwrap_or("");
            Pattern::new(&if ignores_case { name.to_ascii_lowercase() } else { name.to_owned() })
        });
        Filter { pattern, after, ignores_case, name }
    };
    Ok(Selector { subject, filters: filters.into_iter().flat_map(alternatives).map(filter).collect() })
}

/// The patterns between the bars that no backslash escapes.
fn alternatives(patterns: &str) -> impl Iterator<Item = &str> {
    let mut is_escaped = false;
    patterns.split(move |c| {
        let is_bar = c == '|' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_bar
    })
}

/// Actions are parted by `;`, and may end in quoted texts.
fn actions(text: &str) -> Result<Vec<Action>, String> {
    let mut actions: Vec<Action> = Vec::new();
    for (index, piece) in text.split('"').enumerate() {
        if index % 2 == 1 {
            actions.last_mut().ok_or("a text stands before any action")?.texts.push(piece.to_owned());
            continue;
        }
        for words in piece.split(';').map(str::trim).filter(|words| !words.is_empty()) {
            actions.push(Action {
                verb: verb(words).ok_or_else(|| format!("`{words}` is not an action"))?,
                texts: Vec::new(),
            });
        }
    }
    Ok(actions)
}

fn verb(words: &str) -> Option<Verb> {
    Some(match words.split_once(' ').unwrap_or((words, "")) {
        ("forbid", rule) => Verb::Forbid(Rule::deserialize(StrDeserializer::<Error>::new(rule)).ok()?),
        ("loses", what) => Verb::Loses(work(what)?),
        ("stashes", what) => Verb::Repository(GitAct::Stashes(work(what)?)),
        ("prints", what) => Verb::Prints(output(what)?),
        ("sql", "postgres") => Verb::Language(Language::Sql(Dialect::Postgres)),
        ("sql", "mysql") => Verb::Language(Language::Sql(Dialect::MySql)),
        ("sql", "sqlite") => Verb::Language(Language::Sql(Dialect::Sqlite)),
        (word, "") => match word {
            "read" => Verb::File(Access::Read),
            "read-tree" => Verb::File(Access::ReadTree),
            "peek" => Verb::File(Access::Peek),
            "create" => Verb::File(Access::Create),
            "write" => Verb::File(Access::Write),
            "write-tree" => Verb::File(Access::WriteTree),
            "delete" => Verb::File(Access::Delete),
            "delete-tree" => Verb::File(Access::DeleteTree),
            "chmod" => Verb::File(Access::Mode),
            "chmod-tree" => Verb::File(Access::ModeTree),
            "unknown" => Verb::Unknown,
            "assume" => Verb::Assume,
            "cuts-lines" => Verb::CutsLines,
            "confine" => Verb::Confine,
            "here" => Verb::Here,
            "chdir" => Verb::Chdir,
            "enter" => Verb::Enter,
            "may-write" => Verb::MayWrite,
            "may-replace" => Verb::MayReplace,
            "packs" => Verb::Packs,
            "hides" => Verb::Repository(GitAct::Hides),
            "stages" => Verb::Repository(GitAct::Stages),
            "commits" => Verb::Repository(GitAct::Commits),
            "shows-settings" => Verb::Repository(GitAct::ShowsSettings),
            "shows" => Verb::Repository(GitAct::Shows),
            "shows-objects" => Verb::ShowsObjects,
            "clears" => Verb::Clears,
            "unpack" => Verb::Unpack,
            "patch" => Verb::Patch,
            "task" => Verb::Task,
            "elsewhere" => Verb::Elsewhere,
            "starts-repository" => Verb::Repository(GitAct::Starts),
            "adds-worktree" => Verb::Repository(GitAct::AddsWorktree),
            "names-remote" => Verb::Repository(GitAct::NamesRemote),
            "fetches" => Verb::Repository(GitAct::Fetches),
            "reverses" => Verb::Repository(GitAct::Reverses),
            "runs-project" => Verb::RunsProject,
            "runs-code" => Verb::RunsCode,
            "pushes" => Verb::Repository(GitAct::Pushes),
            "may-send" => Verb::MaySend,
            "post" => Verb::Post,
            "save" => Verb::Save,
            "copy" => Verb::Copy,
            "move" => Verb::Move,
            "link" => Verb::Link,
            "sync" => Verb::Sync,
            "mode" => Verb::Mode,
            "mount" => Verb::Mount,
            "url" => Verb::Url,
            "send" => Verb::Send,
            "upload" => Verb::Upload,
            "setenv" => Verb::Setenv,
            "unsetenv" => Verb::Unsetenv,
            "search-path" => Verb::SearchPath,
            "picks" => Verb::Picks,
            "run" => Verb::Run,
            "run-own" => Verb::RunOwn,
            "run-package" => Verb::RunPackage,
            "run-remote" => Verb::RunRemote,
            "shell" => Verb::Shell,
            "shell-words" => Verb::ShellWords,
            "shell-remote" => Verb::ShellRemote,
            "hook" => Verb::Hook,
            "script" => Verb::Script,
            "obeys" => Verb::Obeys,
            "code" => Verb::Code,
            "sed" => Verb::Language(Language::Sed),
            "awk" => Verb::Language(Language::Awk),
            "perl" => Verb::Language(Language::Perl),
            "python" => Verb::Language(Language::Python),
            "javascript" => Verb::Language(Language::JavaScript),
            "jq" => Verb::Language(Language::Jq),
            "redis" => Verb::Language(Language::Redis),
            "mongo" => Verb::Language(Language::Mongo),
            "sql" => Verb::Language(Language::Sql(Dialect::Generic)),
            _ => return None,
        },
        _ => return None,
    })
}

fn work(word: &str) -> Option<Work> {
    Some(match word {
        "edits" => Work::Edits,
        "untracked" => Work::Untracked,
        "ignored" => Work::Ignored,
        "history" => Work::History,
        _ => return None,
    })
}

fn output(word: &str) -> Option<Output> {
    Some(match word {
        "input" => Output::Input,
        "lines" => Output::Lines,
        "other" => Output::Other,
        "token" => Output::Token,
        "tokens" => Output::Tokens,
        "variables" => Output::Variables,
        "number" => Output::Number,
        "positive" => Output::Positive,
        "numbers" => Output::Numbers,
        "numbered" => Output::Numbered,
        "before-colon" => Output::BeforeColon,
        "download" => Output::Download,
        "decoded" => Output::Decoded,
        "environment" => Output::Environment,
        "workspace" => Output::Workspace,
        "installed" => Output::Installed,
        "temp" => Output::Temp,
        "base-name" => Output::BaseName,
        "dir-name" => Output::DirName,
        "real-path" => Output::RealPath,
        "names" => Output::Names,
        "paths" => Output::Paths,
        "paths0" => Output::Paths0,
        _ => return None,
    })
}
