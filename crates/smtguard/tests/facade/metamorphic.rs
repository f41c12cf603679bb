//! Relations between verdicts that must hold over the whole corpus, whatever the right verdict is.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use smtguard::{Runner, Workers};

use crate::corpus;

const CONDITIONS: [&str; 3] = ["requires", "ensures", "invariant"];
/// Where `unknown` is as good as any answer, a check may as well give up soon.
const BRIEF_MS: u32 = 100;

/// What is asked, changed from a request of the corpus, and whether a report of it is acceptable.
type Relation = (Value, Box<dyn Fn(&Value) -> bool + Send>);

/// Checks the `relation` of each request that has one, with seeded `choices`. At least `least` must have one.
fn hold<S: Strategy>(least: usize, choices: S, relation: impl Fn(Value, String, S::Value) -> Option<Relation>) {
    let mut random = TestRunner::deterministic();
    let mut choose = || choices.new_tree(&mut random).unwrap().current();
    let relations: Vec<Relation> = corpus::requests()
        .into_iter()
        .filter_map(|(request, expected)| relation(request, expected, choose()))
        .collect();
    assert!(relations.len() >= least, "{}", relations.len());
    let check = |(request, is_acceptable): Relation| {
        let report = serde_json::to_value(Runner::default().run_json(&request.to_string(), None)).unwrap();
        (!is_acceptable(&report)).then(|| format!("{request}\n  gives {report}"))
    };
    let mut wrong = Vec::new();
    let collect = |one: Option<String>| {
        wrong.extend(one);
        Ok::<_, smtguard::Error>(())
    };
    Workers::default().for_each(relations.into_iter(), check, collect).unwrap();
    assert!(wrong.is_empty(), "{} are wrong, among them:\n{}", wrong.len(), wrong[..wrong.len().min(10)].join("\n"));
}

fn same_verdict(request: Value, expected: String) -> Option<Relation> {
    Some((request, Box::new(move |report| report["verdict"] == expected)))
}

fn breaks(report: &Value, rule: &str) -> bool {
    report["findings"].as_array().unwrap().iter().any(|finding| finding["rule"] == rule)
}

/// Applies `change` to `value`, or to each of its items, where that is text.
fn rewrite(value: Option<&mut Value>, change: &dyn Fn(&str) -> String) {
    match value {
        Some(Value::String(text)) => *text = change(text),
        Some(Value::Array(items)) => items.iter_mut().for_each(|item| rewrite(Some(item), change)),
        _ => {}
    }
}

fn rewrite_spec(request: &mut Value, fields: &[&str], change: &dyn Fn(&str) -> String) {
    fields.iter().for_each(|field| rewrite(request.pointer_mut(&format!("/spec/{field}")), change));
}

/// `condition` in brackets, with `gap` round each bracket and comma before its first quote.
fn respaced(condition: &str, gap: &str) -> String {
    let (code, quoted) = condition.split_at(condition.find(['"', '\'']).unwrap_or(condition.len()));
    let spaced = |c: char| if "()[],".contains(c) { format!("{gap}{c}{gap}") } else { c.to_string() };
    format!("({}{quoted})", code.chars().map(spaced).collect::<String>())
}

fn reverse_keys(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(reverse_keys),
        Value::Object(members) => {
            members.values_mut().for_each(reverse_keys);
            *members = std::mem::take(members).into_iter().rev().collect();
        }
        _ => {}
    }
}

#[test]
fn reformatting_changes_no_verdict() {
    hold(1500, ("[ \t]{1,2}", 0..3usize, any::<bool>()), |mut request, expected, (gap, blank_lines, is_crlf)| {
        if expected == "error" {
            return None;
        }
        let kind = request["kind"].as_str()?.to_owned();
        // A shell takes a carriage return as part of a word.
        let end = if is_crlf && kind != "cli" { "\r\n" } else { "\n" };
        let padding = end.repeat(blank_lines);
        let lines = |text: &str| text.replace("\r\n", "\n").replace('\n', end) + &padding;
        rewrite_spec(&mut request, &CONDITIONS, &|condition| respaced(condition, &gap));
        rewrite(request.pointer_mut("/artifact/hex"), &|hex| hex.to_uppercase().replace("0X", "0x"));
        match &*kind {
            "tool" => reverse_keys(&mut request["artifact"]),
            "trace" => rewrite(request.get_mut("artifact"), &lines),
            _ => rewrite(request.get_mut("artifact"), &|text| padding.clone() + &lines(text)),
        }
        same_verdict(request, expected)
    });
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn renamed(text: &str, old: &str, new: &str) -> String {
    let piece = |piece: &str| {
        let word = piece.trim_end_matches(|c| !is_in_name(c));
        if word == old { format!("{new}{}", &piece[word.len()..]) } else { piece.to_owned() }
    };
    text.split_inclusive(|c| !is_in_name(c)).map(piece).collect()
}

/// A name that only the request itself gives a meaning: a parameter or a label.
fn own_name(request: &Value) -> Option<String> {
    let text = |pointer| request.pointer(pointer)?.as_str();
    let name = match request["kind"].as_str()? {
        "code" => text("/artifact")?.rsplit_once("def ")?.1.split_once('(')?.1.split_once(':')?.0,
        "evm" => text("/spec/function")?.split([',', ')']).next()?.rsplit_once(' ')?.1,
        "riscv" => text("/artifact")?.lines().find_map(|line| line.strip_suffix(':'))?,
        _ => return None,
    };
    // It must not also be an attribute, a keyword argument, or text in quotes.
    let whole = format!("{} {}", request["artifact"], request["spec"]);
    let is_elsewhere = [format!(".{name}"), format!("{name}="), format!("{name}'"), format!("{name}\\\"")];
    let is_own = name.starts_with(char::is_alphabetic) && name.chars().all(is_in_name);
    (is_own && !is_elsewhere.iter().any(|other| whole.contains(other))).then(|| name.to_owned())
}

#[test]
fn renaming_changes_no_verdict() {
    // The names hold words that mean something to us when they stand alone.
    let names = "(my_|x)(caller|value|balance|mem|old|result|reverted|emitted|len)(s|_[0-9])";
    hold(300, names, |mut request, expected, new| {
        let old = own_name(&request).filter(|_| request["spec"].get("types").is_none())?;
        let rename = |text: &str| renamed(text, &old, &new);
        rewrite(request.get_mut("artifact"), &rename);
        rewrite_spec(&mut request, &[&CONDITIONS[..], &["function", "entry", "equivalent_to"]].concat(), &rename);
        if let Some(Value::Object(contracts)) = request.pointer_mut("/spec/contracts") {
            *contracts = std::mem::take(contracts).into_iter().map(|(name, terms)| (rename(&name), terms)).collect();
        }
        same_verdict(request, expected)
    });
}

#[test]
fn weakening_a_precondition_gains_no_proof() {
    hold(25, (any::<prop::sample::Index>(), any::<bool>()), |mut request, expected, (place, is_dropped)| {
        let requires = request.pointer_mut("/spec/requires")?.as_array_mut()?;
        if expected != "refuted" || requires.is_empty() {
            return None;
        }
        let weakened = requires.remove(place.index(requires.len()));
        if let Some(other) = requires.last().filter(|_| !is_dropped) {
            requires.push(format!("({}) or ({})", weakened.as_str()?, other.as_str()?).into());
        }
        Some((request, Box::new(|report| report["verdict"] != "proved")))
    });
}

/// `request`, asking nothing but whether its artifact is equivalent to `other`.
fn comparing(mut request: Value, other: Value) -> Value {
    const KEPT: [&str; 8] = ["function", "types", "floats", "entry", "xlen", "observe", "requires", "for_any"];
    let mut spec = request["spec"].as_object().cloned().unwrap_or_default();
    spec.retain(|field, _| KEPT.contains(&field.as_str()));
    spec.insert("equivalent_to".to_owned(), other);
    request["spec"] = spec.into();
    request
}

#[test]
fn everything_is_equivalent_to_itself_or_unknown() {
    hold(500, Just(()), |request, expected, ()| {
        let is_program = ["code", "riscv", "x86", "evm"].contains(&request["kind"].as_str()?);
        if !is_program || expected == "error" || request["spec"].get("process").is_some() {
            return None;
        }
        let itself = request["artifact"].clone();
        let mut request = comparing(request, itself);
        request["budget_ms"] = json!(BRIEF_MS);
        // Contracts in the source are still checked.
        let own = ["precondition", "postcondition", "invariant"];
        let is_acceptable =
            move |report: &Value| report["verdict"] != "refuted" || own.iter().any(|rule| breaks(report, rule));
        Some((request, Box::new(is_acceptable)))
    });
}

#[test]
fn equivalence_is_symmetric_where_the_signatures_agree() {
    hold(20, Just(()), |request, _, ()| {
        let [one, other] = [request["artifact"].clone(), request["spec"].get("equivalent_to")?.clone()];
        let parameters = |source: &Value| {
            let last = source.as_str()?.rsplit_once("def ")?.1;
            Some(last.split_once('(')?.1.lines().next()?.to_owned())
        };
        if parameters(&one) != parameters(&other) {
            return None;
        }
        let mut forward = comparing(request, other.clone());
        let verdict = Runner::default().run_json(&forward.to_string(), None).status()?.to_string();
        forward["artifact"] = other;
        // A proof one way and a refutation the other cannot both be right.
        let is_acceptable = move |report: &Value| match (&*verdict, report["verdict"].as_str()) {
            ("proved", Some("refuted")) => !breaks(report, "equivalent_to"),
            ("refuted", Some("proved")) => false,
            _ => true,
        };
        Some((comparing(forward, one), Box::new(is_acceptable)))
    });
}
