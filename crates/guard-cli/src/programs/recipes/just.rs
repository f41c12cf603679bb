//! The recipes of a justfile.

use rustc_hash::FxHashMap;

use super::{DEEPEST, Files, Invocation, LONGEST, Plan, Recipe, upwards};
use crate::Dialect;
use crate::text::{ANY, is_listed};

const NAMES: [&str; 2] = ["justfile", ".justfile"];

#[derive(Default)]
struct Task<'t> {
    name: &'t str,
    parameters: Vec<&'t str>,
    /// What follows the colon.
    dependencies: Vec<&'t str>,
    /// An attribute may keep it from running, or move it.
    attributes: Vec<&'t str>,
    body: Vec<&'t str>,
}

#[derive(Default)]
struct Justfile<'t> {
    tasks: Vec<Task<'t>>,
    /// Each variable's expression.
    variables: FxHashMap<&'t str, &'t str>,
    aliases: FxHashMap<&'t str, &'t str>,
    settings: Vec<&'t str>,
    /// The values of variables that the command line sets.
    given: FxHashMap<&'t str, String>,
}

pub(super) fn plan(call: &Invocation<'_>, files: Files<'_>) -> Option<Plan> {
    let has_only = |options: &str| call.others.iter().all(|option| is_listed(options, &option.text));
    if !has_only("-q --quiet -v --verbose --yes") {
        let only_prints = has_only("-l --list --summary -s --show -V --version -h --help -u --unsorted");
        return (!only_prints).then(|| Plan::with_gap("an option that may name another file"));
    }
    let (folder, text) = upwards()
        .find_map(|folder| NAMES.iter().find_map(|name| Some((folder.clone(), files(&format!("{folder}/{name}"))?))))?;
    let mut file = Justfile::read(&text);
    let mut words: Vec<&str> = call.operands.iter().map(|operand| &*operand.text).collect();
    while let Some((name, value)) = words.first().and_then(|word| word.split_once('=')) {
        file.given.insert(name, value.to_owned());
        words.remove(0);
    }
    if words.is_empty() {
        words.push(file.tasks.first().map_or("default", |task| task.name));
    }
    let (mut plan, mut rest) = (Plan::default(), &words[..]);
    while let Some((name, task)) = rest.split_off_first().and_then(|name| Some((*name, file.task(name)?))) {
        let takes_all = task.parameters.last().is_some_and(|last| last.starts_with(['*', '+']));
        let (arguments, later) =
            rest.split_at(if takes_all { rest.len() } else { task.parameters.len().min(rest.len()) });
        file.add(task, Some(arguments), &mut Vec::new(), &mut plan.recipes);
        plan.tasks.push(name.to_owned());
        rest = later;
    }
    if plan.tasks.is_empty() || !rest.is_empty() || !text.lines().all(is_modelled) {
        plan.gap = Some("a part of the justfile that is not modelled".to_owned());
    }
    for recipe in &mut plan.recipes {
        recipe.folder = recipe.folder.replacen("{}", &folder, 1);
    }
    Some(plan)
}

/// Whether `line` is of a body, a comment, an alias, a plain variable or the head of a task with plain parameters.
fn is_modelled(line: &str) -> bool {
    let head = split(line, '#')[0];
    let is_plain = !head.contains(['`', '$', '(', '[', '{', '\\']) && !head.contains("'''") && !head.contains("\"\"\"");
    let is_directive =
        words(head).first().is_some_and(|word| is_listed("set export unexport import import? mod mod?", word));
    line.starts_with([' ', '\t']) || head.is_empty() || is_plain && !is_directive && head.contains(':')
}

/// `text`, cut at each `separator` that no quotes or parentheses hold.
fn split(text: &str, separator: char) -> Vec<&str> {
    let (mut quote, mut depth) = (None, 0_usize);
    let parts = |c: char| {
        match (quote, c) {
            (None, '"' | '\'' | '`') => quote = Some(c),
            (Some(opening), _) if c == opening => quote = None,
            (None, '(') => depth += 1,
            (None, ')') => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == separator && quote.is_none() && depth == 0
    };
    text.split(parts).map(str::trim).collect()
}

fn words(text: &str) -> Vec<&str> {
    split(text, ' ').into_iter().filter(|word| !word.is_empty()).collect()
}

impl<'t> Justfile<'t> {
    fn read(text: &'t str) -> Self {
        let (mut file, mut attributes, mut is_in_task) = (Self::default(), Vec::new(), false);
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            if line.starts_with([' ', '\t']) {
                file.tasks
                    .last_mut()
                    .filter(|_| is_in_task)
                    .into_iter()
                    .for_each(|task| task.body.push(line.trim_start()));
                continue;
            }
            is_in_task = false;
            let line = split(line, '#')[0];
            if line.starts_with('[') {
                attributes.push(line);
            } else if let Some(setting) = line.strip_prefix("set ") {
                file.settings.push(setting.trim());
            } else if let [head, rest, ..] = split(line, ':')[..] {
                let value = line.split_once(":=").map_or("", |(_, value)| value.trim());
                match (&words(head)[..], rest.starts_with('=')) {
                    (["alias", name], true) => drop(file.aliases.insert(name, value)),
                    ([.., name], true) => drop(file.variables.insert(name, value)),
                    ([name, parameters @ ..], false) => {
                        let (name, attributes) = (name.trim_start_matches('@'), std::mem::take(&mut attributes));
                        let (parameters, dependencies) = (parameters.to_vec(), words(rest));
                        file.tasks.push(Task { name, parameters, dependencies, attributes, body: Vec::new() });
                        is_in_task = true;
                    }
                    ([], _) => {}
                }
            }
        }
        file
    }

    fn task(&self, name: &str) -> Option<&Task<'t>> {
        let name = self.aliases.get(name).copied().unwrap_or(name);
        let is_for_windows = |task: &Task<'_>| task.attributes.contains(&"[windows]");
        self.tasks.iter().find(|task| task.name == name && !is_for_windows(task))
    }

    /// The value of `expression`. `fuel` bounds the work.
    fn value(&self, expression: &str, parameters: &FxHashMap<&str, String>, fuel: &mut usize) -> String {
        let mut value = String::new();
        for (index, joined) in split(expression, '/').into_iter().enumerate() {
            value.push_str(if index > 0 { "/" } else { "" });
            for term in split(joined, '+').into_iter().filter(|term| !term.is_empty()) {
                let between = |quote| {
                    term.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains([quote, '\\']))
                };
                *fuel = fuel.saturating_sub(1);
                match (
                    between('"').or(between('\'')),
                    parameters.get(term).or(self.given.get(term)),
                    self.variables.get(term),
                ) {
                    _ if *fuel == 0 || value.len() > LONGEST => return ANY.to_owned(),
                    (Some(literal), _, _) => value.push_str(literal),
                    (None, Some(given), _) => value.push_str(given),
                    (None, None, Some(defined)) => value.push_str(&self.value(defined, &FxHashMap::default(), fuel)),
                    (None, None, None) if term == "justfile_directory()" => value.push('.'),
                    (None, None, None) => value.push_str(ANY),
                }
            }
        }
        value
    }

    /// Adds the recipes of `task`. Its `arguments` may not be known.
    fn add(&self, task: &Task<'t>, arguments: Option<&[&str]>, started: &mut Vec<&'t str>, recipes: &mut Vec<Recipe>) {
        if started.contains(&task.name) {
            return;
        }
        started.push(task.name);
        for dependency in task.dependencies.iter().filter(|word| **word != "&&") {
            let name = dependency.trim_matches(['(', ')']).split(' ').next().unwrap_or("");
            match self.task(name).filter(|_| started.len() < 4 * DEEPEST) {
                Some(first) => self.add(first, (name == *dependency).then_some(&[]), started, recipes),
                None => recipes.push(Recipe::new(ANY.to_owned(), true)),
            }
        }
        let mut parameters = FxHashMap::default();
        for (index, parameter) in task.parameters.iter().enumerate() {
            let (name, default) = parameter.split_once('=').unwrap_or((parameter, ""));
            let value = match arguments.map(|arguments| arguments.get(index..).unwrap_or_default()) {
                None => ANY.to_owned(),
                Some([]) => self.value(default, &parameters, &mut (4 * DEEPEST)),
                Some(rest) if name.starts_with(['*', '+']) => rest.join(" "),
                Some([argument, ..]) => (*argument).to_owned(),
            };
            parameters.insert(name.trim_start_matches(['*', '+', '$']), value);
        }
        let mut pieces = task.body.join("\n").split("{{").map(str::to_owned).collect::<Vec<_>>().into_iter();
        let start = pieces.next().unwrap_or_default();
        let body = pieces.fold(start, |body, piece| match piece.split_once("}}").filter(|_| body.len() < LONGEST) {
            Some((expression, rest)) => body + &self.value(expression, &parameters, &mut (4 * DEEPEST)) + rest,
            None => body + ANY,
        });
        recipes.extend(self.recipes(task, &body));
    }

    fn recipes(&self, task: &Task<'t>, body: &str) -> Vec<Recipe> {
        let is_set = |name: &str| self.settings.iter().find(|setting| setting.starts_with(name));
        let has = |attribute: &str| task.attributes.iter().any(|listed| listed.contains(attribute));
        let dialect = match is_set("shell") {
            _ if body.starts_with("#!") => crate::syntax::of_shebang(body).ok(),
            _ if has("script") => None,
            Some(shell) => shell.split(['"', '\'']).nth(1).and_then(Dialect::of_program),
            None => Some(Dialect::Sh),
        };
        let codes: Vec<String> = match dialect {
            None => vec![ANY.to_owned()],
            Some(_) if body.starts_with("#!") => vec![body.to_owned()],
            Some(_) => {
                body.replace("\\\n", "").lines().map(|line| line.trim_start_matches(['@', '-']).to_owned()).collect()
            }
        };
        let recipe = |code| {
            let mut recipe = Recipe::new(code, true);
            recipe.options.dialect = dialect.unwrap_or_default();
            recipe.folder = match () {
                () if has("working-directory") || is_set("working-directory").is_some() => ANY.to_owned(),
                () if has("no-cd") => ".".to_owned(),
                () => "{}".to_owned(),
            };
            Recipe { is_certain: !has("linux") && !has("macos") && !has("confirm"), ..recipe }
        };
        codes.into_iter().map(recipe).collect()
    }
}
