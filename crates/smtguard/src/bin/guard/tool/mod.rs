//! `guard tool` and `guard mcp-proxy`.

mod proxy;
mod table;
mod upstream;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use guard_core::text::one_line;
use guard_core::{input, json, text};
use smtguard::tool::{Fixer, Pack, Rule, ToolCall, ToolDetails, ToolPolicy, ToolSpec, ToolVerifier, Tools};
use smtguard::{Error, Spec};

use crate::check::{self, Options};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Check tool definitions, one call, or a live MCP server's tools
    Tool(Box<Args>),
    /// Stand between an MCP client and a server, and check every tool call
    McpProxy(Box<proxy::Args>),
}

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("upstream").requires("server")))]
pub struct Args {
    /// A definition, a list of them, or a tools/list result, in JSON; - for standard input
    #[arg(required_unless_present = "server", conflicts_with = "server")]
    artifact: Option<PathBuf>,
    /// Check the tools of the MCP server at --url, or that the command after -- starts
    #[arg(long, requires = "upstream")]
    server: bool,
    /// What the tool builds from its arguments, such as 'cat /srv/data/{name}'
    #[arg(long, value_name = "TEMPLATE", allow_hyphen_values = true)]
    operation: Option<String>,
    /// Apply a pack: shell, filesystem, sql, network or command [default: the first four, if there is no other rule]
    #[arg(long, value_name = "NAME")]
    pack: Vec<Pack>,
    /// Apply each pack to the parameters that have its role, as the proxy does
    #[arg(long)]
    roles: bool,
    /// Forbid this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    contains: Vec<String>,
    /// Forbid a match of this ECMA-262 pattern
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    matches: Vec<String>,
    /// Forbid a path that leaves this directory
    #[arg(long, value_name = "DIR")]
    outside: Option<String>,
    /// Forbid arguments that meet this condition
    #[arg(long, value_name = "CONDITION", allow_hyphen_values = true)]
    when: Vec<String>,
    /// The parameter that --pack, --contains, --matches and --outside test [default: the operation, or every string]
    #[arg(long, value_name = "PARAMETER")]
    on: Option<String>,
    /// Check just this tool of a list
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Check just these arguments, in JSON
    #[arg(long, value_name = "JSON")]
    call: Option<String>,
    /// Prove that nothing is admitted which these earlier definitions refused
    #[arg(long, value_name = "FILE")]
    no_wider_than: Option<PathBuf>,
    /// Print the definitions with schemas that are proved [default rules: --roles]
    #[arg(long, conflicts_with_all = ["call", "no_wider_than", "emit_certificate"])]
    fix: bool,
    /// Sample calls that the fix must keep admitting, as a JSON array or one a line
    #[arg(long, value_name = "FILE", requires = "fix")]
    calls: Option<PathBuf>,
    /// A policy file to read after the user's and the project's
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    upstream: upstream::Args,
}

/// The `[tool]` tables of the user's policy file, the project's, and `named`.
fn policy(named: Option<&Path>) -> Result<ToolPolicy, Error> {
    ToolPolicy::from_files(Path::new("."), named)
}

fn tell(notice: &str) {
    let _ = writeln!(std::io::stderr(), "smtguard: {}", one_line(notice));
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Tool(args) => args.run(),
            Self::McpProxy(args) => args.run(),
        }
    }
}

impl Args {
    /// The spec that the flags give.
    fn spec(&self) -> Result<ToolSpec, Error> {
        let mut spec = self.options.spec::<ToolVerifier>()?;
        let contains = (!self.contains.is_empty()).then(|| Rule::contains("contains", &self.contains));
        let matches = self.matches.iter().map(|pattern| Rule::matches("matches", pattern));
        let texts = contains
            .into_iter()
            .chain(matches)
            .chain(self.outside.iter().map(|folder| Rule::outside("outside", folder)));
        let count = spec.forbid.len();
        spec.forbid.extend(texts.map(|rule| self.on.iter().fold(rule, Rule::on)));
        let packs = if self.on.is_some() && self.pack.is_empty() && spec.forbid.len() == count {
            &Pack::ALL[..]
        } else {
            &self.pack
        };
        spec = packs.iter().fold(spec, |spec, &pack| spec.pack(self.on.as_ref().map_or(pack.into(), |on| pack.on(on))));
        spec.forbid.extend(self.when.iter().map(|condition| Rule::when("when", condition)));
        spec.operation = self.operation.clone().or(spec.operation);
        spec.tool = self.tool.clone().or(spec.tool);
        let call = self.call.as_deref().map(|call| json::from_str(&call[text::unfenced(call)])).transpose();
        spec.call = call.map_err(|error| Error::spec(format!("--call: {error}")))?.or(spec.call);
        spec.no_wider_than = self.no_wider_than.as_deref().map(check::read).transpose()?.or(spec.no_wider_than);
        Ok(spec)
    }

    fn run(&self) -> anyhow::Result<ExitCode> {
        let name = self.artifact.as_deref().map_or("the server's tools".into(), Path::to_string_lossy);
        let tools = || {
            self.artifact
                .as_deref()
                .map_or_else(|| smtguard::tool::proxy::list_tools(&self.upstream.upstream()?), check::read)
        };
        let prepare = || {
            let (spec, policy, tools) = (self.spec()?, policy(self.policy.as_deref())?, tools()?);
            let mut listed = tools.list()?;
            listed.retain(|tool| spec.tool.as_ref().is_none_or(|name| name == tool.name));
            let is_by_role = self.roles || self.fix && spec.is_silent() && spec.operation.is_none();
            let spec = if is_by_role { policy.extend_by_role(spec, &listed) } else { policy.extend(spec, &listed) }?;
            Ok((tools, spec))
        };
        if self.fix {
            let (tools, spec) = prepare()?;
            return self.repair(&tools, spec);
        }
        if self.server && self.spec()? == ToolSpec::default() {
            return table::audit(&tools()?, &policy(self.policy.as_deref())?, &self.options);
        }
        let (subject, response) = self.options.check::<ToolVerifier>(&name, prepare);
        let details = response.result.as_ref().ok().and_then(|report| report.details.downcast_ref::<ToolDetails>());
        if let Some(details) = details.filter(|_| !self.options.json) {
            table::details(details)?;
        }
        self.options.print(&subject, &response)?;
        Ok(check::exit_code(&response).into())
    }

    /// Prints `tools` with each schema fixed that needs it. The exit code is 1 if some could not be.
    fn repair(&self, tools: &Tools, spec: ToolSpec) -> anyhow::Result<ExitCode> {
        let verifier = spec.compile()?;
        let listed = tools.list()?;
        let read = |path: &Path| ToolCall::read_all(&text::decode(input::read_all(File::open(path)?)?)?, &listed);
        let samples =
            self.calls.as_deref().map(read).transpose().map_err(|error| error.about("--calls"))?.unwrap_or_default();
        let mut fixer = Fixer::new(&verifier).keeping(&samples);
        for &tool in &listed {
            for (call, violation) in fixer.refused(tool)? {
                tell(&format!("a sample call of `{}` is not kept: {violation}", call.tool));
            }
        }
        let mut is_complete = true;
        let tried = |name: &str, failure: Option<smtguard::Reason>| match failure {
            None => tell(&format!("`{name}` is proved with its new schema")),
            Some(reason) => {
                tell(&format!("`{name}` is still not proved: {reason}"));
                is_complete = false;
            }
        };
        let fixed = fixer.fix_all(tools, || self.options.context(), tried)?;
        writeln!(std::io::stdout(), "{}", json::inert(format!("{fixed:#}")))?;
        Ok(u8::from(!is_complete).into())
    }
}
