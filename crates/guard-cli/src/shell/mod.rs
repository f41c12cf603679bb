//! The abstract interpreter. It follows every way that a script can run, and reports each effect to the [`Log`].

mod arithmetic;
mod builtins;
mod choices;
mod conditions;
mod credentials;
mod declarations;
mod dialects;
mod expand;
mod flow;
mod folders;
mod following;
mod input;
mod lasting;
mod loops;
mod options;
mod origins;
mod parameter;
mod printing;
mod redirect;
mod simple;
mod state;
mod trail;
mod variables;

use std::rc::Rc;

use guard_core::{Budget, Reason};

pub(crate) use credentials::{is_credential, spares_credentials};
pub(crate) use declarations::declares;
pub(crate) use dialects::is_builtin;
pub(crate) use expand::{Arg, PIPE_PREFIX};
pub(crate) use folders::enter;
pub(crate) use lasting::Lasting;
pub(crate) use state::{Exit, Options, Stash, State, States, Value};
pub(crate) use trail::may_reach;
pub(crate) use variables::SEARCH_PATHS;

use crate::effects::{Access, Act, Disk, Edits, Effect, Harm, Log, Losses, World};
use crate::hints;
use crate::limits;
use crate::survey::Survey;
use crate::syntax::{self, At, Fault, Program};
use crate::text::{self, ANY, Hole};
use crate::{Dialect, Rule};

/// What a variable holds that neither the spec nor the script has set.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unknowns {
    /// Any value. This run can prove.
    Anything,
    /// Nothing. This run can refute.
    Unset,
}

/// What holds for the extent of a command, whichever way the script runs.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    pub input: Rc<str>,
    /// Other commands may read the same input, each from where the last one stopped.
    pub shares_input: bool,
    /// The exit status is being tested, so `set -e` is off.
    pub is_tested: bool,
    /// The command runs on another machine or in a container.
    pub is_remote: bool,
    /// It runs on another machine.
    pub is_elsewhere: bool,
    /// The time on the trail at which the pipeline started that the command is in.
    pub piped_since: Option<usize>,
    pub in_trap: bool,
    /// The command throws away what it reads.
    pub is_muted: bool,
    pub edits: Edits,
    /// The file that the next shell to start is given to run.
    pub next_script: Option<Rc<str>>,
    /// The command is, or is run by, one that the policy could name as trusted.
    pub is_nameable: bool,
    /// The code at hand is one of the written files that another program may run. Those are not looked through again.
    pub is_importing: bool,
    /// How many loops, and how many pipelines or background jobs, the command is in.
    pub loops: usize,
    pub forks: usize,
}

pub(crate) struct Shell<'a> {
    pub world: &'a World,
    pub log: Log,
    pub disk: Disk,
    pub trail: trail::Trail,
    pub losses: Losses,
    survey: Option<&'a Survey<'a>>,
    following: following::Following,
    pub scope: Scope,
    pub budget: &'a Budget,
    unknowns: Unknowns,
    depth: usize,
    steps: usize,
    /// The running functions, each with the number of forks round its call.
    calls: Vec<(String, usize)>,
    choices: choices::Choices,
    /// The variables that arithmetic has set. zsh then evaluates whatever else they are given.
    integers: rustc_hash::FxHashSet<String>,
}

impl<'a> Shell<'a> {
    /// Interprets `script`, in each shell that may run it.
    pub fn run(
        world: &'a World,
        survey: Option<&'a Survey<'a>>,
        script: &Program,
        unknowns: Unknowns,
        mut log: Log,
        budget: &'a Budget,
    ) -> Log {
        if let Some(at) = script.fence {
            let reason =
                Reason::unsupported("the command is in a Markdown fence, which a shell would run as a substitution");
            log.give_up(reason.hint(hints::UNFENCE), at);
        }
        for &dialect in script.dialect.shells() {
            let scope = Scope { input: ANY.into(), ..Scope::default() };
            let (disk, trail, losses, following, choices, calls, integers) = Default::default();
            let mut shell = Self {
                world,
                log,
                disk,
                trail,
                losses,
                survey,
                following,
                scope,
                budget,
                unknowns,
                depth: 0,
                steps: 0,
                calls,
                choices,
                integers,
            };
            shell.run_as(dialect, script);
            shell.settle_order();
            if unknowns == Unknowns::Anything {
                shell.settle_losses();
            }
            log = shell.log;
        }
        log
    }

    fn run_as(&mut self, dialect: Dialect, script: &Program) {
        let options = Options { dialect, ..Options::default() };
        let mut start = State { cwd: self.world.cwd.as_str().into(), options, ..State::default() };
        start.frame_mut().arguments = Self::unknown_arguments(self.unknowns);
        loop {
            let made = |shell: &Self| shell.disk.redirections() + shell.trail.in_time_for_jobs();
            let known = made(self);
            self.process(start.clone(), |shell, state| {
                let ends = shell.lines(script, state);
                shell.log.lasting.iter_mut().for_each(|lasting| lasting.note(&ends));
                ends
            });
            // What one job or round makes may be there in time for a command that is written before it.
            if !self.disk.is_unordered || made(self) == known || self.log.is_halted {
                return;
            }
            start.is_blurred = true;
        }
    }

    pub fn is_in_function(&self) -> bool {
        !self.calls.is_empty()
    }

    /// Counts one step, and says whether the interpreter may go on.
    pub fn step(&mut self, at: At) -> bool {
        self.steps += 1;
        if let Err(exhausted) = self.budget.tick() {
            self.log.halt(exhausted.into(), at);
        } else if self.following.is_over_at(self.steps) {
            self.log.halt(Reason::bound("the code is too long to follow"), at);
        } else if self.steps > limits::STEPS {
            self.log.halt(Reason::bound(format!("the command takes more than {} steps to follow", limits::STEPS)), at);
        }
        !self.log.is_halted
    }

    /// Runs `body` one level deeper, and undoes what it does to the scope.
    pub fn nested<T: Default>(&mut self, at: At, body: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= limits::DEPTH {
            self.log.halt(limits::too_deep(), at);
            return T::default();
        }
        let scope = self.scope.clone();
        self.depth += 1;
        let result = body(self);
        self.depth -= 1;
        self.scope = scope;
        result
    }

    pub fn give_up(&mut self, at: At, message: impl Into<String>) {
        self.log.give_up(Reason::opaque(message), at);
    }

    pub fn unsupported(&mut self, at: At, what: &str) {
        self.log.give_up(Reason::unsupported(format!("{} is not modelled", text::show(what))), at);
    }

    /// Logs that the script, in `state`, may do `act` to `subject`.
    pub fn emit(&mut self, state: &State, act: Act, subject: String, at: At, is_certain: bool) {
        // A stray file after a failed `mktemp` is worth a question, but no denial.
        let is_stray = matches!(act, Act::File { access: Access::Write | Access::Append | Access::Replace, .. })
            && state.failed.is_some_and(|failed| self.trail.mktemps.contains(&failed));
        let is_certain = is_certain && !state.is_blurred && !is_stray;
        let unknowns = self.log.unknowns.len();
        let within = self.log.following.clone();
        self.log.effects.insert(Effect {
            act,
            subject,
            at,
            is_certain,
            after_failure_of: state.failed,
            within,
            unknowns,
        });
    }

    /// Logs an effect that is the business of one rule.
    pub fn harm(&mut self, state: &State, harm: Harm) {
        let Harm { rule, message, hint, at, is_certain } = harm;
        self.emit(state, Act::Does { rule, hint }, message, at, is_certain);
    }

    /// Reports running `code` if it was downloaded or decoded, and says whether it was.
    pub fn runs_remote_code(&mut self, code: &str, at: At, state: &State) -> bool {
        let Some(origin) = text::holes(code).find(|hole| matches!(hole, Hole::Download | Hole::Decoded)) else {
            return false;
        };
        let how = if origin == Hole::Download { "downloaded" } else { "decoded" };
        let harm = Harm::new(Rule::RemoteCode, format!("this runs text that was {how}"), at);
        self.harm(state, harm.hint(hints::SAVE_FIRST));
        true
    }

    /// Interprets `code` in this shell, as `eval` does.
    pub fn evaluate(&mut self, code: &str, at: At, mut state: State) -> States {
        self.runs_remote_code(code, at, &state);
        if !text::holes(code).all(|hole| matches!(hole, Hole::Fresh | Hole::Positive | Hole::Number | Hole::Split)) {
            self.give_up(at, format!("the text that is run, `{}`, is not fully known", text::show(code)));
        }
        match syntax::parse_nested(code, at, state.options.dialect, self.depth, self.budget) {
            Ok(script) => {
                if script.is_empty() {
                    state.exit = Exit::Success;
                }
                return self.nested(at, |shell| {
                    shell.share_input(&script.list);
                    shell.lines(&script, state)
                });
            }
            Err(Fault::Syntax(message, _)) => {
                self.give_up(at, format!("the text that is run does not parse: {message}"))
            }
            Err(Fault::Refused(reason, _)) => self.log.give_up(*reason, at),
        }
        vec![state.ending(Exit::Either)]
    }
}
