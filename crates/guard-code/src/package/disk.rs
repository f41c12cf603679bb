//! Where on disk the imports of a file start.

use std::path::{Path, PathBuf};

use guard_core::Error;

use super::Package;

/// The folder from which the imports of `file` start: its own or, if that is a package, the one that holds the outermost.
pub fn import_root(file: &Path) -> Result<(PathBuf, PathBuf), Error> {
    let file =
        std::fs::canonicalize(file).map_err(|error| Error::io(format!("the folder of {}: {error}", file.display())))?;
    let root = file.ancestors().skip(1).find(|folder| !folder.join("__init__.py").is_file());
    Ok((root.unwrap_or(Path::new("")).to_owned(), file))
}

/// The modules that Python finds before its own library when it runs or imports `file`, for [`Source::beside`](crate::Source::beside): those in
/// its folder or, if that is a package, in the folder that holds the outermost package.
///
/// # Errors
/// `Io` if that folder cannot be read.
pub fn neighbours(file: &Path) -> Result<Vec<String>, Error> {
    let root = if file.is_dir() { file.to_owned() } else { import_root(file)?.0 };
    root.read_dir().map_err(|error| Error::io(format!("the folder of {}: {error}", file.display())))?;
    Ok(Package::on_disk(&root, &[]).top_level().to_vec())
}
