//! A whole process against its spec: the launches that are followed, and the replay of one.

use std::rc::Rc;

use guard_core::{Context, Error, Finding, Reason, ReasonKind, Report, Span, Verdict};
use guard_smt::{Effort, Evaluator, FrontEnd, Goal, Model, Term, Terms};

use super::attempt::Failure;
use super::{MachineReport, Problem, View};
use crate::explore::{Explored, explore};
use crate::linux::{Rules, Scenario, Sightings, Survey, Sysroot, World};
use crate::run::{Breach, Run, Site};
use crate::state::State;
use crate::{Hex, Io, Isa, MachineCounterexample, Process, Trap, Word};

const TURNS: u32 = 100_000;
/// A replay gives up after this many instructions.
const MOST_STEPS: u64 = 200_000_000;
/// So many ends get an obligation of their own, and so many of a launch's entries are tried before the next launch.
const FEW: usize = 12;
/// A search for a counterexample may take one part in this many of the time that is left.
const SEARCH_SHARE: u32 = 4;

/// The question about a process.
pub(crate) struct Launcher<'l, 'a, 'p, I: Isa> {
    pub problem: &'l Problem<'a, 'p, I>,
    pub process: &'l Process,
    pub sysroot: &'l Rc<Sysroot>,
    pub cx: &'l Context,
}

impl<I: Isa> Launcher<'_, '_, '_, I> {
    /// One survey can prove the spec. The others follow single launches exactly, and only look for a counterexample.
    pub fn decide(&self) -> Result<MachineReport, Error> {
        let has_levels = self.problem.isa.layout().cpu_description.is_some();
        let is_final = |report: &MachineReport| report.counterexample().is_some() || self.sysroot.wants_library();
        let search = |surveys: Vec<Survey>| {
            for survey in surveys {
                let (report, _) = self.stage(&survey, &self.cx.slice(self.cx.budget.remaining() / SEARCH_SHARE))?;
                if is_final(&report) {
                    return Ok(Some(report));
                }
            }
            Ok::<_, Error>(None)
        };
        if let Some(report) = search(Survey::first_searches(self.process))? {
            return Ok(report);
        }
        let is_over = |report: &MachineReport| {
            is_final(report) || report.reason().is_none_or(|reason| reason.kind == ReasonKind::Budget)
        };
        let survey = Survey::of_every_launch(self.process, has_levels);
        let (mut report, seen) = self.stage(&survey, self.cx)?;
        // A certificate's stage is found again whatever was seen.
        let seen = if self.cx.witness.is_some() { Sightings::ALL } else { seen };
        if seen.aligns_stack && !is_over(&report) {
            (report, _) = self.stage(&survey.with_every_stack(), self.cx)?;
        }
        if is_over(&report) {
            return Ok(report);
        }
        Ok(search(Survey::later_searches(self.process, seen))?.unwrap_or(report))
    }

    fn stage(&self, survey: &Survey, cx: &Context) -> Result<(MachineReport, Sightings), Error> {
        let mut error = None;
        let mut seen = Sightings::default();
        let report = Report::of_stage(&survey.name, cx, || {
            let mut run = self.new_run(Terms::new(cx), survey.rules(self.is_observed()), cx);
            let byte =
                |at| survey.filler.map_or_else(|| run.alu.fresh(format!("stdin[{at}]"), 8), |byte| Word::new(8, byte));
            run.world.stdin = (0..survey.stdin_max).map(byte).collect();
            let followed = self.follow_all(&mut run, survey);
            let aligns_stack = (1..=Scenario::LINE.ilog2()).contains(&run.alu.drifts.cleared_bits);
            seen = Sightings { aligns_stack, ..run.world.seen };
            match followed {
                Ok(()) => self.conclude(run, if survey.can_prove { Effort::Full } else { Effort::Quick }),
                Err(Failure::Unknown(reason)) => Report::unknown(reason),
                Err(Failure::Malformed(malformed)) => {
                    Report::unknown(Reason::opaque(error.insert(malformed).to_string()))
                }
            }
        });
        error.map_or(Ok((report, seen)), Err)
    }

    fn is_observed(&self) -> [bool; 3] {
        ["stdin", "stdout", "stderr"].map(|name| self.problem.conditions.ensures.iter().any(|it| it.mentions(name)))
    }

    fn new_run<'r>(&'r self, terms: Terms, rules: Rules, cx: &'r Context) -> Run<'r> {
        let mut run = Run::new(terms, cx, self.problem.isa.layout(), self.problem.first.image);
        run.world = World::new(rules, Rc::clone(self.sysroot));
        run
    }

    /// Runs every path of one launch, and files what the spec asks at their ends.
    fn follow(&self, run: &mut Run<'_>, scenario: &Scenario) -> Result<Explored, Failure> {
        let mut start = run.launch(scenario).map_err(Failure::Unknown)?;
        // A misspelt name should not wait for a long run.
        for condition in &self.problem.conditions.ensures {
            let before = run.ledger.checkpoint();
            View::on_exit(run, self.problem.isa, &mut start.clone(), &mut start).fails(condition)?;
            run.ledger.roll_back(before);
        }
        let plan = self.problem.plan(TURNS, if run.is_replay { MOST_STEPS } else { u64::MAX });
        let mut found = explore(run, &mut self.problem.first.program.borrow_mut(), &plan, start.clone(), None)?;
        for (at, condition) in self.problem.conditions.ensures.iter().enumerate() {
            let filed = run.ledger.entries().len();
            let mut elsewhere = Terms::FALSE;
            for end in &mut found.ends {
                run.cx.budget.check()?;
                let fails = View::on_exit(run, self.problem.isa, &mut start, end).fails(condition)?;
                if fails != Terms::FALSE && run.rules_out(end, fails, "a condition holds at an end") {
                    continue;
                }
                if fails != Terms::FALSE && run.ledger.entries().len() < filed + FEW {
                    run.breach_if(end, fails, Breach::Ensures(at));
                } else {
                    let here = run.on_path(end, fails);
                    elsewhere = run.alu.terms.or(elsewhere, here);
                }
            }
            if let Some(end) = found.ends.first() {
                run.ledger.must_be_impossible(elsewhere, Breach::Ensures(at), run.site(end));
            }
        }
        Ok(found)
    }

    fn follow_all(&self, run: &mut Run<'_>, survey: &Survey) -> Result<(), Failure> {
        let entry = (self.problem.entry, false);
        let mut ends: Vec<Term> = Vec::new();
        for (scenario, is_only_another_cpu) in &survey.scenarios {
            if *is_only_another_cpu && !run.world.seen.asks_cpu {
                continue;
            }
            let filed = run.ledger.entries().len();
            let found = self.follow(run, scenario)?;
            self.problem.answer_demands(run, &found);
            ends.extend(found.ends.iter().map(|end| run.paths.condition(end.path)).take(FEW - ends.len()));
            if let Some((reason, site)) = self.first_trouble(run, filed) {
                run.ledger.unknown_if_possible(Terms::TRUE, reason, site);
                break;
            }
        }
        if !survey.can_prove {
            run.ledger.unknown_if_possible(Terms::TRUE, Reason::bound("only some launches were followed"), entry);
        }
        // Each path has ended or has filed an entry, so none crashes in a way that was not filed.
        run.ledger.must_be_impossible(Terms::FALSE, Breach::Fault(Trap::Abort), entry);
        let some_run_ends = run.alu.terms.any(ends);
        run.ledger.must_be_possible(some_run_ends, Reason::vacuous("no run was found that ends"));
        Ok(())
    }

    /// Why no further launch needs to be followed, if an entry from `filed` on is seen to be possible.
    fn first_trouble(&self, run: &mut Run<'_>, filed: usize) -> Option<(Reason, Site)> {
        let entries = run.ledger.entries()[filed..].to_vec();
        let (cuts, breaches): (Vec<_>, Vec<_>) = entries.into_iter().partition(|it| matches!(it.goal, Goal::Cut(_)));
        for entry in breaches.into_iter().take(FEW).chain(cuts.into_iter().take(FEW)) {
            let Some(model) = run.world.diagrams.model(&run.alu.terms, &[entry.condition]) else { continue };
            match entry.goal {
                Goal::Cut(reason) => return Some((reason, entry.place)),
                Goal::Breach(_) | Goal::Lemma(_) if self.replay_model(&run.world, &run.alu.terms, &model).is_some() => {
                    run.ledger.suspect(model);
                    return Some((Reason::bound("the other launches were not followed"), entry.place));
                }
                Goal::Breach(_) | Goal::Lemma(_) => {}
            }
        }
        None
    }

    fn conclude(&self, mut run: Run<'_>, effort: Effort) -> MachineReport {
        if self.sysroot.wants_library() {
            return Report::unknown(Reason::unsupported("a library is not loaded"));
        }
        self.sysroot.assumptions().into_iter().for_each(|fact| run.ledger.take_for_granted(fact));
        let mut lowered = Lowered { launcher: self, world: &run.world };
        run.ledger.conclude_with(&mut run.alu.terms, effort, run.cx, &mut lowered)
    }

    fn replay_model(
        &self,
        world: &World,
        terms: &Terms,
        model: &Model,
    ) -> Option<(MachineCounterexample, Vec<Finding>)> {
        let eval = &mut Evaluator::new(terms, model);
        let mut input = world.launch_in(eval)?.described();
        input.syscalls = world.calls.results_in(eval);
        let mut stdin = World::bytes_in(&world.stdin, eval);
        stdin.truncate(input.consumed());
        input.stdin = Some(Hex(stdin));
        // A counterexample that needs no short or failed call can be replayed with a pipe.
        let plain = self.replay(&input, Io::Reliable);
        plain.or_else(|| (world.rules.io == Io::Any).then(|| self.replay(&input, Io::Any))?)
    }

    /// Whether `counterexample` breaks the spec.
    pub fn is_broken_by(&self, counterexample: &MachineCounterexample) -> bool {
        self.replay(counterexample, self.process.io).is_some()
    }

    fn replay(&self, input: &MachineCounterexample, io: Io) -> Option<(MachineCounterexample, Vec<Finding>)> {
        let scenario = Scenario::admitted(input, self.process)?;
        let rules = Rules { io, is_observed: [true; 3], ..Rules::default() };
        let mut run = self.new_run(Terms::uncertified(self.cx), rules, self.cx);
        run.is_replay = true;
        let mut stdin = input.stdin.clone().unwrap_or_default().0;
        run.world.stdin = stdin.iter().take(self.process.stdin_max).map(|&byte| Word::new(8, byte)).collect();
        run.world.calls.to_come = input.syscalls.iter().rev().cloned().collect();
        let Explored { ends, trail, .. } = self.follow(&mut run, &scenario).ok()?;
        let findings = Some(self.problem.findings(&run)).filter(|findings| !findings.is_empty())?;
        let mut counterexample = MachineCounterexample {
            syscalls: run.world.calls.made,
            result: ends.first().map(outcome).unwrap_or_default().into_iter().collect(),
            path: self.problem.disassembled(trail),
            ..scenario.described()
        };
        stdin.truncate(counterexample.consumed());
        counterexample.stdin = Some(Hex(stdin));
        Some((counterexample, findings))
    }
}

/// The exit code and the output of a replay.
fn outcome(end: &State) -> Vec<(String, String)> {
    let Some(kernel) = &end.kernel else { return Vec::new() };
    let text = |bytes: &[Word]| bytes.iter().map(|byte| byte.known().unwrap_or(0) as u8).collect::<Vec<u8>>();
    let streams = ["stdout", "stderr"].into_iter().zip(&kernel.streams.output).filter(|(_, bytes)| !bytes.is_empty());
    let streams = streams.map(|(name, bytes)| (name.to_owned(), format!("b\"{}\"", text(bytes).escape_ascii())));
    streams
        .chain(kernel.exit_code.and_then(Word::known).map(|code| ("exit_code".to_owned(), code.to_string())))
        .collect()
}

/// A survey, as its ledger sees it.
struct Lowered<'w, 'l, 'a, 'p, I: Isa> {
    launcher: &'w Launcher<'l, 'a, 'p, I>,
    world: &'w World,
}

impl<I: Isa> FrontEnd for Lowered<'_, '_, '_, '_, I> {
    type Place = Site;
    type Breach = Breach;
    type Counterexample = MachineCounterexample;

    fn span(&self, site: &Site) -> Span {
        self.launcher.problem.span(*site)
    }

    fn statement(&self, breach: &Breach, _: &Site) -> String {
        self.launcher.problem.claim(breach).1
    }

    fn replay(&mut self, terms: &Terms, model: &Model) -> Option<(MachineCounterexample, Vec<Finding>)> {
        self.launcher.replay_model(self.world, terms, model)
    }

    fn unconfirmed(&mut self, reason: Reason) -> Reason {
        reason.hint(
            "It may depend on unwritten memory, the bits of an address, the number of arguments, the process id or the time.",
        )
    }
}
