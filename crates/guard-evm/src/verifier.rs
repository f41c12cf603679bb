//! A compiled spec, and the attempts that decide it.

use std::rc::Rc;

use guard_core::{Context, Error, Finding, Kind, NoDetails, Reason, ReasonKind, Report, Status, Verdict, Verifier};
use guard_expr::Condition;
use guard_smt::Effort;

use crate::assumption::Reliance;
use crate::calldata::{self, Scalar, Shape};
use crate::code::Code;
use crate::conditions::Declared;
use crate::explore::{Loops, leftovers};
use crate::hashes::Root;
use crate::lengths::{self, Lengths};
use crate::question::{Conditions, Failure, Question};
use crate::scenario::{self, Demand, Deployed, FoundryTest};
use crate::{Bytecode, Calldata, DEFAULT_CHECKS, EvmCounterexample, EvmSpec};

const STAGES: [Loops; 5] =
    [Loops::Unrolled(2), Loops::Forgotten, Loops::Inferred, Loops::Unrolled(34), Loops::Unrolled(300)];
const LONGEST_CODE: usize = 1 << 20;
/// A stage that summarises loops gets this share of the time that is left, so that unrolling can follow it.
const SUMMARY_SHARE: u32 = 2;
/// Forgetting a loop settles a question quickly or not at all, so its solver gets this share of the stage's time.
const FORGOTTEN_SHARE: u32 = 4;
/// This share of the time is kept for finding a well-formed counterexample, where the spec allows any encoding.
const WELL_FORMED_SHARE: u32 = 4;
/// Each doubt about the lengths of arrays or about transient storage gets this share of the time that a proof has left.
const STRONGER_SHARE: u32 = 4;

/// A proof that follows memory only roughly gets this share of the time, before exact attempts are made.
const ROUGH_SHARE: u32 = 2;
/// A proof for every state gets this share of the time, before the states that a deployment reaches are looked at.
const ANY_STATE_SHARE: u32 = 2;

/// A report, and what the attempt that gave it relied on.
struct Decided {
    report: Report<EvmCounterexample>,
    reliance: Reliance,
}

impl Decided {
    fn unknown(reason: impl Into<Reason>) -> Self {
        Self { report: Report::unknown(reason), reliance: Reliance::default() }
    }

    fn is_proved(&self) -> bool {
        self.report.is_proved()
    }
}

/// A compiled [`EvmSpec`].
#[derive(Debug)]
pub struct EvmVerifier {
    spec: EvmSpec,
    conditions: Conditions,
    for_any: Vec<(String, Scalar)>,
}

impl Verifier for EvmVerifier {
    const KIND: Kind = Kind::Evm;
    type Artifact = Bytecode;
    type Spec = EvmSpec;
    type Counterexample = EvmCounterexample;
    type Details = NoDetails;

    fn new(mut spec: EvmSpec) -> Result<Self, Error> {
        if spec.calldata == Calldata::Unlisted && spec.function.is_some() {
            return Err(Error::spec("calldata: `unlisted` goes with no `function`"));
        }
        let rest =
            EvmSpec { test: None, panic_codes: None, fail_on_revert: false, settings: [].into(), ..spec.clone() };
        if rest != if spec.test.is_some() { EvmSpec::new() } else { spec.clone() } {
            return Err(Error::spec("`test`, `panic_codes`, `fail_on_revert` and `settings` go only with each other"));
        }
        if spec.asks_nothing() {
            spec.forbid = DEFAULT_CHECKS.into();
        }
        let conditions = Conditions {
            requires: Condition::parse_all(&spec.requires, "requires")?,
            ensures: Condition::parse_all(&spec.ensures, "ensures")?,
            invariants: Condition::parse_all(&spec.invariant, "invariant")?,
        };
        let declare = |text: &String| {
            let declared = text
                .trim()
                .split_once(char::is_whitespace)
                .and_then(|(kind, name)| Some((name.trim().to_owned(), Scalar::parse(kind)?)));
            declared.ok_or_else(|| {
                Error::spec(format!("for_any: `{text}` is not a type and a name, like `address holder`"))
            })
        };
        Ok(Self { for_any: spec.for_any.iter().map(declare).collect::<Result<_, _>>()?, conditions, spec })
    }

    fn spec(&self) -> &EvmSpec {
        &self.spec
    }

    fn examine(&self, artifact: &Bytecode, cx: &Context) -> Result<Report<EvmCounterexample>, Error> {
        if let Some(test) = &self.spec.test {
            return Ok(scenario::decide(&FoundryTest::new(artifact, test, &self.spec)?, cx));
        }
        self.with_question(artifact, |question| examine_from_deployment(question, cx))
    }

    fn execute(&self, artifact: &Bytecode, counterexample: &EvmCounterexample, cx: &Context) -> Result<bool, Error> {
        if let Some(test) = &self.spec.test {
            return Ok(scenario::replay(&FoundryTest::new(artifact, test, &self.spec)?, counterexample, cx).is_some());
        }
        self.with_question(artifact, |question| match Deployed::all(question).as_slice() {
            [] => Ok(question.replay(counterexample, cx)?.is_some()),
            scenes => Ok(scenes.iter().any(|scene| scenario::replay(scene, counterexample, cx).is_some())),
        })
    }
}

impl EvmVerifier {
    fn with_question<T>(
        &self,
        artifact: &Bytecode,
        act: impl FnOnce(&Question<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if [artifact].into_iter().chain(&self.spec.equivalent_to).any(|one| one.hex.len() > LONGEST_CODE) {
            return Err(Error::limit(format!("bytecode may have at most {} KiB", LONGEST_CODE >> 10)));
        }
        let function = self.spec.function.as_ref().map(|text| calldata::function(text, artifact)).transpose()?;
        let shapes: Vec<Shape> =
            function.iter().flat_map(|function| &function.inputs).map(Shape::of).collect::<Result<_, _>>()?;
        let function = function.as_ref().map(|function| (function, &shapes[..]));
        let declared = Declared {
            function,
            for_any: &self.for_any,
            abi: artifact.abi.as_ref(),
            layout: artifact.storage_layout.as_ref(),
        };
        declared.check_names()?;
        let code = Rc::new(Code::of(artifact));
        let other = self.spec.equivalent_to.as_ref().map(|other| Rc::new(Code::of_other(other, artifact)));
        act(&Question {
            spec: &self.spec,
            artifact,
            code: &code,
            other: other.as_ref(),
            declared,
            conditions: &self.conditions,
            calldata: self.spec.calldata,
            trusts_lengths: true,
            leftovers: &[],
            is_rough: false,
        })
    }
}

/// Decides `question` for the states that a deployment reaches, if the artifact tells which those are.
fn examine_from_deployment(question: &Question<'_>, cx: &Context) -> Result<Report<EvmCounterexample>, Error> {
    let in_any_state = |cx: &Context| match examine(question, cx) {
        Ok(report) => Ok(report),
        Err(Failure::Exhausted(exhausted)) => Ok(Report::unknown(exhausted)),
        Err(Failure::Malformed(error)) => Err(error),
    };
    let mut proof: Option<Report<EvmCounterexample>> = None;
    for scene in Deployed::all(question) {
        let report = match scene.demand() {
            Demand::Invariants => scene.validate(cx).map(|()| scenario::decide(&scene, cx))?,
            Demand::Forbidden => match in_any_state(&cx.slice(cx.budget.remaining() / ANY_STATE_SHARE))? {
                report if report.is_proved() => report,
                rough => match scenario::decide(&scene, cx) {
                    report if report.status() != Status::Unknown => report,
                    _ => rough.findings().first().map(unreached).map_or(rough, Report::unknown),
                },
            },
        };
        if !report.is_proved() {
            return Ok(report);
        }
        proof = Some(report.assuming(proof.into_iter().flat_map(|earlier| earlier.assumptions)));
    }
    proof.map_or_else(|| in_any_state(cx), Ok)
}

/// Why a `finding` that needs some state of storage is not reported.
fn unreached(finding: &Finding) -> Reason {
    let reason = Reason::opaque(format!("{} in some state, but no calls were found that reach one", finding.message));
    reason.at(finding.span.clone()).hint("`--any-state` shows that state.")
}

fn examine(question: &Question<'_>, cx: &Context) -> Result<Report<EvmCounterexample>, Failure> {
    if [question.code].into_iter().chain(question.other).any(|code| code.looks_like_creation()) {
        let reason =
            Reason::unsupported("this looks like creation code, which returns the contract instead of being it");
        return Ok(Report::unknown(
            reason.hint("Give the runtime bytecode: `deployedBytecode`, or solc's `--bin-runtime`."),
        ));
    }
    let Decided { report, reliance } = decide_with_proved_lengths(question, cx)?;
    if !report.is_proved() || !reliance.on_empty_transient {
        return Ok(report);
    }
    // Transient storage is empty only where the contract's earlier calls leave it so.
    let question = Question { trusts_lengths: reliance.on_short_arrays, ..*question };
    let part = || cx.slice(cx.budget.remaining() / STRONGER_SHARE);
    let stronger = decide_with_proved_lengths(&Question { leftovers: &[Root::Any], ..question }, &part()).ok();
    if let Some(stronger) = stronger.filter(Decided::is_proved) {
        return Ok(stronger.report);
    }
    let leftovers = leftovers(question.code, &part());
    if leftovers.is_empty() {
        return Ok(report);
    }
    let report = decide_with_proved_lengths(&Question { leftovers: &leftovers, ..question }, cx)?.report;
    if report.reason().is_none_or(|reason| reason.kind != ReasonKind::Opaque) {
        return Ok(report);
    }
    let reason = Reason::opaque("this holds if transient storage is empty, but an earlier call may leave it set");
    Ok(Report::unknown(reason.hint("Clear it before each call returns.")))
}

/// Decides `question`, and takes no array to be short unless the contract is shown to keep it so.
fn decide_with_proved_lengths(question: &Question<'_>, cx: &Context) -> Result<Decided, Failure> {
    let decided = decide_any_encoding(question, cx)?;
    if !decided.is_proved() || !decided.reliance.on_short_arrays {
        return Ok(decided);
    }
    // Short arrays are a fact about the surroundings only if the contract does not make long ones itself.
    let untrusting = Question { trusts_lengths: false, ..*question };
    let stronger = decide(&untrusting, &cx.slice(cx.budget.remaining() / STRONGER_SHARE)).ok();
    if let Some(stronger) = stronger.filter(Decided::is_proved) {
        return Ok(stronger);
    }
    let codes = [question.code].into_iter().chain(question.other);
    let lengths = codes.map(|code| lengths::examine(code, cx)).fold(Lengths::StayShort, Lengths::max);
    if lengths == Lengths::StayShort {
        return Ok(decided);
    }
    // Lack of time is no ground for a counterexample with a huge length, and nor is any other doubt.
    cx.budget.check().map_err(Failure::Exhausted)?;
    let decided = decide_any_encoding(&untrusting, cx)?;
    if lengths == Lengths::MayBeForged || decided.is_proved() {
        return Ok(decided);
    }
    let reason = Reason::opaque("this holds if a stored array is short, and not every call was shown to keep it so");
    Ok(Decided::unknown(reason.hint("Bound its length in `requires`.")))
}

/// A proof that does not follow each byte of dynamic data, on which what is forbidden hardly ever depends.
fn prove_roughly(question: &Question<'_>, cx: &Context) -> Option<Decided> {
    let is_dynamic = question.declared.function.is_some_and(|function| calldata::has_dynamic_argument(function.0));
    if !is_dynamic || !question.only_forbids() || cx.certify {
        return None;
    }
    let cx = cx.slice(cx.budget.remaining() / ROUGH_SHARE);
    let rough = Question { is_rough: true, ..*question };
    let attempt = rough.attempt(Loops::Forgotten, false, None, &cx).ok()?;
    let reliance = attempt.run.reliance;
    Some(Decided { report: rough.conclude(attempt, Effort::Quick, &cx), reliance }).filter(Decided::is_proved)
}

/// Decides `question`, with a well-formed counterexample if there is one.
fn decide_any_encoding(question: &Question<'_>, cx: &Context) -> Result<Decided, Failure> {
    if let Some(proof) = prove_roughly(question, cx) {
        return Ok(proof);
    }
    if question.calldata != Calldata::Any || question.declared.function.is_none() {
        return decide(question, cx);
    }
    let left = cx.budget.remaining();
    let decided = match decide(question, &cx.slice(left - left / WELL_FORMED_SHARE)) {
        Err(Failure::Exhausted(exhausted)) => Decided::unknown(exhausted),
        other => other?,
    };
    if decided.is_proved() || decided.report.counterexample().is_some_and(|found| found.call.is_some()) {
        return Ok(decided);
    }
    // A well-formed call is easier to find, and to read. That there is none shows nothing about the others.
    let narrower = decide(&Question { calldata: Calldata::WellFormed, ..*question }, cx).ok();
    Ok(match (narrower, decided.report.reason()) {
        (Some(narrower), _) if narrower.report.status() == Status::Refuted => narrower,
        (Some(narrower), Some(reason)) if narrower.is_proved() => Decided::unknown(
            reason.clone().hint("Only calls that are not well formed are left open: `--function` checks the others."),
        ),
        _ => decided,
    })
}

/// Unrolls a little, then looks for invariants, then unrolls further. What re-entry can do is worked out only if the
/// first stages fail without that.
fn decide(question: &Question<'_>, cx: &Context) -> Result<Decided, Failure> {
    let mut inhabited = None;
    let mut bounded = None;
    let mut stages = STAGES.iter();
    let mut follows_reentry = false;
    let mut has_skipped_reentry = false;
    while let Some(&loops) = stages.next() {
        let is_exact = loops.is_exact();
        if has_skipped_reentry && is_exact && !follows_reentry {
            stages = STAGES.iter();
            follows_reentry = true;
            continue;
        }
        let part = cx.slice(cx.budget.remaining() / if is_exact { 1 } else { SUMMARY_SHARE });
        let mut attempt = match question.attempt(loops, follows_reentry, None, &part) {
            Err(_) if part.budget.check().is_err() && bounded.is_some() => continue,
            Err(failure) => return Err(part.budget.check().map_or_else(Failure::Exhausted, |()| failure)),
            Ok(attempt) => attempt,
        };
        if inhabited.is_none() && attempt.was_bounded && is_exact {
            inhabited = attempt.run.ledger.inhabitation(&attempt.run.terms, Effort::Quick, cx);
        }
        if let Some(inhabited) = inhabited {
            attempt.run.ledger.inhabited_by(inhabited);
        }
        has_skipped_reentry |= attempt.run.has_skipped_reentry;
        let is_whole = is_exact && !attempt.was_bounded;
        let is_rough = has_skipped_reentry && !follows_reentry;
        let effort = if is_rough || (is_exact && !is_whole) { Effort::Quick } else { Effort::Full };
        let part = part.slice(part.budget.remaining() / if loops == Loops::Forgotten { FORGOTTEN_SHARE } else { 1 });
        let lengths = if question.trusts_lengths { "short arrays" } else { "any arrays" };
        let transient = match question.leftovers {
            [] => "no",
            [Root::Any] => "any",
            _ => "some",
        };
        let mut stage = format!(
            "{lengths}, {transient} leftovers: {loops:?}{}",
            if follows_reentry { ", with re-entry" } else { "" }
        );
        if question.calldata != question.spec.calldata {
            stage.push_str(", well formed");
        }
        let reliance = attempt.run.reliance;
        let report = Report::of_stage(&stage, cx, || question.conclude(attempt, effort, &part));
        // An exact ledger is vacuous only once every path is accounted for, so no later stage could differ.
        let is_vacuous = is_exact && report.reason().is_some_and(|reason| reason.kind == ReasonKind::Vacuous);
        if (is_whole && !is_rough) || is_vacuous || report.status() != Status::Unknown {
            return Ok(Decided { report, reliance });
        } else if is_whole {
            stages = STAGES.iter();
            follows_reentry = true;
        } else if is_exact
            && (bounded.is_none() || report.reason().is_some_and(|reason| reason.kind == ReasonKind::Bound))
        {
            bounded = Some(Decided { report, reliance });
        }
    }
    Ok(bounded.unwrap_or_else(|| Decided::unknown(guard_core::Exhausted::Time)))
}
