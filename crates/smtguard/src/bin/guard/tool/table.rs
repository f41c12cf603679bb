//! A verdict for each tool, as a table.

use std::io::{self, Write};
use std::process::ExitCode;

use guard_core::text::one_line;
use smtguard::tool::{ToolDetails, ToolPolicy, ToolVerifier, Tools};
use smtguard::{Error, Outcome, Tally};

use crate::check::{self, Options};

fn print(rows: &[[String; 3]]) -> io::Result<()> {
    let width = rows.iter().map(|row| one_line(&row[0]).chars().count()).fold(4, usize::max);
    let heading = ["tool", "verdict", "why"].map(String::from);
    [&heading].into_iter().chain(rows).try_for_each(|[tool, verdict, why]| {
        writeln!(io::stdout(), "{}", format!("{:width$}  {verdict:8}  {}", one_line(tool), one_line(why)).trim_end())
    })
}

/// What a report says beyond its outcome.
pub fn details(details: &ToolDetails) -> io::Result<()> {
    let rows = details.tools.iter().map(|tool| {
        let why: Vec<String> =
            tool.cause.iter().cloned().chain(tool.arguments.iter().map(ToString::to_string)).collect();
        [tool.tool.clone(), tool.verdict.to_string(), why.join(": ")]
    });
    if !details.tools.is_empty() {
        print(&rows.collect::<Vec<_>>())?;
        writeln!(io::stdout())?;
    }
    details.new_parameters.iter().try_for_each(|name| writeln!(io::stdout(), "new parameter: {}", one_line(name)))
}

/// Checks each tool against the rules that the proxy would hold its calls to.
pub fn audit(tools: &Tools, policy: &ToolPolicy, options: &Options) -> anyhow::Result<ExitCode> {
    let (mut rows, mut tally) = (Vec::new(), Tally::default());
    for tool in tools.list()? {
        let spec = policy.spec_for(tool).map(|(spec, _)| spec);
        if spec.as_ref().is_ok_and(|spec| spec.forbid.is_empty() && spec.packs.iter().flatten().next().is_none()) {
            rows.push([
                tool.name.to_owned(),
                "no rules".to_owned(),
                "no parameter is evidently a path, a command, SQL or a URL".to_owned(),
            ]);
            continue;
        }
        let prepare = || Ok::<_, Error>((tool.definition.clone().into(), spec?));
        let (subject, mut response) = options.check::<ToolVerifier>(tool.name, prepare);
        let (verdict, why) = match response.result.as_ref().map(|report| &report.outcome) {
            Ok(Outcome::Proved(_)) => ("proved", String::new()),
            Ok(Outcome::Refuted { findings, .. }) => {
                ("refuted", findings.iter().take(1).map(|first| format!("{}: {}", first.rule, first.message)).collect())
            }
            Ok(Outcome::Unknown(reason)) => ("unknown", reason.message.clone()),
            Err(error) => ("error", error.message.clone()),
        };
        rows.push([tool.name.to_owned(), verdict.to_owned(), why]);
        tally.add(response.status());
        if options.json {
            response.id = Some(serde_json::value::to_raw_value(tool.name)?);
            options.print(&subject, &response)?;
        }
    }
    if !options.json {
        print(&rows)?;
    }
    Ok(check::exit_code_of(tally.worst()).into())
}
