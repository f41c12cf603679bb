//! Answers that have the right value and do none of the work, such as the question's own formula.

use super::shape::Answer;
use crate::kernel::expr::{Expr, Op};
use crate::names::Names;
use crate::read::{Mode, Parser, Tok, lex};

/// The most formulas of a question that an answer is held against.
const MOST_FORMULAS: usize = 64;

/// The numbers, variables and operators that `expr` is written with, in no order that it could choose.
fn pieces(expr: &Expr) -> Vec<String> {
    let mut pieces = Vec::new();
    expr.visit(&mut |part| match part {
        Expr::Num(value, _) => pieces.push(value.to_string()),
        Expr::Var(var) => pieces.push(format!("#{var}")),
        Expr::Op(Op::Integral(_) | Op::Limit(_), _) => pieces.push("calculus".into()),
        Expr::Op(op, _) => pieces.push(format!("{op:?}")),
    });
    pieces.sort_unstable();
    pieces
}

/// How many pieces only one of them has.
fn distance(these: &[String], those: &[String]) -> usize {
    let (mut shared, mut rest) = (0, those);
    for piece in these {
        rest = &rest[rest.partition_point(|other| other < piece)..];
        if rest.first() == Some(piece) {
            (shared, rest) = (shared + 1, &rest[1..]);
        }
    }
    these.len() + those.len() - 2 * shared
}

/// Whether `given` leaves undone a calculation that `expected` has done.
fn is_unevaluated(given: &Expr, expected: &Expr) -> bool {
    use Op::*;
    let is_task = |op| {
        matches!(
            op,
            Integral(_) | Limit(_) | Derivative(_) | Sum(_) | Product(_) | Gcd | Lcm | Mod | Min | Max | Totient
        )
    };
    let is_arithmetic = !given.has(|op| !matches!(op, Add | Mul | Neg | Inv | Unit(_))) && given.vars().is_empty();
    let is_sum = is_arithmetic && given.leaves() > 1 + usize::from(given.has(|op| op == Inv));
    given.has(is_task) && !expected.has(is_task) || is_sum && expected.literal().is_some()
}

/// Whether `given`, which equals `expected`, is a calculation still to do. `equals` says whether a formula has that value.
pub(super) fn is_echo(
    given: &Answer,
    expected: &Answer,
    problem: Option<&str>,
    names: &mut Names,
    mut equals: impl FnMut(&Expr, &mut Names) -> bool,
) -> bool {
    let Some((given, expected)) = given.value().zip(expected.value()) else { return false };
    if given.literal().is_some() || given.is_lowest_fraction() || given == expected {
        return false;
    }
    if is_unevaluated(given, expected) {
        return true;
    }
    let Some(problem) = problem else { return false };
    let (ours, tokens) = (pieces(given), lex(problem, 0..problem.len(), Mode::Prose));
    // `√144` only restates "the square root of 144".
    let is_exact = expected.literal().is_some() || expected.is_lowest_fraction();
    let is_function = |op: Op| op.is_trigonometric() || matches!(op, Op::Root(_) | Op::Log | Op::Ln | Op::Abs);
    let is_applied = matches!(given, Expr::Op(op, args) if is_function(*op) && args[0].literal().is_some());
    if is_exact && is_applied && tokens.iter().any(|token| ours.contains(&problem[token.range()].to_owned())) {
        return true;
    }
    let from_expected = distance(&ours, &pieces(expected));
    let ends =
        |kind: Tok| super::sentence::is_wordy(kind) || matches!(kind, Tok::Rel(_) | Tok::Edge | Tok::Line | Tok::Stop);
    tokens.split(|token| ends(token.kind)).filter(|run| run.len() > 1).take(MOST_FORMULAS).any(|run| {
        let formula = Parser::new(problem, run, names).expression();
        formula.is_some_and(|formula| distance(&ours, &pieces(&formula)) < from_expected && equals(&formula, names))
    })
}
