//! One artifact against one spec: the attempts that decide it, cheapest first.

mod attempt;
mod conditions;
mod ledger;
mod replay;

use std::cell::RefCell;

use guard_core::{Context, Error, Outcome, Reason, ReasonKind, Report, Status, Verdict};
use guard_smt::{Decision, Effort, Question};

pub(crate) use conditions::{Conditions, View};

use self::attempt::{Attempt, Failure, Input};
use crate::explore::{Callee, Plan, Program, Summary};
use crate::{Image, Isa, MachineCounterexample, Process};

/// The turns and instructions of the first unrolling, and the turns of the last.
const SHALLOW: (u32, u64) = (34, 400_000);
const DEEP_TURNS: u32 = 1100;
const PROCESS_TURNS: u32 = 100_000;

pub(crate) type MachineReport = Report<MachineCounterexample>;

/// An artifact, and where to start it.
pub(crate) struct Subject<'a, I: Isa> {
    pub program: RefCell<Program<'a, I>>,
    pub image: &'a Image,
    pub entry: u64,
}

impl<'a, I: Isa> Subject<'a, I> {
    pub fn new(isa: &'a I, image: &'a Image, entry: Option<&str>) -> Result<Self, Error> {
        let entry = entry.map_or(Ok(image.start), |name| image.symbol(name))?;
        Ok(Self { program: RefCell::new(Program::new(isa, image)), image, entry })
    }
}

/// Everything that is asked about one function or process.
pub(crate) struct Problem<'a, 'p, I: Isa> {
    pub isa: &'a I,
    pub first: &'a Subject<'p, I>,
    pub entry: u64,
    /// The artifact to compare with, and the registers or `memory` to compare.
    pub second: Option<(&'a Subject<'p, I>, &'a [String])>,
    pub conditions: &'a Conditions,
    pub forbidden: &'a [String],
    pub callees: &'a [Callee<'a>],
    pub process: Option<Process>,
    pub must_terminate: bool,
    /// Whether a caller will use the proof.
    pub wants_summary: bool,
}

impl<I: Isa> Problem<'_, '_, I> {
    fn plan(&self, turns: u32, steps: u64) -> Plan<'_> {
        let Self { forbidden, callees, must_terminate, .. } = *self;
        let is_quantified = self.conditions.ensures.iter().any(|condition| condition.text.contains(" for "));
        Plan { turns, steps, summarised: Vec::new(), is_quantified, must_terminate, forbidden, callees }
    }

    /// The verdict and, after a proof, what the function plainly does.
    pub fn decide(&self, cx: &Context) -> Result<(MachineReport, Option<Summary>), Error> {
        match self.attempts(cx) {
            Ok(decided) => Ok(decided),
            Err(Failure::Unknown(reason)) => Ok((Report::unknown(reason), None)),
            Err(Failure::Malformed(error)) => Err(error),
        }
    }

    fn attempts(&self, cx: &Context) -> Result<(MachineReport, Option<Summary>), Failure> {
        let (turns, steps) = if self.process.is_some() { (PROCESS_TURNS, u64::MAX) } else { SHALLOW };
        let shallow = self.attempt(&self.plan(turns, steps), Input::Any, cx)?;
        if !shallow.was_bounded || self.process.is_some() {
            return Ok(self.conclude(shallow, Effort::Full, cx));
        }
        let (mut heads, mut can_end) = (shallow.unfinished.clone(), Self::can_end(&shallow, cx));
        let decided = self.conclude(shallow, Effort::Quick, cx);
        if decided.0.status() != Status::Unknown {
            return Ok(decided);
        }

        let (part, mut plan) = (cx.slice(cx.budget.remaining() / 2), self.plan(turns, steps));
        while !heads.is_empty() && plan.summarised.len() < 12 {
            plan.summarised.append(&mut heads);
            let Ok(attempt) = self.attempt(&plan, Input::Any, &part) else { break };
            heads.clone_from(&attempt.unfinished);
            // An invariant admits runs that do not happen, so only a real run shows that the question is not empty.
            can_end = can_end || self.ends_on_some_input(&attempt, &part);
            if !attempt.was_bounded && can_end {
                let decided = self.conclude(attempt, Effort::Full, &part);
                if decided.0.status() != Status::Unknown {
                    return Ok(decided);
                }
            }
        }

        let deep = self.attempt(&self.plan(DEEP_TURNS, u64::MAX), Input::Any, cx);
        let deep = deep.map(|deep| self.conclude(deep, Effort::Full, cx));
        let is_out_of_time = match &deep {
            Ok((Report { outcome: Outcome::Unknown(reason), .. }, _)) | Err(Failure::Unknown(reason)) => {
                reason.kind == ReasonKind::Budget
            }
            _ => false,
        };
        // The loop that no attempt finished says more than the clock does.
        if is_out_of_time && decided.0.reason().is_some_and(|reason| reason.kind == ReasonKind::Bound) {
            Ok(decided)
        } else {
            deep
        }
    }

    fn can_end(attempt: &Attempt<'_>, cx: &Context) -> bool {
        let run = &attempt.run;
        run.needed.iter().all(|(condition, _)| {
            let facts = [&run.premises[..], &[*condition]].concat();
            matches!(Question::new(&facts).decide(&run.alu.terms, Effort::Quick, cx), Decision::Possible(_))
        })
    }
}

pub(crate) fn asks_nothing() -> Reason {
    Reason::vacuous("the spec asks nothing")
        .hint("Give `ensures`, `forbid`, `readable`, `writable`, `equivalent_to` or `process`.")
}
