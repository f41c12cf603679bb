//! What a module's names and a class's members hold, each worked out when a run first reads it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use rustpython_ruff_python_ast::{Expr, Stmt};

use super::library;
use super::machine::Machine;
use super::value::{Flow, Function, Stop, Val, known, require};
use crate::compare::loading::{is_script, running};
use crate::events::code::Code;
use crate::events::{Linker, lower};
use crate::library::Pattern;
use crate::program::{Provenance, is_builtin, provenance};
use crate::project::{File, Id, Import, Meaning, Outline, Part, Place, Sort};
use crate::syntax::{Name, lists};

/// A name is followed through so many `import *`.
const MOST_STARS: usize = 4;

/// The text of a pattern, and its flags.
type Source = (Rc<str>, i64);

/// One version of the project, with what all its runs share.
pub struct Version<'p, 'a> {
    pub linker: Linker<'p, 'a>,
    /// By the address of their syntax.
    codes: RefCell<FxHashMap<usize, Rc<Code>>>,
    touched: RefCell<FxHashMap<File, BTreeSet<usize>>>,
    patterns: RefCell<FxHashMap<Source, Option<Rc<Pattern>>>>,
}

impl<'p, 'a> Version<'p, 'a> {
    pub fn new(linker: Linker<'p, 'a>) -> Self {
        Self { linker, codes: RefCell::default(), touched: RefCell::default(), patterns: RefCell::default() }
    }

    pub fn pattern(&self, source: &Rc<str>, flags: i64) -> Flow<Rc<Pattern>> {
        let parse = || Pattern::parse(source, flags).ok().map(Rc::new);
        known(self.patterns.borrow_mut().entry((source.clone(), flags)).or_insert_with(parse).clone())
    }

    fn code<T>(&self, syntax: &T, lower: impl FnOnce() -> Rc<Code>) -> Rc<Code> {
        self.codes.borrow_mut().entry(std::ptr::from_ref(syntax).addr()).or_insert_with(lower).clone()
    }

    /// Whether some other statement may change what the piece `id` made, as their module loads.
    fn is_touched(&self, id: Id) -> bool {
        let project = self.linker.project;
        let find = || {
            let (outline, mut touched) = (project.piece(id).0, BTreeSet::new());
            for (at, piece) in outline.pieces.iter().enumerate().filter(|(_, piece)| !is_script(piece)) {
                let mut mentions = running(piece, false);
                let is_data =
                    |name| outline.binders(None, name).iter().all(|&it| outline.pieces[it].function().is_none());
                match piece.sort {
                    Sort::Other => {}
                    Sort::Class(class) if class.decorator_list.is_empty() => continue,
                    _ => mentions
                        .names
                        .retain(|&name| !is_data(name) || mentions.attributes.iter().any(|it| it.0 == name)),
                }
                let reached = project.reach(id.file, &mentions).into_iter().filter(|it| it.file == id.file);
                touched.extend(reached.map(|it| it.piece).filter(|&it| it != at));
            }
            touched
        };
        self.touched.borrow_mut().entry(id.file).or_insert_with(find).contains(&id.piece)
    }

    /// The piece whose binding of `name` lasts, in a class or a module.
    fn binder(&self, file: File, outline: &Outline<'a>, owner: Option<usize>, name: &'a str) -> Option<usize> {
        let is_fallback = |&at: &usize| {
            let is_import_error = |class: &Expr| class.as_name_expr().is_some_and(|it| it.id == "ImportError");
            matches!(outline.pieces[at].context[..], [Part::Word("except"), Part::Expr(class)] if is_import_error(class))
        };
        let is_tried = |at: usize| matches!(outline.pieces[at].context[..], [Part::Word("try")]);
        let succeeds = |at: usize| match outline.pieces[at].sort {
            Sort::Import(import) if is_tried(at) => {
                let path =
                    import.member.map_or_else(|| import.module.to_owned(), |it| format!("{}.{it}", import.module));
                let is_standard = import.level == 0 && provenance(&path) == Provenance::Standard;
                is_standard || self.linker.project.locate(file, import.level, import.module).is_some()
            }
            _ => true,
        };
        match *outline.binders(owner, name) {
            [.., last] if outline.pieces[last].context.is_empty() => Some(last),
            [first, ref rest @ ..] if is_tried(first) && !rest.is_empty() && rest.iter().all(is_fallback) => {
                (0..outline.pieces.len()).all(succeeds).then_some(first)
            }
            _ => None,
        }
    }
}

impl<'a> Machine<'_, 'a> {
    pub fn global(&mut self, file: File, name: &str) -> Flow {
        let key = (file, Name::new(name));
        if let Some(value) = self.globals.get(&key) {
            return Ok(value.clone());
        }
        let value = self.loading(|this| this.load_global(file, name))?;
        self.globals.insert(key, value.clone());
        Ok(value)
    }

    /// What a module did as it loaded cannot raise into a function.
    pub fn loading(&mut self, work: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let (was_loading, place) = (std::mem::replace(&mut self.is_loading, true), self.place);
        let result = self.nested(work);
        self.is_loading = was_loading;
        if result.is_ok() {
            self.place = place;
        }
        result.map_err(|_| Stop::Unmodelled)
    }

    /// The piece whose binding of `name` lasts, where that may depend on the tests of `if`.
    pub fn binder(&mut self, file: File, owner: Option<usize>, name: &'a str) -> Flow<usize> {
        let outline = known(self.version.linker.project.outline(file))?;
        if let Some(found) = self.version.binder(file, outline, owner, name) {
            return Ok(found);
        }
        for &piece in outline.binders(owner, name).iter().rev() {
            if self.is_run(Id { file, piece })? {
                return Ok(piece);
            }
        }
        Err(Stop::Unmodelled)
    }

    /// Whether the arms in which the piece `id` stands are taken.
    fn is_run(&mut self, id: Id) -> Flow<bool> {
        let (outline, piece) = self.version.linker.project.piece(id);
        for (at, part) in piece.context.iter().enumerate() {
            match *part {
                Part::Word("if" | "else") => {}
                Part::Expr(test) => {
                    let value = self.evaluate(id, test)?;
                    let is_settled = |name: &&'a str| outline.binders(None, name).iter().all(|&it| it < id.piece);
                    let mut names = crate::project::Mentions::default();
                    part.visit(&mut names);
                    require(names.names.iter().all(is_settled))?;
                    if self.truth(&value)? == matches!(piece.context.get(at + 1), Some(Part::Word("else"))) {
                        return Ok(false);
                    }
                }
                Part::Word(_) | Part::Stmt(_) => return Err(Stop::Unmodelled),
            }
        }
        Ok(true)
    }

    /// The module from which an `import *` of `file` brings `name`, if just one of the project can.
    fn starred(&self, file: File, name: &str, depth: usize) -> Option<File> {
        let project = self.version.linker.project;
        let stars = project.outline(file)?.mentions.imports.iter().filter(|import| import.name == "*" && depth > 0);
        let sources: Vec<File> = stars.map(|it| project.locate(file, it.level, it.module)).collect::<Option<_>>()?;
        let mut offered = sources.into_iter().filter_map(|from| {
            let outline = project.outline(from)?;
            let listed = outline.binders(None, "__all__");
            let lists = |&at: &usize| {
                ['"', '\'']
                    .iter()
                    .any(|q| outline.tree.text(outline.pieces[at].range).contains(&format!("{q}{name}{q}")))
            };
            let is_public = if listed.is_empty() { !name.starts_with('_') } else { listed.iter().any(lists) };
            let is_bound = outline.pieces.iter().any(|piece| piece.owner.is_none() && piece.binds.contains(&name));
            is_public.then(|| is_bound.then_some(from).or_else(|| self.starred(from, name, depth - 1)))?
        });
        offered.next().filter(|&first| offered.all(|other| other == first))
    }

    fn load_global(&mut self, file: File, name: &str) -> Flow {
        let project = self.version.linker.project;
        let outline = known(project.outline(file))?;
        let last_star = outline.binders(None, "*").last();
        let mut bound = outline.pieces.iter().filter(|piece| piece.owner.is_none()).flat_map(|piece| &piece.binds);
        let Some(&name) = bound.find(|bound| **bound == name) else {
            return match name {
                "__name__" => Ok(Val::Outside(name.into())),
                _ if is_builtin(name) && last_star.is_none() => Ok(library::builtin(name)),
                _ => self.global(known(self.starred(file, name, MOST_STARS))?, name),
            };
        };
        let at = self.binder(file, None, name)?;
        self.place = Place { file, range: outline.pieces[at].range };
        let is_patched = |piece: &crate::project::Piece<'a>| {
            let mentions = piece.mentions();
            let is_felt = |name: &&str| !lists("__doc__ __module__ __test__", name);
            let stores = mentions.stored.iter().any(is_felt) || mentions.names.contains("setattr");
            matches!(piece.sort, Sort::Other) && !is_script(piece) && stores && mentions.names.contains(name)
        };
        let is_last =
            last_star.is_none_or(|&star| star < at) || matches!(project.meaning(file, name), Meaning::Defined(_));
        require(is_last && !outline.pieces.iter().any(is_patched))?;
        require(!outline.mentions.globals.contains(name) || !self.version.is_touched(Id { file, piece: at }))?;
        match outline.pieces[at].sort {
            Sort::Import(import) => self.imported(file, import, true),
            Sort::Value(Expr::Call(_)) => {
                let id = Id { file, piece: at };
                self.bound(id, name).or_else(|stop| require(matches!(stop, Stop::Unmodelled)).map(|()| Val::Sealed(id)))
            }
            _ => self.bound(Id { file, piece: at }, name),
        }
    }

    pub fn imported(&mut self, file: File, import: Import<'a>, is_global: bool) -> Flow {
        let project = self.version.linker.project;
        let module = if import.member.is_none() && !import.is_aliased { import.name } else { import.module };
        match (project.locate(file, import.level, module), import.member) {
            (Some(from), None) => Ok(Val::Module(from)),
            (Some(from), Some(member)) => self.exported(from, member),
            (None, _) if let Some(submodule) = project.submodule(file, import) => Ok(Val::Module(submodule)),
            (None, _) if import.level == 0 && provenance(module) != Provenance::Foreign => {
                Ok(library::standard(&import.member.map_or_else(|| module.to_owned(), |it| format!("{module}.{it}"))))
            }
            (None, _) => require(is_global).and_then(|()| self.foreign(file, import.name)),
        }
    }

    /// An attribute of the module `file`.
    pub fn exported(&mut self, file: File, name: &str) -> Flow {
        let project = self.version.linker.project;
        let is_bound =
            known(project.outline(file))?.pieces.iter().any(|it| it.owner.is_none() && it.binds.contains(&name));
        // `from . import name` binds the submodule.
        let is_own =
            |it: &Import<'a>| it.member == Some(name) && project.locate(file, it.level, it.module) == Some(file);
        let is_reloaded = known(project.outline(file))?.mentions.imports.iter().any(is_own);
        match project.locate(file, 1, name).filter(|_| project.paths[file].ends_with("__init__.py")) {
            Some(submodule) if !is_bound || is_reloaded => Ok(Val::Module(submodule)),
            _ => self.global(file, name),
        }
    }

    pub fn evaluate(&mut self, id: Id, expr: &'a Expr) -> Flow {
        let version = self.version;
        let (outline, piece) = version.linker.project.piece(id);
        if let (Some(owner), Expr::Name(name)) = (piece.owner, expr)
            && let Some(&earlier) = outline.binders(Some(owner), &name.id).iter().rfind(|&&at| at < id.piece)
        {
            require(outline.pieces[earlier].context.is_empty() && outline.pieces[earlier].function().is_some())?;
            return self.piece(Id { piece: earlier, ..id });
        }
        let code = version.code(expr, || lower::value(&version.linker, id, expr));
        self.start(&Function { code, defaults: Vec::new(), captured: Vec::new(), is_library: false }, Vec::new())
    }

    /// What the piece `id` binds to `name`, which may be one of several.
    pub fn bound(&mut self, id: Id, name: &str) -> Flow {
        let piece = self.version.linker.project.piece(id).1;
        self.place = Place { file: id.file, range: piece.range };
        let (Sort::Other, [Part::Stmt(Stmt::Assign(assign))]) = (piece.sort, &piece.parts[..]) else {
            return self.piece(id);
        };
        let is_it = |target: &Expr| target.as_name_expr().is_some_and(|it| it.id == name);
        let mut value = self.evaluate(id, &assign.value)?;
        if let [Expr::Tuple(targets)] = &assign.targets[..] {
            let at = known(targets.iter().rposition(is_it).filter(|_| targets.iter().all(Expr::is_name_expr)))?;
            value = self.unpack(&value, targets.len(), None)?.swap_remove(at);
        } else {
            require(assign.targets.iter().all(Expr::is_name_expr))?;
        }
        // Each name would get an object of its own.
        require(matches!(value, Val::Function(_)) || (value.is_plain() && !matches!(value, Val::List(_))))
            .map(|()| value)
    }

    /// What the piece `id` binds.
    pub fn piece(&mut self, id: Id) -> Flow {
        let version = self.version;
        match version.linker.project.piece(id).1.sort {
            Sort::Function(def) => {
                let defaults = lower::parameters(&def.parameters).into_iter().filter_map(|parameter| parameter.2);
                let defaults = defaults.map(|default| self.evaluate(id, default)).collect::<Flow<_>>()?;
                let code = version.code(def, || lower::function(&version.linker, id, def));
                let function =
                    Val::Function(Rc::new(Function { code, defaults, captured: Vec::new(), is_library: false }));
                def.decorator_list.iter().rev().try_fold(function, |function, decorator| {
                    let decorator = match &decorator.expression {
                        Expr::Attribute(accessor) if accessor.attr.as_str() == "setter" => {
                            Val::bound(Val::builtin("_setter"), &self.evaluate(id, &accessor.value)?)
                        }
                        other => self.evaluate(id, other)?,
                    };
                    self.call(&decorator, vec![function], &[])
                })
            }
            Sort::Value(value) => {
                let value = self.evaluate(id, value)?;
                let is_mutable = match &value {
                    Val::List(_) | Val::Dict(..) | Val::Set(_, false) | Val::Iterator(_) => true,
                    Val::Object(object) => object.inner.is_some(),
                    _ => false,
                };
                require(!is_mutable || !version.is_touched(id)).map(|()| value)
            }
            Sort::Class(class) => self.class(id, class),
            Sort::Import(_) | Sort::Other => Err(Stop::Unmodelled),
        }
    }
}
