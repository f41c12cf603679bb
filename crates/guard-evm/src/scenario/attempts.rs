//! The attempts that decide a scene, and the concluding of each one's ledger.

use guard_core::{Context, Exhausted, Finding, Reason, ReasonKind, Report, Span, Status, Verdict};
use guard_smt::{Effort, FrontEnd, Inhabited, Model, Path, Term, Terms};

use super::{Claim, Scene, induction, merged, witness};
use crate::calldata::Sizes;
use crate::explore::{Loops, Plan};
use crate::remainders::Remainders;
use crate::run::{Breach, Run, Trail};
use crate::search::SUMMARY_REPLAY_SHARE;
use crate::{EvmCounterexample, Transaction};

/// A search goes on from at most this many states that cannot be merged.
const MOST_STATES: usize = 8;
/// A recheck spends at most this share of its time on showing that there is a run.
const RECHECK_SHARE: u32 = 4;
/// The first inductions do without the laws of hashes if there are more than these. They slow a solver, and seldom help.
const FEW_LAWS: usize = 40;
const NARROW_BITS: u32 = 4;
/// The turns of loops that a search follows.
const SEARCHED_TURNS: Loops = Loops::Unrolled(12);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Attempt {
    /// The check, right after the deployment.
    Whole(Loops),
    /// The check after so many moves, with dynamic arguments of these sizes, and perhaps callees that re-enter.
    Search {
        moves: usize,
        sizes: Sizes,
        reenters: bool,
    },
    Induction {
        loops: Loops,
        infers: bool,
        follows_reentry: bool,
    },
}

const fn sized(moves: usize, elements: usize, bytes: usize) -> Attempt {
    Attempt::Search { moves, sizes: Sizes { elements, bytes, bits: 256 }, reenters: false }
}

const fn reentering(moves: usize, bits: u32) -> Attempt {
    Attempt::Search { moves, sizes: Sizes { elements: 1, bytes: 1, bits }, reenters: true }
}

/// A search among small numbers, which a solver can take much further.
const fn narrow(moves: usize) -> Attempt {
    Attempt::Search { moves, sizes: Sizes { elements: 1, bytes: 1, bits: NARROW_BITS }, reenters: false }
}

const fn induction(loops: Loops, infers: bool, follows_reentry: bool) -> Attempt {
    Attempt::Induction { loops, infers, follows_reentry }
}

/// Each attempt, and the share of the time that is left which it gets.
const AT_ONCE: &[(Attempt, u32)] = &[
    (sized(0, 1, 1), 8),
    (sized(0, 2, 32), 8),
    (Attempt::Whole(Loops::Unrolled(2)), 2),
    (sized(0, 0, 0), 8),
    (sized(0, 1, 1), 8),
    (sized(0, 2, 32), 8),
    (sized(0, 3, 65), 8),
    (Attempt::Whole(Loops::Unrolled(12)), 4),
    (Attempt::Whole(Loops::Forgotten), 4),
    (Attempt::Whole(Loops::Inferred), 2),
    (Attempt::Whole(Loops::Unrolled(300)), 1),
];
const IN_SEQUENCE: &[(Attempt, u32)] = &[
    (sized(0, 1, 1), 4),
    (sized(1, 1, 1), 12),
    (induction(Loops::Forgotten, false, false), 2),
    (induction(Loops::Unrolled(12), false, false), 4),
    (sized(2, 1, 1), 8),
    (induction(Loops::Forgotten, true, false), 3),
    (induction(Loops::Unrolled(12), true, false), 3),
    (induction(Loops::Forgotten, true, true), 3),
    (reentering(0, 256), 12),
    (reentering(1, 256), 12),
    (sized(0, 2, 32), 12),
    (sized(1, 2, 32), 12),
    (narrow(3), 8),
    (reentering(2, NARROW_BITS), 8),
    (reentering(3, NARROW_BITS), 4),
    (narrow(4), 6),
    (sized(3, 1, 1), 4),
    (reentering(2, 256), 6),
    (induction(Loops::Inferred, true, true), 3),
    (narrow(6), 4),
    (sized(4, 1, 1), 3),
    (reentering(3, 256), 3),
    (sized(5, 1, 1), 2),
    (narrow(10), 2),
    (sized(7, 1, 1), 1),
];

/// Deploys, makes so many `moves`, and files the check. A replay makes those of its counterexample.
pub(super) fn search(scene: &dyn Scene, run: &mut Run<'_>, plan: Plan<'_>, moves: usize) {
    let mut states = scene.deploy(run, plan);
    let end_of_moves =
        |all: &[Transaction]| all.len() - usize::from(all.last().is_some_and(|last| scene.is_check(last)));
    let last = run.given.map_or(usize::MAX, |given| end_of_moves(&given.sequence));
    for _ in 0..if scene.claim() == Claim::AtOnce { 0 } else { moves } {
        if states.iter().all(|state| state.step >= last) {
            break;
        }
        let earlier = merged(run, states);
        states = earlier.iter().take(MOST_STATES).flat_map(|state| scene.moves(run, plan, state)).collect();
    }
    if moves > 0 {
        states = merged(run, states);
    }
    states.iter().for_each(|state| scene.check(run, plan, state));
    let passes = run.terms.any(std::mem::take(&mut run.script.passes));
    let reason = Reason::vacuous("every input is discarded or reverts, so nothing is checked");
    run.ledger.must_be_possible(passes, reason);
}

/// What the attempts so far have shown about which others are worth making.
#[derive(Default)]
struct Progress {
    has_dynamic: bool,
    has_loops: bool,
    /// Whether unrolling has not come to the end of some loop.
    has_long_loops: bool,
    has_remainders: bool,
    has_callees: bool,
    /// Whether the last attempt to prove followed every path, and only lacked time or a counterexample.
    is_whole: bool,
    /// Whether more time would not help it either.
    is_settled: bool,
    inhabited: Option<Inhabited>,
    reason: Option<Reason>,
}

impl Progress {
    fn wants(&self, attempt: Attempt, scene: &dyn Scene) -> bool {
        match attempt {
            Attempt::Whole(loops) => loops.is_exact() || !self.is_whole,
            Attempt::Search { reenters: true, .. } => self.has_callees,
            Attempt::Search { sizes, .. } => {
                self.has_dynamic || (sizes.elements == 1 && scene.claim() != Claim::AtOnce)
            }
            Attempt::Induction { loops, follows_reentry, .. } => match loops {
                Loops::Unrolled(_) => self.has_loops && !self.has_long_loops,
                Loops::Forgotten => !follows_reentry || self.has_callees,
                Loops::Inferred => self.has_loops,
            },
        }
    }
}

pub(crate) fn decide(scene: &dyn Scene, cx: &Context) -> Report<EvmCounterexample> {
    let mut progress = Progress { has_dynamic: scene.has_dynamic_argument(), ..Progress::default() };
    let mut made = Vec::new();
    // A recheck passes over the searches, one of which has shown that the question is not empty.
    if cx.witness.is_some() {
        let part = cx.slice(cx.budget.remaining() / RECHECK_SHARE);
        let _ = make(scene, sized(0, 1, 1), Remainders::Exact, &mut progress, &part, &part);
    }
    for &(attempt, share) in if scene.claim() == Claim::AtOnce { AT_ONCE } else { IN_SEQUENCE } {
        if cx.budget.check().is_err() {
            break;
        }
        let is_repeat = progress.is_whole && matches!(attempt, Attempt::Whole(_));
        // A recheck makes only the attempt that its certificate names, so it learns nothing from the others.
        let is_wanted = cx.witness.is_some() || progress.wants(attempt, scene);
        if made.contains(&attempt) || !is_wanted || (is_repeat && (share > 1 || progress.is_settled)) {
            continue;
        }
        made.push(attempt);
        let attempt_with = |remainders, progress: &mut Progress| {
            let part = cx.slice(cx.budget.remaining() / share);
            let stage = format!("{:?} from deployment: {attempt:?}, {remainders:?}", scene.claim());
            Report::of_stage(&stage, cx, || make(scene, attempt, remainders, progress, &part, cx))
        };
        let (rough, is_repeated) = match attempt {
            Attempt::Search { moves, sizes, .. } => (Remainders::Avoided, moves <= 1 || sizes.bits == NARROW_BITS),
            Attempt::Whole(_) | Attempt::Induction { .. } => (Remainders::Hidden, true),
        };
        let mut report = attempt_with(rough, &mut progress);
        if report.status() == Status::Unknown && is_repeated && (progress.has_remainders || cx.witness.is_some()) {
            report = attempt_with(Remainders::Exact, &mut progress);
        }
        let Some(reason) = report.reason().filter(|_| report.status() == Status::Unknown) else { return report };
        let is_out_of_time = matches!(reason.kind, ReasonKind::Budget | ReasonKind::Solver);
        if matches!(attempt, Attempt::Search { .. }) {
            continue;
        }
        if progress.is_whole && !is_out_of_time && !progress.has_dynamic {
            return report;
        }
        let is_exact = !matches!(attempt, Attempt::Whole(Loops::Forgotten | Loops::Inferred));
        if progress
            .reason
            .as_ref()
            .is_none_or(|known| is_exact && (!is_out_of_time || known.kind == ReasonKind::Budget))
        {
            progress.reason = Some(reason.clone());
        }
        if progress.is_whole && !is_out_of_time {
            progress.is_settled = true;
        }
    }
    Report::unknown(progress.reason.unwrap_or_else(|| cx.budget.check().err().unwrap_or(Exhausted::Time).into()))
}

/// Makes `attempt` within `cx`. A model that it finds is replayed even after that, within the `whole` time.
fn make(
    scene: &dyn Scene,
    attempt: Attempt,
    remainders: Remainders,
    progress: &mut Progress,
    cx: &Context,
    whole: &Context,
) -> Report<EvmCounterexample> {
    let mut run = Run::new(scene.code(), None, cx);
    run.script.remainders = remainders;
    let mut effort = Effort::Full;
    let mut is_exact = true;
    match attempt {
        Attempt::Whole(loops) => {
            run.trusts_lengths = false;
            search(scene, &mut run, scene.plan(loops), 0);
            is_exact = loops.is_exact();
            progress.is_whole = is_exact && !run.script.was_bounded && cx.budget.check().is_ok();
            if run.script.was_bounded {
                effort = Effort::Quick;
            }
        }
        Attempt::Search { moves, sizes, reenters } => {
            run.script.sizes = Some(sizes);
            run.cut_if(Path::default(), 0, Terms::TRUE, Reason::bound("only some calls are tried"));
            let plan = Plan { is_search: true, ..scene.plan(SEARCHED_TURNS) };
            search(scene, &mut run, Plan { callbacks: if reenters { plan.callbacks } else { &[] }, ..plan }, moves);
        }
        Attempt::Induction { loops, infers, follows_reentry } => {
            induction::file(scene, &mut run, Plan { follows_reentry, ..scene.plan(loops) }, infers);
            is_exact = false;
            progress.has_loops |= !run.turn_counts.is_empty();
            progress.has_long_loops |= run.script.was_bounded || (loops.is_exact() && cx.budget.check().is_err());
            if run.script.was_bounded {
                effort = Effort::Minimal;
            }
        }
    }
    progress.has_remainders |= run.script.has_remainders;
    progress.has_dynamic |= run.script.has_dynamic;
    progress.has_callees |= !run.script.handovers.is_empty();
    if is_exact
        && !run.script.is_loose
        && progress.inhabited.is_none()
        && (!progress.is_whole || run.script.has_dynamic)
    {
        progress.inhabited = run.ledger.inhabitation(&run.terms, Effort::Quick, cx);
    }
    progress.inhabited.into_iter().for_each(|inhabited| run.ledger.inhabited_by(inhabited));
    if let Err(exhausted) = cx.budget.check() {
        return Report::unknown(exhausted);
    }
    let most_laws = if matches!(attempt, Attempt::Induction { infers: false, .. }) { FEW_LAWS } else { usize::MAX };
    conclude(scene, run, is_exact, effort, most_laws, cx, whole)
}

fn conclude(
    scene: &dyn Scene,
    mut run: Run<'_>,
    is_exact: bool,
    effort: Effort,
    most_laws: usize,
    cx: &Context,
    whole: &Context,
) -> Report<EvmCounterexample> {
    let mut ledger = std::mem::take(&mut run.ledger);
    let conditions: Vec<Term> = ledger.entries().iter().map(|entry| entry.condition).collect();
    run.sum_laws().into_iter().for_each(|law| ledger.assume(law));
    let laws = run.hash_laws(&ledger.facts(&conditions));
    if laws.len() <= most_laws {
        laws.into_iter().for_each(|law| ledger.assume(law));
    }
    run.granted.iter().for_each(|&fact| ledger.take_for_granted(fact));
    if run.script.is_loose {
        ledger.over_approximate();
    }
    let realism = run.realism();
    ledger.prefer_most(run.terms.all(realism));
    for entry in run.tables.iter().flat_map(|table| &table.entries) {
        ledger.probe(entry.0);
        ledger.probe(entry.1);
    }
    let mut terms = std::mem::take(&mut run.terms);
    let premises = ledger.premises().to_vec();
    let mut front_end = Concluding {
        scene,
        run: &run,
        premises,
        conditions,
        is_exact,
        has_corrected: false,
        cx: if is_exact { whole } else { cx },
    };
    ledger.conclude_with(&mut terms, effort, cx, &mut front_end)
}

/// An attempt, as its ledger sees it.
struct Concluding<'a> {
    scene: &'a dyn Scene,
    run: &'a Run<'a>,
    premises: Vec<Term>,
    conditions: Vec<Term>,
    is_exact: bool,
    has_corrected: bool,
    cx: &'a Context,
}

impl Concluding<'_> {
    /// The sequence that `model` describes, unless the attempt's models describe none, and the time for its replay.
    fn input(&self, terms: &Terms, model: &Model) -> Option<(EvmCounterexample, Context)> {
        let script = &self.run.script;
        let cx = self.cx.slice(self.cx.budget.remaining() / if self.is_exact { 1 } else { SUMMARY_REPLAY_SHARE });
        (!script.is_general && !script.is_loose).then(|| Some((witness::sequence(self.run, terms, model)?, cx)))?
    }

    fn confirm(&self, terms: &Terms, model: &Model) -> Option<(EvmCounterexample, Vec<Finding>)> {
        let (input, cx) = self.input(terms, model)?;
        witness::replay(self.scene, &input, &cx)
    }
}

impl FrontEnd for Concluding<'_> {
    type Place = Trail;
    type Breach = Breach;
    type Counterexample = EvmCounterexample;

    const ASK_SOMETHING: &'static str = "No run got as far as the check.";

    fn span(&self, trail: &Trail) -> Span {
        // Only a replay knows which contract an offset is in.
        if trail.len() > 1 { self.scene.code().span(self.scene.artifact(), trail) } else { Span::default() }
    }

    fn statement(&self, breach: &Breach, _: &Trail) -> String {
        self.scene.describe(*breach).1
    }

    fn replay(&mut self, terms: &Terms, model: &Model) -> Option<(EvmCounterexample, Vec<Finding>)> {
        let found = self.confirm(terms, model);
        if found.is_some() || self.has_corrected || self.run.script.is_general {
            return found;
        }
        let (terms, model) = self.run.corrected(terms, model, &self.premises, &self.conditions, self.cx)?;
        self.has_corrected = true;
        self.confirm(&terms, &model)
    }

    fn inhabit(&mut self, terms: &Terms, model: &Model) -> Option<Inhabited> {
        let (input, cx) = self.input(terms, model)?;
        let run = witness::run_given(self.scene, &input, &cx);
        run.ledger.inhabitation(&run.terms, Effort::Cheap, &cx)
    }

    fn unconfirmed(&mut self, reason: Reason) -> Reason {
        match self.run.script.is_general {
            true => {
                reason.hint("No short sequence of calls breaks it. State the stronger invariant that it follows from.")
            }
            false => reason,
        }
    }
}
