//! `guard code`.

mod diff;
mod scan;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use smtguard::Error;
use smtguard::code::scan::{Projects, Settings, neighbours};
use smtguard::code::{CodeSpec, CodeVerifier, Floats, Source};

use crate::check::{self, Options};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Check a Python function against a contract, every annotated function in files and folders, or a change
    Code(Box<Args>),
}

#[derive(clap::Args)]
pub struct Args {
    /// Python files, folders of them, or - for standard input
    #[arg(required_unless_present = "diff", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The function, or Class.method [default: with a contract, the only one that no other calls; else all]
    #[arg(long, short, value_name = "NAME")]
    function: Option<String>,
    /// A precondition
    #[arg(long, short, value_name = "CONDITION", allow_hyphen_values = true)]
    requires: Vec<String>,
    /// A postcondition, in which `result` is what the function returns
    #[arg(long, short, value_name = "CONDITION", allow_hyphen_values = true)]
    ensures: Vec<String>,
    /// Exceptions that may escape
    #[arg(long, value_name = "EXCEPTION", value_delimiter = ',')]
    raises: Vec<String>,
    /// The type of a parameter that has no annotation
    #[arg(long = "type", value_name = "NAME=TYPE", value_parser = named)]
    types: Vec<(String, String)>,
    /// A file with a function that must behave the same
    #[arg(long, value_name = "FILE")]
    equivalent_to: Option<PathBuf>,
    /// What a float is [default: ieee]
    #[arg(long, value_name = "KIND", value_parser = ["ieee", "real"])]
    floats: Option<String>,
    /// Demand a proof that every loop and recursion ends, whatever the spec says. This is the default
    #[arg(long, overrides_with = "no_terminates")]
    terminates: bool,
    /// List as an assumption each loop or recursion that is not proved to end
    #[arg(long)]
    no_terminates: bool,
    /// Print SARIF 2.1.0, for code scanning
    #[arg(long, conflicts_with = "json")]
    sarif: bool,
    /// The number of files to check at once [default: one a core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Ask of one function what a scan asks: take annotations on trust, and allow what is raised on purpose
    #[arg(long, conflicts_with = "all_raises")]
    modular: bool,
    #[command(flatten)]
    scan: scan::Args,
    #[command(flatten)]
    versions: diff::Args,
    #[command(flatten)]
    options: Options,
}

fn named(text: &str) -> Result<(String, String), &'static str> {
    let (name, annotation) = text.split_once(['=', ':']).ok_or("expected NAME=TYPE")?;
    Ok((name.trim().to_owned(), annotation.trim().to_owned()))
}

/// The projects of a run. Their packages are those of the active virtual environment, or else of `.venv` in `root`.
fn projects(root: &Path) -> Projects {
    Projects::new(&std::env::var_os("VIRTUAL_ENV").map_or_else(|| root.join(".venv"), PathBuf::from))
}

/// The source at `path`, in its project. Python runs standard input beside the modules of the current folder.
fn read(path: &Path, projects: &Projects) -> Result<Source, Error> {
    let source: Source = check::read(path)?;
    if path.is_file() { projects.place(source, path) } else { Ok(source.beside(neighbours(Path::new("."))?)) }
}

impl Args {
    fn spec(&self) -> Result<CodeSpec, Error> {
        let mut spec = self.options.spec::<CodeVerifier>()?;
        spec.function = self.function.clone().or(spec.function);
        spec.requires.extend_from_slice(&self.requires);
        spec.ensures.extend_from_slice(&self.ensures);
        spec.raises.extend_from_slice(&self.raises);
        spec.types.extend(self.types.iter().cloned());
        let reference = |path| read(path, &Projects::default());
        spec.equivalent_to = self.equivalent_to.as_deref().map(reference).transpose()?.or(spec.equivalent_to);
        spec.floats =
            self.floats.as_deref().map_or(spec.floats, |kind| if kind == "real" { Floats::Real } else { Floats::Ieee });
        spec.terminates = (spec.terminates || self.terminates) && !self.no_terminates;
        Ok(if self.modular { spec.for_scan() } else { spec })
    }
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Self::Code(args) = self;
        if let Some(old) = &args.versions.diff {
            return args.versions.run(old, &args.paths, args.sarif, &args.options);
        }
        let (first, options) = (&args.paths[0], &args.options);
        let spec = match args.spec() {
            Ok(spec) => spec,
            Err(error) => return options.run::<CodeVerifier>(&first.to_string_lossy(), || Err(error)),
        };
        let alone = || read(first, &projects(&Settings::find(first).unwrap_or_default().root));
        let only: Option<Result<Source, Error>> = (args.paths.len() == 1 && !first.is_dir()).then(alone);
        let is_scan = args.sarif || args.scan.is_given();
        let has_several = |source: &Source| source.functions().is_ok_and(|all| all.len() > 1);
        match only {
            Some(source) if !is_scan && (spec.is_particular() || !source.as_ref().is_ok_and(has_several)) => {
                options.run::<CodeVerifier>(&first.to_string_lossy(), || Ok((source?, spec)))
            }
            only => scan::run(&args, spec, only.as_ref()),
        }
    }
}
