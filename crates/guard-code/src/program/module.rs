//! A module's top level: which names are constants, and which could be anything.

use std::sync::Arc;

use guard_core::Error;
use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::Effects;
use crate::syntax::{
    ClassDef, Collection, CompareOp, Expr, ExprKind, Function, Name, Origin, Stmt, StmtKind, TopLevel, parse_module,
};

/// What `from module import *` may bind, for the modules that are known.
fn star_binds(module: &str, name: &str) -> Option<bool> {
    let is_free = !super::is_builtin(name);
    match module {
        "math" => Some(name == "pow" || is_free),
        "typing" | "collections" | "functools" | "itertools" | "dataclasses" | "enum" | "heapq" | "bisect" => {
            Some(is_free)
        }
        _ => None,
    }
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

/// A function that can be checked.
pub struct Defined<'a> {
    pub name: String,
    pub function: &'a Arc<Function>,
    pub class: Option<&'a Arc<ClassDef>>,
}

/// A parsed source.
#[derive(Debug)]
pub struct Module {
    pub source: Arc<str>,
    statements: Vec<TopLevel>,
    /// The statements that bind each name, in order.
    bindings: FxHashMap<Name, Vec<usize>>,
    stars: Vec<(usize, Name)>,
    pub effects: Effects,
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
    pub fn parse(source: Arc<str>, origin: Origin) -> Result<Self, Error> {
        let mut statements = parse_module(&source, origin)?;
        let renames = |top: &TopLevel| top.now.bound.iter().chain(&top.later.rebound).any(|name| name == "__name__");
        let is_imported = !statements.iter().any(renames);
        statements.retain(|top| !(is_imported && is_main_guard(&top.stmt)));
        let (mut bindings, mut stars) = (FxHashMap::<Name, Vec<usize>>::default(), Vec::new());
        for (at, TopLevel { stmt, now, .. }) in statements.iter().enumerate() {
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
        Ok(Self { effects: Effects::trace(&statements, &bindings), source, statements, bindings, stars })
    }

    /// Whether `name` has one meaning at byte `moment`, and is given another later.
    pub(super) fn is_replaced_after(&self, name: &Name, moment: u32) -> bool {
        let Some(bound) = self.bindings.get(name) else { return false };
        let is_later = bound.last().is_some_and(|&at| self.statements[at].stmt.at.start > moment);
        is_later && (bound.len() > 1 || super::is_builtin(name))
    }

    /// The texts of the statements that bind `name`, and of those that they rely on in turn.
    pub(super) fn definitions(&self, name: &Name) -> Vec<Vec<&str>> {
        let (mut pending, mut seen, mut texts) = (vec![name], FxHashSet::default(), Vec::new());
        while let Some(name) = pending.pop() {
            for &at in self.bindings.get(name).into_iter().flatten().filter(|&&at| seen.insert(at)) {
                let TopLevel { stmt, now, later } = &self.statements[at];
                if let StmtKind::Class(class) = &stmt.kind {
                    pending.extend(class.bases.iter().filter_map(Expr::root));
                }
                pending.extend(now.mentioned.iter().chain(&later.mentioned));
                texts.push(match &stmt.kind {
                    StmtKind::Import(names) => {
                        names.iter().filter(|(bound, _)| bound == name).map(|(_, path)| path.as_str()).collect()
                    }
                    _ => self.source[stmt.at.start as usize..stmt.at.end as usize].lines().map(str::trim_end).collect(),
                });
            }
        }
        texts
    }

    /// What `name` is just before the statement at byte `moment`, if the module binds it.
    pub fn global(&self, name: &Name, moment: u32) -> Option<Global<'_>> {
        let is_earlier = |at: usize| self.statements[at].stmt.at.start < moment;
        let last = self.bindings.get(name).and_then(|bound| bound.iter().copied().rfind(|&at| is_earlier(at)));
        let mut stars = self.stars.iter().filter(|star| is_earlier(star.0) && Some(star.0) > last);
        let starred = stars.clone().rfind(|star| star_binds(&star.1, name) == Some(true));
        if self.effects.is_reflective {
            return Some(Global::Opaque("the module can rebind any name as it loads"));
        }
        if stars.any(|star| star_binds(&star.1, name).is_none()) || (starred.is_some() && last.is_some()) {
            return Some(Global::Opaque("an `import *` may bind it"));
        }
        let is_rebound = self.effects.rebound.contains(name);
        let Some(stmt) = last.map(|at| &self.statements[at].stmt) else {
            let math = self.stars.iter().find(|star| star.1 == "math" && name.starts_with(char::is_lowercase));
            let path = starred.map(|star| Global::Path(Name::new(format!("{}.{name}", math.unwrap_or(star).1))));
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

    /// The top-level functions and the methods of top-level classes, in order. Of two with one name, the later counts.
    pub fn functions(&self) -> Vec<Defined<'_>> {
        let mut defined = Vec::new();
        for TopLevel { stmt, .. } in &self.statements {
            match &stmt.kind {
                StmtKind::Function(function) => {
                    defined.push(Defined { name: function.name.to_string(), function, class: None })
                }
                StmtKind::Class(class) => defined.extend(class.body.iter().filter_map(|member| match &member.kind {
                    StmtKind::Function(function) => Some(Defined {
                        name: format!("{}.{}", class.name, function.name),
                        function,
                        class: Some(class),
                    }),
                    _ => None,
                })),
                _ => {}
            }
        }
        if defined.len() > 1 {
            let mut seen = FxHashSet::default();
            defined.reverse();
            defined.retain(|found| seen.insert(found.name.clone()));
            defined.reverse();
        }
        defined
    }

    /// The names that the top level mentions in assignments, such as the functions in a table.
    pub fn mentioned_in_constants(&self) -> impl Iterator<Item = &Name> {
        let is_table = |top: &&TopLevel| {
            matches!(top.stmt.kind, StmtKind::Assign(..) | StmtKind::Declare(..)) && !top.now.bound.is_empty()
        };
        self.statements.iter().filter(is_table).flat_map(|top| &top.now.mentioned)
    }
}
