//! An MCP server on `rmcp` whose shell tool is behind a gate.
//!
//! A scripted client stands in for the LLM, and the tool only says what it would run.

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool, object,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;
use smtguard::cli::{CliSpec, CliVerifier, Script};
use smtguard::{Gate, Spec};

struct Shell(Gate<CliVerifier>);

impl ServerHandler for Shell {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let schema = json!({"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]});
        Ok(ListToolsResult::with_all_items(vec![Tool::new("shell", "Runs a shell command.", object(schema))]))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let command = call.arguments.as_ref().and_then(|arguments| arguments.get("command")?.as_str());
        let command = command.ok_or_else(|| ErrorData::invalid_params("`command` must be text", None))?;
        let result = match self.0.check_async(Script::new(command)).await {
            Ok(_) => CallToolResult::success(vec![ContentBlock::text(format!("would run: {command}"))]),
            Err(refusal) => CallToolResult::error(vec![ContentBlock::text(refusal.to_string())]),
        };
        Ok(result.into())
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let shell = Shell(Gate::new(CliSpec::default().cwd("/home/dev/app").home("/home/dev").compile()?));
    let (near, far) = tokio::io::duplex(4096);
    let (server, client) = tokio::join!(shell.serve(far), ().serve(near));
    let (_server, client) = (server?, client?);

    for (command, is_refused) in [("cd dist; rm -rf ./*", true), ("cd dist && rm -rf ./*", false)] {
        let call = CallToolRequestParams::new("shell").with_arguments(object(json!({"command": command})));
        let result = client.call_tool(call).await?;
        println!("$ {command}");
        result.content.iter().filter_map(ContentBlock::as_text).for_each(|block| println!("{}", block.text));
        assert_eq!(result.is_error, Some(is_refused));
    }
    Ok(())
}
