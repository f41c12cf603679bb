//! One artifact against one spec: the attempts that decide it, cheapest first.

mod attempt;
mod conditions;
mod demands;
mod ledger;
mod process;
mod recursion;
mod replay;
mod retries;
mod samples;

use std::cell::RefCell;

use guard_core::{Context, Error, Reason, ReasonKind, Report, Verdict};
use guard_smt::{Effort, Inhabited};

pub(crate) use conditions::{Conditions, View};
pub(crate) use process::Launcher;

use self::attempt::{Attempt, Failure, Input};
use crate::equivalence::{Moves, Reading};
use crate::explore::{Callee, Plan, Program, Summary, may_not_end};
use crate::run::Site;
use crate::signature::Convention;
use crate::{Data, Image, Isa, MachineCounterexample, Placement};

/// The turns of the first, the second and the last unrolling.
const TURNS: [u32; 3] = [8, 34, 1100];
const FEW_TURNS: u32 = 3;
/// The instructions of every attempt but the last.
const STEPS: u64 = 400_000;
/// The most loops that get an invariant.
const MOST_LOOPS: usize = 16;
// An attempt may take one part in this many of the time that is left.
/// Most loops that can be proved are proved here, so it gets much, but leaves more for finding a bug.
const QUICK_INVARIANTS_SHARE: u32 = 3;
/// A bug in so few turns is found soon or not at all.
const SHORT_UNROLLING_SHARE: u32 = 10;
/// Each later attempt leaves as much again for those after it.
const LONG_SHARE: u32 = 2;

pub(crate) type MachineReport = Report<MachineCounterexample>;

/// The verdict, and what else was learnt on the way.
pub(crate) struct Decided {
    pub report: MachineReport,
    /// After a proof, what the function plainly does.
    pub summary: Option<Summary>,
    pub traits: Traits,
}

/// What an attempt shows of the question, besides a verdict.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    /// Whether the code uses its stack pointer as one.
    uses_frame: bool,
    /// Whether `requires` says how the stack is aligned.
    is_alignment_stated: bool,
    /// Whether the counterexample needs memory where there can be none.
    is_implausible: bool,
    /// Whether the code handles an address of its own.
    pub depends_on_placement: bool,
}

impl Decided {
    fn unknown(reason: Reason) -> Self {
        Self { report: Report::unknown(reason), summary: None, traits: Traits::default() }
    }

    fn stopped_by(&self) -> Option<ReasonKind> {
        self.report.reason().map(|reason| reason.kind)
    }

    /// Whether no further attempt could say more.
    fn is_final(&self) -> bool {
        self.stopped_by().is_none_or(|kind| kind == ReasonKind::Vacuous)
    }
}

/// What the spec says of runs that never end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Termination {
    /// It takes them not to happen.
    Assumed,
    /// Nothing, so a proof of anything else must rule them out.
    Implied,
    /// It asks that they do not happen.
    Demanded,
}

/// The artifact to compare with.
pub(crate) struct Comparison<'a, 'p, I: Isa> {
    pub subject: &'a Subject<'p, I>,
    pub reading: Reading<'a>,
    pub moves: Moves,
}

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
    pub second: Option<&'a Comparison<'a, 'p, I>>,
    pub convention: Option<&'a Convention>,
    pub conditions: &'a Conditions,
    pub forbidden: &'a [String],
    pub callees: &'a [Callee<'a>],
    pub termination: Termination,
    pub assumes_aligned_stack: bool,
    /// Whether only inputs with their data at ordinary addresses count. A proof then says nothing.
    pub wants_plausible: bool,
    pub data: Data,
    pub placement: Placement,
    /// Whether a caller will use the proof.
    pub wants_summary: bool,
}

impl<I: Isa> Problem<'_, '_, I> {
    fn plan(&self, turns: u32, steps: u64) -> Plan<'_> {
        let Self { forbidden, callees, termination, .. } = *self;
        let must_terminate = termination != Termination::Assumed;
        Plan {
            turns,
            steps,
            summarised: Vec::new(),
            is_thorough: false,
            history: None,
            recursive: None,
            must_terminate,
            forbidden,
            callees,
        }
    }

    fn decide_once(&self, cx: &Context) -> Result<Decided, Error> {
        match self.attempts(cx) {
            Ok(decided) => Ok(decided),
            Err(Failure::Unknown(reason)) => Ok(Decided::unknown(reason)),
            Err(Failure::Malformed(error)) => Err(error),
        }
    }

    fn attempts(&self, cx: &Context) -> Result<Decided, Failure> {
        let unrolled = |turns, steps| self.attempt(&self.plan(turns, steps), Input::Any, cx);
        let first = unrolled(TURNS[0], STEPS)?;
        if !first.was_bounded && first.repetition.heads.is_empty() {
            return Ok(self.conclude(first, Effort::Full, cx));
        }
        let mut loops = Loops {
            heads: if first.was_bounded { first.unfinished.clone() } else { first.repetition.heads.clone() },
            can_end: first.inhabitation(Effort::Quick, cx),
            has_history: first.run.conditions_read_memory,
            unranked: None,
            recursive: None,
            unmet: Vec::new(),
        };
        let share = |parts: u32| cx.slice(cx.budget.remaining() / parts);
        if !first.was_bounded {
            // Two short loops may still be easier turn by turn than as a whole.
            let decided = self.stage("whole unrolling, quickly", first, Effort::Quick, cx);
            if decided.is_final() {
                return Ok(decided);
            }
            let is_hard = decided.stopped_by() == Some(ReasonKind::Solver);
            if is_hard && let Some(decided) = self.summarised(&mut loops, Effort::Quick, &share(QUICK_INVARIANTS_SHARE))
            {
                return Ok(decided);
            }
            return Ok(self.stage("whole unrolling", unrolled(TURNS[0], STEPS)?, Effort::Full, cx));
        }
        let recursions = first.repetition.recursions.clone();
        let sample = self.second.and_then(|_| self.sample(&first, &samples::SHORT, &share(SHORT_UNROLLING_SHARE)));
        let decided = self.stage("first unrolling", first, Effort::Cheap, cx);
        if decided.is_final() {
            return Ok(decided);
        }
        if let Some(decided) = sample.and_then(|sample| self.refuted_by(&sample, "short sample", &share(LONG_SHARE))) {
            return Ok(decided);
        }
        if let Some(decided) = self.summarised(&mut loops, Effort::Quick, &share(QUICK_INVARIANTS_SHARE)) {
            return Ok(decided);
        }

        if let [entry] = recursions[..]
            && let Some(decided) = self.by_induction(entry, &loops, &share(LONG_SHARE))
        {
            return Ok(decided);
        }

        // Most faults show in a few turns, where a solver finds them far more easily.
        let short = unrolled(FEW_TURNS, STEPS)?;
        let sample = self.second.and_then(|_| self.sample(&short, &samples::LONG, &share(SHORT_UNROLLING_SHARE)));
        if let Some(decided) = sample.and_then(|sample| self.refuted_by(&sample, "long sample", &share(LONG_SHARE))) {
            return Ok(decided);
        }
        let decided = self.stage("short unrolling", short, Effort::Full, &share(SHORT_UNROLLING_SHARE));
        if decided.is_final() {
            return Ok(decided);
        }
        let second = unrolled(TURNS[1], STEPS)?;
        let effort = if second.was_bounded { Effort::Quick } else { Effort::Full };
        if second.was_bounded {
            loops.heads.clone_from(&second.unfinished);
        }
        let decided = self.stage("second unrolling", second, effort, &share(LONG_SHARE));
        if decided.is_final() {
            return Ok(decided);
        }
        if let Some(decided) = self.summarised(&mut loops, Effort::Full, &share(LONG_SHARE)) {
            return Ok(decided);
        }

        let last = match unrolled(TURNS[2], u64::MAX) {
            Ok(last) => self.stage("last unrolling", last, Effort::Full, cx),
            Err(Failure::Unknown(reason)) => Decided::unknown(reason),
            Err(malformed @ Failure::Malformed(_)) => return Err(malformed),
        };
        // The loop that no attempt finished says more than the clock does.
        Ok(match (last.stopped_by(), loops.unranked) {
            (Some(ReasonKind::Budget | ReasonKind::Bound), Some(site)) => {
                Decided::unknown(may_not_end().at(self.span(site)))
            }
            (Some(ReasonKind::Budget), None) if decided.stopped_by() == Some(ReasonKind::Bound) => decided,
            _ => last,
        })
    }

    /// The refutation by `sample`. Its path is followed on symbols, so that a certificate can state what it breaks.
    fn refuted_by(&self, sample: &samples::Sample, stage: &str, cx: &Context) -> Option<Decided> {
        let guided = self.attempt(&self.plan(u32::MAX, STEPS), Input::Like(sample), cx).ok()?;
        Some(self.stage(stage, guided, Effort::Minimal, cx)).filter(|decided| decided.report.counterexample().is_some())
    }

    /// Concludes one of several attempts. A certificate with contracts has a single witness, which names no stage.
    fn stage(&self, name: &str, attempt: Attempt<'_>, effort: Effort, cx: &Context) -> Decided {
        if !self.callees.is_empty() {
            return self.conclude(attempt, effort, cx);
        }
        let mut traits = Traits::default();
        let report = Report::of_stage(name, cx, || {
            let decided = self.conclude(attempt, effort, cx);
            traits = decided.traits;
            decided.report
        });
        Decided { report, summary: None, traits }
    }

    /// A proof or a refutation with an invariant for each of `loops`, and for any other that turns out to need one.
    fn summarised(&self, loops: &mut Loops, effort: Effort, cx: &Context) -> Option<Decided> {
        let history = loops.has_history.then_some(effort);
        let turns = TURNS[usize::from(effort == Effort::Full)];
        let mut plan = Plan {
            summarised: loops.heads.clone(),
            is_thorough: effort == Effort::Full,
            history,
            recursive: loops.recursive,
            ..self.plan(turns, STEPS)
        };
        while (!plan.summarised.is_empty() || plan.recursive.is_some()) && plan.summarised.len() < MOST_LOOPS {
            let mut attempt = self.attempt(&plan, Input::Any, cx).ok()?;
            loops.unmet = std::mem::take(&mut attempt.repetition.unmet);
            if !loops.unmet.is_empty() {
                return None;
            }
            if !attempt.unfinished.is_empty() {
                plan.summarised.extend(attempt.unfinished);
                continue;
            }
            if attempt.was_bounded {
                return None;
            }
            if let Some(inhabited) = loops.can_end {
                attempt.run.ledger.inhabited_by(inhabited);
            }
            loops.unranked = attempt.unranked;
            let decided = self.stage(&format!("invariants, {effort:?}"), attempt, effort, cx);
            return decided.stopped_by().is_none().then_some(decided);
        }
        None
    }
}

/// What the attempts have learnt about the loops that unrolling did not finish.
struct Loops {
    heads: Vec<Site>,
    can_end: Option<Inhabited>,
    /// Whether an invariant should speak of every earlier turn, as it must for a spec that speaks of memory.
    has_history: bool,
    unranked: Option<Site>,
    /// The entry of the recursion that an induction is over, and the preconditions that its calls may not meet.
    recursive: Option<Site>,
    unmet: Vec<usize>,
}
