//! A bundle on disk.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirEntry};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::bundle::{MANIFEST, SIGNATURE};
use super::manifest::sha256;
use super::{Bundle, Manifest};
use crate::{Error, Kind, file};

/// A bundle is written under this prefix and then renamed, so no folder with another name is ever half written.
const PARTIAL: &str = ".partial-";
/// How many digits of the manifest's hash a folder's name has.
const HASH_IN_NAME: usize = 16;
/// A bundle with more bytes than this is refused.
const LARGEST: u64 = 1 << 30;

impl Bundle {
    /// Writes the bundle to a new folder in `parent`, all at once, and returns that folder.
    ///
    /// The folder's name is the `number` if there is one, the kind, and the start of the manifest's hash. Only its owner
    /// may read it, since an artifact or a spec can hold secrets.
    ///
    /// # Errors
    /// `Io` if it cannot be written.
    pub fn write_in(&self, parent: &Path, number: Option<usize>) -> Result<PathBuf, Error> {
        let prefix = number.map_or_else(String::new, |number| format!("{number:06}-"));
        let folder =
            parent.join(format!("{prefix}{}-{:.HASH_IN_NAME$}", self.manifest.kind, sha256(self.bytes(MANIFEST)?)));
        let is_there = || Self::read(&folder).is_ok_and(|there| there == *self);
        let write = || {
            fs::create_dir_all(parent)?;
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            let partial = builder.prefix(PARTIAL).tempdir_in(parent)?;
            // The manifest goes last: a folder without one is plainly unfinished.
            let (manifest, others): (Vec<_>, Vec<_>) = self.files.iter().partition(|(file, _)| *file == MANIFEST);
            others.into_iter().chain(manifest).try_for_each(|(file, bytes)| {
                file::private().create_new(true).open(partial.path().join(file))?.write_all(bytes)
            })?;
            fs::rename(partial.path(), &folder)
        };
        match write() {
            Err(error) if !is_there() => Err(Error::io(format!("cannot write {}: {error}", folder.display()))),
            _ => Ok(folder),
        }
    }

    /// Reads the bundle in `folder`: its manifest, its signature, the files that it lists, and the names of any others.
    ///
    /// The bundle is not trusted. Only plain files that the folder itself lists are opened, so no name or link in it
    /// leads anywhere else.
    ///
    /// # Errors
    /// `Io` if it cannot be read, and `Artifact` if its manifest is missing or malformed, or a listed file is not plain.
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let failed = |error: io::Error| Error::io(format!("cannot read {}: {error}", folder.display()));
        let entries = entries(folder).map_err(failed)?;
        let mut size = 0;
        let mut read = |entry: &DirEntry| {
            let (about, name) = (entry.metadata().map_err(failed)?, entry.file_name());
            size += about.len();
            if !about.is_file() || size > LARGEST {
                return Err(Error::artifact(format!("{} is not a plain file, or is too large", name.display())));
            }
            Ok((name.to_string_lossy().into_owned(), fs::read(entry.path()).map_err(failed)?))
        };
        let found = entries.iter().find(|entry| entry.file_name() == MANIFEST);
        let (name, bytes) = read(found.ok_or_else(|| Error::artifact(format!("{MANIFEST} is missing")))?)?;
        let manifest = Manifest::parse(&bytes).map_err(|error| Error::artifact(format!("{MANIFEST}: {error}")))?;

        let mut files = BTreeMap::from([(name, bytes)]);
        let listed: BTreeSet<&str> = manifest.files().map(|listed| listed.file.as_str()).collect();
        for entry in &entries {
            let is_wanted = |name: &str| name == SIGNATURE || listed.contains(name);
            let name = entry.file_name();
            if name.to_str().is_some_and(is_wanted) {
                files.extend([read(entry)?]);
            } else {
                files.entry(name.to_string_lossy().into_owned()).or_default();
            }
        }
        Ok(Self { manifest, files })
    }
}

/// Every folder under `root`, itself included, that is a bundle or what is left of one, in order: it holds a manifest,
/// a signature or a script, or has the name that a bundle is given. A link counts if it has such a name or leads
/// straight to a manifest, and is followed no further.
///
/// # Errors
/// `Io` if a folder cannot be read.
pub fn find_bundles(root: &Path) -> Result<Vec<PathBuf>, Error> {
    let (mut found, mut pending) = (Vec::new(), vec![root.to_owned()]);
    while let Some(folder) = pending.pop() {
        let entries =
            entries(&folder).map_err(|error| Error::io(format!("cannot read {}: {error}", folder.display())))?;
        let has_manifest = entries.iter().any(|entry| entry.file_name() == MANIFEST);
        let is_unfinished = folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PARTIAL));
        if has_manifest || is_named_as_bundle(&folder) || (!is_unfinished && entries.iter().any(is_evidence)) {
            found.push(folder);
        }
        let links = entries.iter().filter(|entry| entry.file_type().is_ok_and(|is| is.is_symlink()));
        found.extend(links.map(DirEntry::path).filter(|link| is_named_as_bundle(link) || link.join(MANIFEST).exists()));
        pending
            .extend(entries.iter().filter(|entry| entry.file_type().is_ok_and(|is| is.is_dir())).map(DirEntry::path));
    }
    found.sort();
    Ok(found)
}

fn entries(folder: &Path) -> io::Result<Vec<DirEntry>> {
    fs::read_dir(folder)?.collect()
}

fn is_evidence(entry: &DirEntry) -> bool {
    entry.file_name() == SIGNATURE
        || entry.path().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("smt2"))
}

/// Whether `folder` has a name that [`Bundle::write_in`] gives.
fn is_named_as_bundle(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let Some((start, hash)) = name.rsplit_once('-') else { return false };
    let kind = start.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '-');
    hash.len() == HASH_IN_NAME
        && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
        && serde_json::from_value::<Kind>(kind.into()).is_ok()
}
