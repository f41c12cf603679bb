//! Random schemas against the `jsonschema` crate: no value that it accepts may contradict a proof.

use fastrand::Rng;
use guard_core::{Context, ReasonKind, Spec, Verdict};
use guard_tool::{Rule, Tool, ToolSpec};
use serde_json::{Value, json};

use crate::{check, confirm, pick, scripts, tool};

fn value(random: &mut Rng, depth: u32) -> Value {
    match random.u8(..if depth == 0 { 3 } else { 6 }) {
        0..3 => pick(
            random,
            &[
                json!(null),
                json!(true),
                json!(0),
                json!(1),
                json!(2),
                json!(1.5),
                json!(-3),
                json!(""),
                json!("a"),
                json!("b;"),
                json!("abc"),
            ],
        )
        .clone(),
        3 => (0..random.u8(..4)).map(|_| value(random, depth - 1)).collect(),
        _ => Value::Object(
            (0..random.u8(..3))
                .map(|_| (pick(random, &["a", "b", "c;"]).to_string(), value(random, depth - 1)))
                .collect(),
        ),
    }
}

fn schema(random: &mut Rng, depth: u32) -> Value {
    let mut keywords = serde_json::Map::new();
    for _ in 0..random.u8(1..4) {
        let (count, choice) = (random.u8(..3), random.u8(..if depth == 0 { 11 } else { 22 }));
        let mut inner = || match random.u8(..10) {
            0 => json!(random.bool()),
            _ => schema(random, depth.saturating_sub(1)),
        };
        let more = match choice {
            11..14 => json!({["allOf", "anyOf", "oneOf"][usize::from(count)]: [inner(), inner()]}),
            14 => json!({"not": inner()}),
            15 => json!({"if": inner(), "then": inner(), "else": inner()}),
            16 | 17 => json!({"properties": {"a": inner(), "b": inner()}}),
            18 => {
                json!({["additionalProperties", "unevaluatedProperties", "propertyNames"][usize::from(count)]: inner()})
            }
            19 => json!({["items", "contains", "unevaluatedItems"][usize::from(count)]: inner()}),
            20 => json!({"prefixItems": [inner()], "patternProperties": {"^[ac]": inner()}}),
            21 => {
                json!({"dependentSchemas": {"a": inner()}, "maxContains": count, "items": {"$ref": "#/properties/x"}})
            }
            0..4 => {
                json!({"type": pick(random, &["string", "string", "integer", "number", "array", "object", "boolean"])})
            }
            4 => json!({"enum": [value(random, 1), value(random, 0)]}),
            5 => json!({"pattern": pick(random, &["^[a-c]*$", "^a", ";", "^.?$"])}),
            6 | 7 => {
                json!({*pick(random, &["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"]): count})
            }
            8 => {
                json!({*pick(random, &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]): pick(random, &[0.5, 1.0, 2.0])})
            }
            9 => json!({"required": [pick(random, &["a", "b"])]}),
            _ => json!({"uniqueItems": true}),
        };
        keywords.extend(more.as_object().unwrap().clone());
    }
    keywords.into()
}

fn samples(random: &mut Rng) -> Vec<Value> {
    (0..500).map(|_| json!({"x": value(random, 2)})).collect()
}

fn validator(definition: &Value) -> jsonschema::Validator {
    jsonschema::validator_for(&definition["inputSchema"]).unwrap()
}

#[test]
fn inclusion_agrees_with_validation() {
    let (mut random, mut counts, mut all) = (Rng::with_seed(5), [0; 3], Vec::new());
    let samples = samples(&mut random);
    for round in 0..1500 {
        let (new, old) = (tool(&schema(&mut random, 2)), tool(&schema(&mut random, 2)));
        let cx = if round < 150 { Context::default().certifying() } else { Context::default() };
        let report = check(new.clone(), ToolSpec::default().no_wider_than(old.clone().into()), &cx);
        let (accepts, accepted) = (validator(&new), validator(&old));
        let is_new = |arguments: &Value| accepts.is_valid(arguments) && !accepted.is_valid(arguments);
        match (report.counterexample(), report.reason()) {
            (Some(call), _) => assert!(is_new(&call.arguments), "{new} {old}"),
            (_, None) => assert_eq!(samples.iter().find(|sample| is_new(sample)), None, "{new} {old}"),
            (_, Some(reason)) if reason.kind == ReasonKind::Vacuous => {
                assert!(!samples.iter().any(|sample| accepts.is_valid(sample)), "{new}")
            }
            _ => counts[2] += 1,
        }
        counts[usize::from(report.is_proved())] += 1;
        all.extend(scripts(report));
    }
    assert!(counts[1] > 100 && counts[2] < 45, "{counts:?}");
    confirm(&all);
}

#[test]
fn no_call_is_refused_by_a_rule_that_was_proved() {
    let specs = [
        ToolSpec::default().forbid(Rule::contains("r", ["-", "bc"])).operation("{x}"),
        ToolSpec::default().forbid(Rule::matches("r", "^[b2]").on("x")),
        ToolSpec::default().forbid(Rule::when("r", "x == 2 or x == 'abc' or x is None")),
    ];
    let (mut random, mut proved, cx) = (Rng::with_seed(6), 0, Context::default());
    let samples = samples(&mut random);
    for (round, spec) in specs.iter().cycle().take(600).enumerate() {
        let mut x = schema(&mut random, 2);
        x["type"] = json!([["string", "integer"], ["array", "number"], ["boolean", "object"]][round / 3 % 3]);
        let (definition, report) = (tool(&x), check(tool(&x), spec.clone(), &cx));
        let gate = spec.clone().compile().unwrap().gate(Tool::new(&definition).unwrap()).unwrap();
        let offends = |arguments: &Value| gate.check(arguments, &cx).is_err_and(|refusal| refusal.rule == "r");
        assert!(report.counterexample().is_none_or(|call| offends(&call.arguments)), "{x}");
        if report.is_proved() && report.assumptions.is_empty() {
            assert_eq!(samples.iter().find(|sample| offends(sample)), None, "{x} {spec:?}");
            proved += 1;
        }
    }
    assert!(proved > 40, "{proved}");
}
