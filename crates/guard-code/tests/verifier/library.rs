//! The models of the standard library, held against CPython on the uses in `library.txt`.
//!
//! `GUARD_SEED` and `GUARD_ROUNDS` choose other and more operands.

use std::time::Duration;

use guard_code::{CodeCounterexample, CodeSpec, Source};
use guard_core::{Context, Spec, Verdict, Verifier};

use crate::{python, setting};

/// Each use, a module that makes it on constants, and one that makes it on arguments.
fn uses(rounds: u64, keep: impl Fn(usize) -> bool) -> Option<Vec<[String; 3]>> {
    let lines = include_str!("library.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let lines: Vec<&str> = lines.enumerate().filter(|(at, _)| keep(*at)).map(|(_, line)| line).collect();
    let seed = setting("GUARD_SEED").unwrap_or(1);
    python(&[include_str!("library.py")], &(seed, setting("GUARD_ROUNDS").unwrap_or(rounds), lines))
}

#[test]
fn each_use_ends_as_it_does_in_cpython() {
    let Some(uses) = uses(6, |_| true) else { return };
    let [agrees, differs] =
        ["not result", "result"].map(|it| CodeSpec::new().function("f").ensures(it).compile().unwrap());
    let call = CodeCounterexample { inputs: Default::default(), call: String::new() };
    let mut agreed = 0;
    for [_, text, _] in &uses {
        let source = Source::from(text.as_str());
        assert!(!differs.replay(&source, &call, &Context::default()).unwrap(), "{text}");
        agreed += usize::from(agrees.replay(&source, &call, &Context::default()).unwrap());
    }
    assert!(agreed * 100 >= uses.len() * 85, "only {agreed} of {} uses ran to their end", uses.len());
}

#[test]
fn no_fact_rules_out_what_cpython_does() {
    let share = setting("GUARD_SEED").unwrap_or(1) as usize;
    let Some(uses) = uses(1, |at| setting("GUARD_ROUNDS").is_some() || at % 4 == share % 4) else { return };
    let verifier = CodeSpec::new().function("f").ensures("not result").compile().unwrap();
    for [_, _, text] in &uses {
        let report =
            verifier.check(&Source::from(text.as_str()), &Context::within(Duration::from_millis(300))).unwrap();
        assert!(!report.is_proved(), "{text}");
    }
}

#[test]
fn everyday_functions_are_decided() {
    let script = include_str!("library.py");
    let header = script.split("\"\"\"").nth(3).unwrap();
    let mut crashes = Vec::new();
    for line in include_str!("verdicts.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let mut fields = line.split('¦').map(str::trim);
        let [verdict, params, body, requires, ensures] = std::array::from_fn(|_| fields.next().unwrap_or_default());
        let text = format!("{header}def f({params}):\n    {}\n", body.replace(" ⏎ ", "\n    "));
        let stated = |condition: &'static str| if condition.is_empty() { "True" } else { condition };
        let verifier =
            CodeSpec::new().function("f").requires(stated(requires)).ensures(stated(ensures)).compile().unwrap();
        let seconds = if verdict == "not-proved" { 1 } else { 120 };
        let (source, cx) = (Source::from(text.as_str()), Context::within(Duration::from_secs(seconds)));
        let report = verifier.check(&source, &cx).unwrap();
        let is_right = report.status().to_string() == verdict || (verdict == "not-proved" && !report.is_proved());
        assert!(is_right, "{line}\n{report:?}");
        if let Some(found) = report.counterexample() {
            assert!(verifier.replay(&source, found, &Context::default()).unwrap(), "{line}\n{found}");
            crashes.extend(ensures.is_empty().then(|| (text, found.call.clone())));
        }
    }
    crate::crashes(&crashes);
}
