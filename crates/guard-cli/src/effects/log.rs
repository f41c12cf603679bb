//! What one interpretation of a script has found.

use std::borrow::Cow;
use std::rc::Rc;

use guard_core::{Assumption, AssumptionKind, Reason, ReasonKind};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Access;
use crate::Rule;
use crate::syntax::At;
use crate::text;

/// More names of unknown variables would tell the reader nothing further.
const MOST_UNKNOWNS: usize = 16;
const LONGEST_MESSAGE: usize = 240;

/// Something that a script may do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Effect {
    pub act: Act,
    /// What it is done to. It may have holes.
    pub subject: String,
    pub at: At,
    /// Whether some run does it, and not only some run of the abstraction.
    pub is_certain: bool,
    pub after_failure_of: Option<At>,
    /// The project's code that does it, if the command does not itself.
    pub within: Option<Rc<str>>,
    /// How many unknown variables had been read by then.
    pub unknowns: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Act {
    /// The subject is a resolved path.
    File {
        access: Access,
        /// It is on another machine, or in a container.
        is_remote: bool,
        /// It was written with a last slash, so only folders match.
        is_folder: bool,
    },
    /// The subject is sent to the network.
    Sends,
    /// What a program's model says that it does, which is the business of one rule. The subject says it in words.
    Does { rule: Rule, hint: Option<String> },
    /// The subject is the name of a program, with its subcommands. Its other effects are listed apart.
    Runs,
}

impl Effect {
    pub fn verb(&self) -> &'static str {
        match self.act {
            Act::File { access, .. } => access.verb(),
            Act::Sends => "sends",
            Act::Does { .. } => "does",
            Act::Runs => "runs",
        }
    }
}

/// `message`, with the project's code that it is about, if any.
pub(crate) fn placed(message: &str, within: Option<&str>) -> String {
    within.map_or_else(|| message.to_owned(), |name| format!("in `{name}`, {message}"))
}

/// A breach of a rule, in words: as a model declares it, or as the policy finds it.
#[derive(Clone, Debug)]
pub(crate) struct Harm {
    pub rule: Rule,
    pub message: String,
    pub hint: Option<String>,
    pub at: At,
    pub is_certain: bool,
}

impl Harm {
    pub fn new(rule: Rule, message: impl Into<String>, at: At) -> Self {
        Self { rule, message: message.into(), hint: None, at, is_certain: true }
    }

    pub fn hint(self, hint: &str) -> Self {
        Self { hint: Some(hint.to_owned()).filter(|hint| !hint.is_empty()), ..self }
    }

    pub fn certain_if(self, is_certain: bool) -> Self {
        Self { is_certain: self.is_certain && is_certain, ..self }
    }
}

/// A place where the interpreter could not tell what the script does.
pub(crate) struct Gap {
    pub reason: Reason,
    pub at: At,
    /// How many effects came before it.
    pub after: usize,
}

#[derive(Default)]
pub(crate) struct Log {
    pub effects: IndexSet<Effect, FxBuildHasher>,
    /// The first gap, or the one that ended the interpretation.
    pub gap: Option<Gap>,
    pub assumptions: Vec<Assumption>,
    /// The variables that were read and whose values are not known.
    pub unknowns: Vec<String>,
    pub touches_files: bool,
    /// The folders in which a tool works.
    pub workplaces: std::collections::BTreeSet<String>,
    pub is_halted: bool,
    /// What the script leaves behind in its shell, if that is the question.
    pub lasting: Option<crate::shell::Lasting>,
    /// The policy trusts the running command, so what is merely unknown about it does not count.
    pub is_trusting: bool,
    /// The project's code that is being followed, by the name that the command gives it.
    pub following: Option<Rc<str>>,
    /// The limit that this code has passed.
    cut: Option<Reason>,
    /// Counts the gaps, and the trusted tools whose recipes do not show what they do.
    pub doubts: usize,
    /// Whether to list the programs that are run, which only an explanation needs.
    lists_programs: bool,
}

impl Log {
    pub fn new(lists_programs: bool) -> Self {
        Self { lists_programs, ..Self::default() }
    }

    pub fn give_up(&mut self, reason: Reason, at: At) {
        let is_followed = self.following.is_some() && reason.kind != ReasonKind::Budget;
        self.insist(if is_followed { Reason::new(ReasonKind::RunsCode, reason.message) } else { reason }, at);
    }

    /// Gives up on what may well do harm. That keeps its cause, in the project's own code too.
    pub fn insist(&mut self, reason: Reason, at: At) {
        self.doubts += 1;
        if !self.is_trusting && self.yields_to(reason.kind) {
            let message = placed(&text::shortened(&reason.message, LONGEST_MESSAGE), self.following.as_deref());
            let reason = Reason { message, ..reason };
            // That it runs code is the cause only if nothing else is in doubt.
            let after = if reason.kind == ReasonKind::RunsCode { usize::MAX } else { self.effects.len() };
            self.gap = Some(Gap { reason, at, after });
        }
    }

    /// Whether a gap of this kind is the one to report. `RunsCode` says that there is no other.
    fn yields_to(&self, kind: ReasonKind) -> bool {
        self.gap.as_ref().is_none_or(|first| first.reason.kind == ReasonKind::RunsCode && kind != ReasonKind::RunsCode)
    }

    /// Ends the interpretation.
    pub fn halt(&mut self, reason: Reason, at: At) {
        if std::mem::replace(&mut self.is_halted, true) {
            return;
        }
        if self.following.is_some() && reason.kind == ReasonKind::Bound {
            self.cut = Some(reason);
        } else {
            self.gap = Some(Gap { reason, at, after: 0 });
        }
    }

    /// Goes on after the project's code at `at` if only that has passed a limit, and says whether it had.
    pub fn resume(&mut self, at: At) -> bool {
        let Some(reason) = self.cut.take() else { return false };
        self.is_halted = false;
        self.give_up(reason, at);
        true
    }

    pub fn assume(&mut self, kind: AssumptionKind, message: impl Into<Cow<'static, str>>) {
        let assumption = Assumption::new(kind, message);
        if !self.assumptions.contains(&assumption) {
            self.assumptions.push(assumption);
        }
    }

    pub fn read_unknown(&mut self, name: &str) {
        if self.unknowns.len() < MOST_UNKNOWNS && !self.unknowns.iter().any(|known| known == name) {
            self.unknowns.push(name.to_owned());
        }
    }

    pub fn runs(&mut self, program: &str, at: At) {
        if self.lists_programs {
            let subject = program.to_owned();
            let effect = Effect {
                act: Act::Runs,
                subject,
                at,
                is_certain: true,
                after_failure_of: None,
                within: None,
                unknowns: 0,
            };
            self.effects.insert(effect);
        }
    }
}
