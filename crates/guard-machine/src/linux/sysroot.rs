//! The dynamic loader and the libraries, which are read from a folder that stands for `/`.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use guard_core::{Error, Reason};
use sha2::{Digest, Sha256};

use crate::elf::{self, PAGE};
use crate::{Image, Isa, Surroundings};

/// Linux follows this many symbolic links in one path.
const MOST_LINKS: usize = 40;
const MOST_LIBRARIES: usize = 64;
/// Each library has a stretch of this size, from this address up.
const LIBRARY_ROOM: u64 = 1 << 25;
const LIBRARIES: u64 = 0x3f_4000_0000;

/// A regular file.
#[derive(Debug)]
pub(crate) struct File {
    /// As the loader named it.
    path: String,
    pub number: u64,
    pub bytes: Vec<u8>,
    sha256: OnceCell<String>,
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Eq for File {}

impl File {
    pub fn new(path: &str, number: u64, bytes: Vec<u8>) -> Self {
        Self { path: path.to_owned(), number, bytes, sha256: OnceCell::new() }
    }

    pub fn is_elf(&self) -> bool {
        self.bytes.starts_with(&object::elf::ELFMAG)
    }

    /// A mapping of it can be accessed this far.
    pub fn mapped_size(&self) -> u64 {
        (self.bytes.len() as u64).next_multiple_of(PAGE)
    }
}

/// What a path leads to.
#[derive(Clone, Debug)]
pub(super) enum Entry {
    Nothing,
    Folder,
    File(Rc<File>),
}

#[derive(Debug)]
pub(crate) struct Sysroot {
    root: PathBuf,
    /// By their real paths.
    files: RefCell<BTreeMap<PathBuf, Rc<File>>>,
    /// The loader, and then each library that it has asked for.
    libraries: RefCell<Vec<Rc<File>>>,
    /// How many of those are in the image.
    loaded: Cell<usize>,
}

/// Whether a loader reads this file to find its libraries. No other is read unless it is an ELF file, so that a program
/// with a loader of its own cannot bring this machine's secrets into a report.
fn is_configuration(path: &str) -> bool {
    let of_musl = path.strip_prefix("/etc/ld-musl-").is_some_and(|rest| rest.ends_with(".path") && !rest.contains('/'));
    of_musl || matches!(path, "/etc/ld.so.cache" | "/etc/ld.so.preload")
}

impl Sysroot {
    /// # Errors
    /// If `root` is given and is not a folder.
    pub fn new(root: Option<&Path>) -> Result<Self, Error> {
        if let Some(root) = root.filter(|root| !root.is_dir()) {
            return Err(Error::spec(format!("sysroot: `{}` is not a folder", root.display())));
        }
        let root = root.unwrap_or(Path::new("/")).to_owned();
        Ok(Self { root, files: RefCell::default(), libraries: RefCell::default(), loaded: Cell::new(0) })
    }

    /// Where `path` leads on this machine. Neither `..` nor a link leaves the root.
    fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        let parts = |path: &str| path.rsplit('/').map(str::to_owned).collect::<Vec<_>>();
        let mut pending = parts(path);
        let mut inside = PathBuf::new();
        let mut links = 0..MOST_LINKS;
        while let Some(part) = pending.pop() {
            match part.as_str() {
                "" | "." => {}
                ".." => drop(inside.pop()),
                name if self.root.join(&inside).join(name).symlink_metadata()?.is_symlink() => {
                    links.next().ok_or_else(|| io::Error::other("it has too many links"))?;
                    let target = self.root.join(&inside).join(name).read_link()?;
                    if target.has_root() {
                        inside.clear();
                    }
                    pending.extend(parts(target.to_str().ok_or_else(|| io::Error::other("a link is not UTF-8"))?));
                }
                name => inside.push(name),
            }
        }
        Ok(self.root.join(inside))
    }

    fn read(&self, path: &str) -> io::Result<Entry> {
        let real = self.resolve(path)?;
        let mut files = self.files.borrow_mut();
        if let Some(file) = files.get(&real) {
            return Ok(Entry::File(Rc::clone(file)));
        }
        let status = real.metadata()?;
        if status.is_dir() {
            return Ok(Entry::Folder);
        }
        if !status.is_file() || status.len() > Image::LARGEST || files.len() > 2 * MOST_LIBRARIES {
            return Err(io::Error::other("it is too large, one too many, or not a regular file"));
        }
        let mut source = fs::File::open(&real)?.take(Image::LARGEST);
        let mut bytes = Vec::new();
        source.by_ref().take(4).read_to_end(&mut bytes)?;
        if bytes != object::elf::ELFMAG && !is_configuration(path) {
            return Err(io::Error::other("it is not an ELF file"));
        }
        source.read_to_end(&mut bytes)?;
        let file = Rc::new(File::new(path, files.len() as u64 + 1, bytes));
        files.insert(real, Rc::clone(&file));
        Ok(Entry::File(file))
    }

    pub(super) fn find(&self, path: &str) -> Result<Entry, Reason> {
        let shown = path.escape_debug();
        if !path.starts_with('/') {
            return Err(Reason::unsupported(format!(
                "the loader looks for `{shown}`, which depends on the current folder"
            )));
        }
        match self.read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Entry::Nothing),
            found => found.map_err(|error| Reason::unsupported(format!("the loader cannot read `{shown}`: {error}"))),
        }
    }

    /// Adds the loader that `image` names to it, and the libraries that the loader has asked for so far.
    pub fn add_libraries<I: Isa>(&self, isa: &I, image: &mut Image) -> Result<(), Reason> {
        let Some(path) = image.launch.as_ref().and_then(|launch| launch.interpreter.clone()) else { return Ok(()) };
        if isa.layout().bits != 64 {
            return Err(Reason::unsupported("a dynamically linked 32-bit program is not modelled"));
        }
        let Entry::File(interpreter) = self.find(&path)? else {
            let message =
                format!("the program's loader `{}` is not under `{}`", path.escape_debug(), self.root.display());
            return Err(Reason::unsupported(message).hint("Give `sysroot`, or build it with `-static`."));
        };
        self.place(&interpreter);
        let libraries = self.libraries.borrow();
        self.loaded.set(libraries.len());
        for (at, file) in libraries.iter().enumerate() {
            let name = file.path.rsplit('/').next().unwrap_or_default();
            let added = match at {
                ..MOST_LIBRARIES => elf::add_library(isa, image, (name, &file.bytes), room(at)),
                _ => Err("there are too many".to_owned()),
            };
            let shown = file.path.escape_debug();
            added.map_err(|why| Reason::unsupported(format!("the library `{shown}` is not loaded: {why}")))?;
        }
        Ok(())
    }

    /// Whether a run has stopped because a library's code is not in the image. It will be in the next one.
    pub fn wants_library(&self) -> bool {
        self.libraries.borrow().len() > self.loaded.get()
    }

    /// Where the library `file` lies, if it is in the image.
    pub(super) fn place(&self, file: &Rc<File>) -> Option<u64> {
        let mut libraries = self.libraries.borrow_mut();
        let at = libraries.iter().position(|library| library == file).unwrap_or(libraries.len());
        if at == libraries.len() {
            libraries.push(Rc::clone(file));
        }
        (at < self.loaded.get()).then(|| room(at).start)
    }

    /// Which file each library is.
    pub fn assumptions(&self) -> Vec<Surroundings> {
        let described = |file: &Rc<File>| Surroundings::Library {
            path: file.path.escape_debug().to_string(),
            sha256: file.sha256.get_or_init(|| hex::encode(Sha256::digest(&file.bytes))).clone(),
        };
        self.libraries.borrow().iter().map(described).collect()
    }
}

/// The addresses that are kept for library number `at`.
fn room(at: usize) -> Range<u64> {
    let start = LIBRARIES + LIBRARY_ROOM * at as u64;
    start..start + LIBRARY_ROOM
}
