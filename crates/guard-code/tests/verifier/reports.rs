//! What reports say, beyond their verdicts.

use guard_code::{CodeCounterexample, CodeSpec, Source};
use guard_core::{AssumptionKind, Context, ReasonKind, Spec, Verdict, Verifier};

use crate::check;

const MEAN: &str = "def mean(scores: list[int]) -> int:\n    '''The mean.\n\n    post: __return__ == __return__\n    '''\n    return sum(scores) // len(scores)\n";

#[test]
fn a_finding_points_at_the_operation_however_the_file_was_saved() {
    let saved = [
        MEAN.to_owned(),
        MEAN.replace('\n', "\r\n"),
        MEAN.replace("    ", "\t"),
        format!("\u{feff}{MEAN}"),
        format!("```python\n{MEAN}```\n"),
    ];
    for source in saved {
        let report = check(&source, CodeSpec::new());
        let finding = &report.findings()[0];
        assert_eq!(
            (&*finding.rule, &source[finding.span.start..finding.span.end]),
            ("raises", "sum(scores) // len(scores)")
        );
        assert_eq!(report.counterexample().unwrap().call, "mean(scores=[])");
    }
}

#[test]
fn a_line_break_in_a_string_is_one_character() {
    let source = "def f() -> str:\r\n    return '''a\r\nb'''\r\n";
    assert!(check(source, CodeSpec::new().ensures(r"result == 'a\nb'")).is_proved());
}

#[test]
fn a_counterexample_replays_only_if_it_is_one() {
    let verifier = CodeSpec::new().requires("len(scores) < 3").ensures("result > 0").compile().unwrap();
    let replays = |scores: &str| {
        let inputs = [("scores".to_owned(), scores.to_owned())].into();
        verifier
            .replay(&Source::from(MEAN), &CodeCounterexample { inputs, call: String::new() }, &Context::default())
            .unwrap()
    };
    assert_eq!(
        ["[]", "[-1]", "[1]", "[0, 0, 0]", "['a']", "None"].map(replays),
        [true, true, false, false, false, false]
    );
}

#[test]
fn a_proof_lists_what_it_assumes() {
    let assumed = |source: &str| {
        let report = check(source, CodeSpec::new());
        assert!(report.is_proved());
        report.assumptions.iter().map(|assumption| assumption.kind).collect::<Vec<_>>()
    };
    assert_eq!(assumed("def f(n: int) -> None:\n    while n > 0:\n        n -= 1\n"), []);
    assert_eq!(assumed("def f(n: int) -> None:\n    while n != 0:\n        n -= 1\n"), [AssumptionKind::Termination]);
    assert_eq!(assumed("def f(a: list[int], b: list[int]) -> None:\n    a.clear()\n"), [AssumptionKind::NoAliasing]);
    assert_eq!(assumed("def f(n: int) -> int:\n    'pre: n > 0'\n    return 1 // n\n"), [AssumptionKind::Precondition]);
}

#[test]
fn an_unknown_names_its_cause_and_line() {
    let report = check("def f(path: str) -> str:\n    name = path\n    return open(name).read()\n", CodeSpec::new());
    let reason = report.reason().unwrap();
    assert_eq!(
        (reason.kind, &*reason.message, reason.span.as_ref().unwrap().line),
        (ReasonKind::Unsupported, "`open` is not modelled", 3)
    );
    assert_eq!(check(MEAN, CodeSpec::new().requires("len(scores) < 0")).reason().unwrap().kind, ReasonKind::Vacuous);
}

#[test]
fn an_error_names_its_cause_and_place() {
    let error = |source: &str, spec: CodeSpec| {
        spec.compile().and_then(|verifier| verifier.verify(&Source::from(source))).unwrap_err().to_string()
    };
    assert_eq!(error(MEAN, CodeSpec::new().ensures("0 < score")), "ensures[0], line 1, column 5: unknown name `score`");
    assert!(error(MEAN, CodeSpec::new().ensures("result > 0, result < 9")).contains("join conditions with `and`"));
    assert!(
        error(MEAN, CodeSpec::new().ensures("all(s > 0 for s in scores) and s > 0")).ends_with("32: unknown name `s`")
    );
    assert_eq!(error(MEAN, CodeSpec::new().typed("n", "int")), "`types`: `mean` has no parameter `n`");
    assert_eq!(
        error("def f():\n    break\n", CodeSpec::new()),
        "line 2, column 5: syntax error: `break` or `continue` outside a loop"
    );
    assert!(error("def f(): pass\ndef g(): pass\n", CodeSpec::new()).ends_with("one of `f`, `g`"));
}

#[test]
fn evidence_is_the_same_each_time() {
    let source =
        Source::from("def total(xs: list[int]) -> int:\n    s = 0\n    for x in xs:\n        s += x\n    return s\n");
    for condition in ["result == sum(xs)", "result >= 0"] {
        let verifier = CodeSpec::new().ensures(condition).compile().unwrap();
        let evidence = || verifier.check(&source, &Context::default().certifying()).unwrap().evidence.unwrap();
        assert_eq!(evidence().obligations, evidence().obligations);
    }
}
