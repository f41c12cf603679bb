//! One way that the script can be running.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::syntax::{At, Command};
use crate::text::{self, ANY};
use crate::{Dialect, limits};

/// What is known of the last exit status.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Exit {
    #[default]
    Success,
    Failure,
    Either,
}

impl Exit {
    pub fn of(succeeds: Option<bool>) -> Self {
        succeeds.map_or(Self::Either, |succeeds| if succeeds { Self::Success } else { Self::Failure })
    }

    pub fn succeeds(self) -> Option<bool> {
        (self != Self::Either).then_some(self == Self::Success)
    }

    pub fn negated(self) -> Self {
        Self::of(self.succeeds().map(|succeeds| !succeeds))
    }

    pub fn or(self, other: Self) -> Self {
        if self == other { self } else { Self::Either }
    }
}

/// Where control goes next.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Flow {
    #[default]
    Next,
    Break(usize),
    Continue(usize),
    Return,
    /// An expansion has failed, and Bash goes on at the next line of the script. zsh leaves the script.
    NextLine,
    Exit,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Unset,
    Text(Rc<str>),
    Array(Rc<[String]>),
}

impl Value {
    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    /// What `$name` gives.
    pub fn first(&self) -> Option<&str> {
        match self {
            Self::Unset => None,
            Self::Text(text) => Some(text),
            Self::Array(items) => items.first().map(String::as_str),
        }
    }

    /// An array of any length, with any contents.
    pub fn any_array(contents: &str) -> Self {
        Self::Array([format!("{}{contents}", text::Hole::Split.as_str())].into())
    }

    fn join(&self, other: &Self) -> Self {
        match (self, other) {
            _ if self == other => self.clone(),
            (Self::Array(_), _) | (_, Self::Array(_)) => Self::any_array(ANY),
            (Self::Text(a), Self::Text(b)) => Self::text(&text::join(a, b)),
            _ => Self::text(ANY),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Variable {
    pub value: Value,
    pub is_exported: bool,
    pub is_read_only: bool,
}

/// The switches of `set` and `shopt` that change what a script does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Options {
    pub errexit: bool,
    pub nounset: bool,
    pub pipefail: bool,
    pub noglob: bool,
    pub noclobber: bool,
    pub allexport: bool,
    pub dotglob: bool,
    pub nullglob: bool,
    pub errtrace: bool,
    pub xtrace: bool,
    pub inherit_errexit: bool,
    /// The one shell that is running.
    pub dialect: Dialect,
    /// A job has been started, so `$!` is set.
    pub has_job: bool,
    /// The shell was started with an empty environment.
    pub inherits_nothing: bool,
    /// The shell has run a file whose text is not known.
    pub has_sourced: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Function(pub Rc<Command>);

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

/// What few commands change. States share it until one does.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Frame {
    pub functions: BTreeMap<String, Function>,
    /// The code and the place of each trap, by its signal.
    pub traps: BTreeMap<String, (String, At)>,
    pub arguments: Vec<String>,
    /// The file that this shell runs, as `$0` gives it.
    pub script: Option<Rc<str>>,
    /// The stack of `pushd`.
    pub folders: Vec<Rc<str>>,
    /// What the local variables of the running function hide.
    pub hidden: Vec<(String, Option<Variable>)>,
    /// The scripts that were written whole, each with its text and the place that wrote it.
    pub scripts: BTreeMap<String, (Rc<str>, At)>,
    pub stash: Option<Stash>,
}

/// A `git stash` that has succeeded, and after which no file has changed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stash {
    pub folder: Rc<str>,
    pub work: crate::model::Work,
    pub at: At,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    /// The variables that the script has set. The others come from the spec, or are unknown.
    pub variables: Rc<BTreeMap<String, Variable>>,
    pub frame: Rc<Frame>,
    pub cwd: Rc<str>,
    pub options: Options,
    pub exit: Exit,
    pub flow: Flow,
    /// What was printed so far, if it is being captured.
    pub output: Option<String>,
    /// Whether the running command has printed a part of the environment where nothing captures it.
    pub is_exposed: bool,
    /// The last command whose failure sets this state apart.
    pub failed: Option<At>,
    /// Whether this state may cover runs that cannot happen, so that harm in it is not certain.
    pub is_blurred: bool,
}

pub(crate) type States = Vec<State>;

impl State {
    pub fn is_bash(&self) -> bool {
        self.options.dialect == Dialect::Bash
    }

    /// Whether the shell may be one that knows POSIX alone.
    pub fn is_posix(&self) -> bool {
        self.options.dialect == Dialect::Sh
    }

    pub fn is_zsh(&self) -> bool {
        self.options.dialect == Dialect::Zsh
    }

    pub fn ending(mut self, exit: Exit) -> Self {
        self.exit = exit;
        self
    }

    pub fn frame_mut(&mut self) -> &mut Frame {
        Rc::make_mut(&mut self.frame)
    }

    /// Puts `variable` under `name`, or forgets the name.
    pub fn restore(&mut self, name: &str, variable: Option<Variable>) {
        let variables = Rc::make_mut(&mut self.variables);
        match variable {
            Some(variable) => variables.insert(name.to_owned(), variable),
            None => variables.remove(name),
        };
    }

    pub fn print(&mut self, printed: &str) {
        self.is_exposed |= self.output.is_none() && text::has(printed, text::Hole::Environment);
        let Some(output) = self.output.as_mut().filter(|_| !printed.is_empty()) else { return };
        if text::is_wild(output) && text::is_wild(printed) || output.len() + printed.len() > limits::TEXT {
            *output = text::derived([output, printed]);
        } else {
            output.push_str(printed);
        }
    }

    /// Whether the two differ in nothing but their exit status.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.flow, self.options, self.is_blurred) == (other.flow, other.options, other.is_blurred)
            && (&self.cwd, &self.output) == (&other.cwd, &other.output)
            && (Rc::ptr_eq(&self.variables, &other.variables) || self.variables == other.variables)
            && (Rc::ptr_eq(&self.frame, &other.frame) || self.frame == other.frame)
    }

    /// Widens this state to cover `other` too. It fails if they differ in more than values.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let (ours, theirs) = (&self.frame, &other.frame);
        if (self.flow, self.options) != (other.flow, other.options)
            || (&ours.functions, &ours.traps, &ours.hidden) != (&theirs.functions, &theirs.traps, &theirs.hidden)
            || ours.folders != theirs.folders
        {
            return false;
        }
        if !Rc::ptr_eq(ours, theirs) {
            let frame = self.frame_mut();
            if frame.arguments != theirs.arguments {
                frame.arguments = vec![[text::Hole::Split.as_str(), ANY].concat()];
            }
            frame.scripts.retain(|path, script| theirs.scripts.get(path) == Some(script));
            frame.stash.take_if(|stash| theirs.stash.as_ref() != Some(stash));
        }
        let unknown = Variable { value: Value::text(ANY), is_exported: true, is_read_only: false };
        let variables = Rc::make_mut(&mut self.variables);
        for name in other.variables.keys() {
            variables.entry(name.clone()).or_insert_with(|| unknown.clone());
        }
        for (name, ours) in variables {
            let theirs = other.variables.get(name).unwrap_or(&unknown);
            ours.value =
                if ours.is_exported == theirs.is_exported { ours.value.join(&theirs.value) } else { Value::text(ANY) };
            ours.is_exported |= theirs.is_exported;
            ours.is_read_only |= theirs.is_read_only;
        }
        if self.cwd != other.cwd {
            self.cwd = ANY.into();
        }
        if let (Some(ours), Some(theirs)) = (&mut self.output, &other.output)
            && ours != theirs
        {
            *ours = text::derived([ours.as_str(), theirs]);
        }
        (self.exit, self.is_blurred) = (self.exit.or(other.exit), true);
        true
    }
}

/// Adds `state` to `states`, as part of a like one if there is one.
pub(crate) fn include(states: &mut States, state: State) {
    // To keep a state apart costs a step for each of its variables.
    let apart = (limits::VALUES / state.variables.len().max(1)).clamp(2, limits::STATES);
    if let Some(like) = states.iter_mut().find(|like| like.is_like(&state)) {
        like.exit = like.exit.or(state.exit);
    } else if !states.iter_mut().skip(apart).any(|wide| wide.absorb(&state)) {
        states.push(state);
    }
}

/// The states in which the last command succeeded, and those in which it failed.
pub(crate) fn split(states: States) -> (States, States) {
    let (mut succeeded, mut failed) = (States::new(), States::new());
    for state in states {
        match state.exit {
            _ if state.flow != Flow::Next => succeeded.push(state),
            Exit::Success => succeeded.push(state),
            Exit::Failure => failed.push(state),
            Exit::Either => {
                succeeded.push(state.clone().ending(Exit::Success));
                failed.push(state.ending(Exit::Failure));
            }
        }
    }
    (succeeded, failed)
}
