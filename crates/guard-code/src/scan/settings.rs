//! `[tool.smtguard]` in `pyproject.toml`.

use std::path::{Path, PathBuf};

use guard_core::{Error, Span, Status, input, text};
use serde::Deserialize;

/// A way in which a check can fail a scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Failure {
    /// A function is refuted.
    Refuted,
    /// One is refuted in a way that [is likely](super::Item::is_likely) to be met.
    Likely,
    /// A file cannot be read or parsed.
    Error,
    /// A function is neither proved nor refuted, or there is none to check.
    Unknown,
}

impl Failure {
    /// The failure that a check with this `status`, which an error lacks, is.
    pub fn of(status: Option<Status>) -> Option<Self> {
        match status {
            Some(Status::Proved) => None,
            Some(Status::Refuted) => Some(Self::Refuted),
            Some(Status::Unknown) => Some(Self::Unknown),
            None => Some(Self::Error),
        }
    }
}

impl std::str::FromStr for Failure {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(name))
    }
}

/// How a project wants to be scanned. It needs the feature `folders`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Settings {
    /// The folder of `pyproject.toml`, or else the current one. Paths and patterns start from it.
    #[serde(skip)]
    pub root: PathBuf,
    /// What to leave out, as in `.gitignore`.
    pub exclude: Vec<String>,
    /// What fails the scan. The default is everything.
    pub fail_on: Option<Vec<Failure>>,
    /// The file of findings that are already known.
    pub baseline: Option<PathBuf>,
    /// Whether an exception that is raised on purpose is a finding too.
    pub all_raises: bool,
    /// Exceptions that any function may raise.
    pub raises: Vec<String>,
    /// With `false`, a loop or a recursion that is not proved to end is an assumption.
    pub terminates: Option<bool>,
    /// The time allowed for one function.
    pub budget_ms: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tools {
    smtguard: Settings,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    tool: Tools,
}

impl Settings {
    /// Those in the nearest `pyproject.toml` at or above `path`.
    ///
    /// # Errors
    /// `Io` if that cannot be read, and `Spec` if it is malformed or has a setting that is not known.
    pub fn find(path: &Path) -> Result<Self, Error> {
        let start = std::fs::canonicalize(path).or_else(|_| std::env::current_dir())?;
        let Some(root) = start.ancestors().find(|folder| folder.join("pyproject.toml").is_file()) else {
            return Ok(Self { root: std::fs::canonicalize(".")?, ..Self::default() });
        };
        let file = root.join("pyproject.toml");
        let read = || {
            let text = text::decode(input::read_all(std::fs::File::open(&file)?)?)?;
            let at = |error: &toml::de::Error| Span::new(&text, error.span().unwrap_or_default());
            toml::from_str::<Manifest>(&text)
                .map_err(|error| Error::spec(format!("{}: {}", at(&error), error.message())))
        };
        let settings = read().map_err(|error| error.about(file.display()))?.tool.smtguard;
        Ok(Self { baseline: settings.baseline.map(|it| root.join(it)), root: root.to_owned(), ..settings })
    }

    /// `path` from the root, with `/` between its parts.
    pub fn relative(&self, path: &Path) -> String {
        let real = std::fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        real.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }
}
