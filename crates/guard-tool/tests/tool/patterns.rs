//! Patterns against V8, automata against Z3, and paths and numbers against plain enumeration.

use guard_core::{Context, Status, Verdict};
use guard_tool::{Rule, ToolSpec};
use serde_json::{Value, json};

use crate::{check, confirm, oracle, pick, rounds, scripts, tool};

fn pattern(random: &mut fastrand::Rng, depth: u32) -> String {
    const ATOMS: [&str; 16] =
        ["a", "k", "A", ";", " ", ".", r"\w", r"\W", r"\s", r"\d", "[^a]", "[a-s]", r"\n", "😀", r"[^\W]", "(a|;)"];
    let part = |random: &mut fastrand::Rng| match random.u8(..if depth == 0 { 7 } else { 11 }) {
        0 => pick(random, &["^", "$", r"\b", r"\B", "(?<!a)", r"(?<=\s|^)"]).to_string(),
        1..7 => format!("{}{}", pick(random, &ATOMS), pick(random, &["", "", "", "*", "+", "?", "{2}", "{0,5}?"])),
        7 => format!("({}{})", pick(random, &["?=", "?!", "?!", "?<!", "?<="]), pattern(random, depth - 1)),
        8 => format!("(?:{}|{})", pattern(random, depth - 1), pattern(random, depth - 1)),
        _ => format!("(?:{}){}", pattern(random, depth - 1), pick(random, &["*", "+", "?", "{1,2}", "{2,}", "+$"])),
    };
    (0..random.u8(1..4)).map(|_| part(random)).collect()
}

#[test]
fn matches_agree_with_v8() {
    let (mut random, mut cases) = (fastrand::Rng::with_seed(1), Vec::new());
    for _ in 0..rounds(600) {
        let (mut pattern, ignore_case) = (pattern(&mut random, 2), random.u8(..4) == 0);
        if random.u8(..8) == 0 {
            pattern = format!(r"([ak;]{}){pattern}\1", pick(&mut random, &["", "+"]));
        }
        if random.u8(..3) == 0 {
            pattern = format!("^(?:{pattern})+$");
        }
        for _ in 0..8 {
            let text: String = (0..random.u8(..7))
                .map(|_| *pick(&mut random, &['a', 'a', 'k', 'A', ';', ' ', '\n', '1', 'é', '\u{212a}', 'ſ']))
                .collect();
            cases.push((pattern.clone(), ignore_case, text));
        }
    }
    let program =
        "for (const [p, i, t] of JSON.parse(fs.readFileSync(0))) console.log(new RegExp(p, i ? 'iu' : 'u').test(t))";
    let Some(answers) = oracle("node", &["-e", program], json!(cases).to_string()) else { return };
    let mut decided = 0;
    for ((pattern, ignore_case, text), answer) in cases.iter().zip(answers.lines()) {
        let mut rule = Rule::matches("r", pattern);
        rule.ignore_case = *ignore_case;
        let call =
            |schema, spec: ToolSpec| check(tool(&schema), spec.call(json!({"x": text})), &Context::default()).status();
        let status = call(json!({}), ToolSpec::default().forbid(rule));
        if !ignore_case && status != Status::Unknown {
            let schema = json!({"not": {"pattern": pattern}});
            assert_eq!(
                call(schema, ToolSpec::default().forbid(Rule::contains("r", ["~"]))),
                status,
                "{pattern} {text:?}"
            );
        }
        assert_ne!(
            status,
            if answer == "true" { Status::Proved } else { Status::Refuted },
            "{pattern} {ignore_case} {text:?}"
        );
        decided += usize::from(status != Status::Unknown);
    }
    assert!(decided * 10 > cases.len() * 8, "{decided}");
}

#[test]
fn z3_confirms_the_automata() {
    let (mut random, mut all, mut proved) = (fastrand::Rng::with_seed(2), Vec::new(), 0);
    for _ in 0..120 {
        let schema = json!({"type": "string", "pattern": format!("^{}$", pattern(&mut random, 1))});
        let spec = ToolSpec::default().forbid(Rule::matches("r", pattern(&mut random, 1)));
        let report = check(tool(&schema), spec, &Context::default().certifying());
        proved += usize::from(report.is_proved());
        all.extend(scripts(report));
    }
    assert!(proved > 20, "{proved}");
    confirm(&all);
}

#[test]
fn a_path_means_the_same_in_a_definition_and_in_a_call() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..600 {
        let steps: Vec<&str> = (0..random.u8(1..8))
            .map(|_| *pick(&mut random, &["..", "..", ".", "", "srv", "app", "...", "a"]))
            .collect();
        let directory = *pick(&mut random, &["/srv/app", "/srv/app", "srv/app", "."]);
        let (path, spec) = (steps.join("/"), ToolSpec::default().forbid(Rule::outside("r", directory)));
        let definition = tool(&json!({"type": "string", "pattern": format!("^{}$", path.replace('.', r"\."))}));
        let status = |spec| check(definition.clone(), spec, &Context::default()).status();
        assert_eq!(status(spec.clone()), status(spec.call(json!({"x": path}))), "{path}");
    }
}

#[test]
fn the_digits_of_a_range_are_exact() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..400 {
        let (low, scale) = (random.i32(-1200..1200), *pick(&mut random, &[1.0, 100.0]));
        let (high, probe) = (low + random.i32(2..900), low + random.i32(-3..900));
        let [low_end, high_end, text] = [low, high, probe].map(|number| f64::from(number) / scale);
        let schema: Value = json!({"type": if scale == 1.0 { "integer" } else { "number" }, "exclusiveMinimum": low_end, "maximum": high_end});
        let spec = ToolSpec::default().operation("<{x}>").forbid(Rule::contains("r", [format!("<{text}>")]));
        let expected = if low < probe && probe <= high { Status::Refuted } else { Status::Proved };
        assert_eq!(check(tool(&schema), spec, &Context::default()).status(), expected, "{schema} {text}");
    }
}
