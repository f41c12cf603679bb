//! A rig agent whose shell tool is behind a gate.
//!
//! A scripted model stands in for the LLM, and the tool only says what it would run.

use rig_agent::AgentBuilder;
use rig_core::test_utils::{MockCompletionModel, MockTurn};
use rig_core::tool::{PortableTool, ToolExecutionError};
use serde::Deserialize;
use serde_json::{Value, json};
use smtguard::cli::{CliSpec, CliVerifier, Script};
use smtguard::{Gate, Spec};

struct Shell(Gate<CliVerifier>);

#[derive(Deserialize)]
struct Arguments {
    command: String,
}

impl PortableTool for Shell {
    const NAME: &'static str = "shell";
    type Args = Arguments;
    type Output = String;
    type Error = ToolExecutionError;

    fn description(&self) -> String {
        "Runs a shell command.".to_owned()
    }

    fn parameters(&self) -> Value {
        json!({"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]})
    }

    async fn call(&self, Arguments { command }: Arguments) -> Result<String, Self::Error> {
        let answer = match self.0.check_async(Script::new(&command)).await {
            Ok(_) => format!("would run: {command}"),
            Err(refusal) => refusal.to_string(),
        };
        println!("$ {command}\n{answer}");
        Ok(answer)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let model = MockCompletionModel::from_turns([
        MockTurn::tool_call("1", "shell", json!({"command": "cd dist; rm -rf ./*"})),
        MockTurn::tool_call("2", "shell", json!({"command": "cd dist && rm -rf ./*"})),
        MockTurn::text("I emptied dist."),
    ]);
    let shell = Shell(Gate::new(CliSpec::default().cwd("/home/dev/app").home("/home/dev").compile()?));
    let agent = AgentBuilder::new(model.clone()).tool(shell).build();
    agent.prompt("Empty the dist folder.").max_turns(3).run().await?;

    // The model saw the counterexample before its second try, and only that try ran.
    let seen = model.requests().iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
    assert!(seen[1].contains("outside-workspace") && !seen[1].contains("would run"));
    assert!(seen[2].contains("would run: cd dist && rm"));
    Ok(())
}
