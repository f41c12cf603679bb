//! Models of programs: their options, their operands, and what each does. `docs/models.md` gives the notation.

#[cfg(test)]
mod manuals;
mod notation;
mod sections;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use guard_rules::sql::Dialect;

use crate::Rule;
use crate::effects::Access;
use crate::pattern::Pattern;

include!(concat!(env!("OUT_DIR"), "/models.rs"));

static PARSED: [OnceLock<Option<Model>>; COUNT] = [const { OnceLock::new() }; COUNT];

#[derive(Clone, Debug, Default)]
pub(crate) struct Model {
    /// Options that it does not list are harmless.
    pub any_option: bool,
    /// Its options may also follow a subcommand.
    pub is_global: bool,
    /// `-name` is one option, not four.
    pub one_dash: bool,
    /// Its first argument is a cluster of options even without a dash.
    pub bare_options: bool,
    /// Only its first argument can be an option.
    pub one_option: bool,
    /// It runs the project's own code, which is taken to be harmless.
    pub is_trusted: bool,
    /// From the first operand on, nothing is an option.
    pub is_ordered: bool,
    /// The values of its options, and its operands, go to another machine.
    pub sends: bool,
    /// With `--help` after one further word, it only prints help.
    pub helps: bool,
    /// It is trusted, and obeys the project's settings, but does not run its source files.
    pub only_compiles: bool,
    /// The code that reads its arguments instead.
    pub native: Option<Native>,
    pub options: Vec<OptionGroup>,
    pub clauses: Vec<Clause>,
}

/// The spellings of one option.
#[derive(Clone, Debug)]
pub(crate) struct OptionGroup {
    pub spellings: String,
    pub arity: Arity,
}

impl OptionGroup {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.spellings.split(',')
    }

    pub fn is(&self, name: &str) -> bool {
        self.spellings.len() >= name.len()
            && self.spellings.as_bytes().split(|&byte| byte == b',').any(|known| known == name.as_bytes())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Arity {
    None,
    /// A value only if it is attached.
    Attached,
    One,
    Two,
}

/// One line of a model.
#[derive(Clone, Debug)]
pub(crate) struct Clause {
    pub selectors: Vec<Selector>,
    /// Each with whether it must hold or must not.
    pub conditions: Vec<(bool, Selector)>,
    pub actions: Vec<Action>,
}

#[derive(Clone, Debug)]
pub(crate) struct Selector {
    pub subject: Subject,
    /// The value must match one of these, if there are any.
    pub filters: Vec<Filter>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Subject {
    Always,
    /// Any option with one of these comma-separated spellings.
    Option(String),
    /// Operands by their position, from 0.
    Operands(RangeInclusive<usize>),
    Last,
    AllButLast,
}

#[derive(Clone, Debug)]
pub(crate) struct Filter {
    pub pattern: Pattern,
    /// The value is cut to what follows the first occurrence of this.
    pub after: Option<String>,
    pub ignores_case: bool,
    /// For an assignment, the pattern that the name alone must match.
    pub name: Option<Pattern>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Action {
    pub verb: Verb,
    /// The quoted texts after the verb: a message and a hint, or a value in which `{}` is the selected one.
    pub texts: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verb {
    File(Access),
    Forbid(Rule),
    /// `Forbid(LostWork)`, unless there is known to be no such work.
    Loses(Work),
    Unknown,
    Assume,
    Here,
    CutsLines,
    Confine,
    Chdir,
    /// `Chdir`, for the operands alone.
    Enter,
    MayWrite,
    /// `MayWrite`, for an output, which is no edit even if a trusted tool writes it.
    MayReplace,
    /// It copies all that lies under this path into one file, where names no longer tell what is secret.
    Packs,
    /// It prints objects of a cluster in this format.
    ShowsObjects,
    /// It may empty this folder.
    Clears,
    /// It puts what it reads or downloads under this folder.
    Unpack,
    Patch,
    /// The value names a task of the project.
    Task,
    /// It runs the project's code, as a trusted tool does.
    RunsProject,
    /// It runs the project's code, and is not trusted for it.
    RunsCode,
    /// What it runs, it runs on another machine.
    Elsewhere,
    Repository(GitAct),
    Save,
    Copy,
    Move,
    Link,
    Sync,
    Mode,
    Mount,
    Url,
    Send,
    MaySend,
    /// It publishes the text in this file.
    Post,
    Upload,
    Setenv,
    Unsetenv,
    SearchPath,
    /// The value is a glob that picks the files which a search reads.
    Picks,
    Run,
    /// `Run`, where a program without a model is taken to be one of the project's.
    RunOwn,
    RunPackage,
    RunRemote,
    Shell,
    ShellWords,
    ShellRemote,
    Hook,
    Script,
    Obeys,
    Code,
    Language(Language),
    Prints(Output),
}

/// What a command of git can discard.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Work {
    Edits,
    Untracked,
    Ignored,
    /// Stashes, branches and commits.
    History,
}

/// What a command does to a repository, as far as later commands depend on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum GitAct {
    /// It puts this work, and all kinds before it, in a stash.
    Stashes(Work),
    Starts,
    AddsWorktree,
    NamesRemote,
    Fetches,
    Pushes,
    /// It prints a patch that would undo changes.
    Reverses,
    /// It tells git not to look at a file.
    Hides,
    /// It stages the edits.
    Stages,
    /// It commits what is staged.
    Commits,
    /// It prints the settings whose names begin with the value.
    ShowsSettings,
    /// It may print what any commit holds.
    Shows,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Language {
    Sed,
    Awk,
    Perl,
    Python,
    JavaScript,
    Jq,
    Sql(Dialect),
    Redis,
    Mongo,
}

/// What a program prints.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Output {
    /// Its input and the files that it reads, as they are.
    Input,
    /// Some of those lines.
    Lines,
    /// Text that owes nothing to its input.
    Other,
    Token,
    /// Any number of lines, each a token.
    Tokens,
    Number,
    Positive,
    Numbers,
    /// Lines of its one file, each after its number and a colon.
    Numbered,
    /// What stands before the first colon in each line of its input.
    BeforeColon,
    Download,
    Decoded,
    Environment,
    /// The values of the variables that its operands name.
    Variables,
    Workspace,
    /// Where a program or a package is installed.
    Installed,
    Temp,
    BaseName,
    DirName,
    RealPath,
    /// Its operands, and the names in them.
    Names,
    /// The paths of files under its operands.
    Paths,
    /// The same, each ended by a NUL.
    Paths0,
}

impl Output {
    /// Whether it says what the text looks like, and not just where it comes from.
    pub fn has_form(self) -> bool {
        !matches!(self, Self::Other | Self::Download | Self::Decoded | Self::Environment)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Native {
    Find,
    Xargs,
    Shell,
    Python,
}

impl Model {
    /// Whether no option, known or not, changes what it does to anything.
    pub fn options_are_inert(&self) -> bool {
        let is_option = |selector: &Selector| matches!(selector.subject, Subject::Option(_));
        let matters = |clause: &Clause| {
            clause.selectors.iter().chain(clause.conditions.iter().map(|condition| &condition.1)).any(is_option)
        };
        self.any_option && !self.is_trusted && !self.clauses.iter().any(|clause| clause.acts() && matters(clause))
    }

    /// Whether nothing is an option after `operand`, which stands at `position`.
    pub fn ends_options(&self, position: usize, operand: &str) -> bool {
        let commands =
            self.clauses.iter().filter(|clause| clause.actions.iter().any(|action| action.verb.takes_rest()));
        let starts_command = |selector: &Selector| {
            matches!(&selector.subject, Subject::Operands(range) if range.contains(&position))
                && (selector.filters.is_empty() || selector.filters.iter().any(|filter| filter.pattern.covers(operand)))
        };
        self.is_ordered || commands.flat_map(|clause| &clause.selectors).any(starts_command)
    }

    /// Whether the operand at `position` is harmless only if it is one of certain words.
    pub fn expects_keyword(&self, position: usize) -> bool {
        let selectors = self.clauses.iter().filter(|clause| !clause.refuses()).flat_map(|clause| &clause.selectors);
        let mut selectors = selectors.filter(|selector| selector.subject == Subject::Operands(position..=position));
        selectors.any(|selector| !selector.filters.is_empty())
    }

    /// Whether it is there to run the project's code, whether or not it is trusted to.
    pub fn serves_project(&self) -> bool {
        self.is_trusted || self.always_runs_code()
    }

    pub fn always_runs_code(&self) -> bool {
        let is_constant =
            |clause: &&Clause| clause.conditions.is_empty() && clause.selectors[0].subject == Subject::Always;
        self.clauses
            .iter()
            .filter(is_constant)
            .flat_map(|clause| &clause.actions)
            .any(|action| action.verb == Verb::RunsCode)
    }

    /// Whether no arguments at all make it do anything.
    pub fn is_inert(&self) -> bool {
        self.any_option && !self.is_trusted && !self.sends && !self.clauses.iter().any(Clause::acts)
    }
}

impl Verb {
    /// Whether it takes the operand that it applies to, and all those after it, as a command.
    pub fn takes_rest(self) -> bool {
        matches!(
            self,
            Self::Run | Self::RunOwn | Self::RunPackage | Self::RunRemote | Self::ShellWords | Self::ShellRemote
        )
    }
}

impl Selector {
    pub fn names(&self, group: &OptionGroup) -> bool {
        matches!(&self.subject, Subject::Option(spellings) if spellings.split(',').any(|name| group.is(name)))
    }
}

impl Clause {
    /// Whether it selects the option or depends on it.
    pub fn mentions(&self, group: &OptionGroup) -> bool {
        let conditions = self.conditions.iter().map(|condition| &condition.1);
        self.selectors.iter().chain(conditions).any(|selector| selector.names(group))
    }

    pub fn acts(&self) -> bool {
        self.actions.iter().any(|action| {
            !matches!(action.verb, Verb::Prints(_) | Verb::Repository(GitAct::Shows | GitAct::Stages | GitAct::Commits))
        })
    }

    pub fn refuses(&self) -> bool {
        self.actions.iter().any(|action| matches!(action.verb, Verb::Forbid(_) | Verb::Loses(_) | Verb::Unknown))
    }
}

/// The built-in models, and those of the policy.
#[derive(Debug, Default)]
pub(crate) struct Catalog(BTreeMap<String, Model>);

impl Catalog {
    pub fn new(models: &str) -> Result<Self, String> {
        let mut catalog = Self::default();
        for section in sections::split(models)? {
            let model = notation::parse(&section.body, &catalog)
                .map_err(|message| format!("in `{}`: {message}", section.names.join(", ")))?;
            catalog.0.extend(section.names.into_iter().map(|name| (name, model.clone())));
        }
        Ok(catalog)
    }

    /// The model of `command`, a program's name with any subcommands.
    pub fn get(&self, command: &str) -> Option<&Model> {
        self.0.get(command).or_else(|| {
            let index = NAMES[NAMES.binary_search_by_key(&command, |entry| entry.0).ok()?].1;
            PARSED[index].get_or_init(|| notation::parse(BODIES[index], &Self::default()).ok()).as_ref()
        })
    }

    pub fn has_subcommands(&self, command: &str) -> bool {
        let extends = |name: &str| name.strip_prefix(command).is_some_and(|rest| rest.starts_with(' '));
        NAMES.get(NAMES.partition_point(|entry| entry.0 <= command)).is_some_and(|entry| extends(entry.0))
            || self.0.keys().any(|name| extends(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_model_parses_and_has_a_parent() {
        let (catalog, mut faults) = (Catalog::default(), Vec::new());
        for (name, index) in NAMES {
            faults.extend(notation::parse(BODIES[*index], &catalog).err().map(|fault| format!("{name}: {fault}")));
            assert!(name.rsplit_once(' ').is_none_or(|(parent, _)| catalog.get(parent).is_some()), "{name}");
        }
        assert_eq!(faults, [""; 0]);
        assert!(Catalog::new("a\n -o : unknown\n -o= : write").unwrap_err().contains("first named"));
    }
}
