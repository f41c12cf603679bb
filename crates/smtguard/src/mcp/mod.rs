//! An MCP server with one tool for each kind, to serve on any transport of `rmcp`.

mod tools;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, JsonObject, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::{Error, Files, Kind, Response, Runner, Workers};

const INSTRUCTIONS: &str = "Check your work with these tools before you run it or hand it over. They run nothing. \
    `proved` means that the spec holds for every input, under the report's `assumptions`. `refuted` comes with a \
    `counterexample` and `findings`: fix the artifact, not the spec, and check again. `unknown` is not safe, and its \
    `reason` says what to change. Conditions are Python expressions on exact integers, with `old(e)` for a value on \
    entry, `implies(a, b)`, and `all` and `any` over a range.";

/// The verifiers of this build, as MCP tools.
pub struct Server {
    tools: Vec<(Option<Kind>, Tool)>,
    files: Files,
    jobs: Arc<Semaphore>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    artifact: Value,
    spec: Option<JsonObject>,
    budget_ms: Option<u64>,
}

impl Server {
    /// A server whose calls may name files under `roots`, and that runs `jobs` checks at once, or one a core.
    ///
    /// # Errors
    /// `Spec` if a root is not a folder.
    pub fn new(roots: Vec<PathBuf>, jobs: Option<NonZeroUsize>) -> Result<Self, Error> {
        if let Some(root) = roots.iter().find(|root| !root.is_dir()) {
            return Err(Error::spec(format!("the root {} is not a folder", root.display())));
        }
        let jobs = Workers { jobs, ..Workers::default() }.count().min(Semaphore::MAX_PERMITS);
        Ok(Self { tools: tools::all(&roots)?, files: Files::Under(roots), jobs: Arc::new(Semaphore::new(jobs)) })
    }

    /// Dropping the future ends the check.
    async fn check(&self, kind: Kind, arguments: JsonObject) -> Result<Response, Error> {
        let Arguments { artifact, spec, budget_ms } =
            serde_json::from_value(arguments.into()).map_err(|error| Error::spec(format!("arguments: {error}")))?;
        let spec = spec.unwrap_or_default();
        #[cfg(feature = "cli")]
        let spec = match kind {
            Kind::Cli => under_policy(spec, &self.files)?,
            Kind::Tool => commands_under_policy(spec, &self.files)?,
            _ => spec,
        };
        let request = json!({"kind": kind, "artifact": artifact, "spec": spec, "budget_ms": budget_ms}).to_string();
        self.run(move |runner| runner.run_json(&request, None)).await
    }

    /// The report of a kind, or without one the review of a change, and whether that is an answer.
    async fn answer(&self, kind: Option<Kind>, arguments: JsonObject) -> Result<(Value, bool), Error> {
        let response = match kind {
            Some(kind) => self.check(kind, arguments).await?,
            #[cfg(feature = "code")]
            None => {
                let request = Value::from(arguments).to_string();
                return self.run(move |runner| Ok((runner.review_json(&request)?.to_json(), true))).await?;
            }
            #[cfg(not(feature = "code"))]
            None => return Err(Error::spec("this build cannot check Python")),
        };
        Ok((json!(response), response.result.is_ok()))
    }

    async fn run<T: Send + 'static>(&self, work: impl FnOnce(Runner) -> T + Send + 'static) -> Result<T, Error> {
        let (job, files) = (Arc::clone(&self.jobs).acquire_owned().await, self.files.clone());
        crate::unblocked(move |cancel| {
            let _job = job;
            work(Runner { files, cancel: Some(cancel), ..Runner::default() })
        })
        .await
    }
}

/// Adds the policy that applies in the server's folder. The agent whose command is checked has no say in it.
#[cfg(feature = "cli")]
fn under_policy(mut spec: JsonObject, files: &Files) -> Result<JsonObject, Error> {
    if spec.get("disk") == Some(&Value::Bool(true)) {
        let workspace = spec.get("workspace").or(spec.get("cwd")).and_then(Value::as_str).unwrap_or(".");
        let refusal = || Error::spec("spec: `disk` needs a workspace in a folder that may be read");
        files.permitted(workspace.as_ref()).ok_or_else(refusal)?;
    }
    if spec.contains_key("facts") {
        return Err(Error::spec("spec: a call cannot set `facts`, which come from the disk"));
    }
    if spec.contains_key("inner_policies") {
        return Err(Error::spec("spec: a call cannot set `inner_policies`, which reads files"));
    }
    let policy = crate::cli::CliSpec::default().with_policy_files(None)?.policy;
    match spec.insert("policy".to_owned(), json!(policy)) {
        None => Ok(spec),
        Some(_) => Err(Error::spec("spec: a call cannot set `policy`, which comes from the user's files")),
    }
}

/// The same, for the commands that a tool is given.
#[cfg(feature = "cli")]
fn commands_under_policy(mut spec: JsonObject, files: &Files) -> Result<JsonObject, Error> {
    let given: Option<JsonObject> = serde_json::from_value(spec.remove("cli").unwrap_or_default())
        .map_err(|error| Error::spec(format!("spec: in `cli`, {error}")))?;
    spec.insert("cli".to_owned(), under_policy(given.unwrap_or_default(), files)?.into());
    Ok(spec)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("smtguard", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(|(_, tool)| tool.clone()).collect()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some((kind, _)) = self.tools.iter().find(|(_, tool)| tool.name == call.name) else {
            return Err(ErrorData::invalid_params(format!("there is no tool `{}`", call.name), None));
        };
        let answer = context.ct.run_until_cancelled(self.answer(*kind, call.arguments.unwrap_or_default())).await;
        let (mut report, is_answer) = answer
            .unwrap_or_else(|| Err(Error::limit("the call was cancelled")))
            .unwrap_or_else(|error| (json!(Response::error(error)), false));
        // What was read from the disk may name folders outside the roots.
        report.as_object_mut().map(|fields| fields.shift_remove("facts"));
        // A refutation is an answer. Only a malformed call is an error.
        let result = if is_answer { CallToolResult::structured } else { CallToolResult::structured_error };
        Ok(result(report).into())
    }
}
