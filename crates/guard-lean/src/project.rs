//! Theorems kept as a project that an auditor can check with Lean alone.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use guard_base::Error;

use crate::{Theorem, library};

const FILES: [(&str, &str); 2] =
    [("lakefile.toml", include_str!("../lean/lakefile.toml")), ("lean-toolchain", "leanprover/lean4:v4.33.0\n")];
/// The most characters of a bundle's name that its folder repeats.
const LONGEST_NAME: usize = 80;

/// A Lake project. `lake build` checks each theorem, and prints its axioms.
pub struct Project {
    folder: PathBuf,
    groups: usize,
}

impl Project {
    /// Starts a project in `folder`.
    ///
    /// # Errors
    /// `Io` if the folder holds anything already, or cannot be written.
    pub fn create(folder: &Path) -> Result<Self, Error> {
        let create = || {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            if fs::read_dir(folder)?.next().is_some() {
                return Err(io::Error::other("it is not empty"));
            }
            fs::create_dir(folder.join("Bundles"))?;
            library::write_sources(folder)?;
            FILES.iter().try_for_each(|(name, text)| library::write(&folder.join(name), text))
        };
        create().map_err(|error| unwritable(folder, &error))?;
        Ok(Self { folder: folder.to_owned(), groups: 0 })
    }

    /// Adds a folder for the bundle `name` with the named `theorems`, and returns it. Only the letters and digits of a
    /// name are used.
    ///
    /// # Errors
    /// `Io` if it cannot be written.
    pub fn keep<'a>(
        &mut self,
        name: &str,
        theorems: impl IntoIterator<Item = (&'a str, &'a Theorem)>,
    ) -> Result<PathBuf, Error> {
        self.groups += 1;
        let folder = self.folder.join("Bundles").join(format!("B{}_{}", self.groups, identifier(name)));
        for ((name, theorem), number) in theorems.into_iter().zip(1..) {
            let file = folder.join(format!("T{number}_{}.lean", identifier(name)));
            let text = format!("{}\n#print axioms obligation\n", theorem.source());
            library::write(&file, &text).map_err(|error| unwritable(&file, &error))?;
        }
        Ok(folder)
    }
}

fn identifier(name: &str) -> String {
    name.chars().take(LONGEST_NAME).map(|char| if char.is_ascii_alphanumeric() { char } else { '_' }).collect()
}

fn unwritable(path: &Path, error: &io::Error) -> Error {
    Error::io(format!("cannot keep a Lean project in {}: {error}", path.display()))
}
