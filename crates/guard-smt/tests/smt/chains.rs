//! Long chains of choices, as a function with many early returns gives.

use guard_smt::{Op, Question, Sort, Terms};

const LINKS: i32 = 400;

/// Whether linear reasoning shows that no link gives more than the input. The link `wrong` does.
fn is_shown_bounded(wrong: Option<i32>) -> bool {
    let mut terms = Terms::default();
    let (x, one) = (terms.var("x", Sort::Int), terms.int(1));
    let (mut reached, mut links) = (Terms::TRUE, Vec::new());
    for link in 0..LINKS {
        let (limit, divisor) = (terms.int(10 * link + 10), terms.int(link + 1));
        let is_below = terms.lt(x, limit);
        let value =
            if wrong == Some(link) { terms.apply(Op::Add, &[x, one]) } else { terms.apply(Op::IntDiv, &[x, divisor]) };
        links.push((terms.and(reached, is_below), value));
        reached = terms.and_not(reached, is_below);
    }
    let result = links.into_iter().rfold(x, |rest, (is_taken, value)| terms.ite(is_taken, value, rest));
    let breach = [terms.le(one, x), terms.lt(x, result)];
    Question::new(&breach).plainly_unsat(&terms).is_some()
}

#[test]
fn a_long_chain_needs_no_solver() {
    assert!(is_shown_bounded(None));
}

#[test]
fn no_link_is_passed_over() {
    for wrong in [0, 1, 41, 200, LINKS - 1] {
        assert!(!is_shown_bounded(Some(wrong)), "{wrong}");
    }
}
