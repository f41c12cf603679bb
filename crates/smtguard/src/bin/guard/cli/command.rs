//! `guard cli`.

use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use guard_rules::policy::{Layers, Section};
use smtguard::cli::{CliSpec, CliVerifier, Script, ShellPolicy};
use smtguard::{Error, Spec, Verifier};

use crate::check::{self, Options};

#[derive(clap::Args)]
pub struct Args {
    /// The command in quotes, a script's file, or - for standard input
    artifact: String,
    /// Take ARTIFACT as the command even if a file has that name
    #[arg(short, long)]
    command: bool,
    /// The working directory [default: this one]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// The home directory [default: yours]
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
    /// The folder whose contents may be changed [default: the working directory]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// A variable whose value is known
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// A policy file to lay over the user's and the project's
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// List the effects that were found
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    options: Options,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let path = Path::new(&self.artifact);
        let looks_like_path = !self.artifact.contains(char::is_whitespace) && self.artifact.contains(['/', '.']);
        let is_file = !self.command && (self.artifact == "-" || looks_like_path || path.is_file());
        let question =
            (|| Ok((if is_file { check::read(path)? } else { Script::new(&self.artifact) }, self.spec()?)))();
        if let (Ok((script, spec)), true) = (&question, self.explain && !self.options.json) {
            self.list_effects(script, spec.clone())?;
        }
        self.options.run::<CliVerifier>(if is_file { &self.artifact } else { "command" }, || question)
    }

    fn spec(&self) -> Result<CliSpec, Error> {
        let mut spec = self.options.spec::<CliVerifier>()?;
        for (field, given) in
            [(&mut spec.cwd, &self.cwd), (&mut spec.home, &self.home), (&mut spec.workspace, &self.workspace)]
        {
            if let Some(given) = given {
                let folder = path::absolute(given).ok().and_then(|folder| folder.into_os_string().into_string().ok());
                *field =
                    Some(folder.ok_or_else(|| Error::spec(format!("`{}` is not a usable path", given.display())))?);
            }
        }
        for pair in &self.env {
            let (name, value) =
                pair.split_once('=').ok_or_else(|| Error::spec(format!("--env takes NAME=VALUE, not `{pair}`")))?;
            spec = spec.env(name, value);
        }
        let mut layers =
            Layers::discover(Path::new(spec.workspace.as_ref().or(spec.cwd.as_ref()).map_or(".", String::as_str)))?;
        if let Some(file) = &self.policy {
            layers = layers.with_file(file)?;
        }
        let mut policy: ShellPolicy = layers.section()?;
        policy.merge(std::mem::take(&mut spec.policy.cli));
        spec.explain |= self.explain;
        Ok(spec.policy(policy))
    }

    /// Prints one line an effect. A malformed question has none, and the check that follows says why.
    fn list_effects(&self, script: &Script, spec: CliSpec) -> io::Result<()> {
        let Ok(report) = spec.compile().and_then(|verifier| verifier.check(script, &self.options.context())) else {
            return Ok(());
        };
        let mut out = io::stdout().lock();
        for effect in &report.details.effects {
            writeln!(out, "{:>3}:{:<3} {} {}", effect.span.line, effect.span.column, effect.action, effect.target)?;
        }
        writeln!(out)
    }
}
