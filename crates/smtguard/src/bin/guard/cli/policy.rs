//! `guard policy`.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context as _;
use guard_core::text::one_line;
use guard_rules::policy::{self, Layers};
use smtguard::cli::{Policy, ShellPolicy};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the policy files that apply here, and the policy for shell commands that they give
    Show,
    /// Let this project's policy file loosen the policy, for as long as its text stays the same
    Trust,
    /// Let this project's policy file only tighten the policy
    Distrust,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (here, mut out) = (Path::new("."), io::stdout().lock());
        if !matches!(self, Self::Show) {
            let user = policy::user_folder().context("there is no home directory")?;
            policy::set_trust(&user, here, matches!(self, Self::Trust))?;
        }
        let layers = Layers::discover(here)?;
        for file in layers.files() {
            let standing = if file.is_trusted { "trusted" } else { "not trusted, so it can only tighten" };
            writeln!(out, "# {}: {standing}", one_line(&file.path.to_string_lossy()))?;
        }
        let shown = toml::to_string(&Policy::from(layers.section::<ShellPolicy>()?))?;
        write!(out, "{}", guard_core::text::masked(&shown))?;
        Ok(ExitCode::SUCCESS)
    }
}
