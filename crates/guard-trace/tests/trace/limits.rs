//! Input that is huge, deep or senseless.

use std::time::Duration;

use guard_core::{Context, ReasonKind, Spec, Status, Verdict, Verifier};
use guard_trace::{AnswerMatch, Step, Trace, TraceSpec, check_answer};

use crate::check;

fn stop(trace: &str) -> Option<ReasonKind> {
    check(trace, TraceSpec::default()).reason().map(|reason| reason.kind)
}

#[test]
fn the_work_counter_refuses_huge_values() {
    for trace in ["9^9^9^9 = 1", "$(10^9)! = 1$", "$(a+b+c+d+e)^{99} = a+b+c+d+e$", r"$\prod_{k=1}^{99999999} k = 1$"] {
        assert_eq!(stop(trace), Some(ReasonKind::Bound), "{trace}");
    }
    assert_eq!(stop(&"1".repeat((1 << 20) + 1)), Some(ReasonKind::Bound));
}

#[test]
fn deep_nesting_is_unknown_on_a_small_stack() {
    let nests = [("(", ")"), (r"\sqrt{", "}"), ("-", ""), ("2^", ""), (r"\frac{1}{", "}"), (r"\sin(", ")"), ("1+", "")];
    let work = move || {
        for (open, close) in nests {
            let nested = |depth: usize| format!("1 + 1 = 2\n${}7{} = 0$", open.repeat(depth), close.repeat(depth));
            assert_eq!(check(nested(20_000), TraceSpec::default()).status(), Status::Unknown, "{open}");
            assert!(!check(nested(30), TraceSpec::default()).is_proved(), "{open}");
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn what_is_written_out_does_not_double_without_end() {
    let matrix = r"\begin{pmatrix} \pi & \pi \\ \pi & \pi \end{pmatrix}";
    let sides = [
        format!("{}x{}", "[".repeat(25), r" + x]_\pi^\pi".repeat(25)),
        [r"(\pi, \pi, \pi)"; 200].join(r" \times "),
        matrix.repeat(100),
    ];
    for side in sides {
        assert_eq!(check(format!("${side} = {matrix}$"), TraceSpec::default()).status(), Status::Unknown);
    }
}

#[test]
fn a_spent_budget_proves_nothing() {
    let report = TraceSpec::default().compile().unwrap().check(&"1 + 1 = 2".into(), &Context::within(Duration::ZERO));
    assert_eq!(report.unwrap().reason().unwrap().kind, ReasonKind::Budget);
}

#[test]
fn any_soup_of_tokens_gets_a_report_for_each_line() {
    let pieces = r"1 2 0 3.5 1,000 .5 x y f i e d = = = < ≈ ≡ + - * / ^ _ ! % ( ) [ ] { } | , . : $ \( \) \[ \] \\ 
        & ± ½ ² √ π é \frac \sqrt \boxed{ \text{ \sum \pmod \overline \binom \log \sin \cdots
        \begin{pmatrix} \end{pmatrix} \{ \} \cup \infty \int \int_0^1 dx \lim_{x\to0} \det |_0^1
        << >> and or is of so let mod remainder which times the answer #### hours half // ' => simplifies to
        leaves divisible by sum \in --- ₂ ~~ minutes C per";
    let pieces: Vec<&str> = pieces.split_whitespace().chain([" ", " ", " ", " ", "\n"]).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut soup = |most: usize| -> String {
        let gap = if rng.bool() { " " } else { "" };
        (0..rng.usize(1..most)).map(|_| pieces[rng.usize(..pieces.len())]).collect::<Vec<_>>().join(gap)
    };
    for _ in 0..20_000 {
        let (trace, problem, answer) = (soup(24), soup(8), format!("{}1", soup(5)));
        let spec = TraceSpec::default().problem(problem).answer(&answer).reference(soup(8));
        let report = spec.compile().unwrap().check(&trace.as_str().into(), &Context::default().certifying()).unwrap();
        assert_eq!(report.details.steps.len(), trace.lines().count(), "{trace:?}");
        assert_eq!(report.evidence.is_some(), report.status() != Status::Unknown, "{trace:?} against {answer:?}");
        check_answer(&trace, &answer);
    }
}

#[test]
fn a_vast_sum_is_not_read_in_a_step_or_an_answer() {
    let sum = (0..20_000).map(|at| format!("x_{{{at}}}")).collect::<Vec<_>>().join("+");
    assert_eq!(check(Trace::from_iter([Step::equality(&sum, "1")]), TraceSpec::default()).details.claims.unread, 1);
    assert_eq!(check_answer(&format!("\\boxed{{{sum}}}"), "1"), AnswerMatch::Undecided);
}
