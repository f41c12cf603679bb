//! What a fix keeps, and what it refuses in Python's dialect.

use guard_core::{Context, Spec, Verdict};
use guard_tool::{Fixer, Pack, Rule, Tool, ToolSpec};
use serde_json::{Value, json};

use crate::{check, oracle, tool};

fn fixed(x: &Value, spec: ToolSpec) -> Value {
    let (verifier, cx) = (spec.clone().compile().unwrap(), Context::within(std::time::Duration::from_secs(120)));
    let definition = Fixer::new(&verifier).fix(Tool::new(&tool(x)).unwrap(), &cx).unwrap().unwrap();
    assert!(check(definition.clone(), spec, &cx).is_proved());
    definition["inputSchema"]["properties"]["x"].clone()
}

#[test]
fn a_pattern_is_permissive_and_holds_in_python() {
    let schema = fixed(&json!({"type": "string"}), ToolSpec::default().pack(Pack::Shell));
    let texts = ["día 1, a-b/c.txt", "a\n", "a;b", "-rf"];
    let program = "import json, re, sys; p, ts = json.load(sys.stdin); print([bool(re.search(p, t)) for t in ts])";
    let Some(answer) = oracle("python3", &["-X", "utf8", "-c", program], json!([schema["pattern"], texts]).to_string())
    else {
        return;
    };
    assert_eq!(answer.trim(), "[True, False, False, False]", "{schema}");
}

#[test]
fn only_what_offends_is_removed() {
    let forbid = |rule| ToolSpec::default().forbid(rule);
    assert_eq!(
        fixed(&json!({"enum": ["ls", "rm", "wc"]}), forbid(Rule::contains("r", ["rm"]))),
        json!({"enum": ["ls", "wc"]})
    );
    assert_eq!(
        fixed(&json!({"type": "integer"}), forbid(Rule::contains("r", ["-"])).operation("kill {x}")),
        json!({"type": "integer", "minimum": 0})
    );
    assert_eq!(
        fixed(&json!({"type": "array"}), forbid(Rule::when("r", "len(x) > 7"))),
        json!({"type": "array", "maxItems": 7})
    );
    assert_eq!(
        fixed(&json!({"type": "string"}), forbid(Rule::contains("r", ["a.b"])))["pattern"],
        r"^(?![\s\S]*(?:a\.b))"
    );
    assert!(
        fixed(&json!({"type": "object"}), forbid(Rule::contains("r", [";"])))["additionalProperties"]["pattern"]
            .is_string()
    );
}
