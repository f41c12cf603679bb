//! The recipes that a task runner would run, read from the project's files.
//!
//! A plan that may miss something that runs must have a gap, or it would prove falsely. A recipe that may not run must
//! be marked so, or it would refute falsely.

mod just;
mod make;
mod mise;
mod package;
mod settings;

use guard_core::{AssumptionKind, Reason, ReasonKind};
use guard_rules::path;

use super::arguments::Invocation;
use super::clauses::Applied;
use crate::Dialect;
use crate::model::Verb;
use crate::shell::{Arg, Options, Shell, State, enter};
use crate::text;

/// Recipes that name one another, and variables that hold one another, are followed this deep.
const DEEPEST: usize = 16;
/// A longer expansion is any text.
const LONGEST: usize = 16 << 10;

/// Shell text that a runner hands to a shell of its own.
struct Recipe {
    /// What it cannot work out is a hole.
    code: String,
    /// Where it runs, from the runner's folder.
    folder: String,
    options: Options,
    is_certain: bool,
}

impl Recipe {
    /// `sets_variables` says that the runner adds variables of its own to the environment.
    fn new(code: String, sets_variables: bool) -> Self {
        let options = Options { dialect: Dialect::Sh, has_sourced: sets_variables, ..Options::default() };
        Self { code, folder: ".".to_owned(), options, is_certain: true }
    }
}

/// What a runner would do.
#[derive(Default)]
struct Plan {
    recipes: Vec<Recipe>,
    /// The tasks, of those that the command names, that were found.
    tasks: Vec<String>,
    /// The first thing that is not modelled, so that more may run than the recipes.
    gap: Option<String>,
}

impl Plan {
    /// The plan for a file that does not parse here, though the runner may read it.
    fn unread() -> Self {
        Self::with_gap("a file of tasks that does not parse")
    }

    fn with_gap(what: &str) -> Self {
        Self { gap: Some(what.to_owned()), ..Self::default() }
    }
}

/// Gives the text of a file, by its path from the runner's folder.
type Files<'f> = &'f mut dyn FnMut(&str) -> Option<String>;

/// `word` as one word of shell text.
fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// `code`, followed by `arguments`.
fn with_arguments<'w>(code: &str, arguments: impl IntoIterator<Item = &'w Arg>) -> String {
    arguments.into_iter().fold(code.trim_end().to_owned(), |code, argument| code + " " + &quoted(&argument.text))
}

/// The folders in which a runner looks for its file, the nearest first.
fn upwards() -> impl Iterator<Item = String> {
    (0..DEEPEST).map(|levels| format!(".{}", "/..".repeat(levels)))
}

impl<'a> Shell<'a> {
    /// Follows the recipes of `call`. If they show all that a task does, no guess is made from its name.
    /// It says whether they do.
    pub(super) fn follow_recipes(
        &mut self,
        call: &Invocation<'a>,
        steps: &mut Vec<Applied<'a>>,
        state: &State,
    ) -> bool {
        let Some(survey) = self.survey() else { return false };
        let (world, mut unread) = (self.world, None);
        let inherited = |name: &str| match state.variables.get(name) {
            Some(variable) => variable.value.first().filter(|_| variable.is_exported).map(str::to_owned),
            None if state.options.inherits_nothing => None,
            None => world.given(name).or((name == "HOME").then_some(&*world.home)).map(str::to_owned),
        };
        let files: Files<'_> = &mut |name| {
            let mut file = path::resolve(&state.cwd, name);
            let is_own = path::below(&file, &world.workspace).is_some() && text::is_known(&state.cwd);
            // `just` takes its file's name in any case.
            if is_own && call.name == "just" {
                let folder = path::dir_name(&file);
                let spelt = survey.spellings(folder, path::base_name(&file)).pop();
                file = spelt.map_or_else(|| file.clone(), |spelt| path::resolve(folder, &spelt));
            }
            let text =
                self.project_text(&Arg::new(if is_own && call.name == "just" { &file } else { name }, call.at), state);
            let is_there =
                || survey.exists(&file) && !survey.is_folder(&file) || self.trail.has_written(path::base_name(&file));
            if text.is_none() && unread.is_none() && is_own && is_there() {
                unread = Some(format!("the file `{}`", text::show(name)));
            }
            text
        };
        let plan = match call.name.split_once(' ').unwrap_or((&call.name, "")) {
            ("make" | "gmake", "") => make::plan(call, state, &inherited, files),
            ("just", "") => just::plan(call, files),
            ("mise", "run" | "r") => mise::plan(call, files),
            (program @ ("npm" | "pnpm" | "yarn" | "bun"), command) => package::plan(program, command, call, files),
            _ => None,
        };
        let is_redirected = plan.as_ref().and_then(|_| self.unmodelled_setting(survey, call, state));
        let unread = unread.or(is_redirected.clone());
        let Some(Plan { recipes, tasks, gap }) = plan.or_else(|| unread.as_deref().map(Plan::with_gap)) else {
            return false;
        };
        if call.name.ends_with("make") {
            let assumption = "the environment sets none of make's variables, but for those that are given";
            self.log.assume(AssumptionKind::Environment, assumption);
        }
        // What a runner puts into a recipe may be any shell text.
        let is_open = recipes.iter().any(|recipe| text::is_wild(&recipe.code));
        let gap = gap.or(is_open.then(|| "a part of a recipe that is not known".to_owned()));
        let (doubts, name) = (self.log.doubts, [std::slice::from_ref(&call.name), &tasks[..]].concat().join(" "));
        self.follow(&name, call.at, |shell| {
            for Recipe { code, folder, options, is_certain } in recipes {
                let is_blurred = state.is_blurred || !is_certain || is_redirected.is_some();
                let inner = State { cwd: enter(&state.cwd, &folder), output: None, is_blurred, ..state.clone() };
                if shell.step(call.at) && !code.chars().all(char::is_whitespace) {
                    shell.may_be_shadowed(&Arg::new("sh", call.at), &inner);
                    shell.new_shell(&Arg::new(code, call.at), options, Vec::new(), state, inner);
                }
            }
        });
        if let Some(gap) = gap.or(unread) {
            let message = format!("`{}` may run more than was followed, because of {gap}", text::show(&name));
            self.log.give_up(Reason::new(ReasonKind::RunsCode, message), call.at);
        }
        let is_shown = self.log.doubts == doubts && !tasks.is_empty();
        let is_found = |task: &Arg| is_shown && text::is_known(&task.text) && tasks.contains(&task.text);
        steps.retain(|step| step.action.verb != Verb::Task || !step.value.as_ref().is_some_and(is_found));
        is_shown
    }
}
