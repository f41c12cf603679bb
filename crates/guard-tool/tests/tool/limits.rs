//! Large, deep and untidy input.

use std::time::Duration;

use guard_core::{Artifact, Context, Spec, Status, Verdict, Verifier};
use guard_tool::{Rule, ToolSpec, Tools};
use serde_json::{Map, Value, json};

use crate::{check, tool};

fn semicolon() -> ToolSpec {
    ToolSpec::default().forbid(Rule::contains("r", [";"]))
}

#[test]
fn what_is_too_deep_is_refused_by_name() {
    let chain: Map<String, Value> = (0..500)
        .map(|at| (at.to_string(), json!({"items": {"$ref": format!("#/$defs/{}", (at + 1) % 500)}})))
        .collect();
    let mut chained = tool(&json!({"$ref": "#/$defs/0"}));
    chained["inputSchema"]["$defs"] = chain.into();
    for definition in [
        chained,
        tool(&json!({"pattern": "(".repeat(5000) + &")".repeat(5000)})),
        tool(&json!({"pattern": "(?=a)b?".repeat(3000)})),
    ] {
        let error = semicolon().compile().unwrap().verify(&definition.into()).unwrap_err();
        assert!(error.message.contains("nested"), "{error}");
    }
}

#[test]
fn an_exponential_complement_ends_with_the_budget() {
    let [new, old] = ["^[ab]*a[ab]{40}$", "^[ab]*a[ab]{39}[ab]$|c"]
        .map(|pattern| tool(&json!({"type": "string", "pattern": pattern})));
    let report =
        check(new, ToolSpec::default().no_wider_than(old.into()), &Context::within(Duration::from_millis(200)));
    assert_eq!(report.status(), Status::Unknown);
}

#[test]
fn hundreds_of_parameters_and_members_are_decided() {
    let members: Map<String, Value> =
        (0..300).map(|at| (format!("p{at}"), json!({"type": "string", "pattern": format!("^a{at}$")}))).collect();
    let titled: Vec<Value> = (0..300).map(|at| json!({"const": format!("v{at}")})).collect();
    for x in [json!({"type": "object", "properties": members}), json!({"oneOf": titled})] {
        assert!(check(tool(&x), semicolon(), &Context::within(Duration::from_secs(120))).is_proved());
    }
}

#[test]
fn a_saved_file_reads_as_a_clean_one() {
    let text = format!(
        "\u{feff}```json\r\n{}\r\n```\r\n",
        format!("{:#}", tool(&json!({"type": "string"}))).replace('\n', "\r\n")
    );
    let tools = Tools::from_bytes(text.into_bytes()).unwrap();
    let span = semicolon().compile().unwrap().verify(&tools).unwrap().findings()[0].span.clone();
    assert_eq!(
        tools.source().unwrap()[span.start..span.end].split_whitespace().collect::<String>(),
        r#"{"type":"string"}"#
    );
}

#[test]
fn what_is_too_large_is_refused_by_name() {
    let chain = |at: usize| (at.to_string(), json!({"$ref": format!("#/$defs/{}", at + 1)}));
    let mut many = tool(&json!({}));
    many["inputSchema"]["$defs"] = (0..50_001).map(chain).collect::<Map<_, _>>().into();
    let (text, long) = (tool(&json!({"type": "string"})), "a".repeat(1 << 20));
    for (definition, spec, cause) in [
        (many, semicolon(), "50000 schemas"),
        (tool(&json!({"enum": vec![0; 250_000]})), semicolon(), "250000 JSON values"),
        (tool(&json!({"pattern": "(?<!a)".repeat(5000)})), semicolon(), "lookbehinds"),
        (tool(&json!({"pattern": r"\p{L}".repeat(5000)})), semicolon(), "Unicode properties"),
        (text.clone(), semicolon().operation(&long), "bytes in the operation"),
        (text.clone(), semicolon().operation("{x}".repeat(5000)), "parts in the operation"),
        (text.clone(), ToolSpec::default().forbid(Rule::contains("r", [&long])), "bytes in a text"),
        (text.clone(), ToolSpec::default().forbid(Rule::outside("r", "/a".repeat(5000))), "folders"),
        (text, ToolSpec::default().forbid(Rule::outside("r", "/a").on("x.".repeat(5000))), "steps"),
    ] {
        let error = spec.compile().and_then(|verifier| verifier.verify(&definition.into())).unwrap_err();
        assert!(error.message.contains(cause) && error.message.len() < 400, "{error}");
    }
}

#[test]
fn arguments_that_would_be_vast_are_not_built() {
    let level = |at: usize| {
        let next = json!({"$ref": format!("#/$defs/{}", at + 1)});
        (at.to_string(), json!({"type": "object", "required": ["a", "b"], "properties": {"a": next, "b": next}}))
    };
    let mut definition = tool(&json!({"$ref": "#/$defs/0"}));
    definition["inputSchema"]["$defs"] =
        (0..40).map(level).chain([("40".to_owned(), json!({}))]).collect::<Map<_, _>>().into();
    let report = check(definition, semicolon(), &Context::within(Duration::from_secs(120)));
    assert!(report.reason().unwrap().message.contains("over 100000 values"));
}
