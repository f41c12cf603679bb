//! Artifacts that a request gives as `{"path": ...}`.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use guard_core::{Artifact, Error, json};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// The spec fields that hold a second artifact.
const ARTIFACT_FIELDS: [&str; 3] = ["equivalent_to", "no_wider_than", "reference"];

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
    /// A larger artifact is refused.
    pub const LARGEST: u64 = 256 << 20;

    /// Reads the artifact at `path`.
    pub fn read<A: Artifact>(&self, path: &Path) -> Result<A, Error> {
        let bytes = self.open(path).and_then(Self::read_all);
        A::from_bytes(bytes.map_err(|error| Error::io(format!("cannot read {}: {error}", path.display())))?)
    }

    /// Reads `source` to its end, which must come within [`LARGEST`](Self::LARGEST) bytes.
    pub fn read_all(source: impl Read) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if source.take(Self::LARGEST + 1).read_to_end(&mut bytes)? as u64 > Self::LARGEST {
            return Err(io::Error::other(format!("it is larger than {} MiB", Self::LARGEST >> 20)));
        }
        Ok(bytes)
    }

    fn open(&self, path: &Path) -> io::Result<File> {
        let Self::Under(roots) = self else { return File::open(path) };
        let is_allowed = |real: &PathBuf| roots.iter().flat_map(fs::canonicalize).any(|root| real.starts_with(root));
        let real = fs::canonicalize(path).ok().filter(|real| is_allowed(real) && real.is_file());
        File::open(real.ok_or_else(|| io::Error::other("it is not a file in a folder that may be read"))?)
    }

    /// The artifact that `given` holds or names.
    pub(crate) fn artifact<A: Artifact>(&self, given: &RawValue) -> Result<A, Error> {
        let is_object = given.get().starts_with('{') && given.get().contains("\"path\"");
        match is_object.then(|| serde_json::from_str::<Reference>(given.get())) {
            Some(Ok(Reference { path })) => self.read(&path),
            _ => serde_json::from_str(given.get()).map_err(|error| Error::artifact(format!("artifact: {error}"))),
        }
    }

    /// Parses the spec `text`, and reads in each second artifact that it names.
    pub fn spec<V: guard_core::Verifier>(&self, text: &str) -> Result<V::Spec, Error> {
        if !text.trim_start().starts_with('{') {
            return Err(Error::spec("spec: expected an object"));
        }
        if !(text.contains("\"path\"") && ARTIFACT_FIELDS.iter().any(|field| text.contains(field))) {
            return serde_json::from_str(text).map_err(|error| in_spec(&error));
        }
        let mut spec: Map<String, Value> = json::from_str(text).map_err(Error::in_spec)?;
        for (_, value) in spec.iter_mut().filter(|(field, _)| ARTIFACT_FIELDS.contains(&field.as_str())) {
            if let Some(Ok(Reference { path })) = value.is_object().then(|| Reference::deserialize(&*value)) {
                let artifact = self.read::<V::Artifact>(&path).map_err(Error::in_spec)?;
                *value = serde_json::to_value(artifact).map_err(|error| in_spec(&error))?;
            }
        }
        serde_json::from_value(spec.into()).map_err(|error| in_spec(&error))
    }
}

fn in_spec(error: &serde_json::Error) -> Error {
    Error::spec(format!("spec: {error}"))
}
