//! Artifacts that a request gives as `{"path": ...}`.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use guard_core::{Artifact, Budget, Error, Verifier, catching, input, json, text};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// The spec fields that hold a second artifact.
const ARTIFACT_FIELDS: [&str; 3] = ["equivalent_to", "no_wider_than", "reference"];

/// No `{"path": ...}` is longer than this.
const LONGEST_REFERENCE: usize = 1 << 16;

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
        let bytes = self.open(path).map_err(Error::from).and_then(input::read_all);
        Self::parse(bytes.map_err(|error| error.about(format!("cannot read {}", path.display())))?, budget)
    }

    /// The artifact that a file of these `bytes` holds.
    ///
    /// # Errors
    /// `Artifact` if it is malformed, and `Limit` if the budget runs out.
    pub fn parse<A: Artifact>(bytes: Vec<u8>, budget: &Budget) -> Result<A, Error> {
        // A model's whole reply is short, and a large file is not worth copying for the sake of a message.
        const LONGEST_REPLY: usize = 1 << 20;
        let reply = str::from_utf8(&bytes[..bytes.len().min(LONGEST_REPLY)]).unwrap_or_default().to_owned();
        catching(|| A::from_bytes_within(bytes, budget)).map_err(|error| text::blame_fence(error, &reply))
    }

    fn open(&self, path: &Path) -> io::Result<File> {
        let Self::Under(roots) = self else { return File::open(path) };
        let is_allowed = |real: &PathBuf| roots.iter().flat_map(fs::canonicalize).any(|root| real.starts_with(root));
        let real = fs::canonicalize(path).ok().filter(|real| is_allowed(real) && real.is_file());
        File::open(real.ok_or_else(|| io::Error::other("it is not a file in a folder that may be read"))?)
    }

    /// The artifact that `given` holds or names.
    pub(crate) fn artifact<A: Artifact>(&self, given: &RawValue, budget: &Budget) -> Result<A, Error> {
        let is_object = given.get().starts_with('{') && given.get().len() < LONGEST_REFERENCE;
        match is_object.then(|| serde_json::from_str::<Reference>(given.get())) {
            Some(Ok(Reference { path })) => self.read_within(&path, budget),
            _ => json::from_part(given.get(), budget).map_err(|error| error.about("artifact")),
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
        if !(text.contains("\"path\"") && ARTIFACT_FIELDS.iter().any(|field| text.contains(field))) {
            return json::from_part(text, budget).map_err(|error| error.in_spec().about("spec"));
        }
        let mut spec: Map<String, Value> = json::from_part(text, budget).map_err(Error::in_spec)?;
        for (_, value) in spec.iter_mut().filter(|(field, _)| ARTIFACT_FIELDS.contains(&field.as_str())) {
            if let Some(Ok(Reference { path })) = value.is_object().then(|| Reference::deserialize(&*value)) {
                let artifact = self.read_within::<V::Artifact>(&path, budget).map_err(Error::in_spec)?;
                *value = serde_json::to_value(artifact).map_err(|error| in_spec(&error))?;
            }
        }
        serde_json::from_value(spec.into()).map_err(|error| in_spec(&error))
    }
}

fn in_spec(error: &serde_json::Error) -> Error {
    Error::spec(format!("spec: {error}"))
}
