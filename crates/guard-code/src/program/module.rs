//! A module's top level: which names are constants, and which could be anything.

use std::sync::Arc;

use guard_core::Error;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::syntax::{
    ClassDef, Collection, CompareOp, Expr, ExprKind, Function, Name, Origin, Stmt, StmtKind, Usage, parse_module,
};

/// Whatever mentions one of these while the module loads can change any name.
const REFLECTIVE: [&str; 9] =
    ["globals", "vars", "locals", "exec", "eval", "setattr", "delattr", "builtins", "__builtins__"];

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
    statements: Vec<(Stmt, Usage)>,
    /// The statements that bind each name, in order.
    bindings: FxHashMap<Name, Vec<usize>>,
    stars: Vec<(usize, Name)>,
    /// Names that a function declares `global`.
    rebound: FxHashSet<Name>,
    /// Names whose objects something in the module may change.
    mutated: FxHashSet<Name>,
    /// Names whose objects may have been changed by the time that the module has loaded.
    disturbed: FxHashSet<Name>,
    /// Names with an attribute that something assigns.
    patched: FxHashSet<Name>,
    is_reflective: bool,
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
        statements.retain(|(stmt, _)| !is_main_guard(stmt) && !matches!(stmt.kind, StmtKind::Declare(_, _, None)));
        let (bindings, stars, rebound, mutated, disturbed, patched) = Default::default();
        let mut module = Self {
            source,
            statements: Vec::new(),
            bindings,
            stars,
            rebound,
            mutated,
            disturbed,
            patched,
            is_reflective: false,
        };
        for (at, (stmt, usage)) in statements.iter().enumerate() {
            usage.bound.iter().for_each(|name| module.bindings.entry(name.clone()).or_default().push(at));
            module.rebound.extend(usage.rebound.iter().cloned());
            module.mutated.extend(usage.mutated.iter().chain(&usage.patched).cloned());
            module.patched.extend(usage.patched.iter().cloned());
            match &stmt.kind {
                StmtKind::Import(names) => {
                    module
                        .stars
                        .extend(names.iter().filter(|(name, _)| name == "*").map(|(_, path)| (at, path.clone())));
                }
                _ if usage.bound.iter().any(|name| name == "*") => module.stars.push((at, Name::default())),
                _ => {}
            }
        }
        module.statements = statements;
        module.trace_effects();
        Ok(module)
    }

    /// Finds what the statements that run on import may change.
    fn trace_effects(&mut self) {
        let is_function = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Function(_) | StmtKind::Class(_));
        let (mut running, mut seen): (Vec<usize>, _) = (Vec::new(), FxHashSet::default());
        for (at, (stmt, usage)) in self.statements.iter().enumerate() {
            match &stmt.kind {
                // A decorator, a default or a class body runs on import, but the rest of the definition does not.
                StmtKind::Function(function) => {
                    let decorators = function.decorators.iter().filter_map(Expr::name);
                    running.extend(decorators.filter_map(|name| self.bindings.get(name)).flatten());
                }
                StmtKind::Class(_) => {}
                _ if usage.calls || !is_definition(stmt) => running.push(at),
                _ => {}
            }
        }
        let (mut mentioned, mut changes) = (Vec::new(), false);
        while let Some(at) = running.pop() {
            let (stmt, usage) = &self.statements[at];
            if !seen.insert(at) {
                continue;
            }
            changes |= usage.mutates && (is_function(stmt) || !is_definition(stmt));
            changes |= usage.mentioned.iter().any(|name| self.is_foreign(name)) && !is_definition(stmt);
            let written = usage.mutated.iter().chain(&usage.patched).chain(&usage.rebound);
            self.disturbed
                .extend(written.chain(usage.bound.iter().filter(|name| self.rebound.contains(*name))).cloned());
            mentioned.extend(usage.mentioned.iter().cloned());
            self.is_reflective |= usage.mentioned.iter().any(|name| REFLECTIVE.contains(&name.as_str()))
                || (usage.mutates
                    && usage.attributes.iter().any(|name| matches!(name.as_str(), "modules" | "__globals__")));
            let reached = usage.mentioned.iter().filter_map(|name| self.bindings.get(name)).flatten();
            running
                .extend(reached.filter(|&&at| is_function(&self.statements[at].0) || self.statements[at].1.captures));
        }
        self.is_reflective |= self.patched.iter().any(|name| REFLECTIVE.contains(&name.as_str()));
        self.mutated.extend(mentioned.iter().filter(|_| changes).cloned());
        self.disturbed.extend(mentioned.into_iter().filter(|_| changes));
        // A name may share its object with any other in the statement that binds it.
        for names in [&mut self.mutated, &mut self.disturbed] {
            let mut pending: Vec<Name> = names.iter().cloned().collect();
            while let Some(name) = pending.pop() {
                for &at in self.bindings.get(&name).into_iter().flatten() {
                    let (stmt, usage) = &self.statements[at];
                    let shared = usage.mentioned.iter().chain(&usage.bound).filter(|_| !is_function(stmt));
                    pending.extend(shared.filter(|&other| names.insert(other.clone())).cloned());
                }
            }
        }
    }

    fn is_foreign(&self, name: &Name) -> bool {
        let is_import = |&at: &usize| matches!(&self.statements[at].0.kind, StmtKind::Import(names) if names.iter().any(|(_, path)| path != "math"));
        self.bindings.get(name).is_some_and(|bound| bound.iter().any(is_import))
    }

    /// What `name` is just before the statement at byte `moment`, if the module binds it.
    pub fn global(&self, name: &Name, moment: u32) -> Option<Global<'_>> {
        let is_earlier = |at: usize| self.statements[at].0.at.start < moment;
        let last = self.bindings.get(name).and_then(|bound| bound.iter().copied().rfind(|&at| is_earlier(at)));
        let mut stars = self.stars.iter().filter(|star| is_earlier(star.0) && Some(star.0) > last);
        let starred = stars.clone().rfind(|star| star_binds(&star.1, name) == Some(true));
        if self.is_reflective {
            return Some(Global::Opaque("the module can rebind any name as it loads"));
        }
        if stars.any(|star| star_binds(&star.1, name).is_none()) || (starred.is_some() && last.is_some()) {
            return Some(Global::Opaque("an `import *` may bind it"));
        }
        let Some((stmt, _)) = last.map(|at| &self.statements[at]) else {
            let math = self.stars.iter().find(|star| star.1 == "math" && name.starts_with(char::is_lowercase));
            let path = starred.map(|star| Global::Path(Name::new(format!("{}.{name}", math.unwrap_or(star).1))));
            return path.or_else(|| self.rebound.contains(name).then_some(Global::Opaque("a function assigns it")));
        };
        Some(match &stmt.kind {
            _ if !is_definition(stmt) => Global::Opaque("it is not bound by one plain statement"),
            StmtKind::Assign(..) | StmtKind::Declare(..) => Global::Value(stmt),
            _ if self.rebound.contains(name) => Global::Opaque("a function assigns it"),
            _ if self.patched.contains(name) => Global::Opaque("the module assigns to an attribute of it"),
            StmtKind::Function(function) if function.name == *name => Global::Function(function),
            StmtKind::Class(class) if class.name == *name => Global::Class(class),
            StmtKind::Import(names) => {
                let path = &names.iter().rfind(|(bound, _)| bound == name)?.1;
                Global::Path(Name::new(path.strip_prefix("builtins.").unwrap_or(path)))
            }
            _ => Global::Opaque("it is not bound by one plain statement"),
        })
    }

    pub fn is_rebound(&self, name: &Name) -> bool {
        self.rebound.contains(name)
    }

    pub fn is_mutated(&self, name: &Name) -> bool {
        self.mutated.contains(name)
    }

    pub fn is_disturbed(&self, name: &Name) -> bool {
        self.disturbed.contains(name)
    }

    /// The top-level functions and the methods of top-level classes, in order. Of two with one name, the later counts.
    pub fn functions(&self) -> Vec<Defined<'_>> {
        let mut defined = Vec::new();
        for (stmt, _) in &self.statements {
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
        let is_table = |(stmt, usage): &&(Stmt, Usage)| {
            matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Declare(..)) && !usage.bound.is_empty()
        };
        self.statements.iter().filter(is_table).flat_map(|(_, usage)| &usage.mentioned)
    }
}
