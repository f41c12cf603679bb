//! Refutes a tool's schema, repairs it, and gates calls.

use serde_json::json;
use smtguard::tool::{Fixer, Rule, Tool, ToolSpec, Tools};
use smtguard::{Context, Error, Spec, Verdict, Verifier};

fn main() -> Result<(), Error> {
    let schema = json!({"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]});
    let definition = json!({"name": "read_file", "inputSchema": schema});
    let verifier = ToolSpec::default().forbid(Rule::outside("escape", "/srv/data").on("path")).compile()?;

    for finding in verifier.verify(&Tools::from(definition.clone()))?.findings() {
        println!("{}: {}", finding.rule, finding.message);
    }
    match Fixer::new(&verifier).fix(Tool::new(&definition)?, &Context::default())? {
        Ok(fixed) => println!("proved with {}", fixed["inputSchema"]["properties"]["path"]),
        Err(reason) => println!("no fix: {reason}"),
    }
    let gate = verifier.gate(Tool::new(&definition)?)?;
    for path in ["a/../b.txt", "a/../../b.txt"] {
        println!(
            "{path}: {:?}",
            gate.check(&json!({"path": path}), &Context::default()).map_err(|refusal| refusal.message)
        );
    }
    Ok(())
}
