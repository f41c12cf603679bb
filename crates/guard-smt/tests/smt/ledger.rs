//! Only positive evidence makes a proof.

use std::sync::Arc;
use std::time::Duration;

use guard_base::solver::{Answer, Query, Solver};
use guard_base::{Assumption, AssumptionKind, Budget, Context, Reason, ReasonKind, Span};
use guard_smt::{Decision, Effort, Finding, Ledger, Model, Question, Report, Sort, Term, Terms, Verdict};

fn file(ledger: &mut Ledger, violation: Term) {
    ledger.must_be_impossible(violation, "it holds".to_owned(), Span::default());
}

fn believe(_: &Terms, model: &Model) -> Option<(Model, Vec<Finding>)> {
    Some((model.clone(), vec![Finding::new("ensures", "it fails", Span::default())]))
}

fn reason(report: &Report<Model>) -> Option<ReasonKind> {
    report.reason().map(|reason| reason.kind)
}

/// A true claim that only a solver can prove: `x & y` is `x + y - (x | y)`.
pub fn needs_a_solver(cx: &Context) -> Report<Model> {
    let mut terms = Terms::new(cx);
    let (x, y) = (terms.var("x", Sort::Bits(8)), terms.var("y", Sort::Bits(8)));
    let (both, either, sum) = (terms.bv_and(x, y), terms.bv_or(x, y), terms.bv_add(x, y));
    let rest = terms.bv_sub(sum, either);
    let mut ledger = Ledger::default();
    file(&mut ledger, terms.ne(both, rest));
    ledger.conclude(&mut terms, Effort::Full, cx, believe)
}

/// A false claim that no solver refutes in time: a 128-bit number has no two 64-bit factors.
pub fn too_hard(cx: &Context) -> Report<Model> {
    let mut terms = Terms::new(cx);
    let [x, y] = ["x", "y"].map(|name| {
        let half = terms.var(name, Sort::Bits(64));
        terms.resize_unsigned(half, 128)
    });
    let (product, target) =
        (terms.bv_mul(x, y), terms.bits(128, 13_091_204_281_402_733_071u128 * 10_888_869_450_418_352_161));
    let mut ledger = Ledger::default();
    file(&mut ledger, terms.eq(product, target));
    ledger.conclude(&mut terms, Effort::Full, cx, believe)
}

fn with_x(build: impl FnOnce(&mut Terms, &mut Ledger, Term, Term)) -> Report<Model> {
    let (mut terms, mut ledger) = (Terms::default(), Ledger::default());
    let (x, zero) = (terms.var("x", Sort::Int), terms.int(0));
    let (negative, positive) = (terms.lt(x, zero), terms.lt(zero, x));
    file(&mut ledger, Terms::FALSE);
    build(&mut terms, &mut ledger, negative, positive);
    ledger.conclude(&mut terms, Effort::Full, &Context::default(), believe)
}

#[test]
fn the_solver_proves_what_the_cheap_routes_cannot() {
    assert!(needs_a_solver(&Context::default()).is_proved());
}

#[test]
fn a_hard_question_ends_with_its_budget_and_the_next_is_answered() {
    assert_eq!(reason(&too_hard(&Context::within(Duration::from_millis(300)))), Some(ReasonKind::Budget));
    assert!(needs_a_solver(&Context::default()).is_proved());
}

#[test]
fn a_ledger_that_asks_nothing_is_vacuous() {
    let mut ledger = Ledger::default();
    ledger.lemma(Terms::FALSE, "a step of the argument", Span::default());
    let report = ledger.conclude(&mut Terms::default(), Effort::Full, &Context::default(), believe);
    assert_eq!(reason(&report), Some(ReasonKind::Vacuous));
}

#[test]
fn a_trial_that_is_rolled_back_leaves_nothing() {
    let report = with_x(|_, ledger, negative, positive| {
        let before = ledger.checkpoint();
        ledger.assume(Terms::FALSE);
        ledger.must_be_possible(Terms::FALSE, Reason::vacuous("no run returns"));
        ledger.take_for_granted(Assumption::new(AssumptionKind::Environment, "the moon is full"));
        ledger.unknown_if_possible(negative, Reason::unsupported("goto"), Span::default());
        file(ledger, positive);
        assert_eq!(ledger.entries_since(&before).len(), 2);
        ledger.roll_back(before);
    });
    assert!(report.is_proved() && report.assumptions.is_empty());
}

#[test]
fn only_an_exact_ledger_shows_that_a_question_is_not_empty() {
    let abstracted = |is_shown: bool| {
        with_x(|terms, ledger, _, positive| {
            ledger.must_be_possible(positive, Reason::vacuous("no run returns"));
            let exact = ledger.inhabitation(terms, Effort::Cheap, &Context::default()).unwrap();
            ledger.over_approximate();
            assert!(ledger.inhabitation(terms, Effort::Cheap, &Context::default()).is_none());
            if is_shown {
                ledger.inhabited_by(exact);
            }
        })
    };
    assert_eq!(reason(&abstracted(false)), Some(ReasonKind::Vacuous));
    assert!(abstracted(true).is_proved());
}

#[test]
fn an_assumption_is_listed_once() {
    let fact = Assumption::new(AssumptionKind::Environment, "the moon is full");
    let report = with_x(|_, ledger, _, _| (0..2).for_each(|_| ledger.take_for_granted(fact.clone())));
    assert_eq!(report.assumptions, [fact]);
}

#[test]
fn impossible_premises_are_vacuous() {
    let report =
        with_x(|_, ledger, negative, positive| [negative, positive].into_iter().for_each(|p| ledger.assume(p)));
    assert_eq!(reason(&report), Some(ReasonKind::Vacuous));
}

#[test]
fn a_condition_that_must_be_possible_is_checked() {
    let report = with_x(|_, ledger, negative, positive| {
        ledger.assume(negative);
        ledger.must_be_possible(positive, Reason::vacuous("no run returns"));
    });
    assert_eq!(report.reason().unwrap().message, "no run returns");
}

#[test]
fn a_cut_spoils_a_proof_only_if_it_can_be_reached() {
    let cut = |is_excluded: bool| {
        with_x(|_, ledger, negative, positive| {
            ledger.assume(if is_excluded { positive } else { Terms::TRUE });
            ledger.unknown_if_possible(negative, Reason::unsupported("goto"), Span::default());
        })
    };
    assert_eq!(reason(&cut(false)), Some(ReasonKind::Unsupported));
    assert!(cut(true).is_proved());
}

#[test]
fn a_cut_does_not_hide_a_counterexample() {
    let report = with_x(|_, ledger, negative, positive| {
        ledger.unknown_if_possible(negative, Reason::unsupported("goto"), Span::default());
        file(ledger, positive);
    });
    assert!(report.counterexample().is_some());
}

#[test]
fn a_model_that_does_not_replay_is_neither_refuted_nor_proved() {
    let (mut terms, mut ledger) = (Terms::default(), Ledger::default());
    file(&mut ledger, terms.var("p", Sort::Bool));
    let report: Report<Model> = ledger.conclude(&mut terms, Effort::Full, &Context::default(), |_, _| None);
    assert_eq!(reason(&report), Some(ReasonKind::Opaque));
}

#[test]
fn a_solver_that_gives_up_proves_nothing() {
    struct GivesUp;
    impl Solver for GivesUp {
        fn solve(&self, _: &Query<'_>, _: &Budget) -> Result<Answer, Reason> {
            Ok(Answer::Undecided)
        }
    }
    assert_eq!(reason(&needs_a_solver(&Context::default().with_solver(Arc::new(GivesUp)))), Some(ReasonKind::Solver));
}

#[test]
fn a_term_of_any_depth_is_evaluated_and_printed() {
    let mut terms = Terms::new(&Context::default().certifying());
    let (x, y) = (terms.var("x", Sort::Int), terms.var("y", Sort::Int));
    let deep = (0..100_000).fold(x, |sum, _| terms.sub(y, sum));
    let differs = terms.ne(deep, x);
    assert_eq!(Model::default().eval(&terms, differs).unwrap().as_bool(), Some(false));
    assert!(guard_smt::obligation(&terms, "deep", &[differs]).is_ok());
}

#[test]
fn a_users_text_stays_text() {
    let mut terms = Terms::new(&Context::default().certifying());
    let (x, text) = (terms.var("x\n(assert false)", Sort::Str), terms.text("\")\n(assert false)"));
    let same = terms.eq(x, text);
    let script = guard_smt::obligation(&terms, "a\r\n(assert false)", &[same]).unwrap().script;
    assert_eq!(script.lines().filter(|line| line.starts_with("(assert")).count(), 1);
    assert!(script.contains(r#""\u{22})\u{a}(assert false)""#));
}

#[test]
fn no_route_is_tried_after_the_deadline() {
    let mut terms = Terms::default();
    let (x, y) = (terms.var("x", Sort::Int), terms.var("y", Sort::Int));
    let both_ways = [terms.lt(x, y), terms.lt(y, x)];
    let decision = Question::new(&both_ways).decide(&terms, Effort::Cheap, &Context::within(Duration::ZERO));
    assert!(matches!(decision, Decision::Undecided(reason) if reason.kind == ReasonKind::Budget));
}
