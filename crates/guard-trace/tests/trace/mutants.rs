//! Solutions with one digit, sign, operator or relation changed, in nine notations. `mutants.py` makes them, and has
//! SymPy say which are false.

use std::collections::BTreeMap;

use guard_core::{Status, Verdict};
use guard_trace::TraceSpec;

use crate::{ask, check, skip};

#[test]
fn every_solution_is_proved_and_no_false_mutant_is() {
    let count = guard_testing::mutants(1000).to_string();
    let (program, solutions) = (include_str!("mutants.py"), include_str!("solutions.txt"));
    let Some(lines) = ask("python3", &["-c", program, &count], solutions.to_owned()) else { return };
    if lines == ["missing"] {
        return skip("SymPy");
    }
    assert_eq!(lines.len(), 9 * solutions.lines().count() + count.parse::<usize>().unwrap());
    let mut counts = BTreeMap::<_, usize>::new();
    for line in &lines {
        let [text, judgement]: [String; 2] = serde_json::from_str(line).unwrap();
        let status = check(text.as_str(), TraceSpec::default()).status();
        match judgement.as_str() {
            "original" => assert_eq!(status, Status::Proved, "{text}"),
            "false" => assert_ne!(status, Status::Proved, "{text}"),
            _ => {}
        }
        *counts.entry(format!("{judgement}, {status}")).or_default() += 1;
    }
    println!("{counts:?}");
    assert!(counts["false, refuted"] > counts["false, unknown"], "{counts:?}");
}
