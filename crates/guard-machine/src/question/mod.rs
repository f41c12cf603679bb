//! One artifact against one spec: the attempts that decide it, cheapest first.

mod attempt;
mod conditions;
mod ledger;
mod replay;

use std::cell::RefCell;

use guard_core::{Context, Error, Outcome, ReasonKind, Report, Status, Verdict};
use guard_smt::{Effort, Inhabited};

pub(crate) use conditions::{Conditions, View};

use self::attempt::{Attempt, Failure, Input};
use crate::explore::{Callee, Plan, Program, Summary};
use crate::{Image, Isa, MachineCounterexample, Process};

/// The turns of the first, the second and the last unrolling.
const TURNS: [u32; 3] = [8, 34, 1100];
const FEW_TURNS: u32 = 3;
/// The instructions of every attempt but the last.
const STEPS: u64 = 400_000;
const PROCESS_TURNS: u32 = 100_000;
/// The most loops that get an invariant.
const MOST_LOOPS: usize = 16;

pub(crate) type MachineReport = Report<MachineCounterexample>;
/// The verdict and, after a proof, what the function plainly does.
type Decided = (MachineReport, Option<Summary>);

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
        Plan { turns, steps, summarised: Vec::new(), history: None, must_terminate, forbidden, callees }
    }

    pub fn decide(&self, cx: &Context) -> Result<Decided, Error> {
        match self.attempts(cx) {
            Ok(decided) => Ok(decided),
            Err(Failure::Unknown(reason)) => Ok((Report::unknown(reason), None)),
            Err(Failure::Malformed(error)) => Err(error),
        }
    }

    fn attempts(&self, cx: &Context) -> Result<Decided, Failure> {
        let unrolled = |turns, steps| self.attempt(&self.plan(turns, steps), Input::Any, cx);
        let first = if self.process.is_some() { unrolled(PROCESS_TURNS, u64::MAX) } else { unrolled(TURNS[0], STEPS) }?;
        if !first.was_bounded || self.process.is_some() {
            return Ok(self.conclude(first, Effort::Full, cx));
        }
        let (heads, can_end) = (first.unfinished.clone(), first.inhabitation(Effort::Quick, cx));
        let is_decided = |decided: &Decided| decided.0.reason().is_none_or(|reason| reason.kind == ReasonKind::Vacuous);
        let share = |parts: u32| cx.slice(cx.budget.remaining() / parts);
        let decided = Some(self.stage("first unrolling", first, Effort::Cheap, cx)).filter(is_decided);
        if let Some(decided) = decided.or_else(|| self.summarised(heads.clone(), can_end, Effort::Quick, &share(3))) {
            return Ok(decided);
        }

        // Most faults show in a few turns, where a solver finds them far more easily.
        let decided = self.stage("short unrolling", unrolled(FEW_TURNS, STEPS)?, Effort::Full, &share(10));
        if is_decided(&decided) {
            return Ok(decided);
        }
        let second = unrolled(TURNS[1], STEPS)?;
        let (heads, effort) =
            if second.was_bounded { (second.unfinished.clone(), Effort::Quick) } else { (heads, Effort::Full) };
        let decided = self.stage("second unrolling", second, effort, &share(2));
        if is_decided(&decided) {
            return Ok(decided);
        }
        if let Some(decided) = self.summarised(heads, can_end, Effort::Full, &share(2)) {
            return Ok(decided);
        }

        let last = unrolled(TURNS[2], u64::MAX).map(|last| self.stage("last unrolling", last, Effort::Full, cx));
        let is_out_of_time = match &last {
            Ok((Report { outcome: Outcome::Unknown(reason), .. }, _)) | Err(Failure::Unknown(reason)) => {
                reason.kind == ReasonKind::Budget
            }
            _ => false,
        };
        // The loop that no attempt finished says more than the clock does.
        if is_out_of_time && decided.0.reason().is_some_and(|reason| reason.kind == ReasonKind::Bound) {
            Ok(decided)
        } else {
            last
        }
    }

    /// Concludes one of several attempts. A certificate with contracts has a single witness, which names no stage.
    fn stage(&self, name: &str, attempt: Attempt<'_>, effort: Effort, cx: &Context) -> Decided {
        if self.callees.is_empty() {
            (Report::of_stage(name, cx, || self.conclude(attempt, effort, cx).0), None)
        } else {
            self.conclude(attempt, effort, cx)
        }
    }

    /// A proof or a refutation with an invariant for each loop in `heads`, and for any other that turns out to need one.
    fn summarised(&self, heads: Vec<u64>, can_end: Option<Inhabited>, effort: Effort, cx: &Context) -> Option<Decided> {
        let history = self.conditions.mention_memory().then_some(effort);
        let turns = TURNS[usize::from(effort == Effort::Full)];
        let mut plan = Plan { summarised: heads, history, ..self.plan(turns, STEPS) };
        while !plan.summarised.is_empty() && plan.summarised.len() < MOST_LOOPS {
            let mut attempt = self.attempt(&plan, Input::Any, cx).ok()?;
            if attempt.unfinished.is_empty() {
                if let Some(inhabited) = can_end {
                    attempt.run.ledger.inhabited_by(inhabited);
                }
                let decided =
                    (!attempt.was_bounded).then(|| self.stage(&format!("invariants, {effort:?}"), attempt, effort, cx));
                return decided.filter(|decided| decided.0.status() != Status::Unknown);
            }
            plan.summarised.extend(attempt.unfinished);
        }
        None
    }
}
