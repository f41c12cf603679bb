//! Times proofs against Z3, and inclusion and call checks against the `jsonschema` crate, on a file of batch
//! requests: the corpus, unless another is named.

use std::hint::black_box;
use std::time::Instant;

use guard_core::certificate::assertions_of;
use guard_core::solver::{Query, Strategy};
use guard_core::{Context, Spec, Verdict, Verifier};
use guard_tool::{ToolSpec, Tools};
use serde::Deserialize;

#[derive(Deserialize)]
struct Request {
    artifact: Tools,
    #[serde(default)]
    spec: ToolSpec,
}

/// The least time of one `run` in microseconds, over some batches of `size`.
fn time<T>(size: u32, mut run: impl FnMut() -> T) -> f64 {
    let batch = |_| {
        let start = Instant::now();
        (0..size).for_each(|_| drop(black_box(run())));
        start.elapsed().as_secs_f64() * 1e6 / f64::from(size)
    };
    (0..5).map(batch).fold(f64::INFINITY, f64::min)
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let corpus = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/smtguard/tests/corpus/tool.jsonl");
    let path = std::env::args().skip(1).find(|arg| !arg.starts_with("--")).unwrap_or_else(|| corpus.to_owned());
    let (mut proofs, mut inclusions, mut calls) = (Vec::new(), Vec::new(), Vec::new());
    for Request { artifact, spec } in std::fs::read_to_string(path)?.lines().flat_map(serde_json::from_str) {
        let check = |cx: Context| spec.clone().compile()?.check(&artifact, &cx);
        let (Ok(report), Ok(tools), cx) = (check(Context::default().certifying()), artifact.list(), Context::default())
        else {
            continue;
        };
        let [tool] = tools[..] else { continue };
        let ours = time(3, || check(Context::default()));
        if let Some(earlier) = &spec.no_wider_than {
            let old = earlier.list()?[0].schema;
            let covers =
                || Some(jsonschema::canonicalize(old).ok()?.covers(&jsonschema::canonicalize(tool.schema).ok()?));
            inclusions.push((ours, time(3, covers)));
        } else if let Some(call) = spec.call.as_ref().filter(|_| report.is_proved()) {
            let Ok(validator) = jsonschema::validator_for(tool.schema) else { continue };
            let gate = spec.clone().compile()?.gate(tool)?;
            calls.push((time(200, || gate.check(call, &cx)), time(200, || validator.is_valid(call))));
        } else if report.is_proved() {
            let scripts =
                report.evidence.iter().flat_map(|evidence| &evidence.obligations).map(|obligation| &obligation.script);
            let scripts = scripts
                .filter(|script| script.contains("a text that the arguments give"))
                .map(|script| assertions_of(script));
            let scripts: Vec<String> = scripts.collect::<Result<_, _>>()?;
            let solver = guard_smt::solver::of(&cx);
            let solve =
                |script: &String| solver.solve(&Query { script, values: "", strategy: Strategy::Warm }, &cx.budget);
            proofs.extend(
                (!scripts.is_empty()).then(|| (ours, time(1, || scripts.iter().map(solve).collect::<Vec<_>>()))),
            );
        }
    }
    println!("{:48} cases   ours us   peer us   peer/ours", "medians");
    for (name, pairs) in [
        ("proof, against a warm Z3 on its string questions", proofs),
        ("no_wider_than, against `covers`", inclusions),
        ("passing call, against `is_valid`", calls),
    ] {
        let [ours, peer] = [median(pairs.iter().map(|pair| pair.0)), median(pairs.iter().map(|pair| pair.1))];
        println!("{name:48} {:5} {ours:9.2} {peer:9.2} {:11.2}", pairs.len(), peer / ours);
    }
    Ok(())
}
