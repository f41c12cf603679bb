//! Mutants of proved requests, judged by `oracle.py`: Python's `jsonschema`, V8's patterns and CPython's conditions.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use guard_core::{Context, Spec, Verdict, Verifier};
use guard_tool::ToolSpec;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{oracle, pick, rounds, skip};

const CORPUS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../smtguard/tests/corpus/tool.jsonl");

fn mutate_text(random: &mut Rng, text: &str) -> String {
    let mut chars: Vec<String> = text.chars().map(String::from).collect();
    let at = random.usize(..=chars.len());
    let new = pick(
        random,
        &[";", ".", "/", "-", " ", "..", "*", "?", "|", "^", "$", r"\s", r"\W", r"\b", "1", "9", "é", "=", "!"],
    );
    match random.u8(..3) {
        0 if at < chars.len() => drop(chars.remove(at)),
        1 if at < chars.len() => chars[at] = new.to_string(),
        _ => chars.insert(at, new.to_string()),
    }
    chars.concat()
}

/// Changes one thing somewhere in `value`.
fn mutate(random: &mut Rng, value: &mut Value) {
    const TYPES: [&str; 6] = ["string", "integer", "number", "array", "object", "boolean"];
    match value {
        Value::Bool(truth) => *truth = !*truth,
        Value::Number(number) => {
            let (old, step) = (number.as_f64().unwrap(), *pick(random, &[1.0, -1.0, 10.0, -100.0, 0.5]));
            *value = serde_json::from_str(&(old + step).to_string()).unwrap();
        }
        Value::String(text) if TYPES.contains(&text.as_str()) => *text = pick(random, &TYPES).to_string(),
        Value::String(text) => *text = mutate_text(random, text),
        Value::Array(items) if !items.is_empty() => {
            let at = random.usize(..items.len());
            if random.u8(..4) == 0 { drop(items.remove(at)) } else { mutate(random, &mut items[at]) }
        }
        Value::Object(members) if !members.is_empty() => {
            let name = members.keys().nth(random.usize(..members.len())).unwrap().clone();
            match random.u8(..16) {
                0 | 1 => drop(members.shift_remove(&name)),
                2 => {
                    let other = json!({"type": pick(random, &TYPES)});
                    *value = match random.u8(..3) {
                        0 => json!({*pick(random, &["anyOf", "oneOf", "allOf"]): [value, other]}),
                        1 => json!({"if": other, "else": value}),
                        _ => json!({"if": value, "then": value}),
                    };
                }
                _ => mutate(random, &mut members[&name]),
            }
        }
        _ => *value = json!({"type": "string"}),
    }
}

/// The proved requests that the oracle can judge: one MCP definition, with no pack.
fn seeds() -> Vec<Value> {
    let is_plain = |request: &Value| {
        let spec = &request["spec"];
        let has_rules =
            spec.get("forbid").or(spec.get("no_wider_than").and_then(|old| old.get("inputSchema"))).is_some();
        request["expect"] == "proved"
            && request["artifact"].get("inputSchema").is_some()
            && has_rules
            && spec["packs"].is_null()
    };
    std::fs::read_to_string(CORPUS).unwrap().lines().flat_map(serde_json::from_str).filter(is_plain).collect()
}

/// A mutant of `seed` with our report on it, unless it is malformed.
fn judged_mutant(random: &mut Rng, seed: &Value) -> Option<Value> {
    let (mut artifact, mut spec) = (seed["artifact"].clone(), seed["spec"].clone());
    for _ in 0..random.u8(1..3) {
        match spec.as_object_mut()?.values_mut().last().filter(|_| random.u8(..4) == 0) {
            Some(field) => mutate(random, field),
            None => mutate(random, &mut artifact["inputSchema"]),
        }
    }
    if artifact["inputSchema"].get("type").is_some_and(|kind| kind != "object") {
        return None;
    }
    let verifier = ToolSpec::deserialize(&spec).ok().filter(|spec| !spec.is_silent())?.compile().ok()?;
    let report = verifier.check(&artifact.clone().into(), &Context::within(Duration::from_secs(2))).ok()?;
    Some(json!({
        "schema": artifact["inputSchema"],
        "spec": spec,
        "verdict": report.status(),
        "ignores_undeclared": !report.assumptions.is_empty(),
        "arguments": report.counterexample().map(|call| &call.arguments),
    }))
}

#[test]
fn no_verdict_on_a_mutant_is_contradicted() {
    let (mut random, seeds) = (Rng::with_seed(7), seeds());
    let mutants = seeds.iter().cycle().filter_map(|seed| judged_mutant(&mut random, seed));
    let mutants: Vec<Value> = mutants.take(rounds(300)).collect();
    let Some(answers) = oracle("python3", &["-c", include_str!("oracle.py")], json!(mutants).to_string()) else {
        return;
    };
    if answers.trim() == "missing" {
        return skip("node, or Python's jsonschema");
    }
    assert_eq!(answers.lines().count(), mutants.len());
    let (mut counts, mut wrong) = (BTreeMap::<_, usize>::new(), Vec::new());
    for (mutant, answer) in mutants.iter().zip(answers.lines()) {
        let pair = (mutant["verdict"].as_str().unwrap(), answer.split(' ').next().unwrap());
        *counts.entry(pair).or_default() += 1;
        wrong.extend(matches!(pair, ("proved", "broken") | ("refuted", "kept")).then(|| format!("{mutant}: {answer}")));
    }
    println!("{counts:?}");
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(counts[&("refuted", "broken")].min(counts[&("proved", "kept")]) * 6 > mutants.len(), "{counts:?}");
}
