//! Checking a function on its own, held against CPython.

use guard_code::{CodeSpec, Source};
use guard_core::{AssumptionKind, Spec, Status, Verdict, Verifier};

use crate::{check, crashes, python};

const HEADER: &str =
    "import json, logging\nfrom dataclasses import dataclass\nfrom enum import Enum\nfrom typing import *\n";
const IMPORT: &str = "from vendor import Ext, Row, Size, ext\n";
/// What the package turns out to be.
const VENDOR: &str = "
class Ext:
    def send(self, value): pass
    def clear(self, items): items.clear()
    def reset(self, owner): owner.name = None
    def fail(self): raise ValueError
    def __enter__(self): pass
    def __exit__(self, *raised): return True
ext = Ext()
Row, Size = dict, int
";

fn scan() -> CodeSpec {
    CodeSpec::new().function("f").for_scan()
}

#[test]
fn a_function_is_proved_just_where_it_cannot_crash() {
    holds_against_cpython(include_str!("alone.txt"));
}

#[test]
fn a_declaration_counts_only_if_the_code_bears_it_out() {
    holds_against_cpython(include_str!("callees.txt"));
}

#[test]
fn a_callee_of_the_project_must_end() {
    let counter = "class Count:\n    def __iter__(self): return iter(self)\n";
    let steps = "class Steps(Iterator[int]):\n    def __next__(self) -> int: return 1\n";
    for (callee, call) in
        [("def spin() -> None:\n    while True: pass\n", "spin()"), (counter, "[*Count()]"), (steps, "list(Steps())")]
    {
        let source = format!("{HEADER}{IMPORT}{callee}def f() -> None:\n    ext.send(0)\n    {call}\n");
        assert_eq!(check(&source, scan()).status(), Status::Unknown, "{call}");
    }
    let source = format!("{IMPORT}def wait() -> None:\n    while ext.is_busy(): pass\ndef f() -> None: wait()\n");
    let report = check(&source, scan().assume_termination());
    assert!(report.is_proved() && report.assumptions.iter().any(|it| it.kind == AssumptionKind::Termination));
}

#[test]
fn a_while_loop_ends_if_a_measure_falls_on_every_turn() {
    let head = "from collections import deque\ndef g(i: int, n: int, xs: list[int], q: deque[int]) -> None:\n    ext.send(0)\n";
    let is_proved = |body: &str| {
        let caller = "def f(q: deque[int]) -> None: g(0, 1, [1], q)\n";
        check(&format!("{IMPORT}{head}    {body}\n{caller}"), scan()).is_proved()
    };
    for body in [
        "while i < n: ext.send(i); i += 1",
        "while n >= 0 and ext.is_busy(): n -= 2",
        "while i < len(xs): i += 1",
        "while xs: xs.pop()",
        "while q: q.popleft()",
        "while True: break",
    ] {
        assert!(is_proved(body), "{body}");
    }
    for body in [
        "while i < n: i += 1; n += 1",
        "while i != n: i += 1",
        "while n: n -= 1",
        "while i < n or xs: i += 1",
        "while i < n:\n        if xs: continue\n        i += 1",
        "while i < n and i < len(xs):\n        if ext.is_busy(): n -= 1; xs.append(0)\n        else: n += 1; xs.pop()",
        "while i < len(xs): i += 1; xs.append(0)",
        "while xs: xs.pop(); ext.send(xs)",
        "while i < n and (n := n + 1): i += 1",
        "while q: q.append(q.popleft())",
    ] {
        assert!(!is_proved(body), "{body}");
    }
}

#[test]
fn a_module_beside_a_script_hides_the_library_in_json_too() {
    let main = "import math\ndef f(n: int) -> int: return math.gcd(n, 2)\n";
    let status = |source: &Source| CodeSpec::new().compile().unwrap().verify(source).unwrap().status();
    let among = |other| Source::among("tools/run.py", [("tools/run.py", main), (other, "")]).unwrap();
    assert_eq!(status(&among("tools/other.py")), Status::Proved);
    for source in [among("tools/math.py"), Source::from(main).beside(["math".to_owned()])] {
        let again = serde_json::from_value(serde_json::to_value(&source).unwrap()).unwrap();
        assert_eq!([status(&source), status(&again)], [Status::Unknown; 2]);
    }
}

fn holds_against_cpython(cases: &str) {
    let text = cases.replace('\r', "");
    let (mut broken, mut wrong) = (Vec::new(), Vec::new());
    for case in text.split("\n\n").skip(1) {
        let (module, statements) = case.split_once("\n! ").unwrap_or((case, ""));
        let source = format!("{HEADER}{IMPORT}{module}\n");
        let report = check(&source, scan());
        let is_proved_outright = check(&source, CodeSpec::new().function("f")).is_proved();
        if report.is_proved() != statements.is_empty() || (is_proved_outright && !statements.is_empty()) {
            wrong.push(format!("{case}\n{:?}", report.outcome));
        }
        broken.extend((!statements.is_empty()).then(|| (format!("{HEADER}{VENDOR}{module}\n"), statements.to_owned())));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    crashes(&broken);
}

#[test]
fn what_no_declaration_shows_is_not_believed() {
    let text = include_str!("unshown.txt").replace('\r', "");
    let cases: Vec<_> = text.split("\n\n").skip(1).map(|case| case.split_once("\n! ").unwrap()).collect();
    for (module, _) in &cases {
        // A call of another package leaves the function to be checked on its own.
        let alone = module.replace("): return", "): return ext.send(0),");
        for (module, spec) in [(*module, scan()), (&alone, scan()), (*module, CodeSpec::new().function("f"))] {
            assert!(!check(&format!("{HEADER}{IMPORT}{module}\n"), spec).is_proved(), "{module}");
        }
    }
    crashes(&Vec::from_iter(cases.iter().map(|it| (format!("{HEADER}{VENDOR}{}\n", it.0), it.1.to_owned()))));
}

#[test]
fn a_model_may_refuse_its_data_and_a_later_python_is_not_assumed() {
    let model = "from pydantic import BaseModel\nclass User(BaseModel):\n    age: int\n    _seen: int\n";
    for body in ["User(3)", "User()", "user._seen", "list(itertools.batched([1], 1))"] {
        let source = format!("import itertools\n{model}def f(user: User): return {body}\n");
        assert!(!check(&source, scan()).is_proved(), "{body}");
    }
}

#[test]
fn the_imports_of_a_project_must_work() {
    let is_proved = |package: &str, main: &str, other: &str| {
        let main = format!("{main}\nSIZES = [1]\ndef f() -> int: return SIZES[0]\n");
        let modules = [("app/__init__.py", package), ("app/main.py", &main), ("app/other.py", other)];
        let source = Source::among("app/main.py", modules).unwrap();
        [scan(), CodeSpec::new().function("f")].map(|it| it.compile().unwrap().verify(&source).unwrap().is_proved())
    };
    let named = "from .other import size";
    assert_eq!(is_proved("from .main import f", named, "from . import main\nsize = 1"), [true; 2]);
    for (package, main, other) in [
        ("", named, ""),
        ("", "from .absent import size", ""),
        ("", named, "if __name__ == '__main__': size = 1"),
        ("", named, "size = [][0]"),
        ("", named, "from .main import f\nsize = 1"),
        ("from . import main\nmain.SIZES = []", "", ""),
        ("from .main import SIZES as all_sizes\nall_sizes.pop()", "", ""),
    ] {
        assert_eq!(is_proved(package, main, other), [false; 2], "{package} | {main} | {other}");
    }
}

#[test]
fn a_scan_passes_over_a_top_level_that_is_beyond_the_model_but_not_a_faulty_one() {
    let is_proved =
        |top: &str| check(&format!("{HEADER}{IMPORT}{top}\ndef f() -> None: ext.send(0)\n"), scan()).is_proved();
    assert!(is_proved("import shlex\nLEXER = shlex.shlex('a')"));
    for top in ["[][0]", "@dataclass\nclass A:\n    a: int = 0\n    b: int", "def g(x: Missing): pass"] {
        assert!(!is_proved(top), "{top}");
    }
}

#[test]
fn the_description_of_the_library_takes_no_call_that_cpython_refuses() {
    let description = include_str!("../../src/modular/declared/library.stub");
    let refused = python::<String>(&[include_str!("signatures.py")], &description).unwrap_or_default();
    assert!(refused.is_empty(), "{refused:#?}");
}

#[test]
fn only_an_interface_may_leave_its_body_empty() {
    let status = |source: &str, function: &str| {
        check(&format!("{HEADER}import abc\n{source}\n"), CodeSpec::new().function(function).for_scan()).status()
    };
    assert_eq!(status("def f(n: int) -> int: pass", "f"), Status::Refuted);
    assert_ne!(status("from vendor import Ext\ndef f(client: Ext) -> int: ...", "f"), Status::Proved);
    let overload = format!("{HEADER}@overload\ndef f(n: int) -> int: ...\n");
    assert_eq!(check(&overload, CodeSpec::new().function("f")).status(), Status::Unknown);
    for class in ["class A(Protocol):", "class A(abc.ABC):\n    @abc.abstractmethod"] {
        assert_eq!(status(&format!("{class}\n    def f(self) -> int: ..."), "A.f"), Status::Proved, "{class}");
    }
}

#[test]
fn only_a_scan_trusts_the_functions_of_the_source() {
    let source = format!(
        "{IMPORT}def share(n: int) -> int: return 1 // n\ndef f(client: Ext):\n    client.send(1)\n    share(0)\n"
    );
    assert!(check(&source, scan()).is_proved());
    assert_eq!(check(&source, CodeSpec::new().function("f")).status(), Status::Unknown);
}

#[test]
fn imports_are_followed_within_a_project() {
    let verdict = |users: &str| {
        let modules = [
            ("app/__init__.py", "from .users import find"),
            ("app/users.py", users),
            ("app/web/view.py", "from .. import find\ndef f() -> str: return find().upper()"),
        ];
        let source = Source::among("app/web/view.py", modules).unwrap();
        let status = scan().compile().unwrap().verify(&source).unwrap().status();
        let again: Source = serde_json::from_value(serde_json::to_value(&source).unwrap()).unwrap();
        assert_eq!(scan().compile().unwrap().verify(&again).unwrap().status(), status);
        status
    };
    assert_eq!(verdict("def find() -> str: return ''"), Status::Proved);
    for users in
        ["def find() -> str | None: ...", "def find() -> str: ...", "def find(name: str) -> str: return name", ""]
    {
        assert_eq!(verdict(users), Status::Unknown, "{users}");
    }
}

#[test]
fn a_scan_reports_each_crash_and_a_wrong_result_but_no_refusal() {
    let source = "def f(xs: list[int], n: int) -> int:\n    if n < 0:\n        raise ValueError\n    if n != 7:\n        return xs[0] // n\n";
    let report = check(source, scan());
    assert_eq!(Vec::from_iter(report.details.further_calls.keys()), [&1, &2]);
    let mut found: Vec<_> = report.findings().iter().map(|it| it.message.split(':').next().unwrap()).collect();
    found.sort_unstable();
    assert_eq!(
        found,
        [
            "`f` raises IndexError",
            "`f` raises ZeroDivisionError",
            "`f` returns `None`, and is declared to return `int`"
        ]
    );
}

#[test]
fn a_name_that_a_supported_python_lacks_stops_the_import() {
    let with = |import: &str| {
        let source = format!("import sys\n{import}\ndef f(n: int) -> int: return n\n");
        [scan(), CodeSpec::new()].map(|spec| check(&source, spec).status())
    };
    assert_eq!(with("from typing import TypeIs"), [Status::Unknown; 2]);
    assert_eq!(with("if sys.version_info >= (3, 12):\n    from typing import TypeIs"), [Status::Unknown; 2]);
    assert_eq!(with("if sys.version_info >= (3, 13):\n    from typing import TypeIs"), [Status::Proved; 2]);
    assert_eq!(with("try:\n    from typing import TypeIs\nexcept ImportError:\n    pass"), [Status::Proved; 2]);
    let on = |test: &str| with(&format!("if sys.platform {test}:\n    from signal import SIGBREAK"));
    assert_eq!(on("== 'win32'"), [Status::Proved, Status::Unknown]);
    assert_eq!(on("!= 'win32'"), [Status::Unknown; 2]);
}
