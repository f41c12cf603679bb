//! Artifacts that a request gives as `{"path": ...}`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use guard_core::{Artifact, Budget, Error, Kind, Verifier, catching, input, json, text};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::{RawValue, to_raw_value};

/// The spec fields that hold a second artifact.
const ARTIFACT_FIELDS: [&str; 3] = ["equivalent_to", "no_wider_than", "reference"];

/// No `{"path": ...}` is longer than this.
const LONGEST_REFERENCE: usize = 1 << 16;

/// A model's whole reply is shorter than this.
const LONGEST_REPLY: usize = 1 << 20;
/// Compiling a spec cannot be cut short, so none of its lists and tables may be longer than this.
const LONGEST_LIST: usize = 1 << 20;

/// The files that a request may name.
#[derive(Clone, Debug, Default)]
pub enum Files {
    /// Any that the process can read.
    #[default]
    Any,
    /// Only those under these folders, after links are followed. With no folders, none.
    Under(Vec<PathBuf>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reference {
    path: PathBuf,
}

impl Files {
    /// Reads the artifact at `path`.
    ///
    /// # Errors
    /// `Io` if it cannot be read or may not be, `Limit` if it is too large, and `Artifact` if it is malformed.
    pub fn read<A: Artifact>(&self, path: &Path) -> Result<A, Error> {
        self.read_within(path, &Budget::unlimited())
    }

    fn read_within<A: Artifact>(&self, path: &Path, budget: &Budget) -> Result<A, Error> {
        let bytes = self.open(path).map_err(Error::from).and_then(|file| input::read_all(budget.reading(file)));
        let bytes = bytes.map_err(|error| error.about(format!("cannot read {}", path.display())))?;
        Self::parse::<A>(bytes, budget)?.lying_at(path)
    }

    /// The artifact that a file of these `bytes` holds.
    ///
    /// # Errors
    /// `Artifact` if it is malformed, and `Limit` if the budget runs out.
    pub fn parse<A: Artifact>(bytes: Vec<u8>, budget: &Budget) -> Result<A, Error> {
        // Only a text with a fence in it is worth copying for the sake of a message.
        let short =
            Some(&bytes).filter(|bytes| bytes.len() < LONGEST_REPLY).and_then(|bytes| str::from_utf8(bytes).ok());
        let reply = short.filter(|text| text::has_prose_round_fence(text));
        let reply = reply.unwrap_or_default().to_owned();
        catching(|| A::from_bytes_within(bytes, budget)).map_err(|error| text::blame_fence(error, &reply))
    }

    fn open(&self, path: &Path) -> io::Result<File> {
        let Self::Under(_) = self else { return File::open(path) };
        let real = self.permitted(path).filter(|real| real.is_file());
        File::open(real.ok_or_else(|| io::Error::other("it is not a file in a folder that may be read"))?)
    }

    /// `path` with its links followed, if it is there and may be read.
    pub(crate) fn permitted(&self, path: &Path) -> Option<PathBuf> {
        fs::canonicalize(path).ok().filter(|real| match self {
            Self::Any => true,
            Self::Under(roots) => roots.iter().flat_map(fs::canonicalize).any(|root| real.starts_with(root)),
        })
    }

    /// The artifact that `given` holds or names.
    pub(crate) fn artifact<A: Artifact>(&self, given: &RawValue, budget: &Budget) -> Result<A, Error> {
        match reference(given) {
            Some(path) => self.read_within(&path, budget),
            None => A::from_json(given.get(), budget).map_err(|error| error.about("artifact")),
        }
    }

    /// Parses the spec `text`, and reads in each second artifact that it names.
    ///
    /// # Errors
    /// `Spec` if it is malformed, and as for [`read`](Self::read).
    pub fn spec<V: Verifier>(&self, text: &str) -> Result<V::Spec, Error> {
        self.spec_within::<V>(text, &Budget::unlimited())
    }

    pub(crate) fn spec_within<V: Verifier>(&self, text: &str, budget: &Budget) -> Result<V::Spec, Error> {
        if !text.trim_start().starts_with('{') {
            return Err(Error::spec("spec: expected an object"));
        }
        self.check_sysroot(V::KIND, text)?;
        let may_name_file = text.contains("\"path\"") && ARTIFACT_FIELDS.iter().any(|field| text.contains(field));
        let parsed = match text.len() >= json::SHORT || may_name_file {
            true => self.filled::<V::Artifact>(text, budget).and_then(|text| json::within(&text, budget)),
            false => json::from_str(text),
        };
        parsed.map_err(|error| error.in_spec().about("spec"))
    }

    /// A process reads its libraries from its `sysroot`, so one that a spec names must be a folder that may be read.
    fn check_sysroot(&self, kind: Kind, text: &str) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Spec {
            process: Option<Process>,
        }
        #[derive(Deserialize)]
        struct Process {
            sysroot: Option<PathBuf>,
        }
        let is_limited = matches!((self, kind), (Self::Under(_), Kind::X86 | Kind::Riscv));
        let spec = is_limited
            .then(|| json::from_str::<Spec>(text).map_err(|error| error.in_spec().about("spec")))
            .transpose()?;
        match spec.and_then(|spec| spec.process?.sysroot) {
            Some(root) if self.permitted(&root).is_none() => {
                Err(Error::spec("spec: `sysroot` is not a folder that may be read"))
            }
            Some(_) | None => Ok(()),
        }
    }

    /// The spec `text`, with each second artifact in the form that is quickest to read.
    fn filled<A: Artifact>(&self, text: &str, budget: &Budget) -> Result<String, Error> {
        let unwritable = |error: serde_json::Error| Error::internal(error.to_string());
        json::within::<IgnoredAny>(text, budget)?;
        let mut fields = BTreeMap::new();
        for (name, given) in json::shallow::<BTreeMap<String, &RawValue>>(text)? {
            let is_artifact = ARTIFACT_FIELDS.contains(&name.as_str());
            let (is_text, length) = (given.get().starts_with('"'), given.get().len());
            let value = if is_artifact && (reference(given).is_some() || is_text && length >= json::SHORT) {
                Cow::Owned(to_raw_value(&self.artifact::<A>(given, budget)?).map_err(unwritable)?)
            } else if is_artifact || is_text || name == "call" || length <= LONGEST_LIST {
                Cow::Borrowed(given)
            } else {
                return Err(Error::limit(format!("`{}` is longer than 1 MiB", text::one_line(&name))));
            };
            fields.insert(name, value);
        }
        serde_json::to_string(&fields).map_err(unwritable)
    }
}

/// The file that `given` names, if it is such a reference.
fn reference(given: &RawValue) -> Option<PathBuf> {
    let json = Some(given.get()).filter(|json| json.starts_with('{') && json.len() < LONGEST_REFERENCE)?;
    serde_json::from_str(json).ok().map(|Reference { path }| path)
}
