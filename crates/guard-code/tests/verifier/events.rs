//! Equivalence by events, on code without types.

use guard_code::CodeSpec;
use guard_code::diff::{Goal, Review, Versions};
use guard_core::{Context, Outcome, Status, Verdict};

use crate::{check, python, setting};

const PAIRS: &str = include_str!("pairs.txt");

#[test]
fn no_generated_pair_that_cpython_tells_apart_is_proved() {
    let arguments =
        [setting("GUARD_SEED").unwrap_or(1), setting("GUARD_PAIRS").unwrap_or(150)].map(|it| it.to_string());
    let script = [include_str!("events.py"), &arguments[0], &arguments[1]];
    let Some(pairs) = python::<(String, String, bool)>(&script, &()) else { return };
    let (mut proved, mut differing) = (0, 0);
    for (old, new, differs) in &pairs {
        let report = check(new, CodeSpec::new().function("f").equivalent_to(old.as_str()));
        // The stand-ins break these two assumptions on purpose.
        let is_broken = |message: &str| message.contains("twice in a row") || message.contains("for its length");
        let is_covered = report.assumptions.iter().any(|it| is_broken(&it.message));
        assert!(!(report.is_proved() && *differs) || is_covered, "{old}\n{new}");
        proved += usize::from(report.is_proved());
        differing += usize::from(*differs);
    }
    println!("of {} pairs, {proved} are proved and CPython tells {differing} apart", pairs.len());
    assert!(proved > pairs.len() / 5 && differing > pairs.len() / 8);
}

/// Each case is a line with its verdict and its name, what both versions share, the old one and the new one.
#[test]
fn each_listed_pair_has_its_verdict() {
    let mut wrong = Vec::new();
    for case in PAIRS.split("\n=== ").skip(1) {
        let (title, sources) = case.split_once('\n').unwrap();
        let parts: Vec<&str> = sources.split("---\n").collect();
        let (shared, [old, new]) = parts.split_last_chunk().unwrap();
        let [old, new] = [old, new].map(|own| shared.concat() + own);
        let report = check(&new, CodeSpec::new().function("f").equivalent_to(old));
        let is_right = match title.split_once(' ').unwrap().0 {
            "proved" => report.is_proved(),
            "refuted" => report.status() == Status::Refuted,
            "unknown" => report.status() == Status::Unknown,
            "agrees" => report.status() != Status::Refuted,
            _ => !report.is_proved(),
        };
        wrong.extend((!is_right).then(|| format!("{title}: {}", report.feedback())));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_run_ends_as_it_does_in_cpython() {
    let arguments = [setting("GUARD_SEED").unwrap_or(1), setting("GUARD_RUNS").unwrap_or(400)].map(|it| it.to_string());
    let script = [include_str!("runs.py"), &arguments[0], &arguments[1]];
    let Some(runs) = python::<(String, String)>(&script, &()) else { return };
    let (mut ended, mut wrong) = (0, Vec::new());
    for (new, ending) in &runs {
        // A parameter without a type keeps the typed executor out.
        let [old, new] = ["def f(): return 'old'", new].map(|source| source.replace("def f()", "def f(x=0)"));
        let versions = Versions::of([("a.py", old)], [("a.py", new.clone())]);
        let review = Review::of(&versions, Goal::Same, &Context::default).unwrap();
        let report = review.checked.iter().find(|checked| checked.function == "f").unwrap().result.as_ref().unwrap();
        if let Outcome::Refuted { findings, .. } = &report.outcome {
            ended += 1;
            let is_right = findings[0].message.starts_with(&format!("`f` {ending}, but"));
            wrong.extend((!is_right).then(|| format!("{new}{ending}, not: {}", findings[0].message)));
        }
    }
    println!("of {} runs, {ended} end", runs.len());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(ended > runs.len() * 7 / 10);
}
