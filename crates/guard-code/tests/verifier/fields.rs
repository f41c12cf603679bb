//! What a module's own code can leave in the fields of an instance that is passed in.

use guard_code::{CodeSpec, Source};
use guard_core::{Spec, Status, Verdict, Verifier};

use crate::{check, crashes};

fn is_proved(methods: &str, result: &str) -> bool {
    let class = "from dataclasses import dataclass\n@dataclass\nclass A:\n x: int\n";
    let source = format!("{class}{methods}\ndef f(a: A):\n return {result}\n");
    check(&source, CodeSpec::new().function("f")).is_proved()
}

#[test]
fn a_field_that_the_module_deletes_may_be_missing() {
    assert!(is_proved(" def drop(self): self.x = object()", "a.x"));
    for deletion in ["del self.x", "delattr(self, 'x')", "self.__dict__.clear()", "del self.__dict__['x']"] {
        assert!(!is_proved(&format!(" def drop(self): {deletion}"), "a.x"), "{deletion}");
    }
}

#[test]
fn an_annotation_does_not_hide_what_the_module_passes() {
    let with = |call: &str| {
        let setters = " def put(self, k: int): self.x = k\n def relay(self, k: int): self.put(k)\n";
        is_proved(&format!("{setters} def reset(self, n: int): {call}"), "range(a.x)")
    };
    for call in ["self.put(0)", "self.relay(n // 2)", "A.put(self, n)"] {
        assert!(with(call), "{call}");
    }
    for call in ["self.put(None)", "self.relay(k=n / 2)", "A.put(self, '')", "list(map(self.put, [None]))"] {
        assert!(!with(call), "{call}");
    }
    assert!(!is_proved("def make(k: int): return A(k)\ndef empty(): return make(None)", "a.x + 1"));
}

/// The classes that a case can use without defining them, each with a function that relies on its annotation.
const STOCK: [(&str, &str, &str); 4] = [
    ("A", "@dataclass\nclass A:\n n: int\n", "def f(a: A): return a.n & 1"),
    ("L", "@dataclass\nclass L:\n xs: list[int]\n", "def f(l: L): return l.xs[-1] & 1 if len(l.xs) else l.xs[:]"),
    ("T", "class T(TypedDict):\n n: int\n", "def f(t: T): return t['n'] & 1"),
    ("N", "class N(NamedTuple):\n xs: list[int]\n", "def f(n: N): return sum(n.xs)"),
];

fn module(case: &str) -> String {
    let is_named = |name: &str| case.split(|it: char| !it.is_alphanumeric()).any(|word| word == name);
    let (name, class, function) = STOCK.into_iter().find(|stock| is_named(stock.0)).unwrap_or_default();
    let class = if case.contains(&format!("class {name}")) { "" } else { class };
    let function = if case.contains("def f(") { "" } else { function };
    format!("from dataclasses import dataclass, field\nfrom typing import *\n{class}{case}\n{function}\n")
}

#[test]
fn an_annotation_is_believed_just_where_the_module_keeps_to_it() {
    let text = include_str!("stores.txt").replace('\r', "");
    let (mut broken, mut wrong) = (Vec::new(), Vec::new());
    for case in text.split("\n\n").skip(1) {
        let (source, statements) = case.split_once("\n! ").unwrap_or((case, ""));
        let source = module(source);
        let report = check(&source, CodeSpec::new().function("f"));
        if report.is_proved() != statements.is_empty() {
            wrong.push(format!("{case}\n{:?}", report.outcome));
        }
        broken.extend((!statements.is_empty()).then(|| (source, statements.to_owned())));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    crashes(&broken);
}

#[test]
fn what_is_left_to_callers_is_listed() {
    let assumes = |source: &str, words: &str| {
        let report = check(source, CodeSpec::new().function("f"));
        report.is_proved() && report.assumptions.iter().any(|it| it.message.contains(words))
    };
    for (name, _, _) in STOCK {
        assert!(assumes(&module(&format!("# {name}")), "keep the fields"), "{name}");
    }
    assert!(assumes("def f(d: dict[str, int]): return d.get('a')", "just that type"));
    assert!(assumes("def f(s: str): assert str(s) == s", "just that type"));
    assert!(!assumes("def f(s: str): return s.strip()", "just that type"));
}

#[test]
fn a_subclass_of_the_module_counts_in_a_comparison() {
    let with =
        |body: &str| format!("from enum import Enum\nclass C(str, Enum):\n X = 'a'\ndef f(s: str): return {body}\n");
    assert!(!check(&with("s"), CodeSpec::new().function("f").equivalent_to(with("str(s)"))).is_proved());
}

#[test]
fn a_neighbour_is_not_the_library() {
    let status = |neighbour: &str| {
        let source = Source::from("import calendar\ndef f(y: int): return calendar.isleap(y)\n");
        CodeSpec::new().compile().unwrap().verify(&source.beside([neighbour.to_owned()])).unwrap().status()
    };
    assert_eq!([status("calendar"), status("random")], [Status::Unknown, Status::Proved]);
}
