//! The one way to replace a user's file: the new one is written beside it, and then renamed over it.
//!
//! A reader sees the old contents or the new, and a failure leaves the old. A symbolic link stays a link, and the file
//! keeps its mode and, where that is allowed, its owner. Another hard link keeps the old contents.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::Error;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// New contents for a file. Dropping it without [`commit`](Self::commit) leaves the file as it was.
///
/// ```
/// use std::io::Write;
/// use guard_base::file::Replacement;
///
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("kept.txt");
/// let mut new = Replacement::begin(&path)?;
/// new.write_all(b"whole")?;
/// assert!(!path.exists());
/// new.commit()?;
/// assert_eq!(std::fs::read(&path)?, b"whole");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Replacement {
    file: File,
    /// Where `file` is, and where it goes. A pipe or a device has no contents to lose, and is written in place.
    rename: Option<(TempPath, PathBuf)>,
}

impl Replacement {
    /// Starts to replace the file at `path`, or to make it.
    ///
    /// # Errors
    /// If the file or its folder may not be written.
    pub fn begin(path: &Path) -> io::Result<Self> {
        let old = match OpenOptions::new().append(true).open(path) {
            Ok(file) if !file.metadata()?.is_file() => return Ok(Self { file, rename: None }),
            Ok(file) => Some(file.metadata()?),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let target = without_links(path)?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        if old.is_none() {
            // The mode of any new file, of which the umask takes its part.
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        }
        let (file, beside) = builder.prefix(".partial-").tempfile_in(folder_of(&target))?.into_parts();
        if let Some(old) = old {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may give a file away, and anyone else's edit makes it theirs.
                let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
            }
            file.set_permissions(old.permissions())?;
        }
        Ok(Self { file, rename: Some((beside, target)) })
    }

    /// Puts what was written in the file's place.
    ///
    /// # Errors
    /// If it cannot be stored, as on a full disk. The file is then as it was.
    pub fn commit(self) -> io::Result<()> {
        let Some((beside, target)) = self.rename else { return Ok(()) };
        self.file.sync_all()?;
        Ok(beside.persist(target)?)
    }
}

impl Write for Replacement {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Replaces the file at `path` with what `edit` gives, if it gives anything. The folder is made if it is missing.
///
/// `edit` reads the file itself. Until the new one is in place, any other call for a file in that folder waits, in any
/// process, so no edit is lost.
///
/// # Errors
/// Those of `edit`, and `Io` if the file cannot be written. It is then as it was.
pub fn update(path: &Path, edit: impl FnOnce() -> Result<Option<String>, Error>) -> Result<(), Error> {
    let failed = |error: io::Error| Error::io(format!("cannot write {}: {error}", path.display()));
    let _lock = lock_folder(path).map_err(failed)?;
    let Some(text) = edit()? else { return Ok(()) };
    let mut new = Replacement::begin(path).map_err(failed)?;
    new.write_all(text.as_bytes()).and_then(|()| new.commit()).map_err(failed)
}

/// The program that the environment's `variable` names, else the first of `installed` that is there, else `name` on
/// `PATH`.
///
/// A relative entry of `PATH` is passed over, so that a checked repository cannot supply its own judge.
pub fn find_program(variable: &str, installed: impl IntoIterator<Item = PathBuf>, name: &str) -> Option<PathBuf> {
    if let Some(named) = std::env::var_os(variable).filter(|named| !named.is_empty()) {
        return Some(named.into());
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&path).filter(|folder| folder.is_absolute()).map(|folder| folder.join(name));
    installed.into_iter().chain(on_path).find(|program| program.is_file())
}

/// Options for writing a file that, if it is new, only its owner may read.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

/// The real path of the file that writing to `path` would make or replace.
///
/// # Errors
/// If its folder is missing, or its links do not end.
pub fn destination(path: &Path) -> io::Result<PathBuf> {
    let target = without_links(path)?;
    Ok(folder_of(&target).canonicalize()?.join(target.file_name().unwrap_or_default()))
}

/// The file's own lock would go with the file that is replaced, and a lock file would litter a repository.
fn lock_folder(path: &Path) -> io::Result<File> {
    let target = without_links(path)?;
    let folder = folder_of(&target);
    fs::create_dir_all(folder)?;
    let lock = if cfg!(unix) { File::open(folder) } else { File::create(folder.join(".lock")) }?;
    lock.lock()?;
    Ok(lock)
}

/// Where the links that start at `path` end, even if nothing is there yet.
fn without_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(next) = fs::read_link(&path) else { return Ok(path) };
        path = folder_of(&path).join(next);
    }
    Err(io::Error::other("its links do not end"))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_link_and_a_mode_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let [real, link] = ["real", "link"].map(|name| folder.path().join(name));
        symlink("real", &link).unwrap();
        update(&link, || Ok(Some("first".into()))).unwrap();
        fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
        update(&link, || Ok(Some("second".into()))).unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&real).unwrap(), "second");
        assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
    }

    #[test]
    fn what_is_not_committed_leaves_no_trace() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        fs::write(&path, "old").unwrap();
        Replacement::begin(&path).unwrap().write_all(b"new").unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn no_concurrent_edit_is_lost() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/tally");
        let add = || update(&path, || Ok(Some(fs::read_to_string(&path).unwrap_or_default() + "|"))).unwrap();
        std::thread::scope(|scope| (0..20).for_each(|_| drop(scope.spawn(add))));
        assert_eq!(fs::read_to_string(&path).unwrap().len(), 20);
    }
}
