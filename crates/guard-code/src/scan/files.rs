//! Finding the Python files in folders, and the project that each belongs to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use guard_core::Error;
use ignore::gitignore::GitignoreBuilder;
use ignore::{DirEntry, WalkBuilder};

use super::Settings;
use crate::Source;
use crate::package::{Home, Package, import_root};

/// Hidden folders, virtual environments and caches hold other people's code.
fn is_foreign(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_tooling = name.starts_with('.') || matches!(&*name, "__pycache__" | "node_modules" | "site-packages");
    entry.depth() > 0 && (is_tooling || entry.path().join("pyvenv.cfg").exists())
}

/// Which files of patterns a walk obeys.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Obeyed {
    None,
    /// Each `.gitignore` in the folder.
    Inside,
    /// Those above it too.
    All,
}

fn walk(path: &Path, obeyed: Obeyed) -> Result<Vec<PathBuf>, Error> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut walk = WalkBuilder::new(path);
    walk.standard_filters(false).git_ignore(obeyed != Obeyed::None).parents(obeyed == Obeyed::All).require_git(false);
    let mut files = Vec::new();
    for entry in walk.sort_by_file_name(Ord::cmp).filter_entry(|entry| !is_foreign(entry)).build() {
        let file = entry.map_err(|error| Error::io(error.to_string()))?.into_path();
        if file.extension().is_some_and(|name| name.eq_ignore_ascii_case("py")) && file.is_file() {
            files.push(file);
        }
    }
    Ok(files)
}

/// Each of `paths` that is not a folder, and the Python files in each that is, by name. Hidden folders, virtual
/// environments and caches are left out. It needs the feature `folders`.
///
/// # Errors
/// `Io` if a folder cannot be read.
pub fn python_files(paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>, Error> {
    Ok(paths.iter().map(|path| walk(path.as_ref(), Obeyed::None)).collect::<Result<Vec<_>, _>>()?.concat())
}

impl Settings {
    /// The same as [`python_files`], without what `exclude` or a `.gitignore` names. A folder that is ignored as a whole,
    /// and is asked for all the same, obeys only the `.gitignore` files inside it.
    ///
    /// # Errors
    /// `Io` if a folder cannot be read, and `Spec` if a pattern is malformed.
    pub fn files(&self, paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>, Error> {
        let malformed = |error: ignore::Error| Error::spec(format!("`exclude`: {error}"));
        let mut patterns = GitignoreBuilder::new(&self.root);
        self.exclude.iter().try_for_each(|pattern| patterns.add_line(None, pattern).map(drop)).map_err(malformed)?;
        let patterns = patterns.build().map_err(malformed)?;
        let mut files = Vec::new();
        for path in paths.iter().map(AsRef::as_ref) {
            let found = walk(path, Obeyed::All)?;
            files.extend(if found.is_empty() { walk(path, Obeyed::Inside)? } else { found });
        }
        files.retain(|file| {
            !patterns.matched_path_or_any_parents(self.relative(file).trim_start_matches('/'), false).is_ignore()
        });
        Ok(files)
    }
}

/// The projects that some files belong to. Each module is read and parsed once. It needs the feature `folders`.
#[derive(Default)]
pub struct Projects {
    installed: Vec<PathBuf>,
    packages: Mutex<BTreeMap<PathBuf, Arc<Package>>>,
}

impl Projects {
    /// Packages that are not in a project are looked for in the virtual `environment`.
    pub fn new(environment: &Path) -> Self {
        let versions = environment.join("lib").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut installed: Vec<PathBuf> =
            versions.chain([environment.join("Lib")]).map(|it| it.join("site-packages")).collect();
        installed.retain(|folder| folder.is_dir());
        installed.sort();
        Self { installed, packages: Mutex::default() }
    }

    /// `source`, which has been read from `file`, as a module of its project.
    ///
    /// # Errors
    /// `Io` if the folder of the project cannot be read.
    pub fn place(&self, source: Source, file: &Path) -> Result<Source, Error> {
        let (root, file) = import_root(file)?;
        root.read_dir().map_err(|error| Error::io(format!("the folder of {}: {error}", file.display())))?;
        let path = file.strip_prefix(&root).unwrap_or(&file).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        let mut packages = self.packages.lock().unwrap_or_else(PoisonError::into_inner);
        let package =
            packages.entry(root).or_insert_with_key(|root| Arc::new(Package::on_disk(root, &self.installed))).clone();
        drop(packages);
        let home = Home::new(package.clone(), path);
        let parsed = package.find(&home.name()).and_then(|found| found.source).filter(|known| **known == source);
        Ok(parsed.map_or(source, Source::sharing_tree).at(home))
    }
}
