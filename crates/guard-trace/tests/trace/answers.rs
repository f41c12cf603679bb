//! The answer-only call.

use guard_core::{Spec, Status, Verdict};
use guard_trace::AnswerMatch::{Different, Equal, Missing, Undecided};
use guard_trace::{Check, TraceSpec, check_answer};

use crate::check;

#[test]
fn answers_compare_by_value() {
    for (solution, expected, result) in [
        (r"\boxed{\frac{2}{4}}", "0.5", Equal),
        (r"\boxed{0.333}", "1/3", Different),
        ("#### 1,250", "1250", Equal),
        ("THE ANSWER IS 7.\r\n", "7", Equal),
        (r"\boxed{[1, 2)}", r"1 \le t < 2", Equal),
        (r"\boxed{(1, 2)}", "(2, 1)", Different),
        (r"\boxed{2, 1}", r"\{1, 2\}", Equal),
        (r"\boxed{1} or maybe \boxed{2}", "2", Different),
        (r"\boxed{\text{(D) } 12}", "D", Equal),
        (r"\boxed{\int f}", "2", Undecided),
        (r"The box is cut: \boxed{2", "2", Missing),
        (r"\boxed{3:00}", "3:00", Equal),
        (r"\boxed{10:30}", "11:33", Undecided),
        ("The answer is 5 and a half.", "5", Different),
        ("Answer: - 5", "5", Different),
        ("The answer is 5\nor 6.", "5", Different),
        (r"\boxed{1\text{ m}^2}", r"100\text{ cm}^2", Different),
        (r"\boxed{1\text{ m}^2}", r"10000\text{ cm}^2", Equal),
        (r"\boxed{1\text{ g}}", r"1\text{ m}", Undecided),
        (r"\boxed{\ln(x - 1)}", r"\ln(1 - x)", Undecided),
        (r"\boxed{y = 2, x = 1}", "(2, 1)", Undecided),
        ("I give up.", "2", Missing),
    ] {
        assert_eq!(check_answer(solution, expected), result, "{solution}");
    }
}

#[test]
fn the_answer_is_compared_whatever_the_steps_do() {
    let matches = |trace: &str| check(trace, TraceSpec::default().answer("4")).details.answer_matches;
    assert_eq!(matches("1 + 1 = 3\n#### 4"), Some(true));
    assert_eq!(matches("1 + 1 = 2\n#### 5"), Some(false));
    assert_eq!(check("1 + 1 = 2", TraceSpec::default()).details.answer_matches, None);
}

#[test]
fn a_reward_cannot_be_had_without_giving_the_answer() {
    for (solution, expected, result) in [
        (r"<think>\boxed{41}</think> No idea.", "41", Missing),
        (r"Perhaps \boxed{41}</think> It is 40.", "41", Different),
        (r"<think>So \boxed{41}", "41", Missing),
        (r"<think>a</think>\boxed{41}<think>or", "41", Missing),
        (r"\boxed{41} or 42", "41", Different),
        (r"It is $\boxed{41}$ (or maybe 42).", "41", Different),
        (r"40 or $\boxed{41}$", "41", Different),
        (r"It cannot be \boxed{41}.", "41", Undecided),
        (r"\boxed{41} is wrong.", "41", Undecided),
        (r"$-\boxed{41}$", "41", Undecided),
        (r"$\boxed{41} + 1$", "41", Undecided),
        (r"$\sqrt{\boxed{41}}$", "41", Undecided),
        (r"\boxed{41}. No, the answer is 40.", "41", Undecided),
        ("One way gives \\boxed{40}.\nAnother gives \\boxed{41}.", "41", Undecided),
        (r"\boxed{39=40=41}", "41", Undecided),
        (r"\boxed{2x+1=83}", "x=41", Undecided),
        (r"\boxed{2x+1<83}", "x<41", Undecided),
        (r"\boxed{40+1}", "41", Undecided),
        (r"\boxed{\int_0^{41} 1\,dx}", "41", Undecided),
        (r"\boxed{0}", "x+2y-1=0", Different),
        (r"\boxed{3,3,7}", "3,7,7", Different),
        (r"\boxed{41\%}", r"41\text{ cm}", Undecided),
        ("She earns 41 million.", "41", Different),
    ] {
        assert_eq!(check_answer(solution, expected), result, "{solution}");
    }
}

#[test]
fn right_answers_match_in_many_spellings() {
    for (solution, expected) in [
        (r"<think>\boxed{1}</think><answer>41</answer>", "41"),
        ("- \\boxed{41}", "41"),
        (r"\boxed{\frac12}, or 0.5", "1/2"),
        (r"$\boxed{\frac23}$, or about 0.67", "2/3"),
        (r"$\boxed{30}^\circ$", "30"),
        (r"\boxed{|a-b| = 6}", "6"),
        (r"\boxed{6 \cdot 7 = 42}", "42"),
        (r"\boxed{\textbf{(C)}\ 12}", "12"),
        (r"\boxed{12}", "(C) 12"),
        (r"\boxed{C, A}", "AC"),
        ("The answer is forty-one.<|eot_id|>", "41"),
        ("So each of the 3 boxes holds **14** pens.", "14"),
        ("Hence the period is $\\pi$.", "\\pi"),
        (r"\boxed{1.5万}", "15000"),
        (r"\boxed{120, 240}", "120,240"),
        (r"\boxed{\{x \mid x > 2\}}", r"(2, \infty)"),
        (r"\boxed{\frac13}", "0.3333333333333333"),
        (r"\boxed{8^{40000}}", "2^{120000}"),
        (r"\boxed{7, 3, 7}", "3,7,7"),
    ] {
        assert_eq!(check_answer(solution, expected), Equal, "{solution}");
    }
}

#[test]
fn the_questions_own_formula_is_no_answer() {
    let verifier = TraceSpec::default().problem("Factor $x^2 - x - 6$.").answer("(x-3)(x+2)").compile().unwrap();
    let results =
        ["x^2 - x - 6", "-6 - x + x^2 + 0", "(2+x)(x-3)"].map(|it| verifier.check_answer(&format!("\\boxed{{{it}}}")));
    assert_eq!(results, [Undecided, Undecided, Equal]);
}

#[test]
fn a_tolerance_is_relative_and_any_listed_answer_is_accepted() {
    let verifier = TraceSpec::default().answers(["200", r"\pi"]).tolerance(0.01).compile().unwrap();
    let results = ["202", "202.1", "3.14", "3.1"].map(|it| verifier.check_answer(&format!("#### {it}")));
    assert_eq!(results, [Equal, Different, Equal, Different]);
    assert!(TraceSpec::default().answer("1").tolerance(-0.1).compile().is_err());
    assert!(serde_json::from_str::<TraceSpec>(r#"{"answer": []}"#).unwrap().compile().is_err());
}

#[test]
fn checking_only_the_answer_skips_the_steps() {
    let report = |trace: &str| check(trace, TraceSpec::default().answer("4").check(Check::Answer));
    let outcome = |trace: &str| (report(trace).status(), report(trace).details.answer_status.unwrap());
    assert_eq!(outcome("1 + 1 = 3\n#### 4"), (Status::Proved, Equal));
    assert_eq!(outcome("#### 5"), (Status::Refuted, Different));
    assert_eq!(outcome("Who can say?"), (Status::Unknown, Missing));
    assert!(report("#### 4").details.steps.is_empty());
    assert!(TraceSpec::default().check(Check::Answer).compile().is_err());
}

#[test]
fn what_stands_round_an_answer_cannot_offer_another() {
    for solution in [
        r"\boxed{52}, 53, 54",
        r"\boxed{52} to 60",
        r"Perhaps 50, 51, \boxed{52}",
        r"It is \boxed{52} thousand.",
        r"It is \boxed{52} cubed.",
        r"It is negative \boxed{52}.",
        r"It is half of \boxed{52}.",
        r"$y < \boxed{52}$",
        r"结果是 \boxed{52} 亿。",
        "I do not believe the answer is 52.",
        "So he does not own 52 cards.",
        "\\boxed{52}\nOops, that is wrong. It is 25.",
        r"\boxed{52} (though it might be 25)",
        "#### 52\n25",
        "Answer: 51\nAnswer: 52",
        r"It is 25. $\phantom{\boxed{52}}$",
        r"\boxed{4y = 52}",
        r"\boxed{5 2}",
    ] {
        assert_ne!(check_answer(solution, "52"), Equal, "{solution}");
    }
    for solution in [
        r"The number of pupils who do not swim is \boxed{52}.",
        r"She has \boxed{52} cards after 3 days.",
        "There are 4 suits of 13.\n\\boxed{52}\nThe number of suits is 4.",
        r"Final answer - \boxed{52}",
        r#"{"answer": "52", "steps": 3}"#,
        "So she has 52 cards after 3 days.",
        r"It is \boxed{52} cm, or 0.52 m.",
    ] {
        assert_eq!(check_answer(solution, "52"), Equal, "{solution}");
    }
}

#[test]
fn a_unit_that_is_not_known_converts_to_nothing() {
    for (solution, expected, is_equal) in [
        (r"\boxed{8 \text{ kW}}", r"8 \text{ W}", false),
        (r"\boxed{8 \text{ m}^2}", r"8 \text{ m}", false),
        (r"\boxed{8 \text{ km/h}}", r"8 \text{ km}", false),
        (r"\boxed{8 \text{ m east}}", r"8 \text{ m west}", false),
        (r"\boxed{8} days", "8 hours", false),
        (r"\boxed{£8}", "$8", false),
        (r"\boxed{8克}", "8千克", false),
        (r"\boxed{0.8\%}", "0.8", false),
        (r"\boxed{8 \text{ square meters}}", r"8 \text{ m}^2", true),
        (r"\boxed{8 \text{ red apples}}", "8", true),
        (r"\boxed{8 \text{ grams}}", "8 g", true),
        (r"\boxed{8}", "8 m/s", true),
    ] {
        assert_eq!(check_answer(solution, expected) == Equal, is_equal, "{solution} for {expected}");
    }
}

#[test]
fn other_spellings_of_the_expected_answer_match() {
    for (solution, expected) in [
        (r"\boxed{2-i}", r"2-\text{i}"),
        (r"\boxed{2-5i}", "2 - 5*I"),
        (r"\boxed{\text{No}}", "false"),
        (r"\boxed{(-\infty, 1)}", "(-oo, 1)"),
        (r"\boxed{g(x) = 3x}", "y = 3x"),
        (r"\boxed{212_3}", "212"),
        (r"\boxed{\ln 5}", "log(5)"),
        (r"\boxed{\frac{\pi}{3}+2k\pi}", r"\frac{\pi}{3}+2n\pi"),
        (r"\boxed{0.\overline{6}}", "2/3"),
        (r"\boxed{4:30 \text{ PM}}", "16:30"),
        (r"故选：$\text{B}$．", "B"),
    ] {
        assert_eq!(check_answer(solution, expected), Equal, "{solution} for {expected}");
    }
}

#[test]
fn the_question_settles_what_an_answer_means() {
    let options = "What is 6 × 7? (A) 13 (B) 42 (C) 67";
    for (problem, solution, expected, is_equal) in [
        (options, r"\boxed{42}", "B", true),
        (options, r"\boxed{B}", "42", true),
        (options, r"\boxed{C}", "42", false),
        ("How many million live there?", r"\boxed{9} million", "9", true),
        ("Find t^2.", r"\boxed{t^2 = 9}", "9", true),
        ("Find t.", r"\boxed{t^2 = 9}", "9", false),
        ("Solve for t.", r"\boxed{u = 9}", "9", false),
        ("Arrange 9, 4, 6 from the least.", r"\boxed{9, 4, 6}", "4, 6, 9", false),
        ("What is the square root of 81?", r"\boxed{\sqrt{81}}", "9", false),
        ("Write the sum in terms of m.", r"\boxed{9}", "9 m", false),
    ] {
        let verifier = TraceSpec::default().problem(problem).answer(expected).compile().unwrap();
        assert_eq!(verifier.check_answer(solution) == Equal, is_equal, "{solution} to {problem}");
    }
}
