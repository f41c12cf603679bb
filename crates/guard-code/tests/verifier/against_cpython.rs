//! The interpreter and the verdicts, held against CPython on random functions.
//!
//! `GUARD_SEED` and `GUARD_PROGRAMS` choose other and more functions.

use std::time::Duration;

use guard_code::{CodeCounterexample, CodeSpec, Source};
use guard_core::{Context, Spec, Status, Verdict, Verifier};

use crate::{programs, python, setting};

const ORACLE: &str = "
import json, sys
for source, inputs in json.load(sys.stdin):
    scope, args = {}, {name: eval(text) for name, text in inputs.items()}
    exec(source, scope)
    try:
        print(json.dumps([True, repr((scope['f'](**args), args['xs']))]))
    except Exception as error:
        print(json.dumps([False, type(error).__name__]))
";

type Call = (String, CodeCounterexample);

/// For each call, whether it returns, and then `repr((result, xs))` or else the exception's name.
fn cpython(calls: &[Call]) -> Option<Vec<(bool, String)>> {
    python(&[ORACLE], &calls.iter().map(|(source, call)| (source, &call.inputs)).collect::<Vec<_>>())
}

fn calls(usual: u64, each: usize) -> Vec<Call> {
    let mut random = fastrand::Rng::with_seed(setting("GUARD_SEED").unwrap_or(usual));
    let mut calls = Vec::new();
    for _ in 0..setting("GUARD_PROGRAMS").unwrap_or(usual) {
        let source = programs::function(&mut random);
        for _ in 0..each {
            let inputs = programs::inputs(&mut random).map(|(name, text)| (name.to_owned(), text)).into();
            calls.push((source.clone(), CodeCounterexample { inputs, call: String::new() }));
        }
    }
    calls
}

#[test]
fn the_interpreter_ends_as_cpython_does() {
    let calls = calls(1_500, 3);
    let Some(outcomes) = cpython(&calls) else { return };
    let mut agreed = 0;
    for ((text, call), (returns, outcome)) in calls.iter().zip(outcomes) {
        let source = Source::from(text.as_str());
        let breaks =
            |spec: CodeSpec| spec.function("f").compile().unwrap().replay(&source, call, &Context::default()).unwrap();
        let (same, other) = match returns {
            true => {
                ["==", "!="].map(|op| CodeSpec::new().ensures(format!("repr((result, xs)) {op} {outcome:?}"))).into()
            }
            false => (CodeSpec::new().raises(&outcome).ensures("False"), CodeSpec::new()),
        };
        assert!(!breaks(same), "CPython gives {outcome} on {:?} for\n{text}", call.inputs);
        agreed += usize::from(breaks(other));
    }
    assert!(agreed * 100 >= calls.len() * 97, "only {agreed} of {} calls ran to their end", calls.len());
}

#[test]
fn no_verdict_contradicts_cpython() {
    let calls = calls(40, 1);
    let Some(outcomes) = cpython(&calls) else { return };
    let (mut crashes, mut proofs) = (Vec::new(), 0);
    for ((text, call), (returns, outcome)) in calls.iter().zip(outcomes) {
        let source = Source::from(text.as_str());
        let check = |spec: CodeSpec| {
            spec.function("f").compile().unwrap().check(&source, &Context::within(Duration::from_millis(250))).unwrap()
        };
        let at_call =
            call.inputs.iter().map(|(name, value)| format!("old({name}) == {value}")).collect::<Vec<_>>().join(" and ");
        let context = format!("CPython gives {outcome} on {:?} for\n{text}", call.inputs);

        let can_crash = check(CodeSpec::new());
        assert!(returns || !can_crash.is_proved(), "{context}");
        proofs += usize::from(can_crash.is_proved());
        // CPython would be slow to follow a huge argument.
        let is_small = |found: &&CodeCounterexample| ["a", "b"].iter().all(|name| found.inputs[*name].len() < 4);
        crashes.extend(can_crash.counterexample().filter(is_small).map(|found| (text.clone(), found.clone())));
        if returns {
            // The first is false of this one call, which trying inputs is unlikely to hit. The second is true.
            let spec = |op: &str| {
                CodeSpec::new().raises("Exception").ensures(format!("implies({at_call}, (result, xs) {op} {outcome})"))
            };
            assert_ne!(check(spec("!=")).status(), Status::Proved, "{context}");
            let is_refuted = check(spec("==")).counterexample().is_some_and(|found| found.inputs["x"] != "-0.0");
            assert!(!is_refuted, "{context}");
        }
    }
    for ((text, call), (returns, _)) in crashes.iter().zip(cpython(&crashes).unwrap()) {
        assert!(!returns, "CPython does not raise on {} for\n{text}", call.call);
    }
    assert!(proofs > 0 && !crashes.is_empty(), "{proofs} proofs and {} refutations", crashes.len());
}
