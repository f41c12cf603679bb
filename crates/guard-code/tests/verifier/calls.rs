//! Counterexamples that take more than a value for each parameter, held against CPython.

use guard_code::{CodeSpec, Source};
use guard_core::{Context, Spec, Verifier};

use crate::crashes;

const HEADER: &str = "from collections import deque\nfrom dataclasses import dataclass\nfrom typing import *\n";

/// Each crashes only on the sort of call that its counterexample must show by these words.
const CRASHES: [(&str, &str); 8] = [
    ("def f(a: list[int], b: list[int]):\n    a.append(1)\n    b.clear()\n    a.pop()\n", "b=same1"),
    (
        "def f(g: list[set[int]]):\n    if len(g) > 1:\n        g[0].add(1)\n        g[1].clear()\n        g[0].remove(1)\n",
        ":= ",
    ),
    ("def f(xs: Sequence[int]):\n    xs + [1]\n", "xs=("),
    ("def f(xs: Iterable[int]):\n    len(xs)\n", "xs=iter("),
    ("def f(q: deque[int]):\n    q.append(1)\n    q.pop()\n", "maxlen=0"),
    ("def f(a: int, /, b: str = 1, c: int = 2):\n    len(b)\n", "c="),
    (
        "@dataclass\nclass A:\n    n: int\nclass B(A):\n    pass\ndef f(a: A):\n    assert not isinstance(a, B)\n",
        "a=B(",
    ),
    ("class A:\n    def f(self, o: 'A'):\n        assert o is not self\n", ".f(o=same1)"),
];

#[test]
fn each_call_crashes_in_cpython_and_in_a_replay() {
    let verifier = CodeSpec::new().function("f").compile().unwrap();
    let mut calls = Vec::new();
    for (function, words) in CRASHES {
        let text = format!("{HEADER}{function}");
        let source = Source::from(text.as_str());
        let report = verifier.verify(&source).unwrap();
        let found = report.counterexample().unwrap_or_else(|| panic!("{report:?} for\n{function}"));
        assert!(found.call.contains(words), "{found}");
        assert!(verifier.replay(&source, found, &Context::default()).unwrap(), "{found}");
        calls.push((text, found.call.clone()));
    }
    crashes(&calls);
}
