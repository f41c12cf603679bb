//! Mutants of the corpus's proved functions, held against CPython.
//!
//! `GUARD_MUTANTS` and `GUARD_SEED` choose more and other mutants.

use std::time::Duration;

use guard_code::{CodeSpec, Source};
use guard_core::{Context, Spec, Verdict, Verifier};
use serde_json::{Value, json};

use crate::{python, setting};

const CORPUS: &str = include_str!("../../../smtguard/tests/corpus/code.jsonl");
const ORACLE: &str = include_str!("mutants.py");

/// Whether CPython can tell what the request asks.
fn has_oracle(request: &Value) -> bool {
    let source = request["artifact"].as_str().unwrap();
    let is_beyond =
        ["pre:", "post:", "post[", "raises:", "deal", "icontract", "random"].iter().any(|word| source.contains(word));
    // These ask for a verdict on something other than what CPython does.
    !is_beyond && request["spec"]["floats"] != "real" && request["spec"]["terminates"] != false
}

#[test]
fn no_mutant_gets_a_false_verdict() {
    let requests = CORPUS.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let proved: Vec<Value> = requests.filter(|request| request["expect"] == "proved" && has_oracle(request)).collect();
    let (seed, count) = (setting("GUARD_SEED").unwrap_or(1), setting("GUARD_MUTANTS").unwrap_or(120));
    let Some(mutants) = python::<Value>(&[ORACLE, "make", &seed.to_string(), &count.to_string()], &proved) else {
        return;
    };

    let (mut refuted, mut proofs, mut false_verdicts) = (Vec::new(), 0, Vec::new());
    for mutant in &mutants {
        let spec: CodeSpec = serde_json::from_value(mutant["spec"].clone()).unwrap();
        let source = Source::from(mutant["artifact"].as_str().unwrap());
        let Ok(report) = spec.compile().unwrap().check(&source, &Context::within(Duration::from_millis(300))) else {
            continue;
        };
        proofs += usize::from(report.is_proved());
        false_verdicts
            .extend((report.is_proved() && !mutant["broken_by"].is_null()).then(|| format!("proved: {mutant}")));
        if let Some(found) = report.counterexample() {
            refuted.push(json!({"artifact": mutant["artifact"], "spec": mutant["spec"], "inputs": found.inputs}));
        }
    }
    let confirmed: Vec<Option<bool>> = python(&[ORACLE, "confirm"], &refuted).unwrap();
    let denied = refuted.iter().zip(&confirmed).filter(|(_, is_broken)| **is_broken == Some(false));
    false_verdicts.extend(denied.map(|(request, _)| format!("refuted: {request}")));

    let broken = mutants.iter().filter(|mutant| !mutant["broken_by"].is_null()).count();
    let confirmed = confirmed.iter().filter(|is_broken| **is_broken == Some(true)).count();
    println!(
        "{count} mutants: CPython broke {broken}; {proofs} proved; {} refuted, {confirmed} confirmed",
        refuted.len()
    );
    assert!(false_verdicts.is_empty(), "{}", false_verdicts.join("\n"));
    assert!(proofs > 0 && broken * 3 > mutants.len() && confirmed * 10 > refuted.len() * 9);
}
