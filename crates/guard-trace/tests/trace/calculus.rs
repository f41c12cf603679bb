//! Integrals, limits, series and matrices, against SymPy and numerical quadrature.

use std::collections::BTreeMap;

use guard_core::{Status, Verdict};
use guard_trace::TraceSpec;

use crate::{ask, check, skip};

#[test]
fn most_claims_are_decided_and_none_wrongly() {
    let count = guard_testing::mutants(100).to_string();
    let Some(lines) = ask("python3", &["-c", include_str!("calculus.py"), &count], String::new()) else { return };
    if lines == ["missing"] {
        return skip("SymPy");
    }
    assert_eq!(lines.len(), 2 * count.parse::<usize>().unwrap());
    let mut counts = BTreeMap::<String, (usize, usize)>::new();
    for line in &lines {
        let (kind, text, is_true): (String, String, bool) = serde_json::from_str(line).unwrap();
        let status = check(text.as_str(), TraceSpec::default()).status();
        assert_ne!(status, if is_true { Status::Refuted } else { Status::Proved }, "{text}");
        let (proved, true_ones) = counts.entry(kind).or_default();
        *proved += usize::from(status == Status::Proved);
        *true_ones += usize::from(is_true);
    }
    assert!(counts.values().all(|(proved, true_ones)| 2 * proved > *true_ones), "{counts:?}");
}
