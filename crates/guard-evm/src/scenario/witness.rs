//! From a model to a sequence of transactions, and running that sequence.

use guard_core::{Context, Finding};
use guard_smt::{Effort, Goal, Model, Path, Question, Term, Terms};

use super::Scene;
use super::attempts::search;
use crate::explore::{Loops, Plan};
use crate::replay::{Reading, as_read};
use crate::run::Run;
use crate::words::Words;
use crate::{Answer, EvmCounterexample, Transaction};

/// The transactions that `model` describes.
pub(super) fn sequence(run: &Run<'_>, terms: &Terms, model: &Model) -> Option<EvmCounterexample> {
    let real = run.with_real_hashes(terms, model)?;
    let mut reading = Reading::new(run, terms, model, &real);
    let mut input = EvmCounterexample::default();
    for sent in &run.script.sent {
        if sent.step == input.sequence.len() && reading.values.holds(run.paths.condition(sent.path)) {
            let [seconds, blocks] = sent.delay.map(|delay| u32::try_from(reading.word(delay)?).ok());
            input.sequence.push(Transaction {
                call: None,
                to: reading.address(sent.to)?,
                calldata: reading.data(&sent.message.calldata.source)?.slice(sent.skipped..),
                caller: reading.address(sent.message.caller)?,
                value: reading.word(sent.message.value)?,
                seconds: seconds?,
                blocks: blocks?,
                answers: Vec::new(),
            });
        }
    }
    for answered in &run.script.answers {
        if let Some(transaction) = input.sequence.get_mut(answered.step)
            && reading.values.holds(run.paths.condition(answered.path))
        {
            let data = reading.data(&answered.data.source)?;
            let answer =
                Answer { index: answered.index, success: reading.values.holds(answered.success), ..Answer::default() };
            transaction.answers.push(match answered.is_callback {
                true => Answer { reenters: Some(data), ..answer },
                false => Answer { returned: data, ..answer },
            });
        }
    }
    reading.surround(&mut input);
    Some(input)
}

/// The run of `input`, whose ledger has what it breaks.
pub(super) fn run_given<'a>(scene: &'a dyn Scene, input: &'a EvmCounterexample, cx: &'a Context) -> Run<'a> {
    let mut run = Run::new(scene.code(), Some(input), cx);
    let plan = Plan { is_search: true, ..scene.plan(Loops::Unrolled(u32::MAX)) };
    search(scene, &mut run, plan, usize::MAX);
    run
}

/// Runs `input`. If it breaks the claim, this gives it with only what the run read, and what it breaks.
///
/// A run may still depend on what no input fixes, such as the gas that is left. It must break the claim whatever that is.
pub(crate) fn replay(
    scene: &dyn Scene,
    input: &EvmCounterexample,
    cx: &Context,
) -> Option<(EvmCounterexample, Vec<Finding>)> {
    let mut run = run_given(scene, input, cx);
    let breaches: Vec<(Term, Finding)> = (run.ledger.entries().iter())
        .filter_map(|entry| match entry.goal {
            Goal::Breach(breach) if entry.condition != Terms::FALSE => {
                let (rule, _, message) = scene.describe(breach);
                Some((entry.condition, Finding::new(rule, message, scene.code().span(scene.artifact(), &entry.place))))
            }
            Goal::Breach(_) | Goal::Lemma(_) | Goal::Cut(_) => None,
        })
        .collect();
    let is_broken = run.terms.any(breaches.iter().map(|breach| breach.0));
    let is_kept = run.terms.not(is_broken);
    let is_admitted = Question::new(run.ledger.premises()).decide(&run.terms, Effort::Quick, cx);
    let is_real = matches!(is_admitted, guard_smt::Decision::Possible(_)) && !run.realism().contains(&Terms::FALSE);
    if !is_real || !run.refutes(Path::default(), is_kept, Effort::Quick) {
        return None;
    }
    let mut findings: Vec<Finding> = Vec::new();
    for (condition, finding) in breaches {
        let is_new = findings.iter().all(|known| known.message != finding.message);
        if is_new && !run.refutes(Path::default(), condition, Effort::Quick) {
            findings.push(finding);
        }
    }
    let mut shown = as_read(&mut run, input);
    shown.environment.retain(|_, value| !value.is_zero());
    shown.sequence.truncate(run.script.sent.iter().map(|sent| sent.step + 1).max()?);
    for (step, transaction) in shown.sequence.iter_mut().enumerate() {
        let sent = run.script.sent.iter().find(|sent| sent.step == step)?;
        transaction.call.clone_from(&sent.call);
        transaction.to = run.terms.known_account(sent.to)?;
        transaction.answers.retain_mut(|answer| {
            let used = run.script.answers.iter().find(|used| (used.step, used.index) == (step, answer.index));
            answer.callee = used.and_then(|used| run.terms.known_account(used.callee?));
            answer.call = used.and_then(|used| used.call.clone());
            used.is_some()
        });
    }
    let Transaction { call, calldata, caller, value, .. } = shown.sequence.last()?.clone();
    Some((EvmCounterexample { call, calldata, caller, value, ..shown }, findings))
}
