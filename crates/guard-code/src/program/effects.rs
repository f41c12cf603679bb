//! What the code that runs on import, and the functions that are called later, may do to a module's own names.

use guard_core::Watchdog;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::syntax::{Name, StmtKind, TopLevel, Usage, is_mutator, lists};

/// Whatever mentions one of these while the module loads can change any name.
const REFLECTIVE: &str = "globals vars locals exec eval setattr delattr builtins __builtins__";
/// So can whatever reaches one of these attributes, if it changes any object.
const INTERNALS: &str = "modules __globals__ __dict__ __builtins__ __closure__ __defaults__ __kwdefaults__ __code__ \
    __bases__ __setattr__ __getattribute__ f_globals f_locals";
/// Nothing in these modules changes an argument.
const HARMLESS: &str = "abc calendar collections dataclasses datetime decimal enum fractions functools itertools json \
    logging math re statistics string typing typing_extensions deal icontract";

/// How far the objects behind a name may have been changed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exposure {
    None,
    /// The container has only been looked into, but its items may have been changed.
    Items,
    Whole,
}

#[derive(Debug, Default)]
pub struct Effects {
    /// Names that a function or a class declares `global`.
    pub rebound: FxHashSet<Name>,
    /// Names whose objects something in the module changes.
    pub mutated: FxHashSet<Name>,
    /// Names whose objects may have been changed by the time that the module has loaded.
    disturbed: FxHashSet<Name>,
    /// Names whose items may have been.
    inspected: FxHashSet<Name>,
    /// Names with an attribute that something assigns.
    pub patched: FxHashSet<Name>,
    /// The attributes that may be assigned on some class or module.
    pub reassigned: FxHashSet<Name>,
    /// The attributes that something assigns on an instance after it has been made.
    pub assigned: FxHashSet<Name>,
    /// The attributes that something assigns on an object other than `self`, which may be a class.
    pub assigned_on_others: FxHashSet<Name>,
    /// Whether something calls `setattr` or `delattr`.
    pub sets_any: bool,
    /// Whether something may assign attributes without naming them.
    pub assigns_any: bool,
    /// Whether some class has a method that Python calls as it makes another.
    pub has_hooks: bool,
    pub is_reflective: bool,
}

impl Effects {
    /// `bindings` has the statements that bind each name.
    pub fn trace(statements: &[TopLevel], bindings: &FxHashMap<Name, Vec<usize>>, watchdog: &Watchdog) -> Self {
        let mut effects = Self::default();
        for usage in statements.iter().flat_map(|top| [&top.now, &top.later]) {
            watchdog.charge();
            effects.rebound.extend(usage.rebound.iter().chain(&usage.globals).cloned());
            effects.mutated.extend(usage.mutated.iter().chain(&usage.patched).cloned());
            effects.patched.extend(usage.patched.iter().cloned());
            effects.assigned.extend(usage.assigned.iter().cloned());
            effects.has_hooks |= usage.has_hooks;
            let mentions = |names: &str| usage.mentioned.iter().any(|name| lists(names, name));
            let on_others = usage.stores.iter().filter(|(owner, _)| owner != "self");
            effects.assigned_on_others.extend(on_others.map(|(_, attribute)| attribute.clone()));
            effects.sets_any |= mentions("setattr delattr");
            effects.assigns_any |= mentions("setattr delattr vars")
                || usage.attributes.iter().any(|name| lists("__dict__ __setattr__ __delattr__", name));
            let reaches_namespace = mentions("globals") || usage.attributes.iter().any(|name| name == "__globals__");
            let reads = |names: &str| usage.attributes.iter().any(|name| lists(names, name));
            let imports_itself =
                mentions("__name__") && (mentions("__import__ import_module") || reads("import_module"));
            let reaches_module = imports_itself || (reads("modules") && mentions("sys"));
            effects.is_reflective |=
                usage.stores.iter().any(|store| lists("__code__ __defaults__ __kwdefaults__", &store.1));
            effects.is_reflective |=
                mentions("exec") || ((reaches_namespace || reaches_module) && (usage.mutates || mentions("setattr")));
            let on_a_class = usage.stores.iter().filter(|(owner, _)| owner == "cls");
            effects.reassigned.extend(on_a_class.map(|(_, attribute)| attribute.clone()));
        }
        effects.trace_own_module(statements);
        let foreign: FxHashSet<&Name> = statements.iter().flat_map(foreign_names).collect();
        let has_star = foreign.iter().any(|name| *name == "*");
        let running = run_on_import(statements, bindings);
        let changes = running.iter().any(|usage| {
            let is_changing = |name: &Name| is_mutator(name) || name.starts_with("__") || name == "defaultdict";
            usage.mutates
                || (usage.calls && (has_star || usage.imports))
                || usage.attributes.iter().any(is_changing)
                || usage.mentioned.iter().any(|name| foreign.contains(name) || name == "getattr")
        });
        for usage in running {
            watchdog.charge();
            effects.run(usage, changes);
        }
        effects.is_reflective |= effects.patched.iter().any(|name| lists(REFLECTIVE, name));

        // A name may share its object with any other in the statement that binds it.
        for names in [&mut effects.mutated, &mut effects.disturbed] {
            let mut pending: Vec<Name> = names.iter().cloned().collect();
            let mut seen = FxHashSet::default();
            while let Some(name) = pending.pop() {
                for &at in bindings.get(&name).into_iter().flatten().filter(|&&at| seen.insert(at)) {
                    let shared = statements[at].now.mentioned.iter().chain(&statements[at].now.bound);
                    pending.extend(shared.filter(|&other| names.insert(other.clone())).cloned());
                }
            }
        }
        effects
    }

    /// Code that can get hold of its own module rebinds a name by assigning an attribute, in any function.
    fn trace_own_module(&mut self, statements: &[TopLevel]) {
        let usages = || statements.iter().flat_map(|top| [&top.now, &top.later]);
        let imports = |paths: &str| {
            statements
                .iter()
                .flat_map(|top| top.stmt.flattened())
                .any(|stmt| matches!(&stmt.kind, StmtKind::Import(names) if names.iter().any(|it| lists(paths, &it.1))))
        };
        let reads =
            |names: &str| usages().flat_map(|it| it.attributes.iter().chain(&it.mentioned)).any(|it| lists(names, it));
        // What a function imports for itself may have any name.
        let importers = || statements.iter().map(|top| &top.later).filter(|usage| usage.imports);
        if imports("__main__ sys.modules importlib.import_module inspect.getmodule")
            || reads("__import__ import_module getmodule")
            || (reads("modules") && (imports("sys") || importers().next().is_some()))
        {
            self.rebound.extend(self.assigned.iter().cloned());
            self.is_reflective |= self.assigns_any;
        }
        // So may what the top level imports, since the module's own name is not known.
        let is_foreign = |path: &Name| super::provenance(path) == super::Provenance::Foreign;
        let imported = statements.iter().flat_map(|top| top.stmt.flattened()).flat_map(|stmt| match &stmt.kind {
            StmtKind::Import(names) => &names[..],
            _ => &[],
        });
        let imported: FxHashSet<&Name> = imported.filter(|it| is_foreign(&it.1)).map(|it| &it.0).collect();
        for usage in usages().filter(|it| it.mutated.iter().chain(&it.patched).any(|root| imported.contains(root))) {
            self.rebound.extend(
                usage.stores.iter().filter(|it| it.0.is_empty() || imported.contains(&it.0)).map(|it| it.1.clone()),
            );
            self.mutated.extend(usage.attributes.iter().cloned());
        }
        for usage in importers() {
            let is_own = |name: &Name| usage.stores.iter().any(|it| it.0 == "self" && it.1 == *name);
            let on_others =
                usage.assigned.iter().filter(|name| !is_own(name) || self.assigned_on_others.contains(*name));
            self.rebound.extend(on_others.cloned());
        }
    }

    /// Notes what running `usage` on import may do. `changes` says whether anything that runs then changes an object.
    fn run(&mut self, usage: &Usage, changes: bool) {
        let written = usage.mutated.iter().chain(&usage.patched).chain(&usage.rebound).chain(&usage.globals);
        self.disturbed.extend(written.cloned());
        if changes {
            self.disturbed.extend(usage.lent.iter().cloned());
            self.inspected.extend(usage.mentioned.iter().cloned());
        }
        let stored = usage.stores.iter().filter(|(owner, _)| owner != "self").map(|(_, attribute)| attribute);
        self.reassigned.extend(stored.clone().cloned());
        self.is_reflective |= usage.mentioned.iter().any(|name| lists(REFLECTIVE, name))
            || (changes && usage.attributes.iter().chain(stored).any(|name| lists(INTERNALS, name)));
    }

    /// What may have happened to the objects behind `name` by the time that the module has loaded.
    pub fn exposure(&self, name: &Name) -> Exposure {
        match (self.disturbed.contains(name), self.inspected.contains(name)) {
            (true, _) => Exposure::Whole,
            (_, true) => Exposure::Items,
            _ => Exposure::None,
        }
    }
}

/// The names to which a statement may bind code from elsewhere that changes what it is given.
fn foreign_names(top: &TopLevel) -> Vec<&Name> {
    let is_harmless =
        |path: &Name| lists(HARMLESS, path.split('.').next().unwrap_or_default()) && path != "collections.defaultdict";
    match &top.stmt.kind {
        StmtKind::Import(names) => {
            names.iter().filter(|(name, path)| !name.is_empty() && !is_harmless(path)).map(|(name, _)| name).collect()
        }
        _ => top.now.bound.iter().filter(|_| top.now.imports).collect(),
    }
}

/// Every statement, and the body of every function that one of them may call.
fn run_on_import<'m>(statements: &'m [TopLevel], bindings: &FxHashMap<Name, Vec<usize>>) -> Vec<&'m Usage> {
    let is_own = |name: &Name| {
        bindings
            .get(name)
            .and_then(|bound| bound.first())
            .is_some_and(|&at| bindings[name].len() > 1 || !matches!(statements[at].stmt.kind, StmtKind::Import(_)))
    };
    let (mut running, mut reached): (Vec<&Usage>, Vec<&Name>) = Default::default();
    for top in statements {
        // A decorator may call what it decorates, and making a class may call the hooks of its bases.
        let is_decorated = top.is_definition() && top.now.calls && top.now.mentioned.iter().any(is_own);
        reached.extend(top.now.bound.iter().filter(|_| is_decorated || top.now.has_hooks));
        reached.extend(top.now.mentioned.iter().filter(|_| top.now.calls));
        running.push(&top.now);
    }
    let (mut names, mut seen) = (FxHashSet::default(), FxHashSet::default());
    while let Some(name) = reached.pop() {
        for &at in
            bindings.get(name).filter(|_| names.insert(name)).into_iter().flatten().filter(|&&at| seen.insert(at))
        {
            let TopLevel { stmt, now, later } = &statements[at];
            if let StmtKind::Class(class) = &stmt.kind {
                reached.extend(class.bases.iter().filter_map(|base| base.root()));
            }
            running.push(later);
            reached.extend(now.mentioned.iter().chain(&later.mentioned));
        }
    }
    running
}
