//! What the rest of a project does with one of its definitions or files, beside calling it.

use super::{File, Id, Import, Outline, Project, Sort, is_literal};
use crate::modular::returns;
use crate::program::{Provenance, provenance};
use crate::syntax::lists;

impl<'a> Project<'a> {
    /// Each file whose text has `word`.
    fn spelling(&self, word: &str) -> impl Iterator<Item = (File, &Outline<'a>)> {
        let has_it = move |&file: &File| self.sources[file].as_ref().is_some_and(|it| it.text().contains(word));
        (0..self.paths.len()).filter(has_it).filter_map(|file| Some((file, self.outline(file)?)))
    }

    /// The name under which code calls the function `id`.
    fn called_as(&self, id: Id) -> &'a str {
        let (outline, piece) = self.piece(id);
        outline.class_of(piece).filter(|_| piece.binds == ["__init__"]).unwrap_or(piece.binds[0])
    }

    /// Whether code may give the function `id` to something that reads its signature, as a framework does.
    pub fn is_handed_on(&self, id: Id) -> bool {
        let name = self.called_as(id);
        self.spelling(name).any(|(file, Outline { mentions, .. })| {
            let imported = mentions.imports.iter().filter(|it| it.member == Some(name)).map(|it| it.name);
            let is_reached = file == id.file || mentions.attributes.iter().any(|it| it.1 == name);
            imported.chain(is_reached.then_some(name)).any(|it| mentions.handed.contains(it))
        })
    }

    /// Whether code may pass `keyword` to the function `id`, or to a lambda in it.
    pub fn may_pass(&self, id: Id, keyword: &str) -> bool {
        let name = if self.piece(id).1.binds.is_empty() { "lambda" } else { self.called_as(id) };
        self.spelling(name).any(|(_, outline)| {
            outline.mentions.keywords.contains(keyword) || (outline.mentions.has_spread && outline.quotes(keyword))
        })
    }

    /// Whether another file derives a class from one that the function `id` belongs to or names.
    pub fn is_extended_elsewhere(&self, id: Id) -> bool {
        let (outline, piece) = self.piece(id);
        let is_class = |name: &&'a str| {
            outline.binders(None, name).iter().any(|&at| matches!(outline.pieces[at].sort, Sort::Class(_)))
        };
        let mut classes = piece.mentions().names.iter().copied().filter(is_class).chain(outline.class_of(piece));
        classes.any(|class| {
            self.spelling(class).filter(|it| it.0 != id.file).any(|(_, other)| {
                let aliases = other.mentions.imports.iter().filter(|it| it.member == Some(class)).map(|it| it.name);
                let names: Vec<&str> = aliases.chain([class]).collect();
                let mut heads = other.pieces.iter().filter(|it| matches!(it.sort, Sort::Class(_)));
                heads.any(|head| names.iter().any(|name| head.mentions().active.contains(name)))
            })
        })
    }

    /// Whether another file may replace something that `file` defines and uses, be it a member of a class.
    pub fn is_patched_elsewhere(&self, file: File) -> bool {
        let Some(Outline { pieces, mentions, .. }) = self.outline(file) else { return true };
        let is_used = |name: &&str| mentions.names.contains(name) || mentions.attributes.iter().any(|it| it.1 == *name);
        pieces.iter().flat_map(|it| it.binds.iter().copied()).filter(is_used).any(|name| {
            self.spelling(name).any(|(at, other)| at != file && (other.mentions.patches(name) || other.may_set(name)))
        })
    }

    /// The functions of `file` that return its variable `name` as it is.
    fn getters(&self, file: File, name: &str) -> Vec<&'a str> {
        let defs = self.outline(file).into_iter().flat_map(|it| &it.pieces).filter_map(|it| it.function());
        let getters = defs.filter(|def| {
            returns(&def.body).filter_map(|it| it.value.as_deref()?.as_name_expr()).any(|it| it.id == name)
        });
        getters.map(|def| def.name.as_str()).collect()
    }

    /// Whether another file may assign a variable of `file`, or change the object that one holds.
    pub fn has_constant_in_other_hands(&self, file: File) -> bool {
        let pieces = self.outline(file).into_iter().flat_map(|it| &it.pieces);
        let mut variables = pieces.filter(|it| matches!(it.sort, Sort::Value(_) | Sort::Other));
        variables.any(|piece| {
            let is_fixed = matches!(piece.sort, Sort::Value(value) if is_literal(value));
            let getters = piece.binds.iter().filter(|_| !is_fixed).flat_map(|name| self.getters(file, name));
            piece.binds.iter().copied().chain(getters).any(|name| {
                self.spelling(name).filter(|it| it.0 != file).any(|(_, other @ Outline { mentions, .. })| {
                    let is_read = mentions.attributes.iter().any(|it| it.1 == name)
                        || mentions.imports.iter().any(|it| it.member == Some(name) || it.name == "*");
                    mentions.stored.contains(name) || other.quotes(name) || (is_read && !is_fixed)
                })
            })
        })
    }

    /// Whether a class of `file` derives from the built-in class `name`.
    pub fn extends(&self, file: File, name: &str) -> bool {
        let relatives = match name {
            "int" => "IntEnum IntFlag",
            "str" => "StrEnum",
            "tuple" => "NamedTuple namedtuple Tuple",
            "dict" => "Counter Dict OrderedDict defaultdict",
            "list" => "List",
            "set" => "Set",
            _ => "",
        };
        let pieces = self.outline(file).into_iter().flat_map(|it| &it.pieces);
        pieces.filter(|it| matches!(it.sort, Sort::Class(_))).map(|it| it.mentions()).any(|head| {
            let mut bases = head.names.iter().copied().chain(head.attributes.iter().map(|it| it.1));
            bases.any(|base| base == name || lists(relatives, base))
        })
    }

    /// Whether the import `id` is there for other modules: it stands in a package's `__init__.py`, or in `__all__`.
    pub fn is_reexport(&self, id: Id) -> bool {
        let (outline, piece) = self.piece(id);
        let Sort::Import(import) = piece.sort else { return false };
        let is_own = self.locate(id.file, import.level, import.module).is_some() && import.member.is_some();
        (is_own && self.paths[id.file].ends_with("__init__.py"))
            || (!outline.binders(None, "__all__").is_empty() && outline.quotes(import.name))
    }

    /// Whether `file` stands in for something that `other`, the version without it, imports or has in the library.
    pub fn is_sought_by(&self, file: File, other: &Self) -> bool {
        let path = self.paths[file].trim_end_matches(".py").trim_end_matches("/__init__");
        let name = path.rsplit('/').next().unwrap_or(path);
        let finds_it = |from: File, import: Import<'_>| {
            [self.locate(from, import.level, import.module), self.submodule(from, import)].contains(&Some(file))
        };
        (provenance(name) != Provenance::Foreign && self.locate(file, 0, name) == Some(file))
            || other.spelling(name).any(|(from, it)| it.mentions.imports.iter().any(|&it| finds_it(from, it)))
    }
}
