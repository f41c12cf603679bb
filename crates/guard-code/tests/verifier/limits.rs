//! Large and deep input, on a small stack.

use std::time::Duration;

use guard_code::{CodeSpec, Source};
use guard_core::{Context, ReasonKind, Spec, Status, Verdict, Verifier};

use crate::check;

fn on_small_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(2 << 20).spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}

fn returning(expression: &str) -> String {
    format!("def f(x: int) -> int:\n    return {expression}\n")
}

#[test]
fn deep_nesting_is_refused() {
    let deep = [
        "(".repeat(100_000) + "x" + &")".repeat(100_000),
        "x + ".repeat(200_000) + "x",
        "-".repeat(50_000) + "x",
        "lambda a, b: ".repeat(5_000) + "x",
    ];
    for expression in deep {
        let error = on_small_stack(|| Source::from(returning(&expression)).functions().unwrap_err());
        assert_eq!(error.message, "the source nests more than 1000 levels deep");
    }
}

#[test]
fn a_source_that_is_too_large_is_refused() {
    let error = |source: String| Source::from(source).functions().unwrap_err().message;
    let lines = |line: &str| (0..1_001).map(|at| line.replace('#', &at.to_string())).collect::<String>();
    assert_eq!(error("pass\n".repeat(250_000)), "the source is larger than 1 MiB");
    assert_eq!(error(format!("def f():\n{}", lines("    v# = 0\n"))), "a function has more than 1000 variables");
    assert_eq!(error(format!("class C:\n{}", lines("    v# = 0\n"))), "a class has more than 1000 members");
}

#[test]
fn a_name_may_be_bound_very_often() {
    let source = format!("K = []\n{}{}", "K = list(K)\n".repeat(20_000), returning("x"));
    assert!(check(&source, CodeSpec::new().ensures("result == x")).is_proved());
}

#[test]
fn nesting_within_the_limit_is_checked() {
    for expression in ["(".repeat(900) + "x" + &")".repeat(900), "0 + ".repeat(900) + "x"] {
        assert!(on_small_stack(|| check(&returning(&expression), CodeSpec::new().ensures("result == x"))).is_proved());
    }
}

#[test]
fn branches_in_a_row_are_merged() {
    let branches: String = (0..100).map(|at| format!("    if flags[{at}]:\n        n += 1\n")).collect();
    let source = format!("def f(flags: list[bool]) -> int:\n    n = 0\n{branches}    return n\n");
    assert!(check(&source, CodeSpec::new().requires("len(flags) >= 100").ensures("0 <= result <= 100")).is_proved());
}

#[test]
fn a_contract_is_proved_once_for_all_its_calls() {
    let level = |n: u32| {
        format!("def f{n}(x: int) -> int:\n    '''post: __return__ >= 0'''\n    return f{0}(x) + f{0}(x - 1)\n", n - 1)
    };
    let source = "def f0(x: int) -> int:\n    return abs(x)\n".to_owned() + &(1..=24).map(level).collect::<String>();
    let verifier = CodeSpec::new().compile().unwrap();
    assert!(verifier.check(&Source::from(source), &Context::within(Duration::from_secs(60))).unwrap().is_proved());
}

#[test]
fn deep_recursion_is_an_exception() {
    let source = "def depth(n: int) -> int:\n    return 0 if n == 0 else 1 + depth(n - 1)\n";
    let report = on_small_stack(|| check(source, CodeSpec::new().requires("n >= 0")));
    assert!(report.findings()[0].message.contains("RecursionError"));
}

#[test]
fn a_cache_or_a_generator_makes_a_recursion_deeper() {
    let cached = "import functools\n@functools.cache\ndef f(n: int) -> int:\n    return 0 if n == 0 else f(n - 1)\n";
    let summed = "def f(n: int) -> int:\n    return 0 if n == 0 else sum(f(n - 1) for _ in range(1))\n";
    let is_proved = |source: &str, most: u32| {
        let verifier = CodeSpec::new().requires(format!("0 <= n <= {most}")).compile().unwrap();
        verifier.check(&Source::from(source), &Context::within(Duration::from_secs(2))).unwrap().is_proved()
    };
    assert_eq!([cached, summed].map(|source| [is_proved(source, 200), is_proved(source, 800)]), [[true, false]; 2]);
}

#[test]
fn a_spent_budget_gives_no_verdict() {
    let verifier = CodeSpec::new().ensures("result == x").compile().unwrap();
    let report = verifier.check(&Source::from(returning("x")), &Context::within(Duration::ZERO)).unwrap();
    assert_eq!((report.status(), report.reason().unwrap().kind), (Status::Unknown, ReasonKind::Budget));
}
