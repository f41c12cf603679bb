//! The answer-only call.

use guard_trace::AnswerMatch::{Different, Equal, Missing, Undecided};
use guard_trace::{TraceSpec, check_answer};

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
