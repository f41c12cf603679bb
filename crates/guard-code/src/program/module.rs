//! A module's top level: which names are constants, and which could be anything.

use std::sync::{Arc, Mutex, OnceLock};

use guard_core::{Error, Reason, Watchdog};
use rustc_hash::FxHashMap;

use super::definitions::Definitions;
use super::effects::Effects;
use super::{Provenance, Watched, provenance};
use crate::assumptions::Assumed;
use crate::syntax::{
    At, ClassDef, Collection, CompareOp, Expr, ExprKind, Function, Name, Origin, Stmt, StmtKind, TopLevel, lists,
    parse_module,
};

/// Whether `from module import *` may bind `name`, for the modules that are known.
fn star_binds(module: &str, name: &str) -> Option<bool> {
    let is_known = lists("bisect collections dataclasses enum functools heapq itertools math typing", module);
    is_known.then(|| !name.starts_with('_') && provenance(&format!("{module}.{name}")) != Provenance::Missing)
}

/// A module-level name.
pub enum Global<'a> {
    Function(&'a Arc<Function>),
    Class(&'a Arc<ClassDef>),
    /// The value that the statement at the given byte assigns.
    Value(&'a Stmt),
    /// A builtin or an import, by its dotted path.
    Path(Name),
    /// Why nothing is known of it.
    Opaque(&'static str),
    Undefined,
}

/// A parsed source.
#[derive(Debug)]
pub struct Module {
    pub source: Arc<str>,
    pub statements: Vec<TopLevel>,
    /// The statements that bind each name, in order.
    bindings: FxHashMap<Name, Vec<usize>>,
    stars: Vec<(usize, Name)>,
    pub definitions: Definitions,
    /// Every class, at any depth.
    pub classes: Vec<Arc<ClassDef>>,
    pub effects: Effects,
    /// Whether it has `from __future__ import annotations`.
    pub postpones_annotations: bool,
    /// What came of running the top level, once that is known.
    pub loaded: OnceLock<Loaded>,
    imported_roots: OnceLock<Vec<(String, At)>>,
    /// Whether its code could tell a subclass from a built-in type, once that is known.
    pub tells_subclasses: OnceLock<bool>,
    /// The subclasses that its calls make, once those are known: the callee, the types, and if it replaces methods.
    pub made_subclasses: OnceLock<Vec<(String, &'static str, bool)>>,
    /// The answers so far of [`may_change`](Self::may_change).
    pub(super) changeable: Mutex<FxHashMap<Watched, bool>>,
}

/// What the top level relies on to run, or else why it is not known to run.
pub type Loaded = Result<Vec<Assumed>, Unloaded>;

#[derive(Clone, Debug)]
pub struct Unloaded {
    pub failure: LoadFailure,
    pub reason: Reason,
    pub at: At,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadFailure {
    /// The top level could not be followed to its end.
    BeyondTheModel,
    /// It was seen to raise, or to break a contract.
    Fault,
}

fn is_main_guard(stmt: &Stmt) -> bool {
    let StmtKind::If(arms, otherwise) = &stmt.kind else { return false };
    let ([(Expr { kind: ExprKind::Compare(left, rest), .. }, _)], []) = (&arms[..], &otherwise[..]) else {
        return false;
    };
    left.name().is_some_and(|name| name == "__name__")
        && matches!(&rest[..], [(CompareOp::Eq, Expr { kind: ExprKind::Str(name), .. })] if &**name == "__main__")
}

/// Whether the statement only binds names, to values that can be worked out later.
fn is_definition(stmt: &Stmt) -> bool {
    let is_names = |target: &Expr| match &target.kind {
        ExprKind::Display(Collection::Tuple | Collection::List, items) => {
            items.iter().all(|item| item.name().is_some())
        }
        _ => target.name().is_some(),
    };
    match &stmt.kind {
        StmtKind::Assign(targets, _) => targets.iter().all(is_names),
        StmtKind::Function(_) | StmtKind::Class(_) | StmtKind::Import(_) | StmtKind::Declare(..) | StmtKind::Pass => {
            true
        }
        _ => false,
    }
}

impl Module {
    /// The first name in each path that it imports, at any depth, with the place.
    pub fn imported_roots(&self) -> &[(String, At)] {
        self.imported_roots.get_or_init(|| {
            let mut found = Vec::new();
            self.visit_sites(|_| true, &mut |site, _| {
                if let super::Site::Stmt(Stmt { kind: StmtKind::Import(names), at }) = site {
                    found.extend(names.iter().filter_map(|(_, path)| Some((path.split('.').next()?.to_owned(), *at))));
                }
            });
            found
        })
    }

    pub fn parse(source: Arc<str>, origin: Origin, watchdog: &Watchdog) -> Result<Self, Error> {
        let mut statements = parse_module(&source, origin, watchdog)?;
        let renames = |top: &TopLevel| top.now.bound.iter().chain(&top.later.rebound).any(|name| name == "__name__");
        let is_imported = !statements.iter().any(renames);
        let definitions = Definitions::of(statements.iter().map(|top| &top.stmt));
        statements.retain(|top| !(is_imported && is_main_guard(&top.stmt)));
        let (mut bindings, mut stars) = (FxHashMap::<Name, Vec<usize>>::default(), Vec::new());
        for (at, TopLevel { stmt, now, .. }) in statements.iter().enumerate() {
            watchdog.charge();
            let is_declared = |name: &&Name| matches!(&stmt.kind, StmtKind::Declare(own, _, None) if own == *name);
            now.bound
                .iter()
                .filter(|name| !is_declared(name))
                .for_each(|name| bindings.entry(name.clone()).or_default().push(at));
            match &stmt.kind {
                StmtKind::Import(names) => {
                    stars.extend(names.iter().filter(|(name, _)| name == "*").map(|(_, path)| (at, path.clone())))
                }
                _ if now.bound.iter().any(|name| name == "*") => stars.push((at, Name::default())),
                _ => {}
            }
        }
        let usages = statements.iter().flat_map(|top| [&top.now, &top.later]);
        let postpones = |top: &TopLevel| matches!(&top.stmt.kind, StmtKind::Import(names) if names.iter().any(|it| it.1 == "__future__.annotations"));
        Ok(Self {
            classes: usages.flat_map(|usage| usage.classes.iter().cloned()).collect(),
            effects: Effects::trace(&statements, &bindings, watchdog),
            postpones_annotations: statements.iter().any(postpones),
            source,
            statements,
            bindings,
            stars,
            definitions,
            loaded: OnceLock::new(),
            imported_roots: OnceLock::new(),
            tells_subclasses: OnceLock::new(),
            made_subclasses: OnceLock::new(),
            changeable: Mutex::default(),
        })
    }

    /// Whether `name` has one meaning at byte `moment`, and is given another later.
    pub(super) fn is_replaced_after(&self, name: &Name, moment: u32) -> bool {
        let Some(bound) = self.bindings.get(name) else { return false };
        let is_later = bound.last().is_some_and(|&at| self.statements[at].stmt.at.start > moment);
        is_later && (bound.len() > 1 || super::is_builtin(name))
    }

    /// The statements that bind `name`.
    pub(super) fn binders(&self, name: &Name) -> impl Iterator<Item = &TopLevel> {
        self.bindings.get(name).into_iter().flatten().map(|&at| &self.statements[at])
    }

    /// Whether `path` is a module that its package does not load, and that neither the top level nor the function around
    /// the place `at` is sure to have imported.
    pub fn lacks_import(&self, path: &str, at: At) -> bool {
        let imports = |stmt: &Stmt| {
            let loads = |it: &str| it.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
            matches!(&stmt.kind, StmtKind::Import(names) if names.iter().any(|it| loads(&it.1)))
        };
        let earlier = self.definitions.all.iter().map(|it| &it.function.body).filter(|body| {
            body.first().zip(body.last()).is_some_and(|(first, last)| (first.at.start..last.at.end).contains(&at.start))
        });
        super::separate_modules(path).last() == Some(path)
            && !self
                .statements
                .iter()
                .map(|top| &top.stmt)
                .chain(earlier.flatten().filter(|it| it.at.end <= at.start))
                .any(imports)
    }

    /// Whether an `import *` may bind names that are not known.
    pub fn has_foreign_star(&self) -> bool {
        self.stars.iter().any(|star| star_binds(&star.1, "").is_none())
    }

    /// What `name` is just before the statement at byte `moment`, if the module binds it.
    pub fn global(&self, name: &Name, moment: u32) -> Option<Global<'_>> {
        let is_earlier = |at: usize| self.statements[at].stmt.at.start < moment;
        let last = self.bindings.get(name).and_then(|bound| bound.iter().copied().rfind(|&at| is_earlier(at)));
        let mut stars = self.stars.iter().filter(|star| is_earlier(star.0) && Some(star.0) > last);
        let starred = stars.clone().rfind(|star| star_binds(&star.1, name) == Some(true));
        if self.effects.is_reflective {
            return Some(Global::Opaque("the module can rebind any name"));
        }
        if stars.any(|star| star_binds(&star.1, name).is_none()) || (starred.is_some() && last.is_some()) {
            return Some(Global::Opaque("an `import *` may bind it"));
        }
        let is_rebound = self.effects.rebound.contains(name);
        let Some(stmt) = last.map(|at| &self.statements[at].stmt) else {
            let path = starred.map(|star| Global::Path(Name::new(format!("{}.{name}", star.1))));
            return if is_rebound { Some(Global::Opaque("a function assigns it")) } else { path };
        };
        Some(match &stmt.kind {
            _ if !is_definition(stmt) => Global::Opaque("it is not bound by one plain statement"),
            StmtKind::Assign(targets, _) if targets.iter().any(|target| target.binds(name)) => Global::Value(stmt),
            StmtKind::Declare(own, ..) if own == name => Global::Value(stmt),
            _ if is_rebound => Global::Opaque("a function assigns it"),
            _ if self.effects.patched.contains(name) => Global::Opaque("the module assigns to an attribute of it"),
            StmtKind::Function(function) if function.name == *name => Global::Function(function),
            StmtKind::Class(class) if class.name == *name => Global::Class(class),
            StmtKind::Import(names) => {
                let path = &names.iter().rfind(|(bound, _)| bound == name)?.1;
                Global::Path(Name::new(path.strip_prefix("builtins.").unwrap_or(path)))
            }
            _ => Global::Opaque("it is not bound by one plain statement"),
        })
    }

    /// The names that the top level mentions in assignments, such as the functions in a table.
    pub fn mentioned_in_constants(&self) -> impl Iterator<Item = &Name> {
        let is_table = |top: &&TopLevel| {
            matches!(top.stmt.kind, StmtKind::Assign(..) | StmtKind::Declare(..)) && !top.now.bound.is_empty()
        };
        self.statements.iter().filter(is_table).flat_map(|top| &top.now.mentioned)
    }
}
