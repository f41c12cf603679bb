//! What is taken to be importable, held against CPython.

use guard_code::CodeSpec;
use guard_core::Verdict;

use crate::{check, python};

const ORACLE: &str = "
import json, sys, warnings
warnings.simplefilter('ignore')
for source in json.load(sys.stdin):
    try:
        exec(source, {'__name__': '__main__'})
        print('true')
    except Exception:
        print('false')
";

/// No top level that CPython refuses is let through, and at least one in `parts` of the others is.
fn agree(tops: Vec<String>, parts: usize) {
    let Some(loads) = python::<bool>(&[ORACLE], &tops) else { return };
    let mut proved = 0;
    for (top, &loads) in tops.iter().zip(&loads) {
        let is_proved =
            check(&format!("{top}\ndef f() -> None:\n    pass\n"), CodeSpec::new().function("f")).is_proved();
        assert!(loads || !is_proved, "CPython cannot import\n{top}");
        proved += usize::from(is_proved);
    }
    let valid = loads.iter().filter(|&&loads| loads).count();
    assert!(valid < tops.len() && proved * parts >= valid, "{proved} proved of {valid} valid");
}

fn joined(random: &mut fastrand::Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(1..=most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

#[test]
fn regular_expressions() {
    let pieces: Vec<&str> =
        r"a z 0 ( ) (?: (?P<n> (? [ ] [^ - * + ? {2} {3,1} { } | ^ $ . \d \b \q \. \x4 \1 \\".split(' ').collect();
    let random = &mut fastrand::Rng::with_seed(1);
    agree((0..3_000).map(|_| format!("import re\nre.compile(r'{}')", joined(random, &pieces, 6))).collect(), 2);
}

#[test]
fn dataclasses() {
    let header = "from dataclasses import *\nfrom typing import ClassVar\n";
    let fields = [
        "    a: int\n",
        "    b: int = 0\n",
        "    c: list = []\n",
        "    d: list = field(default_factory=list)\n",
        "    e: int = field(kw_only=True)\n",
        "    g: ClassVar[list] = []\n",
        "    h: tuple = ()\n",
        "    i: int = field(init=False)\n",
    ];
    let options = ["", "", "frozen=True", "kw_only=True", "order=True, eq=False"];
    let random = &mut fastrand::Rng::with_seed(1);
    let mut class = |head: &str| {
        format!("@dataclass({})\nclass {head}:\n{}", joined(random, &options, 1), joined(random, &fields, 2))
    };
    agree((0..1_000).map(|_| format!("{header}{}{}", class("A"), class("B(A)"))).collect(), 2);
}
