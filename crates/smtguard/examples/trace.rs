//! Marks each step of a solution, and computes a reward from its answer alone.

use smtguard::trace::{AnswerMatch, Trace, TraceSpec, check_answer};
use smtguard::{Error, Spec, Verdict, Verifier};

fn main() -> Result<(), Error> {
    let solution = "Subtracting 6 gives 3x = 27.\nSo x = 9.\nThe answer is \\boxed{9}.";
    let verifier = TraceSpec::default().problem("Solve 3x + 6 = 21.").answer("5").compile()?;
    let report = verifier.verify(&Trace::from(solution))?;

    for (line, step) in solution.lines().zip(&report.details.steps) {
        println!("{:8} {line}", step.status);
    }
    for finding in report.findings() {
        println!("{}: {}", finding.rule, finding.message);
    }
    println!("reward: {}", u8::from(check_answer(solution, "5") == AnswerMatch::Equal));
    Ok(())
}
