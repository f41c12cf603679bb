//! The TOML policy files of the user and of a project.
//!
//! Each kind owns one top-level table, which it describes with a [`Section`]. The project's file comes with the
//! repository, so until the user trusts that exact text, only the part of it that tightens the policy counts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use guard_base::{Error, Span, file, text};
use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::de::DeTable;

/// The name of a project's policy file.
pub const PROJECT_FILE: &str = ".smtguard.toml";
/// The name of the user's policy file, in [`user_folder`].
pub const USER_FILE: &str = "policy.toml";
/// The tables that a policy file may have.
pub const TABLES: [&str; 3] = ["cli", "hook", "tool"];
/// In [`user_folder`], the text of each project file as it was when the user trusted it.
const TRUST_FILE: &str = "trusted.toml";

/// One top-level table of a policy file.
pub trait Section: DeserializeOwned + Default {
    /// The table's name, one of [`TABLES`].
    const TABLE: &'static str;

    /// Lays `later` over this.
    fn merge(&mut self, later: Self);

    /// Keeps only what can make a check stricter.
    #[must_use]
    fn tightening(self) -> Self;
}

/// The folder of the user's settings: `smtguard` in `$XDG_CONFIG_HOME`, or else in `~/.config`.
pub fn user_folder() -> Option<PathBuf> {
    let configured = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(configured.or_else(|| Some(env::home_dir()?.join(".config")))?.join("smtguard"))
}

/// One policy file.
#[derive(Clone, Debug)]
pub struct Layer {
    /// Where it is.
    pub path: PathBuf,
    /// Whether it may loosen the policy.
    pub is_trusted: bool,
    text: String,
}

impl Layer {
    /// The project's file in `folder` itself, if there is one. It is not trusted.
    ///
    /// # Errors
    /// `Io` if it cannot be read.
    pub fn in_folder(folder: &Path) -> Result<Option<Self>, Error> {
        let path = folder.join(PROJECT_FILE);
        Ok(read(&path)?.map(|text| Self { path, is_trusted: false, text }))
    }

    /// The folder that it lies in, if it is a project's file.
    pub fn project_folder(&self) -> Option<&Path> {
        self.path.parent().filter(|_| self.path.ends_with(PROJECT_FILE))
    }

    /// This file's table `S`, whole, whether or not the file is trusted.
    ///
    /// # Errors
    /// `Spec` if the file is malformed.
    pub fn section<S: Section>(&self) -> Result<S, Error> {
        let text = &self.text[text::unfenced(&self.text)];
        let fault = |message: &str, range: Option<std::ops::Range<usize>>| {
            let place = range.map(|range| format!("{}: ", Span::new(text, range))).unwrap_or_default();
            Error::spec(format!("{}: {place}{message}", self.path.display()))
        };
        let mut section = S::default();
        for (name, table) in DeTable::parse(text).map_err(|error| fault(error.message(), error.span()))?.into_inner() {
            if name.get_ref() == S::TABLE {
                section = S::deserialize(table.into_deserializer()).map_err(|e| fault(e.message(), e.span()))?;
            } else if !TABLES.contains(&name.get_ref().as_ref()) {
                let message = format!("unknown table `{}`, expected one of {}", name.get_ref(), TABLES.join(", "));
                return Err(fault(&message, Some(name.span())));
            }
        }
        Ok(section)
    }
}

/// The policy files that apply, the weakest first.
#[derive(Clone, Debug, Default)]
pub struct Layers(Vec<Layer>);

impl Layers {
    /// Reads the user's file, and each project file in or above the folder `project`, the nearest last.
    ///
    /// # Errors
    /// `Io` if a file that is there cannot be read.
    pub fn discover(project: &Path) -> Result<Self, Error> {
        Self::discover_in(user_folder().as_deref(), project)
    }

    /// [`discover`](Self::discover), with the user's settings in the folder `user`.
    ///
    /// # Errors
    /// See there.
    pub fn discover_in(user: Option<&Path>, project: &Path) -> Result<Self, Error> {
        let mut layers = Vec::new();
        if let Some(path) = user.map(|folder| folder.join(USER_FILE)) {
            layers.extend(read(&path)?.map(|text| Layer { path, is_trusted: true, text }));
        }
        let files = project_files(project)?;
        let trusted = user.filter(|_| !files.is_empty()).map(trusted_texts).transpose()?.unwrap_or_default();
        let layer =
            |(path, text): (PathBuf, String)| Layer { is_trusted: trusted.get(&path) == Some(&text), path, text };
        layers.extend(files.into_iter().rev().map(layer));
        Ok(Self(layers))
    }

    /// Adds the further project files in or above `folder`, where a command runs. They can only tighten.
    ///
    /// # Errors
    /// `Io` if one cannot be read.
    pub fn with_those_above(mut self, folder: &Path) -> Result<Self, Error> {
        for (path, text) in project_files(folder)? {
            if self.0.iter().all(|layer| layer.path != path) {
                self.0.push(Layer { path, is_trusted: false, text });
            }
        }
        Ok(self)
    }

    /// Adds the file at `path`, which the user named and so trusts.
    ///
    /// # Errors
    /// `Io` if it cannot be read.
    pub fn with_file(mut self, path: &Path) -> Result<Self, Error> {
        let text = read(path)?.ok_or_else(|| Error::io(format!("{}: there is no such file", path.display())))?;
        self.0.push(Layer { path: path.to_owned(), is_trusted: true, text });
        Ok(self)
    }

    /// The files that were found.
    pub fn files(&self) -> &[Layer] {
        &self.0
    }

    /// The table `S` of all the files, merged.
    ///
    /// # Errors
    /// `Spec` if one is malformed.
    pub fn section<S: Section>(&self) -> Result<S, Error> {
        self.0.iter().try_fold(S::default(), |mut merged, layer| {
            let section: S = layer.section()?;
            merged.merge(if layer.is_trusted { section } else { section.tightening() });
            Ok(merged)
        })
    }
}

/// Records in the folder `user` whether the project file nearest to `project` is trusted as it now reads. Returns its path.
///
/// # Errors
/// `Io` if there is no such file, or the record cannot be read or written.
pub fn set_trust(user: &Path, project: &Path, is_trusted: bool) -> Result<PathBuf, Error> {
    let missing = || Error::io(format!("there is no {PROJECT_FILE} in or above {}", project.display()));
    let (path, text) = project_files(project)?.into_iter().next().ok_or_else(missing)?;
    let record = user.join(TRUST_FILE);
    file::update(&record, || {
        let mut trusted = trusted_texts(user)?;
        trusted.remove(&path);
        trusted.extend(is_trusted.then(|| (path.clone(), text)));
        toml::to_string(&trusted).map(Some).map_err(|error| in_file(&record, error))
    })?;
    Ok(path)
}

/// The repository that `folder` lies in, or else that folder. A repository that holds the home directory does not count.
pub fn project_root(folder: &Path) -> &Path {
    let home = env::home_dir().unwrap_or_default();
    let mut above = folder.ancestors().take_while(|above| !home.starts_with(above));
    above.find(|above| above.join(".git").exists()).unwrap_or(folder)
}

/// Each project file in or above `project`, with its text, the nearest first.
fn project_files(project: &Path) -> Result<Vec<(PathBuf, String)>, Error> {
    let real = project.ancestors().find_map(|there| fs::canonicalize(there).ok()).unwrap_or_else(|| project.to_owned());
    let paths = real.ancestors().map(|folder| folder.join(PROJECT_FILE));
    paths.filter_map(|path| read(&path).map(|text| Some((path, text?))).transpose()).collect()
}

fn trusted_texts(user: &Path) -> Result<BTreeMap<PathBuf, String>, Error> {
    let path = user.join(TRUST_FILE);
    toml::from_str(&read(&path)?.unwrap_or_default()).map_err(|error| in_file(&path, error.message()))
}

/// The text at `path`, if there is any. A repository could make it a link to a pipe or a device, which never ends.
fn read(path: &Path) -> Result<Option<String>, Error> {
    const LARGEST: u64 = 1 << 20;
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        Ok(file) if !file.is_file() || file.len() > LARGEST => Err(in_file(path, "not a plain file of up to 1 MiB")),
        _ => {
            let bytes = fs::read(path).map_err(|error| in_file(path, error))?;
            text::decode(bytes).map(Some).map_err(|error| in_file(path, error))
        }
    }
}

fn in_file(path: &Path, error: impl std::fmt::Display) -> Error {
    Error::io(format!("{}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Default, PartialEq, serde::Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Lists {
        allow: Vec<String>,
        deny: Vec<String>,
    }

    impl Section for Lists {
        const TABLE: &'static str = "tool";

        fn merge(&mut self, later: Self) {
            self.allow.extend(later.allow);
            self.deny.extend(later.deny);
        }

        fn tightening(self) -> Self {
            Self { allow: Vec::new(), ..self }
        }
    }

    #[test]
    fn a_project_file_loosens_only_while_its_text_is_trusted() {
        let (user, project) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (user, project) = (user.path(), project.path());
        let lists = || Layers::discover_in(Some(user), &project.join("src")).unwrap().section::<Lists>().unwrap();
        fs::write(user.join(USER_FILE), "[tool]\r\nallow = ['a']\r\n").unwrap();
        fs::write(project.join(PROJECT_FILE), "[tool]\nallow = ['b']\ndeny = ['c']").unwrap();
        assert_eq!(lists(), Lists { allow: vec!["a".into()], deny: vec!["c".into()] });

        set_trust(user, project, true).unwrap();
        assert_eq!(lists().allow, ["a", "b"]);

        fs::write(project.join(PROJECT_FILE), "[tool]\nallow = ['b', 'd']").unwrap();
        assert_eq!(lists().allow, ["a"]);
    }

    #[test]
    fn a_misspelt_name_is_an_error_with_its_line() {
        for (text, cause) in [("\n[tools]", "unknown table `tools`"), ("[tool]\nalow = []", "unknown field `alow`")] {
            let layer = Layer { path: "p.toml".into(), is_trusted: true, text: text.into() };
            let message = layer.section::<Lists>().unwrap_err().message;
            assert!(message.starts_with("p.toml: line 2") && message.contains(cause), "{message}");
        }
    }
}
