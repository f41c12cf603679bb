//! From a script to its verdict.

use guard_core::text::{PROSE_ROUND_FENCE, unfenced};
use guard_core::{Context, Error, Finding, Kind, Lines, Outcome, Reason, Report, ReportOf, Span, Verifier};

use crate::effects::{Act, Log, World};
use crate::judge::{Judgement, Offence};
use crate::shell::{Lasting, Shell, Unknowns};
use crate::survey::Survey;
use crate::syntax::{self, Fault, Program};
use crate::{CliCounterexample, CliDetails, CliSpec, Effect, Script, hints, limits, text};

/// A compiled [`CliSpec`].
#[derive(Debug)]
pub struct CliVerifier {
    world: World,
}

impl CliVerifier {
    /// What `script` leaves behind in a shell that goes on to run other commands.
    pub(crate) fn lasting(&self, script: &Script, cx: &Context) -> Lasting {
        let unknown = || Lasting { folders: Vec::new(), residue: Some("cannot be followed to its end") };
        let Ok(Ok(list)) = parse(&script.0, self.world.spec.shell, cx) else { return unknown() };
        let mut log = Log::default();
        log.lasting = Some(Lasting::default());
        let survey = Survey::new(&self.world, &cx.budget);
        let log = Shell::run(&self.world, survey.as_ref(), &list, Unknowns::Anything, log, &cx.budget);
        log.lasting.filter(|_| !log.is_halted).unwrap_or_else(unknown)
    }

    pub(crate) fn has_model(&self, program: &str) -> bool {
        let unversioned = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        [program, unversioned].iter().any(|name| self.world.catalog.get(name).is_some())
    }

    fn interpret(&self, list: &Program, unknowns: Unknowns, survey: Option<&Survey<'_>>, cx: &Context) -> Log {
        Shell::run(&self.world, survey, list, unknowns, Log::new(self.world.spec.explain), &cx.budget)
    }

    fn decide(&self, source: &str, list: &Program, cx: &Context) -> Result<ReportOf<Self>, Error> {
        let conclude = |log: &Log, can_refute| {
            let refutation = |offences: &[Offence<'_>]| refutation(source, log, offences);
            Judgement::new(&self.world, log, can_refute, cx).conclude(source, refutation, cx)
        };
        let survey = Survey::new(&self.world, &cx.budget);
        let mut log = self.interpret(list, Unknowns::Anything, survey.as_ref(), cx);
        if let Some(tighter) = self.tightened_for(&mut log, cx)? {
            let mut report = tighter.decide(source, list, cx)?;
            report.details.policy = Some(tighter.world.spec.policy.cli);
            return Ok(report);
        }
        let effects = if self.world.spec.explain { explain(source, &log) } else { Vec::new() };
        let mut report = conclude(&log, log.unknowns.is_empty());
        if !matches!(report.outcome, Outcome::Proved(_)) && !log.unknowns.is_empty() {
            // This run covers one case of the unknown variables, so it can only refute.
            let witness = conclude(&self.interpret(list, Unknowns::Unset, survey.as_ref(), cx), true);
            if matches!(witness.outcome, Outcome::Refuted { .. }) {
                report = witness;
            }
        }
        match &mut report.outcome {
            Outcome::Unknown(reason) if guard_core::text::has_prose_round_fence(source) && !source.contains("<<") => {
                reason.hint = Some(format!("It seems that {PROSE_ROUND_FENCE}."));
            }
            Outcome::Refuted { .. } => report.assumptions.clear(),
            Outcome::Proved(_) | Outcome::Unknown(_) => {}
        }
        let facts = survey.map(Survey::into_facts).unwrap_or_default();
        Ok(report.with_details(CliDetails { effects, facts, policy: None }))
    }

    /// The verifier under the policy files of the subfolders that `log` reaches, if there are any that count.
    fn tightened_for(&self, log: &mut Log, cx: &Context) -> Result<Option<Self>, Error> {
        let spec = &self.world.spec;
        if !spec.inner_policies {
            return Ok(None);
        }
        let policy = spec.policy.cli.with_inner_files(&self.world, log, &cx.budget)?;
        let is_tighter = policy != spec.policy.cli;
        is_tighter.then(|| Self::new(CliSpec { inner_policies: false, ..spec.clone().policy(policy) })).transpose()
    }
}

impl Verifier for CliVerifier {
    const KIND: Kind = Kind::Cli;
    type Artifact = Script;
    type Spec = CliSpec;
    type Counterexample = CliCounterexample;
    type Details = CliDetails;

    fn new(spec: CliSpec) -> Result<Self, Error> {
        World::new(spec).map(|world| Self { world })
    }

    fn spec(&self) -> &CliSpec {
        &self.world.spec
    }

    fn spec_for(&self, report: &ReportOf<Self>) -> Option<CliSpec> {
        let mut spec = CliSpec { inner_policies: false, ..self.world.spec.clone() };
        if let Some(policy) = &report.details.policy {
            spec.policy.cli.clone_from(policy);
        }
        spec.facts = spec.disk.then(|| report.details.facts.clone());
        Some(spec)
    }

    fn examine(&self, script: &Script, cx: &Context) -> Result<ReportOf<Self>, Error> {
        parse(&script.0, self.world.spec.shell, cx)?
            .map_or_else(|reason| Ok(Report::unknown(reason)), |list| self.decide(&script.0, &list, cx))
    }

    fn execute(&self, script: &Script, claimed: &CliCounterexample, cx: &Context) -> Result<bool, Error> {
        let Ok(list) = parse(&script.0, self.world.spec.shell, cx)? else { return Ok(false) };
        let mut log = self.interpret(&list, Unknowns::Unset, Survey::new(&self.world, &cx.budget).as_ref(), cx);
        if let Some(tighter) = self.tightened_for(&mut log, cx)? {
            return tighter.execute(script, claimed, cx);
        }
        let offences = Judgement::new(&self.world, &log, true, cx).offences;
        Ok(offences.iter().any(|offence| counterexample(&script.0, &log, offence) == *claimed))
    }
}

impl Script {
    /// Whether Bash can parse this.
    pub(crate) fn parses(&self, cx: &Context) -> Result<(), Error> {
        parse(&self.0, Some(crate::Dialect::Bash), cx).map(drop)
    }
}

/// The script's syntax tree, or why there is no point in following it.
fn parse(source: &str, shell: Option<crate::Dialect>, cx: &Context) -> Result<Result<Program, Reason>, Error> {
    if source.len() > limits::TEXT {
        return Ok(Err(Reason::bound(format!("the command is longer than {} KiB", limits::TEXT >> 10))));
    }
    let range = unfenced(source);
    // The end of the last line is left out, so that one command saved on Windows reads as it does elsewhere.
    let range = range.start..range.start + source[range].trim_end_matches(['\r', '\n']).len();
    if let Some((at, found)) = source[range.clone()].char_indices().find(|&(_, c)| c == '\0' || text::is_hole(c)) {
        let reason =
            Reason::unsupported(format!("the command holds the code point U+{:04X}, which is not text", found as u32));
        return Ok(Err(reason.at(Span::new(source, range.start + at..range.start + at + 1))));
    }
    if let Some(at) = source[range.clone()].find("\r\n") {
        let message =
            "the lines end in CRLF, and a shell takes each CR as part of a word: save the script with LF endings";
        return Err(Error::artifact(message).at(Span::new(source, range.start + at..range.start + at + 1)));
    }
    match syntax::parse(source, range, shell, &cx.budget) {
        Ok(list) if list.is_empty() && source.trim_end().contains('\r') => Err(Error::artifact(
            "the lines end in CR, so a shell takes them all as one comment: save the script with LF endings",
        )),
        Ok(list) if list.is_empty() => {
            Ok(Err(Reason::new(guard_core::ReasonKind::Vacuous, "there is no command to check")))
        }
        Ok(list) => Ok(Ok(list)),
        Err(Fault::Syntax(message, at)) => Err(Error::artifact(message).at(Span::new(source, at.range()))),
        Err(Fault::Refused(reason, at)) => Ok(Err(reason.at(Span::new(source, at.range())))),
    }
}

fn refutation(source: &str, log: &Log, offences: &[Offence<'_>]) -> Option<(CliCounterexample, Vec<Finding>)> {
    let counterexample = counterexample(source, log, offences.first()?);
    let lines = Lines::new(source);
    let finding = |offence: &Offence<'_>| {
        let harm = &offence.harm;
        let finding = Finding::new(harm.rule.name(), &harm.message, lines.span(harm.at.range()));
        Finding { hint: advice(source, log, offence), ..finding }
    };
    Some((counterexample, offences.iter().map(finding).collect()))
}

fn counterexample(source: &str, log: &Log, Offence { harm, effect }: &Offence<'_>) -> CliCounterexample {
    let failing = effect.after_failure_of.map(|at| text::show(&source[at.range()]));
    CliCounterexample {
        unset: log.unknowns[..effect.unknowns].to_vec(),
        failing,
        rule: harm.rule,
        effect: harm.message.clone(),
    }
}

/// A safer spelling: one that removes the cause if there is a cause, else the one that goes with the effect.
fn advice(source: &str, log: &Log, Offence { harm, effect }: &Offence<'_>) -> Option<String> {
    let written = &source[harm.at.range()];
    let mut unset = log.unknowns[..effect.unknowns].iter().filter(|name| syntax::is_name(name));
    if let Some(name) =
        unset.find(|name| [format!("${name}"), format!("${{{name}}}")].iter().any(|used| written.contains(used)))
    {
        return Some(hints::set_variable(name));
    }
    let guarded = |at: syntax::At| hints::stop_on_failure(&text::show(&source[at.range()]));
    effect.after_failure_of.map(guarded).or_else(|| harm.hint.clone())
}

fn explain(source: &str, log: &Log) -> Vec<Effect> {
    let lines = Lines::new(source);
    let effects = log.effects.iter().filter(|effect| !matches!(effect.act, Act::Does { .. }));
    let mut seen = rustc_hash::FxHashSet::default();
    let effects = effects.filter(|effect| seen.insert((effect.verb(), &effect.subject, effect.at))).map(|effect| {
        Effect { action: effect.verb(), target: text::show(&effect.subject), span: lines.span(effect.at.range()) }
    });
    effects.collect()
}
