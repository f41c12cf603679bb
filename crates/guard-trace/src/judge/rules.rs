//! What a statement is, when it does not follow from what came before. The first row that fits decides.
//!
//! No row can make a claim valid. A statement is an error only if it is false on its face, or goes against premises that
//! are certain: the question's own equations, the line just before it, or values that were just given.

use super::Judge;
use super::situation::Situation;
use crate::read::{Join, cues};

pub(super) const UNFOUNDED: &str = "does not follow from the equations before it";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// It is false at the situation's exception.
    Error,
    /// It sets something up, and is listed.
    Premise,
    /// It is one of the ways for an earlier statement to hold. It is a premise once the others are taken up too.
    Case,
    /// It stands in the way of a proof, for this reason.
    Open(&'static str),
}

pub(super) struct Rule {
    fits: fn(&mut Judge<'_>, &Situation<'_>) -> bool,
    role: Role,
    /// A question, or none, and a trace whose last statement that does not follow fits this row first.
    #[cfg_attr(not(test), expect(dead_code, reason = "the tests hold each row to its example"))]
    example: [&'static str; 2],
}

const RULES: &[Rule] = &[
    Rule {
        example: ["One line is y = 2x, and another is y = 2x + 1. How far apart are they?", "The first is y = 2x."],
        fits: |_, it| it.is_given,
        role: Role::Premise,
    },
    Rule {
        example: ["", "x^2 + 4 = 0\nx = 7"],
        fits: |_, it| it.entailment.always && !it.is_chosen,
        role: Role::Open("follows only because nothing real satisfies the equations before it"),
    },
    Rule {
        example: ["", "k^2 - 6k + 1 < 0\nFirst we solve k^2 - 6k + 1 = 0."],
        fits: |judge, it| it.is_boundary && judge.announces_boundary(it),
        role: Role::Premise,
    },
    Rule {
        example: ["Solve 3x > 6.", "3x = 6"],
        fits: |_, it| it.is_boundary && !it.is_chosen,
        role: Role::Open("gives where an inequality or a formula before it starts to hold, and does not say so"),
    },
    // Errors.
    Rule {
        example: ["", "For all real x, x^2 + 1 > 3x."],
        fits: |judge, it| it.is_firm && judge.is_universal(it),
        role: Role::Error,
    },
    Rule {
        example: ["", "2(x + 3) = 2x + 3"],
        fits: |judge, it| {
            it.may_be_error
                && it.group.premises.is_empty()
                && it.contradicts()
                && !it.has_phrase
                && !judge.problem.is_given
                && judge.is_linear(it.formula)
        },
        role: Role::Error,
    },
    Rule {
        example: ["Solve 2y^2 = 10y.", "Dividing by y gives 2y = 10."],
        fits: |judge, it| it.may_be_error && it.is_from_problem && !it.contradicts() && judge.loses_solutions(it),
        role: Role::Error,
    },
    Rule {
        example: ["", "ax = b\nDividing by a gives x = b/a."],
        fits: |_, it| it.entailment.where_defined && !it.is_chosen,
        role: Role::Open("follows only where it is defined, and may divide by zero"),
    },
    Rule {
        example: ["", "(x - 1)(x - 2) = 0\nx - 1 = 0\nx - 2 = 0"],
        fits: |judge, it| {
            it.case_of.is_some()
                && !it.is_chosen
                && (it.contradicts() || judge.ought_to_follow(it) && !judge.narrows(it))
        },
        role: Role::Case,
    },
    Rule {
        example: ["Solve 7x - 5 = 30.", "Adding 5 gives 7x = 25."],
        fits: |_, it| {
            it.may_be_error && it.is_from_problem && it.contradicts() && !it.agrees_locally() && it.is_equation
        },
        role: Role::Error,
    },
    Rule {
        example: ["", "Total = 18 + 25\nTotal = 42"],
        fits: |judge, it| it.may_be_error && it.contradicts() && it.is_valued && judge.misuses_values(it),
        role: Role::Error,
    },
    Rule {
        example: ["", "2x + 3 = 11\n2x = 14"],
        fits: |judge, it| {
            it.may_be_error
                && it.contradicts()
                && !judge.may_have_complex_solutions(it)
                && !it.has_phrase
                && (!it.is_valued || it.is_from_problem)
                && it.contradicts_line_before()
        },
        role: Role::Error,
    },
    Rule {
        example: ["", "x + y = 10\nx - y = 2\nAdding, 2x = 14."],
        fits: |judge, it| {
            it.may_be_error
                && it.contradicts()
                && !it.has_phrase
                && !it.is_valued
                && !it.agrees_locally()
                && judge.is_from_system(it)
        },
        role: Role::Error,
    },
    Rule {
        example: ["", "2x + 3y = 12\nSolving for y gives y = 4 + 2x/3."],
        fits: |judge, it| it.may_be_error && !it.contradicts() && !it.has_phrase && judge.is_slip(it),
        role: Role::Error,
    },
    // Choices.
    Rule {
        example: ["If x + y = 6 and x - y = 2, how large is xy?", "Given that x + y = 8, go on."],
        fits: |judge, it| judge.miscopies_problem(it),
        role: Role::Open("goes against the equations of the question"),
    },
    Rule {
        example: ["", "2x = 8\nx = 4\nSubstituting x = 5, we are done."],
        fits: |judge, it| it.is_chosen && it.contradicts() && judge.departs_from_solution(it),
        role: Role::Open("is not the value that was found"),
    },
    Rule {
        example: ["", "When a + 5 = 2, or a = -5, it is least."],
        fits: |_, it| {
            it.statement.chain.join == Join::Or
                && it.formula.assignment().is_some()
                && it.contradicts_line_before()
                && it.case_of.is_none()
        },
        role: Role::Open(UNFOUNDED),
    },
    Rule {
        example: ["", "Let x = 3. Let x = 4."],
        fits: |judge, it| it.is_chosen && (judge.replaces_unused_premise(it) || judge.is_offered_as_law(it)),
        role: Role::Open(UNFOUNDED),
    },
    Rule {
        example: ["", "Suppose x = 2."],
        fits: |_, it| it.is_chosen && (it.statement.chain.is_chosen || it.statement.chain.join == Join::Or),
        role: Role::Premise,
    },
    // What is left either sets something up or ought to follow.
    Rule {
        example: ["", "Let f(x + 1) = 2f(x) and f(0) = 1.\nThen f(2) = 5."],
        fits: |judge, it| {
            it.statement.has(cues::DERIVES) && judge.is_constrained_value(it.formula)
                || judge.is_value_of_inverse(it.formula)
        },
        role: Role::Open(UNFOUNDED),
    },
    Rule {
        example: ["", "y^2 >= 0, so y^2 + 2 >= 3."],
        fits: |_, it| it.is_new && it.previous.is_some() && it.statement.has(cues::DERIVES),
        role: Role::Open(UNFOUNDED),
    },
    Rule {
        example: ["", "r(10) = 3"],
        fits: |judge, it| judge.is_value_of_unknown_function(it.formula),
        role: Role::Open("is a value of a function that is not defined"),
    },
    Rule {
        example: ["", "Let v = (3, 4).\nThen |v| = 7."],
        fits: |judge, it| it.formula.vars().iter().all(|name| judge.facts.points.contains_key(name)),
        role: Role::Open(UNFOUNDED),
    },
    Rule {
        example: ["", "Monday - 3 + 4 = 8"],
        fits: |_, it| it.has_phrase && it.is_new && it.may_have_heading(),
        role: Role::Open(super::AMBIGUOUS),
    },
    Rule {
        example: ["", "Cost = 12\nOn Monday: Cost = 15"],
        fits: |judge, it| judge.names_quantity(it),
        role: Role::Premise,
    },
    Rule {
        example: ["", "sin^2 x - cos^2 x = 1"],
        fits: |judge, it| it.is_new && judge.looks_like_law(it),
        role: Role::Open(super::identity::NOT_SHOWN),
    },
    Rule {
        example: ["", "y = 2x + 1\ny = 2x + 5"],
        fits: |judge, it| it.contradicts() || judge.breaks_congruence(&it.statement.formula),
        role: Role::Open(UNFOUNDED),
    },
    Rule {
        example: ["", "We need 4n ≥ 10, so n ≥ 3."],
        fits: |judge, it| !it.is_new && judge.ought_to_follow(it) && !judge.narrows(it),
        role: Role::Open(UNFOUNDED),
    },
    Rule { example: ["", "3n + 4 = 31"], fits: |_, _| true, role: Role::Premise },
];

impl Judge<'_> {
    pub(super) fn role(&mut self, situation: &Situation<'_>) -> Role {
        let row = RULES.iter().position(|rule| (rule.fits)(self, situation));
        #[cfg(test)]
        tests::FITTED.with_borrow_mut(|fitted| fitted.extend(row));
        row.map_or(Role::Open(UNFOUNDED), |row| RULES[row].role)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use guard_core::{Spec, Verifier};

    use crate::TraceSpec;

    thread_local!(pub static FITTED: RefCell<Vec<usize>> = RefCell::default());

    #[test]
    fn each_row_is_the_first_to_fit_its_example() {
        let fitted = |[problem, trace]: [&str; 2]| {
            let spec = if problem.is_empty() { TraceSpec::default() } else { TraceSpec::default().problem(problem) };
            drop(spec.compile().unwrap().verify(&trace.into()).unwrap());
            FITTED.take().pop()
        };
        let all = super::RULES.iter().enumerate().map(|(row, rule)| (row, rule.example, fitted(rule.example)));
        assert_eq!(all.filter(|(row, _, fitted)| *fitted != Some(*row)).collect::<Vec<_>>(), []);
    }
}
