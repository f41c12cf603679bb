//! The modules that a source can import: those of its project, and the packages that are installed for it.

mod disk;
mod facts;
mod hooks;
mod importing;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

#[cfg(feature = "folders")]
pub use disk::import_root;
pub use disk::neighbours;
pub use facts::{Facts, Stores};
use guard_core::Artifact;
pub use importing::check_imports;

use crate::Source;

/// A folder or a file, which is read when it is first needed.
#[derive(Default)]
struct Node {
    /// There is none for what was given as text.
    path: Option<PathBuf>,
    children: OnceLock<BTreeMap<String, Node>>,
    source: OnceLock<Option<Source>>,
    stores: OnceLock<Stores>,
}

impl Node {
    fn at(path: PathBuf) -> Self {
        Self { path: Some(path), ..Self::default() }
    }

    fn children(&self) -> &BTreeMap<String, Self> {
        self.children.get_or_init(|| {
            let entries = self.path.iter().flat_map(std::fs::read_dir).flatten().flatten();
            entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, Self::at(entry.path())))).collect()
        })
    }

    fn source(&self) -> Option<&Source> {
        let read = || {
            let file = std::fs::File::open(self.path.as_ref().filter(|path| path.is_file())?).ok()?;
            Source::from_bytes(guard_core::input::read_all(file).ok()?).ok()
        };
        self.source.get_or_init(read).as_ref()
    }

    /// The module `name` in this folder. `extensions` are tried in order.
    fn module(&self, name: &str, extensions: [&str; 2]) -> Option<Found<'_>> {
        fn file<'n>(folder: &'n Node, stem: &str, extensions: [&str; 2]) -> Option<&'n Source> {
            extensions.iter().find_map(|extension| folder.children().get(&format!("{stem}.{extension}"))?.source())
        }
        let folder = self.children().get(name).filter(|folder| !folder.children().is_empty());
        let found = |source, is_package| Found { source, is_package, is_installed: false };
        let package = folder.and_then(|folder| file(folder, "__init__", extensions)).map(|it| found(Some(it), true));
        let plain = || file(self, name, extensions).map(|it| found(Some(it), false));
        package.or_else(plain).or(folder.map(|_| found(None, true)))
    }

    /// Each module under this node, with its path from there. Links to folders are not followed.
    fn walk<'n>(&'n self, path: &str, found: &mut Vec<(String, &'n Source)>) {
        for (name, child) in self.children() {
            let path = format!("{path}/{name}");
            if name.ends_with(".py") {
                found.extend(child.source().map(|source| (path, source)));
            } else if !name.contains('.') && !child.path.as_ref().is_some_and(|it| it.is_symlink()) {
                child.walk(&path, found);
            }
        }
    }
}

/// What an import finds.
#[derive(Clone, Copy)]
pub struct Found<'p> {
    /// A folder without an `__init__.py` has none.
    pub source: Option<&'p Source>,
    pub is_package: bool,
    /// Whether it lies outside the project.
    pub is_installed: bool,
}

/// The folder from which a project's imports start, and the folders of its installed packages.
#[derive(Default)]
pub struct Package {
    root: Node,
    installed: Vec<Node>,
    top_level: OnceLock<Vec<String>>,
}

impl Package {
    pub fn on_disk(root: &std::path::Path, installed: &[PathBuf]) -> Self {
        Self {
            root: Node::at(root.to_owned()),
            installed: installed.iter().cloned().map(Node::at).collect(),
            ..Self::default()
        }
    }

    /// `files` has each module by its path, with `/` between the parts.
    pub fn of_texts(files: &BTreeMap<String, Source>) -> Self {
        let mut root = Node::default();
        for (path, source) in files {
            let mut node = &mut root;
            for part in path.split('/') {
                node.children();
                let Some(children) = node.children.get_mut() else { return Self::default() };
                node = children.entry(part.to_owned()).or_default();
            }
            node.source = Some(source.clone()).into();
        }
        Self { root, ..Self::default() }
    }

    /// The module with the dotted `name`. An installed package is known by its stubs, if it has any.
    pub fn find(&self, name: &str) -> Option<Found<'_>> {
        let parts: Vec<&str> = name.split('.').collect();
        let (last, folders) = parts.split_last()?;
        let under = |root, extensions| {
            let folder: &Node = folders.iter().try_fold(root, |folder: &Node, part| folder.children().get(*part))?;
            folder.module(last, extensions)
        };
        let has_code = |root: &Node| root.module(parts[0], ["py", "pyi"]).is_some_and(|it| it.source.is_some());
        match self.installed.iter().find(|root| has_code(root)) {
            Some(root) if !has_code(&self.root) => {
                under(root, ["pyi", "py"]).map(|found| Found { is_installed: true, ..found })
            }
            _ => under(&self.root, ["py", "pyi"]),
        }
    }

    /// The modules that Python finds before its own library.
    pub fn top_level(&self) -> &[String] {
        let is_package = |node: &Node| match &node.path {
            Some(path) => path.join("__init__.py").is_file(),
            None => node.children().contains_key("__init__.py"),
        };
        let name = |(name, node): (&String, &Node)| match name.split_once('.').zip(name.rsplit_once('.')) {
            Some(((module, _), (_, "py" | "pyc" | "pyd" | "so"))) => Some(module.to_owned()),
            None if is_package(node) => Some(name.clone()),
            _ => None,
        };
        // What pip has put there is the real package.
        let is_distributed = |module: &str| {
            let start = format!("{}-", if module == "attr" { "attrs" } else { module });
            self.root
                .children()
                .range(start.clone()..)
                .take_while(|it| it.0.starts_with(&start))
                .any(|it| it.0.ends_with(".dist-info"))
        };
        self.top_level
            .get_or_init(|| self.root.children().iter().filter_map(name).filter(|it| !is_distributed(it)).collect())
    }
}

/// A source's place in its project.
#[derive(Clone)]
pub struct Home {
    package: Arc<Package>,
    /// From the root of the package, with `/` between its parts.
    pub path: String,
    /// The modules that checks of the source have looked for.
    sought: Arc<Mutex<BTreeSet<String>>>,
}

impl Home {
    pub fn new(package: Arc<Package>, path: String) -> Self {
        Self { package, path, sought: Arc::default() }
    }

    /// The source's dotted name.
    pub fn name(&self) -> String {
        let stem = self.path.rsplit_once('.').map_or(&*self.path, |(stem, _)| stem);
        stem.strip_suffix("/__init__").unwrap_or(stem).replace('/', ".")
    }

    pub fn is_package(&self) -> bool {
        self.path.ends_with("/__init__.py")
    }

    pub fn find(&self, name: &str) -> Option<Found<'_>> {
        self.sought.lock().unwrap_or_else(PoisonError::into_inner).insert(name.to_owned());
        self.package.find(name)
    }

    pub fn sought(&self) -> BTreeSet<String> {
        self.sought.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn top_level(&self) -> &[String] {
        self.package.top_level()
    }

    /// The outermost package that holds the source, with its name.
    fn outermost(&self) -> Option<(&String, &Node)> {
        self.package.root.children().get_key_value(self.path.split_once('/')?.0)
    }

    /// What the modules of the outermost package assign.
    pub fn stores(&self) -> Option<&Stores> {
        self.outermost().and_then(|(name, _)| self.find(name))?;
        self.package_stores()
    }

    /// The same, which does not count as something that a check has read.
    pub fn package_stores(&self) -> Option<&Stores> {
        let (name, folder) = self.outermost()?;
        Some(folder.stores.get_or_init(|| {
            let mut modules = Vec::new();
            folder.walk(name, &mut modules);
            let mut all = Stores::default();
            modules.iter().filter_map(|module| module.1.facts()).for_each(|facts| all.include(&facts.stores));
            all
        }))
    }

    /// Each module that a check of the source may rest on, by its path, but for installed ones.
    pub fn modules(&self) -> BTreeMap<String, &Source> {
        let mut modules = Vec::new();
        self.outermost().into_iter().for_each(|(name, folder)| folder.walk(name, &mut modules));
        for name in self.sought() {
            if let Some(Found { source: Some(source), is_package, is_installed: _ }) = self.package.find(&name) {
                let ending = if is_package { "/__init__.py" } else { ".py" };
                modules.push((name.replace('.', "/") + ending, source));
            }
        }
        modules.into_iter().collect()
    }
}
