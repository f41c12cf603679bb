//! A compiled spec, and the attempts that decide it.

use guard_core::{Context, Error, Kind, NoDetails, ReasonKind, Report, Status, Verdict, Verifier};
use guard_expr::Condition;
use guard_smt::Effort;

use crate::calldata::{self, Scalar, Shape};
use crate::code::Code;
use crate::conditions::Declared;
use crate::explore::Loops;
use crate::question::{Failure, Question};
use crate::{Bytecode, EvmCounterexample, EvmSpec};

const STAGES: [Loops; 5] =
    [Loops::Unrolled(2), Loops::Forgotten, Loops::Inferred, Loops::Unrolled(34), Loops::Unrolled(300)];
const LONGEST_CODE: usize = 1 << 20;

/// A compiled [`EvmSpec`].
#[derive(Debug)]
pub struct EvmVerifier {
    spec: EvmSpec,
    conditions: [Vec<Condition>; 3],
    for_any: Vec<(String, Scalar)>,
}

impl Verifier for EvmVerifier {
    const KIND: Kind = Kind::Evm;
    type Artifact = Bytecode;
    type Spec = EvmSpec;
    type Counterexample = EvmCounterexample;
    type Details = NoDetails;

    fn new(spec: EvmSpec) -> Result<Self, Error> {
        let conditions = [
            Condition::parse_all(&spec.requires, "requires")?,
            Condition::parse_all(&spec.ensures, "ensures")?,
            Condition::parse_all(&spec.invariant, "invariant")?,
        ];
        let declare = |text: &String| {
            let declared = text
                .trim()
                .split_once(' ')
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
        self.with_question(artifact, |question| match decide(question, cx) {
            Ok(report) => Ok(report),
            Err(Failure::Exhausted(exhausted)) => Ok(Report::unknown(exhausted)),
            Err(Failure::Malformed(error)) => Err(error),
        })
    }

    fn execute(&self, artifact: &Bytecode, counterexample: &EvmCounterexample, cx: &Context) -> Result<bool, Error> {
        self.with_question(artifact, |question| Ok(question.replay(counterexample, cx)?.is_some()))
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
        let declared = Declared { function, for_any: &self.for_any, layout: artifact.storage_layout.as_ref() };
        let (code, other) = (Code::new(artifact), self.spec.equivalent_to.as_ref().map(Code::new));
        act(&Question { spec: &self.spec, code: &code, other: other.as_ref(), declared, conditions: &self.conditions })
    }
}

/// Unrolls a little, then looks for invariants, then unrolls further. What re-entry can do is worked out only if the
/// first stages fail without that.
fn decide(question: &Question<'_>, cx: &Context) -> Result<Report<EvmCounterexample>, Failure> {
    let (mut inhabited, mut bounded) = (None, None);
    let (mut stages, mut follows_reentry, mut has_skipped_reentry) = (STAGES.iter(), false, false);
    while let Some(&loops) = stages.next() {
        let is_exact = loops.is_exact();
        if has_skipped_reentry && is_exact && !follows_reentry {
            (stages, follows_reentry) = (STAGES.iter(), true);
            continue;
        }
        let part = cx.slice(cx.budget.remaining() / if is_exact { 1 } else { 2 });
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
        let (is_whole, is_rough) = (is_exact && !attempt.was_bounded, has_skipped_reentry && !follows_reentry);
        let effort = if is_rough || (is_exact && !is_whole) { Effort::Quick } else { Effort::Full };
        let part = part.slice(part.budget.remaining() / if loops == Loops::Forgotten { 4 } else { 1 });
        let stage = format!("{loops:?}{}", if follows_reentry { ", with re-entry" } else { "" });
        let report = Report::of_stage(&stage, cx, || question.conclude(attempt, effort, &part));
        if (is_whole && !is_rough) || report.status() != Status::Unknown {
            return Ok(report);
        } else if is_whole {
            (stages, follows_reentry) = (STAGES.iter(), true);
        } else if is_exact
            && (bounded.is_none() || report.reason().is_some_and(|reason| reason.kind == ReasonKind::Bound))
        {
            bounded = Some(report);
        }
    }
    Ok(bounded.unwrap_or_else(|| Report::unknown(guard_core::Exhausted::Time)))
}
