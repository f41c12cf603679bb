//! The reports of earlier scans, each kept with a digest of all that its checks read.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use guard_core::file::Replacement;
use serde::{Deserialize, Serialize};

use super::{Scanned, digest};
use crate::Source;
use crate::package::Home;

/// What one file's scan gave.
#[derive(Serialize, Deserialize)]
struct Entry {
    /// Of the question, the text, and what the project around it assigns.
    key: String,
    /// Of each module that the checks looked for.
    read: BTreeMap<String, String>,
    scanned: Scanned,
}

/// A folder with an entry for each file that has been scanned. It needs the feature `folders`.
pub struct Cache {
    folder: PathBuf,
    question: String,
}

fn module_digest(home: &Home, name: &str) -> String {
    let found = home.find(name).map(|it| (it.source.map(Source::text), it.is_package, it.is_installed));
    found.map_or_else(String::new, |(text, is_package, is_installed)| {
        digest(&[text.unwrap_or_default(), &format!("{} {is_package} {is_installed}", text.is_some())])
    })
}

impl Cache {
    /// `question` must tell apart all else that a verdict depends on: the program, the spec and the budget.
    pub fn new(folder: PathBuf, question: String) -> Self {
        Self { folder, question }
    }

    fn place(&self, file: &Path, source: &Source) -> Option<(PathBuf, String)> {
        let (home, real) = (source.home()?, std::fs::canonicalize(file).ok()?);
        let around = format!("{:?} {:?}", home.top_level(), home.package_stores());
        let key = digest(&[&self.question, &home.path, source.text(), &around]);
        Some((self.folder.join(digest(&[&real.to_string_lossy()]) + ".json"), key))
    }

    /// What the scan of `source`, which lies in `file`, gave when nothing that it read was different.
    pub fn get(&self, file: &Path, source: &Source) -> Option<Scanned> {
        let (path, key) = self.place(file, source)?;
        let entry: Entry = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
        let is_unchanged =
            |(name, known): (&String, &String)| source.home().is_some_and(|home| module_digest(home, name) == *known);
        (entry.key == key && entry.read.iter().all(is_unchanged)).then_some(entry.scanned)
    }

    /// Keeps the scan that has just been made of `source`. A cache that cannot be written only costs time.
    pub fn put(&self, file: &Path, source: &Source, scanned: &Scanned) {
        let Some(((path, key), home)) = self.place(file, source).zip(source.home()) else { return };
        let read = home.sought().into_iter().map(|name| (name.clone(), module_digest(home, &name))).collect();
        let _ = std::fs::create_dir_all(&self.folder).and_then(|()| {
            let mut new = Replacement::begin(&path)?;
            new.write_all(&serde_json::to_vec(&Entry { key, read, scanned: scanned.clone() })?)?;
            new.commit()
        });
    }
}
