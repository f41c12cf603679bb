//! The parser and the lowering, held against CPython on random conditions.

use std::io::Write;
use std::process::{Command, Stdio};

use guard_expr::{Condition, Scope, Val};
use guard_smt::{Model, Range, Term, Terms, Value};

/// `x` and `y` are unknown integers, `opt` is `None` or `y`, and `data` is three bytes, of which one is unknown.
struct Names {
    terms: Terms,
    x: Term,
    y: Term,
}

impl Names {
    fn new() -> Self {
        let mut terms = Terms::default();
        let [x, y] = ["x", "y"].map(|name| terms.int_var_in(name, Range::new(-9, 9)));
        Self { terms, x, y }
    }
}

impl Scope for Names {
    fn terms(&mut self) -> &mut Terms {
        &mut self.terms
    }

    fn name(&mut self, name: &str, _: bool) -> Result<Val, String> {
        let terms = &mut self.terms;
        Ok(match name {
            "x" => Val::Int(self.x),
            "y" => Val::Int(self.y),
            "opt" => {
                let absent = terms.lt(self.x, self.y);
                Val::choose(terms, absent, Val::None, Val::Int(self.y))
            }
            "data" => Val::Bytes([terms.bits(8, 1u8), terms.wrap(self.x, 8), terms.bits(8, 1u8)].into()),
            _ => return Err(format!("`{name}` is not defined")),
        })
    }
}

const LEAVES: [&str; 12] = ["x", "y", "x", "y", "opt", "0", "1", "2", "-3", "0x10", "True", "None"];
const FORMS: [&str; 52] = [
    "_ + _",
    "_ - _",
    "_ * _",
    "_ // _",
    "_ % _",
    "_ & _",
    "_ | _",
    "_ ^ _",
    "(_) >> y",
    "((_) << y)",
    "(-x ** 2)",
    "-(_)",
    "~(_)",
    "(_)",
    "(not _)",
    "(_ and _)",
    "(_ or _)",
    "(_ and _ or _)",
    "(_ if _ else _)",
    "(_ < _)",
    "(_ <= _ < _)",
    "(_ == _)",
    "(_ != _ >= _)",
    "((_) is None)",
    "(_ in (_, _))",
    "(_ not in [_])",
    "(_ in range(y))",
    "abs(_)",
    "min(_, _)",
    "max([_, _])",
    "bool(_)",
    "int(_)",
    "((_) / 4 > _)",
    "(0.5 * x < _)",
    "data[_]",
    "len(data[1:])",
    "(_ in data)",
    "data.count(b'\\x01')",
    "data.find(b'\\2\\1')",
    "data.endswith((b'\\0\\1', b'a'))",
    "(data[:2] + b'a' == b'\\1\\3a')",
    "(_, _)[_]",
    "len('abc'[x:y])",
    "('abc'[_] < 'b')",
    "all(_ > i for i in range(y))",
    "any(_ // i for i in range(x, y))",
    "all(6 // (i - x) for i in range(y) if i != 2)",
    "any(i + j == _ for i in (1, 2) for j in range(3))",
    "sum(i for i in range(4) if i < _)",
    "all([_ % i for i in range(2, -1, -1)])",
    "([_] == [_])",
    "(1e1 > _)",
];

fn expression(random: &mut fastrand::Rng, depth: u32) -> String {
    if depth == 0 {
        return random.choice(LEAVES).unwrap().to_owned();
    }
    let form = random.choice(FORMS).unwrap();
    let mut part = |c| {
        if c == '_' {
            let depth = random.u32(..depth);
            expression(random, depth)
        } else {
            String::from(c)
        }
    };
    form.chars().map(&mut part).collect()
}

const ORACLE: &str = r#"
import sys
for line in sys.stdin.read().splitlines():
    x, y, text = line.split(" ", 2)
    x, y = int(x), int(y)
    try:
        print(bool(eval(text, {"x": x, "y": y, "opt": None if x < y else y, "data": bytes([1, x % 256, 1])})))
    except (ArithmeticError, LookupError, TypeError, ValueError):
        print("raises")
"#;

#[test]
fn conditions_mean_what_they_mean_in_python() {
    if !guard_testing::is_installed("python3") {
        return;
    }
    let mut random = fastrand::Rng::with_seed(1);
    let cases: Vec<_> = (0..6000).map(|_| (random.i8(-4..6), random.i8(-3..6), expression(&mut random, 3))).collect();
    let mut python = Command::new("python3");
    let mut python =
        python.args(["-Wignore", "-c", ORACLE]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = python.stdin.take().unwrap();
    cases.iter().for_each(|(x, y, text)| writeln!(input, "{x} {y} {text}").unwrap());
    drop(input);
    let answers = String::from_utf8(python.wait_with_output().unwrap().stdout).unwrap();

    let mut compared = 0;
    for ((x, y, text), expected) in cases.iter().zip(answers.lines()) {
        let (mut names, mut model) = (Names::new(), Model::default());
        let lowered = Condition::parse(text, "test").unwrap().lower(&mut names).unwrap();
        model.set(&names.terms, names.x, Value::Int((*x).into()));
        model.set(&names.terms, names.y, Value::Int((*y).into()));
        let holds = |term| model.eval(&names.terms, term).unwrap().as_bool().unwrap();
        if !lowered.gaps.iter().any(|gap| holds(gap.0)) {
            let ours = [(lowered.raises, "raises"), (lowered.value, "True")].into_iter().find(|case| holds(case.0));
            assert_eq!(ours.map_or("False", |case| case.1), expected, "x = {x}, y = {y}: {text}");
            compared += 1;
        }
    }
    assert!(compared > 5500, "only {compared} were compared");
}

#[test]
fn a_mistake_names_its_cause_and_its_column() {
    for (text, column, message) in [
        ("x = 1", 3, "write `==`"),
        ("x > 0 && y", 7, "write `and`"),
        ("(x + 1", 7, "ends where"),
        ("x < 010", 5, "not a number"),
        ("all(z for i in range(0))", 5, "`z` is not defined"),
        ("implies(x)", 1, "cannot take 1 arguments"),
        ("x.y", 1, "no attribute"),
    ] {
        let error =
            Condition::parse(text, "ensures[0]").and_then(|parsed| parsed.lower(&mut Names::new())).unwrap_err();
        assert!(error.message.contains(message), "{text}: {error}");
        assert_eq!(error.span.unwrap().column, column, "{text}");
    }
}

#[test]
fn deep_and_long_conditions_are_refused_and_those_below_the_limit_are_lowered() {
    let lower = |text: String| Condition::parse(&text, "test").and_then(|parsed| parsed.lower(&mut Names::new()));
    for text in
        ["(".repeat(20_000), "-".repeat(20_000), "x+".repeat(20_000) + "x", "x".repeat(100_000), "not ".repeat(9_000)]
    {
        let message = lower(text).unwrap_err().message;
        assert!(message.contains("too deeply") || message.contains("at most"), "{message}");
    }
    assert!(lower("x+".repeat(190) + "x").is_ok());
    assert!(lower("abs(".repeat(35) + "x" + &")".repeat(35)).is_ok());
    assert!(lower("x > 1 and ".repeat(5_000) + "x").is_ok());
}
