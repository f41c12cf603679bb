//! One version of a set of modules, and what their global names stand for.

mod broken;
mod clients;
mod lineage;
mod mentions;
mod outline;
mod uses;

use std::cell::OnceCell;
use std::rc::Rc;

pub use broken::{Broken, Tie, is_special};
use guard_core::Span;
pub use mentions::{Bindings, Import, Mentions, Owner, imports, root};
pub use outline::{Outline, Part, Piece, Sort, is_literal, is_same};
use rustc_hash::FxHashMap;
use rustpython_ruff_python_ast::StmtFunctionDef;
use rustpython_ruff_python_ast::visitor::Visitor;
use rustpython_ruff_text_size::{Ranged, TextRange};
pub use uses::Use;

use crate::Source;
use crate::program::is_builtin;

/// A file's number, which is the same in both versions.
pub type File = usize;

/// A name is followed through no more imports than this, so that a cycle ends.
const MOST_IMPORTS: usize = 8;

/// A piece of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id {
    pub file: File,
    pub piece: usize,
}

/// A stretch of a module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub file: File,
    pub range: TextRange,
}

/// What a global name stands for whenever a function runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    Builtin,
    /// Something outside the project, by its dotted path.
    Outside(String),
    Module(File),
    /// What this function, class or assignment made.
    Defined(Id),
    /// One object, of which no more is known.
    Fixed,
    /// It may be rebound, or not be bound at all.
    Variable,
}

pub struct Project<'a> {
    /// Each file's path, with `/` between its parts.
    pub paths: &'a [String],
    pub sources: &'a [Option<Source>],
    outlines: Vec<OnceCell<Option<Rc<Outline<'a>>>>>,
    files: FxHashMap<&'a str, File>,
    /// The files that may assign each attribute of something other than `self`.
    assigned: OnceCell<FxHashMap<&'a str, Vec<File>>>,
}

impl<'a> Project<'a> {
    pub fn new(paths: &'a [String], sources: &'a [Option<Source>]) -> Self {
        let files = (0..paths.len()).filter(|&at| sources[at].is_some()).map(|at| (&*paths[at], at)).collect();
        Self { paths, sources, outlines: vec![OnceCell::new(); paths.len()], files, assigned: OnceCell::new() }
    }

    /// There is none for a file that this version lacks, or that does not parse.
    pub fn outline(&self, file: File) -> Option<&Outline<'a>> {
        let read = || Some(Rc::new(Outline::new(self.sources[file].as_ref()?.tree().ok()?)));
        self.outlines[file].get_or_init(read).as_deref()
    }

    /// The piece `id`, with its module. An `Id` is only ever made from an outline.
    pub fn piece(&self, id: Id) -> (&Outline<'a>, &Piece<'a>) {
        let outline = self.outline(id.file).expect("an id comes from an outline");
        (outline, &outline.pieces[id.piece])
    }

    pub fn span(&self, place: Place) -> Span {
        self.outline(place.file).map_or_else(Span::default, |outline| outline.tree.span(place.range))
    }

    /// The start of the code at `place`, for a message.
    pub fn excerpt(&self, place: Place) -> String {
        const LONGEST: usize = 60;
        let text = self.outline(place.file).map_or("", |outline| outline.tree.text(place.range));
        let start: String = text.lines().next().unwrap_or_default().chars().take(LONGEST).collect();
        if start.len() < text.len() { start + "..." } else { start }
    }

    /// The text of the function `id` up to its body, without white space.
    pub fn head(&self, id: Id) -> Option<String> {
        let (outline, piece) = self.piece(id);
        let def = piece.function()?;
        let end = def.returns.as_ref().map_or(def.parameters.end(), |returns| returns.end());
        Some(outline.tree.text(TextRange::new(def.start(), end)).split_whitespace().collect())
    }

    /// Whether the name of the function `id`, or of its class, may come to stand for something else.
    pub fn is_replaced(&self, id: Id) -> bool {
        let (outline, piece) = self.piece(id);
        let (name, mentions) = (piece.binds[0], &outline.mentions);
        let is_accessor =
            |&at: &usize| outline.pieces[at].name.ends_with(".setter") || outline.pieces[at].name.ends_with(".deleter");
        let is_rebound = !outline.binders(piece.owner, name).iter().filter(|&&at| at > id.piece).all(is_accessor);
        let is_starred = outline.binders(None, "*").last().is_some_and(|&star| star > id.piece);
        is_rebound
            || is_starred
            || !piece.context.is_empty()
            || match piece.owner {
                Some(owner) => mentions.stored.contains(name) || self.is_replaced(Id { piece: owner, ..id }),
                None => mentions.globals.contains(name) || outline.is_dynamic,
            }
    }

    fn file_at(&self, folder: &str, module: &str) -> Option<File> {
        let parts: Vec<&str> = folder.split('/').chain(module.split('.')).filter(|part| !part.is_empty()).collect();
        let package = [&parts[..], &["__init__.py"]].concat().join("/");
        let plain = || self.files.get(&*format!("{}.py", parts.join("/"))).filter(|_| !module.is_empty());
        self.files.get(&*package).or_else(plain).copied()
    }

    /// The file that `from` gets by importing `module`. An absolute import starts from a folder above `from` that is
    /// no package, from the top, or from `src`.
    pub fn locate(&self, from: File, level: u32, module: &str) -> Option<File> {
        let path = &self.paths[from];
        let mut folders = path.rmatch_indices('/').map(|(end, _)| &path[..end]).chain([""]);
        match level.checked_sub(1) {
            Some(up) => self.file_at(folders.nth(up as usize)?, module),
            None => {
                let mut roots = folders.filter(|folder| self.file_at(folder, "").is_none()).chain(["src"]);
                roots.find_map(|root| self.file_at(root, module))
            }
        }
    }

    /// The module that `from package import name` loads, if that names one.
    pub fn submodule(&self, from: File, import: Import<'_>) -> Option<File> {
        self.locate(from, import.level, &format!("{}.{}", import.module, import.member?))
    }

    pub fn meaning(&self, file: File, name: &'a str) -> Meaning {
        self.followed(file, name, MOST_IMPORTS)
    }

    fn followed(&self, file: File, name: &'a str, imports: usize) -> Meaning {
        let Some(outline) = self.outline(file).filter(|_| imports > 0) else { return Meaning::Variable };
        if outline.is_dynamic || outline.mentions.globals.contains(name) || outline.mentions.patches(name) {
            return Meaning::Variable;
        }
        let last_star = outline.binders(None, "*").last();
        let Some(piece) = outline.sole_binder(None, name) else {
            return match (outline.binders(None, name), is_builtin(name), last_star) {
                // Each module has a `__name__` and a `__doc__` of its own, of any type.
                ([], true, _) if is_special(name) => Meaning::Fixed,
                ([], true, None) => Meaning::Builtin,
                ([], true, Some(_)) if !self.may_export(file, name, imports) => Meaning::Builtin,
                ([], true, Some(_)) => Meaning::Fixed,
                _ => Meaning::Variable,
            };
        };
        if last_star.is_some_and(|&star| star > piece) && self.may_export(file, name, imports) {
            return Meaning::Fixed;
        }
        match outline.pieces[piece].sort {
            Sort::Function(_) | Sort::Class(_) | Sort::Value(_) if self.is_assigned_elsewhere(name) => {
                Meaning::Variable
            }
            Sort::Function(_) | Sort::Class(_) => Meaning::Defined(Id { file, piece }),
            // By convention, other modules are free to rebind a name in lower case.
            Sort::Value(_) if !name.contains(char::is_lowercase) => Meaning::Defined(Id { file, piece }),
            Sort::Value(_) | Sort::Other => Meaning::Variable,
            Sort::Import(import) => self.imported(file, import, imports),
        }
    }

    /// Whether some file seems to assign this attribute of something that it imports.
    fn is_assigned_elsewhere(&self, name: &str) -> bool {
        let scan = || {
            let mut found: FxHashMap<&str, Vec<File>> = FxHashMap::default();
            for (file, source) in self.sources.iter().enumerate() {
                let text = source.as_ref().map_or("", Source::text);
                if text.contains("setattr") {
                    found.entry("setattr").or_default().push(file);
                }
                for (at, _) in text.match_indices('=').filter(|found| !text[found.0 + 1..].starts_with('=')) {
                    let target = text[..at].trim_end_matches(['+', '-', '*', '/', '|', '&', '%', '^']).trim_end();
                    let owner = target.trim_end_matches(lineage::is_word);
                    if owner.ends_with('.') && !owner.ends_with("self.") {
                        found.entry(&target[owner.len()..]).or_default().push(file);
                    }
                }
            }
            found
        };
        let outlines =
            |key| self.assigned.get_or_init(scan).get(key).into_iter().flatten().filter_map(|&file| self.outline(file));
        outlines(name).any(|it| it.mentions.patches(name)) || outlines("setattr").any(|it| it.may_set(name))
    }

    /// Whether some `import *` of `file` may bind `name`.
    fn may_export(&self, file: File, name: &'a str, imports: usize) -> bool {
        let Some(outline) = self.outline(file).filter(|_| imports > 0) else { return true };
        outline.mentions.imports.iter().filter(|import| import.name == "*").any(|star| {
            let Some(from) = self.locate(file, star.level, star.module) else { return true };
            let binds = |it: &Outline<'a>| it.is_dynamic || !it.binders(None, name).is_empty();
            self.outline(from).is_none_or(binds) || self.may_export(from, name, imports - 1)
        })
    }

    pub fn imported(&self, file: File, import: Import<'a>, imports: usize) -> Meaning {
        let Import { level, module, member, name, is_aliased } = import;
        let module = if member.is_none() && !is_aliased { name } else { module };
        match (self.locate(file, level, module), member) {
            (Some(from), None) => Meaning::Module(from),
            (Some(from), Some(member)) => {
                let is_unbound = self.outline(from).is_some_and(|it| it.binders(None, member).is_empty());
                match (self.submodule(file, import).filter(|_| is_unbound), self.followed(from, member, imports - 1)) {
                    (Some(submodule), _) => Meaning::Module(submodule),
                    (None, Meaning::Variable | Meaning::Builtin) => Meaning::Fixed,
                    (None, known) => known,
                }
            }
            (None, _) if let Some(submodule) = self.submodule(file, import) => Meaning::Module(submodule),
            (None, _) if level > 0 => Meaning::Fixed,
            (None, None) => Meaning::Outside(module.to_owned()),
            (None, Some(member)) => Meaning::Outside(format!("{module}.{member}")),
        }
    }
}

/// The names that are read when `def` itself is run: those of its decorators, defaults and annotations.
pub fn head_mentions(def: &StmtFunctionDef) -> Mentions<'_> {
    let mut found = Mentions::default();
    def.decorator_list.iter().for_each(|decorator| found.visit_decorator(decorator));
    def.returns.iter().for_each(|returns| found.visit_expr(returns));
    found.visit_parameters(&def.parameters);
    found
}

/// Runs `work` with room on the stack for the deepest tree that parses, several times over.
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    const ROOM: usize = 128 << 20;
    stacker::maybe_grow(ROOM / 2, ROOM, work)
}
