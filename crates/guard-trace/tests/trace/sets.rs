//! Claims about sets, against the standard library's sets and ranges.

use std::collections::BTreeSet;

use guard_core::{Status, Verdict};
use guard_trace::TraceSpec;

use crate::check;

fn status(trace: String) -> Status {
    check(trace, TraceSpec::default()).status()
}

fn expected(is_true: bool) -> Status {
    if is_true { Status::Proved } else { Status::Refuted }
}

/// The set of the places of the bits of `mask`, less 1.
fn set(mask: u8) -> BTreeSet<i8> {
    (0..4).filter(|place| mask >> place & 1 == 1).map(|place| place - 1).collect()
}

fn written(set: &BTreeSet<i8>) -> String {
    let items: Vec<String> = set.iter().map(i8::to_string).collect();
    if items.is_empty() { r"\emptyset".into() } else { format!(r"\{{{}\}}", items.join(", ")) }
}

#[test]
fn finite_sets_combine_as_the_standard_library_says() {
    for case in (0..1u16 << 12).step_by(37) {
        let [a, b, c] = [0, 4, 8].map(|shift| set((case >> shift & 15) as u8));
        let named = format!("$A = {}$, $B = {}$.\n", written(&a), written(&b));
        for (sign, result) in [(r"\cup", &a | &b), (r"\cap", &a & &b), (r"\setminus", &a - &b)] {
            for claimed in [&result, &c] {
                let trace = format!("{named}$A {sign} B = {}$", written(claimed));
                assert_eq!(status(trace.clone()), expected(*claimed == result), "{trace}");
            }
            let trace = format!("{named}$|A {sign} B| = {}$", c.len());
            assert_eq!(status(trace.clone()), expected(c.len() == result.len()), "{trace}");
        }
        assert_eq!(status(format!(r"{named}$A \subseteq B$")), expected(a.is_subset(&b)), "{named}");
    }
}

#[test]
fn intervals_meet_where_their_points_do() {
    let brackets = [("(", ")"), ("[", ")"), ("(", "]"), ("[", "]")];
    let all = [(0, 2), (1, 3), (1, 2), (2, 3)].into_iter().flat_map(|ends| brackets.map(|brackets| (ends, brackets)));
    // Each interval as it is written, and as the halves that lie in it.
    let intervals: Vec<(String, BTreeSet<i8>)> = all
        .map(|((low, high), (open, close))| {
            let halves = 2 * low + i8::from(open == "(")..=2 * high - i8::from(close == ")");
            (format!("{open}{low}, {high}{close}"), halves.collect())
        })
        .collect();
    for case in (0..1usize << 12).step_by(29) {
        let [a, b, c] = [0, 4, 8].map(|shift| &intervals[case >> shift & 15]);
        let trace = format!(r"${} \cap {} = {}$", a.0, b.0, c.0);
        assert_eq!(status(trace.clone()), expected(&a.1 & &b.1 == c.1), "{trace}");
    }
}
