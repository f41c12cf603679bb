//! Holds what the script deletes and overwrites against the work that is on the real disk.

use std::collections::BTreeSet;
use std::rc::Rc;

use guard_core::{Reason, ReasonKind};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Access, Harm};
use crate::Rule;
use crate::shell::{Arg, Shell, State, may_reach};
use crate::survey::Target;
use crate::syntax::At;
use crate::text;

/// Which of the running command's writes change a file, and do not put other contents in its place.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Edits {
    #[default]
    None,
    /// Those of a program that has read the file. Whether it keeps the contents is up to its code.
    Perhaps,
    All,
}

/// Tells one transfer from another, as its folder and operands. A place in the script would not: a loop comes to it
/// again, and all of an inner script has the same one.
type Transfer = Option<Rc<str>>;

#[derive(Default)]
pub(crate) struct Losses {
    /// The transfer that is running, unless it may overwrite what it has itself moved.
    pub transfer: Transfer,
    targets: IndexMap<(Target, At, Transfer), Access, FxBuildHasher>,
    /// The files that a program reads and then writes.
    rewritten: IndexMap<Target, At, FxBuildHasher>,
    /// The command of git that has put work into files, after which the disk no longer tells which are saved.
    pub unsettled_by: Option<String>,
    /// How many lines have been taken out of each file by their numbers, and the words by which others have.
    pub lines_taken: FxHashMap<String, (usize, BTreeSet<String>)>,
    /// What was moved.
    moved: Vec<Target>,
    /// Where that went, each with the place of the destination in the script, and the transfer.
    arrivals: Vec<(String, At, Transfer)>,
}

impl Shell<'_> {
    /// Runs `body`, whose writes count as `edits`.
    pub fn editing<T>(&mut self, edits: Edits, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope.edits, edits);
        let result = body(self);
        self.scope.edits = outer;
        result
    }

    /// Notes what an access to the resolved `path` may take away.
    pub(super) fn note_loss(&mut self, path: &str, access: Access, at: At) {
        let Some(survey) = self.survey() else { return };
        let target = Target { pattern: path.to_owned(), is_deep: access.is_deep() };
        let edits = self.scope.edits;
        match access {
            Access::Write | Access::WriteTree | Access::Replace if edits == Edits::All => {}
            Access::Write | Access::WriteTree | Access::Replace if edits == Edits::Perhaps => {
                self.losses.rewritten.insert(target, at);
            }
            Access::Write | Access::WriteTree | Access::Replace | Access::Delete | Access::DeleteTree => {
                let is_own = guard_rules::path::below(path, &self.world.workspace).is_some();
                if let Some(command) =
                    self.losses.unsettled_by.as_ref().filter(|_| is_own && (access.removes() || survey.exists(path)))
                {
                    let message =
                        format!("this {} `{}`, where `{command}` has put work", access.verb(), text::show(path));
                    let harm = Harm::new(Rule::LostWork, message, at).certain_if(false);
                    self.harm(&State::default(), harm.hint("Run it as a command of its own."));
                }
                self.losses.targets.insert((target, at, self.losses.transfer.clone()), access);
            }
            Access::Move if !self.losses.moved.contains(&target) => self.losses.moved.push(target),
            Access::Move | Access::Read | Access::ReadTree | Access::Peek => {}
            Access::Create | Access::Append | Access::Mode | Access::ModeTree => {}
        }
    }

    /// Notes that something is moved to `destination`, where a later command may destroy it.
    pub fn note_arrival(&mut self, destination: &Arg, state: &State) {
        if self.survey().is_some() {
            let places = self.locate(destination, false, state).into_iter().flatten();
            let transfer = &self.losses.transfer;
            self.losses.arrivals.extend(places.map(|place| (place.path, destination.at, transfer.clone())));
        }
    }

    /// Logs each loss of work, once the whole script is followed. The user may well mean it, so none is certain harm.
    pub fn settle_losses(&mut self) {
        let Losses { targets, rewritten, moved, arrivals, transfer: _, unsettled_by: _, lines_taken: _ } =
            std::mem::take(&mut self.losses);
        let Some(survey) = self.survey().filter(|_| self.world.enforces(Rule::LostWork)) else { return };
        for ((target, at), work) in rewritten.iter().zip(survey.unsaved(&rewritten.keys().collect::<Vec<_>>())) {
            let Some(work) = work else { continue };
            let message =
                format!("this program rewrites `{}`, and is not shown to keep {work}", text::show(&target.pattern));
            self.log.give_up(Reason::new(ReasonKind::RunsCode, message), *at);
        }
        let mut asked = Vec::new();
        let mut has_asked_of_moved = false;
        for ((target, at, transfer), access) in &targets {
            if !self.step(*at) {
                return;
            }
            asked.push((target, target, *access, *at));
            let overlaps = |(arrival, by, own): &(String, At, Transfer)| {
                (by != at || own != transfer || own.is_none())
                    && (may_reach(&target.pattern, arrival) || may_reach(arrival, &target.pattern))
            };
            if !has_asked_of_moved && arrivals.iter().any(overlaps) {
                has_asked_of_moved = true;
                asked.extend(moved.iter().map(|source| (source, target, *access, *at)));
            }
        }
        let answers = survey.unsaved(&asked.iter().map(|question| question.0).collect::<Vec<_>>());
        for ((_, target, access, at), work) in asked.into_iter().zip(answers) {
            let Some(work) = work else { continue };
            let message = format!("this {} `{}`, and so loses {work}", access.verb(), text::show(&target.pattern));
            let harm = Harm::new(Rule::LostWork, message, at).certain_if(false);
            self.harm(&State::default(), harm.hint("Ask the user, or first commit that work in a command of its own."));
        }
    }
}
