//! What the global names of a module stand for.

use std::slice;

use rustc_hash::FxHashMap;
use rustpython_ruff_python_ast::{self as py, Expr, Stmt};

use super::{Author, Scope, World};
use crate::modular::types::{ClassId, ModuleId, Ty};
use crate::program::{Provenance, exception, is_builtin, provenance, separate_modules};
use crate::project::{Bindings, Import, imports};
use crate::syntax::{Name, lists};

/// A statement that binds a name.
#[derive(Clone, Copy)]
pub struct Binder<'a> {
    pub stmt: &'a Stmt,
    pub import: Option<Import<'a>>,
    /// Whether it stands under `if TYPE_CHECKING:`, and so is never run.
    pub is_for_types: bool,
    pub is_conditional: bool,
}

/// One thing that a name may stand for.
#[derive(Clone)]
pub enum Meaning<'a> {
    Is(Ty),
    /// A variable of a module, with its annotation and its value.
    Variable {
        module: ModuleId,
        annotation: Option<&'a Expr>,
        value: Option<&'a Expr>,
    },
}

fn is_type_checking(test: &Expr) -> bool {
    let name = test.as_name_expr().map(|it| &it.id).or(test.as_attribute_expr().map(|it| &it.attr.id));
    name.is_some_and(|name| name == "TYPE_CHECKING")
}

/// The blocks of an `if`, each with its test.
fn arms(choice: &py::StmtIf) -> impl Iterator<Item = (Option<&Expr>, &[Stmt])> {
    let later = choice.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body[..]));
    [(Some(&*choice.test), &choice.body[..])].into_iter().chain(later)
}

/// The statements of a module or a class that bind each name.
pub fn binders(body: &[Stmt]) -> FxHashMap<&str, Vec<Binder<'_>>> {
    let mut found: FxHashMap<&str, Vec<Binder<'_>>> = FxHashMap::default();
    let plain = |stmt| Binder { stmt, import: None, is_for_types: false, is_conditional: false };
    let mut pending: Vec<Binder<'_>> = body.iter().rev().map(plain).collect();
    while let Some(binder) = pending.pop() {
        let inner = |stmt| Binder { stmt, is_conditional: true, ..binder };
        let mark = pending.len();
        match binder.stmt {
            Stmt::If(choice) => {
                for (test, block) in arms(choice) {
                    let is_for_types = binder.is_for_types || test.is_some_and(is_type_checking);
                    pending.extend(block.iter().map(|stmt| Binder { is_for_types, ..inner(stmt) }));
                }
            }
            Stmt::Try(attempt) => {
                let handlers = attempt.handlers.iter().flat_map(|py::ExceptHandler::ExceptHandler(it)| &it.body);
                pending.extend(
                    attempt.body.iter().chain(handlers).chain(&attempt.orelse).chain(&attempt.finalbody).map(inner),
                );
            }
            Stmt::Import(_) | Stmt::ImportFrom(_) => {
                for import in imports(binder.stmt) {
                    found.entry(import.name).or_default().push(Binder { import: Some(import), ..binder });
                }
            }
            Stmt::FunctionDef(py::StmtFunctionDef { name, .. }) | Stmt::ClassDef(py::StmtClassDef { name, .. }) => {
                found.entry(name).or_default().push(binder);
            }
            stmt => Bindings::of(slice::from_ref(stmt))
                .bound
                .into_iter()
                .for_each(|name| found.entry(name).or_default().push(binder)),
        }
        pending[mark..].reverse();
    }
    found
}

/// What the runs of a block do about a name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    /// One returns without having bound it.
    Skipped,
    /// One gets past the block without having bound it.
    Open,
    Sure,
}

fn binding(block: &[Stmt], binds: &dyn Fn(&Stmt) -> bool) -> Binding {
    let of = |block: &[Stmt]| crate::syntax::deeper(|| binding(block, binds));
    let one = |stmt: &Stmt| match stmt {
        Stmt::Raise(_) => Binding::Sure,
        Stmt::If(choice) => {
            let live = arms(choice).filter(|arm| !arm.0.is_some_and(is_type_checking)).map(|arm| of(arm.1));
            live.chain(arms(choice).all(|arm| arm.0.is_some()).then_some(Binding::Open)).min().unwrap_or(Binding::Open)
        }
        Stmt::Try(attempt) if of(&attempt.finalbody) == Binding::Open => {
            let completed =
                Some(of(&attempt.body)).filter(|&it| it != Binding::Open).unwrap_or_else(|| of(&attempt.orelse));
            attempt
                .handlers
                .iter()
                .map(|py::ExceptHandler::ExceptHandler(it)| of(&it.body))
                .fold(completed, Binding::min)
        }
        Stmt::Try(attempt) => of(&attempt.finalbody),
        // A context manager may swallow an exception.
        Stmt::With(_) | Stmt::For(_) | Stmt::While(_) | Stmt::Match(_) | Stmt::Return(_) => {
            if super::functions::returns(slice::from_ref(stmt)).next().is_some() {
                Binding::Skipped
            } else {
                Binding::Open
            }
        }
        Stmt::AnnAssign(declared) if declared.value.is_none() => Binding::Open,
        simple if binds(simple) => Binding::Sure,
        _ => Binding::Open,
    };
    block.iter().map(one).find(|&it| it != Binding::Open).unwrap_or(Binding::Open)
}

/// Whether each run of `block` that does not raise has run a simple statement that `binds`.
pub fn surely_binds(block: &[Stmt], binds: &dyn Fn(&Stmt) -> bool) -> bool {
    binding(block, binds) == Binding::Sure
}

impl<'a> World<'a> {
    pub(super) fn defined_class(&self, module: ModuleId, name: &str) -> Option<ClassId> {
        let stmt = self.module(module).binders.get(name)?.last()?.stmt;
        Some(self.class_of(module, stmt.as_class_def_stmt()?))
    }

    /// The dotted name of the module that `import` reads from.
    fn origin(&self, module: ModuleId, import: Import<'_>) -> String {
        let module = self.module(module);
        import.origin(&module.name, module.is_package)
    }

    fn module_named(&self, name: &str) -> Ty {
        self.imported(name).map_or_else(|| Ty::Named(Name::new(name)), Ty::Module)
    }

    /// What `import`, which stands in `module`, binds. It is nothing if the import fails.
    pub fn import(&self, module: ModuleId, import: Import<'_>) -> Vec<Meaning<'a>> {
        let Some(member) = import.member else {
            return vec![Meaning::Is(self.module_named(if import.is_aliased { import.module } else { import.name }))];
        };
        let origin = self.origin(module, import);
        let submodule = || self.imported(&format!("{origin}.{member}")).map(|it| Meaning::Is(Ty::Module(it)));
        match self.imported(&origin) {
            Some(from) if from == module => submodule().into_iter().collect(),
            Some(from) => Some(self.exported(from, member))
                .filter(|all| !all.is_empty())
                .unwrap_or_else(|| submodule().into_iter().collect()),
            None => {
                vec![submodule().unwrap_or_else(|| Meaning::Is(Ty::Named(Name::new(format!("{origin}.{member}")))))]
            }
        }
    }

    /// What `name` is as an attribute of `module`.
    pub fn exported(&self, id: ModuleId, name: &str) -> Vec<Meaning<'a>> {
        let module = self.module(id);
        let own = self.own(id, name);
        if !own.is_empty() {
            return own;
        }
        let path = format!("{}.{name}", module.name);
        match module.author {
            Author::Library if id == Self::BUILTINS => vec![Meaning::Is(Ty::Named(Name::new(name)))],
            Author::Library => vec![Meaning::Is(self.module_named(&path))],
            _ if module.binders.contains_key("__getattr__") && self.imported(&path).is_none() => {
                vec![Meaning::Is(Ty::Any)]
            }
            Author::Installed if self.imported(&path).is_none() => vec![Meaning::Is(Ty::Named(Name::new(path)))],
            Author::Project | Author::Installed => Vec::new(),
        }
    }

    /// The same where code of the checked module reads it, which finds only the submodules that have been imported.
    pub fn attribute_of_module(&self, id: ModuleId, name: &str) -> Vec<Meaning<'a>> {
        let path = format!("{}.{name}", self.module(id).name);
        let found = self.exported(id, name);
        match found.is_empty() && self.is_imported(&path) {
            true => self.imported(&path).map(|it| Meaning::Is(Ty::Module(it))).into_iter().collect(),
            false if self.lacks(&path) => Vec::new(),
            false => found,
        }
    }

    fn is_imported(&self, path: &str) -> bool {
        let main = self.module(self.checked());
        let mut all = main.binders.values().flatten().filter(|it| !it.is_for_types).filter_map(|it| it.import);
        all.any(|import| {
            let whole = format!("{}.{}.", self.origin(self.checked(), import), import.member.unwrap_or_default());
            whole.strip_prefix(path).is_some_and(|rest| rest.starts_with('.'))
        })
    }

    /// Whether `path` may be missing from the standard library, or lies in a part of it that has not been imported.
    pub fn lacks(&self, path: &str) -> bool {
        (matches!(provenance(path), Provenance::Missing | Provenance::Versioned)
            && !lists("typing", path.split('.').next().unwrap_or_default()))
            || separate_modules(path).last().is_some_and(|module| module == path && !self.is_imported(module))
    }

    /// Whether `__all__` lets `import *` take `name` from `module`, if that is known.
    fn lists_in_all(&self, module: ModuleId, name: &str) -> Option<bool> {
        let module = self.module(module);
        let Some(all) = module.binders.get("__all__") else { return Some(true) };
        let [only] = &all[..] else { return None };
        let (Expr::List(py::ExprList { elts, .. }) | Expr::Tuple(py::ExprTuple { elts, .. })) =
            &*only.stmt.as_assign_stmt()?.value
        else {
            return None;
        };
        let is_listed = elts.iter().filter_map(Expr::as_string_literal_expr).any(|it| it.value.to_str() == name);
        is_listed.then_some(true).or(elts.iter().all(Expr::is_string_literal_expr).then_some(false))
    }

    /// Whether `expr` names something outside the project, or what such code has made.
    pub(super) fn is_external(&self, expr: &Expr, scope: Scope<'a>) -> bool {
        let is_made_outside = |meaning: &Meaning<'a>| {
            matches!(meaning, Meaning::Variable { module, value: Some(value), annotation: _ }
                if self.is_external(value, Scope::of(*module)))
        };
        let read = || match (expr, &self.resolve(expr, scope)[..]) {
            _ if !self.path(expr, scope).is_empty() => true,
            (_, all @ [_, ..]) => all.iter().all(is_made_outside),
            (Expr::Call(it), []) => self.is_external(&it.func, scope),
            (Expr::Attribute(it), []) => self.is_external(&it.value, scope),
            _ => false,
        };
        self.nested(read).unwrap_or(false)
    }

    /// What the statements of `module` bind `name` to.
    fn own(&self, id: ModuleId, name: &str) -> Vec<Meaning<'a>> {
        let module = self.module(id);
        let all = module.binders.get(name).map_or(&[][..], Vec::as_slice);
        let read = || {
            let mut found = Vec::new();
            // A definition that is sure to run replaces those before it.
            let is_final = |it: &Binder<'a>| {
                !it.is_conditional
                    && (it.import.is_some() || it.stmt.is_class_def_stmt() || it.stmt.is_function_def_stmt())
            };
            for binder in &all[all.iter().rposition(is_final).unwrap_or_default()..] {
                let variable = |annotation, value| Meaning::Variable { module: id, annotation, value };
                match (binder.import, binder.stmt) {
                    (Some(import), _) => found.extend(self.import(id, import)),
                    (_, Stmt::ClassDef(class)) => found.push(Meaning::Is(Ty::Class(self.class_of(id, class)))),
                    (_, Stmt::FunctionDef(def)) => {
                        let namesakes = all.iter().filter_map(|it| it.stmt.as_function_def_stmt()).collect();
                        found.push(Meaning::Is(Ty::Function(self.function_of(Scope::of(id), def, namesakes), None)));
                    }
                    (_, Stmt::AnnAssign(it)) if it.target.is_name_expr() => {
                        found.push(variable(Some(&it.annotation), it.value.as_deref()))
                    }
                    (_, Stmt::Assign(it)) if it.targets.iter().all(Expr::is_name_expr) => {
                        found.push(variable(None, Some(&it.value)))
                    }
                    (_, Stmt::TypeAlias(it)) => found.push(variable(None, Some(&it.value))),
                    _ => found.push(variable(None, None)),
                }
            }
            let stars = module.binders.get("*").into_iter().flatten().filter_map(|it| it.import);
            for star in stars.filter(|_| !name.starts_with('_')) {
                match self.imported(&self.origin(id, star)) {
                    Some(from) if self.module(from).author != Author::Library => match self.lists_in_all(from, name) {
                        Some(true) => found.extend(self.own(from, name)),
                        Some(false) => {}
                        None => found.extend(self.own(from, name).iter().map(|_| Meaning::Is(Ty::Any))),
                    },
                    _ if provenance(&format!("{}.{name}", star.module)) == Provenance::Missing => {}
                    Some(from) => found.extend(self.exported(from, name)),
                    None => found.push(Meaning::Is(Ty::Any)),
                }
            }
            let is_patched = module.author == Author::Project && self.stores(id, |it| it.on_others.contains(name));
            if (module.facts.rebound.contains(name) || is_patched) && !found.is_empty() {
                found.push(Meaning::Variable { module: id, annotation: None, value: None });
            }
            found
        };
        self.nested(read).unwrap_or_else(|| vec![Meaning::Is(Ty::Any)])
    }

    /// What `name` stands for in the code of `module`.
    pub fn global(&self, module: ModuleId, name: &str) -> Vec<Meaning<'a>> {
        let own = self.own(module, name);
        match self.module(module).author {
            _ if !own.is_empty() => own,
            Author::Library => match self.library(name).filter(|_| !is_builtin(name)) {
                Some(other) => vec![Meaning::Is(Ty::Module(other))],
                None if is_builtin(name) => self.exported(Self::BUILTINS, name),
                None => self.library("typing").map(|typing| self.exported(typing, name)).unwrap_or_default(),
            },
            _ if is_builtin(name) => self.exported(Self::BUILTINS, exception(name).map_or(name, |known| known.0)),
            Author::Project | Author::Installed => Vec::new(),
        }
    }

    /// Whether the checked module's code is sure to find a value for its global `name`.
    pub fn is_bound(&self, name: &str) -> bool {
        let module = self.module(self.checked());
        let Some(all) = module.binders.get(name) else {
            return !module.facts.rebound.contains(name)
                && (is_builtin(name)
                    || self.own(self.checked(), name).iter().any(|it| !matches!(it, Meaning::Is(Ty::Any))));
        };
        let binds = |stmt: &Stmt| all.iter().any(|it| std::ptr::eq(it.stmt, stmt));
        !module.facts.unbound.contains(name) && surely_binds(module.body, &binds)
    }

    /// Whether the checked module binds its global `name` to what it imports from a module that is in the project.
    pub fn is_for_types_only(&self, module: ModuleId, name: &str) -> bool {
        let module = self.module(module);
        module.author == Author::Project
            && !module.binders.contains_key("__getattr__")
            && module.binders.get(name).is_some_and(|all| all.iter().all(|it| it.is_for_types))
    }

    /// What a name, or a chain of attributes of one, stands for.
    pub fn resolve(&self, expr: &Expr, scope: Scope<'a>) -> Vec<Meaning<'a>> {
        match expr {
            Expr::Name(name) => {
                let inner = scope.class.and_then(|class| self.class(class).inner(&name.id));
                match inner {
                    Some(inner) => vec![Meaning::Is(Ty::Class(self.class_of(scope.module, inner)))],
                    None => self.global(scope.module, &name.id),
                }
            }
            Expr::Attribute(it) => match self.nested(|| self.resolve(&it.value, scope)).unwrap_or_default().first() {
                Some(Meaning::Is(Ty::Module(module))) => {
                    Some(self.exported(*module, &it.attr)).filter(|found| !found.is_empty()).unwrap_or_else(|| {
                        vec![Meaning::Is(self.module_named(&format!("{}.{}", self.module(*module).name, it.attr)))]
                    })
                }
                Some(Meaning::Is(Ty::Named(path))) => {
                    vec![Meaning::Is(self.module_named(&format!("{path}.{}", it.attr)))]
                }
                Some(Meaning::Is(Ty::Class(class))) => {
                    let class = self.class(*class);
                    class
                        .inner(&it.attr)
                        .map(|inner| Meaning::Is(Ty::Class(self.class_of(class.module, inner))))
                        .into_iter()
                        .collect()
                }
                _ => Vec::new(),
            },
            _ => Vec::new(),
        }
    }

    /// The dotted path of what `expr` names, or calls or indexes, if that lies outside the project.
    pub fn path(&self, expr: &Expr, scope: Scope<'a>) -> Name {
        let head = match expr {
            Expr::Call(call) => &call.func,
            Expr::Subscript(item) => &item.value,
            _ => expr,
        };
        let qualified = |module: ModuleId, name: &str| match self.module(module) {
            _ if module == Self::BUILTINS => Name::new(name),
            module if module.author == Author::Project => Name::default(),
            module => Name::new(format!("{}.{name}", module.name)),
        };
        let path = |meaning: &Meaning<'a>| match meaning {
            Meaning::Is(Ty::Named(path)) => path.clone(),
            Meaning::Is(Ty::Class(class)) => qualified(self.class(*class).module, self.class(*class).name()),
            Meaning::Is(Ty::Function(id, _)) => qualified(self.function(*id).scope.module, self.function(*id).name()),
            _ => Name::default(),
        };
        self.resolve(head, scope).first().map(path).unwrap_or_default()
    }
}
